/* What the fuzz targets share. Each is a libFuzzer entry point, which replay.c can call too. */
#ifndef OD_FUZZ_H
#define OD_FUZZ_H

#include <cpl_vsi.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, this holds in a release build. */
#define REQUIRE(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))

static inline _Noreturn void broken(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

static inline od_span rest_of(const od_reader *input)
{
    return (od_span){input->at, input->left};
}

/* Takes the input up to the next `end`, or all of it. */
static inline od_span take_until(od_reader *input, int end)
{
    const uint8_t *found = input->left ? memchr(input->at, end, input->left) : NULL;
    od_span taken = {input->at, found ? (size_t)(found - input->at) : input->left};
    od_get(input, taken.size + (found != NULL));
    return taken;
}

/* A copy that ends where its allocation does, so that a sanitizer sees a read past it. Free its data. */
static inline od_span alone(od_span bytes)
{
    uint8_t *copy = malloc(bytes.size ? bytes.size : 1);
    REQUIRE(copy);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return (od_span){copy, bytes.size};
}

static inline bool same_bytes(const od_buffer *a, const od_buffer *b)
{
    return od_span_equal(od_buffer_span(a), od_buffer_span(b));
}

static inline void save(const char *path, od_span bytes)
{
    VSILFILE *file = VSIFOpenL(path, "wb");
    REQUIRE(file && (!bytes.size || VSIFWriteL(bytes.data, bytes.size, 1, file) == 1));
    REQUIRE(VSIFCloseL(file) == 0);
}

#endif
