/* Structs as rows: round trips of every kind of member, conversions, refusals and memory. */
#include "random_table.h"

#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"
#include "core/support.h"

#include <math.h>

/* -- a struct with everything -- */

typedef struct {
    int16_t part;
    char label[5];
    double *damage;
    uint8_t damage_count;
    int32_t bonus;
    bool has_bonus;
} hit;

typedef struct {
    bool alive, flags[3];
    int8_t tiny;
    uint16_t half;
    uint64_t id;
    float pos[3];
    char name[40], tags[2][4];
    uint8_t uuid[16], mood;
    int state;
    int32_t day, cents;
    int64_t when, price;
    arrow_ipc_int256 wide;
    arrow_ipc_interval span;
    arrow_ipc_bytes note, blob;
    hit last, *hits;
    size_t hit_count;
    int32_t recent[4];
    uint16_t recent_count;
    bool has_tiny, has_pos, has_mood, has_when, has_note, has_last, has_hits;
} record;

static const char *const states[] = {"idle", "run", "", "d\xC3\xA9j\xC3\xA0", NULL};
static const arrow_ipc_member hit_members[] = {
    ARROW_IPC_MEMBER(hit, part, INT16), ARROW_IPC_MEMBER(hit, label, CHARS),
    ARROW_IPC_MEMBER_LIST(hit, damage, FLOAT64, damage_count),
    ARROW_IPC_MEMBER_OPTIONAL(hit, bonus, INT32, has_bonus)};
static const arrow_ipc_member record_members[] = {
    ARROW_IPC_MEMBER(record, alive, BOOL),
    ARROW_IPC_MEMBER_ARRAY(record, flags, BOOL),
    ARROW_IPC_MEMBER_OPTIONAL(record, tiny, INT8, has_tiny),
    ARROW_IPC_MEMBER(record, half, FLOAT16),
    ARROW_IPC_COLUMN(record, "the id", ONE(id), UINT64),
    ARROW_IPC_COLUMN_OPTIONAL(record, "pos", ARRAY(pos), FLOAT32, has_pos),
    ARROW_IPC_MEMBER(record, name, CHARS),
    ARROW_IPC_MEMBER_ARRAY(record, tags, CHARS),
    ARROW_IPC_MEMBER(record, uuid, FIXED_BINARY),
    ARROW_IPC_MEMBER_OPTIONAL(record, mood, ENUM(states), has_mood),
    ARROW_IPC_MEMBER(record, state, ENUM(states)),
    ARROW_IPC_MEMBER(record, day, DATE32),
    ARROW_IPC_MEMBER(record, cents, DECIMAL(9, 2)),
    ARROW_IPC_MEMBER_OPTIONAL(record, when, ZONED(NANOSECONDS, "UTC"), has_when),
    ARROW_IPC_MEMBER(record, price, DECIMAL(20, 4)),
    ARROW_IPC_MEMBER(record, wide, DECIMAL(76, 0)),
    ARROW_IPC_MEMBER(record, span, INTERVAL),
    ARROW_IPC_MEMBER_OPTIONAL(record, note, UTF8, has_note),
    ARROW_IPC_MEMBER(record, blob, BINARY),
    ARROW_IPC_MEMBER_OPTIONAL(record, last, STRUCT(hit_members), has_last),
    ARROW_IPC_COLUMN_OPTIONAL(record, "hits", LIST(hits, hit_count), STRUCT(hit_members), has_hits),
    ARROW_IPC_COLUMN(record, "recent", UP_TO(recent, recent_count), INT32)};
static const arrow_ipc_binding records = ARROW_IPC_BINDING(record, record_members);

static void fill_bytes(void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)bytes)[i] = (uint8_t)pick(&scratch, 256);
}

static void fill_chars(char *text, int room) {
    int size = pick(&scratch, room);
    for (int i = 0; i < size; i++) text[i] = (char)('a' + pick(&scratch, 26));
    text[size] = 0;
}

static void fill_hit(hit *made) {
    fill_bytes(made, sizeof *made);
    fill_chars(made->label, sizeof made->label);
    made->damage_count = (uint8_t)pick(&scratch, 3);
    made->damage = made->damage_count ? RANDOM_NEW(&scratch, double, 2) : NULL;
    for (int i = 0; i < made->damage_count; i++) made->damage[i] = pick(&scratch, 99) / 4.0;
    made->has_bonus = pick(&scratch, 2);
}

