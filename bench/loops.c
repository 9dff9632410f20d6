#define ARROW_IPC_IMPLEMENTATION
#include "loops.h"

static bool is_valid(const arrow_ipc_array *column, int64_t slot) {
    const uint8_t *bits = column->buffers[0].data;
    return !bits || bits[slot >> 3] >> (slot & 7) & 1;
}

/* Defines sum_got_NAME and sum_raw_NAME, which add up a value of slot `i` in a `total`. */
#define DEFINE_SUMS(name, total, got, item, raw) \
    double sum_got_##name(const arrow_ipc_array *column) { \
        total sum = 0; \
        for (int64_t i = 0; i < column->length; i++) \
            if (!arrow_ipc_is_null(column, i)) sum += (got); \
        return (double)sum; \
    } \
    double sum_raw_##name(const arrow_ipc_array *column) { \
        const item *items = column->buffers[1].data; \
        total sum = 0; \
        for (int64_t i = 0; i < column->length; i++) \
            if (is_valid(column, i)) sum += (raw); \
        return (double)sum; \
    }

DEFINE_SUMS(doubles, double, arrow_ipc_get_double(column, i), double, items[i])
DEFINE_SUMS(integers, int64_t, arrow_ipc_get_int64(column, i), int64_t, items[i])
DEFINE_SUMS(integers_as_doubles, double, arrow_ipc_get_double(column, i), int16_t, items[i])
DEFINE_SUMS(sizes, size_t, arrow_ipc_get_bytes(column, i).size, uint32_t, items[i + 1] - items[i])
