#include "output.h"

#include "allocation.h"
#include "options.h"
#include "progress.h"
#include "system.h"
#include "unicode.h"

#include <errno.h>
#include <limits.h>

output output_into(char *buffer, size_t size) {
    return (output){.data = buffer, .at = buffer, .end = buffer + size - OUTPUT_SLACK};
}

arrow_ipc_bytes output_text(const output *out) {
    return (arrow_ipc_bytes){out->data, (size_t)((out->full ? out->end : out->at) - out->data)};
}

output *standard_output(void) {
    enum { SIZE = (256 << 10) + OUTPUT_SLACK }; /* few system calls, yet inside the cache */
    static output out;
    if (out.file) return &out;
    out = output_into(lasting_buffer(SIZE), SIZE);
    out.file = stdout;
    out.width = terminal_width(stdout);
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    out.colour =
        out.width && !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
    setvbuf(stdout, NULL, _IONBF, 0);
    return &out;
}

static void write_out(const output *out, size_t size) {
    if (out->width) progress_clear();
    if (fwrite(out->data, 1, size, out->file) == size) return;
    if (errno == EPIPE) exit(EXIT_OK); /* the reader has seen all it wants */
    complain("cannot write to standard output: %s", strerror(errno));
    exit(EXIT_BAD_DATA);
}

/* What lies beyond `end` waits for the next write, as a file takes aligned blocks faster. */
char *output_drain(output *out, char *at) {
    if (!out->file) {
        out->full = true;
        return out->at = out->end;
    }
    size_t beyond = at > out->end ? (size_t)(at - out->end) : 0;
    out->at = out->data; /* a complaint flushes too */
    write_out(out, (size_t)(at - out->data) - beyond);
    memcpy(out->data, out->end, beyond);
    return out->at += beyond;
}

void output_flush(output *out) {
    while (out->at != out->data) output_drain(out, out->at);
}

void put_bytes(output *out, arrow_ipc_bytes bytes) {
    while (bytes.size && !out->full) {
        if (out->at >= out->end) output_drain(out, out->at);
        size_t step = SMALLER(bytes.size, (size_t)(out->end - out->at));
        memcpy(out->at, bytes.data, step);
        out->at += step, bytes.data += step, bytes.size -= step;
    }
}

void put(output *out, const char *text) { put_bytes(out, bytes_of(text)); }

void put_format(output *out, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put(out, text);
}

void put_repeated(output *out, const char *text, int count) {
    for (arrow_ipc_bytes bytes = bytes_of(text); count > 0; count--) put_bytes(out, bytes);
}

void put_style(output *out, style chosen) {
    static const char *const escapes[] = {"\33[0m",  "\33[1m",  "\33[2m",
                                          "\33[31m", "\33[32m", "\33[36m"};
    if (out->colour) put(out, escapes[chosen]);
}

void put_styled(output *out, style chosen, const char *text) {
    put_style(out, chosen);
    put(out, text);
    put_style(out, PLAIN);
}

/* The size of the start of `text` that is printable ASCII, a column for each byte, up to `width`. */
static int plain_start(arrow_ipc_bytes text, int width) {
    int size = 0;
    while (size < width && (size_t)size < text.size &&
           (uint8_t)(text.data[size] - ' ') < 0x7F - ' ')
        size++;
    return size;
}

/* Shows as many whole characters as fit `width`, if there is an `out`, and removes them. */
static int take_shown(output *out, arrow_ipc_bytes *text, int width) {
    int used = plain_start(*text, width);
    if (out) put_bytes(out, (arrow_ipc_bytes){text->data, (size_t)used});
    if (used) text->data += used, text->size -= (size_t)used;
    while (text->size) {
        character next = character_at(*text);
        char spelled[SPELLED_MOST];
        arrow_ipc_bytes shown = {text->data, next.size};
        if (next.hidden) shown = (arrow_ipc_bytes){spelled, spell_character(spelled, next)};
        int columns = next.hidden ? (int)shown.size : character_width(next.code);
        if (columns > width - used) break;
        if (out) put_bytes(out, shown);
        used += columns, text->data += next.size, text->size -= next.size;
    }
    return used;
}

int shown_width(arrow_ipc_bytes text, int width) {
    int used = take_shown(NULL, &text, width);
    return text.size ? width : used;
}

int put_shown(output *out, arrow_ipc_bytes text, int width) {
    arrow_ipc_bytes rest = text;
    take_shown(NULL, &rest, width);
    if (!rest.size) return take_shown(out, &text, width);
    int used = take_shown(out, &text, width - 1);
    put(out, "…");
    return used + 1;
}

static void put_blanks(output *out, int count) {
    static const char blanks[] = "                                ";
    for (int step; count > 0; count -= step) {
        step = SMALLER(count, (int)sizeof blanks - 1);
        put_bytes(out, (arrow_ipc_bytes){blanks, (size_t)step});
    }
}

void put_padded(output *out, arrow_ipc_bytes text, int width, bool to_right) {
    int plain = plain_start(text, width);
    bool whole = (size_t)plain == text.size;
    int before = to_right ? width - (whole ? plain : shown_width(text, width)) : 0;
    put_blanks(out, before);
    if (whole) put_bytes(out, text);
    put_blanks(out, width - before - (whole ? plain : put_shown(out, text, width - before)));
}

phrase count_phrase(int64_t count, const char *one, const char *many) {
    phrase said;
    char digits[24], *at = said.text;
    int length = snprintf(digits, sizeof digits, "%lld", (long long)count);
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0) *at++ = ',';
        *at++ = digits[i];
    }
    snprintf(at, sizeof said.text / 2, "%s%s", *one ? " " : "", count == 1 ? one : many);
    return said;
}

phrase size_phrase(int64_t bytes) {
    phrase said;
    const char *prefix = "kMGTPE";
    double size = (double)bytes / 1000;
    for (; size >= 999.95; prefix++) size /= 1000;
    if (bytes < 1000)
        snprintf(said.text, sizeof said.text, "%d B", (int)bytes);
    else
        snprintf(said.text, sizeof said.text, "%.1f %cB", size, *prefix);
    return said;
}

void complain_with(const char *format, va_list arguments) {
    char text[4096], buffer[2 * sizeof text];
    output line = output_into(buffer, sizeof buffer);
    vsnprintf(text, sizeof text, format, arguments);
    put_shown(&line, bytes_of(text), INT_MAX);
    output_flush(standard_output());
    progress_clear();
    fprintf(stderr, "arrowipc: %.*s\n", (int)output_text(&line).size, buffer);
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
}
