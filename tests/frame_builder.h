/* Builds random LZ4 and Zstd frames together with their content, straight from the formats' rules.
 * It is slow and compresses nothing, but it makes shapes that no real encoder does. */
#ifndef FRAME_BUILDER_H
#define FRAME_BUILDER_H

#include "check.h"

enum { SAMPLE_MAX = 1 << 19, BLOCK_MAX = 1 << 16 };

typedef struct {
    uint8_t data[SAMPLE_MAX];
    size_t size;
} byte_list;

typedef enum {
    STYLE_SHORT,
    STYLE_MEDIUM,
    STYLE_ANY,
    STYLE_COUNTING,
    STYLE_WORDS,
    STYLE_REPEATS,
    STYLE_UNIFORM,
    STYLE_LITERALS,
    STYLE_COUNT
} block_style;

typedef struct {
    size_t literals, offset, match;
} sequence;

typedef struct {
    unsigned log, symbols;
    int counts[53];
    uint8_t symbol[512], bits[512];
    uint16_t next[512];
} fse_table;

typedef struct {
    uint64_t random;
    byte_list frame, content;

    /* The block in hand. */
    sequence sequences[BLOCK_MAX / 3];
    uint8_t literals[BLOCK_MAX];
    size_t sequence_count, literal_count;

    /* The backward stream in hand, as fields in the order they are read. */
    uint32_t values[2 * BLOCK_MAX + 8];
    uint8_t widths[2 * BLOCK_MAX + 8];
    size_t field_count;

    /* What a Zstd frame carries from block to block. */
    size_t recent[3];
    fse_table tables[3];
    unsigned symbols, depth;
    uint8_t lengths[256], by_code[2048];
    uint16_t codes[256];
} sample;

static size_t pick(sample *s, size_t limit) { return random_below(&s->random, limit); }

static void put_number(byte_list *list, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) list->data[list->size++] = (uint8_t)(value >> 8 * i);
}

static void put_bytes(byte_list *list, const uint8_t *bytes, size_t size) {
    memcpy(list->data + list->size, bytes, size);
    list->size += size;
}

static void patch_number(byte_list *list, size_t at, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) list->data[at + i] = (uint8_t)(value >> 8 * i);
}

/* -- content -- */

static sequence draw_sequence(sample *s, block_style style, sequence last) {
    size_t near = 1 + pick(s, (size_t)2 << pick(s, 15)), low = 1 + pick(s, 3), few = pick(s, 8);
    sequence next = {few, near, 3 + pick(s, 14)};
    if (style == STYLE_UNIFORM) return last;
    if (style == STYLE_ANY || !pick(s, style == STYLE_COUNTING ? 2000 : 100)) {
        next.literals = pick(s, (size_t)1 << pick(s, 13));
        next.match = 3 + pick(s, (size_t)1 << pick(s, 13));
        if (style != STYLE_ANY) next.literals %= 40, next.match = 3 + next.match % 300;
    } else if (style == STYLE_MEDIUM) {
        next.literals = pick(s, 35), next.match = 3 + pick(s, 32);
    } else if (style == STYLE_COUNTING || style == STYLE_WORDS) {
        next.literals = low, next.match = 8 - low;
        next.offset = style == STYLE_COUNTING ? 8 : pick(s, 30) ? last.offset : 4 * low + 12;
    } else if (style == STYLE_REPEATS) {
        next.literals = 1 + pick(s, 20), next.offset = last.offset;
    }
    if (style == STYLE_SHORT && !pick(s, 4))
        next.offset = pick(s, 4) ? s->recent[low - 1] : s->recent[0] - 1;
    return next;
}

static void draw_literals(sample *s, size_t count) {
    while (count--) {
        uint8_t literal = s->by_code[pick(s, (size_t)1 << s->depth)];
        s->literals[s->literal_count++] = s->content.data[s->content.size++] = literal;
    }
}

