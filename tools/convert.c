/* arrowipc convert and repair: a copy from a reader to a writer, finished only if both are sound. */
#include "allocation.h"
#include "commands.h"
#include "input.h"
#include "output.h"
#include "rebatch.h"
#include "system.h"

static arrow_ipc_write_options write_options_of(const request *asked, const input *in) {
    arrow_ipc_write_options options = {.codec = (arrow_ipc_codec)asked->number[OPTION_CODEC],
                                       .level = (arrow_ipc_level)asked->number[OPTION_LEVEL],
                                       .checksums = asked->number[OPTION_CHECKSUMS] != 0,
                                       .allocator = quick_allocator(),
                                       .jobs = in->pool,
                                       .trusted = true, /* the reader has checked every value */
                                       .atomic = true};
    if (asked->text[OPTION_IPC_FORMAT])
        options.format =
            asked->number[OPTION_IPC_FORMAT] ? ARROW_IPC_FORMAT_STREAM : ARROW_IPC_FORMAT_FILE;
    if (input_has_tensors(in)) options.format = ARROW_IPC_FORMAT_TENSORS;
    return options;
}

static void copy_batches(input *in, arrow_ipc_writer *writer, int64_t batch_rows) {
    rebatcher *resized =
        batch_rows ? rebatcher_open(arrow_ipc_reader_schema(in->reader), writer, batch_rows) : NULL;
    for (arrow_ipc_batch *batch; !interrupted() && (batch = input_next(in));)
        if (resized ? rebatcher_add(resized, batch) : arrow_ipc_write_batch(writer, batch)) break;
    arrow_ipc_error error;
    if (resized && rebatcher_close(resized, &error) && input_is_sound(in))
        input_fail(in, "cannot join its batches: %s", error.message);
}

static void copy_tensors(input *in, arrow_ipc_writer *writer) {
    for (const arrow_ipc_tensor *tensor; !interrupted() && (tensor = input_next_tensor(in));)
        if (arrow_ipc_write_tensor(writer, tensor)) break;
}

static bool suits_input(const request *asked, input *in) {
    if (input_has_tensors(in) && (asked->number[OPTION_CODEC] || asked->text[OPTION_IPC_FORMAT] ||
                                  asked->text[OPTION_BATCH_ROWS]))
        input_fail(in, "it holds tensors, which take no --codec, --format or --batch-rows");
    return !in->failed;
}

static void complain_of_writer(const char *path, const arrow_ipc_error *error) {
    if (!strcmp(path, "-"))
        complain("standard output: %s", error->message);
    else if (error->status == ARROW_IPC_IO && strstr(error->message, path))
        complain("%s", error->message);
    else
        complain("%s: %s", path, error->message);
}

static void mention_lost_metadata(const arrow_ipc_schema *schema, const char *path,
                                  arrow_ipc_format format) {
    const char *suffix = strrchr(path, '.');
    bool named_stream = !strcmp(path, "-") || (suffix && !strcmp(suffix, ".arrows"));
    if (schema->footer_metadata.count &&
        (format ? format == ARROW_IPC_FORMAT_STREAM : named_stream))
        complain("the footer's metadata is left out, as a stream has no footer");
}

/* Bytes that were not read may hold sound batches behind damage, so their only copy stays. */
static void protect_input(const request *asked, input *in) {
    int64_t unread =
        arrow_ipc_reader_state(in->reader).dropped_bytes + reader_ignored_bytes(in->reader);
    if (unread > 8 && !in->is_stdin && same_file(asked->files[0], asked->files[1]))
        input_fail(in, "replacing it would lose %s that could not be read; name another OUT",
                   count_phrase(unread, "byte", "bytes").text);
}

/* When a file replaces another, ext4 writes it out early so that a power cut leaves one of them,
 * but not if its blocks were reserved. So only a new one gets that. Batches from a pipe may be the
 * only copy, so they are not held back. */
static arrow_ipc_writer *open_path(const char *path, const input *in,
                                   const arrow_ipc_schema *schema,
                                   const arrow_ipc_write_options *options, arrow_ipc_error *error) {
    enum { GATHERED = 256 << 10 };
    defer_interrupts();
    arrow_ipc_writer *writer = arrow_ipc_writer_to_path(path, schema, options, error);
    clean_up_on_interrupt(temporary_file_remover(writer));
    stage_writes(writer, in->is_stdin ? 0 : GATHERED, file_size(path) < 0 ? reserve_blocks : NULL);
    return writer;
}

static bool write_output(const request *asked, input *in) {
    const char *path = asked->files[1];
    const arrow_ipc_schema *schema =
        input_has_tensors(in) ? NULL : arrow_ipc_reader_schema(in->reader);
    arrow_ipc_write_options options = write_options_of(asked, in);
    arrow_ipc_error error;
    arrow_ipc_writer *writer = strcmp(path, "-") != 0
                                   ? open_path(path, in, schema, &options, &error)
                                   : arrow_ipc_writer_to_stdio(stdout, schema, &options, &error);
    if (writer && schema) mention_lost_metadata(schema, path, options.format);
    if (writer && !schema) copy_tensors(in, writer);
    if (writer && schema) copy_batches(in, writer, asked->number[OPTION_BATCH_ROWS]);
    if (input_is_sound(in)) protect_input(asked, in);
    if (interrupted() || !input_is_sound(in)) {
        arrow_ipc_writer_abort(writer);
        return false;
    }
    if (writer && arrow_ipc_writer_close(writer, &error) == ARROW_IPC_OK) return true;
    complain_of_writer(path, &error);
    return false;
}

static void report_repair(const input *in) {
    phrase dropped =
        count_phrase(arrow_ipc_reader_state(in->reader).dropped_bytes, "byte", "bytes");
    complain("%s: kept %s, dropped %s", in->name, input_totals(in).text, dropped.text);
}

static int copy(const request *asked, read_mode mode) {
    if (!strcmp(asked->files[1], "-") && standard_output()->width)
        usage_error(asked->chosen, "standard output is a terminal; redirect it, or name a file");
    input in;
    bool written = input_open(&in, asked, asked->files[0], mode) && suits_input(asked, &in) &&
                   write_output(asked, &in);
    obey_interrupts();
    if (written && mode == READ_WHOLE_BATCHES) report_repair(&in);
    return input_close(&in) == EXIT_OK && written ? EXIT_OK : EXIT_BAD_DATA;
}

int run_convert(const request *asked) { return copy(asked, READ_ALL); }
int run_repair(const request *asked) { return copy(asked, READ_WHOLE_BATCHES); }
