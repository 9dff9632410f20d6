/* Output that was cut off: refusing it, recovering it, and appending to it. */

static int whole_batches(const sample *data, size_t size) {
    int count = 0;
    while (count < SAMPLE_BATCHES && data->output_ends[count + 1] <= size) count++;
    return count;
}

/* The end of the last whole message in the first `size` bytes of `saved`, or 0 if there is none. */
static size_t whole_messages(size_t size) {
    const char *bytes = saved.data;
    size_t whole = 0;
    for (size_t at = *bytes == 'A' ? 8 : 0, metadata; (metadata = get_le32(bytes + at + 4));) {
        at += 8 + metadata + number_in(bytes + at + 8 + get_le32(bytes + at + 8), 3);
        if (at <= size) whole = at;
    }
    return whole;
}

static void check_cut(const sample *data, size_t size, bool file) {
    char *cut = memcpy(must(malloc(size + !size)), saved.data, size);
    size_t whole = whole_messages(size), full = saved.size;
    int batches = whole_batches(data, size);
    heap_restart(0);
    arrow_ipc_status status =
        read_rows(arrow_ipc_reader_from_memory(cut, size, READING(COUNTED), &error));
    if (!file && whole && whole == size) {
        CHECK(WORKS(status) && saw_batches(data, batches));
    } else {
        FAILS(status, TRUNCATED, whole ? "recover" : "");
        CHECK(saw_some_batches(data));
    }
    wire from = {.bytes = {cut, size, 0}};
    const arrow_ipc_read_options *options = READING(COUNTED, .recover = true);
    arrow_ipc_reader *reader =
        size % 3 ? arrow_ipc_reader_from_memory(cut, size, options, &error)
                 : arrow_ipc_reader_from_callback(wire_read, &from, options, &error);
    see_nothing();
    CHECK_INT(see_batches(reader), batches);
    CHECK(saw_batches(data, batches));
    bool dictionary = size == whole && size != data->output_ends[batches];
    if ((file || size % 3) && dictionary && whole && !memcmp(cut + size - 8, (char[8]){0}, 8))
        whole = whole_messages(size - 1); /* it cannot be told from one that a power cut tore */
    if (whole && size < whole_messages(full) + 8)
        CHECK_INT(arrow_ipc_reader_state(reader).dropped_bytes, size - whole);
    CHECK(whole ? WORKS(done(reader)) : FAILS(done(reader), TRUNCATED, ""));
    if (size % 5 == 0) {
        saved.size = size;
        CHECK_INT(read_pushed(37, NULL), status);
        CHECK_INT(!read_pushed(37, options), whole > 0);
        CHECK(saw_batches(data, batches));
        saved.size = full;
    }
    free(cut);
}

static void recovers_from_a_cut_at_every_byte(void) {
    FOR_EACH(number, 8) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        WORKS(sample_save(&data, &options));
        FOR_EACH(size, saved.size) check_cut(&data, size, number % 2);
        arrow_ipc_reader *reader = reopen(READING(.recover = true));
        see_nothing();
        see_batches(reader);
        CHECK_INT(arrow_ipc_reader_state(reader).dropped_bytes, 0);
        CHECK(WORKS(done(reader)) && saw_batches(&data, SAMPLE_BATCHES));
        sample_close(&data);
    }
    heap_restart(0);
}

/* Cuts a log, appends the batches that were lost, and expects the whole table. */
static void check_append(sample *data, arrow_ipc_write_options options, size_t size) {
    write_file("log", "wb", saved.data, size);
    options.append = true;
    options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
    heap_restart(0);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_path("log", &data->table.schema, &options, &error);
    int64_t dropped = arrow_ipc_writer_state(writer).dropped_bytes;
    if (size == saved.size) CHECK_INT(dropped, 0);
    if (whole_messages(size) && size <= data->output_ends[SAMPLE_BATCHES])
        CHECK_INT(dropped, size - whole_messages(size));
    for (int i = whole_batches(data, size); i < SAMPLE_BATCHES; i++) put(writer, *data->batches[i]);
    if (WORKS(finish(writer)))
        READS_BACK(data, arrow_ipc_reader_from_path("log", READING(.strict = true), &error));
}

