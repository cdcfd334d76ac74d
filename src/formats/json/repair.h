// repair.h: makes sound JSON of an event that has a syntax error, where its members are beyond
// doubt. The usual cause is a writer that does not escape the quotes in a name or an argument.
#pragma once

#include "base/json_scanner.h"

struct repaired_event {
    struct buffer text;
    bool has_guess; // at what its name or its category is
};

// Takes the event that starts `*damaged` off it, and gives it without the values that cannot be
// read. False unless it is one whole event. Both texts are followed by STOP_BLOCK zeros.
bool json_repair(struct text *damaged, struct repaired_event *repaired);
