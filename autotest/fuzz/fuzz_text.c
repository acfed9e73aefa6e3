/* The input is a letter, a byte of options, then text:
 *
 *   c  the start of a CSV file    f  a whole CSV file    p  a pattern, a date format and a name, a line each
 *   v  two cells, a line each
 */
#include <cpl_string.h>
#include <math.h>
#include <ogr_api.h>
#include <utf8proc.h>

#include "base/number.h"
#include "base/unicode.h"
#include "canon/key.h"
#include "fuzz.h"
#include "source/locate/pattern.h"
#include "tabular/readings.h"
#include "tabular/sniff.h"
#include "tabular/table.h"

#define CSV_PATH "/vsimem/fuzz/parcels.csv"

static const od_policy *the_policy(void)
{
    static od_policy *policy;
    static const char text[] = "{policy_version: 1, layer: parcels, identity_column: id, hash: "
                               "{geometry: {method: none}, attributes: [v], null_token: x}}";
    if (!policy) {
        OGRRegisterAll();
        REQUIRE(od_policy_parse("/policy.yaml", od_span_of(text), &policy, NULL) == OGRDELTA_OK);
    }
    return policy;
}

/* The quick way over rows must end where the careful one does. */
static void check_skim(od_span text, char separator, size_t width)
{
    od_skim skim = od_skim_rows(text, separator, width);
    od_split split = {0};
    size_t at = 0, lines = 0;
    for (size_t row = 0; row < skim.rows; row++, at += split.size, lines += split.lines) {
        od_span rest = {text.data + at, text.size - at};
        REQUIRE(od_split_row(rest, true, (od_syntax){.separator = separator}, &split) == OD_SPLIT_ROW);
        REQUIRE(!split.irregular && split.ended && od_split_cells(&split).count == width);
    }
    REQUIRE(at == skim.size && lines == skim.lines);
    od_split_free(&split);
}

static void check_csv_start(od_span text, unsigned options)
{
    od_layout layout;
    REQUIRE(od_sniff(the_policy(), text, options & 1, ',', &layout, NULL) == OGRDELTA_OK);
    if (layout.width >= 2)
        check_skim(text, layout.syntax.separator, layout.width);
    od_split split = {0};
    while (text.size && od_split_row(text, options & 1, layout.syntax, &split) == OD_SPLIT_ROW) {
        REQUIRE(split.size > 0 && split.size <= text.size);
        text = (od_span){text.data + split.size, text.size - split.size};
    }
    od_split_free(&split);
}

static void check_csv_file(od_span text)
{
    const od_policy *policy = the_policy();
    od_table_file *file = NULL;
    od_error error = {0};
    save(CSV_PATH, text);
    CPLPushErrorHandler(CPLQuietErrorHandler);
    if (od_table_file_open(policy, CSV_PATH, &file, &error) == OGRDELTA_OK) {
        OGRLayerH layer = GDALDatasetGetLayer(od_table_file_dataset(file), 0);
        for (OGRFeatureH feature; layer && (feature = OGR_L_GetNextFeature(layer)); OGR_F_Destroy(feature))
            for (int i = 0; i < OGR_F_GetFieldCount(feature); i++)
                REQUIRE(CPLIsUTF8(OGR_F_GetFieldAsString(feature, i), -1));
    } else {
        REQUIRE(strstr(error.message, "parcels.csv"));
    }
    od_table_file_close(file);
    CPLPopErrorHandler();
}

static void check_pattern(od_reader *input)
{
    od_arena arena = {0};
    const char *text = od_arena_copy(&arena, take_until(input, '\n')), *pattern;
    const char *format = od_arena_copy(&arena, take_until(input, '\n'));
    const char *name = od_arena_copy(&arena, rest_of(input));
    od_date_fields fields = {0};
    int64_t instant;
    if (od_pattern_compile(text, format, &arena, &pattern, NULL) == OGRDELTA_OK && !strchr(pattern, '/')) {
        bool matches = od_pattern_match(pattern, name, &fields);
        REQUIRE(!od_pattern_is_literal(pattern) || matches == !strcmp(pattern, name));
        if (matches && od_date_fields_instant(&fields, &instant)) {
            od_moment moment = od_moment_at(instant);
            REQUIRE(od_moment_instant(&moment) == instant);
        }
    }
    od_arena_free(&arena);
}

static void check_number(od_span text)
{
    od_value number, back;
    char printed[OD_NUMBER_TEXT];
    if (od_number_parse(text, &number) && number.tag == OD_REAL && !isnan(number.real)) {
        od_real_print(number.real, false, printed);
        REQUIRE(od_number_parse(od_span_of(printed), &back));
        REQUIRE((back.tag == OD_REAL ? back.real : (double)back.integer) == number.real);
    }
    od_readings readings;
    od_number_readings(text, &readings);
    for (unsigned i = 0; i < OD_CONVENTIONS; i++)
        if (readings.valid >> i & 1 && !strchr(readings.text[i], 'e')) /* an exponent may be too large */
            REQUIRE(od_number_parse(od_span_of(readings.text[i]), &number));
}

