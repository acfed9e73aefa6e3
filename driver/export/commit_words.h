/* How the driver and the command speak of a commit. */
#ifndef OD_EXPORT_COMMIT_WORDS_H
#define OD_EXPORT_COMMIT_WORDS_H

#include <inttypes.h>
#include <stdio.h>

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

/* The flags that `ogrdelta commit` needs for a consumer's delta, behind a blank; else "". Runs may come at
 * any time, so they name the delta. */
static inline od_words od_commit_flags(const ogrdelta_delta *delta)
{
    od_words words = {""};
    const char *name = ogrdelta_item(delta, "CONSUMER");
    if (!name)
        return words;
    int size =
        snprintf(words.text, sizeof words.text, " -id %s -consumer '", ogrdelta_item(delta, "DELTA_ID"));
    for (; *name; name++)
        size += snprintf(words.text + size, sizeof words.text - (size_t)size, *name == '\'' ? "'\\''" : "%c",
                         *name);
    words.text[size] = '\'';
    return words;
}

#endif
