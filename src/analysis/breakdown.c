#include "analysis/breakdown.h"

#include <ctype.h>

enum {
    TAIL_PERCENT = 20, // that the unusual spans must take longer
    MIN_SAMPLES = 10,  // fewer say nothing of where the time went
    // Threads such as `worker-1` and `worker-2` that have less than this share of a part each are
    // taken together.
    POOLED_BELOW_PERCENT = 10,
};

// `owner` is 0 for the whole, and else one more than the index of the part.
static struct part *find_detail(struct breakdown *b, struct part *of, size_t owner,
                                struct situation situation, int64_t ts) {
    uint32_t id = string_pool_intern(&b->situations,
                                     (struct text){(const char *)&situation, sizeof situation});
    size_t number = map_get(&b->numbers, owner, id);
    if (!number || (b->is_in_order && !owner && number != of->details.count)) {
        *vec_add(&of->details) = (struct part){situation, .ts = ts};
        map_put(&b->numbers, owner, id, number = of->details.count);
    }
    return &of->details.at[number - 1];
}

static size_t owner_number(const struct breakdown *b, const struct part *part) {
    return (size_t)(part - b->whole.details.at) + 1;
}

static void add_time(struct part *part, enum cohort cohort, int64_t time) {
    part->time[cohort] = add_clamped(part->time[cohort], time);
}

static void take_piece(struct part *part, const struct path_piece *piece, enum cohort cohort,
                       int64_t time) {
    add_time(part, cohort, time);
    if (piece->dur > part->longest.dur)
        part->longest = *piece;
}

static void add_piece(struct breakdown *b, uint32_t span, const struct path_piece *piece,
                      enum cohort cohort) {
    struct situation own = narrate_piece(b->narrator, span, piece, &b->explanations);
    struct part *part = find_detail(b, &b->whole, 0, own, piece->ts);
    add_time(&b->whole, cohort, piece->dur);
    take_piece(part, piece, cohort, piece->dur);
    vec_each (detail, &b->explanations)
        take_piece(find_detail(b, part, owner_number(b, part), detail->situation, piece->ts), piece,
                   cohort, detail->amount);
}

static bool add_span(struct breakdown *b, const struct timed_span *span, struct error *err) {
    struct path_finder *finder = &b->narrator->finder;
    if (!path_find(finder, span->row, err))
        return false;
    for (enum cohort c = b->is_in_order ? UNUSUAL : USUAL; c < COHORTS; c++)
        for (size_t i = 0; span->is_in[c] && i < finder->pieces.count; i++)
            add_piece(b, span->row, &finder->pieces.at[i], c);
    return true;
}

// Finishing.

static void share_by_samples(struct part *running, enum cohort cohort) {
    int64_t samples = 0;
    vec_each (call, &running->details)
        samples += call->time[cohort];
    double each = samples < MIN_SAMPLES ? 0 : (double)running->time[cohort] / (double)samples;
    vec_each (call, &running->details)
        call->time[cohort] = round_clamped(each * (double)call->time[cohort]);
}

static uint32_t pool_name(struct string_pool *names, uint32_t thread) {
    struct text name = string_pool_get(names, thread);
    size_t stem = name.size;
    while (stem && isdigit((unsigned char)name.at[stem - 1]))
        stem--;
    if (stem == name.size)
        return thread;
    SCOPED(free_string) char *pool = format_string("%.*s*", (int)stem, name.at);
    return string_pool_intern(names, text_of(pool));
}

static bool is_minor(const struct part *detail, const struct part *part) {
    for (enum cohort c = 0; c < COHORTS; c++)
        if (detail->time[c] > part->time[c] / 100 * POOLED_BELOW_PERCENT)
            return false;
    return true;
}

static void pool_threads(struct breakdown *b, struct part *part) {
    for (size_t i = 0, count = part->details.count; i < count; i++) {
        struct part minor = part->details.at[i];
        if (!is_minor(&minor, part))
            continue;
        memset(part->details.at[i].time, 0, sizeof minor.time);
        minor.situation.thread = pool_name(&b->narrator->names, minor.situation.thread);
        minor.situation.rival = pool_name(&b->narrator->names, minor.situation.rival);
        struct part *pool = find_detail(b, part, owner_number(b, part), minor.situation, minor.ts);
        for (enum cohort c = 0; c < COHORTS; c++)
            take_piece(pool, &minor.longest, c, minor.time[c]);
    }
}

static void take_means(struct part *part, const uint64_t *spans) {
    for (enum cohort c = 0; c < COHORTS; c++)
        if (spans[c] > 1)
            part->time[c] = round_clamped((double)part->time[c] / (double)spans[c]);
    size_t kept = 0;
    vec_each (detail, &part->details) {
        if (!detail->time[USUAL] && !detail->time[UNUSUAL])
            continue; // it has no details either
        take_means(detail, spans);
        part->details.at[kept++] = *detail;
    }
    part->details.count = kept;
}

static int largest_first(const void *a_, const void *b_, void *by_difference) {
    const struct part *a = a_, *b = b_;
    int order = *(bool *)by_difference ? COMPARE(part_difference(b), part_difference(a)) : 0;
    return order ?: COMPARE(b->time[UNUSUAL], a->time[UNUSUAL]) ?: COMPARE(b->time[USUAL], a->time[USUAL]) ?: COMPARE(a->ts, b->ts);
}

bool breakdown_fill(struct breakdown *b, const struct subject *subject, struct error *err) {
    vec_each (span, &subject->spans)
        if ((span->is_in[USUAL] || span->is_in[UNUSUAL]) && !add_span(b, span, err))
            return false;
    vec_each (part, &b->whole.details) {
        for (enum cohort c = 0; c < COHORTS && part->situation.state == STATE_RUNNING; c++)
            share_by_samples(part, c);
        pool_threads(b, part);
    }
    take_means(&b->whole, subject->sizes);
    b->has_tail = subject->sizes[USUAL] && !b->is_in_order &&
                  part_difference(&b->whole) > b->whole.time[USUAL] / 100 * TAIL_PERCENT;
    vec_each (part, &b->whole.details)
        vec_sort(&part->details, largest_first, &b->has_tail);
    if (!b->is_in_order)
        vec_sort(&b->whole.details, largest_first, &b->has_tail);
    return true;
}

void breakdown_deinit(struct breakdown *b) {
    vec_each (part, &b->whole.details)
        vec_deinit(&part->details);
    vec_deinit(&b->whole.details);
    string_pool_deinit(&b->situations);
    map_deinit(&b->numbers);
    vec_deinit(&b->explanations);
}
