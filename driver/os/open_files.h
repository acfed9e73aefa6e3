/* Which files this process has open. */
#ifndef OD_OPEN_FILES_H
#define OD_OPEN_FILES_H

#include <stdbool.h>

/* Whether any descriptor of the process, whoever made it, leads to that file. */
bool od_process_has_open(const char *path);

#endif
