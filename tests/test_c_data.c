/* The C Data and C Stream Interfaces, against themselves. interop/test_c_data.py tries them
 * against other libraries. Files are made in the current directory. */
#if !defined(__wasi__) && !defined(__TINYC__) && !defined(ARROW_IPC_THREADS)
#define ARROW_IPC_THREADS
#endif
#include "random_table.h"

#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunused-function" /* few of the core's helpers are needed */
#pragma GCC diagnostic ignored "-Wunused-variable"
#endif
#include "core/support.h"

#include <errno.h>

static struct ArrowArrayStream exported(arrow_ipc_reader *reader) {
    struct ArrowArrayStream stream;
    if (!CHECK(!arrow_ipc_export_stream(reader, &stream))) abort();
    return stream;
}

static arrow_ipc_reader *passed_through(arrow_ipc_reader *reader,
                                        const arrow_ipc_read_options *options) {
    struct ArrowArrayStream stream = exported(reader);
    reader = arrow_ipc_import_stream(&stream, options, &error);
    CHECK(!stream.release);
    return reader;
}

/* The schema and first batch of `saved`, whose reader is then closed. */
static void export_first(struct ArrowSchema *schema, struct ArrowArray *array) {
    struct ArrowArrayStream stream = exported(reopen(READING(COUNTED)));
    if (!CHECK(!stream.get_schema(&stream, schema) && !stream.get_next(&stream, array))) abort();
    stream.release(&stream);
}

static void every_type_comes_back(void) {
    FOR_EACH(seed, 2 * ROUND_OF_TYPES) {
        sample data;
        sample_open(&data, seed, 20);
        arrow_ipc_write_options options = variant(seed / 2 * 2);
        WORKS(sample_save(&data, &options));
        heap_restart(0);
        wire source = wire_of_saved(0);
        arrow_ipc_reader *reader =
            seed % 2 ? reopen(READING(COUNTED))
                     : arrow_ipc_reader_from_callback(wire_read, &source, READING(COUNTED), &error);
        reader = passed_through(passed_through(reader, READING(COUNTED)), READING(COUNTED));
        CHECK(same_schema(arrow_ipc_reader_schema(reader), &data.table.schema));
        READS_BACK(&data, reader);
        struct ArrowArrayStream stream = exported(reopen(NULL));
        WORKS(arrow_ipc_write_stream_to_path("copy.arrows", &stream, WRITING(COUNTED), &error));
        READS_BACK(&data,
                   arrow_ipc_reader_from_path("copy.arrows", READING(.strict = true), &error));
        CHECK_INT(heap.live, 0);
        sample_close(&data);
    }
    remove("copy.arrows");
}

/* A producer that uses the format's freedoms: the C struct of a caller's array, offsets and all. */
static void release_lent(struct ArrowArray *node) { node->release = NULL; }

static const void *misaligned(arrow_ipc_buffer buffer) {
    if (!buffer.size) return NULL;
    return memcpy((char *)random_alloc(&scratch, buffer.size + 1) + 1, buffer.data, buffer.size);
}

static struct ArrowArray *lent(const arrow_ipc_field *field, bool values,
                               const arrow_ipc_array *array) {
    struct ArrowArray *node = RANDOM_NEW(&scratch, struct ArrowArray, 1);
    arrow_ipc_type type = aipc_stored_type(field, values);
    int64_t *sizes = RANDOM_NEW(&scratch, int64_t, array->view_buffer_count);
    *node = (struct ArrowArray){array->length, -1, array->offset, .n_children = array->child_count,
                                .release = release_lent};
    node->buffers = RANDOM_NEW(&scratch, const void *, 3 + array->view_buffer_count);
    node->children = RANDOM_NEW(&scratch, struct ArrowArray *, array->child_count);
    for (int i = aipc_layouts[type].first; i < aipc_layouts[type].end; i++)
        node->buffers[node->n_buffers++] = misaligned(array->buffers[i]);
    for (int i = 0; i < array->view_buffer_count; i++) {
        node->buffers[node->n_buffers++] = misaligned(array->view_buffers[i]);
        sizes[i] = (int64_t)array->view_buffers[i].size;
    }
    if (is_view(type)) node->buffers[node->n_buffers++] = sizes;
    if (array->dictionary) node->dictionary = lent(field, true, array->dictionary);
    for (int i = 0; i < array->child_count; i++)
        node->children[i] = lent(&field->children[i], false, &array->children[i]);
    return node;
}

