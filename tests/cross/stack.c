/* Measures the stack on the board, by painting the stack before a job and seeing how much of
 * the paint is gone. Reading is the worst of a stream and a file, sound and with each byte damaged.
 * It prints one "name bytes" pair on each line. */
#include "jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 100, DEEP = 32, PAINT_WORDS = 3000, PAINT = 0x5AC3E1F7 };

static uint64_t block[1 << 15];
static uint8_t output[1 << 16];
static size_t output_size;
static arrow_ipc_error error;

static int32_t offsets[ROWS + 1], zeros[ROWS];
static double levels[ROWS];
static char bits[ROWS], letters[ROWS];

/* Three columns, and then any levels of a fourth, each the child of the one before. */
static arrow_ipc_field fields[4 + DEEP] = {{.name = "count", .type = ARROW_IPC_INT32},
                                           {.name = "level", .type = ARROW_IPC_FLOAT64},
                                           {.name = "name", .type = ARROW_IPC_UTF8}};
static arrow_ipc_array arrays[4 + DEEP] = {
    {.length = ROWS, .buffers = {{bits, sizeof bits}, {offsets, sizeof offsets}}},
    {.length = ROWS, .buffers[1] = {levels, sizeof levels}},
    {.length = ROWS, .buffers = {{0}, {offsets, sizeof offsets}, {letters, sizeof letters}}}};
static arrow_ipc_schema schema = {.field_count = 3, .fields = fields};
static arrow_ipc_array table = {.length = ROWS, .child_count = 3, .children = arrays};

static arrow_ipc_write_options writing = {
    .memory = block, .memory_size = sizeof block, .small_tables = true};
static const arrow_ipc_read_options reading = {.memory = block, .memory_size = sizeof block};

static int collect(void *user, const void *bytes, size_t size) {
    (void)user;
    if (size > sizeof output - output_size) return 1;
    memcpy(output + output_size, bytes, size);
    output_size += size;
    return 0;
}

typedef struct {
    unsigned reading, writing;
} depths;

/* Runs one job, and raises `most` to the stack that it took. */
static arrow_ipc_status painted(bool writes, unsigned *most) {
    static double sum;
    volatile uint32_t *top, *low;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (low = top; low > top - PAINT_WORDS;) *--low = PAINT;
    arrow_ipc_status status = writes ? write_job(collect, &schema, &table, &writing, &error)
                                     : read_job(output, output_size, &reading, &sum, &error);
    if (*low != PAINT) abort();
    while (*low == PAINT) low++;
    if (4 * (unsigned)(top - low) > *most) *most = 4 * (unsigned)(top - low);
    return status;
}

static depths measure(bool damage) {
    depths most = {0, 0};
    for (int file = 0; file < 2; file++) {
        writing.format = file ? ARROW_IPC_FORMAT_FILE : ARROW_IPC_FORMAT_STREAM;
        output_size = 0;
        if (painted(true, &most.writing) || painted(false, &most.reading))
            exit(printf("failed with status %d: %s\n", (int)error.status, error.message));
        for (size_t at = 0; damage && at < output_size; at++) {
            output[at] ^= 0x84;
            painted(false, &most.reading);
            output[at] ^= 0x84;
        }
    }
    return most;
}

static depths measure_nested(arrow_ipc_type type, int levels_deep) {
    schema.field_count = table.child_count = 4;
    for (int i = 3; i < 3 + levels_deep; i++) {
        fields[i] = (arrow_ipc_field){"nest", type, 1, fields + i + 1, .size = 1};
        arrays[i] = (arrow_ipc_array){.length = ROWS, .child_count = 1, .children = arrays + i + 1};
        arrays[i].buffers[1] =
            (arrow_ipc_buffer){type == ARROW_IPC_LIST ? offsets : zeros, 4 * ROWS};
        if (type == ARROW_IPC_LIST) arrays[i].buffers[1].size = sizeof offsets;
        arrays[i].buffers[2] = (arrow_ipc_buffer){offsets, sizeof offsets};
        if (type == ARROW_IPC_LIST_VIEW) arrays[i].buffers[2].size = 4 * ROWS;
    }
    fields[3 + levels_deep] = fields[0];
    arrays[3 + levels_deep] = arrays[0];
    return measure(false);
}

static depths measure_level(void) {
    static const arrow_ipc_type types[] = {ARROW_IPC_STRUCT, ARROW_IPC_LIST, ARROW_IPC_FIXED_LIST,
                                           ARROW_IPC_LIST_VIEW, ARROW_IPC_DENSE_UNION};
    depths most = {0, 0};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        depths half = measure_nested(types[i], DEEP / 2), all = measure_nested(types[i], DEEP);
        depths each = {(all.reading - half.reading) / (DEEP / 2),
                       (all.writing - half.writing) / (DEEP / 2)};
        if (each.reading > most.reading) most.reading = each.reading;
        if (each.writing > most.writing) most.writing = each.writing;
    }
    return most;
}

static void report(const char *what, depths most) {
    printf("read_%s %u\nwrite_%s %u\n", what, most.reading, what, most.writing);
}

int main(void) {
    memset(bits, 0xEF, sizeof bits);
    for (int i = 0; i < ROWS; i++)
        offsets[i + 1] = i + 1, levels[i] = i % 7, letters[i] = (char)('a' + i * i % 11);
#ifdef ARROW_IPC_NO_ZSTD
    report("flat", measure(true));
    const arrow_ipc_array words = arrays[2];
    fields[2].index_type = ARROW_IPC_INT32;
    arrays[2].buffers[2].size = 0;
    arrays[2].dictionary = &words;
    report("dictionary", measure(true));
    report("level", measure_level());
#else
    (void)measure_level;
    writing.codec = ARROW_IPC_CODEC_LZ4;
    report("lz4", measure(true));
    writing.codec = ARROW_IPC_CODEC_ZSTD;
    report("zstd", measure(true));
#endif
    return 0;
}
