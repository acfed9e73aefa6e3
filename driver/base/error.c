#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Replaces [start, end) by at most three asterisks, and returns what follows them. */
static char *mask(char *start, char *end)
{
    size_t stars = end - start < 3 ? (size_t)(end - start) : 3;
    memset(start, '*', stars);
    memmove(start + stars, end, strlen(end) + 1);
    return start + stars;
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
        for (char *at = text; (at = strcasestr(at, secrets[i])) != NULL;) {
            bool in_query = at > text && (strchr("?&", at[-1]) || strchr("?&", at[0]));
            at += strlen(secrets[i]);
            at += strspn(at, " ");
            if (*at != '=')
                continue;
            at += 1 + strspn(at + 1, " ");
            at = mask(at, value_end(at, in_query ? " \t\n&" : " \t\n"));
        }
    }
}

/* Masks the password in <prefix>user<separator>password@host. */
static void redact_logins(char *text, const char *prefix, char separator, const char *stops)
{
    for (char *at = text; (at = strcasestr(at, prefix)) != NULL;) {
        at += strlen(prefix);
        char *host = memrchr(at, '@', strcspn(at, stops));
        char *password = host ? memchr(at, separator, (size_t)(host - at)) : NULL;
        if (password)
            at = mask(password + 1, host);
    }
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
