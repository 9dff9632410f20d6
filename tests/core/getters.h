/* What each getter gives, and what it refuses. */

static arrow_ipc_reader *holder; /* the reader of the last `column` */

/* The array as a reader hands it out. */
static const arrow_ipc_array *column(arrow_ipc_field field, arrow_ipc_array array) {
    if (holder) WORKS(done(holder));
    WORKS(SAVE(field, NULL, array));
    holder = reopen(NULL);
    return arrow_ipc_column(arrow_ipc_next_batch(holder), "x");
}

static arrow_ipc_status let_go(void) {
    arrow_ipc_status status = done(holder);
    holder = NULL;
    return status;
}

/* The expression is true, as the getter in it gave zero, and the reader has failed. */
#define REFUSES(gives_zero, part) (CHECK(gives_zero), FAILS(let_go(), MISMATCH, part))

static const arrow_ipc_array *number(arrow_ipc_field field, const char *words) {
    return column(field, numbers(value_width(&field), words));
}

static const arrow_ipc_array *real(double value) {
    return column(PLAIN(FLOAT64), with(slots(1), 1, (arrow_ipc_buffer){&value, 8}));
}

static const arrow_ipc_array *decimal(int32_t scale, const char *words) {
    return number(FIELD(DECIMAL64, .precision = 18, .scale = scale), words);
}

/* 2 to the `power`, or its negative, as a decimal256. */
static const arrow_ipc_array *power_of_two(int power, bool negative, int32_t scale) {
    uint64_t words[4];
    for (int i = 0; i < 4; i++) {
        uint64_t word = i == power / 64 ? (uint64_t)1 << power % 64 : 0;
        if (negative) word = i > power / 64 ? UINT64_MAX : 0 - word;
        words[host_is_big_endian() ? 3 - i : i] = word;
    }
    return column(FIELD(DECIMAL256, .precision = 76, .scale = scale),
                  with(slots(1), 1, (arrow_ipc_buffer){words, 32}));
}

static void gets_integers_exactly(void) {
    const arrow_ipc_array *x = number(PLAIN(INT64), "-9223372036854775808 9223372036854775807 _5");
    CHECK(arrow_ipc_get_int64(x, 0) == INT64_MIN && arrow_ipc_get_int64(x, 1) == INT64_MAX);
    CHECK(arrow_ipc_get_uint64(x, 1) == INT64_MAX && arrow_ipc_get_int64(x, 2) == 0);
    CHECK_INT(x->null_count, 1);
    REFUSES(!arrow_ipc_get_uint64(x, 0), "fit");
    x = number(PLAIN(UINT64), "18446744073709551615 9223372036854775807 9223372036854775808");
    CHECK(arrow_ipc_get_uint64(x, 0) == UINT64_MAX && arrow_ipc_get_int64(x, 1) == INT64_MAX);
    REFUSES(!arrow_ipc_get_int64(x, 2), "fit");
    CHECK_INT(arrow_ipc_get_int64(number(PLAIN(UINT8), "255"), 0), 255);
    CHECK_INT(arrow_ipc_get_int64(number(PLAIN(UINT32), "-1"), 0), UINT32_MAX);
    CHECK_INT(arrow_ipc_get_int64(number(PLAIN(FLOAT16), "0xC500"), 0), -5);
    CHECK_INT(arrow_ipc_get_int64(real(-0x1p63), 0), INT64_MIN);
    CHECK_INT(arrow_ipc_get_uint64(real(-0.0), 0), 0);
    CHECK(arrow_ipc_get_uint64(real(0x1p63), 0) == (uint64_t)1 << 63);
    REFUSES(!arrow_ipc_get_int64(real(0x1p63), 0), "fit");
    REFUSES(!arrow_ipc_get_uint64(real(0x1p64), 0), "fit");
    REFUSES(!arrow_ipc_get_uint64(real(-1), 0), "fit");
    REFUSES(!arrow_ipc_get_int64(real(2.5), 0), "does not fit exactly in int64");
    REFUSES(!arrow_ipc_get_int64(number(PLAIN(FLOAT32), "0x7FC00000"), 0), "fit");
    REFUSES(!arrow_ipc_get_int64(decimal(0, "7"), 0), "decimal");
    REFUSES(!arrow_ipc_get_int64(number(PLAIN(TIMESTAMP), "7"), 0), "timestamp");
}

