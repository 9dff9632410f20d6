#!/bin/sh
# The tool on a big-endian processor and on Windows must print and write what it does here.
root=$(cd "$(dirname "$0")/../.." && pwd)
passed=0 failed=0

s390x() { qemu-s390x "$CROSS/tool-s390x/arrowipc" "$@"; }

# wine.out has the output with its own line ends.
windows() {
    sh "$root/tests/cross/wine.sh" "$CROSS/tool-mingw/arrowipc" "$@" >/dev/null && cat wine.out
}

# agrees FILE ARGUMENT...: each build leaves the same bytes in FILE. `printed` is its standard output,
# and $input its standard input.
agrees() {
    result=$1
    shift
    "$ARROWIPC" "$@" <"$input" >printed && mv "$result" expected || exit
    for build in s390x windows; do
        if "$build" "$@" <"$input" >printed && cmp expected "$result"; then
            passed=$((passed + 1))
        else
            failed=$((failed + 1))
            echo "FAIL $build $*"
        fi
        rm -f "$result"
    done
}

cc -I"$root" "$root/tests/tool_samples.c" -o samples -lm && ./samples || exit
for input in trips.arrow random_1.arrows random_2.arrows random_3.arrows; do
    agrees printed cat "$input" --format jsonl
    agrees printed convert - -
    agrees é.arrow convert "$input" é.arrow --codec zstd
done
head -c "$(($(wc -c <trips.arrow) - 20))" trips.arrow >cut.arrow
agrees whole.arrow repair cut.arrow whole.arrow --codec lz4

echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
