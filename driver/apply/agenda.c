#include "apply/agenda.h"

#include <stdlib.h>

void od_agenda_free(od_agenda *agenda)
{
    for (size_t i = 0; i < OD_FEED_COUNT; i++) {
        od_table_reader_close(&agenda->feeds[i].reader);
        ogrdelta_close(agenda->feeds[i].delta);
    }
    od_buffer_free(&agenda->wishes);
    od_buffer_free(&agenda->keys.items);
    od_buffer_free(&agenda->partitions.items);
    od_buffer_free(&agenda->scratch);
    od_cells_free(agenda->cells);
    *agenda = (od_agenda){.head = agenda->head};
}

static int by_hash(const void *a, const void *b)
{
    const od_key_hash *left = a, *right = b;
    return left->high != right->high ? OD_ORDER(left->high, right->high) : OD_ORDER(left->low, right->low);
}

void od_set_add(od_set *set, od_key_hash hash)
{
    od_put(&set->items, &hash, sizeof hash);
}

od_status od_set_settle(od_set *set, od_error *error)
{
    od_key_hash *items = OD_ITEMS(&set->items, od_key_hash);
    size_t count = od_set_size(set), kept = 0;
    od_sort(items, count, sizeof *items, 0, by_hash);
    for (size_t i = 0; i < count; i++)
        if (!kept || !od_key_hash_equal(items[kept - 1], items[i]))
            items[kept++] = items[i];
    set->items.size = kept * sizeof *items;
    return od_buffer_check(&set->items, error);
}

bool od_set_has(const od_set *set, od_key_hash hash)
{
    return od_set_size(set) && bsearch(&hash, set->items.data, od_set_size(set), sizeof hash, by_hash);
}

od_status od_agenda_feed(od_agenda *agenda, od_feed_number number, ogrdelta_delta *delta, const char *table,
                         od_error *error)
{
    od_feed *feed = &agenda->feeds[number];
    feed->delta = ogrdelta_retain(delta);
    OD_TRY(ogrdelta_table_get(delta, table ? table : ogrdelta_table_name(delta, 0), &feed->table, error));
    /* Columns that only deleted rows have are not the delivery's. */
    if (!table)
        feed->width = delta->options.mode == OD_MODE_PENDING
                          ? od_current_layout(&delta->layouts)->schema.count
                          : (size_t)feed->table->own[OD_OWN_KIND];
    return od_table_reader_open(feed->table, &feed->reader, error);
}

od_key_hash od_agenda_print(od_agenda *agenda, od_span key)
{
    agenda->scratch.size = 0;
    od_key_print(key, &agenda->scratch);
    return od_key_hash_of(agenda->head, od_buffer_span(&agenda->scratch));
}

/* A partition is told from another as a key is. A value that is not of its type is in a partition apart. */
static od_status hash_partition(od_agenda *agenda, const od_value *value, od_key_hash *hash, od_error *error)
{
    od_error unreadable;
    if (!agenda->cells && !(agenda->cells = od_cells_new()))
        return od_no_memory(error);
    agenda->scratch.size = 0;
    if (agenda->partition &&
        od_key_put_value(agenda->cells, &agenda->partition->rule, value ? value : od_cell_at(NULL, -1),
                         &agenda->scratch, &unreadable))
        agenda->scratch.size = 0;
    *hash = od_key_hash_of(agenda->head, od_buffer_span(&agenda->scratch));
    return od_buffer_check(&agenda->scratch, error);
}

od_status od_agenda_covers(od_agenda *agenda, od_span key, const od_value *partition, bool *covered,
                           od_error *error)
{
    od_key_hash hash;
    *covered = agenda->everything ||
               (od_set_size(&agenda->keys) && od_set_has(&agenda->keys, od_agenda_print(agenda, key)));
    if (*covered || !od_set_size(&agenda->partitions))
        return od_buffer_check(&agenda->scratch, error);
    OD_TRY(hash_partition(agenda, partition, &hash, error));
    *covered = od_set_has(&agenda->partitions, hash);
    return OGRDELTA_OK;
}

/* Finds the partition column in a layout, and remembers the last. Starts as {0}. */
typedef struct finder {
    uint32_t layout;
    int column;
} finder;

static od_status partition_of(const od_agenda *agenda, od_table_reader *reader, od_side *side, finder *last,
                              const od_value **value, od_error *error)
{
    *value = NULL;
    if (!agenda->partition)
        return OGRDELTA_OK;
    od_arena_reset(&reader->judge.decoder.arena);
    OD_TRY(od_decode(&reader->judge.decoder, side, error));
    if (!side->values)
        return OGRDELTA_OK;
    if (last->layout != side->version.layout) {
        const od_schema *schema = &od_layout_of(reader->judge.layouts, side->version.layout)->schema;
        *last = (finder){side->version.layout, od_schema_find(schema, agenda->partition->name, false)};
    }
    *value = od_cell_at(side->values, last->column);
    return OGRDELTA_OK;
}

static od_status read_change(od_feed *feed, size_t row, od_error *error)
{
    return od_changes_read(feed->table->of.changes, &feed->reader.spool, feed->table->refs[row],
                           &feed->reader.change, error);
}

