#!/bin/sh
# size.sh FOLDER [held]: prints what `make size` built and measured there, and fails above a target.
# With "held", a row whose target is not reached yet fails only if it has grown past its ceiling.
set -eu
cd "$1"
missed=0 held=${2:-}

flash() { arm-none-eabi-size "$1" | awk 'NR == 2 { print $1 + $2 }'; }

# row LABEL WITHOUT_MESSAGES WITH_MESSAGES [TARGET [CEILING]]
row() {
    verdict=${4:-}
    if [ "$2" -gt "${4:-$2}" ]; then
        verdict="$4, MISSED"
        [ -n "$held" ] && [ "$2" -le "${5:-0}" ] || missed=1
    fi
    printf '%-46s %11s %9s   %s\n' "$1" "$2" "$3" "$verdict"
}

# flash_row LABEL CODECS JOB [TARGET [CEILING]]
flash_row() {
    empty=$(flash empty)
    row "flash: $1" $(($(flash "$2-terse/$3") - empty)) $(($(flash "$2-wordy/$3") - empty)) \
        "${4:-}" "${5:-}"
}

# stack_row LABEL NAME [TARGET]
stack_row() {
    row "stack: $1" "$(sed -n "s/^$2 //p" ./*-terse/stack.txt)" \
        "$(sed -n "s/^$2 //p" ./*-wordy/stack.txt)" "${3:-}"
}

echo "Cortex-M4 at -Os, in bytes, with $(arm-none-eabi-gcc --version | head -n 1)"
printf '%-46s %11s %9s   %s\n' "" "no messages" messages target
flash_row "reader" plain read_job 16384 26000
flash_row "writer" plain write_job 12288 22000
flash_row "reader of pushed struct rows" plain receive_job
flash_row "writer of struct rows" plain send_job
flash_row "reader with both decoders" codecs read_job 32768
flash_row "writer with both encoders" codecs write_job
flash_row "lean reader" lean-plain read_job 16384
flash_row "lean writer" lean-plain write_job 12288
flash_row "lean reader of pushed struct rows" lean-plain receive_job
flash_row "lean writer of struct rows" lean-plain send_job
flash_row "lean reader with both decoders" lean-codecs read_job
for job in read write; do
    stack_row "$job a flat table" ${job}_flat 1024
    stack_row "$job it with a dictionary" ${job}_dictionary
    stack_row "$job it with LZ4" ${job}_lz4
    stack_row "$job it with Zstd" ${job}_zstd
    stack_row "$job, for each level of nesting" ${job}_level
done
exit $missed
