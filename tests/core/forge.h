/* A second IPC writer, which shares no code with the library's and checks nothing. It makes what
 * that one never does: big-endian, V4, legacy framing, and any fault a case edits in.
 *
 * forge_schema, forge_batch, forge_dictionary and forge_footer each build one flatbuffer and
 * return a table of it to edit; forge_send then adds the message to the output.
 */

enum { V4 = 3, V5 = 4, SCHEMA_TAG = 1, DICTIONARY_TAG = 2, BATCH_TAG = 3 };

static struct forge_state {
    bool big_endian, legacy, file, no_end_marker;
    int version, tag;
    arrow_ipc_codec codec;
    row_text out, meta, body, nodes, buffers, counts, blocks[2];
    const arrow_ipc_field *dictionaries[64]; /* by id, inner ones first */
    int dictionary_count;
    size_t message;
} forge;

static void forge_start(void) {
    row_text *texts[] = {&forge.out,     &forge.meta,   &forge.body,  &forge.nodes,
                         &forge.buffers, &forge.counts, forge.blocks, forge.blocks + 1};
    for (int i = 0; i < COUNT(texts); i++) free(texts[i]->data);
    forge = (struct forge_state){.version = V5};
}

static void set_le(void *at, size_t width, int64_t value) {
    for (size_t i = 0; i < width; i++) ((uint8_t *)at)[i] = (uint8_t)((uint64_t)value >> 8 * i);
}

static size_t get_le32(const void *at) {
    const uint8_t *bytes = at;
    return bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
}

static void put_le(row_text *text, size_t width, int64_t value) {
    text_put(text, NULL, width);
    set_le(text->data + text->size - width, width, value);
}

static void pad_to(row_text *text, size_t rest) { text_put(text, NULL, (rest - text->size) % 8); }

/* -- flatbuffers, written front to back. Every table has 8 slots of 8 bytes, absent until set. -- */

enum { VTABLE_SIZE = 20 };

static size_t fb_table(void) {
    pad_to(&forge.meta, 0);
    put_le(&forge.meta, 2, VTABLE_SIZE);
    put_le(&forge.meta, 2, 4 + 64);
    text_put(&forge.meta, NULL, 16);
    put_le(&forge.meta, 4, VTABLE_SIZE);
    text_put(&forge.meta, NULL, 64);
    return forge.meta.size - 68;
}

static size_t fb_slot(size_t table, int slot) { return table + 4 + 8 * (size_t)slot; }

static void fb_drop(size_t table, int slot) {
    set_le(forge.meta.data + table - 16 + 2 * slot, 2, 0);
}

static size_t fb_set(size_t table, int slot, int64_t value) {
    set_le(forge.meta.data + table - 16 + 2 * slot, 2, 4 + 8 * slot);
    set_le(forge.meta.data + fb_slot(table, slot), 8, value);
    return table;
}

static size_t fb_link(size_t table, int slot, size_t target) {
    fb_set(table, slot, (int64_t)(target - fb_slot(table, slot)));
    return target;
}

static size_t fb_vector(const void *elements, size_t count, size_t width) {
    pad_to(&forge.meta, 4);
    size_t vector = forge.meta.size;
    put_le(&forge.meta, 4, (int64_t)count);
    text_put(&forge.meta, elements, count * width);
    text_put(&forge.meta, NULL, 1);
    return vector;
}

static size_t fb_string(const char *text) { return fb_vector(text, strlen(text), 1); }

static size_t fb_link_item(size_t vector, int index, size_t target) {
    size_t at = vector + 4 + 4 * (size_t)index;
    set_le(forge.meta.data + at, 4, (int64_t)(target - at));
    return target;
}

static size_t fb_follow(size_t at) { return at + get_le32(forge.meta.data + at); }
static size_t fb_child(size_t table, int slot) { return fb_follow(fb_slot(table, slot)); }
static size_t fb_item(size_t vector, int index) { return fb_follow(vector + 4 + 4 * index); }

/* Edit a vector in a slot of `table`: its count, or 64-bit word `index` of its elements. */
static void fb_set_count(size_t table, int slot, int64_t count) {
    set_le(forge.meta.data + fb_child(table, slot), 4, count);
}

static void fb_set_word(size_t table, int slot, int index, int64_t value) {
    set_le(forge.meta.data + fb_child(table, slot) + 4 + 8 * index, 8, value);
}

