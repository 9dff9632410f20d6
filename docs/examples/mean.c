/* The mean of one column of any Arrow file or stream, in any codec.
 *
 *     $ trips trips.arrow
 *     $ mean trips.arrow fare
 *     12.5
 *     $ mean trips.arrow cty
 *     no column "cty"; there are: city, fare
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: mean FILE COLUMN\n", stderr), 2;
    arrow_ipc_error error;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(argv[1], NULL, &error);
    double sum = 0, count = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
        const arrow_ipc_array *x = arrow_ipc_column(batch, argv[2]);
        for (int64_t i = 0; i < x->length; i++)
            if (!arrow_ipc_is_null(x, i)) sum += arrow_ipc_get_double(x, i), count++;
    }
    if (arrow_ipc_reader_close(reader, &error)) return fprintf(stderr, "%s\n", error.message), 1;
    printf("%g\n", sum / count);
}
