#include "source/check/answer.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/min_max.h"
#include "source/locate/file_bytes.h"

enum { CHUNK_SIZE = 1 << 16, KEY_SIZE = 32, LONGEST_TAG = 1 << 20 };

/* Takes an answer in pieces. */
typedef struct reader {
    od_answer answer;
    char first; /* '{' or '<', once it has come */
    bool broken;

    yajl_handle json;
    int depth;
    char member[KEY_SIZE], key[KEY_SIZE]; /* of the outermost object, and the latest one below it */
    size_t link_start;                    /* in `next` */
    bool link_is_next;

    od_buffer xml; /* what has come of the last tag and the text after it */
    bool has_root, in_error, grouped;
} reader;

static void add_to_error(reader *r, const void *text, size_t size)
{
    size_t used = strlen(r->answer.error);
    (void)snprintf(r->answer.error + used, sizeof r->answer.error - used, "%s%.*s", used ? " " : "",
                   (int)OD_MIN(size, sizeof r->answer.error), (const char *)text);
}

/* -1 for anything else, such as "unknown". */
static int64_t count_in(const char *text, size_t size)
{
    int64_t count = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] < '0' || text[i] > '9' || size > 15)
            return -1;
        count = 10 * count + text[i] - '0';
    }
    return size ? count : -1;
}

static bool in_member(const reader *r, const char *name)
{
    return strcmp(r->member, name) == 0;
}

/* ArcGIS puts its own members under "properties" when it writes GeoJSON. */
static bool at(const reader *r, const char *name)
{
    return r->depth == 1 ? in_member(r, name)
                         : r->depth == 2 && in_member(r, "properties") && !strcmp(r->key, name);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    reader *r = context;
    if (r->depth == 1 || !in_member(r, "features"))
        (void)snprintf(r->depth == 1 ? r->member : r->key, KEY_SIZE, "%.*s", (int)OD_MIN(size, KEY_SIZE),
                       text);
    return 1;
}

static int on_number(void *context, const char *text, size_t size)
{
    reader *r = context;
    if (r->depth > 2)
        return 1;
    if (at(r, "numberMatched") || (at(r, "totalFeatures") && r->answer.matched < 0))
        r->answer.matched = count_in(text, size);
    else if (at(r, "count"))
        r->answer.stated = count_in(text, size);
    else if (r->depth == 2 && in_member(r, "error"))
        add_to_error(r, text, size);
    return 1;
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    reader *r = context;
    if (r->depth == 3 && in_member(r, "links") && strcmp(r->key, "href") == 0) {
        od_put(&r->answer.next, text, size);
        od_put_byte(&r->answer.next, 0);
    } else if (r->depth == 3 && in_member(r, "links") && strcmp(r->key, "rel") == 0) {
        r->link_is_next = od_span_equal((od_span){text, size}, od_span_of("next"));
    } else if (size && (in_member(r, "error") || in_member(r, "exceptions"))) {
        add_to_error(r, text, size);
    } else if (r->depth == 1) {
        on_number(r, (const char *)text, size);
    }
    return 1;
}

static int on_boolean(void *context, int value)
{
    reader *r = context;
    r->answer.has_more |= value && at(r, "exceededTransferLimit");
    return 1;
}

static int on_start(void *context)
{
    reader *r = context;
    r->answer.is_collection |= r->depth == 1 && in_member(r, "features");
    r->answer.held += r->depth == 2 && in_member(r, "features");
    if (r->depth++ == 2) {
        r->link_start = r->answer.next.size;
        r->link_is_next = false;
    }
    return 1;
}

static int on_end(void *context)
{
    reader *r = context;
    if (--r->depth == 2 && !r->link_is_next)
        r->answer.next.size = r->link_start;
    return 1;
}

/* The value of an attribute in a start tag, or an empty span. */
static od_span attribute(const char *tag, const char *name)
{
    for (const char *found = tag; (found = strstr(found + 1, name)) != NULL;) {
        const char *quote = found + strlen(name) + strspn(found + strlen(name), " \t\r\n=");
        const char *end = *quote == '"' || *quote == '\'' ? strchr(quote + 1, *quote) : NULL;
        if (end && strchr(" \t\r\n", found[-1]))
            return (od_span){(const uint8_t *)quote + 1, (size_t)(end - quote - 1)};
    }
    return od_span_of("");
}

static int64_t count_attribute(const char *tag, const char *name)
{
    od_span value = attribute(tag, name);
    return count_in((const char *)value.data, value.size);
}

