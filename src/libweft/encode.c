#include "libweft/encode.h"

#include "libweft/args.h"

enum {
    RESERVED_ARGS = 5, // id, parent, root, the root's upper half and site
    RESERVED_WORDS = 2 * RESERVED_ARGS,
    EVENT_WORDS = 3 + RESERVED_WORDS, // with the head, the time and the kind's own word
    OPEN_ASYNC_EXTRA_WORDS = 2,
};
_Static_assert(RESERVED_ARGS + EVENT_MAX_ARGS <= FXT_MAX_ARGS, "the count fits its field");
_Static_assert(EVENT_WORDS + NAME_SIZE / FXT_WORD +
                       EVENT_MAX_ARGS * (ARG_WORDS + (LONGEST_KEY + 1) / FXT_WORD) <=
                   SMALLEST_EVENT_LIMIT,
               "only strings and bytes ever need cutting");

// A record whose body is being written.
struct record {
    uint64_t *at;
    unsigned arg_count;
    size_t spare_words; // left for the values of strings and bytes
    unsigned cuts;
};

static size_t text_words(const char *text) {
    return text ? fxt_words_for(strlen(text)) : 0;
}

// Stores the text, and gives its ref.
static uint64_t put_inline(struct record *record, const char *text, size_t length) {
    record->at = put_words(record->at, text, length);
    return inline_ref(length);
}

static uint64_t put_name(struct record *record, const struct site *site, const char *name) {
    return site->name ? name_index(site) : put_inline(record, name, strlen(name));
}

// ---- Sites, threads and processes ----

size_t weft_site_words(const struct site *site) {
    enum { STRING_HEADS = 2, PADDINGS = 3 };
    return STRING_HEADS + WORDS_OF(struct meta_site) + site->text_size / FXT_WORD + PADDINGS;
}

void weft_encode_string(struct chunk *chunk, unsigned index, const char *text) {
    size_t length = strlen(text);
    chunk_publish(
        chunk, FXT_STRING | bits_put(FXT_STRING_INDEX, index) | bits_put(FXT_STRING_LENGTH, length),
        put_words(chunk_body(chunk), text, length));
}

void weft_encode_site(struct chunk *chunk, const struct site *site) {
    weft_encode_string(chunk, category_index(site), site->category);
    weft_encode_string(chunk, name_index(site), site->name ? site->name : "");
    struct meta_site *meta = (struct meta_site *)chunk->at;
    meta->line = site->line;
    size_t length = strlen(site->file);
    chunk_publish_meta(chunk,
                       META_SITE | bits_put(META_SITE_INDEX, name_index(site)) |
                           bits_put(META_SITE_FILE_LENGTH, length),
                       put_words((uint64_t *)(meta + 1), site->file, length));
}

void weft_encode_thread(struct chunk *chunk, uint64_t pid, uint64_t tid) {
    uint64_t *at = chunk_body(chunk);
    *at++ = pid;
    *at++ = tid;
    chunk_publish(chunk, FXT_THREAD | bits_put(FXT_THREAD_INDEX, SEGMENT_THREAD_INDEX), at);
}

// Starts a kernel object record, and gives its head.
static uint64_t put_object(struct record *record, enum fxt_kernel_object kind, uint64_t id,
                           const char *name) {
    *record->at++ = id;
    return FXT_KERNEL_OBJECT | bits_put(FXT_OBJECT_KIND, kind) |
           bits_put(FXT_OBJECT_NAME, put_inline(record, name, strlen(name)));
}

void weft_encode_process_name(struct chunk *chunk, uint64_t pid, const char *name) {
    struct record record = {.at = chunk_body(chunk)};
    uint64_t head = put_object(&record, FXT_OBJECT_PROCESS, pid, name);
    chunk_publish(chunk, head, record.at);
}

void weft_encode_thread_name(struct chunk *chunk, uint64_t pid, uint64_t tid, const char *name) {
    static const char key[] = "process";
    struct record record = {.at = chunk_body(chunk)};
    uint64_t head = put_object(&record, FXT_OBJECT_THREAD, tid, name);
    uint64_t *arg = record.at++;
    uint64_t key_ref = put_inline(&record, key, sizeof key - 1);
    *record.at++ = pid;
    *arg = fxt_head(FXT_ARG_KOID, (size_t)(record.at - arg)) | bits_put(FXT_ARG_NAME, key_ref);
    chunk_publish(chunk, head | bits_put(FXT_OBJECT_ARGS, 1), record.at);
}

