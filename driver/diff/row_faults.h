/* What is wrong with a delivery's rows: null keys, repeated keys, and values. A scan goes on past them, so
 * that one message can name the first of each kind. */
#ifndef OD_ROW_FAULTS_H
#define OD_ROW_FAULTS_H

#include "os/thread.h"
#include "source/source.h"
#include "store/index.h"

enum { OD_FAULTS_NAMED = 20, OD_FAULT_TEXT = 1500 };

typedef enum od_key_fault { OD_KEY_REPEATED, OD_KEY_TIED } od_key_fault;

/* A key that has too many rows in the files of one date. */
typedef struct od_repeat {
    od_key_hash key;
    od_key_fault fault;
    int64_t date;
} od_repeat;

/* The first rows of one kind, in the order of the delivery. */
typedef struct od_first_rows {
    uint64_t count;
    struct {
        uint64_t order;
        char text[OD_FAULT_TEXT];
    } items[OD_FAULTS_NAMED];
} od_first_rows;

/* Starts as {.lock = OD_MUTEX_INIT}. Threads may share it. It keeps the least keys and the first
 * rows, so the message does not depend on which thread met what. */
typedef struct od_row_faults {
    od_mutex lock;
    od_first_rows nulls, values;
    uint64_t repeats;
    od_key_fault fault;
    od_buffer repeated; /* an od_repeat for each */
    od_value_text keys[OD_FAULTS_NAMED];
    size_t key_count;
} od_row_faults;

/* `rows` is the faults' `nulls`, with the row's location as its text, or their `values`. */
void od_row_faults_add(od_row_faults *faults, od_first_rows *rows, uint64_t order, const char *text);
void od_row_faults_repeat(od_row_faults *faults, od_repeat repeat, od_span key);

static inline bool od_row_faults_any(const od_row_faults *faults)
{
    return faults->nulls.count || faults->values.count || faults->repeats;
}

/* Forgets them all. */
void od_row_faults_clear(od_row_faults *faults);

/* Hands over the repeats, sorted for od_repeat_find. */
od_buffer od_row_faults_repeats(od_row_faults *faults);
const od_repeat *od_repeat_find(od_span repeats, od_repeat wanted);

/* Fails if there were any. */
od_status od_row_faults_check(const od_row_faults *faults, const od_policy *policy, od_error *error);

#endif
