#include "tracker/schema_changes.h"

#include <cpl_string.h>
#include <stdlib.h>

#include "base/domain.h"

/* Each is said once, in the place of its last time, and on one line. */
static void add(od_changeset *changeset, const char *sentence)
{
    od_strings *list = &changeset->schema_changes;
    char *line = (char *)od_arena_text(&changeset->arena, sentence);
    size_t kept = 0;
    for (char *at = line; *at; at++)
        if ((uint8_t)*at < ' ')
            *at = ' ';
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], line) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
    od_strings_add(list, &changeset->arena, line);
}

#define SAY(changeset, ...) add((changeset), od_arena_printf(&(changeset)->arena, __VA_ARGS__))

static int by_code(const void *a, const void *b)
{
    return strcmp(((const OGRCodedValue *)a)->pszCode, ((const OGRCodedValue *)b)->pszCode);
}

static od_value_text label_of(const OGRCodedValue *pair)
{
    od_value label = od_text(pair->pszValue ? pair->pszValue : "");
    return od_value_show(&label);
}

static bool same_label(const OGRCodedValue *a, const OGRCodedValue *b)
{
    return strcmp(a->pszValue ? a->pszValue : "", b->pszValue ? b->pszValue : "") == 0;
}

static void compare_codes(const char *name, const od_domain *before, const od_domain *now, od_changeset *made)
{
    enum { MOST_NAMED = 20 };
    const OGRCodedValue *was = before->pairs, *is = now->pairs;
    uint64_t count = 0;
    qsort(before->pairs, before->count, sizeof *was, by_code);
    qsort(now->pairs, now->count, sizeof *is, by_code);
    while (was->pszCode || is->pszCode) {
        int order = !was->pszCode ? 1 : !is->pszCode ? -1 : by_code(was, is);
        bool named = (order || !same_label(was, is)) && ++count <= MOST_NAMED;
        if (named && order < 0)
            SAY(made, "domain %s lost the code %s, %s", name, was->pszCode, label_of(was).text);
        else if (named && order > 0)
            SAY(made, "domain %s gained the code %s, %s", name, is->pszCode, label_of(is).text);
        else if (named)
            SAY(made, "domain %s changed the code %s from %s to %s", name, is->pszCode, label_of(was).text,
                label_of(is).text);
        was += order <= 0;
        is += order >= 0;
    }
    if (count > MOST_NAMED)
        SAY(made, "domain %s has %s changed codes in all", name, od_grouped(count).text);
}

static const char *domain_text(const od_domain *domain, od_arena *arena)
{
    const OGRCodedValue *pairs = domain->pairs;
    if (domain->kind != OFDT_RANGE)
        return domain->kind == OFDT_GLOB ? pairs->pszCode : "a list of codes";
    bool has_minimum = *pairs[0].pszCode, has_maximum = *pairs[1].pszCode;
    return od_arena_printf(arena, "%c%s, %s%c", has_minimum && pairs[0].pszValue ? '[' : '(',
                           has_minimum ? pairs[0].pszCode : "-inf", has_maximum ? pairs[1].pszCode : "inf",
                           has_maximum && pairs[1].pszValue ? ']' : ')');
}

static void compare_domains(const od_column *was, const od_column *is, od_changeset *made)
{
    od_domain before, now;
    bool same = was->domain && is->domain && strcmp(was->domain, is->domain) == 0;
    if (!same && was->domain)
        SAY(made, "column %s lost the domain %s", is->name, was->domain);
    if (!same && is->domain)
        SAY(made, "column %s gained the domain %s", is->name, is->domain);
    if (!same || od_span_equal(was->domain_bytes, is->domain_bytes) ||
        !od_domain_get(was->domain_bytes, &made->arena, &before) ||
        !od_domain_get(is->domain_bytes, &made->arena, &now))
        return;
    const char *from = domain_text(&before, &made->arena), *to = domain_text(&now, &made->arena);
    if (strcmp(from, to) != 0)
        SAY(made, "domain %s changed from %s to %s", is->domain, from, to);
    else if (before.kind == OFDT_CODED && now.kind == OFDT_CODED)
        compare_codes(is->domain, &before, &now, made);
}

static const char *type_text(const od_column *column, od_arena *arena)
{
    const char *type = OGR_GetFieldTypeName(column->type);
    if (column->is_geometry)
        return OGRGeometryTypeToName(column->shape);
    if (column->subtype != OFSTNone)
        return od_arena_printf(arena, "%s(%s)", type, OGR_GetFieldSubTypeName(column->subtype));
    if (column->width && column->precision)
        return od_arena_printf(arena, "%s(%d.%d)", type, column->width, column->precision);
    return column->width ? od_arena_printf(arena, "%s(%d)", type, column->width) : type;
}

/* In these, whether a number is whole, how long a text is and which shapes a layer has follow from the rows
 * of the day. */
static bool follows_the_rows(const char *format)
{
    static const char *const formats[] = {"GeoJSON", "GeoJSONSeq", "TopoJSON",       "JSONFG", "OAPIF", "GML",
                                          "KML",     "LIBKML",     "ESRI Shapefile", "SQL",    NULL};
    return CSLFindString((CSLConstList)formats, format) >= 0;
}

