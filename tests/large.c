/* Sizes past 32 bits: a buffer over 4 GB and a batch of more than 2^31 rows, in every codec.
 * It needs a 64-bit host, about 5 GB of memory and as much disk in the current directory. */
#include "check.h"

static arrow_ipc_error error;

/* Zeros that cost no memory until they are written to. */
static uint8_t *blank(arrow_ipc_buffer *buffer, uint64_t size) {
    uint8_t *bytes = must(calloc(1, (size_t)size));
    *buffer = (arrow_ipc_buffer){bytes, (size_t)size};
    return bytes;
}

static void close_reader(arrow_ipc_reader *reader) {
    if (arrow_ipc_reader_close(reader, &error)) CHECK_TEXT(error.message, "");
    CHECK(!remove("large.arrow"));
}

/* Writes the column and then its last two slots, and opens the result. */
static arrow_ipc_reader *save(arrow_ipc_field field, const arrow_ipc_array *column, int codec) {
    arrow_ipc_schema schema = {.field_count = 1, .fields = &field};
    arrow_ipc_array table = {.length = column->length, .child_count = 1, .children = column};
    arrow_ipc_write_options options = {.codec = (arrow_ipc_codec)codec, .checksums = codec != 0};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path("large.arrow", &schema, &options, &error);
    arrow_ipc_write_columns(writer, &table, NULL);
    table.offset = table.length - 2;
    table.length = 2;
    arrow_ipc_write_columns(writer, &table, NULL);
    if (arrow_ipc_writer_close(writer, &error)) CHECK_TEXT(error.message, "");
    arrow_ipc_read_options generous = {.strict = true, .max_decompressed = (uint64_t)6 << 30};
    return arrow_ipc_reader_from_path("large.arrow", &generous, &error);
}

static const arrow_ipc_array *next_column(arrow_ipc_reader *reader) {
    return arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0);
}

static bool ends_with(arrow_ipc_bytes text, const char *end) {
    size_t size = strlen(end);
    return text.size >= size && !memcmp(text.data + text.size - size, end, size);
}

static void holds_a_buffer_over_4_gigabytes(void) {
    const int64_t huge = ((int64_t)1 << 32) + 1001, offsets[] = {0, huge, huge + 3, huge + 5};
    arrow_ipc_array column = {.length = 3, .buffers[1] = {offsets, sizeof offsets}};
    uint8_t *text = blank(column.buffers + 2, (uint64_t)huge + 5);
    memcpy(text + huge - 3, "end\xE2\x82\xACok", 8);
    for (int codec = 0; codec < 3; codec++) {
        arrow_ipc_reader *reader =
            save((arrow_ipc_field){.name = "text", .type = ARROW_IPC_LARGE_UTF8}, &column, codec);
        const arrow_ipc_array *x = next_column(reader);
        CHECK_INT(arrow_ipc_get_bytes(x, 0).size, huge);
        CHECK(ends_with(arrow_ipc_get_bytes(x, 0), "end"));
        CHECK(ends_with(arrow_ipc_get_bytes(x, 2), "ok"));
        CHECK(x->length && !memcmp(x->buffers[2].data, text, (size_t)huge + 5));
        CHECK(ends_with(arrow_ipc_get_bytes(next_column(reader), 0), "\xE2\x82\xAC"));
        close_reader(reader);
    }
    free(text);
}

static void holds_more_than_2_to_the_31_rows(void) {
    const int64_t rows = ((int64_t)1 << 31) + 13;
    arrow_ipc_array column = {.length = rows};
    uint8_t *valid = blank(column.buffers, (uint64_t)(rows + 7) / 8);
    uint8_t *bytes = blank(column.buffers + 1, (uint64_t)rows);
    valid[(rows - 1) / 8] = (uint8_t)(1 << (rows - 1) % 8);
    bytes[rows - 1] = 42;
    for (int codec = 0; codec < 3; codec++) {
        arrow_ipc_reader *reader =
            save((arrow_ipc_field){.name = "byte", .type = ARROW_IPC_INT8}, &column, codec);
        const arrow_ipc_array *x = next_column(reader);
        CHECK(x->length == rows && x->null_count == rows - 1);
        CHECK(arrow_ipc_is_null(x, rows - 2) && arrow_ipc_get_int64(x, rows - 1) == 42);
        x = next_column(reader);
        CHECK(arrow_ipc_is_null(x, 0) && arrow_ipc_get_int64(x, 1) == 42);
        close_reader(reader);
    }
    free(valid);
    free(bytes);
}

static void names_a_bad_slot_past_2_to_the_31(void) {
    const int64_t rows = ((int64_t)1 << 31) + 13;
    arrow_ipc_field field = {.name = "code", .index_type = ARROW_IPC_INT8};
    arrow_ipc_schema schema = {.field_count = 1, .fields = &field};
    arrow_ipc_array values = {.length = 1}, column = {.length = rows, .dictionary = &values};
    arrow_ipc_array table = {.length = rows, .child_count = 1, .children = &column};
    uint8_t *indices = blank(column.buffers + 1, (uint64_t)rows);
    indices[rows - 1] = 1;
    size_t size;
    arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(NULL, 0, &size, &schema, NULL, &error);
    arrow_ipc_write_columns(writer, &table, NULL);
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_MALFORMED);
    CHECK_CONTAINS(error.message, "slot 2147483660: index 1");
    free(indices);
}

int main(void) {
    RUN(holds_a_buffer_over_4_gigabytes);
    RUN(holds_more_than_2_to_the_31_rows);
    RUN(names_a_bad_slot_past_2_to_the_31);
    return check_summary();
}
