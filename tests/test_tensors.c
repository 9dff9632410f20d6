/* Tensors: round trips against a model, the wire forms of other producers, and damaged input. */
#include "random_tensor.h"

static random_tensor made;
static arrow_ipc_memory output;
static arrow_ipc_error error;

static arrow_ipc_write_options tensor_options(bool trusted) {
    arrow_ipc_write_options options = {.format = ARROW_IPC_FORMAT_TENSORS, .trusted = trusted};
    return options;
}

static arrow_ipc_status write_one(const arrow_ipc_tensor *tensor, bool trusted) {
    arrow_ipc_write_options options = tensor_options(trusted);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, NULL, &options, &error);
    arrow_ipc_write_tensor(writer, tensor);
    return arrow_ipc_writer_close(writer, &error);
}

static arrow_ipc_reader *read_output(const arrow_ipc_read_options *options) {
    return arrow_ipc_reader_from_memory(output.data, output.size, options, &error);
}

static void check_closes(arrow_ipc_reader *reader, arrow_ipc_status status, const char *cause) {
    CHECK_INT(arrow_ipc_reader_close(reader, &error), status);
    CHECK_CONTAINS(error.message, cause);
}

static void check_unreadable(arrow_ipc_status status, const char *cause) {
    arrow_ipc_reader *reader = read_output(NULL);
    CHECK(!arrow_ipc_next_tensor(reader));
    check_closes(reader, status, cause);
}

/* Replaces the only place in the output that has these little-endian words. */
static void patch(uint64_t first, uint64_t second, uint64_t new_first, uint64_t new_second) {
    int found = 0;
    for (uint8_t *at = output.data, *end = at + output.size; end - at >= 16; at += 8) {
        if (aipc_load64(at) != first || aipc_load64(at + 8) != second) continue;
        aipc_store64(at, new_first);
        aipc_store64(at + 8, new_second);
        found++;
    }
    CHECK_INT(found, 1);
}

static bool has_bytes(arrow_ipc_value value, const uint8_t *bytes, size_t width) {
    if (value.kind == ARROW_IPC_KIND_NULL) return false;
    return !memcmp((const uint8_t *)value.array->buffers[1].data + (size_t)value.slot * width,
                   bytes, width);
}

static void check_equals_model(const arrow_ipc_tensor *tensor) {
    int64_t at[MOST_RANK];
    if (!CHECK(tensor) || !CHECK_INT(tensor->rank, made.tensor.rank)) return;
    CHECK_INT(tensor->type, made.tensor.type);
    CHECK_INT(tensor->layout, made.tensor.layout);
    CHECK_INT(tensor->count, made.tensor.count);
    CHECK_INT((uintptr_t)tensor->data.data % made.width, 0);
    CHECK_INT(!tensor->names, !made.tensor.names || !tensor->rank);
    for (int i = 0; i < tensor->rank; i++) {
        CHECK_INT(tensor->shape[i], made.shape[i]);
        if (tensor->names) CHECK_TEXT(tensor->names[i], made.tensor.names[i]);
    }
    for (size_t n = 0; n < made.cell_count; n++) {
        nth_coordinates(&made, n, at);
        size_t cell = cell_of(tensor, at);
        arrow_ipc_value value = arrow_ipc_tensor_get(tensor, at);
        CHECK(made.stored[cell] ? has_bytes(value, made.cells + cell * made.width, made.width)
                                : arrow_ipc_is_null(value.array, value.slot));
    }
    for (int64_t i = 0; i < tensor->count; i++) {
        arrow_ipc_value value = arrow_ipc_tensor_entry(tensor, i, at);
        CHECK(has_bytes(value, made.cells + cell_of(tensor, at) * made.width, made.width));
        CHECK_INT(arrow_ipc_tensor_entry(tensor, i, NULL).slot, value.slot);
        if (!tensor->layout) CHECK_INT(cell_of(tensor, at), i);
    }
    const arrow_ipc_tensor *dense = arrow_ipc_tensor_to_dense(tensor);
    if (!CHECK(dense) || !CHECK_INT(dense->data.size, made.cell_count * made.width)) return;
    CHECK(!memcmp(dense->data.data, made.cells, dense->data.size));
    CHECK(arrow_ipc_tensor_to_dense(tensor) == dense && arrow_ipc_tensor_to_dense(dense) == dense);
}

