/* A writer takes a field that has the name of its FID column for the features' numbers, and fails on a
 * repeated one. Suppliers number their rows anew each time, so a deleted and an inserted row often share a
 * number. If the source names a FID column of its own, ogr2ogr tells the writer to use that name instead. */
#include "base/number.h"
#include "base/sort.h"
#include "export/verdict.h"
#include "table/table.h"

static bool are_distinct_numbers(const ogrdelta_table *table, int column)
{
    od_table_reader reader;
    od_buffer numbers = {0};
    const od_column *about = &table->schema.columns[column];
    /* A Shapefile made from a GeoPackage has its fid as such a real, and GDAL knows that. */
    bool sound = od_table_reader_open(table, &reader, NULL) == OGRDELTA_OK &&
                 (about->type == OFTInteger || about->type == OFTInteger64 ||
                  (about->type == OFTReal && about->width == 20 && !about->precision));
    for (size_t row = 0; sound && row < table->count; row++) {
        int64_t number = 0;
        sound = od_table_read(&reader, row, NULL) == OGRDELTA_OK &&
                od_real_is_integer(od_number_of(&reader.values[column]), &number) && number != OGRNullFID;
        od_put(&numbers, &number, sizeof number);
    }
    size_t count = OD_ITEM_COUNT(&numbers, int64_t);
    od_sort(numbers.data, count, sizeof(int64_t), 0, NULL);
    for (size_t i = 1; sound && i < count; i++)
        sound = OD_ITEMS(&numbers, int64_t)[i] != OD_ITEMS(&numbers, int64_t)[i - 1];
    sound &= !numbers.failed;
    od_buffer_free(&numbers);
    od_table_reader_close(&reader);
    return sound;
}

const char *od_fid_column(const ogrdelta_table *table, const od_command *command)
{
    const od_output_format *format = od_output_format_of(command ? command : &(od_command){.format = "GPKG"});
    if (!format || !format->fid)
        return "";
    int column = od_schema_find(&table->schema, format->fid, false);
    /* The next append would repeat the numbers of this one. */
    if (column < 0 || (!(command && command->appends) && are_distinct_numbers(table, column)))
        return "";
    /* The first is what GDAL calls the FID where a layer has no name for it. */
    return od_schema_find(&table->schema, "OGC_FID", false) < 0 ? "OGC_FID" : "delta_fid";
}
