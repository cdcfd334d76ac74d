// as_args.h: what a format has no place for is encoded as args, and is decoded from them.
//
// Other tools show these arguments as they are. docs/formats.md lists them, and since they are in
// users' files, their names and meanings are fixed.
#pragma once

#include "model/stream.h"

enum encoded {
    ENCODED_NOTHING,
    ENCODED_ID,
    ENCODED_PARENT,
    ENCODED_ROOT,
    ENCODED_RESULT,
    ENCODED_UNFINISHED,
    ENCODED_LEVEL,
    ENCODED_MESSAGE, // makes an instant a log
    ENCODED_FILE,
    ENCODED_LINE,
    ENCODED_TRACK,    // the name of an async span's track
    ENCODED_OWNER,    // whose that track is, if not the process's
    ENCODED_NAME,     // of a log; or of a flow event, if not its flow's
    ENCODED_CATEGORY, // of such a flow event
    ENCODED_THREAD_TS,
    ENCODED_THREAD_DUR,
    ENCODED_THREAD_END, // apart, since tools join an end's arguments to its begin's
    ENCODED_AWAITED,
    ENCODED_KINDS,
};

extern const char *const ENCODED_NAMES[ENCODED_KINDS];
#define OWNER_THREAD "thread"
#define OWNER_NONE "none"

// Encodes as args what `features` lack, for events in nested form. Both own `from`.
struct reader *encode_as_args_open(struct reader *from, struct catalog *catalog, unsigned features);
// Takes events as a format's reader gives them.
struct reader *decode_from_args_open(struct reader *from, struct catalog *catalog);
