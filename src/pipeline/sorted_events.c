#include "pipeline/sorted_events.h"

#include "base/workers.h"

enum { BATCHES_AHEAD = 8 }; // so that a task is worth waking a worker for

struct batch_group {
    struct batch batches[BATCHES_AHEAD];
};

struct merging {
    struct task task;
    struct sorter *sorter;
    struct batch_group *into;
};

struct sorted_events {
    struct reader reader;
    struct merging merging;
    struct batch_group groups[2], *ready;
    size_t taken;
};

static bool has_room(const struct batch *out, int64_t ts) {
    return !batch_is_full(out) ||
           (vec_last(&out->events)->ts == ts && out->events.count < MAX_TIES &&
            out->details.count < SORTER_RUN_SIZE);
}

static void fill_batch(struct sorter *sorter, struct batch *out) {
    batch_clear(out);
    for (const struct sorted_item *item; (item = sorter_peek(sorter)) && has_room(out, item->key);
         sorter_pop(sorter)) {
        struct event *event = vec_add(&out->events);
        event->ts = item->key;
        event->details = NULL;
        memcpy(event_rest(event), item->bytes, EVENT_REST_SIZE);
        event->details_size = 0;
        size_t size = item->size - EVENT_REST_SIZE;
        if (size)
            memcpy(batch_extend_details(out, size), item->bytes + EVENT_REST_SIZE, size);
    }
}

static void fill_group(struct task *task) {
    struct merging *merging = (struct merging *)task;
    for (size_t i = 0; i < BATCHES_AHEAD; i++)
        fill_batch(merging->sorter, &merging->into->batches[i]);
}

static bool sorted_events_read(struct reader *reader, struct batch *out, struct error *err) {
    struct sorted_events *s = (struct sorted_events *)reader;
    if (s->taken == BATCHES_AHEAD) {
        task_wait(&s->merging.task);
        if (!sorter_ok(s->merging.sorter, err))
            return false;
        s->ready = s->merging.into;
        s->taken = 0;
        s->merging.into = &s->groups[s->ready == s->groups];
        if (sorter_peek(s->merging.sorter))
            task_start(&s->merging.task);
        else
            fill_group(&s->merging.task);
    }
    batch_swap(out, &s->ready->batches[s->taken++]);
    return true;
}

static void sorted_events_close(struct reader *reader) {
    struct sorted_events *s = (struct sorted_events *)reader;
    task_wait(&s->merging.task);
    for (size_t group = 0; group < COUNT_OF(s->groups); group++)
        for (size_t i = 0; i < BATCHES_AHEAD; i++)
            batch_deinit(&s->groups[group].batches[i]);
    free(s);
}

struct reader *sorted_events_open(struct sorter *sorter) {
    struct sorted_events *s = NEW(struct sorted_events);
    *s = (struct sorted_events){{sorted_events_read, sorted_events_close},
                                {{fill_group}, sorter, s->groups},
                                .taken = BATCHES_AHEAD};
    sorter_rewind(sorter);
    fill_group(&s->merging.task);
    return &s->reader;
}

bool sort_all_events(struct sorter *sorter, struct reader *from, struct error *err) {
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(from, &batch, err) && !batch_is_end(&batch))
        vec_each (event, &batch.events)
            sort_event(sorter, event);
    return !err->failed;
}

struct sorting {
    struct reader reader;
    struct reader *from, *sorted;
    struct sorter sorter;
};

static bool sorting_read(struct reader *reader, struct batch *out, struct error *err) {
    struct sorting *s = (struct sorting *)reader;
    if (!s->sorted && !sort_all_events(&s->sorter, s->from, err))
        return false;
    s->sorted = s->sorted ?: sorted_events_open(&s->sorter);
    return reader_next(s->sorted, out, err);
}

static void sorting_close(struct reader *reader) {
    struct sorting *s = (struct sorting *)reader;
    reader_close(&s->sorted);
    reader_close(&s->from);
    sorter_deinit(&s->sorter);
    free(s);
}

struct reader *sorting_open(struct reader *from) {
    struct sorting *s = NEW(struct sorting);
    *s = (struct sorting){{sorting_read, sorting_close}, from};
    return &s->reader;
}