// ---- Arguments ----

static size_t key_length(const struct weft_arg *arg) {
    return arg->key ? text_length_within(arg->key, LONGEST_KEY) : 0;
}

// Takes room for a string or bytes, and gives how much of them fits.
static size_t fit(struct record *record, const char *bytes, size_t size, bool is_text) {
    size_t room = record->spare_words * FXT_WORD;
    size_t kept = is_text ? text_fit(bytes, size, room) : MIN(size, room);
    record->spare_words -= fxt_words_for(kept);
    record->cuts += kept < size;
    return kept;
}

static void put_cut_arg(struct record *record, const struct weft_arg *arg, size_t key_size) {
    record->cuts += key_size > 0 && arg->key[key_size] != '\0';
    size_t size = fit(record, arg->value.pointer, arg->size, arg->type == WEFT_ARG_STRING);
    record->at = put_arg(record->at, arg, key_size, size);
    record->arg_count++;
}

static void put_reserved(struct record *record, enum reserved_arg name, enum fxt_arg type,
                         uint64_t value) {
    *record->at++ = fxt_head(type, ARG_WORDS) | bits_put(FXT_ARG_NAME, name);
    *record->at++ = value;
    record->arg_count++;
}

static void put_ancestry(struct record *record, uint64_t parent, struct weft_hierarchy ids) {
    put_reserved(record, RESERVED_PARENT, FXT_ARG_UINT64, parent);
    put_reserved(record, RESERVED_ROOT, FXT_ARG_UINT64, ids.root);
    if (ids.root_high != 0)
        put_reserved(record, RESERVED_ROOT_HIGH, FXT_ARG_UINT64, ids.root_high);
}

// ---- Events ----

static bool is_implied(struct weft_hierarchy ids, const struct frame *around) {
    struct weft_hierarchy assumed = child_of(around->ids, ids.current);
    return around->implied && memcmp(&ids, &assumed, sizeof ids) == 0;
}

// Stores what a reader could not work out about ids and results.
static void put_identity(struct record *record, const struct event *event,
                         const struct event_context *context) {
    bool is_async = recorded_kind(event) == WEFT_TRACE_ASYNC_BEGIN;
    if (is_async || event->kind == WEFT_TRACE_BEGIN) {
        if (is_async || event->ids.current != context->next_id)
            put_reserved(record, RESERVED_ID, FXT_ARG_UINT64, event->ids.current);
        if (is_async || !is_implied(event->ids, context->around))
            put_ancestry(record, event->ids.parent, event->ids);
    } else if (event->kind == WEFT_TRACE_INSTANT &&
               (!context->around->implied || event->ids.current != context->around->ids.current)) {
        put_ancestry(record, event->ids.current, event->ids);
    } else if (event->result != 0) {
        put_reserved(record, RESERVED_RESULT, FXT_ARG_INT64, (uint64_t)event->result);
    }
}

// The category goes in too, so that equal ids in different categories do not nest.
static uint64_t async_id(uint64_t id, const struct site *site, uint64_t strand, uint64_t salt) {
    return salt ^ (strand ? scatter(strand) : scatter(id) ^ text_hash(site->category));
}

static void put_own_word(struct record *record, const struct event *event, uint64_t async_salt) {
    if (event->kind == WEFT_TRACE_ASYNC_BEGIN || event->kind == WEFT_TRACE_ASYNC_END ||
        event->strand)
        *record->at++ = async_id(event->ids.current, event->site, event->strand, async_salt);
    else if (event->kind >= WEFT_TRACE_COUNTER) // whose id is 0, or a flow
        *record->at++ = event->flow_id;
}

static uint64_t put_event(struct record *record, const struct event *event,
                          const struct event_size *size, const struct event_context *context) {
    static const enum fxt_event kinds[] = {
        [WEFT_TRACE_BEGIN] = FXT_BEGIN,
        [WEFT_TRACE_END] = FXT_END,
        [WEFT_TRACE_ASYNC_BEGIN] = FXT_ASYNC_BEGIN,
        [WEFT_TRACE_ASYNC_END] = FXT_ASYNC_END,
        [WEFT_TRACE_INSTANT] = FXT_INSTANT,
        [WEFT_TRACE_COUNTER] = FXT_COUNTER,
        [WEFT_TRACE_FLOW_BEGIN] = FXT_FLOW_BEGIN,
        [WEFT_TRACE_FLOW_STEP] = FXT_FLOW_STEP,
        [WEFT_TRACE_FLOW_END] = FXT_FLOW_END,
    };
    const struct site *site = event->site;
    uint64_t head = event_head(FXT_END, 0, 0);
    if (recorded_kind(event) != WEFT_TRACE_END) {
        uint64_t name = put_name(record, site, event->text);
        head = event_head(kinds[recorded_kind(event)], category_index(site), name);
        if (!site->name)
            put_reserved(record, RESERVED_SITE, FXT_ARG_UINT64, name_index(site));
    }
    put_identity(record, event, context);
    for (unsigned i = 0; i < event->arg_count; i++)
        put_cut_arg(record, &event->args[i], size->key_lengths[i]);
    put_own_word(record, event, context->async_salt);
    return head | bits_put(FXT_EVENT_ARGS, record->arg_count);
}

