#include "allocation.h"

#include "options.h"
#include "output.h"

static void *needed(void *memory) {
    if (memory) return memory;
    complain("out of memory");
    exit(EXIT_BAD_DATA);
}

void *resize(void *old, size_t count, size_t item_size) {
    return needed(count < SIZE_MAX / item_size ? realloc(old, count * item_size + 1) : NULL);
}

void *zeroed(size_t count, size_t item_size) { return needed(calloc(count + 1, item_size)); }

enum { HUGE_PAGE = 2 << 20, REGION_SIZE = 8 * HUGE_PAGE, LEAST_FROM_REGION = 8 << 10 };

/* Clearing a huge page takes about as long as the faults on this many bytes of small ones. */
enum { WORTH_A_HUGE_PAGE = 128 << 10 };

static char *region(void) {
    static char space[REGION_SIZE + HUGE_PAGE];
    return space + (0 - (uintptr_t)space) % HUGE_PAGE;
}

void expect_input(int64_t size) {
    size_t small_pages = size >= 0 && size < WORTH_A_HUGE_PAGE ? HUGE_PAGE : 0;
    advise_huge_pages(region() + small_pages, REGION_SIZE - small_pages);
}

/* NULL if the block belongs on the heap. The region is handed out once, so it wastes little. */
static void *take_from_region(size_t size) {
    static size_t used;
    if (size < LEAST_FROM_REGION || size > REGION_SIZE - used) return NULL;
    char *block = region() + used;
    used += (size + 63) / 64 * 64;
    return block;
}

static void *quick_resize(void *, void *old, size_t old_size, size_t size) {
    bool in_region = (uintptr_t)old - (uintptr_t)region() < REGION_SIZE;
    void *fresh = take_from_region(size);
    if (!fresh && size) {
        fresh = realloc(in_region ? NULL : old, size);
        if (fresh && size >= (size_t)2 * HUGE_PAGE) advise_huge_pages(fresh, size);
        if (!fresh || !in_region) return fresh;
    }
    if (fresh && old) memcpy(fresh, old, SMALLER(old_size, size));
    if (!in_region) free(old);
    return fresh;
}

arrow_ipc_allocator quick_allocator(void) { return (arrow_ipc_allocator){quick_resize, NULL}; }

void *lasting_buffer(size_t size) { return needed(quick_resize(NULL, NULL, 0, size)); }
