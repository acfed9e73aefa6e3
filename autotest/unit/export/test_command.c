/* Which command lines are exports that may commit. */
#include "unit.h"

#include <cpl_string.h>

#include "export/verdict.h"

typedef struct host_line {
    bool exports;
    const od_output_format *format;
    char objection[512], output[80];
} host_line;

static host_line host_of(const char *line)
{
    od_command command;
    od_verdict verdict = {0};
    char **words = CSLTokenizeString2(line, " ", CSLT_HONOURSTRINGS);
    host_line host = {.exports = od_command_read((const char *const *)words, &command)};
    od_judge_command(&command, "DELTA:p.yaml", &verdict);
    host.format = od_output_format_of(&command);
    CPLStrlcpy(host.objection, verdict.objection, sizeof host.objection);
    CPLStrlcpy(host.output, command.output ? command.output : "", sizeof host.output);
    od_command_free(&command);
    CSLDestroy(words);
    return host;
}

static void whole_exports_may_commit(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "ogr2ogr out.gpkg DELTA:p.yaml",
        "/usr/bin/ogr2ogr -f \"ESRI Shapefile\" out DELTA:p.yaml things",
        "ogr2ogr out.gpkg DELTA:p.yaml -nln -where -t_srs EPSG:4326 -overwrite -progress",
        "ogr2ogr --config A B --config C=D out.CSV DELTA:p.yaml",
        "ogr2ogr PG:dbname=gis DELTA:p.yaml",
        "gdal vector convert DELTA:p.yaml out.gpkg --overwrite",
        "gdal convert --output=out.parquet -i DELTA:p.yaml",
        "gdal vector convert --of=GPKG -o out DELTA:p.yaml"};
    for (size_t i = 0; i < OD_COUNT(lines); i++) {
        host_line host = host_of(lines[i]);
        assert_true(host.exports);
        assert_string_equal(host.objection, "");
    }
}

static void other_exports_are_held_back_with_the_reason(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ogr2ogr out.gpkg DELTA:p.yaml -where id=1", "-where"},
        {"ogr2ogr -append out.gpkg DELTA:p.yaml", "-append"},
        {"ogr2ogr -skipfailures out.gpkg DELTA:p.yaml", "-skipfailures"},
        {"ogr2ogr -of_a_later_gdal out.gpkg DELTA:p.yaml", "-of_a_later_gdal"},
        {"ogr2ogr out.gpkg DELTA:p.yaml -f", "-f"},
        {"ogr2ogr out.gpkg wrapper.vrt", "own source"},
        {"ogr2ogr DELTA:p.yaml", "own source"},
        {"ogr2ogr -f CSV /vsistdout/ DELTA:p.yaml", "cannot be confirmed"},
        {"ogr2ogr -f CSV /dev/null DELTA:p.yaml", "cannot be confirmed"},
        {"ogr2ogr /vsimem/out.gpkg DELTA:p.yaml", "cannot be confirmed"},
        {"ogr2ogr -f DXF out.gpkg DELTA:p.yaml", "DXF"},
        {"ogr2ogr out.gpx DELTA:p.yaml", "that format"},
        {"gdal vector convert DELTA:p.yaml out.gpkg --append=true", "--append may"},
        {"gdal vector convert out.gpkg DELTA:p.yaml", "own source"}};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        host_line host = host_of(cases[i][0]);
        assert_true(host.exports);
        if (!strstr(host.objection, cases[i][1]))
            fail_msg("%s: \"%s\"", cases[i][0], host.objection);
    }
}

static void other_programs_only_look(void **state)
{
    (void)state;
    static const char *const lines[] = {"ogrinfo -al DELTA:p.yaml", "python3 ogr2ogr out.gpkg DELTA:p.yaml",
                                        "gdal", "gdal vector", "gdal vector info --features DELTA:p.yaml"};
    for (size_t i = 0; i < OD_COUNT(lines); i++)
        assert_false(host_of(lines[i]).exports);
}

static void the_writer_says_what_to_check(void **state)
{
    (void)state;
    host_line flat = host_of("ogr2ogr a.b/out.fgb DELTA:p.yaml"),
              package = host_of("ogr2ogr out.gpkg DELTA:p.yaml");
    assert_string_equal(flat.output, "a.b/out.fgb");
    assert_string_equal(flat.format->driver, "FlatGeobuf");
    assert_false(flat.format->transactional);
    assert_string_equal(package.output, "out.gpkg");
    assert_string_equal(package.format->driver, "GPKG");
    assert_true(package.format->transactional);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole_exports_may_commit),
                                       cmocka_unit_test(other_exports_are_held_back_with_the_reason),
                                       cmocka_unit_test(other_programs_only_look),
                                       cmocka_unit_test(the_writer_says_what_to_check)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
