/* The codecs against liblz4 and libzstd: each side decodes the other's frames.
 * Link with -llz4 -lzstd. */
#include "../codec_samples.h"

#include <lz4frame.h>
#include <zstd.h>

static sample sample_of_any_size(uint64_t seed) {
    uint64_t state = ~seed;
    size_t size = seed % 500 == 499 ? ((size_t)8 << 20) + seed : random_scale(&state, 19) - 1;
    return make_sample(seed, size);
}

/* Checks and frees a decoder's output, and the sample. */
static void check_decoded(sample input, uint8_t *out, size_t size, uint64_t seed) {
    if (!CHECK(holds_sample(&input, out, size))) printf("seed %d\n", (int)seed);
    free(out);
    free(input.bytes);
}

static void liblz4_decodes_ours(void) {
    for (uint64_t seed = 0; seed < 10000 && !check_failures; seed++) {
        sample input = sample_of_any_size(seed);
        frame packed = encode_sample(&lz4_encoder, &input);
        uint8_t *out = (uint8_t *)allocate_exactly(input.size + 1);
        size_t size = input.size + 1, used = packed.size;
        LZ4F_dctx *context = NULL;
        CHECK(!LZ4F_createDecompressionContext(&context, LZ4F_VERSION));
        CHECK_INT(LZ4F_decompress(context, out, &size, packed.bytes, &used, NULL), 0);
        CHECK_INT(used, packed.size);
        LZ4F_freeDecompressionContext(context);
        check_decoded(input, out, size, seed);
        free(packed.bytes);
    }
}

static void libzstd_decodes_ours(void) {
    for (uint64_t seed = 0; seed < 10000 && !check_failures; seed++) {
        sample input = sample_of_any_size(seed);
        frame packed = encode_sample(&zstd_encoder, &input);
        uint8_t *out = (uint8_t *)allocate_exactly(input.size);
        CHECK_INT(ZSTD_getFrameContentSize(packed.bytes, packed.size), input.size);
        CHECK_INT(ZSTD_findFrameCompressedSize(packed.bytes, packed.size), packed.size);
        check_decoded(input, out, ZSTD_decompress(out, input.size, packed.bytes, packed.size),
                      seed);
        free(packed.bytes);
    }
}

/* Every level, block size and combination of options comes round. */
static frame liblz4_frame(const sample *input, uint64_t seed) {
    uint64_t flavour = scramble(seed);
    LZ4F_preferences_t options = LZ4F_INIT_PREFERENCES;
    options.compressionLevel = (int)(seed % 16) - 3;
    options.frameInfo.blockSizeID = (LZ4F_blockSizeID_t)(LZ4F_max64KB + (flavour & 3));
    options.frameInfo.blockMode = flavour & 4 ? LZ4F_blockLinked : LZ4F_blockIndependent;
    options.frameInfo.contentChecksumFlag = (LZ4F_contentChecksum_t)(flavour >> 3 & 1);
    options.frameInfo.blockChecksumFlag = (LZ4F_blockChecksum_t)(flavour >> 4 & 1);
    options.frameInfo.contentSize = flavour & 32 ? input->size : 0;
    size_t capacity = LZ4F_compressFrameBound(input->size, &options);
    frame made = {(uint8_t *)allocate_exactly(capacity), 0};
    made.size = LZ4F_compressFrame(made.bytes, capacity, input->bytes, input->size, &options);
    return made;
}

/* Every level, with small windows, missing sizes, checksums and early flushes mixed in. */
static frame libzstd_frame(ZSTD_CCtx *context, const sample *input, uint64_t seed) {
    uint64_t flavour = scramble(seed);
    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, (int)(seed % 27) - 4);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, (int)(flavour & 1));
    ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, (int)(flavour >> 1 & 1));
    if (!(flavour & 12)) ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, 10 + (int)(seed % 8));
    ZSTD_CCtx_setPledgedSrcSize(context, input->size);
    size_t capacity = ZSTD_compressBound(input->size) + input->size / 64 + 1024;
    ZSTD_outBuffer out = {allocate_exactly(capacity), capacity, 0};
    ZSTD_inBuffer in = {input->bytes, 0, 0};
    for (size_t flushes = flavour & 16 ? 8 : 0; flushes; flushes--) {
        in.size += random_below(&flavour, (input->size - in.size) / 2 + 1);
        CHECK_INT(ZSTD_compressStream2(context, &out, &in, ZSTD_e_flush), 0);
    }
    in.size = input->size;
    CHECK_INT(ZSTD_compressStream2(context, &out, &in, ZSTD_e_end), 0);
    frame made = {(uint8_t *)out.dst, out.pos};
    return made;
}

static void we_decode_liblz4(void) {
    for (uint64_t seed = 0, state = 1; seed < 2000 && !check_failures; seed++) {
        sample input = make_sample(seed, random_scale(&state, 19) - 1);
        frame packed = liblz4_frame(&input, seed);
        uint8_t *out = (uint8_t *)allocate_exactly(input.size);
        arrow_ipc_error error = {0};
        size_t size = 0;
        if (CHECK(!LZ4F_isError(packed.size)))
            CHECK(!aipc_lz4_decode(packed.bytes, packed.size, out, input.size, &size, &error));
        check_decoded(input, out, size, seed);
        free(packed.bytes);
    }
}

static void we_decode_libzstd(void) {
    static aipc_zstd_decoder decoder;
    ZSTD_CCtx *context = ZSTD_createCCtx();
    aipc_zstd_decoder_init(&decoder);
    for (uint64_t seed = 0, state = 2; seed < 2000 && !check_failures; seed++) {
        sample input = make_sample(seed, random_scale(&state, 19) - 1);
        frame packed = libzstd_frame(context, &input, seed);
        uint8_t *out = (uint8_t *)allocate_exactly(input.size);
        arrow_ipc_error error = {0};
        size_t size = 0;
        CHECK(
            !aipc_zstd_decode(&decoder, packed.bytes, packed.size, out, input.size, &size, &error));
        check_decoded(input, out, size, seed);
        free(packed.bytes);
    }
    ZSTD_freeCCtx(context);
}

int main(void) {
    RUN(liblz4_decodes_ours);
    RUN(libzstd_decodes_ours);
    RUN(we_decode_liblz4);
    RUN(we_decode_libzstd);
    return check_summary();
}
