/* arrowipc validate: loads every column of every batch, which is what checks it. */
#include "commands.h"
#include "input.h"
#include "output.h"

#include <limits.h>

static int validate(const request *asked, const char *path) {
    input in;
    output *out = standard_output();
    if (input_open(&in, asked, path, false))
        for (arrow_ipc_batch *batch; (batch = input_next(&in));) arrow_ipc_all_columns(batch);
    int status = input_close(&in);
    if (status != EXIT_OK) return status;
    put_shown(out, bytes_of(in.name), INT_MAX);
    put(out, ": ");
    put_styled(out, GREEN, "ok");
    put_format(out, ", %s in %s\n", count_phrase(in.rows, "row", "rows").text,
               count_phrase(in.batches, "batch", "batches").text);
    output_flush(out);
    return EXIT_OK;
}

int run_validate(const request *asked) {
    int status = EXIT_OK;
    for (int i = 0; i < asked->file_count; i++)
        if (validate(asked, asked->files[i]) != EXIT_OK) status = EXIT_BAD_DATA;
    return status;
}
