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

static struct {
    reserve_fn reserve;
    char *bytes; /* small messages that wait to be written together */
    size_t size, capacity;
} staging;

static arrow_ipc_status write_staged(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                     size_t count, int64_t at, size_t size,
                                     arrow_ipc_error *error) {
    if (staging.reserve) staging.reserve((int)((aipc_output *)writer->sink)->handle, at, size);
    return aipc_emit_to_path(writer, pieces, count, size, error);
}

static arrow_ipc_status write_gathered(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    arrow_ipc_buffer all = {staging.bytes, staging.size};
    staging.size = 0;
    return write_staged(writer, &all, 1, writer->size - (int64_t)all.size, all.size, error);
}

static arrow_ipc_status emit_staged(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                    size_t count, size_t size, arrow_ipc_error *error) {
    bool large = size > staging.capacity / 8;
    if (large || size > staging.capacity - staging.size) AIPC_TRY(write_gathered(writer, error));
    if (large) return write_staged(writer, pieces, count, writer->size, size, error);
    for (size_t i = 0; i < count; staging.size += pieces[i++].size)
        if (pieces[i].size) memcpy(staging.bytes + staging.size, pieces[i].data, pieces[i].size);
    return ARROW_IPC_OK;
}

static arrow_ipc_status end_staged(arrow_ipc_writer *writer, bool whole, arrow_ipc_error *error) {
    arrow_ipc_status status = whole ? write_gathered(writer, error) : ARROW_IPC_OK;
    arrow_ipc_status ended = aipc_end_path(writer, whole && !status, status ? NULL : error);
    return status ? status : ended;
}

void stage_writes(arrow_ipc_writer *writer, size_t gathered, reserve_fn reserve) {
    if (!staged_output(writer)) return;
    staging.reserve = reserve;
    staging.capacity = gathered;
    if (gathered) staging.bytes = lasting_buffer(gathered);
    writer->emit = emit_staged;
    writer->end = end_staged;
}

int core_count(void) { return aipc_thread_cores(); }

arrow_ipc_jobs *open_pool(int threads, void (*started)(const void *handles, int count)) {
    arrow_ipc_jobs *jobs = arrow_ipc_pool_open(threads);
    const aipc_pool *pool = jobs ? jobs->user : NULL;
    if (pool) started(pool->workers, pool->worker_count);
    return jobs;
}

void advise_huge_pages(void *start, size_t size) { aipc_advise_huge(start, size); }

double reader_share(const arrow_ipc_reader *reader) {
    if (reader->has_footer) return (double)reader->next_index / AIPC_MAX(reader->blocks.count, 1);
    return reader->source.size > 0 ? (double)reader->at / (double)reader->source.size : -1;
}
