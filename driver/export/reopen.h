/* Opens an export's output for reading, and finds the delta's layer and fields in it. A writer may have
 * changed their names to suit its format. A wrong guess here is safe: the rows then differ from the delta's.
 */
#ifndef OD_EXPORT_REOPEN_H
#define OD_EXPORT_REOPEN_H

#include <gdal.h>

#include "export/format.h"

typedef struct od_reopened {
    GDALDatasetH dataset;
    OGRLayerH layer; /* NULL if it does not open, or has no such layer */
    int *fields;
    char **saved_settings;
} od_reopened;

/* Whether GDAL has a driver that gives back the fields which `driver` wrote. */
bool od_can_be_read_back(const char *driver);

/* `written` describes the delta's layer. Before that `is_written`, only a layer of its name will do. It
 * prints nothing. Close it on the same thread. */
void od_reopen(const od_command *command, OGRFeatureDefnH written, bool is_written, od_reopened *output);
void od_reopened_close(od_reopened *output);

/* A hidden field was written, but GDAL's reader does not give it back. */
enum { OD_IS_MISSING = -1, OD_IS_THE_FID = -2, OD_IS_HIDDEN = -3 };

/* Where that field of the delta went: a field's index, or one of the above. */
int od_reopened_field(const od_reopened *output, int field, bool is_key);

#endif
