/* A reader's contract: finding batches and columns, sticky errors, sources, and memory. */

/* Three batches of one row each; the text of the middle one is damaged. */
static void save_cities(const arrow_ipc_write_options *options) {
    arrow_ipc_write_options trusting = options ? *options : (arrow_ipc_write_options){0};
    trusting.trusted = true;
    arrow_ipc_writer *writer =
        saving(SCHEMA(NAMED("id", INT32), NAMED("city", UTF8), NAMED("amount", INT8)), &trusting);
    put(writer, COLUMNS(numbers(4, "1"), strings("Oslo"), numbers(1, "10")));
    put(writer, COLUMNS(numbers(4, "2"), strings("\xFF"), numbers(1, "20")));
    put(writer, COLUMNS(numbers(4, "3"), strings("Rome"), numbers(1, "30")));
    WORKS(finish(writer));
}

static int64_t first_of(arrow_ipc_batch *batch, const char *name) {
    return arrow_ipc_get_int64(arrow_ipc_column(batch, name), 0);
}

static void pays_for_a_column_on_first_use(void) {
    save_cities(NULL);
    CHECK_TEXT(values(reopen(NULL)), "1 | 2 | 3 | ");
    arrow_ipc_reader *reader = reopen(NULL);
    arrow_ipc_batch *batch = arrow_ipc_batch_at(reader, 1);
    WORKS(arrow_ipc_load_columns(batch, (int[]){2, 0, 2}, 3));
    WORKS(arrow_ipc_load_columns(batch, NULL, 0));
    CHECK(arrow_ipc_column(batch, "amount") == arrow_ipc_column_at(batch, 2));
    CHECK_INT(first_of(batch, "amount"), 20);
    CHECK_INT(arrow_ipc_column(batch, "city")->length, 0);
    CHECK_INT(arrow_ipc_reader_state(reader).status, ARROW_IPC_MALFORMED);
    CHECK_INT(arrow_ipc_column(batch, "nothing")->length, 0); /* only the first failure counts */
    CHECK(!arrow_ipc_all_columns(batch)->length && !arrow_ipc_batch_retain(batch));
    CHECK(!arrow_ipc_next_batch(reader) && !arrow_ipc_batch_at(reader, 2));
    CHECK(!arrow_ipc_read_all(reader) && arrow_ipc_reader_select(reader, NULL, 0));
    FAILS(done(reader), MALFORMED, "batch 1, column \"city\", slot 0: the text is not valid UTF-8");
    reader = reopen(NULL);
    CHECK(!arrow_ipc_read_all(reader));
    CHECK_INT(arrow_ipc_reader_close(reader, NULL), ARROW_IPC_MALFORMED);
}

static void says_which_columns_there_are(void) {
    save_cities(NULL);
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK_INT(arrow_ipc_column(arrow_ipc_next_batch(reader), "cty")->length, 0);
    FAILS(done(reader), MISMATCH, "no column \"cty\"; there are: id, city, amount");
    FOR_EACH(way, 4) {
        int index = way % 2 ? 3 : -1;
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader = reopen(NULL));
        CHECK(way / 2 ? arrow_ipc_load_columns(batch, &index, 1) != ARROW_IPC_OK
                      : !arrow_ipc_column_at(batch, index)->length);
        FAILS(done(reader), MISMATCH, way % 2 ? "column 3" : "column -1");
    }
    arrow_ipc_field with_nul = {.name = "y\0z", .name_size = 3};
    arrow_ipc_writer *writer =
        saving(SCHEMA(PLAIN(NULL), with_nul, NAMED("y", INT8), PLAIN(NULL)), NULL);
    put(writer, COLUMNS(slots(1), slots(1), numbers(1, "5"), slots(1)));
    WORKS(finish(writer));
    arrow_ipc_batch *batch = arrow_ipc_next_batch(reader = reopen(NULL));
    CHECK_INT(first_of(batch, "y"), 5);
    CHECK_INT(arrow_ipc_column_at(batch, 1)->field->name_size, 3);
    CHECK_INT(arrow_ipc_column(batch, "x")->length, 0);
    FAILS(done(reader), MISMATCH, "more than one column is named \"x\"");
}

