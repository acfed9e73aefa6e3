#include "os/open_files.h"

#include <stdlib.h>

#include "os/file.h"

typedef struct search {
    od_file_info wanted;
    bool found;
} search;

static void compare(const char *descriptor, void *context)
{
    search *s = context;
    od_file_info info;
    s->found |= *descriptor != '.' && od_file_get_info((int)strtol(descriptor, NULL, 10), &info) &&
                info.device == s->wanted.device && info.inode == s->wanted.inode;
}

bool od_process_has_open(const char *path)
{
    search s = {0};
    return od_path_info(path, &s.wanted) && od_folder_each("/dev/fd", compare, &s) && s.found;
}
