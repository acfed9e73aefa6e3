/* Keys are matched here, by the one definition of a key, and never by SQL. But where a part of the key has
 * only one spelling in its column, SQL can pick out the candidates by an index or a hash. */
#include "apply/plan/plan.h"
#include "apply/target/uuid.h"
#include "base/number.h"
#include "canon/reading.h"

/* Past this many, reading all keys costs no more. */
enum { MOST_FILTERED = 250000 };

static bool can_filter(const od_field *field, const od_rule *rule)
{
    if (!field || field->is_list || rule->null_values.count)
        return false;
    if (field->storage == OD_AS_UUID)
        return true;
    if (field->storage == OD_AS_INTEGER)
        return rule->type == OD_TYPE_UNSET || rule->type == OD_TYPE_TEXT || rule->type == OD_TYPE_NUMBER;
    return field->storage == OD_AS_TEXT && od_rule_is_plain(rule) &&
           (rule->type == OD_TYPE_UNSET || rule->type == OD_TYPE_TEXT);
}

/* False if other text could be the same key: beyond ASCII, or a date. */
static bool add_value(const od_field *field, od_span text, od_buffer *among)
{
    od_value parsed;
    od_uuid_text uuid;
    if (field->storage == OD_AS_UUID) {
        if (od_uuid_spell(text, 0, &uuid))
            od_buffer_printf(among, "%s\"%s\"", among->size ? "," : "", uuid.text);
        return true;
    }
    if (field->storage == OD_AS_INTEGER) {
        if (od_number_parse(text, &parsed) && parsed.tag == OD_INTEGER) {
            od_put_text(among, among->size ? "," : "");
            od_value_print(&parsed, among);
        }
        return true;
    }
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    od_put_text(among, among->size ? "," : "");
    od_put_json_string(among, text);
    return !od_moment_parse(text, &parsed);
}

static od_status gather(od_row_plan *plan, size_t part, od_selection *selection, od_buffer *among,
                        od_error *error)
{
    among->size = 0;
    selection->or_null = false;
    for (od_planned_row *row = od_plan_first(plan); row != od_plan_end(plan); row++) {
        od_span key;
        od_value value = {0};
        OD_TRY(od_plan_key(plan, row, &key, error));
        od_reader parts = od_reader_of(key);
        for (size_t i = 0; i <= part; i++)
            od_key_get(&parts, &value);
        selection->or_null |= value.tag == OD_NULL;
        if (value.tag == OD_BINARY ||
            (value.tag == OD_TEXT && !add_value(selection->filter, value.bytes, among))) {
            selection->filter = NULL;
            break;
        }
    }
    selection->among = od_buffer_text(among);
    return od_buffer_check(among, error);
}

od_status od_plan_choose_filter(od_row_plan *plan, const od_target *target, od_selection *selection,
                                od_buffer *among, od_error *error)
{
    const od_definition *definition = plan->definition;
    if (od_plan_size(plan) > MOST_FILTERED || od_plan_is_most(plan, od_plan_size(plan)))
        return OGRDELTA_OK;
    for (size_t part = 0; part < definition->key_count && !selection->filter; part++) {
        int column = od_schema_find(plan->schema, definition->keys[part].name, false);
        const od_field *field =
            column < 0 ? NULL : od_target_column_for(target, plan->schema, &plan->schema->columns[column]);
        if (!can_filter(field, &definition->keys[part].rule))
            continue;
        selection->filter = field;
        OD_TRY(gather(plan, part, selection, among, error));
    }
    return OGRDELTA_OK;
}
