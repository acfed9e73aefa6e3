/* What an export must know of GDAL's writers: which one a file name stands for, and how it behaves on a full
 * disk. */
#ifndef OD_EXPORT_FORMAT_H
#define OD_EXPORT_FORMAT_H

#include "export/command.h"

typedef struct od_output_format {
    const char *driver, *endings;
    bool transactional; /* it reports every failed write */
} od_output_format;

/* The format that the command writes. It is NULL for one that the driver does not commit by itself. */
const od_output_format *od_output_format_of(const od_command *command);

#endif