enum { IN_A_ROW = 330 };

static void write_row_of_tensors(arrow_ipc_writer *writer) {
    for (uint64_t seed = 0; seed < IN_A_ROW; seed++) {
        make_tensor(&made, seed);
        arrow_ipc_write_tensor(writer, &made.tensor);
    }
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
}

static void check_row_of_tensors(arrow_ipc_reader *reader) {
    CHECK(arrow_ipc_reader_state(reader).has_tensors);
    for (uint64_t seed = 0; seed < IN_A_ROW; seed++) {
        make_tensor(&made, seed);
        check_equals_model(arrow_ipc_next_tensor(reader));
    }
    CHECK(!arrow_ipc_next_tensor(reader));
    check_closes(reader, ARROW_IPC_OK, "");
}

static void round_trips_through_memory(void) {
    static uint64_t block[8192];
    arrow_ipc_write_options options = tensor_options(false);
    arrow_ipc_read_options strict = {.strict = true}, trusted = {.trusted = true};
    arrow_ipc_read_options in_block = {.memory = block, .memory_size = sizeof block};
    write_row_of_tensors(arrow_ipc_writer_to_memory(&output, NULL, &options, &error));
    check_row_of_tensors(read_output(&strict));
    check_row_of_tensors(read_output(&trusted));
    uint8_t *shifted = must(malloc(output.size + 9));
    memcpy(shifted + 1, output.data, output.size);
    aipc_store64(shifted + 1 + output.size, 0xFFFFFFFF); /* an end marker may follow */
    check_row_of_tensors(
        arrow_ipc_reader_from_memory(shifted + 1, output.size + 8, &in_block, &error));
    free(shifted);
}

static void round_trips_through_pushes(void) {
    arrow_ipc_write_options options = tensor_options(false);
    write_row_of_tensors(arrow_ipc_writer_to_memory(&output, NULL, &options, &error));
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
    uint64_t seed = 1, count = 0;
    for (size_t at = 0, size; at < output.size; at += size) {
        size = 1 + random_below(&seed, AIPC_MIN(output.size - at, at < 100 ? 3 : 2000));
        arrow_ipc_push(reader, (const uint8_t *)output.data + at, size);
        for (const arrow_ipc_tensor *tensor; (tensor = arrow_ipc_next_tensor(reader)) != NULL;) {
            make_tensor(&made, count++);
            check_equals_model(tensor);
        }
        CHECK(arrow_ipc_reader_state(reader).needs_more);
    }
    arrow_ipc_push_end(reader);
    CHECK(!arrow_ipc_next_tensor(reader));
    CHECK_INT(count, IN_A_ROW);
    check_closes(reader, ARROW_IPC_OK, "");
}

#ifndef ARROW_IPC_NO_STDIO
static void round_trips_through_files(void) {
    static uint64_t block[8192]; /* with a block, bodies are left in the file and read in parts */
    arrow_ipc_write_options options = tensor_options(false);
    arrow_ipc_read_options mapped = {.map = true},
                           in_block = {.memory = block, .memory_size = sizeof block};
    write_row_of_tensors(arrow_ipc_writer_to_path("row.tensor", NULL, &options, &error));
    check_row_of_tensors(arrow_ipc_reader_from_path("row.tensor", NULL, &error));
    check_row_of_tensors(arrow_ipc_reader_from_path("row.tensor", &mapped, &error));
    check_row_of_tensors(arrow_ipc_reader_from_path("row.tensor", &in_block, &error));
    CHECK(!remove("row.tensor"));
}
#endif

static const int32_t six[6] = {1, 2, 3, 4, 5, 6};
static const int64_t two_by_three[2] = {2, 3};
static const arrow_ipc_tensor matrix = {
    .type = ARROW_IPC_INT32, .rank = 2, .shape = two_by_three, .data = {six, sizeof six}};

