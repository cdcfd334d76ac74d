// atrace.h: the markers that programs write into the kernel's trace, such as `B|pid|name`. The form
// is Android's.
#pragma once

#include "base/base.h"

enum marker_letter {
    MARKER_BEGIN = 'B',
    MARKER_END = 'E',
    MARKER_INSTANT = 'I',
    MARKER_COUNTER = 'C',
    MARKER_ASYNC_BEGIN = 'S', // on a track that has the span's name
    MARKER_ASYNC_END = 'F',
    MARKER_TRACK_BEGIN = 'G', // on a track that is named apart
    MARKER_TRACK_END = 'H',
    MARKER_TRACK_INSTANT = 'N',
};

// Its texts are borrowed from the line.
struct marker {
    enum marker_letter letter;
    int64_t pid; // 0 if an end has none
    struct text track, name;
    int64_t number; // a counter's value, or a span's cookie
};

// Without the newline and the terminator that the kernel adds.
struct text marker_text(struct text written);
// False if the text is no marker.
bool marker_parse(struct text text, struct marker *marker);

// Any other may be written for another process, and so does not say whose the thread is.
static inline bool marker_is_on_thread(const struct marker *marker) {
    return marker->letter == MARKER_BEGIN || marker->letter == MARKER_END ||
           marker->letter == MARKER_INSTANT;
}
