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

int core_count(void) { return aipc_thread_cores(); }

void advise_huge_pages(void *start, size_t size) { aipc_advise_huge(start, size); }

double reader_share(const arrow_ipc_reader *reader) {
    if (reader->has_footer) return (double)reader->next_index / AIPC_MAX(reader->blocks.count, 1);
    return reader->source.size > 0 ? (double)reader->at / (double)reader->source.size : -1;
}
