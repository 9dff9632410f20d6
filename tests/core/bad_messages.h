/* Faults in schemas, batch metadata, framing and footers, each refused with its cause. */

/* Starts a stream with a pending schema of one field. Returns the field's table. */
static size_t forged_field(arrow_ipc_field field) {
    forge_start();
    return fb_item(fb_child(forge_schema(SCHEMA(field)), 1), 0);
}

static arrow_ipc_status read_type_with(arrow_ipc_field field, int slot, int64_t value) {
    fb_set(fb_child(forged_field(field), 3), slot, value);
    return read_forged(NULL);
}

/* A reader takes it for bad data, and a writer for a bad argument. */
static void check_bad_field(arrow_ipc_field field, const char *part, int line) {
    forged_field(field);
    check_failure(read_forged(NULL), ARROW_IPC_MALFORMED, part, __FILE__, line);
    check_failure(finish(saving(SCHEMA(field), NULL)), ARROW_IPC_MISUSE, part, __FILE__, line);
}
#define BAD_FIELD(field, part) check_bad_field(field, part, __LINE__)

static void refuses_impossible_fields(void) {
    arrow_ipc_field byte = PLAIN(INT8), either = PARENT(SPARSE_UNION, byte, byte);
    BAD_FIELD(PLAIN(LIST), "takes 1 children, not 0");
    BAD_FIELD(PARENT(LARGE_LIST, byte, byte), "not 2");
    BAD_FIELD(PARENT(UTF8, byte), "takes 0 children");
    BAD_FIELD(PARENT(MAP, byte), "key and value");
    BAD_FIELD(PARENT(MAP, PARENT(STRUCT, byte)), "key and value");
    BAD_FIELD(PARENT(RUN_END, byte, byte), "run ends");
    BAD_FIELD(PARENT(RUN_END, PLAIN(UINT32), byte), "run ends");
    BAD_FIELD(PARENT(RUN_END, indexed(PLAIN(INT32), ARROW_IPC_INT32), byte), "run ends");
    BAD_FIELD(PLAIN(DECIMAL128), "precision");
    BAD_FIELD(FIELD(DECIMAL32, .precision = 10), "from 1 to 9, not 10");
    BAD_FIELD(FIELD(DECIMAL256, .precision = 77), "from 1 to 76");
    BAD_FIELD(FIELD(FIXED_BINARY, .size = -1), "negative");
    BAD_FIELD(FIELD(TIME32, .unit = ARROW_IPC_MICROSECONDS), "unit");
    BAD_FIELD(PLAIN(TIME64), "unit");
    BAD_FIELD(FIELD(TIMESTAMP, .unit = ARROW_IPC_DAYS), "unit");
    either.type_ids = (const int8_t[]){3, 3};
    BAD_FIELD(either, "distinct");
    either.type_ids = (const int8_t[]){3, -1};
    BAD_FIELD(either, "from 0 to 127");
    arrow_ipc_field *many = RANDOM_NEW(&scratch, arrow_ipc_field, 129);
    for (int i = 0; i < 129; i++) many[i] = byte;
    BAD_FIELD(parent(ARROW_IPC_DENSE_UNION, many, 129), "128");
    WORKS(finish(saving(SCHEMA(parent(ARROW_IPC_DENSE_UNION, many, 128)), NULL)));
    WORKS(read_rows(reopen(NULL)));
}

