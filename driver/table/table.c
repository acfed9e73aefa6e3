#include "table/table.h"

#include <math.h>
#include <stdlib.h>

#include "base/record.h"
#include "store/links.h"

static od_status choose_rows(ogrdelta_table *table, od_error *error)
{
    const od_changes *changes = &table->of.changeset->findings.changes;
    if (table->of.view == OD_VIEW_HELD) {
        table->refs = OD_ITEMS(&table->of.changeset->findings.held, uint64_t);
        table->count = od_findings_held(&table->of.changeset->findings);
        return OGRDELTA_OK;
    }
    size_t shown = 0;
    while (shown < changes->count && table->of.kinds >> od_ref_kind(changes->refs[shown]) & 1)
        shown++;
    table->refs = changes->refs;
    table->count = changes->count;
    if (shown == changes->count)
        return OGRDELTA_OK;
    for (size_t i = 0; i < changes->count; i++)
        if (table->of.kinds >> od_ref_kind(changes->refs[i]) & 1)
            od_put(&table->own_refs, &changes->refs[i], sizeof(uint64_t));
    table->refs = OD_ITEMS(&table->own_refs, uint64_t);
    table->count = OD_ITEM_COUNT(&table->own_refs, uint64_t);
    return od_buffer_check(&table->own_refs, error);
}

od_status od_table_new(const od_table_request *request, ogrdelta_table **made, od_error *error)
{
    od_status status;
    ogrdelta_table *table = calloc(1, sizeof *table);
    if (!table)
        return od_no_memory(error);
    table->of = *request;
    table->lock = OD_NEW_MUTEX;
    if (request->view == OD_VIEW_RECORDS) {
        OD_GOTO(od_spool_new(&table->own_spool, error));
    } else {
        OD_GOTO(choose_rows(table, error));
        OD_GOTO(od_table_make_columns(table, error));
    }
    *made = table;
    table = NULL;
cleanup:
    od_table_free(table);
    return status;
}

void od_table_free(ogrdelta_table *table)
{
    if (!table)
        return;
    od_table_free_indexes(table);
    od_spool_free(table->own_spool);
    od_buffer_free(&table->own_refs);
    od_arena_free(&table->arena);
    free(table);
}

int64_t ogrdelta_table_rows(const ogrdelta_table *table)
{
    return (int64_t)table->count;
}

od_status od_table_reader_open(const ogrdelta_table *table, od_table_reader *reader, od_error *error)
{
    *reader = (od_table_reader){.table = table, .values = calloc(table->schema.count + 1, sizeof(od_value))};
    if (!reader->values)
        return od_no_memory(error);
    if (table->of.view == OD_VIEW_RECORDS)
        return OGRDELTA_OK;
    return od_judge_init(&reader->judge, &table->of.changeset->layouts, table->of.changeset->head->secret,
                         error);
}

void od_table_reader_close(od_table_reader *reader)
{
    od_judge_free(&reader->judge);
    od_buffer_free(&reader->spool.window);
    od_buffer_free(&reader->parents);
    free(reader->values);
    *reader = (od_table_reader){0};
}

/* The furthest that a geometry of an updated row moved; 0 where none changed. */
static od_status read_shift(od_table_reader *reader, od_value *value, od_error *error)
{
    od_judge *judge = &reader->judge;
    od_change *change = &reader->change;
    double furthest = NAN;
    OD_TRY(od_decode(&judge->decoder, &change->before, error));
    if (!change->now.version.record.size || !change->before.values)
        return OGRDELTA_OK;
    OD_TRY(od_judge_compare(judge, &change->now, &change->before, error));
    for (size_t slot = judge->definition->column_count; slot < od_slot_count(judge->definition); slot++) {
        double shift = od_judge_value(judge, &change->now, slot)->tag == OD_GEOMETRY ? 0 : NAN;
        if (judge->differs[slot])
            OD_TRY(od_judge_shift(judge, &change->now, &change->before, slot, &shift, error));
        furthest = fmax(furthest, shift);
    }
    if (!isnan(furthest))
        *value = od_real(furthest);
    return OGRDELTA_OK;
}

