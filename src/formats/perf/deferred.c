// Since Linux 6.19, a call chain may end in a cookie. The user's frames then follow in a record
// with that cookie, once the thread leaves the kernel.
#include "formats/perf/decoder.h"
#include "model/profile_losses.h"

enum { WORD = sizeof(uint64_t), ENDING_SIZE = 2 * WORD };

static bool find_cookie(const struct perf_decoder *d, struct text chain, uint64_t *cookie) {
    if (chain.size < ENDING_SIZE)
        return false;
    struct perf_cursor c = perf_cursor_over(d, text_skip(chain, chain.size - ENDING_SIZE));
    uint64_t mark = perf_u64(&c);
    *cookie = perf_u64(&c);
    return mark == PERF_MARK_USER_DEFERRED;
}

// One more than its id among `chains`, or 0 if it has not come.
static uint64_t find_chain(const struct perf_deferred *deferred, uint64_t cookie) {
    uint64_t number = 0;
    for (size_t age = 0; age < COUNT_OF(deferred->by_cookie) && !number; age++)
        number = map_get(&deferred->by_cookie[age], cookie, 0);
    return number;
}

void perf_await_chain(struct perf_decoder *d, const struct perf_attr *attr,
                      const struct perf_record *record) {
    struct perf_deferred *deferred = &d->deferred;
    struct perf_sample sample;
    uint64_t cookie;
    if (!perf_parse_sample(d, attr, record, &sample) || !find_cookie(d, sample.chain, &cookie) ||
        find_chain(deferred, cookie) || map_get(&deferred->awaited, cookie, 0))
        return;
    map_put(&deferred->awaited, cookie, 0, true);
    deferred->missing++;
}

void perf_keep_chain(struct perf_decoder *d, const struct perf_record *record) {
    struct perf_deferred *deferred = &d->deferred;
    struct perf_cursor c = perf_body(d, record);
    uint64_t cookie = perf_u64(&c);
    struct text chain = perf_take_array(&c, perf_u64(&c), WORD);
    if (c.bytes.overrun)
        return perf_damage(d, record->offset, "the deferred call chain is longer than its record");
    deferred->missing -= map_get(&deferred->awaited, cookie, 0) && !find_chain(deferred, cookie);
    map_put(deferred->by_cookie, cookie, 0, string_pool_intern(&deferred->chains, chain) + 1);
}

void perf_age_chains(struct perf_deferred *deferred) {
    struct map *maps = deferred->by_cookie;
    map_deinit(&maps[PERF_CHAIN_ROUNDS - 1]);
    memmove(maps + 1, maps, (PERF_CHAIN_ROUNDS - 1) * sizeof *maps);
    *maps = (struct map){0};
    map_deinit(&deferred->awaited);
}

struct text perf_whole_chain(struct perf_decoder *d, struct text chain) {
    struct perf_deferred *deferred = &d->deferred;
    uint64_t cookie;
    if (likely(!find_cookie(d, chain, &cookie)))
        return chain;
    uint64_t number = find_chain(deferred, cookie);
    uint64_t mark = d->is_big_endian ? htobe64(PERF_CONTEXT_USER) : htole64(PERF_CONTEXT_USER);
    deferred->whole.count = 0;
    buffer_add(&deferred->whole, chain.at, chain.size - ENDING_SIZE);
    buffer_add(&deferred->whole, &mark, sizeof mark);
    if (number)
        buffer_add_text(&deferred->whole, string_pool_get(&deferred->chains, number - 1));
    else
        diagnostics_count(&d->catalog->diagnostics, &STACKS_CUT_SHORT, 1);
    return buffer_text(&deferred->whole);
}

void perf_forget_chains(struct perf_deferred *deferred) {
    bool *is_kept = allocate_zeroed(deferred->chains.texts.count + 1);
    for (size_t age = 0; age < COUNT_OF(deferred->by_cookie); age++)
        map_each (cookie, &deferred->by_cookie[age])
            is_kept[cookie->value - 1] = true;
    string_pool_keep(&deferred->chains, is_kept);
    free(is_kept);
}

void perf_deferred_deinit(struct perf_deferred *deferred) {
    for (size_t age = 0; age < COUNT_OF(deferred->by_cookie); age++)
        map_deinit(&deferred->by_cookie[age]);
    map_deinit(&deferred->awaited);
    string_pool_deinit(&deferred->chains);
    buffer_deinit(&deferred->whole);
}