/* So many lookups in so many columns that a reader does better to sort the names. */
static void finds_columns_among_many(void) {
    enum { WIDTH = 100 };
    arrow_ipc_field *fields = RANDOM_NEW(&scratch, arrow_ipc_field, WIDTH);
    arrow_ipc_array *columns = RANDOM_NEW(&scratch, arrow_ipc_array, WIDTH);
    for (int i = 0; i < WIDTH; i++) {
        char *name = RANDOM_NEW(&scratch, char, 16);
        snprintf(name, 16, "c%d", i * 37 % (WIDTH - 1)); /* the last repeats the first */
        fields[i] = NAMED(name, INT8);
        columns[i] = counting(1, i, 1);
    }
    arrow_ipc_writer *writer = saving(schema_of(fields, WIDTH), NULL);
    put(writer, columns_of(columns, WIDTH));
    WORKS(finish(writer));
    static const char *const wrong[][2] = {
        {"c0", "more than one"}, {"", "no column"}, {"c990", "no column"}, {"d1", "no column"}};
    FOR_EACH(way, COUNT(wrong)) {
        arrow_ipc_reader *reader = reopen(NULL);
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
        if (way % 2) arrow_ipc_batch_release(arrow_ipc_batch_retain(batch), NULL);
        for (int i = 1; i < WIDTH - 1; i++) CHECK_INT(first_of(batch, fields[i].name), i);
        CHECK_INT(arrow_ipc_column(batch, wrong[way][0])->length, 0);
        FAILS(done(reader), MISMATCH, wrong[way][1]);
    }
}

static void selects_columns(void) {
    FOR_EACH(file, 2) {
        save_cities(file ? WRITING(AS_FILE) : NULL);
        arrow_ipc_reader *reader = reopen(NULL);
        CHECK_INT(first_of(arrow_ipc_next_batch(reader), "id"), 1);
        WORKS(arrow_ipc_reader_select(reader, (const char *[]){"amount", "id"}, 2));
        const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
        CHECK(schema->field_count == 2 && !strcmp(schema->fields->name, "amount"));
        see_nothing();
        text_of_array(&seen, arrow_ipc_all_columns(arrow_ipc_next_batch(reader)));
        WORKS(arrow_ipc_reader_select(reader, (const char *[]){"id"}, 1));
        text_of_array(&seen, arrow_ipc_all_columns(arrow_ipc_read_all(reader)));
        CHECK_TEXT(seen.data, "{20 2 } {3 } ");
        CHECK_INT(arrow_ipc_reader_select(reader, (const char *[]){"town"}, 1), ARROW_IPC_MISMATCH);
        FAILS(done(reader), MISMATCH, "no column \"town\"");
        arrow_ipc_reader_select(reader = reopen(NULL), (const char *[]){"id", "id"}, 2);
        FAILS(done(reader), MISMATCH, "twice");
        arrow_ipc_reader_select(reader = reopen(NULL), NULL, 1);
        FAILS(done(reader), MISUSE, "names");
        WORKS(arrow_ipc_reader_select(reader = reopen(NULL), NULL, 0));
        WORKS(read_rows(reader));
        CHECK_TEXT(seen.data, "{} {} {} ");
    }
}

