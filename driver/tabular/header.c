#include "tabular/header.h"

#include <cpl_string.h>
#include <stdlib.h>

#include "tabular/readings.h"

enum { SAMPLE_ROWS = 20 };

/* A folded name, and the column that it stands for. */
typedef struct alias {
    const char *name;
    size_t column;
} alias;

typedef struct wanted {
    alias *aliases; /* sorted */
    size_t alias_count, count;
    size_t *seen_in; /* for each column, the last row that held it, from 1 */
} wanted;

size_t od_cells_filled(od_cells_row row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row.count; i++)
        filled += od_trim(row.cells[i]).size > 0;
    return filled;
}

size_t od_cells_reach(od_cells_row row)
{
    while (row.count && od_trim(row.cells[row.count - 1]).size == 0)
        row.count--;
    return row.count;
}

bool od_cells_are_labels(od_cells_row row)
{
    od_readings readings = {0};
    for (size_t i = 0; i < row.count && !readings.valid; i++) {
        od_number_readings(row.cells[i], &readings);
        if (!readings.valid)
            od_date_readings(row.cells[i], false, &readings);
    }
    return !readings.valid;
}

const char *od_renamed(const od_policy *policy, const char *name)
{
    int place = od_strings_find_name(&policy->source.rename_from, name);
    return place < 0 ? name : policy->source.rename_to.items[place];
}

od_rule od_rule_for(const od_policy *policy, const char *name)
{
    name = od_renamed(policy, name);
    bool hashed = od_strings_find_name(&policy->attributes, name) >= 0;
    return policy->details ? od_policy_rule(policy, name, hashed) : (od_rule){0};
}

bool od_query_mentions(const od_policy *policy, const char *word)
{
    return (policy->source.where && strcasestr(policy->source.where, word)) ||
           (policy->source.sql && strcasestr(policy->source.sql, word));
}

const char *od_open_option(const od_policy *policy, const char *name)
{
    const char *value = NULL;
    size_t size = strlen(name);
    for (size_t i = 0; i < policy->source.open_options.count; i++) {
        const char *option = policy->source.open_options.items[i];
        if (EQUALN(option, name, size) && option[size] == '=')
            value = option + size + 1;
    }
    return value;
}

/* A name that was wrapped in its cell is the same name on one line. */
static const char *name_of(od_span cell, od_arena *arena)
{
    cell = od_trim(cell);
    char *name = od_arena_alloc(arena, cell.size + 1, 1);
    for (size_t i = 0, size = 0; name && i < cell.size; i++) {
        bool after_break = i && cell.data[i - 1] < ' ';
        if (cell.data[i] > ' ')
            name[size++] = (char)cell.data[i];
        else if (size && (name[size - 1] != ' ' || (cell.data[i] == ' ' && !after_break)))
            name[size++] = ' ';
    }
    return name ? name : "";
}

static int compare_aliases(const void *a, const void *b)
{
    return strcmp(((const alias *)a)->name, ((const alias *)b)->name);
}

static void want(wanted *list, const od_policy *policy, const char *column, od_arena *arena)
{
    const char *folded = od_name_fold(arena, column);
    for (size_t i = 0; i < list->alias_count; i++)
        if (strcmp(list->aliases[i].name, folded) == 0)
            return;
    list->aliases[list->alias_count++] = (alias){folded, list->count};
    for (size_t i = 0; i < policy->source.rename_to.count; i++)
        if (od_name_equal(policy->source.rename_to.items[i], column))
            list->aliases[list->alias_count++] =
                (alias){od_name_fold(arena, policy->source.rename_from.items[i]), list->count};
    list->count++;
}

static wanted wanted_by(const od_policy *policy, od_arena *arena)
{
    size_t most = policy->identity.count + policy->attributes.count + policy->source.rename_to.count + 1;
    wanted list = {.aliases = od_arena_alloc(arena, most, sizeof(alias)),
                   .seen_in = od_arena_alloc(arena, most, sizeof(size_t))};
    if (!list.aliases || !list.seen_in)
        return list;
    for (size_t i = 0; i < policy->identity.count; i++)
        if (!od_name_equal(policy->identity.items[i], "geometry"))
            want(&list, policy, policy->identity.items[i], arena);
    for (size_t i = 0; i < policy->attributes.count; i++)
        want(&list, policy, policy->attributes.items[i], arena);
    qsort(list.aliases, list.alias_count, sizeof(alias), compare_aliases);
    return list;
}

