/* What a changeset and its store say about themselves, as NAME=value items. */
#include "store/links.h"
#include "tracker/tracker.h"

static void add(od_strings *items, od_arena *arena, const char *name, od_value value)
{
    od_buffer item = {0};
    od_buffer_printf(&item, "%s=", name);
    od_value_print(&value, &item);
    if (item.size > strlen(name) + 1)
        od_strings_add(items, arena, od_buffer_text(&item));
    arena->failed |= item.failed;
    od_buffer_free(&item);
}

static od_status read_times(od_sidecar *store, od_arena *arena, od_run *last, int64_t *scanned,
                            od_error *error)
{
    OD_TRY(od_sidecar_enter(store, error));
    if (store->is_layer && store->summary)
        store->summary->looks_back_to = INT64_MAX; /* it needs no rows */
    if (store->head.last_run)
        OD_TRY(od_runs_get(store->summary, store->head.last_run, arena, last, error));
    return store->summary ? od_scans_last(store->summary, false, scanned, error) : OGRDELTA_OK;
}

/* A split counts once, however many parts it has. */
static od_status add_matches(const od_changes *changes, od_strings *items, od_arena *arena, od_error *error)
{
    od_status status;
    od_spool_reader reader = {0};
    od_buffer split = {0}; /* the versions that were, as uint64_t */
    int64_t splits = 0, merges = 0, unsure = 0;
    for (size_t i = 0; i < changes->count; i++) {
        od_change change;
        od_parent parent;
        if (od_ref_kind(changes->refs[i]) > OGRDELTA_UPDATED)
            continue;
        OD_GOTO(od_changes_read(changes, &reader, changes->refs[i], &change, error));
        od_links links = od_links_of(&change.now.version);
        unsure += links.confidence < OD_SURE;
        merges += links.relation == OD_RELATION_MERGE;
        if (links.relation == OD_RELATION_SPLIT && od_links_next(&links, &parent))
            od_put(&split, &(uint64_t){parent.version}, sizeof(uint64_t));
    }
    const uint64_t *versions = OD_ITEMS(&split, uint64_t);
    od_sort(split.data, OD_ITEM_COUNT(&split, uint64_t), sizeof *versions, 0, NULL);
    for (size_t i = 0; i < OD_ITEM_COUNT(&split, uint64_t); i++)
        splits += !i || versions[i] != versions[i - 1];
    add(items, arena, "SPLITS", od_integer(splits));
    add(items, arena, "MERGES", od_integer(merges));
    add(items, arena, "UNSURE", od_integer(unsure));
    status = od_buffer_check(&split, error);
cleanup:
    od_buffer_free(&reader.window);
    od_buffer_free(&split);
    return status;
}

od_status od_tracker_describe(od_tracker *tracker, const od_changeset *changeset, od_arena *arena,
                              od_strings *items, od_error *error)
{
    static const char *const counts[OD_KIND_COUNT] = {"INSERTED", "UPDATED", "DELETED", "REHASHED",
                                                      "UNCHANGED"};
    const od_policy *policy = tracker->policy;
    const od_head *head = &tracker->store.head;
    const od_changeset none = {.base_run = head->last_run, .policy_version = policy->version};
    od_run last = {0};
    int64_t scanned = 0;
    OD_TRY(od_sidecar_leave(&tracker->store, read_times(&tracker->store, arena, &last, &scanned, error)));
    changeset = changeset ? changeset : &none;
    for (size_t kind = 0; kind < OD_KIND_COUNT; kind++)
        add(items, arena, counts[kind], od_integer((int64_t)od_changeset_tally(changeset)->counts[kind]));
    if (policy->match.mode)
        OD_TRY(add_matches(&changeset->findings.changes, items, arena, error));
    const struct {
        const char *name;
        od_value value;
        bool is_of_store;
    } all[] = {{"HELD", od_integer((int64_t)od_findings_held(&changeset->findings)), false},
               {"POLICY_VERSION", od_text(changeset->policy_version), false},
               {"STORE_ID", od_text(head->id), true},
               {"BASE_RUN", od_integer(changeset->base_run), true},
               {"UNTIL_RUN", changeset->until_run ? od_integer(changeset->until_run) : od_text(NULL), true},
               {"CONSUMER", od_text(changeset->consumer), true},
               {"DELTA_ID", od_text(changeset->id), true},
               {"LAYER", od_text(policy->layer), false},
               {"IDENTITY_COLUMN", od_text(od_strings_joined(&policy->identity, ",", arena)), false},
               {"KEEP", od_text(policy->store.keep_features ? "features" : "hashes"), false},
               {"COMMIT", od_text(policy->store.manual_commit ? "manual" : "export"), true},
               {"SOURCE", od_text(changeset->source_name), false},
               {"SCHEMA_CHANGES", od_text(od_strings_joined(&changeset->schema_changes, "\n", arena)), false},
               {"STORE", od_text(tracker->store_path), true},
               {"LAST_RUN", od_integer(head->last_run), true},
               {"LIVE_ROWS", od_integer((int64_t)head->live), true},
               {"SCAN_COUNT", od_integer(head->scans), true},
               {"LAST_RUN_AT", last.number ? od_time(last.time) : od_text(NULL), true},
               {"LAST_SCAN_AT", scanned ? od_time(scanned) : od_text(NULL), true},
               {"HIGH_WATER_MARK", tracker->state ? tracker->state->mark : od_text(NULL), true}};
    for (size_t i = 0; i < OD_COUNT(all); i++)
        if (!all[i].is_of_store || !tracker->is_temporary)
            add(items, arena, all[i].name, all[i].value);
    return od_arena_check(arena, error);
}