static void selects_columns_of_every_type(void) {
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 10);
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, &options));
        int last = data.table.schema.field_count - 1;
        const arrow_ipc_field *field = data.table.schema.fields + last;
        row_text wanted = {0};
        for (int i = 0; i < SAMPLE_BATCHES; i++)
            text_of_columns(&wanted, schema_of(field, 1),
                            &(arrow_ipc_array){.length = data.batches[i]->length,
                                               .children = data.batches[i]->children + last});
        wire to = {0};
        arrow_ipc_reader *reader = reopen(NULL);
        WORKS(arrow_ipc_reader_select(reader, &field->name, 1));
        arrow_ipc_writer *writer = arrow_ipc_writer_to_callback(
            wire_write, &to, arrow_ipc_reader_schema(reader), &options, &error);
        if (seed % 4 == 0) arrow_ipc_write_batch(writer, arrow_ipc_read_all(reader));
        for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
            arrow_ipc_write_batch(writer, batch);
        WORKS(done(reader));
        WORKS(finish(writer));
        WORKS(read_rows(arrow_ipc_reader_from_callback(wire_read, &to, NULL, &error)));
        CHECK(same_text(&seen, &wanted));
        free(to.bytes.data);
        free(wanted.data);
        sample_close(&data);
    }
}

static void jumps_to_a_batch(void) {
    FOR_EACH(file, 2) {
        WORKS(SAVE(WORDS, WRITING(.format = variant(file).format, .deltas = true), words("0", "a"),
                   words("1", "a b"), words("2", "a b c"), words("0", "d")));
        arrow_ipc_reader *reader = reopen(NULL);
        const arrow_ipc_array *x = arrow_ipc_column(arrow_ipc_batch_at(reader, 2), "x");
        CHECK_INT(*arrow_ipc_get_bytes(x, 0).data, 'c');
        CHECK_TEXT(values(reader), "'d' | ");
        CHECK(arrow_ipc_batch_at(reader = reopen(NULL), 3) && !arrow_ipc_next_batch(reader));
        CHECK_INT(arrow_ipc_batch_at(reader, 1) != NULL, file);
        CHECK_CONTAINS(values(reader), file ? "'c' | 'd' | " : "cannot go back");
        CHECK(!arrow_ipc_batch_at(reader = reopen(NULL), 4));
        FAILS(done(reader), MISMATCH, "batch 4");
        CHECK(!arrow_ipc_batch_at(reader = reopen(NULL), -1) && done(reader));
    }
}

static void takes_null_as_a_failed_handle(void) {
    CHECK(!arrow_ipc_reader_from_memory("junk", 4, NULL, NULL));
    CHECK(!arrow_ipc_reader_from_path("missing.arrow", NULL, &error));
    CHECK(!arrow_ipc_next_batch(NULL) && !arrow_ipc_batch_at(NULL, 0) && !arrow_ipc_read_all(NULL));
    CHECK(arrow_ipc_push(NULL, "a", 1) && arrow_ipc_push_end(NULL));
    CHECK(arrow_ipc_reader_select(NULL, NULL, 0) && arrow_ipc_reader_state(NULL).status);
    CHECK(!arrow_ipc_batch_length(NULL) && !arrow_ipc_batch_metadata(NULL).count);
    CHECK(!arrow_ipc_column(NULL, "x")->length && !arrow_ipc_column_at(NULL, 0)->length);
    CHECK(!arrow_ipc_all_columns(NULL)->length && arrow_ipc_load_columns(NULL, NULL, 0));
    CHECK(!arrow_ipc_batch_retain(NULL) && arrow_ipc_batch_release(NULL, NULL));
    CHECK(!arrow_ipc_reader_schema(NULL)->field_count);
    CHECK(arrow_ipc_write_batch(NULL, NULL) && put(NULL, slots(0)));
    CHECK(arrow_ipc_writer_state(NULL).status && arrow_ipc_writer_close(NULL, &error));
    arrow_ipc_writer_abort(NULL);
    CHECK(arrow_ipc_reader_close(NULL, &error) && arrow_ipc_reader_close(NULL, NULL));
    FAILS(error.status, IO, "missing.arrow");
    CHECK(!saving(arrow_ipc_reader_schema(NULL), NULL));
}

