// loaded_code.h: the programs and libraries that LTTng-UST says each process has loaded, and so
// what its addresses mean. The symbolizer finds the names later.
#pragma once

#include "model/batch.h"
#include "model/sweep.h"

// What a class of events tells.
enum code_news {
    NEWS_NONE,
    NEWS_DUMP_START,
    NEWS_DUMP_END,
    NEWS_LOAD,
    NEWS_BUILD_ID,
    NEWS_DEBUG_LINK,
    NEWS_UNLOAD,
    NEWS_CLOSE, // dlclose, which may well leave the library where it is
    NEWS_OTHER, // of the tracer's own
};

// Zeroed but for its catalog, it is ready.
struct loaded_code {
    struct catalog *catalog;

    // The rest is private.
    VEC(struct code_space) spaces;
    struct map numbers;           // of those, by owner; one more than the index
    struct map functions, stacks; // by address and owner, since the last news
    struct map sees_unloads;      // by source; one more than the answer
    bool awaits_any;
};

enum code_news code_news_of(struct text event_name);

// In all of these, the raw event has its thread.
void loaded_code_take(struct loaded_code *code, enum code_news news, const struct event *raw);
// The class of a function that has yet to be named (wire/functions.h), or 0 if nothing is known to
// be at the address. With `is_call`, it is that of the call that returns there.
uint32_t loaded_code_class(struct loaded_code *code, const struct event *raw, uint64_t address,
                           bool is_call);
// For a function that has no such class, a copy of `fallback`. It becomes that class if the news of
// its file is only late, as for a library's constructors or in a session's first moments.
uint32_t loaded_code_await(struct loaded_code *code, const struct event *raw, uint64_t address,
                           uint32_t fallback);
// A stack of one frame, or 0 likewise.
uint32_t loaded_code_stack(struct loaded_code *code, const struct event *raw, uint64_t address,
                           bool is_call);
// Events were lost, so the next news may not be of what has run so far.
void loaded_code_gap(struct loaded_code *code);

void loaded_code_mark(const struct loaded_code *code, struct marks *marks);
void loaded_code_forget(struct loaded_code *code, const struct marks *marks);
void loaded_code_deinit(struct loaded_code *code);
