#include "lines.h"

#include <errno.h>

#include "os/process.h"

const cli_flag lines_flags[] = {
    {"commit", "YES|NO", NULL, "YES commits once all lines are written; NO is the default"}, {0}};

/* `cause` gets the errno of a write that failed. */
static int print_line(const char *line, void *cause)
{
    cli_progress_end();
    if (fputs(line, stdout) == EOF)
        *(int *)cause = errno;
    return !*(int *)cause && !cli_interrupted();
}

/* With `surely`, the lines are then on the disk, or have been read from the pipe. */
static ogrdelta_status print_lines(const cli_call *call, ogrdelta_delta *delta, lines_maker *make,
                                   bool surely, ogrdelta_error *error)
{
    char path[FILENAME_MAX];
    int cause = 0;
    ogrdelta_status status = make(call, delta, print_line, &cause, error);
    cli_progress_end();
    if (status == OGRDELTA_OK &&
        (fflush(stdout) != 0 || (surely && !od_standard_output_drain(cli_interrupted))))
        cause = errno;
    if (cause) {
        clearerr(stdout); /* or main would report it again */
        return od_fail(error, "cannot write to standard output: %s. Nothing was committed", strerror(cause));
    }
    return status == OGRDELTA_OK && surely && od_standard_output_path(path, sizeof path)
               ? ogrdelta_secure_output(path, error)
               : status;
}

int lines_run(const cli_call *call, lines_maker *make)
{
    /* Under -force the unchanged rows would be kept too. */
    static const char *const changes[] = {"KINDS=inserted,updated,deleted,rehashed", NULL};
    const char *policy = call->arguments[0], *commit = cli_given(call, "commit");
    bool commits = commit && EQUAL(commit, "YES");
    ogrdelta_delta *delta = NULL;
    ogrdelta_error error;
    cli_results = stderr;
    if (commit && !commits && !EQUAL(commit, "NO"))
        return cli_complain(call, policy, CLI_USAGE, "-commit must be YES or NO, not %s", commit);
    int status = cli_open(call, policy, changes, &delta);
    if (status != CLI_DONE)
        return status;
    if (commits && !ogrdelta_is_pending(delta))
        status = cli_complain(
            call, policy, CLI_USAGE,
            "-run, -since and -as-of only look at the store, so -commit YES has nothing to commit");
    else if (commits && ogrdelta_hides_changes(delta))
        status = cli_complain(call, policy, CLI_USAGE, CLI_LAYER_AND_COMMIT);
    else if (print_lines(call, delta, make, commits, &error) != OGRDELTA_OK)
        status = cli_fail(call, policy, &error);
    else if (commits)
        status = cli_commit_delta(call, policy, delta, NULL);
    else if (call->json)
        cli_report_uncommitted(call, policy, delta, "-commit YES was not given");
    ogrdelta_close(delta);
    return status;
}
