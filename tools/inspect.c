/* arrowipc inspect: the choice of view, and what the views share. */
#include "inspect.h"

#include "anatomy.h"
#include "commands.h"
#include "render.h"

#include <limits.h>

const char *codec_name(arrow_ipc_codec codec) {
    return codec == ARROW_IPC_CODEC_LZ4 ? "lz4" : codec == ARROW_IPC_CODEC_ZSTD ? "zstd" : "none";
}

void put_damage(output *out, const char *message) {
    put_style(out, RED);
    int used = put_shown(out, bytes_of("  ^ damage:"), INT_MAX);
    for (arrow_ipc_bytes word = {message, 0}; *word.data;
         word.data += word.size + (word.data[word.size] == ' ')) {
        word.size = strcspn(word.data, " ");
        bool wraps = out->width && used + 1 + shown_width(word, INT_MAX) > out->width;
        put(out, wraps ? "\n    " : " ");
        used = (wraps ? 4 : used + 1) + put_shown(out, word, INT_MAX);
    }
    put_style(out, PLAIN);
    put(out, "\n");
}

void put_short_value(output *out, const arrow_ipc_array *array, int64_t slot, int width) {
    char buffer[4096];
    output text = output_into(buffer, sizeof buffer);
    put_json_value(&text, array, slot);
    put_shown(out, output_text(&text), SMALLER(width, 800));
}

static void inspect_batch(const request *asked, input *in) {
    const char *name = asked->text[OPTION_COLUMN];
    int column = name ? input_find_column(in, name) : -1;
    if (in->failed) return;
    arrow_ipc_batch *batch = arrow_ipc_batch_at(in->reader, asked->number[OPTION_BATCH]);
    if (!batch && arrow_ipc_reader_state(in->reader).dropped_bytes)
        complain("%s: the input is cut off", in->name);
    if (!batch) return;
    if (!asked->text[OPTION_SLOT]) {
        inspect_buffers(standard_output(), in, batch, column);
        return;
    }
    int64_t slot = asked->number[OPTION_SLOT], rows = arrow_ipc_batch_length(batch);
    if (slot >= rows) {
        input_fail(in, "no slot %lld; batch %lld has %s", (long long)slot,
                   (long long)asked->number[OPTION_BATCH], count_phrase(rows, "row", "rows").text);
        return;
    }
    const arrow_ipc_array *array = arrow_ipc_column_at(batch, column);
    if (input_is_sound(in)) inspect_slot(standard_output(), array, slot);
}

int run_inspect(const request *asked) {
    input in;
    if (asked->text[OPTION_SLOT] && !asked->text[OPTION_COLUMN])
        usage_error(asked->chosen, "--slot needs --column");
    bool opened = input_open(&in, asked, asked->files[0], READ_ANATOMY);
    if (asked->text[OPTION_BATCH] || asked->text[OPTION_COLUMN]) {
        if (opened) inspect_batch(asked, &in);
    } else if (in.reader) {
        inspect_overview(standard_output(), &in, asked->number[OPTION_ALL] != 0);
        in.failed &= opened; /* else closing has yet to say why it could not be opened */
    }
    return input_close(&in);
}
