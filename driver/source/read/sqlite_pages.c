#include "source/read/sqlite_pages.h"

#include <stdlib.h>

enum { FILE_HEADER = 60, PAGE_SIZE_AT = 16, RESERVED_AT = 20, ENCODING_AT = 56, UTF_8 = 1 };
enum { BRANCH = 5, LEAF = 13, COUNT_AT = 3, LAST_CHILD_AT = 8, LEAF_HEADER = 8, BRANCH_HEADER = 12 };

/* SQLite's own limits. A record that leaves less than PAGE_OVERHEAD of its page runs on into others. */
enum { LEAST_PAGE = 512, MOST_PAGE = 1 << 16, MOST_LEVELS = 20, PAGE_OVERHEAD = 35 };

/* Room behind a page, so that the numbers at the start of a cell can be read before its end is checked. */
enum { SLACK = 24 };

/* A page on the way from the root to the current row. */
typedef struct level {
    const uint8_t *page;
    uint8_t *copy; /* of a branch, as that outlasts the run */
    unsigned cells, next;
    int64_t highest; /* no rowid below it may be higher */
} level;

struct od_page_walk {
    sqlite3_file *file;
    uint32_t root, page_size, usable;
    level levels[MOST_LEVELS];
    unsigned depth;
    int64_t first, last, previous;
    bool at_start, has_previous;
    uint32_t run_first, run_count;
    uint8_t run[MOST_PAGE + SLACK]; /* pages that lie side by side in the file */
};

static unsigned load_u16(const uint8_t *at)
{
    return (unsigned)at[0] << 8 | at[1];
}

static uint32_t load_u32(const uint8_t *at)
{
    return load_u16(at) << 16 | load_u16(at + 2);
}

/* Seven bits a byte, the highest first; a ninth byte has eight. */
static inline uint64_t take_varint(const uint8_t **at)
{
    uint64_t number = 0;
    if (__builtin_expect(**at < 0x80, 1))
        return *(*at)++;
    for (int i = 0; i < 8; i++) {
        unsigned byte = *(*at)++;
        number = number << 7 | (byte & 0x7F);
        if (byte < 0x80)
            return number;
    }
    return number << 8 | *(*at)++;
}

od_page_walk *od_page_walk_new(sqlite3_file *file, uint32_t root_page)
{
    uint8_t header[FILE_HEADER];
    if (file->pMethods->xRead(file, header, sizeof header, 0) != SQLITE_OK ||
        load_u32(header + ENCODING_AT) != UTF_8)
        return NULL;
    uint32_t size = load_u16(header + PAGE_SIZE_AT);
    size = size == 1 ? MOST_PAGE : size;
    od_page_walk *walk = size < LEAST_PAGE ? NULL : calloc(1, sizeof *walk);
    if (walk) {
        walk->file = file;
        walk->root = root_page;
        walk->page_size = size;
        walk->usable = size - header[RESERVED_AT];
    }
    return walk;
}

void od_page_walk_free(od_page_walk *walk)
{
    for (size_t i = 0; walk && i < MOST_LEVELS; i++)
        free(walk->levels[i].copy);
    free(walk);
}

void od_page_walk_range(od_page_walk *walk, int64_t first, int64_t last)
{
    walk->first = first;
    walk->last = last;
    walk->depth = 0;
    walk->at_start = true;
    walk->has_previous = false;
}

/* NULL if it lies outside the page's room for cells. */
static const uint8_t *cell_of(const od_page_walk *walk, const level *in, unsigned header, unsigned index)
{
    unsigned offset = load_u16(in->page + header + 2 * index);
    return offset >= header + 2 * in->cells && offset < walk->usable ? in->page + offset : NULL;
}

/* The page of a branch's child, or 0; and the highest rowid that it may have. */
static uint32_t child_of(const od_page_walk *walk, const level *branch, unsigned index, int64_t *highest)
{
    *highest = branch->highest;
    if (index == branch->cells)
        return load_u32(branch->page + LAST_CHILD_AT);
    const uint8_t *cell = cell_of(walk, branch, BRANCH_HEADER, index);
    if (!cell)
        return 0;
    int64_t key = (int64_t)take_varint(&(const uint8_t *){cell + 4});
    *highest = key < *highest ? key : *highest;
    return load_u32(cell);
}

