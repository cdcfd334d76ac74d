// Chooses what people are told. Small parts are taken together, so that it is short and still adds
// up.
#include <inttypes.h>
#include <math.h>

#include "reports/why/answer.h"

enum {
    MAX_PARTS = 8,
    MAX_DETAILS = 3,
    // A part is shown if it has this much of either cohort's time, or of the difference.
    MIN_PERCENT = 2,
    MIN_USUAL_PERCENT = 10, // where there is a tail to explain
};

static bool has_percent(int64_t part, int64_t whole, int percent) {
    return part && fabs((double)part) * 100 >= (double)whole * percent;
}

static bool is_worth_a_line(const struct breakdown *b, const struct part *part) {
    const struct part *whole = &b->whole;
    return has_percent(part->time[UNUSUAL], whole->time[UNUSUAL], MIN_PERCENT) ||
           (b->has_tail &&
            has_percent(part_difference(part), part_difference(whole), MIN_PERCENT)) ||
           has_percent(part->time[USUAL], whole->time[USUAL],
                       b->has_tail ? MIN_USUAL_PERCENT : MIN_PERCENT);
}

static bool is_shown(const struct breakdown *b, const struct part *part) {
    return is_worth_a_line(b, part) &&
           (b->is_in_order || part - b->whole.details.at < MAX_PARTS ||
            has_percent(part->time[USUAL], b->whole.time[USUAL], MIN_USUAL_PERCENT));
}

static void add_part(line_list *out, const struct breakdown *b, const struct part *part) {
    *vec_add(out) = (struct line){*part};
    size_t shown = 0;
    vec_each (detail, &part->details)
        if (is_worth_a_line(b, detail) && shown++ < MAX_DETAILS)
            *vec_add(out) = (struct line){*detail};
}

static void gather(struct line *small, const struct part *part) {
    if (small->small_parts++ == 0) {
        small->part = *part;
        return;
    }
    small->part.situation = (struct situation){0};
    for (enum cohort c = 0; c < COHORTS; c++)
        small->part.time[c] = add_clamped(small->part.time[c], part->time[c]);
}

static void add_gathered(line_list *out, struct line *small) {
    if (small->small_parts)
        *vec_add(out) = *small;
    small->small_parts = 0;
}

void choose_lines(line_list *out, const struct breakdown *breakdown) {
    struct line small = {0};
    out->count = 0;
    vec_each (part, &breakdown->whole.details) {
        if (!is_shown(breakdown, part)) {
            gather(&small, part);
            continue;
        }
        if (breakdown->is_in_order)
            add_gathered(out, &small);
        add_part(out, breakdown, part);
    }
    add_gathered(out, &small);
}

void line_format(struct buffer *out, const struct answer *answer, const struct breakdown *breakdown,
                 const struct line *line) {
    if (line->small_parts > 1)
        buffer_printf(out, "(%" PRIu64 " %s)", line->small_parts,
                      breakdown->is_in_order ? "short steps" : "smaller parts");
    else
        situation_format(out, answer, &line->part.situation);
}

bool story_needs_sums(const struct answer *answer) {
    size_t steps = answer->story.whole.details.count;
    return steps > MAX_PARTS && steps > 2 * answer->causes.whole.details.count;
}
