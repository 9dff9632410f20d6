/* The three views of arrowipc inspect. Each marks the input as failed if it shows damage. */
#ifndef INSPECT_H
#define INSPECT_H

#include "input.h"
#include "output.h"

/* Every message, and the size of each column. Unless `all`, long runs of messages are shortened. */
void inspect_overview(output *out, input *in, bool all);

/* The buffers of one column, or of all if `column` is -1. */
void inspect_buffers(output *out, input *in, arrow_ipc_batch *batch, int column);

/* The way from one slot to its bytes. */
void inspect_slot(output *out, const arrow_ipc_array *array, int64_t slot);

/* The width that the views fill. */
static inline int page_width(const output *out) { return out->width ? LARGER(out->width, 72) : 80; }

void put_damage(output *out, const char *message);

/* A value, cut to `width`. */
void put_short_value(output *out, const arrow_ipc_array *array, int64_t slot, int width);

const char *codec_name(arrow_ipc_codec codec);

#endif
