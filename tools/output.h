/* Buffered text for standard output, and complaints for standard error. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "library.h"

#include <stdarg.h>

/* While `at` is before `end`, this many bytes may be written there without another look. */
enum { OUTPUT_SLACK = 512 };

/* Text on its way to `file`. Without a file it stays in the buffer, and what does not fit is lost. */
typedef struct {
    char *data, *at, *end;
    FILE *file;
    bool full; /* something was lost */
    bool colour;
    int width; /* of the terminal, or 0 if the file is none */
} output;

typedef enum { PLAIN, BOLD, DIM, RED, GREEN, CYAN } style;

output *standard_output(void);

/* `size` includes the slack. */
output output_into(char *buffer, size_t size);
arrow_ipc_bytes output_text(const output *out);

/* Makes room in the buffer, filled up to `at`, and returns where to go on. A failed write exits. */
char *output_drain(output *out, char *at);
void output_flush(output *out);

/* These take the tool's own text. */
void put_bytes(output *out, arrow_ipc_bytes bytes);
void put(output *out, const char *text);
PRINTF_LIKE(2) void put_format(output *out, const char *format, ...);
void put_repeated(output *out, const char *text, int count);
void put_style(output *out, style chosen);
void put_styled(output *out, style chosen, const char *text);

/* Text from anywhere, with control characters and broken UTF-8 spelled out. If that takes more
 * than `width` columns it is cut and ends in an ellipsis. Both return the columns taken. */
int put_shown(output *out, arrow_ipc_bytes text, int width);
int shown_width(arrow_ipc_bytes text, int width);

/* The same, filled with spaces to exactly `width`. */
void put_padded(output *out, arrow_ipc_bytes text, int width, bool to_right);

typedef struct {
    char text[96];
} phrase;

phrase count_phrase(int64_t count, const char *one, const char *many); /* 1,200 rows */
static inline phrase plain_count(int64_t count) { return count_phrase(count, "", ""); }
phrase size_phrase(int64_t bytes); /* 1.2 kB */

/* One line on standard error. The arguments may hold text from anywhere. */
PRINTF_LIKE(1) void complain(const char *format, ...);
void complain_with(const char *format, va_list arguments);

#endif
