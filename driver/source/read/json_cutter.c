#include "source/read/json_cutter.h"

#include "base/min_max.h"

#define BLANKS " \t\r\n"
#define FEATURES "\"features\""
#define RECORD_MARK '\x1E'

enum { CHUNK = 1 << 16 };

/* At least doubles the text, so that a large feature is scanned only a few times. */
static bool read_more(od_json_cutter *cutter, od_buffer *text)
{
    size_t wanted = OD_MAX(CHUNK, text->size);
    uint8_t *room = text->size < OD_LARGEST_CUT ? od_buffer_reserve(text, wanted) : NULL;
    if (!room)
        return false;
    size_t size = VSIFReadL(room, 1, wanted, cutter->file);
    text->size += size;
    cutter->at_end_of_file = size < wanted;
    return true;
}

/* These give the last character of what starts at `at`, or NULL if the text ends first. */
static const char *end_of_string(const char *at)
{
    while (*++at != '"')
        if (!*at || (*at == '\\' && !*++at))
            return NULL;
    return at;
}

static const char *end_of_object(const char *at)
{
    for (size_t depth = 0; *at; at++) {
        if (*at == '"' && !(at = end_of_string(at)))
            break;
        if (*at == '[')
            at += strcspn(at, "\"{}") - 1; /* mostly over all of the coordinates */
        else if (*at == '{')
            depth++;
        else if (*at == '}' && --depth == 0)
            return at;
    }
    return NULL;
}

/* What follows the bracket of "features": [ in the first object, or NULL. */
static const char *find_features(const char *text)
{
    for (const char *at = strchr(text, '{'); at && *++at && *at != '}';) {
        if (STARTS_WITH_CI(at, FEATURES)) {
            const char *next = at + strlen(FEATURES), *value = next + strspn(next, ":" BLANKS);
            if (*value == '[')
                return value + 1 + strspn(value + 1, BLANKS);
        }
        at = *at == '"' ? end_of_string(at) : *at == '{' ? end_of_object(at) : at;
    }
    return NULL;
}

bool od_json_cutter_open(od_json_cutter *cutter, const char *path)
{
    if (!(cutter->file = VSIFOpenL(path, "rb")) || !read_more(cutter, &cutter->head))
        return false;
    const char *text = od_buffer_text(&cutter->head), *first = find_features(text);
    cutter->is_collection = first != NULL;
    cutter->separator = first ? ",\n" : *text == RECORD_MARK ? "\n\x1E" : "\n";
    size_t size = first ? (size_t)(first - text) : *text == RECORD_MARK;
    od_put(&cutter->rest, text + size, cutter->head.size - size);
    cutter->head.size = size;
    return text[size] == '{' && !cutter->rest.failed;
}

/* Where the next feature should start. `*parted` tells whether the file's separator was passed. */
static const char *skip_gap(const od_json_cutter *cutter, const char *from, bool *parted)
{
    const char *at = from + strspn(from, cutter->is_collection ? BLANKS : "\r\n");
    if (!cutter->is_collection && !cutter->head.size) {
        *parted = at > from && at[-1] == '\n';
        return at;
    }
    *parted = *at == (cutter->is_collection ? ',' : RECORD_MARK);
    return *parted ? at + 1 + strspn(at + 1, cutter->is_collection ? BLANKS : "") : at;
}

/* Lists the whole features in the piece's text. `*used` gets where the last of them ends. */
static bool cut(od_json_cutter *cutter, od_json_piece *piece, size_t *used)
{
    const char *text = od_buffer_text(&piece->text), *end = text + piece->text.size;
    if (piece->text.failed)
        return false;
    for (const char *at = text;; *used = (size_t)(at - text)) {
        bool parted = true;
        const char *start = cutter->count ? skip_gap(cutter, at, &parted) : at;
        if (*start != '{') {
            bool closes = cutter->is_collection ? *start == ']' && !parted : start == end;
            cutter->done = closes && cutter->at_end_of_file;
            return closes || (start == end && !cutter->at_end_of_file);
        }
        if (!parted || !(at = end_of_object(start)))
            return parted && !cutter->at_end_of_file;
        /* GDAL cuts a sequence at each separator, wherever it stands. */
        size_t size = (size_t)(++at - start);
        if (!cutter->is_collection && memchr(start, cutter->head.size ? RECORD_MARK : '\n', size))
            return false;
        od_put(&piece->features, &(od_span){(const uint8_t *)start, size}, sizeof(od_span));
        cutter->count++;
    }
}

bool od_json_cutter_next(od_json_cutter *cutter, od_json_piece *piece)
{
    size_t used = 0;
    piece->text.size = piece->features.size = 0;
    piece->first = cutter->count;
    if (cutter->done)
        return true;
    od_put(&piece->text, cutter->rest.data, cutter->rest.size);
    while (!used && !cutter->done)
        if (!read_more(cutter, &piece->text) || !cut(cutter, piece, &used))
            return false;
    cutter->rest.size = 0;
    od_put(&cutter->rest, piece->text.data + used, piece->text.size - used);
    return !cutter->rest.failed && !piece->features.failed;
}

void od_json_cutter_close(od_json_cutter *cutter)
{
    if (cutter->file)
        (void)VSIFCloseL(cutter->file);
    od_buffer_free(&cutter->head);
    od_buffer_free(&cutter->rest);
}

void od_json_piece_free(od_json_piece *piece)
{
    od_buffer_free(&piece->text);
    od_buffer_free(&piece->features);
}
