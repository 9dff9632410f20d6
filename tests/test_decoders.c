/* The LZ4 and Zstd decoders and their checksums: frames written by hand for each rule and error,
 * and random ones, whole and damaged, for the fast paths. */
#include "frame_builder.h"

typedef enum { LZ4, ZSTD } codec;

static sample built;
static byte_list frame;
static arrow_ipc_error error;
static aipc_zstd_decoder *scratch; /* shared by all cases, so it holds what failures leave */

/* Decodes from and into buffers of exact size. Success must give `content`, if there is one. */
static arrow_ipc_status decode(codec kind, const uint8_t *bytes, size_t size, size_t capacity,
                               const void *content, size_t content_size) {
    uint8_t *src = size ? (uint8_t *)memcpy(malloc(size), bytes, size) : NULL;
    uint8_t *dst = capacity ? (uint8_t *)malloc(capacity) : NULL;
    size_t written = 1;
    error.message[0] = 0;
    arrow_ipc_status status =
        kind == LZ4 ? aipc_lz4_decode(src, size, dst, capacity, &written, &error)
                    : aipc_zstd_decode(scratch, src, size, dst, capacity, &written, &error);
    if (status) {
        CHECK(!written && (!WORDY || (error.status == status && (uint64_t)error.offset <= size)));
        CHECK_CONTAINS(error.message, kind == LZ4 ? "LZ4: " : "Zstd: ");
    } else if (CHECK(written <= capacity) && content && CHECK_INT(written, content_size)) {
        CHECK(!written || !memcmp(dst, content, written));
    }
    free(src);
    free(dst);
    return status;
}

/* Bytes in hex. Text goes between single quotes, and "N*" repeats the next byte N times. */
static void put_hex(byte_list *list, const char *text) {
    for (char *end; *text; text = end + (*end != 0)) {
        if (*text == '\'') {
            end = strchr(text + 1, '\'');
            put_bytes(list, (const uint8_t *)text + 1, (size_t)(end++ - text - 1));
            continue;
        }
        unsigned long count = strtoul(text, &end, 10);
        bool repeated = *end == '*';
        unsigned long byte = strtoul(repeated ? end + 1 : text, &end, 16);
        for (count = repeated ? count : 1; count; count--) put_number(list, byte, 1);
    }
}

static const byte_list *from_hex(const char *text) {
    frame.size = 0;
    put_hex(&frame, text);
    return &frame;
}

/* One frame of one compressed block. Zstd's has a window of 1 KiB. */
static const byte_list *from_block(codec kind, const char *block) {
    size_t body = from_hex(kind == LZ4 ? "04 22 4D 18 60 40 82 4*0" : "28 B5 2F FD 5*0")->size;
    put_hex(&frame, block);
    if (kind == ZSTD) patch_number(&frame, body - 3, (frame.size - body) << 3 | 5, 3);
    if (kind == LZ4) patch_number(&frame, body - 4, frame.size - body, 4), put_hex(&frame, "4*0");
    return &frame;
}

static void gives(codec kind, const byte_list *input, const char *content_hex) {
    static byte_list content;
    content.size = 0;
    put_hex(&content, content_hex);
    FOR_EACH_CPU_LEVEL {
        for (size_t spare = 0; spare <= 200; spare += 200) {
            decode(kind, input->data, input->size, content.size + spare, content.data,
                   content.size);
            CHECK_TEXT(error.message, "");
        }
    }
}

static void fails(codec kind, const byte_list *input, arrow_ipc_status status, const char *cause) {
    CHECK_INT(decode(kind, input->data, input->size, 1 << 17, NULL, 0), status);
    CHECK_CONTAINS(error.message, cause);
}

static void frame_fails(codec kind, const char *hex, const char *cause) {
    fails(kind, from_hex(hex), ARROW_IPC_MALFORMED, cause);
}

static void block_fails(codec kind, const char *hex, const char *cause) {
    fails(kind, from_block(kind, hex), ARROW_IPC_MALFORMED, cause);
}

/* -- written by hand -- */

#define LZ4_HEAD "04 22 4D 18 60 40 82 "
#define LZ4_LINKED "04 22 4D 18 40 40 C0 "
#define ZSTD_MAGIC "28 B5 2F FD "
#define ZSTD_HEAD ZSTD_MAGIC "00 00 "
#define SKIPPABLE "5A 2A 4D 18 02 00 00 00 'no' "

