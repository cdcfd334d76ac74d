// An answer for programs. It leaves out no part, however small.
#include "base/json_out.h"
#include "model/names.h"
#include "reports/why/answer.h"

static const char *cohort_key(const struct answer *answer, enum cohort cohort) {
    static const char *const KEYS[][COHORTS] = {{"typical", "slowest"}, {"succeeded", "failed"}};
    return KEYS[answer->of_failures][cohort];
}

static void put_name(struct buffer *out, const struct answer *answer, const char *key,
                     uint32_t name) {
    if (name)
        put_text(out, key, string_pool_get(answer->names, name));
}

static void put_times(struct buffer *out, const struct answer *answer, const struct part *part) {
    if (has_story(answer))
        return put_integer(out, "dur", part->time[UNUSUAL]);
    for (enum cohort c = 0; c < COHORTS; c++)
        put_integer(out, cohort_key(answer, c), part->time[c]);
    put_integer(out, "difference", part_difference(part));
}

static void put_situation(struct buffer *out, const struct answer *answer,
                          const struct situation *situation) {
    static const char *const ROLES[] = {
        [AWAITED_THREAD] = "thread",        [ENDED_BY_THREAD] = "waker",
        [ENDED_BY_INTERRUPT] = "interrupt", [RIVAL_ON_CPU] = "rival",
        [SAMPLED_CALL] = "samples",
    };
    if (situation->role)
        put_string(out, "kind", ROLES[situation->role]);
    put_name(out, answer, "thread", situation->thread);
    put_name(out, answer, "process", situation->process);
    put_name(out, answer, "span", situation->spans);
    if (situation->state)
        put_string(out, "state", thread_state_name(situation->state));
    put_name(out, answer, "blocked_on", situation->object);
    put_name(out, answer, "function", situation->call);
    put_name(out, answer, "before", situation->child);
    put_name(out, answer, "rival", situation->rival);
    SCOPED(buffer_deinit) struct buffer words = {0};
    situation_format(&words, answer, situation);
    put_text(out, "text", buffer_text(&words));
}

static void put_parts(struct buffer *out, const struct answer *answer, const char *key,
                      const struct part *whole) {
    put_open(out, key, '[');
    vec_each (part, &whole->details) {
        put_open(out, NULL, '{');
        if (whole == &answer->story.whole)
            put_integer(out, "ts", part->ts);
        put_times(out, answer, part);
        put_situation(out, answer, &part->situation);
        if (part->situation.role == OWN_SITUATION)
            put_parts(out, answer, "details", part);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_suspects(struct buffer *out, const struct answer *answer) {
    put_open(out, "arguments", '[');
    vec_each (suspect, &answer->suspects) {
        put_open(out, NULL, '{');
        put_text(out, "key", suspect_key(answer->store, suspect));
        if (!suspect->is_by_size) {
            put_key(out, "value");
            suspect_value_format(out, answer->store, suspect);
        }
        put_real(out, suspect->is_by_size ? "median" : "share", suspect->figures[UNUSUAL]);
        put_real(out, suspect->is_by_size ? "median_of_others" : "share_of_others",
                 suspect->figures[USUAL]);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_counts(struct buffer *out, const struct answer *answer) {
    const struct subject *subject = answer->subject;
    put_integer(out, "count", (int64_t)subject->spans.count);
    put_integer(out, "unfinished", (int64_t)subject->unfinished);
    put_open(out, "counts", '{');
    for (enum cohort c = 0; c < COHORTS; c++)
        put_integer(out, cohort_key(answer, c), (int64_t)subject->sizes[c]);
    put_close(out, '}');
}

void answer_as_json(const struct answer *answer, struct buffer *out) {
    put_open(out, NULL, '{');
    put_text(out, "name", catalog_text(answer->store->catalog, answer->subject->name));
    if (has_story(answer)) {
        uint32_t span = answer->subject->spans.at->row;
        put_integer(out, "slice_id", span);
        put_integer(out, "ts", span_get(answer->store, SPAN_TS, span));
    } else {
        put_counts(out, answer);
    }
    put_times(out, answer, &answer->causes.whole);
    put_parts(out, answer, "causes", &answer->causes.whole);
    if (has_story(answer))
        put_parts(out, answer, "path", &answer->story.whole);
    else
        put_suspects(out, answer);
    put_close(out, '}');
}
