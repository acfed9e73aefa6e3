#include "os/process.h"

#include <cpl_string.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"

char **od_process_arguments(void)
{
    char program[PATH_MAX], *word = NULL;
    size_t capacity = 0;
    FILE *line =
        od_link_target("/proc/self/exe", program, sizeof program) ? fopen("/proc/self/cmdline", "re") : NULL;
    if (!line)
        return NULL;
    char **arguments = NULL;
    while (getdelim(&word, &capacity, '\0', line) > 0)
        arguments = CSLAddString(arguments, arguments ? word : program);
    free(word);
    (void)fclose(line);
    return arguments;
}

long od_process_id(void)
{
    return getpid();
}

void od_ignore_broken_pipes(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
}

void od_catch_interrupts(void (*handler)(int number))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool od_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

bool od_standard_output_path(char *path, size_t size)
{
    struct stat file;
    return fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink > 0 &&
           od_link_target("/proc/self/fd/1", path, size);
}

bool od_standard_output_drain(bool (*stop)(void))
{
    enum { PAUSE_MS = 5 };
    struct stat file;
    struct pollfd reader_left = {.fd = STDOUT_FILENO};
    int unread = 0;
    if (fstat(STDOUT_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode))
        return true;
    while (ioctl(STDOUT_FILENO, FIONREAD, &unread) == 0 && unread) {
        errno = reader_left.revents ? EPIPE : EINTR;
        if (reader_left.revents || stop())
            return false;
        (void)poll(&reader_left, 1, PAUSE_MS);
    }
    return true;
}

void od_name_library(const char *variable, const void *address)
{
    Dl_info library;
    char path[PATH_MAX];
    if (dladdr(address, &library) && realpath(library.dli_fname, path))
        setenv(variable, path, 1);
}

void od_become(char *const *words)
{
    execvp(words[0], words);
}
