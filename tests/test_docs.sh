#!/bin/sh
# Runs what the manual shows, so that it stays true.
#
# A transcript is a line "$ command" and the lines after it, which must be its whole output; a
# line "..." stands for the rest of it. Transcripts are found in an example's opening comment,
# where the examples are on PATH, and in a page's `console` blocks. A page's `c` blocks that open
# with "/* NAME.c" are saved under that name, beside the header. arrowipc is always on PATH.
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$EXAMPLES:$(dirname "$ARROWIPC"):$PATH
passed=0 failed=0

# Splits the transcripts on standard input into .steps/N.command and .steps/N.expected.
split_steps() {
    mkdir .steps
    awk '/^\$ / { close(step ".expected"); step = sprintf(".steps/%03d", ++count)
                  print substr($0, 3) > (step ".command"); close(step ".command")
                  printf "" > (step ".expected"); next }
         step { print > (step ".expected") }'
}

prints_as_shown() {
    sh "$1.command" >"$1.output" 2>&1
    cut=$(sed -n '/^\.\.\.$/{=;q;}' "$1.expected")
    sed "${cut:+$cut,\$d}" "$1.expected" >"$1.wanted"
    sed "s/[[:space:]]*\$//;${cut:+$cut,\$d}" "$1.output" | diff "$1.wanted" -
}

run_steps() {
    for command in .steps/*.command; do
        [ -f "$command" ] || continue
        if prints_as_shown "${command%.command}"; then
            passed=$((passed + 1))
        else
            failed=$((failed + 1))
            echo "FAIL $1: $(cat "$command")"
        fi
    done
}

example_transcripts() {
    awk '{ last = sub(/ *\*\/$/, ""); sub(/^.\*/, "") }
         /^ *\$ / { indent = index($0, "$") }
         /^ *$/ { indent = 0 }
         indent { print substr($0, indent) }
         last { exit }' "$1"
}

page_transcripts() {
    awk '/^```/ { block = block ? "" : $0; file = ""; first = NR + 1; next }
         block == "```c" && NR == first && match($0, /^\/\* [a-z_]+\.c/) {
             file = substr($0, 4, RLENGTH - 3) }
         file { print > file }
         block == "```console"' "$1"
}

# A program that no transcript runs would go untested.
require_transcript() {
    grep -qs "$(basename "$1" .c)" .steps/*.command && return
    failed=$((failed + 1))
    echo "FAIL $2: no transcript uses $(basename "$1")"
}

scratch=$PWD
enter() { mkdir "$scratch/$1" && cd "$scratch/$1" || exit 1; }

for example in "$root"/docs/examples/*.c; do
    [ -f "$example" ] || continue
    enter "${example##*/}"
    example_transcripts "$example" | split_steps
    require_transcript "$example" docs/examples
    run_steps "${example##*/}"
done

for page in "$root/README.md" "$root"/docs/*.md; do
    [ -f "$page" ] || continue
    enter "${page##*/}"
    ln -s "$root/arrow_ipc.h" .
    page_transcripts "$page" | split_steps
    for program in *.c; do
        [ ! -f "$program" ] || require_transcript "$program" "${page##*/}"
    done
    run_steps "${page##*/}"
done

echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