/* The expected values are those of the xxHash library, for bytes 0, 1, 2 and so on. */
static void checksums_match_the_reference(void) {
    static const struct {
        size_t size;
        uint32_t xxh32;
        uint64_t xxh64;
    } known[] = {{0, 0x02CC5D05, 0xEF46DB3751D8E999},  {1, 0xCF65B03E, 0xE934A84ADB052768},
                 {15, 0x57C01ECE, 0xA948F5F0F6ABAC2D}, {16, 0xB72837F4, 0x44B6EF2FB84169F7},
                 {32, 0x830741C1, 0xCBF59C5116FF32B4}, {255, 0xB4D58730, 0x0F7D97507CAAD693}};
    uint8_t bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)i;
    for (size_t i = 0; i < AIPC_COUNT(known); i++) {
        const uint8_t *data = known[i].size ? bytes : NULL;
        CHECK(aipc_xxh32(data, known[i].size) == known[i].xxh32);
        CHECK(aipc_xxh64(data, known[i].size) == known[i].xxh64);
    }
}

static void frames_follow_one_another(void) {
    gives(LZ4, from_hex(""), "");
    gives(ZSTD, from_hex(SKIPPABLE), "");
    gives(LZ4, from_hex(LZ4_HEAD "1 0 0 80 'a' 4*0 " SKIPPABLE LZ4_HEAD "1 0 0 80 'b' 4*0"),
          "'ab'");
    gives(ZSTD, from_hex(SKIPPABLE ZSTD_HEAD "9 0 0 'a' " ZSTD_HEAD "13 0 0 'b'"), "'abb'");
    frame_fails(LZ4, ZSTD_HEAD, "0xfd2fb528 is not the magic number");
    frame_fails(ZSTD, "50 2A 4D 18 4*FF", "cut off");
    frame_fails(ZSTD, ZSTD_HEAD "1 0 0 'x'", "cut off");
    if (WORDY) CHECK_INT(error.offset, 9);
}

static void errors_are_optional(void) {
    size_t written;
    from_hex("'neither'");
    CHECK_INT(aipc_lz4_decode(frame.data, 7, NULL, 0, &written, NULL), ARROW_IPC_MALFORMED);
    CHECK_INT(aipc_zstd_decode(scratch, frame.data, 7, NULL, 0, &written, NULL),
              ARROW_IPC_MALFORMED);
}

/* Rewrites the header checksum of the LZ4 frame in hand, which follows `size` bytes. */
static const byte_list *lz4_signed(const char *hex, size_t size) {
    from_hex(hex);
    frame.data[size] = (uint8_t)(aipc_xxh32(frame.data + 4, size - 4) >> 8);
    return &frame;
}

static void lz4_headers_are_checked(void) {
    static const char *const unknown[] = {"04 22 4D 18 A0 40 0", "04 22 4D 18 62 40 0",
                                          "04 22 4D 18 60 30 0", "04 22 4D 18 60 41 0",
                                          "04 22 4D 18 60 C0 0"};
    for (size_t i = 0; i < AIPC_COUNT(unknown); i++)
        fails(LZ4, lz4_signed(unknown[i], 6), ARROW_IPC_MALFORMED, "unknown version or reserved");
    frame_fails(LZ4, "04 22 4D 18 60 40 83 4*0", "header checksum");
    fails(LZ4, lz4_signed("04 22 4D 18 61 40 1 0 0 0 0 4*0", 10), ARROW_IPC_UNSUPPORTED,
          "dictionary");
    fails(LZ4, lz4_signed("04 22 4D 18 68 40 2 7*0 0 1 0 0 80 'a' 4*0", 14), ARROW_IPC_MALFORMED,
          "declares 2 bytes but holds 1");
    fails(LZ4, lz4_signed("04 22 4D 18 70 40 0 1 0 0 80 'a' 8*0", 6), ARROW_IPC_MALFORMED,
          "block checksum");
    fails(LZ4, lz4_signed("04 22 4D 18 64 40 0 8*0", 6), ARROW_IPC_MALFORMED, "content checksum");
    frame_fails(LZ4, LZ4_HEAD "1 0 1 80", "65537 bytes is over the frame's limit of 65536");
}

