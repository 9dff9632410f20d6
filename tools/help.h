/* The help pages, made from the tables of commands and options. */
#ifndef HELP_H
#define HELP_H

#include "options.h"

void print_overview(const command *commands, int count);
void print_help(const command *chosen);

#endif
