/* Builds a table value by value: text, a dictionary, numbers, a date, nulls and a list.
 *
 * $ builder orders.arrow
 * $ arrowipc cat orders.arrow --format csv --columns id,city,price,day,paid,kilos
 * id,city,price,day,paid,kilos
 * 1,Oslo,12.50,2024-02-29,true,0.5
 * 2,,4.00,2024-03-01,false,
 * 3,Oslo,0.00,2024-03-01,true,2.0
 * $ arrowipc cat orders.arrow --format jsonl --columns items
 * {"items":["tea","buns"]}
 * {"items":["tea"]}
 * {"items":[]}
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <stdio.h>

typedef struct {
    const char *city; /* NULL if it is not known */
    int64_t cents, day;
    bool paid;
    double kilos; /* 0 until it is weighed */
    const char *items[3];
} order;

static const order orders[] = {{"Oslo", 1250, 19782, true, 0.5, {"tea", "buns"}},
                               {NULL, 400, 19783, false, 0, {"tea"}},
                               {"Oslo", 0, 19783, true, 2, {NULL}}};

/* A loop over many rows would look the children up once, before it. */
static void add_order(arrow_ipc_builder *table, int64_t id, const order *one) {
    arrow_ipc_append_int64(arrow_ipc_builder_child(table, "id"), id);
    arrow_ipc_append_text(arrow_ipc_builder_child(table, "city"), one->city);
    arrow_ipc_append_decimal(arrow_ipc_builder_child(table, "price"), one->cents, 2);
    arrow_ipc_append_time(arrow_ipc_builder_child(table, "day"), one->day, ARROW_IPC_DAYS);
    arrow_ipc_append_bool(arrow_ipc_builder_child(table, "paid"), one->paid);

    arrow_ipc_builder *kilos = arrow_ipc_builder_child(table, "kilos");
    if (one->kilos > 0)
        arrow_ipc_append_double(kilos, one->kilos);
    else
        arrow_ipc_append_null(kilos);

    arrow_ipc_builder *items = arrow_ipc_builder_child(table, "items");
    for (const char *const *name = one->items; *name; name++)
        arrow_ipc_append_text(arrow_ipc_builder_child_at(items, 0), *name);
    arrow_ipc_append_nested(items);
}

int main(int argc, char **argv) {
    static const arrow_ipc_field item = {.name = "item", .type = ARROW_IPC_UTF8};
    static const arrow_ipc_field fields[] = {
        {.name = "id", .type = ARROW_IPC_INT32},
        {.name = "city", .type = ARROW_IPC_UTF8, .index_type = ARROW_IPC_INT16},
        {.name = "price", .type = ARROW_IPC_DECIMAL128, .precision = 9, .scale = 2},
        {.name = "day", .type = ARROW_IPC_DATE32},
        {.name = "paid", .type = ARROW_IPC_BOOL},
        {.name = "kilos", .type = ARROW_IPC_FLOAT32},
        {.name = "items", .type = ARROW_IPC_LIST, .child_count = 1, .children = &item}};
    static const arrow_ipc_schema schema = {.field_count = 7, .fields = fields};
    if (argc != 2) return fputs("usage: builder FILE\n", stderr), 2;

    arrow_ipc_error built, written;
    arrow_ipc_builder *table = arrow_ipc_builder_open(&schema, NULL, &built);
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(argv[1], &schema, NULL, &written);
    for (int i = 0; i < 3; i++) add_order(table, i + 1, &orders[i]);
    arrow_ipc_write_columns(writer, arrow_ipc_builder_columns(table), NULL);
    /* For more batches: arrow_ipc_builder_reset(table), and append again. */
    arrow_ipc_status failed = arrow_ipc_writer_close(writer, &written);
    if (arrow_ipc_builder_close(table, &built)) return fprintf(stderr, "%s\n", built.message), 1;
    return failed ? fprintf(stderr, "%s\n", written.message), 1 : 0;
}
