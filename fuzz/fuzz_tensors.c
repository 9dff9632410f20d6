/* Tensors. Each entry must be found again by its coordinates, in the dense form and in a copy. */
#include "reading.h"

enum { MOST_ENTRIES = 100 };

static uint64_t hash_of_value(arrow_ipc_value value) {
    digest sum = {0};
    REQUIRE(value.kind != ARROW_IPC_KIND_NULL);
    digest_value(&sum, value);
    return sum.hash;
}

static void require_same_cells(const arrow_ipc_tensor *tensor, const arrow_ipc_tensor *other) {
    size_t shape_size = (size_t)tensor->rank * sizeof(int64_t);
    REQUIRE(other && other->type == tensor->type && other->rank == tensor->rank);
    REQUIRE(!shape_size || !memcmp(other->shape, tensor->shape, shape_size));
    for (int i = 0; tensor->names && i < tensor->rank; i++)
        REQUIRE(!strcmp(tensor->names[i], other->names ? other->names[i] : ""));
    int64_t *at = malloc(shape_size);
    for (int64_t i = 0; i < tensor->count; i++) {
        if (i == MOST_ENTRIES) i = tensor->count - 1;
        hash_of_value(arrow_ipc_tensor_entry(tensor, i, at));
        for (int axis = 0; axis < tensor->rank; axis++)
            REQUIRE(at[axis] >= 0 && at[axis] < tensor->shape[axis]);
        REQUIRE(hash_of_value(arrow_ipc_tensor_get(tensor, at)) ==
                hash_of_value(arrow_ipc_tensor_get(other, at)));
    }
    free(at);
}

static void check_tensor(const arrow_ipc_tensor *tensor) {
    const arrow_ipc_write_options options = {.format = ARROW_IPC_FORMAT_TENSORS};
    const arrow_ipc_read_options strict = {.strict = true};
    arrow_ipc_memory output = {0};
    touch_buffers(&tensor->data, 1);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, NULL, &options, &error);
    arrow_ipc_write_tensor(writer, tensor);
    REQUIRE(!arrow_ipc_writer_close(writer, &error));
    arrow_ipc_reader *copy =
        arrow_ipc_reader_from_memory(output.data, output.size, &strict, &error);
    const arrow_ipc_tensor *copied = arrow_ipc_next_tensor(copy);
    if (copied) require_same_cells(tensor, copied);
    REQUIRE(!arrow_ipc_reader_close(copy, &error) && copied);
    free(output.data);
    const arrow_ipc_tensor *dense = arrow_ipc_tensor_to_dense(tensor);
    if (dense) require_same_cells(tensor, dense);
}

static outcome read_tensors(arrow_ipc_reader *reader) {
    outcome seen = {0};
    for (const arrow_ipc_tensor *tensor;
         seen.count < MOST_BATCHES && (tensor = arrow_ipc_next_tensor(reader));) {
        check_tensor(tensor);
        digest_bytes(&seen.rows, tensor->data.data, tensor->count ? 1 : 0);
        seen.batches[seen.count++] = seen.rows.hash + (uint64_t)tensor->count;
    }
    return conclude(&seen, reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    arrow_ipc_read_options options = choose_reading(&input);
    options.recover = choose(&input, 2);
    outcome seen = read_tensors(open_input(&input, &options));
    if (choose(&input, 2)) {
        outcome again =
            read_tensors(arrow_ipc_reader_from_path(input_as_file(&input), &options, &error));
        require_agreement(&again, &seen);
    }
    return input_close(&input);
}
