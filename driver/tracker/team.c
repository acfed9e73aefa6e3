#include "tracker/team.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "base/progress.h"
#include "os/thread.h"

typedef struct team {
    const od_team_request *request;
    char **config; /* the caller's thread-local options */
    double total;

    od_mutex lock;
    od_condition changed;
    size_t next, busy;
    size_t wanted; /* the layers before this one; it is the first that has failed */
    double done;
    const od_turn *large;
    od_status status;
    od_error error;
} team;

struct od_turn {
    team *team;
    size_t thread, layer;
    double done; /* of the layer */
    od_thread id;
};

/* Under the lock, which it gives up meanwhile. */
static void tell_caller(team *all)
{
    const od_team_request *request = all->request;
    double done = OD_MIN(all->done / all->total, 1);
    od_error error;
    if (!request->progress || !all->wanted)
        return;
    od_unlock(&all->lock);
    od_status status = od_progress(request->progress, request->progress_data, done, &error);
    od_lock(&all->lock);
    if (status == OGRDELTA_OK)
        return;
    all->wanted = 0;
    all->status = status;
    all->error = error;
    od_wake_all(&all->changed);
}

/* Under the lock. The caller's thread passes on what the others report. */
static void wait_for_change(const od_turn *turn)
{
    od_wait(&turn->team->changed, &turn->team->lock);
    if (!turn->thread)
        tell_caller(turn->team);
}

/* Under the lock. */
static void advance(od_turn *turn, double done)
{
    team *all = turn->team;
    if (done > turn->done) {
        all->done += (done - turn->done) * all->request->weights[turn->layer];
        turn->done = done;
    }
    if (!turn->thread)
        tell_caller(all);
    else if (all->request->progress)
        od_wake_all(&all->changed);
}

int CPL_STDCALL od_turn_progress(double done, const char *message, void *context)
{
    (void)message;
    od_turn *turn = context;
    od_lock(&turn->team->lock);
    advance(turn, done);
    bool is_wanted = turn->layer < turn->team->wanted;
    od_unlock(&turn->team->lock);
    return is_wanted;
}

od_status od_turn_is_large(od_turn *turn, od_error *error)
{
    team *all = turn->team;
    od_lock(&all->lock);
    while (all->large && turn->layer < all->wanted)
        wait_for_change(turn);
    if (!all->large)
        all->large = turn;
    od_unlock(&all->lock);
    return od_progress(od_turn_progress, turn, 0, error);
}

static void take_turns(od_turn *turn)
{
    team *all = turn->team;
    od_lock(&all->lock);
    while (all->next < all->wanted) {
        od_error error;
        turn->layer = all->next++;
        turn->done = 0;
        all->busy++;
        od_unlock(&all->lock);
        od_status status = all->request->job(all->request->context, turn->layer, turn->thread, turn, &error);
        od_lock(&all->lock);
        all->busy--;
        if (all->large == turn)
            all->large = NULL;
        if (status != OGRDELTA_OK && turn->layer < all->wanted) {
            all->wanted = turn->layer;
            all->status = status;
            all->error = error;
        }
        od_wake_all(&all->changed);
        if (status == OGRDELTA_OK)
            advance(turn, 1);
    }
    while (!turn->thread && all->busy)
        wait_for_change(turn);
    od_unlock(&all->lock);
}

static void *run_thread(void *context)
{
    od_turn *turn = context;
    CPLSetThreadLocalConfigOptions((const char *const *)turn->team->config);
    take_turns(turn);
    return NULL;
}

od_status od_team_run(const od_team_request *request, od_error *error)
{
    od_turn *turns = calloc(request->threads, sizeof *turns);
    if (!turns)
        return od_no_memory(error);
    team all = {.request = request,
                .config = CPLGetThreadLocalConfigOptions(),
                .lock = OD_MUTEX_INIT,
                .changed = OD_CONDITION_INIT,
                .wanted = request->layers};
    for (size_t i = 0; i < request->layers; i++)
        all.total += request->weights[i];
    for (size_t i = 0; i < request->threads; i++)
        turns[i] = (od_turn){.team = &all, .thread = i};
    size_t started = 1;
    /* A thread that cannot start only leaves more layers to the others. */
    while (started < request->threads && od_thread_start(&turns[started].id, run_thread, &turns[started]))
        started++;
    take_turns(turns);
    for (size_t i = 1; i < started; i++)
        od_thread_join(turns[i].id);
    CSLDestroy(all.config);
    free(turns);
    if (all.status != OGRDELTA_OK)
        return od_fail_as(error, all.status, "%s", all.error.message);
    return od_progress(request->progress, request->progress_data, 1, error);
}
