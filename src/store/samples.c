#include "store/samples.h"

#include "store/threads.h"

static void link_table(struct thread_index *threads, const struct table *samples, uint32_t *spans) {
    for (uint32_t row = 1; row <= samples->rows; row++)
        spans[row] = thread_span_at(threads, table_get(samples, SAMPLE_THREAD, row),
                                    table_get(samples, SAMPLE_TS, row))
                         .span;
}

bool store_link_samples(struct store *store, struct error *err) {
    if (store->sample_spans.at)
        return true;
    const struct table *first = &store->tables[TABLE_PERF_SAMPLES],
                       *second = &store->tables[TABLE_STACK_SAMPLES];
    if (!first->rows && !second->rows)
        return scratch_init(&store->sample_spans, sizeof(uint32_t), err);
    SCOPED(thread_index_deinit) struct thread_index threads = {0};
    if (!thread_index_init(&threads, store, err) ||
        !scratch_init(&store->sample_spans,
                      ((size_t)first->rows + second->rows + 1) * sizeof(uint32_t), err))
        return false;
    link_table(&threads, first, store->sample_spans.at);
    link_table(&threads, second, (uint32_t *)store->sample_spans.at + first->rows);
    return true;
}
