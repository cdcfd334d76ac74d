#include "model/atrace.h"

static struct text take_part(struct text *rest) {
    const char *bar = rest->size ? memchr(rest->at, '|', rest->size) : NULL;
    struct text part = {rest->at, bar ? (size_t)(bar - rest->at) : rest->size};
    *rest = text_skip(*rest, part.size + (bar != NULL));
    return part;
}

static bool parse_integer(struct text text, int64_t *value) {
    bool is_negative = text_starts_with(text, "-");
    if (is_negative || text_starts_with(text, "+"))
        text = text_skip(text, 1);
    uint64_t magnitude = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.at[i] - '0';
        if (digit > 9 || __builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, digit, &magnitude))
            return false;
    }
    *value = (int64_t)(is_negative ? -magnitude : magnitude);
    return text.size > 0;
}

struct text marker_text(struct text written) {
    while (written.size && (written.at[written.size - 1] == '\n' || !written.at[written.size - 1]))
        written.size--;
    return written;
}

static bool parse_on_track(struct text rest, struct marker *marker) {
    marker->track = take_part(&rest);
    marker->name = take_part(&rest);
    struct text cookie = take_part(&rest);
    if (marker->letter == MARKER_TRACK_END && cookie.size == 0) // only older writers have a name
        cookie = marker->name;
    return marker->track.size &&
           (marker->letter == MARKER_TRACK_INSTANT || parse_integer(cookie, &marker->number));
}

bool marker_parse(struct text text, struct marker *marker) {
    struct text letter = take_part(&text);
    if (letter.size != 1)
        return false;
    *marker = (struct marker){(uint8_t)*letter.at};
    if (!parse_integer(take_part(&text), &marker->pid) && marker->letter != MARKER_END)
        return false;
    switch (marker->letter) {
    case MARKER_BEGIN:
        marker->name = text;
        return true;
    case MARKER_END:
        return true;
    case MARKER_INSTANT:
        marker->name = take_part(&text);
        return true;
    case MARKER_COUNTER:
    case MARKER_ASYNC_BEGIN:
    case MARKER_ASYNC_END:
        marker->track = marker->name = take_part(&text);
        return marker->name.size && parse_integer(take_part(&text), &marker->number);
    case MARKER_TRACK_BEGIN:
    case MARKER_TRACK_END:
    case MARKER_TRACK_INSTANT:
        return parse_on_track(text, marker);
    }
    return false;
}
