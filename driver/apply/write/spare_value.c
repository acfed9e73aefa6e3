/* When two rows swap a unique value, neither can go first, so one is given a spare value for a moment. */
#include <math.h>

#include "apply/write/write.h"
#include "base/ascii.h"

/* Knuth's linear congruential generator. */
static uint32_t draw(uint64_t *seed, uint32_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 32) % below;
}

/* Replaces each digit by a digit and each letter by a letter, or with `longer` adds some. */
static od_value scramble(od_caster *caster, od_span text, unsigned letters, bool longer, uint64_t *seed)
{
    od_buffer out = {0};
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (od_is_digit(byte))
            od_put_byte(&out, '0' + draw(seed, 10));
        else if (od_lower(byte) != byte)
            od_put_byte(&out, 'A' + draw(seed, letters));
        else if ((byte >= 'a' && byte <= 'z') || byte >= 0xC0)
            od_put_byte(&out, 'a' + draw(seed, letters));
        else if (byte < 0x80)
            od_put_byte(&out, byte);
    }
    if (longer)
        od_buffer_printf(&out, "%09u", (unsigned)draw(seed, 1000000000));
    return od_bytes(OD_TEXT, od_arena_take(&caster->arena, &out));
}

bool od_spare_value(od_caster *caster, const od_field *field, const od_value *value, int attempt,
                    uint64_t *seed, od_value *spare)
{
    enum { SECOND = 1000000, DAY = 86400 };
    od_value other = *value;
    int bits = attempt < 6 ? 30 - 8 * (attempt / 2) : 10 - (attempt - 6) / 2;
    int64_t step = (attempt % 2 ? -1 : 1) * (1 + (int64_t)draw(seed, 1U << bits));
    if (attempt == 0) {
        *spare = od_text(NULL);
        return true;
    }
    if (value->tag == OD_INTEGER)
        other.integer = (int64_t)((uint64_t)value->integer + (uint64_t)step);
    else if (od_is_number(value))
        other = od_real(round(value->real) + (double)step);
    else if (od_is_moment(value))
        other.moment = od_moment_at_micros(od_moment_micros(&value->moment) +
                                           step % DAY * SECOND * (value->tag == OD_TIME ? 1 : DAY));
    else if (value->tag == OD_TEXT)
        other = scramble(caster, value->bytes, field->storage == OD_AS_UUID ? 6 : 26, attempt == 1, seed);
    else
        return false;
    return od_cast(caster, &(od_mapping){.field = field}, &other, spare);
}
