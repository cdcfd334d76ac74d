#include "cli/clock_options.h"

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

void take_clock_options(const struct command *command, struct clock_words *words,
                        struct clock_sync *clock_sync) {
    const char *parts[3];
    vec_each (word, &words->messages) {
        if (!split(*word, parts, 3))
            wrong_usage(command, "--message takes SENT,RECEIVED[,KEY], and not \"%s\"", *word);
        if (strcmp(parts[0], parts[1]) == 0)
            wrong_usage(command, "--message takes two different names; --pulse takes one");
        *vec_add(&clock_sync->named) = (struct named_events){parts[0], parts[1], parts[2]};
    }
    vec_each (word, &words->pulses) {
        if (!split(*word, parts, 2))
            wrong_usage(command, "--pulse takes NAME[,KEY], and not \"%s\"", *word);
        *vec_add(&clock_sync->named) = (struct named_events){parts[0], parts[0], parts[1]};
    }
    vec_each (word, &words->offsets)
        if (!parse_offset(*word, vec_add(&clock_sync->offsets)))
            wrong_usage(command,
                        "--offset takes a trace and a time, as in app.fxt=-1.5s, and not "
                        "\"%s\"",
                        *word);
    vec_deinit(&words->messages);
    vec_deinit(&words->pulses);
    vec_deinit(&words->offsets);
}