static void refuses_unknown_types(void) {
    FAILS(read_type_with(PLAIN(INT8), 0, 24), MALFORMED, "24 bits");
    FAILS(read_type_with(FIELD(DECIMAL128, .precision = 5), 2, 16), MALFORMED, "16 bits");
    FAILS(read_type_with(PLAIN(TIME32), 1, 16), MALFORMED, "16 bits");
    FAILS(read_type_with(PLAIN(FLOAT32), 0, 3), MALFORMED, "precision");
    FAILS(read_type_with(PLAIN(DATE32), 0, 2), MALFORMED, "unit");
    FAILS(read_type_with(PLAIN(DURATION), 0, -1), MALFORMED, "unit");
    FAILS(read_type_with(PLAIN(INTERVAL_MONTHS), 0, 3), MALFORMED, "unit");
    FAILS(read_type_with(PARENT(DENSE_UNION, PLAIN(INT8)), 0, 2), MALFORMED, "mode");
    fb_set(forged_field(PLAIN(INT8)), 2, 27);
    FAILS(read_forged(NULL), UNSUPPORTED, "27");
    fb_drop(forged_field(PLAIN(INT8)), 2);
    CHECK(read_forged(NULL) && SAYS(error, "type"));
    fb_set(fb_child(forged_field(WORDS), 4), 3, 1);
    FAILS(read_forged(NULL), UNSUPPORTED, "dictionary");
    fb_set(fb_child(fb_child(forged_field(WORDS), 4), 1), 0, 7);
    FAILS(read_forged(NULL), MALFORMED, "7 bits");
    arrow_ipc_field either = PARENT(SPARSE_UNION, PLAIN(INT8), PLAIN(INT8));
    either.type_ids = (const int8_t[]){3, 4};
    fb_set_count(fb_child(forged_field(either), 3), 1, 1);
    FAILS(read_forged(NULL), MALFORMED, "1 type ids for 2 children");
    fb_set_word(fb_child(forged_field(either), 3), 1, 0, 0x100000103); /* 259 is 3 in one byte */
    FAILS(read_forged(NULL), MALFORMED, "type ids");
    forge_start();
    fb_set(forge_schema(SCHEMA(PLAIN(INT8))), 0, 2);
    FAILS(read_forged(NULL), MALFORMED, "endianness");
    forge_start();
    forge_schema(SCHEMA(FIELD(UTF8, .index_type = ARROW_IPC_INT8, .dictionary_id = 1),
                        FIELD(INT8, .index_type = ARROW_IPC_INT8, .dictionary_id = 1)));
    FAILS(read_forged(NULL), MALFORMED, "shares a dictionary");
}

static void reads_fields_with_little_in_them(void) {
    size_t field = forged_field(FIELD(TIMESTAMP, .time_zone = ""));
    fb_drop(field, 0);
    fb_set(field, 7, 12345); /* a slot from a later version */
    WORKS(read_forged(NULL));
    arrow_ipc_reader *reader = reopen(NULL);
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    CHECK(schema->field_count == 1 && !*schema->fields->name && !schema->fields->time_zone);
    WORKS(done(reader));
    forge_start();
    fb_drop(forge_schema(&(arrow_ipc_schema){0}), 1), forge_send();
    forge_batch(&(arrow_ipc_schema){0}, slots(2));
    WORKS(read_forged(NULL));
    rewrite(WRITING(AS_FILE), true);
    WORKS(read_rows(reopen(NULL)));
    CHECK_TEXT(seen.data, "{} {} ");
}

/* A pending batch with one node and two buffers, of 1 and 12 bytes, in a body of 24. */
static size_t forged_batch(void) {
    forge_start();
    return forge_column(PLAIN(INT32), numbers(4, "1 _ 3"));
}

static arrow_ipc_status read_batch_with(int slot, int word, int64_t value) {
    fb_set_word(forged_batch(), slot, word, value);
    return read_forged(READING(.trusted = true));
}

