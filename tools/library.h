/* arrow_ipc.h as the tool configures it, and what every file of the tool needs. */
#ifndef LIBRARY_H
#define LIBRARY_H

#ifndef ARROW_IPC_THREADS
#define ARROW_IPC_THREADS
#endif
#include "arrow_ipc.h"

#include <stdlib.h>
#include <string.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(index) [[gnu::format(gnu_printf, index, (index) + 1)]]
#else
#define PRINTF_LIKE(index) [[gnu::format(printf, index, (index) + 1)]]
#endif

#define COUNT(items) ((int)(sizeof(items) / sizeof((items)[0])))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

static inline arrow_ipc_bytes bytes_of(const char *text) {
    return (arrow_ipc_bytes){text, strlen(text)};
}

static inline arrow_ipc_bytes name_of(const arrow_ipc_field *field) {
    return (arrow_ipc_bytes){field->name ? field->name : "", field->name_size};
}

static inline bool same_bytes(arrow_ipc_bytes a, arrow_ipc_bytes b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

/* The size of the well-formed character that starts `text`, or 0. */
size_t utf8_size(arrow_ipc_bytes text);

/* How much of its input a reader has behind it: 0 to 1, or -1 if unknown. */
double reader_share(const arrow_ipc_reader *reader);

/* What a stream that has been read to its end has behind that, if its size is known. */
int64_t reader_ignored_bytes(const arrow_ipc_reader *reader);

typedef void (*clean_up_fn)(void);

/* What removes a writer's temporary file, or NULL if it has none. A signal handler may call it,
 * also after the writer is closed. */
clean_up_fn temporary_file_remover(const arrow_ipc_writer *writer);

typedef void (*reserve_fn)(int file, int64_t at, size_t size);

/* Nobody reads a temporary file before it is complete. So if the writer has one, it holds small
 * messages back, up to `gathered` bytes, and tells `reserve`, if any, of each write beforehand. */
void stage_writes(arrow_ipc_writer *writer, size_t gathered, reserve_fn reserve);

/* arrow_ipc_pool_open, which tells `started` the system's handles of its workers. */
arrow_ipc_jobs *open_pool(int threads, void (*started)(const void *handles, int count));

int core_count(void);
void advise_huge_pages(void *start, size_t size);

/* A few bytes of input can claim 2^62 rows, so totals stop at the top. */
static inline int64_t add_counts(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

#endif
