#include "view/live_feed.h"

#include "base/clock.h"
#include "base/json_out.h"

// A browser has only a few connections for all its tabs, so a hidden one should not keep its own.
enum { LONGEST_WAIT_SECONDS = 10 };

void live_feed_init(struct live_feed *feed, struct catalog *catalog, uint64_t history_size) {
    *feed = (struct live_feed){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                               PTHREAD_COND_INITIALIZER,  .history = {history_size},
                               .catalog = catalog,        .is_reading = true};
}

void live_feed_deinit(struct live_feed *feed) {
    for (size_t i = 0; i < FEED_MESSAGES; i++)
        free(feed->messages[i].text);
    history_deinit(&feed->history);
}

// The pipeline's thread.

static void let_others_take(struct live_feed *feed) {
    feed->is_reading = false;
    pthread_cond_broadcast(&feed->has_turned);
    while (feed->waiting)
        pthread_cond_wait(&feed->has_turned, &feed->lock);
}

static void take_batch(struct live_feed *feed, const struct batch *batch) {
    uint64_t let_go = history_start(&feed->history).events;
    history_add(&feed->history, feed->catalog, batch);
    struct history_cut start = history_start(&feed->history);
    if (start.events != let_go)
        diagnostics_forget_ranges(&feed->catalog->diagnostics, start.newest);
    pthread_mutex_lock(&feed->lock);
    feed->count.events = feed->history.events;
    if (batch->events.count)
        pthread_cond_broadcast(&feed->has_news);
    let_others_take(feed);
    feed->is_reading = true;
    pthread_mutex_unlock(&feed->lock);
}

static void mark(void *feed_, struct marks *marks) {
    struct live_feed *feed = feed_;
    history_mark(&feed->history, marks);
    feed->sweeps++;
}

bool live_feed_run(struct reader *events, struct catalog *catalog, void *feed, struct error *err) {
    catalog_add_keeper(catalog, (struct keeper){feed, mark});
    SCOPED(batch_deinit) struct batch batch = {0};
    while (reader_next(events, &batch, err) && !batch_is_end(&batch))
        take_batch(feed, &batch);
    catalog_remove_keeper(catalog, feed);
    return !err->failed;
}

void live_feed_say(struct live_feed *feed, const char *line) {
    pthread_mutex_lock(&feed->lock);
    struct feed_message *message = &feed->messages[feed->count.messages++ % FEED_MESSAGES];
    free(message->text);
    *message = (struct feed_message){format_string("%s", line), time_on(CLOCK_REALTIME),
                                     .is_early = !feed->count.events};
    pthread_cond_broadcast(&feed->has_news);
    pthread_mutex_unlock(&feed->lock);
}

void live_feed_end(struct live_feed *feed, enum feed_stage stage) {
    pthread_mutex_lock(&feed->lock);
    feed->count.stage = stage;
    pthread_cond_broadcast(&feed->has_news);
    let_others_take(feed);
    pthread_mutex_unlock(&feed->lock);
}

void live_feed_close(struct live_feed *feed) {
    pthread_mutex_lock(&feed->lock);
    feed->is_closing = true;
    pthread_cond_broadcast(&feed->has_news);
    pthread_mutex_unlock(&feed->lock);
}

// The others.

static bool has_news(const struct live_feed *feed, struct news_count known) {
    return feed->count.events > known.events || feed->count.messages > known.messages ||
           feed->count.stage > known.stage || feed->is_closing;
}

static void wait_for_news(struct live_feed *feed, struct news_count known,
                          struct cancellation cancellation) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    for (int second = 0; second < LONGEST_WAIT_SECONDS && !is_cancelled(cancellation); second++) {
        until.tv_sec++;
        while (!has_news(feed, known) &&
               pthread_cond_clockwait(&feed->has_news, &feed->lock, CLOCK_MONOTONIC, &until) == 0)
            continue;
    }
}

static void put_messages(struct buffer *out, const struct live_feed *feed, uint64_t first) {
    uint64_t end = feed->count.messages;
    put_open(out, "latest", '[');
    for (uint64_t i = MAX(first, end - MIN(end, FEED_MESSAGES)); i < end; i++) {
        const struct feed_message *message = &feed->messages[i % FEED_MESSAGES];
        put_open(out, NULL, '{');
        put_string(out, "text", message->text);
        put_integer(out, "date", message->wall_time / NS_PER_MS);
        put_integer(out, "isEarly", message->is_early);
        put_close(out, '}');
    }
    put_close(out, ']');
}

void live_feed_put_news(struct live_feed *feed, struct buffer *out, struct news_count known,
                        struct cancellation cancellation) {
    pthread_mutex_lock(&feed->lock);
    wait_for_news(feed, known, cancellation);
    put_open(out, NULL, '{');
    put_integer(out, "events", (int64_t)feed->count.events);
    put_integer(out, "messages", (int64_t)feed->count.messages);
    put_integer(out, "stage", (int64_t)feed->count.stage);
    put_messages(out, feed, known.messages);
    put_close(out, '}');
    pthread_mutex_unlock(&feed->lock);
}

uint64_t live_feed_take(struct live_feed *feed, struct edition *edition, int64_t length) {
    pthread_mutex_lock(&feed->lock);
    feed->waiting++;
    while (feed->is_reading)
        pthread_cond_wait(&feed->has_turned, &feed->lock);
    edition_take(edition, &feed->history, feed->catalog, length);
    uint64_t sweeps = feed->sweeps;
    feed->waiting--;
    pthread_cond_broadcast(&feed->has_turned);
    pthread_mutex_unlock(&feed->lock);
    return sweeps;
}
