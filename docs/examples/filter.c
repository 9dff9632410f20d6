/* Keeps the rows of a table whose number in one column is above a limit, whatever its schema.
 *
 * $ builder orders.arrow
 * $ filter orders.arrow price 3.5 paid.arrow
 * $ arrowipc cat paid.arrow --format jsonl --columns id,price
 * {"id":1,"price":"12.50"}
 * {"id":2,"price":"4.00"}
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>
#include <stdlib.h>

static void keep_rows(arrow_ipc_builder *kept, arrow_ipc_batch *batch, const char *name,
                      double limit) {
    const arrow_ipc_array *rows = arrow_ipc_all_columns(batch), *x = arrow_ipc_column(batch, name);
    for (int64_t i = 0; i < x->length; i++) {
        if (arrow_ipc_is_null(x, i) || !(arrow_ipc_get_double(x, i) > limit)) continue;
        arrow_ipc_array row = arrow_ipc_slice(rows, i, 1);
        arrow_ipc_append_array(kept, &row);
    }
}

int main(int argc, char **argv) {
    if (argc != 5) return fputs("usage: filter IN COLUMN LIMIT OUT\n", stderr), 2;
    arrow_ipc_error read, built, written;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(argv[1], NULL, &read);
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(reader);
    arrow_ipc_builder *kept = arrow_ipc_builder_open(schema, NULL, &built);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(argv[4], schema, NULL, &written);
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
        keep_rows(kept, batch, argv[2], strtod(argv[3], NULL));
        arrow_ipc_write_columns(writer, arrow_ipc_builder_columns(kept), NULL);
        arrow_ipc_builder_reset(kept);
    }
    const char *problem = arrow_ipc_builder_close(kept, &built) ? built.message : NULL;
    if (arrow_ipc_reader_close(reader, &read)) problem = read.message;
    if (problem)
        arrow_ipc_writer_abort(writer);
    else if (arrow_ipc_writer_close(writer, &written))
        problem = written.message;
    return problem ? fprintf(stderr, "%s\n", problem), 1 : 0;
}
