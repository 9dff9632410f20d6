/* Seeds for the tensor target: one or two small tensors, of every type and layout. */
#include "../tests/random_tensor.h"
#include "seeds.h"

int main(void) {
    static random_tensor made;
    const arrow_ipc_write_options options = {.format = ARROW_IPC_FORMAT_TENSORS};
    arrow_ipc_memory output = {0};
    for (uint64_t seed = 0; seed < 200; seed++) {
        arrow_ipc_writer *writer = arrow_ipc_writer_to_memory(&output, NULL, &options, NULL);
        make_tensor(&made, seed);
        arrow_ipc_write_tensor(writer, &made.tensor);
        if (seed % 7 == 0) arrow_ipc_write_tensor(writer, &made.tensor);
        if (arrow_ipc_writer_close(writer, NULL)) return 1;
        save_seed("tensors", SETTINGS, output.data, output.size);
    }
    free(output.data);
    return 0;
}
