/* The guards that ACCEPT=YES can pass, and how a refusal explains itself. */
#ifndef OD_GUARDS_H
#define OD_GUARDS_H

#include "diff/causes.h"
#include "diff/scan.h"

/* What the guards look at. */
typedef struct od_case {
    const od_policy *policy;
    const od_head *head;
    const od_state *stored; /* NULL before the first run */
    const od_state *state;  /* of this scan */
    const od_findings *findings;
    od_strings
        absent; /* files of a series that are later than one that was read, and could not be read again */
} od_case;

/* Starts as {0}. An arena owns it. */
typedef struct od_objections {
    od_strings guards;  /* their policy keys */
    od_strings reasons; /* a sentence for each */
    bool about_rows;    /* the changes themselves are the cause */
} od_objections;

od_status od_guards_check(const od_case *facts, od_arena *arena, od_objections *objections, od_error *error);

/* Appends the whole refusal. */
od_status od_guards_explain(const od_case *facts, const od_objections *objections, const od_causes *causes,
                            od_buffer *out, od_error *error);

#endif
