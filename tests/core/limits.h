/* Each limit at and just past its value, and inputs that would take far too long or too much
 * memory if work followed their claims and not their size. */

static void limits_nesting(void) {
    arrow_ipc_field field = PLAIN(INT8);
    arrow_ipc_array array = numbers(1, "7");
    for (int levels = 0; levels < 64; levels++) {
        field = PARENT(LIST, field);
        array = OVER(offsets(4, "0 1"), array);
    }
    WORKS(SAVE(field, NULL, array, array));
    rewrite(WRITING(AS_FILE), true);
    CHECK_CONTAINS(values(reopen(NULL)), "[[[7 ] ] ]");
    FAILS(read_rows(reopen(READING(.max_depth = 63))), LIMIT, "max_depth");
    field = PARENT(LIST, field);
    array = OVER(offsets(4, "0 1"), array);
    FAILS(read_column(field, array, NULL), LIMIT, "max_depth, 64");
    WORKS(read_rows(reopen(READING(.max_depth = 65))));
    FAILS(SAVE(field, NULL, array), LIMIT, "64");
    field.children = &field; /* a cycle */
    FAILS(finish(saving(SCHEMA(field), NULL)), LIMIT, "64");
}

/* A pending schema whose `count` fields are all one table, with `padding` spare bytes. */
static void forge_repeated_field(int count, size_t padding) {
    forge_start();
    size_t schema = forge_message(SCHEMA_TAG);
    size_t fields = fb_link(schema, 1, fb_vector(NULL, (size_t)count, 4));
    size_t field = fb_set(fb_table(), 2, 1);
    fb_link(field, 3, fb_table());
    for (int i = 0; i < count; i++) fb_link_item(fields, i, field);
    text_put(&forge.meta, NULL, padding);
}

static void limits_fields(void) {
    WORKS(SAVE(PARENT(STRUCT, PLAIN(NULL), PLAIN(NULL)), NULL, OVER(slots(0), slots(0), slots(0))));
    WORKS(read_rows(reopen(READING(.max_fields = 3))));
    FAILS(read_rows(reopen(READING(.max_fields = 2))), LIMIT, "max_fields, 2");
    forge_repeated_field(1000000, 20000000);
    WORKS(read_forged(NULL));
    forge_repeated_field(1000001, 20000000);
    FAILS(read_forged(NULL), LIMIT, "max_fields, 1000000");
}

static void refuses_schemas_that_multiply_shared_tables(void) {
    forge_start();
    size_t owner = forge_message(SCHEMA_TAG);
    for (int level = 0; level < 40; level++) { /* 2^40 fields */
        size_t twins = fb_link(owner, level ? 5 : 1, fb_vector(NULL, 2, 4));
        owner = fb_link_item(twins, 0, fb_link_item(twins, 1, fb_set(fb_table(), 2, 13)));
        fb_link(owner, 3, fb_table());
    }
    heap_restart(0);
    FAILS(read_forged(READING(COUNTED)), LIMIT, "can hold");
    CHECK(heap.peak < 100 * saved.size);
    FOR_EACH(of_batch, 2) { /* 20,000 pairs that are all one string of 100 KB */
        size_t table = of_batch ? (forged_batch(), forge.message) : forged_field(PLAIN(INT8));
        size_t list = fb_link(table, of_batch ? 4 : 6, fb_vector(NULL, 20000, 4)),
               pair = fb_table();
        for (int i = 0; i < 20000; i++) fb_link_item(list, i, pair);
        fb_link(pair, 0, fb_link(pair, 1, fb_vector(NULL, 100000, 1)));
        heap_restart(0);
        arrow_ipc_status status = read_forged(READING(COUNTED));
        CHECK(heap.peak < 100 * saved.size && (!status || FAILS(status, LIMIT, "can hold")));
    }
}

