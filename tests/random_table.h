/* Seeded random schemas and batches of every type, the same on every platform:
 *
 *     random_table table;
 *     random_table_open(&table, seed);
 *     arrow_ipc_write_columns(writer, random_batch(&table, 20), NULL);
 *     random_table_close(&table);
 *
 * Arrays pass strict validation, but use the format's freedoms: offsets, spare items, garbage
 * under nulls, overlapping views. From batch to batch a dictionary stays, grows or is replaced.
 * Every buffer is an allocation of its own, so that a sanitizer sees any overrun.
 */
#ifndef RANDOM_TABLE_H
#define RANDOM_TABLE_H

#include "row_text.h"

enum { TYPE_COUNT = ARROW_IPC_RUN_END + 1, RANDOM_DICTIONARY_SIZE = 9 };

typedef union random_block {
    union random_block *next;
    int64_t alignment[2];
} random_block;

typedef struct random_dictionary {
    struct random_dictionary *next;
    const arrow_ipc_field *field;
    const arrow_ipc_array *values; /* the start of RANDOM_DICTIONARY_SIZE values */
    int batch;
} random_dictionary;

typedef struct {
    arrow_ipc_schema schema;
    bool no_offsets; /* set it for arrays that all start at item 0, as they do in a message */
    uint64_t state, versions;
    int batch, names;
    random_block *blocks;
    random_dictionary *dictionaries;
} random_table;

/* Zeroed memory that lives until the table is closed. */
static inline void *random_alloc(random_table *table, size_t size) {
    random_block *block = (random_block *)must(calloc(1, sizeof *block + size));
    block->next = table->blocks;
    table->blocks = block;
    return block + 1;
}
#define RANDOM_NEW(table, type, count) ((type *)random_alloc(table, sizeof(type) * (size_t)(count)))

static inline void random_table_close(random_table *table) {
    for (random_block *block; (block = table->blocks); free(block)) table->blocks = block->next;
}

/* Call it once per expression: the order in which C evaluates operands differs by compiler. */
static inline int pick(random_table *table, int64_t limit) {
    return (int)random_below(&table->state, (size_t)limit);
}

static inline arrow_ipc_metadata random_metadata(random_table *table) {
    static const arrow_ipc_pair pairs[] = {{{"key", 3}, {"value", 5}},
                                           {{"key", 3}, {"a\0b", 3}},
                                           {{"", 0}, {"", 0}},
                                           {{"ARROW:extension:name", 20}, {"test.kind", 9}}};
    arrow_ipc_metadata metadata = {pick(table, 3) ? 0 : 1 + pick(table, 4), NULL};
    if (metadata.count) metadata.pairs = pairs;
    return metadata;
}

static inline void random_field_of(random_table *table, arrow_ipc_field *field, int type,
                                   int depth);

/* A field of any type with at most `depth` levels below it; one in five is a dictionary. */
static inline void random_field(random_table *table, arrow_ipc_field *field, int depth) {
    int type = pick(table, ARROW_IPC_LIST);
    if (!pick(table, 4)) type = ARROW_IPC_UTF8 + pick(table, ARROW_IPC_LIST - ARROW_IPC_UTF8);
    if (depth && pick(table, 2)) type = ARROW_IPC_LIST + pick(table, TYPE_COUNT - ARROW_IPC_LIST);
    random_field_of(table, field, type, depth);
    if (pick(table, 5)) return;
    field->index_type = (arrow_ipc_type)(ARROW_IPC_INT8 + pick(table, 8));
    field->ordered = !pick(table, 4);
}

