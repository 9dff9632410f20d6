/* The command line: what can be asked, and what was. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include "library.h"

enum { EXIT_OK, EXIT_BAD_DATA, EXIT_BAD_USAGE };

typedef enum {
    OPTION_ROW_FORMAT,
    OPTION_CODEC,
    OPTION_LEVEL,
    OPTION_CHECKSUMS,
    OPTION_IPC_FORMAT,
    OPTION_COLUMNS,
    OPTION_LIMIT,
    OPTION_WIDTH,
    OPTION_NO_GUARD,
    OPTION_BATCH_ROWS,
    OPTION_STRICT,
    OPTION_BATCH,
    OPTION_COLUMN,
    OPTION_SLOT,
    OPTION_ALL,
    OPTION_NAME,
    OPTION_FIRST_STREAM,
    OPTION_THREADS,
    OPTION_MAX_DEPTH,
    OPTION_MAX_FIELDS,
    OPTION_MAX_METADATA,
    OPTION_MAX_DECOMPRESSED,
    OPTION_COUNT
} option_id;

#define OPTION_BIT(name) (1u << OPTION_##name)

typedef struct {
    const char *name;
    /* NULL for a switch, "a|b" for a choice, "N" for a number, "SIZE" for a number that may end
     * in K, M or G, and any other word for text. */
    const char *argument;
    const char *help;
    int64_t least, most;
} option_rule;

extern const option_rule option_rules[OPTION_COUNT];

typedef struct command command;

typedef struct {
    const command *chosen;
    char **files;
    int file_count;
    char *text[OPTION_COUNT];     /* NULL where the option was not given */
    int64_t number[OPTION_COUNT]; /* a number, the place of a choice, or 1 for a switch; else 0 */
    const char **columns;         /* --columns, split at its commas */
    int column_count;
} request;

struct command {
    const char *name;
    int (*run)(const request *asked);
    const char *operands;
    int least_files, most_files;
    unsigned options;
    const char *summary, *details, *examples;
};

/* Reorders and splits `arguments` in place. Exits with a message if they do not suit `chosen`. */
request parse_request(const command *chosen, int count, char **arguments);

/* Prints the complaint and where to find help, and exits. `chosen` may be NULL. */
PRINTF_LIKE(2) [[gnu::noreturn]] void usage_error(const command *chosen, const char *format, ...);

#endif