/* Adds `size` bytes of content. Matches reach back to `history` and leave `tail` literals. */
static void draw_block(sample *s, block_style style, size_t size, size_t history, size_t min_match,
                       size_t tail) {
    size_t end = s->content.size + size, width = 4 * (1 + pick(s, 3)), low = 1 + pick(s, 3);
    sequence next = {AIPC_MIN(low, width - 3), s->recent[0], width - AIPC_MIN(low, width - 3)};
    s->sequence_count = s->literal_count = 0;
    while (style != STYLE_LITERALS) {
        next = draw_sequence(s, style, next);
        next.match = AIPC_MAX(next.match, min_match);
        if (s->content.size == history) next.literals = AIPC_MAX(next.literals, 1);
        if (s->content.size + next.literals + next.match + tail > end) break;
        draw_literals(s, next.literals);
        next.offset = AIPC_MAX(AIPC_MIN(next.offset, s->content.size - history), 1);
        for (size_t i = 0; i < next.match; i++)
            put_number(&s->content, s->content.data[s->content.size - next.offset], 1);
        s->sequences[s->sequence_count++] = next;
    }
    draw_literals(s, end - s->content.size);
}

/* Grows a Huffman code by splitting leaves. Literals are then drawn to suit it. */
static void draw_code(sample *s) {
    unsigned used = 2 + (unsigned)pick(s, (size_t)2 << pick(s, 7)), deepest = 11;
    if (!pick(s, 3)) used = 200 + (unsigned)pick(s, 57), deepest = 8 + (unsigned)pick(s, 4);
    if (!pick(s, 8)) used = 128, deepest = 7; /* equal lengths never fall into step */
    s->symbols = used + (unsigned)pick(s, (used < 100 && pick(s, 2) ? 129 : 257) - used);
    memset(s->lengths, 0, sizeof s->lengths);
    s->lengths[0] = s->lengths[s->symbols - 1] = 1;
    s->depth = 1;
    for (unsigned leaves = 2; leaves < used;) {
        size_t leaf = pick(s, s->symbols), unused = pick(s, s->symbols);
        if (!s->lengths[leaf] || s->lengths[leaf] == deepest) continue;
        while (s->lengths[unused]) unused = (unused + 1) % s->symbols;
        s->lengths[unused] = ++s->lengths[leaf];
        s->depth = AIPC_MAX(s->depth, s->lengths[leaf]);
        leaves++;
    }
    for (unsigned length = s->depth, cell = 0; length; length--) {
        for (unsigned symbol = 0; symbol < s->symbols; symbol++) {
            if (s->lengths[symbol] != length) continue;
            s->codes[symbol] = (uint16_t)(cell >> (s->depth - length));
            memset(s->by_code + cell, (int)symbol, (size_t)1 << (s->depth - length));
            cell += 1u << (s->depth - length);
        }
    }
}

static void begin_sample(sample *s, uint64_t seed) {
    s->random = seed;
    s->frame.size = s->content.size = 0;
    s->recent[0] = 1, s->recent[1] = 4, s->recent[2] = 8;
    memset(s->tables, 0, sizeof s->tables);
    draw_code(s);
}

/* -- LZ4 -- */

static void put_lz4_length(byte_list *frame, size_t length) {
    if (length < 15) return;
    for (length -= 15; length >= 255; length -= 255) put_number(frame, 255, 1);
    put_number(frame, length, 1);
}

static void put_lz4_sequences(sample *s) {
    const uint8_t *literals = s->literals, *end = literals + s->literal_count;
    for (size_t i = 0; i <= s->sequence_count; i++) {
        sequence next = {(size_t)(end - literals), 0, 4};
        if (i < s->sequence_count) next = s->sequences[i];
        put_number(&s->frame, AIPC_MIN(next.literals, 15) << 4 | AIPC_MIN(next.match - 4, 15), 1);
        put_lz4_length(&s->frame, next.literals);
        put_bytes(&s->frame, literals, next.literals);
        literals += next.literals;
        if (i < s->sequence_count) put_number(&s->frame, next.offset, 2);
        put_lz4_length(&s->frame, next.match - 4);
    }
}

