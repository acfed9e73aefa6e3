#include "ogr/host.h"

#include <cpl_string.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Each list has a blank before and after each name. */
typedef struct grammar {
    const char *switches, *valued;
    const char *format, *input, *output; /* valued too */
    bool output_first;
} grammar;

static const grammar OGR2OGR = {
    .switches =
        " -overwrite -update -progress -q -quiet --quiet -preserve_fid -unsetFid -nomd -noNativeData"
        " -ds_transaction -unsetFieldWidth -unsetDefault -forceNullable -emptyStrAsNull -resolveDomains"
        " -wrapdateline -unsetCoordPrecision ",
    .valued =
        " -nln -nlt -dim -t_srs -s_srs -a_srs -ct -ct_opt -t_coord_epoch -s_coord_epoch -a_coord_epoch -lco"
        " -dsco -oo -doo -if -gt -mo -mapFieldType -fieldTypeToString -dateTimeTo -zfield -datelineoffset"
        " -segmentize -xyRes -zRes -mRes --debug ",
    .format = " -f -of ",
    .input = "",
    .output = "",
    .output_first = true};

static const grammar GDAL_CONVERT = {
    .switches = " --overwrite --overwrite-layer --update --progress -q --quiet ",
    .valued = " --oo --open-option --if --input-format --co --creation-option --lco --layer-creation-option"
              " --output-oo --output-open-option -l --layer --input-layer --nln --output-layer --debug ",
    .format = " -f --of --format --output-format ",
    .input = " -i --input ",
    .output = " -o --output "};

/* The writers that keep every row and its delta_kind. */
static const struct writer {
    const char *name, *endings;
    bool transactional;
} WRITERS[] = {
    {"GPKG", " .gpkg ", true},
    {"SQLite", " .sqlite .db ", true},
    {"PostgreSQL", "", true},
    {"MySQL", "", true},
    {"MSSQLSpatial", "", true},
    {"OCI", "", true},
    {"ESRI Shapefile", " .shp .dbf .shz .zip ", false},
    {"GeoJSON", " .geojson .json ", false},
    {"GeoJSONSeq", " .geojsonl .geojsons ", false},
    {"JSONFG", "", false},
    {"CSV", " .csv .tsv .psv ", false},
    {"FlatGeobuf", " .fgb ", false},
    {"Parquet", " .parquet ", false},
    {"Arrow", " .arrow .arrows .feather .ipc ", false},
    {"OpenFileGDB", " .gdb ", false},
    {"GML", " .gml ", false},
    {"PGDump", " .sql ", false},
    {"XLSX", " .xlsx ", false},
    {"ODS", " .ods ", false},
    {"MapInfo File", " .tab .mif ", false},
    {"KML", " .kml ", false},
    {"LIBKML", " .kmz ", false},
};

static bool lists(const char *list, const char *word, size_t size)
{
    for (const char *at = list; size && (at = strchr(at, ' ')) != NULL && at[1]; at++)
        if (strncasecmp(at + 1, word, size) == 0 && at[size + 1] == ' ')
            return true;
    return false;
}

typedef struct command {
    const char *format, *input, *output;
    const char *unknown; /* the first option that is not allowed */
} command;

static void read_command(const grammar *words, const char *const *argument, command *found)
{
    const char **first = words->output_first ? &found->output : &found->input;
    const char **second = words->output_first ? &found->input : &found->output;
    const char *loose[2] = {NULL, NULL};
    for (; *argument && !found->unknown; argument++) {
        const char *word = *argument, *ignored;
        size_t size = strncmp(word, "--", 2) == 0 ? strcspn(word, "=") : strlen(word);
        const char **value = lists(words->format, word, size)   ? &found->format
                             : lists(words->input, word, size)  ? &found->input
                             : lists(words->output, word, size) ? &found->output
                             : lists(words->valued, word, size) ? &ignored
                                                                : NULL;
        if (value && (word[size] || argument[1]))
            *value = word[size] ? word + size + 1 : *++argument;
        else if (lists(" --config ", word, size) && (word[size] || argument[1]))
            argument += word[size] ? 0 : strchr(argument[1], '=') || !argument[2] ? 1 : 2;
        else if (word[0] != '-' && !loose[1])
            loose[loose[0] != NULL] = word;
        else if (word[0] == '-' && !lists(words->switches, word, size))
            found->unknown = word;
    }
    size_t next = 0;
    *first = *first ? *first : loose[next++];
    *second = *second ? *second : loose[next];
}

