/* What the core's cases share: a checking allocator, literal arrays, samples, sources and sinks. */

static arrow_ipc_error error;
static random_table scratch; /* owns the literal arrays */
static arrow_ipc_memory saved;

/* The members of an options struct, in place: READING(.strict = true). */
#define READING(...) (&(arrow_ipc_read_options){__VA_ARGS__})
#define WRITING(...) (&(arrow_ipc_write_options){__VA_ARGS__})
#define AS_FILE .format = ARROW_IPC_FORMAT_FILE
#define COUNT(items) ((int)(sizeof(items) / sizeof *(items)))

/* Checks a call's status, and that `error` has it too and names the cause. */
#define FAILS(call, kind, part) check_failure(call, ARROW_IPC_##kind, part, __FILE__, __LINE__)
#define WORKS(call) check_failure(call, ARROW_IPC_OK, NULL, __FILE__, __LINE__)

static bool check_failure(arrow_ipc_status got, arrow_ipc_status want, const char *part,
                          const char *file, int line) {
    bool held = got == want && (!want || (error.status == want && SAYS(error, part)));
    if (!held && check_failures < 10)
        printf("got status %d \"%s\", expected %d \"%s\"\n", got, got ? error.message : "", want,
               want ? part : "");
    return check_true(held, file, line, "the outcome");
}

