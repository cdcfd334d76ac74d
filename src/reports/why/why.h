// why.h: explains where the time of spans goes, along their critical paths.
#pragma once

#include "base/output.h"
#include "model/selection.h"
#include "store/store.h"

struct question {
    const struct selection *selection; // picks the spans, and hides nothing that they wait for
    const struct trace_id *id;         // or else this does
    bool of_failures, as_json;
};

bool report_why(struct store *store, const struct question *question, struct output *out,
                struct error *err);
