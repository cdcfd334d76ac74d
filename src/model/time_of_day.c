#include "model/time_of_day.h"

#include <ctype.h>
#include <time.h>

enum { SECONDS_PER_DAY = 24 * 60 * 60, TM_FIRST_YEAR = 1900, LAST_YEAR = 2261 };

// Parsing.

// Takes the text `before`, and then from `least` to `most` digits.
static bool take_number(const char **at, const char *before, int least, int most, int *number) {
    if (!text_starts_with(text_of(*at), before))
        return false;
    const char *digits = *at + strlen(before);
    int count = 0, value = 0;
    for (; count < most && isdigit((unsigned char)digits[count]); count++)
        value = 10 * value + digits[count] - '0';
    if (count < least)
        return false;
    *at = digits + count;
    *number = value;
    return true;
}

static bool take_date(const char **at, struct tm *parts) {
    const char *rest = *at;
    int year, month, day;
    if (!take_number(&rest, "", 4, 4, &year) || !take_number(&rest, "-", 2, 2, &month) ||
        !take_number(&rest, "-", 2, 2, &day) || year < 1970 || year > LAST_YEAR)
        return false;
    *parts = (struct tm){.tm_year = year - TM_FIRST_YEAR, .tm_mon = month - 1, .tm_mday = day};
    *at = rest;
    return true;
}

static bool take_clock(const char **at, struct tm *parts, int *ns) {
    enum { DECIMALS = 9 };
    if (!take_number(at, "", 1, 2, &parts->tm_hour) || !take_number(at, ":", 2, 2, &parts->tm_min))
        return false;
    if (!take_number(at, ":", 2, 2, &parts->tm_sec))
        return true;
    const char *point = *at;
    if (take_number(at, ".", 1, DECIMALS, ns))
        for (ptrdiff_t decimals = *at - point - 1; decimals < DECIMALS; decimals++)
            *ns *= 10;
    return true;
}

static bool are_same_parts(const struct tm *a, const struct tm *b) {
    return a->tm_mon == b->tm_mon && a->tm_mday == b->tm_mday && a->tm_hour == b->tm_hour &&
           a->tm_min == b->tm_min && a->tm_sec == b->tm_sec;
}

bool parse_time_of_day(const char *text, struct time_bound *bound) {
    struct tm parts = {.tm_year = 1970 - TM_FIRST_YEAR, .tm_mday = 1};
    int ns = 0;
    bool has_date = take_date(&text, &parts);
    bool has_clock = !has_date || *text == ' ' || *text == 'T';
    text += has_date && has_clock;
    if (has_clock && !take_clock(&text, &parts, &ns))
        return false;
    struct tm normal = parts;
    int64_t seconds = timegm(&normal);
    *bound = (struct time_bound){has_date ? BOUND_DATE : BOUND_TIME_OF_DAY,
                                 seconds * NS_PER_SECOND + ns, .is_utc = *text == 'Z'};
    return !text[bound->is_utc] && are_same_parts(&parts, &normal);
}

// Placing.

bool find_wall_offset(const struct catalog *catalog, struct time_range trace, int64_t *offset) {
    const struct source *anchor = catalog_wall_clock_source(catalog);
    *offset = anchor ? subtract_clamped(anchor->wall_time, anchor->moment) : 0;
    return anchor || is_surely_a_date(trace.start) || is_surely_a_date(trace.end);
}

// The zone's time at that moment, in seconds since 1970 by the calendar alone.
static int64_t calendar_seconds(int64_t seconds, bool is_utc) {
    struct tm parts;
    return is_utc || !localtime_r(&(time_t){seconds}, &parts) ? seconds : seconds + parts.tm_gmtoff;
}

static int64_t distance(int64_t ts, struct time_range range) {
    return MAX(MAX(subtract_clamped(range.start, ts), subtract_clamped(ts, range.end)), 0);
}

// The zone's offset is that of the day before or of the day after. In an hour that the clocks
// repeat both fit, and in one that they skip neither does.
static int64_t place_date(int64_t ns, bool is_utc, struct time_range trace) {
    int64_t wanted = ns / NS_PER_SECOND, places[2];
    bool fits[2];
    for (int i = 0; i < 2; i++) {
        int64_t near = wanted + (i ? SECONDS_PER_DAY : -SECONDS_PER_DAY);
        int64_t zone = calendar_seconds(near, is_utc) - near;
        fits[i] = calendar_seconds(wanted - zone, is_utc) == wanted;
        places[i] = ns - zone * NS_PER_SECOND;
    }
    return places[fits[1] && (!fits[0] || distance(places[1], trace) < distance(places[0], trace))];
}

static int64_t day_of(int64_t ts, bool is_utc) {
    return calendar_seconds(ts / NS_PER_SECOND, is_utc) / SECONDS_PER_DAY;
}

int64_t place_time_of_day(struct time_bound bound, struct time_range trace) {
    if (bound.kind == BOUND_DATE)
        return place_date(bound.ns, bound.is_utc, trace);
    const int64_t day_ns = (int64_t)SECONDS_PER_DAY * NS_PER_SECOND;
    int64_t day = MIN(MAX(day_of(trace.start, bound.is_utc), 0), INT64_MAX / day_ns - 3);
    int64_t first = place_date(day * day_ns + bound.ns, bound.is_utc, trace),
            second = place_date((day + 1) * day_ns + bound.ns, bound.is_utc, trace);
    bool has_second_day = day_of(trace.end, bound.is_utc) > day;
    return has_second_day && distance(second, trace) < distance(first, trace) ? second : first;
}
