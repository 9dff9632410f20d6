/* Saves a dense and a sparse matrix in one file, and reads both back through the same calls.
 *
 * $ sparse_matrix matrices.tensor
 * dense, 2 by 3, with 6 entries; the first is 1 at (0, 0)
 *   1 2 3
 *   4 5 6
 * sparse, 2 by 3, with 2 entries; the first is 0.5 at (0, 2)
 *   0 0 0.5
 *   -1 0 0
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>

static arrow_ipc_status save(const char *path, arrow_ipc_error *error) {
    static const int64_t shape[] = {2, 3};
    static const float cells[] = {1, 2, 3, 4, 5, 6}, entries[] = {0.5f, -1};
    static const int32_t row_starts[] = {0, 1, 2}, columns[] = {2, 0};
    arrow_ipc_tensor dense = {
        .type = ARROW_IPC_FLOAT32, .rank = 2, .shape = shape, .data = {cells, sizeof cells}};
    arrow_ipc_tensor sparse = {.type = ARROW_IPC_FLOAT32,
                               .rank = 2,
                               .shape = shape,
                               .data = {entries, sizeof entries},
                               .layout = ARROW_IPC_TENSOR_CSR,
                               .count = 2,
                               .index_type = ARROW_IPC_INT32,
                               .pointer_type = ARROW_IPC_INT32,
                               .indices = &(arrow_ipc_buffer){columns, sizeof columns},
                               .pointers = &(arrow_ipc_buffer){row_starts, sizeof row_starts}};
    arrow_ipc_write_options options = {.format = ARROW_IPC_FORMAT_TENSORS};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, NULL, &options, error);
    arrow_ipc_write_tensor(writer, &dense);
    arrow_ipc_write_tensor(writer, &sparse);
    return arrow_ipc_writer_close(writer, error);
}

static double number(arrow_ipc_value value) {
    return arrow_ipc_get_double(value.array, value.slot);
}

static void print_matrix(const arrow_ipc_tensor *matrix) {
    int64_t at[2] = {0, 0};
    double first = number(arrow_ipc_tensor_entry(matrix, 0, at));
    printf("%s, %d by %d, with %d entries; the first is %g at (%d, %d)\n",
           matrix->layout ? "sparse" : "dense", (int)matrix->shape[0], (int)matrix->shape[1],
           (int)matrix->count, first, (int)at[0], (int)at[1]);
    for (at[0] = 0; at[0] < matrix->shape[0]; at[0]++) {
        printf(" ");
        for (at[1] = 0; at[1] < matrix->shape[1]; at[1]++)
            printf(" %g", number(arrow_ipc_tensor_get(matrix, at)));
        printf("\n");
    }
}

static arrow_ipc_status print_matrices(const char *path, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, NULL, error);
    for (const arrow_ipc_tensor *tensor; (tensor = arrow_ipc_next_tensor(reader));)
        if (tensor->rank == 2 && tensor->count) print_matrix(tensor);
    return arrow_ipc_reader_close(reader, error);
}

int main(int argc, char **argv) {
    arrow_ipc_error error;
    if (argc != 2) return fputs("usage: sparse_matrix PATH\n", stderr), 2;
    if (!save(argv[1], &error) && !print_matrices(argv[1], &error)) return 0;
    fprintf(stderr, "sparse_matrix: %s\n", error.message);
    return 1;
}
