#include "tabular/decode.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <errno.h>
#include <utf8proc.h>

enum { CHUNK = 1 << 18, LONGEST_CHARACTER = 4, SNIFFED_BYTES = 4096 };

/* The size of the UTF-8 sequence that starts with a byte above ASCII, or 0. */
static inline size_t sequence_size(const uint8_t *at, size_t left)
{
    if (at[0] < 0xC2 || at[0] > 0xF4 || left < 2 || (at[1] & 0xC0) != 0x80)
        return 0;
    if (at[0] < 0xE0)
        return 2;
    if (left < 3 || (at[2] & 0xC0) != 0x80)
        return 0;
    if (at[0] < 0xF0)
        return (at[0] == 0xE0 && at[1] < 0xA0) || (at[0] == 0xED && at[1] > 0x9F) ? 0 : 3;
    if (left < 4 || (at[3] & 0xC0) != 0x80)
        return 0;
    return (at[0] == 0xF0 && at[1] < 0x90) || (at[0] == 0xF4 && at[1] > 0x8F) ? 0 : 4;
}

/* The place of the first byte above ASCII from `at` on, or the size. */
static inline size_t skip_ascii(od_span bytes, size_t at)
{
    const uint64_t high = 0x8080808080808080U;
    if (at < bytes.size && bytes.data[at] >= 0x80)
        return at;
    for (; at + 16 <= bytes.size; at += 16) {
        uint64_t first = od_load_u64(bytes.data + at) & high,
                 second = od_load_u64(bytes.data + at + 8) & high;
        if (first | second)
            return at + (size_t)(first ? __builtin_ctzll(first) : 64 + __builtin_ctzll(second)) / 8;
    }
    while (at < bytes.size && bytes.data[at] < 0x80)
        at++;
    return at;
}

size_t od_utf8_prefix(od_span bytes)
{
    size_t at = 0, size = 1;
    while (size && (at = skip_ascii(bytes, at)) < bytes.size)
        at += size = sequence_size(bytes.data + at, bytes.size - at);
    return at;
}

const char *od_encoding_sniff(od_span start, size_t *mark)
{
    *mark = 3;
    if (start.size >= 3 && memcmp(start.data, "\xEF\xBB\xBF", 3) == 0)
        return "UTF-8";
    *mark = 2;
    if (start.size >= 2 && memcmp(start.data, "\xFF\xFE", 2) == 0)
        return "UTF-16LE";
    if (start.size >= 2 && memcmp(start.data, "\xFE\xFF", 2) == 0)
        return "UTF-16BE";
    *mark = 0;
    /* In any script, separators, digits and line ends are ASCII: one byte and a zero. */
    size_t little = 0, big = 0, units = 0;
    for (size_t i = 0; i + 1 < start.size && i < SNIFFED_BYTES; i += 2) {
        little += start.data[i] && !start.data[i + 1];
        big += !start.data[i] && start.data[i + 1];
        units += start.data[i] || start.data[i + 1];
    }
    size_t most = little > big ? little : big;
    if (most < 2 || most * 10 < units || (little + big - most) * 3 > most)
        return NULL;
    return little > big ? "UTF-16LE" : "UTF-16BE";
}

/* Appends a chunk to `out`. An archive that is cut or corrupt shows only as an error of GDAL's. */
static od_status read_chunk(od_decoder *decoder, od_buffer *out, bool *last, od_error *error)
{
    uint8_t *at = od_buffer_reserve(out, CHUNK);
    if (!at)
        return od_no_memory(error);
    GUInt32 errors = CPLGetErrorCounter();
    CPLPushErrorHandler(CPLQuietErrorHandler);
    size_t size = VSIFReadL(at, 1, CHUNK, decoder->file);
    if (size && size < CHUNK) /* in a zip file, only a read that gets nothing marks the end */
        size += VSIFReadL(at + size, 1, CHUNK - size, decoder->file);
    CPLPopErrorHandler();
    out->size += size;
    *last = size < CHUNK;
    if (CPLGetErrorCounter() != errors && CPLGetLastErrorType() >= CE_Failure)
        return od_fail(error, "%s is damaged: %s", decoder->path, CPLGetLastErrorMsg());
    if (*last && !VSIFEofL(decoder->file))
        return od_fail(error, "%s cannot be read to its end", decoder->path);
    return OGRDELTA_OK;
}

