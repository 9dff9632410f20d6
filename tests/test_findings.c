/* One small case for each kind of fault that fuzzing, or reading the specification, has found. */
#define ARROW_IPC_STATIC
#include "random_table.h"

#ifdef __GNUC__ /* only some of the core's helpers are needed here */
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"
#endif
#include "core/support.h"

#include "core/forge.h"

/* A dictionary of one null list, beneath which lies an index into an inner dictionary. */
static arrow_ipc_array null_over(const char *index, const char *inner) {
    arrow_ipc_array list = with(offsets(4, "0 1"), 0, validity("_").buffers[0]);
    return encoded(numbers(1, "0"), OVER(list, encoded(numbers(1, index), strings(inner))));
}

static void hidden_indices_follow_a_replaced_inner_dictionary(void) {
    arrow_ipc_field inner = indexed(PLAIN(UTF8), ARROW_IPC_INT8);
    arrow_ipc_field outer = indexed(PARENT(LIST, inner), ARROW_IPC_INT8);
    WORKS(SAVE(outer, NULL, null_over("2", "a b c"), null_over("0", "x")));
    CHECK_TEXT(values(reopen(NULL)), "null | null | ");
}

static void a_name_that_cannot_be_written_is_not_read(void) {
    forge_start();
    forge_schema(SCHEMA(NAMED("\xC3(", INT8)));
    FAILS(read_forged(NULL), MALFORMED, "UTF-8");
}

static void a_block_with_a_gap_before_its_body_is_refused(void) {
    const arrow_ipc_schema *schema = SCHEMA(PLAIN(INT64));
    forge_start();
    forge.file = true;
    forge_column(PLAIN(INT64), numbers(8, "11 22 33"));
    forge_send();
    text_put(&forge.out, NULL, 8);
    set_le(forge.blocks[1].data + 8, 4, (int64_t)get_le32(forge.blocks[1].data + 8) + 8);
    forge_footer(schema);
    FAILS(read_forged(NULL), MALFORMED, "is not a record batch of its size");
}

static void an_empty_file_may_have_padding_before_its_footer(void) {
    forge_start();
    forge.file = true;
    forge_schema(SCHEMA(PLAIN(INT64)));
    forge_send();
    forge_prefix(0);
    text_put(&forge.out, NULL, 48);
    forge.no_end_marker = true;
    forge_footer(SCHEMA(PLAIN(INT64)));
    WORKS(read_forged(NULL));
}

static void untidy_views_and_unions_are_not_written(void) {
    arrow_ipc_array view = resized(numbers(4, "0 0 7 0"), 1);
    FAILS(SAVE(PLAIN(BINARY_VIEW), NULL, view), MALFORMED, "wrong prefix or fill");
    view = resized(numbers(4, "13 0 0 0"), 1);
    view.view_buffers = &(arrow_ipc_buffer){"thirteen long", 13};
    view.view_buffer_count = 1;
    FAILS(SAVE(PLAIN(BINARY_VIEW), NULL, view), MALFORMED, "wrong prefix or fill");
    arrow_ipc_array falling = OVER(with(numbers(1, "0 0"), 2, items(4, "1 0")), numbers(1, "5 6"));
    FAILS(SAVE(PARENT(DENSE_UNION, PLAIN(INT8)), NULL, falling), MALFORMED, "offsets fall");
}

static const char *read_column(arrow_ipc_field field, arrow_ipc_array array) {
    forge_start();
    forge_column(field, array);
    return read_forged(NULL) ? error.message : values(reopen(NULL));
}

static const char *read_under_structs(const char *outer, const char *indices) {
    arrow_ipc_field word = indexed(PLAIN(UTF8), ARROW_IPC_INT16);
    arrow_ipc_array inner = OVER(slots(2), encoded(numbers(2, indices), slots(0)));
    return read_column(PARENT(STRUCT, PARENT(STRUCT, word)), OVER(validity(outer), inner));
}

