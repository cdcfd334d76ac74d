// decoder.h: makes events of records.
#pragma once

#include "formats/json/lookup.h"

struct json_decoder {
    struct json_lookup lookup;
    // Counts wait here until the end, so that they do not claim the catalog.
    struct diagnostics tallies;
    uint64_t other_members;
    uint32_t first_track;
    bool has_completes;
};

void json_decoder_init(struct json_decoder *d, const struct read_request *request);
// Adds the events of the record that the scanner has just read. Gives what is wrong with the
// record, or NULL.
const char *json_decode(struct json_decoder *d, const struct json_scanner *s,
                        const struct json_record *record, struct batch *out);
// Tells the catalog what is known only at the end of the file.
void json_decoder_finish(struct json_decoder *d);
void json_decoder_deinit(struct json_decoder *d);