static void limits_metadata(void) {
    FOR_EACH(file, 2) {
        WORKS(SAVE(NAMED("a name that makes the schema the largest message of all, by a long way, "
                         "even beside a batch",
                         INT8),
                   file ? WRITING(AS_FILE) : NULL, slots(0)));
        size_t size = get_le32((char *)saved.data + (file ? saved.size - 10 : 4));
        WORKS(read_rows(reopen(READING(.max_metadata = size))));
        FAILS(read_rows(reopen(READING(.max_metadata = size - 1))), LIMIT, "max_metadata");
        FAILS(read_pushed(9, READING(.max_metadata = size - 1)), LIMIT, "max_metadata");
    }
    FOR_EACH(past, 2) { /* at the default it gets as far as missing the bytes */
        forged_batch(), forge_prefix((256 << 20) + past);
        heap_restart(0);
        arrow_ipc_status status = read_forged(READING(COUNTED));
        CHECK(past ? FAILS(status, LIMIT, "max_metadata") : FAILS(status, TRUNCATED, ""));
    }
}

static void allocates_only_for_bytes_that_arrive(void) {
    static const int64_t sizes[] = {200 << 20, 900 << 20, (int64_t)1 << 40, INT64_MAX};
    FOR_EACH(i, COUNT(sizes)) {
        forged_batch();
        if (i) fb_set(forge.message, 3, sizes[i]);
        if (!i) forge_prefix((size_t)sizes[i]);
        forge_send(), forge_end();
        write_file("table", "wb", saved.data, saved.size);
        FOR_EACH(way, 4) {
            heap_restart(0);
            arrow_ipc_status status = read_one_way(way, READING(COUNTED));
            CHECK(status == ARROW_IPC_TRUNCATED || (i > 1 && status && status <= ARROW_IPC_LIMIT));
            CHECK(heap.peak < 4 << 20);
        }
    }
    remove("table");
}

/* Reads the saved batches under a budget, retaining each if `retain`. */
static arrow_ipc_status read_within(uint64_t budget, bool retain) {
    arrow_ipc_reader *reader = reopen(READING(.max_decompressed = budget));
    arrow_ipc_batch *kept[3];
    int count = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
        arrow_ipc_all_columns(batch);
        if (retain && (kept[count] = arrow_ipc_batch_retain(batch))) count++;
    }
    while (count) arrow_ipc_batch_release(kept[--count], NULL);
    return done(reader);
}

static void limits_decompressed_bytes(void) {
    const arrow_ipc_write_options *lz4 = WRITING(.codec = ARROW_IPC_CODEC_LZ4);
    arrow_ipc_array block = zeros(6400);
    WORKS(SAVE(PLAIN(INT8), lz4, block, block, block));
    WORKS(read_within(6400, false));
    FAILS(read_within(6399, false), LIMIT, "max_decompressed");
    WORKS(read_within(19200, true));
    FAILS(read_within(19199, true), LIMIT, "max_decompressed");
    arrow_ipc_reader *reader = reopen(READING(.max_decompressed = 6400));
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
        arrow_ipc_batch_release(arrow_ipc_batch_retain(batch), NULL);
    WORKS(done(reader));
    reader = reopen(READING(.max_decompressed = 19199));
    CHECK(!arrow_ipc_read_all(reader));
    FAILS(done(reader), LIMIT, "max_decompressed");

    arrow_ipc_field field = indexed(PLAIN(INT8), ARROW_IPC_INT8);
    arrow_ipc_array first = encoded(block, block), second = encoded(block, zeros(6336));
    WORKS(SAVE(field, lz4, first));
    WORKS(read_within(12800, false));
    FAILS(read_within(12799, false), LIMIT, "max_decompressed");
    WORKS(SAVE(field, lz4, first, second, first, second, first)); /* replaced ones do not add up */
    WORKS(read_within(19200, false));
    WORKS(SAVE(field, WRITING(.codec = ARROW_IPC_CODEC_LZ4, .deltas = true),
               encoded(slots(0), block), encoded(slots(0), zeros(12800)),
               encoded(slots(0), zeros(19200))));
    FAILS(read_within(19199, false), LIMIT, "max_decompressed");
}

