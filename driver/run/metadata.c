/* What a delta says about itself. */
#include "run/delta.h"

static void add_text(ogrdelta_delta *delta, const char *name, const char *text)
{
    if (text && *text)
        od_strings_add(&delta->metadata, &delta->arena, od_arena_printf(&delta->arena, "%s=%s", name, text));
}

static void add_value(ogrdelta_delta *delta, const char *name, od_value value)
{
    od_buffer text = {0};
    od_value_print(&value, &text);
    add_text(delta, name, (const char *)od_arena_take(&delta->arena, &text).data);
}

static od_status describe_store(ogrdelta_delta *delta, od_error *error)
{
    od_run last = {0};
    int64_t scanned = 0;
    if (delta->head.last_run)
        OD_TRY(od_runs_get(delta->store, delta->head.last_run, &delta->arena, &last, error));
    if (delta->store)
        OD_TRY(od_scans_last(delta->store, false, &scanned, error));
    add_text(delta, "STORE", delta->store_path);
    add_value(delta, "LAST_RUN", od_integer(delta->head.last_run));
    add_value(delta, "LIVE_ROWS", od_integer((int64_t)delta->head.live));
    add_value(delta, "SCAN_COUNT", od_integer(delta->head.scans));
    if (last.number)
        add_value(delta, "LAST_RUN_AT", od_time(last.time));
    if (scanned)
        add_value(delta, "LAST_SCAN_AT", od_time(scanned));
    if (delta->stored)
        add_value(delta, "HIGH_WATER_MARK", delta->stored->mark);
    return OGRDELTA_OK;
}

od_status od_delta_describe(ogrdelta_delta *delta, od_error *error)
{
    static const char *const counts[OD_KIND_COUNT] = {"INSERTED", "UPDATED", "DELETED", "REHASHED",
                                                      "UNCHANGED"};
    for (size_t kind = 0; kind < OD_KIND_COUNT; kind++)
        add_value(delta, counts[kind], od_integer(ogrdelta_count(delta, (ogrdelta_kind)kind)));
    add_text(delta, "POLICY_VERSION", delta->policy_version);
    add_text(delta, "STORE_ID", delta->head.id);
    add_value(delta, "BASE_RUN", od_integer(delta->base_run));
    add_text(delta, "DELTA_ID", delta->id);
    add_text(delta, "LAYER", delta->policy->layer);
    add_text(delta, "IDENTITY_COLUMN", od_strings_joined(&delta->policy->identity, ",", &delta->arena));
    add_text(delta, "KEEP", delta->policy->store.keep_features ? "features" : "hashes");
    add_text(delta, "COMMIT", delta->policy->store.manual_commit ? "manual" : "export");
    add_text(delta, "SOURCE", delta->commit.run.source_name);
    OD_TRY(describe_store(delta, error));
    return od_arena_check(&delta->arena, error);
}

int64_t ogrdelta_count(const ogrdelta_delta *delta, ogrdelta_kind kind)
{
    return (unsigned)kind < OD_KIND_COUNT ? (int64_t)delta->findings.changes.tally.counts[kind] : 0;
}

const char *const *ogrdelta_metadata(const ogrdelta_delta *delta)
{
    return delta->metadata.items;
}

const char *ogrdelta_item(const ogrdelta_delta *delta, const char *name)
{
    size_t size = strlen(name);
    for (const char *const *item = delta->metadata.items; *item; item++)
        if (strncmp(*item, name, size) == 0 && (*item)[size] == '=')
            return *item + size + 1;
    return NULL;
}

const char *ogrdelta_take_warning(ogrdelta_delta *delta)
{
    od_lock(&delta->lock);
    const char *warning =
        delta->warnings_taken < delta->warnings.count ? delta->warnings.items[delta->warnings_taken++] : NULL;
    od_unlock(&delta->lock);
    return warning;
}

const char *ogrdelta_refusal(const ogrdelta_delta *delta)
{
    return delta->refusal;
}

int ogrdelta_is_pending(const ogrdelta_delta *delta)
{
    return delta->options.mode == OD_MODE_PENDING || delta->options.mode == OD_MODE_ROLLBACK;
}

int ogrdelta_hides_changes(const ogrdelta_delta *delta)
{
    for (unsigned kind = 0; kind < OGRDELTA_UNCHANGED; kind++)
        if (delta->findings.changes.tally.counts[kind] && !(delta->options.kinds >> kind & 1))
            return 1;
    return 0;
}

int ogrdelta_is_committed(const ogrdelta_delta *delta)
{
    return atomic_load(&delta->committed);
}

int ogrdelta_makes_store(const ogrdelta_delta *delta)
{
    return delta->makes_store;
}
