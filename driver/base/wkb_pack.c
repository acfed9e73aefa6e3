#include "base/wkb_pack.h"

#include "base/wkb.h"

typedef struct coder {
    od_reader *in;
    od_buffer *out;
    uint64_t previous[4];
} coder;

static unsigned pack_axis(coder *state, size_t axis, const uint8_t *vertex, uint8_t **at)
{
    uint64_t bits = od_load_u64(vertex + 8 * axis), step = od_zigzag(bits - state->previous[axis]);
    unsigned size = step ? 8 - (unsigned)__builtin_clzll(step) / 8 : 0;
    state->previous[axis] = bits;
    od_save_u64(*at, step);
    *at += size;
    return size;
}

static void pack_run(coder *state, size_t count, size_t width)
{
    const uint8_t *vertex = od_get(state->in, count * width * 8);
    if (!vertex)
        return;
    bool closed = count > 1 && memcmp(vertex, vertex + (count - 1) * width * 8, width * 8) == 0;
    od_put_varint(state->out, 2 * count + closed);
    uint8_t *at = od_buffer_reserve(state->out, count * (width * 8 + 2) + 8);
    if (!at)
        return;
    for (size_t i = closed; i < count; i++, vertex += width * 8) {
        for (size_t axis = 0; axis < width; axis += 2) {
            uint8_t *lengths = at++;
            unsigned first = pack_axis(state, axis, vertex, &at);
            unsigned second = axis + 1 < width ? pack_axis(state, axis + 1, vertex, &at) : 0;
            *lengths = (uint8_t)(first | second << 4);
        }
    }
    state->out->size = (size_t)(at - state->out->data);
}

static void pack_geometry(coder *state)
{
    od_wkb_type type;
    od_wkb_header(state->in, &type);
    od_put_varint(state->out, type.flat + 1000U * type.z + 2000U * type.m);
    uint32_t parts = 1;
    if (type.body >= OD_WKB_RINGS) {
        parts = od_get_u32(state->in);
        od_put_varint(state->out, parts);
    }
    for (uint32_t i = 0; i < parts; i++) {
        if (type.body == OD_WKB_NESTED)
            pack_geometry(state);
        else
            pack_run(state, type.body == OD_WKB_POINT ? 1 : od_get_u32(state->in), type.width);
    }
}

void od_wkb_pack(od_span wkb, od_buffer *out)
{
    od_reader in = od_reader_of(wkb);
    od_put_varint(out, wkb.size);
    pack_geometry(&(coder){.in = &in, .out = out});
}

/* The next `size` bytes of the WKB, whose whole size is known and is never grown. */
static uint8_t *claim(coder *state, uint64_t size)
{
    od_buffer *out = state->out;
    if (size > out->capacity - out->size)
        return NULL;
    out->size += size;
    return out->data + out->size - size;
}

static bool unpack_count(coder *state, uint64_t count)
{
    uint8_t *at = count <= UINT32_MAX ? claim(state, 4) : NULL;
    if (at)
        od_save_u32(at, (uint32_t)count);
    return at != NULL;
}

static void unpack_axis(coder *state, size_t axis, unsigned size, uint8_t *vertex)
{
    bool roomy = state->in->left >= 8;
    const uint8_t *at = size <= 8 ? od_get(state->in, size) : NULL;
    uint64_t step = 0;
    state->in->failed |= !at;
    if (at && roomy)
        step = od_load_u64(at) & (size == 8 ? UINT64_MAX : ((uint64_t)1 << 8 * size) - 1);
    for (unsigned i = 0; at && !roomy && i < size; i++)
        step |= (uint64_t)at[i] << 8 * i;
    state->previous[axis] += od_unzigzag(step);
    od_save_u64(vertex + 8 * axis, state->previous[axis]);
}

static bool unpack_run(coder *state, const od_wkb_type *type)
{
    uint64_t header = od_get_varint(state->in), count = header / 2, closed = header % 2;
    size_t width = type->width;
    if ((closed && count < 2) || (type->body == OD_WKB_POINT ? count != 1 : !unpack_count(state, count)))
        return false;
    uint8_t *first = claim(state, count * width * 8), *vertex = first;
    if (!first)
        return false;
    for (size_t i = closed; i < count; i++, vertex += width * 8) {
        for (size_t axis = 0; axis < width; axis += 2) {
            unsigned lengths = od_get_byte(state->in);
            unpack_axis(state, axis, lengths & 15, vertex);
            if (axis + 1 < width)
                unpack_axis(state, axis + 1, lengths >> 4, vertex);
        }
    }
    if (closed)
        memcpy(vertex, first, width * 8);
    return !state->in->failed;
}

static bool unpack_geometry(coder *state, int depth)
{
    od_wkb_type type;
    uint64_t code = od_get_varint(state->in), parts = 1;
    uint8_t *header = claim(state, 5);
    if (!header || depth >= OD_WKB_MAX_DEPTH || !od_wkb_type_of(code, &type))
        return false;
    header[0] = 1;
    od_save_u32(header + 1, (uint32_t)code);
    if (type.body >= OD_WKB_RINGS) {
        parts = od_get_varint(state->in);
        if (!unpack_count(state, parts))
            return false;
    }
    for (uint64_t i = 0; i < parts; i++)
        if (!(type.body == OD_WKB_NESTED ? unpack_geometry(state, depth + 1) : unpack_run(state, &type)))
            return false;
    return !state->in->failed;
}

bool od_wkb_unpack(od_reader *packed, od_arena *arena, od_span *wkb)
{
    enum { MOST_GROWTH = 32 }; /* no packed byte stands for more, so a wrong size cannot exhaust memory */
    uint64_t size = od_get_varint(packed);
    if (size / MOST_GROWTH > packed->left)
        return false;
    od_buffer out = {.data = od_arena_alloc(arena, size, 1), .capacity = size};
    if (!out.data || !unpack_geometry(&(coder){.in = packed, .out = &out}, 0) || out.size != size)
        return false;
    *wkb = od_buffer_span(&out);
    return true;
}
