/* Values as text: rows of JSON Lines or CSV, and the cells of a table. */
#ifndef RENDER_H
#define RENDER_H

#include "output.h"

typedef struct row_printer row_printer;

/* Serves batches of `schema`. `guard` keeps a spreadsheet from running CSV text as a formula. */
row_printer *row_printer_open(output *out, const arrow_ipc_schema *schema, bool csv, bool guard);
void row_printer_close(row_printer *printer);

void print_csv_header(row_printer *printer);

/* `rows` is a struct array whose children are the columns. */
void print_rows(row_printer *printer, const arrow_ipc_array *rows, int64_t start, int64_t count);

/* One value for people. Text is quoted only where it could be misread: when it is empty, is the
 * word null, starts with a quote, or has outer spaces or hidden characters. */
void put_cell(output *out, const arrow_ipc_array *array, int64_t slot);

void put_json_value(output *out, const arrow_ipc_array *array, int64_t slot);
void put_json_text(output *out, arrow_ipc_bytes text);

/* The items have a type of numbers, and `out` has a file. */
void put_json_numbers(output *out, arrow_ipc_list items);

#endif
