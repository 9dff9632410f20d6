/* Reads values through the getters and boils them down to a hash, which is equal for equal values
 * whatever their layout. A few bytes can hold billions of values, so each batch has a budget. */
#ifndef DIGEST_H
#define DIGEST_H

#include "target.h"

enum { BATCH_BUDGET = 1500 };

typedef struct {
    uint64_t hash;
    int64_t budget;
    bool partial; /* some values were left out */
} digest;

static inline void digest_word(digest *into, uint64_t word) {
    into->hash = (into->hash ^ word ^ into->hash >> 29) * 0x9E3779B97F4A7C15u + 1;
}

static inline void digest_bytes(digest *into, const void *bytes, size_t size) {
    digest_word(into, size);
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < 8 ? size - at : 8);
        digest_word(into, word);
    }
    into->budget -= (int64_t)(size / 64);
}

static inline void digest_metadata(digest *into, arrow_ipc_metadata metadata) {
    for (int i = 0; i < metadata.count; i++) {
        digest_bytes(into, metadata.pairs[i].key.data, metadata.pairs[i].key.size);
        digest_bytes(into, metadata.pairs[i].value.data, metadata.pairs[i].value.size);
    }
}

/* Leaves out `required`, which a writer sets where the format demands it. */
static inline void digest_fields(digest *into, const arrow_ipc_field *fields, int count) {
    for (const arrow_ipc_field *field = fields; count--; field++) {
        const int32_t traits[] = {field->type,       field->child_count, field->unit,
                                  field->size,       field->precision,   field->scale,
                                  field->index_type, field->ordered,     field->keys_sorted};
        REQUIRE(is_utf8(field->name, field->name_size) && !field->name[field->name_size]);
        digest_bytes(into, field->name, field->name_size);
        digest_bytes(into, traits, sizeof traits);
        if (field->time_zone) digest_bytes(into, field->time_zone, strlen(field->time_zone));
        digest_metadata(into, field->metadata);
        digest_fields(into, field->children, field->child_count);
    }
}

static inline uint64_t hash_of_schema(const arrow_ipc_schema *schema) {
    digest sum = {0};
    digest_fields(&sum, schema->fields, schema->field_count);
    digest_metadata(&sum, schema->metadata);
    return sum.hash;
}

static inline void digest_scalar(digest *into, arrow_ipc_value value) {
    char text[48];
    size_t size = arrow_ipc_get_formatted(value.array, value.slot, text, sizeof text);
    REQUIRE(size && strlen(text) == (size < sizeof text ? size : sizeof text - 1));
    digest_bytes(into, text, strlen(text));
    if (value.kind < ARROW_IPC_KIND_INT || value.kind > ARROW_IPC_KIND_DECIMAL) return;
    double number = arrow_ipc_get_double(value.array, value.slot);
    digest_bytes(into, &number, sizeof number);
}

static inline void digest_slots(digest *into, const arrow_ipc_array *array, int64_t start,
                                int64_t length);

static inline void digest_value(digest *into, arrow_ipc_value value) {
    into->budget--;
    digest_word(into, value.kind);
    if (value.kind == ARROW_IPC_KIND_TEXT || value.kind == ARROW_IPC_KIND_BINARY) {
        arrow_ipc_bytes bytes = arrow_ipc_get_bytes(value.array, value.slot);
        REQUIRE(value.kind == ARROW_IPC_KIND_BINARY || is_utf8(bytes.data, bytes.size));
        digest_bytes(into, bytes.data, bytes.size);
    } else if (value.kind == ARROW_IPC_KIND_INTERVAL) {
        arrow_ipc_interval interval = arrow_ipc_get_interval(value.array, value.slot);
        digest_bytes(into, &interval, sizeof interval);
    } else if (value.kind == ARROW_IPC_KIND_LIST || value.kind == ARROW_IPC_KIND_MAP) {
        arrow_ipc_list list = arrow_ipc_get_list(value.array, value.slot);
        digest_word(into, (uint64_t)list.length);
        digest_slots(into, list.items, list.start, list.length);
    } else if (value.kind == ARROW_IPC_KIND_STRUCT) {
        for (int i = 0; i < value.array->child_count; i++)
            digest_value(into, arrow_ipc_get_member_at(value.array, value.slot, i));
    } else if (value.kind != ARROW_IPC_KIND_NULL) {
        digest_scalar(into, value);
    }
}

/* Past the budget it jumps to the last slot, where a short buffer would show. */
static inline void digest_slots(digest *into, const arrow_ipc_array *array, int64_t start,
                                int64_t length) {
    for (int64_t i = 0; i < length; i++) {
        if (into->budget <= 0) into->partial = true, i = length - 1;
        arrow_ipc_value value = arrow_ipc_get(array, start + i);
        REQUIRE(arrow_ipc_is_null(array, start + i) == (value.kind == ARROW_IPC_KIND_NULL));
        digest_value(into, value);
    }
}

static inline void touch_buffers(const arrow_ipc_buffer *buffers, int count) {
    for (int i = 0; i < count; i++) {
        const volatile uint8_t *bytes = buffers[i].data;
        if (bytes && buffers[i].size) (void)bytes[0], (void)bytes[buffers[i].size - 1];
    }
}

/* Raw buffers, and slots that no row leads to, must be safe to use as well. */
static inline void touch_array(digest *into, const arrow_ipc_array *array) {
    if (into->budget <= 0) return;
    touch_buffers(array->buffers, 3);
    touch_buffers(array->view_buffers, array->view_buffer_count);
    if (array->length) digest_slots(into, array, array->length - 1, 1);
    for (int i = 0; i < array->child_count; i++) touch_array(into, array->children + i);
    if (array->dictionary) touch_array(into, array->dictionary);
}

static inline void digest_rows(digest *into, const arrow_ipc_array *columns) {
    digest unused = {0, BATCH_BUDGET / 8, false};
    touch_array(&unused, columns);
    into->budget = BATCH_BUDGET;
    digest_slots(into, columns, 0, columns->length);
}

#endif
