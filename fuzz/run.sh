#!/bin/sh
# run.sh PROGRAM [SECONDS]: runs one fuzz target on its seeds, in the folder PROGRAM.work. Without
# SECONDS it tries a fixed number of inputs from a fixed random seed, and forgets them.
set -eu
program=$1 seconds=${2:-} name=${1##*/}

case $name in
lz4_decode) kinds=lz4 ;;
zstd_decode) kinds=zstd ;;
encode) kinds=content ;;
pushes | recovery) kinds="stream file" ;;
structs) kinds=stream ;;
schema_text) kinds="schema_text stream" ;;
*) kinds=$name ;;
esac
set --
for kind in $kinds; do set -- "$@" "../seeds/$kind"; done

mkdir -p "$program.work/corpus"
cd "$program.work"
if [ "$seconds" ]; then
    set -- -max_total_time="$seconds" -timeout="${FUZZ_TIMEOUT:-20}" corpus "$@"
else
    rm -rf brief && mkdir brief
    set -- -seed=1 -runs=2500 -reload=0 -use_cmp=0 brief "$@"
fi
# An input of a few KB that takes a large allocation is a finding too.
if "$program" -max_len=8192 -malloc_limit_mb=128 -print_final_stats=1 "$@" >log 2>&1; then
    echo "ok   $name ($(sed -n 's/^stat::number_of_executed_units: *//p' log) inputs)"
else
    grep -v '^#[0-9]*	' log
    echo "FAIL $name, whose input is kept in $program.work"
    exit 1
fi