static void refuses_bad_nodes_and_buffers(void) {
    FAILS(read_batch_with(1, 0, -1), MALFORMED, "length");
    FAILS(read_batch_with(1, 0, 2), MALFORMED, "length");
    FAILS(read_batch_with(1, 1, 4), MALFORMED, "null count");
    FAILS(read_batch_with(1, 1, -2), MALFORMED, "null count");
    FAILS(read_batch_with(2, 1, 0), MALFORMED, "validity");
    FAILS(read_batch_with(2, 2, -8), MALFORMED, "body");
    FAILS(read_batch_with(2, 2, 16), MALFORMED, "body");
    FAILS(read_batch_with(2, 2, INT64_MAX), MALFORMED, "body");
    FAILS(read_batch_with(2, 3, -1), MALFORMED, "body");
    FAILS(read_batch_with(2, 3, 0x10000000C), MALFORMED, "body");
    CHECK_CONTAINS(error.message, "batch 0");
    CHECK_INT(error.offset, OFFSET(8 + get_le32((char *)saved.data + 4)));
    fb_set(forged_batch(), 0, -1);
    FAILS(read_forged(NULL), MALFORMED, "length");
    fb_set_count(forged_batch(), 1, 0);
    FAILS(read_forged(NULL), MALFORMED, "nodes");
    fb_set_count(forged_batch(), 2, 1);
    FAILS(read_forged(NULL), MALFORMED, "buffers");
    fb_set_count(forged_batch(), 2, 0x10000000);
    FAILS(read_forged(NULL), MALFORMED, "metadata is damaged");
    static const int64_t counts[] = {-1, 2, INT64_MAX, 0x100000001};
    FOR_EACH(i, COUNT(counts) + 1) {
        forge_start();
        size_t batch = forge_column(PLAIN(UTF8_VIEW), view_of("0 0 0 0", "a"));
        if (i < COUNT(counts)) fb_set_word(batch, 4, 0, counts[i]);
        if (i == COUNT(counts)) fb_drop(batch, 4);
        FAILS(read_forged(NULL), MALFORMED, "buffer");
    }
    forge_start();
    forge.version = V4;
    forge_column(PARENT(SPARSE_UNION, PLAIN(INT8)), OVER(numbers(1, "_0"), numbers(1, "1")));
    FAILS(read_forged(NULL), MALFORMED, "null");
    forge_start();
    arrow_ipc_field runs = PARENT(RUN_END, PLAIN(INT16), PLAIN(INT8));
    fb_set_word(forge_column(runs, OVER(slots(1), numbers(2, "1"), numbers(1, "1"))), 1, 1, 1);
    FAILS(read_forged(NULL), MALFORMED, "null");
}

static void takes_odd_buffers(void) {
    forge_start();
    forge.big_endian = host_is_big_endian();
    size_t batch = forge_column(PLAIN(INT32), numbers(1, "9 0 0 0 0 9"));
    fb_set_word(fb_set(batch, 0, 1), 1, 0, 1);
    fb_set_word(batch, 2, 0, -12345); /* the offset of an empty buffer */
    fb_set_word(batch, 2, 2, 1);      /* values out of alignment */
    WORKS(read_forged(NULL));
    write_file("table", "wb", saved.data, saved.size);
    FOR_EACH(way, 2) {
        arrow_ipc_reader *reader =
            way ? reopen(NULL) : arrow_ipc_reader_from_path("table", NULL, &error);
        const arrow_ipc_array *x = arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0);
        CHECK(x->length == 1 && (uintptr_t)x->buffers[1].data % 4 == 0);
        CHECK_INT(arrow_ipc_get_int64(x, 0), 0);
        WORKS(done(reader));
    }
    remove("table");
}

/* A pending batch whose body is one frame, of 4000 bytes of integers. */
static size_t forged_frame(arrow_ipc_codec codec) {
    const arrow_ipc_schema *schema = SCHEMA(PLAIN(NULL), PLAIN(BOOL), PLAIN(INT32));
    arrow_ipc_array bits = counting(1, 0, 125);
    forge_start();
    forge_schema(schema), forge_send();
    forge.codec = codec;
    return forge_batch(schema, COLUMNS(slots(1000), resized(bits, 1000), counting(4, 0, 1000)));
}

static char *last_buffer(void) {
    return forge.body.data + get_le32(forge.buffers.data + forge.buffers.size - 16);
}

static void refuses_bad_compressed_buffers(void) {
    FOR_EACH(zstd, 2) {
        arrow_ipc_codec codec = zstd ? ARROW_IPC_CODEC_ZSTD : ARROW_IPC_CODEC_LZ4;
        static const int64_t sizes[] = {-2, INT64_MIN, 3999, 4001, (int64_t)1 << 30, INT64_MAX};
        forged_frame(codec);
        CHECK_INT(get_le32(last_buffer()), 4000);
        WORKS(read_forged(NULL));
        FOR_EACH(i, COUNT(sizes)) {
            forged_frame(codec);
            set_le(last_buffer(), 8, sizes[i]);
            heap_restart(0);
            FAILS(read_forged(READING(COUNTED)), MALFORMED, "column \"x\"");
            CHECK(heap.peak < 1 << 20);
        }
        forged_frame(codec);
        last_buffer()[8] ^= 1;
        FAILS(read_forged(READING(.jobs = &backwards)), MALFORMED, zstd ? "Zstd" : "LZ4");
        fb_set_word(forged_frame(codec), 2, 7, 7);
        FAILS(read_forged(NULL), MALFORMED, "7 bytes");
    }
    arrow_ipc_pair old_way = {{"ARROW:experimental_compression", 30}, {"brotli", 6}};
    forged_batch(),
        forge_metadata(fb_set(forge.message, 0, V4), 4, (arrow_ipc_metadata){1, &old_way});
    FAILS(read_forged(NULL), UNSUPPORTED, "compression");
    fb_set(fb_child(forged_frame(ARROW_IPC_CODEC_LZ4), 3), 0, 2);
    FAILS(read_forged(NULL), UNSUPPORTED, "compression");
    fb_set(fb_child(forged_frame(ARROW_IPC_CODEC_LZ4), 3), 1, 1);
    FAILS(read_forged(NULL), UNSUPPORTED, "compression");
}

