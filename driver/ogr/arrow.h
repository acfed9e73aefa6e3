// Amends an Arrow schema that GDAL made.
#ifndef OD_OGR_ARROW_H
#define OD_OGR_ARROW_H

#include <string>

#include <ogr_recordbatch.h>

namespace ogrdelta
{

// Sets the column's format, name or metadata. The column owns the new text.
void ReplaceText(ArrowSchema *column, const char *ArrowSchema::*member, const std::string &text);

} // namespace ogrdelta

#endif
