/* Flags in GDAL's manner: one dash or two, and always the whole name, so that -f is never -force. */
#include <cpl_conv.h>

#include "cli.h"
#include "export/command.h"

const cli_flag cli_store_flags[] = {{"store", "PATH", "STORE", "The store, in place of store.path"}, {0}};

const cli_flag cli_source_flags[] = {
    {"source", "SRC", "SOURCE", "The delivery, in place of source.path"},
    {"oo", "NAME=VALUE", "SOURCE_OPTION", "An open option for the source; may be repeated"},
    {"if", "DRIVER", "SOURCE_DRIVER", "A driver to try for the source; may be repeated"},
    {"effective", "DATE", "EFFECTIVE", "The date or time that the delivery speaks of"},
    {"accept", NULL, "ACCEPT", "Pass the guards that can be passed; this is recorded"},
    {"hold", "CONDITION", "HOLD",
     "Hold back what this OGR SQL selects; after \"NAME:\", in that layer. May be repeated"},
    {"id", "DELTA_ID", "DELTA_ID", "Go on only if the delta is still this one"},
    {"force", NULL, "FORCE", "Read every row, whatever the incremental mode"},
    {"num_threads", "N", "NUM_THREADS", "Else GDAL_NUM_THREADS, else all CPUs"},
    {0}};

const cli_flag cli_view_flags[] = {
    {"kinds", "KIND,...", "KINDS", "Only these of inserted, updated, deleted, rehashed and unchanged"},
    {"detail", NULL, "DETAIL", "Add the changed fields, the shift and both hashes"},
    {0}};

const cli_flag cli_replay_flags[] = {
    {"layer", "NAME,...", "LAYER", "Look at only these layers of a dataset"},
    {"run", "N|LAST", "RUN", "That run, from the store"},
    {"since", "N|DATE", "SINCE", "The net change after that run or date; 0 for all"},
    {"until", "N|DATE", "UNTIL", "With -since: up to that run or date"},
    {"as-of", "N|DATE", "AS_OF", "The whole layer after that run, or at that date"},
    {"consumer", "NAME", "CONSUMER", "What that consumer lacks; a commit moves only its position"},
    {0}};

static const cli_flag COMMON_FLAGS[] = {
    {"json", NULL, NULL, "Print one JSON object for each policy"},
    {"quiet", NULL, NULL, "Print only warnings and errors; also -q"},
    {"config", "KEY VALUE", NULL, "Set one of GDAL's configuration options"},
    {"help", NULL, NULL, "Show this"},
    {0}};

/* The command's lists, then the common one, then NULL. */
static const cli_flag *list_of(const cli_command *command, size_t index)
{
    size_t count = 0;
    while (count < sizeof command->flags / sizeof(void *) && command->flags[count])
        count++;
    return index < count ? command->flags[index] : index == count ? COMMON_FLAGS : NULL;
}

static bool is_named(const char *name, const char *typed, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (name[i] != typed[i] && !(name[i] && strchr("-_", name[i]) && strchr("-_", typed[i])))
            return false;
    return name[size] == '\0';
}

static const cli_flag *find_flag(const cli_command *command, const char *typed, size_t size)
{
    if (size == 1 && strchr("qh", *typed))
        return &COMMON_FLAGS[*typed == 'q' ? 1 : 3];
    for (size_t i = 0; list_of(command, i); i++)
        for (const cli_flag *flag = list_of(command, i); flag->name; flag++)
            if (is_named(flag->name, typed, size))
                return flag;
    return NULL;
}

static int refuse_flag(const cli_call *call, const char *word)
{
    const cli_command *command = call->command;
    char **names = command->passes_on ? od_ogr2ogr_names() : NULL;
    for (size_t i = 0; list_of(command, i); i++)
        for (const cli_flag *flag = list_of(command, i); flag->name; flag++)
            names = CSLAddString(names, CPLSPrintf("-%s", flag->name));
    const char *nearest = ogrdelta_nearest(word + (word[1] == '-'), (const char *const *)names);
    if (nearest)
        cli_complain(call, NULL, CLI_USAGE, "%s has no flag %s; did you mean %s?", command->name, word,
                     nearest);
    else
        cli_complain(call, NULL, CLI_USAGE, "%s has no flag %s; `ogrdelta %s -help` lists them",
                     command->name, word, command->name);
    CSLDestroy(names);
    return CLI_USAGE;
}

