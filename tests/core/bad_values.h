/* Arrays that break the format, which reader and writer must both refuse by name, and odd ones
 * that they must both take. */

static arrow_ipc_status read_column(arrow_ipc_field field, arrow_ipc_array array,
                                    const arrow_ipc_read_options *options) {
    static unsigned turn;
    forge_start();
    forge.big_endian = ++turn % 2;
    forge_column(field, array);
    return read_forged(options);
}

static void check_invalid(arrow_ipc_field field, arrow_ipc_array array, const char *part,
                          int line) {
    check_failure(read_column(field, array, NULL), ARROW_IPC_MALFORMED, part, __FILE__, line);
    check_text(error.message, "column \"x", false, __FILE__, line, "the place");
    check_failure(SAVE(field, NULL, array), ARROW_IPC_MALFORMED, part, __FILE__, line);
}

static void check_valid(arrow_ipc_field field, arrow_ipc_array array, const char *rows, int line) {
    check_failure(read_column(field, array, NULL), ARROW_IPC_OK, NULL, __FILE__, line);
    check_text(values(reopen(READING(.strict = true))), rows, true, __FILE__, line, "as read");
    check_failure(SAVE(field, NULL, array), ARROW_IPC_OK, NULL, __FILE__, line);
    check_text(values(reopen(READING(.strict = true))), rows, true, __FILE__, line, "as written");
}

static void check_lax(arrow_ipc_field field, arrow_ipc_array array, const char *part, int line) {
    check_failure(read_column(field, array, NULL), ARROW_IPC_OK, NULL, __FILE__, line);
    check_failure(read_rows(reopen(READING(.strict = true))), ARROW_IPC_MALFORMED, part, __FILE__,
                  line);
}

#define INVALID(field, array, part) check_invalid(field, array, part, __LINE__)
#define VALID(field, array, rows) check_valid(field, array, rows, __LINE__)
#define ONLY_STRICT_REFUSES(field, array, part) check_lax(field, array, part, __LINE__)

static arrow_ipc_array text_at(size_t width, const char *ends, const char *text) {
    return with(offsets(width, ends), 2, bytes_of(text));
}

static arrow_ipc_array nulled(arrow_ipc_array array, const char *words) {
    return with(array, 0, validity(words).buffers[0]);
}

/* One view, with a zero prefix, and one data buffer. */
static arrow_ipc_array view_of(const char *size_prefix_buffer_offset, const char *data) {
    arrow_ipc_array array = resized(numbers(4, size_prefix_buffer_offset), 1);
    arrow_ipc_buffer buffer = bytes_of(data);
    array.view_buffers = keep(&buffer, sizeof buffer);
    array.view_buffer_count = 1;
    return array;
}

static arrow_ipc_array pairs(size_t width, const char *first, const char *second) {
    return with(numbers(width, first), 2, items(width, second));
}

static void refuses_short_buffers_and_children(void) {
    arrow_ipc_array three = numbers(1, "1 2 3");
    INVALID(PLAIN(INT32), resized(numbers(4, "1 2"), 3), "values buffer has 8 bytes");
    INVALID(PLAIN(INT64), resized(numbers(8, "1"), (int64_t)1 << 61), "values buffer");
    INVALID(PLAIN(BOOL), resized(numbers(1, "1"), 9), "values buffer");
    INVALID(FIELD(FIXED_BINARY, .size = 2), three, "values buffer");
    INVALID(PLAIN(INT8), nulled(counting(1, 0, 9), "_ a"), "validity buffer");
    INVALID(PLAIN(UTF8), numbers(4, "0 0"), "offsets buffer");
    INVALID(PLAIN(UTF8_VIEW), resized(numbers(4, "0 0 0"), 1), "1 slots need 16");
    INVALID(PARENT(LIST_VIEW, PLAIN(INT8)), OVER(pairs(4, "0 0", "1"), three),
            "buffer has 4 bytes");
    INVALID(WORDS, resized(words("0", "a"), 2), "buffer has 1 bytes");
    INVALID(PARENT(STRUCT, PLAIN(INT8)), OVER(slots(4), three), "has length 3, but needs 4");
    INVALID(PARENT(SPARSE_UNION, PLAIN(INT8)), OVER(numbers(1, "0 0 0 0"), three), "needs 4");
    INVALID(PARENT(DENSE_UNION, PLAIN(INT8)), OVER(numbers(1, "0"), three), "buffer has 0 bytes");
    arrow_ipc_field twos = PARENT(FIXED_LIST, PLAIN(INT8));
    twos.size = 2;
    INVALID(twos, OVER(slots(2), three), "needs 4");
    twos.size = 1 << 30;
    INVALID(twos, OVER(slots((int64_t)1 << 34), three), "has length 3"); /* 2^64 items */
}

