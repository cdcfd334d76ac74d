#include "reports/why/why.h"

#include <inttypes.h>

#include "base/escape.h"
#include "model/ids.h"
#include "model/names.h"
#include "reports/why/answer.h"

// How many answers people get, where they have named no spans and where they have.
enum { FEW_ANSWERS = 3, MANY_ANSWERS = 10 };

// Subjects.

static bool fail_for_none(const struct question *question, uint64_t unfinished, uint64_t successes,
                          struct error *err) {
    if (successes)
        return fail(err, "none of the %" PRIu64 " finished spans has failed", successes);
    if (unfinished)
        return fail(err,
                    "%s never ended, and so no critical path is known; `weft tree` shows what "
                    "was open",
                    unfinished > 1 ? "the spans" : "the span");
    if (question->id) {
        SCOPED(buffer_deinit) struct buffer id = {0};
        trace_id_show(&id, *question->id);
        return fail(err, "no span has the id %s", buffer_string(&id));
    }
    if (selection_takes_all(question->selection))
        return fail(err,
                    "the trace has no spans; `weft sched` and `weft flame --of wall` need none");
    return fail(err, "no span is selected; `weft top` lists their names");
}

// Leaves only those that there is something to say of.
static bool choose(subject_list *subjects, const struct store *store,
                   const struct question *question, struct error *err) {
    if (question->id)
        find_subjects_by_id(subjects, store, *question->id);
    else
        find_subjects(subjects, store, question->selection);
    uint64_t unfinished = 0, finished = 0;
    size_t kept = 0;
    vec_each (subject, subjects) {
        unfinished += subject->unfinished;
        finished += subject->spans.count;
        if (question->of_failures)
            split_by_result(subject, store);
        else
            split_by_duration(subject);
        if (subject->sizes[UNUSUAL])
            subjects->at[kept++] = *subject;
        else
            vec_deinit(&subject->spans);
    }
    subjects->count = kept;
    return kept || fail_for_none(question, unfinished, finished, err);
}

// Answers.

bool answer_init(struct answer *answer, struct narrator *narrator, const struct subject *subject,
                 bool is_story, struct error *err) {
    *answer = (struct answer){narrator->finder.store, &narrator->names, subject,
                              .causes = {narrator}, .story = {narrator, is_story}};
    return breakdown_fill(&answer->causes, subject, err) &&
           (!is_story || breakdown_fill(&answer->story, subject, err));
}

void answer_deinit(struct answer *answer) {
    breakdown_deinit(&answer->causes);
    breakdown_deinit(&answer->story);
    vec_deinit(&answer->suspects);
}

static bool answer_for(const struct subject *subject, struct narrator *narrator,
                       const struct question *question, struct output *out, struct error *err) {
    // A program gets the form that it has asked for, however many spans there are.
    bool is_story = question->id || (subject->spans.count == 1 && !question->as_json);
    SCOPED(answer_deinit) struct answer answer = {0};
    if (!answer_init(&answer, narrator, subject, is_story, err))
        return false;
    answer.of_failures = question->of_failures;
    if (answer.causes.has_tail || question->of_failures)
        find_suspects(&answer.suspects, answer.store, subject, question->of_failures);
    if (question->as_json)
        answer_as_json(&answer, &out->bytes);
    else
        answer_as_text(&answer, out);
    return true;
}

// Notes.

static void note_the_rest(const struct store *store, const subject_list *subjects, size_t shown,
                          struct buffer *out) {
    if (shown == subjects->count)
        return;
    buffer_printf(out, "\nLeft out: %zu more, such as ", subjects->count - shown);
    escape_for_terminal(out, catalog_text(store->catalog, subjects->at[shown].name));
    buffer_add_string(out, ". --name picks one, and --json has all.\n");
}

static void note_what_is_missing(const struct store *store, struct buffer *out) {
    const struct table *states = &store->tables[TABLE_THREAD_STATES];
    if (!states->rows)
        buffer_add_string(out, "\nThis is from the spans alone. `weft record --off-cpu` would add "
                               "where threads block, and what they wait for.\n");
    else if (states->columns[THREAD_STATE_WAKEUP].max == NOT_WOKEN)
        buffer_add_string(
            out, "\nThe trace has no wakeups, which would lead from each wait to the "
                 "thread that ended it.\nOn Linux, `weft record --off-cpu` as root has them.\n");
}

bool report_why(struct store *store, const struct question *question, struct output *out,
                struct error *err) {
    SCOPED(narrator_deinit) struct narrator narrator = {0};
    SCOPED(subjects_deinit) subject_list subjects = {0};
    if (!narrator_init(&narrator, store, err) || !choose(&subjects, store, question, err))
        return false;
    size_t most = selection_has_names(question->selection) ? MANY_ANSWERS : FEW_ANSWERS;
    size_t shown = question->as_json || question->id ? subjects.count : MIN(subjects.count, most);
    for (size_t i = 0; i < shown; i++) {
        buffer_add_string(&out->bytes, question->as_json ? (i ? "," : "[") : (i ? "\n" : ""));
        if (!answer_for(&subjects.at[i], &narrator, question, out, err))
            return false;
        output_drain(out);
    }
    if (question->as_json) {
        buffer_add_string(&out->bytes, "]\n");
    } else {
        note_the_rest(store, &subjects, shown, &out->bytes);
        note_what_is_missing(store, &out->bytes);
    }
    return true;
}