static inline void random_children(random_table *table, arrow_ipc_field *field, int depth) {
    arrow_ipc_field *children = RANDOM_NEW(table, arrow_ipc_field, 3);
    field->children = children;
    field->child_count = 1;
    if (field->type == ARROW_IPC_MAP) {
        arrow_ipc_field *pair = RANDOM_NEW(table, arrow_ipc_field, 2);
        random_field_of(table, pair, 1 + pick(table, ARROW_IPC_LIST - 1), 0);
        random_field(table, pair + 1, depth);
        children->name = "entries";
        children->type = ARROW_IPC_STRUCT;
        children->child_count = 2;
        children->children = pair;
        children->required = pair->required = true;
        field->keys_sorted = pick(table, 2);
    } else if (field->type == ARROW_IPC_RUN_END) {
        field->child_count = 2;
        children->name = "run_ends";
        children->type = (arrow_ipc_type)(ARROW_IPC_INT16 + pick(table, 3));
        children->required = true;
        do {
            memset(children + 1, 0, sizeof *children);
            random_field(table, children + 1, depth);
        } while (children[1].type == ARROW_IPC_RUN_END);
    } else {
        static const int8_t type_ids[] = {127, 0, 5};
        if (field->type == ARROW_IPC_STRUCT) field->child_count = pick(table, 4);
        if (is_union(field->type)) field->child_count = 1 + pick(table, 3);
        if (is_union(field->type) && pick(table, 2)) field->type_ids = type_ids;
        for (int i = 0; i < field->child_count; i++) random_field(table, children + i, depth);
    }
}

/* Fills a zeroed field of this type, under a name of its own. */
static inline void random_field_of(random_table *table, arrow_ipc_field *field, int type,
                                   int depth) {
    static const int most_digits[] = {9, 18, 38, 76};
    char *name = RANDOM_NEW(table, char, 16);
    snprintf(name, 16, pick(table, 8) ? "f%d" : "\xC3\xA9 %d", table->names++);
    field->name = name;
    field->type = (arrow_ipc_type)type;
    field->required = type != ARROW_IPC_NULL && !pick(table, 5);
    field->metadata = random_metadata(table);
    if (is_decimal(field->type)) {
        field->precision = 1 + pick(table, most_digits[type - ARROW_IPC_DECIMAL32]);
        field->scale = pick(table, field->precision + 3) - 2;
    }
    if (type == ARROW_IPC_TIME32) field->unit = (arrow_ipc_unit)pick(table, 2);
    if (type == ARROW_IPC_TIME64) field->unit = (arrow_ipc_unit)(2 + pick(table, 2));
    if (type == ARROW_IPC_TIMESTAMP || type == ARROW_IPC_DURATION)
        field->unit = (arrow_ipc_unit)pick(table, 4);
    if (type == ARROW_IPC_TIMESTAMP && pick(table, 2)) field->time_zone = "Europe/Paris";
    if (type == ARROW_IPC_FIXED_BINARY) field->size = pick(table, 10);
    if (type == ARROW_IPC_FIXED_LIST) field->size = pick(table, 4);
    if (type >= ARROW_IPC_LIST) random_children(table, field, depth ? depth - 1 : 0);
}

/* A table without fields, for random_batch on a schema of the caller's. */
static inline void random_table_start(random_table *table, uint64_t seed) {
    memset(table, 0, sizeof *table);
    table->state = seed;
}

/* The first column's type is the seed modulo TYPE_COUNT, so consecutive seeds cover every type;
 * in every third round of them it is a dictionary. */
static inline void random_table_open(random_table *table, uint64_t seed) {
    random_table_start(table, seed);
    arrow_ipc_field *fields = RANDOM_NEW(table, arrow_ipc_field, 5);
    int count = 1 + pick(table, 4);
    random_field_of(table, fields, (int)(seed % TYPE_COUNT), 3);
    if (seed / TYPE_COUNT % 3 == 2) fields->index_type = ARROW_IPC_INT16;
    for (int i = 1; i < count; i++) random_field(table, fields + i, 2);
    arrow_ipc_field *last = fields + count - 1;
    if (last->index_type && !last->child_count && pick(table, 2)) {
        last->dictionary_id = 7;
        fields[count] = *last;
        fields[count++].name = "twin";
    }
    table->schema.field_count = count;
    table->schema.fields = fields;
    table->schema.metadata = random_metadata(table);
    table->schema.footer_metadata = random_metadata(table);
}

