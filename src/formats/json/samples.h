// samples.h: the samples of a file: events of phase P, and the lists that may lie beside the events
// or, in a .cpuprofile, in their place.
//
// What a sample refers to may follow it, so most are given only when the file has ended.
#pragma once

#include "formats/json/decoder.h"
#include "formats/v8_profiles.h"

enum json_list {
    NO_LIST,
    LIST_STACK_FRAMES, // an object, unlike the others
    LIST_SAMPLES,
    LIST_NODES, // these are a .cpuprofile's
    LIST_TICKS,
    LIST_DELTAS,
    LIST_START, // one number
};

struct json_samples {
    struct json_decoder *decoder;
    bool is_cpuprofile;

    // The rest is private.
    struct v8_profiles v8;
    struct json_scanner scanner;
    struct json_record record;
    struct buffer text;

    uint64_t object; // the number of the one at the top, in files that were joined
    struct stack_nodes frames;
    struct sorter waiting;
    bool has_waiting, is_giving;

    uint32_t profile; // the object's, or 0 so far
    struct spool ticks, deltas;
    struct error failure; // of those
    VEC(struct hit_count {
        struct node_id node;
        uint64_t count;
    })
    hits;
    size_t hits_kept, hits_given;
};

void json_samples_init(struct json_samples *s, struct json_decoder *decoder, bool is_cpuprofile);

// These two give what is wrong, or NULL. `text` is a whole event.
const char *json_take_sample_event(struct json_samples *s, struct text text, struct batch *out);
// `item` is NULL for one that cannot be read. A stack frame has its id as its name.
const char *json_take_item(struct json_samples *s, enum json_list list,
                           const struct json_value *item);

// `value` is where the member's value starts.
enum json_list json_list_named(const struct json_samples *s, struct text name, char value);
// For the end of the object at the top, or of the file inside it.
void json_samples_end_object(struct json_samples *s);
// At the end of the file: adds the samples that have waited, until the batch is full.
bool json_give_samples(struct json_samples *s, struct batch *out, struct error *err);
void json_samples_deinit(struct json_samples *s);
