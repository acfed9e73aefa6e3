/* A preloaded library that makes one step of a program go wrong. A step is a call on a file.
 *
 *   FAULT        "ACTION N": what happens at step N, from 1. Or "ask": see serve().
 *   FAULT_PATH   only files whose paths hold this text count
 *   FAULT_CALLS  the calls that count, of: write sync truncate link rename unlink read. All but read by
 * default FAULT_PLAIN  if set, the file system has no nameless files and no links
 *
 *   kill  SIGKILL before the step          fail  the step fails with EIO
 *   tear  the same, halfway through it     full  it and all later writes and syncs fail with ENOSPC
 *   stop  SIGSTOP before the step          brim  only this step fails with ENOSPC
 *
 * The step that goes wrong is named on stderr, in a line that starts with "injected". */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static char action[16];
static const char *watched = "", *calls;
static long target;
static atomic_long steps;
static bool plain;

static void aim(const char *order)
{
    size_t size = strcspn(order, " ");
    (void)snprintf(action, sizeof action, "%.*s", (int)size, order);
    target = strtol(order + size, NULL, 10);
}

/* Loading GDAL takes longer than a small run. So for each line "ACTION N" on stdin, the loaded program is
 * forked and run, and its status, or minus its signal, is a line on stdout. */
static void serve(void)
{
    char order[64];
    while (fgets(order, sizeof order, stdin)) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            dup2(STDERR_FILENO, STDOUT_FILENO);
            aim(order);
            return;
        }
        if (child < 0 || waitpid(child, &status, 0) < 0)
            _exit(1);
        dprintf(STDOUT_FILENO, "%d\n", WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
    }
    _exit(0);
}

static const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

__attribute__((constructor)) static void start(void)
{
    watched = setting("FAULT_PATH", "");
    calls = setting("FAULT_CALLS", "write sync truncate link rename unlink");
    plain = getenv("FAULT_PLAIN") != NULL;
    aim(setting("FAULT", ""));
    unsetenv("FAULT"); /* the programs that this one starts are spared */
    if (strcmp(action, "ask") == 0)
        serve();
}

static bool does(const char *name)
{
    return strcmp(action, name) == 0;
}

typedef enum verdict { PASS, FAIL, TEAR } verdict;

static verdict step(const char *call, const char *path)
{
    if (!strstr(path, watched))
        return PASS;
    long number = ++steps;
    bool needs_room = strcmp(call, "write") == 0 || strcmp(call, "sync") == 0;
    if (number != target && !(number > target && does("full") && needs_room))
        return PASS;
    if (number == target)
        dprintf(STDERR_FILENO, "injected: %s at %s %s\n", action, call, path);
    if (does("tear") && strcmp(call, "write") == 0)
        return TEAR;
    if (does("kill") || does("tear") || does("stop")) {
        (void)raise(does("stop") ? SIGSTOP : SIGKILL);
        return PASS;
    }
    errno = does("fail") ? EIO : ENOSPC;
    return FAIL;
}

static bool counts(const char *call)
{
    const char *at = strstr(calls, call);
    return target && at && (at == calls || at[-1] == ' ');
}

static bool fails_on_name(const char *call, const char *path)
{
    return counts(call) && step(call, path) == FAIL;
}

static verdict step_on_file(const char *call, int file)
{
    char handle[32], path[PATH_MAX] = "";
    if (!counts(call) || file <= STDERR_FILENO)
        return PASS;
    (void)snprintf(handle, sizeof handle, "/proc/self/fd/%d", file);
    return readlink(handle, path, sizeof path - 1) > 0 && *path == '/' ? step(call, path) : PASS;
}

static ssize_t finish(verdict outcome, ssize_t result)
{
    if (outcome == TEAR)
        (void)raise(SIGKILL);
    return result;
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
    verdict outcome = step_on_file("write", file);
    return outcome == FAIL ? -1
                           : finish(outcome, REAL(pwrite64)(file, bytes, outcome ? size / 2 : size, offset));
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    return pwrite64(file, bytes, size, offset);
}

ssize_t write(int file, const void *bytes, size_t size)
{
    verdict outcome = step_on_file("write", file);
    return outcome == FAIL ? -1 : finish(outcome, REAL(write)(file, bytes, outcome ? size / 2 : size));
}

size_t fwrite(const void *bytes, size_t size, size_t count, FILE *file)
{
    verdict outcome = counts("write") ? step_on_file("write", fileno(file)) : PASS;
    return outcome == FAIL ? 0 : (size_t)finish(outcome, (ssize_t)REAL(fwrite)(bytes, size, count, file));
}

ssize_t pread64(int file, void *bytes, size_t size, off64_t offset)
{
    return step_on_file("read", file) ? -1 : REAL(pread64)(file, bytes, size, offset);
}

ssize_t pread(int file, void *bytes, size_t size, off_t offset)
{
    return pread64(file, bytes, size, offset);
}

int fsync(int file)
{
    return step_on_file("sync", file) ? -1 : 0; /* a test has no use for the real one, which is slow */
}

int fdatasync(int file)
{
    return fsync(file);
}

int ftruncate64(int file, off64_t size)
{
    return step_on_file("truncate", file) ? -1 : REAL(ftruncate64)(file, size);
}

int ftruncate(int file, off_t size)
{
    return ftruncate64(file, size);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    if (plain)
        errno = EPERM;
    return plain || fails_on_name("link", to) ? -1 : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int link(const char *from, const char *to)
{
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int rename(const char *from, const char *to)
{
    return fails_on_name("rename", to) ? -1 : REAL(rename)(from, to);
}

int unlink(const char *path)
{
    return fails_on_name("unlink", path) ? -1 : REAL(unlink)(path);
}

int open64(const char *path, int flags, ...)
{
    bool nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = nameless || (flags & O_CREAT) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (plain && nameless)
        errno = EOPNOTSUPP;
    return plain && nameless ? -1 : REAL(open64)(path, flags, mode);
}
