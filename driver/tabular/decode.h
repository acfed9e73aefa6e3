/* A text file in any encoding, as a stream of valid UTF-8. */
#ifndef OD_DECODE_H
#define OD_DECODE_H

#include <cpl_vsi.h>

#include "base/buffer.h"

/* Starts as {0}. */
typedef struct od_decoder {
    VSILFILE *file;
    const char *path;
    const char *encoding; /* the one in use: from the byte order mark, the caller or the first bytes */
    bool assumed;         /* nothing told the encoding, so it is taken for UTF-8 */
    bool ended;           /* all text has been given out, or all before the bad bytes */
    bool bad;             /* what follows is not in that encoding */
    enum { OD_UTF8, OD_UTF16LE, OD_UTF16BE, OD_CODE_PAGE } form;
    od_buffer raw;          /* read, and not yet decoded */
    char high_half[128][4]; /* of a code page; "" for a byte that is no character by itself */
} od_decoder;

/* `encoding` may be NULL. It and `path` outlive the decoder. Close it after a failure too. */
od_status od_decoder_open(od_decoder *decoder, const char *path, const char *encoding, od_error *error);
void od_decoder_close(od_decoder *decoder);

/* Appends some more whole characters, or sets `ended`. */
od_status od_decoder_read(od_decoder *decoder, od_buffer *out, od_error *error);

/* Whether a file that is not UTF-8 has too little UTF-8 in it to be a damaged one. */
od_status od_is_code_page(const char *path, bool *code_page, od_error *error);

/* The size of the longest start of `bytes` that is UTF-8. */
size_t od_utf8_prefix(od_span bytes);

/* The Unicode encoding that a file's first bytes show, or NULL. `*mark` is the size of the byte order mark.
 */
const char *od_encoding_sniff(od_span start, size_t *mark);

#endif
