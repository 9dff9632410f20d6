/* Writes the inputs of test_tool.sh into the current directory. */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include "random_table.h"

enum { RANDOM_FILES = 40 };

typedef struct {
    arrow_ipc_schema *schema;
    arrow_ipc_builder *rows;
    arrow_ipc_writer *writer;
    arrow_ipc_error error;
} sample;

static void require(arrow_ipc_status status, const arrow_ipc_error *error) {
    if (status == ARROW_IPC_OK) return;
    fprintf(stderr, "tool_samples: %s\n", error->message);
    exit(1);
}

static void start(sample *out, const char *path, const char *schema) {
    out->schema = arrow_ipc_schema_from_text(schema, NULL, &out->error);
    require(out->schema ? ARROW_IPC_OK : out->error.status, &out->error);
    out->rows = arrow_ipc_builder_open(out->schema, NULL, &out->error);
    out->writer = arrow_ipc_writer_to_path(path, out->schema, NULL, &out->error);
}

static arrow_ipc_builder *column(sample *out, int index) {
    return arrow_ipc_builder_child_at(out->rows, index);
}

static void end_batch(sample *out) {
    static const arrow_ipc_pair note = {{"shift", 5}, {"night", 5}};
    arrow_ipc_write_columns(out->writer, arrow_ipc_builder_columns(out->rows),
                            &(arrow_ipc_metadata){1, &note});
    arrow_ipc_builder_reset(out->rows);
}

static void finish(sample *out) {
    end_batch(out);
    require(arrow_ipc_builder_close(out->rows, &out->error), &out->error);
    require(arrow_ipc_writer_close(out->writer, &out->error), &out->error);
    arrow_ipc_schema_free(out->schema);
}

static void append_optional(arrow_ipc_builder *to, const char *text) {
    if (text)
        arrow_ipc_append_text(to, text);
    else
        arrow_ipc_append_null(to);
}

static void write_trips(const char *path) {
    static const char *const cities[] = {"Oslo", "東京", "", NULL, "null"};
    static const int tag_counts[] = {2, 0, -1, 1, 0};
    sample out;
    start(&out, path,
          "id: int32 not null, city: utf8, fare: decimal64(6, 2), tags: list<utf8>,"
          "kind: dictionary<utf8>(int8), metadata {\"source\": \"meter\"}");
    for (int i = 0; i < 5; i++) {
        arrow_ipc_append_int64(column(&out, 0), i + 8);
        append_optional(column(&out, 1), cities[i]);
        arrow_ipc_append_decimal(column(&out, 2), 1250 - 625 * i, 2);
        for (int k = 0; k < tag_counts[i]; k++)
            arrow_ipc_append_text(arrow_ipc_builder_child_at(column(&out, 3), 0), k ? "b\"c" : "a");
        (tag_counts[i] < 0 ? arrow_ipc_append_null : arrow_ipc_append_nested)(column(&out, 3));
        arrow_ipc_append_text(column(&out, 4), i % 2 ? "van" : "cab");
        if (i == 2) end_batch(&out);
    }
    finish(&out);
}

static void write_texts(const char *path, const char *schema, const char *const *texts) {
    sample out;
    start(&out, path, schema);
    while (*texts) arrow_ipc_append_text(column(&out, 0), *texts++);
    finish(&out);
}

/* Text of every length up to 300: a batch without a special byte, then one with a quote last. */
static void write_lengths(void) {
    sample out;
    start(&out, "lengths.arrows", "t: utf8");
    for (int quoted = 0; quoted < 2; quoted++) {
        char text[302] = {0};
        if (quoted) end_batch(&out);
        for (int size = 0; size <= 300; text[size++] = 'x') {
            text[size] = quoted ? '"' : 0;
            arrow_ipc_append_text(column(&out, 0), text);
        }
    }
    finish(&out);
}

static void write_numbers(void) {
    sample out;
    start(&out, "numbers.arrows", "n: int64");
    for (int64_t i = 0; i < 100000; i++) {
        if (i && i % 1000 == 0) end_batch(&out);
        arrow_ipc_append_int64(column(&out, 0), i * i);
    }
    finish(&out);
}

static void write_tensors(void) {
    static const int16_t values[] = {1, 2, 3, 4, 5, 6}, coordinates[] = {0, 1, 1, 2};
    static const int64_t shape[] = {2, 3}, column_major[] = {2, 4};
    static const char *const names[] = {"y", "x"};
    arrow_ipc_tensor dense = {.type = ARROW_IPC_INT16,
                              .rank = 2,
                              .shape = shape,
                              .data = {values, sizeof values},
                              .names = names,
                              .strides = column_major};
    arrow_ipc_tensor sparse = {.type = ARROW_IPC_INT16,
                               .rank = 2,
                               .shape = shape,
                               .data = {values, 4},
                               .layout = ARROW_IPC_TENSOR_COO,
                               .count = 2,
                               .index_type = ARROW_IPC_INT16,
                               .indices = &(arrow_ipc_buffer){coordinates, sizeof coordinates}};
    arrow_ipc_error error;
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(
        "grids.tensor", NULL, &(arrow_ipc_write_options){.format = ARROW_IPC_FORMAT_TENSORS},
        &error);
    arrow_ipc_write_tensor(writer, &dense);
    arrow_ipc_write_tensor(writer, &sparse);
    require(arrow_ipc_writer_close(writer, &error), &error);
}

static void write_random(int seed) {
    char path[32];
    random_table table;
    arrow_ipc_error error;
    snprintf(path, sizeof path, "random_%d.arrows", seed);
    random_table_open(&table, (uint64_t)seed);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, &table.schema, NULL, &error);
    for (int rows = 5; rows < 60; rows *= 3)
        arrow_ipc_write_columns(writer, random_batch(&table, rows), NULL);
    require(arrow_ipc_writer_close(writer, &error), &error);
    random_table_close(&table);
}

int main(void) {
    write_trips("trips.arrow");
    write_trips("trips.arrows");
    write_texts("formulas.arrow", "\"=name\": utf8",
                (const char *const[]){"=1+1", "+1", "-1", "@A1", " =A1", "\tx", "a=b", "a,b",
                                      "x;=1", "＝1", "say \"hi\"", "a\nb", NULL});
    write_texts("controls.arrow", "\"a\\x1b[2J,b\": utf8_view",
                (const char *const[]){"\33]0;title\a", "\xC2\x9B\x7F", "e\xCC\x81", " x", NULL});
    write_texts("long.arrow", "text: utf8",
                (const char *const[]){"一二三四五六七八九十一二三四五六七八九十", "short", NULL});
    write_texts("none.arrow", "text: utf8", (const char *const[]){NULL});
    write_texts("deep.arrow", "x: list<list<utf8>>", (const char *const[]){NULL});
    write_lengths();
    write_numbers();
    write_tensors();
    for (int seed = 1; seed <= RANDOM_FILES; seed++) write_random(seed);
    return 0;
}
