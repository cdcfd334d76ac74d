// decoder.h: makes events of records.
#pragma once

#include "formats/json/lookup.h"
#include "formats/json/precision.h"

enum { SAMPLE_PHASE = 'P' };

struct json_decoder {
    struct json_lookup lookup;

    struct diagnostics tallies;
    uint64_t other_members;
    uint32_t first_track, first_process, first_thread;
    bool has_completes;
    struct json_precision precision; // of those
};

void json_decoder_init(struct json_decoder *d, const struct read_request *request);
// Adds the events of the record that the scanner has just read. Gives what is wrong with the
// record, or NULL. It passes over one of SAMPLE_PHASE, which is for samples.h.
const char *json_decode(struct json_decoder *d, const struct json_scanner *s,
                        const struct json_record *record, struct batch *out);
// Moves the counts of a piece's decoder to the reader's.
void json_decoder_take_counts(struct json_decoder *d, struct json_decoder *from);
// Tells the catalog what is known so far, for a live input's events to go by.
void json_decoder_tell(struct json_decoder *d, const struct batch *events);
// Tells it also what is known only at the end of the file.
void json_decoder_finish(struct json_decoder *d);
void json_decoder_deinit(struct json_decoder *d);