static int64_t value_at(const arrow_ipc_tensor *tensor, int64_t row, int64_t column) {
    arrow_ipc_value value = arrow_ipc_tensor_get(tensor, (const int64_t[]){row, column});
    return arrow_ipc_get_int64(value.array, value.slot);
}

/* Three entries of `six` in a 2 by 3 matrix, with 16-bit indices and pointers. */
static arrow_ipc_tensor sparse(arrow_ipc_tensor_layout layout, const int16_t *indices,
                               const int16_t *pointers) {
    static arrow_ipc_buffer buffers[3];
    static const int16_t top[2] = {0, 1};
    static const int32_t order[2] = {0, 1};
    arrow_ipc_tensor tensor = matrix;
    buffers[0] = (arrow_ipc_buffer){top, sizeof top};
    buffers[1] = (arrow_ipc_buffer){indices, layout == ARROW_IPC_TENSOR_COO ? 12 : 6};
    buffers[2] = (arrow_ipc_buffer){pointers, 6};
    tensor.layout = layout;
    tensor.count = 3;
    tensor.index_type = tensor.pointer_type = ARROW_IPC_INT16;
    tensor.indices = buffers + (layout != ARROW_IPC_TENSOR_CSF);
    tensor.pointers = buffers + 2;
    tensor.axis_order = order;
    return tensor;
}

static void bodies_are_aligned_and_not_copied(void) {
    arrow_ipc_write_options options = tensor_options(false);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, NULL, &options, &error);
    for (int i = 0; i < 3; i++) arrow_ipc_write_tensor(writer, &matrix);
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
    arrow_ipc_reader *reader = read_output(NULL);
    for (int i = 0; i < 3; i++) {
        const arrow_ipc_tensor *tensor = arrow_ipc_next_tensor(reader);
        if (!CHECK(tensor)) break;
        uintptr_t at = (uintptr_t)tensor->data.data - (uintptr_t)output.data;
        CHECK(AIPC_BIG_ENDIAN || (at < output.size && at % 64 == 0));
        CHECK(tensor->strides[0] == 12 && tensor->strides[1] == 4);
        CHECK_INT(value_at(tensor, 1, 0), 4);
    }
    check_closes(reader, ARROW_IPC_OK, "");
}

static void ranks_have_no_limit_of_their_own(void) {
    int64_t shape[300], at[300] = {[7] = 1, [299] = 1};
    int64_t strides[300] = {[7] = 4, [299] = 8};
    for (int i = 0; i < 300; i++) shape[i] = i == 7 ? 2 : i == 299 ? 3 : 1;
    arrow_ipc_tensor wide = matrix;
    wide.rank = 300, wide.shape = shape, wide.strides = strides;
    CHECK_INT(write_one(&wide, false), ARROW_IPC_OK);
    arrow_ipc_reader *reader = read_output(NULL);
    arrow_ipc_value value =
        arrow_ipc_tensor_get(arrow_ipc_tensor_to_dense(arrow_ipc_next_tensor(reader)), at);
    CHECK_INT(value.slot, 4);
    CHECK_INT(arrow_ipc_get_int64(value.array, value.slot), 4);
    check_closes(reader, ARROW_IPC_OK, "");
}

static void wide_column_major_tensors_are_turned(void) {
    static int32_t cells[3 * 37 * 70];
    for (size_t i = 0; i < AIPC_COUNT(cells); i++) cells[i] = (int32_t)i;
    arrow_ipc_tensor tensor = {.type = ARROW_IPC_INT32,
                               .rank = 3,
                               .shape = (const int64_t[]){3, 37, 70},
                               .data = {cells, sizeof cells},
                               .strides = (const int64_t[]){4, 12, 444}};
    CHECK_INT(write_one(&tensor, false), ARROW_IPC_OK);
    arrow_ipc_reader *reader = read_output(NULL);
    const arrow_ipc_tensor *dense = arrow_ipc_tensor_to_dense(arrow_ipc_next_tensor(reader));
    for (int i = 0; CHECK(dense) && i < 3 * 37 * 70; i++)
        CHECK_INT(arrow_ipc_get_int64(&dense->values, i),
                  i / 2590 + i / 70 % 37 * 3 + i % 70 * 111);
    check_closes(reader, ARROW_IPC_OK, "");
}