static void lz4_blocks_follow_the_rules(void) {
    gives(LZ4, from_hex(LZ4_HEAD "0 0 0 80 1 0 0 80 'a' 4*0"), "'a'");
    gives(LZ4, from_block(LZ4, "23 'ab' 2 0 10 'c'"), "'ababababac'");
    gives(LZ4, from_block(LZ4, "FF FF 0 270*61 1 0 FF 1 10 'b'"), "545*61 'b'");
    gives(LZ4, from_hex(LZ4_LINKED "2 0 0 80 'ab' 4 0 0 0 0 2 0 0 4*0"), "'ababab'");
    frame_fails(LZ4, LZ4_HEAD "2 0 0 80 'ab' 4 0 0 0 0 2 0 0 4*0", "offset 2 is outside");
    frame_fails(LZ4, LZ4_LINKED "2 0 0 80 'ab' 4*0 " LZ4_LINKED "4 0 0 0 0 2 0 0 4*0", "offset 2");
    block_fails(LZ4, "10 'a' 0 0 0", "offset 0 is outside");
    block_fails(LZ4, "10 'a' 0 0 F0 50 95*0", "offset 0 is outside");
    block_fails(LZ4, "10 'a' 2 0 F0 50 95*0", "offset 2 is outside");
    block_fails(LZ4, "1F 'a' 1 0 257*FF 0 0", "more than the frame's limit");
    static const char *const cut_off[] = {"F0",         "F0 FF",         "20 'a'",      "10 'a' 1",
                                          "10 'a' 1 0", "1F 'a' 1 0 FF", "1F 'a' 1 0 0"};
    for (size_t i = 0; i < AIPC_COUNT(cut_off); i++)
        block_fails(LZ4, cut_off[i], "middle of a sequence");
}

static void zstd_headers_are_checked(void) {
    gives(ZSTD, from_hex(ZSTD_MAGIC "20 0 1 0 0"), "");
    gives(ZSTD, from_hex(ZSTD_MAGIC "63 4*0 1 0 0B 8 0 'a'"), "257*61");
    gives(ZSTD, from_hex(ZSTD_MAGIC "10 FF 9 0 0 'a'"), "'a'");
    gives(ZSTD, from_hex(ZSTD_MAGIC "0 1 3 24 0 'a'"), "1152*61");
    frame_fails(ZSTD, ZSTD_MAGIC "0 1 0B 24 0 'a'", "1153 bytes is over the frame's limit of 1152");
    frame_fails(ZSTD, ZSTD_MAGIC "0 FF 0B 0 10 'a'", "limit of 131072");
    frame_fails(ZSTD, ZSTD_MAGIC "28 0 1 0 0", "reserved bit");
    frame_fails(ZSTD, ZSTD_HEAD "7 0 0", "reserved type");
    frame_fails(ZSTD, ZSTD_MAGIC "20 2 9 0 0 'a'", "declares 2 bytes but holds 1");
    frame_fails(ZSTD, ZSTD_MAGIC "24 0 1 0 0 4*0", "content checksum");
    fails(ZSTD, from_hex(ZSTD_MAGIC "21 7 0 1 0 0"), ARROW_IPC_UNSUPPORTED, "dictionary");
}

