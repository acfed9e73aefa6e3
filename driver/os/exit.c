/* Only glibc tells a library how the process ends. */
#include <stdlib.h>

#include "os/process.h"

#ifdef __GLIBC__
static void call(int status, void *handler)
{
    ((void (*)(int))handler)(status);
}
#endif

bool od_call_at_exit(void (*handler)(int status))
{
#ifdef __GLIBC__
    return on_exit(call, (void *)handler) == 0;
#else
    (void)handler;
    return false;
#endif
}
