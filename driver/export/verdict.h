/* Decides whether an export holds the whole delta, so that the delta may be committed. The driver, `filter`
 * and the cluster all ask here. GDAL's writers can drop rows, or meet a full disk, without a word.
 *
 * There are three answers. A failure means that the export went wrong. An objection means that it did what
 * was asked, but that is not the whole delta. With neither, the delta may be committed. */
#ifndef OD_EXPORT_VERDICT_H
#define OD_EXPORT_VERDICT_H

#include "base/error.h"
#include "export/format.h"

typedef struct od_verdict {
    char objection[512]; /* it completes "nothing committed, because"; or "" */
} od_verdict;

/* Keeps the first objection. */
void od_verdict_object(od_verdict *verdict, const char *format, ...) OD_PRINTF(2);

/* Objects to a host's command line that the driver must not commit. `source` is the name that it opened. */
void od_judge_command(const od_command *command, const char *source, od_verdict *verdict);

/* Writes `source`, the delta's dataset, as ogr2ogr would with `arguments`, and judges the output. Adds a
 * WARNING item to `*outcome` for each of GDAL's warnings. */
od_status od_export_write(ogrdelta_delta *delta, GDALDatasetH source, const char *output,
                          const char *const *arguments, GDALProgressFunc progress, void *progress_data,
                          od_verdict *verdict, char ***outcome, od_error *error);

/* Fails if an output on disk seems to have met a full disk, a quota or a limit on file size. Otherwise it
 * syncs the output, so that a power cut cannot keep the run and lose its rows. `format` may be NULL.
 * `write_error` is the errno of a write that is known to have failed, or 0. It calls nothing in GDAL. */
od_status od_secure_output(const char *output, const od_output_format *format, int write_error,
                           od_error *error);

/* read_back.c: the rows of one layer of an output, found by reading it again. */

typedef struct od_written {
    bool opens, has_kind;
    int64_t rows; /* with a whole delta_kind, if it has that field; -1 if they are sure to be all */
} od_written;

od_written od_read_back(const char *output, const char *driver, const char *layer, GDALProgressFunc progress,
                        void *progress_data);

#endif