/* What is absent, or after a NUL or a count, stays garbage: it must never be followed or written. */
static void fill_record(record *made, int one_null_in) {
    bool *flags[] = {&made->has_tiny, &made->has_pos,  &made->has_mood, &made->has_when,
                     &made->has_note, &made->has_last, &made->has_hits, &made->alive,
                     &made->flags[0], &made->flags[1], &made->flags[2]};
    fill_bytes(made, sizeof *made);
    for (int i = 0; i < COUNT(flags); i++) *flags[i] = pick(&scratch, one_null_in);
    for (int i = 0; i < 3; i++) made->pos[i] = (float)pick(&scratch, 999);
    fill_chars(made->name, sizeof made->name);
    for (int i = 0; i < 2; i++) fill_chars(made->tags[i], 4);
    if (made->has_mood) made->mood %= 4;
    made->state &= 3;
    made->cents %= 1000000000;
    made->wide.words[3] = made->wide.words[3] % 2 - 1;
    if (made->has_note) made->note = (arrow_ipc_bytes){made->name, strlen(made->name)};
    made->blob = (arrow_ipc_bytes){made->alive ? (char *)made->uuid : NULL, made->alive ? 9u : 0u};
    if (made->has_last) fill_hit(&made->last);
    made->recent_count %= 5;
    if (!made->has_hits) return;
    made->hit_count %= 4;
    made->hits = RANDOM_NEW(&scratch, hit, 3);
    for (size_t i = 0; i < made->hit_count; i++) fill_hit(&made->hits[i]);
}

static record *make_records(size_t count, size_t seed) {
    random_table_close(&scratch);
    random_table_start(&scratch, seed);
    record *made = RANDOM_NEW(&scratch, record, count + 1);
    for (size_t i = 0; i < count; i++) fill_record(&made[i], seed % 3 ? 3 : 100000);
    return made;
}

static bool is_zero(const void *bytes, size_t size) {
    while (size && !((const uint8_t *)bytes)[size - 1]) size--;
    return !size;
}

static bool same_bits(const void *a, const void *b, size_t size) { return !memcmp(a, b, size); }

#define SAME(member) same_bits(&got->member, &want->member, sizeof got->member)
#define ABSENT(member) is_zero(&got->member, sizeof got->member)
#define SAME_IF(member) (SAME(has_##member) && (got->has_##member ? SAME(member) : ABSENT(member)))
#define SAME_CHARS(member) \
    (!strcmp(got->member, want->member) && \
     is_zero(got->member + strlen(got->member), sizeof got->member - strlen(got->member)))

static bool same_hit(const hit *got, const hit *want) {
    return SAME(part) && SAME_CHARS(label) && SAME(damage_count) && SAME_IF(bonus) &&
           (!got->damage_count || !memcmp(got->damage, want->damage, 8u * got->damage_count));
}

static void check_record(const record *got, const record *want) {
    CHECK(SAME(alive) && SAME(flags) && SAME(half) && SAME(id) && SAME(uuid) && SAME(state));
    CHECK(SAME(day) && SAME(cents) && SAME(price) && SAME(wide) && SAME(span));
    CHECK(SAME_IF(tiny) && SAME_IF(pos) && SAME_IF(mood) && SAME_IF(when));
    CHECK(SAME_CHARS(name) && SAME_CHARS(tags[0]) && SAME_CHARS(tags[1]));
    CHECK(SAME(has_note) && (got->has_note ? same_bytes(got->note, want->note) : ABSENT(note)));
    CHECK(same_bytes(got->blob, want->blob));
    CHECK(SAME(has_last) && (got->has_last ? same_hit(&got->last, &want->last) : ABSENT(last)));
    CHECK(SAME(has_hits) && got->hit_count == (got->has_hits ? want->hit_count : 0));
    for (size_t i = 0; i < got->hit_count; i++) CHECK(same_hit(&got->hits[i], &want->hits[i]));
    CHECK(SAME(recent_count));
    for (int i = 0; i < 4; i++)
        CHECK_INT(got->recent[i], i < got->recent_count ? want->recent[i] : 0);
}

static arrow_ipc_status save_records(const record *rows, size_t count, size_t step,
                                     const arrow_ipc_write_options *options) {
    arrow_ipc_writer *writer = saving(&records.schema, options);
    for (size_t at = 0; at < count; at += step)
        arrow_ipc_write_rows(writer, &records, rows + at, AIPC_MIN(step, count - at));
    return finish(writer);
}

/* Checks the rows that a reader has ready against `want`, and returns how many there were. */
static size_t load_records(arrow_ipc_reader *reader, const record *want, size_t step) {
    static record got[150];
    size_t total = 0;
    for (size_t count; memset(got, 0xEE, step * sizeof *got),
                       (count = arrow_ipc_read_rows(reader, &records, got, step));)
        for (size_t i = 0; i < count; i++) check_record(&got[i], &want[total++]);
    return total;
}