static void forge_metadata(size_t table, int slot, arrow_ipc_metadata metadata) {
    if (!metadata.count) return;
    size_t vector = fb_link(table, slot, fb_vector(NULL, (size_t)metadata.count, 4));
    for (int i = 0; i < metadata.count; i++) {
        size_t pair = fb_link_item(vector, i, fb_table());
        fb_link(pair, 0, fb_vector(metadata.pairs[i].key.data, metadata.pairs[i].key.size, 1));
        fb_link(pair, 1, fb_vector(metadata.pairs[i].value.data, metadata.pairs[i].value.size, 1));
    }
}

/* -- schemas -- */

static void forge_integer(size_t table, arrow_ipc_type type) {
    fb_set(table, 0, 8 * (int64_t)integer_width(type));
    if (type <= ARROW_IPC_INT64) fb_set(table, 1, 1);
}

/* Leaves out some values that equal their defaults. Returns the type's tag. */
static int forge_type(size_t table, const arrow_ipc_field *field) {
    static const uint8_t tags[TYPE_COUNT] = {
        1,  6,  2,  2,  2, 2,  2,  2, 2,  2,  3,  3,  3,  7,  7,  7,  7,  8,  8,  9,  9, 10,
        18, 11, 11, 11, 5, 20, 24, 4, 19, 23, 15, 12, 21, 25, 26, 16, 17, 13, 14, 14, 22};
    int type = field->type, tag = tags[type], bits = 8 * (int)value_width(field);
    if (tag == 2) forge_integer(table, field->type);
    if (tag == 3) fb_set(table, 0, type - ARROW_IPC_FLOAT16);
    if (tag == 7) fb_set(fb_set(table, 0, field->precision), 1, field->scale);
    if (tag == 7 && bits != 128) fb_set(table, 2, bits);
    if (type == ARROW_IPC_DATE32) fb_set(table, 0, 0);
    if ((tag == 9 || tag == 18) && field->unit != 1) fb_set(table, 0, field->unit);
    if (type == ARROW_IPC_TIME64) fb_set(table, 1, 64);
    if (tag == 10 && field->unit) fb_set(table, 0, field->unit);
    if (field->time_zone) fb_link(table, 1, fb_string(field->time_zone));
    if (tag == 11) fb_set(table, 0, type - ARROW_IPC_INTERVAL_MONTHS);
    if (tag == 15 || tag == 16) fb_set(table, 0, field->size);
    if (field->keys_sorted || type == ARROW_IPC_DENSE_UNION) fb_set(table, 0, 1);
    if (field->type_ids) {
        size_t ids = fb_link(table, 1, fb_vector(NULL, (size_t)field->child_count, 4));
        for (int i = 0; i < field->child_count; i++)
            set_le(forge.meta.data + ids + 4 + 4 * i, 4, field->type_ids[i]);
    }
    return tag;
}

static int forge_id(const arrow_ipc_field *field) {
    for (int id = 0; id < forge.dictionary_count; id++) {
        const arrow_ipc_field *known = forge.dictionaries[id];
        if (known == field ||
            (field->dictionary_id && known->dictionary_id == field->dictionary_id))
            return id;
    }
    forge.dictionaries[forge.dictionary_count] = field;
    return forge.dictionary_count++;
}

static void forge_fields(size_t owner, int slot, const arrow_ipc_field *fields, int count) {
    size_t vector = fb_link(owner, slot, fb_vector(NULL, (size_t)count, 4));
    for (int i = 0; i < count; i++) {
        const arrow_ipc_field *field = fields + i;
        size_t table = fb_link_item(vector, i, fb_table());
        fb_link(table, 0, fb_string(field->name));
        if (!field->required) fb_set(table, 1, 1);
        fb_set(table, 2, forge_type(fb_link(table, 3, fb_table()), field));
        if (field->child_count) forge_fields(table, 5, field->children, field->child_count);
        forge_metadata(table, 6, field->metadata);
        if (!field->index_type) continue;
        size_t encoding = fb_link(table, 4, fb_table());
        fb_set(fb_set(encoding, 0, forge_id(field)), 2, field->ordered);
        if (field->index_type != ARROW_IPC_INT32)
            forge_integer(fb_link(encoding, 1, fb_table()), field->index_type);
    }
}

static size_t forge_root(int tag) {
    forge.meta.size = forge.body.size = 0;
    put_le(&forge.meta, 4, 0);
    forge.tag = tag;
    forge.message = fb_set(fb_table(), 0, forge.version);
    set_le(forge.meta.data, 4, (int64_t)forge.message);
    return forge.message;
}

static size_t forge_message(int tag) {
    fb_set(forge_root(tag), 1, tag);
    return fb_link(forge.message, 2, fb_table());
}

static size_t forge_schema_in(size_t table, const arrow_ipc_schema *schema) {
    if (forge.big_endian) fb_set(table, 0, 1);
    forge_fields(table, 1, schema->fields, schema->field_count);
    forge_metadata(table, 2, schema->metadata);
    return table;
}

