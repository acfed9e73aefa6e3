/* What a right policy comes to. */
#include <math.h>

#include "fixture.h"

static void defaults_are_filled_in(void **state)
{
    (void)state;
    od_policy *policy = accept_text(BASE "crs:\nsource: ~\napply: {target: null}\n");
    assert_true(!policy->crs && !policy->source.path && !policy->source.layer && !policy->apply.target);
    assert_true(policy->source.complete && policy->geometry.hashed && policy->geometry.normalize_ring_order);
    assert_string_equal(policy->source.date_format, "%Y%m%d");
    assert_true(policy->geometry.tolerance.amount == 0.001 && policy->geometry.z_grid_size == 0.001);
    assert_true(policy->duplicates == OD_DUPLICATES_ERROR && policy->incremental.mode == OD_FULL);
    assert_int_equal(policy->incremental.initial_value.tag, OD_NULL);
    assert_true(policy->apply.mode == OD_APPLY_UNSET && policy->apply.deletes == OD_DELETES_UNSET);
    assert_string_equal(policy->apply.table, "parcels");
    assert_int_equal(policy->apply.batch_size, 20000);
    assert_true(isinf(policy->apply.delta_ceiling) && policy->apply.delete_ceiling == 0.5);
    assert_string_equal(policy->store.path, "/data/p.store");
    assert_true(policy->store.keep_features && !policy->store.manual_commit && !policy->store.history);
    assert_true(!policy->store.must_exist && !policy->store.checksum);
    od_policy_free(policy);
}

static void source_keys_are_read(void **state)
{
    (void)state;
    od_policy *policy = accept_text(
        BASE "crs: EPSG:25832\nsource:\n  path: d_{date}.csv\n  layer: d\n  where: district = 7\n"
             "  open_options: {HEADERS: YES, A: true, B: 3, C: ''}\n  crs: EPSG:3435\n"
             "  rename: {land_use_c: use, ' LU ': use}\n  complete: no\n  date_format: '%G-W%V%%'\n"
             "  encoding: CP1252\n  separator: ';'\n  header_row: 3\n  decimal_separator: ','\n"
             "  date_order: mdy\n");
    const od_source_policy *source = &policy->source;
    assert_string_equal(policy->crs, "EPSG:25832");
    assert_string_equal(source->path, "d_{date}.csv");
    assert_string_equal(source->layer, "d");
    assert_string_equal(source->where, "district = 7");
    assert_list(&source->open_options, "HEADERS=YES|A=true|B=3|C=");
    assert_string_equal(source->crs, "EPSG:3435");
    assert_list(&source->rename_from, "land_use_c|LU");
    assert_list(&source->rename_to, "use|use");
    assert_false(source->complete);
    assert_string_equal(source->date_format, "%G-W%V%%");
    assert_string_equal(source->dialect.encoding, "CP1252");
    assert_true(source->dialect.separator == ';' && source->dialect.decimal_separator == ',');
    assert_true(source->dialect.header_row == 3 && source->dialect.date_order == OD_MDY);
    od_policy_free(policy);
}

static void other_keys_are_read(void **state)
{
    (void)state;
    od_policy *policy = accept_text(GRID(
        "1 mm, tolerance: 2 cm, z_grid_size: 5 cm, normalize_ring_order: off, ignore: [m, "
        "extra_vertices]") "  exclude: [stamp]\nsource: {sql: SELECT 1}\n"
                           "duplicates: {mode: deduplicate, order_by: [at desc, a b ASC, '\"x desc\"']}\n"
                           "incremental: {mode: rolling_window, column: at, lookback_days: 0.5, "
                           "skip_if_unchanged: true}\n"
                           "apply: {mode: replace_partition, partition_column: USE, deletes: hard, "
                           "target: t.gpkg, table: a.b, batch_size: 1_000, "
                           "require_delta_ratio_below: 2.5, require_delete_ratio_below: 0}\n"
                           "store: {path: s/x.db, must_exist: yes, checksum: on, commit: manual, "
                           "history: 4}\n");
    assert_true(policy->geometry.tolerance.amount == 0.02 && policy->geometry.z_grid_size == 0.05);
    assert_false(policy->geometry.normalize_ring_order);
    assert_int_equal(policy->geometry.ignore, OD_IGNORE_M | OD_IGNORE_EXTRA_VERTICES);
    assert_list(&policy->exclude, "stamp");
    assert_string_equal(policy->source.sql, "SELECT 1");
    assert_true(policy->duplicates == OD_DUPLICATES_DEDUPLICATE && policy->order_by_count == 3);
    const char *columns[] = {"at", "a b", "x desc"};
    for (size_t i = 0; i < OD_COUNT(columns); i++) {
        assert_string_equal(policy->order_by[i].column, columns[i]);
        assert_int_equal(policy->order_by[i].descending, i == 0);
    }
    assert_true(policy->incremental.mode == OD_ROLLING_WINDOW && policy->incremental.lookback_days == 0.5);
    assert_string_equal(policy->incremental.column, "at");
    assert_true(policy->incremental.skip_if_unchanged);
    assert_true(policy->apply.mode == OD_APPLY_REPLACE_PARTITION && policy->apply.deletes == OD_DELETES_HARD);
    assert_string_equal(policy->apply.partition_column, "USE");
    assert_string_equal(policy->apply.target, "t.gpkg");
    assert_string_equal(policy->apply.table, "a.b");
    assert_int_equal(policy->apply.batch_size, 1000);
    assert_true(policy->apply.delta_ceiling == 2.5 && policy->apply.delete_ceiling == 0);
    assert_string_equal(policy->store.path, "/data/s/x.db");
    assert_true(policy->store.must_exist && policy->store.checksum && policy->store.manual_commit);
    assert_int_equal(policy->store.history, 4);
    od_policy_free(policy);
}

