/* The file format, from every kind of source. */
#include "table_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return check_table(data, size, true);
}
