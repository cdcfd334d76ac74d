#include "analysis/profile_sink.h"

// These formats spell out each stack in full, so their size goes with the square of the depth.
enum { MAX_SPAN_DEPTH = 1000 };

struct profile_sink {
    struct sink sink;
    struct profile profile;
    struct output *out;
    void (*write)(const struct profile *profile, struct output *out);
};

static const struct diagnostic LABELS_LEFT_OUT = {"labels_not_written", SEVERITY_DATA_LOSS,
                                                  "labels of a profile's samples"};

static size_t count_labels(const struct event *sum) {
    size_t count = 0;
    event_each_arg (arg, sum)
        count++;
    return count;
}

static bool put(struct sink *sink, const struct batch *in, struct error *err) {
    (void)err;
    struct profile *profile = &((struct profile_sink *)sink)->profile;
    vec_each (event, &in->events) {
        profile_add(profile, event);
        if (event_is_sum(event) && !profile->keeps_labels)
            diagnostics_count(&profile->catalog->diagnostics, &LABELS_LEFT_OUT,
                              count_labels(event));
    }
    return true;
}

static bool finish(struct sink *sink, struct error *err) {
    struct profile_sink *s = (struct profile_sink *)sink;
    profile_finish(&s->profile);
    if (!profile_check(&s->profile, profile_default_measure(&s->profile), err))
        return false;
    s->write(&s->profile, s->out);
    return output_ok(s->out, err);
}

static void close_sink(struct sink *sink) {
    profile_deinit(&((struct profile_sink *)sink)->profile);
    free(sink);
}

struct sink *profile_sink_open(struct output *out, struct catalog *catalog, bool holds_labels,
                               void (*write)(const struct profile *profile, struct output *out)) {
    struct profile_sink *s = NEW(struct profile_sink);
    *s = (struct profile_sink){{put, finish, close_sink},
                               {catalog, MAX_SPAN_DEPTH, .keeps_labels = holds_labels},
                               out,
                               write};
    return &s->sink;
}
