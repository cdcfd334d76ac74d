#include "reports/diff/runs.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/state_clock.h"
#include "base/quantile.h"
#include "pipeline/filtered_replay.h"

static const struct diagnostic NO_CPU_TIME = {
    "spans_without_cpu_time", SEVERITY_INFO,
    "spans that are left out, since their CPU time is not known"};

static const double CERTAIN = 1000; // the degrees of freedom of a variance that a model gives

enum { MAX_BATCHES = 30, LEAST_IN_TAIL = 8, MAX_SHOWN_DEPTH = 64 };

// The per cent of the spans that lie below a band, and above it.
static const struct {
    size_t below, above;
} OUTSIDE[BANDS] = {[BAND_TYPICAL] = {10, 10}, [BAND_TAIL] = {95, 1}};

// Levels.

struct durations {
    const int64_t *in_order;
    int64_t *shuffled; // the same, for finding ranks
    size_t count;
};

static double log_of(int64_t duration) {
    return log((double)MAX(duration, 1));
}

struct batch_means {
    double mean;
    struct variance noise;
};

// Of the durations, or with `bounds` of their logs once they are moved inside those. Spans that are
// close in time are slow together, so the noise is taken from batches that follow each other.
static struct batch_means batch_means(struct durations all, const int64_t *bounds) {
    size_t batches = MIN(all.count, MAX_BATCHES);
    double means[MAX_BATCHES], sum = 0, log_low = bounds ? log_of(bounds[0]) : 0;
    for (size_t b = 0; b < batches; b++) {
        size_t first = all.count * b / batches, end = all.count * (b + 1) / batches;
        double part = 0;
        for (const int64_t *one = all.in_order + first; one < all.in_order + end; one++)
            part += !bounds             ? (double)MAX(*one, 1)
                    : *one <= bounds[0] ? log_low
                                        : log_of(MIN(*one, bounds[1]));
        means[b] = part / (double)(end - first);
        sum += part;
    }
    struct variance spread = variance_of(means, batches);
    return (struct batch_means){sum / (double)all.count,
                                {spread.value / (double)batches, spread.freedom}};
}

static struct level level_of_mean(struct durations all) {
    struct batch_means found = batch_means(all, NULL);
    return (struct level){true,
                          log(found.mean),
                          {found.noise.value / (found.mean * found.mean), found.noise.freedom}};
}

// How many there are varies at least as a count of random arrivals does.
static struct level level_of_total(struct level mean, size_t count) {
    return (struct level){true, mean.mean + log((double)count),
                          variance_sum(mean.noise, (struct variance){1 / (double)count, CERTAIN})};
}

// By Anscombe's transform. Failures that come in bursts vary more than the binomial's 1 / count.
static struct level level_of_failures(const outcome *spans, size_t count) {
    size_t batches = MIN(count, MAX_BATCHES), failures = 0;
    double shares[MAX_BATCHES];
    for (size_t b = 0; b < batches; b++) {
        size_t first = count * b / batches, end = count * (b + 1) / batches, before = failures;
        for (size_t i = first; i < end; i++)
            failures += spans[i] < 0;
        shares[b] = (double)(failures - before) / (double)(end - first);
    }
    double share = ((double)failures + 3.0 / 8) / ((double)count + 3.0 / 4);
    struct variance seen = variance_of(shares, batches), least = {1 / (double)count, CERTAIN};
    seen.value /= (double)batches * share * (1 - share);
    return (struct level){true, 2 * asin(sqrt(share)), seen.value > least.value ? seen : least};
}

// A trimmed mean varies as the winsorized values do (Tukey and McLaughlin).
static struct level level_of(struct durations all, enum band band) {
    size_t below = all.count * OUTSIDE[band].below / 100,
           above = all.count * OUTSIDE[band].above / 100;
    size_t inside = all.count - below - above;
    if (band == BAND_TAIL && inside < LEAST_IN_TAIL)
        return (struct level){0};
    int64_t bounds[] = {select_rank(all.shuffled, all.count, below),
                        select_rank(all.shuffled, all.count, below + inside - 1)};
    struct batch_means found = batch_means(all, bounds);
    double scale = (double)all.count / (double)inside;
    double outside = (double)below * log_of(bounds[0]) + (double)above * log_of(bounds[1]);
    return (struct level){
        true,
        found.mean * scale - outside / (double)inside,
        {found.noise.value * scale * scale, fmin(found.noise.freedom, (double)inside - 1)}};
}