/* The weights "80 10" give the one-bit codes 0 and 1 to the bytes 0 and 1. */
static void zstd_literals_follow_the_rules(void) {
    gives(ZSTD, from_block(ZSTD, "0 0"), "");
    gives(ZSTD, from_block(ZSTD, "19 'a' 80 0"), "'aaa'");
    gives(ZSTD, from_block(ZSTD, "2C 0 0 'ab' 0"), "'ab'");
    gives(ZSTD, from_block(ZSTD, "32 C0 0 80 10 0D 0"), "1 0 1");
    gives(ZSTD, from_block(ZSTD, "66 0 3 80 10 1 0 1 0 1 0 7 4 5 1 0"), "1 1 0 0 0 1");
    block_fails(ZSTD, "", "cut off");
    block_fails(ZSTD, "15 40 'a' 0", "more than the frame's limit");
    block_fails(ZSTD, "0 0 0", "bytes left over");
    block_fails(ZSTD, "33 40 0 0D 0", "no Huffman table to repeat");
    block_fails(ZSTD, "56 0 3 80 10 1 0 1 0 1 0 7 4 5 1 0", "too few literals for four");
    block_fails(ZSTD, "66 0 3 80 10 9 0 1 0 1 0 7 4 5 1 0", "cut off");
    block_fails(ZSTD, "32 C0 0 80 10 0 0", "no end mark");
    block_fails(ZSTD, "32 C0 0 80 10 1D 0", "does not end with its last literal");
    block_fails(ZSTD, "F2 C0 0 80 10 5 0", "does not end with its last literal");
    block_fails(ZSTD, "32 C0 0 80 00 0D 0", "no complete code");
    block_fails(ZSTD, "32 C0 0 80 C0 0D 0", "no complete code");
    block_fails(ZSTD, "32 C0 0 81 31 0D 0", "no complete code");
    block_fails(ZSTD, "32 C0 0 80 20 0D 0", "no Huffman weight is 1");
    block_fails(ZSTD, "32 C0 0 80 B0 0D 0", "no Huffman weight is 1");
    block_fails(ZSTD, "32 40 1 3 F0 3 0 0D 0", "stream of Huffman weights");
    block_fails(ZSTD, "32 40 1 3 F0 3 1 0D 0", "stream of Huffman weights");
    block_fails(ZSTD, "32 80 1 4 F0 3 0 4 0D 0", "too many Huffman weights");
    block_fails(ZSTD, "32 40 1 3 2 0 1 0D 0", "accuracy of 7 is over 6");
}

/* Modes 54 give each field one code: literal length, offset, match length. */
static void zstd_sequences_follow_the_rules(void) {
    gives(ZSTD, from_block(ZSTD, "18 'abc' 1 54 2 2 1 5"), "'abababc'");
    gives(ZSTD, from_block(ZSTD, "40 'abcdefgh' 1 54 8 1 0 2"), "'abcdefghefg'");
    gives(ZSTD, from_block(ZSTD, "40 'abcdefgh' 1 54 8 1 0 3"), "'abcdefghabc'");
    gives(ZSTD, from_hex(ZSTD_HEAD "20 0 0 'abcd' 3D 0 0 0 2 54 0 0 0 1"), "'abcdabcccc'");
    gives(ZSTD, from_hex(ZSTD_MAGIC "0 38 65 0 0 1D F0 7 'a' FF 1 0 54 1 0 0 1"), "130052*61");
    block_fails(ZSTD, "8 'a' 1 55 1 0 0 1", "reserved bits");
    block_fails(ZSTD, "8 'a' 1 D4 0 0 1", "no FSE table to repeat");
    block_fails(ZSTD, "8 'a' 1 54 24 0 0 1", "code 36 is out of range");
    block_fails(ZSTD, "8 'a' 1 54 1 20 0 1", "code 32 is out of range");
    block_fails(ZSTD, "8 'a' 1 54 1 0 35 1", "code 53 is out of range");
    block_fails(ZSTD, "8 'a' 1 64 1 4 0 1", "accuracy of 9 is over 8");
    block_fails(ZSTD, "8 'a' 1 94 10 FE 8*FF", "too many symbols");
    block_fails(ZSTD, "8 'a' 1 94 0", "cut off");
    block_fails(ZSTD, "8 'a' 1 54 2 0 0 1", "more literals than it has");
    block_fails(ZSTD, "8 'a' 1 54 1 2 0 5", "offset 2 is outside");
    block_fails(ZSTD, "0 1 54 0 1 0 3", "offset 0 is outside");
    block_fails(ZSTD, "0 2 54 0 1 0 7", "offset 0 is outside");
    block_fails(ZSTD, "8 'a' 1 54 1 1F 0 4*FF", "offset 4294967292 is outside");
    block_fails(ZSTD, "8 'a' 1 54 1 0 2E 0 4", "more than the frame's limit");
    static const char *const uneven[] = {"8 'a' 1 54 1 0 0",     "8 'a' 1 54 1 0 0 0",
                                         "8 'a' 1 54 1 0 0 2",   "8 'a' 2 54 1 2 0 1",
                                         "8 'a' 1 54 1 1F 34 1", "8 'a' 1 0 1"};
    for (size_t i = 0; i < AIPC_COUNT(uneven); i++)
        block_fails(ZSTD, uneven[i], "does not end with its last sequence");
}

