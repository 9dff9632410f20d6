/* Writes a table of any shape, whole or in slices, and must read back the same values. The payload
 * makes the random table's decisions, a byte each, so that a mutation changes one of them. */
#define _POSIX_C_SOURCE 200809L
#include "../tests/check.h"
#include "reading.h"

static arrow_ipc_bytes decisions;

static size_t decide(uint64_t *state, size_t limit) {
    if (!decisions.size) return random_below(state, limit);
    decisions.size--;
    return (uint8_t)*decisions.data++ % limit;
}
#define random_below decide

#include "../tests/random_table.h"

/* Returns the writer's status, and adds what it was given to `rows`. */
static arrow_ipc_status write_table(random_table *table, const arrow_ipc_write_options *options,
                                    arrow_ipc_memory *output, row_text *rows) {
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(output, &table->schema, options, &error);
    for (int batches = pick(table, 5); batches--;) {
        arrow_ipc_array columns = *random_batch(table, pick(table, pick(table, 4) ? 10 : 70));
        if (columns.length && pick(table, 2)) {
            columns.offset = pick(table, columns.length);
            columns.length = 1 + pick(table, columns.length - columns.offset);
        }
        text_of_columns(rows, &table->schema, &columns);
        arrow_ipc_write_columns(writer, &columns, NULL);
    }
    return arrow_ipc_writer_close(writer, &error);
}

static void require_rows(const arrow_ipc_memory *output, const arrow_ipc_schema *schema,
                         const row_text *rows, bool at_once) {
    const arrow_ipc_read_options strict = {.strict = true};
    arrow_ipc_reader *reader =
        arrow_ipc_reader_from_memory(output->data, output->size, &strict, &error);
    row_text seen = {0};
    REQUIRE(same_schema(arrow_ipc_reader_schema(reader), schema));
    if (at_once) text_of_array(&seen, arrow_ipc_all_columns(arrow_ipc_read_all(reader)));
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
        text_of_array(&seen, arrow_ipc_all_columns(batch));
    REQUIRE(!arrow_ipc_reader_close(reader, &error) && same_text(&seen, rows));
    free(seen.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    decisions = (arrow_ipc_bytes){(const char *)input.bytes, input.size};
    random_table table;
    random_table_open(&table, choose(&input, 3 * TYPE_COUNT));
    arrow_ipc_write_options options = choose_writing(&input);
    arrow_ipc_memory output = {0};
    row_text rows = {0};
    REQUIRE(!write_table(&table, &options, &output, &rows));
    require_rows(&output, &table.schema, &rows, choose(&input, 2));
    outcome seen = read_output(&output);
    check_rewriting(arrow_ipc_reader_from_memory(output.data, output.size, NULL, &error), &seen,
                    choose_writing(&input));
    REQUIRE(!check_failures);
    free(rows.data);
    free(output.data);
    random_table_close(&table);
    return input_close(&input);
}
