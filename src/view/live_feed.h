// live_feed.h: hands what the pipeline's thread follows to the threads of the server.
//
// That thread alone may touch the catalog. So one that wants an edition waits until it is between
// two batches, which is at least every other FOLLOW_TICK_MS, and it stands still meanwhile.
#pragma once

#include "view/edition.h"

#define USUAL_HISTORY_SIZE (64 * MIB)
enum { FEED_MESSAGES = 100 }; // the newest are kept

// How much of each kind of news there has been.
struct news_count {
    uint64_t events, messages;
    uint64_t stage; // a feed_stage
};

// web/follower.js has these too.
enum feed_stage {
    FEED_FOLLOWS,
    FEED_HAS_ENDED,
    FEED_HAS_TRACE, // a finished trace has taken the place of the history
};

struct live_feed {
    // All is private.
    pthread_mutex_t lock;
    pthread_cond_t has_news, has_turned;
    struct news_count count;
    struct feed_message {
        char *text;
        int64_t wall_time;
        bool is_early; // it came before any event
    } messages[FEED_MESSAGES];
    struct history history;
    struct catalog *catalog;
    uint64_t sweeps;
    size_t waiting;  // for an edition
    bool is_reading; // the pipeline's thread is at work
    bool is_closing;
};

// The catalog outlives it, and is not looked at before live_feed_run.
void live_feed_init(struct live_feed *feed, struct catalog *catalog, uint64_t history_size);
void live_feed_deinit(struct live_feed *feed);

// For the pipeline's thread.
// A consumer's `run`, with the feed as its context.
bool live_feed_run(struct reader *events, struct catalog *catalog, void *feed, struct error *err);
void live_feed_say(struct live_feed *feed, const char *line);
// After the run, once the pipeline has stopped changing the catalog.
void live_feed_end(struct live_feed *feed, enum feed_stage stage);
// From now on nobody waits for news.
void live_feed_close(struct live_feed *feed);

// For any other thread.
// Waits for a while until there is more of any kind than is `known`, and gives the news as JSON.
void live_feed_put_news(struct live_feed *feed, struct buffer *out, struct news_count known,
                        struct cancellation cancellation);
// As edition_take. Gives how many sweeps there have been, each of which may give ids new meanings.
uint64_t live_feed_take(struct live_feed *feed, struct edition *edition, int64_t length);
