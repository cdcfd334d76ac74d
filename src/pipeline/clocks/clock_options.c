#include "pipeline/clocks/clock_options.h"

#include <ctype.h>
#include <errno.h>

#include "model/selection.h"

// The last part may be left out, and is then NULL. The word stays whole if it does not fit.
static bool split(char *word, const char **parts, size_t most) {
    size_t count = 1;
    for (const char *comma = word; (comma = strchr(comma, ',')); comma++)
        count++;
    if (count > most || count < most - 1 || !*word || *word == ',' || strstr(word, ",,") ||
        text_ends_with(text_of(word), ","))
        return false;
    for (size_t i = 0; i < most; i++)
        parts[i] = strsep(&word, ",");
    return true;
}

static bool parse_offset(char *word, struct offset_by_hand *by_hand) {
    char *equals = strrchr(word, '=');
    if (!equals || equals == word ||
        !parse_duration(equals + 1 + (equals[1] == '+' || equals[1] == '-'), &by_hand->offset))
        return false;
    by_hand->offset *= equals[1] == '-' ? -1 : 1;
    by_hand->trace = word;
    *equals = '\0';
    return true;
}

static bool parse_wrap(const char *word, struct wrap_period *wrap) {
    char *unit;
    errno = 0;
    uint64_t number = strtoull(word, &unit, 10);
    if (!isdigit((unsigned char)*word) || errno)
        return false;
    if (strcmp(unit, "bits") == 0)
        wrap->ticks = number < 64 ? UINT64_C(1) << number : 0;
    else if (strcmp(unit, "ticks") == 0)
        wrap->ticks = number;
    else // a bare number could be meant as any of the three
        return *unit && parse_duration(word, &wrap->ns) && wrap->ns > 0;
    return wrap->ticks > 1;
}

bool take_clock_options(const struct clock_words *words, struct clock_sync *clock_sync,
                        struct error *err) {
    const char *parts[3];
    vec_each (word, &words->messages) {
        if (!split(*word, parts, 3))
            return fail(err, "--message takes SENT,RECEIVED[,KEY], and not \"%s\"", *word);
        if (strcmp(parts[0], parts[1]) == 0)
            return fail(err, "--message takes two different names; --pulse takes one");
        *vec_add(&clock_sync->named) = (struct named_events){parts[0], parts[1], parts[2]};
    }
    vec_each (word, &words->pulses) {
        if (!split(*word, parts, 2))
            return fail(err, "--pulse takes NAME[,KEY], and not \"%s\"", *word);
        *vec_add(&clock_sync->named) = (struct named_events){parts[0], parts[0], parts[1]};
    }
    vec_each (word, &words->offsets)
        if (!parse_offset(*word, vec_add(&clock_sync->offsets)))
            return fail(err,
                        "--offset takes a trace and a time, as in app.fxt=-1.5s, and not "
                        "\"%s\"",
                        *word);
    if (words->wrap && !parse_wrap(words->wrap, &clock_sync->wrap))
        return fail(err, "--wrap takes a period such as 24bits, 48000ticks or 10s, and not \"%s\"",
                    words->wrap);
    clock_sync->reference = words->reference;
    return true;
}

void clock_words_deinit(struct clock_words *words) {
    vec_deinit(&words->messages);
    vec_deinit(&words->pulses);
    vec_deinit(&words->offsets);
}
