/* A request is what an apply or a verify was asked to do: its options, checked against its policy. It does
 * not change afterwards. */
#ifndef OD_REQUEST_H
#define OD_REQUEST_H

#include "policy/policy.h"
#include "tracker/options.h"

/* Starts with `verifies` and the progress function set. An arena owns it. */
typedef struct od_apply_request {
    bool verifies; /* else it applies */
    GDALProgressFunc progress;
    void *progress_data;

    od_options options;                /* those that ogrdelta_open takes too */
    const char *database, *delta_file; /* either may be NULL */
    bool rollback, catch_up, dry_run, repair;
    const od_policy *policy;
    const char *store_path;
} od_apply_request;

od_status od_request_read_options(od_apply_request *request, const char *const *options, od_arena *arena,
                                  od_error *error);

/* Completes the request. It fails if the policy lacks a key that is needed. */
od_status od_request_take_policy(od_apply_request *request, const od_policy *policy, const char *store_path,
                                 od_arena *arena, od_error *error);

/* Fails if a table of that name would be one of ours. */
od_status od_request_check_table(const od_apply_request *request, const char *name, od_error *error);

/* Fails if the target is the store, or the source or a part of it. */
od_status od_request_check_target(const od_apply_request *request, od_arena *arena, od_error *error);

/* Now and then, reports that `done` of `count` rows are, and lets the caller cancel. */
od_status od_request_progress(const od_apply_request *request, size_t done, size_t count, od_error *error);

static inline bool od_request_writes(const od_apply_request *request)
{
    return request->verifies ? request->repair : !request->dry_run;
}

/* Whether a row that goes gets a time in retired_at. */
static inline bool od_request_retires(const od_apply_request *request)
{
    return request->policy->apply.deletes == OD_DELETES_SOFT &&
           request->policy->apply.mode != OD_APPLY_HISTORY;
}

#endif
