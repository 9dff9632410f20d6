#!/bin/sh
# The test runner behind `make test`.
#
#   run.sh one LOG COMMAND...  runs a test in an empty directory and keeps its output in LOG
#   run.sh total LOG...        adds up the logs, and fails if any test did
#
# A test ends with the line "N passed, N failed". Any other ending counts as a failure.
set -u

one() {
    log=$1
    shift
    rm -rf "$log.tmp"
    mkdir -p "$log.tmp"
    (cd "$log.tmp" && "$@") >"$log" 2>&1 </dev/null
    status=$?
    case $status:$(tail -n 1 "$log") in
    0:[0-9]*" passed, 0 failed"*)
        rm -rf "$log.tmp"
        echo "ok   ${log##*/} ($(tail -n 1 "$log" | cut -d ' ' -f 1))"
        return
        ;;
    *:[0-9]*" passed, "[1-9]*" failed"*) ;;
    *) printf '\nended early, with status %s\n0 passed, 1 failed\n' "$status" >>"$log" ;;
    esac
    echo "FAIL ${log##*/}, whose files are kept in $log.tmp"
    sed 's/^/     | /' "$log"
}

total() {
    for log; do tail -n 1 "$log"; done | awk '
        { passed += $1; failed += $3 }
        END { print passed + 0 " passed, " failed + 0 " failed"; exit failed || !passed }'
}

"$@"
