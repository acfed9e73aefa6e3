/* The one pass over a text file that finds its damage. */
#include <inttypes.h>

#include "base/number.h"
#include "tabular/csv.h"
#include "tabular/footer.h"
#include "tabular/readings.h"

typedef struct checker {
    od_csv *csv;
    od_rows *rows;
    size_t named; /* the index after the last column with a name */
    bool unnamed; /* some column has none */
    bool gap;     /* there has been an empty line */
    od_footer footer;
    od_arena scratch;
} checker;

od_status od_csv_rows(const od_csv *csv, od_rows *rows, od_error *error)
{
    od_cells_row row;
    OD_TRY(od_rows_open(rows, csv->path, csv->encoding, csv->layout.syntax, error));
    for (size_t i = 0; i < csv->layout.rows_before; i++)
        OD_TRY(od_rows_next(rows, &row, error));
    return OGRDELTA_OK;
}

od_status od_csv_survey(void *context, size_t column, od_survey_sink *sink, void *sink_context,
                        od_error *error)
{
    od_rows rows;
    od_cells_row row;
    od_status status;
    OD_GOTO(od_csv_rows(context, &rows, error));
    do
        OD_GOTO(od_rows_next(&rows, &row, error));
    while (row.count && (column >= row.count || sink(sink_context, row.cells[column])));
cleanup:
    /* The check has to meet these bytes itself, to try another encoding. */
    if (rows.undecodable)
        status = OGRDELTA_OK;
    od_rows_close(&rows);
    return status;
}

static bool is_null(const od_csv_column *column, od_span cell)
{
    cell = od_trim(cell);
    for (size_t i = 0; i < column->nulls.count; i++)
        if (od_span_equal(cell, od_span_of(column->nulls.items[i])))
            return true;
    return cell.size == 0;
}

/* Whether the text is of the column's type. GDAL wants no blanks around it, and no point in an integer. */
static bool conform(const od_csv *csv, size_t column, od_span *text, od_arena *arena)
{
    od_value value;
    *text = od_trim(*text);
    if (csv->types[column] == OD_TYPE_DATETIME)
        return od_moment_parse(*text, &value);
    size_t end = text->data[0] == '-', points = 0;
    for (; end < text->size && (od_is_digit(text->data[end]) || text->data[end] == '.'); end++)
        points += text->data[end] == '.';
    if (end == text->size && text->size > points + 1 && points <= !csv->columns[column].whole)
        return true;
    if (!od_number_parse(*text, &value))
        return false;
    if (!csv->columns[column].whole)
        return true;
    if (value.tag == OD_REAL && !od_real_is_integer(value.real, &value.integer))
        return false;
    *text = od_span_of(od_arena_printf(arena, "%" PRId64, value.integer));
    return true;
}

od_status od_csv_respell(const od_csv *csv, const od_rows *rows, size_t column, od_span *cell,
                         od_arena *arena, od_error *error)
{
    const od_csv_column *about = &csv->columns[column];
    if (is_null(about, *cell)) {
        cell->size = 0;
        return OGRDELTA_OK;
    }
    od_value value = od_bytes(OD_TEXT, *cell);
    od_error cause;
    if (od_speller_fix(csv->speller, column, &value, arena, &cause) == OGRDELTA_OK) {
        *cell = value.bytes;
        if (conform(csv, column, cell, arena))
            return od_arena_check(arena, error);
        const char *number = about->whole ? "whole number" : "number";
        od_error_set(&cause, OGRDELTA_FAILED,
                     "%s is not a %s; mend it, or list it in hash.columns.%s.null_values",
                     od_value_show(&value).text,
                     csv->types[column] == OD_TYPE_NUMBER ? number : "date or time", about->name);
    }
    return od_fail(error, "%s, line %" PRId64 ", column %s: %s", csv->path, rows->line, about->name,
                   cause.message);
}

static od_status check_cells(checker *check, od_cells_row row, od_error *error)
{
    od_csv *csv = check->csv;
    od_arena_reset(&check->scratch);
    for (size_t i = 0; i < row.count && i < csv->layout.width; i++) {
        od_span cell = row.cells[i];
        csv->columns[i].kept = csv->columns[i].kept || od_trim(cell).size;
        if (csv->types[i] == OD_TYPE_UNSET)
            continue;
        OD_TRY(od_csv_respell(csv, check->rows, i, &cell, &check->scratch, error));
        csv->clean &= od_span_equal(cell, row.cells[i]);
    }
    return OGRDELTA_OK;
}