static void refuses_bad_offsets(void) {
    FOR_EACH(large, 2) {
        size_t width = large ? 8 : 4;
        arrow_ipc_field text = large ? PLAIN(LARGE_BINARY) : PLAIN(BINARY);
        arrow_ipc_field list = PARENT(LIST, PLAIN(INT8)), view = PARENT(LIST_VIEW, PLAIN(INT8));
        if (large) list.type = ARROW_IPC_LARGE_LIST, view.type = ARROW_IPC_LARGE_LIST_VIEW;
        arrow_ipc_array three = numbers(1, "1 2 3");
        INVALID(text, text_at(width, "-1 2", "abc"), "offset -1 is negative");
        INVALID(text, text_at(width, "0 1 4", "abc"), "slot 1: offset 4 is past the 3 data bytes");
        INVALID(text, text_at(width, "0 2 1 3", "abc"), "slot 1: offsets fall from 2 to 1");
        INVALID(text, nulled(text_at(width, "0 2 1 3", "abc"), "a _ a"), "fall");
        INVALID(list, OVER(offsets(width, "0 4"), three), "past the 3 child slots");
        INVALID(list, OVER(offsets(width, "2 1"), three), "fall");
        INVALID(view, OVER(pairs(width, "0 3 2", "3 0 2"), three),
                "slot 2: list view offset 2, size 2");
        INVALID(view, OVER(pairs(width, "-1", "1"), three), "offset -1");
        INVALID(view, OVER(nulled(pairs(width, "1", "-1"), "_"), three), "size -1");
        INVALID(view, OVER(pairs(width, "1", large ? "0x7FFFFFFFFFFFFFFF" : "0x7FFFFFFF"), three),
                "outside");
        VALID(view, OVER(pairs(width, "1 0 3", "2 2 0"), three), "[2 3 ] [1 2 ] [] | ");
        VALID(text, text_at(width, "1 2", "abc"), "'b' | ");
        VALID(text, slots(0), "| ");
        VALID(list, OVER(slots(0), slots(0)), "| ");
    }
    INVALID(PLAIN(LARGE_BINARY), text_at(8, "0 0x100000001", "abc"), "4294967297");
    INVALID(PARENT(STRUCT, PARENT(LIST, NAMED("item", BINARY))),
            OVER(slots(1), OVER(offsets(4, "0 1"), text_at(4, "0 9", "a"))),
            "column \"x.x.item\", slot 0: offset 9");
}