static arrow_ipc_reader *borrowing(const arrow_ipc_schema *schema, const arrow_ipc_array *columns) {
    struct ArrowSchema type;
    arrow_ipc_field root = parent(ARROW_IPC_STRUCT, schema->fields, schema->field_count);
    WORKS(arrow_ipc_export_schema(schema, &type, NULL, &error));
    return arrow_ipc_import_batch(&type, lent(&root, false, columns), NULL, &error);
}

static void offsets_are_honoured_at_every_level(void) {
    FOR_EACH(seed, 3 * ROUND_OF_TYPES) {
        random_table table;
        row_text rows = {0};
        random_table_open(&table, seed);
        arrow_ipc_array columns = *random_batch(&table, 24);
        columns.offset += (int64_t)seed % 11, columns.length = (int64_t)seed % 13;
        text_of_columns(&rows, &table.schema, &columns);
        CHECK(WORKS(read_rows(passed_through(borrowing(&table.schema, &columns), NULL))) &&
              same_text(&seen, &rows));
        arrow_ipc_reader *reader = borrowing(&table.schema, &columns);
        arrow_ipc_writer *writer = saving(&table.schema, NULL);
        arrow_ipc_write_batch(writer, arrow_ipc_next_batch(reader));
        WORKS(done(reader));
        WORKS(finish(writer));
        CHECK(WORKS(read_rows(reopen(READING(.strict = true)))) && same_text(&seen, &rows));
        free(rows.data);
        random_table_close(&table);
    }
}

static void formats_are_the_standard_ones(void) {
    static const char *const formats[] = {"tsu:", "tsn:UTC", "d:9,-2,32", "d:38,0",
                                          "+w:3", "+ud:7,2", "+us:",      "tts",
                                          "tDm",  "C",       "+m"};
    arrow_ipc_schema *schema = arrow_ipc_schema_from_text(
        "a: timestamp(us) not null, b: timestamp(ns, UTC) {k: vv}, c: decimal32(9, -2), d: "
        "decimal128(38),"
        "e: fixed_list<bool>(3), f: dense_union<x: bool, y: bool>(7, 2), g: sparse_union<>, h: "
        "time32(s),"
        "i: duration(ms), j: dictionary<utf8_view>(uint8, ordered), k: map<utf8, bool>(sorted)",
        NULL, NULL);
    struct ArrowSchema root;
    if (!WORKS(arrow_ipc_export_schema(schema, &root, NULL, &error))) return;
    arrow_ipc_schema_free(schema);
    CHECK(!strcmp(root.format, "+s") && root.n_children == COUNT(formats) && !root.metadata);
    for (int i = 0; i < COUNT(formats); i++) {
        CHECK_TEXT(root.children[i]->format, formats[i]);
        CHECK_INT(root.children[i]->flags, i == 0 ? 0 : i == 9 ? 3 : i == 10 ? 6 : 2);
    }
    const char *metadata = root.children[1]->metadata;
    CHECK(load_int(metadata, 4, 0) == 1 && load_int(metadata, 4, 1) == 1 && metadata[8] == 'k');
    CHECK(load_int(metadata + 9, 4, 0) == 2 && !memcmp(metadata + 13, "vv", 2));
    struct ArrowSchema moved = *root.children[9];
    root.children[9]->release = NULL;
    root.release(&root);
    CHECK(!root.release && !strcmp(moved.name, "j") && !strcmp(moved.dictionary->format, "vu"));
    moved.release(&moved);
}

static void nothing_is_copied_and_children_outlive_all(void) {
    struct ArrowSchema schema;
    struct ArrowArray root;
    heap_restart(0);
    WORKS(SAVE(indexed(PLAIN(UTF8), ARROW_IPC_INT8), NULL,
               encoded(numbers(1, "1 _ 0"), strings("red green"))));
    export_first(&schema, &root);
    schema.release(&schema);
    struct ArrowArray column = *root.children[0], words = *column.dictionary;
    root.children[0]->release = column.dictionary->release = NULL;
    root.release(&root);
    CHECK(column.length == 3 && column.null_count == 1 && column.n_buffers == 2);
    CHECK((uintptr_t)column.buffers[1] - (uintptr_t)saved.data < saved.size);
    column.release(&column);
    CHECK(heap.live && words.length == 2 && !memcmp(words.buffers[2], "redgreen", 8));
    const void *text = words.buffers[2];
    words.release(&words);
    CHECK(!root.release && !column.release && !words.release && !heap.live);
    export_first(&schema, &root);
    arrow_ipc_reader *reader = arrow_ipc_import_batch(&schema, &root, NULL, &error);
    arrow_ipc_batch *batch = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader));
    CHECK(!schema.release && !root.release && !arrow_ipc_next_batch(reader) && !done(reader));
    CHECK(heap.live && arrow_ipc_get_bytes(arrow_ipc_column(batch, "x"), 2).data == text);
    WORKS(arrow_ipc_batch_release(batch, &error));
    CHECK_INT(heap.live, 0);
}

