// The hot path: the begin of a span with a literal name and no ids of its own, and the end of one
// with no result, on the thread's own stack, into a chunk that has room and already defines the
// site. It leaves every other case to events.c. With a back end there is no chunk, and so no room.
#include "libweft/hot.h"

#include "libweft/args.h"

HOT uint64_t weft_internal_begin(const struct weft_internal_site *origin,
                                 const struct weft_internal_place *place) {
    return begin_plain(origin, (struct caller){CALL_DEPTH, place});
}

HOT void weft_internal_end(uint64_t token) {
    end_plain(token, CALL_DEPTH);
}

// Gives the end of the arguments, or null if they do not fit below `limit` or need cutting.
static inline uint64_t *try_put_args(uint64_t *at, uintptr_t limit,
                                     const struct weft_internal_args *args) {
    if (args->count > EVENT_MAX_ARGS)
        return NULL;
    for (unsigned i = 0; i < args->count; i++) {
        const struct weft_arg *arg = &args->at[i];
        size_t key_size = args->key_sizes[i];
        if (!LIKELY(key_size <= LONGEST_KEY && arg->size <= NAME_SIZE &&
                    (uintptr_t)(at + arg_words(key_size, arg->size)) < limit))
            return NULL;
        at = put_arg(at, arg, key_size, arg->size);
    }
    return at;
}

static inline bool try_put_begin(struct writer *writer, const struct site *site,
                                 const struct weft_internal_args *args, uint64_t *now) {
    struct chunk *chunk = &writer->segment.chunk;
    uintptr_t limit = atomic_load_explicit(&writer->plain_limit, memory_order_relaxed);
    if (!LIKELY((uintptr_t)chunk->at < limit && clock_try_read(&writer->clock, now)))
        return false;
    __builtin_prefetch(chunk->at + PREFETCH_WORDS, 1);
    uint64_t *end = try_put_args(chunk->at + PLAIN_EVENT_WORDS, limit, args);
    if (!LIKELY(end))
        return false;
    *chunk_body(chunk) = *now;
    chunk_publish(chunk,
                  site->plain_begin - bits_put(FXT_WORDS, PLAIN_EVENT_WORDS) +
                      bits_put(FXT_EVENT_ARGS, args->count),
                  end);
    return true;
}

HOT uint64_t weft_internal_begin_with_args(const struct weft_internal_site *origin,
                                           const struct weft_internal_place *place,
                                           const struct weft_internal_args *args) {
    struct caller caller = {CALL_DEPTH, place};
    struct writer *writer = try_enter(caller.depth);
    if (LIKELY(writer)) {
        const struct site *site = site_of(origin);
        uint64_t now;
        if (LIKELY(can_begin_plain(writer, site, caller) &&
                   try_put_begin(writer, site, args, &now)))
            return push_plain(writer, site, now);
        writer_mark_idle(writer);
    }
    return weft_begin_generally(origin, caller, args);
}

HOT uint64_t weft_internal_mute(const struct weft_internal_place *place) {
    struct caller caller = {CALL_DEPTH, place};
    struct writer *writer = weft_first_writer;
    // A signal handler leaves the count as it finds it, but may move the stack unless it is busy.
    if (LIKELY(writer && is_plain_caller(writer, caller) && try_enter(caller.depth))) {
        uint64_t token = stack_mute(&writer->stack);
        writer_mark_idle(writer);
        return token;
    }
    return weft_mute_generally(caller);
}
