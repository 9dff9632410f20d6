/* arrowipc: the table of commands, and the choice among them. */
#include "commands.h"
#include "help.h"
#include "output.h"
#include "suggest.h"
#include "system.h"

#include <limits.h>

#define SCHEMA_LIMITS (OPTION_BIT(MAX_DEPTH) | OPTION_BIT(MAX_FIELDS) | OPTION_BIT(MAX_METADATA))
#define READING \
    (SCHEMA_LIMITS | OPTION_BIT(MAX_DECOMPRESSED) | OPTION_BIT(THREADS) | OPTION_BIT(FIRST_STREAM))
#define WRITING \
    (OPTION_BIT(CODEC) | OPTION_BIT(LEVEL) | OPTION_BIT(CHECKSUMS) | OPTION_BIT(IPC_FORMAT))

static const command commands[] = {
    {"cat", run_cat, "FILE...", 1, INT_MAX,
     READING | OPTION_BIT(ROW_FORMAT) | OPTION_BIT(COLUMNS) | OPTION_BIT(LIMIT) |
         OPTION_BIT(WIDTH) | OPTION_BIT(NO_GUARD),
     "print rows as a table, JSON Lines or CSV",
     "Prints rows. A table is for people and shortens long cells; JSON Lines and CSV\n"
     "hold every value exactly. A tensor is one line of JSON.\n",
     "  arrowipc cat trips.arrow --limit 10\n"
     "  arrowipc cat trips.arrow --columns city,fare --format csv > fares.csv\n"
     "  gunzip < log.arrows.gz | arrowipc cat - --format jsonl\n"},
    {"schema", run_schema, "FILE", 1, 1, SCHEMA_LIMITS | OPTION_BIT(COLUMNS),
     "print the columns, their types and the metadata",
     "Prints the schema and its metadata, without reading any batch.\n",
     "  arrowipc schema trips.arrow\n"},
    {"validate", run_validate, "FILE...", 1, INT_MAX, READING | OPTION_BIT(STRICT),
     "check every column of every batch",
     "Checks every column of every batch: sizes, offsets, indices and UTF-8.\n"
     "--strict adds null counts, view prefixes, the order of union offsets, null map\n"
     "keys, times of day, whole days in date64, and decimal precision.\n",
     "  arrowipc validate *.arrow\n"
     "  arrowipc validate --strict upload.arrows > /dev/null && echo accepted\n"},
    {"convert", run_convert, "IN OUT", 2, 2,
     READING | WRITING | OPTION_BIT(COLUMNS) | OPTION_BIT(BATCH_ROWS),
     "rewrite with another codec, format or batch size",
     "Rewrites a file or stream. OUT appears only when it is complete, and may be IN.\n",
     "  arrowipc convert trips.arrow trips.arrow --codec zstd --level compact\n"
     "  arrowipc convert log.arrows log.arrow --batch-rows 65536\n"
     "  arrowipc convert trips.arrow - --columns city,fare | other-program\n"},
    {"inspect", run_inspect, "FILE", 1, 1,
     READING | OPTION_BIT(BATCH) | OPTION_BIT(COLUMN) | OPTION_BIT(SLOT) | OPTION_BIT(ALL),
     "show messages, buffers, or the bytes of one value",
     "Shows how a file is built: its messages and the size of each column, the buffers\n"
     "of one batch, or the way from one slot to its bytes. On a damaged file it shows\n"
     "what it can and marks where the damage starts.\n",
     "  arrowipc inspect trips.arrow\n"
     "  arrowipc inspect trips.arrow --batch 2 --column tags\n"
     "  arrowipc inspect trips.arrow --batch 2 --column tags --slot 17\n"},
    {"repair", run_repair, "IN OUT", 2, 2, READING | WRITING,
     "keep every whole batch of a cut-off file or stream",
     "Copies every whole batch of a file or stream that was cut off, and says how many\n"
     "bytes it dropped. OUT appears only when it is complete.\n",
     "  arrowipc repair crashed.arrow saved.arrow\n"},
    {"gen", run_gen, "FILE", 1, 1, SCHEMA_LIMITS | OPTION_BIT(COLUMNS) | OPTION_BIT(NAME),
     "print a C struct and its member table",
     "Prints a C struct for the rows of FILE, and the member table that reads and\n"
     "writes them. A schema in text may stand in place of FILE.\n",
     "  arrowipc gen trips.arrow --name trip > trip.h\n"
     "  arrowipc gen 'id: int64, score: float32' --name player\n"}};

static const command *find_command(const char *name) {
    suggestion nearest = suggestion_for(name);
    for (int i = 0; i < COUNT(commands); i++) {
        if (!strcmp(name, commands[i].name)) return &commands[i];
        suggestion_consider(&nearest, bytes_of(commands[i].name));
    }
    if (name[0] == '-') usage_error(NULL, "the command comes first, before %s", name);
    if (strchr(name, '.')) usage_error(NULL, "a command is missing; try: arrowipc cat %s", name);
    usage_error(NULL, "no command \"%s\"%s", name, suggestion_text(&nearest));
}

static bool asks_for_help(const char *word) {
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int run_command(const command *chosen, int count, char **arguments) {
    for (int i = 0; i < count && strcmp(arguments[i], "--") != 0; i++) {
        if (!asks_for_help(arguments[i])) continue;
        print_help(chosen);
        return EXIT_OK;
    }
    request asked = parse_request(chosen, count, arguments);
    int status = chosen->run(&asked);
    free(asked.columns);
    return status;
}

int main(int count, char **arguments) {
    int status = EXIT_OK;
    if (!(arguments = system_start(&count, arguments))) return EXIT_BAD_DATA;
    if (count < 2) {
        standard_output()->file = stderr;
        standard_output()->colour = false;
        print_overview(commands, COUNT(commands));
        status = EXIT_BAD_USAGE;
    } else if (!strcmp(arguments[1], "--version")) {
        put(standard_output(), "arrowipc " ARROW_IPC_VERSION "\n");
    } else if (!asks_for_help(arguments[1]) && strcmp(arguments[1], "help") != 0) {
        status = run_command(find_command(arguments[1]), count - 2, arguments + 2);
    } else if (count > 2) {
        print_help(find_command(arguments[2]));
    } else {
        print_overview(commands, COUNT(commands));
    }
    output_flush(standard_output());
    return status;
}
