/* Both encoders, checked by liblz4 and libzstd. Link with -llz4 -lzstd.
 *
 * The input is three bytes of settings, then the buffer. One setting instead reads the rest as a
 * recipe of generated columns and plain bytes, which reaches sizes that mutation alone does not. */
#include "../tests/codec_samples.h"

#include <lz4frame.h>
#include <zstd.h>

enum { SETTINGS = 3, STEP = 8, LARGEST = 300000 };

static void require(bool held) {
    if (!held) abort();
}

/* Each step appends a generated column and two bytes of its own. Returns the size. */
static size_t follow_recipe(const uint8_t *recipe, size_t size, size_t width, uint8_t *out) {
    size_t done = 0;
    for (; size >= STEP && done < LARGEST - 70000; recipe += STEP, size -= STEP) {
        uint64_t state = recipe[0];
        size_t part = (size_t)aipc_load16(recipe + 2) >> recipe[1] % 12;
        sample_kind kind = (sample_kind)(recipe[0] % SAMPLE_KINDS);
        fill_sample(out + done, part, kind, width, 1u + aipc_load16(recipe + 4), &state);
        done += part;
        memcpy(out + done, recipe + 6, 2);
        done += recipe[1] >> 7 ? 2 : 0;
    }
    return done;
}

static size_t liblz4_decode(void *out, size_t capacity, const void *packed, size_t size) {
    LZ4F_dctx *context = NULL;
    size_t used = size;
    require(!LZ4F_createDecompressionContext(&context, LZ4F_VERSION));
    require(!LZ4F_decompress(context, out, &capacity, packed, &used, NULL) && used == size);
    LZ4F_freeDecompressionContext(context);
    return capacity;
}

static void check_encoder(const encoder *codec, const sample *input, size_t shortfall,
                          size_t (*decode)(void *, size_t, const void *, size_t)) {
    frame packed = encode_sample(codec, input);
    uint8_t *out = (uint8_t *)allocate_exactly(input->size + 1);
    require(packed.size &&
            holds_sample(input, out, decode(out, input->size + 1, packed.bytes, packed.size)));
    frame again = encode_within(codec, input, packed.size - AIPC_MIN(shortfall, packed.size));
    require(shortfall
                ? !again.size
                : again.size == packed.size && !memcmp(again.bytes, packed.bytes, packed.size));
    free(again.bytes);
    free(out);
    free(packed.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint32_t widths[16] = {1, 1, 2, 3, 4, 4, 4, 8, 8, 8, 12, 16, 24, 32, 64, 1000};
    static uint8_t cooked[LARGEST];
    if (size < SETTINGS) return 0;
    aipc_encoding how = {widths[data[0] & 15], (uint8_t)((data[0] >> 4) % (AIPC_ROLE_BYTES + 1)),
                         (data[1] & 1) != 0, (data[1] & 2) != 0, (data[1] & 4) != 0};
    const uint8_t *bytes = data[1] & 8 ? cooked : data + SETTINGS;
    size = data[1] & 8 ? follow_recipe(data + SETTINGS, size - SETTINGS, how.width, cooked)
                       : size - SETTINGS;
    sample input = {(uint8_t *)allocate_exactly(size), size, how};
    if (size) memcpy(input.bytes, bytes, size);
    size_t shortfall = data[1] & 16 ? data[2] : 0;
    check_encoder(&lz4_encoder, &input, shortfall, liblz4_decode);
    check_encoder(&zstd_encoder, &input, shortfall, ZSTD_decompress);
    free(input.bytes);
    return 0;
}