static void zstd_frames_forget_their_tables(void) {
    frame_fails(ZSTD, ZSTD_HEAD "3D 0 0 32 C0 0 80 10 0D 0 " ZSTD_HEAD "2D 0 0 33 40 0 0D 0",
                "no Huffman table to repeat");
    frame_fails(ZSTD, ZSTD_HEAD "45 0 0 8 'a' 1 54 1 0 0 1 " ZSTD_HEAD "2D 0 0 8 'a' 1 FC 1",
                "no FSE table to repeat");
    frame_fails(ZSTD, ZSTD_HEAD "23 0 0 'a' " ZSTD_HEAD "3D 0 0 0 1 54 0 0 0 1", "offset 4");
}

/* -- random -- */

static void build(codec kind, uint64_t seed, size_t size, bool checksums) {
    (kind == LZ4 ? build_lz4 : build_zstd)(&built, seed, size, checksums);
}

static arrow_ipc_status decode_built(codec kind, size_t size, size_t capacity) {
    return decode(kind, built.frame.data, size, capacity, built.content.data, built.content.size);
}

static void random_frames_give_their_content(void) {
    for (uint64_t seed = 0; seed < 600; seed++) {
        uint64_t random = seed;
        codec kind = (codec)(seed % 2);
        size_t size = random_below(&random, (size_t)2 << seed / 2 % 13);
        build(kind, seed, seed % 25 ? size : BLOCK_MAX - size, true);
        FOR_EACH_CPU_LEVEL {
            size_t spare = cpu_level == AIPC_CPU_VECTOR ? random_below(&random, 100) : 0;
            if (!CHECK(!decode_built(kind, built.frame.size, built.content.size + spare)))
                printf("seed %d: %s\n", (int)seed, error.message);
        }
    }
}

static void any_cut_of_input_or_room_fails(void) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        codec kind = (codec)(seed % 2);
        build(kind, seed, 150, true);
        for (size_t size = 1; size < built.frame.size; size++)
            CHECK_INT(decode_built(kind, size, built.content.size), ARROW_IPC_MALFORMED);
        for (size_t room = 0; room < built.content.size; room++)
            CHECK_INT(decode_built(kind, built.frame.size, room), ARROW_IPC_LIMIT);
    }
}

/* With no checksum a damaged frame may pass, but every CPU level must judge it alike. */
static void damage_does_no_harm(void) {
    for (uint64_t seed = 0; seed < 120; seed++) {
        codec kind = (codec)(seed % 2);
        build(kind, seed, seed % 15 ? 50 * (size_t)seed : 30000, false);
        for (int round = 0; round < 24; round++) {
            size_t at = pick(&built, round % 2 ? built.frame.size : AIPC_MIN(built.frame.size, 99));
            uint8_t *byte = &built.frame.data[at], before = *byte;
            *byte = (uint8_t)(round % 3 ? before ^ 1u << pick(&built, 8) : 255 * pick(&built, 2));
            arrow_ipc_error first = {ARROW_IPC_OK, "", 0, 0};
            FOR_EACH_CPU_LEVEL {
                decode(kind, built.frame.data, built.frame.size, built.content.size, NULL, 0);
                if (cpu_level == AIPC_CPU_PORTABLE) first = error;
                CHECK_TEXT(error.message, first.message);
            }
            *byte = before;
        }
    }
}

int main(void) {
    scratch = (aipc_zstd_decoder *)malloc(sizeof *scratch);
    aipc_zstd_decoder_init(scratch);
    RUN(checksums_match_the_reference);
    RUN(frames_follow_one_another);
    RUN(errors_are_optional);
    RUN(lz4_headers_are_checked);
    RUN(lz4_blocks_follow_the_rules);
    RUN(zstd_headers_are_checked);
    RUN(zstd_literals_follow_the_rules);
    RUN(zstd_sequences_follow_the_rules);
    RUN(zstd_frames_forget_their_tables);
    RUN(random_frames_give_their_content);
    RUN(any_cut_of_input_or_room_fails);
    RUN(damage_does_no_harm);
    free(scratch);
    return check_summary();
}