static void put_lz4_block(sample *s, size_t size, unsigned flags) {
    size_t start = s->content.size, head = s->frame.size, body = head + 4;
    draw_block(s, (block_style)pick(s, STYLE_COUNT), size, flags & 32 ? start : 0, 4, 12);
    s->frame.size = body;
    put_lz4_sequences(s);
    bool stored = s->frame.size - body > BLOCK_MAX || !pick(s, 10);
    if (stored) s->frame.size = body, put_bytes(&s->frame, s->content.data + start, size);
    size_t packed = s->frame.size - body;
    patch_number(&s->frame, head, packed | (uint64_t)stored << 31, 4);
    if (flags & 16) put_number(&s->frame, aipc_xxh32(s->frame.data + body, packed), 4);
}

/* Up to four blocks of `size` bytes, which is at most BLOCK_MAX. */
static void build_lz4(sample *s, uint64_t seed, size_t size, bool checksums) {
    begin_sample(s, seed);
    size_t blocks = 1 + pick(s, 4);
    unsigned flags = 64 | ((unsigned)pick(s, 64) & (checksums ? 0x3C : 0x28));
    put_number(&s->frame, 0x184D2204, 4);
    put_number(&s->frame, flags | (4 + pick(s, 4)) << 12, 2);
    if (flags & 8) put_number(&s->frame, blocks * size, 8);
    put_number(&s->frame, aipc_xxh32(s->frame.data + 4, s->frame.size - 4) >> 8, 1);
    while (blocks--) put_lz4_block(s, size, flags);
    put_number(&s->frame, 0, 4);
    if (flags & 4) put_number(&s->frame, aipc_xxh32(s->content.data, s->content.size), 4);
}

/* -- Zstd's entropy coding -- */

/* Adds to a stream of bits that has `*used` so far. */
static void put_bits(byte_list *list, size_t *used, uint32_t value, unsigned width) {
    for (unsigned i = 0; i < width; i++, ++*used) {
        if (*used % 8 == 0) put_number(list, 0, 1);
        list->data[list->size - 1] |= (uint8_t)((value >> i & 1) << *used % 8);
    }
}

static void add_field(sample *s, size_t value, unsigned width) {
    s->values[s->field_count] = (uint32_t)value;
    s->widths[s->field_count++] = (uint8_t)width;
}

static void put_backward_stream(sample *s) {
    size_t used = 0;
    for (size_t i = s->field_count; i--;) put_bits(&s->frame, &used, s->values[i], s->widths[i]);
    put_bits(&s->frame, &used, 1, 1);
    s->field_count = 0;
}

static void lay_out_fse(fse_table *table) {
    unsigned size = 1u << table->log, top = size, at = 0, seen[53] = {0};
    for (unsigned symbol = 0; symbol < table->symbols; symbol++)
        if (table->counts[symbol] < 0) table->symbol[--top] = (uint8_t)symbol;
    for (unsigned symbol = 0; symbol < table->symbols; symbol++) {
        for (int i = 0; i < table->counts[symbol]; i++) {
            table->symbol[at] = (uint8_t)symbol;
            do at = (at + size / 2 + size / 8 + 3) % size;
            while (at >= top);
        }
    }
    for (at = 0; at < size; at++) {
        unsigned symbol = table->symbol[at];
        unsigned next = (unsigned)abs(table->counts[symbol]) + seen[symbol]++;
        for (table->bits[at] = 0; next < size; next *= 2) table->bits[at]++;
        table->next[at] = (uint16_t)(next - size);
    }
}

/* Shares the cells among the symbols that occur, and always among at least two. */
static void fit_fse(sample *s, fse_table *table, const uint8_t *symbols, size_t count,
                    unsigned log) {
    int left = 1 << log;
    memset(table, 0, sizeof *table);
    table->log = log;
    table->counts[!symbols[0]] = -1;
    for (size_t i = 1; i < count; i++) table->counts[symbols[i]] = pick(s, 2) ? 1 : -1;
    table->counts[symbols[0]] = 1;
    for (unsigned symbol = 0; symbol < 53; symbol++)
        if (table->counts[symbol]) left--, table->symbols = symbol + 1;
    while (left--) {
        int *cells = &table->counts[symbols[pick(s, count)]];
        *cells = abs(*cells) + 1;
    }
    lay_out_fse(table);
}

