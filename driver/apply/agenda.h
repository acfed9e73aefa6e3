/* What each row of the target should become. Rows come from feeds, which are deltas; a later feed overrules
 * an earlier one. */
#ifndef OD_AGENDA_H
#define OD_AGENDA_H

#include "run/delta.h"

/* All live rows; the runs that the target lacks; the pending delta. */
typedef enum od_feed_number { OD_FEED_STATE, OD_FEED_BEHIND, OD_FEED_PENDING, OD_FEED_COUNT } od_feed_number;

typedef struct od_feed {
    ogrdelta_delta *delta; /* NULL if the feed is not used */
    ogrdelta_table *table;
    od_table_reader reader;
    size_t width; /* the table's first columns, which are those to write */
} od_feed;

typedef struct od_wish {
    od_key_hash key;
    uint32_t seq;
    uint64_t order;     /* the feed's number, then its row in 32 bits */
    const char *handle; /* of the target's row, once it is found */
    bool put;           /* else the row should go */
    bool expected;      /* the target should have the row already */
    bool retired;       /* the target's row is */
    bool settled;       /* it is as it should be */
} od_wish;

/* Hashes, sorted once they are complete. */
typedef struct od_set {
    od_buffer items;
} od_set;

/* Starts as {.head = ...}, whose secret hashes the keys. */
typedef struct od_agenda {
    const od_head *head;
    od_feed feeds[OD_FEED_COUNT];
    od_buffer wishes;

    /* The scope: rows of the target in it are made equal to the state, and removed if the state lacks them.
     */
    bool everything;
    od_set keys; /* as `stable_id` prints them */
    od_set partitions;
    const od_term *partition; /* NULL makes all rows one partition */

    od_cells *cells;
    od_buffer scratch;
} od_agenda;

void od_agenda_free(od_agenda *agenda);

/* Takes a reference to the delta. `table` is NULL for its own layer. */
od_status od_agenda_feed(od_agenda *agenda, od_feed_number number, ogrdelta_delta *delta, const char *table,
                         od_error *error);

/* Wishes for the feed's changes, and for those of its other rows that are in the scope. All rows of the state
 * count as other rows. */
od_status od_agenda_take(od_agenda *agenda, od_feed_number number, od_error *error);

/* Adds to the scope the partitions, old and new, of the feed's changes; of the state, those of the scope's
 * keys. */
od_status od_agenda_take_partitions(od_agenda *agenda, od_feed_number number, od_error *error);

/* Sorts the wishes by key, and keeps the last feed's for each row. */
od_status od_agenda_settle(od_agenda *agenda, od_error *error);

/* The first wish that is not before that row, or the end. */
od_wish *od_agenda_seek(const od_agenda *agenda, od_key_hash key, uint32_t seq);

/* Whether a row is in the scope. `partition` is its value in the partition column, or NULL. */
od_status od_agenda_covers(od_agenda *agenda, od_span key, const od_value *partition, bool *covered,
                           od_error *error);

/* Reads the wish's row with its feed's reader. */
od_status od_agenda_read(od_agenda *agenda, const od_wish *wish, od_table_reader **reader, od_error *error);

/* The wish's key, which is valid until its feed is read again. */
od_status od_agenda_key(od_agenda *agenda, const od_wish *wish, od_span *key, od_error *error);

/* The hash of the key as `stable_id` prints it. */
od_key_hash od_agenda_print(od_agenda *agenda, od_span key);

void od_set_add(od_set *set, od_key_hash hash);
od_status od_set_settle(od_set *set, od_error *error);
bool od_set_has(const od_set *set, od_key_hash hash);

static inline size_t od_set_size(const od_set *set)
{
    return OD_ITEM_COUNT(&set->items, od_key_hash);
}

static inline od_wish *od_agenda_first(const od_agenda *agenda)
{
    return OD_ITEMS(&agenda->wishes, od_wish);
}

static inline size_t od_agenda_size(const od_agenda *agenda)
{
    return OD_ITEM_COUNT(&agenda->wishes, od_wish);
}

static inline od_wish *od_agenda_end(const od_agenda *agenda)
{
    return agenda->wishes.data ? od_agenda_first(agenda) + od_agenda_size(agenda) : NULL;
}

static inline bool od_agenda_is(const od_agenda *agenda, const od_wish *wish, od_key_hash key, uint32_t seq)
{
    return wish != od_agenda_end(agenda) && od_key_hash_equal(wish->key, key) && wish->seq == seq;
}

static inline bool od_agenda_has_scope(const od_agenda *agenda)
{
    return agenda->everything || od_set_size(&agenda->keys) || od_set_size(&agenda->partitions);
}

static inline od_feed_number od_wish_feed(const od_wish *wish)
{
    return (od_feed_number)(wish->order >> 32);
}

#endif
