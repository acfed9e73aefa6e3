/* Null and repeated keys. A scan goes on past them, so that one message can name the first few. */
#ifndef OD_KEY_FAULTS_H
#define OD_KEY_FAULTS_H

#include "os/thread.h"
#include "source/source.h"

enum { OD_FAULTS_NAMED = 5 };

typedef enum od_key_fault { OD_KEY_REPEATED, OD_KEY_TIED } od_key_fault;

/* Starts as {.lock = OD_MUTEX_INIT}. Threads may share it. It keeps the least keys and the first
 * rows, so the message does not depend on which thread met what. */
typedef struct od_key_faults {
    od_mutex lock;
    uint64_t nulls, repeats;
    od_key_fault fault;
    od_row null_rows[OD_FAULTS_NAMED];
    od_value_text keys[OD_FAULTS_NAMED];
    size_t key_count;
} od_key_faults;

void od_key_faults_null(od_key_faults *faults, const od_row *row);
void od_key_faults_repeat(od_key_faults *faults, od_key_fault fault, od_span key);

/* Fails if there were any. */
od_status od_key_faults_check(const od_key_faults *faults, const od_policy *policy, const od_source *source,
                              od_error *error);

/* A key for a message. */
od_value_text od_key_show(od_span key);

#endif
