#include "source/locate/http.h"

#include <cpl_multiproc.h>
#include <math.h>

#include "base/gdal_errors.h"

int od_http_status_in(const char *message)
{
    const char *words = message ? strstr(message, "HTTP ") : NULL,
               *colon = words ? strrchr(words, ':') : NULL;
    return colon && strstr(words, " code") ? (int)strtol(colon + 1, NULL, 10) : 0;
}

bool od_http_is_refusal(int status)
{
    return status >= 400 && status < 500 && status != 408 && status != 429;
}

bool od_http_may_retry(int *tries)
{
    if (*tries >= strtol(CPLGetConfigOption("GDAL_HTTP_MAX_RETRY", "3"), NULL, 10))
        return false;
    double first = CPLAtof(CPLGetConfigOption("GDAL_HTTP_RETRY_DELAY", "1"));
    CPLSleep(fmax(first, fmin(ldexp(first, (*tries)++), 60)));
    return true;
}

static bool may_pass(const CPLHTTPResult *result)
{
    /* libcurl's codes for a transfer that broke off, timed out or brought nothing. */
    static const int broken[] = {16, 18, 28, 52, 55, 56, 92};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++)
        if (result->nStatus == broken[i])
            return true;
    int status = od_http_status_in(result->pszErrBuf);
    return status >= 400 && status != 501 && !od_http_is_refusal(status);
}

static size_t write_body(void *bytes, size_t size, size_t count, void *file)
{
    return VSIFWriteL(bytes, size, count, file);
}

CPLHTTPResult *od_http_get(const char *url, CSLConstList options, VSILFILE *file)
{
    /* GDAL's own retry would append to the file, and does not cover a dropped connection. */
    char **once = CSLSetNameValue(CSLDuplicate(options), "MAX_RETRY", "0");
    CPLHTTPResult *result = NULL;
    int tries = 0;
    od_gdal_errors catcher; /* a driver would take the error of an earlier try for that of the last */
    od_gdal_errors_begin(&catcher, NULL, "");
    do {
        CPLHTTPDestroyResult(result);
        bool ready = !file || (VSIFSeekL(file, 0, SEEK_SET) == 0 && VSIFTruncateL(file, 0) == 0);
        result = ready ? CPLHTTPFetchEx(url, once, NULL, NULL, file ? write_body : NULL, file) : NULL;
    } while (result && result->pszErrBuf && may_pass(result) && od_http_may_retry(&tries));
    od_gdal_errors_end(&catcher, OGRDELTA_OK, NULL);
    CSLDestroy(once);
    if (!result) {
        result = CPLCalloc(1, sizeof *result);
        result->nStatus = 1;
    }
    if (result->nStatus && !result->pszErrBuf)
        result->pszErrBuf = CPLStrdup("the request failed");
    return result;
}
