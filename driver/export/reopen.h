/* Opens an export's output for reading, and finds the delta's layers and fields in it. A writer may have
 * changed their names to suit its format. A wrong guess here is safe: the rows then differ from the delta's,
 * and no layer of the output is taken for two. */
#ifndef OD_EXPORT_REOPEN_H
#define OD_EXPORT_REOPEN_H

#include <gdal.h>

#include "export/format.h"

/* Where one of the delta's layers went. */
typedef struct od_found_layer {
    OGRLayerH layer; /* NULL if the output does not open, or has none for it */
    int *fields;
} od_found_layer;

typedef struct od_reopened {
    GDALDatasetH dataset;
    od_found_layer *layers;
    size_t count;
    char **saved_settings;
} od_reopened;

/* Whether GDAL has a driver that gives back the fields which `driver` wrote. */
bool od_can_be_read_back(const char *driver);

/* Whether a writer that ignores letter case and replaces signs, as in a-b and A_B, makes one name of the
 * first `most` bytes of both. */
bool od_names_may_collide(const char *a, const char *b, size_t most);

/* `written` describes each of the delta's layers. Before they are written, only a layer of the same name will
 * do. It prints nothing. Close it on the same thread. */
void od_reopen(const od_command *command, const OGRFeatureDefnH *written, size_t count, bool is_written,
               od_reopened *output);
void od_reopened_close(od_reopened *output);

/* A hidden field was written, but GDAL's reader does not give it back. */
enum { OD_IS_MISSING = -1, OD_IS_THE_FID = -2, OD_IS_HIDDEN = -3 };

/* Where that field of the delta went: a field's index, or one of the above. */
int od_found_field(const od_found_layer *output, int field, bool is_key);

#endif
