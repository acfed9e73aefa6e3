#include "table/arrow_column.h"

#include <cpl_string.h>
#include <ogr_recordbatch.h>
#include <stdlib.h>

#include "base/record.h"

enum { MOST_BUFFERS = 3, DAY = 86400000 };

/* The formats in od_arrow_type's order. An instant's goes on with the name of a zone. */
static const char *const FORMATS[] = {"b",   "s",    "i",    "l", "f", "g", "tdD",
                                      "ttm", "tsm:", "tsm:", "u", "z", "+l"};

od_status od_arrow_column_init(od_arrow_column *column, const struct ArrowSchema *schema, od_error *error)
{
    /* A time or a timestamp in microseconds has a u for the m. */
    char format[6];
    CPLStrlcpy(format, schema->format, sizeof format);
    *column = (od_arrow_column){.in_micros = format[0] == 't' && format[1] && format[2] == 'u'};
    if (column->in_micros)
        format[2] = 'm';
    size_t type = 0;
    while (type < OD_COUNT(FORMATS) && (type == OD_ARROW_INSTANT ? strncmp(format, FORMATS[type], 4)
                                                                 : strcmp(format, FORMATS[type])) != 0)
        type++;
    if (type == OD_COUNT(FORMATS))
        return od_fail(error, "column %s cannot be given the Arrow format \"%s\". Read it without Arrow",
                       schema->name, schema->format);
    column->type = (od_arrow_type)type;
    if (type != OD_ARROW_LIST)
        return OGRDELTA_OK;
    column->items = malloc(sizeof *column->items);
    return column->items ? od_arrow_column_init(column->items, schema->children[0], error)
                         : od_no_memory(error);
}

void od_arrow_column_free(od_arrow_column *column)
{
    if (!column)
        return;
    od_buffer_free(&column->validity);
    od_buffer_free(&column->values);
    od_buffer_free(&column->bytes);
    od_arrow_column_free(column->items);
    free(column->items);
}

bool od_arrow_column_takes(const od_arrow_column *column, od_tag tag)
{
    switch (column->type) {
    case OD_ARROW_FLOAT32:
    case OD_ARROW_FLOAT64:
        return tag == OD_REAL || tag == OD_FLOAT32;
    case OD_ARROW_DATE:
        return tag == OD_DATE;
    case OD_ARROW_TIME:
        return tag == OD_TIME;
    case OD_ARROW_WALL_CLOCK:
    case OD_ARROW_INSTANT:
        return tag == OD_DATETIME;
    case OD_ARROW_TEXT:
        return tag == OD_TEXT || tag == OD_DATETIME;
    case OD_ARROW_BINARY:
        return tag == OD_BINARY || tag == OD_GEOMETRY;
    case OD_ARROW_LIST: /* its items may be of any type */
        return false;
    default:
        return tag == OD_INTEGER;
    }
}

static void put_bit(od_buffer *bits, int64_t index, bool set)
{
    if (index % 8 == 0)
        od_put_byte(bits, 0);
    if (set && !bits->failed)
        bits->data[index / 8] |= (uint8_t)(1U << index % 8);
}

/* Arrow's numbers are in the machine's byte order. */
#define PUT(buffer, type, number) od_put((buffer), &(type){(type)(number)}, sizeof(type))

/* Since 1970 or, for a time, since midnight; in the column's unit. */
static int64_t ticks_of(const od_arrow_column *column, od_value value)
{
    if (value.tag == OD_NULL)
        return 0;
    if (column->type != OD_ARROW_INSTANT)
        value.moment.zone = 0;
    return (column->in_micros ? od_moment_micros : od_moment_instant)(&value.moment);
}

