/* Splitting and joining batches on their way to a writer. */
#ifndef REBATCH_H
#define REBATCH_H

#include "library.h"

typedef struct rebatcher rebatcher;

rebatcher *rebatcher_open(const arrow_ipc_schema *schema, arrow_ipc_writer *writer,
                          int64_t batch_rows);

/* A new batch gets the metadata of the one that its first row came from. */
arrow_ipc_status rebatcher_add(rebatcher *self, arrow_ipc_batch *batch);

/* Writes the last, shorter batch. Returns a failure to join, such as a full index type; those of
 * the reader and the writer stay with them. */
arrow_ipc_status rebatcher_close(rebatcher *self, arrow_ipc_error *error);

#endif
