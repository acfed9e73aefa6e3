#include "export/watch.h"

#include <cpl_string.h>
#include <errno.h>

#include <stdatomic.h>

#include "api/delta.h"
#include "export/commit_words.h"
#include "export/layers.h"
#include "export/losses.h"
#include "os/disk.h"
#include "os/process.h"
#include "os/thread.h"
#include "tracker/dataset.h"

struct od_export {
    od_export *older;
    ogrdelta_delta *delta; /* NULL once a newer open of the same store and consumer has taken its place */
    long process;          /* a forked child must not commit again */
    bool vouched;          /* COMMIT=YES */
    atomic_bool failed;
    atomic_int write_error; /* an errno */
    od_verdict verdict;
    od_error failure; /* of reading back */
    char policy[FILENAME_MAX];
    int layer_count;
    atomic_bool is_awaited[]; /* for each layer: it must be read to its end, and has not been */
};

/* What the process's arguments say. */
static od_once_flag arguments_read = OD_ONCE_INIT;
static struct {
    char **arguments;
    bool exports; /* it is ogr2ogr or `gdal vector convert` */
    od_command command;
    const od_output_format *format; /* or NULL */
} host;

static od_mutex lock = OD_MUTEX_INIT;
static od_export *newest;
static atomic_bool was_read_back, has_ended;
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
    if (status > 0 || watched->failed)
        return "the export failed";
    if (watched->vouched && status == 0)
        return NULL;
    if (!watched->vouched && *watched->verdict.objection)
        return watched->verdict.objection;
    if (gdal_failed)
        return "GDAL reported a failure";
    if (!watched->vouched && ogrdelta_hides_changes(watched->delta))
        return "KINDS leaves out changes";
    for (int i = 0; !watched->vouched && i < watched->layer_count; i++)
        if (watched->is_awaited[i])
            return "the delta was not read to its end";
    /* Whether its writer keeps them depends on the release of GDAL and on the spatial index. */
    if (watched->verdict.has_shapeless && !watched->failure.status &&
        strcmp(host.format->driver, "FlatGeobuf") == 0)
        return "that format drops rows without geometry";
    return was_read_back ? NULL : "the program ended before its output could be checked";
}

static bool is_open(const od_export *watched)
{
    return watched->process == od_process_id() && watched->delta && !ogrdelta_is_committed(watched->delta);
}

bool od_export_needs_read_back(const od_export *watched)
{
    return watched && host.exports;
}

void od_export_read_back(void)
{
    if (has_ended || atomic_exchange(&was_read_back, true))
        return;
    for (od_export *watched = newest; watched; watched = watched->older) {
        od_layers written = {.command = &host.command};
        if (is_open(watched) && !watched->vouched && !objection_to(watched, 0) &&
            od_layers_find(&written, watched->delta, &watched->failure) == OGRDELTA_OK)
            od_judge_output(&written, &watched->verdict, &watched->failure);
        od_layers_free(&written);
    }
}

static od_status secure_and_commit(const od_export *watched, int64_t *run, od_error *error)
{
    if (host.format)
        OD_TRY(od_secure_output(host.command.output, host.format, watched->write_error, error));
    if (watched->failure.status != OGRDELTA_OK)
        return od_fail(error, "%s. The delta stays pending", watched->failure.message);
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
    if (objection && od_delta_dataset(delta)->left_out) {
        (void)fprintf(stderr, "ogrdelta: %s: nothing committed, because %s. " OD_NARROWED_WORDS "\n", layer,
                      objection);
        return true;
    }
    if (objection) {
        (void)fprintf(stderr,
                      "ogrdelta: %s: nothing committed, because %s. The delta stays pending; commit it with "
                      "`ogrdelta commit %s%s` and the same options, or export with -oo COMMIT=YES\n",
                      layer, objection, watched->policy, od_commit_flags(delta).text);
        return true;
    }
    if (secure_and_commit(watched, &run, &error) != OGRDELTA_OK) {
        (void)fprintf(stderr, "ogrdelta: %s: nothing committed: %s\n", layer, error.message);
        return false;
    }
    char lacks[sizeof watched->verdict.lacks + 200];
    od_losses_print(watched->verdict.lacks, delta, run, "-oo RUN=", lacks, sizeof lacks);
    bool made = ogrdelta_makes_store(delta);
    (void)fprintf(stderr, "ogrdelta: %s: %s: %s%s%s%s%s\n", layer, od_commit_words(delta, run).text,
                  od_count_words(delta).text, made ? "; made the new store " : "",
                  made ? ogrdelta_item(delta, "STORE") : "", *lacks ? ". But " : "", lacks);
    for (int i = 0; ogrdelta_is_dataset(delta) && i < watched->layer_count; i++)
        (void)fprintf(stderr, "  %s: %s\n", ogrdelta_item(ogrdelta_layer(delta, i), "LAYER"),
                      od_count_words(ogrdelta_layer(delta, i)).text);
    const char *change = ogrdelta_is_dataset(delta) ? ogrdelta_item(delta, "SCHEMA_CHANGES") : NULL;
    for (; change; change = strchr(change, '\n')) {
        change += *change == '\n';
        (void)fprintf(stderr, "  schema    %.*s\n", (int)strcspn(change, "\n"), change);
    }
    return true;
}