static void appends_after_a_cut_at_every_byte(void) {
    FOR_EACH(file, 2) {
        sample data = {0};
        data.table.schema = *SCHEMA(WORDS);
        data.table.state = 5;
        sample_fill(&data, 4);
        WORKS(sample_save(&data, file ? WRITING(AS_FILE) : NULL));
        FOR_EACH(size, saved.size + 1) check_append(&data, variant(file * 3), size);
        sample_close(&data);
    }
    remove("log");
}

static void appends_to_logs_of_every_type(void) {
    FOR_EACH(seed, 2 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 8);
        arrow_ipc_write_options options = variant(seed);
        WORKS(sample_save(&data, &options));
        check_append(&data, options, random_below(&data.table.state, saved.size));
        remove("log");
        options.append = true;
        for (int i = 0; i < SAMPLE_BATCHES; i++) { /* a finished log, in changing codecs */
            options.codec = (arrow_ipc_codec)pick(&data.table, 3);
            options.checksums = false;
            arrow_ipc_writer *writer =
                arrow_ipc_writer_to_path("log", &data.table.schema, &options, &error);
            arrow_ipc_write_columns(writer, data.batches[i], data.metadata + i);
            WORKS(finish(writer));
        }
        check_batches(&data, arrow_ipc_reader_from_path("log", READING(.strict = true), &error),
                      seed % 2);
        sample_close(&data);
    }
    remove("log");
}

static arrow_ipc_status append_to_saved(arrow_ipc_field field, arrow_ipc_array array) {
    write_file("log", "wb", saved.data, saved.size);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_path("log", SCHEMA(field), WRITING(.append = true), &error);
    put(writer, COLUMNS(array));
    arrow_ipc_status status = finish(writer);
    if (!writer) CHECK(file_equals_saved("log"));
    return status;
}

static const char *values_at(const char *path, const arrow_ipc_read_options *options) {
    return values(arrow_ipc_reader_from_path(path, options, &error));
}

static void appends_only_where_nothing_is_lost(void) {
    FOR_EACH(file, 2) { /* the format is that of the content, whatever the name */
        WORKS(SAVE(PLAIN(INT8), file ? WRITING(AS_FILE) : NULL, numbers(1, "1")));
        WORKS(append_to_saved(PLAIN(INT8), numbers(1, "2")));
        CHECK_TEXT(values_at("log", NULL), "1 | 2 | ");
        FAILS(append_to_saved(PLAIN(UINT8), numbers(1, "2")), MISMATCH, "schema");
        FAILS(append_to_saved(NAMED("y", INT8), numbers(1, "2")), MISMATCH, "schema");
    }
    set_saved("id,city\n1,Oslo\n", 15);
    CHECK(append_to_saved(PLAIN(INT8), numbers(1, "2")) && file_equals_saved("log"));
    set_saved("abc", 3);
    CHECK(append_to_saved(PLAIN(INT8), numbers(1, "2")) && file_equals_saved("log"));

    /* Damage in the middle is not an unfinished end: the batches after it must not be cut away. */
    WORKS(SAVE(PLAIN(INT8), NULL, numbers(1, "1")));
    size_t second = saved.size - 8;
    WORKS(SAVE(PLAIN(INT8), NULL, numbers(1, "1"), numbers(1, "2"), numbers(1, "3")));
    memset((char *)saved.data + second + 8, 0x7F, 4);
    FAILS(append_to_saved(PLAIN(INT8), numbers(1, "4")), MALFORMED, "");
    remove("log");
}

static void appends_after_the_last_of_joined_streams(void) {
    WORKS(SAVE(PLAIN(INT16), NULL, numbers(2, "1")));
    forge_start();
    forge.big_endian = true;
    text_put(&forge.out, saved.data, saved.size);
    forge_column(PLAIN(INT16), numbers(2, "2")), forge_send(), forge_end();
    WORKS(append_to_saved(PLAIN(INT16), numbers(2, "3")));
    CHECK_TEXT(values_at("log", NULL), "1 | 2 | 3 | ");
    FAILS(finish(arrow_ipc_writer_to_path("log", SCHEMA(PLAIN(INT16)),
                                          WRITING(AS_FILE, .append = true), &error)),
          MISMATCH, "another format");
    remove("log");
}

