/* The bytes of a policy file, as editors save them. */
#ifndef OD_ENCODING_H
#define OD_ENCODING_H

#include "base/buffer.h"

/* Appends the text as UTF-8 with LF line ends and no byte order mark. The bytes are UTF-8, UTF-16 of either
 * order, or else Windows-1252. Broken UTF-16 becomes a NUL, which YAML refuses with its position. */
void od_policy_decode(od_span bytes, od_buffer *out);

#endif
