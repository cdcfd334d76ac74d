#include "pipeline/clocks/recorded.h"

#include "base/cursor.h"

#define SAME_BOOT_WITHIN (NS_PER_SECOND / 1000)

// As it was named, or by a folder that it is in, or by its file's own name.
bool names_trace(const char *trace, struct text name) {
    size_t size = strlen(trace);
    bool is_start = text_starts_with(name, trace);
    return (is_start && (name.size == size || name.at[size] == '/' || name.at[size - 1] == '/')) ||
           strcmp(basename(name.at), trace) == 0;
}

static bool has_boot_id(const struct source *source) {
    return load_le64(source->boot_id) || load_le64(source->boot_id + sizeof(uint64_t));
}

static uint32_t first_with(struct recorded_clocks *r, uint64_t a, uint64_t b, uint32_t otherwise) {
    uint32_t first = map_get(&r->sharers, a, b);
    if (!first)
        map_put(&r->sharers, a, b, first = otherwise);
    return first;
}

static uint32_t find_first_sharer(struct recorded_clocks *r, uint32_t id) {
    enum { BY_RUN, BY_HOST };
    const struct source *source = &r->catalog->sources.at[id];
    uint32_t first = source->run ? first_with(r, BY_RUN, source->run, id) : id;
    if (has_boot_id(source))
        return first_with(r, load_le64(source->boot_id),
                          load_le64(source->boot_id + sizeof(uint64_t)), first);
    bool counts_from_1970 = source->wall_time && source->wall_time == source->moment;
    return counts_from_1970 && source->host ? first_with(r, BY_HOST, source->host, first) : first;
}

static int64_t wall_time_of_zero(const struct source *source) {
    return subtract_clamped(source->wall_time, source->moment);
}

// Where there is no boot id to say so. Their times then agree better than the wall clock's
// readings.
static bool seem_of_one_boot(const struct source *a, const struct source *b) {
    int64_t apart = subtract_clamped(wall_time_of_zero(a), wall_time_of_zero(b));
    return a->clock && b->clock && strcmp(a->clock, b->clock) == 0 && wall_time_of_zero(a) &&
           !(has_boot_id(a) && has_boot_id(b)) && apart > -SAME_BOOT_WITHIN &&
           apart < SAME_BOOT_WITHIN;
}

static struct source_clock sharing_with(const struct recorded_clocks *r, uint32_t other) {
    const struct source_clock *shared = &r->clocks.at[other];
    return (struct source_clock){shared->recorded_offset, .relation.basis = RELATED_AS_SAME_CLOCK,
                                 .first_sharer = shared->first_sharer};
}

static struct source_clock relate(struct recorded_clocks *r, uint32_t id) {
    const struct source *source = &r->catalog->sources.at[id];
    vec_each (by_hand, &r->clock_sync->offsets)
        if (names_trace(by_hand->trace, catalog_text(r->catalog, source->name)))
            return (struct source_clock){by_hand->offset, .relation.basis = RELATED_BY_HAND,
                                         .first_sharer = id};
    uint32_t sharer = find_first_sharer(r, id);
    if (source->wall_time && !r->reference)
        r->reference = id;
    if (sharer != id) {
        struct source *first = &r->catalog->sources.at[sharer]; // which a writer will go by
        if (!has_boot_id(first))
            memcpy(first->boot_id, source->boot_id, sizeof first->boot_id);
        return sharing_with(r, sharer);
    }
    if (!source->wall_time || id == r->reference)
        return (struct source_clock){.first_sharer = id};
    const struct source *reference = &r->catalog->sources.at[r->reference];
    if (seem_of_one_boot(source, reference))
        return sharing_with(r, r->reference);
    int64_t offset = subtract_clamped(wall_time_of_zero(source), wall_time_of_zero(reference));
    return (struct source_clock){offset, .relation.basis = RELATED_BY_WALL_CLOCK,
                                 .first_sharer = id};
}

void infer_wall_time(struct source *source, int64_t first_time) {
    if (!source->wall_time && is_surely_a_date(first_time))
        source->wall_time = source->moment = first_time;
}

void relate_as_recorded(struct recorded_clocks *r, uint32_t id) {
    struct source_clock clock = relate(r, id);
    *vec_slot(&r->clocks, id) = clock;
    r->clocks.at[clock.first_sharer].knows_wall_time |= r->catalog->sources.at[id].wall_time != 0;
}

void recorded_clocks_deinit(struct recorded_clocks *r) {
    vec_deinit(&r->clocks);
    map_deinit(&r->sharers);
}
