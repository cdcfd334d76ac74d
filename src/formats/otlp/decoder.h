// decoder.h: makes events of the parts of requests. Spans go to the layout, and logs to `out`.
#pragma once

#include "formats/otlp/attributes.h"
#include "formats/otlp/layout.h"
#include "formats/otlp/parts.h"

extern const struct diagnostic OTLP_UNKNOWN_FIELDS;

// A group of one resource, or of one scope.
struct group {
    bool has_head;
    struct buffer head;
    struct spool waiting; // the parts that came before the head
};

struct otlp_decoder {
    struct read_request request;
    struct catalog *catalog;
    struct span_layout layout;
    struct batch *out;
    struct error failure;

    // The rest is private.
    struct arg_maker args;
    struct group groups[PART_SCOPE + 1];
    struct buffer text;
    struct map processes; // by their attributes
    uint32_t instances;
    // What the heads come to. Each is found at the first span that needs it.
    uint32_t process, track, category;
    bool knows_scope;
    struct buffer scope_args;
};

void otlp_decoder_init(struct otlp_decoder *d, const struct read_request *request);
void otlp_take_part(struct otlp_decoder *d, struct part part);
// Reports damage.
COLD PRINTF_LIKE(3, 4) void otlp_report(struct otlp_decoder *d, struct text_place place,
                                        const char *format, ...);
void otlp_decoder_deinit(struct otlp_decoder *d);

// groups.c, for decoder.c. These set `process` and `track`; and `category` and `scope_args`.
void otlp_find_process(struct otlp_decoder *d);
void otlp_find_scope(struct otlp_decoder *d);
// decoder.c, for groups.c.
void otlp_decode_member(struct otlp_decoder *d, struct part part);
void otlp_count_dropped_attributes(struct otlp_decoder *d, uint64_t dropped);
