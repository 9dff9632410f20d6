/* Pushed fragments must give what the same bytes give from memory. Each fragment is freed as soon
 * as the rules allow, so that a pointer kept into one is noticed. */
#include "reading.h"

/* Returns whether to go on. After an end marker the reader needs no more, but takes it. */
static bool drain(outcome *seen, arrow_ipc_reader *reader) {
    while (take_batch(seen, reader, arrow_ipc_next_batch(reader))) continue;
    return seen->count < MOST_BATCHES && !arrow_ipc_reader_state(reader).status;
}

static outcome read_pushed(fuzz_input *input, const arrow_ipc_read_options *options) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(options, &error);
    outcome seen = {0};
    size_t largest = (size_t)1 << (12 - choose(input, 13));
    uint32_t state = choose(input, 256);
    bool wanted = true;
    for (size_t at = 0, size; wanted && at < input->size; at += size) {
        state = state * 1664525 + 1013904223;
        size = (state >> 16) % (largest + 1);
        if (size > input->size - at) size = input->size - at;
        uint8_t *fragment = malloc(size);
        REQUIRE(fragment);
        arrow_ipc_push(reader, memcpy(fragment, input->bytes + at, size), size);
        wanted = drain(&seen, reader);
        free(fragment);
    }
    if (wanted) {
        arrow_ipc_push_end(reader);
        drain(&seen, reader);
        REQUIRE(!arrow_ipc_reader_state(reader).needs_more);
    }
    return conclude(&seen, reader);
}

/* Recovery forgives damage before such an end, but only where it can look ahead to see it. */
static bool ends_in_zeros(const fuzz_input *input) {
    static const uint8_t zeros[16];
    return input->size >= sizeof zeros &&
           !memcmp(input->bytes + input->size - sizeof zeros, zeros, sizeof zeros);
}

/* So it does for a message that runs into zeros. Pushing single bytes shows where that ends. */
static bool fails_amid_zeros(const fuzz_input *input, const arrow_ipc_read_options *options) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(options, &error);
    outcome seen = {0};
    size_t end = 0;
    for (bool wanted = true; wanted && end < input->size; wanted = drain(&seen, reader))
        arrow_ipc_push(reader, input->bytes + end++, 1);
    bool amid_zeros = conclude(&seen, reader).status && end >= 8;
    for (size_t at = end - 8; amid_zeros && at < end + 8 && at < input->size; at++)
        amid_zeros = !input->bytes[at];
    return amid_zeros;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    arrow_ipc_read_options options = choose_reading(&input);
    options.recover = choose(&input, 2);
    outcome seen = read_batches(open_input(&input, &options));
    outcome pushed = read_pushed(&input, &options);
    if (options.recover && pushed.status != seen.status &&
        (ends_in_zeros(&input) || fails_amid_zeros(&input, &options)))
        pushed.status = seen.status;
    require_agreement(&pushed, &seen);
    check_rewriting(open_input(&input, &options), &seen, choose_writing(&input));
    return input_close(&input);
}
