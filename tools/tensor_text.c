#include "tensor_text.h"

#include "render.h"
#include "types.h"

#include <limits.h>

static void put_item_type(output *out, arrow_ipc_type type) {
    char text[TYPE_TEXT_MOST];
    put_bytes(out, short_type_text(&(arrow_ipc_field){.type = type}, text));
}

void put_tensor_json(output *out, const arrow_ipc_tensor *tensor) {
    put(out, "{\"type\":\"");
    put_item_type(out, tensor->type);
    put(out, "\",\"shape\":[");
    for (int i = 0; i < tensor->rank; i++)
        put_format(out, "%s%lld", i ? "," : "", (long long)tensor->shape[i]);
    put(out, "],\"dim_names\":[");
    for (int i = 0; tensor->names && i < tensor->rank; i++) {
        if (i) put(out, ",");
        put_json_text(out, bytes_of(tensor->names[i]));
    }
    put(out, "],\"values\":");
    put_json_numbers(out, (arrow_ipc_list){&tensor->values, 0, tensor->count});
    put(out, "}\n");
}

void put_tensor_type(output *out, const arrow_ipc_tensor *tensor) {
    static const char *const layouts[] = {"dense", "coo", "csr", "csc", "csf"};
    put_item_type(out, tensor->type);
    put(out, "[");
    for (int i = 0; i < tensor->rank; i++) {
        if (i) put(out, ", ");
        if (tensor->names && put_shown(out, bytes_of(tensor->names[i]), INT_MAX)) put(out, ": ");
        put_format(out, "%lld", (long long)tensor->shape[i]);
    }
    put_format(out, "], %s", layouts[tensor->layout]);
    if (tensor->layout != ARROW_IPC_TENSOR_DENSE)
        put_format(out, " with %s", count_phrase(tensor->count, "entry", "entries").text);
}
