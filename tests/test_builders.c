/* Builders: random tables of every type rebuilt in every way, and each refusal. */
#include "random_table.h"

#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"
#include "core/support.h"

#define BUILDING(...) (&(arrow_ipc_memory_options){__VA_ARGS__})

static arrow_ipc_builder *table;

static arrow_ipc_builder *open_text(const char *text) {
    arrow_ipc_schema *schema = must(arrow_ipc_schema_from_text(text, NULL, &error));
    table = must(arrow_ipc_builder_open(schema, NULL, &error));
    arrow_ipc_schema_free(schema);
    return arrow_ipc_builder_child_at(table, 0);
}

static arrow_ipc_builder *child(arrow_ipc_builder *parent, int index) {
    return arrow_ipc_builder_child_at(parent, index);
}

static arrow_ipc_status close_table(void) { return arrow_ipc_builder_close(table, &error); }

static const arrow_ipc_array *first_column(void) {
    return arrow_ipc_builder_columns(table)->children;
}

static const char *first_column_text(void) {
    see_nothing();
    text_of_array(&seen, first_column());
    return seen.data;
}

/* -- random tables -- */

static void copy_value(arrow_ipc_builder *to, const arrow_ipc_array *array, int64_t slot);

static void copy_nested(arrow_ipc_builder *to, arrow_ipc_value value) {
    const arrow_ipc_array *array = value.array;
    if (value.kind == ARROW_IPC_KIND_STRUCT) {
        for (int i = 0; i < array->child_count; i++)
            copy_value(child(to, i), &array->children[i], array->offset + value.slot);
    } else {
        arrow_ipc_list list = arrow_ipc_get_list(array, value.slot);
        for (int64_t i = 0; i < list.length; i++)
            copy_value(child(to, 0), list.items, list.start + i);
    }
    arrow_ipc_append_nested(to);
}

static void copy_value(arrow_ipc_builder *to, const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = aipc_locate(array, slot, false);
    array = value.array, slot = value.slot;
    const arrow_ipc_field *field = array->field;
    arrow_ipc_bytes bytes;
    if (is_union(array->stored_type)) {
        int variant = arrow_ipc_get_variant(array, slot);
        int64_t at = array->offset + slot;
        if (field->type == ARROW_IPC_DENSE_UNION) at = load_int(array->buffers[2].data, 4, at);
        copy_value(child(to, variant), &array->children[variant], at);
        arrow_ipc_append_nested(to);
        return;
    }
    switch (value.kind) {
    case ARROW_IPC_KIND_NULL: arrow_ipc_append_null(to); break;
    case ARROW_IPC_KIND_BOOL: arrow_ipc_append_bool(to, arrow_ipc_get_bool(array, slot)); break;
    case ARROW_IPC_KIND_INT: arrow_ipc_append_int64(to, arrow_ipc_get_int64(array, slot)); break;
    case ARROW_IPC_KIND_UINT: arrow_ipc_append_uint64(to, arrow_ipc_get_uint64(array, slot)); break;
    case ARROW_IPC_KIND_FLOAT:
        arrow_ipc_append_double(to, arrow_ipc_get_double(array, slot));
        break;
    case ARROW_IPC_KIND_DECIMAL:
        if (field->precision <= 18)
            arrow_ipc_append_decimal(to, arrow_ipc_get_decimal(array, slot, field->scale),
                                     field->scale);
        else
            arrow_ipc_append_decimal256(to, arrow_ipc_get_decimal256(array, slot, field->scale),
                                        field->scale);
        break;
    case ARROW_IPC_KIND_INTERVAL:
        arrow_ipc_append_interval(to, arrow_ipc_get_interval(array, slot));
        break;
    case ARROW_IPC_KIND_TEXT:
    case ARROW_IPC_KIND_BINARY:
        bytes = arrow_ipc_get_bytes(array, slot);
        arrow_ipc_append_bytes(to, bytes.data, bytes.size);
        break;
    case ARROW_IPC_KIND_LIST:
    case ARROW_IPC_KIND_MAP:
    case ARROW_IPC_KIND_STRUCT: copy_nested(to, value); break;
    default:
        arrow_ipc_append_time(to, arrow_ipc_get_time(array, slot, aipc_unit_of(field)),
                              aipc_unit_of(field));
    }
}

