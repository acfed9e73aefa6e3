/* What the answer of a feature service says of itself: how many features there are in all, how many it holds,
 * whether more follow, or that it is an error. It knows the JSON of OGC API Features, GeoServer and ArcGIS,
 * and the XML of WFS. GDAL's drivers read the features and ignore all this. */
#ifndef OD_ANSWER_H
#define OD_ANSWER_H

#include "base/buffer.h"

typedef struct od_answer {
    bool is_collection; /* it has a list of features, which may be empty */
    bool is_counted;    /* and `held` is known */
    bool has_more;      /* by exceededTransferLimit, or by a link to the next page */
    int64_t held;       /* features in this answer */
    int64_t matched;    /* features in all pages together, or -1 */
    int64_t stated;     /* numberReturned, numberOfFeatures or ArcGIS's count, or -1 */
    od_buffer next;     /* the URLs of the next page, each with a terminator */
    char error[400];    /* what the server reports as having gone wrong, or "" */
} od_answer;

/* The caller frees `next`. */
od_answer od_answer_of_bytes(od_span bytes);

/* False, after only a look at both ends of the file, if it says nothing of itself. */
bool od_answer_of_file(const char *path, od_answer *answer);

#endif