static void a_batch_takes_few_allocations(void) {
    arrow_ipc_array column = strings("a b");
    WORKS(SAVE(PLAIN(UTF8), NULL, column, column, column));
    heap_restart(0);
    arrow_ipc_reader *reader = passed_through(reopen(READING(COUNTED)), READING(COUNTED));
    size_t before = heap.calls;
    CHECK_INT(see_batches(reader), 3);
    WORKS(done(reader));
    /* The reader's batch, the export and the import; and room to swap bytes in. */
    CHECK(heap.calls - before <= (host_is_big_endian() ? 4u : 3u) * 3);
}

static void an_import_is_a_whole_reader(void) {
    arrow_ipc_writer *writer =
        saving(SCHEMA(NAMED("n", INT8), indexed(NAMED("w", UTF8), ARROW_IPC_INT8)), NULL);
    arrow_ipc_array first = encoded(numbers(1, "1 0"), strings("a b"));
    put(writer, COLUMNS(numbers(1, "1 2"), first));
    put(writer, COLUMNS(numbers(1, "3 4"), first));
    put(writer, COLUMNS(numbers(1, "5"), encoded(numbers(1, "0"), strings("c d"))));
    WORKS(finish(writer));
    arrow_ipc_reader *reader = passed_through(reopen(NULL), NULL);
    uint64_t versions[3];
    for (int i = 0; i < 3; i++)
        versions[i] = arrow_ipc_column_at(arrow_ipc_batch_at(reader, i), 1)->dictionary->version;
    CHECK(versions[0] && versions[0] == versions[1] && versions[1] != versions[2]);
    WORKS(done(reader));
    reader = passed_through(reopen(NULL), NULL);
    arrow_ipc_next_batch(reader);
    arrow_ipc_reader_select(reader, (const char *[]){"w"}, 1);
    const arrow_ipc_array *words = arrow_ipc_column_at(arrow_ipc_read_all(reader), 0);
    CHECK_INT(words->length, 3);
    for (int i = 0; i < 3; i++) CHECK_INT(*arrow_ipc_get_bytes(words, i).data, "bac"[i]);
    WORKS(done(reader));
}

static void a_sliced_import_loads_into_structs(void) {
    typedef struct {
        int32_t n;
        int16_t pair[2];
        char word[4];
    } row;
    static const arrow_ipc_member members[] = {ARROW_IPC_MEMBER(row, n, INT32),
                                               ARROW_IPC_MEMBER_ARRAY(row, pair, INT16),
                                               ARROW_IPC_MEMBER(row, word, CHARS)};
    static const arrow_ipc_binding binding = ARROW_IPC_BINDING(row, members);
    arrow_ipc_schema *schema =
        arrow_ipc_schema_from_text("n: int32, pair: fixed_list<int16>(2), word: utf8", NULL, NULL);
    arrow_ipc_array halves = counting(2, 0, 7);
    halves.offset = 1, halves.length = 6;
    arrow_ipc_array columns =
        COLUMNS(numbers(4, "_ 20 30"), OVER(slots(3), halves), strings("a bb c"));
    columns.offset = 1, columns.length = 2;
    arrow_ipc_reader *reader = borrowing(schema, &columns);
    row rows[3] = {{0}};
    CHECK_INT(arrow_ipc_read_rows(reader, &binding, rows, 3), 2);
    CHECK(rows[0].n == 20 && rows[0].pair[0] == 3 && !strcmp(rows[0].word, "bb"));
    CHECK(rows[1].n == 30 && rows[1].pair[1] == 6 && !strcmp(rows[1].word, "c"));
    WORKS(done(reader));
    arrow_ipc_schema_free(schema);
}

