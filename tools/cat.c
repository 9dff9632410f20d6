/* arrowipc cat: the rows of any number of inputs, as one table, JSON Lines or CSV. */
#include "commands.h"
#include "input.h"
#include "render.h"
#include "system.h"
#include "table.h"
#include "tensor_text.h"

typedef enum { ROWS_AS_TABLE, ROWS_AS_JSONL, ROWS_AS_CSV } row_format;

typedef struct {
    const request *asked;
    row_format format;
    output *out;
    int64_t rows_left;
    int inputs_printed;
    uint64_t names; /* a digest of the names in the CSV header */
} cat_state;

static uint64_t digest_of_names(const arrow_ipc_schema *schema) {
    const uint64_t prime = 0x100000001B3u;
    uint64_t digest = (uint64_t)schema->field_count;
    for (int i = 0; i < schema->field_count; i++) {
        arrow_ipc_bytes name = name_of(&schema->fields[i]);
        for (size_t k = 0; k < name.size; k++) digest = (digest ^ (uint8_t)name.data[k]) * prime;
        digest = (digest ^ 0x100) * prime;
    }
    return digest;
}

static void start_csv(cat_state *cat, input *in, row_printer *printer) {
    uint64_t names = digest_of_names(arrow_ipc_reader_schema(in->reader));
    if (!cat->inputs_printed) {
        print_csv_header(printer);
        cat->names = names;
    } else if (names != cat->names) {
        input_fail(in, "its column names differ from the first input's, and CSV has one header");
    }
}

static void print_batches(cat_state *cat, input *in, table *aligned, row_printer *printer) {
    for (arrow_ipc_batch *batch; cat->rows_left && (batch = input_next(in));) {
        const arrow_ipc_array *rows = arrow_ipc_all_columns(batch);
        int64_t count = SMALLER(rows->length, cat->rows_left);
        if (cat->asked->text[OPTION_LIMIT]) cat->rows_left -= count;
        if (aligned)
            table_add(aligned, rows, count);
        else
            print_rows(printer, rows, 0, count);
        if (in->is_stdin && would_wait(stdin)) { /* a live stream is shown as it comes */
            if (aligned) table_flush(aligned);
            output_flush(cat->out);
        }
    }
}

static void print_table(cat_state *cat, input *in) {
    int width =
        cat->asked->text[OPTION_WIDTH] ? (int)cat->asked->number[OPTION_WIDTH] : cat->out->width;
    if (cat->inputs_printed) put(cat->out, "\n");
    table *aligned = table_open(cat->out, arrow_ipc_reader_schema(in->reader), width);
    print_batches(cat, in, aligned, NULL);
    table_close(aligned);
}

static void print_lines(cat_state *cat, input *in) {
    row_printer *printer =
        row_printer_open(cat->out, arrow_ipc_reader_schema(in->reader), cat->format == ROWS_AS_CSV,
                         !cat->asked->number[OPTION_NO_GUARD]);
    if (cat->format == ROWS_AS_CSV) start_csv(cat, in, printer);
    print_batches(cat, in, NULL, printer);
    row_printer_close(printer);
}

static void print_tensors(cat_state *cat, input *in) {
    if (cat->format == ROWS_AS_CSV)
        input_fail(in, "it holds tensors, which have no CSV form; use --format jsonl");
    for (const arrow_ipc_tensor *tensor; cat->rows_left && (tensor = input_next_tensor(in));) {
        if (!(tensor = arrow_ipc_tensor_to_dense(tensor))) break;
        put_tensor_json(cat->out, tensor);
        cat->rows_left--;
        if (in->is_stdin && would_wait(stdin)) output_flush(cat->out);
    }
}

static int print_input(cat_state *cat, const char *path) {
    input in;
    if (input_open(&in, cat->asked, path, READ_ALL)) {
        in.quiet = cat->out->width || ftell(stdout) < 0; /* a bar would run into a pager's text */
        if (input_has_tensors(&in))
            print_tensors(cat, &in);
        else if (cat->format == ROWS_AS_TABLE)
            print_table(cat, &in);
        else
            print_lines(cat, &in);
        cat->inputs_printed++;
    }
    return input_close(&in);
}

int run_cat(const request *asked) {
    cat_state cat = {.asked = asked,
                     .format = (row_format)asked->number[OPTION_ROW_FORMAT],
                     .out = standard_output(),
                     .rows_left =
                         asked->text[OPTION_LIMIT] ? asked->number[OPTION_LIMIT] : INT64_MAX};
    survive_closed_pipe();
    int status = print_input(&cat, asked->files[0]);
    for (int i = 1; i < asked->file_count && cat.rows_left && status == EXIT_OK; i++)
        status = print_input(&cat, asked->files[i]);
    return status;
}
