// The Arrow stream of a layer.
#include <cerrno>

#include <ogr_recordbatch.h>

#include "ogr/layer.h"

namespace ogrdelta
{

// GDAL's own stream takes a failed read for the end of the layer.
int Layer::GetNextArrowArray(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    const int result = OGRLayer::GetNextArrowArray(stream, array);
    if (result != 0 || !m_failed)
        return result;
    if (array->release)
        array->release(array);
    return EIO;
}

} // namespace ogrdelta
