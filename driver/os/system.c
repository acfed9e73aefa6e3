#include "os/system.h"

#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

bool od_random_bytes(void *bytes, size_t size)
{
    return getentropy(bytes, size) == 0;
}

void od_prefer_large_pages(void *memory, size_t size)
{
    enum { PAGE = 4096, WORTH_IT = 4 << 20 };
    size_t skip = PAGE - (uintptr_t)memory % PAGE;
    if (size > WORTH_IT)
        madvise((uint8_t *)memory + skip, size - skip, MADV_HUGEPAGE);
}

static int has_name(struct dl_phdr_info *library, size_t size, void *name)
{
    (void)size;
    return strstr(library->dlpi_name, name) != NULL;
}

bool od_library_is_loaded(const char *name)
{
    return dl_iterate_phdr(has_name, (void *)name) != 0;
}

void od_environment_default(const char *name, const char *value)
{
    (void)setenv(name, value, 0);
}

char *const *od_environment(void)
{
    return environ;
}
