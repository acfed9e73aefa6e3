/* The entry point that GDAL looks for in ogr_DELTA.so. */
#include "ogrdelta.h"

OGRDELTA_API void RegisterOGRDELTA(void);

void RegisterOGRDELTA(void)
{
    ogrdelta_register();
}
