/* Any schema, whether parsed from text or read from a stream, must print as one safe line that
 * parses back to the same, and must survive being written. */
#include "reading.h"

static char *text_of(const arrow_ipc_schema *schema) {
    size_t size = arrow_ipc_schema_to_text(schema, NULL, 0);
    char *text = malloc(size + 1), cut[9];
    REQUIRE(text && arrow_ipc_schema_to_text(schema, text, size + 1) == size);
    REQUIRE(strlen(text) == size && is_printable(text));
    REQUIRE(arrow_ipc_schema_to_text(schema, cut, sizeof cut) == size);
    REQUIRE(!strncmp(cut, text, strlen(cut)));
    return text;
}

static void check_schema(const arrow_ipc_schema *schema) {
    char *text = text_of(schema);
    arrow_ipc_schema *parsed = arrow_ipc_schema_from_text(text, NULL, &error);
    REQUIRE(parsed && hash_of_schema(parsed) == hash_of_schema(schema));
    arrow_ipc_memory output = {0};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, parsed, NULL, &error);
    REQUIRE(!arrow_ipc_writer_close(writer, &error));
    REQUIRE(read_output(&output).schema == hash_of_schema(schema));
    free(output.data);
    arrow_ipc_schema_free(parsed);
    free(text);
}

static void check_text(const fuzz_input *input) {
    char *text = strndup((const char *)input->bytes, input->size);
    REQUIRE(text);
    arrow_ipc_schema *schema = arrow_ipc_schema_from_text(text, NULL, &error);
    if (schema) check_schema(schema);
    if (!schema) REQUIRE(checked(error.status) && error.offset <= (int64_t)strlen(text));
    arrow_ipc_schema_free(schema);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    check_text(&input);
    arrow_ipc_reader *reader = open_input(&input, NULL);
    if (reader && !arrow_ipc_reader_state(reader).has_tensors)
        check_schema(arrow_ipc_reader_schema(reader));
    checked(arrow_ipc_reader_close(reader, &error));
    return input_close(&input);
}
