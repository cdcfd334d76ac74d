#include "stages/overlaps.h"

#include "stages/open_begins.h"

struct surveyed_complete {
    int64_t end;
    uint64_t ordinal, begins; // how many were open when it started
};

struct surveyed_track {
    VEC(struct surveyed_complete) open;
    struct open_begins begins;
};

enum { WORD_BITS = 64 };

static void mark(struct overlap_survey *survey, uint64_t ordinal) {
    *vec_slot(&survey->misfits, ordinal / WORD_BITS) |= UINT64_C(1) << ordinal % WORD_BITS;
}

// A begin that is inside a complete event has until that one's end to end too.
static void advance(struct overlap_survey *survey, struct surveyed_track *track, int64_t now) {
    for (; track->open.count; track->open.count--) {
        const struct surveyed_complete *top = vec_last(&track->open);
        bool holds_begin = top->begins != track->begins.classes.count;
        if (top->end > now || (holds_begin && top->end == now))
            break;
        if (holds_begin)
            mark(survey, top->ordinal);
    }
}

static void add_end(struct overlap_survey *survey, struct surveyed_track *track,
                    const struct event *end) {
    track->begins.classes.count -= open_begins_closed_by(&track->begins, survey->keys.catalog, end);
    while (track->open.count && vec_last(&track->open)->begins > track->begins.classes.count)
        mark(survey, track->open.at[--track->open.count].ordinal);
}

static void add_complete(struct overlap_survey *survey, struct surveyed_track *track, int64_t end,
                         uint64_t ordinal) {
    if (track->open.count && end > vec_last(&track->open)->end)
        mark(survey, ordinal);
    else
        *vec_add(&track->open) =
            (struct surveyed_complete){end, ordinal, track->begins.classes.count};
}

// An orphan that ends at the same time as the begin around it still fits.
static void add_keyed(struct overlap_survey *survey, const struct event *event) {
    struct open_begin closed;
    if (event->kind == EVENT_BEGIN)
        open_keys_push(&survey->keys, event)->ordinal = survey->surveyed++;
    else if (event->kind == EVENT_END && open_keys_close(&survey->keys, event, &closed) &&
             closed.is_orphan &&
             (event->ts > closed.orphan_since || event->flags & EVENT_UNFINISHED))
        mark(survey, closed.ordinal);
}

void overlap_survey_add(struct overlap_survey *survey, const struct event *event) {
    if (event->flags & EVENT_KEYED)
        return add_keyed(survey, event);
    struct surveyed_track *track = vec_slot(&survey->tracks, event->track);
    advance(survey, track, event->ts);
    if (event->kind == EVENT_BEGIN && !(event->flags & EVENT_ENDLESS))
        *vec_add(&track->begins.classes) = event->class;
    else if (event->kind == EVENT_END)
        add_end(survey, track, event);
    else if (event->kind == EVENT_COMPLETE)
        add_complete(survey, track, add_clamped(event->ts, event->dur), survey->surveyed++);
}

void overlap_survey_finish(struct overlap_survey *survey) {
    vec_each (track, &survey->tracks) {
        vec_each (complete, &track->open)
            if (complete->begins != track->begins.classes.count)
                mark(survey, complete->ordinal);
        vec_deinit(&track->open);
    }
    vec_each (begin, &survey->keys.begins)
        if (begin->is_orphan)
            mark(survey, begin->ordinal);
    open_keys_deinit(&survey->keys);
}

bool overlap_survey_next_is_misfit(struct overlap_survey *survey) {
    uint64_t ordinal = survey->judged++;
    return ordinal / WORD_BITS < survey->misfits.count &&
           survey->misfits.at[ordinal / WORD_BITS] >> ordinal % WORD_BITS & 1;
}

void overlap_survey_deinit(struct overlap_survey *survey) {
    vec_each (track, &survey->tracks) {
        vec_deinit(&track->open);
        vec_deinit(&track->begins.classes);
    }
    vec_deinit(&survey->tracks);
    open_keys_deinit(&survey->keys);
    vec_deinit(&survey->misfits);
}
