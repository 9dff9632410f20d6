/* One input of a command: a reader with the request's limits, threads and columns. */
#ifndef INPUT_H
#define INPUT_H

#include "options.h"
#include "output.h"

typedef struct {
    const char *name; /* for messages */
    int64_t size;     /* -1 if it is not known */
    bool is_stdin, first_stream;
    bool quiet;  /* show no progress */
    bool failed; /* the tool, not the reader, has found and reported a fault */
    arrow_ipc_reader *reader;
    const arrow_ipc_jobs *pool;
    arrow_ipc_error error;
    int64_t batches, rows; /* so far */
} input;

typedef enum {
    READ_ALL,
    READ_WHOLE_BATCHES, /* of an input that may be cut off */
    READ_ANATOMY        /* the same, by open_for_anatomy */
} read_mode;

/* Returns whether there is something to read. Call input_close either way. */
bool input_open(input *in, const request *asked, const char *path, read_mode mode);

/* NULL at the end or on failure. */
arrow_ipc_batch *input_next(input *in);

/* The same, for an input that has tensors. They are counted as batches. */
const arrow_ipc_tensor *input_next_tensor(input *in);

bool input_has_tensors(const input *in);
bool input_is_sound(const input *in);

/* What was read so far: "1,200 rows in 3 batches", or "2 tensors". */
phrase input_totals(const input *in);

/* Complains about the input, by name, and marks it as failed. */
PRINTF_LIKE(2) void input_fail(input *in, const char *format, ...);

/* The place of the column, or -1 after a complaint. */
int input_find_column(input *in, const char *name);

/* A reader's message may point to the library's options. This makes it point to the tool's. */
void reword_advice(char *message);

/* Reports any failure and returns the exit status. */
int input_close(input *in);

#endif