static void null_structs_hide_indices_into_an_empty_dictionary(void) {
    CHECK_TEXT(read_under_structs("_ _", "0 0"), "null null | ");
    CHECK_TEXT(read_under_structs("_ a", "0 _"), "null {{null } } | ");
    CHECK_CONTAINS(read_under_structs("_ a", "0 0"), "dictionary is empty");
}

static const char *read_pairs_under_a_struct(const char *structs, const char *pairs,
                                             const char *indices) {
    arrow_ipc_field pair = PARENT(FIXED_LIST, indexed(PLAIN(UTF8), ARROW_IPC_INT8));
    pair.size = 2;
    arrow_ipc_array lists = OVER(validity(pairs), encoded(numbers(1, indices), slots(0)));
    return read_column(PARENT(STRUCT, pair), OVER(validity(structs), lists));
}

static void fixed_lists_pass_on_what_is_hidden(void) {
    CHECK_TEXT(read_pairs_under_a_struct("_ a", "a _", "0 0 0 0"), "null {null } | ");
    CHECK_TEXT(read_pairs_under_a_struct("_ a", "a a", "0 0 _ _"), "null {[null null ] } | ");
    CHECK_CONTAINS(read_pairs_under_a_struct("_ a", "a a", "0 0 _ 0"), "dictionary is empty");
}

static const char *read_structs_in_a_dictionary(const char *structs, const char *indices,
                                                arrow_ipc_array words) {
    arrow_ipc_field record = PARENT(STRUCT, indexed(PLAIN(UTF8), ARROW_IPC_INT8));
    arrow_ipc_array records = OVER(validity(structs), encoded(numbers(1, indices), words));
    return read_column(indexed(record, ARROW_IPC_INT8), encoded(numbers(1, "1 0"), records));
}

static void null_structs_hide_indices_inside_a_dictionary(void) {
    CHECK_TEXT(read_structs_in_a_dictionary("_ a", "0 _", slots(0)), "{null } null | ");
    CHECK_TEXT(read_structs_in_a_dictionary("_ a", "0 0", strings("w")), "{'w' } null | ");
    CHECK_CONTAINS(read_structs_in_a_dictionary("_ a", "0 0", slots(0)),
                   "outside the inner dictionary");
}

static void unions_and_runs_hide_indices_too(void) {
    arrow_ipc_field word = indexed(PLAIN(UTF8), ARROW_IPC_INT8);
    arrow_ipc_array fillers = encoded(numbers(1, "0 0"), slots(0)), ints = numbers(1, "7 8");
    arrow_ipc_field sparse = PARENT(SPARSE_UNION, PLAIN(INT8), word);
    CHECK_TEXT(read_column(sparse, OVER(numbers(1, "0 0"), ints, fillers)), "7 8 | ");
    CHECK_CONTAINS(read_column(sparse, OVER(numbers(1, "0 1"), ints, fillers)), "is empty");

    arrow_ipc_array dense = OVER(with(numbers(1, "0 1"), 2, items(4, "0 1")), ints, fillers);
    arrow_ipc_field over_dense = PARENT(STRUCT, PARENT(DENSE_UNION, PLAIN(INT8), word));
    CHECK_TEXT(read_column(over_dense, OVER(validity("a _"), dense)), "{7 } null | ");
    CHECK_CONTAINS(read_column(over_dense, OVER(validity("_ a"), dense)), "is empty");

    arrow_ipc_array runs = OVER(slots(2), numbers(2, "1 2"), fillers);
    arrow_ipc_field over_runs = PARENT(STRUCT, PARENT(RUN_END, PLAIN(INT16), word));
    CHECK_TEXT(read_column(over_runs, OVER(validity("_ _"), runs)), "null null | ");
    CHECK_CONTAINS(read_column(over_runs, OVER(validity("_ a"), runs)), "is empty");
}