static bool find_spread(struct timings *timings, const struct timing *timing,
                        struct run_figures *figures, struct error *err) {
    size_t count = timing->sums.finished;
    SCOPED(scratch_deinit) struct scratch memory = {0};
    if (!scratch_init(&memory, 2 * count * sizeof(outcome), err))
        return false;
    int64_t *in_order = memory.at, *shuffled = in_order + count;
    timings_read(timings, timing, in_order);
    struct level *levels = figures->levels;
    levels[BAND_FAILURES] = level_of_failures(in_order, count);
    copy_durations(in_order, in_order, count);
    copy_durations(shuffled, in_order, count);
    figures->p50 = rounded_quantile_of(shuffled, count, 50);
    figures->p99 = rounded_quantile_of(shuffled, count, 99);
    struct durations all = {in_order, shuffled, count};
    levels[BAND_TYPICAL] = level_of(all, BAND_TYPICAL);
    levels[BAND_TAIL] = level_of(all, BAND_TAIL);
    levels[BAND_MEAN] = level_of_mean(all);
    levels[BAND_TOTAL] = level_of_total(levels[BAND_MEAN], count);
    return spool_ok(&timings->spool, err);
}

// Reading.

struct run_reader {
    struct runs *runs;
    enum side side;
    const struct selection *selection;
    const struct catalog *catalog;
    const struct state_clock *states;    // if CPU time is compared
    VEC(VEC(int64_t)) unknown_at_begins; // by track, of its open spans
    uint64_t left_out;
    VEC(uint32_t) names;     // by class, one more than the subjects' string
    VEC(uint32_t) innermost; // by track, a subject
};

static uint32_t subject_of(struct run_reader *r, uint32_t parent, uint32_t class) {
    struct call_tree *subjects = &r->runs->subjects;
    uint32_t *name = vec_slot(&r->names, class);
    if (unlikely(!*name))
        *name =
            1 + string_pool_intern(&subjects->names,
                                   catalog_text(r->catalog, r->catalog->classes.at[class].name));
    return call_tree_child(subjects, parent, *name - 1, false);
}

// Moves the event onto a clock that goes only while its thread runs.
static void add_in_cpu_time(struct run_reader *r, struct timings *timings, struct event event,
                            uint32_t subject) {
    uint32_t thread = r->catalog->tracks.at[event.track].thread;
    struct row_list states = thread_states(&r->states->threads, thread);
    if (states.at == states.end) {
        r->left_out += event.kind == EVENT_END;
        return;
    }
    struct state_times times = state_clock_read(r->states, thread, event.ts);
    int64_t unknown = subtract_clamped(event.ts, state_times_total(times));
    __auto_type open = vec_slot(&r->unknown_at_begins, event.track);
    event.ts = times.running;
    if (event.kind == EVENT_BEGIN)
        *vec_add(open) = unknown;
    if (event.kind != EVENT_END || open->at[--open->count] == unknown ||
        event.flags & EVENT_UNFINISHED)
        return timings_add(timings, &event, subject);
    timings_pass(timings, &event);
    r->left_out++;
    r->runs->is_cut[r->side] = true;
}

static void add_event(struct run_reader *r, struct timings *timings, const struct event *event) {
    uint32_t *innermost = vec_slot(&r->innermost, event->track), subject = 0;
    if (event->kind == EVENT_BEGIN || event->flags & EVENT_WAS_COMPLETE)
        subject = event->kind == EVENT_END ? 0 : subject_of(r, *innermost, event->class);
    if (r->runs->by_path && event->kind == EVENT_BEGIN)
        *innermost = subject;
    else if (event->kind == EVENT_END)
        *innermost = r->runs->subjects.nodes.at[*innermost].parent;
    if (r->states && !catalog_is_for_handlers(r->catalog, event->track)) // which never wait
        add_in_cpu_time(r, timings, *event, subject);
    else
        timings_add(timings, event, subject);
}

