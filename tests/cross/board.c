/* All that a program needs to start on QEMU's mps2-an386, a Cortex-M4: a vector table at address 0.
 * newlib does the rest, and reaches the host's files by semihosting. */
#include <stdlib.h>

void _start(void);

static void fault(void) { _Exit(99); }

const struct {
    unsigned long stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors __attribute__((section(".vectors"))) = {0x20010000, _start, fault, fault};