/* Appends the second half of a sample to a finished log of the first. */
static arrow_ipc_status append_half(sample *data, const arrow_ipc_write_options *options) {
    write_file("log", "wb", saved.data, saved.size);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_path("log", &data->table.schema, options, &error);
    int count = 2;
    while (count < SAMPLE_BATCHES && !put(writer, *data->batches[count])) count++;
    arrow_ipc_status status = finish(writer);
    arrow_ipc_error cause = error;
    if (status) FAILS(status, NO_MEMORY, "");
    if (status && options->atomic) CHECK(file_equals_saved("log")), count = 2;
    WORKS(read_rows(arrow_ipc_reader_from_path("log", READING(.recover = status), &error)));
    CHECK(saw_batches(data, count));
    error = cause;
    return status;
}

static void loses_nothing_when_an_append_runs_out_of_memory(void) {
    FOR_EACH(number, 8) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        arrow_ipc_writer *writer = saving(&data.table.schema, &options);
        for (int i = 0; i < 2; i++) put(writer, *data.batches[i]);
        WORKS(finish(writer));
        options.append = true;
        options.atomic = number >= 6;
        options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
        FOR_EACH(call, SIZE_MAX) {
            heap_restart(call + 1);
            if (!append_half(&data, &options) && heap.calls <= call) break;
        }
        options.memory = roomy_block;
        options.memory_size = 1;
        while (append_half(&data, &options) && CHECK(error.needed > options.memory_size) &&
               CHECK(error.needed < sizeof roomy_block))
            options.memory_size = error.needed;
        sample_close(&data);
    }
    heap_restart(0);
    remove("log");
}

static void appends_to_the_output_of_other_writers(void) {
    FOR_EACH(way, 16) {
        arrow_ipc_field field = indexed(PLAIN(INT32), ARROW_IPC_INT16);
        const arrow_ipc_schema *schema = SCHEMA(field);
        forge_start();
        forge.file = way & 1, forge.big_endian = way & 2, forge.legacy = way & 4;
        forge.version = way & 8 ? V4 : V5;
        fb_set(fb_child(fb_item(fb_child(forge_schema(schema), 1), 0), 4), 0, -77), forge_send();
        fb_set(forge_dictionary(0, numbers(4, "5 6"), false), 0, -77), forge_send();
        forge_batch(schema, COLUMNS(numbers(2, "1"))), forge_send();
        fb_set(fb_child(fb_item(fb_child(fb_child(forge_footer(schema), 1), 1), 0), 4), 0, -77);
        forge_end();
        WORKS(append_to_saved(field, encoded(numbers(2, "0 1"), numbers(4, "7 5"))));
        CHECK_TEXT(values_at("log", NULL), "6 | 7 5 | ");
    }
    remove("log");
}

/* Saves ten batches of one row, and returns where the third starts. */
static size_t save_ten(size_t file) {
    arrow_ipc_writer *writer = saving(SCHEMA(PLAIN(INT8)), file ? WRITING(AS_FILE) : NULL);
    size_t third = 0;
    for (int i = 0; i < 10; i++) {
        if (i == 2) third = (size_t)arrow_ipc_writer_state(writer).size;
        put(writer, COLUMNS(counting(1, i, 1)));
    }
    WORKS(finish(writer));
    return third;
}

/* Recovery gives the first two of the ten, and counts the rest from `third` on as dropped. */
static void check_two_recovered(size_t third) {
    arrow_ipc_reader *reader = reopen(READING(.recover = true));
    CHECK_INT(see_batches(reader), 2);
    int64_t dropped = arrow_ipc_reader_state(reader).dropped_bytes;
    CHECK(dropped <= (int64_t)(saved.size - third) && dropped >= (int64_t)(saved.size - third) - 8);
    WORKS(done(reader));
}