static void failures_cross_the_interface(void) {
    WORKS(SAVE(PLAIN(INT8), NULL, numbers(1, "1"), numbers(1, "2")));
    write_file("kept.arrows", "wb", saved.data, saved.size);
    saved.size -= 12;
    struct ArrowArrayStream stream = exported(reopen(NULL));
    struct ArrowArray array;
    CHECK(!stream.get_next(&stream, &array) && !stream.get_last_error(&stream));
    array.release(&array);
    CHECK(stream.get_next(&stream, &array) == EIO && !array.release &&
          stream.get_next(&stream, &array) == EIO);
    FAILS(read_rows(arrow_ipc_import_stream(&stream, NULL, &error)), IO, "failed with code ");
    if (WORDY) CHECK_INT(strtol(strstr(error.message, "code ") + 5, NULL, 10), EIO);
    CHECK(AIPC_ENOMEM == ENOMEM && AIPC_EINVAL == EINVAL);
    stream = exported(reopen(NULL));
    FAILS(arrow_ipc_write_stream_to_path("kept.arrows", &stream, NULL, &error), IO,
          "imported stream");
    saved.size += 12;
    CHECK(file_equals_saved("kept.arrows") && !stream.release);
    FAILS(arrow_ipc_write_stream_to_path("kept.arrows", &stream, NULL, &error), MISUSE, "released");
    stream = exported(reopen(NULL));
    FAILS(arrow_ipc_write_stream_to_path("no/such.arrow", &stream, NULL, &error), IO, "such.arrow");
    CHECK(!stream.release && !remove("kept.arrows"));
}

static void what_cannot_be_exported_says_why(void) {
    static char block[1 << 14];
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    struct ArrowArray array;
    WORKS(SAVE(PLAIN(INT8), NULL, numbers(1, "1")));
    arrow_ipc_reader *reader = reopen(READING(.memory = block, .memory_size = sizeof block));
    CHECK(arrow_ipc_export_stream(reader, &stream) && !stream.release);
    FAILS(done(reader), MISUSE, "`memory` block");
    reader = reopen(READING(.memory = block, .memory_size = sizeof block));
    CHECK(arrow_ipc_export_batch(arrow_ipc_next_batch(reader), &array) && !array.release);
    FAILS(done(reader), MISUSE, "`memory` block");
    CHECK(arrow_ipc_export_stream(reader = arrow_ipc_reader_from_pushes(NULL, NULL), &stream));
    FAILS(done(reader), MISUSE, "last push");
    CHECK(arrow_ipc_export_stream(NULL, &stream) && arrow_ipc_export_batch(NULL, &array));
    FAILS(arrow_ipc_export_schema(SCHEMA(PLAIN(LIST)), &schema, NULL, &error), MISUSE, "children");
    CHECK(!schema.release);
}

static void bad_formats_are_refused(void) {
    static const char *const formats[] = {"",       "x",        "ii", "tt",           "ttx",
                                          "tsu",    "tDuu",     "d:", "d:5",          "d:5,",
                                          "d:5,1,", "d:5,1,48", "w:", "w:9999999999", "+us:1",
                                          "+"};
    struct ArrowSchema schema;
    for (int i = 0; i < COUNT(formats); i++) {
        arrow_ipc_export_schema(SCHEMA(PLAIN(BOOL)), &schema, NULL, NULL);
        schema.children[0]->format = keep(formats[i], strlen(formats[i]) + 1);
        FAILS(done(arrow_ipc_import_batch(&schema, NULL, NULL, &error)), UNSUPPORTED,
              "column \"x\": the format");
        CHECK(!schema.release);
    }
    FAILS(done(arrow_ipc_import_batch(&schema, NULL, NULL, &error)), MALFORMED, "released");
    arrow_ipc_export_schema(SCHEMA(PLAIN(BOOL)), &schema, NULL, NULL);
    schema.format = "+l";
    FAILS(done(arrow_ipc_import_batch(&schema, NULL, NULL, &error)), MISMATCH, "this is list");
    arrow_ipc_export_schema(SCHEMA(PARENT(LIST, PLAIN(BOOL))), &schema, NULL, NULL);
    FAILS(done(arrow_ipc_import_batch(&schema, NULL, READING(.max_fields = 1), &error)), LIMIT,
          "max_fields");
}

