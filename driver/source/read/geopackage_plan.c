#include "source/read/geopackage_plan.h"

#include "base/ascii.h"

static const char *quoted(od_arena *arena, const char *name, char quote)
{
    od_buffer text = {0};
    od_put_quoted(&text, name, quote);
    return (const char *)od_arena_take(arena, &text).data;
}

/* Each with a comma in front. The table's alias keeps SQLite from taking an unknown name for a string. */
static const char *column_list(od_arena *arena, const od_links *links)
{
    od_buffer text = {0};
    for (size_t i = 0; i < links->count; i++) {
        od_put_text(&text, ", m.");
        od_put_quoted(&text, links->items[i].own.name, '"');
    }
    return (const char *)od_arena_take(arena, &text).data;
}

/* 1 if the query has a row, 0 if it has none, -1 if it fails. */
static int has_row(sqlite3 *connection, const char *query)
{
    sqlite3_stmt *statement = NULL;
    int result = sqlite3_prepare_v2(connection, query, -1, &statement, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_step(statement);
    sqlite3_finalize(statement);
    return result == SQLITE_ROW ? 1 : result == SQLITE_DONE ? 0 : -1;
}

/* Whether it is an ordinary table whose FID is its rowid, and whose coordinates GDAL does not round. */
static bool is_ordinary_table(sqlite3 *connection, OGRLayerH layer, od_arena *arena)
{
    const char *table = quoted(arena, OGR_L_GetName(layer), '\'');
    const char *query = od_arena_printf(
        arena,
        "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = %s COLLATE NOCASE "
        "AND EXISTS (SELECT 1 FROM pragma_table_info(%s) WHERE pk AND name = %s COLLATE NOCASE) "
        "AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%s) WHERE origin = 'pk')",
        table, table, quoted(arena, OGR_L_GetFIDColumn(layer), '\''), table);
    return has_row(connection, query) == 1 &&
           has_row(connection, "SELECT 1 FROM gpkg_metadata WHERE metadata LIKE "
                               "'%undo_discard_coord_lsb_on_reading=\"true\"%'") != 1;
}

/* Where SQLite would use an index, GDAL's rows come in that order, and for a filter it is faster too. */
static bool reads_in_fid_order(sqlite3 *connection, const char *query, od_arena *arena)
{
    sqlite3_stmt *plan = NULL;
    sqlite3_prepare_v2(connection, od_arena_printf(arena, "EXPLAIN QUERY PLAN %s", query), -1, &plan, NULL);
    bool in_order = plan && sqlite3_step(plan) == SQLITE_ROW;
    const char *detail = in_order ? (const char *)sqlite3_column_text(plan, 3) : NULL;
    in_order = detail && STARTS_WITH(detail, "SCAN") && !strstr(detail, " USING ");
    sqlite3_finalize(plan);
    return in_order;
}

/* SQLite's rule for the affinity of a declared type. */
static bool is_real_type(const char *type)
{
    static const char *const words[] = {"INT", "CHAR", "CLOB", "TEXT", "BLOB", "REAL", "FLOA", "DOUB"};
    enum { FIRST_REAL = 5 };
    for (size_t i = 0; type && i < OD_COUNT(words); i++)
        if (od_find_any_case(type, words[i]))
            return i >= FIRST_REAL;
    return false;
}

/* A generated column may have no cell, so its table is left to the queries. */
static void find_cells(od_feed *feed, sqlite3 *connection, od_geopackage_plan *plan)
{
    enum { NAME, TYPE, HAS_DEFAULT, GENERATED, ROOT_PAGE };
    static const char query[] =
        "SELECT name, type, dflt_value IS NOT NULL, hidden, (SELECT rootpage FROM sqlite_master WHERE type = "
        "'table' AND name = ?1 COLLATE NOCASE) FROM pragma_table_xinfo(?1)";
    const od_links *links = &feed->input->links;
    sqlite3_stmt *row = NULL;
    size_t found = 0;
    plan->columns = od_arena_alloc(&feed->arena, feed->source->schema.count, sizeof *plan->columns);
    if (!plan->columns || sqlite3_prepare_v2(connection, query, -1, &row, NULL) != SQLITE_OK)
        return;
    sqlite3_bind_text(row, 1, OGR_L_GetName(feed->input->handle.layer), -1, SQLITE_STATIC);
    int result;
    while ((result = sqlite3_step(row)) == SQLITE_ROW && !sqlite3_column_int(row, GENERATED)) {
        const char *name = (const char *)sqlite3_column_text(row, NAME);
        for (const od_link *link = links->items; link < links->items + links->count; link++) {
            if (sqlite3_stricmp(name, link->own.name) != 0)
                continue;
            plan->columns[link->column] = (od_stored_column){
                plan->cell_count, is_real_type((const char *)sqlite3_column_text(row, TYPE)),
                sqlite3_column_int(row, HAS_DEFAULT)};
            found++;
        }
        plan->cell_count++;
        plan->root_page = (uint32_t)sqlite3_column_int64(row, ROOT_PAGE);
    }
    if (result != SQLITE_DONE || found != links->count)
        plan->root_page = 0;
    sqlite3_finalize(row);
}

bool od_geopackage_plan_make(od_feed *feed, sqlite3 *connection, const char *filter, od_geopackage_plan *plan)
{
    od_arena *arena = &feed->arena;
    OGRLayerH layer = feed->input->handle.layer;
    const char *table = quoted(arena, OGR_L_GetName(layer), '"');
    const char *fid = quoted(arena, OGR_L_GetFIDColumn(layer), '"');
    const char *eager = column_list(arena, &feed->eager), *lazy = column_list(arena, &feed->lazy);
    const char *where = filter ? filter : "1";
    if (!is_ordinary_table(connection, layer, arena) ||
        !reads_in_fid_order(
            connection,
            od_arena_printf(arena, "SELECT %s%s%s FROM %s m WHERE %s", fid, eager, lazy, table, where),
            arena))
        return false;
    static const char select[] = "SELECT %s%s FROM %s m NOT INDEXED WHERE %s BETWEEN ? AND ? AND (%s)";
    plan->rows_sql = od_arena_printf(arena, select, fid, eager, table, fid, where);
    plan->lazy_sql = od_arena_printf(arena, select, fid, lazy, table, fid, "1");
    plan->seek_sql = od_arena_printf(
        arena, "SELECT %s FROM %s NOT INDEXED WHERE %s >= ? ORDER BY 1 LIMIT 1 OFFSET ?", fid, table, fid);
    if (!filter)
        find_cells(feed, connection, plan);
    return true;
}
