/* Reading a table to its end, writing it again, and comparing the outcomes. */
#ifndef READING_H
#define READING_H

#include "digest.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_BATCHES = 40 };

typedef struct {
    uint64_t schema, batches[MOST_BATCHES]; /* hashes; a batch's covers all rows up to its end */
    int count;
    digest rows;
    arrow_ipc_status status;
    arrow_ipc_error error;
} outcome;

/* Returns whether the batch was sound and another is wanted. */
static inline bool take_batch(outcome *seen, arrow_ipc_reader *reader, arrow_ipc_batch *batch) {
    if (!batch) return false;
    const arrow_ipc_array *columns = arrow_ipc_all_columns(batch);
    if (arrow_ipc_reader_state(reader).status) return false;
    REQUIRE(columns->length == arrow_ipc_batch_length(batch));
    digest_rows(&seen->rows, columns);
    if (arrow_ipc_reader_state(reader).status) REQUIRE(!arrow_ipc_reader_close(reader, &error));
    digest whole = seen->rows;
    digest_metadata(&whole, arrow_ipc_batch_metadata(batch));
    seen->batches[seen->count++] = whole.hash;
    return seen->count < MOST_BATCHES;
}

static inline outcome conclude(outcome *seen, arrow_ipc_reader *reader) {
    seen->schema = hash_of_schema(arrow_ipc_reader_schema(reader));
    seen->status = checked(arrow_ipc_reader_close(reader, &error));
    seen->error = error;
    REQUIRE(seen->status != ARROW_IPC_MISUSE && seen->status != ARROW_IPC_IO);
    return *seen;
}

static inline outcome read_batches(arrow_ipc_reader *reader) {
    outcome seen = {0};
    while (take_batch(&seen, reader, arrow_ipc_next_batch(reader))) continue;
    return conclude(&seen, reader);
}

static inline arrow_ipc_reader *open_input(const fuzz_input *input,
                                           const arrow_ipc_read_options *options) {
    return arrow_ipc_reader_from_memory(input->bytes, input->size, options, &error);
}

static inline bool is_whole(const outcome *seen) {
    return !seen->status && seen->count < MOST_BATCHES;
}

static inline bool is_prefix(const outcome *part, const outcome *all) {
    return part->count <= all->count && (!part->count || part->schema == all->schema) &&
           !memcmp(part->batches, all->batches, (size_t)part->count * sizeof *part->batches);
}

static inline void require_of_both(bool held, const outcome *a, const outcome *b) {
    if (!held)
        fprintf(stderr, "one way: %d batches, \"%s\"; another: %d batches, \"%s\"\n", a->count,
                a->error.message, b->count, b->error.message);
    REQUIRE(held);
}

static inline void require_prefix(const outcome *part, const outcome *all) {
    require_of_both(is_prefix(part, all), part, all);
}

static inline void require_agreement(const outcome *a, const outcome *b) {
    require_of_both(is_prefix(a, b) && a->count == b->count && !a->status == !b->status &&
                        (a->status || a->schema == b->schema),
                    a, b);
}

static inline outcome read_output(const arrow_ipc_memory *output) {
    return read_batches(arrow_ipc_reader_from_memory(output->data, output->size, NULL, &error));
}

/* Copies the sound batches. Only a file, which has to merge dictionaries, may refuse them. */
static inline void check_rewriting(arrow_ipc_reader *reader, const outcome *seen,
                                   arrow_ipc_write_options options) {
    arrow_ipc_memory output = {0};
    if (seen->count || (!seen->status && !arrow_ipc_reader_state(reader).has_tensors)) {
        arrow_ipc_writer *writer =
            arrow_ipc_writer_to_memory(&output, arrow_ipc_reader_schema(reader), &options, &error);
        for (int i = 0; i < seen->count; i++)
            arrow_ipc_write_batch(writer, arrow_ipc_next_batch(reader));
        arrow_ipc_status status = checked(arrow_ipc_writer_close(writer, &error));
        bool merges = options.format == ARROW_IPC_FORMAT_FILE && seen->count > 1;
        REQUIRE(!status || (merges && (status == ARROW_IPC_LIMIT || status == ARROW_IPC_MISMATCH)));
        if (!status) {
            outcome copy = read_output(&output);
            outcome sound = *seen;
            sound.status = ARROW_IPC_OK;
            require_agreement(&copy, &sound);
        }
    }
    free(output.data);
    checked(arrow_ipc_reader_close(reader, &error));
}

static char scratch_path[] = "scratch-XXXXXX";

static inline void remove_scratch(void) { remove(scratch_path); }

/* Puts the payload in this process's one scratch file, and returns its path. */
static inline const char *input_as_file(const fuzz_input *input) {
    static bool made;
    if (!made) REQUIRE(made = !close(mkstemp(scratch_path)) && !atexit(remove_scratch));
    int file = open(scratch_path, O_WRONLY); /* anew, as an append may have replaced it */
    REQUIRE(write(file, input->bytes, input->size) == (ssize_t)input->size);
    REQUIRE(!ftruncate(file, (off_t)input->size) && !close(file));
    return scratch_path;
}

#endif
