/* Handshake, DoPut and DoGet against an exchange in the same process. With a real server, gRPC
 * calls that carry the same bytes take the place of the arrow_ipc_exchange ones.
 *
 * $ flight_exchange
 * the server has 1 frame(s)
 * the server has 2 frame(s)
 * monday: 3 readings, the last 21.25
 * after the drop: ticket "readings" is unknown
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>

static const arrow_ipc_bytes ticket = {"readings", 8}, token = {"sesame", 6};

static arrow_ipc_status shake_hands(arrow_ipc_exchange *server, arrow_ipc_error *error) {
    arrow_ipc_flight_message request = {.kind = ARROW_IPC_FLIGHT_HANDSHAKE, .payload = token};
    char bytes[64];
    size_t size;
    arrow_ipc_status status = arrow_ipc_flight_encode(&request, bytes, sizeof bytes, &size, error);
    return status ? status : arrow_ipc_exchange_handshake(server, bytes, size, NULL, error);
}

static int send_frame(void *server, const arrow_ipc_buffer *pieces, size_t count, size_t size) {
    arrow_ipc_buffer reply;
    arrow_ipc_flight_message result;
    (void)size;
    if (arrow_ipc_exchange_put(server, ticket, pieces, count, &reply, NULL) ||
        arrow_ipc_flight_decode(ARROW_IPC_FLIGHT_PUT_RESULT, reply.data, reply.size, &result, NULL))
        return 1;
    printf("the server has %.*s frame(s)\n", (int)result.app_metadata.size,
           result.app_metadata.data);
    return 0;
}

static arrow_ipc_status put(arrow_ipc_exchange *server, arrow_ipc_error *error) {
    static const arrow_ipc_field field = {.name = "celsius", .type = ARROW_IPC_FLOAT64};
    static const arrow_ipc_schema schema = {.field_count = 1, .fields = &field};
    static const double celsius[] = {19.5, 20, 21.25};
    arrow_ipc_array column = {.length = 3, .buffers[1] = {celsius, sizeof celsius}};
    arrow_ipc_array table = {.length = 3, .child_count = 1, .children = &column};
    arrow_ipc_flight_descriptor name = {ARROW_IPC_FLIGHT_BY_PATH, .path_count = 1,
                                        .path = {ticket}};
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_flight(send_frame, server, &name, &schema, NULL, error);
    arrow_ipc_write_app_metadata(writer, "monday", 6);
    arrow_ipc_write_columns(writer, &table, NULL);
    return arrow_ipc_writer_close(writer, error);
}

static arrow_ipc_status get(arrow_ipc_exchange *server, arrow_ipc_error *error) {
    const arrow_ipc_buffer *frames;
    size_t count;
    arrow_ipc_status status = arrow_ipc_exchange_get(server, ticket, &frames, &count, error);
    if (status) return status;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(NULL, error);
    for (size_t i = 0; i < count; i++) {
        arrow_ipc_flight_message frame;
        arrow_ipc_push_flight(reader, frames[i].data, frames[i].size, &frame);
        for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
            const arrow_ipc_array *celsius = arrow_ipc_column(batch, "celsius");
            printf("%.*s: %d readings, the last %g\n", (int)frame.app_metadata.size,
                   frame.app_metadata.data, (int)celsius->length,
                   arrow_ipc_get_double(celsius, celsius->length - 1));
        }
    }
    arrow_ipc_push_end(reader);
    return arrow_ipc_reader_close(reader, error);
}

int main(void) {
    arrow_ipc_error error;
    arrow_ipc_exchange_options options = {.token = token};
    arrow_ipc_exchange *server = arrow_ipc_exchange_open(&options, &error);
    bool failed = !server || shake_hands(server, &error) || put(server, &error) ||
                  get(server, &error) || arrow_ipc_exchange_drop(server, ticket, &error);
    if (failed)
        fprintf(stderr, "flight_exchange: %s\n", error.message);
    else if (get(server, &error))
        printf("after the drop: %s\n", error.message);
    arrow_ipc_exchange_close(server);
    return failed;
}
