#include "analysis/suspects.h"

#include <math.h>

#include "base/statistics.h"

static const double FALSE_ALARMS = 1e-4;
// A value must be that of this share of the unusual spans. Of the others, half as many may have it,
// or half as many of them may lack it.
static const double MIN_SHARE = 0.1, MIN_RATIO = 2, MIN_GAP = 0.1;
// For sizes: how far from even the odds are that an unusual span's is the larger.
static const double MIN_RANK_EFFECT = 0.2;
// A number that moves this steadily one way counts or tells the time, and so is only a sign of
// when.
static const double STEADY_SHARE = 0.9;
enum { MAX_RANKED = 20000, MAX_SUSPECTS = 3 };

struct shared_value {
    uint32_t arg;
    uint64_t counts[COHORTS];
};

struct sized_key {
    uint32_t arg;
    VEC(double) sizes[COHORTS];
};

struct search {
    const struct store *store;
    const struct table *args;
    uint64_t spans[COHORTS];
    bool is_by_result;
    VEC(struct shared_value) values; // those that an unusual span has
    VEC(struct sized_key) keys;
    struct map value_numbers, key_numbers;
};

#define each_arg(row, search, span)                                                                \
    for (uint32_t set_ = span_get((search)->store, SPAN_ARG_SET, span), row = set_;                \
         set_ && row <= (search)->args->rows && table_get((search)->args, ARG_SET, row) == set_;   \
         row++)

static uint32_t key_of(const struct search *s, uint32_t arg) {
    return s->store->arg_keys.at[table_get(s->args, ARG_KEY, arg)].name;
}

static bool size_of(const struct search *s, uint32_t arg, double *size) {
    enum value_type type = table_get(s->args, ARG_TYPE, arg);
    int64_t word = table_get(s->args, ARG_VALUE, arg);
    *size = type == TYPE_REAL   ? real_from_bits(word)
            : type == TYPE_UINT ? (double)(uint64_t)word
                                : (double)word;
    return (type == TYPE_INT || type == TYPE_UINT || type == TYPE_REAL) && isfinite(*size);
}

// Counting.

static void count_value(struct search *s, uint32_t arg, enum cohort cohort) {
    enum value_type type = table_get(s->args, ARG_TYPE, arg);
    uint64_t key = pack_pair(key_of(s, arg), type == TYPE_UINT ? TYPE_INT : type);
    uint64_t value = table_get(s->args, ARG_VALUE, arg);
    if (type == TYPE_STRING || type == TYPE_BYTES)
        value = hash_text(store_text(s->store, (int64_t)value));
    size_t number = map_get(&s->value_numbers, key, value);
    if (!number && cohort == UNUSUAL) {
        *vec_add(&s->values) = (struct shared_value){arg};
        map_put(&s->value_numbers, key, value, number = s->values.count);
    }
    if (number)
        s->values.at[number - 1].counts[cohort]++;
}

static void keep_size(struct search *s, uint32_t arg, enum cohort cohort) {
    double size;
    if (!size_of(s, arg, &size))
        return;
    size_t number = map_get(&s->key_numbers, key_of(s, arg), 0);
    if (!number) {
        *vec_add(&s->keys) = (struct sized_key){arg};
        map_put(&s->key_numbers, key_of(s, arg), 0, number = s->keys.count);
    }
    *vec_add(&s->keys.at[number - 1].sizes[cohort]) = size;
}

// The built-in rules keep the field that gives a span its result. Failures differ in it of course.
static bool is_result(const struct search *s, uint32_t arg) {
    struct text key = catalog_text(s->store->catalog, key_of(s, arg));
    return text_is(key, "result") || text_is(key, "ret");
}

static void count_args(struct search *s, const struct subject *subject, enum cohort cohort) {
    uint64_t one_in = s->spans[cohort] / MAX_RANKED + 1;
    vec_each (span, &subject->spans) {
        if (span->is_in[UNUSUAL] != (cohort == UNUSUAL))
            continue;
        bool is_ranked = hash_word(span->row) % one_in == 0;
        each_arg(arg, s, span->row) {
            if (s->is_by_result && is_result(s, arg))
                continue;
            count_value(s, arg, cohort);
            if (is_ranked)
                keep_size(s, arg, cohort);
        }
    }
}

