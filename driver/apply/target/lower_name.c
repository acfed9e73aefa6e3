/* The names of `apply.names: lower`. They are the same in every kind of database. */
#include "apply/target/target.h"
#include "base/ascii.h"

/* The words that PostgreSQL or SQLite does not take as a bare name, and PostgreSQL's system columns. */
static const char RESERVED[] =
    " add all alter analyse analyze and any array as asc asymmetric authorization autoincrement between"
    " binary both case cast check cmax cmin collate collation column commit concurrently constraint create"
    " cross ctid current_catalog current_date current_role current_schema current_time current_timestamp"
    " current_user default deferrable delete desc distinct do drop else end escape except exists false fetch"
    " for foreign freeze from full grant group having if ilike in index initially inner insert intersect"
    " into is isnull join lateral leading left like limit localtime localtimestamp natural not nothing"
    " notnull null offset on only or order outer overlaps placing primary raise references returning right"
    " select session_user set similar some symmetric system_user table tableoid tablesample then to trailing"
    " transaction true union unique update user using values variadic verbose when where window with xmax"
    " xmin ";

const char *od_lower_name(od_arena *arena, const char *name)
{
    od_buffer lower = {0};
    const uint8_t *at = (const uint8_t *)od_name_fold(arena, name);
    if (od_is_digit(*at))
        od_put_byte(&lower, '_');
    for (; *at; at++)
        od_put_byte(&lower, *at >= 0x80 || od_is_digit(*at) || (*at >= 'a' && *at <= 'z') ? *at : '_');
    if (strstr(RESERVED, od_arena_printf(arena, " %s ", od_buffer_text(&lower))))
        od_put_byte(&lower, '_');
    return (const char *)od_arena_take(arena, &lower).data;
}