static bool gives_double(const arrow_ipc_array *array, double want) {
    double got = arrow_ipc_get_double(array, 0);
    return load_uint(&got, 8, 0) == load_uint(&want, 8, 0);
}

static void gets_any_number_as_the_nearest_double(void) {
    CHECK(gives_double(number(PLAIN(INT8), "-128"), -128));
    CHECK(gives_double(number(PLAIN(INT64), "9007199254740993"), 0x1p53));
    CHECK(gives_double(number(PLAIN(UINT64), "18446744073709551615"), 0x1p64));
    CHECK(gives_double(number(PLAIN(FLOAT16), "1"), 0x1p-24));
    CHECK(gives_double(decimal(1, "3"), 0.3));
    CHECK(gives_double(decimal(-3, "-12"), -12000));
    CHECK(gives_double(decimal(18, "123456789012345678"), 0.123456789012345678));
    CHECK(gives_double(power_of_two(200, true, 0), -0x1p200));
    CHECK(gives_double(power_of_two(100, false, 30), 1.267650600228229401496703205376));
    REFUSES(gives_double(number(PLAIN(DATE32), "1"), 0), "date32");
}

static void gets_decimals_at_the_scale_asked_for(void) {
    const arrow_ipc_array *x = decimal(1, "125 -120 _77 0");
    CHECK_INT(arrow_ipc_get_decimal(x, 0, 2), 1250);
    CHECK_INT(arrow_ipc_get_decimal(x, 1, 0), -12);
    CHECK_INT(arrow_ipc_get_decimal(x, 2, 0), 0);
    CHECK(!arrow_ipc_get_decimal(x, 3, INT32_MAX) && !arrow_ipc_get_decimal(x, 3, INT32_MIN));
    REFUSES(!arrow_ipc_get_decimal(x, 0, 0), "scale");
    CHECK_INT(arrow_ipc_get_decimal(number(PLAIN(INT8), "-9"), 0, 18), -9000000000000000000);
    REFUSES(!arrow_ipc_get_decimal(number(PLAIN(INT8), "10"), 0, 18), "fit");
    x = number(PLAIN(UINT64), "18446744073709551615");
    arrow_ipc_int256 wide = arrow_ipc_get_decimal256(x, 0, 1);
    CHECK(wide.words[0] == UINT64_MAX - 9 && wide.words[1] == 9 && !wide.words[3]);
    REFUSES(!arrow_ipc_get_decimal(x, 0, 0), "fit");
    CHECK_INT(arrow_ipc_get_decimal(power_of_two(63, true, 5), 0, 5), INT64_MIN);
    REFUSES(!arrow_ipc_get_decimal(power_of_two(63, false, 5), 0, 5), "fit");
    wide = arrow_ipc_get_decimal256(power_of_two(251, false, 0), 0, 1);
    CHECK(wide.words[3] == (uint64_t)10 << 59 && !wide.words[0]);
    REFUSES(!arrow_ipc_get_decimal256(power_of_two(252, false, 0), 0, 1).words[3], "fit");
    REFUSES(!arrow_ipc_get_decimal(decimal(1, "5"), 0, INT32_MIN), "fit");
    REFUSES(!arrow_ipc_get_decimal(real(1), 0, 0), "float64");
}

