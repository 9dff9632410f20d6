/* One batch: each array of a column, and where its buffers lie and how they begin. */
#include "anatomy.h"
#include "inspect.h"
#include "render.h"
#include "types.h"

enum { FIGURES_WIDTH = 46, MOST_ITEMS = 100, MOST_INDENT = 20 };

static void put_item(output *out, const piece *seen, const uint8_t *bytes, int64_t item) {
    const arrow_ipc_array *array = seen->array;
    size_t size = buffer_item_size(array, seen->buffer);
    if (!size) {
        put_format(out, "%s%d", item && item % 8 == 0 ? " " : "", bytes[item / 8] >> item % 8 & 1);
        return;
    }
    if (item) put(out, " ");
    if (!strcmp(seen->role, "values")) {
        arrow_ipc_array unmasked = *array; /* what lies under a null is shown too */
        unmasked.buffers[0] = (arrow_ipc_buffer){NULL, 0};
        put_cell(out, &unmasked, item);
    } else if (!strcmp(seen->role, "views")) {
        int32_t view[4];
        memcpy(view, bytes + item * 16, sizeof view);
        put_format(out, view[0] > 12 ? "%d@%d+%d" : "%d:inline", (int)view[0], (int)view[2],
                   (int)view[3]);
    } else {
        put_format(out, "%lld", (long long)buffer_integer(array, seen->buffer, item));
    }
}

static void put_start_of_buffer(output *out, const piece *seen) {
    const arrow_ipc_array *array = seen->array;
    arrow_ipc_buffer buffer =
        seen->buffer < 3 ? array->buffers[seen->buffer] : array->view_buffers[seen->buffer - 3];
    size_t count = SMALLER(buffer.size, MOST_ITEMS * 4);
    if (!seen->buffer && !buffer.data) {
        put(out, "(no nulls)");
    } else if (strcmp(seen->role, "data") != 0) {
        size_t size = buffer_item_size(array, seen->buffer);
        bool has_end = !strcmp(seen->role, "offsets") &&
                       array->stored_type != ARROW_IPC_DENSE_UNION &&
                       array->stored_type != ARROW_IPC_LIST_VIEW &&
                       array->stored_type != ARROW_IPC_LARGE_LIST_VIEW;
        count = (size_t)SMALLER(array->length, MOST_ITEMS * 4) + has_end;
        if (!size && !buffer.size) count = 0;
        for (size_t i = 0; i < count && !out->full; i++)
            put_item(out, seen, buffer.data, (int64_t)i);
    } else if (array->stored_type <= ARROW_IPC_UTF8_VIEW) {
        put_bytes(out, (arrow_ipc_bytes){buffer.data, count});
    } else {
        for (size_t i = 0; i < count; i++)
            put_format(out, "%02x", ((const uint8_t *)buffer.data)[i]);
    }
}

static void put_array(output *out, const piece *seen) {
    char type[TYPE_TEXT_MOST];
    put_repeated(out, "  ", SMALLER(seen->depth, MOST_INDENT));
    put_style(out, BOLD);
    put_shown(out, name_of(seen->field), 60);
    put_style(out, PLAIN);
    put(out, ": ");
    put_style(out, CYAN);
    put_shown(out, short_type_text(seen->field, type), page_width(out) / 2);
    put_style(out, PLAIN);
    put_format(out, ", %s, %s\n", count_phrase(seen->length, "slot", "slots").text,
               count_phrase(seen->nulls, "null", "nulls").text);
}

static void put_line_end(output *out, const output *text) {
    arrow_ipc_bytes shown = output_text(text);
    if (shown.size) put(out, "  ");
    put_shown(out, shown, SMALLER(page_width(out) - FIGURES_WIDTH - 2, 3 * MOST_ITEMS));
    put(out, "\n");
}

static void put_dictionary(output *out, const arrow_ipc_array *values, int indent) {
    char buffer[4096];
    output text = output_into(buffer, sizeof buffer);
    for (int64_t i = 0; i < values->length && !text.full; i++) {
        if (i) put(&text, " ");
        put_json_value(&text, values, i);
    }
    put_format(out, "%*sdictionary%*s", indent, "", FIGURES_WIDTH - 10 - indent,
               count_phrase(values->length, "value", "values").text);
    put_line_end(out, &text);
}

static void put_piece(void *user, const piece *seen) {
    output *out = user;
    if (!seen->role) {
        put_array(out, seen);
        return;
    }
    char buffer[4096];
    output text = output_into(buffer, sizeof buffer);
    int indent = 2 * SMALLER(seen->depth, 2) + 2;
    char offset[24] = "-";
    if (seen->stored) snprintf(offset, sizeof offset, "%lld", (long long)seen->at);
    put_format(out, "%*s%-*s %11s %9s %9s", indent, "", 14 - indent, seen->role, offset,
               size_phrase(seen->stored).text, size_phrase(seen->decoded).text);
    if (seen->array) put_start_of_buffer(&text, seen);
    put_line_end(out, &text);
    if (seen->array && seen->array->dictionary && seen->buffer == 1)
        put_dictionary(out, seen->array->dictionary, indent);
}

static void put_batch(output *out, const arrow_ipc_batch *batch) {
    arrow_ipc_metadata metadata = arrow_ipc_batch_metadata(batch);
    part seen = part_of_batch(batch);
    put_format(out, "batch %lld at byte %lld: %s, %s of metadata, %s of body",
               (long long)seen.number, (long long)seen.at,
               count_phrase(seen.rows, "row", "rows").text,
               size_phrase(seen.size - seen.body_size).text, size_phrase(seen.body_size).text);
    if (seen.codec) put_format(out, ", %s", codec_name(seen.codec));
    put(out, "\n");
    put_metadata(out, metadata, "  ");
    put_styled(out, BOLD, "\n  buffer            offset    stored   decoded  begins with\n");
}

void inspect_buffers(output *out, input *in, arrow_ipc_batch *batch, int column) {
    int end = column < 0 ? arrow_ipc_reader_schema(in->reader)->field_count : column + 1;
    arrow_ipc_error damage;
    bool sound = true;
    put_batch(out, batch);
    for (int i = LARGER(column, 0); i < end; i++) {
        if (anatomy_of_column(batch, i, &(anatomy_visitor){NULL, put_piece, out}, &damage))
            continue;
        put_damage(out, damage.message);
        sound = false;
    }
    if (!sound) input_fail(in, "%s", damage.message);
}