static size_t forge_schema(const arrow_ipc_schema *schema) {
    return forge_schema_in(forge_message(SCHEMA_TAG), schema);
}

/* -- batches, from arrays without offsets -- */

static void reverse(uint8_t *bytes, size_t size) {
    for (uint8_t *end = bytes + size, byte; bytes < end--; *bytes++ = byte) {
        byte = *end;
        *end = *bytes;
    }
}

/* Swaps items that are laid out as the values of `like`. */
static void forge_swap(uint8_t *bytes, size_t size, const arrow_ipc_field *like) {
    size_t width = is_view(like->type) ? 16 : value_width(like);
    for (; width && size >= width; bytes += width, size -= width) {
        if (is_view(like->type) && load_int(bytes, 4, 0) > 12) {
            reverse(bytes + 8, 4);
            reverse(bytes + 12, 4);
        }
        if (is_view(like->type)) reverse(bytes, 4);
        for (size_t at = 0; at < value_width(like); at += lane_width(like, at))
            reverse(bytes + at, lane_width(like, at));
    }
}

/* With a codec, buffers take turns at being a frame, being stored, and each form of empty. */
static void forge_buffer(arrow_ipc_buffer buffer, const arrow_ipc_field *like) {
    size_t start = forge.body.size, turn = forge.buffers.size / 16 + start / 8, size = buffer.size;
    row_text plain = {0};
    text_put(&plain, buffer.data, size);
    if (like && forge.big_endian != host_is_big_endian())
        forge_swap((uint8_t *)plain.data, size, like);
    if (!forge.codec || (!size && turn % 4 == 0)) {
        text_put(&forge.body, plain.data, size);
    } else if (turn % 4 == 1 || (!size && turn % 4 == 2)) {
        put_le(&forge.body, 8, turn % 4 == 1 ? -1 : 0);
        text_put(&forge.body, plain.data, size);
    } else {
        size_t bound = arrow_ipc_compress_bound(forge.codec, size);
        arrow_ipc_codec_options options = {.small_tables = true};
        put_le(&forge.body, 8, (int64_t)size);
        text_put(&forge.body, NULL, bound);
        WORKS(arrow_ipc_compress(forge.codec, plain.data, size, forge.body.data + start + 8, bound,
                                 &size, &options, &error));
        forge.body.size = start + 8 + size;
    }
    put_le(&forge.buffers, 8, (int64_t)start);
    put_le(&forge.buffers, 8, (int64_t)(forge.body.size - start));
    pad_to(&forge.body, 0);
    free(plain.data);
}

static void forge_array(const arrow_ipc_field *field, const arrow_ipc_array *array) {
    arrow_ipc_field like =
        field->index_type ? (arrow_ipc_field){.type = field->index_type} : *field;
    arrow_ipc_type type = like.type;
    int64_t nulls = type == ARROW_IPC_NULL ? array->length : 0;
    for (int64_t i = 0; i < array->length && i / 8 < (int64_t)array->buffers[0].size; i++)
        nulls += !item_is_valid(array, i);
    put_le(&forge.nodes, 8, array->length);
    put_le(&forge.nodes, 8, nulls);
    if (has_validity(type) || (type != ARROW_IPC_NULL && forge.version == V4))
        forge_buffer(array->buffers[0], NULL);
    if (offset_width(type)) like.type = offset_width(type) == 4 ? ARROW_IPC_INT32 : ARROW_IPC_INT64;
    if (is_union(type) || offset_width(type) || (type != ARROW_IPC_NULL && type < ARROW_IPC_LIST))
        forge_buffer(array->buffers[1], &like);
    if (offset_width(type) && type < ARROW_IPC_LIST) forge_buffer(array->buffers[2], NULL);
    if (is_list_view(type)) forge_buffer(array->buffers[2], &like);
    if (type == ARROW_IPC_DENSE_UNION) forge_buffer(array->buffers[2], &PLAIN(INT32));
    if (is_view(type)) put_le(&forge.counts, 8, array->view_buffer_count);
    for (int i = 0; i < array->view_buffer_count; i++) forge_buffer(array->view_buffers[i], NULL);
    for (int i = 0; i < array->child_count; i++)
        forge_array(field->children + i, array->children + i);
}