static void does_not_take_zeroed_bytes_for_the_end(void) {
    static const size_t holes[] = {4, 8, 40, 512};
    FOR_EACH(i, COUNT(holes)) {
        size_t third = save_ten(false);
        memset((char *)saved.data + third, 0, holes[i]);
        FAILS(read_rows(reopen(NULL)), MALFORMED, "recover");
        CHECK(read_pushed(7, NULL));
        check_two_recovered(third);
        FAILS(append_to_saved(PLAIN(INT8), zeros(1)), MALFORMED, "cannot append");
    }
    remove("log");
}

static void does_not_append_over_what_follows_damage(void) {
    FOR_EACH(file, 2) {
        size_t third = save_ten(file);
        ((char *)saved.data)[third + 6] ^= 1; /* its metadata now reaches past the end */
        if (file) ((char *)saved.data)[saved.size - 7] = 1;
        check_two_recovered(third);
        FAILS(append_to_saved(PLAIN(INT8), zeros(1)), MALFORMED, "cannot append");
    }
    save_ten(false);
    write_file("log", "wb", saved.data, saved.size);
    write_file("log", "ab", "a signature, say", 16);
    row_text signed_log = file_bytes("log");
    set_saved(signed_log.data, signed_log.size);
    free(signed_log.data);
    FAILS(append_to_saved(PLAIN(INT8), zeros(1)), MALFORMED, "other bytes");
    remove("log");
}

/* A power cut can leave a file at its full length, with zeros in place of its last writes. */
static void recovers_and_appends_after_a_tail_of_zeros(void) {
    FOR_EACH(file, 2) FOR_EACH(kept, 72) {
        size_t third = save_ten(file);
        memset((char *)saved.data + third + kept, 0, saved.size - third - kept);
        CHECK_TEXT(values(reopen(READING(.recover = true))), "0 | 1 | ");
        WORKS(append_to_saved(PLAIN(INT8), numbers(1, "7")));
        CHECK_TEXT(values_at("log", NULL), "0 | 1 | 7 | ");
    }
    remove("log");
}

static void drops_a_batch_whose_body_runs_into_zeros(void) {
    FOR_EACH(file, 2) FOR_EACH(grown, 2) {
        const arrow_ipc_array torn = strings("b c d e f g h");
        WORKS(SAVE(PLAIN(UTF8), file ? WRITING(AS_FILE) : NULL, strings("a"), torn));
        char *text = (char *)saved.data + saved.size - 7;
        while (memcmp(text, "bcdefgh", 7) != 0) text--;
        if (!grown) saved.size = (size_t)(text + 8 - (char *)saved.data);
        memset(text - 8, 0, saved.size - (size_t)(text - 8 - (char *)saved.data));
        CHECK_TEXT(values(reopen(READING(.recover = true))), "'a' | ");
        WORKS(append_to_saved(PLAIN(UTF8), strings("z")));
        CHECK_TEXT(values_at("log", NULL), "'a' | 'z' | ");
    }
    remove("log");
}

static void drops_a_batch_whose_compressed_buffers_are_zeros(void) {
    WORKS(SAVE(PLAIN(UTF8), WRITING(.codec = ARROW_IPC_CODEC_LZ4), strings("a"), strings("xyz")));
    char *text = (char *)saved.data + saved.size - 3;
    while (memcmp(text, "xyz", 3) != 0) text--;
    text -= 8 + 4; /* its length, and the offset before that */
    memset(text, 0, saved.size - (size_t)(text - (char *)saved.data));
    CHECK_TEXT(values(reopen(READING(.recover = true))), "'a' | ");
}

static void keeps_a_last_batch_whose_values_are_zeros(void) {
    WORKS(SAVE(PLAIN(INT64), NULL, numbers(8, "1"), numbers(8, "0 0 0")));
    saved.size -= 8;
    WORKS(append_to_saved(PLAIN(INT64), numbers(8, "7")));
    CHECK_TEXT(values_at("log", NULL), "1 | 0 0 0 | 7 | ");
    remove("log");
}