static void the_search_for_a_shown_index_takes_bounded_time(void) {
    arrow_ipc_field word = indexed(PLAIN(UTF8), ARROW_IPC_INT8);
    arrow_ipc_array hidden = OVER(validity("_"), encoded(numbers(1, "0"), slots(0)));
    arrow_ipc_array runs = OVER(slots((int64_t)1 << 60), numbers(8, "1152921504606846976"), hidden);
    arrow_ipc_field field = PARENT(RUN_END, PLAIN(INT64), PARENT(STRUCT, word));
    forge_start();
    forge_column(field, runs);
    forge_send(), forge_end();
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK(arrow_ipc_is_null(arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0), runs.length - 1));
    WORKS(done(reader));
    CHECK_CONTAINS(read_column(PARENT(STRUCT, field), OVER(slots(runs.length), runs)), "is empty");
}

/* Lists of one item, which come from the two ends of `child` in turn. */
static arrow_ipc_array scattered_over(arrow_ipc_array child, int64_t count) {
    arrow_ipc_array starts = counting(4, 0, count), sizes = counting(4, 0, count);
    for (int64_t i = 0; i < count; i++) {
        store_int((void *)starts.buffers[1].data, 4, i, i % 2 ? child.length - i : i);
        store_int((void *)sizes.buffers[1].data, 4, i, 1);
    }
    return OVER(with(starts, 2, sizes.buffers[1]), child);
}

static void slices_of_sorted_list_views_take_only_their_items(void) {
    const arrow_ipc_schema *schema = SCHEMA(PARENT(LIST_VIEW, PLAIN(INT32)));
    arrow_ipc_array table = COLUMNS(scattered_over(counting(4, 0, 10000), 1000));
    arrow_ipc_array slice = arrow_ipc_slice(&table, 2, 3);
    arrow_ipc_builder *builder = arrow_ipc_builder_open(schema, NULL, &error);
    arrow_ipc_append_array(builder, &slice);
    arrow_ipc_append_array(builder, &slice);
    CHECK_INT(arrow_ipc_builder_columns(builder)->children->children->length, 6);
    arrow_ipc_writer *writer = saving(schema, NULL);
    put(writer, slice);
    put(writer, *arrow_ipc_builder_columns(builder));
    WORKS(finish(writer));
    WORKS(arrow_ipc_builder_close(builder, &error));
    CHECK(saved.size < 1000);
    CHECK_TEXT(values(reopen(NULL)), "[2 ] [9997 ] [4 ] | [2 ] [9997 ] [4 ] [2 ] [9997 ] [4 ] | ");
}

static void scattered_lists_of_shared_items_stay_shared(void) {
    enum { INNER = 400, ITEMS = 5000 };
    arrow_ipc_array starts = counting(4, 0, INNER), sizes = counting(4, 0, INNER);
    for (int i = 0; i < INNER; i++) store_int((void *)sizes.buffers[1].data, 4, i, ITEMS - i);
    arrow_ipc_array tails = OVER(with(starts, 2, sizes.buffers[1]), counting(4, 0, ITEMS));
    WORKS(
        SAVE(PARENT(LIST_VIEW, PARENT(LIST_VIEW, PLAIN(INT32))), NULL, scattered_over(tails, 80)));
    CHECK(saved.size < 3 * (4 * ITEMS + 8 * INNER));
    arrow_ipc_reader *reader = reopen(NULL);
    const arrow_ipc_array *column = arrow_ipc_column_at(arrow_ipc_next_batch(reader), 0);
    CHECK_INT(column->length, 80);
    for (int64_t i = 0; i < column->length; i++) {
        arrow_ipc_list outer = arrow_ipc_get_list(column, i);
        arrow_ipc_list inner = arrow_ipc_get_list(outer.items, outer.start);
        CHECK_INT(arrow_ipc_get_int64(inner.items, inner.start), i % 2 ? INNER - i : i);
        CHECK_INT(inner.length, ITEMS - (i % 2 ? INNER - i : i));
    }
    WORKS(done(reader));
}

