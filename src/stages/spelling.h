// spelling.h: what a format has no place for is spelled out as arguments, and is read back from
// them.
//
// Other tools show these arguments as they are. docs/formats.md lists them, and since they are in
// users' files, their names and meanings are fixed.
#pragma once

#include "model/stream.h"

enum spelled {
    SPELLED_NOTHING,
    SPELLED_ID,
    SPELLED_PARENT,
    SPELLED_ROOT,
    SPELLED_RESULT,
    SPELLED_UNFINISHED,
    SPELLED_LEVEL,
    SPELLED_MESSAGE, // makes an instant a log
    SPELLED_FILE,
    SPELLED_LINE,
    SPELLED_TRACK, // the name of an async slice's track
    SPELLED_OWNER, // whose that track is, if not the process's
    SPELLED_KINDS,
};

extern const char *const SPELLED_NAMES[SPELLED_KINDS];
#define OWNER_THREAD "thread"
#define OWNER_NONE "none"

// Spells out what `features` lack, for events in nested form. Both own `from`.
struct reader *spell_open(struct reader *from, struct catalog *catalog, unsigned features);
// Takes events as a format's reader gives them.
struct reader *unspell_open(struct reader *from, struct catalog *catalog);