static void put_fse(sample *s, const fse_table *table) {
    size_t used = 0;
    put_bits(&s->frame, &used, table->log - 5, 4);
    for (unsigned symbol = 0, left = 1u << table->log; left;) {
        int count = table->counts[symbol++];
        unsigned value = (unsigned)(count + 1), width = aipc_high_bit(left + 1) + 1, zeros = 0;
        unsigned spare = (1u << width) - 2 - left;
        if (value >> (width - 1)) value += spare;
        put_bits(&s->frame, &used, value, value < spare ? width - 1 : width);
        left -= (unsigned)abs(count);
        if (count) continue;
        while (!table->counts[symbol]) symbol++, zeros++;
        for (; zeros >= 3; zeros -= 3) put_bits(&s->frame, &used, 3, 2);
        put_bits(&s->frame, &used, zeros, 2);
    }
}

/* Finds, from the end, a state for each symbol that leads to the one `stride` symbols later. */
static void trace_fse(const fse_table *table, const uint8_t *symbols, size_t count, size_t stride,
                      uint16_t *states) {
    for (size_t i = count; i--;) {
        unsigned at = 0;
        while (table->symbol[at] != symbols[i] ||
               (i + stride < count &&
                (unsigned)(states[i + stride] - table->next[at]) >> table->bits[at]))
            at++;
        states[i] = (uint16_t)at;
    }
}

static void add_transition(sample *s, const fse_table *table, unsigned from, unsigned to) {
    add_field(s, to - table->next[from], table->bits[from]);
}

/* Returns false if the weights do not fit a header. */
static bool put_huffman_weights(sample *s) {
    uint8_t weights[256] = {0};
    uint16_t states[256];
    fse_table table;
    size_t count = s->symbols - 1, head = s->frame.size++;
    for (size_t i = 0; i < count; i++)
        if (s->lengths[i]) weights[i] = (uint8_t)(s->depth + 1 - s->lengths[i]);
    if (count <= 128 && (count < 2 || pick(s, 2))) {
        s->frame.data[head] = (uint8_t)(127 + count);
        for (size_t i = 0; i < count; i += 2)
            put_number(&s->frame, 16u * weights[i] + weights[i + 1], 1);
        return true;
    }
    fit_fse(s, &table, weights, count, 5 + (unsigned)pick(s, 2));
    put_fse(s, &table);
    trace_fse(&table, weights, count, 2, states);
    for (size_t i = 0; i < 2; i++) add_field(s, states[i], table.log);
    for (size_t i = 2; i < count; i++) add_transition(s, &table, states[i - 2], states[i]);
    put_backward_stream(s);
    s->frame.data[head] = (uint8_t)(s->frame.size - head - 1);
    return s->frame.size - head <= 128;
}

/* -- Zstd -- */

static void put_plain_literals(sample *s) {
    size_t count = s->literal_count, header = count < 32 ? 1 : count < 4096 ? 2 : 3;
    bool same = count && !memcmp(s->literals, s->literals + 1, count - 1);
    put_number(&s->frame, same | (header == 1 ? count << 3 : count << 4 | (8 * header - 12)),
               header);
    put_bytes(&s->frame, s->literals, same ? 1 : count);
}

