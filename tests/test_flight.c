/* Flight: its messages byte for byte, tables as frames, the exchange, and damaged input. */
#include "random_table.h"

#define BYTES(text) ((arrow_ipc_bytes){text, sizeof(text) - 1})
#define MESSAGE(what, ...) \
    ((arrow_ipc_flight_message){.kind = ARROW_IPC_FLIGHT_##what, __VA_ARGS__})

static arrow_ipc_error error;

static void check_fails(arrow_ipc_status got, arrow_ipc_status want, const char *cause) {
    CHECK_INT(got, want);
    CHECK_CONTAINS(error.message, cause);
}

static bool same_message(const arrow_ipc_flight_message *a, const arrow_ipc_flight_message *b) {
    bool same = a->kind == b->kind && a->protocol_version == b->protocol_version &&
                same_bytes(a->payload, b->payload) && same_bytes(a->ticket, b->ticket) &&
                same_bytes(a->app_metadata, b->app_metadata) && same_bytes(a->header, b->header) &&
                same_bytes(a->body, b->body) && a->descriptor.type == b->descriptor.type &&
                same_bytes(a->descriptor.command, b->descriptor.command) &&
                a->descriptor.path_count == b->descriptor.path_count;
    for (int i = 0; same && i < a->descriptor.path_count; i++)
        same = same_bytes(a->descriptor.path[i], b->descriptor.path[i]);
    return same;
}

static void check_decodes(arrow_ipc_flight_message want, arrow_ipc_bytes wire) {
    arrow_ipc_flight_message got;
    CHECK_INT(arrow_ipc_flight_decode(want.kind, wire.data, wire.size, &got, &error), ARROW_IPC_OK);
    CHECK(same_message(&got, &want));
}

static void check_both_ways(arrow_ipc_flight_message message, arrow_ipc_bytes wire) {
    char output[64];
    size_t size;
    check_decodes(message, wire);
    CHECK_INT(arrow_ipc_flight_encode(&message, NULL, 0, &size, &error), ARROW_IPC_OK);
    CHECK_INT(arrow_ipc_flight_encode(&message, output, size, &size, &error), ARROW_IPC_OK);
    CHECK(same_bytes((arrow_ipc_bytes){output, size}, wire));
    if (!size) return;
    check_fails(arrow_ipc_flight_encode(&message, output, size - 1, &size, &error),
                ARROW_IPC_NO_MEMORY, "too small");
    CHECK_INT(error.needed, wire.size);
}

static void messages_have_their_bytes(void) {
    check_both_ways(MESSAGE(HANDSHAKE, .protocol_version = 300, .payload = BYTES("hi")),
                    BYTES("\x08\xAC\x02\x12\x02hi"));
    check_both_ways(MESSAGE(HANDSHAKE, .protocol_version = UINT64_MAX),
                    BYTES("\x08\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01"));
    check_both_ways(MESSAGE(TICKET, .ticket = BYTES("t\0t")), BYTES("\x0A\x03t\0t"));
    check_both_ways(MESSAGE(PUT_RESULT, .app_metadata = BYTES("ok")), BYTES("\x0A\x02ok"));
    check_both_ways(MESSAGE(PUT_RESULT, .app_metadata = BYTES("")), BYTES(""));
    check_both_ways(
        MESSAGE(DESCRIPTOR, .descriptor = {ARROW_IPC_FLIGHT_BY_PATH, 2, .path = {{"x", 1}}}),
        BYTES("\x08\x01\x1A\x01x\x1A\x00"));
    check_both_ways(MESSAGE(DATA, .descriptor = {ARROW_IPC_FLIGHT_BY_COMMAND, .command = {"q", 1}},
                            .header = BYTES("h"), .app_metadata = BYTES("m"), .body = BYTES("yy")),
                    BYTES("\x0A\x05\x08\x02\x12\x01q\x12\x01h\x1A\x01m\xC2\x3E\x02yy"));
}

static void decoding_follows_the_rules_of_protobuf(void) {
    /* Unknown fields of each wire type, and a known number with another type. */
    check_decodes(MESSAGE(TICKET, .ticket = BYTES("t")),
                  BYTES("\x10\x81\x01\x19--------\x0A\x01t\x22\x02--\xFD\x01----\x08\x05"));
    /* Any order, and the last value wins. */
    check_decodes(MESSAGE(HANDSHAKE, .protocol_version = 2, .payload = BYTES("y")),
                  BYTES("\x12\x01x\x08\x01\x12\x01y\x08\x82\x00"));
    /* The parts of an inner message merge. */
    check_decodes(
        MESSAGE(DATA, .body = BYTES("z"),
                .descriptor = {ARROW_IPC_FLIGHT_BY_PATH, 2, .path = {{"x", 1}, {"y", 1}}}),
        BYTES("\xC2\x3E\x01z\x0A\x05\x08\x01\x1A\x01x\x0A\x03\x1A\x01y"));
}

static void check_undecodable(arrow_ipc_bytes wire, arrow_ipc_status status, const char *cause) {
    arrow_ipc_flight_message message;
    check_fails(arrow_ipc_flight_decode(ARROW_IPC_FLIGHT_DESCRIPTOR, wire.data, wire.size, &message,
                                        &error),
                status, cause);
    CHECK_INT(message.descriptor.path_count, 0);
}

static void bad_messages_are_refused(void) {
    char parts[2 * (ARROW_IPC_FLIGHT_MAX_PATH + 2)] = {0};
    size_t size;
    for (size_t i = 0; i < sizeof parts; i += 2) parts[i] = 0x1A;
    check_undecodable(BYTES("\x12\x05xy"), ARROW_IPC_MALFORMED,
                      "field 2 claims 5 bytes, but 2 are left");
    check_undecodable(BYTES("\x12\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x01"), ARROW_IPC_MALFORMED,
                      "claims");
    check_undecodable(BYTES("\x21xyz"), ARROW_IPC_MALFORMED, "claims 8 bytes");
    check_undecodable(BYTES("\x08\x80"), ARROW_IPC_MALFORMED, "cut off");
    check_undecodable(BYTES("\x08\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01"),
                      ARROW_IPC_MALFORMED, "longer than 10");
    check_undecodable(BYTES("\x0B"), ARROW_IPC_MALFORMED, "wire type 3");
    check_undecodable(BYTES("\x02\x00"), ARROW_IPC_MALFORMED, "out of range");
    check_undecodable(BYTES("\x1A\x01\xFF"), ARROW_IPC_MALFORMED, "not UTF-8");
    check_undecodable((arrow_ipc_bytes){parts, sizeof parts}, ARROW_IPC_LIMIT,
                      "more than 32 parts");
    check_decodes(MESSAGE(DESCRIPTOR, .descriptor.path_count = 32), (arrow_ipc_bytes){parts, 64});
    check_fails(arrow_ipc_flight_encode(&MESSAGE(DATA, .header = {"", SIZE_MAX}, .body = {"", 9}),
                                        NULL, 0, &size, &error),
                ARROW_IPC_LIMIT, "2 GiB");
    check_fails(arrow_ipc_flight_encode(&MESSAGE(DATA, .body = {NULL, 9}), NULL, 0, &size, &error),
                ARROW_IPC_MISUSE, "NULL");
}

/* What decodes stays inside its input, and means the same after being encoded again. */
static void random_bytes_are_refused_or_stable(void) {
    static const uint8_t likely[] = {0,    1,    1,    2,    2,    3,    5,   0x08,
                                     0x0A, 0x0A, 0x12, 0x1A, 0xC2, 0x3E, 0x80};
    int accepted = 0;
    for (uint64_t round = 0, seed = 1; round < 200000; round++) {
        arrow_ipc_flight_message message;
        char again[64];
        size_t size = 1 + random_below(&seed, 12);
        uint8_t *bytes = must(malloc(size));
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_below(&seed, 9) ? likely[random_below(&seed, sizeof likely)]
                                              : (uint8_t)random_next(&seed);
        if (arrow_ipc_flight_decode((arrow_ipc_flight_kind)(round % 5), bytes, size, &message,
                                    &error)) {
            CHECK_CONTAINS(error.message, "cannot be read: ");
        } else {
            accepted +=
                CHECK(!arrow_ipc_flight_encode(&message, again, sizeof again, &size, &error));
            check_decodes(message, (arrow_ipc_bytes){again, size});
        }
        free(bytes);
    }
    CHECK(accepted > 2000);
}

/* -- tables as frames -- */

static struct {
    row_text frames[400];
    size_t count;
    int result; /* of the callback */
} sent;

static void forget_frames(void) {
    while (sent.count) free(sent.frames[--sent.count].data);
    memset(&sent, 0, sizeof sent);
}

static int collect(void *user, const arrow_ipc_buffer *pieces, size_t count, size_t size) {
    if (!CHECK(user == &sent && sent.count < AIPC_COUNT(sent.frames))) return 1;
    row_text *frame = &sent.frames[sent.count++];
    for (size_t i = 0; i < count; i++) text_put(frame, pieces[i].data, pieces[i].size);
    CHECK_INT(frame->size, size);
    return sent.result;
}

enum { BATCHES = 4 };
static const arrow_ipc_flight_descriptor named = {ARROW_IPC_FLIGHT_BY_PATH, 1,
                                                  .path = {{"sales", 5}}};

/* Collects the frames of a random table, whose batches have the app metadata "0" to "3". */
static row_text send_table(uint64_t seed) {
    arrow_ipc_write_options options = {
        .codec = (arrow_ipc_codec)(seed % 3), .deltas = seed % 2, .small_tables = true};
    random_table table;
    row_text rows = {0};
    forget_frames();
    random_table_open(&table, seed);
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_flight(collect, &sent, &named, &table.schema, &options, &error);
    for (int i = 0; i < BATCHES; i++) {
        const arrow_ipc_array *columns = random_batch(&table, pick(&table, 20));
        text_of_columns(&rows, &table.schema, columns);
        arrow_ipc_write_app_metadata(writer, &"0123"[i], 1);
        arrow_ipc_write_columns(writer, columns, NULL);
    }
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
    random_table_close(&table);
    return rows;
}

/* Each frame is freed as early as it may be, and lies at another alignment. */
static void receive_table(row_text *seen, bool retain, size_t shift) {
    arrow_ipc_read_options strict = {.strict = true};
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(&strict, &error);
    arrow_ipc_batch *kept[BATCHES] = {NULL};
    int count = 0;
    for (size_t i = 0; i < sent.count; i++, shift = (shift + 1) % 8) {
        arrow_ipc_flight_message message;
        char *copy = must(malloc(shift + sent.frames[i].size));
        memcpy(copy + shift, sent.frames[i].data, sent.frames[i].size);
        arrow_ipc_push_flight(reader, copy + shift, sent.frames[i].size, &message);
        CHECK_INT(message.descriptor.path_count, !i);
        arrow_ipc_batch *batch = arrow_ipc_next_batch(reader);
        CHECK(same_bytes(message.app_metadata, (arrow_ipc_bytes){&"0123"[count], batch != NULL}));
        if (batch && retain && shift % 2) arrow_ipc_all_columns(batch);
        if (batch && !retain) text_of_array(seen, arrow_ipc_all_columns(batch));
        if (batch && CHECK(count < BATCHES))
            kept[count++] = retain ? arrow_ipc_batch_retain(batch) : NULL;
        CHECK(!arrow_ipc_next_batch(reader) && arrow_ipc_reader_state(reader).needs_more);
        memset(copy, 0xEE, shift + sent.frames[i].size);
        free(copy);
    }
    arrow_ipc_push_end(reader);
    CHECK(!arrow_ipc_next_batch(reader) && !arrow_ipc_reader_state(reader).needs_more);
    CHECK_INT(arrow_ipc_reader_close(reader, &error), ARROW_IPC_OK);
    CHECK_INT(count, BATCHES);
    for (int i = 0; retain && i < count; i++) {
        text_of_array(seen, arrow_ipc_all_columns(kept[i]));
        CHECK_INT(arrow_ipc_batch_release(kept[i], &error), ARROW_IPC_OK);
    }
}

static void random_tables_round_trip(void) {
    for (uint64_t seed = 0; seed < 400; seed++) {
        row_text rows = send_table(seed);
        for (int retain = 0; retain < 2; retain++) {
            row_text seen = {0};
            receive_table(&seen, retain, (size_t)seed % 8);
            CHECK(same_text(&seen, &rows));
            free(seen.data);
        }
        free(rows.data);
    }
}

static void damaged_frames_are_refused_or_harmless(void) {
    int refused = 0, accepted = 0;
    for (uint64_t round = 0, seed = 3; round < 12000; round++) {
        if (round % 100 == 0) free(send_table(round / 100).data);
        arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
        size_t victim = random_below(&seed, sent.count);
        for (size_t i = 0; i < sent.count; i++) {
            size_t size = sent.frames[i].size;
            if (i == victim && round % 10 == 0) size = 1 + random_below(&seed, size);
            uint8_t *copy = memcpy(must(malloc(size)), sent.frames[i].data, size);
            size_t place = random_below(&seed, round % 2 ? size : AIPC_MIN(size, 40));
            if (i == victim) copy[place] = (uint8_t)random_next(&seed);
            arrow_ipc_push_flight(reader, copy, size, NULL);
            for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)) != NULL;)
                arrow_ipc_all_columns(batch);
            free(copy);
        }
        if (arrow_ipc_reader_close(reader, &error))
            refused += CHECK(SAYS(error, ""));
        else
            accepted++;
    }
    CHECK(refused > 2000 && accepted > 1000);
}

