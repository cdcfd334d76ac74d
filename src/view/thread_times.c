// The time in a range of some CPUs' or threads' lanes, by thread and activity. An item counts with
// the part of it that is in the range.
#include "base/json_out.h"
#include "view/answers.h"

enum { ITEMS_BETWEEN_CHECKS = 4096 };

struct timesheet {
    struct map numbers; // by thread, from 1
    VEC(struct thread_time {
        uint32_t thread;
        struct activity_times times;
    })
    threads;
};

static void timesheet_deinit(struct timesheet *sheet) {
    map_deinit(&sheet->numbers);
    vec_deinit(&sheet->threads);
}

static struct activity_times *times_of(struct timesheet *sheet, uint32_t thread) {
    size_t number = map_get(&sheet->numbers, thread, 0);
    if (!number) {
        number = catalog_add(&sheet->threads, thread) + 1;
        map_put(&sheet->numbers, thread, 0, number);
    }
    return &sheet->threads.at[number - 1].times;
}

static void add_lane(struct timesheet *sheet, const struct timeline_index *index,
                     const struct lane *lane, const struct lane_request *request) {
    struct window window = {request->window.from, request->window.to};
    size_t count = 0;
    for (struct walk walk = walk_start(index, lane, window); walk_next(&walk);) {
        if (++count % ITEMS_BETWEEN_CHECKS == 0 && is_cancelled(request->cancellation))
            return;
        const struct cell *item = &walk.cell;
        int64_t start = MAX(item->start, window.from), end = MIN(item->end, window.to);
        uint32_t thread = lane->kind == ITEM_CPU ? item->label : lane->key.owner;
        enum activity activity =
            ITEM_CLASSES[lane->kind].activity_of(index->items.store, item->row);
        if (start < end)
            times_of(sheet, thread)->of[activity] += (uint64_t)end - start;
    }
}

void answer_thread_times(struct buffer *out, const struct timeline_index *index,
                         const struct lane_request *request) {
    SCOPED(timesheet_deinit) struct timesheet sheet = {0};
    vec_each (number, &request->lanes)
        if (has_activities(index->lanes.at[*number].kind))
            add_lane(&sheet, index, &index->lanes.at[*number], request);
    put_open(out, NULL, '[');
    vec_each (entry, &sheet.threads) {
        put_open(out, NULL, '[');
        put_integer(out, NULL, entry->thread);
        put_activity_times(out, &entry->times);
        put_close(out, ']');
    }
    put_close(out, ']');
}
