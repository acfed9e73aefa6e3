#include "os/real_path.h"

#include <stdlib.h>

char *od_real_path(const char *path)
{
    return realpath(path, NULL);
}