static void *refuse_large(void *refused, void *old, size_t old_size, size_t size) {
    if (size < 1 << 28) return heap_resize(&heap, old, old_size, size);
    *(bool *)refused = true;
    return NULL;
}

/* A Zstd buffer of `input` bytes that claims `claim`: whether that got as far as the allocator. */
static bool claim_is_allowed(size_t input, int64_t claim) {
    arrow_ipc_array array = zeros((int64_t)input);
    set_le((void *)array.buffers[1].data, 8, claim);
    forge_start();
    size_t batch = forge_column(PLAIN(INT8), array);
    fb_set(fb_link(batch, 3, fb_table()), 0, 1);
    bool refused = false;
    arrow_ipc_status status = read_forged(READING(.allocator = {refuse_large, &refused}));
    CHECK(refused ? FAILS(status, NO_MEMORY, "") : FAILS(status, LIMIT, "max_decompressed"));
    return refused;
}

static void limits_decompressed_bytes_by_default(void) {
    CHECK(!claim_is_allowed(100000, ((int64_t)2 << 30) + 1));
    CHECK(claim_is_allowed(100000, (int64_t)(sizeof(size_t) > 4 ? 2 : 1) << 30));
    CHECK(!claim_is_allowed(3000000, 3000000001));
    if (sizeof(size_t) > 4) CHECK(claim_is_allowed(3000000, 2999990000));
}

/* `count` columns of this field that all use the bytes of the first. */
static void forge_aliased_columns(arrow_ipc_field field, arrow_ipc_array array, int count) {
    arrow_ipc_field *fields = RANDOM_NEW(&scratch, arrow_ipc_field, count);
    for (int i = 0; i < count; i++) fields[i] = field;
    forge_schema(schema_of(fields, count)), forge_send();
    size_t batch = forge_batch(schema_of(fields, 1), COLUMNS(array));
    FOR_EACH(list, 2) {
        const row_text *one = list ? &forge.buffers : &forge.nodes;
        size_t vector = fb_link(batch, 1 + (int)list, fb_vector(NULL, one->size / 16 * count, 16));
        for (int i = 0; i < count; i++)
            memcpy(forge.meta.data + vector + 4 + one->size * i, one->data, one->size);
    }
    forge_send(), forge_end();
}

static arrow_ipc_status load_everything(arrow_ipc_reader *reader) {
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
        arrow_ipc_all_columns(batch);
    return done(reader);
}

static void bounds_the_work_on_aliased_buffers(void) {
    arrow_ipc_array empty_strings = resized(zeros(400004), 100000);
    FOR_EACH(way, 4) { /* in place, swapped, decompressed, or read from a file */
        forge_start();
        forge.big_endian = (way == 1) != host_is_big_endian();
        forge.codec = way == 2 ? ARROW_IPC_CODEC_ZSTD : ARROW_IPC_CODEC_NONE;
        forge_aliased_columns(PLAIN(UTF8), empty_strings, 2000);
        write_file("table", "wb", saved.data, saved.size);
        heap_restart(0);
        const arrow_ipc_read_options *options = READING(COUNTED);
        arrow_ipc_status status = load_everything(
            way == 3 ? arrow_ipc_reader_from_path("table", options, &error) : reopen(options));
        FAILS(status, LIMIT, "body");
        CHECK(heap.peak < 100 * saved.size);
    }
    remove("table");
}

/* Each batch may use its body many times over, but copies of them all must not add up. */
static void limits_the_copies_of_aliased_buffers(void) {
    row_text streams = {0};
    forge_start();
    forge.big_endian = host_is_big_endian();
    forge_aliased_columns(PLAIN(INT8), zeros(200000), 1000);
    for (int i = 0; i < 2; i++) text_put(&streams, saved.data, saved.size);
    set_saved(streams.data, streams.size);
    free(streams.data);
    WORKS(load_everything(reopen(NULL)));
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK(!arrow_ipc_read_all(reader));
    FAILS(done(reader), LIMIT, "larger than its source");
}

