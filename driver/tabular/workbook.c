#include "tabular/workbook.h"

#include <cpl_minixml.h>
#include <cpl_string.h>
#include <cpl_vsi.h>
#include <stdlib.h>

enum { LONGEST_TAG = 2048, CHUNK = 1 << 16, MOST_REPEATS = 1 << 24 };

/* Where a sheet's XML has got to. Rows and columns count from 0. */
typedef struct walk {
    od_sheet_kinds *out;
    size_t row, column, rows_repeated;
    int sheets_before;
} walk;

/* Takes the text between < and >, and returns false when it has seen enough. */
typedef bool tag_reader(walk *at, const char *tag);

/* A sheet is too large for a tree, and GDAL has already checked its XML. */
static void read_tags(const char *path, tag_reader *take, walk *at)
{
    VSILFILE *file = VSIFOpenL(path, "rb");
    char *chunk = malloc(CHUNK), tag[LONGEST_TAG];
    size_t size = 0, got;
    bool inside = false, more = file && chunk;
    while (more && (got = VSIFReadL(chunk, 1, CHUNK, file)) > 0) {
        for (size_t i = 0; more && i < got; i++) {
            if (chunk[i] == '<') {
                inside = true;
                size = 0;
            } else if (inside && chunk[i] == '>') {
                inside = false;
                tag[size] = '\0';
                more = take(at, tag);
            } else if (inside && size + 1 < sizeof tag) {
                tag[size++] = (char)((uint8_t)chunk[i] < ' ' ? ' ' : chunk[i]);
            }
        }
    }
    free(chunk);
    if (file)
        (void)VSIFCloseL(file);
}

/* Whether it opens an element of that name, in any namespace. */
static bool opens(const char *tag, const char *name)
{
    size_t end = strcspn(tag, " /"), size = strlen(name);
    return end >= size && memcmp(tag + end - size, name, size) == 0 &&
           (end == size || tag[end - size - 1] == ':');
}

/* The start of the value, or "". `key` has its blank in front and its equals sign. */
static const char *attribute(const char *tag, const char *key)
{
    const char *found = strstr(tag, key);
    return found && found[strlen(key)] ? found + strlen(key) + 1 : "";
}

static size_t positive(const char *text)
{
    long number = strtol(text, NULL, 10);
    return number < 1 ? 1 : number > MOST_REPEATS ? MOST_REPEATS : (size_t)number;
}

static void mark(walk *at, size_t rows, size_t columns, od_cell_kind kind)
{
    od_sheet_kinds *out = at->out;
    for (size_t i = at->row; i < at->row + rows && i < out->rows; i++)
        for (size_t j = at->column; j < at->column + columns && j < out->columns; j++)
            out->kinds[i * out->columns + j] = (uint8_t)kind;
}

static bool take_xlsx_tag(walk *at, const char *tag)
{
    if (opens(tag, "row")) {
        const char *number = attribute(tag, " r=");
        at->row = *number ? positive(number) - 1 : at->row + at->rows_repeated;
        at->rows_repeated = 1;
        at->column = 0;
    } else if (opens(tag, "c")) {
        size_t column = 0;
        for (const char *letter = attribute(tag, " r="); *letter >= 'A' && *letter <= 'Z'; letter++)
            column = column % MOST_REPEATS * 26 + (size_t)(*letter - 'A' + 1);
        at->column = column ? column - 1 : at->column;
        char type = *attribute(tag, " t=");
        mark(at, 1, 1,
             type == 'b'                           ? OD_CELL_TRUTH
             : !type || type == 'n' || type == 'd' ? OD_CELL_VALUE
                                                   : OD_CELL_TEXT);
        at->column++;
    }
    return true;
}

static bool take_ods_tag(walk *at, const char *tag)
{
    if (opens(tag, "table:table"))
        return --at->sheets_before >= -1;
    if (at->sheets_before != -1)
        return true;
    if (opens(tag, "table-row")) {
        at->row += at->rows_repeated;
        at->rows_repeated = positive(attribute(tag, " table:number-rows-repeated="));
        at->column = 0;
    } else if (opens(tag, "table-cell") || opens(tag, "covered-table-cell")) {
        const char *type = attribute(tag, " office:value-type=");
        size_t columns = positive(attribute(tag, " table:number-columns-repeated="));
        bool truth = strspn(attribute(tag, " office:boolean-value="), "t1") > 0;
        if (*type)
            mark(at, at->rows_repeated, columns,
                 *type == 's'   ? OD_CELL_TEXT
                 : *type != 'b' ? OD_CELL_VALUE
                 : truth        ? OD_CELL_TRUE
                                : OD_CELL_FALSE);
        at->column += columns;
    }
    return true;
}

static CPLXMLNode *parse_part(const char *path, const char *part, od_arena *arena)
{
    CPLXMLNode *tree = CPLParseXMLFile(od_arena_printf(arena, "/vsizip/{%s}/%s", path, part));
    if (tree)
        CPLStripXMLNamespace(tree, NULL, TRUE);
    return tree;
}

/* The attribute `wanted` of the child of `parent` whose attribute `key` is `value`, or "". */
static const char *find_child(CPLXMLNode *parent, const char *key, const char *value, const char *wanted)
{
    for (CPLXMLNode *child = parent ? parent->psChild : NULL; child; child = child->psNext)
        if (child->eType == CXT_Element && strcmp(CPLGetXMLValue(child, key, ""), value) == 0)
            return CPLGetXMLValue(child, wanted, "");
    return "";
}

void od_xlsx_kinds(const char *path, const char *sheet, od_sheet_kinds *kinds)
{
    od_arena arena = {0};
    CPLXMLNode *book = parse_part(path, "xl/workbook.xml", &arena);
    CPLXMLNode *links = parse_part(path, "xl/_rels/workbook.xml.rels", &arena);
    if (book && links) {
        kinds->from_1904 = CPLTestBoolean(CPLGetXMLValue(book, "=workbook.workbookPr.date1904", "0"));
        const char *id = find_child(CPLGetXMLNode(book, "=workbook.sheets"), "name", sheet, "id");
        const char *part = find_child(CPLGetXMLNode(links, "=Relationships"), "Id", id, "Target");
        read_tags(od_arena_printf(&arena, "/vsizip/{%s}%s%s", path, *part == '/' ? "" : "/xl/", part),
                  take_xlsx_tag, &(walk){.out = kinds});
    }
    CPLDestroyXMLNode(book);
    CPLDestroyXMLNode(links);
    od_arena_free(&arena);
}

void od_ods_kinds(const char *path, int sheet, od_sheet_kinds *kinds)
{
    od_arena arena = {0};
    read_tags(od_arena_printf(&arena, "/vsizip/{%s}/content.xml", path), take_ods_tag,
              &(walk){.out = kinds, .sheets_before = sheet});
    od_arena_free(&arena);
}