/* Returns false, having written nothing, if the literals cannot be coded. */
static bool put_coded_literals(sample *s, bool treeless) {
    size_t count = s->literal_count, head = s->frame.size;
    size_t format = count < 6 ? 0 : count < 600 ? pick(s, 4) : count < 9000 ? 2 + pick(s, 2) : 3;
    size_t header = AIPC_MAX(format, 1) + 2, streams = format ? 4 : 1;
    size_t share = (count + streams - 1) / streams;
    s->frame.size += header;
    if (!count || (!treeless && !put_huffman_weights(s))) return s->frame.size = head, false;
    size_t jumps = s->frame.size;
    s->frame.size += 2 * (streams - 1);
    for (size_t k = 0; k < streams; k++) {
        size_t start = s->frame.size;
        for (size_t i = k * share; i < AIPC_MIN(count, (k + 1) * share); i++)
            add_field(s, s->codes[s->literals[i]], s->lengths[s->literals[i]]);
        put_backward_stream(s);
        if (k + 1 < streams) patch_number(&s->frame, jumps + 2 * k, s->frame.size - start, 2);
    }
    uint64_t sizes = count | (uint64_t)(s->frame.size - head - header) << (4 * header - 2);
    patch_number(&s->frame, head, sizes << 4 | format << 2 | (2u + treeless), header);
    return true;
}

/* The number that stands for a sequence's offset. Updates the recent ones. */
static size_t code_offset(sample *s, sequence next) {
    size_t choices[4] = {s->recent[0], s->recent[1], s->recent[2], s->recent[0] - 1};
    size_t first = !next.literals, rank = first;
    while (rank < first + 3 && choices[rank] != next.offset) rank++;
    if (rank > 1) s->recent[2] = s->recent[1];
    if (rank > 0) s->recent[1] = s->recent[0];
    s->recent[0] = next.offset;
    return rank < first + 3 ? rank - first + 1 : next.offset + 3;
}

/* Writes a table that has all the codes, and returns its mode. */
static unsigned put_sequence_table(sample *s, unsigned field, const uint8_t *codes, size_t count) {
    const aipc_zstd_field *predefined = &aipc_zstd_fields[field];
    fse_table *table = &s->tables[field];
    bool covered = true;
    for (size_t i = 0; i < count; i++) covered &= table->counts[codes[i]] != 0;
    if (!memcmp(codes, codes + 1, count - 1) && pick(s, 8)) {
        memset(table, 0, sizeof *table);
        table->counts[table->symbol[0] = codes[0]] = 1;
        put_number(&s->frame, codes[0], 1);
        return AIPC_ZSTD_MODE_RLE;
    }
    if (covered && pick(s, 2)) return AIPC_ZSTD_MODE_REPEAT;
    if (pick(s, 4)) {
        fit_fse(s, table, codes, count, 6 + (unsigned)pick(s, field == AIPC_ZSTD_OF ? 3 : 4));
        put_fse(s, table);
        return AIPC_ZSTD_MODE_FSE;
    }
    table->log = predefined->log, table->symbols = predefined->symbols;
    for (int code = 0; code < 53; code++) table->counts[code] = (int)predefined->counts[code];
    lay_out_fse(table);
    return AIPC_ZSTD_MODE_PREDEFINED;
}

/* The smallest length of each code, as RFC 8878 lists them. */
static const uint32_t literal_bases[36] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,   9,   10,  11,   12,   13,   14,   15,    16,    18,
    20, 22, 24, 28, 32, 40, 48, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536};
static const uint32_t match_bases[53] = {
    3,  4,  5,  6,  7,  8,  9,  10,  11,  12,  13,   14,   15,   16,   17,    18,    19,   20,
    21, 22, 23, 24, 25, 26, 27, 28,  29,  30,  31,   32,   33,   34,   35,    37,    39,   41,
    43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051, 4099, 8195, 16387, 32771, 65539};

static uint8_t code_length(const uint32_t *bases, size_t count, size_t length) {
    uint8_t code = 0;
    while (code + 1u < count && bases[code + 1] <= length) code++;
    return code;
}

