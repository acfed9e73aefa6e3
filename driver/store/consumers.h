/* Consumers read a store's runs at their own pace, and the store remembers the last run that each has had.
 * Their positions lie in a directory, so moving one overtakes no delta. A sharded store keeps that in a file
 * of its own, since a summary never changes. */
#ifndef OD_CONSUMERS_H
#define OD_CONSUMERS_H

#include "store/sidecar.h"

/* Fills in the directory's consumers, which `arena` then owns, and nothing else. */
od_status od_consumers_read(const od_sidecar *sidecar, od_arena *arena, od_directory *directory,
                            od_error *error);

/* The last run that the consumer has had, or 0 if it is not known. */
int64_t od_consumers_position(const od_directory *directory, const char *name);

/* The last run that may be pruned. One who stands before a reset needs nothing, as no delta leads on. */
int64_t od_consumers_slowest(const od_directory *directory, const od_head *head);

/* Moves the consumer from one run to another, whatever runs have come since the sidecar was opened; 0 stands
 * for one that is not known. It is OGRDELTA_CONFLICT if it stands elsewhere. The sidecar may be paused. It
 * calls neither GDAL nor OpenSSL. */
od_status od_consumers_move(const od_sidecar *sidecar, const char *name, int64_t from, int64_t to,
                            od_error *error);

#endif