/* `tag` runs from a "<" to the next. The features are GDAL's to parse, so their wrappers are only counted. */
static void on_tag(reader *r, const char *tag)
{
    size_t size = strcspn(tag, " \t\r\n/>"), prefix = strcspn(tag, ":");
    size_t start = prefix < size ? prefix + 1 : 1;
    od_span name = {(const uint8_t *)tag + start, size - OD_MIN(start, size)};
    if (!name.size || tag[1] == '?' || (tag[1] == '!' && !r->in_error))
        return;
#define IS(word) od_span_equal(name, od_span_of(word))
    if (!r->has_root && IS("FeatureCollection")) {
        r->answer.is_collection = true;
        r->answer.matched = count_attribute(tag, "numberMatched");
        r->answer.stated =
            OD_MAX(count_attribute(tag, "numberReturned"), count_attribute(tag, "numberOfFeatures"));
        r->answer.has_more = attribute(tag, "next").size > 0;
    }
    r->has_root = true;
    r->answer.held += IS("member") || IS("featureMember");
    r->grouped |= IS("featureMembers");
    if (IS("truncatedResponse") || IS("ExceptionReport") || IS("ServiceExceptionReport")) {
        r->in_error = true;
        add_to_error(r, name.data, name.size);
    }
#undef IS
    const char *text = r->in_error ? strchr(tag, '>') : NULL;
    text = text ? text + 1 + strspn(text + 1, " \t\r\n") : "";
    if (*text)
        add_to_error(r, text, strcspn(text, "\r\n"));
}

static void take_xml(reader *r, od_span bytes)
{
    for (const uint8_t *end = bytes.data + bytes.size, *from = bytes.data; from < end;) {
        if (*from == '<' && r->xml.size) {
            on_tag(r, od_buffer_text(&r->xml));
            r->xml.size = 0;
        }
        const uint8_t *to = memchr(from + 1, '<', (size_t)(end - from - 1));
        to = to ? to : end;
        if (r->xml.size < LONGEST_TAG)
            od_put(&r->xml, from, (size_t)(to - from));
        from = to;
    }
}

/* Past a byte order mark and blanks. */
static od_span content_of(od_span bytes)
{
    while (bytes.size && *bytes.data && strchr("\xEF\xBB\xBF \t\r\n", *bytes.data))
        bytes = (od_span){bytes.data + 1, bytes.size - 1};
    return bytes;
}

static void take(reader *r, od_span bytes)
{
    static const yajl_callbacks callbacks = {.yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_start,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_start,
                                             .yajl_end_array = on_end};
    if (!r->first) {
        bytes = content_of(bytes);
        r->first = (char)(bytes.size ? *bytes.data : 0);
        if (r->first == '{' && (r->json = yajl_alloc(&callbacks, NULL, r)))
            yajl_config(r->json, yajl_dont_validate_strings, 1);
    }
    if (r->first == '<')
        take_xml(r, bytes);
    else
        r->broken = r->broken || !r->json || yajl_parse(r->json, bytes.data, bytes.size) != yajl_status_ok;
}

static od_answer finish(reader *r)
{
    od_answer *answer = &r->answer;
    if (r->json) {
        r->broken = r->broken || yajl_complete_parse(r->json) != yajl_status_ok;
        yajl_free(r->json);
    }
    if (r->xml.size)
        on_tag(r, od_buffer_text(&r->xml));
    if (r->grouped)
        answer->held = answer->stated;
    answer->is_counted = answer->is_collection && !r->broken && !r->xml.failed && answer->held >= 0;
    answer->has_more |= answer->next.size > 0;
    if (r->first == '<' && answer->is_counted && answer->held < answer->stated && !*answer->error)
        (void)snprintf(answer->error, sizeof answer->error, "it announces %lld features, but holds %lld",
                       (long long)answer->stated, (long long)answer->held);
    od_buffer_free(&r->xml);
    return *answer;
}

od_answer od_answer_of_bytes(od_span bytes)
{
    reader r = {.answer = {.matched = -1, .stated = -1}};
    take(&r, bytes);
    return finish(&r);
}

static bool has_telling_word(char *text, size_t size)
{
    static const char *const words[] = {
        "numberMatched",         "numberOfFeatures",  "totalFeatures",   "\"next\"",
        "exceededTransferLimit", "truncatedResponse", "ExceptionReport", "\"error\""};
    text[size] = '\0';
    for (size_t i = 0; i < OD_COUNT(words); i++)
        if (strstr(text, words[i]))
            return true;
    return false;
}

bool od_answer_of_file(const char *path, od_answer *answer)
{
    char chunk[CHUNK_SIZE + 1];
    size_t size = od_file_read(path, 0, chunk, CHUNK_SIZE);
    od_span head = content_of((od_span){(const uint8_t *)chunk, size});
    if (!head.size || (*head.data != '{' && *head.data != '<'))
        return false;
    if (!has_telling_word(chunk, size) &&
        !has_telling_word(chunk, od_file_read_tail(path, chunk, CHUNK_SIZE)))
        return false;
    reader r = {.answer = {.matched = -1, .stated = -1}};
    VSILFILE *file = VSIFOpenL(path, "rb");
    while (file && !r.broken && (size = VSIFReadL(chunk, 1, CHUNK_SIZE, file)) > 0)
        take(&r, (od_span){(const uint8_t *)chunk, size});
    if (file)
        (void)VSIFCloseL(file);
    *answer = finish(&r);
    return true;
}
