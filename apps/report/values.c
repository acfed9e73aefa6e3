/* A row's values. Each is text, so that no digit is lost to JavaScript's numbers. A cell is one of:
 *
 *   null, "text"                        a value
 *   {"from": 9, "text": "", "size": 99} some of the bytes of a long value
 *   [old, new]                          two values that differ
 *   3                                   that many columns are left out */
#include <cpl_conv.h>

#include "base/number.h"
#include "parts.h"

enum { CELL_COST = 4, SHORTEST_CUT = 64, LONGEST_VALUE = 20000, LEAD_IN = 24 };

/* The caller frees it. */
static char *text_of(OGRFeatureH feature, int index)
{
    if (index < 0 || !OGR_F_IsFieldSetAndNotNull(feature, index))
        return NULL;
    OGRFieldDefnH field = OGR_F_GetFieldDefnRef(feature, index);
    OGRFieldSubType subtype = OGR_Fld_GetSubType(field);
    if (OGR_Fld_GetType(field) == OFTReal) {
        char text[OD_NUMBER_TEXT];
        od_real_print(OGR_F_GetFieldAsDouble(feature, index), subtype == OFSTFloat32, text);
        return CPLStrdup(text);
    }
    if (OGR_Fld_GetType(field) == OFTInteger && subtype == OFSTBoolean)
        return CPLStrdup(OGR_F_GetFieldAsInteger(feature, index) ? "true" : "false");
    return CPLStrdup(cli_field_text(feature, index));
}

typedef struct cell {
    char *now, *before; /* `before` counts only if they differ */
    bool differs;
    int64_t size, room;
} cell;

static int64_t size_of(const char *text)
{
    return CELL_COST + (text ? (int64_t)MIN(strlen(text), (size_t)LONGEST_VALUE) : 0);
}

static cell cell_of(report_row row, const report_column *column)
{
    cell made = {.now = text_of(row.now, column->now)};
    if (row.before) {
        made.before = text_of(row.before, column->before);
        made.differs = made.now && made.before ? strcmp(made.now, made.before) != 0 : made.now != made.before;
    }
    made.size = size_of(made.now) + (made.differs ? size_of(made.before) : 0);
    return made;
}

static void cell_free(cell *item)
{
    CPLFree(item->now);
    CPLFree(item->before);
}

int64_t report_values_size(report_row row, const report_column *columns, int count)
{
    int64_t size = 0;
    for (int i = 0; i < count; i++) {
        cell item = cell_of(row, &columns[i]);
        size += item.size;
        cell_free(&item);
    }
    return size;
}

static size_t start_of_letter(const char *text, size_t at)
{
    while (at && ((unsigned char)text[at] & 0xC0) == 0x80)
        at--;
    return at;
}

/* If the text is longer than `most`, only that many bytes of it, from a little before `focus`. */
static void put_value(od_buffer *out, const char *text, size_t focus, size_t most)
{
    size_t size = text ? strlen(text) : 0;
    if (size <= most) {
        od_json_text(out, NULL, text);
        return;
    }
    size_t from = start_of_letter(text, focus + LEAD_IN > most ? focus - LEAD_IN : 0);
    size_t to = start_of_letter(text, MIN(size, from + most));
    od_json_open(out, NULL, '{');
    od_json_integer(out, "from", (int64_t)from);
    od_json_integer(out, "size", (int64_t)size);
    od_json_raw(out, "text", "");
    od_put_json_string(out, (od_span){(const uint8_t *)text + from, to > from ? to - from : 0});
    od_json_close(out, '}');
}

static void put_cell(od_buffer *out, const cell *item)
{
    size_t most = LONGEST_VALUE, same = 0;
    if (item->room < item->size)
        most = (size_t)MAX(SHORTEST_CUT, item->room / (item->differs ? 2 : 1));
    if (!item->differs) {
        put_value(out, item->now, 0, most);
        return;
    }
    while (item->now && item->before && item->now[same] == item->before[same])
        same++;
    od_json_open(out, NULL, '[');
    put_value(out, item->before, same, most);
    put_value(out, item->now, same, most);
    od_json_close(out, ']');
}

static void share_room(cell *cells, const report_column *columns, int count, int64_t room)
{
    enum { KEY, DIFFERENT, OTHER };
    for (int rank = KEY; rank <= OTHER; rank++) {
        for (int i = 0; i < count; i++) {
            int own = columns[i].is_key ? KEY : cells[i].differs ? DIFFERENT : OTHER;
            if (own != rank || (room <= 0 && rank != KEY))
                continue;
            cells[i].room = MAX(room, 1);
            room -= cells[i].size;
        }
    }
}

void report_put_values(od_buffer *out, report_row row, const report_column *columns, int count, int64_t room)
{
    cell *cells = CPLCalloc((size_t)count + 1, sizeof *cells);
    for (int i = 0; i < count; i++)
        cells[i] = cell_of(row, &columns[i]);
    share_room(cells, columns, count, room);
    od_json_open(out, NULL, '[');
    for (int i = 0, left_out; i < count; i += left_out ? left_out : 1) {
        for (left_out = 0; i + left_out < count && !cells[i + left_out].room;)
            left_out++;
        if (left_out)
            od_json_integer(out, NULL, left_out);
        else
            put_cell(out, &cells[i]);
    }
    od_json_close(out, ']');
    for (int i = 0; i < count; i++)
        cell_free(&cells[i]);
    CPLFree(cells);
}
