/* What the commands of `ogrdelta` share. They reach deltas and stores through the public header alone, and
 * compile in the helpers of base/ and os/. */
#ifndef CLI_H
#define CLI_H

#include <cpl_string.h>
#include <ogrdelta.h>
#include <stdbool.h>
#include <stdio.h>

#include "export/delta_json.h"

/* The exit statuses. Of several, the highest wins. */
enum { CLI_DONE = 0, CLI_FAILED = 1, CLI_USAGE = 2, CLI_REFUSED = 3 };

/* arguments.c */

typedef struct cli_flag {
    const char *name;   /* without its dash; NULL ends a list */
    const char *value;  /* how the help names its value; NULL for a switch */
    const char *option; /* the library's option that it sets, to YES for a switch; or NULL */
    const char *help;
} cli_flag;

/* Lists of flags that many commands take. All commands take -json, -quiet, -help and --config. */
extern const cli_flag cli_store_flags[];  /* -store */
extern const cli_flag cli_source_flags[]; /* -source, -accept, -force, -num_threads, -oo, -if */
extern const cli_flag cli_view_flags[];   /* -kinds, -detail */
extern const cli_flag cli_replay_flags[]; /* -layer, -run, -since, -until, -as-of, -consumer */

typedef struct cli_call {
    const struct cli_command *command;
    char **arguments; /* those that are no flags */
    int count;
    char **options; /* for the library */
    char **flags;   /* name=value of every flag that was given */
    bool json, quiet;
} cli_call;

typedef struct cli_command {
    const char *name, *usage, *summary, *example;
    const cli_flag *flags[6]; /* its lists of flags */
    int fewest, most;         /* arguments; `most` is -1 for any number */
    bool passes_on;           /* unknown flags are ogr2ogr's, and stay among the arguments */
    int (*run)(const cli_call *call);
} cli_command;

/* Returns an exit status, after printing why the words are wrong. The caller frees the call either way. */
int cli_parse(const cli_command *command, char **words, cli_call *call);
void cli_call_free(cli_call *call);
void cli_help(const cli_command *command);

/* The flag's value, "YES" for a switch, or NULL if it was not given. */
const char *cli_given(const cli_call *call, const char *name);

static inline const char *const *cli_options(const cli_call *call)
{
    return (const char *const *)call->options;
}

/* Runs `each` for every argument, a policy, whatever became of the others. */
int cli_for_each_policy(const cli_call *call, int (*each)(const cli_call *call, const char *policy));

/* terminal.c. Results go to stdout; progress, warnings and errors to stderr, with passwords masked. */

void cli_terminal_start(const cli_call *call);

/* Where results go: stdout, unless a dataset is being written there. */
extern FILE *cli_results;

/* How many failures GDAL has reported and the terminal has shown. */
int cli_gdal_failures(void);

/* Whether Ctrl-C or SIGTERM has come. */
bool cli_interrupted(void);

/* A GDALProgressFunc whose data is a label. It draws a bar on a terminal, and returns 0 once interrupted. */
int CPL_STDCALL cli_progress(double done, const char *message, void *label);

/* Removes the bar. */
void cli_progress_end(void);

typedef enum cli_style { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_BLUE, CLI_YELLOW, CLI_RED } cli_style;

/* Prints to stdout; in that style on a terminal. */
void cli_print(cli_style style, const char *format, ...) OD_PRINTF(2);
cli_style cli_style_of_kind(const char *kind);

void cli_warn(const char *format, ...) OD_PRINTF(1);

/* Prints the message, also as JSON under -json, and returns `status`. `policy` may be NULL. */
int cli_complain(const cli_call *call, const char *policy, int status, const char *format, ...) OD_PRINTF(4);

/* The same for a library's error, with the exit status that it calls for. */
int cli_fail(const cli_call *call, const char *policy, const ogrdelta_error *error);

/* summary.c: how every command speaks of a delta. */

/* Between these two, od_json_* on CLI_JSON add the members of one object. It is printed on one line. */
void cli_json_begin(void);
void cli_json_end(void);
extern od_buffer cli_json_line;
#define CLI_JSON (&cli_json_line)

/* Field `index` of the feature, as a JSON value of its type. */
void cli_json_field(const char *name, OGRFeatureH feature, int index);

/* ogrdelta_open with a progress bar and the delta's warnings, and `extra` options after the call's; it may be
 * NULL. Returns an exit status, after printing the error. */
int cli_open(const cli_call *call, const char *policy, const char *const *extra, ogrdelta_delta **delta);
void cli_take_warnings(ogrdelta_delta *delta);

/* Prints the WARNING items of a library's outcome. */
void cli_outcome_warn(char **outcome);

/* 1,258. The text lasts until the end of the statement. */
#define cli_grouped(count) od_grouped((uint64_t)(count)).text

/* The characters in UTF-8 text. */
int cli_width(const char *text);

/* A field as text, with dates in ISO 8601. The text lasts until the next call. */
const char *cli_field_text(OGRFeatureH feature, int index);

/* "3 inserted, 12 updated, 1 deleted, 984 unchanged", from NAME=value items such as ogrdelta_metadata's. */
void cli_print_counts(const char *const *items);

/* A line for each of the SCHEMA_CHANGES among such items. */
void cli_print_schema_changes(const char *const *items, const char *indent);

/* What follows the line of totals: an indented line for each layer of a dataset, and the changes of schema;
 * or the member "layers". With `causes`, each layer has those and its refusal. Returns an exit status. */
int cli_show_layers(const cli_call *call, ogrdelta_delta *delta, bool causes);

/* The columns that made the updates, as indented lines or as the member "causes". Return an exit status. */
int cli_print_causes(const cli_call *call, ogrdelta_delta *delta);
int cli_json_causes(ogrdelta_delta *delta);

#define CLI_LAYER_AND_COMMIT "the layers are committed together, so -layer does not go with -commit YES"

/* Commits, and reports the run and what its output `lacks`, which may be NULL. Returns an exit status. */
int cli_commit_delta(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *lacks);

/* Reports a delta whose commit `objection` holds back. */
void cli_report_uncommitted(const cli_call *call, const char *policy, ogrdelta_delta *delta,
                            const char *objection);

/* commands/consumers.c: each of the store's consumers as a line behind `label`, or else `none`. Returns an
 * exit status. */
int cli_print_consumers(ogrdelta_delta *delta, const char *label, const char *none);

/* translate.c */

/* A private folder that goes away when the process ends, however it ends; or NULL with errno set. */
const char *cli_scratch_folder(void);

/* Copies until the end of `from`. Returns false with errno set. */
bool cli_copy(FILE *from, FILE *to);

/* Adds ogr2ogr's options, with their values, to `words`, and the other arguments to `names`. */
void cli_ogr2ogr_split(char *const *arguments, char ***names, char ***words);

/* ogrdelta_export, which also writes to /vsistdout/. Returns an exit status, after printing the warnings and
 * the error. */
int cli_translate(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *output,
                  char **ogr2ogr_options, char ***outcome);

#endif