/* Ends a loop over seeds or positions at its first failure, and says where that was. */
static bool sound(const char *what, size_t which) {
    static int reported;
    if (check_failures && check_failures != reported) printf("at %s %d\n", what, (int)which);
    reported = check_failures;
    return !check_failures;
}
#define FOR_EACH(name, count) \
    for (size_t name = 0; name < (size_t)(count) && !check_failures; name += sound(#name, name))

/* -- an allocator that counts, fails on request, and gives no more than it must -- */

static struct {
    size_t live, peak, total, calls, fail_at; /* the call numbered `fail_at`, from 1, fails */
    uint8_t fill;
} heap;

static void *heap_resize(void *user, void *old, size_t old_size, size_t size) {
    uint64_t *block = old ? (uint64_t *)old - 1 : NULL, *fresh = NULL;
    CHECK(user == &heap);
    if (block) CHECK_INT(old_size, *block);
    size_t kept = block ? (size_t)*block : 0;
    if (size) {
        if (++heap.calls == heap.fail_at || !CHECK(size < 1 << 30)) return NULL;
        fresh = must(malloc(size + 8));
        *fresh++ = size;
        memset(fresh, heap.fill, size);
        if (block) memcpy(fresh, old, kept < size ? kept : size);
    }
    free(block);
    heap.live += size - kept;
    heap.total += size;
    if (heap.live > heap.peak) heap.peak = heap.live;
    return fresh;
}
#define COUNTED .allocator = {heap_resize, &heap}

static void heap_restart(size_t fail_at) {
    CHECK_INT(heap.live, 0);
    heap.live = heap.peak = heap.total = heap.calls = 0;
    heap.fail_at = fail_at;
    heap.fill += 0x35; /* so that output made of uninitialised bytes differs from run to run */
}

static uint64_t roomy_block[1 << 17];

/* -- literal fields and arrays -- */

#define FIELD(kind, ...) ((arrow_ipc_field){.name = "x", .type = ARROW_IPC_##kind, __VA_ARGS__})
#define PLAIN(kind) ((arrow_ipc_field){.name = "x", .type = ARROW_IPC_##kind})
#define NAMED(text, kind) ((arrow_ipc_field){.name = (text), .type = ARROW_IPC_##kind})
#define SEVENTH(a, b, c, d, e, f, g, ...) g
#define ARRAY_AND_COUNT(type, count, ...) \
    keep((type[count]){__VA_ARGS__}, (count) * sizeof(type)), count
#define LIST_OF(type, ...) \
    ARRAY_AND_COUNT(type, SEVENTH(__VA_ARGS__, 6, 5, 4, 3, 2, 1, 0), __VA_ARGS__)
#define PARENT(kind, ...) parent(ARROW_IPC_##kind, LIST_OF(arrow_ipc_field, __VA_ARGS__))
#define SCHEMA(...) schema_of(LIST_OF(arrow_ipc_field, __VA_ARGS__))
#define OVER(array, ...) over(array, LIST_OF(arrow_ipc_array, __VA_ARGS__))
#define COLUMNS(...) columns_of(LIST_OF(arrow_ipc_array, __VA_ARGS__))

static void *keep(const void *bytes, size_t size) {
    return memcpy(random_alloc(&scratch, size), bytes, size);
}

static arrow_ipc_field parent(arrow_ipc_type type, const arrow_ipc_field *children, int count) {
    return (arrow_ipc_field){.name = "x", .type = type, .child_count = count, .children = children};
}

static arrow_ipc_field indexed(arrow_ipc_field field, arrow_ipc_type index_type) {
    field.index_type = index_type;
    return field;
}

static const arrow_ipc_schema *schema_of(const arrow_ipc_field *fields, int count) {
    return keep(&(arrow_ipc_schema){.field_count = count, .fields = fields},
                sizeof(arrow_ipc_schema));
}

static arrow_ipc_array slots(int64_t length) { return (arrow_ipc_array){.length = length}; }

static arrow_ipc_array over(arrow_ipc_array array, const arrow_ipc_array *children, int count) {
    array.children = children;
    array.child_count = count;
    return array;
}

static arrow_ipc_array columns_of(const arrow_ipc_array *columns, int count) {
    return over(slots(columns->length), columns, count);
}

static arrow_ipc_array with(arrow_ipc_array array, int index, arrow_ipc_buffer buffer) {
    array.buffers[index] = buffer;
    return array;
}

static arrow_ipc_array resized(arrow_ipc_array array, int64_t length) {
    array.length = length;
    return array;
}

static arrow_ipc_buffer bytes_of(const char *text) {
    return (arrow_ipc_buffer){keep(text, strlen(text)), strlen(text)};
}

/* One slot per word, and a null for each "_". */
static arrow_ipc_array validity(const char *words) {
    arrow_ipc_array array = {0};
    uint8_t *bits = random_alloc(&scratch, strlen(words));
    for (; *words; words += strcspn(words, " "), words += *words == ' ', array.length++) {
        if (*words == '_') array.buffers[0].data = bits;
        if (*words != '_') bits[array.length / 8] |= (uint8_t)(1 << array.length % 8);
    }
    if (array.buffers[0].data) array.buffers[0].size = (size_t)(array.length + 7) / 8;
    return array;
}

/* numbers(4, "7 _ -1"); "_9" is a null with 9 beneath. */
static arrow_ipc_array numbers(size_t width, const char *words) {
    arrow_ipc_array array = validity(words);
    uint8_t *items = random_buffer(&scratch, array.buffers + 1, array.length, width);
    for (int64_t i = 0; i < array.length; i++, words += strcspn(words, " "), words += *words == ' ')
        store_int(items, width, i, (int64_t)strtoull(words + (*words == '_'), NULL, 0));
    return array;
}

static arrow_ipc_buffer items(size_t width, const char *words) {
    return numbers(width, words).buffers[1];
}

static arrow_ipc_array offsets(size_t width, const char *words) {
    arrow_ipc_array array = numbers(width, words);
    array.length--;
    return array;
}

/* strings("red _ green"), with 32-bit offsets. */
static arrow_ipc_array strings(const char *words) {
    arrow_ipc_array array = validity(words);
    uint8_t *ends = random_buffer(&scratch, array.buffers + 1, array.length + 1, 4);
    char *text = random_alloc(&scratch, strlen(words));
    size_t size = 0;
    for (int64_t i = 1; i <= array.length; i++, words += *words == ' ') {
        while (*words && *words != ' ') text[size++] = *words++;
        store_int(ends, 4, i, (int64_t)size);
    }
    return with(array, 2, (arrow_ipc_buffer){text, size});
}

static arrow_ipc_array encoded(arrow_ipc_array indices, arrow_ipc_array values) {
    indices.dictionary = keep(&values, sizeof values);
    return indices;
}

static arrow_ipc_array zeros(int64_t count) {
    arrow_ipc_array array = slots(count);
    random_buffer(&scratch, array.buffers + 1, count, 1);
    return array;
}

/* `count` integers that rise from `first`. */
static arrow_ipc_array counting(size_t width, int64_t first, int64_t count) {
    arrow_ipc_array array = slots(count);
    uint8_t *values = random_buffer(&scratch, array.buffers + 1, count, width);
    for (int64_t i = 0; i < count; i++) store_int(values, width, i, first + i);
    return array;
}

/* -- writing and reading -- */

static arrow_ipc_writer *saving(const arrow_ipc_schema *schema,
                                const arrow_ipc_write_options *options) {
    saved.size = 0;
    return arrow_ipc_writer_to_memory(&saved, schema, options, &error);
}

/* A failed constructor has already filled `error`. */
static arrow_ipc_status finish(arrow_ipc_writer *writer) {
    return writer ? arrow_ipc_writer_close(writer, &error) : error.status;
}

static arrow_ipc_status done(arrow_ipc_reader *reader) {
    return reader ? arrow_ipc_reader_close(reader, &error) : error.status;
}

static arrow_ipc_status put(arrow_ipc_writer *writer, arrow_ipc_array columns) {
    return arrow_ipc_write_columns(writer, &columns, NULL);
}

/* Saves a table of one column, with one batch per array. */
#define SAVE(field, options, ...) save(field, options, LIST_OF(arrow_ipc_array, __VA_ARGS__))
static arrow_ipc_status save(arrow_ipc_field field, const arrow_ipc_write_options *options,
                             const arrow_ipc_array *arrays, int count) {
    arrow_ipc_writer *writer = saving(schema_of(&field, 1), options);
    for (int i = 0; i < count; i++) put(writer, columns_of(arrays + i, 1));
    return finish(writer);
}

static arrow_ipc_reader *reopen(const arrow_ipc_read_options *options) {
    return arrow_ipc_reader_from_memory(saved.data, saved.size, options, &error);
}

static row_text seen; /* what the last read gave */

static void see_nothing(void) {
    seen.size = 0;
    text_say(&seen, "");
}

/* Adds the rows that a reader has ready to `seen`. Returns the number of batches. */
static int see_batches(arrow_ipc_reader *reader) {
    int count = 0;
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)); count++)
        text_of_array(&seen, arrow_ipc_all_columns(batch));
    return count;
}

