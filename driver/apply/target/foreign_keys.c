/* The foreign keys that tie the targets to each other, and to the other tables of their database. */
#include "apply/target/target.h"

/* The target whose schema and name stand in the row from `column` on, or NULL. */
static od_target *target_at(const od_database *db, const od_answer *keys, size_t row, size_t column)
{
    for (size_t i = 0; i < db->target_count; i++)
        if (strcmp(db->targets[i].name, od_answer_at(keys, row, column + 1)) == 0 &&
            strcmp(db->targets[i].schema, od_answer_at(keys, row, column)) == 0)
            return &db->targets[i];
    return NULL;
}

/* Whether the row's parent table is itself at the end of a cascade, which it could hand on. */
static bool parent_cascades(const od_answer *keys, size_t row)
{
    for (size_t i = 0; i < keys->rows; i++)
        if (od_answer_integer(keys, i, OD_KEY_ACTS) &&
            strcmp(od_answer_at(keys, i, OD_KEY_TABLE), od_answer_at(keys, row, OD_KEY_PARENT_TABLE)) == 0)
            return true;
    return false;
}

od_status od_targets_link(od_database *db, od_error *error)
{
    od_answer keys = {0};
    OD_TRY(db->backend->list_foreign_keys(db, &keys, error));
    od_foreign_key *next = od_arena_alloc(&db->arena, keys.rows + 1, sizeof *next);
    if (!next)
        return od_no_memory(error);
    for (size_t row = 0; row < keys.rows; row++) {
        od_target *child = target_at(db, &keys, row, OD_KEY_SCHEMA),
                  *parent = target_at(db, &keys, row, OD_KEY_PARENT_SCHEMA);
        if (parent)
            od_strings_add(&parent->referenced, &db->arena, od_answer_at(&keys, row, OD_KEY_PARENT_COLUMN));
        if (!child)
            continue;
        *next = (od_foreign_key){.name = od_answer_at(&keys, row, OD_KEY_NAME),
                                 .column = od_answer_at(&keys, row, OD_KEY_COLUMN),
                                 .parent = parent,
                                 .cascades = od_answer_integer(&keys, row, OD_KEY_ACTS) &&
                                             (parent || parent_cascades(&keys, row)),
                                 .can_defer = parent && od_answer_integer(&keys, row, OD_KEY_CAN_DEFER)};
        if (!child->foreign_key_count++)
            child->foreign_keys = next;
        child->cascades |= next->cascades;
        db->may_defer |= next->can_defer && !db->defers;
        /* Rows that refer to each other pass if one statement writes them all. */
        if (parent == child)
            child->batch_size = INT64_MAX;
        next++;
    }
    return od_arena_check(&db->arena, error);
}