static void refuses_bad_arguments_to_a_reader(void) {
    FAILS(done(arrow_ipc_reader_from_memory(NULL, 8, NULL, &error)), TRUNCATED, "empty");
    FAILS(done(arrow_ipc_reader_from_callback(NULL, NULL, NULL, &error)), MISUSE, "");
    FAILS(done(arrow_ipc_reader_from_path(NULL, NULL, &error)), MISUSE, "");
    FAILS(done(arrow_ipc_reader_from_stdio(NULL, NULL, &error)), MISUSE, "");
    save_cities(NULL);
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK(arrow_ipc_push(reader, "a", 1));
    FAILS(done(reader), MISUSE, "push");
    CHECK(!arrow_ipc_column(arrow_ipc_next_batch(reader = reopen(NULL)), NULL)->length);
    FAILS(done(reader), MISUSE, "name");
    CHECK(arrow_ipc_load_columns(arrow_ipc_next_batch(reader = reopen(NULL)), NULL, 1));
    FAILS(done(reader), MISUSE, "indices");
    CHECK(arrow_ipc_batch_release(arrow_ipc_next_batch(reader = reopen(NULL)), NULL));
    FAILS(done(reader), MISUSE, "not retained");
    CHECK(!arrow_ipc_read_all(reader = arrow_ipc_reader_from_pushes(NULL, &error)));
    FAILS(done(reader), MISUSE, "last push");
    CHECK(arrow_ipc_reader_select(reader = arrow_ipc_reader_from_pushes(NULL, &error), NULL, 0));
    FAILS(done(reader), MISUSE, "no schema");
#ifdef HAS_POSIX
    FILE *file = must(fopen("table", "wb"));
    CHECK(fputs("unreadable", file) >= 0 && !fseek(file, 0, SEEK_SET));
    FAILS(done(arrow_ipc_reader_from_stdio(file, NULL, &error)), IO, "read");
    CHECK(!fclose(file) && !remove("table"));
#endif
    reader = arrow_ipc_reader_from_pushes(NULL, &error);
    WORKS(arrow_ipc_push(reader, saved.data, saved.size));
    CHECK(arrow_ipc_next_batch(reader) && arrow_ipc_push(reader, "a", 1));
    FAILS(done(reader), MISUSE, "push");
    reader = arrow_ipc_reader_from_pushes(NULL, &error);
    WORKS(arrow_ipc_push(reader, saved.data, saved.size));
    CHECK(!arrow_ipc_push_end(reader) && arrow_ipc_push(reader, "a", 1));
    FAILS(done(reader), MISUSE, "push");
}

/* Makes `saved` two outputs in a row, of the values 1 and 2. Returns the size of the first. */
static size_t save_twice(arrow_ipc_field second_field, const arrow_ipc_write_options *first,
                         const arrow_ipc_write_options *second) {
    row_text both = {0};
    WORKS(SAVE(indexed(PLAIN(INT8), ARROW_IPC_INT8), first, encoded(zeros(1), numbers(1, "1"))));
    text_put(&both, saved.data, saved.size);
    size_t size = saved.size;
    WORKS(SAVE(indexed(second_field, ARROW_IPC_INT8), second, encoded(zeros(1), numbers(1, "2"))));
    text_put(&both, saved.data, saved.size);
    set_saved(both.data, both.size);
    write_file("table", "wb", both.data, both.size);
    free(both.data);
    return size;
}

