/* ASCII letters and digits. The C library's functions for these follow the host's locale, in which "I" may
 * not be the capital of "i"; these do not. */
#ifndef OD_ASCII_H
#define OD_ASCII_H

#include "base/buffer.h"

static inline uint8_t od_lower(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? (uint8_t)(byte + ('a' - 'A')) : byte;
}

static inline bool od_is_digit(unsigned byte)
{
    return byte >= '0' && byte <= '9';
}

/* The value of a hexadecimal digit, or -1. */
static inline int od_hex_digit(unsigned byte)
{
    byte = od_lower((uint8_t)byte);
    return od_is_digit(byte) ? (int)byte - '0' : byte >= 'a' && byte <= 'f' ? (int)byte - 'a' + 10 : -1;
}

static inline bool od_is_ascii(od_span text)
{
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + 8 <= text.size; i += 8)
        bits |= od_load_u64(text.data + i);
    for (; i < text.size; i++)
        bits |= text.data[i];
    return !(bits & 0x8080808080808080);
}

bool od_equal_any_case(od_span text, const char *word);

/* As strstr, in any letter case. */
char *od_find_any_case(const char *text, const char *part);

#endif
