// waiting.h: how a stream that is followed gets by with the bytes that have come.
//
// It is read by the same code as a file. A step that runs out of bytes, where more may come, is
// starved: it goes on as at the end of a file, and is then taken back and tried again later. So no
// result depends on where the bytes were cut. Only whole events, and how far a search has got, are
// kept of such a step.
#pragma once

#include "base/transport.h"

struct ctf_stream;

#define NOWHERE UINT64_MAX

// Why decoding has failed.
struct ctf_cause {
    enum ctf_cause_kind { CAUSE_OTHER, CAUSE_FILE_ENDS, CAUSE_NOT_IN_METADATA } kind;
    char text[128];
};

struct ctf_waiting {
    const struct transport *transport;
    bool is_starved;
    bool held_may_grow; // the stream's `held` bytes end only because the rest is not there yet
    uint64_t searched;  // this step's search has nothing to find before here
    struct buffer head; // of the packet in hand, with its context

    // Its reader tells what only time can. These are offsets in the file, or NOWHERE.
    uint64_t quiet_at;        // the bytes have ended here for a while
    uint64_t unknown_at;      // the stream waits here for metadata that knows of what it has found
    uint64_t unknowable_at;   // and here there is none
    bool is_stamp_overdue;    // build.h
    bool has_stamp, is_alien; // the second if it has been said to be of another build
    uint32_t stamp;
    struct ctf_cause unknown; // what it found at `unknown_at`
};

// Gives false.
bool ctf_starve(const struct ctf_stream *s);
bool ctf_is_starved(const struct ctf_stream *s);
// Makes the window `size` bytes, or all that there is. False if it is less, and more may come.
bool ctf_gather(struct ctf_stream *s, size_t size);
// As input_fill and input_seek, but they starve the stream in place of waiting.
bool ctf_fill(struct ctf_stream *s, size_t size);
bool ctf_seek(struct ctf_stream *s, uint64_t offset);
// Whether nothing has come for a while, so that a doubt is better settled as at the end of a file.
bool ctf_is_quiet(const struct ctf_stream *s);
// Starves the stream at this offset, until its reader has looked for newer metadata.
bool ctf_awaits_metadata(struct ctf_stream *s, uint64_t offset);
