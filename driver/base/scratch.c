/* A folder for files that must have a name for GDAL, and must not outlive the process. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/temporary.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *folder;

/* A killed process cannot tidy up, so a shell in a session of its own waits for a pipe to close. */
static void start_janitor(void)
{
    char *const command[] = {"sh", "-c", "read -r line; exec rm -rf -- \"$0\"", folder, NULL};
    char *const environment[] = {"PATH=/usr/bin:/bin", NULL};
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
    posix_spawn(&(pid_t){0}, "/bin/sh", &files, &attributes, command, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
}

const char *ogrdelta_scratch_folder(void)
{
    char *made = NULL;
    pthread_mutex_lock(&lock);
    if ((!folder || access(folder, F_OK) != 0) &&
        asprintf(&made, "%s/ogrdelta-XXXXXX", od_temporary_folder()) >= 0) {
        folder = mkdtemp(made);
        if (folder)
            start_janitor();
        else
            free(made);
    }
    const char *found = folder;
    pthread_mutex_unlock(&lock);
    return found;
}