static OGRFieldType family_of(const od_column *column)
{
    switch (column->type) {
    case OFTInteger:
    case OFTInteger64:
        return OFTReal;
    case OFTIntegerList:
    case OFTInteger64List:
        return OFTRealList;
    case OFTDate:
        return OFTDateTime;
    default:
        return column->type;
    }
}

static const char *name_of(const od_schema *schema, const od_column *column)
{
    return column->is_geometry && od_schema_geometry_count(schema) == 1 ? "geometry" : column->name;
}

/* As od_schema_partner, and quick where the columns have kept their places. */
static int partner_of(const od_schema *schema, const od_schema *from, size_t at)
{
    const od_column *column = &from->columns[at];
    bool stayed = at < schema->count && schema->columns[at].is_geometry == column->is_geometry &&
                  strcmp(schema->columns[at].name, column->name) == 0;
    return stayed ? (int)at : od_schema_partner(schema, from, column);
}

/* A delivery's only layer is often named after its file. */
static void list_missing(const od_strings *layers, const od_strings *others, const char *verb,
                         od_changeset *made)
{
    if (!others->count || (others->count == 1 && layers->count == 1))
        return;
    for (size_t i = 0; i < layers->count; i++)
        if (od_strings_find_name(others, layers->items[i]) < 0)
            SAY(made, OD_OF_LAYER "%s %s the delivery", layers->items[i], verb);
}

/* Each format has types of its own, and most have no domains. So those are compared only within one. */
static void compare_states(const od_state *before, const od_state *now, od_changeset *made)
{
    bool same_format = before->format && now->format && strcmp(before->format, now->format) == 0;
    bool roughly = same_format && follows_the_rows(now->format);
    list_missing(&before->all_layers, &now->all_layers, "went from", made);
    list_missing(&now->all_layers, &before->all_layers, "came into", made);
    for (size_t i = 0; i < before->schema.count; i++)
        if (partner_of(&now->schema, &before->schema, i) < 0)
            SAY(made, "column %s was removed", name_of(&before->schema, &before->schema.columns[i]));
    for (size_t i = 0; i < now->schema.count; i++) {
        const od_column *is = &now->schema.columns[i];
        const char *name = name_of(&now->schema, is), *to = type_text(is, &made->arena);
        int at = partner_of(&before->schema, &now->schema, i);
        if (at < 0)
            SAY(made, "column %s was added, as %s", name, to);
        if (at < 0 || !same_format)
            continue;
        const od_column *was = &before->schema.columns[at];
        const char *from = type_text(was, &made->arena);
        if (roughly ? family_of(was) != family_of(is) : strcmp(from, to) != 0)
            SAY(made, "column %s changed from %s to %s", name, from, to);
        compare_domains(was, is, made);
    }
}

void od_schema_changes_find(const od_tracker *tracker, const od_state *state, od_changeset *changeset)
{
    const od_state *stored = tracker->state;
    if (!stored || !stored->schema.count)
        return;
    for (size_t i = 0; stored->base_run == changeset->head->last_run && i < stored->schema_changes.count; i++)
        add(changeset, stored->schema_changes.items[i]);
    compare_states(stored, state, changeset);
    changeset->needs_run = tracker->policy->dataset && changeset->schema_changes.count;
}

od_status od_schema_changes_read(const od_tracker *tracker, int64_t after, int64_t until,
                                 od_changeset *changeset, od_error *error)
{
    od_status status = OGRDELTA_OK;
    od_arena texts = {0};
    for (od_run run = {.number = after}; run.number < until;) {
        od_arena_reset(&texts);
        OD_GOTO(od_runs_next(tracker->store.summary, run.number, &texts, &run, error));
        if (!run.number || run.number > until)
            break;
        for (size_t i = 0; i < run.schema_changes.count; i++)
            add(changeset, run.schema_changes.items[i]);
    }
    status = od_arena_check(&changeset->arena, error);
cleanup:
    od_store_release(tracker->store.summary);
    od_arena_free(&texts);
    return status;
}

/* A layer that went has no part in the run, so the first that has one speaks for it. */
od_status od_schema_changes_of_layers(const od_dataset *dataset, od_error *error)
{
    int64_t last_run = dataset->lead->store.head.last_run;
    od_changeset *first = NULL;
    bool had_any = false, has_any = false;
    for (size_t i = 0; i < dataset->count; i++) {
        od_changeset *own = dataset->changesets[i];
        had_any |= dataset->trackers[i]->state != NULL;
        has_any |= own && own->commit && own->commit->state.size;
        first = first || !own || !own->commit ? first : own;
    }
    for (size_t i = 0; first && i < dataset->count; i++) {
        const od_tracker *tracker = dataset->trackers[i];
        od_changeset *own = dataset->changesets[i];
        bool was = tracker->state && tracker->store.head.last_run == last_run;
        bool is = own && own->commit ? own->commit->state.size > 0 : i < dataset->tracked && was;
        if (had_any && has_any && was != is)
            SAY(own ? own : first, OD_OF_LAYER "%s was %s", tracker->policy->layer, is ? "added" : "removed");
    }
    for (size_t i = 0; i < dataset->count; i++) {
        od_changeset *own = dataset->changesets[i];
        if (!own || !own->commit)
            continue;
        own->commit->run.schema_changes = own->schema_changes;
        own->needs_run = own->schema_changes.count || own->commit->run.undoes;
        OD_TRY(od_arena_check(&own->arena, error));
    }
    return OGRDELTA_OK;
}
