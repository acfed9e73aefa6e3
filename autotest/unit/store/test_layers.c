/* What store format 2 adds: layers that share a file and a transaction, consumers, effective times, links,
 * and pruning that frees pages. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/seen.h"
#include "store/sql.h"
#include "store/transaction.h"

static char folder[] = "/tmp/ogrdelta-test-XXXXXX", path[64];
static od_head roads, trees;
static od_error error;

#define assert_ok(call) assert_int_equal((call), OGRDELTA_OK)

static int make_store(void **state)
{
    (void)state;
    int failed = od_head_new("roads", &roads, &error) || od_head_new("trees", &trees, &error);
    memcpy(trees.id, roads.id, sizeof trees.id);
    return failed || od_store_create(path, &roads, &error);
}

static int remove_store(void **state)
{
    (void)state;
    return unlink(path);
}

/* Row `row` gets `record`, in place of the version `previous` unless that is 0. */
static void put(od_transaction *transaction, uint32_t row, uint32_t previous, const char *record,
                const char *links)
{
    static const uint8_t digest[OD_DIGEST_SIZE];
    od_buffer key = {0};
    od_key_put(&key, OD_KEY_BINARY, (od_span){(const uint8_t *)&row, sizeof row});
    od_change change = {.now.version = {.kind = previous ? OGRDELTA_UPDATED : OGRDELTA_INSERTED,
                                        .key = od_buffer_span(&key),
                                        .previous = previous,
                                        .layout = 1,
                                        .digest = digest,
                                        .record = od_span_of(record),
                                        .links = od_span_of(links)},
                        .fingerprint = OD_NO_FINGERPRINT};
    assert_ok(od_transaction_add(transaction, &change, &error));
    od_buffer_free(&key);
}

/* The layer's name is its layout, its state and each of its records. */
static void insert(od_transaction *transaction, const od_head *layer, uint32_t rows)
{
    od_commit commit = {.run = {.layout = 1, .dating = OD_DATED_BY_OPTION, .effective = -(int64_t)rows},
                        .new_layout = layer->last_run ? (od_span){0} : od_span_of(layer->layer),
                        .state = od_span_of(layer->layer),
                        .keep_features = true,
                        .taken_names = {(const char *[]){"day.csv"}, 1, 1},
                        .taken_notes = {(const char *[]){layer->layer}, 1, 1}};
    assert_ok(od_transaction_open_layer(transaction, layer, &commit, &error));
    for (uint32_t row = 0; row < rows; row++)
        put(transaction, layer->versions + row, 0, layer->layer, row % 2 ? "parents" : "");
    assert_ok(od_transaction_close_layer(transaction, &error));
}

static od_store *look(od_head *layer)
{
    od_store *store = NULL;
    const char *name = layer->layer;
    assert_ok(od_store_open(path, name, false, &store, &error));
    *layer = store->head;
    layer->layer = name;
    return store;
}

static void assert_layer(od_head *layer, int64_t last_run, uint32_t rows, int64_t effective)
{
    od_store *store = look(layer);
    od_span name = od_span_of(layer->layer), layout;
    od_index index = {0};
    od_version version;
    od_run run;
    od_strings names = {0}, notes = {0};
    assert_true(od_span_equal(store->head.state, name));
    assert_ok(od_runs_get(store, store->head.last_run, &store->arena, &run, &error));
    assert_int_equal(run.number, last_run);
    assert_int_equal(run.effective, effective);
    assert_ok(od_layouts_get(store, 1, &store->arena, &layout, &error));
    assert_true(od_span_equal(layout, name));
    assert_ok(od_layouts_get(store, 2, &store->arena, &layout, &error));
    assert_int_equal(layout.size, 0);
    assert_ok(od_taken_list(store, &store->arena, &names, &notes, &error));
    assert_int_equal(names.count, 1);
    assert_string_equal(names.items[0], "day.csv");
    assert_string_equal(notes.items[0], layer->layer);
    assert_ok(od_index_load(store, 2, &index, &error));
    assert_int_equal(OD_ITEM_COUNT(&index.entries, od_entry), rows);
    for (uint32_t number = 1; number <= rows; number++) {
        size_t count = 0;
        assert_ok(od_versions_get(store, number, &version, &error));
        assert_true(od_span_equal(version.record, name));
        assert_true(od_span_equal(version.links, od_span_of(number % 2 ? "" : "parents")));
        assert_int_equal(od_index_find(&index, od_key_hash_of(layer, version.key), &count)->version, number);
    }
    od_index_free(&index);
    od_store_close(store);
}

static void commit(od_transaction *transaction)
{
    assert_ok(od_transaction_commit(transaction, &error));
    od_transaction_close(transaction);
}

static void write_both(od_transaction *transaction)
{
    assert_ok(od_transaction_begin(transaction, path, &roads, 1, &error));
    insert(transaction, &roads, 3000);
    insert(transaction, &trees, 200);
}

