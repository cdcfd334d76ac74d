#include "libweft/clock.h"

#include <string.h>

// The rate is measured over at least this long, and a line holds for at most that long.
static const uint64_t SHORTEST_BASELINE = 50 * MICROSECOND, LONGEST_LINE = 4 * MILLISECOND;

// Two measurements of the rate that differ by more than this have a suspend between them.
enum { RATE_TOLERANCE = 256 }; // one part in so many
enum { ANCHOR_TRIES = 3, SHARING_TRIES = 64 };

// One moment on both clocks.
struct anchor {
    uint64_t tick, time;
};

struct calibration {
    struct clock_line line;
    struct anchor anchor;
    uint64_t rate; // as measured, while the line's slope also makes up for past error
};

enum { CALIBRATION_WORDS = sizeof(struct calibration) / sizeof(uint64_t) };

// A sequence lock, whose version is odd during a change. Nobody waits for it, since the thread
// that is changing it may be the one that a signal handler has interrupted.
static struct {
    atomic_uint version;
    _Atomic uint64_t words[CALIBRATION_WORDS];
} shared;

static atomic_bool use_counter;

static bool load_shared(struct calibration *out, unsigned *version) {
    uint64_t words[CALIBRATION_WORDS];
    *version = atomic_load_explicit(&shared.version, memory_order_acquire);
    for (size_t i = 0; i < CALIBRATION_WORDS; i++)
        words[i] = atomic_load_explicit(&shared.words[i], memory_order_acquire);
    memcpy(out, words, sizeof words);
    return *version % 2 == 0 && *version == atomic_load(&shared.version);
}

// Fails if another writer has changed it since `version` was loaded.
static bool replace_shared(const struct calibration *in, unsigned version) {
    uint64_t words[CALIBRATION_WORDS];
    memcpy(words, in, sizeof words);
    if (!atomic_compare_exchange_strong(&shared.version, &version, version + 1))
        return false;
    for (size_t i = 0; i < CALIBRATION_WORDS; i++)
        atomic_store_explicit(&shared.words[i], words[i], memory_order_release);
    atomic_store_explicit(&shared.version, version + 2, memory_order_release);
    return true;
}

uint64_t weft_kernel_time(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

// Takes the tightest of a few tries, since any one may be interrupted.
static struct anchor take_anchor(void) {
    struct anchor best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < ANCHOR_TRIES; i++) {
        uint64_t before = counter_read();
        uint64_t time = weft_kernel_time(CLOCK_BOOTTIME);
        uint64_t width = counter_read() - before;
        if (width <= tightest) {
            tightest = width;
            best = (struct anchor){before + width / 2, time};
        }
    }
    return best;
}

// Gives 0 for a divisor that is not positive, as after the counter was reset.
static uint64_t shifted_ratio(uint64_t dividend, uint64_t divisor) {
    if ((int64_t)divisor <= 0)
        return 0;
    double ratio = (double)dividend / (double)divisor * (double)(UINT64_C(1) << SLOPE_SHIFT);
    return ratio < (double)INT64_MAX ? (uint64_t)ratio : 0;
}

static uint64_t line_end(const struct clock_line *line) {
    return clock_line_at(line, line->length);
}

static struct calibration recalibrate(const struct calibration *old, struct anchor now) {
    uint64_t baseline = now.time - old->anchor.time;
    struct calibration next = {
        .line = {.tick = now.tick, .time = MAX(now.time, line_end(&old->line))},
        .anchor = now,
        .rate = shifted_ratio(baseline, now.tick - old->anchor.tick),
    };
    uint64_t change = MAX(next.rate, old->rate) - MIN(next.rate, old->rate);
    if (change >= next.rate / RATE_TOLERANCE)
        return next;
    // A line reaches little further than the rate was measured over, which bounds its error. If it
    // starts ahead of the kernel's clock, it rises more slowly and meets that clock at its end.
    uint64_t duration = MIN(2 * baseline, LONGEST_LINE);
    uint64_t ahead = MIN(next.line.time - now.time, duration / 2);
    next.line.length = shifted_ratio(duration, next.rate);
    next.line.slope = shifted_ratio(duration - ahead, next.line.length);
    return next;
}

uint64_t weft_clock_read_slowly(struct clock *clock) {
    for (int i = 0; use_counter && i < SHARING_TRIES; i++) {
        struct calibration current;
        unsigned version;
        if (!load_shared(&current, &version))
            continue;
        clock->line = current.line;
        uint64_t ticks = counter_read() - current.line.tick;
        if (ticks < current.line.length)
            return clock_advance(clock, clock_line_at(&current.line, ticks));
        uint64_t time = weft_kernel_time(CLOCK_BOOTTIME);
        if (time - current.anchor.time < SHORTEST_BASELINE)
            return clock_advance(clock, MAX(time, current.line.time));
        struct calibration next = recalibrate(&current, take_anchor());
        replace_shared(&next, version);
    }
    return clock_advance(clock, weft_kernel_time(CLOCK_BOOTTIME));
}

void weft_clock_choose(void) {
    char source[sizeof COUNTER_CLOCKSOURCE + 1];
    weft_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                   sizeof source);
    use_counter = strcmp(source, COUNTER_CLOCKSOURCE) == 0;
}

void weft_clock_after_fork(void) {
    // A thread that was changing the calibration is gone, so start again from nothing.
    if (atomic_load(&shared.version) % 2 != 0) {
        atomic_store(&shared.version, 0);
        replace_shared(&(struct calibration){0}, 0);
    }
}
