/* Writes a small table straight from C arrays, which are not copied.
 *
 *     $ trips trips.arrow
 *     $ arrowipc cat trips.arrow --format jsonl
 *     {"city":"Oslo","fare":17.5}
 *     ...
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"
#include <stdio.h>

static const arrow_ipc_field fields[] = {{.name = "city", .type = ARROW_IPC_UTF8},
                                         {.name = "fare", .type = ARROW_IPC_FLOAT64}};
static const arrow_ipc_schema schema = {.field_count = 2, .fields = fields};

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: trips FILE\n", stderr), 2;
    const char cities[] = "OsloLimaPune";
    const int32_t offsets[] = {0, 4, 8, 12};
    const double fares[] = {17.5, 0, 7.5};
    const uint8_t has_fare = 1 << 0 | 1 << 2; /* Lima's is null */
    const arrow_ipc_array columns[] = {
        {.length = 3, .buffers = {{NULL, 0}, {offsets, sizeof offsets}, {cities, 12}}},
        {.length = 3, .buffers = {{&has_fare, 1}, {fares, sizeof fares}}}};
    const arrow_ipc_array table = {.length = 3, .child_count = 2, .children = columns};

    arrow_ipc_error error;
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(argv[1], &schema, NULL, &error);
    arrow_ipc_write_columns(writer, &table, NULL);
    if (arrow_ipc_writer_close(writer, &error)) return fprintf(stderr, "%s\n", error.message), 1;
}
