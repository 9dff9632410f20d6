#!/bin/sh
# The arrowipc command, as a user runs it. What needs a terminal is in interop/test_tool.py.
root=$(cd "$(dirname "$0")/.." && pwd)
passed=0 failed=0

tool() { "$ARROWIPC" "$@"; }

check() {
    name=$1
    shift
    if "$@"; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $name"
    fi
}

# prints ARGUMENT... <<EXPECTED
prints() {
    cat >expected
    tool "$@" >actual </dev/null
    check "status of $*" [ $? = 0 ]
    check "output of $*" diff expected actual
}

# ends STATUS PATTERN ARGUMENT...: the pattern is in standard error; standard output is in `actual`.
ends() {
    status=$1 pattern=$2
    shift 2
    tool "$@" >actual 2>errors </dev/null
    check "status of $*" [ $? = "$status" ]
    check "message of $*: $(cat errors)" grep -q -e "$pattern" errors
}

shows() { check "\"$1\" in: $(cat actual)" grep -q -e "$1" actual; }
rows() { tool cat --format jsonl "$@"; }
same_rows() { rows "$1" >first && rows "$2" >second && cmp first second; }
first_bytes() { dd if="$2" bs="$1" count=1 2>/dev/null; }
offset_of() { tool inspect "$1" | awk -v part="$2" 'index($0, part) { print $1; exit }'; }
crlf() { awk '{ gsub(/<LF>/, "\n"); gsub(/<TAB>/, "\t"); printf "%s\r\n", $0 }'; }

# damaged FILE OFFSET: a copy with the byte there set to 0x7f
damaged() {
    cp "$1" damaged
    printf '\177' | dd of=damaged bs=1 seek="$2" conv=notrunc 2>/dev/null
}

# The high byte of the length of the last name "fare".
name_length_at() {
    od -An -v -tx1 "$1" | tr -d ' \n' |
        awk 'match($0, /^.*0400000066617265/) { print RLENGTH / 2 - 5 }'
}

marked() { awk -v part="$1" 'last ~ part && /damage:/ { n++ } { last = $0 } END { exit !n }' actual; }

test_usage() {
    ends 2 '^Commands'
    ends 2 'did you mean "validate"' vaildate trips.arrow
    ends 2 'try: arrowipc cat trips.arrow' trips.arrow
    ends 2 'did you mean "--columns"' cat trips.arrow --colums id
    ends 2 'cat has no option --codec' cat trips.arrow --codec lz4
    ends 2 'table|jsonl|csv, not "xml"' cat trips.arrow --format xml
    ends 2 'whole number from 0 up' cat trips.arrow --limit -1
    ends 2 'whole number from 0 up' cat trips.arrow --limit 1x
    ends 2 'at most' cat trips.arrow --limit 99999999999999999999
    ends 2 'needs a value' cat trips.arrow --limit
    ends 2 'takes no value' validate trips.arrow --strict=no
    ends 2 'needs IN OUT' convert trips.arrow
    ends 2 'one too many' schema trips.arrow trips.arrows
    ends 2 'need --codec' convert trips.arrow out --level compact
    ends 2 'needs --column' inspect trips.arrow --slot 0
    tool --version >actual
    shows '^arrowipc [0-9]*\.[0-9]*\.[0-9]*$'
}

test_help_matches_the_manual() {
    sed 's/\\-/-/g' "$root/tools/arrowipc.1" >man_page
    for command in cat schema validate convert inspect repair gen; do
        tool "$command" --help >actual
        shows "^  .*arrowipc $command [^[]"
        check "help of $command fits 80 columns" awk 'length > 80 { exit 1 }' actual
        awk '/^  --/ { print $1 }' actual >options
        while read -r option; do
            check "$option is in the man page" grep -q -e "$option" man_page
            check "$option is in the manual" grep -q -e "$option" "$root/docs/tool.md"
        done <options
    done
}

