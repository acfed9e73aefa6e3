#include "tabular/spelling.h"

#include <cpl_hash_set.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "os/thread.h"
#include "tabular/conventions.h"
#include "tabular/readings.h"

/* A survey that has its answer stops after this many texts, so that a clean file is not read twice.
 * od_speller_fix catches a later value that contradicts it. */
enum { ENOUGH_TEXTS = 10000 };

/* The bits of a column's `met`, above those for the conventions that its values have ruled out. */
enum { MET_AMBIGUOUS = 1U << OD_CONVENTIONS };

typedef struct column_state {
    od_type type;
    atomic_uint met;
    atomic_bool surveyed;   /* once set, `possible` and `examples` are constant */
    unsigned possible;      /* the conventions that fit all of the survey */
    char examples[2][64];   /* the first and the last text that narrowed them */
    atomic_uint neighbours; /* what the file's columns of this type allow, plus MET_AMBIGUOUS; or 0 */

    const char *name; /* NULL if nothing is remembered */
    od_convention earlier;
    atomic_uint rejected;            /* the conventions that would have read some cell otherwise */
    atomic_uint_least64_t ambiguous; /* as in od_convention */
} column_state;

struct od_speller {
    od_dialect dialect;
    char separator;
    od_column_walker *survey;
    void *context;
    od_mutex lock;
    od_status status; /* of a failed survey, which is not tried again */
    od_error failure;
    size_t count;
    column_state columns[];
};

typedef struct surveyor {
    const od_speller *speller;
    column_state *column;
    size_t texts;
} surveyor;

od_status od_speller_new(const od_dialect *dialect, char separator, const od_type *types, size_t count,
                         od_column_walker *survey, void *context, od_speller **speller, od_error *error)
{
    od_speller *made = *speller = calloc(1, sizeof *made + count * sizeof *made->columns);
    if (!made)
        return od_no_memory(error);
    made->dialect = *dialect;
    made->separator = separator;
    made->survey = survey;
    made->context = context;
    made->count = count;
    made->lock = OD_NEW_MUTEX;
    for (size_t i = 0; i < count; i++)
        made->columns[i].type = types[i];
    return OGRDELTA_OK;
}

void od_speller_free(od_speller *speller)
{
    free(speller);
}

static void read_as(const od_speller *speller, od_type type, od_span text, od_readings *out)
{
    if (type == OD_TYPE_NUMBER)
        od_number_readings(text, out);
    else
        od_date_readings(text, speller->dialect.date_order == OD_YMD, out);
}

static unsigned conventions_of(od_type type)
{
    return type == OD_TYPE_NUMBER ? 1U << OD_POINT | 1U << OD_COMMA : OD_ANY_CONVENTION;
}

static bool take_evidence(void *context, od_span text)
{
    surveyor *survey = context;
    column_state *column = survey->column;
    od_readings readings;
    read_as(survey->speller, column->type, text, &readings);
    if (readings.valid && column->possible & ~readings.valid) {
        column->possible &= readings.valid;
        char *example = column->examples[column->possible == 0];
        size_t size = text.size < sizeof *column->examples ? text.size : sizeof *column->examples - 1;
        memcpy(example, text.data, size);
        example[size] = '\0';
    }
    bool one_left = (column->possible & (column->possible - 1)) == 0;
    return column->possible && !(++survey->texts >= ENOUGH_TEXTS && one_left);
}

static od_status survey_column(od_speller *speller, size_t index, od_error *error)
{
    column_state *column = &speller->columns[index];
    if (atomic_load(&column->surveyed))
        return OGRDELTA_OK;
    od_lock(&speller->lock);
    if (!atomic_load(&column->surveyed) && speller->status == OGRDELTA_OK) {
        surveyor survey = {speller, column, 0};
        column->possible = conventions_of(column->type);
        speller->status = speller->survey(speller->context, index, take_evidence, &survey, &speller->failure);
        atomic_store(&column->surveyed, speller->status == OGRDELTA_OK);
    }
    od_status status = atomic_load(&column->surveyed) ? OGRDELTA_OK : speller->status;
    od_unlock(&speller->lock);
    return status == OGRDELTA_OK ? status : od_fail_as(error, status, "%s", speller->failure.message);
}

/* The conventions that fit every column of the type of `column`. */
static od_status survey_file(od_speller *speller, column_state *column, unsigned *possible, od_error *error)
{
    *possible = atomic_load(&column->neighbours);
    if (!*possible) {
        *possible = MET_AMBIGUOUS | OD_ANY_CONVENTION;
        for (size_t i = 0; i < speller->count; i++) {
            if (speller->columns[i].type != column->type)
                continue;
            OD_TRY(survey_column(speller, i, error));
            *possible &= speller->columns[i].possible | MET_AMBIGUOUS;
        }
        atomic_store(&column->neighbours, *possible);
    }
    *possible &= OD_ANY_CONVENTION;
    return OGRDELTA_OK;
}

