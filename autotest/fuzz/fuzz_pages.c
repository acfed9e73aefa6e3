/* The input is a byte each for the first and the last rowid, then the pages of a table, root first, each 512
 * bytes long. */
#include "fuzz.h"
#include "source/read/sqlite_pages.h"

enum { PAGE = 512, ROOT_PAGE = 2, MOST_CELLS = 8 };

typedef struct memory_file {
    sqlite3_file base;
    od_span pages;
} memory_file;

static int read_bytes(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    static const uint8_t first_page[PAGE] = {[16] = PAGE >> 8, [59] = 1};
    od_span pages = ((const memory_file *)file)->pages;
    if (offset < PAGE ? offset + size > PAGE : (uint64_t)(offset - PAGE + size) > pages.size)
        return SQLITE_IOERR_SHORT_READ;
    memcpy(bytes, offset < PAGE ? first_page + offset : pages.data + (offset - PAGE), (size_t)size);
    return SQLITE_OK;
}

static void check_record(od_span record)
{
    od_stored_cell cells[MOST_CELLS];
    size_t count = od_stored_cells(record, cells, MOST_CELLS);
    od_span copy = alone(record);
    for (size_t i = 0; i < count; i++) {
        od_value value;
        od_stored_value(copy, cells[i], &value);
        if (value.tag == OD_TEXT || value.tag == OD_BINARY)
            REQUIRE(value.bytes.data + value.bytes.size <= copy.data + copy.size);
    }
    free((void *)copy.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const sqlite3_io_methods methods = {.xRead = read_bytes};
    od_reader input = od_reader_of((od_span){data, size});
    int64_t first = od_get_byte(&input), last = od_get_byte(&input), rowid = 0, previous = first - 1;
    memory_file file = {{&methods}, rest_of(&input)};
    od_page_walk *walk = od_page_walk_new(&file.base, ROOT_PAGE);
    REQUIRE(walk);
    od_page_walk_range(walk, first, last);
    for (od_span record;; previous = rowid) {
        int result = od_page_walk_next(walk, false, &rowid, &record);
        if (result == SQLITE_BUSY)
            result = od_page_walk_next(walk, true, &rowid, &record);
        REQUIRE(result == SQLITE_ROW || result == SQLITE_DONE || result == SQLITE_CORRUPT);
        if (result != SQLITE_ROW)
            break;
        REQUIRE(rowid > previous && rowid <= last);
        check_record(record);
    }
    od_page_walk_free(walk);
    return 0;
}
