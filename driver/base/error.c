#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buffer.h"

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

static char *last_of(char *text, char sign, size_t size)
{
    while (size--)
        if (text[size] == sign)
            return text + size;
    return NULL;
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

/* Where the first connection string of a database starts, or NULL. */
static const char *find_connection(const char *text)
{
    static const char *const prefixes[] = {
        "PG:", "postgresql://", "postgres://", "MYSQL:", "MSSQL:", "ODBC:", "HANA:"};
    const char *first = NULL;
    for (size_t i = 0; i < OD_COUNT(prefixes); i++) {
        const char *at = od_find_any_case(text, prefixes[i]);
        first = at && (!first || at < first) ? at : first;
    }
    return first;
}

/* People quote a password in ways that its database does not know, or not at all. So in a connection string
 * it ends only where the next setting starts, or the line ends. */
static char *next_setting(char *at)
{
    for (; *at && *at != '\n'; at++) {
        size_t gap = strspn(at, " \t,;&"),
               name = strspn(at + gap, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
        if (gap && name && at[gap + name + strspn(at + gap + name, " ")] == '=')
            break;
        at += gap ? gap + name - 1 : 0;
    }
    return at;
}

static void redact_settings(char *text)
{
    static const char *const secrets[] = {"password", "passwd",     "pwd",       "token", "secret", "apikey",
                                          "api_key",  "access_key", "signature", "&sig",  "?sig"};
    for (size_t i = 0; i < OD_COUNT(secrets); i++) {
        eraser erased = {text, text};
        const char *connection = find_connection(text);
        for (char *at = text; (at = od_find_any_case(at, secrets[i])) != NULL;) {
            bool in_query = at > text && (strchr("?&", at[-1]) || strchr("?&", at[0]));
            at += strlen(secrets[i]);
            at += strspn(at, " ");
            bool connects = connection && connection < at;
            if (*at != '=')
                continue;
            at += 1 + strspn(at + 1, " ");
            char *end = value_end(at, in_query ? " \t\n&" : " \t\n");
            /* One that is masked already may have the rest of a message after it. */
            if (connects && (*at != '*' || at + strspn(at, "*:;,.)\"'") < end))
                end = next_setting(end);
            mask(&erased, at, end);
            at = end;
        }
        keep(&erased, strlen(erased.rest) + 1);
    }
}

/* Masks the password in <prefix>user/password@host. */
static void redact_logins(char *text, const char *prefix)
{
    eraser erased = {text, text};
    for (char *at = text; (at = od_find_any_case(at, prefix)) != NULL;) {
        at += strlen(prefix);
        size_t size = strcspn(at, " \t\n"), user = strcspn(at, "/ \t\n");
        if (at[user] == '/' && at[user + 1] && strchr("\"'", at[user + 1])) {
            const char *end = value_end(at + user + 1, "");
            size = (size_t)(end - at) + strcspn(end, " \t\n");
        }
        char *host = last_of(at, '@', size);
        char *password = host ? memchr(at, '/', (size_t)(host - at)) : NULL;
        if (password)
            mask(&erased, password + 1, host);
        at += size;
    }
    keep(&erased, strlen(erased.rest) + 1);
}

/* Whether the colon at `colon` starts a port, and not a password with a slash in it. Only the web has paths
 * with an at sign; elsewhere that must be in the query. */
static bool starts_port(const char *colon, const char *last_at, bool web)
{
    size_t digits = strspn(colon + 1, "0123456789");
    return digits && strchr("/,?", colon[1 + digits]) &&
           (web || memchr(colon, '?', (size_t)(last_at - colon)));
}

/* Masks the password in scheme://user:password@host. People forget to escape slashes and at signs in it. */
static void redact_urls(char *text)
{
    eraser erased = {text, text};
    for (char *at = strstr(text, "://"), *next; at; at = next) {
        bool web =
            (at - text >= 4 && EQUALN(at - 4, "http", 4)) || (at - text >= 5 && EQUALN(at - 5, "https", 5));
        char *start = at + 3, *end = start;
        next = strstr(start, "://");
        while (*end && end != next && !strchr(" \t\n", *end))
            end++;
        char *slash = memchr(start, '/', (size_t)(end - start));
        size_t authority = (size_t)((slash ? slash : end) - start);
        char *colon = *start == '[' ? NULL : memchr(start, ':', authority);
        /* What follows a colon and is no port may be a password with blanks in it. */
        char *host = colon && colon + 1 < end && !memchr(start, '@', (size_t)(end - start))
                         ? end + strcspn(end, "@\n")
                         : NULL;
        if (host && *host == '@' && (!next || host < next) &&
            !strchr("/,?:", colon[1 + strspn(colon + 1, "0123456789")]) &&
            colon + 1 + strspn(colon + 1, "0123456789") != end)
            end = host + 1;
        char *last = colon ? last_of(colon, '@', (size_t)(end - colon)) : NULL;
        char *near = colon ? last_of(colon, '@', (size_t)(start + authority - colon)) : NULL;
        if (!last || (!near && starts_port(colon, last, web)))
            continue;
        mask(&erased, colon + 1, near && (web || memchr(near, '?', (size_t)(last - near))) ? near : last);
    }
    keep(&erased, strlen(erased.rest) + 1);
}

/* libpq quotes the piece of a connection string that it cannot use, and that may be a piece of a password.
 * Masks what is quoted after `words`, if it holds `sign`. */
static void redact_echoes(char *text, const char *words, const char *sign)
{
    eraser erased = {text, text};
    for (char *at = text; (at = strstr(at, words)) != NULL;) {
        at += strlen(words);
        size_t size = 0;
        while (at[size] && at[size] != '\n' && !(at[size] == '"' && strchr(" \n,:", at[size + 1])))
            size++;
        if (!*sign || memchr(at, *sign, size))
            mask(&erased, at, at + size);
        at += size;
    }
    keep(&erased, strlen(erased.rest) + 1);
}

void od_redact(char *text)
{
    static const char *const echoes[] = {
        "invalid percent-encoded token: \"", "invalid integer value \"", "missing \"=\" after \"",
        "invalid connection option \"",      "URI query parameter: \"",  "unexpected spaces found in \""};
    redact_settings(text);
    redact_urls(text);
    redact_logins(text, "OCI:");
    redact_logins(text, "ODBC:");
    for (size_t i = 0; i < OD_COUNT(echoes); i++)
        redact_echoes(text, echoes[i], "");
    redact_echoes(text, "could not translate host name \"", "@");
}

void od_error_set(od_error *error, od_status status, const char *format, ...)
{
    if (!error)
        return;
    /* Masked before it is cut to size, as a cut could take away what marks a password. */
    va_list arguments;
    va_start(arguments, format);
    char *message = od_vformat(format, arguments);
    va_end(arguments);
    if (message)
        od_redact(message);
    (void)snprintf(error->message, sizeof error->message, "%s", message ? message : "out of memory");
    free(message);
    error->status = status;
}
