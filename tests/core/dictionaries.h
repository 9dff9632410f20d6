/* When dictionaries are sent, and how they are extended, replaced and merged. */

#define WORDS indexed(PLAIN(UTF8), ARROW_IPC_INT8)

static arrow_ipc_array words(const char *indices, const char *dictionary) {
    return encoded(numbers(1, indices), strings(dictionary));
}

/* The address of a slot of one of the library's own tables, or NULL if it is absent. */
static const char *slot_in(const char *table, int slot) {
    const char *vtable = table - (int32_t)get_le32(table);
    if (4 + 2 * (size_t)slot >= (get_le32(vtable) & 0xFFFF)) return NULL;
    size_t at = get_le32(vtable + 2 + 2 * slot) >> 16;
    return at ? table + at : NULL;
}

static const char *child_in(const char *table, int slot) {
    return slot_in(table, slot) + get_le32(slot_in(table, slot));
}

static size_t number_in(const char *table, int slot) {
    return slot_in(table, slot) ? get_le32(slot_in(table, slot)) : 0;
}

/* The messages of `saved` after its schema: "D2 B +1 B" is a dictionary of two values, a batch,
 * a delta of one value and a batch. */
static const char *messages(void) {
    const char *at = (char *)saved.data + (*(char *)saved.data == 'A' ? 8 : 0);
    see_nothing();
    for (size_t size; at < (char *)saved.data + saved.size && (size = get_le32(at + 4));) {
        const char *message = at + 8 + get_le32(at + 8), *header = child_in(message, 2);
        if (*slot_in(message, 1) == BATCH_TAG) text_say(&seen, "B ");
        if (*slot_in(message, 1) == DICTIONARY_TAG) {
            text_say(&seen, slot_in(header, 2) && *slot_in(header, 2) ? "+" : "D");
            text_uint(&seen, number_in(child_in(header, 1), 0));
        }
        at += 8 + size + number_in(message, 3);
    }
    return seen.data;
}

/* The dictionary of the first column of the reader's next batch. */
static const char *dictionary_of(arrow_ipc_batch *batch) {
    const arrow_ipc_array *dictionary = arrow_ipc_column_at(batch, 0)->dictionary;
    see_nothing();
    if (CHECK(dictionary)) text_of_array(&seen, dictionary);
    return seen.data;
}

static void sends_a_dictionary_only_when_it_changes(void) {
    arrow_ipc_array first = words("0 1", "a b"), grown = words("2", "a b c");
    arrow_ipc_array other = words("0", "z");
    const char *rows = "'a' 'b' | 'a' 'b' | 'c' | 'z' | ";
    WORKS(SAVE(WORDS, NULL, first, words("0 1", "a b"), grown, other));
    CHECK_TEXT(messages(), "D2 B B D3 B D1 B ");
    CHECK_TEXT(values(reopen(NULL)), rows);
    WORKS(SAVE(WORDS, WRITING(.deltas = true), first, first, grown, other));
    CHECK_TEXT(messages(), "D2 B B +1 B D1 B ");
    CHECK_TEXT(values(reopen(NULL)), rows);
    rewrite(NULL, false); /* what arrived as a delta leaves as one */
    CHECK_TEXT(messages(), "D2 B B +1 B D1 B ");
    WORKS(SAVE(WORDS, NULL, encoded(numbers(1, "_"), slots(0)), first));
    CHECK_TEXT(messages(), "D0 B D2 B ");
}

static void notices_a_change_at_the_same_address(void) {
    arrow_ipc_array array = words("0 1", "a b");
    for (int file = 0; file < 2; file++) {
        arrow_ipc_writer *writer = saving(SCHEMA(WORDS), file ? WRITING(AS_FILE) : NULL);
        memcpy((void *)array.dictionary->buffers[2].data, "ab", 2);
        put(writer, COLUMNS(array));
        memcpy((void *)array.dictionary->buffers[2].data, "aq", 2);
        put(writer, COLUMNS(array));
        WORKS(finish(writer));
        CHECK_TEXT(values(reopen(NULL)), "'a' 'b' | 'a' 'q' | ");
    }
}

static arrow_ipc_array versioned(arrow_ipc_array array, uint64_t version) {
    ((arrow_ipc_array *)array.dictionary)->version = version;
    return array;
}

