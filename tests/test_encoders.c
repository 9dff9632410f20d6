/* The LZ4 and Zstd encoders: round trips, the rules that foreign decoders need, sizes, and equal
 * bytes everywhere. */
#include "codec_samples.h"

static const encoder *const encoders[] = {&lz4_encoder, &zstd_encoder};

/* Returns the decoded size, or SIZE_MAX. */
static size_t decode(const encoder *codec, frame packed, uint8_t *out, size_t capacity) {
    static aipc_zstd_decoder decoder;
    arrow_ipc_error error = {0};
    size_t size = 0;
    aipc_zstd_decoder_init(&decoder);
    if (codec == &lz4_encoder
            ? aipc_lz4_decode(packed.bytes, packed.size, out, capacity, &size, &error)
            : aipc_zstd_decode(&decoder, packed.bytes, packed.size, out, capacity, &size, &error))
        return SIZE_MAX;
    return size;
}

/* -- the rules of LZ4 -- */

static size_t read_lz4_length(const uint8_t **at, size_t length) {
    for (bool more = length == 15; more; more = *(*at)++ == 255) length += **at;
    return length;
}

/* Returns the size of the block's content. */
static size_t check_lz4_block(const uint8_t *at, const uint8_t *end) {
    size_t size = 0, last_start = 0;
    for (;;) {
        unsigned token = *at++;
        size_t literals = read_lz4_length(&at, token >> 4);
        at += literals;
        size += literals;
        if (at == end) {
            CHECK(literals >= 5 && last_start + 12 <= size);
            return size;
        }
        if (!CHECK(aipc_load16(at) <= size)) return size; /* blocks are independent */
        at += 2;
        last_start = size;
        size += 4 + read_lz4_length(&at, token & 15);
    }
}

static void check_lz4_rules(frame packed, const sample *input) {
    CHECK_INT(packed.bytes[4], input->how.checksum ? 0x64 : 0x60);
    size_t largest = (size_t)256 << 2 * (packed.bytes[5] >> 4);
    const uint8_t *at = packed.bytes + 7;
    for (uint32_t word; (word = aipc_load32(at)) != 0;) {
        size_t size = word & ~AIPC_LZ4_STORED, content = size;
        if (word == size) CHECK((content = check_lz4_block(at + 4, at + 4 + size)) > size);
        CHECK(content && content <= largest);
        at += 4 + size;
    }
    CHECK(at + (input->how.checksum ? 8 : 4) == packed.bytes + packed.size);
}

/* -- the rules of Zstd -- */

static const uint8_t *skip_zstd_literals(const uint8_t *at) {
    unsigned type = *at & 3, format = *at >> 2 & 3;
    unsigned header = type < 2 ? (format & 1 ? 2 + format / 2 : 1) : format < 2 ? 3 : format + 2;
    uint64_t fields = 0;
    for (unsigned i = 0; i < header; i++) fields |= (uint64_t)at[i] << 8 * i;
    if (type == AIPC_ZSTD_LITERALS_RLE) return at + header + 1;
    if (type == AIPC_ZSTD_LITERALS_RAW) return at + header + (fields >> (header == 1 ? 3 : 4));
    return at + header + (fields >> (4 * header + 2));
}

static const uint8_t *skip_fse_table(const uint8_t *start) {
    size_t bit = 4;
    for (unsigned largest = (32u << (*start & 15)) + 1; largest > 1;) {
        unsigned bits = aipc_high_bit(largest), short_values = (2u << bits) - 1 - largest,
                 value = 0;
        for (unsigned i = 0; i < bits; i++) value |= (unsigned)aipc_bit(start, bit++) << i;
        if (value >= short_values && aipc_bit(start, bit++)) value += (1u << bits) - short_values;
        largest -= value ? value - 1 : 1;
        for (bool more = value == 1; more; bit += 2)
            more = aipc_bit(start, bit) && aipc_bit(start, bit + 1);
    }
    return start + (bit + 7) / 8;
}

static void check_zstd_block(const uint8_t *at, const uint8_t *end) {
    at = skip_zstd_literals(at);
    if (!*at) {
        CHECK(at + 1 == end);
        return;
    }
    CHECK(aipc_load16(at) != 0x80); /* the long way to say zero */
    at += *at == 255 ? 3 : *at >= 128 ? 2 : 1;
    CHECK(end - at >= 4);
    unsigned modes = *at++;
    for (unsigned shift = 6; shift; shift -= 2) {
        unsigned mode = modes >> shift & 3;
        if (mode == AIPC_ZSTD_MODE_RLE) at++;
        if (mode == AIPC_ZSTD_MODE_FSE && CHECK(end - at >= 4)) at = skip_fse_table(at);
    }
}

