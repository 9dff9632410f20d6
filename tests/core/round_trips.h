/* Random tables come back unchanged through every format, codec, source and sink. */

static void check_batches(sample *data, arrow_ipc_reader *reader, bool file) {
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    CHECK(same_schema(schema, &data->table.schema));
    CHECK(same_metadata(schema->footer_metadata,
                        file ? data->table.schema.footer_metadata : (arrow_ipc_metadata){0}));
    CHECK_INT(arrow_ipc_reader_state(reader).is_file, file);
    CHECK_INT(arrow_ipc_reader_state(reader).batch_count, file ? SAMPLE_BATCHES : -1);
    see_nothing();
    for (int i = 0; i < SAMPLE_BATCHES; i++) {
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
        CHECK_INT(arrow_ipc_batch_length(batch), data->batches[i]->length);
        CHECK(same_metadata(arrow_ipc_batch_metadata(batch), data->metadata[i]));
        text_of_columns(&seen, schema, arrow_ipc_all_columns(batch));
    }
    CHECK(!arrow_ipc_next_batch(reader) && !arrow_ipc_next_batch(reader));
    if (WORKS(done(reader))) CHECK(saw_batches(data, SAMPLE_BATCHES));
}

static void round_trips_every_type_format_and_codec(void) {
    FOR_EACH(seed, 12 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, seed % 16 ? 12 : 150);
        arrow_ipc_write_options options = variant(seed + seed / ROUND_OF_TYPES * 2);
        if (WORKS(sample_save(&data, &options))) {
            check_batches(&data, reopen(READING(.strict = true)),
                          options.format == ARROW_IPC_FORMAT_FILE);
            READS_BACK(&data, reopen(READING(.trusted = seed % 4 == 1)));
        }
        sample_close(&data);
    }
}

static void check_stdio_source(sample *data) {
    write_file("table", "wb", "abc", 3);
    write_file("table", "ab", saved.data, saved.size);
    FILE *file = must(fopen("table", "rb"));
    CHECK(!fseek(file, 3, SEEK_SET));
    READS_BACK(data, arrow_ipc_reader_from_stdio(file, NULL, &error));
    fclose(file);
}

static void reads_the_same_from_every_source(void) {
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 20);
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, &options));
        size_t shift = 1 + seed % 7;
        char *block = must(malloc(saved.size + shift));
        memcpy(block + shift, saved.data, saved.size);
        READS_BACK(&data, arrow_ipc_reader_from_memory(block + shift, saved.size, NULL, &error));
        free(block);
        wire from = wire_of_saved(seed % 9);
        READS_BACK(&data, arrow_ipc_reader_from_callback(wire_read, &from, NULL, &error));
        static const size_t steps[] = {1, 3, 8, 100, 1000};
        WORKS(read_pushed(steps[seed % 5], NULL));
        CHECK(saw_batches(&data, SAMPLE_BATCHES));
        WORKS(read_pushed(SIZE_MAX, NULL));
        CHECK(saw_batches(&data, SAMPLE_BATCHES));
        write_file("table", "wb", saved.data, saved.size);
        READS_BACK(&data, arrow_ipc_reader_from_path("table", NULL, &error));
        READS_BACK(&data, arrow_ipc_reader_from_path("table", READING(.map = true), &error));
        check_stdio_source(&data);
        sample_close(&data);
    }
    remove("table");
}

static void check_buffer_sink(sample *data, const arrow_ipc_write_options *options) {
    const arrow_ipc_schema *schema = &data->table.schema;
    size_t size = 99;
    WORKS(sample_write(data, arrow_ipc_writer_to_buffer(NULL, 0, &size, schema, options, &error)));
    CHECK_INT(size, saved.size);
    char *buffer = must(malloc(saved.size));
    WORKS(sample_write(
        data, arrow_ipc_writer_to_buffer(buffer, saved.size, &size, schema, options, &error)));
    CHECK(saved_equals(buffer, size));
    FAILS(sample_write(data, arrow_ipc_writer_to_buffer(buffer + 1, saved.size - 1, &size, schema,
                                                        options, &error)),
          NO_MEMORY, "buffer");
    CHECK(size < saved.size && error.needed == saved.size);
    free(buffer);
}

static void writes_the_same_to_every_sink(void) {
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 20);
        const arrow_ipc_schema *schema = &data.table.schema;
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, &options));
        check_buffer_sink(&data, &options);
        options.trusted = seed % 5 == 0;
        options.sync = seed < 2;
        options.atomic = seed % 4 == 3;
        WORKS(sample_write(&data, arrow_ipc_writer_to_path("table", schema, &options, &error)));
        CHECK(file_equals_saved("table"));
        FILE *file = must(fopen("table", "wb"));
        WORKS(sample_write(&data, arrow_ipc_writer_to_stdio(file, schema, &options, &error)));
        CHECK(file_equals_saved("table"));
        CHECK(!fclose(file) && !remove("table"));
        wire to = {0};
        options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
        options.sync = options.atomic = false;
        heap_restart(0);
        WORKS(sample_write(
            &data, arrow_ipc_writer_to_callback(wire_write, &to, schema, &options, &error)));
        CHECK(saved_equals(to.bytes.data, to.bytes.size));
        free(to.bytes.data);
        sample_close(&data);
    }
}

