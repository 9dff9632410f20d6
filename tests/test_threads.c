/* The built-in pool: every job runs once, whoever calls and however the workers sleep. */
#if !defined(__wasi__) && !defined(__TINYC__) && !defined(ARROW_IPC_THREADS)
#define ARROW_IPC_THREADS
#endif
#include "check.h"

#ifdef ARROW_IPC_THREADS
#ifdef _WIN32
#include <windows.h> /* also proves that the header's own declarations agree with it */
static void nap(int milliseconds) { Sleep((DWORD)milliseconds); }
#else
#include <poll.h>
static void nap(int milliseconds) { poll(NULL, 0, milliseconds); }
#endif

enum { MOST_JOBS = 40 };

/* Plain increments, so that a race detector checks the pool's ordering too. */
static void tally(void *counts, int index) { ((int *)counts)[index]++; }

static bool runs_each_job_once(arrow_ipc_jobs *pool, int rounds) {
    bool once = true;
    for (int round = 0; round < rounds; round++) {
        int counts[MOST_JOBS] = {0}, count = round % MOST_JOBS;
        pool->run(pool->user, tally, counts, count);
        for (int i = 0; i < MOST_JOBS; i++) once &= counts[i] == (i < count);
    }
    return once;
}

static void runs_on_pools_of_any_size(void) {
    for (int threads = 0; threads <= 5; threads++) {
        arrow_ipc_jobs *pool = arrow_ipc_pool_open(threads);
        if (!CHECK(pool)) return;
        CHECK(threads ? pool->count == threads : pool->count >= 1);
        CHECK(runs_each_job_once(pool, 2000));
        arrow_ipc_pool_close(pool);
    }
}

static void refuses_absurd_sizes(void) {
    CHECK(!arrow_ipc_pool_open(-1) && !arrow_ipc_pool_open(INT32_MAX));
    arrow_ipc_pool_close(NULL);
}

typedef struct {
    arrow_ipc_jobs *shared;
    size_t arrived;
    bool passed[3];
} meeting;

/* Passes only if three threads are in it at once. They leave at different times. */
static void meet(void *context, int index) {
    meeting *place = (meeting *)context;
    aipc_atomic_add(&place->arrived, 1);
    for (int wait = 0; wait < 30000 && aipc_atomic_load(&place->arrived) < 3; wait++) nap(1);
    bool met = aipc_atomic_load(&place->arrived) == 3;
    nap(5 * index);
    place->passed[index] = met && (!place->shared || runs_each_job_once(place->shared, 2000));
}

static bool holds_meeting(arrow_ipc_jobs *pool, arrow_ipc_jobs *shared) {
    meeting place = {shared, 0, {false, false, false}};
    pool->run(pool->user, meet, &place, 3);
    return place.passed[0] && place.passed[1] && place.passed[2];
}

static void wakes_sleeping_workers_and_waits_for_them(void) {
    arrow_ipc_jobs *pool = arrow_ipc_pool_open(3);
    for (int round = 0; round < 3; round++) {
        CHECK(holds_meeting(pool, NULL));
        nap(10);
    }
    arrow_ipc_pool_close(pool);
}

static void serves_several_callers_and_its_own_jobs(void) {
    arrow_ipc_jobs *callers = arrow_ipc_pool_open(3), *shared = arrow_ipc_pool_open(3);
    CHECK(holds_meeting(callers, shared));
    CHECK(holds_meeting(shared, shared));
    arrow_ipc_pool_close(callers);
    arrow_ipc_pool_close(shared);
}

int main(void) {
    RUN(runs_on_pools_of_any_size);
    RUN(refuses_absurd_sizes);
    RUN(wakes_sleeping_workers_and_waits_for_them);
    RUN(serves_several_callers_and_its_own_jobs);
    return check_summary();
}
#else
int main(void) { return check_summary(); /* this target has no threads */ }
#endif