static void limits_the_blocks_of_a_footer(void) {
    FOR_EACH(repeats, 3) {
        forge_start();
        forge.file = true;
        forge_column(PLAIN(INT8), zeros(100000)), forge_send();
        char block[24];
        memcpy(block, forge.blocks[1].data, 24);
        for (size_t i = 0; i < repeats * repeats; i++) text_put(forge.blocks + 1, block, 24);
        forge_footer(SCHEMA(PLAIN(INT8))), forge_end();
        arrow_ipc_status status = load_everything(reopen(NULL));
        CHECK(repeats ? FAILS(status, LIMIT, "footer") : WORKS(status));
    }
}

/* 50,000 views of 1 MB each: 50 GB, if each were checked on its own. */
static void bounds_the_work_on_overlapping_views(void) {
    enum { VIEWS = 50000, SIZE = 1 << 20 };
    arrow_ipc_array views = view_of("0 0 0 0", "");
    uint8_t *text = random_buffer(&scratch, (arrow_ipc_buffer *)views.view_buffers, SIZE + 1, 1);
    uint8_t *view = random_buffer(&scratch, views.buffers + 1, views.length = VIEWS, 16);
    for (int i = 0; i < SIZE; i += 2) memcpy(text + i, "\xC3\xA9", 2);
    for (int i = 0; i < VIEWS; i++, view += 16) {
        store_int(view, 4, 0, SIZE - 2 * i);
        memcpy(view + 4, text, 4);
        store_int(view, 4, 3, i / 2 * 2);
    }
    WORKS(SAVE(PLAIN(UTF8_VIEW), NULL, views, views));
    WORKS(load_everything(reopen(READING(.strict = true))));
    rewrite(NULL, true);
    CHECK(saved.size < 5 * SIZE);
    text[SIZE] = 0xFF; /* no view covers it */
    FAILS(SAVE(PLAIN(UTF8_VIEW), NULL, views), LIMIT, "overlap");

    arrow_ipc_array lists =
        with(resized(zeros(4 * VIEWS), VIEWS), 2, counting(4, SIZE - VIEWS, VIEWS).buffers[1]);
    lists = OVER(lists, zeros(SIZE));
    WORKS(SAVE(PARENT(LIST_VIEW, PLAIN(INT8)), NULL, lists, lists));
    rewrite(NULL, true);
    CHECK(saved.size < 5 * SIZE);
}

static void takes_huge_arrays_that_have_no_bytes(void) {
    const int64_t rows = (int64_t)1 << 60;
    arrow_ipc_array huge = slots(rows);
    const arrow_ipc_schema *schema =
        SCHEMA(PLAIN(NULL), PLAIN(STRUCT), PLAIN(FIXED_BINARY), PARENT(FIXED_LIST, PLAIN(INT8)),
               PARENT(RUN_END, PLAIN(INT64), PLAIN(INT8)));
    arrow_ipc_array columns =
        COLUMNS(huge, huge, huge, OVER(huge, slots(0)),
                OVER(huge, numbers(8, "0x1000000000000000"), numbers(1, "7")));
    FOR_EACH(past, 2) {
        arrow_ipc_writer *writer = saving(schema, WRITING(AS_FILE));
        for (size_t i = 0; i < 7 + past; i++) put(writer, columns);
        WORKS(finish(writer));
        heap_restart(0);
        arrow_ipc_reader *reader = reopen(READING(COUNTED, .strict = true));
        const arrow_ipc_array *all = arrow_ipc_all_columns(arrow_ipc_read_all(reader));
        if (!past && CHECK_INT(all->length, 7 * rows))
            CHECK_INT(arrow_ipc_get_int64(all->children + 4, 7 * rows - 1), 7);
        CHECK(past ? FAILS(done(reader), LIMIT, "") : WORKS(done(reader)));
    }
    WORKS(SAVE(PLAIN(NULL), NULL, slots(INT64_MAX)));
    WORKS(load_everything(reopen(NULL)));

    FOR_EACH(file, 2) {
        WORKS(SAVE(indexed(PLAIN(NULL), ARROW_IPC_INT64), file ? WRITING(AS_FILE) : NULL,
                   encoded(numbers(8, "5"), huge), encoded(numbers(8, "5"), huge),
                   encoded(numbers(8, "5"), slots(rows - 1))));
        CHECK_TEXT(values(reopen(NULL)), "null | null | null | ");
    }
}

