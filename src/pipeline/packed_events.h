// packed_events.h: events in few bytes, for a tape. The form is private to one run of the program.
//
// Each function gives the end of the packed bytes, and may touch a word beyond it.
#pragma once

#include "model/event.h"

// They take less room than they do unpacked. Their details are left to pack_words.
char *pack_events(char *at, const struct event *events, size_t count);
// Their details follow each other from `details` on.
const char *unpack_events(const char *at, struct event *events, size_t count, const char *details);

// Each takes at most a byte more than it does unpacked.
char *pack_words(char *at, const char *words, size_t count);
const char *unpack_words(const char *at, char *words, size_t count);