static const char *remedy(od_type type)
{
    return type == OD_TYPE_NUMBER ? "set source.decimal_separator to \".\" or \",\""
                                  : "set source.date_order to dmy, mdy or ymd";
}

/* Records what a value shows. A column may mix conventions only while none of its values is ambiguous.
 * Whichever value completes such a mix fails, so the outcome does not depend on their order. */
static od_status meet(column_state *column, unsigned bits, const od_value *value, od_error *error)
{
    unsigned met = atomic_load_explicit(&column->met, memory_order_relaxed);
    if (bits & ~met)
        met = atomic_fetch_or(&column->met, bits) | bits;
    if (!(met & MET_AMBIGUOUS) || conventions_of(column->type) & ~met)
        return OGRDELTA_OK;
    return od_fail(error, "%s is in a column that mixes %s, so some of its values are ambiguous; %s",
                   od_value_show(value).text,
                   column->type == OD_TYPE_NUMBER ? "decimal points and commas" : "orders of day and month",
                   remedy(column->type));
}

static od_status refuse(const column_state *column, const od_value *value, const od_readings *readings,
                        od_error *error)
{
    unsigned first = (unsigned)__builtin_ctz(readings->valid), other = first + 1;
    while (!(readings->valid & 1U << other) || strcmp(readings->text[first], readings->text[other]) == 0)
        other++;
    if (column->possible)
        return od_fail(error, "%s is ambiguous: it may be %s or %s, and the file does not show which; %s",
                       od_value_show(value).text, readings->text[first], readings->text[other],
                       remedy(column->type));
    return od_fail(error,
                   "%s is ambiguous: it may be %s or %s, and the column has both \"%s\" and \"%s\"; %s",
                   od_value_show(value).text, readings->text[first], readings->text[other],
                   column->examples[0], column->examples[1], remedy(column->type));
}

/* The convention that the policy names, as a bit; or 0. */
static unsigned declared(const od_dialect *dialect, od_type type)
{
    if (type == OD_TYPE_NUMBER)
        return dialect->decimal_separator ? 1U << (dialect->decimal_separator == ',') : 0;
    return dialect->date_order == OD_DATE_ORDER_UNSET ? 0 : 1U << (dialect->date_order - OD_DMY);
}

/* The convention to assume when the file shows none, as a bit; or 0. */
static unsigned customary(const od_speller *speller, od_type type, const od_readings *readings)
{
    if (type != OD_TYPE_NUMBER)
        return readings->dotted ? 1U << OD_DAY_FIRST : 0;
    return speller->separator != ';' && strchr(readings->text[OD_POINT], '.') ? 1U << OD_POINT : 0;
}

void od_speller_recall(od_speller *speller, size_t column, const char *name)
{
    column_state *state = &speller->columns[column];
    if (!speller->dialect.conventions || (state->type != OD_TYPE_NUMBER && state->type != OD_TYPE_DATETIME))
        return;
    state->name = name;
    state->earlier = od_conventions_recall(speller->dialect.conventions, name, state->type);
}

void od_speller_remember(const od_speller *speller)
{
    for (size_t i = 0; speller && i < speller->count; i++) {
        const column_state *column = &speller->columns[i];
        unsigned all = conventions_of(column->type);
        od_convention found = {all & ~column->rejected, speller->separator, column->ambiguous};
        if (column->name && found.possible != all)
            od_conventions_note(speller->dialect.conventions, column->name, column->type, found);
    }
}

/* The cell's bit in od_convention's `ambiguous`. Numbers with the same mark flip together, so they share one.
 */
static uint64_t bit_of(od_type type, const od_readings *readings)
{
    if (type == OD_TYPE_NUMBER)
        return strchr(readings->text[OD_POINT], '.') ? 1 : 2;
    return (uint64_t)1 << CPLHashSetHashStr(readings->text[__builtin_ctz(readings->valid)]) % 61;
}

/* Records how a cell was read. Those in the standard spelling say nothing of a supplier's habits. */
static void note(column_state *column, const od_readings *readings, const char *text, bool ambiguous)
{
    unsigned rejected = 0;
    for (unsigned i = 0; i < OD_CONVENTIONS; i++)
        if (!(readings->valid & 1U << i) || strcmp(readings->text[i], text) != 0)
            rejected |= 1U << i;
    uint64_t bit = !ambiguous ? 0 : bit_of(column->type, readings);
    if (rejected & ~column->rejected || bit & ~column->ambiguous) { /* most cells need not write */
        column->rejected |= rejected;
        column->ambiguous |= bit;
    }
}

