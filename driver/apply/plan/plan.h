/* A plan says what each row of the target should become. It is made from a few changesets, its inputs,
 * of which a later one overrules an earlier one:
 *
 *   od_plan_set_input,  fill the scope,  od_plan_add_rows,  od_plan_sort,  od_plan_locate */
#ifndef OD_APPLY_PLAN_H
#define OD_APPLY_PLAN_H

#include "apply/request.h"
#include "apply/target/target.h"
#include "table/table.h"

/* All live rows of the store; the runs that the target has missed; for a history table, each change of the
 * store's runs; the pending delta. */
typedef enum od_input_number {
    OD_INPUT_STORED,
    OD_INPUT_MISSED,
    OD_INPUT_VERSIONS,
    OD_INPUT_PENDING,
    OD_INPUT_COUNT
} od_input_number;

typedef struct od_plan_input {
    ogrdelta_table *table; /* NULL if the input is not used */
    od_table_reader reader;
    size_t width; /* the table's first columns, which are those to write */
} od_plan_input;

/* In a history table, a row is the version that `run` opens and `end_run` closes. One that is not live is
 * only to be closed: the store no longer has its values, or, without a `run`, it is whichever is open. */
typedef struct od_planned_row {
    od_key_hash key;
    uint32_t seq;
    uint32_t run, end_run; /* in a history table: see below. Else 0 */
    uint64_t order;        /* see od_order_of */
    const char *handle;    /* of the target's row, once it is found */
    bool live;             /* else the row should go */
    bool expected;         /* the target should have the row already */
    bool retired;          /* the target's row is */
    bool up_to_date;       /* the target's row needs no write */
    bool to_compare;       /* with the target's row, in all columns */
    bool unchanged;        /* it is delivered, and has not changed */
    bool is_misfit;        /* the target cannot take it */
    bool is_new;           /* the history table cannot be trusted to have its values */
    bool may_go_on;        /* it is a rehash of a pruned version, and the table may hold both as one */
    bool to_close;         /* its valid_to is not that of `end_run` */
} od_planned_row;

/* A row of the target that should go, and that no input has. */
typedef struct od_extra_row {
    const char *handle;
    od_span key;
} od_extra_row;

/* A row that the target cannot take. */
typedef struct od_misfit {
    bool is_delivered;   /* it is a change of the pending delta, and so can be held back */
    uint32_t change;     /* its place in its input */
    const char *reason;  /* the key and what is wrong */
    const char *message; /* with the target and the remedy too */
} od_misfit;

/* From when a run holds, in microseconds since 1970. */
typedef struct od_run_time {
    uint32_t run;
    int64_t time;
} od_run_time;

/* Hashes, sorted once they are complete. */
typedef struct od_hash_set {
    od_buffer items;
} od_hash_set;

/* Starts with `request` and `head` set. It borrows its changesets. */
typedef struct od_row_plan {
    const od_apply_request *request;
    const od_head *head; /* the store's, whose secret hashes the keys */
    od_arena arena;

    /* The changeset whose layout says what a key and a change are. */
    const od_changeset *changeset;
    const od_definition *definition;
    const od_schema *schema;

    od_plan_input inputs[OD_INPUT_COUNT];
    od_buffer rows;    /* od_planned_row */
    od_buffer extra;   /* od_extra_row */
    od_buffer misfits; /* od_misfit */
    uint64_t foreign;  /* rows of the target that the store does not know, and that stay */
    bool reads_all;    /* SQL cannot be trusted to pick out the planned rows, or the others matter too */

    /* The scope: rows of the target in it are made equal to the stored ones, and removed if there is none. */
    bool everything;
    od_hash_set keys; /* as `stable_id` prints them */
    od_hash_set partitions;
    const od_term *partition; /* NULL makes all rows one partition */

    od_buffer times; /* for a history table: an od_run_time for each run, in order */

    od_cells *cells;
    od_buffer scratch;
} od_row_plan;

/* plan.c */

/* Leaves it as it started. */
void od_plan_clear(od_row_plan *plan);

/* Takes `definition` and `schema` from the changeset. */
void od_plan_follow(od_row_plan *plan, const od_changeset *changeset);

/* Replaces any earlier one. */
od_status od_plan_set_input(od_row_plan *plan, od_input_number number, const od_changeset *changeset,
                            od_error *error);

/* Plans the input's changes, and those of its other rows that are in the scope. All stored rows count as
 * other rows, and one without its feature is of use only to a verify. */
od_status od_plan_add_rows(od_row_plan *plan, od_input_number number, od_error *error);

/* Adds to the scope the partitions, old and new, of the input's changes; of the stored rows, those of the
 * scope's keys. */
od_status od_plan_add_partitions(od_row_plan *plan, od_input_number number, od_error *error);

