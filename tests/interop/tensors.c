/* The header's side of test_tensors.py.
 *
 *     tensors make COUNT     writes N.tensor and its row-major N.cells, for each seed N
 *     tensors cells FILE...  prints the row-major cells of every tensor in the files
 */
#include "../random_tensor.h"

static arrow_ipc_status make(int seed, arrow_ipc_error *error) {
    static random_tensor made;
    arrow_ipc_write_options options = {.format = ARROW_IPC_FORMAT_TENSORS};
    char path[32];
    make_tensor(&made, (uint64_t)seed);
    snprintf(path, sizeof path, "%d.cells", seed);
    FILE *cells = must(fopen(path, "wb"));
    fwrite(made.cells, made.width, made.cell_count, cells);
    fclose(cells);
    snprintf(path, sizeof path, "%d.tensor", seed);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, NULL, &options, error);
    arrow_ipc_write_tensor(writer, &made.tensor);
    return arrow_ipc_writer_close(writer, error);
}

static arrow_ipc_status print_cells(const char *path, arrow_ipc_error *error) {
    arrow_ipc_read_options options = {.strict = true};
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, &options, error);
    for (const arrow_ipc_tensor *dense;
         (dense = arrow_ipc_tensor_to_dense(arrow_ipc_next_tensor(reader)));)
        fwrite(dense->data.data, 1, dense->data.size, stdout);
    return arrow_ipc_reader_close(reader, error);
}

int main(int argc, char **argv) {
    arrow_ipc_error error = {0};
    if (argc < 3) return 2;
    bool making = !strcmp(argv[1], "make");
    for (int i = 0, count = making ? (int)strtol(argv[2], NULL, 10) : argc - 2; i < count; i++)
        if (making ? make(i, &error) : print_cells(argv[2 + i], &error))
            return fprintf(stderr, "%d: %s\n", i, error.message), 1;
    return 0;
}
