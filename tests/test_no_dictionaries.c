/* A build without dictionaries refuses them by name, and reads and writes all else. */
#define ARROW_IPC_STATIC
#define ARROW_IPC_NO_DICTIONARIES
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

static void other_random_tables_come_back(void) {
    int taken = 0;
    FOR_EACH(seed, 200) {
        sample data;
        arrow_ipc_write_options options = variant(seed);
        sample_open(&data, seed, 20);
        if (sample_save(&data, &options)) {
            FAILS(error.status, UNSUPPORTED, "ARROW_IPC_NO_DICTIONARIES");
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
    RUN(other_random_tables_come_back);
    forge_start();
    random_table_close(&scratch);
    free(saved.data);
    free(seen.data);
    return check_summary();
}