static inline uint8_t *random_buffer(random_table *table, arrow_ipc_buffer *buffer, int64_t count,
                                     size_t width) {
    buffer->size = (size_t)count * width;
    uint8_t *data = RANDOM_NEW(table, uint8_t, buffer->size);
    buffer->data = data;
    return data;
}

static inline void random_bits(random_table *table, arrow_ipc_buffer *buffer, int64_t count) {
    uint8_t *bits = random_buffer(table, buffer, (count + 7) / 8, 1);
    int zeros_in_eight = pick(table, 9);
    for (size_t i = 0; i < buffer->size * 8; i++)
        if (pick(table, 8) >= zeros_in_eight) bits[i / 8] |= (uint8_t)(1 << i % 8);
}

/* Well-formed UTF-8 for a valid text slot, and otherwise bytes that are not. */
static inline void random_text(random_table *table, uint8_t *text, int size, bool well_formed) {
    static const char *const wide[] = {"\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x8F\xB9"};
    for (int i = 0, width; i < size; i += width) {
        width = well_formed && size - i >= 4 && !pick(table, 6) ? 2 + pick(table, 3) : 1;
        if (width > 1) memcpy(text + i, wide[width - 2], (size_t)width);
        if (width == 1) text[i] = (uint8_t)((well_formed ? 'a' : 0xFE) + pick(table, 4));
    }
}

static inline void random_decimal(random_table *table, uint8_t *item, size_t width, int digits) {
    uint8_t low_first[32] = {0};
    while (digits--) {
        unsigned carry = (unsigned)pick(table, 10);
        for (size_t i = 0; i < width; i++, carry >>= 8)
            low_first[i] = (uint8_t)(carry += low_first[i] * 10u);
    }
    unsigned negate = (unsigned)pick(table, 2), carry = negate;
    for (size_t i = 0; i < width; i++, carry >>= 8) {
        carry += negate ? 255u - low_first[i] : low_first[i];
        item[host_is_big_endian() ? width - 1 - i : i] = (uint8_t)carry;
    }
}

static inline void random_fixed(random_table *table, const arrow_ipc_field *field,
                                arrow_ipc_array *array, int64_t count) {
    static const uint64_t per_day[] = {86400, 86400000, 86400000000, 86400000000000};
    size_t width = value_width(field), lane;
    uint8_t *item = random_buffer(table, array->buffers + 1, count, width);
    uint64_t mask = pick(table, 2) ? UINT64_MAX : 7;
    arrow_ipc_type type = field->type;
    for (int64_t i = 0; i < count; i++, item += width) {
        bool valid = item_is_valid(array, i);
        if (is_decimal(type)) {
            random_decimal(table, item, width, valid ? 1 + pick(table, field->precision) : 80);
            continue;
        }
        for (size_t at = 0; at < width; at += lane) {
            uint64_t bits = random_next(&table->state) & mask;
            if (valid && type == ARROW_IPC_DATE64) bits = (bits % 50000 - 9000) * 86400000;
            if (valid && (type == ARROW_IPC_TIME32 || type == ARROW_IPC_TIME64))
                bits %= per_day[field->unit];
            lane = lane_width(field, at);
            store_int(item + at, lane, 0, (int64_t)bits);
        }
    }
}

/* Rising offsets that need not start at 0. Returns the last. */
static inline int random_offsets(random_table *table, arrow_ipc_array *array, int64_t count,
                                 size_t width, int longest) {
    uint8_t *offsets = random_buffer(table, array->buffers + 1, count + 1, width);
    int end = pick(table, 3);
    store_int(offsets, width, 0, end);
    for (int64_t i = 1; i <= count; i++) store_int(offsets, width, i, end += pick(table, longest));
    return end;
}

