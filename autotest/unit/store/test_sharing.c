/* A store that is read while another process commits to it, or dies in the attempt. */
#include "unit.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/seen.h"
#include "store/sql.h"

enum { KEYS = 20000 };

static char folder[] = "/tmp/ogrdelta-test-XXXXXX", path[64], journal[80];
static od_head head;
static od_error error;

static od_key_hash key_of(uint64_t i)
{
    return (od_key_hash){(i + 1) * 0x9E3779B97F4A7C15, 0};
}

/* Sees every `stride`th key with this rank, in a transaction that stays open. The small cache makes SQLite
 * write to the store early, so the journal has many segments. */
static od_store *see(int64_t scan, int stride, const char *rank)
{
    od_store *store = NULL;
    od_buffer list = {0};
    for (int i = 0; i < KEYS; i += stride)
        od_sightings_put(&list, key_of(i), od_span_of(rank));
    if (od_store_open(path, "things", true, &store, &error) ||
        od_sql_exec(store, "PRAGMA cache_size = 50; BEGIN IMMEDIATE", &error) ||
        od_sightings_write(store, od_buffer_span(&list), scan, scan, scan, &error))
        abort();
    od_buffer_free(&list);
    return store;
}

static bool commit(od_store *store)
{
    bool done = od_sql_commit(store, &error) == OGRDELTA_OK;
    od_store_close(store);
    return done;
}

static void assert_ranks(od_store *store, const char *even, const char *odd)
{
    for (int i = 0; i <= KEYS; i++) {
        od_sighting seen;
        assert_int_equal(od_sighting_get(store, key_of(i), &seen, &error), OGRDELTA_OK);
        assert_true(od_span_equal(seen.rank, od_span_of(i == KEYS ? "" : i % 2 ? odd : even)));
    }
    od_store_release(store);
}

static od_store *look(void)
{
    od_store *store = NULL;
    assert_int_equal(od_store_open_at(path, &head, &store, &error), OGRDELTA_OK);
    return store;
}

static int make_store(void **state)
{
    (void)state;
    return od_head_new("things", &head, &error) || od_store_create(path, &head, &error) ||
           !commit(see(1, 2, "first"));
}

static int remove_store(void **state)
{
    (void)state;
    unlink(journal);
    return unlink(path);
}

static int status_of(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void a_journal_that_turns_hot_during_a_scan_hides_the_dead_commit(void **state)
{
    (void)state;
    struct stat before, after;
    od_store *store = look();
    assert_int_equal(stat(path, &before), 0);
    for (int round = 0; round < 2; round++) {
        pid_t child = fork();
        if (child == 0) {
            see(2, 1 + 2 * round, "a rank that was never committed");
            (void)raise(SIGKILL);
        }
        assert_int_equal(WTERMSIG(status_of(child)), SIGKILL);
        assert_int_equal(stat(path, &after), 0);
        assert_true(after.st_size > before.st_size);
        assert_ranks(store, "first", "");
        assert_int_equal(od_store_check_file(store, &error), OGRDELTA_OK);
        od_store_release(store);
        assert_int_equal(access(journal, F_OK), 0);
    }
    assert_true(commit(see(2, 1, "second")));
    assert_ranks(store, "second", "second");
    od_store_close(store);
}

static void forgetting_a_scan_brings_back_what_was_seen_before(void **state)
{
    (void)state;
    assert_true(commit(see(2, 1, "second")));
    od_store *store = see(3, 4, "third");
    assert_int_equal(od_seen_undo(store, 3, 9, &error), OGRDELTA_OK);
    assert_true(commit(store));
    store = look();
    assert_ranks(store, "second", "second");
    od_store_close(store);
}

static atomic_bool finished;
static atomic_int turns;

/* Lets go only when another thread has taken hold, or has plainly stood back. */
static void *hold_in_turns(void *context)
{
    od_error own;
    while (!finished && od_store_hold(context, &own) == OGRDELTA_OK) {
        int mine = ++turns;
        for (int i = 0; i < 200 && turns == mine; i++)
            usleep(1000);
        od_store_release(context);
    }
    return NULL;
}

static void readers_whose_holds_overlap_give_way_to_a_commit(void **state)
{
    (void)state;
    int gate[2];
    char signal = 0;
    pthread_t threads[3];
    od_store *stores[3];
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(read(gate[0], &signal, 1) != 1 || !commit(see(2, KEYS, "second")));
    for (int i = 0; i < 3; i++) {
        stores[i] = look();
        assert_int_equal(pthread_create(&threads[i], NULL, hold_in_turns, stores[i]), 0);
    }
    while (turns < 5)
        usleep(1000);
    assert_int_equal(write(gate[1], &signal, 1), 1);
    int status = status_of(child);
    finished = true;
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        od_store_close(stores[i]);
    }
    assert_int_equal(status, 0);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, make_store, remove_store)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_STORE(a_journal_that_turns_hot_during_a_scan_hides_the_dead_commit),
        WITH_STORE(forgetting_a_scan_brings_back_what_was_seen_before),
        WITH_STORE(readers_whose_holds_overlap_give_way_to_a_commit)};
    if (!mkdtemp(folder))
        return 1;
    (void)snprintf(path, sizeof path, "%s/things.store", folder);
    (void)snprintf(journal, sizeof journal, "%s-journal", path);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(folder) != 0 || failed;
}
