// answer.h: all that `why` has found about one subject, and the two ways to write it.
#pragma once

#include "analysis/breakdown.h"
#include "analysis/suspects.h"
#include "base/output.h"

struct answer {
    const struct store *store;
    const struct string_pool *names; // of the situations
    const struct subject *subject;
    bool of_failures;
    struct breakdown causes;
    struct breakdown story; // if the subject is one span
    suspect_list suspects;
};

static inline bool has_story(const struct answer *answer) {
    return answer->story.is_in_order;
}

void answer_as_text(const struct answer *answer, struct output *out);
// An object, as the next member of an array.
void answer_as_json(const struct answer *answer, struct buffer *out);

// What the spans do, such as `blocked in read < get_reply`; or for a detail, what explains that. It
// is empty if the trace has no more to say. The names in it are not escaped.
void situation_format(struct buffer *out, const struct answer *answer,
                      const struct situation *situation);
struct text suspect_key(const struct store *store, const struct suspect *suspect);
// As JSON has it.
void suspect_value_format(struct buffer *out, const struct store *store,
                          const struct suspect *suspect);