/* Joining a null to slots that have no bytes takes a bitmap for all of them: 4 GiB, or 32 MiB. */
static void limits_the_bitmaps_that_joining_invents(void) {
    arrow_ipc_array null = validity("_");
    bool refused = false;
    const arrow_ipc_read_options *options = READING(.allocator = {refuse_large, &refused});
    FOR_EACH(variant, 4) {
        bool null_first = variant % 2;
        arrow_ipc_array many = slots(((int64_t)1 << (variant < 2 ? 35 : 28)) - 1);
        WORKS(SAVE(PLAIN(STRUCT), NULL, null_first ? null : many, null_first ? many : null));
        arrow_ipc_reader *reader = reopen(options);
        CHECK(!arrow_ipc_read_all(reader));
        FAILS(done(reader), LIMIT, "larger than its source");
        forged_field(indexed(PLAIN(STRUCT), ARROW_IPC_INT8)), forge_send();
        forge_dictionary(0, null_first ? null : many, false), forge_send();
        forge_dictionary(0, null_first ? many : null, true);
        FAILS(read_forged(options), LIMIT, "larger than its source");
    }
    CHECK(!refused);
}

static void bounds_the_work_of_merging_dictionaries(void) {
    enum { LISTS = 20000, SIZE = 1 << 18 };
    arrow_ipc_field field = indexed(PARENT(LIST_VIEW, PLAIN(INT8)), ARROW_IPC_INT32);
    arrow_ipc_array sizes = counting(4, SIZE - LISTS, LISTS);
    arrow_ipc_array lists = with(resized(zeros(4 * LISTS), LISTS), 2, sizes.buffers[1]);
    FAILS(SAVE(field, WRITING(AS_FILE), encoded(slots(0), OVER(pairs(4, "0", "1"), zeros(1))),
               encoded(slots(0), OVER(lists, zeros(SIZE)))),
          LIMIT, "overlap");
    FAILS(SAVE(indexed(PLAIN(STRUCT), ARROW_IPC_INT32), WRITING(AS_FILE),
               encoded(slots(0), validity("_")), encoded(slots(0), slots(1 << 30))),
          LIMIT, "too many values");
}

static void refuses_to_overflow_joined_offsets(void) {
    FOR_EACH(past, 2) {
        arrow_ipc_array most = OVER(offsets(4, "0 0x7FFFFFFE"), slots(INT32_MAX));
        WORKS(SAVE(PARENT(LIST, PLAIN(NULL)), NULL, most,
                   OVER(offsets(4, past ? "0 2" : "0 1"), slots(2))));
        arrow_ipc_reader *reader = reopen(NULL);
        CHECK_INT(arrow_ipc_batch_length(arrow_ipc_read_all(reader)), past ? 0 : 2);
        CHECK(past ? FAILS(done(reader), LIMIT, "offsets") : WORKS(done(reader)));
        arrow_ipc_array run = OVER(slots(32766), numbers(2, "32767"), slots(1));
        WORKS(SAVE(PARENT(RUN_END, PLAIN(INT16), PLAIN(NULL)), NULL, run,
                   resized(run, 1 + (int64_t)past)));
        reader = reopen(NULL);
        CHECK_INT(arrow_ipc_batch_length(arrow_ipc_read_all(reader)), past ? 0 : 32767);
        CHECK(past ? FAILS(done(reader), LIMIT, "16-bit") : WORKS(done(reader)));
    }
}