/* Saves a file as Polars lays it out. Gives where its last batch and its dictionary end. */
static void forge_late_dictionary(size_t ends[2]) {
    const arrow_ipc_schema *schema = SCHEMA(indexed(PLAIN(UTF8), ARROW_IPC_INT8), NAMED("n", INT8));
    forge_start();
    forge.file = true;
    forge_schema(schema);
    forge_send();
    for (int i = 0; i < 2; i++) {
        forge_batch(schema, COLUMNS(numbers(1, i ? "0" : "1 0"), numbers(1, i ? "7" : "5 6")));
        forge_send();
    }
    ends[0] = forge.out.size;
    forge_dictionary(0, strings("a b"), false);
    forge_send();
    ends[1] = forge.out.size;
    forge_footer(schema);
    WORKS(read_forged(NULL));
}

static void recovery_finds_dictionaries_that_follow_their_batches(void) {
    size_t ends[2];
    forge_late_dictionary(ends);
    saved.size--;
    CHECK_TEXT(values(reopen(READING(.recover = true))), "'b' 'a' | 'a' | ");
}

static void a_lost_late_dictionary_costs_only_its_column(void) {
    FOR_EACH(torn, 2) {
        size_t ends[2];
        forge_late_dictionary(ends);
        if (torn) memset((char *)saved.data + ends[1] - 8, 0, saved.size - ends[1] + 8);
        if (!torn) saved.size = ends[0];
        FAILS(read_rows(reopen(READING(.recover = true))), MALFORMED, "never sent");
        arrow_ipc_reader *reader = reopen(READING(.recover = true));
        arrow_ipc_reader_select(reader, (const char *[]){"n"}, 1);
        CHECK_TEXT(values(reader), "5 6 | 7 | ");
    }
}

static void scattered_lists_are_checked_and_may_hold_short_runs(void) {
    arrow_ipc_array childless = slots(100);
    childless.child_count = 1;
    FAILS(SAVE(PARENT(LIST_VIEW, PARENT(STRUCT, PLAIN(INT8))), NULL, scattered_over(childless, 2)),
          MALFORMED, "0 children");
    arrow_ipc_array runs = OVER(slots(32767), numbers(2, "32767"), numbers(1, "9"));
    WORKS(SAVE(PARENT(LIST_VIEW, PARENT(RUN_END, PLAIN(INT16), PLAIN(INT8))), NULL,
               scattered_over(runs, 4)));
    CHECK_TEXT(values(reopen(NULL)), "[9 ] [9 ] [9 ] [9 ] | ");
}

static void fillers_may_lie_under_list_views_that_overlap(void) {
    enum { COUNT = 400 };
    arrow_ipc_array starts = counting(4, 0, COUNT), sizes = counting(4, 0, COUNT);
    for (int i = 0; i < COUNT; i++) store_int((void *)sizes.buffers[1].data, 4, i, COUNT - i);
    arrow_ipc_array nulls = with(slots(COUNT), 0, zeros(COUNT).buffers[1]);
    nulls = OVER(nulls, encoded(zeros(COUNT), slots(0)));
    arrow_ipc_field record = PARENT(STRUCT, indexed(PLAIN(UTF8), ARROW_IPC_INT8));
    CHECK_CONTAINS(
        read_column(PARENT(LIST_VIEW, record), OVER(with(starts, 2, sizes.buffers[1]), nulls)),
        " [null null ] [null ] | ");
}

/* Row i of 100 has the value `first` + i, in a dictionary of just those. */
static arrow_ipc_array hundred_from(int64_t first) {
    return COLUMNS(encoded(counting(1, 0, 100), counting(4, first, 100)));
}

