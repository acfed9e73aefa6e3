/* Holds a feature service (WFS, OGC API Features, ArcGIS) to its own word. GDAL's driver asks for the pages,
 * and takes an error or a short page for the end of the layer. A watcher stands between the driver and the
 * network: it tries a failed request again, counts what arrives, and reports a fault as a GDAL failure. */
#ifndef OD_SERVICE_H
#define OD_SERVICE_H

#include "base/names.h"
#include "source/check/answer.h"

/* The watcher of one open dataset. All functions accept NULL for it. */
typedef struct od_service od_service;

od_service *od_service_new(void);
void od_service_free(od_service *service);

/* Put these around calls of GDAL that may ask for a page. `at_end` says that the driver has no more features,
 * and is a failure if some are missing. */
void od_service_watch(od_service *service);
void od_service_unwatch(od_service *service, bool at_end);

/* Whether the dataset has made a request. */
bool od_service_is_used(const od_service *service);

/* How many features the pages of the last pass held. */
int64_t od_service_received(const od_service *service);

/* Whether the URL is a query of an ArcGIS layer, for which GDAL fetches page after page. */
bool od_url_is_arcgis_query(const char *url);

/* An answer that was saved to a file. */
typedef struct od_saved_answer {
    const char *label;
    od_answer answer;
} od_saved_answer;

/* Fails if one lacks features, unless the other files, of `files` in all, can be its other pages. */
od_status od_saved_answers_check(const od_saved_answer *saved, size_t count, size_t files, od_error *error);

#endif
