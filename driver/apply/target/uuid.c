#include "apply/target/uuid.h"

#include "base/ascii.h"

bool od_uuid_spell(od_span text, unsigned spelling, od_uuid_text *out)
{
    enum { DIGITS = 32 };
    const char *alphabet = spelling & OD_UUID_CAPITALS ? "0123456789ABCDEF" : "0123456789abcdef";
    char *at = out->text;
    size_t count = 0;
    if (text.size > 2 && text.data[0] == '{' && text.data[text.size - 1] == '}')
        text = (od_span){text.data + 1, text.size - 2};
    if (spelling & OD_UUID_BRACES)
        *at++ = '{';
    for (size_t i = 0; i < text.size; i++, count++) {
        bool starts_group = count >= 8 && count <= 20 && count % 4 == 0;
        i += starts_group && text.data[i] == '-' && i + 1 < text.size;
        int digit = od_hex_digit(text.data[i]);
        if (digit < 0 || count == DIGITS)
            return false;
        if (starts_group && !(spelling & OD_UUID_NO_HYPHENS))
            *at++ = '-';
        *at++ = alphabet[digit];
    }
    if (spelling & OD_UUID_BRACES)
        *at++ = '}';
    *at = '\0';
    return count == DIGITS;
}
