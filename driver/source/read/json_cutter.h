/* Cuts a FeatureCollection or a sequence into the texts of its features, so that several threads can parse
 * them. It only counts braces outside strings, and leaves it to the parser to find faults. A file that is not
 * laid out in the usual way makes it give up. */
#ifndef OD_JSON_CUTTER_H
#define OD_JSON_CUTTER_H

#include <cpl_vsi.h>

#include "base/buffer.h"

enum { OD_LARGEST_CUT = 64 << 20 };

/* Starts as {0}. */
typedef struct od_json_cutter {
    VSILFILE *file;
    const char *separator; /* that can stand between two features of this file */
    bool is_collection;
    od_buffer head; /* what comes before the first feature */
    od_buffer rest; /* read, but not handed out. In the end it is what follows the last feature */
    uint64_t count; /* of the features so far */
    bool at_end_of_file, done;
} od_json_cutter;

/* Some features that follow one another. Starts as {0}. */
typedef struct od_json_piece {
    od_buffer text;
    od_buffer features; /* od_span, within `text` */
    uint64_t first;     /* the number of the first in the file, from 0 */
} od_json_piece;

/* These return false when they give up, or lack memory. At the end of the file a piece has no features. */
bool od_json_cutter_open(od_json_cutter *cutter, const char *path);
bool od_json_cutter_next(od_json_cutter *cutter, od_json_piece *piece);

void od_json_cutter_close(od_json_cutter *cutter);
void od_json_piece_free(od_json_piece *piece);

#endif
