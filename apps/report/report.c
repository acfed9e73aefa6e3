/* Fills in the page that the build embedded, and writes it. */
#include "report.h"

#include <cpl_conv.h>
#include <errno.h>

#include "os/file.h"
#include "os/replace.h"
#include "page.inc"
#include "parts.h"

/* The content security policy names the one script and the one style sheet by their SHA-256. */
static void put_digest(od_buffer *out, const char *hex)
{
    int size = 0;
    GByte *digest = CPLHexToBinary(hex, &size);
    char *base64 = CPLBase64Encode(size, digest);
    od_put_text(out, base64);
    CPLFree(base64);
    CPLFree(digest);
}

/* Copies the page up to the mark, and returns what follows that. */
static const char *put_until(od_buffer *out, const char *page, const char *mark)
{
    const char *end = strstr(page, mark);
    od_put(out, page, (size_t)(end - page));
    return end + strlen(mark);
}

static int put_page(od_buffer *out, const cli_call *call, const char *policy, ogrdelta_delta *delta)
{
    ogrdelta_error error;
    const char *rest = put_until(out, (const char *)PAGE, "{{script}}");
    put_digest(out, SCRIPT_DIGEST);
    rest = put_until(out, rest, "{{style}}");
    put_digest(out, STYLE_DIGEST);
    rest = put_until(out, rest, "{{data}}");
    od_buffer data = {0};
    ogrdelta_status status = report_put_data(&data, call, policy, delta, &error);
    cli_progress_end();
    /* Only a string can hold this sign, which could end the script element. */
    const char *json = od_buffer_text(&data);
    for (; strchr(json, '<'); od_put_text(out, "\\u003c"))
        json = put_until(out, json, "<");
    od_put_text(out, json);
    od_put_text(out, rest);
    if (status == OGRDELTA_OK && (data.failed || out->failed))
        status = od_no_memory(&error);
    od_buffer_free(&data);
    return status == OGRDELTA_OK ? CLI_DONE : cli_fail(call, policy, &error);
}

static bool is_page(const char *path)
{
    static const char start[] = "<!doctype html";
    char head[sizeof start] = "";
    const char *dot = strrchr(path, '.');
    if (dot && (EQUAL(dot, ".html") || EQUAL(dot, ".htm")))
        return true;
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    size_t size = fread(head, 1, sizeof head - 1, file);
    (void)fclose(file);
    return !size || EQUAL(head, start);
}

int report_write(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *path)
{
    od_file_info old;
    bool streams = strcmp(path, "/vsistdout/") == 0;
    if (!HAS_LEAFLET)
        cli_warn("the report has no map, because ogrdelta was built without Leaflet; see docs/install.md");
    if (streams)
        cli_results = stderr;
    else if (od_path_info(path, &old) && !(old.is_file && is_page(path)))
        return cli_complain(call, policy, CLI_USAGE,
                            "%s is not a web page, so the report does not replace it; name an .html file, or "
                            "/vsistdout/",
                            path);
    od_buffer page = {0};
    int status = put_page(&page, call, policy, delta);
    if (status == CLI_DONE && streams)
        (void)fwrite(page.data, 1, page.size, stdout); /* main checks the stream */
    else if (status == CLI_DONE && !od_replace_file(path, page.data, page.size))
        status =
            cli_complain(call, policy, CLI_FAILED, "cannot write the report %s: %s", path, strerror(errno));
    od_buffer_free(&page);
    return status;
}