/* Random dictionaries change their order, and they and runs hold nulls even where `required`. */
static void relax(const arrow_ipc_field *fields, int count) {
    for (int i = 0; i < count; i++) {
        arrow_ipc_field *field = (arrow_ipc_field *)fields + i;
        field->ordered = false;
        field->required &= !field->index_type && field->type != ARROW_IPC_RUN_END;
        relax(field->children, field->child_count);
    }
}

typedef struct {
    random_table random;
    arrow_ipc_reader *reader;
    const arrow_ipc_array *rows;
    arrow_ipc_memory bytes;
    row_text text;
} source;

static void source_open(source *from, size_t seed) {
    memset(from, 0, sizeof *from);
    random_table_open(&from->random, seed);
    relax(from->random.schema.fields, from->random.schema.field_count);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_memory(&from->bytes, &from->random.schema, NULL, &error);
    arrow_ipc_write_columns(writer, random_batch(&from->random, 1 + (int64_t)(seed % 37)), NULL);
    WORKS(finish(writer));
    from->reader = arrow_ipc_reader_from_memory(from->bytes.data, from->bytes.size, NULL, &error);
    from->rows = arrow_ipc_all_columns(arrow_ipc_next_batch(from->reader));
    text_of_array(&from->text, from->rows);
}

static void source_close(source *from) {
    WORKS(done(from->reader));
    random_table_close(&from->random);
    free(from->bytes.data);
    free(from->text.data);
}

/* Appends all rows, choosing again and again among values, slices of columns and slices of rows. */
static void rebuild(const source *from, uint64_t seed) {
    const arrow_ipc_array *rows = from->rows;
    for (int64_t start = 0, count; start < rows->length; start += count) {
        count = (int64_t)random_below(&seed, (size_t)(rows->length - start + 1));
        size_t way = random_below(&seed, 4);
        arrow_ipc_array slice = arrow_ipc_slice(rows, start, count);
        if (!way) arrow_ipc_append_array(table, &slice);
        for (int i = 0; way && i < rows->child_count; i++) {
            slice = arrow_ipc_slice(&rows->children[i], start, count);
            if (way == 1) arrow_ipc_append_array(child(table, i), &slice);
            for (int64_t slot = 0; way > 1 && slot < count; slot++)
                copy_value(child(table, i), &slice, slot);
        }
    }
}

static void random_tables_come_back_equal(void) {
    FOR_EACH(seed, 1500) {
        source from;
        source_open(&from, seed);
        table = arrow_ipc_builder_open(&from.random.schema, NULL, &error);
        for (uint64_t round = 0; round < 3; round++) {
            rebuild(&from, seed * 3 + round);
            see_nothing();
            text_of_array(&seen, arrow_ipc_builder_columns(table));
            CHECK(same_text(&seen, &from.text));
            arrow_ipc_writer *writer = saving(&from.random.schema, NULL);
            arrow_ipc_write_columns(writer, arrow_ipc_builder_columns(table), NULL);
            WORKS(finish(writer));
            WORKS(read_rows(reopen(READING(.strict = true))));
            CHECK(same_text(&seen, &from.text));
            arrow_ipc_builder_reset(table);
        }
        WORKS(close_table());
        source_close(&from);
    }
}

static void a_reused_builder_allocates_nothing(void) {
    FOR_EACH(seed, 260) {
        source from;
        source_open(&from, seed);
        heap_restart(0);
        table = arrow_ipc_builder_open(&from.random.schema, BUILDING(COUNTED), &error);
        size_t calls = 0;
        for (int round = 0; round < 4; round++) {
            if (round == 2) calls = heap.calls;
            rebuild(&from, seed);
            arrow_ipc_builder_reset(table);
        }
        CHECK_INT(heap.calls, calls);
        WORKS(close_table());
        source_close(&from);
    }
}

static void any_allocation_may_fail(void) {
    FOR_EACH(seed, 3 * TYPE_COUNT) {
        source from;
        source_open(&from, seed);
        for (size_t fail_at = 1; !check_failures; fail_at++) {
            heap_restart(fail_at);
            table = arrow_ipc_builder_open(&from.random.schema, BUILDING(COUNTED), &error);
            rebuild(&from, seed);
            arrow_ipc_status status = close_table();
            if (heap.calls < fail_at && WORKS(status)) break;
            FAILS(status, NO_MEMORY, "out of memory");
        }
        heap_restart(0);
        source_close(&from);
    }
}