/* Makes `saved` a stream in which the sample has the dictionary ids and order of the forge. */
static void forge_sample(sample *data) {
    const arrow_ipc_schema *schema = &data->table.schema;
    forge_schema(schema);
    forge_send();
    for (int i = 0; i < (forge.file ? 1 : SAMPLE_BATCHES); i++) {
        for (int column = 0; column < schema->field_count; column++)
            if (strcmp(schema->fields[column].name, "twin"))
                forge_send_dictionaries(schema->fields + column,
                                        data->batches[i]->children + column);
        forge_batch(schema, *data->batches[i]);
        forge_send();
    }
    if (forge.file) forge_footer(schema);
    forge_end();
}

/* Copies `saved` to a new output, which takes its place. */
static void rewrite(const arrow_ipc_write_options *options, bool at_once) {
    arrow_ipc_memory source = saved;
    saved = (arrow_ipc_memory){0};
    arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(source.data, source.size, NULL, &error);
    arrow_ipc_writer *writer = saving(arrow_ipc_reader_schema(reader), options);
    if (at_once) arrow_ipc_write_batch(writer, arrow_ipc_read_all(reader));
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
        arrow_ipc_write_batch(writer, batch);
    WORKS(done(reader));
    WORKS(finish(writer));
    free(source.data);
}

/* The forge passes on the garbage and spare items that the library's writer would trim. */
static void reads_big_endian_legacy_and_v4_input(void) {
    FOR_EACH(seed, 6 * ROUND_OF_TYPES) {
        sample data = {0};
        random_table_open(&data.table, seed);
        data.table.no_offsets = true;
        sample_fill(&data, seed % 16 ? 12 : 100);
        forge_start();
        forge.big_endian = seed % 2;
        forge.codec = (arrow_ipc_codec)pick(&data.table, 3);
        forge.version = pick(&data.table, 3) ? V5 : V4;
        forge.legacy = !pick(&data.table, 3);
        forge.file = !pick(&data.table, 4);
        forge_sample(&data);
        int batches = forge.file ? 1 : SAMPLE_BATCHES;
        arrow_ipc_reader *reader = reopen(READING(.strict = true));
        CHECK(same_schema(arrow_ipc_reader_schema(reader), &data.table.schema));
        CHECK(WORKS(read_rows(reader)) && saw_batches(&data, batches));
        CHECK(saved_equals(forge.out.data, forge.out.size)); /* nothing was swapped in place */
        CHECK(WORKS(read_pushed(1 + seed % 50, NULL)) && saw_batches(&data, batches));
        write_file("table", "wb", saved.data, saved.size);
        reader = arrow_ipc_reader_from_path("table", READING(.jobs = &backwards), &error);
        CHECK(WORKS(read_rows(reader)) && saw_batches(&data, batches));
        arrow_ipc_write_options options = variant(seed / 2);
        rewrite(&options, seed % 5 == 0);
        CHECK(WORKS(read_rows(reopen(READING(.strict = true)))) && saw_batches(&data, batches));
        sample_close(&data);
    }
    remove("table");
}

static void copies_batches_between_formats(void) {
    FOR_EACH(seed, 4 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 12);
        arrow_ipc_write_options first = variant(seed), second = variant(seed / 2);
        WORKS(sample_save(&data, &first));
        rewrite(&second, false);
        if (first.format != ARROW_IPC_FORMAT_FILE) data.table.schema.footer_metadata.count = 0;
        check_batches(&data, reopen(READING(.strict = true)),
                      second.format == ARROW_IPC_FORMAT_FILE);
        sample_close(&data);
    }
}

static void reads_all_rows_as_one_batch(void) {
    FOR_EACH(seed, 6 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, seed % 16 ? 12 : 80);
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, &options));
        wire from = wire_of_saved(0);
        arrow_ipc_reader *reader =
            seed % 5 ? reopen(NULL)
                     : arrow_ipc_reader_from_callback(wire_read, &from, NULL, &error);
        see_nothing();
        for (int before = seed % 3 ? 0 : pick(&data.table, SAMPLE_BATCHES + 1); before--;)
            text_of_array(&seen, arrow_ipc_all_columns(arrow_ipc_next_batch(reader)));
        text_of_array(&seen, arrow_ipc_all_columns(arrow_ipc_read_all(reader)));
        CHECK(!arrow_ipc_next_batch(reader));
        arrow_ipc_batch *rest = arrow_ipc_read_all(reader);
        CHECK(rest && !arrow_ipc_batch_length(rest));
        CHECK_INT(arrow_ipc_all_columns(rest)->child_count, data.table.schema.field_count);
        CHECK(WORKS(done(reader)) && saw_batches(&data, SAMPLE_BATCHES));
        rewrite(&options, true);
        READS_BACK(&data, reopen(READING(.strict = true)));
        sample_close(&data);
    }
}

