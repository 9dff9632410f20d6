/* One slot, followed through each buffer and child that has a say in its value. */
#include "anatomy.h"
#include "inspect.h"
#include "types.h"

enum { LABEL_WIDTH = 10, MOST_CHILDREN = 3, MOST_ARRAYS = 60 };

typedef struct {
    output *out;
    int depth, arrays_left;
} trace;

static void follow(trace *path, const arrow_ipc_array *array, int64_t slot, const char *name);

/* Starts a line, and returns the width that is left. */
static int put_label(const trace *path, const char *label) {
    put_format(path->out, "%*s%-*s", 2 * path->depth, "", LABEL_WIDTH, label);
    return LARGER(page_width(path->out) - 2 * path->depth - LABEL_WIDTH, 20);
}

static void put_hex_line(const trace *path, const char *label, const void *bytes, size_t size) {
    size_t most = (size_t)(put_label(path, label) - 1) / 3;
    for (size_t i = 0; i < SMALLER(size, most); i++)
        put_format(path->out, "%s%02x", i ? " " : "", ((const uint8_t *)bytes)[i]);
    put(path->out, size > most ? " …\n" : "\n");
}

static bool put_bit(const trace *path, const char *label, const uint8_t *bits, int64_t item) {
    bool set = bits[item / 8] >> item % 8 & 1;
    put_label(path, label);
    put_format(path->out, "bit %d of byte %lld (0x%02x) is %d", (int)(item % 8),
               (long long)(item / 8), bits[item / 8], set);
    return set;
}

static bool follow_validity(const trace *path, const arrow_ipc_array *array, int64_t item) {
    if (!buffer_role(array->stored_type, false, 0)) return true;
    if (!array->buffers[0].data) {
        put_label(path, "validity");
        put(path->out, "not needed: the array has no nulls\n");
        return true;
    }
    bool valid = put_bit(path, "validity", array->buffers[0].data, item);
    put(path->out, valid ? ": valid\n" : ": null\n");
    return valid;
}

static int64_t put_integer(const trace *path, const arrow_ipc_array *array, int buffer,
                           int64_t item) {
    int64_t value = buffer_integer(array, buffer, item);
    put_label(path, buffer_role(array->stored_type, array->dictionary != NULL, buffer));
    put_format(path->out, "[%lld] = %lld\n", (long long)item, (long long)value);
    return value;
}

static void put_offsets(const trace *path, const arrow_ipc_array *array, int64_t item) {
    put_label(path, "offsets");
    put_format(path->out, "[%lld] = %lld, [%lld] = %lld\n", (long long)item,
               (long long)buffer_integer(array, 1, item), (long long)item + 1,
               (long long)buffer_integer(array, 1, item + 1));
}

static void put_data(const trace *path, const char *label, const void *bytes, size_t size,
                     int64_t start) {
    put_label(path, label);
    put_format(path->out, "%s at %lld\n", count_phrase((int64_t)size, "byte", "bytes").text,
               (long long)start);
    if (size) put_hex_line(path, "", bytes, size);
}

static void follow_view(const trace *path, const arrow_ipc_array *array, int64_t slot) {
    int64_t item = array->offset + slot;
    int32_t view[4];
    memcpy(view, (const char *)array->buffers[1].data + 16 * item, sizeof view);
    put_label(path, "views");
    put_format(path->out,
               view[0] > 12 ? "[%lld] = length %d, in data buffer %d\n"
                            : "[%lld] = length %d, inline\n",
               (long long)item, (int)view[0], (int)view[2]);
    put_hex_line(path, "", view, sizeof view);
    if (view[0] > 12)
        put_data(path, "data", arrow_ipc_get_bytes(array, slot).data, (size_t)view[0], view[3]);
}

static void follow_items(trace *path, const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_list list = arrow_ipc_get_list(array, slot);
    put_label(path, "child");
    put(path->out, count_phrase(list.length, "slot", "slots").text);
    if (list.length) put_format(path->out, " from %lld", (long long)list.start);
    put(path->out, list.length > MOST_CHILDREN ? ", of which the first are:\n" : "\n");
    for (int64_t i = 0; i < SMALLER(list.length, MOST_CHILDREN); i++)
        follow(path, list.items, list.start + i, NULL);
}

static void follow_union(trace *path, const arrow_ipc_array *array, int64_t slot) {
    int64_t item = array->offset + slot;
    put_integer(path, array, 1, item);
    if (array->stored_type == ARROW_IPC_DENSE_UNION) item = put_integer(path, array, 2, item);
    follow(path, &array->children[arrow_ipc_get_variant(array, slot)], item, NULL);
}

