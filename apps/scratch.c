/* Files that must have a name for GDAL, and must not outlive the process. */
#include <cpl_conv.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "cli.h"

static char *folder;

static void remove_folder(void)
{
    VSIRmdirRecursive(folder);
}

/* A killed process cannot tidy up, so a shell in a session of its own waits for a pipe to close. */
static void start_janitor(void)
{
    char *const command[] = {"sh", "-c", "read -r line; exec rm -rf -- \"$0\"", folder, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn(&(pid_t){0}, "/bin/sh", &files, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
}

const char *cli_scratch_folder(void)
{
    const char *parent = CPLGetConfigOption("CPL_TMPDIR", CPLGetConfigOption("TMPDIR", ""));
    char *made = NULL;
    if (folder || asprintf(&made, "%s/ogrdelta-XXXXXX", *parent ? parent : "/tmp") < 0)
        return folder;
    folder = mkdtemp(made);
    if (!folder) {
        free(made);
        return NULL;
    }
    start_janitor();
    (void)atexit(remove_folder);
    return folder;
}

bool cli_copy(int from, int to)
{
    char bytes[1 << 16];
    for (ssize_t size; (size = read(from, bytes, sizeof bytes)) != 0;) {
        for (ssize_t done = 0, more; done < size; done += more)
            if ((more = write(to, bytes + done, (size_t)(size - done))) < 0)
                return false;
        if (size < 0 || cli_interrupted())
            return false;
    }
    return true;
}
