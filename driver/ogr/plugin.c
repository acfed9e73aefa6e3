/* The entry point that GDAL looks for in ogr_DELTA.so. It links neither GDAL nor libogrdelta: in a host with
 * another GDAL, that would load a second one and crash before any check could run. */
#include <stdlib.h>

#include "ogrdelta.h"
#include "os/loader.h"

#define QUOTED(text) #text
#define LIBRARY_NAME(version) "libogrdelta.so." QUOTED(version)

static const char LIBRARY[] = LIBRARY_NAME(OGRDELTA_SOVERSION);

OGRDELTA_API void RegisterOGRDELTA(void);

/* It only warns, because most programs that load the plugin have no use for it. */
void RegisterOGRDELTA(void)
{
    /* The GDAL that called. Python loads it privately, so the global symbols are only the second choice. */
    const char *(*version)(const char *) = od_symbol_near(OD_CALLER(), "GDALVersionInfo");
    void (*report)(CPLErr, CPLErrorNum, const char *, ...) = od_symbol_near(OD_CALLER(), "CPLError");
    const char *plugin = od_library_path(LIBRARY);
    if (!version || !report || !plugin)
        return;
    if (strtol(version("VERSION_NUM"), NULL, 10) / 10000 != GDAL_VERSION_NUM / 10000) {
        report(CE_Warning, CPLE_AppDefined,
               "The DELTA driver is off: %s was built for GDAL %d.%d, but this is GDAL %s. Build ogrdelta "
               "against this GDAL, or take that folder out of GDAL_DRIVER_PATH",
               plugin, GDAL_VERSION_MAJOR, GDAL_VERSION_MINOR, version("RELEASE_NAME"));
        return;
    }
    void *library = od_library_load(LIBRARY, plugin);
    void (*register_driver)(void) = library ? od_library_symbol(library, "ogrdelta_register") : NULL;
    if (!register_driver)
        report(CE_Warning, CPLE_AppDefined,
               "The DELTA driver is off: %s needs %s in the folder above its own. %s", plugin, LIBRARY,
               od_library_error());
    else if (od_library_symbol(library, "GDALVersionInfo") != version)
        report(CE_Warning, CPLE_AppDefined,
               "The DELTA driver is off: this program has a copy of GDAL of its own, which %s was not built "
               "against. Use a build of the program that shares the installed GDAL",
               plugin);
    else
        register_driver();
}