test_json_lines() {
    prints cat --format=jsonl trips.arrow <<'END'
{"id":8,"city":"Oslo","fare":"12.50","tags":["a","b\"c"],"kind":"cab"}
{"id":9,"city":"東京","fare":"6.25","tags":[],"kind":"van"}
{"id":10,"city":"","fare":"0.00","tags":null,"kind":"cab"}
{"id":11,"city":null,"fare":"-6.25","tags":["a"],"kind":"van"}
{"id":12,"city":"null","fare":"-12.50","tags":[],"kind":"cab"}
END
    rows trips.arrow trips.arrows --columns kind,id --limit 6 | tail -n 2 >actual
    printf '%s\n' '{"kind":"cab","id":12}' '{"kind":"cab","id":8}' >expected
    check "a limit counts over all inputs" diff expected actual
    rows controls.arrow --columns "$(printf 'a\033[2J\\,b')" --limit 1 >actual
    shows '^{"a\\u001b\[2J,b":"\\u001b]0;title\\u0007"}$'
    awk 'BEGIN { for (i = 0; i < 100000; i++) printf "{\"n\":%.0f}\n", i * i }' >wanted
    prints cat numbers.arrows --format jsonl <wanted # several buffers of output
    cp trips.arrow ./-x
    check "-- ends the options" [ "$(rows -- -x | wc -l)" -eq 5 ]
    ends 1 'did you mean "city"' cat trips.arrow --columns id,cty
    ends 1 'there are: id, city, fare, tags, kind' cat trips.arrow --columns zzz
    ends 1 'missing.arrow' cat missing.arrow
    cat trips.arrows numbers.arrows >joined
    ends 1 'another schema; --first-stream stops' cat joined
    check "--first-stream stops at the marker" [ "$(rows joined --first-stream | wc -l)" -eq 5 ]
    ends 1 'not Arrow IPC' cat "$root/LICENSE"
}

test_csv() {
    crlf >wanted <<'END'
id,city,fare,tags,kind
8,Oslo,12.50,"[""a"",""b\""c""]",cab
9,東京,6.25,"[]",van
10,"",0.00,,cab
11,,-6.25,"[""a""]",van
12,null,-12.50,"[]",cab
END
    prints cat trips.arrow --format csv <wanted
    crlf >wanted <<'END'
"'=name"
"'=1+1"
"'+1"
"'-1"
"'@A1"
"' =A1"
"'<TAB>x"
a=b
"a,b"
"x;=1"
"'＝1"
"say ""hi"""
"a<LF>b"
END
    prints cat formulas.arrow --format csv <wanted
    printf '=name\r\n=1+1\r\n' >wanted
    prints cat formulas.arrow --format csv --no-guard --limit 1 <wanted
    check "one header" [ "$(tool cat trips.arrow trips.arrows --format csv | grep -c city)" = 1 ]
    ends 1 'column names differ' cat trips.arrow long.arrow --format csv
}

# every_length BEFORE AFTER: a line for each run of 0 to 300 x
every_length() {
    before=$1 after=$2 awk 'BEGIN {
        for (i = 0; i <= 300; i++) { print ENVIRON["before"] x ENVIRON["after"]; x = x "x" } }'
}

test_text_lengths() {
    { every_length '{"t":"' '"}' && every_length '{"t":"' '\""}'; } >lines
    prints cat lengths.arrows --format jsonl <lines
    { echo t && every_length '' '' | sed '1s/^/""/' && every_length '"' '"""'; } | crlf >lines
    prints cat lengths.arrows --format csv <lines
}

test_table() {
    prints cat trips.arrow <<'END'
   id  city               fare  tags          kind
int32  utf8    decimal64(6, 2)  list<utf8>    dictionary<utf8>(int8)
─────  ──────  ───────────────  ────────────  ──────────────────────
    8  Oslo              12.50  ["a","b\"c"]  cab
    9  東京               6.25  []            van
   10  ""                 0.00  null          cab
   11  null              -6.25  ["a"]         van
   12  "null"           -12.50  []            cab
END
    tool cat trips.arrow --width 55 >actual
    shows '^+ 1 more column .*: kind$'
    prints cat long.arrow --width 21 <<'END'
text
utf8
─────────────────────
一二三四五六七八九十…
short
END
    tool cat controls.arrow >actual
    shows '^a\\u001b\[2J,b$'
    shows '^"\\u009b\\u007f"$'
    shows '^" x"$'
    printf 'text\nutf8\n────\n' >wanted
    prints cat none.arrow <wanted
    tool cat numbers.arrows | tail -n 1 >actual
    shows '^9999800001$'
}

