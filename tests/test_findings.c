/* One small case for each kind of fault that the fuzz targets have found. */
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

int main(void) {
    RUN(hidden_indices_follow_a_replaced_inner_dictionary);
    RUN(a_name_that_cannot_be_written_is_not_read);
    forge_start();
    random_table_close(&scratch);
    free(saved.data);
    free(seen.data);
    return check_summary();
}