static void short_slices_from_another_source_bring_only_their_values(void) {
    FOR_EACH(ordered, 2) {
        arrow_ipc_field field = indexed(PLAIN(INT32), ARROW_IPC_UINT8);
        field.ordered = ordered;
        arrow_ipc_array tables[2];
        FOR_EACH(i, 2) tables[i] = hundred_from(95 * i);
        arrow_ipc_builder *builder = arrow_ipc_builder_open(SCHEMA(field), NULL, &error);
        for (int i = 0; i < 4; i++) {
            arrow_ipc_array slice = arrow_ipc_slice(&tables[i % 2], 3 + i, 2);
            arrow_ipc_append_array(builder, &slice);
        }
        const arrow_ipc_array *rows = arrow_ipc_builder_columns(builder);
        CHECK_INT(rows->children->dictionary->length, ordered ? 195 : 103);
        WORKS(SAVE(field, NULL, *rows->children));
        CHECK_TEXT(values(reopen(NULL)), "3 4 99 100 5 6 101 102 | ");
        WORKS(arrow_ipc_builder_close(builder, &error));
    }
}

/* Appends a dictionary of `first_values` whole, and then `count` single rows of another. */
static arrow_ipc_builder *after_single_rows(arrow_ipc_type index_type, int first_values,
                                            int count) {
    arrow_ipc_builder *builder =
        arrow_ipc_builder_open(SCHEMA(indexed(PLAIN(INT32), index_type)), NULL, &error);
    arrow_ipc_array first = COLUMNS(encoded(zeros(1), counting(4, 1000, first_values))),
                    second = hundred_from(0);
    arrow_ipc_append_array(builder, &first);
    for (int i = 0; i < count; i++) {
        arrow_ipc_array slice = arrow_ipc_slice(&second, i, 1);
        arrow_ipc_append_array(builder, &slice);
    }
    return builder;
}

static void picked_values_can_fill_the_index_type(void) {
    WORKS(arrow_ipc_builder_close(after_single_rows(ARROW_IPC_INT8, 125, 3), &error));
    FAILS(arrow_ipc_builder_close(after_single_rows(ARROW_IPC_INT8, 125, 4), &error), LIMIT,
          "int8 is full");
}

static void slices_that_add_up_bring_the_unused_values_too(void) {
    arrow_ipc_builder *builder = after_single_rows(ARROW_IPC_UINT8, 10, 13);
    CHECK_INT(arrow_ipc_builder_columns(builder)->children->dictionary->length, 110);
    WORKS(arrow_ipc_builder_close(builder, &error));
}

static void a_large_value_is_merged_once_and_not_picked(void) {
    arrow_ipc_array ends = counting(4, 5000, 101);
    store_int((void *)ends.buffers[1].data, 4, 0, 0);
    arrow_ipc_array blobs = with(resized(ends, 100), 2, zeros(5100).buffers[1]);
    arrow_ipc_array second = COLUMNS(encoded(counting(1, 0, 100), blobs));
    arrow_ipc_array first = COLUMNS(encoded(zeros(1), strings("a"))),
                    slice = arrow_ipc_slice(&second, 0, 2);
    arrow_ipc_builder *builder =
        arrow_ipc_builder_open(SCHEMA(indexed(PLAIN(BINARY), ARROW_IPC_INT8)), NULL, &error);
    arrow_ipc_append_array(builder, &first);
    arrow_ipc_append_array(builder, &slice);
    const arrow_ipc_array *column = arrow_ipc_builder_columns(builder)->children;
    CHECK_INT(column->length, 3);
    CHECK_INT(column->buffers[1].size, 3);
    CHECK_INT(arrow_ipc_get_bytes(column, 1).size, 5001);
    CHECK_INT(arrow_ipc_get_bytes(column, 2).size, 1);
    WORKS(arrow_ipc_builder_close(builder, &error));
}

static void a_decimal_past_its_members_precision_is_not_loaded(void) {
    typedef struct {
        int32_t x;
    } price;
    static const arrow_ipc_member members[] = {ARROW_IPC_MEMBER(price, x, DECIMAL(3, 1))};
    static const arrow_ipc_binding prices = ARROW_IPC_BINDING(price, members);
    price rows[2];
    WORKS(SAVE(FIELD(DECIMAL32, .precision = 9, .scale = 1), NULL, numbers(4, "999 1000")));
    arrow_ipc_reader *reader = reopen(NULL);
    CHECK_INT(arrow_ipc_read_rows(reader, &prices, rows, 2), 1);
    CHECK_INT(rows[0].x, 999);
    FAILS(done(reader), MISMATCH, "row 1, column \"x\": this decimal32 does not fit");
}