test_pipes() {
    for input in trips.arrow trips.arrows; do
        first_bytes 100000 $input | tool convert - - --codec lz4 >piped
        check "$input through a pipe" same_rows $input piped
    done
    { rows numbers.arrows 2>errors; echo $? >status; } | head -n 1 >actual
    check "a closed pipe is no error" [ "$(cat errors status)" = 0 ]
    first_bytes "$(($(offset_of trips.arrows 'batch 1') + 20))" trips.arrows >cut.arrows
    check "a limit reads no further" [ "$(rows cut.arrows --limit 3 2>&1 | wc -l)" -eq 3 ]
    ends 1 'arrowipc repair' cat cut.arrows --format jsonl
    check "rows before the damage are printed" [ "$(wc -l <actual)" -eq 3 ]
    if [ -w /dev/full ]; then
        tool cat trips.arrow >/dev/full 2>errors
        check "a full disk is an error" [ $? = 1 ]
        ends 1 '/dev/full' convert trips.arrow /dev/full
    fi
}

test_schema_and_validate() {
    prints schema trips.arrow <<'END'
id: int32 not null
city: utf8
fare: decimal64(6, 2)
tags: list<utf8>
kind: dictionary<utf8>(int8)
metadata {"source": "meter"}
END
    ends 1 'missing.arrow' validate missing.arrow trips.arrow numbers.arrows --strict
    shows '^trips.arrow: ok, 5 rows in 2 batches$'
    shows '^numbers.arrows: ok, 100,000 rows in 100 batches$'
    ends 1 '^--max-fields raises' validate trips.arrow --max-fields 2
    ends 1 '^--max-depth raises' validate deep.arrow --max-depth 1
    ends 1 '^--max-metadata raises' validate trips.arrow --max-metadata 100
    tool convert numbers.arrows packed.arrows --codec zstd
    ends 1 '^--max-decompressed raises' validate packed.arrows --max-decompressed 1K
}

test_convert() {
    tool convert numbers.arrows one.arrow --codec zstd --batch-rows 70000 --threads 1
    tool convert numbers.arrows two.arrow --codec zstd --batch-rows 70000 --threads 3
    check "threads change no byte" cmp one.arrow two.arrow
    tool convert two.arrow late.arrow --codec zstd
    check "nor do threads that start late" cmp one.arrow late.arrow
    tool inspect one.arrow >actual
    shows '^file, .* zstd, 1 column, 100,000 rows in 2 batches$'
    shows 'batch 1, 30,000 rows'
    tool convert one.arrow one.arrow --codec lz4 --level compact --checksums --format stream
    check "OUT may be IN" same_rows numbers.arrows one.arrow
    tool inspect one.arrow >actual
    shows '^stream, .* lz4'
    tool convert trips.arrow joined.arrow --batch-rows 4 --columns kind,id
    check "columns are chosen" [ "$(rows joined.arrow)" = "$(rows trips.arrow --columns kind,id)" ]
    tool inspect joined.arrow --batch 1 >actual
    shows 'shift = night'
    tool convert numbers.arrows large.arrows --batch-rows 70000
    tool convert numbers.arrows - --batch-rows 70000 >piped
    check "large writes to a new file are those to a pipe" cmp large.arrows piped
    tool convert numbers.arrows gathered.arrows
    check "small batches that are written together" cmp numbers.arrows gathered.arrows
    cp trips.arrow kept.arrow
    (ulimit -f 8 && tool convert lengths.arrows kept.arrow --batch-rows 9 2>errors)
    check "the last write may fail: $(cat errors)" grep -q 'cannot write' errors
    ends 1 'truncated' convert cut.arrows kept.arrow
    check "a failed copy leaves OUT as it was" cmp trips.arrow kept.arrow
    mkdir empty
    ends 1 'truncated' convert cut.arrows empty/new.arrow --batch-rows 2
    check "a failed copy leaves nothing" rmdir empty
    ends 1 'truncated' convert cut.arrows -
    mv actual partial
    ends 1 'truncated' validate partial
    ends 1 'nowhere' convert trips.arrow nowhere/out.arrow
}

test_repair() {
    ends 0 'kept 3 rows in 1 batch, dropped 20 bytes' repair cut.arrows saved.arrow
    check "the whole batches are kept" [ "$(rows saved.arrow)" = "$(rows trips.arrow --limit 3)" ]
    first_bytes "$(offset_of trips.arrow 'end marker')" trips.arrow >open.arrow
    ends 1 'closed; .arrowipc repair' validate open.arrow
    ends 0 'kept 5 rows in 2 batches' repair open.arrow open.arrow
    check "a file that was never closed comes back" same_rows trips.arrow open.arrow
    ends 1 'would lose 20 bytes' repair cut.arrows cut.arrows
    { cat trips.arrows && echo 'some other bytes'; } >trailing.arrows
    ends 0 '17 bytes after the end marker' validate trailing.arrows
    ends 1 'would lose 17 bytes' convert trailing.arrows trailing.arrows
}

