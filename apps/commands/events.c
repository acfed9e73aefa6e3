#include "lines.h"

static ogrdelta_status make(const cli_call *call, ogrdelta_delta *delta, ogrdelta_line_func emit, void *data,
                            ogrdelta_error *error)
{
    (void)call;
    return ogrdelta_events(delta, emit, data, error);
}

static int run(const cli_call *call)
{
    return lines_run(call, make);
}

static const cli_flag FLAGS[] = {
    {"detail", NULL, "DETAIL", "Add the changed fields, the shift and both hashes to `source`"}, {0}};

const cli_command cli_events = {
    .name = "events",
    .usage = "POLICY",
    .summary = "Prints a line of JSON for each change, in Debezium's envelope",
    .example = "ogrdelta events policy.yaml -commit YES > changes.jsonl",
    .flags = {cli_source_flags, cli_store_flags, cli_replay_flags, FLAGS, lines_flags},
    .fewest = 1,
    .most = 1,
    .run = run};
