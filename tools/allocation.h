/* The tool's memory. */
#ifndef ALLOCATION_H
#define ALLOCATION_H

#include "library.h"

/* As realloc and calloc, but they exit when memory runs out. */
void *resize(void *old, size_t count, size_t item_size);
void *zeroed(size_t count, size_t item_size);

/* For readers and writers, on the main thread. A short process spends much of its time on page
 * faults, so the first large buffers come from one region of huge pages. */
arrow_ipc_allocator quick_allocator(void);

/* From the same region, and never freed. */
void *lasting_buffer(size_t size);

/* Chooses the region's pages for an input of `size` bytes, or -1 if that is unknown. */
void expect_input(int64_t size);

#endif
