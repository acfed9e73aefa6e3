#include "canon/cell.h"

#include <math.h>

#include "canon/reading.h"

/* The first byte. Turned round, each still comes before RANK_NULL. */
enum { RANK_NUMBER = 1, RANK_INSTANT = 2, RANK_TIME = 3, RANK_TEXT = 4, RANK_NULL = 0xFF };

static const uint64_t TOP_BIT = (uint64_t)1 << 63;

static void put_big_endian(od_buffer *out, uint64_t number)
{
    od_put_u64(out, CPL_SWAP64(number));
}

static void turn_round(od_buffer *out, size_t start)
{
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (uint8_t)~out->data[i];
}

/* 00 becomes 00 01, and 00 00 ends the text. */
static void put_ended(od_buffer *out, od_span text)
{
    for (size_t i = 0; i < text.size; i++) {
        od_put_byte(out, text.data[i]);
        if (text.data[i] == 0)
            od_put_byte(out, 1);
    }
    od_put(out, "\0", 2);
}

/* The nearest double decides. Where several whole numbers share one, their digits follow. */
static void put_number(od_buffer *out, const od_reading *reading)
{
    double real = reading->amount.real;
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    od_put_byte(out, RANK_NUMBER);
    put_big_endian(out, real < 0 ? ~bits : bits | TOP_BIT);
    if (fabs(real) < 0x1p53)
        return;
    size_t start = out->size;
    put_big_endian(out, reading->amount.whole ? reading->payload.size : UINT64_MAX);
    od_put(out, reading->payload.data, reading->payload.size);
    if (real < 0)
        turn_round(out, start);
}

/* 30 February comes after the last instant of February, and a day 0 before its month. */
static int64_t instant_before(od_moment no_such_day)
{
    od_moment next = {.year = no_such_day.year, .month = no_such_day.month, .day = 1};
    next.month = (uint8_t)(next.month + (no_such_day.day > 0));
    return od_moment_instant(&next) - 1;
}

static void put_moment(od_buffer *out, const od_reading *reading)
{
    bool exists = reading->form != OD_FORM_NO_SUCH_DAY;
    od_put_byte(out, reading->form == OD_FORM_TIME ? RANK_TIME : RANK_INSTANT);
    put_big_endian(out, (uint64_t)(exists ? reading->millis : instant_before(reading->moment)) ^ TOP_BIT);
    put_ended(out, exists ? (od_span){NULL, 0} : reading->payload);
}

/* The type that text is ranked as. Words such as "Nan" and "true" are not taken for numbers. */
static od_type type_spelt(od_cells *cells, const od_value *text)
{
    od_amount amount;
    od_value moment;
    if (od_amount_read(&cells->arena, text, &amount) && (amount.whole || isfinite(amount.real)))
        return OD_TYPE_NUMBER;
    return od_moment_parse(text->bytes, &moment) ? OD_TYPE_DATETIME : OD_TYPE_TEXT;
}

static od_status read_for_rank(od_cells *cells, const od_rule *rule, const od_value *value,
                               od_reading *reading, od_error *error)
{
    OD_TRY(od_read_or_fail(cells, rule, rule->type, value, reading, error));
    if (reading->form != OD_FORM_TEXT)
        return OGRDELTA_OK;
    if (rule->type == OD_TYPE_UNSET && od_trim(reading->payload).size == 0) {
        reading->form = OD_FORM_NULL;
        return OGRDELTA_OK;
    }
    od_type type = value->tag == OD_TEXT ? type_spelt(cells, value) : od_natural_type(value);
    return od_read_or_fail(cells, rule, type, value, reading, error);
}

od_status od_cell_rank(od_cells *cells, const od_rule *rule, const od_value *value, bool descending,
                       od_buffer *out, od_error *error)
{
    od_reading reading;
    od_cells_reset(cells);
    OD_TRY(read_for_rank(cells, rule, value, &reading, error));
    od_form form = reading.form;
    if (form == OD_FORM_NULL || (form == OD_FORM_NUMBER && isnan(reading.amount.real))) {
        od_put_byte(out, RANK_NULL);
        return od_buffer_check(out, error);
    }
    size_t start = out->size;
    if (form == OD_FORM_NUMBER) {
        put_number(out, &reading);
    } else if (form == OD_FORM_INSTANT || form == OD_FORM_TIME || form == OD_FORM_NO_SUCH_DAY) {
        put_moment(out, &reading);
    } else {
        od_put_byte(out, RANK_TEXT);
        put_ended(out, reading.payload);
    }
    if (descending)
        turn_round(out, start);
    return od_buffer_check(out, error);
}
