#include "store/links.h"

#include <math.h>

static const double STEPS = 1000;

const char *od_relation_name(od_relation relation)
{
    static const char *const names[] = {NULL, "split", "merge", "regrouped"};
    return (size_t)relation < OD_COUNT(names) ? names[relation] : NULL;
}

od_links od_links_of(const od_version *version)
{
    od_reader reader = od_reader_of(version->links);
    uint64_t confidence = od_get_varint(&reader), relation = od_get_varint(&reader);
    return (od_links){confidence ? (double)(confidence - 1) / STEPS : NAN,
                      relation <= OD_RELATION_REGROUPED ? (od_relation)relation : OD_RELATION_NONE, reader};
}

bool od_links_next(od_links *links, od_parent *parent)
{
    if (!links->parents.left)
        return false;
    parent->key = od_get_span(&links->parents);
    parent->version = (uint32_t)od_get_varint(&links->parents);
    parent->share = (double)od_get_varint(&links->parents) / STEPS;
    return !links->parents.failed;
}

static uint64_t in_steps(double share)
{
    return (uint64_t)lround(fmin(fmax(share, 0), 1) * STEPS);
}

void od_links_put(od_buffer *out, double confidence, od_relation relation)
{
    od_put_varint(out, isnan(confidence) ? 0 : 1 + in_steps(confidence));
    od_put_varint(out, relation);
}

void od_links_put_parent(od_buffer *out, const od_parent *parent)
{
    od_put_span(out, parent->key);
    od_put_varint(out, parent->version);
    od_put_varint(out, in_steps(parent->share));
}

od_status od_links_net(od_store *store, uint32_t original, uint32_t last, od_buffer *out, od_error *error)
{
    od_version version;
    double confidence = NAN;
    uint32_t first_with_parents = last;
    for (uint32_t number = last; number > original; number = version.previous) {
        OD_TRY(od_versions_get_previous(store, number, &version, error));
        od_links links = od_links_of(&version);
        confidence = original ? fmin(confidence, links.confidence) : NAN;
        first_with_parents = links.parents.left ? number : first_with_parents;
    }
    OD_TRY(od_versions_get_previous(store, first_with_parents, &version, error));
    od_links links = od_links_of(&version);
    out->size = 0;
    od_links_put(out, confidence, links.relation);
    od_put(out, links.parents.at, links.parents.left);
    return od_buffer_check(out, error);
}
