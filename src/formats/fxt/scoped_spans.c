// The decoder's hot path in a recording: the begins and ends of scoped spans whose parents, roots
// and results are implied. It stops at anything else, which events.c then takes.
#include "formats/fxt/decoder.h"

enum { START_SIZE = 2 * FXT_WORD }; // an event's head and time

// Gives where the next detail goes, or NULL if the argument is not plain. Its record has room for
// it.
static ALWAYS_INLINE char *put_arg(const struct fxt_decoder *d, const char *arg, size_t size,
                                   char *to) {
    uint64_t head = load_le64(arg);
    size_t name_size;
    uint32_t field =
        fxt_known_field(d, head, (struct text){arg + FXT_WORD, size - FXT_WORD}, &name_size);
    if (unlikely(!field))
        return NULL;
    struct text value = {arg + FXT_WORD + name_size, size - FXT_WORD - name_size};
    struct detail *detail = (struct detail *)to;
    unsigned type = bits_get(FXT_TYPE, head);
    if (FXT_WORD_ARGS >> type & 1 && value.size == FXT_WORD) {
        *detail = (struct detail){field, FXT_WORD};
        detail->data->natural = load_le64(value.at);
        return d->request.skip_args ? to : to + detail_footprint(FXT_WORD);
    }
    size_t length = bits_get(FXT_ARG_STRING_REF, head) - FXT_INLINE;
    if (type != FXT_ARG_STRING || length > value.size || value.size - length >= FXT_WORD)
        return NULL;
    if (d->request.skip_args)
        return to;
    *detail = (struct detail){field, length};
    for (size_t done = 0; done < value.size; done += FXT_WORD)
        memcpy((char *)detail->data + done, value.at + done, FXT_WORD);
    return to + sizeof *detail + value.size;
}

// By halves, since a copy of the whole would wait for the stores that have just made it.
static ALWAYS_INLINE void put_id(struct trace_id *to, struct trace_id id) {
    to->low = id.low;
    to->high = id.high;
}

// In a stream, a begin's first argument is its id.
static ALWAYS_INLINE bool is_own_id(const char *arg, const char *end) {
    return end - arg >= START_SIZE &&
           load_le64(arg) == (fxt_head(FXT_ARG_UINT64, 2) | bits_put(FXT_ARG_NAME, RESERVED_ID));
}

static ALWAYS_INLINE bool take_begin(struct fxt_decoder *d, struct recording_writer *writer,
                                     uint64_t head, struct text body, struct event *event) {
    const char *arg = body.at, *end = arg + body.size;
    unsigned args = bits_get(FXT_EVENT_ARGS, head);
    bool is_counted = !args || !is_own_id(arg, end);
    if (unlikely(is_counted && d->recording.layout == LAYOUT_STREAM))
        return false;
    struct trace_id id = {is_counted ? writer->next_id : load_le64(arg + FXT_WORD)};
    arg += is_counted ? 0 : START_SIZE;

    struct buffer *details = &d->out->details;
    struct detail *ids = (struct detail *)(details->at + details->count);
    char *to = (char *)ids + detail_footprint(sizeof(struct span_ids));
    for (args -= !is_counted; args; args--) {
        size_t size = arg < end ? bits_get(FXT_WORDS, load_le64(arg)) * FXT_WORD : 0;
        if (unlikely(size == 0 || size > (size_t)(end - arg) || !(to = put_arg(d, arg, size, to))))
            return false;
        arg += size;
    }
    struct span_ids implied = recording_implied_ids(writer, id);
    *ids = (struct detail){FIELD_IDS, sizeof implied};
    struct span_ids *place = (void *)(ids + 1);
    put_id(&place->id, implied.id);
    put_id(&place->parent, implied.parent);
    put_id(&place->root, implied.root);
    event->details = ids;
    event->details_size = to - (char *)ids;
    details->count += event->details_size;
    *vec_add(&writer->open) = (struct open_span){writer->depth++, true, id, implied.root};
    writer->next_id += is_counted;
    return true;
}

static ALWAYS_INLINE bool take_end(struct recording_writer *writer, uint64_t head,
                                   struct event *event) {
    if (unlikely(bits_get(FXT_EVENT_ARGS, head) || writer->open.count == 0 ||
                 vec_last(&writer->open)->level + 1 != writer->depth))
        return false;
    writer->depth--;
    event->kind = EVENT_END;
    event->flags = writer->open.at[--writer->open.count].has_ids ? EVENT_HAS_RESULT : 0;
    return true;
}

const char *fxt_decode_scoped_spans(struct fxt_decoder *d, const char *at, const char *end) {
    const struct bits KIND_BUT_LOWEST = {FXT_EVENT_KIND.low + 1, FXT_EVENT_KIND.high};
    const uint64_t mask = bits_put(FXT_TYPE, bits_max(FXT_TYPE)) |
                          bits_put(KIND_BUT_LOWEST, bits_max(KIND_BUT_LOWEST)) |
                          bits_put(FXT_EVENT_THREAD, bits_max(FXT_EVENT_THREAD));
    unsigned thread_ref = bits_get(FXT_EVENT_THREAD, load_le64(at));
    const uint64_t wanted = bits_put(FXT_TYPE, FXT_EVENT) | bits_put(FXT_EVENT_KIND, FXT_BEGIN) |
                            bits_put(FXT_EVENT_THREAD, thread_ref);
    const struct fxt_thread thread = d->provider->threads[thread_ref];
    if ((load_le64(at) & mask) != wanted || !thread.track || d->recording.in_prologue)
        return at;
    struct recording_writer *writer = recording_writer_of(&d->recording, thread.id);

    // A record's details are no larger than its ids and twice itself.
    const size_t most_details =
        detail_footprint(sizeof(struct span_ids)) + (size_t)2 * FXT_MAX_WORDS * FXT_WORD;
    struct batch *out = d->out;
    if (out->details.capacity - out->details.count < 2 * most_details)
        batch_grow_details(out, 2 * most_details);
    vec_reserve(&out->events, out->events.count + BATCH_EVENTS);
    struct event *const first = out->events.at + out->events.count, *event = first;
    const size_t details_limit = out->details.capacity - most_details;
    for (; event < first + BATCH_EVENTS && end - at >= START_SIZE &&
           out->details.count < details_limit;
         event++) {
        uint64_t head = load_le64(at), ts = load_le64(at + FXT_WORD);
        size_t size = bits_get(FXT_WORDS, head) * FXT_WORD;
        if (unlikely((head & mask) != wanted || ts > INT64_MAX || size < START_SIZE ||
                     size > (size_t)(end - at)))
            break;
        *event =
            (struct event){(int64_t)ts, .cpu = NO_CPU, .track = thread.track, .thread = thread.id};
        if (bits_get(FXT_EVENT_KIND, head) == FXT_END) {
            if (!take_end(writer, head, event))
                break;
        } else {
            event->class = fxt_known_class(d, bits_get(FXT_EVENT_CATEGORY, head),
                                           bits_get(FXT_EVENT_NAME, head));
            if (!event->class ||
                !take_begin(d, writer, head, (struct text){at + START_SIZE, size - START_SIZE},
                            event))
                break;
        }
        at += size;
    }
    out->events.count += event - first;
    if (event > first)
        d->last_time = writer->last_time = event[-1].ts;
    return at;
}
