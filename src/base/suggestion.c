#include "base/suggestion.h"

#include <ctype.h>

enum { MAX_WORD = 64, LETTERS_PER_SLIP = 3, MAX_SLIPS = 3, MIN_ABBREVIATION = 3 };

static bool is_alike(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// How many letters must be added, dropped, changed or swapped with the next.
static size_t edit_distance(struct text a, struct text b) {
    uint8_t d[MAX_WORD + 1][MAX_WORD + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            size_t least = i + j;
            if (i && j) {
                least = MIN(d[i - 1][j], d[i][j - 1]) + 1u;
                least = MIN(least, d[i - 1][j - 1] + (size_t)!is_alike(a.at[i - 1], b.at[j - 1]));
            }
            if (i > 1 && j > 1 && a.at[i - 1] == b.at[j - 2] && a.at[i - 2] == b.at[j - 1])
                least = MIN(least, d[i - 2][j - 2] + 1u);
            d[i][j] = least;
        }
    return d[a.size][b.size];
}

void suggestion_offer(struct suggestion *suggestion, struct text word) {
    struct text typed = text_of(suggestion->typed);
    size_t longest = MAX(typed.size, word.size);
    if (longest > MAX_WORD)
        return;
    size_t distance = edit_distance(typed, word);
    bool is_abbreviation = typed.size >= MIN_ABBREVIATION && text_starts_with(word, typed.at);
    if ((is_abbreviation || distance <= MIN(longest / LETTERS_PER_SLIP, MAX_SLIPS)) &&
        (!suggestion->best.size || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
