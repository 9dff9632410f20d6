/* Recovery changes nothing about whole input, a cut only takes batches off the end, and appending
 * to what is left loses none of the others. */
#include "reading.h"

static void check_cut(fuzz_input *input, arrow_ipc_read_options options, const outcome *seen) {
    bool is_file = input->size && *input->bytes == 'A'; /* its footer may tell another story */
    input->size -= choose(input, 4096) % (input->size + 1);
    outcome cut = read_batches(open_input(input, &options));
    if (!is_file) require_prefix(&cut, seen);
}

static bool lacks_footer(const arrow_ipc_reader *reader) {
    arrow_ipc_reader_info info = arrow_ipc_reader_state(reader);
    return info.is_file && info.batch_count < 0;
}

static bool has_dictionary(const arrow_ipc_field *fields, int count) {
    while (count--)
        if (fields[count].index_type ||
            has_dictionary(fields[count].children, fields[count].child_count))
            return true;
    return false;
}

/* Adds the first batch once more. A writer that refuses must leave the batches as they were. */
static void check_appending(fuzz_input *input, arrow_ipc_read_options options) {
    options.first_stream = options.strict = false;
    outcome before = read_batches(open_input(input, &options));
    if (!before.count) return;
    const char *path = input_as_file(input);
    arrow_ipc_write_options appending = choose_writing(input);
    appending.format = ARROW_IPC_FORMAT_DEFAULT;
    appending.append = true;
    arrow_ipc_reader *reader = open_input(input, &options);
    /* Damage can make the copies of a dictionary in a cut-off file contradict each other. */
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    bool ambiguous = lacks_footer(reader) && has_dictionary(schema->fields, schema->field_count);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, schema, &appending, &error);
    arrow_ipc_write_batch(writer, arrow_ipc_next_batch(reader));
    bool added = !checked(arrow_ipc_writer_close(writer, &error));
    REQUIRE(!arrow_ipc_reader_close(reader, &error));
    options.recover = !added;
    options.max_decompressed = 0;
    outcome after = read_batches(arrow_ipc_reader_from_path(path, &options, &error));
    if (added && ambiguous) return;
    if (added || !writer) require_prefix(&before, &after);
    if (added && is_whole(&before)) REQUIRE(!after.status && after.count == before.count + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    arrow_ipc_read_options options = choose_reading(&input);
    outcome plain = read_batches(open_input(&input, &options));
    options.recover = true;
    arrow_ipc_reader *reader = open_input(&input, &options);
    bool ignores_footer =
        !reader || lacks_footer(reader); /* as it may, if that disagrees with the messages */
    outcome seen = read_batches(reader);
    if (!ignores_footer) (plain.status ? require_prefix : require_agreement)(&plain, &seen);
    check_rewriting(open_input(&input, &options), &seen, choose_writing(&input));
    check_cut(&input, options, &seen);
    if (choose(&input, 2)) check_appending(&input, options);
    return input_close(&input);
}
