#include "formats/perfetto/packets.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/cut_off.h"
#include "formats/perfetto/recognize.h"

#define UNPACK_SIZE (128 * KIB)
#define LOOK_AHEAD (64 * KIB)
// Looking inside a malformed packet reads its bytes again, so in the end its size is trusted.
#define MAX_REJECTED (1024 * MIB)
enum { MAX_REJECTED_RATIO = 256 }; // to the size of a piece
// Beyond the ratio. Packets within a packet share it, so that ratios do not multiply.
#define BASE_ALLOWANCE (16 * MIB)

static_assert((int)INPUT_PADDING >= PB_PADDING, "packets are read in the input's window");

static const struct diagnostic OTHER_FIELDS = {"perfetto_other_fields", SEVERITY_INFO,
                                               "fields between packets, which are skipped"};

static struct text at_hand(const struct packets *p) {
    return (struct text){p->at, p->end - p->at};
}

static void look_at(struct packets *p, struct text bytes) {
    p->start = p->at = bytes.at;
    p->end = bytes.at + bytes.size;
}

static COLD PRINTF_LIKE(4, 5) void report_at(struct packets *p, uint64_t offset,
                                             const struct diagnostic *diagnostic,
                                             const char *format, ...) {
    struct packet_report *report = vec_add(&p->reports);
    *report = (struct packet_report){diagnostic, offset, p->depth > 0};
    va_list args;
    va_start(args, format);
    vsnprintf(report->cause, sizeof report->cause, format, args);
    va_end(args);
}

#define report_here(p, ...) report_at(p, packets_offset(p), __VA_ARGS__)

static void look_at_window(struct packets *p) {
    look_at(p, input_window(p->in));
    p->base = p->at;
    p->base_offset = input_offset(p->in);
}

// Compressed packets.

static void unpack_more(struct packets *p, struct unpacking *layer) {
    struct codec_flow flow = {layer->packed, buffer_room(&layer->plain, UNPACK_SIZE), UNPACK_SIZE};
    const char *damage = decoder_step(layer->codec, &flow);
    size_t size = UNPACK_SIZE - flow.room;
    bool has_ended = size == 0 && flow.in.size == layer->packed.size;
    layer->packed = flow.in;
    layer->plain.count += size;
    if (size > p->allowance)
        damage = "it unpacks to more than a trace would";
    p->allowance -= MIN(size, p->allowance);
    if (!damage && has_ended && !decoder_at_boundary(layer->codec))
        damage = "it ends too soon";
    if (damage)
        report_here(p, &DAMAGED_INPUT, "the rest of the data is skipped: %s", damage);
    if (damage || has_ended) {
        codec_close(layer->codec);
        layer->codec = NULL;
    }
}

static void fill_layer(struct packets *p, struct unpacking *layer, size_t size) {
    struct text kept = at_hand(p);
    memmove(buffer_room(&layer->plain, 0) - layer->plain.count, kept.at, kept.size);
    layer->plain.count = kept.size;
    while (layer->codec && layer->plain.count < size)
        unpack_more(p, layer);
    memset(buffer_room(&layer->plain, PB_PADDING), 0, PB_PADDING);
    look_at(p, buffer_text(&layer->plain));
}

void packets_unpack(struct packets *p, struct pb_field field) {
    struct text packed = field.bytes;
    enum compression compression =
        field.tag == PB_BYTES(PACKET_ZSTD_PACKETS) ? COMPRESSION_ZSTD : COMPRESSION_GZIP;
    if (packed.size == 0)
        return;
    if (p->depth == MAX_COMPRESSION_DEPTH)
        return report_here(p, &DAMAGED_INPUT, "compression is nested more than %d deep",
                           MAX_COMPRESSION_DEPTH);
    if (p->depth == 0) {
        p->outermost_offset = packets_offset(p);
        p->allowance = BASE_ALLOWANCE + (uint64_t)packed.size * MAX_COMPRESSION_RATIO;
    }
    struct unpacking *layer = &p->layers[p->depth++];
    *layer = (struct unpacking){packed, decoder_open(compression), layer->plain, p->at, p->end};
    p->at = p->end;
    fill_layer(p, layer, 1);
}

// False if this is the outermost.
static bool leave_layer(struct packets *p) {
    if (p->depth == 0)
        return false;
    const struct unpacking *layer = &p->layers[--p->depth];
    look_at(p, (struct text){layer->outer_at, layer->outer_end - layer->outer_at});
    return true;
}

