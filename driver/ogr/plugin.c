/* The entry point that GDAL looks for in ogr_DELTA.so. It links neither GDAL nor libogrdelta: in a host with
 * another GDAL, that would load a second one and crash before any check could run. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ogrdelta.h"

#define QUOTED(text) #text
#define LIBRARY_NAME(version) "libogrdelta.so." QUOTED(version)

static const char LIBRARY[] = LIBRARY_NAME(OGRDELTA_SOVERSION);

typedef struct host {
    __typeof__(GDALVersionInfo) *version;
    __typeof__(CPLError) *report;
} host;

/* The GDAL that called. Python loads it privately, so the global symbols are only the second choice. */
static host host_of(const void *caller)
{
    Dl_info place;
    void *gdal = dladdr(caller, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *scope = gdal && dlsym(gdal, "GDALVersionInfo") ? gdal : RTLD_DEFAULT;
    host found = {dlsym(scope, "GDALVersionInfo"), dlsym(scope, "CPLError")};
    if (gdal)
        dlclose(gdal);
    return found;
}

/* The one that the process has; else the plugin's own, installed or in a build folder; else the system's. */
static void *load_library(const char *plugin)
{
    static const char *const folders[] = {"..", "../lib"};
    char real[PATH_MAX], path[PATH_MAX + 64];
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    if (library || !realpath(plugin, real))
        return library ? library : dlopen(LIBRARY, RTLD_NOW);
    *strrchr(real, '/') = '\0';
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        (void)snprintf(path, sizeof path, "%s/%s/%s", real, folders[i], LIBRARY);
        if (access(path, F_OK) == 0)
            return dlopen(path, RTLD_NOW);
    }
    return dlopen(LIBRARY, RTLD_NOW);
}

OGRDELTA_API void RegisterOGRDELTA(void);

/* It only warns, because most programs that load the plugin have no use for it. */
void RegisterOGRDELTA(void)
{
    Dl_info own;
    host gdal = host_of(__builtin_return_address(0));
    if (!gdal.version || !gdal.report || !dladdr(LIBRARY, &own))
        return;
    if (strtol(gdal.version("VERSION_NUM"), NULL, 10) / 10000 != GDAL_VERSION_NUM / 10000) {
        gdal.report(
            CE_Warning, CPLE_AppDefined,
            "The DELTA driver is off: %s was built for GDAL %d.%d, but this is GDAL %s. Build ogrdelta "
            "against this GDAL, or take that folder out of GDAL_DRIVER_PATH",
            own.dli_fname, GDAL_VERSION_MAJOR, GDAL_VERSION_MINOR, gdal.version("RELEASE_NAME"));
        return;
    }
    void *library = load_library(own.dli_fname);
    __typeof__(ogrdelta_register) *register_driver = library ? dlsym(library, "ogrdelta_register") : NULL;
    if (!register_driver)
        gdal.report(CE_Warning, CPLE_AppDefined,
                    "The DELTA driver is off: %s needs %s in the folder above its own. %s", own.dli_fname,
                    LIBRARY, dlerror());
    else if (dlsym(library, "GDALVersionInfo") != gdal.version)
        gdal.report(
            CE_Warning, CPLE_AppDefined,
            "The DELTA driver is off: this program has a copy of GDAL of its own, which %s was not built "
            "against. Use a build of the program that shares the installed GDAL",
            own.dli_fname);
    else
        register_driver();
}
