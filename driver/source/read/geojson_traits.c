#include "source/read/geojson_traits.h"

#include <float.h>
#include <ogr_core.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/ascii.h"
#include "base/min_max.h"
#include "base/number.h"
#include "source/read/geojson.h"

/* GDAL has a limit on the size of a feature, which only those above this can reach. */
enum { LARGE_FEATURE = 1 << 20 };

/* A kind is a set of these, and of a bit for each od_item_kind. It may tell more apart than GDAL does. */
enum {
    NEGATIVE = 2 << OD_ITEM_OBJECT,
    REAL = NEGATIVE << 1,
    NO_DIGITS = NEGATIVE << 2, /* NaN and Infinity */
    SMALL = NEGATIVE << 3,
    BEYOND_32_BITS = NEGATIVE << 4,
    BEYOND_64_BITS = NEGATIVE << 5,
    OF_19_DIGITS = NEGATIVE << 6,
    BEYOND_A_DOUBLE = NEGATIVE << 7,
    DATE = NEGATIVE << 8,
    TIME = NEGATIVE << 9,
    OWN_ID = NEGATIVE << 10,
    INNER_SHIFT = 20, /* for what an array or an object holds */
    DEPTH_SHIFT = 40
};

/* What traits are about, besides the properties. */
enum { ABOUT_NOTHING, ABOUT_GEOMETRY, ABOUT_SYNTAX };

/* A subject, such as a property, or a trait of one. A new kind of value may change a column's type, and then
 * the earlier kinds may change it again. So each new kind starts a round, in which they all count anew. */
typedef struct od_trait {
    uint64_t key;     /* 0 in a free slot */
    uint64_t round;   /* a subject's current one; the one in which a trait was last met */
    uint64_t feature; /* the last that had this property */
} od_trait;

static od_trait *slot_for(od_trait *slots, size_t capacity, uint64_t key)
{
    size_t at = key >> 1 & (capacity - 1);
    while (slots[at].key && slots[at].key != key)
        at = (at + 1) & (capacity - 1);
    return &slots[at];
}

/* Makes sure of the room for so many more. */
static bool reserve(od_traits *traits, size_t more)
{
    if (2 * (traits->count + more) <= traits->capacity)
        return true;
    size_t capacity = 256;
    while (capacity < 2 * (traits->count + more))
        capacity *= 2;
    od_trait *slots = calloc(capacity, sizeof *slots);
    for (size_t i = 0; slots && i < traits->capacity; i++)
        if (traits->slots[i].key)
            *slot_for(slots, capacity, traits->slots[i].key) = traits->slots[i];
    if (!slots)
        return false;
    free(traits->slots);
    traits->slots = slots;
    traits->capacity = capacity;
    return true;
}

/* Never 0. */
static uint64_t mix(uint64_t a, uint64_t b)
{
    return XXH3_64bits((uint64_t[]){a, b}, 2 * sizeof(uint64_t)) | 1;
}

static od_trait *find(od_traits *traits, uint64_t a, uint64_t b)
{
    uint64_t key = mix(a, b);
    od_trait *slot = slot_for(traits->slots, traits->capacity, key);
    traits->count += !slot->key;
    slot->key = key;
    return slot;
}

static uint64_t hash_of(od_span text)
{
    return XXH3_64bits(text.data, text.size);
}

static od_trait *note_kind(od_traits *traits, uint64_t about, uint64_t kind)
{
    od_trait *subject = find(traits, about, 0), *trait = find(traits, subject->key, kind);
    subject->round += !trait->round;
    traits->any_new |= trait->round != subject->round;
    trait->round = subject->round;
    return subject;
}

static void note_order(od_traits *traits, uint64_t before, uint64_t after)
{
    od_trait *trait = find(traits, before, after);
    traits->any_new |= !trait->round;
    trait->round = 1;
}

