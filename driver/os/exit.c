/* Only glibc tells a library how the process ends. The tests define OD_WITHOUT_ON_EXIT to do without that. */
#include <stdlib.h>

#include "os/process.h"

static void (*handle)(int status);

#if defined __GLIBC__ && !defined OD_WITHOUT_ON_EXIT
enum { KNOWS_STATUS = true };
#define REGISTER() on_exit(call, NULL)

static void call(int status, void *unused)
{
    (void)unused;
    handle(status & 0xFF);
}
#else
enum { KNOWS_STATUS = false };
#define REGISTER() atexit(call)

static void call(void)
{
    handle(-1);
}
#endif

bool od_call_at_exit(void (*handler)(int status))
{
    handle = handler;
    return REGISTER() == 0;
}

bool od_exit_status_is_known(void)
{
    return KNOWS_STATUS;
}