static void a_block_that_is_too_small_says_what_is_needed(void) {
    FOR_EACH(seed, TYPE_COUNT) {
        source from;
        source_open(&from, seed);
        arrow_ipc_memory_options options = {.memory = roomy_block, .memory_size = 8};
        for (;; options.memory_size = error.needed) {
            table = arrow_ipc_builder_open(&from.random.schema, &options, &error);
            rebuild(&from, seed);
            see_nothing();
            text_of_array(&seen, arrow_ipc_builder_columns(table));
            if (!close_table() || !CHECK(error.needed > options.memory_size)) break;
        }
        CHECK(same_text(&seen, &from.text));
        source_close(&from);
    }
}

/* -- layouts -- */

static void null_slots_are_zero(void) {
    static const char *const types[] = {"x: int16", "x: float64", "x: decimal256(9, 0)",
                                        "x: utf8_view"};
    FOR_EACH(i, COUNT(types)) {
        arrow_ipc_builder *x = open_text(types[i]);
        for (int row = 0; row < 99; row++) {
            if (i == 0) arrow_ipc_append_int64(x, -1);
            if (i == 1) arrow_ipc_append_double(x, -0.1);
            if (i == 2) arrow_ipc_append_decimal(x, -1, 0);
            if (i == 3) arrow_ipc_append_text(x, "twelve bytes");
        }
        arrow_ipc_builder_reset(table);
        for (int row = 0; row < 99; row++) arrow_ipc_append_null(x);
        const arrow_ipc_array *column = first_column();
        CHECK_INT(column->null_count, 99);
        for (size_t at = 0; at < column->buffers[1].size; at++)
            CHECK_INT(((const uint8_t *)column->buffers[1].data)[at], 0);
        WORKS(close_table());
    }
}

static void required_children_of_a_null_are_empty_and_not_null(void) {
    arrow_ipc_append_null(
        open_text("x: struct<a: int8 not null, b: list<int8> not null, c: utf8>"));
    const arrow_ipc_array *members = first_column()->children;
    CHECK(!members[0].null_count && !members[1].null_count && members[2].null_count == 1);
    CHECK_TEXT(first_column_text(), "null ");
    WORKS(close_table());
}

static void a_union_is_null_through_a_member_that_may_be(void) {
    arrow_ipc_append_null(open_text("x: sparse_union<a: int8 not null, b: utf8>"));
    CHECK_INT(arrow_ipc_get_variant(first_column(), 0), 1);
    CHECK_TEXT(first_column_text(), "null ");
    WORKS(close_table());
}

static void equal_neighbours_make_one_run(void) {
    arrow_ipc_builder *x = open_text("x: run_end<int16, dictionary<utf8>>");
    static const char *const words[] = {"a", "a", NULL, NULL, "b", "a", "a"};
    for (int i = 0; i < COUNT(words); i++) arrow_ipc_append_text(x, words[i]);
    CHECK_INT(first_column()->children[0].length, 4);
    CHECK_INT(first_column()->children[1].dictionary->length, 2);
    WORKS(close_table());
}

static void dictionaries_hold_each_value_once(void) {
    arrow_ipc_builder *x = open_text("x: dictionary<utf8>");
    char word[40];
    for (int i = 0; i < 9000; i++) {
        snprintf(word, sizeof word, "%0*d", i % 3000 % 30, i % 3000);
        arrow_ipc_append_text(x, word);
    }
    const arrow_ipc_array *column = first_column();
    CHECK_INT(column->dictionary->length, 3000);
    for (int i = 0; i < 9000; i++) CHECK_INT(load_int(column->buffers[1].data, 4, i), i % 3000);
    WORKS(close_table());
}

static void encoded_columns_take_plain_arrays(void) {
    static const char *const types[] = {"x: dictionary<int32>(int8)", "x: run_end<int32, int32>"};
    FOR_EACH(i, 2) {
        arrow_ipc_array plain = numbers(4, "7 7 9 7"), none = arrow_ipc_slice(&plain, 0, 0);
        static const uint8_t all_but_third = 11;
        plain.buffers[0] = (arrow_ipc_buffer){&all_but_third, 1};
        arrow_ipc_builder *x = open_text(types[i]);
        arrow_ipc_append_array(x, &none);
        arrow_ipc_append_array(x, &plain);
        CHECK_TEXT(first_column_text(), "7 7 null 7 ");
        CHECK_INT(i ? first_column()->children->length : first_column()->dictionary->length,
                  i ? 3 : 1);
        WORKS(close_table());
    }
}