/* Reads the page, and with it those of the parent's next children that follow it in the file. */
static int read_run(od_page_walk *walk, const level *parent, uint32_t page)
{
    int64_t highest;
    uint32_t count = 1;
    while (parent && parent->next + count <= parent->cells && (count + 1) * walk->page_size <= MOST_PAGE &&
           child_of(walk, parent, parent->next + count, &highest) == (uint64_t)page + count)
        count++;
    int result = walk->file->pMethods->xRead(walk->file, walk->run, (int)(count * walk->page_size),
                                             (sqlite3_int64)(page - 1) * walk->page_size);
    walk->run_first = page;
    walk->run_count = result == SQLITE_OK ? count : 0;
    return result == SQLITE_IOERR_SHORT_READ ? SQLITE_CORRUPT : result;
}

/* Goes down to the parent's next child, or without a parent to the root. */
static int descend(od_page_walk *walk, level *parent, bool may_read)
{
    int64_t highest = INT64_MAX;
    uint32_t page = parent ? child_of(walk, parent, parent->next, &highest) : walk->root;
    if (!page || walk->depth == MOST_LEVELS)
        return SQLITE_CORRUPT;
    if (parent && !walk->has_previous && highest < walk->first && parent->next < parent->cells) {
        parent->next++;
        return SQLITE_OK;
    }
    if (page - walk->run_first >= walk->run_count) {
        int result = may_read ? read_run(walk, parent, page) : SQLITE_BUSY;
        if (result != SQLITE_OK)
            return result;
    }
    const uint8_t *bytes = walk->run + (size_t)(page - walk->run_first) * walk->page_size;
    level *below = &walk->levels[walk->depth++];
    *below = (level){bytes, below->copy, load_u16(bytes + COUNT_AT), 0, highest};
    if ((*bytes != LEAF && *bytes != BRANCH) || BRANCH_HEADER + 2 * below->cells > walk->usable ||
        (parent && !below->cells))
        return SQLITE_CORRUPT;
    if (*bytes == BRANCH) {
        if (!below->copy && !(below->copy = calloc(1, walk->page_size + SLACK)))
            return SQLITE_NOMEM;
        below->page = memcpy(below->copy, bytes, walk->page_size);
    }
    if (parent)
        parent->next++;
    walk->at_start = false;
    return SQLITE_OK;
}

/* Rowids must rise, so a damaged tree can neither lead to a page twice nor end a range too soon. */
static int take_row(od_page_walk *walk, level *leaf, int64_t *rowid, od_span *record)
{
    const uint8_t *at = cell_of(walk, leaf, LEAF_HEADER, leaf->next++);
    if (!at)
        return SQLITE_CORRUPT;
    uint64_t size = take_varint(&at);
    int64_t found = (int64_t)take_varint(&at);
    size = size > walk->usable - PAGE_OVERHEAD ? 0 : size;
    if ((size_t)(at - leaf->page) + size > walk->usable || found > leaf->highest ||
        (walk->has_previous && found <= walk->previous))
        return SQLITE_CORRUPT;
    *record = (od_span){at, size};
    *rowid = walk->previous = found;
    walk->has_previous = true;
    return found < walk->first ? SQLITE_OK : found > walk->last ? SQLITE_DONE : SQLITE_ROW;
}

int od_page_walk_next(od_page_walk *walk, bool may_read, int64_t *rowid, od_span *record)
{
    int result = walk->at_start ? descend(walk, NULL, may_read) : SQLITE_OK;
    while (result == SQLITE_OK && walk->depth) {
        level *top = &walk->levels[walk->depth - 1];
        bool is_branch = *top->page == BRANCH;
        if (top->next == top->cells + is_branch)
            walk->depth--;
        else
            result = is_branch ? descend(walk, top, may_read) : take_row(walk, top, rowid, record);
    }
    return result == SQLITE_OK ? SQLITE_DONE : result;
}

size_t od_stored_cells(od_span record, od_stored_cell *cells, size_t most)
{
    enum { FIRST_BYTES = 12, NO_TYPE = UINT16_MAX + 1 };
    static const uint32_t sizes[FIRST_BYTES] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, NO_TYPE, NO_TYPE};
    const uint8_t *at = record.data;
    uint64_t used = record.size ? take_varint(&at) : 1;
    if (used > record.size)
        return 0;
    const uint8_t *end = record.data + used;
    od_stored_cell *cell = cells;
    for (; at < end; cell++) {
        uint64_t type = take_varint(&at);
        if (cell == cells + most || type > 2 * MOST_PAGE)
            return 0;
        cell->type = (uint32_t)type;
        cell->at = (uint32_t)used;
        used += type < FIRST_BYTES ? sizes[type] : (type - FIRST_BYTES) / 2;
    }
    return at == end && used == record.size ? (size_t)(cell - cells) : 0;
}