static uint64_t kind_of_number(od_span text)
{
    bool negative = text.data[0] == '-';
    size_t digits = 0;
    while (od_is_digit(text.data[negative + digits]))
        digits++;
    uint64_t kind = (negative ? NEGATIVE : 0) | (digits > DBL_MAX_10_EXP ? BEYOND_A_DOUBLE : 0);
    if (negative + digits < text.size)
        return kind | (digits ? REAL : NO_DIGITS);
    od_value value = od_integer(0);
    if (digits > 9 && (!od_number_parse(text, &value) || value.tag != OD_INTEGER))
        return kind | BEYOND_64_BITS | (digits == 19 ? OF_19_DIGITS : 0);
    return kind | (value.integer == (int32_t)value.integer ? SMALL : BEYOND_32_BITS);
}

static uint64_t kind_of_string(const char *text)
{
    OGRField unused;
    const char *start = text + strspn(text, " +-T");
    if (!od_is_digit((uint8_t)*start) && *start != '/')
        return 0;
    if (!OGRParseDate(text, &unused, 0))
        return 0;
    return SMALL | (strpbrk(text, "-/") ? DATE : 0) | (strchr(text, ':') ? TIME : 0);
}

static uint64_t kind_of(const od_item *item)
{
    uint64_t kind = 1U << item->kind, inner = 0, depth = 0;
    if (item->kind == OD_ITEM_NUMBER)
        return kind | kind_of_number(od_item_text(item));
    if (item->kind == OD_ITEM_STRING)
        return kind | kind_of_string((const char *)od_item_text(item).data);
    OD_EACH_CHILD (child, item) {
        uint64_t own = child->kind == OD_ITEM_STRING ? 1U << OD_ITEM_STRING : kind_of(child);
        inner |= (own | own >> INNER_SHIFT) & ((1U << INNER_SHIFT) - 1);
        depth = OD_MAX(depth, 1 + (own >> DEPTH_SHIFT));
    }
    return kind | inner << INNER_SHIFT | depth << DEPTH_SHIFT;
}

static bool is_named(const od_item *member, const char *name)
{
    return od_span_equal(od_item_name(member), od_span_of(name));
}

static bool is_closed(const od_item *first, const od_item *last)
{
    const od_item *other = od_item_first(last);
    OD_EACH_CHILD (number, first) {
        if (!od_span_equal(od_item_text(number), od_item_text(other)))
            return false;
        other = od_item_next(other);
    }
    return true;
}

/* How many numbers each position has. It is 0 if they differ, if a part is empty or a ring open, or if
 * anything else is amiss. `levels` of arrays lie around a position. */
static unsigned axes_of(const od_item *array, unsigned levels, bool has_rings)
{
    unsigned axes = 0;
    const od_item *last = NULL;
    if (array->kind != OD_ITEM_ARRAY)
        return 0;
    OD_EACH_CHILD (child, array) {
        bool is_number = child->kind == OD_ITEM_NUMBER && child->text_size < DBL_MAX_10_EXP;
        unsigned own = levels ? axes_of(child, levels - 1, has_rings) : is_number ? array->count : 0;
        if (own < 2 || own > 4 || (axes && own != axes))
            return 0;
        axes = own;
        last = child;
    }
    return last && has_rings && levels == 1 && !is_closed(od_item_first(array), last) ? 0 : axes;
}

