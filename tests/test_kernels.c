/* Every kernel, at every CPU level, against a naive loop. Buffers end where their allocation
 * ends and start at every alignment, so a sanitizer sees any stray access. */
#include "check.h"

static uint64_t seed = 1;

typedef struct {
    uint8_t *allocation, *data;
} block;

static block random_block(size_t size) {
    size_t skew = random_below(&seed, 2) ? random_below(&seed, 32) : 0;
    block made = {NULL, NULL};
    if (!size) return made;
    made.allocation = (uint8_t *)malloc(skew + size);
    made.data = made.allocation + skew;
    for (size_t i = 0; i < size; i++) made.data[i] = (uint8_t)random_next(&seed);
    return made;
}

static bool one_in(size_t count) { return !random_below(&seed, count); }

/* A number near zero, near an end of the width's range, or anywhere. */
static uint64_t awkward_number(size_t width) {
    uint64_t nudge = random_below(&seed, 5) - (uint64_t)2;
    if (one_in(3)) return nudge;
    return one_in(2) ? (uint64_t)aipc_int_max(width) + nudge : random_next(&seed);
}

static void counts_bits(void) {
    FOR_EACH_CPU_LEVEL for (size_t count = 0; count < 1200; count++) {
        size_t start = count ? random_below(&seed, 20) : 0, want = 0;
        block bits = random_block((start + count + 7) / 8);
        for (size_t i = 0; i < count; i++) want += aipc_bit(bits.data, start + i);
        CHECK_INT(aipc_count_bits(bits.data, start, count), want);
        free(bits.allocation);
    }
}

static void copies_bits(void) {
    for (size_t round = 0; round < 6000; round++) {
        size_t count = round % 300, to = random_below(&seed, 20), from = random_below(&seed, 20);
        size_t size = (to + count + 7) / 8;
        block src = random_block(one_in(5) ? 0 : (from + count + 7) / 8), dst = random_block(size);
        uint8_t want[48] = {0};
        for (size_t i = 0; i < to + count; i++) {
            bool bit =
                i < to ? aipc_bit(dst.data, i) : !src.data || aipc_bit(src.data, from + i - to);
            want[i / 8] |= (uint8_t)(bit << i % 8);
        }
        aipc_copy_bits(dst.data, to, src.data, from, count);
        CHECK(!size || !memcmp(dst.data, want, size));
        free(src.allocation), free(dst.allocation);
    }
}

static void finds_descents(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 3000; round++) {
        size_t n = round % 150, width = one_in(2) ? 4 : 8, want = AIPC_MIN(n, 1);
        block items = random_block(n * width);
        uint64_t value = one_in(4) ? awkward_number(width) - n : 0;
        for (size_t i = 0; i < n; i++) {
            value += one_in(2 * n) ? UINT64_MAX : random_below(&seed, 3);
            aipc_set_int_at(items.data, i, width, one_in(4 * n) ? awkward_number(width) : value);
        }
        while (want < n &&
               aipc_int_at(items.data, want, width) >= aipc_int_at(items.data, want - 1, width))
            want++;
        CHECK_INT(aipc_find_descent(items.data, n, width), want);
        free(items.allocation);
    }
}

static void finds_items_not_below(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 4000; round++) {
        size_t n = round % 300, width = (size_t)1 << random_below(&seed, 4), want = 0;
        uint64_t limit = awkward_number(width);
        if (!one_in(8)) limit &= UINT64_MAX >> (64 - 8 * width);
        block items = random_block(n * width);
        for (size_t i = 0; i < n && limit; i++) {
            uint64_t below = one_in(4) ? limit - 1 : random_next(&seed) % limit;
            uint64_t odd = one_in(2) ? limit : awkward_number(width);
            aipc_set_int_at(items.data, i, width, one_in(n) ? odd : below);
        }
        while (want < n && aipc_uint_at(items.data, want, width) < limit) want++;
        CHECK_INT(aipc_find_not_below(items.data, n, width, limit), want);
        free(items.allocation);
    }
}

static void checks_ranges(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 3000; round++) {
        size_t n = round % 100, width = one_in(2) ? 4 : 8;
        int64_t limit = one_in(2) ? 1000 : (int64_t)awkward_number(width);
        uint64_t most = limit < 0 ? 0 : (uint64_t)AIPC_MIN(limit, aipc_int_max(width));
        block offsets = random_block(n * width), sizes = random_block(n * width);
        bool want = true;
        for (size_t i = 0; i < n; i++) {
            uint64_t start = random_next(&seed) % (most + 1), count = most - start + one_in(4 * n);
            aipc_set_int_at(offsets.data, i, width, one_in(4 * n) ? awkward_number(width) : start);
            aipc_set_int_at(sizes.data, i, width, one_in(4 * n) ? awkward_number(width) : count);
            int64_t a = aipc_int_at(offsets.data, i, width), b = aipc_int_at(sizes.data, i, width);
            want &= a >= 0 && b >= 0 && limit >= 0 && (uint64_t)a + (uint64_t)b <= (uint64_t)limit;
        }
        CHECK_INT(aipc_ranges_within(offsets.data, sizes.data, n, width, limit), want);
        free(offsets.allocation), free(sizes.allocation);
    }
}

