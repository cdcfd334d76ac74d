#include "stages/overlaps.h"

struct surveyed_complete {
    int64_t end;
    uint64_t ordinal, begins; // how many were open when it started
};

struct surveyed_track {
    VEC(struct surveyed_complete) open;
    uint64_t begins;
};

enum { WORD_BITS = 64 };

static void mark(struct overlap_survey *survey, uint64_t ordinal) {
    *vec_slot(&survey->misfits, ordinal / WORD_BITS) |= UINT64_C(1) << ordinal % WORD_BITS;
}

// A begin that is inside a complete event has until that one's end to end too.
static void advance(struct overlap_survey *survey, struct surveyed_track *track, int64_t now) {
    for (; track->open.count; track->open.count--) {
        const struct surveyed_complete *top = vec_last(&track->open);
        bool holds_begin = top->begins != track->begins;
        if (top->end > now || (holds_begin && top->end == now))
            break;
        if (holds_begin)
            mark(survey, top->ordinal);
    }
}

static void add_end(struct overlap_survey *survey, struct surveyed_track *track) {
    while (track->open.count && vec_last(&track->open)->begins == track->begins)
        mark(survey, track->open.at[--track->open.count].ordinal);
    track->begins--;
}

static void add_complete(struct overlap_survey *survey, struct surveyed_track *track, int64_t end,
                         uint64_t ordinal) {
    if (track->open.count && end > vec_last(&track->open)->end)
        mark(survey, ordinal);
    else
        *vec_add(&track->open) = (struct surveyed_complete){end, ordinal, track->begins};
}

void overlap_survey_add(struct overlap_survey *survey, const struct event *event) {
    if (event->flags & EVENT_KEYED)
        return;
    struct surveyed_track *track = vec_slot(&survey->tracks, event->track);
    advance(survey, track, event->ts);
    if (event->kind == EVENT_BEGIN)
        track->begins++;
    else if (event->kind == EVENT_END && track->begins)
        add_end(survey, track);
    else if (event->kind == EVENT_COMPLETE)
        add_complete(survey, track, add_clamped(event->ts, event->dur), survey->completes++);
}

void overlap_survey_finish(struct overlap_survey *survey) {
    vec_each (track, &survey->tracks) {
        vec_each (complete, &track->open)
            if (complete->begins != track->begins)
                mark(survey, complete->ordinal);
        vec_deinit(&track->open);
    }
}

bool overlap_survey_is_misfit(const struct overlap_survey *survey, uint64_t ordinal) {
    return ordinal / WORD_BITS < survey->misfits.count &&
           survey->misfits.at[ordinal / WORD_BITS] >> ordinal % WORD_BITS & 1;
}

void overlap_survey_deinit(struct overlap_survey *survey) {
    vec_each (track, &survey->tracks)
        vec_deinit(&track->open);
    vec_deinit(&survey->tracks);
    vec_deinit(&survey->misfits);
}
