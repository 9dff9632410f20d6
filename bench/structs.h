/* Structs to columns and back, by a binding and by loops written for each struct. */
#ifndef BENCH_STRUCTS_H
#define BENCH_STRUCTS_H

#include "arrow_ipc.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { HAND_BATCH_ROWS = 16384 }; /* as arrow_ipc_write_rows gathers by default */

typedef struct {
    const arrow_ipc_binding *binding;
    void (*make)(void *row, uint32_t number); /* the row is zeroed */
    /* Writes up to HAND_BATCH_ROWS structs as one batch. */
    void (*write)(arrow_ipc_writer *writer, const void *rows, size_t count);
    /* Fills structs from a whole batch. False if a value does not fit. */
    bool (*read)(arrow_ipc_batch *batch, void *rows);
} struct_case;

extern const struct_case point_case, event_case;

#ifdef __cplusplus
}
#endif
#endif
