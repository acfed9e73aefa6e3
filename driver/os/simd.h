/* Looks at 64 bytes at once, with the processor's vector instructions where it has them. */
#ifndef OD_SIMD_H
#define OD_SIMD_H

#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { OD_SIMD_BLOCK = 64 };

/* A bit for each byte of the block that equals `byte`, the first byte's being the lowest. */
static inline uint64_t od_simd_find(const uint8_t *block, char byte)
{
    uint64_t bits = 0;
#ifdef __SSE2__
    for (unsigned i = 0; i < OD_SIMD_BLOCK; i += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + i));
        bits |= (uint64_t)(unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte))) << i;
    }
#else
    const uint64_t low = 0x7F7F7F7F7F7F7F7FU;
    for (unsigned i = 0; i < OD_SIMD_BLOCK; i += 8) {
        uint64_t word = 0;
        for (unsigned j = 0; j < 8; j++)
            word |= (uint64_t)block[i + j] << 8 * j;
        word ^= 0x0101010101010101U * (uint8_t)byte;
        bits |= ((~(((word & low) + low) | word | low) >> 7) * 0x0102040810204080U >> 56) << i;
    }
#endif
    return bits;
}

#endif