static void writes_slices_of_slices(void) {
    FOR_EACH(seed, 4 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 30);
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, NULL));
        arrow_ipc_memory source = saved;
        arrow_ipc_reader *reader = reopen(NULL);
        saved = (arrow_ipc_memory){0};
        arrow_ipc_writer *writer = saving(arrow_ipc_reader_schema(reader), &options);
        see_nothing();
        for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
            arrow_ipc_array rest = *arrow_ipc_all_columns(batch);
            while (rest.length) {
                arrow_ipc_array head =
                    arrow_ipc_slice(&rest, 0, pick(&data.table, rest.length + 1));
                rest = arrow_ipc_slice(&rest, head.length, rest.length - head.length);
                text_of_array(&seen, &head);
                put(writer, head);
            }
        }
        CHECK(WORKS(done(reader)) && saw_batches(&data, SAMPLE_BATCHES));
        if (WORKS(finish(writer))) READS_BACK(&data, reopen(READING(.strict = true)));
        free(source.data);
        sample_close(&data);
    }
}

/* Columns of a few hundred KB each, which is enough to be worth sharing out. */
static void wide_sample(sample *data) {
    memset(data, 0, sizeof *data);
    data->table.schema = *SCHEMA(NAMED("a", INT64), NAMED("b", UTF8), NAMED("c", FLOAT64),
                                 NAMED("d", UTF8_VIEW), indexed(PLAIN(UTF8), ARROW_IPC_INT32));
    sample_fill(data, 30000);
}

static void check_jobs_change_nothing(sample *data, arrow_ipc_write_options options,
                                      const arrow_ipc_jobs *jobs) {
    wire to = {0};
    WORKS(sample_save(data, &options));
    options.jobs = jobs;
    options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
    heap_restart(0);
    WORKS(sample_write(data, arrow_ipc_writer_to_callback(wire_write, &to, &data->table.schema,
                                                          &options, &error)));
    CHECK(saved_equals(to.bytes.data, to.bytes.size));
    READS_BACK(data, reopen(READING(.jobs = jobs, COUNTED)));
    free(to.bytes.data);
}

static void jobs_change_neither_bytes_nor_values(void) {
    const arrow_ipc_jobs *jobs = &backwards;
#ifdef ARROW_IPC_THREADS
    arrow_ipc_jobs *pool = arrow_ipc_pool_open(3);
    if (CHECK(pool)) jobs = pool;
#endif
    sample data;
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample_open(&data, seed, 60);
        check_jobs_change_nothing(&data, variant(seed), seed % 4 ? &backwards : jobs);
        sample_close(&data);
    }
    wide_sample(&data);
    check_jobs_change_nothing(&data, variant(4), jobs);
    parallel_runs = 0;
    check_jobs_change_nothing(&data, variant(5), &backwards);
    CHECK(parallel_runs >= 2);
    write_file("table", "wb", saved.data, saved.size);
    READS_BACK(&data, arrow_ipc_reader_from_path("table", READING(.jobs = jobs), &error));
    remove("table");
    sample_close(&data);
#ifdef ARROW_IPC_THREADS
    arrow_ipc_pool_close(pool);
#endif
}

static long hash_of_samples(arrow_ipc_codec codec) {
    uint64_t hash = 0xCBF29CE484222325u; /* FNV-1a */
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, seed % 8 ? 20 : 200);
        arrow_ipc_write_options options = variant(seed);
        options.codec = codec;
        options.checksums &= codec != ARROW_IPC_CODEC_NONE;
        WORKS(sample_save(&data, &options));
        for (size_t i = 0; i < saved.size; i++)
            hash = (hash ^ ((uint8_t *)saved.data)[i]) * 0x100000001B3u;
        sample_close(&data);
    }
    return (long)(hash >> 33);
}

/* These come from x86-64, and every other platform and kernel level must match them. They change
 * with the writer, the encoders and the random tables: then pin the new ones. */
static void writes_the_pinned_bytes(void) {
    static const long pinned[] = {990025133, 705908872, 1591842454}; /* by codec */
    FOR_EACH_CPU_LEVEL {
        long hashes[3];
        for (int i = 0; i < 3; i++) hashes[i] = hash_of_samples((arrow_ipc_codec)i);
        if (!CHECK(!memcmp(hashes, pinned, sizeof pinned))) {
            printf("this build writes {%ld, %ld, %ld}\n", hashes[0], hashes[1], hashes[2]);
            return;
        }
    }
}