test_inspect() {
    tool inspect trips.arrow >actual
    for part in ' magic$' ' schema$' 'dictionary 0, 2 values' 'batch 1, 2 rows, block 1$' \
        'end marker$' 'footer, 3 blocks$' '^city  *utf8  *5  *1 '; do shows "$part"; done
    tool inspect numbers.arrows >actual
    shows '80 more; --all lists them'
    check "--all lists all" [ "$(tool inspect numbers.arrows --all | grep -c ' batch ')" = 100 ]
    tool inspect trips.arrow --column city >actual
    shows '^  offsets .* 0 4 10 10$'
    shows '^  data .* Oslo東京$'
    prints inspect trips.arrow --batch 1 --column city --slot 0 <<'END'
city: utf8, slot 0
  validity  bit 0 of byte 0 (0x02) is 0: null
  value     null
END
    prints inspect trips.arrow --column city --slot 2 <<'END'
city: utf8, slot 2
  validity  not needed: the array has no nulls
  offsets   [2] = 10, [3] = 10
  data      0 bytes at 10
  value     ""
END
    prints inspect trips.arrow --column tags --slot 1 <<'END'
tags: list<utf8>, slot 1
  validity  bit 1 of byte 0 (0x03) is 1: valid
  offsets   [1] = 2, [2] = 2
  child     0 slots
  value     []
END
    tool inspect trips.arrow --column kind --slot 1 >actual
    shows '^  indices  *\[1\] = 1$'
    shows '^  *76 61 6e$'
    ends 1 'no slot 3; batch 0 has 3 rows' inspect trips.arrow --column id --slot 3
    ends 1 'no batch 2' inspect trips.arrow --batch 2
}

test_inspect_damage() {
    ends 1 "damage starts at byte $(offset_of trips.arrows 'batch 1')" inspect cut.arrows
    shows 'batch 0, 3 rows'
    shows 'damage: .*truncated.*; .arrowipc repair'
    dd if=cut.arrows 2>/dev/null | tool inspect - >actual 2>/dev/null
    shows '^stream, at least '
    damaged trips.arrow "$(tool inspect trips.arrow --column city | awk '$1 == "offsets" { print $2 + 4 }')"
    ends 1 "damage starts at byte $(offset_of trips.arrow 'batch 0')" inspect damaged
    shows 'damage: batch 0, column "city"'
    shows 'batch 1, 2 rows'
    ends 1 'column "city"' inspect damaged --batch 0
    shows '^  values .* 12.50 6.25 0.00$'
    ends 1 'column "city"' cat damaged
    check "other columns can be read" [ "$(rows damaged --columns id | wc -l)" -eq 5 ]
    damaged trips.arrow "$(($(wc -c <trips.arrow) - 7))"
    ends 1 "damage starts at byte $(offset_of trips.arrow footer)" inspect damaged
    shows 'damage: .*footer'
    at=$(offset_of trips.arrow dictionary) worst=0 step=4
    while [ $((step += 4)) -lt 200 ]; do
        damaged trips.arrow $((at + step))
        tool inspect damaged >actual 2>&1
        [ $? -le 1 ] || worst=$step
    done
    check "inspect survives a damaged dictionary" [ "$worst" = 0 ]
    # A long footer's blocks are checked late. This overwrites one in the middle.
    tool convert numbers.arrows many.arrow --batch-rows 50
    first_bytes $(($(wc -c <many.arrow) - 24000)) many.arrow >damaged
    printf '\177\177\177\177%.0s' 1 2 3 4 5 6 >>damaged
    tail -c 23976 many.arrow >>damaged
    ends 1 "damage starts at byte $(offset_of many.arrow footer)" inspect damaged
    shows 'damage: footer block'
}

# Standard input, as a file and as a pipe, gives what the path gave in `actual`, but for the name.
same_from_input() {
    sed 1d actual >expected
    tool inspect - <"$1" 2>/dev/null | sed 1d >redirected
    dd if="$1" 2>/dev/null | tool inspect - 2>/dev/null | sed 1d >piped
    diff expected redirected && diff expected piped
}

