#!/bin/sh
# Follows docs/installing.md outside the checkout, from $TARBALL and from a clone of the last commit.
set -u
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset MAKEFLAGS MAKELEVEL BUILD CFLAGS CPPFLAGS
passed=0 failed=0

check() {
    (
        set -ex
        cd "$work"
        "$@"
    ) >"$work/log" 2>&1
    # shellcheck disable=SC2181 # `if (...)` would switch off the `set -e` inside
    if [ $? = 0 ]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "FAIL $*"
        tail -n 20 "$work/log"
    fi
}

# installs_and_works SOURCE PREFIX: the source is gone before anything installed is used.
installs_and_works() {
    make -C "$1" install PREFIX="$work/$2" CFLAGS=-O0
    cp "$1/docs/examples/shards.c" "$1/docs/examples/mean.c" .
    rm -rf "$1"
    export PKG_CONFIG_PATH="$work/$2/share/pkgconfig"
    for program in shards mean; do
        # shellcheck disable=SC2046 # a list of flags
        cc $(pkg-config --cflags arrow_ipc) $program.c -o $program
    done
    ./shards write cents.arrow 0 1
    "$2/bin/arrowipc" convert cents.arrow cents.arrows --codec zstd
    test "$(./mean cents.arrows cents)" = 4999.5
    test "$("$2/bin/arrowipc" cat cents.arrows --format jsonl | tail -n 1)" = '{"cents":9999}'
    version=$(pkg-config --modversion arrow_ipc)
    "$2/bin/arrowipc" --version | grep -F "$version"
    grep -Fx "## $version" "$root/CHANGELOG.md"
    grep '^\.TH' "$2/share/man/man1/arrowipc.1"
}

from_the_tarball() {
    tar -xzf "$TARBALL"
    installs_and_works "$(basename "$TARBALL" .tar.gz)" tarball-prefix
}

from_a_clone() {
    git clone -q "file://$root" clone
    installs_and_works clone clone-prefix
}

with_cmake() {
    mkdir cmake
    cp "$root/docs/examples/mean.c" cmake
    awk '/^```/ { on = $0 == "```cmake"; next } on' "$root/docs/installing.md" |
        sed "s|<url>|file://$root|; s|<commit>|$(git -C "$root" rev-parse HEAD)|" >cmake/CMakeLists.txt
    cmake -S cmake -B cmake/build
    cmake --build cmake/build
    test "$(cmake/build/mean cents.arrows cents)" = 4999.5
}

staged_and_removed() {
    set -- make -C "$root" BUILD="$work/build" CFLAGS=-O0 DESTDIR="$work/a stage" PREFIX=/opt/arrow
    "$@" install
    grep -x prefix=/opt/arrow "a stage/opt/arrow/share/pkgconfig/arrow_ipc.pc"
    "$@" uninstall
    test -z "$(find "a stage" -type f)"
}

# exported FLAG...: the external symbols that the implementation defines.
exported() {
    cc -x c -c -DARROW_IPC_IMPLEMENTATION -DARROW_IPC_THREADS "$@" "$root/arrow_ipc.h" -o header.o
    nm -g --defined-only header.o | awk '{ print $3 }' | sort
}

exports_the_declared_api_only() {
    cc -E -P -DARROW_IPC_THREADS "$root/arrow_ipc.h" | grep -oE '\<arrow_ipc_[a-z0-9_]+\(' |
        tr -d '(' | sort -u >declared
    exported | diff declared -
    exported -x c++ | diff declared -
    exported -DARROW_IPC_STATIC | diff /dev/null -
}

check from_the_tarball
check from_a_clone
check with_cmake
check staged_and_removed
check exports_the_declared_api_only
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
