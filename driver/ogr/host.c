#include "ogr/host.h"

#include <cpl_string.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/file.h"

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
    if (!writer)
        return;
    host->drops_shapeless = host->uses_scratch = EQUAL(writer->name, "FlatGeobuf");
    host->may_be_cut = !writer->transactional;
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

/* The files of an output: those in `folder` whose names start with `stem`. */
typedef struct place {
    char folder[PATH_MAX], stem[NAME_MAX + 1];
    uint64_t size, limit;
} place;

static bool find_output(const char *output, place *found)
{
    struct stat file;
    char path[PATH_MAX];
    bool packed = STARTS_WITH(output, "/vsizip/") || STARTS_WITH(output, "/vsigzip/");
    (void)snprintf(path, sizeof path, "%s", packed ? strchr(output + 1, '/') + 1 : output);
    while (stat(path, &file) != 0) {
        if (!packed || !strrchr(path, '/'))
            return false;
        *strrchr(path, '/') = '\0';
    }
    if (!realpath(path, found->folder))
        return false;
    if (!S_ISDIR(file.st_mode)) {
        char *name = strrchr(found->folder, '/') + 1;
        (void)snprintf(found->stem, sizeof found->stem, "%.*s", (int)strcspn(name + 1, ".") + 1, name);
        *name = '\0';
        found->size = (uint64_t)file.st_size;
    }
    return true;
}

/* These return 0 or an errno. */

/* Only a write shows a quota, or whether this user may have the disk's reserve. */
static int check_room(const od_host *host, const place *output)
{
    static const uint8_t probe[64 << 10];
    struct statvfs disk;
    if (host->uses_scratch && statvfs(output->folder, &disk) == 0 && disk.f_blocks &&
        (uint64_t)disk.f_bavail * disk.f_frsize < output->size + sizeof probe)
        return ENOSPC;
    int file = od_temporary_file(output->folder);
    size_t size = output->limit < sizeof probe ? output->limit : sizeof probe;
    int cause = file >= 0 && od_write_at(file, probe, size, 0) ? 0 : errno;
    if (file >= 0)
        close(file);
    return cause == ENOSPC || cause == EDQUOT ? cause : 0;
}

static int sync_file(int folder, const char *name, uint64_t limit)
{
    struct stat status;
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return 0;
    int cause = fsync(file) == 0 || errno == EINVAL || errno == EROFS || errno == ENOTSUP ? 0 : errno;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size == limit)
        cause = EFBIG;
    close(file);
    return cause;
}

static int sync_output(const place *output)
{
    DIR *folder = opendir(output->folder);
    if (!folder)
        return 0;
    int cause = 0;
    for (const struct dirent *entry; !cause && (entry = readdir(folder)) != NULL;)
        if (strcmp(entry->d_name, ".") == 0 ||
            strncmp(entry->d_name, output->stem, strlen(output->stem)) == 0)
            cause = sync_file(dirfd(folder), entry->d_name, output->limit);
    closedir(folder);
    return cause;
}

od_status od_host_secure_output(const od_host *host, od_error *error)
{
    struct rlimit limit;
    place output = {.limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY};
    if (!*host->output || !find_output(host->output, &output))
        return OGRDELTA_OK;
    int cause = host->may_be_cut ? check_room(host, &output) : 0;
    cause = cause ? cause : sync_output(&output);
    return cause ? od_host_output_failed(host, cause, error) : OGRDELTA_OK;
}

od_status od_host_output_failed(const od_host *host, int cause, od_error *error)
{
    return od_fail(error, "%s may be cut short: %s. The delta stays pending", host->output,
                   cause == ENOSPC ? "its disk is full" : strerror(cause));
}

ogrdelta_status ogrdelta_secure_output(const char *output, ogrdelta_error *error)
{
    od_host host = {.may_be_cut = true};
    (void)snprintf(host.output, sizeof host.output, "%s", output);
    return od_host_secure_output(&host, error);
}
