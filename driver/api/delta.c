/* The public functions on an open delta. */
#include <stdlib.h>

#include "api/handle.h"

static const char HISTORY[] = "delta_history";

/* The tables that follow a delta's own, and open only by name. */
static const od_table_request UNLISTED[] = {
    {.name = "delta_before", .view = OD_VIEW_BEFORE, .kinds = 1U << OGRDELTA_UPDATED},
    {.name = "delta_held", .view = OD_VIEW_HELD}};

ogrdelta_delta *ogrdelta_retain(ogrdelta_delta *delta)
{
    atomic_fetch_add(&delta->references, 1);
    return delta;
}

void ogrdelta_close(ogrdelta_delta *delta)
{
    if (!delta || atomic_fetch_sub(&delta->references, 1) > 1)
        return;
    for (size_t i = 0; i < OD_COUNT(delta->tables); i++)
        od_table_free(delta->tables[i]);
    od_changeset_free(delta->changeset);
    od_tracker_free(delta->tracker);
    od_arena_free(&delta->arena);
    free(delta);
}

const od_tracker *od_delta_tracker(const ogrdelta_delta *delta)
{
    return delta->tracker;
}

const od_options *od_delta_options(const ogrdelta_delta *delta)
{
    return &delta->options;
}

int64_t ogrdelta_count(const ogrdelta_delta *delta, ogrdelta_kind kind)
{
    return (unsigned)kind < OD_KIND_COUNT ? (int64_t)od_changeset_tally(delta->changeset)->counts[kind] : 0;
}

const char *const *ogrdelta_metadata(const ogrdelta_delta *delta)
{
    return delta->metadata.items;
}

const char *ogrdelta_item(const ogrdelta_delta *delta, const char *name)
{
    size_t size = strlen(name);
    for (const char *const *item = delta->metadata.items; *item; item++)
        if (strncmp(*item, name, size) == 0 && (*item)[size] == '=')
            return *item + size + 1;
    return NULL;
}

const char *ogrdelta_take_warning(ogrdelta_delta *delta)
{
    od_lock(&delta->lock);
    const char *warning =
        delta->warnings_taken < delta->warnings.count ? delta->warnings.items[delta->warnings_taken++] : NULL;
    od_unlock(&delta->lock);
    return warning;
}

const char *ogrdelta_refusal(const ogrdelta_delta *delta)
{
    return delta->changeset->refusal;
}

int ogrdelta_is_pending(const ogrdelta_delta *delta)
{
    return delta->is_pending;
}

int ogrdelta_hides_changes(const ogrdelta_delta *delta)
{
    for (od_kind kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
        if (ogrdelta_count(delta, kind) && !(delta->options.kinds >> kind & 1))
            return 1;
    return 0;
}

int ogrdelta_is_committed(const ogrdelta_delta *delta)
{
    return atomic_load(&delta->committed);
}

int ogrdelta_makes_store(const ogrdelta_delta *delta)
{
    return od_tracker_makes_store(delta->tracker);
}

ogrdelta_status ogrdelta_commit(ogrdelta_delta *delta, int64_t *run, ogrdelta_error *error)
{
    int64_t number = 0;
    const od_changeset *changeset = delta->changeset;
    if (!delta->is_pending)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "RUN, SINCE, AS_OF, HISTORY, AUDIT and a comparison only look; there is nothing to commit");
    od_lock(&delta->lock);
    od_status status = od_tracker_commit(delta->tracker, &changeset, 1, &number, error);
    if (status == OGRDELTA_OK && (changeset->commit || changeset->consumer))
        delta->committed = true;
    od_unlock(&delta->lock);
    if (status == OGRDELTA_OK && run)
        *run = number;
    return status;
}

static od_status list_causes(ogrdelta_delta *delta, od_error *error)
{
    od_causes found;
    OD_TRY(od_changeset_causes(delta->changeset, &delta->arena, &found, error));
    delta->causes = od_arena_alloc(&delta->arena, found.count + 1, sizeof(void *));
    for (size_t i = 0; delta->causes && i < found.count; i++)
        delta->causes[i] = &found.items[i].shown;
    return od_arena_check(&delta->arena, error);
}

ogrdelta_status ogrdelta_causes(ogrdelta_delta *delta, const ogrdelta_cause *const **causes,
                                ogrdelta_error *error)
{
    od_lock(&delta->lock);
    od_status status = delta->causes ? OGRDELTA_OK : list_causes(delta, error);
    *causes = delta->causes;
    od_unlock(&delta->lock);
    return status;
}

const char *ogrdelta_table_name(const ogrdelta_delta *delta, int index)
{
    if (delta->options.mode == OD_MODE_AUDIT)
        return index >= 0 && index < (delta->tracker->policy->match.mode ? OD_AUDIT_COUNT : OD_AUDIT_LINKS)
                   ? od_audit_names[index]
                   : NULL;
    return index != 0                               ? NULL
           : delta->options.mode == OD_MODE_HISTORY ? HISTORY
                                                    : delta->tracker->policy->layer;
}

static od_status make_audit_table(od_tracker *tracker, int which, bool detail, ogrdelta_table **table,
                                  od_error *error)
{
    od_status status;
    bool paired = tracker->state ? tracker->state->definition.paired
                                 : tracker->policy->duplicates == OD_DUPLICATES_PAIR;
    OD_GOTO(od_sidecar_resume(&tracker->store, error));
    if (tracker->store.head.last_run)
        OD_GOTO(od_tracker_need_store(tracker, error));
    status = od_audit_new(which, paired, detail, &tracker->store, table, error);
cleanup:
    od_sidecar_pause(&tracker->store);
    return status;
}

static od_status make_table(ogrdelta_delta *delta, int index, od_error *error)
{
    const od_options *options = &delta->options;
    if (options->mode == OD_MODE_AUDIT)
        return make_audit_table(delta->tracker, index, options->detail, &delta->tables[index], error);
    od_view view = options->mode == OD_MODE_HISTORY    ? OD_VIEW_HISTORY
                   : options->mode == OD_MODE_VERSIONS ? OD_VIEW_VERSIONS
                                                       : OD_VIEW_DELTA;
    od_table_request request = index ? UNLISTED[index - 1]
                                     : (od_table_request){.name = ogrdelta_table_name(delta, 0),
                                                          .view = view,
                                                          .kinds = options->kinds};
    request.changeset = delta->changeset;
    request.detail = options->detail;
    return od_table_new(&request, &delta->tables[index], error);
}

static const char *any_table_name(const ogrdelta_delta *delta, int index)
{
    if (!index || delta->options.mode == OD_MODE_AUDIT)
        return ogrdelta_table_name(delta, index);
    return (size_t)index <= OD_COUNT(UNLISTED) ? UNLISTED[index - 1].name : NULL;
}

ogrdelta_status ogrdelta_table_get(ogrdelta_delta *delta, const char *name, ogrdelta_table **table,
                                   ogrdelta_error *error)
{
    int index = 0;
    *table = NULL;
    while (any_table_name(delta, index) && !od_name_equal(any_table_name(delta, index), name))
        index++;
    if (!any_table_name(delta, index))
        return OGRDELTA_OK;
    od_lock(&delta->lock);
    od_status status = delta->tables[index] ? OGRDELTA_OK : make_table(delta, index, error);
    *table = delta->tables[index];
    od_unlock(&delta->lock);
    return status;
}
