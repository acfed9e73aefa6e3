#include "run/intake.h"

#include <stdlib.h>

#include "store/seen.h"

/* Some file systems keep whole seconds; the others tick at least every 10 ms. A date in the future is as good
 * as one in the past, as a new write would bring it back to now. */
static bool is_settled(const od_file *file, int64_t now)
{
    return llabs(now - file->changed) > (file->changed % 1000000 ? 20000 : 2000000);
}

static void mix(uint64_t *stamp, uint64_t more)
{
    *stamp = (*stamp ^ more) * 0x9E3779B97F4A7C15 + 1;
}

/* Finds the parts that could be taken, and lists their files. */
static od_status list_delivery(const ogrdelta_delta *delta, od_arena *arena, od_intake *intake,
                               od_error *error)
{
    od_parts *parts = &intake->parts;
    *intake = (od_intake){.provenance = {.files = true, .settled = true}};
    OD_TRY(od_parts_find(delta->policy, delta->options.source, arena, parts, error));
    if (parts->series && delta->policy->source.complete) {
        intake->date = od_integer(parts->items[parts->count - 1].date);
        for (; parts->items->date != intake->date.integer; parts->count--)
            parts->items++;
    }
    intake->files = od_arena_alloc(arena, parts->count, sizeof(od_files));
    OD_TRY(od_arena_check(arena, error));
    for (size_t i = 0; i < parts->count; i++) {
        od_files *files = &intake->files[i];
        OD_TRY(od_files_list(&parts->items[i], arena, files, error));
        for (const char *at = parts->items[i].label; *at; at++)
            mix(&intake->provenance.stamp, (uint8_t)*at);
        mix(&intake->provenance.stamp, od_files_stamp(files));
        intake->provenance.files &= files->whole;
        for (size_t j = 0; j < files->count; j++)
            intake->provenance.settled &= is_settled(&files->items[j], od_now());
    }
    return OGRDELTA_OK;
}

od_status od_intake_stamp(const ogrdelta_delta *delta, od_provenance *provenance, od_error *error)
{
    od_arena arena = {0};
    od_intake intake;
    od_status status = list_delivery(delta, &arena, &intake, error);
    *provenance = intake.provenance;
    od_arena_free(&arena);
    return status;
}

od_status od_intake_confirm(ogrdelta_delta *delta, const od_intake *intake, od_error *error)
{
    for (size_t i = 0; i < intake->parts.count; i++) {
        od_files now;
        if (!intake->files[i].whole)
            continue;
        OD_TRY(od_files_list(&intake->parts.items[i], &delta->arena, &now, error));
        if (od_files_stamp(&now) != od_files_stamp(&intake->files[i]))
            return od_fail(error, "%s changed while it was being read. Run again when it is complete",
                           intake->parts.items[i].label);
    }
    return OGRDELTA_OK;
}

/* A name that does not depend on where the policy's folder lies. */
static const char *portable_name(const ogrdelta_delta *delta, const od_part *part)
{
    const char *folder = delta->policy->folder, *inside = strstr(part->label, folder);
    return inside && inside[strlen(folder)] == '/' ? inside + strlen(folder) + 1 : part->label;
}

/* Drops the files of a series that were taken before, up to the first that was not. Those after it are
 * taken again, so that a corrected old file does not undo what later ones said. */
static od_status drop_taken(ogrdelta_delta *delta, const od_strings *digests, bool everything,
                            od_intake *intake, od_error *error)
{
    od_parts *parts = &intake->parts;
    size_t first = 0;
    for (bool taken = delta->store && !everything; taken && first < parts->count; first += taken)
        OD_TRY(od_taken_has(delta->store, portable_name(delta, &parts->items[first]), digests->items[first],
                            &taken, error));
    od_store_release(delta->store);
    while (first > 0 && first < parts->count && parts->items[first - 1].date == parts->items[first].date)
        first--;
    for (size_t i = first; i < parts->count; i++) {
        od_strings_add(&delta->commit.taken_names, &delta->arena, portable_name(delta, &parts->items[i]));
        od_strings_add(&delta->commit.taken_digests, &delta->arena, digests->items[i]);
    }
    parts->items += first;
    intake->files += first;
    parts->count -= first;
    return OGRDELTA_OK;
}

static od_status digest_input(ogrdelta_delta *delta, const od_strings *digests, od_intake *intake,
                              od_error *error)
{
    const od_options *options = &delta->options;
    od_buffer message = {0};
    char digest[OD_DIGEST_TEXT] = "";
    od_put_span(&message, od_span_of(delta->policy->text));
    od_put_span(&message, od_span_of(options->source_layer ? options->source_layer : ""));
    od_strings_join(&options->source_options, "\n", &message);
    od_strings_join(digests, "", &message);
    od_status status =
        message.failed ? od_no_memory(error) : od_sha_text(od_buffer_span(&message), digest, error);
    intake->input_digest = od_arena_text(&delta->arena, digest);
    od_buffer_free(&message);
    return status;
}

static void name_source(ogrdelta_delta *delta, const od_intake *intake)
{
    od_run *run = &delta->commit.run;
    size_t count = intake->parts.count;
    if (count)
        run->source_name = intake->parts.items[0].label;
    if (count > 1)
        run->source_name = od_arena_printf(&delta->arena, "%s and %zu more", run->source_name, count - 1);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < intake->files[i].count; j++)
            run->source_size += intake->files[i].items[j].size;
}

od_status od_intake_find(ogrdelta_delta *delta, bool everything, od_intake *intake, od_error *error)
{
    const od_policy *policy = delta->policy;
    od_strings digests = {0};
    OD_TRY(list_delivery(delta, &delta->arena, intake, error));
    bool batches = intake->parts.series && !policy->source.complete;
    bool skips = policy->incremental.skip_if_unchanged && intake->provenance.files && !batches;
    for (size_t i = 0; i < intake->parts.count && (batches || skips || policy->store.checksum); i++) {
        char digest[OD_DIGEST_TEXT];
        OD_TRY(od_files_digest(&intake->files[i], digest, error));
        od_strings_add(&digests, &delta->arena, digest);
    }
    OD_TRY(od_arena_check(&delta->arena, error));
    if (batches)
        OD_TRY(drop_taken(delta, &digests, everything, intake, error));
    if (skips)
        OD_TRY(digest_input(delta, &digests, intake, error));
    name_source(delta, intake);
    return od_arena_check(&delta->arena, error);
}