static void gets_times_in_the_unit_asked_for(void) {
    arrow_ipc_field stamp = FIELD(TIMESTAMP, .unit = ARROW_IPC_MILLISECONDS);
    const arrow_ipc_array *x = number(stamp, "-172800000 1500 9223372036855 _1");
    CHECK_INT(arrow_ipc_get_time(x, 0, ARROW_IPC_DAYS), -2);
    CHECK_INT(arrow_ipc_get_time(x, 0, ARROW_IPC_SECONDS), -172800);
    CHECK_INT(arrow_ipc_get_time(x, 1, ARROW_IPC_NANOSECONDS), 1500000000);
    CHECK_INT(arrow_ipc_get_time(x, 3, ARROW_IPC_DAYS), 0);
    REFUSES(!arrow_ipc_get_time(x, 2, ARROW_IPC_NANOSECONDS), "fit");
    REFUSES(!arrow_ipc_get_time(number(stamp, "-9223372036855"), 0, ARROW_IPC_NANOSECONDS), "fit");
    REFUSES(!arrow_ipc_get_time(number(stamp, "1500"), 0, ARROW_IPC_SECONDS), "fit");
    CHECK_INT(arrow_ipc_get_time(number(PLAIN(DATE32), "-1"), 0, ARROW_IPC_SECONDS), -86400);
    CHECK_INT(arrow_ipc_get_time(number(PLAIN(DATE64), "86400000"), 0, ARROW_IPC_DAYS), 1);
    CHECK_INT(arrow_ipc_get_time(number(PLAIN(TIME32), "61"), 0, ARROW_IPC_MICROSECONDS), 61000000);
    REFUSES(!arrow_ipc_get_time(number(PLAIN(DURATION), "1"), 0, (arrow_ipc_unit)7), "unit");
    REFUSES(!arrow_ipc_get_time(number(PLAIN(INT64), "1"), 0, ARROW_IPC_SECONDS), "int64");
}

static const char *formatted(const arrow_ipc_array *array) {
    static char text[128];
    size_t size = arrow_ipc_get_formatted(array, 0, text, sizeof text);
    CHECK_INT(size, strlen(text));
    return text;
}

static void formats_values_as_exact_text(void) {
    CHECK_TEXT(formatted(column(PLAIN(BOOL), with(slots(1), 1, items(1, "1")))), "true");
    CHECK_TEXT(formatted(column(PLAIN(BOOL), with(slots(1), 1, items(1, "2")))), "false");
    CHECK_TEXT(formatted(number(PLAIN(INT64), "-9223372036854775808")), "-9223372036854775808");
    CHECK_TEXT(formatted(number(PLAIN(UINT64), "-1")), "18446744073709551615");
    CHECK_TEXT(formatted(number(PLAIN(INT8), "_1")), "");
    CHECK_TEXT(formatted(real(0.1)), "0.1");
    CHECK_TEXT(formatted(number(PLAIN(FLOAT32), "0x3DCCCCCD")), "0.1");
    CHECK_TEXT(formatted(number(PLAIN(FLOAT16), "0x3E00")), "1.5");
    CHECK_TEXT(formatted(decimal(2, "-1250")), "-12.50");
    CHECK_TEXT(formatted(power_of_two(100, true, 30)), "-1.267650600228229401496703205376");
    CHECK_TEXT(formatted(number(PLAIN(DATE32), "-1")), "1969-12-31");
    CHECK_TEXT(formatted(number(PLAIN(DATE64), "951782400000")), "2000-02-29");
    CHECK_TEXT(formatted(number(PLAIN(TIME32), "3661")), "01:01:01");
    CHECK_TEXT(formatted(number(FIELD(TIME64, .unit = ARROW_IPC_NANOSECONDS), "1")),
               "00:00:00.000000001");
    CHECK_TEXT(formatted(number(PLAIN(TIMESTAMP), "-1")), "1969-12-31T23:59:59");
    CHECK_TEXT(formatted(number(FIELD(DURATION, .unit = ARROW_IPC_MILLISECONDS), "90")), "90ms");
    const arrow_ipc_array *x =
        number(FIELD(TIMESTAMP, .unit = ARROW_IPC_MILLISECONDS, .time_zone = "Asia/Tokyo"),
               "1709211900250");
    CHECK_TEXT(formatted(x), "2024-02-29T13:05:00.250Z");
    char cut[6] = "#####";
    CHECK_INT(arrow_ipc_get_formatted(x, 0, NULL, 0), 24);
    CHECK_INT(arrow_ipc_get_formatted(x, 0, cut, 4), 24);
    CHECK(!memcmp(cut, "202\0#", 6));
    REFUSES(!*formatted(column(PLAIN(UTF8), strings("a"))), "utf8");
}

