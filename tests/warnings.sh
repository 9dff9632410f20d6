#!/bin/sh
# warnings.sh COMPILER: the header must compile without a warning under its users' strictest
# flags: in each language, with each switch, and at the optimisation levels that add diagnostics.
set -u
compiler=$1
root=$(dirname "$0")/..
status=0

check() {
    # shellcheck disable=SC2086 # the arguments are lists of flags
    echo '#include "arrow_ipc.h"' | "$compiler" -I"$root" -Wall -Wextra -Wpedantic -Wconversion \
        -Wshadow -Wcast-align -Wvla -Wundef -Werror $1 $2 -S - -o /dev/null && return
    echo "FAIL $compiler $1 $2"
    status=1
}

c='-x c -Wstrict-prototypes -Wmissing-prototypes -std'
cxx='-x c++ -std'
body=-DARROW_IPC_IMPLEMENTATION
bare="$body -DARROW_IPC_NO_STDIO -DARROW_IPC_NO_MALLOC -DARROW_IPC_NO_LZ4 -DARROW_IPC_NO_ZSTD
      -DARROW_IPC_NO_SIMD -DARROW_IPC_NO_MESSAGES"

for language in "$c=c99" "$c=c11" "$cxx=c++11" "$cxx=c++2a"; do
    check "$language" ""
    check "$language" "$body -DARROW_IPC_THREADS"
done

for language in "$c=c99" "$cxx=c++11"; do
    for switch in STATIC NO_STDIO NO_MALLOC NO_LZ4 NO_ZSTD NO_SIMD NO_MESSAGES; do
        check "$language" "$body -DARROW_IPC_$switch"
    done
    check "$language" "$bare"
done

# Only GCC's warnings depend on the optimiser.
case ${compiler##*/} in *gcc*)
    check "$c=c99 -O2" "$body -DARROW_IPC_THREADS"
    check "$cxx=c++11 -O3" "$body"
    check "$c=c99 -Os" "$bare"
    ;;
esac
exit $status
