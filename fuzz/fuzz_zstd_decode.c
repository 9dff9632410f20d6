/* The Zstd decoder beside libzstd. Link with -lzstd. */
#include "frame_check.h"

#include <zstd.h>

/* Each input starts with fresh scratch, and its later calls reuse what the earlier ones left. */
static aipc_zstd_decoder *scratch;

static bool ours(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity, size_t *written) {
    arrow_ipc_error error;
    if (!aipc_zstd_decode(scratch, src, size, dst, capacity, written, &error)) return true;
    require(!strncmp(error.message, "Zstd: ", 6) && (uint64_t)error.offset <= size);
    return false;
}

static bool libzstd(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity,
                    size_t *written) {
    *written = ZSTD_decompress(dst, capacity, src, size);
    return !ZSTD_isError(*written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    scratch = malloc(sizeof *scratch);
    aipc_zstd_decoder_init(scratch);
    check_frames(ours, libzstd, data, size);
    free(scratch);
    return 0;
}
