/* This process: its arguments, its signals, its standard streams, and how it ends. A function that fails
 * returns false, and sets errno. */
#ifndef OD_PROCESS_H
#define OD_PROCESS_H

#include <stdbool.h>
#include <stdio.h>

/* The executable's path and then its arguments, or NULL. The caller frees them with CSLDestroy. */
char **od_process_arguments(void);

/* It differs in a forked child. */
long od_process_id(void);

/* Has `handler` called when the process ends, unless a signal ends it. GDAL has shut down by then. It gets
 * the exit status, from 0 to 255; or -1 on a system that does not tell it. There can be only one handler. */
bool od_call_at_exit(void (*handler)(int status));
bool od_exit_status_is_known(void);

/* Makes a write to a closed pipe fail, where it would end the process. */
void od_ignore_broken_pipes(void);

/* The first Ctrl-C or SIGTERM calls `handler`, and ends a blocked read. A second one kills. */
void od_catch_interrupts(void (*handler)(int number));

bool od_is_terminal(FILE *stream);

/* The file that standard output goes to; false if it is no file, or has no name. */
bool od_standard_output_path(char *path, size_t size);

/* If standard output is a pipe, waits until its reader has taken all that is in it. It fails if the reader
 * leaves before that, or once `stop` returns true. */
bool od_standard_output_drain(bool (*stop)(void));

/* Sets an environment variable to the path of the shared library that holds `address`. */
void od_name_library(const char *variable, const void *address);

/* Replaces this process by the program `words[0]`, which is looked for in PATH. It returns only if it fails.
 */
void od_become(char *const *words);

#endif
