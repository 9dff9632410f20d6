#include "input.h"

#include "allocation.h"
#include "anatomy.h"
#include "output.h"
#include "progress.h"
#include "suggest.h"
#include "system.h"

static arrow_ipc_read_options read_options_of(const request *asked) {
    return (arrow_ipc_read_options){.allocator = quick_allocator(),
                                    .strict = asked->number[OPTION_STRICT] != 0,
                                    .first_stream = asked->number[OPTION_FIRST_STREAM] != 0,
                                    .max_depth = (int)asked->number[OPTION_MAX_DEPTH],
                                    .max_fields = (int)asked->number[OPTION_MAX_FIELDS],
                                    .max_metadata = (size_t)asked->number[OPTION_MAX_METADATA],
                                    .max_decompressed =
                                        (uint64_t)asked->number[OPTION_MAX_DECOMPRESSED]};
}

static double pool_due; /* by seconds_now */

/* Threads start with the first work that is worth them, and last until the process ends. */
static void run_on_pool(void *user, arrow_ipc_job_fn job, void *context, int count) {
    static arrow_ipc_jobs *pool;
    if (!pool && seconds_now() >= pool_due)
        pool = open_pool(((const arrow_ipc_jobs *)user)->count, spread_threads);
    if (pool)
        pool->run(pool->user, job, context, count);
    else
        for (int i = 0; i < count; i++) job(context, i);
}

static const arrow_ipc_jobs *shared_pool(int threads) {
    static arrow_ipc_jobs lazy = {run_on_pool, &lazy, 0};
    if (!lazy.count && !threads) pool_due = seconds_now() + 0.001;
    if (!lazy.count) lazy.count = threads ? threads : core_count();
    return lazy.count > 1 ? &lazy : NULL;
}

/* A short run is over before threads repay their start, unless a codec has much to do. */
static void expect_codec(const input *in, bool used) {
    if (used && (in->size < 0 || in->size >= 512 << 10)) pool_due = 0;
}

bool input_is_sound(const input *in) {
    return !in->failed && in->reader && !arrow_ipc_reader_state(in->reader).status;
}

bool input_has_tensors(const input *in) { return arrow_ipc_reader_state(in->reader).has_tensors; }

phrase input_totals(const input *in) {
    phrase said;
    if (input_has_tensors(in)) return count_phrase(in->batches, "tensor", "tensors");
    snprintf(said.text, sizeof said.text, "%.40s in %.40s",
             count_phrase(in->rows, "row", "rows").text,
             count_phrase(in->batches, "batch", "batches").text);
    return said;
}

void input_fail(input *in, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    complain("%s: %s", in->name, text);
    in->failed = true;
}

static void complain_of_column(input *in, const char *name) {
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(in->reader);
    enum { MOST_LISTED = 12 };
    char buffer[4096];
    output names = output_into(buffer, sizeof buffer);
    suggestion nearest = suggestion_for(name);
    for (int i = 0; i < schema->field_count; i++) {
        suggestion_consider(&nearest, name_of(&schema->fields[i]));
        if (i <= MOST_LISTED) put(&names, i ? ", " : "; there are: ");
        if (i < MOST_LISTED) put_shown(&names, name_of(&schema->fields[i]), 40);
        if (i == MOST_LISTED) put_format(&names, "and %d more", schema->field_count - i);
    }
    arrow_ipc_bytes help = bytes_of(suggestion_text(&nearest));
    if (!help.size) help = output_text(&names);
    input_fail(in, "no column \"%s\"%.*s", name, (int)help.size, help.data);
}

int input_find_column(input *in, const char *name) {
    const arrow_ipc_schema *schema = arrow_ipc_reader_schema(in->reader);
    arrow_ipc_bytes wanted = bytes_of(name);
    for (int i = 0; i < schema->field_count; i++)
        if (same_bytes(name_of(&schema->fields[i]), wanted)) return i;
    complain_of_column(in, name);
    return -1;
}

/* The reader refuses an unknown name too, but suggests no other. */
static void select_columns(input *in, const request *asked) {
    if (!arrow_ipc_reader_select(in->reader, asked->columns, asked->column_count)) return;
    for (int i = 0; i < asked->column_count; i++)
        if (input_find_column(in, asked->columns[i]) < 0) return;
}

