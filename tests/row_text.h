/* Logical values as text, made in two independent ways, so that equal text means equal values:
 * text_of_buffers decodes raw buffers by the specification and never calls the library, and
 * text_of_getters uses only the library's getters. Also equality of schemas.
 */
#ifndef ROW_TEXT_H
#define ROW_TEXT_H

#include "check.h"

static inline bool host_is_big_endian(void) {
    const uint16_t one = 1;
    return !*(const uint8_t *)&one;
}

/* Item `index` of native integers of 1, 2, 4 or 8 bytes. */
static inline uint64_t load_uint(const void *items, size_t width, int64_t index) {
    uint64_t value = 0;
    memcpy((char *)&value + (host_is_big_endian() ? 8 - width : 0),
           (const char *)items + (size_t)index * width, width);
    return value;
}

static inline int64_t load_int(const void *items, size_t width, int64_t index) {
    uint64_t sign = (uint64_t)1 << (8 * width - 1) % 64;
    return (int64_t)((load_uint(items, width, index) ^ sign) - sign);
}

static inline void store_int(void *items, size_t width, int64_t index, int64_t value) {
    memcpy((char *)items + (size_t)index * width,
           (char *)&value + (host_is_big_endian() ? 8 - width : 0), width);
}

static inline bool bit_at(const void *bits, int64_t index) {
    return ((const uint8_t *)bits)[index / 8] >> index % 8 & 1;
}

static inline bool item_is_valid(const arrow_ipc_array *array, int64_t item) {
    return !array->buffers[0].data || bit_at(array->buffers[0].data, item);
}

static inline bool is_decimal(arrow_ipc_type type) {
    return type >= ARROW_IPC_DECIMAL32 && type <= ARROW_IPC_DECIMAL256;
}
static inline bool is_text(arrow_ipc_type type) {
    return type >= ARROW_IPC_UTF8 && type <= ARROW_IPC_UTF8_VIEW;
}
static inline bool is_view(arrow_ipc_type type) {
    return type == ARROW_IPC_UTF8_VIEW || type == ARROW_IPC_BINARY_VIEW;
}
static inline bool is_list_view(arrow_ipc_type type) {
    return type == ARROW_IPC_LIST_VIEW || type == ARROW_IPC_LARGE_LIST_VIEW;
}
static inline bool is_union(arrow_ipc_type type) {
    return type == ARROW_IPC_SPARSE_UNION || type == ARROW_IPC_DENSE_UNION;
}
static inline bool has_validity(arrow_ipc_type type) {
    return type != ARROW_IPC_NULL && type != ARROW_IPC_RUN_END && !is_union(type);
}

static inline size_t integer_width(arrow_ipc_type type) {
    return (size_t)1 << (unsigned)(type - ARROW_IPC_INT8) % 4;
}

/* 0 for a type without offsets. */
static inline size_t offset_width(arrow_ipc_type type) {
    if (type == ARROW_IPC_UTF8 || type == ARROW_IPC_BINARY || type == ARROW_IPC_LIST ||
        type == ARROW_IPC_LIST_VIEW || type == ARROW_IPC_MAP)
        return 4;
    bool large = type == ARROW_IPC_LARGE_UTF8 || type == ARROW_IPC_LARGE_BINARY ||
                 type == ARROW_IPC_LARGE_LIST || type == ARROW_IPC_LARGE_LIST_VIEW;
    return large ? 8 : 0;
}

/* 0 for a type that is not of fixed width. */
static inline size_t value_width(const arrow_ipc_field *field) {
    static const uint8_t widths[] = {0, 0, 1,  2,  4, 8, 1, 2, 4, 8, 2, 4, 8,
                                     4, 8, 16, 32, 4, 8, 4, 8, 8, 8, 4, 8, 16};
    if (field->type == ARROW_IPC_FIXED_BINARY) return (size_t)field->size;
    return field->type < ARROW_IPC_UTF8 ? widths[field->type] : 0;
}

/* The width of the number that starts at byte `at` of a fixed-width value. */
static inline size_t lane_width(const arrow_ipc_field *field, size_t at) {
    if (field->type == ARROW_IPC_FIXED_BINARY) return 1;
    if (field->type == ARROW_IPC_INTERVAL_DAY_TIME) return 4;
    if (field->type == ARROW_IPC_INTERVAL_MONTH_DAY_NANO) return at < 8 ? 4 : 8;
    return value_width(field);
}

