/* Runs a job for each layer of a dataset, several side by side. Whatever the threads do, it ends as if the
 * layers had gone one after another: with the failure of the first that fails. The progress function is
 * only ever called on the caller's thread. */
#ifndef OD_TEAM_H
#define OD_TEAM_H

#include "base/error.h"

/* One layer's turn on a thread. */
typedef struct od_turn od_turn;

typedef struct od_team_request {
    size_t layers, threads;
    const double *weights; /* how much of the work each layer is */
    GDALProgressFunc progress;
    void *progress_data;

    /* `thread` is below `threads`. */
    od_status (*job)(void *context, size_t layer, size_t thread, od_turn *turn, od_error *error);
    void *context;
} od_team_request;

od_status od_team_run(const od_team_request *request, od_error *error);

/* The job's GDALProgressFunc, whose data is its turn. It also stops a job whose result is no longer wanted.
 */
int CPL_STDCALL od_turn_progress(double done, const char *message, void *turn);

/* Waits until no other large layer is at work. The job may then start threads of its own. */
od_status od_turn_is_large(od_turn *turn, od_error *error);

#endif
