/* Which files of a dated series of batches a scan reads.
 *
 * The store has a note for each file that was taken: its SHA-256, a blank, and its date in milliseconds since
 * 1970. A dash for the SHA-256 means that the file must be read again. Notes of store format 1 have no date.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "store/seen.h"
#include "tracker/intake.h"

/* A name that does not depend on where the policy's folder lies. */
static const char *portable_name(const od_policy *policy, const od_part *part)
{
    const char *folder = policy->folder, *inside = strstr(part->label, folder);
    return inside && inside[strlen(folder)] == '/' ? inside + strlen(folder) + 1 : part->label;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Where the note on the part is, or NULL. */
static const char **note_of(const od_policy *policy, const od_part *part, const od_strings *names,
                            const od_strings *notes)
{
    const char *name = portable_name(policy, part);
    const char **found =
        names->count ? bsearch(&name, names->items, names->count, sizeof name, by_text) : NULL;
    return found ? &notes->items[found - names->items] : NULL;
}

/* Whether the note is on one of the files that are being taken, under another name. */
static bool has_moved(const char *note, const od_intake *intake)
{
    for (size_t i = 0; i < intake->parts.count; i++)
        if (STARTS_WITH(intake->taken_notes.items[i], note))
            return true;
    return false;
}

static const char *unread(const char *note, od_arena *arena)
{
    return od_arena_printf(arena, "-%s", note + strcspn(note, " "));
}

od_strings od_series_retake(const od_strings *notes, od_arena *arena)
{
    od_strings altered = {0};
    for (size_t i = 0; i < notes->count; i++)
        od_strings_add(&altered, arena, unread(notes->items[i], arena));
    return altered;
}

/* A file that is gone cannot be taken again after an older one. It is read when it comes back. */
static void list_absent(const od_strings *names, const od_strings *notes, od_arena *arena, od_intake *intake)
{
    for (size_t i = 0; intake->parts.count && !arena->failed && i < names->count; i++) {
        const char *note = notes->items[i], *date = note ? strchr(note, ' ') : NULL;
        bool later = date ? strtoll(date, NULL, 10) > intake->parts.items->date
                          : strcmp(names->items[i], intake->taken_names.items[0]) > 0;
        if (!note || !later || has_moved(note, intake))
            continue;
        od_strings_add(&intake->absent, arena, names->items[i]);
        od_strings_add(&intake->taken_names, arena, names->items[i]);
        od_strings_add(&intake->taken_notes, arena, unread(note, arena));
    }
}

/* The files that were taken before are dropped, up to the first that was not. Those after it are taken again,
 * so that a corrected old file does not undo what later ones said. */
od_status od_series_choose(const od_tracker *tracker, const od_strings *digests, bool everything,
                           od_arena *arena, od_intake *intake, od_error *error)
{
    od_parts *parts = &intake->parts;
    od_strings names = {0}, notes = {0};
    size_t first = 0;
    if (tracker->store.summary)
        OD_TRY(od_taken_list(tracker->store.summary, arena, &names, &notes, error));
    od_store_release(tracker->store.summary);
    for (; !everything && first < parts->count; first++) {
        const char **note = note_of(tracker->policy, &parts->items[first], &names, &notes);
        if (!note || !STARTS_WITH(*note, digests->items[first]))
            break;
    }
    while (first > 0 && first < parts->count && parts->items[first - 1].date == parts->items[first].date)
        first--;
    for (size_t i = first; i < parts->count; i++) {
        const od_part *part = &parts->items[i];
        const char **replaced = note_of(tracker->policy, part, &names, &notes);
        if (replaced)
            *replaced = NULL;
        od_strings_add(&intake->taken_names, arena, portable_name(tracker->policy, part));
        od_strings_add(&intake->taken_notes, arena,
                       od_arena_printf(arena, "%s %" PRId64, digests->items[i], part->date));
    }
    parts->items += first;
    intake->files += first;
    parts->count -= first;
    list_absent(&names, &notes, arena, intake);
    return od_arena_check(arena, error);
}
