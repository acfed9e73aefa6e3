/* JSON for schedulers. */
#include <cpl_conv.h>
#include <inttypes.h>
#include <math.h>

#include "cli.h"

static int depth;
static bool needs_comma;

static void put_string(const char *text)
{
    char *ascii = CPLIsUTF8(text, -1) ? NULL : CPLForceToASCII(text, -1, '?');
    (void)fputc('"', cli_results);
    for (const unsigned char *at = (const unsigned char *)(ascii ? ascii : text); *at; at++) {
        if (*at < ' ')
            (void)fprintf(cli_results, "\\u%04x", *at);
        else
            (void)fprintf(cli_results, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    (void)fputc('"', cli_results);
    CPLFree(ascii);
}

static void put_name(const char *name)
{
    cli_progress_end();
    (void)fputs(needs_comma ? ", " : "", cli_results);
    needs_comma = true;
    if (name) {
        put_string(name);
        (void)fputs(": ", cli_results);
    }
}

void cli_json_open(const char *name, char bracket)
{
    put_name(name);
    (void)fputc(bracket, cli_results);
    needs_comma = false;
    depth++;
}

void cli_json_close(char bracket)
{
    (void)fputc(bracket, cli_results);
    needs_comma = --depth > 0;
    if (!depth)
        (void)fputc('\n', cli_results);
}

void cli_json_text(const char *name, const char *text)
{
    put_name(name);
    if (text)
        put_string(text);
    else
        (void)fputs("null", cli_results);
}

void cli_json_integer(const char *name, int64_t integer)
{
    put_name(name);
    (void)fprintf(cli_results, "%" PRId64, integer);
}

void cli_json_real(const char *name, double real)
{
    char text[32] = "null";
    for (int digits = 15; isfinite(real) && digits <= 17 && (digits == 15 || CPLAtof(text) != real); digits++)
        (void)snprintf(text, sizeof text, "%.*g", digits, real);
    put_name(name);
    (void)fputs(text, cli_results);
}

void cli_json_bool(const char *name, bool truth)
{
    put_name(name);
    (void)fputs(truth ? "true" : "false", cli_results);
}

void cli_json_field(const char *name, OGRFeatureH feature, int index)
{
    OGRFieldDefnH field = OGR_F_GetFieldDefnRef(feature, index);
    OGRFieldType type = OGR_Fld_GetType(field);
    if (!OGR_F_IsFieldSetAndNotNull(feature, index))
        cli_json_text(name, NULL);
    else if (OGR_Fld_GetSubType(field) == OFSTBoolean && type == OFTInteger)
        cli_json_bool(name, OGR_F_GetFieldAsInteger(feature, index));
    else if (type == OFTInteger || type == OFTInteger64)
        cli_json_integer(name, OGR_F_GetFieldAsInteger64(feature, index));
    else if (type == OFTReal)
        cli_json_real(name, OGR_F_GetFieldAsDouble(feature, index));
    else
        cli_json_text(name, cli_field_text(feature, index));
}