enum { GETTER_COUNT = 14 };

/* Whether getter number `which` gives anything but zero or empty. */
static bool getter_gives(int which, const arrow_ipc_array *x, int64_t slot) {
    arrow_ipc_bytes bytes;
    arrow_ipc_list list;
    switch (which) {
    case 0: return arrow_ipc_get_bool(x, slot);
    case 1: return arrow_ipc_get_int64(x, slot);
    case 2: return arrow_ipc_get_uint64(x, slot);
    case 3: return arrow_ipc_get_double(x, slot) != 0;
    case 4: return arrow_ipc_get_decimal(x, slot, 0);
    case 5: return arrow_ipc_get_decimal256(x, slot, 0).words[0];
    case 6: return arrow_ipc_get_time(x, slot, ARROW_IPC_SECONDS);
    case 7: return arrow_ipc_get_interval(x, slot).months;
    case 8: return bytes = arrow_ipc_get_bytes(x, slot), bytes.size || !bytes.data;
    case 9: return list = arrow_ipc_get_list(x, slot), list.length || !list.items;
    case 10: return arrow_ipc_get_member(x, slot, "x").kind;
    case 11: return arrow_ipc_get_member_at(x, slot, 0).kind;
    case 12: return arrow_ipc_get_formatted(x, slot, NULL, 0);
    default: return arrow_ipc_get(x, slot).kind;
    }
}

static void gives_zero_for_nulls_other_kinds_and_bad_slots(void) {
    FOR_EACH(which, GETTER_COUNT) {
        int getter = (int)which;
        CHECK(!getter_gives(getter, column(PLAIN(NULL), slots(1)), 0));
        REFUSES(!getter_gives(getter, number(PLAIN(INT64), "1 1"), 2), "slot 2");
        REFUSES(!getter_gives(getter, real(1), -1), "slot -1");
        REFUSES(!getter_gives(getter, column(PLAIN(UTF8), strings("a")), INT64_MAX),
                "column \"x\"");
        if (getter == 8) REFUSES(!getter_gives(getter, real(1), 0), "float64");
        if (getter != 8 && getter != GETTER_COUNT - 1)
            REFUSES(!getter_gives(getter, column(PLAIN(BINARY), strings("a")), 0), "binary");
        CHECK(!getter_gives(getter, arrow_ipc_column(NULL, "x"), 0));
    }
    (void)arrow_ipc_is_null(real(1), 1);
    FAILS(let_go(), MISMATCH, "slot 1");
}

static void keeps_null_and_empty_apart(void) {
    const arrow_ipc_array *x = column(
        PLAIN(UTF8), with(with(validity("a _"), 1, items(4, "0 0 2")), 2, bytes_of("\xFF!")));
    CHECK(!arrow_ipc_is_null(x, 0) && arrow_ipc_is_null(x, 1));
    CHECK(!getter_gives(8, x, 0) && !getter_gives(8, x, 1));
    CHECK(arrow_ipc_get(x, 0).kind == ARROW_IPC_KIND_TEXT);
    x = column(PLAIN(BINARY), offsets(4, "0 0"));
    CHECK(!getter_gives(8, x, 0) && arrow_ipc_get(x, 0).kind == ARROW_IPC_KIND_BINARY);
    x = column(PARENT(LIST, PLAIN(INT8)),
               OVER(with(validity("a _"), 1, items(4, "0 0 1")), numbers(1, "5")));
    CHECK(!arrow_ipc_is_null(x, 0) && arrow_ipc_is_null(x, 1));
    CHECK(!getter_gives(9, x, 0) && !getter_gives(9, x, 1));
    CHECK(arrow_ipc_get(x, 0).kind == ARROW_IPC_KIND_LIST);
    WORKS(let_go());
}