// Makes at least `size` bytes be at hand, or all that are left of the layer or have come; false in
// that case.
static bool fill(struct packets *p, size_t size) {
    p->start = p->at;
    if (at_hand(p).size >= size)
        return true;
    if (p->depth) {
        if (p->layers[p->depth - 1].codec)
            fill_layer(p, &p->layers[p->depth - 1], size);
    } else if (p->in) {
        input_consume(p->in, p->at - p->base);
        bool goes_on = !input_is_ready(p->in, size) || input_fill(p->in, size);
        look_at_window(p);
        p->in = goes_on ? p->in : NULL;
    }
    return at_hand(p).size >= size;
}

// Damage.

// Fills in long steps, since each moves what is at hand.
static bool has_more(struct packets *p) {
    if (at_hand(p).size < LOOK_AHEAD)
        fill(p, 2 * LOOK_AHEAD);
    return p->at < p->end;
}

// Goes to where packets start again, or to the end of the layer.
static void skip_damage(struct packets *p, const char *cause) {
    uint64_t offset = packets_offset(p), skipped = 0;
    bool only_zeros = true;
    do {
        only_zeros &= *p->at++ == 0;
        skipped++;
    } while (has_more(p) &&
             !(*p->at == PB_BYTES(PB_TRACE_PACKET) && starts_with_packets(at_hand(p))));
    if (only_zeros && p->at == p->end)
        return report_at(p, offset, &ENDS_EARLY, "only zeros follow the last packet");
    report_at(p, offset, &DAMAGED_INPUT, "%s, so %" PRIu64 " bytes are skipped", cause, skipped);
}

// Whether the layer ends, or packets start, `size` bytes on. Other fields may come first.
static bool is_boundary(struct packets *p, size_t size) {
    enum { MAX_OTHER_FIELDS = 8 };
    if (at_hand(p).size < size + LOOK_AHEAD)
        fill(p, size + MAX(size, 2 * LOOK_AHEAD));
    if (at_hand(p).size < size)
        return false;
    bool is_malformed = false;
    struct pb_in in = pb_over(text_skip(at_hand(p), size), &is_malformed);
    struct pb_field other;
    for (unsigned i = 0; i < MAX_OTHER_FIELDS && *in.at != PB_BYTES(PB_TRACE_PACKET); i++)
        pb_next(&in, &other);
    return !is_malformed &&
           (in.at == in.end || starts_with_packets((struct text){in.at, in.end - in.at}));
}

void packets_reject(struct packets *p) {
    size_t size = p->at - p->start;
    p->at = p->start;
    p->may_reject -= (int64_t)size;
    if (p->may_reject > 0 && !is_boundary(p, size))
        return skip_damage(p, "a packet is malformed");
    report_here(p, &DAMAGED_INPUT, "a packet of %zu bytes is malformed", size);
    p->at += size;
}

// Of the packets that are cut off, only a compressed one has parts that can be read without it.
static void salvage(struct packets *p) {
    struct pb_in in = pb_over(at_hand(p), NULL);
    struct pb_field field;
    bool is_field = pb_read_head(&in, &field);
    while (is_field && (is_field = pb_read_head(&in, &field)) &&
           field.bytes.size <= (size_t)(in.end - in.at))
        in.at += field.bytes.size;
    if (!is_field || !is_compressed(field))
        return skip_damage(p, "the data ends inside a packet");
    report_here(p, &DAMAGED_INPUT, "the data ends inside a compressed packet");
    field.bytes.size = in.end - in.at;
    p->at = p->end;
    packets_unpack(p, field);
}

// Brings all of the next packet to hand, or else passes over what is there instead.
static void advance(struct packets *p) {
    struct pb_in in = pb_over(at_hand(p), NULL);
    struct pb_field field;
    bool is_packet = *p->at == PB_BYTES(PB_TRACE_PACKET), has_head = pb_read_head(&in, &field);
    if (is_packet && has_head && field.bytes.size > MAX_PACKET_SIZE)
        return skip_damage(p, "a packet claims more than 64 MiB");
    bool is_field = has_head && field.bytes.size <= MAX_PACKET_SIZE;
    size_t size = in.at - p->at + field.bytes.size;
    if (is_packet) {
        if (!is_field || !fill(p, size))
            salvage(p);
    } else if (is_field && is_boundary(p, size)) {
        report_here(p, &OTHER_FIELDS, "field %" PRIu64 " is not a packet", pb_number_of(field.tag));
        p->at += size;
    } else {
        skip_damage(p, "no packet starts here");
    }
}