static void the_last_of_repeated_entries_counts(void) {
    static const int16_t rows[6] = {1, 2, 0, 0, 1, 2}, columns[3] = {0, 2, 2},
                         starts[3] = {0, 1, 3};
    static const arrow_ipc_tensor_layout layouts[] = {ARROW_IPC_TENSOR_COO, ARROW_IPC_TENSOR_CSR,
                                                      ARROW_IPC_TENSOR_CSF};
    for (int i = 0; i < 3; i++) {
        arrow_ipc_tensor tensor = sparse(layouts[i], i ? columns : rows, starts);
        CHECK_INT(write_one(&tensor, false), ARROW_IPC_OK);
        arrow_ipc_reader *reader = read_output(NULL);
        const arrow_ipc_tensor *read = arrow_ipc_next_tensor(reader);
        CHECK_INT(value_at(read, 1, 2), 3);
        CHECK_INT(value_at(arrow_ipc_tensor_to_dense(read), 1, 2), 3);
        check_closes(reader, ARROW_IPC_OK, "");
    }
}

static void column_major_coordinates_are_turned(void) {
    static const int16_t by_axis[6] = {0, 1, 1, 2, 0, 1};
    arrow_ipc_tensor tensor = sparse(ARROW_IPC_TENSOR_COO, by_axis, NULL);
    CHECK_INT(write_one(&tensor, true), ARROW_IPC_OK);
    patch(4, 2, 2, 6);
    arrow_ipc_reader *reader = read_output(NULL);
    const arrow_ipc_tensor *read = arrow_ipc_next_tensor(reader);
    CHECK(read && read->sorted);
    CHECK(value_at(read, 0, 2) == 1 && value_at(read, 1, 0) == 2 && value_at(read, 1, 1) == 3);
    check_closes(reader, ARROW_IPC_OK, "");
}

/* The order is checked in blocks, so one step back is tried at every place. */
static void a_false_claim_of_order_is_noticed(void) {
    static int32_t places[1100];
    const int64_t size = 1100;
    arrow_ipc_buffer indices = {places, sizeof places};
    arrow_ipc_read_options strict = {.strict = true};
    arrow_ipc_tensor tensor = {.type = ARROW_IPC_INT32,
                               .rank = 1,
                               .shape = &size,
                               .data = indices,
                               .layout = ARROW_IPC_TENSOR_COO,
                               .count = size,
                               .index_type = ARROW_IPC_INT32,
                               .indices = &indices,
                               .sorted = true};
    for (int32_t back = 0; back < size; back++) {
        for (int32_t i = 0; i < size; i++) places[i] = i - (i && i == back);
        CHECK_INT(write_one(&tensor, true), ARROW_IPC_OK);
        arrow_ipc_reader *reader = read_output(NULL);
        const arrow_ipc_tensor *read = arrow_ipc_next_tensor(reader);
        CHECK(read && read->sorted == !back);
        check_closes(reader, ARROW_IPC_OK, "");
    }
    arrow_ipc_reader *reader = read_output(&strict);
    CHECK(!arrow_ipc_next_tensor(reader));
    check_closes(reader, ARROW_IPC_MALFORMED, "called canonical");
}

static void check_refused_both_ways(arrow_ipc_tensor tensor, const char *cause) {
    CHECK_INT(write_one(&tensor, false), ARROW_IPC_MALFORMED);
    CHECK_CONTAINS(error.message, cause);
    CHECK_INT(write_one(&tensor, true), ARROW_IPC_OK);
    check_unreadable(ARROW_IPC_MALFORMED, cause);
    CHECK_INT(error.offset, OFFSET(0));
}

