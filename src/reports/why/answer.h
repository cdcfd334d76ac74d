// answer.h: all that `why` has found about one subject, and the ways to write it.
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

// Finds the causes, and if `is_story`, the story. The subject outlives the answer.
bool answer_init(struct answer *answer, struct narrator *narrator, const struct subject *subject,
                 bool is_story, struct error *err);
void answer_deinit(struct answer *answer);

void answer_as_text(const struct answer *answer, struct output *out);
// An object, as the next member of an array.
void answer_as_json(const struct answer *answer, struct buffer *out);

// What people are told, as text or on the timeline: a part, a detail of the part before, or some
// small parts together.
struct line {
    struct part part;     // borrowed from its breakdown
    uint64_t small_parts; // if there are several, it has their time and no situation
};

typedef VEC(struct line) line_list;

static inline bool line_is_detail(const struct line *line) {
    return line->part.situation.role != OWN_SITUATION;
}

void choose_lines(line_list *out, const struct breakdown *breakdown);
void line_format(struct buffer *out, const struct answer *answer, const struct breakdown *breakdown,
                 const struct line *line);
// A story says it all, unless much comes up more than once. Then its causes follow it.
bool story_needs_sums(const struct answer *answer);

// What the spans do, such as `blocked in read < get_reply`; or for a detail, what explains that. It
// is empty if the trace has no more to say. The names in it are not escaped.
void situation_format(struct buffer *out, const struct answer *answer,
                      const struct situation *situation);
struct text suspect_key(const struct store *store, const struct suspect *suspect);
// As JSON has it.
void suspect_value_format(struct buffer *out, const struct store *store,
                          const struct suspect *suspect);
