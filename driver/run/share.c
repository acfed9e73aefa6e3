/* One process computes a delta once. QGIS opens a layer again for each thread that draws it, and after each
 * pause, and every one of those opens must cost a few stat calls and not a scan. */
#include <cpl_conv.h>
#include <link.h>
#include <stdlib.h>

#include "run/intake.h"

/* So many deltas are kept although no handle is open on them. */
enum { MOST_IDLE = 2 };

typedef struct slot {
    struct slot *older;
    char *request;
    ogrdelta_delta *delta; /* NULL while a thread makes or checks it */
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static slot *newest;

static int is_qgis(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    (void)context;
    return strstr(library->dlpi_name, "libqgis_core") != NULL;
}

/* A database can change unseen. A script that opens it again expects to see that; QGIS opens it again all the
 * time, and closes every handle before it reloads. */
static bool still_holds(const ogrdelta_delta *kept, const ogrdelta_delta *fresh)
{
    od_error ignored; /* a new scan will meet and report it */
    od_provenance now = kept->provenance;
    od_store *store = NULL;
    if (!kept->provenance.files && !(atomic_load(&kept->references) > 1 && dl_iterate_phdr(is_qgis, NULL)))
        return false;
    if (kept->committed || !kept->provenance.settled ||
        (kept->options.mode == OD_MODE_PENDING && od_intake_stamp(fresh, &now, &ignored)) ||
        now.stamp != kept->provenance.stamp ||
        od_store_open(kept->store_path, kept->policy->layer, false, &store, &ignored))
        return false;
    bool same = !store ? kept->makes_store
                       : strcmp(store->head.id, kept->head.id) == 0 &&
                             store->head.last_run == kept->head.last_run &&
                             store->head.scans == kept->head.scans;
    od_store_close(store);
    return same;
}

/* All that the caller asked for, as one text. */
static char *request_of(const ogrdelta_delta *delta)
{
    od_buffer request = {0};
    char *here = delta->options.source ? CPLGetCurrentDir() : NULL;
    od_buffer_printf(&request, "%s\n%s\n%s\n%s\n", delta->policy->folder, delta->store_path, here ? here : "",
                     delta->policy->text);
    od_strings_join(&delta->options.given, "\n", &request);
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
            (delta->committed || !delta->provenance.files || ++idle > MOST_IDLE))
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
    pthread_mutex_lock(&lock);
    while (*(link = find_slot(mine->request)) && !(*link)->delta) {
        if (od_source_is_reading())
            OD_GOTO(od_fail(error, "the source of this policy leads back to the policy itself"));
        pthread_cond_wait(&finished, &lock);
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
    pthread_mutex_unlock(&lock);
    return status;
}

od_status od_delta_share(ogrdelta_delta **delta, od_delta_maker *make, od_error *error)
{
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
    if (kept && still_holds(kept, *delta)) {
        ogrdelta_close(*delta);
        *delta = kept;
    } else {
        ogrdelta_close(kept);
        status = make(delta, error);
    }
    pthread_mutex_lock(&lock);
    if (status == OGRDELTA_OK)
        mine->delta = ogrdelta_retain(*delta);
    else
        drop(find_slot(request));
    pthread_cond_broadcast(&finished);
    pthread_mutex_unlock(&lock);
    return status;
}