static void drops_no_rows_after_an_end_marker(void) {
    size_t first = save_twice(PLAIN(INT8), NULL, NULL);
    CHECK_TEXT(values(reopen(NULL)), "1 | 2 | ");
    CHECK_TEXT(values_at("table", NULL), "1 | 2 | ");
    CHECK_TEXT(values(reopen(READING(.first_stream = true))), "1 | ");
    FILE *file = must(fopen("table", "rb"));
    CHECK_TEXT(values(arrow_ipc_reader_from_stdio(file, NULL, &error)), "1 | 2 | ");
    fclose(file);
    wire from = wire_of_saved(0);
    CHECK_TEXT(values(arrow_ipc_reader_from_callback(wire_read, &from, NULL, &error)), "1 | ");
    CHECK_INT(from.at, first);
    CHECK_TEXT(values(arrow_ipc_reader_from_callback(wire_read, &from, NULL, &error)), "2 | ");
    memset((char *)saved.data + first, 'j', saved.size - first);
    CHECK_TEXT(values(reopen(NULL)), "1 | ");
    memset((char *)saved.data + first, 0, saved.size - first);
    CHECK_TEXT(values(reopen(NULL)), "1 | ");
    save_twice(PLAIN(UINT8), NULL, NULL);
    FAILS(read_rows(reopen(NULL)), MISMATCH, "schema");
    CHECK_TEXT(values(reopen(READING(.first_stream = true))), "1 | ");
    save_twice(PLAIN(INT8), WRITING(AS_FILE), WRITING(AS_FILE));
    FAILS(read_rows(reopen(NULL)), UNSUPPORTED, "joined");
    CHECK_CONTAINS(values_at("table", NULL), "joined");
    save_twice(PLAIN(INT8), NULL, WRITING(AS_FILE));
    CHECK(read_rows(reopen(NULL)));
    save_twice(PLAIN(INT8), WRITING(AS_FILE), NULL);
    CHECK(read_rows(reopen(NULL)));
    remove("table");
}

static void refuses_joined_files_of_any_sizes(void) {
    static const int64_t rows[] = {0, 10, 11, 1000};
    FOR_EACH(first, COUNT(rows)) FOR_EACH(second, COUNT(rows)) {
        row_text both = {0};
        for (int i = 0; i < 2; i++) {
            WORKS(SAVE(PLAIN(INT64), WRITING(AS_FILE), counting(8, 0, rows[i ? second : first])));
            text_put(&both, saved.data, saved.size);
        }
        set_saved(both.data, both.size);
        free(both.data);
        CHECK(read_rows(reopen(NULL)));
        CHECK(append_to_saved(PLAIN(INT64), numbers(8, "1")) && file_equals_saved("log"));
        CHECK(read_rows(arrow_ipc_reader_from_path("log", NULL, &error)));
    }
    remove("log");
}

static void refuses_to_release_what_was_not_retained(void) {
    FOR_EACH(file, 2) FOR_EACH(batches, 3) {
        WORKS(save(PLAIN(NULL), file ? WRITING(AS_FILE) : NULL, (arrow_ipc_array[2]){{0}},
                   (int)batches));
        arrow_ipc_reader *reader = reopen(NULL);
        WORKS(arrow_ipc_batch_release(arrow_ipc_batch_retain(arrow_ipc_read_all(reader)), &error));
        WORKS(done(reader));
        CHECK(arrow_ipc_batch_release(arrow_ipc_read_all(reader = reopen(NULL)), NULL));
        FAILS(done(reader), MISUSE, "not retained");
    }
}

static int file_reads;

static arrow_ipc_status count_file_read(aipc_source *source, int64_t at, void *to, size_t size,
                                        size_t *got, arrow_ipc_error *failure) {
    file_reads++;
    return aipc_read_file(source, at, to, size, got, failure);
}

static void reads_many_small_batches_in_few_system_calls(void) {
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path("table", SCHEMA(PLAIN(INT8)), NULL, &error);
    for (int i = 0; i < 1000; i++) put(writer, COLUMNS(zeros(1)));
    WORKS(finish(writer));
    FOR_EACH(at_once, 2) {
        arrow_ipc_reader *reader = must(arrow_ipc_reader_from_path("table", NULL, &error));
        reader->source.read = count_file_read;
        file_reads = 0;
        CHECK_INT(at_once ? arrow_ipc_batch_length(arrow_ipc_read_all(reader))
                          : see_batches(reader),
                  1000);
        CHECK(WORKS(done(reader)) && file_reads < 30);
    }
    remove("table");
}

