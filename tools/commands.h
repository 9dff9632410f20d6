/* The commands. Each returns the exit status. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "options.h"

int run_cat(const request *asked);
int run_schema(const request *asked);
int run_validate(const request *asked);
int run_convert(const request *asked);
int run_inspect(const request *asked);
int run_repair(const request *asked);
int run_gen(const request *asked);

#endif