static od_status read_links(od_table_reader *reader, od_own own, od_value *value, od_error *error)
{
    od_links links = od_links_of(&reader->change.now.version);
    if (own == OD_OWN_CONFIDENCE && !isnan(links.confidence))
        *value = od_real(links.confidence);
    if (own == OD_OWN_RELATION)
        *value = od_text(od_relation_name(links.relation));
    if (own != OD_OWN_PARENTS)
        return OGRDELTA_OK;
    reader->parents.size = 0;
    for (od_parent parent; od_links_next(&links, &parent);) {
        od_put_text(&reader->parents, value->tag == OD_NULL ? "" : ",");
        od_key_print(parent.key, &reader->parents);
        *value = od_bytes(OD_TEXT, od_buffer_span(&reader->parents));
    }
    return od_buffer_check(&reader->parents, error);
}

static od_status read_own(od_table_reader *reader, od_own own, od_value *value, od_error *error)
{
    const od_change *change = &reader->change;
    const od_version *now = &change->now.version;
    bool updated = now->kind == OGRDELTA_UPDATED;
    if (change->is_bad)
        return OGRDELTA_OK;
    if (own == OD_OWN_KIND)
        *value = od_text(ogrdelta_kind_name(now->kind));
    else if (own == OD_OWN_SEQ)
        *value = od_integer(now->seq);
    else if (od_own_is_of_match(own))
        return read_links(reader, own, value, error);
    else if (own == OD_OWN_CHANGED_FIELDS && updated)
        *value = od_bytes(OD_TEXT, now->changed);
    else if (own == OD_OWN_SHIFT && updated && !reader->skips_shift)
        return read_shift(reader, value, error);
    else if (own == OD_OWN_OLD_HASH)
        *value = od_digest_value(change->before.version.digest, reader->hashes[0]);
    else if (own == OD_OWN_NEW_HASH)
        *value = od_digest_value(now->digest, reader->hashes[1]);
    else if (own == OD_OWN_RUN)
        *value = od_integer(change->run);
    else if (own == OD_OWN_TIME)
        *value = od_time(change->time);
    return OGRDELTA_OK;
}

od_status od_table_read(od_table_reader *reader, size_t row, od_error *error)
{
    const ogrdelta_table *table = reader->table;
    const od_side *side = NULL;
    if (table->of.view == OD_VIEW_RECORDS) {
        od_span record;
        OD_TRY(od_spool_read(table->own_spool, &reader->spool, table->refs[row], &record, error));
        if (!od_record_read(record, NULL, reader->values, table->schema.count))
            return od_fail(error, "the temporary file of %s is damaged", table->of.name);
        return OGRDELTA_OK;
    }
    OD_TRY(od_table_read_side(reader, row, &side, error));
    const int *columns = table->columns_of[side->version.layout - 1];
    for (size_t i = 0; i < table->schema.count; i++)
        reader->values[i].tag = OD_NULL;
    for (size_t i = 0; i < od_layout_of(&table->of.changeset->layouts, side->version.layout)->schema.count;
         i++)
        if (columns[i] >= 0)
            reader->values[columns[i]] = side->values[i];
    if (table->of.view == OD_VIEW_HELD)
        reader->values[table->reason] = od_bytes(OD_TEXT, reader->change.reason);
    if (table->of.view == OD_VIEW_VERSIONS) {
        od_value *span = &reader->values[table->span];
        span[0] = od_time(reader->change.time);
        span[1] = reader->change.ended ? od_time(reader->change.end) : od_text(NULL);
        span[2] = od_integer(reader->change.run);
    }
    for (od_own own = 0; own < OD_OWN_COUNT; own++)
        if (table->own[own] >= 0)
            OD_TRY(read_own(reader, own, &reader->values[table->own[own]], error));
    return OGRDELTA_OK;
}