bool packets_fetch(struct packets *p) {
    for (struct text packet; p->reports.count == 0;) {
        if (packet_at(p->at, p->end, &packet))
            return true;
        fill(p, PB_PADDING);
        if (p->at < p->end)
            advance(p);
        else if (!leave_layer(p))
            break;
    }
    return false;
}

struct text packets_take(struct packets *p) {
    struct text packet;
    packet_at(p->at, p->end, &packet);
    p->start = p->at;
    p->at = packet.at + packet.size;
    return packet;
}

// Cutting.

// 0 if no packet starts here, or one that is too large.
static size_t size_of_next(struct packets *p) {
    fill(p, PB_PADDING);
    struct pb_in in = pb_over(at_hand(p), NULL);
    struct pb_field field;
    bool is_packet = *p->at == PB_BYTES(PB_TRACE_PACKET) && pb_read_head(&in, &field) &&
                     field.bytes.size <= MAX_PACKET_SIZE;
    return is_packet ? in.at - p->at + field.bytes.size : 0;
}

// Goes by sizes alone. After a wrong one, that is very unlikely to lead to a well-formed packet
// that another follows.
static bool pass_unchecked(struct packets *p, const char *limit) {
    const char *at = p->at;
    struct text last = {0};
    for (struct text packet; packet_at(at, limit, &packet); at = packet.at + packet.size)
        last = packet;
    bool is_likely = *at == PB_BYTES(PB_TRACE_PACKET) && pb_is_message(last);
    if (is_likely)
        p->at = at;
    else
        p->doubted_until = p->base_offset + (at - p->base);
    return is_likely;
}

static void pass_checked(struct packets *p, const char *limit) {
    for (struct text packet; packet_at(p->at, limit, &packet) && pb_is_message(packet);)
        p->at = packet.at + packet.size;
}

bool packets_have_come(struct packets *p, const struct input *in) {
    size_t size = size_of_next(p);
    // With no size, filling again could bring the head of a packet whose rest has yet to come.
    if (size ? fill(p, size) : at_hand(p).size >= PB_PADDING)
        return true;
    if (!p->in && input_is_cut_off(in))
        p->at = p->end;
    return !p->in;
}

struct text packets_cut(struct packets *p, size_t size) {
    size_t next_size = size_of_next(p);
    size = MAX(size, next_size);
    bool goes_on = fill(p, size + 1) || p->in ||
                   ((p->is_live || p->is_cut_off) && next_size <= at_hand(p).size && next_size);
    if (!goes_on && p->is_cut_off && (next_size || at_hand(p).size < PB_PADDING))
        p->at = p->end; // half a packet
    size = MIN(size, at_hand(p).size);
    const char *first = p->at;
    if (!goes_on)
        p->at = p->end;
    else if (packets_offset(p) < p->doubted_until || !pass_unchecked(p, first + size))
        pass_checked(p, first + size);
    p->start = first;
    if (p->at > first || !goes_on)
        return (struct text){first, p->at - first};
    p->at += next_size;
    (next_size ? packets_reject : advance)(p);
    return (struct text){0};
}

void packets_start_input(struct packets *p, struct input *in) {
    p->in = in;
    p->is_live = input_is_live(in);
    p->is_cut_off = in->is_cut_off;
    p->may_reject = MAX_REJECTED;
    if (!p->is_live)
        input_fill(in, input_window(in).size + 1); // so that the window has its padding
    look_at_window(p);
}

void packets_start_bytes(struct packets *p, struct text bytes, uint64_t offset) {
    assert(packets_have_ended(p));
    look_at(p, bytes);
    p->base = bytes.at;
    p->base_offset = offset;
    p->may_reject = MIN(MAX_REJECTED, MAX_REJECTED_RATIO * (uint64_t)bytes.size);
}

void packets_deinit(struct packets *p) {
    vec_deinit(&p->reports);
    for (size_t i = 0; i < MAX_COMPRESSION_DEPTH; i++) {
        codec_close(p->layers[i].codec);
        buffer_deinit(&p->layers[i].plain);
    }
}
