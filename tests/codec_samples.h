/* Seeded buffers for testing codecs: the kinds of data that columns hold, alone or following one
 * another, with settings that may or may not describe them. The same on every platform. */
#ifndef CODEC_SAMPLES_H
#define CODEC_SAMPLES_H

#include "check.h"

typedef enum {
    SAMPLE_NOISE,
    SAMPLE_CONSTANT,
    SAMPLE_COUNTER,
    SAMPLE_OFFSETS,
    SAMPLE_SMALL,
    SAMPLE_SIGNED,
    SAMPLE_CHOICES,
    SAMPLE_FRACTIONS,
    SAMPLE_RUNS,
    SAMPLE_TILES,
    SAMPLE_ENTITIES,
    SAMPLE_SKEWED,
    SAMPLE_WORDS,
    SAMPLE_CODES,
    SAMPLE_KINDS
} sample_kind;

typedef struct {
    uint8_t *bytes; /* exactly `size` of them, so that sanitizers see any overrun; NULL if none */
    size_t size;
    aipc_encoding how;
} sample;

static inline void *allocate_exactly(size_t size) {
    void *bytes = size ? malloc(size) : NULL;
    if (size && !bytes) abort();
    return bytes;
}

/* A number whose magnitude is evenly spread, from 1 to 2 to the power of `bits`. */
static inline size_t random_scale(uint64_t *state, size_t bits) {
    return 1 + random_below(state, (size_t)1 << random_below(state, bits + 1));
}

static inline uint64_t scramble(uint64_t number) { return random_next(&number); }

/* Element `index` of a column of numbers. `scale` sets its step, range or period. */
static inline uint64_t sample_number(sample_kind kind, uint64_t *state, uint64_t index,
                                     uint64_t before, uint64_t scale) {
    uint64_t chance = random_next(state), pick = chance % scale;
    switch (kind) {
    case SAMPLE_CONSTANT: return scale;
    case SAMPLE_COUNTER: return before + 1 + scale % 20;
    case SAMPLE_OFFSETS: return before + chance % (2 + scale % 40);
    case SAMPLE_SMALL: return pick;
    case SAMPLE_SIGNED: return pick * (1 + scale % 3 * 999) - scale / 2;
    case SAMPLE_CHOICES: return scramble(pick);
    case SAMPLE_FRACTIONS: return (0x408000 + (chance >> 59)) << 40 | scramble(pick % 99) >> 24;
    case SAMPLE_RUNS: return chance % (2 + scale % 300) ? before : before + (chance >> 44);
    case SAMPLE_TILES: return scramble(index % scale);
    case SAMPLE_ENTITIES: return chance & 1 ? chance : scramble(index % 37);
    case SAMPLE_SKEWED: return aipc_low_bit(chance | (uint64_t)1 << 40) * scale;
    default: return chance;
    }
}

static inline void fill_numbers(uint8_t *bytes, size_t size, sample_kind kind, size_t width,
                                uint64_t scale, uint64_t *state) {
    uint64_t value = 0;
    for (size_t at = 0; at < size; at += width) {
        value = sample_number(kind, state, at / width, value, scale);
        for (size_t i = 0; i < width && at + i < size; i++)
            bytes[at + i] = (uint8_t)(i < 8 ? value >> 8 * i : 0 - (value >> 63));
    }
}

/* Words from a vocabulary of `scale`, the first ones more often. Codes all have one length. */
static inline void fill_text(uint8_t *bytes, size_t size, sample_kind kind, uint64_t scale,
                             uint64_t *state) {
    for (size_t at = 0; at < size;) {
        uint64_t word = random_below(state, 1 + random_below(state, (size_t)scale));
        uint64_t length = kind == SAMPLE_CODES ? 3 + scale % 3 : 2 + random_next(&word) % 24;
        for (; length && at < size; length--)
            bytes[at++] = (uint8_t)((scale % 5 ? 'a' : 0xB0) + random_next(&word) % 26);
    }
}

