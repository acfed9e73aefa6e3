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

/* A copied table must give the rows that come as text; and with `as_gdal`, those of GDAL's features. */
static void assert_copied_as_fetched(scene *s, const char *keys, bool as_gdal)
{
    reading slow, fast;
    open_slow(&slow, s, connection, keys, as_gdal);
    reading_open(&fast, s, connection, keys);
    assert_ok(s, reading_pass(&slow, 1));
    assert_true(slow.count > 1000);
    assert_ok(s, reading_pass(&fast, 3));
    assert_same_rows(&fast, &slow);
    reading_close(&slow);
    reading_close(&fast);
}

/* Each column is a type, and then some values for it, which the rows go through. */
static void create_cycling(const char *const (*columns)[2], size_t count)
{
    od_buffer sql = {0};
    od_put_text(&sql, "DROP TABLE IF EXISTS parcels; CREATE TABLE parcels AS SELECT i AS id, i AS n");
    for (size_t i = 0; i < count; i++)
        od_buffer_printf(&sql, ", (ARRAY[%s, NULL]::text[])[1 + i %% 17]::%s AS c%zu", columns[i][1],
                         columns[i][0], i);
    od_put_text(&sql, " FROM generate_series(-9, 2000) AS i; ALTER TABLE parcels ADD PRIMARY KEY (id)");
    run(od_buffer_text(&sql));
    od_buffer_free(&sql);
}

#define MOMENTS                                                                                              \
    "'infinity', '-infinity', '4713-01-01 BC', '0001-12-31 23:59:59.5 BC', '0099-12-31', '0100-01-01', "     \
    "'9999-12-31 23:59:59.999999', '10000-01-01', '294276-12-30 01:02:03.04', '1999-12-31 23:59:59.9996', "  \
    "'1600-02-29 00:00:00.00001', (timestamp '2000-01-01' + i * interval '999.1234567 days')::text, "        \
    "(timestamp '2000-01-01' - i * interval '1199 days 1.25 seconds')::text"
#define SHAPES                                                                                               \
    "'SRID=4326;POINT(1 2)', 'POINT ZM(1 2 3 4)', 'POINT EMPTY', 'SRID=4326;MULTIPOLYGON(((0 0,1 0,1 1,0 "   \
    "0)))', 'GEOMETRYCOLLECTION M(LINESTRING M(0 0 1,1 1 2))'"

static void a_copy_gives_the_same_values(void **state)
{
    enum { THAT_GDAL_READS = 12 };
    static const char *const columns[][2] = {
        {"smallint", "'-32768', '32767', '-1'"},
        {"integer", "'-2147483648', '255', '0'"},
        {"bigint", "'-9223372036854775807', '9223372036854775807', '128'"},
        {"float8", "'-0', '1e-300', 'Infinity', (i / 7.0)::text"},
        {"boolean", "'t', 'f'"},
        {"text", "'', ' ', 'Köln', E'a\\t\\\\N\\n', repeat('x', 70000 * (i / 1990))"},
        {"varchar(9)", "'a '"},
        {"bytea", "'\\x00ff'"},
        {"date", "'2026-03-04'"},
        {"timestamptz", "'2026-03-04 05:06:07.25'"},
        {"geometry", SHAPES ", 'CIRCULARSTRING(0 0,1 1,2 0)', 'TIN Z(((0 0 0,1 0 0,0 1 1,0 0 0)))'"},
        {"geography", SHAPES},
        {"timestamp", MOMENTS},
        {"timestamptz", MOMENTS},
        {"float8", "'NaN', '-NaN', '5e-324'"},
        {"real", "'7.038531e-26', 'NaN', '0.1'"},
        {"numeric", "'1e30', '0.10', 'NaN'"},
        {"char(3)", "'a', ''"},
        {"inet", "'192.0.2.1'"},
        {"bytea", "''"},
        {"jsonb", "'{\"a\": 1}', 'null'"},
        {"timetz", "'24:00+01'"},
        {"boolean[]", "'{t,NULL}', '{}'"},
        {"float8[]", "'{{1},{2}}', '{0.1}'"},
        {"pair", "'(,)', '(1,a)'"},
        {"amount", "'7'"}};
    static const char *const keys[] = {"source: {open_options: {PRELUDE_STATEMENTS: SET TimeZone = UTC}}",
                                       "source: {where: \"id % 9 <> 1 -- most\"}"};
    run("CREATE EXTENSION postgis; CREATE TYPE pair AS (a int, b text); CREATE DOMAIN amount AS int");
    for (int as_gdal = 0; as_gdal < 2; as_gdal++) {
        create_cycling(columns, as_gdal ? THAT_GDAL_READS : OD_COUNT(columns));
        for (size_t i = 0; i < OD_COUNT(keys) - (size_t)as_gdal; i++)
            assert_copied_as_fetched(*state, keys[i], as_gdal);
    }
}

static void a_table_is_copied_unless_statements_have_a_limit(void **state)
{
    scene *s = *state;
    run("CREATE VIEW seen AS SELECT 1 AS id, left(current_query(), 4) AS v;"
        "CREATE VIEW failing AS SELECT i AS id, 1 / (9000 - i) AS v FROM generate_series(1, 9000) AS i");
    assert_rows(s, connection, "source: {layer: seen}", "1|COPY");
    assert_rows(s, connection, "source: {layer: seen, where: id = 2}", "");
    assert_rows(s, connection,
                "source: {layer: seen, open_options: {PRELUDE_STATEMENTS: SET statement_timeout = 99999}}",
                "1|FETC");
    assert_refused(s, connection, "source: {layer: failing}",
                   "cannot be read whole: ERROR:  division by zero");
    run("DROP VIEW seen, failing");
}

static void a_lost_connection_fails_the_pass(void **state)
{
    scene *s = *state;
    /* The server cannot send that much ahead. */
    create("v text", "SELECT generate_series(1, 5000), repeat('a', 1000)");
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
        SCENE_TEST(a_copy_gives_the_same_values),
        SCENE_TEST(a_table_is_copied_unless_statements_have_a_limit),
        SCENE_TEST(a_lost_connection_fails_the_pass),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