static void add_fixed(od_arrow_column *column, const od_value *value)
{
    od_buffer *values = &column->values;
    switch (column->type) {
    case OD_ARROW_BOOLEAN:
        put_bit(values, column->length, value->integer != 0);
        break;
    case OD_ARROW_INT16:
        PUT(values, int16_t, value->integer);
        break;
    case OD_ARROW_INT32:
        PUT(values, int32_t, value->integer);
        break;
    case OD_ARROW_FLOAT32:
        PUT(values, float, value->real);
        break;
    case OD_ARROW_FLOAT64:
        PUT(values, double, value->real);
        break;
    case OD_ARROW_DATE:
        PUT(values, int32_t, ticks_of(column, *value) / DAY);
        break;
    case OD_ARROW_TIME:
    case OD_ARROW_WALL_CLOCK:
    case OD_ARROW_INSTANT:
        if (column->type == OD_ARROW_TIME && !column->in_micros)
            PUT(values, int32_t, ticks_of(column, *value));
        else
            PUT(values, int64_t, ticks_of(column, *value));
        break;
    default:
        PUT(values, int64_t, value->integer);
    }
}

static void add_variable(od_arrow_column *column, const od_value *value)
{
    if (!column->length)
        PUT(&column->values, int32_t, 0);
    if (value->tag == OD_LIST) {
        od_value item;
        for (od_reader items = od_reader_of(value->bytes); items.left && od_record_get(&items, NULL, &item);)
            od_arrow_column_add(column->items, &item);
    } else if (value->tag == OD_DATETIME) {
        od_value_print(value, &column->bytes);
    } else if (value->tag != OD_NULL) {
        od_put(&column->bytes, value->bytes.data, value->bytes.size);
    }
    size_t end = column->items ? (size_t)column->items->length : column->bytes.size;
    column->values.failed |= end > INT32_MAX;
    PUT(&column->values, int32_t, end);
}

void od_arrow_column_add(od_arrow_column *column, const od_value *value)
{
    static const od_value zero;
    bool null = value->tag == OD_NULL;
    put_bit(&column->validity, column->length, !null);
    (column->type < OD_ARROW_TEXT ? add_fixed : add_variable)(column, null ? &zero : value);
    column->nulls += null;
    column->length++;
}

/* A consumer may move a child out and release it later, so each array owns only what is its own. */
typedef struct holdings {
    const void *buffers[MOST_BUFFERS];
    struct ArrowArray children[];
} holdings;

static void release(struct ArrowArray *array)
{
    holdings *held = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (held->children[i].release)
            held->children[i].release(&held->children[i]);
    for (size_t i = 0; i < MOST_BUFFERS; i++)
        free((void *)held->buffers[i]);
    free((void *)array->children);
    free(held);
    array->release = NULL;
}

od_status od_arrow_array_init(struct ArrowArray *array, int64_t length, size_t children, od_error *error)
{
    holdings *held = calloc(1, sizeof *held + children * sizeof *held->children);
    struct ArrowArray **list = calloc(children + 1, sizeof(void *));
    if (!held || !list) {
        free(held);
        free((void *)list);
        return od_no_memory(error);
    }
    for (size_t i = 0; i < children; i++)
        list[i] = &held->children[i];
    *array = (struct ArrowArray){.length = length,
                                 .n_buffers = 1,
                                 .buffers = held->buffers,
                                 .n_children = (int64_t)children,
                                 .children = list,
                                 .release = release,
                                 .private_data = held};
    return OGRDELTA_OK;
}

/* Consumers read the first offset of an empty column, and dislike NULL for no bytes. */
static od_status hand_over(od_buffer *buffer, const void **place, od_error *error)
{
    if (!buffer->size)
        od_put_u64(buffer, 0);
    OD_TRY(od_buffer_check(buffer, error));
    *place = buffer->data;
    *buffer = (od_buffer){0};
    return OGRDELTA_OK;
}

od_status od_arrow_column_take(od_arrow_column *column, struct ArrowArray *array, od_error *error)
{
    OD_TRY(od_arrow_array_init(array, column->length, column->items != NULL, error));
    array->null_count = column->nulls;
    if (column->nulls)
        OD_TRY(hand_over(&column->validity, &array->buffers[0], error));
    OD_TRY(hand_over(&column->values, &array->buffers[array->n_buffers++], error));
    if (column->type == OD_ARROW_TEXT || column->type == OD_ARROW_BINARY)
        OD_TRY(hand_over(&column->bytes, &array->buffers[array->n_buffers++], error));
    column->length = column->nulls = 0;
    column->validity.size = 0;
    return column->items ? od_arrow_column_take(column->items, array->children[0], error) : OGRDELTA_OK;
}
