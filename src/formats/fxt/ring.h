// ring.h: decides what became of a wrapped ring's async spans.
//
// A begin, its restatements and its end may be in the chunks of different threads, and any of them
// may have been overwritten. So they are surveyed before the chunks are decoded.
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum async_verdict {
    ASYNC_FROM_BEGIN,       // the usual one: restatements add nothing
    ASYNC_FROM_RESTATEMENT, // the begin is gone
    ASYNC_END_LOST,         // it ended in the part that is gone
};

struct async_survey {
    VEC(struct async_mention {
        uint64_t key, time; // of the end, or else of the begin
        uint64_t restated;
        enum { MENTION_BEGIN, MENTION_RESTATEMENT, MENTION_END } kind;
    })
    mentions;
};

void async_survey_add(struct async_survey *survey, struct text chunk);
// Fills a map from a span's key and begin time to its verdict.
void async_survey_judge(struct async_survey *survey, uint64_t horizon, struct map *verdicts);
void async_survey_deinit(struct async_survey *survey);
