/* Fills in the page that the build embedded, and puts it in its place. */
#include "report.h"

#include <cpl_conv.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "page.inc"
#include "parts.h"

/* The content security policy names the one script and the one style sheet by their SHA-256. */
static void put_digest(FILE *out, const char *hex)
{
    int size = 0;
    GByte *digest = CPLHexToBinary(hex, &size);
    char *base64 = CPLBase64Encode(size, digest);
    (void)fputs(base64, out);
    CPLFree(base64);
    CPLFree(digest);
}

/* Copies the page up to the mark, and returns what follows that. */
static const char *put_until(FILE *out, const char *page, const char *mark)
{
    const char *end = strstr(page, mark);
    (void)fwrite(page, 1, (size_t)(end - page), out);
    return end + strlen(mark);
}

static int put_page(FILE *out, const cli_call *call, const char *policy, ogrdelta_delta *delta)
{
    ogrdelta_error error;
    const char *rest = put_until(out, (const char *)PAGE, "{{script}}");
    put_digest(out, SCRIPT_DIGEST);
    rest = put_until(out, rest, "{{style}}");
    put_digest(out, STYLE_DIGEST);
    rest = put_until(out, rest, "{{data}}");
    ogrdelta_status status = report_put_data(out, call, policy, delta, &error);
    cli_progress_end();
    if (status != OGRDELTA_OK)
        return cli_fail(call, policy, &error);
    (void)fputs(rest, out);
    return CLI_DONE;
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

/* Writes `draft`, a pattern for mkstemp, and renames it. */
static int replace(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *path,
                   char *draft, mode_t mode)
{
    int handle = mkstemp(draft);
    FILE *out = handle < 0 ? NULL : fdopen(handle, "w");
    int status = out ? put_page(out, call, policy, delta) : CLI_DONE;
    bool written = out && fflush(out) == 0 && !ferror(out) && fsync(handle) == 0;
    int reason = errno;
    if (out) {
        (void)fchmod(handle, mode); /* some network drives have no modes */
        if (fclose(out) != 0 || (written && status == CLI_DONE && rename(draft, path) != 0)) {
            written = false;
            reason = errno;
        }
    } else if (handle >= 0) {
        close(handle);
    }
    if (status == CLI_DONE && !written)
        status =
            cli_complain(call, policy, CLI_FAILED, "cannot write the report %s: %s", path, strerror(reason));
    if (status != CLI_DONE && handle >= 0)
        unlink(draft);
    return status;
}

int report_write(const cli_call *call, const char *policy, ogrdelta_delta *delta, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!HAS_LEAFLET)
        cli_warn("the report has no map, because ogrdelta was built without Leaflet; see docs/install.md");
    if (strcmp(path, "/vsistdout/") == 0) {
        cli_results = stderr;
        return put_page(stdout, call, policy, delta);
    }
    if (exists && !(S_ISREG(old.st_mode) && is_page(path)))
        return cli_complain(call, policy, CLI_USAGE,
                            "%s is not a web page, so the report does not replace it; name an .html file, or "
                            "/vsistdout/",
                            path);
    mode_t mask = umask(0);
    umask(mask);
    char *resolved = exists ? realpath(path, NULL) : NULL;
    const char *target = resolved ? resolved : path;
    char *draft = CPLStrdup(CPLSPrintf("%s.XXXXXX", target));
    int status = replace(call, policy, delta, target, draft, exists ? old.st_mode & 0777 : 0666 & ~mask);
    CPLFree(draft);
    free(resolved);
    return status;
}
