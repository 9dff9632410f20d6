/* A build without dictionaries and extra layouts refuses them by name, and reads and writes all else. */
#define ARROW_IPC_STATIC
#define ARROW_IPC_NO_DICTIONARIES
#define ARROW_IPC_NO_EXTRA_LAYOUTS
#include "random_table.h"

#ifdef __GNUC__ /* only some of the core's helpers are needed here */
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"
#endif
#include "core/support.h"

#include "core/forge.h"

static void a_dictionary_is_refused_both_ways(void) {
    arrow_ipc_field word = indexed(PLAIN(UTF8), ARROW_IPC_INT8);
    arrow_ipc_array array = encoded(numbers(1, "0"), strings("a"));
    FAILS(SAVE(word, NULL, array), UNSUPPORTED, "ARROW_IPC_NO_DICTIONARIES");
    forge_start();
    forge_column(word, array);
    FAILS(read_forged(NULL), UNSUPPORTED, "ARROW_IPC_NO_DICTIONARIES");
}

static void each_extra_layout_is_refused_both_ways(void) {
    static const arrow_ipc_field children[] = {{.name = "a", .type = ARROW_IPC_INT32},
                                               {.name = "b", .type = ARROW_IPC_INT8}};
    static const struct {
        arrow_ipc_type type;
        int child_count;
    } extras[] = {{ARROW_IPC_UTF8_VIEW, 0},    {ARROW_IPC_BINARY_VIEW, 0},
                  {ARROW_IPC_LIST_VIEW, 1},    {ARROW_IPC_LARGE_LIST_VIEW, 1},
                  {ARROW_IPC_SPARSE_UNION, 2}, {ARROW_IPC_DENSE_UNION, 2},
                  {ARROW_IPC_RUN_END, 2}};
    for (size_t i = 0; i < 2 * AIPC_COUNT(extras); i++) {
        arrow_ipc_field extra = parent(extras[i / 2].type, children, extras[i / 2].child_count);
        arrow_ipc_field field = i % 2 ? parent(ARROW_IPC_LIST, &extra, 1) : extra;
        FAILS(finish(saving(schema_of(&field, 1), NULL)), UNSUPPORTED,
              "ARROW_IPC_NO_EXTRA_LAYOUTS");
        forge_start();
        forge_schema(schema_of(&field, 1));
        FAILS(read_forged(NULL), UNSUPPORTED, "ARROW_IPC_NO_EXTRA_LAYOUTS");
    }
}

static void release_schema(struct ArrowSchema *node) { node->release = NULL; }

static void a_dictionary_of_rows_is_no_table(void) {
    struct ArrowSchema rows = {.format = "+s", .release = release_schema};
    struct ArrowSchema root = {.format = "i", .dictionary = &rows, .release = release_schema};
    CHECK(!arrow_ipc_import_batch(&root, NULL, NULL, &error));
    FAILS(error.status, MISMATCH, "a table is a struct");
}

static void a_union_is_still_printed_whole(void) {
    static const int8_t ids[] = {3};
    static const arrow_ipc_field member = {.name = "a", .type = ARROW_IPC_INT8};
    arrow_ipc_field field = parent(ARROW_IPC_DENSE_UNION, &member, 1);
    char text[64];
    field.type_ids = ids;
    arrow_ipc_schema_to_text(schema_of(&field, 1), text, sizeof text);
    CHECK_CONTAINS(text, "dense_union<a: int8>(3)");
}

static void other_random_tables_come_back(void) {
    int taken = 0;
    FOR_EACH(seed, 600) {
        sample data;
        arrow_ipc_write_options options = variant(seed);
        sample_open(&data, seed, 20);
        if (sample_save(&data, &options)) {
            FAILS(error.status, UNSUPPORTED, "this build leaves");
        } else {
            READS_BACK(&data, reopen(NULL));
            taken++;
        }
        sample_close(&data);
    }
    CHECK(taken >= 20);
}

int main(void) {
    RUN(a_dictionary_is_refused_both_ways);
    RUN(each_extra_layout_is_refused_both_ways);
    RUN(a_dictionary_of_rows_is_no_table);
    RUN(a_union_is_still_printed_whole);
    RUN(other_random_tables_come_back);
    forge_start();
    random_table_close(&scratch);
    free(saved.data);
    free(seen.data);
    return check_summary();
}
