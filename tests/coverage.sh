#!/bin/sh
# coverage.sh BUILD: merges the gcov counts of every program under BUILD, prints how much of the
# header they reached, and fails below the thresholds. BUILD/missed.txt lists the rest.
set -eu
find "$1" -name '*.gcda' -exec gcov --stdout --branch-probabilities --branch-counts {} + |
    awk -F : -v missed="$1/missed.txt" '
    $3 == "Source" { in_header = $4 ~ /(^|\/)arrow_ipc\.h$/ }
    !in_header { next }
    /^branch / { split($0, words, " "); branches[line, words[2]] += words[3] == "taken" && words[4] }
    $2 + 0 > 0 { line = $2 + 0 }
    $2 + 0 > 0 && $1 !~ /-/ {
        lines[line] += $1 + 0 > 0
        text[line] = substr($0, index($0, $2 ":") + length($2) + 1)
    }

    function report(name, counts, least,    key, all, reached) {
        for (key in counts) { all++; reached += counts[key] > 0 }
        printf "%s: %d of %d, %.1f%% (at least %d%% required)\n", name, reached, all,
            100 * reached / all, least
        return 100 * reached >= least * all
    }

    END {
        for (key in branches)
            if (!branches[key]) { split(key, parts, SUBSEP); partial[parts[1]] = 1 }
        for (line in lines)
            if (!lines[line] || line in partial)
                printf "%d: %s: %s\n", line, lines[line] ? "branch" : "line", text[line] \
                    | "sort -n >" missed
        exit report("lines", lines, 95) + report("branches", branches, 85) < 2
    }'
