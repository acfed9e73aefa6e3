/* The rollback journal that a killed commit leaves: where it keeps the old content of each page. Its format
 * is SQLite's, https://www.sqlite.org/fileformat2.html, section 3. */
#ifndef OD_JOURNAL_H
#define OD_JOURNAL_H

#include "base/buffer.h"

enum { OD_JOURNAL_HEADER = 28 };

/* Starts as {0}. The other members mean nothing unless it is `hot`. */
typedef struct od_journal {
    bool hot;
    int file;
    uint32_t page_size, page_count; /* of the store before the commit */
    od_buffer pages;
    uint8_t header[OD_JOURNAL_HEADER]; /* it holds a random number, so with `size` it names this journal */
    uint64_t size;
} od_journal;

/* Catches up with the file at `path`, which may be missing. Returns false with errno set. */
bool od_journal_refresh(od_journal *journal, const char *path);

/* Where the old content of a page starts in `file`, or 0 if the store itself still has it. */
uint64_t od_journal_find(const od_journal *journal, uint32_t page);

void od_journal_close(od_journal *journal);

static inline uint32_t od_load_big_u32(const uint8_t *bytes)
{
    return __builtin_bswap32(od_load_u32(bytes));
}

#endif
