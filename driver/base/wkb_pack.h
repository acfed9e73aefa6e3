/* Packs WKB into about two thirds of its size, without loss. Records hold geometries in this form.
 *
 *   packed    varint size of the WKB, geometry
 *   geometry  varint type code, then a run (point, line), or a varint count and that many runs (rings) or
 *             geometries (nested)
 *   run       varint 2 * count + closed, then the vertices. A closed run omits its last vertex, which has
 *             the bits of its first
 *   vertex    for each two axes: a byte that holds two lengths, the first in its low half, then two
 *             little-endian numbers of those lengths. Each is the zigzag difference between the bits of the
 *             coordinate and those of the one before on that axis, which start at 0. A third axis without
 *             a fourth has a length of 0 for its partner
 */
#ifndef OD_WKB_PACK_H
#define OD_WKB_PACK_H

#include "base/arena.h"

/* `wkb` must pass od_wkb_check. */
void od_wkb_pack(od_span wkb, od_buffer *out);

/* Returns false if the bytes are malformed or the arena fails. */
bool od_wkb_unpack(od_reader *packed, od_arena *arena, od_span *wkb);

#endif
