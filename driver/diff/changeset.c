#include "diff/changeset.h"

#include <stdlib.h>

void od_changeset_free(od_changeset *changeset)
{
    if (!changeset)
        return;
    od_findings_free(&changeset->findings);
    od_arena_free(&changeset->arena);
    free(changeset);
}

od_status od_changeset_check(const od_changeset *changeset, od_error *error)
{
    return changeset->refusal ? od_fail_as(error, OGRDELTA_REFUSED, "%s", changeset->refusal) : OGRDELTA_OK;
}

od_status od_changeset_expect(const od_changeset *changeset, const char *id, od_error *error)
{
    if (!id || od_name_equal(id, changeset->id))
        return OGRDELTA_OK;
    return od_fail_as(error, OGRDELTA_CONFLICT,
                      "the %sdelta is %s, not %s: the delivery or the store has changed since, or other rows "
                      "are held. Nothing was committed",
                      changeset->is_pending ? "pending " : "", changeset->id, id);
}

od_status od_changeset_causes(const od_changeset *changeset, od_arena *arena, od_causes *causes,
                              od_error *error)
{
    *causes = changeset->causes;
    if (causes->items || !changeset->findings.changes.count)
        return OGRDELTA_OK;
    return od_causes_find(&changeset->findings.changes, &changeset->layouts, changeset->head, arena, causes,
                          error);
}

od_status od_changeset_write(const od_changeset *changeset, od_transaction *transaction, od_error *error)
{
    od_status status;
    const od_changes *changes = &changeset->findings.changes;
    od_spool_reader reader = {0};
    OD_GOTO(od_transaction_open_layer(transaction, changeset->head, changeset->commit, error));
    for (size_t i = 0; i < changes->count; i++) {
        od_change change;
        if (od_ref_kind(changes->refs[i]) == OGRDELTA_UNCHANGED)
            continue;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        OD_GOTO(od_transaction_add(transaction, &change, error));
    }
    status = od_transaction_close_layer(transaction, error);
cleanup:
    od_buffer_free(&reader.window);
    return status;
}
