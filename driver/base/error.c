#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Shortens a text in place, in one pass from left to right. */
typedef struct eraser {
    char *out;        /* where the next kept byte goes */
    const char *rest; /* the first byte that is neither kept nor masked yet */
} eraser;

static void keep(eraser *text, size_t size)
{
    memmove(text->out, text->rest, size);
    text->out += size;
    text->rest += size;
}

/* Replaces [start, end) by at most three asterisks. What follows `end` stays where it is. */
static void mask(eraser *text, const char *start, const char *end)
{
    size_t stars = end - start < 3 ? (size_t)(end - start) : 3;
    keep(text, (size_t)(start - text->rest));
    memset(text->out, '*', stars);
    text->out += stars;
    text->rest = end;
}

/* Where a value ends: at its closing quote or brace, else at the first of `stops`. */
static char *value_end(char *value, const char *stops)
{
    bool quoted = *value == '\'' || *value == '"' || *value == '{';
    const char closer[] = {(char)(*value == '{' ? '}' : *value), '\0'};
    char *end = value + quoted;
    while (*end && !strchr(quoted ? closer : stops, *end))
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return end + (quoted && *end);
}

static void redact_settings(char *text)
{
    static const char *const secrets[] = {"password", "passwd",     "pwd",       "token", "secret", "apikey",
                                          "api_key",  "access_key", "signature", "&sig",  "?sig"};
    for (size_t i = 0; i < OD_COUNT(secrets); i++) {
        eraser erased = {text, text};
        for (char *at = text; (at = strcasestr(at, secrets[i])) != NULL;) {
            bool in_query = at > text && (strchr("?&", at[-1]) || strchr("?&", at[0]));
            at += strlen(secrets[i]);
            at += strspn(at, " ");
            if (*at != '=')
                continue;
            at += 1 + strspn(at + 1, " ");
            char *end = value_end(at, in_query ? " \t\n&" : " \t\n");
            mask(&erased, at, end);
            at = end;
        }
        keep(&erased, strlen(erased.rest) + 1);
    }
}

/* Masks the password in <prefix>user<separator>password@host. */
static void redact_logins(char *text, const char *prefix, char separator, const char *stops)
{
    eraser erased = {text, text};
    for (char *at = text; (at = strcasestr(at, prefix)) != NULL;) {
        at += strlen(prefix);
        size_t size = strcspn(at, stops);
        char *host = memrchr(at, '@', size);
        char *password = host ? memchr(at, separator, (size_t)(host - at)) : NULL;
        if (password)
            mask(&erased, password + 1, host);
        /* The last character may be the colon of the next "://". */
        at += size - (size > 0);
    }
    keep(&erased, strlen(erased.rest) + 1);
}

void od_redact(char *text)
{
    redact_settings(text);
    redact_logins(text, "://", ':', " \t\n/");
    redact_logins(text, "OCI:", '/', " \t\n");
    redact_logins(text, "ODBC:", '/', " \t\n");
}

void od_error_set(od_error *error, od_status status, const char *format, ...)
{
    if (!error)
        return;
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    od_redact(message);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
}
