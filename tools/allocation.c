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

enum { HUGE_PAGE = 2 << 20, REGION_SIZE = 8 * HUGE_PAGE, LEAST_FROM_REGION = 32 << 10 };

static char *region;
static size_t region_used;

/* NULL if the block belongs on the heap. The region is handed out once, so it wastes little. */
static void *take_from_region(size_t size) {
    static char space[REGION_SIZE + HUGE_PAGE];
    if (size < LEAST_FROM_REGION || size > REGION_SIZE - region_used) return NULL;
    if (!region) {
        static size_t asked; /* clearing a huge page costs as much as a few hundred small faults */
        if ((asked += size) < HUGE_PAGE / 4) return NULL;
        region = space + (0 - (uintptr_t)space) % HUGE_PAGE;
        advise_huge_pages(region, REGION_SIZE);
    }
    char *block = region + region_used;
    region_used += (size + 63) / 64 * 64;
    return block;
}

static void *quick_resize(void *user, void *old, size_t old_size, size_t size) {
    bool in_region = region && (uintptr_t)old - (uintptr_t)region < REGION_SIZE;
    void *fresh = take_from_region(size);
    (void)user;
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