static size_t count_matches(wanted *list, od_cells_row row, size_t number, od_arena *arena)
{
    size_t matches = 0;
    for (size_t i = 0; i < row.count && list->count; i++) {
        alias key = {od_name_fold(arena, name_of(row.cells[i], arena)), 0};
        const alias *found = bsearch(&key, list->aliases, list->alias_count, sizeof key, compare_aliases);
        if (found && list->seen_in[found->column] != number + 1) {
            list->seen_in[found->column] = number + 1;
            matches++;
        }
    }
    return matches;
}

/* Whether most of the next rows end within the first. */
static bool covers_rest(const od_cells_row *rows, size_t count)
{
    size_t reach = od_cells_reach(rows[0]), within = 0, beyond = 0;
    for (size_t i = 1; i < count && within + beyond < SAMPLE_ROWS; i++) {
        size_t other = od_cells_reach(rows[i]);
        within += other && other <= reach;
        beyond += other > reach;
    }
    return within >= beyond;
}

/* Whether the first row is in a block of notes: a blank row follows it, then labels, then values. */
static bool stands_apart(const od_cells_row *rows, size_t count)
{
    size_t next = 1;
    while (next < count && od_cells_filled(rows[next]) == 0)
        next++;
    return next > 1 && next + 1 < count && od_cells_filled(rows[next]) >= od_cells_filled(rows[0]) &&
           od_cells_are_labels(rows[next]) && !od_cells_are_labels(rows[next + 1]);
}

/* The first row of labels that spans the table; without one, the first that is mostly filled. */
static size_t guess_row(const od_cells_row *rows, size_t count)
{
    size_t most = 0, first = count;
    for (size_t i = 0; i < count; i++) {
        size_t filled = od_cells_filled(rows[i]);
        most = filled > most ? filled : most;
    }
    for (size_t i = 0; i < count; i++) {
        size_t filled = od_cells_filled(rows[i]);
        if (2 * filled <= most || stands_apart(rows + i, count - i))
            continue;
        first = first < i ? first : i;
        if (!covers_rest(rows + i, count - i))
            continue;
        if (od_cells_are_labels(rows[i]))
            return i;
        if (filled == most)
            break;
    }
    return first;
}

od_header od_header_find(const od_policy *policy, const od_cells_row *rows, size_t count, od_arena *arena)
{
    wanted list = wanted_by(policy, arena);
    od_header best = {.row = count};
    size_t named = (size_t)policy->source.dialect.header_row;
    if (named && named <= count && od_cells_filled(rows[named - 1]))
        best = (od_header){named - 1, count_matches(&list, rows[named - 1], 0, arena), false};
    for (size_t i = 0; !named && i < count && best.matches < list.count; i++) {
        size_t matches = count_matches(&list, rows[i], i, arena);
        if (matches > best.matches)
            best = (od_header){i, matches, false};
    }
    best.complete = best.matches && best.matches == list.count;
    if (named || best.complete)
        return best;
    /* A value can equal a column's name by chance. Rows above it must not be taken for a title. */
    size_t guess = guess_row(rows, count);
    if (!best.matches ||
        (guess < best.row && 2 * best.matches <= list.count && od_cells_are_labels(rows[guess])))
        return (od_header){guess, 0, false};
    return best;
}

od_status od_header_names(od_cells_row header, const char *place, od_arena *arena, od_strings *names,
                          od_error *error)
{
    if (header.count > OD_MOST_COLUMNS)
        return od_fail(error, "%s: the header has more than %d columns", place, OD_MOST_COLUMNS);
    alias *sorted = od_arena_alloc(arena, header.count + 1, sizeof *sorted);
    for (size_t i = 0; sorted && i < header.count; i++) {
        const char *name = name_of(header.cells[i], arena);
        od_strings_add(names, arena, name);
        sorted[i] = (alias){od_name_fold(arena, name), i};
    }
    if (!sorted || arena->failed)
        return od_no_memory(error);
    qsort(sorted, header.count, sizeof *sorted, compare_aliases);
    for (size_t i = 1; i < header.count; i++) {
        size_t a = sorted[i - 1].column, b = sorted[i].column;
        if (*sorted[i].name && compare_aliases(&sorted[i - 1], &sorted[i]) == 0)
            return od_fail(error,
                           "%s: columns %zu and %zu are both named \"%s\"; give one another name, or set "
                           "source.header_row if this is not the header",
                           place, (a < b ? a : b) + 1, (a < b ? b : a) + 1, names->items[a < b ? a : b]);
    }
    return OGRDELTA_OK;
}

const char *od_header_stand_in(const od_strings *names, size_t column, od_arena *arena)
{
    const char *name = od_arena_printf(arena, "field_%zu", column + 1);
    while (!arena->failed && od_strings_find_name(names, name) >= 0)
        name = od_arena_printf(arena, "%s_", name);
    return name;
}
