/* Types and metadata as text for people. */
#ifndef TYPES_H
#define TYPES_H

#include "output.h"

enum { TYPE_TEXT_MOST = 1024 };

/* The start of a field's type as schema text, without metadata. It points into `buffer`. */
arrow_ipc_bytes short_type_text(const arrow_ipc_field *field, char buffer[TYPE_TEXT_MOST]);

/* A line for each pair, after `prefix`. */
void put_metadata(output *out, arrow_ipc_metadata metadata, const char *prefix);

#endif
