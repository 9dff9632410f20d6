/* Loops as a C program writes them. They share a file with the implementation, as in a script. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "arrow_ipc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each sums the valid slots of a column: its values, or the sizes of its strings. */
double sum_got_doubles(const arrow_ipc_array *column);
double sum_raw_doubles(const arrow_ipc_array *column);
double sum_got_integers(const arrow_ipc_array *column);
double sum_raw_integers(const arrow_ipc_array *column);
double sum_got_integers_as_doubles(const arrow_ipc_array *column);
double sum_raw_integers_as_doubles(const arrow_ipc_array *column);
double sum_got_sizes(const arrow_ipc_array *column);
double sum_raw_sizes(const arrow_ipc_array *column);

#ifdef __cplusplus
}
#endif
#endif
