/* copy_rows IN OUT: passes a table through the struct in row.h, which `arrowipc gen` printed. */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#if __has_include("row.h") /* it is missing when this file is linted */
#include "row.h"

int main(int argc, char **argv) {
    static struct row rows[7];
    arrow_ipc_error error;
    if (argc != 3) return 2;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(argv[1], NULL, &error);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(argv[2], &row_binding.schema, NULL, NULL);
    for (size_t count; (count = arrow_ipc_read_rows(reader, &row_binding, rows, 7));)
        arrow_ipc_write_rows(writer, &row_binding, rows, count);
    if (arrow_ipc_reader_close(reader, &error))
        arrow_ipc_writer_abort(writer);
    else if (!arrow_ipc_writer_close(writer, &error))
        return 0;
    return fprintf(stderr, "%s\n", error.message), 1;
}
#endif
