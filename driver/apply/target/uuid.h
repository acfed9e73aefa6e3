/* A uuid column gives a value back in one spelling, whichever it was given: in lower case, with hyphens and
 * without braces. A delivery may have another, as an ArcGIS GlobalID does. To find the delivered value again,
 * all of them are tried. */
#ifndef OD_UUID_H
#define OD_UUID_H

#include "base/buffer.h"

/* A spelling is a sum of these. The database's is 0. */
enum { OD_UUID_CAPITALS = 1, OD_UUID_BRACES = 2, OD_UUID_NO_HYPHENS = 4, OD_UUID_SPELLINGS = 8 };

typedef struct od_uuid_text {
    char text[40];
} od_uuid_text;

/* False unless `text` is a UUID. */
bool od_uuid_spell(od_span text, unsigned spelling, od_uuid_text *out);

#endif
