/* A wrong policy gets its position, the key and the remedy. */
#include "fixture.h"

static void unknown_keys_get_the_nearest(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {BASE "  exlude: [a]", ":8:3: hash: unknown key \"exlude\"", "did you mean exclude?"},
        {BASE "Store: {}", ":8:1: unknown key \"Store\"", "did you mean store?"},
        {BASE "exclude: [a]", ":8:1:", "did you mean hash.exclude?"},
        {BASE "hash.exclude: [a]", ":8:1:", "did you mean hash.exclude?"},
        {BASE "  grid_sise: 1", ":8:3:", "hash.geometry.grid_size"},
        {BASE "  policy_version: 1", ":8:3:", "policy_version at the top level"},
        {BASE "mode: pair", ":8:1:", "duplicates.mode or incremental.mode or apply.mode"},
        {BASE "store: {zzz: 1}", ":8:9: store:", "one of path, must_exist, checksum"},
        {BASE "  columns: {use: {trimm: true}}", ":8:19: hash.columns.use:", "did you mean trim?"},
        {"polcy_version: 1", ":1:1:", "did you mean policy_version?"}};
    assert_refusals(cases, OD_COUNT(cases));
}

static void required_keys_are_named(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {"", ":1:1:", "the policy is empty"},
        {"# nothing\n", ":1:1:", "ogrdelta init"},
        {"- a", ":1:1: found a list", "policy_version"},
        {"layer: a", ":1:1: policy_version:", "missing"},
        {"policy_version: 1\nlayer:", ":2:1: layer:", "`layer: parcels`"},
        {KEYLESS, "identity_column:", "missing"},
        {KEYLESS "identity_column: []", ":4:1: identity_column:", "empty"},
        {HEAD, "hash.geometry.method:", "under hash.geometry"},
        {HEAD "hash: {geometry: {method: none}}", ":4:1: hash.attributes:", "missing"},
        {HEAD "hash: {geometry: {method: none}, attributes: []}", "hash.null_token:", "missing"},
        {WITH("method: wkb_precision", "[]"), ":7:3: hash.geometry.grid_size:", "wkb_precision"},
        {KEYLESS "identity_column: [a, Geometry]", "hash.geometry.grid_size:", "identity_column"}};
    assert_refusals(cases, OD_COUNT(cases));
}

static void wrong_values_say_what_fits(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {GRID("0"), ":7:48: hash.geometry.grid_size: found \"0\"", "above 0"},
        {GRID("-1 mm"), "grid_size", "above 0"},
        {GRID("1 mile"), "grid_size", "mm, cm, m, km, ft or deg"},
        {GRID("mm"), "grid_size", "above 0"},
        {GRID("nan"), "grid_size", "above 0"},
        {GRID("1e308 km"), "grid_size", "above 0"},
        {GRID("[1]"), "grid_size: found a list", "above 0"},
        {GRID("1, tolerance: -1"), "hash.geometry.tolerance", "0 or a length"},
        {GRID("1, z_grid_size: 1 deg"), "z_grid_size", "km or ft"},
        {GRID("1, ignore: [z, w]"), ":7:63: hash.geometry.ignore", "z, m, line_direction"},
        {WITH("method: wkb", "[]"), "hash.geometry.method", "none, wkb_precision"},
        {WITH("method: none", "[a, '']"), ":6:19: hash.attributes", "empty"},
        {WITH("method: none", "[[a]]"), "hash.attributes: found a list", "one text"},
        {WITH("method: none", "{a: b}"), "hash.attributes: found a mapping", "a list"},
        {HEAD "hash: {null_token: ''}", "hash.null_token", "not empty"},
        {BASE "  columns: [use]", "hash.columns", "{type: number}"},
        {BASE "  columns: {use: text}", "hash.columns.use", "type, tolerance"},
        {BASE "  columns: {use: {type: int}}", "hash.columns.use.type", "text, number"},
        {BASE "  columns: {use: {null_values: [[]]}}", "null_values", "texts or numbers"},
        {BASE "crs: \"a\\0b\"", ":8:6: crs:", "NUL"},
        {BASE "source: {complete: maybe}", "source.complete", "true or false"},
        {BASE "source: {date_format: '%Y%b'}", "source.date_format", "%Y %y %m"},
        {BASE "source: {date_format: '%Y%'}", "source.date_format", "%Y %y %m"},
        {BASE "source: {date_format: YYYYMMDD}", "source.date_format", "%Y%m%d"},
        {BASE "source: {separator: ':'}", "source.separator", "tab"},
        {BASE "source: {separator: \"\\0\"}", "source.separator", "tab"},
        {BASE "source: {decimal_separator: ';'}", "source.decimal_separator", "\",\""},
        {BASE "source: {header_row: 0}", "source.header_row", "from 1"},
        {BASE "source: {header_row: 4294967297}", "source.header_row", "from 1"},
        {BASE "source: {date_order: ydm}", "source.date_order", "dmy, mdy, ymd"},
        {BASE "source: {open_options: [A=1]}", "source.open_options", "NAME: value"},
        {BASE "source: {rename: [a]}", "source.rename", "new_name"},
        {BASE "incremental: {initial_value: soon}", "incremental.initial_value", "a date"},
        {BASE "incremental: {initial_value: '12:00'}", "incremental.initial_value", "a date"},
        {BASE "incremental: {lookback_days: 0}", "incremental.lookback_days", "above 0"},
        {BASE "apply: {batch_size: 0}", "apply.batch_size", "1 or more"},
        {BASE "apply: {batch_size: 1.5}", "apply.batch_size", "whole number"},
        {BASE "apply: {require_delta_ratio_below: -1}", "require_delta_ratio_below", "0 or more"},
        {BASE "apply: {require_delete_ratio_below: 35%}", "require_delete_ratio_below", "0.35"},
        {BASE "store: {history: 0}", "store.history", "all, or"},
        {BASE "store: x.store", ":8:8: store:", "the keys are path"},
        {BASE "store: {path: ./p.yaml}", ":8:9: store.path:", "the policy itself"}};
    assert_refusals(cases, OD_COUNT(cases));
}