static arrow_ipc_status read_rows(arrow_ipc_reader *reader) {
    see_nothing();
    see_batches(reader);
    return done(reader);
}

/* The first column as "1 null | 2 | ", with a bar after each batch, or else the error. */
static const char *values(arrow_ipc_reader *reader) {
    see_nothing();
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)); text_say(&seen, "| "))
        text_of_array(&seen, arrow_ipc_column_at(batch, 0));
    return done(reader) ? error.message : seen.data;
}

static bool saved_equals(const void *bytes, size_t size) {
    return size == saved.size && (!size || !memcmp(bytes, saved.data, size));
}

/* -- samples: a random table with its batches and their rows -- */

enum { SAMPLE_BATCHES = 4, ROUND_OF_TYPES = 3 * TYPE_COUNT };

typedef struct {
    random_table table;
    const arrow_ipc_array *batches[SAMPLE_BATCHES];
    arrow_ipc_metadata metadata[SAMPLE_BATCHES];
    row_text rows;
    size_t row_ends[SAMPLE_BATCHES + 1];    /* of `rows`, after so many batches */
    size_t output_ends[SAMPLE_BATCHES + 1]; /* of the last output, likewise */
} sample;

static void sample_fill(sample *data, int most_rows) {
    for (int i = 0; i < SAMPLE_BATCHES; i++) {
        data->batches[i] = random_batch(&data->table, pick(&data->table, most_rows + 1));
        data->metadata[i] = random_metadata(&data->table);
        text_of_columns(&data->rows, &data->table.schema, data->batches[i]);
        data->row_ends[i + 1] = data->rows.size;
    }
}

static void sample_open(sample *data, size_t seed, int most_rows) {
    memset(data, 0, sizeof *data);
    random_table_open(&data->table, seed);
    sample_fill(data, most_rows);
}

static void sample_close(sample *data) {
    random_table_close(&data->table);
    free(data->rows.data);
}

static arrow_ipc_status sample_write(sample *data, arrow_ipc_writer *writer) {
    data->output_ends[0] = (size_t)arrow_ipc_writer_state(writer).size;
    for (int i = 0; i < SAMPLE_BATCHES; i++) {
        arrow_ipc_write_columns(writer, data->batches[i], data->metadata + i);
        data->output_ends[i + 1] = (size_t)arrow_ipc_writer_state(writer).size;
    }
    return finish(writer);
}

static arrow_ipc_status sample_save(sample *data, const arrow_ipc_write_options *options) {
    return sample_write(data, saving(&data->table.schema, options));
}

