/* One process computes a delta once. QGIS opens a layer again for each thread that draws it, and after each
 * pause, and every one of those opens must cost a few stat calls and not a scan. QGIS also tries a failed
 * open several times, so a refused delta is kept too. */
#include "api/share.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <stdlib.h>

#include "api/handle.h"
#include "base/ascii.h"
#include "os/system.h"
#include "os/thread.h"
#include "tracker/intake.h"

/* So many deltas are kept although no handle is open on them. */
enum { MOST_IDLE = 2 };

typedef struct slot {
    struct slot *older;
    char *request;
    ogrdelta_delta *delta; /* NULL while a thread makes or checks it */
} slot;

static od_mutex lock = OD_MUTEX_INIT;
static od_condition finished = OD_CONDITION_INIT;
static slot *newest;

static _Thread_local const ogrdelta_delta *last_closed; /* only ever compared */
static _Thread_local int64_t closed_at;

static void before_fork(void)
{
    od_lock(&lock);
}

static void in_parent(void)
{
    od_unlock(&lock);
}

/* The threads that were making or reading these deltas do not exist here, and would never let go of them. */
static void in_child(void)
{
    newest = NULL;
    finished = (od_condition)OD_CONDITION_INIT;
    od_unlock(&lock);
}

static void hear_forks(void)
{
    od_on_fork(before_fork, in_parent, in_child);
}

static bool in_qgis(void)
{
    return od_library_is_loaded("libqgis_core");
}

/* Whether the delta can change while its files do not. A database can. A window moves with the clock. SQL can
 * ask for the time or join another dataset, and an open option can name another file. */
static bool layer_changes_unseen(const ogrdelta_delta *delta)
{
    const od_policy *policy = delta->tracker->policy;
    const char *where = policy->source.where ? policy->source.where : "";
    if (!delta->changeset->provenance.files || delta->options.mode != OD_MODE_PENDING)
        return !delta->changeset->provenance.files;
    return policy->incremental.mode == OD_ROLLING_WINDOW || policy->source.sql || strchr(where, '(') ||
           od_find_any_case(where, "current_") || policy->source.open_options.count ||
           delta->options.scan.source_options.count;
}

static bool changes_unseen(const ogrdelta_delta *delta)
{
    bool any = false;
    for (size_t i = 0; i < delta->layer_count; i++)
        any |= layer_changes_unseen(&delta->layers[i]);
    return any;
}

/* A store that was restored and went on differently has the same counts, but another state. */
static bool same_head(const od_head *a, const od_head *b)
{
    return strcmp(a->id, b->id) == 0 && a->last_run == b->last_run && a->scans == b->scans &&
           od_span_equal(a->state, b->state);
}

void od_share_note_close(const ogrdelta_delta *delta)
{
    last_closed = delta;
    closed_at = od_now();
}

/* QGIS opens a layer that is on the map again all the time. To reload it, it closes one handle and at once
 * opens another on the same thread, while those that it drew with stay open. */
static bool qgis_only_looks(const ogrdelta_delta *kept)
{
    enum { AT_ONCE = 5000000 }; /* microseconds */
    bool reloads = last_closed == kept && od_now() - closed_at < AT_ONCE;
    return atomic_load(&kept->references) > 1 && !reloads && in_qgis();
}

static bool same_delivery(const ogrdelta_delta *kept)
{
    od_provenance shared = {0};
    bool knows_shared = false;
    for (const ogrdelta_delta *layer = kept->layers; layer < kept->layers + kept->layer_count; layer++) {
        const od_policy *policy = layer->tracker->policy;
        const char *source = policy->source.is_own ? NULL : kept->options.scan.source;
        bool is_shared = !policy->source.is_own && (source || policy->source.path);
        od_provenance then = layer->changeset->provenance, now = is_shared && knows_shared ? shared : then;
        /* A new scan will meet and report a failure. */
        if (kept->options.mode == OD_MODE_PENDING && !(is_shared && knows_shared) &&
            od_intake_stamp(policy, source, &now, &(od_error){0}))
            return false;
        if (!then.stable || now.stamp != then.stamp)
            return false;
        shared = is_shared ? now : shared;
        knows_shared |= is_shared;
    }
    return true;
}

static bool same_store(const od_dataset *kept)
{
    od_arena arena = {0};
    od_sidecar *now = NULL;
    size_t count = 0, stored = 0;
    bool same =
        od_sidecar_layers(kept->lead->store_path, &arena, &now, &count, &(od_error){0}) == OGRDELTA_OK;
    for (size_t i = 0; same && i < kept->count; i++) {
        const od_sidecar *then = &kept->trackers[i]->store;
        stored += then->is_stored;
        same = !then->is_stored ||
               (then->head.number < count && same_head(&now[then->head.number].head, &then->head));
    }
    od_arena_free(&arena);
    return same && stored == count;
}

