/* Compiled twice into one program, each time with a static copy of the implementation and with its
 * own switches. The copy with codecs writes, and the bare one reads. */
#define ARROW_IPC_STATIC
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

arrow_ipc_status read_answer(const void *bytes, size_t size, int64_t *answer);

#ifdef ARROW_IPC_NO_ZSTD
arrow_ipc_status read_answer(const void *bytes, size_t size, int64_t *answer) {
    static char block[8192];
    arrow_ipc_read_options options = {.memory = block, .memory_size = sizeof block};
    arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(bytes, size, &options, NULL);
    *answer = arrow_ipc_get_int64(arrow_ipc_column(arrow_ipc_next_batch(reader), "answer"), 0);
    return arrow_ipc_reader_close(reader, NULL);
}
#else
static arrow_ipc_status pass_answer(arrow_ipc_codec codec, int64_t *answer) {
    static const int32_t values[100] = {42};
    const arrow_ipc_field field = {.name = "answer", .type = ARROW_IPC_INT32};
    const arrow_ipc_schema schema = {.field_count = 1, .fields = &field};
    const arrow_ipc_array column = {.length = 100, .buffers[1] = {values, sizeof values}};
    const arrow_ipc_array table = {.length = 100, .child_count = 1, .children = &column};
    const arrow_ipc_write_options options = {.codec = codec};
    char bytes[2048];
    size_t size;
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_buffer(bytes, sizeof bytes, &size, &schema, &options, NULL);
    arrow_ipc_write_columns(writer, &table, NULL);
    if (arrow_ipc_writer_close(writer, NULL)) return ARROW_IPC_IO;
    return read_answer(bytes, size, answer);
}

int main(void) {
    int64_t answer = 0;
    if (pass_answer(ARROW_IPC_CODEC_NONE, &answer) || answer != 42) return 1;
    return pass_answer(ARROW_IPC_CODEC_ZSTD, &answer) != ARROW_IPC_UNSUPPORTED;
}
#endif
