/* Standard input and output by way of files. */
#include <cpl_vsi.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"

static const char *folder;

static void remove_folder(void)
{
    VSIRmdirRecursive(folder);
}

const char *cli_scratch_folder(void)
{
    /* The library removes it only after the process has ended. */
    if (!folder && (folder = ogrdelta_scratch_folder()) != NULL)
        (void)atexit(remove_folder);
    return folder;
}

bool cli_copy(int from, int to)
{
    char bytes[1 << 16];
    for (ssize_t size; (size = read(from, bytes, sizeof bytes)) != 0;) {
        for (ssize_t done = 0, more; done < size; done += more)
            if ((more = write(to, bytes + done, (size_t)(size - done))) < 0)
                return false;
        if (size < 0 || cli_interrupted())
            return false;
    }
    return true;
}
