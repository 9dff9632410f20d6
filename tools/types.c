#include "types.h"

#include <limits.h>

/* More fields than this fill the text anyway. */
enum { MOST_FIELDS = TYPE_TEXT_MOST / 4, LONGEST_NAME = 100 };

typedef struct {
    arrow_ipc_field fields[MOST_FIELDS];
    int used;
} field_pool;

/* Leaves out what a heading has no room for, and what could make a small schema's text huge. */
static arrow_ipc_field simplified(arrow_ipc_field field, field_pool *pool) {
    const arrow_ipc_field *original = field.children;
    arrow_ipc_field *children = pool->fields + pool->used;
    field.metadata.count = field.dictionary_id = 0;
    field.required = false;
    field.name_size = SMALLER(field.name_size, LONGEST_NAME);
    for (int i = 0; field.time_zone && field.time_zone[i]; i++)
        if (i == LONGEST_NAME) {
            field.time_zone = "…";
            break;
        }
    pool->used += field.child_count = SMALLER(field.child_count, MOST_FIELDS - pool->used);
    for (int i = 0; i < field.child_count; i++) children[i] = simplified(original[i], pool);
    field.children = children;
    return field;
}

arrow_ipc_bytes short_type_text(const arrow_ipc_field *field, char buffer[TYPE_TEXT_MOST]) {
    field_pool pool;
    pool.used = 0;
    arrow_ipc_field shown = simplified(*field, &pool);
    shown.name = "x";
    shown.name_size = 1;
    arrow_ipc_schema_to_text(&(arrow_ipc_schema){.field_count = 1, .fields = &shown}, buffer,
                             TYPE_TEXT_MOST);
    return bytes_of(buffer + strlen("x: "));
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