static void bad_indices_are_refused(void) {
    static const int16_t columns[3] = {0, 1, 2}, starts[3] = {0, 1, 3};
    static const int16_t bad_starts[][3] = {{1, 1, 3}, {0, 1, 2}, {0, 4, 3}, {0, -1, 3}};
    check_refused_both_ways(sparse(ARROW_IPC_TENSOR_COO, (const int16_t[]){0, 0, 2, 1, 1, 2}, NULL),
                            "tensor 0: a coordinate, 2, is outside dimension 0, of size 2");
    for (int i = 0; i < 2; i++) {
        arrow_ipc_tensor_layout layout = i ? ARROW_IPC_TENSOR_CSF : ARROW_IPC_TENSOR_CSR;
        check_refused_both_ways(sparse(layout, (const int16_t[]){0, 3, 1}, starts),
                                "3, is outside dimension 1");
        arrow_ipc_tensor long_rows = sparse(layout, (const int16_t[]){0, -2, 1}, starts);
        long_rows.shape = (const int64_t[]){2, 100000};
        check_refused_both_ways(long_rows, "-2, is outside dimension 1");
        for (int k = 0; k < 4; k++)
            check_refused_both_ways(sparse(layout, columns, bad_starts[k]),
                                    "do not rise from 0 to 3");
    }
}

static void check_unwritable(arrow_ipc_tensor tensor, arrow_ipc_status status, const char *cause) {
    CHECK_INT(write_one(&tensor, true), status);
    CHECK_CONTAINS(error.message, cause);
    CHECK_INT(output.size, 0);
}

