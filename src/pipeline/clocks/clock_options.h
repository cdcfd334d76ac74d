// clock_options.h: the options that relate the clocks of several traces.
#pragma once

#include "base/option.h"
#include "pipeline/clocks/clock_sync.h"

struct clock_words {
    word_list messages, pulses, offsets;
    char *reference, *wrap;
};

// clang-format off
#define CLOCK_OPTIONS(words)                                                                       \
    {"message", .value_name = "SENT,RECEIVED[,KEY]", .list = &(words).messages,                    \
     .help = "fit clocks to these events in different traces, paired by an argument or in order"}, \
    {"pulse", .value_name = "NAME[,KEY]", .list = &(words).pulses,                                 \
     .help = "the same for an event that several traces see at once"},                             \
    {"offset", .value_name = "TRACE=TIME", .list = &(words).offsets,                               \
     .help = "add a time such as -1.5s to that trace's own; these three may be repeated"},       \
    {"reference", .value_name = "TRACE", .text = &(words).reference,                               \
     .help = "the trace whose clock the others are fitted to; by default a host's"},               \
    {"wrap", .value_name = "PERIOD", .text = &(words).wrap,                                        \
     .help = "a device's clock wraps after this: 24bits, 48000ticks or 10s"}
// clang-format on

// Cuts up the words, which the timeline then borrows. Fails on wrong usage.
bool take_clock_options(const struct clock_words *words, struct clock_sync *clock_sync,
                        struct error *err);
void clock_words_deinit(struct clock_words *words);
