#include "tabular/footer.h"

#include <inttypes.h>
#include <stdio.h>

#include "tabular/readings.h"

enum { LONGEST_FOOTER = 10, LONGEST_TEXT = 80 };

static const char total_words[] = " total totals totale totaal sum summe gesamt gesamtsumme gesamtergebnis"
                                  " insgesamt somme suma subtotal ";
static const char row_words[] = " row rows record records line lines zeile zeilen datensatz datensätze ligne"
                                " lignes filas registros ";
static const char other_words[] = " grand s in of number count anzahl selected affected exported returned ";

typedef struct wording {
    size_t totals, rows, strangers, numbers;
    uint64_t number;
} wording;

static bool is_gap(char byte)
{
    return byte && strchr(" :=()#*-", byte);
}

/* Counts the kinds of word in a cell. */
static wording read_words(od_span cell)
{
    char normal[LONGEST_TEXT], word[LONGEST_TEXT + 2] = " ";
    wording found = {.strangers = !od_normalize_cell(cell, normal, sizeof normal)};
    for (const char *at = normal; !found.strangers && *at;) {
        if (is_gap(*at) || *at == '.') {
            at++;
        } else if (od_is_digit(*at)) {
            found.numbers++;
            for (found.number = 0; od_is_digit(*at) || *at == ',' || *at == '.'; at++)
                found.number = od_is_digit(*at) ? found.number * 10 + (uint64_t)(*at - '0') : found.number;
        } else {
            size_t size = 1;
            while (*at && !is_gap(*at) && *at != '.')
                word[size++] = *at++;
            memcpy(word + size, " ", 2);
            if (strstr(total_words, word))
                found.totals++;
            else if (strstr(row_words, word))
                found.rows++;
            else
                found.strangers += !strstr(other_words, word);
        }
    }
    return found;
}

/* A count such as "2 rows" is a number too. */
static bool rest_are_numbers(od_cells_row row, size_t first)
{
    od_readings readings;
    for (size_t i = first + 1; i < row.count; i++) {
        od_number_readings(row.cells[i], &readings);
        if (readings.valid || od_trim(row.cells[i]).size == 0)
            continue;
        wording words = read_words(row.cells[i]);
        if (words.strangers || !words.rows)
            return false;
    }
    return true;
}

static bool is_wordy(od_span text)
{
    return memchr(text.data, ' ', text.size) || text.data[0] == '`' || text.data[0] == '#';
}

void od_footer_pass(od_footer *footer, uint64_t rows)
{
    footer->rows += footer->below + rows;
    footer->kind = OD_FOOTER_NONE;
    footer->below = 0;
    footer->after_blank = false;
}

void od_footer_add(od_footer *footer, od_cells_row cells, size_t width, int64_t row, int64_t line)
{
    size_t first = 0;
    while (first < cells.count && od_trim(cells.cells[first]).size == 0)
        first++;
    if (first == cells.count) {
        footer->after_blank = true;
        return;
    }
    od_span text = od_trim(cells.cells[first]);
    bool alone = width > 1 && od_cells_reach(cells) == first + 1;
    wording words = {.strangers = 1};
    if (width > 1 && (alone || !od_is_digit(text.data[text.size - 1])))
        words = read_words(text);
    bool count =
        alone && !words.strangers && words.rows && words.numbers == 1 &&
        (words.totals || !od_is_digit(text.data[text.size - 1]) || memchr(text.data, ':', text.size));
    bool totals = !words.strangers && words.totals && rest_are_numbers(cells, first);
    bool note =
        alone && is_wordy(text) &&
        (footer->kind || (footer->rows && !footer->wordy && (cells.count == 1 || footer->after_blank)));
    if (!(count || totals || note) || footer->below == LONGEST_FOOTER) {
        od_footer_pass(footer, 1);
        footer->wordy = is_wordy(text);
        return;
    }
    if (footer->below++)
        return;
    footer->kind = count ? OD_FOOTER_COUNT : totals ? OD_FOOTER_TOTALS : OD_FOOTER_NOTE;
    footer->row = row;
    footer->line = line;
    footer->declared = words.number;
    size_t size = text.size < sizeof footer->text ? text.size : sizeof footer->text - 1;
    while (size && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;
    (void)snprintf(footer->text, sizeof footer->text, "%.*s", (int)size, (const char *)text.data);
}

od_status od_footer_check(const od_footer *footer, const od_policy *policy, const char *location,
                          const char *unit, int64_t *end, od_error *error)
{
    *end = INT64_MAX;
    if (footer->kind == OD_FOOTER_COUNT) {
        *end = footer->row;
        if (footer->declared == footer->rows)
            return OGRDELTA_OK;
        return od_fail(error,
                       "%s, %s %" PRId64 ": the footer says \"%s\", but the table has %s; get the whole "
                       "file, or remove the footer",
                       location, unit, footer->line, footer->text, od_grouped(footer->rows).text);
    }
    /* A filter that has the row's first word in it is the user's own decision about that row. */
    char word[sizeof footer->text];
    (void)snprintf(word, sizeof word, "'%.*s", (int)strcspn(footer->text, " :'"), footer->text);
    if (footer->kind == OD_FOOTER_NONE || od_query_mentions(policy, word))
        return OGRDELTA_OK;
    return od_fail(error,
                   "%s, %s %" PRId64 ": \"%s\" looks like a footer (%s), not a row of the table; remove "
                   "it, or leave it out by name in source.where",
                   location, unit, footer->line, footer->text,
                   footer->kind == OD_FOOTER_TOTALS ? "totals" : "a note");
}
