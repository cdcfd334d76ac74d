#include "pipeline/live/follow.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/sweep.h"
#include "model/thread_registry.h"
#include "pipeline/live/discovery.h"
#include "pipeline/live/live_clocks.h"

// While events are held for their order, a shorter tick lets them out sooner. A longer one makes an
// idle source cheaper.
enum { BUSY_TICK_MS = FOLLOW_TICK_MS / 2, IDLE_TICK_MS = FOLLOW_TICK_MS * 2 };
#define BUSY_FOR_NS (100 * NS_PER_MS)
#define IDLE_AFTER_NS (400 * NS_PER_MS)
#define MESSAGE_EVERY_NS (500 * NS_PER_MS)

struct followed {
    struct follower *follower;
    size_t discovery; // one more than the index of the one that found it; or 0
    struct file_key key;
    uint64_t run;
    bool has_caught_up;
    int64_t reached, promised;
};

struct follow_stage {
    struct reader reader;
    struct follow_request *request;
    struct follower_setup setup;
    VEC(struct discovery) discoveries;
    VEC(struct run_registry) runs; // by discovery
    VEC(struct followed) all;
    VEC(struct pollfd) watched;
    struct live_clocks clocks;
    int64_t next_tick, last_event, quiet_until;
    bool has_said_caught_up, has_ticked;
};

// The request.