static void swaps_items(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 5 * 70; round++) {
        size_t n = round / 5, width = (size_t)2 << round % 5, size = n * width;
        block src = random_block(size), dst = random_block(size);
        aipc_swap_items(dst.data, src.data, n, width);
        for (size_t i = 0; i < size; i++) CHECK_INT(dst.data[i], src.data[i ^ (width - 1)]);
        aipc_swap_items(dst.data, dst.data, n, width);
        CHECK(!size || !memcmp(dst.data, src.data, size));
        free(src.allocation), free(dst.allocation);
    }
}

static void shifts_items(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 900; round++) {
        size_t n = round % 70, width = (size_t)2 << round % 3;
        uint64_t delta = awkward_number(width), mask = UINT64_MAX >> (64 - 8 * width);
        block src = random_block(n * width), dst = random_block(n * width);
        aipc_shift_items(dst.data, src.data, n, width, (int64_t)delta);
        for (size_t i = 0; i < n; i++)
            CHECK(aipc_uint_at(dst.data, i, width) ==
                  ((aipc_uint_at(src.data, i, width) + delta) & mask));
        free(src.allocation), free(dst.allocation);
    }
}

/* Decodes each character and judges its value, unlike the header, which judges byte ranges. */
static int naive_classify(const uint8_t *text, size_t size) {
    static const uint32_t least[5] = {0, 0, 0x80, 0x800, 0x10000};
    int kind = AIPC_UTF8_ASCII;
    for (size_t at = 0; at < size;) {
        unsigned lead = text[at++], length = 0;
        while (lead << length & 0x80) length++;
        if (!length) continue;
        if (length == 1 || length > 4) return AIPC_UTF8_INVALID;
        uint32_t code = lead & 0x7Fu >> length;
        for (unsigned i = 1; i < length; i++) {
            if (at == size || text[at] >> 6 != 2) return AIPC_UTF8_INVALID;
            code = code << 6 | (text[at++] & 0x3Fu);
        }
        if (code < least[length] || code > 0x10FFFF || code >> 11 == 0x1B) return AIPC_UTF8_INVALID;
        kind = AIPC_UTF8_VALID;
    }
    return kind;
}

/* Valid text in which about one character in `rarity` is not ASCII. */
static void fill_text(uint8_t *text, size_t size, size_t rarity) {
    static const char *const samples[] = {"\xC2\x80",         "\xDF\xBF",        "\xE0\xA0\x80",
                                          "\xED\x9F\xBF",     "\xEF\xBF\xBF",    "\xF0\x90\x80\x80",
                                          "\xF3\xBF\xBF\xBF", "\xF4\x8F\xBF\xBF"};
    for (size_t at = 0; at < size;) {
        const char *next = samples[random_below(&seed, AIPC_COUNT(samples))];
        if (!one_in(rarity) || strlen(next) > size - at) next = "\x7F";
        while (*next) text[at++] = (uint8_t)*next++;
    }
}

static void classifies_random_text(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 4000; round++) {
        size_t size = round % 400;
        block text = random_block(size);
        fill_text(text.data, size, one_in(2) ? 2 : size + 1);
        if (size && one_in(2)) {
            size_t at = one_in(3) ? size - 1 - random_below(&seed, AIPC_MIN(size, 4))
                                  : random_below(&seed, size);
            text.data[at] = (uint8_t)random_next(&seed);
        }
        int expected = naive_classify(text.data, size);
        if (!AIPC_FOR_SPEED && expected) expected = AIPC_UTF8_VALID;
        CHECK_INT(aipc_classify_utf8(text.data, size), expected);
        free(text.allocation);
    }
}

static void classifies_every_kind_of_pair(void) {
    FOR_EACH_CPU_LEVEL for (unsigned round = 0; round < 256 * 32 * 3; round++) {
        uint8_t text[80] = {0xC3, 0xA9};
        size_t at = 2 + random_below(&seed, sizeof text - 5), second = round / 256 % 32;
        text[at] = (uint8_t)round;
        text[at + 1] = (uint8_t)(second / 2 * 16 + second % 2 * 15);
        memset(text + at + 2, 0x80, round / (256 * 32));
        CHECK_INT(aipc_classify_utf8(text, sizeof text), naive_classify(text, sizeof text));
    }
}