static void every_member_comes_back(void) {
    FOR_EACH(seed, 60) {
        size_t count = seed * 5;
        const record *rows = make_records(count, seed);
        arrow_ipc_write_options options = variant(seed);
        options.batch_rows = seed % 4 ? (int64_t)seed : 0;
        WORKS(save_records(rows, count, 1 + seed % 7 * 30, &options));
        arrow_ipc_reader *reader =
            reopen(READING(.strict = true, .jobs = seed % 2 ? &backwards : NULL));
        CHECK_INT(load_records(reader, rows, 1 + seed % 5 * 37), count);
        WORKS(done(reader));
    }
}

static void garbage_and_call_sizes_do_not_change_the_output(void) {
    static record clean[150];
    WORKS(save_records(make_records(150, 1), 150, 150, NULL));
    const void *first = keep(saved.data, saved.size);
    arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(first, saved.size, NULL, &error);
    size_t size = saved.size;
    CHECK_INT(arrow_ipc_read_rows(reader, &records, clean, 150), 150);
    WORKS(save_records(clean, 150, 1, NULL));
    CHECK(saved_equals(first, size));
    WORKS(done(reader));
}

static void pushed_rows_arrive_in_a_block(void) {
    const record *rows = make_records(50, 2);
    WORKS(save_records(rows, 50, 7,
                       WRITING(.memory = roomy_block, .memory_size = sizeof roomy_block)));
    CHECK_INT(
        see_batches(reopen(READING(.memory = roomy_block, .memory_size = sizeof roomy_block))), 4);
    FOR_EACH(step, 9) {
        arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(
            READING(.memory = roomy_block, .memory_size = sizeof roomy_block), &error);
        size_t total = load_records(reader, rows, 3), size = 1 + step * step * 50;
        for (size_t at = 0; at < saved.size; at += size) {
            arrow_ipc_push(reader, (char *)saved.data + at, AIPC_MIN(size, saved.size - at));
            total += load_records(reader, rows + total, 3);
        }
        CHECK_INT(total, 50);
        WORKS(done(reader));
    }
}

static void the_steady_state_allocates_nothing(void) {
    static record got[20];
    const record *rows = make_records(20, 4);
    size_t calls = 0;
    heap_restart(0);
    wire out = {0};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_callback(
        wire_write, &out, &records.schema, WRITING(COUNTED, .batch_rows = 20), &error);
    for (int batch = 0; batch < 9; batch++) {
        if (batch == 2) calls = heap.calls;
        arrow_ipc_write_rows(writer, &records, rows, 20);
    }
    CHECK_INT(heap.calls, calls);
    WORKS(finish(writer));
    set_saved(out.bytes.data, out.bytes.size);
    free(out.bytes.data);
    arrow_ipc_reader *reader = reopen(READING(COUNTED));
    for (int batch = 0; batch < 9; batch++) {
        if (batch == 2) calls = heap.calls;
        CHECK_INT(arrow_ipc_read_rows(reader, &records, got, 20), 20);
    }
    CHECK_INT(heap.calls, calls);
    WORKS(done(reader));
}

static void any_allocation_may_fail(void) {
    const record *rows = make_records(12, 5);
    for (int reading = 0; reading < 2; reading++) {
        for (size_t fail_at = 1; !check_failures; fail_at++) {
            size_t size, count = 12;
            heap_restart(fail_at);
            arrow_ipc_status status;
            if (reading) {
                arrow_ipc_reader *reader = reopen(READING(COUNTED));
                count = load_records(reader, rows, 5);
                status = done(reader);
            } else {
                arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(
                    NULL, 0, &size, &records.schema, WRITING(COUNTED), &error);
                arrow_ipc_write_rows(writer, &records, rows, 12);
                status = finish(writer);
            }
            if (status) FAILS(status, NO_MEMORY, "out of memory");
            if (!status) CHECK_INT(count, 12); /* a read may succeed when it tries again */
            if (heap.calls < fail_at && WORKS(status)) break;
        }
        heap_restart(0);
        WORKS(save_records(rows, 12, 12, NULL));
    }
}

/* -- one member at a time -- */

typedef struct {
    union {
        int8_t i8;
        uint8_t u8;
        int32_t i32, pair[2];
        int64_t i64;
        uint64_t u64;
        uint16_t half;
        float f32;
        double f64;
        char chars[4];
        arrow_ipc_bytes bytes;
        const int32_t *items;
        hit inner;
    } as;
    uint8_t count;
    bool present;
} cell;

static cell cells[8];
static arrow_ipc_schema *built_schema;
static arrow_ipc_builder *built, *x;

#define AS(place, what) (&(arrow_ipc_member)ARROW_IPC_COLUMN(cell, "x", place, what))

