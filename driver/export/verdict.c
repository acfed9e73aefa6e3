#include "export/verdict.h"

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <errno.h>
#include <stdarg.h>

#include "export/layers.h"
#include "os/disk.h"
#include "os/file.h"
#include "table/table.h"

void od_verdict_object(od_verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*verdict->objection)
        (void)vsnprintf(verdict->objection, sizeof verdict->objection, format, arguments);
    va_end(arguments);
}

od_output_label od_command_label(const od_command *command)
{
    od_error masked;
    od_output_label label;
    od_error_set(&masked, OGRDELTA_OK, "%s", command->output);
    (void)snprintf(label.text, sizeof label.text, "%.*s", (int)sizeof label.text - 1, masked.message);
    return label;
}

static bool cannot_be_confirmed(const char *output)
{
    od_file_info file;
    return strstr(output, "/vsistdout") || strstr(output, "/vsimem/") || strstr(output, ":memory:") ||
           STARTS_WITH(output, "/dev/std") || STARTS_WITH(output, "/dev/fd/") ||
           (od_path_info(output, &file) && !file.is_file && !file.is_folder);
}

void od_judge_command(const od_command *command, const char *source, od_verdict *verdict)
{
    if (command->manual)
        od_verdict_object(verdict, "%.*s may leave out rows or delta_kind",
                          (int)strcspn(command->manual, "="), command->manual);
    else if (!command->input || !command->output || strcmp(command->input, source) != 0)
        od_verdict_object(verdict, "the delta is not the command's own source");
    else if (cannot_be_confirmed(command->output))
        od_verdict_object(verdict, "that output cannot be confirmed");
    else if (!od_output_format_of(command))
        od_verdict_object(verdict, "%s is committed only by `ogrdelta filter`",
                          command->format ? command->format : "that format");
}

/* GDAL cannot open a dump. It is whole if it ends its transaction. */
static bool dump_is_whole(const char *output)
{
    char tail[16] = "";
    VSIStatBufL file;
    VSILFILE *dump = VSIStatL(output, &file) == 0 && file.st_size >= 15 ? VSIFOpenL(output, "rb") : NULL;
    if (!dump)
        return false;
    bool whole = VSIFSeekL(dump, (vsi_l_offset)file.st_size - 15, SEEK_SET) == 0 &&
                 VSIFReadL(tail, 15, 1, dump) == 1 && strstr(tail, "COMMIT;");
    return VSIFCloseL(dump) == 0 && whole;
}

/* Loading a dump drops a table before it makes another of that name. */
static od_status judge_dump(const od_layers *written, od_error *error)
{
    enum { LONGEST_NAME = 63 };
    const char *output = written->command->output;
    for (size_t i = 0; i < written->count; i++)
        for (size_t j = 0; j < i; j++)
            if (od_names_may_collide(written->tables[j]->of.name, written->tables[i]->of.name, LONGEST_NAME))
                return od_fail(error,
                               "in %s, the layers %s and %s may become one table. Rename one in the policy",
                               output, written->tables[j]->of.name, written->tables[i]->of.name);
    return dump_is_whole(output) ? OGRDELTA_OK
                                 : od_fail(error, "%s is cut short; the disk may be full", output);
}

od_status od_judge_output(od_layers *written, od_verdict *verdict, od_error *error)
{
    const od_command *command = written->command;
    const char *driver = od_driver_of(command);
    if (!written->rows)
        return OGRDELTA_OK;
    if (EQUAL(driver, "PGDump"))
        return judge_dump(written, error);
    if (cannot_be_confirmed(command->output) || !od_can_be_read_back(driver)) {
        /* KML keeps every row and field, but only LIBKML reads them. */
        if (!EQUAL(driver, "KML") || cannot_be_confirmed(command->output))
            od_verdict_object(verdict, "that output cannot be read again");
        return OGRDELTA_OK;
    }
    return od_layers_compare(written, verdict, error);
}

void od_output_path(const char *output, char path[FILENAME_MAX])
{
    bool packed = STARTS_WITH(output, "/vsizip/") || STARTS_WITH(output, "/vsigzip/");
    const char *name = packed ? strchr(output + 1, '/') + 1 : output;
    bool braced = packed && *name == '{';
    (void)snprintf(path, FILENAME_MAX, "%.*s", (int)strcspn(name + braced, braced ? "}" : ""), name + braced);
    while (packed && !od_path_exists(path) && strrchr(path, '/'))
        *strrchr(path, '/') = '\0';
}

od_status od_secure_output(const char *output, const od_output_format *format, int write_error,
                           od_error *error)
{
    char path[FILENAME_MAX];
    od_output_path(output, path);
    int cause = write_error;
    /* FlatGeobuf's writer ends by removing a scratch file that is as large as the output. */
    if (!cause && !(format && format->transactional))
        cause = od_check_room(path, format && strcmp(format->driver, "FlatGeobuf") == 0);
    cause = cause ? cause : od_sync_dataset(path);
    return cause ? od_fail(error, "%s may be cut short: %s. The delta stays pending", output,
                           cause == ENOSPC ? "its disk is full" : strerror(cause))
                 : OGRDELTA_OK;
}

ogrdelta_status ogrdelta_secure_output(const char *output, ogrdelta_error *error)
{
    return od_secure_output(output, NULL, 0, error);
}