static void first_stream_leaves_a_file_at_the_next_stream(void) {
    FILE *file = fopen("two.arrows", "w+b");
    if (!CHECK(file != NULL)) return;
    WORKS(SAVE(PLAIN(INT8), NULL, numbers(1, "1 2")));
    fwrite(saved.data, 1, saved.size, file);
    WORKS(SAVE(PLAIN(UTF8), NULL, strings("a")));
    fwrite(saved.data, 1, saved.size, file);
    CHECK(!fseek(file, 0, SEEK_SET));
    CHECK_TEXT(values(arrow_ipc_reader_from_stdio(file, READING(.first_stream = true), &error)),
               "1 2 | ");
    CHECK_TEXT(values(arrow_ipc_reader_from_stdio(file, READING(.first_stream = true), &error)),
               "'a' | ");
    fclose(file);
}

static void magics_in_the_schema_of_an_empty_file_are_no_seam(void) {
    static const char seam[] = "\x20\0\0\0ARROW1ARROW1\0";
    arrow_ipc_pair pair = {{"k", 1}, {seam, sizeof seam}};
    arrow_ipc_field field = NAMED("ARROW1ARROW1", INT8);
    field.metadata = (arrow_ipc_metadata){1, &pair};
    WORKS(finish(saving(SCHEMA(field), WRITING(AS_FILE))));
    WORKS(read_rows(reopen(NULL)));
    row_text twice = {0};
    FOR_EACH(copy, 2) text_put(&twice, saved.data, saved.size);
    FAILS(read_rows(arrow_ipc_reader_from_memory(twice.data, twice.size, NULL, &error)),
          UNSUPPORTED, "two files joined");
    free(twice.data);
}

static int wrapped_calls;
static void (*wrapped)(struct ArrowArray *);

static void count_release(struct ArrowArray *array) {
    wrapped_calls++;
    wrapped(array);
}

static void a_wrapped_child_is_released_through_its_callback(void) {
    struct ArrowArray table;
    WORKS(SAVE(PLAIN(INT8), NULL, numbers(1, "1 2")));
    arrow_ipc_reader *reader = reopen(READING(COUNTED));
    if (!WORKS(arrow_ipc_export_batch(arrow_ipc_next_batch(reader), &table))) return;
    WORKS(done(reader));
    wrapped = table.children[0]->release;
    table.children[0]->release = count_release;
    table.release(&table);
    CHECK_INT(wrapped_calls, 1);
    CHECK_INT(heap.live, 0);
}

static void unnamed_children_get_their_usual_names(void) {
    arrow_ipc_field ends = NAMED(NULL, INT32), entries = PARENT(STRUCT, ends, ends);
    entries.name = NULL;
    WORKS(finish(saving(SCHEMA(PARENT(RUN_END, ends, ends), PARENT(MAP, entries)), NULL)));
    arrow_ipc_reader *reader = reopen(NULL);
    const arrow_ipc_field *fields = arrow_ipc_reader_schema(reader)->fields;
    CHECK_TEXT(fields[0].children[0].name, "run_ends");
    CHECK_TEXT(fields[0].children[1].name, "values");
    CHECK_TEXT(fields[1].children[0].name, "entries");
    CHECK_TEXT(fields[1].children->children[0].name, "key");
    CHECK_TEXT(fields[1].children->children[1].name, "value");
    WORKS(done(reader));
}

static const arrow_ipc_array *failing_array;

