/* The reading and the writing whose flash and stack `make size` measures. */
#ifndef JOBS_H
#define JOBS_H

#include "arrow_ipc.h"

/* Loads every column of a stream or file, and adds up its "count", "level" and "name" columns. */
arrow_ipc_status read_job(const void *bytes, size_t size, const arrow_ipc_read_options *options,
                          double *sum, arrow_ipc_error *error);

/* Writes two batches, as a stream or a file. */
arrow_ipc_status write_job(arrow_ipc_write_fn write, const arrow_ipc_schema *schema,
                           const arrow_ipc_array *columns, const arrow_ipc_write_options *options,
                           arrow_ipc_error *error);

/* The two ends of a link, as in docs/examples/firmware_link.c. */
arrow_ipc_status receive_job(const void *bytes, size_t size, const arrow_ipc_binding *binding,
                             void *row, const arrow_ipc_read_options *options);
arrow_ipc_status send_job(arrow_ipc_write_fn write, const arrow_ipc_binding *binding,
                          const void *row, const arrow_ipc_write_options *options);

#endif