/* Bytes that grow, always followed by a NUL once any were put. Start zeroed; free `data`. */
typedef struct {
    char *data;
    size_t size, capacity;
} row_text;

/* NULL `bytes` puts zeros. */
static inline void text_put(row_text *text, const void *bytes, size_t size) {
    if (!text->data || text->size + size >= text->capacity) {
        text->capacity = 2 * (text->size + size) + 64;
        text->data = (char *)must(realloc(text->data, text->capacity));
    }
    if (bytes) memcpy(text->data + text->size, bytes, size);
    if (!bytes) memset(text->data + text->size, 0, size);
    text->data[text->size += size] = 0;
}

static inline void text_say(row_text *text, const char *words) {
    text_put(text, words, strlen(words));
}

static inline void text_uint(row_text *text, uint64_t value) {
    char digits[21], *at = digits + 20;
    *at = ' ';
    do *--at = (char)('0' + value % 10);
    while (value /= 10);
    text_put(text, at, (size_t)(digits + sizeof digits - at));
}

static inline void text_int(row_text *text, int64_t value) {
    if (value < 0) text_say(text, "-");
    text_uint(text, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

static inline void text_double(row_text *text, double value) {
    if (value != value) text_say(text, "nan ");
    if (value == value) text_uint(text, load_uint(&value, 8, 0));
}

static inline void text_bytes(row_text *text, const void *bytes, size_t size) {
    text_say(text, "'");
    text_put(text, bytes, size);
    text_say(text, "' ");
}

static inline bool same_text(const row_text *a, const row_text *b) {
    return a->size == b->size && (!a->size || !memcmp(a->data, b->data, a->size));
}

static inline void text_of_float(row_text *text, const uint8_t *item, size_t width) {
    double value;
    float single;
    if (width == 2) {
        unsigned bits = (unsigned)load_uint(item, 2, 0), exponent = bits >> 10 & 31;
        value = exponent ? (1024.0 + (bits & 1023)) * (1u << (exponent - 1)) : bits & 1023;
        value /= 1 << 24;
        if (exponent == 31) store_int(&value, 8, 0, (int64_t)0x7FF << 52 | (bits & 1023) << 20);
        if (bits >> 15) value = -value;
    } else if (width == 4) {
        memcpy(&single, item, 4);
        value = single;
    } else {
        memcpy(&value, item, 8);
    }
    text_double(text, value);
}

static inline void text_of_fixed(row_text *text, const arrow_ipc_field *field,
                                 const uint8_t *item) {
    size_t width = value_width(field), words = width / 8;
    arrow_ipc_type type = field->type;
    if (type == ARROW_IPC_FIXED_BINARY) {
        text_bytes(text, item, width);
    } else if (type >= ARROW_IPC_INTERVAL_MONTHS) {
        bool days = type == ARROW_IPC_INTERVAL_DAY_TIME;
        text_int(text, days ? 0 : load_int(item, 4, 0));
        text_int(text, width == 4 ? 0 : load_int(item, 4, !days));
        text_int(text, days        ? load_int(item, 4, 1) * 1000000
                       : width > 8 ? load_int(item, 8, 1)
                                   : 0);
    } else if (is_decimal(type)) {
        int64_t word = load_int(item, 4, 0);
        if (!words) text_int(text, word);
        for (size_t i = !words; i < 4; i++) {
            int64_t index = (int64_t)(host_is_big_endian() ? words - 1 - i : i);
            text_int(text, word = i < words ? load_int(item, 8, index) : -(word < 0));
        }
    } else if (type >= ARROW_IPC_FLOAT16 && type <= ARROW_IPC_FLOAT64) {
        text_of_float(text, item, width);
    } else if (type >= ARROW_IPC_UINT8 && type <= ARROW_IPC_UINT64) {
        text_uint(text, load_uint(item, width, 0));
    } else {
        text_int(text, load_int(item, width, 0));
    }
}

/* Needs only the members of `array` that a writer's caller fills in. */
static inline void text_of_buffers(row_text *text, const arrow_ipc_field *field,
                                   const arrow_ipc_array *array, int64_t slot) {
    const uint8_t *first = (const uint8_t *)array->buffers[1].data;
    const uint8_t *second = (const uint8_t *)array->buffers[2].data;
    arrow_ipc_type type = field->type;
    size_t width = offset_width(type);
    int64_t item = array->offset + slot;
    if (!CHECK(slot >= 0 && slot < array->length)) return;
    if (type == ARROW_IPC_NULL || !item_is_valid(array, item)) {
        text_say(text, "null ");
    } else if (field->index_type) {
        arrow_ipc_field plain = *field;
        plain.index_type = ARROW_IPC_NULL;
        uint64_t index = load_uint(first, integer_width(field->index_type), item);
        text_of_buffers(text, &plain, array->dictionary, (int64_t)index);
    } else if (type == ARROW_IPC_BOOL) {
        text_say(text, bit_at(first, item) ? "true " : "false ");
    } else if (type == ARROW_IPC_RUN_END) {
        const arrow_ipc_array *ends = array->children;
        int64_t run = 0;
        width = integer_width(field->children->type);
        while (load_int(ends->buffers[1].data, width, ends->offset + run) <= item) run++;
        text_of_buffers(text, field->children + 1, ends + 1, run);
    } else if (is_union(type)) {
        int child = field->type_ids ? 0 : first[item];
        while (field->type_ids && (uint8_t)field->type_ids[child] != first[item]) child++;
        if (type == ARROW_IPC_DENSE_UNION) item = load_int(second, 4, item);
        text_of_buffers(text, field->children + child, array->children + child, item);
    } else if (type == ARROW_IPC_STRUCT) {
        text_say(text, "{");
        for (int i = 0; i < field->child_count; i++)
            text_of_buffers(text, field->children + i, array->children + i, item);
        text_say(text, "} ");
    } else if (is_view(type)) {
        const uint8_t *view = first + item * 16, *bytes = view + 4;
        size_t size = (size_t)load_int(view, 4, 0);
        if (size > 12)
            bytes = (const uint8_t *)array->view_buffers[load_int(view, 4, 2)].data +
                    load_int(view, 4, 3);
        text_bytes(text, bytes, size);
    } else if (width || type == ARROW_IPC_FIXED_LIST) {
        int64_t start = width ? load_int(first, width, item) : item * field->size;
        int64_t end = is_list_view(type) ? start + load_int(second, width, item)
                      : width            ? load_int(first, width, item + 1)
                                         : start + field->size;
        if (type < ARROW_IPC_LIST) {
            text_bytes(text, start < end ? second + start : NULL, (size_t)(end - start));
            return;
        }
        text_say(text, "[");
        while (start < end) text_of_buffers(text, field->children, array->children, start++);
        text_say(text, "] ");
    } else {
        size_t at = (size_t)item * value_width(field);
        text_of_fixed(text, field, at ? first + at : first);
    }
}

/* The getters are called on `array` itself, so they must see through its encodings. */
static inline void text_of_getters(row_text *text, const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    CHECK_INT(arrow_ipc_is_null(array, slot), value.kind == ARROW_IPC_KIND_NULL);
    switch (value.kind) {
    case ARROW_IPC_KIND_NULL: text_say(text, "null "); break;
    case ARROW_IPC_KIND_BOOL:
        text_say(text, arrow_ipc_get_bool(array, slot) ? "true " : "false ");
        break;
    case ARROW_IPC_KIND_INT: text_int(text, arrow_ipc_get_int64(array, slot)); break;
    case ARROW_IPC_KIND_UINT: text_uint(text, arrow_ipc_get_uint64(array, slot)); break;
    case ARROW_IPC_KIND_FLOAT: text_double(text, arrow_ipc_get_double(array, slot)); break;
    case ARROW_IPC_KIND_DECIMAL: {
        arrow_ipc_int256 number = arrow_ipc_get_decimal256(array, slot, value.array->field->scale);
        for (int i = 0; i < 4; i++) text_int(text, (int64_t)number.words[i]);
        break;
    }
    case ARROW_IPC_KIND_DATE: {
        bool days = value.array->field->type == ARROW_IPC_DATE32;
        arrow_ipc_unit unit = days ? ARROW_IPC_DAYS : ARROW_IPC_MILLISECONDS;
        text_int(text, arrow_ipc_get_time(array, slot, unit));
        break;
    }
    case ARROW_IPC_KIND_INTERVAL: {
        arrow_ipc_interval interval = arrow_ipc_get_interval(array, slot);
        text_int(text, interval.months);
        text_int(text, interval.days);
        text_int(text, interval.nanoseconds);
        break;
    }
    case ARROW_IPC_KIND_TEXT:
    case ARROW_IPC_KIND_BINARY: {
        arrow_ipc_bytes bytes = arrow_ipc_get_bytes(array, slot);
        text_bytes(text, bytes.data, bytes.size);
        break;
    }
    case ARROW_IPC_KIND_LIST:
    case ARROW_IPC_KIND_MAP: {
        arrow_ipc_list list = arrow_ipc_get_list(array, slot);
        text_say(text, "[");
        for (int64_t i = 0; i < list.length; i++) text_of_getters(text, list.items, list.start + i);
        text_say(text, "] ");
        break;
    }
    case ARROW_IPC_KIND_STRUCT:
        text_say(text, "{");
        for (int i = 0; i < value.array->child_count; i++) {
            arrow_ipc_value member = arrow_ipc_get_member_at(array, slot, i);
            if (member.kind == ARROW_IPC_KIND_NULL) text_say(text, "null ");
            if (member.kind != ARROW_IPC_KIND_NULL)
                text_of_getters(text, member.array, member.slot);
        }
        text_say(text, "} ");
        break;
    default: text_int(text, arrow_ipc_get_time(array, slot, value.array->field->unit));
    }
}

/* Adds every row of a struct array of columns, such as random_batch gives. */
static inline void text_of_columns(row_text *text, const arrow_ipc_schema *schema,
                                   const arrow_ipc_array *columns) {
    arrow_ipc_field row;
    memset(&row, 0, sizeof row);
    row.type = ARROW_IPC_STRUCT;
    row.child_count = schema->field_count;
    row.children = schema->fields;
    for (int64_t i = 0; i < columns->length; i++) text_of_buffers(text, &row, columns, i);
}

/* Adds every slot of one of the library's arrays. For arrow_ipc_all_columns that is the text
 * that text_of_columns gives. */
static inline void text_of_array(row_text *text, const arrow_ipc_array *array) {
    for (int64_t i = 0; i < array->length; i++) text_of_getters(text, array, i);
}

static inline bool same_bytes(arrow_ipc_bytes a, arrow_ipc_bytes b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool same_metadata(arrow_ipc_metadata a, arrow_ipc_metadata b) {
    bool same = a.count == b.count;
    for (int i = 0; same && i < a.count; i++)
        same = same_bytes(a.pairs[i].key, b.pairs[i].key) &&
               same_bytes(a.pairs[i].value, b.pairs[i].value);
    return same;
}

/* Dictionary ids are not compared, as a writer chooses its own. */
static inline bool same_field(const arrow_ipc_field *a, const arrow_ipc_field *b) {
    bool same = !strcmp(a->name, b->name) && a->type == b->type && a->unit == b->unit &&
                a->child_count == b->child_count && a->size == b->size &&
                a->precision == b->precision && a->scale == b->scale &&
                a->index_type == b->index_type && a->ordered == b->ordered &&
                a->required == b->required && a->keys_sorted == b->keys_sorted &&
                !strcmp(a->time_zone ? a->time_zone : "", b->time_zone ? b->time_zone : "") &&
                same_metadata(a->metadata, b->metadata);
    for (int i = 0; same && i < a->child_count; i++)
        same = same_field(a->children + i, b->children + i) &&
               (a->type_ids ? a->type_ids[i] : i) == (b->type_ids ? b->type_ids[i] : i);
    return same;
}

/* Footer metadata is not compared, as a stream loses it. */
static inline bool same_schema(const arrow_ipc_schema *a, const arrow_ipc_schema *b) {
    bool same = a->field_count == b->field_count && same_metadata(a->metadata, b->metadata);
    for (int i = 0; same && i < a->field_count; i++)
        same = same_field(a->fields + i, b->fields + i);
    return same;
}

#endif