/* 0 for a geometry that GDAL may have something to say about. */
static uint64_t kind_of_geometry(const od_item *geometry)
{
    static const unsigned levels[] = {0, 0, 1, 2, 1, 2, 3};
    unsigned type = geometry->kind == OD_ITEM_OBJECT ? od_geojson_type(geometry) : 0;
    uint64_t kind = 0, others = 0;
    OD_EACH_CHILD (member, geometry) {
        if (type && type < wkbGeometryCollection && is_named(member, "coordinates")) {
            unsigned axes = axes_of(member, levels[type], type == wkbPolygon || type == wkbMultiPolygon);
            kind = axes || (member->kind == OD_ITEM_ARRAY && !member->count) ? 1 + axes : 0;
        } else if (type == wkbGeometryCollection && is_named(member, "geometries")) {
            kind = member->kind == OD_ITEM_ARRAY;
            uint64_t last = 0;
            OD_EACH_CHILD (part, member) {
                uint64_t own = kind_of_geometry(part);
                if (!own || !kind)
                    return 0;
                kind = own == last ? kind : mix(kind, own);
                last = own;
            }
        } else if (is_named(member, "type")) {
            others += hash_of(od_item_text(member));
        } else if (!is_named(member, "bbox")) { /* such as a CRS */
            od_buffer text = {0};
            od_item_print(member, &text);
            others += mix(hash_of(od_item_name(member)), hash_of(od_buffer_span(&text)));
            od_buffer_free(&text);
        }
    }
    return kind ? mix(kind, others) : 0;
}

static void note_properties(od_traits *traits, const od_item *properties, uint64_t before)
{
    OD_EACH_CHILD (member, properties) {
        od_span name = od_item_name(member);
        od_trait *property = note_kind(traits, hash_of(name), kind_of(member));
        note_order(traits, before, property->key);
        before = property->key;
        /* GDAL sees only the last of two values, cuts a name at a NUL, and rearranges GeoCouch's. */
        traits->unusual |= property->feature == traits->features || memchr(name.data, 0, name.size) ||
                           is_named(member, "_rev");
        property->feature = traits->features;
    }
}

od_novelty od_traits_add(od_traits *traits, const od_item *feature, bool was_tidied)
{
    enum { TYPE, ID, GEOMETRY, PROPERTIES, STAC, FEATURES, MEMBERS };
    static const char *const names[MEMBERS] = {"type",       "id",           "geometry",
                                               "properties", "stac_version", "features"};
    const od_item *members[MEMBERS] = {0};
    uint64_t depth = 0; /* GDAL has a limit on it, in any member */
    OD_EACH_CHILD (member, feature) {
        if (!is_named(member, "geometry") && !is_named(member, "properties") && member->count)
            depth = OD_MAX(depth, kind_of(member) >> DEPTH_SHIFT);
        for (size_t i = 0; i < MEMBERS; i++) {
            if (!od_equal_any_case(od_item_name(member), names[i]))
                continue;
            if (members[i] || !is_named(member, names[i]))
                return OD_FEATURE_UNUSUAL;
            members[i] = member;
        }
    }
    const od_item *properties = members[PROPERTIES], *geometry = members[GEOMETRY];
    if (!members[TYPE] || !od_span_equal(od_item_text(members[TYPE]), od_span_of("Feature")) ||
        members[STAC] || members[FEATURES] || !properties ||
        (properties->kind != OD_ITEM_OBJECT && properties->kind != OD_ITEM_NULL) ||
        !reserve(traits, 3 * ((size_t)properties->count + MEMBERS)))
        return OD_FEATURE_UNUSUAL;

    traits->features++;
    traits->any_new = feature->size > OD_MAX(traits->largest, LARGE_FEATURE);
    traits->largest = OD_MAX(traits->largest, feature->size);
    note_kind(traits, ABOUT_SYNTAX, 2 * depth + was_tidied);
    if (geometry && geometry->kind != OD_ITEM_NULL) {
        uint64_t kind = kind_of_geometry(geometry);
        note_kind(traits, ABOUT_GEOMETRY, kind);
        traits->any_new |= !kind;
    }
    /* A feature's own id comes before its properties, from the moment that it has a column. */
    uint64_t before = ABOUT_NOTHING;
    if (members[ID])
        before = note_kind(traits, hash_of(od_span_of("id")), kind_of(members[ID]) | OWN_ID)->round;
    note_properties(traits, properties, before);
    return traits->unusual ? OD_FEATURE_UNUSUAL : traits->any_new ? OD_FEATURE_NEW : OD_FEATURE_KNOWN;
}

void od_traits_free(od_traits *traits)
{
    free(traits->slots);
}
