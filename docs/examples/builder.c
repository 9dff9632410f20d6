/* Builds a table value by value: text, a dictionary, a decimal, a null and a list.
 *
 * $ builder orders.arrow
 * $ arrowipc cat orders.arrow --format jsonl
 * {"id":1,"city":"Oslo","price":"12.50","items":["tea","buns"]}
 * {"id":2,"city":null,"price":"4.00","items":["tea"]}
 * {"id":3,"city":"Oslo","price":"0.00","items":[]}
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>

static const struct {
    const char *city; /* NULL if it is not known */
    int64_t cents;
    const char *items[3];
} orders[] = {{"Oslo", 1250, {"tea", "buns"}}, {NULL, 400, {"tea"}}, {"Oslo", 0, {NULL}}};

static void add_orders(arrow_ipc_builder *table) {
    arrow_ipc_builder *id = arrow_ipc_builder_child(table, "id");
    arrow_ipc_builder *city = arrow_ipc_builder_child(table, "city");
    arrow_ipc_builder *price = arrow_ipc_builder_child(table, "price");
    arrow_ipc_builder *items = arrow_ipc_builder_child(table, "items");
    arrow_ipc_builder *item = arrow_ipc_builder_child_at(items, 0);
    for (int i = 0; i < 3; i++) {
        arrow_ipc_append_int64(id, i + 1);
        arrow_ipc_append_text(city, orders[i].city);
        arrow_ipc_append_decimal(price, orders[i].cents, 2);
        for (const char *const *name = orders[i].items; *name; name++)
            arrow_ipc_append_text(item, *name);
        arrow_ipc_append_nested(items);
    }
}

int main(int argc, char **argv) {
    static const arrow_ipc_field item = {.name = "item", .type = ARROW_IPC_UTF8};
    static const arrow_ipc_field fields[] = {
        {.name = "id", .type = ARROW_IPC_INT32},
        {.name = "city", .type = ARROW_IPC_UTF8, .index_type = ARROW_IPC_INT16},
        {.name = "price", .type = ARROW_IPC_DECIMAL128, .precision = 9, .scale = 2},
        {.name = "items", .type = ARROW_IPC_LIST, .child_count = 1, .children = &item}};
    static const arrow_ipc_schema schema = {.field_count = 4, .fields = fields};
    if (argc != 2) return fputs("usage: builder FILE\n", stderr), 2;

    arrow_ipc_error built, written;
    arrow_ipc_builder *table = arrow_ipc_builder_open(&schema, NULL, &built);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(argv[1], &schema, NULL, &written);
    add_orders(table);
    arrow_ipc_write_columns(writer, arrow_ipc_builder_columns(table), NULL);
    /* For more batches: arrow_ipc_builder_reset(table), and append again. */
    arrow_ipc_status failed = arrow_ipc_writer_close(writer, &written);
    if (arrow_ipc_builder_close(table, &built)) return fprintf(stderr, "%s\n", built.message), 1;
    return failed ? fprintf(stderr, "%s\n", written.message), 1 : 0;
}
