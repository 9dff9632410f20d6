#!/bin/sh
# wine.sh PROGRAM ARGUMENT...: runs PROGRAM.exe in a Wine prefix beside it, and gives its output
# Unix line ends.
export WINEPREFIX="${1%/*}/wine" WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= LC_ALL=C.UTF-8
flock -o "$WINEPREFIX.lock" sh -c "test -d '$WINEPREFIX' || wineboot --init" >/dev/null 2>&1
program=$1
shift
timeout 300 wine "$program.exe" "$@" >wine.out
status=$?
tr -d '\r' <wine.out
exit $status
