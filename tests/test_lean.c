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
    const arrow_ipc_field children[] = {PLAIN(INT32), PLAIN(INT8)};
    const arrow_ipc_field extras[] = {PLAIN(UTF8_VIEW),
                                      PLAIN(BINARY_VIEW),
                                      parent(ARROW_IPC_LIST_VIEW, children, 1),
                                      parent(ARROW_IPC_LARGE_LIST_VIEW, children, 1),
                                      parent(ARROW_IPC_SPARSE_UNION, children, 2),
                                      parent(ARROW_IPC_DENSE_UNION, children, 2),
                                      parent(ARROW_IPC_RUN_END, children, 2)};
    for (size_t i = 0; i < 2 * AIPC_COUNT(extras); i++) {
        arrow_ipc_field field = i % 2 ? parent(ARROW_IPC_LIST, &extras[i / 2], 1) : extras[i / 2];
        FAILS(finish(saving(schema_of(&field, 1), NULL)), UNSUPPORTED,
              "ARROW_IPC_NO_EXTRA_LAYOUTS");
        forge_start();
        forge_column(field, (arrow_ipc_array){0});
        FAILS(read_forged(NULL), UNSUPPORTED, "ARROW_IPC_NO_EXTRA_LAYOUTS");
    }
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
    RUN(other_random_tables_come_back);
    forge_start();
    random_table_close(&scratch);
    free(saved.data);
    free(seen.data);
    return check_summary();
}