static const arrow_ipc_field count_field = {.name = "n", .type = ARROW_IPC_INT64};
static const arrow_ipc_schema counts = {.field_count = 1, .fields = &count_field};
static const int64_t three[3] = {7, 8, 9};
static const arrow_ipc_array column = {.length = 3, .buffers[1] = {three, sizeof three}};
static const arrow_ipc_array columns = {.length = 3, .child_count = 1, .children = &column};

static arrow_ipc_writer *start_counts(void) {
    forget_frames();
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_flight(collect, &sent, NULL, &counts, NULL, &error);
    arrow_ipc_write_columns(writer, &columns, NULL);
    return writer;
}

static arrow_ipc_status push_sent(arrow_ipc_reader *reader, size_t index) {
    return arrow_ipc_push_flight(reader, sent.frames[index].data, sent.frames[index].size, NULL);
}

static void app_metadata_without_a_batch_goes_alone(void) {
    arrow_ipc_writer *writer = start_counts();
    arrow_ipc_write_app_metadata(writer, "x", 1);
    arrow_ipc_write_app_metadata(writer, "y", 1);
    CHECK_INT(arrow_ipc_writer_close(writer, &error), ARROW_IPC_OK);
    if (!CHECK_INT(sent.count, 4)) return;
    CHECK_TEXT(sent.frames[2].data, "\x1A\x01x");
    CHECK_TEXT(sent.frames[3].data, "\x1A\x01y");
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
    push_sent(reader, 2), push_sent(reader, 0), push_sent(reader, 3), push_sent(reader, 1);
    CHECK_INT(arrow_ipc_reader_schema(reader)->field_count, 1);
    CHECK_INT(arrow_ipc_batch_length(arrow_ipc_next_batch(reader)), 3);
    CHECK_INT(arrow_ipc_reader_close(reader, &error), ARROW_IPC_OK);
}