static void reads_on_into_streams_of_other_writers(void) {
    const arrow_ipc_schema *schema = SCHEMA(indexed(PLAIN(INT16), ARROW_IPC_INT8));
    forge_start();
    for (int i = 0; i < 4; i++) {
        forge.legacy = i == 1;
        forge.big_endian = i % 2;
        fb_set(fb_child(fb_item(fb_child(forge_schema(schema), 1), 0), 4), 0, i), forge_send();
        fb_set(forge_dictionary(0, counting(2, i, 1), false), 0, i), forge_send();
        forge_batch(schema, COLUMNS(zeros(1))), forge_send();
        forge_end();
        if (i == 2) forge_prefix(0), text_put(&forge.out, NULL, 9000);
    }
    CHECK_TEXT(values(reopen(NULL)), "0 | 1 | 2 | 3 | ");
    WORKS(read_pushed(3, NULL));
    CHECK_TEXT(seen.data, "{0 } {1 } {2 } {3 } ");
}

static void names_the_same_fault_with_and_without_jobs(void) {
    arrow_ipc_array good = with(counting(8, 0, 20000), 0, zeros(2500).buffers[1]);
    arrow_ipc_array bad = with(zeros(80004), 2, bytes_of("\xFF"));
    bad = resized(bad, 20000);
    store_int((void *)bad.buffers[1].data, 4, 20000, 1);
    const arrow_ipc_schema *schema = SCHEMA(NAMED("a", INT64), NAMED("b", UTF8), NAMED("c", UTF8));
    FOR_EACH(way, 4) {
        forge_start();
        forge_schema(schema), forge_send();
        forge.codec = ARROW_IPC_CODEC_LZ4;
        forge_batch(schema, COLUMNS(good, bad, bad));
        if (way / 2) forge.body.data[8] = 0; /* in the frame of the first bitmap */
        FAILS(read_forged(READING(.jobs = way % 2 ? &backwards : NULL)), MALFORMED,
              way / 2 ? "batch 0, column \"a\": " : "batch 0, column \"b\", slot 19999");
    }
}

static void tells_waiting_from_ending(void) {
    FOR_EACH(file, 2) {
        sample data;
        sweep_sample(&data, 0);
        WORKS(sample_save(&data, file ? WRITING(AS_FILE) : NULL));
        arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
        CHECK(!arrow_ipc_next_batch(reader) && arrow_ipc_reader_state(reader).needs_more);
        CHECK_INT(arrow_ipc_reader_schema(reader)->field_count, 0);
        WORKS(arrow_ipc_push(reader, NULL, 0));
        see_nothing();
        FOR_EACH(at, saved.size) { /* a stream's batch comes with its last byte */
            WORKS(arrow_ipc_push(reader, (char *)saved.data + at, 1));
            see_batches(reader);
            CHECK(saw_batches(&data, file ? 0 : whole_batches(&data, at + 1)));
            if (at + 1 < saved.size) CHECK(arrow_ipc_reader_state(reader).needs_more);
        }
        WORKS(arrow_ipc_push_end(reader));
        see_batches(reader);
        CHECK(!arrow_ipc_reader_state(reader).needs_more);
        CHECK(WORKS(done(reader)) && saw_batches(&data, SAMPLE_BATCHES));
        sample_close(&data);
    }
}

static bool points_into_saved(const arrow_ipc_array *array) {
    bool inside = !array->dictionary || points_into_saved(array->dictionary);
    for (int i = 0; array->length && i < 3 + array->view_buffer_count; i++) {
        arrow_ipc_buffer buffer = i < 3 ? array->buffers[i] : array->view_buffers[i - 3];
        inside &= !buffer.size || (uintptr_t)buffer.data - (uintptr_t)saved.data < saved.size;
    }
    for (int i = 0; i < array->child_count; i++) inside &= points_into_saved(array->children + i);
    return inside;
}

static void copies_no_body_bytes_from_memory(void) {
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data = {0};
        random_table_open(&data.table, seed);
        data.table.no_offsets = true;
        sample_fill(&data, 20);
        forge_start();
        forge.big_endian = host_is_big_endian();
        forge.file = seed % 2;
        forge_sample(&data);
        arrow_ipc_reader *reader = reopen(NULL);
        for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
            CHECK(points_into_saved(arrow_ipc_all_columns(batch)));
        WORKS(done(reader));
        sample_close(&data);
    }
}

