/* A writer's contract: what it refuses, what it leaves behind when it fails, and the codecs'
 * own calls. */

static void refuses_bad_schemas_and_options(void) {
    const arrow_ipc_schema *schema = SCHEMA(PLAIN(INT8));
    FAILS(finish(saving(NULL, NULL)), MISUSE, "schema");
    FAILS(finish(saving(schema_of(NULL, 1), NULL)), MISUSE, "fields");
    FAILS(finish(saving(schema_of(schema->fields, -1), NULL)), MISUSE, "fields");
    FAILS(finish(saving(SCHEMA({.type = (arrow_ipc_type)43}), NULL)), MISUSE, "43 is not a type");
    FAILS(finish(saving(SCHEMA(indexed(PLAIN(UTF8), ARROW_IPC_BOOL)), NULL)), MISUSE, "index type");
    FAILS(finish(saving(SCHEMA(NAMED("\xFF", INT8)), NULL)), MISUSE, "UTF-8");
    FAILS(finish(saving(SCHEMA(FIELD(INT8, .metadata = {1, NULL})), NULL)), MISUSE, "metadata");
    FAILS(finish(saving(schema, WRITING(.codec = (arrow_ipc_codec)3))), MISUSE, "codec");
    FAILS(finish(saving(schema, WRITING(.checksums = true))), MISUSE, "need a codec");
    FAILS(finish(saving(schema, WRITING(.append = true))), MISUSE, "only a path");
    FAILS(finish(saving(schema, WRITING(.format = (arrow_ipc_format)9))), MISUSE, "format");
    FAILS(finish(arrow_ipc_writer_to_memory(NULL, schema, NULL, &error)), MISUSE, "");
    FAILS(finish(arrow_ipc_writer_to_callback(NULL, NULL, schema, NULL, &error)), MISUSE, "");
    FAILS(finish(arrow_ipc_writer_to_stdio(NULL, schema, NULL, &error)), MISUSE, "");
    FAILS(finish(arrow_ipc_writer_to_path(NULL, schema, NULL, &error)), MISUSE, "");
    FAILS(finish(arrow_ipc_writer_to_path("no/folder", schema, NULL, &error)), IO, "no/folder");
    CHECK(!arrow_ipc_writer_to_path("table", NULL, NULL, NULL) && !file_exists("table"));
}

/* Other readers refuse a map whose entries or keys may be null. */
static void declares_map_keys_required(void) {
    WORKS(finish(saving(SCHEMA(map_field()), NULL)));
    arrow_ipc_reader *reader = reopen(NULL);
    const arrow_ipc_field *entries = arrow_ipc_reader_schema(reader)->fields->children;
    CHECK(entries->required && entries->children[0].required && !entries->children[1].required);
    WORKS(done(reader));
}

static void keeps_its_own_copy_of_the_schema(void) {
    char name[] = "when", zone[] = "UTC";
    arrow_ipc_pair pair = {{name, 4}, {zone, 3}};
    arrow_ipc_field fields[] = {{.name = name, .type = ARROW_IPC_TIMESTAMP, .time_zone = zone},
                                {0}};
    arrow_ipc_schema schema = {
        .field_count = 2, .fields = fields, .metadata = {1, &pair}, .footer_metadata = {1, &pair}};
    WORKS(finish(saving(&schema, WRITING(AS_FILE))));
    write_file("table", "wb", saved.data, saved.size);
    arrow_ipc_writer *writer = saving(&schema, WRITING(AS_FILE));
    *name = *zone = '#';
    memset(fields, 0xEE, sizeof fields);
    WORKS(finish(writer));
    CHECK(file_equals_saved("table"));
    CHECK_TEXT(values(reopen(NULL)), "");
    remove("table");
}

static arrow_ipc_status save_columns(const arrow_ipc_array *columns,
                                     const arrow_ipc_metadata *metadata) {
    arrow_ipc_writer *writer = saving(SCHEMA(PLAIN(INT8)), NULL);
    arrow_ipc_status status = arrow_ipc_write_columns(writer, columns, metadata);
    CHECK_INT(arrow_ipc_writer_state(writer).status, status);
    return finish(writer);
}

/* The caller's mistake may count as bad data or as misuse, but it is named. */
#define REJECTS(call, part) (CHECK(call), CHECK_CONTAINS(error.message, part))

