/* All that a Flight client encodes and decodes, for test_flight.py, which only carries the bytes.
 * Frames on stdin and stdout each follow their size, as a little-endian uint32.
 *
 *     client handshake PAYLOAD | ticket TICKET | command COMMAND   prints one message
 *     client response | result | descriptor                        prints what one message says
 *     client put FILE NAME CODEC                                   prints a table's frames
 *     client get FILE                          saves frames as a table, and prints their app metadata
 */
#include "../../check.h"

static arrow_ipc_error error;
static char buffer[1 << 24];

static arrow_ipc_bytes text(const char *words) { return (arrow_ipc_bytes){words, strlen(words)}; }

static void print_line(arrow_ipc_bytes bytes) {
    if (bytes.size) printf("%.*s\n", (int)bytes.size, bytes.data);
}

static arrow_ipc_status encode(arrow_ipc_flight_kind kind, const char *words) {
    arrow_ipc_flight_message message = {.kind = kind, .protocol_version = 1};
    size_t size;
    message.payload = message.ticket = message.descriptor.command = text(words);
    message.descriptor.type = ARROW_IPC_FLIGHT_BY_COMMAND;
    arrow_ipc_status status =
        arrow_ipc_flight_encode(&message, buffer, sizeof buffer, &size, &error);
    if (!status) fwrite(buffer, 1, size, stdout);
    return status;
}

static arrow_ipc_status decode(arrow_ipc_flight_kind kind) {
    arrow_ipc_flight_message message;
    size_t size = fread(buffer, 1, sizeof buffer, stdin);
    if (arrow_ipc_flight_decode(kind, buffer, size, &message, &error)) return error.status;
    print_line(message.payload);
    print_line(message.app_metadata);
    for (int i = 0; i < message.descriptor.path_count; i++) print_line(message.descriptor.path[i]);
    return ARROW_IPC_OK;
}

static int print_frame(void *user, const arrow_ipc_buffer *pieces, size_t count, size_t size) {
    uint8_t prefix[4];
    aipc_store32(prefix, (uint32_t)size);
    fwrite(prefix, 1, sizeof prefix, user);
    for (size_t i = 0; i < count; i++) fwrite(pieces[i].data, 1, pieces[i].size, user);
    return ferror(user);
}

static arrow_ipc_status close_both(arrow_ipc_reader *reader, arrow_ipc_writer *writer) {
    if (!arrow_ipc_reader_close(reader, &error)) return arrow_ipc_writer_close(writer, &error);
    arrow_ipc_writer_abort(writer);
    return error.status;
}

static arrow_ipc_status put(const char *path, const char *name, int codec) {
    arrow_ipc_flight_descriptor descriptor = {ARROW_IPC_FLIGHT_BY_PATH, 2,
                                              .path = {text("tables"), text(name)}};
    arrow_ipc_write_options options = {.codec = (arrow_ipc_codec)codec, .deltas = true};
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, NULL, &error);
    if (!reader) return error.status;
    arrow_ipc_writer *writer = arrow_ipc_writer_to_flight(
        print_frame, stdout, &descriptor, arrow_ipc_reader_schema(reader), &options, &error);
    int index = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)); index++) {
        arrow_ipc_write_app_metadata(writer, buffer, (size_t)sprintf(buffer, "batch %d", index));
        arrow_ipc_write_batch(writer, batch);
    }
    arrow_ipc_write_app_metadata(writer, "end", 3);
    return close_both(reader, writer);
}

static arrow_ipc_status get(const char *path) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
    arrow_ipc_writer *writer = NULL;
    for (uint8_t prefix[4]; fread(prefix, sizeof prefix, 1, stdin);) {
        arrow_ipc_flight_message message;
        size_t size = fread(buffer, 1, AIPC_MIN(aipc_load32(prefix), sizeof buffer), stdin);
        if (arrow_ipc_push_flight(reader, buffer, size, &message)) break;
        print_line(message.app_metadata);
        if (!writer)
            writer = arrow_ipc_writer_to_path(path, arrow_ipc_reader_schema(reader), NULL, &error);
        for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));)
            arrow_ipc_write_batch(writer, batch);
    }
    arrow_ipc_push_end(reader);
    return close_both(reader, writer);
}

static arrow_ipc_status run(const char *verb, char **words, int count) {
    if (count == 1 && !strcmp(verb, "handshake"))
        return encode(ARROW_IPC_FLIGHT_HANDSHAKE, words[0]);
    if (count == 1 && !strcmp(verb, "ticket")) return encode(ARROW_IPC_FLIGHT_TICKET, words[0]);
    if (count == 1 && !strcmp(verb, "command"))
        return encode(ARROW_IPC_FLIGHT_DESCRIPTOR, words[0]);
    if (count == 1 && !strcmp(verb, "get")) return get(words[0]);
    if (count == 3 && !strcmp(verb, "put"))
        return put(words[0], words[1], (int)strtol(words[2], NULL, 10));
    if (!strcmp(verb, "response")) return decode(ARROW_IPC_FLIGHT_HANDSHAKE);
    if (!strcmp(verb, "result")) return decode(ARROW_IPC_FLIGHT_PUT_RESULT);
    if (!strcmp(verb, "descriptor")) return decode(ARROW_IPC_FLIGHT_DESCRIPTOR);
    return ARROW_IPC_MISUSE;
}

int main(int argc, char **argv) {
    if (argc > 1 && !run(argv[1], argv + 2, argc - 2)) return 0;
    fprintf(stderr, "client: %s\n", error.message);
    return 1;
}