/* The size of what the blocks from `first` to `last` hold, found by decoding them as a frame. */
static size_t zstd_content_up_to(const uint8_t *first, const uint8_t *last, const uint8_t *end,
                                 size_t capacity) {
    static const uint8_t header[] = {0x28, 0xB5, 0x2F, 0xFD, 0, 13 << 3};
    frame cut = {NULL, sizeof header + (size_t)(end - first)};
    cut.bytes = (uint8_t *)memcpy(allocate_exactly(cut.size), header, sizeof header);
    memcpy(cut.bytes + sizeof header, first, (size_t)(end - first));
    cut.bytes[sizeof header + (size_t)(last - first)] |= 1;
    uint8_t *out = (uint8_t *)allocate_exactly(capacity);
    size_t size = decode(&zstd_encoder, cut, out, capacity);
    free(out);
    free(cut.bytes);
    return size;
}

static void check_zstd_rules(frame packed, const sample *input) {
    unsigned flags = packed.bytes[4], one_segment = flags >> 5 & 1;
    CHECK_INT(flags & 31, input->how.checksum ? 4 : 0);
    CHECK_INT(one_segment, input->size <= 8 << 20);
    if (!one_segment) CHECK(flags >> 6 && packed.bytes[5] <= 13 << 3);
    const uint8_t *first = packed.bytes + 6 - one_segment + (1 << (flags >> 6)), *at = first;
    size_t content = 0;
    for (size_t last = 0, index = 0; !last; index++) {
        size_t header = aipc_load16(at) | (size_t)at[2] << 16, type = header >> 1 & 3;
        const uint8_t *end = at + 3 + (header >> 3);
        if (!CHECK(type != AIPC_ZSTD_BLOCK_RLE)) return;
        if (type == AIPC_ZSTD_BLOCK_COMPRESSED) check_zstd_block(at + 3, end);
        if (index < 6 && input->size < 16384) { /* this takes quadratic time */
            size_t before = content;
            content = zstd_content_up_to(first, at, end, input->size);
            CHECK(content != SIZE_MAX &&
                  (type == AIPC_ZSTD_BLOCK_RAW || content - before > header >> 3));
        }
        last = header & 1;
        at = end;
    }
    CHECK(at + (input->how.checksum ? 4 : 0) == packed.bytes + packed.size);
}

/* -- properties -- */

/* Encodes, and checks that the frame is lawful and decodes to the input. */
static frame encode_checked(const encoder *codec, const sample *input) {
    frame packed = encode_sample(codec, input);
    uint8_t *out = (uint8_t *)allocate_exactly(input->size);
    if (CHECK(packed.size) &&
        CHECK(holds_sample(input, out, decode(codec, packed, out, input->size))))
        (codec == &lz4_encoder ? check_lz4_rules : check_zstd_rules)(packed, input);
    free(out);
    return packed;
}

static size_t checked_size(const encoder *codec, const sample *input) {
    frame packed = encode_checked(codec, input);
    free(packed.bytes);
    return packed.size;
}

static void check_same_frame(frame got, frame want) {
    if (CHECK_INT(got.size, want.size)) CHECK(!memcmp(got.bytes, want.bytes, want.size));
    free(got.bytes);
}

static void every_short_length_round_trips(void) {
    for (size_t size = 0; size < 300; size++) {
        for (size_t i = 0; i < 4; i++) {
            sample input = make_sample(size * 4 + i, size);
            CHECK(checked_size(encoders[i % 2], &input) <= size + 19);
            free(input.bytes);
        }
    }
}

/* The hash changes with any tuning of the encoders. It must not change with the platform. */
static void samples_round_trip_to_the_same_bytes_everywhere(void) {
    uint64_t state = 1, hash = 0;
    for (uint64_t seed = 0; seed < 420 && !check_failures; seed++) {
        size_t size = seed % 20 ? random_scale(&state, 14) + seed % 2 * 9000 : 131000 + seed;
        sample input = make_sample(seed, size);
        for (size_t i = 0; i < 2; i++) {
            frame packed = encode_checked(encoders[i], &input);
            hash = scramble(hash ^ aipc_xxh64(packed.bytes, packed.size));
            free(packed.bytes);
        }
        if (check_failures) printf("seed %d, %d bytes\n", (int)seed, (int)size);
        free(input.bytes);
    }
    CHECK_INT(hash >> 1, 2746163363356231644);
}

static void cpu_level_and_alignment_change_nothing(void) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        sample input = make_sample(1000 + seed, 6000), moved = input;
        uint8_t *shifted = (uint8_t *)allocate_exactly(input.size + 1);
        moved.bytes = (uint8_t *)memcpy(shifted + 1, input.bytes, input.size);
        frame want = encode_sample(encoders[seed % 2], &input);
        FOR_EACH_CPU_LEVEL check_same_frame(encode_sample(encoders[seed % 2], &moved), want);
        free(want.bytes);
        free(shifted);
        free(input.bytes);
    }
}