#define CHECK_UNWRITABLE(base, change, kind, cause) \
    do { \
        arrow_ipc_tensor changed = base; \
        changed.change; \
        check_unwritable(changed, ARROW_IPC_##kind, cause); \
    } while (0)

static void bad_descriptions_are_refused(void) {
    static const int64_t negative[2] = {2, -4}, huge[2] = {INT64_MAX / 2, 2}, odd[2] = {12, 3},
                         far[2] = {INT64_MAX - 3, INT64_MAX - 3};
    static const int16_t columns[3] = {0, 1, 2}, starts[3] = {0, 1, 3};
    static const int32_t twice[2] = {1, 1}, beyond[2] = {0, 2};
    static const char *const broken[2] = {NULL, "\xFF"};
    CHECK_UNWRITABLE(matrix, type = ARROW_IPC_BOOL, UNSUPPORTED, "integers or floats");
    CHECK_UNWRITABLE(matrix, shape = NULL, MISUSE, "shape");
    CHECK_UNWRITABLE(matrix, shape = negative, MALFORMED, "dimension 1 has a negative size");
    CHECK_UNWRITABLE(matrix, shape = huge, MALFORMED, "overflows");
    CHECK_UNWRITABLE(matrix, names = broken, MALFORMED, "dimension 1 is not UTF-8");
    CHECK_UNWRITABLE(matrix, strides = negative, MALFORMED, "stride 0");
    CHECK_UNWRITABLE(matrix, strides = odd, MALFORMED, "stride 1");
    CHECK_UNWRITABLE(matrix, strides = far, MALFORMED, "too few");
    CHECK_UNWRITABLE(matrix, data.size = 23, MALFORMED,
                     "the values have 23 bytes, too few for 6 of int32");
    CHECK_UNWRITABLE(matrix, data.data = NULL, MALFORMED, "too few");
    arrow_ipc_tensor tree = sparse(ARROW_IPC_TENSOR_CSF, columns, starts);
    CHECK_UNWRITABLE(tree, axis_order = twice, MALFORMED, "axis order");
    CHECK_UNWRITABLE(tree, axis_order = beyond, MALFORMED, "axis order");
    CHECK_UNWRITABLE(tree, pointers = NULL, MISUSE, "NULL");
    CHECK_UNWRITABLE(tree, rank = 1, MALFORMED, "at least 2");
    CHECK_UNWRITABLE(tree, count = -1, MALFORMED, "negative");
    CHECK_UNWRITABLE(tree, count = 4, MALFORMED, "the indices have 6 bytes");
    CHECK_UNWRITABLE(tree, pointer_type = ARROW_IPC_INT32, MALFORMED, "the pointers have 6 bytes");
    CHECK_UNWRITABLE(tree, index_type = ARROW_IPC_FLOAT16, MALFORMED, "must be integers");
}

static void bad_buffers_and_strides_are_refused(void) {
    write_one(&matrix, false), patch(12, 4, 16, 4);
    check_unreadable(ARROW_IPC_MALFORMED, "the values have 24 bytes, too few for 7");
    write_one(&matrix, false), patch(12, 4, 12, 0 - (uint64_t)4);
    check_unreadable(ARROW_IPC_MALFORMED, "stride 1, -4");
    write_one(&matrix, false), patch(0, 24, 8, 24);
    check_unreadable(ARROW_IPC_MALFORMED, "outside the body");
    write_one(&matrix, false), output.size--;
    check_unreadable(ARROW_IPC_TRUNCATED, "truncated");
}

static void limits_hold(void) {
    static const int64_t vast[2] = {(int64_t)1 << 40, (int64_t)1 << 40},
                         wide[2] = {1 << 20, 1 << 20}, still[2] = {0, 0};
    static const int16_t rows[6] = {0, 0, 0, 1, 1, 2}, starts[3] = {0, 1, 3};
    arrow_ipc_tensor tensors[3] = {sparse(ARROW_IPC_TENSOR_COO, rows, NULL), matrix, matrix};
    tensors[2] = tensors[0];
    tensors[0].shape = vast;
    tensors[1].shape = wide, tensors[1].strides = still;
    for (int i = 0; i < 3; i++) {
        arrow_ipc_read_options options = {.max_decompressed = i == 2 ? 23 : 0};
        CHECK_INT(write_one(&tensors[i], false), ARROW_IPC_OK);
        arrow_ipc_reader *reader = read_output(&options);
        const arrow_ipc_tensor *read = arrow_ipc_next_tensor(reader);
        CHECK_INT(value_at(read, 1, 2), i == 1 ? 1 : 3);
        CHECK(!arrow_ipc_tensor_to_dense(read));
        check_closes(reader, ARROW_IPC_LIMIT, "max_decompressed");
    }
    arrow_ipc_tensor tree = sparse(ARROW_IPC_TENSOR_CSF, rows + 3, starts);
    arrow_ipc_read_options shallow = {.max_depth = 1};
    CHECK_INT(write_one(&tree, false), ARROW_IPC_OK);
    arrow_ipc_reader *reader = read_output(&shallow);
    CHECK(!arrow_ipc_next_tensor(reader));
    check_closes(reader, ARROW_IPC_LIMIT, "max_depth");
}

static void wrong_requests_say_what_is_there(void) {
    static const arrow_ipc_schema no_columns = {0};
    write_one(&matrix, false);
    arrow_ipc_reader *reader = read_output(NULL);
    CHECK(!arrow_ipc_next_batch(reader));
    check_closes(reader, ARROW_IPC_MISMATCH, "holds tensors");
    CHECK_INT(value_at(arrow_ipc_next_tensor(reader = read_output(NULL)), 0, 3), 0);
    check_closes(reader, ARROW_IPC_MISMATCH, "coordinate 3: out of range");
    arrow_ipc_tensor_entry(arrow_ipc_next_tensor(reader = read_output(NULL)), 6, NULL);
    check_closes(reader, ARROW_IPC_MISMATCH, "entry 6: out of range");
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, &no_columns, NULL, &error);
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
    check_unreadable(ARROW_IPC_MISMATCH, "holds a table");
    writer = arrow_ipc_writer_to_memory(&output, &no_columns, NULL, &error);
    CHECK_INT(arrow_ipc_write_tensor(writer, &matrix), ARROW_IPC_MISUSE);
    arrow_ipc_writer_abort(writer);
    CHECK(!arrow_ipc_next_tensor(NULL) && !arrow_ipc_tensor_to_dense(NULL) &&
          !value_at(NULL, 0, 0));
}

/* Whatever is accepted must agree with itself, and be accepted by a writer. */
static void check_consistent(const arrow_ipc_tensor *tensor) {
    int64_t *at = must(calloc((size_t)tensor->rank + 1, sizeof *at));
    const arrow_ipc_tensor *dense = arrow_ipc_tensor_to_dense(tensor);
    size_t width = aipc_layouts[tensor->type].width;
    for (int64_t i = 0; i < AIPC_MIN(tensor->count, 40); i++) {
        arrow_ipc_tensor_entry(tensor, i, at);
        arrow_ipc_value value = arrow_ipc_tensor_get(tensor, at);
        CHECK(value.kind != ARROW_IPC_KIND_NULL && value.slot < tensor->values.length);
        if (dense)
            CHECK(has_bytes(value, (const uint8_t *)dense->data.data + cell_of(tensor, at) * width,
                            width));
    }
    arrow_ipc_write_options options = tensor_options(false);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(NULL, 0, NULL, NULL, &options, &error);
    arrow_ipc_write_tensor(writer, tensor);
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
    free(at);
}

