/* One worker's share of a table that is spread over many files. dask_totals.py runs it on a cluster.
 *
 * $ shards write 0.arrow 0 4
 * $ shards count 0.arrow
 * 4
 * $ shards total 0.arrow 1 3
 * 20000 129990000
 */
#define ARROW_IPC_IMPLEMENTATION
#include "arrow_ipc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_ROWS = 10000 };

static const arrow_ipc_field fields[] = {{.name = "cents", .type = ARROW_IPC_INT64}};
static const arrow_ipc_schema schema = {.field_count = 1, .fields = fields};

/* `atomic` keeps a worker that dies from leaving half a shard, so the task can simply run again. */
static arrow_ipc_status write_shard(const char *path, int64_t shard, int64_t batches,
                                    arrow_ipc_error *error) {
    static int64_t cents[BATCH_ROWS];
    arrow_ipc_array column = {.length = BATCH_ROWS, .buffers[1] = {cents, sizeof cents}};
    arrow_ipc_array table = {.length = BATCH_ROWS, .child_count = 1, .children = &column};
    arrow_ipc_write_options options = {.codec = ARROW_IPC_CODEC_LZ4, .atomic = true};
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, &schema, &options, error);
    for (int64_t batch = 0; batch < batches; batch++) {
        for (int i = 0; i < BATCH_ROWS; i++) cents[i] = (shard * 100 + batch) * 1000 + i;
        arrow_ipc_write_columns(writer, &table, NULL);
    }
    return arrow_ipc_writer_close(writer, error);
}

static arrow_ipc_status print_count(const char *path, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, NULL, error);
    if (reader) printf("%" PRId64 "\n", arrow_ipc_reader_state(reader).batch_count);
    return arrow_ipc_reader_close(reader, error);
}

/* The footer says where each batch is, so only batches first to end - 1 are read. */
static arrow_ipc_status print_total(const char *path, int64_t first, int64_t end,
                                    arrow_ipc_error *error) {
    int64_t rows = 0, sum = 0;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, NULL, error);
    for (int64_t index = first; index < end; index++) {
        const arrow_ipc_array *cents = arrow_ipc_column(arrow_ipc_batch_at(reader, index), "cents");
        for (int64_t i = 0; i < cents->length; i++) sum += arrow_ipc_get_int64(cents, i);
        rows += cents->length;
    }
    arrow_ipc_status status = arrow_ipc_reader_close(reader, error);
    if (!status) printf("%" PRId64 " %" PRId64 "\n", rows, sum);
    return status;
}

static int64_t number(const char *text) { return strtoll(text, NULL, 10); }

int main(int argc, char **argv) {
    arrow_ipc_error error = {.message = "usage: shards write FILE SHARD BATCHES | count FILE | "
                                        "total FILE FIRST END"};
    arrow_ipc_status status = ARROW_IPC_MISUSE;
    if (argc == 5 && !strcmp(argv[1], "write"))
        status = write_shard(argv[2], number(argv[3]), number(argv[4]), &error);
    else if (argc == 3 && !strcmp(argv[1], "count"))
        status = print_count(argv[2], &error);
    else if (argc == 5 && !strcmp(argv[1], "total"))
        status = print_total(argv[2], number(argv[3]), number(argv[4]), &error);
    return status ? fprintf(stderr, "%s\n", error.message), 1 : 0;
}
