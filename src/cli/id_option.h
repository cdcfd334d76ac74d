// id_option.h: --id, which takes all that model/ids.h and store/short_ids.h describe.
#pragma once

#include "cli/command.h"
#include "model/ids.h"
#include "store/store.h"

struct id_option {
    struct id_readings whole;
    struct text tail; // if it may be a short id
    struct trace_id completed;
};

// `text` may be NULL. Exits on wrong usage.
struct id_option parse_id_option(const struct command *command, const char *text);
// NULL if there was no text, or on failure. The id lives as long as the option.
const struct trace_id *pick_id(struct id_option *option, const struct store *store,
                               struct error *err);