static void scalars_follow_the_key(void **state)
{
    (void)state;
    od_policy *policy = accept_text("policy_version: 1.10\nlayer: 007\nidentity_column: no\nsource: a.gpkg\n"
                                    "duplicates: pair\nstore: {keep: hashes, history: all}\n"
                                    "hash:\n  geometry: {method: none}\n  null_token: \"\\x00NULL\"\n"
                                    "  attributes: [on, 2020, null, ' a ']\n  exclude: 1e3\n");
    assert_string_equal(policy->version, "1.10");
    assert_string_equal(policy->layer, "007");
    assert_list(&policy->identity, "no");
    assert_list(&policy->attributes, "on|2020|null|a");
    assert_list(&policy->exclude, "1e3");
    assert_int_equal(policy->null_token.size, 5);
    assert_memory_equal(policy->null_token.data, "\0NULL", 5);
    assert_string_equal(policy->source.path, "a.gpkg");
    assert_int_equal(policy->duplicates, OD_DUPLICATES_PAIR);
    assert_true(!policy->geometry.hashed && !policy->store.keep_features && !policy->store.history);
    od_policy_free(policy);

    policy = accept_text(HEAD "source: $HOME/${X}.shp\nhash:\n  geometry: {method: none}\n"
                              "  null_token: NULL\n  attributes:\n");
    assert_true(od_span_equal(policy->null_token, od_span_of("NULL")));
    assert_string_equal(policy->source.path, "$HOME/${X}.shp");
    assert_int_equal(policy->attributes.count, 0);
    od_policy_free(policy);
}

static void lengths_take_units(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        od_length length;
    } cases[] = {{GRID("1e-7"), {1e-7, OD_UNIT_CRS}},       {GRID("1.0e-07"), {1e-7, OD_UNIT_CRS}},
                 {GRID("'2'"), {2, OD_UNIT_CRS}},           {GRID("'1 mm'"), {0.001, OD_UNIT_METRE}},
                 {GRID("1mm"), {0.001, OD_UNIT_METRE}},     {GRID("0.5 m"), {0.5, OD_UNIT_METRE}},
                 {GRID("0.7 cm"), {0.007, OD_UNIT_METRE}},  {GRID("7 mm"), {0.007, OD_UNIT_METRE}},
                 {GRID("2km"), {2000, OD_UNIT_METRE}},      {GRID("10 ft"), {3.048, OD_UNIT_METRE}},
                 {GRID("1e-7 deg"), {1e-7, OD_UNIT_DEGREE}}};
    for (size_t i = 0; i < OD_COUNT(cases); i++) {
        od_policy *policy = accept_text(cases[i].text);
        const od_geometry_policy *geometry = &policy->geometry;
        assert_true(geometry->grid_size.amount == cases[i].length.amount);
        assert_int_equal(geometry->grid_size.unit, cases[i].length.unit);
        assert_true(geometry->tolerance.amount == cases[i].length.amount);
        assert_int_equal(geometry->tolerance.unit, cases[i].length.unit);
        assert_true(geometry->z_grid_size == 0.001);
        od_policy_free(policy);
    }
}