static void refuses_arrays_of_the_wrong_shape(void) {
    arrow_ipc_array one = numbers(1, "1"), columns = COLUMNS(one), bad;
    FAILS(save_columns(NULL, NULL), MISUSE, "");
    FAILS(save_columns(&columns, &(arrow_ipc_metadata){1, NULL}), MISUSE, "metadata");
    bad = COLUMNS(one, one);
    REJECTS(save_columns(&bad, NULL), "2");
    bad = over(slots(1), NULL, 1);
    REJECTS(save_columns(&bad, NULL), "");
    bad = resized(columns, 2);
    REJECTS(save_columns(&bad, NULL), "length 1");
    bad = resized(columns, 0);
    FAILS(save_columns(&bad, NULL), MISUSE, "its columns have rows");
    FAILS(SAVE(PLAIN(INT8), NULL, words("0", "a")), MISMATCH, "dictionary");
    bad = nulled(columns, "_");
    REJECTS(save_columns(&bad, NULL), "null");
    REJECTS(SAVE(PLAIN(INT8), NULL, resized(one, -1)), "negative");
    REJECTS(SAVE(PLAIN(INT8), NULL, with(one, 1, (arrow_ipc_buffer){NULL, 1})), "buffer");
    REJECTS(SAVE(WORDS, NULL, one), "dictionary");
    REJECTS(SAVE(PARENT(LIST, PLAIN(INT8)), NULL, offsets(4, "0 0")), "child");
    REJECTS(SAVE(PLAIN(NULL), NULL, validity("_")), "no validity bitmap");
    REJECTS(SAVE(WORDS, NULL, encoded(one, slots(-1))), "negative");
    REJECTS(SAVE(map_field(), NULL, OVER(offsets(4, "0 1"), OVER(slots(1), numbers(1, "_"), one))),
            "null key");
    static const int64_t starts[] = {-1, 1, INT64_MAX};
    FOR_EACH(i, COUNT(starts)) {
        bad = one;
        bad.offset = starts[i];
        REJECTS(SAVE(PLAIN(INT8), NULL, bad), "column \"x\"");
    }
    bad = view_of("0 0 0 0", "");
    bad.view_buffers = NULL;
    REJECTS(SAVE(PLAIN(UTF8_VIEW), NULL, bad), "buffer");
}

static void writes_only_the_part_that_a_slice_covers(void) {
    FOR_EACH(seed, 2 * TYPE_COUNT) {
        random_table table;
        random_table_open(&table, seed);
        const arrow_ipc_field *field = table.schema.fields;
        arrow_ipc_array array = random_batch(&table, 300)->children[0];
        WORKS(SAVE(*field, NULL, resized(array, 0)));
        size_t empty = saved.size;
        WORKS(SAVE(*field, NULL, array));
        size_t whole = saved.size;
        array.offset += 151;
        WORKS(SAVE(*field, NULL, resized(array, 1)));
        CHECK(saved.size - empty <= (whole - empty) / 8 + 300);
        random_table_close(&table);
    }
}

static void forget_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void forget_array(struct ArrowArray *array) { array->release = NULL; }

/* An imported array has no buffer sizes, so the head of a column looks like a whole one. */
static void leaves_out_the_view_data_that_an_imported_head_does_not_use(void) {
    const int64_t data_size = 100000;
    const void *buffers[] = {NULL, items(4, "20 0 0 0").data, zeros(data_size).buffers[1].data,
                             &data_size};
    struct ArrowSchema field = {.format = "vz", .name = "x", .release = forget_schema},
                       *fields = &field;
    struct ArrowSchema schema = {
        .format = "+s", .n_children = 1, .children = &fields, .release = forget_schema};
    struct ArrowArray views = {.length = 1,
                               .n_buffers = 4,
                               .buffers = buffers,
                               .release = forget_array},
                      *columns = &views;
    struct ArrowArray table = {.length = 1,
                               .n_buffers = 1,
                               .buffers = buffers,
                               .n_children = 1,
                               .children = &columns,
                               .release = forget_array};
    arrow_ipc_reader *reader = arrow_ipc_import_batch(&schema, &table, NULL, &error);
    arrow_ipc_writer *writer = saving(arrow_ipc_reader_schema(reader), NULL);
    arrow_ipc_write_batch(writer, arrow_ipc_next_batch(reader));
    WORKS(done(reader));
    CHECK(WORKS(finish(writer)) && saved.size < 1000);
}

