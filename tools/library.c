/* The library's implementation, and the parts of the tool that use its internals. */
#define ARROW_IPC_IMPLEMENTATION
#include "library.h"

#include "anatomy_internals.h"
#include "render_internals.h"

size_t utf8_size(arrow_ipc_bytes text) {
    return aipc_character_size((const uint8_t *)text.data, text.size);
}

int64_t reader_ignored_bytes(const arrow_ipc_reader *reader) {
    if (reader->is_file || reader->state != AIPC_AT_END || reader->dropped) return 0;
    return AIPC_MAX(reader->source.size - reader->at, 0);
}

static const aipc_output *staged_output(const arrow_ipc_writer *writer) {
    const aipc_output *sink = writer && writer->end == aipc_end_path ? writer->sink : NULL;
    return sink && sink->staged ? sink : NULL;
}

static struct {
    aipc_handle directory;
    char name[AIPC_OS_NAME_ROOM];
} temporary;

static void remove_temporary(void) { aipc_os_remove(temporary.directory, temporary.name); }

clean_up_fn temporary_file_remover(const arrow_ipc_writer *writer) {
    const aipc_output *sink = staged_output(writer);
    if (!sink) return NULL;
    temporary.directory = sink->directory;
    memcpy(temporary.name, sink->staged, strlen(sink->staged) + 1);
    return remove_temporary;
}

static void (*before_write)(int file, int64_t at, size_t size);

static arrow_ipc_status emit_announced(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                       size_t count, size_t size, arrow_ipc_error *error) {
    before_write((int)staged_output(writer)->handle, writer->size, size);
    return aipc_emit_to_path(writer, pieces, count, size, error);
}

void announce_writes(arrow_ipc_writer *writer, void (*reserve)(int file, int64_t at, size_t size)) {
    before_write = reserve;
    if (staged_output(writer)) writer->emit = emit_announced;
}

int core_count(void) { return aipc_thread_cores(); }

void advise_huge_pages(void *start, size_t size) { aipc_advise_huge(start, size); }

double reader_share(const arrow_ipc_reader *reader) {
    if (reader->has_footer) return (double)reader->next_index / AIPC_MAX(reader->blocks.count, 1);
    return reader->source.size > 0 ? (double)reader->at / (double)reader->source.size : -1;
}
