/* Threads and locks. CPL's locks will not do: they have no constant initialiser, and a commit may take one
 * after GDAL has shut down. None of these needs to be destroyed. */
#ifndef OD_THREAD_H
#define OD_THREAD_H

#include <pthread.h>

typedef pthread_mutex_t od_mutex;
#define OD_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define OD_NEW_MUTEX ((od_mutex)OD_MUTEX_INIT)
#define od_lock(mutex) pthread_mutex_lock(mutex)
#define od_unlock(mutex) pthread_mutex_unlock(mutex)

typedef pthread_cond_t od_condition;
#define OD_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define od_wait(condition, mutex) pthread_cond_wait((condition), (mutex))
#define od_wake_all(condition) pthread_cond_broadcast(condition)

typedef pthread_once_t od_once_flag;
#define OD_ONCE_INIT PTHREAD_ONCE_INIT
#define od_once(flag, function) pthread_once((flag), (function))

/* `run` takes and returns a void pointer. Starting gives false if the system has no thread to spare. */
typedef pthread_t od_thread;
#define od_thread_start(thread, run, context) (pthread_create((thread), NULL, (run), (context)) == 0)
#define od_thread_join(thread) pthread_join((thread), NULL)

/* Runs it on the caller's thread and, as far as they can be had, on others up to `count` or 8 in all; and
 * waits for them. */
static inline void od_run_on_threads(int count, void *(*run)(void *), void *context)
{
    od_thread others[7];
    int started = 0;
    while (started + 1 < count && started < (int)(sizeof others / sizeof *others) &&
           od_thread_start(&others[started], run, context))
        started++;
    run(context);
    while (started--)
        od_thread_join(others[started]);
}

/* Has these three called around each fork. */
#define od_on_fork(before, in_parent, in_child) pthread_atfork((before), (in_parent), (in_child))

#endif