static void drop_front(od_buffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size -= size);
}

static char *recode(const char *text, const char *from, const char *to)
{
    CPLPushErrorHandler(CPLQuietErrorHandler);
    char *result = CPLRecode(text, from, to);
    CPLPopErrorHandler();
    return result;
}

static void learn_code_page(od_decoder *decoder)
{
    for (unsigned i = 0; i < 128; i++) {
        const char byte[2] = {(char)(0x80 + i), 0};
        char *text = recode(byte, decoder->encoding, CPL_ENC_UTF8);
        size_t size = strlen(text);
        if (size < sizeof *decoder->high_half && od_utf8_prefix(od_span_of(text)) == size)
            memcpy(decoder->high_half[i], text, size + 1);
        CPLFree(text);
    }
}

static bool is_named(const char *encoding, const char *name)
{
    for (; *encoding; encoding++)
        if (*encoding != '-' && *encoding != '_' && (*encoding | 0x20) != *name++)
            return false;
    return !*name;
}

static void choose_form(od_decoder *decoder, const char *declared, const char *sniffed, bool marked)
{
    bool either_order = declared && is_named(declared, "utf16");
    if (either_order && !sniffed)
        sniffed = "UTF-16LE";
    const char *encoding = marked || either_order || !declared ? sniffed : declared;
    decoder->assumed = !encoding;
    decoder->encoding = encoding ? encoding : "UTF-8";
    if (is_named(decoder->encoding, "utf8") || is_named(decoder->encoding, "utf8sig"))
        decoder->form = OD_UTF8;
    else if (is_named(decoder->encoding, "utf16le"))
        decoder->form = OD_UTF16LE;
    else if (is_named(decoder->encoding, "utf16be"))
        decoder->form = OD_UTF16BE;
    else
        decoder->form = OD_CODE_PAGE;
}

od_status od_decoder_open(od_decoder *decoder, const char *path, const char *encoding, od_error *error)
{
    *decoder = (od_decoder){.path = path};
    errno = 0;
    decoder->file = VSIFOpenL(path, "rb");
    if (!decoder->file)
        return od_fail(error, "cannot open %s: %s", path, VSIStrerror(errno ? errno : ENOENT));
    bool last;
    size_t mark;
    OD_TRY(read_chunk(decoder, &decoder->raw, &last, error));
    const char *sniffed = od_encoding_sniff(od_buffer_span(&decoder->raw), &mark);
    drop_front(&decoder->raw, mark);
    choose_form(decoder, encoding, sniffed, mark > 0);
    if (decoder->form == OD_CODE_PAGE)
        learn_code_page(decoder);
    return OGRDELTA_OK;
}

void od_decoder_close(od_decoder *decoder)
{
    if (decoder->file)
        (void)VSIFCloseL(decoder->file);
    od_buffer_free(&decoder->raw);
    *decoder = (od_decoder){0};
}

/* Returns how many bytes it took. */
static size_t decode_utf16(od_span raw, bool big_endian, od_buffer *out)
{
    uint8_t *to = od_buffer_reserve(out, 2 * raw.size);
    size_t at = 0;
    while (to && at + 2 <= raw.size) {
        int32_t code = raw.data[at + big_endian] | raw.data[at + !big_endian] << 8;
        if (code >= 0xD800 && code < 0xE000) {
            int32_t low =
                at + 4 > raw.size ? 0 : raw.data[at + 2 + big_endian] | raw.data[at + 3 - big_endian] << 8;
            if (code >= 0xDC00 || low < 0xDC00 || low >= 0xE000)
                break;
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
            at += 2;
        }
        if (code < 0x80)
            *to++ = (uint8_t)code;
        else
            to += utf8proc_encode_char(code, to);
        at += 2;
    }
    if (to)
        out->size = (size_t)(to - out->data);
    return at;
}

