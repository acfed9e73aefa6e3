#include <cpl_multiproc.h>
#include <stdatomic.h>

#include "os/thread.h"
#include "tracker/team.h"
#include "unit.h"

enum { LAYERS = 4 };

typedef struct meeting {
    od_mutex lock;
    od_condition changed;
    size_t arrived;
    atomic_int large, crowded, stopped;
} meeting;

/* Returns only if all layers are at work at once. */
static void meet(meeting *all)
{
    od_lock(&all->lock);
    all->arrived++;
    od_wake_all(&all->changed);
    while (all->arrived < LAYERS)
        od_wait(&all->changed, &all->lock);
    od_unlock(&all->lock);
}

static od_status run(od_status (*job)(void *, size_t, size_t, od_turn *, od_error *),
                     GDALProgressFunc progress, meeting *all, od_error *error)
{
    static const double weights[LAYERS] = {1, 1, 1, 1};
    *all = (meeting){.lock = OD_MUTEX_INIT, .changed = OD_CONDITION_INIT};
    return od_team_run(&(od_team_request){LAYERS, LAYERS, weights, progress, NULL, job, all}, error);
}

static od_status work_until_stopped(void *context, size_t layer, size_t thread, od_turn *turn,
                                    od_error *error)
{
    meeting *all = context;
    (void)layer;
    meet(all);
    while (thread && od_turn_progress(0.5, "", turn))
        CPLSleep(0.001);
    all->stopped += thread != 0;
    return thread ? od_fail_as(error, OGRDELTA_CANCELLED, "stopped") : OGRDELTA_OK;
}

/* Layer 2 fails first, which stops layer 3. Only then does layer 1 fail. */
static od_status fail_backwards(void *context, size_t layer, size_t thread, od_turn *turn, od_error *error)
{
    meeting *all = context;
    (void)thread;
    if (layer == 3)
        return work_until_stopped(all, layer, 1, turn, error);
    meet(all);
    while (layer == 1 && !all->stopped)
        CPLSleep(0.001);
    return layer ? od_fail(error, "layer %zu", layer) : OGRDELTA_OK;
}

static od_status be_large(void *context, size_t layer, size_t thread, od_turn *turn, od_error *error)
{
    meeting *all = context;
    (void)layer;
    (void)thread;
    meet(all);
    OD_TRY(od_turn_is_large(turn, error));
    all->crowded += all->large++;
    CPLSleep(0.005);
    all->large--;
    return OGRDELTA_OK;
}

static int CPL_STDCALL cancel_late(double done, const char *message, void *data)
{
    (void)message;
    (void)data;
    return done < 0.6;
}

static void the_first_layer_that_fails_gives_the_error(void **state)
{
    meeting all;
    od_error error;
    (void)state;
    assert_int_equal(run(fail_backwards, NULL, &all, &error), OGRDELTA_FAILED);
    assert_string_equal(error.message, "layer 1");
}

static void large_layers_take_turns(void **state)
{
    meeting all;
    od_error error;
    (void)state;
    assert_int_equal(run(be_large, NULL, &all, &error), OGRDELTA_OK);
    assert_int_equal(all.crowded, 0);
}

static void the_caller_can_cancel_after_its_own_layers_are_done(void **state)
{
    meeting all;
    od_error error;
    (void)state;
    assert_int_equal(run(work_until_stopped, cancel_late, &all, &error), OGRDELTA_CANCELLED);
    assert_int_equal(all.stopped, LAYERS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_layer_that_fails_gives_the_error),
        cmocka_unit_test(large_layers_take_turns),
        cmocka_unit_test(the_caller_can_cancel_after_its_own_layers_are_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
