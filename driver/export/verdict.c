#include "export/verdict.h"

#include <cpl_string.h>
#include <errno.h>
#include <stdarg.h>

#include "os/disk.h"
#include "os/file.h"

void od_verdict_object(od_verdict *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*verdict->objection)
        (void)vsnprintf(verdict->objection, sizeof verdict->objection, format, arguments);
    va_end(arguments);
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
        od_verdict_object(verdict, "%s may drop rows or delta_kind",
                          command->format ? command->format : "that format");
}

od_status od_secure_output(const char *output, const od_output_format *format, int write_error,
                           od_error *error)
{
    char path[FILENAME_MAX];
    bool packed = STARTS_WITH(output, "/vsizip/") || STARTS_WITH(output, "/vsigzip/");
    (void)snprintf(path, sizeof path, "%s", packed ? strchr(output + 1, '/') + 1 : output);
    while (packed && !od_path_exists(path) && strrchr(path, '/'))
        *strrchr(path, '/') = '\0';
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
