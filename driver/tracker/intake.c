#include "tracker/intake.h"

#include <stdlib.h>

#include "source/locate/sqlite_file.h"

/* Some file systems keep whole seconds; the others tick at least every 10 ms. A date in the future is as good
 * as one in the past, as a new write would bring it back to now. */
static bool is_stable(const od_file *file, int64_t now)
{
    return llabs(now - file->changed) > (file->changed % 1000000 ? 20000 : 2000000);
}

static void mix(uint64_t *stamp, uint64_t more)
{
    *stamp = (*stamp ^ more) * 0x9E3779B97F4A7C15 + 1;
}

od_status od_intake_list(const od_policy *policy, const char *source, od_arena *arena, od_intake *intake,
                         od_error *error)
{
    od_parts *parts = &intake->parts;
    *intake = (od_intake){.provenance = {.files = true, .stable = true}};
    OD_TRY(od_parts_find(policy, source, arena, parts, error));
    if (parts->series && policy->source.complete) {
        intake->date = od_integer(parts->items[parts->count - 1].date);
        for (; parts->items->date != intake->date.integer; parts->count--)
            parts->items++;
    }
    intake->files = od_arena_alloc(arena, parts->count, sizeof(od_files));
    OD_TRY(od_arena_check(arena, error));
    for (size_t i = 0; i < parts->count; i++) {
        od_files *files = &intake->files[i];
        OD_TRY(od_files_list(&parts->items[i], arena, files, error));
        /* Layers must agree with each other, so a database that is in use is read as of one moment. */
        parts->items[i].is_live = policy->dataset && od_sqlite_file_is_live(parts->items[i].name);
        files->whole &= !parts->items[i].is_live;
        for (const char *at = parts->items[i].label; *at; at++)
            mix(&intake->provenance.stamp, (uint8_t)*at);
        mix(&intake->provenance.stamp, od_files_stamp(files));
        intake->provenance.files &= files->whole;
        for (size_t j = 0; j < files->count; j++)
            intake->provenance.stable &= is_stable(&files->items[j], od_now());
    }
    return OGRDELTA_OK;
}

od_status od_intake_stamp(const od_policy *policy, const char *source, od_provenance *provenance,
                          od_error *error)
{
    od_arena arena = {0};
    od_intake intake;
    od_status status = od_intake_list(policy, source, &arena, &intake, error);
    *provenance = intake.provenance;
    od_arena_free(&arena);
    return status;
}

od_status od_intake_confirm(const od_intake *intake, od_arena *arena, od_error *error)
{
    for (size_t i = 0; i < intake->parts.count; i++) {
        od_files now;
        if (!intake->files[i].whole)
            continue;
        OD_TRY(od_files_list(&intake->parts.items[i], arena, &now, error));
        if (od_files_stamp(&now) != od_files_stamp(&intake->files[i]))
            return od_fail(error, "%s changed while it was being read. Run again when it is complete",
                           intake->parts.items[i].label);
    }
    return OGRDELTA_OK;
}

/* Raise this when a release reads the same files in another way, so that it does not skip them. */
enum { READING_VERSION = 2 };

static od_status digest_input(const od_policy *policy, const od_scan_options *options,
                              const od_strings *digests, od_arena *arena, od_intake *intake, od_error *error)
{
    od_buffer message = {0};
    char digest[OD_DIGEST_TEXT] = "";
    od_put_byte(&message, READING_VERSION);
    od_put_span(&message, od_span_of(policy->text));
    od_put_span(&message, od_span_of(options->source_layer ? options->source_layer : ""));
    od_strings_join(&options->source_options, "\n", &message);
    od_strings_join(digests, "", &message);
    od_status status =
        message.failed ? od_no_memory(error) : od_sha_text(od_buffer_span(&message), digest, error);
    intake->input_digest = od_arena_text(arena, digest);
    od_buffer_free(&message);
    return status;
}

static void name_source(od_intake *intake, od_arena *arena)
{
    size_t count = intake->parts.count;
    if (count)
        intake->name = od_arena_text(arena, intake->parts.items[0].label);
    if (count > 1)
        intake->name = od_arena_printf(arena, "%s and %zu more", intake->name, count - 1);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < intake->files[i].count; j++)
            intake->size += intake->files[i].items[j].size;
}

static bool takes_batches(const od_policy *policy, const od_intake *intake)
{
    return intake->parts.series && !policy->source.complete;
}

static bool may_skip(const od_policy *policy, const od_intake *intake)
{
    return policy->incremental.skip_if_unchanged && intake->provenance.files &&
           !takes_batches(policy, intake);
}

od_status od_intake_digest(const od_policy *policy, od_arena *arena, od_intake *intake, od_error *error)
{
    bool needed = takes_batches(policy, intake) || may_skip(policy, intake) || policy->store.checksum;
    for (size_t i = intake->digests.count; needed && i < intake->parts.count; i++) {
        char digest[OD_DIGEST_TEXT];
        OD_TRY(od_files_digest(&intake->files[i], digest, error));
        od_strings_add(&intake->digests, arena, digest);
    }
    return od_arena_check(arena, error);
}

od_status od_intake_take(const od_tracker *tracker, const od_scan_options *options, bool everything,
                         od_arena *arena, od_intake *intake, od_error *error)
{
    const od_policy *policy = tracker->policy;
    size_t listed = intake->parts.count;
    if (takes_batches(policy, intake))
        OD_TRY(od_series_choose(tracker, &intake->digests, everything, arena, intake, error));
    if (may_skip(policy, intake))
        OD_TRY(digest_input(policy, options, &intake->digests, arena, intake, error));
    if (intake->parts.count != listed)
        intake->mark = 0;
    name_source(intake, arena);
    return od_arena_check(arena, error);
}

uint64_t od_intake_mark(const od_intake *intake)
{
    uint64_t mark = intake->mark;
    for (size_t i = 0; !intake->mark && intake->provenance.files && i < intake->parts.count; i++)
        mark = od_files_mark(&intake->files[i], mark);
    return mark;
}
