/* Against a server of its own, in a temporary folder and on a Unix socket only. */
#include <cpl_multiproc.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/number.h"
#include "reading.h"

static char folder[] = "/tmp/ogrdelta-pg-XXXXXX";
static char connection[128];
static pid_t server;

/* Runs one of the server's programs, as nobody if this is root. Debian keeps them off the PATH. */
static pid_t launch(const char *const *arguments)
{
    char program[256];
    glob_t found = {0};
    glob(CPLSPrintf("/usr/lib/postgresql/*/bin/%s", arguments[0]), 0, NULL, &found);
    CPLStrlcpy(program, found.gl_pathc ? found.gl_pathv[found.gl_pathc - 1] : arguments[0], sizeof program);
    globfree(&found);
    const struct passwd *user = geteuid() == 0 ? getpwnam("nobody") : NULL;
    pid_t child = fork();
    if (child)
        return child;
    if (chdir(folder) || (user && (chown(".", user->pw_uid, user->pw_gid) || setgroups(0, NULL) ||
                                   setgid(user->pw_gid) || setuid(user->pw_uid))))
        _exit(1);
    int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    const char *words[16] = {program};
    for (size_t i = 1; arguments[i]; i++)
        words[i] = arguments[i];
    if (log >= 0 && dup2(log, 1) >= 0 && dup2(log, 2) >= 0)
        execvp(program, (char *const *)words);
    _exit(1);
}

static GDALDatasetH connect_as_writer(void)
{
    return GDALOpenEx(connection, GDAL_OF_VECTOR | GDAL_OF_UPDATE, NULL, NULL, NULL);
}

static int start_server(void **state)
{
    with_gdal(state);
    int status = 1;
    if (!mkdtemp(folder))
        return -1;
    waitpid(launch((const char *[]){"initdb", "-Upostgres", "-Atrust", "-EUTF8", "--no-locale", "--no-sync",
                                    "data", NULL}),
            &status, 0);
    if (status)
        return -1;
    /* A zone far from UTC shows whether a bound depends on it. */
    server = launch((const char *[]){"postgres", "-D", "data", "-F", "-k", folder, "-p", "5432",
                                     "--listen_addresses=", "--timezone=Etc/GMT+11", NULL});
    CPLsnprintf(connection, sizeof connection, "PG:host=%s port=5432 user=postgres dbname=postgres", folder);
    GDALDatasetH dataset = NULL;
    CPLPushErrorHandler(CPLQuietErrorHandler);
    while (!(dataset = connect_as_writer()) && waitpid(server, NULL, WNOHANG) == 0)
        CPLSleep(0.05);
    CPLPopErrorHandler();
    if (dataset)
        GDALClose(dataset);
    return dataset ? 0 : -1;
}

static int stop_server(void **state)
{
    (void)state;
    if (server > 0 && kill(server, SIGQUIT) == 0)
        waitpid(server, NULL, 0);
    return VSIRmdirRecursive(folder);
}

static void run(const char *sql)
{
    GDALDatasetH dataset = connect_as_writer();
    CPLErrorReset();
    OGRLayerH result = GDALDatasetExecuteSQL(dataset, sql, NULL, NULL);
    assert_int_equal(CPLGetLastErrorType(), CE_None);
    if (result)
        GDALDatasetReleaseResultSet(dataset, result);
    GDALClose(dataset);
}

static void create(const char *columns, const char *rows)
{
    run(CPLSPrintf("SET client_min_messages = error; DROP TABLE IF EXISTS parcels; "
                   "CREATE TABLE parcels (id serial PRIMARY KEY, %s); INSERT INTO parcels %s",
                   columns, rows));
}

static void assert_bounded(scene *s, const char *least, const char *expected)
{
    reading r;
    reading_open(&r, s, connection, "");
    r.pass.filter_column = column_of(&r, "v");
    assert_true(od_moment_parse(od_span_of(least), &r.pass.minimum) ||
                od_number_parse(od_span_of(least), &r.pass.minimum));
    r.pass.eager_only = true;
    r.eager[1] = r.eager[2] = false;
    assert_pass(&r, expected);
    reading_close(&r);
}

