#include "table/boxes.h"

#include <math.h>

#include "base/sort.h"

enum { FAN_OUT = 16 };

typedef struct node {
    uint64_t key; /* its place on a Z curve, above its row */
    float min_x, min_y, max_x, max_y;
} node;

void od_boxes_add(od_boxes *boxes, uint32_t row, od_box box)
{
    if (box.min_x > box.max_x)
        return;
    if (!boxes->levels[0].size)
        boxes->extent = box;
    od_box_extend(&boxes->extent, &box);
    node leaf = {row, nextafterf((float)box.min_x, -INFINITY), nextafterf((float)box.min_y, -INFINITY),
                 nextafterf((float)box.max_x, INFINITY), nextafterf((float)box.max_y, INFINITY)};
    od_put(&boxes->levels[0], &leaf, sizeof leaf);
}

/* Where `at` lies between the two, in 16 bits that are spread over the even bits of the result. */
static uint64_t spread(double at, double from, double to)
{
    double share = (at - from) / (to - from);
    uint64_t bits = share > 0 ? (uint64_t)(fmin(share, 1) * 0xFFFF) : 0;
    bits = (bits | bits << 8) & 0x00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F;
    bits = (bits | bits << 2) & 0x33333333;
    return (bits | bits << 1) & 0x55555555;
}

static void cover(const od_buffer *below, od_buffer *above)
{
    const node *children = OD_ITEMS(below, node);
    size_t count = OD_ITEM_COUNT(below, node);
    for (size_t first = 0; first < count; first += FAN_OUT) {
        node parent = children[first];
        for (size_t i = first; i < first + FAN_OUT && i < count; i++)
            parent = (node){0, fminf(parent.min_x, children[i].min_x), fminf(parent.min_y, children[i].min_y),
                            fmaxf(parent.max_x, children[i].max_x), fmaxf(parent.max_y, children[i].max_y)};
        od_put(above, &parent, sizeof parent);
    }
}

od_status od_boxes_build(od_boxes *boxes, od_error *error)
{
    node *leaves = OD_ITEMS(&boxes->levels[0], node);
    size_t count = OD_ITEM_COUNT(&boxes->levels[0], node);
    const od_box *all = &boxes->extent;
    if (!count)
        boxes->extent = OD_NO_BOX;
    for (size_t i = 0; i < count; i++)
        leaves[i].key |= spread(leaves[i].min_x, all->min_x, all->max_x) << 32 |
                         spread(leaves[i].min_y, all->min_y, all->max_y) << 33;
    od_sort(leaves, count, sizeof *leaves, 0, NULL);
    for (size_t level = 0; level < OD_BOX_LEVELS; level++) {
        if (level)
            cover(&boxes->levels[level - 1], &boxes->levels[level]);
        OD_TRY(od_buffer_check(&boxes->levels[level], error));
    }
    boxes->built = true;
    return OGRDELTA_OK;
}

void od_boxes_free(od_boxes *boxes)
{
    for (size_t level = 0; level < OD_BOX_LEVELS; level++)
        od_buffer_free(&boxes->levels[level]);
    *boxes = (od_boxes){0};
}

static void descend(const od_boxes *boxes, size_t level, size_t first, const od_box *box, od_buffer *rows)
{
    const node *nodes = OD_ITEMS(&boxes->levels[level], node);
    for (size_t i = first; i < first + FAN_OUT && i < OD_ITEM_COUNT(&boxes->levels[level], node); i++) {
        if (nodes[i].min_x > box->max_x || nodes[i].max_x < box->min_x || nodes[i].min_y > box->max_y ||
            nodes[i].max_y < box->min_y)
            continue;
        if (level)
            descend(boxes, level - 1, i * FAN_OUT, box, rows);
        else
            od_put(rows, &(int64_t){(uint32_t)nodes[i].key}, sizeof(int64_t));
    }
}

void od_boxes_search(const od_boxes *boxes, od_box box, od_buffer *rows)
{
    descend(boxes, OD_BOX_LEVELS - 1, 0, &box, rows);
    od_sort(rows->data, OD_ITEM_COUNT(rows, int64_t), sizeof(int64_t), 0, NULL);
}