static void put_zstd_sequences(sample *s) {
    enum { LL = AIPC_ZSTD_LL, OF = AIPC_ZSTD_OF, ML = AIPC_ZSTD_ML };
    static uint8_t codes[3][BLOCK_MAX / 3];
    static uint16_t states[3][BLOCK_MAX / 3];
    size_t count = s->sequence_count;
    if (count >= 128) put_number(&s->frame, 128 + (count >> 8), 1);
    put_number(&s->frame, count, 1);
    if (!count) return;
    for (size_t i = 0; i < count; i++) {
        sequence *next = &s->sequences[i];
        next->offset = code_offset(s, *next);
        codes[LL][i] = code_length(literal_bases, 36, next->literals);
        codes[OF][i] = (uint8_t)aipc_high_bit((uint32_t)next->offset);
        codes[ML][i] = code_length(match_bases, 53, next->match);
    }
    size_t head = s->frame.size++, modes = 0;
    for (unsigned field = 0; field < 3; field++) {
        modes = (modes | put_sequence_table(s, field, codes[field], count)) << 2;
        trace_fse(&s->tables[field], codes[field], count, 1, states[field]);
        add_field(s, states[field][0], s->tables[field].log);
    }
    patch_number(&s->frame, head, modes, 1);
    for (size_t i = 0; i < count; i++) {
        sequence next = s->sequences[i];
        unsigned ll = codes[LL][i], ml = codes[ML][i];
        add_field(s, next.offset, codes[OF][i]);
        add_field(s, next.match - match_bases[ml], aipc_zstd_ml_bits[ml]);
        add_field(s, next.literals - literal_bases[ll], aipc_zstd_ll_bits[ll]);
        if (i + 1 == count) break;
        add_transition(s, &s->tables[LL], states[LL][i], states[LL][i + 1]);
        add_transition(s, &s->tables[ML], states[ML][i], states[ML][i + 1]);
        add_transition(s, &s->tables[OF], states[OF][i], states[OF][i + 1]);
    }
    put_backward_stream(s);
}

/* `has_code` says whether the decoder knows the sample's Huffman code. */
static void put_zstd_block(sample *s, size_t size, bool last, bool *has_code) {
    size_t head = s->frame.size, start = s->content.size, type = pick(s, 16);
    type = AIPC_MIN(type, AIPC_ZSTD_BLOCK_COMPRESSED);
    s->frame.size += 3;
    if (pick(s, 2)) draw_code(s), *has_code = false;
    if (type == AIPC_ZSTD_BLOCK_RLE) {
        put_number(&s->frame, pick(s, 256), 1);
        while (s->content.size < start + size) put_number(&s->content, s->frame.data[head + 3], 1);
    } else if (type == AIPC_ZSTD_BLOCK_RAW) {
        draw_block(s, STYLE_LITERALS, size, 0, 3, 0);
        put_bytes(&s->frame, s->literals, size);
    } else {
        draw_block(s, (block_style)pick(s, STYLE_COUNT), size, 0, 3, 0);
        bool coded = pick(s, 5) && put_coded_literals(s, *has_code);
        if (!coded) put_plain_literals(s);
        *has_code |= coded;
        put_zstd_sequences(s);
        size = s->frame.size - head - 3;
    }
    patch_number(&s->frame, head, size << 3 | type << 1 | last, 3);
}

/* Up to four blocks of `size` bytes, which is at most BLOCK_MAX. */
static void build_zstd(sample *s, uint64_t seed, size_t size, bool checksums) {
    begin_sample(s, seed);
    size_t blocks = 1 + pick(s, 4), size_flag = pick(s, 2) ? 0 : 2 + pick(s, 2);
    bool has_code = false, checksum = checksums && pick(s, 2);
    put_number(&s->frame, 0xFD2FB528, 4);
    put_number(&s->frame, size_flag << 6 | 4u * checksum, 1);
    put_number(&s->frame, 8 * 8 + pick(s, 64), 1); /* a window of 256 KiB or more */
    if (size_flag) put_number(&s->frame, blocks * size, (size_t)1 << size_flag);
    while (blocks--) put_zstd_block(s, size, !blocks, &has_code);
    if (checksum) put_number(&s->frame, aipc_xxh64(s->content.data, s->content.size), 4);
}

#endif