static void separators_have_names(void **state)
{
    (void)state;
    const char *spellings[] = {"','", "semicolon", "'|'", "tab", "\"\\t\"", "'\\t'", "space", "' '"};
    od_arena arena = {0};
    for (size_t i = 0; i < OD_COUNT(spellings); i++) {
        od_policy *policy =
            accept_text(od_arena_printf(&arena, BASE "source: {separator: %s}", spellings[i]));
        assert_int_equal(policy->source.dialect.separator, ",;|\t\t\t  "[i]);
        od_policy_free(policy);
    }
    od_arena_free(&arena);
}

static void a_mark_is_a_number_or_a_time(void **state)
{
    (void)state;
    const char *written[] = {"17", "2.5", "2026-01-31", "2026-01-31 12:00:00+01:00"};
    const char *read[] = {"17", "2.5", "2026-01-31", "2026-01-31T12:00:00+01:00"};
    const od_tag tags[] = {OD_INTEGER, OD_REAL, OD_DATE, OD_DATETIME};
    od_arena arena = {0};
    for (size_t i = 0; i < OD_COUNT(tags); i++) {
        od_policy *policy = accept_text(od_arena_printf(
            &arena, BASE "incremental:\n  mode: stateful\n  column: at\n  initial_value: %s", written[i]));
        assert_int_equal(policy->incremental.initial_value.tag, tags[i]);
        assert_string_equal(od_value_show(&policy->incremental.initial_value).text, read[i]);
        od_policy_free(policy);
    }
    od_arena_free(&arena);
}

static void a_rule_lies_over_the_star(void **state)
{
    (void)state;
    od_policy *policy = accept_text(
        BASE "  columns:\n    '*': {trim: true, tolerance: 0.5, null_values: [n/a, '', -9999, NULL, n/a]}\n"
             "    USE: {type: text, trim: false, ignore_case: true, null_values: []}\n"
             "    id: {type: number}\n");
    od_rule area = od_policy_rule(policy, "area", true), use = od_policy_rule(policy, " Use", true);
    od_rule id = od_policy_rule(policy, "id", false);
    assert_true(area.type == OD_TYPE_UNSET && area.trim && !area.ignore_case && area.tolerance == 0.5);
    assert_list(&area.null_values, "|-9999|NULL|n/a");
    assert_true(use.type == OD_TYPE_TEXT && !use.trim && use.ignore_case && use.tolerance == 0);
    assert_int_equal(use.null_values.count, 0);
    assert_true(id.type == OD_TYPE_NUMBER && !id.trim && id.tolerance == 0 && !id.null_values.count);
    od_policy_free(policy);
}

static void types_keep_their_names(void **state)
{
    (void)state;
    od_arena arena = {0};
    assert_string_equal(od_type_name(OD_TYPE_UNSET), "");
    for (od_type type = OD_TYPE_TEXT; type <= OD_TYPE_JSON; type++) {
        od_policy *policy =
            accept_text(od_arena_printf(&arena, BASE "  columns: {use: {type: %s}}", od_type_name(type)));
        assert_int_equal(od_policy_rule(policy, "use", true).type, type);
        od_policy_free(policy);
    }
    od_arena_free(&arena);
}

static void a_key_has_a_place(void **state)
{
    (void)state;
    od_policy *policy = accept_text(
        WITH("method: none", "[a, a.b]") "  columns:\n    a: {}\n    A.B: {trim: true}\nsource: x.shp\n");
    assert_string_equal(od_policy_location(policy, "hash.geometry.method").text, "/data/p.yaml:7:14");
    assert_string_equal(od_policy_location(policy, "hash.geometry.grid_size").text, "/data/p.yaml:7:3");
    assert_string_equal(od_policy_location(policy, "hash.columns.a.b.trim").text, "/data/p.yaml:10:11");
    assert_string_equal(od_policy_location(policy, "source.path").text, "/data/p.yaml:11:1");
    assert_string_equal(od_policy_location(policy, "store.path").text, "/data/p.yaml:1:1");
    od_policy_free(policy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_filled_in),       cmocka_unit_test(source_keys_are_read),
        cmocka_unit_test(other_keys_are_read),          cmocka_unit_test(scalars_follow_the_key),
        cmocka_unit_test(lengths_take_units),           cmocka_unit_test(separators_have_names),
        cmocka_unit_test(a_mark_is_a_number_or_a_time), cmocka_unit_test(a_rule_lies_over_the_star),
        cmocka_unit_test(types_keep_their_names),       cmocka_unit_test(a_key_has_a_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
