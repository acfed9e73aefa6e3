/* The input is a GeoJSON file. Each of its items must print as JSON that reads back the same, and have a
 * sound geometry or a refusal. */
#include "base/wkb.h"
#include "fuzz.h"
#include "source/read/geojson.h"

#define PATH "/vsimem/fuzz/features.json"

static void check_item(const od_item *item)
{
    od_arena arena = {0};
    od_value value;
    if (od_geojson_geometry(item, true, &arena, &value, NULL) == OGRDELTA_OK && value.tag != OD_NULL)
        REQUIRE(od_wkb_check(value.bytes));
    OD_EACH_CHILD (member, item)
        for (OGRFieldType type = OFTInteger; type <= OFTMaxType; type++)
            (void)od_property_value(member, &(od_column){.type = type}, OD_TYPE_UNSET, &arena);
    od_arena_free(&arena);
}

/* Prints the items as a collection. False if the text is refused. */
static bool reprint(od_span text, od_buffer *out)
{
    static const char *const path[] = {"features", NULL};
    od_json_items *items;
    od_buffer taken = {0};
    const char *comma = "";
    save(PATH, text);
    REQUIRE(od_json_items_open(PATH, "label", path, &items, NULL) == OGRDELTA_OK);
    bool sound = items != NULL;
    od_put_text(out, "{\"features\":[");
    while (sound && (sound = od_json_items_read(items, &taken, NULL) == OGRDELTA_OK) && taken.size) {
        OD_EACH_ITEM (item, &taken) {
            check_item(item);
            od_put_text(out, comma);
            od_item_print(item, out);
            comma = ",";
        }
    }
    od_put_text(out, "]}");
    od_json_items_close(items);
    od_buffer_free(&taken);
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    od_buffer once = {0}, twice = {0};
    /* Inside a collection, an item that is nested to the limit is too deep. */
    if (reprint((od_span){data, size}, &once) && size < 2000)
        REQUIRE(reprint(od_buffer_span(&once), &twice) &&
                !strcmp(od_buffer_text(&once), od_buffer_text(&twice)));
    od_buffer_free(&once);
    od_buffer_free(&twice);
    return 0;
}