static void follow_run(trace *path, const arrow_ipc_array *array, int64_t slot) {
    int64_t run = run_of_slot(array, slot);
    put_label(path, "run ends");
    put_format(path->out, "[%lld] = %lld is the first above %lld\n", (long long)run,
               (long long)arrow_ipc_get_int64(&array->children[0], run), (long long)slot);
    follow(path, &array->children[1], run, NULL);
}

static void follow_valid(trace *path, const arrow_ipc_array *array, int64_t slot) {
    int64_t item = array->offset + slot;
    const char *values = array->buffers[1].data;
    switch (array->stored_type) {
    case ARROW_IPC_NULL: break;
    case ARROW_IPC_BOOL:
        put_bit(path, "values", array->buffers[1].data, item);
        put(path->out, "\n");
        break;
    case ARROW_IPC_UTF8:
    case ARROW_IPC_LARGE_UTF8:
    case ARROW_IPC_BINARY:
    case ARROW_IPC_LARGE_BINARY: {
        arrow_ipc_bytes bytes = arrow_ipc_get_bytes(array, slot);
        put_offsets(path, array, item);
        put_data(path, "data", bytes.data, bytes.size, buffer_integer(array, 1, item));
        break;
    }
    case ARROW_IPC_UTF8_VIEW:
    case ARROW_IPC_BINARY_VIEW: follow_view(path, array, slot); break;
    case ARROW_IPC_LIST:
    case ARROW_IPC_LARGE_LIST:
    case ARROW_IPC_MAP:
        put_offsets(path, array, item);
        follow_items(path, array, slot);
        break;
    case ARROW_IPC_LIST_VIEW:
    case ARROW_IPC_LARGE_LIST_VIEW:
        put_integer(path, array, 1, item);
        put_integer(path, array, 2, item);
        follow_items(path, array, slot);
        break;
    case ARROW_IPC_FIXED_LIST: follow_items(path, array, slot); break;
    case ARROW_IPC_STRUCT:
        for (int i = 0; i < array->child_count; i++) follow(path, &array->children[i], item, NULL);
        break;
    case ARROW_IPC_SPARSE_UNION:
    case ARROW_IPC_DENSE_UNION: follow_union(path, array, slot); break;
    case ARROW_IPC_RUN_END: follow_run(path, array, slot); break;
    default: {
        size_t size = buffer_item_size(array, 1);
        put_data(path, "values", size ? values + (size_t)item * size : NULL, size,
                 item * (int64_t)size);
    }
    }
}

static void put_heading(const trace *path, const arrow_ipc_array *array, int64_t slot,
                        const char *name) {
    char type[TYPE_TEXT_MOST];
    arrow_ipc_field field = *array->field;
    if (!array->dictionary) field.index_type = ARROW_IPC_NULL;
    put_repeated(path->out, "  ", path->depth);
    put_style(path->out, BOLD);
    put_shown(path->out, name ? bytes_of(name) : name_of(&field), 60);
    put_style(path->out, PLAIN);
    put(path->out, ": ");
    put_style(path->out, CYAN);
    put_shown(path->out, short_type_text(&field, type), page_width(path->out) / 2);
    put_style(path->out, PLAIN);
    put_format(path->out, ", slot %lld\n", (long long)slot);
}

static void follow(trace *path, const arrow_ipc_array *array, int64_t slot, const char *name) {
    if (--path->arrays_left < 0) {
        if (path->arrays_left == -1) put_format(path->out, "%*s…\n", 2 * path->depth, "");
        path->arrays_left = -1;
        return;
    }
    put_heading(path, array, slot, name);
    path->depth++;
    bool valid = follow_validity(path, array, array->offset + slot);
    if (valid && array->dictionary)
        follow(path, array->dictionary, put_integer(path, array, 1, array->offset + slot),
               "dictionary");
    else if (valid)
        follow_valid(path, array, slot);
    int width = put_label(path, "value");
    put_style(path->out, GREEN);
    put_short_value(path->out, array, slot, width);
    put_style(path->out, PLAIN);
    put(path->out, "\n");
    path->depth--;
}

void inspect_slot(output *out, const arrow_ipc_array *array, int64_t slot) {
    follow(&(trace){out, 0, MOST_ARRAYS}, array, slot, NULL);
}
