/* Remembers each column's decimal mark, or its order of day and month, from one run to the next. A cell such
 * as 1.234 is read by what the other rows show, so without this an edit of those could change its meaning.
 * The store keeps the bytes in its state. */
#ifndef OD_CONVENTIONS_H
#define OD_CONVENTIONS_H

#include "os/thread.h"
#include "policy/policy.h"

/* How one column was written. */
typedef struct od_convention {
    unsigned possible; /* a bit for each of readings.h's conventions that its cells left open; 0 if unknown */
    char separator;    /* of its text file, or 0 */
    uint64_t ambiguous; /* a bit for each cell that could be read in two ways, chosen by a hash */
} od_convention;

/* Threads may share it. */
typedef struct od_conventions {
    od_mutex lock;
    od_buffer columns;
    od_arena arena;
} od_conventions;

/* `stored` is what od_conventions_put wrote, or empty. Free it after a failure too. */
od_status od_conventions_open(od_conventions *conventions, od_span stored, od_error *error);
void od_conventions_free(od_conventions *conventions);

/* What earlier runs found in the column, when it was read as that type. */
od_convention od_conventions_recall(od_conventions *conventions, const char *column, od_type type);

/* Adds what this run has found in one of its files. */
void od_conventions_note(od_conventions *conventions, const char *column, od_type type, od_convention found);

/* For each column its name and, as varints, its type and the three members of its od_convention. */
void od_conventions_put(od_buffer *out, const od_conventions *conventions);

#endif