static bool still_holds(const ogrdelta_delta *kept)
{
    return (!changes_unseen(kept) || qgis_only_looks(kept)) && !kept->committed && same_delivery(kept) &&
           same_store(kept->dataset);
}

static void put_lines(od_buffer *out, char *const *lines)
{
    for (; lines && *lines; lines++)
        od_buffer_printf(out, "\n%s", *lines);
}

/* Settings such as SHAPE_ENCODING change what GDAL reads. */
static void put_settings(od_buffer *out)
{
    char **global = CPLGetConfigOptions(), **local = CPLGetThreadLocalConfigOptions();
    put_lines(out, global);
    put_lines(out, local);
    put_lines(out, od_environment());
    CSLDestroy(global);
    CSLDestroy(local);
}

/* All that the caller asked for, as one text. QGIS has other settings on each thread, and its user cannot
 * change them without a restart. */
static char *request_of(const ogrdelta_delta *delta)
{
    od_buffer request = {0};
    char *here = delta->options.scan.source ? CPLGetCurrentDir() : NULL;
    const od_dataset *dataset = delta->dataset;
    od_buffer_printf(&request, "%s\n%s\n%s\n%s\n", dataset->policy->folder, dataset->lead->store_path,
                     here ? here : "", dataset->policy->text);
    for (size_t i = 0; i < dataset->tracked; i++) { /* the text masks what looks like a password */
        const od_source_policy *source = &dataset->trackers[i]->policy->source;
        od_buffer_printf(&request, "%s\n%s\n", source->path ? source->path : "",
                         source->where ? source->where : "");
    }
    od_strings_join(&delta->options.given, "\n", &request);
    if (!in_qgis())
        put_settings(&request);
    od_put_byte(&request, 0);
    CPLFree(here);
    if (request.failed)
        od_buffer_free(&request);
    return (char *)request.data;
}

static slot **find_slot(const char *request)
{
    slot **link = &newest;
    while (*link && strcmp((*link)->request, request) != 0)
        link = &(*link)->older;
    return link;
}

static void drop(slot **link)
{
    slot *gone = *link;
    *link = gone->older;
    ogrdelta_close(gone->delta);
    free(gone->request);
    free(gone);
}

static void drop_idle(void)
{
    int idle = 0;
    for (slot **link = &newest; *link;) {
        const ogrdelta_delta *delta = (*link)->delta;
        if (delta && atomic_load(&delta->references) == 1 &&
            (delta->committed || changes_unseen(delta) || ++idle > MOST_IDLE))
            drop(link);
        else
            link = &(*link)->older;
    }
}

/* Puts `mine` in the place of its request's slot, and hands over the delta that was kept there. */
static od_status claim(slot *mine, ogrdelta_delta **kept, od_error *error)
{
    od_status status = OGRDELTA_OK;
    slot **link;
    od_lock(&lock);
    while (*(link = find_slot(mine->request)) && !(*link)->delta) {
        if (od_source_is_reading())
            OD_GOTO(od_fail(error, "the source of this policy leads back to the policy itself"));
        od_wait(&finished, &lock);
    }
    if (*link) {
        *kept = (*link)->delta;
        (*link)->delta = NULL;
        drop(link);
    }
    mine->older = newest;
    newest = mine;
    drop_idle();
cleanup:
    od_unlock(&lock);
    return status;
}

od_status od_delta_share(ogrdelta_delta **delta, od_error *error)
{
    static od_once_flag once = OD_ONCE_INIT;
    od_once(&once, hear_forks);
    ogrdelta_delta *kept = NULL;
    char *request = request_of(*delta);
    slot *mine = request ? malloc(sizeof *mine) : NULL;
    if (mine)
        *mine = (slot){.request = request};
    od_status status = mine ? claim(mine, &kept, error) : od_no_memory(error);
    if (status != OGRDELTA_OK) {
        free(request);
        free(mine);
        return status;
    }
    if (kept && still_holds(kept)) {
        ogrdelta_close(*delta);
        *delta = kept;
    } else {
        ogrdelta_close(kept);
        last_closed = NULL; /* the new delta may get its address */
        CPLDebug("DELTA", "%s: computing the delta", (*delta)->dataset->policy->layer);
        status = od_delta_make(delta, error);
    }
    od_lock(&lock);
    if (status == OGRDELTA_OK)
        mine->delta = ogrdelta_retain(*delta);
    else
        drop(find_slot(request));
    od_wake_all(&finished);
    od_unlock(&lock);
    return status;
}