static void reads_only_the_columns_asked_for_from_a_path(void) {
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(
        "table", SCHEMA(NAMED("wide", INT64), NAMED("narrow", INT8)), NULL, &error);
    put(writer, COLUMNS(counting(8, 0, 200000), counting(1, 5, 200000)));
    WORKS(finish(writer));
    heap_restart(0);
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path("table", READING(COUNTED), &error);
    CHECK_INT(first_of(arrow_ipc_next_batch(reader), "narrow"), 5);
    CHECK(heap.peak < 600000);
    write_file("table", "wb", "", 0); /* the file shrinks under the reader */
    CHECK_INT(arrow_ipc_column(arrow_ipc_batch_at(reader, 0), "wide")->length, 0);
    CHECK(done(reader));
    remove("table");
}

static void allocates_nothing_in_the_steady_state(void) {

    FOR_EACH(seed, ROUND_OF_TYPES) {
        random_table table;
        random_table_open(&table, seed);
        const arrow_ipc_array *columns = random_batch(&table, 40);
        arrow_ipc_write_options options = variant(seed * 2);
        options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
        wire link = {0};
        heap_restart(0);
        arrow_ipc_writer *writer =
            arrow_ipc_writer_to_callback(wire_write, &link, &table.schema, &options, &error);
        bool long_enough_for_a_path = seed % 16 == 0; /* whose read-ahead grows for a while */
        int warm = 0;
        for (; warm < 4 || (long_enough_for_a_path && link.bytes.size < 300000); warm++)
            put(writer, *columns);
        heap.calls = 0;
        for (int i = 0; i < 8; i++) put(writer, *columns);
        CHECK_INT(heap.calls, 0);
        WORKS(finish(writer));
        set_saved(link.bytes.data, link.bytes.size);
        write_file("table", "wb", saved.data, saved.size);
        const arrow_ipc_read_options *counted = READING(COUNTED);
        FOR_EACH(way, 2 + long_enough_for_a_path) {
            arrow_ipc_reader *reader =
                way == 0   ? reopen(counted)
                : way == 2 ? arrow_ipc_reader_from_path("table", counted, &error)
                           : arrow_ipc_reader_from_callback(wire_read, &link, counted, &error);
            for (int i = 0; i < warm + 8; i++) {
                if (i == warm) heap.calls = 0;
                CHECK_INT(arrow_ipc_all_columns(arrow_ipc_next_batch(reader))->length, 40);
            }
            CHECK_INT(heap.calls, 0);
            WORKS(done(reader));
        }
        free(link.bytes.data);
        random_table_close(&table);
    }
    remove("table");
}

/* Writes a sample to `link` in a block of `size` bytes. Returns the peak, or 0 on failure. */
static size_t peak_of_writing(sample *data, arrow_ipc_write_options options, size_t size,
                              wire *link) {
    options.memory = roomy_block;
    options.memory_size = size;
    link->bytes.size = 0;
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_callback(wire_write, link, &data->table.schema, &options, &error);
    for (int i = 0; i < SAMPLE_BATCHES; i++) put(writer, *data->batches[i]);
    size = arrow_ipc_writer_state(writer).peak_memory;
    return finish(writer) ? 0 : size;
}

static size_t peak_of_reading(size_t size, wire link) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_callback(
        wire_read, &link, READING(.memory = roomy_block, .memory_size = size), &error);
    see_nothing();
    see_batches(reader);
    size = arrow_ipc_reader_state(reader).peak_memory;
    return done(reader) ? 0 : size;
}

static void reports_the_smallest_block_that_is_enough(void) {
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 30);
        arrow_ipc_write_options options = variant(seed * 2);
        wire link = {0};
        size_t peak = peak_of_writing(&data, options, sizeof roomy_block, &link);
        CHECK(!peak_of_writing(&data, options, peak - 1, &link) && error.needed == peak);
        CHECK_INT(peak_of_writing(&data, options, peak, &link), peak);
        peak = peak_of_reading(sizeof roomy_block, link);
        CHECK(!peak_of_reading(peak - 1, link) && error.needed == peak);
        CHECK(peak_of_reading(peak, link) == peak && saw_batches(&data, SAMPLE_BATCHES));
        free(link.bytes.data);
        sample_close(&data);
    }
}