static od_status disambiguate(od_speller *speller, size_t index, const od_value *value,
                              const od_readings *readings, const char **text, od_error *error)
{
    column_state *column = &speller->columns[index];
    const char *earlier = od_readings_agree(readings, column->earlier.possible);
    bool met_before = earlier && column->earlier.ambiguous & bit_of(column->type, readings);
    OD_TRY(survey_column(speller, index, error));
    *text = od_readings_agree(readings, column->possible);
    if (!*text && met_before)
        *text = od_readings_agree(readings, column->possible & column->earlier.possible);
    if (!*text && column->possible) {
        unsigned possible;
        OD_TRY(survey_file(speller, column, &possible, error));
        *text = od_readings_agree(readings, possible);
        /* With another separator, the file was saved by another program or in another country. */
        if (!*text && column->earlier.separator == speller->separator)
            *text = od_readings_agree(readings, possible & column->earlier.possible);
        if (!*text)
            *text = od_readings_agree(readings, possible & customary(speller, column->type, readings));
    }
    if (!*text)
        return refuse(column, value, readings, error);
    if (met_before && strcmp(*text, earlier) != 0)
        return od_fail(
            error,
            "%s was read as %s in the last run, but now \"%s\" in its column makes it %s; mend that, or %s",
            od_value_show(value).text, earlier, column->examples[0], *text, remedy(column->type));
    return meet(column, MET_AMBIGUOUS | (OD_ANY_CONVENTION & ~column->possible), value, error);
}

/* Whether it is digits with at most a minus and a point, and has one meaning. `*point` says if it has one. */
static bool is_standard_number(od_span text, bool *point)
{
    size_t start = text.size && text.data[0] == '-', at = start;
    while (at < text.size && od_is_digit(text.data[at]))
        at++;
    *point = at < text.size;
    if (!*point)
        return true;
    size_t whole = at - start, fraction = text.size - at - 1;
    if (text.data[at++] != '.' || whole == 0)
        return false;
    while (at < text.size && od_is_digit(text.data[at]))
        at++;
    return at == text.size && (fraction != 3 || whole > 3 || text.data[start] == '0');
}

static od_status respell(od_speller *speller, size_t index, const od_value *value, od_readings *readings,
                         const char **text, od_error *error)
{
    column_state *column = &speller->columns[index];
    od_value moment;
    bool point;
    if (column->type == OD_TYPE_NUMBER && is_standard_number(value->bytes, &point))
        return point ? meet(column, 1U << OD_COMMA, value, error) : OGRDELTA_OK;
    if (column->type == OD_TYPE_DATETIME && od_moment_parse(value->bytes, &moment))
        return OGRDELTA_OK;
    read_as(speller, column->type, value->bytes, readings);
    if (!readings->valid)
        return OGRDELTA_OK;
    const char *only = od_readings_agree(readings, OD_ANY_CONVENTION);
    *text = od_readings_agree(readings, declared(&speller->dialect, column->type));
    if (!*text) {
        OD_TRY(meet(column, OD_ANY_CONVENTION & ~readings->valid, value, error));
        *text = only;
    }
    if (!*text)
        OD_TRY(disambiguate(speller, index, value, readings, text, error));
    note(column, readings, *text, !only);
    return OGRDELTA_OK;
}

/* Whether `text` differs from the standard spelling only by what od_number_parse reads as well. */
static bool says_the_same(od_span text, const char *standard)
{
    text = od_trim(text);
    size_t at = text.size && text.data[0] == '+' ? 1 : 0;
    for (; at < text.size && *standard; at++, standard++)
        if ((text.data[at] | 0x20) != (*standard | 0x20))
            return false;
    return at == text.size && !*standard;
}

od_status od_speller_fix(od_speller *speller, size_t column, od_value *value, od_arena *arena,
                         od_error *error)
{
    od_type type = speller->columns[column].type;
    od_readings readings;
    const char *text = NULL;
    if (value->tag != OD_TEXT)
        return OGRDELTA_OK;
    if (type == OD_TYPE_BOOLEAN)
        text = od_truth_reading(value->bytes);
    else if (type == OD_TYPE_NUMBER || type == OD_TYPE_DATETIME)
        OD_TRY(respell(speller, column, value, &readings, &text, error));
    if (!text || says_the_same(value->bytes, text))
        return OGRDELTA_OK;
    value->bytes = od_arena_span(arena, od_span_of(text));
    return od_arena_check(arena, error);
}
