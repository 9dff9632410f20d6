/* One fault at every place in turn. Each run ends in an error or the right result, and leaks
 * nothing. */

/* Small tables that between them have views, lists, maps, unions, runs and nested dictionaries. */
static void sweep_sample(sample *data, size_t number) {
    static const int types[] = {ARROW_IPC_UTF8_VIEW,   ARROW_IPC_LIST,    ARROW_IPC_MAP,
                                ARROW_IPC_DENSE_UNION, ARROW_IPC_RUN_END, ARROW_IPC_LIST_VIEW,
                                ARROW_IPC_LARGE_UTF8};
    sample_open(data, (size_t)types[number % COUNT(types)] + TYPE_COUNT * (number + 2), 6);
}

static bool saw_some_batches(const sample *data) {
    for (int count = 0; count <= SAMPLE_BATCHES; count++)
        if (saw_batches(data, count)) return true;
    return false;
}

/* Reads `saved`, and the same bytes at "table", in one of the ways that allocate differently. */
enum { READING_WAYS = 6 };
static arrow_ipc_status read_one_way(size_t way, const arrow_ipc_read_options *options) {
    wire from = wire_of_saved(0);
    if (way == 0) return read_rows(reopen(options));
    if (way == 1) return read_pushed(50, options);
    if (way == 2) return read_rows(arrow_ipc_reader_from_path("table", options, &error));
    arrow_ipc_reader *reader = arrow_ipc_reader_from_callback(wire_read, &from, options, &error);
    if (way == 3) return read_rows(reader);
    see_nothing();
    if (way == 4) text_of_array(&seen, arrow_ipc_all_columns(arrow_ipc_read_all(reader)));
    arrow_ipc_batch *kept[SAMPLE_BATCHES];
    int count = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
        if ((kept[count] = arrow_ipc_batch_retain(batch))) count++;
    arrow_ipc_status status = done(reader);
    for (int i = 0; i < count; i++) {
        text_of_array(&seen, arrow_ipc_all_columns(kept[i]));
        CHECK_INT(arrow_ipc_batch_release(kept[i], NULL), status);
    }
    return status;
}

static void check_read_under_shortage(const sample *data, arrow_ipc_status status) {
    if (status) FAILS(status, NO_MEMORY, "");
    CHECK(status ? saw_some_batches(data) : saw_batches(data, SAMPLE_BATCHES));
}

static void fails_each_allocation_of_a_reader(void) {
    FOR_EACH(number, 42) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        WORKS(sample_save(&data, &options));
        write_file("table", "wb", saved.data, saved.size);
        FOR_EACH(way, READING_WAYS) FOR_EACH(call, SIZE_MAX) {
            heap_restart(call + 1);
            const arrow_ipc_jobs *jobs = number % 5 ? NULL : &backwards;
            arrow_ipc_status status = read_one_way(way, READING(COUNTED, .jobs = jobs));
            check_read_under_shortage(&data, status);
            if (heap.calls <= call && WORKS(status)) break;
        }
        sample_close(&data);
    }
    heap_restart(0);
    remove("table");
}

/* Whether output is a start of `saved`. A failed stream may add a prefix that leads nowhere. */
static bool starts_saved(const void *bytes, size_t size) {
    if (size >= 8 && !memcmp((const char *)bytes + size - 8, "\xFF\xFF\xFF\xFF\x08\0\0", 8))
        size -= 4;
    return size <= saved.size && (!size || !memcmp(bytes, saved.data, size));
}

static void fails_each_allocation_of_a_writer(void) {
    FOR_EACH(number, 42) {
        sample data;
        sweep_sample(&data, number);
        const arrow_ipc_schema *schema = &data.table.schema;
        arrow_ipc_write_options options = variant(number);
        WORKS(sample_save(&data, &options));
        options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
        options.jobs = number % 5 ? NULL : &backwards;
        FOR_EACH(call, SIZE_MAX) {
            arrow_ipc_memory output = {0};
            heap_restart(call + 1);
            arrow_ipc_status status =
                sample_write(&data, arrow_ipc_writer_to_memory(&output, schema, &options, &error));
            if (status) FAILS(status, NO_MEMORY, "");
            CHECK(status ? starts_saved(output.data, output.size)
                         : saved_equals(output.data, output.size));
            arrow_ipc_reader *reader =
                arrow_ipc_reader_from_memory(output.data, output.size, NULL, &error);
            CHECK_INT(read_rows(reader), status ? ARROW_IPC_TRUNCATED : ARROW_IPC_OK);
            heap_resize(&heap, output.data, output.capacity, 0);
            if (heap.calls <= call && WORKS(status)) break;
        }
        write_file("table", "wb", saved.data, saved.size);
        FOR_EACH(call, number < 6 ? SIZE_MAX : 0) {
            heap_restart(call + 1);
            sample_write(&data, arrow_ipc_writer_to_path("table", schema, &options, &error));
            CHECK(file_equals_saved("table"));
            if (heap.calls <= call) break;
        }
        sample_close(&data);
    }
    heap_restart(0);
    remove("table");
}

/* The next block size to try: every multiple of 8 at first, some odd ones, and past 4 KB the
 * size that the last failure asked for. */
static size_t next_block_size(size_t size) {
    CHECK(error.needed > size);
    if (size > 4096 && error.needed > size + 64) return error.needed - 1;
    return size + (size % 64 == 56 ? 5 : 8 - size % 8);
}

