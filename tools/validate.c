/* arrowipc validate: loads every column of every batch, which is what checks it. */
#include "commands.h"
#include "input.h"
#include "output.h"

#include <limits.h>

static void read_through(input *in) {
    if (input_has_tensors(in))
        while (input_next_tensor(in)) continue;
    else
        for (arrow_ipc_batch *batch; (batch = input_next(in));) arrow_ipc_all_columns(batch);
}

static int validate(const request *asked, const char *path) {
    input in;
    output *out = standard_output();
    if (input_open(&in, asked, path, READ_ALL)) read_through(&in);
    if (input_is_sound(&in)) {
        put_shown(out, bytes_of(in.name), INT_MAX);
        put(out, ": ");
        put_styled(out, GREEN, "ok");
        put_format(out, ", %s\n", input_totals(&in).text);
        output_flush(out);
    }
    return input_close(&in);
}

int run_validate(const request *asked) {
    int status = EXIT_OK;
    for (int i = 0; i < asked->file_count; i++)
        if (validate(asked, asked->files[i]) != EXIT_OK) status = EXIT_BAD_DATA;
    return status;
}
