#include "store/journal.h"

#include <errno.h>
#include <stdlib.h>

#include "base/sort.h"
#include "os/file.h"

enum { RECORDS_AT = 8, NONCE_AT = 12, PAGE_COUNT_AT = 16, SECTOR_SIZE_AT = 20, PAGE_SIZE_AT = 24 };
enum { MOST_SIZE = 65536, CHECKSUM_STRIDE = 200 };

static const uint8_t MAGIC[] = {0xD9, 0xD5, 0x05, 0xF9, 0x20, 0xA1, 0x63, 0xD7};

typedef struct saved_page {
    uint64_t page, offset;
} saved_page;

static int by_page(const void *a, const void *b)
{
    return OD_ORDER(((const saved_page *)a)->page, ((const saved_page *)b)->page);
}

static bool is_size(uint32_t size, uint32_t least)
{
    return size >= least && size <= MOST_SIZE && (size & (size - 1)) == 0;
}

/* A record is the page's number, its content and a checksum. */
static bool is_sound(const uint8_t *record, uint32_t page_size, uint32_t nonce)
{
    for (int at = (int)page_size - CHECKSUM_STRIDE; at > 0; at -= CHECKSUM_STRIDE)
        nonce += record[4 + at];
    return od_load_big_u32(record) != 0 && od_load_big_u32(record + 4 + page_size) == nonce;
}

/* Segments are a header in a sector of its own, and records. The journal ends at the first header or record
 * that is not whole: SQLite syncs a segment before it changes any of its pages in the store. */
static bool list_pages(od_journal *journal, uint8_t *record)
{
    uint64_t sector = od_load_big_u32(journal->header + SECTOR_SIZE_AT), size = journal->page_size + 8;
    for (uint64_t at = 0; at + sector <= journal->size; at = (at + sector - 1) / sector * sector) {
        uint8_t header[OD_JOURNAL_HEADER];
        if (!od_read_at(journal->file, header, sizeof header, at))
            return false;
        if (memcmp(header, MAGIC, sizeof MAGIC) != 0)
            return true;
        at += sector;
        for (uint32_t left = od_load_big_u32(header + RECORDS_AT); left; left--, at += size) {
            if (at + size > journal->size)
                return true;
            if (!od_read_at(journal->file, record, size, at))
                return false;
            if (!is_sound(record, journal->page_size, od_load_big_u32(header + NONCE_AT)))
                return true;
            od_put(&journal->pages, &(saved_page){od_load_big_u32(record), at + 4}, sizeof(saved_page));
        }
    }
    return true;
}

static bool load(od_journal *journal)
{
    uint8_t *record = malloc(journal->page_size + 8);
    bool done = record && list_pages(journal, record) && !journal->pages.failed;
    free(record);
    if (done && journal->pages.size)
        qsort(journal->pages.data, OD_ITEM_COUNT(&journal->pages, saved_page), sizeof(saved_page), by_page);
    return done;
}

static bool read_header(od_journal *journal)
{
    od_file_info file;
    if (!od_file_get_info(journal->file, &file))
        return false;
    journal->size = file.size;
    if (journal->size < OD_JOURNAL_HEADER)
        return true;
    if (!od_read_at(journal->file, journal->header, OD_JOURNAL_HEADER, 0))
        return false;
    journal->page_size = od_load_big_u32(journal->header + PAGE_SIZE_AT);
    journal->page_count = od_load_big_u32(journal->header + PAGE_COUNT_AT);
    journal->hot = memcmp(journal->header, MAGIC, sizeof MAGIC) == 0 && is_size(journal->page_size, 512) &&
                   is_size(od_load_big_u32(journal->header + SECTOR_SIZE_AT), 32);
    return true;
}

bool od_journal_refresh(od_journal *journal, const char *path)
{
    od_journal now = {.file = od_file_open(path)};
    bool done = now.file < 0 ? errno == ENOENT || errno == ENAMETOOLONG : read_header(&now);
    if (now.hot && journal->hot && now.size == journal->size &&
        memcmp(now.header, journal->header, sizeof now.header) == 0) {
        od_file_close(now.file);
        return true;
    }
    done = done && (!now.hot || load(&now));
    int cause = errno;
    od_journal_close(journal);
    *journal = now;
    if (!now.hot)
        od_file_close(now.file);
    if (!done)
        od_journal_close(journal);
    errno = cause;
    return done;
}

uint64_t od_journal_find(const od_journal *journal, uint32_t page)
{
    size_t count = OD_ITEM_COUNT(&journal->pages, saved_page);
    const saved_page *found =
        count ? bsearch(&(saved_page){.page = page}, journal->pages.data, count, sizeof *found, by_page)
              : NULL;
    return found ? found->offset : 0;
}

void od_journal_close(od_journal *journal)
{
    if (journal->hot)
        od_file_close(journal->file);
    od_buffer_free(&journal->pages);
    *journal = (od_journal){0};
}
