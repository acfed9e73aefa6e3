/* HTTP requests through GDAL, so that its GDAL_HTTP_* settings apply, with another try after a failure that
 * may pass: a dropped connection, a timeout, or a server that is busy. */
#ifndef OD_HTTP_H
#define OD_HTTP_H

#include <cpl_http.h>
#include <stdbool.h>

/* The body goes into `file`, or into the result if that is NULL. A failure is reported only in the result's
 * `pszErrBuf`. The caller destroys the result, which is never NULL. */
CPLHTTPResult *od_http_get(const char *url, CSLConstList options, VSILFILE *file);

/* The HTTP status that one of GDAL's messages names, or 0. */
int od_http_status_in(const char *message);

/* Whether the status says that the server has no such file for us, and not that it failed. */
bool od_http_is_refusal(int status);

/* Waits before the next try, and returns false if there is to be none. `tries` starts at 0. */
bool od_http_may_retry(int *tries);

#endif
