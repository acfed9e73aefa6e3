#include "export/watch.h"

#include <cpl_string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "export/verdict.h"
#include "os/disk.h"
#include "os/process.h"
#include "os/thread.h"

struct od_export {
    od_export *older;
    ogrdelta_delta *delta; /* NULL once a newer open of the same store has taken its place */
    long process;          /* a forked child must not commit again */
    bool vouched;          /* COMMIT=YES */
    bool exports;          /* the program is ogr2ogr or `gdal vector convert` */
    od_command command;
    const od_output_format *format; /* or NULL */
    od_verdict verdict;
    atomic_bool whole, shapeless, failed;
    atomic_int write_error; /* an errno */
    char policy[FILENAME_MAX];
};

static od_mutex lock = OD_MUTEX_INIT;
static od_export *newest;
static char **arguments; /* of the process */
static od_once_flag arguments_read = OD_ONCE_INIT;
static CPLErrorHandler next_handler;
static atomic_bool gdal_failed;

/* With -skipfailures, and after some failed writes, nothing else shows a failure. */
static void CPL_STDCALL notice_failure(CPLErr level, CPLErrorNum number, const char *message)
{
    if (level >= CE_Failure)
        gdal_failed = true;
    if (next_handler)
        next_handler(level, number, message);
}

static const char *objection_to(const od_export *watched, int status)
{
    if (status != 0 || watched->failed)
        return "the export failed";
    if (watched->vouched || *watched->verdict.objection)
        return watched->vouched ? NULL : watched->verdict.objection;
    if (gdal_failed)
        return "GDAL reported a failure";
    if (ogrdelta_hides_changes(watched->delta))
        return "KINDS leaves out changes";
    if (!watched->whole)
        return "the delta was not read to its end";
    return watched->shapeless && strcmp(watched->format->driver, "FlatGeobuf") == 0
               ? "that format drops rows without geometry"
               : NULL;
}

static od_status secure_and_commit(const od_export *watched, int64_t *run, od_error *error)
{
    if (watched->format)
        OD_TRY(od_secure_output(watched->command.output, watched->format, watched->write_error, error));
    /* A closed stderr must not turn a commit into a failure. */
    od_ignore_broken_pipes();
    return ogrdelta_commit(watched->delta, run, error);
}

/* Returns false if a commit was due and did not happen. Nothing here may call GDAL, which has shut down. */
static bool conclude(const od_export *watched, int status)
{
    ogrdelta_delta *delta = watched->delta;
    const char *layer = ogrdelta_item(delta, "LAYER"), *objection = objection_to(watched, status);
    ogrdelta_error error;
    int64_t run = 0;
    if (objection) {
        (void)fprintf(stderr,
                      "ogrdelta: %s: nothing committed, because %s. The delta stays pending; commit it with "
                      "`ogrdelta commit %s`, or export with -oo COMMIT=YES\n",
                      layer, objection, watched->policy);
        return true;
    }
    if (secure_and_commit(watched, &run, &error) != OGRDELTA_OK) {
        (void)fprintf(stderr, "ogrdelta: %s: nothing committed: %s\n", layer, error.message);
        return false;
    }
    char what[64] = "no changes, so no run";
    if (run)
        (void)snprintf(what, sizeof what, "run %" PRId64 " committed", run);
    bool rehash = ogrdelta_count(delta, OGRDELTA_REHASHED) > 0, made = ogrdelta_makes_store(delta);
    (void)fprintf(stderr, "ogrdelta: %s: %s: %s inserted, %s updated, %s deleted, %s%s%s unchanged%s%s\n",
                  layer, what, ogrdelta_item(delta, "INSERTED"), ogrdelta_item(delta, "UPDATED"),
                  ogrdelta_item(delta, "DELETED"), rehash ? ogrdelta_item(delta, "REHASHED") : "",
                  rehash ? " rehashed, " : "", ogrdelta_item(delta, "UNCHANGED"),
                  made ? "; made the new store " : "", made ? ogrdelta_item(delta, "STORE") : "");
    return true;
}

static void at_exit(int status)
{
    /* A buffered write that fails is only found out here. */
    bool flushed = fflush(NULL) == 0, done = true;
    for (const od_export *watched = newest; watched; watched = watched->older)
        if (watched->process == od_process_id() && watched->delta && !ogrdelta_is_committed(watched->delta))
            done &= conclude(watched, flushed ? status : 1) && flushed;
    if (!done && status == 0)
        _Exit(1);
}

static void read_arguments(void)
{
    arguments = od_process_arguments();
}

static bool enlist(od_export *watched)
{
    od_lock(&lock);
    bool heard = newest || od_call_at_exit(at_exit);
    if (heard && !newest && watched->exports)
        next_handler = CPLSetErrorHandler(notice_failure);
    for (od_export *older = newest; older; older = older->older) {
        if (older->delta &&
            strcmp(ogrdelta_item(older->delta, "STORE"), ogrdelta_item(watched->delta, "STORE")) == 0) {
            ogrdelta_close(older->delta);
            older->delta = NULL;
        }
    }
    if (heard) {
        watched->older = newest;
        newest = watched;
    }
    od_unlock(&lock);
    return heard;
}

od_export *od_export_watch(ogrdelta_delta *delta, const char *name, const char *policy, const char *commit)
{
    if (!ogrdelta_is_pending(delta))
        return NULL;
    od_export *watched = CPLCalloc(1, sizeof *watched);
    watched->process = od_process_id();
    watched->vouched = !EQUAL(commit, "AUTO") && CPLTestBool(commit);
    if (!CPLTestBool(commit))
        od_verdict_object(&watched->verdict, "of COMMIT=NO");
    else if (EQUAL(ogrdelta_item(delta, "COMMIT"), "manual"))
        od_verdict_object(&watched->verdict, "the policy says \"commit: manual\"");
    (void)snprintf(watched->policy, sizeof watched->policy, "%s", policy);
    od_once(&arguments_read, read_arguments);
    watched->exports = od_command_read((const char *const *)arguments, &watched->command);
    watched->format = watched->command.output ? od_output_format_of(&watched->command) : NULL;
    od_judge_command(&watched->command, name, &watched->verdict);
    if (watched->vouched || watched->exports) {
        watched->delta = ogrdelta_retain(delta);
        if (enlist(watched))
            return watched;
        CPLError(CE_Warning, CPLE_AppDefined,
                 "this system cannot tell whether the export succeeds, so the commit is manual: run "
                 "`ogrdelta commit "
                 "%s` afterwards",
                 policy);
        ogrdelta_close(delta);
    }
    CPLFree(watched);
    return NULL;
}

void od_export_read_whole(od_export *watched, bool has_shapeless_rows)
{
    if (!watched)
        return;
    watched->shapeless = has_shapeless_rows;
    watched->whole = true;
}

void od_export_read_failed(od_export *watched)
{
    if (watched)
        watched->failed = true;
}

void od_export_glance(od_export *watched)
{
    if (watched && watched->format && !watched->format->transactional && od_means_no_room(errno))
        watched->write_error = errno;
}