static void takes_a_version_as_a_promise_of_growth(void) {
    WORKS(SAVE(WORDS, NULL, versioned(words("0", "a"), 5), versioned(words("0", "a"), 5),
               versioned(words("1", "a b"), 5), versioned(words("1", "c d"), 6),
               versioned(words("0", "c"), 6)));
    CHECK_CONTAINS(messages(), "D1 B B +1 B D2 B ");
    CHECK_TEXT(values(reopen(NULL)), "'a' | 'a' | 'b' | 'd' | 'c' | ");
    FAILS(SAVE(WORDS, NULL, versioned(words("0", "a"), 5), versioned(words("1", "a \xFF"), 5)),
          MALFORMED, "UTF-8");
}

static void keeps_the_dictionaries_of_two_readers_apart(void) {
    arrow_ipc_memory inputs[2];
    for (int i = 0; i < 2; i++) {
        WORKS(SAVE(WORDS, NULL, words("0", i ? "b c" : "a")));
        inputs[i] = saved;
        saved = (arrow_ipc_memory){0};
    }
    for (int file = 0; file < 2; file++) {
        arrow_ipc_writer *writer = saving(SCHEMA(WORDS), file ? WRITING(AS_FILE) : NULL);
        for (int i = 0; i < 4; i++) { /* each reader is at the same address as the last */
            static uint64_t block[2048];
            arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(
                inputs[i % 2].data, inputs[i % 2].size,
                READING(.memory = block, .memory_size = sizeof block), &error);
            arrow_ipc_write_batch(writer, arrow_ipc_next_batch(reader));
            WORKS(done(reader));
        }
        WORKS(finish(writer));
        CHECK_TEXT(values(reopen(NULL)), "'a' | 'b' | 'a' | 'b' | ");
    }
    free(inputs[0].data);
    free(inputs[1].data);
}

static void merges_replacements_in_a_file(void) {
    WORKS(SAVE(WORDS, WRITING(AS_FILE), words("0 1", "a b"), words("0 1 2 _9 3", "c a _ c"),
               words("1 0", "a b"), words("0 1", "_ d")));
    CHECK_TEXT(messages(), "D2 B +2 B B +1 B D5 ");
    const char *footer = (char *)saved.data + saved.size - 10;
    footer -= get_le32(footer);
    CHECK_INT(get_le32(child_in(footer + get_le32(footer), 2)), 1); /* dictionaries listed */
    CHECK_TEXT(values(reopen(NULL)), "'a' 'b' | 'c' 'a' null null 'c' | 'b' 'a' | null 'd' | ");
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK_TEXT(dictionary_of(arrow_ipc_batch_at(reader, 0)), "'a' 'b' 'c' null 'd' ");
    WORKS(done(reader));
    WORKS(SAVE(WORDS, WRITING(AS_FILE), words("0", "a b"), words("1", "a b")));
    CHECK_TEXT(messages(), "D2 B B ");
}

static void merges_floats_by_their_bits(void) {
    arrow_ipc_field field = indexed(PLAIN(FLOAT32), ARROW_IPC_INT8);
    WORKS(SAVE(field, WRITING(AS_FILE), encoded(numbers(1, "0 1"), numbers(4, "0 0x7FC00000")),
               encoded(numbers(1, "0 1"), numbers(4, "0x7FC00000 0x80000000"))));
    CHECK_TEXT(messages(), "D2 B +1 B D3 ");
    CHECK_TEXT(values(reopen(NULL)), "0 nan | nan 9223372036854775808 | ");
}

static void refuses_to_overflow_an_index_type(void) {
    FOR_EACH(is_unsigned, 2) FOR_EACH(extra, 2) {
        arrow_ipc_field field =
            indexed(PLAIN(INT32), is_unsigned ? ARROW_IPC_UINT8 : ARROW_IPC_INT8);
        int64_t room = (is_unsigned ? 156 : 28) + (int64_t)extra;
        arrow_ipc_array first = encoded(numbers(1, "99"), counting(4, 0, 100));
        arrow_ipc_array second = encoded(counting(1, 0, room), counting(4, 1000, room));
        arrow_ipc_status status = SAVE(field, WRITING(AS_FILE), first, second);
        if (extra) FAILS(status, LIMIT, "int8");
        if (!extra && WORKS(status))
            CHECK_CONTAINS(values(reopen(NULL)), is_unsigned ? "1154 1155 | " : "1026 1027 | ");
        WORKS(SAVE(field, NULL, first, second));
        arrow_ipc_reader *reader = reopen(NULL);
        CHECK_INT(arrow_ipc_read_all(reader) == NULL, extra);
        CHECK(extra ? FAILS(done(reader), LIMIT, "int8") : WORKS(done(reader)));
    }
}

