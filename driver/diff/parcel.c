/* Rows that were read and hashed in one process, and are compared in another. They travel in parcels. */
#include "diff/worker.h"

od_status od_parcel_add(od_buffer *parcel, const od_changes *changes, od_spool_reader *reader, uint64_t ref,
                        od_error *error)
{
    od_span item;
    OD_TRY(od_spool_read(changes->spool, reader, ref >> OD_REF_SHIFT, &item, error));
    od_put_u32(parcel, (uint32_t)item.size);
    od_put(parcel, item.data, item.size);
    return od_buffer_check(parcel, error);
}

static od_status take(od_worker *worker, uint32_t parcel, od_reader *rows, od_error *error)
{
    od_scanner *scanner = worker->scanner;
    od_change change;
    if (!od_change_get_sized(rows, &change) || change.now.version.kind != OGRDELTA_INSERTED)
        return od_fail(error, "a batch of rows was damaged on its way between two workers");
    od_locator locator = {od_key_hash_of(scanner->request->head, change.now.version.key), parcel,
                          scanner->findings->rows++, 0};
    od_delivered row = {change.now, change.fingerprint, locator, NULL};
    if (scanner->keys_are_unique)
        return od_worker_look_up(worker, &row, error);
    bool cancelled = false;
    OD_TRY(od_worker_cancel(worker, &row, &cancelled, error));
    return cancelled ? OGRDELTA_OK : od_sink_hold(&worker->waiting, &change, locator, error);
}

od_status od_compare_parcels(od_worker *worker, od_error *error)
{
    const od_scan_request *request = worker->scanner->request;
    for (uint32_t parcel = 0; parcel < request->parcel_count; parcel++)
        for (od_reader rows = od_reader_of(request->parcels[parcel]); rows.left;)
            OD_TRY(take(worker, parcel, &rows, error));
    return OGRDELTA_OK;
}