static void layers_share_a_run_and_nothing_else(void **state)
{
    (void)state;
    od_transaction transaction = {0};
    write_both(&transaction);
    commit(&transaction);
    assert_layer(&roads, 1, 3000, -3000);
    assert_layer(&trees, 1, 200, -200);

    /* A layer that sits a run out keeps its history, and no run number is used twice. */
    assert_ok(od_transaction_begin(&transaction, path, &trees, 1, &error));
    insert(&transaction, &trees, 10);
    commit(&transaction);
    assert_layer(&roads, 1, 3000, -3000);
    assert_ok(od_transaction_begin(&transaction, path, &roads, 1, &error));
    insert(&transaction, &roads, 4);
    commit(&transaction);
    assert_layer(&roads, 3, 3004, -4);
    assert_layer(&trees, 2, 210, -10);
}

static void a_layer_that_has_moved_on_undoes_the_others(void **state)
{
    (void)state;
    od_transaction transaction = {0};
    write_both(&transaction);
    commit(&transaction);
    od_store_close(look(&roads));
    assert_ok(od_transaction_begin(&transaction, path, &roads, 1, &error));
    insert(&transaction, &roads, 4);
    assert_int_equal(od_transaction_open_layer(&transaction, &trees, &(od_commit){0}, &error),
                     OGRDELTA_CONFLICT);
    od_transaction_close(&transaction);
    assert_layer(&roads, 1, 3000, -3000);
}

static void a_reset_empties_every_layer_and_consumers_outlast_commits(void **state)
{
    (void)state;
    od_transaction transaction = {0};
    od_directory directory;
    write_both(&transaction);
    transaction.directory.consumers = &(od_consumer){"webmap", 1};
    transaction.directory.consumer_count = 1;
    commit(&transaction);
    od_store_close(look(&roads));
    assert_ok(od_transaction_begin(&transaction, path, &roads, 0, &error));
    assert_ok(od_transaction_reset(&transaction, &error));
    commit(&transaction);
    od_store *store = look(&trees);
    assert_string_not_equal(trees.id, roads.id);
    od_store_close(look(&roads));
    assert_string_equal(trees.id, roads.id);
    assert_int_equal(roads.live + trees.live, 0);
    assert_ok(od_directory_read(store, &directory, &error));
    assert_int_equal(directory.consumer_count, 1);
    assert_string_equal(directory.consumers->name, "webmap");
    assert_int_equal(directory.consumers->run, 1);
    od_store_close(store);
}

/* Each run rewrites a tenth of the rows, scattered over all blocks. Returns the pages of the store. */
static int64_t pages_after_churn(int64_t history)
{
    enum { ROWS = 1000, RUNS = 40, RECORD = 400 };
    uint32_t live[ROWS] = {0}, versions = 0;
    char record[RECORD + 1] = "";
    od_version version;
    memset(record, 'r', RECORD);
    for (uint32_t run = 0; run < RUNS; run++) {
        od_transaction transaction = {.temporary = true};
        od_commit written = {.keep_features = true, .history = history};
        assert_ok(od_transaction_begin(&transaction, path, &roads, 1, &error));
        assert_ok(od_transaction_open_layer(&transaction, &roads, &written, &error));
        for (uint32_t row = 0; row < ROWS; row++) {
            if (run && ((row + run * ROWS) * 2654435761U >> 16) % 10)
                continue;
            put(&transaction, row, live[row], record, "");
            live[row] = ++versions;
        }
        assert_ok(od_transaction_close_layer(&transaction, &error));
        commit(&transaction);
        od_store_close(look(&roads));
    }
    od_store *store = look(&roads);
    for (uint32_t number = 1; number <= versions; number++) {
        uint32_t row;
        assert_ok(od_versions_get(store, number, &version, &error));
        memcpy(&row, version.key.data + 1, sizeof row);
        assert_true(live[row] != number || version.record.size == RECORD);
    }
    sqlite3_stmt *row = NULL;
    assert_ok(od_sql_run(store, "PRAGMA page_count", NULL, 0, &row, &error));
    int64_t pages = sqlite3_column_int64(row, 0);
    od_store_close(store);
    return pages;
}

static void pruning_frees_pages_though_every_block_keeps_live_rows(void **state)
{
    int64_t all = pages_after_churn(0);
    assert_int_equal(remove_store(state) || make_store(state), 0);
    int64_t pruned = pages_after_churn(1);
    assert_true(pruned >= 1 && pruned <= all / 2);
}

static void a_large_index_is_loaded_from_both_ends(void **state)
{
    enum { ROWS = 70000 };
    (void)state;
    od_transaction transaction = {.temporary = true};
    assert_ok(od_transaction_begin(&transaction, path, &roads, 1, &error));
    insert(&transaction, &roads, ROWS);
    commit(&transaction);
    assert_layer(&roads, 1, ROWS, -ROWS);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, make_store, remove_store)

int main(void)
{
    const struct CMUnitTest tests[] = {WITH_STORE(layers_share_a_run_and_nothing_else),
                                       WITH_STORE(a_layer_that_has_moved_on_undoes_the_others),
                                       WITH_STORE(a_reset_empties_every_layer_and_consumers_outlast_commits),
                                       WITH_STORE(a_large_index_is_loaded_from_both_ends),
                                       WITH_STORE(pruning_frees_pages_though_every_block_keeps_live_rows)};
    if (!mkdtemp(folder))
        return 1;
    (void)snprintf(path, sizeof path, "%s/city.store", folder);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(folder) != 0 || failed;
}
