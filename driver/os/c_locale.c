#include "os/c_locale.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/from_chars.h"
#include "os/thread.h"

static locale_t handle;

static void make_c_locale(void)
{
    handle = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t c_locale(void)
{
    static od_once_flag once = OD_ONCE_INIT;
    od_once(&once, make_c_locale);
    return handle;
}

int od_print_c(char *out, size_t size, const char *format, ...)
{
    locale_t previous = uselocale(c_locale());
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, size, format, arguments);
    va_end(arguments);
    uselocale(previous);
    return length;
}

double od_strtod_c(const char *text)
{
    double real;
    return od_from_chars(text, &real) ? real : strtod_l(text, NULL, c_locale());
}

float od_strtof_c(const char *text)
{
    return strtof_l(text, NULL, c_locale());
}
