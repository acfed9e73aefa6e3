#include "base/domain.h"

#include <cpl_conv.h>

#include "base/field.h"
#include "base/record.h"

static void put_codes(od_buffer *out, const OGRCodedValue *pairs)
{
    size_t count = 0;
    while (pairs[count].pszCode)
        count++;
    od_put_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        od_record_put_text(out, pairs[i].pszCode);
        od_record_put_text(out, pairs[i].pszValue);
    }
}

static OGRCodedValue bound_of(OGRFieldDomainH domain, bool is_maximum, od_arena *arena)
{
    bool inclusive = false;
    od_buffer text = {0};
    const OGRField *raw =
        (is_maximum ? OGR_RangeFldDomain_GetMax : OGR_RangeFldDomain_GetMin)(domain, &inclusive);
    od_value bound = od_raw_field_get(raw, &(od_column){.type = OGR_FldDomain_GetFieldType(domain)}, arena);
    od_value_print(&bound, &text);
    return (OGRCodedValue){(char *)od_arena_take(arena, &text).data, inclusive ? (char *)"" : NULL};
}

od_span od_domain_bytes(OGRFieldDomainH domain, od_arena *arena)
{
    od_buffer out = {0};
    OGRFieldDomainType kind = OGR_FldDomain_GetDomainType(domain);
    od_record_put_text(&out, OGR_FldDomain_GetDescription(domain));
    od_put_varint(&out, kind);
    od_put_varint(&out, OGR_FldDomain_GetFieldType(domain));
    od_put_varint(&out, OGR_FldDomain_GetFieldSubType(domain));
    od_put_varint(&out, OGR_FldDomain_GetSplitPolicy(domain));
    od_put_varint(&out, OGR_FldDomain_GetMergePolicy(domain));
    if (kind == OFDT_CODED)
        put_codes(&out, OGR_CodedFldDomain_GetEnumeration(domain));
    else if (kind == OFDT_RANGE)
        put_codes(&out, (OGRCodedValue[3]){bound_of(domain, false, arena), bound_of(domain, true, arena)});
    else
        put_codes(&out, (OGRCodedValue[2]){{(char *)OGR_GlobFldDomain_GetGlob(domain), NULL}});
    return od_arena_take(arena, &out);
}

static unsigned get_up_to(od_reader *reader, uint64_t most)
{
    uint64_t number = od_get_varint(reader);
    reader->failed |= number > most;
    return reader->failed ? 0 : (unsigned)number;
}

bool od_domain_get(od_span bytes, od_arena *arena, od_domain *domain)
{
    od_reader reader = od_reader_of(bytes);
    domain->description = od_record_get_text(&reader, arena);
    domain->kind = (OGRFieldDomainType)get_up_to(&reader, OFDT_GLOB);
    domain->type = (OGRFieldType)get_up_to(&reader, OFTMaxType);
    domain->subtype = (OGRFieldSubType)get_up_to(&reader, OFSTMaxSubType);
    domain->split = (OGRFieldDomainSplitPolicy)get_up_to(&reader, OFDSP_GEOMETRY_RATIO);
    domain->merge = (OGRFieldDomainMergePolicy)get_up_to(&reader, OFDMP_GEOMETRY_WEIGHTED);
    domain->count = get_up_to(&reader, bytes.size);
    domain->pairs = od_arena_alloc(arena, domain->count + 1, sizeof *domain->pairs);
    for (size_t i = 0; domain->pairs && i < domain->count && !reader.failed; i++) {
        domain->pairs[i].pszCode = (char *)od_record_get_text(&reader, arena);
        domain->pairs[i].pszValue = (char *)od_record_get_text(&reader, arena);
        reader.failed |= !domain->pairs[i].pszCode;
    }
    return !reader.failed && !reader.left && !arena->failed && domain->pairs && domain->description &&
           (domain->kind == OFDT_CODED || domain->count == (domain->kind == OFDT_RANGE ? 2 : 1));
}

static OGRField raw_bound(const char *text, OGRFieldType type)
{
    OGRField raw;
    memset(&raw, 0, sizeof raw);
    if (*text && type == OFTInteger)
        raw.Integer = (int)CPLAtoGIntBig(text);
    else if (*text && type == OFTInteger64)
        raw.Integer64 = CPLAtoGIntBig(text);
    else if (*text && type == OFTReal)
        raw.Real = CPLAtof(text);
    else if (!OGRParseDate(text, &raw, 0))
        OGR_RawField_SetUnset(&raw);
    return raw;
}

static OGRFieldDomainH create(const char *name, const od_domain *from)
{
    const OGRCodedValue *pairs = from->pairs;
    if (from->kind == OFDT_CODED)
        return OGR_CodedFldDomain_Create(name, from->description, from->type, from->subtype, pairs);
    if (from->kind == OFDT_GLOB)
        return OGR_GlobFldDomain_Create(name, from->description, from->type, from->subtype, pairs->pszCode);
    OGRField minimum = raw_bound(pairs[0].pszCode, from->type),
             maximum = raw_bound(pairs[1].pszCode, from->type);
    return OGR_RangeFldDomain_Create(name, from->description, from->type, from->subtype, &minimum,
                                     pairs[0].pszValue != NULL, &maximum, pairs[1].pszValue != NULL);
}

OGRFieldDomainH od_domain_make(const char *name, od_span bytes)
{
    od_arena arena = {0};
    od_domain from;
    OGRFieldDomainH made = od_domain_get(bytes, &arena, &from) ? create(name, &from) : NULL;
    if (made) {
        OGR_FldDomain_SetSplitPolicy(made, from.split);
        OGR_FldDomain_SetMergePolicy(made, from.merge);
    }
    od_arena_free(&arena);
    return made;
}