static void misuse_and_bad_streams_are_named(void) {
    arrow_ipc_write_options file = {.format = ARROW_IPC_FORMAT_FILE};
    CHECK(!arrow_ipc_writer_to_flight(collect, &sent, NULL, &counts, &file, &error));
    check_fails(error.status, ARROW_IPC_MISUSE, "only streams");
    arrow_ipc_writer *writer = arrow_ipc_writer_to_buffer(NULL, 0, NULL, &counts, NULL, &error);
    arrow_ipc_write_app_metadata(writer, "x", 1);
    check_fails(arrow_ipc_writer_close(writer, &error), ARROW_IPC_MISUSE, "only Flight");
    writer = start_counts();
    sent.result = 14;
    arrow_ipc_write_columns(writer, &columns, NULL);
    check_fails(arrow_ipc_writer_close(writer, &error), ARROW_IPC_IO, "failed with 14");
    arrow_ipc_writer_abort(start_counts());
    CHECK_INT(sent.count, 2);

    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
    push_sent(reader, 1);
    check_fails(arrow_ipc_reader_close(reader, &error), ARROW_IPC_MALFORMED, "start with a schema");
    push_sent(reader = arrow_ipc_reader_from_pushes(NULL, &error), 0), push_sent(reader, 1),
        push_sent(reader, 1);
    check_fails(arrow_ipc_reader_close(reader, &error), ARROW_IPC_MISUSE, "fetch until");
    push_sent(reader = arrow_ipc_reader_from_pushes(NULL, &error), 0),
        arrow_ipc_push(reader, "x", 1);
    check_fails(arrow_ipc_reader_close(reader, &error), ARROW_IPC_MISUSE, "no pushes");
    arrow_ipc_push(reader = arrow_ipc_reader_from_pushes(NULL, &error), "x", 1),
        push_sent(reader, 0);
    check_fails(arrow_ipc_reader_close(reader, &error), ARROW_IPC_MISUSE, "no frames");
    arrow_ipc_push_flight(reader = arrow_ipc_reader_from_pushes(NULL, &error), "", 0, NULL),
        arrow_ipc_push_end(reader);
    check_fails(arrow_ipc_reader_close(reader, &error), ARROW_IPC_TRUNCATED, "is empty");
    push_sent(reader = arrow_ipc_reader_from_pushes(NULL, &error), 0);
    arrow_ipc_push_flight(reader, sent.frames[1].data, sent.frames[1].size - sizeof three - 3,
                          NULL);
    check_fails(arrow_ipc_reader_close(reader, &error), ARROW_IPC_MALFORMED,
                "body has 0 bytes, but its header declares 24");
}

