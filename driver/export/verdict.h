/* Decides whether an export holds the whole delta, so that the delta may be committed. The driver, `filter`
 * and the cluster all ask here. GDAL's writers can drop rows, or meet a full disk, without a word.
 *
 * There are three answers. A failure means that the export went wrong. An objection means that it did what
 * was asked, but that is not the whole delta. With neither, the delta may be committed, even if the format
 * lacks room for a geometry or for part of a value. */
#ifndef OD_EXPORT_VERDICT_H
#define OD_EXPORT_VERDICT_H

#include "base/error.h"
#include "export/format.h"

struct od_dataset;
struct od_layers;

typedef struct od_verdict {
    char objection[512]; /* it completes "nothing committed, because"; or "" */
    char lacks[1024];    /* such as "out.csv lacks the geometry"; or "" */
    bool has_shapeless;  /* the delta has a geometry field, and a row without a geometry */
} od_verdict;

/* The output's name for a message, without any password. */
typedef struct od_output_label {
    char text[400];
} od_output_label;
od_output_label od_command_label(const od_command *command);

/* Keeps the first objection. */
void od_verdict_object(od_verdict *verdict, const char *format, ...) OD_PRINTF(2);

/* Objects to a host's command line that the driver must not commit. `source` is the name that it opened. */
void od_judge_command(const od_command *command, const char *source, od_verdict *verdict);

/* inputs.c: OGRDELTA_USAGE if the command would write over any layer's delivery, the policy or the store.
 * `source`, if not NULL, replaces the shared source.path. */
od_status od_spare_inputs(const struct od_dataset *dataset, const char *source, const od_command *command,
                          od_error *error);

/* fid.c: the name of a column for the features' numbers, which keeps the writer from taking one of the
 * delta's own fields for that; or "" if there is no such danger. `command` is NULL if it is not known. */
const char *od_fid_column(const ogrdelta_table *table, const od_command *command);

/* Judges the finished output, by reading it back if GDAL can. */
od_status od_judge_output(struct od_layers *written, od_verdict *verdict, od_error *error);

/* write.c: writes `source`, the delta's dataset, as ogr2ogr would with `arguments`, which `command`
 * describes; and judges the output. `*outcome` is as for ogrdelta_export. */
od_status od_export_write(ogrdelta_delta *delta, GDALDatasetH source, const od_command *command,
                          const char *const *arguments, GDALProgressFunc progress, void *progress_data,
                          char ***outcome, od_error *error);

/* The file or folder on this machine that holds an output, such as the archive of a /vsizip/ name. */
void od_output_path(const char *output, char path[FILENAME_MAX]);

/* Fails if an output on disk seems to have met a full disk, a quota or a limit on file size. Otherwise it
 * syncs the output, so that a power cut cannot keep the run and lose its rows. `format` may be NULL.
 * `write_error` is the errno of a write that is known to have failed, or 0. It calls nothing in GDAL. */
od_status od_secure_output(const char *output, const od_output_format *format, int write_error,
                           od_error *error);

#endif
