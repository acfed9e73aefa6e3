/* Which parts of a delivery a scan takes, and what is recorded about their files. */
#ifndef OD_INTAKE_H
#define OD_INTAKE_H

#include "tracker/tracker.h"

/* An arena owns it. */
typedef struct od_intake {
    od_parts parts;     /* none if every file of a series has been taken */
    od_files *files;    /* for each part */
    od_strings digests; /* for each part before a series is narrowed, if od_intake_digest had to find them */
    uint64_t mark;      /* see od_intake_mark, if it is known already; else 0 */
    od_provenance provenance;
    const char *name; /* of them all, for people */
    int64_t size;
    od_value date;                       /* see od_state */
    const char *input_digest;            /* see od_state */
    od_strings taken_names, taken_notes; /* of a series */
    od_strings
        absent; /* files of the series that were taken, are gone, and are later than one that is taken now */
} od_intake;

/* Finds the parts that could be taken, and lists their files. `source` replaces source.path, or is NULL. */
od_status od_intake_list(const od_policy *policy, const char *source, od_arena *arena, od_intake *intake,
                         od_error *error);

/* Digests those files, if the policy needs that and it has not been done. The layers of a dataset that read
 * one delivery each go on from a copy of the result. */
od_status od_intake_digest(const od_policy *policy, od_arena *arena, od_intake *intake, od_error *error);

/* Then chooses what this layer takes. With `everything`, no file of a series counts as taken. */
od_status od_intake_take(const od_tracker *tracker, const od_scan_options *options, bool everything,
                         od_arena *arena, od_intake *intake, od_error *error);

/* od_files_mark of all parts; 0 if they are not just files. */
uint64_t od_intake_mark(const od_intake *intake);

/* Fails if a file has changed since od_intake_list, so that its digest is not that of what was read. */
od_status od_intake_confirm(const od_intake *intake, od_arena *arena, od_error *error);

/* The provenance of the delivery as it is now. `source` replaces source.path, or is NULL. */
od_status od_intake_stamp(const od_policy *policy, const char *source, od_provenance *provenance,
                          od_error *error);

/* series.c: keeps the parts of a series of batches that are to be read. `digests` has the SHA-256 of each
 * part. */
od_status od_series_choose(const od_tracker *tracker, const od_strings *digests, bool everything,
                           od_arena *arena, od_intake *intake, od_error *error);

/* series.c: the notes, altered so that their files are read again. */
od_strings od_series_retake(const od_strings *notes, od_arena *arena);

#endif
