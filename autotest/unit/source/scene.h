/* A temporary folder with a policy in it, for the tests that find deliveries. */
#ifndef OD_SCENE_H
#define OD_SCENE_H

#include <cpl_conv.h>
#include <cpl_vsi.h>
#include <stdlib.h>

#include "source/locate/delivery.h"
#include "unit.h"

typedef struct scene {
    char folder[64];
    od_policy policy;
    od_arena arena;
    od_error error;
} scene;

static inline const char *at(scene *s, const char *name)
{
    return od_arena_printf(&s->arena, "%s/%s", s->folder, name);
}

static inline void write_bytes(const char *path, od_span bytes)
{
    VSILFILE *file = VSIFOpenL(path, "wb");
    assert_non_null(file);
    assert_int_equal(VSIFWriteL(bytes.data, 1, bytes.size, file), bytes.size);
    assert_int_equal(VSIFCloseL(file), 0);
}

static inline od_span read_bytes(scene *s, const char *path)
{
    GByte *bytes = NULL;
    vsi_l_offset size = 0;
    assert_true(VSIIngestFile(NULL, path, &bytes, &size, -1));
    od_span copy = od_arena_span(&s->arena, (od_span){bytes, size});
    CPLFree(bytes);
    return copy;
}

static inline void put(scene *s, const char *name, const char *text)
{
    const char *path = at(s, name);
    VSIMkdirRecursive(od_arena_printf(&s->arena, "%.*s", (int)(strrchr(path, '/') - path), path), 0755);
    write_bytes(path, od_span_of(text));
}

/* Takes the next of some blank-separated words; NULL at their end. */
static inline const char *next_word(scene *s, const char **words)
{
    size_t size = strcspn(*words, " ");
    const char *word = size ? od_arena_printf(&s->arena, "%.*s", (int)size, *words) : NULL;
    *words += size + ((*words)[size] == ' ');
    return word;
}

/* Writes a file for each name, with the name as its content. */
static inline void touch(scene *s, const char *names)
{
    for (const char *name; (name = next_word(s, &names)) != NULL;)
        put(s, name, name);
}

/* As touch, into a new zip file. */
static inline void zip(scene *s, const char *archive, const char *names)
{
    VSIUnlink(at(s, archive));
    void *handle = CPLCreateZip(at(s, archive), NULL);
    assert_non_null(handle);
    for (const char *name; (name = next_word(s, &names)) != NULL;) {
        assert_int_equal(CPLCreateFileInZip(handle, name, NULL), CE_None);
        assert_int_equal(CPLWriteFileInZip(handle, name, (int)strlen(name)), CE_None);
        assert_int_equal(CPLCloseFileInZip(handle), CE_None);
    }
    assert_int_equal(CPLCloseZip(handle), CE_None);
}

static inline void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

/* The folder's name would be a pattern, and would match no folder. */
static inline int scene_open(void **state)
{
    scene *s = calloc(1, sizeof *s);
    *state = s;
    if (!s)
        return -1;
    memcpy(s->folder, "/tmp/ogrdelta [a]*-XXXXXX", sizeof "/tmp/ogrdelta [a]*-XXXXXX");
    if (!mkdtemp(s->folder))
        return -1;
    s->policy = (od_policy){.path = at(s, "policy.yaml"), .folder = s->folder, .layer = "parcels"};
    s->policy.store.path = at(s, "memory.db");
    s->policy.source.date_format = "%Y%m%d";
    return 0;
}

static inline int scene_close(void **state)
{
    scene *s = *state;
    int result = VSIRmdirRecursive(s->folder);
    od_arena_free(&s->arena);
    free(s);
    return result;
}

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_open, scene_close)

#endif
