/* Flight. The payload is frames, each after its size in four bytes. Each is decoded as any kind of
 * message and encoded again. Together they are read, copied, and passed through an exchange. */
#include "reading.h"

/* Takes the next frame off `rest`, into an allocation of its own. */
static bool next_frame(arrow_ipc_bytes *rest, arrow_ipc_buffer *frame) {
    uint32_t size;
    if (rest->size < 4) return false;
    memcpy(&size, rest->data, 4);
    frame->size = size < rest->size - 4 ? size : rest->size - 4;
    void *copy = malloc(frame->size);
    REQUIRE(copy);
    frame->data = memcpy(copy, rest->data + 4, frame->size);
    rest->data += 4 + frame->size;
    rest->size -= 4 + frame->size;
    return true;
}

static int put_frame(void *file, const arrow_ipc_buffer *pieces, size_t count, size_t size) {
    fwrite(&(uint32_t){(uint32_t)size}, 4, 1, file);
    for (size_t i = 0; i < count; size -= pieces[i++].size)
        fwrite(pieces[i].data, 1, pieces[i].size, file);
    return size != 0;
}

static uint64_t hash_of_message(const arrow_ipc_flight_message *message) {
    const arrow_ipc_flight_descriptor *name = &message->descriptor;
    const arrow_ipc_bytes parts[] = {message->payload, message->ticket, message->app_metadata,
                                     message->header,  message->body,   name->command};
    digest sum = {message->protocol_version + name->type, 0, false};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        digest_bytes(&sum, parts[i].data, parts[i].size);
    for (int i = 0; i < name->path_count; i++) {
        REQUIRE(is_utf8(name->path[i].data, name->path[i].size));
        digest_bytes(&sum, name->path[i].data, name->path[i].size);
    }
    return sum.hash;
}

static void check_message(arrow_ipc_flight_kind kind, arrow_ipc_buffer frame) {
    arrow_ipc_flight_message message, again;
    size_t size;
    if (checked(arrow_ipc_flight_decode(kind, frame.data, frame.size, &message, &error))) return;
    REQUIRE(!arrow_ipc_flight_encode(&message, NULL, 0, &size, &error));
    void *encoded = malloc(size);
    REQUIRE(!arrow_ipc_flight_encode(&message, encoded, size, &size, &error));
    REQUIRE(!arrow_ipc_flight_decode(kind, encoded, size, &again, &error));
    REQUIRE(hash_of_message(&again) == hash_of_message(&message));
    free(encoded);
}

/* Unless `copy` is NULL, the sound batches go to it as frames again. */
static outcome read_frames(arrow_ipc_bytes rest, const arrow_ipc_read_options *options, FILE *copy,
                           const arrow_ipc_write_options *writing) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(options, &error);
    arrow_ipc_writer *writer = NULL;
    outcome seen = {0};
    for (arrow_ipc_buffer frame; seen.count < MOST_BATCHES && next_frame(&rest, &frame);) {
        arrow_ipc_push_flight(reader, frame.data, frame.size, NULL);
        for (arrow_ipc_batch *batch;
             take_batch(&seen, reader, batch = arrow_ipc_next_batch(reader));) {
            if (copy && !writer)
                REQUIRE(writer = arrow_ipc_writer_to_flight(put_frame, copy, NULL,
                                                            arrow_ipc_reader_schema(reader),
                                                            writing, &error));
            arrow_ipc_write_app_metadata(writer, "note", (size_t)seen.count % 5);
            arrow_ipc_write_batch(writer, batch);
        }
        free((void *)frame.data);
    }
    if (writer) REQUIRE(!arrow_ipc_writer_close(writer, &error));
    return conclude(&seen, reader);
}

static void check_copy(fuzz_input *input, arrow_ipc_bytes frames) {
    arrow_ipc_read_options options = choose_reading(input);
    arrow_ipc_write_options writing = choose_writing(input);
    writing.format = ARROW_IPC_FORMAT_DEFAULT;
    char *copied;
    size_t size;
    FILE *copy = open_memstream(&copied, &size);
    outcome seen = read_frames(frames, &options, copy, &writing);
    REQUIRE(!fclose(copy));
    outcome again = read_frames((arrow_ipc_bytes){copied, size}, NULL, NULL, NULL);
    require_of_both(!again.status && is_prefix(&seen, &again), &seen, &again);
    free(copied);
}

/* Each frame goes in as two pieces. One that is taken must come out the same. */
static void check_exchange(fuzz_input *input, arrow_ipc_bytes rest) {
    arrow_ipc_exchange *exchange = arrow_ipc_exchange_open(NULL, &error);
    arrow_ipc_flight_kind kind = (arrow_ipc_flight_kind)choose(input, 5);
    size_t split = choose(input, 256), count;
    for (arrow_ipc_buffer frame, answer; next_frame(&rest, &frame); free((void *)frame.data)) {
        check_message(kind, frame);
        checked(arrow_ipc_exchange_handshake(exchange, frame.data, frame.size, &answer, &error));
        size_t head = split % (frame.size + 1);
        const arrow_ipc_buffer pieces[] = {{frame.data, head},
                                           {(const char *)frame.data + head, frame.size - head}};
        const arrow_ipc_buffer *kept;
        arrow_ipc_bytes ticket = {"abc", head % 4};
        if (checked(arrow_ipc_exchange_put(exchange, ticket, pieces, 2, &answer, &error))) continue;
        REQUIRE(!arrow_ipc_exchange_get(exchange, ticket, &kept, &count, &error));
        REQUIRE(kept[count - 1].size == frame.size);
        REQUIRE(!memcmp(kept[count - 1].data, frame.data, frame.size));
        if (count == 5) REQUIRE(!arrow_ipc_exchange_drop(exchange, ticket, &error));
    }
    arrow_ipc_exchange_close(exchange);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_input input;
    if (!input_open(&input, data, size)) return 0;
    arrow_ipc_bytes frames = {(const char *)input.bytes, input.size};
    check_copy(&input, frames);
    check_exchange(&input, frames);
    return input_close(&input);
}
