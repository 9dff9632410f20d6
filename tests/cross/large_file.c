/* A file of 4.5 GB, for a 32-bit host. Most of it is holes, so it takes no time and no disk. */
#define _LARGEFILE64_SOURCE /* for this test's own calls: off_t stays 32 bits wide */
#define _POSIX_C_SOURCE 200809L
#include "../check.h"

#include <unistd.h>

enum { BATCHES = 72, FILLER = 64 << 20 };

static const arrow_ipc_field fields[] = {
    {.name = "filler", .type = ARROW_IPC_FIXED_BINARY, .size = FILLER},
    {.name = "number", .type = ARROW_IPC_INT32}};
static const arrow_ipc_schema schema = {.field_count = 2, .fields = fields};
static arrow_ipc_error error;
static void *filler;
static int64_t file_size;

static int write_sparsely(void *file, const void *bytes, size_t size) {
    if (bytes == filler) return fseeko64(file, (off64_t)size, SEEK_CUR);
    return fwrite(bytes, 1, size, file) != size;
}

static void write_numbers(arrow_ipc_writer *writer, int32_t first, int32_t count) {
    for (int32_t number = first; number < first + count; number++) {
        const arrow_ipc_array columns[] = {{.length = 1, .buffers[1] = {filler, FILLER}},
                                           {.length = 1, .buffers[1] = {&number, sizeof number}}};
        const arrow_ipc_array table = {.length = 1, .child_count = 2, .children = columns};
        arrow_ipc_write_columns(writer, &table, NULL);
    }
    file_size = arrow_ipc_writer_state(writer).size;
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
}

static void check_numbers(arrow_ipc_reader *reader, int count) {
    int seen = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)); seen++)
        CHECK_INT(arrow_ipc_get_int64(arrow_ipc_column(batch, "number"), 0), seen);
    CHECK_INT(seen, count);
    if (!CHECK(!arrow_ipc_reader_close(reader, &error))) puts(error.message);
}

static void is_written(void) {
    const arrow_ipc_write_options options = {.format = ARROW_IPC_FORMAT_FILE};
    FILE *file = must(fopen64("large", "wb"));
    write_numbers(arrow_ipc_writer_to_callback(write_sparsely, file, &schema, &options, &error), 0,
                  BATCHES);
    CHECK(file_size > INT64_C(1) << 32 && !fclose(file));
}

static void is_read_from_every_source(void) {
    const arrow_ipc_read_options mapped = {.map = true};
    check_numbers(arrow_ipc_reader_from_path("large", NULL, &error), BATCHES);
    check_numbers(arrow_ipc_reader_from_path("large", &mapped, &error), BATCHES);
    FILE *file = must(fopen64("large", "rb"));
    check_numbers(arrow_ipc_reader_from_stdio(file, NULL, &error), BATCHES);
    fclose(file);
}

static void is_recovered_and_appended_to(void) {
    const arrow_ipc_read_options recover = {.recover = true};
    const arrow_ipc_write_options append = {.append = true};
    CHECK(!truncate64("large", file_size - 1));
    check_numbers(arrow_ipc_reader_from_path("large", &recover, &error), BATCHES - 1);
    write_numbers(arrow_ipc_writer_to_path("large", &schema, &append, &error), BATCHES - 1, 1);
    check_numbers(arrow_ipc_reader_from_path("large", NULL, &error), BATCHES);
}

int main(void) {
    filler = must(calloc(1, FILLER));
    RUN(is_written);
    RUN(is_read_from_every_source);
    RUN(is_recovered_and_appended_to);
    free(filler);
    remove("large");
    return check_summary();
}
