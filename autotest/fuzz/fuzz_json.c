/* The input is a GeoJSON file. Each of its items must print as JSON that reads back the same, and have a
 * sound geometry or a refusal. What can be cut into features and parsed one by one must give the same items.
 */
#include "base/wkb.h"
#include "fuzz.h"
#include "source/read/geojson.h"
#include "source/read/geojson_traits.h"
#include "source/read/json_cutter.h"
#include "source/read/json_strict.h"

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

/* Prints the features of the saved file as `reprint` does, but for the end. False if it cannot be cut. */
static bool reprint_pieces(od_buffer *out)
{
    od_json_cutter cutter = {0};
    od_json_piece piece = {0};
    od_json_items *parser = NULL;
    od_traits traits = {0};
    od_buffer item = {0};
    bool usual = od_json_cutter_open(&cutter, PATH), tidied;
    od_put_text(out, "{\"features\":[");
    while (usual && (usual = od_json_cutter_next(&cutter, &piece)) && piece.features.size) {
        for (size_t i = 0; usual && i < OD_ITEM_COUNT(&piece.features, od_span); i++) {
            item.size = 0;
            usual = od_json_items_parse(&parser, OD_ITEMS(&piece.features, od_span)[i], &item, &tidied) &&
                    od_traits_add(&traits, OD_ITEMS(&item, od_item), tidied) != OD_FEATURE_UNUSUAL;
            od_put_text(out, piece.first + i ? "," : "");
            if (usual)
                od_item_print(OD_ITEMS(&item, od_item), out);
        }
    }
    od_json_cutter_close(&cutter);
    od_json_piece_free(&piece);
    od_json_items_close(parser);
    od_traits_free(&traits);
    od_buffer_free(&item);
    return usual;
}

/* What simdjson takes, yajl must take too, and make the same of it. */
static void compare_parsers(od_span text)
{
    od_json_strict *strict = NULL;
    od_json_items *items = NULL;
    od_buffer fast = {0}, slow = {0}, printed[2] = {0};
    if (text.size && text.data[0] == '{' && od_json_strict_parse(&strict, text, &fast)) {
        REQUIRE(od_json_items_open(PATH, "label", (const char *[]){NULL}, &items, NULL) == OGRDELTA_OK &&
                items);
        REQUIRE(od_json_items_read(items, &slow, NULL) == OGRDELTA_OK && slow.size == fast.size);
        od_item_print(OD_ITEMS(&fast, od_item), &printed[0]);
        od_item_print(OD_ITEMS(&slow, od_item), &printed[1]);
        REQUIRE(od_span_equal(od_buffer_span(&printed[0]), od_buffer_span(&printed[1])));
    }
    od_json_strict_free(strict);
    od_json_items_close(items);
    od_buffer *buffers[] = {&fast, &slow, &printed[0], &printed[1]};
    for (size_t i = 0; i < OD_COUNT(buffers); i++)
        od_buffer_free(buffers[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    od_buffer once = {0}, twice = {0}, cut = {0};
    bool sound = reprint((od_span){data, size}, &once);
    compare_parsers((od_span){data, size});
    if (reprint_pieces(&cut) && sound)
        REQUIRE(STARTS_WITH(od_buffer_text(&once), od_buffer_text(&cut)));
    /* Inside a collection, an item that is nested to the limit is too deep. */
    if (sound && size < 2000)
        REQUIRE(reprint(od_buffer_span(&once), &twice) &&
                !strcmp(od_buffer_text(&once), od_buffer_text(&twice)));
    od_buffer_free(&once);
    od_buffer_free(&twice);
    od_buffer_free(&cut);
    return 0;
}
