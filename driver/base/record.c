#include "base/record.h"

#include "base/wkb_pack.h"

enum { MOMENT_SIZE = 9 };
enum { PREFIX_DECIMAL = 16, PREFIX_LOOSE = 17, PREFIX_MICROS = 18 };

static void put_moment(od_buffer *out, const od_moment *moment)
{
    uint16_t year = (uint16_t)moment->year;
    const uint8_t bytes[MOMENT_SIZE] = {(uint8_t)year,
                                        (uint8_t)(year >> 8),
                                        moment->month,
                                        moment->day,
                                        moment->hour,
                                        moment->minute,
                                        moment->zone,
                                        (uint8_t)moment->millis,
                                        (uint8_t)(moment->millis >> 8)};
    od_put(out, bytes, sizeof bytes);
}

static od_moment get_moment(od_reader *reader, int16_t micros)
{
    const uint8_t *at = od_get(reader, MOMENT_SIZE);
    if (!at)
        return (od_moment){0};
    return (od_moment){(int16_t)(at[0] | at[1] << 8),  at[2], at[3], at[4], at[5], at[6],
                       (uint16_t)(at[7] | at[8] << 8), micros};
}

static __attribute__((noinline)) void put_any(od_buffer *out, const od_value *value)
{
    if (value->tag == OD_TEXT && (value->decimal || value->loose)) {
        od_put_byte(out, value->decimal ? PREFIX_DECIMAL : PREFIX_LOOSE);
    } else if (od_is_moment(value) && value->moment.micros) {
        od_put_byte(out, PREFIX_MICROS);
        od_put_varint(out, od_zigzag((uint64_t)value->moment.micros));
    }
    od_put_byte(out, value->tag);
    switch (value->tag) {
    case OD_NULL:
        break;
    case OD_INTEGER:
        od_put_varint(out, od_zigzag((uint64_t)value->integer));
        break;
    case OD_REAL:
    case OD_FLOAT32:
        od_put_double(out, value->real);
        break;
    case OD_TEXT:
    case OD_BINARY:
    case OD_LIST:
        od_put_span(out, value->bytes);
        break;
    case OD_DATE:
    case OD_TIME:
    case OD_DATETIME:
        put_moment(out, &value->moment);
        break;
    case OD_GEOMETRY:
        od_wkb_pack(value->bytes, out);
        break;
    }
}

/* Short, plain text is what a scan hashes most. */
void od_record_put(od_buffer *out, const od_value *value)
{
    if (value->tag != OD_TEXT || value->decimal || value->loose || value->bytes.size - 1 >= 0x7F ||
        out->capacity - out->size <= 2 + value->bytes.size) {
        put_any(out, value);
        return;
    }
    od_span text = value->bytes;
    uint8_t *at = out->data + out->size;
    out->size += 2 + text.size;
    at[0] = OD_TEXT;
    at[1] = (uint8_t)text.size;
    memcpy(at + 2, text.data, text.size);
}

bool od_record_get(od_reader *reader, od_arena *arena, od_value *value)
{
    unsigned first = od_get_byte(reader);
    int16_t micros = (int16_t)(first == PREFIX_MICROS ? od_unzigzag(od_get_varint(reader)) : 0);
    value->decimal = first == PREFIX_DECIMAL;
    value->loose = first == PREFIX_LOOSE;
    value->tag = (od_tag)(first >= PREFIX_DECIMAL && first <= PREFIX_MICROS ? od_get_byte(reader) : first);
    switch (value->tag) {
    case OD_NULL:
        break;
    case OD_INTEGER:
        value->integer = (int64_t)od_unzigzag(od_get_varint(reader));
        break;
    case OD_REAL:
    case OD_FLOAT32:
        value->real = od_get_double(reader);
        break;
    case OD_TEXT:
    case OD_BINARY:
    case OD_LIST:
        value->bytes = od_get_span(reader);
        break;
    case OD_DATE:
    case OD_TIME:
    case OD_DATETIME:
        value->moment = get_moment(reader, micros);
        break;
    case OD_GEOMETRY:
        reader->failed |= !arena || !od_wkb_unpack(reader, arena, &value->bytes);
        break;
    default:
        reader->failed = true;
    }
    if (reader->failed)
        value->tag = OD_NULL;
    return !reader->failed;
}

bool od_record_read(od_span record, od_arena *arena, od_value *values, size_t count)
{
    od_reader reader = od_reader_of(record);
    for (size_t i = 0; i < count; i++)
        if (!od_record_get(&reader, arena, &values[i]))
            return false;
    return reader.left == 0;
}

void od_record_put_text(od_buffer *out, const char *text)
{
    od_value value = od_text(text);
    od_record_put(out, &value);
}

const char *od_record_get_text(od_reader *reader, od_arena *arena)
{
    od_value value;
    od_record_get(reader, NULL, &value);
    reader->failed |= value.tag != OD_TEXT && value.tag != OD_NULL;
    return value.tag == OD_TEXT ? od_arena_copy(arena, value.bytes) : NULL;
}

void od_record_put_strings(od_buffer *out, const od_strings *list)
{
    od_put_varint(out, list->count);
    for (size_t i = 0; i < list->count; i++)
        od_record_put_text(out, list->items[i]);
}

od_strings od_record_get_strings(od_reader *reader, od_arena *arena)
{
    od_strings list = {0};
    for (uint64_t left = od_get_varint(reader); left && !reader->failed; left--) {
        const char *text = od_record_get_text(reader, arena);
        reader->failed |= !text;
        if (text)
            od_strings_add(&list, arena, text);
    }
    return list;
}

void *od_record_get_array(od_reader *reader, od_arena *arena, size_t size, size_t *count)
{
    uint64_t wanted = od_get_varint(reader);
    void *items = wanted <= reader->left ? od_arena_alloc(arena, wanted, size) : NULL;
    reader->failed |= !items;
    *count = items ? wanted : 0;
    return items;
}
