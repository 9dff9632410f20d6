/* Characters as a terminal sees them. */
#ifndef UNICODE_H
#define UNICODE_H

#include "library.h"

typedef struct {
    uint32_t code;
    size_t size; /* in bytes */
    bool broken; /* not UTF-8: `code` is one byte */
    bool hidden; /* broken, or it would steer a terminal rather than show */
} character;

/* The first character of `text`, which is not empty. */
character character_at(arrow_ipc_bytes text);

/* Columns on a terminal: 0, 1 or 2. */
int character_width(uint32_t code);

/* Writes a hidden character as \n or \u001b, or a broken one as \xff. Returns the size. */
enum { SPELLED_MOST = 8 };
size_t spell_character(char *out, character hidden);

#endif
