/* Everything that reaches the screen, and Ctrl-C. */
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "cli.h"
#include "os/process.h"

FILE *cli_results;

static atomic_bool interrupted;
static atomic_int gdal_failures;
static bool quiet, wants_bar;
static struct {
    bool running, drawn;
    double next; /* when to draw again */
} bar;

static void on_signal(int number)
{
    (void)number;
    interrupted = true;
}

bool cli_interrupted(void)
{
    return interrupted;
}

int cli_gdal_failures(void)
{
    return gdal_failures;
}

static bool is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");
    return od_is_terminal(stream) && !(kind && strcmp(kind, "dumb") == 0);
}

static void put_styled(FILE *stream, cli_style style, const char *text)
{
    static const char *const codes[] = {"", "1", "2", "34", "33", "31"};
    const char *plain = getenv("NO_COLOR");
    if (style != CLI_PLAIN && is_terminal(stream) && !(plain && *plain))
        (void)fprintf(stream, "\033[%sm%s\033[0m", codes[style], text);
    else
        (void)fputs(text, stream);
}

void cli_progress_end(void)
{
    if (bar.drawn)
        (void)fputs("\r\033[K", stderr);
    bar.running = bar.drawn = false;
}

int CPL_STDCALL cli_progress(double done, const char *message, void *label)
{
    enum { WIDTH = 30 };
    struct timespec clock;
    (void)message;
    if (!wants_bar)
        return !interrupted;
    (void)timespec_get(&clock, TIME_UTC);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    /* Short work shows no bar. */
    if (!bar.running)
        bar.next = now + 0.2;
    bar.running = true;
    if (now >= bar.next) {
        int filled = (int)((done < 0 ? 0 : done > 1 ? 1 : done) * WIDTH);
        (void)fprintf(stderr, "\r%.36s [%.*s%*s] %3d%%\033[K", label ? (const char *)label : "", filled,
                      "##############################", WIDTH - filled, "", (int)(done * 100));
        bar.drawn = true;
        bar.next = now + 0.1;
    }
    return !interrupted;
}

void cli_print(cli_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = quiet ? NULL : od_vformat(format, arguments);
    va_end(arguments);
    cli_progress_end();
    /* Values come from suppliers, and must not steer the terminal. */
    for (char *at = text; at && *at; at++)
        if ((unsigned char)*at < ' ' && *at != '\n' && *at != '\t')
            *at = '?';
    if (text)
        put_styled(cli_results, style, text);
    free(text);
}

cli_style cli_style_of_kind(const char *kind)
{
    return EQUAL(kind, "inserted")  ? CLI_BLUE
           : EQUAL(kind, "updated") ? CLI_YELLOW
           : EQUAL(kind, "deleted") ? CLI_RED
                                    : CLI_PLAIN;
}

static void report(cli_style style, const char *level, char *text)
{
    if (text)
        ogrdelta_redact(text);
    cli_progress_end();
    (void)fflush(cli_results);
    (void)fputs("ogrdelta: ", stderr);
    put_styled(stderr, style, level);
    (void)fprintf(stderr, ": %s\n", text ? text : "out of memory");
}

void cli_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = od_vformat(format, arguments);
    va_end(arguments);
    report(CLI_YELLOW, "warning", text);
    free(text);
}

int cli_complain(const cli_call *call, const char *policy, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = od_vformat(format, arguments);
    va_end(arguments);
    report(CLI_RED, "error", text);
    if (call && call->json) {
        cli_json_begin();
        od_json_text(CLI_JSON, "policy", policy);
        od_json_text(CLI_JSON, "error", text);
        od_json_integer(CLI_JSON, "exit_status", status);
        cli_json_end();
    }
    free(text);
    return status;
}

int cli_fail(const cli_call *call, const char *policy, const ogrdelta_error *error)
{
    int status = error->status == OGRDELTA_USAGE     ? CLI_USAGE
                 : error->status == OGRDELTA_REFUSED ? CLI_REFUSED
                                                     : CLI_FAILED;
    bool name_it = policy && call->command->most < 0 && !call->command->passes_on && call->count > 1 &&
                   !strstr(error->message, policy);
    return cli_complain(call, policy, status, "%s%s%s", name_it ? policy : "", name_it ? ": " : "",
                        error->message);
}

static void CPL_STDCALL on_gdal_message(CPLErr level, CPLErrorNum number, const char *message)
{
    (void)number;
    char *text = od_format("%s", message);
    gdal_failures += level >= CE_Failure;
    report(level >= CE_Failure ? CLI_RED : CLI_YELLOW,
           level >= CE_Failure   ? "error"
           : level == CE_Warning ? "warning"
                                 : "debug",
           text);
    free(text);
}

void cli_terminal_start(const cli_call *call)
{
    od_catch_interrupts(on_signal);
    od_ignore_broken_pipes();
    quiet = call->quiet;
    wants_bar = !quiet && is_terminal(stderr);
    CPLSetErrorHandler(on_gdal_message);
}
