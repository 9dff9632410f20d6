#include "options.h"

#include "allocation.h"
#include "output.h"
#include "suggest.h"

#include <errno.h>
#include <limits.h>

#define MOST_BYTES ((int64_t)(SIZE_MAX / 2))

/* Choices stand in the order of the enums they select from. */
const option_rule option_rules[OPTION_COUNT] = {
    [OPTION_ROW_FORMAT] = {"--format", "table|jsonl|csv", "how to print rows (table)", 0, 0},
    [OPTION_CODEC] = {"--codec", "none|lz4|zstd", "how to compress (none)", 0, 0},
    [OPTION_LEVEL] = {"--level", "fast|compact", "how hard to compress (fast)", 0, 0},
    [OPTION_CHECKSUMS] = {"--checksums", NULL, "give each compressed buffer a checksum", 0, 0},
    [OPTION_IPC_FORMAT] = {"--format", "file|stream", "(stream for - and *.arrows, else file)", 0,
                           0},
    [OPTION_COLUMNS] = {"--columns", "A,B", "only these, in this order; \\, is a comma", 0, 0},
    [OPTION_LIMIT] = {"--limit", "N", "stop after N rows", 0, INT64_MAX},
    [OPTION_WIDTH] = {"--width", "N", "fit a table to N characters (the terminal's)", 20, INT_MAX},
    [OPTION_NO_GUARD] = {"--no-guard", NULL, "in CSV, put no ' before text like =A1", 0, 0},
    [OPTION_BATCH_ROWS] = {"--batch-rows", "N", "split and join batches to N rows", 1, INT64_MAX},
    [OPTION_STRICT] = {"--strict", NULL, "also check what values mean", 0, 0},
    [OPTION_BATCH] = {"--batch", "N", "look into this batch, counted from 0", 0, INT64_MAX},
    [OPTION_COLUMN] = {"--column", "NAME", "show this column's buffers", 0, 0},
    [OPTION_SLOT] = {"--slot", "N", "follow this row of the batch to its bytes", 0, INT64_MAX},
    [OPTION_ALL] = {"--all", NULL, "list every message, however many", 0, 0},
    [OPTION_NAME] = {"--name", "NAME", "what to call the struct (row)", 0, 0},
    [OPTION_FIRST_STREAM] = {"--first-stream", NULL, "of joined streams, read only the first", 0,
                             0},
    [OPTION_THREADS] = {"--threads", "N", "threads for the codecs (one per core)", 0, 1024},
    [OPTION_MAX_DEPTH] = {"--max-depth", "N", "levels of nesting (64)", 1, 1000},
    [OPTION_MAX_FIELDS] = {"--max-fields", "N", "fields at all levels (1000000)", 1, INT_MAX},
    [OPTION_MAX_METADATA] = {"--max-metadata", "SIZE", "metadata of one message (256M)", 1,
                             MOST_BYTES},
    [OPTION_MAX_DECOMPRESSED] = {"--max-decompressed", "SIZE",
                                 "held at once (2G, or 1000 times the input)", 1, INT64_MAX},
};

void usage_error(const command *chosen, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See \"arrowipc %s%s--help\".\n", chosen ? chosen->name : "",
            chosen ? " " : "");
    exit(EXIT_BAD_USAGE);
}

static option_id find_option(const command *chosen, const char *name) {
    suggestion nearest = suggestion_for(name);
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (!(chosen->options >> id & 1)) continue;
        if (!strcmp(name, option_rules[id].name)) return (option_id)id;
        suggestion_consider(&nearest, bytes_of(option_rules[id].name));
    }
    usage_error(chosen, "%s has no option %s%s", chosen->name, name, suggestion_text(&nearest));
}

static int64_t parse_choice(const command *chosen, const option_rule *rule, const char *text) {
    const char *choice = rule->argument;
    for (int place = 0; *choice; place++) {
        arrow_ipc_bytes word = {choice, strcspn(choice, "|")};
        if (same_bytes(word, bytes_of(text))) return place;
        choice += word.size + (choice[word.size] == '|');
    }
    usage_error(chosen, "%s takes %s, not \"%s\"", rule->name, rule->argument, text);
}

static int64_t parse_number(const command *chosen, const option_rule *rule, const char *text) {
    static const char suffixes[] = "KMG";
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    const char *suffix = *end && !strcmp(rule->argument, "SIZE") ? strchr(suffixes, *end) : NULL;
    int64_t unit = suffix ? (int64_t)1024 << 10 * (suffix - suffixes) : 1;
    if (end == text || end[suffix != NULL] || number < rule->least)
        usage_error(chosen, "%s takes a whole number from %lld up, not \"%s\"", rule->name,
                    (long long)rule->least, text);
    if (errno || number > rule->most / unit)
        usage_error(chosen, "%s takes at most %lld, not %s", rule->name, (long long)rule->most,
                    text);
    return number * unit;
}

static void add_columns(request *asked, char *list) {
    size_t most = (size_t)asked->column_count + strlen(list) + 1;
    asked->columns = resize(asked->columns, most, sizeof *asked->columns);
    asked->columns[asked->column_count++] = list;
    char *to = list;
    for (const char *from = list; *from; from++) {
        if (*from == ',') {
            *to++ = 0;
            asked->columns[asked->column_count++] = to;
        } else {
            if (from[0] == '\\' && (from[1] == ',' || from[1] == '\\')) from++;
            *to++ = *from;
        }
    }
    *to = 0;
}

/* Takes "--name", "--name=value" or "--name value". Returns whether it used `next`. */
static bool take_option(const command *chosen, request *asked, char *word, char *next) {
    char *joined = strchr(word, '=');
    if (joined) *joined++ = 0;
    option_id id = find_option(chosen, word);
    const option_rule *rule = &option_rules[id];
    if (!rule->argument) {
        if (joined) usage_error(chosen, "%s takes no value", rule->name);
        asked->text[id] = word;
        asked->number[id] = 1;
        return false;
    }
    char *value = asked->text[id] = joined ? joined : next;
    if (!value) usage_error(chosen, "%s needs a value: %s", rule->name, rule->argument);
    if (strchr(rule->argument, '|')) asked->number[id] = parse_choice(chosen, rule, value);
    if (rule->most) asked->number[id] = parse_number(chosen, rule, value);
    if (id == OPTION_COLUMNS) add_columns(asked, value);
    return !joined;
}

request parse_request(const command *chosen, int count, char **arguments) {
    request asked = {.chosen = chosen, .files = arguments};
    bool only_files = false;
    for (int i = 0; i < count; i++) {
        char *word = arguments[i];
        if (only_files || word[0] != '-' || !word[1])
            asked.files[asked.file_count++] = word;
        else if (!strcmp(word, "--"))
            only_files = true;
        else
            i += take_option(chosen, &asked, word, i + 1 < count ? arguments[i + 1] : NULL);
    }
    if (asked.file_count < chosen->least_files)
        usage_error(chosen, "%s needs %s", chosen->name, chosen->operands);
    if (asked.file_count > chosen->most_files)
        usage_error(chosen, "%s takes only %s, so \"%s\" is one too many", chosen->name,
                    chosen->operands, asked.files[chosen->most_files]);
    bool compresses = asked.number[OPTION_CODEC] != ARROW_IPC_CODEC_NONE;
    if (!compresses && (asked.number[OPTION_LEVEL] || asked.number[OPTION_CHECKSUMS]))
        usage_error(chosen, "--level and --checksums need --codec lz4 or --codec zstd");
    return asked;
}
