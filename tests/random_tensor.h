/* Seeded tensors of every type and layout, each with the row-major cells that it stands for. */
#ifndef RANDOM_TENSOR_H
#define RANDOM_TENSOR_H

#include "check.h"

enum { MOST_RANK = 4, MOST_SIZE = 5, MOST_CELLS = 625, MOST_GAPPED = 1296 };

typedef struct {
    arrow_ipc_tensor tensor;
    size_t width, cell_count;
    uint8_t cells[MOST_CELLS * 8];
    bool stored[MOST_CELLS];

    int64_t shape[MOST_RANK], strides[MOST_RANK];
    int32_t order[MOST_RANK];
    arrow_ipc_buffer indices[MOST_RANK], pointers[MOST_RANK];
    uint8_t data[MOST_GAPPED * 8];
    uint8_t index_items[MOST_RANK][MOST_CELLS * MOST_RANK * 8],
        pointer_items[MOST_RANK][MOST_CELLS * 8 + 8];
} random_tensor;

static inline size_t cell_of(const arrow_ipc_tensor *tensor, const int64_t *coordinates) {
    int64_t cell = 0;
    for (int i = 0; i < tensor->rank; i++) cell = cell * tensor->shape[i] + coordinates[i];
    return (size_t)cell;
}

/* The coordinates of the n-th cell, when the last axis of `order` runs fastest. */
static inline void nth_coordinates(const random_tensor *made, size_t n, int64_t *coordinates) {
    for (int i = made->tensor.rank; i-- > 0; n /= (size_t)made->shape[made->order[i]])
        coordinates[made->order[i]] = (int64_t)(n % (size_t)made->shape[made->order[i]]);
}

static inline void add_integer(arrow_ipc_buffer *buffer, uint8_t *items, arrow_ipc_type type,
                               int64_t value) {
    size_t width = aipc_layouts[type].width;
    aipc_set_int_at(items + buffer->size, 0, width, (uint64_t)value);
    buffer->data = items;
    buffer->size += width;
}

static inline void add_index(random_tensor *made, int level, int64_t value) {
    add_integer(&made->indices[level], made->index_items[level], made->tensor.index_type, value);
}

/* Starts a node's children where the indices of `below` end. */
static inline void add_pointer(random_tensor *made, int level, int below) {
    size_t children = made->indices[below].size / aipc_layouts[made->tensor.index_type].width;
    add_integer(&made->pointers[level], made->pointer_items[level], made->tensor.pointer_type,
                (int64_t)children);
}

static inline void lay_out_dense(random_tensor *made, uint64_t *seed) {
    int64_t at[MOST_RANK], stride = (int64_t)made->width;
    for (int i = made->tensor.rank; i-- > 0;) {
        made->strides[made->order[i]] = stride;
        stride *= made->shape[made->order[i]] + !random_below(seed, 6);
    }
    for (size_t n = 0; n < made->cell_count; n++) {
        int64_t byte = 0;
        nth_coordinates(made, n, at);
        for (int i = 0; i < made->tensor.rank; i++) byte += at[i] * made->strides[i];
        memcpy(made->data + byte, made->cells + cell_of(&made->tensor, at) * made->width,
               made->width);
    }
    made->tensor.strides = made->strides;
    made->tensor.count = (int64_t)made->cell_count;
    made->tensor.data.size = (size_t)stride;
}

