/* Stands in for libFuzzer where there is none: runs a target once on each file of the folders named. */
#include <cpl_conv.h>
#include <cpl_string.h>

#include "fuzz.h"

static void replay(const char *path)
{
    GByte *bytes = NULL;
    vsi_l_offset size = 0;
    (void)fprintf(stderr, "%s\n", path);
    REQUIRE(VSIIngestFile(NULL, path, &bytes, &size, -1));
    od_span input = alone((od_span){bytes, size});
    VSIFree(bytes);
    LLVMFuzzerTestOneInput(input.data, input.size);
    free((void *)input.data);
}

int main(int count, char **folders)
{
    int replayed = 0;
    for (int i = 1; i < count; i++) {
        char **names = VSIReadDir(folders[i]);
        for (char **name = names; name && *name; name++) {
            if (**name == '.')
                continue;
            replay(CPLFormFilename(folders[i], *name, NULL));
            replayed++;
        }
        CSLDestroy(names);
    }
    return replayed ? EXIT_SUCCESS : EXIT_FAILURE;
}