static void only_an_ordered_dictionary_outlives_a_reset(void) {
    static const char *const types[] = {"x: dictionary<utf8>",
                                        "x: dictionary<utf8>(int8, ordered)"};
    FOR_EACH(ordered, 2) {
        arrow_ipc_builder *x = open_text(types[ordered]);
        arrow_ipc_append_text(x, "low");
        arrow_ipc_builder_reset(table);
        arrow_ipc_append_text(x, "high");
        CHECK_INT(first_column()->dictionary->length, 1 + ordered);
        WORKS(close_table());
    }
    arrow_ipc_builder *x = open_text("x: dictionary<list<dictionary<int8>>>(int8, ordered)");
    for (int value = 5; value < 7; value++) {
        arrow_ipc_builder_reset(table);
        arrow_ipc_append_int64(child(x, 0), value);
        arrow_ipc_append_nested(x);
    }
    see_nothing();
    text_of_array(&seen, first_column()->dictionary);
    CHECK_TEXT(seen.data, "[5 ] [6 ] ");
    WORKS(close_table());
}

static void a_column_can_take_its_own_bytes(void) {
    static const char *const types[] = {"x: utf8", "x: utf8_view", "x: fixed_binary(16)",
                                        "x: dictionary<utf8>"};
    FOR_EACH(i, COUNT(types)) {
        arrow_ipc_builder *x = open_text(types[i]);
        arrow_ipc_append_text(x, "sixteen letters!");
        for (int row = 0; row < 99; row++) {
            size_t size = i == 2 ? 16 : 16 - (size_t)row % 9;
            arrow_ipc_append_bytes(x, arrow_ipc_get_bytes(first_column(), 0).data, size);
            CHECK(same_bytes(arrow_ipc_get_bytes(first_column(), row + 1),
                             (arrow_ipc_bytes){"sixteen letters!", size}));
        }
        WORKS(close_table());
    }
}

/* Rebatching must not copy and send a dictionary again for each batch, nor pile up replaced ones. */
static void a_copied_dictionary_outlives_a_reset_until_another_comes(void) {
    arrow_ipc_array indices = numbers(1, "0 1");
    WORKS(SAVE(indexed(PLAIN(INT32), ARROW_IPC_INT8), NULL, encoded(indices, counting(4, 0, 100)),
               encoded(indices, counting(4, 0, 100)), encoded(indices, counting(4, 500, 100))));
    arrow_ipc_reader *reader = reopen(NULL);
    arrow_ipc_builder *x = open_text("x: dictionary<int32>(int8)");
    uint64_t versions[3];
    for (int i = 0; i < 3; i++) {
        arrow_ipc_append_array(table, arrow_ipc_all_columns(arrow_ipc_next_batch(reader)));
        CHECK_TEXT(first_column_text(), i < 2 ? "0 1 " : "500 501 ");
        versions[i] = first_column()->dictionary->version;
        arrow_ipc_builder_reset(table);
    }
    CHECK(versions[0] == versions[1] && versions[1] != versions[2]);
    arrow_ipc_append_int64(x, 7);
    CHECK_INT(first_column()->dictionary->length, 1);
    WORKS(close_table());
    WORKS(done(reader));
}

/* -- refusals -- */

static void full_indices_and_run_ends_are_errors(void) {
    static const char *const types[] = {"x: dictionary<int32>(int8)", "x: dictionary<int32>(uint8)",
                                        "x: run_end<int16, int32>"};
    static const int most[] = {128, 256, 32767};
    FOR_EACH(i, 3) {
        arrow_ipc_builder *x = open_text(types[i]);
        int taken = 0;
        while (taken < 40000 && !arrow_ipc_append_int64(x, taken)) taken++;
        CHECK_INT(taken, most[i]);
        FAILS(close_table(), LIMIT, "full");
    }
}

