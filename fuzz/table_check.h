/* What the stream and file targets share. The payload is read from memory and written again.
 * Then it is read in one other way, which must agree. */
#ifndef TABLE_CHECK_H
#define TABLE_CHECK_H

#include "reading.h"

typedef void (*other_way)(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen);

static void by_path(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    options.map = choose(input, 4) == 3;
    outcome again =
        read_batches(arrow_ipc_reader_from_path(input_as_file(input), &options, &error));
    require_agreement(&again, seen);
}

static void by_stdio(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    FILE *file = fopen(input_as_file(input), "rb");
    REQUIRE(file);
    outcome again = read_batches(arrow_ipc_reader_from_stdio(file, &options, &error));
    require_agreement(&again, seen);
    fclose(file);
}

typedef struct {
    const uint8_t *next;
    size_t left, step;
} trickle;

static ptrdiff_t read_trickle(void *user, void *bytes, size_t size) {
    trickle *source = user;
    if (size > source->step) size = source->step;
    if (size > source->left) size = source->left;
    memcpy(bytes, source->next, size);
    source->next += size;
    source->left -= size;
    return (ptrdiff_t)size;
}

/* A callback is not read past the first end marker. */
static void by_callback(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    trickle source = {input->bytes, input->size, 1 + choose(input, 256)};
    outcome again =
        read_batches(arrow_ipc_reader_from_callback(read_trickle, &source, &options, &error));
    (options.first_stream ? require_agreement : require_prefix)(&again, seen);
}

static void in_a_block(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    options.memory_size = 1 + 7 * (size_t)choose(input, 4096);
    REQUIRE(options.memory = malloc(options.memory_size));
    outcome again = read_batches(open_input(input, &options));
    (again.status == ARROW_IPC_NO_MEMORY ? require_prefix : require_agreement)(&again, seen);
    REQUIRE(again.status != ARROW_IPC_NO_MEMORY || error.needed > options.memory_size);
    free(options.memory);
}

/* Retained batches are read only after their reader has closed. Together they may pass a limit. */
static void retained(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    arrow_ipc_reader *reader =
        choose(input, 2) ? arrow_ipc_reader_from_path(input_as_file(input), &options, &error)
                         : open_input(input, &options);
    arrow_ipc_batch *kept[MOST_BATCHES];
    int count = 0;
    while (count < seen->count &&
           (kept[count] = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader))))
        count++;
    arrow_ipc_status status = checked(arrow_ipc_reader_close(reader, &error));
    REQUIRE(count == seen->count || status == ARROW_IPC_LIMIT);
    digest rows = {0};
    for (int i = 0; i < count; i++) {
        digest_rows(&rows, arrow_ipc_all_columns(kept[i]));
        digest whole = rows;
        digest_metadata(&whole, arrow_ipc_batch_metadata(kept[i]));
        REQUIRE(whole.hash == seen->batches[i]);
        REQUIRE(arrow_ipc_batch_release(kept[i], &error) == status);
    }
}

/* Joining batches may fill offsets or indices, or meet dictionaries whose orders conflict. */
static void all_at_once(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    arrow_ipc_reader *reader = open_input(input, &options);
    outcome all = {0};
    take_batch(&all, reader, arrow_ipc_read_all(reader));
    conclude(&all, reader);
    REQUIRE(!seen->status || all.status);
    if (!is_whole(seen)) return;
    REQUIRE(!all.status || all.status == ARROW_IPC_LIMIT || all.status == ARROW_IPC_MISMATCH);
    REQUIRE(all.status || all.rows.partial || all.rows.hash == seen->rows.hash);
}

/* Jumps to a batch, and loads its columns one by one. */
static void picking(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    arrow_ipc_reader *reader = open_input(input, &options);
    int index = (int)choose(input, 4);
    arrow_ipc_batch *batch = arrow_ipc_batch_at(reader, index);
    digest unused = {0};
    for (int i = arrow_ipc_reader_schema(reader)->field_count; i-- && !unused.partial;)
        digest_rows(&unused, arrow_ipc_column_at(batch, i));
    REQUIRE(!checked(arrow_ipc_reader_close(reader, &error)) == (index < seen->count) ||
            (seen->status && index > seen->count));
}

static arrow_ipc_reader *select_last(arrow_ipc_reader *reader) {
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    if (schema->field_count)
        arrow_ipc_reader_select(reader, &schema->fields[schema->field_count - 1].name, 1);
    return reader;
}

static void narrowed(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    outcome last = read_batches(select_last(open_input(input, &options)));
    REQUIRE(last.count >= seen->count || last.status == ARROW_IPC_MISMATCH);
    check_rewriting(select_last(open_input(input, &options)), &last, choose_writing(input));
}

static int check_table(const uint8_t *data, size_t size, bool is_file) {
    static const other_way ways[] = {all_at_once, by_path,  by_stdio, by_callback,
                                     in_a_block,  retained, picking,  narrowed};
    fuzz_input input;
    if (size <= SETTINGS || (data[SETTINGS] == 'A') != is_file) return 0;
    input_open(&input, data, size);
    arrow_ipc_read_options options = choose_reading(&input);
    outcome seen = read_batches(open_input(&input, &options));
    check_rewriting(open_input(&input, &options), &seen, choose_writing(&input));
    ways[choose(&input, sizeof ways / sizeof *ways)](&input, options, &seen);
    return input_close(&input);
}

#endif