static void damage_is_refused_or_harmless(void) {
    static const uint8_t edges[] = {0, 1, 2, 8, 0x7F, 0x80, 0xFF};
    arrow_ipc_read_options options = {.max_decompressed = 1 << 16};
    int accepted = 0, refused = 0;
    for (uint64_t round = 0, seed = 7; round < 60000; round++) {
        if (round % 400 == 0) make_tensor(&made, round / 400), write_one(&made.tensor, false);
        size_t size = random_below(&seed, 20) ? output.size : 1 + random_below(&seed, output.size);
        uint8_t *bytes = memcpy(must(malloc(size)), output.data, size);
        for (size_t changes = 1 + random_below(&seed, 3); changes--;) {
            uint64_t draw = random_next(&seed);
            bytes[random_below(&seed, AIPC_MIN(size, draw & 1 ? 400 : size))] =
                draw & 2 ? edges[(draw >> 8) % sizeof edges] : (uint8_t)(draw >> 8);
        }
        arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(bytes, size, &options, &error);
        for (const arrow_ipc_tensor *tensor; (tensor = arrow_ipc_next_tensor(reader)) != NULL;
             accepted++)
            check_consistent(tensor);
        if (arrow_ipc_reader_close(reader, &error)) refused += CHECK(SAYS(error, ""));
        free(bytes);
    }
    CHECK(accepted > 5000 && refused > 5000);
}

static void *fail_later(void *user, void *old, size_t old_size, size_t size) {
    (void)old_size;
    if (!size) return free(old), NULL;
    return --*(int *)user < 0 ? NULL : realloc(old, size);
}

static void every_allocation_may_fail(void) {
    for (uint64_t seed = 0; seed < 55; seed++) {
        arrow_ipc_status status = ARROW_IPC_NO_MEMORY;
        make_tensor(&made, seed);
        write_one(&made.tensor, false);
        for (int allowed = 0; status == ARROW_IPC_NO_MEMORY && CHECK(allowed < 50); allowed++) {
            int left = allowed;
            arrow_ipc_read_options reading = {.allocator = {fail_later, &left}};
            arrow_ipc_write_options writing = {.format = ARROW_IPC_FORMAT_TENSORS,
                                               .allocator = reading.allocator};
            arrow_ipc_writer *writer =
                arrow_ipc_writer_to_buffer(NULL, 0, NULL, NULL, &writing, &error);
            arrow_ipc_write_tensor(writer, &made.tensor);
            if ((status = arrow_ipc_writer_close(writer, &error)) != ARROW_IPC_OK) continue;
            arrow_ipc_reader *reader = read_output(&reading);
            arrow_ipc_tensor_to_dense(arrow_ipc_next_tensor(reader));
            status = arrow_ipc_reader_close(reader, &error);
        }
        CHECK_INT(status, ARROW_IPC_OK);
    }
}

int main(void) {
    RUN(round_trips_through_memory);
    RUN(round_trips_through_pushes);
#ifndef ARROW_IPC_NO_STDIO
    RUN(round_trips_through_files);
#endif
    RUN(bodies_are_aligned_and_not_copied);
    RUN(ranks_have_no_limit_of_their_own);
    RUN(wide_column_major_tensors_are_turned);
    RUN(the_last_of_repeated_entries_counts);
    RUN(column_major_coordinates_are_turned);
    RUN(a_false_claim_of_order_is_noticed);
    RUN(bad_indices_are_refused);
    RUN(bad_descriptions_are_refused);
    RUN(bad_buffers_and_strides_are_refused);
    RUN(limits_hold);
    RUN(wrong_requests_say_what_is_there);
    RUN(damage_is_refused_or_harmless);
    RUN(every_allocation_may_fail);
    free(output.data);
    return check_summary();
}
