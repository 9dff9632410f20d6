/* Rows as an aligned table for people.
 * Rows are gathered into pages and measured. A page that needs other widths than the one before
 * it gets a new heading, so that a table of any length takes little memory and cuts no number. */
#ifndef TABLE_H
#define TABLE_H

#include "output.h"

typedef struct table table;

/* Columns that do not fit `width` are left out and named at the end. 0 means any width. */
table *table_open(output *out, const arrow_ipc_schema *schema, int width);

/* Adds the first `count` slots of a struct array whose children are the columns. */
void table_add(table *self, const arrow_ipc_array *rows, int64_t count);

/* Prints the rows gathered so far. */
void table_flush(table *self);

void table_close(table *self);

#endif
