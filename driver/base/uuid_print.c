#include "base/uuid_print.h"

#include "base/buffer.h"

void od_uuid_print(const uint8_t bits[16], unsigned version, char text[37])
{
    for (size_t i = 0; i < 16; i++, text += 2) {
        uint8_t byte = (uint8_t)(i == 6   ? (bits[i] & 0x0F) | version << 4
                                 : i == 8 ? (bits[i] & 0x3F) | 0x80
                                          : bits[i]);
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *text++ = '-';
        od_hex(&byte, 1, text);
    }
}