static void refuses_to_merge_conflicting_orders(void) {
    arrow_ipc_field ranks = FIELD(UTF8, .index_type = ARROW_IPC_INT8, .ordered = true);
    arrow_ipc_array base = words("0", "low mid");
    WORKS(SAVE(ranks, WRITING(AS_FILE), base, words("1", "mid high"), words("0 1", "low high")));
    CHECK_TEXT(values(reopen(NULL)), "'low' | 'high' | 'low' 'high' | ");
    FAILS(SAVE(ranks, WRITING(AS_FILE), base, words("0", "mid low")), MISMATCH, "order");
    FAILS(SAVE(ranks, WRITING(AS_FILE), base, words("0", "least mid")), MISMATCH, "order");
    WORKS(SAVE(ranks, NULL, base, words("0", "mid low")));
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK(!arrow_ipc_read_all(reader));
    FAILS(done(reader), MISMATCH, "order");
}

static void shares_a_dictionary_between_fields(void) {
    arrow_ipc_field from = FIELD(UTF8, .index_type = ARROW_IPC_INT8, .dictionary_id = 3), to = from;
    to.index_type = ARROW_IPC_UINT32;
    arrow_ipc_writer *writer = saving(SCHEMA(from, PARENT(STRUCT, to)), NULL);
    put(writer,
        COLUMNS(words("0", "a b"), OVER(slots(1), encoded(numbers(4, "1"), strings("a b")))));
    WORKS(finish(writer));
    CHECK_TEXT(messages(), "D2 B ");
    WORKS(read_rows(reopen(NULL)));
    CHECK_TEXT(seen.data, "{'a' {'b' } } ");
    rewrite(WRITING(AS_FILE), false);
    CHECK_TEXT(messages(), "D2 B ");
    FOR_EACH(file, 2) { /* fields that disagree about it get a merged one */
        writer = saving(SCHEMA(from, from), file ? WRITING(AS_FILE) : NULL);
        put(writer, COLUMNS(words("0", "a b"), words("0", "c d")));
        WORKS(finish(writer));
        WORKS(read_rows(reopen(NULL)));
        CHECK_TEXT(seen.data, "{'a' 'c' } ");
    }
    to.type = ARROW_IPC_BINARY;
    FAILS(finish(saving(SCHEMA(from, to), NULL)), MISUSE, "share");
}

#define PHRASES indexed(PARENT(LIST, WORDS), ARROW_IPC_INT8)

static arrow_ipc_array phrases(const char *indices, const char *ends, arrow_ipc_array inner) {
    return encoded(numbers(1, indices), OVER(offsets(4, ends), inner));
}

static void never_sends_a_delta_of_an_outer_dictionary(void) {
    arrow_ipc_array first = phrases("0", "0 2", words("0 1", "a b"));
    arrow_ipc_array grown = phrases("1", "0 2 3", words("0 1 2", "a b c"));
    arrow_ipc_array renamed = phrases("1", "0 2 3", words("0 1 2", "p q r"));
    const char *rows = "['a' 'b' ] | ['a' 'b' ] | ['c' ] | ['r' ] | ";
    WORKS(SAVE(PHRASES, WRITING(.deltas = true), first, first, grown, renamed));
    CHECK_TEXT(messages(), "D2 D1 B B +1 D2 B D3 D2 B ");
    CHECK_TEXT(values(reopen(NULL)), rows);
    rewrite(WRITING(AS_FILE), false);
    CHECK_TEXT(values(reopen(NULL)), rows);
}

/* The null's items are not part of the value, but readers check their indices all the same. */
static void leaves_no_stale_index_under_a_null(void) {
    arrow_ipc_array first = with(validity("_"), 1, items(4, "0 1"));
    WORKS(SAVE(PHRASES, NULL, encoded(numbers(1, "0"), OVER(first, words("2", "a b c"))),
               encoded(numbers(1, "0"), OVER(first, words("0", "z")))));
    CHECK_TEXT(values(reopen(NULL)), "null | null | ");
}

