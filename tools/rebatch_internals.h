/* Implements rebatch.h inside library.c, on the columns that arrow_ipc_read_all joins into. */
#include "allocation.h"
#include "rebatch.h"
#include "system.h"

struct rebatcher {
    aipc_core *core;
    arrow_ipc_writer *writer;
    int64_t batch_rows;
    aipc_schema schema;
    aipc_arena arena;
    aipc_columns waiting;        /* rows that do not fill a batch yet */
    arrow_ipc_metadata metadata; /* theirs, in one allocation */
};

rebatcher *rebatcher_open(arrow_ipc_reader *reader, arrow_ipc_writer *writer, int64_t batch_rows) {
    arrow_ipc_error error;
    rebatcher *self = zeroed(1, sizeof *self);
    *self = (rebatcher){.core = &reader->core,
                        .writer = writer,
                        .batch_rows = batch_rows,
                        .schema = reader->schema};
    self->schema.root = *reader->selection->root;
    aipc_core_settle(
        self->core,
        aipc_columns_init(self->core, &self->arena, &self->waiting, &self->schema, &error), &error);
    return self;
}

static arrow_ipc_bytes copy_bytes(char **to, arrow_ipc_bytes from) {
    arrow_ipc_bytes copy = {*to, from.size};
    if (from.size) memcpy(*to, from.data, from.size);
    *to += from.size;
    return copy;
}

static void keep_metadata(rebatcher *self, arrow_ipc_metadata from) {
    size_t size = (size_t)from.count * sizeof *from.pairs;
    for (int i = 0; i < from.count; i++)
        size = aipc_add_sizes(size, from.pairs[i].key.size + from.pairs[i].value.size);
    arrow_ipc_pair *pairs = resize((void *)self->metadata.pairs, size, 1);
    char *text = (char *)(pairs + from.count);
    for (int i = 0; i < from.count; i++) {
        pairs[i].key = copy_bytes(&text, from.pairs[i].key);
        pairs[i].value = copy_bytes(&text, from.pairs[i].value);
    }
    self->metadata = (arrow_ipc_metadata){from.count, pairs};
}

static arrow_ipc_status write_waiting(rebatcher *self) {
    arrow_ipc_status status =
        arrow_ipc_write_columns(self->writer, &self->waiting.array, &self->metadata);
    aipc_column_reset(&self->waiting.root);
    return status;
}

static arrow_ipc_status add_waiting(rebatcher *self, arrow_ipc_batch *batch, int64_t start,
                                    int64_t count) {
    arrow_ipc_error error;
    self->waiting.stores.replace = !self->waiting.array.length; /* merge only within a batch */
    if (!self->waiting.array.length) keep_metadata(self, arrow_ipc_batch_metadata(batch));
    aipc_appender to = aipc_columns_appender(self->core, &self->waiting, false, false, &error);
    arrow_ipc_status status = aipc_append(&to, &self->waiting.root, &batch->root, start, count);
    if (status) return aipc_core_settle(self->core, aipc_say_batch(&error, batch, status), &error);
    return self->waiting.array.length == self->batch_rows ? write_waiting(self) : ARROW_IPC_OK;
}

arrow_ipc_status rebatcher_add(rebatcher *self, arrow_ipc_batch *batch) {
    const arrow_ipc_array *rows = arrow_ipc_all_columns(batch);
    arrow_ipc_metadata metadata = arrow_ipc_batch_metadata(batch);
    for (int64_t start = 0, count; start < rows->length && !interrupted(); start += count) {
        count = AIPC_MIN(rows->length - start, self->batch_rows - self->waiting.array.length);
        arrow_ipc_array slice = arrow_ipc_slice(rows, start, count);
        AIPC_TRY(count == self->batch_rows
                     ? arrow_ipc_write_columns(self->writer, &slice, &metadata)
                     : add_waiting(self, batch, start, count));
    }
    return aipc_core_status(self->core);
}

void rebatcher_close(rebatcher *self) {
    if (self->waiting.array.length && !aipc_core_status(self->core)) write_waiting(self);
    aipc_columns_free(&self->core->memory, &self->waiting);
    aipc_arena_free(&self->core->memory, &self->arena);
    free((void *)self->metadata.pairs);
    free(self);
}