static const arrow_ipc_binding *binding_of(const arrow_ipc_member *member) {
    return keep(&(arrow_ipc_binding){{.field_count = 1, .members = member}, sizeof(cell)},
                sizeof(arrow_ipc_binding));
}

/* Starts a table whose first column `x` takes values. */
static void build(const char *text) {
    built_schema = must(arrow_ipc_schema_from_text(text, NULL, &error));
    built = must(arrow_ipc_builder_open(built_schema, NULL, &error));
    x = arrow_ipc_builder_child_at(built, 0);
}

static void save_built(void) {
    arrow_ipc_writer *writer = saving(built_schema, NULL);
    arrow_ipc_write_columns(writer, arrow_ipc_builder_columns(built), NULL);
    WORKS(arrow_ipc_builder_close(built, &error));
    WORKS(finish(writer));
    arrow_ipc_schema_free(built_schema);
    built = NULL;
}

static size_t loaded;

static arrow_ipc_status load(const arrow_ipc_member *member) {
    if (built) save_built();
    arrow_ipc_reader *reader = reopen(NULL);
    memset(cells, 0xEE, sizeof cells);
    loaded = arrow_ipc_read_rows(reader, binding_of(member), cells, COUNT(cells));
    return done(reader);
}

static arrow_ipc_status store(const arrow_ipc_member *member, size_t count) {
    const arrow_ipc_binding *binding = binding_of(member);
    arrow_ipc_writer *writer = saving(&binding->schema, NULL);
    arrow_ipc_write_rows(writer, binding, cells, count);
    return finish(writer);
}

/* The compiler's conversions are the reference: a value is exact if it survives the way back. */
static void numbers_convert_only_exactly(void) {
    const double edges[] = {0,       -0.0,   0.5,      127,      128,      -128,     -129,
                            255,     256,    2049,     65504,    65536,    16777217, 0x1p63,
                            -0x1p63, 0x1p64, 0x1p-24,  0x1p-25,  0x1p-149, 0x1p-150, 0x1p127,
                            0x1p128, 5e-324, HUGE_VAL, -HUGE_VAL};
    FOR_EACH(i, 400) {
        double number = ldexp(pick(&scratch, 4001) - 2000, i % 2 ? 0 : pick(&scratch, 90) - 30);
        if (i < COUNT(edges)) number = edges[i];
        bool whole = number == floor(number);
        build("x: float64");
        arrow_ipc_append_double(x, number);
        if (CHECK_INT(!load(AS(ONE(as.i8), INT8)), whole && number >= -128 && number < 128) &&
            loaded)
            CHECK(cells->as.i8 == number);
        if (CHECK_INT(!load(AS(ONE(as.u64), UINT64)), whole && number >= 0 && number < 0x1p64) &&
            loaded)
            CHECK((double)cells->as.u64 == number);
        if (CHECK_INT(!load(AS(ONE(as.i64), INT64)),
                      whole && number >= -0x1p63 && number < 0x1p63) &&
            loaded)
            CHECK((double)cells->as.i64 == number);
        volatile float narrow = fabs(number) == 0x1p128 ? 0 : (float)number;
        if (CHECK_INT(!load(AS(ONE(as.f32), FLOAT32)), narrow == number) && loaded)
            CHECK(cells->as.f32 == number && !signbit(cells->as.f32) == !signbit(number));
        uint16_t half = aipc_half_from_double(number);
        if (CHECK_INT(!load(AS(ONE(as.half), FLOAT16)), aipc_half_to_float(half) == number) &&
            loaded) {
            CHECK_INT(cells->as.half, half);
            WORKS(store(AS(ONE(as.half), FLOAT16), 1));
            CHECK(!load(AS(ONE(as.f64), FLOAT64)) && cells->as.f64 == number);
        }
    }
    build("x: float32");
    arrow_ipc_append_double(x, NAN);
    CHECK(!load(AS(ONE(as.f64), FLOAT64)) && isnan(cells->as.f64));
    FAILS(load(AS(ONE(as.i64), INT64)), MISMATCH, "does not fit");

    build("x: int64");
    arrow_ipc_append_int64(x, -5);
    arrow_ipc_append_int64(x, INT64_MIN);
    arrow_ipc_append_int64(x, (INT64_C(1) << 53) + 1);
    FAILS(load(AS(ONE(as.f64), FLOAT64)), MISMATCH,
          "row 2, column \"x\": this int64 does not fit exactly in the member's float64");
    CHECK(loaded == 2 && cells[0].as.f64 == -5 && cells[1].as.f64 == -0x1p63);
    FAILS(load(AS(ONE(as.i8), INT8)), MISMATCH, "row 1, ");
    CHECK_INT(cells->as.i8, -5);
    FAILS(load(AS(ONE(as.u64), UINT64)), MISMATCH, "row 0, ");
    FAILS(load(AS(ONE(as.i64), TIMESTAMP_S)), MISMATCH, "cannot be read as the member's timestamp");
}