static inline void random_strings(random_table *table, const arrow_ipc_field *field,
                                  arrow_ipc_array *array, int64_t count) {
    size_t width = offset_width(field->type);
    int end = random_offsets(table, array, count, width, 20);
    uint8_t *text = random_buffer(table, array->buffers + 2, end + pick(table, 3), 1);
    memset(text, 0xFF, array->buffers[2].size);
    for (int64_t i = 0; i < count; i++) {
        int64_t start = load_int(array->buffers[1].data, width, i);
        int size = (int)(load_int(array->buffers[1].data, width, i + 1) - start);
        random_text(table, text + start, size, is_text(field->type) && item_is_valid(array, i));
    }
}

static inline void random_views(random_table *table, const arrow_ipc_field *field,
                                arrow_ipc_array *array, int64_t count) {
    arrow_ipc_buffer *buffers = RANDOM_NEW(table, arrow_ipc_buffer, 3);
    uint8_t *view = random_buffer(table, array->buffers + 1, count, 16), *texts[3];
    array->view_buffers = buffers;
    array->view_buffer_count = pick(table, 4);
    for (int i = 0; i < array->view_buffer_count; i++) {
        texts[i] = random_buffer(table, buffers + i, 81, 1);
        for (int at = 0; at < 80; at += 16)
            random_text(table, texts[i] + at, 16, is_text(field->type));
        texts[i][80] = 0xFF;
    }
    for (int64_t i = 0; i < count; i++, view += 16) {
        if (!item_is_valid(array, i)) {
            memset(view, pick(table, 256), 16);
        } else if (array->view_buffer_count && pick(table, 2)) {
            int buffer = pick(table, array->view_buffer_count), start = 16 * pick(table, 4);
            store_int(view, 4, 0, 16 << pick(table, 2));
            memcpy(view + 4, texts[buffer] + start, 4);
            store_int(view, 4, 2, buffer);
            store_int(view, 4, 3, start);
        } else {
            int size = pick(table, 13);
            store_int(view, 4, 0, size);
            random_text(table, view + 4, size, is_text(field->type));
        }
    }
}

static inline void random_array(random_table *table, const arrow_ipc_field *field,
                                arrow_ipc_array *array, int64_t length);

static inline const arrow_ipc_array *random_values(random_table *table,
                                                   const arrow_ipc_field *field) {
    random_dictionary *known = table->dictionaries;
    while (known && known->field != field &&
           !(field->dictionary_id && known->field->dictionary_id == field->dictionary_id))
        known = known->next;
    if (!known) {
        known = RANDOM_NEW(table, random_dictionary, 1);
        known->next = table->dictionaries;
        known->field = field;
        table->dictionaries = known;
    }
    if (known->values && known->batch == table->batch) return known->values;
    arrow_ipc_array *values = RANDOM_NEW(table, arrow_ipc_array, 1);
    if (known->values && (field->ordered || pick(table, 3))) {
        *values = *known->values;
        if (pick(table, 2))
            values->length += pick(table, RANDOM_DICTIONARY_SIZE + 1 - values->length);
    } else {
        arrow_ipc_field plain = *field;
        plain.index_type = ARROW_IPC_NULL;
        random_array(table, &plain, values, RANDOM_DICTIONARY_SIZE);
        values->length = 1 + pick(table, 5);
        values->version = pick(table, 3) ? 0 : ++table->versions;
    }
    known->batch = table->batch;
    return known->values = values;
}

static inline void random_indices(random_table *table, const arrow_ipc_field *field,
                                  arrow_ipc_array *array, int64_t count) {
    size_t width = integer_width(field->index_type);
    uint8_t *indices = random_buffer(table, array->buffers + 1, count, width);
    array->dictionary = random_values(table, field);
    for (int64_t i = 0; i < count; i++)
        store_int(indices, width, i,
                  item_is_valid(array, i) ? pick(table, array->dictionary->length) : -99);
}

