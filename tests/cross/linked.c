/* The whole implementation in a program, so that the linker looks for every symbol it uses. */
#define ARROW_IPC_IMPLEMENTATION
#define ARROW_IPC_THREADS
#include "arrow_ipc.h"

int main(void) { return 0; }
