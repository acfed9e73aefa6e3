/* A VSI file system in which each offered od_csv is a clean CSV file, made as it is read. */
#include <cpl_conv.h>
#include <cpl_string.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "os/thread.h"
#include "tabular/csv.h"

#define PREFIX "/vsiogrdelta/"

/* GDAL seeks back a little after each line. A longer way back starts the file again. */
enum { HISTORY = 1 << 16, BATCH = 1 << 18 };

typedef struct view {
    VSILFILE *sidecar; /* if set, nothing else is used */
    const od_csv *csv;
    od_rows rows;
    od_arena scratch;
    od_buffer made;
    vsi_l_offset start, position; /* of `made`, and of the reader */
    bool started, complete, at_end, failed;
} view;

static od_mutex lock = OD_MUTEX_INIT;
static od_csv *offered;

static void put_cell(od_buffer *out, od_span cell, bool quoted)
{
    uint8_t *at = od_buffer_reserve(out, 2 * cell.size + 2);
    if (!at)
        return;
    for (size_t i = 0; i < cell.size; i++)
        quoted |= cell.data[i] == ',' || cell.data[i] == '"' || cell.data[i] < ' ';
    if (!quoted) {
        od_put(out, cell.data, cell.size);
        return;
    }
    *at++ = '"';
    for (size_t i = 0; i < cell.size; i++)
        if ((*at++ = cell.data[i]) == '"')
            *at++ = '"';
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}

static od_status put_row(view *file, od_cells_row row, od_error *error)
{
    const od_csv *csv = file->csv;
    size_t start = file->made.size, written = 0;
    if (row.count == 1 && od_cells_reach(row) == 0)
        row.count = 0;
    od_arena_reset(&file->scratch);
    for (size_t i = 0; i < csv->layout.width; i++) {
        if (!csv->columns[i].kept)
            continue;
        if (written++)
            od_put_byte(&file->made, ',');
        if (i >= row.count)
            continue;
        od_span cell = row.cells[i];
        if (csv->types[i] != OD_TYPE_UNSET)
            OD_TRY(od_csv_respell(csv, &file->rows, i, &cell, &file->scratch, error));
        put_cell(&file->made, cell, false);
    }
    /* GDAL would not count an empty line as a row. */
    od_put_text(&file->made, file->made.size == start ? "\"\"\n" : "\n");
    return OGRDELTA_OK;
}

static od_status restart(view *file, od_error *error)
{
    const od_csv *csv = file->csv;
    file->made.size = 0;
    file->start = 0;
    file->started = true;
    file->complete = csv->end_row == 0;
    size_t written = 0;
    for (size_t i = 0; i < csv->layout.width; i++) {
        if (!csv->columns[i].kept)
            continue;
        od_put_text(&file->made, written++ ? "," : "");
        put_cell(&file->made, od_span_of(csv->columns[i].name), true);
    }
    /* GDAL opens a table of one column only with a comma behind its name. */
    od_put_text(&file->made, written == 1 ? ",\n" : "\n");
    od_rows_close(&file->rows);
    return file->complete ? od_buffer_check(&file->made, error) : od_csv_rows(csv, &file->rows, error);
}

static od_status make_more(view *file, od_error *error)
{
    if (file->made.size > HISTORY) {
        size_t dropped = file->made.size - HISTORY;
        memmove(file->made.data, file->made.data + dropped, HISTORY);
        file->made.size = HISTORY;
        file->start += dropped;
    }
    while (!file->complete && file->made.size < BATCH && !file->made.failed) {
        od_cells_row row;
        OD_TRY(od_rows_next(&file->rows, &row, error));
        file->complete = !row.count || file->rows.row >= file->csv->end_row;
        if (!file->complete)
            OD_TRY(put_row(file, row, error));
    }
    return od_buffer_check(&file->made, error);
}

/* Makes the byte at `position`. False past the end, and after a failure, which GDAL's caller gets to see. */
static bool reach(view *file, vsi_l_offset position)
{
    od_error error;
    od_status status = OGRDELTA_OK;
    if (file->failed)
        return false;
    if (!file->started || position < file->start)
        status = restart(file, &error);
    while (status == OGRDELTA_OK && position >= file->start + file->made.size && !file->complete)
        status = make_more(file, &error);
    file->failed = status != OGRDELTA_OK;
    if (file->failed)
        CPLError(CE_Failure, CPLE_FileIO, "%s", error.message);
    return !file->failed && position < file->start + file->made.size;
}

static size_t view_read(void *handle, void *buffer, size_t size, size_t count)
{
    view *file = handle;
    if (file->sidecar)
        return VSIFReadL(buffer, size, count, file->sidecar);
    size_t wanted = size * count, done = 0;
    while (done < wanted && reach(file, file->position)) {
        size_t at = (size_t)(file->position - file->start), left = file->made.size - at;
        size_t part = left < wanted - done ? left : wanted - done;
        memcpy((char *)buffer + done, file->made.data + at, part);
        done += part;
        file->position += part;
    }
    file->at_end = done < wanted;
    return size ? done / size : 0;
}