static void takes_a_schema_of_struct_members(void) {
    typedef struct {
        int32_t id;
    } row;
    static const arrow_ipc_member members[] = {ARROW_IPC_MEMBER(row, id, INT32)};
    const arrow_ipc_schema schema = {.field_count = 1, .members = members};
    char text[64] = "#";
    CHECK_INT(arrow_ipc_schema_to_text(&schema, text, sizeof text), 18);
    CHECK_TEXT(text, "id: int32 not null");
    arrow_ipc_writer *writer = saving(&schema, NULL);
    put(writer, COLUMNS(numbers(4, "7")));
    WORKS(finish(writer));
    CHECK_TEXT(values(reopen(NULL)), "7 | ");
}

static int note_if_passed(void *wanted, const void *bytes, size_t size) {
    arrow_ipc_buffer *buffer = wanted;
    if (bytes == buffer->data) buffer->size -= size;
    return 0;
}

static void hands_the_callers_buffers_to_the_sink(void) {
    arrow_ipc_array array = counting(1, 0, 100000);
    arrow_ipc_buffer wanted = array.buffers[1];
    heap_restart(0);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_callback(
        note_if_passed, &wanted, SCHEMA(PLAIN(INT8)), WRITING(COUNTED), &error);
    put(writer, COLUMNS(array));
    CHECK(!wanted.size && heap.peak < 50000);
    WORKS(finish(writer));
}

static void takes_the_format_from_the_name(void) {
    static const char *const names[] = {"t.arrows", "t.arrow", "arrows", "t.arrows.old"};
    FOR_EACH(i, COUNT(names)) {
        WORKS(finish(arrow_ipc_writer_to_path(names[i], SCHEMA(PLAIN(INT8)), NULL, &error)));
        WORKS(finish(saving(SCHEMA(PLAIN(INT8)), i ? WRITING(AS_FILE) : NULL)));
        CHECK(file_equals_saved(names[i]) && !remove(names[i]));
    }
}

static void leaves_failed_output_visibly_cut_off(void) {
    FOR_EACH(file, 2) FOR_EACH(aborts, 2) FOR_EACH(batches, 2) {
        arrow_ipc_writer *writer = saving(SCHEMA(PLAIN(UTF8)), file ? WRITING(AS_FILE) : NULL);
        if (batches) put(writer, COLUMNS(strings("a")));
        if (aborts) {
            arrow_ipc_writer_abort(writer);
        } else {
            CHECK_INT(put(writer, COLUMNS(strings("\xFF"))), ARROW_IPC_MALFORMED);
            CHECK_INT(put(writer, COLUMNS(strings("b"))), ARROW_IPC_MALFORMED);
            FAILS(finish(writer), MALFORMED, batches ? "batch 1, column" : "batch 0, column");
        }
        FAILS(read_rows(reopen(NULL)), TRUNCATED, "");
        if (batches) CHECK_TEXT(values(reopen(READING(.recover = true))), "'a' | ");
    }
}

static void leaves_a_full_buffer_visibly_cut_off(void) {
    arrow_ipc_array columns = COLUMNS(numbers(1, "1"));
    WORKS(SAVE(PLAIN(INT8), NULL, *columns.children, *columns.children));
    FOR_EACH(capacity, saved.size) {
        size_t size;
        arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(roomy_block, capacity, &size,
                                                              SCHEMA(PLAIN(INT8)), NULL, &error);
        put(writer, columns);
        put(writer, columns);
        FAILS(finish(writer), NO_MEMORY, "buffer");
        CHECK(size <= capacity && error.needed > capacity);
        FAILS(read_rows(arrow_ipc_reader_from_memory(roomy_block, size, NULL, &error)), TRUNCATED,
              "");
    }
}

static arrow_ipc_status copy_in_place(const char *path, int batches) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, NULL, &error);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(
        path, arrow_ipc_reader_schema(reader), WRITING(.codec = ARROW_IPC_CODEC_ZSTD), &error);
    while (batches--) arrow_ipc_write_batch(writer, arrow_ipc_next_batch(reader));
    CHECK(file_equals_saved(path));
    arrow_ipc_status read = arrow_ipc_reader_close(reader, NULL);
    CHECK_INT(arrow_ipc_writer_state(writer).status, read);
    return finish(writer);
}

