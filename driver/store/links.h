/* A version's links say what matching found out about its row: how sure it is that the row is the stored
 * feature whose id it got, and which older features it comes from.
 *
 *   od_links links = od_links_of(&change.now.version);
 *   for (od_parent parent; od_links_next(&links, &parent);)
 *       od_key_print(parent.key, &text);
 *
 * As bytes they are varints: 1 + the confidence in thousandths, or 0; the relation; and to the end, for each
 * parent, its key behind a length, its version's number, and its share in thousandths. */
#ifndef OD_LINKS_H
#define OD_LINKS_H

#include "store/versions.h"

/* A match with less confidence is doubtful. */
#define OD_SURE 0.9

/* These numbers are stored. */
typedef enum od_relation {
    OD_RELATION_NONE, /* no parents; or under `mode: links` one, which is the same feature under another key
                       */
    OD_RELATION_SPLIT,
    OD_RELATION_MERGE,
    OD_RELATION_REGROUPED,
} od_relation;

/* As `delta_relation` spells it; NULL for OD_RELATION_NONE. */
const char *od_relation_name(od_relation relation);

/* A row that keeps its id in a split or a merge is among its own parents. */
typedef struct od_parent {
    od_span key;
    uint32_t version; /* the one that was live until then */
    double share;     /* of the parent's area or length, how much went into the row: 0 to 1 */
} od_parent;

/* It borrows the version's bytes. */
typedef struct od_links {
    double confidence; /* NaN unless matching gave the row an old id */
    od_relation relation;
    od_reader parents;
} od_links;

/* Any version may be asked; most have no links. */
od_links od_links_of(const od_version *version);

/* Takes the next parent. False at the end. */
bool od_links_next(od_links *links, od_parent *parent);

/* Links are written by the first of these, and then the second for each parent. */
void od_links_put(od_buffer *out, double confidence, od_relation relation);
void od_links_put_parent(od_buffer *out, const od_parent *parent);

/* Replaces `out` with the links of a row's net change, from the version `original`, which may be 0, to
 * `last`. They have the least confidence of its steps, and the parents of the first step that has any. */
od_status od_links_net(od_store *store, uint32_t original, uint32_t last, od_buffer *out, od_error *error);

#endif