static void capacity_decides_only_whether_a_frame_fits(void) {
    uint64_t state = 2;
    for (uint64_t seed = 0; seed < 120; seed++) {
        const encoder *codec = encoders[seed % 2];
        sample input = make_sample(2000 + seed, random_scale(&state, 14));
        frame want = encode_sample(codec, &input);
        check_same_frame(encode_within(codec, &input, want.size), want);
        size_t too_small[] = {want.size - 1, random_below(&state, want.size), seed % 9};
        for (size_t i = 0; i < AIPC_COUNT(too_small); i++) {
            frame refused = encode_within(codec, &input, too_small[i]);
            CHECK_INT(refused.size, 0);
            free(refused.bytes);
        }
        free(want.bytes);
        free(input.bytes);
    }
}

/* -- examples -- */

static void columns_shrink_as_far_as_their_kind_allows(void) {
    static const struct {
        sample_kind kind;
        uint32_t width, scale;
        size_t most_per_thousand[2];
    } columns[] = {{SAMPLE_NOISE, 8, 1, {1001, 1001}},   {SAMPLE_CONSTANT, 4, 7, {6, 1}},
                   {SAMPLE_COUNTER, 8, 20, {505, 110}},  {SAMPLE_OFFSETS, 4, 14, {1001, 380}},
                   {SAMPLE_SMALL, 8, 16, {360, 70}},     {SAMPLE_SIGNED, 16, 3000, {260, 160}},
                   {SAMPLE_CHOICES, 8, 200, {400, 220}}, {SAMPLE_FRACTIONS, 8, 999, {520, 330}},
                   {SAMPLE_RUNS, 8, 50, {30, 20}},       {SAMPLE_TILES, 8, 1500, {210, 210}},
                   {SAMPLE_SKEWED, 1, 1, {650, 290}},    {SAMPLE_WORDS, 1, 41, {220, 130}},
                   {SAMPLE_CODES, 1, 102, {700, 540}}};
    for (size_t i = 0; i < AIPC_COUNT(columns); i++) {
        sample input = make_column(columns[i].kind, columns[i].width, columns[i].scale, 60000);
        for (size_t k = 0; k < 2; k++) {
            size_t size = checked_size(encoders[k], &input);
            if (!CHECK(size <= columns[i].most_per_thousand[k] * 60))
                printf("column %d, encoder %d: %d bytes\n", (int)i, (int)k, (int)size);
        }
        free(input.bytes);
    }
}

static void a_role_is_guessed_from_the_items(void) {
    static const sample_kind kinds[] = {SAMPLE_FRACTIONS, SAMPLE_SMALL, SAMPLE_SIGNED,
                                        SAMPLE_NOISE};
    for (size_t i = 0; i < AIPC_COUNT(kinds); i++) {
        sample input = make_column(kinds[i], 8, 1000, 8000);
        CHECK_INT(aipc_guess_role(input.bytes, input.size, 8), input.how.role);
        free(input.bytes);
    }
    uint8_t items[16 * 40] = {0};
    for (uint32_t i = 0; i < sizeof items / 4; i++) aipc_store32(items + 4 * i, 5 * i);
    CHECK_INT(aipc_guess_role(items, sizeof items, 4), AIPC_ROLE_OFFSETS);
    CHECK_INT(aipc_guess_role(items, sizeof items, 1), AIPC_ROLE_BYTES);
    /* Samples of these rise too, but by less than one for each item. */
    for (uint32_t i = 0; i < sizeof items / 4; i++) aipc_store32(items + 4 * i, i / 11);
    CHECK_INT(aipc_guess_role(items, sizeof items, 4), AIPC_ROLE_VALUES);
    for (size_t at = 0; at < sizeof items; at += 16)
        memcpy(items + at, "\5\0\0\0Paris\0\0\0\0\0\0", 16);
    CHECK_INT(aipc_guess_role(items, sizeof items, 16), AIPC_ROLE_VIEWS);
    CHECK_INT(aipc_guess_role(NULL, 0, 4), AIPC_ROLE_VALUES);
}

static void a_change_of_character_is_noticed(void) {
    uint64_t state = 3;
    sample input = make_column(SAMPLE_NOISE, 8, 1, 120000);
    fill_sample(input.bytes + 60000, 60000, SAMPLE_TILES, 8, 50, &state);
    for (size_t i = 0; i < 2; i++) CHECK(checked_size(encoders[i], &input) < 70000);
    free(input.bytes);
}