static void finds_splits(void) {
    const uint8_t text[] = "a\xC3\xA9\xE2\x82\xAC";
    const uint64_t starts[] = {0, 1, 3}, middles[] = {2, 4, 5};
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 600; round++) {
        size_t n = round % 50, width = one_in(2) ? 4 : 8, want = n;
        block offsets = random_block(n * width);
        for (size_t i = n; i--;) {
            if (one_in(n)) want = i;
            aipc_set_int_at(offsets.data, i, width, (want == i ? middles : starts)[i % 3]);
        }
        CHECK_INT(aipc_find_split(text, offsets.data, n, width), want);
        free(offsets.allocation);
    }
}

enum { VIEW_BUFFERS = 3, VIEW_BUFFER_SIZE = 200 };

static void fill_view(uint8_t *view, const arrow_ipc_buffer *buffer, size_t index, bool is_long,
                      size_t rarity) {
    size_t size = is_long ? 13 + random_below(&seed, 20) : random_below(&seed, 13);
    memset(view, 0, 16);
    aipc_set_host32(view, (uint32_t)size);
    if (!is_long) fill_text(view + 4, size, rarity);
    if (!is_long) return;
    size_t offset = one_in(4) ? buffer->size - size : random_below(&seed, buffer->size - size);
    memcpy(view + 4, (const uint8_t *)buffer->data + offset, 4);
    aipc_set_host32(view + 8, (uint32_t)index);
    aipc_set_host32(view + 12, (uint32_t)offset);
}

typedef struct {
    bool valid, split;
    uint64_t long_bytes;
} verdict;

static verdict naive_views(const uint8_t *view, size_t n, const arrow_ipc_buffer *buffers,
                           bool text) {
    verdict found = {true, false, 0};
    for (; n-- && found.valid; view += 16) {
        int64_t size = aipc_int_at(view, 0, 4), index = aipc_int_at(view, 2, 4);
        int64_t offset = aipc_int_at(view, 3, 4), end = offset + size;
        if (size <= 12) {
            found.valid = size >= 0 && (!text || naive_classify(view + 4, (size_t)size));
            continue;
        }
        found.valid = index >= 0 && index < VIEW_BUFFERS && offset >= 0 &&
                      end <= (int64_t)buffers[index].size;
        if (!found.valid) break;
        const uint8_t *data = (const uint8_t *)buffers[index].data;
        found.split |= data[offset] >> 6 == 2;
        found.split |= end < (int64_t)buffers[index].size && data[end] >> 6 == 2;
        found.long_bytes += (uint64_t)size;
    }
    return found;
}

static void damage_view(uint8_t *view) {
    size_t word = random_below(&seed, 4);
    uint64_t near = aipc_uint_at(view, word, 4) + (one_in(2) ? 1 : UINT64_MAX);
    aipc_set_int_at(view, word, 4, one_in(2) ? near : awkward_number(4));
}

static void screens_views(void) {
    FOR_EACH_CPU_LEVEL for (size_t round = 0; round < 2400; round++) {
        size_t n = round % (round % 4 ? 41 : 301), long_share = random_below(&seed, 4), index = 0;
        size_t rarity = one_in(2) ? 3 : 2000, stay = one_in(2) ? 1 : 50;
        block data[VIEW_BUFFERS], views = random_block(16 * n);
        arrow_ipc_buffer buffers[VIEW_BUFFERS];
        for (size_t i = 0; i < VIEW_BUFFERS; i++) {
            data[i] = random_block(buffers[i].size = VIEW_BUFFER_SIZE - 50 * i);
            fill_text(data[i].data, buffers[i].size, 200);
            buffers[i].data = data[i].data;
        }
        for (size_t i = 0; i < n; i++) {
            if (one_in(stay)) index = random_below(&seed, VIEW_BUFFERS);
            bool is_long = random_below(&seed, 3) < long_share;
            fill_view(views.data + 16 * i, &buffers[index], index, is_long, rarity);
        }
        bool damaged = n && one_in(2), text = !one_in(4);
        if (damaged) damage_view(views.data + 16 * random_below(&seed, n));
        verdict want = naive_views(views.data, n, buffers, text);
        uint64_t long_bytes;
        if (aipc_views_plain(views.data, n, buffers, VIEW_BUFFERS, text, &long_bytes)) {
            CHECK(want.valid);
            CHECK_INT(long_bytes, want.long_bytes);
            CHECK_INT(aipc_views_split(views.data, n, buffers), want.split);
        } else {
            CHECK(damaged || !AIPC_FOR_SPEED);
        }
        for (size_t i = 0; i < VIEW_BUFFERS; i++) free(data[i].allocation);
        free(views.allocation);
    }
}

int main(void) {
    RUN(counts_bits);
    RUN(copies_bits);
    RUN(finds_descents);
    RUN(finds_items_not_below);
    RUN(checks_ranges);
    RUN(swaps_items);
    RUN(shifts_items);
    RUN(classifies_random_text);
    RUN(classifies_every_kind_of_pair);
    RUN(finds_splits);
    RUN(screens_views);
    return check_summary();
}