static void contradictions_are_refused(void **state)
{
    (void)state;
    static const refusal cases[] = {
        {BASE "  exclude: [x, AREA]", ":8:16: hash.exclude: \"AREA\"", "both hashed and excluded"},
        {WITH("method: none", "[a, b, ' A']"), ":6:22: hash.attributes:", "twice"},
        {BASE "  exclude: [Größe, GRÖSSE]", "hash.exclude", "twice"},
        {KEYLESS "identity_column: [a, A]", "identity_column", "twice"},
        {GRID("1, ignore: [z, Z]"), "hash.geometry.ignore", "twice"},
        {BASE "  columns: {use: {}, USE: {}}", ":8:22: hash.columns", "twice"},
        {BASE "source: {rename: {a: b, A: c}}", "source.rename", "twice"},
        {BASE "source: {open_options: {a: b, A: c}}", "source.open_options", "twice"},
        {BASE "duplicates: {order_by: [a, A DESC]}", "duplicates.order_by", "twice"},
        {GRID("0.01, tolerance: 0.009"), "hash.geometry.tolerance", "at least grid_size"},
        {GRID("1e-7 deg, tolerance: 11 mm"), "hash.geometry.tolerance", "at least grid_size"},
        {GRID("12 mm, tolerance: 1e-7 deg"), "hash.geometry.tolerance", "at least grid_size"},
        {BASE "source: {where: a, sql: b}", ":8:10: source.where", "source.sql"},
        {BASE "duplicates: {mode: deduplicate}", "duplicates.order_by", "required"},
        {BASE "incremental: {mode: stateful}", "incremental.column", "required"},
        {BASE "incremental: {mode: rolling_window, lookback_days: 1}", "incremental.column", "required"},
        {BASE "incremental: {mode: rolling_window, column: a}", "lookback_days", "required"},
        {BASE "incremental: {column: a}", "incremental.column", "only for"},
        {BASE "incremental: {mode: stateful, column: a, lookback_days: 1}", "lookback_days", "only for"},
        {BASE "incremental: {mode: rolling_window, column: a, initial_value: 1}", "initial_value",
         "only for"},
        {BASE "duplicates: pair\nincremental: {mode: stateful, column: a}\nsource: {complete: false}",
         ":8:1: duplicates.mode", "complete: false"},
        {BASE "  columns: {aera: {}}", ":8:13: hash.columns: \"aera\"", "Did you mean area?"},
        {BASE "  columns: {use: {type: json, tolerance: 1}}", ":8:31: hash.columns.use.tolerance", "json"},
        {BASE "  columns: {'*': {type: text}, use: {tolerance: 1}}", "use.tolerance", "type text"},
        {BASE "apply: {mode: upsert, partition_column: use}", "partition_column", "replace_partition"},
        {BASE "apply: {mode: replace_partition, partition_column: x}", "partition_column", "hash.attributes"},
        {BASE "apply: {mode: replace_partition}\nstore: {keep: hashes}", "apply.mode", "store.keep"},
        {WITH("method: none", "[a, Delta_Kind]"), ":6:19: hash.attributes", "source.rename"},
        {KEYLESS "identity_column: retired_at", ":4:18: identity_column", "source.rename"}};
    assert_refusals(cases, OD_COUNT(cases));
}

static void their_neighbours_are_accepted(void **state)
{
    (void)state;
    static const char *const cases[] = {
        GRID("0.01, tolerance: 0"),
        GRID("1 mm, tolerance: 0.1 cm"),
        GRID("1e-7 deg, tolerance: 11.132 mm"),
        GRID("1 m, tolerance: 0.00001"),
        GRID("1000, tolerance: 1 m"),
        WITH("method: none, tolerance: 1, ignore: z, normalize_ring_order: false", "[id]"),
        BASE "apply: {require_delta_ratio_below: 0.35}",
        BASE "apply: {mode: replace_partition, partition_column: ID}",
        BASE "source: {rename: {delta_kind: kind}}",
        BASE "duplicates: pair\nincremental: {mode: stateful, column: a}",
        BASE "duplicates: pair\nsource: {complete: false}",
        BASE "  columns: {'*': {type: text, tolerance: 1}, use: {type: datetime, tolerance: 1}, id: }",
        BASE "  columns: {a: {type: number}, b: {type: datetime}}\n"
             "duplicates: {mode: deduplicate, order_by: a DESC}\nincremental: {mode: stateful, column: b}"};
    for (size_t i = 0; i < OD_COUNT(cases); i++)
        od_policy_free(accept_text(cases[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_keys_get_the_nearest), cmocka_unit_test(required_keys_are_named),
        cmocka_unit_test(wrong_values_say_what_fits), cmocka_unit_test(contradictions_are_refused),
        cmocka_unit_test(their_neighbours_are_accepted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
