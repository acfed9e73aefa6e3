/* Holding changes back. They are taken out of a scan's findings, so that they are neither handed on nor
 * committed, and the next scan finds them again. */
#include <stdlib.h>

#include "diff/worker.h"

/* More comparisons of a bad row with a deleted one would take longer than the scan. */
enum { MOST_PAIRS = 5000000 };

static void subtract(od_tally *total, const od_tally *part)
{
    for (size_t i = 0; i < OD_KIND_COUNT; i++)
        total->counts[i] -= part->counts[i];
    for (size_t i = 0; i < OD_COUNT(total->sum); i++)
        total->sum[i] -= part->sum[i];
    total->gone_null -= part->gone_null;
}

static void list_as_held(od_findings *findings, od_changes *rows)
{
    od_changes_finish(rows);
    od_put(&findings->held, rows->refs, rows->count * sizeof *rows->refs);
}

od_status od_findings_hold(od_findings *findings, od_hold_test *test, void *context, od_error *error)
{
    od_status status;
    od_changes *changes = &findings->changes, held = {.spool = changes->spool, .lock = OD_MUTEX_INIT};
    od_sink sink = {.changes = &held};
    od_spool_reader reader = {0};
    size_t kept = 0;
    for (size_t row = 0; row < changes->count; row++) {
        od_change change;
        const od_version *now = &change.now.version;
        const char *reason = NULL;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[row], &change, error));
        if (now->kind != OGRDELTA_UNCHANGED)
            OD_GOTO(test(context, row, &change, &reason, error));
        if (!reason) {
            changes->refs[kept++] = changes->refs[row];
            continue;
        }
        change.reason = od_span_of(reason);
        sink.tally.gone_null +=
            now->kind == OGRDELTA_UPDATED && change.before.version.has_shape && !now->has_shape;
        OD_GOTO(*reason ? od_sink_add(&sink, &change, (od_locator){.order = row}, error)
                        : od_sink_count(&sink, now, error));
    }
    OD_GOTO(od_sink_flush(&sink, error));
    changes->count = kept;
    subtract(&changes->tally, &held.tally);
    list_as_held(findings, &held);
    status = od_buffer_check(&findings->held, error);
cleanup:
    held.spool = NULL;
    od_changes_free(&held);
    od_sink_free(&sink);
    od_buffer_free(&reader.window);
    return status;
}

/* A bad row that may be a stored one under another key. */
typedef struct stray {
    od_side side;
    bool keyless;
    size_t best; /* the likeness of the deleted rows that are most like it */
} stray;

typedef struct bad_rows {
    od_worker *worker;
    od_row_decoder decoder; /* holds the strays */
    od_buffer keys;         /* an od_repeat for each, sorted */
    od_buffer strays;
    bool too_many;
} bad_rows;

/* In how many hashed values the two agree; or 0, unless the stray plainly is the stored row. That takes the
 * same geometry, or the same values: most of them if it has no key, and else all. */
static od_status measure(od_judge *judge, const stray *row, const od_side *stored, size_t *likeness,
                         od_error *error)
{
    size_t given = 0, same = 0;
    bool same_shape = false;
    OD_TRY(od_judge_compare(judge, &row->side, stored, error));
    for (size_t slot = 0; slot < od_slot_count(judge->definition); slot++) {
        const od_value *value = od_judge_value(judge, &row->side, slot);
        /* A sketch ends at the first bad value. */
        bool compared = stored->values || slot < row->side.version.sketch.size / OD_SKETCH_SIZE;
        bool agrees = compared && value->tag != OD_NULL && !judge->differs[slot];
        given += value->tag != OD_NULL;
        same += agrees;
        same_shape |= agrees && value->tag == OD_GEOMETRY && stored->version.has_shape;
    }
    bool plainly = !judge->differences || same_shape || (row->keyless && 2 * same > given);
    *likeness = plainly ? 1 + same + same_shape : 0;
    return OGRDELTA_OK;
}

/* Raises each stray's `best`. `*is_best` says whether the deleted row has it for one of them. */
static od_status compare_strays(bad_rows *bad, od_change *deleted, bool *is_best, od_error *error)
{
    od_judge *judge = &bad->worker->judge;
    od_arena_reset(&judge->decoder.arena);
    OD_TRY(od_decode(&judge->decoder, &deleted->before, error));
    for (size_t i = 0; i < OD_ITEM_COUNT(&bad->strays, stray); i++) {
        stray *row = &OD_ITEMS(&bad->strays, stray)[i];
        size_t likeness = 0;
        od_error unreadable; /* a bad row is like no other where it cannot be compared */
        if (measure(judge, row, &deleted->before, &likeness, &unreadable) || !likeness ||
            likeness < row->best)
            continue;
        row->best = likeness;
        *is_best = true;
    }
    return OGRDELTA_OK;
}

