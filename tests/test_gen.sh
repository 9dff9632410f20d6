#!/bin/sh
# What `arrowipc gen` prints compiles without a warning: as C, and as C++ where cc can do that.
# interop/test_rows.py runs generated bindings on data.
root=$(cd "$(dirname "$0")/.." && pwd)
passed=0 failed=0

check() {
    if "$@"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $*"
    fi
}

compiles() {
    ${CC:-cc} "$@" -Wall -Wextra -Wpedantic -Wconversion -Werror -fsyntax-only -I"$root" use.c
}

refused() { ! "$@" 2>/dev/null; }

# generates SCHEMA: leaves the code in row.h and the notes in `notes`.
generates() {
    "$ARROWIPC" gen "$1" >row.h 2>notes
    check [ $? = 0 ]
    for standard in $standards; do check compiles -x "${standard%:*}" -std="${standard#*:}"; done
}

echo 'int main(void) { return 0; }' >use.c
standards="c:c99 c:gnu2x"
compiles -x c++ 2>/dev/null && standards="$standards c++:c++11 c++:gnu++2b"
cat >use.c <<'END'
#include <errno.h>
#include <sys/stat.h>
#include "row.h"
int main(void) { return row_binding.size != sizeof(struct row); }
END

types='bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
decimal32(9,-2) decimal64(18,2) decimal128(38,2) decimal256(76,0) date32 date64 time32(s) time32(ms)
time64(us) time64(ns) timestamp(s) timestamp(ns,"\"*/??/") duration(ms) interval_months
interval_day_time interval_month_day_nano utf8 large_utf8 utf8_view binary large_binary binary_view
fixed_binary(0) fixed_binary(3) fixed_binary(2000000000) dictionary<utf8> run_end<int16,float32>
struct<a:int8,b:list<utf8>> struct<a:fixed_list<struct<b:fixed_list<int64>(500)>>(500)>'
set -f
schema='m: map<utf8, int8>, none: fixed_list<int8>(0)' n=0
for type in $types; do
    n=$((n + 1))
    schema="$schema, a$n: $type, b$n: $type not null, c$n: list<$type>, d$n: list_view<$type> not null,
        e$n: fixed_list<$type>(2), f$n: fixed_list<$type>(2) not null"
done
generates "$schema"
check [ ! -s notes ]

schema='a: struct<b_c: struct<x: int8>, b: struct<c: struct<x: int8>>>, list: list<int8>'
long=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
for name in '' _ __ 1st x X x_2 has_x 'x\n' list_count int int_ class NULL errno linux stdin size_t \
    int8_t st_mtime row row_a row_members arrow_ipc_bytes ARROW_IPC_H '*/' '/*' '??/' "\\\\" '\"' é è \
    '\x1b[2J' %s%n "${long}1" "${long}2"; do
    schema="$schema, \"$name\": int8"
done
generates "$schema, last: utf8"
check [ ! -s notes ]
check [ -z "$(LC_ALL=C tr -d '\n -~' <row.h)" ]

generates 'ok: int8, "*/\x1b": dense_union<a: int8>, n: null, ll: list<list<int8>>, t: int8, t: utf8,
    "a\x00b": int8, s: struct<u: null>'
cat >expected <<'END'
column "\052/\033" has no C form: it holds a union
column "n" has no C form: it holds only nulls
column "ll" has no C form: it is a list of lists
column "t" has no C form: another column has the same name
column "t" has no C form: another column has the same name
column "a\000b" has no C form: its name has a NUL
column "s.u" has no C form: it holds only nulls
column "s" has no C form: none of its members has one
END
check diff expected notes
check [ "$(grep -c '^/\* column .* has no C form: .* \*/$' row.h)" = 8 ]
check refused "$ARROWIPC" gen 'n: null' >/dev/null

# The macros check sizes, and that arrays are no pointers: each change spoils a good table.
generates 'x: int32, y: fixed_list<float32>(2) not null, z: fixed_binary(8)'
cp row.h good.h
for change in 's/INT32/INT64/' 's/FLOAT32/FLOAT64/' 's/bool has_x/int has_x/' 's/INT32/UTF8/' \
    's/y\[2]/*y/' 's/z\[8]/*z/' 's/z\[8]/*z/;s/FIXED_BINARY/CHARS/'; do
    sed "$change" good.h >row.h
    check refused compiles -x c -w
done

echo "$passed passed, $failed failed"
[ $failed = 0 ]