bool input_open(input *in, const request *asked, const char *path, read_mode mode) {
    bool is_stdin = !strcmp(path, "-");
    *in = (input){.name = is_stdin ? "standard input" : path, .is_stdin = is_stdin};
    if (is_stdin && terminal_width(stdin)) {
        input_fail(in, "it is a terminal; name a file, or pipe one in");
        return false;
    }
    bool lone = asked->file_count == asked->chosen->least_files; /* no other input needs stdin */
    if (!is_stdin && lone) in->is_stdin = is_stdin = adopt_pipe(path);
    in->size = is_stdin ? -1 : file_size(path);
    expect_input(in->size);
    int threads = (int)asked->number[OPTION_THREADS];
    arrow_ipc_read_options options = read_options_of(asked);
    options.recover = mode != READ_ALL;
    in->first_stream = options.first_stream;
    options.jobs = in->pool = shared_pool(threads);
    expect_codec(in, asked->number[OPTION_CODEC] != ARROW_IPC_CODEC_NONE);
    if (mode == READ_ANATOMY)
        in->reader = open_for_anatomy(is_stdin ? NULL : path, &options, &in->error);
    else
        in->reader = is_stdin ? arrow_ipc_reader_from_stdio(stdin, &options, &in->error)
                              : arrow_ipc_reader_from_path(path, &options, &in->error);
    if (asked->column_count && input_is_sound(in)) select_columns(in, asked);
    return input_is_sound(in);
}

arrow_ipc_batch *input_next(input *in) {
    if (in->failed) return NULL;
    if (!in->quiet) progress_show(in->name, reader_share(in->reader), in->rows);
    arrow_ipc_batch *batch = arrow_ipc_next_batch(in->reader);
    if (!batch) return NULL;
    expect_codec(in, part_of_batch(batch).codec != ARROW_IPC_CODEC_NONE);
    in->batches++;
    in->rows = add_counts(in->rows, arrow_ipc_batch_length(batch));
    return batch;
}

const arrow_ipc_tensor *input_next_tensor(input *in) {
    if (in->failed) return NULL;
    const arrow_ipc_tensor *tensor = arrow_ipc_next_tensor(in->reader);
    in->batches += tensor != NULL;
    return tensor;
}

static void replace(char *text, const char *old, const char *shorter) {
    char *at = strstr(text, old);
    size_t size = strlen(shorter);
    if (!at) return;
    memmove(at + size, at + strlen(old), strlen(at + strlen(old)) + 1);
    memcpy(at, shorter, size);
}

void reword_advice(char *message) {
    replace(message, "the `recover` option or ", "");
    replace(message, "the `first_stream` option", "--first-stream");
}

/* The library names a limit as its options do, max_depth; this says what to type. */
static void point_to_limit(const char *message) {
    for (int id = OPTION_MAX_DEPTH; id < OPTION_COUNT; id++) {
        char member[32];
        snprintf(member, sizeof member, "max_%s", option_rules[id].name + strlen("--max-"));
        if (strstr(message, member))
            fprintf(stderr, "%s raises this limit.\n", option_rules[id].name);
    }
}

static void complain_of_reader(const input *in, bool opened) {
    const arrow_ipc_error *error = &in->error;
    if (!opened && strstr(error->message, in->name) && error->status == ARROW_IPC_IO)
        complain("%s", error->message);
    else if (error->offset > 0)
        complain("%s: %s (message at byte %lld)", in->name, error->message,
                 (long long)error->offset);
    else
        complain("%s: %s", in->name, error->message);
    if (error->status == ARROW_IPC_LIMIT) point_to_limit(error->message);
}

int input_close(input *in) {
    progress_clear();
    bool opened = in->reader != NULL;
    int64_t ignored = input_is_sound(in) ? reader_ignored_bytes(in->reader) : 0;
    if (ignored >= 8 && !in->first_stream)
        complain("%s: %s after the end marker were ignored", in->name,
                 count_phrase(ignored, "byte", "bytes").text);
    bool closed = arrow_ipc_reader_close(in->reader, &in->error) == ARROW_IPC_OK;
    reword_advice(in->error.message);
    if (!in->failed && !(opened && closed)) complain_of_reader(in, opened);
    return opened && closed && !in->failed ? EXIT_OK : EXIT_BAD_DATA;
}
