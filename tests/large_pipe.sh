#!/bin/sh
# 10 GB passes through `arrowipc convert` in 64 MB of address space.
set -eu
"$EXAMPLES/shards" write part.arrow 0 1000
"$ARROWIPC" convert part.arrow part.arrows --codec none --batch-rows 500000
# shellcheck disable=SC3045 # every shell in use has ulimit -v
size=$(for _ in $(seq 125); do cat part.arrows; done |
    (ulimit -v 65536 && "$ARROWIPC" convert - - --codec none --threads 1) | wc -c)
# A conversion that stopped early would be short of at least one 4 MB batch.
test "$size" -gt 10000000000
echo "1 passed, 0 failed"