static void refuses_bad_framing(void) {
    forged_batch(), fb_drop(forge.message, 0);
    FAILS(read_forged(NULL), UNSUPPORTED, "V1");
    forged_batch(), fb_set(forge.message, 0, 5);
    FAILS(read_forged(NULL), UNSUPPORTED, "V6");
    forged_batch(), fb_set(forge.message, 1, 9);
    CHECK(read_forged(NULL) && SAYS(error, "message"));
    forged_batch(), fb_drop(forge.message, 2);
    FAILS(read_forged(NULL), MALFORMED, "header");
    forged_batch(), fb_set(forge.message, 3, -8);
    FAILS(read_forged(NULL), MALFORMED, "body");
    forged_batch(), set_le(forge.meta.data, 4, 0x7FFFFFF0);
    FAILS(read_forged(NULL), MALFORMED, "metadata is damaged");
    forged_batch(), forge_prefix(0x80000000);
    FAILS(read_forged(NULL), MALFORMED, "length is negative");
    forged_batch(), forge.out.size = 0;
    FAILS(read_forged(NULL), MALFORMED, "schema");
    forged_batch(), forge_schema(SCHEMA(PLAIN(INT64)));
    FAILS(read_forged(NULL), MISMATCH, "another schema");
    forged_batch(), fb_set(forge.message, 1, 4);
    FAILS(read_forged(NULL), MALFORMED, "tensor");
    forge_start(), forge_message(4);
    FAILS(read_forged(NULL), MISMATCH, "holds tensors");
    forge_start(), forge_end();
    CHECK(read_rows(reopen(NULL)) && SAYS(error, "schema"));

    forged_field(WORDS), forge_send();
    fb_set(forge_dictionary(0, strings("a"), false), 0, 42);
    FAILS(read_forged(NULL), MALFORMED, "42");
    forged_field(WORDS), forge_send();
    forge_dictionary(0, strings("a"), true);
    FAILS(read_forged(NULL), MALFORMED, "delta");
    forged_field(WORDS), forge_send();
    fb_drop(forge_dictionary(0, strings("a"), false), 1);
    FAILS(read_forged(NULL), MALFORMED, "metadata is damaged");
    forged_field(WORDS), forge_send();
    forge_batch(SCHEMA(WORDS), COLUMNS(numbers(1, "0")));
    FAILS(read_forged(NULL), MALFORMED, "never sent");
}

/* A file of one dictionary and one batch, with its footer pending. */
static size_t forged_footer(void) {
    forge_start();
    forge.file = true;
    forge_column(WORDS, words("0", "a")), forge_send();
    return forge_footer(SCHEMA(WORDS));
}

