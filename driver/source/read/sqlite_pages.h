/* Takes a table's rows straight from the pages of an SQLite file (sqlite.org/fileformat.html). That costs a
 * sixth of what a query does: pages are read many at a time, and no value is copied. It knows only the common
 * case, a row that fits in its page, and leaves all else to a query. */
#ifndef OD_SQLITE_PAGES_H
#define OD_SQLITE_PAGES_H

#include <sqlite3.h>

#include "base/value.h"

/* A walk through the tree of a table that has rowids. */
typedef struct od_page_walk od_page_walk;

/* The caller holds a read transaction on the file, which has no write-ahead log. NULL without memory, or if
 * the header is not that of a UTF-8 database. */
od_page_walk *od_page_walk_new(sqlite3_file *file, uint32_t root_page);
void od_page_walk_free(od_page_walk *walk);

/* Starts anew, for the rowids from `first` to `last`. */
void od_page_walk_range(od_page_walk *walk, int64_t first, int64_t last);

/* Returns SQLITE_ROW, SQLITE_DONE, or the code of a failure. `record` is empty for a row that runs on into
 * other pages. Records last until more pages are read; without `may_read`, it returns SQLITE_BUSY instead. */
int od_page_walk_next(od_page_walk *walk, bool may_read, int64_t *rowid, od_span *record);

/* Where a record has one of its values, and the "serial type" that says what it is. */
typedef struct od_stored_cell {
    uint32_t type, at;
} od_stored_cell;

/* Returns how many cells a record of the walk has; or 0 if they are more than `most`, or do not fill it
 * exactly. */
size_t od_stored_cells(od_span record, od_stored_cell *cells, size_t most);

/* As OD_NULL, OD_INTEGER, OD_REAL, OD_TEXT or OD_BINARY. */
static inline void od_stored_value(od_span record, od_stored_cell cell, od_value *value)
{
    enum { INT48 = 5, REAL = 7, ZERO = 8, FIRST_BYTES = 12 };
    const uint8_t *at = record.data + cell.at;
    value->decimal = value->loose = false;
    if (cell.type >= FIRST_BYTES) {
        value->tag = cell.type & 1 ? OD_TEXT : OD_BINARY;
        value->bytes = (od_span){at, (cell.type - FIRST_BYTES) / 2};
    } else if (cell.type == REAL) {
        uint64_t bits = __builtin_bswap64(od_load_u64(at));
        memcpy(&value->real, &bits, sizeof bits);
        value->tag = __builtin_isnan(value->real) ? OD_NULL : OD_REAL;
    } else if (cell.type && cell.type < REAL) {
        uint64_t bits = at[0] & 0x80 ? UINT64_MAX : 0;
        for (unsigned size = cell.type < INT48 ? cell.type : 2 * cell.type - 4; size; size--)
            bits = bits << 8 | *at++;
        value->tag = OD_INTEGER;
        value->integer = (int64_t)bits;
    } else {
        value->tag = cell.type ? OD_INTEGER : OD_NULL;
        value->integer = cell.type > ZERO;
    }
}

#endif