test_inspect_without_schema() {
    damaged trips.arrows 11 # the root of the schema's message, so that it cannot even be framed
    ends 1 'damage starts at byte 0' inspect damaged
    for part in '^stream, .* no readable schema, 5 rows in 2 batches$' '^  *0 .* unreadable$' \
        'dictionary 0, 2 values' "^ *$(offset_of trips.arrows 'batch 1') .* batch 1, 2 rows$" \
        'end marker$'; do shows "$part"; done
    check "standard input without a first message" same_from_input damaged
    damaged trips.arrows "$(name_length_at trips.arrows)"
    ends 1 'damage starts at byte 0' inspect damaged
    check "the schema is marked" marked ' schema$'
    shows 'batch 1, 2 rows$'
    check "standard input with a damaged schema" same_from_input damaged
    damaged trips.arrow "$(name_length_at trips.arrow)"
    ends 1 "damage starts at byte $(offset_of trips.arrow footer)" inspect damaged
    check "the footer is marked" marked 'footer, 3 blocks$'
    check "standard input with a damaged footer" same_from_input damaged
    for part in ' magic$' ' schema$' 'batch 1, 2 rows, block 1$'; do shows "$part"; done
    for size in 6 8 100; do
        first_bytes $size trips.arrow >damaged
        ends 1 'damage starts at byte [68]$' inspect damaged
        shows ' magic$'
    done
    ends 1 '^--max-fields raises' inspect trips.arrow --max-fields 2
    ends 1 'not Arrow IPC' inspect "$root/LICENSE"
    check "other formats have no parts" [ ! -s actual ]
    cat trips.arrow trips.arrow >twice.arrow
    ends 1 'joined end to end' inspect twice.arrow
    check "sound files that are joined are not called damaged" [ ! -s actual ]
    check "nor are they on standard input" same_from_input twice.arrow
}

test_tensors() {
    tool convert grids.tensor copy.tensor
    prints cat copy.tensor <<'END'
{"type":"int16","shape":[2,3],"dim_names":["y","x"],"values":[1,3,5,2,4,6]}
{"type":"int16","shape":[2,3],"dim_names":[],"values":[0,1,0,0,0,2]}
END
    prints schema grids.tensor <<'END'
int16[y: 2, x: 3], dense
int16[2, 3], coo with 2 entries
END
    tool validate grids.tensor >actual
    shows 'ok, 2 tensors$'
    tool inspect grids.tensor >actual
    shows 'tensor 1, int16\[2, 3\], coo'
    ends 1 'tensors' cat grids.tensor --format csv
    ends 1 'tensors' convert grids.tensor out --codec lz4
    ends 1 'tensors' gen grids.tensor
}

test_gen() {
    tool gen trips.arrow --name trip --columns id,city >from_file
    tool gen "$(tool schema trips.arrow --columns id,city)" --name trip >actual
    check "a file and its schema text give the same code" cmp from_file actual
    shows '^struct trip {$'
    ends 2 'int33' gen 'id: int33'
    ends 1 'missing.arrow' gen missing.arrow
}

views_work() {
    tool cat "$1" && tool cat "$1" --format csv && tool inspect "$1" &&
        tool inspect "$1" --batch 2 && tool schema "$1"
} >actual

# The parts that inspect lists lie end to end, and cover the file.
parts_cover() {
    tool inspect "$1" --all | awk -v size="$(wc -c <"$1")" '
        NR > 4 && !NF { exit } NR > 4 { gsub(/,/, "", $2); gap += $1 != end; end = $1 + $2 }
        END { exit gap || end != size + 0 }'
}

test_random_tables() {
    count=0
    for input in random_*.arrows; do
        count=$((count + 1))
        tool convert "$input" resized.arrows --batch-rows $((count * 7 % 30 + 1)) --codec zstd
        check "rows of $input in other batches" same_rows "$input" resized.arrows
        check "every view of $input" views_work "$input"
        check "parts of $input" parts_cover "$input"
    done
    check "parts of a file" parts_cover trips.arrow
}

# shellcheck disable=SC2086 # CC may hold flags
${CC:-cc} -I"$root" "$root/tests/tool_samples.c" -o samples -lm && ./samples || exit 1
test_usage
test_help_matches_the_manual
test_json_lines
test_csv
test_text_lengths
test_table
test_pipes
test_schema_and_validate
test_convert
test_repair
test_inspect
test_inspect_damage
test_inspect_without_schema
test_tensors
test_gen
test_random_tables
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