/* -- the exchange -- */

static arrow_ipc_status put_sent(arrow_ipc_exchange *exchange, arrow_ipc_bytes ticket, size_t index,
                                 arrow_ipc_buffer *result) {
    const row_text *frame = &sent.frames[index];
    arrow_ipc_buffer pieces[2] = {{frame->data, 1}, {frame->data + 1, frame->size - 1}};
    return arrow_ipc_exchange_put(exchange, ticket, pieces, 2, result, &error);
}

static arrow_ipc_bytes as_bytes(arrow_ipc_buffer buffer) {
    return (arrow_ipc_bytes){buffer.data, buffer.size};
}

static void an_exchange_gives_back_what_it_took(void) {
    arrow_ipc_exchange_options options = {.token = BYTES("key")};
    arrow_ipc_exchange *exchange = arrow_ipc_exchange_open(&options, &error);
    arrow_ipc_bytes ticket = BYTES("t\n");
    const arrow_ipc_buffer *frames;
    arrow_ipc_buffer reply;
    size_t count;
    CHECK_INT(arrow_ipc_writer_close(start_counts(), &error), ARROW_IPC_OK);
    check_fails(arrow_ipc_exchange_handshake(exchange, "\x12\x03kez", 5, &reply, &error),
                ARROW_IPC_MISMATCH, "token");
    check_fails(put_sent(exchange, ticket, 0, NULL), ARROW_IPC_MISUSE, "handshake");
    CHECK(!arrow_ipc_exchange_handshake(exchange, "\x08\x07\x12\x03key", 7, &reply, &error));
    check_decodes(MESSAGE(HANDSHAKE, .protocol_version = 7), as_bytes(reply));
    check_fails(put_sent(exchange, ticket, 1, NULL), ARROW_IPC_MISMATCH, "needs a schema first");
    check_fails(arrow_ipc_exchange_get(exchange, ticket, &frames, &count, &error),
                ARROW_IPC_MISMATCH, "ticket \"t\\x0a\" is unknown");
    CHECK(!put_sent(exchange, ticket, 0, NULL) && !put_sent(exchange, ticket, 1, &reply));
    check_decodes(MESSAGE(PUT_RESULT, .app_metadata = BYTES("2")), as_bytes(reply));
    check_fails(put_sent(exchange, ticket, 0, NULL), ARROW_IPC_MISMATCH, "drop it first");
    check_fails(arrow_ipc_exchange_put(exchange, ticket, &(arrow_ipc_buffer){"\x12\x09", 2}, 1,
                                       NULL, &error),
                ARROW_IPC_MALFORMED, "claims 9");

    CHECK(!arrow_ipc_exchange_get(exchange, ticket, &frames, &count, &error) && count == 2);
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, &error);
    for (size_t i = 0; i < count; i++)
        arrow_ipc_push_flight(reader, frames[i].data, frames[i].size, NULL);
    const arrow_ipc_array *read = arrow_ipc_column(arrow_ipc_next_batch(reader), "n");
    CHECK_INT(arrow_ipc_get_int64(read, 2), 9);
    CHECK(AIPC_BIG_ENDIAN ||
          (count == 2 &&
           read->buffers[1].data == (const char *)frames[1].data + frames[1].size - sizeof three));
    CHECK_INT(arrow_ipc_reader_close(reader, &error), ARROW_IPC_OK);

    CHECK(!arrow_ipc_exchange_drop(exchange, ticket, &error));
    check_fails(arrow_ipc_exchange_drop(exchange, ticket, &error), ARROW_IPC_MISMATCH, "unknown");
    arrow_ipc_exchange_close(exchange);
}

