#include "types.h"

#include <limits.h>

arrow_ipc_bytes short_type_text(const arrow_ipc_field *field, char buffer[TYPE_TEXT_MOST]) {
    snprintf(buffer, TYPE_TEXT_MOST, "%s", type_name(field->type));
    return bytes_of(buffer);
}

void put_metadata(output *out, arrow_ipc_metadata metadata, const char *prefix) {
    for (int i = 0; i < metadata.count; i++) {
        put(out, prefix);
        put_style(out, DIM);
        put_shown(out, metadata.pairs[i].key, INT_MAX);
        put(out, " = ");
        put_style(out, PLAIN);
        put_shown(out, metadata.pairs[i].value, INT_MAX);
        put(out, "\n");
    }
}