static void refuses_bad_footers(void) {
    static const int64_t edits[][2] = {{0, -8}, {0, INT64_MAX}, {0, 1 << 20},   {1, 4},
                                       {1, -8}, {1, 1 << 20},   {2, INT64_MAX}, {2, -8}};
    FOR_EACH(list, 2) FOR_EACH(i, COUNT(edits)) {
        fb_set_word(forged_footer(), 2 + (int)list, (int)edits[i][0], edits[i][1]);
        FAILS(read_forged(NULL), MALFORMED, "footer");
    }
    FOR_EACH(list, 2) { /* a block of the other kind */
        size_t footer = forged_footer();
        memcpy(forge.meta.data + fb_child(footer, 2 + (int)list) + 4, forge.blocks[!list].data, 24);
        FAILS(read_forged(NULL), MALFORMED, "footer");
    }
    fb_drop(forged_footer(), 1);
    FAILS(read_forged(NULL), MALFORMED, "footer");
    fb_drop(forged_footer(), 0);
    WORKS(read_forged(NULL));
    static const int64_t sizes[] = {-1, 0, 1 << 20};
    FOR_EACH(i, COUNT(sizes)) {
        set_le((char *)saved.data + saved.size - 10, 4, sizes[i]);
        FAILS(read_rows(reopen(NULL)), MALFORMED, "footer");
    }
    forged_footer();
    forge_dictionary(0, strings("b"), false), forge_send();
    forge_footer(SCHEMA(WORDS));
    FAILS(read_forged(NULL), MALFORMED, "replace");
}

/* Rust pads the magic to 64 bytes, Polars leaves the first schema unframed, Arrow JS omits it. */
static void reads_files_through_the_footer_alone(void) {
    FOR_EACH(way, 3) {
        const arrow_ipc_schema *schema = SCHEMA(PLAIN(INT8));
        forge_start();
        forge.file = true;
        text_put(&forge.out, "ARROW1\0", 8);
        forge_schema(schema);
        if (way == 0) text_put(&forge.out, NULL, 56), forge_send();
        if (way == 1) { /* in the compact form of a real writer */
            WORKS(finish(saving(schema, NULL)));
            text_put(&forge.out, (char *)saved.data + 8, saved.size - 16);
        }
        forge_batch(schema, COLUMNS(numbers(1, "7"))), forge_send();
        size_t cut = forge.out.size;
        forge_footer(schema), forge_end();
        CHECK_TEXT(values(reopen(NULL)), "7 | ");
        saved.size = cut;
        if (way < 2) CHECK_TEXT(values(reopen(READING(.recover = true))), "7 | ");
        if (way == 2) CHECK_CONTAINS(values(reopen(READING(.recover = true))), "schema");
        saved.size = 40;
        FAILS(read_rows(reopen(READING(.recover = true))), TRUNCATED, "");
    }
}

static void reads_files_without_an_end_marker(void) {
    forged_footer();
    forge.no_end_marker = true;
    forge_end();
    CHECK_TEXT(values(reopen(NULL)), "'a' | ");
    forge_start();
    forge.file = forge.no_end_marker = true;
    text_put(&forge.out, "ARROW1\0", 8);
    forge_footer(SCHEMA(WORDS)), forge_end();
    CHECK_TEXT(values(reopen(NULL)), "");
}

static void names_other_formats(void) {
    static const char *const inputs[][2] = {{"PAR1\x15\x04\x15\x10\x15\x14L\x15PAR1", "Parquet"},
                                            {"FEA1 and some more bytes FEA1", "Feather"},
                                            {"\x1F\x8B\x08\x08 and some more bytes", "gzip"},
                                            {"\x28\xB5\x2F\xFD and some more bytes", "Zstd"},
                                            {"id,city,amount\n1,Oslo,3\n", "not Arrow"},
                                            {"", "empty"}};
    FOR_EACH(i, COUNT(inputs)) {
        set_saved(inputs[i][0], strlen(inputs[i][0]));
        CHECK_CONTAINS(values(reopen(NULL)), inputs[i][1]);
        CHECK(read_pushed(1, NULL) && SAYS(error, inputs[i][1]));
    }
}

static void keeps_hostile_names_out_of_messages(void) {
    char name[400] = "\x1B[2J\n";
    for (int i = 5; i < 397; i += 2) memcpy(name + i, "\xC3\xA9", 2);
    FAILS(read_column(NAMED(name, UTF8), strings("\xFF"), NULL), MALFORMED, "not valid UTF-8");
    CHECK(SAYS(error, "\\x1b[2J\\x0a") && !strpbrk(error.message, "\x1B\n"));
    arrow_ipc_array message = text_at(4, "0 0", error.message);
    store_int((void *)message.buffers[1].data, 4, 1, (int64_t)strlen(error.message));
    WORKS(SAVE(PLAIN(UTF8), NULL, message)); /* so it was not cut inside a character */
}
