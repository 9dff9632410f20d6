/* Seeds for the targets on tables: small random tables of every type, from the library's writer and
 * from the tests' forge, which adds big-endian, V4 and legacy framing. */
#include "../tests/random_table.h"
#include "seeds.h"

#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"
#include "../tests/core/support.h"

#include "../tests/core/forge.h"

static void save_output(void) {
    save_seed(*(char *)saved.data == 'A' ? "file" : "stream", SETTINGS, saved.data, saved.size);
}

static void save_forged(sample *data) {
    const arrow_ipc_schema *schema = &data->table.schema;
    forge_start();
    forge.big_endian = pick(&data->table, 2);
    forge.codec = (arrow_ipc_codec)(pick(&data->table, 5) % 3);
    forge.version = pick(&data->table, 3) ? V5 : V4;
    forge.legacy = !pick(&data->table, 3);
    forge.file = pick(&data->table, 2);
    for (int i = 0; i < (forge.file ? 1 : 2); i++) { /* a stream is followed by a second one */
        if (i) forge_prefix(0);
        forge_schema(schema), forge_send();
        for (int column = 0; column < schema->field_count; column++)
            forge_send_dictionaries(schema->fields + column, data->batches[i]->children + column);
        forge_batch(schema, *data->batches[i]), forge_send();
    }
    if (forge.file) forge_footer(schema);
    forge_end();
    save_output();
}

static int put_frame(void *frames, const arrow_ipc_buffer *pieces, size_t count, size_t size) {
    text_put(frames, &(uint32_t){(uint32_t)size}, 4);
    for (size_t i = 0; i < count; i++) text_put(frames, pieces[i].data, pieces[i].size);
    return 0;
}

static void save_frames(sample *data, arrow_ipc_write_options options) {
    arrow_ipc_flight_descriptor name = {
        (arrow_ipc_flight_naming)pick(&data->table, 3), 2, {"run", 3}, {{"a", 1}, {"bc", 2}}};
    row_text frames = {0};
    options.format = ARROW_IPC_FORMAT_DEFAULT;
    WORKS(sample_write(data, arrow_ipc_writer_to_flight(put_frame, &frames, &name,
                                                        &data->table.schema, &options, &error)));
    save_seed("flight", SETTINGS, frames.data, frames.size);
    free(frames.data);
}

static void save_text(const arrow_ipc_schema *schema) {
    char text[2000];
    arrow_ipc_schema_to_text(schema, text, sizeof text);
    save_seed("schema_text", SETTINGS, text, strlen(text));
}

int main(void) {
    for (size_t seed = 0; seed < 4 * (size_t)ROUND_OF_TYPES; seed++) {
        sample data = {0};
        random_table_open(&data.table, seed);
        if (seed % 4) data.table.schema.field_count = 1;
        data.table.no_offsets = true;
        sample_fill(&data, seed % 8 == 1 ? 70 : 6);
        arrow_ipc_write_options options = variant(seed + seed / 12);
        WORKS(sample_save(&data, &options));
        save_output();
        if (seed % 3) save_forged(&data);
        if (seed % 2) save_frames(&data, options);
        save_text(&data.table.schema);
        save_seed("round_trip", SETTINGS + seed % 64, "", 0);
        sample_close(&data);
    }
    return check_failures != 0;
}