/* In a small block puts often fail, and then must change nothing. */
static void an_exchange_agrees_with_a_model(void) {
    static uint64_t block[2048];
    size_t held[40] = {0}, count, full = 0;
    CHECK_INT(arrow_ipc_writer_close(start_counts(), &error), ARROW_IPC_OK);
    for (int in_block = 0; in_block < 2; in_block++, memset(held, 0, sizeof held)) {
        arrow_ipc_exchange_options options = {.memory = in_block ? block : NULL,
                                              .memory_size = sizeof block};
        arrow_ipc_exchange *exchange = arrow_ipc_exchange_open(&options, &error);
        for (uint64_t round = 0, seed = 5; round < 5000; round++) {
            size_t which = random_below(&seed, AIPC_COUNT(held));
            char name[3] = {(char)(which * 37), 0, 'x'};
            arrow_ipc_bytes ticket = {name, which ? 1 + which % 3 : 0};
            const arrow_ipc_buffer *frames;
            arrow_ipc_buffer result;
            if (random_below(&seed, 5)) {
                arrow_ipc_status status = put_sent(exchange, ticket, held[which] > 0, &result);
                held[which] += !status;
                if (status) full += CHECK_INT(status, ARROW_IPC_NO_MEMORY);
            } else {
                CHECK_INT(!arrow_ipc_exchange_drop(exchange, ticket, &error), held[which] > 0);
                held[which] = 0;
            }
            CHECK_INT(!arrow_ipc_exchange_get(exchange, ticket, &frames, &count, &error),
                      held[which] > 0);
            CHECK_INT(count, held[which]);
            for (size_t i = 0; i < count; i++)
                CHECK(same_bytes(as_bytes(frames[i]), (arrow_ipc_bytes){sent.frames[i > 0].data,
                                                                        sent.frames[i > 0].size}));
        }
        arrow_ipc_exchange_close(exchange);
    }
    CHECK(full > 100);
}

