/* The command line of an export: that of ogr2ogr, of `gdal vector convert` or of `ogrdelta filter`.
 *
 * GDAL does not tell a driver what its host is doing, so only the program's name and arguments tell an export
 * from a look, and show where the rows go. This file holds no state, and the command compiles it too. */
#ifndef OD_EXPORT_COMMAND_H
#define OD_EXPORT_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

/* The texts point into the arguments. Each is NULL if the line has none. */
typedef struct od_command {
    const char *format, *input, *output, *layer;
    const char *narrowing; /* the first option that may leave out rows or fields */
    const char *manual;    /* the first one under which the driver leaves the commit to the user */
    bool updates, appends; /* the output's other layers stay; so do this layer's rows */
    char **layer_options, **open_options; /* NAME=value, for the output */
    char **layers;                        /* those of the source that it names; NULL if it takes all */
} od_command;

/* Reads a process's arguments, which start with the program. Returns false if that program is no exporter. */
bool od_command_read(const char *const *arguments, od_command *command);

/* Reads what GDALVectorTranslate takes: ogr2ogr's options, and the names of layers. */
void od_ogr2ogr_read(const char *const *arguments, od_command *command);

void od_command_free(od_command *command);

/* How many words the option at `words` takes, itself included; 0 if GDALVectorTranslate has no such option.
 */
int od_ogr2ogr_arity(const char *const *words);

/* The names of those options. The caller frees them with CSLDestroy. */
char **od_ogr2ogr_names(void);

/* Whether the first `size` bytes of `word` are one of the blank-separated `words`, in any letter case. */
bool od_words_hold(const char *words, const char *word, size_t size);

#endif