static inline void fill_sample(uint8_t *bytes, size_t size, sample_kind kind, size_t width,
                               uint64_t scale, uint64_t *state) {
    if (kind >= SAMPLE_WORDS)
        fill_text(bytes, size, kind, scale, state);
    else
        fill_numbers(bytes, size, kind, width, scale, state);
}

/* What a writer would say about a column of this kind. */
static inline aipc_encoding describe_sample(sample_kind kind, uint32_t width) {
    aipc_encoding how = {width, AIPC_ROLE_VALUES, false, false, false};
    if (kind == SAMPLE_OFFSETS) how.role = AIPC_ROLE_OFFSETS;
    if (kind == SAMPLE_FRACTIONS || kind == SAMPLE_ENTITIES) how.role = AIPC_ROLE_FLOATS;
    if (kind >= SAMPLE_WORDS) {
        how.role = AIPC_ROLE_BYTES;
        how.width = 1;
    }
    return how;
}

static inline sample make_column(sample_kind kind, uint32_t width, uint64_t scale, size_t size) {
    uint64_t state = scale;
    sample made = {(uint8_t *)allocate_exactly(size), size, describe_sample(kind, width)};
    fill_sample(made.bytes, size, kind, width, scale, &state);
    return made;
}

/* A buffer of `size` bytes whose content and settings follow from the seed. */
static inline sample make_sample(uint64_t seed, size_t size) {
    static const uint32_t widths[] = {1, 2, 3, 4, 4, 4, 8, 8, 8, 8, 12, 16, 32, 1000, 5000};
    uint64_t state = seed;
    uint32_t width = widths[random_below(&state, AIPC_COUNT(widths))];
    sample_kind kind = (sample_kind)random_below(&state, SAMPLE_KINDS);
    sample made = {(uint8_t *)allocate_exactly(size), size, describe_sample(kind, width)};
    for (size_t at = 0, part; at < size; at += part) {
        part = random_below(&state, 2) ? size - at : 1 + random_below(&state, size - at);
        uint64_t scale = random_scale(&state, 14);
        fill_sample(made.bytes + at, part, kind, width, scale, &state);
        if (random_below(&state, 2)) kind = (sample_kind)random_below(&state, SAMPLE_KINDS);
    }
    if (!random_below(&state, 5))
        made.how.role = (uint8_t)random_below(&state, AIPC_ROLE_BYTES + 1);
    if (!random_below(&state, 8)) made.how.width = widths[random_below(&state, AIPC_COUNT(widths))];
    made.how.compact = !random_below(&state, 4);
    made.how.small_tables = !random_below(&state, 6);
    made.how.checksum = !random_below(&state, 4);
    return made;
}

/* One of the two encoders. */
typedef struct {
    size_t (*scratch_size)(const aipc_encoding *how, size_t size);
    size_t (*bound)(size_t size);
    size_t (*encode)(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity,
                     const aipc_encoding *how, void *scratch);
} encoder;

static const encoder lz4_encoder = {aipc_lz4_scratch_size, aipc_lz4_bound, aipc_lz4_encode};
static const encoder zstd_encoder = {aipc_zstd_scratch_size, aipc_zstd_bound, aipc_zstd_encode};

typedef struct {
    uint8_t *bytes;
    size_t size; /* zero if it did not fit */
} frame;

/* Encodes with no more scratch than asked for, which holds different garbage for each capacity. */
static inline frame encode_within(const encoder *codec, const sample *input, size_t capacity) {
    size_t scratch_size = codec->scratch_size(&input->how, input->size);
    void *scratch = memset(allocate_exactly(scratch_size), (int)(capacity & 255), scratch_size);
    frame made = {(uint8_t *)allocate_exactly(capacity), 0};
    made.size =
        codec->encode(input->bytes, input->size, made.bytes, capacity, &input->how, scratch);
    free(scratch);
    return made;
}

static inline frame encode_sample(const encoder *codec, const sample *input) {
    return encode_within(codec, input, codec->bound(input->size));
}

static inline bool holds_sample(const sample *input, const uint8_t *bytes, size_t size) {
    return size == input->size && (!size || !memcmp(bytes, input->bytes, size));
}

#endif
