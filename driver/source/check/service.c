#include "source/check/service.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "base/min_max.h"
#include "source/locate/dataset_name.h"
#include "source/locate/http.h"

#define STREAMING "OGR_WFS_USE_STREAMING"
#define IF_ESTIMATED "If its counts are only estimates, set OGRDELTA_CHECK_COUNTS=NO"

struct od_service {
    bool used, asking;
    char *outer_streaming;

    /* Of the pages since the last first page. */
    char *url; /* of the latest, or NULL */
    char **options;
    od_answer page;
    int64_t pages, offset, received, total; /* `total` is -1 if it is unknown */
    bool uncounted, changed;
};

static bool counts_are_checked(void)
{
    return CPLTestBoolean(CPLGetConfigOption("OGRDELTA_CHECK_COUNTS", "YES"));
}

static bool path_ends(const char *url, const char *endings)
{
    char *path = od_format("%.*s", (int)strcspn(url, "?"), url);
    bool ends = path && od_path_ending(path, endings);
    free(path);
    return ends;
}

bool od_url_is_arcgis_query(const char *url)
{
    return STARTS_WITH_CI(url, "http") && path_ends(url, "/query /query/") &&
           (od_find_any_case(url, "json") || od_find_any_case(url, "Server/"));
}

/* The value of a parameter and all that follows it, or "". */
static const char *parameter(const char *url, const char *name)
{
    for (const char *at = strchr(url, '?'); at; at = strchr(at, '&'))
        if (STARTS_WITH_CI(++at, name) && at[strlen(name)] == '=')
            return at + strlen(name) + 1;
    return "";
}

static bool is_wfs(const char *url)
{
    return STARTS_WITH_CI(parameter(url, "request"), "GetFeature");
}

static int64_t offset_in(const char *url)
{
    const char *name = is_wfs(url) ? "startIndex" : od_url_is_arcgis_query(url) ? "resultOffset" : "offset";
    return strtoll(parameter(url, name), NULL, 10);
}

/* The driver may have made the link absolute, or added parameters. */
static bool was_linked(const od_service *service, const char *url)
{
    const od_buffer *links = &service->page.next;
    for (size_t at = 0; !links->failed && at < links->size; at += strlen((char *)links->data + at) + 1) {
        const char *link = (char *)links->data + at, *query = strchr(link, '?');
        if (strstr(url, query ? query + 1 : od_path_leaf(link)))
            return true;
    }
    return false;
}

static bool asks_for_page(const char *url)
{
    if (*parameter(url, "returnCountOnly") == 't' || *parameter(url, "returnExtentOnly") == 't' ||
        STARTS_WITH_CI(parameter(url, "resultType"), "hits"))
        return false;
    return is_wfs(url) || od_url_is_arcgis_query(url) || path_ends(url, "/items /items/ /items.json");
}

static od_span body_of(const CPLHTTPResult *result)
{
    return result->pabyData ? (od_span){result->pabyData, (size_t)result->nDataLen} : od_span_of("");
}

/* Asks WFS or ArcGIS how many features the query of a page has in all. -1 if it does not tell. */
static int64_t ask_total(const char *url, CSLConstList options)
{
    static const char *const paging[] = {
        "startIndex=",        "count=",         "maxFeatures=",    "resultType=", "resultOffset=",
        "resultRecordCount=", "orderByFields=", "returnCountOnly="};
    const char *query = strchr(url, '?');
    if (!query || STARTS_WITH(parameter(url, "version"), "1.0") || *parameter(url, "outStatistics") == '%')
        return -1;
    od_buffer ask = {0};
    od_buffer_printf(&ask, "%.*s?", (int)(query - url), url);
    for (; query; query = strchr(query, '&')) {
        bool dropped = false;
        query++;
        for (size_t i = 0; i < OD_COUNT(paging); i++)
            dropped |= STARTS_WITH_CI(query, paging[i]);
        if (!dropped)
            od_buffer_printf(&ask, "%.*s&", (int)strcspn(query, "&"), query);
    }
    od_put_text(&ask, is_wfs(url) ? "RESULTTYPE=hits" : "returnCountOnly=true");
    CPLHTTPResult *result = od_http_get(od_buffer_text(&ask), options, NULL);
    od_answer answer = od_answer_of_bytes(body_of(result));
    od_buffer_free(&answer.next);
    CPLHTTPDestroyResult(result);
    od_buffer_free(&ask);
    return answer.matched >= 0 ? answer.matched : answer.stated;
}

static void forget_page(od_service *service)
{
    free(service->url);
    CSLDestroy(service->options);
    od_buffer_free(&service->page.next);
}

static void take_page(od_service *service, const char *url, CSLConstList options, CPLHTTPResult *result)
{
    od_span body = body_of(result);
    od_answer *page = &service->page;
    forget_page(service);
    service->url = od_format("%s", url);
    service->options = CSLDuplicate(options);
    service->offset = offset_in(url);
    *page = od_answer_of_bytes(body);
    /* WFS can also be asked for other formats, such as a zipped Shapefile. */
    bool other_format =
        is_wfs(url) && *parameter(url, "outputFormat") && body.size && !strchr("<{", *body.data);
    if (result->pszErrBuf)
        CPLStrlcpy(page->error, result->pszErrBuf, sizeof page->error);
    else if (!*page->error && !page->is_collection && !other_format)
        (void)snprintf(page->error, sizeof page->error, "%.*s", (int)OD_MIN(body.size ? body.size : 9, 200),
                       body.size ? (const char *)body.data : "no answer");
    if (*page->error && !result->pszErrBuf) {
        result->nStatus = 1;
        result->pszErrBuf = CPLStrdup(CPLSPrintf("in place of features, the service sent: %s", page->error));
    }

    /* Some servers count only what is left from this page on, or the page alone. */
    int64_t matched = page->matched;
    service->changed |= service->total >= 0 && matched >= 0 && matched != service->total &&
                        matched + service->received != service->total && matched != page->held;
    service->total = OD_MAX(service->total, matched);
    service->uncounted |= !page->is_counted;
    service->received += page->held;
    service->pages++;
}

