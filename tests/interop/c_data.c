/* The header as a shared library for test_c_data.py, with an allocator that counts. */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdlib.h>

static size_t live;
static arrow_ipc_error error;

static void *resize(void *user, void *old, size_t old_size, size_t size) {
    (void)user;
    aipc_atomic_add(&live, size - old_size);
    if (size) return realloc(old, size);
    free(old);
    return NULL;
}

static const arrow_ipc_read_options reading = {.allocator = {resize, NULL}};

static const char *export_reader(arrow_ipc_reader *reader, struct ArrowArrayStream *out) {
    if (!arrow_ipc_export_stream(reader, out)) return NULL;
    return arrow_ipc_reader_close(reader, &error) ? error.message : NULL;
}

size_t live_bytes(void) { return aipc_atomic_load(&live); }

/* These three give NULL, or the message of a failure. */
const char *export_path(const char *path, struct ArrowArrayStream *out) {
    return export_reader(arrow_ipc_reader_from_path(path, &reading, &error), out);
}

const char *pass_through(struct ArrowArrayStream *stream, struct ArrowArrayStream *out) {
    return export_reader(arrow_ipc_import_stream(stream, &reading, &error), out);
}

const char *write_path(const char *path, struct ArrowArrayStream *stream) {
    arrow_ipc_write_options options = {.allocator = reading.allocator};
    return arrow_ipc_write_stream_to_path(path, stream, &options, &error) ? error.message : NULL;
}
