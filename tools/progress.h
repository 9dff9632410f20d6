/* A bar on standard error, if that is a terminal and the work has taken a while. */
#ifndef PROGRESS_H
#define PROGRESS_H

#include <stdint.h>

/* `share` runs from 0 to 1, or is below 0 when the end is not known. */
void progress_show(const char *name, double share, int64_t rows);
void progress_clear(void);

#endif