static bool has_bad_key(const bad_rows *bad, const od_change *change)
{
    od_key_hash key = od_key_hash_of(bad->worker->scanner->request->head, change->now.version.key);
    return od_repeat_find(od_buffer_span(&bad->keys), (od_repeat){.key = key}) != NULL;
}

static od_status hold_by_key(void *context, size_t row, od_change *change, const char **reason,
                             od_error *error)
{
    (void)row;
    bad_rows *bad = context;
    bool deleted = change->now.version.kind == OGRDELTA_DELETED, is_best = false;
    if (has_bad_key(bad, change))
        *reason = deleted ? "" : "another row of its key is bad";
    else if (deleted && bad->too_many)
        *reason = "it may be one of the bad rows, which are too many to compare with the deleted ones";
    else if (deleted)
        return compare_strays(bad, change, &is_best, error);
    return OGRDELTA_OK;
}

/* After hold_by_key, which finds each stray's best likeness. */
static od_status hold_lookalike(void *context, size_t row, od_change *change, const char **reason,
                                od_error *error)
{
    (void)row;
    bad_rows *bad = context;
    od_buffer *keys = &bad->worker->scanner->findings->lookalikes;
    bool is_best = false;
    if (change->now.version.kind == OGRDELTA_DELETED)
        OD_TRY(compare_strays(bad, change, &is_best, error));
    if (is_best && keys->size < OD_FAULT_TEXT)
        od_buffer_printf(keys, "%s%s", keys->size ? ", " : "", od_key_show(change->now.version.key).text);
    *reason = is_best ? "" : NULL;
    return OGRDELTA_OK;
}

static bool lacks_a_part(od_span key)
{
    od_reader parts = od_reader_of(key);
    bool lacks = !key.size;
    for (od_value part; od_key_get(&parts, &part);)
        lacks |= part.tag == OD_NULL;
    return lacks;
}

/* A row without a whole key is a stray, and so is one with a repeated key, which may be another row's. */
static od_status find_strays(bad_rows *bad, const od_changes *rows, od_error *error)
{
    od_worker *worker = bad->worker;
    const od_scanner *scanner = worker->scanner;
    uint64_t deleted = scanner->findings->changes.tally.counts[OGRDELTA_DELETED];
    for (size_t i = 0; i < OD_ITEM_COUNT(&rows->locators, od_locator); i++) {
        const od_locator *locator = &OD_ITEMS(&rows->locators, od_locator)[i];
        od_repeat key = {locator->key, .date = od_file_date(scanner, locator)};
        od_change change;
        od_put(&bad->keys, &(od_repeat){.key = locator->key}, sizeof key);
        OD_TRY(od_changes_read(rows, &worker->reader, locator->ref, &change, error));
        stray row = {change.now, lacks_a_part(change.now.version.key), 0};
        if (!deleted || bad->too_many ||
            !(row.keyless || (scanner->repeats.size && od_repeat_find(scanner->repeats, key))))
            continue;
        od_version_keep(&row.side.version, &bad->decoder.arena);
        OD_TRY(od_arena_check(&bad->decoder.arena, error));
        OD_TRY(od_decode(&bad->decoder, &row.side, error));
        od_put(&bad->strays, &row, sizeof row);
        bad->too_many = OD_ITEM_COUNT(&bad->strays, stray) * deleted > MOST_PAIRS;
    }
    OD_TRY(od_buffer_check(&bad->keys, error));
    return od_buffer_check(&bad->strays, error);
}

od_status od_hold_bad_rows(od_worker *worker, od_error *error)
{
    od_status status;
    od_findings *findings = worker->scanner->findings;
    od_changes *rows = &worker->scanner->bad;
    bad_rows bad = {.worker = worker, .decoder = {.layouts = worker->judge.layouts}};
    if (!rows->locators.size)
        return OGRDELTA_OK;
    od_changes_group(rows);
    od_buffer_free(&worker->reader.window);
    OD_GOTO(find_strays(&bad, rows, error));
    list_as_held(findings, rows);
    free(rows->refs);
    findings->bad_rows = rows->count;
    OD_GOTO(od_findings_hold(findings, hold_by_key, &bad, error));
    if (bad.strays.size)
        status = od_findings_hold(findings, hold_lookalike, &bad, error);
cleanup:
    od_row_decoder_free(&bad.decoder);
    od_buffer_free(&bad.keys);
    od_buffer_free(&bad.strays);
    return status;
}
