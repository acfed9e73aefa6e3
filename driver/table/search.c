/* The extent of a table, and finding its rows by a box. */
#include <cpl_conv.h>
#include <cpl_quad_tree.h>

#include "base/sort.h"
#include "table/table.h"

typedef struct od_spatial_index {
    od_box extent;
    od_buffer boxes; /* of the rows, until the first search makes a tree of them */
    CPLQuadTree *tree;
    bool measured;
} od_spatial_index;

void od_table_free_indexes(ogrdelta_table *table)
{
    for (size_t i = 0; table->indexes && i < table->schema.count; i++) {
        od_buffer_free(&table->indexes[i].boxes);
        if (table->indexes[i].tree)
            CPLQuadTreeDestroy(table->indexes[i].tree);
    }
}

static od_status measure(const ogrdelta_table *table, size_t column, od_spatial_index *index, od_error *error)
{
    od_status status;
    od_table_reader reader;
    od_buffer_free(&index->boxes);
    index->extent = OD_NO_BOX;
    OD_GOTO(od_table_reader_open(table, &reader, error));
    for (size_t row = 0; row < table->count; row++) {
        OD_GOTO(od_table_read(&reader, row, error));
        od_span wkb = od_shape_at(reader.values, (int)column);
        od_box box = wkb.size ? od_wkb_box(wkb) : OD_NO_BOX;
        od_box_extend(&index->extent, &box);
        od_put(&index->boxes, &box, sizeof box);
    }
    status = od_buffer_check(&index->boxes, error);
    index->measured = status == OGRDELTA_OK;
cleanup:
    od_table_reader_close(&reader);
    return status;
}

static CPLRectObj rectangle(od_box box)
{
    return (CPLRectObj){box.min_x, box.min_y, box.max_x, box.max_y};
}

/* An item of the tree is the address of its row's ref. */
static void make_tree(const ogrdelta_table *table, od_spatial_index *index)
{
    CPLRectObj bounds = rectangle(index->extent);
    index->tree = CPLQuadTreeCreate(&bounds, NULL);
    CPLQuadTreeSetMaxDepth(index->tree, 1 + CPLQuadTreeGetAdvisedMaxDepth((int)(table->count / 2)));
    for (size_t row = 0; row < table->count; row++) {
        bounds = rectangle(OD_ITEMS(&index->boxes, od_box)[row]);
        if (bounds.minx <= bounds.maxx)
            CPLQuadTreeInsertWithBounds(index->tree, (void *)&table->refs[row], &bounds);
    }
    od_buffer_free(&index->boxes);
}

static od_status find_index(ogrdelta_table *table, int field, bool with_tree, od_spatial_index **index,
                            od_error *error)
{
    od_status status;
    size_t column = 0;
    for (int seen = 0; column < table->schema.count; column++)
        if (table->schema.columns[column].is_geometry && seen++ == field)
            break;
    if (column == table->schema.count)
        return od_fail_as(error, OGRDELTA_USAGE, "%s has no geometry field %d", table->of.name, field);
    od_lock(&table->lock);
    if (!table->indexes)
        table->indexes = od_arena_alloc(&table->arena, table->schema.count, sizeof **index);
    if (!table->indexes)
        OD_GOTO(od_no_memory(error));
    *index = &table->indexes[column];
    OD_GOTO((*index)->measured ? OGRDELTA_OK : measure(table, column, *index, error));
    if (with_tree && !(*index)->tree)
        make_tree(table, *index);
cleanup:
    od_unlock(&table->lock);
    return status;
}

ogrdelta_status ogrdelta_table_extent(ogrdelta_table *table, int field, OGREnvelope *extent,
                                      ogrdelta_error *error)
{
    od_spatial_index *index = NULL;
    OD_TRY(find_index(table, field, false, &index, error));
    od_box all = index->extent;
    *extent = (OGREnvelope){.MinX = all.min_x, .MaxX = all.max_x, .MinY = all.min_y, .MaxY = all.max_y};
    return OGRDELTA_OK;
}

ogrdelta_status ogrdelta_table_search(ogrdelta_table *table, int field, const OGREnvelope *box,
                                      int64_t **rows, size_t *count, ogrdelta_error *error)
{
    od_spatial_index *index = NULL;
    int found = 0;
    OD_TRY(find_index(table, field, true, &index, error));
    void **items =
        CPLQuadTreeSearch(index->tree, &(CPLRectObj){box->MinX, box->MinY, box->MaxX, box->MaxY}, &found);
    *count = (size_t)found;
    *rows = VSIMalloc(*count * sizeof **rows + 1);
    for (size_t i = 0; *rows && i < *count; i++)
        (*rows)[i] = (const uint64_t *)items[i] - table->refs;
    CPLFree(items);
    if (!*rows)
        return od_no_memory(error);
    od_sort(*rows, *count, sizeof **rows, 0, NULL);
    return OGRDELTA_OK;
}
