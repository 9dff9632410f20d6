#include "progress.h"

#include "output.h"
#include "system.h"

static const double first_delay = 0.5, redraw_delay = 0.1; /* seconds */
static double next_draw;
static bool on_screen;

static void draw(const char *name, double share, int64_t rows, int width) {
    char buffer[4096];
    output line = output_into(buffer, sizeof buffer);
    int bar = SMALLER(width / 3, 40), filled = (int)(SMALLER(share, 1) * bar);
    put_shown(&line, bytes_of(name), SMALLER(width / 4, 60));
    if (share >= 0) {
        put(&line, " ");
        put_repeated(&line, "█", filled);
        put_repeated(&line, "░", bar - filled);
        put_format(&line, " %3d%%", (int)(SMALLER(share, 1) * 100));
    }
    if (width >= 60) put_format(&line, "  %s", count_phrase(rows, "row", "rows").text);
    fprintf(stderr, "\r%.*s\33[K", (int)output_text(&line).size, buffer);
    on_screen = true;
}

void progress_show(const char *name, double share, int64_t rows) {
    static bool started, wanted;
    if (!started) {
        const char *terminal = getenv("TERM");
        started = true;
        wanted = terminal_width(stderr) && !(terminal && !strcmp(terminal, "dumb"));
        next_draw = seconds_now() + first_delay;
    }
    if (!wanted || seconds_now() < next_draw) return;
    next_draw = seconds_now() + redraw_delay;
    draw(name, share, rows, terminal_width(stderr));
}

void progress_clear(void) {
    if (on_screen) fputs("\r\33[K", stderr);
    on_screen = false;
}