static void reads_what_other_writers_do_with_dictionaries(void) {
    const arrow_ipc_schema *schema = SCHEMA(WORDS);
    FOR_EACH(file, 2) { /* a batch before its dictionary, and deltas that the footer lists */
        forge_start();
        forge.file = file;
        forge_schema(schema), forge_send();
        forge_batch(schema, COLUMNS(numbers(1, file ? "2" : "_7"))), forge_send();
        forge_dictionary(0, strings("a b"), false), forge_send();
        forge_dictionary(0, slots(0), true), forge_send();
        forge_dictionary(0, strings("c"), true), forge_send();
        forge_batch(schema, COLUMNS(numbers(1, "2 0"))), forge_send();
        forge_footer(schema), forge_end();
        CHECK_TEXT(values(reopen(NULL)), file ? "'c' | 'c' 'a' | " : "null | 'c' 'a' | ");
    }
    schema = SCHEMA(PHRASES);
    forge_start();
    forge_schema(schema), forge_send();
    forge_dictionary(0, strings("a"), false), forge_send();
    forge_dictionary(1, OVER(offsets(4, "0 1"), numbers(1, "0")), false), forge_send();
    forge_batch(schema, COLUMNS(numbers(1, "0"))), forge_send();
    forge_dictionary(0, strings("b"), true), forge_send();
    forge_dictionary(1, OVER(offsets(4, "0 2"), numbers(1, "1 0")), true), forge_send();
    forge_batch(schema, COLUMNS(numbers(1, "1 0"))), forge_send();
    forge_end();
    CHECK_TEXT(values(reopen(NULL)), "['a' ] | ['b' 'a' ] ['a' ] | ");
}

static void refuses_an_inner_dictionary_that_shrinks(void) {
    const arrow_ipc_schema *schema = SCHEMA(PHRASES);
    forge_start();
    forge_schema(schema), forge_send();
    forge_dictionary(0, strings("a b c"), false), forge_send();
    forge_dictionary(1, OVER(offsets(4, "0 1"), numbers(1, "2")), false), forge_send();
    forge_batch(schema, COLUMNS(numbers(1, "0"))), forge_send();
    forge_dictionary(0, strings("z"), false), forge_send();
    forge_batch(schema, COLUMNS(numbers(1, "0")));
    FAILS(read_forged(NULL), MALFORMED, "outside the inner dictionary");
}

static void retained_batches_keep_the_dictionary_they_saw(void) {
    WORKS(SAVE(WORDS, WRITING(.deltas = true, .codec = ARROW_IPC_CODEC_LZ4), words("0", "a"),
               words("1", "a _"), words("2", "a _ c"), words("0", "z")));
    heap_restart(0);
    wire from = wire_of_saved(0);
    arrow_ipc_reader *reader =
        arrow_ipc_reader_from_callback(wire_read, &from, READING(COUNTED), &error);
    arrow_ipc_batch *kept[4];
    for (int i = 0; i < 4; i++) kept[i] = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader));
    WORKS(done(reader));
    static const char *const wanted[] = {"'a' ", "'a' null ", "'a' null 'c' ", "'z' "};
    for (int i = 0; i < 4; i++) {
        CHECK_TEXT(dictionary_of(kept[i]), wanted[i]);
        WORKS(arrow_ipc_batch_release(kept[i], &error));
    }
    heap_restart(0);
}

/* Another thread may be reading the retained batch, so not even a spare bit of it may change. */
static void a_delta_writes_nothing_that_a_retained_batch_holds(void) {
    arrow_ipc_array index = zeros(1), bits = with(validity("_ a a a"), 1, items(1, "15"));
    arrow_ipc_array steps[3];
    for (int i = 0; i < 3; i++) {
        bits.length = 2 + i;
        steps[i] = encoded(index, bits);
    }
    WORKS(save(indexed(PLAIN(BOOL), ARROW_IPC_INT8), WRITING(.deltas = true), steps, 3));
    arrow_ipc_reader *reader = reopen(NULL);
    arrow_ipc_batch *kept = arrow_ipc_batch_retain(arrow_ipc_batch_at(reader, 1));
    const arrow_ipc_array *before = arrow_ipc_column_at(kept, 0)->dictionary;
    const arrow_ipc_array *after = arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0)->dictionary;
    for (int i = 0; i < 2 && CHECK(before && after); i++)
        CHECK(before->buffers[i].data != after->buffers[i].data);
    CHECK_TEXT(dictionary_of(kept), "null true true ");
    WORKS(arrow_ipc_batch_release(kept, &error));
    WORKS(done(reader));
}