static void replaces_a_file_only_on_success(void) {
    save_cities(NULL);
    write_file("table", "wb", saved.data, saved.size);
    FAILS(copy_in_place("table", 3), MALFORMED, "batch 1, column \"city\"");
    arrow_ipc_writer_abort(arrow_ipc_writer_to_path("table", SCHEMA(PLAIN(INT8)), NULL, &error));
    CHECK(file_equals_saved("table"));
    WORKS(copy_in_place("table", 1));
    CHECK_TEXT(values_at("table", NULL), "1 | ");
    remove("table");
    FOR_EACH(atomic, 2) {
        arrow_ipc_writer *writer = arrow_ipc_writer_to_path("table", SCHEMA(PLAIN(INT8)),
                                                            WRITING(.atomic = atomic), &error);
        put(writer, COLUMNS(numbers(1, "7")));
        if (!atomic) CHECK_TEXT(values_at("table", READING(.recover = true)), "7 | ");
        arrow_ipc_writer_abort(writer);
        CHECK_INT(!remove("table"), !atomic);
    }
}

static void copies_a_batch_only_into_equal_types(void) {
    arrow_ipc_field stamp = FIELD(TIMESTAMP, .time_zone = "UTC");
    arrow_ipc_field others[4] = {
        PLAIN(INT64), PLAIN(TIMESTAMP), indexed(stamp, ARROW_IPC_INT64),
        FIELD(TIMESTAMP, .time_zone = "UTC", .unit = ARROW_IPC_NANOSECONDS)};
    WORKS(SAVE(PARENT(STRUCT, stamp), NULL, OVER(slots(1), numbers(8, "1"))));
    arrow_ipc_reader *reader = reopen(NULL);
    arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
    arrow_ipc_field renamed = PARENT(STRUCT, stamp);
    renamed.name = "other";
    FOR_EACH(i, COUNT(others) + 2) {
        const arrow_ipc_schema *schema = i < COUNT(others)    ? SCHEMA(PARENT(STRUCT, others[i]))
                                         : i == COUNT(others) ? SCHEMA(renamed, renamed)
                                                              : SCHEMA(renamed);
        size_t size;
        arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(NULL, 0, &size, schema, NULL, &error);
        arrow_ipc_write_batch(writer, batch);
        CHECK(i <= COUNT(others) ? FAILS(finish(writer), MISMATCH, "schema")
                                 : WORKS(finish(writer)));
    }
    WORKS(done(reader));
    arrow_ipc_writer *writer = saving(SCHEMA(stamp), NULL);
    CHECK(arrow_ipc_write_batch(writer, NULL) && finish(writer));
}

static void finishes_a_file_whose_footer_outgrew_the_block(void) {
    arrow_ipc_array columns = COLUMNS(words("0", "a"));
    arrow_ipc_write_options options = {.memory = roomy_block, .memory_size = sizeof roomy_block};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path("table", SCHEMA(WORDS), &options, &error);
    put(writer, columns);
    options.memory_size = arrow_ipc_writer_state(writer).peak_memory + 2000;
    CHECK(WORKS(finish(writer)) && !remove("table"));
    writer = arrow_ipc_writer_to_path("table", SCHEMA(WORDS), &options, &error);
    int written = 0;
    while (written < 1000 && !put(writer, columns)) written++;
    FAILS(finish(writer), NO_MEMORY, "block");
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path("table", NULL, &error);
    CHECK(written > 20 && see_batches(reader) == written);
    WORKS(done(reader));
    remove("table");
}

