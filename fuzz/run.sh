#!/bin/sh
# run.sh PROGRAM SECONDS: runs one fuzz target on its seeds, in the folder PROGRAM.work.
set -eu
program=$1 seconds=$2 name=${1##*/}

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
# An input of a few KB that takes a large allocation or many seconds is a finding too.
if "$program" -max_total_time="$seconds" -max_len=8192 -malloc_limit_mb=128 \
    -timeout="${FUZZ_TIMEOUT:-20}" -print_final_stats=1 corpus "$@" >log 2>&1; then
    echo "ok   $name ($(sed -n 's/^stat::number_of_executed_units: *//p' log) inputs)"
else
    grep -v '^#[0-9]*	' log
    echo "FAIL $name, whose input is kept in $program.work"
    exit 1
fi