static int view_seek(void *handle, vsi_l_offset offset, int whence)
{
    view *file = handle;
    if (file->sidecar)
        return VSIFSeekL(file->sidecar, offset, whence);
    if (whence == SEEK_END) {
        reach(file, UINT64_MAX);
        file->position = file->start + file->made.size;
    }
    file->position = whence == SEEK_SET ? offset : file->position + offset;
    file->at_end = false;
    return 0;
}

static vsi_l_offset view_tell(void *handle)
{
    const view *file = handle;
    return file->sidecar ? VSIFTellL(file->sidecar) : file->position;
}

static int view_eof(void *handle)
{
    const view *file = handle;
    return file->sidecar ? VSIFEofL(file->sidecar) : file->at_end;
}

static int view_close(void *handle)
{
    view *file = handle;
    if (file->sidecar)
        (void)VSIFCloseL(file->sidecar);
    od_rows_close(&file->rows);
    od_arena_free(&file->scratch);
    od_buffer_free(&file->made);
    free(file);
    return 0;
}

/* The table that `name` belongs to, or NULL. `sidecar` gets the real path if it is not the table itself. */
static const od_csv *look_up(const char *name, od_buffer *sidecar)
{
    const char *extension = strrchr(name, '.');
    size_t stem = extension ? (size_t)(extension - name) : 0;
    od_lock(&lock);
    const od_csv *csv = extension ? offered : NULL;
    while (csv && (strlen(csv->view) != strlen(PREFIX ".csv") + stem ||
                   memcmp(csv->view + strlen(PREFIX), name, stem) != 0))
        csv = csv->next_offered;
    if (csv && strcmp(extension, ".csv") != 0)
        od_buffer_printf(sidecar, "%s%s", csv->stem, extension);
    od_unlock(&lock);
    errno = ENOENT;
    return sidecar->failed ? NULL : csv;
}

static void *view_open(void *unused, const char *name, const char *access)
{
    (void)unused;
    od_buffer path = {0};
    const od_csv *csv = strpbrk(access, "wa+") ? NULL : look_up(name, &path);
    view *file = csv ? calloc(1, sizeof *file) : NULL;
    if (file) {
        file->csv = csv;
        if (path.size && !(file->sidecar = VSIFOpenL(od_buffer_text(&path), "rb"))) {
            free(file);
            file = NULL;
        }
    }
    od_buffer_free(&path);
    return file;
}

static int view_stat(void *unused, const char *name, VSIStatBufL *stat, int flags)
{
    (void)unused;
    od_buffer path = {0};
    int result = look_up(name, &path) ? 0 : -1;
    *stat = (VSIStatBufL){.st_mode = S_IFREG};
    if (path.size)
        result = VSIStatExL(od_buffer_text(&path), stat, flags);
    od_buffer_free(&path);
    return result;
}

static char **view_read_dir(void *unused, const char *name, int most)
{
    (void)unused, (void)name, (void)most;
    return NULL;
}

#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 10, 0)
static int view_error(void *handle)
{
    return ((const view *)handle)->failed;
}

static void view_clear_error(void *handle)
{
    ((view *)handle)->at_end = false;
}
#endif

/* GDAL forgets its file systems when it is torn down, so it is asked each time. */
static bool install(void)
{
    char **prefixes = VSIGetFileSystemsPrefixes();
    bool installed = CSLFindString(prefixes, PREFIX) >= 0;
    CSLDestroy(prefixes);
    if (installed)
        return true;
    VSIFilesystemPluginCallbacksStruct *calls = VSIAllocFilesystemPluginCallbacksStruct();
    calls->open = view_open;
    calls->stat = view_stat;
    calls->read_dir = view_read_dir;
    calls->read = view_read;
    calls->seek = view_seek;
    calls->tell = view_tell;
    calls->eof = view_eof;
    calls->close = view_close;
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 10, 0)
    calls->error = view_error;
    calls->clear_err = view_clear_error;
#endif
    installed = VSIInstallPluginHandler(PREFIX, calls) == 0;
    VSIFreeFilesystemPluginCallbacksStruct(calls);
    return installed;
}

od_status od_view_offer(od_csv *csv, od_error *error)
{
    static uint64_t serial;
    if (csv->view)
        return OGRDELTA_OK;
    od_lock(&lock);
    const char *name =
        od_arena_printf(&csv->arena, PREFIX "%" PRIu64 "/%s.csv", ++serial, CPLGetFilename(csv->stem));
    if (!csv->arena.failed && install()) {
        csv->view = name;
        csv->next_offered = offered;
        offered = csv;
    }
    od_unlock(&lock);
    return csv->view ? OGRDELTA_OK : od_no_memory(error);
}

void od_view_withdraw(od_csv *csv)
{
    od_lock(&lock);
    for (od_csv **link = &offered; *link; link = &(*link)->next_offered) {
        if (*link == csv) {
            *link = csv->next_offered;
            break;
        }
    }
    csv->view = NULL;
    od_unlock(&lock);
}