static void retained_batches_outlive_the_reader(void) {
    FOR_EACH(seed, 2 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 12);
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, &options));
        write_file("table", "wb", saved.data, saved.size);
        heap_restart(0);
        arrow_ipc_reader *reader =
            arrow_ipc_reader_from_path("table", READING(COUNTED, .map = seed % 5 == 0), &error);
        arrow_ipc_batch *kept[SAMPLE_BATCHES];
        for (int i = 0; i < SAMPLE_BATCHES; i++)
            kept[i] = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader));
        CHECK(arrow_ipc_batch_retain(kept[1]) == kept[1]);
        WORKS(done(reader));
        WORKS(arrow_ipc_batch_release(kept[1], &error));
        see_nothing();
        for (int i = 0; i < SAMPLE_BATCHES; i++) {
            text_of_array(&seen, arrow_ipc_all_columns(kept[i]));
            CHECK(same_metadata(arrow_ipc_batch_metadata(kept[i]), data.metadata[i]));
            if (i) WORKS(arrow_ipc_batch_release(kept[i], &error));
        }
        CHECK(saw_batches(&data, SAMPLE_BATCHES));
        CHECK(!arrow_ipc_get(arrow_ipc_column_at(kept[0], 0), 99).kind);
        FAILS(arrow_ipc_batch_release(kept[0], &error), MISMATCH, "slot 99");
        sample_close(&data);
    }
    heap_restart(0);
    remove("table");
}

static void a_retained_batch_does_not_borrow_a_pushed_fragment(void) {
    save_cities(NULL);
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
    WORKS(arrow_ipc_push(reader, saved.data, saved.size));
    arrow_ipc_batch *kept = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader));
    while (arrow_ipc_next_batch(reader)) continue;
    memset(saved.data, 0xEE, saved.size);
    CHECK_INT(first_of(kept, "id"), 1);
    CHECK_TEXT(arrow_ipc_column_at(kept, 1)->field->name, "city");
    WORKS(arrow_ipc_batch_release(kept, &error));
    WORKS(done(reader));
}

#ifdef ARROW_IPC_THREADS
static void get_wrongly_and_release(void *batch, int index) {
    arrow_ipc_get_int64(arrow_ipc_column(batch, "city"), index);
    arrow_ipc_batch_release(batch, NULL);
}

static void keeps_one_whole_error_when_threads_fail_at_once(void) {
    arrow_ipc_jobs *pool = must(arrow_ipc_pool_open(3));
    save_cities(NULL);
    FOR_EACH(round, 50) {
        arrow_ipc_reader *reader = reopen(NULL);
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
        for (int i = 0; i < 8; i++) arrow_ipc_batch_retain(batch);
        arrow_ipc_next_batch(reader);
        pool->run(pool->user, get_wrongly_and_release, batch, 8);
        FAILS(done(reader), MISMATCH, "column \"city\", slot ");
    }
    arrow_ipc_pool_close(pool);
}
#endif

#ifdef HAS_POSIX
static void reads_and_writes_pipes(void) {
    FOR_EACH(number, 4) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        int status;
        CHECK(!mkfifo("pipe", 0600));
        pid_t child = fork();
        if (!child)
            _exit((int)sample_write(
                &data, arrow_ipc_writer_to_path("pipe", &data.table.schema, &options, &error)));
        FILE *file = number / 2 ? must(fopen("pipe", "rb")) : NULL;
        READS_BACK(&data, file ? arrow_ipc_reader_from_stdio(file, NULL, &error)
                               : arrow_ipc_reader_from_path("pipe", READING(.map = true), &error));
        CHECK(waitpid(child, &status, 0) == child && !status);
        if (file) fclose(file);
        remove("pipe");
        sample_close(&data);
    }
}
#endif