static void recovers_a_file_whose_values_are_files(void) {
    FOR_EACH(inner_batches, 2) {
        arrow_ipc_array inner = offsets(4, "0 0");
        WORKS(save(PLAIN(INT8), WRITING(AS_FILE), (arrow_ipc_array[1]){{0}}, (int)inner_batches));
        inner = with(inner, 2, (arrow_ipc_buffer){keep(saved.data, saved.size), saved.size});
        store_int((void *)inner.buffers[1].data, 4, 1, (int64_t)saved.size);
        WORKS(SAVE(PLAIN(BINARY), WRITING(AS_FILE), strings("a"), inner));
        do saved.size--;
        while (memcmp((char *)saved.data + saved.size - 6, "ARROW1", 6));
        CHECK_TEXT(values(reopen(READING(.recover = true))), "'a' | ");
        CHECK(read_rows(reopen(NULL)));
        arrow_ipc_status status = append_to_saved(PLAIN(BINARY), strings("b"));
        if (inner_batches) FAILS(status, MALFORMED, "cannot append"); /* it looks like damage */
        if (!inner_batches) CHECK_TEXT(values_at("log", NULL), "'a' | 'b' | ");
    }
    remove("log");
}

static void leaves_a_log_as_it_was_if_nothing_is_added(void) {
    FOR_EACH(file, 2) {
        WORKS(SAVE(WORDS, file ? WRITING(AS_FILE) : NULL, words("0", "a")));
        FAILS(append_to_saved(WORDS, words("0", "\xFF")), MALFORMED, "UTF-8");
        CHECK(file_equals_saved("log"));
        const arrow_ipc_write_options *options = WRITING(.append = true, .sync = true);
        arrow_ipc_writer_abort(arrow_ipc_writer_to_path("log", SCHEMA(WORDS), options, &error));
        CHECK(file_equals_saved("log"));
        WORKS(finish(arrow_ipc_writer_to_path("log", SCHEMA(WORDS), options, &error)));
        CHECK(file_equals_saved("log"));
    }
    remove("log");
}

static size_t file_size(const char *path) {
    row_text bytes = file_bytes(path);
    free(bytes.data);
    return bytes.size;
}

static void appends_without_repeating_a_dictionary_or_unpacking_a_file(void) {
    arrow_ipc_field field = indexed(PLAIN(INT64), ARROW_IPC_INT8);
    arrow_ipc_array row = encoded(numbers(1, "5"), counting(8, 0, 10000));
    WORKS(SAVE(field, WRITING(AS_FILE), row));
    WORKS(append_to_saved(field, row));
    CHECK(file_size("log") < saved.size + 400);
    CHECK_TEXT(values_at("log", NULL), "5 | 5 | ");
    forged_frame(ARROW_IPC_CODEC_ZSTD), forge_send(), forge_end();
    write_file("log", "wb", saved.data, saved.size);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(
        "log", SCHEMA(PLAIN(NULL), PLAIN(BOOL), PLAIN(INT32)), WRITING(.append = true), &error);
    put(writer, COLUMNS(slots(1), zeros(1), numbers(4, "77")));
    WORKS(finish(writer));
    CHECK(file_size("log") < 4000);
    WORKS(read_rows(arrow_ipc_reader_from_path("log", NULL, &error)));
    CHECK_CONTAINS(seen.data, " 999 } {null false 77 } ");
    remove("log");
}

static void reopening_a_file_does_not_pile_up_its_dictionary(void) {
    enum { OPENS = 20, NEW_VALUES = 100 };
    arrow_ipc_field field = indexed(PLAIN(INT64), ARROW_IPC_INT16);
    remove("log");
    for (int i = 0; i < OPENS; i++) {
        arrow_ipc_writer *writer =
            arrow_ipc_writer_to_path("log", SCHEMA(field), WRITING(.append = true), &error);
        put(writer, COLUMNS(encoded(numbers(2, "1"), counting(8, NEW_VALUES * i, NEW_VALUES))));
        WORKS(finish(writer));
    }
    CHECK(file_size("log") < OPENS * (2 * 8 * NEW_VALUES + 500));
    CHECK_CONTAINS(values_at("log", NULL), " 1701 | 1801 | 1901 | ");
    row_text whole = file_bytes("log");
    set_saved(whole.data, whole.size - 1); /* the deltas alone must still do */
    free(whole.data);
    CHECK_CONTAINS(values(reopen(READING(.recover = true))), " 1701 | 1801 | 1901 | ");
    remove("log");
}