/* Whether `seen` is the first `count` batches. */
static bool saw_batches(const sample *data, int count) {
    return same_text(&seen, &(row_text){data->rows.data, data->row_ends[count], 0});
}
#define READS_BACK(data, reader) \
    CHECK(WORKS(read_rows(reader)) && saw_batches(data, SAMPLE_BATCHES))

/* Format and codec in all six pairs, then the rarer options. */
static arrow_ipc_write_options variant(size_t number) {
    return (arrow_ipc_write_options){
        .format = number % 2 ? ARROW_IPC_FORMAT_FILE : ARROW_IPC_FORMAT_STREAM,
        .codec = (arrow_ipc_codec)(number % 3),
        .deltas = number / 6 % 2,
        .checksums = number % 3 && number % 5 == 3,
        .small_tables = number % 7 < 4,
        .level = number % 11 == 7 ? ARROW_IPC_LEVEL_COMPACT : ARROW_IPC_LEVEL_FAST};
}

/* -- sources and sinks -- */

/* A callback's end of a connection. The call numbered `fail_at`, from 1, fails. */
typedef struct {
    row_text bytes;
    size_t at, step, calls, fail_at; /* a read gives at most `step` bytes, if that is set */
} wire;

static wire wire_of_saved(size_t step) {
    return (wire){.bytes = {saved.data, saved.size, 0}, .step = step};
}

static ptrdiff_t wire_read(void *user, void *bytes, size_t size) {
    wire *from = user;
    CHECK(size > 0);
    if (++from->calls == from->fail_at) return -1;
    if (from->step && size > from->step) size = from->step;
    if (size > from->bytes.size - from->at) size = from->bytes.size - from->at;
    if (size) memcpy(bytes, from->bytes.data + from->at, size);
    from->at += size;
    return (ptrdiff_t)size;
}

static int wire_write(void *user, const void *bytes, size_t size) {
    wire *to = user;
    CHECK(!to->fail_at || to->calls < to->fail_at); /* nothing follows a failure */
    if (++to->calls == to->fail_at) return 1;
    text_put(&to->bytes, bytes, size);
    return 0;
}

/* Pushes `saved` in fragments that are each freed as soon as the contract allows. */
static arrow_ipc_status read_pushed(size_t step, const arrow_ipc_read_options *options) {
    arrow_ipc_reader *reader = arrow_ipc_reader_from_pushes(options, &error);
    see_nothing();
    for (size_t at = 0, size; at < saved.size; at += size) {
        size = step < saved.size - at ? step : saved.size - at;
        char *block = must(malloc(size + at % 3));
        arrow_ipc_push(reader, memcpy(block + at % 3, (char *)saved.data + at, size), size);
        see_batches(reader);
        memset(block, 0xEE, size + at % 3);
        free(block);
    }
    arrow_ipc_push_end(reader);
    see_batches(reader);
    return done(reader);
}

static void write_file(const char *path, const char *mode, const void *bytes, size_t size) {
    FILE *file = must(fopen(path, mode));
    CHECK(fwrite(bytes, 1, size, file) == size && !fclose(file));
}

static void set_saved(const void *bytes, size_t size) {
    if (size >= saved.capacity) saved.data = must(realloc(saved.data, saved.capacity = size + 1));
    if ((saved.size = size)) memcpy(saved.data, bytes, size);
}

static row_text file_bytes(const char *path) {
    row_text bytes = {0};
    char block[4096];
    FILE *file = fopen(path, "rb");
    for (size_t size; file && (size = fread(block, 1, sizeof block, file));)
        text_put(&bytes, block, size);
    if (CHECK(file)) fclose(file);
    return bytes;
}

static bool file_equals_saved(const char *path) {
    row_text bytes = file_bytes(path);
    bool equal = saved_equals(bytes.data, bytes.size);
    free(bytes.data);
    return equal;
}

static bool file_exists(const char *path) {
    FILE *file = fopen(path, "rb");
    return file && !fclose(file);
}

/* Runs the jobs backwards on the caller's thread: any order must do. */
static void run_backwards(void *runs, arrow_ipc_job_fn job, void *context, int count) {
    size_t allocations = heap.calls;
    *(int *)runs += count > 1;
    while (count--) job(context, count);
    CHECK_INT(heap.calls, allocations);
}
static int parallel_runs;
static const arrow_ipc_jobs backwards = {run_backwards, &parallel_runs, 3};
