/* What an export must know of a format before it is written, and after GDAL has shut down: which file names
 * stand for it, which other files it writes, and how it behaves on a full disk. Being listed here proves
 * nothing of an output; read_back.h does that. */
#ifndef OD_EXPORT_FORMAT_H
#define OD_EXPORT_FORMAT_H

#include "export/command.h"

typedef struct od_output_format {
    const char *driver, *endings;
    const char *companions; /* the endings of the files that go with one of its own; or NULL */
    const char *fid;        /* a field of this name is taken for the feature's number; or NULL */
    bool transactional;     /* it reports every failed write */
    bool spills;            /* where the output is one file, further layers become files beside it */
} od_output_format;

/* The format that the command writes. It is NULL for one that the driver does not commit by itself. */
const od_output_format *od_output_format_of(const od_command *command);

/* The name of GDAL's driver for it, or NULL if that is not known. */
const char *od_driver_of(const od_command *command);

#endif