static void bounds_keep_every_wanted_row(void **state)
{
    static const char *const cases[][5] = {
        {"timestamptz", "2026-03-09 23:00Z", "2026-03-09 23:59:59.9996Z", "-infinity",
         "2026-03-10T00:00:00Z"},
        {"timestamp", "2026-03-09 23:00", "2026-03-10 00:00", "-infinity", "2026-03-10T05:00:00+05:00"},
        {"date", "2026-03-08", "2026-03-10", "infinity", "2026-03-10"},
        {"bigint", "9007199254740990", "9007199254740993", "9007199254740994", "9007199254740993"},
        {"numeric", "-3", "0.25", "NaN", "0.25"},
        {"real", "5", "16777217", "Infinity", "16777216"}};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        char columns[64], rows[256];
        CPLsnprintf(columns, sizeof columns, "v %s, w text", cases[i][0]);
        CPLsnprintf(rows, sizeof rows,
                    "VALUES (1, '%s', 'x'), (2, '%s', 'x'), (3, '%s', 'x'), (4, NULL, 'x')", cases[i][1],
                    cases[i][2], cases[i][3]);
        create(columns, rows);
        assert_bounded(*state, cases[i][4], "2|null|null;3|null|null;4|null|null");
    }
}

static void a_pass_over_keys_skips_the_same_blank_rows(void **state)
{
    static const char keys[] = "identity_column: 'K\"ey'\nduplicates: {mode: deduplicate, order_by: [id]}\n"
                               "source: {where: id < 4}";
    create("\"K\"\"ey\" numeric(10), flag boolean, w text", "VALUES (1, 7, true, 'a'), (2, NULL, NULL, ''), "
                                                            "(3, NULL, NULL, NULL), (4, 8, false, 'b')");
    reading r;
    reading_open(&r, *state, connection, keys);
    r.eager[3] = false;
    for (int round = 0; round < 3; round++) {
        r.pass.eager_only = round == 1;
        assert_pass(&r, round == 1 ? "1|7|1|null;2|null|null|null" : "1|7|1|a;2|null|null|");
    }
    reading_close(&r);
}

static void queries_are_checked_and_cannot_write(void **state)
{
    scene *s = *state;
    create("v text", "VALUES (1, 'a')");
    assert_rows(s, connection,
                "source: {sql: 'SELECT v, current_setting(''synchronize_seqscans'') FROM parcels'}", "a|off");
    assert_refused(s, connection, "source: {where: nothing = 1}", "source.where");
    assert_refused(s, connection, "source: {layer: nothing}", "one of: parcels");
    assert_refused(s, connection,
                   "source: {sql: 'WITH d AS (DELETE FROM parcels RETURNING *) SELECT * FROM d'}",
                   "source.sql");
    assert_rows(s, connection, "", "1|a");
}

static void a_lost_connection_fails_the_pass(void **state)
{
    scene *s = *state;
    create("v text", "SELECT generate_series(1, 5000), 'a'");
    reading r;
    od_cursor *cursor = NULL;
    od_batch batch;
    reading_open(&r, s, connection, "");
    assert_ok(s, od_source_begin(r.source, &r.pass, &s->error));
    assert_ok(s, od_cursor_open(r.source, &cursor, &s->error));
    od_status status = od_cursor_next(cursor, &batch, &s->error);
    assert_ok(s, status);
    run("DO $$ BEGIN PERFORM pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid(); END $$");
    while (status == OGRDELTA_OK && batch.count)
        status = od_cursor_next(cursor, &batch, &s->error);
    assert_int_equal(status, OGRDELTA_FAILED);
    assert_holds(s->error.message, "cannot be read whole");
    od_cursor_close(cursor);
    reading_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(bounds_keep_every_wanted_row),
        SCENE_TEST(a_pass_over_keys_skips_the_same_blank_rows),
        SCENE_TEST(queries_are_checked_and_cannot_write),
        SCENE_TEST(a_lost_connection_fails_the_pass),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
