/* Which column of the target takes which of the source's, and a row's values for them. */
#include "apply/write/write.h"
#include "base/encoding.h"
#include "base/wkb.h"

enum { FIRST_SPAN_SOURCE = -2 };

od_status od_target_row_init(od_target_row *row, od_error *error)
{
    od_arena *arena = &row->plan->arena;
    size_t room = 2 + OD_SPAN_COLUMNS; /* for delta_seq, retired_at and those */
    for (size_t i = 0; i < OD_INPUT_COUNT; i++)
        room += row->plan->inputs[i].width;
    row->fields = od_arena_alloc(arena, room, sizeof(void *));
    row->mappings = od_arena_alloc(arena, room, sizeof *row->mappings);
    row->sources = od_arena_alloc(arena, room, sizeof *row->sources);
    row->values = od_arena_alloc(arena, room, sizeof *row->values);
    return od_arena_check(arena, error);
}

static void add_column(od_target_row *row, od_verb verb, od_mapping mapping, int source)
{
    const od_field *field = mapping.field;
    /* The table numbers its rows and computes its columns as it likes, unless the policy tracks them. */
    if (!field || ((field->is_fid || field->is_generated) && !mapping.key && !mapping.hashed))
        return;
    if ((field->is_generated && verb != OD_SELECT) || (field->is_identity && verb == OD_UPDATE))
        return;
    row->target->columns[field - row->target->columns].is_written = true;
    row->fields[row->count] = field;
    row->mappings[row->count] = mapping;
    row->sources[row->count++] = source;
}

void od_target_row_map(od_target_row *row, od_input_number number, od_verb verb)
{
    const od_plan_input *input = &row->plan->inputs[number];
    const od_schema *schema = &input->table->schema;
    int seq = input->table->own[OD_OWN_SEQ];
    row->count = 0;
    for (size_t i = 0; i < input->width; i++) {
        const od_field *field = od_target_column_for(row->target, schema, &schema->columns[i]);
        if (!od_target_is_span(row->target, schema->columns[i].name))
            add_column(row, verb, od_mapping_of(row->plan->definition, &schema->columns[i], field), (int)i);
    }
    if (seq >= 0)
        add_column(row, verb,
                   (od_mapping){.field = od_target_column(row->target, schema->columns[seq].name, false)},
                   seq);
    add_column(row, verb, (od_mapping){.field = od_target_column(row->target, OD_RETIRED_AT, false)}, -1);
    for (int i = 0; row->target->keeps_history && i < OD_SPAN_COLUMNS; i++)
        add_column(row, verb,
                   (od_mapping){.field = od_target_column(row->target, od_span_columns[i].name, false)},
                   FIRST_SPAN_SOURCE - i);
}

od_value_text od_field_show(const od_field *field, const od_value *value)
{
    od_value_text shown = od_value_show(value);
    od_wkb_type type;
    if (value->tag == OD_GEOMETRY && od_wkb_type_of(od_load_u32(value->bytes.data + 1), &type))
        (void)snprintf(shown.text, sizeof shown.text, "a %s%s%s",
                       od_shape_name((OGRwkbGeometryType)type.flat),
                       type.z                       ? " with Z"
                       : field->z == OD_AXIS_ALWAYS ? " without Z"
                                                    : "",
                       type.m                       ? " with M"
                       : field->m == OD_AXIS_ALWAYS ? " without M"
                                                    : "");
    return shown;
}

static od_status refuse(od_target_row *row, od_planned_row *planned, const od_field *field,
                        const od_value *value, od_error *error)
{
    const od_target *target = row->target;
    od_value_text key = od_key_show(row->reader->change.now.version.key), shown = od_field_show(field, value);
    bool garbled = value->tag == OD_TEXT && od_utf8_prefix(value->bytes) < value->bytes.size;
    bool could_widen = !target->is_ours && row->plan->request->policy->apply.widen == OD_WIDEN_OUR_TABLES;
    if (garbled)
        od_error_set(error, OGRDELTA_FAILED,
                     "%s: %s of key %s, for the column %s of %s, is not UTF-8. Name the delivery's encoding "
                     "in source.encoding, or mend the delivery",
                     target->db->label, shown.text, key.text, field->name, target->name);
    else
        od_error_set(error, OGRDELTA_FAILED,
                     "%s: %s of key %s does not fit the column %s (%s) of %s without loss. Change the "
                     "column's type%s, or "
                     "mend the delivery",
                     target->db->label, shown.text, key.text, field->name, field->declared, target->name,
                     could_widen ? " (apply.widen: true does that where it can)" : "");
    const char *reason = garbled ? od_arena_printf(&row->caster.arena, "%s in the column %s is not UTF-8",
                                                   shown.text, field->name)
                                 : od_arena_printf(&row->caster.arena, "%s does not fit the column %s (%s)",
                                                   shown.text, field->name, field->declared);
    return od_misfit_add(row->plan, planned, reason, error);
}

od_status od_target_row_cast(od_target_row *row, od_planned_row *planned, od_error *error)
{
    OD_TRY(od_plan_read(row->plan, planned, &row->reader, error));
    od_arena_reset(&row->caster.arena);
    for (size_t i = 0; i < row->count; i++) {
        const od_value *value = od_cell_at(row->reader->values, row->sources[i]);
        od_value own;
        int span = FIRST_SPAN_SOURCE - row->sources[i];
        if (span >= 0) {
            own = span == OD_RUN_ID
                      ? od_integer(planned->run)
                      : od_plan_time(row->plan, span == OD_VALID_TO ? planned->end_run : planned->run);
            value = &own;
        }
        if (!od_cast(&row->caster, &row->mappings[i], value, &row->values[i]) && !row->caster.arena.failed)
            return refuse(row, planned, row->fields[i], value, error);
    }
    return od_arena_check(&row->caster.arena, error);
}
