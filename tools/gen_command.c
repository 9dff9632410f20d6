/* arrowipc gen: takes a schema from a file or from its text, and hands it to gen.c. */
#include "commands.h"
#include "gen.h"
#include "input.h"

static int generate(const request *asked, const arrow_ipc_schema *schema) {
    const char *name = asked->text[OPTION_NAME] ? asked->text[OPTION_NAME] : "row";
    arrow_ipc_status status = gen_print(schema, name, stdout, stderr);
    if (status) {
        complain(status == ARROW_IPC_NO_MEMORY ? "out of memory" : "no column has a form in C");
        return EXIT_BAD_DATA;
    }
    if (!fflush(stdout) && !ferror(stdout)) return EXIT_OK;
    complain("cannot write to standard output");
    return EXIT_BAD_DATA;
}

static bool is_schema_text(const char *operand) {
    if (!strchr(operand, ':')) return false;
    FILE *file = fopen(operand, "rb");
    if (file) fclose(file);
    return !file;
}

static int generate_from_text(const request *asked) {
    arrow_ipc_error error;
    if (asked->column_count)
        usage_error(asked->chosen, "--columns needs a file, not a schema text");
    arrow_ipc_schema *schema = arrow_ipc_schema_from_text(asked->files[0], NULL, &error);
    if (!schema) usage_error(asked->chosen, "no such file, and as a schema: %s", error.message);
    int status = generate(asked, schema);
    arrow_ipc_schema_free(schema);
    return status;
}

int run_gen(const request *asked) {
    input in;
    if (is_schema_text(asked->files[0])) return generate_from_text(asked);
    if (input_open(&in, asked, asked->files[0], READ_ALL)) {
        if (input_has_tensors(&in))
            input_fail(&in, "it holds tensors, which have no rows");
        else
            in.failed = generate(asked, arrow_ipc_reader_schema(in.reader)) != EXIT_OK;
    }
    return input_close(&in);
}
