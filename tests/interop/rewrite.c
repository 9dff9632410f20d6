/* rewrite IN OUT [OPTION...]: copies a table with the write options that arrowipc does not offer.
 * "slices" writes every batch as pieces of 1, 2, 3... rows, so that they start at every bit. */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

static bool has(char **options, const char *name) {
    while (*options && strcmp(*options, name)) options++;
    return *options != NULL;
}

static void write_slices(arrow_ipc_writer *writer, const arrow_ipc_array *rows) {
    for (int64_t start = 0, length = 0; start < rows->length; start += length) {
        length = start + length < rows->length ? length + 1 : rows->length - start;
        arrow_ipc_array slice = arrow_ipc_slice(rows, start, length);
        arrow_ipc_write_columns(writer, &slice, NULL);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    char **words = argv + 3;
    arrow_ipc_write_options options = {
        .codec = has(words, "lz4")    ? ARROW_IPC_CODEC_LZ4
                 : has(words, "zstd") ? ARROW_IPC_CODEC_ZSTD
                                      : ARROW_IPC_CODEC_NONE,
        .level = has(words, "compact") ? ARROW_IPC_LEVEL_COMPACT : ARROW_IPC_LEVEL_FAST,
        .checksums = has(words, "checksums"),
        .small_tables = has(words, "small_tables"),
        .deltas = has(words, "deltas"),
        .append = has(words, "append"),
    };
    arrow_ipc_read_options strict = {.strict = true};
    arrow_ipc_error error;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(argv[1], &strict, &error);
    if (!reader) return fprintf(stderr, "%s\n", error.message), 1;
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_path(argv[2], arrow_ipc_reader_schema(reader), &options, &error);
    if (has(words, "whole")) arrow_ipc_write_batch(writer, arrow_ipc_read_all(reader));
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
        if (has(words, "slices"))
            write_slices(writer, arrow_ipc_all_columns(batch));
        else
            arrow_ipc_write_batch(writer, batch);
    }
    if (arrow_ipc_reader_close(reader, &error))
        arrow_ipc_writer_abort(writer);
    else if (!arrow_ipc_writer_close(writer, &error))
        return 0;
    return fprintf(stderr, "%s\n", error.message), 1;
}