/* Text with characters of several bytes. CPLRecode drops what it cannot read, so the way back is the check.
 */
static bool recode_run(const od_decoder *decoder, od_span run, od_buffer *out)
{
    od_buffer copy = {0};
    od_put(&copy, run.data, run.size);
    char *text = recode(od_buffer_text(&copy), decoder->encoding, CPL_ENC_UTF8);
    char *back = recode(text, CPL_ENC_UTF8, decoder->encoding);
    bool whole = strlen(back) == run.size && od_utf8_prefix(od_span_of(text)) == strlen(text);
    if (whole)
        od_put_text(out, text);
    CPLFree(text);
    CPLFree(back);
    od_buffer_free(&copy);
    return whole;
}

/* Returns how many bytes it took. No byte below '0' is part of a longer character in any code page. */
static size_t decode_code_page(od_decoder *decoder, od_span raw, bool last, od_buffer *out)
{
    for (size_t at = 0;;) {
        size_t end = skip_ascii(raw, at);
        od_put(out, raw.data + at, end - at);
        if ((at = end) == raw.size)
            return at;
        const char *character = decoder->high_half[raw.data[at] - 0x80];
        if (*character) {
            od_put_text(out, character);
            at++;
            continue;
        }
        while (end < raw.size && raw.data[end] >= '0')
            end++;
        if (end == raw.size && !last && end - at < CHUNK)
            return at;
        decoder->bad = !recode_run(decoder, (od_span){raw.data + at, end - at}, out);
        if (decoder->bad)
            return at;
        at = end;
    }
}

/* Reads straight into `out`, and takes back what is not a whole character. */
static od_status read_utf8(od_decoder *decoder, od_buffer *out, bool *last, od_error *error)
{
    size_t start = out->size;
    od_put(out, decoder->raw.data, decoder->raw.size);
    OD_TRY(read_chunk(decoder, out, last, error));
    size_t end = start + od_utf8_prefix((od_span){out->data + start, out->size - start});
    decoder->raw.size = 0;
    od_put(&decoder->raw, out->data + end, out->size - end);
    out->size = end;
    return od_buffer_check(&decoder->raw, error);
}

od_status od_decoder_read(od_decoder *decoder, od_buffer *out, od_error *error)
{
    bool last;
    if (decoder->form == OD_UTF8) {
        OD_TRY(read_utf8(decoder, out, &last, error));
    } else {
        OD_TRY(read_chunk(decoder, &decoder->raw, &last, error));
        od_span raw = od_buffer_span(&decoder->raw);
        drop_front(&decoder->raw, decoder->form == OD_CODE_PAGE
                                      ? decode_code_page(decoder, raw, last, out)
                                      : decode_utf16(raw, decoder->form == OD_UTF16BE, out));
    }
    decoder->bad |= last ? decoder->raw.size > 0
                         : decoder->form != OD_CODE_PAGE && decoder->raw.size >= LONGEST_CHARACTER;
    decoder->ended = last || decoder->bad;
    return od_buffer_check(out, error);
}

od_status od_is_code_page(const char *path, bool *code_page, od_error *error)
{
    od_decoder decoder;
    uint64_t sequences = 0, strays = 0;
    od_status status = od_decoder_open(&decoder, path, NULL, error);
    for (bool last = false; status == OGRDELTA_OK && !last;) {
        status = read_chunk(&decoder, &decoder.raw, &last, error);
        od_span raw = od_buffer_span(&decoder.raw);
        size_t at = 0;
        while ((at = skip_ascii(raw, at)) < raw.size && (last || raw.size - at >= LONGEST_CHARACTER)) {
            size_t size = sequence_size(raw.data + at, raw.size - at);
            ++*(size ? &sequences : &strays);
            at += size ? size : 1;
        }
        drop_front(&decoder.raw, at);
    }
    od_decoder_close(&decoder);
    /* A letter before a quotation mark or a no-break space can be UTF-8 by chance, but that is rare. */
    *code_page = strays > 10 * sequences;
    return status;
}
