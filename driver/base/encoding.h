/* Turns the text files that people save, policies and tables alike, into UTF-8. A byte order mark tells the
 * encoding, else the caller does, else the zeros of UTF-16 do. With none of these the text is taken for
 * UTF-8, and a caller who then meets bad bytes may start again with OD_FALLBACK_ENCODING. */
#ifndef OD_ENCODING_H
#define OD_ENCODING_H

#include "base/buffer.h"

#define OD_FALLBACK_ENCODING "Windows-1252"

/* If this many bytes are left undecoded, they are bad, and not the start of a character. */
enum { OD_LONGEST_CHARACTER = 4 };

typedef struct od_decoder {
    const char *encoding; /* the one in use */
    bool assumed;         /* nothing told the encoding */
    bool utf16;
    void *converter; /* NULL for UTF-8 */
} od_decoder;

/* Takes the byte order mark off `start`, the first bytes of the file. `encoding` is borrowed, or NULL. */
od_decoder od_decoder_new(od_span *start, const char *encoding);
void od_decoder_free(od_decoder *decoder);

/* Appends the text up to the first character that is bad or incomplete. Returns how many bytes that took. */
size_t od_decode_text(const od_decoder *decoder, od_span bytes, od_buffer *out);

/* The size of the longest start of `bytes` that is UTF-8. */
size_t od_utf8_prefix(od_span bytes);

#endif
