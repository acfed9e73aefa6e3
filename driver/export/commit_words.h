/* How the driver and the command speak of a commit. */
#ifndef OD_EXPORT_COMMIT_WORDS_H
#define OD_EXPORT_COMMIT_WORDS_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ogrdelta.h"

typedef struct od_words {
    char text[1024]; /* a name has up to 200 bytes, and quoting makes up to four of each */
} od_words;

/* Such as "3 inserted, 12 updated, 1 deleted, 984 unchanged". */
static inline od_words od_count_words(const ogrdelta_delta *delta)
{
    od_words words = {""};
    int size = 0;
    for (int i = OGRDELTA_INSERTED; i <= OGRDELTA_UNCHANGED; i++) {
        int64_t count = ogrdelta_count(delta, (ogrdelta_kind)i);
        if (count || i != OGRDELTA_REHASHED)
            size += snprintf(words.text + size, sizeof words.text - (size_t)size, "%s%" PRId64 " %s",
                             size ? ", " : "", count, ogrdelta_kind_name((ogrdelta_kind)i));
    }
    const char *held = ogrdelta_item(delta, "HELD");
    if (strcmp(held, "0") != 0)
        (void)snprintf(words.text + size, sizeof words.text - (size_t)size, ", %s held", held);
    return words;
}

/* What it did, such as "run 2 committed". `run` is what ogrdelta_commit gave. */
static inline od_words od_commit_words(const ogrdelta_delta *delta, int64_t run)
{
    od_words words = {"no changes, so no run"};
    const char *consumer = ogrdelta_item(delta, "CONSUMER");
    if (consumer)
        (void)snprintf(words.text, sizeof words.text, "consumer %s is at run %s", consumer,
                       ogrdelta_item(delta, "UNTIL_RUN"));
    else if (run)
        (void)snprintf(words.text, sizeof words.text, "run %" PRId64 " committed", run);
    return words;
}

/* The flags for an `ogrdelta commit` of just this delta, behind a blank. Without its id, that would take
 * another delivery, later runs, or the rows that are held. */
static inline od_words od_commit_flags(const ogrdelta_delta *delta)
{
    od_words words = {""};
    const char *name = ogrdelta_item(delta, "CONSUMER");
    int size = snprintf(words.text, sizeof words.text, " -id %s%s", ogrdelta_item(delta, "DELTA_ID"),
                        name ? " -consumer '" : "");
    if (!name)
        return words;
    for (; *name; name++)
        size += snprintf(words.text + size, sizeof words.text - (size_t)size, *name == '\'' ? "'\\''" : "%c",
                         *name);
    words.text[size] = '\'';
    return words;
}

/* In place of that advice, where LAYER leaves layers out. */
#define OD_NARROWED_WORDS "The delta stays pending, as its layers are committed together"

#endif
