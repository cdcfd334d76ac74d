// losses.h: keeps an event that cannot be read from making its neighbours pair wrongly.
//
// A begin or an end is put back if it can be repaired. Otherwise the spans of its track are cut
// (model/gaps.h), or those of all tracks if that is not known either. Its time is not known, so
// they are cut at both of its neighbours on the track: the one before it in the file, and the next.
#pragma once

#include "formats/json/decoder.h"

// Zeroed but for its decoder, it is ready. It must see all events, in the order of the file.
struct json_losses {
    struct json_decoder *decoder;

    // The rest is private.
    VEC(struct lossy_track {
        int64_t last_ts;   // when its last event was over
        uint64_t anywhere; // as it was at its last begin or end
        bool is_used, has_lost;
    })
    tracks;
    uint64_t anywhere; // losses whose track is not known
    bool has_any;
    size_t followed; // events of the batch in hand
};

static inline bool json_phase_pairs_by_id(char phase) {
    return phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F';
}

static inline bool json_phase_pairs(char phase) {
    return phase == 'B' || phase == 'E' || json_phase_pairs_by_id(phase);
}

// These three tell of what is missing after the last event of `out`.

// `record` is one that json_decode has refused.
void json_lose_record(struct json_losses *l, const struct json_record *record, struct batch *out);
// `skipped` lies between two sound events. STOP_BLOCK zeros follow it.
void json_lose_text(struct json_losses *l, struct text skipped, struct batch *out);
void json_lose_anything(struct json_losses *l, struct batch *out);

// Comes before each batch goes on.
void json_losses_end_batch(struct json_losses *l, struct batch *out);
// Adds the cuts of the tracks that have had no event since a loss.
void json_losses_finish(struct json_losses *l, struct batch *out);
void json_losses_forget(struct json_losses *l, const struct marks *marks);
void json_losses_deinit(struct json_losses *l);
