// split.h: decodes the next packets of one stream side by side, where jobs outnumber the streams.
//
// It is a guess that those packets are sound, and at what their clocks start. The stream still
// enters each itself, and takes its events from here only if the guess held. So damage, losses and
// rings are dealt with in one place, and the result is the same.
#pragma once

#include "base/vec.h"

struct ctf_stream;

// A zeroed one does nothing.
struct ctf_split {
    VEC(struct share) shares; // packets in a row, for one task
    size_t in_use, taken;     // of those
    uint64_t reach;           // in the file: no packet before this is decoded here again
};

// Gives the number of shares that are decoded at a time, which is at least 1.
size_t ctf_split_allow(struct ctf_split *split, size_t jobs);
// The stream's input stands at the end of its packet. Decodes some that follow, if that is due.
void ctf_split_ahead(struct ctf_stream *s);
// The stream stands before a packet's first event. Adds all of the packet's events to its run, or
// gives false and adds none.
bool ctf_split_take(struct ctf_stream *s);
// For when the stream leaves its file.
void ctf_split_forget(struct ctf_split *split);
void ctf_split_deinit(struct ctf_split *split);