static void refuses_bad_text_and_views(void) {
    static const char *const broken[] = {"\x80", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80",
                                         "\xE2\x82"};
    FOR_EACH(i, COUNT(broken)) INVALID(PLAIN(UTF8), strings(broken[i]), "UTF-8");
    INVALID(PLAIN(UTF8), strings("ok \xC3 \xA9"), "slot 1: the text is not valid UTF-8");
    INVALID(PLAIN(LARGE_UTF8), text_at(8, "0 1 2", "\xC3\xA9"), "slot 0");
    INVALID(PLAIN(UTF8), nulled(strings("\xC3 \xA9"), "_ a"), "slot 1");
    INVALID(WORDS, words("0", "a \xFF"), "UTF-8");
    VALID(PLAIN(UTF8), nulled(strings("a \xC3 b"), "a _ a"), "'a' null 'b' | ");
    const char *data = "0123456789abcdef";
    INVALID(PLAIN(BINARY_VIEW), view_of("-1 0 0 0", data), "view of -1 bytes");
    INVALID(PLAIN(BINARY_VIEW), view_of("13 0 1 0", data), "buffer 1");
    INVALID(PLAIN(BINARY_VIEW), view_of("13 0 -1 0", data), "buffer -1");
    INVALID(PLAIN(BINARY_VIEW), view_of("13 0 0 -1", data), "at -1");
    INVALID(PLAIN(BINARY_VIEW), view_of("13 0 0 4", data), "at 4");
    INVALID(PLAIN(UTF8_VIEW), view_of("0x7FFFFFFF 0 0 0x7FFFFFFF", data), "outside");
    INVALID(PLAIN(UTF8_VIEW), view_of("12 0 0 0xC36161C3", data), "UTF-8");
    INVALID(PLAIN(UTF8_VIEW), view_of("13 0 0 0", "0123456789ab\xC3\xA9"), "UTF-8");
    INVALID(PLAIN(UTF8_VIEW), view_of("13 0 0 1", "\xC3\xA9_123456789ab"), "UTF-8");
    VALID(PLAIN(UTF8_VIEW), nulled(view_of("99 0 7 -1", data), "_"), "null | ");
}

static void refuses_bad_unions_runs_and_indices(void) {
    arrow_ipc_array two = numbers(1, "1 2");
    arrow_ipc_field sparse = PARENT(SPARSE_UNION, PLAIN(INT8));
    arrow_ipc_field dense = PARENT(DENSE_UNION, PLAIN(INT8));
    INVALID(sparse, OVER(numbers(1, "0 1"), two), "slot 1: the union has no type id 1");
    INVALID(sparse, OVER(numbers(1, "-128"), two), "type id -128");
    sparse.type_ids = (const int8_t[]){5};
    INVALID(sparse, OVER(numbers(1, "0"), two), "type id 0");
    INVALID(dense, OVER(with(numbers(1, "0"), 2, items(4, "2")), two), "offset 2 is outside");
    INVALID(dense, OVER(with(numbers(1, "0"), 2, items(4, "-1")), two), "offset -1 is outside");
    FOR_EACH(i, 3) {
        size_t width = (size_t)2 << i;
        arrow_ipc_field ends = {.name = "ends", .type = (arrow_ipc_type)(ARROW_IPC_INT16 + i)};
        arrow_ipc_field runs = PARENT(RUN_END, ends, PLAIN(INT8));
        FAILS(read_column(runs, OVER(slots(3), numbers(width, "0 3"), two), NULL), MALFORMED,
              "run end 0 is 0");
        INVALID(runs, OVER(slots(3), numbers(width, "1 1 3"), numbers(1, "1 2 3")), "not above 1");
        INVALID(runs, OVER(slots(3), numbers(width, "1 2"), two), "short of the length");
        INVALID(runs, OVER(slots(1), slots(0), slots(0)), "short of the length");
        INVALID(runs, OVER(slots(3), numbers(width, "_1 3"), two), "null");
        INVALID(runs, OVER(slots(3), numbers(width, "1 2 3"), two), "fewer values");
        VALID(runs, OVER(slots(3), numbers(width, "1 900"), two), "1 2 2 | ");
        VALID(runs, OVER(slots(0), slots(0), slots(0)), "| ");
    }
    FOR_EACH(i, 8) {
        arrow_ipc_field field = indexed(PLAIN(INT8), (arrow_ipc_type)(ARROW_IPC_INT8 + i));
        size_t width = integer_width(field.index_type);
        INVALID(field, encoded(numbers(width, "1 2"), two), "slot 1: index 2 is outside");
        INVALID(field, encoded(numbers(width, "-1"), two), "outside the dictionary of 2 values");
        INVALID(field, encoded(numbers(width, "0"), slots(0)), "empty");
        VALID(field, encoded(numbers(width, "_-1 1"), two), "null 2 | ");
    }
    INVALID(indexed(PLAIN(INT16), ARROW_IPC_INT8), encoded(numbers(1, "-1"), counting(2, 0, 300)),
            "index -1");
}