static void times_and_decimals_convert_only_exactly(void) {
    build("x: run_end<int32, timestamp(ms)>");
    arrow_ipc_append_time(x, 3, ARROW_IPC_DAYS);
    arrow_ipc_append_time(x, 1500, ARROW_IPC_MILLISECONDS);
    CHECK(!load(AS(ONE(as.i64), TIMESTAMP_NS)) && cells[1].as.i64 == 1500000000);
    FAILS(load(AS(ONE(as.i64), TIMESTAMP_S)), MISMATCH, "row 1, ");
    FAILS(load(AS(ONE(as.i32), DATE32)), MISMATCH, "row 1, ");
    CHECK_INT(cells->as.i32, 3);
    FAILS(load(AS(ONE(as.i64), DURATION_MS)), MISMATCH, "cannot be read as");

    build("x: decimal128(30, 3)");
    arrow_ipc_append_decimal(x, -1250, 2);
    arrow_ipc_append_decimal(x, INT64_C(1) << 40, 3);
    CHECK(!load(AS(ONE(as.i64), DECIMAL(18, 4))) && cells->as.i64 == -125000);
    FAILS(load(AS(ONE(as.i64), DECIMAL(18, 2))), MISMATCH, "row 1, ");
    FAILS(load(AS(ONE(as.i32), DECIMAL(9, 3))), MISMATCH, "row 1, ");

    build("x: interval_day_time");
    arrow_ipc_append_interval(x, (arrow_ipc_interval){0, 0, 0});
    arrow_ipc_append_interval(x, (arrow_ipc_interval){0, 1, 0});
    FAILS(load(AS(ONE(as.i32), INTERVAL_MONTHS)), MISMATCH, "row 1, ");
}

static void text_loads_from_every_layout_and_is_never_cut(void) {
    static const char *const types[] = {"x: utf8", "x: large_utf8", "x: utf8_view",
                                        "x: dictionary<utf8>(uint32)", "x: run_end<int16, utf8>"};
    FOR_EACH(i, COUNT(types)) {
        build(types[i]);
        for (int row = 0; row < 5; row++) arrow_ipc_append_text(x, row < 3 ? "run" : "idle");
        arrow_ipc_append_text(x, "walk");
        FAILS(load(AS(ONE(as.chars), CHARS)), MISMATCH,
              "row 3, column \"x\": 4 bytes and a NUL are too long for char[4]");
        CHECK_TEXT(cells[2].as.chars, "run");
        FAILS(load(AS(ONE(as.i32), ENUM(states))), MISMATCH,
              "row 5, column \"x\": the enum has no value named \"walk\"");
        CHECK(cells[0].as.i32 == 1 && cells[4].as.i32 == 0);
        FAILS(load(AS(ONE(as.chars), FIXED_BINARY)), MISMATCH, "row 0, ");
        CHECK(!load(AS(ONE(as.bytes), BINARY)) && cells[5].as.bytes.size == 4);
        build(types[i]);
        arrow_ipc_append_bytes(x, "a\0b", 3);
        FAILS(load(AS(ONE(as.chars), CHARS)), MISMATCH, "has a NUL");
    }
    build("x: binary");
    arrow_ipc_append_text(x, "a");
    FAILS(load(AS(ONE(as.bytes), UTF8)), MISMATCH, "cannot be read as");
}