/* Fills the buffers of a nested array, and sets how long each of its children must be. */
static inline void random_nesting(random_table *table, const arrow_ipc_field *field,
                                  arrow_ipc_array *array, int64_t count, arrow_ipc_array *below) {
    size_t width = offset_width(field->type);
    for (int i = 0; i < field->child_count; i++)
        below[i].length = field->type == ARROW_IPC_DENSE_UNION ? 0 : count;
    if (field->type == ARROW_IPC_FIXED_LIST) below->length = count * field->size;
    if (is_list_view(field->type)) {
        uint8_t *starts = random_buffer(table, array->buffers + 1, count, width);
        uint8_t *sizes = random_buffer(table, array->buffers + 2, count, width);
        below->length = count + 3;
        for (int64_t i = 0; i < count; i++) {
            store_int(starts, width, i, pick(table, count + 1));
            store_int(sizes, width, i, pick(table, 4));
        }
    } else if (is_union(field->type)) {
        bool dense = field->type == ARROW_IPC_DENSE_UNION;
        uint8_t *ids = random_buffer(table, array->buffers + 1, count, 1);
        uint8_t *offsets = dense ? random_buffer(table, array->buffers + 2, count, 4) : NULL;
        for (int64_t i = 0; i < count; i++) {
            int child = pick(table, field->child_count);
            ids[i] = (uint8_t)(field->type_ids ? field->type_ids[child] : child);
            if (dense) store_int(offsets, 4, i, (below[child].length += 1 + !pick(table, 5)) - 1);
        }
    } else if (width) {
        below->length = random_offsets(table, array, count, width, 4);
    }
}

static inline void random_runs(random_table *table, const arrow_ipc_field *field, int64_t count,
                               arrow_ipc_array *below) {
    size_t width = integer_width(field->children->type);
    below->offset = table->no_offsets ? 0 : pick(table, 2);
    uint8_t *ends = random_buffer(table, below->buffers + 1, below->offset + count, width);
    for (int64_t end = 0; end < count; below->length++)
        store_int(ends, width, below->offset + below->length, end += 1 + pick(table, 4));
    random_array(table, field->children + 1, below + 1, below->length + !pick(table, 4));
}

/* Fills a zeroed array. With 16-bit run ends below it, keep `length` to a few hundred. */
static inline void random_array(random_table *table, const arrow_ipc_field *field,
                                arrow_ipc_array *array, int64_t length) {
    arrow_ipc_type type = field->type;
    array->length = length;
    array->offset = table->no_offsets || pick(table, 3) ? 0 : pick(table, 11);
    int64_t count = array->offset + length + !pick(table, 4);
    if ((field->index_type || has_validity(type)) && !field->required && pick(table, 3))
        random_bits(table, array->buffers, count);
    if (field->index_type) {
        random_indices(table, field, array, count);
    } else if (type >= ARROW_IPC_LIST) {
        arrow_ipc_array *below = RANDOM_NEW(table, arrow_ipc_array, field->child_count);
        array->children = below;
        array->child_count = field->child_count;
        if (type == ARROW_IPC_RUN_END) {
            random_runs(table, field, count, below);
            return;
        }
        random_nesting(table, field, array, count, below);
        for (int i = 0; i < field->child_count; i++)
            random_array(table, field->children + i, below + i, below[i].length + !pick(table, 4));
    } else if (type == ARROW_IPC_BOOL) {
        random_bits(table, array->buffers + 1, count);
    } else if (is_view(type)) {
        random_views(table, field, array, count);
    } else if (offset_width(type)) {
        random_strings(table, field, array, count);
    } else if (type != ARROW_IPC_NULL) {
        random_fixed(table, field, array, count);
    }
}

/* The next batch, as a struct array of columns. Replaced dictionaries add up in a file, so 8-bit
 * indices last for about ten batches. */
static inline const arrow_ipc_array *random_batch(random_table *table, int64_t rows) {
    int count = table->schema.field_count;
    arrow_ipc_array *batch = RANDOM_NEW(table, arrow_ipc_array, 1 + count);
    table->batch++;
    batch->length = rows;
    batch->child_count = count;
    batch->children = batch + 1;
    for (int i = 0; i < count; i++)
        random_array(table, table->schema.fields + i, batch + 1 + i, rows);
    return batch;
}

#endif
