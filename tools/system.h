/* What the tool needs from the operating system beyond standard C. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Makes the standard streams binary and the console UTF-8. Returns the arguments in UTF-8. */
char **system_start(int *count, char **arguments);

/* The width of the terminal behind `stream`, or 0 if it is none. */
int terminal_width(FILE *stream);

/* Whether reading from `stream` would have to wait for its writer. */
bool would_wait(FILE *stream);

/* Makes `path` standard input if it is a named pipe, so that waiting on it can be seen and ended. */
bool adopt_pipe(const char *path);

/* -1 unless `path` is known to be a regular file. */
int64_t file_size(const char *path);

bool same_file(const char *a, const char *b);

/* Allots the blocks for a large write in one step, on a file system that is faster for it. */
void reserve_blocks(int file, int64_t at, size_t size);

/* If cores are idle, has new threads start on others than the caller's. They are not bound there. */
void spread_threads(const void *handles, int count);

double seconds_now(void);

/* A closed pipe normally ends the process. After this it is a write that fails with EPIPE. */
void survive_closed_pipe(void);

/* Between these two, a request to stop only sets `interrupted`, which leaves a few seconds to
 * remove unfinished output. The second call then obeys it. */
void defer_interrupts(void);
void obey_interrupts(void);
bool interrupted(void);

/* Where signals allow it, a request to stop now calls `clean_up` and is obeyed at once, however
 * long the work in hand would take. NULL goes back to deferring. */
void clean_up_on_interrupt(void (*clean_up)(void));

#endif