static void check_moment(od_span text, bool year_first)
{
    od_value moment, back;
    od_buffer printed = {0};
    if (od_moment_parse(text, &moment)) {
        od_value_print(&moment, &printed);
        REQUIRE(od_moment_parse(od_buffer_span(&printed), &back) && back.tag == moment.tag);
        REQUIRE(od_moment_instant(&back.moment) == od_moment_instant(&moment.moment));
    }
    od_buffer_free(&printed);
    od_readings readings;
    od_date_readings(text, year_first, &readings);
    for (unsigned i = 0; i < OD_CONVENTIONS; i++)
        REQUIRE(!(readings.valid >> i & 1) || od_moment_parse(od_span_of(readings.text[i]), &moment));
}

static void check_composition(od_span text, bool fold)
{
    od_arena arena = {0};
    uint8_t *expected = NULL;
    utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold ? UTF8PROC_CASEFOLD : 0);
    utf8proc_ssize_t size = utf8proc_map(text.data, (utf8proc_ssize_t)text.size, &expected, options);
    REQUIRE(od_compose(&arena, fold, &text) == (size > 0));
    /* Older versions of utf8proc lose U+11A7. */
    if (size > 0 && !memmem(text.data, text.size, "\xE1\x86\xA7", 3))
        REQUIRE(od_span_equal(text, (od_span){expected, (size_t)size}));
    free(expected);
    od_arena_free(&arena);
}

/* Gives the canonical form, or no bytes if the cell is not of the rule's type. */
static void check_cell(od_cells *cells, const od_rule *rule, const od_value *cell, od_buffer *form)
{
    check_number(cell->bytes);
    check_moment(cell->bytes, rule->trim);
    check_composition(cell->bytes, rule->ignore_case);
    (void)od_truth_reading(cell->bytes);
    od_buffer key = {0}, scratch = {0};
    if (od_key_put_value(cells, rule, cell, &key, NULL) == OGRDELTA_OK) {
        od_reader parts = od_reader_of(od_buffer_span(&key));
        od_value part;
        REQUIRE(od_key_get(&parts, &part) && !parts.left);
        od_key_print(od_buffer_span(&key), &scratch);
    }
    (void)od_cell_rank(cells, rule, cell, rule->trim, &scratch, NULL);
    if (od_cell_canonical(cells, rule, od_span_of("null"), cell, form, NULL) != OGRDELTA_OK)
        form->size = 0;
    od_buffer_free(&key);
    od_buffer_free(&scratch);
}

static void check_names(od_span a, od_span b)
{
    od_arena arena = {0};
    const char *left = od_arena_copy(&arena, a), *right = od_arena_copy(&arena, b);
    const char *folded = od_name_fold(&arena, left);
    REQUIRE(od_name_equal(left, right) == !strcmp(folded, od_name_fold(&arena, right)));
    REQUIRE(od_name_equal(left, folded) == !strcmp(folded, od_name_fold(&arena, folded)));
    od_arena_free(&arena);
}

static void check_cells(od_reader *input, unsigned options)
{
    od_rule rule = {.type = (od_type)((options & 7) % (OD_TYPE_JSON + 1)),
                    .trim = options & 8,
                    .ignore_case = options & 16,
                    .tolerance = options & 32 ? 0 : 0.01};
    od_span first = alone(take_until(input, '\n'));
    od_value a = od_bytes(OD_TEXT, first), b = od_bytes(OD_TEXT, rest_of(input));
    od_cells *cells = od_cells_new();
    od_buffer of_a = {0}, of_b = {0};
    bool forth = false, back = false;
    REQUIRE(cells);
    check_names(a.bytes, b.bytes);
    check_cell(cells, &rule, &a, &of_a);
    check_cell(cells, &rule, &b, &of_b);
    REQUIRE(od_cells_match(cells, &rule, &a, &b, &forth, NULL) == OGRDELTA_OK);
    REQUIRE(od_cells_match(cells, &rule, &b, &a, &back, NULL) == OGRDELTA_OK && forth == back);
    REQUIRE(of_a.size && of_b.size ? forth || !same_bytes(&of_a, &of_b) : !forth);
    od_buffer_free(&of_a);
    od_buffer_free(&of_b);
    od_cells_free(cells);
    free((void *)first.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    od_reader input = od_reader_of((od_span){data + 2, size - 2});
    if (data[0] == 'c')
        check_csv_start(rest_of(&input), data[1]);
    else if (data[0] == 'f')
        check_csv_file(rest_of(&input));
    else if (data[0] == 'p')
        check_pattern(&input);
    else
        check_cells(&input, data[1]);
    return 0;
}
