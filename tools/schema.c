/* arrowipc schema: the columns and all metadata. */
#include "commands.h"
#include "input.h"
#include "types.h"

#include <limits.h>

int run_schema(const request *asked) {
    input in;
    output *out = standard_output();
    char type[TYPE_TEXT_MOST];
    if (input_open(&in, asked, asked->files[0], false)) {
        const arrow_ipc_schema *schema = arrow_ipc_reader_schema(in.reader);
        for (int i = 0; i < schema->field_count; i++) {
            put_shown(out, name_of(&schema->fields[i]), INT_MAX);
            put(out, ": ");
            put_shown(out, short_type_text(&schema->fields[i], type), INT_MAX);
            put(out, "\n");
        }
        put_metadata(out, schema->metadata, "# ");
    }
    return input_close(&in);
}
