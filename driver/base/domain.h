/* A field domain, which says what values a column may take, as bytes that a store can keep. Its name is not
 * among them.
 *
 * The bytes are the description as a record value; as varints OGR's kind of domain, field type, subtype,
 * split policy and merge policy; and a varint count of pairs, each two record values. */
#ifndef OD_DOMAIN_H
#define OD_DOMAIN_H

#include <ogr_api.h>

#include "base/arena.h"

typedef struct od_domain {
    const char *description;
    OGRFieldDomainType kind;
    OGRFieldType type;
    OGRFieldSubType subtype;
    OGRFieldDomainSplitPolicy split;
    OGRFieldDomainMergePolicy merge;

    /* A coded domain has its codes, each with a label or NULL. A glob has one pair, whose code is the
     * pattern. A range has its minimum and its maximum: the code is the bound, or "" for none, and there is a
     * label if the bound is inclusive. A pair of NULLs follows the last. */
    OGRCodedValue *pairs;
    size_t count;
} od_domain;

/* `arena` owns the bytes. */
od_span od_domain_bytes(OGRFieldDomainH domain, od_arena *arena);

/* False if the bytes are malformed, or the arena fails. */
bool od_domain_get(od_span bytes, od_arena *arena, od_domain *domain);

/* The caller destroys it. It is NULL if GDAL takes no such domain, as when a code is there twice. */
OGRFieldDomainH od_domain_make(const char *name, od_span bytes);

#endif
