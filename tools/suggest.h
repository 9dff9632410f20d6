/* Finding the name that a mistyped one was meant to be. */
#ifndef SUGGEST_H
#define SUGGEST_H

#include "library.h"

enum { SUGGESTION_LONGEST = 80 };

typedef struct {
    arrow_ipc_bytes typed;
    size_t distance; /* a candidate must be nearer than this */
    char text[SUGGESTION_LONGEST + 32];
} suggestion;

suggestion suggestion_for(const char *typed);
void suggestion_consider(suggestion *nearest, arrow_ipc_bytes candidate);

/* The end of a complaint, such as `; did you mean "cat"?`. Empty if nothing was near. */
static inline const char *suggestion_text(const suggestion *nearest) { return nearest->text; }

#endif