static void lists_load_from_every_layout_if_they_fit(void) {
    static const char *const types[] = {"x: list<int32>", "x: large_list<float64>",
                                        "x: list_view<int8>"};
    static const int lengths[] = {2, 0, 3, 256};
    FOR_EACH(i, COUNT(types)) {
        build(types[i]);
        arrow_ipc_builder *item = arrow_ipc_builder_child_at(x, 0);
        for (int row = 0; row < 4; row++, arrow_ipc_append_nested(x))
            for (int k = 0; k < lengths[row]; k++)
                i == 1 ? arrow_ipc_append_double(item, k % 9) : arrow_ipc_append_int64(item, k % 9);
        FAILS(load(AS(ARRAY(as.pair), INT32)), MISMATCH,
              "row 1, column \"x\": a list of 0 does not fit");
        CHECK_INT(cells->as.pair[1], 1);
        FAILS(load(AS(UP_TO(as.pair, count), INT32)), MISMATCH, "row 2, ");
        FAILS(load(AS(LIST(as.items, count), INT32)), MISMATCH, "row 3, ");
        FAILS(load(AS(ONE(as.i32), INT32)), MISMATCH, "cannot be read as");
    }
    arrow_ipc_reader *reader = reopen(READING(.max_decompressed = 12));
    const arrow_ipc_binding *binding = binding_of(AS(LIST(as.items, count), INT32));
    CHECK_INT(arrow_ipc_read_rows(reader, binding, cells, 3), 2);
    CHECK(arrow_ipc_read_rows(reader, binding, cells, 1) == 1 && cells->as.items[2] == 2);
    WORKS(done(reader));
    reader = reopen(READING(.max_decompressed = 7));
    CHECK_INT(arrow_ipc_read_rows(reader, binding, cells, 3), 0);
    FAILS(done(reader), LIMIT, "max_decompressed");

    build("x: list<int32>");
    arrow_ipc_append_null(arrow_ipc_builder_child_at(x, 0));
    arrow_ipc_append_nested(x);
    FAILS(load(AS(LIST(as.items, count), INT32)), MISMATCH, "row 0, column \"x.item\": it is null");
}

static void only_optional_members_may_be_null_or_missing(void) {
    arrow_ipc_member optional = ARROW_IPC_COLUMN_OPTIONAL(cell, "x", ONE(as.i32), INT32, present);
    static const char *const types[] = {"x: int32", "x: float64", "x: null", "y: int32"};
    FOR_EACH(i, COUNT(types)) {
        build(types[i]);
        arrow_ipc_append_null(x);
        CHECK(!load(&optional) && loaded == 1 && !cells->present && !cells->as.i32);
        FAILS(load(AS(ONE(as.i32), INT32)), MISMATCH,
              i < 3 ? "row 0, column \"x\": it is null" : "no column \"x\"; there are: y");
    }
    build("x: int32, x: int32");
    FAILS(load(&optional), MISMATCH, "more than one column");
    build("x: struct<label: utf8>");
    arrow_ipc_append_text(arrow_ipc_builder_child_at(x, 0), "a");
    arrow_ipc_append_nested(x);
    FAILS(load(AS(ONE(as.inner), STRUCT(hit_members))), MISMATCH,
          "row 0, column \"x\": no member \"part\"");
}

static void only_pandas_is_excused_its_habits(void) {
    typedef struct {
        int64_t at;
    } stamp;
    static const arrow_ipc_member stamp_members[] = {ARROW_IPC_MEMBER(stamp, at, TIMESTAMP_NS)};
    FOR_EACH(pandas, 2) {
        build(pandas ? "x: float32, metadata {\"pandas\": \"\"}" : "x: float32");
        arrow_ipc_append_null(x);
        CHECK_INT(!load(AS(ONE(as.f64), FLOAT64)) && isnan(cells->as.f64), pandas);
        FAILS(load(AS(ONE(as.i32), INT32)), MISMATCH, "it is null");
        build(pandas ? "x: struct<at: int64>, metadata {\"pandas\": \"\"}"
                     : "x: struct<at: int64>");
        arrow_ipc_append_int64(arrow_ipc_builder_child_at(x, 0), 9);
        arrow_ipc_append_nested(x);
        CHECK_INT(!load(AS(ONE(as.i64), STRUCT(stamp_members))) && cells->as.i64 == 9, pandas);
    }
}

static void a_binding_may_change_in_place(void) {
    arrow_ipc_member member = ARROW_IPC_COLUMN(cell, "x", ONE(as.i32), INT32);
    const arrow_ipc_binding *binding = binding_of(&member);
    build("x: int32, y: int32");
    for (int i = 0; i < 4; i++) arrow_ipc_append_int64(arrow_ipc_builder_child_at(built, i % 2), i);
    save_built();
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK(arrow_ipc_read_rows(reader, binding, cells, 1) && cells->as.i32 == 0);
    member.name = "y";
    CHECK(arrow_ipc_read_rows(reader, binding, cells, 1) && cells->as.i32 == 3);
    WORKS(done(reader));

    arrow_ipc_writer *writer = saving(&binding->schema, NULL);
    CHECK(!arrow_ipc_write_rows(writer, binding, cells, 1));
    member.type = ARROW_IPC_FLOAT32;
    arrow_ipc_write_rows(writer, binding, cells, 1);
    FAILS(finish(writer), MISMATCH, "another type");
}

static void other_columns_are_never_decoded(void) {
    build("x: int32, broken: utf8");
    arrow_ipc_append_int64(x, 7);
    arrow_ipc_append_text(arrow_ipc_builder_child_at(built, 1), "~~~~");
    save_built();
    char *last = (char *)saved.data + saved.size - 1;
    while (*last != '~') last--;
    *last = '\xFF';
    CHECK(!load(AS(ONE(as.i32), INT32)) && cells->as.i32 == 7);
    FAILS(read_rows(reopen(NULL)), MALFORMED, "UTF-8");
}