bool is_byte_stream(const char *path) {
    struct stat status;
    return strcmp(path, "-") == 0 || is_endless(path) || is_trace_pipe(path) ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool follow_request_add(struct follow_request *request, const char *path, const char *copy,
                        struct error *err) {
    struct followed_path *added = vec_add(&request->paths);
    *added = (struct followed_path){path};
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
        return fail(err, "standard input is a terminal, and not a trace");
    if (!is_byte_stream(path))
        return true;
    added->transport = transport_open(path, request->following, err);
    return added->transport && (!copy || transport_keep_copy(added->transport, copy, err));
}

void follow_request_deinit(struct follow_request *request) {
    vec_each (path, &request->paths)
        transport_close(&path->transport);
    vec_deinit(&request->paths);
}

// Coming and going.

static void add_follower(struct follow_stage *s, const char *path, const char *metadata,
                         struct transport *transport, struct followed followed) {
    struct error refusal = {0};
    followed.follower = follower_open(path, metadata, transport, &s->setup, &refusal);
    followed.reached = followed.promised = INT64_MIN;
    if (!followed.follower)
        return diagnostics_report(&s->setup.request.catalog->diagnostics, &DAMAGED_INPUT, "%s",
                                  refusal.message);
    followed.follower->run = followed.run;
    if (followed.discovery && strcmp(path, s->discoveries.at[followed.discovery - 1].path) != 0)
        follower_allow_other_file(followed.follower);
    if (followed.discovery && s->discoveries.at[followed.discovery - 1].is_one_run)
        follower_join_run(followed.follower, &s->runs.at[followed.discovery - 1]);
    *vec_add(&s->all) = followed;
}

static void remove_follower(struct follow_stage *s, struct followed *followed) {
    s->request->has_lost_copy |= !follower_close(followed->follower);
    *followed = s->all.at[--s->all.count];
}

// Files are followed until they are gone from their path, and have been read to their end.
static void look_for_traces(struct follow_stage *s, size_t number) {
    struct discovery *discovery = &s->discoveries.at[number - 1];
    SCOPED(found_list_deinit) found_list found = {0};
    if (!discover(discovery, &found))
        return;
    vec_each (followed, &s->all)
        if (followed->discovery == number && followed->follower->transport &&
            !is_still_there(discovery, followed->key))
            followed->follower->transport->ends_at_its_size = true;
    vec_each (trace, &found)
        add_follower(s, trace->path, trace->metadata, NULL,
                     (struct followed){.discovery = number, trace->key, trace->run});
    if (!s->has_ticked && !found.count)
        following_say(s->request->following, "%s: there is no trace yet; waiting for one",
                      discovery->path);
}

// Those of all stages. A noisy line can give many, so after a burst only a few a second are said.
static void say_messages(struct follow_stage *s) {
    message_list *messages = &s->setup.request.catalog->diagnostics.messages;
    int64_t now = steady_time();
    vec_each (message, messages) {
        s->quiet_until = MAX(s->quiet_until, now - DIAGNOSTICS_MESSAGES * MESSAGE_EVERY_NS);
        if (s->quiet_until >= now)
            break;
        s->quiet_until += MESSAGE_EVERY_NS;
        following_say(s->request->following, "%s%s",
                      message->severity == SEVERITY_INFO ? "note: " : "", message->text);
    }
    message_list_deinit(messages);
}

static void tick(struct follow_stage *s) {
    bool is_stopping = s->request->following->is_stopping;
    for (size_t number = 1; number <= s->discoveries.count; number++) {
        if (is_stopping) // a program that has just ended may have left more
            s->discoveries.at[number - 1].next_look = 0;
        look_for_traces(s, number);
    }
    while (is_stopping && s->discoveries.count)
        discovery_deinit(&s->discoveries.at[--s->discoveries.count]);
    vec_each (followed, &s->all) {
        followed->has_caught_up = false;
        if (followed->follower->transport)
            transport_pump(followed->follower->transport);
    }
    say_messages(s);
    s->has_ticked = true;
    s->has_said_caught_up = false;
    s->next_tick = steady_time() + FOLLOW_TICK_MS * NS_PER_MS;
}

// Reading.

static int tick_ms(const struct follow_stage *s) {
    int64_t quiet_for = steady_time() - s->last_event;
    return quiet_for < BUSY_FOR_NS     ? BUSY_TICK_MS
           : quiet_for < IDLE_AFTER_NS ? FOLLOW_TICK_MS
                                       : IDLE_TICK_MS;
}

static void wait_for_more(struct follow_stage *s) {
    s->watched.count = 0;
    vec_each (followed, &s->all)
        if (followed->follower->transport)
            *vec_add(&s->watched) =
                (struct pollfd){transport_descriptor(followed->follower->transport), POLLIN};
    poll(s->watched.at, s->watched.count, tick_ms(s));
}

static struct followed *furthest_behind(struct follow_stage *s) {
    struct followed *found = NULL;
    vec_each (followed, &s->all)
        if (!followed->has_caught_up && (!found || followed->reached < found->reached))
            found = followed;
    return found;
}

// Of what has come so far.
static void promise(const struct follow_stage *s, struct batch *out) {
    out->promises = PROMISE_WATERMARK;
    out->watermark = INT64_MAX;
    vec_each (followed, &s->all)
        if (!followed->has_caught_up)
            out->watermark = MIN(out->watermark, followed->promised);
}

// One trace that cannot be read does not stop the others.
static bool read_one(struct follow_stage *s, struct followed *followed, struct batch *out,
                     struct error *err) {
    struct follower *follower = followed->follower;
    struct error refusal = {0};
    struct diagnostics *diagnostics = &s->setup.request.catalog->diagnostics;
    size_t known_losses = diagnostics->lost_ranges.count;
    if (!follower_read(follower, out, &refusal) && follower->has_ended && s->all.count == 1 &&
        !s->discoveries.count)
        return fail_as(err, &refusal);
    if (refusal.failed && !(diagnostics->messages.count &&
                            strcmp(vec_last(&diagnostics->messages)->text, refusal.message) == 0))
        diagnostics_report(diagnostics, &DAMAGED_INPUT, "%s", refusal.message);
    if (catalog_has_source(s->setup.request.catalog, follower->source))
        live_clocks_move(&s->clocks, out, follower->source, known_losses);
    catalog_note_uses(s->setup.request.catalog, out);
    followed->has_caught_up = out->has_caught_up;
    followed->promised = out->promises & PROMISE_WATERMARK ? out->watermark : INT64_MIN;
    if (out->events.count) {
        followed->reached = vec_last(&out->events)->ts;
        s->last_event = steady_time();
    }
    if (follower->is_misled && followed->discovery <= s->discoveries.count)
        discovery_forget(&s->discoveries.at[followed->discovery - 1], followed->key, followed->run);
    if (follower->has_ended)
        remove_follower(s, followed);
    out->has_caught_up = false;
    return true;
}

static bool follow_read(struct reader *reader, struct batch *out, struct error *err) {
    struct follow_stage *s = (struct follow_stage *)reader;
    if (!s->all.count && !s->discoveries.count)
        return true;
    if (s->has_said_caught_up && !s->request->following->is_stopping)
        wait_for_more(s);
    if (s->has_said_caught_up || steady_time() >= s->next_tick)
        tick(s);
    for (struct followed *next; !out->events.count && (next = furthest_behind(s));) {
        if (!read_one(s, next, out, err))
            return false;
        if (steady_time() >= s->next_tick)
            break;
    }
    s->has_said_caught_up = !out->events.count && !furthest_behind(s);
    out->has_caught_up = s->has_said_caught_up;
    out->goes_on = true;
    promise(s, out);
    return true;
}

static void mark(void *stage, struct marks *marks) {
    const struct follow_stage *s = stage;
    vec_each (followed, &s->all)
        if (catalog_has_source(marks->catalog, followed->follower->source))
            mark_source(marks, followed->follower->source);
    live_clocks_mark(&s->clocks, marks);
}

static void forget(void *stage, const struct marks *marks) {
    struct follow_stage *s = stage;
    vec_each (run, &s->runs)
        run_registry_forget(run, marks);
    live_clocks_forget(&s->clocks, marks);
}

static void follow_close(struct reader *reader) {
    struct follow_stage *s = (struct follow_stage *)reader;
    catalog_remove_keeper(s->setup.request.catalog, s);
    while (s->all.count)
        remove_follower(s, s->all.at);
    vec_each (discovery, &s->discoveries)
        discovery_deinit(discovery);
    vec_deinit(&s->discoveries);
    vec_each (run, &s->runs)
        run_registry_deinit(run);
    vec_deinit(&s->runs);
    vec_deinit(&s->all);
    vec_deinit(&s->watched);
    live_clocks_deinit(&s->clocks);
    free(s);
}

struct reader *follow_open(struct follow_request *request, struct follower_setup setup,
                           const struct clock_sync *clock_sync) {
    struct follow_stage *s = NEW(struct follow_stage);
    setup.request.following = request->following;
    setup.request.catalog->diagnostics.is_drained = true;
    *s = (struct follow_stage){{follow_read, follow_close},
                               request,
                               setup,
                               .clocks = {{setup.request.catalog, clock_sync}},
                               .quiet_until = INT64_MIN};
    vec_each (path, &request->paths) {
        if (path->transport)
            add_follower(s, path->path, request->metadata, path->transport, (struct followed){0});
        else
            *vec_add(&s->discoveries) =
                (struct discovery){path->path, request->metadata, request->following};
        path->transport = NULL;
    }
    (void)vec_slot(&s->runs, s->discoveries.count);
    catalog_add_keeper(setup.request.catalog, (struct keeper){s, mark, forget});
    return &s->reader;
}
