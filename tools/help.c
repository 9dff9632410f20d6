#include "help.h"

#include "output.h"

static void put_section(output *out, const char *title) {
    put(out, "\n");
    put_styled(out, BOLD, title);
    put(out, "\n");
}

static void put_entry(output *out, const char *name, const char *argument, int width,
                      const char *help) {
    put(out, "  ");
    put_styled(out, CYAN, name);
    put_format(out, " %-*s %s\n", width - (int)strlen(name), argument ? argument : "", help);
}

void print_overview(const command *commands, int count) {
    output *out = standard_output();
    put(out, "Reads, checks and rewrites Apache Arrow IPC files and streams.\n");
    put_section(out, "Usage");
    put(out, "  arrowipc COMMAND [OPTION...] FILE...\n"
             "  arrowipc COMMAND --help\n"
             "  arrowipc --version\n");
    put_section(out, "Commands");
    for (const command *each = commands; each < commands + count; each++)
        put_entry(out, each->name, each->operands, 17, each->summary);
    put_section(out, "Examples");
    put(out, "  arrowipc cat trips.arrow --limit 10\n"
             "  arrowipc convert trips.arrow small.arrow --codec zstd\n"
             "\n"
             "The file - is standard input or output. The exit status is 0 for success,\n"
             "1 for bad data or I/O, and 2 for bad usage.\n");
}

static void put_options(output *out, const command *chosen, const char *title, int first, int end) {
    if (chosen->options >> first & ((1u << (end - first)) - 1)) put_section(out, title);
    for (int id = first; id < end; id++) {
        const option_rule *rule = &option_rules[id];
        if (chosen->options >> id & 1) put_entry(out, rule->name, rule->argument, 24, rule->help);
    }
}

void print_help(const command *chosen) {
    output *out = standard_output();
    put(out, chosen->details);
    put_section(out, "Usage");
    put_format(out, "  arrowipc %s [OPTION...] %s\n", chosen->name, chosen->operands);
    put_options(out, chosen, "Options (defaults in brackets)", 0, OPTION_MAX_DEPTH);
    put_options(out, chosen, "Limits on the input", OPTION_MAX_DEPTH, OPTION_COUNT);
    put_section(out, "Examples");
    put(out, chosen->examples);
}
