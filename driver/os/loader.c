#include "os/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *od_library_path(const void *address)
{
    Dl_info library;
    return dladdr(address, &library) ? library.dli_fname : NULL;
}

void *od_symbol_near(const void *address, const char *name)
{
    const char *path = od_library_path(address);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    return symbol ? symbol : dlsym(RTLD_DEFAULT, name);
}

void *od_library_load(const char *name, const char *near)
{
    static const char *const folders[] = {"..", "../lib"};
    char real[PATH_MAX], path[PATH_MAX + 64];
    void *library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (library || !realpath(near, real))
        return library ? library : dlopen(name, RTLD_NOW);
    *strrchr(real, '/') = '\0';
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        (void)snprintf(path, sizeof path, "%s/%s/%s", real, folders[i], name);
        if (access(path, F_OK) == 0)
            return dlopen(path, RTLD_NOW);
    }
    return dlopen(name, RTLD_NOW);
}

void *od_library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

const char *od_library_error(void)
{
    return dlerror();
}