// Judging.

static void judge_value(const struct search *s, const struct shared_value *value,
                        suspect_list *out) {
    struct suspect suspect = {value->arg};
    for (enum cohort c = 0; c < COHORTS; c++)
        suspect.figures[c] = (double)value->counts[c] / (double)s->spans[c];
    double unusual = suspect.figures[UNUSUAL], others = suspect.figures[USUAL];
    if (unusual < MIN_SHARE || unusual - others < MIN_GAP ||
        (unusual < MIN_RATIO * others && 1 - others < MIN_RATIO * (1 - unusual)))
        return;
    suspect.log_chance = fisher_log_p(value->counts[UNUSUAL], s->spans[UNUSUAL],
                                      value->counts[USUAL], s->spans[USUAL]);
    *vec_add(out) = suspect;
}

// Each thread's spans are in order of time, and mostly lie together.
static bool is_steady(const double *sizes, size_t count) {
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < count; i++) {
        rises += sizes[i] > sizes[i - 1];
        falls += sizes[i] < sizes[i - 1];
    }
    return (double)MAX(rises, falls) >= STEADY_SHARE * (double)(rises + falls);
}

static void judge_sizes(struct sized_key *key, suspect_list *out) {
    __auto_type others = &key->sizes[USUAL];
    __auto_type unusual = &key->sizes[UNUSUAL];
    if (!others->count || !unusual->count || is_steady(others->at, others->count))
        return;
    struct rank_test test = rank_test(unusual->at, unusual->count, others->at, others->count);
    struct suspect suspect = {key->arg, true, .log_chance = test.log_p};
    for (enum cohort c = 0; c < COHORTS; c++)
        suspect.figures[c] = median_of(key->sizes[c].at, key->sizes[c].count);
    if (fabs(test.larger - 0.5) >= MIN_RANK_EFFECT &&
        suspect.figures[USUAL] != suspect.figures[UNUSUAL])
        *vec_add(out) = suspect;
}

static int surest_first(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct suspect *a = a_, *b = b_;
    return COMPARE(a->log_chance, b->log_chance) ?: COMPARE(a->arg, b->arg);
}

// A key is named by its sizes or by its values, whichever is surer.
static bool repeats(const struct search *s, const struct suspect *suspect,
                    const struct suspect *surer, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (key_of(s, surer[i].arg) == key_of(s, suspect->arg) &&
            (surer[i].is_by_size || suspect->is_by_size))
            return true;
    return false;
}

static void judge(struct search *s, suspect_list *out) {
    vec_each (value, &s->values)
        judge_value(s, value, out);
    vec_each (key, &s->keys)
        judge_sizes(key, out);
    vec_sort(out, surest_first, NULL);
    double limit = log(FALSE_ALARMS / (double)MAX(s->values.count + s->keys.count, 1));
    size_t kept = 0;
    vec_each (suspect, out)
        if (kept < MAX_SUSPECTS && suspect->log_chance < limit &&
            !repeats(s, suspect, out->at, kept))
            out->at[kept++] = *suspect;
    out->count = kept;
}

static void search_deinit(struct search *s) {
    vec_each (key, &s->keys)
        for (enum cohort c = 0; c < COHORTS; c++)
            vec_deinit(&key->sizes[c]);
    vec_deinit(&s->values);
    vec_deinit(&s->keys);
    map_deinit(&s->value_numbers);
    map_deinit(&s->key_numbers);
}

void find_suspects(suspect_list *out, const struct store *store, const struct subject *subject,
                   bool is_by_result) {
    uint64_t unusual = subject->sizes[UNUSUAL];
    SCOPED(search_deinit)
    struct search s = {store,
                       &store->tables[TABLE_ARGS],
                       {[USUAL] = subject->spans.count - unusual, [UNUSUAL] = unusual},
                       is_by_result};
    if (!s.spans[USUAL] || !s.spans[UNUSUAL])
        return;
    count_args(&s, subject, UNUSUAL);
    count_args(&s, subject, USUAL);
    judge(&s, out);
}
