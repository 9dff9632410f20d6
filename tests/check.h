/* The test harness. A test file includes this, defines cases and lists them:
 *
 *     static void adds_up(void) { CHECK_INT(1 + 1, 2); }
 *     int main(void) {
 *         RUN(adds_up);
 *         return check_summary();
 *     }
 */
#ifndef CHECK_H
#define CHECK_H

#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int check_cases_passed, check_cases_failed, check_failures;

/* A build without messages has no text and no offset to check. */
#ifdef ARROW_IPC_NO_MESSAGES
#define WORDY 0
#else
#define WORDY 1
#endif
#define SAYS(error, part) (!WORDY || ((error).message[0] && strstr((error).message, part)))
#define WORDING(text) (WORDY ? (text) : "")
#define OFFSET(place) (WORDY ? (int64_t)(place) : -1)

/* Each check returns whether it held, so a case can stop before it does harm. */
static inline bool check_true(bool held, const char *file, int line, const char *text) {
    if (!held && check_failures++ < 10) printf("%s:%d: failed: %s\n", file, line, text);
    return held;
}

static inline bool check_int(long long got, long long want, const char *file, int line,
                             const char *text) {
    if (got != want && check_failures < 10) printf("got %lld, expected %lld\n", got, want);
    return check_true(got == want, file, line, text);
}

static inline bool check_text(const char *got, const char *want, bool whole, const char *file,
                              int line, const char *text) {
    bool held = whole ? !strcmp(got, want) : strstr(got, want) != NULL;
    if (!WORDY && !whole && !*got) return true; /* the message that this build leaves out */
    if (!held && check_failures < 10) printf("got \"%s\", expected \"%s\"\n", got, want);
    return check_true(held, file, line, text);
}

#define CHECK(condition) check_true(!!(condition), __FILE__, __LINE__, #condition)
#define CHECK_INT(got, want) \
    check_int((long long)(got), (long long)(want), __FILE__, __LINE__, #got)
#define CHECK_TEXT(got, want) check_text(got, want, true, __FILE__, __LINE__, #got)
#define CHECK_CONTAINS(got, part) check_text(got, part, false, __FILE__, __LINE__, #got)
#define RUN(test) check_run(test, #test)

static inline void check_run(void (*test)(void), const char *name) {
    check_failures = 0;
    test();
    if (check_failures) printf("FAIL %s\n", name);
    ++*(check_failures ? &check_cases_failed : &check_cases_passed);
    fflush(stdout);
}

static inline int check_summary(void) {
    printf("%d passed, %d failed\n", check_cases_passed, check_cases_failed);
    return check_cases_failed != 0;
}

/* For the tests' own allocations, whose failure says nothing about the library. */
static inline void *must(void *memory) {
    if (!memory) abort();
    return memory;
}

/* SplitMix64: the same numbers from the same seed on every platform. */
static inline uint64_t random_next(uint64_t *state) {
    uint64_t x = *state += 0x9E3779B97F4A7C15u;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

static inline size_t random_below(uint64_t *state, size_t limit) {
    return (size_t)(random_next(state) % limit);
}

/* Runs the statement that follows once for each kernel level of this CPU, the best one last. */
#define FOR_EACH_CPU_LEVEL \
    for (size_t best_level = aipc_detect_cpu(), cpu_level = AIPC_CPU_PORTABLE; \
         cpu_level <= best_level && (aipc_cpu_level = cpu_level); cpu_level++)

#endif
