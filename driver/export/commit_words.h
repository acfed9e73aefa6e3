/* How the driver and the command speak of a commit. */
#ifndef OD_EXPORT_COMMIT_WORDS_H
#define OD_EXPORT_COMMIT_WORDS_H

#include <inttypes.h>
#include <stdio.h>

#include "ogrdelta.h"

typedef struct od_words {
    char text[300];
} od_words;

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

/* The flag that `ogrdelta commit` needs for this delta, behind a blank; or "". */
static inline od_words od_commit_flag(const ogrdelta_delta *delta)
{
    od_words words = {""};
    const char *consumer = ogrdelta_item(delta, "CONSUMER");
    if (consumer)
        (void)snprintf(words.text, sizeof words.text, " -consumer %s", consumer);
    return words;
}

#endif
