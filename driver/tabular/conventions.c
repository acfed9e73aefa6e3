#include "tabular/conventions.h"

typedef struct entry {
    const char *column;
    uint64_t type;
    od_convention stored, found;
    bool noted;
} entry;

od_status od_conventions_open(od_conventions *conventions, od_span stored, od_error *error)
{
    *conventions = (od_conventions){0};
    conventions->lock = OD_NEW_MUTEX;
    od_reader reader = od_reader_of(stored);
    while (reader.left) {
        entry read = {.column = od_arena_copy(&conventions->arena, od_get_span(&reader))};
        read.type = od_get_varint(&reader);
        read.stored.possible = (unsigned)od_get_varint(&reader);
        read.stored.separator = (char)od_get_varint(&reader);
        read.stored.ambiguous = od_get_varint(&reader);
        od_put(&conventions->columns, &read, sizeof read);
    }
    if (reader.failed)
        return od_fail(error, "the store's record of decimal marks and date orders is malformed");
    return conventions->arena.failed ? od_no_memory(error) : od_buffer_check(&conventions->columns, error);
}

void od_conventions_free(od_conventions *conventions)
{
    od_buffer_free(&conventions->columns);
    od_arena_free(&conventions->arena);
}

static entry *find(const od_conventions *conventions, const char *column, od_type type)
{
    entry *entries = OD_ITEMS(&conventions->columns, entry);
    for (size_t i = 0; i < OD_ITEM_COUNT(&conventions->columns, entry); i++)
        if (entries[i].type == type && od_name_equal(entries[i].column, column))
            return &entries[i];
    return NULL;
}

od_convention od_conventions_recall(od_conventions *conventions, const char *column, od_type type)
{
    od_lock(&conventions->lock);
    const entry *known = find(conventions, column, type);
    od_convention stored = known ? known->stored : (od_convention){0};
    od_unlock(&conventions->lock);
    return stored;
}

/* Files that contradict each other leave nothing to remember. */
static od_convention both(od_convention earlier, od_convention later)
{
    return (od_convention){earlier.possible & later.possible, later.separator,
                           earlier.ambiguous | later.ambiguous};
}

void od_conventions_note(od_conventions *conventions, const char *column, od_type type, od_convention found)
{
    od_lock(&conventions->lock);
    entry *known = find(conventions, column, type);
    if (known) {
        known->found = known->noted ? both(known->found, found) : found;
        known->noted = true;
    } else {
        entry added = {od_arena_text(&conventions->arena, column), type, {0}, found, true};
        od_put(&conventions->columns, &added, sizeof added);
    }
    od_unlock(&conventions->lock);
}

void od_conventions_put(od_buffer *out, const od_conventions *conventions)
{
    const entry *entries = OD_ITEMS(&conventions->columns, entry);
    for (size_t i = 0; i < OD_ITEM_COUNT(&conventions->columns, entry); i++) {
        /* A run need not see every row, so what agrees with the past is added to it. */
        od_convention kept = entries[i].noted ? both(entries[i].stored, entries[i].found) : entries[i].stored;
        kept = kept.possible ? kept : entries[i].found;
        od_put_span(out, od_span_of(entries[i].column));
        od_put_varint(out, entries[i].type);
        od_put_varint(out, kept.possible);
        od_put_varint(out, (uint8_t)kept.separator);
        od_put_varint(out, kept.ambiguous);
    }
    out->failed |= conventions->columns.failed || conventions->arena.failed;
}