static uint64_t put_log(struct record *record, const struct event *event) {
    size_t length = fit(record, event->text, strlen(event->text), true);
    record->cuts = record->cuts && !event->cuts; // a message counts once, however often it is cut
    record->at = put_words(record->at, event->text, length);
    *record->at++ = bits_put(LOG_LEVEL, event->level) |
                    bits_put(LOG_CATEGORY, category_index(event->site)) |
                    bits_put(LOG_SITE, name_index(event->site));
    *record->at++ = event->ids.current;
    return FXT_LOG | bits_put(FXT_LOG_LENGTH, length) |
           bits_put(FXT_LOG_THREAD, SEGMENT_THREAD_INDEX);
}

void weft_measure_event(const struct event *event, struct event_size *size) {
    bool is_log = event->kind == WEFT_TRACE_LOG;
    size_t fixed = EVENT_WORDS + (is_log ? 0 : text_words(event->text));
    size_t values = is_log ? text_words(event->text) : 0;
    for (unsigned i = 0; i < event->arg_count; i++) {
        size->key_lengths[i] = (uint8_t)key_length(&event->args[i]);
        fixed += ARG_WORDS + fxt_words_for(size->key_lengths[i]);
        values += fxt_words_for(MIN(event->args[i].size, (size_t)FXT_MAX_WORDS * FXT_WORD));
    }
    size->fixed_words = fixed;
    size->words = fixed + values;
}

void weft_encode_event(struct chunk *chunk, struct event *event, const struct event_size *size,
                       const struct event_context *context) {
    struct record record = {.at = chunk_body(chunk),
                            .spare_words = size->words - size->fixed_words};
    *record.at++ = event->time;
    uint64_t head = event->kind == WEFT_TRACE_LOG ? put_log(&record, event)
                                                  : put_event(&record, event, size, context);
    chunk_publish(chunk, head, record.at);
    event->cuts += record.cuts;
}

// ---- Spans that began earlier ----

size_t weft_open_span_words(const struct site *site, const char *name) {
    return WORDS_OF(struct meta_open) + OPEN_ASYNC_EXTRA_WORDS +
           (site->name ? 0 : text_words(name));
}

// The name goes at `rest`, after any words that the kind of metadata record adds.
static void publish_open(struct chunk *chunk, uint64_t tag, const struct span_start *span,
                         const char *name, uint64_t *rest) {
    struct meta_open *meta = (struct meta_open *)chunk->at;
    struct record record = {.at = rest};
    meta->began = span->began;
    meta->id = span->ids.current;
    meta->parent = span->ids.parent;
    meta->root = span->ids.root;
    meta->root_high = span->ids.root_high;
    meta->refs = bits_put(OPEN_CATEGORY, category_index(span->site)) |
                 bits_put(OPEN_NAME, put_name(&record, span->site, name)) |
                 bits_put(OPEN_SITE, name_index(span->site));
    chunk_publish_meta(chunk, tag, record.at);
}

void weft_encode_open_span(struct chunk *chunk, const struct frame *frame, size_t level) {
    publish_open(chunk, META_OPEN_SPAN | bits_put(META_OPEN_LEVEL, level),
                 &(struct span_start){frame->ids, frame->began, frame->site}, frame->name,
                 chunk->at + WORDS_OF(struct meta_open));
}

void weft_encode_open_async(struct chunk *chunk, struct async_slot slot, uint64_t async_salt,
                            uint64_t now) {
    uint64_t *at = chunk->at + WORDS_OF(struct meta_open);
    *at++ = async_id(slot.span->ids.current, slot.span->site, slot.span->strand, async_salt);
    *at++ = now;
    publish_open(chunk, META_OPEN_ASYNC, slot.span, slot.name, at);
}
