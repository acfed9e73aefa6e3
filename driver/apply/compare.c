/* Whether a row that was found elsewhere is the one that the store has. */
#include "apply/job.h"
#include "diff/key_faults.h"

enum { MOST_EXAMPLES = 5 };

static od_status compare_digest(od_hasher *hasher, const od_binding *binding, const od_table_reader *stored,
                                const od_value *row, bool *same, od_error *error)
{
    od_error unreadable; /* such a row equals none */
    uint8_t digest[OD_DIGEST_SIZE];
    char text[OD_DIGEST_TEXT];
    *same =
        !od_hasher_digest(hasher, binding, row, digest, &unreadable) &&
        od_span_equal(od_digest_value(digest, text).bytes, od_history_value(stored, "content_hash")->bytes);
    return od_buffer_check(&hasher->form, error);
}

od_status od_compare_row(od_job *job, od_hasher *hasher, const od_binding *binding, const od_wish *wish,
                         const od_value *row, bool *same, od_error *error)
{
    od_table_reader *reader = NULL;
    OD_TRY(od_agenda_read(&job->agenda, wish, &reader, error));
    if (job->by_digest)
        return compare_digest(hasher, binding, reader, row, same, error);
    od_side found = {.version = {.layout = reader->judge.layouts->current}, .values = row};
    OD_TRY(od_judge_compare(&reader->judge, &found, &reader->change.now, error));
    *same = !reader->judge.differences;
    return OGRDELTA_OK;
}

static void note(od_job *job, int difference, od_value_text key)
{
    od_strings_add(&job->examples[difference], &job->arena, key.text);
}

void od_compare_note(od_job *job, int difference, od_span key)
{
    if (job->differences[difference]++ < MOST_EXAMPLES)
        note(job, difference, od_key_is_null(key) ? (od_value_text){"null"} : od_key_show(key));
}

od_status od_compare_note_wishes(od_job *job, od_error *error)
{
    for (const od_wish *wish = od_agenda_first(&job->agenda); wish != od_agenda_end(&job->agenda); wish++) {
        int difference = wish->handle && !wish->retired ? OD_EDITED : OD_MISSING;
        od_table_reader *reader = NULL;
        if (wish->settled || job->differences[difference]++ >= MOST_EXAMPLES)
            continue;
        OD_TRY(od_agenda_read(&job->agenda, wish, &reader, error));
        note(job, difference,
             job->by_digest ? od_value_show(od_history_value(reader, "stable_id"))
                            : od_key_show(reader->change.now.version.key));
    }
    return od_arena_check(&job->arena, error);
}