static arrow_ipc_field map_field(void) {
    return PARENT(MAP, PARENT(STRUCT, NAMED("key", INT8), NAMED("value", INT8)));
}

static void checks_meanings_only_when_strict(void) {
    arrow_ipc_array two = numbers(1, "1 2");
    ONLY_STRICT_REFUSES(PLAIN(BINARY_VIEW), view_of("13 0 0 0", "0123456789abc"), "prefix");
    ONLY_STRICT_REFUSES(PLAIN(UTF8_VIEW), view_of("2 0 0 -1", ""), "fill");
    ONLY_STRICT_REFUSES(FIELD(DECIMAL32, .precision = 2), numbers(4, "99 100"), "slot 1");
    ONLY_STRICT_REFUSES(FIELD(DECIMAL64, .precision = 2), numbers(8, "-99 -100"), "precision");
    ONLY_STRICT_REFUSES(FIELD(DECIMAL128, .precision = 19), resized(numbers(8, "1 1"), 1),
                        "digits");
    ONLY_STRICT_REFUSES(PLAIN(DATE64), numbers(8, "_1 -86400001"), "slot 1");
    ONLY_STRICT_REFUSES(PLAIN(TIME32), numbers(4, "86399 86400"), "slot 1: the time");
    ONLY_STRICT_REFUSES(FIELD(TIME64, .unit = ARROW_IPC_NANOSECONDS), numbers(8, "-1"), "day");
    ONLY_STRICT_REFUSES(PARENT(DENSE_UNION, PLAIN(INT8)),
                        OVER(with(numbers(1, "0 0"), 2, items(4, "1 0")), two), "fall");
    ONLY_STRICT_REFUSES(
        map_field(), OVER(offsets(4, "0 2"), OVER(slots(2), numbers(1, "1 _"), two)), "null key");
    VALID(FIELD(INT8, .required = true), numbers(1, "1"), "1 | ");
    WORKS(read_column(FIELD(INT8, .required = true), numbers(1, "_"), NULL));
    CHECK_TEXT(seen.data, "{null } ");
}

static void recounts_nulls(void) {
    static const struct {
        int64_t declared, counted;
        bool strict_accepts;
    } cases[] = {{2, 2, true}, {-1, 2, true}, {1, 2, false}, {3, 2, false}};
    FOR_EACH(i, COUNT(cases)) {
        forge_start();
        fb_set_word(forge_column(PLAIN(INT8), numbers(1, "_ 1 _")), 1, 1, cases[i].declared);
        arrow_ipc_status status = read_forged(READING(.strict = true));
        CHECK(cases[i].strict_accepts ? WORKS(status) : FAILS(status, MALFORMED, "null count"));
        arrow_ipc_reader *reader = reopen(NULL);
        CHECK_INT(arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0)->null_count,
                  cases[i].counted);
        WORKS(done(reader));
    }
    forge_start(); /* with a count of 0 the bitmap means nothing */
    fb_set_word(forge_column(PLAIN(INT8), numbers(1, "_4 1")), 1, 1, 0);
    WORKS(read_forged(NULL));
    CHECK_TEXT(seen.data, "{4 } {1 } ");
}

static void trusts_values_but_never_sizes(void) {
    WORKS(read_column(PLAIN(UTF8), strings("\xFF"), READING(.trusted = true)));
    WORKS(SAVE(PLAIN(UTF8), WRITING(.trusted = true), strings("\xFF")));
    arrow_ipc_array short_array = resized(numbers(4, "1"), 2);
    FAILS(read_column(PLAIN(INT32), short_array, READING(.trusted = true)), MALFORMED, "buffer");
    FAILS(SAVE(PLAIN(INT32), WRITING(.trusted = true), short_array), MALFORMED, "buffer");
}