/* Sorts the rows by key, and keeps the last input's version of each. */
od_status od_plan_sort(od_row_plan *plan, od_error *error);

/* Sorts them as od_order_of says. */
void od_plan_sort_by_input(od_row_plan *plan);

/* In a plan that is sorted by key: the first row that is not before that one, or the end; and the first row
 * of that key and delta_seq, or NULL. */
od_planned_row *od_plan_seek(const od_row_plan *plan, od_key_hash key, uint32_t seq, uint32_t run);
od_planned_row *od_plan_find(const od_row_plan *plan, od_span key, uint32_t seq);

/* Whether the key is among the scope's `keys`. */
bool od_plan_has_key(od_row_plan *plan, od_span key);

/* Whether a row is in the scope. `partition` is its value in the partition column, or NULL. */
od_status od_plan_covers(od_row_plan *plan, od_span key, const od_value *partition, bool *covered,
                         od_error *error);

/* Reads the row with its input's reader. */
od_status od_plan_read(od_row_plan *plan, const od_planned_row *row, od_table_reader **reader,
                       od_error *error);

/* The row's key, which is valid until its input is read again. */
od_status od_plan_key(od_row_plan *plan, const od_planned_row *row, od_span *key, od_error *error);

/* The hash of the key as `stable_id` prints it. */
od_key_hash od_plan_hash_printed(od_row_plan *plan, od_span key);

void od_hash_set_add(od_hash_set *set, od_key_hash hash);
od_status od_hash_set_sort(od_hash_set *set, od_error *error);

/* versions.c: for a history table, in place of od_plan_add_rows and od_plan_sort. */

/* Plans the input's changes up to the run `last`, which is that of a pending one. The table holds the runs up
 * to `held`. */
od_status od_plan_add_versions(od_row_plan *plan, od_input_number number, int64_t held, int64_t last,
                               od_error *error);

/* Sorts them, and has each end the one before it. */
od_status od_plan_link_versions(od_row_plan *plan, od_error *error);

/* From when the run holds; null for 0. */
od_value od_plan_time(const od_row_plan *plan, uint32_t run);

/* locate.c */

/* Finds the target's row for each planned one, and the rows in the scope that should go. With `compare`, a
 * row whose hashed columns are right is up to date. */
od_status od_plan_locate(od_row_plan *plan, od_target *target, bool compare, od_error *error);

/* A row that the target should have had already, and that was not found; or NULL. */
const od_planned_row *od_plan_find_lost(const od_row_plan *plan);

/* Whether `values`, in the columns of the plan's schema, are the planned row unchanged. */
od_status od_plan_compare(od_row_plan *plan, const od_planned_row *row, const od_value *values, bool *same,
                          od_error *error);

/* A value of delta_seq, or 0 if it is none. */
uint32_t od_seq_of(const od_value *value);

/* key_filter.c */

/* Narrows the selection to a superset of the planned rows, if SQL can tell one. `among` holds the values. */
od_status od_plan_choose_filter(od_row_plan *plan, const od_target *target, od_selection *selection,
                                od_buffer *among, od_error *error);

static inline size_t od_hash_set_size(const od_hash_set *set)
{
    return OD_ITEM_COUNT(&set->items, od_key_hash);
}

static inline od_planned_row *od_plan_first(const od_row_plan *plan)
{
    return OD_ITEMS(&plan->rows, od_planned_row);
}

static inline size_t od_plan_size(const od_row_plan *plan)
{
    return OD_ITEM_COUNT(&plan->rows, od_planned_row);
}

static inline size_t od_plan_misfit_count(const od_row_plan *plan)
{
    return OD_ITEM_COUNT(&plan->misfits, od_misfit);
}

static inline od_planned_row *od_plan_end(const od_row_plan *plan)
{
    return plan->rows.data ? od_plan_first(plan) + od_plan_size(plan) : NULL;
}

/* Whether so many rows are quicker dealt with in one pass over the table than one by one. */
static inline bool od_plan_is_most(const od_row_plan *plan, size_t count)
{
    return count >= 1000 && count > plan->head->live / 2;
}

static inline bool od_plan_has_scope(const od_row_plan *plan)
{
    return plan->everything || od_hash_set_size(&plan->keys) || od_hash_set_size(&plan->partitions);
}

/* Rows are read and written input by input, and mostly in its order. But those that the target has go by
 * their `place` among its rows, some thousands at a time, so that a large table is passed through only once.
 */
static inline uint64_t od_order_of(od_input_number input, uint32_t place, uint32_t row)
{
    return (uint64_t)input << 56 | (uint64_t)(place / 4096) << 32 | row;
}

static inline od_input_number od_input_of(const od_planned_row *row)
{
    return (od_input_number)(row->order >> 56);
}

#endif
