/* How an input is built, as plain facts: what the library's API keeps out of sight. */
#ifndef ANATOMY_H
#define ANATOMY_H

#include "library.h"

typedef enum {
    PART_SCHEMA,
    PART_DICTIONARY,
    PART_BATCH,
    PART_TENSOR,
    PART_SPARSE_TENSOR,
    PART_MARKER,
    PART_MAGIC,
    PART_FOOTER,
    PART_SKIPPED,   /* bytes that no reader looks at */
    PART_UNREADABLE /* bytes that should have been a message or a footer */
} part_kind;

/* A stretch of the input. */
typedef struct {
    part_kind kind;
    int64_t at, size, body_size; /* `size` includes the body, and is -1 if it is not known */
    int64_t number;              /* a batch's index or a dictionary's id; -1 if it has none */
    int64_t rows;                /* or a dictionary's values, or a footer's blocks */
    int64_t block;               /* its place in the footer's list, or -1 */
    arrow_ipc_codec codec;
    int version; /* 4 or 5; 0 if it is no message */
    bool is_delta;
    /* These last until the visitor returns. */
    const char *damage;             /* NULL if it is sound */
    const arrow_ipc_tensor *tensor; /* NULL unless it is a sound one */
} part;

/* An array that a batch or dictionary lists, or one of that array's buffers. */
typedef struct {
    const arrow_ipc_field *field;
    const arrow_ipc_array *array; /* NULL unless it has been loaded */
    int column, depth;
    bool in_dictionary;
    int64_t length, nulls;
    const char *role; /* NULL for the array itself, which comes before its buffers */
    int buffer;       /* in array->buffers, or from 3 on in array->view_buffers */
    int64_t at, stored, decoded;
} piece;

typedef struct {
    void (*on_part)(void *user, const part *seen);
    void (*on_piece)(void *user, const piece *seen);
    void *user;
} anatomy_visitor;

/* Opens `path`, or standard input if that is NULL. An input that starts as Arrow does but whose
 * schema cannot be read gives a reader too: it has failed, and serves only anatomy_of_input. */
arrow_ipc_reader *open_for_anatomy(const char *path, const arrow_ipc_read_options *options,
                                   arrow_ipc_error *error);

/* Visits and checks all of a fresh reader that was opened with `recover`, in the order of reading.
 * Damage is reported and passed over, and does not fail the reader. */
void anatomy_of_input(arrow_ipc_reader *reader, const anatomy_visitor *visitor);

/* Visits the pieces of one column, and returns whether it is sound. */
bool anatomy_of_column(arrow_ipc_batch *batch, int column, const anatomy_visitor *visitor,
                       arrow_ipc_error *damage);

part part_of_batch(const arrow_ipc_batch *batch);
bool is_big_endian(const arrow_ipc_reader *reader);

/* One of an array's three buffers: what it is for, or NULL if the type lacks it. */
const char *buffer_role(arrow_ipc_type stored_type, bool indices, int buffer);

/* The bytes of one of its items; 0 for bits. */
size_t buffer_item_size(const arrow_ipc_array *array, int buffer);

/* An item of a buffer of offsets, sizes, indices or type ids. */
int64_t buffer_integer(const arrow_ipc_array *array, int buffer, int64_t item);

/* The run that holds a slot of a run-end encoded array. */
int64_t run_of_slot(const arrow_ipc_array *array, int64_t slot);

#endif
