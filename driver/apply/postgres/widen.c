/* PostGIS: giving a column a wider type. */
#include "apply/postgres/postgres.h"

typedef struct spellings {
    const od_field *column; /* as it was */
    od_buffer text;
    od_arena arena;
    od_strings changes; /* a handle, and then its row's text */
} spellings;

static od_status note_spelling(void *context, const char *handle, const od_value *found, od_error *error)
{
    spellings *state = context;
    if (found->tag == OD_NULL)
        return OGRDELTA_OK;
    od_value value = od_field_parse(state->column, found->bytes);
    state->text.size = 0;
    od_value_print(&value, &state->text);
    if (!od_span_equal(found->bytes, od_buffer_span(&state->text))) {
        od_strings_add(&state->changes, &state->arena, od_arena_text(&state->arena, handle));
        od_strings_add(&state->changes, &state->arena,
                       od_arena_copy(&state->arena, od_buffer_span(&state->text)));
    }
    OD_TRY(od_buffer_check(&state->text, error));
    return od_arena_check(&state->arena, error);
}

/* A policy that compares the column as text knows only our own spelling of a time or a real. */
static od_status respell(od_target *target, const od_field *column, const od_field *text, od_error *error)
{
    od_status status;
    spellings state = {.column = column};
    const od_statement update = {OD_UPDATE, target, &text, 1, NULL};
    const od_selection all = {.columns = &text, .count = 1, .visit = note_spelling, .context = &state};
    OD_GOTO(od_postgres_read(target, &all, error));
    OD_GOTO(od_postgres_start_rows(target->db, &update, error));
    for (size_t i = 0; i < state.changes.count; i += 2) {
        const od_value value = od_text(state.changes.items[i + 1]);
        OD_GOTO(od_postgres_put_row(target->db, state.changes.items[i], &value, error));
    }
    OD_GOTO(od_postgres_end_rows(target->db, error));
    /* No table can be altered while it has checks waiting. */
    OD_GOTO(od_database_run(target->db, error, "SET CONSTRAINTS ALL IMMEDIATE"));
    status = od_database_run(target->db, error, "SET CONSTRAINTS ALL DEFERRED");
cleanup:
    od_buffer_free(&state.text);
    od_arena_free(&state.arena);
    return status;
}

od_status od_postgres_widen(od_target *target, const od_field *column, const od_field *wider, od_error *error)
{
    od_arena *arena = &target->db->arena;
    const char *name = od_database_quote(target->db, column->name), *list = column->is_list ? "[]" : "";
    od_field plain = *wider;
    if (wider->storage != column->storage || wider->limit == 64 || wider->storage == OD_AS_TEXT)
        plain.base_type = NULL;
    const char *type = od_arena_printf(arena, "%s%s", od_postgres_type(&plain), plain.base_type ? "" : list);
    const char *value = name;
    if (column->storage == OD_AS_REAL) /* 0.1 stays 0.1 */
        value = od_arena_printf(arena, "%s::text", name);
    if (column->storage == OD_AS_BOOLEAN)
        value = od_arena_printf(arena, "%s::int", name);
    if (column->storage == OD_AS_GEOMETRY) {
        value = od_arena_printf(arena, "ST_Multi(%s::geometry)", name);
        type = od_arena_printf(arena, "%s(%s%s%s, %d)", type, od_shape_name(wider->shape),
                               wider->z ? "Z" : "", wider->m ? "M" : "", wider->srid);
    }
    OD_TRY(od_database_run(target->db, error, "ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %s::%s",
                           target->sql, name, type, value, type));
    if (wider->storage == OD_AS_TEXT && column->storage != OD_AS_TEXT)
        OD_TRY(respell(target, column, &plain, error));
    return od_postgres_describe(target, error);
}
