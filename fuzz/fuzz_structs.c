/* Struct loading. The first column is loaded into a member of any kind and written from there.
 * Whatever was accepted must have lost nothing. */
#include "reading.h"

typedef struct {
    int64_t number;
    arrow_ipc_bytes text;
    bool has_number, has_text;
} pair;

/* Every member shares `as`, so that each binding leaves most bytes of a row alone. */
typedef struct {
    bool present;
    uint8_t length;
    union {
        int8_t i8;
        uint16_t u16;
        int32_t i32, few[3];
        int64_t i64;
        float f32;
        double f64;
        bool flag;
        arrow_ipc_int256 wide;
        arrow_ipc_interval interval;
        arrow_ipc_bytes bytes, texts[2];
        char chars[12];
        uint8_t fixed[4];
        pair both, pairs[3];
        const int64_t *numbers;
        const double *reals;
        const arrow_ipc_bytes *words;
        const pair *entries;
    } as;
} row;

static const char *const letters[] = {"", "a", "b", "c", "d", "aa", "ab", NULL};
static const arrow_ipc_member pair_members[] = {
    ARROW_IPC_COLUMN_OPTIONAL(pair, "f1", ONE(number), INT64, has_number),
    ARROW_IPC_COLUMN_OPTIONAL(pair, "f2", ONE(text), BINARY, has_text)};

#define AS(place, what) ARROW_IPC_COLUMN_OPTIONAL(row, "", place, what, present)
static const arrow_ipc_member members[] = {AS(ONE(as.flag), BOOL),
                                           AS(ONE(as.i8), INT8),
                                           AS(ONE(as.u16), UINT16),
                                           AS(ONE(as.i32), INT32),
                                           AS(ONE(as.i64), INT64),
                                           AS(ONE(as.i64), UINT64),
                                           AS(ONE(as.u16), FLOAT16),
                                           AS(ONE(as.f32), FLOAT32),
                                           AS(ONE(as.f64), FLOAT64),
                                           AS(ONE(as.i32), DATE32),
                                           AS(ONE(as.i64), DATE64),
                                           AS(ONE(as.i32), TIME_MS),
                                           AS(ONE(as.i64), TIME_NS),
                                           AS(ONE(as.i64), TIMESTAMP_MS),
                                           AS(ONE(as.i64), ZONED(NANOSECONDS, "UTC")),
                                           AS(ONE(as.i64), DURATION_US),
                                           AS(ONE(as.i32), INTERVAL_MONTHS),
                                           AS(ONE(as.interval), INTERVAL),
                                           AS(ONE(as.i32), DECIMAL(9, 2)),
                                           AS(ONE(as.i64), DECIMAL(18, 4)),
                                           AS(ONE(as.wide), DECIMAL(76, 20)),
                                           AS(ONE(as.chars), CHARS),
                                           AS(ONE(as.fixed), FIXED_BINARY),
                                           AS(ONE(as.bytes), UTF8),
                                           AS(ONE(as.bytes), BINARY),
                                           AS(ONE(as.i8), ENUM(letters)),
                                           AS(ONE(as.both), STRUCT(pair_members)),
                                           AS(ARRAY(as.few), INT32),
                                           AS(ARRAY(as.texts), UTF8),
                                           AS(UP_TO(as.few, length), INT32),
                                           AS(UP_TO(as.pairs, length), STRUCT(pair_members)),
                                           AS(LIST(as.numbers, length), INT64),
                                           AS(LIST(as.reals, length), FLOAT64),
                                           AS(LIST(as.words, length), BINARY),
                                           AS(LIST(as.entries, length), STRUCT(pair_members))};

enum { MOST_ROWS = 300 };

static void require_equal(arrow_ipc_value loaded, arrow_ipc_value source);

static void require_equal_members(arrow_ipc_value loaded, arrow_ipc_value source) {
    for (int i = 0; i < loaded.array->child_count; i++) {
        arrow_ipc_value member = arrow_ipc_get_member_at(loaded.array, loaded.slot, i);
        if (member.kind == ARROW_IPC_KIND_NULL) continue;
        require_equal(member,
                      arrow_ipc_get_member(source.array, source.slot, pair_members[i].name));
    }
}

