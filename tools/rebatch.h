/* Splitting and joining batches on their way to a writer. */
#ifndef REBATCH_H
#define REBATCH_H

#include "library.h"

typedef struct rebatcher rebatcher;

/* Failures to join, such as a full index type, fail `reader`. */
rebatcher *rebatcher_open(arrow_ipc_reader *reader, arrow_ipc_writer *writer, int64_t batch_rows);

/* A new batch gets the metadata of the one that its first row came from. */
arrow_ipc_status rebatcher_add(rebatcher *self, arrow_ipc_batch *batch);

/* Writes the last, shorter batch. */
void rebatcher_close(rebatcher *self);

#endif