static void bad_members_fail_the_writer_with_their_row(void) {
    memset(cells, 0, sizeof cells);
    cells[5].as.u8 = 4;
    FAILS(store(AS(ONE(as.u8), ENUM(states)), 8), MISMATCH,
          "row 5, column \"x\": the enum has no name for 4");
    cells[5].as.i32 = -1;
    FAILS(store(AS(ONE(as.i32), ENUM(states)), 8), MISMATCH, "row 5, ");
    FAILS(store(AS(ONE(as.chars), CHARS), 8), MISMATCH,
          "row 5, column \"x\": the char[4] has no NUL");
    cells[5].as.chars[1] = 0;
    FAILS(store(AS(ONE(as.chars), CHARS), 8), MALFORMED,
          "row 5, column \"x\": the text is not valid UTF-8");
    cells[5].as.i32 = 1000;
    FAILS(store(AS(ONE(as.i32), DECIMAL(3, 1)), 8), MISMATCH, "more than 3 digits");
    cells[2].count = 3;
    FAILS(store(AS(UP_TO(as.pair, count), INT32), 8), MISMATCH,
          "row 2, column \"x\": the length is 3");
    FAILS(store(AS(LIST(as.items, count), INT32), 8), MISMATCH, "the items are NULL");
    cells[0].as.bytes.size = 1;
    FAILS(store(AS(ONE(as.bytes), UTF8), 1), MISUSE, "a size but no data");
}

static void the_rows_before_a_bad_one_are_written(void) {
    FOR_EACH(seed, 60) {
        record *rows = make_records(100, seed), *bad = &rows[seed * 7 % 100];
        if (seed % 4 == 0) bad->state = 9;
        if (seed % 4 == 1) bad->tags[1][0] = '\xC3', bad->tags[1][1] = 0;
        if (seed % 4 == 2) bad->recent_count = 5;
        if (seed % 4 == 3) bad->has_last = true, memset(bad->last.label, 'a', 5);
        CHECK(save_records(rows, 100, 1 + seed, WRITING(.batch_rows = 40)));
        arrow_ipc_reader *reader = reopen(READING(.recover = true, .strict = true));
        CHECK_INT(load_records(reader, rows, 50), bad - rows);
        WORKS(done(reader));
    }
}

static void a_signed_length_does_not_wrap(void) {
    typedef struct {
        uint8_t *items;
        uint8_t count;
    } roomy;
    typedef struct {
        uint8_t *items;
        int8_t count;
    } tight;
    static const arrow_ipc_member roomy_members[] = {
        ARROW_IPC_MEMBER_LIST(roomy, items, UINT8, count)};
    static const arrow_ipc_member tight_members[] = {
        ARROW_IPC_MEMBER_LIST(tight, items, UINT8, count)};
    static const arrow_ipc_binding roomy_binding = ARROW_IPC_BINDING(roomy, roomy_members);
    static const arrow_ipc_binding tight_binding = ARROW_IPC_BINDING(tight, tight_members);
    uint8_t items[128] = {0};
    roomy lists[] = {{items, 127}, {items, 128}};
    tight narrow[2] = {{NULL, 0}, {NULL, 0}};
    arrow_ipc_memory output = {NULL, 0, 0};
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_memory(&output, &roomy_binding.schema, NULL, NULL);
    arrow_ipc_write_rows(writer, &roomy_binding, lists, 2);
    CHECK_INT(arrow_ipc_writer_close(writer, NULL), ARROW_IPC_OK);
    arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(output.data, output.size, NULL, NULL);
    CHECK_INT(arrow_ipc_read_rows(reader, &tight_binding, narrow, 2), 1);
    CHECK_INT(narrow[0].count, 127);
    CHECK_INT(arrow_ipc_reader_close(reader, NULL), ARROW_IPC_MISMATCH);
    free(output.data);
}