static void require_equal(arrow_ipc_value loaded, arrow_ipc_value source) {
    const arrow_ipc_array *a = loaded.array, *b = source.array;
    arrow_ipc_kind kind = loaded.kind;
    REQUIRE((kind == ARROW_IPC_KIND_NULL) == (source.kind == ARROW_IPC_KIND_NULL));
    if (kind == ARROW_IPC_KIND_BOOL) {
        REQUIRE(arrow_ipc_get_bool(a, loaded.slot) == arrow_ipc_get_bool(b, source.slot));
    } else if (kind >= ARROW_IPC_KIND_INT && kind <= ARROW_IPC_KIND_DECIMAL) {
        double x = arrow_ipc_get_double(a, loaded.slot), y = arrow_ipc_get_double(b, source.slot);
        REQUIRE(x == y || (x != x && y != y));
    } else if (kind >= ARROW_IPC_KIND_DATE && kind <= ARROW_IPC_KIND_DURATION) {
        arrow_ipc_unit unit = kind == ARROW_IPC_KIND_DATE ? ARROW_IPC_MILLISECONDS : a->field->unit;
        REQUIRE(arrow_ipc_get_time(a, loaded.slot, unit) ==
                arrow_ipc_get_time(b, source.slot, unit));
    } else if (kind == ARROW_IPC_KIND_INTERVAL) {
        arrow_ipc_interval x = arrow_ipc_get_interval(a, loaded.slot),
                           y = arrow_ipc_get_interval(b, source.slot);
        REQUIRE(x.months == y.months && x.days == y.days && x.nanoseconds == y.nanoseconds);
    } else if (kind == ARROW_IPC_KIND_TEXT || kind == ARROW_IPC_KIND_BINARY) {
        arrow_ipc_bytes x = arrow_ipc_get_bytes(a, loaded.slot),
                        y = arrow_ipc_get_bytes(b, source.slot);
        REQUIRE(x.size == y.size && !memcmp(x.data, y.data, x.size));
    } else if (kind == ARROW_IPC_KIND_LIST) {
        arrow_ipc_list x = arrow_ipc_get_list(a, loaded.slot),
                       y = arrow_ipc_get_list(b, source.slot);
        REQUIRE(x.length == y.length);
        for (int64_t i = 0; i < x.length; i++)
            require_equal(arrow_ipc_get(x.items, x.start + i), arrow_ipc_get(y.items, y.start + i));
    } else if (kind == ARROW_IPC_KIND_STRUCT) {
        require_equal_members(loaded, source);
    }
}

static void compare_with_source(const arrow_ipc_memory *output, arrow_ipc_reader *reader) {
    arrow_ipc_reader *copy = arrow_ipc_reader_from_memory(output->data, output->size, NULL, &error);
    const arrow_ipc_array *loaded = arrow_ipc_column_at(arrow_ipc_read_all(copy), 0);
    for (int64_t done = 0; done < loaded->length;) {
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
        REQUIRE(batch);
        if (!arrow_ipc_batch_length(batch)) continue; /* loading never looks inside it */
        const arrow_ipc_array *source = arrow_ipc_column_at(batch, 0);
        for (int64_t i = 0; i < source->length && done < loaded->length; i++)
            require_equal(arrow_ipc_get(loaded, done++), arrow_ipc_get(source, i));
    }
    REQUIRE(!arrow_ipc_reader_close(copy, &error) && !arrow_ipc_reader_close(reader, &error));
}

static void check_loading(fuzz_input *input, arrow_ipc_reader *reader,
                          const arrow_ipc_read_options *options) {
    arrow_ipc_member member = members[choose(input, sizeof members / sizeof *members)];
    member.name = arrow_ipc_reader_schema(reader)->fields->name;
    if (choose(input, 4) == 3) member.flag_end = 0;
    const arrow_ipc_binding binding = {{.field_count = 1, .members = &member}, sizeof(row)};
    arrow_ipc_write_options writing = choose_writing(input);
    writing.batch_rows = choose(input, 16);
    size_t capacity = 1 + choose(input, 16);
    row *rows = malloc(capacity * sizeof *rows);
    arrow_ipc_memory output = {0};
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_memory(&output, &binding.schema, &writing, &error);
    for (size_t done = 0, count;
         done < MOST_ROWS && (count = arrow_ipc_read_rows(reader, &binding, rows, capacity));
         done += count)
        arrow_ipc_write_rows(writer, &binding, rows, count);
    REQUIRE(!arrow_ipc_writer_close(writer, &error));
    compare_with_source(&output, open_input(input, options));
    REQUIRE(checked(arrow_ipc_reader_close(reader, &error)) != ARROW_IPC_MISUSE);
    free(output.data);
    free(rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    arrow_ipc_read_options options = choose_reading(&input);
    arrow_ipc_reader *reader = open_input(&input, &options);
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    if (schema->field_count && strlen(schema->fields->name) == schema->fields->name_size)
        check_loading(&input, reader, &options);
    else
        checked(arrow_ipc_reader_close(reader, &error));
    return input_close(&input);
}