static void full_offsets_are_errors(void) {
    static const char *const types[] = {"x: list<null>", "x: list_view<null>",
                                        "x: large_list<null>"};
    FOR_EACH(i, 3) {
        arrow_ipc_builder *x = open_text(types[i]);
        arrow_ipc_array most = slots(INT32_MAX);
        arrow_ipc_append_array(child(x, 0), &most);
        CHECK(!arrow_ipc_append_nested(x));
        arrow_ipc_append_null(child(x, 0));
        arrow_ipc_append_nested(x);
        if (i == 2) WORKS(close_table());
        if (i < 2) FAILS(close_table(), LIMIT, "column \"x\", slot 1: the 32-bit offsets");
    }
    FOR_EACH(view, 2) {
        arrow_ipc_builder *x = open_text(view ? "x: binary_view" : "x: binary");
        arrow_ipc_append_bytes(x, "a", 1);
        arrow_ipc_append_bytes(x, roomy_block, (size_t)INT32_MAX + view);
        FAILS(close_table(), LIMIT, "32-bit");
    }
}

#define REFUSES(type, call, part) \
    do { \
        arrow_ipc_builder *x = open_text("x: " type); \
        CHECK_INT(arrow_ipc_append_##call, ARROW_IPC_MISMATCH); \
        CHECK_INT(arrow_ipc_append_null(x), ARROW_IPC_MISMATCH); \
        FAILS(close_table(), MISMATCH, part); \
    } while (0)

static void values_that_do_not_fit_are_refused(void) {
    REFUSES("int8", int64(x, 128), "column \"x\", slot 0: the integer does not fit in this int8");
    REFUSES("int16", int64(x, -32769), "does not fit");
    REFUSES("uint32", int64(x, INT64_C(1) << 32), "does not fit");
    REFUSES("uint64", int64(x, -1), "does not fit");
    REFUSES("int64", uint64(x, UINT64_MAX), "does not fit");
    REFUSES("float16", double(x, 65520), "does not fit");
    REFUSES("float32", double(x, -3.5e38), "does not fit");
    REFUSES("decimal64(4, 2)", decimal(x, 10000, 2), "does not fit");
    REFUSES("decimal128(9, 2)", decimal(x, 1001, 3), "does not fit");
    REFUSES("timestamp(s)", time(x, 1500, ARROW_IPC_MILLISECONDS), "does not fit");
    REFUSES("timestamp(ns)", time(x, INT64_MAX / 2, ARROW_IPC_SECONDS), "does not fit");
    REFUSES("time32(s)", time(x, 86400, ARROW_IPC_SECONDS), "does not fit");
    REFUSES("date32", time(x, INT64_C(1) << 31, ARROW_IPC_DAYS), "does not fit");
    REFUSES("date64", time(x, 1, ARROW_IPC_SECONDS), "does not fit");
    REFUSES("interval_months", interval(x, (arrow_ipc_interval){1, 1, 0}), "does not fit");
    REFUSES("interval_day_time", interval(x, (arrow_ipc_interval){0, 1, 1}), "does not fit");
    REFUSES("fixed_binary(3)", text(x, "four"), "another size");
    REFUSES("int8 not null", null(x), "cannot be null");
    REFUSES("utf8", int64(x, 1), "the integer cannot be appended to utf8");
    REFUSES("timestamp(s)", int64(x, 0), "cannot be appended");
    REFUSES("int8", bool(x, true), "cannot be appended");
    REFUSES("int8", double(x, 1), "cannot be appended");
    REFUSES("int8", decimal(x, 1, 0), "cannot be appended");
    REFUSES("int64", time(x, 1, ARROW_IPC_SECONDS), "cannot be appended");
    REFUSES("int8", text(x, "1"), "cannot be appended");
    REFUSES("int8", nested(x), "cannot be appended");
    REFUSES("list<dictionary<utf8>>", bool(child(x, 0), true), "column \"x.item\", slot 0");
}

static void units_and_scales_are_converted(void) {
    arrow_ipc_builder *x = open_text("x: timestamp(ms), y: decimal32(5, 2)");
    arrow_ipc_append_time(x, 2, ARROW_IPC_DAYS);
    arrow_ipc_append_decimal(child(table, 1), -12, 0);
    CHECK_INT(arrow_ipc_get_time(first_column(), 0, ARROW_IPC_SECONDS), 2 * 86400);
    CHECK_INT(arrow_ipc_get_decimal(first_column() + 1, 0, 2), -1200);
    WORKS(close_table());
}

static void half_made_slots_are_refused(void) {
    arrow_ipc_append_int64(open_text("a: int8, b: int8"), 1);
    const arrow_ipc_array *columns = arrow_ipc_builder_columns(table);
    arrow_ipc_writer *writer = saving(SCHEMA(PLAIN(INT8), PLAIN(INT8)), NULL);
    CHECK_INT(arrow_ipc_write_columns(writer, columns, NULL), ARROW_IPC_MISUSE);
    arrow_ipc_writer_abort(writer);
    FAILS(close_table(), MISUSE, "column \"b\" has 0 values, but column \"a\" has 1");

    arrow_ipc_append_int64(child(open_text("x: list<int8>"), 0), 1);
    arrow_ipc_builder_columns(table);
    FAILS(close_table(), MISUSE, "arrow_ipc_append_nested ends a slot");

    static const char *const types[] = {"x: struct<a: int8, b: int8>", "x: fixed_list<int8>(2)"};
    FOR_EACH(i, 2) {
        arrow_ipc_builder *x = open_text(types[i]);
        arrow_ipc_append_int64(child(x, 0), 1);
        arrow_ipc_append_nested(x);
        FAILS(close_table(), MISUSE, i ? "1 values where 2" : "\"b\" was given 0 values where 1");
    }
    arrow_ipc_append_nested(open_text("x: dense_union<a: int8>"));
    FAILS(close_table(), MISUSE, "no member");
}

static void bad_arrays_and_names_are_refused(void) {
    arrow_ipc_array broken = with(offsets(4, "0 9"), 2, bytes_of("short"));
    arrow_ipc_append_array(open_text("x: utf8"), &broken);
    FAILS(close_table(), MALFORMED, "column \"x\", slot 0: offset 9");

    arrow_ipc_builder *x = open_text("x: int8");
    arrow_ipc_append_int64(x, 1);
    arrow_ipc_append_array(x, first_column());
    FAILS(close_table(), MISUSE, "its own");

    arrow_ipc_array rows = OVER(validity("1 _"), numbers(1, "1 2"));
    open_text("x: int8");
    arrow_ipc_append_array(table, &rows);
    FAILS(close_table(), MISMATCH, "cannot be null");
    FOR_EACH(whole_rows, 2) {
        arrow_ipc_array holed = with(numbers(1, "1 2"), 0, validity("1 _").buffers[0]);
        arrow_ipc_array row_of_holed = COLUMNS(holed);
        x = open_text("x: int8 not null");
        arrow_ipc_append_array(whole_rows ? table : x, whole_rows ? &row_of_holed : &holed);
        FAILS(close_table(), MISMATCH, "column \"x\": a row or a required field cannot be null");
    }

    x = open_text("x: int8");
    CHECK(arrow_ipc_builder_child(table, "x") == x);
    CHECK_INT(arrow_ipc_append_int64(arrow_ipc_builder_child(table, "y"), 1), ARROW_IPC_MISUSE);
    FAILS(close_table(), MISMATCH, "no column \"y\"; there are: x");

    CHECK(!child(open_text("x: int8"), 0));
    FAILS(close_table(), MISMATCH, "no child 0");
    FAILS(arrow_ipc_builder_close(open_text("x: int8"), &error), MISUSE, "not its children");
    FAILS(close_table(), MISUSE, "not its children");
    table = arrow_ipc_builder_open(NULL, NULL, &error);
    FAILS(close_table(), MISUSE, "no schema");
}

int main(void) {
    RUN(random_tables_come_back_equal);
    RUN(a_reused_builder_allocates_nothing);
    RUN(any_allocation_may_fail);
    RUN(a_block_that_is_too_small_says_what_is_needed);
    RUN(null_slots_are_zero);
    RUN(required_children_of_a_null_are_empty_and_not_null);
    RUN(a_union_is_null_through_a_member_that_may_be);
    RUN(equal_neighbours_make_one_run);
    RUN(dictionaries_hold_each_value_once);
    RUN(encoded_columns_take_plain_arrays);
    RUN(only_an_ordered_dictionary_outlives_a_reset);
    RUN(a_column_can_take_its_own_bytes);
    RUN(a_copied_dictionary_outlives_a_reset_until_another_comes);
    RUN(full_indices_and_run_ends_are_errors);
    RUN(full_offsets_are_errors);
    RUN(values_that_do_not_fit_are_refused);
    RUN(units_and_scales_are_converted);
    RUN(half_made_slots_are_refused);
    RUN(bad_arrays_and_names_are_refused);
    return check_summary();
}