static bool read_run(struct reader *events, struct catalog *catalog, void *reader,
                     struct error *err) {
    struct run_reader *r = reader;
    r->catalog = catalog;

    SCOPED(timings_deinit) struct timings timings = {catalog, r->selection};
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        vec_each (event, &batch.events)
            add_event(r, &timings, event);
    vec_each (timing, &timings.all) {
        struct run_figures figures = {timing->sums};
        if (err->failed || (timing->sums.finished && !find_spread(&timings, timing, &figures, err)))
            return false;
        struct subject_runs *subject = vec_slot(&r->runs->figures, timing->key);
        *vec_add(&subject->sides[r->side]) = figures;
    }
    return !err->failed;
}

static void note_losses(struct runs *runs, enum side side, const struct diagnostics *diagnostics) {
    vec_each (tally, &diagnostics->tallies) {
        const struct diagnostic *kind = tally->count ? tally->diagnostic : NULL;
        runs->is_lossy[side] |= kind && loses_events(kind);
        runs->is_cut[side] |= runs->is_lossy[side] || kind == &ENDS_EARLY || kind == &RINGS_WRAPPED;
    }
}

static bool read_cpu_times(struct run_reader *r, struct pipeline *pipeline,
                           const struct consumer *wishes, struct error *err) {
    SCOPED(store_deinit) struct store store = {0};
    SCOPED(state_clock_deinit) struct state_clock states = {0};
    if (!cached_load_whole(pipeline, wishes, &store, err))
        return false;
    struct catalog *catalog = store.catalog;
    const char *name = catalog_text(catalog, vec_last(&catalog->sources)->label).at;
    struct error lack = {0};
    r->runs->lacks_states = !store_check_states(&store, &lack);
    if (lack.failed)
        return fail(err, "%s: %s", name, lack.message);
    if (!state_clock_init(&states, &store, err))
        return false;
    r->states = &states;
    SCOPED(reader_close) struct reader *events = filtered_replay_open(&store, r->selection);
    bool ok = read_run(events, catalog, r, err);
    if (r->left_out)
        diagnostics_report(&catalog->diagnostics, &NO_CPU_TIME,
                           "%s: left out %" PRIu64 " spans whose CPU time is not known", name,
                           r->left_out);
    return ok;
}

bool runs_add(struct runs *runs, enum side side, struct pipeline *pipeline, struct error *err) {
    struct run_reader reader = {runs, side, &pipeline->selection};
    struct consumer consumer = {read_run, &reader, .skip_args = true, .ignores_names = true,
                                .symbols = SYMBOLS_OF_SPANS_ONLY};
    (void)vec_slot(&runs->subjects.nodes, 0);
    bool ok = runs->of_cpu_time ? read_cpu_times(&reader, pipeline, &consumer, err)
                                : pipeline_run(pipeline, &consumer, err);
    runs->counts[side] += ok;
    if (ok)
        note_losses(runs, side, &pipeline->catalog.diagnostics);
    vec_each (open, &reader.unknown_at_begins)
        vec_deinit(open);
    vec_deinit(&reader.unknown_at_begins);
    vec_deinit(&reader.names);
    vec_deinit(&reader.innermost);
    return ok;
}

void subject_format(struct buffer *out, const struct runs *runs, uint32_t subject) {
    uint32_t path[MAX_SHOWN_DEPTH], depth = 0;
    for (; subject && depth < MAX_SHOWN_DEPTH; subject = runs->subjects.nodes.at[subject].parent)
        path[depth++] = subject;
    buffer_add_string(out, subject ? "... > " : "");
    while (depth--) {
        buffer_add_text(out, call_node_name(&runs->subjects, path[depth]));
        buffer_add_string(out, depth ? " > " : "");
    }
}

void runs_deinit(struct runs *runs) {
    vec_each (subject, &runs->figures)
        for (enum side side = 0; side < SIDES; side++)
            vec_deinit(&subject->sides[side]);
    vec_deinit(&runs->figures);
    call_tree_deinit(&runs->subjects);
}
