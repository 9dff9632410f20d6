/* Saves seeds in the current directory, in a folder for each kind. */
#ifndef SEEDS_H
#define SEEDS_H

#include "../tests/check.h"

#include <sys/stat.h>

enum { SETTINGS = 8 }; /* as in target.h */

/* The seed is `settings` random bytes, then the payload. */
static void save_seed(const char *kind, size_t settings, const void *payload, size_t size) {
    static uint64_t state;
    static int saved_count;
    char path[64];
    mkdir(kind, 0777);
    snprintf(path, sizeof path, "%s/%d", kind, saved_count++);
    FILE *file = must(fopen(path, "wb"));
    while (settings--) fputc((uint8_t)random_next(&state), file);
    if (fwrite(payload, 1, size, file) != size || fclose(file)) abort();
}

#endif
