/* arrowipc schema: a line for each column and each kind of metadata, in schema text. */
#include "allocation.h"
#include "commands.h"
#include "input.h"
#include "tensor_text.h"

static void put_line(output *out, arrow_ipc_schema part, style chosen) {
    size_t size = arrow_ipc_schema_to_text(&part, NULL, 0);
    if (!size) return;
    char *text = resize(NULL, size + 1, 1);
    arrow_ipc_schema_to_text(&part, text, size + 1);
    put_styled(out, chosen, text);
    put(out, "\n");
    free(text);
}

static void put_schema(output *out, const arrow_ipc_schema *schema) {
    for (int i = 0; i < schema->field_count; i++)
        put_line(out, (arrow_ipc_schema){.field_count = 1, .fields = &schema->fields[i]}, PLAIN);
    put_line(out, (arrow_ipc_schema){.metadata = schema->metadata}, DIM);
    put_line(out, (arrow_ipc_schema){.footer_metadata = schema->footer_metadata}, DIM);
}

int run_schema(const request *asked) {
    input in;
    output *out = standard_output();
    if (input_open(&in, asked, asked->files[0], READ_ALL)) {
        if (input_has_tensors(&in))
            for (const arrow_ipc_tensor *tensor; (tensor = input_next_tensor(&in));) {
                put_tensor_type(out, tensor);
                put(out, "\n");
            }
        else
            put_schema(out, arrow_ipc_reader_schema(in.reader));
    }
    return input_close(&in);
}