static void reads_in_every_size_of_block(void) {
    FOR_EACH(number, 14) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        WORKS(sample_save(&data, &options));
        write_file("table", "wb", saved.data, saved.size);
        size_t bound = 0, size = 1;
        for (arrow_ipc_status status = ARROW_IPC_NO_MEMORY; status && sound("size", size);) {
            char *block = must(malloc(size + number % 3));
            status = read_one_way(number % 5,
                                  READING(.memory = block + number % 3, .memory_size = size));
            check_read_under_shortage(&data, status);
            free(block);
            if (status && error.needed > bound) bound = error.needed;
            if (status) size = next_block_size(size);
        }
        CHECK(bound <= size);
        sample_close(&data);
    }
    remove("table");
}

static void writes_in_every_size_of_block(void) {
    FOR_EACH(number, 14) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        WORKS(sample_save(&data, &options));
        options.memory_size = 1;
        for (bool fits = false; !fits && sound("size", options.memory_size);) {
            wire to = {0};
            options.memory = must(malloc(options.memory_size));
            arrow_ipc_status status =
                sample_write(&data, arrow_ipc_writer_to_callback(
                                        wire_write, &to, &data.table.schema, &options, &error));
            fits = saved_equals(to.bytes.data, to.bytes.size);
            if (fits ? !WORKS(status) : FAILS(status, NO_MEMORY, ""))
                options.memory_size = next_block_size(options.memory_size);
            if (!starts_saved(to.bytes.data, to.bytes.size)) { /* a file that was finished early */
                WORKS(read_rows(
                    arrow_ipc_reader_from_memory(to.bytes.data, to.bytes.size, NULL, &error)));
                CHECK(number % 2 && saw_some_batches(&data));
            }
            free(options.memory);
            free(to.bytes.data);
        }
        sample_close(&data);
    }
}

static void fails_each_read_and_write(void) {
    FOR_EACH(number, 14) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number);
        WORKS(sample_save(&data, &options));
        FOR_EACH(call, SIZE_MAX) {
            wire from = wire_of_saved(40);
            from.fail_at = call + 1;
            heap_restart(0);
            /* Recovery is for input that ended, and must not hide a failure to read. */
            arrow_ipc_status status = read_rows(arrow_ipc_reader_from_callback(
                wire_read, &from, READING(COUNTED, .recover = call % 2), &error));
            if (from.calls <= call && WORKS(status)) break;
            CHECK(FAILS(status, IO, "callback") && saw_some_batches(&data));
            CHECK_INT(from.calls, from.fail_at);
        }
        options.allocator = (arrow_ipc_allocator){heap_resize, &heap};
        for (size_t call = 1, calls = 1; calls >= call - 1 && sound("call", call); call++) {
            wire to = {.fail_at = call};
            heap_restart(0);
            arrow_ipc_status status =
                sample_write(&data, arrow_ipc_writer_to_callback(
                                        wire_write, &to, &data.table.schema, &options, &error));
            calls = to.calls;
            CHECK(calls < call ? WORKS(status) : FAILS(status, IO, "callback"));
            CHECK(starts_saved(to.bytes.data, to.bytes.size));
            free(to.bytes.data);
        }
        sample_close(&data);
    }
    heap_restart(0);
}

/* Whether a changed count has made the rows too many to print. */
static bool is_huge(const arrow_ipc_array *array) {
    bool huge = array->length > 1000 || (array->dictionary && is_huge(array->dictionary));
    for (int i = 0; i < array->child_count; i++) huge |= is_huge(array->children + i);
    return huge;
}

/* What the reader accepts must be sound: both renderings agree, and the writer takes it. */
static void check_damaged(const void *bytes, size_t size, bool recover) {
    heap_restart(0);
    arrow_ipc_reader *reader =
        arrow_ipc_reader_from_memory(bytes, size, READING(COUNTED, .recover = recover), &error);
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    size_t written;
    arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(NULL, 0, &written, schema, NULL, NULL);
    row_text raw = {0};
    see_nothing();
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
        const arrow_ipc_array *columns = arrow_ipc_all_columns(batch);
        if (arrow_ipc_reader_state(reader).status || is_huge(columns)) break;
        text_of_array(&seen, columns);
        text_of_columns(&raw, schema, columns);
        CHECK(same_text(&seen, &raw) && !arrow_ipc_reader_state(reader).status);
        arrow_ipc_write_batch(writer, batch);
    }
    arrow_ipc_error refusal;
    if (writer && arrow_ipc_writer_close(writer, &refusal))
        CHECK_CONTAINS(refusal.message, "a map has a null key"); /* as other readers refuse it */
    arrow_ipc_status status = done(reader);
    bool blames_the_data = status <= ARROW_IPC_LIMIT || status == ARROW_IPC_MISMATCH;
    CHECK(!status || (blames_the_data && SAYS(error, "")));
    CHECK(heap.peak < 4 << 20);
    free(raw.data);
}

static void survives_a_change_to_each_byte(void) {
    FOR_EACH(number, 8) {
        sample data;
        sweep_sample(&data, number);
        arrow_ipc_write_options options = variant(number < 6 ? number * 3 : number - 2);
        WORKS(sample_save(&data, &options));
        uint8_t *copy = memcpy(must(malloc(saved.size)), saved.data, saved.size);
        FOR_EACH(position, saved.size) {
            uint8_t byte = copy[position];
            copy[position] = (uint8_t)(byte + (pick(&data.table, 2) ? 1 : 255));
            check_damaged(copy, saved.size, false);
            copy[position] = (uint8_t)(byte ^ 1 << pick(&data.table, 8));
            check_damaged(copy, saved.size, position % 4 == 0);
            copy[position] = byte;
        }
        free(copy);
        sample_close(&data);
    }
    heap_restart(0);
}