static void bad_arrays_are_refused(void) {
    static const char *const causes[] = {
        "cannot have 2 buffers", "is NULL",     "is NULL", "negative",
        "short of the batch's",  "out of range"};
    WORKS(SAVE(PLAIN(UTF8), NULL, strings("a _ c")));
    FOR_EACH(fault, COUNT(causes)) {
        struct ArrowSchema schema;
        struct ArrowArray root;
        heap_restart(0);
        export_first(&schema, &root);
        struct ArrowArray *column = root.children[0];
        if (fault == 0) column->n_buffers = 2;
        if (fault == 1) column->buffers[0] = NULL;
        if (fault == 2) column->buffers[2] = NULL;
        if (fault == 3) column->offset = -1;
        if (fault == 4) root.offset = 1;
        if (fault == 5) column->buffers[1] = items(4, "0 1 1 -1").data;
        FAILS(read_rows(arrow_ipc_import_batch(&schema, &root, NULL, &error)), MALFORMED,
              causes[fault]);
        CHECK_CONTAINS(error.message, "batch 0, column \"x\": ");
        CHECK_INT(heap.live, 0);
    }
    arrow_ipc_array columns = COLUMNS(strings("a \xFF"));
    arrow_ipc_reader *reader = borrowing(SCHEMA(PLAIN(UTF8)), &columns);
    struct ArrowArrayStream stream = exported(reader);
    FAILS(arrow_ipc_write_stream_to_path("bad.arrow", &stream, WRITING(.atomic = true), &error),
          MALFORMED, "UTF-8");
    columns = with(columns, 0, validity("a _").buffers[0]);
    FAILS(read_rows(borrowing(SCHEMA(PLAIN(UTF8)), &columns)), MISMATCH, "whole row");
}

static void every_allocation_may_fail(void) {
    FOR_EACH(seed, TYPE_COUNT) {
        sample data;
        sample_open(&data, seed, 6);
        WORKS(sample_save(&data, NULL));
        for (size_t call = 1; !check_failures; call++) {
            heap_restart(call);
            arrow_ipc_reader *reader = reopen(READING(COUNTED));
            arrow_ipc_status status =
                read_rows(reader ? passed_through(reader, READING(COUNTED)) : NULL);
            CHECK_INT(heap.live, 0);
            if (heap.calls < call && CHECK(!status && saw_batches(&data, SAMPLE_BATCHES))) break;
            CHECK(status && SAYS(error, "out of memory"));
        }
        sample_close(&data);
    }
}

#ifdef ARROW_IPC_THREADS
typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowArray nodes[64];
} relay;

/* One job reads on and closes, while the others release what was read before. */
static void release_one(void *context, int index) {
    relay *all = context;
    struct ArrowArray later;
    if (index) all->nodes[index].release(&all->nodes[index]);
    while (!index && !all->stream.get_next(&all->stream, &later) && later.release)
        later.release(&later);
    if (!index) all->stream.release(&all->stream);
}

static void any_thread_may_release(void) {
    arrow_ipc_jobs *pool = must(arrow_ipc_pool_open(4));
    FOR_EACH(seed, ROUND_OF_TYPES) {
        sample data;
        relay all;
        int count = 1;
        sample_open(&data, seed, 10);
        WORKS(sample_save(&data, WRITING(.codec = ARROW_IPC_CODEC_LZ4, .deltas = true)));
        all.stream = exported(reopen(NULL));
        for (int batch = 0; batch < 2; batch++) {
            struct ArrowArray *root = &all.nodes[count++];
            CHECK_INT(all.stream.get_next(&all.stream, root), 0);
            for (int i = 0; i < root->n_children && i < 30; root->children[i++]->release = NULL)
                all.nodes[count++] = *root->children[i];
        }
        pool->run(pool->user, release_one, &all, count);
        while (--count) CHECK(!all.nodes[count].release);
        sample_close(&data);
    }
    arrow_ipc_pool_close(pool);
}
#endif

int main(void) {
    RUN(every_type_comes_back);
    RUN(offsets_are_honoured_at_every_level);
    RUN(formats_are_the_standard_ones);
    RUN(nothing_is_copied_and_children_outlive_all);
    RUN(a_batch_takes_few_allocations);
    RUN(an_import_is_a_whole_reader);
    RUN(a_sliced_import_loads_into_structs);
    RUN(failures_cross_the_interface);
    RUN(what_cannot_be_exported_says_why);
    RUN(bad_formats_are_refused);
    RUN(bad_arrays_are_refused);
    RUN(every_allocation_may_fail);
#ifdef ARROW_IPC_THREADS
    RUN(any_thread_may_release);
#endif
    random_table_close(&scratch);
    free(saved.data);
    free(seen.data);
    return check_summary();
}
