/* Rows as a host sees them: fixed columns, a count, random reads and a spatial index. */
#ifndef OD_TABLE_TABLE_H
#define OD_TABLE_TABLE_H

#include "diff/changeset.h"
#include "diff/judge.h"
#include "os/thread.h"

typedef enum od_view {
    OD_VIEW_DELTA,
    OD_VIEW_BEFORE,   /* the previous version of each updated row */
    OD_VIEW_HELD,     /* the rows that are held back, each with its reason */
    OD_VIEW_HISTORY,  /* a delta whose rows also name their run */
    OD_VIEW_VERSIONS, /* versions, each with its span and its run */
    OD_VIEW_RECORDS,  /* the spool holds records, not changes */
} od_view;

/* The columns that are ours. A source must not have one of these names. */
typedef enum od_own {
    OD_OWN_KIND,
    OD_OWN_SEQ,
    OD_OWN_CONFIDENCE, /* these three only with `match` */
    OD_OWN_PARENTS,
    OD_OWN_RELATION,
    OD_OWN_CHANGED_FIELDS,
    OD_OWN_SHIFT,
    OD_OWN_OLD_HASH,
    OD_OWN_NEW_HASH,
    OD_OWN_RUN,
    OD_OWN_TIME,
    OD_OWN_COUNT,
} od_own;
extern const od_column od_own_columns[OD_OWN_COUNT];

static inline bool od_own_is_of_match(size_t own)
{
    return own >= OD_OWN_CONFIDENCE && own <= OD_OWN_RELATION;
}

/* All of it is borrowed, and outlives the table. */
typedef struct od_table_request {
    const char *name;
    od_view view;
    const od_changeset *changeset; /* NULL for a table of records */
    unsigned kinds;                /* a bit for each kind to show */
    bool detail;
} od_table_request;

struct ogrdelta_table {
    od_table_request of;
    od_arena arena;
    od_schema schema;
    int own[OD_OWN_COUNT]; /* each one's column, or -1 */
    int reason;            /* the column of that, in a table of held rows */
    int span;              /* in a table of versions, the column valid_from; valid_to and run_id follow it */
    int **columns_of;      /* for each layout, where its columns went; -1 for those that no row fills */

    const uint64_t *refs;
    size_t count;
    od_buffer own_refs;  /* where the table shows only some of the changes */
    od_spool *own_spool; /* of a table of records */

    od_mutex lock;
    struct od_spatial_index *indexes; /* for each column, built when first needed */
};

od_status od_table_new(const od_table_request *request, ogrdelta_table **table, od_error *error);
void od_table_free(ogrdelta_table *table);

/* Reads rows as values. Starts as {0}; one thread at a time may use it. */
typedef struct od_table_reader {
    const ogrdelta_table *table;
    od_spool_reader spool;
    od_judge judge;
    od_change change; /* of the last row, unless the table is of records. Only the shown side is decoded */
    od_value *values; /* of the last row, one for each column */
    char hashes[2][OD_DIGEST_TEXT];
    bool skips_shift; /* the caller may set this, as measuring it is slow */
    od_buffer parents;
} od_table_reader;

/* Close the reader after a failure too. */
od_status od_table_reader_open(const ogrdelta_table *table, od_table_reader *reader, od_error *error);
void od_table_reader_close(od_table_reader *reader);

/* Fills `change` and `values`. A value may be of another type than its column, which then holds it. */
od_status od_table_read(od_table_reader *reader, size_t row, od_error *error);

/* search.c */
void od_table_free_indexes(ogrdelta_table *table);

/* columns.c */

/* Reads the change of a row, and returns the side that it shows with values: where the store kept none,
 * those of its key. */
od_status od_table_read_side(od_table_reader *reader, size_t row, const od_side **side, od_error *error);

/* Makes the schema: the current columns, widened and added to until they hold every row, and then ours. */
od_status od_table_make_columns(ogrdelta_table *table, od_error *error);

#endif
