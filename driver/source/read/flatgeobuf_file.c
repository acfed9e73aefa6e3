#include "source/read/flatgeobuf_file.h"

enum { MAGIC_SIZE = 8, MAX_HEADER = 10 << 20, NODE_BYTES = 40, DEFAULT_NODE_SIZE = 16 };
enum { HEADER_SHAPE = 2, HEADER_Z, HEADER_M, HEADER_COLUMNS = 7, HEADER_COUNT, HEADER_NODE_SIZE };
enum { COLUMN_TYPE = 1 };

static uint64_t load(od_span bytes, size_t at, size_t size, bool *failed)
{
    uint64_t number = 0;
    if (at > bytes.size || size > bytes.size - at)
        *failed = true;
    else if (size == 4)
        number = od_load_u32(bytes.data + at);
    else
        for (size_t i = 0; i < size; i++)
            number |= (uint64_t)bytes.data[at + i] << 8 * i;
    return number;
}

od_flat_table od_flat_table_at(od_span bytes, size_t position, bool *failed)
{
    size_t at = position + load(bytes, position, 4, failed);
    size_t slots = at - (size_t)(int32_t)load(bytes, at, 4, failed);
    size_t size = load(bytes, slots, 2, failed);
    *failed =
        *failed || at == position || at % 4 || slots % 2 || size % 2 || size < 4 || size > bytes.size - slots;
    return (od_flat_table){bytes, at, slots + 4, *failed ? 0 : (size - 4) / 2, failed};
}

/* 0 if the field is absent. */
static size_t position_of(const od_flat_table *table, size_t slot)
{
    if (slot >= table->slot_count)
        return 0;
    size_t offset = load(table->bytes, table->slots_at + 2 * slot, 2, table->failed);
    return offset ? table->at + offset : 0;
}

uint64_t od_flat_number(const od_flat_table *table, size_t slot, size_t size, uint64_t otherwise)
{
    size_t position = position_of(table, slot);
    return position ? load(table->bytes, position, size, table->failed) : otherwise;
}

od_span od_flat_vector(const od_flat_table *table, size_t slot, size_t item_size)
{
    size_t position = position_of(table, slot);
    if (!position)
        return (od_span){0};
    size_t at = position + load(table->bytes, position, 4, table->failed);
    uint64_t size = load(table->bytes, at, 4, table->failed) * item_size;
    *table->failed = *table->failed || at == position || at % 4 || size > table->bytes.size - at - 4;
    return *table->failed ? (od_span){0} : (od_span){table->bytes.data + at + 4, size};
}

void od_flat_allow_only(const od_flat_table *table, unsigned slots)
{
    for (size_t slot = 0; slot < table->slot_count; slot++, slots >>= 1)
        *table->failed |= !(slots & 1) && position_of(table, slot);
}

bool od_flat_child(const od_flat_table *table, size_t slot, od_flat_table *child)
{
    size_t position = position_of(table, slot);
    if (position)
        *child = od_flat_table_at(table->bytes, position, table->failed);
    return position != 0;
}

/* The index is a packed tree with a leaf for each feature, and at least one level above them. */
static uint64_t index_size(uint64_t count, uint64_t node_size)
{
    if (!count || node_size < 2)
        return 0;
    uint64_t nodes = count;
    do {
        count = (count + node_size - 1) / node_size;
        nodes += count;
    } while (count > 1);
    return nodes * NODE_BYTES;
}

static bool parse_header(od_span bytes, od_flatgeobuf *header)
{
    bool failed = false;
    od_flat_table table = od_flat_table_at(bytes, 0, &failed);
    header->count = od_flat_number(&table, HEADER_COUNT, 8, 0);
    if (header->count >> 48)
        return false;
    header->features_at =
        MAGIC_SIZE + 4 + bytes.size +
        index_size(header->count, od_flat_number(&table, HEADER_NODE_SIZE, 2, DEFAULT_NODE_SIZE));
    header->shape = (unsigned)od_flat_number(&table, HEADER_SHAPE, 1, 0);
    header->z = od_flat_number(&table, HEADER_Z, 1, 0) != 0;
    header->m = od_flat_number(&table, HEADER_M, 1, 0) != 0;
    od_span columns = od_flat_vector(&table, HEADER_COLUMNS, 4);
    for (size_t at = 0; at < columns.size; at += 4) {
        od_flat_table column = od_flat_table_at(bytes, (size_t)(columns.data - bytes.data) + at, &failed);
        od_put_byte(&header->types, (unsigned)od_flat_number(&column, COLUMN_TYPE, 1, 0));
    }
    return !failed && !header->types.failed;
}

bool od_flatgeobuf_read_header(VSILFILE *file, od_flatgeobuf *header)
{
    *header = (od_flatgeobuf){0};
    uint8_t start[MAGIC_SIZE + 4];
    if (VSIFReadL(start, sizeof start, 1, file) != 1 || memcmp(start, "fgb\3", 4) != 0)
        return false;
    size_t size = od_load_u32(start + MAGIC_SIZE);
    od_buffer bytes = {0};
    uint8_t *at = size <= MAX_HEADER ? od_buffer_reserve(&bytes, size) : NULL;
    bool read = at && VSIFReadL(at, 1, size, file) == size && parse_header((od_span){at, size}, header);
    od_buffer_free(&bytes);
    return read;
}

static uint64_t count_features(VSILFILE *file, const od_flatgeobuf *header)
{
    uint64_t found = 0;
    uint8_t size[4];
    for (uint64_t at = header->features_at; found < header->count; found++) {
        if (VSIFSeekL(file, at, SEEK_SET) != 0 || VSIFReadL(size, 4, 1, file) != 1 || !od_load_u32(size))
            break;
        at += 4 + (uint64_t)od_load_u32(size);
    }
    return found;
}

void od_flatgeobuf_count(const char *path, uint64_t *declared, uint64_t *found)
{
    *declared = *found = 0;
    VSILFILE *file = VSIFOpenL(path, "rb");
    if (!file)
        return;
    od_flatgeobuf header;
    if (od_flatgeobuf_read_header(file, &header)) {
        *declared = header.count;
        *found = count_features(file, &header);
    }
    od_buffer_free(&header.types);
    VSIFCloseL(file);
}
