#include "rebatch.h"

#include "allocation.h"
#include "system.h"

struct rebatcher {
    arrow_ipc_writer *writer;
    int64_t batch_rows;
    arrow_ipc_builder *waiting; /* rows that do not fill a batch yet */
    int64_t waiting_count;
    bool has_joined;
    uint64_t ordered_versions;   /* of the last rows that were joined */
    arrow_ipc_metadata metadata; /* theirs, in one allocation */
    arrow_ipc_error error;
};

rebatcher *rebatcher_open(const arrow_ipc_schema *schema, arrow_ipc_writer *writer,
                          int64_t batch_rows) {
    rebatcher *self = zeroed(1, sizeof *self);
    *self = (rebatcher){.writer = writer, .batch_rows = batch_rows};
    self->waiting = arrow_ipc_builder_open(
        schema, &(arrow_ipc_memory_options){.allocator = quick_allocator()}, &self->error);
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
    for (int i = 0; i < from.count; i++) size += from.pairs[i].key.size + from.pairs[i].value.size;
    arrow_ipc_pair *pairs = resize((void *)self->metadata.pairs, size, 1);
    char *text = (char *)(pairs + from.count);
    for (int i = 0; i < from.count; i++) {
        pairs[i].key = copy_bytes(&text, from.pairs[i].key);
        pairs[i].value = copy_bytes(&text, from.pairs[i].value);
    }
    self->metadata = (arrow_ipc_metadata){from.count, pairs};
}

static arrow_ipc_status write_waiting(rebatcher *self) {
    arrow_ipc_status status = arrow_ipc_write_columns(
        self->writer, arrow_ipc_builder_columns(self->waiting), &self->metadata);
    arrow_ipc_builder_reset(self->waiting);
    self->waiting_count = 0;
    return status;
}

static bool has_dictionary_above(const arrow_ipc_array *array, int64_t length) {
    const arrow_ipc_array *values = array->dictionary;
    if (values) return values->length > length || has_dictionary_above(values, length);
    for (int i = 0; i < array->child_count; i++)
        if (has_dictionary_above(&array->children[i], length)) return true;
    return false;
}

/* Changes when an ordered dictionary is replaced, as a reader's versions only rise. */
static uint64_t ordered_versions(const arrow_ipc_array *array) {
    const arrow_ipc_array *values = array->dictionary;
    if (values) return (array->field->ordered ? values->version : 0) + ordered_versions(values);
    uint64_t sum = 0;
    for (int i = 0; i < array->child_count; i++) sum += ordered_versions(&array->children[i]);
    return sum;
}

/* The writer compares a whole dictionary each time it comes from another source, so a large one
 * that has come through the builder keeps coming that way. But the builder cannot replace an
 * ordered one. */
static arrow_ipc_status add_rows(rebatcher *self, const arrow_ipc_array *rows,
                                 arrow_ipc_metadata metadata) {
    bool stays = self->has_joined && has_dictionary_above(rows, self->batch_rows) &&
                 ordered_versions(rows) == self->ordered_versions;
    if (rows->length == self->batch_rows && !stays)
        return arrow_ipc_write_columns(self->writer, rows, &metadata);
    self->has_joined = true;
    self->ordered_versions = ordered_versions(rows);
    if (!self->waiting_count) keep_metadata(self, metadata);
    arrow_ipc_status status = arrow_ipc_append_array(self->waiting, rows);
    if (status) return status;
    self->waiting_count += rows->length;
    return self->waiting_count == self->batch_rows ? write_waiting(self) : ARROW_IPC_OK;
}

arrow_ipc_status rebatcher_add(rebatcher *self, arrow_ipc_batch *batch) {
    const arrow_ipc_array *rows = arrow_ipc_all_columns(batch);
    /* An empty slice brings whole dictionaries. A short one might bring only the values it uses. */
    arrow_ipc_array none = arrow_ipc_slice(rows, 0, 0);
    arrow_ipc_status status = rows->length && self->waiting_count
                                  ? arrow_ipc_append_array(self->waiting, &none)
                                  : ARROW_IPC_OK;
    for (int64_t start = 0, count; start < rows->length && !status && !interrupted();
         start += count) {
        count = SMALLER(rows->length - start, self->batch_rows - self->waiting_count);
        arrow_ipc_array slice = arrow_ipc_slice(rows, start, count);
        status = add_rows(self, &slice, arrow_ipc_batch_metadata(batch));
    }
    return status;
}

arrow_ipc_status rebatcher_close(rebatcher *self, arrow_ipc_error *error) {
    if (self->waiting_count) write_waiting(self);
    arrow_ipc_status status = arrow_ipc_builder_close(self->waiting, &self->error);
    if (status) *error = self->error;
    free((void *)self->metadata.pairs);
    free(self);
    return status;
}