static size_t forge_batch_in(size_t table, const arrow_ipc_field *fields, arrow_ipc_array columns) {
    forge.nodes.size = forge.buffers.size = forge.counts.size = 0;
    for (int i = 0; i < columns.child_count; i++) forge_array(fields + i, columns.children + i);
    fb_set(forge.message, 3, (int64_t)forge.body.size);
    fb_set(table, 0, columns.length);
    fb_link(table, 1, fb_vector(forge.nodes.data, forge.nodes.size / 16, 16));
    fb_link(table, 2, fb_vector(forge.buffers.data, forge.buffers.size / 16, 16));
    if (forge.counts.size)
        fb_link(table, 4, fb_vector(forge.counts.data, forge.counts.size / 8, 8));
    if (forge.codec && forge.version == V4) {
        arrow_ipc_pair pair = {{"ARROW:experimental_compression", 30}, {"Lz4", 3}};
        if (forge.codec == ARROW_IPC_CODEC_ZSTD) pair.value = (arrow_ipc_bytes){"ZSTD", 4};
        forge_metadata(forge.message, 4, (arrow_ipc_metadata){1, &pair});
    } else if (forge.codec) {
        size_t compression = fb_link(table, 3, fb_table());
        if (forge.codec == ARROW_IPC_CODEC_ZSTD) fb_set(compression, 0, 1);
    }
    return table;
}

static size_t forge_batch(const arrow_ipc_schema *schema, arrow_ipc_array columns) {
    return forge_batch_in(forge_message(BATCH_TAG), schema->fields, columns);
}

static size_t forge_dictionary(int id, arrow_ipc_array array, bool delta) {
    arrow_ipc_field plain = indexed(*forge.dictionaries[id], ARROW_IPC_NULL);
    size_t table = fb_set(fb_set(forge_message(DICTIONARY_TAG), 0, id), 2, delta);
    forge_batch_in(fb_link(table, 1, fb_table()), &plain, columns_of(&array, 1));
    return table;
}

/* -- framing -- */

static void forge_prefix(size_t size) {
    if (!forge.legacy) put_le(&forge.out, 4, -1);
    put_le(&forge.out, 4, (int64_t)size);
}

static void forge_send(void) {
    if (forge.file && !forge.out.size) text_put(&forge.out, "ARROW1\0", 8);
    size_t start = forge.out.size;
    pad_to(&forge.meta, forge.legacy ? 4 : 0);
    forge_prefix(forge.meta.size);
    text_put(&forge.out, forge.meta.data, forge.meta.size);
    if (forge.tag != SCHEMA_TAG) {
        row_text *blocks = forge.blocks + (forge.tag == BATCH_TAG);
        put_le(blocks, 8, (int64_t)start);
        put_le(blocks, 8, (int64_t)(forge.out.size - start));
        put_le(blocks, 8, (int64_t)forge.body.size);
    }
    text_put(&forge.out, forge.body.data, forge.body.size);
}

/* Sends every dictionary that an array uses, inner ones first. */
static void forge_send_dictionaries(const arrow_ipc_field *field, const arrow_ipc_array *array) {
    const arrow_ipc_array *plain = field->index_type ? array->dictionary : array;
    for (int i = 0; i < plain->child_count; i++)
        forge_send_dictionaries(field->children + i, plain->children + i);
    if (!field->index_type) return;
    forge_dictionary(forge_id(field), *plain, false);
    forge_send();
}

static size_t forge_footer(const arrow_ipc_schema *schema) {
    size_t footer = forge_root(0);
    forge.dictionary_count = 0;
    forge_schema_in(fb_link(footer, 1, fb_table()), schema);
    for (int i = 0; i < 2; i++)
        fb_link(footer, 2 + i, fb_vector(forge.blocks[i].data, forge.blocks[i].size / 24, 24));
    return footer;
}

/* Ends the output, a file's with the footer that was just built, and moves it to `saved`. */
static void forge_end(void) {
    if (!forge.no_end_marker) forge_prefix(0);
    if (forge.file) {
        text_put(&forge.out, forge.meta.data, forge.meta.size);
        put_le(&forge.out, 4, (int64_t)forge.meta.size);
        text_say(&forge.out, "ARROW1");
    }
    set_saved(forge.out.data, forge.out.size);
}

/* Sends the pending message as a stream's last, and reads everything. */
static arrow_ipc_status read_forged(const arrow_ipc_read_options *options) {
    if (!forge.file) forge_send();
    forge_end();
    return read_rows(reopen(options));
}

/* Sends the schema and dictionaries of one column, and leaves its batch pending. */
static size_t forge_column(arrow_ipc_field field, arrow_ipc_array array) {
    const arrow_ipc_schema *schema = SCHEMA(field);
    forge_schema(schema);
    forge_send();
    forge_send_dictionaries(schema->fields, &array);
    return forge_batch(schema, COLUMNS(array));
}