static void add_argument(cli_call *call, const char *word)
{
    call->arguments = CSLAddString(call->arguments, word);
    call->count++;
}

/* Takes KEY=VALUE, or KEY and the next word. */
static bool configure(const char *first, char ***next)
{
    char *key = NULL;
    const char *value = strchr(first, '=') ? CPLParseNameValue(first, &key) : **next;
    if (value)
        CPLSetConfigOption(key ? key : first, value);
    *next += value && !key;
    CPLFree(key);
    return value != NULL;
}

/* Takes the flag at `**next`, with its value. */
static int take_flag(cli_call *call, char ***next)
{
    const char *word = **next, *name = word + 1 + (word[1] == '-'), *equals = strchr(name, '=');
    const cli_flag *flag = find_flag(call->command, name, strcspn(name, "="));
    int passed_on = !flag && call->command->passes_on ? od_ogr2ogr_arity((const char *const *)*next) : 0;
    if (!flag && !passed_on)
        return refuse_flag(call, word);
    for (int i = 0; i < passed_on; i++) {
        if (!**next)
            return cli_complain(call, NULL, CLI_USAGE, "%s lacks a value", word);
        add_argument(call, *(*next)++ + (i == 0 && word[1] == '-'));
    }
    if (!flag)
        return CLI_DONE;
    ++*next;
    if (equals && !flag->value && !flag->option)
        return cli_complain(call, NULL, CLI_USAGE, "-%s takes no value", flag->name);
    const char *value = equals ? equals + 1 : !flag->value ? "YES" : **next ? *(*next)++ : NULL;
    if (!value || (strcmp(flag->name, "config") == 0 && !configure(value, next)))
        return cli_complain(call, NULL, CLI_USAGE, "-%s needs a value: -%s %s", flag->name, flag->name,
                            flag->value);
    call->flags = CSLSetNameValue(call->flags, flag->name, value);
    if (flag->option)
        call->options = CSLAddNameValue(call->options, flag->option, value);
    return CLI_DONE;
}

int cli_parse(const cli_command *command, char **words, cli_call *call)
{
    *call = (cli_call){.command = command};
    for (char **word = words; *word; word++)
        call->json |= strcmp(*word, "-json") == 0 || strcmp(*word, "--json") == 0;
    for (bool flags_end = false; *words;) {
        int status = CLI_DONE;
        if (flags_end || (*words)[0] != '-' || !(*words)[1])
            add_argument(call, *words++);
        else if (strcmp(*words, "--") == 0)
            flags_end = *words++ != NULL;
        else
            status = take_flag(call, &words);
        if (status != CLI_DONE)
            return status;
    }
    call->json = cli_given(call, "json") != NULL;
    call->quiet = cli_given(call, "quiet") != NULL;
    if (cli_given(call, "help") ||
        (call->count >= command->fewest && (command->most < 0 || call->count <= command->most)))
        return CLI_DONE;
    return cli_complain(call, NULL, CLI_USAGE, "too %s arguments. Usage: ogrdelta %s %s",
                        call->count < command->fewest ? "few" : "many", command->name, command->usage);
}

void cli_call_free(cli_call *call)
{
    CSLDestroy(call->arguments);
    CSLDestroy(call->options);
    CSLDestroy(call->flags);
}

const char *cli_given(const cli_call *call, const char *name)
{
    return CSLFetchNameValue(call->flags, name);
}

void cli_help(const cli_command *command)
{
    cli_print(CLI_PLAIN, "Usage: ogrdelta %s %s\n\n%s\n\n", command->name, command->usage, command->summary);
    for (size_t i = 0; list_of(command, i); i++) {
        for (const cli_flag *flag = list_of(command, i); flag->name; flag++) {
            cli_print(CLI_BOLD, "  %-20s", CPLSPrintf("-%s %s", flag->name, flag->value ? flag->value : ""));
            cli_print(CLI_PLAIN, "  %s\n", flag->help);
        }
    }
    cli_print(CLI_PLAIN, "\nExample:\n  %s\n", command->example);
}

int cli_for_each_policy(const cli_call *call, int (*each)(const cli_call *call, const char *policy))
{
    int worst = CLI_DONE;
    for (int i = 0; i < call->count; i++) {
        int status = i && cli_interrupted() ? CLI_FAILED : each(call, call->arguments[i]);
        worst = status > worst ? status : worst;
    }
    return worst;
}