static void reports_a_failed_system_write(void) {
    write_file("table", "wb", "", 0);
    FILE *file = must(fopen("table", "rb"));
    FAILS(finish(arrow_ipc_writer_to_stdio(file, SCHEMA(PLAIN(INT8)), NULL, &error)), IO, "write");
    fclose(file);
#ifdef HAS_POSIX
    save_cities(NULL);
    write_file("table", "wb", saved.data, saved.size);
    struct rlimit before, small;
    CHECK(!getrlimit(RLIMIT_FSIZE, &before) && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    small = before;
    small.rlim_cur = 50000; /* as a disk with that much room */
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path("table", SCHEMA(PLAIN(INT8)), NULL, &error);
    bool limited = !setrlimit(RLIMIT_FSIZE, &small);
    arrow_ipc_status status = put(writer, COLUMNS(zeros(60000)));
    CHECK(!setrlimit(RLIMIT_FSIZE, &before) && limited && status == ARROW_IPC_IO);
    FAILS(finish(writer), IO, "table");
    CHECK(file_equals_saved("table"));
#endif
    remove("table");
}

static void checksums_reveal_a_changed_value(void) {
    FOR_EACH(zstd, 2) {
        arrow_ipc_codec codec = zstd ? ARROW_IPC_CODEC_ZSTD : ARROW_IPC_CODEC_LZ4;
        WORKS(SAVE(PLAIN(UTF8), WRITING(.codec = codec, .checksums = true), strings("Q~Z")));
        size_t at = saved.size - 3;
        while (at && memcmp((char *)saved.data + at, "Q~Z", 3)) at--;
        ((char *)saved.data)[at] = 'R';
        FAILS(read_rows(reopen(NULL)), MALFORMED, "checksum");
    }
}

static void compresses_only_where_it_shrinks(void) {
    arrow_ipc_array noise = zeros(4000), runs = zeros(4000);
    for (int i = 0; i < 4000; i++)
        ((uint8_t *)noise.buffers[1].data)[i] = (uint8_t)pick(&scratch, 256);
    WORKS(SAVE(PLAIN(INT8), NULL, noise));
    size_t plain = saved.size;
    FOR_EACH(zstd, 2) {
        const arrow_ipc_write_options *options = WRITING(.codec = (arrow_ipc_codec)(1 + zstd));
        WORKS(SAVE(PLAIN(INT8), options, noise));
        CHECK(
            !memcmp((char *)saved.data + saved.size - 4016, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 8));
        WORKS(SAVE(PLAIN(INT8), options, runs));
        CHECK(saved.size < plain - 3800);
    }
}

static void compresses_and_decompresses_on_their_own(void) {
    enum { SIZE = 12000 };
    const void *input = counting(4, 0, SIZE / 4).buffers[1].data;
    char *frames = random_alloc(&scratch, 3 * SIZE), *output = random_alloc(&scratch, 2 * SIZE);
    size_t size, got;
    FOR_EACH(way, 16) {
        arrow_ipc_codec codec = (arrow_ipc_codec)(1 + way % 2);
        arrow_ipc_codec_options options = {
            .item_size = way & 2 ? 4 : 0, .checksums = way & 4, .small_tables = way & 8, COUNTED};
        heap_restart(0);
        WORKS(arrow_ipc_compress(codec, input, SIZE, frames, arrow_ipc_compress_bound(codec, SIZE),
                                 &size, &options, &error));
        memcpy(frames + size, frames, size);
        WORKS(arrow_ipc_decompress(codec, frames, 2 * size, output, 2 * SIZE, &got, &options,
                                   &error));
        CHECK(got == 2 * SIZE && !memcmp(output, input, SIZE) &&
              !memcmp(output + SIZE, input, SIZE));
        FAILS(arrow_ipc_decompress(codec, frames, size, output, SIZE - 1, &got, NULL, &error),
              LIMIT, "");
        CHECK(arrow_ipc_decompress(codec, frames, size - 1, output, SIZE, &got, NULL, NULL));
        FAILS(arrow_ipc_compress(codec, input, SIZE, output, 99, &got, &options, &error), LIMIT,
              "99");
        WORKS(arrow_ipc_compress(codec, NULL, 0, frames, SIZE, &size, NULL, &error));
        CHECK(WORKS(arrow_ipc_decompress(codec, frames, size, NULL, 0, &got, NULL, &error)) &&
              !got);
        heap_restart(1);
        FAILS(arrow_ipc_compress(codec, input, SIZE, frames, 2 * SIZE, &size, &options, &error),
              NO_MEMORY, "memory");
        options.memory = output;
        options.memory_size = 64;
        FAILS(arrow_ipc_compress(codec, input, SIZE, frames, 2 * SIZE, &size, &options, &error),
              NO_MEMORY, "block");
        options.memory = must(malloc(options.memory_size = error.needed));
        WORKS(arrow_ipc_compress(codec, input, SIZE, frames, 2 * SIZE, &size, &options, &error));
        free(options.memory);
    }
    heap_restart(0);
    FAILS(arrow_ipc_compress(ARROW_IPC_CODEC_NONE, input, 1, frames, SIZE, &size, NULL, &error),
          MISUSE, "codec");
    FAILS(arrow_ipc_decompress((arrow_ipc_codec)3, input, 1, frames, SIZE, &size, NULL, &error),
          MISUSE, "codec");
}
