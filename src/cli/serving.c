#include "cli/serving.h"

#include "wire/sizes.h"

#define SMALLEST_HISTORY_SIZE (16 * KIB)

static uint16_t parse_port(const struct command *command, const char *text) {
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || port > UINT16_MAX)
        wrong_usage(command, "--port takes a number up to 65535, and not \"%s\"", text);
    return port;
}

static uint64_t parse_history_size(const struct command *command, const char *text) {
    uint64_t size;
    if (!parse_size(text, &size) || size < SMALLEST_HISTORY_SIZE)
        wrong_usage(command, "--history takes a size of 16K or more, such as 256M, and not \"%s\"",
                    text);
    return size;
}

struct serving serving_of(const struct command *command, const struct serving_words *words) {
    return (struct serving){
        words->port ? parse_port(command, words->port) : 0, !words->no_open && browser_is_at_hand(),
        words->history ? parse_history_size(command, words->history) : USUAL_HISTORY_SIZE};
}

bool serving_start(struct serving *s, http_handler handler, void *context, struct error *err) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = http_start(&s->server, handler, context, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    struct error refusal = {0};
    if (has_started && s->opens_browser && !browser_open(&s->browser, s->server.address, &refusal))
        complain("note: open that address yourself: %s", refusal.message);
    return has_started;
}

void serving_deinit(struct serving *s) {
    browser_deinit(&s->browser);
    http_close(&s->server);
}

bool follow_for_page(struct reading *reading, struct live_viewer *live) {
    bool ok = reading_run(reading,
                          (struct consumer){live_feed_run, &live->feed, .keeps_open_states = true,
                                            .takes_late_events = true, .forgets = true,
                                            .symbols = SYMBOLS_WITH_EACH_BATCH});
    live_feed_end(&live->feed, FEED_HAS_ENDED);
    return ok;
}

sigset_t block_ending_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}