static od_status add_partition(od_agenda *agenda, od_table_reader *reader, od_side *side, finder *last,
                               od_error *error)
{
    const od_value *value = NULL;
    od_key_hash hash;
    OD_TRY(partition_of(agenda, reader, side, last, &value, error));
    OD_TRY(hash_partition(agenda, value, &hash, error));
    od_set_add(&agenda->partitions, hash);
    return OGRDELTA_OK;
}

od_status od_agenda_take_partitions(od_agenda *agenda, od_feed_number number, od_error *error)
{
    od_feed *feed = &agenda->feeds[number];
    od_change *change = &feed->reader.change;
    finder finders[2] = {0};
    for (size_t row = 0; feed->delta && row < feed->table->count; row++) {
        OD_TRY(read_change(feed, row, error));
        od_kind kind = change->now.version.kind;
        if (kind == OGRDELTA_UNCHANGED ||
            (number == OD_FEED_STATE &&
             !od_set_has(&agenda->keys, od_agenda_print(agenda, change->now.version.key))))
            continue;
        if (kind != OGRDELTA_DELETED)
            OD_TRY(add_partition(agenda, &feed->reader, &change->now, &finders[0], error));
        if (kind != OGRDELTA_INSERTED)
            OD_TRY(add_partition(agenda, &feed->reader, &change->before, &finders[1], error));
    }
    return od_set_settle(&agenda->partitions, error);
}

od_status od_agenda_take(od_agenda *agenda, od_feed_number number, od_error *error)
{
    od_feed *feed = &agenda->feeds[number];
    od_side *now = &feed->reader.change.now;
    finder last = {0};
    for (size_t row = 0; feed->delta && row < feed->table->count; row++) {
        const od_value *partition = NULL;
        OD_TRY(read_change(feed, row, error));
        od_kind kind = now->version.kind;
        bool wanted = number != OD_FEED_STATE && kind != OGRDELTA_UNCHANGED;
        if (!wanted && od_set_size(&agenda->partitions))
            OD_TRY(partition_of(agenda, &feed->reader, now, &last, &partition, error));
        /* With the state at hand, the target gets the stored row, from which later runs measure. */
        if (!wanted && !(kind == OGRDELTA_UNCHANGED && agenda->feeds[OD_FEED_STATE].delta))
            OD_TRY(od_agenda_covers(agenda, now->version.key, partition, &wanted, error));
        if (wanted && kind != OGRDELTA_DELETED && !now->version.record.size)
            return od_fail(
                error,
                "the store %s holds only hashes of the rows to put back (store.keep: hashes). Run "
                "`ogrdelta rollback` without -target, then `ogrdelta apply` with the right delivery",
                feed->delta->store_path);
        od_wish wish = {.key = od_key_hash_of(agenda->head, now->version.key),
                        .seq = now->version.seq,
                        .order = (uint64_t)number << 32 | row,
                        .put = kind != OGRDELTA_DELETED,
                        .expected = kind != OGRDELTA_INSERTED};
        if (wanted)
            od_put(&agenda->wishes, &wish, sizeof wish);
    }
    return od_buffer_check(&agenda->wishes, error);
}

static int by_row(const void *a, const void *b)
{
    const od_wish *left = a, *right = b;
    int order = by_hash(&left->key, &right->key);
    return order                     ? order
           : left->seq != right->seq ? OD_ORDER(left->seq, right->seq)
                                     : OD_ORDER(left->order, right->order);
}

od_status od_agenda_settle(od_agenda *agenda, od_error *error)
{
    od_wish *wishes = od_agenda_first(agenda);
    size_t count = od_agenda_size(agenda), kept = 0;
    od_sort(wishes, count, sizeof *wishes, 0, by_row);
    for (size_t i = 0; i < count; i++) {
        od_wish wish = wishes[i];
        if (kept && od_agenda_is(agenda, &wishes[kept - 1], wish.key, wish.seq) &&
            od_wish_feed(&wishes[kept - 1]) != od_wish_feed(&wish))
            wish.expected = wishes[--kept].expected;
        wishes[kept++] = wish;
    }
    agenda->wishes.size = kept * sizeof *wishes;
    return od_buffer_check(&agenda->wishes, error);
}

od_wish *od_agenda_seek(const od_agenda *agenda, od_key_hash key, uint32_t seq)
{
    od_wish *first = od_agenda_first(agenda), sought = {.key = key, .seq = seq};
    for (size_t count = od_agenda_size(agenda); count;) {
        size_t half = count / 2;
        bool before = by_row(&first[half], &sought) < 0;
        first += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return first;
}

od_status od_agenda_read(od_agenda *agenda, const od_wish *wish, od_table_reader **reader, od_error *error)
{
    *reader = &agenda->feeds[od_wish_feed(wish)].reader;
    return od_table_read(*reader, (uint32_t)wish->order, error);
}

od_status od_agenda_key(od_agenda *agenda, const od_wish *wish, od_span *key, od_error *error)
{
    od_feed *feed = &agenda->feeds[od_wish_feed(wish)];
    OD_TRY(read_change(feed, (uint32_t)wish->order, error));
    *key = feed->reader.change.now.version.key;
    return OGRDELTA_OK;
}