static void *fail_later(void *user, void *old, size_t old_size, size_t size) {
    (void)old_size;
    if (!size) return free(old), NULL;
    return --*(int *)user < 0 ? NULL : realloc(old, size);
}

static void every_allocation_may_fail(void) {
    arrow_ipc_status status = ARROW_IPC_NO_MEMORY;
    for (int allowed = 0; status == ARROW_IPC_NO_MEMORY && CHECK(allowed < 100); allowed++) {
        int left = allowed;
        arrow_ipc_read_options reading = {.allocator = {fail_later, &left}};
        arrow_ipc_write_options writing = {.allocator = reading.allocator};
        forget_frames();
        arrow_ipc_writer *writer =
            arrow_ipc_writer_to_flight(collect, &sent, &named, &counts, &writing, &error);
        arrow_ipc_write_app_metadata(writer, "x", 1);
        arrow_ipc_write_columns(writer, &columns, NULL);
        if ((status = arrow_ipc_writer_close(writer, &error)) != ARROW_IPC_OK) continue;
        arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(&reading, &error);
        push_sent(reader, 0), push_sent(reader, 1);
        arrow_ipc_batch *batch = arrow_ipc_batch_retain(arrow_ipc_next_batch(reader));
        if (batch) arrow_ipc_batch_release(batch, NULL);
        status = arrow_ipc_reader_close(reader, &error);
    }
    CHECK_INT(status, ARROW_IPC_OK);
}

int main(void) {
    RUN(messages_have_their_bytes);
    RUN(decoding_follows_the_rules_of_protobuf);
    RUN(bad_messages_are_refused);
    RUN(random_bytes_are_refused_or_stable);
    RUN(random_tables_round_trip);
    RUN(damaged_frames_are_refused_or_harmless);
    RUN(app_metadata_without_a_batch_goes_alone);
    RUN(misuse_and_bad_streams_are_named);
    RUN(an_exchange_gives_back_what_it_took);
    RUN(an_exchange_agrees_with_a_model);
    RUN(every_allocation_may_fail);
    forget_frames();
    return check_summary();
}