static void at_exit(int status)
{
    /* A buffered write that fails is only found out here. */
    bool flushed = fflush(NULL) == 0, done = true;
    has_ended = true;
    for (const od_export *watched = newest; watched; watched = watched->older)
        if (is_open(watched))
            done &= conclude(watched, flushed ? status : 1) && flushed;
    if (!done && status <= 0)
        _Exit(1);
}

static void read_arguments(void)
{
    host.arguments = od_process_arguments();
    host.exports = od_command_read((const char *const *)host.arguments, &host.command);
    host.format = host.command.output ? od_output_format_of(&host.command) : NULL;
}

static const char *consumer_of(const od_export *watched)
{
    const char *name = ogrdelta_item(watched->delta, "CONSUMER");
    return name ? name : "";
}

static bool enlist(od_export *watched)
{
    od_lock(&lock);
    bool heard = newest || od_call_at_exit(at_exit);
    if (heard && !newest && host.exports)
        next_handler = CPLSetErrorHandler(notice_failure);
    for (od_export *older = newest; older; older = older->older) {
        if (older->delta &&
            strcmp(ogrdelta_item(older->delta, "STORE"), ogrdelta_item(watched->delta, "STORE")) == 0 &&
            strcmp(consumer_of(older), consumer_of(watched)) == 0) {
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

void od_export_spare_inputs(const char *policy, const char *const *options)
{
    od_once(&arguments_read, read_arguments);
    od_arena arena = {0};
    od_options parsed;
    od_dataset *dataset = NULL;
    od_error error;
    /* What else is wrong, the open will say. */
    bool is_read = host.command.output && od_options_parse(options, &arena, &parsed, NULL) == OGRDELTA_OK &&
                   od_dataset_new(policy, parsed.policy_text, parsed.store, &dataset, NULL) == OGRDELTA_OK;
    if (is_read)
        od_dataset_narrow(dataset, &parsed.layers, NULL);
    bool refused =
        is_read && od_spare_inputs(dataset, parsed.scan.source, &host.command, &error) == OGRDELTA_USAGE;
    od_dataset_free(dataset);
    od_arena_free(&arena);
    if (!refused)
        return;
    (void)fprintf(stderr, "ogrdelta: %s\n", error.message);
    _Exit(1);
}

const od_command *od_export_command(void)
{
    return host.exports ? &host.command : NULL;
}

od_export *od_export_watch(ogrdelta_delta *delta, const char *name, const char *policy, const char *commit)
{
    bool vouched = !EQUAL(commit, "AUTO") && CPLTestBool(commit);
    if (!ogrdelta_is_pending(delta) || !(vouched || host.exports))
        return NULL;
    if (!host.exports && !od_exit_status_is_known()) {
        CPLError(CE_Warning, CPLE_AppDefined,
                 "this system does not tell whether the program succeeds, so the commit is manual: run "
                 "`ogrdelta commit %s%s` afterwards",
                 policy, od_commit_flags(delta).text);
        return NULL;
    }
    int count = 0;
    while (ogrdelta_layer(delta, count))
        count++;
    od_export *watched = CPLCalloc(1, sizeof *watched + (size_t)count * sizeof(atomic_bool));
    *watched = (od_export){.delta = ogrdelta_retain(delta),
                           .process = od_process_id(),
                           .vouched = vouched,
                           .layer_count = count};
    for (int i = 0; i < count; i++)
        watched->is_awaited[i] =
            !ogrdelta_is_dataset(delta) || od_layer_has_changes(ogrdelta_layer(delta, i));
    if (!CPLTestBool(commit))
        od_verdict_object(&watched->verdict, "of COMMIT=NO");
    else if (EQUAL(ogrdelta_item(delta, "COMMIT"), "manual"))
        od_verdict_object(&watched->verdict, "the policy says \"commit: manual\"");
    od_judge_command(&host.command, name, &watched->verdict);
    od_layers_judge_choice(delta, &host.command, &watched->verdict);
    (void)snprintf(watched->policy, sizeof watched->policy, "%s", policy);
    if (enlist(watched))
        return watched;
    ogrdelta_close(delta);
    CPLFree(watched);
    return NULL;
}

void od_export_read_whole(od_export *watched, int layer)
{
    if (watched)
        watched->is_awaited[layer] = false;
}

void od_export_read_failed(od_export *watched)
{
    if (watched)
        watched->failed = true;
}

void od_export_glance(od_export *watched)
{
    if (watched && host.format && !host.format->transactional && od_means_no_room(errno))
        watched->write_error = errno;
}
