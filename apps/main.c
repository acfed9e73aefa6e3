/* ogrdelta: finds the command and runs it. */
#include <errno.h>
#include <sqlite3.h>

#include "cli.h"
#include "os/system.h"

#define COMMAND(name) extern const cli_command cli_##name;
#include "commands.inc"
#undef COMMAND

static const cli_command *const COMMANDS[] = {
#define COMMAND(name) &cli_##name,
#include "commands.inc"
    NULL};

static void list_commands(void)
{
    cli_print(CLI_PLAIN,
              "Usage: ogrdelta COMMAND [flags] ...\n\n"
              "Finds the features that changed since the last delivery, in one layer or many.\n\n");
    for (const cli_command *const *command = COMMANDS; *command; command++) {
        cli_print(CLI_BOLD, "  %-10s", (*command)->name);
        cli_print(CLI_PLAIN, "%s\n", (*command)->summary);
    }
    cli_print(CLI_PLAIN, "\nExample:\n  ogrdelta init parcels.gpkg > policy.yaml\n"
                         "  ogrdelta filter policy.yaml changes.gpkg\n\n"
                         "`ogrdelta COMMAND -help` shows a command's flags.\n"
                         "Exit status: 0 done, 1 failed, 2 wrong usage or policy, 3 refused by a guard.\n");
}

static const cli_command *find_command(const char *name)
{
    char **names = NULL;
    for (const cli_command *const *command = COMMANDS; *command; command++) {
        if (strcmp((*command)->name, name) == 0) {
            CSLDestroy(names);
            return *command;
        }
        names = CSLAddString(names, (*command)->name);
    }
    const char *nearest = ogrdelta_nearest(name, (const char *const *)names);
    cli_complain(NULL, NULL, CLI_USAGE, "there is no command \"%s\"; %s%s%s", name,
                 nearest ? "did you mean " : "`ogrdelta -help` lists them", nearest ? nearest : "",
                 nearest ? "?" : "");
    CSLDestroy(names);
    return NULL;
}

static bool is_word(const char *word, const char *name)
{
    return strcmp(word + (word[0] == '-') + (word[0] == '-' && word[1] == '-'), name) == 0;
}

static int run_command(const cli_command *command, char **words)
{
    cli_call call;
    int status = cli_parse(command, words, &call);
    if (status == CLI_DONE && cli_given(&call, "help")) {
        cli_help(command);
    } else if (status == CLI_DONE) {
        /* Otherwise each thread of Arrow's holds on to the last row group that it read of a Parquet file. */
        od_environment_default("ARROW_DEFAULT_MEMORY_POOL", "jemalloc");
        od_environment_default("JE_ARROW_MALLOC_CONF", "narenas:1");
        /* SQLite counts its memory under one lock, for which all threads would queue. */
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
        cli_terminal_start(&call);
        GDALAllRegister();
        ogrdelta_register();
        status = command->run(&call);
    }
    cli_call_free(&call);
    return status;
}

static int dispatch(char **words)
{
    if (!*words) {
        cli_results = stderr;
        list_commands();
        return CLI_USAGE;
    }
    if (is_word(*words, "version")) {
        cli_print(CLI_PLAIN, "ogrdelta %s, GDAL %s\n", ogrdelta_version(), GDALVersionInfo("RELEASE_NAME"));
        return CLI_DONE;
    }
    bool help = is_word(*words, "help") || strcmp(*words, "-h") == 0;
    if (help && !words[1]) {
        list_commands();
        return CLI_DONE;
    }
    const cli_command *command = find_command(words[help]);
    if (!command)
        return CLI_USAGE;
    return run_command(command, help ? (char *[]){"-help", NULL} : words + 1);
}

int main(int count, char **words)
{
    cli_results = stdout;
    int status = count > 0 ? dispatch(words + 1) : CLI_USAGE;
    if (fflush(stdout) != 0 || ferror(stdout))
        return cli_complain(NULL, NULL, status ? status : CLI_FAILED, "cannot write to standard output: %s",
                            strerror(errno));
    return status == CLI_DONE && cli_gdal_failures() ? CLI_FAILED : status;
}