static const struct writer *writer_of(const command *found)
{
    const char *slash = strrchr(found->output, '/'), *ending = strrchr(slash ? slash : found->output, '.');
    const char *format = found->format;
    if (!format && (STARTS_WITH_CI(found->output, "PG:") || STARTS_WITH_CI(found->output, "postgresql://")))
        format = "PostgreSQL";
    if (!format && !ending)
        format = "ESRI Shapefile";
    for (size_t i = 0; i < sizeof WRITERS / sizeof *WRITERS; i++)
        if (format ? EQUAL(format, WRITERS[i].name) : lists(WRITERS[i].endings, ending, strlen(ending)))
            return &WRITERS[i];
    return NULL;
}

static bool cannot_be_confirmed(const char *output)
{
    struct stat file;
    return strstr(output, "/vsistdout") || strstr(output, "/vsimem/") || strstr(output, ":memory:") ||
           STARTS_WITH(output, "/dev/std") || STARTS_WITH(output, "/dev/fd/") ||
           (stat(output, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

static void judge_command(const command *found, const char *source, od_host *host)
{
    const struct writer *writer = found->output ? writer_of(found) : NULL;
    if (found->unknown)
        (void)snprintf(host->objection, sizeof host->objection, "%.*s may leave out rows or delta_kind",
                       (int)strcspn(found->unknown, "="), found->unknown);
    else if (!found->input || !found->output || strcmp(found->input, source) != 0)
        (void)snprintf(host->objection, sizeof host->objection, "the delta is not the command's own source");
    else if (cannot_be_confirmed(found->output))
        (void)snprintf(host->objection, sizeof host->objection, "that output cannot be confirmed");
    else if (!writer)
        (void)snprintf(host->objection, sizeof host->objection, "%s may drop rows or delta_kind",
                       found->format ? found->format : "that format");
    host->drops_shapeless = writer && EQUAL(writer->name, "FlatGeobuf");
    if (writer && !writer->transactional)
        (void)snprintf(host->output, sizeof host->output, "%s", found->output);
}

void od_host_read(const char *const *arguments, const char *source, od_host *host)
{
    const grammar *words = NULL;
    const char *slash = strrchr(*arguments, '/'), *program = slash ? slash + 1 : *arguments;
    arguments++;
    if (strcmp(program, "ogr2ogr") == 0) {
        words = &OGR2OGR;
    } else if (strcmp(program, "gdal") == 0) {
        arguments += *arguments && strcmp(*arguments, "vector") == 0;
        if (*arguments && strcmp(*arguments++, "convert") == 0)
            words = &GDAL_CONVERT;
    }
    *host = (od_host){.exports = words != NULL};
    if (!words)
        return;
    command found = {0};
    read_command(words, arguments, &found);
    judge_command(&found, source, host);
}

void od_host_of_process(const char *source, od_host *host)
{
    char program[PATH_MAX] = "", *word = NULL;
    size_t capacity = 0;
    *host = (od_host){0};
    FILE *line = readlink("/proc/self/exe", program, sizeof program - 1) > 0
                     ? fopen("/proc/self/cmdline", "re")
                     : NULL;
    if (!line)
        return;
    char **arguments = CSLAddString(NULL, program);
    for (bool first = true; getdelim(&word, &capacity, '\0', line) > 0; first = false)
        if (!first)
            arguments = CSLAddString(arguments, word);
    od_host_read((const char *const *)arguments, source, host);
    CSLDestroy(arguments);
    free(word);
    (void)fclose(line);
}

bool od_host_output_cut(const od_host *host)
{
    struct statvfs disk;
    struct rlimit limit;
    struct stat file;
    if (!*host->output || stat(host->output, &file) != 0)
        return false;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        (rlim_t)file.st_size >= limit.rlim_cur)
        return true;
    return statvfs(host->output, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0;
}