/* The one cut inside a last cell that shows: WKT such as POINT (1 2 with no bracket behind it. */
static bool is_cut_geometry(od_span cell)
{
    static const char *const starts[] = {"POINT", "LINESTRING", "POLYGON", "MULTI", "GEOMETRYCOLLECTION"};
    const uint8_t *open = memchr(cell.data, '(', cell.size);
    if (!open || memchr(open, ')', cell.size - (size_t)(open - cell.data)))
        return false;
    for (size_t i = 0; i < OD_COUNT(starts); i++)
        if (cell.size > strlen(starts[i]) && memcmp(cell.data, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static od_status check_last_row(const checker *check, od_cells_row row, od_error *error)
{
    size_t whole = row.count - is_cut_geometry(row.cells[row.count - 1]);
    if (whole >= check->named)
        return OGRDELTA_OK;
    return od_fail(error,
                   "%s, line %" PRId64 ": the file ends inside a row, after %zu of %zu cells, so it is cut; "
                   "get a whole copy",
                   check->csv->path, check->rows->line, whole, check->named);
}

/* Words in a column of numbers are best explained by the footer that they are part of. */
static od_status check_footer_cells(checker *check, od_cells_row row, od_error *error)
{
    od_csv *csv = check->csv;
    if (check->footer.kind == OD_FOOTER_COUNT || check_cells(check, row, NULL) == OGRDELTA_OK)
        return OGRDELTA_OK;
    return od_footer_check(&check->footer, &(od_policy){0}, csv->path, "line", &csv->end_row, error);
}

static od_status check_row(checker *check, od_cells_row row, od_error *error)
{
    od_csv *csv = check->csv;
    const od_rows *rows = check->rows;
    size_t reach = od_cells_reach(row);
    bool empty = row.count == 1 && row.cells[0].size == 0;
    /* GDAL does not count empty lines, so rows below one would get the wrong numbers. */
    csv->clean &= !rows->split.irregular && (empty || (!check->gap && (reach || row.count > 1)));
    check->gap |= empty;
    od_footer_add(&check->footer, row, check->named, rows->row, rows->line);
    if (row.count > csv->layout.width && reach > check->named)
        return od_fail(error,
                       "%s, line %" PRId64
                       ": the row has %zu cells and the header %zu; put quotes around a value "
                       "that holds the separator, or set source.separator or source.header_row",
                       csv->path, rows->line, reach, check->named);
    if (check->footer.kind)
        return check_footer_cells(check, row, error);
    if (!rows->split.ended && reach)
        OD_TRY(check_last_row(check, row, error));
    return check->unnamed || csv->speller ? check_cells(check, row, error) : OGRDELTA_OK;
}

static od_status check_rows(checker *check, od_error *error)
{
    od_csv *csv = check->csv;
    bool skim = check->named > 1 && !check->unnamed && !csv->speller && !csv->layout.syntax.merged;
    for (;;) {
        od_cells_row row;
        size_t passed = skim ? od_rows_skim(check->rows, check->named) : 0;
        if (passed) {
            od_footer_pass(&check->footer, passed);
            csv->clean &= !check->gap;
        }
        OD_TRY(od_rows_next(check->rows, &row, error));
        if (!row.count)
            return OGRDELTA_OK;
        OD_TRY(check_row(check, row, error));
    }
}

od_status od_csv_check(od_csv *csv, const od_policy *policy, od_rows *rows, od_error *error)
{
    checker check = {.csv = csv, .rows = rows};
    for (size_t i = 0; i < csv->layout.width; i++) {
        check.named = csv->columns[i].kept ? i + 1 : check.named;
        check.unnamed |= !csv->columns[i].kept;
    }
    od_status status = check_rows(&check, error);
    od_arena_free(&check.scratch);
    OD_TRY(status);
    OD_TRY(od_footer_check(&check.footer, policy, csv->path, "line", &csv->end_row, error));
    csv->clean &= !check.unnamed && csv->end_row == INT64_MAX;
    return OGRDELTA_OK;
}
