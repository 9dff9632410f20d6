/* The LZ4 decoder beside liblz4. Link with -llz4. */
#include "frame_check.h"

#include <lz4frame.h>

static bool ours(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity, size_t *written) {
    arrow_ipc_error error;
    if (!aipc_lz4_decode(src, size, dst, capacity, written, &error)) return true;
    require(!strncmp(error.message, "LZ4: ", 5) && (uint64_t)error.offset <= size);
    return false;
}

static bool liblz4(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity,
                   size_t *written) {
    static LZ4F_dctx *context;
    if (!context) require(!LZ4F_createDecompressionContext(&context, LZ4F_VERSION));
    LZ4F_resetDecompressionContext(context);
    for (*written = 0; size;) {
        size_t taken = size, made = capacity - *written;
        if (LZ4F_decompress(context, dst + *written, &made, src, &taken, NULL)) return false;
        src += taken;
        size -= taken;
        *written += made;
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_frames(ours, liblz4, data, size);
    return 0;
}