static CPLHTTPResult *relay(const char *url, CSLConstList options, GDALProgressFunc progress,
                            void *progress_data, CPLHTTPFetchWriteFunc write, void *write_data, void *context)
{
    (void)progress;
    (void)progress_data;
    (void)write_data;
    od_service *service = context;
    /* NULL leaves the request to GDAL. */
    if (service->asking || write || CSLFetchNameValue(options, "CLOSE_PERSISTENT") ||
        CSLFetchNameValue(options, "POSTFIELDS") || CSLFetchNameValue(options, "CUSTOMREQUEST"))
        return NULL;
    service->used = service->asking = true;
    bool linked = was_linked(service, url), is_page = linked || asks_for_page(url);
    if (is_page && !linked && (!service->url || offset_in(url) <= service->offset)) {
        service->pages = service->received = 0;
        service->uncounted = service->changed = false;
        service->total = od_url_is_arcgis_query(url) ? ask_total(url, options) : -1;
    }
    CPLHTTPResult *result = od_http_get(url, options, NULL);
    if (is_page)
        take_page(service, url, options, result);
    service->asking = false;
    if (result->pszErrBuf)
        CPLError(CE_Failure, CPLE_AppDefined, "%s", result->pszErrBuf);
    return result;
}

static void check_end(od_service *service)
{
    int64_t total = service->total;
    /* A feature that goes away between two pages shifts the rest, and one of them is never sent. */
    if (od_url_is_arcgis_query(service->url) ? service->pages > 1 : is_wfs(service->url) && total < 0) {
        int64_t now = ask_total(service->url, service->options);
        service->changed |= total >= 0 && now >= 0 && now != total;
        total = OD_MAX(total, now);
    }
    bool known = total >= 0 && !service->uncounted;
    if (service->changed)
        CPLError(CE_Failure, CPLE_AppDefined,
                 "the number of its features changed between two pages; try again. " IF_ESTIMATED);
    else if (known && service->received < total)
        CPLError(CE_Failure, CPLE_AppDefined,
                 "the service has %s features, but sent %s. Turn paging on, with pages no larger than the "
                 "server allows, and give no offset or limit in the URL. " IF_ESTIMATED,
                 od_grouped((uint64_t)total).text, od_grouped((uint64_t)service->received).text);
    /* A count that stops at the server's limit proves nothing. */
    else if (service->page.has_more &&
             (!known || (od_url_is_arcgis_query(service->url) && service->page.held)))
        CPLError(
            CE_Failure, CPLE_AppDefined,
            "its last page says that more features follow (exceededTransferLimit, or a next link), but they "
            "did not come. Turn paging on, and give no offset or limit in the URL");
}

od_service *od_service_new(void)
{
    return CPLCalloc(1, sizeof(od_service));
}

void od_service_free(od_service *service)
{
    if (service)
        forget_page(service);
    CPLFree(service);
}

bool od_service_is_used(const od_service *service)
{
    return service && service->used;
}

int64_t od_service_received(const od_service *service)
{
    return service && !service->uncounted ? service->received : 0;
}

void od_service_watch(od_service *service)
{
    if (!service)
        return;
    /* A streamed answer would not pass by here. */
    const char *outer = CPLGetThreadLocalConfigOption(STREAMING, NULL);
    service->outer_streaming = outer ? CPLStrdup(outer) : NULL;
    CPLSetThreadLocalConfigOption(STREAMING, "NO");
    CPLHTTPPushFetchCallback(relay, service);
}

void od_service_unwatch(od_service *service, bool at_end)
{
    if (!service)
        return;
    CPLHTTPPopFetchCallback();
    CPLSetThreadLocalConfigOption(STREAMING, service->outer_streaming);
    CPLFree(service->outer_streaming);
    if (at_end && *service->page.error)
        CPLError(CE_Failure, CPLE_AppDefined, "a page failed: %s", service->page.error);
    else if (at_end && service->url && counts_are_checked())
        check_end(service);
}

od_status od_saved_answers_check(const od_saved_answer *saved, size_t count, size_t files, od_error *error)
{
    static const char remedy[] =
        "Name the service itself, as with OAPIF: or WFS:, or all of its pages with a glob";
    size_t last_pages = files;
    for (size_t i = 0; i < count; i++)
        last_pages -= saved[i].answer.has_more;
    for (size_t i = 0; i < count && counts_are_checked(); i++) {
        const od_answer *answer = &saved[i].answer;
        bool known = answer->matched >= 0 && answer->is_counted;
        int64_t held = 0;
        for (size_t j = 0; known && j < count; j++)
            held += saved[j].answer.matched == answer->matched ? saved[j].answer.held : 0;
        if (known && held < answer->matched)
            return od_fail(error,
                           "%s is only part of an answer: the service has %s features (numberMatched), but "
                           "the delivery holds %s. %s. " IF_ESTIMATED,
                           saved[i].label, od_grouped((uint64_t)answer->matched).text,
                           od_grouped((uint64_t)held).text, remedy);
        if (!known && answer->has_more && last_pages != 1)
            return od_fail(error,
                           "%s is only part of an answer: it says that more features follow "
                           "(exceededTransferLimit, or a next link). %s",
                           saved[i].label, remedy);
    }
    return OGRDELTA_OK;
}