static void passes_deltas_on_whatever_memory_the_reader_has(void) {
    WORKS(SAVE(WORDS, WRITING(.deltas = true), words("0", "a"), words("1", "a b"),
               words("2", "a b c"), words("0", "z y x w")));
    FOR_EACH(way, 2) {
        wire to = {0};
        arrow_ipc_reader *reader =
            reopen(way ? READING(COUNTED)
                       : READING(.memory = roomy_block, .memory_size = sizeof roomy_block));
        arrow_ipc_writer *writer = arrow_ipc_writer_to_callback(
            wire_write, &to, arrow_ipc_reader_schema(reader), NULL, &error);
        for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
            arrow_ipc_write_batch(writer, batch);
        WORKS(done(reader));
        CHECK(WORKS(finish(writer)) && saved_equals(to.bytes.data, to.bytes.size));
        free(to.bytes.data);
    }
}

/* Looking again would take quadratic time, and would find the "q" that breaks the promise. */
static void does_not_compare_a_promised_start_again(void) {
    WORKS(SAVE(WORDS, WRITING(AS_FILE), versioned(words("2", "a b c"), 1),
               versioned(words("0", "a"), 2), versioned(words("1", "q b"), 2),
               versioned(words("3", "q b c d"), 2)));
    CHECK_TEXT(messages(), "D3 B B B +1 B D4 ");
    CHECK_TEXT(values(reopen(NULL)), "'c' | 'a' | 'b' | 'd' | ");
}

/* A data buffer for each delta would make every later batch slower. */
static void joins_the_view_data_of_deltas(void) {
    enum { PARTS = 6 };
    const arrow_ipc_schema *schema = SCHEMA(indexed(PLAIN(UTF8_VIEW), ARROW_IPC_INT8));
    arrow_ipc_buffer data[PARTS];
    arrow_ipc_array views = resized(zeros(16 * PARTS), PARTS);
    views.view_buffers = data;
    views.view_buffer_count = PARTS;
    forge_start();
    forge_schema(schema), forge_send();
    for (int delta = 0; delta < 20; delta++) {
        for (int i = 0; i < PARTS; i++) {
            char *text = RANDOM_NEW(&scratch, char, 32),
                 *view = (char *)views.buffers[1].data + 16 * i;
            data[i] =
                (arrow_ipc_buffer){text, (size_t)snprintf(text, 32, "delta %d, part %d", delta, i)};
            store_int(view, 4, 0, (int64_t)data[i].size);
            memcpy(view + 4, text, 4);
            store_int(view, 4, 2, i);
        }
        forge_dictionary(0, views, delta), forge_send();
    }
    forge_batch(schema, COLUMNS(numbers(1, "0 63 119"))), forge_send(), forge_end();
    CHECK_TEXT(values(reopen(READING(COUNTED))),
               "'delta 0, part 0' 'delta 10, part 3' 'delta 19, part 5' | ");
    arrow_ipc_reader *reader = reopen(NULL);
    const arrow_ipc_array *joined =
        arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0)->dictionary;
    CHECK(joined && joined->view_buffer_count == 1);
    WORKS(done(reader));
}

/* A dictionary that gains one value per batch. Sending or copying it whole would be quadratic. */
static size_t size_of_growth(int64_t batches, arrow_ipc_write_options options, bool replace) {
    arrow_ipc_array all = counting(8, 0, batches), index = numbers(4, "0");
    arrow_ipc_writer *writer = saving(SCHEMA(indexed(PLAIN(INT64), ARROW_IPC_INT32)), &options);
    index.dictionary = &all;
    all.version = !replace;
    for (int64_t i = 0; i < batches; i++) {
        all.offset = replace ? i : 0;
        all.length = replace ? 1 : i + 1;
        store_int((void *)index.buffers[1].data, 4, 0, all.length - 1);
        put(writer, columns_of(&index, 1));
    }
    WORKS(finish(writer));
    rewrite(&options, false);
    heap_restart(0);
    CHECK_CONTAINS(values(reopen(READING(COUNTED))), "| 498 | 499 | ");
    CHECK(heap.total < 8 * saved.size);
    return saved.size;
}

static void keeps_output_linear_as_a_dictionary_grows(void) {
    FOR_EACH(way, 4) {
        arrow_ipc_write_options options = variant(way % 2 * 3);
        size_t small = size_of_growth(500, options, way / 2);
        CHECK(size_of_growth(2000, options, way / 2) < small * 4 + small / 10);
    }
}
