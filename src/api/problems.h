// problems.h: the lines of diagnostics, as <weft/read.h> gives them.
#pragma once

#include <weft/read.h>

#include "model/diagnostics.h"

static inline const char *problem_at(const message_list *problems, size_t index,
                                     enum weft_read_severity *severity) {
    static const enum weft_read_severity SEVERITIES[] = {
        [SEVERITY_INFO] = WEFT_PROBLEM_NOTE,
        [SEVERITY_SKIPPED] = WEFT_PROBLEM_NOTE,
        [SEVERITY_DATA_LOSS] = WEFT_PROBLEM_LOSS,
        [SEVERITY_ERROR] = WEFT_PROBLEM_DAMAGE,
    };
    if (index >= problems->count)
        return NULL;
    if (severity)
        *severity = SEVERITIES[problems->at[index].severity];
    return problems->at[index].text;
}