static void bad_bindings_are_refused(void) {
    static const char *const twins[] = {"a", "a", NULL}, *const none[] = {NULL};
    FAILS(store(AS(ONE(as.u8), ENUM(twins)), 0), MISUSE, "distinct names");
    FAILS(store(AS(ONE(as.u8), ENUM(none)), 0), MISUSE, "distinct names");
    FAILS(store(AS(ONE(as.i32), DECIMAL(0, 0)), 0), MISUSE, "precision");
    FAILS(store(AS(ONE(as.i32), STRUCT(hit_members)), 0), MISUSE, "does not fit its struct");
    arrow_ipc_member odd_length = *AS(LIST(as.items, count), INT32);
    odd_length.length_size = 3;
    FAILS(store(&odd_length, 0), MISUSE, "does not fit its struct");
    const arrow_ipc_member *others[] = {AS(ONE(as.i32), UINT32), AS(ARRAY(as.pair), INT32),
                                        AS(ONE(as.i32), ENUM(states))};
    FOR_EACH(i, COUNT(others)) {
        arrow_ipc_writer *writer = saving(SCHEMA(PLAIN(INT32)), NULL);
        arrow_ipc_write_rows(writer, binding_of(others[i]), cells, 1);
        FAILS(finish(writer), MISMATCH, "column \"x\": member \"x\" has another type");
    }
    arrow_ipc_writer *writer = saving(SCHEMA(PLAIN(INT32)), NULL);
    arrow_ipc_write_rows(writer, &records, cells, 0);
    FAILS(finish(writer), MISMATCH, "22 members");
    CHECK(arrow_ipc_write_rows(NULL, &records, cells, 0) && arrow_ipc_flush_rows(NULL));
    CHECK(!arrow_ipc_read_rows(NULL, &records, cells, 1));
}

static void rows_keep_their_order_among_flushes_and_batches(void) {
    const arrow_ipc_member *member = AS(ONE(as.i32), INT32);
    const arrow_ipc_binding *binding = binding_of(member);
    for (int i = 0; i < 8; i++) cells[i].as.i32 = i;
    arrow_ipc_writer *writer = saving(&binding->schema, WRITING(AS_FILE, .batch_rows = 3));
    arrow_ipc_write_rows(writer, binding, cells, 4);
    arrow_ipc_flush_rows(writer);
    arrow_ipc_flush_rows(writer);
    arrow_ipc_write_rows(writer, binding, cells + 4, 1);
    arrow_ipc_write_rows(writer, binding_of(member), cells + 5, 1);
    put(writer, COLUMNS(numbers(4, "")));
    arrow_ipc_write_rows(writer, binding, cells + 6, 2);
    WORKS(finish(writer));
    CHECK_TEXT(values(reopen(NULL)), "0 1 2 | 3 | 4 5 | | 6 7 | ");

    arrow_ipc_reader *reader = reopen(NULL);
    CHECK_INT(arrow_ipc_read_rows(reader, binding, cells, 2), 2);
    CHECK(arrow_ipc_read_rows(reader, binding, cells, 8) == 1 && cells->as.i32 == 2);
    arrow_ipc_batch_at(reader, 2);
    CHECK(arrow_ipc_read_rows(reader, binding, cells, 8) == 2 && cells->as.i32 == 4);
    CHECK(arrow_ipc_read_rows(reader, binding, cells, 1) == 1 && cells->as.i32 == 6);
    CHECK(!arrow_ipc_next_batch(reader) && !arrow_ipc_read_rows(reader, binding, cells, 8));
    WORKS(done(reader));
}

static void large_rows_make_smaller_batches(void) {
    const arrow_ipc_binding *binding = binding_of(AS(ONE(as.bytes), BINARY));
    size_t size = 0;
    for (int i = 0; i < 8; i++) cells[i].as.bytes = (arrow_ipc_bytes){(char *)roomy_block, 1 << 20};
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_buffer(NULL, 0, &size, &binding->schema, NULL, &error);
    for (int i = 0; i < 12; i++) arrow_ipc_write_rows(writer, binding, cells, 8);
    CHECK(size > 64 << 20 && arrow_ipc_writer_state(writer).peak_memory < 48 << 20);
    WORKS(finish(writer));
}

int main(void) {
    RUN(every_member_comes_back);
    RUN(garbage_and_call_sizes_do_not_change_the_output);
    RUN(pushed_rows_arrive_in_a_block);
    RUN(the_steady_state_allocates_nothing);
    RUN(any_allocation_may_fail);
    RUN(numbers_convert_only_exactly);
    RUN(times_and_decimals_convert_only_exactly);
    RUN(text_loads_from_every_layout_and_is_never_cut);
    RUN(lists_load_from_every_layout_if_they_fit);
    RUN(only_optional_members_may_be_null_or_missing);
    RUN(only_pandas_is_excused_its_habits);
    RUN(a_binding_may_change_in_place);
    RUN(other_columns_are_never_decoded);
    RUN(bad_members_fail_the_writer_with_their_row);
    RUN(the_rows_before_a_bad_one_are_written);
    RUN(a_signed_length_does_not_wrap);
    RUN(bad_bindings_are_refused);
    RUN(rows_keep_their_order_among_flushes_and_batches);
    RUN(large_rows_make_smaller_batches);
    return check_summary();
}
