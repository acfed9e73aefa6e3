/* The only code that changes a store, apart from shards.c. Nothing here may call GDAL or OpenSSL: see
 * store/store.h. */
#include "run/shards.h"

od_status od_write_delivered(od_writer *writer, od_change *change, bool keep_features, od_error *error)
{
    od_version *version = &change->now.version;
    if (version->kind == OGRDELTA_UNCHANGED)
        return OGRDELTA_OK;
    *(keep_features ? &version->sketch : &version->record) = (od_span){0};
    return od_writer_add(writer, version, change->fingerprint, error);
}

static od_status add_versions(const ogrdelta_delta *delta, od_writer *writer, od_error *error)
{
    const od_changes *changes = &delta->findings.changes;
    od_status status = OGRDELTA_OK;
    od_spool_reader reader = {0};
    for (size_t i = 0; i < changes->count; i++) {
        od_change change;
        if (od_ref_kind(changes->refs[i]) == OGRDELTA_UNCHANGED)
            continue;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        /* A row that a rollback restores keeps what it had. */
        OD_GOTO(delta->options.mode == OD_MODE_PENDING
                    ? od_write_delivered(writer, &change, delta->policy->store.keep_features, error)
                    : od_writer_add(writer, &change.now.version, change.fingerprint, error));
    }
cleanup:
    od_buffer_free(&reader.window);
    return status;
}

od_status od_delta_commit(ogrdelta_delta *delta, int64_t least_run, int64_t *run, od_error *error)
{
    od_status status;
    od_writer writer = {0};
    if (!ogrdelta_is_pending(delta))
        return od_fail_as(error, OGRDELTA_USAGE,
                          "RUN, SINCE, AUDIT and a comparison only look; there is nothing to commit");
    if (delta->refusal)
        return od_fail_as(error, OGRDELTA_REFUSED, "%s", delta->refusal);
    if (delta->manifest.generation) { /* the empty delta of CATCH_UP */
        if (run)
            *run = 0;
        return OGRDELTA_OK;
    }
    od_lock(&delta->lock);
    od_commit commit = delta->commit;
    commit.run.number = least_run;
    if (delta->makes_store && !delta->committed)
        OD_GOTO(od_store_create(delta->store_path, &delta->head, error));
    OD_GOTO(od_writer_begin(&writer, delta->store_path, &delta->head, error));
    OD_GOTO(add_versions(delta, &writer, error));
    OD_GOTO(od_writer_commit(&writer, &commit, error));
    delta->committed = true;
    if (run)
        *run = commit.run.number;
cleanup:
    od_writer_close(&writer);
    od_unlock(&delta->lock);
    return status;
}

ogrdelta_status ogrdelta_commit(ogrdelta_delta *delta, int64_t *run, ogrdelta_error *error)
{
    return od_delta_commit(delta, 0, run, error);
}

ogrdelta_status ogrdelta_reset(const char *policy, const char *const *options, ogrdelta_error *error)
{
    od_status status;
    ogrdelta_delta *delta = NULL;
    od_writer writer = {0};
    OD_GOTO(od_delta_new(policy, options, &delta, error));
    OD_GOTO(od_delta_need_store(delta, error));
    OD_GOTO(od_shards_refuse(delta, "which cannot be reset. To start afresh, move the folder away", error));
    OD_GOTO(od_writer_begin(&writer, delta->store_path, &delta->head, error));
    status = od_writer_reset(&writer, error);
cleanup:
    od_writer_close(&writer);
    ogrdelta_close(delta);
    return status;
}
