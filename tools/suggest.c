#include "suggest.h"

static int lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edits_between(arrow_ipc_bytes a, arrow_ipc_bytes b) {
    size_t rows[3][SUGGESTION_LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= a.size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t k = 0; k <= b.size; k++) {
            row[k] = i + k;
            if (!i || !k) continue;
            size_t replaced = above[k - 1] + (lower(a.data[i - 1]) != lower(b.data[k - 1]));
            row[k] = SMALLER(replaced, SMALLER(above[k], row[k - 1]) + 1);
            if (i > 1 && k > 1 && a.data[i - 1] == b.data[k - 2] && a.data[i - 2] == b.data[k - 1])
                row[k] = SMALLER(row[k], two_above[k - 2] + 1);
        }
    }
    return rows[a.size % 3][b.size];
}

suggestion suggestion_for(const char *typed) {
    size_t letters = strlen(typed + strspn(typed, "-"));
    return (suggestion){.typed = bytes_of(typed), .distance = (letters + 1) / 3 + 1};
}

void suggestion_consider(suggestion *nearest, arrow_ipc_bytes candidate) {
    arrow_ipc_bytes typed = nearest->typed;
    if (typed.size > SUGGESTION_LONGEST || candidate.size > SUGGESTION_LONGEST) return;
    size_t distance = edits_between(typed, candidate);
    bool abbreviates = typed.size >= 3 && typed.size < candidate.size &&
                       !memcmp(typed.data, candidate.data, typed.size);
    if (abbreviates) distance = 1;
    if (distance >= nearest->distance) return;
    nearest->distance = distance;
    snprintf(nearest->text, sizeof nearest->text, "; did you mean \"%.*s\"?", (int)candidate.size,
             candidate.data);
}
