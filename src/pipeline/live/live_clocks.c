#include "pipeline/live/live_clocks.h"

#include "base/clock.h"
#include "model/sweep.h"

static int64_t time_of_day_at_zero(const struct source *source, int64_t newest) {
    return source->wall_time ? subtract_clamped(source->wall_time, source->moment)
                             : subtract_clamped(time_on(CLOCK_REALTIME), newest);
}

static void relate(struct live_clocks *c, uint32_t id, struct time_range times) {
    struct source *source = &c->recorded.catalog->sources.at[id];
    infer_wall_time(source, times.start);
    relate_as_recorded(&c->recorded, id);
    struct source_clock *clock = &c->recorded.clocks.at[id];
    enum relation_basis basis = clock->relation.basis;
    int64_t zero = time_of_day_at_zero(source, times.end);
    if (!c->has_reference && basis != RELATED_BY_HAND) {
        c->has_reference = true;
        c->zero = zero;
        basis = RELATED_AS_REFERENCE;
    } else if (basis == RELATED_BY_NOTHING || basis == RELATED_BY_WALL_CLOCK) {
        clock->recorded_offset = subtract_clamped(zero, c->zero);
        basis = source->wall_time ? RELATED_BY_WALL_CLOCK : RELATED_BY_ARRIVAL;
    }
    source->relation = (struct clock_relation){basis, clock->recorded_offset};
}

static void move_loss(struct lost_range *lost, int64_t offset) {
    lost->start = lost->start == INT64_MIN ? INT64_MIN : add_clamped(lost->start, offset);
    lost->end = add_clamped(lost->end, offset);
}

void live_clocks_move(struct live_clocks *c, struct batch *batch, uint32_t source,
                      size_t known_losses) {
    if (!vec_slot(&c->recorded.clocks, source)->first_sharer) {
        struct time_range times = NO_TIME_RANGE;
        vec_each (event, &batch->events)
            time_range_include(&times, event);
        if (times.start > times.end) {
            batch->promises &= ~PROMISE_WATERMARK;
            return;
        }
        relate(c, source, times);
    }
    int64_t offset = c->recorded.clocks.at[source].recorded_offset;
    if (offset == 0)
        return;
    vec_each (event, &batch->events)
        event->ts = add_clamped(event->ts, offset);
    batch->watermark = add_clamped(batch->watermark, offset);
    struct diagnostics *diagnostics = &c->recorded.catalog->diagnostics;
    for (size_t i = known_losses; i < diagnostics->lost_ranges.count; i++)
        move_loss(&diagnostics->lost_ranges.at[i], offset);
}

void live_clocks_mark(const struct live_clocks *c, struct marks *marks) {
    mark_source(marks, c->recorded.reference);
    map_each (first, &c->recorded.sharers)
        mark_source(marks, first->value);
}

void live_clocks_forget(struct live_clocks *c, const struct marks *marks) {
    vec_each (clock, &c->recorded.clocks) {
        size_t source = clock - c->recorded.clocks.at;
        if (source < marks->catalog->sources.count && !marks->sources[source])
            *clock = (struct source_clock){0};
    }
}

void live_clocks_deinit(struct live_clocks *c) {
    recorded_clocks_deinit(&c->recorded);
}
