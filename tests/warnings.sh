#!/bin/sh
# warnings.sh COMPILER: the header must compile without a warning under its users' strictest
# flags: in each language, with each switch, and at the optimisation levels that add diagnostics.
set -u
compiler=$1
root=$(dirname "$0")/..
status=0
program='#include "arrow_ipc.h"'

check() {
    # shellcheck disable=SC2086 # the arguments are lists of flags
    echo "$program" | "$compiler" -I"$root" -Wall -Wextra -Wpedantic -Wconversion \
        -Wshadow -Wcast-align -Wvla -Wundef -Werror $1 $2 -S - -o /dev/null && return
    echo "FAIL $compiler $1 $2"
    status=1
}

c='-x c -Wstrict-prototypes -Wmissing-prototypes -std'
cxx='-x c++ -std'
body=-DARROW_IPC_IMPLEMENTATION
bare="$body -DARROW_IPC_NO_STDIO -DARROW_IPC_NO_MALLOC -DARROW_IPC_NO_LZ4 -DARROW_IPC_NO_ZSTD
      -DARROW_IPC_NO_SIMD -DARROW_IPC_NO_DICTIONARIES -DARROW_IPC_NO_EXTRA_LAYOUTS
      -DARROW_IPC_NO_MESSAGES"

for language in "$c=c99" "$c=c11" "$c=c2x" "$cxx=c++11" "$cxx=c++2a"; do
    check "$language" ""
    check "$language" "$body -DARROW_IPC_THREADS"
done

# Old compilers do not know C++23.
if "$compiler" -x c++ -std=c++23 -E - </dev/null >/dev/null 2>&1; then
    check "$cxx=c++23" "$body -DARROW_IPC_THREADS"
fi

for language in "$c=c99" "$cxx=c++11"; do
    for switch in STATIC NO_STDIO NO_MALLOC NO_LZ4 NO_ZSTD NO_SIMD NO_DICTIONARIES NO_EXTRA_LAYOUTS \
        NO_MESSAGES; do
        check "$language" "$body -DARROW_IPC_$switch"
    done
    check "$language" "$bare"
done

# Only GCC's warnings depend on the optimiser.
case ${compiler##*/} in *gcc*)
    check "$c=c99 -O2" "$body -DARROW_IPC_THREADS"
    check "$cxx=c++11 -O3" "$body"
    check "$c=c2x -Og" "$body -DARROW_IPC_THREADS"
    check "$c=c99 -Os" "$bare"
    check "$c=c99 -O2" "$bare"
    ;;
esac

# The implementation takes only some of the intrinsics, which must not cost its user the rest.
program='#include "arrow_ipc.h"
#ifdef __x86_64__
#include <immintrin.h>
__attribute__((target("avx512f"))) static inline __m512i zero(void) { return _mm512_setzero_si512(); }
__m512i (*user_code)(void) = zero;
#endif'
check "$c=c99" "$body"
check "$cxx=c++11" "$body"
exit $status