static inline void lay_out_sparse(random_tensor *made) {
    arrow_ipc_tensor *tensor = &made->tensor;
    bool rows = tensor->layout == ARROW_IPC_TENSOR_COO,
         tree = tensor->layout == ARROW_IPC_TENSOR_CSF;
    int64_t at[MOST_RANK] = {0}, before[MOST_RANK] = {0}, lines = 0;
    for (size_t n = 0; n < made->cell_count; n++) {
        nth_coordinates(made, n, at);
        size_t cell = cell_of(tensor, at);
        if (!made->stored[cell]) continue;
        bool parted = !tensor->count;
        for (int i = 0; rows && i < tensor->rank; i++) add_index(made, 0, at[i]);
        for (int i = 0; tree && i < tensor->rank; i++) {
            if (!(parted |= at[made->order[i]] != before[made->order[i]])) continue;
            if (i < tensor->rank - 1) add_pointer(made, i, i + 1);
            add_index(made, i, at[made->order[i]]);
        }
        for (; !rows && !tree && lines <= at[made->order[0]]; lines++) add_pointer(made, 0, 0);
        if (!rows && !tree) add_index(made, 0, at[made->order[1]]);
        memcpy(made->data + (size_t)tensor->count++ * made->width, made->cells + cell * made->width,
               made->width);
        memcpy(before, at, sizeof at);
    }
    for (int i = 0; tree && i < tensor->rank - 1; i++) add_pointer(made, i, i + 1);
    for (; !rows && !tree && lines <= made->shape[made->order[0]]; lines++) add_pointer(made, 0, 0);
    tensor->data.size = (size_t)tensor->count * made->width;
    tensor->indices = made->indices;
    tensor->pointers = made->pointers;
    tensor->axis_order = made->order;
}

static inline void choose_shape(random_tensor *made, uint64_t *seed) {
    arrow_ipc_tensor *tensor = &made->tensor;
    bool matrix = tensor->layout == ARROW_IPC_TENSOR_CSR || tensor->layout == ARROW_IPC_TENSOR_CSC;
    int least = tensor->layout == ARROW_IPC_TENSOR_CSF ? 2 : tensor->layout == ARROW_IPC_TENSOR_COO;
    tensor->rank = matrix ? 2 : least + (int)random_below(seed, (size_t)(MOST_RANK + 1 - least));
    tensor->shape = made->shape;
    made->cell_count = 1;
    for (int i = 0; i < tensor->rank; i++) {
        made->shape[i] = random_below(seed, 20) ? 1 + (int64_t)random_below(seed, MOST_SIZE) : 0;
        made->cell_count *= (size_t)made->shape[i];
        size_t other = random_below(seed, (size_t)i + 1);
        if (matrix) other = tensor->layout == ARROW_IPC_TENSOR_CSC ? 0 : (size_t)i;
        made->order[i] = made->order[other];
        made->order[other] = i;
    }
}

/* Seeds 0 to 54 give every pair of layout and type. */
static inline void make_tensor(random_tensor *made, uint64_t seed) {
    static const char *const names[MOST_RANK] = {"row", "größe", "", "t"};
    arrow_ipc_tensor *tensor = &made->tensor;
    memset(made, 0, offsetof(random_tensor, index_items));
    tensor->layout = (arrow_ipc_tensor_layout)(seed % 5);
    tensor->type = (arrow_ipc_type)(ARROW_IPC_INT8 + seed % 11);
    tensor->names = random_below(&seed, 2) ? names : NULL;
    tensor->data.data = made->data;
    made->width = aipc_layouts[tensor->type].width;
    choose_shape(made, &seed);
    size_t density = random_below(&seed, 5), entries = 0;
    for (size_t cell = 0; cell < made->cell_count; cell++) {
        entries += made->stored[cell] = !tensor->layout || random_below(&seed, 4) < density;
        if (made->stored[cell]) aipc_set_int_at(made->cells, cell, made->width, random_next(&seed));
    }
    tensor->index_type = (arrow_ipc_type)(ARROW_IPC_INT8 + random_below(&seed, 8));
    tensor->pointer_type = (arrow_ipc_type)(ARROW_IPC_INT8 + random_below(&seed, 8));
    if (entries > 127 && tensor->pointer_type == ARROW_IPC_INT8)
        tensor->pointer_type = ARROW_IPC_UINT8;
    if (entries > 255 && tensor->pointer_type == ARROW_IPC_UINT8)
        tensor->pointer_type = ARROW_IPC_INT16;
    if (tensor->layout)
        lay_out_sparse(made);
    else
        lay_out_dense(made, &seed);
}

#endif
