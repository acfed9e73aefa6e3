// `gdal driver delta status` and `gdal driver delta commit`.
#ifndef OD_COMMANDS_H
#define OD_COMMANDS_H

#include "ogr/compat.h"

namespace ogrdelta
{

// Only names the commands; one is built when it is asked for. Without OD_HAS_COMMANDS it does nothing.
void DeclareCommands(GDALDriver *driver);

} // namespace ogrdelta

#endif
