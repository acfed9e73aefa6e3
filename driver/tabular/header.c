#include "tabular/header.h"

#include <cpl_string.h>

#include "base/ascii.h"
#include "policy/name_set.h"
#include "tabular/readings.h"

enum { SAMPLE_ROWS = 20 };

/* The policy's key and hashed columns, under every name that a header may have for them. */
typedef struct wanted {
    od_name_set names;
    size_t *columns; /* for each name, the column that it stands for */
    size_t *seen_in; /* for each column, the last row that held it, from 1 */
    size_t count;    /* of columns */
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
    int index = od_strings_find_name(&policy->source.rename_from, name);
    return index < 0 ? name : policy->source.rename_to.items[index];
}

od_rule od_rule_for(const od_policy *policy, const char *name)
{
    name = od_renamed(policy, name);
    bool hashed = od_strings_find_name(&policy->attributes, name) >= 0;
    return policy->details ? od_policy_rule(policy, name, hashed) : (od_rule){0};
}

bool od_query_mentions(const od_policy *policy, const char *word)
{
    return (policy->source.where && od_find_any_case(policy->source.where, word)) ||
           (policy->source.sql && od_find_any_case(policy->source.sql, word));
}

const char *od_open_option(const od_policy *policy, const char *name)
{
    return CSLFetchNameValue((CSLConstList)policy->source.open_options.items, name);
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

static wanted wanted_by(const od_policy *policy, od_arena *arena)
{
    const od_strings *keys = &policy->identity, *renamed = &policy->source.rename_to;
    size_t most = keys->count + policy->attributes.count;
    od_strings names = {0};
    wanted list = {.columns = od_arena_alloc(arena, most + renamed->count, sizeof(size_t)),
                   .seen_in = od_arena_alloc(arena, most, sizeof(size_t))};
    for (size_t i = policy->match.mode == OD_MATCH_ASSIGN; !arena->failed && i < most; i++) {
        const char *name = i < keys->count ? keys->items[i] : policy->attributes.items[i - keys->count];
        if ((i < keys->count && od_name_equal(name, "geometry")) || od_strings_find_name(&names, name) >= 0)
            continue;
        for (size_t j = 0; j <= renamed->count; j++) {
            if (j < renamed->count && !od_name_equal(renamed->items[j], name))
                continue;
            list.columns[names.count] = list.count;
            od_strings_add(&names, arena, j < renamed->count ? policy->source.rename_from.items[j] : name);
        }
        list.count++;
    }
    list.names = od_name_set_of(&names, arena);
    return list;
}

static size_t count_matches(wanted *list, od_cells_row row, size_t number, od_arena *arena)
{
    size_t matches = 0;
    for (size_t i = 0; i < row.count && list->count; i++) {
        int found = od_name_set_find(&list->names, name_of(row.cells[i], arena));
        if (found >= 0 && list->seen_in[list->columns[found]] != number + 1) {
            list->seen_in[list->columns[found]] = number + 1;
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

od_status od_header_names(od_cells_row header, const char *location, od_arena *arena, od_strings *names,
                          od_error *error)
{
    if (header.count > OD_MOST_COLUMNS)
        return od_fail(error, "%s: the header has more than %d columns", location, OD_MOST_COLUMNS);
    for (size_t i = 0; i < header.count; i++)
        od_strings_add(names, arena, name_of(header.cells[i], arena));
    od_name_set set = od_name_set_of(names, arena);
    int repeat = od_name_set_repeat(&set);
    if (repeat < 0)
        return od_arena_check(arena, error);
    int first = od_strings_find_name(names, names->items[repeat]);
    return od_fail(error,
                   "%s: columns %d and %d are both named \"%s\"; give one another name, or set "
                   "source.header_row if this is not the header",
                   location, first + 1, repeat + 1, names->items[first]);
}

const char *od_header_stand_in(const od_strings *names, size_t column, od_arena *arena)
{
    const char *name = od_arena_printf(arena, "field_%zu", column + 1);
    while (!arena->failed && od_strings_find_name(names, name) >= 0)
        name = od_arena_printf(arena, "%s_", name);
    return name;
}
