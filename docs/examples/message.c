/* One row as a message between two parts of a program: built from values of many kinds, written to
 * memory, and read back through a callback, as from a socket.
 *
 * $ message
 * serial 18446744073709551615, paid, weight 1.5, 16 key bytes, no note
 * 1250 cents, 125 dimes, sent 2024-02-29T13:05:00.000Z, good for 3 months
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_parcel(arrow_ipc_builder *table) {
    static const uint8_t key[16] = {1, 2, 3};
    arrow_ipc_builder *price = arrow_ipc_builder_child(table, "price");
    arrow_ipc_append_uint64(arrow_ipc_builder_child(table, "serial"), UINT64_MAX);
    arrow_ipc_append_double(arrow_ipc_builder_child(table, "weight"), 1.5);
    arrow_ipc_append_bytes(arrow_ipc_builder_child(table, "key"), key, sizeof key);
    arrow_ipc_append_null(arrow_ipc_builder_child(table, "note"));
    arrow_ipc_append_time(arrow_ipc_builder_child(table, "sent"), 1709211900, ARROW_IPC_SECONDS);
    arrow_ipc_append_interval(arrow_ipc_builder_child(table, "term"),
                              (arrow_ipc_interval){.months = 3});
    arrow_ipc_append_decimal256(arrow_ipc_builder_child(price, "amount"), (arrow_ipc_int256){{125}},
                                1);
    arrow_ipc_append_bool(arrow_ipc_builder_child(price, "paid"), true);
    arrow_ipc_append_nested(price);
}

static arrow_ipc_status send_parcel(arrow_ipc_memory *message, arrow_ipc_error *error) {
    arrow_ipc_schema *schema = arrow_ipc_schema_from_text(
        "serial: uint64, weight: float32, key: fixed_binary(16), note: utf8\n"
        "sent: timestamp(ms, \"UTC\"), term: interval_months\n"
        "price: struct<amount: decimal256(50, 4), paid: bool>",
        NULL, error);
    if (!schema) return error->status;
    arrow_ipc_error built;
    arrow_ipc_builder *table = arrow_ipc_builder_open(schema, NULL, &built);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(message, schema, NULL, error);
    arrow_ipc_schema_free(schema);
    add_parcel(table);
    arrow_ipc_write_columns(writer, arrow_ipc_builder_columns(table), NULL);
    arrow_ipc_status status = arrow_ipc_writer_close(writer, error);
    return arrow_ipc_builder_close(table, &built) ? (*error = built).status : status;
}

static void print_parcel(arrow_ipc_batch *row) {
    arrow_ipc_value amount = arrow_ipc_get_member(arrow_ipc_column(row, "price"), 0, "amount");
    arrow_ipc_value paid = arrow_ipc_get_member(arrow_ipc_column(row, "price"), 0, "paid");
    char sent[40];
    arrow_ipc_get_formatted(arrow_ipc_column(row, "sent"), 0, sent, sizeof sent);
    printf("serial %" PRIu64 ", %s, weight %g, %d key bytes, %s note\n",
           arrow_ipc_get_uint64(arrow_ipc_column(row, "serial"), 0),
           arrow_ipc_get_bool(paid.array, paid.slot) ? "paid" : "unpaid",
           arrow_ipc_get_double(arrow_ipc_column(row, "weight"), 0),
           (int)arrow_ipc_get_bytes(arrow_ipc_column(row, "key"), 0).size,
           arrow_ipc_is_null(arrow_ipc_column(row, "note"), 0) ? "no" : "a");
    printf("%" PRId64 " cents, %" PRIu64 " dimes, sent %s, good for %d months\n",
           arrow_ipc_get_decimal(amount.array, amount.slot, 2),
           arrow_ipc_get_decimal256(amount.array, amount.slot, 1).words[0], sent,
           (int)arrow_ipc_get_interval(arrow_ipc_column(row, "term"), 0).months);
}

static ptrdiff_t receive(void *user, void *bytes, size_t size) {
    arrow_ipc_bytes *left = user;
    if (size > left->size) size = left->size;
    memcpy(bytes, left->data, size);
    left->data += size;
    left->size -= size;
    return (ptrdiff_t)size;
}

int main(void) {
    arrow_ipc_error error;
    arrow_ipc_memory message = {0};
    arrow_ipc_status failed = send_parcel(&message, &error);
    if (!failed) {
        arrow_ipc_bytes left = {message.data, message.size};
        arrow_ipc_reader *reader = arrow_ipc_reader_from_callback(receive, &left, NULL, &error);
        for (arrow_ipc_batch *row; (row = arrow_ipc_next_batch(reader));) print_parcel(row);
        failed = arrow_ipc_reader_close(reader, &error);
    }
    free(message.data);
    return failed ? fprintf(stderr, "%s\n", error.message), 1 : 0;
}
