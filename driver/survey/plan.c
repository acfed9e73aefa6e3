/* The order of the decisions, and what becomes of each column. */
#include "survey/plan.h"

#include <cpl_string.h>
#include <utf8proc.h>

#include "source/dataset_name.h"
#include "table/table.h"

enum { SHAPEFILE_NAME = 10, ROWS_THAT_SHOW_A_HABIT = 10, ROWS_THAT_SHOW_DISUSE = 100 };

int CPL_STDCALL od_plan_progress(double done, const char *message, void *data)
{
    const od_plan *plan = data;
    return !plan->progress ||
           plan->progress(plan->from + done * (plan->to - plan->from), message, plan->progress_data);
}

static od_status take_option(od_plan *plan, const char *option, od_error *error)
{
    enum { LAYER, OPTION, DRIVER, IDENTITY, SIGNALS, POLICY, VIEWS };
    static const char *const names[] = {"SOURCE_LAYER", "SOURCE_OPTION", "SOURCE_DRIVER", "IDENTITY",
                                        "SIGNALS",      "POLICY",        "NUM_THREADS",   "KINDS",
                                        "DETAIL",       "FORCE"};
    size_t size = strcspn(option, "="), known = plan->comparing ? OD_COUNT(names) : VIEWS + 1, which = 0;
    const char *name = od_arena_copy(&plan->arena, (od_span){(const uint8_t *)option, size});
    const char *value = option + size + (option[size] != '\0');
    while (which < known && !od_name_equal(name, names[which]))
        which++;
    const char *nearest = which == known ? od_nearest(name, names, known) : NULL;
    if (which == known)
        return od_fail_as(error, OGRDELTA_USAGE, "there is no option %s%s%s%s", name,
                          nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
    if (!*value)
        return od_fail_as(error, OGRDELTA_USAGE, "%s must be given a value", name);
    if (which == SIGNALS)
        plan->signals = CPLTestBoolean(value);
    else if (which == LAYER || which == IDENTITY || which == POLICY)
        *(which == LAYER ? &plan->layer : which == IDENTITY ? &plan->identity : &plan->policy_path) = value;
    else if (which < VIEWS)
        od_strings_add(which == OPTION ? &plan->open_options : &plan->drivers, &plan->arena, value);
    if (which <= DRIVER || which == VIEWS)
        od_strings_add(&plan->source_options, &plan->arena, option);
    if (which > VIEWS)
        od_strings_add(&plan->view_options, &plan->arena, option);
    return OGRDELTA_OK;
}

od_status od_plan_take_options(od_plan *plan, const char *const *options, od_error *error)
{
    for (; options && *options; options++)
        OD_TRY(take_option(plan, *options, error));
    return od_arena_check(&plan->arena, error);
}

static void add_rename(od_plan *plan, const char *from, const char *to)
{
    if (od_strings_find_name(&plan->rename_from, from) >= 0)
        return;
    od_strings_add(&plan->rename_from, &plan->arena, from);
    od_strings_add(&plan->rename_to, &plan->arena, to);
}

static bool is_taken(const od_plan *plan, const char *name)
{
    return od_schema_find(&plan->extracts[0].schema, name, false) >= 0 ||
           od_schema_find(&plan->extracts[1].schema, name, false) >= 0;
}

static bool is_ours(const char *name)
{
    bool ours = od_name_equal(name, "retired_at");
    for (size_t i = 0; i < OD_OWN_COUNT; i++)
        ours |= od_name_equal(name, od_own_columns[i].name);
    return ours;
}

/* The one column of `other` alone that a Shapefile would cut to `name`, or NULL. */
static const char *uncut_name(const char *name, const od_schema *own, const od_schema *other)
{
    const char *found = NULL;
    if (strlen(name) != SHAPEFILE_NAME || od_schema_find(other, name, false) >= 0)
        return NULL;
    for (size_t i = 0; i < other->count; i++) {
        const char *longer = other->columns[i].name;
        if (!EQUALN(longer, name, SHAPEFILE_NAME) || od_schema_find(own, longer, false) >= 0)
            continue;
        if (found)
            return NULL;
        found = longer;
    }
    return found;
}

static void rename_columns(od_plan *plan, size_t side)
{
    od_schema *schema = &plan->extracts[side].schema;
    for (size_t i = 0; i < schema->count; i++) {
        const char *own = schema->columns[i].name;
        const char *name = uncut_name(own, schema, &plan->extracts[!side].schema);
        int earlier = od_strings_find_name(&plan->rename_from, own);
        if (earlier >= 0) {
            name = plan->rename_to.items[earlier];
        } else if (is_ours(own)) {
            name = own;
            do
                name = od_arena_printf(&plan->arena, "source_%s", name);
            while (!plan->arena.failed && is_taken(plan, name));
        }
        if (name) {
            add_rename(plan, own, name);
            schema->columns[i].name = name;
        }
    }
}

static void merge_spelling(od_spelling *all, const od_spelling *more)
{
    all->possible &= more->possible;
    all->ambiguous |= more->ambiguous;
    all->unusual |= more->unusual;
}

/* A column without values says nothing of its type. */
static void merge(od_profile *all, const od_profile *more)
{
    if (!all->values && more->values) {
        all->natural = more->natural;
        all->fits = more->fits;
    }
    all->fits &= more->values ? more->fits : ~0U;
    all->null_words |= more->null_words;
    merge_spelling(&all->number, &more->number);
    merge_spelling(&all->date, &more->date);
    all->values += more->values;
    all->nulls += more->nulls;
    all->words += more->words;
    all->longest = all->longest > more->longest ? all->longest : more->longest;
    all->varies |= more->varies;
    all->fractional |= more->fractional;
    all->leading_zeros |= more->leading_zeros;
    all->broken_json |= more->broken_json;
    all->partial |= more->partial;
    all->skips |= more->skips;
}

/* Such as an empty GeoJSON file: it lacks no column. */
static bool is_blank(const od_extract *extract)
{
    return !extract->prints.rows &&
           extract->schema.count == od_schema_geometry_count(&extract->schema) + (extract->fid >= 0);
}

static int find_column(const od_extract *extract, const od_column *column, size_t likely)
{
    const od_schema *schema = &extract->schema;
    if (column->is_geometry)
        return extract->shape;
    if (likely < schema->count && !schema->columns[likely].is_geometry &&
        od_name_equal(schema->columns[likely].name, column->name))
        return (int)likely;
    return od_schema_find(schema, column->name, false);
}

static void add_trait(od_plan *plan, size_t side, size_t place)
{
    const od_extract *own = &plan->extracts[side], *other = &plan->extracts[!side];
    const od_column *column = &own->schema.columns[place];
    int partner = plan->extract_count == 2 ? find_column(other, column, place) : -1;
    if ((column->is_geometry && (int)place != own->shape) || (partner >= 0 && side == 0))
        return;
    od_trait *trait = &plan->traits[plan->trait_count++];
    *trait = (od_trait){.name = column->is_geometry ? "geometry" : column->name,
                        .hints = od_hints_of(column->is_geometry ? "" : column->name),
                        .all = own->profiles[place],
                        .is_geometry = column->is_geometry,
                        .is_fid = (int)place == own->fid && (partner < 0 || partner == other->fid)};
    trait->columns[side] = (int)place;
    trait->columns[!side] = partner;
    if (partner >= 0)
        merge(&trait->all, &other->profiles[partner]);
    bool half_hidden = !trait->is_fid && ((int)place == own->fid || (partner >= 0 && partner == other->fid));
    trait->shared = (partner >= 0 || is_blank(other) || plan->extract_count == 1) && !trait->all.partial;
    trait->counts = !trait->is_geometry && !trait->all.skips && trait->all.varies;
    if (trait->is_fid && own->fid_is_own) {
        trait->hints.rank = OD_RANK_ID;
        trait->hints.row_number = trait->counts || !trait->all.varies;
        trait->shared &= !trait->hints.row_number;
    }
    trait->hints.row_number &= od_profile_fits(&trait->all, OD_TYPE_NUMBER) && !trait->all.fractional &&
                               (trait->counts || half_hidden || strcasestr(trait->name, "id"));
}

static bool can_be_named(const char *name)
{
    int32_t code;
    for (utf8proc_ssize_t at = 0, size; name[at]; at += size)
        if ((size = utf8proc_iterate((const uint8_t *)name + at, -1, &code)) <= 0)
            return false;
    return *name != '\0';
}

static od_status list_traits(od_plan *plan, od_error *error)
{
    size_t most = plan->extracts[0].schema.count + plan->extracts[1].schema.count + 1;
    plan->traits = od_arena_alloc(&plan->arena, most, sizeof *plan->traits);
    if (!plan->traits)
        return od_no_memory(error);
    for (size_t side = 0; side < plan->extract_count; side++)
        rename_columns(plan, side);
    for (size_t side = plan->extract_count; side--;)
        for (size_t i = 0; i < plan->extracts[side].schema.count; i++)
            add_trait(plan, side, i);
    for (od_trait *trait = plan->traits; trait < plan->traits + plan->trait_count; trait++) {
        if (can_be_named(trait->name))
            continue;
        trait->use = OD_USE_NONE;
        trait->reason = "its name is empty or not UTF-8";
    }
    return od_arena_check(&plan->arena, error);
}

/* Why the column looks like a mark of the export rather than of the feature, or NULL. */
static const char *stamp_reason(const od_plan *plan, const od_trait *trait)
{
    const od_profile *all = &trait->all;
    bool is_time = all->values && od_profile_fits(all, OD_TYPE_DATETIME);
    bool named = trait->hints.stamp || (trait->hints.export && is_time);
    bool one_time = is_time && !all->varies && !all->nulls;
    if (plan->match_count && trait->changed >= OD_NEARLY_ALL &&
        (named || (one_time && plan->match_count > 2) ||
         (is_time && trait->hints.edited && plan->match_count >= ROWS_THAT_SHOW_A_HABIT)))
        return "an export stamp: it changed on nearly every row";
    if (plan->comparing || trait->changed > 0)
        return NULL;
    if (named)
        return "by its name, an export stamp";
    return one_time && !plan->match_count && all->values >= ROWS_THAT_SHOW_A_HABIT
               ? "one time on every row, so likely an export stamp"
               : NULL;
}

static const char *reason_to_exclude(od_plan *plan, const od_trait *trait)
{
    const od_hints *hints = &trait->hints;
    if (trait->all.partial)
        return "only some of the files have it";
    if (!trait->shared)
        return od_arena_printf(&plan->arena, "only the %s delivery has it",
                               trait->columns[0] < 0 ? "newer" : "older");
    if (hints->row_number)
        return "a row number";
    if (trait->counts && !hints->measure &&
        (hints->rank >= OD_RANK_CODE || od_newest(plan)->prints.rows >= ROWS_THAT_SHOW_A_HABIT))
        return "it counts the rows in order, as a row number does";
    if (hints->derived && plan->hashes_geometry && !plan->comparing)
        return "derived from the geometry";
    if (plan->extract_count == 1 && plan->extracts->schemaless && !trait->all.values &&
        trait->all.nulls >= ROWS_THAT_SHOW_DISUSE)
        return "null on every row, so the next GeoJSON file may lack it; hash it if it will be filled";
    return stamp_reason(plan, trait);
}

/* The strongest signal, and the next as long as some rows lack all so far. */
static void choose_signals(od_plan *plan)
{
    static const char *const names[] = {"content", "modification time", "size"};
    od_strings taken = {0};
    bool covered = false;
    for (od_signal signal = 0; signal < OD_SIGNAL_NONE && !covered; signal++) {
        bool found = false;
        for (od_trait *trait = plan->traits; trait < plan->traits + plan->trait_count; trait++) {
            if (trait->hints.signal != signal || trait->use != OD_USE_EXCLUDED || !trait->shared)
                continue;
            trait->use = OD_USE_HASHED;
            trait->reason = NULL;
            found = true;
            covered |= !trait->all.nulls && !trait->all.words;
        }
        if (found)
            od_strings_add(&taken, &plan->arena, names[signal]);
    }
    plan->hash_reason =
        taken.count ? od_arena_printf(&plan->arena, "Only the strongest signal of change is hashed: %s.",
                                      od_strings_joined(&taken, "; for rows without it, ", &plan->arena))
                    : "No column signals change, so the keys alone are compared: rows come and go.";
}

static void choose_columns(od_plan *plan)
{
    for (od_trait *trait = plan->traits; trait < plan->traits + plan->trait_count; trait++) {
        if (trait->use != OD_USE_HASHED)
            continue;
        if (trait->is_geometry || trait->is_fid) {
            trait->use = OD_USE_NONE;
            continue;
        }
        if (plan->signals && trait->shared)
            trait->reason = trait->hints.signal == OD_SIGNAL_NONE ? "no signal of change" : "a weaker signal";
        else
            trait->reason = reason_to_exclude(plan, trait);
        trait->use = trait->reason ? OD_USE_EXCLUDED : OD_USE_HASHED;
    }
    if (plan->signals)
        choose_signals(plan);
}

od_status od_plan_make(od_plan *plan, const char *older, const char *newer, od_error *error)
{
    plan->extracts[0].name = older;
    plan->extracts[1].name = newer;
    plan->extract_count = newer ? 2 : 1;
    for (size_t side = plan->extract_count; side--;) {
        plan->from = plan->to;
        plan->to += newer ? 0.2 : 1;
        OD_TRY(od_extract_read(plan, plan->extracts[1].layer, &plan->extracts[side], error));
    }
    plan->from = plan->to;
    if (newer && strcmp(plan->extracts[0].label, plan->extracts[1].label) == 0) {
        plan->extracts[0].label = od_path_label(&plan->arena, older);
        plan->extracts[1].label = od_path_label(&plan->arena, newer);
    }
    OD_TRY(list_traits(plan, error));
    for (size_t i = 0; i < plan->trait_count; i++)
        plan->hashes_geometry |= plan->traits[i].is_geometry && plan->traits[i].shared && !plan->signals;
    OD_TRY(od_plan_choose_key(plan, error));
    OD_TRY(od_plan_choose_crs(plan, error));
    choose_columns(plan);
    od_plan_choose_types(plan);
    return od_arena_check(&plan->arena, error);
}

void od_plan_free(od_plan *plan)
{
    for (size_t side = 0; side < OD_COUNT(plan->extracts); side++)
        od_prints_close(&plan->extracts[side].prints);
    od_arena_free(&plan->arena);
}
