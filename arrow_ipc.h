/* arrow_ipc.h - Apache Arrow IPC streams and files in one C header.  MIT or Unlicense: see the end.
 *
 * USAGE
 *
 * Define ARROW_IPC_IMPLEMENTATION in one C or C++ file before including this header. It needs
 * no flags and no libraries. This reads any file or stream, in any codec:
 *
 *     arrow_ipc_error error;
 *     arrow_ipc_reader *reader = arrow_ipc_reader_from_path("trips.arrow", NULL, &error);
 *     for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader));) {
 *         const arrow_ipc_array *fare = arrow_ipc_column(batch, "fare");
 *         for (int64_t i = 0; i < fare->length; i++)
 *             if (!arrow_ipc_is_null(fare, i)) total += arrow_ipc_get_double(fare, i);
 *     }
 *     if (arrow_ipc_reader_close(reader, &error)) puts(error.message);
 *
 * And this writes one from your own array:
 *
 *     static const arrow_ipc_field fields[] = {{.name = "fare", .type = ARROW_IPC_FLOAT64}};
 *     static const arrow_ipc_schema schema = {.field_count = 1, .fields = fields};
 *     double fares[] = {7.5, 12.0};
 *     arrow_ipc_array column = {.length = 2, .buffers[1] = {fares, sizeof fares}};
 *     arrow_ipc_array table = {.length = 2, .child_count = 1, .children = &column};
 *     arrow_ipc_writer *writer = arrow_ipc_writer_to_path("trips.arrow", &schema, NULL, &error);
 *     arrow_ipc_write_columns(writer, &table, NULL);
 *     if (arrow_ipc_writer_close(writer, &error)) puts(error.message);
 *
 * RULES THAT HOLD EVERYWHERE
 *
 * - A zeroed options struct, or NULL, means the defaults. An `error` argument may be NULL.
 * - The first failure stays on its handle. Later calls do nothing and close returns it, so a
 *   program checks once. A failed constructor returns NULL and fills `error`. Every call takes
 *   NULL as a failed handle, and closing it leaves `error` as it is.
 * - Nothing aborts, prints or exits. With default options any input gives right values or an error.
 * - One thread at a time uses a handle. Getters may run on many.
 * - Paths are UTF-8 on Windows too.
 *
 * SWITCHES, to define before every inclusion
 *
 *     ARROW_IPC_STATIC           the API is static, so several copies can live in one program
 *     ARROW_IPC_THREADS          adds a thread pool (pthreads or Win32)
 *     ARROW_IPC_NO_STDIO         no paths and no FILE *
 *     ARROW_IPC_NO_MALLOC        no heap: options must give a block or an allocator
 *     ARROW_IPC_NO_LZ4           no LZ4
 *     ARROW_IPC_NO_ZSTD          no Zstd
 *     ARROW_IPC_NO_SIMD          portable code only
 *     ARROW_IPC_NO_DICTIONARIES  a schema that has one is refused
 *     ARROW_IPC_NO_EXTRA_LAYOUTS so is one with views, which Polars writes, unions or run ends
 *     ARROW_IPC_NO_MESSAGES      status codes only: an error has no `message` or `offset`
 *
 * With NO_STDIO and NO_MALLOC the header calls only memcpy, memmove, memset and memcmp.
 *
 * INDEX
 *
 * Each part of the API starts at a line that holds "-- name": basics, schemas, arrays, getters,
 * reading, batches, writing, compression, threads, builders, structs, schema text, C data,
 * tensors, flight. Each section of the implementation starts at a line that holds "== name".
 */

#ifndef ARROW_IPC_H
#define ARROW_IPC_H

#define ARROW_IPC_VERSION_MAJOR 0
#define ARROW_IPC_VERSION_MINOR 1
#define ARROW_IPC_VERSION_PATCH 0
#define ARROW_IPC_VERSION "0.1.0"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifndef ARROW_IPC_NO_STDIO
#include <stdio.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define ARROW_IPC_CHECKED __attribute__((warn_unused_result))
#else
#define ARROW_IPC_CHECKED
#endif

#if !defined(ARROW_IPC_STATIC)
#define ARROW_IPC_API extern
#elif defined(__GNUC__) || defined(__clang__)
#define ARROW_IPC_API static __attribute__((unused))
#else
#define ARROW_IPC_API static
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* -- basics --------------------------------------------------------------------------------- */

typedef enum arrow_ipc_status {
    ARROW_IPC_OK = 0,
    ARROW_IPC_MALFORMED,   /* the data breaks the format */
    ARROW_IPC_TRUNCATED,   /* the input stops early: see the `recover` option */
    ARROW_IPC_UNSUPPORTED, /* another format, a later version, or a codec that is switched off */
    ARROW_IPC_LIMIT,       /* a limit was reached, or offsets or indices filled up */
    ARROW_IPC_NO_MEMORY,   /* the allocator failed, or a block is too small: see `needed` */
    ARROW_IPC_IO,          /* the system or a callback failed */
    ARROW_IPC_MISMATCH,    /* sound data, but not the name, type or range that was asked for */
    ARROW_IPC_MISUSE       /* a bad argument, or a call out of order */
} arrow_ipc_status;

typedef struct arrow_ipc_error {
    arrow_ipc_status status;
    char message[256]; /* what, where and why; UTF-8 that is safe to print */
    int64_t offset;    /* where in the input the faulty message starts, or -1 */
    size_t needed;     /* when a caller's block is too small, a lower bound on the size it needs */
} arrow_ipc_error;

/* Text or binary that someone else owns. It does not end in a NUL. */
typedef struct arrow_ipc_bytes {
    const char *data;
    size_t size;
} arrow_ipc_bytes;

typedef struct arrow_ipc_buffer {
    const void *data;
    size_t size; /* in bytes */
} arrow_ipc_buffer;

/* A handle takes all its memory from one of: the `memory` block of its options, which nothing
 * else may use meanwhile; this allocator; or malloc. `resize` allocates when `old` is NULL, frees
 * when `size` is 0, and otherwise acts as realloc. Its results are aligned to 8 bytes. */
typedef struct arrow_ipc_allocator {
    void *(*resize)(void *user, void *old, size_t old_size, size_t size);
    void *user;
} arrow_ipc_allocator;

/* The options of calls that have nothing else to choose. */
typedef struct arrow_ipc_memory_options {
    void *memory; /* one block to work in, instead of an allocator */
    size_t memory_size;
    arrow_ipc_allocator allocator;
} arrow_ipc_memory_options;

/* A scheduler. `run` calls job(context, i) once for each i from 0 to count - 1, on any threads
 * and in any order, and returns when all have ended. Jobs never wait for each other or allocate. */
typedef void (*arrow_ipc_job_fn)(void *context, int index);
typedef struct arrow_ipc_jobs {
    void (*run)(void *user, arrow_ipc_job_fn job, void *context, int count);
    void *user;
    int count; /* how many jobs can run at once */
} arrow_ipc_jobs;

/* -- schemas -------------------------------------------------------------------------------- */

/* Beside each type are the members of its field that it uses. */
typedef enum arrow_ipc_type {
    ARROW_IPC_NULL,
    ARROW_IPC_BOOL,
    ARROW_IPC_INT8,
    ARROW_IPC_INT16,
    ARROW_IPC_INT32,
    ARROW_IPC_INT64,
    ARROW_IPC_UINT8,
    ARROW_IPC_UINT16,
    ARROW_IPC_UINT32,
    ARROW_IPC_UINT64,
    ARROW_IPC_FLOAT16,
    ARROW_IPC_FLOAT32,
    ARROW_IPC_FLOAT64,
    ARROW_IPC_DECIMAL32,               /* precision up to 9, scale */
    ARROW_IPC_DECIMAL64,               /* precision up to 18, scale */
    ARROW_IPC_DECIMAL128,              /* precision up to 38, scale */
    ARROW_IPC_DECIMAL256,              /* precision up to 76, scale */
    ARROW_IPC_DATE32,                  /* days since 1970 */
    ARROW_IPC_DATE64,                  /* milliseconds since 1970 */
    ARROW_IPC_TIME32,                  /* unit: seconds or milliseconds */
    ARROW_IPC_TIME64,                  /* unit: microseconds or nanoseconds */
    ARROW_IPC_TIMESTAMP,               /* unit, time_zone */
    ARROW_IPC_DURATION,                /* unit */
    ARROW_IPC_INTERVAL_MONTHS,         /* int32_t months */
    ARROW_IPC_INTERVAL_DAY_TIME,       /* int32_t days and milliseconds */
    ARROW_IPC_INTERVAL_MONTH_DAY_NANO, /* laid out as arrow_ipc_interval */
    ARROW_IPC_UTF8,
    ARROW_IPC_LARGE_UTF8,
    ARROW_IPC_UTF8_VIEW,
    ARROW_IPC_BINARY,
    ARROW_IPC_LARGE_BINARY,
    ARROW_IPC_BINARY_VIEW,
    ARROW_IPC_FIXED_BINARY,    /* size */
    ARROW_IPC_LIST,            /* one child */
    ARROW_IPC_LARGE_LIST,      /* one child */
    ARROW_IPC_LIST_VIEW,       /* one child */
    ARROW_IPC_LARGE_LIST_VIEW, /* one child */
    ARROW_IPC_FIXED_LIST,      /* one child, size */
    ARROW_IPC_MAP,             /* one child, a struct of key and value; keys_sorted */
    ARROW_IPC_STRUCT,          /* children */
    ARROW_IPC_SPARSE_UNION,    /* children, type_ids */
    ARROW_IPC_DENSE_UNION,     /* children, type_ids */
    ARROW_IPC_RUN_END          /* two children: run ends (int16, int32 or int64) and values */
} arrow_ipc_type;

typedef enum arrow_ipc_unit {
    ARROW_IPC_SECONDS,
    ARROW_IPC_MILLISECONDS,
    ARROW_IPC_MICROSECONDS,
    ARROW_IPC_NANOSECONDS,
    ARROW_IPC_DAYS /* for getting and appending only: no field has it */
} arrow_ipc_unit;

typedef struct arrow_ipc_pair {
    arrow_ipc_bytes key, value;
} arrow_ipc_pair;

/* Custom metadata. An extension type is its storage type with the key "ARROW:extension:name". */
typedef struct arrow_ipc_metadata {
    int count;
    const arrow_ipc_pair *pairs;
} arrow_ipc_metadata;

/* A column, or a part of one. Members that do not apply are zero, so a schema can be a static
 * table. Whatever takes a schema checks it and keeps its own copy. */
typedef struct arrow_ipc_field {
    const char *name; /* NULL for the usual name of list items, map entries or a run's children */
    arrow_ipc_type type;
    int child_count;
    const struct arrow_ipc_field *children;
    arrow_ipc_unit unit;
    int32_t size;              /* bytes of a fixed binary, or items of a fixed list */
    int32_t precision, scale;  /* a decimal is its integer divided by 10 to the `scale` */
    arrow_ipc_type index_type; /* an integer type makes this a dictionary of `type` values */
    int32_t dictionary_id;     /* fields with the same id above 0 share one dictionary */
    bool ordered;              /* the order of the dictionary's values has a meaning */
    bool required; /* declared to hold no nulls; as in Arrow, arrays are not held to it */
    bool keys_sorted;
    uint32_t name_size;     /* 0 stands for strlen(name); the library's own fields have it set */
    const char *time_zone;  /* NULL for a wall clock whose zone is unknown */
    const int8_t *type_ids; /* one per child of a union; NULL for 0, 1, 2 and so on */
    arrow_ipc_metadata metadata;
    int32_t dictionary_slot; /* the library's own */
} arrow_ipc_field;

typedef struct arrow_ipc_schema {
    int field_count;
    const arrow_ipc_field *fields;
    arrow_ipc_metadata metadata;
    arrow_ipc_metadata footer_metadata;     /* files only: a stream has no place for it */
    const struct arrow_ipc_member *members; /* in place of `fields`: see ARROW_IPC_BINDING */
} arrow_ipc_schema;

/* -- arrays --------------------------------------------------------------------------------- */

/* Values in Arrow's layout and the host's byte order. Slot i is item offset + i of the buffers.
 *
 *     type                      buffers[1]              buffers[2]
 *     bool                      bits
 *     numbers, times, fixed     values
 *     any dictionary            indices
 *     utf8, binary              length + 1 offsets      bytes
 *     utf8 and binary view      16-byte views           (their bytes are in view_buffers)
 *     list, map                 length + 1 offsets
 *     list view                 offsets                 sizes
 *     union                     int8_t type ids         int32_t offsets, if dense
 *
 * buffers[0] has one bit per slot, set where it is valid, or is NULL when all are. Null, union
 * and run-end arrays never have it. Buffers that the library hands out are aligned for their items.
 *
 * To write your own data, zero one of these and fill in what applies, down to `version`. */
typedef struct arrow_ipc_array {
    int64_t length;
    int64_t offset;
    arrow_ipc_buffer buffers[3];
    const struct arrow_ipc_array *children;
    const struct arrow_ipc_array *dictionary; /* the values that the indices point at */
    const arrow_ipc_buffer *view_buffers;
    int child_count, view_buffer_count;
    /* Optional, on a dictionary's values: the same number above 0 as last time promises that
     * they only grew at the end. The writer then sends a delta, and spares itself a comparison
     * unless the array's reader has a `memory` block or another allocator. */
    uint64_t version;

    /* Set by the library, and needed by the getters. */
    int64_t null_count; /* of buffers[0], or -1 when not counted, as in a slice */
    const arrow_ipc_field *field;
    struct aipc_core *owner;
    arrow_ipc_type stored_type; /* the field's index type for indices, otherwise its type */
} arrow_ipc_array;

/* `length` slots from `start`, in constant time, sharing the array's memory. A range outside the
 * array gives an empty one and fails the array's reader. */
ARROW_IPC_API arrow_ipc_array arrow_ipc_slice(const arrow_ipc_array *array, int64_t start,
                                              int64_t length);

/* -- getters --------------------------------------------------------------------------------
 * Getters give logical values: they see through dictionaries, runs and unions, and serve every
 * layout of a kind. On a null slot they return zero or empty. Asked for what a slot cannot give
 * (another kind, a slot out of range, a value that does not fit exactly) they return the same,
 * and fail the reader or builder that the array came from. Results live as long as the array.
 */

typedef enum arrow_ipc_kind {
    ARROW_IPC_KIND_NULL,
    ARROW_IPC_KIND_BOOL,
    ARROW_IPC_KIND_INT,
    ARROW_IPC_KIND_UINT,
    ARROW_IPC_KIND_FLOAT,
    ARROW_IPC_KIND_DECIMAL,
    ARROW_IPC_KIND_DATE,
    ARROW_IPC_KIND_TIME,
    ARROW_IPC_KIND_TIMESTAMP,
    ARROW_IPC_KIND_DURATION,
    ARROW_IPC_KIND_INTERVAL,
    ARROW_IPC_KIND_TEXT,
    ARROW_IPC_KIND_BINARY,
    ARROW_IPC_KIND_LIST,
    ARROW_IPC_KIND_MAP,
    ARROW_IPC_KIND_STRUCT
} arrow_ipc_kind;

/* Where a value is really stored. Pass `array` and `slot` to the getter that `kind` calls for. */
typedef struct arrow_ipc_value {
    const arrow_ipc_array *array;
    int64_t slot;
    arrow_ipc_kind kind;
} arrow_ipc_value;

/* Slots `start` to `start + length - 1` of `items`. */
typedef struct arrow_ipc_list {
    const arrow_ipc_array *items;
    int64_t start, length;
} arrow_ipc_list;

typedef struct arrow_ipc_interval {
    int32_t months, days;
    int64_t nanoseconds;
} arrow_ipc_interval;

/* A 256-bit integer in two's complement, lowest word first. */
typedef struct arrow_ipc_int256 {
    uint64_t words[4];
} arrow_ipc_int256;

ARROW_IPC_API bool arrow_ipc_is_null(const arrow_ipc_array *array, int64_t slot);

/* Any slot, for programs that do not know the schema. With arrow_ipc_get_list and
 * arrow_ipc_get_member_at it walks a row of arrow_ipc_all_columns as a tree. */
ARROW_IPC_API arrow_ipc_value arrow_ipc_get(const arrow_ipc_array *array, int64_t slot);

ARROW_IPC_API bool arrow_ipc_get_bool(const arrow_ipc_array *array, int64_t slot);

/* Integers, and floats that are whole, as pandas stores integers beside nulls. Producers differ
 * in units and scales, so times and decimals are refused: their getters take the one you want. */
ARROW_IPC_API int64_t arrow_ipc_get_int64(const arrow_ipc_array *array, int64_t slot);
ARROW_IPC_API uint64_t arrow_ipc_get_uint64(const arrow_ipc_array *array, int64_t slot);

/* Any integer, float or decimal, rounded to nearest. */
ARROW_IPC_API double arrow_ipc_get_double(const arrow_ipc_array *array, int64_t slot);

/* A decimal or integer times 10 to the `scale`: 12.5 at scale 2 gives 1250. */
ARROW_IPC_API int64_t arrow_ipc_get_decimal(const arrow_ipc_array *array, int64_t slot,
                                            int32_t scale);
ARROW_IPC_API arrow_ipc_int256 arrow_ipc_get_decimal256(const arrow_ipc_array *array, int64_t slot,
                                                        int32_t scale);

/* A date or timestamp since 1970, a time since midnight, or a duration, counted in `unit`. */
ARROW_IPC_API int64_t arrow_ipc_get_time(const arrow_ipc_array *array, int64_t slot,
                                         arrow_ipc_unit unit);

ARROW_IPC_API arrow_ipc_interval arrow_ipc_get_interval(const arrow_ipc_array *array, int64_t slot);

/* Text or binary. `data` is never NULL. */
ARROW_IPC_API arrow_ipc_bytes arrow_ipc_get_bytes(const arrow_ipc_array *array, int64_t slot);

/* A list of any layout, or a map, whose items are structs of a key and then a value. */
ARROW_IPC_API arrow_ipc_list arrow_ipc_get_list(const arrow_ipc_array *array, int64_t slot);

/* One member of a struct. Every member of a null struct is null. */
ARROW_IPC_API arrow_ipc_value arrow_ipc_get_member(const arrow_ipc_array *array, int64_t slot,
                                                   const char *name);
ARROW_IPC_API arrow_ipc_value arrow_ipc_get_member_at(const arrow_ipc_array *array, int64_t slot,
                                                      int index);

/* The index of the child that a union's slot uses. The other getters give its value. */
ARROW_IPC_API int arrow_ipc_get_variant(const arrow_ipc_array *array, int64_t slot);

/* Writes a bool, number, decimal, date, time, timestamp or duration as exact text, such as
 * "0.1", "-12.50", "2024-02-29T13:05:00.250Z" or "90ms"; a null is empty. As with snprintf, it is
 * cut to `capacity` with its NUL, and the result is its whole size. Room after the NUL is scratch. */
ARROW_IPC_API size_t arrow_ipc_get_formatted(const arrow_ipc_array *array, int64_t slot, char *text,
                                             size_t capacity);

/* -- reading --------------------------------------------------------------------------------
 * The content tells a file from a stream. A file that comes through a pipe, a callback or
 * pushes is held in memory whole, because its index is at its end. A stream that follows an end
 * marker is read on if its schema is equal and is an error if not; other bytes after a stream
 * are ignored.
 */

typedef struct arrow_ipc_reader arrow_ipc_reader;
typedef struct arrow_ipc_batch arrow_ipc_batch;

typedef struct arrow_ipc_read_options {
    bool trusted; /* skip the passes over values: damaged input can then crash the program */
    void *memory; /* one block to work in, instead of an allocator */
    size_t memory_size;
    arrow_ipc_allocator allocator;
    const arrow_ipc_jobs *jobs; /* decodes in parallel when several columns are loaded at once */
    /* Also check meanings: null counts, view prefixes and fill, the order of dense union offsets,
     * null map keys, times of day, whole days in date64, and decimal precision. */
    bool strict;
    bool recover;      /* read the whole batches of input that was cut off, and drop the rest */
    bool first_stream; /* stop at the first end marker */
    bool map;          /* map a path into memory: the file must not change while it is open */

    int max_depth;       /* nested types around a value: 64 */
    int max_fields;      /* fields at all levels: 1,000,000 */
    size_t max_metadata; /* bytes of one message's metadata, or of a footer: 256 MiB */
    /* Decompressed bytes held at once, with dictionaries and retained batches: the larger of
     * 2 GiB and 1,000 times the bytes they came from. */
    uint64_t max_decompressed;
} arrow_ipc_read_options;

/* Returns how many bytes it stored, from 1 to `size`; 0 at the end; below 0 on failure. */
typedef ptrdiff_t (*arrow_ipc_read_fn)(void *user, void *bytes, size_t size);

/* Columns point into `bytes`, which must stay unchanged until the reader is closed and every
 * batch retained or exported from it is released. */
ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_memory(const void *bytes, size_t size,
                                                             const arrow_ipc_read_options *options,
                                                             arrow_ipc_error *error);

/* Never reads past a stream's end marker, so `read` may be a socket. */
ARROW_IPC_API arrow_ipc_reader *
arrow_ipc_reader_from_callback(arrow_ipc_read_fn read, void *user,
                               const arrow_ipc_read_options *options, arrow_ipc_error *error);

#ifndef ARROW_IPC_NO_STDIO
/* Reads only the batches and columns that are asked for. */
ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_path(const char *path,
                                                           const arrow_ipc_read_options *options,
                                                           arrow_ipc_error *error);

/* Reads from the current position, in binary mode, and may read ahead. With `first_stream`,
 * reading to the end leaves `file` behind that stream. Close `file` after the reader. */
ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_stdio(FILE *file,
                                                            const arrow_ipc_read_options *options,
                                                            arrow_ipc_error *error);
#endif

/* A reader that never blocks: it is fed by arrow_ipc_push. */
ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_pushes(const arrow_ipc_read_options *options,
                                                             arrow_ipc_error *error);

/* Lends the reader a fragment of any size and alignment. Then fetch batches or rows until there
 * are none; only after that may the fragment be reused and the next one pushed. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_push(arrow_ipc_reader *reader, const void *bytes,
                                              size_t size);

/* Says that no fragment will follow. Fetch once more: a file's batches come only now. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_push_end(arrow_ipc_reader *reader);

/* Lives as long as the reader. Never NULL: a reader that has failed to get a schema, or is
 * still waiting for one, gives one without fields that no writer accepts. */
ARROW_IPC_API const arrow_ipc_schema *arrow_ipc_reader_schema(arrow_ipc_reader *reader);

/* Narrows the schema and all later batches to these columns, in this order; the current batch
 * ends. Only needed before calls that take every column: others pay for a column on first use. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_reader_select(arrow_ipc_reader *reader,
                                                       const char *const *names, int count);

typedef struct arrow_ipc_reader_info {
    arrow_ipc_status status; /* the first failure so far */
    bool needs_more;         /* the last fetch found nothing because it waits for a push */
    bool is_file;
    bool has_tensors;      /* the input holds tensors, not a table */
    int64_t batch_count;   /* from a file's footer; otherwise -1 */
    int64_t dropped_bytes; /* what `recover` left out, known at the end */
    size_t peak_memory;    /* most bytes held; in a `memory` block, the size that was enough */
} arrow_ipc_reader_info;

ARROW_IPC_API arrow_ipc_reader_info arrow_ipc_reader_state(const arrow_ipc_reader *reader);

/* Frees the reader and returns its first failure, which includes those of getters. */
ARROW_IPC_API ARROW_IPC_CHECKED arrow_ipc_status arrow_ipc_reader_close(arrow_ipc_reader *reader,
                                                                        arrow_ipc_error *error);

/* -- batches --------------------------------------------------------------------------------
 * A batch belongs to its reader and lives until the next one is asked for, unless it is retained.
 * The first request for a column reads, decompresses and validates that column alone.
 */

/* NULL at the end, on failure, or when more must be pushed. */
ARROW_IPC_API arrow_ipc_batch *arrow_ipc_next_batch(arrow_ipc_reader *reader);

/* Batch `index`, counted from 0; arrow_ipc_next_batch goes on after it. A file jumps there, a
 * stream can only skip forward. A batch that does not exist fails the reader. */
ARROW_IPC_API arrow_ipc_batch *arrow_ipc_batch_at(arrow_ipc_reader *reader, int64_t index);

/* All remaining rows as one batch, which is empty if there are none; NULL on failure. Several
 * batches are copied together and their dictionaries merged, which fails if 32-bit offsets or
 * an index type fill up. */
ARROW_IPC_API arrow_ipc_batch *arrow_ipc_read_all(arrow_ipc_reader *reader);

ARROW_IPC_API int64_t arrow_ipc_batch_length(const arrow_ipc_batch *batch);
ARROW_IPC_API arrow_ipc_metadata arrow_ipc_batch_metadata(const arrow_ipc_batch *batch);

/* Never NULL: a column that is missing, damaged or ambiguous is empty, and fails the reader. */
ARROW_IPC_API const arrow_ipc_array *arrow_ipc_column(arrow_ipc_batch *batch, const char *name);
ARROW_IPC_API const arrow_ipc_array *arrow_ipc_column_at(arrow_ipc_batch *batch, int index);

/* Loads several columns at once, in parallel if the reader has `jobs`. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_load_columns(arrow_ipc_batch *batch, const int *indices,
                                                      int count);

/* Loads every column in that way, and gives them as the children of one struct array, whose
 * slots are the rows. It is empty on failure. */
ARROW_IPC_API const arrow_ipc_array *arrow_ipc_all_columns(arrow_ipc_batch *batch);

/* Loads every column and keeps the batch until it is released, even past the reader's close.
 * It never changes again, so any thread may use it, and release it if the allocator allows.
 * Returns the batch, or NULL on failure. */
ARROW_IPC_API arrow_ipc_batch *arrow_ipc_batch_retain(arrow_ipc_batch *batch);

/* Undoes one retain. Returns the reader's first failure, as close does. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_batch_release(arrow_ipc_batch *batch,
                                                       arrow_ipc_error *error);

/* -- writing --------------------------------------------------------------------------------
 * The same input and options give the same bytes on every platform. Each batch reaches the sink
 * before its call returns. A dictionary is sent when it changes; in a file, which cannot replace
 * one, new values are merged in and the indices remapped.
 */

typedef struct arrow_ipc_writer arrow_ipc_writer;

typedef enum arrow_ipc_codec {
    ARROW_IPC_CODEC_NONE,
    ARROW_IPC_CODEC_LZ4,
    ARROW_IPC_CODEC_ZSTD
} arrow_ipc_codec;

typedef enum arrow_ipc_level {
    ARROW_IPC_LEVEL_FAST,
    ARROW_IPC_LEVEL_COMPACT /* slower to write and smaller, for assets and archives */
} arrow_ipc_level;

typedef enum arrow_ipc_format {
    ARROW_IPC_FORMAT_DEFAULT, /* a file for a path that does not end ".arrows", else a stream */
    ARROW_IPC_FORMAT_STREAM,
    ARROW_IPC_FORMAT_FILE,
    ARROW_IPC_FORMAT_TENSORS /* tensors instead of a table: the schema is NULL */
} arrow_ipc_format;

typedef struct arrow_ipc_write_options {
    arrow_ipc_codec codec;
    bool trusted; /* skip the passes over values: bad arrays can then crash, or make a bad file */
    void *memory; /* one block to work in, instead of an allocator */
    size_t memory_size;
    arrow_ipc_allocator allocator;
    const arrow_ipc_jobs *jobs; /* compresses in parallel */
    arrow_ipc_format format;
    arrow_ipc_level level;
    bool checksums;    /* with a codec: every buffer is a frame with a checksum of its content */
    bool small_tables; /* compress in a few KB of memory, less well */
    bool deltas;       /* a stream sends only what a dictionary gained; Polars cannot read that */
    bool append; /* a path: add to what is there, finished or cut off, if the schema is equal */
    bool atomic; /* a path: a new file too appears only at a successful close */
    bool sync;   /* a path or FILE *: each batch is on the disk before its call returns */
    int64_t batch_rows; /* how many rows arrow_ipc_write_rows gathers into a batch */
} arrow_ipc_write_options;

/* Returns 0 when it took all the bytes. */
typedef int (*arrow_ipc_write_fn)(void *user, const void *bytes, size_t size);

/* Output that grows. Start with it zeroed, or pass it again to reuse its capacity. It is yours,
 * after a failure too: free `data` with free, or with the options' allocator if there is one. */
typedef struct arrow_ipc_memory {
    void *data;
    size_t size, capacity;
} arrow_ipc_memory;

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_memory(arrow_ipc_memory *output,
                                                           const arrow_ipc_schema *schema,
                                                           const arrow_ipc_write_options *options,
                                                           arrow_ipc_error *error);

/* Writes into `buffer`, keeping *size up to date. A NULL buffer only counts: without a codec, a
 * run like that gives the exact size beforehand and copies no values. */
ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_buffer(void *buffer, size_t capacity,
                                                           size_t *size,
                                                           const arrow_ipc_schema *schema,
                                                           const arrow_ipc_write_options *options,
                                                           arrow_ipc_error *error);

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_callback(arrow_ipc_write_fn write, void *user,
                                                             const arrow_ipc_schema *schema,
                                                             const arrow_ipc_write_options *options,
                                                             arrow_ipc_error *error);

#ifndef ARROW_IPC_NO_STDIO
/* An existing regular file is replaced only at a successful close, keeping its permissions and
 * links to it by name, so it may be the one being read. New files, appends, devices and pipes are
 * written in place, so a crash costs at most the batch in progress. */
ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_path(const char *path,
                                                         const arrow_ipc_schema *schema,
                                                         const arrow_ipc_write_options *options,
                                                         arrow_ipc_error *error);

/* Writes in binary mode and flushes after each batch. Close `file` after the writer. */
ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_stdio(FILE *file,
                                                          const arrow_ipc_schema *schema,
                                                          const arrow_ipc_write_options *options,
                                                          arrow_ipc_error *error);
#endif

/* Copies a reader's batch with its metadata. Columns meet the schema by position, and their types
 * must be equal. A batch that fails to load fails the writer. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_write_batch(arrow_ipc_writer *writer,
                                                     arrow_ipc_batch *batch);

/* Writes one batch from a struct array whose children are the columns, or from a slice of one.
 * The arrays are checked as a reader would check them; in those that you filled in, views and dense
 * unions as a `strict` one would. They go to the sink without being copied unless slicing calls for
 * it. `metadata` may be NULL. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_write_columns(arrow_ipc_writer *writer,
                                                       const arrow_ipc_array *columns,
                                                       const arrow_ipc_metadata *metadata);

typedef struct arrow_ipc_writer_info {
    arrow_ipc_status status; /* the first failure so far */
    int64_t size;            /* bytes of output so far */
    int64_t dropped_bytes;   /* the unfinished end that `append` cut away */
    size_t peak_memory;      /* most bytes held; in a `memory` block, the size that was enough */
} arrow_ipc_writer_info;

ARROW_IPC_API arrow_ipc_writer_info arrow_ipc_writer_state(const arrow_ipc_writer *writer);

/* Finishes the output, frees the writer and returns its first failure. A failed writer ends as an
 * aborted one does, with one exception: when a `memory` block had no room for a batch's footer
 * entry, a file written in place is still finished with the batches before it. */
ARROW_IPC_API ARROW_IPC_CHECKED arrow_ipc_status arrow_ipc_writer_close(arrow_ipc_writer *writer,
                                                                        arrow_ipc_error *error);

/* Frees the writer and leaves the output visibly cut off; a file that was to be replaced stays as
 * it was. Call this, not close, when the source of a copy fails. */
ARROW_IPC_API void arrow_ipc_writer_abort(arrow_ipc_writer *writer);

/* -- compression ----------------------------------------------------------------------------
 * The codecs on their own: standard LZ4 and Zstd frames, from memory to memory.
 */

typedef struct arrow_ipc_codec_options {
    size_t item_size; /* the width of the values, if they have one: faster and smaller */
    arrow_ipc_level level;
    bool checksums, small_tables; /* as in arrow_ipc_write_options */
    void *memory;
    size_t memory_size;
    arrow_ipc_allocator allocator;
} arrow_ipc_codec_options;

/* A capacity that always holds the frame of `size` bytes. */
ARROW_IPC_API size_t arrow_ipc_compress_bound(arrow_ipc_codec codec, size_t size);

/* Each sets *written, and fails with ARROW_IPC_LIMIT if `capacity` is too small. Decompression
 * takes any number of frames and verifies their checksums. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_compress(arrow_ipc_codec codec, const void *bytes,
                                                  size_t size, void *output, size_t capacity,
                                                  size_t *written,
                                                  const arrow_ipc_codec_options *options,
                                                  arrow_ipc_error *error);
ARROW_IPC_API arrow_ipc_status arrow_ipc_decompress(arrow_ipc_codec codec, const void *bytes,
                                                    size_t size, void *output, size_t capacity,
                                                    size_t *written,
                                                    const arrow_ipc_codec_options *options,
                                                    arrow_ipc_error *error);

/* -- threads -------------------------------------------------------------------------------- */

#ifdef ARROW_IPC_THREADS
/* A scheduler for the `jobs` options, which any number of handles may share. `threads` counts the
 * caller's; 0 means one per core. NULL on failure, which as `jobs` means one thread. */
ARROW_IPC_API arrow_ipc_jobs *arrow_ipc_pool_open(int threads);

/* Call it after closing the handles that use the pool. */
ARROW_IPC_API void arrow_ipc_pool_close(arrow_ipc_jobs *pool);
#endif

/* -- builders -------------------------------------------------------------------------------
 * Columns that grow value by value. A schema's builder has one child for each column, and so on
 * down; all share one first failure. Appenders take logical values and encode dictionaries and
 * runs by themselves. Each serves only its own kind, and fails on a value that does not fit.
 */

typedef struct arrow_ipc_builder arrow_ipc_builder;

ARROW_IPC_API arrow_ipc_builder *arrow_ipc_builder_open(const arrow_ipc_schema *schema,
                                                        const arrow_ipc_memory_options *options,
                                                        arrow_ipc_error *error);

/* A column, a member of a struct or union, or at index 0 the items of a list or map. It lives as
 * long as the schema's builder. One that is missing is NULL, and fails the builder. */
ARROW_IPC_API arrow_ipc_builder *arrow_ipc_builder_child(arrow_ipc_builder *builder,
                                                         const char *name);
ARROW_IPC_API arrow_ipc_builder *arrow_ipc_builder_child_at(arrow_ipc_builder *builder, int index);

/* Not for a `required` field. The slot's bytes are zero, and its children are filled in. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_null(arrow_ipc_builder *builder);

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_bool(arrow_ipc_builder *builder, bool value);

/* Each serves integers of every width and sign. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_int64(arrow_ipc_builder *builder, int64_t value);
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_uint64(arrow_ipc_builder *builder, uint64_t value);

/* A narrower float takes the nearest value, if that is finite. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_double(arrow_ipc_builder *builder, double value);

/* `value` divided by 10 to the `scale`: 1250 at scale 2 is 12.5. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_decimal(arrow_ipc_builder *builder, int64_t value,
                                                        int32_t scale);
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_decimal256(arrow_ipc_builder *builder,
                                                           arrow_ipc_int256 value, int32_t scale);

/* A date or timestamp since 1970, a time since midnight, or a duration, counted in `unit`. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_time(arrow_ipc_builder *builder, int64_t value,
                                                     arrow_ipc_unit unit);

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_interval(arrow_ipc_builder *builder,
                                                         arrow_ipc_interval value);

/* Text or binary, which is copied. A NULL `text` is a null. The writer checks UTF-8. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_bytes(arrow_ipc_builder *builder, const void *bytes,
                                                      size_t size);
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_text(arrow_ipc_builder *builder, const char *text);

/* Makes one slot of what the children were given since the last: the items of a list or map, one
 * value for each member of a struct, or one for one member of a union. Rows need no such call. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_nested(arrow_ipc_builder *builder);

/* Checks and copies all slots of an array of the same type, such as a result of arrow_ipc_slice;
 * a schema's builder takes whole rows. Dictionaries are merged, and a dictionary or run-end column
 * also takes plain values. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_append_array(arrow_ipc_builder *builder,
                                                      const arrow_ipc_array *array);

/* All rows so far, for arrow_ipc_write_columns and the getters, until the next append or reset.
 * Columns of unequal length are a failure. After one, the result is empty and no writer takes it. */
ARROW_IPC_API const arrow_ipc_array *arrow_ipc_builder_columns(arrow_ipc_builder *builder);

/* Empties all columns and keeps their memory. An `ordered` dictionary keeps its values too, in the
 * order in which they first came. */
ARROW_IPC_API void arrow_ipc_builder_reset(arrow_ipc_builder *builder);

/* Frees the schema's builder with its children, and returns the first failure. */
ARROW_IPC_API ARROW_IPC_CHECKED arrow_ipc_status arrow_ipc_builder_close(arrow_ipc_builder *builder,
                                                                         arrow_ipc_error *error);

/* -- structs --------------------------------------------------------------------------------
 * One static table describes a struct, gives its schema, and serves both directions:
 *
 *     typedef struct { uint32_t frame; float pos[3]; char name[16]; } event;
 *     static const arrow_ipc_member members[] = {ARROW_IPC_MEMBER(event, frame, UINT32),
 *                                                ARROW_IPC_MEMBER_ARRAY(event, pos, FLOAT32),
 *                                                ARROW_IPC_MEMBER(event, name, CHARS)};
 *     static const arrow_ipc_binding events = ARROW_IPC_BINDING(event, members);
 *
 * Open a writer with &events.schema. `what` is one of these; a wrong size does not compile.
 *
 *     what                                         C type
 *     BOOL, INT8 to UINT64, FLOAT32, FLOAT64       bool, int8_t to uint64_t, float, double
 *     FLOAT16                                      uint16_t, its bits
 *     DATE32, TIME_S, TIME_MS, INTERVAL_MONTHS     int32_t
 *     DATE64, TIME_US, TIME_NS                     int64_t
 *     TIMESTAMP_S, _MS, _US, _NS; DURATION_ too    int64_t
 *     ZONED(MICROSECONDS, "UTC")                   int64_t, a timestamp with a time zone
 *     INTERVAL                                     arrow_ipc_interval
 *     DECIMAL(precision, scale)                    int32_t, int64_t or arrow_ipc_int256
 *     CHARS                                        char[N]: text and its NUL
 *     FIXED_BINARY                                 uint8_t[N]
 *     UTF8, BINARY                                 arrow_ipc_bytes, borrowed
 *     ENUM(names)                                  an integer: its index in `names`, ended by NULL
 *     STRUCT(members)                              a struct that another table describes
 */

#define ARROW_IPC_MEMBER(type, member, what) \
    AIPC_MEMBER(type, #member, AIPC_AT_ONE(member), AIPC_AS_##what, 0)

/* `member[N]`, as a fixed list. */
#define ARROW_IPC_MEMBER_ARRAY(type, member, what) \
    AIPC_MEMBER(type, #member, AIPC_AT_ARRAY(member), AIPC_AS_##what, 0)

/* `member` points at borrowed items, and the integer member `length` counts them. The items of a
 * list or array cannot be null, or be lists. */
#define ARROW_IPC_MEMBER_LIST(type, member, what, length) \
    AIPC_MEMBER(type, #member, AIPC_AT_LIST(member, length), AIPC_AS_##what, 0)

/* The bool member `flag` is false for a null, which loads as zeros. The column may be missing. */
#define ARROW_IPC_MEMBER_OPTIONAL(type, member, what, flag) \
    AIPC_MEMBER(type, #member, AIPC_AT_ONE(member), AIPC_AS_##what, AIPC_FLAG(type, flag))

/* The general forms, with any column name. `place` is ONE(member), ARRAY(member),
 * LIST(member, length), or UP_TO(member, length) for the first `length` items of `member[N]`. */
#define ARROW_IPC_COLUMN(type, name, place, what) \
    AIPC_MEMBER(type, name, AIPC_AT_##place, AIPC_AS_##what, 0)
#define ARROW_IPC_COLUMN_OPTIONAL(type, name, place, what, flag) \
    AIPC_MEMBER(type, name, AIPC_AT_##place, AIPC_AS_##what, AIPC_FLAG(type, flag))

/* clang-format off */
#define ARROW_IPC_BINDING(type, members) \
    {{AIPC_COUNT(members), NULL, {0, NULL}, {0, NULL}, members}, sizeof(type)}
/* clang-format on */

typedef enum arrow_ipc_place {
    ARROW_IPC_PLACE_ONE,
    ARROW_IPC_PLACE_ARRAY,
    ARROW_IPC_PLACE_LIST,
    ARROW_IPC_PLACE_UP_TO
} arrow_ipc_place;

/* What the macros above fill in. */
typedef struct arrow_ipc_member {
    const char *name;
    arrow_ipc_place place;
    uint32_t offset, size, capacity;     /* `size` is one item's; `capacity` is N, or else 1 */
    uint32_t length_offset, length_size; /* of the member that counts a list */
    bool length_signed;
    uint32_t flag_end;   /* the flag's offset plus 1, or 0 without one */
    arrow_ipc_type type; /* of an item's column */
    bool chars;
    int32_t parameter, scale; /* a unit, a precision or a count of members; a decimal's scale */
    const void *detail;       /* a time zone, an enum's names or a struct's members */
} arrow_ipc_member;

typedef struct arrow_ipc_binding {
    arrow_ipc_schema schema; /* with `members` in place of `fields`; metadata may be added */
    size_t size;             /* of the struct */
} arrow_ipc_binding;

/* Copies `count` structs, with all they point at, and writes a batch whenever `batch_rows` have
 * gathered. By default that is 16,384 rows or about 16 MiB, and 16 rows in a `memory` block.
 * Members meet the writer's columns by position, and their types must be equal. A row that cannot
 * be stored fails the writer, once the rows before it are written. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_write_rows(arrow_ipc_writer *writer,
                                                    const arrow_ipc_binding *binding,
                                                    const void *rows, size_t count);

/* Writes the gathered rows now. Close, and every other call that writes, does that first too. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_flush_rows(arrow_ipc_writer *writer);

/* Fills up to `capacity` structs from what is left of the current batch, or else from the next, and
 * returns how many: 0 at the end, after a failure, or when more must be pushed. What is borrowed
 * lives until the next read. Members find their columns by name, and others are never decoded.
 * Widths, units and layouts are converted. A value that would lose anything fails the reader with
 * its row and column, and the rows before it are still returned. pandas saves NaN as null, so in its
 * files a null loads into a float that is not optional as NaN. */
ARROW_IPC_API size_t arrow_ipc_read_rows(arrow_ipc_reader *reader, const arrow_ipc_binding *binding,
                                         void *rows, size_t capacity);

/* The workings of the macros. A `place` is a tuple of its kind, its start, one item, all items, the
 * length, and whether items lie in the struct. A `what` has a mask of the sizes it allows, or 0 for
 * any, a subscript if it is an array, and the last five values. A pointer's [0] has no offset, so it
 * cannot pass for an array. */
/* clang-format off */
#define AIPC_MEMBER(type, name, place, what, flag_end) \
    {name, AIPC_AT_0 place, \
     offsetof(type, AIPC_AT_1 place AIPC_AT_5 place(AIPC_AS_FIRST what)), \
     AIPC_SIZED(AIPC_SIZE(type, AIPC_AT_2 place), AIPC_AS_MASK what), \
     AIPC_SIZE(type, AIPC_AT_3 place) / (AIPC_SIZE(type, AIPC_AT_2 place)), \
     offsetof(type, AIPC_AT_4 place), AIPC_SIZE(type, AIPC_AT_4 place), \
     AIPC_AT_SIGN place(type, AIPC_AT_4 place), flag_end, AIPC_AS_REST what}
#define AIPC_COUNT(items) (sizeof(items) / sizeof((items)[0]))
#define AIPC_SIZE(type, member) sizeof(((type *)0)->member)
#define AIPC_SIZED(size, mask) \
    sizeof(char[!(mask) || ((size) & (mask) && !((size) & ((size) - 1))) ? (int)(size) : -1])
#define AIPC_FLAG(type, flag) (offsetof(type, flag) + AIPC_SIZED(AIPC_SIZE(type, flag), 1))
#define AIPC_AT_0(kind, member, item, items, length, use) kind
#define AIPC_AT_1(kind, member, item, items, length, use) member
#define AIPC_AT_2(kind, member, item, items, length, use) item
#define AIPC_AT_3(kind, member, item, items, length, use) items
#if defined(__GNUC__) || defined(__clang__) || defined(__TINYC__)
#define AIPC_IS_SIGNED(type, member) ((__typeof__(((type *)0)->member))-1 < 1)
#else
#define AIPC_IS_SIGNED(type, member) true /* the safe guess */
#endif
#define AIPC_NOT_SIGNED(type, member) false
#define AIPC_SIGN_ARROW_IPC_PLACE_ONE AIPC_NOT_SIGNED
#define AIPC_SIGN_ARROW_IPC_PLACE_ARRAY AIPC_NOT_SIGNED
#define AIPC_SIGN_ARROW_IPC_PLACE_LIST AIPC_IS_SIGNED
#define AIPC_SIGN_ARROW_IPC_PLACE_UP_TO AIPC_IS_SIGNED
#define AIPC_AT_SIGN(kind, member, item, items, length, use) AIPC_SIGN_##kind
#define AIPC_AT_4(kind, member, item, items, length, use) length
#define AIPC_AT_5(kind, member, item, items, length, use) use
#define AIPC_KEEP(subscript) subscript
#define AIPC_DROP(subscript)
#define AIPC_AT_ONE(m) (ARROW_IPC_PLACE_ONE, m, m, m, m, AIPC_KEEP)
#define AIPC_AT_ARRAY(m) (ARROW_IPC_PLACE_ARRAY, m[0], m[0], m, m, AIPC_KEEP)
#define AIPC_AT_LIST(m, length) (ARROW_IPC_PLACE_LIST, m, m[0], m[0], length, AIPC_DROP)
#define AIPC_AT_UP_TO(m, length) (ARROW_IPC_PLACE_UP_TO, m[0], m[0], m, length, AIPC_KEEP)
#define AIPC_AS_MASK(mask, first, type, chars, unit, scale, detail) mask
#define AIPC_AS_REST(mask, first, type, chars, unit, scale, detail) type, chars, unit, scale, detail
#define AIPC_AS_FIRST(mask, first, type, chars, unit, scale, detail) first
#define AIPC_AS(size, type) (size, , ARROW_IPC_##type, false, 0, 0, NULL)
#define AIPC_AS_TICKS(size, type, unit) (size, , ARROW_IPC_##type, false, ARROW_IPC_##unit, 0, NULL)
#define AIPC_AS_BOOL AIPC_AS(1, BOOL)
#define AIPC_AS_INT8 AIPC_AS(1, INT8)
#define AIPC_AS_INT16 AIPC_AS(2, INT16)
#define AIPC_AS_INT32 AIPC_AS(4, INT32)
#define AIPC_AS_INT64 AIPC_AS(8, INT64)
#define AIPC_AS_UINT8 AIPC_AS(1, UINT8)
#define AIPC_AS_UINT16 AIPC_AS(2, UINT16)
#define AIPC_AS_UINT32 AIPC_AS(4, UINT32)
#define AIPC_AS_UINT64 AIPC_AS(8, UINT64)
#define AIPC_AS_FLOAT16 AIPC_AS(2, FLOAT16)
#define AIPC_AS_FLOAT32 AIPC_AS(4, FLOAT32)
#define AIPC_AS_FLOAT64 AIPC_AS(8, FLOAT64)
#define AIPC_AS_DATE32 AIPC_AS(4, DATE32)
#define AIPC_AS_DATE64 AIPC_AS(8, DATE64)
#define AIPC_AS_TIME_S AIPC_AS_TICKS(4, TIME32, SECONDS)
#define AIPC_AS_TIME_MS AIPC_AS_TICKS(4, TIME32, MILLISECONDS)
#define AIPC_AS_TIME_US AIPC_AS_TICKS(8, TIME64, MICROSECONDS)
#define AIPC_AS_TIME_NS AIPC_AS_TICKS(8, TIME64, NANOSECONDS)
#define AIPC_AS_TIMESTAMP_S AIPC_AS_TICKS(8, TIMESTAMP, SECONDS)
#define AIPC_AS_TIMESTAMP_MS AIPC_AS_TICKS(8, TIMESTAMP, MILLISECONDS)
#define AIPC_AS_TIMESTAMP_US AIPC_AS_TICKS(8, TIMESTAMP, MICROSECONDS)
#define AIPC_AS_TIMESTAMP_NS AIPC_AS_TICKS(8, TIMESTAMP, NANOSECONDS)
#define AIPC_AS_DURATION_S AIPC_AS_TICKS(8, DURATION, SECONDS)
#define AIPC_AS_DURATION_MS AIPC_AS_TICKS(8, DURATION, MILLISECONDS)
#define AIPC_AS_DURATION_US AIPC_AS_TICKS(8, DURATION, MICROSECONDS)
#define AIPC_AS_DURATION_NS AIPC_AS_TICKS(8, DURATION, NANOSECONDS)
#define AIPC_AS_ZONED(unit, zone) (8, , ARROW_IPC_TIMESTAMP, false, ARROW_IPC_##unit, 0, zone)
#define AIPC_AS_INTERVAL_MONTHS AIPC_AS(4, INTERVAL_MONTHS)
#define AIPC_AS_INTERVAL AIPC_AS(16, INTERVAL_MONTH_DAY_NANO)
#define AIPC_AS_DECIMAL(precision, scale) (4 | 8 | 32, , \
    (precision) > 38 ? ARROW_IPC_DECIMAL256 : ARROW_IPC_DECIMAL128, false, precision, scale, NULL)
#define AIPC_AS_CHARS (0, [0], ARROW_IPC_UTF8, true, 0, 0, NULL)
#define AIPC_AS_FIXED_BINARY (0, [0], ARROW_IPC_FIXED_BINARY, false, 0, 0, NULL)
#define AIPC_AS_UTF8 AIPC_AS(sizeof(arrow_ipc_bytes), UTF8)
#define AIPC_AS_BINARY AIPC_AS(sizeof(arrow_ipc_bytes), BINARY)
#define AIPC_AS_ENUM(names) (1 | 2 | 4 | 8, , ARROW_IPC_UTF8, false, 0, 0, names)
#define AIPC_AS_STRUCT(members) (0, , ARROW_IPC_STRUCT, false, AIPC_COUNT(members), 0, members)
/* clang-format on */

/* -- schema text ----------------------------------------------------------------------------
 *     id: int64 not null, tags: list<utf8>, "seen at": timestamp(us, "UTC") {"source": "gps"}
 *
 * Columns are parted by commas or lines. A type is its constant's name in lower case, then its
 * <children>, then its (parameters):
 *
 *     decimal128(10, 2)   time32(ms)   duration(ns)   timestamp(s)   fixed_binary(16)
 *     fixed_list<float32>(3)   struct<x: int8, y: int8>   map<utf8, bool>(sorted)
 *     dense_union<a: int8, b: utf8>(3, 7)   run_end<int32, utf8>
 *     dictionary<utf8>   dictionary<utf8>(int8, ordered, id=1)
 *
 * Any child may be written as a column is. Quoted text knows \" \\ \n \r \t and \xHH. Among the
 * columns may stand `metadata {"key": "value"}` and `footer_metadata {...}`.
 */

/* NULL on failure, with the line and position in the message and the byte in `offset`. */
ARROW_IPC_API arrow_ipc_schema *arrow_ipc_schema_from_text(const char *text,
                                                           const arrow_ipc_memory_options *options,
                                                           arrow_ipc_error *error);

/* Writes one line that is safe to print and parses back to the same schema. As with snprintf, it
 * is cut to `capacity` with its NUL, and the result is its whole size. The columns of a
 * binding's schema take malloc to print, and are left out without it. */
ARROW_IPC_API size_t arrow_ipc_schema_to_text(const arrow_ipc_schema *schema, char *text,
                                              size_t capacity);

/* Frees a schema from arrow_ipc_schema_from_text. */
ARROW_IPC_API void arrow_ipc_schema_free(arrow_ipc_schema *schema);

/* -- C data ---------------------------------------------------------------------------------
 * Arrow's C Data and C Stream Interfaces: tables go to and from other libraries in the process
 * without being copied. The structs are the standard's, under its guards.
 */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* What is exported, and any child moved out of it, lives until its own release, which any thread
 * may call if the allocator allows. So nothing is exported from a `memory` block. After a failure
 * `out` is marked as released. */

/* Takes over the reader. If it fails the reader is still yours, and closing it tells why. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_export_stream(arrow_ipc_reader *reader,
                                                       struct ArrowArrayStream *out);

/* A struct array of all columns. The batch is retained for it; a failure fails the reader. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_export_batch(arrow_ipc_batch *batch,
                                                      struct ArrowArray *out);

/* A struct type of all columns. It has no place for dictionary ids, footer metadata, or what
 * follows a NUL in a name. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_export_schema(const arrow_ipc_schema *schema,
                                                       struct ArrowSchema *out,
                                                       const arrow_ipc_memory_options *options,
                                                       arrow_ipc_error *error);

/* Imports take over their arguments, even when they fail. The interface gives no buffer sizes,
 * so the reader is `trusted`; a writer still checks its input. Columns keep their `offset`. */
ARROW_IPC_API arrow_ipc_reader *arrow_ipc_import_stream(struct ArrowArrayStream *stream,
                                                        const arrow_ipc_read_options *options,
                                                        arrow_ipc_error *error);

/* A reader of one batch, or of none if `array` is NULL. */
ARROW_IPC_API arrow_ipc_reader *arrow_ipc_import_batch(struct ArrowSchema *schema,
                                                       struct ArrowArray *array,
                                                       const arrow_ipc_read_options *options,
                                                       arrow_ipc_error *error);

#ifndef ARROW_IPC_NO_STDIO
/* Imports a stream and writes all of it. If the stream fails, the writer is aborted. */
ARROW_IPC_API arrow_ipc_status
arrow_ipc_write_stream_to_path(const char *path, struct ArrowArrayStream *stream,
                               const arrow_ipc_write_options *options, arrow_ipc_error *error);
#endif

/* -- tensors --------------------------------------------------------------------------------
 * Arrays of numbers with any number of dimensions, dense or sparse. They travel apart from tables,
 * one after another: any reader reads them, and any writer whose format is ARROW_IPC_FORMAT_TENSORS.
 */

/* Beside each sparse layout are its buffers of integers. Entry i goes with value i. As in Arrow C++
 * and SciPy, the entries of a row or node may come in any order. */
typedef enum arrow_ipc_tensor_layout {
    ARROW_IPC_TENSOR_DENSE,
    ARROW_IPC_TENSOR_COO, /* indices[0]: `rank` coordinates for each entry */
    ARROW_IPC_TENSOR_CSR, /* pointers[0]: where each row starts, then `count`; indices[0]: columns */
    ARROW_IPC_TENSOR_CSC, /* the same, with rows and columns exchanged */
    /* A tree. indices[k] has the coordinates of level k's nodes along dimension axis_order[k], and
     * the children of node i are those from pointers[k][i] up to pointers[k][i + 1]. */
    ARROW_IPC_TENSOR_CSF
} arrow_ipc_tensor_layout;

/* Buffers are in the host's byte order; those that the library hands out are aligned for their
 * items. To write your own data, zero one of these and fill in what applies, down to `sorted`. */
typedef struct arrow_ipc_tensor {
    arrow_ipc_type type; /* an integer or a float */
    int rank;
    const int64_t *shape;
    arrow_ipc_buffer data;
    const char *const *names; /* one for each dimension, or NULL */
    const int64_t *strides;   /* dense: bytes between neighbours; NULL to write row-major data */

    arrow_ipc_tensor_layout layout;
    int64_t count; /* of entries; the library sets it in a dense tensor too */
    arrow_ipc_type index_type, pointer_type;
    const arrow_ipc_buffer *indices, *pointers; /* CSF: `rank` of exact size, and `rank` - 1 */
    const int32_t *axis_order;
    bool sorted; /* COO: in row-major order, without repeats; only a trusted writer believes it */

    /* The items of `data`, for the getters. Only a reader sets it: from other tensors, the calls
     * that get give null. */
    arrow_ipc_array values;
} arrow_ipc_tensor;

/* The next tensor, which lives until another is asked for. NULL at the end, on failure, or when
 * more must be pushed. A CSF tensor's rank is held to `max_depth`. */
ARROW_IPC_API const arrow_ipc_tensor *arrow_ipc_next_tensor(arrow_ipc_reader *reader);

/* The value at `rank` coordinates. It is null, which getters give as 0, where a sparse tensor has
 * no entry; of repeated entries the last counts. Coordinates out of range fail the reader. */
ARROW_IPC_API arrow_ipc_value arrow_ipc_tensor_get(const arrow_ipc_tensor *tensor,
                                                   const int64_t *coordinates);

/* Entry `index`, below `count`: in stored order if sparse, in row-major order if dense. Stores its
 * `rank` coordinates, unless `coordinates` is NULL. */
ARROW_IPC_API arrow_ipc_value arrow_ipc_tensor_entry(const arrow_ipc_tensor *tensor, int64_t index,
                                                     int64_t *coordinates);

/* The same values, dense and row-major, living as long as `tensor`; that itself, if it is so
 * already. A copy counts towards `max_decompressed`. NULL on failure, which fails the reader. */
ARROW_IPC_API const arrow_ipc_tensor *arrow_ipc_tensor_to_dense(const arrow_ipc_tensor *tensor);

/* Checks a tensor as a reader would, and writes it. Gaps between dense values are left out, and
 * index types that Arrow C++ would refuse are replaced by ones that it takes. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_write_tensor(arrow_ipc_writer *writer,
                                                      const arrow_ipc_tensor *tensor);

/* -- flight ---------------------------------------------------------------------------------
 * The messages of Arrow Flight, as the bytes that a gRPC call carries. Sockets, HTTP/2 and gRPC
 * are the caller's. A frame is one encoded FlightData.
 */

#define ARROW_IPC_FLIGHT_MAX_PATH 32

/* Beside each kind are the members of a message that it uses. */
typedef enum arrow_ipc_flight_kind {
    ARROW_IPC_FLIGHT_DATA,       /* descriptor, header, app_metadata, body */
    ARROW_IPC_FLIGHT_DESCRIPTOR, /* descriptor */
    ARROW_IPC_FLIGHT_HANDSHAKE,  /* protocol_version, payload; requests and responses are alike */
    ARROW_IPC_FLIGHT_TICKET,     /* ticket */
    ARROW_IPC_FLIGHT_PUT_RESULT  /* app_metadata */
} arrow_ipc_flight_kind;

typedef enum arrow_ipc_flight_naming {
    ARROW_IPC_FLIGHT_UNNAMED,
    ARROW_IPC_FLIGHT_BY_PATH,
    ARROW_IPC_FLIGHT_BY_COMMAND
} arrow_ipc_flight_naming;

/* What names a data set. A FlightData leaves out one that is all zero. */
typedef struct arrow_ipc_flight_descriptor {
    arrow_ipc_flight_naming type;
    int path_count;
    arrow_ipc_bytes command;
    arrow_ipc_bytes path[ARROW_IPC_FLIGHT_MAX_PATH]; /* UTF-8 */
} arrow_ipc_flight_descriptor;

typedef struct arrow_ipc_flight_message {
    arrow_ipc_flight_kind kind;
    uint64_t protocol_version;
    arrow_ipc_bytes payload, ticket, app_metadata;
    arrow_ipc_bytes header, body; /* of one IPC message; the header has no prefix */
    arrow_ipc_flight_descriptor descriptor;
} arrow_ipc_flight_message;

/* Sets *size to the size of the encoding, and stores that unless `output` is NULL. Fails with
 * ARROW_IPC_NO_MEMORY if `capacity` is too small, and with ARROW_IPC_LIMIT from 2 GiB. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_flight_encode(const arrow_ipc_flight_message *message,
                                                       void *output, size_t capacity, size_t *size,
                                                       arrow_ipc_error *error);

/* The message points into `bytes`; what is absent is zero. Unknown fields are skipped. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_flight_decode(arrow_ipc_flight_kind kind,
                                                       const void *bytes, size_t size,
                                                       arrow_ipc_flight_message *message,
                                                       arrow_ipc_error *error);

/* Takes one frame, in `count` pieces of `size` bytes together that last until it returns. They
 * point at the arrays being written, and suit writev or gRPC's slices. Returns 0 on success. */
typedef int (*arrow_ipc_flight_send_fn)(void *user, const arrow_ipc_buffer *pieces, size_t count,
                                        size_t size);

/* A writer of frames: the schema, with `descriptor` unless that is NULL, then dictionaries and
 * batches. Flight has no end marker, so after a failure or an abort cancel the gRPC call. */
ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_flight(
    arrow_ipc_flight_send_fn send, void *user, const arrow_ipc_flight_descriptor *descriptor,
    const arrow_ipc_schema *schema, const arrow_ipc_write_options *options, arrow_ipc_error *error);

/* Copies app metadata for the frame of the next batch. If more of it, or the close, comes before a
 * batch does, it gets a frame of its own. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_write_app_metadata(arrow_ipc_writer *writer,
                                                            const void *bytes, size_t size);

/* As arrow_ipc_push, for a reader from arrow_ipc_reader_from_pushes that is fed only frames. A
 * batch points into its frame, but for misaligned buffers, until retaining it makes a copy. Stores
 * the frame's descriptor and app metadata in `message`, unless that is NULL. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_push_flight(arrow_ipc_reader *reader, const void *frame,
                                                     size_t size,
                                                     arrow_ipc_flight_message *message);

/* An exchange stands in for a server inside one process: it keeps frames under tickets. One thread
 * may use it at a time. A call that fails changes nothing, and leaves it usable. */
typedef struct arrow_ipc_exchange arrow_ipc_exchange;

typedef struct arrow_ipc_exchange_options {
    arrow_ipc_bytes token; /* if set, all else is refused until a handshake has this payload */
    void *memory;          /* one block to work in, instead of an allocator */
    size_t memory_size;
    arrow_ipc_allocator allocator;
} arrow_ipc_exchange_options;

ARROW_IPC_API arrow_ipc_exchange *arrow_ipc_exchange_open(const arrow_ipc_exchange_options *options,
                                                          arrow_ipc_error *error);
ARROW_IPC_API void arrow_ipc_exchange_close(arrow_ipc_exchange *exchange);

/* Answers an encoded HandshakeRequest with an encoded HandshakeResponse of the same protocol
 * version. That, like a PutResult, lasts until the next call; pass NULL to do without it. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_handshake(arrow_ipc_exchange *exchange,
                                                            const void *request, size_t size,
                                                            arrow_ipc_buffer *response,
                                                            arrow_ipc_error *error);

/* Copies one frame, given in pieces, to the end of those under `ticket`. Of their IPC messages the
 * first, and no other, must be a schema. The PutResult's app metadata counts the frames, as text. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_put(arrow_ipc_exchange *exchange,
                                                      arrow_ipc_bytes ticket,
                                                      const arrow_ipc_buffer *pieces, size_t count,
                                                      arrow_ipc_buffer *result,
                                                      arrow_ipc_error *error);

/* The frames under `ticket`, with their bodies aligned. They last until it is dropped, and their
 * list until it is put to. An unknown ticket is ARROW_IPC_MISMATCH, here and in a drop. */
ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_get(arrow_ipc_exchange *exchange,
                                                      arrow_ipc_bytes ticket,
                                                      const arrow_ipc_buffer **frames,
                                                      size_t *count, arrow_ipc_error *error);
ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_drop(arrow_ipc_exchange *exchange,
                                                       arrow_ipc_bytes ticket,
                                                       arrow_ipc_error *error);

#ifdef __cplusplus
}
#endif
#endif /* ARROW_IPC_H */

#if defined(ARROW_IPC_IMPLEMENTATION) && !defined(AIPC_IMPLEMENTED)
#define AIPC_IMPLEMENTED

/* == platform ==================================================================================
 * What differs between compilers and processors: attributes, atomics, bit counts, CPU features.
 */

#include <stdarg.h>
#include <string.h>
#ifndef ARROW_IPC_NO_MALLOC
#include <stdlib.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define AIPC_GNU 1
#else
#define AIPC_GNU 0
#endif

/* A build for size leaves out the fast paths that only repeat a general one. */
#ifdef __OPTIMIZE_SIZE__
#define AIPC_FOR_SPEED 0
#else
#define AIPC_FOR_SPEED 1
#endif

/* Some of those are fast only once they are optimised. Tests set this to reach them at -O0. */
#if !defined(AIPC_TUNED) && AIPC_GNU && !defined(__OPTIMIZE__)
#define AIPC_TUNED 0
#elif !defined(AIPC_TUNED)
#define AIPC_TUNED AIPC_FOR_SPEED
#endif

/* AIPC_SHARED marks a helper that some combination of switches leaves without a caller. */
#if AIPC_GNU
#define AIPC_SHARED static __attribute__((unused))
#define AIPC_NOINLINE static __attribute__((noinline, unused))
#define AIPC_COLD static __attribute__((noinline, cold, unused))
#else
#define AIPC_SHARED static
#define AIPC_NOINLINE static
#define AIPC_COLD static
#endif

#if AIPC_GNU && defined(__OPTIMIZE__)
#define AIPC_LIKELY(x) __builtin_expect(!!(x), 1)
#define AIPC_UNLIKELY(x) __builtin_expect(!!(x), 0)
#else
#define AIPC_LIKELY(x) (x)
#define AIPC_UNLIKELY(x) (x)
#endif

#if AIPC_GNU && AIPC_FOR_SPEED && defined(__OPTIMIZE__)
#define AIPC_INLINE static inline __attribute__((always_inline, unused))
#elif AIPC_GNU
#define AIPC_INLINE static inline __attribute__((unused))
#elif defined(_MSC_VER)
#define AIPC_INLINE static __forceinline
#else
#define AIPC_INLINE static inline
#endif

/* AIPC_BULKY is inline only for speed: compilers underrate 64-bit code on a small CPU.
 * Copies of what is AIPC_APART would cost compile time and gain no speed, but may save flash. */
#if AIPC_FOR_SPEED
#define AIPC_BULKY AIPC_INLINE
#define AIPC_APART AIPC_NOINLINE
#else
#define AIPC_BULKY AIPC_NOINLINE
#define AIPC_APART AIPC_SHARED
#endif

/* Lets loops in the implementation's own file take a getter's first lines inline. */
#if defined(__cplusplus) || !AIPC_GNU || defined(__clang__)
#define AIPC_HOT ARROW_IPC_API
#else
#define AIPC_HOT ARROW_IPC_API inline
#endif

/* Stays compiled for speed, though only cold code calls it. */
#if AIPC_GNU
#define AIPC_WARM static __attribute__((noinline, hot))
#else
#define AIPC_WARM static
#endif

#if AIPC_FOR_SPEED && defined(__GNUC__) && __GNUC__ >= 8
#define AIPC_UNROLL_4 _Pragma("GCC unroll 4")
#else
#define AIPC_UNROLL_4
#endif

#if defined(__BYTE_ORDER__) && defined(__ORDER_BIG_ENDIAN__) && \
    __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define AIPC_BIG_ENDIAN 1
#else
#define AIPC_BIG_ENDIAN 0
#endif

#if !defined(ARROW_IPC_NO_SIMD) && !defined(__TINYC__) && !defined(_M_ARM64EC) && \
    ((AIPC_GNU && defined(__x86_64__) && defined(__SSE2__)) || defined(_M_X64))
#define AIPC_X86 1
#if defined(__clang__) || !AIPC_GNU || defined(_IMMINTRIN_H_INCLUDED)
#include <immintrin.h>
#else /* only the parts in use: GCC takes a fifth of a second for the whole */
#define _IMMINTRIN_H_INCLUDED
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#undef _IMMINTRIN_H_INCLUDED
#endif
#else
#define AIPC_X86 0
#endif

#if !defined(ARROW_IPC_NO_SIMD) && !defined(__TINYC__) && !AIPC_BIG_ENDIAN && \
    ((defined(__aarch64__) && defined(__ARM_NEON)) || defined(_M_ARM64))
#define AIPC_NEON 1
#include <arm_neon.h>
#else
#define AIPC_NEON 0
#endif

#ifdef _MSC_VER
#include <intrin.h>
#elif AIPC_X86
#include <cpuid.h>
#endif

/* Marks a function that runs only when aipc_cpu() is AIPC_CPU_AVX2. */
#if AIPC_X86 && AIPC_GNU
#define AIPC_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#else
#define AIPC_AVX2
#endif

#define AIPC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AIPC_MAX(a, b) ((a) > (b) ? (a) : (b))

/* aipc_atomic_add returns the value before. A target without atomics has no threads either. */
#if defined(__GCC_ATOMIC_POINTER_LOCK_FREE) && __GCC_ATOMIC_POINTER_LOCK_FREE == 2
AIPC_INLINE size_t aipc_atomic_load(const size_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}
AIPC_INLINE void aipc_atomic_store(size_t *word, size_t value) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}
AIPC_INLINE size_t aipc_atomic_add(size_t *word, size_t amount) {
    return __atomic_fetch_add(word, amount, __ATOMIC_ACQ_REL);
}
#elif defined(_MSC_VER)
AIPC_INLINE size_t aipc_atomic_add(size_t *word, size_t amount) {
#ifdef _WIN64
    return (size_t)_InterlockedExchangeAdd64((volatile __int64 *)word, (__int64)amount);
#else
    return (size_t)_InterlockedExchangeAdd((volatile long *)word, (long)amount);
#endif
}
AIPC_INLINE size_t aipc_atomic_load(const size_t *word) {
#if defined(_M_X64) || defined(_M_IX86)
    return *(const volatile size_t *)word;
#else
    return aipc_atomic_add((size_t *)word, 0);
#endif
}
AIPC_INLINE void aipc_atomic_store(size_t *word, size_t value) {
    _InterlockedExchangePointer((void *volatile *)word, (void *)value);
}
#else
AIPC_INLINE size_t aipc_atomic_load(const size_t *word) { return *word; }
AIPC_INLINE void aipc_atomic_store(size_t *word, size_t value) { *word = value; }
AIPC_INLINE size_t aipc_atomic_add(size_t *word, size_t amount) {
    return (*word += amount) - amount;
}
#endif

AIPC_INLINE unsigned aipc_popcount(uint64_t x) {
    /* GCC and Clang turn this into one instruction where the target has it. */
    x -= (x >> 1) & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
    return (unsigned)((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u) >> 56);
}

/* Position of the lowest set bit of x, which is not zero. */
AIPC_INLINE unsigned aipc_low_bit(uint64_t x) {
#if AIPC_GNU
    return (unsigned)__builtin_ctzll(x);
#elif defined(_MSC_VER) && defined(_WIN64)
    unsigned long at;
    _BitScanForward64(&at, x);
    return at;
#else
    return aipc_popcount(~x & (x - 1));
#endif
}

/* Position of the highest set bit of x, which is not zero. */
AIPC_INLINE unsigned aipc_high_bit(uint32_t x) {
#if AIPC_GNU
    return 31u - (unsigned)__builtin_clz(x);
#elif defined(_MSC_VER)
    unsigned long at;
    _BitScanReverse(&at, x);
    return at;
#else
    unsigned at = 0;
    while (x >>= 1) at++;
    return at;
#endif
}

/* AIPC_CPU_VECTOR is SSE2 or NEON. AIPC_CPU_AVX2 includes BMI1, BMI2, LZCNT and POPCNT. */
enum { AIPC_CPU_PORTABLE = 1, AIPC_CPU_VECTOR, AIPC_CPU_AVX2 };

#if AIPC_X86
static void aipc_cpuid(unsigned leaf, unsigned out[4]) {
#ifdef _MSC_VER
    __cpuidex((int *)out, (int)leaf, 0);
#else
    __cpuid_count(leaf, 0, out[0], out[1], out[2], out[3]);
#endif
}

static bool aipc_system_saves_avx(void) {
#if AIPC_GNU
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & 6) == 6;
#else
    return (_xgetbv(0) & 6) == 6;
#endif
}

AIPC_COLD size_t aipc_detect_cpu(void) {
    const unsigned popcnt_osxsave_avx = 1u << 23 | 1u << 27 | 1u << 28;
    const unsigned bmi1_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8, lzcnt = 1u << 5;
    unsigned top[4], basic[4], more[4], extended[4];
    aipc_cpuid(0, top);
    aipc_cpuid(1, basic);
    if (top[0] < 7 || (~basic[2] & popcnt_osxsave_avx) || !aipc_system_saves_avx())
        return AIPC_CPU_VECTOR;
    aipc_cpuid(7, more);
    aipc_cpuid(0x80000001u, extended);
    return (~more[1] & bmi1_avx2_bmi2) || !(extended[2] & lzcnt) ? AIPC_CPU_VECTOR : AIPC_CPU_AVX2;
}
#else
AIPC_INLINE size_t aipc_detect_cpu(void) { return AIPC_NEON ? AIPC_CPU_VECTOR : AIPC_CPU_PORTABLE; }
#endif

/* The only mutable global: cpuid costs a microsecond in a virtual machine. Tests lower it. */
static size_t aipc_cpu_level;

AIPC_INLINE size_t aipc_cpu(void) {
    size_t level = aipc_atomic_load(&aipc_cpu_level);
    if (AIPC_UNLIKELY(!level)) aipc_atomic_store(&aipc_cpu_level, level = aipc_detect_cpu());
    return level;
}

/* == bytes =====================================================================================
 * Little-endian loads and stores at any alignment, and integers of any width in host order.
 */

AIPC_INLINE uint16_t aipc_swap16(uint16_t x) { return (uint16_t)(x << 8 | x >> 8); }
AIPC_INLINE uint32_t aipc_swap32(uint32_t x) {
    return x << 24 | (x & 0xFF00u) << 8 | (x >> 8 & 0xFF00u) | x >> 24;
}
AIPC_INLINE uint64_t aipc_swap64(uint64_t x) {
    return (uint64_t)aipc_swap32((uint32_t)x) << 32 | aipc_swap32((uint32_t)(x >> 32));
}

/* Firmware is often built with -ffreestanding, where a plain memcpy stays a call. */
#if AIPC_GNU
#define AIPC_COPY __builtin_memcpy
#else
#define AIPC_COPY memcpy
#endif

/* Defines aipc_loadN and aipc_storeN (little-endian), aipc_hostN and aipc_set_hostN. */
#define AIPC_DEFINE_ACCESS(bits) \
    AIPC_INLINE uint##bits##_t aipc_host##bits(const void *at) { \
        uint##bits##_t x; \
        AIPC_COPY(&x, at, sizeof x); \
        return x; \
    } \
    AIPC_INLINE void aipc_set_host##bits(void *at, uint##bits##_t x) { \
        AIPC_COPY(at, &x, sizeof x); \
    } \
    AIPC_INLINE uint##bits##_t aipc_load##bits(const void *at) { \
        return AIPC_BIG_ENDIAN ? aipc_swap##bits(aipc_host##bits(at)) : aipc_host##bits(at); \
    } \
    AIPC_INLINE void aipc_store##bits(void *at, uint##bits##_t x) { \
        aipc_set_host##bits(at, AIPC_BIG_ENDIAN ? aipc_swap##bits(x) : x); \
    }
AIPC_DEFINE_ACCESS(16)
AIPC_DEFINE_ACCESS(32)
AIPC_DEFINE_ACCESS(64)

/* Item `index` of host-order integers that are 1, 2, 4 or 8 bytes wide. */
AIPC_INLINE uint64_t aipc_uint_at(const void *items, size_t index, size_t width) {
    const uint8_t *at = (const uint8_t *)items + index * width;
    if (width == 4) return aipc_host32(at);
    return width == 8 ? aipc_host64(at) : width == 2 ? aipc_host16(at) : *at;
}

AIPC_INLINE int64_t aipc_int_at(const void *items, size_t index, size_t width) {
    const uint8_t *at = (const uint8_t *)items + index * width;
    if (width == 4) return (int32_t)aipc_host32(at);
    if (width == 8) return (int64_t)aipc_host64(at);
    return width == 2 ? (int16_t)aipc_host16(at) : (int8_t)*at;
}

AIPC_INLINE void aipc_set_int_at(void *items, size_t index, size_t width, uint64_t value) {
    uint8_t *at = (uint8_t *)items + index * width;
    if (width == 4) aipc_set_host32(at, (uint32_t)value);
    if (width == 8) aipc_set_host64(at, value);
    if (width == 2) aipc_set_host16(at, (uint16_t)value);
    if (width == 1) *at = (uint8_t)value;
}

/* The largest signed integer of `width` bytes. */
AIPC_BULKY int64_t aipc_int_max(size_t width) { return INT64_MAX >> (64 - 8 * width); }

AIPC_INLINE uint64_t aipc_magnitude(int64_t x) { return x < 0 ? 0 - (uint64_t)x : (uint64_t)x; }

AIPC_INLINE bool aipc_bit(const void *bits, uint64_t index) {
    return ((const uint8_t *)bits)[index >> 3] >> (index & 7) & 1;
}

AIPC_INLINE size_t aipc_pad8(size_t size) { return (size + 7) & ~(size_t)7; }

/* Sums and products that stop at the top, so that a later comparison refuses them. */
AIPC_INLINE size_t aipc_add_sizes(size_t a, size_t b) { return a + b < a ? SIZE_MAX : a + b; }
AIPC_INLINE size_t aipc_clamp_size(uint64_t size) {
    return (size_t)size == size ? (size_t)size : SIZE_MAX;
}
AIPC_INLINE uint64_t aipc_times(uint64_t count, uint32_t width) {
    uint64_t low = (count & 0xFFFFFFFFu) * width, high = (count >> 32) * width + (low >> 32);
    return high >> 32 ? UINT64_MAX : count * width;
}

AIPC_APART uint64_t aipc_product(uint64_t a, uint64_t b) {
    return AIPC_MIN(a, b) >> 32 ? UINT64_MAX : aipc_times(AIPC_MAX(a, b), (uint32_t)AIPC_MIN(a, b));
}

AIPC_SHARED size_t aipc_text_size(const char *text) {
#ifdef ARROW_IPC_NO_MALLOC
    const volatile char *end = text; /* volatile, or the compiler calls strlen for the loop */
    while (*end) end++;
    return (size_t)(end - text);
#else
    return strlen(text);
#endif
}

/* Stands in for padding and for the one offset of an empty array. */
static const uint64_t aipc_zeros[8] = {0};

/* == errors ====================================================================================
 * Filling an arrow_ipc_error, which may be NULL everywhere.  Uses: bytes.
 * A failure is described where it is found; callers put the place in front on the way out.
 * Formats know %s, %.*s, %c, %d, %u, %x, %lld, %llu and %zu. Text arguments may come from a
 * file, so their control characters and broken UTF-8 are escaped.
 */

/* Length of the well-formed UTF-8 character at `text`, or 0. `size` is at least 1. */
AIPC_APART size_t aipc_character_size(const uint8_t *text, size_t size) {
    unsigned lead = text[0];
    if (lead < 0x80) return 1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || length > size) return 0;
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (text[1] < low || text[1] > high) return 0;
    for (size_t i = 2; i < length; i++)
        if ((text[i] & 0xC0) != 0x80) return 0;
    return length;
}

/* Length of the character at `at`, or 0 if it is broken, a control, or reorders or breaks lines. */
AIPC_APART size_t aipc_printable_size(const uint8_t *at, size_t size) {
    size = aipc_character_size(at, size);
    if (size == 1) return at[0] >= 0x20 && at[0] != 0x7F;
    if (size == 2)
        return (at[0] == 0xC2 && at[1] < 0xA0) || (at[0] == 0xD8 && at[1] == 0x9C) ? 0 : 2;
    unsigned code = size == 3 ? (at[0] & 15u) << 12 | (at[1] & 63u) << 6 | (at[2] & 63u) : 0;
    if (code == 0x200E || code == 0x200F) return 0;
    return (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ? 0 : size;
}

/* Text with room for `capacity` bytes and a NUL. `size` keeps counting past the capacity. */
typedef struct {
    char *data;
    size_t size, capacity;
} aipc_text;

AIPC_NOINLINE void aipc_text_put(aipc_text *out, const void *bytes, size_t size) {
    if (size && out->size < out->capacity)
        memcpy(out->data + out->size, bytes, AIPC_MIN(size, out->capacity - out->size));
    out->size += size;
}

/* Ends the text of a public call, whose buffer has `room` bytes, as snprintf would. */
AIPC_INLINE size_t aipc_text_end(const aipc_text *out, size_t room) {
    if (room) out->data[AIPC_MIN(out->size, out->capacity)] = 0;
    return out->size;
}

AIPC_NOINLINE void aipc_text_put_number(aipc_text *out, uint64_t value, unsigned base) {
    char digits[20];
    size_t at = sizeof digits;
    do digits[--at] = "0123456789abcdef"[value % base];
    while (value /= base);
    aipc_text_put(out, digits + at, sizeof digits - at);
}

AIPC_APART void aipc_text_put_signed(aipc_text *out, int64_t value) {
    if (value < 0) aipc_text_put(out, "-", 1);
    aipc_text_put_number(out, aipc_magnitude(value), 10);
}

AIPC_SHARED arrow_ipc_status aipc_set_error(arrow_ipc_error *error, arrow_ipc_status status) {
    if (!error) return status;
    error->status = status;
    error->message[0] = 0;
    error->offset = -1;
    error->needed = 0;
    return status;
}

#ifndef ARROW_IPC_NO_MESSAGES
#define AIPC_MESSAGES 1
#if AIPC_GNU && defined(__MINGW32__) && !defined(__clang__)
#define AIPC_PRINTF(index) __attribute__((format(gnu_printf, index, index + 1)))
#elif AIPC_GNU
#define AIPC_PRINTF(index) __attribute__((format(printf, index, index + 1)))
#else
#define AIPC_PRINTF(index)
#endif

static void aipc_text_put_escaped(aipc_text *out, const char *text, size_t size) {
    const uint8_t *at = (const uint8_t *)text;
    for (size_t step; size && out->size < out->capacity; at += step, size -= step) {
        step = aipc_printable_size(at, size);
        if (step) {
            if (step > out->capacity - out->size) out->capacity = out->size; /* never half of one */
            aipc_text_put(out, at, step);
            continue;
        }
        aipc_text_put(out, "\\x0", at[0] < 16 ? 3 : 2);
        aipc_text_put_number(out, at[0], 16);
        step = 1;
    }
}

/* Writes one conversion, whose letters start at `format`. Returns its last letter. */
static const char *aipc_text_convert(aipc_text *out, const char *format, va_list *arguments) {
    if (*format == '.') {
        int size = va_arg(*arguments, int);
        aipc_text_put_escaped(out, va_arg(*arguments, const char *), (size_t)size);
        return format + 2;
    }
    if (*format == 's') {
        const char *text = va_arg(*arguments, const char *);
        aipc_text_put_escaped(out, text, aipc_text_size(text));
    } else if (*format == 'c') {
        char letter = (char)va_arg(*arguments, int);
        aipc_text_put_escaped(out, &letter, 1);
    } else if (*format == 'z') {
        aipc_text_put_number(out, va_arg(*arguments, size_t), 10);
        format++;
    } else if (*format == 'l') {
        format += 2;
        if (*format == 'd') aipc_text_put_signed(out, va_arg(*arguments, long long));
        if (*format == 'u') aipc_text_put_number(out, va_arg(*arguments, unsigned long long), 10);
    } else if (*format == 'd') {
        aipc_text_put_signed(out, va_arg(*arguments, int));
    } else {
        aipc_text_put_number(out, va_arg(*arguments, unsigned), *format == 'x' ? 16 : 10);
    }
    return format;
}

enum { AIPC_SAY_BEHIND = 0, AIPC_SAY_IN_FRONT = -1 };

/* Adds formatted text to the message, or if `how` is a status, starts a new error with it. */
AIPC_PRINTF(3)
AIPC_COLD void aipc_say(arrow_ipc_error *error, int how, const char *format, ...) {
    if (!error) return;
    if (how > 0) aipc_set_error(error, (arrow_ipc_status)how);
    bool before = how == AIPC_SAY_IN_FRONT;
    char joined[sizeof error->message];
    aipc_text out = {joined, 0, sizeof joined - 1};
    size_t old_size = aipc_text_size(error->message);
    if (!before) aipc_text_put(&out, error->message, old_size);
    if (before) out.capacity -= old_size; /* the cause matters more than a long place */
    va_list arguments;
    va_start(arguments, format);
    for (; *format; format++) {
        if (*format == '%')
            format = aipc_text_convert(&out, format + 1, &arguments);
        else
            aipc_text_put(&out, format, 1);
    }
    va_end(arguments);
    size_t size = AIPC_MIN(out.size, out.capacity);
    if (before) memmove(error->message + size, error->message, old_size + 1);
    if (!before) error->message[size] = 0;
    memcpy(error->message, joined, size);
}
#define AIPC_SAY(error, ...) aipc_say(error, AIPC_SAY_BEHIND, __VA_ARGS__)
#define AIPC_SAY_BEFORE(error, ...) aipc_say(error, AIPC_SAY_IN_FRONT, __VA_ARGS__)
#define AIPC_SAY_FIRST aipc_say
#else
/* A failure is then only its status until aipc_conclude, so compilers stop passing `error` down. */
#define AIPC_MESSAGES 0
/* Never called: naming the arguments inside sizeof keeps them from counting as unused. */
AIPC_SHARED int aipc_unsaid(const void *error, const char *format, ...) { return error && format; }
#define AIPC_SAY(error, ...) ((void)sizeof(aipc_unsaid(error, __VA_ARGS__)))
#define AIPC_SAY_BEFORE AIPC_SAY
#define AIPC_SAY_FIRST(error, status, ...) AIPC_SAY(error, __VA_ARGS__)
#endif

/* Marks where an error is stored or passed through a pointer, which a compiler cannot see unused. */
AIPC_INLINE arrow_ipc_error *aipc_if_said(arrow_ipc_error *error) {
    return AIPC_MESSAGES ? error : NULL;
}

AIPC_INLINE void aipc_say_offset(arrow_ipc_error *error, int64_t offset) {
    if (AIPC_MESSAGES && error) error->offset = offset;
}

AIPC_INLINE bool aipc_lacks_offset(const arrow_ipc_error *error) {
    return AIPC_MESSAGES && error && error->offset < 0;
}

/* An expression of value ARROW_IPC_<kind>: return AIPC_FAIL(error, MALFORMED, "why", ...). */
#define AIPC_FAIL(error, kind, ...) \
    (AIPC_SAY_FIRST(error, ARROW_IPC_##kind, __VA_ARGS__), (arrow_ipc_status)ARROW_IPC_##kind)

#define AIPC_TRY(call) \
    do { \
        arrow_ipc_status aipc_tried = (call); \
        if (AIPC_UNLIKELY(aipc_tried)) return aipc_tried; \
    } while (0)

/* == system ====================================================================================
 * Declaring the operating system's functions, and advising it on fresh memory.  Uses: platform.
 */

/* Strict C99 hides much of POSIX, and a feature macro would come too late after the user's own
 * includes. So a hidden function is declared under a private name, bound to the library's. */
#ifdef __cplusplus
#define AIPC_EXTERN extern "C"
#else
#define AIPC_EXTERN extern
#endif

/* Windows functions are declared just as <windows.h> does, to spare the user its macros. */
#if defined(_WIN32) && (defined(ARROW_IPC_THREADS) || !defined(ARROW_IPC_NO_STDIO))
#define AIPC_WINAPI(result) AIPC_EXTERN __declspec(dllimport) result __stdcall
#ifdef _WIN64
typedef unsigned long long aipc_windows_size;
#else
typedef unsigned long aipc_windows_size;
#endif
AIPC_WINAPI(int) CloseHandle(void *);
#endif

#if defined(__linux__) && !defined(ARROW_IPC_NO_MALLOC)
AIPC_EXTERN int aipc_madvise(void *start, size_t size, int advice) __asm__("madvise");

AIPC_EXTERN int aipc_page_size(void) __asm__("getpagesize");

/* Asks for huge pages, which take one fault where small ones take 512. Refusal does no harm.
 * The range takes in malloc's header, or realloc could no longer move the mapping as one. */
AIPC_SHARED void aipc_advise_huge(void *start, size_t size) {
    const int madv_hugepage = 14;
    size_t lead = (uintptr_t)start % (size_t)aipc_page_size();
    aipc_madvise((void *)((uintptr_t)start - lead), lead + size + 16, madv_hugepage);
}
#else
AIPC_INLINE void aipc_advise_huge(void *start, size_t size) { (void)start, (void)size; }
#endif

/* == memory ====================================================================================
 * One interface over malloc, the caller's allocator and a fixed block; vectors and arenas on it.
 * Uses: errors, system.  Callers pass the size back when they free, so nothing has a header.
 * Where things go in a block never depends on its size: `needed` and the peak are exact.
 */

typedef struct aipc_hole {
    struct aipc_hole *next;
    size_t size;
} aipc_hole;

typedef struct {
    arrow_ipc_allocator allocator; /* zero for malloc */
    uint8_t *block;                /* NULL unless it is fixed */
    aipc_hole *holes;              /* the free ranges below `used`, by address */
    size_t size, used, peak;
    size_t needed; /* by what last found no room in a caller's block or buffer */
    bool shared;   /* other threads may be freeing */
} aipc_memory;

static arrow_ipc_status aipc_memory_init(aipc_memory *memory, void *block, size_t size,
                                         const arrow_ipc_allocator *allocator,
                                         arrow_ipc_error *error) {
    memset(memory, 0, sizeof *memory);
    memory->allocator = *allocator;
    memory->block = (uint8_t *)block;
    memory->size = size;
    memory->used = (0 - (uintptr_t)block) % 8;
#ifdef ARROW_IPC_NO_MALLOC
    if (!block && !allocator->resize)
        return AIPC_FAIL(error, MISUSE, "there is no heap: give `memory` or an `allocator`");
#endif
    (void)error;
    return ARROW_IPC_OK;
}

static size_t aipc_block_round(size_t size) {
    return aipc_add_sizes(size, sizeof(aipc_hole) - 1) & ~(sizeof(aipc_hole) - 1);
}

static void aipc_block_give(aipc_memory *memory, void *start, size_t size) {
    aipc_hole **link = &memory->holes, *hole = (aipc_hole *)start;
    while (*link && (uint8_t *)*link + (*link)->size < (uint8_t *)start) link = &(*link)->next;
    aipc_hole *next = *link;
    if (next && next < hole) { /* it ends where this one starts */
        size += next->size;
        hole = next;
        next = next->next;
    }
    if ((uint8_t *)hole + size == (uint8_t *)next) {
        size += next->size;
        next = next->next;
    }
    hole->next = next;
    hole->size = size;
    bool last = (uint8_t *)hole + size == memory->block + memory->used;
    if (last) memory->used -= size;
    *link = last ? NULL : hole;
}

/* Moves the end of the used part. The peak counts a failed attempt too. */
static void *aipc_block_extend(aipc_memory *memory, size_t size) {
    size_t end = aipc_add_sizes(memory->used, size);
    memory->peak = AIPC_MAX(memory->peak, end);
    if (end > memory->size) return NULL;
    memory->used = end;
    return memory->block + end - size;
}

static void *aipc_block_take(aipc_memory *memory, size_t size) {
    for (aipc_hole **link = &memory->holes, *hole; (hole = *link) != NULL; link = &hole->next) {
        if (hole->size < size) continue;
        hole->size -= size;
        if (!hole->size) *link = hole->next;
        return (uint8_t *)hole + hole->size;
    }
    return aipc_block_extend(memory, size);
}

static void *aipc_block_resize(aipc_memory *memory, void *old, size_t old_size, size_t size) {
    old_size = aipc_block_round(old_size);
    size = aipc_block_round(size);
    if (old && size >= old_size && (uint8_t *)old + old_size == memory->block + memory->used)
        return aipc_block_extend(memory, size - old_size) ? old : NULL;
    void *fresh = size ? aipc_block_take(memory, size) : NULL;
    if (old && fresh) memcpy(fresh, old, AIPC_MIN(old_size, size));
    if (old && (fresh || !size)) aipc_block_give(memory, old, old_size);
    return fresh;
}

AIPC_APART void *aipc_heap_resize(arrow_ipc_allocator allocator, void *old, size_t old_size,
                                  size_t size) {
    if (size > PTRDIFF_MAX) return NULL;
    if (allocator.resize) return allocator.resize(allocator.user, old, old_size, size);
    void *fresh = NULL;
#ifndef ARROW_IPC_NO_MALLOC
    /* What outgrows malloc's heap has to move, and should find its huge pages ready. */
    bool moves = !old || (size >> 25 && !(old_size >> 25));
    if (size) fresh = moves ? malloc(size) : realloc(old, size);
    if (fresh && size >> 22) aipc_advise_huge(fresh, size);
    if (fresh && old && moves) memcpy(fresh, old, old_size);
    if (!size || (fresh && old && moves)) free(old);
#endif
    return fresh;
}

AIPC_COLD arrow_ipc_status aipc_no_room(aipc_memory *memory, const char *what, size_t size,
                                        size_t needed, arrow_ipc_error *error) {
    memory->needed = needed;
    return AIPC_FAIL(error, NO_MEMORY, "the %s of %zu bytes is too small: at least %zu are needed",
                     what, size, needed);
}

/* Completes the error of a public call, whose work gave `status`. `memory` may be NULL. */
AIPC_SHARED arrow_ipc_status aipc_conclude(const aipc_memory *memory, arrow_ipc_status status,
                                           arrow_ipc_error *error) {
    if (!AIPC_MESSAGES || !status) aipc_set_error(error, status);
    if (status == ARROW_IPC_NO_MEMORY && error && memory) error->needed = memory->needed;
    return status;
}

/* Ends a public call that has no handle to keep the failure. */
AIPC_COLD arrow_ipc_status aipc_refuse(arrow_ipc_error *error, const char *why) {
    return aipc_conclude(NULL, AIPC_FAIL(error, MISUSE, "%s", why), error);
}

AIPC_INLINE size_t aipc_memory_count(aipc_memory *memory, size_t change) {
    return memory->shared ? aipc_atomic_add(&memory->used, change) + change
                          : (memory->used += change);
}

/* As realloc, to a size above 0. NULL means that `error` has ARROW_IPC_NO_MEMORY. */
static void *aipc_resize(aipc_memory *memory, void *old, size_t old_size, size_t size,
                         arrow_ipc_error *error) {
    void *fresh;
    if (memory->block) {
        fresh = aipc_block_resize(memory, old, old_size, size);
        if (!fresh) aipc_no_room(memory, "block", memory->size, memory->peak, error);
    } else if ((fresh = aipc_heap_resize(memory->allocator, old, old_size, size)) != NULL) {
        size_t used = aipc_memory_count(memory, size - old_size);
        memory->peak = AIPC_MAX(memory->peak, used);
    } else {
        (void)AIPC_FAIL(error, NO_MEMORY, "out of memory: %zu bytes were asked for", size);
    }
    return fresh;
}

/* Starts a public call by setting up its memory and taking `size` bytes, above 0. NULL on failure. */
AIPC_INLINE void *aipc_memory_start(aipc_memory *memory, void *block, size_t block_size,
                                    const arrow_ipc_allocator *allocator, size_t size,
                                    arrow_ipc_error *error) {
    arrow_ipc_status status = aipc_memory_init(memory, block, block_size, allocator, error);
    void *first = status ? NULL : aipc_resize(memory, NULL, 0, size, error);
    aipc_conclude(memory, status || first ? status : ARROW_IPC_NO_MEMORY, error);
    return first;
}

/* Not inlined: given a constant size, compilers pick a string instruction that is slow to start. */
AIPC_NOINLINE void *aipc_zero(void *bytes, size_t size) { return memset(bytes, 0, size); }

AIPC_NOINLINE void aipc_give_back(aipc_memory *memory, void *old, size_t size) {
    if (memory->block) {
        aipc_block_resize(memory, old, size, 0);
    } else {
        aipc_memory_count(memory, 0 - size);
        aipc_heap_resize(memory->allocator, old, size, 0);
    }
}

AIPC_INLINE void aipc_free(aipc_memory *memory, void *old, size_t size) {
    if (old) aipc_give_back(memory, old, size);
}

AIPC_INLINE size_t aipc_size_of(uint64_t count, size_t width) {
    return aipc_clamp_size(aipc_times(count, (uint32_t)width));
}

/* Bytes that grow. Zeroed, it is empty. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} aipc_vector;

#define AIPC_ITEMS(type, vector) ((type *)(void *)(vector).data)

AIPC_INLINE size_t aipc_grown(size_t capacity, size_t needed) {
    size_t roomy = aipc_add_sizes(capacity, capacity / 2);
    return AIPC_MAX(AIPC_MAX(needed, roomy), 32);
}

AIPC_NOINLINE arrow_ipc_status aipc_vector_grow(aipc_memory *memory, aipc_vector *vector,
                                                size_t more, arrow_ipc_error *error) {
    size_t capacity = aipc_grown(vector->capacity, aipc_add_sizes(vector->size, more));
    void *data = aipc_resize(memory, vector->data, vector->capacity, capacity, error);
    if (!data) return ARROW_IPC_NO_MEMORY;
    vector->data = (uint8_t *)data;
    vector->capacity = capacity;
    return ARROW_IPC_OK;
}

AIPC_INLINE arrow_ipc_status aipc_vector_reserve(aipc_memory *memory, aipc_vector *vector,
                                                 size_t more, arrow_ipc_error *error) {
    if (AIPC_LIKELY(more <= vector->capacity - vector->size)) return ARROW_IPC_OK;
    return aipc_vector_grow(memory, vector, more, error);
}

/* Adds `size` bytes, above 0, and returns them unset; NULL when memory is out. */
AIPC_INLINE void *aipc_vector_add(aipc_memory *memory, aipc_vector *vector, size_t size,
                                  arrow_ipc_error *error) {
    if (aipc_vector_reserve(memory, vector, size, error)) return NULL;
    vector->size += size;
    return vector->data + vector->size - size;
}

AIPC_NOINLINE arrow_ipc_status aipc_vector_put(aipc_memory *memory, aipc_vector *vector,
                                               const void *bytes, size_t size,
                                               arrow_ipc_error *error) {
    if (!size) return ARROW_IPC_OK;
    void *at = aipc_vector_add(memory, vector, size, error);
    if (!at) return ARROW_IPC_NO_MEMORY;
    memcpy(at, bytes, size);
    return ARROW_IPC_OK;
}

AIPC_INLINE void aipc_vector_free(aipc_memory *memory, aipc_vector *vector) {
    if (!vector->data) return;
    aipc_give_back(memory, vector->data, vector->capacity);
    memset(vector, 0, sizeof *vector);
}

typedef struct aipc_chunk {
    struct aipc_chunk *next;
    size_t size; /* with this header */
} aipc_chunk;

/* Memory that never moves and is given up all at once. After a reset the same requests meet the
 * same chunks, so they allocate nothing. Zeroed, it is empty. */
typedef struct {
    aipc_chunk *first, *current;
    uint8_t *at;
    size_t left;
    size_t capacity;            /* of all chunks */
    size_t walked, most_walked; /* bytes taken from those before `current` */
} aipc_arena;

/* The size of a chunk from a heap. Pages of malloc's that stay untouched cost nothing, and it keeps a
 * few large chunks for the next handle where it would give many small ones back to the system. */
AIPC_INLINE size_t aipc_arena_roomy(const aipc_memory *memory, const aipc_arena *arena,
                                    size_t needed, bool outgrown) {
    size_t spare = AIPC_FOR_SPEED && !memory->allocator.resize
                       ? AIPC_MIN(2 * arena->capacity, 8u << 20)
                       : AIPC_MIN(arena->capacity / 2, 65536);
    size_t size = aipc_add_sizes(needed, spare + (outgrown ? needed / 4 : 0));
    return AIPC_MAX(size, 1000);
}

AIPC_NOINLINE bool aipc_arena_advance(aipc_memory *memory, aipc_arena *arena, size_t size,
                                      arrow_ipc_error *error) {
    aipc_chunk **link = arena->current ? &arena->current->next : &arena->first, *chunk = *link;
    size_t needed = aipc_add_sizes(size, sizeof *chunk);
    if (!chunk || chunk->size < needed) {
        aipc_chunk *rest = chunk ? chunk->next : NULL;
        size_t fresh_size =
            memory->block ? needed : aipc_arena_roomy(memory, arena, needed, chunk != NULL);
        if (chunk) arena->capacity -= chunk->size, aipc_give_back(memory, chunk, chunk->size);
        *link = rest;
        chunk = (aipc_chunk *)aipc_resize(memory, NULL, 0, fresh_size, error);
        if (!chunk) return false;
        chunk->next = rest;
        arena->capacity += chunk->size = fresh_size;
    }
    if (arena->current) arena->walked += arena->current->size - arena->left;
    arena->current = *link = chunk;
    arena->at = (uint8_t *)(chunk + 1);
    arena->left = (chunk->size - sizeof *chunk) & ~(size_t)7;
    return true;
}

/* Unset bytes, aligned to 8. NULL means that `error` has ARROW_IPC_NO_MEMORY. */
AIPC_APART void *aipc_arena_take(aipc_memory *memory, aipc_arena *arena, size_t size,
                                 arrow_ipc_error *error) {
    size = aipc_add_sizes(size + !size, 7) & ~(size_t)7;
    if (size > arena->left && !aipc_arena_advance(memory, arena, size, error)) return NULL;
    arena->left -= size;
    arena->at += size;
    return arena->at - size;
}

AIPC_APART void *aipc_arena_zeroed(aipc_memory *memory, aipc_arena *arena, size_t count,
                                   size_t width, arrow_ipc_error *error) {
    void *fresh = aipc_arena_take(memory, arena, aipc_size_of(count, width), error);
    return fresh ? memset(fresh, 0, count * width) : NULL;
}

AIPC_APART void aipc_arena_free(aipc_memory *memory, aipc_arena *arena) {
    for (aipc_chunk *chunk = arena->first, *next; chunk; chunk = next) {
        next = chunk->next;
        aipc_free(memory, chunk, chunk->size);
    }
    memset(arena, 0, sizeof *arena);
}

AIPC_INLINE void aipc_arena_reset(aipc_memory *memory, aipc_arena *arena) {
    if (!arena->current) return;
    arena->walked += arena->current->size - arena->left;
    arena->most_walked = AIPC_MAX(arena->most_walked, arena->walked);
    /* Each chunk grows to the largest request it meets, which odd input could multiply. */
    if (arena->capacity / 4 > arena->most_walked + (16u << 20)) aipc_arena_free(memory, arena);
    arena->current = NULL;
    arena->left = arena->walked = 0;
}

/* == handles ===================================================================================
 * What readers, writers and builders start with: memory, the first error and a reference count.
 * Uses: memory.  Errors and references may come from any thread.
 */

#define AIPC_SLACK ((size_t)256 << 20) /* what input may cost beyond a multiple of its size */

typedef struct aipc_core {
    aipc_memory memory;
    size_t size; /* of the handle that starts with this */
    size_t references;
    size_t unbacked;         /* bytes of copies that no bytes of their source stand behind */
    bool foreign;            /* its arrays came from another library */
    size_t failures, status; /* `status` is set once `error` is whole */
    void (*finish)(struct aipc_core *core); /* frees what the handle owns */
    arrow_ipc_error error;
} aipc_core;

/* A zeroed handle of `size` bytes with one reference, or NULL. `spare` unset bytes follow it. */
static aipc_core *aipc_core_open_roomy(size_t size, size_t spare, void *block, size_t block_size,
                                       const arrow_ipc_allocator *allocator,
                                       arrow_ipc_error *error) {
    aipc_memory memory;
    aipc_core *core =
        (aipc_core *)aipc_memory_start(&memory, block, block_size, allocator, size + spare, error);
    if (!core) return NULL;
    aipc_zero(core, size);
    core->memory = memory;
    core->size = size + spare;
    core->references = 1;
    return core;
}

AIPC_APART aipc_core *aipc_core_open(size_t size, const arrow_ipc_memory_options *options,
                                     arrow_ipc_error *error) {
    static const arrow_ipc_memory_options defaults = {NULL, 0, {NULL, NULL}};
    if (!options) options = &defaults;
    return aipc_core_open_roomy(size, 0, options->memory, options->memory_size, &options->allocator,
                                error);
}

AIPC_INLINE arrow_ipc_status aipc_core_status(const aipc_core *core) {
    return core ? (arrow_ipc_status)aipc_atomic_load(&core->status) : ARROW_IPC_MISUSE;
}

/* Keeps a failure if it is the first. Returns its status. */
AIPC_COLD arrow_ipc_status aipc_core_keep(aipc_core *core, arrow_ipc_status status,
                                          const arrow_ipc_error *error) {
    if (core && !aipc_atomic_load(&core->status) && !aipc_atomic_add(&core->failures, 1)) {
        if (AIPC_MESSAGES && error != &core->error) core->error = *error;
        aipc_atomic_store(&core->status, aipc_conclude(&core->memory, status, &core->error));
    }
    return status;
}

AIPC_COLD arrow_ipc_status aipc_misuse(aipc_core *core, const char *message) {
    arrow_ipc_error error;
    return aipc_core_keep(core, AIPC_FAIL(&error, MISUSE, "%s", message), &error);
}

/* Ends a public call, whose work gave `status` and described any failure in `error`. */
AIPC_INLINE arrow_ipc_status aipc_core_settle(aipc_core *core, arrow_ipc_status status,
                                              const arrow_ipc_error *error) {
    if (AIPC_UNLIKELY(status)) aipc_core_keep(core, status, error);
    return status;
}

/* Slots without bytes, and buffers that share theirs, can make a copy far larger than its source. */
AIPC_NOINLINE arrow_ipc_status aipc_core_charge(aipc_core *core, uint64_t size, uint64_t backed,
                                                arrow_ipc_error *error) {
    if (size > backed)
        core->unbacked = aipc_add_sizes(core->unbacked, aipc_clamp_size(size - backed));
    if (core->unbacked <= AIPC_SLACK) return ARROW_IPC_OK;
    return AIPC_FAIL(error, LIMIT, "the copy would be far larger than its source can explain");
}

/* Copies out the first failure. A NULL handle leaves the one that its constructor gave. */
AIPC_APART arrow_ipc_status aipc_core_report(const aipc_core *core, arrow_ipc_error *error) {
    if (!core) return error && error->status ? error->status : ARROW_IPC_MISUSE;
    arrow_ipc_status status = aipc_core_status(core);
    if (status && error) *error = core->error;
    return status ? status : aipc_set_error(error, ARROW_IPC_OK);
}

/* Whether the reference was the last. The last holder need not write to find that out. */
AIPC_INLINE bool aipc_drop_reference(size_t *references) {
    return aipc_atomic_load(references) == 1 || aipc_atomic_add(references, SIZE_MAX) == 1;
}

AIPC_APART void aipc_core_release(aipc_core *core) {
    if (!core || !aipc_drop_reference(&core->references)) return;
    if (core->finish) core->finish(core);
    if (!core->memory.block) aipc_heap_resize(core->memory.allocator, core, core->size, 0);
}

/* == tasks =====================================================================================
 * Sorting, and spreading independent tasks over the caller's scheduler.  Uses: errors.
 */

typedef bool (*aipc_before_fn)(const void *a, const void *b);

static void aipc_trade_places(uint8_t *a, uint8_t *b, size_t width) {
    for (size_t i = 0; i < width; i += 4) {
        uint32_t kept = aipc_host32(a + i);
        aipc_set_host32(a + i, aipc_host32(b + i));
        aipc_set_host32(b + i, kept);
    }
}

/* Heap sort: no input makes it slow or deep. `width` is a multiple of 4. */
AIPC_SHARED void aipc_sort(void *items, size_t count, size_t width, aipc_before_fn before) {
    uint8_t *at = (uint8_t *)items;
    for (size_t unheaped = count / 2; count > 1;) {
        if (unheaped)
            unheaped--;
        else
            aipc_trade_places(at, at + --count * width, width);
        for (size_t parent = unheaped, child; (child = 2 * parent + 1) < count; parent = child) {
            child += child + 1 < count && before(at + child * width, at + (child + 1) * width);
            if (!before(at + parent * width, at + child * width)) break;
            aipc_trade_places(at + parent * width, at + child * width, width);
        }
    }
}

/* A task may be run twice. `worker` is below the number of workers, and picks its scratch. */
typedef arrow_ipc_status (*aipc_task_fn)(void *context, size_t index, size_t worker,
                                         arrow_ipc_error *error);

typedef struct {
    aipc_task_fn run;
    void *context;
    size_t count, stride, next, failed;
} aipc_tasks;

/* Waking threads costs more than a small amount of work. */
AIPC_SHARED size_t aipc_worker_count(const arrow_ipc_jobs *jobs, size_t tasks, uint64_t bytes) {
    if (!jobs || jobs->count < 2 || tasks < 2 || bytes < 65536) return 1;
    return AIPC_MIN(tasks, (size_t)jobs->count);
}

static void aipc_tasks_work(void *context, int worker) {
    aipc_tasks *tasks = (aipc_tasks *)context;
    for (size_t first; (first = aipc_atomic_add(&tasks->next, tasks->stride)) < tasks->count;)
        for (size_t i = first; i < AIPC_MIN(first + tasks->stride, tasks->count); i++)
            if (tasks->run(tasks->context, i, (size_t)worker, NULL))
                aipc_atomic_store(&tasks->failed, 1);
}

/* After a failure in parallel the tasks run again in order, so the error is always the same. */
AIPC_SHARED arrow_ipc_status aipc_tasks_run(const arrow_ipc_jobs *jobs, size_t workers,
                                            aipc_task_fn run, void *context, size_t count,
                                            arrow_ipc_error *error) {
    if (workers > 1) {
        aipc_tasks tasks = {run, context, count, count > 256 ? 1 + count / workers / 16 : 1, 0, 0};
        jobs->run(jobs->user, aipc_tasks_work, &tasks, (int)workers);
        if (!tasks.failed) return ARROW_IPC_OK;
    }
    for (size_t i = 0; i < count; i++) AIPC_TRY(run(context, i, 0, error));
    return ARROW_IPC_OK;
}

/* == vectors ===================================================================================
 * The few operations that the kernels, which are the next three sections, need on AVX2 or NEON.
 * Uses: platform.  Off: ARROW_IPC_NO_SIMD.  Only for use when aipc_has_vectors().
 * Sums and differences are of 64-bit lanes; a lookup picks bytes from each 16 of its table.
 */

#define AIPC_VECTORS (AIPC_FOR_SPEED && (AIPC_X86 || AIPC_NEON))
#define AIPC_VEC_INLINE AIPC_AVX2 AIPC_INLINE

#if AIPC_VECTORS && AIPC_X86
typedef __m256i aipc_vec;
#define aipc_has_vectors() (aipc_cpu() == AIPC_CPU_AVX2)
#define aipc_vec_load(at) _mm256_loadu_si256((const __m256i *)(const void *)(at))
#define aipc_vec_store(at, x) _mm256_storeu_si256((__m256i *)(void *)(at), x)
#define aipc_vec_table(at) \
    _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(const void *)(at)))
#define aipc_vec_words(word) _mm256_set1_epi64x((long long)(word))
#define aipc_vec_bytes(byte) aipc_vec_words((uint8_t)(byte)*UINT64_C(0x0101010101010101))
#define aipc_vec_and _mm256_and_si256
#define aipc_vec_or _mm256_or_si256
#define aipc_vec_xor _mm256_xor_si256
#define aipc_vec_add _mm256_add_epi64
#define aipc_vec_subtract _mm256_sub_epi64
#define aipc_vec_byte_excess _mm256_subs_epu8
#define aipc_vec_byte_sums(x) _mm256_sad_epu8(x, _mm256_setzero_si256())
#define aipc_vec_high_nibbles(x) _mm256_and_si256(_mm256_srli_epi16(x, 4), aipc_vec_bytes(15))
#define aipc_vec_lookup _mm256_shuffle_epi8
#define aipc_vec_any(x, mask) (!_mm256_testz_si256(x, mask))
#elif AIPC_VECTORS
typedef uint8x16_t aipc_vec;
#define AIPC_NEON_WORDS(operation, x, y) \
    vreinterpretq_u8_u64(operation(vreinterpretq_u64_u8(x), vreinterpretq_u64_u8(y)))
#define aipc_has_vectors() (aipc_cpu() == AIPC_CPU_VECTOR)
#define aipc_vec_load vld1q_u8
#define aipc_vec_store vst1q_u8
#define aipc_vec_table vld1q_u8
#define aipc_vec_words(word) vreinterpretq_u8_u64(vdupq_n_u64(word))
#define aipc_vec_bytes(byte) vdupq_n_u8((uint8_t)(byte))
#define aipc_vec_and vandq_u8
#define aipc_vec_or vorrq_u8
#define aipc_vec_xor veorq_u8
#define aipc_vec_add(x, y) AIPC_NEON_WORDS(vaddq_u64, x, y)
#define aipc_vec_subtract(x, y) AIPC_NEON_WORDS(vsubq_u64, x, y)
#define aipc_vec_byte_excess vqsubq_u8
#define aipc_vec_byte_sums(x) vreinterpretq_u8_u64(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(x))))
#define aipc_vec_high_nibbles(x) vshrq_n_u8(x, 4)
#define aipc_vec_lookup vqtbl1q_u8
#define aipc_vec_any(x, mask) (vmaxvq_u32(vreinterpretq_u32_u8(vandq_u8(x, mask))) != 0)
#endif

/* The result of `call` where vectors can run on at least `size` bytes, else that of `otherwise`. */
#if AIPC_VECTORS
#define AIPC_VEC_SIZE sizeof(aipc_vec)
#define AIPC_VEC_OR(size, call, otherwise) \
    ((size) >= AIPC_VEC_SIZE && aipc_has_vectors() ? (call) : (otherwise))
#else
#define AIPC_VEC_OR(size, call, otherwise) (otherwise)
#endif

#if AIPC_VECTORS
AIPC_VEC_INLINE uint64_t aipc_vec_total(aipc_vec x) {
    uint8_t lanes[AIPC_VEC_SIZE];
    uint64_t total = 0;
    aipc_vec_store(lanes, x);
    for (size_t lane = 0; lane < AIPC_VEC_SIZE; lane += 8) total += aipc_host64(lanes + lane);
    return total;
}
#endif

/* == bitmaps ===================================================================================
 * Counting and copying bits from any bit position.  Uses: bytes, vectors.
 * Touches only bytes that hold a bit of the range; their other bits may be uninitialised.
 */

/* The `count` bits from bit `start` on, which lie within 8 bytes. `count` is at least 1. */
AIPC_INLINE uint64_t aipc_bits_at(const uint8_t *bits, size_t start, size_t count) {
    const uint8_t *at = bits + start / 8;
    size_t size = (start % 8 + count + 7) / 8;
    uint64_t word = 0;
    if (size >= 4)
        word = aipc_load32(at) | (uint64_t)aipc_load32(at + size - 4) << 8 * (size - 4);
    else
        while (size--) word = word << 8 | at[size];
    return word >> start % 8 & UINT64_MAX >> (64 - count);
}

#if AIPC_VECTORS
AIPC_AVX2 static uint64_t aipc_vec_count_words(const uint8_t *bits, size_t size) {
    static const uint8_t ones_in[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    aipc_vec table = aipc_vec_table(ones_in), sums = aipc_vec_bytes(0);
    size_t at = 0;
    for (; at + AIPC_VEC_SIZE <= size; at += AIPC_VEC_SIZE) {
        aipc_vec x = aipc_vec_load(bits + at);
        aipc_vec low = aipc_vec_lookup(table, aipc_vec_and(x, aipc_vec_bytes(15)));
        aipc_vec high = aipc_vec_lookup(table, aipc_vec_high_nibbles(x));
        sums = aipc_vec_add(sums, aipc_vec_byte_sums(aipc_vec_add(low, high)));
    }
    uint64_t total = aipc_vec_total(sums);
    for (; at < size; at += 8) total += aipc_popcount(aipc_host64(bits + at));
    return total;
}
#endif

/* Set bits in `size` bytes, a multiple of 8. */
AIPC_INLINE uint64_t aipc_count_words(const uint8_t *bits, size_t size) {
    uint64_t total = 0;
    for (size_t at = 0; at < size; at += 8) total += aipc_popcount(aipc_host64(bits + at));
    return total;
}

AIPC_SHARED uint64_t aipc_count_bits(const void *bits, uint64_t start, uint64_t count) {
    if (!count) return 0;
    const uint8_t *at = (const uint8_t *)bits + start / 8;
    size_t skip = (size_t)(start % 8);
    uint64_t total = 0;
    if (!AIPC_FOR_SPEED) {
        for (size_t bit = skip; count--; bit++) total += (unsigned)at[bit / 8] >> bit % 8 & 1;
        return total;
    }
    if (skip + count <= 64) return aipc_popcount(aipc_bits_at(at, skip, (size_t)count));
    size_t size = (size_t)((skip + count - 65) / 64 * 8), rest = (size_t)((skip + count - 1) % 64);
    total = aipc_popcount(aipc_load64(at) >> skip);
    total += aipc_popcount(aipc_bits_at(at + 8 + size, 0, rest + 1));
    at += 8;
    return total + AIPC_VEC_OR(size, aipc_vec_count_words(at, size), aipc_count_words(at, size));
}

/* Fills whole bytes from bit `skip` (0 to 7) of `src` on. Returns how many of `size` it did. */
static size_t aipc_copy_bit_words(uint8_t *dst, const uint8_t *src, size_t skip, size_t size) {
    if (!src || !skip) {
        src ? memcpy(dst, src, size) : memset(dst, 0xFF, size);
        return size;
    }
    size_t at = 0;
    for (; at + 8 <= size; at += 8)
        aipc_store64(dst + at,
                     aipc_load64(src + at) >> skip | (uint64_t)src[at + 8] << (64 - skip));
    return at;
}

/* A NULL `src` means ones. Keeps the bits below `dst_at`, and zeroes the rest of the last byte. */
AIPC_SHARED void aipc_copy_bits(uint8_t *dst, uint64_t dst_at, const void *src, uint64_t src_at,
                                uint64_t count) {
    size_t kept = (size_t)(dst_at % 8), skip = (size_t)(src_at % 8);
    const uint8_t *from = src && count ? (const uint8_t *)src + src_at / 8 : NULL;
    dst += dst_at / 8;
    unsigned byte = kept ? *dst & ((1u << kept) - 1) : 0;
    while (count) {
        if (AIPC_FOR_SPEED && !kept && count >= 64) {
            size_t bytes = aipc_copy_bit_words(dst, from, skip, (size_t)(count / 8));
            count -= (uint64_t)bytes * 8, dst += bytes;
            if (from) from += bytes;
            continue;
        }
        size_t step = AIPC_FOR_SPEED ? (size_t)AIPC_MIN(count, 8 - AIPC_MAX(kept, skip)) : 1;
        byte |= ((from ? (unsigned)*from >> skip : 0xFF) & ((1u << step) - 1)) << kept;
        count -= step;
        if (from && (skip += step) == 8) from++, skip = 0;
        if ((kept += step) == 8) *dst++ = (uint8_t)byte, kept = byte = 0;
    }
    if (kept) *dst = (uint8_t)byte;
}

/* == integer passes ============================================================================
 * Searching and rewriting buffers of host-order integers at any alignment.  Uses: bytes, vectors.
 * A search first screens whole words or vectors, whatever the items' width: a subtraction leaves
 * the top bit set in each suspect item, and a borrow crosses into a neighbour only from a suspect.
 * A plain loop decides from there on. An empty buffer may be NULL.
 */

typedef enum {
    AIPC_SCREEN_SIGN,    /* a has its top bit set */
    AIPC_SCREEN_DESCENT, /* b < a, or either is negative */
    AIPC_SCREEN_ABOVE,   /* a > most, both unsigned */
    AIPC_SCREEN_RANGE    /* a + b > most, or either is negative */
} aipc_screen_kind;

/* For each width, a word with 1 in each of its items, and one with their top bits. */
static const struct {
    uint64_t ones, tops;
} aipc_lanes[5] = {{0x0101010101010101u, 0x8080808080808080u},
                   {0x0001000100010001u, 0x8000800080008000u},
                   {0x0000000100000001u, 0x8000000080000000u},
                   {0, 0},
                   {0x0000000000000001u, 0x8000000000000000u}};
#define AIPC_LANES(width) aipc_lanes[(width) / 2]

AIPC_INLINE uint64_t aipc_word_suspects(aipc_screen_kind kind, const uint8_t *a, const uint8_t *b,
                                        uint64_t most) {
    uint64_t x = aipc_host64(a), y = aipc_host64(b), room = most - x;
    if (kind == AIPC_SCREEN_SIGN) return x;
    if (kind == AIPC_SCREEN_DESCENT) return x | y | (y - x);
    if (kind == AIPC_SCREEN_ABOVE) return (x & room) | (~most & (x | room));
    return x | y | room | (room - y);
}

/* Compilers turn the inner loop into SSE2, or whatever else the target is sure to have. */
AIPC_INLINE size_t aipc_word_screen(aipc_screen_kind kind, const uint8_t *a, const uint8_t *b,
                                    size_t size, uint64_t most, uint64_t tops) {
    if (size < 8) return 0;
    size_t at = 0;
    for (; size - at > 128; at += 128) {
        uint64_t seen = 0;
        for (size_t k = 0; k < 128; k += 8)
            seen |= aipc_word_suspects(kind, a + at + k, b + at + k, most);
        if (seen & tops) return at;
    }
    uint64_t seen = aipc_word_suspects(kind, a + size - 8, b + size - 8, most);
    for (size_t k = at; k < size - 8; k += 8) seen |= aipc_word_suspects(kind, a + k, b + k, most);
    return seen & tops ? at : size;
}

#if AIPC_VECTORS
AIPC_VEC_INLINE aipc_vec aipc_vec_suspects(aipc_screen_kind kind, const uint8_t *a,
                                           const uint8_t *b, size_t at, uint64_t most) {
    aipc_vec x = aipc_vec_load(a + at), y = aipc_vec_load(b + at), either = aipc_vec_or(x, y);
    aipc_vec room = aipc_vec_subtract(aipc_vec_words(most), x);
    if (kind == AIPC_SCREEN_SIGN) return x;
    if (kind == AIPC_SCREEN_DESCENT) return aipc_vec_or(either, aipc_vec_subtract(y, x));
    if (kind == AIPC_SCREEN_ABOVE)
        return aipc_vec_or(aipc_vec_and(x, room),
                           aipc_vec_and(aipc_vec_words(~most), aipc_vec_or(x, room)));
    return aipc_vec_or(aipc_vec_or(either, room), aipc_vec_subtract(room, y));
}

AIPC_VEC_INLINE size_t aipc_vec_screen_as(aipc_screen_kind kind, const uint8_t *a, const uint8_t *b,
                                          size_t size, uint64_t most, uint64_t tops) {
    const size_t step = AIPC_VEC_SIZE;
    size_t at = 0;
    for (; size - at > 4 * step; at += 4 * step) {
        aipc_vec front = aipc_vec_or(aipc_vec_suspects(kind, a, b, at, most),
                                     aipc_vec_suspects(kind, a, b, at + step, most));
        aipc_vec back = aipc_vec_or(aipc_vec_suspects(kind, a, b, at + 2 * step, most),
                                    aipc_vec_suspects(kind, a, b, at + 3 * step, most));
        if (aipc_vec_any(aipc_vec_or(front, back), aipc_vec_words(tops))) return at;
    }
    aipc_vec seen = aipc_vec_suspects(kind, a, b, size - step, most);
    for (size_t k = at; k < size - step; k += step)
        seen = aipc_vec_or(seen, aipc_vec_suspects(kind, a, b, k, most));
    return aipc_vec_any(seen, aipc_vec_words(tops)) ? at : size;
}

AIPC_AVX2 static size_t aipc_vec_screen(aipc_screen_kind kind, const uint8_t *a, const uint8_t *b,
                                        size_t size, uint64_t most, uint64_t tops) {
    if (kind == AIPC_SCREEN_SIGN) return aipc_vec_screen_as(AIPC_SCREEN_SIGN, a, a, size, 0, tops);
    if (kind == AIPC_SCREEN_DESCENT)
        return aipc_vec_screen_as(AIPC_SCREEN_DESCENT, a, b, size, 0, tops);
    if (kind == AIPC_SCREEN_ABOVE)
        return aipc_vec_screen_as(AIPC_SCREEN_ABOVE, a, a, size, most, tops);
    return aipc_vec_screen_as(AIPC_SCREEN_RANGE, a, b, size, most, tops);
}
#endif

/* How many leading items of the `n` in `a` and `b` are certainly not of this kind. */
AIPC_INLINE size_t aipc_screen(aipc_screen_kind kind, const void *a, const void *b, size_t n,
                               size_t width, uint64_t most) {
    if (!AIPC_FOR_SPEED) return 0;
    const uint8_t *x = (const uint8_t *)a, *y = (const uint8_t *)b;
    uint64_t each = most * AIPC_LANES(width).ones, tops = AIPC_LANES(width).tops;
    size_t size = n * width;
    size_t clear = AIPC_VEC_OR(size, aipc_vec_screen(kind, x, y, size, each, tops),
                               aipc_word_screen(kind, x, y, size, each, tops));
    return clear == size ? n : clear >> aipc_high_bit((uint32_t)width);
}

/* Index of the first signed item below its predecessor, or n. */
AIPC_SHARED size_t aipc_find_descent(const void *items, size_t n, size_t width) {
    if (n < 2) return n;
    const uint8_t *next = (const uint8_t *)items + width;
    size_t i = aipc_screen(AIPC_SCREEN_DESCENT, items, next, n - 1, width, 0) + 1;
    while (i < n && aipc_int_at(items, i, width) >= aipc_int_at(items, i - 1, width)) i++;
    return i;
}

/* Index of the first unsigned item that is `limit` or more, or n. */
AIPC_SHARED size_t aipc_find_not_below(const void *items, size_t n, size_t width, uint64_t limit) {
    if (AIPC_FOR_SPEED && width < 8 && limit >> 8 * width) return n;
    size_t i = limit ? aipc_screen(AIPC_SCREEN_ABOVE, items, items, n, width, limit - 1) : 0;
    while (i < n && aipc_uint_at(items, i, width) < limit) i++;
    return i;
}

/* Whether no offset or size is negative, and no sum of a pair is above `limit`. */
AIPC_SHARED bool aipc_ranges_within(const void *offsets, const void *sizes, size_t n, size_t width,
                                    int64_t limit) {
    if (limit < 0) return !n;
    uint64_t most = (uint64_t)AIPC_MIN(limit, aipc_int_max(width));
    for (size_t i = aipc_screen(AIPC_SCREEN_RANGE, offsets, sizes, n, width, most); i < n; i++) {
        int64_t offset = aipc_int_at(offsets, i, width), size = aipc_int_at(sizes, i, width);
        if ((offset | size) < 0 || size > limit - offset) return false;
    }
    return true;
}

#if AIPC_VECTORS
/* For items of up to 16 bytes. The last vector is read first, as `dst` may be `src`. */
AIPC_AVX2 static bool aipc_vec_swap(uint8_t *dst, const uint8_t *src, size_t size, size_t width) {
    static const uint8_t ascending[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    aipc_vec order = aipc_vec_xor(aipc_vec_table(ascending), aipc_vec_bytes(width - 1));
    aipc_vec last = aipc_vec_load(src + size - AIPC_VEC_SIZE);
    for (size_t at = 0; at < size - AIPC_VEC_SIZE; at += AIPC_VEC_SIZE)
        aipc_vec_store(dst + at, aipc_vec_lookup(aipc_vec_load(src + at), order));
    aipc_vec_store(dst + size - AIPC_VEC_SIZE, aipc_vec_lookup(last, order));
    return true;
}

/* Top bits are added apart, without carry, so that nothing spills into the next item. */
AIPC_AVX2 static bool aipc_vec_shift(uint8_t *dst, const uint8_t *src, size_t size, size_t width,
                                     uint64_t delta) {
    uint64_t each = (delta & UINT64_MAX >> (64 - 8 * width)) * AIPC_LANES(width).ones;
    uint64_t tops = AIPC_LANES(width).tops;
    for (size_t next = 0; next < size; next += AIPC_VEC_SIZE) {
        size_t at = AIPC_MIN(next, size - AIPC_VEC_SIZE);
        aipc_vec x = aipc_vec_load(src + at), top = aipc_vec_and(x, aipc_vec_words(tops));
        aipc_vec sum = aipc_vec_add(aipc_vec_xor(x, top), aipc_vec_words(each & ~tops));
        aipc_vec_store(dst + at, aipc_vec_xor(sum, aipc_vec_xor(top, aipc_vec_words(each & tops))));
    }
    return true;
}
#endif

/* Reverses each item of 2, 4, 8, 16 or 32 bytes. `dst` may be `src`. */
AIPC_APART void aipc_swap_items(uint8_t *dst, const uint8_t *src, size_t n, size_t width) {
    size_t size = n * width;
    if (width <= 16 && AIPC_VEC_OR(size, aipc_vec_swap(dst, src, size, width), false)) return;
    for (size_t at = 0; at < size; at += width) {
        size_t low = at, high = at + width;
        for (; AIPC_FOR_SPEED && low + 8 <= high; low += 8, high -= 8) {
            uint64_t front = aipc_host64(src + low), back = aipc_host64(src + high - 8);
            aipc_set_host64(dst + low, aipc_swap64(back));
            aipc_set_host64(dst + high - 8, aipc_swap64(front));
        }
        while (low < high) {
            uint8_t front = src[low], back = src[--high];
            dst[low++] = back;
            dst[high] = front;
        }
    }
}

/* Copies items, adding `delta` to each and wrapping. The buffers do not overlap. */
AIPC_SHARED void aipc_shift_items(void *dst, const void *src, size_t n, size_t width,
                                  int64_t delta) {
    uint8_t *to = (uint8_t *)dst;
    const uint8_t *from = (const uint8_t *)src;
    if (AIPC_VEC_OR(n * width, aipc_vec_shift(to, from, n * width, width, (uint64_t)delta), false))
        return;
    for (size_t i = 0; i < n; i++)
        aipc_set_int_at(to, i, width, aipc_uint_at(from, i, width) + (uint64_t)delta);
}

/* == text passes ===============================================================================
 * UTF-8 over whole buffers, and string views.  Uses: errors, vectors, integer passes.
 * Strings cut from valid text are valid unless a cut falls inside a character, so a column takes
 * one pass over its bytes and, unless they are ASCII, one over its cuts.
 */

enum { AIPC_UTF8_INVALID, AIPC_UTF8_VALID, AIPC_UTF8_ASCII };

AIPC_INLINE bool aipc_utf8_continues(uint8_t byte) { return (byte & 0xC0) == 0x80; }

static bool aipc_utf8_valid(const uint8_t *text, size_t size) {
    for (size_t at = 0, step; at < size; at += step) {
        bool plain =
            AIPC_FOR_SPEED && size - at >= 8 && !(aipc_host64(text + at) & AIPC_LANES(1).tops);
        step = plain ? 8 : aipc_character_size(text + at, size - at);
        if (!step) return false;
    }
    return true;
}

#if AIPC_VECTORS
/* Nonzero where a byte cannot follow the three before it (the method of Keiser and Lemire).
 * Each bit stands for a kind of pair, which all three tables must grant:
 *     01  a lead, then no continuation    10  ED, then A0 to BF: a surrogate
 *     02  ASCII, then a continuation      20  F4 to FF, then 90 to BF: too large
 *     04  C0 or C1: overlong              40  F0 or F5 to FF, then 80 to 8F
 *     08  E0, then 80 to 9F: overlong     80  two continuations, right only after a long lead
 */
AIPC_VEC_INLINE aipc_vec aipc_vec_utf8_faults(const uint8_t *at) {
    static const uint8_t first_high[16] = {0x02, 0x02, 0x02, 0x02, 0x02, 0x02, 0x02, 0x02,
                                           0x80, 0x80, 0x80, 0x80, 0x05, 0x01, 0x19, 0x61};
    static const uint8_t first_low[16] = {0xCF, 0x87, 0x83, 0x83, 0xA3, 0xE3, 0xE3, 0xE3,
                                          0xE3, 0xE3, 0xE3, 0xE3, 0xE3, 0xF3, 0xE3, 0xE3};
    static const uint8_t second_high[16] = {0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01, 0x01,
                                            0xCE, 0xAE, 0xB6, 0xB6, 0x01, 0x01, 0x01, 0x01};
    aipc_vec first = aipc_vec_load(at - 1), second = aipc_vec_load(at);
    aipc_vec pairs = aipc_vec_and(
        aipc_vec_lookup(aipc_vec_table(first_high), aipc_vec_high_nibbles(first)),
        aipc_vec_lookup(aipc_vec_table(first_low), aipc_vec_and(first, aipc_vec_bytes(15))));
    pairs = aipc_vec_and(
        pairs, aipc_vec_lookup(aipc_vec_table(second_high), aipc_vec_high_nibbles(second)));
    aipc_vec third = aipc_vec_byte_excess(aipc_vec_load(at - 2), aipc_vec_bytes(0xE0 - 0x80));
    aipc_vec fourth = aipc_vec_byte_excess(aipc_vec_load(at - 3), aipc_vec_bytes(0xF0 - 0x80));
    return aipc_vec_xor(pairs, aipc_vec_and(aipc_vec_or(third, fourth), aipc_vec_bytes(0x80)));
}

AIPC_AVX2 static bool aipc_vec_utf8_valid(const uint8_t *text, size_t size) {
    const size_t step = AIPC_VEC_SIZE;
    uint8_t opening[2 * AIPC_VEC_SIZE]; /* the first vector, with ASCII to look back on */
    aipc_vec_store(opening, aipc_vec_bytes(0));
    aipc_vec_store(opening + step, aipc_vec_load(text));
    aipc_vec faults = aipc_vec_utf8_faults(text + size - step);
    for (size_t at = step; at < size - step; at += step)
        faults = aipc_vec_or(faults, aipc_vec_utf8_faults(text + at));
    faults = aipc_vec_or(faults, aipc_vec_utf8_faults(opening + step));
    bool cut_off = text[size - 1] >= 0xC0 || text[size - 2] >= 0xE0 || text[size - 3] >= 0xF0;
    return !cut_off && !aipc_vec_any(faults, faults);
}
#endif

/* A build for size does not tell ASCII apart. */
AIPC_SHARED int aipc_classify_utf8(const uint8_t *text, size_t size) {
    if (!AIPC_FOR_SPEED) return aipc_utf8_valid(text, size) ? AIPC_UTF8_VALID : AIPC_UTF8_INVALID;
    size_t at = aipc_screen(AIPC_SCREEN_SIGN, text, text, size, 1, 0);
    while (at < size && text[at] < 0x80) at++;
    if (at == size) return AIPC_UTF8_ASCII;
    text += at, size -= at;
    bool valid = size > 3 ? AIPC_VEC_OR(size - 3, aipc_vec_utf8_valid(text, size),
                                        aipc_utf8_valid(text, size))
                          : aipc_utf8_valid(text, size);
    return valid ? AIPC_UTF8_VALID : AIPC_UTF8_INVALID;
}

/* Index of the first offset that points into a character, or n. Each is inside `text`. */
AIPC_SHARED size_t aipc_find_split(const uint8_t *text, const void *offsets, size_t n,
                                   size_t width) {
    size_t i = 0;
    if (AIPC_FOR_SPEED && width == 4)
        while (i < n && !aipc_utf8_continues(text[aipc_uint_at(offsets, i, 4)])) i++;
    else
        while (i < n && !aipc_utf8_continues(text[aipc_uint_at(offsets, i, width)])) i++;
    return i;
}

/* Views are taken a block at a time. Listing the long ones first spares a branch on each. */
enum { AIPC_VIEW_BLOCK = 128, AIPC_VIEW_INLINE_MAX = 12 };

typedef struct {
    size_t long_count;
    uint8_t long_slots[AIPC_VIEW_BLOCK];
} aipc_view_block;

/* Lists the long views, and those of negative length. Returns whether the rest are all ASCII. */
AIPC_INLINE bool aipc_views_sort(aipc_view_block *block, const uint8_t *views, size_t n) {
    size_t count = 0;
    uint64_t seen = 0;
    for (size_t i = 0; i < n; i++, views += 16) {
        uint64_t is_long = aipc_host32(views) > AIPC_VIEW_INLINE_MAX;
        seen |= (aipc_host64(views) | aipc_host64(views + 8)) & (is_long - 1);
        block->long_slots[count] = (uint8_t)i;
        count += (size_t)is_long;
    }
    block->long_count = count;
    return !(seen & AIPC_LANES(1).tops);
}

/* Checks the inline strings as one text, in which their lengths keep them apart. */
static bool aipc_views_inline_valid(const uint8_t *views, size_t n) {
    uint8_t text[16 * AIPC_VIEW_BLOCK];
    for (size_t at = 0; at < 16 * n; at += 16) {
        uint32_t size = aipc_host32(views + at);
        uint64_t keep = 0 - (uint64_t)(size <= AIPC_VIEW_INLINE_MAX);
        aipc_set_host64(text + at, aipc_host64(views + at) & keep);
        aipc_set_host64(text + at + 8, aipc_host64(views + at + 8) & keep);
        if (aipc_utf8_continues(text[at + (4 + size) % 16])) return false; /* ends in the padding */
    }
    return aipc_classify_utf8(text, 16 * n) != AIPC_UTF8_INVALID;
}

/* What the blocks of an array's views have shown so far. */
typedef struct {
    uint64_t long_bytes;
    bool ascii;      /* the inline strings of the last block */
    uint32_t buffer; /* which the next block is likely to use alone; if none, UINT32_MAX */
} aipc_view_tally;

/* Whether the long views of a block, and those of negative length, are in bounds. */
AIPC_INLINE bool aipc_views_within(const uint8_t *views, size_t n, const arrow_ipc_buffer *buffers,
                                   size_t buffer_count, aipc_view_tally *tally) {
    aipc_view_block block;
    uint64_t total = 0;
    uint32_t index = 0, changes = 0;
    tally->ascii = aipc_views_sort(&block, views, n);
    for (size_t i = 0; i < block.long_count; i++) {
        const uint8_t *view = views + 16 * block.long_slots[i];
        uint32_t size = aipc_host32(view), offset = aipc_host32(view + 12);
        changes += index != aipc_host32(view + 8);
        index = aipc_host32(view + 8);
        if ((size | index | offset) >> 31 || index >= buffer_count) return false;
        if (offset + size > buffers[index].size) return false;
        total += size;
    }
    tally->long_bytes += total;
    tally->buffer = changes <= 2 ? index : UINT32_MAX;
    return true;
}

#if AIPC_VECTORS
/* The same for an even number of views whose long ones all use tally->buffer, of `size` bytes.
 * Each view becomes two lanes that turn negative on a fault: the room behind it, and its index. */
AIPC_AVX2 static bool aipc_vec_views_within(const uint8_t *views, size_t n, size_t size,
                                            aipc_view_tally *tally) {
    const uint64_t none = 0x8080808000000000u, tops = AIPC_LANES(8).tops;
    const uint64_t words[4][2] = {{none | 0x03020100, UINT64_MAX},
                                  {none | 0x0F0E0D0C, none | 0x0B0A0908},
                                  {0, tally->buffer},
                                  {AIPC_MIN(size, INT32_MAX), 0}};
    const uint8_t *tables = (const uint8_t *)words;
    aipc_vec faults = aipc_vec_bytes(0), inline_bytes = faults, sums = faults;
    for (size_t at = 0; at < 16 * n; at += AIPC_VEC_SIZE) {
        aipc_vec x = aipc_vec_load(views + at), length = aipc_vec_lookup(x, aipc_vec_table(tables));
        aipc_vec place = aipc_vec_xor(aipc_vec_lookup(x, aipc_vec_table(tables + 16)),
                                      aipc_vec_table(tables + 32));
        aipc_vec is_long = aipc_vec_lookup(
            aipc_vec_subtract(aipc_vec_words(AIPC_VIEW_INLINE_MAX), length), aipc_vec_bytes(7));
        aipc_vec room = aipc_vec_subtract(aipc_vec_table(tables + 48), aipc_vec_add(place, length));
        faults = aipc_vec_or(faults, aipc_vec_and(room, is_long));
        inline_bytes = aipc_vec_or(inline_bytes, aipc_vec_xor(x, aipc_vec_and(x, is_long)));
        sums = aipc_vec_add(sums, aipc_vec_and(length, is_long));
    }
    if (aipc_vec_any(faults, aipc_vec_words(tops))) return false;
    tally->ascii = !aipc_vec_any(inline_bytes, aipc_vec_bytes(0x80));
    tally->long_bytes += aipc_vec_total(sums);
    return true;
}
#endif

/* True only if every view, null or not, is in bounds and, for `text`, valid where it is inline.
 * False also for odd views that may be fine. `long_bytes` gets the sum of the long lengths. */
AIPC_SHARED bool aipc_views_plain(const void *views, size_t n, const arrow_ipc_buffer *buffers,
                                  size_t buffer_count, bool text, uint64_t *long_bytes) {
    aipc_view_tally tally = {0, true, 0};
    *long_bytes = 0;
    if (!AIPC_FOR_SPEED) return false;
    for (size_t done = 0; done < n; done += AIPC_VIEW_BLOCK) {
        const uint8_t *first = (const uint8_t *)views + 16 * done;
        size_t count = AIPC_MIN(n - done, (size_t)AIPC_VIEW_BLOCK);
        bool quick =
            count % 2 == 0 && tally.buffer != UINT32_MAX &&
            AIPC_VEC_OR(16 * count,
                        aipc_vec_views_within(
                            first, count, buffer_count ? buffers[tally.buffer].size : 0, &tally),
                        false);
        if (!quick && !aipc_views_within(first, count, buffers, buffer_count, &tally)) return false;
        if (text && !tally.ascii && !aipc_views_inline_valid(first, count)) return false;
    }
    *long_bytes = tally.long_bytes;
    return true;
}

/* Whether a long view starts or ends inside a character. The views passed aipc_views_plain. */
AIPC_SHARED bool aipc_views_split(const void *views, size_t n, const arrow_ipc_buffer *buffers) {
    for (size_t done = 0; done < n; done += AIPC_VIEW_BLOCK) {
        const uint8_t *first = (const uint8_t *)views + 16 * done;
        aipc_view_block block;
        aipc_views_sort(&block, first, AIPC_MIN(n - done, (size_t)AIPC_VIEW_BLOCK));
        for (size_t i = 0; i < block.long_count; i++) {
            const uint8_t *view = first + 16 * block.long_slots[i];
            const arrow_ipc_buffer *buffer = &buffers[aipc_host32(view + 8)];
            const uint8_t *text = (const uint8_t *)buffer->data;
            size_t start = aipc_host32(view + 12), end = start + aipc_host32(view);
            if (aipc_utf8_continues(text[start])) return true;
            if (end < buffer->size && aipc_utf8_continues(text[end])) return true;
        }
    }
    return false;
}

/* == number text ===============================================================================
 * Integers, floats, dates and times as text, exactly and in no locale.  Uses: bytes.
 * Each aipc_put_ function may scribble over AIPC_NUMBER_ROOM bytes at `out`, and returns the end
 * of its text, which has no NUL.
 */

#include <float.h>

enum { AIPC_NUMBER_ROOM = 128 };
#define AIPC_ZERO_DIGITS 0x3030303030303030u

typedef struct {
    uint64_t low, high;
} aipc_uint128;

#if defined(__SIZEOF_INT128__) && !defined(__wasm__)
AIPC_INLINE aipc_uint128 aipc_number_product(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 whole = (unsigned __int128)a * b;
    aipc_uint128 product = {(uint64_t)whole, (uint64_t)(whole >> 64)};
    return product;
}
#else
AIPC_SHARED aipc_uint128 aipc_number_product(uint64_t a, uint64_t b) {
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
    uint64_t first = (a >> 32) * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * (b >> 32) + (uint32_t)first;
    aipc_uint128 product = {a * b, (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)};
    return product;
}
#endif

/* Bits up to the highest set one of x, which is not zero. */
#if AIPC_GNU
AIPC_INLINE int aipc_number_bits(uint64_t x) { return 64 - __builtin_clzll(x); }
#else
AIPC_INLINE int aipc_number_bits(uint64_t x) {
    unsigned skip = x >> 32 ? 32 : 0;
    return (int)(skip + aipc_high_bit((uint32_t)(x >> skip)) + 1);
}
#endif

static const uint64_t aipc_powers_of_5[28] = {1u,
                                              5u,
                                              25u,
                                              125u,
                                              625u,
                                              3125u,
                                              15625u,
                                              78125u,
                                              390625u,
                                              1953125u,
                                              9765625u,
                                              48828125u,
                                              244140625u,
                                              1220703125u,
                                              6103515625u,
                                              30517578125u,
                                              152587890625u,
                                              762939453125u,
                                              3814697265625u,
                                              19073486328125u,
                                              95367431640625u,
                                              476837158203125u,
                                              2384185791015625u,
                                              11920928955078125u,
                                              59604644775390625u,
                                              298023223876953125u,
                                              1490116119384765625u,
                                              7450580596923828125u};

/* For exponents from 0 to 19. */
AIPC_INLINE uint64_t aipc_power_of_10(int exponent) {
    return aipc_powers_of_5[exponent] << exponent;
}

/* floor(log2(10^exponent)), for exponents within 1,000 of zero. */
AIPC_INLINE int aipc_log2_of_power_of_10(int exponent) { return exponent * 1741647 >> 19; }

/* Splits numbers below 100 into a byte of tens and one of units. `lanes` has 15 where each is. */
AIPC_INLINE uint64_t aipc_digits_of_pairs(uint64_t pairs, uint64_t lanes) {
    uint64_t tens = pairs * 103 >> 10 & lanes;
    return (pairs << 8) - tens * ((10 << 8) - 1);
}

/* The eight digits of x, which is below 10^8, as byte values 0 to 9 from the low byte up. */
AIPC_INLINE uint64_t aipc_digits_of(uint32_t x) {
    uint64_t fours = ((uint64_t)x << 32) - x / 10000 * (((uint64_t)10000 << 32) - 1);
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007Fu;
    return aipc_digits_of_pairs((fours << 16) - hundreds * ((100 << 16) - 1), 0x000F000F000F000Fu);
}

/* Writes x, which is below 10^8, as exactly `count` digits: 1 to 8. */
AIPC_INLINE char *aipc_put_padded(char *out, uint32_t x, int count) {
    aipc_store64(out, (aipc_digits_of(x) | AIPC_ZERO_DIGITS) >> (64 - 8 * count));
    return out + count;
}

/* Writes x, which is below 10^8. */
AIPC_INLINE char *aipc_put_short(char *out, uint32_t x) {
    uint64_t digits = aipc_digits_of(x);
    unsigned zeros = aipc_low_bit(digits | (uint64_t)1 << 56) / 8;
    aipc_store64(out, (digits | AIPC_ZERO_DIGITS) >> 8 * zeros);
    return out + 8 - zeros;
}

/* For large numbers, and for places that are not worth a copy of the code for short ones. */
AIPC_APART char *aipc_put_digits(char *out, uint64_t x) {
    const uint32_t group = 100000000;
    if (x < group) return aipc_put_short(out, (uint32_t)x);
    uint64_t upper = x / group;
    out = upper < group ? aipc_put_short(out, (uint32_t)upper) : aipc_put_digits(out, upper);
    return aipc_put_padded(out, (uint32_t)(x % group), 8);
}

AIPC_INLINE char *aipc_put_uint(char *out, uint64_t x) {
    return x < 100000000 ? aipc_put_short(out, (uint32_t)x) : aipc_put_digits(out, x);
}

AIPC_INLINE char *aipc_put_minus_if(char *out, bool negative) {
    *out = '-';
    return out + negative;
}

AIPC_INLINE char *aipc_put_int(char *out, int64_t x) {
    return aipc_put_uint(aipc_put_minus_if(out, x < 0), aipc_magnitude(x));
}

/* The leading 128 bits of 10^exponent, rounded up, for exponents from -297 to 350. The table has
 * 192 bits of every 27th power, which is enough to get those between exactly. */
AIPC_APART aipc_uint128 aipc_leading_bits_of_power_of_10(int exponent) {
    static const uint64_t sparse[24][3] = {
        {0xA76C582338ED2621u, 0xAF2AF2B80AF6F24Eu, 0x657C8F4D43323A36u},
        {0x873E4F75E2224E68u, 0x5A7744A6E804A291u, 0xCC35EDDFCF0996D7u},
        {0xDA7F5BF590966848u, 0xAF39A475506A899Eu, 0xA30294CC2934E662u},
        {0xB080392CC4349DECu, 0xBD8D794D96AACFB3u, 0xFE13A5C86AF64418u},
        {0x8E938662882AF53Eu, 0x547EB47B7282EE9Cu, 0x41B0230E1421487Du},
        {0xE65829B3046B0AFAu, 0x0CB4A5A3112A5112u, 0xA3B561B1CB208396u},
        {0xBA121A4650E4DDEBu, 0x92F34D62616CE413u, 0x21A0183E10583CD3u},
        {0x964E858C91BA2655u, 0x3A6A07F8D510F86Fu, 0xE9082F25E9C5E9ECu},
        {0xF2D56790AB41C2A2u, 0xFAE27299423FB9C3u, 0x3695DAD7E8858901u},
        {0xC428D05AA4751E4Cu, 0xAA97E14C3C26B886u, 0x96842DC95323F5A8u},
        {0x9E74D1B791E07E48u, 0x775EA264CF55347Du, 0xCA49F1C05120C9C7u},
        {0x8000000000000000u, 0x0000000000000000u, 0x0000000000000000u},
        {0xCECB8F27F4200F3Au, 0x0000000000000000u, 0x0000000000000000u},
        {0xA70C3C40A64E6C51u, 0x999090B65F67D924u, 0x0000000000000000u},
        {0x86F0AC99B4E8DAFDu, 0x69A028BB3DED71A3u, 0xDF9F915627C04E28u},
        {0xDA01EE641A708DE9u, 0xE80E6F4820CC9495u, 0xD74BAAD03BC1D8D3u},
        {0xB01AE745B101E9E4u, 0x5EC05DCFF72E7F8Fu, 0xC04C79FFE324301Fu},
        {0x8E41ADE9FBEBC27Du, 0x14588F13BE847307u, 0x23BD6A2059C002F5u},
        {0xE5D3EF282A242E81u, 0x8F1668C8A86DA5FAu, 0xF0B5CCF5176ECC7Cu},
        {0xB9A74A0637CE2EE1u, 0x6D953E2BD7173692u, 0x88EFB0037AC08BDEu},
        {0x95F83D0A1FB69CD9u, 0x4ABDAF101564F98Eu, 0x0D5A4AF7B3A98E47u},
        {0xF24A01A73CF2DCCFu, 0xBC633B39673C8CECu, 0x3D9C44CD2F36917Cu},
        {0xC3B8358109E84F07u, 0x0A862F80EC4700C8u, 0x02606EA01029DC37u},
        {0x9E19DB92B4E31BA9u, 0x6C07A2C26A8346D1u, 0x4944D9F52CD0DEC2u}};

    const uint64_t *base = sparse[(unsigned)(exponent + 297) / 27];
    int rest = (int)((unsigned)(exponent + 297) % 27);
    uint64_t factor = aipc_powers_of_5[rest] << (63 + rest - aipc_log2_of_power_of_10(rest));
    aipc_uint128 top = aipc_number_product(base[0], factor);
    aipc_uint128 middle = aipc_number_product(base[1], factor);
    uint64_t below = middle.low + aipc_number_product(base[2], factor).high;
    middle.high += below < middle.low;
    top.low += middle.high;
    top.high += top.low < middle.high;
    uint64_t spare = ~top.high >> 63; /* the product has 255 or 256 bits */
    top.high = top.high << spare | (top.low >> 63 & spare);
    top.low = (top.low << spare | (below >> 63 & spare)) + (exponent < 0 || exponent > 55);
    return top;
}

/* The same, without a call for the powers that everyday numbers need. */
AIPC_INLINE aipc_uint128 aipc_float_power(int exponent) {
    if (exponent < 0 || exponent > 27) return aipc_leading_bits_of_power_of_10(exponent);
    aipc_uint128 exact = {0, aipc_powers_of_5[exponent]
                                 << (63 + exponent - aipc_log2_of_power_of_10(exponent))};
    return exact;
}

/* x times power / 2^128, with the lowest bit set if that is no whole number. */
AIPC_INLINE uint64_t aipc_float_scale(aipc_uint128 power, uint64_t x, bool single) {
    if (single) {
        aipc_uint128 product = aipc_number_product(power.high + (power.low != 0), x);
        return product.high | (product.low >> 33 != 0);
    }
    aipc_uint128 product = aipc_number_product(power.high, x);
    uint64_t fraction = product.low + aipc_number_product(power.low, x).high;
    return (product.high + (fraction < product.low)) | (fraction > 1);
}

/* A positive number: significand times 2 or 10 to the exponent. */
typedef struct {
    uint64_t significand;
    int exponent;
} aipc_float;

/* The shortest decimal that reads back as `binary`, perhaps with trailing zeros (the Schubfach
 * method of Giulietti). It is scaled, in quarters, so that the numbers which round to it include
 * at least one integer and at most one multiple of ten. `lopsided` says that the float below is
 * nearer than the one above. */
AIPC_INLINE aipc_float aipc_float_shortest(aipc_float binary, bool lopsided, bool single) {
    int exponent = (binary.exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = binary.exponent + aipc_log2_of_power_of_10(-exponent) + 1;
    aipc_uint128 power = aipc_float_power(-exponent);
    uint64_t quarters = 4 * binary.significand, odd = binary.significand & 1;
    uint64_t least = aipc_float_scale(power, (quarters - 2 + lopsided) << shift, single) + odd;
    uint64_t value = aipc_float_scale(power, quarters << shift, single);
    uint64_t most = aipc_float_scale(power, (quarters + 2) << shift, single) - odd;

    uint64_t below = value / 4, tens = most / 40;
    uint64_t nearest = (value + 1 + (below & 1)) / 4;
    nearest = AIPC_MAX(nearest, (least + 3) / 4);
    aipc_float decimal = {40 * tens >= least && below >= 10 ? 10 * tens : nearest, exponent};
    return decimal;
}

/* The first digit, then two words of eight more; zeros fill up behind the `count` that matter. */
typedef struct {
    uint64_t first, middle, last;
    int count, before_point;
} aipc_float_digits;

AIPC_INLINE aipc_float_digits aipc_float_spell(aipc_float decimal, bool single) {
    const uint32_t group = 100000000;
    const uint64_t full = single ? group : (uint64_t)group * group;
    uint64_t filled = decimal.significand;
    int length = single ? 9 : 17;
    while (AIPC_UNLIKELY(filled < full / 100)) filled *= 10, length--; /* subnormal */
    int missing = (filled < full) + (filled < full / 10);
    filled *= aipc_power_of_10(missing);
    length -= missing;
    uint32_t upper = (uint32_t)(single ? filled : filled / group);
    aipc_float_digits digits = {upper / group, aipc_digits_of(upper % group),
                                single ? 0 : aipc_digits_of((uint32_t)(filled % group)), 0,
                                decimal.exponent + length};
    uint64_t tail = digits.last ? digits.last : digits.middle;
    digits.count = (digits.last ? 9 : 1) + (aipc_number_bits(2 * tail + 1) + 6) / 8;
    digits.first |= '0', digits.middle |= AIPC_ZERO_DIGITS, digits.last |= AIPC_ZERO_DIGITS;
    return digits;
}

AIPC_INLINE void aipc_float_put_digits(char *out, aipc_float_digits digits) {
    out[0] = (char)digits.first;
    aipc_store64(out + 1, digits.middle);
    aipc_store64(out + 9, digits.last);
}

/* Lays digits out as Python does: 0.0001, 1.0, 1e-05, 1.5e+16. */
AIPC_INLINE char *aipc_float_lay_out(char *out, aipc_float_digits digits) {
    int point = digits.before_point;
    if (point > 0 && point <= 16) {
        aipc_float_put_digits(out, digits);
        uint64_t split = point <= 8 ? digits.middle : digits.last;
        aipc_store64(out + point + 1, split >> 8 * ((point - 1) & 7));
        if (point <= 8) aipc_store64(out + 10, digits.last);
        out[point] = '.';
        return out + 1 + AIPC_MAX(digits.count, point + 1);
    }
    if (point <= 0 && point > -4) {
        memcpy(out, "0.000000", 8);
        aipc_float_put_digits(out + 2 - point, digits);
        return out + 2 - point + digits.count;
    }
    aipc_float_put_digits(out + 1, digits);
    out[0] = (char)digits.first;
    out[1] = '.';
    out += digits.count + (digits.count > 1);
    uint32_t exponent = (uint32_t)aipc_magnitude(point - 1);
    memcpy(out, point > 0 ? "e+" : "e-", 2);
    return aipc_put_padded(out + 2, exponent, exponent < 100 ? 2 : 3);
}

/* Most doubles in tables were short decimals once. Up to 15 digits, a decimal that reads back is
 * the shortest, so below 2^23 eight places are tried. Returns NULL if they do not do. */
AIPC_INLINE char *aipc_float_put_if_short(char *out, aipc_float binary) {
    const uint64_t places = 100000000;
    int shift = -binary.exponent;
    if (shift < 30 || shift > 63) return NULL;
    aipc_uint128 scaled = aipc_number_product(binary.significand << (64 - shift), places);
    uint64_t half_gap = places << (63 - shift);
    if (scaled.low + half_gap - 1 >= 2 * half_gap - 1) return NULL;
    uint64_t fraction = aipc_digits_of((uint32_t)(scaled.high + (scaled.low >> 63)));
    out = aipc_put_short(out, (uint32_t)(binary.significand >> shift));
    *out = '.';
    aipc_store64(out + 1, fraction | AIPC_ZERO_DIGITS);
    return out + 1 + (aipc_number_bits(fraction | 1) + 7) / 8;
}

AIPC_INLINE char *aipc_float_put(char *out, uint64_t bits, bool single) {
    const int fraction_bits = single ? 23 : 52, top_field = single ? 0xFF : 0x7FF;
    uint64_t hidden = (uint64_t)1 << fraction_bits, fraction = bits & (hidden - 1);
    int field = (int)(bits >> fraction_bits) & top_field;
    if (field == top_field && fraction) return (char *)memcpy(out, "NaN", 4) + 3;
    out = aipc_put_minus_if(out, bits >> (single ? 31 : 63));
    if (field == top_field) return (char *)memcpy(out, "Infinity", 8) + 8;
    if (!field && !fraction) return (char *)memcpy(out, "0.0", 4) + 3;
    aipc_float binary = {field ? hidden | fraction : fraction,
                         AIPC_MAX(field, 1) - top_field / 2 - fraction_bits};
    char *end = single ? NULL : aipc_float_put_if_short(out, binary);
    if (end) return end;
    aipc_float decimal = aipc_float_shortest(binary, !fraction && field > 1, single);
    return aipc_float_lay_out(out, aipc_float_spell(decimal, single));
}

AIPC_SHARED char *aipc_put_double(char *out, double x) {
    return aipc_float_put(out, aipc_host64(&x), false);
}

AIPC_SHARED char *aipc_put_float(char *out, float x) {
    return aipc_float_put(out, aipc_host32(&x), true);
}

/* Writes three numbers below 100 as 01:02:03. */
AIPC_INLINE char *aipc_put_three_pairs(char *out, uint64_t a, uint64_t b, uint64_t c,
                                       char between) {
    uint64_t digits = aipc_digits_of_pairs(a | b << 24 | c << 48, 0x000F00000F00000Fu);
    aipc_store64(out, digits | 0x3030003030003030u | (uint64_t)between * 0x0000010000010000u);
    return out + 8;
}

/* Days since 1970 as YYYY-MM-DD. A year outside 0000 to 9999 has a sign. */
AIPC_SHARED char *aipc_put_date(char *out, int64_t days) {
    /* The calendar repeats every 400 years. Years start in March here, to end on the leap day.
     * One product gives both a quotient and its remainder (the method of Neri and Schneider). */
    const uint32_t cycle = 146097, days_before_1970 = 719468, per_four_years = 2939745;
    int64_t cycles = 0;
    if (AIPC_UNLIKELY(days < -700000 || days > 700000)) cycles = days / cycle, days %= cycle;
    uint32_t quarters = 4 * (uint32_t)(days + days_before_1970) + 3;
    uint64_t years = (uint64_t)(quarters % cycle | 3) * per_four_years;
    uint32_t of_year = (uint32_t)years / (4 * per_four_years), next_year = of_year >= 306;
    uint32_t months = 2141 * of_year + 197913, day = (months & 0xFFFF) / 2141 + 1;
    uint32_t century = quarters / cycle, of_century = (uint32_t)(years >> 32) + next_year;
    if (AIPC_UNLIKELY(cycles || of_century == 100)) {
        int64_t year = 400 * cycles + 100 * century + of_century;
        uint64_t size = aipc_magnitude(year);
        if (year < 0 || year > 9999) *out++ = year < 0 ? '-' : '+';
        if (size > 9999) out = aipc_put_digits(out, size / 10000);
        century = (uint32_t)(size / 100 % 100), of_century = (uint32_t)(size % 100);
    }
    aipc_store16(out, (uint16_t)(aipc_digits_of_pairs(century, 15) | 0x3030));
    return aipc_put_three_pairs(out + 2, of_century, (months >> 16) - 12 * next_year, day, '-');
}

/* Whole seconds in ticks of 0, 3, 6 or 9 fraction digits. Constant divisors are the quick ones. */
AIPC_INLINE uint64_t aipc_seconds_in(uint64_t ticks, int fraction_digits) {
    if (fraction_digits < 6) return fraction_digits ? ticks / 1000 : ticks;
    return fraction_digits == 6 ? ticks / 1000000 : ticks / 1000000000;
}

/* Writes HH:MM:SS, for less than 100 hours, and the fraction. */
AIPC_INLINE char *aipc_put_clock(char *out, uint32_t seconds, uint32_t fraction, int digits) {
    out = aipc_put_three_pairs(out, seconds / 3600, seconds / 60 % 60, seconds % 60, ':');
    if (!digits) return out;
    *out++ = '.';
    if (digits < 9) return aipc_put_padded(out, fraction, digits);
    *out = (char)('0' + fraction / 100000000);
    return aipc_put_padded(out + 1, fraction % 100000000, 8);
}

/* Values outside one day are not wrapped: 24:00:00, -00:00:01. */
AIPC_SHARED char *aipc_put_time(char *out, int64_t ticks, int fraction_digits) {
    const uint32_t hundred_hours = 360000;
    uint64_t size = aipc_magnitude(ticks), seconds = aipc_seconds_in(size, fraction_digits);
    uint32_t fraction = (uint32_t)(size - seconds * aipc_power_of_10(fraction_digits));
    out = aipc_put_minus_if(out, ticks < 0);
    if (seconds >= hundred_hours) out = aipc_put_digits(out, seconds / hundred_hours);
    return aipc_put_clock(out, (uint32_t)(seconds % hundred_hours), fraction, fraction_digits);
}

AIPC_SHARED char *aipc_put_timestamp(char *out, int64_t ticks, int fraction_digits) {
    uint64_t flip = ticks < 0 ? UINT64_MAX : 0; /* floor(x / d) is ~(~x / d) for a negative x */
    uint64_t seconds = aipc_seconds_in((uint64_t)ticks ^ flip, fraction_digits) ^ flip;
    uint64_t days = (seconds ^ flip) / 86400 ^ flip;
    uint32_t fraction = (uint32_t)((uint64_t)ticks - seconds * aipc_power_of_10(fraction_digits));
    out = aipc_put_date(out, (int64_t)days);
    *out = 'T';
    return aipc_put_clock(out + 1, (uint32_t)(seconds - days * 86400), fraction, fraction_digits);
}

/* == wide numbers ==============================================================================
 * Exact arithmetic on the 256-bit integers behind decimals, and rounding to narrower floats.
 * Uses: errors, number text.  Everyday values fit one word; the rest go through aipc_big.
 */

typedef arrow_ipc_int256 aipc_wide;

AIPC_INLINE aipc_wide aipc_wide_from_int(int64_t x) {
    uint64_t sign = x < 0 ? UINT64_MAX : 0;
    aipc_wide wide = {{(uint64_t)x, sign, sign, sign}};
    return wide;
}

AIPC_INLINE bool aipc_wide_negative(const aipc_wide *x) { return x->words[3] >> 63; }

/* Whether x is a signed integer of `width` bytes: 4, 8, 16 or 32. */
AIPC_INLINE bool aipc_wide_fits(const aipc_wide *x, size_t width) {
    uint64_t sign = 0 - (x->words[3] >> 63), spill = (x->words[3] ^ sign) | (x->words[2] ^ sign);
    if (width >= 16) return width == 32 || !(spill | (x->words[1] ^ sign) >> 63);
    return !(spill | (x->words[1] ^ sign) | (x->words[0] ^ sign) >> (8 * width - 1));
}

/* Where word `index` is in a host-order integer of `width` bytes. */
AIPC_INLINE size_t aipc_wide_place(size_t index, size_t width) {
    return AIPC_BIG_ENDIAN ? width / 8 - 1 - index : index;
}

AIPC_INLINE aipc_wide aipc_wide_load(const void *at, size_t width) {
    if (width <= 8) return aipc_wide_from_int(aipc_int_at(at, 0, width));
    aipc_wide x = aipc_wide_from_int(aipc_int_at(at, aipc_wide_place(1, width), 8));
    x.words[1] = x.words[0];
    x.words[0] = aipc_uint_at(at, aipc_wide_place(0, width), 8);
    if (width == 16) return x;
    x.words[2] = aipc_uint_at(at, aipc_wide_place(2, width), 8);
    x.words[3] = aipc_uint_at(at, aipc_wide_place(3, width), 8);
    return x;
}

/* Writes nothing unless x fits. */
AIPC_APART bool aipc_wide_store(void *at, size_t width, aipc_wide x) {
    if (!aipc_wide_fits(&x, width)) return false;
    if (width == 4) aipc_set_host32(at, (uint32_t)x.words[0]);
    for (size_t i = 0; i < width / 8; i++)
        aipc_set_int_at(at, aipc_wide_place(i, width), 8, x.words[i]);
    return true;
}

AIPC_APART void aipc_wide_negate(aipc_wide *x) {
    bool carry = true;
    for (size_t i = 0; i < 4; i++) {
        x->words[i] = ~x->words[i] + carry;
        carry = carry && !x->words[i];
    }
}

/* An unsigned number, low limb first, whose top limb is not zero. It has room for any aipc_wide
 * brought to the edge of a double's range. */
typedef struct {
    uint32_t limbs[36];
    int count;
} aipc_big;

AIPC_APART void aipc_big_trim(aipc_big *big) {
    while (big->count && !big->limbs[big->count - 1]) big->count--;
}

AIPC_NOINLINE void aipc_big_set_magnitude(aipc_big *big, const aipc_wide *x) {
    uint32_t flip = 0 - (uint32_t)aipc_wide_negative(x), carry = flip & 1;
    for (int i = 0; i < 8; i++) {
        big->limbs[i] =
            ((uint32_t)(i % 2 ? x->words[i / 2] >> 32 : x->words[i / 2]) ^ flip) + carry;
        carry &= !big->limbs[i];
    }
    big->count = 8;
    aipc_big_trim(big);
}

AIPC_APART int aipc_big_bits(const aipc_big *big) {
    return big->count ? 32 * (big->count - 1) + (int)aipc_high_bit(big->limbs[big->count - 1]) + 1
                      : 0;
}

AIPC_APART void aipc_big_multiply(aipc_big *big, uint32_t factor) {
    uint64_t carry = 0;
    for (int i = 0; i < big->count; i++, carry >>= 32)
        big->limbs[i] = (uint32_t)(carry += (uint64_t)big->limbs[i] * factor);
    if (carry) big->limbs[big->count++] = (uint32_t)carry;
}

/* Divides a limb, with `rest` above it, by a number below 2^31, and returns the new rest. A build
 * for size goes bit by bit, as 64-bit division costs a small processor a kilobyte of library code. */
AIPC_INLINE uint32_t aipc_divide_limb(uint32_t rest, uint32_t *limb, uint32_t divisor) {
    uint64_t both = (uint64_t)rest << 32 | *limb;
    if (AIPC_FOR_SPEED) return *limb = (uint32_t)(both / divisor), (uint32_t)(both % divisor);
    for (int bit = 0; bit < 32; bit++)
        if ((both <<= 1) >> 32 >= divisor) both -= ((uint64_t)divisor << 32) - 1;
    return *limb = (uint32_t)both, (uint32_t)(both >> 32);
}

/* Returns the remainder. */
AIPC_INLINE uint32_t aipc_big_divide(aipc_big *big, uint32_t divisor) {
    uint32_t rest = 0;
    for (int i = big->count; i--;) rest = aipc_divide_limb(rest, &big->limbs[i], divisor);
    aipc_big_trim(big);
    return rest;
}

/* Multiplies by 10 or by 5, `times` times, or divides if that is negative. Returns whether the
 * result is exact. */
AIPC_APART bool aipc_big_scale(aipc_big *big, bool by_ten, int times) {
    bool exact = true;
    for (int left = times < 0 ? -times : times, step; left; left -= step) {
        step = AIPC_FOR_SPEED ? AIPC_MIN(left, by_ten ? 9 : 13) : 1;
        uint32_t factor = (AIPC_FOR_SPEED ? (uint32_t)aipc_powers_of_5[step] : 5)
                          << (by_ten ? step : 0);
        if (times > 0) aipc_big_multiply(big, factor);
        if (times < 0 && aipc_big_divide(big, factor)) exact = false;
    }
    return exact;
}

/* Multiplies by 10^by. On overflow or a lost digit, returns false and leaves x as it was. */
AIPC_APART bool aipc_wide_rescale(aipc_wide *x, int64_t by) {
    if (!by || !(x->words[0] | x->words[1] | x->words[2] | x->words[3])) return true;
    if (by < -77 || by > 77) return false;
    bool negative = aipc_wide_negative(x);
    aipc_wide scaled = {{0, 0, 0, 0}};
    if (AIPC_FOR_SPEED && by > 0 && by <= 19 && aipc_wide_fits(x, 8)) {
        uint64_t size = aipc_magnitude((int64_t)x->words[0]);
        aipc_uint128 product = aipc_number_product(size, aipc_power_of_10((int)by));
        scaled.words[0] = product.low, scaled.words[1] = product.high;
    } else {
        aipc_big big;
        aipc_big_set_magnitude(&big, x);
        if (!aipc_big_scale(&big, true, (int)by) || aipc_big_bits(&big) > 255) return false;
        for (int i = 0; i < big.count; i++)
            scaled.words[i / 2] |= (uint64_t)big.limbs[i] << i % 2 * 32;
    }
    if (negative) aipc_wide_negate(&scaled);
    *x = scaled;
    return true;
}

/* Whether x has no more than `digits` digits. */
AIPC_APART bool aipc_wide_has_precision(aipc_wide x, int digits) {
    digits = AIPC_MIN(AIPC_MAX(digits, 0), 77);
    if (AIPC_FOR_SPEED && aipc_wide_fits(&x, 8))
        return digits > 19 || aipc_magnitude((int64_t)x.words[0]) < aipc_power_of_10(digits);
    aipc_big big;
    aipc_big_set_magnitude(&big, &x);
    if (AIPC_FOR_SPEED && aipc_big_bits(&big) <= aipc_log2_of_power_of_10(digits)) return true;
    aipc_big_scale(&big, true, -digits);
    return !big.count;
}

/* The bits of the float nearest to x, ties to even. The significand's top bit is set, and so is
 * its lowest if anything below was cut off. `bias` is also the format's largest exponent. */
AIPC_APART uint64_t aipc_float_round(aipc_float x, int fraction_bits, int bias) {
    uint64_t digits = x.significand;
    int field = x.exponent + 63 + bias;
    if (field > 2 * bias) field = 2 * bias + 1, digits = (uint64_t)1 << 63;
    for (; field < 1 && digits > 1; field++) digits = digits >> 1 | (digits & 1); /* subnormal */
    uint64_t kept = digits >> (63 - fraction_bits), rest = digits << (fraction_bits + 1);
    kept += (rest | (kept & 1)) > (uint64_t)1 << 63;
    return ((uint64_t)AIPC_MAX(field - 1, 0) << fraction_bits) + kept;
}

/* The bits of the double nearest to big / 10^scale. `big` is not zero, and is used up. */
static uint64_t aipc_big_to_double(aipc_big *big, int scale) {
    /* Zeros go below, so that more than 64 bits are left after dividing by 5^scale. */
    aipc_float x = {0, -scale};
    for (; aipc_big_bits(big) < 66 + AIPC_MAX(scale, 0) * 7 / 3; x.exponent -= 31)
        aipc_big_multiply(big, (uint32_t)1 << 31);
    bool cut = !aipc_big_scale(big, false, -scale);
    int spare = -aipc_big_bits(big) & 31, below = big->count - 2;
    aipc_big_multiply(big, (uint32_t)1 << spare);
    for (int i = 0; i < below; i++) cut |= big->limbs[i] != 0;
    x.significand = (uint64_t)big->limbs[below + 1] << 32 | big->limbs[below] | cut;
    x.exponent += 32 * below - spare;
    return aipc_float_round(x, 52, 1023);
}

/* Whether an operation on doubles rounds once, and not first to a wider type. */
#if (defined(FLT_EVAL_METHOD) && FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16) || \
    (defined(__i386__) && !defined(__SSE2_MATH__))
#define AIPC_DOUBLES_ROUND_ONCE 0
#else
#define AIPC_DOUBLES_ROUND_ONCE 1
#endif

/* The double nearest to x / 10^scale. */
AIPC_SHARED double aipc_wide_to_double(aipc_wide x, int32_t scale) {
    int64_t small = (int64_t)x.words[0];
    if (AIPC_FOR_SPEED && AIPC_DOUBLES_ROUND_ONCE && scale >= 0 && scale <= 22 &&
        aipc_wide_fits(&x, 8) && aipc_magnitude(small) >> 53 == 0)
        return (double)small / ((double)(int64_t)aipc_powers_of_5[scale] * ((int32_t)1 << scale));
    aipc_big big;
    aipc_big_set_magnitude(&big, &x);
    /* Beyond these scales every x gives infinity or zero. */
    uint64_t bits = big.count ? aipc_big_to_double(&big, AIPC_MIN(AIPC_MAX(scale, -309), 401)) : 0;
    double nearest;
    aipc_set_host64(&nearest, bits | (uint64_t)aipc_wide_negative(&x) << 63);
    return nearest;
}

/* Writes the digits of the magnitude. */
AIPC_APART char *aipc_put_wide(char *out, const aipc_wide *x) {
    if (aipc_wide_fits(x, 8)) return aipc_put_digits(out, aipc_magnitude((int64_t)x->words[0]));
    uint32_t groups[10];
    int count = 0;
    aipc_big big;
    aipc_big_set_magnitude(&big, x);
    do groups[count++] = aipc_big_divide(&big, 100000000);
    while (big.count);
    out = aipc_put_digits(out, groups[--count]);
    while (count) out = aipc_put_padded(out, groups[--count], 8);
    return out;
}

AIPC_APART void aipc_text_put_zeros(aipc_text *out, size_t count) {
    for (size_t step; count; count -= step)
        aipc_text_put(out, "0000000000000000", step = AIPC_MIN(count, 16));
}

/* An everyday decimal of 1 to 8 places, written where there are 32 bytes of room. */
AIPC_INLINE char *aipc_put_short_decimal(char *out, int64_t x, int places) {
    uint64_t size = aipc_magnitude(x), one = aipc_power_of_10(places);
    out = aipc_put_uint(aipc_put_minus_if(out, x < 0), size / one);
    *out = '.';
    return aipc_put_padded(out + 1, (uint32_t)(size % one), places);
}

/* x / 10^scale with exactly `scale` digits after the point. Past a scale of 1,000 either way,
 * an exponent stands in for the zeros. */
AIPC_SHARED void aipc_text_put_decimal(aipc_text *out, aipc_wide x, int32_t scale) {
    if (AIPC_FOR_SPEED && scale > 0 && scale <= 8 && aipc_wide_fits(&x, 8) &&
        out->size + 32 <= out->capacity) {
        char *end = aipc_put_short_decimal(out->data + out->size, (int64_t)x.words[0], (int)scale);
        out->size = (size_t)(end - out->data);
        return;
    }
    char text[2 * AIPC_NUMBER_ROOM];
    char *digits = aipc_put_minus_if(text, aipc_wide_negative(&x)),
         *end = aipc_put_wide(digits, &x);
    size_t count = (size_t)(end - digits), places = (size_t)aipc_magnitude(scale);
    if (places > 1000) {
        memcpy(end, scale < 0 ? "e+" : "e-", 2);
        aipc_text_put(out, text, (size_t)(aipc_put_digits(end + 2, places) - text));
    } else if (scale <= 0) {
        aipc_text_put(out, text, (size_t)(end - text));
        if (*digits != '0') aipc_text_put_zeros(out, places);
    } else if (places < count) {
        for (char *at = end; at > end - places; at--) *at = at[-1];
        *(end - places) = '.';
        aipc_text_put(out, text, (size_t)(end + 1 - text));
    } else {
        aipc_text_put(out, digits > text ? "-0." : "0.", (size_t)(digits - text) + 2);
        aipc_text_put_zeros(out, places - count);
        aipc_text_put(out, digits, count);
    }
}

AIPC_APART float aipc_half_to_float(uint16_t half) {
    uint32_t size = half & 0x7FFFu, bits = (size << 13) + ((127u - 15) << 23);
    if (size >= 0x7C00) bits |= 0xFFu << 23; /* infinity or NaN */
    if (size < 0x0400) {                     /* zero or subnormal */
        unsigned top = aipc_high_bit(size | 1);
        bits = size ? (size << (23 - top)) + ((127 - 25 + top) << 23) : 0;
    }
    float x;
    aipc_set_host32(&x, bits | (uint32_t)(half & 0x8000u) << 16);
    return x;
}

AIPC_SHARED uint16_t aipc_half_from_double(double x) {
    uint64_t bits = aipc_host64(&x), sign = bits >> 63 << 15;
    int field = (int)(bits >> 52 & 0x7FF);
    if (field == 0x7FF && bits << 12) return (uint16_t)(sign | 0x7E00);
    if (!field) return (uint16_t)sign;
    aipc_float binary = {bits << 11 | (uint64_t)1 << 63, field - 1023 - 63};
    return (uint16_t)(sign | aipc_float_round(binary, 10, 15));
}

/* == system calls ==============================================================================
 * The same few file operations on Windows, on POSIX, and on a bare C library such as newlib.
 * Uses: bytes, system.  Off: ARROW_IPC_NO_STDIO.
 * Each fails with -1, false or NULL and leaves the cause in errno. A name is UTF-8 and relative
 * to a directory handle, which is AIPC_OS_HERE wherever the system has no such handles.
 */
#ifndef ARROW_IPC_NO_STDIO
#include <errno.h>
#include <stdio.h>
#include <time.h>

typedef intptr_t aipc_handle;
typedef enum { AIPC_OS_READ, AIPC_OS_WRITE, AIPC_OS_CREATE } aipc_os_access;

/* No single read or write is larger: some systems refuse 2 GiB. */
#define AIPC_OS_MOST_BYTES ((size_t)1 << 30)

typedef struct {
    int64_t size; /* -1 unless it is a regular file */
    bool directory;
    unsigned mode, owner, group; /* POSIX only */
} aipc_os_facts;

AIPC_INLINE bool aipc_os_refuse(int cause) {
    errno = cause;
    return false;
}

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#ifdef _MSC_VER
#pragma comment(lib, "advapi32")
#endif

struct _SECURITY_ATTRIBUTES;
struct _OVERLAPPED;
union _LARGE_INTEGER;
AIPC_WINAPI(unsigned long) GetLastError(void);
AIPC_WINAPI(int) MultiByteToWideChar(unsigned, unsigned long, const char *, int, wchar_t *, int);
AIPC_WINAPI(int)
WideCharToMultiByte(unsigned, unsigned long, const wchar_t *, int, char *, int, const char *,
                    int *);
AIPC_WINAPI(void *)
CreateFileW(const wchar_t *, unsigned long, unsigned long, struct _SECURITY_ATTRIBUTES *,
            unsigned long, unsigned long, void *);
AIPC_WINAPI(unsigned long) GetFileType(void *);
AIPC_WINAPI(unsigned long) GetFileAttributesW(const wchar_t *);
AIPC_WINAPI(int) GetFileSizeEx(void *, union _LARGE_INTEGER *);
AIPC_WINAPI(int)
GetKernelObjectSecurity(void *, unsigned long, void *, unsigned long, unsigned long *);
AIPC_WINAPI(int) ReadFile(void *, void *, unsigned long, unsigned long *, struct _OVERLAPPED *);
AIPC_WINAPI(int)
WriteFile(void *, const void *, unsigned long, unsigned long *, struct _OVERLAPPED *);
AIPC_WINAPI(unsigned long) SetFilePointer(void *, long, long *, unsigned long);
AIPC_WINAPI(int) SetEndOfFile(void *);
AIPC_WINAPI(int) FlushFileBuffers(void *);
AIPC_WINAPI(unsigned long) GetFullPathNameW(const wchar_t *, unsigned long, wchar_t *, wchar_t **);
AIPC_WINAPI(unsigned long)
GetFinalPathNameByHandleW(void *, wchar_t *, unsigned long, unsigned long);
AIPC_WINAPI(int) MoveFileExW(const wchar_t *, const wchar_t *, unsigned long);
AIPC_WINAPI(int) DeleteFileW(const wchar_t *);
AIPC_WINAPI(void *)
CreateFileMappingW(void *, struct _SECURITY_ATTRIBUTES *, unsigned long, unsigned long,
                   unsigned long, const wchar_t *);
AIPC_WINAPI(void *)
MapViewOfFile(void *, unsigned long, unsigned long, unsigned long, aipc_windows_size);
AIPC_WINAPI(int) UnmapViewOfFile(const void *);

enum { AIPC_OS_HERE = -2, AIPC_OS_NAME_ROOM = 4096, AIPC_OS_SEPARATOR = '\\' };
enum { AIPC_WINDOWS_UTF8 = 65001 };
typedef int64_t aipc_os_offset;
#define aipc_os_fseeko _fseeki64
#define aipc_os_ftello _ftelli64
#define aipc_os_inherited(path) ((aipc_handle)-1)
#define aipc_os_sync_directory(directory) true

/* Passes on a call's success, or turns its failure into an errno. */
static bool aipc_windows_did(bool success) {
    static const struct {
        unsigned short code, cause;
    } causes[] = {{2, ENOENT},         {3, ENOENT},   {4, EMFILE},   {5, EACCES},
                  {8, ENOMEM},         {19, EROFS},   {32, EBUSY},   {33, EBUSY},
                  {39, ENOSPC},        {80, EEXIST},  {109, EPIPE},  {112, ENOSPC},
                  {122, ENAMETOOLONG}, {123, EINVAL}, {183, EEXIST}, {206, ENAMETOOLONG},
                  {232, EPIPE},        {1113, EILSEQ}};
    if (success) return true;
    unsigned long code = GetLastError();
    for (size_t i = 0; i < AIPC_COUNT(causes); i++)
        if (causes[i].code == code) return aipc_os_refuse(causes[i].cause);
    return aipc_os_refuse(EIO);
}

static bool aipc_windows_widen(wchar_t *wide, const char *name) {
    const unsigned long refuse_invalid = 8;
    return aipc_windows_did(
        MultiByteToWideChar(AIPC_WINDOWS_UTF8, refuse_invalid, name, -1, wide, AIPC_OS_NAME_ROOM));
}

static bool aipc_windows_is_directory(const wchar_t *name) {
    const unsigned long unknown = 0xFFFFFFFF, directory = 0x10;
    unsigned long attributes = GetFileAttributesW(name);
    return attributes != unknown && attributes & directory;
}

/* Shares everything, as POSIX does, so that an open file can be read, renamed and replaced. */
static aipc_handle aipc_windows_open(const char *name, aipc_os_access access, void *security) {
    const unsigned long reading = 0x80000000, writing = 0x40000000, share_all = 7, normal = 0x80;
    const unsigned long create_new = 1, open_existing = 3;
    wchar_t wide[AIPC_OS_NAME_ROOM];
    if (!aipc_windows_widen(wide, name)) return -1;
    aipc_handle handle = (aipc_handle)CreateFileW(
        wide, access == AIPC_OS_READ ? reading : writing, share_all,
        (struct _SECURITY_ATTRIBUTES *)security,
        access == AIPC_OS_CREATE ? create_new : open_existing, normal, NULL);
    if (aipc_windows_did(handle != -1)) return handle;
    if (aipc_windows_is_directory(wide)) errno = EISDIR;
    return -1;
}

static aipc_handle aipc_os_open(aipc_handle directory, const char *name, aipc_os_access access) {
    (void)directory;
    return aipc_windows_open(name, access, NULL);
}

/* Creates a file with the access list of `model`, on a file system that has such lists. */
static aipc_handle aipc_os_create_like(aipc_handle directory, const char *name, aipc_handle model) {
    const unsigned long access_list = 4;
    uint64_t list[1024];
    unsigned long size = 0;
    struct {
        unsigned long size;
        void *descriptor;
        int inherit;
    } security = {sizeof security, list, 0};
    if (GetKernelObjectSecurity((void *)model, access_list, list, sizeof list, &size))
        return aipc_windows_open(name, AIPC_OS_CREATE, &security);
    if (size <= sizeof list) return aipc_os_open(directory, name, AIPC_OS_CREATE);
    errno = E2BIG;
    return -1;
}

static bool aipc_os_close(aipc_handle file) { return aipc_windows_did(CloseHandle((void *)file)); }

static bool aipc_os_describe(aipc_handle file, aipc_os_facts *facts) {
    const unsigned long on_disk = 1;
    facts->size = -1;
    facts->directory = false;
    return GetFileType((void *)file) != on_disk ||
           aipc_windows_did(GetFileSizeEx((void *)file, (union _LARGE_INTEGER *)&facts->size));
}

static ptrdiff_t aipc_os_read(aipc_handle file, int64_t at, void *dst, size_t size) {
    const unsigned long end_of_file = 38, end_of_pipe = 109;
    struct {
        uintptr_t internal[2];
        uint32_t low, high;
        void *event;
    } place = {{0, 0}, (uint32_t)at, (uint32_t)((uint64_t)at >> 32), NULL};
    unsigned long got = 0;
    bool done = ReadFile((void *)file, dst, (unsigned long)size, &got,
                         at < 0 ? NULL : (struct _OVERLAPPED *)&place);
    done = done || GetLastError() == end_of_file || GetLastError() == end_of_pipe;
    return aipc_windows_did(done) ? (ptrdiff_t)got : -1;
}

/* Writes some of `first` and of the pieces that follow. Calls are slow, so small ones are joined. */
static ptrdiff_t aipc_os_write(aipc_handle file, arrow_ipc_buffer first,
                               const arrow_ipc_buffer *more, size_t count) {
    char joined[16384];
    if (first.size < sizeof joined) {
        first.data = memcpy(joined, first.data, first.size);
        for (; count && more->size <= sizeof joined - first.size;
             first.size += more++->size, count--)
            if (more->size) memcpy(joined + first.size, more->data, more->size);
    }
    unsigned long put = 0;
    bool done = WriteFile((void *)file, first.data, (unsigned long)first.size, &put, NULL);
    return aipc_windows_did(done) ? (ptrdiff_t)put : -1;
}

static bool aipc_os_cut(aipc_handle file, int64_t size) {
    long high = (long)(size >> 32);
    unsigned long low = SetFilePointer((void *)file, (long)(uint32_t)size, &high, 0);
    return aipc_windows_did(low == (uint32_t)size && SetEndOfFile((void *)file));
}

static bool aipc_os_sync(aipc_handle file) {
    return aipc_windows_did(FlushFileBuffers((void *)file));
}

/* Windows may refuse to replace a file that is open, yet lets it be moved aside and deleted. */
static bool aipc_os_rename(aipc_handle directory, const char *from, const char *to) {
    const unsigned long replacing = 1;
    wchar_t staged[AIPC_OS_NAME_ROOM], target[AIPC_OS_NAME_ROOM], aside[AIPC_OS_NAME_ROOM];
    (void)directory;
    if (!aipc_windows_widen(staged, from) || !aipc_windows_widen(target, to)) return false;
    if (aipc_windows_did(MoveFileExW(staged, target, replacing))) return true;
    if (aipc_windows_is_directory(target)) return aipc_os_refuse(EISDIR);
    size_t size = 0;
    for (; staged[size]; size++) aside[size] = staged[size];
    memcpy(aside + size - 3, L"old", sizeof L"old");
    if (!MoveFileExW(target, aside, 0)) return false;
    bool moved = aipc_windows_did(MoveFileExW(staged, target, 0));
    moved ? DeleteFileW(aside) : MoveFileExW(aside, target, 0);
    return moved;
}

static void aipc_os_remove(aipc_handle directory, const char *name) {
    wchar_t wide[AIPC_OS_NAME_ROOM];
    (void)directory;
    if (aipc_windows_widen(wide, name)) DeleteFileW(wide);
}

/* Gives the absolute name of `path`, past any links if it is open as `file`. */
static bool aipc_os_locate(const char *path, aipc_handle file, aipc_handle *directory, char *name) {
    wchar_t wide[AIPC_OS_NAME_ROOM], full[AIPC_OS_NAME_ROOM];
    (void)directory;
    unsigned long size =
        file == -1 ? 0 : GetFinalPathNameByHandleW((void *)file, full, AIPC_OS_NAME_ROOM, 0);
    if (!size && !aipc_windows_widen(wide, path)) return false;
    if (!size) size = GetFullPathNameW(wide, AIPC_OS_NAME_ROOM, full, NULL);
    if (size >= AIPC_OS_NAME_ROOM) return aipc_os_refuse(ENAMETOOLONG);
    return aipc_windows_did(size && WideCharToMultiByte(AIPC_WINDOWS_UTF8, 0, full, -1, name,
                                                        AIPC_OS_NAME_ROOM, NULL, NULL));
}

static const void *aipc_os_map(aipc_handle file, size_t size) {
    const unsigned long read_only = 2, map_read = 4;
    void *mapping = CreateFileMappingW((void *)file, NULL, read_only, 0, 0, NULL);
    if (!mapping) return NULL;
    const void *bytes = MapViewOfFile(mapping, map_read, 0, 0, size);
    CloseHandle(mapping);
    return bytes;
}

AIPC_SHARED void aipc_file_unmap(const void *bytes, size_t size) {
    (void)size;
    UnmapViewOfFile(bytes);
}

static aipc_handle aipc_os_handle_of(FILE *stream) {
    return _fileno(stream) < 0 ? -1 : _get_osfhandle(_fileno(stream));
}

AIPC_SHARED void aipc_stdio_binary(FILE *stream) {
    if (_fileno(stream) >= 0) (void)_setmode(_fileno(stream), _O_BINARY);
}

#else /* POSIX, or a bare C library */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__unix__) || defined(__APPLE__) || defined(__wasi__) || defined(__HAIKU__)
#define AIPC_OS_POSIX 1
#include <sys/uio.h>
#else
#define AIPC_OS_POSIX 0
#endif

/* The calls and flags that strict C99 hides. glibc has 64-bit offsets under other names. */
#ifdef __GLIBC__
typedef int64_t aipc_os_offset;
AIPC_EXTERN int aipc_os_fseeko(FILE *, int64_t, int) __asm__("fseeko64");
AIPC_EXTERN int64_t aipc_os_ftello(FILE *) __asm__("ftello64");
AIPC_EXTERN int aipc_os_fileno(FILE *) __asm__("fileno");
AIPC_EXTERN int aipc_os_openat(int, const char *, int, ...) __asm__("openat64");
AIPC_EXTERN ssize_t aipc_os_pread(int, void *, size_t, int64_t) __asm__("pread64");
AIPC_EXTERN int64_t aipc_os_lseek(int, int64_t, int) __asm__("lseek64");
AIPC_EXTERN int aipc_os_ftruncate(int, int64_t) __asm__("ftruncate64");
AIPC_EXTERN ssize_t aipc_os_readlinkat(int, const char *, char *, size_t) __asm__("readlinkat");
AIPC_EXTERN int aipc_os_renameat(int, const char *, int, const char *) __asm__("renameat");
AIPC_EXTERN int aipc_os_unlinkat(int, const char *, int) __asm__("unlinkat");
AIPC_EXTERN int aipc_os_fchown(int, uid_t, gid_t) __asm__("fchown");
AIPC_EXTERN int aipc_os_fchmod(int, mode_t) __asm__("fchmod");
enum { AIPC_OS_HERE = -100 /* AT_FDCWD */, AIPC_OS_DUPLICATE = 1030 /* F_DUPFD_CLOEXEC */ };
enum { AIPC_OS_NAME_ROOM = 1024, AIPC_OS_CLOEXEC = __O_CLOEXEC };
enum { AIPC_OS_DIRECTORY = __O_DIRECTORY | __O_PATH };
#elif AIPC_OS_POSIX
typedef off_t aipc_os_offset;
#if defined(__wasi__) || defined(__EMSCRIPTEN__) || (defined(__linux__) && !defined(__ANDROID__))
AIPC_EXTERN int aipc_os_fseeko(FILE *, off_t, int) __asm__("fseeko");
AIPC_EXTERN off_t aipc_os_ftello(FILE *) __asm__("ftello");
AIPC_EXTERN int aipc_os_fileno(FILE *) __asm__("fileno");
AIPC_EXTERN int aipc_os_renameat(int, const char *, int, const char *) __asm__("renameat");
#else
#define aipc_os_fseeko fseeko
#define aipc_os_ftello ftello
#define aipc_os_fileno fileno
#define aipc_os_renameat renameat
#endif
#define aipc_os_openat openat
#define aipc_os_pread pread
#define aipc_os_lseek (lseek) /* not WASI's macro, which is no ISO C */
#define aipc_os_ftruncate ftruncate
#define aipc_os_readlinkat readlinkat
#define aipc_os_unlinkat unlinkat
#define aipc_os_fchown fchown
#define aipc_os_fchmod fchmod
enum { AIPC_OS_HERE = AT_FDCWD, AIPC_OS_NAME_ROOM = 1024, AIPC_OS_CLOEXEC = O_CLOEXEC };
#ifdef O_SEARCH /* a directory need not be readable to be written in */
#define AIPC_OS_DIRECTORY (O_DIRECTORY | O_SEARCH)
#else
#define AIPC_OS_DIRECTORY (O_DIRECTORY | O_RDONLY)
#endif
#define AIPC_OS_DUPLICATE F_DUPFD_CLOEXEC
#else
typedef long aipc_os_offset;
AIPC_EXTERN int aipc_os_fileno(FILE *) __asm__("fileno");
#define aipc_os_fseeko fseek
#define aipc_os_ftello ftell
#define aipc_os_openat(directory, ...) ((void)(directory), open(__VA_ARGS__))
#define aipc_os_pread(file, dst, size, at) \
    (lseek(file, at, SEEK_SET) < 0 ? -1 : read(file, dst, size))
#define aipc_os_lseek lseek
#define aipc_os_ftruncate(file, size) (aipc_os_refuse(ENOSYS), -1)
#define aipc_os_renameat(here, from, there, to) ((void)(here), rename(from, to))
#define aipc_os_unlinkat(directory, name, flags) ((void)(directory), unlink(name))
enum { AIPC_OS_HERE = -2, AIPC_OS_NAME_ROOM = 256, AIPC_OS_CLOEXEC = 0 };
#endif

enum { AIPC_OS_SEPARATOR = '/' };

#ifdef F_FULLFSYNC /* on macOS fsync stops at the drive's cache; not every file system has this */
#define aipc_os_fsync(file) (fcntl(file, F_FULLFSYNC) == -1 ? fsync(file) : 0)
#else
#define aipc_os_fsync fsync
#endif

/* Repeats `result = call` while a signal interrupts it. */
#define AIPC_OS_RETRY(result, call) \
    while (((result) = (call)) == -1 && errno == EINTR) continue

static int aipc_os_open_with(aipc_handle directory, const char *name, int flags, unsigned mode) {
    int file;
    AIPC_OS_RETRY(file, aipc_os_openat((int)directory, name, flags | AIPC_OS_CLOEXEC, mode));
    return file;
}

static aipc_handle aipc_os_open(aipc_handle directory, const char *name, aipc_os_access access) {
    int flags = access == AIPC_OS_READ ? O_RDONLY : O_WRONLY;
    if (access == AIPC_OS_CREATE) flags |= O_CREAT | O_EXCL;
    return aipc_os_open_with(directory, name, flags | O_NOCTTY, 0666);
}

/* An interrupted close has closed the file all the same. */
static bool aipc_os_close(aipc_handle file) { return !close((int)file) || errno == EINTR; }

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 28 && UINTPTR_MAX == UINT32_MAX
/* fstat fails on large files here, and the layout of its 64-bit form is hidden and varies. */
AIPC_EXTERN int aipc_os_statx(int, const char *, int, unsigned, void *) __asm__("statx");
typedef struct {
    uint32_t before[5], st_uid, st_gid;
    uint16_t st_mode, spare;
    int64_t inode, st_size, after[26];
} aipc_os_status;
#define aipc_os_fstat(file, status) \
    aipc_os_statx(file, "", 0x1000 /* AT_EMPTY_PATH */, 0x7FF /* STATX_BASIC_STATS */, status)
#else
typedef struct stat aipc_os_status;
#define aipc_os_fstat fstat
#endif

static bool aipc_os_describe(aipc_handle file, aipc_os_facts *facts) {
    aipc_os_status status;
    if (aipc_os_fstat((int)file, &status)) return false;
    /* Semihosting calls every file a device, but gives its size. */
    bool sized = S_ISREG(status.st_mode) || (!AIPC_OS_POSIX && status.st_size > 0);
    facts->size = sized ? status.st_size : -1;
    facts->directory = S_ISDIR(status.st_mode);
    facts->mode = status.st_mode & 0777u;
    facts->owner = status.st_uid;
    facts->group = status.st_gid;
    return true;
}

static ptrdiff_t aipc_os_read(aipc_handle file, int64_t at, void *dst, size_t size) {
    ptrdiff_t got;
    if ((aipc_os_offset)at != at) return aipc_os_refuse(EOVERFLOW), -1;
    AIPC_OS_RETRY(got, at < 0 ? read((int)file, dst, size)
                              : aipc_os_pread((int)file, dst, size, (aipc_os_offset)at));
    return got;
}

static bool aipc_os_cut(aipc_handle file, int64_t size) {
    int failed;
    if ((aipc_os_offset)size != size) return aipc_os_refuse(EOVERFLOW);
    AIPC_OS_RETRY(failed, aipc_os_ftruncate((int)file, (aipc_os_offset)size));
    return !failed && aipc_os_lseek((int)file, (aipc_os_offset)size, SEEK_SET) == size;
}

static bool aipc_os_rename(aipc_handle directory, const char *from, const char *to) {
    return !aipc_os_renameat((int)directory, from, (int)directory, to);
}

static void aipc_os_remove(aipc_handle directory, const char *name) {
    aipc_os_unlinkat((int)directory, name, 0);
}

static aipc_handle aipc_os_handle_of(FILE *stream) { return aipc_os_fileno(stream); }

AIPC_INLINE void aipc_stdio_binary(FILE *stream) { (void)stream; }

static bool aipc_os_copy_name(char *out, size_t room, const char *name) {
    size_t size = aipc_text_size(name) + 1;
    if (size > room) return aipc_os_refuse(ENAMETOOLONG);
    memcpy(out, name, size);
    return true;
}

#if AIPC_OS_POSIX
/* Writes some of `first`, which is not empty, and of the pieces that follow it. */
static ptrdiff_t aipc_os_write(aipc_handle file, arrow_ipc_buffer first,
                               const arrow_ipc_buffer *more, size_t count) {
    struct iovec pieces[256];
    pieces[0].iov_base = (void *)(uintptr_t)first.data;
    pieces[0].iov_len = first.size;
    int used = 1;
    for (size_t room = AIPC_OS_MOST_BYTES - first.size;
         count && more->size <= room && used < (int)AIPC_COUNT(pieces); more++, count--) {
        pieces[used].iov_base = (void *)(uintptr_t)more->data;
        pieces[used].iov_len = more->size;
        used += more->size != 0;
        room -= more->size;
    }
    ptrdiff_t put;
    AIPC_OS_RETRY(put, writev((int)file, pieces, used));
    return put;
}

static bool aipc_os_sync(aipc_handle file) {
    int failed;
    AIPC_OS_RETRY(failed, aipc_os_fsync((int)file));
    return !failed;
}

/* Where a directory cannot be read or cannot be synced, nothing more can be done. */
static bool aipc_os_sync_directory(aipc_handle directory) {
    aipc_handle readable = aipc_os_open(directory, ".", AIPC_OS_READ);
    if (readable == -1) return errno == EACCES;
    int cause = aipc_os_sync(readable) ? 0 : errno;
    aipc_os_close(readable);
    return !cause || cause == EINVAL || cause == EBADF || aipc_os_refuse(cause);
}

/* Moves `directory` to the parent of `path`, which it cuts there, and gives the last name. */
static bool aipc_os_enter(aipc_handle *directory, char *path, char *name) {
    char *last = path;
    for (char *at = path; *at; at++)
        if (*at == '/') last = at + 1;
    if (!*last) return aipc_os_refuse(*path ? EISDIR : ENOENT);
    if (!aipc_os_copy_name(name, AIPC_OS_NAME_ROOM, last)) return false;
    *last = 0;
    int parent = aipc_os_open_with(*directory, *path ? path : ".", AIPC_OS_DIRECTORY, 0);
    if (parent == -1) return false;
    if (*directory != AIPC_OS_HERE) aipc_os_close(*directory);
    *directory = parent;
    return true;
}

/* Finds the directory and name that `path` comes to past any links, dangling ones too. */
static bool aipc_os_locate(const char *path, aipc_handle file, aipc_handle *directory, char *name) {
    char next[4096];
    (void)file;
    if (!aipc_os_copy_name(next, sizeof next, path)) return false;
    for (int links = 0; links <= 40; links++) {
        if (!aipc_os_enter(directory, next, name)) return false;
        ptrdiff_t size = aipc_os_readlinkat((int)*directory, name, next, sizeof next - 1);
        if (size < 0) return errno == EINVAL || errno == ENOENT;
        next[size] = 0;
    }
    return aipc_os_refuse(ELOOP);
}
#else
static ptrdiff_t aipc_os_write(aipc_handle file, arrow_ipc_buffer first,
                               const arrow_ipc_buffer *more, size_t count) {
    (void)more, (void)count;
    return write((int)file, first.data, first.size);
}

#define aipc_os_sync(file) aipc_os_refuse(ENOSYS)
#define aipc_os_sync_directory(directory) true
#define aipc_os_locate(path, file, directory, name) aipc_os_copy_name(name, AIPC_OS_NAME_ROOM, path)
#endif

#if AIPC_OS_POSIX && !defined(__wasi__)
#include <sys/mman.h>

/* Creates a file with the permissions of `model`, and its owner and group where that is allowed.
 * It is private until then. Another group gets no more than everyone had. */
static aipc_handle aipc_os_create_like(aipc_handle directory, const char *name, aipc_handle model) {
    aipc_os_facts old;
    if (!aipc_os_describe(model, &old)) return -1;
    int file = aipc_os_open_with(directory, name, O_WRONLY | O_CREAT | O_EXCL, old.mode & 0600);
    if (file == -1) return -1;
    if (aipc_os_fchown(file, old.owner, old.group) && aipc_os_fchown(file, (uid_t)-1, old.group))
        old.mode &= 0707 | old.mode << 3;
    aipc_os_fchmod(file, (mode_t)old.mode); /* fails on file systems without permissions */
    return file;
}

/* A copy of the descriptor that a name like /dev/stdout stands for, or -1. Opened by name, a
 * redirection to a file would be replaced instead of written to. */
static aipc_handle aipc_os_inherited(const char *path) {
    int number = !strcmp(path, "/dev/stdout") ? 1 : !strcmp(path, "/dev/stderr") ? 2 : 0;
    if (!number) {
        size_t skip = !strncmp(path, "/dev/fd/", 8) ? 8
                      : !strncmp(path, "/proc/self/fd/", 14) ? 14
                                                             : 0;
        size_t digits = strspn(path + skip, "0123456789");
        if (!skip || !digits || digits > 9 || path[skip + digits]) return -1;
        for (path += skip; *path; path++) number = number * 10 + (*path - '0');
    }
    return fcntl(number, AIPC_OS_DUPLICATE, 3);
}

static const void *aipc_os_map(aipc_handle file, size_t size) {
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, (int)file, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

AIPC_SHARED void aipc_file_unmap(const void *bytes, size_t size) {
    munmap((void *)(uintptr_t)bytes, size);
}
#else
#define aipc_os_create_like(directory, name, model) aipc_os_open(directory, name, AIPC_OS_CREATE)
#define aipc_os_inherited(path) ((aipc_handle)-1)
#define aipc_os_map(file, size) ((void)(file), NULL)
AIPC_INLINE void aipc_file_unmap(const void *bytes, size_t size) { (void)bytes, (void)size; }
#endif
#endif

/* == files =====================================================================================
 * Reading files, and writing them so that nothing is lost.  Uses: errors, system calls.
 * Off: ARROW_IPC_NO_STDIO.  Never allocates. A failed open leaves nothing to close.
 * An existing regular file is replaced by renaming a staged one over it; all else is written in
 * place.
 */

#ifdef _MSC_VER /* which calls strerror deprecated */
#define aipc_file_cause(code) __pragma(warning(suppress : 4996)) strerror(code)
#else
#define aipc_file_cause strerror
#endif

/* Reports errno. `path` may be NULL. */
AIPC_COLD arrow_ipc_status aipc_file_fail(arrow_ipc_error *error, const char *action,
                                          const char *path) {
    int cause = errno;
    /* The cause is said first, so that a long path is what gets cut. */
    (void)AIPC_FAIL(error, IO, "%s: %s", path ? "\"" : " the file", aipc_file_cause(cause));
    AIPC_SAY_BEFORE(error, "cannot %s%s%s", action, path ? " \"" : "", path ? path : "");
    return ARROW_IPC_IO;
}

typedef struct {
    aipc_handle handle;
} aipc_file;

AIPC_SHARED void aipc_file_close(aipc_file *file) {
    if (file->handle != -1) aipc_os_close(file->handle);
    file->handle = -1;
}

/* Opens for reading. `size` gets -1 for a pipe or a device. */
AIPC_SHARED arrow_ipc_status aipc_file_open(aipc_file *file, const char *path, int64_t *size,
                                            arrow_ipc_error *error) {
    aipc_os_facts facts;
    *size = -1;
    file->handle = aipc_os_open(AIPC_OS_HERE, path, AIPC_OS_READ);
    if (file->handle != -1 && aipc_os_describe(file->handle, &facts)) {
        *size = facts.size;
        if (!facts.directory) return ARROW_IPC_OK;
        errno = EISDIR;
    }
    aipc_file_fail(error, "open", path);
    aipc_file_close(file);
    return ARROW_IPC_IO;
}

/* Whether there is a file to append to. A pipe or device cannot be read back, so it fails. */
AIPC_SHARED arrow_ipc_status aipc_file_exists(const char *path, bool *exists,
                                              arrow_ipc_error *error) {
    aipc_os_facts facts;
    aipc_handle handle = aipc_os_open(AIPC_OS_HERE, path, AIPC_OS_WRITE);
    if (handle == -1)
        return errno == ENOENT ? ARROW_IPC_OK : aipc_file_fail(error, "append to", path);
    *exists = aipc_os_describe(handle, &facts) && facts.size >= 0;
    aipc_os_close(handle);
    if (*exists) return ARROW_IPC_OK;
    return AIPC_FAIL(error, UNSUPPORTED, "only a regular file can be appended to");
}

/* One read, at `at` or, if that is negative, where the last ended. `got` is 0 at the end. */
AIPC_SHARED arrow_ipc_status aipc_file_read(aipc_file *file, int64_t at, void *dst, size_t size,
                                            size_t *got, arrow_ipc_error *error) {
    ptrdiff_t result = aipc_os_read(file->handle, at, dst, AIPC_MIN(size, AIPC_OS_MOST_BYTES));
    *got = result < 0 ? 0 : (size_t)result;
    return result < 0 ? aipc_file_fail(error, "read", NULL) : ARROW_IPC_OK;
}

/* The first `size` bytes, which outlive the handle, or NULL where they cannot be mapped. */
AIPC_SHARED const void *aipc_file_map(aipc_file *file, size_t size) {
    return size ? aipc_os_map(file->handle, size) : NULL;
}

/* Pipes and devices have nothing to sync. */
static bool aipc_file_sync(aipc_handle handle) {
    aipc_os_facts facts;
    return handle == -1 ||
           (aipc_os_describe(handle, &facts) && (facts.size < 0 || aipc_os_sync(handle)));
}

/* Sets *at to the position, and returns how many bytes follow it, or -1 for a pipe or a device.
 * A stream in memory has no handle: it is measured by seeking, and left at its end. */
AIPC_SHARED int64_t aipc_stdio_measure(FILE *stream, int64_t *at, bool *moved) {
    aipc_handle handle = aipc_os_handle_of(stream);
    aipc_os_facts facts = {0, false, 0, 0, 0};
    if (handle != -1 && !aipc_os_describe(handle, &facts)) return -1;
    if (facts.size < 0 || (*at = aipc_os_ftello(stream)) < 0) return -1;
    *moved = handle == -1 && !aipc_os_fseeko(stream, 0, SEEK_END);
    if (handle == -1 && !*moved) return -1;
    if (*moved) facts.size = aipc_os_ftello(stream);
    return AIPC_MAX(facts.size - *at, 0);
}

AIPC_SHARED bool aipc_stdio_seek(FILE *stream, int64_t at, int whence) {
    if ((aipc_os_offset)at != at) return aipc_os_refuse(ERANGE);
    return !aipc_os_fseeko(stream, (aipc_os_offset)at, whence);
}

AIPC_SHARED bool aipc_stdio_sync(FILE *stream) {
    return !fflush(stream) && aipc_file_sync(aipc_os_handle_of(stream));
}

typedef struct {
    aipc_handle handle;
    aipc_handle directory; /* what `target` and `staged` are relative to */
    const char *path;      /* as the caller spelled it, for messages; may be NULL */
    char *target, *staged; /* `staged` is NULL unless a temporary file exists */
    bool synced;
} aipc_output;

AIPC_SHARED size_t aipc_output_names_size(const char *path) {
    return 2 * AIPC_OS_NAME_ROOM + aipc_text_size(path) + 1;
}

static void aipc_output_clear(aipc_output *output) {
    memset(output, 0, sizeof *output);
    output->handle = -1;
    output->directory = AIPC_OS_HERE;
}

/* Lets go of everything, and removes a staged file. */
static void aipc_output_drop(aipc_output *output) {
    if (output->handle != -1) aipc_os_close(output->handle);
    if (output->staged) aipc_os_remove(output->directory, output->staged);
    if (output->directory != AIPC_OS_HERE) aipc_os_close(output->directory);
    aipc_output_clear(output);
}

/* Creates a file of a fresh name beside the target, with the permissions of `old` unless -1. */
static bool aipc_output_stage(aipc_output *output, aipc_handle old) {
    static const char pattern[] = ".arrow_ipc-XXXXXXXX.tmp";
    char *name = output->target + AIPC_OS_NAME_ROOM;
    size_t parent = 0;
    for (size_t i = 0; output->target[i]; i++)
        if (output->target[i] == AIPC_OS_SEPARATOR) parent = i + 1;
    if (parent + sizeof pattern > AIPC_OS_NAME_ROOM) return aipc_os_refuse(ENAMETOOLONG);
    memcpy(name, output->target, parent);
    uint64_t noise = (uintptr_t)&parent ^ (uint64_t)(uintptr_t)name << 16 ^ (uint64_t)time(NULL);
    for (int attempt = 0; attempt < 1000; attempt++) {
        for (size_t i = 0; i < sizeof pattern; i++) {
            noise = noise * 0x9E3779B97F4A7C15u + 1;
            name[parent + i] = pattern[i] == 'X' ? "0123456789abcdef"[noise >> 60] : pattern[i];
        }
        output->handle = old == -1 ? aipc_os_open(output->directory, name, AIPC_OS_CREATE)
                                   : aipc_os_create_like(output->directory, name, old);
        if (output->handle != -1 || errno != EEXIST) break;
    }
    if (output->handle != -1) output->staged = name;
    return output->handle != -1;
}

/* `names` has aipc_output_names_size(path) bytes, and lasts until the output is finished. */
AIPC_SHARED arrow_ipc_status aipc_output_open(aipc_output *output, const char *path,
                                              bool always_stage, char *names,
                                              arrow_ipc_error *error) {
    aipc_output_clear(output);
    output->path = (char *)memcpy(names + 2 * AIPC_OS_NAME_ROOM, path, aipc_text_size(path) + 1);
    output->handle = aipc_os_inherited(path);
    if (output->handle != -1) return ARROW_IPC_OK;

    /* Opening for writing, without a cut, lets the system say whether we may. */
    aipc_handle old = aipc_os_open(AIPC_OS_HERE, path, AIPC_OS_WRITE);
    if (old == -1 && errno != ENOENT) return aipc_file_fail(error, "write", path);
    aipc_os_facts facts;
    if (old != -1 && aipc_os_describe(old, &facts) && facts.size < 0) {
        output->handle = old;
        return ARROW_IPC_OK;
    }
    output->target = names;
    if (aipc_os_locate(path, old, &output->directory, output->target)) {
        if (old != -1 || always_stage)
            aipc_output_stage(output, old);
        else
            output->handle = aipc_os_open(output->directory, output->target, AIPC_OS_CREATE);
    }
    arrow_ipc_status status = ARROW_IPC_OK;
    if (output->handle == -1)
        status = aipc_file_fail(error, old == -1 ? "create" : "create a replacement for", path);
    if (old != -1) aipc_os_close(old);
    if (status) aipc_output_drop(output);
    return status;
}

/* Cuts an existing file to `size` bytes, to write on from there. */
AIPC_SHARED arrow_ipc_status aipc_output_resume(aipc_output *output, const char *path, int64_t size,
                                                arrow_ipc_error *error) {
    aipc_output_clear(output);
    output->handle = aipc_os_open(AIPC_OS_HERE, path, AIPC_OS_WRITE);
    if (output->handle != -1 && aipc_os_cut(output->handle, size)) return ARROW_IPC_OK;
    aipc_file_fail(error, "append to", path);
    aipc_output_drop(output);
    return ARROW_IPC_IO;
}

AIPC_SHARED arrow_ipc_status aipc_output_write(aipc_output *output, const arrow_ipc_buffer *pieces,
                                               size_t count, arrow_ipc_error *error) {
    for (size_t done = 0;;) { /* bytes already written, from the start of pieces[0] */
        for (; count && done >= pieces->size; count--) done -= pieces++->size;
        if (!count) return ARROW_IPC_OK;
        size_t left = pieces->size - done;
        arrow_ipc_buffer first = {(const char *)pieces->data + done,
                                  AIPC_MIN(left, AIPC_OS_MOST_BYTES)};
        ptrdiff_t put = aipc_os_write(output->handle, first, pieces + 1, count - 1);
        if (!put) errno = ENOSPC;
        if (put <= 0) return aipc_file_fail(error, "write", output->path);
        done += (size_t)put;
    }
}

/* Puts the data on disk, and the first time the file's name too. */
AIPC_SHARED arrow_ipc_status aipc_output_sync(aipc_output *output, arrow_ipc_error *error) {
    bool new_name = output->target && !output->staged && !output->synced;
    if (!aipc_file_sync(output->handle) || (new_name && !aipc_os_sync_directory(output->directory)))
        return aipc_file_fail(error, "sync", output->path);
    output->synced = true;
    return ARROW_IPC_OK;
}

/* Gives a staged file its real name, on disk too if its data were synced. It stays open. */
AIPC_SHARED arrow_ipc_status aipc_output_publish(aipc_output *output, arrow_ipc_error *error) {
    if (!output->staged) return ARROW_IPC_OK;
    if (!aipc_os_rename(output->directory, output->staged, output->target))
        return aipc_file_fail(error, "replace", output->path);
    output->staged = NULL;
    if (output->synced && !aipc_os_sync_directory(output->directory))
        return aipc_file_fail(error, "sync", output->path);
    return ARROW_IPC_OK;
}

/* Closes. A staged file is published if `keep` and all went well, and removed otherwise. */
AIPC_SHARED arrow_ipc_status aipc_output_finish(aipc_output *output, bool keep,
                                                arrow_ipc_error *error) {
    arrow_ipc_status status = ARROW_IPC_OK;
    if (output->handle != -1 && !aipc_os_close(output->handle))
        status = aipc_file_fail(error, "finish writing", output->path);
    output->handle = -1;
    if (keep && !status) status = aipc_output_publish(output, error);
    aipc_output_drop(output);
    return status;
}
#endif /* ARROW_IPC_NO_STDIO */

/* == codec settings ============================================================================
 * What the writer tells an encoder. The bytes written depend on the input and on this alone.
 * Uses: bytes.
 */

#if defined(ARROW_IPC_NO_LZ4) && defined(ARROW_IPC_NO_ZSTD)
#define AIPC_CODECS 0
#else
#define AIPC_CODECS 1
#endif

/* What a buffer holds. Reader, writer and swapper describe a type's buffers by the same roles. */
enum {
    AIPC_ROLE_NONE,
    AIPC_ROLE_BITS,    /* a validity or boolean bitmap */
    AIPC_ROLE_VALUES,  /* integers, decimals, times, indices or fixed-size binary */
    AIPC_ROLE_FLOATS,  /* floating-point numbers */
    AIPC_ROLE_OFFSETS, /* length + 1 integers that never fall */
    AIPC_ROLE_VIEWS,   /* 16-byte string views */
    AIPC_ROLE_BYTES    /* text, binary or anything unknown */
};

typedef struct {
    uint32_t width; /* bytes per element, at least 1; the size need not be a multiple of it */
    uint8_t role;
    bool compact; /* ARROW_IPC_LEVEL_COMPACT */
    bool small_tables;
    bool checksum;
} aipc_encoding;

/* Whether an item of 4, 8 or 16 bytes looks like a float, whose exponent is near its bias, or like a
 * view, which starts with a small length and letters. */
AIPC_INLINE bool aipc_looks_unlike_integer(const uint8_t *item, size_t width) {
    if (width < 16) return (item[width - 1] & 0x7Fu) - 0x30 < 0x20;
    return aipc_load32(item) < 4096 && item[4] >= ' ' && item[4] != 255;
}

/* The likely role of items of which only the width is known, by a vote of some that are not zero. */
AIPC_SHARED uint8_t aipc_guess_role(const uint8_t *items, size_t size, size_t width) {
    if (width != 4 && width != 8 && width != 16)
        return width > 1 ? AIPC_ROLE_VALUES : AIPC_ROLE_BYTES;
    bool offsets = width < 16 && size >= 16 * width && !aipc_load32(items);
    int lead = 0;
    for (size_t step = (size / width / 16 | 1) * width, at = step; at + width <= size; at += step) {
        offsets &=
            aipc_load32(items + at) >= (uint64_t)aipc_load32(items + at - step) + step / width;
        if (memcmp(items + at, aipc_zeros, width))
            lead += aipc_looks_unlike_integer(items + at, width) ? 1 : -1;
    }
    if (lead > 0) return width == 16 ? AIPC_ROLE_VIEWS : AIPC_ROLE_FLOATS;
    return offsets ? AIPC_ROLE_OFFSETS : AIPC_ROLE_VALUES;
}

/* == checksums =================================================================================
 * XXH32 for LZ4 frames and XXH64 for Zstd frames, both with seed 0.  Uses: bytes.
 * `data` may be NULL when `size` is 0.
 */

#ifndef ARROW_IPC_NO_LZ4
#define AIPC_XXH32_1 0x9E3779B1u
#define AIPC_XXH32_2 0x85EBCA77u
#define AIPC_XXH32_3 0xC2B2AE3Du
#define AIPC_XXH32_4 0x27D4EB2Fu
#define AIPC_XXH32_5 0x165667B1u

AIPC_INLINE uint32_t aipc_rotate32(uint32_t x, unsigned by) { return x << by | x >> (32 - by); }

AIPC_INLINE uint32_t aipc_xxh32_round(uint32_t lane, const uint8_t *word) {
    return aipc_rotate32(lane + aipc_load32(word) * AIPC_XXH32_2, 13) * AIPC_XXH32_1;
}

AIPC_SHARED uint32_t aipc_xxh32(const uint8_t *data, size_t size) {
    uint32_t hash = AIPC_XXH32_5;
    size_t left = size;
    if (left >= 16) {
        uint32_t a = AIPC_XXH32_1 + AIPC_XXH32_2, b = AIPC_XXH32_2, c = 0, d = 0 - AIPC_XXH32_1;
        for (; left >= 16; data += 16, left -= 16) {
            a = aipc_xxh32_round(a, data);
            b = aipc_xxh32_round(b, data + 4);
            c = aipc_xxh32_round(c, data + 8);
            d = aipc_xxh32_round(d, data + 12);
        }
        hash =
            aipc_rotate32(a, 1) + aipc_rotate32(b, 7) + aipc_rotate32(c, 12) + aipc_rotate32(d, 18);
    }
    hash += (uint32_t)size;
    for (; left >= 4; data += 4, left -= 4)
        hash = aipc_rotate32(hash + aipc_load32(data) * AIPC_XXH32_3, 17) * AIPC_XXH32_4;
    for (; left; data++, left--)
        hash = aipc_rotate32(hash + *data * AIPC_XXH32_5, 11) * AIPC_XXH32_1;
    hash = (hash ^ hash >> 15) * AIPC_XXH32_2;
    hash = (hash ^ hash >> 13) * AIPC_XXH32_3;
    return hash ^ hash >> 16;
}
#endif /* ARROW_IPC_NO_LZ4 */

#ifndef ARROW_IPC_NO_ZSTD
/* The specification numbers them from 1. */
static const uint64_t aipc_xxh64_primes[6] = {0,
                                              0x9E3779B185EBCA87u,
                                              0xC2B2AE3D27D4EB4Fu,
                                              0x165667B19E3779F9u,
                                              0x85EBCA77C2B2AE63u,
                                              0x27D4EB2F165667C5u};

AIPC_BULKY uint64_t aipc_rotate64(uint64_t x, unsigned by) { return x << by | x >> (64 - by); }

AIPC_BULKY uint64_t aipc_xxh64_times(uint64_t x, int prime) { return x * aipc_xxh64_primes[prime]; }

AIPC_BULKY uint64_t aipc_xxh64_stir(uint64_t x, unsigned turn, int prime) {
    return aipc_xxh64_times(aipc_rotate64(x, turn), prime);
}

AIPC_BULKY uint64_t aipc_xxh64_round(uint64_t lane, uint64_t word) {
    return aipc_xxh64_stir(lane + aipc_xxh64_times(word, 2), 31, 1);
}

/* The hash of `count` stripes of 32 bytes, at least one. */
AIPC_INLINE uint64_t aipc_xxh64_stripes(const uint8_t *data, size_t count) {
    static const uint8_t turns[4] = {1, 7, 12, 18};
    uint64_t lanes[4] = {aipc_xxh64_primes[1] + aipc_xxh64_primes[2], aipc_xxh64_primes[2], 0,
                         0 - aipc_xxh64_primes[1]},
             hash = 0;
    for (; count; count--, data += 32) {
        AIPC_UNROLL_4
        for (size_t i = 0; i < 4; i++)
            lanes[i] = aipc_xxh64_round(lanes[i], aipc_load64(data + 8 * i));
    }
    for (size_t i = 0; i < 4; i++) hash += aipc_rotate64(lanes[i], turns[i]);
    for (size_t i = 0; i < 4; i++)
        hash = aipc_xxh64_times(hash ^ aipc_xxh64_round(0, lanes[i]), 1) + aipc_xxh64_primes[4];
    return hash;
}

AIPC_SHARED uint64_t aipc_xxh64(const uint8_t *data, size_t size) {
    uint64_t hash =
        (size >= 32 ? aipc_xxh64_stripes(data, size / 32) : aipc_xxh64_primes[5]) + size;
    size_t left = size % 32;
    if (size >= 32) data += size - left;
    for (; left >= 8; data += 8, left -= 8) {
        hash ^= aipc_xxh64_round(0, aipc_load64(data));
        hash = aipc_xxh64_stir(hash, 27, 1) + aipc_xxh64_primes[4];
    }
    for (; left >= 4; data += 4, left -= 4) {
        hash ^= aipc_xxh64_times(aipc_load32(data), 1);
        hash = aipc_xxh64_stir(hash, 23, 2) + aipc_xxh64_primes[3];
    }
    for (; left; data++, left--) hash = aipc_xxh64_stir(hash ^ aipc_xxh64_times(*data, 5), 11, 1);
    hash = aipc_xxh64_times(hash ^ hash >> 33, 2);
    hash = aipc_xxh64_times(hash ^ hash >> 29, 3);
    return hash ^ hash >> 32;
}
#endif /* ARROW_IPC_NO_ZSTD */

/* == hot loops =================================================================================
 * A codec's hot loop is an inline function that is compiled once for any CPU and once for AVX2.
 * Both give the same result, and each has its own way to compare 32 bytes.  Uses: bytes.
 */
#if AIPC_CODECS

/* Bit i is set when a[i] equals b[i], for 32 bytes. */
typedef uint32_t (*aipc_compare)(const uint8_t *a, const uint8_t *b);

#if AIPC_X86
AIPC_INLINE uint32_t aipc_equal16(const void *a, const void *b) {
    __m128i x = _mm_loadu_si128((const __m128i *)a), y = _mm_loadu_si128((const __m128i *)b);
    return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(x, y));
}
#elif AIPC_NEON
AIPC_INLINE uint32_t aipc_equal16(const uint8_t *a, const uint8_t *b) {
    uint8x16_t places = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t bits = vandq_u8(vceqq_u8(vld1q_u8(a), vld1q_u8(b)), places);
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
}
#else
AIPC_INLINE uint32_t aipc_equal8(const uint8_t *a, const uint8_t *b) {
    const uint64_t low7 = 0x7F7F7F7F7F7F7F7Fu, x = aipc_load64(a) ^ aipc_load64(b);
    return (uint32_t)(~(((x & low7) + low7) | x | low7) * 0x0002040810204081u >> 56);
}
AIPC_INLINE uint32_t aipc_equal16(const uint8_t *a, const uint8_t *b) {
    return aipc_equal8(a, b) | aipc_equal8(a + 8, b + 8) << 8;
}
#endif

AIPC_INLINE uint32_t aipc_equal32(const uint8_t *a, const uint8_t *b) {
    return aipc_equal16(a, b) | aipc_equal16(a + 16, b + 16) << 16;
}

#if AIPC_X86 && AIPC_TUNED
AIPC_AVX2 AIPC_INLINE uint32_t aipc_equal32_avx2(const uint8_t *a, const uint8_t *b) {
    __m256i x = _mm256_loadu_si256((const __m256i *)(const void *)a);
    __m256i y = _mm256_loadu_si256((const __m256i *)(const void *)b);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(x, y));
}
#endif

/* Defines `name` and, where there is one, its AVX2 twin. Their `body` calls `name`_body, the inline
 * function that holds the loop. It may use `equal`, and `varied`: whether to compile a variant for
 * each kind of input. Beside a twin, which nearly every CPU takes, they would not repay the time. */
#define AIPC_DEFINE_LOOP_FOR(target, compare, variants, type, name, parameters, body) \
    target AIPC_NOINLINE type name parameters { \
        const aipc_compare equal = compare; \
        const bool varied = variants; \
        (void)equal, (void)varied; \
        body; \
    }
#if AIPC_X86 && AIPC_TUNED
#define AIPC_DEFINE_LOOP(type, name, parameters, body) \
    AIPC_DEFINE_LOOP_FOR(, aipc_equal32, false, type, name, parameters, body) \
    AIPC_DEFINE_LOOP_FOR(AIPC_AVX2, aipc_equal32_avx2, true, type, name##_avx2, parameters, body)
#define AIPC_LOOPS_VARY (aipc_cpu() == AIPC_CPU_AVX2)
#define AIPC_BEST_LOOP(name) (AIPC_LOOPS_VARY ? name##_avx2 : name)
#else
#define AIPC_DEFINE_LOOP(type, name, parameters, body) \
    AIPC_DEFINE_LOOP_FOR(, aipc_equal32, AIPC_TUNED, type, name, parameters, body)
#define AIPC_LOOPS_VARY AIPC_TUNED
#define AIPC_BEST_LOOP(name) name
#endif

/* == copies ====================================================================================
 * The literal and match copies of both decoders.  Uses: bytes.
 * A wide copy may read and write up to AIPC_COPY_SLACK bytes past its size; its caller has checked
 * that they lie inside the buffers. A match's offset is at least 1.
 */

enum {
    AIPC_COPY_SLACK = 64,
    AIPC_COPY_LONG = 2048 /* from here on the C library is faster than a wide copy */
};

/* These read before they write, so the two sides may overlap. */
AIPC_INLINE void aipc_copy16(uint8_t *out, const uint8_t *from) {
    uint8_t bytes[16];
    AIPC_COPY(bytes, from, 16);
    AIPC_COPY(out, bytes, 16);
}

AIPC_INLINE void aipc_copy32(uint8_t *out, const uint8_t *from) {
    uint8_t low[16], high[16];
    AIPC_COPY(low, from, 16);
    AIPC_COPY(high, from + 16, 16);
    AIPC_COPY(out, low, 16);
    AIPC_COPY(out + 16, high, 16);
}

/* `from` is at least 32 bytes away from `out`. */
AIPC_INLINE void aipc_copy_wide(uint8_t *out, const uint8_t *from, size_t size) {
    size_t done = 0;
    do {
        aipc_copy32(out + done, from + done);
        aipc_copy32(out + done + 32, from + done + 32);
    } while ((done += 64) < size);
}

/* The first `size` bytes of `low`, at most 7, and the rest of `high`. */
AIPC_INLINE uint64_t aipc_copy_splice(uint64_t low, uint64_t high, size_t size) {
    uint64_t mask = ((uint64_t)1 << 8 * size) - 1;
    return (low & mask) | (high & ~mask);
}

/* A short period is read once and kept in registers. Reading back what was just written would
 * stall the processor at every step. */
AIPC_INLINE void aipc_copy_match_wide(uint8_t *out, size_t offset, size_t size) {
    static const uint64_t repeaters[8] = {
        0x0101010101010101u, 0x0001000100010001u, 0x0001000001000001u, 0x0000000100000001u,
        0x0000010000000001u, 0x0001000000000001u, 0x0100000000000001u, 1};
    const uint8_t *end = out + size;
    if (offset >= 32) {
        aipc_copy_wide(out, out - offset, size);
        return;
    }
    if (offset > 16) {
        for (const uint8_t *period = out - offset; out < end; out += offset) {
            aipc_copy16(out, period);
            aipc_copy16(out + offset - 16, period + offset - 16);
        }
        return;
    }
    uint8_t pattern[16];
    size_t step = offset;
    if (offset > 8) {
        AIPC_COPY(pattern, out - offset, 16);
    } else {
        uint64_t period = aipc_load64(out - offset) & UINT64_MAX >> (64 - 8 * offset);
        aipc_store64(pattern, period * repeaters[offset - 1]);
        aipc_store64(pattern + 8, period * repeaters[offset - 1]);
        if (!(offset & (offset - 1))) step = 16; /* else only a step's first bytes are right */
    }
    do {
        AIPC_COPY(out, pattern, 16);
        AIPC_COPY(out + step, pattern, 16);
        AIPC_COPY(out + 2 * step, pattern, 16);
        AIPC_COPY(out + 3 * step, pattern, 16);
    } while ((out += 4 * step) < end);
}

/* Writes exactly `size` bytes. Each round doubles the stretch that can be copied at once. */
AIPC_NOINLINE void aipc_copy_match_exact(uint8_t *out, size_t offset, size_t size) {
    const uint8_t *from = out - offset;
    for (; size > offset; out += offset, size -= offset, offset *= 2) memcpy(out, from, offset);
    memcpy(out, from, size);
}

/* Whether one aipc_copy32 makes the match. The casts keep compilers from merging two branches that
 * are predicted well into slower arithmetic. */
AIPC_INLINE bool aipc_copy_is_plain(size_t offset, size_t size) {
    return AIPC_LIKELY(size <= 32) && AIPC_LIKELY((uint32_t)size <= (uint32_t)offset);
}

/* Whether a wide copy of `size` bytes is worthwhile, and fits into `room`. */
AIPC_INLINE bool aipc_copy_goes_wide(size_t size, size_t room) {
    return AIPC_TUNED && size < AIPC_COPY_LONG && size + AIPC_COPY_SLACK <= room;
}

/* == frames ====================================================================================
 * What LZ4 and Zstd have in common: a run of frames, some of them skippable, made of blocks of
 * bounded size and decoded from one buffer into another.  Uses: bytes, errors.
 */

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out, *out_end;
    const uint8_t *history; /* the first byte that a match may copy */
    uint8_t *block_end;     /* the end of the room for this block's output */
    bool short_of_room;     /* block_end is set by the buffer, not by the format */
    arrow_ipc_error *error;
} aipc_frames;

typedef struct {
    const char *name;
    uint32_t magic;
    arrow_ipc_status (*decode)(aipc_frames *io, void *scratch); /* the frame after its magic */
} aipc_frame_format;

#define AIPC_FRAMES_FAIL(io, ...) AIPC_FAIL((io)->error, MALFORMED, __VA_ARGS__)

AIPC_COLD void aipc_frames_say_cut_off(const aipc_frames *io) {
    (void)AIPC_FRAMES_FAIL(io, "a frame or one of its blocks is cut off");
}

/* Points `bytes` at the next `size` bytes of input, and steps over them. */
AIPC_INLINE arrow_ipc_status aipc_frames_take(aipc_frames *io, size_t size, const uint8_t **bytes) {
    *bytes = io->in;
    if (size > (size_t)(io->in_end - io->in))
        return aipc_frames_say_cut_off(io), ARROW_IPC_MALFORMED;
    io->in += size;
    return ARROW_IPC_OK;
}

/* Ends the input after its next `size` bytes. The caller puts io->in_end back. */
AIPC_INLINE arrow_ipc_status aipc_frames_narrow(aipc_frames *io, size_t size) {
    const uint8_t *start;
    AIPC_TRY(aipc_frames_take(io, size, &start));
    io->in_end = io->in;
    io->in = start;
    return ARROW_IPC_OK;
}

/* A little-endian number of up to 8 bytes. */
AIPC_APART uint64_t aipc_frames_number(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size) value = value << 8 | bytes[--size];
    return value;
}

/* Starts a block whose header gives `size`, in a frame whose blocks hold up to `block_max`. */
AIPC_NOINLINE arrow_ipc_status aipc_frames_begin_block(aipc_frames *io, size_t size,
                                                       size_t block_max) {
    if (size > block_max)
        return AIPC_FRAMES_FAIL(io, "a block of %zu bytes is over the frame's limit of %zu", size,
                                block_max);
    io->short_of_room = block_max > (size_t)(io->out_end - io->out);
    io->block_end = io->short_of_room ? io->out_end : io->out + block_max;
    return ARROW_IPC_OK;
}

AIPC_INLINE size_t aipc_frames_room(const aipc_frames *io) {
    return (size_t)(io->block_end - io->out);
}

AIPC_COLD arrow_ipc_status aipc_frames_overflow(const aipc_frames *io) {
    if (io->short_of_room)
        return AIPC_FAIL(io->error, LIMIT, "the decoded data is larger than the space for it");
    return AIPC_FRAMES_FAIL(io, "a block decodes to more than the frame's limit");
}

AIPC_COLD arrow_ipc_status aipc_frames_bad_offset(const aipc_frames *io, size_t offset) {
    return AIPC_FRAMES_FAIL(io, "match offset %zu is outside the data decoded so far", offset);
}

static arrow_ipc_status aipc_frames_put(aipc_frames *io, const uint8_t *bytes, size_t size) {
    if (size > aipc_frames_room(io)) return aipc_frames_overflow(io);
    if (bytes != io->out) memmove(io->out, bytes, size);
    io->out += size;
    return ARROW_IPC_OK;
}

AIPC_APART arrow_ipc_status aipc_frames_check_size(const aipc_frames *io, uint64_t declared,
                                                   size_t decoded) {
    if (declared == decoded) return ARROW_IPC_OK;
    return AIPC_FRAMES_FAIL(io, "the frame declares %llu bytes but holds %zu",
                            (unsigned long long)declared, decoded);
}

AIPC_APART arrow_ipc_status aipc_frames_check_sum(aipc_frames *io, uint32_t sum, const char *what) {
    const uint8_t *stored;
    AIPC_TRY(aipc_frames_take(io, 4, &stored));
    if (aipc_load32(stored) == sum) return ARROW_IPC_OK;
    return AIPC_FRAMES_FAIL(io, "the %s checksum does not match", what);
}

static arrow_ipc_status aipc_frames_next(aipc_frames *io, const aipc_frame_format *format,
                                         void *scratch) {
    const uint32_t skippable_magic = 0x184D2A50; /* with any low four bits */
    const uint8_t *bytes;
    AIPC_TRY(aipc_frames_take(io, 4, &bytes));
    uint32_t magic = aipc_load32(bytes);
    io->history = io->out;
    if (magic == format->magic) return format->decode(io, scratch);
    if (magic >> 4 != skippable_magic >> 4)
        return AIPC_FRAMES_FAIL(io, "0x%x is not the magic number of a frame", (unsigned)magic);
    AIPC_TRY(aipc_frames_take(io, 4, &bytes));
    return aipc_frames_take(io, aipc_load32(bytes), &bytes);
}

/* Any of dst may be overwritten, also past `written`. No input is no frames and no output. */
static arrow_ipc_status aipc_frames_decode(const aipc_frame_format *format, void *scratch,
                                           const uint8_t *src, size_t size, uint8_t *dst,
                                           size_t capacity, size_t *written,
                                           arrow_ipc_error *error) {
    uint8_t nowhere = 0;
    *written = 0;
    if (!size) return ARROW_IPC_OK;
    if (!capacity) dst = &nowhere;
    aipc_frames io = {src, src + size, dst, dst + capacity, dst, dst, false, aipc_if_said(error)};
    while (io.in < io.in_end) {
        arrow_ipc_status status = aipc_frames_next(&io, format, scratch);
        if (!status) continue;
        AIPC_SAY_BEFORE(error, "%s: ", format->name);
        aipc_say_offset(error, io.in - src);
        return status;
    }
    *written = (size_t)(io.out - dst);
    return ARROW_IPC_OK;
}
#endif /* AIPC_CODECS */

/* == lz4 decode ================================================================================
 * LZ4 frames of every flavour but those that need a dictionary.  Off: ARROW_IPC_NO_LZ4.
 * Uses: checksums, hot loops, copies, frames.
 * Trusts nothing in src. Wide copies stay inside src and dst. Never allocates or recurses.
 * On failure dst holds garbage and the error holds the src offset.
 */
#ifndef ARROW_IPC_NO_LZ4

#define AIPC_LZ4_MAGIC 0x184D2204u
#define AIPC_LZ4_STORED 0x80000000u /* in a block's size word */

enum {
    AIPC_LZ4_MIN_MATCH = 4,
    AIPC_LZ4_PIECE = 216,  /* a sequence that starts in a piece ends within 256 bytes */
    AIPC_LZ4_INDEXED = 224 /* a piece, rounded up to whole vectors */
};

/* The index is only quick to make where the compiler vectorises loops at -O2. */
#if (AIPC_X86 || AIPC_NEON) && AIPC_TUNED && (defined(__clang__) || (AIPC_GNU && __GNUC__ >= 12))
#define AIPC_LZ4_CAN_INDEX 1
#else
#define AIPC_LZ4_CAN_INDEX 0
#endif

/* The first byte of a frame descriptor. */
enum {
    AIPC_LZ4_HAS_DICTIONARY = 1,
    AIPC_LZ4_RESERVED = 2,
    AIPC_LZ4_HAS_CONTENT_SUM = 4,
    AIPC_LZ4_HAS_CONTENT_SIZE = 8,
    AIPC_LZ4_HAS_BLOCK_SUMS = 16,
    AIPC_LZ4_INDEPENDENT = 32,
    AIPC_LZ4_VERSION_1 = 64
};

/* The part of a block that is still to be decoded. It lives in registers. */
typedef struct {
    const uint8_t *in, *in_end, *history;
    uint8_t *out, *out_end;
} aipc_lz4_cursor;

/* Completes a length whose nibble was 15. A block is at most 4 MiB, so the sum cannot wrap. */
AIPC_INLINE bool aipc_lz4_extend(aipc_lz4_cursor *at, size_t *length) {
    while (at->in < at->in_end) {
        unsigned more = *at->in++;
        *length += more;
        if (more < 255) return true;
    }
    return false;
}

AIPC_COLD arrow_ipc_status aipc_lz4_cut_off(const aipc_frames *io) {
    return AIPC_FRAMES_FAIL(io, "a block ends in the middle of a sequence");
}

/* Decodes any one sequence, and is alone in reporting errors. Only the last has no match.
 * `suits_index` says whether the indexed loop would have been quick with it. */
AIPC_INLINE arrow_ipc_status aipc_lz4_step(aipc_lz4_cursor *at, const aipc_frames *io,
                                           bool *suits_index) {
    size_t token = *at->in++, literals = token >> 4, match = (token & 15) + AIPC_LZ4_MIN_MATCH;
    if (literals == 15 && !aipc_lz4_extend(at, &literals)) return aipc_lz4_cut_off(io);
    size_t input = (size_t)(at->in_end - at->in), room = (size_t)(at->out_end - at->out);
    if (AIPC_LIKELY(aipc_copy_goes_wide(literals, AIPC_MIN(input, room)))) {
        aipc_copy_wide(at->out, at->in, literals);
    } else {
        if (literals != input && literals + 3 > input) return aipc_lz4_cut_off(io);
        if (literals > room) return aipc_frames_overflow(io);
        memcpy(at->out, at->in, literals);
    }
    at->in += literals;
    at->out += literals;
    room -= literals;
    if (literals == input) return ARROW_IPC_OK;

    size_t offset = aipc_load16(at->in);
    at->in += 2;
    if ((token & 15) == 15 && (!aipc_lz4_extend(at, &match) || at->in == at->in_end))
        return aipc_lz4_cut_off(io);
    if (offset - 1 >= (size_t)(at->out - at->history)) return aipc_frames_bad_offset(io, offset);
    if (AIPC_LIKELY(aipc_copy_goes_wide(match, room))) {
        aipc_copy_match_wide(at->out, offset, match);
    } else {
        if (match > room) return aipc_frames_overflow(io);
        aipc_copy_match_exact(at->out, offset, match);
    }
    at->out += match;
    *suits_index = literals <= 32 && match <= 128;
    return ARROW_IPC_OK;
}

/* The three loops below each take one kind of sequence, and stop before any other. Their speed is
 * set by how soon they know where the next token is. The first two find it in a word that they
 * loaded before they knew this token. */

/* 8-byte values that differ from the one before in their low bytes: counters, sorted times. */
AIPC_INLINE void aipc_lz4_run_counting(aipc_lz4_cursor *at) {
    if (at->out - at->history < 8) return;
    uint64_t value = aipc_load64(at->out - 8);
    for (size_t token = *at->in; at->in_end - at->in > 11 && at->out_end - at->out >= 8;) {
        size_t literals = token >> 4;
        if (literals + (token & 15) + AIPC_LZ4_MIN_MATCH != 8) return;
        if (aipc_load16(at->in + 1 + literals) != 8) return;
        value = aipc_copy_splice(aipc_load64(at->in + 1), value, literals);
        aipc_store64(at->out, value);
        token = (uint8_t)(aipc_load64(at->in + 3) >> 8 * literals);
        at->in += 3 + literals;
        at->out += 8;
    }
}

/* Up to 7 literals and a match of up to 16 bytes, as in most columns of numbers. Stops after
 * `stretch` bytes of input. */
AIPC_INLINE void aipc_lz4_run_short(aipc_lz4_cursor *at, ptrdiff_t stretch) {
    if (at->in_end - at->in < 12 || at->out_end - at->out < 24) return;
    const uint8_t *in_limit = at->in + AIPC_MIN(at->in_end - at->in - 11, stretch);
    const uint8_t *out_limit = at->out_end - 23;
    for (size_t token = *at->in; AIPC_LIKELY(token < 128);) {
        size_t literals = token >> 4, match = (token & 15) + AIPC_LZ4_MIN_MATCH;
        size_t offset = aipc_load16(at->in + 1 + literals);
        uint8_t *out = at->out + literals;
        if (AIPC_UNLIKELY(match > 16)) return;
        token = (uint8_t)(aipc_load64(at->in + 3) >> 8 * literals);
        aipc_set_host64(at->out, aipc_host64(at->in + 1));
        if (AIPC_UNLIKELY(offset > (size_t)(out - at->history))) return;
        if (AIPC_LIKELY(offset >= match)) {
            aipc_copy16(out, out - offset);
        } else {
            if (!offset || out_limit - out < AIPC_COPY_SLACK) return;
            aipc_copy_match_wide(out, offset, 16);
        }
        at->in += 3 + literals;
        if (AIPC_UNLIKELY((at->out = out + match) >= out_limit)) return;
        if (AIPC_UNLIKELY(at->in >= in_limit)) return;
    }
}

/* Each byte of a piece of input, read as if it were a token. */
typedef struct {
    uint8_t next[AIPC_LZ4_INDEXED], literals[AIPC_LZ4_INDEXED], match[AIPC_LZ4_INDEXED];
    int8_t extended[AIPC_LZ4_INDEXED]; /* -1 if a byte after the offset adds to the match */
} aipc_lz4_index;

/* Written for the compiler to vectorise. Longer literal runs only need to come out above 32. */
AIPC_INLINE void aipc_lz4_make_index(aipc_lz4_index *index, const uint8_t *in) {
    uint8_t after_offset = 3;
    for (size_t i = 0; i < AIPC_LZ4_INDEXED; i++, after_offset++) {
        uint8_t match = in[i] & 15, more = in[i + 1] < 32 ? in[i + 1] : 32;
        uint8_t long_literals = in[i] >= 0xF0 ? 0xFF : 0, long_match = match == 15 ? 0xFF : 0;
        uint8_t literals = (uint8_t)((in[i] >> 4) + (more & long_literals));
        index->next[i] = (uint8_t)(after_offset + literals - long_literals - long_match);
        index->literals[i] = literals;
        index->match[i] = (uint8_t)(match + AIPC_LZ4_MIN_MATCH);
        index->extended[i] = (int8_t)long_match;
    }
}

/* Both lengths up to 32, with no branch on whether they are extended: text, floats. The index
 * describes the input from `piece` on. */
AIPC_INLINE void aipc_lz4_run_indexed(aipc_lz4_cursor *at, const aipc_lz4_index *index,
                                      const uint8_t *piece) {
    if (at->out_end - at->out <= 64) return;
    const uint8_t *out_limit = at->out_end - 64;
    size_t token = (size_t)(at->in - piece);
    do {
        size_t literals = index->literals[token], next = index->next[token];
        if (AIPC_UNLIKELY(literals > 32)) break;
        ptrdiff_t extended = index->extended[token];
        const uint8_t *after_offset = piece + next + extended;
        size_t offset = aipc_load16(after_offset - 2);
        size_t match = index->match[token] + (size_t)(*after_offset & extended);
        uint8_t *out = at->out + literals;
        aipc_copy32(at->out, after_offset - 2 - literals);
        if (AIPC_UNLIKELY(offset > (size_t)(out - at->history))) break;
        if (aipc_copy_is_plain(offset, match)) {
            aipc_copy32(out, out - offset);
        } else {
            bool extended_again = match == AIPC_LZ4_MIN_MATCH + 15 + 255;
            if (!offset || extended_again || (ptrdiff_t)match > out_limit - out) break;
            aipc_copy_match_wide(out, offset, match);
        }
        token = next;
        if (AIPC_UNLIKELY((at->out = out + match) >= out_limit)) break;
    } while (AIPC_LIKELY(token < AIPC_LZ4_PIECE));
    at->in = piece + token;
}

/* Decodes up to `pieces` pieces of input by their index. */
AIPC_INLINE arrow_ipc_status aipc_lz4_pieces(aipc_lz4_cursor *at, const aipc_frames *io,
                                             ptrdiff_t pieces) {
    aipc_lz4_index index;
    bool suits_index;
    while (pieces-- && at->in_end - at->in > 256) {
        const uint8_t *piece = at->in;
        aipc_lz4_make_index(&index, piece);
        do {
            aipc_lz4_run_indexed(at, &index, piece);
            if (at->in - piece >= AIPC_LZ4_PIECE) break;
            AIPC_TRY(aipc_lz4_step(at, io, &suits_index));
        } while (at->in - piece < AIPC_LZ4_PIECE && at->in < at->in_end);
    }
    return ARROW_IPC_OK;
}

/* Starts with the short loop. `regret` rises when that stops soon at a sequence that the indexed
 * loop would have taken, and falls otherwise; the higher it is, the more goes to the indexed one. */
AIPC_INLINE arrow_ipc_status aipc_lz4_loops(aipc_lz4_cursor *at, const aipc_frames *io,
                                            bool varied) {
    const ptrdiff_t long_stretch = 1024, short_stretch = 32, patience = 512;
    ptrdiff_t stretch = long_stretch, regret = 0;
    while (at->in < at->in_end) {
        const uint8_t *start = at->in;
        bool suits_index = false;
        if (AIPC_TUNED) aipc_lz4_run_short(at, stretch);
        ptrdiff_t run = at->in - start;
        if (AIPC_TUNED && varied && run >= stretch) {
            aipc_lz4_run_counting(at);
            stretch = at->in - start > run + 64 ? short_stretch : long_stretch;
        }
        AIPC_TRY(aipc_lz4_step(at, io, &suits_index));
        regret += (suits_index ? 64 : -32) - run;
        regret = AIPC_MIN(AIPC_MAX(regret, 0), 8 * patience);
        if (AIPC_LZ4_CAN_INDEX && varied && regret > patience && stretch == long_stretch)
            AIPC_TRY(aipc_lz4_pieces(at, io, (regret - patience) / 16 + 1));
    }
    return ARROW_IPC_OK;
}

AIPC_INLINE arrow_ipc_status aipc_lz4_block_body(aipc_frames *io, const uint8_t *in, size_t size,
                                                 bool varied) {
    aipc_lz4_cursor at = {in, in + size, io->history, io->out, io->block_end};
    arrow_ipc_status status = aipc_lz4_loops(&at, io, varied);
    if (status) io->in = at.in;
    io->out = at.out;
    return status;
}

AIPC_DEFINE_LOOP(arrow_ipc_status, aipc_lz4_block,
                 (aipc_frames * io, const uint8_t *in, size_t size),
                 return aipc_lz4_block_body(io, in, size, varied))

typedef struct {
    unsigned flags;
    size_t block_max;
    uint64_t content_size;
} aipc_lz4_header;

static arrow_ipc_status aipc_lz4_read_header(aipc_frames *io, aipc_lz4_header *header) {
    const uint8_t *start, *rest;
    AIPC_TRY(aipc_frames_take(io, 2, &start));
    unsigned flags = header->flags = start[0], sizes = start[1];
    if ((flags & (0xC0 | AIPC_LZ4_RESERVED)) != AIPC_LZ4_VERSION_1 || (sizes & 0xCF) != 0x40)
        return AIPC_FRAMES_FAIL(io, "the frame has an unknown version or reserved bits");
    size_t size_bytes = flags & AIPC_LZ4_HAS_CONTENT_SIZE ? 8 : 0;
    size_t optional = size_bytes + (flags & AIPC_LZ4_HAS_DICTIONARY ? 4 : 0);
    AIPC_TRY(aipc_frames_take(io, optional + 1, &rest));
    if (rest[optional] != (uint8_t)(aipc_xxh32(start, 2 + optional) >> 8))
        return AIPC_FRAMES_FAIL(io, "the header checksum does not match");
    if (flags & AIPC_LZ4_HAS_DICTIONARY)
        return AIPC_FAIL(io->error, UNSUPPORTED, "the frame needs a dictionary");
    header->block_max = (size_t)256 << 2 * (sizes >> 4);
    header->content_size = aipc_frames_number(rest, size_bytes);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_lz4_frame(aipc_frames *io, void *unused) {
    const uint8_t *content = io->out, *bytes;
    aipc_lz4_header header;
    (void)unused;
    AIPC_TRY(aipc_lz4_read_header(io, &header));
    for (;;) {
        AIPC_TRY(aipc_frames_take(io, 4, &bytes));
        uint32_t word = aipc_load32(bytes);
        if (!word) break;
        size_t size = word & ~AIPC_LZ4_STORED;
        AIPC_TRY(aipc_frames_begin_block(io, size, header.block_max));
        AIPC_TRY(aipc_frames_take(io, size, &bytes));
        if (header.flags & AIPC_LZ4_HAS_BLOCK_SUMS)
            AIPC_TRY(aipc_frames_check_sum(io, aipc_xxh32(bytes, size), "block"));
        if (header.flags & AIPC_LZ4_INDEPENDENT) io->history = io->out;
        if (word & AIPC_LZ4_STORED)
            AIPC_TRY(aipc_frames_put(io, bytes, size));
        else
            AIPC_TRY(AIPC_BEST_LOOP(aipc_lz4_block)(io, bytes, size));
    }
    size_t size = (size_t)(io->out - content);
    if (header.flags & AIPC_LZ4_HAS_CONTENT_SIZE)
        AIPC_TRY(aipc_frames_check_size(io, header.content_size, size));
    if (!(header.flags & AIPC_LZ4_HAS_CONTENT_SUM)) return ARROW_IPC_OK;
    return aipc_frames_check_sum(io, aipc_xxh32(content, size), "content");
}

AIPC_SHARED arrow_ipc_status aipc_lz4_decode(const uint8_t *src, size_t size, uint8_t *dst,
                                             size_t capacity, size_t *written,
                                             arrow_ipc_error *error) {
    const aipc_frame_format format = {"LZ4", AIPC_LZ4_MAGIC, aipc_lz4_frame};
    return aipc_frames_decode(&format, NULL, src, size, dst, capacity, written, error);
}
#endif /* ARROW_IPC_NO_LZ4 */

/* == zstd format ===============================================================================
 * The numbers and tables of RFC 8878 that decoder and encoder share.  Uses: bytes.
 * Off: ARROW_IPC_NO_ZSTD.
 */
#ifndef ARROW_IPC_NO_ZSTD

#define AIPC_ZSTD_MAGIC 0xFD2FB528u
#define AIPC_ZSTD_BLOCK_MAX ((size_t)128 << 10)

enum {
    AIPC_ZSTD_MIN_MATCH = 3,
    AIPC_ZSTD_MAX_CODES = 53,      /* in the largest alphabet of a sequence's fields */
    AIPC_ZSTD_LONG_COUNT = 0x7F00, /* the first sequence count that takes three bytes */
    AIPC_HUFFMAN_MAX_BITS = 11,
    AIPC_HUFFMAN_WEIGHT_LOG = 6, /* the largest FSE table for Huffman weights */
    AIPC_FSE_MIN_LOG = 5,
    AIPC_FSE_MAX_LOG = 9
};

/* Single bits of a frame header's first byte. */
enum { AIPC_ZSTD_HAS_CHECKSUM = 4, AIPC_ZSTD_RESERVED = 8, AIPC_ZSTD_SINGLE_SEGMENT = 32 };

enum { AIPC_ZSTD_BLOCK_RAW, AIPC_ZSTD_BLOCK_RLE, AIPC_ZSTD_BLOCK_COMPRESSED };
enum {
    AIPC_ZSTD_LITERALS_RAW,
    AIPC_ZSTD_LITERALS_RLE,
    AIPC_ZSTD_LITERALS_HUFFMAN,
    AIPC_ZSTD_LITERALS_TREELESS
};
enum { AIPC_ZSTD_MODE_PREDEFINED, AIPC_ZSTD_MODE_RLE, AIPC_ZSTD_MODE_FSE, AIPC_ZSTD_MODE_REPEAT };

/* A sequence's fields, in the order of their tables: literal length, offset, match length. */
enum { AIPC_ZSTD_LL, AIPC_ZSTD_OF, AIPC_ZSTD_ML, AIPC_ZSTD_FIELDS };

/* How many extra bits follow each length code. Offset code n has n. A code stands for the values
 * after those of the code before, and its extra bits are their low bits. */
static const uint8_t aipc_zstd_ll_bits[36] = {0, 0, 0, 0, 0, 0,  0,  0,  0,  0,  0,  0,
                                              0, 0, 0, 0, 1, 1,  1,  1,  2,  2,  3,  3,
                                              4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

static const uint8_t aipc_zstd_ml_bits[53] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  0,  0,  0,  0,  0,  0, 0,
    0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

/* How the 1 << log cells of an FSE table are shared out. A count of -1 marks a rare symbol, which
 * takes one cell. */
typedef struct {
    uint8_t log, symbols;
    int16_t counts[AIPC_ZSTD_MAX_CODES];
} aipc_fse_distribution;

typedef struct {
    uint8_t max_log, max_code;
    uint8_t log, symbols; /* these and the counts are the predefined distribution */
    int8_t counts[AIPC_ZSTD_MAX_CODES];
} aipc_zstd_field;

static const aipc_zstd_field aipc_zstd_fields[AIPC_ZSTD_FIELDS] = {
    {9, 35, 6, 36, {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
                    2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1}},
    {8, 31, 5, 29, {1, 1, 1, 1, 1, 1, 2, 2, 2, 1,  1,  1,  1,  1, 1,
                    1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1}},
    {9, 52, 6, 53, {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
                    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}}};

AIPC_SHARED void aipc_zstd_predefine(const aipc_zstd_field *field, aipc_fse_distribution *out) {
    out->log = field->log;
    out->symbols = field->symbols;
    for (size_t i = 0; i < AIPC_ZSTD_MAX_CODES; i++) out->counts[i] = field->counts[i];
}

/* Gives each of the table's cells its symbol. The counts must add up to the number of cells. */
AIPC_SHARED void aipc_fse_spread(const aipc_fse_distribution *distribution, uint8_t *cells) {
    uint8_t in_order[(1 << AIPC_FSE_MAX_LOG) + 8], rare[AIPC_ZSTD_MAX_CODES + 1];
    size_t size = (size_t)1 << distribution->log, common_cells = 0, rare_cells = 0;
    for (unsigned symbol = 0; symbol < distribution->symbols; symbol++) {
        int count = distribution->counts[symbol], done = 0;
        do aipc_set_host64(in_order + common_cells + done, symbol * UINT64_C(0x0101010101010101));
        while ((done += 8) < count);
        common_cells += (size_t)AIPC_MAX(count, 0);
        rare[rare_cells] = (uint8_t)symbol;
        rare_cells += count < 0;
    }
    /* The walk visits every cell once. Those at the top are then given to the rare symbols. */
    size_t step = (size >> 1) + (size >> 3) + 3, at = 0;
    for (size_t visited = 0, next = 0; visited < size; visited++, at = (at + step) & (size - 1)) {
        cells[at] = in_order[next];
        next += at < common_cells;
    }
    for (size_t i = 0; i < rare_cells; i++) cells[size - 1 - i] = rare[i];
}

/* == backward bits =============================================================================
 * Zstd's bit streams, which are read from their last bit to their first.  Uses: bytes.
 * A load takes in up to 7 bytes before the stream, where a frame has its headers. So a reader has
 * no special case at its end: it only checks for an overrun before each load.
 */

typedef struct {
    const uint8_t *start;
    const uint8_t *at; /* the top byte of the window */
    uint64_t window;
    unsigned unread; /* the window's low bits that are still to be read, at most 63 */
} aipc_backward;

/* Readies at least 56 bits, some of them from before the stream if it has fewer left. Returns
 * false, having loaded nothing, if such bits were already read. */
AIPC_INLINE bool aipc_backward_load(aipc_backward *bits) {
    const uint8_t *at = bits->at - 7 + (bits->unread >> 3);
    if (AIPC_UNLIKELY(at < bits->start)) return false;
    bits->at = at;
    bits->window = aipc_load64(at - 7);
    bits->unread |= 56;
    return true;
}

/* The stream begins under the highest set bit of its last byte. */
AIPC_INLINE bool aipc_backward_open(aipc_backward *bits, const uint8_t *start, size_t size) {
    if (!size || !start[size - 1]) return false;
    bits->start = start;
    bits->at = start + size - 1;
    bits->unread = 56 + aipc_high_bit(*bits->at);
    return aipc_backward_load(bits);
}

/* Up to 31 bits. */
AIPC_BULKY size_t aipc_backward_read(aipc_backward *bits, unsigned count) {
    bits->unread -= count;
    return (size_t)(bits->window >> bits->unread) & (((size_t)1 << count) - 1);
}

/* Negative after an overrun. */
AIPC_INLINE ptrdiff_t aipc_backward_left(const aipc_backward *bits) {
    return 8 * (bits->at - bits->start) + (ptrdiff_t)bits->unread - 56;
}

/* == fse decode ================================================================================
 * Decoding tables for finite state entropy.  Uses: frames, zstd format, backward bits.
 */

/* Where the tables lie among the states: for each field of a sequence, the largest that a block may
 * describe and the predefined one; then one for Huffman weights. */
static const uint16_t aipc_fse_described[AIPC_ZSTD_FIELDS] = {0, 512, 768};
static const uint16_t aipc_fse_predefined[AIPC_ZSTD_FIELDS] = {1280, 1344, 1376};
enum { AIPC_FSE_WEIGHTS = 1440, AIPC_FSE_STATES = 1504 };

/* The states of several tables. A state's value is `base` plus the next `extra_bits` bits, and
 * its successor is `next` plus the next `state_bits` bits. An array for each member lets the
 * processor index them all by the state itself, with no address to compute. */
typedef struct {
    uint32_t base[AIPC_FSE_STATES];
    uint16_t next[AIPC_FSE_STATES];
    uint8_t state_bits[AIPC_FSE_STATES], extra_bits[AIPC_FSE_STATES];
    uint8_t spare[1 << AIPC_FSE_MAX_LOG]; /* scratch, which others may use between builds */
} aipc_fse_decoder;

/* What the symbols of an alphabet stand for: the bases of symbols 0 and 2 give all the others. */
typedef struct {
    const uint8_t *extra_bits;
    uint16_t first_base, third_base;
} aipc_fse_alphabet;

/* The base of the symbol after the one that has `base`. */
AIPC_INLINE uint32_t aipc_fse_next_base(aipc_fse_alphabet alphabet, unsigned symbol,
                                        uint32_t base) {
    return symbol == 1 ? alphabet.third_base : base + ((uint32_t)1 << alphabet.extra_bits[symbol]);
}

/* At least 25 bits from bit `at` of `size` bytes, with zeros past their end. */
AIPC_INLINE unsigned aipc_fse_bits_at(const uint8_t *in, size_t size, size_t at) {
    size_t byte = at >> 3;
    if (AIPC_LIKELY(byte + 4 <= size)) return aipc_load32(in + byte) >> (at & 7);
    return byte < size ? (unsigned)aipc_frames_number(in + byte, size - byte) >> (at & 7) : 0;
}

static arrow_ipc_status aipc_fse_read_distribution(aipc_frames *io, unsigned max_log,
                                                   unsigned max_symbol,
                                                   aipc_fse_distribution *distribution) {
    const uint8_t *in = io->in;
    size_t size = (size_t)(io->in_end - in), at = 4;
    unsigned log = (aipc_fse_bits_at(in, size, 0) & 15) + AIPC_FSE_MIN_LOG, symbol = 0;
    if (log > max_log)
        return AIPC_FRAMES_FAIL(io, "an FSE table's accuracy of %u is over %u", log, max_log);
    memset(distribution->counts, 0, sizeof distribution->counts);
    for (unsigned cells_left = 1u << log; cells_left;) {
        if (symbol > max_symbol) return AIPC_FRAMES_FAIL(io, "an FSE table has too many symbols");
        /* The value is 0 to cells_left + 1. The `spare` smallest ones take a bit less. */
        unsigned width = aipc_high_bit(cells_left + 1), top = 1u << width;
        unsigned spare = 2 * top - 2 - cells_left, word = aipc_fse_bits_at(in, size, at);
        unsigned value = word & (top - 1), is_long = value >= spare;
        value += (top - spare) & (0 - (is_long & word >> width));
        at += width + is_long;
        distribution->counts[symbol++] = (int16_t)((int)value - 1);
        cells_left -= value ? value - 1 : 1;
        if (value != 1) continue;
        for (unsigned zeros = 3; zeros == 3 && symbol <= max_symbol; at += 2)
            symbol += zeros = aipc_fse_bits_at(in, size, at) & 3;
    }
    distribution->log = (uint8_t)log;
    distribution->symbols = (uint8_t)symbol;
    return aipc_frames_take(io, (at + 7) >> 3, &in);
}

AIPC_INLINE void aipc_fse_set(aipc_fse_decoder *fse, size_t state, uint32_t base,
                              uint8_t extra_bits, size_t next, unsigned state_bits) {
    fse->base[state] = base;
    fse->extra_bits[state] = extra_bits;
    fse->next[state] = (uint16_t)next;
    fse->state_bits[state] = (uint8_t)state_bits;
}

/* Fills the states from `first` on. */
static void aipc_fse_build(aipc_fse_decoder *fse, const aipc_fse_distribution *distribution,
                           aipc_fse_alphabet alphabet, size_t first) {
    uint32_t ranks[AIPC_ZSTD_MAX_CODES], bases[AIPC_ZSTD_MAX_CODES], base = alphabet.first_base;
    unsigned log = distribution->log;
    size_t size = (size_t)1 << log;
    aipc_fse_spread(distribution, fse->spare);
    for (unsigned symbol = 0; symbol < distribution->symbols; symbol++) {
        ranks[symbol] = (uint32_t)AIPC_MAX(distribution->counts[symbol], 1);
        base = aipc_fse_next_base(alphabet, symbol, bases[symbol] = base);
    }
    for (size_t state = first; state < first + size; state++) {
        unsigned symbol = fse->spare[state - first], rank = ranks[symbol]++;
        unsigned bits = log - aipc_high_bit(rank);
        aipc_fse_set(fse, state, bases[symbol], alphabet.extra_bits[symbol],
                     first + (rank << bits) - size, bits);
    }
}

AIPC_INLINE size_t aipc_fse_value(const aipc_fse_decoder *fse, size_t state, aipc_backward *bits) {
    return fse->base[state] + (uint32_t)aipc_backward_read(bits, fse->extra_bits[state]);
}

AIPC_BULKY size_t aipc_fse_next(const aipc_fse_decoder *fse, size_t state, aipc_backward *bits) {
    return fse->next[state] + aipc_backward_read(bits, fse->state_bits[state]);
}

/* == huffman tables ============================================================================
 * From the weights at the head of Zstd's coded literals to look-up tables.
 * Uses: frames, backward bits, fse decode.
 */

enum { AIPC_HUFFMAN_CELLS = 1 << AIPC_HUFFMAN_MAX_BITS };

typedef struct {
    uint8_t of[256];
    uint8_t rank[256];  /* among the symbols of the same weight */
    uint32_t tally[16]; /* of each weight */
    size_t count;
} aipc_huffman_weights;

/* A cell of either table has the number of bits that it uses up in its low six bits. */
typedef struct {
    /* By the next `depth` bits: a symbol << 8. The last eight are slack for wide stores. */
    uint16_t singles[AIPC_HUFFMAN_CELLS + 8];
    /* By the next 11 bits: up to three symbols << 6, and their number << 30. */
    uint32_t groups[AIPC_TUNED ? AIPC_HUFFMAN_CELLS : 1];
    aipc_huffman_weights weights;
    unsigned depth; /* 0 when there is no table */
    bool has_groups;
} aipc_huffman_decoder;

AIPC_INLINE void aipc_huffman_weigh(aipc_huffman_weights *weights, size_t symbol, unsigned weight) {
    weights->of[symbol] = (uint8_t)weight;
    weights->rank[symbol] = (uint8_t)weights->tally[weight]++;
    weights->count = symbol + 1;
}

/* Two states take turns on one stream. When it runs dry, the other state holds the last weight. */
static arrow_ipc_status aipc_huffman_read_coded_weights(aipc_frames *io, aipc_fse_decoder *fse,
                                                        aipc_huffman_weights *weights) {
    /* The first 16 literal length codes stand for themselves, as weights do. */
    const aipc_fse_alphabet small_numbers = {aipc_zstd_ll_bits, 0, 2};
    aipc_fse_distribution distribution;
    aipc_backward bits;
    AIPC_TRY(aipc_fse_read_distribution(io, AIPC_HUFFMAN_WEIGHT_LOG, AIPC_HUFFMAN_MAX_BITS,
                                        &distribution));
    aipc_fse_build(fse, &distribution, small_numbers, AIPC_FSE_WEIGHTS);
    if (!aipc_backward_open(&bits, io->in, (size_t)(io->in_end - io->in)) ||
        aipc_backward_left(&bits) < 2 * distribution.log)
        return AIPC_FRAMES_FAIL(io, "the stream of Huffman weights is damaged");
    io->in = io->in_end;
    size_t state = AIPC_FSE_WEIGHTS + aipc_backward_read(&bits, distribution.log);
    size_t other = AIPC_FSE_WEIGHTS + aipc_backward_read(&bits, distribution.log);
    size_t count = 0;
    while (aipc_backward_load(&bits)) {
        /* Eight steps fit one load. Near either end there is a check after each. */
        size_t stop = count + (AIPC_TUNED && bits.at - bits.start >= 6 && count < 246 ? 8 : 1);
        if (count == 254) return AIPC_FRAMES_FAIL(io, "there are too many Huffman weights");
        do {
            size_t next = aipc_fse_next(fse, state, &bits);
            aipc_huffman_weigh(weights, count, fse->base[state]);
            state = other;
            other = next;
        } while (++count < stop);
    }
    aipc_huffman_weigh(weights, count, fse->base[state]);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_huffman_read_weights(aipc_frames *io, aipc_fse_decoder *fse,
                                                  aipc_huffman_weights *weights) {
    const uint8_t *in, *in_end = io->in_end;
    memset(weights->tally, 0, sizeof weights->tally);
    AIPC_TRY(aipc_frames_take(io, 1, &in));
    if (in[0] < 128) {
        AIPC_TRY(aipc_frames_narrow(io, in[0]));
        AIPC_TRY(aipc_huffman_read_coded_weights(io, fse, weights));
        io->in_end = in_end;
        return ARROW_IPC_OK;
    }
    size_t count = in[0] - 127u;
    AIPC_TRY(aipc_frames_take(io, (count + 1) / 2, &in));
    for (size_t i = 0; i < count; i++)
        aipc_huffman_weigh(weights, i, (unsigned)in[i / 2] >> (i & 1 ? 0 : 4) & 15);
    return ARROW_IPC_OK;
}

/* May write up to seven cells more. */
AIPC_INLINE void aipc_huffman_fill(uint16_t *cells, size_t count, uint16_t cell) {
    const uint64_t eight[2] = {cell * UINT64_C(0x0001000100010001),
                               cell * UINT64_C(0x0001000100010001)};
    const size_t step = AIPC_TUNED ? 8 : 1;
    size_t done = 0;
    do AIPC_COPY(cells + done, AIPC_TUNED ? (const void *)eight : &cell, 2 * step);
    while ((done += step) < count);
}

/* A symbol of weight w > 0 takes 1 << (w - 1) cells, the lightest first. `sorted` is scratch. */
static void aipc_huffman_build_singles(aipc_huffman_decoder *huffman, uint8_t sorted[256]) {
    const aipc_huffman_weights *weights = &huffman->weights;
    uint32_t starts[AIPC_HUFFMAN_MAX_BITS + 2] = {0}, depth = huffman->depth;
    for (size_t weight = 0; weight <= depth; weight++)
        starts[weight + 1] = starts[weight] + weights->tally[weight];
    for (size_t symbol = 0, count = weights->count; symbol < count; symbol++)
        sorted[starts[weights->of[symbol]] + weights->rank[symbol]] = (uint8_t)symbol;
    uint16_t *cells = huffman->singles;
    for (uint32_t weight = 1, i = starts[1]; weight <= depth; weight++) {
        for (size_t span = (size_t)1 << (weight - 1); i < starts[weight + 1]; i++, cells += span) {
            aipc_huffman_fill(cells, span,
                              (uint16_t)((uint32_t)sorted[i] << 8 | (depth + 1 - weight)));
        }
    }
}

static arrow_ipc_status aipc_huffman_read_table(aipc_huffman_decoder *huffman, aipc_frames *io,
                                                aipc_fse_decoder *fse) {
    aipc_huffman_weights *weights = &huffman->weights;
    uint32_t cells = 0;
    AIPC_TRY(aipc_huffman_read_weights(io, fse, weights));
    for (unsigned weight = 1; weight < 16; weight++)
        cells += weights->tally[weight] << (weight - 1);
    /* The last weight is left out: it is the one that fills the table. */
    unsigned depth = aipc_high_bit(cells | 1) + 1;
    uint32_t rest = ((uint32_t)1 << depth) - cells;
    if (!cells || depth > AIPC_HUFFMAN_MAX_BITS || rest & (rest - 1))
        return AIPC_FRAMES_FAIL(io, "the Huffman weights make no complete code of up to 11 bits");
    aipc_huffman_weigh(weights, weights->count, aipc_high_bit(rest) + 1);
    if (!weights->tally[1]) return AIPC_FRAMES_FAIL(io, "no Huffman weight is 1");
    huffman->depth = depth;
    huffman->has_groups = false;
    aipc_huffman_build_singles(huffman, fse->spare);
    return ARROW_IPC_OK;
}

#if AIPC_TUNED
/* The cell of the code that 11 bits begin with. */
AIPC_INLINE uint32_t aipc_huffman_single(const aipc_huffman_decoder *huffman, size_t bits) {
    bits &= AIPC_HUFFMAN_CELLS - 1;
    return huffman->singles[bits >> (AIPC_HUFFMAN_MAX_BITS - huffman->depth)];
}

/* The codes that lie wholly within 11 bits, up to three. */
AIPC_INLINE uint32_t aipc_huffman_group(const aipc_huffman_decoder *huffman, uint32_t first,
                                        size_t bits) {
    const uint32_t one = (uint32_t)1 << 30;
    uint32_t second = aipc_huffman_single(huffman, bits << (first & 63));
    uint32_t third = aipc_huffman_single(huffman, bits << ((first + second) & 31));
    uint32_t group =
        one + (first & 63) + (first >> 8 << 6) + (second >> 8 << 14) + (third >> 8 << 22);
    group += ((first + second) & 63) <= AIPC_HUFFMAN_MAX_BITS ? one + (second & 63) : 0;
    group += ((first + second + third) & 63) <= AIPC_HUFFMAN_MAX_BITS ? one + (third & 63) : 0;
    return group;
}

/* Codes of one length are neighbours, and their groups differ only in the first symbol. */
static void aipc_huffman_build_groups(aipc_huffman_decoder *huffman) {
    uint32_t *groups = huffman->groups, before = 0;
    for (size_t at = 0; at < AIPC_HUFFMAN_CELLS;) {
        uint32_t single = aipc_huffman_single(huffman, at), change = (single - before) >> 2;
        size_t span = (size_t)AIPC_HUFFMAN_CELLS >> (single & 63), end = at + span;
        if ((single ^ before) & 63)
            for (; at < end; at++) groups[at] = aipc_huffman_group(huffman, single, at);
        for (; at < end; at++) groups[at] = groups[at - span] + change;
        before = single;
    }
    huffman->has_groups = true;
}
#endif

/* == huffman decode ============================================================================
 * Zstd's coded literals, in one stream or four.
 * Uses: hot loops, frames, backward bits, huffman tables.
 * Each look-up waits for the one before it in its stream. So speed comes from running streams side
 * by side, and then from several symbols a look-up or from two places in each stream at once.
 */

enum {
    AIPC_HUFFMAN_ROUND = 5,          /* look-ups that one load is good for */
    AIPC_HUFFMAN_GROUPS_FROM = 16384 /* literals that pay for building the groups */
};

typedef struct {
    aipc_backward bits;
    uint8_t *out, *out_end;
} aipc_huffman_reader;

/* A stream while it is decoded. The next bits are at the top of the window, and a set bit behind
 * them marks how many were used, which saves counting them. */
typedef struct {
    const uint8_t *at;
    uint64_t window;
    uint8_t *out;
} aipc_huffman_lane;

AIPC_INLINE aipc_huffman_lane aipc_huffman_enter(const aipc_huffman_reader *stream) {
    aipc_huffman_lane lane = {stream->bits.at, (uint64_t)1 << (63 - stream->bits.unread),
                              stream->out};
    return lane;
}

AIPC_INLINE void aipc_huffman_leave(aipc_huffman_reader *stream, aipc_huffman_lane lane) {
    stream->bits.at = lane.at;
    stream->bits.unread = 63 - aipc_low_bit(lane.window);
    stream->out = lane.out;
}

/* Starts a round. The stream must not have been overrun. */
AIPC_INLINE void aipc_huffman_load(aipc_huffman_lane *lane) {
    size_t used = aipc_low_bit(lane->window);
    lane->at -= used >> 3;
    lane->window = (2 * aipc_load64(lane->at - 7) + 1) << (used & 7);
}

/* `shift` is 64 - depth. A group writes four bytes, whatever it holds. */
AIPC_INLINE void aipc_huffman_look_up(const aipc_huffman_decoder *huffman, unsigned shift,
                                      bool grouped, aipc_huffman_lane *lane) {
    uint32_t cell = grouped ? huffman->groups[lane->window >> (64 - AIPC_HUFFMAN_MAX_BITS)]
                            : huffman->singles[lane->window >> shift];
    lane->window <<= cell & 63;
    if (grouped) aipc_store32(lane->out, cell >> 6);
    if (!grouped) *lane->out = (uint8_t)(cell >> 8);
    lane->out += grouped ? cell >> 30 : 1;
}

/* Decodes up to `count` symbols of one stream, and stops early if it runs dry. */
AIPC_NOINLINE void aipc_huffman_run_one(const aipc_huffman_decoder *huffman,
                                        aipc_huffman_reader *stream, ptrdiff_t count) {
    const uint8_t *start = stream->bits.start;
    aipc_huffman_lane lane = aipc_huffman_enter(stream);
    unsigned shift = 64 - huffman->depth;
    count = AIPC_MIN(count, stream->out_end - lane.out);
    for (; count > 0; count -= AIPC_HUFFMAN_ROUND) {
        if (lane.at - (aipc_low_bit(lane.window) >> 3) < start) break;
        aipc_huffman_load(&lane);
        for (ptrdiff_t i = AIPC_MIN(count, (ptrdiff_t)AIPC_HUFFMAN_ROUND); i; i--)
            aipc_huffman_look_up(huffman, shift, false, &lane);
    }
    aipc_huffman_leave(stream, lane);
}

#if AIPC_TUNED
/* Members, not an array, so that compilers keep them in registers. */
typedef struct {
    aipc_huffman_lane a, b, c, d;
} aipc_huffman_lanes;

AIPC_INLINE aipc_huffman_lanes aipc_huffman_enter_four(aipc_huffman_reader *const streams[4]) {
    aipc_huffman_lanes lanes = {aipc_huffman_enter(streams[0]), aipc_huffman_enter(streams[1]),
                                aipc_huffman_enter(streams[2]), aipc_huffman_enter(streams[3])};
    return lanes;
}

AIPC_INLINE void aipc_huffman_leave_four(aipc_huffman_reader *const streams[4],
                                         const aipc_huffman_lanes *lanes) {
    aipc_huffman_leave(streams[0], lanes->a);
    aipc_huffman_leave(streams[1], lanes->b);
    aipc_huffman_leave(streams[2], lanes->c);
    aipc_huffman_leave(streams[3], lanes->d);
}

AIPC_INLINE void aipc_huffman_load_four(aipc_huffman_lanes *lanes) {
    aipc_huffman_load(&lanes->a);
    aipc_huffman_load(&lanes->b);
    aipc_huffman_load(&lanes->c);
    aipc_huffman_load(&lanes->d);
}

AIPC_INLINE void aipc_huffman_look_up_four(const aipc_huffman_decoder *huffman, unsigned shift,
                                           bool grouped, aipc_huffman_lanes *lanes) {
    aipc_huffman_look_up(huffman, shift, grouped, &lanes->a);
    aipc_huffman_look_up(huffman, shift, grouped, &lanes->b);
    aipc_huffman_look_up(huffman, shift, grouped, &lanes->c);
    aipc_huffman_look_up(huffman, shift, grouped, &lanes->d);
}

typedef enum { AIPC_HUFFMAN_FOUR, AIPC_HUFFMAN_FOUR_GROUPED, AIPC_HUFFMAN_EIGHT } aipc_huffman_loop;

AIPC_INLINE void aipc_huffman_rounds(const aipc_huffman_decoder *huffman, aipc_huffman_loop loop,
                                     aipc_huffman_reader *const *streams, ptrdiff_t rounds) {
    const bool eight = loop == AIPC_HUFFMAN_EIGHT, grouped = loop == AIPC_HUFFMAN_FOUR_GROUPED;
    unsigned shift = 64 - huffman->depth;
    aipc_huffman_lanes lanes = aipc_huffman_enter_four(streams), more = lanes;
    if (eight) more = aipc_huffman_enter_four(streams + 4);
    do {
        aipc_huffman_load_four(&lanes);
        if (eight) aipc_huffman_load_four(&more);
        for (int i = 0; i < AIPC_HUFFMAN_ROUND; i++) {
            aipc_huffman_look_up_four(huffman, shift, grouped, &lanes);
            if (eight) aipc_huffman_look_up_four(huffman, shift, false, &more);
        }
    } while (--rounds);
    aipc_huffman_leave_four(streams, &lanes);
    if (eight) aipc_huffman_leave_four(streams + 4, &more);
}

AIPC_INLINE void aipc_huffman_run_body(const aipc_huffman_decoder *huffman, aipc_huffman_loop loop,
                                       aipc_huffman_reader *const *streams, ptrdiff_t rounds) {
    if (loop == AIPC_HUFFMAN_FOUR)
        aipc_huffman_rounds(huffman, AIPC_HUFFMAN_FOUR, streams, rounds);
    else if (loop == AIPC_HUFFMAN_FOUR_GROUPED)
        aipc_huffman_rounds(huffman, AIPC_HUFFMAN_FOUR_GROUPED, streams, rounds);
    else
        aipc_huffman_rounds(huffman, AIPC_HUFFMAN_EIGHT, streams, rounds);
}

/* The caller has checked that each stream has the bits and the room for that many rounds. */
AIPC_DEFINE_LOOP(void, aipc_huffman_run,
                 (const aipc_huffman_decoder *huffman, aipc_huffman_loop loop,
                  aipc_huffman_reader *const *streams, ptrdiff_t rounds),
                 aipc_huffman_run_body(huffman, varied ? loop : AIPC_HUFFMAN_FOUR, streams, rounds))

/* How many rounds a stream surely has the bits and the room for. */
AIPC_INLINE ptrdiff_t aipc_huffman_safe_rounds(const aipc_huffman_reader *stream, bool grouped) {
    size_t room = (size_t)(stream->out_end - stream->out);
    size_t by_room = grouped ? room / (3 * AIPC_HUFFMAN_ROUND + 1) : room / AIPC_HUFFMAN_ROUND;
    return AIPC_MIN((aipc_backward_left(&stream->bits) + 55) / 56, (ptrdiff_t)by_room);
}

/* Runs four streams side by side until all are near their ends. One that gets there early gives
 * its place to a twin of another, which then writes the same bytes twice. */
static void aipc_huffman_run_four(const aipc_huffman_decoder *huffman, aipc_huffman_reader *streams,
                                  aipc_huffman_loop loop) {
    for (;;) {
        aipc_huffman_reader *picked[4];
        ptrdiff_t rounds = PTRDIFF_MAX;
        int count = 0;
        for (int k = 0; k < 4; k++) {
            ptrdiff_t safe = aipc_huffman_safe_rounds(&streams[k], loop != AIPC_HUFFMAN_FOUR);
            if (safe <= 0) continue;
            rounds = AIPC_MIN(rounds, safe);
            picked[count++] = &streams[k];
        }
        if (!count) return;
        for (; count < 4; count++) picked[count] = picked[0];
        AIPC_BEST_LOOP(aipc_huffman_run)(huffman, loop, picked, rounds);
    }
}

/* A scout starts further on in a stream, at a guess that may well be in the middle of a code. But
 * two decoders soon fall into step, and from a bit where both begin a code they agree. So if the
 * stream comes to such a bit, it takes over the rest of what its scout found. */
static bool aipc_huffman_join(const aipc_huffman_decoder *huffman, aipc_huffman_reader *stream,
                              aipc_huffman_reader from, const aipc_huffman_reader *scout) {
    ptrdiff_t left = aipc_backward_left(&from.bits), longest = (ptrdiff_t)huffman->depth + 1;
    for (int tries = 0; tries < 32 && from.out < scout->out; tries++) {
        ptrdiff_t goal = aipc_backward_left(&stream->bits);
        while (left > goal && from.out < scout->out)
            left -= longest - huffman->weights.of[*from.out++];
        ptrdiff_t found = scout->out - from.out;
        if (left == goal && found <= stream->out_end - stream->out) {
            memcpy(stream->out, from.out, (size_t)found);
            stream->out += found;
            stream->bits = scout->bits;
            return true;
        }
        aipc_huffman_run_one(huffman, stream, 2 * AIPC_HUFFMAN_ROUND);
    }
    return false;
}

/* Runs four streams beside four scouts, for as long as that pays. The scouts write where the
 * groups would be, and each starts a little before its stream is expected to stop. */
static void aipc_huffman_run_eight(aipc_huffman_decoder *huffman, aipc_huffman_reader *streams) {
    const ptrdiff_t scout_room = sizeof huffman->groups / 4, least_rounds = 30;
    aipc_huffman_reader from[4], scouts[4], *all[8];
    for (int joined = 4; joined >= 2;) {
        ptrdiff_t rounds = scout_room / AIPC_HUFFMAN_ROUND;
        for (int k = 0; k < 4; k++)
            rounds = AIPC_MIN(rounds, aipc_huffman_safe_rounds(&streams[k], false) / 2);
        if (rounds < least_rounds) return;
        int64_t lead = AIPC_HUFFMAN_ROUND * (rounds - rounds / 32 - 6);
        for (int k = 0; k < 4; k++) {
            aipc_huffman_reader scout = streams[k];
            /* At most half of what is left, so the other half covers the scout's rounds. */
            scout.bits.at -=
                lead * (scout.bits.at - scout.bits.start) / (scout.out_end - scout.out);
            scout.out = (uint8_t *)huffman->groups + k * scout_room;
            from[k] = scouts[k] = scout;
            all[k] = &streams[k];
            all[4 + k] = &scouts[k];
        }
        AIPC_BEST_LOOP(aipc_huffman_run)(huffman, AIPC_HUFFMAN_EIGHT, all, rounds);
        joined = 0;
        for (int k = 0; k < 4; k++)
            joined += aipc_huffman_join(huffman, &streams[k], from[k], &scouts[k]);
    }
}

/* Decodes all but the ends of four streams, which hold `count` symbols in `size` bytes. */
static void aipc_huffman_hurry(aipc_huffman_decoder *huffman, aipc_huffman_reader *streams,
                               size_t count, size_t size) {
    bool short_codes = count >= AIPC_HUFFMAN_GROUPS_FROM && 8 * size < 5 * count;
    if (AIPC_LOOPS_VARY && short_codes && !huffman->has_groups) aipc_huffman_build_groups(huffman);
    if (huffman->has_groups)
        aipc_huffman_run_four(huffman, streams, AIPC_HUFFMAN_FOUR_GROUPED);
    else if (AIPC_LOOPS_VARY)
        aipc_huffman_run_eight(huffman, streams);
    aipc_huffman_run_four(huffman, streams, AIPC_HUFFMAN_FOUR);
}
#else
#define aipc_huffman_hurry(huffman, streams, count, size) (void)(size)
#endif

/* Decodes all the input into `count` literals. */
static arrow_ipc_status aipc_huffman_decode(aipc_huffman_decoder *huffman, aipc_frames *io,
                                            bool four, uint8_t *out, size_t count) {
    aipc_huffman_reader streams[4];
    const uint8_t *sizes, *in;
    size_t last = four ? 3 : 0, share = (count + 3) / 4, total = (size_t)(io->in_end - io->in);
    if (!huffman->depth) return AIPC_FRAMES_FAIL(io, "there is no Huffman table to repeat");
    if (four && count < 6) return AIPC_FRAMES_FAIL(io, "too few literals for four Huffman streams");
    AIPC_TRY(aipc_frames_take(io, 2 * last, &sizes));
    for (size_t k = 0; k <= last; k++) {
        size_t size = k < last ? aipc_load16(sizes + 2 * k) : (size_t)(io->in_end - io->in);
        AIPC_TRY(aipc_frames_take(io, size, &in));
        if (!aipc_backward_open(&streams[k].bits, in, size))
            return AIPC_FRAMES_FAIL(io, "a Huffman stream has no end mark");
        streams[k].out = out + k * share;
        streams[k].out_end = out + (k < last ? (k + 1) * share : count);
    }
    if (four) aipc_huffman_hurry(huffman, streams, count, total);
    for (aipc_huffman_reader *stream = streams; stream <= streams + last; stream++) {
        aipc_huffman_run_one(huffman, stream, PTRDIFF_MAX);
        if (stream->out != stream->out_end || aipc_backward_left(&stream->bits))
            return AIPC_FRAMES_FAIL(io, "a Huffman stream does not end with its last literal");
    }
    return ARROW_IPC_OK;
}

/* == zstd sequences ============================================================================
 * Reads a block's sequences and carries them out.
 * Uses: hot loops, copies, frames, backward bits, fse decode.
 * The window is the output itself. The literals wait at the end of the block's room in the output,
 * which only reaches them as they are used up.
 */

enum {
    AIPC_ZSTD_STATE_BITS = 9 + 8 + 9, /* the most that the three states take from a stream */
    AIPC_ZSTD_PLAIN_SLACK = 32,       /* enough for aipc_copy32 */
    AIPC_ZSTD_MORE_SLACK = (int)AIPC_COPY_SLACK - AIPC_ZSTD_PLAIN_SLACK, /* for a longer copy */
    AIPC_ZSTD_FEW_LITERALS = (1 << AIPC_FSE_MAX_LOG) - AIPC_COPY_SLACK   /* fit the FSE spare */
};

static const uint8_t aipc_zstd_of_bits[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                              11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                              22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
/* Offset codes 0 and 1 give 0, 1 or 2, the rank of a recent offset. The others give the offset. */
static const aipc_fse_alphabet aipc_zstd_alphabets[AIPC_ZSTD_FIELDS] = {
    {aipc_zstd_ll_bits, 0, 2},
    {aipc_zstd_of_bits, 0, 1},
    {aipc_zstd_ml_bits, AIPC_ZSTD_MIN_MATCH, 5}};

/* Its offset is the cursor's. */
typedef struct {
    size_t literals, match;
} aipc_zstd_sequence;

/* What the hot loop keeps in registers. */
typedef struct {
    aipc_backward bits;
    size_t states[AIPC_ZSTD_FIELDS];
    size_t offset; /* the most recent */
    const uint8_t *literals;
    uint8_t *out;
} aipc_zstd_cursor;

typedef struct {
    uint16_t first; /* state */
    uint8_t log;
    bool ready;          /* in this frame, so that a block may repeat it */
    bool mostly_code_0;  /* which, for offsets, repeats the most recent */
    bool has_predefined; /* those states are built once and kept */
} aipc_zstd_table;

/* What most of a block's sequences look like. Each loop is right for any, and fastest for one. */
typedef enum {
    AIPC_ZSTD_MIXED,
    AIPC_ZSTD_REPEATS, /* they keep the offset */
    AIPC_ZSTD_WORDS    /* they also each make one 8-byte value */
} aipc_zstd_shape;

typedef struct {
    aipc_fse_decoder fse;
    aipc_zstd_table tables[AIPC_ZSTD_FIELDS];
    aipc_zstd_cursor at;
    size_t left;                    /* sequences not yet read */
    uint32_t older_offsets[4], top; /* a ring: the two before at.offset lie under `top` */
    const uint8_t *history, *literals_end;
    ptrdiff_t wide_room, wide_literals; /* how much wide copies may still write and take */
} aipc_zstd_sequences;

static arrow_ipc_status aipc_zstd_read_table(aipc_zstd_sequences *z, aipc_frames *io,
                                             unsigned field, unsigned mode) {
    const aipc_zstd_field *limits = &aipc_zstd_fields[field];
    aipc_fse_alphabet alphabet = aipc_zstd_alphabets[field];
    aipc_zstd_table *table = &z->tables[field];
    if (mode == AIPC_ZSTD_MODE_REPEAT)
        return table->ready ? ARROW_IPC_OK
                            : AIPC_FRAMES_FAIL(io, "there is no FSE table to repeat");
    table->ready = true;
    table->first = aipc_fse_described[field];
    if (mode == AIPC_ZSTD_MODE_RLE) {
        const uint8_t *code;
        AIPC_TRY(aipc_frames_take(io, 1, &code));
        if (*code > limits->max_code)
            return AIPC_FRAMES_FAIL(io, "sequence code %d is out of range", *code);
        uint32_t base = alphabet.first_base;
        for (unsigned symbol = 0; symbol < *code; symbol++)
            base = aipc_fse_next_base(alphabet, symbol, base);
        aipc_fse_set(&z->fse, table->first, base, alphabet.extra_bits[*code], table->first, 0);
        table->log = 0;
        table->mostly_code_0 = AIPC_TUNED && !*code;
        return ARROW_IPC_OK;
    }
    aipc_fse_distribution distribution;
    bool predefined = mode == AIPC_ZSTD_MODE_PREDEFINED;
    if (predefined) {
        table->first = aipc_fse_predefined[field];
        aipc_zstd_predefine(limits, &distribution);
    } else {
        AIPC_TRY(aipc_fse_read_distribution(io, limits->max_log, limits->max_code, &distribution));
    }
    if (!AIPC_TUNED || !predefined || !table->has_predefined)
        aipc_fse_build(&z->fse, &distribution, alphabet, table->first);
    table->has_predefined |= AIPC_TUNED && predefined;
    table->log = distribution.log;
    table->mostly_code_0 = AIPC_TUNED && 8 * distribution.counts[0] > 7 << distribution.log;
    return ARROW_IPC_OK;
}

AIPC_COLD arrow_ipc_status aipc_zstd_bad_sequences(const aipc_frames *io) {
    return AIPC_FRAMES_FAIL(io, "a block's bit stream does not end with its last sequence");
}

/* Reads the number of sequences and, if there are any, their tables and first states. */
static arrow_ipc_status aipc_zstd_open_sequences(aipc_zstd_sequences *z, aipc_frames *io) {
    const uint8_t *first, *in;
    AIPC_TRY(aipc_frames_take(io, 1, &first));
    AIPC_TRY(aipc_frames_take(io, *first == 255 ? 2u : *first >= 128, &in));
    z->left = *first;
    if (*first == 255)
        z->left = (size_t)aipc_load16(in) + AIPC_ZSTD_LONG_COUNT;
    else if (*first >= 128)
        z->left = (z->left - 128) << 8 | in[0];
    if (!z->left && io->in < io->in_end)
        return AIPC_FRAMES_FAIL(io, "a block without sequences has bytes left over");
    if (!z->left) return ARROW_IPC_OK;
    AIPC_TRY(aipc_frames_take(io, 1, &in));
    unsigned modes = in[0];
    if (modes & 3) return AIPC_FRAMES_FAIL(io, "a block sets reserved bits");
    for (unsigned field = 0; field < AIPC_ZSTD_FIELDS; field++)
        AIPC_TRY(aipc_zstd_read_table(z, io, field, modes >> (6 - 2 * field) & 3));
    if (!aipc_backward_open(&z->at.bits, io->in, (size_t)(io->in_end - io->in)))
        return aipc_zstd_bad_sequences(io);
    for (unsigned field = 0; field < AIPC_ZSTD_FIELDS; field++) {
        const aipc_zstd_table *table = &z->tables[field];
        z->at.states[field] = table->first + aipc_backward_read(&z->at.bits, table->log);
    }
    return ARROW_IPC_OK;
}

/* Returns the offset that `value` stands for, and keeps `latest` if that is another. New offsets
 * and repeats of the latest come in no predictable order, so they share a path without a branch. */
AIPC_INLINE size_t aipc_zstd_track_offset(aipc_zstd_sequences *z, size_t latest, size_t value,
                                          bool is_rank, size_t literals) {
    if (AIPC_UNLIKELY(is_rank) || AIPC_UNLIKELY(!(value | literals))) {
        size_t rank = value + !literals;
        value = rank == 3 ? latest - 1 : z->older_offsets[(z->top - rank) & 3];
        z->top -= rank == 1;
        z->older_offsets[z->top++ & 3] = (uint32_t)latest;
        return value;
    }
    z->older_offsets[z->top & 3] = (uint32_t)latest;
    z->top += value != 0;
    return value ? value : latest;
}

/* Moves on to the next sequence. Returns false if there is none, or the stream has run dry. */
AIPC_INLINE bool aipc_zstd_advance(aipc_zstd_sequences *z, aipc_zstd_cursor *at) {
    if (AIPC_UNLIKELY(!--z->left)) return false;
    at->states[AIPC_ZSTD_LL] = aipc_fse_next(&z->fse, at->states[AIPC_ZSTD_LL], &at->bits);
    at->states[AIPC_ZSTD_ML] = aipc_fse_next(&z->fse, at->states[AIPC_ZSTD_ML], &at->bits);
    at->states[AIPC_ZSTD_OF] = aipc_fse_next(&z->fse, at->states[AIPC_ZSTD_OF], &at->bits);
    return aipc_backward_load(&at->bits);
}

/* Reads one sequence from freshly loaded bits. Returns whether another can be read. */
AIPC_INLINE bool aipc_zstd_read_sequence(aipc_zstd_sequences *z, aipc_zstd_cursor *at,
                                         aipc_zstd_sequence *sequence, aipc_zstd_shape shape) {
    const aipc_fse_decoder *fse = &z->fse;
    size_t ll = at->states[AIPC_ZSTD_LL], of = at->states[AIPC_ZSTD_OF];
    size_t ml = at->states[AIPC_ZSTD_ML];
    aipc_backward *bits = &at->bits;
    sequence->match = fse->base[ml];
    if (shape != AIPC_ZSTD_MIXED && AIPC_LIKELY(!(fse->extra_bits[of] | fse->extra_bits[ml])) &&
        AIPC_LIKELY(fse->base[ll])) {
        sequence->literals = aipc_fse_value(fse, ll, bits);
        return aipc_zstd_advance(z, at);
    }
    size_t offset = aipc_fse_value(fse, of, bits);
    if (AIPC_UNLIKELY(fse->extra_bits[ml])) sequence->match = aipc_fse_value(fse, ml, bits);
    if (AIPC_UNLIKELY(bits->unread < fse->extra_bits[ll] + (unsigned)AIPC_ZSTD_STATE_BITS))
        if (!aipc_backward_load(bits)) return false;
    sequence->literals = aipc_fse_value(fse, ll, bits);
    bool is_rank = fse->extra_bits[of] == 1;
    at->offset = aipc_zstd_track_offset(z, at->offset, offset, is_rank, sequence->literals);
    return aipc_zstd_advance(z, at);
}

/* Carries out a sequence with wide copies, or returns false if it cannot. */
AIPC_INLINE bool aipc_zstd_copy_wide(aipc_zstd_sequences *z, aipc_zstd_cursor *at,
                                     aipc_zstd_sequence sequence, aipc_zstd_shape shape) {
    size_t literals = sequence.literals, offset = at->offset, match = sequence.match;
    if (AIPC_UNLIKELY((z->wide_room -= (ptrdiff_t)(literals + match)) < 0)) return false;
    if (AIPC_UNLIKELY((z->wide_literals -= (ptrdiff_t)literals) < 0)) return false;
    uint8_t *out = at->out + literals;
    if (shape == AIPC_ZSTD_WORDS && AIPC_LIKELY(literals + match == 8 && !(offset & 7)) &&
        AIPC_LIKELY(offset - 1 < (size_t)(at->out - z->history))) {
        /* A value that was stored whole can be loaded again without a stall. */
        uint64_t earlier = aipc_load64(at->out - offset);
        aipc_store64(at->out, aipc_copy_splice(aipc_load64(at->literals), earlier, literals));
        at->literals += literals;
        at->out += 8;
        return true;
    }
    if (AIPC_UNLIKELY(offset > (size_t)(out - z->history))) return false;
    aipc_copy32(at->out, at->literals);
    if (AIPC_UNLIKELY(literals > 32)) {
        if (z->wide_room < AIPC_ZSTD_MORE_SLACK) return false;
        aipc_copy_wide(at->out, at->literals, literals);
    }
    if (aipc_copy_is_plain(offset, match)) {
        aipc_copy32(out, out - offset);
    } else {
        if (!offset || match >= AIPC_COPY_LONG) return false;
        if (z->wide_room < AIPC_ZSTD_MORE_SLACK) return false;
        aipc_copy_match_wide(out, offset, match);
    }
    at->literals += literals;
    at->out = out + match;
    return true;
}

/* Reads and carries out sequences. Returns the first that needs care, or the last, as read. */
AIPC_INLINE aipc_zstd_sequence aipc_zstd_loop(aipc_zstd_sequences *z, aipc_zstd_shape shape) {
    aipc_zstd_cursor at = z->at;
    aipc_zstd_sequence sequence = {0, 0};
    while (AIPC_LIKELY(aipc_zstd_read_sequence(z, &at, &sequence, shape)))
        if (!AIPC_TUNED || !aipc_zstd_copy_wide(z, &at, sequence, shape)) break;
    at.bits.window = 0; /* loaded afresh next time; this frees its register */
    z->at = at;
    return sequence;
}

AIPC_INLINE aipc_zstd_sequence aipc_zstd_take_body(aipc_zstd_sequences *z, aipc_zstd_shape shape) {
    if (!AIPC_TUNED || shape == AIPC_ZSTD_MIXED) return aipc_zstd_loop(z, AIPC_ZSTD_MIXED);
    if (shape == AIPC_ZSTD_WORDS) return aipc_zstd_loop(z, AIPC_ZSTD_WORDS);
    return aipc_zstd_loop(z, AIPC_ZSTD_REPEATS);
}

AIPC_DEFINE_LOOP(aipc_zstd_sequence, aipc_zstd_take,
                 (aipc_zstd_sequences * z, aipc_zstd_shape shape),
                 return aipc_zstd_take_body(z, varied ? shape : AIPC_ZSTD_MIXED))

/* Sequences that are all the same take no bits. If their offset is a multiple of their length, no
 * match copies a literal, so one long match does for many, and the literals go on top of it. */
AIPC_SHARED void aipc_zstd_take_uniform(aipc_zstd_sequences *z) {
    const size_t cached = 16384; /* bytes that are still in the first cache for the second pass */
    aipc_zstd_cursor *at = &z->at;
    for (unsigned field = 0; field < AIPC_ZSTD_FIELDS; field++)
        if (z->tables[field].log || z->fse.extra_bits[at->states[field]]) return;
    size_t literals = z->fse.base[at->states[AIPC_ZSTD_LL]];
    size_t width = literals + z->fse.base[at->states[AIPC_ZSTD_ML]];
    if (!literals || at->offset % width || at->offset > (size_t)(at->out - z->history)) return;
    while (z->wide_room + AIPC_ZSTD_PLAIN_SLACK > 0) { /* these copies need no slack */
        size_t count = AIPC_MIN((size_t)(z->wide_room + AIPC_ZSTD_PLAIN_SLACK), cached) / width;
        count = AIPC_MIN(count, AIPC_MIN((size_t)z->wide_literals / literals, z->left - 1));
        if (!count) return;
        uint8_t *out = at->out;
        const uint8_t *from = at->literals;
        aipc_copy_match_exact(out, at->offset, count * width);
        for (size_t byte = 0; byte < literals; byte++)
            for (size_t i = 0; i < count; i++) out[i * width + byte] = from[i * literals + byte];
        at->out += count * width;
        at->literals += count * literals;
        z->wide_room -= (ptrdiff_t)(count * width);
        z->wide_literals -= (ptrdiff_t)(count * literals);
        z->left -= count;
    }
}

/* Keeps wide copies inside the buffers, and off the literals that are still to come. The last few
 * literals move to the scratch, where there is slack behind them. */
AIPC_SHARED void aipc_zstd_set_limits(aipc_zstd_sequences *z, const uint8_t *block_end) {
    ptrdiff_t literals = z->literals_end - z->at.literals;
    z->wide_room = block_end - z->at.out - AIPC_ZSTD_PLAIN_SLACK;
    z->wide_literals = literals;
    if (literals > AIPC_ZSTD_FEW_LITERALS) {
        z->wide_room -= literals;
        z->wide_literals -= AIPC_COPY_SLACK;
    } else if (z->literals_end == block_end) {
        z->at.literals = (const uint8_t *)memcpy(z->fse.spare, z->at.literals, (size_t)literals);
        z->literals_end = z->fse.spare + literals;
    }
}

/* Carries out any sequence, and is alone in reporting errors. */
static arrow_ipc_status aipc_zstd_copy_exact(aipc_zstd_sequences *z, const aipc_frames *io,
                                             aipc_zstd_sequence sequence) {
    aipc_zstd_cursor *at = &z->at;
    size_t literals = (size_t)(z->literals_end - at->literals);
    if (sequence.literals > literals)
        return AIPC_FRAMES_FAIL(io, "a block's sequences use more literals than it has");
    if (literals + sequence.match > (size_t)(io->block_end - at->out))
        return aipc_frames_overflow(io);
    memmove(at->out, at->literals, sequence.literals);
    at->literals += sequence.literals;
    at->out += sequence.literals;
    if (at->offset - 1 >= (size_t)(at->out - z->history))
        return aipc_frames_bad_offset(io, at->offset);
    aipc_copy_match_exact(at->out, at->offset, sequence.match);
    at->out += sequence.match;
    return ARROW_IPC_OK;
}

/* A block nearly always fills its room, which so gives the mean length of a sequence. */
AIPC_INLINE aipc_zstd_shape aipc_zstd_guess_shape(const aipc_zstd_sequences *z, size_t room) {
    if (!z->tables[AIPC_ZSTD_OF].mostly_code_0) return AIPC_ZSTD_MIXED;
    return room - 8 * z->left < z->left / 3 ? AIPC_ZSTD_WORDS : AIPC_ZSTD_REPEATS;
}

/* Decodes all the input. The literals lie from z->at.literals to io->block_end. */
static arrow_ipc_status aipc_zstd_decode_sequences(aipc_zstd_sequences *z, aipc_frames *io) {
    AIPC_TRY(aipc_zstd_open_sequences(z, io));
    aipc_zstd_shape shape = aipc_zstd_guess_shape(z, aipc_frames_room(io));
    z->at.out = io->out;
    z->literals_end = io->block_end;
    while (z->left) {
        if (AIPC_TUNED) aipc_zstd_set_limits(z, io->block_end);
        if (AIPC_TUNED) aipc_zstd_take_uniform(z);
        if (!aipc_backward_load(&z->at.bits)) return aipc_zstd_bad_sequences(io);
        aipc_zstd_sequence sequence = AIPC_BEST_LOOP(aipc_zstd_take)(z, shape);
        ptrdiff_t bits_left = aipc_backward_left(&z->at.bits);
        if (z->left ? bits_left < 0 : bits_left != 0) return aipc_zstd_bad_sequences(io);
        AIPC_TRY(aipc_zstd_copy_exact(z, io, sequence));
    }
    io->in = io->in_end;
    io->out = z->at.out;
    return aipc_frames_put(io, z->at.literals, (size_t)(z->literals_end - z->at.literals));
}

/* Tables and recent offsets last from block to block, but not from frame to frame. */
static void aipc_zstd_reset_sequences(aipc_zstd_sequences *z, const uint8_t *history) {
    for (unsigned field = 0; field < AIPC_ZSTD_FIELDS; field++) z->tables[field].ready = false;
    z->history = history;
    z->at.offset = 1;
    z->older_offsets[1] = 4;
    z->older_offsets[0] = 8;
    z->top = 2;
}

/* == zstd decode ===============================================================================
 * Zstd frames of every flavour but those that need a dictionary.  Off: ARROW_IPC_NO_ZSTD.
 * Uses: checksums, frames, huffman tables, huffman decode, zstd sequences.
 * Trusts nothing in src. Wide copies stay inside src and dst. Never allocates or recurses.
 * On failure dst holds garbage and the error holds the src offset.
 */

/* Scratch memory, good for any number of calls after aipc_zstd_decoder_init. */
typedef struct {
    aipc_zstd_sequences sequences;
    aipc_huffman_decoder huffman;
} aipc_zstd_decoder;

AIPC_SHARED void aipc_zstd_decoder_init(aipc_zstd_decoder *decoder) {
    memset(decoder->sequences.tables, 0, sizeof decoder->sequences.tables);
}

/* Leaves the literals just before io->block_end, where the sequences expect them. */
static arrow_ipc_status aipc_zstd_read_literals(aipc_zstd_decoder *decoder, aipc_frames *io) {
    static const uint8_t header_sizes[2][4] = {{1, 2, 1, 3}, {3, 3, 4, 5}};
    const uint8_t *header, *in, *in_end = io->in_end;
    AIPC_TRY(aipc_frames_take(io, 1, &header));
    unsigned type = header[0] & 3, format = header[0] >> 2 & 3;
    bool coded = type >= AIPC_ZSTD_LITERALS_HUFFMAN;
    unsigned header_size = header_sizes[coded][format];
    AIPC_TRY(aipc_frames_take(io, header_size - 1, &in));
    uint64_t fields = aipc_frames_number(header, header_size);
    unsigned count_bits = coded ? 4 * header_size - 2 : 20;
    size_t count = (uint32_t)fields >> (header_size == 1 ? 3 : 4) & ((1u << count_bits) - 1);
    if (count > aipc_frames_room(io)) return aipc_frames_overflow(io);
    uint8_t *literals = io->block_end - count;
    decoder->sequences.at.literals = literals;
    if (!coded) {
        AIPC_TRY(aipc_frames_take(io, type == AIPC_ZSTD_LITERALS_RAW ? count : 1, &in));
        if (type == AIPC_ZSTD_LITERALS_RAW) memcpy(literals, in, count);
        if (type == AIPC_ZSTD_LITERALS_RLE) memset(literals, in[0], count);
        return ARROW_IPC_OK;
    }
    AIPC_TRY(aipc_frames_narrow(io, (uint32_t)(fields >> 8) >> (count_bits - 4)));
    if (type == AIPC_ZSTD_LITERALS_HUFFMAN)
        AIPC_TRY(aipc_huffman_read_table(&decoder->huffman, io, &decoder->sequences.fse));
    AIPC_TRY(aipc_huffman_decode(&decoder->huffman, io, format != 0, literals, count));
    io->in_end = in_end;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_zstd_block(aipc_zstd_decoder *decoder, aipc_frames *io, size_t size) {
    const uint8_t *in_end = io->in_end;
    AIPC_TRY(aipc_frames_narrow(io, size));
    AIPC_TRY(aipc_zstd_read_literals(decoder, io));
    AIPC_TRY(aipc_zstd_decode_sequences(&decoder->sequences, io));
    io->in_end = in_end;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_zstd_blocks(aipc_zstd_decoder *decoder, aipc_frames *io,
                                         size_t block_max) {
    for (bool last = false; !last;) {
        const uint8_t *in;
        AIPC_TRY(aipc_frames_take(io, 3, &in));
        size_t size = (size_t)aipc_frames_number(in, 3) >> 3, type = in[0] >> 1 & 3;
        last = in[0] & 1;
        AIPC_TRY(aipc_frames_begin_block(io, size, block_max));
        if (type == AIPC_ZSTD_BLOCK_COMPRESSED) {
            AIPC_TRY(aipc_zstd_block(decoder, io, size));
        } else if (type == AIPC_ZSTD_BLOCK_RAW) {
            AIPC_TRY(aipc_frames_take(io, size, &in));
            AIPC_TRY(aipc_frames_put(io, in, size));
        } else if (type == AIPC_ZSTD_BLOCK_RLE) {
            AIPC_TRY(aipc_frames_take(io, 1, &in));
            if (size > aipc_frames_room(io)) return aipc_frames_overflow(io);
            memset(io->out, in[0], size);
            io->out += size;
        } else {
            return AIPC_FRAMES_FAIL(io, "a block is of the reserved type");
        }
    }
    return ARROW_IPC_OK;
}

typedef struct {
    bool has_content_size, has_checksum;
    uint64_t content_size;
    size_t block_max;
} aipc_zstd_header;

static arrow_ipc_status aipc_zstd_read_header(aipc_frames *io, aipc_zstd_header *header) {
    const uint8_t *in;
    AIPC_TRY(aipc_frames_take(io, 1, &in));
    unsigned flags = in[0], single_segment = (flags & AIPC_ZSTD_SINGLE_SEGMENT) != 0;
    if (flags & AIPC_ZSTD_RESERVED) return AIPC_FRAMES_FAIL(io, "the frame sets a reserved bit");
    size_t window_bytes = !single_segment, id_bytes = 1u << (flags & 3) >> 1;
    size_t size_bytes = flags >> 6 ? 1u << (flags >> 6) : single_segment;
    AIPC_TRY(aipc_frames_take(io, window_bytes + id_bytes + size_bytes, &in));
    if (aipc_frames_number(in + window_bytes, id_bytes))
        return AIPC_FAIL(io->error, UNSUPPORTED, "the frame needs a dictionary");
    header->has_checksum = flags & AIPC_ZSTD_HAS_CHECKSUM;
    header->has_content_size = size_bytes != 0;
    header->content_size = aipc_frames_number(in + window_bytes + id_bytes, size_bytes);
    if (size_bytes == 2) header->content_size += 256;
    /* The window matters only where it is smaller than a block. */
    uint64_t window =
        single_segment ? header->content_size : (8u + (in[0] & 7)) << (7 + AIPC_MIN(in[0] >> 3, 7));
    header->block_max = (size_t)AIPC_MIN(window, AIPC_ZSTD_BLOCK_MAX);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_zstd_frame(aipc_frames *io, void *scratch) {
    aipc_zstd_decoder *decoder = (aipc_zstd_decoder *)scratch;
    aipc_zstd_header header;
    AIPC_TRY(aipc_zstd_read_header(io, &header));
    aipc_zstd_reset_sequences(&decoder->sequences, io->history);
    decoder->huffman.depth = 0;
    AIPC_TRY(aipc_zstd_blocks(decoder, io, header.block_max));
    size_t size = (size_t)(io->out - io->history);
    if (header.has_content_size) AIPC_TRY(aipc_frames_check_size(io, header.content_size, size));
    if (!header.has_checksum) return ARROW_IPC_OK;
    return aipc_frames_check_sum(io, (uint32_t)aipc_xxh64(io->history, size), "content");
}

AIPC_SHARED arrow_ipc_status aipc_zstd_decode(aipc_zstd_decoder *scratch, const uint8_t *src,
                                              size_t size, uint8_t *dst, size_t capacity,
                                              size_t *written, arrow_ipc_error *error) {
    const aipc_frame_format format = {"Zstd", AIPC_ZSTD_MAGIC, aipc_zstd_frame};
    return aipc_frames_decode(&format, scratch, src, size, dst, capacity, written, error);
}
#endif /* ARROW_IPC_NO_ZSTD */

/* == match finding =============================================================================
 * Searches a chunk for repeats, for either format.  Uses: codec settings, hot loops.
 * A search reads src up to the matcher's limit and appends matches in order, without overlap.
 * Every CPU level finds the same matches.
 */
#if AIPC_CODECS

/* Bytes `start` to `end` repeat those `distance` before. What no match covers is a literal. */
typedef struct {
    uint32_t start, end, distance;
} aipc_match;

enum {
    AIPC_MATCH_BEHIND = 8, /* a probe compares this many bytes before its position */
    AIPC_MATCH_AHEAD = 24  /* and this many from it on */
};

/* From slow and general to fast and particular. */
typedef enum { AIPC_MATCH_HASHED, AIPC_MATCH_PERIODIC, AIPC_MATCH_NOTHING } aipc_match_strategy;

/* The hashed strategy's loops, from few matches to one at every element. */
typedef enum {
    AIPC_MATCH_GREEDY,
    AIPC_MATCH_HALVES,
    AIPC_MATCH_DENSE,
    AIPC_MATCH_STEADY,
    AIPC_MATCH_WHOLE, /* whole values repeat */
    AIPC_MATCH_HIGH   /* only their high bytes do: LZ4 has a loop for that, or else it is dense */
} aipc_match_kernel;

typedef struct {
    const uint8_t *src;
    aipc_encoding how;
    bool entropy_coded; /* whether the format makes common literals and distances cheaper */
    uint32_t *table, *distances;
    uint32_t table_shift, chunk, max_distance, shortest;

    uint32_t limit;         /* no match ends after this; the format sets it for each block */
    uint32_t at;            /* where the search goes on */
    uint32_t anchor;        /* the end of the last match */
    uint32_t last_distance; /* and its distance */

    aipc_match_kernel kernel;
    uint32_t stride;    /* a power of two: elements start at its multiples */
    uint32_t step;      /* the stride, or the length of the codes that a text consists of */
    uint32_t centre;    /* the place in an element around which its match is sought */
    bool two_keys;      /* whether long keys are tried as well as short ones */
    uint64_t short_key; /* which of a position's 8 bytes make its short key */
    uint64_t long_key;  /* all 8 make its long key, with the next 8 times this */

    uint32_t period;
    uint32_t misfits; /* how many bytes in 256 broke the period in the last chunk */

    aipc_match_strategy strategy;
    uint32_t lease, lease_end;                  /* how long it is kept before the next trial */
    uint32_t rate, literal_cost, usual_misfits; /* what the last trial found */
} aipc_matcher;

/* -- comparing -- */

AIPC_INLINE uint64_t aipc_match_equal64(const uint8_t *at, size_t distance, aipc_compare equal) {
    return equal(at, at - distance) | (uint64_t)equal(at + 32, at + 32 - distance) << 32;
}

/* The first position from `at` on whose byte differs from the one `distance` before. */
AIPC_APART size_t aipc_match_forward_slowly(const uint8_t *src, size_t at, size_t distance,
                                            size_t limit) {
    for (; at + 8 <= limit; at += 8) {
        uint64_t differ = aipc_load64(src + at) ^ aipc_load64(src + at - distance);
        if (differ) return at + aipc_low_bit(differ) / 8;
    }
    while (at < limit && src[at] == src[at - distance]) at++;
    return at;
}

/* The same, 32 bytes at a time until the limit is near. */
AIPC_INLINE size_t aipc_match_forward(const uint8_t *src, size_t at, size_t distance, size_t limit,
                                      aipc_compare equal) {
    for (; AIPC_LIKELY(at + 32 <= limit); at += 32) {
        uint32_t differ = ~equal(src + at, src + at - distance);
        if (differ) return at + aipc_low_bit(differ);
    }
    return aipc_match_forward_slowly(src, at, distance, limit);
}

/* How many low bytes of two words are equal. */
AIPC_INLINE size_t aipc_match_low_bytes(const uint8_t *a, const uint8_t *b) {
    uint64_t differ = aipc_load64(a) ^ aipc_load64(b);
    return (differ ? aipc_low_bit(differ) : 64) / 8;
}

/* How many of their high bytes are, up to 7. */
AIPC_INLINE size_t aipc_match_high_bytes(const uint8_t *a, const uint8_t *b) {
    return aipc_low_bit(aipc_swap64((aipc_load64(a) ^ aipc_load64(b)) | 1)) / 8;
}

/* The first position, not before `anchor`, from which all up to `at` repeat. */
AIPC_APART size_t aipc_match_backward(const uint8_t *src, size_t at, size_t distance,
                                      size_t anchor) {
    for (; at > anchor && at >= distance + 16; at -= 16) {
        uint32_t differ = aipc_equal16(src + at - 16, src + at - 16 - distance) ^ 0xFFFF;
        if (differ) return AIPC_MAX(at - 15 + aipc_high_bit(differ), anchor);
    }
    while (at > anchor && at > distance && src[at - 1] == src[at - 1 - distance]) at--;
    return AIPC_MAX(at, anchor);
}

AIPC_INLINE void aipc_match_set(aipc_match *match, size_t start, size_t end, size_t distance) {
    match->start = (uint32_t)start;
    match->end = (uint32_t)end;
    match->distance = (uint32_t)distance;
}

/* -- the hash table -- */

#define AIPC_MATCH_PRIME 0x9E3779B185EBCA87u
#define AIPC_MATCH_OTHER_PRIME 0xC2B2AE3D27D4EB4Fu

/* Records a key's position and returns the distance to its last one. An entry is the position plus
 * more bits of the hash, so another key's entry gives a distance that is almost surely too far. */
AIPC_INLINE uint32_t aipc_match_swap(const aipc_matcher *m, uint64_t hash, size_t at) {
    uint32_t *slot = m->table + (size_t)(hash >> m->table_shift);
    uint32_t entry = (uint32_t)(hash >> 19) + (uint32_t)at, distance = entry - *slot;
    *slot = entry;
    return distance;
}

AIPC_INLINE uint64_t aipc_match_short_hash(const aipc_matcher *m, size_t at) {
    return (aipc_load64(m->src + at) & m->short_key) * AIPC_MATCH_PRIME;
}

AIPC_INLINE uint64_t aipc_match_long_hash(const aipc_matcher *m, size_t at) {
    return aipc_load64(m->src + at) * AIPC_MATCH_PRIME + aipc_load64(m->src + at + 8) * m->long_key;
}

AIPC_INLINE uint32_t aipc_match_swap_short(const aipc_matcher *m, size_t at) {
    return aipc_match_swap(m, aipc_match_short_hash(m, at), at);
}

AIPC_INLINE uint32_t aipc_match_swap_long(const aipc_matcher *m, size_t at) {
    return aipc_match_swap(m, aipc_match_long_hash(m, at), at);
}

/* Whether a distance is legal and leaves `margin` bytes before its source. */
AIPC_INLINE bool aipc_match_reaches(const aipc_matcher *m, uint32_t distance, size_t at,
                                    size_t margin) {
    return distance - 1 < AIPC_MIN((uint32_t)(at - margin), m->max_distance);
}

/* The distance to an element's long key, or else to its short one, or else to the one before. */
AIPC_INLINE uint32_t aipc_match_nominee(const aipc_matcher *m, size_t at, size_t margin,
                                        bool two_keys) {
    uint32_t by_short = aipc_match_swap_short(m, at);
    uint32_t by_long = two_keys ? aipc_match_swap_long(m, at) : 0;
    by_short = aipc_match_reaches(m, by_short, at, margin) ? by_short : m->step;
    return two_keys && aipc_match_reaches(m, by_long, at, margin) ? by_long : by_short;
}

/* The first element that starts at or after `at`. */
AIPC_INLINE size_t aipc_match_align(const aipc_matcher *m, size_t at) {
    return (at + m->stride - 1) & ~(size_t)(m->stride - 1);
}

/* -- hashed searches --
 * They work on a copy of the matcher, which stores to the table cannot be taken to change. */

/* The plain search, for the ends of a buffer, where a wide compare does not fit. */
AIPC_NOINLINE aipc_match *aipc_match_edge(aipc_matcher *matcher, size_t stop, aipc_match *out) {
    const aipc_matcher m = *matcher;
    size_t at = aipc_match_align(&m, m.at), anchor = m.anchor;
    for (; at < stop; at += m.stride) {
        if (at < anchor) continue;
        uint32_t distance = at + 8 <= m.limit ? aipc_match_swap_short(&m, at) : 0;
        if (!aipc_match_reaches(&m, distance, at, 0)) {
            if (m.stride < 4 || !at) continue;
            distance = m.stride;
        }
        size_t start = aipc_match_backward(m.src, at, distance, anchor);
        size_t end = aipc_match_forward(m.src, at, distance, m.limit, aipc_equal32);
        if (end - start >= m.shortest) aipc_match_set(out++, start, anchor = end, distance);
    }
    matcher->at = (uint32_t)AIPC_MAX(at, anchor);
    matcher->anchor = (uint32_t)anchor;
    return out;
}

/* The end of a match at `at`. Few phrases reach 64 bytes, so the branch is predictable. */
AIPC_INLINE size_t aipc_match_phrase_end(const aipc_matcher *m, size_t at, size_t distance,
                                         aipc_compare equal) {
    if (AIPC_LIKELY(at + 64 <= m->limit)) {
        uint64_t differ = ~aipc_match_equal64(m->src + at, distance, equal);
        if (AIPC_LIKELY(differ)) return at + aipc_low_bit(differ);
    }
    return aipc_match_forward(m->src, at, distance, m->limit, equal);
}

/* Records the last positions that a match jumped over, for the compact level. */
AIPC_NOINLINE void aipc_match_record(const aipc_matcher *m, size_t at, size_t end) {
    for (at = end - at > 32 ? end - 32 : at + 1; at < end; at++) {
        aipc_match_swap_short(m, at);
        aipc_match_swap_long(m, at);
    }
}

/* For text and long matches: takes the first match, jumps over it, and hurries through misses. */
AIPC_INLINE aipc_match *aipc_match_greedy(aipc_matcher *matcher, size_t stop, aipc_match *out,
                                          uint32_t stride, bool two_keys, aipc_compare equal) {
    aipc_matcher m = *matcher;
    m.stride = stride;
    const uint8_t *src = m.src;
    size_t anchor = m.anchor;
    for (size_t at = aipc_match_align(&m, m.at), misses = 0; at < stop;) {
        uint32_t distance = aipc_match_swap_short(&m, at);
        if (!aipc_match_reaches(&m, distance, at, AIPC_MATCH_BEHIND)) {
            at += (1 + misses++ / 64) * stride;
            continue;
        }
        if (two_keys) {
            uint32_t by_long = aipc_match_swap_long(&m, at);
            distance = aipc_match_reaches(&m, by_long, at, AIPC_MATCH_BEHIND) ? by_long : distance;
        }
        size_t start = at, end = two_keys ? aipc_match_phrase_end(&m, at, distance, equal)
                                          : aipc_match_forward(src, at, distance, m.limit, equal);
        if (!two_keys || at > anchor) {
            start -= aipc_match_high_bytes(src + at - 8, src + at - 8 - distance);
            start = AIPC_MAX(start, anchor);
            if (AIPC_UNLIKELY(start + 6 < at))
                start = aipc_match_backward(src, start, distance, anchor);
        }
        if (AIPC_UNLIKELY(end < start + m.shortest)) {
            at += stride;
            continue;
        }
        aipc_match_set(out++, start, anchor = end, distance);
        if (!two_keys && end < stop) aipc_match_swap_short(&m, end - 2);
        if (two_keys && m.how.compact && stride == 1 && end < stop)
            aipc_match_record(matcher, at, end);
        at = aipc_match_align(&m, end);
        misses = 0;
    }
    matcher->anchor = (uint32_t)anchor;
    return out;
}

/* One of two searches that take turns, so that each works while the other waits for memory. */
typedef struct {
    size_t at, anchor;
    aipc_match *out;
} aipc_match_lane;

/* The lane that is ahead records only new keys, as the other could not use its positions. */
AIPC_INLINE uint32_t aipc_match_lane_swap(const aipc_matcher *m, uint64_t hash, size_t at,
                                          uint32_t reach, bool ahead) {
    uint32_t distance = aipc_match_swap(m, hash, at);
    if (ahead) m->table[hash >> m->table_shift] -= distance & (0u - (distance - 1 < reach));
    return distance;
}

AIPC_INLINE void aipc_match_lane_step(const aipc_matcher *m, aipc_match_lane *lane, bool ahead,
                                      aipc_compare equal) {
    size_t at = lane->at++;
    uint32_t reach = AIPC_MIN((uint32_t)at, m->max_distance);
    uint32_t distance = aipc_match_lane_swap(m, aipc_match_short_hash(m, at), at, reach, ahead);
    if (AIPC_UNLIKELY(distance - 1 >= reach)) return;
    uint32_t by_long = aipc_match_lane_swap(m, aipc_match_long_hash(m, at), at, reach, ahead);
    distance = by_long - 1 < reach ? by_long : distance;
    size_t start = at, end = aipc_match_phrase_end(m, at, distance, equal);
    if (AIPC_UNLIKELY(at > lane->anchor))
        start = aipc_match_backward(m->src, at, distance, lane->anchor);
    if (AIPC_LIKELY(end >= start + 4))
        aipc_match_set(lane->out++, start, lane->at = lane->anchor = end, distance);
}

/* For text in which one match follows another: searches both halves of the chunk at once. */
AIPC_INLINE aipc_match *aipc_match_halves(aipc_matcher *matcher, size_t stop, aipc_match *out,
                                          aipc_compare equal) {
    const aipc_matcher m = *matcher;
    const size_t middle = m.at + (stop - m.at) / 2;
    aipc_match *later = out + (middle - m.at) / 4 + 2;
    aipc_match_lane first = {m.at, m.anchor, out}, second = {middle, middle, later};
    while (first.at < middle || second.at < stop) {
        if (AIPC_LIKELY(first.at < middle)) aipc_match_lane_step(&m, &first, false, equal);
        if (AIPC_LIKELY(second.at < stop)) aipc_match_lane_step(&m, &second, true, equal);
    }
    /* The first half's last match may reach into the second. */
    while (later < second.out && later->end < first.anchor + 4) later++;
    size_t count = (size_t)(second.out - later);
    if (count) later->start = AIPC_MAX(later->start, (uint32_t)first.anchor);
    memmove(first.out, later, count * sizeof *later);
    matcher->anchor = (uint32_t)(count ? second.anchor : first.anchor);
    return first.out + count;
}

/* How many bytes a dense probe reads before its element. */
AIPC_INLINE size_t aipc_match_margin(const aipc_matcher *m) {
    size_t behind = m->step > AIPC_MATCH_BEHIND ? 32 : (size_t)AIPC_MATCH_BEHIND;
    return behind - AIPC_MIN(m->centre, behind);
}

/* Looking up a whole chunk first keeps the dense loop's dependency chains short. */
AIPC_INLINE void aipc_match_nominate(const aipc_matcher *matcher, size_t at, size_t stop,
                                     bool two_keys) {
    const aipc_matcher m = *matcher;
    const size_t margin = aipc_match_margin(&m);
    for (uint32_t *distances = m.distances; at < stop; at += m.step)
        *distances++ = aipc_match_nominee(&m, at, margin, two_keys);
}

/* For a short match at many elements. Probing them all, covered or not, leaves no branch to
 * mispredict and lets the processor work on many at once. */
AIPC_INLINE aipc_match *aipc_match_dense(aipc_matcher *m, size_t stop, aipc_match *out,
                                         aipc_compare equal) {
    const uint8_t *src = m->src;
    const uint32_t *distances = m->distances;
    const size_t step = m->step, to_next = step - m->centre, too_short = m->shortest - 1;
    size_t at = (m->at + m->step - 1) / m->step * step, anchor = m->anchor;
    if (m->two_keys)
        aipc_match_nominate(m, at, stop, true);
    else
        aipc_match_nominate(m, at, stop, false);
    for (at += m->centre, stop += m->centre; at < stop; at += step) {
        size_t distance = *distances++, next = at + to_next, end;
        const uint8_t *window = src + at - AIPC_MATCH_BEHIND;
        uint32_t differ = ~equal(window, window - distance), ahead = differ >> AIPC_MATCH_BEHIND;
        size_t start = at - (31 - aipc_high_bit(differ << AIPC_MATCH_AHEAD | 1u << 23));
        if (AIPC_UNLIKELY(step > AIPC_MATCH_BEHIND)) { /* a wide element needs a longer look back */
            uint32_t before = ~equal(src + at - 32, src + at - 32 - distance);
            start = at - 32 + (before != 0) + aipc_high_bit(before | 1);
        }
        if (AIPC_LIKELY(ahead)) {
            end = at + aipc_low_bit(ahead);
        } else {
            end = aipc_match_forward(src, at + AIPC_MATCH_AHEAD, distance, m->limit, equal);
            size_t covered =
                end > next ? (uint32_t)(AIPC_MIN(end - to_next, stop) - at) / m->step : 0;
            at += covered * step;
            distances += covered;
            next = end;
        }
        start = AIPC_MAX(start, anchor);
        aipc_match_set(out, start, end, distance);
        /* A match must be long enough, and start before the next element that is probed. */
        bool taken = start < AIPC_MIN(end - too_short, next);
        anchor = taken ? end : anchor;
        out += taken;
    }
    m->anchor = (uint32_t)anchor;
    return out;
}

/* A match for the 8-byte element at `at`: its whole value, or else the high bytes of the last. */
AIPC_INLINE size_t aipc_match_whole(const aipc_matcher *m, size_t at, size_t *start) {
    const uint8_t *here = m->src + at;
    uint32_t distance = aipc_match_swap_long(m, at);
    *start = at;
    if (AIPC_LIKELY(aipc_match_reaches(m, distance, at, 0) &&
                    aipc_load64(here) == aipc_load64(here - distance)))
        return distance;
    *start += 8 - aipc_match_high_bytes(here, here - 8);
    return 8;
}

/* For one match at nearly every 8-byte element, where branches are predictable. */
AIPC_INLINE aipc_match *aipc_match_steady(aipc_matcher *matcher, size_t stop, aipc_match *out,
                                          bool whole, bool two_keys, aipc_compare equal) {
    aipc_matcher m = *matcher;
    m.long_key = 0;
    size_t anchor = m.anchor, last = 0;
    for (size_t at = aipc_match_align(&m, m.at); at < stop; at += 8) {
        const uint8_t *here = m.src + at;
        size_t distance, start, end = at + 8;
        if (whole) {
            distance = aipc_match_whole(&m, at, &start);
        } else {
            distance = aipc_match_nominee(&m, at, AIPC_MATCH_BEHIND, two_keys);
            start = at - aipc_match_high_bytes(here - 8, here - 8 - distance);
            start = AIPC_MAX(start, anchor);
            end = at + aipc_match_low_bytes(here, here - distance);
        }
        if (AIPC_UNLIKELY(start + 4 > end)) continue;
        if (AIPC_LIKELY((distance ^ last) | (start ^ anchor))) {
            aipc_match_set(out++, start, anchor = end, last = distance);
        } else {
            /* The last match goes on, and may go far. */
            anchor = out[-1].end =
                (uint32_t)aipc_match_forward(m.src, end, distance, m.limit, equal);
            at = AIPC_MAX(aipc_match_align(&m, anchor) - 8, at);
        }
    }
    matcher->anchor = (uint32_t)anchor;
    return out;
}

AIPC_INLINE bool aipc_match_is_dense(const aipc_matcher *m) {
    return m->kernel == AIPC_MATCH_DENSE || m->kernel == AIPC_MATCH_HIGH;
}

AIPC_INLINE aipc_match *aipc_match_by_kernel_body(aipc_matcher *m, size_t stop, aipc_match *out,
                                                  aipc_compare equal, bool varied) {
    if (aipc_match_is_dense(m)) return aipc_match_dense(m, stop, out, equal);
    if (m->kernel == AIPC_MATCH_HALVES) return aipc_match_halves(m, stop, out, equal);
    if (m->kernel == AIPC_MATCH_GREEDY) {
        bool two_keys = m->two_keys || m->stride > 1;
        if (varied && !two_keys) return aipc_match_greedy(m, stop, out, 1, false, equal);
        return aipc_match_greedy(m, stop, out, m->stride, two_keys, equal);
    }
    /* With entropy coding, a near match saves more than a slightly longer one. */
    bool whole = m->kernel == AIPC_MATCH_WHOLE, two_keys = !m->entropy_coded;
    if (varied && whole) return aipc_match_steady(m, stop, out, true, false, equal);
    if (varied && two_keys) return aipc_match_steady(m, stop, out, false, true, equal);
    return aipc_match_steady(m, stop, out, whole, two_keys, equal);
}

AIPC_DEFINE_LOOP(aipc_match *, aipc_match_by_kernel,
                 (aipc_matcher * m, size_t stop, aipc_match *out),
                 return aipc_match_by_kernel_body(m, stop, out, equal, varied))

/* Searches up to `stop` with the matcher's kernel, and plainly where that has no room. */
static aipc_match *aipc_match_by_key(aipc_matcher *m, size_t stop, aipc_match *out) {
    size_t behind = m->step + (aipc_match_is_dense(m) ? aipc_match_margin(m) : 8);
    size_t ahead = AIPC_MATCH_AHEAD + AIPC_MAX(m->centre, 8);
    if (m->at < behind) out = aipc_match_edge(m, AIPC_MIN(behind, stop), out);
    if (m->at < stop && m->at + ahead < m->limit) {
        size_t safe = AIPC_MIN(stop, m->limit - ahead);
        out = AIPC_BEST_LOOP(aipc_match_by_kernel)(m, safe, out);
        m->at = (uint32_t)AIPC_MAX(safe, m->anchor);
    }
    if (m->at < stop) out = aipc_match_edge(m, stop, out);
    m->at = AIPC_MIN(m->at, m->limit);
    return out;
}

/* -- the periodic search --
 * Compares each byte with the one a period before, and reads the matches off the bit mask. */

/* A bit for each of up to 64 bytes from `at` on that keeps the period. */
AIPC_INLINE uint64_t aipc_match_in_period(const uint8_t *src, size_t at, size_t period,
                                          size_t limit, aipc_compare equal) {
    if (AIPC_LIKELY(at + 64 <= limit)) return aipc_match_equal64(src + at, period, equal);
    if (period + 64 <= limit)
        return aipc_match_equal64(src + limit - 64, period, equal) >> (at + 64 - limit);
    uint64_t same = 0;
    for (size_t i = at; i < limit; i++) same |= (uint64_t)(src[i] == src[i - period]) << (i - at);
    return same;
}

AIPC_INLINE aipc_match *aipc_match_by_period_body(aipc_matcher *m, size_t stop, aipc_match *out,
                                                  aipc_compare equal) {
    const uint64_t top = (uint64_t)1 << 63;
    const uint8_t *src = m->src;
    const size_t period = m->period, overlap = m->shortest > 3 ? 3 : 2, limit = m->limit;
    const aipc_match *first = out;
    size_t at = AIPC_MAX(m->at, period), windows = 0, fitting = 0;
    uint64_t open = 0; /* whether the last match is yet to end */
    for (; at < stop; at += 60, windows++) {
        uint64_t same = aipc_match_in_period(src, at, period, limit, equal);
        uint64_t inside = same & same >> 1 & same >> 2 & same >> overlap;
        uint64_t edges = (inside ^ (inside << 1 | open)) << 4 >> 4;
        fitting += aipc_popcount(same);
        if (!edges) continue;
        uint64_t starts = edges & inside, ends = edges & ~inside;
        aipc_match *next_start = out, *next_end = out - open;
        open = inside >> 59 & 1;
        out += aipc_popcount(starts);
        /* Writing four at a time, wanted or not, makes the branch predictable. */
        do {
            AIPC_UNROLL_4
            for (size_t i = 0; i < 4; i++, starts &= starts - 1, ends &= ends - 1) {
                next_start->distance = (uint32_t)period;
                next_start++->start = (uint32_t)(at + aipc_low_bit(starts | top));
                next_end++->end = (uint32_t)(at + overlap + aipc_low_bit(ends | top));
            }
        } while (starts | ends);
    }
    if (open) out[-1].end = (uint32_t)aipc_match_forward(src, at, period, limit, equal);
    if (out > first) m->anchor = out[-1].end;
    m->at = (uint32_t)AIPC_MAX(AIPC_MIN(at, limit), m->anchor);
    m->misfits = windows ? 256 - (uint32_t)fitting * 4 / (uint32_t)windows : 0;
    return out;
}

AIPC_DEFINE_LOOP(aipc_match *, aipc_match_by_period,
                 (aipc_matcher * m, size_t stop, aipc_match *out),
                 return aipc_match_by_period_body(m, stop, out, equal))
#endif /* AIPC_CODECS */

/* == match planning ============================================================================
 * Chooses how to search each chunk of a buffer.  Uses: match finding.
 * A short trial prices the hashed search against the faster strategies. The winner gets a lease,
 * which grows while it keeps winning and ends early when the data changes. Between trials the
 * hashed search picks its kernel and keys from its last matches.
 * Choices affect only speed and size, and use integers alone.
 */
#if AIPC_CODECS

enum {
    AIPC_MATCH_BIT = 16,    /* costs count sixteenths of a bit; a rate is the cost of 256 bytes */
    AIPC_MATCH_SAMPLE = 127 /* bytes from which the cost of a literal is estimated */
};

/* One way to cover the bytes from `begin` to `end`. */
typedef struct {
    aipc_match *matches;
    size_t count, begin, end;
    uint32_t rate, literal_cost;
} aipc_match_parse;

AIPC_APART uint32_t aipc_match_covered(const aipc_match *matches, size_t count) {
    uint32_t covered = 0;
    for (size_t i = 0; i < count; i++) covered += matches[i].end - matches[i].start;
    return covered;
}

/* -- keys and kernels -- */

/* LZ4's default level, which gives up the most size for speed. */
AIPC_INLINE bool aipc_match_in_haste(const aipc_matcher *m) {
    return !m->entropy_coded && !m->how.compact;
}

/* A mask for the bytes of a word from `first` up to `end`, which is 1 to 8. */
AIPC_INLINE uint64_t aipc_match_bytes(size_t first, size_t end) {
    return UINT64_MAX << 8 * first & UINT64_MAX >> 8 * (8 - end);
}

/* For integers that seldom repeat: the long key is a value, and the short key its bytes from the
 * highest one that usually changes. */
static void aipc_match_key_high_bytes(aipc_matcher *m) {
    size_t at = aipc_match_align(m, m->at), stop = AIPC_MIN(at + 8 * m->stride, m->limit);
    uint32_t bits = 0, count = 0;
    for (; at + m->stride + 8 <= stop; at += m->stride, count++) {
        uint64_t change = aipc_load64(m->src + at) ^ aipc_load64(m->src + at + m->stride);
        change ^= 0 - (change >> 63); /* a change of sign flips all high bytes */
        bits += change >> 32 ? 32 : aipc_high_bit((uint32_t)change | 1);
    }
    m->short_key = aipc_match_bytes(bits > 16 * count ? bits / count / 8 : 1, 8);
    m->long_key = 0;
}

/* The last few matches of a chunk, and how many bytes they reach over and cover. */
typedef struct {
    const aipc_match *matches;
    size_t count, span, covered;
} aipc_match_tail;

/* Picks keys and a kernel for integers. Once most values repeat, pairs of them get a try. */
static void aipc_match_adapt_integers(aipc_matcher *m, const aipc_match_tail *tail) {
    bool repeating = (tail->span - tail->covered) * m->step * 3 < tail->span;
    bool tried_pairs = m->long_key != 0;
    if (!repeating && m->kernel == AIPC_MATCH_DENSE) {
        bool each_alone = tail->span * 16 < tail->count * m->step * 17;
        bool noisy = (tail->span - tail->covered) * 2 > tail->count * 3;
        if (tried_pairs) aipc_match_key_high_bytes(m);
        if (each_alone && noisy && m->step <= 16 && aipc_match_in_haste(m))
            m->kernel = AIPC_MATCH_HIGH;
        return;
    }
    m->short_key = UINT64_MAX;
    m->long_key = AIPC_MATCH_OTHER_PRIME;
    /* Each match has a price under entropy coding, so there even a few pairs are worth finding. */
    bool few_pairs = tail->span < tail->count * (m->entropy_coded ? 9 : 14);
    if (m->step == 8 && tried_pairs && few_pairs && !m->how.compact) m->kernel = AIPC_MATCH_WHOLE;
}

/* Picks a kernel for doubles. The steady ones stop at an element's end, which would waste the zero
 * bytes that begin a round number. */
static void aipc_match_adapt_doubles(aipc_matcher *m, const aipc_match_tail *tail) {
    bool repeating = (tail->span - tail->covered) * 8 < tail->count;
    size_t round_numbers = 0;
    if (tail->span >= tail->count * 11 || (m->how.compact && !m->entropy_coded)) return;
    for (size_t i = 0; i < tail->count; i++)
        round_numbers += !m->src[(tail->matches[i].end - 1) & ~7u];
    if (round_numbers * 8 < tail->count)
        m->kernel = repeating ? AIPC_MATCH_WHOLE : AIPC_MATCH_STEADY;
}

/* Long keys pay when a text consists of a few words or phrases. Searching it by halves lengthens
 * distances, which costs nothing unless they are entropy coded. */
static void aipc_match_adapt_text(aipc_matcher *m, const aipc_match_tail *tail) {
    bool phrases = tail->covered * 16 > tail->span * 15 && tail->covered > tail->count * 7;
    bool many = tail->count >= 16 && tail->span < tail->count * 64;
    m->two_keys = phrases || m->how.compact;
    m->kernel = phrases && many && aipc_match_in_haste(m) ? AIPC_MATCH_HALVES : AIPC_MATCH_GREEDY;
}

/* Picks the way to search the next chunk from the matches in the last `size` bytes. */
static void aipc_match_adapt(aipc_matcher *m, const aipc_match *end, size_t count, size_t size) {
    aipc_match_tail tail = {end, AIPC_MIN(count / 2, 64), 0, 0};
    tail.matches -= tail.count;
    if (tail.count) tail.span = end[-1].end - tail.matches[-1].end;
    tail.covered = aipc_match_covered(tail.matches, tail.count);
    if (m->step < 3) {
        aipc_match_adapt_text(m, &tail);
        return;
    }
    bool crowded = count * m->step * (m->how.compact ? 64 : 4) > size;
    m->kernel = crowded ? AIPC_MATCH_DENSE : AIPC_MATCH_GREEDY;
    if (!crowded) m->step = m->stride;
    if (m->centre >= 8)
        aipc_match_adapt_integers(m, &tail);
    else if (m->step == 8 && crowded)
        aipc_match_adapt_doubles(m, &tail);
}

static aipc_match *aipc_match_hashed(aipc_matcher *m, size_t stop, aipc_match *out) {
    size_t begin = m->at;
    aipc_match *end = aipc_match_by_key(m, stop, out);
    if (m->at < m->limit) aipc_match_adapt(m, end, (size_t)(end - out), m->at - begin);
    return end;
}

/* The length of the codes that a text consists of, going by its distances, or else 1. */
static uint32_t aipc_match_code_length(const aipc_match_parse *parse) {
    size_t multiples[6] = {0};
    for (size_t i = 0; i < parse->count; i++) {
        multiples[3] += parse->matches[i].distance % 3 == 0;
        multiples[4] += parse->matches[i].distance % 4 == 0;
        multiples[5] += parse->matches[i].distance % 5 == 0;
    }
    for (uint32_t length = 5; length >= 3; length--)
        if (multiples[length] * 8 >= parse->count * 7) return length;
    return 1;
}

/* Fits the search to a text. A longer key finds fewer and longer matches, in less time. */
static void aipc_match_fit_text(aipc_matcher *m, const aipc_match_parse *parse) {
    size_t covered = aipc_match_covered(parse->matches, parse->count);
    if (parse->count >= 16 && covered <= parse->count * 9) m->step = aipc_match_code_length(parse);
    if (m->step > 1) {
        m->kernel = AIPC_MATCH_DENSE;
        m->two_keys = false;
        m->short_key = aipc_match_bytes(0, m->step == 3 ? 6 : m->step);
        /* A match takes two such codes, and with a long history every other one finds enough. */
        if (m->step == 3 && m->limit > 65536 && !m->how.compact) m->step = 6;
    } else if (parse->begin == 0 && m->limit > 65536) {
        if (covered > parse->count * 7 && !m->how.compact) m->short_key = aipc_match_bytes(0, 7);
    } else if (parse->begin == 0 && !m->entropy_coded && covered * 2 < parse->end) {
        m->short_key = aipc_match_bytes(0, 5);
    }
}

/* -- costs -- */

/* The base-2 logarithm of x, which is not zero, as a cost. */
AIPC_INLINE uint32_t aipc_match_log2(uint32_t x) {
    static const uint8_t fractions[16] = {0, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 12, 13, 14, 15, 16};
    unsigned whole = aipc_high_bit(x);
    return whole * AIPC_MATCH_BIT + fractions[x << (31 - whole) >> 27 & 15];
}

/* The mean cost of 1 to AIPC_MATCH_SAMPLE bytes under a Huffman code. */
static uint32_t aipc_match_entropy(const uint8_t *sample, size_t size) {
    uint8_t counts[256] = {0};
    uint32_t whole = aipc_match_log2((uint32_t)size), sum = 0, single = 0;
    for (size_t i = 0; i < size; i++) counts[sample[i]]++;
    for (size_t i = 0; i < size; i++) {
        uint32_t count = counts[sample[i]];
        sum += AIPC_MAX(whole - aipc_match_log2(count), (uint32_t)AIPC_MATCH_BIT);
        single += count == 1;
    }
    /* Bytes seen once stand for others that the sample missed. */
    return AIPC_MIN((sum + single * 2 * AIPC_MATCH_BIT) / (uint32_t)size, 8u * AIPC_MATCH_BIT);
}

static uint32_t aipc_match_literal_cost(const aipc_matcher *m, const aipc_match_parse *parse) {
    uint8_t sample[AIPC_MATCH_SAMPLE];
    size_t size = 0, at = parse->end;
    for (size_t i = parse->count + 1; i-- && size < sizeof sample;) {
        size_t from = i ? parse->matches[i - 1].end : parse->begin;
        while (at > from && size < sizeof sample) sample[size++] = m->src[--at];
        if (i) at = parse->matches[i - 1].start;
    }
    return size ? aipc_match_entropy(sample, size) : 8u * AIPC_MATCH_BIT;
}

/* Entropy coding makes lengths and a distance nearly free when they equal the last ones. At the
 * default level each match also pays for the time it takes, both ways. */
static uint32_t aipc_match_coded_cost(const aipc_matcher *m, const aipc_match_parse *parse) {
    uint32_t toll = m->how.compact ? 0 : m->how.role == AIPC_ROLE_BYTES ? 4 : 2;
    /* Matching a text of codes takes four times as long as coding its letters, to save a fifth. */
    if (m->step != m->stride) toll *= 3;
    uint32_t bits = 0, last_lengths = 0, last_distance = 0, done = 0;
    for (const aipc_match *match = parse->matches; match < parse->matches + parse->count; match++) {
        uint32_t lengths = (match->start - done) << 16 ^ (match->end - match->start);
        bits += toll + (lengths != last_lengths) * 5u;
        bits += (match->distance != last_distance) * (aipc_high_bit(match->distance) + 2);
        last_lengths = lengths;
        last_distance = match->distance;
        done = match->end;
    }
    return bits * AIPC_MATCH_BIT;
}

/* Sets a parse's rate and literal cost, if only roughly when it stands no chance against `best`. */
static void aipc_match_price(const aipc_matcher *m, aipc_match_parse *parse,
                             const aipc_match_parse *best) {
    uint32_t size = (uint32_t)(parse->end - parse->begin);
    uint32_t literals = size - aipc_match_covered(parse->matches, parse->count);
    uint32_t cost = (uint32_t)parse->count * 24 * AIPC_MATCH_BIT;
    parse->literal_cost = 8 * AIPC_MATCH_BIT;
    if (m->entropy_coded) {
        cost = aipc_match_coded_cost(m, parse);
        if ((cost + literals * best->literal_cost * 5 / 8) * 256 / size <= best->rate)
            parse->literal_cost = aipc_match_literal_cost(m, parse);
    }
    parse->rate = (cost + literals * parse->literal_cost) * 256 / size;
}

/* -- trials -- */

/* What a match suggests as a period: its distance, or else how far it ends after the last one. */
AIPC_INLINE uint32_t aipc_match_ballot(const aipc_match *match, bool by_distance) {
    return by_distance ? match->distance : match->end - match[-1].end;
}

/* The most popular period, if a third of the matches suggest it; otherwise 0. */
static uint32_t aipc_match_vote(const aipc_match_parse *parse, bool by_distance) {
    uint32_t leader = 0, votes = 0;
    int32_t lead = 0;
    for (size_t i = 1; i < parse->count; i++) {
        uint32_t ballot = aipc_match_ballot(parse->matches + i, by_distance);
        int32_t length = (int32_t)(parse->matches[i].end - parse->matches[i].start);
        lead += ballot == leader ? length : -length;
        leader = lead < 0 ? ballot : leader;
        lead = lead < 0 ? -lead : lead;
    }
    for (size_t i = 1; i < parse->count; i++)
        votes += aipc_match_ballot(parse->matches + i, by_distance) == leader;
    return votes * 3 > parse->count ? leader : 0;
}

/* The highest rate at which a faster strategy replaces `best`. */
static uint32_t aipc_match_par(const aipc_matcher *m, const aipc_match_parse *best,
                               uint32_t period) {
    if (m->strategy == AIPC_MATCH_HASHED && m->how.role == AIPC_ROLE_FLOATS && m->stride == 8 &&
        best->begin < m->chunk && best->end < m->limit) {
        /* Doubles that match at all in a nearly empty table will match better in a full one. */
        size_t far_ones = 0;
        for (size_t i = 0; i < best->count; i++) far_ones += best->matches[i].distance > 8;
        if (far_ones >= 4) return best->rate - best->rate / 8;
    }
    if (m->how.compact || (period && m->strategy == AIPC_MATCH_PERIODIC)) return best->rate;
    return best->rate + best->rate / (period || m->entropy_coded ? 32 : 20) + 2 * AIPC_MATCH_BIT;
}

/* Tries a period on the bytes of `best`, and takes it if it is on a par. Zero means no matches. */
static void aipc_match_challenge(aipc_matcher *m, aipc_match_parse *best, uint32_t period) {
    aipc_match_parse parse = {best->matches + best->count, 0, best->begin, best->end, 0, 0};
    aipc_matcher rival = *m;
    rival.at = rival.anchor = (uint32_t)best->begin;
    rival.limit = (uint32_t)best->end;
    rival.period = period;
    if (period) {
        aipc_match *end = AIPC_BEST_LOOP(aipc_match_by_period)(&rival, best->end, parse.matches);
        parse.count = (size_t)(end - parse.matches);
    }
    aipc_match_price(m, &parse, best);
    if (parse.rate > aipc_match_par(m, best, period)) return;
    memmove(best->matches, parse.matches, parse.count * sizeof(aipc_match));
    parse.matches = best->matches;
    *best = parse;
    m->strategy = period ? AIPC_MATCH_PERIODIC : AIPC_MATCH_NOTHING;
    m->period = period;
    m->misfits = rival.misfits;
}

/* Runs the hashed search for a trial. False when a faster strategy has nothing left to gain. */
static bool aipc_match_try_hashed(aipc_matcher *m, aipc_match_parse *parse) {
    size_t stop = parse->end;
    m->anchor = m->at;
    if (m->stride >= 4) m->kernel = AIPC_MATCH_DENSE;
    if (m->centre >= 8 && !m->long_key) aipc_match_key_high_bytes(m);
    parse->count = (size_t)(aipc_match_hashed(m, stop, parse->matches) - parse->matches);
    parse->end = m->at;
    if (m->at > stop + m->chunk / 4) return false;
    if (m->step == 1 && m->at < m->limit) aipc_match_fit_text(m, parse);
    if (m->at + m->chunk / 2 >= m->limit && !m->entropy_coded) return false;
    aipc_match_price(m, parse, parse);
    return true;
}

/* Tries the width, what the matches suggest, the last winner, and 1 for values among zeros. */
static void aipc_match_try_periods(aipc_matcher *m, aipc_match_parse *best) {
    size_t size = best->end - best->begin;
    bool elements = m->stride >= 4, ascending = m->how.role == AIPC_ROLE_OFFSETS;
    /* Few matches take little time, and the hashed search copes best with change. */
    if (!ascending && best->count * (elements ? 512 : 128) <= size) return;
    size_t usual_gap = m->entropy_coded ? 48 : 6 * m->stride;
    bool sparse = !ascending && best->count * usual_gap < size;
    uint32_t periods[] = {m->how.width > 1 ? m->how.width : 0, aipc_match_vote(best, true),
                          elements ? (uint32_t)sparse : aipc_match_vote(best, false), m->period};
    for (size_t i = 0; i < AIPC_COUNT(periods); i++) {
        size_t first = 0;
        while (periods[first] != periods[i]) first++;
        if (periods[i] && first == i) aipc_match_challenge(m, best, periods[i]);
    }
}

/* Searches a short stretch in each way that may suit it, and leases the best. */
static aipc_match *aipc_match_trial(aipc_matcher *m, aipc_match *out) {
    bool ascending = m->how.role == AIPC_ROLE_OFFSETS; /* such values never come back */
    size_t size = m->chunk / (ascending || (m->stride >= 4 && m->limit <= 2 * m->chunk) ? 8 : 4);
    aipc_match_parse best = {out, 0, m->at, AIPC_MIN(m->at + size, m->limit), 1u << 30, 0};
    aipc_match_strategy previous = m->strategy;
    m->strategy = AIPC_MATCH_HASHED;
    if (!ascending && !aipc_match_try_hashed(m, &best)) {
        m->lease_end = m->at + m->chunk / 2;
        m->rate = 0;
        return out + best.count;
    }
    aipc_match_try_periods(m, &best);
    /* Text needs some history before it shows how well it matches. */
    if (m->stride > 1 || best.end >= AIPC_MIN(2 * m->chunk, m->limit))
        aipc_match_challenge(m, &best, 0);
    bool again = m->strategy == previous && m->lease;
    m->at = (uint32_t)best.end;
    m->anchor = best.count ? out[best.count - 1].end : (uint32_t)best.begin;
    m->rate = best.rate;
    m->literal_cost = best.literal_cost;
    m->usual_misfits = AIPC_MAX(m->misfits, again ? m->usual_misfits : 0);
    m->lease = again ? AIPC_MIN(m->lease * 4, m->chunk * 32) : m->chunk * 2;
    m->lease_end = m->at + m->lease;
    return out + best.count;
}

/* Uneven steps meet a short period sooner. */
AIPC_INLINE size_t aipc_match_scout_step(const aipc_matcher *m, size_t at, size_t period) {
    return period ? 512 : 192 + ((uint32_t)at * 0x9E3779B1u >> 28) * m->stride;
}

/* Probes a few positions up to `stop`, and returns the first from which the hashed search would
 * find what `period` does not, or else `stop`. A period of zero stands for no matches at all. */
static size_t aipc_match_scout(const aipc_matcher *m, size_t stop, size_t period,
                               uint32_t literal_cost) {
    const uint32_t match_cost = 28 * AIPC_MATCH_BIT;
    const uint32_t enough = (48 + m->lease / 1024) * AIPC_MATCH_BIT;
    if (m->how.role == AIPC_ROLE_OFFSETS) return stop;
    size_t at = aipc_match_align(m, AIPC_MAX(m->at, period));
    for (uint32_t gain = 0; at < stop && at + 256 <= m->limit;
         at += aipc_match_scout_step(m, at, period)) {
        uint32_t distance = aipc_match_swap_short(m, at);
        if (!aipc_match_reaches(m, distance, at, 0)) continue;
        const uint8_t *here = m->src + at;
        uint32_t found = aipc_equal32(here, here - distance);
        uint32_t missed = period ? ~aipc_equal32(here, here - period) : UINT32_MAX;
        if (!~found && missed && !memcmp(here, here - distance, 256)) return at;
        found &= ~(found + 1); /* only the bytes before the first difference */
        gain += AIPC_MAX(aipc_popcount(found & missed) * literal_cost, match_cost) - match_cost;
        if (gain > enough) return at;
    }
    return stop;
}

/* The end of the next chunk on lease. The lease ends there if a scout calls for a new trial. */
static size_t aipc_match_leased_stop(aipc_matcher *m) {
    size_t stop = AIPC_MIN(m->at + m->chunk, m->limit);
    if (m->strategy == AIPC_MATCH_HASHED) return stop;
    size_t promising = aipc_match_scout(m, stop, m->period, m->literal_cost);
    if (promising < stop) m->lease_end = (uint32_t)promising;
    return promising;
}

/* Searches a chunk with the leased strategy, unless the data calls for a new trial. */
static aipc_match *aipc_match_on_lease(aipc_matcher *m, aipc_match *out) {
    size_t begin = m->at, stop = aipc_match_leased_stop(m);
    if (m->strategy == AIPC_MATCH_HASHED) return aipc_match_hashed(m, stop, out);
    if (m->strategy == AIPC_MATCH_NOTHING) {
        m->at = (uint32_t)stop;
        return out;
    }
    aipc_match *end = AIPC_BEST_LOOP(aipc_match_by_period)(m, stop, out);
    if (m->misfits * 2 <= m->usual_misfits * 3 + 8) return end;
    m->at = m->anchor = (uint32_t)begin;
    m->lease_end = 0;
    return out;
}

/* -- searching a buffer -- */

static unsigned aipc_match_table_log(const aipc_encoding *how, size_t size, bool entropy_coded) {
    unsigned most = !entropy_coded ? 13 : how->role == AIPC_ROLE_BYTES ? 15 : 14;
    most = how->small_tables ? 8 : how->compact ? 16 : most;
    return size >> most >> 1 ? most : aipc_high_bit((uint32_t)size | 64) - (size >= 16384);
}

static size_t aipc_match_chunk(const aipc_encoding *how) { return how->small_tables ? 128 : 8192; }

/* How many matches one call of aipc_match_next may write: one for each 4 bytes, as many again for a
 * trial's rival, and a few that the periodic search writes in passing. */
static size_t aipc_match_room(const aipc_encoding *how, size_t size) {
    return AIPC_MIN(size / 2, aipc_match_chunk(how) / 4) + 24;
}

/* A multiple of 4. */
static size_t aipc_match_scratch_size(const aipc_encoding *how, size_t size, bool entropy_coded) {
    size_t entries = (size_t)1 << aipc_match_table_log(how, size, entropy_coded);
    return (entries + AIPC_MIN(size, aipc_match_chunk(how)) / 3 + 1) * sizeof(uint32_t);
}

/* Sets the first stride, keys and kernel by the kind of buffer. */
static void aipc_match_expect(aipc_matcher *m, size_t size) {
    uint32_t width = m->how.width, unit = width & (0 - width);
    bool floats = m->how.role == AIPC_ROLE_FLOATS, integers = m->how.role == AIPC_ROLE_VALUES;
    /* Numbers of 1 or 2 bytes are too short to match alone, so they go in fours. */
    m->stride = width > 32 ? 1 : m->how.role == AIPC_ROLE_BYTES ? unit : AIPC_MAX(unit, 4);
    m->step = m->stride;
    m->two_keys = m->stride >= 4;
    m->kernel = m->stride >= 4 ? AIPC_MATCH_DENSE : AIPC_MATCH_GREEDY;
    /* An integer's constant bytes come last, and a double's fraction comes first. */
    m->centre = integers && (width == 4 || m->stride >= 8) ? m->stride : 0;
    /* A match of one 4-byte element saves little, so their keys take in a byte of a neighbour. */
    bool five = floats && (width == 8 || (width == 4 && size > 65536));
    /* A view's length and first letters repeat where the whole of it does not. */
    bool six = m->stride < 4 || (m->how.role == AIPC_ROLE_VIEWS && !m->entropy_coded);
    m->short_key = aipc_match_bytes(0, five ? 5 : six ? 6 : AIPC_MIN(m->stride, 8));
    if (m->centre == 4) m->short_key = aipc_match_bytes(3, 8);
    m->long_key = floats || integers || m->stride == 4 ? 0 : AIPC_MATCH_OTHER_PRIME;
    m->shortest = width == 4 && (floats ? five : m->entropy_coded) ? 5 : 4;
}

/* Begins on at most 8 MiB, with no history. */
static void aipc_match_begin(aipc_matcher *m, const uint8_t *src, size_t size,
                             const aipc_encoding *how, bool entropy_coded, void *scratch) {
    unsigned table_log = aipc_match_table_log(how, size, entropy_coded);
    memset(m, 0, sizeof *m);
    m->src = src;
    m->how = *how;
    if (how->width - 1 >= 1024) m->how.width = 1;
    if (how->role == AIPC_ROLE_OFFSETS && m->how.width < 4) m->how.role = AIPC_ROLE_BYTES;
    m->entropy_coded = entropy_coded;
    m->table = (uint32_t *)scratch;
    m->distances = m->table + ((size_t)1 << table_log);
    m->table_shift = 64 - table_log;
    m->chunk = (uint32_t)aipc_match_chunk(how);
    m->max_distance = entropy_coded ? (uint32_t)size : 65535;
    aipc_match_expect(m, size);
    bool ascending = m->how.role == AIPC_ROLE_OFFSETS;
    if (ascending) {
        m->strategy = AIPC_MATCH_PERIODIC;
        m->period = m->how.width;
        m->shortest = entropy_coded ? 3 : 4;
    } else {
        memset(m->table, 0, sizeof *m->table << table_log);
    }
    if (how->small_tables || (ascending && !entropy_coded)) {
        m->lease_end = UINT32_MAX;
        m->usual_misfits = 256;
    }
}

/* Searches on towards the limit, and returns the end of the matches it wrote. */
static aipc_match *aipc_match_next(aipc_matcher *m, aipc_match *out) {
    /* A match that a block or a trial cut short may go on. */
    if (m->anchor == m->at && m->last_distance) {
        size_t end = aipc_match_forward(m->src, m->at, m->last_distance, m->limit, aipc_equal32);
        if (end >= m->at + 32) {
            aipc_match_set(out, m->at, end, m->last_distance);
            m->at = m->anchor = (uint32_t)end;
            return out + 1;
        }
    }
    aipc_match *end = m->at < m->lease_end ? aipc_match_on_lease(m, out) : aipc_match_trial(m, out);
    if (end > out) m->last_distance = end[-1].distance;
    return end;
}
#endif /* AIPC_CODECS */

/* == lz4 encode ================================================================================
 * One LZ4 frame of independent blocks.  Off: ARROW_IPC_NO_LZ4.
 * Uses: checksums, lz4 decode (for the format's numbers), match planning.
 * Touches nothing outside src, dst and scratch. The capacity decides only whether a frame fits.
 */
#ifndef ARROW_IPC_NO_LZ4

enum {
    AIPC_LZ4_LAST_LITERALS = 5, /* a block ends with at least this many literals */
    AIPC_LZ4_LAST_START = 12    /* and no match starts in this many bytes at its end */
};

typedef struct {
    const uint8_t *src;
    size_t size, done;
    uint8_t *at, *end;
} aipc_lz4_writer;

AIPC_SHARED size_t aipc_lz4_scratch_size(const aipc_encoding *how, size_t size) {
    return aipc_match_room(how, size) * sizeof(aipc_match) +
           aipc_match_scratch_size(how, size, false);
}

AIPC_SHARED size_t aipc_lz4_bound(size_t size) { return aipc_add_sizes(size, (size >> 14) + 19); }

AIPC_INLINE uint8_t aipc_lz4_token(size_t literals, size_t length) {
    return (uint8_t)(AIPC_MIN(literals, 15) << 4 | AIPC_MIN(length, 15));
}

AIPC_INLINE size_t aipc_lz4_length_size(size_t length) { return (length + 240) / 255; }

AIPC_INLINE uint8_t *aipc_lz4_put_length(uint8_t *at, size_t length) {
    if (length < 15) return at;
    for (length -= 15; length >= 255; length -= 255) *at++ = 255;
    *at++ = (uint8_t)length;
    return at;
}

/* Writes any one sequence, if it fits. The last of a block has a distance of zero. */
AIPC_NOINLINE bool aipc_lz4_put_sequence(aipc_lz4_writer *w, const aipc_match *match) {
    size_t literals = match->start - w->done;
    size_t length = match->distance ? match->end - match->start - AIPC_LZ4_MIN_MATCH : 0;
    size_t size = 1 + aipc_lz4_length_size(literals) + literals;
    if (match->distance) size += 2 + aipc_lz4_length_size(length);
    if (size > (size_t)(w->end - w->at)) return false;
    *w->at = aipc_lz4_token(literals, length);
    uint8_t *at = aipc_lz4_put_length(w->at + 1, literals);
    memcpy(at, w->src + w->done, literals);
    if (match->distance) {
        aipc_store16(at + literals, (uint16_t)match->distance);
        aipc_lz4_put_length(at + literals + 2, length);
    }
    w->at += size;
    w->done = match->end;
    return true;
}

/* Writes sequences while they are short and far from both ends. Returns the first that is not.
 * `brief` adds a shortcut that pays when lengths seldom need a byte of their own. */
AIPC_INLINE const aipc_match *aipc_lz4_put_short(aipc_lz4_writer *w, const aipc_match *match,
                                                 const aipc_match *end, bool brief) {
    const uint8_t *src = w->src;
    uint8_t *at = w->at;
    size_t done = w->done, room = (size_t)(w->end - at) / 40; /* each touches under 40 bytes */
    while (end > match && end[-1].start + 32 > w->size) end--;
    if ((size_t)(end - match) > room) end = match + room;
    for (; match < end; match++) {
        size_t literals = match->start - done;
        size_t length = match->end - match->start - AIPC_LZ4_MIN_MATCH;
        size_t distance = match->distance, next = match->end;
        if (brief && AIPC_LIKELY(literals < 15 && length < 15)) {
            *at = (uint8_t)(literals << 4 | length);
            AIPC_COPY(at + 1, src + done, 16);
            aipc_store16(at + 1 + literals, (uint16_t)distance);
            at += literals + 3;
            done = next;
            continue;
        }
        if (AIPC_UNLIKELY(literals > 32 || length >= 15 + 255)) break;
        *at = aipc_lz4_token(literals, length);
        if (AIPC_UNLIKELY(literals >= 15)) {
            *++at = (uint8_t)(literals - 15);
            AIPC_COPY(at + 17, src + done + 16, 16);
        }
        AIPC_COPY(at + 1, src + done, 16);
        aipc_store32(at + 1 + literals, (uint32_t)(distance | (length - 15) << 16));
        at += literals + 3 + (length >= 15);
        done = next;
    }
    w->at = at;
    w->done = done;
    return match;
}

/* -- one sequence for each element --
 * Most integers are an earlier one with other low bytes. Writing their sequences while searching
 * takes half the time. */

enum { AIPC_LZ4_ITEM_MARGIN = 24 }; /* an element must start this far before the matcher's limit */

/* Whether that suits the search that the planner has leased. */
AIPC_INLINE bool aipc_lz4_goes_by_items(const aipc_matcher *m) {
    if (m->at >= m->lease_end || m->at + AIPC_LZ4_ITEM_MARGIN >= m->limit) return false;
    if (m->strategy == AIPC_MATCH_HASHED) return m->kernel >= AIPC_MATCH_WHOLE;
    if (m->period != 8 || m->stride != 8 || m->how.compact) return false;
    /* Under 3 bytes for each element, they come in runs, which the periodic search finds faster. */
    return m->how.role == AIPC_ROLE_OFFSETS || (m->centre && m->rate >= 3 * 256 * AIPC_MATCH_BIT);
}

/* Writes the match around `at`, the end of an element, if there is one. Returns the next element to
 * search, or 0 when the sequence does not fit. */
AIPC_NOINLINE size_t aipc_lz4_put_item(aipc_lz4_writer *w, const aipc_matcher *m, size_t at,
                                       size_t distance, size_t limit) {
    aipc_match match;
    aipc_match_set(&match, aipc_match_backward(m->src, at, distance, w->done),
                   aipc_match_forward(m->src, at, distance, limit, aipc_equal32), distance);
    if (match.start + AIPC_LZ4_MIN_MATCH > match.end) return at;
    return aipc_lz4_put_sequence(w, &match) ? aipc_match_align(m, match.end) : 0;
}

/* Finds the element's distance and literals, and says whether its match is short and ends with it.
 * A kernel other than WHOLE and HIGH stands for the element before. */
AIPC_INLINE bool aipc_lz4_find_item(const aipc_matcher *m, size_t at, aipc_match_kernel kernel,
                                    size_t width, size_t *distance, size_t *literals) {
    if (kernel == AIPC_MATCH_WHOLE) {
        size_t last = *distance, start;
        *distance = aipc_match_whole(m, at, &start);
        *literals = 0;
        return start == at && *distance != last;
    }
    *distance = kernel == AIPC_MATCH_HIGH ? aipc_match_nominee(m, at, 0, false) : width;
    const uint8_t *here = m->src + at, *there = here - *distance;
    bool next_is_equal = aipc_load64(here + 8) == aipc_load64(there + 8);
    *literals = 8 - aipc_match_high_bytes(here, there) - (aipc_load64(here) == aipc_load64(there));
    return width == 8 ? *literals <= 4 && !next_is_equal : *literals && next_is_equal;
}

/* Searches up to `stop`, and gives the matcher back to its planner if too many elements were
 * irregular. False when the sequences do not fit. Short of room, the slow way gives the same bytes. */
AIPC_INLINE bool aipc_lz4_items(aipc_lz4_writer *w, aipc_matcher *matcher, size_t stop,
                                aipc_match_kernel kernel, size_t width) {
    aipc_matcher m = *matcher;
    size_t at = aipc_match_align(&m, AIPC_MAX(m.at, 1)), distance = 0, irregular = 0, literals;
    m.long_key = 0;
    while (at < stop) {
        uint8_t *out = w->at;
        size_t plain = AIPC_MIN(stop, at + (size_t)(w->end - out)), begin = at;
        plain = at == w->done ? plain - AIPC_MIN(plain, 16) : 0;
        bool regular;
        for (;; at += width) {
            regular = aipc_lz4_find_item(&m, at, kernel, width, &distance, &literals);
            if (AIPC_UNLIKELY(!regular || at >= plain)) break;
            *out = (uint8_t)(16 * literals + (width - literals - AIPC_LZ4_MIN_MATCH));
            if (kernel != AIPC_MATCH_WHOLE) AIPC_COPY(out + 1, m.src + at, 8);
            aipc_store16(out + 1 + literals, (uint16_t)distance);
            out += literals + 3;
        }
        w->at = out;
        w->done += at - begin;
        irregular += !regular;
        at += width;
        at = aipc_lz4_put_item(w, matcher, at, distance, regular ? at : m.limit);
        if (!at) return false;
    }
    if (irregular * width * 4 > stop - m.at) matcher->kernel = AIPC_MATCH_DENSE;
    matcher->at = (uint32_t)AIPC_MIN(at, m.limit);
    matcher->anchor = (uint32_t)w->done;
    return true;
}

/* Writes one chunk, and ends the lease if that cost half as much again as its trial. */
AIPC_NOINLINE bool aipc_lz4_put_items(aipc_lz4_writer *w, aipc_matcher *m) {
    const uint8_t *out = w->at;
    size_t begin = m->at, done = w->done, stop = aipc_match_leased_stop(m);
    stop = AIPC_MIN(stop, m->limit - AIPC_LZ4_ITEM_MARGIN);
    bool fits = m->strategy != AIPC_MATCH_HASHED ? aipc_lz4_items(w, m, stop, AIPC_MATCH_DENSE, 8)
                : m->kernel == AIPC_MATCH_WHOLE  ? aipc_lz4_items(w, m, stop, AIPC_MATCH_WHOLE, 8)
                : m->stride == 8                 ? aipc_lz4_items(w, m, stop, AIPC_MATCH_HIGH, 8)
                                                 : aipc_lz4_items(w, m, stop, AIPC_MATCH_HIGH, 16);
    uint64_t size = (size_t)(w->at - out) + (m->at - w->done) - (begin - done);
    if (m->rate && size * 8 * AIPC_MATCH_BIT * 256 > (uint64_t)(m->at - begin) * m->rate * 3 / 2)
        m->lease_end = 0;
    return fits;
}

/* -- blocks and frames -- */

/* Compresses the writer's bytes as one block. False when they do not fit. */
static bool aipc_lz4_compress_block(aipc_lz4_writer *w, const aipc_encoding *how, void *scratch) {
    aipc_matcher m;
    aipc_match *matches = (aipc_match *)scratch;
    aipc_match_begin(&m, w->src, w->size, how, false, matches + aipc_match_room(how, w->size));
    m.limit = (uint32_t)w->size - AIPC_LZ4_LAST_LITERALS;
    while (m.at < m.limit) {
        if (aipc_lz4_goes_by_items(&m)) {
            if (!aipc_lz4_put_items(w, &m)) return false;
            continue;
        }
        const aipc_match *match = matches, *end = aipc_match_next(&m, matches);
        while (end > match && end[-1].start + AIPC_LZ4_LAST_START > w->size) end--;
        for (bool phrases = m.two_keys && m.stride == 1; match < end; match++) {
            if (AIPC_TUNED)
                match = phrases ? aipc_lz4_put_short(w, match, end, false)
                                : aipc_lz4_put_short(w, match, end, true);
            if (match == end) break;
            if (!aipc_lz4_put_sequence(w, match)) return false;
        }
    }
    aipc_match_set(matches, w->size, w->size, 0);
    return aipc_lz4_put_sequence(w, matches);
}

/* Writes a block with its size word, stored unless that is larger. Returns its end, or NULL. */
static uint8_t *aipc_lz4_put_block(const uint8_t *src, size_t size, uint8_t *at, size_t room,
                                   const aipc_encoding *how, void *scratch) {
    if (room < 4) return NULL;
    aipc_lz4_writer w = {src, size, 0, at + 4, at + 4 + AIPC_MIN(room - 4, size - 1)};
    if (size > AIPC_LZ4_LAST_START && aipc_lz4_compress_block(&w, how, scratch)) {
        aipc_store32(at, (uint32_t)(w.at - at - 4));
        return w.at;
    }
    if (room - 4 < size) return NULL;
    aipc_store32(at, (uint32_t)size | AIPC_LZ4_STORED);
    memcpy(at + 4, src, size);
    return at + 4 + size;
}

/* Returns the frame's size, or 0 if it does not fit. */
AIPC_SHARED size_t aipc_lz4_encode(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity,
                                   const aipc_encoding *how, void *scratch) {
    size_t trailer = how->checksum ? 8 : 4;
    if (capacity < 7 + trailer) return 0;
    /* Each block starts with no history, so take the smallest size that holds all, up to 4 MiB. */
    unsigned size_code = 4;
    size_t block = 65536;
    for (; block < size && size_code < 7 && !how->small_tables; size_code++) block *= 4;
    aipc_store32(dst, AIPC_LZ4_MAGIC);
    dst[4] = AIPC_LZ4_VERSION_1 | AIPC_LZ4_INDEPENDENT;
    if (how->checksum) dst[4] |= AIPC_LZ4_HAS_CONTENT_SUM;
    dst[5] = (uint8_t)(size_code << 4);
    dst[6] = (uint8_t)(aipc_xxh32(dst + 4, 2) >> 8);
    uint8_t *at = dst + 7;
    for (size_t done = 0; done < size; done += block) {
        block = AIPC_MIN(block, size - done);
        size_t room = capacity - trailer - (size_t)(at - dst);
        if (!(at = aipc_lz4_put_block(src + done, block, at, room, how, scratch))) return 0;
    }
    aipc_store32(at, 0);
    if (how->checksum) aipc_store32(at + 4, aipc_xxh32(src, size));
    return (size_t)(at - dst) + trailer;
}
#endif /* ARROW_IPC_NO_LZ4 */

/* == entropy encode ============================================================================
 * Zstd's bit streams, FSE tables and Huffman codes.  Uses: hot loops, zstd format, match planning.
 * Off: ARROW_IPC_NO_ZSTD. Callers provide the room: a writer stores 8 bytes at a time.
 */
#ifndef ARROW_IPC_NO_ZSTD

/* A bit stream, written from its first bit to its last. */
typedef struct {
    uint8_t *at;
    uint64_t bits;
    uint64_t count; /* at most 63, and at most 7 after a flush */
} aipc_forward;

AIPC_INLINE void aipc_forward_add(aipc_forward *w, uint64_t value, uint64_t count) {
    w->bits |= value << w->count;
    w->count += count;
}

AIPC_INLINE void aipc_forward_flush(aipc_forward *w) {
    aipc_store64(w->at, w->bits);
    w->at += w->count >> 3;
    w->bits >>= w->count & 56;
    w->count &= 7;
}

/* Ends a stream that is read backwards, from its highest set bit. */
AIPC_INLINE uint8_t *aipc_forward_close(aipc_forward *w) {
    aipc_forward_add(w, 1, 1);
    aipc_forward_flush(w);
    return w->at + (w->count != 0);
}

/* -- FSE -- */

typedef struct {
    struct {
        uint32_t bits; /* added to a state, gives the number of bits to write in its high half */
        int32_t first; /* added to what remains of the state, gives an index into `states` */
    } symbols[AIPC_ZSTD_MAX_CODES];
    uint16_t states[1 << AIPC_FSE_MAX_LOG];
    unsigned log;
} aipc_fse_encoder;

/* Shares out a table's cells in proportion to `counts`, of which at least two are not zero. */
static void aipc_fse_normalize(aipc_fse_distribution *out, const uint32_t *counts, unsigned symbols,
                               uint32_t total, unsigned max_log) {
    unsigned log = aipc_high_bit(total | 4) - 2, used = 0;
    for (unsigned s = 0; s < symbols; s++) used += counts[s] != 0;
    log = AIPC_MAX(log, aipc_high_bit(used) + 2);
    log = AIPC_MIN(AIPC_MAX(log, (unsigned)AIPC_FSE_MIN_LOG), max_log);
    uint32_t scale = (1u << 30) / total;
    int spare = 1 << log;
    for (unsigned s = 0; s < symbols; s++) {
        uint32_t share = ((counts[s] * scale >> (29 - log)) + 1) / 2;
        spare -= out->counts[s] = (int16_t)(share + (counts[s] && !share));
    }
    while (spare) {
        int16_t *largest = out->counts;
        for (unsigned s = 1; s < symbols; s++)
            if (out->counts[s] > *largest) largest = out->counts + s;
        int change = AIPC_MAX(spare, -(*largest + 3) / 4);
        *largest = (int16_t)(*largest + change);
        spare -= change;
    }
    out->log = (uint8_t)log;
    out->symbols = (uint8_t)symbols;
}

/* What coding `counts` with a distribution costs, in the units of match planning. */
AIPC_APART uint32_t aipc_fse_cost(const aipc_fse_distribution *distribution, const uint32_t *counts,
                                  unsigned symbols) {
    uint32_t cost = 0, one_cell = distribution->log * (uint32_t)AIPC_MATCH_BIT;
    for (unsigned s = 0; s < symbols; s++)
        cost += counts[s] *
                (one_cell - aipc_match_log2((uint32_t)AIPC_MAX(distribution->counts[s], 1)));
    return cost;
}

/* Describes a distribution made by aipc_fse_normalize, in under 80 bytes. */
static uint8_t *aipc_fse_describe(uint8_t *at, const aipc_fse_distribution *distribution) {
    aipc_forward w = {at, distribution->log - (unsigned)AIPC_FSE_MIN_LOG, 4};
    uint32_t largest = (1u << distribution->log) + 1;
    for (const int16_t *count = distribution->counts; largest > 1;) {
        uint32_t value = (uint32_t)*count++ + 1, bits = aipc_high_bit(largest);
        uint32_t short_values = (2u << bits) - 1 - largest;
        aipc_forward_add(&w, value + (value >> bits ? short_values : 0),
                         bits + (value >= short_values));
        largest -= value - 1;
        if (value == 1) {
            unsigned zeros = 0;
            for (; !*count; count++) zeros++;
            for (; zeros >= 3; zeros -= 3) aipc_forward_add(&w, 3, 2);
            aipc_forward_add(&w, zeros, 2);
        }
        aipc_forward_flush(&w);
    }
    return w.at + (w.count != 0);
}

/* `cells` is working space, a byte for each cell of the table. */
static void aipc_fse_prepare(aipc_fse_encoder *fse, const aipc_fse_distribution *distribution,
                             uint8_t *cells) {
    uint16_t next[AIPC_ZSTD_MAX_CODES];
    uint32_t size = 1u << distribution->log, taken = 0;
    aipc_fse_spread(distribution, cells);
    fse->log = distribution->log;
    for (unsigned s = 0; s < distribution->symbols; s++) {
        uint32_t count = distribution->counts[s] < 0 ? 1 : (uint32_t)distribution->counts[s];
        uint32_t most_bits = fse->log - aipc_high_bit((count - (count != 0)) | 1);
        fse->symbols[s].bits = (most_bits << 16) - (count << most_bits);
        fse->symbols[s].first = (int32_t)taken - (int32_t)count;
        next[s] = (uint16_t)taken;
        taken += count;
    }
    for (uint32_t i = 0; i < size; i++) fse->states[next[cells[i]]++] = (uint16_t)(size + i);
}

/* A table for one symbol, which takes no bits. */
static void aipc_fse_prepare_constant(aipc_fse_encoder *fse, unsigned symbol) {
    fse->log = fse->symbols[symbol].bits = 0;
    fse->symbols[symbol].first = fse->states[0] = 0;
}

/* The state for the last symbol: the one from which a decoder would read the most bits. */
AIPC_INLINE uint32_t aipc_fse_start(const aipc_fse_encoder *fse, unsigned symbol) {
    uint32_t bits = fse->symbols[symbol].bits, most_bits = (bits + 0xFFFF) >> 16;
    int32_t count = (int32_t)(((most_bits << 16) - bits) >> most_bits);
    return fse->states[count + fse->symbols[symbol].first];
}

AIPC_INLINE uint64_t aipc_fse_put(aipc_forward *w, const aipc_fse_encoder *fse, uint64_t state,
                                  size_t symbol) {
    uint64_t count = ((uint32_t)state + fse->symbols[symbol].bits) >> 16;
    aipc_forward_add(w, state & (((uint64_t)1 << count) - 1), count);
    return fse->states[(uint32_t)(state >> count) + (uint32_t)fse->symbols[symbol].first];
}

AIPC_INLINE void aipc_fse_finish(aipc_forward *w, const aipc_fse_encoder *fse, uint64_t state) {
    aipc_forward_add(w, state & ((1u << fse->log) - 1), fse->log);
}

/* -- Huffman -- */

typedef struct {
    uint32_t counts[256];
    uint32_t codes[256]; /* until they are known, the sort and the tree work here */
    uint8_t lengths[256];
    uint8_t present[256];  /* the symbols in use */
    uint8_t by_count[256]; /* the same, rarest first */
    unsigned used, last, longest;
    union {
        uint16_t tallies[4][256];
        struct {
            uint32_t counts[256 + 2];
            uint8_t parents[256];
        } tree;
        struct {
            uint8_t weights[256], cells[1 << AIPC_HUFFMAN_WEIGHT_LOG];
            aipc_fse_encoder fse;
        } description;
    } work;
} aipc_huffman_encoder;

/* Counts the first 16 bytes of every `step`. Four tallies keep equal neighbours from waiting on
 * each other; they are 16 bits wide, which is enough for a block. */
static void aipc_huffman_count(aipc_huffman_encoder *h, const uint8_t *src, size_t size,
                               size_t step) {
    uint16_t(*tallies)[256] = h->work.tallies;
    size_t at = 0;
    memset(h->work.tallies, 0, sizeof h->work.tallies);
    for (; at + 16 <= size; at += step) {
        AIPC_UNROLL_4
        for (const uint8_t *four = src + at; four < src + at + 16; four += 4) {
            tallies[0][four[0]]++;
            tallies[1][four[1]]++;
            tallies[2][four[2]]++;
            tallies[3][four[3]]++;
        }
    }
    for (; at < size; at++) tallies[at % 4][src[at]]++;
    for (size_t s = 0; s < 256; s++)
        h->counts[s] = (uint32_t)tallies[0][s] + tallies[1][s] + tallies[2][s] + tallies[3][s];
}

enum {
    AIPC_HUFFMAN_RANKS = 128,
    AIPC_HUFFMAN_ABSENT = 56 /* the length of a symbol with no code: more than any five others */
};

/* Orders counts up to 2^17, exactly when small and to within an eighth when large. */
AIPC_INLINE unsigned aipc_huffman_rank(uint32_t count) {
    unsigned dropped = aipc_high_bit(count | 8) - 3;
    return dropped * 8 + (count >> dropped);
}

/* Lists the symbols that were counted, of which there is at least one. */
static void aipc_huffman_sort(aipc_huffman_encoder *h) {
    uint8_t *present = h->present;
    uint8_t starts[AIPC_HUFFMAN_RANKS] = {0}; /* only an unused start can wrap */
    unsigned used = 0, top = 0, taken = 0;
    for (unsigned group = 0; group < 256; group += 8) {
        uint32_t any = 0;
        for (unsigned s = 0; s < 8; s++) any |= h->counts[group + s];
        if (!any) continue;
        for (unsigned s = group; s < group + 8; s++) {
            present[used] = (uint8_t)s;
            used += h->counts[s] != 0;
        }
    }
    for (unsigned i = 0; i < used; i++) {
        unsigned rank = h->codes[i] = aipc_huffman_rank(h->counts[present[i]]);
        starts[rank]++;
        top = AIPC_MAX(top, rank);
    }
    for (unsigned rank = 0; rank <= top; rank++) {
        unsigned size = starts[rank];
        starts[rank] = (uint8_t)taken;
        taken += size;
    }
    for (unsigned i = 0; i < used; i++) h->by_count[starts[h->codes[i]]++] = present[i];
    h->used = used;
    h->last = present[used - 1];
}

/* Builds the tree and counts its leaves at each depth, those too deep at the deepest allowed. */
static void aipc_huffman_depths(aipc_huffman_encoder *h, unsigned *leaves, unsigned deepest) {
    uint32_t *counts = h->work.tree.counts, *weights = h->codes;
    uint8_t *parents = h->work.tree.parents; /* a node's depth later takes its parent's place */
    const size_t used = h->used;
    for (size_t i = 0; i < used; i++) counts[i] = h->counts[h->by_count[i]];
    counts[used] = counts[used + 1] = UINT32_MAX;
    memset(weights, 0xFF, used * sizeof *weights);
    /* Each node joins the two lightest of the next two leaves and the next two nodes. */
    for (size_t node = 0, leaf = 0; node < used - 1; node++) {
        const size_t child = 2 * node - leaf;
        uint32_t a = counts[leaf], b = counts[leaf + 1], x = weights[child], y = weights[child + 1];
        parents[child] = parents[child + 1] = (uint8_t)node; /* until a later node takes them */
        weights[node] = AIPC_MIN(a, y) + AIPC_MIN(b, x);
        leaf += (size_t)(a <= y) + (b <= x);
    }
    parents[used - 2] = 0;
    leaves[1] = 2;
    for (size_t node = used - 2; node--;) {
        unsigned depth = parents[node] = (uint8_t)(parents[parents[node]] + 1);
        leaves[AIPC_MIN(depth, deepest)]--;
        leaves[AIPC_MIN(depth + 1, deepest)] += 2;
    }
}

/* Gives codes to two or more sorted symbols. Returns the bits that all their occurrences take. */
static size_t aipc_huffman_build(aipc_huffman_encoder *h, unsigned deepest) {
    unsigned leaves[AIPC_HUFFMAN_MAX_BITS + 1] = {0}, next[AIPC_HUFFMAN_MAX_BITS + 1] = {0};
    unsigned space = 0;
    aipc_huffman_depths(h, leaves, deepest);
    for (unsigned depth = 1; depth <= deepest; depth++) space += leaves[depth] << (deepest - depth);
    /* While the code is overfull, pair a deepest leaf with the nearest shallower one. */
    for (; space > 1u << deepest; space--) {
        unsigned depth = deepest - 1;
        while (!leaves[depth]) depth--;
        leaves[depth]--;
        leaves[depth + 1] += 2;
        leaves[deepest]--;
    }
    while (!leaves[deepest]) deepest--;
    h->longest = deepest;
    memset(h->lengths, AIPC_HUFFMAN_ABSENT, sizeof h->lengths);
    size_t bits = 0;
    const uint8_t *symbol = h->by_count;
    for (unsigned depth = deepest, code = 0; depth; code = (code + leaves[depth--]) / 2) {
        next[depth] = code;
        for (unsigned i = 0; i < leaves[depth]; i++, symbol++) {
            h->lengths[*symbol] = (uint8_t)depth;
            bits += h->counts[*symbol] * depth;
        }
    }
    for (unsigned i = 0; i < h->used; i++)
        h->codes[h->present[i]] = next[h->lengths[h->present[i]]]++;
    return bits;
}

/* Codes two or more weights with two interleaved FSE states. NULL when they are all equal. */
static uint8_t *aipc_huffman_pack_weights(uint8_t *at, aipc_huffman_encoder *h) {
    const uint8_t *weights = h->work.description.weights;
    aipc_fse_encoder *fse = &h->work.description.fse;
    uint32_t counts[AIPC_HUFFMAN_MAX_BITS + 1] = {0}, count = h->last;
    counts[0] = count + 1 - h->used;
    for (unsigned i = 0; i + 1 < h->used; i++) counts[weights[h->present[i]]]++;
    if (counts[weights[0]] == count) return NULL;
    aipc_fse_distribution distribution;
    aipc_fse_normalize(&distribution, counts, AIPC_COUNT(counts), count, AIPC_HUFFMAN_WEIGHT_LOG);
    aipc_fse_prepare(fse, &distribution, h->work.description.cells);
    aipc_forward w = {aipc_fse_describe(at, &distribution), 0, 0};
    uint64_t later = aipc_fse_start(fse, weights[count - 1]);
    uint64_t earlier = aipc_fse_start(fse, weights[count - 2]);
    for (unsigned i = count - 2; i--;) {
        uint64_t state = aipc_fse_put(&w, fse, later, weights[i]);
        later = earlier;
        earlier = state;
        aipc_forward_flush(&w);
    }
    aipc_fse_finish(&w, fse, later);
    aipc_fse_finish(&w, fse, earlier);
    return aipc_forward_close(&w);
}

/* Describes the code, using under 256 bytes of room. NULL when the format has no way to. */
static uint8_t *aipc_huffman_describe(uint8_t *at, aipc_huffman_encoder *h) {
    uint8_t *weights = h->work.description.weights;
    unsigned count = h->last, plain_size = (count + 1) / 2;
    memset(weights, 0, sizeof h->work.description.weights);
    for (unsigned i = 0; i < h->used; i++)
        weights[h->present[i]] = (uint8_t)(h->longest + 1 - h->lengths[h->present[i]]);
    uint8_t *end = count > 16 ? aipc_huffman_pack_weights(at + 1, h) : NULL;
    if (end && (size_t)(end - at - 1) < (count > 128 ? 128 : plain_size)) {
        *at = (uint8_t)(end - at - 1);
        return end;
    }
    if (count > 128) return NULL;
    *at++ = (uint8_t)(127 + count);
    weights[count] = 0;
    for (unsigned s = 0; s < count; s += 2) *at++ = (uint8_t)(weights[s] << 4 | weights[s + 1]);
    return at;
}

/* Writes one stream, last byte first. NULL if it passes `limit` or meets a byte with no code. */
AIPC_INLINE uint8_t *aipc_huffman_put_body(const aipc_huffman_encoder *h, const uint8_t *src,
                                           size_t size, uint8_t *at, const uint8_t *limit) {
    aipc_forward w = {at, 0, 0};
    for (; size % 5; size--) {
        if (h->lengths[src[size - 1]] == AIPC_HUFFMAN_ABSENT) return NULL;
        aipc_forward_add(&w, h->codes[src[size - 1]], h->lengths[src[size - 1]]);
    }
    aipc_forward_flush(&w);
    /* Joining five codes first keeps all but one step out of the writer's dependency chain. */
    for (const uint8_t *group = src + size; group > src && w.at <= limit;) {
        group -= 5;
        uint64_t bits = h->codes[group[0]], count = h->lengths[group[0]];
        AIPC_UNROLL_4
        for (size_t i = 1; i < 5; i++) {
            uint64_t length = h->lengths[group[i]];
            bits = bits << length | h->codes[group[i]];
            count += length;
        }
        if (AIPC_UNLIKELY(count >= AIPC_HUFFMAN_ABSENT)) return NULL;
        aipc_forward_add(&w, bits, count);
        aipc_forward_flush(&w);
    }
    return w.at <= limit ? aipc_forward_close(&w) : NULL;
}

AIPC_DEFINE_LOOP(uint8_t *, aipc_huffman_put,
                 (const aipc_huffman_encoder *h, const uint8_t *src, size_t size, uint8_t *at,
                  const uint8_t *limit),
                 return aipc_huffman_put_body(h, src, size, at, limit))
#endif /* ARROW_IPC_NO_ZSTD */

/* == zstd encode ===============================================================================
 * One Zstd frame that old and foreign decoders accept.  Uses: checksums, match planning, entropy
 * encode.  Off: ARROW_IPC_NO_ZSTD.
 * Touches nothing outside src, dst and scratch. The capacity decides only whether a frame fits.
 */
#ifndef ARROW_IPC_NO_ZSTD

#define AIPC_ZSTD_WINDOW ((size_t)8 << 20)

/* How far an attempt at a block may write past its content's size. */
enum { AIPC_ZSTD_SLACK = 320 };

/* A match as the bit stream wants it. It takes the match's place in memory. */
typedef struct {
    uint8_t codes[AIPC_ZSTD_FIELDS];
    uint8_t length_bit_count, length_bits[4]; /* the extra bits of both lengths */
    uint8_t offset[4];
} aipc_zstd_coded;

typedef struct {
    aipc_matcher matcher;
    union {
        aipc_huffman_encoder huffman;
        struct {
            aipc_fse_encoder fse[AIPC_ZSTD_FIELDS];
            uint8_t cells[1 << AIPC_FSE_MAX_LOG];
        } sequences;
    } tables;
    uint32_t code_counts[AIPC_ZSTD_FIELDS][AIPC_ZSTD_MAX_CODES];
    size_t last_distance; /* the decoder's first repeat offset; the others are never used */
    aipc_match *matches, *matches_full;
    uint8_t *literals, *staging;
    size_t block_size;
    size_t size, done; /* of the matcher's bytes */
    size_t no_uniform_before;
    bool ends_frame; /* whether the matcher's bytes are the last */
    uint8_t *at;     /* NULL once something did not fit */
    size_t room;
} aipc_zstd_encoder;

/* -- literals -- */

AIPC_APART uint8_t *aipc_zstd_put_plain_header(uint8_t *at, unsigned type, size_t size) {
    uint32_t format = size < 32 ? 0 : size < 4096 ? 1 : 3;
    aipc_store32(at, type | format << 2 | (uint32_t)size << (format ? 4 : 3));
    return at + (format == 3 ? 3 : format + 1);
}

/* Counts one part in `scale` of the bytes. If rare ones turn up, the sample has missed others, so
 * all bytes in the same half of the range get a count. */
static void aipc_zstd_count_literals(aipc_huffman_encoder *h, const uint8_t *src, size_t size,
                                     size_t scale) {
    aipc_huffman_count(h, src, size, 16 * scale);
    for (uint32_t *half = h->counts; half < h->counts + 256 && scale > 1; half += 128) {
        uint32_t rare = 0;
        for (size_t s = 0; s < 128; s++) rare |= half[s] - 1 < 4;
        for (size_t s = 0; s < 128; s++) half[s] += rare & !half[s];
    }
    aipc_huffman_sort(h);
}

/* Writes one stream, or four after their sizes. NULL as for a stream. */
static uint8_t *aipc_zstd_put_huffman_streams(const aipc_huffman_encoder *h, const uint8_t *src,
                                              size_t size, size_t streams, uint8_t *sizes,
                                              const uint8_t *limit) {
    uint8_t *at = sizes + 2 * (streams - 1);
    for (size_t i = 0, share = (size + streams - 1) / streams; i < streams && at; i++) {
        size_t part = AIPC_MIN(share, size - i * share);
        uint8_t *end = AIPC_BEST_LOOP(aipc_huffman_put)(h, src + i * share, part, at, limit);
        if (end && i + 1 < streams) aipc_store16(sizes + 2 * i, (uint16_t)(end - at));
        at = end;
    }
    return at;
}

/* Writes a Huffman literals section. NULL when that saves too little to be worth decoding. */
static uint8_t *aipc_zstd_put_huffman(aipc_zstd_encoder *z, uint8_t *start, const uint8_t *src,
                                      size_t size) {
    aipc_huffman_encoder *h = &z->tables.huffman;
    bool compact = z->matcher.how.compact;
    unsigned format = size < 256 ? 0 : size < 1024 ? 1 : size < 16384 ? 2 : 3;
    unsigned header = format ? format + 2 : 3;
    size_t worthwhile = size - size / (compact ? 256 : 32);
    uint8_t *at = NULL;
    /* Counting a sample is faster. Should it mislead, count everything. */
    for (size_t scale = size < 8192 || compact ? 1 : (size / 8192 + 2) | 1; !at; scale = 1) {
        aipc_zstd_count_literals(h, src, size, scale);
        if (h->used < 2) continue;
        /* Short codes make a smaller table for the decoder to fill. */
        size_t payload =
            aipc_huffman_build(h, size < 2048 ? 9 : (unsigned)AIPC_HUFFMAN_MAX_BITS) * scale / 8;
        if (payload + h->used / 4 + 8 >= worthwhile) return NULL;
        at = aipc_huffman_describe(start + header, h);
        if (!at || (size_t)(at - start) + payload >= worthwhile) return NULL;
        at = aipc_zstd_put_huffman_streams(h, src, size, format ? 4 : 1, at, start + size - 2);
        if (!at && scale == 1) return NULL;
    }
    uint64_t sizes = size | ((uint64_t)(at - start) - header) << (4 * header - 2);
    uint64_t fields = AIPC_ZSTD_LITERALS_HUFFMAN | format << 2 | sizes << 4;
    for (unsigned i = 0; i < header; i++) start[i] = (uint8_t)(fields >> 8 * i);
    return at;
}

static uint8_t *aipc_zstd_put_literals(aipc_zstd_encoder *z, uint8_t *at, const uint8_t *src,
                                       size_t size) {
    if (size > 1 && !memcmp(src, src + 1, size - 1)) {
        at = aipc_zstd_put_plain_header(at, AIPC_ZSTD_LITERALS_RLE, size);
        *at = *src;
        return at + 1;
    }
    uint8_t *end = size >= 64 ? aipc_zstd_put_huffman(z, at, src, size) : NULL;
    if (end) return end;
    at = aipc_zstd_put_plain_header(at, AIPC_ZSTD_LITERALS_RAW, size);
    memcpy(at, src, size);
    return at + size;
}

/* -- sequences -- */

static const uint8_t aipc_zstd_ll_codes[64] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 16, 17, 17, 18, 18,
    19, 19, 20, 20, 20, 20, 21, 21, 21, 21, 22, 22, 22, 22, 22, 22, 22, 22, 23, 23, 23, 23,
    23, 23, 23, 23, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24, 24};
static const uint8_t aipc_zstd_ml_codes[128] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
    22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 32, 33, 33, 34, 34, 35, 35, 36, 36, 36, 36,
    37, 37, 37, 37, 38, 38, 38, 38, 38, 38, 38, 38, 39, 39, 39, 39, 39, 39, 39, 39, 40, 40,
    40, 40, 40, 40, 40, 40, 40, 40, 40, 40, 40, 40, 40, 40, 41, 41, 41, 41, 41, 41, 41, 41,
    41, 41, 41, 41, 41, 41, 41, 41, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42,
    42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42, 42};

/* Codes lengths of which at least one has extra bits. */
AIPC_INLINE void aipc_zstd_code_long(aipc_zstd_coded *coded, size_t *ll, size_t *ml) {
    uint32_t literals = (uint32_t)*ll, length = (uint32_t)*ml;
    *ll = literals < 64 ? aipc_zstd_ll_codes[literals] : aipc_high_bit(literals) + 19;
    *ml = length < 128 ? aipc_zstd_ml_codes[length] : aipc_high_bit(length) + 36;
    uint32_t ll_extra = literals & ((1u << aipc_zstd_ll_bits[*ll]) - 1);
    uint32_t ml_extra = length & ((1u << aipc_zstd_ml_bits[*ml]) - 1);
    aipc_store32(coded->length_bits, ml_extra << aipc_zstd_ll_bits[*ll] | ll_extra);
    coded->length_bit_count = (uint8_t)(aipc_zstd_ll_bits[*ll] + aipc_zstd_ml_bits[*ml]);
}

/* Gathers the literals up to `end`, and turns each match into codes. Returns the literals' size. */
AIPC_INLINE size_t aipc_zstd_code_body(aipc_zstd_encoder *z, size_t count, size_t end) {
    const uint8_t *src = z->matcher.src;
    uint8_t *literal = z->literals;
    const size_t wide_end = z->size - AIPC_MIN(z->size, 32);
    size_t done = z->done, last = z->last_distance;
    for (aipc_match *match = z->matches, *stop = match + count; match < stop; match++) {
        size_t start = match->start, next = match->end, distance = match->distance;
        size_t ll = start - done, ml = next - start - AIPC_ZSTD_MIN_MATCH;
        /* Offset 1 repeats the last distance, but only after a literal. A mask avoids a branch. */
        size_t is_new = (distance ^ last) | (ll - 1) >> 24;
        uint32_t offset = 1 + (((uint32_t)distance + 2) & (0u - (is_new != 0)));
        size_t of = aipc_high_bit(offset);
        aipc_zstd_coded *coded = (aipc_zstd_coded *)(void *)match;
        if (AIPC_LIKELY(ll <= 32 && done < wide_end))
            AIPC_COPY(literal, src + done, 32);
        else
            memcpy(literal, src + done, ll);
        literal += ll;
        coded->length_bit_count = 0;
        if (AIPC_UNLIKELY((ll | ml >> 1) > 15)) aipc_zstd_code_long(coded, &ll, &ml);
        aipc_store32(coded->offset, offset);
        coded->codes[AIPC_ZSTD_LL] = (uint8_t)ll;
        coded->codes[AIPC_ZSTD_OF] = (uint8_t)of;
        coded->codes[AIPC_ZSTD_ML] = (uint8_t)ml;
        z->code_counts[AIPC_ZSTD_LL][ll]++;
        z->code_counts[AIPC_ZSTD_OF][of]++;
        z->code_counts[AIPC_ZSTD_ML][ml]++;
        done = next;
        last = distance;
    }
    z->last_distance = last;
    memcpy(literal, src + done, end - done);
    return (size_t)(literal - z->literals) + end - done;
}

/* Writes the sequences' bit stream, last first. NULL once it passes `limit`. */
AIPC_INLINE uint8_t *aipc_zstd_put_stream_body(const aipc_zstd_encoder *z, size_t count,
                                               uint8_t *at, const uint8_t *limit) {
    const aipc_zstd_coded *first = (const aipc_zstd_coded *)(const void *)z->matches;
    const aipc_zstd_coded *coded = first + count - 1;
    const aipc_fse_encoder *fse = z->tables.sequences.fse;
    aipc_forward w = {at, 0, 0};
    uint64_t ll = aipc_fse_start(fse + AIPC_ZSTD_LL, coded->codes[AIPC_ZSTD_LL]);
    uint64_t of = aipc_fse_start(fse + AIPC_ZSTD_OF, coded->codes[AIPC_ZSTD_OF]);
    uint64_t ml = aipc_fse_start(fse + AIPC_ZSTD_ML, coded->codes[AIPC_ZSTD_ML]);
    for (;;) {
        if (AIPC_UNLIKELY(coded->length_bit_count)) {
            aipc_forward_flush(&w);
            aipc_forward_add(&w, aipc_load32(coded->length_bits), coded->length_bit_count);
        }
        unsigned offset_bits = coded->codes[AIPC_ZSTD_OF];
        aipc_forward_add(&w, aipc_load32(coded->offset) & ((1u << offset_bits) - 1), offset_bits);
        aipc_forward_flush(&w);
        if (AIPC_UNLIKELY(w.at > limit)) return NULL;
        if (coded == first) break;
        coded--;
        of = aipc_fse_put(&w, fse + AIPC_ZSTD_OF, of, coded->codes[AIPC_ZSTD_OF]);
        ml = aipc_fse_put(&w, fse + AIPC_ZSTD_ML, ml, coded->codes[AIPC_ZSTD_ML]);
        ll = aipc_fse_put(&w, fse + AIPC_ZSTD_LL, ll, coded->codes[AIPC_ZSTD_LL]);
    }
    aipc_fse_finish(&w, fse + AIPC_ZSTD_ML, ml);
    aipc_fse_finish(&w, fse + AIPC_ZSTD_OF, of);
    aipc_fse_finish(&w, fse + AIPC_ZSTD_LL, ll);
    return aipc_forward_close(&w);
}

AIPC_DEFINE_LOOP(size_t, aipc_zstd_code, (aipc_zstd_encoder * z, size_t count, size_t end),
                 return aipc_zstd_code_body(z, count, end))
AIPC_DEFINE_LOOP(uint8_t *, aipc_zstd_put_stream,
                 (const aipc_zstd_encoder *z, size_t count, uint8_t *at, const uint8_t *limit),
                 return aipc_zstd_put_stream_body(z, count, at, limit))

/* Prepares the cheapest table for a field, describes it at *at and returns its mode. */
static unsigned aipc_zstd_put_table(aipc_zstd_encoder *z, unsigned field, uint32_t count,
                                    bool may_describe, uint8_t **at) {
    const uint32_t *counts = z->code_counts[field];
    aipc_fse_encoder *fse = z->tables.sequences.fse + field;
    const aipc_zstd_field *format = aipc_zstd_fields + field;
    unsigned symbols = format->symbols;
    while (!counts[symbols - 1]) symbols--;
    if (counts[symbols - 1] == count) {
        aipc_fse_prepare_constant(fse, symbols - 1);
        *(*at)++ = (uint8_t)(symbols - 1);
        return AIPC_ZSTD_MODE_RLE;
    }
    aipc_fse_distribution predefined, own;
    aipc_zstd_predefine(format, &predefined);
    if (may_describe) {
        aipc_fse_normalize(&own, counts, symbols, count, format->max_log);
        uint8_t *end = aipc_fse_describe(*at, &own);
        uint32_t cost =
            aipc_fse_cost(&own, counts, symbols) + (uint32_t)(end - *at) * 8 * AIPC_MATCH_BIT;
        if (cost < aipc_fse_cost(&predefined, counts, symbols)) {
            aipc_fse_prepare(fse, &own, z->tables.sequences.cells);
            *at = end;
            return AIPC_ZSTD_MODE_FSE;
        }
    }
    aipc_fse_prepare(fse, &predefined, z->tables.sequences.cells);
    return AIPC_ZSTD_MODE_PREDEFINED;
}

AIPC_INLINE uint8_t *aipc_zstd_put_count(uint8_t *at, size_t count) {
    if (count >= AIPC_ZSTD_LONG_COUNT) {
        *at = 255;
        aipc_store16(at + 1, (uint16_t)(count - AIPC_ZSTD_LONG_COUNT));
        return at + 3;
    }
    if (count >= 128) *at++ = (uint8_t)(128 + (count >> 8));
    *at = (uint8_t)count;
    return at + 1;
}

static uint8_t *aipc_zstd_put_sequences(aipc_zstd_encoder *z, size_t count, bool may_describe,
                                        uint8_t *modes, const uint8_t *limit) {
    uint8_t *at = modes + 1, *last_table = modes;
    *modes = 0;
    for (unsigned field = 0; field < AIPC_ZSTD_FIELDS; field++) {
        uint8_t *table = at;
        unsigned mode = aipc_zstd_put_table(z, field, (uint32_t)count, may_describe, &at);
        *modes = (uint8_t)((unsigned)*modes | mode << (6 - 2 * field));
        if (mode == AIPC_ZSTD_MODE_FSE) last_table = table;
    }
    at = AIPC_BEST_LOOP(aipc_zstd_put_stream)(z, count, at, limit);
    /* Old decoders read 4 bytes where a table starts. */
    if (at && at - last_table < 4 && may_describe)
        return aipc_zstd_put_sequences(z, count, false, modes, limit);
    return at;
}

/* -- blocks -- */

/* Where to attempt the content of a block that reaches `end`: in place, when there is room. */
AIPC_INLINE uint8_t *aipc_zstd_open_block(const aipc_zstd_encoder *z, size_t end) {
    return z->room >= 3 + end - z->done + AIPC_ZSTD_SLACK ? z->at + 3 : z->staging;
}

/* Keeps the attempt if it is smaller than its content, and says so. Otherwise stores the block. */
AIPC_INLINE bool aipc_zstd_close_block(aipc_zstd_encoder *z, size_t end, const uint8_t *attempt,
                                       const uint8_t *attempt_end) {
    bool kept = attempt_end && (size_t)(attempt_end - attempt) < end - z->done;
    size_t size = kept ? (size_t)(attempt_end - attempt) : end - z->done;
    if (z->room < 3 + size) {
        z->at = NULL;
        z->room = 0;
        return false;
    }
    unsigned type = kept ? AIPC_ZSTD_BLOCK_COMPRESSED : AIPC_ZSTD_BLOCK_RAW;
    uint32_t header = (uint32_t)(z->ends_frame && end == z->size) | type << 1 | (uint32_t)size << 3;
    aipc_store16(z->at, (uint16_t)header);
    z->at[2] = (uint8_t)(header >> 16);
    if (size && (!kept || attempt == z->staging))
        memcpy(z->at + 3, kept ? attempt : z->matcher.src + z->done, size);
    z->at += 3 + size;
    z->room -= 3 + size;
    z->done = end;
    return kept;
}

/* Writes the bytes up to `end` as one block, given their matches. */
static void aipc_zstd_put_block(aipc_zstd_encoder *z, size_t count, size_t end) {
    size_t last_distance = z->last_distance;
    const uint8_t *literals = z->matcher.src + z->done;
    size_t literal_size = end - z->done;
    if (count) {
        memset(z->code_counts, 0, sizeof z->code_counts);
        literal_size = AIPC_BEST_LOOP(aipc_zstd_code)(z, count, end);
        literals = z->literals;
    }
    uint8_t *attempt = aipc_zstd_open_block(z, end);
    uint8_t *at =
        aipc_zstd_put_count(aipc_zstd_put_literals(z, attempt, literals, literal_size), count);
    if (count) at = aipc_zstd_put_sequences(z, count, count >= 8, at, attempt + (end - z->done));
    if (!aipc_zstd_close_block(z, end, attempt, at)) z->last_distance = last_distance;
}

/* -- uniform blocks --
 * Where elements differ from earlier ones only in the same few bytes, those bytes are the literals
 * and all sequences are equal. Equal sequences take no bits, and neither side handles them one by
 * one. An element that breaks the pattern ends the block, among its last literals. */

typedef struct {
    uint32_t distance;
    uint32_t first, varying; /* which of an element's bytes are literals */
    uint32_t rate;
} aipc_zstd_pattern;

enum {
    AIPC_ZSTD_UNIFORM_OVERHEAD = 11, /* a block's bytes other than its literals */
    AIPC_ZSTD_SURVEY = 256,          /* elements from which a pattern is chosen */
    AIPC_ZSTD_SURVEY_ROOM = AIPC_ZSTD_SURVEY + 32
};

/* Whether the first elements rise in equal, small steps. */
static bool aipc_zstd_counts_up(const uint8_t *at, size_t width) {
    uint32_t step = aipc_load32(at + width) - aipc_load32(at);
    for (size_t i = 2; i < AIPC_ZSTD_SURVEY; i++)
        if (aipc_load32(at + i * width) - aipc_load32(at + (i - 1) * width) != step) return false;
    return step - 1 < 64;
}

/* Finds the cheapest pattern for `count` elements, of which there are AIPC_ZSTD_SURVEY_ROOM or more. */
static aipc_zstd_pattern aipc_zstd_survey(const uint8_t *at, size_t count, uint32_t width) {
    /* In a counter only the second byte differs from 256 elements back. */
    aipc_zstd_pattern counter = {256 * width, 1, 1, 256 * 7 * AIPC_MATCH_BIT / width};
    if (aipc_zstd_counts_up(at, width)) return counter;
    uint32_t changes[33] = {0}; /* by the number of low bytes that hold an element's change */
    size_t apart = (count - 32) / AIPC_ZSTD_SURVEY;
    for (size_t i = 0; i < AIPC_ZSTD_SURVEY; i++) {
        /* Runs of 16 elements, so that a period in the data cannot hide every change. */
        const uint8_t *element = at + (i / 16 * 16 * apart + i % 16) * width;
        uint32_t differ = ~aipc_equal32(element + width, element) & UINT32_MAX >> (32 - width);
        changes[aipc_high_bit(differ | 1) + 1]++;
    }
    aipc_zstd_pattern best = {width, 0, 0, UINT32_MAX};
    uint32_t breaks = AIPC_ZSTD_SURVEY, best_size = UINT32_MAX;
    for (uint32_t varying = 1; varying <= AIPC_MIN(width - AIPC_ZSTD_MIN_MATCH, 8); varying++) {
        breaks -= changes[varying];
        uint32_t size = AIPC_ZSTD_SURVEY * varying + breaks * (AIPC_ZSTD_UNIFORM_OVERHEAD + width);
        if (size >= best_size || breaks * 10 > AIPC_ZSTD_SURVEY) continue;
        best_size = size;
        best.varying = varying;
        best.rate = size * 8 * AIPC_MATCH_BIT / width;
    }
    if (best_size != AIPC_ZSTD_SURVEY * best.varying) return best;
    /* Without breaks, blocks are long enough for Huffman coding. */
    uint8_t sample[AIPC_MATCH_SAMPLE];
    for (size_t i = 0; i < sizeof sample; i++)
        sample[i] = at[2 * i * apart * width + i % best.varying];
    best.rate = best_size * aipc_match_entropy(sample, sizeof sample) / width;
    return best;
}

/* How many elements from `at` on keep the pattern, up to about `end`. `fixed` has a bit for each of
 * 32 bytes that must repeat. */
AIPC_INLINE size_t aipc_zstd_uniform_run(const aipc_zstd_encoder *z,
                                         const aipc_zstd_pattern *pattern, uint32_t fixed,
                                         size_t at, size_t end) {
    const uint8_t *src = z->matcher.src;
    size_t begin = at;
    uint32_t broken = 0;
    while (at + 32 <= end &&
           !(broken = ~aipc_equal32(src + at, src + at - pattern->distance) & fixed))
        at += 32;
    return (at + (broken ? aipc_low_bit(broken) : 0) - begin) >> aipc_low_bit(z->matcher.how.width);
}

/* Writes `count` elements that keep the pattern, then literals up to `end`, as one block. */
AIPC_INLINE void aipc_zstd_put_uniform_block(aipc_zstd_encoder *z, const aipc_zstd_pattern *pattern,
                                             size_t count, size_t end) {
    const size_t width = z->matcher.how.width, varying = pattern->varying;
    const uint8_t *src = z->matcher.src + z->done;
    size_t rest = end - z->done - count * width, size = count * varying + rest;
    uint8_t *attempt = aipc_zstd_open_block(z, end), *literals = z->literals;
    /* Few literals would not repay a Huffman table, so they go straight to their place. */
    bool plain = size < 320;
    if (plain) literals = aipc_zstd_put_plain_header(attempt, AIPC_ZSTD_LITERALS_RAW, size);
    AIPC_UNROLL_4
    for (size_t i = 0; i < count; i++) AIPC_COPY(literals + i * varying, src + i * width, 8);
    memcpy(literals + count * varying, src + count * width, rest);
    uint8_t *at = plain ? literals + size : aipc_zstd_put_literals(z, attempt, literals, size);
    at = aipc_zstd_put_count(at, count);
    at[0] = AIPC_ZSTD_MODE_RLE << 6 | AIPC_ZSTD_MODE_RLE << 4 | AIPC_ZSTD_MODE_RLE << 2;
    at[1] = (uint8_t)varying;
    at[2] = 0; /* the first repeat offset */
    at[3] = (uint8_t)(width - varying - AIPC_ZSTD_MIN_MATCH);
    at[4] = 1; /* a bit stream with no bits */
    aipc_zstd_close_block(z, end, attempt, at + 5);
}

/* Writes an ordinary block that ends before an element's varying bytes and makes the pattern's
 * distance the first repeat offset, if the data lets it. */
static void aipc_zstd_lead_in(aipc_zstd_encoder *z, const aipc_zstd_pattern *pattern) {
    aipc_matcher m = z->matcher;
    m.shortest = AIPC_ZSTD_MIN_MATCH;
    m.anchor = m.at = (uint32_t)z->done;
    m.limit = (uint32_t)aipc_match_align(&m, AIPC_MAX(m.at, pattern->distance)) + pattern->first;
    m.period = m.how.width;
    aipc_match *end = aipc_match_by_period(&m, m.limit, z->matches);
    m.at = m.limit;
    m.limit += 16 * m.how.width;
    m.period = pattern->distance;
    end = aipc_match_by_period(&m, m.limit, end);
    aipc_zstd_put_block(z, (size_t)(end - z->matches), m.limit);
}

/* Writes uniform blocks until the matcher's limit, or until they cost much more than expected. */
static void aipc_zstd_put_uniform(aipc_zstd_encoder *z, const aipc_zstd_pattern *pattern) {
    const size_t width = z->matcher.how.width, limit = z->matcher.limit;
    const size_t last = AIPC_MIN(limit, z->size - 8); /* gathering reads 8 bytes of each element */
    const size_t fewest = (AIPC_ZSTD_UNIFORM_OVERHEAD + width) / (width - pattern->varying);
    const size_t begin = z->done, room = z->room;
    const size_t most = pattern->rate * 3 / (16 * AIPC_MATCH_BIT) + 1; /* bytes for every 256 */
    uint32_t fixed = 0;
    for (size_t i = 0; i < 32; i++) fixed |= (uint32_t)((i & (width - 1)) >= pattern->varying) << i;
    size_t count = aipc_zstd_uniform_run(z, pattern, fixed, begin, last);
    do {
        /* The last literals reach to the next run that is worth a block, if one comes soon. */
        size_t end = z->done + count * width, patience = end + pattern->distance + 64 * width;
        size_t next = 0;
        while (next < fewest && end + 32 <= last && end < patience) {
            end += width;
            next = aipc_zstd_uniform_run(z, pattern, fixed, end, last);
        }
        if (next < fewest) next = 0;
        if (end + 32 > last && limit == z->size) end = limit;
        if (count)
            aipc_zstd_put_uniform_block(z, pattern, count, end);
        else if (end > z->done)
            aipc_zstd_put_block(z, 0, end);
        count = next;
    } while (count && z->at && room - z->room <= (z->done - begin) * most / 256 + 512);
}

/* Writes uniform blocks if they cost about as little as the matcher's trial, and says so. */
static bool aipc_zstd_try_uniform(aipc_zstd_encoder *z) {
    aipc_matcher *m = &z->matcher;
    uint32_t width = m->how.width, allowance = m->how.compact ? 0 : m->rate / 16;
    size_t begin = z->done, first = aipc_match_align(m, begin);
    if (width < 4 || width != m->stride || m->how.role == AIPC_ROLE_FLOATS) return false;
    if (begin < z->no_uniform_before || first + AIPC_ZSTD_SURVEY_ROOM * width > m->limit)
        return false;
    aipc_zstd_pattern pattern = aipc_zstd_survey(m->src + first, (m->limit - first) / width, width);
    /* A sequence for every 4 bytes is slow enough to be worth much more. */
    if (m->how.role == AIPC_ROLE_OFFSETS && width == 4) allowance *= 8;
    if (pattern.rate > m->rate + allowance || aipc_match_scout(m, m->limit, width, 0) < m->limit)
        return false;
    if (z->last_distance != pattern.distance || begin < pattern.distance ||
        begin % width != pattern.first)
        aipc_zstd_lead_in(z, &pattern);
    if (z->at && z->last_distance == pattern.distance) aipc_zstd_put_uniform(z, &pattern);
    /* After a false start an ordinary block must follow, or time and size would have no bound. */
    if (z->done < begin + 8192) z->no_uniform_before = z->done + 1;
    m->last_distance = 0; /* the trial may have found it beyond where the blocks end */
    return true;
}

/* Writes one ordinary block, or uniform ones for as many bytes. */
static void aipc_zstd_put_blocks(aipc_zstd_encoder *z) {
    aipc_matcher *m = &z->matcher;
    aipc_match *match = z->matches;
    m->limit = (uint32_t)AIPC_MIN(z->done + z->block_size, z->size);
    m->anchor = m->at = (uint32_t)z->done;
    if (!m->how.small_tables) {
        /* A trial that is soon due comes now, so that uniform blocks compete with it. */
        if (m->lease_end < m->limit - (m->limit - m->at) / 2) {
            m->lease_end = m->rate = 0;
            match = aipc_match_next(m, match);
        }
        if (aipc_zstd_try_uniform(z)) return;
    }
    while (m->at < m->limit && match <= z->matches_full) match = aipc_match_next(m, match);
    aipc_zstd_put_block(z, (size_t)(match - z->matches), m->at);
}

/* -- frames -- */

/* Sizes the encoder's arrays, and places them after it unless it is NULL. Returns the total. */
static size_t aipc_zstd_lay_out(aipc_zstd_encoder *z, const aipc_encoding *how, size_t size) {
    size_t block = AIPC_MIN(size, how->small_tables ? 1024 : AIPC_ZSTD_BLOCK_MAX);
    size_t full = AIPC_MIN(block / 3, how->small_tables ? 100 : 16384);
    size_t matches_at = sizeof *z + aipc_match_scratch_size(how, size, true);
    size_t literals_at = matches_at + (full + aipc_match_room(how, size)) * sizeof(aipc_match);
    size_t staging_at = literals_at + block + 32;
    if (z) {
        z->matches = (aipc_match *)(void *)((uint8_t *)z + matches_at);
        z->matches_full = z->matches + full;
        z->literals = (uint8_t *)z + literals_at;
        z->staging = (uint8_t *)z + staging_at;
        z->block_size = block;
    }
    return staging_at + block + AIPC_ZSTD_SLACK;
}

AIPC_SHARED size_t aipc_zstd_scratch_size(const aipc_encoding *how, size_t size) {
    return aipc_zstd_lay_out(NULL, how, size);
}

AIPC_SHARED size_t aipc_zstd_bound(size_t size) { return aipc_add_sizes(size, size / 64 + 32); }

/* Writes at most 14 bytes and returns how many count. */
static size_t aipc_zstd_frame_header(uint8_t *at, uint64_t size, bool checksum) {
    bool single_segment = size <= AIPC_ZSTD_WINDOW;
    unsigned size_code = size < 256 ? 0 : size < 65536 + 256 ? 1 : size >> 32 ? 3 : 2;
    aipc_store32(at, AIPC_ZSTD_MAGIC);
    at[4] = (uint8_t)(size_code << 6);
    if (single_segment) at[4] |= AIPC_ZSTD_SINGLE_SEGMENT;
    if (checksum) at[4] |= AIPC_ZSTD_HAS_CHECKSUM;
    at[5] = (23 - 10) << 3; /* the window, unless the size overwrites it */
    aipc_store64(at + 6 - single_segment, size_code == 1 ? size - 256 : size);
    return 6u - single_segment + (1u << size_code);
}

/* Returns the frame's size, or 0 if it does not fit. */
AIPC_SHARED size_t aipc_zstd_encode(const uint8_t *src, size_t size, uint8_t *dst, size_t capacity,
                                    const aipc_encoding *how, void *scratch) {
    aipc_zstd_encoder *z = (aipc_zstd_encoder *)scratch;
    uint8_t header[14];
    size_t header_size = aipc_zstd_frame_header(header, size, how->checksum);
    size_t trailer = how->checksum ? 4 : 0;
    if (capacity < header_size + trailer) return 0;
    memcpy(dst, header, header_size);
    aipc_zstd_lay_out(z, how, size);
    z->at = dst + header_size;
    z->room = capacity - header_size - trailer;
    z->last_distance = 1;
    /* Matching restarts with each window, which keeps positions small and distances legal. */
    size_t done = 0;
    do {
        z->size = AIPC_MIN(size - done, AIPC_ZSTD_WINDOW);
        z->done = z->no_uniform_before = 0;
        z->ends_frame = z->size == size - done;
        if (!size)
            aipc_zstd_close_block(z, 0, NULL, NULL);
        else
            aipc_match_begin(&z->matcher, src + done, z->size, how, true, z + 1);
        while (z->at && z->done < z->size) aipc_zstd_put_blocks(z);
        if (!z->at) return 0;
    } while ((done += z->size) < size);
    if (how->checksum) aipc_store32(z->at, (uint32_t)aipc_xxh64(src, size));
    return (size_t)(z->at - dst) + trailer;
}
#endif /* ARROW_IPC_NO_ZSTD */

/* == codecs ====================================================================================
 * One way in to both codecs, for the reader, the writer and the public calls.
 * Uses: memory, lz4 decode, lz4 encode, zstd decode, zstd encode.
 * Of the internal calls, only aipc_codec_check may be given a codec that is switched off.
 */

#if !defined(ARROW_IPC_NO_LZ4) && !defined(ARROW_IPC_NO_ZSTD)
#define AIPC_BY_CODEC(codec, lz4, zstd) ((codec) == ARROW_IPC_CODEC_LZ4 ? (lz4) : (zstd))
#elif !defined(ARROW_IPC_NO_LZ4)
#define AIPC_BY_CODEC(codec, lz4, zstd) (lz4)
#elif !defined(ARROW_IPC_NO_ZSTD)
#define AIPC_BY_CODEC(codec, lz4, zstd) (zstd)
#else
#define AIPC_BY_CODEC(codec, lz4, zstd) ARROW_IPC_OK
#endif

static arrow_ipc_status aipc_codec_check(arrow_ipc_codec codec, arrow_ipc_error *error) {
#ifndef ARROW_IPC_NO_LZ4
    if (codec == ARROW_IPC_CODEC_LZ4) return ARROW_IPC_OK;
#endif
#ifndef ARROW_IPC_NO_ZSTD
    if (codec == ARROW_IPC_CODEC_ZSTD) return ARROW_IPC_OK;
#endif
    if (codec != ARROW_IPC_CODEC_LZ4 && codec != ARROW_IPC_CODEC_ZSTD)
        return AIPC_FAIL(error, MISUSE, "the codec must be LZ4 or Zstd");
    return AIPC_FAIL(error, UNSUPPORTED, "this build leaves the codec out: ARROW_IPC_NO_%s is set",
                     codec == ARROW_IPC_CODEC_LZ4 ? "LZ4" : "ZSTD");
}

AIPC_SHARED size_t aipc_decoder_size(arrow_ipc_codec codec) {
    (void)codec;
    return aipc_pad8(AIPC_BY_CODEC(codec, 0, sizeof(aipc_zstd_decoder)));
}

AIPC_SHARED void aipc_decoder_init(arrow_ipc_codec codec, void *scratch) {
    (void)codec, (void)scratch;
    (void)AIPC_BY_CODEC(codec, 0, (aipc_zstd_decoder_init((aipc_zstd_decoder *)scratch), 0));
}

AIPC_SHARED arrow_ipc_status aipc_decode(arrow_ipc_codec codec, void *scratch, const uint8_t *src,
                                         size_t size, uint8_t *dst, size_t capacity,
                                         size_t *written, arrow_ipc_error *error) {
    (void)codec, (void)scratch, (void)src, (void)size, (void)dst, (void)capacity, (void)error;
    *written = 0;
    return AIPC_BY_CODEC(
        codec, aipc_lz4_decode(src, size, dst, capacity, written, error),
        aipc_zstd_decode((aipc_zstd_decoder *)scratch, src, size, dst, capacity, written, error));
}

AIPC_SHARED size_t aipc_encoder_size(arrow_ipc_codec codec, const aipc_encoding *how, size_t size) {
    (void)codec, (void)how, (void)size;
    return aipc_pad8(
        AIPC_BY_CODEC(codec, aipc_lz4_scratch_size(how, size), aipc_zstd_scratch_size(how, size)));
}

/* Returns the frame's size, or 0 if it does not fit. */
AIPC_SHARED size_t aipc_encode(arrow_ipc_codec codec, void *scratch, const aipc_encoding *how,
                               const uint8_t *src, size_t size, uint8_t *dst, size_t capacity) {
    (void)codec, (void)scratch, (void)how, (void)src, (void)size, (void)dst, (void)capacity;
    return AIPC_BY_CODEC(codec, aipc_lz4_encode(src, size, dst, capacity, how, scratch),
                         aipc_zstd_encode(src, size, dst, capacity, how, scratch));
}

ARROW_IPC_API size_t arrow_ipc_compress_bound(arrow_ipc_codec codec, size_t size) {
    if (aipc_codec_check(codec, NULL)) return size;
    return AIPC_BY_CODEC(codec, aipc_lz4_bound(size), aipc_zstd_bound(size));
}

static const arrow_ipc_codec_options aipc_codec_defaults = {
    0, ARROW_IPC_LEVEL_FAST, false, false, NULL, 0, {NULL, NULL}};

/* Starts a public call by getting its scratch, which stays NULL if `size` is 0. */
static arrow_ipc_status aipc_codec_scratch(const arrow_ipc_codec_options *options,
                                           aipc_memory *memory, size_t size, void **scratch,
                                           arrow_ipc_error *error) {
    if (!size) return ARROW_IPC_OK;
    AIPC_TRY(aipc_memory_init(memory, options->memory, options->memory_size, &options->allocator,
                              error));
    *scratch = aipc_resize(memory, NULL, 0, size, error);
    return *scratch ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_compress(arrow_ipc_codec codec, const void *bytes,
                                                  size_t size, void *output, size_t capacity,
                                                  size_t *written,
                                                  const arrow_ipc_codec_options *options,
                                                  arrow_ipc_error *error) {
    if (!options) options = &aipc_codec_defaults;
    bool items = options->item_size > 1 && options->item_size <= INT32_MAX;
    aipc_encoding how = {items ? (uint32_t)options->item_size : 1, AIPC_ROLE_BYTES,
                         options->level == ARROW_IPC_LEVEL_COMPACT, options->small_tables,
                         options->checksums};
    aipc_memory memory;
    void *scratch = NULL;
    *written = 0;
    arrow_ipc_status status = aipc_codec_check(codec, error);
    if (status) return aipc_conclude(NULL, status, error);
    how.role = aipc_guess_role((const uint8_t *)bytes, size, how.width);
    size_t scratch_size = aipc_encoder_size(codec, &how, size);
    status = aipc_codec_scratch(options, &memory, scratch_size, &scratch, error);
    if (status) return aipc_conclude(&memory, status, error);
    *written = aipc_encode(codec, scratch, &how, (const uint8_t *)(size ? bytes : aipc_zeros), size,
                           (uint8_t *)output, capacity);
    aipc_free(&memory, scratch, scratch_size);
    if (!*written)
        status = AIPC_FAIL(error, LIMIT, "the frame does not fit in %zu bytes", capacity);
    return aipc_conclude(NULL, status, error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_decompress(arrow_ipc_codec codec, const void *bytes,
                                                    size_t size, void *output, size_t capacity,
                                                    size_t *written,
                                                    const arrow_ipc_codec_options *options,
                                                    arrow_ipc_error *error) {
    aipc_memory memory;
    void *scratch = NULL;
    *written = 0;
    arrow_ipc_status status = aipc_codec_check(codec, error);
    if (status) return aipc_conclude(NULL, status, error);
    status = aipc_codec_scratch(options ? options : &aipc_codec_defaults, &memory,
                                aipc_decoder_size(codec), &scratch, error);
    if (status) return aipc_conclude(&memory, status, error);
    aipc_decoder_init(codec, scratch);
    status = aipc_decode(codec, scratch, (const uint8_t *)bytes, size, (uint8_t *)output, capacity,
                         written, error);
    aipc_free(&memory, scratch, aipc_decoder_size(codec));
    return aipc_conclude(NULL, status, error);
}

/* == flatbuffers ===============================================================================
 * Walking and building FlatBuffers.  Uses: bytes, memory.
 * The walker checks each step against the buffer and demands no alignment. A bad step gives an
 * absent value and sets `damaged`, so callers read on and ask once, before they blame a value.
 */

typedef struct {
    const uint8_t *data;
    uint32_t size; /* below 2^31 */
    bool damaged;
} aipc_flat;

/* `at` is 0 for an absent table. */
typedef struct {
    uint32_t at, vtable, vtable_size;
} aipc_table;

typedef struct {
    const uint8_t *items;
    uint32_t count;
} aipc_flat_list;

/* The table that the reference at `from` points to. */
AIPC_INLINE aipc_table aipc_flat_follow(aipc_flat *flat, uint32_t from) {
    aipc_table table, absent = {0, 0, 0};
    uint32_t distance = aipc_load32(flat->data + from), last = flat->size - 4;
    if (distance - 1 >= last - from) return flat->damaged = true, absent;
    table.at = from + distance;
    table.vtable = table.at - aipc_load32(flat->data + table.at);
    if (table.vtable > last) return flat->damaged = true, absent;
    table.vtable_size = aipc_load16(flat->data + table.vtable);
    if (table.vtable_size > flat->size - table.vtable) return flat->damaged = true, absent;
    return table;
}

AIPC_BULKY aipc_table aipc_flat_root(aipc_flat *flat, const uint8_t *data, size_t size) {
    flat->damaged = size < 4;
    flat->data = size < 4 ? (const uint8_t *)aipc_zeros : data;
    flat->size = size < 4 ? 4 : (uint32_t)size;
    return aipc_flat_follow(flat, 0);
}

/* Where a slot of `width` bytes is, or 0. */
AIPC_INLINE uint32_t aipc_flat_slot(aipc_flat *flat, const aipc_table *table, uint32_t slot,
                                    uint32_t width) {
    if (6 + 2 * slot > table->vtable_size) return 0;
    uint32_t offset = aipc_load16(flat->data + table->vtable + 4 + 2 * slot);
    if (!offset) return 0;
    if (AIPC_LIKELY(table->at + offset + width <= flat->size)) return table->at + offset;
    flat->damaged = true;
    return 0;
}

/* A signed number of 2 or 4 bytes, or an unsigned byte. */
AIPC_INLINE int32_t aipc_flat_int_or(aipc_flat *flat, const aipc_table *table, uint32_t slot,
                                     uint32_t width, int32_t absent) {
    uint32_t at = aipc_flat_slot(flat, table, slot, width);
    if (!at) return absent;
    if (width == 4) return (int32_t)aipc_load32(flat->data + at);
    return width == 2 ? (int16_t)aipc_load16(flat->data + at) : flat->data[at];
}

AIPC_BULKY int32_t aipc_flat_int(aipc_flat *flat, const aipc_table *table, uint32_t slot,
                                 uint32_t width) {
    return aipc_flat_int_or(flat, table, slot, width, 0);
}

AIPC_BULKY int64_t aipc_flat_long(aipc_flat *flat, const aipc_table *table, uint32_t slot) {
    uint32_t at = aipc_flat_slot(flat, table, slot, 8);
    return at ? (int64_t)aipc_load64(flat->data + at) : 0;
}

AIPC_INLINE aipc_table aipc_flat_table(aipc_flat *flat, const aipc_table *table, uint32_t slot) {
    aipc_table absent = {0, 0, 0};
    uint32_t at = aipc_flat_slot(flat, table, slot, 4);
    return at ? aipc_flat_follow(flat, at) : absent;
}

/* A vector of items of `width` bytes, or a string. `items` is NULL if it is absent. */
AIPC_INLINE aipc_flat_list aipc_flat_vector(aipc_flat *flat, const aipc_table *table, uint32_t slot,
                                            uint32_t width) {
    aipc_flat_list list, absent = {NULL, 0};
    uint32_t at = aipc_flat_slot(flat, table, slot, 4);
    if (!at) return absent;
    uint32_t distance = aipc_load32(flat->data + at), room = flat->size - 4 - at;
    if (distance - 1 >= room) return flat->damaged = true, absent;
    list.items = flat->data + at + distance + 4;
    list.count = aipc_load32(list.items - 4);
    if ((uint64_t)list.count * width > room - distance) return flat->damaged = true, absent;
    return list;
}

AIPC_INLINE aipc_table aipc_flat_item(aipc_flat *flat, aipc_flat_list tables, uint32_t index) {
    return aipc_flat_follow(flat, (uint32_t)(tables.items - flat->data) + 4 * index);
}

AIPC_COLD arrow_ipc_status aipc_flat_fail(arrow_ipc_error *error) {
    return AIPC_FAIL(error, MALFORMED, "the metadata is damaged: an offset points outside it");
}

/* The builder writes forward: a table first, then what it refers to, each linked into its slot.
 * Places count from the start of `bytes`, and 0 is none. After a failure calls do nothing. */
typedef struct {
    aipc_memory *memory;
    aipc_vector *bytes; /* the flatbuffer starts at a multiple of 8 in it */
    arrow_ipc_error *error;
    arrow_ipc_status status;
} aipc_flat_builder;

/* Adds `size` zeros, placed so that the byte `lead` into them is aligned to `alignment`. */
static size_t aipc_flat_add(aipc_flat_builder *out, size_t size, size_t lead, size_t alignment) {
    if (out->status) return 0;
    size_t pad = (0 - out->bytes->size - lead) & (alignment - 1), total = aipc_add_sizes(pad, size);
    if (total > INT32_MAX - 64 - out->bytes->size)
        out->status = AIPC_FAIL(out->error, LIMIT, "the metadata would be over 2 GiB");
    else
        out->status = aipc_vector_reserve(out->memory, out->bytes, total, out->error);
    if (out->status) return 0;
    if (total) memset(out->bytes->data + out->bytes->size, 0, total);
    out->bytes->size += total;
    return out->bytes->size - size;
}

/* Fills a slot of up to 4 bytes, or the low half of one of 8 that is still zero. */
AIPC_NOINLINE void aipc_flat_store(aipc_flat_builder *out, size_t at, size_t width, size_t value) {
    if (out->status) return;
    for (size_t i = 0; i < width; i++, value >>= 8) out->bytes->data[at + i] = (uint8_t)value;
}

AIPC_SHARED void aipc_flat_store_long(aipc_flat_builder *out, size_t at, uint64_t value) {
    if (!out->status) aipc_store64(out->bytes->data + at, value);
}

AIPC_APART void aipc_flat_link(aipc_flat_builder *out, size_t from, size_t to) {
    aipc_flat_store(out, from, 4, to - from);
}

/* Adds a table, linked from `from`. `shape` has one character for each slot: '0' leaves it out,
 * '1', '2', '4' and '8' are widths, and '@' is an inline Buffer. `slots` gets their places. */
static void aipc_flat_add_table(aipc_flat_builder *out, size_t from, const char *shape,
                                size_t *slots) {
    size_t count = 0, size = 4;
    bool wide = false;
    for (; shape[count]; count++) {
        size_t width = (size_t)(shape[count] - '0'), alignment = AIPC_MIN(width, 8);
        if (width) size += (4 - size) & (alignment - 1);
        slots[count] = width ? size : 0;
        size += width;
        wide |= width >= 8;
    }
    size_t vtable = aipc_flat_add(out, 4 + 2 * count, 0, 2);
    size_t table = aipc_flat_add(out, size, 4, wide ? 8 : 4);
    aipc_flat_store(out, vtable, 4, (4 + 2 * count) | size << 16);
    aipc_flat_store(out, table, 4, table - vtable);
    aipc_flat_link(out, from, table);
    for (size_t i = 0; i < count; i++) {
        aipc_flat_store(out, vtable + 4 + 2 * i, 2, slots[i]);
        slots[i] += table;
    }
}

/* Adds `count` zeroed items, linked from `from`, and returns the place of the first. */
AIPC_APART size_t aipc_flat_add_vector(aipc_flat_builder *out, size_t from, size_t count,
                                       size_t width) {
    size_t size = aipc_add_sizes(aipc_size_of(count, width), width == 1 ? 5 : 4);
    size_t at = aipc_flat_add(out, size, 4, width >= 8 ? 8 : 4);
    aipc_flat_store(out, at, 4, count);
    aipc_flat_link(out, from, at);
    return at + 4;
}

AIPC_NOINLINE void aipc_flat_add_string(aipc_flat_builder *out, size_t from, const char *text,
                                        size_t size) {
    size_t at = aipc_flat_add_vector(out, from, size, 1);
    if (size && !out->status) memcpy(out->bytes->data + at, text, size);
}

/* == layouts ===================================================================================
 * The one description of each type's buffers. All other code switches on a row's shape, of which
 * there are few, and never on the type.  Uses: codec settings.
 */

/* Those of the extra layouts are odd, so that AIPC_SHAPE can tell a compiler that none occurs. */
enum {
    AIPC_SHAPE_NULL = 0,
    AIPC_SHAPE_BITS = 2,
    AIPC_SHAPE_FIXED = 4,
    AIPC_SHAPE_STRING = 6,
    AIPC_SHAPE_VIEW = 7,
    AIPC_SHAPE_LIST = 8, /* this and all below have children */
    AIPC_SHAPE_LIST_VIEW = 9,
    AIPC_SHAPE_FIXED_LIST = 10,
    AIPC_SHAPE_STRUCT = 12,
    AIPC_SHAPE_SPARSE = 17, /* these three hold the values of their children */
    AIPC_SHAPE_DENSE = 19,
    AIPC_SHAPE_RUNS = 21
};

/* Without dictionaries no schema has any, and saying so at each fork lets their sections drop. */
#ifdef ARROW_IPC_NO_DICTIONARIES
#define AIPC_DICTIONARIES 0
#else
#define AIPC_DICTIONARIES 1
#endif

#ifdef ARROW_IPC_NO_EXTRA_LAYOUTS
#define AIPC_EXTRA_LAYOUTS 0
#else
#define AIPC_EXTRA_LAYOUTS 1
#endif

typedef struct {
    uint8_t tag; /* in the Type union of Schema.fbs */
    uint8_t kind;
    uint8_t shape;
    uint8_t width;      /* of an item of buffers[1]; 0 in a fixed binary, whose field has it */
    uint8_t first, end; /* the buffers it has */
    uint8_t roles[2];   /* of buffers[1] and buffers[2] */
} aipc_layout;

/* clang-format off */
#define AIPC_LAYOUT(tag, kind, shape, width, first, end, role1, role2) \
    {tag, ARROW_IPC_KIND_##kind, AIPC_SHAPE_##shape, width, first, end, \
     {AIPC_ROLE_##role1, AIPC_ROLE_##role2}}
#define AIPC_FIXED(tag, kind, width) AIPC_LAYOUT(tag, kind, FIXED, width, 0, 2, VALUES, NONE)
#define AIPC_FLOAT(width) AIPC_LAYOUT(3, FLOAT, FIXED, width, 0, 2, FLOATS, NONE)
#define AIPC_STRING(tag, kind, width) AIPC_LAYOUT(tag, kind, STRING, width, 0, 3, OFFSETS, BYTES)

static const aipc_layout aipc_layouts[] = { /* in the order of arrow_ipc_type */
    AIPC_LAYOUT(1, NULL, NULL, 0, 0, 0, NONE, NONE),
    AIPC_LAYOUT(6, BOOL, BITS, 1, 0, 2, BITS, NONE),
    AIPC_FIXED(2, INT, 1), AIPC_FIXED(2, INT, 2), AIPC_FIXED(2, INT, 4), AIPC_FIXED(2, INT, 8),
    AIPC_FIXED(2, UINT, 1), AIPC_FIXED(2, UINT, 2), AIPC_FIXED(2, UINT, 4), AIPC_FIXED(2, UINT, 8),
    AIPC_FLOAT(2), AIPC_FLOAT(4), AIPC_FLOAT(8),
    AIPC_FIXED(7, DECIMAL, 4), AIPC_FIXED(7, DECIMAL, 8),
    AIPC_FIXED(7, DECIMAL, 16), AIPC_FIXED(7, DECIMAL, 32),
    AIPC_FIXED(8, DATE, 4), AIPC_FIXED(8, DATE, 8),
    AIPC_FIXED(9, TIME, 4), AIPC_FIXED(9, TIME, 8),
    AIPC_FIXED(10, TIMESTAMP, 8),
    AIPC_FIXED(18, DURATION, 8),
    AIPC_FIXED(11, INTERVAL, 4), AIPC_FIXED(11, INTERVAL, 8), AIPC_FIXED(11, INTERVAL, 16),
    AIPC_STRING(5, TEXT, 4), AIPC_STRING(20, TEXT, 8),
    AIPC_LAYOUT(24, TEXT, VIEW, 16, 0, 2, VIEWS, NONE),
    AIPC_STRING(4, BINARY, 4), AIPC_STRING(19, BINARY, 8),
    AIPC_LAYOUT(23, BINARY, VIEW, 16, 0, 2, VIEWS, NONE),
    AIPC_FIXED(15, BINARY, 0),
    AIPC_LAYOUT(12, LIST, LIST, 4, 0, 2, OFFSETS, NONE),
    AIPC_LAYOUT(21, LIST, LIST, 8, 0, 2, OFFSETS, NONE),
    AIPC_LAYOUT(25, LIST, LIST_VIEW, 4, 0, 3, VALUES, VALUES),
    AIPC_LAYOUT(26, LIST, LIST_VIEW, 8, 0, 3, VALUES, VALUES),
    AIPC_LAYOUT(16, LIST, FIXED_LIST, 0, 0, 1, NONE, NONE),
    AIPC_LAYOUT(17, MAP, LIST, 4, 0, 2, OFFSETS, NONE),
    AIPC_LAYOUT(13, STRUCT, STRUCT, 0, 0, 1, NONE, NONE),
    AIPC_LAYOUT(14, NULL, SPARSE, 1, 1, 2, VALUES, NONE),
    AIPC_LAYOUT(14, NULL, DENSE, 1, 1, 3, VALUES, VALUES),
    AIPC_LAYOUT(22, NULL, RUNS, 0, 0, 0, NONE, NONE)};
/* clang-format on */

/* aipc_check_field lets no type through whose shape this would change. */
#define AIPC_SHAPE(layout) ((layout)->shape & (AIPC_EXTRA_LAYOUTS ? 0xFF : 14))

AIPC_APART const char *aipc_type_name(arrow_ipc_type type) {
    const char *name =
        "null\0bool\0int8\0int16\0int32\0int64\0uint8\0uint16\0uint32\0uint64\0float16\0float32\0"
        "float64\0decimal32\0decimal64\0decimal128\0decimal256\0date32\0date64\0time32\0time64\0"
        "timestamp\0duration\0interval_months\0interval_day_time\0interval_month_day_nano\0utf8\0"
        "large_utf8\0utf8_view\0binary\0large_binary\0binary_view\0fixed_binary\0list\0large_list\0"
        "list_view\0large_list_view\0fixed_list\0map\0struct\0sparse_union\0dense_union\0run_end";
    for (int i = 0; i < (int)type; i++) name += aipc_text_size(name) + 1;
    return name;
}

AIPC_INLINE bool aipc_is_integer(arrow_ipc_type type) {
    return type >= ARROW_IPC_INT8 && type <= ARROW_IPC_UINT64;
}

AIPC_INLINE bool aipc_has_unit(arrow_ipc_type type) {
    return type >= ARROW_IPC_TIME32 && type <= ARROW_IPC_DURATION;
}

AIPC_INLINE bool aipc_has_size(arrow_ipc_type type) {
    return type == ARROW_IPC_FIXED_BINARY || type == ARROW_IPC_FIXED_LIST;
}

AIPC_INLINE bool aipc_is_union(arrow_ipc_type type) {
    return AIPC_EXTRA_LAYOUTS && (type == ARROW_IPC_SPARSE_UNION || type == ARROW_IPC_DENSE_UNION);
}

/* The largest integer of `type`, as far as int64_t goes. */
AIPC_INLINE int64_t aipc_largest(arrow_ipc_type type) {
    uint64_t most = (uint64_t)aipc_int_max(aipc_layouts[type].width);
    return (int64_t)(type >= ARROW_IPC_UINT8 ? (2 * most + 1) & INT64_MAX : most);
}

/* Integers of `type`, read as unsigned, are from 0 to size - 1 if they are below this. */
AIPC_INLINE uint64_t aipc_index_limit(arrow_ipc_type type, uint64_t size) {
    return AIPC_MIN(size, (uint64_t)aipc_largest(type) + 1);
}

/* What a field's own buffers hold. A dictionary's `values` have the field but not its indices. */
AIPC_INLINE arrow_ipc_type aipc_stored_type(const arrow_ipc_field *field, bool values) {
    return AIPC_DICTIONARIES && field->index_type && !values ? field->index_type : field->type;
}

/* For the arrays that the library hands out. */
AIPC_INLINE const aipc_layout *aipc_layout_of(const arrow_ipc_array *array) {
    return &aipc_layouts[array->stored_type];
}

AIPC_INLINE int aipc_child_count(const arrow_ipc_field *field, const aipc_layout *layout) {
    return AIPC_SHAPE(layout) >= AIPC_SHAPE_LIST ? field->child_count : 0;
}

AIPC_INLINE int aipc_buffer_role(const aipc_layout *layout, int buffer) {
    return buffer ? layout->roles[buffer - 1] : (int)AIPC_ROLE_BITS;
}

/* Bytes of one item of a buffer; 1 for bits. */
AIPC_INLINE uint32_t aipc_item_width(const arrow_ipc_field *field, const aipc_layout *layout,
                                     int buffer) {
    if (buffer == 1) return layout->width ? layout->width : (uint32_t)field->size;
    if (buffer == 0 || AIPC_SHAPE(layout) == AIPC_SHAPE_STRING) return 1;
    return AIPC_SHAPE(layout) == AIPC_SHAPE_DENSE ? 4 : layout->width;
}

/* The bytes that `count` slots take in a buffer. Not for the bytes of strings. */
AIPC_INLINE uint64_t aipc_bytes_for(const arrow_ipc_field *field, const aipc_layout *layout,
                                    int buffer, uint64_t count) {
    int role = aipc_buffer_role(layout, buffer);
    if (role == AIPC_ROLE_BITS) return (count + 7) / 8;
    count += role == AIPC_ROLE_OFFSETS;
    uint32_t width = aipc_item_width(field, layout, buffer);
    return AIPC_LIKELY(!(count >> 32)) ? count * width : aipc_times(count, width);
}

AIPC_INLINE const uint8_t *aipc_items(const arrow_ipc_array *array, int buffer) {
    return (const uint8_t *)array->buffers[buffer].data;
}

/* An array without slots still has one offset. */
AIPC_INLINE void aipc_show_lone_offset(arrow_ipc_array *array, const aipc_layout *layout) {
    if (layout->roles[0] != AIPC_ROLE_OFFSETS) return;
    array->buffers[1].data = aipc_zeros;
    array->buffers[1].size = layout->width;
}

/* Whether item `at`, which counts the array's offset, has its validity bit. */
AIPC_INLINE bool aipc_is_set(const arrow_ipc_array *array, int64_t at) {
    return !array->buffers[0].data || aipc_bit(array->buffers[0].data, (uint64_t)at);
}

/* The bytes of a view that is known to be sound. */
AIPC_INLINE arrow_ipc_bytes aipc_view_bytes(const arrow_ipc_array *array, const uint8_t *view) {
    arrow_ipc_bytes bytes = {(const char *)view + 4, aipc_host32(view)};
    if (bytes.size > AIPC_VIEW_INLINE_MAX)
        bytes.data =
            (const char *)array->view_buffers[aipc_host32(view + 8)].data + aipc_host32(view + 12);
    return bytes;
}

AIPC_INLINE uint8_t aipc_union_id(const arrow_ipc_field *field, int child) {
    return (uint8_t)(field->type_ids ? field->type_ids[child] : child);
}

/* An id out of range becomes one that aipc_check_field refuses. */
AIPC_INLINE int8_t aipc_narrow_union_id(int32_t id) {
    return (int8_t)(id >= 0 && id < 128 ? id : -1);
}

/* The child of a union that has this type id, or -1. */
AIPC_INLINE int aipc_union_child(const arrow_ipc_field *field, int id) {
    if (!field->type_ids) return id >= 0 && id < field->child_count ? id : -1;
    int child = field->child_count - 1;
    while (child >= 0 && field->type_ids[child] != id) child--;
    return child;
}

/* Fills children[id] with the child of each type id, or 255. */
static void aipc_map_union(const arrow_ipc_field *field, uint8_t children[128]) {
    memset(children, 255, 128);
    for (int i = 0; i < field->child_count; i++) children[aipc_union_id(field, i)] = (uint8_t)i;
}

AIPC_INLINE int64_t aipc_run_end(const arrow_ipc_field *field, const arrow_ipc_array *array,
                                 size_t run) {
    const arrow_ipc_array *ends = &array->children[0];
    return aipc_int_at(ends->buffers[1].data, (size_t)ends->offset + run,
                       aipc_layouts[field->children[0].type].width);
}

/* The run that holds position `at`, which counts the array's offset. */
AIPC_NOINLINE size_t aipc_find_run(const arrow_ipc_field *field, const arrow_ipc_array *array,
                                   int64_t at) {
    size_t low = 0;
    for (size_t count = (size_t)array->children[0].length; count > 1; count -= count / 2)
        if (aipc_run_end(field, array, low + count / 2 - 1) <= at) low += count / 2;
    return low;
}

/* Reverses the byte order of a buffer of `size` bytes. `dst` may be `src`. Views are told apart
 * by their length, which is in the host's order before the swap if `from_host`. */
AIPC_APART void aipc_swap_buffer(const aipc_layout *layout, int buffer, uint8_t *dst,
                                 const uint8_t *src, size_t size, bool from_host) {
    size_t width = buffer == 2 && AIPC_SHAPE(layout) == AIPC_SHAPE_DENSE ? 4 : layout->width;
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW) {
        for (size_t at = 0; at + 16 <= size; at += 16) {
            uint32_t length = aipc_host32(src + at), swapped = aipc_swap32(length);
            uint64_t rest = aipc_host64(src + at + 8), both = aipc_swap64(rest);
            bool inside = (from_host ? length : swapped) <= AIPC_VIEW_INLINE_MAX;
            aipc_set_host32(dst + at + 4, aipc_host32(src + at + 4));
            aipc_set_host32(dst + at, swapped);
            aipc_set_host64(dst + at + 8, inside ? rest : both << 32 | both >> 32);
        }
    } else if (layout->kind == ARROW_IPC_KIND_INTERVAL) {
        aipc_swap_items(dst, src, size / 4, 4);
        for (size_t at = 8; width == 16 && at + 8 <= size; at += 16) {
            uint64_t halves = aipc_host64(dst + at); /* the nanoseconds are one number */
            aipc_set_host64(dst + at, halves << 32 | halves >> 32);
        }
    } else {
        aipc_swap_items(dst, src, size / width, width);
    }
}

/* What a buffer's address must be a multiple of. Above 1, the buffer also has a byte order. */
AIPC_INLINE size_t aipc_buffer_alignment(const arrow_ipc_field *field, const aipc_layout *layout,
                                         int buffer) {
    if (!layout->width) return 1;
    uint32_t width = aipc_item_width(field, layout, buffer);
    return AIPC_MIN(width, 8);
}

/* == schemas ===================================================================================
 * Checking, comparing and copying fields, and numbering their dictionaries.
 * Uses: memory, tasks, layouts.  A checked tree is at most a limit deep, so walks may recurse.
 */

enum { AIPC_MAX_DEPTH = 64, AIPC_MAX_FIELDS = 1000000 };

typedef struct {
    int64_t id;
    arrow_ipc_field *field;
    size_t order;
} aipc_dictionary_use;

/* A checked schema in which every name is set, and members that do not apply are zero. */
typedef struct {
    arrow_ipc_schema shown;
    arrow_ipc_field root;     /* a struct whose children are the columns */
    aipc_vector dictionaries; /* of aipc_dictionary_use: by id, one for each dictionary_slot */
} aipc_schema;

/* What a reader gives when it has no schema. */
static const arrow_ipc_schema aipc_no_schema = {0, NULL, {0, NULL}, {0, NULL}, NULL};

/* Making a tree of fields. */
typedef struct {
    aipc_memory *memory;
    aipc_arena *arena;
    aipc_schema *schema;
    arrow_ipc_error *error;
    int depth, max_depth, max_fields;
    size_t fields;
} aipc_schema_work;

AIPC_INLINE size_t aipc_dictionary_count(const aipc_schema *schema) {
    return AIPC_DICTIONARIES ? schema->dictionaries.size / sizeof(aipc_dictionary_use) : 0;
}

AIPC_INLINE const arrow_ipc_field *aipc_dictionary_field(const aipc_schema *schema, size_t slot) {
    return AIPC_ITEMS(aipc_dictionary_use, schema->dictionaries)[slot].field;
}

AIPC_SHARED size_t aipc_name_size(const arrow_ipc_field *field) {
    return field->name_size || !field->name ? field->name_size : aipc_text_size(field->name);
}

/* Both names end in a NUL. */
AIPC_INLINE bool aipc_has_name(const arrow_ipc_field *field, const char *name, size_t size) {
    return field->name_size == size && field->name[0] == name[0] &&
           !memcmp(field->name, name, size);
}

/* Puts a field in front of the place that a message names: column "tags.item", slot 17: ... */
AIPC_COLD arrow_ipc_status aipc_say_field(arrow_ipc_error *error, const arrow_ipc_field *field,
                                          arrow_ipc_status status) {
#ifndef ARROW_IPC_NO_MESSAGES
    static const char lead[] = "column \"";
    if (!error) return status;
    char *message = error->message;
    size_t size = aipc_text_size(message), skip = sizeof lead - 1;
    bool inner = size > skip && !memcmp(message, lead, skip);
    if (inner && size > 170) return status; /* a deep path must not crowd out the cause */
    if (inner) memmove(message, message + skip, size - skip + 1);
    const char *after = inner ? "." : size > 5 && !memcmp(message, "slot ", 5) ? "\", " : "\": ";
    AIPC_SAY_BEFORE(error, "%s%.*s%s", lead, (int)AIPC_MIN(aipc_name_size(field), 60), field->name,
                    after);
#endif
    (void)error, (void)field;
    return status;
}

/* Puts a batch or dictionary in front of that. */
AIPC_COLD void aipc_say_place(arrow_ipc_error *error, const char *what, int64_t index) {
    AIPC_SAY_BEFORE(error, "%s %lld%s", what, (long long)index,
                    aipc_text_size(error->message) > 8 && !memcmp(error->message, "column \"", 8)
                        ? ", "
                        : ": ");
}

/* Fails for a name that `count` of the fields have, where one was wanted. */
AIPC_COLD arrow_ipc_status aipc_name_fail(arrow_ipc_error *error, const arrow_ipc_field *parent,
                                          const char *what, const char *name, size_t count) {
    if (count) return AIPC_FAIL(error, MISMATCH, "more than one %s is named \"%s\"", what, name);
    (void)AIPC_FAIL(error, MISMATCH, "no %s \"%s\"; there are%s", what, name,
                    parent->child_count ? ": " : " none");
    for (int i = 0; i < AIPC_MIN(parent->child_count, 128); i++)
        AIPC_SAY(error, "%s%.*s", i ? ", " : "", (int)parent->children[i].name_size,
                 parent->children[i].name);
    return ARROW_IPC_MISMATCH;
}

/* The one child that has this name. */
AIPC_APART arrow_ipc_status aipc_find_child(const arrow_ipc_field *parent, const char *what,
                                            const char *name, int *index, arrow_ipc_error *error) {
    size_t size = aipc_text_size(name), count = 0;
    for (int i = 0; i < parent->child_count; i++)
        if (aipc_has_name(&parent->children[i], name, size)) *index = i, count++;
    if (count == 1) return ARROW_IPC_OK;
    aipc_name_fail(error, parent, what, name, count);
    return ARROW_IPC_MISMATCH;
}

static arrow_ipc_status aipc_check_union(const arrow_ipc_field *field, arrow_ipc_error *error) {

    if (field->child_count > 128)
        return AIPC_FAIL(error, MALFORMED, "a union has over 128 children");
    for (int i = 0; field->type_ids && i < field->child_count; i++) {
        if (field->type_ids[i] < 0 || aipc_union_child(field, field->type_ids[i]) != i)
            return AIPC_FAIL(error, MALFORMED, "union type ids must be distinct, from 0 to 127");
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_check_children(const arrow_ipc_field *field, arrow_ipc_error *error) {
    int shape = AIPC_SHAPE(&aipc_layouts[field->type]);
    if (shape == AIPC_SHAPE_STRUCT) return ARROW_IPC_OK;
    if (aipc_is_union(field->type)) return aipc_check_union(field, error);
    int wanted = shape == AIPC_SHAPE_RUNS ? 2 : shape >= AIPC_SHAPE_LIST;
    if (field->child_count != wanted)
        return AIPC_FAIL(error, MALFORMED, "%s takes %d children, not %d",
                         aipc_type_name(field->type), wanted, field->child_count);
    const arrow_ipc_field *child = field->children;
    if (field->type == ARROW_IPC_MAP &&
        (child->type != ARROW_IPC_STRUCT || child->child_count != 2 || child->index_type))
        return AIPC_FAIL(error, MALFORMED, "the child of a map must be a struct of key and value");
    if (shape == AIPC_SHAPE_RUNS &&
        (child->type < ARROW_IPC_INT16 || child->type > ARROW_IPC_INT64 || child->index_type))
        return AIPC_FAIL(error, MALFORMED, "run ends must be int16, int32 or int64");
    return ARROW_IPC_OK;
}

AIPC_INLINE bool aipc_is_text(const char *text, size_t size) {
    size_t ascii = 0; /* most names are too short for a kernel */
    while (AIPC_FOR_SPEED && ascii < size && ascii < 32 && (uint8_t)text[ascii] < 0x80) ascii++;
    return ascii == size || aipc_classify_utf8((const uint8_t *)text, size);
}

/* Checks one field whose type is in range and whose children are checked. */
static arrow_ipc_status aipc_check_field(const arrow_ipc_field *field, arrow_ipc_error *error) {
    const aipc_layout *layout = &aipc_layouts[field->type];
    if (AIPC_SHAPE(layout) != layout->shape)
        return AIPC_FAIL(error, UNSUPPORTED,
                         "this build leaves %s out: ARROW_IPC_NO_EXTRA_LAYOUTS is set",
                         aipc_type_name(field->type));
    if (!aipc_is_text(field->name, field->name_size) ||
        (field->time_zone && !aipc_is_text(field->time_zone, aipc_text_size(field->time_zone))))
        return AIPC_FAIL(error, MALFORMED, "the name or time zone is not valid UTF-8");
    int digits = layout->width == 4 ? 9 : layout->width == 8 ? 18 : layout->width / 16 * 38;
    if (layout->kind == ARROW_IPC_KIND_DECIMAL &&
        (field->precision < 1 || field->precision > digits))
        return AIPC_FAIL(error, MALFORMED, "the precision of %s must be from 1 to %d, not %d",
                         aipc_type_name(field->type), digits, (int)field->precision);
    if (field->size < 0)
        return AIPC_FAIL(error, MALFORMED, "the fixed size %d is negative", (int)field->size);
    if (layout->kind == ARROW_IPC_KIND_TIME &&
        (field->unit >= ARROW_IPC_MICROSECONDS) != (layout->width == 8))
        return AIPC_FAIL(error, MALFORMED, "the unit of time32 is s or ms, and of time64 us or ns");
    if (AIPC_SHAPE(layout) < AIPC_SHAPE_LIST && !field->child_count) return ARROW_IPC_OK;
    return aipc_check_children(field, error);
}

/* Gives `field` zeroed children, within the limits. */
AIPC_APART arrow_ipc_status aipc_add_children(aipc_schema_work *work, arrow_ipc_field *field,
                                              size_t count, arrow_ipc_field **children) {
    if (work->depth > work->max_depth)
        return AIPC_FAIL(work->error, LIMIT, "nesting is deeper than max_depth, %d levels",
                         work->max_depth);
    if (count > (size_t)work->max_fields - work->fields)
        return AIPC_FAIL(work->error, LIMIT, "the schema has more fields than max_fields, %d",
                         work->max_fields);
    work->fields += count;
    field->children = *children = (arrow_ipc_field *)aipc_arena_zeroed(
        work->memory, work->arena, count, sizeof *field, work->error);
    field->child_count = (int)count;
    return *children ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

AIPC_INLINE arrow_ipc_status aipc_allow_dictionary(arrow_ipc_error *error) {
    if (AIPC_DICTIONARIES) return ARROW_IPC_OK;
    return AIPC_FAIL(error, UNSUPPORTED,
                     "this build leaves dictionaries out: ARROW_IPC_NO_DICTIONARIES is set");
}

static arrow_ipc_status aipc_add_dictionary_use(aipc_schema_work *work, arrow_ipc_field *field,
                                                int64_t id) {
    aipc_dictionary_use use = {id, field, aipc_dictionary_count(work->schema)};
    return aipc_vector_put(work->memory, &work->schema->dictionaries, &use, sizeof use,
                           work->error);
}

/* What the children of two fields must share besides types: dictionaries; names and flags. */
enum { AIPC_SAME_SLOTS = 1, AIPC_SAME_NAMES };

AIPC_APART bool aipc_same_text(const char *a, const char *b) {
    if (!a || !b) return a == b;
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

/* Compares the values' types of checked fields, without their children. */
AIPC_INLINE bool aipc_same_parameters(const arrow_ipc_field *a, const arrow_ipc_field *b) {
    if (a->type != b->type || a->child_count != b->child_count || a->unit != b->unit ||
        a->size != b->size || a->precision != b->precision || a->scale != b->scale)
        return false;
    for (int i = 0; aipc_is_union(a->type) && i < a->child_count; i++)
        if (aipc_union_id(a, i) != aipc_union_id(b, i)) return false;
    return a->time_zone == b->time_zone || aipc_same_text(a->time_zone, b->time_zone);
}

/* The same with their children. Their own names and indices do not count. */
AIPC_NOINLINE bool aipc_same_type(const arrow_ipc_field *a, const arrow_ipc_field *b, int how) {
    if (!aipc_same_parameters(a, b)) return false;
    for (int i = 0; i < a->child_count; i++) {
        const arrow_ipc_field *x = &a->children[i], *y = &b->children[i];
        if (x->index_type != y->index_type || !aipc_same_type(x, y, how)) return false;
        if (how & AIPC_SAME_SLOTS && x->dictionary_slot != y->dictionary_slot) return false;
        if (how & AIPC_SAME_NAMES && (!aipc_has_name(x, y->name, y->name_size) ||
                                      x->required != y->required || x->ordered != y->ordered))
            return false;
    }
    return true;
}

static bool aipc_use_before(const void *a, const void *b) {
    const aipc_dictionary_use *x = (const aipc_dictionary_use *)a;
    const aipc_dictionary_use *y = (const aipc_dictionary_use *)b;
    return x->id != y->id ? x->id < y->id : x->order < y->order;
}

/* Gives each id a slot, and keeps its first use. Only shared dictionaries keep a public id, so
 * that fields from several schemas can be put together. */
AIPC_NOINLINE arrow_ipc_status aipc_number_dictionaries(aipc_schema *schema,
                                                        arrow_ipc_error *error) {
    aipc_dictionary_use *uses = AIPC_ITEMS(aipc_dictionary_use, schema->dictionaries);
    size_t count = aipc_dictionary_count(schema), kept = 0;
    int32_t slot = -1;
    aipc_sort(uses, count, sizeof *uses, aipc_use_before);
    for (size_t i = 0; i < count; i++) {
        bool repeat = i && uses[i].id == uses[i - 1].id;
        bool shared = repeat || (i + 1 < count && uses[i].id == uses[i + 1].id);
        uses[i].field->dictionary_slot = slot += !repeat;
        uses[i].field->dictionary_id = shared ? slot + 1 : 0;
    }
    for (size_t i = 0; i < count; i++) {
        if (!kept || uses[i].id != uses[kept - 1].id)
            uses[kept++] = uses[i];
        else if (!aipc_same_type(uses[i].field, uses[kept - 1].field, AIPC_SAME_SLOTS))
            return aipc_say_field(
                error, uses[i].field,
                AIPC_FAIL(error, MALFORMED, "it shares a dictionary with a field of another type"));
    }
    schema->dictionaries.size = kept * sizeof *uses;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_schema_finish(aipc_schema *schema, arrow_ipc_error *error) {
    schema->root.name = "";
    schema->root.type = ARROW_IPC_STRUCT;
    schema->shown.field_count = schema->root.child_count;
    schema->shown.fields = schema->root.children;
    return aipc_dictionary_count(schema) ? aipc_number_dictionaries(schema, error) : ARROW_IPC_OK;
}

/* A copy that ends in a NUL, or NULL when memory is out. */
AIPC_NOINLINE const char *aipc_copy_text(aipc_schema_work *work, const void *text, size_t size) {
    if (!size) return "";
    char *copy =
        (char *)aipc_arena_take(work->memory, work->arena, aipc_add_sizes(size, 1), work->error);
    if (!copy) return NULL;
    copy[size] = 0;
    return (const char *)memcpy(copy, text, size);
}

AIPC_APART arrow_ipc_status aipc_check_metadata(arrow_ipc_metadata metadata,
                                                arrow_ipc_error *error) {
    bool sound = metadata.count == 0 || (metadata.count > 0 && metadata.pairs);
    for (int i = 0; sound && i < metadata.count; i++) {
        const arrow_ipc_pair *pair = &metadata.pairs[i];
        sound = (pair->key.data || !pair->key.size) && (pair->value.data || !pair->value.size);
    }
    return sound ? ARROW_IPC_OK : AIPC_FAIL(error, MISUSE, "metadata has a count but no content");
}

static arrow_ipc_status aipc_copy_metadata(aipc_schema_work *work, arrow_ipc_metadata from,
                                           arrow_ipc_metadata *to) {
    AIPC_TRY(aipc_check_metadata(from, work->error));
    if (!from.count) return ARROW_IPC_OK;
    arrow_ipc_pair *pairs = (arrow_ipc_pair *)aipc_arena_zeroed(
        work->memory, work->arena, (size_t)from.count, sizeof *pairs, work->error);
    for (int i = 0; i < from.count; i++) {
        if (!pairs) return ARROW_IPC_NO_MEMORY;
        arrow_ipc_pair *pair = &pairs[i];
        *pair = from.pairs[i];
        pair->key.data = aipc_copy_text(work, pair->key.data, pair->key.size);
        pair->value.data = aipc_copy_text(work, pair->value.data, pair->value.size);
        if (!pair->key.data || !pair->value.data) return ARROW_IPC_NO_MEMORY;
    }
    to->count = from.count;
    to->pairs = pairs;
    return ARROW_IPC_OK;
}

/* What a child is called unless it is given a name, or NULL if it has no usual one. */
AIPC_APART const char *aipc_usual_name(arrow_ipc_type parent, size_t child) {
    if (parent == ARROW_IPC_MAP) return child ? "value" : "key";
    if (parent == ARROW_IPC_RUN_END) return child ? "values" : "run_ends";
    return parent >= ARROW_IPC_LIST && parent <= ARROW_IPC_FIXED_LIST ? "item" : NULL;
}

/* The specification has names for the children of maps and run ends. */
static void aipc_name_child(arrow_ipc_type parent, size_t index, arrow_ipc_field *child) {
    const char *name = parent == ARROW_IPC_MAP ? "entries" : aipc_usual_name(parent, index);
    if (name) child->name = name, child->name_size = (uint32_t)aipc_text_size(name);
}

/* Copies the members that apply to the type, all but the children. */
AIPC_NOINLINE arrow_ipc_status aipc_copy_members(aipc_schema_work *work,
                                                 const arrow_ipc_field *from, arrow_ipc_field *to) {
    if ((unsigned)from->type > ARROW_IPC_RUN_END)
        return AIPC_FAIL(work->error, MISUSE, "%d is not a type", (int)from->type);
    if (from->index_type) AIPC_TRY(aipc_allow_dictionary(work->error));
    if (from->index_type && !aipc_is_integer(from->index_type))
        return AIPC_FAIL(work->error, MISUSE, "the index type of a dictionary must be an integer");
    const aipc_layout *layout = &aipc_layouts[to->type = from->type];
    if (aipc_has_unit(to->type)) to->unit = from->unit;
    if ((unsigned)to->unit > ARROW_IPC_NANOSECONDS)
        return AIPC_FAIL(work->error, MISUSE, "the unit must be s, ms, us or ns");
    if (aipc_has_size(to->type)) to->size = from->size;
    if (layout->kind == ARROW_IPC_KIND_DECIMAL)
        to->precision = from->precision, to->scale = from->scale;
    to->required = from->required;
    to->keys_sorted = from->keys_sorted && to->type == ARROW_IPC_MAP;
    to->index_type = from->index_type;
    to->ordered = from->ordered && to->index_type;
    to->name_size = from->name ? (uint32_t)aipc_name_size(from) : 0;
    if (!(to->name = aipc_copy_text(work, from->name, to->name_size))) return ARROW_IPC_NO_MEMORY;
    if (to->type == ARROW_IPC_TIMESTAMP && from->time_zone && from->time_zone[0] &&
        !(to->time_zone = aipc_copy_text(work, from->time_zone, aipc_text_size(from->time_zone))))
        return ARROW_IPC_NO_MEMORY;
    if (aipc_is_union(to->type) && from->type_ids && from->child_count > 0) {
        size_t count = (size_t)AIPC_MIN(from->child_count, 128);
        to->type_ids = (const int8_t *)aipc_copy_text(work, from->type_ids, count);
        if (!to->type_ids) return ARROW_IPC_NO_MEMORY;
    }
    int64_t own_id = ((int64_t)1 << 31) + (int64_t)aipc_dictionary_count(work->schema);
    if (AIPC_DICTIONARIES && to->index_type)
        AIPC_TRY(aipc_add_dictionary_use(work, to,
                                         from->dictionary_id > 0 ? from->dictionary_id : own_id));
    return aipc_copy_metadata(work, from->metadata, &to->metadata);
}

static arrow_ipc_status aipc_copy_children(aipc_schema_work *work, const arrow_ipc_field *from,
                                           int count, arrow_ipc_field *parent) {
    arrow_ipc_field *to;
    if (!count) return ARROW_IPC_OK;
    if (count < 0 || !from) return AIPC_FAIL(work->error, MISUSE, "a count of fields has none");
    AIPC_TRY(aipc_add_children(work, parent, (size_t)count, &to));
    work->depth++;
    for (int i = 0; i < count; i++) {
        arrow_ipc_status status = aipc_copy_members(work, &from[i], &to[i]);
        if (!from[i].name) aipc_name_child(parent->type, (size_t)i, &to[i]);
        if (!status)
            status = aipc_copy_children(work, from[i].children, from[i].child_count, &to[i]);
        if (!status) status = aipc_check_field(&to[i], work->error);
        if (status) return aipc_say_field(work->error, &from[i], status);
        /* Other readers insist on these flags. The children are this copy's own. */
        arrow_ipc_field *child = (arrow_ipc_field *)(uintptr_t)to[i].children;
        if (to[i].type == ARROW_IPC_MAP || to[i].type == ARROW_IPC_RUN_END) child->required = true;
        if (to[i].type == ARROW_IPC_MAP && child->children->type != ARROW_IPC_NULL)
            ((arrow_ipc_field *)(uintptr_t)child->children)->required = true;
    }
    work->depth--;
    return ARROW_IPC_OK;
}

AIPC_INLINE bool aipc_is_enum(const arrow_ipc_member *member) {
    return member->type == ARROW_IPC_UTF8 && member->detail;
}

/* The field of one item of a struct's member, without its name and children. */
AIPC_APART void aipc_item_field(const arrow_ipc_member *member, arrow_ipc_field *field) {
    memset(field, 0, sizeof *field);
    field->type = member->type;
    field->unit = (arrow_ipc_unit)(member->parameter & 3);
    field->size = (int32_t)member->size;
    field->precision = member->parameter;
    field->scale = member->scale;
    field->time_zone = (const char *)member->detail;
    if (!aipc_is_enum(member)) return;
    size_t names = 0;
    while (((const char *const *)member->detail)[names]) names++;
    field->index_type = names <= 128 ? ARROW_IPC_INT8 : ARROW_IPC_INT32;
}

/* As aipc_copy_children, from the members of a binding. */
static arrow_ipc_status aipc_copy_bound(aipc_schema_work *work, const arrow_ipc_member *members,
                                        int count, arrow_ipc_field *parent) {
    arrow_ipc_field from, *fields;
    AIPC_TRY(aipc_add_children(work, parent, (size_t)count, &fields));
    for (int i = 0; i < count; i++) {
        const arrow_ipc_member *member = &members[i];
        arrow_ipc_field *to = &fields[i];
        int levels = member->place ? 2 : 1;
        aipc_item_field(member, &from);
        from.name = member->name;
        if (member->place) {
            from.type =
                member->place == ARROW_IPC_PLACE_ARRAY ? ARROW_IPC_FIXED_LIST : ARROW_IPC_LIST;
            from.size = (int32_t)member->capacity;
            from.index_type = ARROW_IPC_NULL;
            AIPC_TRY(aipc_copy_members(work, &from, to));
            AIPC_TRY(aipc_add_children(work, to, 1, &to));
            aipc_item_field(member, &from);
            from.name = "item";
        }
        work->depth += levels;
        arrow_ipc_status status = aipc_copy_members(work, &from, to);
        if (!status && to->type == ARROW_IPC_STRUCT)
            status = aipc_copy_bound(work, (const arrow_ipc_member *)member->detail,
                                     member->parameter, to);
        if (!status) status = aipc_check_field(to, work->error);
        from.name = member->name;
        if (status) return aipc_say_field(work->error, &from, status);
        work->depth -= levels;
        fields[i].required = !member->flag_end;
    }
    return ARROW_IPC_OK;
}

/* Checks a caller's schema and copies it into `to`, which is zeroed. Whatever the result, the
 * caller frees `arena` and to->dictionaries. */
static arrow_ipc_status aipc_schema_copy(aipc_memory *memory, aipc_arena *arena,
                                         const arrow_ipc_schema *from, aipc_schema *to,
                                         arrow_ipc_error *error) {
    aipc_schema_work work = {memory,         arena,           to, aipc_if_said(error), 0,
                             AIPC_MAX_DEPTH, AIPC_MAX_FIELDS, 0};
    if (!from || from == &aipc_no_schema)
        return AIPC_FAIL(error, MISUSE, "there is no schema: its source failed or has none yet");
    arrow_ipc_status status =
        from->members ? aipc_copy_bound(&work, from->members, from->field_count, &to->root)
                      : aipc_copy_children(&work, from->fields, from->field_count, &to->root);
    if (!status) status = aipc_copy_metadata(&work, from->metadata, &to->shown.metadata);
    if (!status)
        status = aipc_copy_metadata(&work, from->footer_metadata, &to->shown.footer_metadata);
    if (!status) status = aipc_schema_finish(to, error);
    if (status != ARROW_IPC_MALFORMED) return status;
    if (AIPC_MESSAGES && error) error->status = ARROW_IPC_MISUSE;
    return ARROW_IPC_MISUSE;
}

/* == schema wire ===============================================================================
 * Schemas from and to their FlatBuffers form.  Uses: flatbuffers, schemas.
 * What is read points into the flatbuffer. Tables and strings may be shared there, so the tree's
 * size is held to a multiple of the buffer's.
 */

enum {
    AIPC_TAG_INT = 2,
    AIPC_TAG_FLOAT = 3,
    AIPC_TAG_UTF8 = 5,
    AIPC_TAG_DECIMAL = 7,
    AIPC_TAG_DATE = 8,
    AIPC_TAG_TIME = 9,
    AIPC_TAG_TIMESTAMP = 10,
    AIPC_TAG_INTERVAL = 11,
    AIPC_TAG_UNION = 14,
    AIPC_TAG_FIXED_BINARY = 15,
    AIPC_TAG_FIXED_LIST = 16,
    AIPC_TAG_MAP = 17,
    AIPC_TAG_DURATION = 18
};

typedef struct {
    aipc_schema_work work;
    aipc_flat *flat;
    uint64_t spent; /* of a budget that a table takes 256 from, and a byte of text 1 */
} aipc_wire;

AIPC_INLINE arrow_ipc_status aipc_wire_spend(aipc_wire *wire, uint64_t tables, uint64_t bytes) {
    wire->spent += 256 * tables + bytes;
    if (wire->flat->damaged) return aipc_flat_fail(wire->work.error);
    if (wire->spent <= 64 * (uint64_t)wire->flat->size + (1u << 20)) return ARROW_IPC_OK;
    return AIPC_FAIL(wire->work.error, LIMIT,
                     "the metadata describes more fields or text than its %u bytes can hold",
                     (unsigned)wire->flat->size);
}

AIPC_INLINE arrow_ipc_bytes aipc_wire_text(aipc_wire *wire, const aipc_table *table,
                                           uint32_t slot) {
    aipc_flat *flat = wire->flat;
    aipc_flat_list list = aipc_flat_vector(flat, table, slot, 1);
    arrow_ipc_bytes text = {"", 0};
    if (!list.count) return text;
    if (list.items + list.count == flat->data + flat->size || list.items[list.count])
        return flat->damaged = true, text;
    text.data = (const char *)list.items;
    wire->spent += text.size = list.count;
    return text;
}

AIPC_NOINLINE arrow_ipc_status aipc_wire_pairs(aipc_wire *wire, aipc_flat_list list,
                                               arrow_ipc_metadata *metadata) {
    aipc_schema_work *work = &wire->work;
    AIPC_TRY(aipc_wire_spend(wire, list.count, 0));
    arrow_ipc_pair *pairs = (arrow_ipc_pair *)aipc_arena_zeroed(
        work->memory, work->arena, list.count, sizeof *pairs, work->error);
    if (!pairs) return ARROW_IPC_NO_MEMORY;
    for (uint32_t i = 0; i < list.count; i++) {
        aipc_table pair = aipc_flat_item(wire->flat, list, i);
        pairs[i].key = aipc_wire_text(wire, &pair, 0);
        pairs[i].value = aipc_wire_text(wire, &pair, 1);
    }
    metadata->count = (int)list.count;
    metadata->pairs = pairs;
    return aipc_wire_spend(wire, 0, 0);
}

AIPC_INLINE arrow_ipc_status aipc_wire_metadata(aipc_wire *wire, const aipc_table *table,
                                                uint32_t slot, arrow_ipc_metadata *metadata) {
    aipc_flat_list list = aipc_flat_vector(wire->flat, table, slot, 4);
    return list.count ? aipc_wire_pairs(wire, list, metadata) : aipc_wire_spend(wire, 0, 0);
}

/* How many types after `first` the next of `bits` bits stands, among those of its tag; or -1. */
static int aipc_wire_width(int first, int32_t bits) {
    for (int type = first; aipc_layouts[type].tag == aipc_layouts[first].tag; type++)
        if (8 * aipc_layouts[type].width == bits) return type - first;
    return -1;
}

/* Sets a field's type and its parameters, but for those of timestamps and unions that point. */
static arrow_ipc_status aipc_wire_type(aipc_flat *flat, int tag, const aipc_table *table,
                                       arrow_ipc_field *field, arrow_ipc_error *error) {
    /* The search starts late for two common types that stand far down. */
    int first = tag == AIPC_TAG_UTF8    ? ARROW_IPC_UTF8
                : tag == AIPC_TAG_FLOAT ? ARROW_IPC_FLOAT16
                                        : 0;
    if (!AIPC_FOR_SPEED) first = 0;
    while (first <= ARROW_IPC_RUN_END && aipc_layouts[first].tag != tag) first++;
    if (first > ARROW_IPC_RUN_END)
        return AIPC_FAIL(error, UNSUPPORTED, "type id %d is not an Arrow type known here", tag);
    int32_t variant = 0, unit = 0, bits = 0; /* types that share a tag follow each other */
    switch (tag) {
    case AIPC_TAG_INT:
        bits = aipc_flat_int(flat, table, 0, 4);
        if (!aipc_flat_int(flat, table, 1, 1)) first = ARROW_IPC_UINT8;
        break;
    case AIPC_TAG_DECIMAL:
        field->precision = aipc_flat_int(flat, table, 0, 4);
        field->scale = aipc_flat_int(flat, table, 1, 4);
        bits = aipc_flat_int_or(flat, table, 2, 4, 128);
        break;
    case AIPC_TAG_TIME:
    case AIPC_TAG_TIMESTAMP:
    case AIPC_TAG_DURATION:
        if (tag == AIPC_TAG_TIME) bits = aipc_flat_int_or(flat, table, 1, 4, 32);
        unit = aipc_flat_int_or(flat, table, 0, 2, tag != AIPC_TAG_TIMESTAMP);
        break;
    case AIPC_TAG_FLOAT:
    case AIPC_TAG_INTERVAL:
    case AIPC_TAG_DATE:
    case AIPC_TAG_UNION:
        variant = (uint16_t)aipc_flat_int_or(flat, table, 0, 2, tag == AIPC_TAG_DATE);
        break;
    case AIPC_TAG_FIXED_BINARY:
    case AIPC_TAG_FIXED_LIST: field->size = aipc_flat_int(flat, table, 0, 4); break;
    case AIPC_TAG_MAP: field->keys_sorted = aipc_flat_int(flat, table, 0, 1) != 0; break;
    default: break;
    }
    if (flat->damaged) return aipc_flat_fail(error);
    if (tag == AIPC_TAG_INT || tag == AIPC_TAG_DECIMAL || tag == AIPC_TAG_TIME)
        variant = aipc_wire_width(first, bits);
    if (variant < 0)
        return AIPC_FAIL(error, MALFORMED, "the type has a width of %d bits, which Arrow lacks",
                         (int)bits);
    if (first + variant > ARROW_IPC_RUN_END || aipc_layouts[first + variant].tag != tag ||
        (uint32_t)unit > ARROW_IPC_NANOSECONDS)
        return AIPC_FAIL(error, MALFORMED, "the type has an unknown unit, precision or mode");
    field->type = (arrow_ipc_type)(first + variant);
    field->unit = (arrow_ipc_unit)unit;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_wire_type_ids(aipc_wire *wire, const aipc_table *type,
                                           uint32_t children, arrow_ipc_field *field) {
    aipc_schema_work *work = &wire->work;
    aipc_flat_list list = aipc_flat_vector(wire->flat, type, 1, 4);
    if (!list.count) return ARROW_IPC_OK;
    if (list.count != children)
        return AIPC_FAIL(work->error, MALFORMED, "a union has %u type ids for %u children",
                         (unsigned)list.count, (unsigned)children);
    int8_t *ids = (int8_t *)aipc_arena_take(work->memory, work->arena, list.count, work->error);
    if (!ids) return ARROW_IPC_NO_MEMORY;
    for (uint32_t i = 0; i < list.count; i++) {
        uint32_t id = aipc_load32(list.items + 4 * (size_t)i);
        ids[i] = aipc_narrow_union_id((int32_t)id);
        if (id != i) field->type_ids = ids;
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_wire_encoding(aipc_wire *wire, const aipc_table *encoding,
                                           arrow_ipc_field *field) {
    AIPC_TRY(aipc_allow_dictionary(wire->work.error));
    aipc_table indices = aipc_flat_table(wire->flat, encoding, 1);
    arrow_ipc_field index;
    index.type = ARROW_IPC_INT32;
    if (indices.at)
        AIPC_TRY(aipc_wire_type(wire->flat, AIPC_TAG_INT, &indices, &index, wire->work.error));
    if (aipc_flat_int(wire->flat, encoding, 3, 2))
        return AIPC_FAIL(wire->work.error, UNSUPPORTED, "the kind of dictionary is unknown");
    field->index_type = index.type;
    field->ordered = aipc_flat_int(wire->flat, encoding, 2, 1) != 0;
    return aipc_add_dictionary_use(&wire->work, field, aipc_flat_long(wire->flat, encoding, 0));
}

/* Reads field `index` of a list, all but its children. */
AIPC_NOINLINE arrow_ipc_status aipc_wire_members(aipc_wire *wire, aipc_flat_list fields,
                                                 uint32_t index, arrow_ipc_field *field,
                                                 aipc_flat_list *children) {
    aipc_flat *flat = wire->flat;
    aipc_table table = aipc_flat_item(flat, fields, index);
    arrow_ipc_bytes name = aipc_wire_text(wire, &table, 0);
    field->name = name.data;
    field->name_size = (uint32_t)name.size;
    field->required = !aipc_flat_int(flat, &table, 1, 1);
    int tag = aipc_flat_int(flat, &table, 2, 1);
    aipc_table type = aipc_flat_table(flat, &table, 3), encoding = aipc_flat_table(flat, &table, 4);
    *children = aipc_flat_vector(flat, &table, 5, 4);
    if (flat->damaged) return aipc_flat_fail(wire->work.error);
    AIPC_TRY(aipc_wire_type(flat, tag, &type, field, wire->work.error));
    if (tag == AIPC_TAG_TIMESTAMP) {
        arrow_ipc_bytes zone = aipc_wire_text(wire, &type, 1);
        if (zone.size && zone.data[0]) field->time_zone = zone.data;
    }
    if (aipc_is_union(field->type))
        AIPC_TRY(aipc_wire_type_ids(wire, &type, children->count, field));
    if (encoding.at) AIPC_TRY(aipc_wire_encoding(wire, &encoding, field));
    return aipc_wire_metadata(wire, &table, 6, &field->metadata);
}

static arrow_ipc_status aipc_wire_fields(aipc_wire *wire, aipc_flat_list list,
                                         arrow_ipc_field *parent) {
    arrow_ipc_field *fields;
    AIPC_TRY(aipc_wire_spend(wire, list.count, 0));
    AIPC_TRY(aipc_add_children(&wire->work, parent, list.count, &fields));
    wire->work.depth++;
    for (uint32_t i = 0; i < list.count; i++) {
        aipc_flat_list children;
        arrow_ipc_status status = aipc_wire_members(wire, list, i, &fields[i], &children);
        if (!status && children.count) status = aipc_wire_fields(wire, children, &fields[i]);
        if (!status) status = aipc_check_field(&fields[i], wire->work.error);
        if (status) return aipc_say_field(wire->work.error, &fields[i], status);
    }
    wire->work.depth--;
    return ARROW_IPC_OK;
}

/* Fills wire->work.schema, which is zeroed, from a Schema table. */
static arrow_ipc_status aipc_wire_schema(aipc_wire *wire, const aipc_table *table,
                                         bool *big_endian) {
    aipc_schema *schema = wire->work.schema;
    int32_t endianness = aipc_flat_int(wire->flat, table, 0, 2);
    aipc_flat_list fields = aipc_flat_vector(wire->flat, table, 1, 4);
    if (fields.count) AIPC_TRY(aipc_wire_fields(wire, fields, &schema->root));
    AIPC_TRY(aipc_wire_metadata(wire, table, 2, &schema->shown.metadata));
    if (endianness != 0 && endianness != 1)
        return AIPC_FAIL(wire->work.error, MALFORMED, "the schema has an unknown endianness");
    *big_endian = endianness == 1;
    return aipc_schema_finish(schema, wire->work.error);
}

static void aipc_compose_metadata(aipc_flat_builder *out, size_t from,
                                  arrow_ipc_metadata metadata) {
    if (!metadata.count) return;
    size_t items = aipc_flat_add_vector(out, from, (size_t)metadata.count, 4), slots[2];
    for (int i = 0; i < metadata.count; i++) {
        const arrow_ipc_pair *pair = &metadata.pairs[i];
        aipc_flat_add_table(out, items + 4 * (size_t)i, "44", slots);
        aipc_flat_add_string(out, slots[0], pair->key.data, pair->key.size);
        aipc_flat_add_string(out, slots[1], pair->value.data, pair->value.size);
    }
}

/* Adds the table of `type`, linked from `from`. `field` has its parameters, if it takes any. */
AIPC_NOINLINE void aipc_compose_type(aipc_flat_builder *out, size_t from, arrow_ipc_type type,
                                     const arrow_ipc_field *field) {
    const aipc_layout *layout = &aipc_layouts[type];
    uint32_t variant = 0, bits = 8u * layout->width, values[3] = {0, 0, 0};
    while (variant < (uint32_t)type && aipc_layouts[type - variant - 1].tag == layout->tag)
        variant++;
    const char *shape = "";
    switch (layout->tag) {
    case AIPC_TAG_INT: shape = "41", values[0] = bits, values[1] = variant < 4; break;
    case AIPC_TAG_DECIMAL:
        shape = "444", values[0] = (uint32_t)field->precision;
        values[1] = (uint32_t)field->scale, values[2] = bits;
        break;
    case AIPC_TAG_TIME: shape = "24", values[0] = field->unit, values[1] = bits; break;
    case AIPC_TAG_TIMESTAMP:
    case AIPC_TAG_DURATION: shape = field->time_zone ? "24" : "2", values[0] = field->unit; break;
    case AIPC_TAG_FLOAT:
    case AIPC_TAG_INTERVAL:
    case AIPC_TAG_DATE: shape = "2", values[0] = variant; break;
    case AIPC_TAG_UNION: shape = "24", values[0] = variant; break;
    case AIPC_TAG_FIXED_BINARY:
    case AIPC_TAG_FIXED_LIST: shape = "4", values[0] = (uint32_t)field->size; break;
    case AIPC_TAG_MAP: shape = "1", values[0] = field->keys_sorted; break;
    default: break;
    }
    size_t slots[3] = {0, 0, 0};
    aipc_flat_add_table(out, from, shape, slots);
    for (size_t i = 0; shape[i]; i++)
        aipc_flat_store(out, slots[i], (size_t)(shape[i] - '0'), values[i]);
    if (layout->tag == AIPC_TAG_TIMESTAMP && field->time_zone)
        aipc_flat_add_string(out, slots[1], field->time_zone, aipc_text_size(field->time_zone));
    if (!aipc_is_union(type)) return;
    size_t count = (size_t)field->child_count, ids = aipc_flat_add_vector(out, slots[1], count, 4);
    for (size_t i = 0; i < count; i++)
        aipc_flat_store(out, ids + 4 * i, 4, aipc_union_id(field, (int)i));
}

/* Adds a Field table, all but its children, and returns the slot for them. */
AIPC_NOINLINE size_t aipc_compose_members(aipc_flat_builder *out, size_t from,
                                          const arrow_ipc_field *field) {
    char shape[] = "4114444";
    size_t slots[7], encoding[3];
    if (!field->index_type) shape[4] = '0';
    if (!field->metadata.count) shape[6] = 0;
    aipc_flat_add_table(out, from, shape, slots);
    aipc_flat_add_string(out, slots[0], field->name, field->name_size);
    aipc_flat_store(out, slots[1], 1, !field->required);
    aipc_flat_store(out, slots[2], 1, aipc_layouts[field->type].tag);
    aipc_compose_type(out, slots[3], field->type, field);
    if (AIPC_DICTIONARIES && field->index_type) {
        aipc_flat_add_table(out, slots[4], "841", encoding);
        aipc_flat_store(out, encoding[0], 4, (size_t)field->dictionary_slot);
        aipc_flat_store(out, encoding[2], 1, field->ordered);
        aipc_compose_type(out, encoding[1], field->index_type, field);
    }
    if (field->metadata.count) aipc_compose_metadata(out, slots[6], field->metadata);
    return slots[5];
}

AIPC_NOINLINE void aipc_compose_fields(aipc_flat_builder *out, size_t from,
                                       const arrow_ipc_field *parent) {
    size_t items = aipc_flat_add_vector(out, from, (size_t)parent->child_count, 4);
    for (int i = 0; i < parent->child_count; i++) {
        const arrow_ipc_field *field = &parent->children[i];
        aipc_compose_fields(out, aipc_compose_members(out, items + 4 * (size_t)i, field), field);
    }
}

/* Dictionary slots become the ids. */
static void aipc_compose_schema(aipc_flat_builder *out, size_t from, const aipc_schema *schema) {
    size_t slots[3] = {0, 0, 0};
    aipc_flat_add_table(out, from, schema->shown.metadata.count ? "044" : "04", slots);
    aipc_compose_fields(out, slots[1], &schema->root);
    aipc_compose_metadata(out, slots[2], schema->shown.metadata);
}

/* == validation ================================================================================
 * Checks of one array, without its children, for the reader and the writer alike.
 * Uses: kernels, wide numbers, layouts.  Sizes are checked first, in constant time. A pass over
 * values tries a kernel, and goes slot by slot only to excuse nulls or to name the fault.
 */

/* Items `start` to `start + count - 1` of an array's buffers: `start` counts its offset. */
typedef struct {
    const arrow_ipc_field *field;
    const aipc_layout *layout;
    const arrow_ipc_array *array;
    int64_t start, count;
} aipc_span;

#define AIPC_SLOT_FAIL(error, span, i, format, ...) \
    AIPC_FAIL(error, MALFORMED, "slot %lld: " format, \
              (long long)((span)->start - (span)->array->offset + (int64_t)(i)), __VA_ARGS__)

AIPC_INLINE const uint8_t *aipc_span_items(const aipc_span *span, int buffer, size_t width) {
    return aipc_items(span->array, buffer) + (size_t)span->start * width;
}

AIPC_INLINE bool aipc_span_is_set(const aipc_span *span, size_t i) {
    return aipc_is_set(span->array, span->start + (int64_t)i);
}

AIPC_COLD arrow_ipc_status aipc_short_buffer(arrow_ipc_error *error, int role, size_t size,
                                             uint64_t slots, uint64_t needed) {
    return AIPC_FAIL(error, MALFORMED, "the %s buffer has %zu bytes, but %llu slots need %llu",
                     role == AIPC_ROLE_NONE      ? "validity"
                     : role == AIPC_ROLE_OFFSETS ? "offsets"
                                                 : "values",
                     size, (unsigned long long)slots, (unsigned long long)needed);
}

AIPC_INLINE arrow_ipc_status aipc_check_range(int64_t offset, int64_t length,
                                              arrow_ipc_error *error) {
    if (AIPC_LIKELY((offset | length) >= 0 && length <= INT64_MAX - offset)) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "the length or offset is negative or too large");
}

static arrow_ipc_status aipc_check_child_lengths(const arrow_ipc_field *field, int shape,
                                                 const arrow_ipc_array *array, uint64_t end,
                                                 arrow_ipc_error *error) {
    if (shape == AIPC_SHAPE_RUNS && array->children[1].length < array->children[0].length)
        return AIPC_FAIL(error, MALFORMED, "there are fewer values than run ends");
    if (shape > AIPC_SHAPE_SPARSE) return ARROW_IPC_OK;
    if (shape == AIPC_SHAPE_FIXED_LIST) end = aipc_times(end, (uint32_t)field->size);
    for (int i = 0; i < field->child_count; i++)
        if (array->children[i].length < 0 || (uint64_t)array->children[i].length < end)
            return AIPC_FAIL(error, MALFORMED, "child \"%s\" has length %lld, but needs %llu",
                             field->children[i].name, (long long)array->children[i].length,
                             (unsigned long long)end);
    return ARROW_IPC_OK;
}

AIPC_INLINE arrow_ipc_status aipc_check_size(const arrow_ipc_field *field,
                                             const aipc_layout *layout,
                                             const arrow_ipc_array *array, int buffer,
                                             arrow_ipc_error *error) {
    uint64_t end = (uint64_t)array->offset + (uint64_t)array->length;
    uint64_t needed = aipc_bytes_for(field, layout, buffer, end);
    if (AIPC_LIKELY(array->buffers[buffer].size >= needed)) return ARROW_IPC_OK;
    return aipc_short_buffer(error, buffer ? layout->roles[buffer - 1] : 0,
                             array->buffers[buffer].size, end, needed);
}

/* Whether buffers and children reach the array's end. Its length and offset are not negative. */
AIPC_INLINE arrow_ipc_status aipc_check_sizes(const arrow_ipc_field *field,
                                              const aipc_layout *layout,
                                              const arrow_ipc_array *array,
                                              arrow_ipc_error *error) {
    uint64_t end = (uint64_t)array->offset + (uint64_t)array->length;
    if (!array->length) return ARROW_IPC_OK;
    if (array->buffers[0].data) AIPC_TRY(aipc_check_size(field, layout, array, 0, error));
    if (layout->end > 1) AIPC_TRY(aipc_check_size(field, layout, array, 1, error));
    if (AIPC_SHAPE(layout) < AIPC_SHAPE_LIST_VIEW) return ARROW_IPC_OK;
    if (layout->end > 2) AIPC_TRY(aipc_check_size(field, layout, array, 2, error));
    if (AIPC_SHAPE(layout) < AIPC_SHAPE_FIXED_LIST) return ARROW_IPC_OK;
    return aipc_check_child_lengths(field, AIPC_SHAPE(layout), array, end, error);
}

AIPC_APART arrow_ipc_status aipc_check_offsets(const aipc_span *span, uint64_t limit,
                                               arrow_ipc_error *error) {
    size_t width = span->layout->width, count = (size_t)span->count;
    const uint8_t *offsets = aipc_span_items(span, 1, width);
    int64_t first = aipc_int_at(offsets, 0, width);
    if (first < 0)
        return AIPC_SLOT_FAIL(error, span, 0, "offset %lld is negative", (long long)first);
    size_t fall = aipc_find_descent(offsets, count + 1, width);
    int64_t top = aipc_int_at(offsets, fall - 1, width);
    if ((uint64_t)top > limit)
        return AIPC_SLOT_FAIL(error, span, AIPC_MAX(fall, 2) - 2, "offset %lld is past the %llu %s",
                              (long long)top, (unsigned long long)limit,
                              AIPC_SHAPE(span->layout) == AIPC_SHAPE_LIST ? "child slots"
                                                                          : "data bytes");
    if (fall > count) return ARROW_IPC_OK;
    return AIPC_SLOT_FAIL(error, span, fall - 1, "offsets fall from %lld to %lld", (long long)top,
                          (long long)aipc_int_at(offsets, fall, width));
}

#define AIPC_NOT_UTF8(error, span, i) \
    AIPC_SLOT_FAIL(error, span, i, "%s", "the text is not valid UTF-8")

AIPC_APART arrow_ipc_status aipc_check_text(const aipc_span *span, arrow_ipc_error *error) {
    size_t width = span->layout->width, count = (size_t)span->count;
    const uint8_t *offsets = aipc_span_items(span, 1, width), *text = aipc_items(span->array, 2);
    size_t first = (size_t)aipc_uint_at(offsets, 0, width);
    size_t last = (size_t)aipc_uint_at(offsets, count, width);
    if (first == last) return ARROW_IPC_OK;
    if (AIPC_FOR_SPEED) {
        int found = aipc_classify_utf8(text + first, last - first);
        if (found == AIPC_UTF8_ASCII) return ARROW_IPC_OK;
        while (aipc_uint_at(offsets, count - 1, width) == last) count--;
        if (found && aipc_find_split(text, offsets, count, width) == count) return ARROW_IPC_OK;
    }
    for (size_t i = 0; i < count; i++, first = last) {
        last = (size_t)aipc_uint_at(offsets, i + 1, width);
        if (aipc_span_is_set(span, i) && !aipc_classify_utf8(text + first, last - first))
            return AIPC_NOT_UTF8(error, span, i);
    }
    return ARROW_IPC_OK;
}

/* The bytes that the valid views of a span keep in data buffers, counted once for each view. */
AIPC_APART uint64_t aipc_long_view_bytes(const aipc_span *span) {
    const uint8_t *views = aipc_span_items(span, 1, 16);
    uint64_t total = 0;
    for (size_t i = 0; i < (size_t)span->count; i++) {
        uint32_t size = aipc_host32(views + 16 * i);
        total +=
            size & (0u - (unsigned)((size > AIPC_VIEW_INLINE_MAX) & aipc_span_is_set(span, i)));
    }
    return total;
}

AIPC_APART uint64_t aipc_view_data_size(const arrow_ipc_array *array) {
    uint64_t total = 0;
    for (int i = 0; AIPC_EXTRA_LAYOUTS && i < array->view_buffer_count; i++)
        total += array->view_buffers[i].size;
    return total;
}

/* With `sound_data` the data buffers are valid UTF-8, so only the ends of a long view matter. */
static arrow_ipc_status aipc_check_each_view(const aipc_span *span, bool text, bool sound_data,
                                             uint64_t budget, arrow_ipc_error *error) {
    const arrow_ipc_array *array = span->array;
    for (size_t i = 0; i < (size_t)span->count; i++) {
        if (!aipc_span_is_set(span, i)) continue;
        const uint8_t *view = aipc_span_items(span, 1, 16) + 16 * i, *bytes = view + 4;
        uint32_t size = aipc_host32(view), index = aipc_host32(view + 8),
                 at = aipc_host32(view + 12);
        if (size > AIPC_VIEW_INLINE_MAX) {
            if ((size | at) >> 31 || index >= (uint32_t)array->view_buffer_count ||
                at + size > array->view_buffers[index].size)
                return AIPC_SLOT_FAIL(error, span, i,
                                      "a view of %d bytes at %d of buffer %d is outside the data",
                                      (int)size, (int)at, (int)index);
            bytes = (const uint8_t *)array->view_buffers[index].data + at;
            bool cut_end = text && at + size < array->view_buffers[index].size &&
                           aipc_utf8_continues(bytes[size]);
            if (!text || (sound_data && !aipc_utf8_continues(bytes[0]) && !cut_end)) continue;
            if (size > budget)
                return AIPC_FAIL(error, LIMIT,
                                 "views overlap too much, in buffers that are not "
                                 "all UTF-8, to be checked in linear time");
            budget -= size;
        }
        if (text && !aipc_classify_utf8(bytes, size)) return AIPC_NOT_UTF8(error, span, i);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_check_views(const aipc_span *span, arrow_ipc_error *error) {
    const arrow_ipc_array *array = span->array;
    const uint8_t *views = aipc_span_items(span, 1, 16);
    size_t count = (size_t)span->count, buffers = (size_t)array->view_buffer_count;
    bool text = span->layout->kind == ARROW_IPC_KIND_TEXT;
    uint64_t used, total = aipc_view_data_size(array);
    bool plain = aipc_views_plain(views, count, array->view_buffers, buffers, text, &used);
    if (plain && (!text || !used)) return ARROW_IPC_OK;
    if (!plain) used = aipc_long_view_bytes(span);
    /* Whole buffers are quicker than their strings, unless little of them is used. */
    int found = text && used >= total / 8 ? AIPC_UTF8_ASCII : AIPC_UTF8_INVALID;
    for (size_t i = 0; i < buffers && found; i++) {
        const arrow_ipc_buffer *data = &array->view_buffers[i];
        int here = data->size ? aipc_classify_utf8((const uint8_t *)data->data, data->size) : found;
        found = AIPC_MIN(found, here);
    }
    if (plain && found &&
        (found == AIPC_UTF8_ASCII || !aipc_views_split(views, count, array->view_buffers)))
        return ARROW_IPC_OK;
    return aipc_check_each_view(span, text, found != AIPC_UTF8_INVALID, 16 * total + (64u << 20),
                                error);
}

static arrow_ipc_status aipc_check_list_views(const aipc_span *span, arrow_ipc_error *error) {
    size_t width = span->layout->width, count = (size_t)span->count;
    const uint8_t *offsets = aipc_span_items(span, 1, width),
                  *sizes = aipc_span_items(span, 2, width);
    int64_t limit = span->array->children[0].length;
    if (AIPC_FOR_SPEED && aipc_ranges_within(offsets, sizes, count, width, limit))
        return ARROW_IPC_OK;
    for (size_t i = 0; i < count; i++) {
        int64_t at = aipc_int_at(offsets, i, width), size = aipc_int_at(sizes, i, width);
        if (at < 0 || size < 0 || at > limit || size > limit - at)
            return AIPC_SLOT_FAIL(
                error, span, i, "list view offset %lld, size %lld is outside the %lld child slots",
                (long long)at, (long long)size, (long long)limit);
    }
    return ARROW_IPC_OK;
}

AIPC_NOINLINE bool aipc_dense_union_is_sound(const aipc_span *span) {
    const uint8_t *ids = aipc_span_items(span, 1, 1), *offsets = aipc_span_items(span, 2, 4);
    int64_t last[256], bad = 0; /* the highest offset for each id: a higher one leaves a sign bit */
    memset(last, 255, sizeof last);
    for (int i = 0; i < span->field->child_count; i++)
        last[aipc_union_id(span->field, i)] =
            AIPC_MIN(AIPC_MAX(span->array->children[i].length, 0) - 1, INT32_MAX);
    size_t i = 0, count = (size_t)span->count;
#define AIPC_ROOM_AT(k) (last[ids[k]] - aipc_host32(offsets + 4 * (k)))
    for (; i + 4 <= count; i += 4)
        bad |= AIPC_ROOM_AT(i) | AIPC_ROOM_AT(i + 1) | AIPC_ROOM_AT(i + 2) | AIPC_ROOM_AT(i + 3);
    for (; i < count; i++) bad |= AIPC_ROOM_AT(i);
    return bad >= 0;
}

AIPC_NOINLINE arrow_ipc_status aipc_check_type_ids(const aipc_span *span, arrow_ipc_error *error) {
    const uint8_t *ids = aipc_span_items(span, 1, 1);
    size_t count = (size_t)span->count;
    bool dense = AIPC_SHAPE(span->layout) == AIPC_SHAPE_DENSE;
    if (AIPC_FOR_SPEED && !dense && !span->field->type_ids &&
        aipc_find_not_below(ids, count, 1, (uint64_t)span->field->child_count) == count)
        return ARROW_IPC_OK;
    const uint8_t *offsets = dense ? aipc_span_items(span, 2, 4) : NULL;
    const arrow_ipc_array *arrays = span->array->children;
    if (AIPC_TUNED && dense && count > 64 && aipc_dense_union_is_sound(span)) return ARROW_IPC_OK;
    uint8_t children[128];
    aipc_map_union(span->field, children);
    for (size_t i = 0; i < count; i++) {
        if (ids[i] > 127 || children[ids[i]] == 255)
            return AIPC_SLOT_FAIL(error, span, i, "the union has no type id %d", (int8_t)ids[i]);
        if (!dense) continue;
        int32_t at = (int32_t)aipc_host32(offsets + 4 * i);
        if (at < 0 || at >= arrays[children[ids[i]]].length)
            return AIPC_SLOT_FAIL(error, span, i, "union offset %d is outside its child", (int)at);
    }
    return ARROW_IPC_OK;
}

AIPC_INLINE int64_t aipc_count_nulls(const arrow_ipc_array *array, int64_t start, int64_t count) {
    if (!array->buffers[0].data) return 0;
    return count -
           (int64_t)aipc_count_bits(array->buffers[0].data, (uint64_t)start, (uint64_t)count);
}

/* Checks `count` runs from `first`, which must cover the span. The run ends' sizes are checked. */
static arrow_ipc_status aipc_check_runs(const aipc_span *span, size_t first, size_t count,
                                        arrow_ipc_error *error) {
    const arrow_ipc_array *ends = &span->array->children[0];
    int64_t before = span->start;
    for (size_t run = first; run < first + count; run++) {
        if (!aipc_is_set(ends, (int64_t)((size_t)ends->offset + run)))
            return AIPC_FAIL(error, MALFORMED, "a run end is null");
        int64_t end = aipc_run_end(span->field, span->array, run);
        if (end <= before)
            return AIPC_FAIL(error, MALFORMED, "run end %lld is %lld, which is not above %lld",
                             (long long)run, (long long)end, (long long)before);
        before = end;
    }
    if (before >= span->start + span->count) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "the last run end, %lld, is short of the length",
                     (long long)before);
}

AIPC_APART arrow_ipc_status aipc_check_indices(const aipc_span *span, int64_t length,
                                               arrow_ipc_error *error) {
    size_t width = span->layout->width, count = (size_t)span->count;
    const uint8_t *indices = aipc_span_items(span, 1, width);
    bool is_signed = span->layout->kind == ARROW_IPC_KIND_INT;
    uint64_t limit = aipc_index_limit(span->field->index_type, (uint64_t)length);
    size_t i = AIPC_FOR_SPEED ? aipc_find_not_below(indices, count, width, limit) : 0;
    for (; i < count; i++) /* nulls may hold anything, and come at random: no branch on them */
        if ((aipc_uint_at(indices, i, width) >= limit) + aipc_span_is_set(span, i) == 2) break;
    if (i == count) return ARROW_IPC_OK;
    if (!length)
        return AIPC_SLOT_FAIL(error, span, i, "%s", "its dictionary is empty or was never sent");
    int64_t index =
        is_signed ? aipc_int_at(indices, i, width) : (int64_t)aipc_uint_at(indices, i, width);
    return AIPC_SLOT_FAIL(error, span, i, "index %lld is outside the dictionary of %lld values",
                          (long long)index, (long long)length);
}

/* Makes a span of at least one slot safe to use, but for run ends and dictionary indices. */
static arrow_ipc_status aipc_check_values(const aipc_span *span, arrow_ipc_error *error) {
    int shape = AIPC_SHAPE(span->layout);
    if (shape == AIPC_SHAPE_STRING) {
        AIPC_TRY(aipc_check_offsets(span, span->array->buffers[2].size, error));
        return span->layout->kind == ARROW_IPC_KIND_TEXT ? aipc_check_text(span, error)
                                                         : ARROW_IPC_OK;
    }
    if (shape == AIPC_SHAPE_VIEW) return aipc_check_views(span, error);
    if (shape == AIPC_SHAPE_LIST)
        return aipc_check_offsets(span, (uint64_t)span->array->children[0].length, error);
    if (shape == AIPC_SHAPE_LIST_VIEW) return aipc_check_list_views(span, error);
    return shape == AIPC_SHAPE_SPARSE || shape == AIPC_SHAPE_DENSE
               ? aipc_check_type_ids(span, error)
               : ARROW_IPC_OK;
}

/* How many of `unit` make a day. */
AIPC_SHARED int64_t aipc_ticks_per_day(arrow_ipc_unit unit) {
    static const int64_t ticks[] = {86400, 86400000, 86400000000, 86400000000000, 1};
    return ticks[unit];
}

AIPC_SHARED bool aipc_is_whole_days(int64_t milliseconds) {
    if (AIPC_FOR_SPEED) return milliseconds % 86400000 == 0;
    uint64_t size = aipc_magnitude(milliseconds);
    uint32_t low = (uint32_t)size;
    return !aipc_divide_limb((uint32_t)(size >> 32) % 86400000, &low, 86400000);
}

static arrow_ipc_status aipc_check_view_fill(const aipc_span *span, arrow_ipc_error *error) {
    for (size_t i = 0; i < (size_t)span->count; i++) {
        if (!aipc_span_is_set(span, i)) continue;
        const uint8_t *view = aipc_span_items(span, 1, 16) + 16 * i;
        arrow_ipc_bytes bytes = aipc_view_bytes(span->array, view);
        if (bytes.size > AIPC_VIEW_INLINE_MAX
                ? aipc_host32(view + 4) != aipc_host32(bytes.data)
                : memcmp(view + 4 + bytes.size, aipc_zeros, AIPC_VIEW_INLINE_MAX - bytes.size) != 0)
            return AIPC_SLOT_FAIL(error, span, i, "%s", "the view has a wrong prefix or fill");
    }
    return ARROW_IPC_OK;
}

AIPC_NOINLINE arrow_ipc_status aipc_check_union_order(const aipc_span *span,
                                                      arrow_ipc_error *error) {
    const uint8_t *ids = aipc_span_items(span, 1, 1), *offsets = aipc_span_items(span, 2, 4);
    uint32_t before[128] = {0};
    for (size_t i = 0; i < (size_t)span->count; i++) {
        if (aipc_host32(offsets + 4 * i) < before[ids[i]])
            return AIPC_SLOT_FAIL(error, span, i, "union offsets fall for type id %d", ids[i]);
        before[ids[i]] = aipc_host32(offsets + 4 * i);
    }
    return ARROW_IPC_OK;
}

/* The rules that getters can do without, but other libraries rely on. The span is safe to use. */
static arrow_ipc_status aipc_check_tidiness(const aipc_span *span, arrow_ipc_error *error) {
    if (AIPC_SHAPE(span->layout) == AIPC_SHAPE_VIEW) return aipc_check_view_fill(span, error);
    return AIPC_SHAPE(span->layout) == AIPC_SHAPE_DENSE ? aipc_check_union_order(span, error)
                                                        : ARROW_IPC_OK;
}

/* What is wrong with the meaning of a valid slot, or NULL. */
static const char *aipc_fault_of_slot(const aipc_span *span, size_t i) {
    const aipc_layout *layout = span->layout;
    const uint8_t *at = aipc_span_items(span, 1, layout->width) + i * layout->width;

    if (layout->kind == ARROW_IPC_KIND_DECIMAL)
        return aipc_wide_has_precision(aipc_wide_load(at, layout->width), span->field->precision)
                   ? NULL
                   : "the decimal has more digits than its precision";
    int64_t ticks = aipc_int_at(at, 0, layout->width);
    if (layout->kind == ARROW_IPC_KIND_DATE)
        return aipc_is_whole_days(ticks) ? NULL : "the date64 is not a whole day";
    return ticks < 0 || ticks >= aipc_ticks_per_day(span->field->unit) ? "the time is outside a day"
                                                                       : NULL;
}

/* For a map whose nulls are counted. */
AIPC_INLINE arrow_ipc_status aipc_check_keys(const arrow_ipc_array *map, arrow_ipc_error *error) {
    if (!map->children->null_count && !map->children->children->null_count) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "a map has a null key");
}

/* The checks of the `strict` option, on a whole array that is safe to use, as are its children. */
AIPC_NOINLINE arrow_ipc_status aipc_check_meaning(const aipc_span *span, arrow_ipc_error *error) {
    const aipc_layout *layout = span->layout;
    if (layout->kind == ARROW_IPC_KIND_MAP) return aipc_check_keys(span->array, error);
    if (layout->kind != ARROW_IPC_KIND_DECIMAL && layout->kind != ARROW_IPC_KIND_TIME &&
        layout != &aipc_layouts[ARROW_IPC_DATE64])
        return aipc_check_tidiness(span, error);
    for (size_t i = 0; i < (size_t)span->count; i++) {
        const char *fault = aipc_span_is_set(span, i) ? aipc_fault_of_slot(span, i) : NULL;
        if (fault) return AIPC_SLOT_FAIL(error, span, i, "%s", fault);
    }
    return ARROW_IPC_OK;
}

/* == exact numbers =============================================================================
 * Converting among integers and floats of all widths when nothing is lost.
 * Uses: number text, layouts.
 * It is done on the bits, so that firmware links no library for doubles.
 */

/* The magnitude is digits * 2^exponent, and the digits of a normal float fill all 64 bits. Unless
 * `finite`, it is NaN if it has digits. */
typedef struct {
    uint64_t digits;
    int exponent;
    bool negative, finite;
} aipc_exact;

AIPC_INLINE int aipc_fraction_bits(size_t width) { return width == 8 ? 52 : width == 4 ? 23 : 10; }
AIPC_INLINE int aipc_float_bias(size_t width) { return width == 8 ? 1023 : width == 4 ? 127 : 15; }

static aipc_exact aipc_exact_load(const aipc_layout *layout, const uint8_t *at) {
    size_t width = layout->width;
    bool is_signed = layout->kind != ARROW_IPC_KIND_UINT;
    uint64_t bits = is_signed ? (uint64_t)aipc_int_at(at, 0, width) : aipc_uint_at(at, 0, width);
    aipc_exact x = {bits, 0, is_signed && bits >> 63, true};
    if (layout->kind != ARROW_IPC_KIND_FLOAT) {
        if (x.negative) x.digits = 0 - bits;
        return x;
    }
    int fraction = aipc_fraction_bits(width), bias = aipc_float_bias(width);
    int field = (int)((uint32_t)(bits >> fraction) & (uint32_t)(2 * bias + 1));
    x.finite = field != 2 * bias + 1;
    x.digits = (bits << (63 - fraction) & INT64_MAX) | (uint64_t)(field && x.finite) << 63;
    x.exponent = AIPC_MAX(field, 1) - bias - 63;
    return x;
}

/* Returns false unless a float of `width` bytes has exactly this value. */
static bool aipc_exact_to_float(aipc_exact x, size_t width, uint64_t *bits) {
    int fraction = aipc_fraction_bits(width), bias = aipc_float_bias(width);
    *bits = (uint64_t)x.negative << (8 * width - 1);
    if (!x.finite) *bits |= (uint64_t)(4 * bias + 2 + (x.digits != 0)) << (fraction - 1);
    if (!x.finite || !x.digits) return true;
    int zeros = (int)aipc_low_bit(x.digits);
    int field = AIPC_MAX(x.exponent + aipc_number_bits(x.digits) - 1 + bias, 1);
    int shift = x.exponent + zeros - (field - bias - fraction);
    if (field > 2 * bias || shift < 0) return false;
    *bits |= ((uint64_t)(field - 1) << fraction) + (x.digits >> zeros << shift);
    return true;
}

/* The same for an integer. */
static bool aipc_exact_to_integer(aipc_exact x, size_t width, bool is_signed, uint64_t *bits) {
    uint64_t most = (uint64_t)aipc_int_max(width), size = x.digits;
    most = is_signed ? most + x.negative : x.negative ? 0 : 2 * most + 1;
    if (size && x.exponent) {
        if (x.exponent > 0 || x.exponent < -63 || size << (64 + x.exponent)) return false;
        size >>= -x.exponent;
    }
    *bits = x.negative ? 0 - size : size;
    return x.finite && size <= most;
}

/* Returns false, and stores nothing, unless the type has exactly this value. */
static bool aipc_exact_store(const aipc_layout *layout, uint8_t *at, aipc_exact x) {
    uint64_t bits;
    bool exact =
        layout->kind == ARROW_IPC_KIND_FLOAT
            ? aipc_exact_to_float(x, layout->width, &bits)
            : aipc_exact_to_integer(x, layout->width, layout->kind == ARROW_IPC_KIND_INT, &bits);
    if (exact) aipc_set_int_at(at, 0, layout->width, bits);
    return exact;
}

/* == getters ===================================================================================
 * Logical values of validated arrays.  Uses: handles, wide numbers, schemas, exact numbers.
 * The most used getters answer for plain arrays at once; all else goes through arrow_ipc_get.
 */

/* clang-format off */
static const arrow_ipc_field aipc_no_field = {
    "", ARROW_IPC_NULL, 0, NULL, ARROW_IPC_SECONDS, 0, 0, 0, ARROW_IPC_NULL, 0,
    false, false, false, 0, NULL, NULL, {0, NULL}, 0};
#define AIPC_NULL_ARRAY(length) {length, 0, {{NULL, 0}, {NULL, 0}, {NULL, 0}}, \
    NULL, NULL, NULL, 0, 0, 0, length, &aipc_no_field, NULL, ARROW_IPC_NULL}
/* clang-format on */

/* What stands for a column that cannot be had, and for a value that is null or cannot be had. */
static const arrow_ipc_array aipc_no_array = AIPC_NULL_ARRAY(0);
static const arrow_ipc_array aipc_one_null = AIPC_NULL_ARRAY(1);
static const arrow_ipc_value aipc_null_value = {&aipc_one_null, 0, ARROW_IPC_KIND_NULL};

AIPC_COLD void aipc_getter_keep(const arrow_ipc_array *array, arrow_ipc_error *error) {
    if (!array->owner) return;
    if (array->field->name_size) aipc_say_field(error, array->field, ARROW_IPC_MISMATCH);
    aipc_core_keep(array->owner, ARROW_IPC_MISMATCH, error);
}

AIPC_COLD void aipc_getter_outside(const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_error error;
    (void)AIPC_FAIL(&error, MISMATCH, "slot %lld: out of range, as the length is %lld",
                    (long long)slot, (long long)array->length);
    aipc_getter_keep(array, &error);
}

/* Fails because a slot, whose value has `type`, cannot be given as `wanted`. Returns 0. */
AIPC_COLD int aipc_getter_refuse(const arrow_ipc_array *array, int64_t slot, arrow_ipc_type type,
                                 bool right_kind, const char *wanted) {
    arrow_ipc_error error;
    (void)AIPC_FAIL(&error, MISMATCH, "slot %lld: this %s %s %s", (long long)slot,
                    aipc_type_name(type),
                    right_kind ? "does not fit exactly in" : "cannot be read as", wanted);
    aipc_getter_keep(array, &error);
    return 0;
}

/* Ends a getter that has no use for the kind of `value`: a null gives 0 without failing. */
AIPC_APART int aipc_getter_other(const arrow_ipc_array *array, int64_t slot,
                                 const arrow_ipc_value *value, const char *wanted) {
    if (value->kind == ARROW_IPC_KIND_NULL) return 0;
    return aipc_getter_refuse(array, slot, value->array->stored_type, false, wanted);
}

AIPC_INLINE bool aipc_in_range(const arrow_ipc_array *array, int64_t slot) {
    return AIPC_LIKELY(array && (uint64_t)slot < (uint64_t)array->length);
}

/* Whether the slot is valid and its value is in the array's own buffers, if its type has any. */
AIPC_INLINE bool aipc_is_plain(const arrow_ipc_array *array, int64_t slot) {
    return AIPC_FOR_SPEED && aipc_in_range(array, slot) && AIPC_LIKELY(!array->dictionary) &&
           AIPC_LIKELY(aipc_is_set(array, array->offset + slot));
}

/* Follows dictionaries, runs and, if `through_unions`, unions to where a value is stored. */
AIPC_INLINE arrow_ipc_value aipc_locate(const arrow_ipc_array *array, int64_t slot,
                                        bool through_unions) {
    if (!aipc_in_range(array, slot)) {
        if (array) aipc_getter_outside(array, slot);
        return aipc_null_value;
    }
    for (;;) {
        const aipc_layout *layout = aipc_layout_of(array);
        int64_t at = array->offset + slot;
        arrow_ipc_value value = {array, slot, ARROW_IPC_KIND_NULL};
        if (!aipc_is_set(array, at)) return value;
        if (AIPC_DICTIONARIES && array->dictionary) {
            slot = (int64_t)aipc_uint_at(array->buffers[1].data, (size_t)at, layout->width);
            array = array->dictionary;
        } else if (AIPC_SHAPE(layout) == AIPC_SHAPE_RUNS) {
            slot = (int64_t)aipc_find_run(array->field, array, at);
            array = &array->children[1];
        } else if (AIPC_SHAPE(layout) >= AIPC_SHAPE_SPARSE && through_unions) {
            bool dense = AIPC_SHAPE(layout) == AIPC_SHAPE_DENSE;
            slot = dense ? aipc_int_at(array->buffers[2].data, (size_t)at, 4) : at;
            array = &array->children[aipc_union_child(array->field, aipc_items(array, 1)[at])];
        } else {
            return value.kind = (arrow_ipc_kind)layout->kind, value;
        }
    }
}

ARROW_IPC_API arrow_ipc_value arrow_ipc_get(const arrow_ipc_array *array, int64_t slot) {
    return aipc_locate(array, slot, true);
}

AIPC_INLINE size_t aipc_item_of(const arrow_ipc_value *value) {
    return (size_t)(value->array->offset + value->slot);
}

/* The bytes of a value of fixed width, other than a fixed binary. */
AIPC_INLINE const uint8_t *aipc_place_of(const arrow_ipc_value *value, size_t *width) {
    *width = aipc_layout_of(value->array)->width;
    return aipc_items(value->array, 1) + aipc_item_of(value) * *width;
}

AIPC_INLINE double aipc_float_at(const void *at, size_t width) {
    double wide;
    float narrow;
    if (width == 8) return AIPC_COPY(&wide, at, 8), wide;
    if (width == 4) return AIPC_COPY(&narrow, at, 4), (double)narrow;
    return (double)aipc_half_to_float(aipc_host16(at));
}

ARROW_IPC_API arrow_ipc_array arrow_ipc_slice(const arrow_ipc_array *array, int64_t start,
                                              int64_t length) {
    arrow_ipc_array slice = array ? *array : aipc_no_array;
    if (start < 0 || length < 0 || start > slice.length || length > slice.length - start) {
        arrow_ipc_error error;
        (void)AIPC_FAIL(&error, MISMATCH, "a slice of %lld from %lld is outside the %lld slots",
                        (long long)length, (long long)start, (long long)slice.length);
        aipc_getter_keep(&slice, &error);
        start = length = 0;
    }
    if ((slice.null_count || !slice.field) && length != slice.length) slice.null_count = -1;
    if (length != slice.length) slice.version = 0;
    slice.offset += start;
    slice.length = length;
    return slice;
}

AIPC_COLD bool aipc_is_null_anywhere(const arrow_ipc_array *array, int64_t slot) {
    return arrow_ipc_get(array, slot).kind == ARROW_IPC_KIND_NULL;
}

AIPC_HOT bool arrow_ipc_is_null(const arrow_ipc_array *array, int64_t slot) {
    if (AIPC_FOR_SPEED && aipc_in_range(array, slot) && AIPC_LIKELY(!array->dictionary) &&
        AIPC_LIKELY((unsigned)array->stored_type - 1 < ARROW_IPC_STRUCT))
        return !aipc_is_set(array, array->offset + slot);
    return aipc_is_null_anywhere(array, slot);
}

ARROW_IPC_API bool arrow_ipc_get_bool(const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = {array, slot, ARROW_IPC_KIND_BOOL};
    if (!aipc_is_plain(array, slot) || array->stored_type != ARROW_IPC_BOOL)
        value = arrow_ipc_get(array, slot);
    if (value.kind != ARROW_IPC_KIND_BOOL) return aipc_getter_other(array, slot, &value, "a bool");
    return aipc_bit(value.array->buffers[1].data, (uint64_t)(value.array->offset + value.slot));
}

AIPC_NOINLINE uint64_t aipc_get_whole(const arrow_ipc_array *array, int64_t slot, bool is_signed) {
    const char *wanted = is_signed ? "int64" : "uint64";
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    if (value.kind < ARROW_IPC_KIND_INT || value.kind > ARROW_IPC_KIND_FLOAT)
        return (uint64_t)aipc_getter_other(array, slot, &value, wanted);
    size_t width;
    const uint8_t *at = aipc_place_of(&value, &width);
    uint64_t bits;
    if (aipc_exact_to_integer(aipc_exact_load(aipc_layout_of(value.array), at), 8, is_signed,
                              &bits))
        return bits;
    return (uint64_t)aipc_getter_refuse(array, slot, value.array->stored_type, true, wanted);
}

AIPC_HOT int64_t arrow_ipc_get_int64(const arrow_ipc_array *array, int64_t slot) {
    if (aipc_is_plain(array, slot) && (unsigned)array->stored_type - ARROW_IPC_INT8 < 7) {
        size_t at = (size_t)(array->offset + slot), width = aipc_layout_of(array)->width;
        return array->stored_type >= ARROW_IPC_UINT8
                   ? (int64_t)aipc_uint_at(array->buffers[1].data, at, width)
                   : aipc_int_at(array->buffers[1].data, at, width);
    }
    return (int64_t)aipc_get_whole(array, slot, true);
}

ARROW_IPC_API uint64_t arrow_ipc_get_uint64(const arrow_ipc_array *array, int64_t slot) {
    if (aipc_is_plain(array, slot) && (unsigned)array->stored_type - ARROW_IPC_UINT8 < 4)
        return aipc_uint_at(array->buffers[1].data, (size_t)(array->offset + slot),
                            aipc_layout_of(array)->width);
    return aipc_get_whole(array, slot, false);
}

AIPC_WARM double aipc_get_any_double(const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    if (value.kind < ARROW_IPC_KIND_INT || value.kind > ARROW_IPC_KIND_DECIMAL)
        return aipc_getter_other(array, slot, &value, "a number");
    size_t width;
    const uint8_t *at = aipc_place_of(&value, &width);
    if (value.kind == ARROW_IPC_KIND_FLOAT) return aipc_float_at(at, width);
    if (value.kind == ARROW_IPC_KIND_INT) return (double)aipc_int_at(at, 0, width);
    if (value.kind == ARROW_IPC_KIND_UINT) return (double)aipc_uint_at(at, 0, width);
    return aipc_wide_to_double(aipc_wide_load(at, width), value.array->field->scale);
}

/* A call marked cold lets the caller's loop keep its sums in registers. */
AIPC_COLD double aipc_get_double_aside(const arrow_ipc_array *array, int64_t slot) {
    return aipc_get_any_double(array, slot);
}

AIPC_HOT double arrow_ipc_get_double(const arrow_ipc_array *array, int64_t slot) {
    if (aipc_is_plain(array, slot)) {
        const uint8_t *items = aipc_items(array, 1);
        size_t at = (size_t)(array->offset + slot);
        unsigned integer = (unsigned)array->stored_type - ARROW_IPC_INT8;
        if (AIPC_LIKELY(array->stored_type == ARROW_IPC_FLOAT64))
            return aipc_float_at(items + 8 * at, 8);
        if (AIPC_LIKELY(integer < 4)) return (double)aipc_int_at(items, at, (size_t)1 << integer);
        if (AIPC_LIKELY(array->stored_type == ARROW_IPC_FLOAT32))
            return aipc_float_at(items + 4 * at, 4);
    }
    return aipc_get_double_aside(array, slot);
}

/* A decimal or integer at `scale`, which must fit `room` bytes. */
static aipc_wide aipc_get_scaled(const arrow_ipc_array *array, int64_t slot, int32_t scale,
                                 size_t room) {
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    if (value.kind != ARROW_IPC_KIND_DECIMAL && value.kind != ARROW_IPC_KIND_INT &&
        value.kind != ARROW_IPC_KIND_UINT)
        return aipc_wide_from_int(aipc_getter_other(array, slot, &value, "a decimal"));
    size_t width;
    const uint8_t *at = aipc_place_of(&value, &width);
    aipc_wide number = aipc_wide_load(at, width);
    if (value.kind == ARROW_IPC_KIND_UINT) {
        number = aipc_wide_from_int(0);
        number.words[0] = aipc_uint_at(at, 0, width);
    }
    if (aipc_wide_rescale(&number, (int64_t)scale - value.array->field->scale) &&
        aipc_wide_fits(&number, room))
        return number;
    return aipc_wide_from_int(aipc_getter_refuse(array, slot, value.array->stored_type, true,
                                                 "the scale and width asked for"));
}

ARROW_IPC_API int64_t arrow_ipc_get_decimal(const arrow_ipc_array *array, int64_t slot,
                                            int32_t scale) {
    return (int64_t)aipc_get_scaled(array, slot, scale, 8).words[0];
}

ARROW_IPC_API arrow_ipc_int256 arrow_ipc_get_decimal256(const arrow_ipc_array *array, int64_t slot,
                                                        int32_t scale) {
    return aipc_get_scaled(array, slot, scale, 32);
}

/* The unit that a date, time, timestamp or duration is stored in. */
AIPC_INLINE arrow_ipc_unit aipc_unit_of(const arrow_ipc_field *field) {
    if (field->type == ARROW_IPC_DATE32) return ARROW_IPC_DAYS;
    return field->type == ARROW_IPC_DATE64 ? ARROW_IPC_MILLISECONDS : field->unit;
}

/* Returns false, leaving *ticks alone, unless the result is exact. */
AIPC_APART bool aipc_convert_ticks(int64_t *ticks, arrow_ipc_unit from, arrow_ipc_unit to) {
    if (from == to) return true;
    if ((unsigned)from > ARROW_IPC_DAYS || (unsigned)to > ARROW_IPC_DAYS) return false;
    int64_t have = aipc_ticks_per_day(from), want = aipc_ticks_per_day(to);
    int64_t factor = have > want ? have / want : want / have;
    if (have > want ? *ticks % factor != 0
                    : *ticks > INT64_MAX / factor || *ticks < INT64_MIN / factor)
        return false;
    *ticks = have > want ? *ticks / factor : *ticks * factor;
    return true;
}

ARROW_IPC_API int64_t arrow_ipc_get_time(const arrow_ipc_array *array, int64_t slot,
                                         arrow_ipc_unit unit) {
    arrow_ipc_value value = aipc_locate(array, slot, true);
    if (value.kind < ARROW_IPC_KIND_DATE || value.kind > ARROW_IPC_KIND_DURATION)
        return aipc_getter_other(array, slot, &value, "a time");
    int64_t ticks = aipc_int_at(value.array->buffers[1].data, aipc_item_of(&value),
                                aipc_layout_of(value.array)->width);
    arrow_ipc_unit stored = aipc_unit_of(value.array->field);
    if (stored == unit || aipc_convert_ticks(&ticks, stored, unit)) return ticks;
    return aipc_getter_refuse(array, slot, value.array->stored_type, true, "the unit asked for");
}

ARROW_IPC_API arrow_ipc_interval arrow_ipc_get_interval(const arrow_ipc_array *array,
                                                        int64_t slot) {
    arrow_ipc_interval interval = {0, 0, 0};
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    if (value.kind != ARROW_IPC_KIND_INTERVAL)
        return aipc_getter_other(array, slot, &value, "an interval"), interval;
    size_t width;
    const uint8_t *at = aipc_place_of(&value, &width);
    if (width != 8) interval.months = (int32_t)aipc_host32(at);
    if (width != 4) interval.days = (int32_t)aipc_host32(width == 8 ? at : at + 4);
    if (width == 8) interval.nanoseconds = aipc_int_at(at, 1, 4) * 1000000;
    if (width == 16) interval.nanoseconds = aipc_int_at(at, 1, 8);
    return interval;
}

/* Item `at` of an array of text or binary. */
AIPC_INLINE arrow_ipc_bytes aipc_bytes_at(const arrow_ipc_field *field, const aipc_layout *layout,
                                          const arrow_ipc_array *array, size_t at) {
    const uint8_t *items = aipc_items(array, 1);
    arrow_ipc_bytes bytes = {"", 0};
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW) return aipc_view_bytes(array, items + 16 * at);
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_STRING) {
        bool large = layout->width == 8;
        size_t start = (size_t)aipc_uint_at(items, at, large ? 8 : 4),
               end = (size_t)aipc_uint_at(items, at + 1, large ? 8 : 4);
        bytes.size = end - start;
        if (array->buffers[2].data) bytes.data = (const char *)array->buffers[2].data + start;
    } else if ((bytes.size = aipc_item_width(field, layout, 1)) != 0) {
        bytes.data = (const char *)items + at * bytes.size;
    }
    return bytes;
}

AIPC_NOINLINE arrow_ipc_bytes aipc_get_any_bytes(const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = aipc_locate(array, slot, true);
    arrow_ipc_bytes none = {"", 0};
    if (AIPC_UNLIKELY(value.kind != ARROW_IPC_KIND_TEXT && value.kind != ARROW_IPC_KIND_BINARY)) {
        if (value.kind) aipc_getter_refuse(array, slot, value.array->stored_type, false, "bytes");
        return none;
    }
    return aipc_bytes_at(value.array->field, aipc_layout_of(value.array), value.array,
                         aipc_item_of(&value));
}

AIPC_HOT arrow_ipc_bytes arrow_ipc_get_bytes(const arrow_ipc_array *array, int64_t slot) {
    if (aipc_is_plain(array, slot)) {
        size_t at = (size_t)(array->offset + slot);
        if (array->stored_type == ARROW_IPC_UTF8)
            return aipc_bytes_at(NULL, &aipc_layouts[ARROW_IPC_UTF8], array, at);
        if (array->stored_type == ARROW_IPC_LARGE_UTF8)
            return aipc_bytes_at(NULL, &aipc_layouts[ARROW_IPC_LARGE_UTF8], array, at);
        if (array->stored_type == ARROW_IPC_UTF8_VIEW)
            return aipc_view_bytes(array, aipc_items(array, 1) + 16 * at);
    }
    return aipc_get_any_bytes(array, slot);
}

/* Item `at` of an array of lists or maps. */
AIPC_INLINE arrow_ipc_list aipc_list_at(const arrow_ipc_field *field, const aipc_layout *layout,
                                        const arrow_ipc_array *array, int64_t at) {
    arrow_ipc_list list = {array->children, at * field->size, field->size};
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_FIXED_LIST) return list;
    list.start = aipc_int_at(array->buffers[1].data, (size_t)at, layout->width);
    list.length =
        AIPC_SHAPE(layout) == AIPC_SHAPE_LIST
            ? aipc_int_at(array->buffers[1].data, (size_t)at + 1, layout->width) - list.start
            : aipc_int_at(array->buffers[2].data, (size_t)at, layout->width);
    return list;
}

ARROW_IPC_API arrow_ipc_list arrow_ipc_get_list(const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    arrow_ipc_list none = {&aipc_no_array, 0, 0};
    if (value.kind != ARROW_IPC_KIND_LIST && value.kind != ARROW_IPC_KIND_MAP)
        return aipc_getter_other(array, slot, &value, "a list"), none;
    return aipc_list_at(value.array->field, aipc_layout_of(value.array), value.array,
                        value.array->offset + value.slot);
}

/* The member that has `name`, or if that is NULL the one at `index`. */
static arrow_ipc_value aipc_get_member(const arrow_ipc_array *array, int64_t slot, const char *name,
                                       int index) {
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    if (value.kind != ARROW_IPC_KIND_STRUCT)
        return aipc_getter_other(array, slot, &value, "a struct"), aipc_null_value;
    const arrow_ipc_array *parent = value.array;
    arrow_ipc_error error;
    if (name && aipc_find_child(parent->field, "member", name, &index, &error))
        return aipc_getter_keep(array, &error), aipc_null_value;
    if (index >= 0 && index < parent->child_count)
        return arrow_ipc_get(&parent->children[index], parent->offset + value.slot);
    (void)AIPC_FAIL(&error, MISMATCH, "no member %d; there are %d", index, parent->child_count);
    return aipc_getter_keep(array, &error), aipc_null_value;
}

ARROW_IPC_API arrow_ipc_value arrow_ipc_get_member(const arrow_ipc_array *array, int64_t slot,
                                                   const char *name) {
    return aipc_get_member(array, slot, name, -1);
}

ARROW_IPC_API arrow_ipc_value arrow_ipc_get_member_at(const arrow_ipc_array *array, int64_t slot,
                                                      int index) {
    return aipc_get_member(array, slot, NULL, index);
}

ARROW_IPC_API int arrow_ipc_get_variant(const arrow_ipc_array *array, int64_t slot) {
    arrow_ipc_value value = aipc_locate(array, slot, false);
    if (!aipc_is_union(value.array->stored_type))
        return aipc_getter_other(array, slot, &value, "a union");
    return aipc_union_child(value.array->field, aipc_items(value.array, 1)[aipc_item_of(&value)]);
}

/* Writes a value of fixed width, other than a decimal, into AIPC_NUMBER_ROOM bytes. */
static char *aipc_put_value(char *out, const arrow_ipc_value *value) {
    const arrow_ipc_field *field = value->array->field;
    size_t width;
    const uint8_t *at = aipc_place_of(value, &width);
    int64_t number = aipc_int_at(at, 0, width);
    int digits = 3 * (int)field->unit;
    switch (value->kind) {
    case ARROW_IPC_KIND_INT: return aipc_put_int(out, number);
    case ARROW_IPC_KIND_UINT: return aipc_put_uint(out, aipc_uint_at(at, 0, width));
    case ARROW_IPC_KIND_FLOAT:
        return width == 8 ? aipc_put_double(out, aipc_float_at(at, 8))
                          : aipc_put_float(out, (float)aipc_float_at(at, width));
    case ARROW_IPC_KIND_DATE:
        if (width == 8 && number % 86400000) return aipc_put_timestamp(out, number, 3);
        return aipc_put_date(out, width == 8 ? number / 86400000 : number);
    case ARROW_IPC_KIND_TIME: return aipc_put_time(out, number, digits);
    case ARROW_IPC_KIND_TIMESTAMP:
        out = aipc_put_timestamp(out, number, digits);
        *out = 'Z';
        return out + (field->time_zone != NULL);
    default:
        out = aipc_put_digits(aipc_put_minus_if(out, number < 0), aipc_magnitude(number));
        if (digits) *out++ = " mun"[field->unit];
        *out = 's';
        return out + 1;
    }
}

ARROW_IPC_API size_t arrow_ipc_get_formatted(const arrow_ipc_array *array, int64_t slot, char *text,
                                             size_t capacity) {
    arrow_ipc_value value = arrow_ipc_get(array, slot);
    aipc_text out = {text, 0, capacity ? capacity - 1 : 0};
    char room[AIPC_NUMBER_ROOM];
    size_t width;
    if (value.kind == ARROW_IPC_KIND_BOOL) {
        bool set = arrow_ipc_get_bool(value.array, value.slot);
        aipc_text_put(&out, set ? "true" : "false", set ? 4 : 5);
    } else if (value.kind == ARROW_IPC_KIND_DECIMAL) {
        const uint8_t *at = aipc_place_of(&value, &width);
        aipc_text_put_decimal(&out, aipc_wide_load(at, width), value.array->field->scale);
    } else if (value.kind != ARROW_IPC_KIND_NULL && value.kind <= ARROW_IPC_KIND_DURATION) {
        aipc_text_put(&out, room, (size_t)(aipc_put_value(room, &value) - room));
    } else {
        aipc_getter_other(array, slot, &value, "a number or time");
    }
    return aipc_text_end(&out, capacity);
}

/* == appending =================================================================================
 * Arrays that grow by ranges of other arrays: the one place that slices and concatenates, for the
 * writer, dictionary deltas, whole-table reading and builders.  Uses: validation, getters.
 * A result starts at offset 0, holds only what its slots need, and has its nulls counted.
 * After a failure a column can only be reset or freed.
 */

typedef struct aipc_column {
    arrow_ipc_array *array; /* what it holds so far */
    const arrow_ipc_field *field;
    const aipc_layout *layout;
    struct aipc_column *children;
    aipc_vector buffers[3]; /* for views, buffers[2] has all their data */
    aipc_vector windows;    /* for views, the arrow_ipc_buffers that buffers[2] is cut into */
    int32_t low, high;      /* while a dense union above is appended, the range it uses */
} aipc_column;

typedef struct aipc_appender {
    aipc_core *core;
    arrow_ipc_error *error;
    aipc_arena *keep; /* if set, buffers grow in it, and their earlier copies stay valid */
    /* Appends indices and takes in their dictionary. If NULL, they are plain integers. */
    arrow_ipc_status (*encode)(struct aipc_appender *to, aipc_column *column,
                               const aipc_span *span);
    struct aipc_stores *stores; /* for `encode` */
    /* aipc_check_source, unless the library made the source for this field: a reader drops it. */
    arrow_ipc_status (*check_source)(const aipc_column *column, const arrow_ipc_array *array,
                                     arrow_ipc_error *error);
    bool borrow; /* start the column afresh, and point into the source if possible */
    bool check;  /* the source's values are not known to be sound */
} aipc_appender;

/* One that copies sound arrays of the library's own. */
AIPC_INLINE aipc_appender aipc_plain_appender(aipc_core *core, arrow_ipc_error *error) {
    aipc_appender to = {core, aipc_if_said(error), NULL, NULL, NULL, NULL, false, false};
    return to;
}

/* The bytes of an array's buffers and its children's. */
AIPC_NOINLINE uint64_t aipc_array_size(const arrow_ipc_array *array) {
    uint64_t size = aipc_view_data_size(array);
    for (int i = 0; i < 3; i++) size += array->buffers[i].size;
    for (int i = 0; i < array->child_count; i++) size += aipc_array_size(&array->children[i]);
    return size;
}

/* Points the column's array at one of its own buffers. */
AIPC_INLINE void aipc_column_show(aipc_column *column, int buffer) {
    column->array->buffers[buffer].data = column->buffers[buffer].data;
    column->array->buffers[buffer].size = column->buffers[buffer].size;
}

AIPC_INLINE void aipc_column_empty(aipc_column *column) {
    arrow_ipc_array *array = column->array;
    array->length = array->null_count = 0;
    array->view_buffer_count = 0;
    column->buffers[0].size = column->buffers[1].size = column->buffers[2].size = 0;
    column->windows.size = 0;
    memset(array->buffers, 0, sizeof array->buffers);
    aipc_show_lone_offset(array, column->layout);
}

AIPC_NOINLINE void aipc_column_reset(aipc_column *column) {
    aipc_column_empty(column);
    for (int i = 0; i < column->array->child_count; i++) aipc_column_reset(&column->children[i]);
}

/* Sets up a zeroed column and its zeroed array, for a field or for its dictionary's `values`. */
static arrow_ipc_status aipc_column_init(aipc_core *core, aipc_arena *arena, aipc_column *column,
                                         arrow_ipc_array *array, const arrow_ipc_field *field,
                                         bool values, arrow_ipc_error *error) {
    column->array = array;
    column->field = array->field = field;
    array->owner = core;
    array->stored_type = aipc_stored_type(field, values);
    column->layout = aipc_layout_of(array);
    aipc_column_empty(column);
    size_t count = (size_t)aipc_child_count(field, column->layout);
    if (!count) return ARROW_IPC_OK;
    arrow_ipc_array *arrays = (arrow_ipc_array *)aipc_arena_zeroed(
        &core->memory, arena, count, sizeof *array + sizeof *column, error);
    if (!arrays) return ARROW_IPC_NO_MEMORY;
    array->children = arrays;
    column->children = (aipc_column *)(void *)(arrays + count);
    for (size_t i = 0; i < count; i++) {
        array->child_count++;
        AIPC_TRY(aipc_column_init(core, arena, &column->children[i], &arrays[i],
                                  &field->children[i], false, error));
    }
    return ARROW_IPC_OK;
}

/* Not for columns that grew in an arena. The column may be zeroed or half set up. */
AIPC_APART void aipc_column_free(aipc_memory *memory, aipc_column *column) {
    if (!column->array) return;
    for (int i = 0; i < 3; i++) aipc_vector_free(memory, &column->buffers[i]);
    aipc_vector_free(memory, &column->windows);
    for (int i = 0; i < column->array->child_count; i++)
        aipc_column_free(memory, &column->children[i]);
}

/* Adds `size` unset bytes, above 0, to one of a column's vectors; NULL when memory is out. */
static uint8_t *aipc_append_room(aipc_appender *to, aipc_vector *vector, size_t size) {
    if (to->keep && size > vector->capacity - vector->size) {
        size_t capacity = aipc_grown(vector->capacity, aipc_add_sizes(vector->size, size));
        void *data = aipc_arena_take(&to->core->memory, to->keep, capacity, to->error);
        if (!data) return NULL;
        if (vector->size) memcpy(data, vector->data, vector->size);
        vector->data = (uint8_t *)data;
        vector->capacity = capacity;
    }
    return (uint8_t *)aipc_vector_add(&to->core->memory, vector, size, to->error);
}

AIPC_NOINLINE uint8_t *aipc_append_items(aipc_appender *to, aipc_column *column, int buffer,
                                         size_t count, size_t width) {
    uint8_t *at = aipc_append_room(to, &column->buffers[buffer], aipc_size_of(count, width));
    aipc_column_show(column, buffer);
    return at;
}

AIPC_INLINE arrow_ipc_status aipc_append_bytes(aipc_appender *to, aipc_column *column, int buffer,
                                               const void *from, size_t start, size_t size) {
    if (!size) return ARROW_IPC_OK;
    if (to->borrow) {
        column->array->buffers[buffer].data = (const uint8_t *)from + start;
        column->array->buffers[buffer].size = size;
        return ARROW_IPC_OK;
    }
    uint8_t *at = aipc_append_items(to, column, buffer, size, 1);
    if (!at) return ARROW_IPC_NO_MEMORY;
    memcpy(at, (const uint8_t *)from + start, size);
    return ARROW_IPC_OK;
}

/* Appends a buffer of a span as it is. */
AIPC_INLINE arrow_ipc_status aipc_append_as_is(aipc_appender *to, aipc_column *column, int buffer,
                                               const aipc_span *span) {
    size_t width = aipc_item_width(span->field, span->layout, buffer);
    return aipc_append_bytes(to, column, buffer, span->array->buffers[buffer].data,
                             (size_t)span->start * width, (size_t)span->count * width);
}

/* Appends one of a span's bitmaps, or ones if it lacks that. */
static arrow_ipc_status aipc_append_bits(aipc_appender *to, aipc_column *column, int buffer,
                                         const aipc_span *span) {
    const void *bits = span->array->buffers[buffer].data;
    uint64_t at = (uint64_t)column->array->length, start = (uint64_t)span->start,
             count = (uint64_t)span->count;
    if (to->borrow && bits && (start | count) % 8 == 0)
        return aipc_append_bytes(to, column, buffer, bits, (size_t)(start / 8),
                                 (size_t)(count / 8));
    size_t more = aipc_clamp_size((at + count + 7) / 8) - column->buffers[buffer].size;
    if (more && !aipc_append_items(to, column, buffer, more, 1)) return ARROW_IPC_NO_MEMORY;
    aipc_copy_bits(column->buffers[buffer].data, at, bits, start, count);
    return ARROW_IPC_OK;
}

/* Gives a column without nulls a bitmap of ones. */
static arrow_ipc_status aipc_start_bitmap(aipc_appender *to, aipc_column *column) {
    size_t size = aipc_clamp_size(((uint64_t)column->array->length + 7) / 8);
    if (!size) return ARROW_IPC_OK;
    uint8_t *ones = aipc_append_items(to, column, 0, size, 1);
    return ones ? (memset(ones, 0xFF, size), ARROW_IPC_OK) : ARROW_IPC_NO_MEMORY;
}

/* A column gets its bitmap with its first null. */
static arrow_ipc_status aipc_append_validity(aipc_appender *to, aipc_column *column,
                                             const aipc_span *span) {
    arrow_ipc_array *array = column->array;
    bool first = !array->null_count;
    if (!(array->null_count += aipc_count_nulls(span->array, span->start, span->count)))
        return ARROW_IPC_OK;
    /* The slots that get a bit only now may have taken no bytes at all. A few bytes of input can
     * claim any number of those, so their bitmap counts 16 times. */
    const arrow_ipc_array *bare = first ? array : span->array;
    uint64_t ones = (uint64_t)(first ? array->length : span->count);
    if (!bare->buffers[0].data && ones > 4096)
        AIPC_TRY(aipc_core_charge(to->core, 2 * ones, 16 * aipc_array_size(bare), to->error));
    if (first) AIPC_TRY(aipc_start_bitmap(to, column));
    return aipc_append_bits(to, column, 0, span);
}

/* Fails unless `more` on top of `base` fit a signed integer of `width` bytes. */
AIPC_BULKY arrow_ipc_status aipc_append_fits(aipc_appender *to, int64_t base, int64_t more,
                                             size_t width) {
    if (AIPC_LIKELY(more <= aipc_int_max(width) - base)) return ARROW_IPC_OK;
    return AIPC_FAIL(to->error, LIMIT, "the %d-bit offsets or lengths are full", 8 * (int)width);
}

static arrow_ipc_status aipc_append(aipc_appender *to, aipc_column *column,
                                    const arrow_ipc_array *array, int64_t slot, int64_t count);

static arrow_ipc_status aipc_append_offsets(aipc_appender *to, aipc_column *column,
                                            const aipc_span *span) {
    size_t width = span->layout->width, count = (size_t)span->count;
    const uint8_t *offsets = aipc_span_items(span, 1, width);
    int64_t first = aipc_int_at(offsets, 0, width),
            size = aipc_int_at(offsets, count, width) - first;
    bool list = AIPC_SHAPE(span->layout) == AIPC_SHAPE_LIST, fresh = !column->buffers[1].size;
    int64_t base =
        fresh ? 0 : aipc_int_at(column->buffers[1].data, (size_t)column->array->length, width);
    AIPC_TRY(aipc_append_fits(to, base, size, width));
    if (to->borrow && !first) {
        AIPC_TRY(aipc_append_bytes(to, column, 1, offsets, 0, (count + 1) * width));
    } else {
        uint8_t *at = aipc_append_items(to, column, 1, count + fresh, width);
        if (!at) return ARROW_IPC_NO_MEMORY;
        aipc_shift_items(at, offsets + (fresh ? 0 : width), count + fresh, width, base - first);
    }
    if (list) return aipc_append(to, column->children, span->array->children, first, size);
    return aipc_append_bytes(to, column, 2, span->array->buffers[2].data, (size_t)first,
                             (size_t)size);
}

/* Adds `size` bytes of view data, above 0, to the last window or to a new one. Stores at `place`
 * their window and offset, as a view has them. */
static arrow_ipc_status aipc_place_view_data(aipc_appender *to, aipc_column *column,
                                             const void *bytes, size_t size, uint8_t *place) {
    aipc_vector *data = &column->buffers[2];
    size_t count = column->windows.size / sizeof(arrow_ipc_buffer), capacity = data->capacity;
    arrow_ipc_buffer *windows = AIPC_ITEMS(arrow_ipc_buffer, column->windows);
    if (!count || (uint64_t)windows[count - 1].size + size > INT32_MAX) {
        if (!aipc_append_room(to, &column->windows, sizeof *windows)) return ARROW_IPC_NO_MEMORY;
        column->array->view_buffers = windows = AIPC_ITEMS(arrow_ipc_buffer, column->windows);
        windows[count].data = data->data ? data->data + data->size : NULL;
        windows[count].size = 0;
        column->array->view_buffer_count = (int)++count;
    }
    uint8_t *at = aipc_append_room(to, data, size);
    if (!at) return ARROW_IPC_NO_MEMORY;
    memcpy(at, bytes, size);
    aipc_set_host32(place, (uint32_t)count - 1);
    aipc_set_host32(place + 4, (uint32_t)windows[count - 1].size);
    windows[count - 1].size += size;
    for (size_t i = 0, start = 0; capacity != data->capacity && i < count;
         start += windows[i++].size)
        windows[i].data = data->data + start;
    return ARROW_IPC_OK;
}

/* Copies all data buffers of a span, and points the copy of its views at them. */
static arrow_ipc_status aipc_append_view_buffers(aipc_appender *to, aipc_column *column,
                                                 const aipc_span *span, uint8_t *views) {
    const arrow_ipc_buffer *buffers = span->array->view_buffers;
    size_t count = (size_t)span->array->view_buffer_count, size = aipc_size_of(count, 8);
    uint8_t few[32], *places = size <= sizeof few ? few
                                                  : (uint8_t *)aipc_resize(&to->core->memory, NULL,
                                                                           0, size, to->error);
    arrow_ipc_status status = places ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
    for (size_t i = 0; i < count && !status; i++)
        if (buffers[i].size)
            status =
                aipc_place_view_data(to, column, buffers[i].data, buffers[i].size, places + 8 * i);
    for (uint8_t *view = views; !status && view < views + 16 * (size_t)span->count; view += 16) {
        if (aipc_host32(view) <= AIPC_VIEW_INLINE_MAX) continue;
        const uint8_t *place = places + 8 * (size_t)aipc_host32(view + 8);
        aipc_set_host32(view + 8, aipc_host32(place));
        aipc_set_host32(view + 12, aipc_host32(view + 12) + aipc_host32(place + 4));
    }
    if (places != few) aipc_free(&to->core->memory, places, size);
    return status;
}

/* Whether a span is all of an array that the library made, and not of a slice. */
AIPC_INLINE bool aipc_is_as_read(const aipc_span *span) {
    const arrow_ipc_array *array = span->array;
    return array->owner && !array->owner->foreign && !span->start &&
           array->buffers[1].size == 16 * (size_t)span->count;
}

/* Views that leave some of their data unused take their strings along one by one. Others, which
 * may overlap, take their buffers whole. Null views become zero, as some readers follow them.
 * An array that is only passed on stays as it is. */
AIPC_NOINLINE arrow_ipc_status aipc_append_views(aipc_appender *to, aipc_column *column,
                                                 const aipc_span *span) {
    const arrow_ipc_array *from = span->array;
    bool as_read = to->borrow && aipc_is_as_read(span);
    bool whole =
        as_read || (span->count > 1 && aipc_long_view_bytes(span) >= aipc_view_data_size(from));
    if (whole && to->borrow) {
        column->array->view_buffers = from->view_buffers;
        column->array->view_buffer_count = from->view_buffer_count;
        if (as_read || !column->array->null_count) return aipc_append_as_is(to, column, 1, span);
    }
    uint8_t *views = aipc_append_items(to, column, 1, (size_t)span->count, 16);
    if (!views) return ARROW_IPC_NO_MEMORY;
    memcpy(views, aipc_span_items(span, 1, 16), 16 * (size_t)span->count);
    for (size_t i = 0; from->buffers[0].data && i < (size_t)span->count; i++)
        if (!aipc_span_is_set(span, i)) memset(views + 16 * i, 0, 16);
    if (whole) return to->borrow ? ARROW_IPC_OK : aipc_append_view_buffers(to, column, span, views);
    for (uint8_t *view = views; view < views + 16 * (size_t)span->count; view += 16) {
        arrow_ipc_bytes bytes = aipc_view_bytes(from, view);
        if (bytes.size > AIPC_VIEW_INLINE_MAX)
            AIPC_TRY(aipc_place_view_data(to, column, bytes.data, bytes.size, view + 8));
    }
    return ARROW_IPC_OK;
}

/* Takes the child from the lowest slot in use to the highest, so that overlaps stay shared. */
AIPC_NOINLINE arrow_ipc_status aipc_append_list_views(aipc_appender *to, aipc_column *column,
                                                      const aipc_span *span) {
    size_t width = span->layout->width, count = (size_t)span->count;
    const uint8_t *offsets = aipc_span_items(span, 1, width),
                  *sizes = aipc_span_items(span, 2, width);
    int64_t low = INT64_MAX, high = 0, farthest = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t at = aipc_int_at(offsets, i, width), size = aipc_int_at(sizes, i, width);
        farthest = AIPC_MAX(farthest, at);
        if (size) low = AIPC_MIN(low, at), high = AIPC_MAX(high, at + size);
    }
    int64_t base = to->borrow ? 0 : column->children->array->length;
    low = AIPC_MIN(low, high);
    if (base) AIPC_TRY(aipc_append_fits(to, base, high - low, width));
    if (low == base && farthest <= high) {
        AIPC_TRY(aipc_append_as_is(to, column, 1, span));
    } else {
        uint8_t *moved = aipc_append_items(to, column, 1, count, width);
        if (!moved) return ARROW_IPC_NO_MEMORY;
        for (size_t i = 0; i < count; i++) {
            int64_t at = aipc_int_at(sizes, i, width) ? aipc_int_at(offsets, i, width) - low : 0;
            aipc_set_int_at(moved, i, width, (uint64_t)(base + at));
        }
    }
    AIPC_TRY(aipc_append_as_is(to, column, 2, span));
    return aipc_append(to, column->children, span->array->children, low, high - low);
}

/* Appends the offsets of a dense union, and leaves in each child the range that they use. */
AIPC_NOINLINE arrow_ipc_status aipc_append_union_offsets(aipc_appender *to, aipc_column *column,
                                                         const aipc_span *span) {
    const uint8_t *ids = aipc_span_items(span, 1, 1), *offsets = aipc_span_items(span, 2, 4);
    size_t count = (size_t)span->count;
    uint8_t child_of[128];
    bool in_place = to->borrow;
    aipc_map_union(span->field, child_of);
    for (int i = 0; i < span->field->child_count; i++)
        column->children[i].low = INT32_MAX, column->children[i].high = -1;
    for (size_t i = 0; i < count; i++) {
        aipc_column *child = &column->children[child_of[ids[i]]];
        int32_t at = (int32_t)aipc_host32(offsets + 4 * i);
        child->low = AIPC_MIN(child->low, at);
        child->high = AIPC_MAX(child->high, at);
    }
    for (int i = 0; i < span->field->child_count; i++) {
        aipc_column *child = &column->children[i];
        if (child->high < 0) child->low = 0;
        if (to->borrow) child->array->length = 0;
        in_place &= !child->low;
        AIPC_TRY(aipc_append_fits(to, child->array->length, child->high - child->low, 4));
    }
    if (in_place) return aipc_append_as_is(to, column, 2, span);
    uint8_t *moved = aipc_append_items(to, column, 2, count, 4);
    for (size_t i = 0; moved && i < count; i++) {
        const aipc_column *child = &column->children[child_of[ids[i]]];
        aipc_set_host32(moved + 4 * i, aipc_host32(offsets + 4 * i) - (uint32_t)child->low +
                                           (uint32_t)child->array->length);
    }
    return moved ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

AIPC_COLD arrow_ipc_status aipc_wrong_type(const arrow_ipc_array *wanted,
                                           const arrow_ipc_array *array, arrow_ipc_error *error) {
    const char *name = aipc_type_name(wanted->stored_type);
    if (array->stored_type != wanted->stored_type)
        return AIPC_FAIL(error, MISMATCH, "the type is %s, but the schema has %s",
                         aipc_type_name(array->stored_type), name);
    if (array->field->child_count != wanted->field->child_count)
        return AIPC_FAIL(error, MISMATCH, "there are %d columns or children, but the schema has %d",
                         array->field->child_count, wanted->field->child_count);
    return AIPC_FAIL(error, MISMATCH,
                     "the type is %s, but with another unit, zone, size, scale, precision "
                     "or ids than in the schema",
                     name);
}

/* Checks what can be wrong with a caller's array other than its values, in constant time. */
static arrow_ipc_status aipc_check_source(const aipc_column *column, const arrow_ipc_array *array,
                                          arrow_ipc_error *error) {
    const aipc_layout *layout = column->layout;
    if (array->field && (array->stored_type != column->array->stored_type ||
                         !aipc_same_parameters(array->field, column->field)))
        return aipc_wrong_type(column->array, array, error);
    if (array->dictionary && !array->field && !column->array->dictionary)
        return AIPC_FAIL(error, MISMATCH,
                         "the array has a dictionary, but its field has no index_type");
    AIPC_TRY(aipc_check_range(array->offset, array->length, error));
    int children = column->array->child_count;
    if ((array->length || array->child_count) &&
        (array->child_count != children || (children && !array->children)))
        return AIPC_FAIL(error, MALFORMED, "the array has %d children where the schema has %d",
                         array->children ? array->child_count : 0, children);
    bool missing = (array->buffers[1].size && !array->buffers[1].data) ||
                   (array->buffers[2].size && !array->buffers[2].data);
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW) {
        missing |=
            array->view_buffer_count < 0 || (array->view_buffer_count && !array->view_buffers);
        for (int i = 0; !missing && i < array->view_buffer_count; i++)
            missing = array->view_buffers[i].size && !array->view_buffers[i].data;
    }
    if (missing) return AIPC_FAIL(error, MALFORMED, "a buffer has a size but no data");
    if (array->buffers[0].data && (layout->first || !layout->end))
        return AIPC_FAIL(error, MALFORMED, "this type has no validity bitmap");
    return aipc_check_sizes(column->field, layout, array, error);
}

AIPC_NOINLINE arrow_ipc_status aipc_append_runs(aipc_appender *to, aipc_column *column,
                                                const aipc_span *span) {
    aipc_column *ends = &column->children[0];
    const arrow_ipc_array *from = span->array;
    size_t width = ends->layout->width;
    if (to->check_source) AIPC_TRY(to->check_source(ends, &from->children[0], to->error));
    size_t first = aipc_find_run(span->field, from, span->start);
    size_t last = aipc_find_run(span->field, from, span->start + span->count - 1);
    size_t count = from->children[0].length && last >= first ? last - first + 1 : 0;
    if (to->check || !count) AIPC_TRY(aipc_check_runs(span, first, count, to->error));
    AIPC_TRY(aipc_append_fits(to, column->array->length, span->count, width));
    if (to->borrow) aipc_column_empty(ends);
    uint8_t *moved = aipc_append_items(to, ends, 1, count, width);
    if (!moved) return ARROW_IPC_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        int64_t end =
            i + 1 < count ? aipc_run_end(span->field, from, first + i) - span->start : span->count;
        aipc_set_int_at(moved, i, width, (uint64_t)(column->array->length + end));
    }
    ends->array->length += (int64_t)count;
    return aipc_append(to, &column->children[1], &from->children[1], (int64_t)first,
                       (int64_t)count);
}

static arrow_ipc_status aipc_append_children(aipc_appender *to, aipc_column *column,
                                             const aipc_span *span) {
    int shape = AIPC_SHAPE(span->layout);
    int64_t each = shape == AIPC_SHAPE_FIXED_LIST ? span->field->size : 1;
    if (span->count && shape >= AIPC_SHAPE_SPARSE) AIPC_TRY(aipc_append_as_is(to, column, 1, span));
    if (span->count && shape == AIPC_SHAPE_DENSE)
        AIPC_TRY(aipc_append_union_offsets(to, column, span));
    for (int i = 0; i < column->array->child_count; i++) {
        aipc_column *child = &column->children[i];
        int64_t slot = span->count ? span->start * each : 0, count = span->count * each;
        if (count && shape == AIPC_SHAPE_DENSE) slot = child->low, count = child->high - slot + 1;
        if (span->array->child_count)
            AIPC_TRY(aipc_append(to, child, &span->array->children[i], slot, count));
        else if (to->borrow)
            aipc_column_reset(child); /* an array without slots may leave them out */
    }
    return ARROW_IPC_OK;
}

AIPC_INLINE arrow_ipc_status aipc_append_span(aipc_appender *to, aipc_column *column,
                                              const aipc_span *span) {
    bool encoded = AIPC_DICTIONARIES && to->encode && column->array->dictionary;
    /* Without slots there may still be dictionaries, whose values are kept. */
    if (!span->count)
        return encoded ? to->encode(to, column, span) : aipc_append_children(to, column, span);
    AIPC_TRY(aipc_append_fits(to, column->array->length, span->count, 8));
    if (to->check) AIPC_TRY(aipc_check_values(span, to->error));
    if (to->check && !span->array->field) AIPC_TRY(aipc_check_tidiness(span, to->error));
    if (span->array->buffers[0].data || column->buffers[0].size)
        AIPC_TRY(aipc_append_validity(to, column, span));
    int shape = AIPC_SHAPE(span->layout);
    if (shape == AIPC_SHAPE_FIXED)
        return encoded ? to->encode(to, column, span) : aipc_append_as_is(to, column, 1, span);
    if (shape == AIPC_SHAPE_STRING || shape == AIPC_SHAPE_LIST)
        return aipc_append_offsets(to, column, span);
    if (shape == AIPC_SHAPE_NULL) return column->array->null_count += span->count, ARROW_IPC_OK;
    if (shape == AIPC_SHAPE_BITS) return aipc_append_bits(to, column, 1, span);
    if (shape == AIPC_SHAPE_VIEW) return aipc_append_views(to, column, span);
    if (shape == AIPC_SHAPE_LIST_VIEW) return aipc_append_list_views(to, column, span);
    if (shape == AIPC_SHAPE_RUNS) return aipc_append_runs(to, column, span);
    return aipc_append_children(to, column, span);
}

/* Appends `count` slots from `slot` on, which the caller knows to be inside `array`. */
static arrow_ipc_status aipc_append(aipc_appender *to, aipc_column *column,
                                    const arrow_ipc_array *array, int64_t slot, int64_t count) {
    if (to->borrow) aipc_column_empty(column);
    arrow_ipc_status status =
        to->check_source ? to->check_source(column, array, to->error) : ARROW_IPC_OK;
    if (AIPC_LIKELY(!status)) {
        aipc_span span = {column->field, column->layout, array, array->offset + slot, count};
        status = aipc_append_span(to, column, &span);
    }
    if (AIPC_LIKELY(!status)) return column->array->length += count, ARROW_IPC_OK;
    /* A dictionary's values have the field of its indices, and the root has no name. */
    bool values =
        column->field->index_type && column->array->stored_type != column->field->index_type;
    return column->field->name_size && !values ? aipc_say_field(to->error, column->field, status)
                                               : status;
}

/* == dictionary stores =========================================================================
 * The dictionaries of columns that are appended to: telling whether one changed, and merging.
 * Uses: appending.  Inner dictionaries are taken in first, so their indices compare as numbers.
 * Values may overlap or take no bytes, so hashing and comparing draw on a budget.
 */

typedef struct {
    uint32_t hash, place; /* `place` is a slot of the values plus 1, or 0 in a free entry */
} aipc_store_entry;

typedef struct {
    aipc_column values, incoming;
    arrow_ipc_array arrays[2];
    aipc_vector table; /* of aipc_store_entry, for the first `hashed` values */
    int64_t hashed;

    /* The last source, and where its values went: unless `remap` has uint32_t slots, in place. */
    const arrow_ipc_array *source;
    uintptr_t origin; /* its owner's address */
    aipc_core *held;  /* that owner, so that the address is not used again */
    bool believed;    /* the version proves that a source only grew, and does not just suggest it */
    uint64_t version, round;
    int64_t source_length;
    aipc_vector remap;

    bool outer, extended; /* it holds another; its growth arrived as a delta */

    /* For builders. A store that only mirrors a growing source outlives a reset, in case that source
     * comes again. Until then it is idle: no index points into it. */
    bool idle;

    /* For the writer. */
    bool in_parts;       /* no one message has all the values */
    int64_t sent;        /* how many values the output has, or -1 */
    uint64_t sent_whole; /* the last round in which they were all sent */
    size_t block;        /* its place in the footer, or 0 */
} aipc_store;

/* In the version of a store's own values: their growth has never arrived as a delta. */
#define AIPC_NO_DELTA ((uint64_t)1 << 63)

typedef struct aipc_stores {
    aipc_store *items; /* by dictionary_slot */
    size_t count;
    uint64_t round, replaced; /* counts batches; the last in which a store was replaced */
    bool replace; /* in each round, a store's first source replaces it instead of merging */
} aipc_stores;

AIPC_INLINE uint64_t aipc_mix(uint64_t a, uint64_t b) {
    aipc_uint128 product = aipc_number_product(a ^ 0x9E3779B97F4A7C15u, b ^ 0xD6E8FEB86659FD93u);
    return product.low ^ product.high;
}

AIPC_INLINE uint64_t aipc_hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    const uint8_t *at = (const uint8_t *)bytes, *end = at + size;
    uint64_t hash = seed + size, a = 0, b = 0;
    for (; end - at > 16; at += 16)
        hash = aipc_mix(aipc_host64(at) ^ seed, aipc_host64(at + 8) ^ hash);
    if (size >= 8)
        a = aipc_host64(size > 16 ? end - 16 : at), b = aipc_host64(end - 8);
    else if (size >= 4)
        a = aipc_host32(at), b = aipc_host32(end - 4);
    else if (size)
        a = (uint64_t)at[0] << 16 | (uint64_t)at[size / 2] << 8 | end[-1];
    return aipc_mix(a ^ seed, b ^ hash);
}

/* A valid slot of an appended array is bytes, or ranges of its children. This finds range `index`
 * and returns its child, or -1 when there are no more. */
static int aipc_slot_range(const arrow_ipc_array *array, int64_t at, int index,
                           arrow_ipc_list *range) {
    const aipc_layout *layout = aipc_layout_of(array);
    range->start = at;
    range->length = 1;
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_STRUCT) return index < array->child_count ? index : -1;
    if (index || AIPC_SHAPE(layout) < AIPC_SHAPE_LIST) return -1;
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_RUNS)
        return range->start = (int64_t)aipc_find_run(array->field, array, at), 1;
    if (AIPC_SHAPE(layout) < AIPC_SHAPE_STRUCT)
        return *range = aipc_list_at(array->field, layout, array, at), 0;
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_DENSE)
        range->start = aipc_int_at(array->buffers[2].data, (size_t)at, 4);
    return aipc_union_child(array->field, aipc_items(array, 1)[at]);
}

static arrow_ipc_bytes aipc_slot_bytes(const arrow_ipc_array *array, int64_t at) {
    const aipc_layout *layout = aipc_layout_of(array);
    arrow_ipc_bytes bytes = {"", 0};
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_BITS)
        bytes.size = aipc_bit(array->buffers[1].data, (uint64_t)at);
    if (AIPC_SHAPE(layout) < AIPC_SHAPE_FIXED || AIPC_SHAPE(layout) > AIPC_SHAPE_VIEW) return bytes;
    return aipc_bytes_at(array->field, layout, array, (size_t)at);
}

static uint64_t aipc_hash_slots(const arrow_ipc_array *array, int64_t at, int64_t count,
                                uint64_t hash, int64_t *budget) {
    for (; array->stored_type && count && --*budget > 0; at++, count--) {
        if (!aipc_is_set(array, at)) continue;
        arrow_ipc_bytes bytes = aipc_slot_bytes(array, at);
        arrow_ipc_list range;
        hash = aipc_hash_bytes(hash, bytes.data, bytes.size);
        *budget -= (int64_t)(bytes.size / 16);
        for (int i = 0, child; (child = aipc_slot_range(array, at, i, &range)) >= 0; i++)
            hash = aipc_hash_slots(&array->children[child], range.start, range.length,
                                   hash + (uint64_t)range.length, budget);
    }
    return hash;
}

/* Compares appended arrays of one field, bit for bit. Out of budget, it says false. */
static bool aipc_same_slots(const arrow_ipc_array *a, int64_t a_at, const arrow_ipc_array *b,
                            int64_t b_at, int64_t count, int64_t *budget) {
    for (; a->stored_type && count; a_at++, b_at++, count--) {
        if (--*budget <= 0 || aipc_is_set(a, a_at) != aipc_is_set(b, b_at)) return false;
        if (!aipc_is_set(a, a_at)) continue;
        arrow_ipc_bytes x = aipc_slot_bytes(a, a_at), y = aipc_slot_bytes(b, b_at);
        if (x.size != y.size || memcmp(x.data, y.data, x.size) != 0) return false;
        *budget -= (int64_t)(x.size / 16);
        arrow_ipc_list in_a, in_b;
        for (int i = 0, child; (child = aipc_slot_range(a, a_at, i, &in_a)) >= 0; i++)
            if (child != aipc_slot_range(b, b_at, i, &in_b) || in_a.length != in_b.length ||
                !aipc_same_slots(&a->children[child], in_a.start, &b->children[child], in_b.start,
                                 in_a.length, budget))
                return false;
    }
    return true;
}

/* Whether the first `count` slots are equal. Plain numbers and strings compare in bulk. */
static bool aipc_same_start(const arrow_ipc_array *a, const arrow_ipc_array *b, int64_t count,
                            int64_t budget) {
    const aipc_layout *layout = aipc_layout_of(a);
    bool string = AIPC_SHAPE(layout) == AIPC_SHAPE_STRING;
    if (!AIPC_FOR_SPEED || a->null_count || b->null_count ||
        (!string && AIPC_SHAPE(layout) != AIPC_SHAPE_FIXED))
        return aipc_same_slots(a, 0, b, 0, count, &budget);
    size_t size = (size_t)aipc_bytes_for(a->field, layout, 1, (uint64_t)count);
    if (size && memcmp(a->buffers[1].data, b->buffers[1].data, size) != 0) return false;
    size = string ? (size_t)aipc_uint_at(a->buffers[1].data, (size_t)count, layout->width) : 0;
    return !size || !memcmp(a->buffers[2].data, b->buffers[2].data, size);
}

/* The steps that hashing and comparing may take over `values`, which may be NULL. */
AIPC_APART int64_t aipc_store_budget(const arrow_ipc_array *values) {
    return (values ? 32 * (int64_t)aipc_array_size(values) : 0) + (1 << 20);
}

/* The seed differs between runs, so input cannot be made to collide. No output depends on it. */
AIPC_INLINE uint64_t aipc_store_seed(const aipc_store *store) {
    return aipc_mix((uintptr_t)store, 0);
}

/* The entry of the stored value that equals a slot of an appended array, or the free entry for it,
 * with its hash set. The table has room. */
static aipc_store_entry *aipc_store_find(aipc_store *store, const arrow_ipc_array *array,
                                         int64_t slot, int64_t *budget) {
    aipc_store_entry *entries = AIPC_ITEMS(aipc_store_entry, store->table);
    size_t mask = store->table.size / sizeof *entries - 1;
    uint32_t hash = (uint32_t)aipc_hash_slots(array, slot, 1, aipc_store_seed(store), budget);
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        aipc_store_entry *entry = &entries[i];
        if (!entry->place) return entry->hash = hash, entry;
        if (entry->hash == hash &&
            aipc_same_slots(store->values.array, entry->place - 1, array, slot, 1, budget))
            return entry;
    }
}

/* Brings the table up to date, with room for `more` values. */
static arrow_ipc_status aipc_store_index(aipc_appender *to, aipc_store *store, int64_t more,
                                         int64_t *budget) {
    const arrow_ipc_array *values = store->values.array;
    if (more > INT32_MAX - values->length || more + values->length - store->hashed > *budget)
        return AIPC_FAIL(to->error, LIMIT, "the dictionary has too many values to merge");
    size_t wanted = aipc_size_of((uint64_t)(values->length + more), 2 * sizeof(aipc_store_entry));
    if (wanted > store->table.size || !store->table.size) {
        size_t size = AIPC_MAX(store->table.size, 8 * sizeof(aipc_store_entry));
        while (size < wanted) size = aipc_add_sizes(size, size);
        store->table.size = 0;
        store->hashed = 0;
        if (!aipc_vector_add(&to->core->memory, &store->table, size, to->error))
            return ARROW_IPC_NO_MEMORY;
        memset(store->table.data, 0, size);
        *budget += aipc_store_budget(values);
    }
    for (; store->hashed < values->length; store->hashed++) {
        aipc_store_entry *entry = aipc_store_find(store, values, store->hashed, budget);
        if (!entry->place) entry->place = (uint32_t)store->hashed + 1;
    }
    return ARROW_IPC_OK;
}

/* Copies slots of an appended array to the end of the values. */
AIPC_APART arrow_ipc_status aipc_store_add(const aipc_appender *to, aipc_store *store,
                                           const arrow_ipc_array *array, int64_t slot,
                                           int64_t count) {
    aipc_appender plain = aipc_plain_appender(to->core, to->error);
    return count ? aipc_append(&plain, &store->values, array, slot, count) : ARROW_IPC_OK;
}

/* Finds or adds each incoming value, which follow the first `known` of their source. */
static arrow_ipc_status aipc_store_merge(aipc_appender *to, aipc_store *store, int64_t known,
                                         int64_t budget) {
    const arrow_ipc_array *incoming = store->incoming.array;
    AIPC_TRY(aipc_store_index(to, store, incoming->length, &budget));
    size_t more = aipc_size_of((uint64_t)incoming->length, 4);
    if (!aipc_vector_add(&to->core->memory, &store->remap, more, to->error))
        return ARROW_IPC_NO_MEMORY;
    uint32_t *remap = AIPC_ITEMS(uint32_t, store->remap) + known;
    for (int64_t i = 0; i < incoming->length; i++) {
        aipc_store_entry *entry = aipc_store_find(store, incoming, i, &budget);
        if (budget <= 0)
            return AIPC_FAIL(to->error, LIMIT, "the dictionary's values overlap too much to merge");
        if (!entry->place) {
            AIPC_TRY(aipc_store_add(to, store, incoming, i, 1));
            entry->place = (uint32_t)++store->hashed;
        }
        remap[i] = entry->place - 1;
        if (incoming->field->ordered && known + i && remap[i] < remap[i - 1])
            return AIPC_FAIL(to->error, MISMATCH,
                             "the order of the dictionary conflicts with that of an earlier one");
    }
    return ARROW_IPC_OK;
}

AIPC_APART void aipc_store_clear(aipc_store *store) {
    aipc_column_reset(&store->values);
    store->table.size = store->remap.size = 0;
    store->arrays[0].version++;
    store->version = 0;
    store->hashed = 0;
    store->idle = false;
    store->sent = -1;
}

/* Remembers a source. Its version can be believed later only with a hold on its owner, which is
 * safe only if the owner's memory outlasts the store's. */
static void aipc_store_stamp(aipc_core *core, aipc_store *store, const arrow_ipc_array *source) {
    aipc_core *owner = source->owner == core ? NULL : source->owner;
    bool hold =
        owner && source->version && !owner->memory.block &&
        (!owner->memory.allocator.resize ||
         !memcmp(&owner->memory.allocator, &core->memory.allocator, sizeof core->memory.allocator));
    if (hold) aipc_atomic_add(&owner->references, 1);
    aipc_core_release(store->held);
    store->held = hold ? owner : NULL;
    store->origin = (uintptr_t)source->owner;
    store->believed = hold || !owner;
    store->version = source->version;
    store->source_length = source->length;
}

/* Makes `incoming` the values of `source` from `start` on, and sets a budget for work on them. */
AIPC_APART arrow_ipc_status aipc_store_receive(const aipc_appender *to, aipc_store *store,
                                               const arrow_ipc_array *source, int64_t start,
                                               int64_t *budget) {
    aipc_appender lend = *to;
    lend.borrow = true;
    AIPC_TRY(aipc_append(&lend, &store->incoming, source, start, source->length - start));
    *budget = aipc_store_budget(store->incoming.array);
    return ARROW_IPC_OK;
}

/* Then an outer dictionary's stored indices, also those under its nulls, may be out of date. */
AIPC_INLINE bool aipc_store_lost_inner(const aipc_appender *to, const aipc_store *store) {
    return store->outer && to->stores->replaced == store->round;
}

/* Takes what the last source has gained. Leaves *done false if that is not enough. */
static arrow_ipc_status aipc_store_take_growth(aipc_appender *to, aipc_store *store,
                                               const arrow_ipc_array *source, bool *done) {
    const arrow_ipc_array *values = store->values.array, *incoming = store->incoming.array;
    int64_t known = store->source_length, budget;
    AIPC_TRY(aipc_store_receive(to, store, source, known, &budget));
    int64_t common = store->remap.size ? 0 : AIPC_MIN(values->length - known, incoming->length);
    if (aipc_store_lost_inner(to, store) ||
        !aipc_same_slots(values, known, incoming, 0, common, &budget))
        return ARROW_IPC_OK;
    *done = true;
    if (store->remap.size && incoming->length) return aipc_store_merge(to, store, known, budget);
    return aipc_store_add(to, store, incoming, common, incoming->length - common);
}

/* Compares all of a source with the store, and then extends, replaces or merges. */
static arrow_ipc_status aipc_store_take_whole(aipc_appender *to, aipc_store *store,
                                              const arrow_ipc_array *source, bool may_replace) {
    const arrow_ipc_array *values = store->values.array, *incoming = store->incoming.array;
    int64_t budget;
    AIPC_TRY(aipc_store_receive(to, store, source, 0, &budget));
    int64_t common = AIPC_MIN(values->length, incoming->length);
    bool same = aipc_same_start(values, incoming, common, budget);
    store->remap.size = 0;
    if (may_replace && (!same || common < values->length || aipc_store_lost_inner(to, store))) {
        int64_t sent = store->sent;
        if (!same || common < values->length) to->stores->replaced = store->round, sent = -1;
        aipc_store_clear(store);
        store->sent = sent;
        return aipc_store_add(to, store, incoming, 0, incoming->length);
    }
    if (same) return aipc_store_add(to, store, incoming, common, incoming->length - common);
    return aipc_store_merge(to, store, 0, budget + aipc_store_budget(values));
}

/* Makes the store hold all of `source`, and says in `remap` where. */
static arrow_ipc_status aipc_store_take(aipc_appender *to, aipc_store *store,
                                        const arrow_ipc_array *source) {
    bool first = store->round != to->stores->round, done = false;
    if (!first && source == store->source) return ARROW_IPC_OK;
    store->round = to->stores->round;
    store->source = source;
    bool grew = source->version && source->version == store->version &&
                source->length >= store->source_length && (uintptr_t)source->owner == store->origin;
    if (grew && store->believed && source->length == store->source_length && !store->outer)
        return ARROW_IPC_OK;
    if (grew && store->believed) AIPC_TRY(aipc_store_take_growth(to, store, source, &done));
    if (!done) AIPC_TRY(aipc_store_take_whole(to, store, source, first && to->stores->replace));
    if (grew && source->length > store->source_length &&
        !(source->owner && source->version & AIPC_NO_DELTA)) {
        store->extended = true;
        store->arrays[0].version &= ~AIPC_NO_DELTA;
    }
    aipc_store_stamp(to->core, store, source);
    return ARROW_IPC_OK;
}

/* The `encode` of an appender that has stores. */
static arrow_ipc_status aipc_append_encoded(aipc_appender *to, aipc_column *column,
                                            const aipc_span *span) {
    aipc_store *store = &to->stores->items[span->field->dictionary_slot];
    const arrow_ipc_array *source = span->array->dictionary;
    if (!source && !span->count) return ARROW_IPC_OK;
    if (!source) return AIPC_FAIL(to->error, MALFORMED, "the array has no dictionary");
    if (source->length < 0)
        return AIPC_FAIL(to->error, MALFORMED, "the dictionary's length is negative");
    AIPC_TRY(aipc_store_take(to, store, source));
    if (!span->count) return ARROW_IPC_OK;
    if (to->check) AIPC_TRY(aipc_check_indices(span, source->length, to->error));
    if (!store->remap.size) return aipc_append_as_is(to, column, 1, span);
    size_t width = span->layout->width;
    if (store->values.array->length - 1 > aipc_largest(span->field->index_type))
        return AIPC_FAIL(
            to->error, LIMIT, "the index type %s is full: the merged dictionary has %lld values",
            aipc_type_name(column->array->stored_type), (long long)store->values.array->length);
    const uint8_t *indices = aipc_span_items(span, 1, width);
    const uint32_t *remap = AIPC_ITEMS(uint32_t, store->remap);
    uint8_t *moved = aipc_append_items(to, column, 1, (size_t)span->count, width);
    for (size_t i = 0; moved && i < (size_t)span->count; i++)
        aipc_set_int_at(moved, i, width,
                        aipc_span_is_set(span, i) ? remap[aipc_uint_at(indices, i, width)] : 0);
    return moved ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

/* Points the indices under `column` at their stores. Returns whether there are any. */
AIPC_NOINLINE bool aipc_stores_bind(aipc_stores *stores, aipc_column *column) {
    bool any = false;
    for (int i = 0; i < column->array->child_count; i++) {
        aipc_column *child = &column->children[i];
        if (child->field->index_type)
            child->array->dictionary = &stores->items[child->field->dictionary_slot].arrays[0];
        any |= aipc_stores_bind(stores, child) || child->field->index_type;
    }
    return any;
}

/* Growing columns for all of a schema. Zeroed, it can be freed. */
typedef struct {
    aipc_column root;
    arrow_ipc_array array;
    aipc_stores stores;
} aipc_columns;

static arrow_ipc_status aipc_columns_init(aipc_core *core, aipc_arena *arena, aipc_columns *columns,
                                          const aipc_schema *schema, arrow_ipc_error *error) {
    aipc_stores *stores = &columns->stores;
    size_t count = aipc_dictionary_count(schema);
    AIPC_TRY(aipc_column_init(core, arena, &columns->root, &columns->array, &schema->root, false,
                              error));
    if (!count) return ARROW_IPC_OK;
    stores->items =
        (aipc_store *)aipc_arena_zeroed(&core->memory, arena, count, sizeof(aipc_store), error);
    if (!stores->items) return ARROW_IPC_NO_MEMORY;
    stores->count = count;
    for (size_t i = 0; i < count; i++) {
        aipc_store *store = &stores->items[i];
        const arrow_ipc_field *field = aipc_dictionary_field(schema, i);
        AIPC_TRY(
            aipc_column_init(core, arena, &store->values, &store->arrays[0], field, true, error));
        AIPC_TRY(
            aipc_column_init(core, arena, &store->incoming, &store->arrays[1], field, true, error));
        store->outer = aipc_stores_bind(stores, &store->values);
        aipc_stores_bind(stores, &store->incoming);
        store->arrays[0].version = AIPC_NO_DELTA + 1;
        store->sent = -1;
    }
    aipc_stores_bind(stores, &columns->root);
    return ARROW_IPC_OK;
}

/* An appender for one batch, or for one call that hands arrays over. */
AIPC_INLINE aipc_appender aipc_columns_appender(aipc_core *core, aipc_columns *columns, bool borrow,
                                                bool check, arrow_ipc_error *error) {
    aipc_appender to = {core,
                        aipc_if_said(error),
                        NULL,
                        AIPC_DICTIONARIES ? aipc_append_encoded : NULL,
                        &columns->stores,
                        aipc_check_source,
                        borrow,
                        check};
    columns->stores.round++;
    return to;
}

static void aipc_columns_free(aipc_memory *memory, aipc_columns *columns) {
    aipc_column_free(memory, &columns->root);
    for (size_t i = 0; AIPC_DICTIONARIES && i < columns->stores.count; i++) {
        aipc_store *store = &columns->stores.items[i];
        aipc_column_free(memory, &store->values);
        aipc_column_free(memory, &store->incoming);
        aipc_vector_free(memory, &store->table);
        aipc_vector_free(memory, &store->remap);
        aipc_core_release(store->held);
    }
}

/* == single slots ==============================================================================
 * Adding one bit, offset or string to a column, for builders and rows.  Uses: appending.
 * These leave the column's array behind, until aipc_column_show_all brings it up to date.
 */

/* Sets bit `at` of a bitmap that has `at` bits. */
AIPC_APART arrow_ipc_status aipc_slot_bit(aipc_appender *to, aipc_vector *bits, int64_t at,
                                          bool bit) {
    if (!(at & 7)) {
        AIPC_TRY(aipc_vector_reserve(&to->core->memory, bits, 1, to->error));
        bits->data[bits->size++] = 0;
    }
    bits->data[at >> 3] |= (uint8_t)(bit << (at & 7));
    return ARROW_IPC_OK;
}

/* Stores an integer of `width` bytes where there is room for 8. */
AIPC_INLINE void aipc_slot_store(aipc_vector *items, size_t width, uint64_t value) {
    size_t size = items->size;
    aipc_set_host64(items->data + size, AIPC_BIG_ENDIAN ? value << (64 - 8 * width) : value);
    items->size = size + width;
}

AIPC_APART arrow_ipc_status aipc_slot_integer(aipc_appender *to, aipc_vector *items, size_t width,
                                              uint64_t value) {
    AIPC_TRY(aipc_vector_reserve(&to->core->memory, items, 8, to->error));
    aipc_slot_store(items, width, value);
    return ARROW_IPC_OK;
}

/* Adds the offset at which a string or list of `size` ends that starts at `start`. */
AIPC_INLINE arrow_ipc_status aipc_slot_offset(aipc_appender *to, aipc_column *column, int64_t start,
                                              uint64_t size) {
    size_t width = column->layout->width;
    AIPC_TRY(aipc_append_fits(to, start, (int64_t)AIPC_MIN(size, INT64_MAX), width));
    if (AIPC_UNLIKELY(!column->buffers[1].size))
        AIPC_TRY(aipc_slot_integer(to, &column->buffers[1], width, 0));
    return aipc_slot_integer(to, &column->buffers[1], width, (uint64_t)start + size);
}

/* Most strings are short, and two moves that overlap cost less than a call. */
AIPC_INLINE void aipc_copy_short(void *target, const void *source, size_t size) {
    uint8_t *to = (uint8_t *)target;
    const uint8_t *from = (const uint8_t *)source;
    if (!AIPC_TUNED || size > 32) {
        memcpy(to, from, size);
    } else if (size >= 16) {
        AIPC_COPY(to, from, 16);
        AIPC_COPY(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        aipc_set_host64(to, aipc_host64(from));
        aipc_set_host64(to + size - 8, aipc_host64(from + size - 8));
    } else if (size >= 4) {
        aipc_set_host32(to, aipc_host32(from));
        aipc_set_host32(to + size - 4, aipc_host32(from + size - 4));
    } else if (size) {
        to[0] = from[0], to[size / 2] = from[size / 2], to[size - 1] = from[size - 1];
    }
}

AIPC_INLINE arrow_ipc_status aipc_slot_string(aipc_appender *to, aipc_column *column,
                                              const void *bytes, size_t size) {
    aipc_vector *data = &column->buffers[2];
    AIPC_TRY(aipc_slot_offset(to, column, (int64_t)data->size, size));
    if (!size) return ARROW_IPC_OK;
    void *at = aipc_vector_add(&to->core->memory, data, size, to->error);
    return at ? (aipc_copy_short(at, bytes, size), ARROW_IPC_OK) : ARROW_IPC_NO_MEMORY;
}

AIPC_INLINE arrow_ipc_status aipc_slot_view(aipc_appender *to, aipc_column *column,
                                            const void *bytes, size_t size) {
    AIPC_TRY(aipc_append_fits(to, 0, (int64_t)AIPC_MIN(size, 0x80000000u), 4));
    uint8_t *view =
        (uint8_t *)aipc_vector_add(&to->core->memory, &column->buffers[1], 16, to->error);
    if (!view) return ARROW_IPC_NO_MEMORY;
    memset(view, 0, 16);
    aipc_set_host32(view, (uint32_t)size);
    if (size <= AIPC_VIEW_INLINE_MAX) return aipc_copy_short(view + 4, bytes, size), ARROW_IPC_OK;
    AIPC_COPY(view + 4, bytes, 4);
    return aipc_place_view_data(to, column, bytes, size, view + 8);
}

AIPC_NOINLINE void aipc_column_show_all(aipc_column *column) {
    for (int i = 0; i < column->layout->end; i++)
        if (column->buffers[i].size) aipc_column_show(column, i);
    for (int i = 0; i < column->array->child_count; i++) aipc_column_show_all(&column->children[i]);
}

/* == builders ==================================================================================
 * A tree of nodes over growing columns.  Uses: dictionary stores, single slots.
 * A dictionary or run-end column is an encoder: an inner node with a column of its own takes each
 * value, and the encoder then moves it out. Callers hold innermost nodes, and parents outermost.
 * The unused bits of a validity bitmap's last byte are ones, so most valid slots leave it alone.
 */

struct arrow_ipc_builder {
    struct aipc_building *all;
    aipc_column *column;
    arrow_ipc_builder *parent, *children, *encoder, *inner;
    int64_t taken;     /* how many slots belong to finished slots of the parent */
    int64_t low, high; /* of integers, as far as int64_t goes; otherwise `low` is above `high` */
    size_t width;      /* of an item of buffers[1] */
    int child_count;
    arrow_ipc_type direct_type; /* the stored type, unless there is an encoder */
    aipc_store *store;          /* of the encoder, if that is a dictionary */
};

typedef struct aipc_building {
    aipc_core core;
    arrow_ipc_builder root;
    aipc_appender to;
    aipc_arena arena;
    aipc_schema schema;
    aipc_columns columns;
    aipc_vector spare;     /* for a value that lies in the column it is appended to */
    arrow_ipc_error error; /* of the call in progress */
} aipc_building;

AIPC_INLINE arrow_ipc_status aipc_builder_status(const arrow_ipc_builder *node) {
    return node ? (arrow_ipc_status)aipc_atomic_load(&node->all->core.status) : ARROW_IPC_MISUSE;
}

AIPC_INLINE arrow_ipc_builder *aipc_builder_outermost(arrow_ipc_builder *node) {
    while (node->encoder) node = node->encoder;
    return node;
}

AIPC_INLINE int64_t aipc_builder_pending(const arrow_ipc_builder *node) {
    return node->column->array->length - node->taken;
}

/* Keeps the failure of the call in progress, with the path to `node`. */
AIPC_COLD arrow_ipc_status aipc_builder_fail(arrow_ipc_builder *node, arrow_ipc_status status) {
    aipc_building *all = node->all;
    for (; (node = aipc_builder_outermost(node))->parent; node = node->parent)
        aipc_say_field(&all->error, node->column->field, status);
    return aipc_core_keep(&all->core, status, &all->error);
}

AIPC_COLD arrow_ipc_status aipc_builder_fail_slot(arrow_ipc_builder *node,
                                                  arrow_ipc_status status) {
    aipc_say_place(&node->all->error, "slot", aipc_builder_outermost(node)->column->array->length);
    return aipc_builder_fail(node, status);
}

/* Ends a public call that appends one slot. */
AIPC_INLINE arrow_ipc_status aipc_builder_end(arrow_ipc_builder *node, arrow_ipc_status status) {
    return AIPC_UNLIKELY(status) ? aipc_builder_fail_slot(node, status) : ARROW_IPC_OK;
}

AIPC_COLD arrow_ipc_status aipc_builder_refuse(arrow_ipc_builder *node, bool right_kind,
                                               const char *given) {
    (void)AIPC_FAIL(&node->all->error, MISMATCH, "%s %s %s", given,
                    right_kind ? "does not fit in this" : "cannot be appended to",
                    aipc_type_name(node->column->array->stored_type));
    return aipc_builder_fail_slot(node, ARROW_IPC_MISMATCH);
}

/* Fails unless a child was given `wanted` values since its parent's last slot. */
AIPC_INLINE arrow_ipc_status aipc_builder_expect(const arrow_ipc_builder *child, int64_t wanted) {
    if (AIPC_LIKELY(aipc_builder_pending(child) == wanted)) return ARROW_IPC_OK;
    return AIPC_FAIL(&child->all->error, MISUSE, "\"%s\" was given %lld values where %lld belong%s",
                     child->column->field->name, (long long)aipc_builder_pending(child),
                     (long long)wanted, wanted ? "" : ": arrow_ipc_append_nested ends a slot");
}

/* Fails if a slot is half made, anywhere under `node`. */
AIPC_NOINLINE arrow_ipc_status aipc_builder_check_whole(const arrow_ipc_builder *node) {
    if (node->inner) return aipc_builder_check_whole(node->inner);
    for (int i = 0; i < node->child_count; i++) {
        AIPC_TRY(aipc_builder_expect(&node->children[i], 0));
        AIPC_TRY(aipc_builder_check_whole(&node->children[i]));
    }
    return ARROW_IPC_OK;
}

AIPC_INLINE void aipc_builder_pad_bitmap(aipc_column *column) {
    aipc_vector *bits = column->buffers;
    if (bits->size)
        bits->data[bits->size - 1] |= (uint8_t)(0xFE << (column->array->length - 1) % 8);
}

/* Counts all slots under `node` as finished, or with `empty` drops them. */
AIPC_NOINLINE void aipc_builder_settle(arrow_ipc_builder *node, bool empty) {
    if (empty) aipc_column_reset(node->column);
    aipc_builder_pad_bitmap(node->column);
    if (node->inner) aipc_builder_settle(node->inner, true);
    for (int i = 0; i < node->child_count; i++) {
        aipc_builder_settle(&node->children[i], empty);
        node->children[i].taken = node->children[i].column->array->length;
    }
}

static arrow_ipc_status aipc_builder_encode(arrow_ipc_builder *node);

/* Finishes a slot whose buffers are filled, but for its validity. */
AIPC_NOINLINE arrow_ipc_status aipc_builder_slot(arrow_ipc_builder *node, bool valid) {
    aipc_column *column = node->column;
    arrow_ipc_array *array = column->array;
    aipc_appender *to = &node->all->to;
    bool bitmap = column->buffers[0].size || (!valid && array->stored_type);
    if (bitmap && !column->buffers[0].size) AIPC_TRY(aipc_start_bitmap(to, column));
    if (bitmap && array->length % 8)
        column->buffers->data[array->length / 8] &= (uint8_t) ~(1 << array->length % 8);
    if (bitmap) AIPC_TRY(aipc_slot_bit(to, &column->buffers[0], array->length, valid));
    array->null_count += !valid;
    array->length++;
    aipc_builder_pad_bitmap(column);
    return node->encoder ? aipc_builder_encode(node->encoder) : ARROW_IPC_OK;
}

static arrow_ipc_status aipc_builder_blank(arrow_ipc_builder *node, bool null);

AIPC_INLINE arrow_ipc_status aipc_builder_filler(arrow_ipc_builder *node) {
    return aipc_builder_blank(node, !node->column->field->required);
}

static arrow_ipc_status aipc_builder_union(arrow_ipc_builder *node) {
    aipc_column *column = node->column;
    aipc_appender *to = &node->all->to;
    int chosen = 0;
    while (chosen < node->child_count && !aipc_builder_pending(&node->children[chosen])) chosen++;
    if (chosen == node->child_count)
        return AIPC_FAIL(to->error, MISUSE, "no member of the union was given a value");
    for (int i = 0; i < node->child_count; i++) {
        AIPC_TRY(aipc_builder_expect(&node->children[i], i == chosen));
        if (i != chosen && AIPC_SHAPE(column->layout) == AIPC_SHAPE_SPARSE)
            AIPC_TRY(aipc_builder_filler(&node->children[i]));
    }
    AIPC_TRY(aipc_slot_integer(to, &column->buffers[1], 1, aipc_union_id(column->field, chosen)));
    if (AIPC_SHAPE(column->layout) == AIPC_SHAPE_SPARSE) return ARROW_IPC_OK;
    AIPC_TRY(aipc_append_fits(to, node->children[chosen].taken, 0, 4));
    return aipc_slot_integer(to, &column->buffers[2], 4, (uint64_t)node->children[chosen].taken);
}

/* Makes a slot of what the children were given. */
static arrow_ipc_status aipc_builder_nested(arrow_ipc_builder *node, bool valid) {
    aipc_column *column = node->column;
    aipc_appender *to = &node->all->to;
    arrow_ipc_builder *children = node->children;
    int shape = AIPC_SHAPE(column->layout);
    if (shape == AIPC_SHAPE_LIST) {
        AIPC_TRY(aipc_slot_offset(to, column, children->taken,
                                  (uint64_t)aipc_builder_pending(children)));
    } else if (shape == AIPC_SHAPE_LIST_VIEW) {
        int64_t size = aipc_builder_pending(children);
        AIPC_TRY(aipc_append_fits(to, children->taken, size, node->width));
        AIPC_TRY(aipc_slot_integer(to, &column->buffers[1], node->width,
                                   valid ? (uint64_t)children->taken : 0));
        AIPC_TRY(aipc_slot_integer(to, &column->buffers[2], node->width, (uint64_t)size));
    } else if (shape >= AIPC_SHAPE_SPARSE) {
        AIPC_TRY(aipc_builder_union(node));
    }
    for (int i = 0; i < node->child_count; i++) {
        if (shape == AIPC_SHAPE_STRUCT) AIPC_TRY(aipc_builder_expect(&children[i], 1));
        if (shape == AIPC_SHAPE_FIXED_LIST)
            AIPC_TRY(aipc_builder_expect(children, column->field->size));
        children[i].taken = children[i].column->array->length;
    }
    return aipc_builder_slot(node, valid);
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_blank_nested(arrow_ipc_builder *node, bool null) {
    int shape = AIPC_SHAPE(node->column->layout);
    int32_t each =
        shape == AIPC_SHAPE_FIXED_LIST ? node->column->field->size : shape == AIPC_SHAPE_STRUCT;
    for (int i = 0; i < node->child_count; i++) {
        AIPC_TRY(aipc_builder_expect(&node->children[i], 0));
        for (int32_t k = 0; k < each; k++) AIPC_TRY(aipc_builder_filler(&node->children[i]));
    }
    /* A union is null through a member: the first that may be. */
    bool is_union = shape >= AIPC_SHAPE_SPARSE;
    if (is_union && node->child_count) {
        arrow_ipc_builder *member = node->children, *last = member + node->child_count - 1;
        while (member < last && member->column->field->required) member++;
        AIPC_TRY(aipc_builder_blank(member, null));
    }
    return aipc_builder_nested(node, !null || is_union);
}

/* Appends a null, or else a zero or empty value where the type is sure to have one. */
static arrow_ipc_status aipc_builder_blank(arrow_ipc_builder *node, bool null) {
    aipc_column *column = node->column;
    aipc_appender *to = &node->all->to;
    int shape = AIPC_SHAPE(column->layout);
    if (shape == AIPC_SHAPE_RUNS) return aipc_builder_blank(node->inner, null);
    if (shape >= AIPC_SHAPE_LIST) return aipc_builder_blank_nested(node, null);
    if (shape == AIPC_SHAPE_STRING) {
        AIPC_TRY(aipc_slot_offset(to, column, (int64_t)column->buffers[2].size, 0));
    } else if (shape == AIPC_SHAPE_BITS) {
        AIPC_TRY(aipc_slot_bit(to, &column->buffers[1], column->array->length, false));
    } else if (node->width > 8) {
        uint8_t *item = aipc_append_items(to, column, 1, 1, node->width);
        if (!item) return ARROW_IPC_NO_MEMORY;
        memset(item, 0, node->width);
    } else if (node->width) {
        AIPC_TRY(aipc_slot_integer(to, &column->buffers[1], node->width, 0));
    }
    return aipc_builder_slot(node, !null && !node->inner && shape != AIPC_SHAPE_NULL);
}

/* Counts one more slot of a node without an encoder, if that needs no call and buffers[1] has
 * `room` bytes for its item. */
AIPC_INLINE bool aipc_builder_quickly(aipc_column *column, size_t room, bool valid) {
    aipc_vector *bits = &column->buffers[0], *items = &column->buffers[1];
    arrow_ipc_array *array = column->array;
    uint64_t at = (uint64_t)array->length;
    if (!AIPC_FOR_SPEED ||
        AIPC_UNLIKELY(items->size + room > items->capacity || (!valid && !bits->size)))
        return false;
    if (AIPC_UNLIKELY(bits->size) && !(at % 8)) {
        if (bits->size == bits->capacity) return false;
        bits->data[bits->size++] = 255;
    }
    array->length = (int64_t)at + 1;
    if (!valid) array->null_count++, bits->data[at / 8] ^= (uint8_t)(1 << at % 8);
    return true;
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_index(arrow_ipc_builder *node, int64_t index) {
    if (index > node->high)
        return AIPC_FAIL(&node->all->error, LIMIT, "the index type %s is full",
                         aipc_type_name(node->column->array->stored_type));
    AIPC_TRY(
        aipc_slot_integer(&node->all->to, &node->column->buffers[1], node->width, (uint64_t)index));
    return aipc_builder_slot(node, true);
}

/* The same, without a call where the index simply goes on the end. */
AIPC_INLINE arrow_ipc_status aipc_builder_quick_index(arrow_ipc_builder *node, uint32_t index) {
    if (index > node->high || node->encoder || !aipc_builder_quickly(node->column, 8, true))
        return aipc_builder_index(node, index);
    aipc_slot_store(&node->column->buffers[1], node->width, index);
    return ARROW_IPC_OK;
}

/* Makes a store's table ready for one more value. A small one is kept sparse, as most lookups then
 * end at their first entry. */
AIPC_NOINLINE arrow_ipc_status aipc_builder_table(aipc_appender *to, aipc_store *store) {
    const arrow_ipc_array *values = store->values.array;
    int64_t budget = aipc_store_budget(store->hashed < values->length ? values : NULL);
    int64_t spare = AIPC_FOR_SPEED && values->length < 1024 ? 3 * values->length : 0;
    return aipc_store_index(to, store, 1 + spare, &budget);
}

/* Finds or adds a value in an encoder's dictionary, and appends its index. */
static arrow_ipc_status aipc_builder_entry(arrow_ipc_builder *node, const arrow_ipc_array *value,
                                           int64_t budget) {
    aipc_store *store = node->inner->store;
    if (value->null_count) return aipc_builder_blank(node, true);
    if (store->idle) aipc_store_clear(store);
    AIPC_TRY(aipc_builder_table(&node->all->to, store));
    aipc_store_entry *entry = aipc_store_find(store, value, 0, &budget);
    if (!entry->place) {
        AIPC_TRY(aipc_store_add(&node->all->to, store, value, 0, 1));
        entry->place = (uint32_t)++store->hashed;
    }
    return aipc_builder_index(node, entry->place - 1);
}

/* Lengthens an encoder's last run if it has this value, or else starts one. */
static arrow_ipc_status aipc_builder_run(arrow_ipc_builder *node, const arrow_ipc_array *value,
                                         int64_t budget) {
    aipc_appender *to = &node->all->to;
    aipc_column *ends = node->column->children, *values = ends + 1;
    int64_t runs = ends->array->length, length = node->column->array->length;
    size_t width = ends->layout->width;
    AIPC_TRY(aipc_append_fits(to, length, 1, width));
    if (!runs || !aipc_same_slots(values->array, runs - 1, value, 0, 1, &budget)) {
        AIPC_TRY(aipc_append(to, values, value, 0, 1));
        if (!aipc_append_items(to, ends, 1, 1, width)) return ARROW_IPC_NO_MEMORY;
        ends->array->length = ++runs;
    }
    aipc_set_int_at(ends->buffers[1].data, (size_t)runs - 1, width, (uint64_t)length + 1);
    return aipc_builder_slot(node, true);
}

/* Moves the one value out of an encoder's inner node. */
static arrow_ipc_status aipc_builder_encode(arrow_ipc_builder *node) {
    arrow_ipc_builder *inner = node->inner;
    const arrow_ipc_array *value = inner->column->array;
    AIPC_TRY(aipc_builder_check_whole(inner));
    aipc_column_show_all(inner->column);
    int64_t budget = aipc_store_budget(value);
    AIPC_TRY(node->column->array->dictionary ? aipc_builder_entry(node, value, budget)
                                             : aipc_builder_run(node, value, budget));
    aipc_builder_settle(inner, true);
    return ARROW_IPC_OK;
}

AIPC_INLINE bool aipc_vector_holds(const aipc_vector *vector, const void *bytes) {
    return (uintptr_t)bytes - (uintptr_t)vector->data < vector->size;
}

/* Adds a string, or an item of fixed width, to a column's buffers. */
static arrow_ipc_status aipc_builder_put(aipc_building *all, aipc_column *column, const void *bytes,
                                         size_t size) {
    aipc_appender *to = &all->to;
    if (AIPC_UNLIKELY(aipc_vector_holds(&column->buffers[1], bytes) ||
                      aipc_vector_holds(&column->buffers[2], bytes))) {
        all->spare.size = 0;
        AIPC_TRY(aipc_vector_put(&all->core.memory, &all->spare, bytes, size, to->error));
        bytes = size ? (const void *)all->spare.data : "";
    }
    if (AIPC_SHAPE(column->layout) == AIPC_SHAPE_STRING)
        return aipc_slot_string(to, column, bytes, size);
    if (AIPC_SHAPE(column->layout) == AIPC_SHAPE_VIEW)
        return aipc_slot_view(to, column, bytes, size);
    return aipc_vector_put(&all->core.memory, &column->buffers[1], bytes, size, to->error);
}

/* Most words are short, and four loads that overlap cost less than a call. */
AIPC_INLINE bool aipc_same_short(const char *a, const char *b, size_t size) {
    if (AIPC_UNLIKELY(size > 16 || size < 4)) return !memcmp(a, b, size);
    size_t second = size >= 8 ? 4 : 0, last = size - 4;
    return !((aipc_host32(a) ^ aipc_host32(b)) |
             (aipc_host32(a + second) ^ aipc_host32(b + second)) |
             (aipc_host32(a + last - second) ^ aipc_host32(b + last - second)) |
             (aipc_host32(a + last) ^ aipc_host32(b + last)));
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_new_entry(arrow_ipc_builder *node,
                                                      aipc_store_entry *entry, const void *bytes,
                                                      size_t size) {
    aipc_store *store = node->inner->store;
    AIPC_TRY(aipc_builder_put(node->all, &store->values, bytes, size));
    for (int i = 1; i < store->values.layout->end; i++) aipc_column_show(&store->values, i);
    store->values.array->length = ++store->hashed;
    entry->place = (uint32_t)store->hashed;
    if (store->hashed < 1024) AIPC_TRY(aipc_builder_table(&node->all->to, store));
    return aipc_builder_quick_index(node, (uint32_t)store->hashed - 1);
}

/* As aipc_builder_entry, for a value that is bytes. The store has no nulls, and a ready table. */
AIPC_INLINE arrow_ipc_status aipc_builder_lookup(arrow_ipc_builder *node, aipc_store *store,
                                                 const void *bytes, size_t size) {
    const aipc_column *values = &store->values;
    aipc_store_entry *entries = AIPC_ITEMS(aipc_store_entry, store->table);
    size_t mask = store->table.size / sizeof *entries - 1;
    uint32_t hash = (uint32_t)aipc_hash_bytes(aipc_store_seed(store), bytes, size);
    size_t i = hash & mask;
    for (; entries[i].place; i = (i + 1) & mask) {
        if (entries[i].hash != hash) continue;
        uint32_t index = entries[i].place - 1;
        arrow_ipc_bytes known = aipc_bytes_at(values->field, values->layout, store->arrays, index);
        if (known.size == size && aipc_same_short(known.data, (const char *)bytes, size))
            return aipc_builder_quick_index(node, index);
    }
    entries[i].hash = hash;
    return aipc_builder_new_entry(node, &entries[i], bytes, size);
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_item(arrow_ipc_builder *node, const void *bytes,
                                                 size_t size) {
    arrow_ipc_status status = aipc_builder_put(node->all, node->column, bytes, size);
    return aipc_builder_end(node, status ? status : aipc_builder_slot(node, true));
}

/* Ends a public call by appending a string, or an item of fixed width, in its stored form. */
AIPC_NOINLINE arrow_ipc_status aipc_builder_bytes(arrow_ipc_builder *node, const void *bytes,
                                                  size_t size) {
    aipc_store *store = node->store;
    if (!AIPC_FOR_SPEED || !store || store->hashed != store->arrays->length ||
        store->arrays->null_count ||
        (size_t)store->hashed >= store->table.size / (2 * sizeof(aipc_store_entry)))
        return aipc_builder_item(node, bytes, size);
    return aipc_builder_end(node, aipc_builder_lookup(node->encoder, store, bytes, size));
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_any_word(arrow_ipc_builder *node, uint64_t bits) {
    uint8_t item[8] = {0};
    aipc_set_int_at(item, 0, node->width, bits);
    return aipc_builder_bytes(node, item, node->width);
}

/* The same as aipc_builder_bytes for an item of up to 8 bytes. */
AIPC_INLINE arrow_ipc_status aipc_builder_word(arrow_ipc_builder *node, uint64_t bits) {
    aipc_column *column = node->column;
    if (AIPC_UNLIKELY(node->encoder) || !aipc_builder_quickly(column, 8, true))
        return aipc_builder_any_word(node, bits);
    aipc_slot_store(&column->buffers[1], node->width, bits);
    return ARROW_IPC_OK;
}

/* == appenders =================================================================================
 * The public calls on builders.  Uses: builders.
 */

static arrow_ipc_status aipc_builder_init(aipc_building *all, arrow_ipc_builder *node,
                                          aipc_column *column) {
    const arrow_ipc_field *field = column->field;
    const aipc_layout *layout = column->layout;
    bool indices = column->array->dictionary != NULL;
    node->all = all;
    node->column = column;
    node->width = aipc_item_width(field, layout, 1);
    node->low = 1;
    if (!node->encoder) node->direct_type = column->array->stored_type;
    if (aipc_is_integer(column->array->stored_type)) {
        node->high = aipc_largest(column->array->stored_type);
        node->low = layout->kind == ARROW_IPC_KIND_UINT ? 0 : -node->high - 1;
    }
    if (indices || AIPC_SHAPE(layout) == AIPC_SHAPE_RUNS) {
        typedef struct {
            arrow_ipc_builder node;
            aipc_column column;
            arrow_ipc_array array;
        } stage;
        stage *inner = (stage *)aipc_arena_zeroed(&all->core.memory, &all->arena, 1, sizeof *inner,
                                                  &all->error);
        if (!inner) return ARROW_IPC_NO_MEMORY;
        AIPC_TRY(aipc_column_init(&all->core, &all->arena, &inner->column, &inner->array,
                                  indices ? field : &field->children[1], indices, &all->error));
        if (!indices) inner->array.dictionary = column->children[1].array->dictionary;
        aipc_stores_bind(&all->columns.stores, &inner->column);
        (node->inner = &inner->node)->encoder = node;
        if (indices) inner->node.store = &all->columns.stores.items[field->dictionary_slot];
        return aipc_builder_init(all, node->inner, &inner->column);
    }
    if (!column->array->child_count) return ARROW_IPC_OK;
    node->children = (arrow_ipc_builder *)aipc_arena_zeroed(
        &all->core.memory, &all->arena, (size_t)field->child_count, sizeof *node, &all->error);
    if (!node->children) return ARROW_IPC_NO_MEMORY;
    node->child_count = field->child_count;
    for (int i = 0; i < node->child_count; i++) {
        node->children[i].parent = node;
        AIPC_TRY(aipc_builder_init(all, &node->children[i], &column->children[i]));
    }
    return ARROW_IPC_OK;
}

AIPC_NOINLINE void aipc_builder_free_inner(aipc_memory *memory, arrow_ipc_builder *node) {
    for (; node->inner; node = node->inner) aipc_column_free(memory, node->inner->column);
    for (int i = 0; i < node->child_count; i++) aipc_builder_free_inner(memory, &node->children[i]);
}

static void aipc_builder_finish(aipc_core *core) {
    aipc_building *all = (aipc_building *)(void *)core;
    aipc_builder_free_inner(&core->memory, &all->root);
    aipc_columns_free(&core->memory, &all->columns);
    aipc_vector_free(&core->memory, &all->spare);
    aipc_vector_free(&core->memory, &all->schema.dictionaries);
    aipc_arena_free(&core->memory, &all->arena);
}

ARROW_IPC_API arrow_ipc_builder *arrow_ipc_builder_open(const arrow_ipc_schema *schema,
                                                        const arrow_ipc_memory_options *options,
                                                        arrow_ipc_error *error) {
    aipc_core *core = aipc_core_open(sizeof(aipc_building), options, error);
    aipc_building *all = (aipc_building *)(void *)core;
    if (!all) return NULL;
    core->finish = aipc_builder_finish;
    all->to.core = core;
    all->to.error = &all->error;
    arrow_ipc_status status =
        aipc_schema_copy(&core->memory, &all->arena, schema, &all->schema, &all->error);
    if (!status)
        status = aipc_columns_init(core, &all->arena, &all->columns, &all->schema, &all->error);
    if (!status) status = aipc_builder_init(all, &all->root, &all->columns.root);
    if (!aipc_core_settle(core, status, &all->error)) return &all->root;
    aipc_core_report(core, error);
    aipc_core_release(core);
    return NULL;
}

ARROW_IPC_API arrow_ipc_builder *arrow_ipc_builder_child_at(arrow_ipc_builder *builder, int index) {
    if (aipc_builder_status(builder)) return NULL;
    if (index < 0 || index >= builder->child_count) {
        (void)AIPC_FAIL(&builder->all->error, MISMATCH, "no child %d; there are %d", index,
                        builder->child_count);
        return aipc_builder_fail(builder, ARROW_IPC_MISMATCH), (arrow_ipc_builder *)NULL;
    }
    arrow_ipc_builder *child = &builder->children[index];
    while (AIPC_UNLIKELY(child->inner)) child = child->inner;
    return child;
}

ARROW_IPC_API arrow_ipc_builder *arrow_ipc_builder_child(arrow_ipc_builder *builder,
                                                         const char *name) {
    int index = 0;
    if (aipc_builder_status(builder)) return NULL;
    if (!name)
        aipc_misuse(&builder->all->core, "the child's name is NULL");
    else if (aipc_find_child(builder->column->field,
                             builder == &builder->all->root ? "column" : "member", name, &index,
                             &builder->all->error))
        aipc_builder_fail(builder, ARROW_IPC_MISMATCH);
    return arrow_ipc_builder_child_at(builder, index);
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_null(arrow_ipc_builder *node) {
    node = aipc_builder_outermost(node);
    if (node->parent && !node->column->field->required)
        return aipc_builder_end(node, aipc_builder_blank(node, true));
    (void)AIPC_FAIL(&node->all->error, MISMATCH, "a row or a required field cannot be null");
    return aipc_builder_fail_slot(node, ARROW_IPC_MISMATCH);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_null(arrow_ipc_builder *builder) {
    AIPC_TRY(aipc_builder_status(builder));
    aipc_column *column = builder->column;
    if (builder->direct_type < ARROW_IPC_INT8 ||
        builder->direct_type > ARROW_IPC_INTERVAL_DAY_TIME || builder->width > 8 ||
        column->field->required || !aipc_builder_quickly(column, 8, false))
        return aipc_builder_null(builder);
    aipc_slot_store(&column->buffers[1], builder->width, 0);
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_bool(arrow_ipc_builder *builder, bool value) {
    AIPC_TRY(aipc_builder_status(builder));
    aipc_column *column = builder->column;
    if (column->layout->kind != ARROW_IPC_KIND_BOOL)
        return aipc_builder_refuse(builder, false, "a bool");
    arrow_ipc_status status =
        aipc_slot_bit(&builder->all->to, &column->buffers[1], column->array->length, value);
    return aipc_builder_end(builder, status ? status : aipc_builder_slot(builder, true));
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_int64(arrow_ipc_builder *builder, int64_t value) {
    AIPC_TRY(aipc_builder_status(builder));
    aipc_column *column = builder->column;
    if (AIPC_LIKELY(builder->direct_type == ARROW_IPC_INT64) &&
        aipc_builder_quickly(column, 8, true))
        return aipc_slot_store(&column->buffers[1], 8, (uint64_t)value), ARROW_IPC_OK;
    if (AIPC_LIKELY(builder->direct_type == ARROW_IPC_INT32 && value == (int32_t)value) &&
        aipc_builder_quickly(column, 8, true))
        return aipc_slot_store(&column->buffers[1], 4, (uint64_t)value), ARROW_IPC_OK;
    if (value < builder->low || value > builder->high)
        return aipc_builder_refuse(builder, builder->low < builder->high, "the integer");
    return aipc_builder_word(builder, (uint64_t)value);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_uint64(arrow_ipc_builder *builder, uint64_t value) {
    if (value <= INT64_MAX) return arrow_ipc_append_int64(builder, (int64_t)value);
    AIPC_TRY(aipc_builder_status(builder));
    if (builder->column->array->stored_type == ARROW_IPC_UINT64)
        return aipc_builder_word(builder, value);
    return aipc_builder_refuse(builder, builder->low < builder->high, "the integer");
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_float(arrow_ipc_builder *builder, double value) {
    if (builder->column->layout->kind != ARROW_IPC_KIND_FLOAT)
        return aipc_builder_refuse(builder, false, "a float");
    uint64_t bits = aipc_host64(&value), size = bits & INT64_MAX;
    if (builder->width == 8) return aipc_builder_any_word(builder, bits);
    /* From these on, a finite number rounds to infinity. */
    if (size >= (builder->width == 4 ? 0x47EFFFFFF0000000u : 0x40EFFE0000000000u) &&
        size < 0x7FF0000000000000u)
        return aipc_builder_refuse(builder, true, "the number");
    if (builder->width == 2) return aipc_builder_any_word(builder, aipc_half_from_double(value));
    float narrow = (float)value;
    return aipc_builder_word(builder, aipc_host32(&narrow));
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_double(arrow_ipc_builder *builder, double value) {
    AIPC_TRY(aipc_builder_status(builder));
    aipc_column *column = builder->column;
    if (AIPC_UNLIKELY(builder->direct_type != ARROW_IPC_FLOAT64) ||
        !aipc_builder_quickly(column, 8, true))
        return aipc_builder_float(builder, value);
    aipc_slot_store(&column->buffers[1], 8, aipc_host64(&value));
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_decimal256(arrow_ipc_builder *builder,
                                                           arrow_ipc_int256 value, int32_t scale) {
    AIPC_TRY(aipc_builder_status(builder));
    const arrow_ipc_field *field = builder->column->field;
    bool decimal = builder->column->layout->kind == ARROW_IPC_KIND_DECIMAL;
    uint8_t item[32];
    if (decimal && aipc_wide_rescale(&value, (int64_t)field->scale - scale) &&
        aipc_wide_has_precision(value, field->precision) &&
        aipc_wide_store(item, builder->width, value))
        return aipc_builder_bytes(builder, item, builder->width);
    return aipc_builder_refuse(builder, decimal, "the decimal");
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_decimal(arrow_ipc_builder *node, int64_t value,
                                                    int32_t scale) {
    return arrow_ipc_append_decimal256(node, aipc_wide_from_int(value), scale);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_decimal(arrow_ipc_builder *builder, int64_t value,
                                                        int32_t scale) {
    AIPC_TRY(aipc_builder_status(builder));
    const arrow_ipc_field *field = builder->column->field;
    aipc_vector *items = &builder->column->buffers[1];
    if (!field->precision || scale != field->scale || builder->width > 16 ||
        aipc_magnitude(value) >= aipc_power_of_10(AIPC_MIN(field->precision, 19)) ||
        builder->encoder || !aipc_builder_quickly(builder->column, 16, true))
        return aipc_builder_decimal(builder, value, scale);
    uint64_t sign = 0 - (uint64_t)(value < 0);
    if (builder->width == 16) aipc_slot_store(items, 8, AIPC_BIG_ENDIAN ? sign : (uint64_t)value);
    aipc_slot_store(items, AIPC_MIN(builder->width, 8),
                    builder->width == 16 && !AIPC_BIG_ENDIAN ? sign : (uint64_t)value);
    return ARROW_IPC_OK;
}

/* Whether ticks in a field's own unit are a value of its type. */
AIPC_INLINE bool aipc_ticks_fit(const arrow_ipc_field *field, int64_t ticks) {
    if (field->type == ARROW_IPC_DATE32) return ticks == (int32_t)ticks;
    if (field->type == ARROW_IPC_DATE64) return aipc_is_whole_days(ticks);
    return field->type > ARROW_IPC_TIME64 ||
           (ticks >= 0 && ticks < aipc_ticks_per_day(field->unit));
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_time(arrow_ipc_builder *node, int64_t value,
                                                 arrow_ipc_unit unit) {
    const arrow_ipc_field *field = node->column->field;
    bool time = field->type >= ARROW_IPC_DATE32 && field->type <= ARROW_IPC_DURATION;
    if (time && aipc_convert_ticks(&value, unit, aipc_unit_of(field)) &&
        aipc_ticks_fit(field, value))
        return aipc_builder_word(node, (uint64_t)value);
    return aipc_builder_refuse(node, time, "the time");
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_time(arrow_ipc_builder *builder, int64_t value,
                                                     arrow_ipc_unit unit) {
    AIPC_TRY(aipc_builder_status(builder));
    const arrow_ipc_field *field = builder->column->field;
    if (unit != field->unit ||
        (field->type != ARROW_IPC_TIMESTAMP && field->type != ARROW_IPC_DURATION))
        return aipc_builder_time(builder, value, unit);
    return aipc_builder_word(builder, (uint64_t)value);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_interval(arrow_ipc_builder *builder,
                                                         arrow_ipc_interval value) {
    AIPC_TRY(aipc_builder_status(builder));
    bool interval = builder->column->layout->kind == ARROW_IPC_KIND_INTERVAL;
    int32_t day_time[2] = {value.days, (int32_t)(value.nanoseconds / 1000000)};
    if (interval && builder->width == 8 && !value.months &&
        day_time[1] * (int64_t)1000000 == value.nanoseconds)
        return aipc_builder_bytes(builder, day_time, 8);
    if (interval &&
        (builder->width == 16 || (builder->width == 4 && !value.days && !value.nanoseconds)))
        return aipc_builder_bytes(builder, &value, builder->width);
    return aipc_builder_refuse(builder, interval, "the interval");
}

/* Appends a string with offsets of `width` bytes to a node without an encoder, if there is room. */
AIPC_INLINE bool aipc_builder_string_quickly(aipc_column *column, size_t width, const void *bytes,
                                             size_t size) {
    aipc_vector *data = &column->buffers[2];
    size_t start = data->size;
    if (AIPC_UNLIKELY(!start || size > data->capacity - start || start + size > INT32_MAX) ||
        !aipc_builder_quickly(column, 8, true))
        return false;
    data->size = start + size;
    aipc_slot_store(&column->buffers[1], width, start + size);
    aipc_copy_short(data->data + start, bytes, size);
    return true;
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_string(arrow_ipc_builder *builder, const void *bytes,
                                                   size_t size) {
    const aipc_layout *layout = builder->column->layout;
    if (layout->kind != ARROW_IPC_KIND_TEXT && layout->kind != ARROW_IPC_KIND_BINARY)
        return aipc_builder_refuse(builder, false, "a string");
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_FIXED && size != builder->width)
        return aipc_builder_refuse(builder, true, "a string of another size");
    if (!bytes && size) return aipc_misuse(&builder->all->core, "the bytes to append are NULL");
    if (!bytes) bytes = "";
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_STRING && !builder->encoder &&
        aipc_builder_string_quickly(builder->column, builder->width, bytes, size))
        return ARROW_IPC_OK;
    if (AIPC_SHAPE(layout) != AIPC_SHAPE_VIEW || builder->encoder ||
        aipc_vector_holds(&builder->column->buffers[2], bytes) ||
        !aipc_builder_quickly(builder->column, 16, true))
        return aipc_builder_bytes(builder, bytes, size);
    return aipc_builder_end(builder,
                            aipc_slot_view(&builder->all->to, builder->column, bytes, size));
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_bytes(arrow_ipc_builder *builder, const void *bytes,
                                                      size_t size) {
    AIPC_TRY(aipc_builder_status(builder));
    if (AIPC_LIKELY(builder->direct_type == ARROW_IPC_UTF8 && bytes && size <= 32) &&
        aipc_builder_string_quickly(builder->column, 4, bytes, size))
        return ARROW_IPC_OK;
    if (builder->store && bytes && AIPC_SHAPE(builder->column->layout) == AIPC_SHAPE_STRING)
        return aipc_builder_bytes(builder, bytes, size);
    return aipc_builder_string(builder, bytes, size);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_text(arrow_ipc_builder *builder, const char *text) {
    return text ? arrow_ipc_append_bytes(builder, text, aipc_text_size(text))
                : arrow_ipc_append_null(builder);
}

AIPC_NOINLINE arrow_ipc_status aipc_builder_any_nested(arrow_ipc_builder *node) {
    if (AIPC_SHAPE(node->column->layout) < AIPC_SHAPE_LIST)
        return aipc_builder_refuse(node, false, "a nested value");
    return aipc_builder_end(node, aipc_builder_nested(node, true));
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_nested(arrow_ipc_builder *builder) {
    AIPC_TRY(aipc_builder_status(builder));
    aipc_column *column = builder->column;
    if (AIPC_UNLIKELY(AIPC_SHAPE(column->layout) != AIPC_SHAPE_LIST || !column->buffers[1].size))
        return aipc_builder_any_nested(builder);
    int64_t end = column->children->array->length;
    if (AIPC_UNLIKELY(end > INT32_MAX || builder->encoder) ||
        !aipc_builder_quickly(column, 8, true))
        return aipc_builder_any_nested(builder);
    builder->children->taken = end;
    aipc_slot_store(&column->buffers[1], builder->width, (uint64_t)end);
    return ARROW_IPC_OK;
}

/* Fails if a slot under `node` is half made. For the root, it first counts the rows. */
AIPC_APART arrow_ipc_status aipc_builder_pause(arrow_ipc_builder *node) {
    aipc_building *all = node->all;
    for (int i = 0; node == &all->root && i < node->child_count; i++) {
        const aipc_column *first = node->children->column, *column = node->children[i].column;
        node->children[i].taken = node->column->array->length = first->array->length;
        if (column->array->length != first->array->length)
            return AIPC_FAIL(&all->error, MISUSE,
                             "column \"%s\" has %lld values, but column \"%s\" has %lld",
                             column->field->name, (long long)column->array->length,
                             first->field->name, (long long)first->array->length);
    }
    return aipc_builder_check_whole(node);
}

/* Whether an array holds the plain values of an encoder, and not its indices or runs. */
AIPC_APART bool aipc_builder_is_plain(const arrow_ipc_builder *encoder,
                                      const arrow_ipc_array *array) {
    if (encoder->column->array->dictionary) return !array->dictionary;
    return array->field ? array->stored_type != ARROW_IPC_RUN_END : array->child_count != 2;
}

static arrow_ipc_status aipc_builder_encoded(aipc_appender *to, aipc_column *column,
                                             const aipc_span *span) {
    aipc_store *store = &to->stores->items[span->field->dictionary_slot];
    const arrow_ipc_array *source = span->array->dictionary;
    if (source && store->idle) {
        if (source->version != store->version || (uintptr_t)source->owner != store->origin)
            aipc_store_clear(store);
        store->idle = false;
    }
    return aipc_append_encoded(to, column, span);
}

static arrow_ipc_status aipc_builder_array(arrow_ipc_builder *node, const arrow_ipc_array *array) {
    aipc_building *all = node->all;
    aipc_appender to = aipc_columns_appender(&all->core, &all->columns, false, true, &all->error);
    to.encode = aipc_builder_encoded;
    while (node->inner && aipc_builder_is_plain(node, array)) node = node->inner;
    int64_t step = node->encoder && array->length > 0 ? 1 : array->length, slot = 0;
    do {
        AIPC_TRY(aipc_append(&to, node->column, array, slot, step));
        aipc_builder_settle(node, false);
        if (node->encoder && step) AIPC_TRY(aipc_builder_encode(node->encoder));
    } while ((slot += step) < array->length);
    return ARROW_IPC_OK;
}

/* Fails if a row or a required field has more than `allowed` nulls. */
static arrow_ipc_status aipc_builder_check_nulls(arrow_ipc_builder *node, int64_t allowed) {
    if (node->column->array->null_count > allowed &&
        (!node->parent || node->column->field->required)) {
        (void)AIPC_FAIL(&node->all->error, MISMATCH, "a row or a required field cannot be null");
        return aipc_builder_fail(node, ARROW_IPC_MISMATCH);
    }
    for (int i = 0; !node->parent && i < node->child_count; i++)
        AIPC_TRY(aipc_builder_check_nulls(&node->children[i], 0));
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_append_array(arrow_ipc_builder *builder,
                                                      const arrow_ipc_array *array) {
    AIPC_TRY(aipc_builder_status(builder));
    aipc_core *core = &builder->all->core;
    arrow_ipc_builder *node = aipc_builder_outermost(builder);
    if (!array || array->field == &aipc_no_field)
        return aipc_misuse(core, "the array is missing: its source failed");
    if (array->owner == core) return aipc_misuse(core, "a builder cannot take its own arrays");
    if (aipc_builder_pause(node)) return aipc_builder_fail(node, ARROW_IPC_MISUSE);
    int64_t nulls = node->column->array->null_count;
    arrow_ipc_status status = aipc_builder_array(node, array);
    if (!status) return aipc_builder_check_nulls(node, nulls);
    /* Unless they were plain values for a dictionary, the message names this column already. */
    bool named = node->parent && !(node->inner && aipc_builder_is_plain(node, array));
    return aipc_builder_fail(named ? node->parent : node, status);
}

ARROW_IPC_API const arrow_ipc_array *arrow_ipc_builder_columns(arrow_ipc_builder *builder) {
    if (aipc_builder_status(builder)) return &aipc_no_array;
    arrow_ipc_builder *root = &builder->all->root;
    if (aipc_builder_pause(root)) return aipc_builder_fail(root, ARROW_IPC_MISUSE), &aipc_no_array;
    aipc_column_show_all(root->column);
    return root->column->array;
}

/* A table that was well used keeps its size, which spares the next batch all rehashing. */
static void aipc_builder_forget(aipc_store *store) {
    size_t kept = (size_t)store->hashed > store->table.size / 256 ? store->table.size : 0;
    aipc_store_clear(store);
    if (kept) memset(store->table.data, 0, store->table.size = kept);
}

ARROW_IPC_API void arrow_ipc_builder_reset(arrow_ipc_builder *builder) {
    if (aipc_builder_status(builder)) return;
    aipc_stores *stores = &builder->all->columns.stores;
    aipc_builder_settle(&builder->all->root, true);
    bool nested = false;
    for (size_t i = 0; i < stores->count; i++) {
        const aipc_store *store = &stores->items[i];
        if (store->outer && store->values.field->ordered) return; /* it points into the others */
        nested |= store->outer;
    }
    for (size_t i = 0; i < stores->count; i++) {
        aipc_store *store = &stores->items[i];
        if (store->values.field->ordered) continue;
        if (!nested && store->version && !store->remap.size && !store->hashed &&
            store->source_length && store->source_length == store->arrays->length)
            store->idle = true;
        else
            aipc_builder_forget(store);
    }
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_builder_close(arrow_ipc_builder *builder,
                                                       arrow_ipc_error *error) {
    if (!builder) return aipc_core_report(NULL, error);
    aipc_core *core = &builder->all->core;
    bool root = builder == &builder->all->root;
    if (!root) aipc_misuse(core, "only a schema's builder can be closed, not its children");
    arrow_ipc_status status = aipc_core_report(core, error);
    if (root) aipc_core_release(core);
    return status;
}

/* == sources ===================================================================================
 * Any input as a window of bytes at a position.  Uses: memory, files.
 * Input in memory is all one window. Other input is read into an inbox, which a request may move
 * and which grows only as fast as bytes arrive. Input without a size is never read ahead.
 */

/* Only a file can have a size and yet be outside the window. */
#ifdef ARROW_IPC_NO_STDIO
#define AIPC_FILES 0
#else
#define AIPC_FILES 1
#endif

struct aipc_source;

/* One read, of at least a byte unless the input ends or waits. */
typedef arrow_ipc_status (*aipc_source_read_fn)(struct aipc_source *source, int64_t at, void *to,
                                                size_t size, size_t *got, arrow_ipc_error *error);

typedef struct aipc_source {
    const uint8_t *bytes; /* what the last request found, until the next */
    size_t has;
    aipc_memory *memory;
    const uint8_t *window;
    int64_t window_at;
    size_t window_size;
    int64_t size;             /* -1 if the input can only be read in order */
    aipc_source_read_fn read; /* NULL if all is in the window */
    /* aipc_source_fill, wherever there is a `read`: a program that reads only memory drops it. */
    arrow_ipc_status (*fill)(struct aipc_source *source, int64_t at, size_t size,
                             arrow_ipc_error *error);
    void (*close)(struct aipc_source *source);
    aipc_vector inbox;
    size_t ahead, most_ahead; /* bytes to read beyond a request */
    size_t proven;            /* the largest inbox that a batch has taken away */
    bool open_ended;          /* it is pushed, and more may come */
    bool stops_at_marker;     /* it may be a socket */
    void *user;
    arrow_ipc_read_fn callback;
    arrow_ipc_buffer fragment; /* what is left of the last push */
#ifndef ARROW_IPC_NO_STDIO
    aipc_file file;
    int64_t start, position; /* of a FILE * */
#endif
} aipc_source;

AIPC_APART void aipc_source_hold(aipc_source *source, const void *bytes, size_t size) {
    source->window = (const uint8_t *)(size ? bytes : aipc_zeros);
    source->size = (int64_t)(source->window_size = size);
    source->read = NULL;
}

AIPC_INLINE bool aipc_source_is_file(const aipc_source *source) {
    return AIPC_FILES && source->size >= 0;
}

/* Sets `bytes` and `has` to what the window holds from `at` on. */
AIPC_BULKY void aipc_source_look(aipc_source *source, int64_t at) {
    uint64_t skip = (uint64_t)(at - source->window_at);
    size_t passed = (size_t)AIPC_MIN(skip, source->window_size);
    source->bytes = source->window + passed;
    source->has = source->window_size - passed;
}

/* Makes room for more of a window that is to reach `wanted` bytes. */
static arrow_ipc_status aipc_source_grow(aipc_source *source, size_t wanted,
                                         arrow_ipc_error *error) {
    aipc_memory *memory = source->memory;
    aipc_vector *inbox = &source->inbox;
    size_t earned =
        aipc_add_sizes(AIPC_MAX(source->proven, 32768), aipc_size_of(inbox->capacity, 2));
    size_t roomy = memory->block ? wanted : AIPC_MAX(aipc_grown(inbox->capacity, wanted), 1000);
    /* A block is a limit in itself, but a file held whole has no size to ask it for. */
    if (memory->block && wanted == SIZE_MAX) roomy = aipc_grown(inbox->capacity, 0);
    size_t capacity =
        aipc_source_is_file(source) || memory->block ? roomy : AIPC_MIN(roomy, earned);
    void *data = aipc_resize(memory, inbox->data, inbox->capacity, capacity, error);
    if (!data) return ARROW_IPC_NO_MEMORY;
    source->window = inbox->data = (uint8_t *)data;
    inbox->capacity = capacity;
    return ARROW_IPC_OK;
}

/* Starts the window at `at`, where the source looks, and reads until it has `size` bytes or no more
 * come. */
AIPC_NOINLINE arrow_ipc_status aipc_source_fill(aipc_source *source, int64_t at, size_t size,
                                                arrow_ipc_error *error) {
    size_t wanted = size;
    if (source->has && source->bytes != source->window)
        memmove(source->inbox.data, source->bytes, source->has);
    if (aipc_source_is_file(source)) { /* reading on doubles the stride, and a jump shortens it */
        bool reads_on = (uint64_t)(at - source->window_at) <= source->window_size;
        source->ahead = AIPC_MIN(reads_on ? 2 * source->ahead + 2048 : 2048, source->most_ahead);
        wanted = aipc_clamp_size((uint64_t)AIPC_MAX(source->size - at, 0));
        wanted = AIPC_MIN(wanted, aipc_add_sizes(size, source->ahead));
    }
    source->window_at = at;
    source->window_size = source->has;
    for (size_t got = 1; got && source->window_size < AIPC_MIN(size, wanted);
         source->window_size += got) {
        size_t have = source->window_size;
        if (source->inbox.capacity < (aipc_source_is_file(source) ? wanted : have + 1))
            AIPC_TRY(aipc_source_grow(source, wanted, error));
        AIPC_TRY(source->read(source, at + (int64_t)have, source->inbox.data + have,
                              AIPC_MIN(wanted, source->inbox.capacity) - have, &got, error));
    }
    source->bytes = source->window;
    source->has = source->window_size;
    return ARROW_IPC_OK;
}

AIPC_INLINE void aipc_source_read_with(aipc_source *source, aipc_source_read_fn read) {
    source->read = read;
    source->fill = aipc_source_fill;
}

/* Finds `size` bytes or more at `at`; fewer if the input ends or waits. Input that is read in order
 * allows `at` from the start of the window to its end. */
AIPC_BULKY arrow_ipc_status aipc_source_ask(aipc_source *source, int64_t at, size_t size,
                                            arrow_ipc_error *error) {
    aipc_source_look(source, at);
    if (AIPC_LIKELY(source->has >= size) || !source->read) return ARROW_IPC_OK;
    return source->fill(source, at, size, aipc_if_said(error));
}

/* Copies bytes that input with a size is known to have, leaving the window as it is. */
AIPC_NOINLINE arrow_ipc_status aipc_source_copy(aipc_source *source, int64_t at, uint8_t *to,
                                                size_t size, arrow_ipc_error *error) {
    aipc_source_look(source, at);
    size_t done = AIPC_MIN(source->has, size);
    if (done) memcpy(to, source->bytes, done);
    for (size_t got; AIPC_FILES && done < size; done += got) {
        AIPC_TRY(source->read(source, at + (int64_t)done, to + done, size - done, &got, error));
        if (!got) return AIPC_FAIL(error, IO, "the file became shorter while it was read");
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_read_callback(aipc_source *source, int64_t at, void *to, size_t size,
                                           size_t *got, arrow_ipc_error *error) {
    ptrdiff_t result = source->callback(source->user, to, AIPC_MIN(size, (size_t)PTRDIFF_MAX));
    *got = (size_t)result;
    if (result >= 0 && *got <= size) return ARROW_IPC_OK;
    return AIPC_FAIL(error, IO, "the read callback failed at byte %lld", (long long)at);
}

static arrow_ipc_status aipc_read_fragment(aipc_source *source, int64_t at, void *to, size_t size,
                                           size_t *got, arrow_ipc_error *error) {
    arrow_ipc_buffer *fragment = &source->fragment;
    (void)at, (void)error;
    if (!(*got = AIPC_MIN(size, fragment->size))) return ARROW_IPC_OK;
    memcpy(to, fragment->data, *got);
    fragment->data = (const uint8_t *)fragment->data + *got;
    fragment->size -= *got;
    return ARROW_IPC_OK;
}

#ifndef ARROW_IPC_NO_STDIO
static arrow_ipc_status aipc_read_file(aipc_source *source, int64_t at, void *to, size_t size,
                                       size_t *got, arrow_ipc_error *error) {
    return aipc_file_read(&source->file, source->size < 0 ? -1 : at, to, size, got, error);
}

static void aipc_close_file(aipc_source *source) { aipc_file_close(&source->file); }

static void aipc_close_map(aipc_source *source) {
    aipc_file_unmap(source->window, source->window_size);
}

static arrow_ipc_status aipc_read_stdio(aipc_source *source, int64_t at, void *to, size_t size,
                                        size_t *got, arrow_ipc_error *error) {
    FILE *file = (FILE *)source->user;
    /* Seeking throws the stream's buffer away, so padding is read over. */
    while (source->position >= 0 && at > source->position && at - source->position < 64 &&
           getc(file) != EOF)
        source->position++;
    if (at != source->position && !aipc_stdio_seek(file, source->start + at, SEEK_SET))
        return aipc_file_fail(error, "seek in", NULL);
    while (!(*got = fread(to, 1, size, file)) && ferror(file)) {
        if (errno != EINTR) return aipc_file_fail(error, "read", NULL);
        clearerr(file);
    }
    source->position = at + (int64_t)*got;
    return ARROW_IPC_OK;
}
#endif

/* == framing ===================================================================================
 * Finding one message in a source, in the current framing or that before 0.15.
 * Uses: flatbuffers, sources.  Asking again for a message that waited costs constant time.
 */

enum {
    AIPC_MESSAGE_SCHEMA = 1, /* these five are the tags of Message.fbs */
    AIPC_MESSAGE_DICTIONARY,
    AIPC_MESSAGE_BATCH,
    AIPC_MESSAGE_TENSOR,
    AIPC_MESSAGE_SPARSE_TENSOR,
    AIPC_MESSAGE_MARKER, /* the end marker */
    AIPC_MESSAGE_NONE,   /* the input ends between messages */
    AIPC_MESSAGE_WAIT    /* more must be pushed */
};

enum { AIPC_VERSION_4 = 3, AIPC_VERSION_5 = 4 };

#define AIPC_CONTINUATION 0xFFFFFFFFu
#define AIPC_MAX_METADATA ((size_t)256 << 20)
#define AIPC_MAGIC "ARROW1"

typedef struct {
    aipc_flat flat;
    aipc_table root, header;
    int type, version;
    int64_t at, body_at, body_size; /* the next message is at body_at + body_size */
    const uint8_t *body;            /* NULL if it is left in the file, to be read in parts */
} aipc_message;

/* Reads a bare Message flatbuffer. */
AIPC_INLINE arrow_ipc_status aipc_message_parse(aipc_message *message, const uint8_t *bytes,
                                                size_t size, arrow_ipc_error *error) {
    aipc_flat flat;
    aipc_table root = aipc_flat_root(&flat, bytes, size);
    message->version = aipc_flat_int(&flat, &root, 0, 2);
    message->type = aipc_flat_int(&flat, &root, 1, 1);
    message->header = aipc_flat_table(&flat, &root, 2);
    message->body_size = aipc_flat_long(&flat, &root, 3);
    message->flat = flat;
    message->root = root;
    if (flat.damaged) return aipc_flat_fail(error);
    if (message->version != AIPC_VERSION_5 && message->version != AIPC_VERSION_4)
        return AIPC_FAIL(error, UNSUPPORTED,
                         "metadata version V%d cannot be read: only V4 and V5 can",
                         message->version + 1);
    if (!message->header.at) return AIPC_FAIL(error, MALFORMED, "the message has no header");
    if (message->type < AIPC_MESSAGE_SCHEMA || message->type > AIPC_MESSAGE_SPARSE_TENSOR)
        return AIPC_FAIL(error, UNSUPPORTED, "message type %d is unknown", message->type);
    if (message->body_size < 0)
        return AIPC_FAIL(error, MALFORMED, "the body length, %lld, is negative",
                         (long long)message->body_size);
    return ARROW_IPC_OK;
}

/* The same out of line, for all but the framer. */
AIPC_APART arrow_ipc_status aipc_message_read(aipc_message *message, const uint8_t *bytes,
                                              size_t size, arrow_ipc_error *error) {
    return aipc_message_parse(message, bytes, size, error);
}

AIPC_INLINE bool aipc_has_old_framing(const aipc_message *message) {
    return message->body_at - message->at - message->flat.size == 4;
}

/* The source lacks bytes of a message: it waits, or it is cut off. */
AIPC_NOINLINE arrow_ipc_status aipc_frame_short(const aipc_source *source, aipc_message *message,
                                                const char *part, arrow_ipc_error *error) {
    message->type = source->open_ended ? AIPC_MESSAGE_WAIT : AIPC_MESSAGE_NONE;
    if (source->open_ended || !part) return ARROW_IPC_OK;
    return AIPC_FAIL(
        error, TRUNCATED,
        "the input is truncated, or a length is wrong: it ends inside a message's %s; the "
        "`recover` option or `arrowipc repair` keeps the whole batches",
        part);
}

AIPC_INLINE bool aipc_source_ends_before(const aipc_source *source, int64_t at, uint64_t size) {
    return aipc_source_is_file(source) && size > (uint64_t)(source->size - at);
}

/* The source looks at the start of the message, and has its `head`. */
AIPC_INLINE arrow_ipc_status aipc_frame_body(aipc_source *source, size_t head,
                                             aipc_message *message, arrow_ipc_error *error) {
    uint64_t whole = head + (uint64_t)message->body_size;
    if (source->has < whole) {
        if (aipc_source_ends_before(source, message->at, whole))
            return aipc_frame_short(source, message, "body", error);
        if (aipc_source_is_file(source) && message->body_size > (source->memory->block ? 0 : 32768))
            return ARROW_IPC_OK;
        AIPC_TRY(aipc_source_ask(source, message->at, aipc_clamp_size(whole), error));
        if (source->has < whole) return aipc_frame_short(source, message, "body", error);
        message->flat.data = source->bytes + head - message->flat.size;
    }
    message->body = source->bytes + head;
    return ARROW_IPC_OK;
}

/* The message at `at`. It points into the window, so it lasts until the next request. */
static arrow_ipc_status aipc_frame(aipc_source *source, int64_t at, size_t max_metadata,
                                   aipc_message *message, arrow_ipc_error *error) {
    size_t prefix = 0;
    uint32_t size;
    message->at = message->body_at = at;
    message->body_size = 0;
    message->body = NULL;
    do {
        AIPC_TRY(aipc_source_ask(source, at, prefix += 4, error));
        if (source->has < prefix)
            return aipc_frame_short(source, message, source->has ? "prefix" : NULL, error);
        size = aipc_load32(source->bytes + prefix - 4);
    } while (size == AIPC_CONTINUATION && prefix == 4);
    if (size >> 31) return AIPC_FAIL(error, MALFORMED, "the metadata length is negative");
    message->body_at = at + (int64_t)(prefix + size);
    if (!size) return message->type = AIPC_MESSAGE_MARKER, ARROW_IPC_OK;
    if (size > max_metadata)
        return AIPC_FAIL(error, LIMIT, "the metadata length, %u, exceeds max_metadata, %zu",
                         (unsigned)size, max_metadata);
    if (!aipc_source_ends_before(source, at, prefix + size))
        AIPC_TRY(aipc_source_ask(source, at, prefix + size, error));
    if (source->has < prefix + size) return aipc_frame_short(source, message, "metadata", error);
    AIPC_TRY(aipc_message_parse(message, source->bytes + prefix, size, error));
    return aipc_frame_body(source, prefix + size, message, error);
}

/* What input is that starts with these `size` bytes, at least 4, if it is known not to be Arrow. */
AIPC_SHARED const char *aipc_other_format(const uint8_t *bytes, size_t size) {
#ifndef ARROW_IPC_NO_MESSAGES
    static const char *const known[][2] = {
        {"PAR1", "a Parquet file"},
        {"FEA1", "a Feather version 1 file"},
        {"\x1F\x8B\x08", "gzip data: unpack it with gunzip first"},
        {"\x28\xB5\x2F\xFD", "a Zstd frame: unpack it first"},
        {"\x04\x22\x4D\x18", "an LZ4 frame: unpack it first"},
        {"\xFD\x37zX", "xz data: unpack it first"},
        {"PK\x03\x04", "a zip archive"},
        {"\xEF\xBB\xBF", "text, such as CSV or JSON"},
        {"version https://git-lfs", "a Git LFS pointer: fetch the file with git lfs pull"}};
    for (size_t i = 0; i < AIPC_COUNT(known); i++)
        if (!memcmp(bytes, known[i][0], AIPC_MIN(size, aipc_text_size(known[i][0]))))
            return known[i][1];
#endif
    (void)size;
    for (size_t i = 0; i < 4; i++)
        if (bytes[i] < '\t' || bytes[i] > 0xF4) return NULL;
    return "text, such as CSV or JSON";
}

/* == batches ===================================================================================
 * One record batch or dictionary: opening its metadata, and holding its memory.
 * Uses: handles, schema wire, appending, framing.
 * The reader's state is here, as batches share it and may outlive the reader's close.
 */

/* Counts of what a batch lists, before some column or for all. */
typedef struct {
    uint32_t nodes, buffers, views;
    uint32_t old_bitmaps; /* validity slots that unions and runs have in V4 only */
} aipc_counts;

/* The columns that a reader shows. */
typedef struct {
    const arrow_ipc_schema *shown;
    const arrow_ipc_field *root;
    const int *columns;              /* their indices in the input, or NULL for all in order */
    const arrow_ipc_field **by_name; /* sorted, once lookups have paid for it */
    size_t lookups;
} aipc_selection;

typedef struct {
    arrow_ipc_batch *batch; /* NULL until it is sent or needed */
    aipc_counts counts;
    bool sent;
    bool outer; /* its values hold other dictionaries */
} aipc_dictionary;

enum { AIPC_AT_START, AIPC_IN_STREAM, AIPC_AFTER_MARKER, AIPC_IN_FILE, AIPC_AT_END };

struct arrow_ipc_reader {
    aipc_core core;
    arrow_ipc_read_options options; /* with the limits filled in */
    aipc_source source;
    aipc_arena arena; /* for what lasts as long as the schema */
    aipc_schema schema;
    aipc_selection all, *selection; /* NULL until there is a schema */
    aipc_counts *starts;            /* for each column of the input, and for their end */
    aipc_dictionary *dictionaries;  /* by slot */
    uint64_t dictionaries_seen;
    arrow_ipc_batch *batch;   /* the current one, or one to reuse */
    size_t held, held_source; /* decompressed bytes, and those they came from */
    aipc_vector decoders, tasks;
    aipc_flat_list blocks, dictionary_blocks; /* of the footer */
    int64_t at, content_end; /* of the next message; of the last that was not a marker */
    int64_t next_index, dropped;
    int64_t footer_at;
    uint32_t dictionaries_taken;
    int unchecked_fetches; /* left until a long footer's blocks are checked together */
    int state;
    bool swap, is_file, has_footer, has_tensors, needs_more;
    bool old_framing, bare_marker; /* of the stream's schema; the last marker was just zeros */
    bool trailing;                 /* bytes after the end were ignored */
    bool joined;                   /* a further stream has followed the first */
    /* For messages that come framed already: gives the next; copies what a batch borrows. */
    arrow_ipc_status (*next_message)(arrow_ipc_reader *reader, aipc_message *message,
                                     arrow_ipc_error *error);
    arrow_ipc_status (*keep_batch)(arrow_ipc_batch *batch, arrow_ipc_error *error);
    /* Set if batches come not from messages but from `source.user`, which `source.close` ends. */
    arrow_ipc_status (*import)(arrow_ipc_reader *reader, bool *found, arrow_ipc_error *error);
    void *extension; /* state of a later section, with the call that frees it at close */
    void (*close_extension)(arrow_ipc_reader *reader);
};

typedef struct aipc_hold {
    struct aipc_hold *next;
    arrow_ipc_batch *dictionary;
} aipc_hold;

/* Followed by its arrays, the columns first, and then by a byte for each column: it is loaded. */
struct arrow_ipc_batch {
    arrow_ipc_reader *reader;
    aipc_selection *selection; /* NULL in a dictionary */
    arrow_ipc_array *arrays;
    uint8_t *loaded;
    arrow_ipc_codec codec;
    bool old_version, swap;
    bool wanted_whole; /* the batch before had all its columns loaded */
    bool direct;       /* a buffer at a multiple of 8 is usable where it is */
    bool frozen;       /* it holds the reader's core, its `inbox` and its `holds` */
    bool retained;     /* by the caller, at some time */

    const uint8_t *nodes, *buffers, *body;
    const uint32_t *view_starts; /* data buffers before each view field, and in all */
    uint32_t buffer_count;
    uint32_t loads; /* columns asked for while the body was in the file */
    arrow_ipc_metadata metadata;

    size_t size, references;
    size_t held, held_source;
    aipc_hold *holds;
    aipc_column *grown; /* a dictionary's values, once there was a delta */
    void *content;      /* of a batch that was not read but made, with the call that frees it */
    void (*free_content)(arrow_ipc_batch *batch);
    aipc_arena arena;
    aipc_vector inbox;

    arrow_ipc_array root;
    int64_t index, at, body_at, body_size;
    int64_t rows_taken; /* by arrow_ipc_read_rows */
    uint64_t serial;    /* of a dictionary */
};

static void aipc_count_field(const arrow_ipc_field *field, bool values, aipc_counts *counts) {
    const aipc_layout *layout = &aipc_layouts[aipc_stored_type(field, values)];
    counts->nodes++;
    counts->buffers += (uint32_t)(layout->end - layout->first);
    counts->views += AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW;
    counts->old_bitmaps += AIPC_SHAPE(layout) >= AIPC_SHAPE_SPARSE;
    for (int i = 0; i < aipc_child_count(field, layout); i++)
        aipc_count_field(&field->children[i], false, counts);
}

AIPC_INLINE uint32_t aipc_view_count(const aipc_counts *counts) {
    return AIPC_EXTRA_LAYOUTS ? counts->views : 0;
}

static arrow_ipc_batch *aipc_batch_new(arrow_ipc_reader *reader, size_t nodes, size_t columns,
                                       arrow_ipc_error *error) {
    size_t size = aipc_add_sizes(sizeof(arrow_ipc_batch) + columns,
                                 aipc_size_of(nodes, sizeof(arrow_ipc_array)));
    aipc_memory *memory = &reader->core.memory;
    /* It may fit the spare bytes that came with the reader. */
    bool inside = AIPC_FOR_SPEED && !reader->arena.first && size <= reader->arena.left;
    arrow_ipc_batch *batch =
        (arrow_ipc_batch *)(inside ? aipc_arena_take(memory, &reader->arena, size, error)
                                   : aipc_resize(memory, NULL, 0, size, error));
    if (!batch) return NULL;
    aipc_zero(batch, sizeof *batch);
    batch->reader = reader;
    batch->size = inside ? 0 : size;
    batch->references = 1;
    batch->root.children = batch->arrays = (arrow_ipc_array *)(void *)(batch + 1);
    batch->root.child_count = (int)columns;
    batch->root.owner = &reader->core;
    batch->root.stored_type = ARROW_IPC_STRUCT;
    batch->loaded = (uint8_t *)memset(batch->arrays + nodes, 0, columns);
    return batch;
}

AIPC_INLINE void aipc_batch_drop_held(arrow_ipc_batch *batch) {
    if (!AIPC_CODECS || !batch->held_source) return;
    aipc_atomic_add(&batch->reader->held, 0 - batch->held);
    aipc_atomic_add(&batch->reader->held_source, 0 - batch->held_source);
    batch->held = batch->held_source = 0;
}

static void aipc_batch_release(arrow_ipc_batch *batch) {
    if (!batch || !aipc_drop_reference(&batch->references)) return;
    aipc_core *core = &batch->reader->core;
    bool frozen = batch->frozen;
    for (aipc_hold *hold = batch->holds; AIPC_DICTIONARIES && hold; hold = hold->next)
        aipc_batch_release(hold->dictionary);
    if (batch->free_content) batch->free_content(batch);
    aipc_batch_drop_held(batch);
    aipc_vector_free(&core->memory, &batch->inbox);
    if (batch->arena.first) aipc_arena_free(&core->memory, &batch->arena);
    if (batch->size) aipc_free(&core->memory, batch, batch->size);
    if (frozen) aipc_core_release(core);
}

/* Ends the life of the batch in *slot, and leaves it there only if it can be reused. */
AIPC_INLINE void aipc_batch_end(arrow_ipc_batch **slot) {
    arrow_ipc_batch *batch = *slot;
    if (!batch) return;
    if (batch->frozen || batch->content || aipc_atomic_load(&batch->references) > 1) {
        aipc_batch_release(batch);
        *slot = NULL;
        return;
    }
    aipc_batch_drop_held(batch);
    aipc_arena_reset(&batch->reader->core.memory, &batch->arena);
    if (AIPC_FOR_SPEED && batch->loads) {
        int loaded = 0;
        while (loaded < batch->root.child_count && batch->loaded[loaded]) loaded++;
        batch->wanted_whole = loaded == batch->reader->schema.root.child_count;
    }
    memset(batch->loaded, 0, (size_t)batch->root.child_count);
    batch->grown = NULL;
    batch->root.length = batch->rows_taken = 0;
}

AIPC_NOINLINE void *aipc_batch_take(arrow_ipc_batch *batch, size_t size, arrow_ipc_error *error) {
    return aipc_arena_take(&batch->reader->core.memory, &batch->arena, size, error);
}

/* Puts the batch in front of the place that a message names. */
AIPC_COLD arrow_ipc_status aipc_say_batch(arrow_ipc_error *error, const arrow_ipc_batch *batch,
                                          arrow_ipc_status status) {
    if (!aipc_lacks_offset(error)) return status; /* a dictionary has said where it is */
    error->offset = batch->at;
    aipc_say_place(error, batch->selection ? "batch" : "dictionary", batch->index);
    return status;
}

AIPC_COLD arrow_ipc_status aipc_say_column(arrow_ipc_error *error, const arrow_ipc_batch *batch,
                                           const arrow_ipc_field *field, arrow_ipc_status status) {
    if (aipc_lacks_offset(error)) aipc_say_field(error, field, status);
    return aipc_say_batch(error, batch, status);
}

AIPC_COLD arrow_ipc_status aipc_wrong_length(const arrow_ipc_batch *batch,
                                             const arrow_ipc_array *array, arrow_ipc_error *error) {
    return AIPC_FAIL(error, MALFORMED, "its length is %lld in a batch of %lld rows",
                     (long long)array->length, (long long)batch->root.length);
}

static bool aipc_is_word(arrow_ipc_bytes text, const char *word, size_t size) {
    size_t same = 0;
    while (same < size && text.size == size && (text.data[same] | 32) == (word[same] | 32)) same++;
    return same == size;
}

/* Reads a message's own metadata. In V4 that may name the codec, which is then left out of it. */
AIPC_NOINLINE arrow_ipc_status aipc_batch_read_metadata(arrow_ipc_batch *batch,
                                                        aipc_message *message,
                                                        arrow_ipc_error *error) {
    static const char key[] = "ARROW:experimental_compression";
    aipc_wire wire = {
        {&batch->reader->core.memory, &batch->arena, NULL, aipc_if_said(error), 0, 0, 0, 0},
        &message->flat,
        0};
    AIPC_TRY(aipc_wire_metadata(&wire, &message->root, 4, &batch->metadata));
    arrow_ipc_pair *pairs = (arrow_ipc_pair *)(uintptr_t)batch->metadata.pairs;
    int kept = 0;
    for (int i = 0; i < batch->metadata.count; i++) {
        if (!batch->old_version || !aipc_is_word(pairs[i].key, key, sizeof key - 1))
            pairs[kept++] = pairs[i];
        else if (aipc_is_word(pairs[i].value, "lz4", 3) ||
                 aipc_is_word(pairs[i].value, "lz4_frame", 9))
            batch->codec = ARROW_IPC_CODEC_LZ4;
        else if (aipc_is_word(pairs[i].value, "zstd", 4))
            batch->codec = ARROW_IPC_CODEC_ZSTD;
        else
            return AIPC_FAIL(error, UNSUPPORTED, "the compression codec is unknown");
    }
    batch->metadata.count = kept;
    return ARROW_IPC_OK;
}

AIPC_NOINLINE arrow_ipc_status aipc_batch_count_views(arrow_ipc_batch *batch, aipc_flat_list counts,
                                                      uint32_t views, arrow_ipc_error *error) {
    if (counts.count < views)
        return AIPC_FAIL(error, MALFORMED, "there are %u variadic buffer counts for %u view fields",
                         (unsigned)counts.count, (unsigned)views);
    uint32_t *starts = (uint32_t *)aipc_batch_take(batch, 4 * ((size_t)views + 1), error);
    if (!starts) return ARROW_IPC_NO_MEMORY;
    batch->view_starts = starts;
    starts[0] = 0;
    for (uint32_t i = 0; i < views; i++) {
        uint64_t count = aipc_load64(counts.items + 8 * (size_t)i);
        if (count > batch->buffer_count - starts[i])
            return AIPC_FAIL(error, MALFORMED,
                             "a variadic buffer count, %lld, exceeds the buffers listed",
                             (long long)count);
        starts[i + 1] = starts[i] + (uint32_t)count;
    }
    return ARROW_IPC_OK;
}

/* Buffers may share bytes, but work on them must stay in proportion to the body. */
AIPC_INLINE arrow_ipc_status aipc_batch_check_buffers(const arrow_ipc_batch *batch,
                                                      arrow_ipc_error *error) {
    /* Unless it is in a file, the body is in memory. */
    uint64_t body = AIPC_FILES ? (uint64_t)batch->body_size : (size_t)batch->body_size;
    uint64_t left = batch->codec ? body : 4 * AIPC_MIN(body, (uint64_t)1 << 60) + AIPC_SLACK;
    for (uint32_t i = 0; i < batch->buffer_count; i++) {
        uint64_t at = aipc_load64(batch->buffers + 16 * (size_t)i);
        uint64_t size = aipc_load64(batch->buffers + 16 * (size_t)i + 8);
        if (AIPC_UNLIKELY(size > body || (at > body - size && size)))
            return AIPC_FAIL(error, MALFORMED,
                             "buffer %u, %lld bytes at %lld, is outside the body of %llu",
                             (unsigned)i, (long long)size, (long long)at, (unsigned long long)body);
        if (AIPC_UNLIKELY(size > left))
            return AIPC_FAIL(
                error, LIMIT,
                "the %sbuffers overlap, and add up to too much for a body of %llu bytes",
                batch->codec ? "compressed " : "", (unsigned long long)body);
        left -= size;
    }
    return ARROW_IPC_OK;
}

AIPC_INLINE void aipc_batch_set_body(arrow_ipc_batch *batch, const uint8_t *body) {
    batch->body = body;
    batch->direct =
        AIPC_FOR_SPEED && body && !batch->codec && !batch->swap && (uintptr_t)body % 8 == 0;
}

/* Points a new or ended batch at a RecordBatch table, which must list at least `counts`. */
static arrow_ipc_status aipc_batch_open(arrow_ipc_batch *batch, aipc_message *message,
                                        const aipc_table *table, const aipc_counts *counts,
                                        arrow_ipc_error *error) {
    aipc_flat flat = message->flat;
    int64_t length = aipc_flat_long(&flat, table, 0);
    aipc_flat_list nodes = aipc_flat_vector(&flat, table, 1, 16);
    aipc_flat_list buffers = aipc_flat_vector(&flat, table, 2, 16), views = {NULL, 0};
    aipc_table compression = aipc_flat_table(&flat, table, 3);
    int32_t codec = compression.at ? 1 + aipc_flat_int(&flat, &compression, 0, 1) : 0;
    bool known = codec <= ARROW_IPC_CODEC_ZSTD && !aipc_flat_int(&flat, &compression, 1, 1);
    bool described = aipc_flat_vector(&flat, &message->root, 4, 4).count != 0;
    if (aipc_view_count(counts)) views = aipc_flat_vector(&flat, table, 4, 8);
    batch->at = message->at;
    if (flat.damaged) return aipc_flat_fail(error);
    if (!known) return AIPC_FAIL(error, UNSUPPORTED, "the compression codec or method is unknown");
    if (length < 0)
        return AIPC_FAIL(error, MALFORMED, "the length, %lld, is negative", (long long)length);
    batch->root.length = length;
    batch->nodes = nodes.items;
    batch->buffers = buffers.items;
    batch->buffer_count = buffers.count;
    batch->body_at = message->body_at;
    batch->body_size = message->body_size;
    batch->codec = (arrow_ipc_codec)codec;
    batch->old_version = message->version == AIPC_VERSION_4;
    batch->swap = batch->reader->swap;
    batch->loads = 0;
    batch->metadata.count = 0;
    if (described) AIPC_TRY(aipc_batch_read_metadata(batch, message, error));
    if (batch->codec) AIPC_TRY(aipc_codec_check(batch->codec, error));
    aipc_batch_set_body(batch, message->body);
    if (aipc_view_count(counts))
        AIPC_TRY(aipc_batch_count_views(batch, views, aipc_view_count(counts), error));
    uint32_t needed = counts->buffers + (batch->old_version ? counts->old_bitmaps : 0) +
                      (aipc_view_count(counts) ? batch->view_starts[aipc_view_count(counts)] : 0);
    if (nodes.count < counts->nodes || buffers.count < needed)
        return AIPC_FAIL(error, MALFORMED,
                         "it lists %u nodes and %u buffers, but its fields need %u and %u",
                         (unsigned)nodes.count, (unsigned)buffers.count, (unsigned)counts->nodes,
                         (unsigned)needed);
    return aipc_batch_check_buffers(batch, error);
}

/* == gathering =================================================================================
 * Making one array of a batch usable.  Uses: codecs, validation, batches.
 * Gathering allocates and reads, on the caller's thread. Decoding and verifying do neither.
 */

/* Work that makes one buffer usable. */
typedef struct {
    const uint8_t *from;
    uint8_t *to;
    size_t from_size, size;
    const arrow_ipc_field *field;
    const aipc_layout *swap; /* NULL if the byte order stays */
    int buffer;
    bool packed;
} aipc_unpack;

typedef struct {
    arrow_ipc_batch *batch;
    arrow_ipc_error *error;
    const uint8_t *node, *buffer; /* the next of each */
    const uint32_t *view;
    arrow_ipc_array *spare; /* the next array for a child */

    /* aipc_defer, or NULL to do the work at once. */
    arrow_ipc_status (*defer)(arrow_ipc_reader *reader, const aipc_unpack *task,
                              arrow_ipc_error *error);
} aipc_load;

static arrow_ipc_status aipc_unpack_buffer(const arrow_ipc_batch *batch, const aipc_unpack *task,
                                           size_t worker, arrow_ipc_error *error) {
    const uint8_t *from = task->from;
    if (AIPC_CODECS && task->packed) {
        size_t written, scratch = aipc_decoder_size(batch->codec);
        arrow_ipc_status status = aipc_decode(
            batch->codec, scratch ? batch->reader->decoders.data + worker * scratch : NULL, from,
            task->from_size, task->to, task->size, &written, error);
        if (status) aipc_say_offset(error, -1);
        if (status == ARROW_IPC_LIMIT || (!status && written != task->size))
            return AIPC_FAIL(error, MALFORMED,
                             "a compressed buffer holds %s than the %zu bytes declared",
                             status ? "more" : "less", task->size);
        if (status) return status;
        from = task->to;
    }
    if (task->swap)
        aipc_swap_buffer(task->swap, task->buffer, task->to, from, task->size, false);
    else if (from != task->to)
        memcpy(task->to, from, task->size);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_prepare_decoders(arrow_ipc_batch *batch, size_t workers,
                                              arrow_ipc_error *error) {
    arrow_ipc_reader *reader = batch->reader;
    size_t size = batch->codec ? aipc_decoder_size(batch->codec) : 0;
    if (reader->decoders.size >= workers * size) return ARROW_IPC_OK;
    reader->decoders.size = 0;
    uint8_t *scratch =
        (uint8_t *)aipc_vector_add(&reader->core.memory, &reader->decoders, workers * size, error);
    for (size_t i = 0; scratch && i < workers; i++)
        aipc_decoder_init(batch->codec, scratch + i * size);
    return scratch ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

AIPC_SHARED uint64_t aipc_decompressed_limit(const arrow_ipc_reader *reader,
                                             uint64_t source_bytes) {
    if (reader->options.max_decompressed) return reader->options.max_decompressed;
    return AIPC_MAX(aipc_times(source_bytes, 1000), (uint64_t)1 << 31);
}

/* Reads the length in front of a compressed buffer, and holds it to the frame and to the limit. */
AIPC_NOINLINE arrow_ipc_status aipc_unpack_prefix(arrow_ipc_batch *batch, aipc_unpack *task,
                                                  arrow_ipc_error *error) {
    arrow_ipc_reader *reader = batch->reader;
    if (task->from_size < 8)
        return AIPC_FAIL(error, MALFORMED, "a compressed buffer of %zu bytes has no length",
                         task->from_size);
    uint64_t size = aipc_load64(task->from);
    task->from += 8;
    task->size = task->from_size -= 8;
    if (size == UINT64_MAX) return ARROW_IPC_OK;
    if (size > aipc_times(task->from_size, batch->codec == ARROW_IPC_CODEC_LZ4 ? 255 : 32768))
        return AIPC_FAIL(error, MALFORMED,
                         "the declared length, %lld, cannot come from %zu compressed bytes",
                         (long long)size, task->from_size);
    size_t source = aipc_add_sizes(aipc_atomic_load(&reader->held_source), task->from_size);
    uint64_t held = (uint64_t)aipc_atomic_load(&reader->held) + size;
    uint64_t limit = aipc_decompressed_limit(reader, source);
    if (held > limit || held > SIZE_MAX)
        return AIPC_FAIL(error, LIMIT,
                         "decompressing would hold %llu bytes, over max_decompressed, %llu",
                         (unsigned long long)held, (unsigned long long)limit);
    task->size = (size_t)size;
    task->packed = true;
    batch->held += task->size;
    batch->held_source += task->from_size;
    aipc_atomic_add(&reader->held, task->size);
    aipc_atomic_add(&reader->held_source, task->from_size);
    return aipc_prepare_decoders(batch, 1, error);
}

/* Gets a buffer that must be read, decoded, swapped or aligned. `index` is 3 for view data. */
AIPC_NOINLINE arrow_ipc_status aipc_fetch(aipc_load *load, const arrow_ipc_array *array, int index,
                                          const uint8_t *entry, arrow_ipc_buffer *buffer) {
    arrow_ipc_batch *batch = load->batch;
    arrow_ipc_reader *reader = batch->reader;
    const aipc_layout *layout = aipc_layout_of(array);
    size_t size = aipc_clamp_size(aipc_load64(entry + 8));
    size_t alignment = index < 3 ? aipc_buffer_alignment(array->field, layout, index) : 1;
    aipc_unpack task = {NULL,  NULL,         size,
                        size,  array->field, batch->swap && alignment > 1 ? layout : NULL,
                        index, false};
    if (!AIPC_FILES || batch->body) {
        task.from = batch->body + (size_t)aipc_load64(entry);
    } else {
        if (!(task.from = task.to = (uint8_t *)aipc_batch_take(batch, size, load->error)))
            return ARROW_IPC_NO_MEMORY;
        AIPC_TRY(aipc_source_copy(&reader->source, batch->body_at + (int64_t)aipc_load64(entry),
                                  task.to, size, load->error));
    }
    if (AIPC_CODECS && batch->codec) AIPC_TRY(aipc_unpack_prefix(batch, &task, load->error));
    buffer->data = task.size ? (const void *)task.from : aipc_zeros;
    buffer->size = task.size;
    if (!task.size || (!task.packed && !task.swap && !((uintptr_t)task.from & (alignment - 1))))
        return ARROW_IPC_OK;
    /* Part of an item cannot be swapped, and stays unset. */
    if (task.swap) buffer->size -= task.size % (index == 2 ? alignment : layout->width);
    if (!(buffer->data = task.to = (uint8_t *)aipc_batch_take(batch, task.size, load->error)))
        return ARROW_IPC_NO_MEMORY;
    if (load->defer) return load->defer(reader, &task, load->error);
    return aipc_unpack_buffer(batch, &task, 0, load->error);
}

AIPC_INLINE arrow_ipc_buffer aipc_body_buffer(const uint8_t *body, const uint8_t *entry) {
    arrow_ipc_buffer buffer = {aipc_zeros, (size_t)aipc_load64(entry + 8)};
    if (buffer.size) buffer.data = body + (size_t)aipc_load64(entry);
    return buffer;
}

AIPC_INLINE arrow_ipc_status aipc_gather_buffer(aipc_load *load, const arrow_ipc_array *array,
                                                int index, arrow_ipc_buffer *buffer) {
    const uint8_t *entry = load->buffer;
    load->buffer += 16;
    if (aipc_load64(entry + 8) && !(AIPC_FOR_SPEED && load->batch->direct && entry[0] % 8 == 0))
        return aipc_fetch(load, array, index, entry, buffer);
    *buffer = aipc_body_buffer(load->batch->body, entry);
    return ARROW_IPC_OK;
}

AIPC_NOINLINE arrow_ipc_status aipc_gather_view_data(aipc_load *load, arrow_ipc_array *array) {
    size_t count = load->view[1] - load->view[0];
    load->view++;
    if (!count) return ARROW_IPC_OK;
    arrow_ipc_buffer *buffers = (arrow_ipc_buffer *)aipc_batch_take(
        load->batch, aipc_size_of(count, sizeof *buffers), load->error);
    if (!buffers) return ARROW_IPC_NO_MEMORY;
    array->view_buffers = buffers;
    array->view_buffer_count = (int)count;
    for (size_t i = 0; i < count; i++) AIPC_TRY(aipc_gather_buffer(load, array, 3, &buffers[i]));
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_gather_children(aipc_load *load, arrow_ipc_array *array);

/* Member by member: for a whole struct of this size compilers pick a slow string instruction. */
AIPC_INLINE void aipc_array_start(arrow_ipc_array *array, const arrow_ipc_batch *batch,
                                  const arrow_ipc_field *field, arrow_ipc_type type, int64_t length,
                                  int64_t nulls) {
    if (!AIPC_FOR_SPEED) memset(array, 0, sizeof *array);
    array->length = length;
    array->null_count = nulls;
    array->field = field;
    array->owner = &batch->reader->core;
    array->stored_type = type;
    if (!AIPC_FOR_SPEED) return;
    array->offset = 0;
    array->buffers[0] = array->buffers[1] = array->buffers[2] = aipc_no_array.buffers[0];
    array->children = array->dictionary = NULL;
    array->view_buffers = NULL;
    array->child_count = array->view_buffer_count = 0;
    array->version = 0;
}

/* Fills an array from its node and buffers, and checks their sizes. */
static arrow_ipc_status aipc_gather(aipc_load *load, const arrow_ipc_field *field, bool values,
                                    arrow_ipc_array *array) {
    arrow_ipc_batch *batch = load->batch;
    arrow_ipc_type type = aipc_stored_type(field, values);
    const aipc_layout *layout = &aipc_layouts[type];
    int64_t length = (int64_t)aipc_load64(load->node), nulls = (int64_t)aipc_load64(load->node + 8);
    load->node += 16;
    if (!type) nulls = length;
    aipc_array_start(array, batch, field, type, length, nulls);
    if (AIPC_UNLIKELY(length < 0 || nulls < -1 || nulls > length))
        return AIPC_FAIL(load->error, MALFORMED,
                         "the length, %lld, or the null count, %lld, is out of range",
                         (long long)length, (long long)nulls);
    if (AIPC_SHAPE(layout) >= AIPC_SHAPE_SPARSE) {
        if (nulls > 0)
            return AIPC_FAIL(load->error, MALFORMED,
                             "a union or run-end array has nulls of its own");
        array->null_count = 0;
        load->buffer += batch->old_version ? 16 : 0;
    } else if (nulls && type) {
        AIPC_TRY(aipc_gather_buffer(load, array, 0, &array->buffers[0]));
    } else if (type) {
        load->buffer += 16;
    }
    if (layout->end > 1) AIPC_TRY(aipc_gather_buffer(load, array, 1, &array->buffers[1]));
    if (layout->end > 2) AIPC_TRY(aipc_gather_buffer(load, array, 2, &array->buffers[2]));
    if (AIPC_UNLIKELY(!length)) aipc_show_lone_offset(array, layout); /* it may be absent or odd */
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW) AIPC_TRY(aipc_gather_view_data(load, array));
    if (AIPC_SHAPE(layout) >= AIPC_SHAPE_LIST) AIPC_TRY(aipc_gather_children(load, array));

    return aipc_check_sizes(field, layout, array, load->error);
}

static arrow_ipc_status aipc_gather_children(aipc_load *load, arrow_ipc_array *array) {
    arrow_ipc_array *children = load->spare;
    array->children = children;
    load->spare += array->child_count = array->field->child_count;
    for (int i = 0; i < array->child_count; i++) {
        const arrow_ipc_field *field = &array->field->children[i];
        arrow_ipc_status status = aipc_gather(load, field, false, &children[i]);
        if (status) return aipc_say_field(load->error, field, status);
    }
    return ARROW_IPC_OK;
}

/* Arrays that the reader made are its own to change. */
AIPC_INLINE arrow_ipc_array *aipc_own_children(const arrow_ipc_array *array) {
    return (arrow_ipc_array *)(uintptr_t)array->children;
}

static arrow_ipc_status aipc_verify_nulls(const arrow_ipc_read_options *options,
                                          arrow_ipc_array *array, arrow_ipc_error *error) {
    if (options->trusted && array->null_count > 0) return ARROW_IPC_OK;
    int64_t nulls = aipc_count_nulls(array, 0, array->length);
    if (options->strict && nulls != array->null_count && array->null_count >= 0)
        return AIPC_FAIL(error, MALFORMED, "the null count is %lld, but the bitmap has %lld",
                         (long long)array->null_count, (long long)nulls);
    array->null_count = nulls;
    if (!nulls) array->buffers[0] = aipc_no_array.buffers[0];
    return ARROW_IPC_OK;
}

/* The structs right above an array, nearest first. */
typedef struct aipc_above {
    const arrow_ipc_array *array;
    const struct aipc_above *next;
} aipc_above;

/* Whether a row can show the valid `slot` of a member of the nearest struct. */
AIPC_INLINE bool aipc_is_shown(const aipc_above *up, size_t slot) {
    for (; up; slot -= (size_t)up->array->offset, up = up->next)
        if (slot - (size_t)up->array->offset >= (uint64_t)up->array->length ||
            !aipc_is_set(up->array, (int64_t)slot))
            return false;
    return true;
}

/* Arrow C++ puts index 0 under a null struct even if the dictionary is empty. Where no row can
 * show such an index, all are made null: being zeros, they serve as their own bitmap. */
AIPC_NOINLINE void aipc_excuse_fillers(arrow_ipc_array *indices, const aipc_above *above) {
    size_t offset = (size_t)indices->offset;
    if (indices->dictionary->length || !indices->length) return;
    for (size_t i = 0; i < offset + (size_t)indices->length; i++)
        if (aipc_uint_at(indices->buffers[1].data, i, aipc_layout_of(indices)->width) ||
            (i >= offset && aipc_is_set(indices, (int64_t)i) && aipc_is_shown(above, i - offset)))
            return;
    indices->buffers[0] = indices->buffers[1];
    indices->null_count = indices->length;
}

/* The passes over the values of a gathered array and its children. */
static arrow_ipc_status aipc_verify(const arrow_ipc_read_options *options, arrow_ipc_array *array,
                                    const aipc_above *above, arrow_ipc_error *error) {
    aipc_above here = {array, above};
    aipc_span span = {array->field, aipc_layout_of(array), array, 0, array->length};
    for (int i = 0; i < array->child_count; i++) {
        arrow_ipc_status status =
            aipc_verify(options, &aipc_own_children(array)[i],
                        array->stored_type == ARROW_IPC_STRUCT ? &here : NULL, error);
        if (status) return aipc_say_field(error, array->children[i].field, status);
    }
    if (array->buffers[0].data) AIPC_TRY(aipc_verify_nulls(options, array, error));
    const arrow_ipc_array *values = AIPC_DICTIONARIES ? array->dictionary : NULL;
    if (above && values) aipc_excuse_fillers(array, above);
    if (options->trusted) return ARROW_IPC_OK;
    if (AIPC_SHAPE(span.layout) == AIPC_SHAPE_RUNS)
        return aipc_check_runs(&span, 0, (size_t)array->children->length, error);
    if (!array->length) return ARROW_IPC_OK;
    if (values) return aipc_check_indices(&span, values->length, error);
    if (AIPC_SHAPE(span.layout) > AIPC_SHAPE_FIXED) AIPC_TRY(aipc_check_values(&span, error));
    return options->strict ? aipc_check_meaning(&span, error) : ARROW_IPC_OK;
}

AIPC_INLINE aipc_load aipc_load_start(arrow_ipc_batch *batch, arrow_ipc_error *error) {
    aipc_load load = {batch,
                      aipc_if_said(error),
                      batch->nodes,
                      batch->buffers,
                      batch->view_starts,
                      batch->arrays + 1,
                      NULL};
    return load;
}

/* == read dictionaries =========================================================================
 * The current dictionary of each slot: replacing it, adding deltas, and binding it to indices.
 * Uses: appending, gathering.  Each is loaded when a column first needs it.
 * A dictionary is a batch of one column. Deltas grow it in its arena, where nothing moves, so a
 * retained batch needs only its own copy of the array structs.
 */

AIPC_INLINE arrow_ipc_array *aipc_dictionary_values(arrow_ipc_batch *dictionary) {
    return dictionary->grown ? dictionary->grown->array : dictionary->arrays;
}

/* Indices inside a dictionary meet their own dictionary only when a batch comes. This keeps in
 * the otherwise unused `version` of each under `to` the length that those under `from` need. */
AIPC_NOINLINE void aipc_note_inner_indices(const arrow_ipc_array *from, const arrow_ipc_array *to) {
    for (int i = 0; i < from->child_count; i++) {
        const arrow_ipc_array *child = &from->children[i];
        uint64_t *needed = &aipc_own_children(to)[i].version;
        aipc_note_inner_indices(child, &to->children[i]);
        if (!child->field->index_type) continue;
        size_t width = aipc_layout_of(child)->width;
        uint64_t most = (uint64_t)aipc_largest(child->stored_type);
        for (size_t slot = 0; slot < (size_t)child->length; slot++) {
            uint64_t index = aipc_uint_at(child->buffers[1].data, slot, width);
            if (index >= *needed && aipc_is_set(child, (int64_t)slot))
                *needed = index > most ? UINT64_MAX : index + 1;
        }
    }
}

AIPC_APART arrow_ipc_status aipc_dictionary_load(arrow_ipc_batch *dictionary,
                                                 const arrow_ipc_field *field,
                                                 arrow_ipc_error *error) {
    if (dictionary->loaded[0]) return ARROW_IPC_OK;
    arrow_ipc_array *values = dictionary->arrays;
    aipc_load load = aipc_load_start(dictionary, error);
    arrow_ipc_status status = aipc_gather(&load, field, true, values);
    if (!status && values->length != dictionary->root.length)
        status = aipc_wrong_length(dictionary, values, error);
    if (!status) status = aipc_verify(&dictionary->reader->options, values, NULL, error);
    if (status) return aipc_say_column(error, dictionary, field, status);
    if (!dictionary->reader->options.trusted) aipc_note_inner_indices(values, values);
    dictionary->loaded[0] = 1;
    return ARROW_IPC_OK;
}

/* Gives a dictionary an empty column to grow in. */
AIPC_APART arrow_ipc_status aipc_dictionary_sprout(arrow_ipc_batch *dictionary,
                                                   const arrow_ipc_field *field,
                                                   arrow_ipc_error *error) {
    aipc_core *core = &dictionary->reader->core;
    arrow_ipc_array *array = (arrow_ipc_array *)aipc_arena_zeroed(
        &core->memory, &dictionary->arena, 1, sizeof *array + sizeof(aipc_column), error);
    if (!array) return ARROW_IPC_NO_MEMORY;
    dictionary->grown = (aipc_column *)(void *)(array + 1);
    dictionary->loaded[0] = 1;
    return aipc_column_init(core, &dictionary->arena, dictionary->grown, array, field, true, error);
}

static arrow_ipc_status aipc_dictionary_bind(arrow_ipc_reader *reader, const arrow_ipc_field *field,
                                             const arrow_ipc_array **values,
                                             arrow_ipc_error *error);

AIPC_NOINLINE arrow_ipc_status aipc_bind_inner(arrow_ipc_reader *reader,
                                               const arrow_ipc_array *array, uint64_t *version,
                                               arrow_ipc_error *error) {
    for (int i = 0; i < array->child_count; i++) {
        arrow_ipc_array *child = &aipc_own_children(array)[i];
        const arrow_ipc_array *inner;
        AIPC_TRY(aipc_bind_inner(reader, child, version, error));
        if (!child->field->index_type) continue;
        AIPC_TRY(aipc_dictionary_bind(reader, child->field, &inner, error));
        if (child->version > (uint64_t)inner->length)
            return aipc_say_field(
                error, child->field,
                AIPC_FAIL(error, MALFORMED,
                          "an index is outside the inner dictionary of %lld values",
                          (long long)inner->length));
        if (child->dictionary != inner) child->dictionary = inner; /* getters may be reading it */
        *version = AIPC_MAX(*version, inner->version);
    }
    return ARROW_IPC_OK;
}

/* The values that a field's indices point at now; none if they were never sent. */
static arrow_ipc_status aipc_dictionary_bind(arrow_ipc_reader *reader, const arrow_ipc_field *field,
                                             const arrow_ipc_array **values,
                                             arrow_ipc_error *error) {
    aipc_dictionary *slot = &reader->dictionaries[field->dictionary_slot];
    field = aipc_dictionary_field(&reader->schema, (size_t)field->dictionary_slot);
    if (!slot->batch) {
        if (!(slot->batch = aipc_batch_new(reader, slot->counts.nodes, 1, error)))
            return ARROW_IPC_NO_MEMORY;
        slot->batch->serial = ++reader->dictionaries_seen;
        AIPC_TRY(aipc_dictionary_sprout(slot->batch, field, error));
    }
    AIPC_TRY(aipc_dictionary_load(slot->batch, field, error));
    arrow_ipc_array *array = aipc_dictionary_values(slot->batch);
    uint64_t version = slot->batch->serial;
    if (slot->outer) AIPC_TRY(aipc_bind_inner(reader, array, &version, error));
    if (array->version != version) array->version = version;
    *values = array;
    return ARROW_IPC_OK;
}

/* Points all indices in a gathered column at their dictionaries. */
static arrow_ipc_status aipc_bind_indices(arrow_ipc_reader *reader, arrow_ipc_array *array,
                                          arrow_ipc_error *error) {
    if (array->field->index_type)
        return aipc_dictionary_bind(reader, array->field, &array->dictionary, error);
    for (int i = 0; i < array->child_count; i++) {
        arrow_ipc_status status = aipc_bind_indices(reader, &aipc_own_children(array)[i], error);
        if (status) return aipc_say_field(error, array->children[i].field, status);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_dictionary_extend(arrow_ipc_batch *dictionary,
                                               const arrow_ipc_array *values,
                                               arrow_ipc_error *error) {
    aipc_appender to = aipc_plain_appender(&dictionary->reader->core, error);
    to.keep = &dictionary->arena;
    AIPC_TRY(aipc_append(&to, dictionary->grown, values, 0, values->length));
    if (!dictionary->reader->options.trusted)
        aipc_note_inner_indices(values, dictionary->grown->array);
    return ARROW_IPC_OK;
}

/* Hands what counts towards the limits on, before `array`, all of `from`, is copied into `to`. */
static arrow_ipc_status aipc_batch_pass_on(arrow_ipc_batch *from, const arrow_ipc_array *array,
                                           arrow_ipc_batch *to, arrow_ipc_error *error) {
    uint64_t backed = aipc_times((uint64_t)from->body_size + from->held, 4);
    to->held += from->held;
    to->held_source += from->held_source;
    from->held = from->held_source = 0;
    if (from->content) return ARROW_IPC_OK;
    return aipc_core_charge(&from->reader->core, aipc_array_size(array),
                            backed + 8 * (uint64_t)from->buffer_count, error);
}

AIPC_NOINLINE arrow_ipc_status aipc_dictionary_add_delta(arrow_ipc_batch *dictionary,
                                                         arrow_ipc_batch *delta,
                                                         const arrow_ipc_field *field,
                                                         arrow_ipc_error *error) {
    AIPC_TRY(aipc_dictionary_load(dictionary, field, error));
    AIPC_TRY(aipc_dictionary_load(delta, field, error));
    if (!dictionary->grown) {
        AIPC_TRY(aipc_dictionary_sprout(dictionary, field, error));
        AIPC_TRY(aipc_dictionary_extend(dictionary, dictionary->arrays, error));
    }
    AIPC_TRY(aipc_batch_pass_on(delta, delta->arrays, dictionary, error));
    return aipc_dictionary_extend(dictionary, delta->arrays, error);
}

/* Copies a message that the next request to the source would overwrite. */
static arrow_ipc_status aipc_batch_keep_message(arrow_ipc_batch *batch, aipc_message *message,
                                                arrow_ipc_error *error) {
    size_t body_size = message->body ? (size_t)message->body_size : 0,
           head = aipc_pad8(message->flat.size);
    uint8_t *copy = (uint8_t *)aipc_batch_take(batch, head + body_size, error);
    if (!copy) return ARROW_IPC_NO_MEMORY;
    message->flat.data = (const uint8_t *)memcpy(copy, message->flat.data, message->flat.size);
    if (message->body)
        message->body = (const uint8_t *)memcpy(copy + head, message->body, body_size);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_find_dictionary(const aipc_schema *schema, int64_t id, size_t *slot,
                                             arrow_ipc_error *error) {
    const aipc_dictionary_use *uses = AIPC_ITEMS(aipc_dictionary_use, schema->dictionaries);
    size_t count = aipc_dictionary_count(schema);
    for (*slot = 0; count > 1; count -= count / 2)
        if (uses[*slot + count / 2].id <= id) *slot += count / 2;
    if (count && uses[*slot].id == id) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "no field has dictionary id %lld", (long long)id);
}

/* Takes a DictionaryBatch. Unless `lasting`, the message's bytes are gone after the call. */
AIPC_NOINLINE arrow_ipc_status aipc_accept_dictionary(arrow_ipc_reader *reader,
                                                      aipc_message *message, bool lasting,
                                                      arrow_ipc_error *error) {
    if (!AIPC_DICTIONARIES) return AIPC_FAIL(error, MALFORMED, "no field has a dictionary");
    int64_t id = aipc_flat_long(&message->flat, &message->header, 0);
    aipc_table data = aipc_flat_table(&message->flat, &message->header, 1);
    bool is_delta = aipc_flat_int(&message->flat, &message->header, 2, 1) != 0;
    size_t index;
    if (message->flat.damaged || !data.at) return aipc_flat_fail(error);
    AIPC_TRY(aipc_find_dictionary(&reader->schema, id, &index, error));
    aipc_dictionary *slot = &reader->dictionaries[index];
    if (is_delta ? !slot->sent : slot->sent && reader->has_footer)
        return AIPC_FAIL(error, MALFORMED, "dictionary %lld %s", (long long)id,
                         is_delta ? "has a delta but no base"
                                  : "is replaced, which only streams allow");
    arrow_ipc_batch *delta = NULL, **target = is_delta ? &delta : &slot->batch;
    aipc_batch_end(target);
    if (!*target && !(*target = aipc_batch_new(reader, slot->counts.nodes, 1, error)))
        return ARROW_IPC_NO_MEMORY;
    arrow_ipc_batch *batch = *target;
    batch->index = id;
    batch->at = message->at;
    batch->serial = ++reader->dictionaries_seen;
    slot->sent = true;
    arrow_ipc_status status =
        lasting || is_delta ? ARROW_IPC_OK : aipc_batch_keep_message(batch, message, error);
    if (!status) status = aipc_batch_open(batch, message, &data, &slot->counts, error);
    const arrow_ipc_field *field = aipc_dictionary_field(&reader->schema, index);
    if (!status && is_delta) status = aipc_dictionary_add_delta(slot->batch, delta, field, error);
    if (!status && !is_delta && reader->options.strict)
        status = aipc_dictionary_load(batch, field, error);
    if (status) aipc_say_batch(error, batch, status);
    aipc_batch_release(delta);
    if (!status) return ARROW_IPC_OK;
    aipc_batch_release(slot->batch); /* it may be half made */
    slot->batch = NULL;
    slot->sent = false;
    return status;
}

/* Replaces the pointer at `place` with one to a copy of its `size` bytes, which later deltas and
 * replacements leave alone. */
static arrow_ipc_status aipc_freeze_copy(arrow_ipc_batch *batch, void *place, size_t size,
                                         arrow_ipc_error *error) {
    void *old, *copy = aipc_batch_take(batch, size, error);
    if (!copy) return ARROW_IPC_NO_MEMORY;
    memcpy((void *)&old, place, sizeof old);
    memcpy(copy, old, size);
    memcpy(place, (const void *)&copy, sizeof copy);
    return ARROW_IPC_OK;
}

/* A delta changes the list of view data in place, and the spare bits of a bitmap's last byte.
 * Those bits are never used, so a large bitmap is not worth copying for every batch. */
static arrow_ipc_status aipc_freeze_grown(arrow_ipc_batch *batch, arrow_ipc_array *array,
                                          arrow_ipc_error *error) {
    for (int i = 0; i <= (array->stored_type == ARROW_IPC_BOOL); i++)
        if (array->buffers[i].size - 1 < 8192 && array->length % 8)
            AIPC_TRY(aipc_freeze_copy(batch, (void *)&array->buffers[i].data,
                                      array->buffers[i].size, error));
    size_t size = (size_t)array->view_buffer_count * sizeof(arrow_ipc_buffer);
    return size ? aipc_freeze_copy(batch, (void *)&array->view_buffers, size, error) : ARROW_IPC_OK;
}

/* Makes `batch` hold the dictionaries under `array`, which is part of `within`, as they are now. */
static arrow_ipc_status aipc_freeze(arrow_ipc_batch *batch, arrow_ipc_array *array,
                                    const arrow_ipc_batch *within, arrow_ipc_error *error) {
    if (within->grown) AIPC_TRY(aipc_freeze_grown(batch, array, error));
    if (array->dictionary) {
        aipc_hold *hold = (aipc_hold *)aipc_batch_take(batch, sizeof *hold, error);
        if (!hold) return ARROW_IPC_NO_MEMORY;
        hold->dictionary = batch->reader->dictionaries[array->field->dictionary_slot].batch;
        hold->next = batch->holds;
        batch->holds = hold;
        aipc_atomic_add(&hold->dictionary->references, 1);
        AIPC_TRY(aipc_freeze_copy(batch, (void *)&array->dictionary, sizeof *array, error));
        return aipc_freeze(batch, (arrow_ipc_array *)(uintptr_t)array->dictionary, hold->dictionary,
                           error);
    }
    if (within != batch && array->child_count)
        AIPC_TRY(aipc_freeze_copy(batch, (void *)&array->children,
                                  (size_t)array->child_count * sizeof *array, error));
    for (int i = 0; i < array->child_count; i++)
        AIPC_TRY(aipc_freeze(batch, &aipc_own_children(array)[i], within, error));
    return ARROW_IPC_OK;
}

/* == loading ===================================================================================
 * A column's first use: gathering, binding its dictionaries, decoding and verifying.
 * Uses: tasks, gathering, read dictionaries.  The last two steps may be spread over threads.
 */

/* Which column of the input a batch shows at `index`. */
AIPC_INLINE size_t aipc_input_column(const arrow_ipc_batch *batch, int index) {
    return (size_t)(batch->selection->columns ? batch->selection->columns[index] : index);
}

AIPC_INLINE size_t aipc_first_buffer(const arrow_ipc_batch *batch, const aipc_counts *start) {
    if (!AIPC_EXTRA_LAYOUTS) return start->buffers;
    size_t buffer = start->buffers + (batch->old_version ? start->old_bitmaps : 0);
    return batch->view_starts ? buffer + batch->view_starts[start->views] : buffer;
}

/* A short cut for most columns: sound numbers or strings that are usable where they are. */
AIPC_INLINE bool aipc_gather_plain(arrow_ipc_batch *batch, int index) {
    const arrow_ipc_field *field = &batch->root.field->children[index];
    const aipc_layout *layout = &aipc_layouts[field->type];
    uint64_t length = (uint64_t)batch->root.length,
             string = AIPC_SHAPE(layout) == AIPC_SHAPE_STRING;
    if (!batch->direct || (!string && AIPC_SHAPE(layout) != AIPC_SHAPE_FIXED) ||
        field->index_type || !layout->width || (length - 1) >> 32)
        return false;
    const aipc_counts *start = &batch->reader->starts[aipc_input_column(batch, index)];
    const uint8_t *node = batch->nodes + 16 * (size_t)start->nodes;
    const uint8_t *entry = batch->buffers + 16 * aipc_first_buffer(batch, start),
                  *body = batch->body;
    uint64_t nulls = aipc_load64(node + 8), at = aipc_load64(entry + 16),
             size = aipc_load64(entry + 24);
    if (aipc_load64(node) != length || at % 8 || size < (length + string) * layout->width)
        return false;
    if (nulls && (nulls > length || aipc_load64(entry + 8) < (length + 7) / 8)) return false;
    arrow_ipc_array *array = &batch->arrays[index];
    aipc_array_start(array, batch, field, field->type, (int64_t)length, (int64_t)nulls);
    array->buffers[1] = aipc_body_buffer(body, entry + 16);
    if (nulls) array->buffers[0] = aipc_body_buffer(body, entry);
    if (string) array->buffers[2] = aipc_body_buffer(body, entry + 32);
    return true;
}

AIPC_INLINE arrow_ipc_status aipc_gather_column(aipc_load *load, int index) {
    arrow_ipc_batch *batch = load->batch;
    size_t column = aipc_input_column(batch, index);
    const aipc_counts *start = &batch->reader->starts[column];
    load->node = batch->nodes + 16 * (size_t)start->nodes;
    if (batch->buffers) load->buffer = batch->buffers + 16 * aipc_first_buffer(batch, start);
    if (batch->view_starts) load->view = batch->view_starts + start->views;
    load->spare = batch->arrays + batch->root.child_count + (start->nodes - column);
    arrow_ipc_array *array = &batch->arrays[index];
    AIPC_TRY(aipc_gather(load, &batch->root.field->children[index], false, array));
    if (array->length != batch->root.length) return aipc_wrong_length(batch, array, load->error);
    return aipc_dictionary_count(&batch->reader->schema)
               ? aipc_bind_indices(batch->reader, array, load->error)
               : ARROW_IPC_OK;
}

/* A body left in the file is read whole once many small buffers of it are wanted. */
AIPC_APART arrow_ipc_status aipc_weigh_body(arrow_ipc_batch *batch, size_t columns,
                                            arrow_ipc_error *error) {
    arrow_ipc_reader *reader = batch->reader;
    batch->loads += (uint32_t)columns;
    uint32_t width = (uint32_t)reader->schema.root.child_count;
    bool wanted = batch->loads >= AIPC_MIN(4 + width / 8, width) || batch->wanted_whole;
    if (!wanted || reader->core.memory.block || batch->body_size / 8192 > batch->buffer_count)
        return ARROW_IPC_OK;
    size_t size = aipc_clamp_size((uint64_t)batch->body_size);
    uint8_t *body = (uint8_t *)aipc_batch_take(batch, size, error);
    if (!body) return ARROW_IPC_NO_MEMORY;
    AIPC_TRY(aipc_source_copy(&reader->source, batch->body_at, body, size, error));
    aipc_batch_set_body(batch, body);
    return ARROW_IPC_OK;
}

/* Whether aipc_verify would find nothing to do. */
AIPC_INLINE bool aipc_needs_no_pass(const arrow_ipc_read_options *options,
                                    const arrow_ipc_array *array) {
    if (!AIPC_FOR_SPEED || array->child_count) return false;
    if (options->trusted) return !array->buffers[0].data || array->null_count > 0;
    return !array->buffers[0].data && !array->dictionary && !options->strict &&
           AIPC_SHAPE(aipc_layout_of(array)) <= AIPC_SHAPE_FIXED;
}

/* `gathered` says that aipc_gather_plain took the column. */
AIPC_NOINLINE arrow_ipc_status aipc_load_rest(arrow_ipc_batch *batch, int index, bool gathered,
                                              arrow_ipc_error *error) {
    const arrow_ipc_read_options *options = &batch->reader->options;
    arrow_ipc_status status = ARROW_IPC_OK;
    if (!gathered) {
        if (AIPC_FOR_SPEED && AIPC_FILES && !batch->body)
            AIPC_TRY(aipc_weigh_body(batch, 1, error));
        aipc_load load = aipc_load_start(batch, error);
        status = aipc_gather_column(&load, index);
    }
    if (!status && !aipc_needs_no_pass(options, &batch->arrays[index]))
        status = aipc_verify(options, &batch->arrays[index], NULL, error);
    if (status)
        return aipc_say_column(error, batch, &batch->selection->root->children[index], status);
    batch->loaded[index] = 1;
    return ARROW_IPC_OK;
}

AIPC_INLINE arrow_ipc_status aipc_load_column(arrow_ipc_batch *batch, int index,
                                              arrow_ipc_error *error) {
    bool gathered = AIPC_TUNED && aipc_gather_plain(batch, index);
    if (!gathered || !aipc_needs_no_pass(&batch->reader->options, &batch->arrays[index]))
        return aipc_load_rest(batch, index, gathered, error);
    batch->loaded[index] = 1;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_defer(arrow_ipc_reader *reader, const aipc_unpack *task,
                                   arrow_ipc_error *error) {
    return aipc_vector_put(&reader->core.memory, &reader->tasks, task, sizeof *task, error);
}

static bool aipc_unpack_is_larger(const void *a, const void *b) {
    return ((const aipc_unpack *)a)->from_size > ((const aipc_unpack *)b)->from_size;
}

static arrow_ipc_status aipc_unpack_task(void *context, size_t index, size_t worker,
                                         arrow_ipc_error *error) {
    const arrow_ipc_batch *batch = (const arrow_ipc_batch *)context;
    const aipc_unpack *task = AIPC_ITEMS(aipc_unpack, batch->reader->tasks) + index;
    arrow_ipc_status status = aipc_unpack_buffer(batch, task, worker, error);
    return status ? aipc_say_column(error, batch, task->field, status) : status;
}

enum { AIPC_GATHERED = 2 }; /* in batch->loaded, until a column is verified */

static arrow_ipc_status aipc_verify_task(void *context, size_t index, size_t worker,
                                         arrow_ipc_error *error) {
    arrow_ipc_batch *batch = (arrow_ipc_batch *)context;
    (void)worker;
    index = (size_t)AIPC_ITEMS(int, batch->reader->tasks)[index];
    arrow_ipc_status status =
        aipc_verify(&batch->reader->options, &batch->arrays[index], NULL, error);
    return status ? aipc_say_column(error, batch, batch->arrays[index].field, status) : status;
}

/* Runs the work that gathering left in reader->tasks. */
static arrow_ipc_status aipc_unpack_in_parallel(arrow_ipc_batch *batch, arrow_ipc_error *error) {
    const arrow_ipc_jobs *jobs = batch->reader->options.jobs;
    aipc_unpack *tasks = AIPC_ITEMS(aipc_unpack, batch->reader->tasks);
    size_t count = batch->reader->tasks.size / sizeof *tasks;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += tasks[i].size;
    size_t workers = aipc_worker_count(jobs, count, bytes);
    if (workers > 1 && count <= 256) aipc_sort(tasks, count, sizeof *tasks, aipc_unpack_is_larger);
    if (count) AIPC_TRY(aipc_prepare_decoders(batch, workers, error));
    return aipc_tasks_run(jobs, workers, aipc_unpack_task, batch, count, error);
}

static arrow_ipc_status aipc_verify_in_parallel(arrow_ipc_batch *batch, const int *indices,
                                                int count, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = batch->reader;
    uint64_t bytes = 0;
    reader->tasks.size = 0;
    for (int i = 0; i < count; i++) {
        int index = indices ? indices[i] : i;
        if (batch->loaded[index] != AIPC_GATHERED) continue;
        batch->loaded[index] = 1;
        if (aipc_needs_no_pass(&reader->options, &batch->arrays[index])) continue;
        AIPC_TRY(
            aipc_vector_put(&reader->core.memory, &reader->tasks, &index, sizeof index, error));
        bytes += aipc_array_size(&batch->arrays[index]);
    }
    size_t tasks = reader->tasks.size / sizeof(int);
    /* A byte is verified many times as fast as it is decoded. */
    return aipc_tasks_run(reader->options.jobs,
                          aipc_worker_count(reader->options.jobs, tasks, bytes / 16),
                          aipc_verify_task, batch, tasks, error);
}

static arrow_ipc_status aipc_load_in_parallel(arrow_ipc_batch *batch, const int *indices, int count,
                                              arrow_ipc_error *error) {
    aipc_load load = aipc_load_start(batch, error);
    arrow_ipc_status status = ARROW_IPC_OK;
    load.defer = aipc_defer;
    batch->reader->tasks.size = 0;
    for (int i = 0; i < count && !status; i++) {
        int index = indices ? indices[i] : i;
        if (batch->loaded[index]) continue;
        batch->loaded[index] = AIPC_GATHERED;
        status = aipc_gather_column(&load, index);
        if (status) aipc_say_column(error, batch, &batch->root.field->children[index], status);
    }
    if (!status) status = aipc_unpack_in_parallel(batch, error);
    if (!status) status = aipc_verify_in_parallel(batch, indices, count, error);
    for (int i = 0; status && i < count; i++) batch->loaded[indices ? indices[i] : i] = 0;
    return status;
}

/* Loads the columns at `indices`, which are in range, or if that is NULL the first `count`. */
static arrow_ipc_status aipc_load_columns(arrow_ipc_batch *batch, const int *indices, int count,
                                          arrow_ipc_error *error) {
    if (batch->frozen || batch->content) return ARROW_IPC_OK;
    if (AIPC_FOR_SPEED && AIPC_FILES && !batch->body && !batch->loads)
        AIPC_TRY(aipc_weigh_body(batch, (size_t)count, error));
    if (batch->reader->options.jobs && (batch->codec || batch->body_size >= 65536))
        return aipc_load_in_parallel(batch, indices, count, error);
    for (int i = 0; i < count; i++)
        if (!batch->loaded[indices ? indices[i] : i])
            AIPC_TRY(aipc_load_column(batch, indices ? indices[i] : i, error));
    return ARROW_IPC_OK;
}

/* == reading streams ===========================================================================
 * Taking a schema, then messages in order, over end markers and into further streams.
 * Uses: schema wire, framing, batches, read dictionaries.
 */

AIPC_APART arrow_ipc_status aipc_reader_ask(arrow_ipc_reader *reader, int64_t at, size_t size,
                                            arrow_ipc_error *error) {
    return aipc_source_ask(&reader->source, at, size, error);
}

AIPC_BULKY arrow_ipc_status aipc_reader_frame(arrow_ipc_reader *reader, int64_t at,
                                              aipc_message *message, arrow_ipc_error *error) {
    arrow_ipc_status status =
        aipc_frame(&reader->source, at, reader->options.max_metadata, message, error);
    if (AIPC_UNLIKELY(status)) aipc_say_offset(error, at);
    return status;
}

/* Moves metadata that the next request to the source would overwrite into the reader's arena. */
AIPC_APART arrow_ipc_status aipc_reader_keep(arrow_ipc_reader *reader, aipc_flat *flat,
                                             arrow_ipc_error *error) {
    void *copy = aipc_arena_take(&reader->core.memory, &reader->arena, flat->size, error);
    if (!copy) return ARROW_IPC_NO_MEMORY;
    flat->data = (const uint8_t *)memcpy(copy, flat->data, flat->size);
    return ARROW_IPC_OK;
}

AIPC_BULKY aipc_wire aipc_reader_wire(arrow_ipc_reader *reader, aipc_arena *arena,
                                      aipc_schema *schema, aipc_flat *flat,
                                      arrow_ipc_error *error) {
    aipc_wire wire = {{&reader->core.memory, arena, schema, aipc_if_said(error), 0,
                       reader->options.max_depth, reader->options.max_fields, 0},
                      flat,
                      0};
    return wire;
}

AIPC_NOINLINE bool aipc_holds_dictionary(const arrow_ipc_field *field) {
    for (int i = 0; i < field->child_count; i++)
        if (field->children[i].index_type || aipc_holds_dictionary(&field->children[i]))
            return true;
    return false;
}

static void aipc_select_all(arrow_ipc_reader *reader) {
    reader->all.shown = &reader->schema.shown;
    reader->all.root = &reader->schema.root;
    reader->selection = &reader->all;
}

/* Takes the reader's schema from a table of a flatbuffer that lasts as long as the reader. */
static arrow_ipc_status aipc_accept_schema(arrow_ipc_reader *reader, aipc_flat *flat,
                                           const aipc_table *table, arrow_ipc_error *error) {
    aipc_schema *schema = &reader->schema;
    aipc_wire wire = aipc_reader_wire(reader, &reader->arena, schema, flat, error);
    bool big_endian;
    AIPC_TRY(aipc_wire_schema(&wire, table, &big_endian));
    reader->swap = big_endian != (AIPC_BIG_ENDIAN != 0);
    size_t columns = (size_t)schema->root.child_count, slots = aipc_dictionary_count(schema);
    reader->dictionaries = (aipc_dictionary *)aipc_arena_zeroed(
        &reader->core.memory, &reader->arena,
        slots * sizeof(aipc_dictionary) + (columns + 1) * sizeof(aipc_counts), 1, error);
    if (!reader->dictionaries) return ARROW_IPC_NO_MEMORY;
    reader->starts = (aipc_counts *)(void *)(reader->dictionaries + slots);
    aipc_counts counts = {0, 0, 0, 0};
    for (size_t i = 0; i < columns; reader->starts[++i] = counts)
        aipc_count_field(&schema->root.children[i], false, &counts);
    for (size_t i = 0; i < slots; i++) {
        aipc_count_field(aipc_dictionary_field(schema, i), true, &reader->dictionaries[i].counts);
        reader->dictionaries[i].outer = aipc_holds_dictionary(aipc_dictionary_field(schema, i));
    }
    aipc_select_all(reader);
    return ARROW_IPC_OK;
}

AIPC_APART void aipc_drop_dictionaries(arrow_ipc_reader *reader) {
    for (size_t i = 0; reader->dictionaries && i < aipc_dictionary_count(&reader->schema); i++) {
        aipc_batch_release(reader->dictionaries[i].batch);
        reader->dictionaries[i].batch = NULL;
        reader->dictionaries[i].sent = false;
    }
}

/* A further stream may have its own metadata, byte order and dictionary ids, but nothing else. */
AIPC_NOINLINE arrow_ipc_status aipc_accept_next_schema(arrow_ipc_reader *reader,
                                                       aipc_message *message,
                                                       arrow_ipc_error *error) {
    struct {
        aipc_arena arena;
        aipc_schema schema;
    } next;
    memset(&next, 0, sizeof next);
    aipc_wire wire = aipc_reader_wire(reader, &next.arena, &next.schema, &message->flat, error);
    bool big_endian = false;
    arrow_ipc_status status = aipc_wire_schema(&wire, &message->header, &big_endian);
    if (!status &&
        !aipc_same_type(&reader->schema.root, &next.schema.root, AIPC_SAME_NAMES | AIPC_SAME_SLOTS))
        status = AIPC_FAIL(error, MISMATCH,
                           "a second stream follows, with another schema; the "
                           "`first_stream` option stops before it");
    aipc_dictionary_use *ours = AIPC_ITEMS(aipc_dictionary_use, reader->schema.dictionaries);
    const aipc_dictionary_use *theirs = AIPC_ITEMS(aipc_dictionary_use, next.schema.dictionaries);
    for (size_t i = 0; !status && i < aipc_dictionary_count(&next.schema); i++)
        ours[i].id = theirs[i].id;
    reader->old_framing = aipc_has_old_framing(message);
    reader->swap = big_endian != (AIPC_BIG_ENDIAN != 0);
    reader->joined = true;
    aipc_drop_dictionaries(reader);
    aipc_vector_free(&reader->core.memory, &next.schema.dictionaries);
    aipc_arena_free(&reader->core.memory, &next.arena);
    return status;
}

/* Opens a record batch as the current one. The one before has been ended. */
AIPC_INLINE arrow_ipc_status aipc_accept_batch(arrow_ipc_reader *reader, aipc_message *message,
                                               arrow_ipc_error *error) {
    const aipc_counts *counts = &reader->starts[reader->schema.root.child_count];
    arrow_ipc_batch *batch = reader->batch;
    if (!batch) {
        batch = aipc_batch_new(reader, counts->nodes, (size_t)reader->selection->root->child_count,
                               error);
        if (!(reader->batch = batch)) return ARROW_IPC_NO_MEMORY;
        batch->selection = reader->selection;
        batch->root.field = reader->selection->root;
    }
    batch->index = reader->next_index++;
    arrow_ipc_status status = aipc_batch_open(batch, message, &message->header, counts, error);
    return status ? aipc_say_batch(error, batch, status) : status;
}

static arrow_ipc_status aipc_accept_first(arrow_ipc_reader *reader, aipc_message *message,
                                          bool lasting, arrow_ipc_error *error) {
    if (message->type != AIPC_MESSAGE_SCHEMA)
        return AIPC_FAIL(error, MALFORMED, "the stream does not start with a schema");
    if (!lasting) AIPC_TRY(aipc_reader_keep(reader, &message->flat, error));
    return aipc_accept_schema(reader, &message->flat, &message->header, error);
}

/* Takes one message of a stream; a record batch becomes reader->batch. Unless `lasting`, the bytes
 * of a schema or dictionary are gone after the call. */
AIPC_INLINE arrow_ipc_status aipc_accept_message(arrow_ipc_reader *reader, aipc_message *message,
                                                 bool lasting, arrow_ipc_error *error) {
    if (!reader->selection) return aipc_accept_first(reader, message, lasting, error);
    if (message->type == AIPC_MESSAGE_SCHEMA)
        return aipc_accept_next_schema(reader, message, error);
    if (message->type == AIPC_MESSAGE_BATCH) return aipc_accept_batch(reader, message, error);
    if (message->type == AIPC_MESSAGE_DICTIONARY)
        return aipc_accept_dictionary(reader, message, lasting, error);
    return AIPC_FAIL(error, MALFORMED, "a tensor stands among the batches of a stream");
}

/* Ends the input at `at`. In recovery, what follows is dropped. */
AIPC_NOINLINE arrow_ipc_status aipc_drop_rest(arrow_ipc_reader *reader, int64_t at) {
    const aipc_source *source = &reader->source;
    reader->dropped =
        (source->size >= 0 ? source->size : source->window_at + (int64_t)source->window_size) - at;
    reader->state = AIPC_AT_END;
    return ARROW_IPC_OK;
}

/* Decides about bytes after an end marker, of which 8 are at hand: a stream, damage, or nothing. */
static arrow_ipc_status aipc_judge_trailer(arrow_ipc_reader *reader, aipc_message *message,
                                           arrow_ipc_error *error) {
    const aipc_source *source = &reader->source;
    const uint8_t *start = source->bytes;
    bool marked = aipc_load32(start) == AIPC_CONTINUATION;
    if (!memcmp(start, AIPC_MAGIC, 6))
        return AIPC_FAIL(error, MALFORMED, "a file is joined to the end of the stream");
    /* The old framing has no mark: only a message that parses shows that it is there. */
    arrow_ipc_status status = aipc_reader_frame(reader, reader->at, message, error);
    if (status == ARROW_IPC_IO) return status;
    if (!status && message->type == AIPC_MESSAGE_WAIT)
        return reader->needs_more = marked, ARROW_IPC_OK;
    if (status ? marked : message->type == AIPC_MESSAGE_SCHEMA)
        return reader->state = AIPC_IN_STREAM, ARROW_IPC_OK;
    bool damaged = !status || (reader->bare_marker && !reader->old_framing);
    if (!damaged) { /* a length that was zeroed leaves its metadata right behind */
        const size_t enough = 256;
        AIPC_TRY(aipc_reader_ask(reader, reader->at, enough, error));
        size_t has = source->has;
        if (has < enough && source->open_ended) return ARROW_IPC_OK;
        damaged = !aipc_message_read(message, source->bytes, AIPC_MIN(has, enough), NULL);
    }
    reader->trailing = true;
    if (!damaged) return reader->state = AIPC_AT_END, ARROW_IPC_OK;
    if (reader->options.recover) return aipc_drop_rest(reader, reader->content_end);
    return AIPC_FAIL(error, MALFORMED,
                     "the stream goes on after what looks like its end marker: it is damaged; "
                     "the `recover` option or `arrowipc repair` keeps the batches before that");
}

/* Looks at what follows an end marker, and goes back to AIPC_IN_STREAM if it is a stream. */
AIPC_NOINLINE arrow_ipc_status aipc_pass_marker(arrow_ipc_reader *reader, aipc_message *message,
                                                arrow_ipc_error *error) {
    const aipc_source *source = &reader->source;
    if (reader->is_file) return aipc_drop_rest(reader, reader->at);
    if (source->stops_at_marker || reader->options.first_stream)
        return reader->state = AIPC_AT_END, ARROW_IPC_OK;
    for (;;) { /* padding, and markers that repeat */
        AIPC_TRY(aipc_reader_ask(reader, reader->at, 8, error));
        if (source->has < 8) {
            if (!source->open_ended) reader->state = AIPC_AT_END;
            return ARROW_IPC_OK;
        }
        uint64_t word = aipc_load64(source->bytes);
        if ((uint32_t)word && word != AIPC_CONTINUATION) break;
        reader->at += (uint32_t)word ? 8 : 4;
    }
    return aipc_judge_trailer(reader, message, error);
}

/* A power cut can leave a file at its full length, with zeros in place of its last writes. */
static bool aipc_ends_in_zeros(aipc_source *source) {
    uint8_t tail[16];
    return source->size >= (int64_t)sizeof tail &&
           !aipc_source_copy(source, source->size - (int64_t)sizeof tail, tail, sizeof tail,
                             NULL) &&
           !memcmp(tail, aipc_zeros, sizeof tail);
}

/* Searches input with a size for the first message after `at` that has content, or if `type` is not 0
 * that type. Returns where it is; the size if there is none; -1 if false starts cost too much. */
AIPC_SHARED int64_t aipc_search_message(arrow_ipc_reader *reader, int64_t at, int type) {
    const aipc_source *source = &reader->source;
    int64_t budget = 4 * source->size + (1 << 20);
    aipc_message message;
    while (++at <= source->size - 8 && !aipc_reader_ask(reader, at, 8, NULL) && source->has >= 8) {
        const uint8_t *prefix = source->bytes;
        if (aipc_load32(prefix) != AIPC_CONTINUATION || aipc_load32(prefix + 4) > source->size - at)
            continue;
        if ((budget -= aipc_load32(prefix + 4)) < 0) return -1;
        if (!aipc_reader_frame(reader, at, &message, NULL) &&
            (type ? message.type == type : message.type < AIPC_MESSAGE_MARKER))
            return at;
    }
    return source->size;
}

/* Frames the next message that has content and steps over it. At the end, or when more must be
 * pushed, its type is AIPC_MESSAGE_MARKER or above. */
AIPC_INLINE arrow_ipc_status aipc_stream_next(arrow_ipc_reader *reader, aipc_message *message,
                                              arrow_ipc_error *error) {
    for (;;) {
        if (reader->state == AIPC_AFTER_MARKER) AIPC_TRY(aipc_pass_marker(reader, message, error));
        if (reader->state != AIPC_IN_STREAM) return message->type = AIPC_MESSAGE_NONE, ARROW_IPC_OK;
        arrow_ipc_status status = aipc_reader_frame(reader, reader->at, message, error);
        if (AIPC_UNLIKELY(status)) {
            bool garbled = status == ARROW_IPC_MALFORMED || status == ARROW_IPC_UNSUPPORTED;
            if (!reader->options.recover || (status != ARROW_IPC_TRUNCATED &&
                                             !(garbled && aipc_ends_in_zeros(&reader->source))))
                return status;
            return message->type = AIPC_MESSAGE_NONE, aipc_drop_rest(reader, reader->at);
        }
        if (message->type <= AIPC_MESSAGE_MARKER)
            reader->at = message->body_at + message->body_size;
        if (AIPC_LIKELY(message->type < AIPC_MESSAGE_MARKER))
            return reader->content_end = reader->at, ARROW_IPC_OK;
        if (message->type == AIPC_MESSAGE_WAIT) return reader->needs_more = true, ARROW_IPC_OK;
        reader->bare_marker = message->body_at - message->at == 4;
        reader->state = message->type == AIPC_MESSAGE_MARKER ? AIPC_AFTER_MARKER : AIPC_AT_END;
    }
}

/* Reads the first message of a stream, which may be that of a file without a footer. */
AIPC_APART arrow_ipc_status aipc_open_stream(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    aipc_message message;
    AIPC_TRY(aipc_reader_frame(reader, reader->at, &message, error));
    if (message.type == AIPC_MESSAGE_WAIT) return reader->needs_more = true, ARROW_IPC_OK;
    if (message.type == AIPC_MESSAGE_NONE)
        return AIPC_FAIL(error, TRUNCATED, "the input %s",
                         reader->at ? "ends before its schema" : "is empty");
    if (message.type == AIPC_MESSAGE_MARKER)
        return AIPC_FAIL(error, MALFORMED,
                         "the input starts with an end marker, not with a schema");
    reader->state = AIPC_IN_STREAM;
    reader->has_tensors = message.type >= AIPC_MESSAGE_TENSOR;
    if (reader->has_tensors) return ARROW_IPC_OK;

    reader->content_end = reader->at = message.body_at + message.body_size;
    reader->old_framing = aipc_has_old_framing(&message);
    return aipc_accept_first(reader, &message, !reader->source.read, error);
}

/* == reading files =============================================================================
 * A file through its footer, or without one as the stream inside it.  Uses: reading streams.
 */

enum { AIPC_BLOCK_SIZE = 24, AIPC_FILE_HEAD = 8, AIPC_FILE_TAIL = 10, AIPC_LEAST_FOOTER = 24 };

/* Holds the dictionary blocks, and the batch blocks from `first` on, to the bytes before the
 * footer: each, and all together. Moves reader->at to the end of the last. */
AIPC_APART arrow_ipc_status aipc_check_blocks(arrow_ipc_reader *reader, size_t first,
                                              arrow_ipc_error *error) {
    uint64_t room = (uint64_t)reader->source.size, end = AIPC_FILE_HEAD;
    for (int pass = 0; pass < 2; pass++) {
        aipc_flat_list blocks = pass ? reader->blocks : reader->dictionary_blocks;
        for (size_t i = pass ? first : 0; i < blocks.count; i++) {
            const uint8_t *block = blocks.items + AIPC_BLOCK_SIZE * i;
            uint64_t at = aipc_load64(block), body = aipc_load64(block + 16),
                     size = aipc_load32(block + 8) + body;
            if ((at | body) >> 62 || at + size > (uint64_t)reader->footer_at)
                return AIPC_FAIL(error, MALFORMED,
                                 "footer block %zu, at %lld, is outside the file's messages", i,
                                 (long long)at);
            if (size > room)
                return AIPC_FAIL(error, LIMIT, "the footer's blocks add up to more than the file");
            room -= size;
            end = AIPC_MAX(end, at + size);
        }
    }
    reader->at = AIPC_MAX(reader->at, (int64_t)end);
    return ARROW_IPC_OK;
}

/* The footer of the second of two joined files may fit the first. Then the seam, a footer's size
 * and two magics, is behind the last message, from `at` to `end`. */
AIPC_APART arrow_ipc_status aipc_check_not_joined(arrow_ipc_reader *reader, int64_t at, int64_t end,
                                                  arrow_ipc_error *error) {
    for (; end - at >= 16; at++) {
        aipc_source_look(&reader->source, at);
        if (AIPC_FILES && reader->source.has < 16)
            AIPC_TRY(aipc_reader_ask(reader, at, (size_t)AIPC_MIN(end - at, 256), error));
        if (reader->source.has < 16) break;
        const uint8_t *bytes = reader->source.bytes;
        if (bytes[4] == 'A' && !memcmp(bytes + 4, AIPC_MAGIC AIPC_MAGIC, 12) &&
            aipc_load32(bytes) >= AIPC_LEAST_FOOTER && aipc_load32(bytes) < at)
            return AIPC_FAIL(
                error, UNSUPPORTED,
                "these are two files joined end to end: the second starts at byte %lld",
                (long long)at + 10);
    }
    return ARROW_IPC_OK;
}

/* A footer without blocks does not tell where the messages end, but a framed schema does. */
AIPC_NOINLINE void aipc_pass_lone_schema(arrow_ipc_reader *reader) {
    aipc_message message;
    if (!aipc_reader_frame(reader, AIPC_FILE_HEAD, &message, NULL) &&
        message.type == AIPC_MESSAGE_SCHEMA && message.body_at <= reader->footer_at)
        reader->at = message.body_at;
}

/* Frames block `index` of a list, which must be a message of this type and of the block's size. */
static arrow_ipc_status aipc_frame_block(arrow_ipc_reader *reader, aipc_flat_list blocks,
                                         size_t index, int type, aipc_message *message,
                                         arrow_ipc_error *error) {
    const uint8_t *block = blocks.items + AIPC_BLOCK_SIZE * index;
    int64_t at = (int64_t)aipc_load64(block);
    arrow_ipc_status status = at < 0 || at > reader->footer_at
                                  ? ARROW_IPC_TRUNCATED
                                  : aipc_reader_frame(reader, at, message, error);
    if (status && status != ARROW_IPC_TRUNCATED) return status;
    if (!status && message->type == type &&
        (uint64_t)(message->body_at - at) == aipc_load32(block + 8) &&
        (uint64_t)message->body_size == aipc_load64(block + 16))
        return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "footer block %zu, at %lld, is not a %s of its size", index,
                     (long long)at, type == AIPC_MESSAGE_BATCH ? "record batch" : "dictionary");
}

/* A cut can fall just after an Arrow file that is a value in this one. Its blocks then miss. */
static bool aipc_footer_is_outermost(arrow_ipc_reader *reader) {
    aipc_message message;
    if (reader->footer_at - reader->at <= 8) return true;
    if (reader->blocks.count)
        return !aipc_frame_block(reader, reader->blocks, reader->blocks.count - 1,
                                 AIPC_MESSAGE_BATCH, &message, NULL);
    return reader->at == AIPC_FILE_HEAD ||
           (!aipc_reader_frame(reader, reader->at, &message, NULL) &&
            message.type == AIPC_MESSAGE_MARKER);
}

AIPC_INLINE arrow_ipc_status aipc_no_footer(arrow_ipc_error *error) {
    return AIPC_FAIL(error, TRUNCATED,
                     "the file has no footer: it is truncated or was never closed; "
                     "the `recover` option or `arrowipc repair` keeps its whole batches");
}

/* Finds the footer, in memory that lasts as long as the reader. */
static arrow_ipc_status aipc_find_footer(arrow_ipc_reader *reader, const uint8_t **footer,
                                         uint32_t *size, arrow_ipc_error *error) {
    aipc_source *source = &reader->source;
    int64_t tail_at = source->size - AIPC_FILE_TAIL;
    uint8_t tail[AIPC_FILE_TAIL] = {0};
    if (tail_at >= AIPC_FILE_HEAD)
        AIPC_TRY(aipc_source_copy(source, tail_at, tail, sizeof tail, error));
    if (memcmp(tail + 4, AIPC_MAGIC, 6) != 0) return aipc_no_footer(error);
    *size = aipc_load32(tail);
    if (*size >> 31 || *size > tail_at - AIPC_FILE_HEAD)
        return AIPC_FAIL(error, MALFORMED, "the footer size, %d, does not fit the file",
                         (int)*size);
    if (*size > reader->options.max_metadata)
        return AIPC_FAIL(error, LIMIT, "the footer size, %u, exceeds max_metadata, %zu",
                         (unsigned)*size, reader->options.max_metadata);
    aipc_source_look(source, tail_at - *size);
    if (!AIPC_FILES || !source->read) return *footer = source->bytes, ARROW_IPC_OK;
    uint8_t *copy = (uint8_t *)aipc_arena_take(&reader->core.memory, &reader->arena, *size, error);
    if (!(*footer = copy)) return ARROW_IPC_NO_MEMORY;
    return aipc_source_copy(source, tail_at - *size, copy, *size, error);
}

AIPC_NOINLINE arrow_ipc_status aipc_open_footer(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    const uint8_t *bytes;
    uint32_t size;
    aipc_flat flat;
    AIPC_TRY(aipc_find_footer(reader, &bytes, &size, error));
    aipc_table footer = aipc_flat_root(&flat, bytes, size),
               schema = aipc_flat_table(&flat, &footer, 1);
    reader->dictionary_blocks = aipc_flat_vector(&flat, &footer, 2, AIPC_BLOCK_SIZE);
    reader->blocks = aipc_flat_vector(&flat, &footer, 3, AIPC_BLOCK_SIZE);
    if (flat.damaged || !schema.at)
        return AIPC_FAIL(error, MALFORMED, "the footer's metadata is damaged");
    reader->footer_at = reader->source.size - AIPC_FILE_TAIL - size;
    /* Whoever wants one batch of very many need not wait for all blocks to be added up. */
    bool defer = AIPC_FOR_SPEED && reader->blocks.count > 1000;
    if (defer) AIPC_TRY(aipc_check_blocks(reader, reader->blocks.count - 1, error));
    if (defer && reader->footer_at - reader->at <= 8)
        reader->unchecked_fetches = 2;
    else
        AIPC_TRY(aipc_check_blocks(reader, 0, error));
    if (reader->at == AIPC_FILE_HEAD) aipc_pass_lone_schema(reader);
    AIPC_TRY(aipc_check_not_joined(reader, reader->at, reader->footer_at, error));
    if ((reader->options.recover || !reader->blocks.count) && !aipc_footer_is_outermost(reader))
        return aipc_no_footer(error);
    reader->has_footer = true;
    reader->state = AIPC_IN_FILE;
    aipc_wire wire = aipc_reader_wire(reader, &reader->arena, NULL, &flat, error);
    AIPC_TRY(aipc_wire_metadata(&wire, &footer, 4, &reader->schema.shown.footer_metadata));
    return aipc_accept_schema(reader, &flat, &schema, error);
}

/* Polars leaves the first schema unframed, with no length: the next message shows where it ends. */
AIPC_NOINLINE arrow_ipc_status aipc_open_unframed(arrow_ipc_reader *reader,
                                                  arrow_ipc_error *error) {
    const aipc_source *source = &reader->source;
    aipc_message message;
    for (size_t size = 8; size <= reader->options.max_metadata; size += 4) {
        if (size == 8 || source->has < size + 4)
            AIPC_TRY(aipc_reader_ask(reader, reader->at, 2 * size, error));
        if (source->has < size + 4) break;
        const uint8_t *bytes = source->bytes;
        if (aipc_load32(bytes + size) != AIPC_CONTINUATION) continue;
        if (source->has >= size + 8 && aipc_load32(bytes + size + 4) % 8) continue;
        if (aipc_message_read(&message, bytes, size, NULL) || message.type != AIPC_MESSAGE_SCHEMA)
            continue;
        reader->at += (int64_t)size;
        reader->state = AIPC_IN_STREAM;
        return aipc_accept_first(reader, &message, false, error);
    }
    return AIPC_FAIL(error, TRUNCATED, "the input ends before its schema does");
}

static arrow_ipc_status aipc_open_file(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    aipc_source *source = &reader->source;
    reader->is_file = true;
    if (source->size < 0) {
        AIPC_TRY(aipc_reader_ask(reader, 0, SIZE_MAX, error));
        if (source->open_ended) return reader->needs_more = true, ARROW_IPC_OK;
        aipc_source_hold(source, source->window, source->window_size);
    }
    arrow_ipc_status status = aipc_open_footer(reader, error);
    /* A cut can fall just after data that looks like a file's tail. */
    bool no_footer =
        status == ARROW_IPC_TRUNCATED || (status == ARROW_IPC_MALFORMED && !reader->has_footer);
    if (!no_footer || !reader->options.recover) return status;
    AIPC_TRY(aipc_reader_ask(reader, 0, 72, error));
    size_t has = source->has, at = AIPC_FILE_HEAD;
    while (at < 64 && at + 4 <= has && !aipc_load32(source->bytes + at)) at += 4;
    reader->at = (int64_t)AIPC_MIN(at, has);
    /* No framed schema is as short as the distance to a flatbuffer's root. */
    if (at + 4 <= has && aipc_load32(source->bytes + at) < 32)
        return aipc_open_unframed(reader, error);
    return aipc_open_stream(reader, error);
}

/* Frames a file's next batch, having first taken all its dictionaries. */
static arrow_ipc_status aipc_file_next(arrow_ipc_reader *reader, aipc_message *message,
                                       arrow_ipc_error *error) {
    if (AIPC_FOR_SPEED && reader->unchecked_fetches && !--reader->unchecked_fetches)
        AIPC_TRY(aipc_check_blocks(reader, 0, error));
    while (reader->dictionaries_taken < reader->dictionary_blocks.count) {
        AIPC_TRY(aipc_frame_block(reader, reader->dictionary_blocks, reader->dictionaries_taken++,
                                  AIPC_MESSAGE_DICTIONARY, message, error));
        AIPC_TRY(aipc_accept_dictionary(reader, message, !reader->source.read, error));
    }
    if (reader->next_index >= reader->blocks.count)
        return message->type = AIPC_MESSAGE_NONE, ARROW_IPC_OK;
    return aipc_frame_block(reader, reader->blocks, (size_t)reader->next_index, AIPC_MESSAGE_BATCH,
                            message, error);
}

/* == reader ====================================================================================
 * The public calls on readers and batches.  Uses: reading streams and files, loading.
 */

/* Tells the format by the first bytes and reads the schema, unless more must be pushed. */
static arrow_ipc_status aipc_reader_start(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    const aipc_source *source = &reader->source;
    AIPC_TRY(aipc_reader_ask(reader, 0, 6, error));
    size_t has = source->has;
    if (has < 6 && source->open_ended) return reader->needs_more = true, ARROW_IPC_OK;
    if (has && source->window[0] == 'A' && !memcmp(source->window, AIPC_MAGIC, AIPC_MIN(has, 6)))
        return aipc_open_file(reader, error);
    if (has < 4 || aipc_load32(source->window) == AIPC_CONTINUATION)
        return aipc_open_stream(reader, error);
    const char *other = aipc_other_format(source->window, has);
    if (other) return AIPC_FAIL(error, UNSUPPORTED, "this is not Arrow IPC but %s", other);
    arrow_ipc_status status = aipc_open_stream(reader, error);
    if (status && status != ARROW_IPC_IO && reader->state == AIPC_AT_START)
        AIPC_SAY_BEFORE(error, "this is not Arrow IPC, or it is damaged: ");
    return status;
}

/* Frees what retained batches may point into. */
static void aipc_reader_finish(aipc_core *core) {
    arrow_ipc_reader *reader = (arrow_ipc_reader *)(void *)core;
    if (reader->source.close) reader->source.close(&reader->source);
    aipc_vector_free(&core->memory, &reader->source.inbox);
    aipc_vector_free(&core->memory, &reader->schema.dictionaries);
    if (reader->arena.first) aipc_arena_free(&core->memory, &reader->arena);
}

/* A reader whose source is yet to be set. */
static arrow_ipc_reader *aipc_reader_new(const arrow_ipc_read_options *options,
                                         arrow_ipc_error *error) {
    arrow_ipc_read_options defaults;
    if (!options) options = (const arrow_ipc_read_options *)aipc_zero(&defaults, sizeof defaults);
    /* Room for a small schema and its batch. */
    size_t spare = AIPC_FOR_SPEED && !options->memory ? 4096 : 0;
    arrow_ipc_reader *reader = (arrow_ipc_reader *)(void *)aipc_core_open_roomy(
        sizeof *reader, spare, options->memory, options->memory_size, &options->allocator, error);
    if (!reader) return NULL;
    reader->core.finish = aipc_reader_finish;
    reader->arena.at = (uint8_t *)(reader + 1);
    reader->arena.left = spare;
    reader->options = *options;
    if (options->max_depth <= 0) reader->options.max_depth = AIPC_MAX_DEPTH;
    if (options->max_fields <= 0) reader->options.max_fields = AIPC_MAX_FIELDS;
    if (!options->max_metadata) reader->options.max_metadata = AIPC_MAX_METADATA;
    reader->source.memory = &reader->core.memory;
    reader->source.window = (const uint8_t *)aipc_zeros;
    reader->source.size = -1;
    return reader;
}

AIPC_COLD arrow_ipc_reader *aipc_refuse_reader(arrow_ipc_error *error, const char *why) {
    aipc_refuse(error, why);
    return NULL;
}

AIPC_APART arrow_ipc_status aipc_reader_close(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    if (!reader) return aipc_core_report(NULL, error);
    aipc_memory *memory = &reader->core.memory;
    aipc_source *source = &reader->source;
    arrow_ipc_status status = aipc_core_report(&reader->core, error);
    if (reader->close_extension) reader->close_extension(reader);
    aipc_batch_release(reader->batch);
    aipc_drop_dictionaries(reader);
    aipc_vector_free(memory, &reader->decoders);
    aipc_vector_free(memory, &reader->tasks);
    if (source->read || reader->import) { /* nothing that is retained needs such a source */
        if (source->close) source->close(source);
        source->close = NULL;
        aipc_vector_free(memory, &source->inbox);
    }
    aipc_core_release(&reader->core);
    return status;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_reader_close(arrow_ipc_reader *reader,
                                                      arrow_ipc_error *error) {
    return aipc_reader_close(reader, error);
}

/* Ends a constructor: reads the schema, unless setting up the source gave `status`. The reader's
 * own error is free to use, as nobody else has the handle yet. */
AIPC_NOINLINE arrow_ipc_reader *
aipc_reader_launch(arrow_ipc_reader *reader, arrow_ipc_status status, arrow_ipc_error *error) {
    if (!status) status = aipc_reader_start(reader, &reader->core.error);
    if (!aipc_core_settle(&reader->core, status, &reader->core.error)) return reader;
    aipc_reader_close(reader, error);
    return NULL;
}

ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_memory(const void *bytes, size_t size,
                                                             const arrow_ipc_read_options *options,
                                                             arrow_ipc_error *error) {
    arrow_ipc_reader *reader = aipc_reader_new(options, error);
    if (!reader) return NULL;
    aipc_source_hold(&reader->source, bytes, bytes ? size : 0);
    return aipc_reader_launch(reader, ARROW_IPC_OK, error);
}

ARROW_IPC_API arrow_ipc_reader *
arrow_ipc_reader_from_callback(arrow_ipc_read_fn read, void *user,
                               const arrow_ipc_read_options *options, arrow_ipc_error *error) {
    if (!read) return aipc_refuse_reader(error, "the callback is NULL");
    arrow_ipc_reader *reader = aipc_reader_new(options, error);
    if (!reader) return NULL;
    aipc_source_read_with(&reader->source, aipc_read_callback);
    reader->source.callback = read;
    reader->source.user = user;
    reader->source.stops_at_marker = true;
    return aipc_reader_launch(reader, ARROW_IPC_OK, error);
}

#ifndef ARROW_IPC_NO_STDIO
/* A block has no room to spare for reading ahead. */
AIPC_INLINE size_t aipc_most_ahead(const arrow_ipc_reader *reader) {
    return reader->core.memory.block ? 0 : 65536;
}

ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_path(const char *path,
                                                           const arrow_ipc_read_options *options,
                                                           arrow_ipc_error *error) {
    if (!path) return aipc_refuse_reader(error, "the path is NULL");
    arrow_ipc_reader *reader = aipc_reader_new(options, error);
    if (!reader) return NULL;
    aipc_source *source = &reader->source;
    arrow_ipc_status status =
        aipc_file_open(&source->file, path, &source->size, &reader->core.error);
    aipc_source_read_with(source, aipc_read_file);
    source->close = aipc_close_file;
    source->most_ahead = aipc_most_ahead(reader);
    size_t size = aipc_clamp_size((uint64_t)source->size);
    const void *map =
        reader->options.map && size < SIZE_MAX ? aipc_file_map(&source->file, size) : NULL;
    if (map) {
        aipc_close_file(source);
        aipc_source_hold(source, map, size);
        source->close = aipc_close_map;
    }
    return aipc_reader_launch(reader, status, error);
}

ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_stdio(FILE *file,
                                                            const arrow_ipc_read_options *options,
                                                            arrow_ipc_error *error) {
    if (!file) return aipc_refuse_reader(error, "the FILE * is NULL");
    arrow_ipc_reader *reader = aipc_reader_new(options, error);
    if (!reader) return NULL;
    aipc_source *source = &reader->source;
    aipc_stdio_binary(file);
    aipc_source_read_with(source, aipc_read_stdio);
    source->user = file;
    bool moved = false;
    source->size = aipc_stdio_measure(file, &source->start, &moved);
    if (moved) source->position = -1;
    if (source->size > 0) clearerr(file); /* it may have grown since its end was met */
    if (!reader->options.first_stream) source->most_ahead = aipc_most_ahead(reader);
    return aipc_reader_launch(reader, ARROW_IPC_OK, error);
}
#endif

ARROW_IPC_API arrow_ipc_reader *arrow_ipc_reader_from_pushes(const arrow_ipc_read_options *options,
                                                             arrow_ipc_error *error) {
    arrow_ipc_reader *reader = aipc_reader_new(options, error);
    if (!reader) return NULL;
    aipc_source_read_with(&reader->source, aipc_read_fragment);
    reader->source.open_ended = reader->needs_more = true;
    return reader;
}

/* Lets the schema be had as soon as its bytes are there. */
static arrow_ipc_status aipc_pushed(arrow_ipc_reader *reader) {
    arrow_ipc_error error;
    if (reader->state != AIPC_AT_START) return ARROW_IPC_OK;
    return aipc_core_settle(&reader->core, aipc_reader_start(reader, &error), &error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_push(arrow_ipc_reader *reader, const void *bytes,
                                              size_t size) {
    AIPC_TRY(aipc_core_status(reader ? &reader->core : NULL));
    aipc_source *source = &reader->source;
    if (!source->open_ended || source->read != aipc_read_fragment)
        return aipc_misuse(&reader->core, "this reader takes no pushes");
    if (reader->state == AIPC_AT_END) return ARROW_IPC_OK;
    if (source->fragment.size)
        return aipc_misuse(&reader->core, "fetch until there is nothing before the next push");
    source->fragment.data = bytes;
    source->fragment.size = size;
    return aipc_pushed(reader);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_push_end(arrow_ipc_reader *reader) {
    AIPC_TRY(aipc_core_status(reader ? &reader->core : NULL));
    reader->source.open_ended = reader->needs_more = false;
    return aipc_pushed(reader);
}

ARROW_IPC_API const arrow_ipc_schema *arrow_ipc_reader_schema(arrow_ipc_reader *reader) {
    return reader && reader->selection ? reader->selection->shown : &aipc_no_schema;
}

ARROW_IPC_API arrow_ipc_reader_info arrow_ipc_reader_state(const arrow_ipc_reader *reader) {
    arrow_ipc_reader_info info = {ARROW_IPC_MISUSE, false, false, false, -1, 0, 0};
    if (!reader) return info;
    info.status = aipc_core_status(&reader->core);
    info.needs_more = reader->needs_more && !info.status;
    info.is_file = reader->is_file;
    info.has_tensors = reader->has_tensors;
    if (reader->has_footer) info.batch_count = reader->blocks.count;
    info.dropped_bytes = reader->dropped;
    info.peak_memory = reader->core.memory.peak;
    return info;
}

/* In recovery, a message that trails off into zeros counts as cut off. */
AIPC_COLD arrow_ipc_status aipc_message_failed(arrow_ipc_reader *reader, int64_t at,
                                               arrow_ipc_status status, arrow_ipc_error *error) {
    if (status == ARROW_IPC_MALFORMED && reader->options.recover && !reader->has_footer &&
        aipc_ends_in_zeros(&reader->source))
        return aipc_drop_rest(reader, reader->content_end = at);
    if (aipc_lacks_offset(error)) error->offset = at;
    return status;
}

/* Makes the next batch current, if there is one: then *found is set. */
AIPC_INLINE arrow_ipc_status aipc_reader_advance(arrow_ipc_reader *reader, bool *found,
                                                 arrow_ipc_error *error) {
    aipc_message message;
    if (reader->has_tensors)
        return AIPC_FAIL(error, MISMATCH, "the input holds tensors, not a table");
    aipc_batch_end(&reader->batch);
    if (reader->import) return reader->import(reader, found, aipc_if_said(error));
    if (reader->state == AIPC_AT_START) return ARROW_IPC_OK;
    reader->needs_more = false;
    do {
        AIPC_TRY(reader->has_footer ? aipc_file_next(reader, &message, error)
                 : reader->next_message
                     ? reader->next_message(reader, &message, aipc_if_said(error))
                     : aipc_stream_next(reader, &message, error));
        if (message.type >= AIPC_MESSAGE_MARKER) return ARROW_IPC_OK;
        arrow_ipc_status status =
            aipc_accept_message(reader, &message, !reader->source.read, error);
        if (status) return aipc_message_failed(reader, message.at, status, error);
    } while (message.type != AIPC_MESSAGE_BATCH);
    *found = true;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_batch *arrow_ipc_next_batch(arrow_ipc_reader *reader) {
    arrow_ipc_error error;
    bool found = false;
    if (!reader || aipc_core_status(&reader->core)) return NULL;
    aipc_core_settle(&reader->core, aipc_reader_advance(reader, &found, &error), &error);
    return found ? reader->batch : NULL;
}

AIPC_COLD void aipc_no_such_batch(arrow_ipc_reader *reader, int64_t index, bool passed) {
    arrow_ipc_error error;
    if (passed)
        (void)AIPC_FAIL(&error, MISUSE, "a stream cannot go back to batch %lld", (long long)index);
    else
        (void)AIPC_FAIL(&error, MISMATCH, "no batch %lld; there are %lld", (long long)index,
                        reader->has_footer ? (long long)reader->blocks.count
                                           : (long long)reader->next_index);
    aipc_core_keep(&reader->core, passed ? ARROW_IPC_MISUSE : ARROW_IPC_MISMATCH, &error);
}

ARROW_IPC_API arrow_ipc_batch *arrow_ipc_batch_at(arrow_ipc_reader *reader, int64_t index) {
    if (!reader || aipc_core_status(&reader->core)) return NULL;
    if (reader->has_footer && index >= 0) reader->next_index = index;
    bool passed = index < reader->next_index;
    for (arrow_ipc_batch *batch; !passed && (batch = arrow_ipc_next_batch(reader)) != NULL;)
        if (batch->index == index) return batch;
    if (passed || !reader->needs_more) aipc_no_such_batch(reader, index, passed && index >= 0);
    return NULL;
}

ARROW_IPC_API int64_t arrow_ipc_batch_length(const arrow_ipc_batch *batch) {
    return batch ? batch->root.length : 0;
}

ARROW_IPC_API arrow_ipc_metadata arrow_ipc_batch_metadata(const arrow_ipc_batch *batch) {
    return batch && batch->metadata.count ? batch->metadata : aipc_no_schema.metadata;
}

/* A retained batch is whole, so a later failure of its reader does not take it away. */
AIPC_INLINE arrow_ipc_status aipc_batch_status(const arrow_ipc_batch *batch) {
    return !batch          ? ARROW_IPC_MISUSE
           : batch->frozen ? ARROW_IPC_OK
                           : aipc_core_status(&batch->reader->core);
}

AIPC_INLINE arrow_ipc_status aipc_check_column_index(const arrow_ipc_batch *batch, int index,
                                                     arrow_ipc_error *error) {
    if (index >= 0 && index < batch->root.child_count) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MISMATCH, "no column %d; there are %d", index, batch->root.child_count);
}

ARROW_IPC_API const arrow_ipc_array *arrow_ipc_column_at(arrow_ipc_batch *batch, int index) {
    arrow_ipc_error error;
    if (aipc_batch_status(batch)) return &aipc_no_array;
    arrow_ipc_status status = aipc_check_column_index(batch, index, &error);
    if (!status && !batch->loaded[index]) status = aipc_load_column(batch, index, &error);
    return aipc_core_settle(&batch->reader->core, status, &error) ? &aipc_no_array
                                                                  : &batch->root.children[index];
}

static int aipc_compare_name(const arrow_ipc_field *field, const char *name, size_t size) {
    if (field->name_size != size) return field->name_size < size ? -1 : 1;
    return memcmp(field->name, name, size);
}

static bool aipc_name_before(const void *a, const void *b) {
    const arrow_ipc_field *x, *y;
    memcpy((void *)&x, a, sizeof(void *));
    memcpy((void *)&y, b, sizeof(void *));
    return aipc_compare_name(x, y->name, y->name_size) < 0;
}

AIPC_INLINE bool aipc_wants_name_index(const aipc_selection *selection) {
    return AIPC_FOR_SPEED && !selection->by_name && selection->root->child_count > 32;
}

static arrow_ipc_status aipc_index_names(arrow_ipc_reader *reader, aipc_selection *selection,
                                         arrow_ipc_error *error) {
    size_t count = (size_t)selection->root->child_count;
    const arrow_ipc_field **sorted = (const arrow_ipc_field **)aipc_arena_take(
        &reader->core.memory, &reader->arena, count * sizeof(void *), error);
    if (!sorted) return ARROW_IPC_NO_MEMORY;
    for (size_t i = 0; i < count; i++) sorted[i] = &selection->root->children[i];
    aipc_sort((void *)sorted, count, sizeof(void *), aipc_name_before);
    selection->by_name = sorted;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_find_column(arrow_ipc_reader *reader, aipc_selection *selection,
                                         const char *name, int *index, arrow_ipc_error *error) {
    if (!name) return AIPC_FAIL(error, MISUSE, "the column's name is NULL");
    if (aipc_wants_name_index(selection) && ++selection->lookups > 32)
        AIPC_TRY(aipc_index_names(reader, selection, error));
    if (!AIPC_FOR_SPEED || !selection->by_name)
        return aipc_find_child(selection->root, "column", name, index, error);
    const arrow_ipc_field **last = selection->by_name; /* the last that is not above the name */
    size_t size = aipc_text_size(name);
    for (size_t count = (size_t)selection->root->child_count; count > 1; count -= count / 2)
        if (aipc_compare_name(last[count / 2], name, size) <= 0) last += count / 2;
    if (!aipc_has_name(*last, name, size) ||
        (last != selection->by_name && aipc_has_name(last[-1], name, size)))
        return aipc_find_child(selection->root, "column", name, index, error);
    *index = (int)(*last - selection->root->children);
    return ARROW_IPC_OK;
}

/* -1 after a failure. Its own function, so that its error is off the stack during a load. */
AIPC_NOINLINE int aipc_column_index(arrow_ipc_batch *batch, const char *name) {
    arrow_ipc_error error;
    int index = -1;
    arrow_ipc_status status =
        aipc_find_column(batch->reader, batch->selection, name, &index, &error);
    return aipc_core_settle(&batch->reader->core, status, &error) ? -1 : index;
}

ARROW_IPC_API const arrow_ipc_array *arrow_ipc_column(arrow_ipc_batch *batch, const char *name) {
    int index = aipc_batch_status(batch) ? -1 : aipc_column_index(batch, name);
    return index < 0 ? &aipc_no_array : arrow_ipc_column_at(batch, index);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_load_columns(arrow_ipc_batch *batch, const int *indices,
                                                      int count) {
    arrow_ipc_error error;
    arrow_ipc_status status = aipc_batch_status(batch);
    if (status || count <= 0) return status;
    if (!indices) return aipc_misuse(&batch->reader->core, "the column indices are NULL");
    for (int i = 0; i < count && !status; i++)
        status = aipc_check_column_index(batch, indices[i], &error);
    if (!status) status = aipc_load_columns(batch, indices, count, &error);
    return aipc_core_settle(&batch->reader->core, status, &error);
}

ARROW_IPC_API const arrow_ipc_array *arrow_ipc_all_columns(arrow_ipc_batch *batch) {
    arrow_ipc_error error;
    if (aipc_batch_status(batch)) return &aipc_no_array;
    arrow_ipc_status status = aipc_load_columns(batch, NULL, batch->root.child_count, &error);
    return aipc_core_settle(&batch->reader->core, status, &error) ? &aipc_no_array : &batch->root;
}

/* Takes the inbox that a batch points into. From then on, messages get inboxes of their own size. */
static void aipc_batch_take_inbox(arrow_ipc_batch *batch) {
    aipc_source *source = &batch->reader->source;
    batch->inbox = source->inbox;
    memset(&source->inbox, 0, sizeof source->inbox);
    source->window_size = source->most_ahead = 0;
    source->proven = AIPC_MAX(source->proven, batch->inbox.capacity);
}

static arrow_ipc_status aipc_batch_freeze(arrow_ipc_batch *batch, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = batch->reader;
    if (reader->keep_batch && !batch->content) AIPC_TRY(reader->keep_batch(batch, error));
    AIPC_TRY(aipc_load_columns(batch, NULL, batch->root.child_count, error));
    if (aipc_wants_name_index(batch->selection))
        AIPC_TRY(aipc_index_names(reader, batch->selection, error));
    if (!batch->content && aipc_dictionary_count(&reader->schema))
        AIPC_TRY(aipc_freeze(batch, &batch->root, batch, error));
    if (!batch->content && reader->source.read) aipc_batch_take_inbox(batch);
    aipc_atomic_add(&reader->core.references, 1);
    if (!reader->core.memory.shared) reader->core.memory.shared = true;
    batch->frozen = true;
    return ARROW_IPC_OK;
}

static arrow_ipc_batch *aipc_batch_keep(arrow_ipc_batch *batch) {
    arrow_ipc_error error;
    if (aipc_batch_status(batch)) return NULL;
    if (!batch->frozen &&
        aipc_core_settle(&batch->reader->core, aipc_batch_freeze(batch, &error), &error))
        return NULL;
    aipc_atomic_add(&batch->references, 1);
    return batch;
}

ARROW_IPC_API arrow_ipc_batch *arrow_ipc_batch_retain(arrow_ipc_batch *batch) {
    batch = aipc_batch_keep(batch);
    if (batch && !batch->retained) batch->retained = true;
    return batch;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_batch_release(arrow_ipc_batch *batch,
                                                       arrow_ipc_error *error) {
    if (!batch) return aipc_core_report(NULL, error);
    if (!batch->retained)
        aipc_misuse(&batch->reader->core, "a batch was released but not retained");
    arrow_ipc_status status = aipc_core_report(&batch->reader->core, error);
    if (batch->retained) aipc_batch_release(batch);
    return status;
}

static arrow_ipc_status aipc_select(arrow_ipc_reader *reader, const char *const *names,
                                    size_t count, arrow_ipc_error *error) {
    typedef struct {
        aipc_selection selection;
        arrow_ipc_schema shown;
        arrow_ipc_field root;
    } narrowed;
    aipc_selection *from = reader->selection;
    size_t width = (size_t)from->root->child_count;
    if (count > width) count = width + 1; /* one of them is then found to be missing or repeated */
    narrowed *to = (narrowed *)aipc_arena_zeroed(
        &reader->core.memory, &reader->arena,
        sizeof *to + count * (sizeof(arrow_ipc_field) + sizeof(int)) + width, 1, error);
    if (!to) return ARROW_IPC_NO_MEMORY;
    arrow_ipc_field *fields = (arrow_ipc_field *)(void *)(to + 1);
    int *columns = (int *)(void *)(fields + count), index = 0;
    uint8_t *taken = (uint8_t *)(columns + count);
    for (size_t i = 0; i < count; i++) {
        AIPC_TRY(aipc_find_column(reader, from, names[i], &index, error));
        if (taken[index]++)
            return AIPC_FAIL(error, MISMATCH, "column \"%s\" is selected twice", names[i]);
        fields[i] = from->root->children[index];
        columns[i] = from->columns ? from->columns[index] : index;
    }
    to->shown = *from->shown;
    to->root = *from->root;
    to->root.children = to->shown.fields = fields;
    to->root.child_count = to->shown.field_count = (int)count;
    aipc_selection selection = {&to->shown, &to->root, columns, NULL, 0};
    *(reader->selection = &to->selection) = selection;
    aipc_batch_release(reader->batch);
    reader->batch = NULL;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_reader_select(arrow_ipc_reader *reader,
                                                       const char *const *names, int count) {
    arrow_ipc_error error;
    AIPC_TRY(aipc_core_status(reader ? &reader->core : NULL));
    if (!reader->selection) return aipc_misuse(&reader->core, "there is no schema to select from");
    if (count < 0 || (count && !names)) return aipc_misuse(&reader->core, "the names are missing");
    return aipc_core_settle(&reader->core, aipc_select(reader, names, (size_t)count, &error),
                            &error);
}

/* == whole tables ==============================================================================
 * All of a reader's remaining batches as one.  Uses: dictionary stores, reader.
 */

typedef struct {
    aipc_schema schema; /* the reader's, with the selected columns as its root */
    aipc_columns columns;
} aipc_joined;

static void aipc_joined_free(arrow_ipc_batch *batch) {
    aipc_joined *joined = (aipc_joined *)batch->content;
    aipc_columns_free(&batch->reader->core.memory, &joined->columns);
}

static arrow_ipc_status aipc_join_start(arrow_ipc_batch *all, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = all->reader;
    aipc_joined *joined = (aipc_joined *)aipc_arena_zeroed(&reader->core.memory, &all->arena, 1,
                                                           sizeof *joined, error);
    if (!joined) return ARROW_IPC_NO_MEMORY;
    all->content = joined;
    all->free_content = aipc_joined_free;
    all->selection = reader->selection;
    all->index = reader->next_index;
    memset(all->loaded, 1, (size_t)all->root.child_count);
    joined->schema = reader->schema;
    joined->schema.root = *reader->selection->root;
    AIPC_TRY(
        aipc_columns_init(&reader->core, &all->arena, &joined->columns, &joined->schema, error));
    all->root = joined->columns.array;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_join(arrow_ipc_batch *all, arrow_ipc_batch *batch,
                                  arrow_ipc_error *error) {
    aipc_columns *columns = &((aipc_joined *)all->content)->columns;
    if (!batch) return ARROW_IPC_OK;
    AIPC_TRY(aipc_load_columns(batch, NULL, batch->root.child_count, error));
    AIPC_TRY(aipc_batch_pass_on(batch, &batch->root, all, error));
    aipc_appender to = aipc_columns_appender(&all->reader->core, columns, false, false, error);
    arrow_ipc_status status = aipc_append(&to, &columns->root, &batch->root, 0, batch->root.length);
    if (status) return aipc_say_batch(error, batch, status);
    all->root.length = columns->array.length;
    return ARROW_IPC_OK;
}

/* Joins `first`, `second` and all after them into a new batch, which the caller releases. */
static arrow_ipc_status aipc_join_rest(arrow_ipc_reader *reader, arrow_ipc_batch *first,
                                       arrow_ipc_batch *second, arrow_ipc_batch **all,
                                       arrow_ipc_error *error) {
    if (!(*all = aipc_batch_new(reader, 0, (size_t)reader->selection->root->child_count, error)))
        return ARROW_IPC_NO_MEMORY;
    AIPC_TRY(aipc_join_start(*all, error));
    AIPC_TRY(aipc_join(*all, first, error));
    for (arrow_ipc_batch *batch = second; batch; batch = arrow_ipc_next_batch(reader))
        AIPC_TRY(aipc_join(*all, batch, error));
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_batch *arrow_ipc_read_all(arrow_ipc_reader *reader) {
    arrow_ipc_error error;
    if (!reader) return NULL;
    if (reader->source.open_ended)
        aipc_misuse(&reader->core, "all rows can be read only after the last push");
    arrow_ipc_batch *first = arrow_ipc_next_batch(reader), *all = NULL;
    if (first && reader->has_footer && reader->next_index == reader->blocks.count) return first;
    size_t most_ahead = reader->source.most_ahead; /* one kept batch is no reason to read less */
    first = aipc_batch_keep(first);
    reader->source.most_ahead = most_ahead;
    arrow_ipc_batch *second = arrow_ipc_next_batch(reader);
    if (first && !second) { /* a lone batch is not copied */
        all = first;
    } else {
        if (!aipc_core_status(&reader->core))
            aipc_core_settle(&reader->core, aipc_join_rest(reader, first, second, &all, &error),
                             &error);
        aipc_batch_release(first);
    }
    aipc_batch_release(reader->batch);
    reader->batch = all;
    return aipc_core_status(&reader->core) ? NULL : all;
}

/* == writing messages ==========================================================================
 * One message from appended arrays: its metadata, its compression, and its way to the sink.
 * Uses: tasks, codecs, schema wire, dictionary stores.  A message reaches the sink in one call,
 * as pieces that point at the arrays: the first has the prefix and the metadata.
 */

/* A buffer of the message being written. */
typedef struct {
    const uint8_t *data;
    size_t size;
    uint8_t *packed; /* room for its length and frame; NULL once it is known to be stored */
    uint32_t width;
    uint8_t role;
    bool framed;   /* even if that makes it larger */
    bool prefixed; /* with a codec, even if it is empty: Polars expects that of view data */
} aipc_part;

/* Places in writer->head of what differs between messages of one shape. */
typedef struct {
    size_t body_size, length, nodes, buffers, views;
    size_t buffer_count; /* plus 1 while the next record batch can use them again, else 0 */
} aipc_places;

struct arrow_ipc_writer {
    aipc_core core;
    arrow_ipc_write_options options; /* with the format decided */
    aipc_arena arena, scratch;       /* for the schema and columns; for one message */
    aipc_schema schema;
    aipc_columns columns;
    aipc_counts counts;
    aipc_vector head, parts, pieces, encoders, footer;
    aipc_places places;
    size_t footer_dictionaries, footer_batches; /* places in `footer` */
    size_t dictionaries_listed;
    int64_t size, dropped, batch_count;

    bool torn;        /* the sink may have taken part of a message, or must be left as it is */
    bool footer_full; /* the failure was that the footer could take no more */

    arrow_ipc_status (*emit)(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces, size_t count,
                             size_t size, arrow_ipc_error *error);
    /* Optional. After each batch; and once at the end, when `whole` says if all went well. */
    arrow_ipc_status (*commit)(arrow_ipc_writer *writer, arrow_ipc_error *error);
    arrow_ipc_status (*end)(arrow_ipc_writer *writer, bool whole, arrow_ipc_error *error);
    void *sink;
    arrow_ipc_write_fn callback;
    size_t capacity, *written; /* of a caller's buffer */

    void *extension; /* state of a later section: rows that it holds back, and freeing it */
    arrow_ipc_status (*flush_extension)(arrow_ipc_writer *writer, arrow_ipc_error *error);
    void (*close_extension)(arrow_ipc_writer *writer);
};

/* `size` is that of all pieces together. */
AIPC_INLINE arrow_ipc_status aipc_emit(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                       size_t count, size_t size, arrow_ipc_error *error) {
    writer->torn = true;
    AIPC_TRY(writer->emit(writer, pieces, count, size, aipc_if_said(error)));
    writer->torn = false;
    writer->size += (int64_t)size;
    return ARROW_IPC_OK;
}

AIPC_APART arrow_ipc_status aipc_emit_bytes(arrow_ipc_writer *writer, const void *bytes,
                                            size_t size, arrow_ipc_error *error) {
    arrow_ipc_buffer piece = {bytes, size};
    return aipc_emit(writer, &piece, 1, size, error);
}

/* Starts a message in writer->head, and returns the slot that its header is to be linked from. */
static size_t aipc_compose_message(arrow_ipc_writer *writer, aipc_flat_builder *out, int type,
                                   const arrow_ipc_metadata *metadata, arrow_ipc_error *error) {
    aipc_flat_builder fresh = {&writer->core.memory, &writer->head, aipc_if_said(error),
                               ARROW_IPC_OK};
    size_t slots[5];
    bool described = metadata && metadata->count;
    *out = fresh;
    writer->head.size = writer->places.buffer_count = 0;
    if (AIPC_FOR_SPEED && !out->memory->block)
        out->status = aipc_vector_reserve(out->memory, out->bytes, 1000, error); /* most fit that */
    aipc_flat_add(out, 12, 0, 8); /* the prefix and the root */
    aipc_flat_add_table(out, 8, described ? "21484" : "2148", slots);
    aipc_flat_store(out, slots[0], 2, AIPC_VERSION_5);
    aipc_flat_store(out, slots[1], 1, (size_t)type);
    if (described) aipc_compose_metadata(out, slots[4], *metadata);
    writer->places.body_size = slots[3];
    return slots[2];
}

/* Pads the metadata and fills in the prefix. */
AIPC_APART arrow_ipc_status aipc_finish_message(aipc_flat_builder *out, size_t alignment) {
    aipc_flat_add(out, 0, 0, alignment);
    aipc_flat_store(out, 0, 4, AIPC_CONTINUATION);
    aipc_flat_store(out, 4, 4, out->bytes->size - 8);
    return out->status;
}

/* What a message carries: a record batch, or if `dictionary` is not negative, values of that id. */
typedef struct {
    const arrow_ipc_array *columns;
    int column_count;
    int64_t length;
    const aipc_counts *counts;
    const arrow_ipc_metadata *metadata;
    int32_t dictionary;
    bool delta;
} aipc_content;

AIPC_NOINLINE arrow_ipc_status aipc_compose_batch(arrow_ipc_writer *writer,
                                                  const aipc_content *content, size_t buffers,
                                                  arrow_ipc_error *error) {
    aipc_places *places = &writer->places;
    aipc_flat_builder out;
    bool values = AIPC_DICTIONARIES && content->dictionary >= 0;
    size_t slots[5], from = aipc_compose_message(
                         writer, &out, values ? AIPC_MESSAGE_DICTIONARY : AIPC_MESSAGE_BATCH,
                         content->metadata, error);
    if (values) {
        aipc_flat_add_table(&out, from, "841", slots);
        aipc_flat_store(&out, slots[0], 4, (size_t)content->dictionary);
        aipc_flat_store(&out, slots[2], 1, content->delta);
        from = slots[1];
    }
    char shape[] = "84444";
    if (!aipc_view_count(content->counts)) shape[4] = 0;
    if (!writer->options.codec) shape[3] = shape[4] ? '0' : '\0';
    aipc_flat_add_table(&out, from, shape, slots);
    places->length = slots[0];
    places->nodes = aipc_flat_add_vector(&out, slots[1], content->counts->nodes, 16);
    places->buffers = aipc_flat_add_vector(&out, slots[2], buffers, 16);
    places->views = aipc_view_count(content->counts)
                        ? aipc_flat_add_vector(&out, slots[4], aipc_view_count(content->counts), 8)
                        : 0;
    if (writer->options.codec) {
        aipc_flat_add_table(&out, slots[3], "1", slots);
        aipc_flat_store(&out, slots[0], 1, (size_t)writer->options.codec - 1);
    }
    AIPC_TRY(aipc_finish_message(&out, 8));
    if (!values && !content->metadata) places->buffer_count = buffers + 1;
    return ARROW_IPC_OK;
}

AIPC_NOINLINE size_t aipc_count_view_buffers(const arrow_ipc_array *arrays, int count) {
    size_t total = 0;
    for (int i = 0; i < count; i++)
        total += (size_t)arrays[i].view_buffer_count +
                 aipc_count_view_buffers(arrays[i].children, arrays[i].child_count);
    return total;
}

typedef struct {
    arrow_ipc_writer *writer;
    arrow_ipc_error *error;
    uint8_t *node, *view; /* the next of each */
    aipc_part *part;
} aipc_listing;

AIPC_INLINE arrow_ipc_status aipc_list_buffer(aipc_listing *list, const arrow_ipc_array *array,
                                              int index) {
    const aipc_layout *layout = aipc_layout_of(array);
    aipc_part *part = list->part++;
    part->data = aipc_items(array, index);
    part->size = array->buffers[index].size;
    if (AIPC_CODECS && list->writer->options.codec) {
        part->width = AIPC_MAX(aipc_item_width(array->field, layout, index), 1);
        part->role = (uint8_t)aipc_buffer_role(layout, index);
        part->prefixed = false;
        part->framed = part->width >= 16 && layout->kind == ARROW_IPC_KIND_DECIMAL;
    }
    if (!AIPC_BIG_ENDIAN || !part->size || aipc_buffer_alignment(array->field, layout, index) < 2)
        return ARROW_IPC_OK;
    uint8_t *swapped = (uint8_t *)aipc_arena_take(&list->writer->core.memory,
                                                  &list->writer->scratch, part->size, list->error);
    if (!swapped) return ARROW_IPC_NO_MEMORY;
    aipc_swap_buffer(layout, index, swapped, part->data, part->size, true);
    part->data = swapped;
    return ARROW_IPC_OK;
}

/* Stores the nodes and view counts of arrays, and lists their buffers as parts. */
static arrow_ipc_status aipc_list_arrays(aipc_listing *list, const arrow_ipc_array *arrays,
                                         int count) {
    for (int column = 0; column < count; column++) {
        const arrow_ipc_array *array = &arrays[column];
        const aipc_layout *layout = aipc_layout_of(array);
        aipc_store64(list->node, (uint64_t)array->length);
        aipc_store64(list->node + 8, (uint64_t)array->null_count);
        list->node += 16;
        for (int i = layout->first; i < layout->end; i++)
            AIPC_TRY(aipc_list_buffer(list, array, i));
        if (AIPC_SHAPE(layout) < AIPC_SHAPE_VIEW) continue;
        if (AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW)
            aipc_store64(list->view, (uint64_t)array->view_buffer_count), list->view += 8;
        for (int i = 0; AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW && i < array->view_buffer_count;
             i++) {
            aipc_part data = {(const uint8_t *)array->view_buffers[i].data,
                              array->view_buffers[i].size,
                              NULL,
                              1,
                              AIPC_ROLE_BYTES,
                              false,
                              true};
            *list->part++ = data;
        }
        if (layout->kind == ARROW_IPC_KIND_MAP && aipc_check_keys(array, list->error))
            return aipc_say_field(list->error, array->field, ARROW_IPC_MALFORMED);
        AIPC_TRY(aipc_list_arrays(list, array->children, array->child_count));
    }
    return ARROW_IPC_OK;
}

typedef struct {
    const arrow_ipc_write_options *options;
    aipc_part **order;        /* the parts that are not empty */
    uint8_t *encoders, *next; /* `next` is set if parts are packed in turn, each after the last */
    size_t encoder_size;
} aipc_packing;

AIPC_INLINE aipc_encoding aipc_part_encoding(const arrow_ipc_write_options *options,
                                             const aipc_part *part) {
    aipc_encoding how = {part->width, part->role, options->level == ARROW_IPC_LEVEL_COMPACT,
                         options->small_tables, options->checksums};
    return how;
}

/* A frame must be smaller than its content, unless it is there for its checksum or holds wide
 * decimals: Polars fails on stored ones, which the length in front leaves unaligned. */
AIPC_INLINE size_t aipc_frame_room(const arrow_ipc_write_options *options, const aipc_part *part) {
    return options->checksums || part->framed ? arrow_ipc_compress_bound(options->codec, part->size)
                                              : part->size - 1;
}

static arrow_ipc_status aipc_pack_task(void *context, size_t index, size_t worker,
                                       arrow_ipc_error *error) {
    aipc_packing *packing = (aipc_packing *)context;
    aipc_part *part = packing->order[index];
    aipc_encoding how = aipc_part_encoding(packing->options, part);
    uint8_t *to = packing->next ? packing->next : part->packed;
    size_t size =
        aipc_encode(packing->options->codec, packing->encoders + worker * packing->encoder_size,
                    &how, part->data, part->size, to + 8, aipc_frame_room(packing->options, part));
    (void)error;
    part->packed = size ? to : NULL;
    if (!size) return ARROW_IPC_OK;
    aipc_store64(to, part->size);
    part->data = to;
    part->size = 8 + size;
    if (packing->next) packing->next += aipc_pad8(part->size);
    return ARROW_IPC_OK;
}

static bool aipc_part_is_larger(const void *a, const void *b) {
    const aipc_part *x, *y;
    memcpy((void *)&x, a, sizeof(void *));
    memcpy((void *)&y, b, sizeof(void *));
    return x->size > y->size;
}

AIPC_NOINLINE arrow_ipc_status aipc_pack_parts(arrow_ipc_writer *writer, aipc_part *parts,
                                               size_t count, arrow_ipc_error *error) {
    const arrow_ipc_write_options *options = &writer->options;
    aipc_memory *memory = &writer->core.memory;
    aipc_packing packing = {options, NULL, NULL, NULL, 0};
    packing.order =
        (aipc_part **)aipc_arena_take(memory, &writer->scratch, count * sizeof(void *), error);
    if (!packing.order) return ARROW_IPC_NO_MEMORY;
    size_t tasks = 0, room = 0;
    for (size_t i = 0; i < count; i++) {
        if (!parts[i].size) continue;
        aipc_encoding how = aipc_part_encoding(options, &parts[i]);
        size_t needed = aipc_encoder_size(options->codec, &how, parts[i].size);
        packing.encoder_size = AIPC_MAX(packing.encoder_size, needed);
        packing.order[tasks++] = &parts[i];
        room = aipc_add_sizes(room, aipc_add_sizes(aipc_frame_room(options, &parts[i]), 16));
    }
    size_t workers = aipc_worker_count(options->jobs, tasks, room);
    if (workers > 1) packing.encoder_size += 64; /* workers share no cache line */
    AIPC_TRY(aipc_vector_reserve(memory, &writer->encoders,
                                 aipc_size_of(packing.encoder_size, workers), error));
    packing.encoders = writer->encoders.data;
    uint8_t *at = (uint8_t *)aipc_arena_take(memory, &writer->scratch, room, error);
    if (!at) return ARROW_IPC_NO_MEMORY;
    if (workers == 1) packing.next = at;
    for (size_t i = 0; workers > 1 && i < tasks;
         at += aipc_frame_room(options, packing.order[i++]) + 16)
        packing.order[i]->packed = at;
    if (workers > 1 && tasks <= 256)
        aipc_sort((void *)packing.order, tasks, sizeof(void *), aipc_part_is_larger);
    return aipc_tasks_run(options->jobs, workers, aipc_pack_task, &packing, tasks, error);
}

/* Lays the parts out as the body, and sends the message. Parts that touch become one piece. */
AIPC_INLINE arrow_ipc_status aipc_send_parts(arrow_ipc_writer *writer, const aipc_part *parts,
                                             size_t count, arrow_ipc_error *error) {
    static const uint64_t stored = UINT64_MAX;
    bool codec = AIPC_CODECS && writer->options.codec;
    arrow_ipc_buffer *pieces = AIPC_ITEMS(arrow_ipc_buffer, writer->pieces), *piece = pieces + 1;
    uint8_t *entry = writer->head.data + writer->places.buffers;
    uint64_t body = 0;
    for (size_t i = 0; i < count; i++, entry += 16) {
        size_t size = parts[i].size,
               lead = codec && (size || parts[i].prefixed) && !parts[i].packed ? 8 : 0,
               pad = (0 - size) % 8;
        aipc_store64(entry, body);
        aipc_store64(entry + 8, (uint64_t)size + lead);
        body += (uint64_t)size + lead + pad;
        if (lead) piece->data = &stored, piece++->size = lead;
        if (AIPC_FOR_SPEED && piece - pieces > 1 &&
            (const uint8_t *)piece[-1].data + piece[-1].size == parts[i].data)
            piece[-1].size += size;
        else if (size)
            piece->data = parts[i].data, piece++->size = size;
        if (pad) piece->data = aipc_zeros, piece++->size = pad;
    }
    if (body > SIZE_MAX - writer->head.size)
        return AIPC_FAIL(error, LIMIT, "the batch is too large for this system");
    aipc_store64(writer->head.data + writer->places.body_size, body);
    pieces->data = writer->head.data;
    pieces->size = writer->head.size;
    return aipc_emit(writer, pieces, (size_t)(piece - pieces), writer->head.size + (size_t)body,
                     error);
}

static arrow_ipc_status aipc_send(arrow_ipc_writer *writer, const aipc_content *content,
                                  arrow_ipc_error *error) {
    aipc_memory *memory = &writer->core.memory;
    size_t count = content->counts->buffers, pieces = writer->options.codec ? 3 : 2;
    if (aipc_view_count(content->counts))
        count += aipc_count_view_buffers(content->columns, content->column_count);
    if (content->dictionary >= 0 || content->metadata || writer->places.buffer_count != count + 1) {
        AIPC_TRY(aipc_compose_batch(writer, content, count, error));
        AIPC_TRY(aipc_vector_reserve(memory, &writer->parts, aipc_size_of(count, sizeof(aipc_part)),
                                     error));
        AIPC_TRY(aipc_vector_reserve(memory, &writer->pieces,
                                     aipc_size_of(pieces * count + 1, sizeof(arrow_ipc_buffer)),
                                     error));
    }
    uint8_t *head = writer->head.data;
    aipc_part *parts = AIPC_ITEMS(aipc_part, writer->parts);
    aipc_listing list = {writer, aipc_if_said(error), head + writer->places.nodes,
                         head + writer->places.views, parts};
    aipc_store64(head + writer->places.length, (uint64_t)content->length);
    aipc_arena_reset(memory, &writer->scratch);
    AIPC_TRY(aipc_list_arrays(&list, content->columns, content->column_count));
    if (AIPC_CODECS && writer->options.codec)
        AIPC_TRY(aipc_pack_parts(writer, parts, count, error));
    return aipc_send_parts(writer, parts, count, error);
}

/* == writer ====================================================================================
 * The order of messages: schema, dictionaries that changed, batches, end marker and footer.
 * Uses: writing messages, reader.  The footer is built at the start with its batch list last, so
 * that closing only has to send it.
 */

AIPC_INLINE bool aipc_writes_file(const arrow_ipc_writer *writer) {
    return writer->options.format == ARROW_IPC_FORMAT_FILE;
}

static void aipc_store_block(uint8_t *block, int64_t at, int64_t body_at, int64_t end) {
    aipc_store64(block, (uint64_t)at);
    aipc_store64(block + 8, (uint64_t)(body_at - at));
    aipc_store64(block + 16, (uint64_t)(end - body_at));
}

/* Makes a message the one that the footer lists for a dictionary. */
static void aipc_list_dictionary(arrow_ipc_writer *writer, aipc_store *store, int64_t at,
                                 int64_t body_at, int64_t end) {
    if (!store->block)
        store->block =
            writer->footer_dictionaries + AIPC_BLOCK_SIZE * writer->dictionaries_listed++;
    aipc_store_block(writer->footer.data + store->block, at, body_at, end);
}

/* Makes room for one more block, so that a batch is refused before any of it is written. */
static arrow_ipc_status aipc_footer_reserve(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    aipc_vector *footer = &writer->footer;
    aipc_memory *memory = &writer->core.memory;
    size_t capacity = footer->size + 4 * AIPC_BLOCK_SIZE; /* a block has none to spare */
    if (footer->capacity - footer->size >= AIPC_BLOCK_SIZE && footer->size >> 27 == 0)
        return ARROW_IPC_OK;
    writer->footer_full = true;
    if (footer->size + AIPC_BLOCK_SIZE > AIPC_MAX_METADATA)
        return AIPC_FAIL(error, LIMIT,
                         "the footer is full at 256 MiB: write fewer, larger batches");
    if (!memory->block) {
        writer->footer_full = false;
        AIPC_TRY(aipc_vector_reserve(memory, footer, AIPC_BLOCK_SIZE, error));
    } else if (capacity > footer->capacity) {
        void *data = aipc_resize(memory, footer->data, footer->capacity, capacity, error);
        if (!data) return ARROW_IPC_NO_MEMORY;
        footer->data = (uint8_t *)data;
        footer->capacity = capacity;
    }
    writer->footer_full = false;
    return ARROW_IPC_OK;
}

/* Sends all of a store's values, or as a delta those that the output lacks. */
AIPC_NOINLINE arrow_ipc_status aipc_send_values(arrow_ipc_writer *writer, aipc_store *store,
                                                bool whole, arrow_ipc_error *error) {
    const arrow_ipc_array *values = store->values.array;
    aipc_counts counts = {0, 0, 0, 0};
    aipc_count_field(values->field, true, &counts);
    aipc_content content = {
        values, 1, values->length, &counts, NULL, values->field->dictionary_slot, !whole};
    if (!whole) {
        aipc_appender lend = aipc_plain_appender(&writer->core, error);
        lend.borrow = true;
        content.columns = store->incoming.array;
        content.length -= store->sent;
        AIPC_TRY(aipc_append(&lend, &store->incoming, values, store->sent, content.length));
    }
    int64_t at = writer->size;
    AIPC_TRY(aipc_send(writer, &content, error));
    store->sent = values->length;
    store->in_parts = !whole;
    if (whole) store->sent_whole = writer->columns.stores.round;
    if (whole && aipc_writes_file(writer))
        aipc_list_dictionary(writer, store, at, at + (int64_t)writer->head.size, writer->size);
    return ARROW_IPC_OK;
}

/* Sends what the output lacks of the dictionaries under `parent`, inner ones first. Sets *replaced
 * if one of them was sent whole for this batch. A file that is `closing` needs each in one piece. */
static arrow_ipc_status aipc_send_dictionaries(arrow_ipc_writer *writer,
                                               const arrow_ipc_field *parent, bool closing,
                                               bool *replaced, arrow_ipc_error *error) {
    const aipc_stores *stores = &writer->columns.stores;
    for (int i = 0; AIPC_DICTIONARIES && i < parent->child_count; i++) {
        const arrow_ipc_field *field = &parent->children[i];
        bool inner = false;
        if (field->index_type ? stores->items[field->dictionary_slot].outer
                              : field->child_count != 0)
            AIPC_TRY(aipc_send_dictionaries(writer, field, closing, &inner, error));
        *replaced |= inner;
        if (!field->index_type) continue;
        aipc_store *store = &stores->items[field->dictionary_slot];
        bool grew = store->sent < store->values.array->length, whole = store->sent < 0;
        if (aipc_writes_file(writer))
            whole |= closing && store->in_parts;
        else
            whole |= (inner && store->sent_whole != stores->round) ||
                     (grew && (store->outer || !(store->extended || writer->options.deltas)));
        if (whole || (grew && !closing)) AIPC_TRY(aipc_send_values(writer, store, whole, error));
        store->extended = false;
        *replaced |= store->sent_whole == stores->round;
    }
    return ARROW_IPC_OK;
}

/* Writes one batch from a struct array. Unless `check`, its values are known to be sound. */
static arrow_ipc_status aipc_write_columns(arrow_ipc_writer *writer, const arrow_ipc_array *columns,
                                           const arrow_ipc_metadata *metadata, bool check,
                                           arrow_ipc_error *error) {
    const arrow_ipc_array *root = &writer->columns.array;
    bool file = aipc_writes_file(writer), replaced = false;
    if (writer->options.format == ARROW_IPC_FORMAT_TENSORS)
        return AIPC_FAIL(error, MISUSE, "this writer takes tensors, not batches");
    if (metadata) AIPC_TRY(aipc_check_metadata(*metadata, error));
    if (file) AIPC_TRY(aipc_footer_reserve(writer, error));
    aipc_appender to = aipc_columns_appender(&writer->core, &writer->columns, true, check, error);
    arrow_ipc_status status = aipc_append(&to, &writer->columns.root, columns, 0, columns->length);
    if (!status && root->null_count)
        status = AIPC_FAIL(error, MISMATCH, "a whole row cannot be null");
    if (status) return aipc_say_place(error, "batch", writer->batch_count), status;
    if (writer->columns.stores.count)
        AIPC_TRY(aipc_send_dictionaries(writer, &writer->schema.root, false, &replaced, error));
    aipc_content content = {root->children,
                            root->child_count,
                            root->length,
                            &writer->counts,
                            metadata && metadata->count ? metadata : NULL,
                            -1,
                            false};
    int64_t at = writer->size;
    AIPC_TRY(aipc_send(writer, &content, error));
    writer->batch_count++;
    if (file) {
        aipc_store_block(writer->footer.data + writer->footer.size, at,
                         at + (int64_t)writer->head.size, writer->size);
        writer->footer.size += AIPC_BLOCK_SIZE;
    }
    return writer->commit ? writer->commit(writer, aipc_if_said(error)) : ARROW_IPC_OK;
}

static arrow_ipc_status aipc_compose_footer(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    aipc_flat_builder out = {&writer->core.memory, &writer->footer, aipc_if_said(error),
                             ARROW_IPC_OK};
    arrow_ipc_metadata metadata = writer->schema.shown.footer_metadata;
    size_t slots[5] = {0, 0, 0, 0, 0};
    aipc_flat_add(&out, 4, 0, 8);
    aipc_flat_add_table(&out, 0, metadata.count ? "24444" : "2444", slots);
    aipc_flat_store(&out, slots[0], 2, AIPC_VERSION_5);
    aipc_compose_schema(&out, slots[1], &writer->schema);
    aipc_compose_metadata(&out, slots[4], metadata);
    writer->footer_dictionaries =
        aipc_flat_add_vector(&out, slots[2], writer->columns.stores.count, AIPC_BLOCK_SIZE);
    writer->footer_batches = aipc_flat_add_vector(&out, slots[3], 0, AIPC_BLOCK_SIZE);
    return out.status;
}

/* Takes the schema and builds its message, without sending anything. The format is decided. */
static arrow_ipc_status aipc_writer_prepare(arrow_ipc_writer *writer,
                                            const arrow_ipc_schema *schema,
                                            arrow_ipc_error *error) {
    const arrow_ipc_write_options *options = &writer->options;
    if ((unsigned)options->format > ARROW_IPC_FORMAT_TENSORS ||
        (unsigned)options->level > ARROW_IPC_LEVEL_COMPACT)
        return AIPC_FAIL(error, MISUSE, "the format or level is unknown");
    if (options->checksums && !options->codec)
        return AIPC_FAIL(error, MISUSE, "checksums need a codec");
    if (options->codec) AIPC_TRY(aipc_codec_check(options->codec, error));
    if (options->format == ARROW_IPC_FORMAT_TENSORS)
        return options->codec ? AIPC_FAIL(error, UNSUPPORTED, "tensors cannot be compressed")
                              : ARROW_IPC_OK;
    AIPC_TRY(
        aipc_schema_copy(&writer->core.memory, &writer->arena, schema, &writer->schema, error));
    AIPC_TRY(
        aipc_columns_init(&writer->core, &writer->arena, &writer->columns, &writer->schema, error));
    writer->columns.stores.replace = !aipc_writes_file(writer);
    for (int i = 0; i < writer->schema.root.child_count; i++)
        aipc_count_field(&writer->schema.root.children[i], false, &writer->counts);
    aipc_flat_builder out;
    aipc_compose_schema(&out, aipc_compose_message(writer, &out, AIPC_MESSAGE_SCHEMA, NULL, error),
                        &writer->schema);
    AIPC_TRY(aipc_finish_message(&out, 8));
    return aipc_writes_file(writer) ? aipc_compose_footer(writer, error) : ARROW_IPC_OK;
}

/* Sends what a prepared writer's output starts with. */
static arrow_ipc_status aipc_writer_begin(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    if (aipc_writes_file(writer))
        AIPC_TRY(aipc_emit_bytes(writer, AIPC_MAGIC "\0", AIPC_FILE_HEAD, error));
    if (writer->head.size)
        AIPC_TRY(aipc_emit_bytes(writer, writer->head.data, writer->head.size, error));
    return writer->commit ? writer->commit(writer, aipc_if_said(error)) : ARROW_IPC_OK;
}

static arrow_ipc_status aipc_writer_conclude(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    uint8_t marker[8], tail[AIPC_FILE_TAIL];
    bool replaced = false;
    aipc_store64(marker, AIPC_CONTINUATION);
    if (writer->options.format == ARROW_IPC_FORMAT_TENSORS) return ARROW_IPC_OK;
    if (!aipc_writes_file(writer)) return aipc_emit_bytes(writer, marker, sizeof marker, error);
    AIPC_TRY(aipc_send_dictionaries(writer, &writer->schema.root, true, &replaced, error));
    aipc_vector *footer = &writer->footer;
    aipc_store32(footer->data + writer->footer_batches - 4,
                 (uint32_t)((footer->size - writer->footer_batches) / AIPC_BLOCK_SIZE));
    aipc_store32(tail, (uint32_t)footer->size);
    memcpy(tail + 4, AIPC_MAGIC, sizeof tail - 4);
    arrow_ipc_buffer pieces[] = {
        {marker, sizeof marker}, {footer->data, footer->size}, {tail, sizeof tail}};
    return aipc_emit(writer, pieces, 3, sizeof marker + footer->size + sizeof tail, error);
}

static void aipc_writer_finish(aipc_core *core) {
    arrow_ipc_writer *writer = (arrow_ipc_writer *)(void *)core;
    aipc_vector *vectors[] = {&writer->head,     &writer->parts,  &writer->pieces,
                              &writer->encoders, &writer->footer, &writer->schema.dictionaries};
    if (writer->close_extension) writer->close_extension(writer);
    aipc_columns_free(&core->memory, &writer->columns);
    for (size_t i = 0; i < AIPC_COUNT(vectors); i++) aipc_vector_free(&core->memory, vectors[i]);
    aipc_arena_free(&core->memory, &writer->scratch);
    aipc_arena_free(&core->memory, &writer->arena);
}

/* A writer whose sink is yet to be set. */
static arrow_ipc_writer *aipc_writer_new(const arrow_ipc_write_options *options,
                                         arrow_ipc_error *error) {
    arrow_ipc_write_options defaults;
    if (!options) options = (const arrow_ipc_write_options *)aipc_zero(&defaults, sizeof defaults);
    arrow_ipc_writer *writer = (arrow_ipc_writer *)(void *)aipc_core_open_roomy(
        sizeof *writer, 0, options->memory, options->memory_size, &options->allocator, error);
    if (!writer) return NULL;
    writer->core.finish = aipc_writer_finish;
    writer->options = *options;
    if (!options->format) writer->options.format = ARROW_IPC_FORMAT_STREAM;
    return writer;
}

AIPC_COLD arrow_ipc_writer *aipc_refuse_writer(arrow_ipc_error *error, const char *why) {
    aipc_refuse(error, why);
    return NULL;
}

/* A stream may end between any two messages, so a broken one gets the start of another. After a
 * torn message those bytes could complete it instead. */
AIPC_APART void aipc_writer_break_off(arrow_ipc_writer *writer) {
    static const uint8_t prefix[] = {255, 255, 255, 255, 8, 0, 0, 0};
    if (writer->size && !writer->torn && !aipc_writes_file(writer))
        aipc_emit_bytes(writer, prefix, sizeof prefix, NULL);
    if (writer->end) writer->end(writer, false, NULL);
}

ARROW_IPC_API void arrow_ipc_writer_abort(arrow_ipc_writer *writer) {
    if (!writer) return;
    aipc_writer_break_off(writer);
    aipc_core_release(&writer->core);
}

/* Ends a constructor, whose work gave `status` and described any failure in the core's error. */
AIPC_NOINLINE arrow_ipc_writer *
aipc_writer_launch(arrow_ipc_writer *writer, arrow_ipc_status status, arrow_ipc_error *error) {
    if (!aipc_core_settle(&writer->core, status, &writer->core.error)) return writer;
    aipc_core_report(&writer->core, error);
    arrow_ipc_writer_abort(writer);
    return NULL;
}

/* The same for a sink that needs no opening. */
static arrow_ipc_writer *aipc_writer_open(arrow_ipc_writer *writer, const arrow_ipc_schema *schema,
                                          arrow_ipc_error *error) {
    arrow_ipc_error *own = &writer->core.error;
    arrow_ipc_status status = writer->options.append
                                  ? AIPC_FAIL(own, MISUSE, "only a path can be appended to")
                                  : aipc_writer_prepare(writer, schema, own);
    return aipc_writer_launch(writer, status ? status : aipc_writer_begin(writer, own), error);
}

/* Starts a public call that writes, after whatever rows are held back. */
AIPC_INLINE arrow_ipc_status aipc_writer_ready(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    AIPC_TRY(aipc_core_status(writer ? &writer->core : NULL));
    if (!writer->flush_extension) return ARROW_IPC_OK;
    return aipc_core_settle(&writer->core, writer->flush_extension(writer, aipc_if_said(error)),
                            error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_write_columns(arrow_ipc_writer *writer,
                                                       const arrow_ipc_array *columns,
                                                       const arrow_ipc_metadata *metadata) {
    arrow_ipc_error error;
    AIPC_TRY(aipc_writer_ready(writer, &error));
    if (!columns || columns == &aipc_no_array)
        return aipc_misuse(&writer->core, "the columns are missing: their source failed");
    if (!columns->field && !columns->length && !columns->null_count && columns->child_count > 0 &&
        columns->children && columns->children->length)
        return aipc_misuse(&writer->core, "the table's length is 0, but its columns have rows");
    return aipc_core_settle(
        &writer->core,
        aipc_write_columns(writer, columns, metadata, !writer->options.trusted, &error), &error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_write_batch(arrow_ipc_writer *writer,
                                                     arrow_ipc_batch *batch) {
    arrow_ipc_error error;
    AIPC_TRY(aipc_writer_ready(writer, &error));
    if (!batch) return aipc_misuse(&writer->core, "the batch is NULL");
    aipc_core *source = &batch->reader->core;
    arrow_ipc_status status = aipc_batch_status(batch);
    if (!status)
        status = aipc_core_settle(
            source, aipc_load_columns(batch, NULL, batch->root.child_count, &error), &error);
    if (status) {
        writer->core.memory.needed = source->error.needed;
        return aipc_core_keep(&writer->core, status,
                              aipc_batch_status(batch) ? &source->error : &error);
    }
    bool check = batch->reader->options.trusted && !writer->options.trusted;
    return aipc_core_settle(
        &writer->core, aipc_write_columns(writer, &batch->root, &batch->metadata, check, &error),
        &error);
}

ARROW_IPC_API arrow_ipc_writer_info arrow_ipc_writer_state(const arrow_ipc_writer *writer) {
    arrow_ipc_writer_info info = {ARROW_IPC_MISUSE, 0, 0, 0};
    if (!writer) return info;
    info.status = aipc_core_status(&writer->core);
    info.size = writer->size;
    info.dropped_bytes = writer->dropped;
    info.peak_memory = writer->core.memory.peak;
    return info;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_writer_close(arrow_ipc_writer *writer,
                                                      arrow_ipc_error *error) {
    arrow_ipc_error own;
    if (!writer) return aipc_core_report(NULL, error);
    arrow_ipc_status status = aipc_writer_ready(writer, &own);
    if (!status || writer->footer_full) {
        arrow_ipc_status ended =
            aipc_core_settle(&writer->core, aipc_writer_conclude(writer, &own), &own);
        status = status ? status : ended;
    }
    if (status)
        aipc_writer_break_off(writer);
    else if (writer->end)
        aipc_core_settle(&writer->core, writer->end(writer, true, &own), &own);
    status = aipc_core_report(&writer->core, error);
    aipc_core_release(&writer->core);
    return status;
}

/* == sinks =====================================================================================
 * Where a writer's messages go: memory, a caller's buffer, a callback or a FILE *.  Uses: writer.
 */

AIPC_INLINE void aipc_copy_pieces(uint8_t *to, const arrow_ipc_buffer *pieces, size_t count) {
    /* libc's way for larger copies is slower. */
    const size_t most = AIPC_FOR_SPEED ? 256 << 10 : SIZE_MAX;
    for (size_t i = 0; i < count; to += pieces[i++].size)
        for (size_t done = 0, step; (step = AIPC_MIN(pieces[i].size - done, most)) != 0;
             done += step)
            memcpy(to + done, (const uint8_t *)pieces[i].data + done, step);
}

static arrow_ipc_status aipc_emit_to_memory(arrow_ipc_writer *writer,
                                            const arrow_ipc_buffer *pieces, size_t count,
                                            size_t size, arrow_ipc_error *error) {
    arrow_ipc_memory *output = (arrow_ipc_memory *)writer->sink;
    if (size > output->capacity - output->size) {
        /* Room for more spares a small last message the move of all before it. */
        size_t needed = aipc_add_sizes(output->size, size),
               capacity = aipc_add_sizes(needed, AIPC_MAX(output->size, needed / 8 + 1024));
        void *data =
            aipc_heap_resize(writer->options.allocator, output->data, output->capacity, capacity);
        writer->torn = false;
        if (!data)
            return AIPC_FAIL(error, NO_MEMORY, "out of memory: the output needs %zu bytes", needed);
        output->data = data;
        output->capacity = capacity;
    }
    aipc_copy_pieces((uint8_t *)output->data + output->size, pieces, count);
    output->size += size;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_memory(arrow_ipc_memory *output,
                                                           const arrow_ipc_schema *schema,
                                                           const arrow_ipc_write_options *options,
                                                           arrow_ipc_error *error) {
    if (!output) return aipc_refuse_writer(error, "the output is NULL");
    output->size = 0;
    arrow_ipc_writer *writer = aipc_writer_new(options, error);
    if (!writer) return NULL;
    writer->emit = aipc_emit_to_memory;
    writer->sink = output;
    return aipc_writer_open(writer, schema, error);
}

static arrow_ipc_status aipc_emit_to_buffer(arrow_ipc_writer *writer,
                                            const arrow_ipc_buffer *pieces, size_t count,
                                            size_t size, arrow_ipc_error *error) {
    size_t used = (size_t)writer->size;
    writer->torn = false;
    /* A stream keeps room for its end, or for the bytes that show it to be broken off. */
    size_t needed = aipc_add_sizes(
        used, aipc_add_sizes(
                  size, writer->options.format == ARROW_IPC_FORMAT_STREAM && size > 8 ? 8 : 0));
    if (needed > writer->capacity || needed == SIZE_MAX)
        return aipc_no_room(&writer->core.memory, "buffer", writer->capacity, needed, error);
    if (writer->sink) aipc_copy_pieces((uint8_t *)writer->sink + used, pieces, count);
    if (writer->written) *writer->written = used + size;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_buffer(void *buffer, size_t capacity,
                                                           size_t *size,
                                                           const arrow_ipc_schema *schema,
                                                           const arrow_ipc_write_options *options,
                                                           arrow_ipc_error *error) {
    if (size) *size = 0;
    arrow_ipc_writer *writer = aipc_writer_new(options, error);
    if (!writer) return NULL;
    writer->emit = aipc_emit_to_buffer;
    writer->sink = buffer;
    writer->capacity = buffer ? capacity : SIZE_MAX;
    writer->written = size;
    return aipc_writer_open(writer, schema, error);
}

static arrow_ipc_status aipc_emit_to_callback(arrow_ipc_writer *writer,
                                              const arrow_ipc_buffer *pieces, size_t count,
                                              size_t size, arrow_ipc_error *error) {
    (void)size;
    for (size_t i = 0; i < count; i++) {
        int result = writer->callback(writer->sink, pieces[i].data, pieces[i].size);
        if (result) return AIPC_FAIL(error, IO, "the write callback failed with %d", result);
    }
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_callback(arrow_ipc_write_fn write, void *user,
                                                             const arrow_ipc_schema *schema,
                                                             const arrow_ipc_write_options *options,
                                                             arrow_ipc_error *error) {
    if (!write) return aipc_refuse_writer(error, "the callback is NULL");
    arrow_ipc_writer *writer = aipc_writer_new(options, error);
    if (!writer) return NULL;
    writer->emit = aipc_emit_to_callback;
    writer->callback = write;
    writer->sink = user;
    return aipc_writer_open(writer, schema, error);
}

#ifndef ARROW_IPC_NO_STDIO
static arrow_ipc_status aipc_emit_to_stdio(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                           size_t count, size_t size, arrow_ipc_error *error) {
    (void)size;
    for (size_t i = 0; i < count; i++)
        if (fwrite(pieces[i].data, 1, pieces[i].size, (FILE *)writer->sink) != pieces[i].size)
            return aipc_file_fail(error, "write", NULL);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_commit_stdio(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    FILE *file = (FILE *)writer->sink;
    if (writer->options.sync ? aipc_stdio_sync(file) : !fflush(file)) return ARROW_IPC_OK;
    writer->torn = true;
    return aipc_file_fail(error, "write", NULL);
}

static arrow_ipc_status aipc_end_stdio(arrow_ipc_writer *writer, bool whole,
                                       arrow_ipc_error *error) {
    (void)whole;
    return aipc_commit_stdio(writer, error);
}

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_stdio(FILE *file,
                                                          const arrow_ipc_schema *schema,
                                                          const arrow_ipc_write_options *options,
                                                          arrow_ipc_error *error) {
    if (!file) return aipc_refuse_writer(error, "the FILE * is NULL");
    arrow_ipc_writer *writer = aipc_writer_new(options, error);
    if (!writer) return NULL;
    aipc_stdio_binary(file);
    writer->emit = aipc_emit_to_stdio;
    writer->commit = aipc_commit_stdio;
    writer->end = aipc_end_stdio;
    writer->sink = file;
    return aipc_writer_open(writer, schema, error);
}

/* == writing to paths ==========================================================================
 * New files, replacements and appends.  Uses: files, reader, writer.  Off: ARROW_IPC_NO_STDIO.
 * Output that starts as this writer's would is cut after its last whole message and continued.
 * Any other is first copied into that form, so that it too can be recovered after a crash.
 */

static arrow_ipc_status aipc_emit_to_path(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                          size_t count, size_t size, arrow_ipc_error *error) {
    (void)size;
    return aipc_output_write((aipc_output *)writer->sink, pieces, count, error);
}

static arrow_ipc_status aipc_commit_path(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    aipc_output *output = (aipc_output *)writer->sink;
    return writer->options.sync && !output->staged ? aipc_output_sync(output, error) : ARROW_IPC_OK;
}

static arrow_ipc_status aipc_end_path(arrow_ipc_writer *writer, bool whole,
                                      arrow_ipc_error *error) {
    aipc_output *output = (aipc_output *)writer->sink;
    arrow_ipc_status status = writer->options.sync && (whole || !output->staged)
                                  ? aipc_output_sync(output, error)
                                  : ARROW_IPC_OK;
    arrow_ipc_status ended = aipc_output_finish(output, whole && !status, status ? NULL : error);
    return status ? status : ended;
}

/* An existing file is cut only once there is something to add: an early failure leaves it whole. */
static arrow_ipc_status aipc_emit_resuming(arrow_ipc_writer *writer, const arrow_ipc_buffer *pieces,
                                           size_t count, size_t size, arrow_ipc_error *error) {
    aipc_output *output = (aipc_output *)writer->sink;
    AIPC_TRY(aipc_output_resume(output, (const char *)(output + 1), writer->size, error));
    writer->emit = aipc_emit_to_path;
    return aipc_emit_to_path(writer, pieces, count, size, error);
}

/* Opens the sink: afresh, or if `resume_at` is not negative, to go on from there. */
static arrow_ipc_status aipc_open_path(arrow_ipc_writer *writer, const char *path,
                                       int64_t resume_at, arrow_ipc_error *error) {
    bool resume = resume_at >= 0;
    size_t names = resume ? aipc_text_size(path) + 1 : aipc_output_names_size(path);
    aipc_output *output = (aipc_output *)aipc_arena_take(&writer->core.memory, &writer->arena,
                                                         sizeof *output + names, error);
    if (!output) return ARROW_IPC_NO_MEMORY;
    aipc_output_clear(output);
    if (resume)
        memcpy(output + 1, path, names);
    else
        AIPC_TRY(
            aipc_output_open(output, path, writer->options.atomic, (char *)(output + 1), error));
    writer->sink = output;
    writer->emit = resume ? aipc_emit_resuming : aipc_emit_to_path;
    writer->commit = aipc_commit_path;
    writer->end = aipc_end_path;
    writer->size = resume ? resume_at : 0;
    writer->torn = resume;
    return ARROW_IPC_OK;
}

/* Compares the start of a file with what a prepared writer would begin with. Sets *same to how
 * many bytes agree, of the *wanted, and *size to the file's. */
static arrow_ipc_status aipc_compare_start(const arrow_ipc_writer *writer, const char *path,
                                           int64_t *same, int64_t *wanted, int64_t *size,
                                           arrow_ipc_error *error) {
    size_t lead = aipc_writes_file(writer) ? AIPC_FILE_HEAD : 0, at = 0, got = 1,
           end = lead + writer->head.size;
    uint8_t bytes[256];
    aipc_file file;
    arrow_ipc_status status = aipc_file_open(&file, path, size, error);
    for (size_t i = got; !status && got && i == got && at < end;) {
        status = aipc_file_read(&file, (int64_t)at, bytes, AIPC_MIN(sizeof bytes, end - at), &got,
                                error);
        for (i = 0; i < got && bytes[i] == (at < lead ? (uint8_t)(AIPC_MAGIC "\0")[at]
                                                      : writer->head.data[at - lead]);
             i++)
            at++;
    }
    aipc_file_close(&file);
    *same = (int64_t)at;
    *wanted = (int64_t)end;
    return status;
}

/* Lets the reader of what is appended to work in the writer's memory. */
static void *aipc_lend_memory(void *user, void *old, size_t old_size, size_t size) {
    if (size) return aipc_resize((aipc_memory *)user, old, old_size, size, NULL);
    aipc_free((aipc_memory *)user, old, old_size);
    return NULL;
}

static arrow_ipc_reader *aipc_read_existing(arrow_ipc_writer *writer, const char *path,
                                            arrow_ipc_error *error) {
    arrow_ipc_read_options options;
    memset(&options, 0, sizeof options);
    options.recover = true;
    options.allocator.resize = aipc_lend_memory;
    options.allocator.user = &writer->core.memory;
    arrow_ipc_reader *reader = arrow_ipc_reader_from_path(path, &options, error);
    if (reader && writer->core.memory.block) reader->source.most_ahead = 0;
    return reader;
}

/* Prepares the writer with the existing schema, which keeps its metadata, if `schema` equals it. */
static arrow_ipc_status aipc_adopt_schema(arrow_ipc_writer *writer, arrow_ipc_reader *reader,
                                          const arrow_ipc_schema *schema, arrow_ipc_error *error) {
    aipc_schema given;
    arrow_ipc_schema kept = reader->schema.shown;
    memset(&given, 0, sizeof given);
    arrow_ipc_status status =
        aipc_schema_copy(&writer->core.memory, &writer->scratch, schema, &given, error);
    aipc_vector_free(&writer->core.memory, &given.dictionaries);
    if (status) return status;
    if (schema->footer_metadata.count) kept.footer_metadata = schema->footer_metadata;
    AIPC_TRY(aipc_writer_prepare(writer, &kept, error));
    if (aipc_same_type(&given.root, &writer->schema.root, AIPC_SAME_NAMES)) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MISMATCH, "cannot append: the schema differs from the existing one");
}

/* Appending drops what follows the last whole message. That must be a cut, not damage further up. */
static arrow_ipc_status aipc_existing_ends_well(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    aipc_source *source = &reader->source;
    uint8_t tail[8] = {0};
    AIPC_TRY(aipc_core_report(&reader->core, error));
    if (reader->dropped > 8)
        AIPC_TRY(aipc_source_copy(source, source->size - 8, tail, sizeof tail, error));
    bool finished =
        reader->is_file ? !memcmp(tail + 2, AIPC_MAGIC, 6) : aipc_load64(tail) == AIPC_CONTINUATION;
    if (!reader->trailing &&
        (!finished || aipc_search_message(reader, source->size - reader->dropped,
                                          AIPC_MESSAGE_BATCH) == source->size))
        return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED,
                     "cannot append: what is there is damaged, or has other bytes after its end; "
                     "`arrowipc repair` keeps the batches before them");
}

/* Learns where the existing batches are, and what the dictionaries hold after them. */
static arrow_ipc_status aipc_learn_existing(arrow_ipc_writer *writer, arrow_ipc_reader *reader,
                                            arrow_ipc_error *error) {
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)) != NULL;
         writer->batch_count++) {
        if (!aipc_writes_file(writer)) continue;
        uint8_t *block = (uint8_t *)aipc_vector_add(&writer->core.memory, &writer->footer,
                                                    AIPC_BLOCK_SIZE, error);
        if (!block) return ARROW_IPC_NO_MEMORY;
        aipc_store_block(block, batch->at, batch->body_at, batch->body_at + batch->body_size);
    }
    AIPC_TRY(aipc_existing_ends_well(reader, error));
    if (!aipc_writes_file(writer)) return ARROW_IPC_OK; /* a stream simply replaces them */
    aipc_appender to = aipc_columns_appender(&writer->core, &writer->columns, true, false, error);
    for (size_t i = 0; i < writer->columns.stores.count; i++) {
        aipc_store *store = &writer->columns.stores.items[i];
        const arrow_ipc_array *values;
        if (!reader->dictionaries[i].sent) continue;
        AIPC_TRY(aipc_dictionary_bind(reader, aipc_dictionary_field(&reader->schema, i), &values,
                                      error));
        AIPC_TRY(aipc_store_add(&to, store, values, 0, values->length));
        store->sent = values->length;
        const arrow_ipc_batch *sent = reader->dictionaries[i].batch;
        store->in_parts = sent->grown || store->outer; /* the footer lists inner ones first */
        if (!store->in_parts)
            aipc_list_dictionary(writer, store, sent->at, sent->body_at,
                                 sent->body_at + sent->body_size);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_copy_existing(arrow_ipc_writer *writer, arrow_ipc_reader *reader,
                                           const char *path, arrow_ipc_error *error) {
    arrow_ipc_codec codec = writer->options.codec;
    AIPC_TRY(aipc_open_path(writer, path, -1, error));
    AIPC_TRY(aipc_writer_begin(writer, error));
    for (arrow_ipc_batch *batch; (batch = arrow_ipc_next_batch(reader)) != NULL;) {
        writer->options.codec = codec ? codec : batch->codec; /* what was compressed stays so */
        writer->places.buffer_count = 0;
        AIPC_TRY(aipc_load_columns(batch, NULL, batch->root.child_count, error));
        AIPC_TRY(aipc_write_columns(writer, &batch->root, &batch->metadata, false, error));
    }
    AIPC_TRY(aipc_existing_ends_well(reader, error));
    writer->options.codec = codec;
    writer->places.buffer_count = 0;
    writer->dropped = reader->dropped;
    aipc_file_close(&reader->source.file); /* Windows does not replace an open file */
    if (writer->options.atomic) return ARROW_IPC_OK;
    AIPC_TRY(aipc_output_sync((aipc_output *)writer->sink, error));
    return aipc_output_publish((aipc_output *)writer->sink, error);
}

static arrow_ipc_status aipc_continue_existing(arrow_ipc_writer *writer, arrow_ipc_reader *reader,
                                               const char *path, const arrow_ipc_schema *schema,
                                               arrow_ipc_error *error) {
    int64_t same, wanted, size;
    AIPC_TRY(aipc_adopt_schema(writer, reader, schema, error));
    AIPC_TRY(aipc_compare_start(writer, path, &same, &wanted, &size, error));
    if (same < wanted || writer->options.atomic)
        return aipc_copy_existing(writer, reader, path, error);
    AIPC_TRY(aipc_learn_existing(writer, reader, error));
    writer->dropped = reader->dropped;
    int64_t end = AIPC_MAX(reader->has_footer ? reader->at : reader->content_end, wanted);
    AIPC_TRY(aipc_open_path(writer, path, end, error));
    if (!reader->joined) return ARROW_IPC_OK;
    /* The last stream may have other ids or another byte order, so start one more. */
    AIPC_TRY(aipc_writer_conclude(writer, error));
    return aipc_writer_begin(writer, error);
}

/* A file that was cut before the end of its schema is started again, if it is this writer's. */
static arrow_ipc_status aipc_restart_existing(arrow_ipc_writer *writer, const char *path,
                                              const arrow_ipc_schema *schema,
                                              arrow_ipc_error *error) {
    int64_t same, wanted, size;
    AIPC_TRY(aipc_writer_prepare(writer, schema, error));
    AIPC_TRY(aipc_compare_start(writer, path, &same, &wanted, &size, error));
    if (same < size)
        return AIPC_FAIL(error, MISMATCH, "cannot append: the file ends inside another schema");
    writer->dropped = size;
    AIPC_TRY(aipc_open_path(writer, path, writer->options.atomic ? -1 : 0, error));
    return aipc_writer_begin(writer, error);
}

/* `format` is what the caller asked for. */
AIPC_NOINLINE arrow_ipc_status aipc_open_to_append(arrow_ipc_writer *writer, const char *path,
                                                   const arrow_ipc_schema *schema,
                                                   arrow_ipc_format format,
                                                   arrow_ipc_error *error) {
    if (format == ARROW_IPC_FORMAT_TENSORS)
        return AIPC_FAIL(error, UNSUPPORTED, "tensors cannot be appended to a path");
    arrow_ipc_reader *reader = aipc_read_existing(writer, path, error);
    arrow_ipc_status status = error->status;
    if (status == ARROW_IPC_TRUNCATED) return aipc_restart_existing(writer, path, schema, error);
    if (reader) {
        writer->options.format = reader->is_file ? ARROW_IPC_FORMAT_FILE : ARROW_IPC_FORMAT_STREAM;
        if (reader->has_tensors || (format && format != writer->options.format))
            status = AIPC_FAIL(error, MISMATCH, "cannot append: what is there has another format");
        else
            status = aipc_continue_existing(writer, reader, path, schema, error);
        aipc_reader_close(reader, NULL);
    }
    if (status == ARROW_IPC_NO_MEMORY && writer->core.memory.block)
        aipc_no_room(&writer->core.memory, "block", writer->core.memory.size,
                     writer->core.memory.peak, error);
    return status;
}

ARROW_IPC_API arrow_ipc_writer *arrow_ipc_writer_to_path(const char *path,
                                                         const arrow_ipc_schema *schema,
                                                         const arrow_ipc_write_options *options,
                                                         arrow_ipc_error *error) {
    if (!path) return aipc_refuse_writer(error, "the path is NULL");
    arrow_ipc_writer *writer = aipc_writer_new(options, error);
    if (!writer) return NULL;
    arrow_ipc_error *own = &writer->core.error;
    arrow_ipc_format format = options ? options->format : ARROW_IPC_FORMAT_DEFAULT;
    size_t size = aipc_text_size(path);
    if (!format && (size < 7 || memcmp(path + size - 7, ".arrows", 7) != 0))
        writer->options.format = ARROW_IPC_FORMAT_FILE;
    bool existing = false;
    arrow_ipc_status status =
        writer->options.append ? aipc_file_exists(path, &existing, own) : ARROW_IPC_OK;
    if (existing)
        return aipc_writer_launch(writer, aipc_open_to_append(writer, path, schema, format, own),
                                  error);
    if (!status) status = aipc_writer_prepare(writer, schema, own);
    if (!status) status = aipc_open_path(writer, path, -1, own);
    return aipc_writer_launch(writer, status ? status : aipc_writer_begin(writer, own), error);
}
#endif

/* == struct members ============================================================================
 * What both directions know about a binding.  Uses: schemas, single slots.
 * Both work member by member over a run of structs that fits the first cache, so that the choice
 * of a loop is paid for once per run.
 */

enum { AIPC_RUN_BYTES = 4096, AIPC_BATCH_ROWS = 16384, AIPC_BLOCK_BATCH_ROWS = 16 };

AIPC_INLINE const arrow_ipc_member *aipc_members_of(const arrow_ipc_member *member) {
    return (const arrow_ipc_member *)member->detail;
}

/* The bytes that a member takes in its struct. */
AIPC_INLINE size_t aipc_member_extent(const arrow_ipc_member *member) {
    return member->place == ARROW_IPC_PLACE_LIST ? sizeof(void *)
                                                 : (size_t)member->size * member->capacity;
}

/* Checks what the macros cannot, for the members of a struct of `size` bytes. */
static arrow_ipc_status aipc_check_members(const arrow_ipc_member *member, int count, size_t size,
                                           int depth, arrow_ipc_error *error) {
    if (!member || count < 1 || !size || depth > AIPC_MAX_DEPTH)
        return AIPC_FAIL(error, MISUSE, "the binding has no members, or contains itself");
    for (; count--; member++) {
        size_t width = member->length_size;
        bool counted = member->place >= ARROW_IPC_PLACE_LIST;
        if (member->offset + aipc_member_extent(member) > size || member->flag_end > size ||
            (counted && (member->length_offset + width > size || width > 8 || width & (width - 1))))
            return AIPC_FAIL(error, MISUSE, "member \"%s\" does not fit its struct or its length",
                             member->name);
        if (member->type == ARROW_IPC_STRUCT)
            AIPC_TRY(aipc_check_members(aipc_members_of(member), member->parameter, member->size,
                                        depth + 1, error));
    }
    return ARROW_IPC_OK;
}

/* Tells bindings apart by their content, as local ones may come at one address. Never 0. */
static size_t aipc_binding_print(const arrow_ipc_binding *binding) {
    const arrow_ipc_member *member = binding->schema.members;
    size_t print = binding->size, odd = (size_t)0x9E3779B97F4A7C15u;
    for (int i = 0; member && i < binding->schema.field_count; i++, member++) {
        size_t form = (size_t)member->type << 24 ^ (size_t)member->place << 20 ^ member->size ^
                      (size_t)member->parameter << 12;
        size_t place = member->offset + ((size_t)member->flag_end << 16);
        size_t extent = member->capacity + ((size_t)member->length_offset << 12) +
                        ((size_t)member->scale << 24);
        /* Only the last step waits for the member before. */
        size_t what = ((uintptr_t)member->name * odd ^ (uintptr_t)member->detail) * odd + form;
        print = (print ^ print >> 15) * odd + (what * odd ^ (place * odd + extent) * (odd >> 2));
    }
    return print + !print;
}

static arrow_ipc_status aipc_check_binding(const arrow_ipc_binding *binding,
                                           arrow_ipc_error *error) {
    return aipc_check_members(binding->schema.members, binding->schema.field_count, binding->size,
                              0, error);
}

/* Whether the values of `field` have the type that a member's items are written as. */
AIPC_INLINE bool aipc_member_has_type(const arrow_ipc_member *member,
                                      const arrow_ipc_field *field) {
    int kind = aipc_layouts[field->type].kind;
    if (field->type != member->type) return false;
    if (kind == ARROW_IPC_KIND_DECIMAL)
        return field->precision == member->parameter && field->scale == member->scale;
    if (kind == ARROW_IPC_KIND_STRUCT) return field->child_count == member->parameter;
    if (field->type == ARROW_IPC_FIXED_BINARY) return (uint32_t)field->size == member->size;
    return (int32_t)field->unit == member->parameter;
}

/* Whether a member's items are the bytes of their column. */
AIPC_INLINE bool aipc_member_is_raw(const arrow_ipc_member *member) {
    const aipc_layout *layout = &aipc_layouts[member->type];
    return AIPC_SHAPE(layout) == AIPC_SHAPE_FIXED && layout->kind != ARROW_IPC_KIND_DECIMAL;
}

/* The index of `text` among an enum's names, or SIZE_MAX. */
AIPC_APART size_t aipc_enum_index(const arrow_ipc_member *member, arrow_ipc_bytes text) {
    const char *const *names = (const char *const *)member->detail;
    for (size_t i = 0; names[i]; i++) {
        size_t same = 0;
        while (same < text.size && names[i][same] && names[i][same] == text.data[same]) same++;
        if (same == text.size && !names[i][same]) return i;
    }
    return SIZE_MAX;
}

/* How many of `size` bytes come before the first NUL. */
AIPC_INLINE size_t aipc_size_before_nul(const void *text, size_t size) {
#ifdef ARROW_IPC_NO_MALLOC
    size_t before = 0;
    while (before < size && ((const char *)text)[before]) before++;
    return before;
#else
    const char *nul = (const char *)memchr(text, 0, size);
    return nul ? (size_t)(nul - (const char *)text) : size;
#endif
}

AIPC_INLINE size_t aipc_run_length(const arrow_ipc_binding *binding) {
    return 8 + AIPC_RUN_BYTES / binding->size;
}

/* Asks for the next run's memory, which would otherwise be awaited in its first member's loop. */
AIPC_INLINE void aipc_fetch_ahead(const uint8_t *at, size_t distance) {
#if AIPC_GNU
    __builtin_prefetch((const void *)((uintptr_t)at + distance));
#endif
    (void)at, (void)distance;
}

AIPC_INLINE void aipc_copy_each(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                                size_t count, size_t width) {
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        uint8_t *out = to + i * to_step;
        const uint8_t *in = from + i * from_step;
        aipc_fetch_ahead(to_step > from_step ? out : in, AIPC_RUN_BYTES);
        aipc_fetch_ahead(to_step > from_step ? out + 2 * to_step : in + 2 * from_step,
                         AIPC_RUN_BYTES);
        aipc_fetch_ahead(to_step > from_step ? in : out, AIPC_RUN_BYTES / 4); /* the column */
        AIPC_COPY(out, in, width);
        AIPC_COPY(out + to_step, in + from_step, width);
        AIPC_COPY(out + 2 * to_step, in + 2 * from_step, width);
        AIPC_COPY(out + 3 * to_step, in + 3 * from_step, width);
    }
    for (; i < count; i++) AIPC_COPY(to + i * to_step, from + i * from_step, width);
}

/* Copies `count` items of `width` bytes, which lie a step apart on each side. */
static void aipc_copy_strided(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                              size_t count, size_t width) {
    if (to_step == width && from_step == width) width *= count, count = 1;
    switch (AIPC_TUNED && count > 1 ? width : 0) {
    case 1: aipc_copy_each(to, to_step, from, from_step, count, 1); break;
    case 2: aipc_copy_each(to, to_step, from, from_step, count, 2); break;
    case 4: aipc_copy_each(to, to_step, from, from_step, count, 4); break;
    case 8: aipc_copy_each(to, to_step, from, from_step, count, 8); break;
    case 12: aipc_copy_each(to, to_step, from, from_step, count, 12); break;
    case 16: aipc_copy_each(to, to_step, from, from_step, count, 16); break;
    default:
        for (size_t i = 0; i < count; i++)
            aipc_copy_short(to + i * to_step, from + i * from_step, width);
    }
}

/* == writing rows ==============================================================================
 * Gathering structs into columns that the writer then takes as any others.
 * Uses: writer, struct members.  A NULL in place of structs or items stands for zeroed ones.
 */

typedef struct {
    const arrow_ipc_binding *binding; /* of the call in progress */
    size_t print;                     /* of the last that was found to match */
    aipc_column root;
    arrow_ipc_array array;
    int64_t rows;    /* since the writer opened */
    size_t most_run; /* starts small and doubles, in case the rows point at much */
} aipc_collected;

static arrow_ipc_status aipc_collect_bits(aipc_appender *to, aipc_vector *bits, int64_t at,
                                          const uint8_t *flags, size_t step, size_t count) {
    AIPC_TRY(aipc_vector_reserve(&to->core->memory, bits, count / 8 + 1, to->error));
    if (!flags) flags = (const uint8_t *)aipc_zeros, step = 0;
    for (size_t i = 0; i < count;) {
        if (!AIPC_TUNED || (at + (int64_t)i) & 7 || count - i < 8) {
            AIPC_TRY(aipc_slot_bit(to, bits, at + (int64_t)i, flags[i * step]));
            i++;
            continue;
        }
        const uint8_t *low = flags + i * step, *high = low + 4 * step;
        bits->data[bits->size++] =
            (uint8_t)((low[0] != 0) | !!low[step] << 1 | !!low[2 * step] << 2 |
                      !!low[3 * step] << 3 | !!high[0] << 4 | !!high[step] << 5 |
                      !!high[2 * step] << 6 | !!high[3 * step] << 7);
        i += 8;
    }
    return ARROW_IPC_OK;
}

/* The short cut for small char arrays, which are copied whole and then overlapped by the next.
 * Returns how many it took. */
AIPC_NOINLINE size_t aipc_collect_chars(aipc_appender *to, aipc_column *column, size_t size,
                                        const uint8_t *items, size_t step, size_t count) {
    aipc_vector *offsets = &column->buffers[1], *data = &column->buffers[2];
    size_t i = 0, end = data->size;
    if (size > 32 || !offsets->size || end >> 30 || count >> 20 ||
        aipc_vector_reserve(&to->core->memory, offsets, 4 * count, NULL) ||
        aipc_vector_reserve(&to->core->memory, data, size * count, NULL))
        return 0;
    uint8_t *ends = offsets->data + offsets->size, *text = data->data;
    for (size_t used; i < count && (used = aipc_size_before_nul(items + i * step, size)) < size;
         i++) {
        aipc_copy_short(text + end, items + i * step, size);
        aipc_set_host32(ends + 4 * i, (uint32_t)(end += used));
    }
    offsets->size += 4 * i;
    data->size = end;
    return i;
}

static arrow_ipc_status aipc_collect_strings(aipc_appender *to, const arrow_ipc_member *member,
                                             aipc_column *column, const uint8_t *items, size_t step,
                                             size_t count) {
    bool quick = AIPC_TUNED && items && member->chars && count >= 8 && !to->core->memory.block;
    for (size_t i = quick ? aipc_collect_chars(to, column, member->size, items, step, count) : 0;
         i < count; i++) {
        arrow_ipc_bytes text = {"", 0};
        if (items && member->chars) {
            text.data = (const char *)items + i * step;
            text.size = aipc_size_before_nul(text.data, member->size);
            if (text.size == member->size)
                return AIPC_FAIL(to->error, MISMATCH, "the char[%zu] has no NUL", text.size);
        } else if (items) {
            AIPC_COPY(&text, items + i * step, sizeof text);
            if (!text.data && text.size)
                return AIPC_FAIL(to->error, MISUSE, "it has a size but no data");
        }
        AIPC_TRY(aipc_slot_string(to, column, text.data, text.size));
    }
    if (!to->check || !count || member->type != ARROW_IPC_UTF8) return ARROW_IPC_OK;
    aipc_span span = {column->field, column->layout, column->array, column->array->length,
                      (int64_t)count};
    aipc_column_show(column, 1);
    aipc_column_show(column, 2);
    if (!aipc_check_text(&span, NULL)) return ARROW_IPC_OK;
    return AIPC_FAIL(to->error, MALFORMED, "the text is not valid UTF-8");
}

/* Fills `count` items of the column's buffer, at `out`, with enums or decimals. */
static arrow_ipc_status aipc_collect_converted(aipc_appender *to, const arrow_ipc_member *member,
                                               const aipc_column *column, uint8_t *out,
                                               const uint8_t *items, size_t step, size_t count) {
    const arrow_ipc_array *names = column->array->dictionary;
    size_t width = column->layout->width, size = member->size;
    if (AIPC_TUNED && names && width == 1 && (size == 1 || size == 4)) {
        uint32_t most = 0, value;
        for (size_t i = 0; size == 1 && i < count; most = AIPC_MAX(most, value), i++)
            value = out[i] = items[i * step];
        for (size_t i = 0; size == 4 && i < count; most = AIPC_MAX(most, value), i++)
            out[i] = (uint8_t)(value = aipc_host32(items + i * step));
        if (most < names->length) return ARROW_IPC_OK;
    }
    for (size_t i = 0; names && i < count; i++) {
        uint64_t value = aipc_uint_at(items + i * step, 0, size);
        if (value >= (uint64_t)names->length)
            return AIPC_FAIL(to->error, MISMATCH, "the enum has no name for %llu",
                             (unsigned long long)value);
        aipc_set_int_at(out, i, width, value);
    }
    for (size_t i = 0; !names && i < count; i++) {
        aipc_wide value = aipc_wide_load(items + i * step, AIPC_MIN(size, 8));
        if (size == sizeof value) AIPC_COPY(&value, items + i * step, sizeof value);
        if (!aipc_wide_has_precision(value, member->parameter))
            return AIPC_FAIL(to->error, MISMATCH, "the decimal has more than %d digits",
                             (int)member->parameter);
        aipc_wide_store(out + i * width, width, value);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_collect_member(aipc_appender *to, const arrow_ipc_member *member,
                                            aipc_column *column, const uint8_t *rows, size_t step,
                                            size_t count);

static arrow_ipc_status aipc_collect_structs(aipc_appender *to, const arrow_ipc_member *members,
                                             aipc_column *column, const uint8_t *rows, size_t step,
                                             size_t count) {
    for (int i = 0; i < column->array->child_count; i++) {
        aipc_column *child = &column->children[i];
        arrow_ipc_status status = aipc_collect_member(to, &members[i], child, rows, step, count);
        if (status) return aipc_say_field(to->error, child->field, status);
    }
    return ARROW_IPC_OK;
}

/* Takes `each` items from every step. It is 1 unless they are raw. */
static arrow_ipc_status aipc_collect_items(aipc_appender *to, const arrow_ipc_member *member,
                                           aipc_column *column, const uint8_t *items, size_t step,
                                           size_t count, size_t each) {
    int shape = AIPC_SHAPE(column->layout);
    if (shape == AIPC_SHAPE_BITS) {
        AIPC_TRY(
            aipc_collect_bits(to, &column->buffers[1], column->array->length, items, step, count));
    } else if (shape == AIPC_SHAPE_STRING) {
        AIPC_TRY(aipc_collect_strings(to, member, column, items, step, count));
    } else if (shape == AIPC_SHAPE_STRUCT) {
        AIPC_TRY(aipc_collect_structs(to, aipc_members_of(member), column, items, step, count));
    } else if (count) {
        size_t width = each * aipc_item_width(column->field, column->layout, 1);
        uint8_t *out = (uint8_t *)aipc_vector_add(&to->core->memory, &column->buffers[1],
                                                  aipc_size_of(count, width), to->error);
        if (!out) return ARROW_IPC_NO_MEMORY;
        if (!items)
            memset(out, 0, count * width);
        else if (aipc_member_is_raw(member))
            aipc_copy_strided(out, width, items, step, count, width);
        else
            AIPC_TRY(aipc_collect_converted(to, member, column, out, items, step, count));
    }
    column->array->length += (int64_t)(count * each);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_collect_list(aipc_appender *to, const arrow_ipc_member *member,
                                          aipc_column *column, const uint8_t *row) {
    const uint8_t *items = row ? row + member->offset : NULL;
    uint64_t length = member->capacity;
    if (member->place != ARROW_IPC_PLACE_ARRAY) {
        bool inside = member->place == ARROW_IPC_PLACE_UP_TO;
        length = row ? aipc_uint_at(row + member->length_offset, 0, member->length_size) : 0;
        if (row && !inside) AIPC_COPY((void *)&items, row + member->offset, sizeof items);
        if (length > (inside ? member->capacity : items ? UINT64_MAX : 0))
            return AIPC_FAIL(to->error, MISMATCH, "the length is %llu, but %s",
                             (unsigned long long)length,
                             inside ? "the array is shorter" : "the items are NULL");
        AIPC_TRY(aipc_slot_offset(to, column, column->children->array->length, length));
    }
    return aipc_collect_items(to, member, column->children, items, member->size, (size_t)length, 1);
}

/* Takes a member's values, whatever its flags say. */
static arrow_ipc_status aipc_collect_values(aipc_appender *to, const arrow_ipc_member *member,
                                            aipc_column *column, const uint8_t *rows, size_t step,
                                            size_t count) {
    const uint8_t *items = rows ? rows + member->offset : NULL;
    if (!member->place) return aipc_collect_items(to, member, column, items, step, count, 1);
    bool at_once = member->place == ARROW_IPC_PLACE_ARRAY && aipc_member_is_raw(member);
    if (at_once)
        AIPC_TRY(
            aipc_collect_items(to, member, column->children, items, step, count, member->capacity));
    for (size_t i = 0; !at_once && i < count; i++)
        AIPC_TRY(aipc_collect_list(to, member, column, rows ? rows + i * step : NULL));
    column->array->length += (int64_t)count;
    return ARROW_IPC_OK;
}

/* Flags come at random, so numbers are masked where other members take a branch. */
AIPC_INLINE void aipc_mask_each(uint8_t *out, const uint8_t *items, const uint8_t *flags,
                                size_t step, size_t count, size_t width) {
    for (size_t i = 0; i < count; i++)
        aipc_set_int_at(out, i, width,
                        aipc_uint_at(items + i * step, 0, width) &
                            (0 - (uint64_t) !!flags[i * step]));
}

static arrow_ipc_status aipc_collect_member(aipc_appender *to, const arrow_ipc_member *member,
                                            aipc_column *column, const uint8_t *rows, size_t step,
                                            size_t count) {
    const uint8_t *flags = rows && member->flag_end ? rows + member->flag_end - 1 : NULL;
    size_t width = member->size;
    if (member->flag_end)
        AIPC_TRY(aipc_collect_bits(to, column->buffers, column->array->length, flags, step, count));
    if (!flags || !count) return aipc_collect_values(to, member, column, rows, step, count);
    if (AIPC_TUNED && !member->place && aipc_member_is_raw(member) && (width == 4 || width == 8)) {
        uint8_t *out = (uint8_t *)aipc_vector_add(&to->core->memory, &column->buffers[1],
                                                  count * width, to->error);
        if (!out) return ARROW_IPC_NO_MEMORY;
        if (width == 4) aipc_mask_each(out, rows + member->offset, flags, step, count, 4);
        if (width == 8) aipc_mask_each(out, rows + member->offset, flags, step, count, 8);
        return column->array->length += (int64_t)count, ARROW_IPC_OK;
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && flags[end * step] == flags[start * step]) end++;
        AIPC_TRY(aipc_collect_values(to, member, column,
                                     flags[start * step] ? rows + start * step : NULL, step,
                                     end - start));
    }
    return ARROW_IPC_OK;
}

/* Gives an enum's column its names as a dictionary, or checks that it has them. */
static arrow_ipc_status aipc_collect_names(arrow_ipc_writer *writer, const arrow_ipc_member *member,
                                           aipc_column *column, arrow_ipc_error *error) {
    const char *const *names = (const char *const *)member->detail;
    size_t count = 0, size = 0;
    while (names[count]) size += aipc_text_size(names[count++]);
    if (!column->array->dictionary) {
        arrow_ipc_array *made = (arrow_ipc_array *)aipc_arena_zeroed(
            &writer->core.memory, &writer->arena, sizeof *made + 4 * (count + 1) + size, 1, error);
        if (!(column->array->dictionary = made)) return ARROW_IPC_NO_MEMORY;
        uint8_t *offsets = (uint8_t *)(made + 1), *text = offsets + 4 * (count + 1);
        for (size_t i = 0, at = 0; i < count; aipc_set_host32(offsets + 4 * ++i, (uint32_t)at))
            for (const char *letter = names[i]; *letter; letter++) text[at++] = (uint8_t)*letter;
        made->length = (int64_t)count;
        made->buffers[1].data = offsets, made->buffers[1].size = 4 * (count + 1);
        made->buffers[2].data = text, made->buffers[2].size = size;
    }
    const arrow_ipc_array *values = column->array->dictionary;
    bool sound = count && values->length == (int64_t)count &&
                 values->length - 1 <= aipc_int_max(column->layout->width);
    for (size_t i = 0; sound && i < count; i++) {
        arrow_ipc_bytes name =
            aipc_bytes_at(column->field, &aipc_layouts[ARROW_IPC_UTF8], values, i);
        sound = aipc_enum_index(member, name) == i &&
                aipc_classify_utf8((const uint8_t *)name.data, name.size);
    }
    if (sound) return ARROW_IPC_OK;
    return AIPC_FAIL(
        error, MISUSE,
        "an enum needs distinct names in UTF-8 that fit its index type and never change");
}

static arrow_ipc_status aipc_collect_match(arrow_ipc_writer *writer, const arrow_ipc_member *member,
                                           aipc_column *parent, arrow_ipc_error *error) {
    for (int i = 0; i < parent->array->child_count; i++, member++) {
        aipc_column *column = &parent->children[i], *items = column;
        const arrow_ipc_field *field = column->field;
        bool fixed = member->place == ARROW_IPC_PLACE_ARRAY,
             same = !(member->flag_end && field->required);
        if (member->place) {
            same &= column->array->stored_type == (fixed ? ARROW_IPC_FIXED_LIST : ARROW_IPC_LIST) &&
                    (uint32_t)field->size == (fixed ? member->capacity : 0);
            items = column->children;
        }
        arrow_ipc_status status = ARROW_IPC_OK;
        if (!same || !aipc_member_has_type(member, items->field) ||
            aipc_is_enum(member) == !items->field->index_type)
            status = AIPC_FAIL(error, MISMATCH, "member \"%s\" has another type", member->name);
        else if (aipc_is_enum(member))
            status = aipc_collect_names(writer, member, items, error);
        else if (member->type == ARROW_IPC_STRUCT)
            status = aipc_collect_match(writer, aipc_members_of(member), items, error);
        if (status) return aipc_say_field(error, field, status);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_collect_flush(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    aipc_collected *held = (aipc_collected *)writer->extension;
    if (!held->array.length) return ARROW_IPC_OK;
    aipc_column_show_all(&held->root);
    AIPC_TRY(aipc_write_columns(writer, &held->array, NULL, false, error));
    aipc_column_reset(&held->root);
    return ARROW_IPC_OK;
}

static void aipc_collect_close(arrow_ipc_writer *writer) {
    aipc_column_free(&writer->core.memory, &((aipc_collected *)writer->extension)->root);
}

AIPC_NOINLINE arrow_ipc_status aipc_collect_bind(arrow_ipc_writer *writer,
                                                 const arrow_ipc_binding *binding,
                                                 arrow_ipc_error *error) {
    aipc_collected *held = (aipc_collected *)writer->extension;
    AIPC_TRY(aipc_check_binding(binding, error));
    if (binding->schema.field_count != writer->schema.root.child_count)
        return AIPC_FAIL(error, MISMATCH, "the binding has %d members, but the schema %d columns",
                         binding->schema.field_count, writer->schema.root.child_count);
    if (!held) {
        writer->extension = held = (aipc_collected *)aipc_arena_zeroed(
            &writer->core.memory, &writer->arena, 1, sizeof *held, error);
        if (!held) return ARROW_IPC_NO_MEMORY;
        writer->flush_extension = aipc_collect_flush;
        writer->close_extension = aipc_collect_close;
        held->most_run = 1;
        AIPC_TRY(aipc_column_init(&writer->core, &writer->arena, &held->root, &held->array,
                                  &writer->schema.root, false, error));
    }
    held->print = aipc_binding_print(binding);
    return aipc_collect_match(writer, binding->schema.members, &held->root, error);
}

/* After a run has failed, takes its rows singly to name the one at fault, and writes all before it.
 * What a failure leaves in the columns lies past the rows that are counted. */
AIPC_COLD arrow_ipc_status aipc_collect_blame(arrow_ipc_writer *writer, aipc_appender *to,
                                              const uint8_t *rows, size_t count,
                                              arrow_ipc_status status) {
    aipc_collected *held = (aipc_collected *)writer->extension;
    const arrow_ipc_binding *binding = held->binding;

    if (status == ARROW_IPC_NO_MEMORY) return status;
    AIPC_TRY(aipc_collect_flush(writer, to->error));
    aipc_column_reset(&held->root);
    for (; count; count--, rows += binding->size, held->array.length++) {
        arrow_ipc_status own =
            aipc_collect_structs(to, binding->schema.members, &held->root, rows, 0, 1);
        if (!own) continue;
        aipc_say_place(to->error, "row", held->rows + held->array.length);
        status = own;
        break;
    }
    AIPC_TRY(aipc_collect_flush(writer, to->error));
    return status;
}

AIPC_NOINLINE uint64_t aipc_column_bytes(const aipc_column *column) {
    uint64_t size = (uint64_t)column->buffers[1].size + column->buffers[2].size;
    for (int i = 0; i < column->array->child_count; i++)
        size += aipc_column_bytes(&column->children[i]);
    return size;
}

static arrow_ipc_status aipc_collect_rows(arrow_ipc_writer *writer,
                                          const arrow_ipc_binding *binding, const uint8_t *rows,
                                          size_t count, arrow_ipc_error *error) {
    aipc_collected *held = (aipc_collected *)writer->extension;
    aipc_appender to = aipc_plain_appender(&writer->core, error);
    to.check = !writer->options.trusted;
    size_t size = (held->binding = binding)->size;
    bool chosen = writer->options.batch_rows > 0;
    int64_t full = writer->core.memory.block ? AIPC_BLOCK_BATCH_ROWS : AIPC_BATCH_ROWS;
    if (chosen) full = writer->options.batch_rows;
    for (size_t run; count; count -= run, rows += run * size) {
        run = AIPC_MIN(count, held->most_run);
        if ((int64_t)run > full - held->array.length) run = (size_t)(full - held->array.length);
        arrow_ipc_status status =
            aipc_collect_structs(&to, held->binding->schema.members, &held->root, rows, size, run);
        if (status) return aipc_collect_blame(writer, &to, rows, run, status);
        held->rows += (int64_t)run;
        held->array.length += (int64_t)run;
        if (run == held->most_run)
            held->most_run = AIPC_MIN(2 * run, aipc_run_length(held->binding));
        bool heavy = !chosen && aipc_column_bytes(&held->root) >> 24;
        if (heavy) held->most_run = 1;
        if (heavy || held->array.length == full) AIPC_TRY(aipc_collect_flush(writer, error));
    }
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_write_rows(arrow_ipc_writer *writer,
                                                    const arrow_ipc_binding *binding,
                                                    const void *rows, size_t count) {
    arrow_ipc_error error;
    AIPC_TRY(aipc_core_status(writer ? &writer->core : NULL));
    if (!binding || (count && !rows))
        return aipc_misuse(&writer->core, "the binding or rows are NULL");
    const aipc_collected *held = (const aipc_collected *)writer->extension;
    arrow_ipc_status status = held && held->print == aipc_binding_print(binding)
                                  ? ARROW_IPC_OK
                                  : aipc_collect_bind(writer, binding, &error);
    if (!status) status = aipc_collect_rows(writer, binding, (const uint8_t *)rows, count, &error);
    return aipc_core_settle(&writer->core, status, &error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_flush_rows(arrow_ipc_writer *writer) {
    arrow_ipc_error error;
    return aipc_writer_ready(writer, &error);
}

/* == reading rows ==============================================================================
 * Filling structs from columns.  Uses: reader, struct members, exact numbers.
 * aipc_fill takes any array. It hands the others ranges that are plain: without nulls, and not
 * behind a dictionary, runs or a union.
 */

typedef struct {
    const arrow_ipc_binding *binding; /* of the call in progress */
    size_t print;                     /* this binding and this selection gave `columns` */
    const aipc_selection *selection;
    int *columns; /* each member's or -1, and then the `found` that are not -1 */
    int found, most_members;
    int depth;        /* of the struct being filled */
    bool from_pandas; /* which saves NaN as null, and nanoseconds inside structs as int64 */
    int64_t rows;     /* handed out so far */
    aipc_arena lists; /* converted items of the last read, with how many more bytes it may take */
    uint64_t room;
    aipc_memory *memory;
    arrow_ipc_error *error;
} aipc_filling;

/* Slots of an array, and where they go: to structs, or if `items` to the items of a list. */
typedef struct {
    const arrow_ipc_member *member;
    const arrow_ipc_array *array;
    int64_t slot;
    size_t count, step;
    uint8_t *out;
    bool items;
} aipc_transfer;

static arrow_ipc_status aipc_fill(aipc_filling *job, const aipc_transfer *range);

AIPC_INLINE uint8_t *aipc_transfer_target(const aipc_transfer *range) {
    return range->items ? range->out : range->out + range->member->offset;
}

AIPC_INLINE size_t aipc_transfer_start(const aipc_transfer *range) {
    return (size_t)(range->array->offset + range->slot);
}

/* Whether the items of an array can be copied into a member's as they are. */
AIPC_INLINE bool aipc_fills_raw(const arrow_ipc_member *member, const arrow_ipc_array *array) {
    return aipc_member_is_raw(member) && !array->dictionary &&
           aipc_member_has_type(member, array->field);
}

AIPC_INLINE arrow_ipc_status aipc_fill_raw(const aipc_transfer *range) {
    size_t size = range->member->size;
    const uint8_t *items = aipc_items(range->array, 1) + aipc_transfer_start(range) * size;
    aipc_copy_strided(aipc_transfer_target(range), range->step, items, size, range->count, size);
    return ARROW_IPC_OK;
}

AIPC_COLD arrow_ipc_status aipc_fill_refuse(aipc_filling *job, const aipc_transfer *range,
                                            bool right_kind) {
    const arrow_ipc_member *member = range->member;
    return AIPC_FAIL(job->error, MISMATCH, "this %s %s the member's %s",
                     aipc_type_name(range->array->stored_type),
                     right_kind ? "does not fit exactly in" : "cannot be read as",
                     member->place && !range->items ? "list" : aipc_type_name(member->type));
}

/* Kinds that convert among themselves have the same family. */
AIPC_INLINE int aipc_kind_family(int kind) {
    if (kind == ARROW_IPC_KIND_UINT || kind == ARROW_IPC_KIND_FLOAT) return ARROW_IPC_KIND_INT;
    return kind == ARROW_IPC_KIND_DATE ? (int)ARROW_IPC_KIND_TIMESTAMP : kind;
}

static bool aipc_fill_time(const arrow_ipc_member *member, const arrow_ipc_field *from,
                           int64_t ticks, uint8_t *out) {
    arrow_ipc_field to;
    aipc_item_field(member, &to);
    if (!aipc_convert_ticks(&ticks, aipc_unit_of(from), aipc_unit_of(&to))) return false;
    aipc_set_int_at(out, 0, member->size, (uint64_t)ticks);
    return aipc_ticks_fit(&to, ticks);
}

/* Converts one value of fixed width, of the member's family. Returns whether that is exact. */
static bool aipc_fill_value(const arrow_ipc_member *member, const arrow_ipc_value *value,
                            uint8_t *out) {
    const aipc_layout *layout = aipc_layout_of(value->array);
    const arrow_ipc_field *field = value->array->field;
    size_t width;
    const uint8_t *at = aipc_place_of(value, &width);
    if (layout->kind <= ARROW_IPC_KIND_FLOAT)
        return aipc_exact_store(&aipc_layouts[member->type], out, aipc_exact_load(layout, at));
    if (layout->kind == ARROW_IPC_KIND_DECIMAL) {
        aipc_wide number = aipc_wide_load(at, width);
        if (!aipc_wide_rescale(&number, (int64_t)member->scale - field->scale) ||
            !aipc_wide_has_precision(number, member->parameter))
            return false;
        if (member->size < sizeof number) return aipc_wide_store(out, member->size, number);
        AIPC_COPY(out, &number, sizeof number); /* whose words are not in the host's order */
        return true;
    }
    if (layout->kind != ARROW_IPC_KIND_INTERVAL)
        return aipc_fill_time(member, field, aipc_int_at(at, 0, width), out);
    arrow_ipc_interval interval = arrow_ipc_get_interval(value->array, value->slot);
    memcpy(out, &interval, member->size);
    return member->size == sizeof interval || (!interval.days && !interval.nanoseconds);
}

static arrow_ipc_status aipc_fill_name(aipc_filling *job, const arrow_ipc_member *member,
                                       arrow_ipc_bytes text, uint8_t *out) {
    size_t index = aipc_enum_index(member, text);
    aipc_set_int_at(out, 0, member->size, index);
    if (index != SIZE_MAX && aipc_uint_at(out, 0, member->size) == index) return ARROW_IPC_OK;
    return AIPC_FAIL(job->error, MISMATCH, "the enum has no value named \"%.*s\"",
                     (int)AIPC_MIN(text.size, 60), text.data);
}

/* The short cut for char arrays from text with offsets. Returns how many it filled. */
AIPC_INLINE size_t aipc_fill_chars(const aipc_transfer *range, size_t width) {
    const uint8_t *offsets = aipc_items(range->array, 1) + aipc_transfer_start(range) * width;
    const uint8_t *text = aipc_items(range->array, 2);
    uint8_t *out = aipc_transfer_target(range);
    size_t count = range->count, step = range->step, size = range->member->size, i = 0;
    size_t start = (size_t)aipc_uint_at(offsets, 0, width),
           all = (size_t)aipc_uint_at(offsets, count, width) - start;
    if (!all || size > 32 || aipc_size_before_nul(text + start, all) < all) return 0;
    for (size_t end;
         i < count && (end = (size_t)aipc_uint_at(offsets, i + 1, width)) - start < size;
         start = end, i++) {
        aipc_copy_short(out + i * step, aipc_zeros, size);
        aipc_copy_short(out + i * step, text + start, end - start);
    }
    return i;
}

AIPC_NOINLINE arrow_ipc_status aipc_fill_strings(aipc_filling *job, const aipc_transfer *range) {
    const arrow_ipc_member *member = range->member;
    const aipc_layout *layout = aipc_layout_of(range->array);
    size_t at = aipc_transfer_start(range), i = 0;
    if (AIPC_TUNED && member->chars && AIPC_SHAPE(layout) == AIPC_SHAPE_STRING)
        i = layout->width == 4 ? aipc_fill_chars(range, 4) : aipc_fill_chars(range, 8);
    for (uint8_t *target = aipc_transfer_target(range); i < range->count; i++) {
        arrow_ipc_bytes text = aipc_bytes_at(range->array->field, layout, range->array, at + i);
        uint8_t *out = target + i * range->step;
        if (member->chars) {
            if (text.size >= member->size)
                return AIPC_FAIL(job->error, MISMATCH,
                                 "%zu bytes and a NUL are too long for char[%u]", text.size,
                                 (unsigned)member->size);
            if (aipc_size_before_nul(text.data, text.size) < text.size)
                return AIPC_FAIL(job->error, MISMATCH, "the text has a NUL in it");
            memcpy(memset(out, 0, member->size), text.data, text.size);
        } else if (aipc_is_enum(member)) {
            AIPC_TRY(aipc_fill_name(job, member, text, out));
        } else if (member->type != ARROW_IPC_FIXED_BINARY) {
            AIPC_COPY(out, &text, sizeof text);
        } else if (text.size == member->size) {
            memcpy(out, text.data, text.size);
        } else {
            return aipc_fill_refuse(job, range, true);
        }
    }
    return ARROW_IPC_OK;
}

/* Passes on the result of looking for a member's column. `index` is -1 if there is none. */
AIPC_INLINE arrow_ipc_status aipc_excuse_missing(const arrow_ipc_member *member,
                                                 arrow_ipc_status status, int index) {
    return status == ARROW_IPC_MISMATCH && index < 0 && member->flag_end ? ARROW_IPC_OK : status;
}

static arrow_ipc_status aipc_fill_structs(aipc_filling *job, const aipc_transfer *range) {
    const arrow_ipc_array *array = range->array;
    aipc_transfer part = {aipc_members_of(range->member),
                          NULL,
                          array->offset + range->slot,
                          range->count,
                          range->step,
                          aipc_transfer_target(range),
                          false};
    for (int i = 0; i < range->member->parameter; i++, part.member++) {
        int index = -1;
        arrow_ipc_status status =
            aipc_find_child(array->field, "member", part.member->name, &index, job->error);
        AIPC_TRY(aipc_excuse_missing(part.member, status, index));
        part.array = index < 0 ? NULL : &array->children[index];
        job->depth++;
        status = aipc_fill(job, &part);
        job->depth--;
        AIPC_TRY(status);
    }
    return ARROW_IPC_OK;
}

/* Fills the member of one struct with a list. If `raw`, its items need no converting. */
static arrow_ipc_status aipc_fill_list(aipc_filling *job, const arrow_ipc_member *member,
                                       const arrow_ipc_list *list, bool raw, uint8_t *row) {
    uint64_t length = (uint64_t)list->length, size = aipc_times(length, member->size);
    bool borrowed = member->place == ARROW_IPC_PLACE_LIST, fits = length == member->capacity;
    if (member->place != ARROW_IPC_PLACE_ARRAY) {
        aipc_set_int_at(row + member->length_offset, 0, member->length_size, length);
        fits = !(length >> (8 * member->length_size - member->length_signed - 1) >> 1) &&
               (borrowed || length <= member->capacity);
    }
    if (!fits)
        return AIPC_FAIL(job->error, MISMATCH, "a list of %llu does not fit the member",
                         (unsigned long long)length);
    aipc_transfer items = {member,       list->items,          list->start, (size_t)length,
                           member->size, row + member->offset, true};
    const uint8_t *stored =
        raw && length ? aipc_items(list->items, 1) + aipc_transfer_start(&items) * member->size
                      : NULL;
    if (borrowed && length && !raw) {
        if (size > job->room)
            return AIPC_FAIL(job->error, LIMIT, "the row's lists take more than max_decompressed");
        job->room -= size;
        stored = items.out =
            (uint8_t *)aipc_arena_take(job->memory, &job->lists, aipc_clamp_size(size), job->error);
        if (!stored) return ARROW_IPC_NO_MEMORY;
    }
    if (borrowed)
        AIPC_COPY(row + member->offset, (const void *)&stored, sizeof stored);
    else if (length < member->capacity)
        memset(items.out + size, 0, aipc_member_extent(member) - (size_t)size);
    if (raw && !borrowed && length) aipc_copy_short(items.out, stored, (size_t)size);
    return raw || !length ? ARROW_IPC_OK : aipc_fill(job, &items);
}

static arrow_ipc_status aipc_fill_lists(aipc_filling *job, const aipc_transfer *range) {
    const arrow_ipc_member *member = range->member;
    const arrow_ipc_array *array = range->array, *items = array->children;
    const aipc_layout *layout = aipc_layout_of(array);
    if (layout->kind != ARROW_IPC_KIND_LIST && layout->kind != ARROW_IPC_KIND_MAP)
        return aipc_fill_refuse(job, range, false);
    bool raw = aipc_fills_raw(member, items) && !items->buffers[0].data;
    int64_t at = array->offset + range->slot;
    if (AIPC_FOR_SPEED && raw && member->place == ARROW_IPC_PLACE_ARRAY &&
        (uint32_t)array->field->size == member->capacity) {
        size_t width = aipc_member_extent(member);
        aipc_copy_strided(aipc_transfer_target(range), range->step,
                          aipc_items(items, 1) + (size_t)items->offset * member->size +
                              (size_t)at * width,
                          width, range->count, width);
        return ARROW_IPC_OK;
    }
    for (size_t i = 0; i < range->count; i++) {
        arrow_ipc_list list = aipc_list_at(array->field, layout, array, at + (int64_t)i);
        AIPC_TRY(aipc_fill_list(job, member, &list, raw, range->out + i * range->step));
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_fill_plain(aipc_filling *job, const aipc_transfer *range) {
    const arrow_ipc_member *member = range->member;
    const arrow_ipc_array *array = range->array;
    if (member->place && !range->items) return aipc_fill_lists(job, range);
    uint8_t *out = aipc_transfer_target(range);
    size_t at = aipc_transfer_start(range), count = range->count, step = range->step;
    bool bare_ticks = job->from_pandas && job->depth && array->stored_type == ARROW_IPC_INT64 &&
                      (member->type == ARROW_IPC_TIMESTAMP || member->type == ARROW_IPC_DURATION) &&
                      member->parameter == ARROW_IPC_NANOSECONDS;
    if (bare_ticks || aipc_fills_raw(member, array)) return aipc_fill_raw(range);
    int kind = aipc_layout_of(array)->kind, wanted = aipc_layouts[member->type].kind;
    if (aipc_kind_family(kind) != aipc_kind_family(wanted) &&
        (kind != ARROW_IPC_KIND_TEXT || wanted != ARROW_IPC_KIND_BINARY))
        return aipc_fill_refuse(job, range, false);
    if (kind == ARROW_IPC_KIND_STRUCT) return aipc_fill_structs(job, range);
    if (kind >= ARROW_IPC_KIND_TEXT) return aipc_fill_strings(job, range);
    const uint8_t *bits = aipc_items(array, 1);
    for (size_t i = 0; kind == ARROW_IPC_KIND_BOOL && i < count; i++)
        out[i * step] = aipc_bit(bits, at + i);
    for (size_t i = 0; kind != ARROW_IPC_KIND_BOOL && i < count; i++) {
        arrow_ipc_value value = {array, range->slot + (int64_t)i, ARROW_IPC_KIND_NULL};
        if (!aipc_fill_value(member, &value, out + i * step))
            return aipc_fill_refuse(job, range, true);
    }
    return ARROW_IPC_OK;
}

/* A short cut for an enum without nulls: its dictionary is looked up, and not each of its slots.
 * Returns false if they must be taken one by one after all. */
AIPC_NOINLINE bool aipc_fill_indices(const aipc_transfer *range) {
    const arrow_ipc_array *names = range->array->dictionary;
    size_t width = aipc_layout_of(range->array)->width, size = range->member->size;
    size_t count = range->count, step = range->step;
    uint8_t known[256], *out = aipc_transfer_target(range);
    unsigned seen = 0;
    if (aipc_layout_of(names)->kind != ARROW_IPC_KIND_TEXT ||
        (uint64_t)names->length > AIPC_MIN(count, sizeof known))
        return false;
    for (int64_t i = 0; i < names->length; i++) {
        size_t index = aipc_enum_index(range->member, arrow_ipc_get_bytes(names, i));
        known[i] = (uint8_t)(index < 128 && !arrow_ipc_is_null(names, i) ? index : 128);
    }
    const uint8_t *low_bytes = aipc_items(range->array, 1) + aipc_transfer_start(range) * width +
                               (AIPC_BIG_ENDIAN ? width - 1 : 0);
    for (size_t i = 0; size == 1 && i < count; i++)
        seen |= out[i * step] = known[low_bytes[i * width]];
    for (size_t i = 0; size > 1 && i < count; i++) {
        seen |= known[low_bytes[i * width]];
        aipc_set_int_at(out + i * step, 0, size, known[low_bytes[i * width]]);
    }
    return seen < 128;
}

/* The short cut for optional numbers, which are masked as nulls come at random. */
AIPC_INLINE void aipc_fill_masked(const aipc_transfer *range, size_t width) {
    const uint8_t *bits = aipc_items(range->array, 0), *items = aipc_items(range->array, 1);
    uint8_t *out = aipc_transfer_target(range), *flags = range->out + range->member->flag_end - 1;
    size_t at = aipc_transfer_start(range), end = at + range->count, step = range->step;
    for (size_t place = 0; at < end;) {
        size_t stop = at + AIPC_MIN(end - at, 56);
        for (uint64_t word = aipc_bits_at(bits, at, stop - at); at < stop;
             at++, place += step, word >>= 1) {
            flags[place] = (uint8_t)(word & 1);
            aipc_set_int_at(out + place, 0, width,
                            aipc_uint_at(items, at, width) & (0 - (word & 1)));
        }
    }
}

/* Takes a range slot by slot. Without an array, all are null. */
static arrow_ipc_status aipc_fill_slots(aipc_filling *job, const aipc_transfer *range) {
    const arrow_ipc_member *member = range->member;
    bool optional = member->flag_end && !range->items;
    aipc_transfer one = *range;
    one.count = 1;
    for (size_t i = 0; i < range->count; i++) {
        arrow_ipc_value value = arrow_ipc_get(range->array, range->slot + (int64_t)i);
        one.array = value.array;
        one.slot = value.slot;
        one.out = range->out + i * range->step;
        if (optional) one.out[member->flag_end - 1] = value.kind != ARROW_IPC_KIND_NULL;
        if (value.kind) {
            AIPC_TRY(aipc_fill_plain(job, &one));
            continue;
        }
        const aipc_layout *layout = &aipc_layouts[member->type];
        if (!optional && job->from_pandas && layout->kind == ARROW_IPC_KIND_FLOAT &&
            (range->items || !member->place)) {
            static const aipc_exact not_a_number = {1, 0, false, false};
            aipc_exact_store(layout, aipc_transfer_target(&one), not_a_number);
            continue;
        }
        if (!optional) return AIPC_FAIL(job->error, MISMATCH, "it is null, and not optional");
        memset(one.out + member->offset, 0, aipc_member_extent(member));
        if (member->place >= ARROW_IPC_PLACE_LIST)
            memset(one.out + member->length_offset, 0, member->length_size);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_fill(aipc_filling *job, const aipc_transfer *range) {
    const arrow_ipc_member *member = range->member;
    const arrow_ipc_array *array = range->array;
    bool has_validity = array && array->stored_type && array->stored_type <= ARROW_IPC_STRUCT;
    if (!AIPC_FOR_SPEED || !has_validity) {
        arrow_ipc_status status = aipc_fill_slots(job, range);
        return status && array ? aipc_say_field(job->error, array->field, status) : status;
    }
    bool optional = member->flag_end && !range->items, single = !member->place || range->items;
    bool masked = optional && single && array->buffers[0].data && aipc_fills_raw(member, array);
    if (masked && member->size == 4) return aipc_fill_masked(range, 4), ARROW_IPC_OK;
    if (masked && member->size == 8) return aipc_fill_masked(range, 8), ARROW_IPC_OK;
    bool whole = !aipc_count_nulls(array, array->offset + range->slot, (int64_t)range->count);
    static const uint8_t present = 1;
    if (whole && optional)
        aipc_copy_strided(range->out + member->flag_end - 1, range->step, &present, 0, range->count,
                          1);
    if (whole && single && array->dictionary && aipc_is_enum(member) && aipc_fill_indices(range))
        return ARROW_IPC_OK;
    arrow_ipc_status status =
        whole && !array->dictionary ? aipc_fill_plain(job, range) : aipc_fill_slots(job, range);
    return status ? aipc_say_field(job->error, array->field, status) : status;
}

static void aipc_fill_close(arrow_ipc_reader *reader) {
    aipc_arena_free(&reader->core.memory, &((aipc_filling *)reader->extension)->lists);
}

static bool aipc_is_from_pandas(arrow_ipc_metadata metadata) {
    for (int i = 0; i < metadata.count; i++)
        if (metadata.pairs[i].key.size == 6 && !memcmp(metadata.pairs[i].key.data, "pandas", 6))
            return true;
    return false;
}

/* Finds the column of each member. */
AIPC_NOINLINE arrow_ipc_status aipc_fill_bind(arrow_ipc_reader *reader,
                                              const arrow_ipc_binding *binding,
                                              arrow_ipc_error *error) {
    aipc_memory *memory = &reader->core.memory;
    AIPC_TRY(aipc_check_binding(binding, error));
    if (!reader->extension)
        reader->extension =
            aipc_arena_zeroed(memory, &reader->arena, 1, sizeof(aipc_filling), error);
    aipc_filling *job = (aipc_filling *)reader->extension;
    if (!job) return ARROW_IPC_NO_MEMORY;
    reader->close_extension = aipc_fill_close;
    job->memory = memory;
    job->print = aipc_binding_print(binding);
    job->from_pandas = aipc_is_from_pandas(reader->selection->shown->metadata);
    job->selection = reader->selection;
    job->found = 0;
    int count = binding->schema.field_count;
    if (count > job->most_members)
        job->columns = (int *)aipc_arena_take(
            memory, &reader->arena, 2 * sizeof(int) * (size_t)(job->most_members = count), error);
    int *columns = job->columns;
    if (!columns) return ARROW_IPC_NO_MEMORY;
    for (int i = 0; i < count; i++) {
        const arrow_ipc_member *member = &binding->schema.members[i];
        columns[i] = -1;
        arrow_ipc_status status =
            aipc_find_column(reader, reader->selection, member->name, &columns[i], error);
        AIPC_TRY(aipc_excuse_missing(member, status, columns[i]));
        if (columns[i] >= 0) columns[count + job->found++] = columns[i];
    }
    return ARROW_IPC_OK;
}

/* Whether a member is a number that is simply copied, as most are. */
AIPC_INLINE bool aipc_is_bare(const aipc_transfer *range) {
    const arrow_ipc_member *member = range->member;
    return AIPC_FOR_SPEED && range->array && !member->place && !member->flag_end &&
           !range->array->buffers[0].data && aipc_fills_raw(member, range->array);
}

/* Fills `count` structs, `run` at a time, from loaded columns. *filled stops at a failure. */
static arrow_ipc_status aipc_fill_batch(aipc_filling *job, const arrow_ipc_batch *batch,
                                        uint8_t *rows, size_t count, size_t run, size_t *filled) {
    const arrow_ipc_schema *schema = &job->binding->schema;
    uint64_t limit = batch->reader->options.max_decompressed;
    size_t size = job->binding->size;
    job->room = limit ? limit : (uint64_t)1 << 31;
    aipc_arena_reset(job->memory, &job->lists);
    for (size_t done = 0; (*filled = AIPC_MIN(done, count)) < count; done += run) {
        aipc_transfer range = {schema->members,
                               NULL,
                               batch->rows_taken + (int64_t)done,
                               AIPC_MIN(run, count - done),
                               size,
                               rows + done * size,
                               false};
        for (int i = 0; i < schema->field_count; i++, range.member++) {
            int column = job->columns[i];
            range.array = column < 0 ? NULL : &batch->root.children[column];
            AIPC_TRY(aipc_is_bare(&range) ? aipc_fill_raw(&range) : aipc_fill(job, &range));
        }
    }
    return ARROW_IPC_OK;
}

/* Sets *count to how many rows were filled, after a failure too. */
AIPC_NOINLINE arrow_ipc_status aipc_read_rows(arrow_ipc_reader *reader, arrow_ipc_batch *batch,
                                              const arrow_ipc_binding *binding, uint8_t *rows,
                                              size_t capacity, size_t *count,
                                              arrow_ipc_error *error) {
    aipc_filling *job = (aipc_filling *)reader->extension;
    if (!job || job->print != aipc_binding_print(binding) || job->selection != reader->selection)
        AIPC_TRY(aipc_fill_bind(reader, binding, error));
    if (!batch) return ARROW_IPC_OK;
    job = (aipc_filling *)reader->extension;
    job->binding = binding;
    job->error = error;
    AIPC_TRY(
        aipc_load_columns(batch, job->columns + binding->schema.field_count, job->found, error));
    size_t wanted =
        AIPC_MIN(capacity, aipc_clamp_size((uint64_t)(batch->root.length - batch->rows_taken)));
    size_t run = AIPC_FOR_SPEED ? aipc_run_length(binding) : 1;
    arrow_ipc_status status = aipc_fill_batch(job, batch, rows, wanted, run, count);
    if (status && run > 1) status = aipc_fill_batch(job, batch, rows, wanted, 1, count);
    batch->rows_taken += (int64_t)*count;
    job->rows += (int64_t)*count;
    /* A row whose lists found no room may find it in the next read. */
    if (!status || (*count && status != ARROW_IPC_MISMATCH)) return ARROW_IPC_OK;
    aipc_say_place(error, "row", job->rows);
    return status;
}

AIPC_NOINLINE size_t aipc_read_rows_of(arrow_ipc_reader *reader, arrow_ipc_batch *batch,
                                       const arrow_ipc_binding *binding, void *rows,
                                       size_t capacity) {
    arrow_ipc_error error; /* off the stack while a batch is fetched */
    size_t count = 0;
    aipc_core_settle(
        &reader->core,
        aipc_read_rows(reader, batch, binding, (uint8_t *)rows, capacity, &count, &error), &error);
    return count;
}

ARROW_IPC_API size_t arrow_ipc_read_rows(arrow_ipc_reader *reader, const arrow_ipc_binding *binding,
                                         void *rows, size_t capacity) {
    if (!reader) return 0;
    if (!binding || !rows || !capacity)
        aipc_misuse(&reader->core, "there is no binding or no room");
    arrow_ipc_batch *batch = reader->batch;
    if (!batch || batch->rows_taken == batch->root.length) {
        do batch = arrow_ipc_next_batch(reader);
        while (batch && !batch->root.length);
    }
    if (aipc_core_status(&reader->core) || !reader->selection) return 0;
    return aipc_read_rows_of(reader, batch, binding, rows, capacity);
}

/* == schema text ===============================================================================
 * Schemas that the caller owns, and their text both ways.  Uses: handles, schemas.
 * A parser drafts a tree of fields in scratch memory; aipc_schema_copy checks it and keeps it.
 */

typedef struct {
    aipc_core core;
    aipc_arena arena;
    aipc_schema schema;
} aipc_owned_schema;

static void aipc_owned_finish(aipc_core *core) {
    aipc_owned_schema *owned = (aipc_owned_schema *)(void *)core;
    aipc_vector_free(&core->memory, &owned->schema.dictionaries);
    aipc_arena_free(&core->memory, &owned->arena);
}

AIPC_APART aipc_owned_schema *aipc_owned_new(const arrow_ipc_memory_options *options,
                                             arrow_ipc_error *error) {
    aipc_core *core = aipc_core_open(sizeof(aipc_owned_schema), options, error);
    if (core) core->finish = aipc_owned_finish;
    return (aipc_owned_schema *)(void *)core;
}

ARROW_IPC_API void arrow_ipc_schema_free(arrow_ipc_schema *schema) {
    if (schema)
        aipc_core_release(
            (aipc_core *)(void *)((char *)schema - offsetof(aipc_owned_schema, schema.shown)));
}

static const char aipc_unit_names[4][3] = {"s", "ms", "us", "ns"};
static const char aipc_escaped[] = "\"\\\n\r\t", aipc_escapes[] = "\"\\nrt";

AIPC_INLINE bool aipc_is_digit(char c) { return c >= '0' && c <= '9'; }

static bool aipc_is_word_letter(char c) {
    return aipc_is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_';
}

/* The place of `c` among `letters`, or -1. */
AIPC_NOINLINE int aipc_letter_index(const char *letters, char c) {
    for (int i = 0; letters[i]; i++)
        if (letters[i] == c) return i;
    return -1;
}

AIPC_APART bool aipc_is_called(const arrow_ipc_field *field, const char *name) {
    return name && aipc_same_text(field->name, name) &&
           aipc_name_size(field) == aipc_text_size(name);
}

AIPC_NOINLINE void aipc_print(aipc_text *out, const char *text) {
    aipc_text_put(out, text, aipc_text_size(text));
}

AIPC_NOINLINE void aipc_print_number(aipc_text *out, const char *before, int64_t number) {
    aipc_print(out, before);
    aipc_text_put_signed(out, number);
}

AIPC_APART void aipc_print_quoted(aipc_text *out, const char *text, size_t size) {
    aipc_print(out, "\"");
    for (size_t at = 0, step; at < size; at += AIPC_MAX(step, 1)) {
        int escape = aipc_letter_index(aipc_escaped, text[at]);
        step = aipc_printable_size((const uint8_t *)text + at, size - at);
        if (escape >= 0) {
            aipc_print(out, "\\");
            aipc_text_put(out, &aipc_escapes[escape], 1);
        } else if (step) {
            aipc_text_put(out, text + at, step);
        } else {
            aipc_print(out, (uint8_t)text[at] < 16 ? "\\x0" : "\\x");
            aipc_text_put_number(out, (uint8_t)text[at], 16);
        }
    }
    aipc_print(out, "\"");
}

AIPC_APART void aipc_print_metadata(aipc_text *out, const char *before,
                                    arrow_ipc_metadata metadata) {
    for (int i = 0; i < metadata.count; i++) {
        aipc_print(out, i ? ", " : before);
        aipc_print_quoted(out, metadata.pairs[i].key.data, metadata.pairs[i].key.size);
        aipc_print(out, ": ");
        aipc_print_quoted(out, metadata.pairs[i].value.data, metadata.pairs[i].value.size);
    }
    if (metadata.count > 0) aipc_print(out, "}");
}

static void aipc_print_parameters(aipc_text *out, const arrow_ipc_field *field) {
    size_t before = out->size;
    if (aipc_layouts[field->type].kind == ARROW_IPC_KIND_DECIMAL) {
        aipc_print_number(out, "(", field->precision);
        aipc_print_number(out, ", ", field->scale);
    } else if (aipc_has_size(field->type)) {
        aipc_print_number(out, "(", field->size);
    } else if (aipc_has_unit(field->type)) {
        aipc_print(out, "(");
        aipc_print(out, (unsigned)field->unit < 4 ? aipc_unit_names[field->unit] : "?");
    } else if (field->type == ARROW_IPC_MAP && field->keys_sorted) {
        aipc_print(out, "(sorted");
    } else if (aipc_is_union(field->type) && field->type_ids) {
        bool counting = true;
        for (int i = 0; i < field->child_count; i++) counting &= field->type_ids[i] == i;
        for (int i = 0; !counting && i < field->child_count; i++)
            aipc_print_number(out, i ? ", " : "(", field->type_ids[i]);
    }
    if (field->type == ARROW_IPC_TIMESTAMP && field->time_zone && field->time_zone[0]) {
        aipc_print(out, ", ");
        aipc_print_quoted(out, field->time_zone, aipc_text_size(field->time_zone));
    }
    if (out->size != before) aipc_print(out, ")");
}

AIPC_NOINLINE void aipc_print_fields(aipc_text *out, arrow_ipc_type parent,
                                     const arrow_ipc_field *fields, int count);

static void aipc_print_type(aipc_text *out, const arrow_ipc_field *field) {
    if (field->index_type) aipc_print(out, "dictionary<");
    aipc_print(out, aipc_type_name(field->type));
    if (field->type >= ARROW_IPC_LIST) {
        const arrow_ipc_field *holder = field, *entries = field->children;
        if (field->type == ARROW_IPC_MAP && field->child_count == 1 && entries->child_count == 2 &&
            aipc_is_called(entries, "entries") && !entries->metadata.count)
            holder = entries;
        aipc_print(out, "<");
        aipc_print_fields(out, field->type, holder->children, holder->child_count);
        aipc_print(out, ">");
    }
    aipc_print_parameters(out, field);
    if (!field->index_type) return;
    aipc_print(out, ">(");
    aipc_print(out, aipc_is_integer(field->index_type) ? aipc_type_name(field->index_type) : "?");
    if (field->ordered) aipc_print(out, ", ordered");
    if (field->dictionary_id > 0) aipc_print_number(out, ", id=", field->dictionary_id);
    aipc_print(out, ")");
}

AIPC_NOINLINE void aipc_print_fields(aipc_text *out, arrow_ipc_type parent,
                                     const arrow_ipc_field *fields, int count) {
    for (int i = 0; i < count; i++) {
        const arrow_ipc_field *field = &fields[i];
        size_t size = aipc_name_size(field), plain = 0;
        if (i) aipc_print(out, ", ");
        if (!aipc_is_called(field, aipc_usual_name(parent, (size_t)i))) {
            while (plain < size && aipc_is_word_letter(field->name[plain])) plain++;
            if (size && plain == size)
                aipc_text_put(out, field->name, size);
            else
                aipc_print_quoted(out, field->name, size);
            aipc_print(out, ": ");
        }
        if ((unsigned)field->type > ARROW_IPC_RUN_END)
            aipc_print(out, "?");
        else
            aipc_print_type(out, field);
        bool implied =
            !i && field->type && (parent == ARROW_IPC_MAP || parent == ARROW_IPC_RUN_END);
        if (field->required && !implied) aipc_print(out, " not null");
        aipc_print_metadata(out, " {", field->metadata);
    }
}

/* A binding has no fields until it is copied. */
static void aipc_print_binding(aipc_text *out, const arrow_ipc_schema *binding) {
    struct {
        aipc_memory memory;
        aipc_arena arena;
        aipc_schema schema;
    } copy;
    memset(&copy, 0, sizeof copy);
    if (!aipc_schema_copy(&copy.memory, &copy.arena, binding, &copy.schema, NULL))
        aipc_print_fields(out, ARROW_IPC_STRUCT, copy.schema.shown.fields,
                          copy.schema.shown.field_count);
    aipc_vector_free(&copy.memory, &copy.schema.dictionaries);
    aipc_arena_free(&copy.memory, &copy.arena);
}

ARROW_IPC_API size_t arrow_ipc_schema_to_text(const arrow_ipc_schema *schema, char *text,
                                              size_t capacity) {
    aipc_text out = {text, 0, capacity ? capacity - 1 : 0};
    if (!schema) schema = &aipc_no_schema;
    if (schema->members)
        aipc_print_binding(&out, schema);
    else if (schema->fields)
        aipc_print_fields(&out, ARROW_IPC_STRUCT, schema->fields, schema->field_count);
    aipc_print_metadata(&out, out.size ? ", metadata {" : "metadata {", schema->metadata);
    aipc_print_metadata(&out, out.size ? ", footer_metadata {" : "footer_metadata {",
                        schema->footer_metadata);
    return aipc_text_end(&out, capacity);
}

/* A parser that fails leaves `at` on the fault. */
typedef struct {
    aipc_schema_work *work;
    arrow_ipc_error *error;
    const char *at;    /* the next token: spaces are skipped after each */
    bool new_line;     /* they held a line break */
    aipc_vector stack; /* the fields and pairs of lists that are still open */
} aipc_parser;

AIPC_NOINLINE void aipc_parse_advance(aipc_parser *in, size_t size) {
    in->new_line = false;
    for (in->at += size; aipc_letter_index(" \t\r\n", *in->at) >= 0; in->at++)
        in->new_line |= *in->at == '\n';
}

AIPC_NOINLINE size_t aipc_word_size(const char *text) {
    size_t size = 0;
    while (aipc_is_word_letter(text[size]) || (uint8_t)text[size] >= 0x80) size++;
    return size;
}

/* Takes `token`, a word or a sign, if it comes next. */
AIPC_NOINLINE bool aipc_parse_if(aipc_parser *in, const char *token) {
    size_t size = 0;
    for (; token[size]; size++)
        if (in->at[size] != token[size]) return false;
    if (aipc_is_word_letter(*token) && aipc_word_size(in->at + size)) return false;
    aipc_parse_advance(in, size);
    return true;
}

/* Takes both, or neither: a word is a keyword only where a name cannot stand. */
AIPC_APART bool aipc_parse_if_both(aipc_parser *in, const char *first, const char *second) {
    aipc_parser before = *in;
    if (aipc_parse_if(in, first) && aipc_parse_if(in, second)) return true;
    *in = before;
    return false;
}

AIPC_COLD arrow_ipc_status aipc_parse_wanted(aipc_parser *in, const char *wanted) {
    size_t size = AIPC_MIN(aipc_word_size(in->at), 60);
    if (!*in->at) return AIPC_FAIL(in->error, MALFORMED, "expected %s, but the text ends", wanted);
    return AIPC_FAIL(in->error, MALFORMED, "expected %s, not '%.*s'", wanted,
                     (int)AIPC_MAX(size, 1), in->at);
}

AIPC_APART arrow_ipc_status aipc_parse_sign(aipc_parser *in, char sign) {
    char token[] = {sign, 0}, quoted[] = {'\'', sign, '\'', 0};
    return aipc_parse_if(in, token) ? ARROW_IPC_OK : aipc_parse_wanted(in, quoted);
}

/* Reads a whole number at *at and steps past it. False if there is none that fits. */
AIPC_APART bool aipc_scan_int32(const char **at, int32_t *number) {
    bool negative = **at == '-';
    const char *first = *at + negative, *end = first;
    int64_t value = 0;
    for (; aipc_is_digit(*end) && value <= INT32_MAX; end++) value = value * 10 + (*end - '0');
    if (end == first || aipc_is_digit(*end) || value - negative > INT32_MAX) return false;
    *number = (int32_t)(negative ? -value : value);
    *at = end;
    return true;
}

AIPC_APART arrow_ipc_status aipc_parse_number(aipc_parser *in, int32_t *number) {
    if (!aipc_scan_int32(&in->at, number)) return aipc_parse_wanted(in, "a 32-bit number");
    aipc_parse_advance(in, 0);
    return ARROW_IPC_OK;
}

AIPC_APART int aipc_hex_digit(char c) {
    return aipc_is_digit(c)                     ? c - '0'
           : (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10
                                                : -1;
}

/* The size of the word or quoted text at `text`; 0 if there is neither, or no closing quote. */
AIPC_APART size_t aipc_token_size(const char *text) {
    if (*text != '"') return aipc_word_size(text);
    for (size_t at = 1; text[at]; at += text[at] == '\\' && text[at + 1] ? 2 : 1)
        if (text[at] == '"') return at + 1;
    return 0;
}

/* A word or quoted text. The result ends in a NUL. */
static arrow_ipc_status aipc_parse_text(aipc_parser *in, const char *what, arrow_ipc_bytes *text) {
    size_t size = aipc_token_size(in->at), quoted = *in->at == '"';
    if (!size && quoted) return AIPC_FAIL(in->error, MALFORMED, "the quote is never closed");
    if (!size) return aipc_parse_wanted(in, what);
    char *to = (char *)aipc_arena_zeroed(in->work->memory, in->work->arena, size + 1, 1, in->error);
    if (!(text->data = to)) return ARROW_IPC_NO_MEMORY;
    const char *end = in->at + size - quoted;
    for (in->at += quoted; in->at < end; in->at++) {
        const char *at = in->at;
        int escape = *at == '\\' ? aipc_letter_index(aipc_escapes, at[1]) : -1;
        if (*at != '\\')
            *to++ = *at;
        else if (escape >= 0)
            *to++ = aipc_escaped[escape], in->at++;
        else if (at[1] == 'x' && aipc_hex_digit(at[2]) >= 0 && aipc_hex_digit(at[3]) >= 0)
            *to++ = (char)(aipc_hex_digit(at[2]) * 16 + aipc_hex_digit(at[3])), in->at += 3;
        else
            return AIPC_FAIL(in->error, MALFORMED,
                             "the escapes are \\\" \\\\ \\n \\r \\t and \\xHH");
    }
    text->size = (size_t)(to - text->data);
    aipc_parse_advance(in, quoted);
    return ARROW_IPC_OK;
}

/* Moves what the stack holds above `base` to lasting memory. NULL when memory is out. */
AIPC_APART void *aipc_parse_pop(aipc_parser *in, size_t base) {
    size_t size = in->stack.size - base;
    void *items = aipc_arena_take(in->work->memory, in->work->arena, size, in->error);
    if (items && size) memcpy(items, in->stack.data + base, size);
    in->stack.size = base;
    return items;
}

/* What follows an opening brace. */
static arrow_ipc_status aipc_parse_metadata(aipc_parser *in, arrow_ipc_metadata *metadata) {
    size_t base = in->stack.size;
    if (metadata->pairs) return AIPC_FAIL(in->error, MALFORMED, "this metadata was given before");
    for (; !aipc_parse_if(in, "}"); metadata->count++) {
        arrow_ipc_pair pair;
        AIPC_TRY(aipc_parse_text(in, "a key", &pair.key));
        AIPC_TRY(aipc_parse_sign(in, ':'));
        AIPC_TRY(aipc_parse_text(in, "a value", &pair.value));
        AIPC_TRY(aipc_vector_put(in->work->memory, &in->stack, &pair, sizeof pair, in->error));
        if (!aipc_parse_if(in, ",") && *in->at != '}') return aipc_parse_wanted(in, "',' or '}'");
    }
    metadata->pairs = (const arrow_ipc_pair *)aipc_parse_pop(in, base);
    return metadata->pairs ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

static bool aipc_parse_type_name(aipc_parser *in, int first, int last, arrow_ipc_type *type) {
    const char *name = aipc_type_name((arrow_ipc_type)first);
    for (int i = first; i <= last; i++, name += aipc_text_size(name) + 1)
        if (aipc_parse_if(in, name)) return *type = (arrow_ipc_type)i, true;
    return false;
}

static arrow_ipc_status aipc_parse_unit(aipc_parser *in, arrow_ipc_field *field) {
    int unit = 0;
    while (unit < 4 && !aipc_parse_if(in, aipc_unit_names[unit])) unit++;
    if (unit == 4) return aipc_parse_wanted(in, "s, ms, us or ns");
    field->unit = (arrow_ipc_unit)unit;
    if (field->type != ARROW_IPC_TIMESTAMP || !aipc_parse_if(in, ",")) return ARROW_IPC_OK;
    const char *start = in->at;
    arrow_ipc_bytes zone;
    AIPC_TRY(aipc_parse_text(in, "a time zone", &zone));
    if (aipc_text_size(field->time_zone = zone.data) == zone.size) return ARROW_IPC_OK;
    in->at = start;
    return AIPC_FAIL(in->error, MALFORMED, "a time zone cannot hold a NUL");
}

/* Reads one id for each child of a union, parted by commas. */
static arrow_ipc_status aipc_parse_type_ids(aipc_parser *in, arrow_ipc_field *field) {
    int8_t *ids = (int8_t *)aipc_arena_take(in->work->memory, in->work->arena,
                                            (size_t)field->child_count, in->error);
    if (!(field->type_ids = ids)) return ARROW_IPC_NO_MEMORY;
    for (int i = 0; i < field->child_count; i++) {
        int32_t id = 0;
        if (i) AIPC_TRY(aipc_parse_sign(in, ','));
        AIPC_TRY(aipc_parse_number(in, &id));
        ids[i] = aipc_narrow_union_id(id);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_parse_parameters(aipc_parser *in, arrow_ipc_field *field) {
    bool decimal = aipc_layouts[field->type].kind == ARROW_IPC_KIND_DECIMAL;
    bool sized = aipc_has_size(field->type);
    bool optional = field->type == ARROW_IPC_MAP || aipc_is_union(field->type);
    if (optional ? *in->at != '(' : !decimal && !sized && !aipc_has_unit(field->type))
        return ARROW_IPC_OK;
    if (!aipc_parse_if(in, "("))
        return aipc_parse_wanted(in, decimal ? "(precision, scale)"
                                     : sized ? "a size, such as (4)"
                                             : "a unit, such as (ms)");
    if (decimal || sized) AIPC_TRY(aipc_parse_number(in, sized ? &field->size : &field->precision));
    if (decimal && aipc_parse_if(in, ",")) AIPC_TRY(aipc_parse_number(in, &field->scale));
    if (aipc_has_unit(field->type)) AIPC_TRY(aipc_parse_unit(in, field));
    if (aipc_is_union(field->type)) AIPC_TRY(aipc_parse_type_ids(in, field));
    if (field->type == ARROW_IPC_MAP && !(field->keys_sorted = aipc_parse_if(in, "sorted")))
        return aipc_parse_wanted(in, "'sorted'");
    return aipc_parse_sign(in, ')');
}

static arrow_ipc_status aipc_parse_fields(aipc_parser *in, arrow_ipc_field *parent,
                                          arrow_ipc_schema *schema);

static arrow_ipc_status aipc_parse_type(aipc_parser *in, arrow_ipc_field *field) {
    const char *start = in->at;
    if (!aipc_parse_type_name(in, ARROW_IPC_NULL, ARROW_IPC_RUN_END, &field->type))
        return aipc_parse_wanted(in, "a type, such as int64, float64 or utf8");
    if (field->type >= ARROW_IPC_LIST) {
        AIPC_TRY(aipc_parse_sign(in, '<'));
        AIPC_TRY(aipc_parse_fields(in, field, NULL));
    }
    if (field->type == ARROW_IPC_MAP && field->child_count == 2) {
        const arrow_ipc_field *pair = field->children;
        arrow_ipc_field *entries;
        AIPC_TRY(aipc_add_children(in->work, field, 1, &entries));
        entries->name = "entries", entries->type = ARROW_IPC_STRUCT;
        entries->children = pair, entries->child_count = 2;
    }
    AIPC_TRY(aipc_parse_parameters(in, field));
    arrow_ipc_status status = aipc_check_field(field, in->error);
    if (status) in->at = start;
    return status;
}

/* What follows "dictionary<". */
static arrow_ipc_status aipc_parse_dictionary(aipc_parser *in, arrow_ipc_field *field) {
    AIPC_TRY(aipc_parse_type(in, field));
    AIPC_TRY(aipc_parse_sign(in, '>'));
    field->index_type = ARROW_IPC_INT32;
    if (!aipc_parse_if(in, "(")) return ARROW_IPC_OK;
    if (!aipc_parse_type_name(in, ARROW_IPC_INT8, ARROW_IPC_UINT64, &field->index_type))
        return aipc_parse_wanted(in, "an integer type for the indices");
    field->ordered = aipc_parse_if_both(in, ",", "ordered");
    if (aipc_parse_if_both(in, ",", "id")) {
        AIPC_TRY(aipc_parse_sign(in, '='));
        AIPC_TRY(aipc_parse_number(in, &field->dictionary_id));
    }
    return aipc_parse_sign(in, ')');
}

/* Fills a zeroed field, and puts a copy on the stack. */
static arrow_ipc_status aipc_parse_field(aipc_parser *in, const char *usual_name,
                                         arrow_ipc_field *field) {
    field->name = usual_name;
    aipc_parser ahead = *in;
    aipc_parse_advance(&ahead, aipc_token_size(in->at));
    if (!usual_name || *ahead.at == ':' || *in->at == '"') {
        const char *start = in->at;
        arrow_ipc_bytes name;
        AIPC_TRY(aipc_parse_text(in, "a name", &name));
        if (!aipc_classify_utf8((const uint8_t *)name.data, name.size))
            return in->at = start, AIPC_FAIL(in->error, MALFORMED, "the name is not valid UTF-8");
        field->name = name.data, field->name_size = (uint32_t)name.size;
        AIPC_TRY(aipc_parse_sign(in, ':'));
    }
    AIPC_TRY(aipc_parse_if_both(in, "dictionary", "<") ? aipc_parse_dictionary(in, field)
                                                       : aipc_parse_type(in, field));
    field->required = aipc_parse_if_both(in, "not", "null");
    if (aipc_parse_if(in, "{")) AIPC_TRY(aipc_parse_metadata(in, &field->metadata));
    return aipc_vector_put(in->work->memory, &in->stack, field, sizeof *field, in->error);
}

/* The children of `parent` and their closing sign; or with `schema`, all of the text. */
static arrow_ipc_status aipc_parse_fields(aipc_parser *in, arrow_ipc_field *parent,
                                          arrow_ipc_schema *schema) {
    size_t base = in->stack.size, count = 0;
    for (char end = schema ? '\0' : '>'; *in->at != end;) {
        if (schema && aipc_parse_if_both(in, "metadata", "{")) {
            AIPC_TRY(aipc_parse_metadata(in, &schema->metadata));
        } else if (schema && aipc_parse_if_both(in, "footer_metadata", "{")) {
            AIPC_TRY(aipc_parse_metadata(in, &schema->footer_metadata));
        } else {
            arrow_ipc_field *field; /* made alone, so that the limits apply at once */
            AIPC_TRY(aipc_add_children(in->work, parent, 1, &field));
            in->work->depth++;
            AIPC_TRY(aipc_parse_field(in, aipc_usual_name(parent->type, count++), field));
            in->work->depth--;
        }
        if (!aipc_parse_if(in, ",") && !in->new_line && *in->at != end)
            return aipc_parse_wanted(in, schema ? "','" : "',' or '>'");
    }
    if (!schema) aipc_parse_advance(in, 1);
    parent->child_count = (int)count;
    parent->children = (const arrow_ipc_field *)aipc_parse_pop(in, base);
    return parent->children ? ARROW_IPC_OK : ARROW_IPC_NO_MEMORY;
}

static arrow_ipc_status aipc_parse_schema(aipc_schema_work *work, const char *text,
                                          arrow_ipc_schema *draft) {
    if (!text) return AIPC_FAIL(work->error, MISUSE, "the schema text is NULL");
    aipc_parser in = {work, work->error, text, false, {NULL, 0, 0}};
    arrow_ipc_field root;
    memset(&root, 0, sizeof root);
    aipc_parse_advance(&in, 0);
    arrow_ipc_status status = aipc_parse_fields(&in, &root, draft);
    aipc_vector_free(work->memory, &in.stack);
    draft->fields = root.children, draft->field_count = root.child_count;
    if (!status || status == ARROW_IPC_NO_MEMORY || !aipc_lacks_offset(work->error)) return status;
    size_t line = 1, position = 1;
    for (const char *at = text; at < in.at; at++) {
        position = *at == '\n' ? 1 : position + !aipc_utf8_continues((uint8_t)*at);
        line += *at == '\n';
    }
    aipc_say_offset(work->error, in.at - text);
    AIPC_SAY_BEFORE(work->error, "line %zu, position %zu: ", line, position);
    return status;
}

ARROW_IPC_API arrow_ipc_schema *arrow_ipc_schema_from_text(const char *text,
                                                           const arrow_ipc_memory_options *options,
                                                           arrow_ipc_error *error) {
    aipc_owned_schema *owned = aipc_owned_new(options, error);
    if (!owned) return NULL;
    aipc_memory *memory = &owned->core.memory;
    aipc_arena scratch = {NULL, NULL, NULL, 0, 0, 0, 0};
    aipc_schema_work work = {memory, &scratch, NULL, error, 0, AIPC_MAX_DEPTH, AIPC_MAX_FIELDS, 0};
    arrow_ipc_schema draft = aipc_no_schema;
    arrow_ipc_status status = aipc_parse_schema(&work, text, &draft);
    if (!status) status = aipc_schema_copy(memory, &owned->arena, &draft, &owned->schema, error);
    aipc_arena_free(memory, &scratch);
    if (!aipc_conclude(memory, status, error)) return &owned->schema.shown;
    aipc_core_release(&owned->core);
    return NULL;
}

/* == C data export =============================================================================
 * Schemas, batches and readers as the standard's structs.  Uses: reader, schema text.
 * A consumer may move any node out of its tree, so each holds a reference to the tree's memory.
 */

/* How a type's format starts, in the order of arrow_ipc_type. Parameters follow. */
/* clang-format off */
static const char aipc_formats[][5] = {
    "n", "b", "c", "s", "i", "l", "C", "S", "I", "L", "e", "f", "g", "d:", "d:", "d:", "d:",
    "tdD", "tdm", "tt", "tt", "ts", "tD", "tiM", "tiD", "tin", "u", "U", "vu", "z", "Z", "vz", "w:",
    "+l", "+L", "+vl", "+vL", "+w:", "+m", "+s", "+us:", "+ud:", "+r"};
/* clang-format on */
static const char aipc_unit_letters[] = "smun";

/* Streams fail with errno values. These need no header, and differ only on WebAssembly. */
#if defined(__wasi__) || defined(__EMSCRIPTEN__)
enum { AIPC_EIO = 29, AIPC_ENOMEM = 48, AIPC_EINVAL = 28 };
#else
enum { AIPC_EIO = 5, AIPC_ENOMEM = 12, AIPC_EINVAL = 22 };
#endif

AIPC_APART arrow_ipc_status aipc_check_exportable(const aipc_core *core, arrow_ipc_error *error) {
    if (!core->memory.block) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MISUSE, "nothing can be exported from a `memory` block");
}

static void aipc_print_format(aipc_text *out, const arrow_ipc_field *field, arrow_ipc_type type) {
    const aipc_layout *layout = &aipc_layouts[type];
    aipc_print(out, aipc_formats[type]);
    if (aipc_has_unit(type)) aipc_text_put(out, &aipc_unit_letters[field->unit], 1);
    if (type == ARROW_IPC_TIMESTAMP) {
        aipc_print(out, ":");
        aipc_print(out, field->time_zone ? field->time_zone : "");
    } else if (layout->kind == ARROW_IPC_KIND_DECIMAL) {
        aipc_print_number(out, "", field->precision);
        aipc_print_number(out, ",", field->scale);
        if (type != ARROW_IPC_DECIMAL128) aipc_print_number(out, ",", (int64_t)8 * layout->width);
    } else if (aipc_has_size(type)) {
        aipc_print_number(out, "", field->size);
    }
    for (int i = 0; aipc_is_union(type) && i < field->child_count; i++)
        aipc_print_number(out, i ? "," : "", aipc_union_id(field, i));
}

AIPC_APART void aipc_put_count(aipc_text *out, size_t count) {
    uint32_t native = (uint32_t)count;
    aipc_text_put(out, &native, 4);
}

/* A node's format with its NUL, then its metadata. Returns where that starts, or 0. */
static size_t aipc_print_node(aipc_text *out, const arrow_ipc_field *field, bool values) {
    aipc_print_format(out, field, aipc_stored_type(field, values));
    aipc_text_put(out, "", 1);
    size_t start = out->size;
    if (values || !field->metadata.count) return 0;
    aipc_put_count(out, (size_t)field->metadata.count);
    for (int i = 0; i < 2 * field->metadata.count; i++) {
        const arrow_ipc_pair *pair = &field->metadata.pairs[i / 2];
        arrow_ipc_bytes text = i % 2 ? pair->value : pair->key;
        aipc_put_count(out, text.size);
        aipc_text_put(out, text.data, text.size);
    }
    return start;
}

static void aipc_release_schema(struct ArrowSchema *node) {
    for (int64_t i = 0; i < node->n_children; i++)
        if (node->children[i]->release) node->children[i]->release(node->children[i]);
    if (node->dictionary && node->dictionary->release) node->dictionary->release(node->dictionary);
    aipc_core *core = (aipc_core *)node->private_data;
    node->release = NULL;
    aipc_core_release(core);
}

/* Fills a node for a field, or for its dictionary's `values`, and counts it in *nodes. */
static arrow_ipc_status aipc_export_field(aipc_owned_schema *owned, const arrow_ipc_field *field,
                                          bool values, struct ArrowSchema *out, size_t *nodes,
                                          arrow_ipc_error *error) {
    bool indices = field->index_type && !values;
    size_t count = indices ? 1 : (size_t)field->child_count;
    aipc_text text = {NULL, 0, 0};
    aipc_print_node(&text, field, values);
    if (text.size > INT32_MAX) return AIPC_FAIL(error, LIMIT, "the metadata is over 2 GiB");
    struct ArrowSchema *children = (struct ArrowSchema *)aipc_arena_take(
        &owned->core.memory, &owned->arena, count * (sizeof *out + sizeof(void *)) + text.size,
        error);
    if (!children) return ARROW_IPC_NO_MEMORY;
    out->children = (struct ArrowSchema **)(void *)(children + count);
    out->format = text.data = (char *)(out->children + count);
    text.capacity = text.size, text.size = 0;
    size_t metadata = aipc_print_node(&text, field, values);
    out->metadata = metadata ? text.data + metadata : NULL;
    out->name = values ? "" : field->name;
    out->flags = (values || !field->required ? ARROW_FLAG_NULLABLE : 0) |
                 (indices && field->ordered ? ARROW_FLAG_DICTIONARY_ORDERED : 0) |
                 (!indices && field->keys_sorted ? ARROW_FLAG_MAP_KEYS_SORTED : 0);
    out->n_children = indices ? 0 : field->child_count;
    out->dictionary = indices ? children : NULL;
    out->release = aipc_release_schema;
    out->private_data = owned;
    ++*nodes;
    if (indices) return aipc_export_field(owned, field, true, children, nodes, error);
    for (size_t i = 0; i < count; i++) {
        const arrow_ipc_field *child = &field->children[i];
        arrow_ipc_status status =
            aipc_export_field(owned, child, false, out->children[i] = &children[i], nodes, error);
        if (status) return aipc_say_field(error, child, status);
    }
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_export_schema(const arrow_ipc_schema *schema,
                                                       struct ArrowSchema *out,
                                                       const arrow_ipc_memory_options *options,
                                                       arrow_ipc_error *error) {
    arrow_ipc_error unwanted;
    if (!error) error = &unwanted;
    if (!out) return aipc_refuse(error, "`out` is NULL");
    out->release = NULL;
    aipc_owned_schema *owned = aipc_owned_new(options, error);
    if (!owned) return error->status;
    size_t nodes = 0;
    arrow_ipc_status status = aipc_check_exportable(&owned->core, error);
    if (!status)
        status =
            aipc_schema_copy(&owned->core.memory, &owned->arena, schema, &owned->schema, error);
    owned->schema.root.metadata = owned->schema.shown.metadata;
    owned->schema.root.required = true;
    if (!status) status = aipc_export_field(owned, &owned->schema.root, false, out, &nodes, error);
    if (!aipc_conclude(&owned->core.memory, status, error))
        return owned->core.references = nodes, ARROW_IPC_OK;
    out->release = NULL;
    aipc_core_release(&owned->core);
    return status;
}

/* Followed by all the nodes of an exported batch and their lists. */
typedef struct {
    arrow_ipc_batch *batch;
    size_t size, references;
    uint8_t *spare;
} aipc_export;

static void aipc_release_array(struct ArrowArray *node);

/* Marks a node and those still under it as released, and counts them. A child whose callback a
 * consumer has wrapped is released through that, and counts itself. */
AIPC_NOINLINE size_t aipc_release_nodes(struct ArrowArray *node) {
    size_t count = 1;
    for (int64_t i = 0; i <= node->n_children; i++) {
        struct ArrowArray *child = i < node->n_children ? node->children[i] : node->dictionary;
        if (!child || !child->release) continue;
        if (child->release == aipc_release_array)
            count += aipc_release_nodes(child);
        else
            child->release(child);
    }
    node->release = NULL;
    return count;
}

static void aipc_release_array(struct ArrowArray *node) {
    aipc_export *tree = (aipc_export *)node->private_data;
    size_t count = aipc_release_nodes(node);
    if (aipc_atomic_load(&tree->references) != count &&
        aipc_atomic_add(&tree->references, 0 - count) != count)
        return;
    arrow_ipc_batch *batch = tree->batch;
    aipc_heap_resize(batch->reader->core.memory.allocator, tree, tree->size, 0);
    aipc_batch_release(batch);
}

/* What a node points at: its children and dictionary, sizes of view data, and two lists. */
AIPC_INLINE size_t aipc_node_size(const arrow_ipc_array *array) {
    size_t children = (size_t)array->child_count, views = (size_t)array->view_buffer_count;
    return (children + (array->dictionary != NULL)) * sizeof(struct ArrowArray) + 8 * views +
           aipc_pad8((children + views + 3) * sizeof(void *));
}

AIPC_NOINLINE size_t aipc_export_size(const arrow_ipc_array *array) {
    size_t size = aipc_node_size(array);
    if (array->dictionary) size = aipc_add_sizes(size, aipc_export_size(array->dictionary));
    for (int i = 0; i < array->child_count; i++)
        size = aipc_add_sizes(size, aipc_export_size(&array->children[i]));
    return size;
}

static void aipc_export_array(aipc_export *tree, const arrow_ipc_array *array,
                              struct ArrowArray *out) {
    const aipc_layout *layout = aipc_layout_of(array);
    struct ArrowArray *nodes = (struct ArrowArray *)(void *)tree->spare;
    int64_t *sizes = (int64_t *)(void *)(nodes + array->child_count + (array->dictionary != NULL));
    struct ArrowArray **children = (struct ArrowArray **)(void *)(sizes + array->view_buffer_count);
    const void **buffers = (const void **)(void *)(children + array->child_count);
    int count = 0;
    tree->spare += aipc_node_size(array);
    tree->references++;
    for (int i = layout->first; i < layout->end; i++) /* some consumers refuse NULL values */
        buffers[count++] = i && !array->buffers[i].data ? aipc_zeros : array->buffers[i].data;
    for (int i = 0; i < array->view_buffer_count; i++) {
        buffers[count++] = array->view_buffers[i].data ? array->view_buffers[i].data : aipc_zeros;
        sizes[i] = (int64_t)array->view_buffers[i].size;
    }
    if (AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW) buffers[count++] = sizes;
    struct ArrowArray node = {array->length,      array->null_count,
                              array->offset,      count,
                              array->child_count, buffers,
                              children,           array->dictionary ? nodes : NULL,
                              aipc_release_array, tree};
    *out = node;
    if (array->dictionary) aipc_export_array(tree, array->dictionary, nodes);
    for (int i = 0; i < array->child_count; i++)
        aipc_export_array(tree, &array->children[i], children[i] = &nodes[i]);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_export_batch(arrow_ipc_batch *batch,
                                                      struct ArrowArray *out) {
    arrow_ipc_error error;
    if (out) out->release = NULL;
    if (!batch) return ARROW_IPC_MISUSE;
    aipc_core *core = &batch->reader->core;
    if (!out) return aipc_misuse(core, "`out` is NULL");
    AIPC_TRY(aipc_core_settle(core, aipc_check_exportable(core, &error), &error));
    if (!arrow_ipc_batch_retain(batch)) return aipc_core_status(core);
    /* A retained batch may be on any thread, so this leaves the reader's accounts alone. */
    aipc_memory memory;
    aipc_memory_init(&memory, NULL, 0, &core->memory.allocator, NULL);
    size_t size = aipc_add_sizes(sizeof(aipc_export), aipc_export_size(&batch->root));
    aipc_export *tree = (aipc_export *)aipc_resize(&memory, NULL, 0, size, &error);
    if (!tree) {
        aipc_core_keep(core, ARROW_IPC_NO_MEMORY, &error);
        aipc_batch_release(batch);
        return ARROW_IPC_NO_MEMORY;
    }
    aipc_export fresh = {batch, size, 0, (uint8_t *)(tree + 1)};
    *tree = fresh;
    aipc_export_array(tree, &batch->root, out);
    return ARROW_IPC_OK;
}

AIPC_APART int aipc_stream_result(const arrow_ipc_reader *reader) {
    arrow_ipc_status status = aipc_core_status(&reader->core);
    if (status == ARROW_IPC_NO_MEMORY) return AIPC_ENOMEM;
    return status == ARROW_IPC_IO || status == ARROW_IPC_TRUNCATED ? AIPC_EIO
           : status                                                ? AIPC_EINVAL
                                                                   : 0;
}

static int aipc_give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    arrow_ipc_reader *reader = (arrow_ipc_reader *)stream->private_data;
    arrow_ipc_memory_options options = {NULL, 0, reader->core.memory.allocator};
    arrow_ipc_error error;
    if (!arrow_ipc_export_schema(arrow_ipc_reader_schema(reader), out, &options, &error)) return 0;
    aipc_core_keep(&reader->core, error.status, &error);
    return aipc_stream_result(reader);
}

static int aipc_give_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    arrow_ipc_reader *reader = (arrow_ipc_reader *)stream->private_data;
    return arrow_ipc_export_batch(arrow_ipc_next_batch(reader), out) ? aipc_stream_result(reader)
                                                                     : 0;
}

static const char *aipc_give_error(struct ArrowArrayStream *stream) {
    const aipc_core *core = (const aipc_core *)stream->private_data;
    return aipc_core_status(core) ? core->error.message : NULL;
}

static void aipc_release_stream(struct ArrowArrayStream *stream) {
    aipc_reader_close((arrow_ipc_reader *)stream->private_data, NULL);
    stream->release = NULL;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_export_stream(arrow_ipc_reader *reader,
                                                       struct ArrowArrayStream *out) {
    struct ArrowArrayStream stream = {aipc_give_schema, aipc_give_next, aipc_give_error,
                                      aipc_release_stream, reader};
    arrow_ipc_error error;
    if (out) out->release = NULL;
    AIPC_TRY(aipc_core_status(reader ? &reader->core : NULL));
    if (!out) return aipc_misuse(&reader->core, "`out` is NULL");
    if (reader->source.open_ended)
        return aipc_misuse(&reader->core, "a reader can be exported only after the last push");
    if (reader->has_tensors)
        return aipc_misuse(&reader->core, "tensors cannot be exported as a table");
    AIPC_TRY(aipc_core_settle(&reader->core, aipc_check_exportable(&reader->core, &error), &error));
    *out = stream;
    return ARROW_IPC_OK;
}

/* == C data import =============================================================================
 * The standard's structs as a reader.  Uses: reader, writer, C data export.
 * The shape of each array is checked against the schema, and its values are trusted. A batch
 * points into the producer's memory and costs time only for its fields.
 */

/* The parameters of a format. False if they do not suit field->type, or more follows them. */
static bool aipc_scan_parameters(const char *at, arrow_ipc_field *field, int8_t *type_ids) {
    const aipc_layout *layout = &aipc_layouts[field->type];
    if (aipc_has_unit(field->type)) {
        int unit = aipc_letter_index(aipc_unit_letters, *at++);
        if (unit < 0) return false;
        field->unit = (arrow_ipc_unit)unit;
        if (field->type == ARROW_IPC_TIMESTAMP) return field->time_zone = at + 1, *at == ':';
        if (field->type == ARROW_IPC_TIME32 && unit >= ARROW_IPC_MICROSECONDS) return false;
    } else if (layout->kind == ARROW_IPC_KIND_DECIMAL) {
        int32_t bits = 128;
        if (!aipc_scan_int32(&at, &field->precision) || *at++ != ',' ||
            !aipc_scan_int32(&at, &field->scale))
            return false;
        if (*at == ',' && (at++, !aipc_scan_int32(&at, &bits))) return false;
        if (bits != 8 * layout->width) return false;
    } else if (aipc_has_size(field->type) && !aipc_scan_int32(&at, &field->size)) {
        return false;
    }
    for (int32_t i = 0, id; aipc_is_union(field->type) && i < field->child_count; i++) {
        if ((i && *at++ != ',') || !aipc_scan_int32(&at, &id)) return false;
        type_ids[i] = aipc_narrow_union_id(id);
    }
    return !*at;
}

/* Sets the type of a field that has its children. */
static arrow_ipc_status aipc_import_format(aipc_schema_work *work, const char *format,
                                           arrow_ipc_field *field) {
    int8_t *ids = NULL;
    for (size_t type = 0; type < AIPC_COUNT(aipc_formats); type++) {
        size_t size = 0;
        while (aipc_formats[type][size] && aipc_formats[type][size] == format[size]) size++;
        if (aipc_formats[type][size]) continue;
        field->type = (arrow_ipc_type)type;
        if (aipc_is_union(field->type) &&
            !(field->type_ids = ids = (int8_t *)aipc_arena_take(
                  work->memory, work->arena, (size_t)field->child_count, work->error)))
            return ARROW_IPC_NO_MEMORY;
        if (aipc_scan_parameters(format + size, field, ids)) return ARROW_IPC_OK;
    }
    return AIPC_FAIL(work->error, UNSUPPORTED, "the format \"%s\" is unknown or malformed", format);
}

static arrow_ipc_status aipc_import_metadata(aipc_schema_work *work, const char *at,
                                             arrow_ipc_metadata *metadata) {
    if (!at) return ARROW_IPC_OK;
    uint32_t count = aipc_host32(at);
    if (count >> 31) return AIPC_FAIL(work->error, MALFORMED, "the metadata has a negative count");
    arrow_ipc_pair *pairs = (arrow_ipc_pair *)aipc_arena_zeroed(work->memory, work->arena, count,
                                                                sizeof *pairs, work->error);
    if (!(metadata->pairs = pairs)) return ARROW_IPC_NO_MEMORY;
    metadata->count = (int)count;
    at += 4;
    for (uint32_t i = 0; i < 2 * count; i++) {
        arrow_ipc_bytes *text = i % 2 ? &pairs[i / 2].value : &pairs[i / 2].key;
        text->size = aipc_host32(at);
        if (text->size >> 31)
            return AIPC_FAIL(work->error, MALFORMED, "the metadata has a negative size");
        text->data = at + 4;
        at += 4 + text->size;
    }
    return ARROW_IPC_OK;
}

/* Drafts a zeroed field, which points into `node`. */
static arrow_ipc_status aipc_import_field(aipc_schema_work *work, const struct ArrowSchema *node,
                                          arrow_ipc_field *field) {
    const struct ArrowSchema *values =
        node && node->release && node->dictionary ? node->dictionary : node;
    if (!node || !values->release || !node->format || !values->format ||
        (values->n_children && !values->children))
        return AIPC_FAIL(work->error, MALFORMED, "the schema is released or incomplete");
    field->name = node->name;
    field->required = !(node->flags & ARROW_FLAG_NULLABLE);
    field->ordered = (node->flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
    field->keys_sorted = (values->flags & ARROW_FLAG_MAP_KEYS_SORTED) != 0;
    if (values->dictionary)
        return AIPC_FAIL(work->error, UNSUPPORTED, "IPC has no dictionary of a dictionary");
    if (node->dictionary) {
        AIPC_TRY(aipc_import_format(work, node->format, field));
        if (!aipc_is_integer(field->index_type = field->type))
            return AIPC_FAIL(work->error, MALFORMED,
                             "the indices of a dictionary must be integers");
    }
    arrow_ipc_field *children = NULL;
    if (values->n_children)
        AIPC_TRY(aipc_add_children(work, field, aipc_clamp_size((uint64_t)values->n_children),
                                   &children));
    AIPC_TRY(aipc_import_format(work, values->format, field));
    work->depth++;
    for (int i = 0; children && i < field->child_count; i++) {
        arrow_ipc_status status = aipc_import_field(work, values->children[i], &children[i]);
        if (status) return aipc_say_field(work->error, &children[i], status);
    }
    work->depth--;
    /* IPC has no place for the metadata of a dictionary's values: on the field, an extension's
     * name would apply to the whole dictionary, and Arrow C++ would refuse the file. */
    AIPC_TRY(aipc_import_metadata(work, node->metadata, &field->metadata));
    return aipc_check_field(field, work->error);
}

/* A reader's `source.user`. */
typedef struct {
    arrow_ipc_reader *reader;
    struct ArrowArrayStream stream;
    struct ArrowArray next;
    size_t nodes; /* arrays in a batch, with those of dictionaries */
    /* Kept while the next batch is made, so that equal addresses mean equal dictionaries. */
    arrow_ipc_batch *previous;
} aipc_import;

AIPC_NOINLINE size_t aipc_count_nodes(const arrow_ipc_field *field) {
    size_t count = (size_t)field->child_count + (field->index_type != ARROW_IPC_NULL);
    for (int i = 0; i < field->child_count; i++) count += aipc_count_nodes(&field->children[i]);
    return count;
}

static arrow_ipc_status aipc_import_schema(aipc_import *import, const struct ArrowSchema *node,
                                           arrow_ipc_error *error) {
    arrow_ipc_reader *reader = import->reader;
    aipc_arena scratch = {NULL, NULL, NULL, 0, 0, 0, 0};
    aipc_schema_work work = {
        &reader->core.memory,       &scratch, NULL, error, 0, reader->options.max_depth,
        reader->options.max_fields, 0};
    arrow_ipc_field root;
    memset(&root, 0, sizeof root);
    arrow_ipc_status status = aipc_import_field(&work, node, &root);
    arrow_ipc_schema draft = aipc_no_schema;
    draft.fields = root.children, draft.field_count = root.child_count;
    draft.metadata = root.metadata;
    if (!status && aipc_stored_type(&root, false) != ARROW_IPC_STRUCT)
        status = AIPC_FAIL(error, MISMATCH, "a table is a struct of columns, but this is %s",
                           aipc_type_name(root.type));
    if (!status)
        status = aipc_schema_copy(work.memory, &reader->arena, &draft, &reader->schema, error);
    aipc_arena_free(work.memory, &scratch);
    if (status) return status;
    aipc_select_all(reader);
    import->nodes = aipc_count_nodes(&reader->schema.root);
    return ARROW_IPC_OK;
}

AIPC_INLINE arrow_ipc_status aipc_import_buffer(aipc_load *load, const void *data, uint64_t size,
                                                size_t alignment, arrow_ipc_buffer *buffer) {
    if (AIPC_UNLIKELY(size > PTRDIFF_MAX || (size && !data)))
        return AIPC_FAIL(load->error, MALFORMED, "a buffer is NULL, or its size is out of range");
    buffer->data = size ? data : aipc_zeros;
    buffer->size = (size_t)size;
    if (AIPC_LIKELY(!((uintptr_t)buffer->data & (alignment - 1)))) return ARROW_IPC_OK;
    void *aligned = aipc_batch_take(load->batch, buffer->size, load->error);
    if (!aligned) return ARROW_IPC_NO_MEMORY;
    buffer->data = memcpy(aligned, data, buffer->size);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_import_view_data(aipc_load *load, const struct ArrowArray *node,
                                              arrow_ipc_array *array) {
    size_t count = (size_t)node->n_buffers - 3;
    const void *sizes = node->buffers[count + 2];
    if (!count) return ARROW_IPC_OK;
    if (!sizes) return AIPC_FAIL(load->error, MALFORMED, "the sizes of the view data are missing");
    arrow_ipc_buffer *data = (arrow_ipc_buffer *)aipc_batch_take(
        load->batch, aipc_size_of(count, sizeof *data), load->error);
    if (!(array->view_buffers = data)) return ARROW_IPC_NO_MEMORY;
    array->view_buffer_count = (int)count;
    for (size_t i = 0; i < count; i++)
        AIPC_TRY(
            aipc_import_buffer(load, node->buffers[i + 2], aipc_uint_at(sizes, i, 8), 1, &data[i]));
    return ARROW_IPC_OK;
}

/* Works out the sizes of the buffers of an array that has slots. */
AIPC_APART arrow_ipc_status aipc_import_buffers(aipc_load *load, const struct ArrowArray *node,
                                                arrow_ipc_array *array) {
    const aipc_layout *layout = aipc_layout_of(array);
    int64_t spare = node->n_buffers - (layout->end - layout->first);
    bool views = AIPC_SHAPE(layout) == AIPC_SHAPE_VIEW, no_bitmap = layout->first || !layout->end;
    /* Some producers give a place to the bitmap that a type lacks. */
    if ((views ? spare < 1 || spare > INT32_MAX : spare < 0 || spare > no_bitmap) ||
        (layout->end && !node->buffers))
        return AIPC_FAIL(load->error, MALFORMED, "%s cannot have %lld buffers",
                         aipc_type_name(array->stored_type),
                         (long long)(node->buffers ? node->n_buffers : 0));
    uint64_t end = (uint64_t)array->offset + (uint64_t)array->length;
    if (no_bitmap || !node->null_count || (node->null_count < 0 && !node->buffers[0])) {
        array->null_count = array->stored_type ? 0 : array->length;
    } else {
        array->null_count =
            node->null_count < 0 || array->length != node->length ? -1 : node->null_count;
        AIPC_TRY(aipc_import_buffer(load, node->buffers[0], (end + 7) / 8, 1, &array->buffers[0]));
    }
    for (int i = 1; i < layout->end; i++) {
        uint64_t size =
            layout->roles[i - 1] == AIPC_ROLE_BYTES
                ? (uint64_t)aipc_int_at(array->buffers[1].data, (size_t)end, layout->width)
                : aipc_bytes_for(array->field, layout, i, end);
        AIPC_TRY(aipc_import_buffer(load, node->buffers[i - (layout->first && !spare)], size,
                                    aipc_buffer_alignment(array->field, layout, i),
                                    &array->buffers[i]));
    }
    return views ? aipc_import_view_data(load, node, array) : ARROW_IPC_OK;
}

/* Takes a node's length and offset. The columns of a batch take only the `rows` of their root. */
AIPC_INLINE arrow_ipc_status aipc_import_range(const struct ArrowArray *node, int children,
                                               const arrow_ipc_array *rows, arrow_ipc_array *array,
                                               arrow_ipc_error *error) {
    if (!node || !node->release)
        return AIPC_FAIL(error, MALFORMED, "the array is missing or released");
    AIPC_TRY(aipc_check_range(node->offset, node->length, error));
    if (node->n_children != children || (children && !node->children))
        return AIPC_FAIL(error, MALFORMED, "the array does not have the %d children of its type",
                         children);
    if (rows && rows->length && node->length < rows->offset + rows->length)
        return AIPC_FAIL(error, MALFORMED, "its length, %lld, is short of the batch's",
                         (long long)node->length);
    array->length = rows ? rows->length : node->length;
    array->offset = array->length ? node->offset + (rows ? rows->offset : 0) : 0;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_import_array(aipc_load *load, const arrow_ipc_field *field,
                                          bool values, const struct ArrowArray *node,
                                          const arrow_ipc_array *rows, arrow_ipc_array *array) {
    *array = aipc_no_array;
    array->field = field;
    array->owner = &load->batch->reader->core;
    array->stored_type = aipc_stored_type(field, values);
    const aipc_layout *layout = aipc_layout_of(array);
    int count = aipc_child_count(field, layout);
    AIPC_TRY(aipc_import_range(node, count, rows, array, load->error));
    if (array->length)
        AIPC_TRY(aipc_import_buffers(load, node, array));
    else
        aipc_show_lone_offset(array, layout);
    arrow_ipc_array *inner = load->spare;
    if (field->index_type && !values) {
        array->dictionary = load->spare++;
        return aipc_import_array(load, field, true, node->dictionary, NULL, inner);
    }
    if (!count) return ARROW_IPC_OK;
    array->children = inner;
    load->spare += array->child_count = count;
    for (int i = 0; i < count; i++) {
        arrow_ipc_status status =
            aipc_import_array(load, &field->children[i], false, node->children[i], NULL, &inner[i]);
        if (status) return aipc_say_field(load->error, &field->children[i], status);
    }
    return aipc_check_sizes(field, layout, array, load->error);
}

/* Gives each dictionary under `array` a version: that of its twin under `before` if it is the
 * same memory, which spares a writer the comparison. Returns whether `array` is. */
static bool aipc_stamp_versions(arrow_ipc_reader *reader, const arrow_ipc_array *array,
                                const arrow_ipc_array *before) {
    size_t views = (size_t)array->view_buffer_count * sizeof(arrow_ipc_buffer);
    bool same = before && array->length == before->length && array->offset == before->offset &&
                array->view_buffer_count == before->view_buffer_count &&
                !memcmp(array->buffers, before->buffers, sizeof array->buffers) &&
                (!views || !memcmp(array->view_buffers, before->view_buffers, views));
    for (int i = 0; i < array->child_count; i++)
        same &=
            aipc_stamp_versions(reader, &array->children[i], before ? &before->children[i] : NULL);
    if (!array->dictionary) return same;
    bool kept = aipc_stamp_versions(reader, array->dictionary, before ? before->dictionary : NULL);
    ((arrow_ipc_array *)(uintptr_t)array->dictionary)->version =
        before && kept ? before->dictionary->version : ++reader->dictionaries_seen;
    return same && kept;
}

static void aipc_excuse_imported(arrow_ipc_array *array, const aipc_above *above) {
    aipc_above here = {array, above};
    if (above && array->dictionary) aipc_excuse_fillers(array, above);
    for (int i = 0; i < array->child_count; i++)
        aipc_excuse_imported(&aipc_own_children(array)[i],
                             array->stored_type == ARROW_IPC_STRUCT ? &here : NULL);
}

static arrow_ipc_status aipc_import_columns(arrow_ipc_batch *batch, arrow_ipc_error *error) {
    const struct ArrowArray *root = (const struct ArrowArray *)batch->content;
    const aipc_selection *selection = batch->selection;
    aipc_load load = aipc_load_start(batch, error);
    arrow_ipc_array rows = batch->root;
    load.spare = batch->arrays + rows.child_count;
    AIPC_TRY(aipc_import_range(root, batch->reader->schema.root.child_count, NULL, &rows, error));
    if (rows.length) AIPC_TRY(aipc_import_buffers(&load, root, &rows));
    if (aipc_count_nulls(&rows, rows.offset, rows.length))
        return AIPC_FAIL(error, MISMATCH, "a whole row cannot be null");
    batch->root.length = rows.length;
    for (int i = 0; i < rows.child_count; i++) {
        const arrow_ipc_field *field = &selection->root->children[i];
        const struct ArrowArray *node = root->children[aipc_input_column(batch, i)];
        arrow_ipc_status status =
            aipc_import_array(&load, field, false, node, &rows, &batch->arrays[i]);
        if (status) return aipc_say_field(error, field, status);
        if (field->child_count && aipc_dictionary_count(&batch->reader->schema))
            aipc_excuse_imported(&batch->arrays[i], NULL);
        batch->loaded[i] = 1;
    }
    return ARROW_IPC_OK;
}

static void aipc_release_imported(arrow_ipc_batch *batch) {
    struct ArrowArray *root = (struct ArrowArray *)batch->content;
    root->release(root);
}

AIPC_COLD arrow_ipc_status aipc_producer_fail(struct ArrowArrayStream *stream, int code,
                                              arrow_ipc_error *error) {
    const char *why = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return AIPC_FAIL(error, IO, "the imported stream failed with code %d%s%s", code,
                     why ? ": " : "", why ? why : "");
}

static arrow_ipc_status aipc_import_next(arrow_ipc_reader *reader, bool *found,
                                         arrow_ipc_error *error) {
    aipc_import *import = (aipc_import *)reader->source.user;
    if (import->stream.release && reader->state != AIPC_AT_END) {
        int code = import->stream.get_next(&import->stream, &import->next);
        if (code)
            return import->next.release = NULL, aipc_producer_fail(&import->stream, code, error);
    }
    if (!import->next.release) return reader->state = AIPC_AT_END, ARROW_IPC_OK;
    /* The producer's root moves into the room of one more array. */
    arrow_ipc_batch *batch = aipc_batch_new(reader, import->nodes + 1,
                                            (size_t)reader->selection->root->child_count, error);
    if (!(reader->batch = batch)) return ARROW_IPC_NO_MEMORY;
    batch->content = memcpy(&batch->arrays[import->nodes], &import->next, sizeof import->next);
    batch->free_content = aipc_release_imported;
    import->next.release = NULL;
    batch->selection = reader->selection;
    batch->root.field = reader->selection->root;
    batch->index = reader->next_index++;
    batch->at = -1;
    arrow_ipc_status status = aipc_import_columns(batch, error);
    if (status) return aipc_say_batch(error, batch, status);
    *found = true;
    if (!aipc_dictionary_count(&reader->schema)) return ARROW_IPC_OK;
    arrow_ipc_batch *previous = import->previous;
    aipc_stamp_versions(reader, &batch->root,
                        previous && previous->selection == batch->selection ? &previous->root
                                                                            : NULL);
    aipc_batch_release(previous);
    import->previous = batch;
    batch->references++;
    return ARROW_IPC_OK;
}

static void aipc_import_close(aipc_source *source) {
    aipc_import *import = (aipc_import *)source->user;
    aipc_batch_release(import->previous);
    if (import->next.release) import->next.release(&import->next);
    if (import->stream.release) import->stream.release(&import->stream);
}

/* Opens a reader, unless getting the structs gave `status`, and moves `stream` and `array` into it.
 * Whatever the result, all three structs end up marked as released. */
static arrow_ipc_reader *aipc_import_open(struct ArrowSchema *schema,
                                          struct ArrowArrayStream *stream, struct ArrowArray *array,
                                          const arrow_ipc_read_options *options,
                                          arrow_ipc_status status, arrow_ipc_error *error) {
    arrow_ipc_reader *reader =
        aipc_conclude(NULL, status, error) ? NULL : aipc_reader_new(options, error);
    aipc_import *import =
        reader ? (aipc_import *)aipc_arena_zeroed(&reader->core.memory, &reader->arena, 1,
                                                  sizeof *import, error)
               : NULL;
    if (import) import->reader = reader;
    status = import ? aipc_import_schema(import, schema, error) : ARROW_IPC_NO_MEMORY;
    if (reader) aipc_conclude(&reader->core.memory, status, error);
    if (schema && schema->release) schema->release(schema);
    if (status) {
        if (array && array->release) array->release(array);
        if (stream && stream->release) stream->release(stream);
        aipc_reader_close(reader, NULL);
        return NULL;
    }
    if (array) import->next = *array, array->release = NULL;
    if (stream) import->stream = *stream, stream->release = NULL;
    reader->options.trusted = true;
    reader->state = AIPC_IN_STREAM;
    reader->import = aipc_import_next;
    reader->core.foreign = true;
    reader->source.user = import;
    reader->source.close = aipc_import_close;
    return reader;
}

ARROW_IPC_API arrow_ipc_reader *arrow_ipc_import_stream(struct ArrowArrayStream *stream,
                                                        const arrow_ipc_read_options *options,
                                                        arrow_ipc_error *error) {
    if (!stream || !stream->release)
        return aipc_refuse_reader(error, "the stream is NULL or released");
    struct ArrowSchema schema;
    schema.release = NULL;
    int code = stream->get_schema(stream, &schema);
    return aipc_import_open(code ? NULL : &schema, stream, NULL, options,
                            code ? aipc_producer_fail(stream, code, error) : ARROW_IPC_OK, error);
}

ARROW_IPC_API arrow_ipc_reader *arrow_ipc_import_batch(struct ArrowSchema *schema,
                                                       struct ArrowArray *array,
                                                       const arrow_ipc_read_options *options,
                                                       arrow_ipc_error *error) {
    return aipc_import_open(
        schema, NULL, array, options,
        array && !array->release ? AIPC_FAIL(error, MISUSE, "the array is released") : ARROW_IPC_OK,
        error);
}

#ifndef ARROW_IPC_NO_STDIO
ARROW_IPC_API arrow_ipc_status
arrow_ipc_write_stream_to_path(const char *path, struct ArrowArrayStream *stream,
                               const arrow_ipc_write_options *options, arrow_ipc_error *error) {
    arrow_ipc_error unwanted;
    arrow_ipc_read_options reading;
    if (!error) error = &unwanted;
    memset(&reading, 0, sizeof reading);
    if (options) reading.allocator = options->allocator;
    arrow_ipc_reader *reader = arrow_ipc_import_stream(stream, &reading, error);
    if (!reader) return error->status;
    arrow_ipc_writer *writer =
        arrow_ipc_writer_to_path(path, arrow_ipc_reader_schema(reader), options, error);
    for (arrow_ipc_batch *batch; writer && (batch = arrow_ipc_next_batch(reader)) != NULL;)
        if (arrow_ipc_write_batch(writer, batch)) break;
    if (!aipc_reader_close(reader, writer ? error : NULL))
        return arrow_ipc_writer_close(writer, error);
    arrow_ipc_writer_abort(writer);
    return error->status;
}
#endif

/* == tensor checks =============================================================================
 * What makes a tensor sound, for reading and writing alike.  Uses: kernels, layouts.
 * CSR and CSC are trees as CSF is, of two levels; their top level has a node for every coordinate.
 */

AIPC_INLINE size_t aipc_width(arrow_ipc_type type) { return aipc_layouts[type].width; }

AIPC_NOINLINE uint64_t aipc_cell_count(const arrow_ipc_tensor *tensor) {
    uint64_t cells = 1;
    for (int i = 0; i < tensor->rank; i++) cells = aipc_product(cells, (uint64_t)tensor->shape[i]);
    return cells;
}

/* For a shape whose size in bytes is known to fit. */
AIPC_APART void aipc_row_major_strides(const arrow_ipc_tensor *tensor, int64_t *strides) {
    int64_t stride = (int64_t)aipc_width(tensor->type);
    bool empty = !aipc_cell_count(tensor);
    for (int i = tensor->rank; i-- > 0; stride *= empty ? 1 : tensor->shape[i]) strides[i] = stride;
}

/* For a sound dense tensor. */
AIPC_APART bool aipc_is_row_major(const arrow_ipc_tensor *dense) {
    int64_t stride = (int64_t)aipc_width(dense->type);
    for (int i = dense->count ? dense->rank : 0; i--; stride *= dense->shape[i])
        if (dense->shape[i] > 1 && dense->strides[i] != stride) return false;
    return true;
}

AIPC_APART const char *aipc_dimension_name(const arrow_ipc_tensor *tensor, int axis) {
    return tensor->names && tensor->names[axis] ? tensor->names[axis] : "";
}

static int aipc_index_buffer_count(const arrow_ipc_tensor *tensor) {
    return tensor->layout == ARROW_IPC_TENSOR_CSF ? tensor->rank : tensor->layout != 0;
}

static int aipc_pointer_buffer_count(const arrow_ipc_tensor *tensor) {
    return tensor->layout > ARROW_IPC_TENSOR_COO ? tensor->rank - 1 : 0;
}

static int aipc_level_axis(const arrow_ipc_tensor *tree, int level) {
    if (tree->layout == ARROW_IPC_TENSOR_CSF) return (int)tree->axis_order[level];
    return level ^ (tree->layout == ARROW_IPC_TENSOR_CSC);
}

/* NULL where the nodes are the coordinates. */
AIPC_APART const arrow_ipc_buffer *aipc_level_indices(const arrow_ipc_tensor *tree, int level) {
    return tree->layout == ARROW_IPC_TENSOR_CSF ? &tree->indices[level]
           : level                              ? tree->indices
                                                : NULL;
}

AIPC_NOINLINE uint64_t aipc_level_size(const arrow_ipc_tensor *tree, int level) {
    if (level == tree->rank - 1) return (uint64_t)tree->count;
    if (tree->layout != ARROW_IPC_TENSOR_CSF)
        return (uint64_t)tree->shape[aipc_level_axis(tree, 0)];
    return tree->indices[level].size / aipc_width(tree->index_type);
}

/* How many integers indices[buffer] must have. */
AIPC_APART uint64_t aipc_index_count(const arrow_ipc_tensor *tensor, int buffer) {
    if (tensor->layout == ARROW_IPC_TENSOR_CSF) return aipc_level_size(tensor, buffer);
    return aipc_times((uint64_t)tensor->count,
                      tensor->layout == ARROW_IPC_TENSOR_COO ? (uint32_t)tensor->rank : 1);
}

AIPC_INLINE size_t aipc_first_child(const arrow_ipc_tensor *tree, int level, size_t node) {
    return (size_t)aipc_uint_at(tree->pointers[level].data, node, aipc_width(tree->pointer_type));
}

/* Checks all that the sizes of a tensor's buffers follow from. */
static arrow_ipc_status aipc_check_tensor_form(const arrow_ipc_tensor *tensor, int max_depth,
                                               arrow_ipc_error *error) {
    if (tensor->type < ARROW_IPC_INT8 || tensor->type > ARROW_IPC_FLOAT64)
        return AIPC_FAIL(error, UNSUPPORTED, "the values must be integers or floats");
    for (int i = 0; i < tensor->rank; i++) {
        const char *name = aipc_dimension_name(tensor, i);
        if (tensor->shape[i] < 0)
            return AIPC_FAIL(error, MALFORMED, "dimension %d has a negative size, %lld", i,
                             (long long)tensor->shape[i]);
        if (*name && !aipc_classify_utf8((const uint8_t *)name, aipc_text_size(name)))
            return AIPC_FAIL(error, MALFORMED, "the name of dimension %d is not UTF-8", i);
    }
    if (!tensor->layout) {
        if (aipc_product(aipc_cell_count(tensor), aipc_width(tensor->type)) >> 63)
            return AIPC_FAIL(error, MALFORMED, "the size of the shape overflows 64 bits");
        return ARROW_IPC_OK;
    }
    bool tree = tensor->layout != ARROW_IPC_TENSOR_COO,
         deep = tensor->layout == ARROW_IPC_TENSOR_CSF;
    if (tensor->count < 0)
        return AIPC_FAIL(error, MALFORMED, "the count of entries, %lld, is negative",
                         (long long)tensor->count);
    if (!aipc_is_integer(tensor->index_type) || (tree && !aipc_is_integer(tensor->pointer_type)))
        return AIPC_FAIL(error, MALFORMED, "indices and pointers must be integers");
    if (tree && (deep ? tensor->rank < 2 : tensor->rank != 2))
        return AIPC_FAIL(error, MALFORMED, "the rank is %d, but this layout needs %s2",
                         tensor->rank, deep ? "at least " : "");
    if (deep && tensor->rank > max_depth)
        return AIPC_FAIL(error, LIMIT, "the rank, %d, exceeds max_depth, %d", tensor->rank,
                         max_depth);
    return ARROW_IPC_OK;
}

/* Sets *items to how many values lie from the first cell to the last. */
static arrow_ipc_status aipc_measure_strides(const arrow_ipc_tensor *dense, uint64_t *items,
                                             arrow_ipc_error *error) {
    const int64_t *shape = dense->shape, *strides = dense->strides;
    size_t width = aipc_width(dense->type);
    bool empty = false;
    uint64_t last = 0;
    for (int i = 0; i < dense->rank; i++) {
        if (strides[i] < 0 || (shape[i] > 1 && (uint64_t)strides[i] & (width - 1)))
            return AIPC_FAIL(error, MALFORMED, "stride %d, %lld, is negative or no multiple of %zu",
                             i, (long long)strides[i], width);
        uint64_t reach = aipc_product((uint64_t)shape[i] - 1, (uint64_t)strides[i]);
        last = (last | reach) >> 63 ? (uint64_t)1 << 63 : last + reach;
        empty |= !shape[i];
    }
    *items = empty ? 0 : last / width + 1;
    return ARROW_IPC_OK;
}

AIPC_NOINLINE arrow_ipc_status aipc_check_room(const char *what, uint64_t size, uint64_t items,
                                               arrow_ipc_type type, arrow_ipc_error *error) {
    if (aipc_product(items, aipc_width(type)) <= size) return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "the %s have %llu bytes, too few for %llu of %s", what,
                     (unsigned long long)size, (unsigned long long)items, aipc_type_name(type));
}

AIPC_COLD arrow_ipc_status aipc_bad_coordinate(const arrow_ipc_tensor *tensor, const void *indices,
                                               size_t at, int axis, arrow_ipc_error *error) {
    size_t width = aipc_width(tensor->index_type);
    return AIPC_FAIL(error, MALFORMED, "a coordinate, %lld, is outside dimension %d, of size %lld",
                     tensor->index_type < ARROW_IPC_UINT8
                         ? (long long)aipc_int_at(indices, at, width)
                         : (long long)aipc_uint_at(indices, at, width),
                     axis, (long long)tensor->shape[axis]);
}

/* The first of `count` integers, `step` bytes apart, that is not below `limit`; or `count`. */
AIPC_INLINE size_t aipc_find_outside(const uint8_t *at, size_t count, size_t step, size_t width,
                                     uint64_t limit) {
    size_t i = 0;
    while (i < count && aipc_uint_at(at + i * step, 0, width) < limit) i++;
    return i;
}

AIPC_INLINE bool aipc_rows_rise(const uint8_t *row, size_t count, size_t rank, size_t width) {
    bool rising = true;
    for (size_t step = rank * width; rising && count > 1; count--, row += step) {
        rising = false; /* from the last coordinate to the first, so that nothing branches */
        for (size_t i = rank; i--;) {
            uint64_t a = aipc_uint_at(row, i, width), b = aipc_uint_at(row + step, i, width);
            rising = (a < b) | ((a == b) & rising);
        }
    }
    return rising;
}

/* Checks the coordinates of a COO tensor, in blocks that stay in the cache, and sets `sorted`. */
AIPC_INLINE arrow_ipc_status aipc_check_rows(arrow_ipc_tensor *tensor, size_t width,
                                             arrow_ipc_error *error) {
    size_t rank = (size_t)tensor->rank, count = (size_t)tensor->count, step = rank * width;
    tensor->sorted = rank || count < 2;
    for (size_t done = 0; rank && done < count; done += 512) {
        const uint8_t *rows = (const uint8_t *)tensor->indices->data + done * step;
        size_t block = AIPC_MIN(count - done, 513); /* with the first of the next */
        for (size_t axis = 0; axis < rank; axis++) {
            uint64_t limit = aipc_index_limit(tensor->index_type, (uint64_t)tensor->shape[axis]);
            size_t bad = aipc_find_outside(rows + axis * width, block, step, width, limit);
            if (bad < block)
                return aipc_bad_coordinate(tensor, rows, bad * rank + axis, (int)axis, error);
        }
        tensor->sorted = tensor->sorted && aipc_rows_rise(rows, block, rank, width);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_check_pointers(const arrow_ipc_tensor *tree, int level,
                                            arrow_ipc_error *error) {
    const void *pointers = tree->pointers[level].data;
    size_t count = (size_t)aipc_level_size(tree, level) + 1, width = aipc_width(tree->pointer_type);
    uint64_t children = aipc_level_size(tree, level + 1);
    /* The kernel takes them as signed, so it serves only while none can have its top bit set. */
    size_t fall =
        children <= (uint64_t)aipc_int_max(width) ? aipc_find_descent(pointers, count, width) : 1;
    if (children > (uint64_t)aipc_int_max(width) && tree->pointer_type >= ARROW_IPC_UINT8)
        while (fall < count &&
               aipc_uint_at(pointers, fall, width) >= aipc_uint_at(pointers, fall - 1, width))
            fall++;
    if (fall == count && !aipc_uint_at(pointers, 0, width) &&
        aipc_uint_at(pointers, count - 1, width) == children)
        return ARROW_IPC_OK;
    return AIPC_FAIL(error, MALFORMED, "the pointers of level %d do not rise from 0 to %llu", level,
                     (unsigned long long)children);
}

static arrow_ipc_status aipc_check_axis_order(const arrow_ipc_tensor *tree,
                                              arrow_ipc_error *error) {
    for (int level = 0; level < tree->rank; level++) {
        int32_t axis = tree->axis_order[level];
        int first = 0;
        while (tree->axis_order[first] != axis) first++;
        if (axis < 0 || axis >= tree->rank || first < level)
            return AIPC_FAIL(error, MALFORMED, "the axis order repeats or has no dimension %d",
                             (int)axis);
    }
    return ARROW_IPC_OK;
}

/* Checks a sparse tensor whose buffers are large enough. */
static arrow_ipc_status aipc_check_sparse(arrow_ipc_tensor *tensor, bool trusted,
                                          arrow_ipc_error *error) {
    size_t width = aipc_width(tensor->index_type);
    if (tensor->layout == ARROW_IPC_TENSOR_CSF) AIPC_TRY(aipc_check_axis_order(tensor, error));
    if (trusted) return ARROW_IPC_OK;
    if (tensor->layout == ARROW_IPC_TENSOR_COO) {
        if (AIPC_TUNED && width == 8) return aipc_check_rows(tensor, 8, error); /* the usual */
        return aipc_check_rows(tensor, width, error);
    }
    for (int level = 0; level < tensor->rank; level++) {
        const arrow_ipc_buffer *indices = aipc_level_indices(tensor, level);
        size_t count = (size_t)aipc_level_size(tensor, level);
        int axis = aipc_level_axis(tensor, level);
        uint64_t limit = aipc_index_limit(tensor->index_type, (uint64_t)tensor->shape[axis]);
        size_t bad =
            indices && count ? aipc_find_not_below(indices->data, count, width, limit) : count;
        if (bad < count) return aipc_bad_coordinate(tensor, indices->data, bad, axis, error);
        if (level) AIPC_TRY(aipc_check_pointers(tensor, level - 1, error));
    }
    return ARROW_IPC_OK;
}

/* == tensor values =============================================================================
 * Finding, listing and copying the values of a sound tensor.
 * Uses: getters, struct members, tensor checks.
 */

AIPC_INLINE int64_t aipc_node_coordinate(const arrow_ipc_tensor *tree, int level, size_t node) {
    const arrow_ipc_buffer *indices = aipc_level_indices(tree, level);
    return (int64_t)(indices ? aipc_uint_at(indices->data, node, aipc_width(tree->index_type))
                             : node);
}

AIPC_INLINE int64_t aipc_row_coordinate(const arrow_ipc_tensor *tensor, size_t entry, int axis) {
    return (int64_t)aipc_uint_at(tensor->indices->data, entry * (size_t)tensor->rank + (size_t)axis,
                                 aipc_width(tensor->index_type));
}

/* The last entry with these coordinates under the nodes from `start` up to `end`, or -1. */
static int64_t aipc_find_in_tree(const arrow_ipc_tensor *tree, const int64_t *coordinates,
                                 int level, size_t start, size_t end) {
    int64_t wanted = coordinates[aipc_level_axis(tree, level)], found = -1;
    if (!aipc_level_indices(tree, level)) start = (size_t)wanted, end = start + 1;
    while (found < 0 && end-- > start) {
        if (aipc_node_coordinate(tree, level, end) != wanted) continue;
        if (level == tree->rank - 1) return (int64_t)end;
        found = aipc_find_in_tree(tree, coordinates, level + 1, aipc_first_child(tree, level, end),
                                  aipc_first_child(tree, level, end + 1));
    }
    return found;
}

static int64_t aipc_find_in_rows(const arrow_ipc_tensor *tensor, const int64_t *coordinates) {
    for (size_t start = 0, end = (size_t)tensor->count; start < end;) {
        size_t entry = tensor->sorted ? start + (end - start) / 2 : end - 1;
        int64_t excess = 0;
        for (int i = 0; i < tensor->rank && !excess; i++)
            excess = aipc_row_coordinate(tensor, entry, i) - coordinates[i];
        if (!excess) return (int64_t)entry;
        if (excess < 0 && tensor->sorted)
            start = entry + 1;
        else
            end = entry;
    }
    return -1;
}

static arrow_ipc_value aipc_tensor_value(const arrow_ipc_tensor *tensor, int64_t slot) {
    arrow_ipc_value value = {&tensor->values, slot,
                             (arrow_ipc_kind)aipc_layouts[tensor->type].kind};
    return slot < 0 ? aipc_null_value : value;
}

static arrow_ipc_value aipc_dense_value(const arrow_ipc_tensor *tensor, int64_t byte) {
    return aipc_tensor_value(tensor, byte >> aipc_high_bit((uint32_t)aipc_width(tensor->type)));
}

AIPC_COLD arrow_ipc_value aipc_tensor_outside(const arrow_ipc_tensor *tensor, const char *what,
                                              int64_t index, int64_t size) {
    arrow_ipc_error error;
    (void)AIPC_FAIL(&error, MISMATCH, "tensor %s %lld: out of range, as there are %lld", what,
                    (long long)index, (long long)size);
    aipc_core_keep(tensor->values.owner, ARROW_IPC_MISMATCH, &error);
    return aipc_null_value;
}

ARROW_IPC_API arrow_ipc_value arrow_ipc_tensor_get(const arrow_ipc_tensor *tensor,
                                                   const int64_t *coordinates) {
    int64_t byte = 0;
    if (!tensor || !tensor->values.owner) return aipc_null_value;
    if (tensor->rank && !coordinates)
        return aipc_misuse(tensor->values.owner, "the coordinates are NULL"), aipc_null_value;
    for (int i = 0; i < tensor->rank; i++) {
        if ((uint64_t)coordinates[i] >= (uint64_t)tensor->shape[i])
            return aipc_tensor_outside(tensor, "coordinate", coordinates[i], tensor->shape[i]);
        if (!tensor->layout && tensor->count) byte += coordinates[i] * tensor->strides[i];
    }
    if (!tensor->layout) return aipc_dense_value(tensor, byte);
    if (tensor->layout == ARROW_IPC_TENSOR_COO)
        return aipc_tensor_value(tensor, aipc_find_in_rows(tensor, coordinates));
    return aipc_tensor_value(
        tensor, aipc_find_in_tree(tensor, coordinates, 0, 0, (size_t)aipc_level_size(tensor, 0)));
}

static size_t aipc_find_parent(const arrow_ipc_tensor *tree, int level, size_t child) {
    size_t node = 0;
    for (size_t count = (size_t)aipc_level_size(tree, level); count > 1; count -= count / 2)
        if (aipc_first_child(tree, level, node + count / 2) <= child) node += count / 2;
    return node;
}

ARROW_IPC_API arrow_ipc_value arrow_ipc_tensor_entry(const arrow_ipc_tensor *tensor, int64_t index,
                                                     int64_t *coordinates) {
    if (!tensor || !tensor->values.owner) return aipc_null_value;
    if (index < 0 || index >= tensor->count)
        return aipc_tensor_outside(tensor, "entry", index, tensor->count);
    if (!tensor->layout) {
        int64_t byte = 0;
        for (int i = tensor->rank; i--; index /= tensor->shape[i]) {
            byte += index % tensor->shape[i] * tensor->strides[i];
            if (coordinates) coordinates[i] = index % tensor->shape[i];
        }
        return aipc_dense_value(tensor, byte);
    }
    size_t node = (size_t)index;
    for (int i = coordinates ? tensor->rank : 0; i--;) {
        if (tensor->layout == ARROW_IPC_TENSOR_COO) {
            coordinates[i] = aipc_row_coordinate(tensor, node, i);
        } else {
            coordinates[aipc_level_axis(tensor, i)] = aipc_node_coordinate(tensor, i, node);
            if (i) node = aipc_find_parent(tensor, i - 1, node);
        }
    }
    return aipc_tensor_value(tensor, index);
}

AIPC_INLINE void aipc_copy_item(uint8_t *to, const uint8_t *from, size_t width) {
    aipc_set_int_at(to, 0, width, aipc_uint_at(from, 0, width));
}

/* One dimension of an odometer. The first is the last of the shape, and is not turned. */
typedef struct {
    size_t size, stride, at;
} aipc_wheel;

/* Copies `items` cells of every row. The wheels end as they began. */
static void aipc_pack_strip(aipc_wheel *wheels, size_t count, const uint8_t *data, uint8_t *to,
                            size_t items, size_t width) {
    for (size_t byte = 0, row = 0, turned = 0; !row || turned < count;
         row += wheels->size * width) {
        aipc_copy_strided(to + row, width, data + byte, wheels->stride, items, width);
        for (turned = 1; turned < count; turned++) {
            byte += wheels[turned].stride;
            if (++wheels[turned].at < wheels[turned].size) break;
            byte -= wheels[turned].size * wheels[turned].stride;
            wheels[turned].at = 0;
        }
    }
}

/* Copies the cells of a strided tensor that is not empty to `to`, in row-major order. Dimensions
 * of size 1 are passed over, so 64 wheels are enough for any size that fits. */
static void aipc_pack_cells(const arrow_ipc_tensor *tensor, uint8_t *to) {
    aipc_wheel wheels[64] = {{1, 0, 0}};
    size_t count = 0, width = aipc_width(tensor->type);
    for (int i = tensor->rank; i--;) {
        if (tensor->shape[i] == 1) continue;
        wheels[count].size = (size_t)tensor->shape[i];
        wheels[count++].stride = (size_t)tensor->strides[i];
    }
    /* Where each cell of a row has its own cache line, narrow strips let the next row reuse them. */
    size_t strip = wheels->stride >= 64 ? 32 : wheels->size;
    for (size_t done = 0; done < wheels->size; done += strip)
        aipc_pack_strip(wheels, count, (const uint8_t *)tensor->data.data + done * wheels->stride,
                        to + done * width, AIPC_MIN(strip, wheels->size - done), width);
}

/* Copies the entries under the nodes from `start` up to `end` into row-major cells. */
static void aipc_densify_tree(const arrow_ipc_tensor *tree, const int64_t *strides, uint8_t *cells,
                              int level, size_t start, size_t end) {
    size_t width = aipc_width(tree->type);
    int64_t stride = strides[aipc_level_axis(tree, level)];
    for (size_t node = start; node < end; node++) {
        uint8_t *cell = cells + (size_t)(aipc_node_coordinate(tree, level, node) * stride);
        if (level == tree->rank - 1)
            aipc_copy_item(cell, (const uint8_t *)tree->data.data + node * width, width);
        else
            aipc_densify_tree(tree, strides, cell, level + 1, aipc_first_child(tree, level, node),
                              aipc_first_child(tree, level, node + 1));
    }
}

static void aipc_densify_rows(const arrow_ipc_tensor *tensor, const int64_t *strides,
                              uint8_t *cells) {
    size_t width = aipc_width(tensor->type);
    for (size_t entry = 0; entry < (size_t)tensor->count; entry++) {
        int64_t byte = 0;
        for (int i = 0; i < tensor->rank; i++)
            byte += aipc_row_coordinate(tensor, entry, i) * strides[i];
        aipc_copy_item(cells + (size_t)byte, (const uint8_t *)tensor->data.data + entry * width,
                       width);
    }
}

/* Fills the row-major `cells`, which have `strides` and `size` bytes, above 0. */
static void aipc_fill_cells(const arrow_ipc_tensor *tensor, const int64_t *strides, uint8_t *cells,
                            size_t size) {
    if (tensor->layout) memset(cells, 0, size);
    if (!tensor->layout)
        aipc_pack_cells(tensor, cells);
    else if (tensor->layout == ARROW_IPC_TENSOR_COO)
        aipc_densify_rows(tensor, strides, cells);
    else
        aipc_densify_tree(tensor, strides, cells, 0, 0, (size_t)aipc_level_size(tensor, 0));
}

/* == reading tensors ===========================================================================
 * Tensor and SparseTensor messages.  Uses: gathering, reading streams, tensor values.
 * A batch without columns stands behind the tensor: it owns the memory and fetches the buffers.
 */

enum { AIPC_INDEX_COO = 1, AIPC_INDEX_CSX, AIPC_INDEX_CSF }; /* the tags of SparseTensor.fbs */

typedef struct {
    arrow_ipc_tensor tensor;
    arrow_ipc_field field; /* of its values */
    arrow_ipc_batch *batch;
    const arrow_ipc_tensor *dense; /* its row-major form, once that is known */
} aipc_tensor;

typedef struct {
    aipc_load load;
    aipc_flat *flat;
    arrow_ipc_tensor *tensor;
    uint64_t unclaimed; /* bytes of the body, so that shared buffers cannot multiply the work */
} aipc_tensor_load;

AIPC_NOINLINE void *aipc_tensor_take(arrow_ipc_batch *batch, int count, size_t width,
                                     arrow_ipc_error *error) {
    return aipc_arena_zeroed(&batch->reader->core.memory, &batch->arena, (size_t)count, width,
                             error);
}

static void aipc_show_values(aipc_tensor *held) {
    arrow_ipc_tensor *tensor = &held->tensor;
    held->field = aipc_no_field;
    held->field.type = tensor->values.stored_type = tensor->type;
    tensor->values.field = &held->field;
    tensor->values.owner = &held->batch->reader->core;
    tensor->values.buffers[1] = tensor->data;
    tensor->values.length = (int64_t)(tensor->data.size / aipc_width(tensor->type));
}

/* One copy each of the walker's steps serves this section. */
AIPC_APART int64_t aipc_tensor_int(aipc_tensor_load *in, const aipc_table *table, uint32_t slot,
                                   uint32_t width) {
    return width == 8 ? aipc_flat_long(in->flat, table, slot)
                      : aipc_flat_int(in->flat, table, slot, width);
}

AIPC_APART aipc_table aipc_tensor_table(aipc_tensor_load *in, const aipc_table *table,
                                        uint32_t slot) {
    return aipc_flat_table(in->flat, table, slot);
}

AIPC_APART aipc_flat_list aipc_tensor_list(aipc_tensor_load *in, const aipc_table *table,
                                           uint32_t slot, uint32_t width) {
    return aipc_flat_vector(in->flat, table, slot, width);
}

/* An inline Buffer, or NULL. */
AIPC_NOINLINE const uint8_t *aipc_flat_buffer(aipc_flat *flat, const aipc_table *table,
                                              uint32_t slot) {
    uint32_t at = aipc_flat_slot(flat, table, slot, 16);
    return at ? flat->data + at : NULL;
}

/* Gets the first `items` of a Buffer. Arrow C++ gives CSF's lengths in items, not in bytes. */
static arrow_ipc_status aipc_fetch_items(aipc_tensor_load *in, const char *what,
                                         const uint8_t *entry, uint64_t items, arrow_ipc_type type,
                                         arrow_ipc_buffer *to) {
    arrow_ipc_error *error = in->load.error;
    if (in->flat->damaged) return aipc_flat_fail(error);
    if (!entry) return AIPC_FAIL(error, MALFORMED, "the %s have no buffer", what);
    bool counted = in->tensor->layout == ARROW_IPC_TENSOR_CSF && to != &in->tensor->data;
    uint64_t at = aipc_load64(entry), body = (uint64_t)in->load.batch->body_size;
    uint64_t size = aipc_product(aipc_load64(entry + 8), counted ? aipc_width(type) : 1);
    if (size > body || (size && at > body - size))
        return AIPC_FAIL(error, MALFORMED,
                         "the %s, %llu bytes at %lld, are outside the body of %llu", what,
                         (unsigned long long)size, (long long)at, (unsigned long long)body);
    AIPC_TRY(aipc_check_room(what, size, items, type, error));
    size = items * aipc_width(type);
    if (size > in->unclaimed)
        return AIPC_FAIL(error, LIMIT, "the buffers overlap, and add up to more than the body");
    in->unclaimed -= size;
    uint8_t exact[16];
    arrow_ipc_array array = aipc_no_array;
    array.stored_type = type;
    aipc_store64(exact, size ? at : 0);
    aipc_store64(exact + 8, size);
    return aipc_fetch(&in->load, &array, 1, exact, to);
}

static arrow_ipc_status aipc_read_item_type(aipc_tensor_load *in, int tag, const aipc_table *parent,
                                            uint32_t slot, arrow_ipc_type *type) {
    arrow_ipc_field field = aipc_no_field;
    aipc_table table = aipc_tensor_table(in, parent, slot);
    AIPC_TRY(aipc_wire_type(in->flat, tag, &table, &field, in->load.error));
    *type = field.type;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_read_dimensions(aipc_tensor_load *in, const aipc_table *header) {
    arrow_ipc_batch *batch = in->load.batch;
    aipc_flat_list list = aipc_tensor_list(in, header, 2, 4);
    aipc_wire wire = aipc_reader_wire(batch->reader, NULL, NULL, in->flat, in->load.error);
    int rank = in->tensor->rank = (int)list.count;
    int64_t *shape = (int64_t *)aipc_tensor_take(batch, rank, 8 + sizeof(char *), in->load.error);
    if (!(in->tensor->shape = shape)) return ARROW_IPC_NO_MEMORY;
    const char **names = (const char **)(void *)(shape + rank);
    for (uint32_t i = 0; i < list.count; i++) {
        aipc_table dimension = aipc_flat_item(in->flat, list, i);
        shape[i] = aipc_tensor_int(in, &dimension, 0, 8);
        names[i] = aipc_wire_text(&wire, &dimension, 1).data;
        if (*names[i]) in->tensor->names = names;
    }
    return aipc_wire_spend(&wire, 0, 0);
}

/* Reads the strides of `dense`, whose form is sound, and then its data. */
static arrow_ipc_status aipc_read_cells(aipc_tensor_load *in, const char *what,
                                        const aipc_table *table, uint32_t slot,
                                        arrow_ipc_tensor *dense) {
    arrow_ipc_error *error = in->load.error;
    aipc_flat_list list = aipc_tensor_list(in, table, slot, 8);
    if (list.count && list.count != (uint32_t)dense->rank)
        return AIPC_FAIL(error, MALFORMED, "the %s have %u strides for %d dimensions", what,
                         (unsigned)list.count, dense->rank);
    int64_t *strides = (int64_t *)aipc_tensor_take(in->load.batch, dense->rank, 8, error);
    uint64_t items;
    if (!(dense->strides = strides)) return ARROW_IPC_NO_MEMORY;
    if (!list.count) aipc_row_major_strides(dense, strides);
    for (size_t i = 0; i < list.count; i++) strides[i] = (int64_t)aipc_load64(list.items + 8 * i);
    AIPC_TRY(aipc_measure_strides(dense, &items, error));
    dense->count = (int64_t)aipc_cell_count(dense);
    return aipc_fetch_items(in, what, aipc_flat_buffer(in->flat, table, slot + 1), items,
                            dense->type, &dense->data);
}

/* COO's coordinates are a dense matrix, which is made row-major. */
static arrow_ipc_status aipc_read_coordinates(aipc_tensor_load *in, const aipc_table *index,
                                              arrow_ipc_buffer *rows) {
    arrow_ipc_error *error = in->load.error;
    int64_t shape[2] = {in->tensor->count, in->tensor->rank};
    arrow_ipc_tensor matrix;
    memset(&matrix, 0, sizeof matrix);
    matrix.type = in->tensor->index_type;
    matrix.rank = 2;
    matrix.shape = shape;
    AIPC_TRY(aipc_check_tensor_form(&matrix, 0, error));
    AIPC_TRY(aipc_read_cells(in, "indices", index, 1, &matrix));
    AIPC_TRY(
        aipc_check_room("indices", matrix.data.size, (uint64_t)matrix.count, matrix.type, error));
    *rows = matrix.data;
    if (aipc_is_row_major(&matrix)) return ARROW_IPC_OK;
    rows->size = (size_t)matrix.count * aipc_width(matrix.type);
    uint8_t *packed = (uint8_t *)aipc_batch_take(in->load.batch, rows->size, error);
    if (!(rows->data = packed)) return ARROW_IPC_NO_MEMORY;
    aipc_pack_cells(&matrix, packed);
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_read_tree(aipc_tensor_load *in, const aipc_table *index,
                                       arrow_ipc_buffer *indices, arrow_ipc_buffer *pointers) {
    arrow_ipc_tensor *tree = in->tensor;
    aipc_flat_list starts = aipc_tensor_list(in, index, 1, 16);
    aipc_flat_list nodes = aipc_tensor_list(in, index, 3, 16);
    aipc_flat_list order = aipc_tensor_list(in, index, 4, 4);
    size_t rank = (size_t)tree->rank;
    if (starts.count != rank - 1 || nodes.count != rank || order.count != rank)
        return AIPC_FAIL(in->load.error, MALFORMED,
                         "the index does not have the tensor's %d levels", tree->rank);
    int32_t *axes = (int32_t *)aipc_tensor_take(in->load.batch, tree->rank, 4, in->load.error);
    if (!(tree->axis_order = axes)) return ARROW_IPC_NO_MEMORY;
    for (size_t level = 0; level < rank; level++) {
        const uint8_t *entry = nodes.items + 16 * level;
        uint64_t count = level < rank - 1 ? aipc_load64(entry + 8) : (uint64_t)tree->count;
        axes[level] = (int32_t)aipc_load32(order.items + 4 * level);
        AIPC_TRY(aipc_fetch_items(in, "indices", entry, count, tree->index_type, &indices[level]));
        if (level < rank - 1)
            AIPC_TRY(aipc_fetch_items(in, "pointers", starts.items + 16 * level, count + 1,
                                      tree->pointer_type, &pointers[level]));
    }
    return ARROW_IPC_OK;
}

/* Reads the layout and the types of a sparse index. */
static arrow_ipc_status aipc_read_index_form(aipc_tensor_load *in, int64_t tag,
                                             const aipc_table *index) {
    arrow_ipc_tensor *tensor = in->tensor;
    bool rows = tag == AIPC_INDEX_COO, matrix = tag == AIPC_INDEX_CSX;
    int64_t axis = matrix ? aipc_tensor_int(in, index, 0, 2) : 0;
    if (in->flat->damaged) return aipc_flat_fail(in->load.error);
    if (tag < AIPC_INDEX_COO || tag > AIPC_INDEX_CSF || axis < 0 || axis > 1)
        return AIPC_FAIL(in->load.error, UNSUPPORTED, "the kind of sparse index is unknown");
    tensor->layout = (arrow_ipc_tensor_layout)(tag + axis + (tag == AIPC_INDEX_CSF));
    if (rows) return aipc_read_item_type(in, AIPC_TAG_INT, index, 0, &tensor->index_type);
    AIPC_TRY(aipc_read_item_type(in, AIPC_TAG_INT, index, matrix ? 1 : 0, &tensor->pointer_type));
    return aipc_read_item_type(in, AIPC_TAG_INT, index, matrix ? 3 : 2, &tensor->index_type);
}

static arrow_ipc_status aipc_read_index(aipc_tensor_load *in, const aipc_table *index) {
    arrow_ipc_tensor *tensor = in->tensor;
    int count = aipc_index_buffer_count(tensor);
    arrow_ipc_buffer *indices = (arrow_ipc_buffer *)aipc_tensor_take(
        in->load.batch, 2 * count, sizeof *indices, in->load.error);
    if (!(tensor->indices = indices)) return ARROW_IPC_NO_MEMORY;
    if (tensor->layout == ARROW_IPC_TENSOR_COO) return aipc_read_coordinates(in, index, indices);
    tensor->pointers = indices + count;
    if (tensor->layout == ARROW_IPC_TENSOR_CSF)
        return aipc_read_tree(in, index, indices, indices + count);
    AIPC_TRY(aipc_fetch_items(in, "pointers", aipc_flat_buffer(in->flat, index, 2),
                              aipc_level_size(tensor, 0) + 1, tensor->pointer_type,
                              indices + count));
    return aipc_fetch_items(in, "indices", aipc_flat_buffer(in->flat, index, 4),
                            (uint64_t)tensor->count, tensor->index_type, indices);
}

static arrow_ipc_status aipc_read_sparse(aipc_tensor_load *in, const aipc_table *header) {
    const arrow_ipc_read_options *options = &in->load.batch->reader->options;
    arrow_ipc_tensor *tensor = in->tensor;
    arrow_ipc_error *error = in->load.error;
    aipc_table index = aipc_tensor_table(in, header, 5);
    tensor->count = aipc_tensor_int(in, header, 3, 8);
    AIPC_TRY(aipc_read_index_form(in, aipc_tensor_int(in, header, 4, 1), &index));
    AIPC_TRY(aipc_check_tensor_form(tensor, options->max_depth, error));
    bool canonical = tensor->layout == ARROW_IPC_TENSOR_COO && aipc_tensor_int(in, &index, 3, 1);
    AIPC_TRY(aipc_read_index(in, &index));
    AIPC_TRY(aipc_fetch_items(in, "values", aipc_flat_buffer(in->flat, header, 6),
                              (uint64_t)tensor->count, tensor->type, &tensor->data));
    tensor->sorted = canonical;
    AIPC_TRY(aipc_check_sparse(tensor, options->trusted, error));
    if (options->strict && canonical && !tensor->sorted)
        return AIPC_FAIL(error, MALFORMED,
                         "the coordinates are called canonical, but are not sorted");
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_open_tensor(aipc_tensor *held, aipc_message *message,
                                         arrow_ipc_error *error) {
    arrow_ipc_batch *batch = held->batch;
    const aipc_table *header = &message->header;
    batch->body = message->body;
    batch->body_at = message->body_at;
    batch->body_size = message->body_size;
    batch->swap = AIPC_BIG_ENDIAN;
    aipc_tensor_load in = {aipc_load_start(batch, error), &message->flat, &held->tensor,
                           (uint64_t)message->body_size};
    if (message->type < AIPC_MESSAGE_TENSOR)
        return AIPC_FAIL(error, MALFORMED, "a table's message stands among the tensors");
    AIPC_TRY(aipc_read_item_type(&in, (int)aipc_tensor_int(&in, header, 0, 1), header, 1,
                                 &in.tensor->type));
    AIPC_TRY(aipc_read_dimensions(&in, header));
    if (message->type == AIPC_MESSAGE_SPARSE_TENSOR) return aipc_read_sparse(&in, header);
    AIPC_TRY(aipc_check_tensor_form(in.tensor, 0, error));
    return aipc_read_cells(&in, "values", header, 3, in.tensor);
}

static arrow_ipc_status aipc_next_tensor(arrow_ipc_reader *reader, const arrow_ipc_tensor **tensor,
                                         arrow_ipc_error *error) {
    aipc_message message;
    if (reader->state == AIPC_AT_START) return ARROW_IPC_OK;
    if (!reader->has_tensors)
        return AIPC_FAIL(error, MISMATCH, "the input holds a table, not tensors");
    aipc_batch_end(&reader->batch);
    reader->needs_more = false;
    AIPC_TRY(aipc_stream_next(reader, &message, error));
    if (message.type >= AIPC_MESSAGE_MARKER) return ARROW_IPC_OK;
    if (!reader->batch && !(reader->batch = aipc_batch_new(reader, 0, 0, error)))
        return ARROW_IPC_NO_MEMORY;
    aipc_tensor *held = (aipc_tensor *)aipc_tensor_take(reader->batch, 1, sizeof *held, error);
    if (!held) return ARROW_IPC_NO_MEMORY;
    held->batch = reader->batch;
    arrow_ipc_status status = aipc_open_tensor(held, &message, error);
    if (status)
        return aipc_say_offset(error, message.at),
               aipc_say_place(error, "tensor", reader->next_index), status;
    reader->next_index++;
    aipc_show_values(held);
    *tensor = &held->tensor;
    return ARROW_IPC_OK;
}

ARROW_IPC_API const arrow_ipc_tensor *arrow_ipc_next_tensor(arrow_ipc_reader *reader) {
    arrow_ipc_error error;
    const arrow_ipc_tensor *tensor = NULL;
    if (!reader || aipc_core_status(&reader->core)) return NULL;
    aipc_core_settle(&reader->core, aipc_next_tensor(reader, &tensor, &error), &error);
    return tensor;
}

static arrow_ipc_status aipc_make_dense(aipc_tensor *from, arrow_ipc_error *error) {
    const arrow_ipc_tensor *tensor = &from->tensor;
    arrow_ipc_batch *batch = from->batch;
    uint64_t size = aipc_product(aipc_cell_count(tensor), aipc_width(tensor->type));
    uint64_t limit = aipc_decompressed_limit(batch->reader, (uint64_t)batch->body_size);
    if (size > limit || size > PTRDIFF_MAX)
        return AIPC_FAIL(error, LIMIT,
                         "the dense tensor would hold %llu bytes, over max_decompressed, %llu",
                         (unsigned long long)size, (unsigned long long)limit);
    aipc_tensor *to = (aipc_tensor *)aipc_tensor_take(batch, 1, sizeof *to, error);
    int64_t *strides = to ? (int64_t *)aipc_tensor_take(batch, tensor->rank, 8, error) : NULL;
    uint8_t *cells = strides ? (uint8_t *)aipc_batch_take(batch, (size_t)size, error) : NULL;
    if (!cells) return ARROW_IPC_NO_MEMORY;
    arrow_ipc_tensor *dense = &to->tensor;
    dense->type = tensor->type;
    dense->rank = tensor->rank;
    dense->shape = tensor->shape;
    dense->names = tensor->names;
    dense->strides = strides;
    dense->count = (int64_t)aipc_cell_count(tensor);
    dense->data.data = cells;
    dense->data.size = (size_t)size;
    aipc_row_major_strides(dense, strides);
    if (size) aipc_fill_cells(tensor, strides, cells, (size_t)size);
    to->batch = batch;
    aipc_show_values(to);
    from->dense = dense;
    return ARROW_IPC_OK;
}

ARROW_IPC_API const arrow_ipc_tensor *arrow_ipc_tensor_to_dense(const arrow_ipc_tensor *tensor) {
    arrow_ipc_error error;
    if (!tensor || !tensor->values.owner) return NULL;
    if (!tensor->layout && aipc_is_row_major(tensor)) return tensor;
    /* Found through the field, which a caller's copy of the struct still points to. */
    aipc_tensor *held =
        (aipc_tensor *)((uintptr_t)tensor->values.field - offsetof(aipc_tensor, field));
    if (!held->dense) aipc_core_settle(tensor->values.owner, aipc_make_dense(held, &error), &error);
    return held->dense;
}

/* == writing tensors ===========================================================================
 * One message from a caller's tensor.  Uses: writing messages, tensor values.
 * The body starts at a multiple of 64 in the output, so a mapped file serves vector loads.
 */

typedef struct {
    arrow_ipc_writer *writer;
    aipc_flat_builder out;   /* its status is that of the whole message */
    arrow_ipc_buffer *piece; /* the next */
    size_t body_size;
} aipc_tensor_message;

/* Adds `items` of `type` to the body as items of `wire`, and fills in the Buffer at `slot`. */
static void aipc_send_items(aipc_tensor_message *to, size_t slot, const void *data, uint64_t items,
                            arrow_ipc_type type, arrow_ipc_type wire, bool counted) {
    size_t width = aipc_width(wire), size = aipc_size_of(items, width), pad = (0 - size) % 8;
    if (!to->out.status && size && (width != aipc_width(type) || (AIPC_BIG_ENDIAN && width > 1))) {
        uint8_t *copy =
            (uint8_t *)aipc_arena_take(to->out.memory, &to->writer->scratch, size, to->out.error);
        if (!copy) to->out.status = ARROW_IPC_NO_MEMORY;
        for (size_t i = 0; copy && i < items; i++)
            aipc_set_int_at(copy, i, width, aipc_uint_at(data, i, aipc_width(type)));
        if (copy && AIPC_BIG_ENDIAN) aipc_swap_items(copy, copy, (size_t)items, width);
        data = copy;
    }
    aipc_flat_store_long(&to->out, slot, to->body_size);
    aipc_flat_store_long(&to->out, slot + 8, counted ? items : size);
    if (size) to->piece->data = data, to->piece++->size = size;
    if (pad) to->piece->data = aipc_zeros, to->piece++->size = pad;
    to->body_size = aipc_add_sizes(to->body_size, aipc_add_sizes(size, pad));
}

AIPC_APART void aipc_compose_strides(aipc_flat_builder *out, size_t from, const int64_t *strides,
                                     int rank) {
    size_t at = aipc_flat_add_vector(out, from, (size_t)rank, 8);
    for (size_t i = 0; i < (size_t)rank; i++)
        aipc_flat_store_long(out, at + 8 * i, (uint64_t)strides[i]);
}

/* Arrow C++ takes for an index neither uint64 nor a type that cannot count the `items`. */
AIPC_APART arrow_ipc_type aipc_portable_type(arrow_ipc_type type, uint64_t items) {
    if (type == ARROW_IPC_UINT64) return ARROW_IPC_INT64;
    if (items < aipc_index_limit(type, (uint64_t)1 << 8 * AIPC_MIN(aipc_width(type), 7)))
        return type;
    return items <= INT32_MAX ? ARROW_IPC_INT32 : ARROW_IPC_INT64;
}

static void aipc_send_coordinates(aipc_tensor_message *to, size_t from,
                                  const arrow_ipc_tensor *tensor) {
    arrow_ipc_type wire =
        aipc_portable_type(tensor->index_type, (uint64_t)AIPC_MAX(tensor->count, tensor->rank));
    int64_t width = (int64_t)aipc_width(wire),
            strides[2] = {width * (tensor->count ? tensor->rank : 1), width};
    size_t slots[4];
    aipc_flat_add_table(&to->out, from, "44@1", slots);
    aipc_compose_type(&to->out, slots[0], wire, &aipc_no_field);
    aipc_compose_strides(&to->out, slots[1], strides, 2);
    aipc_flat_store(&to->out, slots[3], 1, tensor->sorted);
    aipc_send_items(to, slots[2], tensor->indices->data, aipc_index_count(tensor, 0),
                    tensor->index_type, wire, false);
}

static void aipc_send_matrix(aipc_tensor_message *to, size_t from, const arrow_ipc_tensor *tensor) {
    uint64_t starts = aipc_level_size(tensor, 0) + 1, count = (uint64_t)tensor->count;
    arrow_ipc_type pointer = aipc_portable_type(tensor->pointer_type, starts);
    arrow_ipc_type index = aipc_portable_type(tensor->index_type, count);
    size_t slots[5];
    aipc_flat_add_table(&to->out, from, "24@4@", slots);
    aipc_flat_store(&to->out, slots[0], 2, tensor->layout == ARROW_IPC_TENSOR_CSC);
    aipc_compose_type(&to->out, slots[1], pointer, &aipc_no_field);
    aipc_compose_type(&to->out, slots[3], index, &aipc_no_field);
    aipc_send_items(to, slots[2], tensor->pointers->data, starts, tensor->pointer_type, pointer,
                    false);
    aipc_send_items(to, slots[4], tensor->indices->data, count, tensor->index_type, index, false);
}

static void aipc_send_tree(aipc_tensor_message *to, size_t from, const arrow_ipc_tensor *tree) {
    size_t slots[5], rank = (size_t)tree->rank;
    uint64_t most_parents = 0;
    for (int level = 0; level < tree->rank - 1; level++)
        most_parents = AIPC_MAX(most_parents, aipc_level_size(tree, level));
    arrow_ipc_type pointer = aipc_portable_type(tree->pointer_type, most_parents + 1);
    arrow_ipc_type index =
        aipc_portable_type(tree->index_type, AIPC_MAX(most_parents, (uint64_t)tree->count));
    aipc_flat_add_table(&to->out, from, "44444", slots);
    aipc_compose_type(&to->out, slots[0], pointer, &aipc_no_field);
    aipc_compose_type(&to->out, slots[2], index, &aipc_no_field);
    size_t starts = aipc_flat_add_vector(&to->out, slots[1], rank - 1, 16);
    size_t nodes = aipc_flat_add_vector(&to->out, slots[3], rank, 16);
    size_t order = aipc_flat_add_vector(&to->out, slots[4], rank, 4);
    for (size_t level = 0; level < rank - 1; level++)
        aipc_send_items(to, starts + 16 * level, tree->pointers[level].data,
                        aipc_level_size(tree, (int)level) + 1, tree->pointer_type, pointer, true);
    for (size_t level = 0; level < rank; level++) {
        aipc_flat_store(&to->out, order + 4 * level, 4, (size_t)tree->axis_order[level]);
        aipc_send_items(to, nodes + 16 * level, tree->indices[level].data,
                        aipc_level_size(tree, (int)level), tree->index_type, index, true);
    }
}

/* Builds the message of a sound tensor, whose `count` is that of the items in its data. */
static void aipc_compose_tensor(aipc_tensor_message *to, const arrow_ipc_tensor *tensor,
                                arrow_ipc_error *error) {
    aipc_flat_builder *out = &to->out;
    arrow_ipc_tensor_layout layout = tensor->layout;
    size_t slots[7], dimension[2];
    size_t from = aipc_compose_message(
        to->writer, out, layout ? AIPC_MESSAGE_SPARSE_TENSOR : AIPC_MESSAGE_TENSOR, NULL, error);
    aipc_flat_add_table(out, from, layout ? "144814@" : "1444@", slots);
    aipc_flat_store(out, slots[0], 1, aipc_layouts[tensor->type].tag);
    aipc_compose_type(out, slots[1], tensor->type, &aipc_no_field);
    size_t dimensions = aipc_flat_add_vector(out, slots[2], (size_t)tensor->rank, 4);
    for (size_t i = 0; i < (size_t)tensor->rank; i++) {
        const char *name = aipc_dimension_name(tensor, (int)i);
        aipc_flat_add_table(out, dimensions + 4 * i, "84", dimension);
        aipc_flat_store_long(out, dimension[0], (uint64_t)tensor->shape[i]);
        aipc_flat_add_string(out, dimension[1], name, aipc_text_size(name));
    }
    if (layout) {
        aipc_flat_store_long(out, slots[3], (uint64_t)tensor->count);
        aipc_flat_store(out, slots[4], 1, (size_t)layout - (layout >= ARROW_IPC_TENSOR_CSC));
    }
    switch (layout) {
    case ARROW_IPC_TENSOR_DENSE:
        aipc_compose_strides(out, slots[3], tensor->strides, tensor->rank);
        break;
    case ARROW_IPC_TENSOR_COO: aipc_send_coordinates(to, slots[5], tensor); break;
    case ARROW_IPC_TENSOR_CSF: aipc_send_tree(to, slots[5], tensor); break;
    default: aipc_send_matrix(to, slots[5], tensor); break;
    }
    aipc_send_items(to, slots[layout ? 6 : 4], tensor->data.data, (uint64_t)tensor->count,
                    tensor->type, tensor->type, false);
    aipc_flat_store_long(out, to->writer->places.body_size, to->body_size);
}

AIPC_APART arrow_ipc_status aipc_check_given(const char *what, const arrow_ipc_buffer *buffer,
                                             uint64_t items, arrow_ipc_type type,
                                             arrow_ipc_error *error) {
    return aipc_check_room(what, buffer->data ? buffer->size : 0, items, type, error);
}

/* Gives a dense tensor strides, closes its gaps, and sets `count` to the items to be sent. */
static arrow_ipc_status aipc_prepare_dense(arrow_ipc_writer *writer, arrow_ipc_tensor *tensor,
                                           arrow_ipc_error *error) {
    aipc_memory *memory = &writer->core.memory;
    uint64_t items, cells = aipc_cell_count(tensor);
    int64_t *packed =
        (int64_t *)aipc_arena_zeroed(memory, &writer->scratch, (size_t)tensor->rank, 8, error);
    if (!packed) return ARROW_IPC_NO_MEMORY;
    aipc_row_major_strides(tensor, packed);
    if (!tensor->strides) tensor->strides = packed;
    AIPC_TRY(aipc_measure_strides(tensor, &items, error));
    AIPC_TRY(aipc_check_given("values", &tensor->data, items, tensor->type, error));
    tensor->count = (int64_t)AIPC_MIN(items, cells);
    if (items <= cells) return ARROW_IPC_OK;
    uint8_t *copy = (uint8_t *)aipc_arena_take(memory, &writer->scratch,
                                               (size_t)cells * aipc_width(tensor->type), error);
    if (!copy) return ARROW_IPC_NO_MEMORY;
    aipc_pack_cells(tensor, copy);
    tensor->data.data = copy;
    tensor->strides = packed;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_prepare_sparse(arrow_ipc_tensor *tensor, bool trusted,
                                            arrow_ipc_error *error) {
    if (!tensor->indices || (aipc_pointer_buffer_count(tensor) && !tensor->pointers) ||
        (tensor->layout == ARROW_IPC_TENSOR_CSF && !tensor->axis_order))
        return AIPC_FAIL(error, MISUSE, "the indices, pointers or axis order are NULL");
    AIPC_TRY(
        aipc_check_given("values", &tensor->data, (uint64_t)tensor->count, tensor->type, error));
    for (int i = 0; i < aipc_index_buffer_count(tensor); i++)
        AIPC_TRY(aipc_check_given("indices", &tensor->indices[i], aipc_index_count(tensor, i),
                                  tensor->index_type, error));
    for (int i = 0; i < aipc_pointer_buffer_count(tensor); i++)
        AIPC_TRY(aipc_check_given("pointers", &tensor->pointers[i], aipc_level_size(tensor, i) + 1,
                                  tensor->pointer_type, error));
    return aipc_check_sparse(tensor, trusted, error);
}

static arrow_ipc_status aipc_write_tensor(arrow_ipc_writer *writer, arrow_ipc_tensor *tensor,
                                          arrow_ipc_error *error) {
    aipc_memory *memory = &writer->core.memory;
    if (tensor->rank < 0 || (tensor->rank && !tensor->shape) ||
        (unsigned)tensor->layout > ARROW_IPC_TENSOR_CSF)
        return AIPC_FAIL(error, MISUSE,
                         "the rank is negative, the shape NULL or the layout unknown");
    AIPC_TRY(aipc_check_tensor_form(tensor, AIPC_MAX_DEPTH, error));
    aipc_arena_reset(memory, &writer->scratch);
    AIPC_TRY(tensor->layout ? aipc_prepare_sparse(tensor, writer->options.trusted, error)
                            : aipc_prepare_dense(writer, tensor, error));
    size_t most_pieces = 4 * (size_t)aipc_index_buffer_count(tensor) + 3;
    AIPC_TRY(aipc_vector_reserve(memory, &writer->pieces, most_pieces * sizeof(arrow_ipc_buffer),
                                 error));
    arrow_ipc_buffer *pieces = AIPC_ITEMS(arrow_ipc_buffer, writer->pieces);
    aipc_tensor_message to = {writer, {NULL, NULL, NULL, ARROW_IPC_OK}, pieces + 1, 0};
    aipc_compose_tensor(&to, tensor, error);
    aipc_flat_add(&to.out, 0, (size_t)(writer->size % 64), 64);
    AIPC_TRY(aipc_finish_message(&to.out, 8));
    pieces->data = writer->head.data;
    pieces->size = writer->head.size;
    if (to.body_size >= SIZE_MAX - pieces->size)
        return AIPC_FAIL(error, LIMIT, "it is too large for this system");
    AIPC_TRY(
        aipc_emit(writer, pieces, (size_t)(to.piece - pieces), pieces->size + to.body_size, error));
    return writer->commit ? writer->commit(writer, aipc_if_said(error)) : ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_write_tensor(arrow_ipc_writer *writer,
                                                      const arrow_ipc_tensor *tensor) {
    arrow_ipc_error error;
    AIPC_TRY(aipc_writer_ready(writer, &error));
    if (writer->options.format != ARROW_IPC_FORMAT_TENSORS)
        return aipc_misuse(&writer->core,
                           "this writer takes batches: tensors need ARROW_IPC_FORMAT_TENSORS");
    if (!tensor) return aipc_misuse(&writer->core, "the tensor is NULL");
    arrow_ipc_tensor own = *tensor;
    arrow_ipc_status status = aipc_write_tensor(writer, &own, &error);
    if (status) aipc_say_place(&error, "tensor", writer->batch_count);
    writer->batch_count++;
    return aipc_core_settle(&writer->core, status, &error);
}

/* == flight messages ===========================================================================
 * The Protocol Buffers form of Flight's messages, both ways.  Uses: errors, kernels.
 * Nothing is allocated, and decoding steps over a field of bytes whatever its size.
 */

enum {
    AIPC_PROTO_NUMBER = 0,
    AIPC_PROTO_FIXED64 = 1,
    AIPC_PROTO_BYTES = 2,
    AIPC_PROTO_FIXED32 = 5
};

/* A field's number and wire type. */
#define AIPC_KEY(number, type) ((number) << 3 | AIPC_PROTO_##type)
enum { AIPC_KEY_DESCRIPTOR = AIPC_KEY(1, BYTES), AIPC_KEY_BODY = AIPC_KEY(1000, BYTES) };

/* The members of a message that are plain bytes, in the order in which they are written. */
static const struct {
    arrow_ipc_flight_kind kind;
    uint16_t key, member;
} aipc_flight_members[] = {
    {ARROW_IPC_FLIGHT_DATA, AIPC_KEY(2, BYTES), offsetof(arrow_ipc_flight_message, header)},
    {ARROW_IPC_FLIGHT_DATA, AIPC_KEY(3, BYTES), offsetof(arrow_ipc_flight_message, app_metadata)},
    {ARROW_IPC_FLIGHT_DATA, AIPC_KEY_BODY, offsetof(arrow_ipc_flight_message, body)},
    {ARROW_IPC_FLIGHT_HANDSHAKE, AIPC_KEY(2, BYTES), offsetof(arrow_ipc_flight_message, payload)},
    {ARROW_IPC_FLIGHT_TICKET, AIPC_KEY(1, BYTES), offsetof(arrow_ipc_flight_message, ticket)},
    {ARROW_IPC_FLIGHT_PUT_RESULT, AIPC_KEY(1, BYTES),
     offsetof(arrow_ipc_flight_message, app_metadata)}};

typedef struct {
    uint64_t key, number; /* the number of a field of bytes is their size */
    arrow_ipc_bytes bytes;
} aipc_proto_field;

static bool aipc_take_varint(arrow_ipc_bytes *in, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; in->size && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*in->data++;
        in->size--;
        *value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128) return true;
    }
    return false;
}

static arrow_ipc_status aipc_take_field(arrow_ipc_bytes *in, aipc_proto_field *field,
                                        arrow_ipc_error *error) {
    bool whole = aipc_take_varint(in, &field->key);
    unsigned type = field->key & 7, number = (unsigned)(field->key >> 3);
    bool counted = type == AIPC_PROTO_NUMBER || type == AIPC_PROTO_BYTES;
    if (whole && (!number || field->key >> 32))
        return AIPC_FAIL(error, MALFORMED, "a field's number is out of range");
    if (whole && !counted && type != AIPC_PROTO_FIXED64 && type != AIPC_PROTO_FIXED32)
        return AIPC_FAIL(error, MALFORMED, "field %u has wire type %u, which is not in use", number,
                         type);
    field->number = type == AIPC_PROTO_FIXED64 ? 8 : 4;
    if (!whole || (counted && !aipc_take_varint(in, &field->number)))
        return AIPC_FAIL(error, MALFORMED, "a number is cut off or longer than 10 bytes");
    uint64_t size = type == AIPC_PROTO_NUMBER ? 0 : field->number;
    if (size > in->size)
        return AIPC_FAIL(error, MALFORMED, "field %u claims %llu bytes, but %zu are left", number,
                         (unsigned long long)size, in->size);
    field->bytes.data = in->data;
    field->bytes.size = (size_t)size;
    in->data += field->bytes.size;
    in->size -= field->bytes.size;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_check_descriptor(const arrow_ipc_flight_descriptor *descriptor,
                                              arrow_ipc_error *error) {
    if ((unsigned)descriptor->path_count > ARROW_IPC_FLIGHT_MAX_PATH)
        return AIPC_FAIL(error, LIMIT, "a path has more than %d parts", ARROW_IPC_FLIGHT_MAX_PATH);
    for (int i = 0; i < descriptor->path_count; i++) {
        arrow_ipc_bytes part = descriptor->path[i];
        if (part.size && !(part.data && aipc_classify_utf8((const uint8_t *)part.data, part.size)))
            return AIPC_FAIL(error, MALFORMED, "part %d of the path is not UTF-8", i);
    }
    return ARROW_IPC_OK;
}

/* Merges the fields into `descriptor`, as a message may give it in several parts. */
static arrow_ipc_status aipc_decode_descriptor(arrow_ipc_bytes in,
                                               arrow_ipc_flight_descriptor *descriptor,
                                               arrow_ipc_error *error) {
    for (aipc_proto_field field; in.size && descriptor->path_count <= ARROW_IPC_FLIGHT_MAX_PATH;) {
        AIPC_TRY(aipc_take_field(&in, &field, error));
        if (field.key == AIPC_KEY(1, NUMBER))
            descriptor->type =
                (arrow_ipc_flight_naming)(field.number <= ARROW_IPC_FLIGHT_BY_COMMAND ? field.number
                                                                                      : 0);
        if (field.key == AIPC_KEY(2, BYTES)) descriptor->command = field.bytes;
        if (field.key == AIPC_KEY(3, BYTES) && descriptor->path_count++ < ARROW_IPC_FLIGHT_MAX_PATH)
            descriptor->path[descriptor->path_count - 1] = field.bytes;
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_decode_fields(arrow_ipc_bytes in, arrow_ipc_flight_message *message,
                                           arrow_ipc_error *error) {
    arrow_ipc_flight_kind kind = message->kind;
    if (kind == ARROW_IPC_FLIGHT_DESCRIPTOR)
        return aipc_decode_descriptor(in, &message->descriptor, error);
    for (aipc_proto_field field; in.size;) {
        AIPC_TRY(aipc_take_field(&in, &field, error));
        if (kind == ARROW_IPC_FLIGHT_HANDSHAKE && field.key == AIPC_KEY(1, NUMBER))
            message->protocol_version = field.number;
        if (kind == ARROW_IPC_FLIGHT_DATA && field.key == AIPC_KEY_DESCRIPTOR)
            AIPC_TRY(aipc_decode_descriptor(field.bytes, &message->descriptor, error));
        for (size_t i = 0; i < AIPC_COUNT(aipc_flight_members); i++)
            if (aipc_flight_members[i].kind == kind && aipc_flight_members[i].key == field.key)
                memcpy((char *)message + aipc_flight_members[i].member, &field.bytes,
                       sizeof field.bytes);
    }
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_check_flight_size(size_t size, arrow_ipc_error *error) {
    if (size <= INT32_MAX) return ARROW_IPC_OK;
    return AIPC_FAIL(error, LIMIT, "a Flight message must be under 2 GiB, and this has %zu bytes",
                     size);
}

static void aipc_blank_message(arrow_ipc_flight_message *message, arrow_ipc_flight_kind kind) {
    memset(message, 0, sizeof *message);
    message->kind = kind;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_flight_decode(arrow_ipc_flight_kind kind,
                                                       const void *bytes, size_t size,
                                                       arrow_ipc_flight_message *message,
                                                       arrow_ipc_error *error) {
    arrow_ipc_bytes in = {(const char *)bytes, size};
    if (!message || (size && !bytes) || (unsigned)kind > ARROW_IPC_FLIGHT_PUT_RESULT)
        return aipc_refuse(error, "the message or its bytes are NULL, or its kind is unknown");
    aipc_blank_message(message, kind);
    arrow_ipc_status status = aipc_check_flight_size(size, error);
    if (!status) status = aipc_decode_fields(in, message, error);
    if (!status) status = aipc_check_descriptor(&message->descriptor, error);
    if (!aipc_conclude(NULL, status, error)) return ARROW_IPC_OK;
    aipc_blank_message(message, kind);
    AIPC_SAY_BEFORE(error, "the Flight message cannot be read: ");
    return status;
}

/* The encoder writes to an aipc_text, which without capacity only counts. */
AIPC_NOINLINE void aipc_put_varint(aipc_text *out, uint64_t value) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; value > 127; value >>= 7) bytes[size++] = (uint8_t)(value | 128);
    bytes[size++] = (uint8_t)value;
    aipc_text_put(out, bytes, size);
}

/* A number, or the size that starts a field of bytes. Protocol Buffers leave out a zero. */
AIPC_NOINLINE void aipc_put_number_field(aipc_text *out, uint64_t key, uint64_t number) {
    if (number) aipc_put_varint(out, key), aipc_put_varint(out, number);
}

AIPC_NOINLINE void aipc_put_bytes_field(aipc_text *out, uint64_t key, arrow_ipc_bytes bytes) {
    aipc_put_varint(out, key);
    aipc_put_varint(out, bytes.size);
    aipc_text_put(out, bytes.data, bytes.size);
}

static void aipc_put_descriptor(aipc_text *out, const arrow_ipc_flight_descriptor *descriptor) {
    aipc_put_number_field(out, AIPC_KEY(1, NUMBER), descriptor->type);
    if (descriptor->command.size)
        aipc_put_bytes_field(out, AIPC_KEY(2, BYTES), descriptor->command);
    for (int i = 0; i < descriptor->path_count; i++)
        aipc_put_bytes_field(out, AIPC_KEY(3, BYTES), descriptor->path[i]);
}

static arrow_ipc_bytes aipc_flight_member(const arrow_ipc_flight_message *message, size_t index) {
    arrow_ipc_bytes bytes = {NULL, 0};
    if (aipc_flight_members[index].kind == message->kind)
        memcpy(&bytes, (const char *)message + aipc_flight_members[index].member, sizeof bytes);
    return bytes;
}

static void aipc_put_message(aipc_text *out, const arrow_ipc_flight_message *message) {
    aipc_text inner = {NULL, 0, 0};
    if (message->kind == ARROW_IPC_FLIGHT_DATA) aipc_put_descriptor(&inner, &message->descriptor);
    aipc_put_number_field(out, AIPC_KEY_DESCRIPTOR, inner.size);
    if (inner.size || message->kind == ARROW_IPC_FLIGHT_DESCRIPTOR)
        aipc_put_descriptor(out, &message->descriptor);
    if (message->kind == ARROW_IPC_FLIGHT_HANDSHAKE)
        aipc_put_number_field(out, AIPC_KEY(1, NUMBER), message->protocol_version);
    for (size_t i = 0; i < AIPC_COUNT(aipc_flight_members); i++) {
        arrow_ipc_bytes bytes = aipc_flight_member(message, i);
        if (bytes.size) aipc_put_bytes_field(out, aipc_flight_members[i].key, bytes);
    }
}

/* Checks a caller's message. Its bytes are summed first, so that counting them cannot wrap. */
static arrow_ipc_status aipc_measure_message(const arrow_ipc_flight_message *message, size_t *size,
                                             arrow_ipc_error *error) {
    const arrow_ipc_flight_descriptor *descriptor = &message->descriptor;
    bool missing = descriptor->command.size && !descriptor->command.data;
    size_t total = descriptor->command.size;
    AIPC_TRY(aipc_check_descriptor(descriptor, error));
    for (int i = 0; i < descriptor->path_count; i++)
        total = aipc_add_sizes(total, descriptor->path[i].size);
    for (size_t i = 0; i < AIPC_COUNT(aipc_flight_members); i++) {
        arrow_ipc_bytes bytes = aipc_flight_member(message, i);
        missing |= bytes.size && !bytes.data;
        total = aipc_add_sizes(total, bytes.size);
    }
    if (missing || (unsigned)message->kind > ARROW_IPC_FLIGHT_PUT_RESULT ||
        (unsigned)descriptor->type > ARROW_IPC_FLIGHT_BY_COMMAND)
        return AIPC_FAIL(error, MISUSE, "the message has NULL bytes, or an unknown kind or type");
    AIPC_TRY(aipc_check_flight_size(total, error));
    aipc_text counter = {NULL, 0, 0};
    aipc_put_message(&counter, message);
    return aipc_check_flight_size(*size = counter.size, error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_flight_encode(const arrow_ipc_flight_message *message,
                                                       void *output, size_t capacity, size_t *size,
                                                       arrow_ipc_error *error) {
    if (!message || !size) return aipc_refuse(error, "the message or the size is NULL");
    *size = 0;
    aipc_memory room;
    aipc_text out = {(char *)output, 0, capacity};
    arrow_ipc_status status = aipc_measure_message(message, size, error);
    if (!status && output && *size > capacity)
        return aipc_conclude(&room, aipc_no_room(&room, "buffer", capacity, *size, error), error);
    if (!status && output) aipc_put_message(&out, message);
    return aipc_conclude(NULL, status, error);
}

/* Replaces what a vector holds with an encoded message. */
static arrow_ipc_status aipc_encode_into(aipc_memory *memory, aipc_vector *vector,
                                         const arrow_ipc_flight_message *message,
                                         arrow_ipc_error *error) {
    size_t size = vector->size = 0;
    AIPC_TRY(aipc_measure_message(message, &size, error));
    AIPC_TRY(aipc_vector_reserve(memory, vector, size, error));
    aipc_text out = {(char *)vector->data, 0, size};
    aipc_put_message(&out, message);
    vector->size = size;
    return ARROW_IPC_OK;
}

/* == flight streams ============================================================================
 * A writer's messages as frames, and frames as a reader's messages.
 * Uses: reader, writer, flight messages.  Neither way copies a body.
 */

typedef struct {
    arrow_ipc_flight_send_fn send;
    void *user;
    const arrow_ipc_flight_descriptor *descriptor; /* until the first frame has gone */
    aipc_vector app_metadata, head, pieces;
} aipc_flight_sink;

/* Sends a frame of `message`, whose body is not in it but in `count` pieces of `size` bytes. */
static arrow_ipc_status aipc_send_frame(arrow_ipc_writer *writer,
                                        const arrow_ipc_flight_message *message,
                                        const arrow_ipc_buffer *body, size_t count, size_t size,
                                        arrow_ipc_error *error) {
    aipc_flight_sink *sink = (aipc_flight_sink *)writer->sink;
    aipc_memory *memory = &writer->core.memory;
    char key[12];
    aipc_text start = {key, 0, sizeof key};
    aipc_put_number_field(&start, AIPC_KEY_BODY, size);
    AIPC_TRY(aipc_encode_into(memory, &sink->head, message, error));
    AIPC_TRY(aipc_vector_put(memory, &sink->head, key, start.size, error));
    AIPC_TRY(aipc_check_flight_size(size = aipc_add_sizes(size, sink->head.size), error));
    AIPC_TRY(aipc_vector_reserve(memory, &sink->pieces, (count + 1) * sizeof *body, error));
    arrow_ipc_buffer *pieces = AIPC_ITEMS(arrow_ipc_buffer, sink->pieces);
    pieces->data = sink->head.data;
    pieces->size = sink->head.size;
    if (count) memcpy(pieces + 1, body, count * sizeof *body);
    int result = sink->send(sink->user, pieces, count + 1, size);
    return result ? AIPC_FAIL(error, IO, "the send callback failed with %d", result) : ARROW_IPC_OK;
}

static void aipc_take_app_metadata(aipc_flight_sink *sink, arrow_ipc_flight_message *message) {
    message->app_metadata.data = (const char *)sink->app_metadata.data;
    message->app_metadata.size = sink->app_metadata.size;
    sink->app_metadata.size = 0;
}

static arrow_ipc_status aipc_emit_to_flight(arrow_ipc_writer *writer,
                                            const arrow_ipc_buffer *pieces, size_t count,
                                            size_t size, arrow_ipc_error *error) {
    aipc_flight_sink *sink = (aipc_flight_sink *)writer->sink;
    arrow_ipc_flight_message message;
    aipc_message parsed;
    if (pieces->size == 8) return ARROW_IPC_OK; /* a prefix alone ends or breaks off a stream */
    aipc_blank_message(&message, ARROW_IPC_FLIGHT_DATA);
    message.header.data = (const char *)pieces->data + 8;
    message.header.size = pieces->size - 8;
    AIPC_TRY(aipc_message_read(&parsed, (const uint8_t *)message.header.data, message.header.size,
                               error));
    if (parsed.type == AIPC_MESSAGE_BATCH) aipc_take_app_metadata(sink, &message);
    if (sink->descriptor) message.descriptor = *sink->descriptor;
    sink->descriptor = NULL;
    return aipc_send_frame(writer, &message, pieces + 1, count - 1, size - pieces->size, error);
}

static arrow_ipc_status aipc_flush_app_metadata(arrow_ipc_writer *writer, arrow_ipc_error *error) {
    arrow_ipc_flight_message message;
    aipc_blank_message(&message, ARROW_IPC_FLIGHT_DATA);
    aipc_take_app_metadata((aipc_flight_sink *)writer->sink, &message);
    return message.app_metadata.size ? aipc_send_frame(writer, &message, NULL, 0, 0, error)
                                     : ARROW_IPC_OK;
}

static arrow_ipc_status aipc_end_flight(arrow_ipc_writer *writer, bool whole,
                                        arrow_ipc_error *error) {
    aipc_flight_sink *sink = (aipc_flight_sink *)writer->sink;
    arrow_ipc_status status = whole ? aipc_flush_app_metadata(writer, error) : ARROW_IPC_OK;
    aipc_vector_free(&writer->core.memory, &sink->app_metadata);
    aipc_vector_free(&writer->core.memory, &sink->head);
    aipc_vector_free(&writer->core.memory, &sink->pieces);
    return status;
}

ARROW_IPC_API arrow_ipc_writer *
arrow_ipc_writer_to_flight(arrow_ipc_flight_send_fn send, void *user,
                           const arrow_ipc_flight_descriptor *descriptor,
                           const arrow_ipc_schema *schema, const arrow_ipc_write_options *options,
                           arrow_ipc_error *error) {
    if (!send || (options && options->format > ARROW_IPC_FORMAT_STREAM))
        return aipc_refuse_writer(error, "Flight needs a callback, and carries only streams");
    arrow_ipc_writer *writer = aipc_writer_new(options, error);
    if (!writer) return NULL;
    aipc_flight_sink *sink = (aipc_flight_sink *)aipc_arena_zeroed(
        &writer->core.memory, &writer->arena, 1, sizeof *sink, &writer->core.error);
    if (!sink) return aipc_writer_launch(writer, ARROW_IPC_NO_MEMORY, error);
    sink->send = send;
    sink->user = user;
    sink->descriptor = descriptor;
    writer->sink = sink;
    writer->emit = aipc_emit_to_flight;
    writer->end = aipc_end_flight;
    return aipc_writer_open(writer, schema, error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_write_app_metadata(arrow_ipc_writer *writer,
                                                            const void *bytes, size_t size) {
    arrow_ipc_error error;
    AIPC_TRY(aipc_writer_ready(writer, &error));
    if (writer->emit != aipc_emit_to_flight)
        return aipc_misuse(&writer->core, "only Flight has app metadata");
    if (size && !bytes) return aipc_misuse(&writer->core, "the app metadata is NULL");
    arrow_ipc_status status = aipc_flush_app_metadata(writer, &error);
    if (!status)
        status =
            aipc_vector_put(&writer->core.memory, &((aipc_flight_sink *)writer->sink)->app_metadata,
                            bytes, size, &error);
    return aipc_core_settle(&writer->core, status, &error);
}

/* Finds the IPC message of a decoded frame. Its type is AIPC_MESSAGE_NONE if there is none. */
static arrow_ipc_status aipc_unframe(const arrow_ipc_flight_message *frame, size_t max_metadata,
                                     aipc_message *message, arrow_ipc_error *error) {
    message->type = AIPC_MESSAGE_NONE;
    if (!frame->header.size)
        return frame->body.size ? AIPC_FAIL(error, MALFORMED, "a frame has a body but no header")
                                : ARROW_IPC_OK;
    if (frame->header.size > max_metadata)
        return AIPC_FAIL(error, LIMIT, "a frame's header, of %zu bytes, exceeds max_metadata, %zu",
                         frame->header.size, max_metadata);
    AIPC_TRY(
        aipc_message_read(message, (const uint8_t *)frame->header.data, frame->header.size, error));
    if ((uint64_t)message->body_size > frame->body.size)
        return AIPC_FAIL(error, MALFORMED,
                         "a frame's body has %zu bytes, but its header declares %lld",
                         frame->body.size, (long long)message->body_size);
    message->body =
        (const uint8_t *)(frame->body.size ? (const void *)frame->body.data : aipc_zeros);
    return ARROW_IPC_OK;
}

typedef struct {
    aipc_message pushed, fetched; /* `pushed` is AIPC_MESSAGE_NONE once it is fetched */
} aipc_flight_source;

/* In place of a source of bytes, so that arrow_ipc_push refuses the reader. */
static arrow_ipc_status aipc_read_no_bytes(aipc_source *source, int64_t at, void *to, size_t size,
                                           size_t *got, arrow_ipc_error *error) {
    (void)source, (void)at, (void)to, (void)size, (void)error;
    *got = 0;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_next_from_flight(arrow_ipc_reader *reader, aipc_message *message,
                                              arrow_ipc_error *error) {
    aipc_flight_source *source = (aipc_flight_source *)reader->source.user;
    (void)error;
    *message = source->fetched = source->pushed;
    source->pushed.type = AIPC_MESSAGE_NONE;
    reader->needs_more = message->type == AIPC_MESSAGE_NONE && reader->source.open_ended;
    return ARROW_IPC_OK;
}

/* Opens the current batch again, on a copy of its message. Columns keep their addresses. */
static arrow_ipc_status aipc_keep_flight_batch(arrow_ipc_batch *batch, arrow_ipc_error *error) {
    arrow_ipc_reader *reader = batch->reader;
    aipc_message message = ((aipc_flight_source *)reader->source.user)->fetched;
    AIPC_TRY(aipc_batch_keep_message(batch, &message, error));
    aipc_batch_drop_held(batch);
    memset(batch->loaded, 0, (size_t)batch->root.child_count);
    return aipc_batch_open(batch, &message, &message.header,
                           &reader->starts[reader->schema.root.child_count], error);
}

static arrow_ipc_status aipc_start_flight(arrow_ipc_reader *reader, arrow_ipc_error *error) {
    aipc_flight_source *source = (aipc_flight_source *)aipc_arena_zeroed(
        &reader->core.memory, &reader->arena, 1, sizeof *source, error);
    if (!source) return ARROW_IPC_NO_MEMORY;
    source->pushed.type = AIPC_MESSAGE_NONE;
    aipc_source_read_with(&reader->source, aipc_read_no_bytes);
    reader->source.user = source;
    reader->next_message = aipc_next_from_flight;
    reader->keep_batch = aipc_keep_flight_batch;
    return ARROW_IPC_OK;
}

static arrow_ipc_status aipc_push_flight(arrow_ipc_reader *reader, const void *bytes, size_t size,
                                         arrow_ipc_flight_message *frame, arrow_ipc_error *error) {
    aipc_message message;
    if (!reader->source.open_ended || reader->source.window_size)
        return AIPC_FAIL(error, MISUSE, "this reader takes no frames");
    if (!reader->next_message) AIPC_TRY(aipc_start_flight(reader, error));
    aipc_flight_source *source = (aipc_flight_source *)reader->source.user;
    if (source->pushed.type != AIPC_MESSAGE_NONE)
        return AIPC_FAIL(error, MISUSE, "fetch until there is nothing before the next push");
    AIPC_TRY(arrow_ipc_flight_decode(ARROW_IPC_FLIGHT_DATA, bytes, size, frame, error));
    AIPC_TRY(aipc_unframe(frame, reader->options.max_metadata, &message, error));
    message.at = message.body_at = reader->at;
    if (message.type == AIPC_MESSAGE_NONE) return ARROW_IPC_OK;
    if (reader->state == AIPC_AT_START) { /* the schema can be had at once */
        AIPC_TRY(aipc_accept_message(reader, &message, false, error));
        return reader->state = AIPC_IN_STREAM, ARROW_IPC_OK;
    }
    source->pushed = message;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_push_flight(arrow_ipc_reader *reader, const void *frame,
                                                     size_t size,
                                                     arrow_ipc_flight_message *message) {
    arrow_ipc_flight_message own;
    arrow_ipc_error error;
    if (message) aipc_blank_message(message, ARROW_IPC_FLIGHT_DATA);
    AIPC_TRY(aipc_core_status(reader ? &reader->core : NULL));
    arrow_ipc_status status =
        aipc_push_flight(reader, frame, size, message ? message : &own, &error);
    if (status) aipc_say_offset(&error, reader->at);
    reader->at += (int64_t)size;
    return aipc_core_settle(&reader->core, status, &error);
}

/* == flight exchange ===========================================================================
 * Frames kept under tickets.  Uses: handles, sinks, flight streams.
 * Each frame is its own allocation and ends at a multiple of 8, which aligns a padded, final body.
 */

/* Followed by the bytes of its ticket. */
typedef struct {
    aipc_vector frames; /* of arrow_ipc_buffer */
    size_t ticket_size;
    bool has_schema;
} aipc_shelf;

struct arrow_ipc_exchange {
    aipc_core core;
    aipc_vector shelves; /* pointers, in the order of their tickets */
    aipc_vector token, reply;
    bool admitted;
};

static void aipc_free_frame(aipc_memory *memory, arrow_ipc_buffer frame) {
    size_t size = aipc_pad8(frame.size + !frame.size);
    aipc_free(memory, (void *)((uintptr_t)frame.data + frame.size - size), size);
}

static void aipc_free_shelf(aipc_memory *memory, aipc_shelf *shelf) {
    for (size_t i = shelf->frames.size / sizeof(arrow_ipc_buffer); i--;)
        aipc_free_frame(memory, AIPC_ITEMS(arrow_ipc_buffer, shelf->frames)[i]);
    aipc_vector_free(memory, &shelf->frames);
    aipc_free(memory, shelf, sizeof *shelf + shelf->ticket_size);
}

static void aipc_exchange_finish(aipc_core *core) {
    arrow_ipc_exchange *exchange = (arrow_ipc_exchange *)(void *)core;
    for (size_t i = exchange->shelves.size / sizeof(void *); i--;)
        aipc_free_shelf(&core->memory, AIPC_ITEMS(aipc_shelf *, exchange->shelves)[i]);
    aipc_vector_free(&core->memory, &exchange->shelves);
    aipc_vector_free(&core->memory, &exchange->token);
    aipc_vector_free(&core->memory, &exchange->reply);
}

ARROW_IPC_API void arrow_ipc_exchange_close(arrow_ipc_exchange *exchange) {
    if (exchange) aipc_core_release(&exchange->core);
}

ARROW_IPC_API arrow_ipc_exchange *arrow_ipc_exchange_open(const arrow_ipc_exchange_options *options,
                                                          arrow_ipc_error *error) {
    static const arrow_ipc_exchange_options defaults = {{NULL, 0}, NULL, 0, {NULL, NULL}};
    if (!options) options = &defaults;
    if (options->token.size && !options->token.data)
        return aipc_refuse(error, "the token is NULL"), (arrow_ipc_exchange *)NULL;
    arrow_ipc_exchange *exchange = (arrow_ipc_exchange *)(void *)aipc_core_open_roomy(
        sizeof *exchange, 0, options->memory, options->memory_size, &options->allocator, error);
    if (!exchange) return NULL;
    exchange->core.finish = aipc_exchange_finish;
    exchange->admitted = !options->token.size;
    arrow_ipc_status status = aipc_vector_put(&exchange->core.memory, &exchange->token,
                                              options->token.data, options->token.size, error);
    if (!aipc_conclude(&exchange->core.memory, status, error)) return exchange;
    arrow_ipc_exchange_close(exchange);
    return NULL;
}

static arrow_ipc_status aipc_reply(arrow_ipc_exchange *exchange,
                                   const arrow_ipc_flight_message *message, arrow_ipc_buffer *reply,
                                   arrow_ipc_error *error) {
    if (!reply) return ARROW_IPC_OK;
    AIPC_TRY(aipc_encode_into(&exchange->core.memory, &exchange->reply, message, error));
    reply->data = exchange->reply.size ? (const void *)exchange->reply.data : aipc_zeros;
    reply->size = exchange->reply.size;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_handshake(arrow_ipc_exchange *exchange,
                                                            const void *request, size_t size,
                                                            arrow_ipc_buffer *response,
                                                            arrow_ipc_error *error) {
    arrow_ipc_flight_message message;
    if (response) *response = aipc_no_array.buffers[0];
    if (!exchange) return aipc_core_report(NULL, error);
    AIPC_TRY(arrow_ipc_flight_decode(ARROW_IPC_FLIGHT_HANDSHAKE, request, size, &message, error));
    const aipc_vector *token = &exchange->token;
    if (token->size && (message.payload.size != token->size ||
                        memcmp(message.payload.data, token->data, token->size) != 0))
        return aipc_conclude(
            NULL, AIPC_FAIL(error, MISMATCH, "the handshake's payload is not the token"), error);
    message.payload.size = 0;
    AIPC_TRY(aipc_conclude(&exchange->core.memory, aipc_reply(exchange, &message, response, error),
                           error));
    exchange->admitted = true;
    return ARROW_IPC_OK;
}

/* Sets *index to where the ticket's shelf is or would be, and *shelf to it or to NULL. */
static arrow_ipc_status aipc_find_shelf(arrow_ipc_exchange *exchange, arrow_ipc_bytes ticket,
                                        size_t *index, aipc_shelf **shelf, arrow_ipc_error *error) {
    *index = 0;
    *shelf = NULL;
    if (!exchange) return aipc_core_report(NULL, error);
    if (!exchange->admitted) return aipc_refuse(error, "the exchange needs a handshake first");
    if (ticket.size && !ticket.data) return aipc_refuse(error, "the ticket is NULL");
    for (size_t end = exchange->shelves.size / sizeof(void *); *index < end;) {
        size_t middle = *index + (end - *index) / 2;
        aipc_shelf *other = AIPC_ITEMS(aipc_shelf *, exchange->shelves)[middle];
        int order = (other->ticket_size > ticket.size) - (other->ticket_size < ticket.size);
        if (!order && ticket.size) order = memcmp(other + 1, ticket.data, ticket.size);
        if (!order) *shelf = other;
        if (order < 0)
            *index = middle + 1;
        else
            end = middle;
    }
    return aipc_set_error(error, ARROW_IPC_OK);
}

AIPC_COLD arrow_ipc_status aipc_ticket_fail(arrow_ipc_error *error, arrow_ipc_bytes ticket,
                                            const char *why) {
    (void)AIPC_FAIL(error, MISMATCH, "ticket \"%.*s\" %s", (int)AIPC_MIN(ticket.size, 48),
                    ticket.size ? ticket.data : "", why);
    return aipc_conclude(NULL, ARROW_IPC_MISMATCH, error);
}

/* Lists a frame on a shelf, if it belongs there. */
static arrow_ipc_status aipc_shelve(arrow_ipc_exchange *exchange, aipc_shelf *shelf,
                                    arrow_ipc_buffer frame, arrow_ipc_buffer *result,
                                    arrow_ipc_error *error) {
    arrow_ipc_bytes ticket = {(const char *)(shelf + 1), shelf->ticket_size};
    arrow_ipc_flight_message message;
    aipc_message inner;
    char digits[20];
    aipc_text count = {digits, 0, sizeof digits};
    AIPC_TRY(
        arrow_ipc_flight_decode(ARROW_IPC_FLIGHT_DATA, frame.data, frame.size, &message, error));
    AIPC_TRY(aipc_unframe(&message, SIZE_MAX, &inner, error));
    if (inner.type != AIPC_MESSAGE_NONE && (inner.type == AIPC_MESSAGE_SCHEMA) == shelf->has_schema)
        return aipc_ticket_fail(error, ticket,
                                shelf->has_schema ? "has a stream already: drop it first"
                                                  : "needs a schema first");
    AIPC_TRY(aipc_vector_reserve(&exchange->core.memory, &shelf->frames, sizeof frame, error));
    aipc_text_put_number(&count, shelf->frames.size / sizeof frame + 1, 10);
    aipc_blank_message(&message, ARROW_IPC_FLIGHT_PUT_RESULT);
    message.app_metadata.data = digits;
    message.app_metadata.size = count.size;
    AIPC_TRY(aipc_reply(exchange, &message, result, error));
    shelf->has_schema |= inner.type == AIPC_MESSAGE_SCHEMA;
    return aipc_vector_put(&exchange->core.memory, &shelf->frames, &frame, sizeof frame, error);
}

static arrow_ipc_status aipc_put_frame(arrow_ipc_exchange *exchange, aipc_shelf *shelf,
                                       const arrow_ipc_buffer *pieces, size_t count,
                                       arrow_ipc_buffer *result, arrow_ipc_error *error) {
    arrow_ipc_buffer frame = {NULL, 0};
    for (size_t i = 0; i < count; i++) {
        if (!pieces || (pieces[i].size && !pieces[i].data))
            return AIPC_FAIL(error, MISUSE, "a piece of the frame is NULL");
        frame.size = aipc_add_sizes(frame.size, pieces[i].size);
    }
    AIPC_TRY(aipc_check_flight_size(frame.size, error));
    size_t size = aipc_pad8(frame.size + !frame.size);
    uint8_t *copy = (uint8_t *)aipc_resize(&exchange->core.memory, NULL, 0, size, error);
    if (!copy) return ARROW_IPC_NO_MEMORY;
    frame.data = copy += size - frame.size;
    aipc_copy_pieces(copy, pieces, count);
    arrow_ipc_status status = aipc_shelve(exchange, shelf, frame, result, error);
    if (status) aipc_free_frame(&exchange->core.memory, frame);
    return status;
}

/* Puts the first frame of a ticket, whose shelf belongs at `index`. */
static arrow_ipc_status aipc_put_shelf(arrow_ipc_exchange *exchange, arrow_ipc_bytes ticket,
                                       size_t index, const arrow_ipc_buffer *pieces, size_t count,
                                       arrow_ipc_buffer *result, arrow_ipc_error *error) {
    aipc_memory *memory = &exchange->core.memory;
    AIPC_TRY(aipc_vector_reserve(memory, &exchange->shelves, sizeof(void *), error));
    aipc_shelf *shelf = (aipc_shelf *)aipc_resize(
        memory, NULL, 0, aipc_add_sizes(sizeof *shelf, ticket.size), error);
    if (!shelf) return ARROW_IPC_NO_MEMORY;
    memset(shelf, 0, sizeof *shelf);
    if ((shelf->ticket_size = ticket.size) != 0) memcpy(shelf + 1, ticket.data, ticket.size);
    arrow_ipc_status status = aipc_put_frame(exchange, shelf, pieces, count, result, error);
    if (status) return aipc_free_shelf(memory, shelf), status;
    aipc_shelf **place = AIPC_ITEMS(aipc_shelf *, exchange->shelves) + index;
    memmove((void *)(place + 1), (void *)place, exchange->shelves.size - index * sizeof(void *));
    exchange->shelves.size += sizeof(void *);
    *place = shelf;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_put(arrow_ipc_exchange *exchange,
                                                      arrow_ipc_bytes ticket,
                                                      const arrow_ipc_buffer *pieces, size_t count,
                                                      arrow_ipc_buffer *result,
                                                      arrow_ipc_error *error) {
    size_t index;
    aipc_shelf *shelf;
    if (result) *result = aipc_no_array.buffers[0];
    AIPC_TRY(aipc_find_shelf(exchange, ticket, &index, &shelf, error));
    arrow_ipc_status status =
        shelf ? aipc_put_frame(exchange, shelf, pieces, count, result, error)
              : aipc_put_shelf(exchange, ticket, index, pieces, count, result, error);
    return aipc_conclude(&exchange->core.memory, status, error);
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_get(arrow_ipc_exchange *exchange,
                                                      arrow_ipc_bytes ticket,
                                                      const arrow_ipc_buffer **frames,
                                                      size_t *count, arrow_ipc_error *error) {
    size_t index;
    aipc_shelf *shelf;
    if (!frames || !count) return aipc_refuse(error, "the frames or their count are NULL");
    *frames = NULL;
    *count = 0;
    AIPC_TRY(aipc_find_shelf(exchange, ticket, &index, &shelf, error));
    if (!shelf) return aipc_ticket_fail(error, ticket, "is unknown");
    *frames = AIPC_ITEMS(arrow_ipc_buffer, shelf->frames);
    *count = shelf->frames.size / sizeof **frames;
    return ARROW_IPC_OK;
}

ARROW_IPC_API arrow_ipc_status arrow_ipc_exchange_drop(arrow_ipc_exchange *exchange,
                                                       arrow_ipc_bytes ticket,
                                                       arrow_ipc_error *error) {
    size_t index;
    aipc_shelf *shelf;
    AIPC_TRY(aipc_find_shelf(exchange, ticket, &index, &shelf, error));
    if (!shelf) return aipc_ticket_fail(error, ticket, "is unknown");
    aipc_free_shelf(&exchange->core.memory, shelf);
    aipc_shelf **place = AIPC_ITEMS(aipc_shelf *, exchange->shelves) + index;
    exchange->shelves.size -= sizeof(void *);
    memmove((void *)place, (void *)(place + 1), exchange->shelves.size - index * sizeof(void *));
    return ARROW_IPC_OK;
}

/* == threads ===================================================================================
 * The built-in pool, on pthreads or Win32.  Uses: platform.  On: ARROW_IPC_THREADS.
 * A run lives on its caller's stack. The caller works through the jobs itself while idle workers
 * join in, so a run never waits for a worker to wake. Several threads may run at once.
 */
#ifdef ARROW_IPC_THREADS
#include <stdlib.h>

#ifdef _WIN32
#include <process.h>
struct _RTL_SRWLOCK;
struct _RTL_CONDITION_VARIABLE;
AIPC_WINAPI(unsigned char) TryAcquireSRWLockExclusive(struct _RTL_SRWLOCK *);
AIPC_WINAPI(void) AcquireSRWLockExclusive(struct _RTL_SRWLOCK *);
AIPC_WINAPI(void) ReleaseSRWLockExclusive(struct _RTL_SRWLOCK *);
AIPC_WINAPI(int)
SleepConditionVariableSRW(struct _RTL_CONDITION_VARIABLE *, struct _RTL_SRWLOCK *, unsigned long,
                          unsigned long);
AIPC_WINAPI(void) WakeConditionVariable(struct _RTL_CONDITION_VARIABLE *);
AIPC_WINAPI(void) WakeAllConditionVariable(struct _RTL_CONDITION_VARIABLE *);
AIPC_WINAPI(unsigned long) WaitForSingleObject(void *, unsigned long);
AIPC_WINAPI(void *) GetCurrentProcess(void);
AIPC_WINAPI(int) GetProcessAffinityMask(void *, aipc_windows_size *, aipc_windows_size *);

/* A lock and a condition are each one pointer, ready when it is zero. */
typedef void *aipc_thread, *aipc_mutex, *aipc_condition;
#define AIPC_FOREVER 0xFFFFFFFFu
#define AIPC_THREAD_RESULT unsigned
#define AIPC_THREAD_CALL __stdcall
#define aipc_mutex_open(mutex) (*(mutex) == NULL)
#define aipc_mutex_close(mutex) ((void)0)
#define aipc_mutex_try(mutex) TryAcquireSRWLockExclusive((struct _RTL_SRWLOCK *)(mutex))
#define aipc_mutex_lock(mutex) AcquireSRWLockExclusive((struct _RTL_SRWLOCK *)(mutex))
#define aipc_mutex_unlock(mutex) ReleaseSRWLockExclusive((struct _RTL_SRWLOCK *)(mutex))
#define aipc_condition_open(condition) (*(condition) == NULL)
#define aipc_condition_close(condition) ((void)0)
#define aipc_condition_wait(condition, mutex) \
    SleepConditionVariableSRW((struct _RTL_CONDITION_VARIABLE *)(condition), \
                              (struct _RTL_SRWLOCK *)(mutex), AIPC_FOREVER, 0)
#define aipc_condition_wake(condition) \
    WakeConditionVariable((struct _RTL_CONDITION_VARIABLE *)(condition))
#define aipc_condition_wake_all(condition) \
    WakeAllConditionVariable((struct _RTL_CONDITION_VARIABLE *)(condition))
#define aipc_thread_start(thread, work, argument) \
    ((*(thread) = (void *)_beginthreadex(NULL, 0, work, argument, 0, NULL)) != NULL)
#define aipc_thread_join(thread) (WaitForSingleObject(thread, AIPC_FOREVER), CloseHandle(thread))
#else
#include <pthread.h>
#include <unistd.h>

typedef pthread_t aipc_thread;
typedef pthread_mutex_t aipc_mutex;
typedef pthread_cond_t aipc_condition;
#define AIPC_THREAD_RESULT void *
#define AIPC_THREAD_CALL
#define aipc_mutex_open(mutex) (!pthread_mutex_init(mutex, NULL))
#define aipc_mutex_close pthread_mutex_destroy
#define aipc_mutex_try(mutex) (!pthread_mutex_trylock(mutex))
#define aipc_mutex_lock pthread_mutex_lock
#define aipc_mutex_unlock pthread_mutex_unlock
#define aipc_condition_open(condition) (!pthread_cond_init(condition, NULL))
#define aipc_condition_close pthread_cond_destroy
#define aipc_condition_wait pthread_cond_wait
#define aipc_condition_wake pthread_cond_signal
#define aipc_condition_wake_all pthread_cond_broadcast
#define aipc_thread_start(thread, work, argument) (!pthread_create(thread, NULL, work, argument))
#define aipc_thread_join(thread) pthread_join(thread, NULL)
#endif

#ifdef _WIN32
static int aipc_thread_cores(void) {
    aipc_windows_size allowed = 0, present;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    return (int)aipc_popcount(allowed);
}
#elif defined(__linux__)
AIPC_EXTERN int aipc_thread_affinity(int, size_t, void *) __asm__("sched_getaffinity");

static int aipc_thread_cores(void) {
    uint64_t allowed[128] = {0};
    aipc_thread_affinity(0, sizeof allowed, allowed);
    return (int)aipc_count_bits(allowed, 0, 8 * sizeof allowed);
}
#else
static int aipc_thread_cores(void) { return (int)sysconf(_SC_NPROCESSORS_ONLN); }
#endif

/* Waking a thread takes as long as a short run, so a wait first spins for about 100 us. */
#if AIPC_X86
enum { AIPC_POOL_SPINS = 4096 };
#define aipc_thread_pause() _mm_pause()
#else
enum { AIPC_POOL_SPINS = 131072 };
#define aipc_thread_pause() ((void)0)
#endif

typedef struct aipc_run {
    arrow_ipc_job_fn job;
    void *context;
    size_t count;
    size_t started; /* atomic: the next job's index */
    size_t helpers; /* atomic: workers that are in this run */
    struct aipc_run *next;
} aipc_run;

typedef struct {
    arrow_ipc_jobs jobs;
    aipc_mutex mutex; /* guards `runs` and `closing`, and each change of `news` or `helpers` */
    aipc_condition has_news, helper_left;
    size_t news; /* atomic: counts runs, and the closing */
    aipc_run *runs;
    bool closing;
    int worker_count;
    aipc_thread *workers;
} aipc_pool;

static void aipc_pool_lock(aipc_pool *pool) {
    for (int spin = 0; spin < AIPC_POOL_SPINS / 32; spin++) {
        if (aipc_mutex_try(&pool->mutex)) return;
        aipc_thread_pause();
    }
    aipc_mutex_lock(&pool->mutex);
}

/* Waits until `word` is no longer `old`. Whoever changes it holds the lock, and wakes `changed`. */
static void aipc_pool_await(aipc_pool *pool, aipc_condition *changed, const size_t *word,
                            size_t old) {
    for (int spin = 0; spin < AIPC_POOL_SPINS; spin++) {
        if (aipc_atomic_load(word) != old) return;
        aipc_thread_pause();
    }
    aipc_mutex_lock(&pool->mutex);
    while (aipc_atomic_load(word) == old) aipc_condition_wait(changed, &pool->mutex);
    aipc_mutex_unlock(&pool->mutex);
}

static void aipc_run_jobs(aipc_run *run) {
    for (size_t index; (index = aipc_atomic_add(&run->started, 1)) < run->count;)
        run->job(run->context, (int)index);
}

static AIPC_THREAD_RESULT AIPC_THREAD_CALL aipc_pool_work(void *user) {
    aipc_pool *pool = (aipc_pool *)user;
    aipc_pool_lock(pool);
    while (!pool->closing) {
        size_t news = aipc_atomic_load(&pool->news);
        aipc_run *run = pool->runs;
        while (run && aipc_atomic_load(&run->started) >= run->count) run = run->next;
        if (run) aipc_atomic_add(&run->helpers, 1);
        aipc_mutex_unlock(&pool->mutex);
        if (run)
            aipc_run_jobs(run);
        else
            aipc_pool_await(pool, &pool->has_news, &pool->news, news);
        aipc_pool_lock(pool);
        if (!run) continue;
        aipc_atomic_add(&run->helpers, SIZE_MAX); /* from here on the run may be gone */
        aipc_condition_wake_all(&pool->helper_left);
    }
    aipc_mutex_unlock(&pool->mutex);
    return (AIPC_THREAD_RESULT)0;
}

static void aipc_pool_run(void *user, arrow_ipc_job_fn job, void *context, int count) {
    aipc_pool *pool = (aipc_pool *)user;
    if (count == 1) job(context, 0);
    if (count <= 1) return;
    aipc_run run = {job, context, (size_t)count, 0, 0, NULL};
    aipc_pool_lock(pool);
    run.next = pool->runs;
    pool->runs = &run;
    aipc_atomic_add(&pool->news, 1);
    aipc_mutex_unlock(&pool->mutex);
    for (int i = 1; i < count && i <= pool->worker_count; i++) aipc_condition_wake(&pool->has_news);

    aipc_run_jobs(&run);

    aipc_pool_lock(pool);
    aipc_run **link = &pool->runs;
    while (*link != &run) link = &(*link)->next;
    *link = run.next;
    aipc_mutex_unlock(&pool->mutex);
    for (size_t helpers; (helpers = aipc_atomic_load(&run.helpers)) != 0;)
        aipc_pool_await(pool, &pool->helper_left, &run.helpers, helpers);
}

/* Makes the lock and both conditions, or none of them. */
static bool aipc_pool_prepare(aipc_pool *pool) {
    if (!aipc_mutex_open(&pool->mutex)) return false;
    if (aipc_condition_open(&pool->has_news)) {
        if (aipc_condition_open(&pool->helper_left)) return true;
        aipc_condition_close(&pool->has_news);
    }
    aipc_mutex_close(&pool->mutex);
    return false;
}

ARROW_IPC_API void arrow_ipc_pool_close(arrow_ipc_jobs *jobs) {
    if (!jobs) return;
    aipc_pool *pool = (aipc_pool *)jobs->user;
    aipc_pool_lock(pool);
    pool->closing = true;
    aipc_atomic_add(&pool->news, 1);
    aipc_mutex_unlock(&pool->mutex);
    aipc_condition_wake_all(&pool->has_news);
    for (int i = 0; i < pool->worker_count; i++) aipc_thread_join(pool->workers[i]);
    aipc_condition_close(&pool->helper_left);
    aipc_condition_close(&pool->has_news);
    aipc_mutex_close(&pool->mutex);
    free(pool);
}

ARROW_IPC_API arrow_ipc_jobs *arrow_ipc_pool_open(int threads) {
    if (threads < 0 || threads > 65536) return NULL;
    if (!threads) threads = aipc_thread_cores();
    threads = AIPC_MAX(threads, 1);
    aipc_pool *pool = (aipc_pool *)calloc(1, sizeof *pool + (size_t)threads * sizeof(aipc_thread));
    if (!pool || !aipc_pool_prepare(pool)) {
        free(pool);
        return NULL;
    }
    pool->jobs.run = aipc_pool_run;
    pool->jobs.user = pool;
    pool->jobs.count = threads;
    pool->workers = (aipc_thread *)(void *)(pool + 1);
    for (; pool->worker_count < threads - 1; pool->worker_count++) {
        if (aipc_thread_start(&pool->workers[pool->worker_count], aipc_pool_work, pool)) continue;
        arrow_ipc_pool_close(&pool->jobs);
        return NULL;
    }
    return &pool->jobs;
}
#endif /* ARROW_IPC_THREADS */

#endif /* ARROW_IPC_IMPLEMENTATION */

/*
arrow_ipc.h is available under either of these two licences. Choose the one you prefer.

MIT License

Copyright (c) 2027 The arrow_ipc.h authors

Permission is hereby granted, free of charge, to any person obtaining a copy of this software and
associated documentation files (the "Software"), to deal in the Software without restriction,
including without limitation the rights to use, copy, modify, merge, publish, distribute,
sublicense, and/or sell copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all copies or
substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING BUT
NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND
NONINFRINGEMENT. IN NO EVENT SHALL THE AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM,
DAMAGES OR OTHER LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM, OUT
OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE SOFTWARE.

The Unlicense

This is free and unencumbered software released into the public domain.

Anyone is free to copy, modify, publish, use, compile, sell, or distribute this software, either in
source code form or as a compiled binary, for any purpose, commercial or non-commercial, and by any
means.

In jurisdictions that recognize copyright laws, the author or authors of this software dedicate any
and all copyright interest in the software to the public domain. We make this dedication for the
benefit of the public at large and to the detriment of our heirs and successors. We intend this
dedication to be an overt act of relinquishment in perpetuity of all present and future rights to
this software under copyright law.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED, INCLUDING BUT
NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY, FITNESS FOR A PARTICULAR PURPOSE AND
NONINFRINGEMENT. IN NO EVENT SHALL THE AUTHORS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER LIABILITY,
WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM, OUT OF OR IN CONNECTION WITH THE
SOFTWARE OR THE USE OR OTHER DEALINGS IN THE SOFTWARE.

For more information, please refer to <https://unlicense.org>
*/
