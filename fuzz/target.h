/* What every target on the public API shares. An input is SETTINGS bytes that choose options and
 * calls, then the payload. Any broken promise aborts, which libFuzzer reports as a finding. */
#ifndef TARGET_H
#define TARGET_H

#define _POSIX_C_SOURCE 200809L

#include "arrow_ipc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SETTINGS = 8, MOST_DECOMPRESSED = 1 << 20 };

static arrow_ipc_error error;

static inline void require_at(bool held, const char *file, int line, const char *text) {
    if (held) return;
    fprintf(stderr, "%s:%d: broken: %s\nlast error: %s\n", file, line, text, error.message);
    abort();
}
#define REQUIRE(condition) require_at(!!(condition), __FILE__, __LINE__, #condition)

typedef struct {
    uint64_t choices;
    uint8_t *block, *bytes; /* the payload ends where its block does, at any alignment */
    size_t size;
} fuzz_input;

/* A number below `count`, from what is left of the settings. Zeroed settings give zeros. */
static inline unsigned choose(fuzz_input *input, unsigned count) {
    unsigned choice = (unsigned)(input->choices % count);
    input->choices /= count;
    return choice;
}

static inline bool input_open(fuzz_input *input, const uint8_t *data, size_t size) {
    if (size < SETTINGS) return false;
    memcpy(&input->choices, data, SETTINGS);
    size_t shift = choose(input, 2) ? 1 + data[SETTINGS - 1] % 7 : 0;
    input->size = size - SETTINGS;
    REQUIRE(input->block = malloc(shift + input->size));
    input->bytes = memcpy(input->block + shift, data + SETTINGS, input->size);
    return true;
}

static inline int input_close(fuzz_input *input) {
    free(input->block);
    return 0;
}

/* Runs the jobs last to first, which must make no difference. */
static inline void run_backwards(void *, arrow_ipc_job_fn job, void *context, int count) {
    while (count--) job(context, count);
}
static const arrow_ipc_jobs backwards = {run_backwards, NULL, 3};

static inline arrow_ipc_read_options choose_reading(fuzz_input *input) {
    arrow_ipc_read_options options = {.max_decompressed = MOST_DECOMPRESSED};
    options.strict = choose(input, 2);
    options.first_stream = choose(input, 2);
    options.jobs = choose(input, 2) ? &backwards : NULL;
    return options;
}

static inline arrow_ipc_write_options choose_writing(fuzz_input *input) {
    arrow_ipc_write_options options = {.codec = (arrow_ipc_codec)(choose(input, 4) % 3)};
    options.format = choose(input, 2) ? ARROW_IPC_FORMAT_FILE : ARROW_IPC_FORMAT_STREAM;
    options.deltas = choose(input, 2);
    options.checksums = choose(input, 2) && options.codec;
    options.small_tables = choose(input, 4) != 3; /* the large ones take long to clear */
    options.jobs = choose(input, 2) ? &backwards : NULL;
    return options;
}

/* Written from the definition, and so independent of the library's kernels. */
static inline bool is_utf8(const char *text, size_t size) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (const uint8_t *at = (const uint8_t *)text, *end = at + size; at < end;) {
        uint32_t code = *at++;
        if (code < 0x80) continue;
        int more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : 1;
        if (code < 0xC0 || code > 0xF7 || end - at < more) return false;
        code &= 0x3Fu >> more;
        for (int i = 0; i < more; code = code << 6 | (*at++ & 0x3F), i++)
            if (*at >> 6 != 2) return false;
        if (code < least[more] || code > 0x10FFFF || code >> 11 == 0x1B) return false;
    }
    return true;
}

static inline bool is_printable(const char *text) {
    for (const char *at = text; *at; at++)
        if ((uint8_t)*at < ' ' || *at == 0x7F) return false;
    return is_utf8(text, strlen(text));
}

/* A failure must come with a message that is safe to print. Returns its status. */
static inline arrow_ipc_status checked(arrow_ipc_status status) {
    if (status) REQUIRE(error.message[0] && is_printable(error.message));
    return status ? error.status : status;
}

#endif
