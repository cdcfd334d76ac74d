#include "pipeline/live_heaps.h"

void live_heaps_add(struct live_heaps *all, const struct event *event) {
    struct live_heap *heap = vec_slot(&all->heaps, event->track);
    size_t number = map_get(&heap->numbers, event->stack, 0);
    if (!number) {
        *vec_add(&heap->stacks) = (struct live_stack){event->stack, event->class};
        map_put(&heap->numbers, event->stack, 0, number = heap->stacks.count);
    }
    struct heap_change *live = &heap->stacks.at[number - 1].live, change = event_heap_change(event);
    live->count = add_clamped(live->count, change.count);
    live->size = add_clamped(live->size, change.size);
}

static void forget(struct live_heap *heap) {
    vec_deinit(&heap->stacks);
    map_deinit(&heap->numbers);
}

void live_heaps_release(struct live_heaps *all, uint32_t track, int64_t ts, struct batch *out) {
    if (track >= all->heaps.count)
        return;
    vec_each (entry, &all->heaps.at[track].stacks) {
        if (!entry->live.count && !entry->live.size)
            continue;
        struct event *event = batch_start(out, EVENT_HEAP, ts);
        event->subtype = HEAP_CARRIED_OVER;
        event->track = track;
        event->class = entry->class;
        event->stack = entry->stack;
        memcpy(batch_add_detail(out, FIELD_HEAP_CHANGE, sizeof entry->live), &entry->live,
               sizeof entry->live);
    }
    forget(&all->heaps.at[track]);
}

void live_heaps_release_all(struct live_heaps *all, int64_t ts, struct batch *out) {
    for (uint32_t track = 0; track < all->heaps.count; track++)
        live_heaps_release(all, track, ts, out);
}

void live_heaps_mark(struct live_heaps *all, struct marks *marks) {
    vec_each (heap, &all->heaps) {
        numbered_keep_if(number, entry, &heap->numbers, &heap->stacks,
                         entry->live.count || entry->live.size);
        vec_each (entry, &heap->stacks) {
            mark_track(marks, heap - all->heaps.at);
            mark_class(marks, entry->class);
            mark_stack(marks, entry->stack);
        }
    }
}

void live_heaps_deinit(struct live_heaps *all) {
    vec_each (heap, &all->heaps)
        forget(heap);
    vec_deinit(&all->heaps);
}