static void appends_after_a_close_whose_dictionary_was_torn(void) {
    WORKS(SAVE(WORDS, WRITING(AS_FILE), words("0", "first"), words("0", "second")));
    char *text = (char *)saved.data + saved.size - 11;
    while (memcmp(text, "firstsecond", 11) != 0) text--;
    memset(text, 0, saved.size - (size_t)(text - (char *)saved.data));
    WORKS(append_to_saved(WORDS, words("0", "third")));
    CHECK_TEXT(values_at("log", NULL), "'first' | 'second' | 'third' | ");
    remove("log");
}

static void a_log_without_a_batch_starts_again_after_its_schema(void) {
    FOR_EACH(file, 2) {
        const arrow_ipc_write_options *options = file ? WRITING(AS_FILE) : NULL;
        WORKS(SAVE(WORDS, options, words("0", "lost")));
        char *text = saved.data;
        while (memcmp(text, "lost", 4) != 0) text++;
        write_file("log", "wb", saved.data, (size_t)(text + 12 - (char *)saved.data));
        WORKS(finish(
            arrow_ipc_writer_to_path("log", SCHEMA(WORDS), WRITING(.append = true), &error)));
        WORKS(finish(saving(SCHEMA(WORDS), options)));
        CHECK(file_equals_saved("log"));
    }
    remove("log");
}

#ifdef HAS_POSIX
/* Batch `number` has one row, whose value is the number, in a dictionary of its own. */
static arrow_ipc_status log_entry(arrow_ipc_writer *writer, int64_t number) {
    arrow_ipc_array value = with(slots(1), 1, (arrow_ipc_buffer){&number, 8});
    arrow_ipc_array index = with(slots(1), 1, (arrow_ipc_buffer){&(int32_t){0}, 4});
    index.dictionary = &value;
    return put(writer, columns_of(&index, 1));
}

/* Appends for ever, sometimes closing and opening again, and reports each write that returned. */
static void log_until_killed(arrow_ipc_write_options options, int64_t next, int reports) {
    const arrow_ipc_schema *schema = SCHEMA(indexed(PLAIN(INT64), ARROW_IPC_INT32));
    for (;; options.append = true) {
        arrow_ipc_writer *writer = arrow_ipc_writer_to_path("log", schema, &options, &error);
        do {
            if (log_entry(writer, next++) || write(reports, &next, 8) != 8) _exit(1);
        } while (next % 40);
        if (finish(writer)) _exit(1);
    }
}

static int64_t count_log_entries(void) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path("log", READING(.recover = true), &error);
    int64_t count = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)); count++)
        CHECK_INT(arrow_ipc_get_int64(arrow_ipc_column_at(batch, 0), 0), count);
    WORKS(done(reader));
    return count;
}

/* Returns how many entries the log is known to hold. */
static int64_t kill_a_logger(arrow_ipc_write_options options, int64_t next, uint64_t *state) {
    int ends[2], status;
    if (!CHECK(!pipe(ends))) return 0;
    pid_t child = fork();
    if (!child) close(ends[0]), log_until_killed(options, next, ends[1]);
    close(ends[1]);
    for (size_t wait = 1 + random_below(state, 45); wait--;) CHECK(read(ends[0], &next, 8) == 8);
    for (volatile size_t spin = random_below(state, 20000); spin;) spin--;
    CHECK(child > 0 && !kill(child, SIGKILL) && waitpid(child, &status, 0) == child &&
          WIFSIGNALED(status));
    while (read(ends[0], &next, 8) == 8) continue;
    close(ends[0]);
    return next;
}

static void loses_nothing_when_the_writer_is_killed(void) {
    uint64_t state = 1;
    FOR_EACH(number, 6) {
        arrow_ipc_write_options options = variant(number);
        int64_t count = 0;
        FOR_EACH(round, 5) {
            options.append = round > 0;
            int64_t reported = kill_a_logger(options, count, &state);
            count = count_log_entries();
            CHECK(count == reported || count == reported + 1); /* one may be whole but unreported */
        }
        remove("log");
    }
}
#endif
