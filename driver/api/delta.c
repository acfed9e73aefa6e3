/* The public functions on an open delta. */
#include <stdlib.h>

#include "api/handle.h"
#include "api/share.h"

ogrdelta_delta *ogrdelta_retain(ogrdelta_delta *delta)
{
    atomic_fetch_add(&delta->whole->references, 1);
    return delta;
}

static void free_parts(ogrdelta_delta *delta)
{
    for (size_t i = 0; i < OD_COUNT(delta->tables); i++)
        od_table_free(delta->tables[i]);
    for (size_t i = 0; delta->layers != delta && i < delta->layer_count; i++)
        free_parts(&delta->layers[i]);
    od_dataset_free(delta->dataset);
    od_arena_free(&delta->arena);
}

void ogrdelta_close(ogrdelta_delta *delta)
{
    ogrdelta_delta *whole = delta ? delta->whole : NULL;
    if (!whole || atomic_fetch_sub(&whole->references, 1) > 1)
        return;
    free_parts(whole);
    free(whole);
}

int ogrdelta_is_dataset(const ogrdelta_delta *delta)
{
    return !delta->changeset;
}

ogrdelta_delta *ogrdelta_layer(ogrdelta_delta *delta, int index)
{
    return index >= 0 && (size_t)index < delta->layer_count ? &delta->layers[index] : NULL;
}

const od_dataset *od_delta_dataset(const ogrdelta_delta *delta)
{
    return delta->whole->dataset;
}

const od_tracker *od_delta_tracker(const ogrdelta_delta *delta)
{
    return delta->tracker;
}

const od_options *od_delta_options(const ogrdelta_delta *delta)
{
    return &delta->options;
}

od_status od_delta_expect(const ogrdelta_delta *delta, const char *id, od_error *error)
{
    return od_dataset_expect(delta->whole->dataset, id, error);
}

int64_t ogrdelta_count(const ogrdelta_delta *delta, ogrdelta_kind kind)
{
    uint64_t count = 0;
    for (size_t i = 0; (unsigned)kind < OD_KIND_COUNT && i < delta->layer_count; i++)
        count += od_changeset_tally(delta->layers[i].changeset)->counts[kind];
    return (int64_t)count;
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
    delta = delta->whole;
    od_lock(&delta->lock);
    const char *warning =
        delta->warnings_taken < delta->warnings.count ? delta->warnings.items[delta->warnings_taken++] : NULL;
    od_unlock(&delta->lock);
    return warning;
}

const char *ogrdelta_refusal(const ogrdelta_delta *delta)
{
    return delta->refusal;
}

int ogrdelta_is_pending(const ogrdelta_delta *delta)
{
    return delta->whole->is_pending;
}

int ogrdelta_hides_changes(const ogrdelta_delta *delta)
{
    for (od_kind kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
        if (ogrdelta_count(delta, kind) && !(delta->options.kinds >> kind & 1))
            return 1;
    return delta->dataset && delta->dataset->left_out;
}

int ogrdelta_is_committed(const ogrdelta_delta *delta)
{
    return atomic_load(&delta->whole->committed);
}

int ogrdelta_makes_store(const ogrdelta_delta *delta)
{
    return od_tracker_makes_store(delta->whole->tracker);
}

ogrdelta_status ogrdelta_commit(ogrdelta_delta *delta, int64_t *run, ogrdelta_error *error)
{
    int64_t number = 0;
    const od_changeset *changeset = delta->layers->changeset;
    if (delta != delta->whole)
        return od_fail_as(error, OGRDELTA_USAGE,
                          "%s is one layer of a dataset, which is committed as a whole",
                          delta->tracker->policy->layer);
    if (!delta->is_pending)
        return od_fail_as(
            error, OGRDELTA_USAGE,
            "RUN, SINCE, AS_OF, HISTORY, AUDIT and a comparison only look; there is nothing to commit");
    od_lock(&delta->lock);
    od_status status = od_dataset_commit(delta->dataset, &number, error);
    if (status == OGRDELTA_OK && (changeset->commit || changeset->consumer))
        delta->committed = true;
    od_unlock(&delta->lock);
    if (status == OGRDELTA_OK && run)
        *run = number;
    return status;
}

static od_status list_causes(ogrdelta_delta *delta, od_error *error)
{
    od_causes found = {0};
    if (delta->changeset)
        OD_TRY(od_changeset_causes(delta->changeset, &delta->arena, &found, error));
    delta->causes = od_arena_alloc(&delta->arena, found.count + 1, sizeof(void *));
    for (size_t i = 0; delta->causes && i < found.count; i++)
        delta->causes[i] = &found.items[i].shown;
    return od_arena_check(&delta->arena, error);
}

ogrdelta_status ogrdelta_causes(ogrdelta_delta *delta, const ogrdelta_cause *const **causes,
                                ogrdelta_error *error)
{
    od_lock(&delta->whole->lock);
    od_status status = delta->causes ? OGRDELTA_OK : list_causes(delta, error);
    *causes = delta->causes;
    od_unlock(&delta->whole->lock);
    return status;
}
