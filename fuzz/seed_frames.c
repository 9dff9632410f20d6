/* Seeds for the codec targets: small frames of every shape, and their contents. */
#include "../tests/frame_builder.h"
#include "seeds.h"

int main(void) {
    static sample made;
    for (uint64_t seed = 0; seed < 200; seed++) {
        size_t size = (size_t)16 << seed % 8;
        build_lz4(&made, seed, size, seed % 5 == 0);
        save_seed("lz4", 0, made.frame.data, made.frame.size);
        build_zstd(&made, seed, size, seed % 5 == 0);
        save_seed("zstd", 0, made.frame.data, made.frame.size);
        save_seed("content", 3, made.content.data, made.content.size);
    }
    return 0;
}