static void buffers_larger_than_a_block_or_a_window_round_trip(void) {
    sample input = {NULL, ((size_t)8 << 20) + 5000, {1, AIPC_ROLE_BYTES, false, false, false}};
    uint64_t state = 4;
    input.bytes = (uint8_t *)memset(allocate_exactly(input.size), 7, input.size);
    fill_sample(input.bytes, 10000, SAMPLE_WORDS, 1, 300, &state);
    memcpy(input.bytes + input.size - 10000, input.bytes, 10000);
    for (size_t i = 0; i < 2; i++) CHECK(checked_size(encoders[i], &input) < 50000);
    free(input.bytes);
}

static void a_zstd_block_may_hold_a_sequence_for_every_4_bytes(void) {
    sample input = make_column(SAMPLE_SMALL, 4, 16, 300000);
    CHECK(checked_size(&zstd_encoder, &input) < 38500); /* 4 bits for each value, and little else */
    free(input.bytes);
}

static void a_small_buffer_of_flags_takes_about_a_bit_for_each(void) {
    for (size_t count = 100; count <= 2000; count += 100) {
        sample input = make_column(SAMPLE_SMALL, 1, 2, count);
        CHECK(checked_size(&zstd_encoder, &input) <= count / 8 + 32);
        free(input.bytes);
    }
}

/* The public call leaves its scratch unset, which MemorySanitizer then watches. */
static void bytes_that_a_sampled_count_misses_are_coded(void) {
    sample input = make_column(SAMPLE_SMALL, 1, 40, 30000);
    size_t room = arrow_ipc_compress_bound(ARROW_IPC_CODEC_ZSTD, input.size), size, written;
    uint8_t *packed = (uint8_t *)allocate_exactly(room), *back = (uint8_t *)allocate_exactly(room);
    for (int i = 0; i < 5; i++) input.bytes[20 + i] = (uint8_t)(200 + i);
    CHECK(!arrow_ipc_compress(ARROW_IPC_CODEC_ZSTD, input.bytes, input.size, packed, room, &size,
                              NULL, NULL));
    CHECK(!arrow_ipc_decompress(ARROW_IPC_CODEC_ZSTD, packed, size, back, room, &written, NULL,
                                NULL));
    CHECK(size < input.size * 3 / 4 && holds_sample(&input, back, written));
    free(back);
    free(packed);
    free(input.bytes);
}

static void a_zstd_header_holds_a_size_over_4_gib(void) {
    uint8_t header[14];
    CHECK_INT(aipc_zstd_frame_header(header, 0x123456789u, false), 14);
    CHECK(!memcmp(header + 4, "\xC0\x68\x89\x67\x45\x23\x01\0\0\0", 10));
}

static void the_kept_states_are_those_of_the_predefined_distributions(void) {
    for (unsigned field = 0; field < AIPC_ZSTD_FIELDS; field++) {
        aipc_fse_distribution distribution;
        aipc_fse_encoder made, kept;
        uint8_t cells[1 << AIPC_FSE_MAX_LOG];
        aipc_zstd_predefine(&aipc_zstd_fields[field], &distribution);
        aipc_fse_prepare(&made, &distribution, cells);
        aipc_fse_prepare_predefined(&kept, &distribution, field);
        CHECK(!memcmp(made.states, kept.states, sizeof *made.states << distribution.log));
    }
}

static void scratch_and_bounds_never_fall(void) {
    for (unsigned flags = 0; flags < 8; flags++) {
        const encoder *codec = encoders[flags & 1];
        aipc_encoding how = {8, AIPC_ROLE_VALUES, (flags & 2) != 0, (flags & 4) != 0, false};
        for (size_t size = 0, next; size < SIZE_MAX; size = next) {
            next = aipc_add_sizes(size, 1 + size / 16);
            CHECK(codec->scratch_size(&how, next) >= codec->scratch_size(&how, size));
            CHECK(codec->bound(next) >= codec->bound(size) && codec->bound(size) > size);
        }
        if (how.small_tables)
            CHECK(codec->scratch_size(&how, SIZE_MAX) <= (codec == &lz4_encoder ? 2048u : 12288u));
    }
}

int main(void) {
    RUN(every_short_length_round_trips);
    RUN(samples_round_trip_to_the_same_bytes_everywhere);
    RUN(cpu_level_and_alignment_change_nothing);
    RUN(capacity_decides_only_whether_a_frame_fits);
    RUN(columns_shrink_as_far_as_their_kind_allows);
    RUN(a_role_is_guessed_from_the_items);
    RUN(a_change_of_character_is_noticed);
    RUN(buffers_larger_than_a_block_or_a_window_round_trip);
    RUN(a_zstd_block_may_hold_a_sequence_for_every_4_bytes);
    RUN(a_small_buffer_of_flags_takes_about_a_bit_for_each);
    RUN(bytes_that_a_sampled_count_misses_are_coded);
    RUN(a_zstd_header_holds_a_size_over_4_gib);
    RUN(the_kept_states_are_those_of_the_predefined_distributions);
    RUN(scratch_and_bounds_never_fall);
    return check_summary();
}