/* Stands in for another thread, whose getter fails while memory runs out. */
static void *fail_a_getter_first(void *user, void *old, size_t old_size, size_t size) {
    (void)user, (void)old_size;
    if (!size) return free(old), NULL;
    if (!failing_array) return realloc(old, size);
    return arrow_ipc_get_int64(failing_array, -1), NULL;
}

static void a_copy_reports_one_failure_of_its_reader(void) {
    static const int64_t zeros[9999];
    arrow_ipc_array column = {.length = 9999, .buffers[1] = {zeros, sizeof zeros}};
    WORKS(SAVE(PLAIN(INT64), WRITING(.codec = ARROW_IPC_CODEC_LZ4), column, column));
    arrow_ipc_reader *reader = reopen(READING(.allocator.resize = fail_a_getter_first));
    arrow_ipc_batch *first = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader));
    arrow_ipc_batch *second = arrow_ipc_next_batch(reader);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_buffer(NULL, 0, NULL, arrow_ipc_reader_schema(reader), NULL, NULL);
    failing_array = arrow_ipc_column_at(first, 0);
    arrow_ipc_write_batch(writer, second);
    FAILS(finish(writer), MISMATCH, "out of range");
    arrow_ipc_batch_release(first, NULL);
    FAILS(done(reader), MISMATCH, "out of range");
}

static void a_file_held_whole_takes_at_most_three_times_its_size(void) {
    static const int64_t zeros[50000];
    for (int64_t rows = 5000; rows <= 50000; rows += 5000) {
        arrow_ipc_array column = {.length = rows, .buffers[1] = {zeros, sizeof zeros}};
        WORKS(SAVE(PLAIN(INT64), WRITING(.format = ARROW_IPC_FORMAT_FILE), column));
        wire from = wire_of_saved(0);
        arrow_ipc_reader *reader = arrow_ipc_reader_from_callback(wire_read, &from, NULL, &error);
        CHECK(arrow_ipc_next_batch(reader));
        CHECK(arrow_ipc_reader_state(reader).peak_memory <= 3 * saved.size);
        WORKS(done(reader));
    }
}

int main(void) {
    RUN(a_file_held_whole_takes_at_most_three_times_its_size);
    RUN(a_copy_reports_one_failure_of_its_reader);
    RUN(hidden_indices_follow_a_replaced_inner_dictionary);
    RUN(a_name_that_cannot_be_written_is_not_read);
    RUN(magics_in_the_schema_of_an_empty_file_are_no_seam);
    RUN(first_stream_leaves_a_file_at_the_next_stream);
    RUN(a_decimal_past_its_members_precision_is_not_loaded);
    RUN(a_block_with_a_gap_before_its_body_is_refused);
    RUN(an_empty_file_may_have_padding_before_its_footer);
    RUN(untidy_views_and_unions_are_not_written);
    RUN(null_structs_hide_indices_into_an_empty_dictionary);
    RUN(fixed_lists_pass_on_what_is_hidden);
    RUN(null_structs_hide_indices_inside_a_dictionary);
    RUN(unions_and_runs_hide_indices_too);
    RUN(the_search_for_a_shown_index_takes_bounded_time);
    RUN(slices_of_sorted_list_views_take_only_their_items);
    RUN(scattered_lists_of_shared_items_stay_shared);
    RUN(recovery_finds_dictionaries_that_follow_their_batches);
    RUN(a_lost_late_dictionary_costs_only_its_column);
    RUN(scattered_lists_are_checked_and_may_hold_short_runs);
    RUN(fillers_may_lie_under_list_views_that_overlap);
    RUN(short_slices_from_another_source_bring_only_their_values);
    RUN(picked_values_can_fill_the_index_type);
    RUN(slices_that_add_up_bring_the_unused_values_too);
    RUN(a_large_value_is_merged_once_and_not_picked);
    RUN(a_wrapped_child_is_released_through_its_callback);
    RUN(unnamed_children_get_their_usual_names);
    forge_start();
    random_table_close(&scratch);
    free(saved.data);
    free(seen.data);
    return check_summary();
}