static const arrow_ipc_array *points(const char *second_name) {
    return column(PARENT(STRUCT, NAMED("a", INT8), NAMED(second_name, UTF8)),
                  OVER(validity("a _"), numbers(1, "1 2"), strings("p q")));
}

static void gets_members_and_variants(void) {
    const arrow_ipc_array *x = points("ab");
    arrow_ipc_value member = arrow_ipc_get_member(x, 0, "ab");
    CHECK(member.kind == ARROW_IPC_KIND_TEXT);
    CHECK_INT(*arrow_ipc_get_bytes(member.array, member.slot).data, 'p');
    member = arrow_ipc_get_member(x, 1, "a");
    CHECK(member.kind == ARROW_IPC_KIND_NULL && arrow_ipc_is_null(member.array, member.slot));
    CHECK_INT(arrow_ipc_get_int64(member.array, member.slot), 0);
    REFUSES(!arrow_ipc_get_member(points("b"), 0, "c").kind, "\"c\"; there are: a, b");
    REFUSES(!arrow_ipc_get_member(points("a"), 0, "a").kind, "\"a\"");
    REFUSES(!arrow_ipc_get_member_at(points("b"), 0, 2).kind, "member 2");
    REFUSES(!arrow_ipc_get_member_at(points("b"), 0, -1).kind, "member -1");
    REFUSES(!arrow_ipc_get_variant(points("b"), 0), "struct");

    arrow_ipc_field either = PARENT(DENSE_UNION, PLAIN(INT8), PLAIN(UTF8));
    either.type_ids = (const int8_t[]){9, 4};
    arrow_ipc_array mixed =
        OVER(with(numbers(1, "4 9 4"), 2, items(4, "0 0 1")), numbers(1, "7"), strings("a _"));
    x = column(either, mixed);
    CHECK(arrow_ipc_get_variant(x, 0) == 1 && arrow_ipc_get_variant(x, 1) == 0);
    CHECK(arrow_ipc_get_variant(x, 2) == 1 && arrow_ipc_is_null(x, 2));
    CHECK_INT(arrow_ipc_get_int64(x, 1), 7);
    REFUSES(!arrow_ipc_get_int64(x, 0), "utf8");
    REFUSES(!arrow_ipc_get_variant(column(either, mixed), 3), "slot 3");
    x = column(indexed(either, ARROW_IPC_INT8), encoded(numbers(1, "1 0 _"), mixed));
    CHECK(!arrow_ipc_get_variant(x, 0) && arrow_ipc_get_variant(x, 1) == 1);
    CHECK(!arrow_ipc_get_variant(x, 2));
    WORKS(let_go());
}

static void slices_share_memory_and_stay_in_range(void) {
    const arrow_ipc_array *x = number(PLAIN(INT16), "1 _ 3 4");
    arrow_ipc_array part = arrow_ipc_slice(x, 1, 2);
    CHECK(part.buffers[1].data == x->buffers[1].data && part.offset == 1 && part.length == 2);
    CHECK(part.null_count == -1 && arrow_ipc_is_null(&part, 0));
    CHECK_INT(arrow_ipc_get_int64(&part, 1), 3);
    CHECK_INT(arrow_ipc_slice(x, 4, 0).length, 0);
    REFUSES(!arrow_ipc_get_int64(&part, 2), "slot 2");
    static const int64_t ranges[][2] = {{-1, 1}, {0, -1}, {1, 2}, {3, 0}, {1, INT64_MAX}};
    FOR_EACH(i, COUNT(ranges))
    REFUSES(!arrow_ipc_slice(number(PLAIN(INT8), "1 2"), ranges[i][0], ranges[i][1]).length,
            "slice");
}
