/* C source for a schema: a struct, its member table and its binding. */
#ifndef GEN_H
#define GEN_H

#include "library.h"

/* Prints `struct NAME`, NAME_members and NAME_binding, where NAME is `struct_name` made into an
 * identifier. The schema is one of the library's. A column without a C form is named in a comment
 * and on `notes`. Returns MISMATCH if no column has one, or NO_MEMORY. */
arrow_ipc_status gen_print(const arrow_ipc_schema *schema, const char *struct_name, FILE *out,
                           FILE *notes);

#endif
