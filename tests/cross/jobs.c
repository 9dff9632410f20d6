/* Options and schemas come from outside, so nothing that they could ask for is optimised away. */
#include "jobs.h"

arrow_ipc_status read_job(const void *bytes, size_t size, const arrow_ipc_read_options *options,
                          double *sum, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_memory(bytes, size, options, error);
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
        for (int i = 0; i < arrow_ipc_reader_schema(reader)->field_count; i++)
            arrow_ipc_column_at(batch, i);
        const arrow_ipc_array *count = arrow_ipc_column(batch, "count");
        const arrow_ipc_array *level = arrow_ipc_column(batch, "level");
        const arrow_ipc_array *name = arrow_ipc_column(batch, "name");
        for (int64_t i = 0; i < count->length; i++) {
            if (arrow_ipc_is_null(count, i)) continue;
            *sum += (double)arrow_ipc_get_int64(count, i) + arrow_ipc_get_double(level, i);
            *sum += (double)arrow_ipc_get_bytes(name, i).size;
        }
    }
    return arrow_ipc_reader_close(reader, error);
}

arrow_ipc_status write_job(arrow_ipc_write_fn write, const arrow_ipc_schema *schema,
                           const arrow_ipc_array *columns, const arrow_ipc_write_options *options,
                           arrow_ipc_error *error) {
    arrow_ipc_writer *writer = arrow_ipc_writer_to_callback(write, NULL, schema, options, error);
    arrow_ipc_write_columns(writer, columns, NULL);
    arrow_ipc_write_columns(writer, columns, NULL);
    return arrow_ipc_writer_close(writer, error);
}

arrow_ipc_status receive_job(const void *bytes, size_t size, const arrow_ipc_binding *binding,
                             void *row, const arrow_ipc_read_options *options) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(options, NULL);
    arrow_ipc_push(reader, bytes, size);
    while (arrow_ipc_read_rows(reader, binding, row, 1)) continue;
    if (arrow_ipc_reader_state(reader).needs_more) arrow_ipc_push_end(reader);
    return arrow_ipc_reader_close(reader, NULL);
}

arrow_ipc_status send_job(arrow_ipc_write_fn write, const arrow_ipc_binding *binding,
                          const void *row, const arrow_ipc_write_options *options) {
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_callback(write, NULL, &binding->schema, options, NULL);
    arrow_ipc_write_rows(writer, binding, row, 1);
    return arrow_ipc_writer_close(writer, NULL);
}
