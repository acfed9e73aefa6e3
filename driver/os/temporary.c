/* Temporary files: those without a name, and a folder for those that need one. Neither outlives the process.
 */
#include <cpl_conv.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ogrdelta.h"
#include "os/file.h"

const char *od_temporary_folder(void)
{
    const char *folder = CPLGetConfigOption("CPL_TMPDIR", CPLGetConfigOption("TMPDIR", ""));
    return *folder && strncmp(folder, "/vsi", 4) != 0 ? folder : "/tmp";
}

int od_temporary_file(const char *folder)
{
    int file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char *path = NULL;
    if (file >= 0 || asprintf(&path, "%s/ogrdelta-XXXXXX", folder) < 0)
        return file;
    file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

/* A killed process cannot tidy up, so a shell in a session of its own waits for a pipe to close. */
static void start_janitor(od_scratch *scratch)
{
    char *const command[] = {"sh", "-c", "read -r line; exec rm -rf -- \"$0\"", scratch->path, NULL};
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
    if (posix_spawn(&scratch->janitor, "/bin/sh", &files, &attributes, command, environment) != 0)
        scratch->janitor = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[0]);
    scratch->pipe = ends[1];
}

bool od_scratch_make(od_scratch *scratch)
{
    char *path = NULL;
    if (asprintf(&path, "%s/ogrdelta-XXXXXX", od_temporary_folder()) < 0)
        return false;
    *scratch = (od_scratch){.path = mkdtemp(path), .pipe = -1};
    if (scratch->path)
        start_janitor(scratch);
    else
        free(path);
    return scratch->path != NULL;
}

void od_scratch_remove(od_scratch *scratch)
{
    if (!scratch->path)
        return;
    VSIRmdirRecursive(scratch->path);
    if (scratch->janitor && kill(scratch->janitor, SIGKILL) == 0)
        waitpid(scratch->janitor, NULL, 0);
    od_file_close(scratch->pipe);
    free(scratch->path);
    *scratch = (od_scratch){0};
}

const char *ogrdelta_scratch_folder(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static od_scratch scratch;
    pthread_mutex_lock(&lock);
    bool there = (scratch.path && od_path_exists(scratch.path)) || od_scratch_make(&scratch);
    const char *folder = there ? scratch.path : NULL;
    pthread_mutex_unlock(&lock);
    return folder;
}

char *od_scratch_path(const char *suffix)
{
    static atomic_uint count;
    const char *folder = ogrdelta_scratch_folder();
    char *path = NULL;
    /* A forked child has the same folder and the same count. */
    return folder && asprintf(&path, "%s/%d-%u%s", folder, getpid(), ++count, suffix) >= 0 ? path : NULL;
}
