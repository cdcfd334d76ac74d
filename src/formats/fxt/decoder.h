// decoder.h: turns FXT records into events. Its parts share this header.
//
// A record refers to strings and threads by index, and an index can get a new value at any point,
// so records are decoded in file order. Each decoding function has the record's head, and a cursor
// over the rest of that record alone.
#pragma once

#include "base/cursor.h"
#include "formats/fxt/recording.h"
#include "model/clock.h"
#include "model/stream.h"
#include "model/thread_registry.h"

// An entry of the string table. It is interned only if it is used as a name, since writers put
// arguments' values here too.
struct fxt_string {
    char *text; // NULL if the index was never defined
    uint32_t size, id;
    uint32_t class, class_category; // what it last was as an event's name
    uint32_t field, field_type;     // and as an argument's, with FXT's type
    uint32_t file, line;            // of the call site that it stands for
};

enum { FXT_STRING_PAGE = 256 };

struct fxt_provider {
    uint64_t rate;     // ticks a second
    int64_t last_time; // when another took over
    int64_t last_use;
    struct fxt_string *string_pages[FXT_STRING_INDEXES / FXT_STRING_PAGE];
    struct fxt_thread {
        uint32_t id, track; // the second once it has been used
    } threads[FXT_THREAD_INDEXES];
};

// An event's head, but for its thread, and the start of its only argument, which were found to be
// sound. It holds until any other record is decoded, since that may change the tables.
struct known_head {
    uint64_t head, generation;
    uint32_t class, arg_head, arg_mask;
    // Its only argument, as a detail; with a size of 0 if it has none or that is skipped.
    uint32_t field, details_size;
    struct value_place {
        uint32_t offset, shift; // of a word in the record, which is shifted down with its sign
        uint64_t mask;
    } value;
};

// An argument's name that is inline, and its type, which were seen before.
struct known_field {
    uint32_t head, field; // the first without its size
    struct text name;     // in the catalog
    uint64_t first_word;
};

enum { KNOWN_NAMES = 512, KNOWN_FIELD_BITS = 8 };

struct fxt_decoder {
    struct read_request request;
    struct catalog *catalog;
    struct batch *out;
    uint64_t offset;   // of the record in hand
    int64_t last_time; // which events with no time of their own take

    struct fxt_provider *provider;
    VEC(struct fxt_provider *) providers;
    struct map provider_numbers; // by id; one more than the index
    int64_t provider_switches;
    VEC(const struct fxt_provider *) thread_providers, cpu_providers; // the last of each

    size_t most_batches; // that `out` may hold, in events and in details
    // A worker's decoder knows nothing of earlier chunks, and gives up on what libweft does not
    // write.
    bool is_guessing, has_given_up;

    uint32_t async_scope;
    struct map counter_tracks;
    struct map modules; // by process and module id: a name and a build id
    VEC(struct mapping_list { VEC(uint32_t) ids; }) mappings; // by process
    struct recording recording;

    uint64_t generation;
    struct known_head known_heads[KNOWN_NAMES][2]; // for a begin and for an end
    struct known_field known_fields[1 << KNOWN_FIELD_BITS];
};

void fxt_decoder_init(struct fxt_decoder *d, const struct read_request *request);
// Readies a worker's decoder for its next chunk. It is zeroed, or has had the same catalog.
void fxt_decoder_guess(struct fxt_decoder *d, const struct read_request *request,
                       size_t most_batches);
// Marks what its tables say, and drops what it has only looked up.
void fxt_decoder_mark(struct fxt_decoder *d, struct marks *marks);
void fxt_decoder_forget(struct fxt_decoder *d, const struct marks *marks);
void fxt_decoder_deinit(struct fxt_decoder *d);

// In words, the head included.
static inline uint64_t fxt_record_size(uint64_t head) {
    return bits_get(bits_get(FXT_TYPE, head) == FXT_LARGE ? FXT_LARGE_WORDS : FXT_WORDS, head);
}

// For walking a chunk without decoding it. Empty at its end, and at damage.
static inline struct text fxt_next_record(struct cursor *c) {
    if (cursor_left(c) < FXT_WORD)
        return (struct text){0};
    return cursor_take(c, bits_get(FXT_WORDS, load_le64(c->at)) * FXT_WORD);
}

// Of an event or a log in a recording. False for any other record.
static inline bool fxt_time_of(struct text record, int64_t *ts) {
    unsigned type = bits_get(FXT_TYPE, load_le64(record.at));
    if ((type != FXT_EVENT && type != FXT_LOG) || record.size <= FXT_WORD ||
        load_le64(record.at + FXT_WORD) > INT64_MAX)
        return false;
    *ts = (int64_t)load_le64(record.at + FXT_WORD);
    return true;
}

// Decodes records from `bytes`, which lie at `offset` in the file, until the batch is full or the
// next record is cut short or has no size. Returns how many bytes it used.
size_t fxt_decode(struct fxt_decoder *d, struct text bytes, uint64_t offset, struct batch *out);

// For the decoder's parts.

COLD PRINTF_LIKE(2, 3) void fxt_damage(struct fxt_decoder *d, const char *format, ...);
void fxt_report_cut(struct fxt_decoder *d, uint64_t size, uint64_t have);
extern const struct diagnostic FXT_UNKNOWN_RECORDS;

uint32_t fxt_async_scope(struct fxt_decoder *d);
// Takes a run of the most common records of a recording, and gives where it stopped.
const char *fxt_decode_scoped_spans(struct fxt_decoder *d, const char *at, const char *end);
void fxt_decode_other(struct fxt_decoder *d, uint64_t head, struct cursor body);
void fxt_decode_scheduling(struct fxt_decoder *d, uint64_t head, struct cursor *c);
// `c` spans the whole metadata record.
void fxt_decode_wait(struct fxt_decoder *d, struct cursor *c);
// It has lost records, so the stays and spans that it has open are left unfinished.
void fxt_cut_provider(struct fxt_decoder *d, uint64_t id);
void fxt_cut_spans(struct fxt_decoder *d, const struct fxt_provider *lossy, int64_t ts);
void fxt_decode_profiler(struct fxt_decoder *d, uint64_t head, struct cursor *c);

// Adds `count` arguments to the last event. One that is malformed ends them, and is reported.
void fxt_add_args(struct fxt_decoder *d, unsigned count, struct cursor *c);

struct fxt_argument {
    uint64_t head;
    struct cursor body;
};

// Steps over an argument by its size; false if that leaves the record.
static inline bool fxt_next_argument(struct cursor *c, struct fxt_argument *arg) {
    arg->head = cursor_le64(c);
    arg->body = cursor_over(cursor_take(c, (bits_get(FXT_WORDS, arg->head) - 1) * FXT_WORD));
    return !c->overrun;
}

// The value of an argument whose name has been read; false if it is not an integer.
bool fxt_argument_integer(struct fxt_argument *arg, int64_t *value);

static inline struct text fxt_read_bytes(struct cursor *c, uint64_t size) {
    struct text bytes = cursor_take(c, size);
    cursor_take(c, -size % FXT_WORD);
    return bytes;
}

// NULL for a ref that is inline, 0, or an index with no value.
static inline struct fxt_string *fxt_string_at(const struct fxt_decoder *d, unsigned ref) {
    struct fxt_string *page =
        ref < FXT_STRING_INDEXES ? d->provider->string_pages[ref / FXT_STRING_PAGE] : NULL;
    return page && page[ref % FXT_STRING_PAGE].text ? &page[ref % FXT_STRING_PAGE] : NULL;
}

struct text fxt_read_text(struct fxt_decoder *d, unsigned ref, struct cursor *c);
uint32_t fxt_read_string(struct fxt_decoder *d, unsigned ref, struct cursor *c);
uint32_t fxt_read_new_class(struct fxt_decoder *d, unsigned category_ref, unsigned name_ref,
                            struct cursor *c);
// The class, at the call site that a string index stands for.
uint32_t fxt_class_at_site(struct fxt_decoder *d, uint32_t class, unsigned site_ref);
uint32_t fxt_read_unlisted_thread(struct fxt_decoder *d, unsigned ref, struct cursor *c);
int64_t fxt_scale_time(struct fxt_decoder *d, uint64_t ticks);

// 0 unless the name is indexed, and was last used with this category.
static inline uint32_t fxt_known_class(const struct fxt_decoder *d, unsigned category_ref,
                                       unsigned name_ref) {
    const struct fxt_string *name = fxt_string_at(d, name_ref);
    const struct fxt_string *category = fxt_string_at(d, category_ref);
    bool is_known = name && (category ? category->id && category->id == name->class_category
                                      : category_ref == 0 && name->class_category == 0);
    return likely(is_known) ? name->class : 0;
}

// The types of argument whose value is the word after their name.
enum {
    FXT_WORD_ARGS = 1 << FXT_ARG_INT64 | 1 << FXT_ARG_UINT64 | 1 << FXT_ARG_DOUBLE |
                    1 << FXT_ARG_POINTER | 1 << FXT_ARG_KOID
};

static inline uint32_t fxt_name_and_type(uint64_t arg_head) {
    return arg_head & (bits_put(FXT_TYPE, bits_max(FXT_TYPE)) |
                       bits_put(FXT_ARG_NAME, bits_max(FXT_ARG_NAME)));
}

static inline size_t fxt_known_field_index(uint64_t arg_head, uint64_t first_word) {
    return (first_word + fxt_name_and_type(arg_head)) * UINT64_C(0x9e3779b97f4a7c15) >>
           (64 - KNOWN_FIELD_BITS);
}

// 0 unless the name has been seen with this type. `*name_size` is what the name takes of `body`.
static ALWAYS_INLINE uint32_t fxt_known_field(const struct fxt_decoder *d, uint64_t head,
                                              struct text body, size_t *name_size) {
    unsigned ref = bits_get(FXT_ARG_NAME, head);
    *name_size = ref & FXT_INLINE ? fxt_words_for(ref - FXT_INLINE) * FXT_WORD : 0;
    if (*name_size == 0) {
        const struct fxt_string *name = fxt_string_at(d, ref);
        return name && name->field_type == bits_get(FXT_TYPE, head) ? name->field : 0;
    }
    if (*name_size > body.size)
        return 0;
    uint64_t first_word = load_le64(body.at);
    const struct known_field *known = &d->known_fields[fxt_known_field_index(head, first_word)];
    bool is_known =
        known->head == fxt_name_and_type(head) && known->first_word == first_word &&
        (*name_size == FXT_WORD || memcmp(known->name.at, body.at, known->name.size) == 0);
    return is_known ? known->field : 0;
}

static inline uint32_t fxt_read_class(struct fxt_decoder *d, unsigned category_ref,
                                      unsigned name_ref, struct cursor *c) {
    uint32_t class = fxt_known_class(d, category_ref, name_ref);
    if (likely(class))
        return class;
    struct cursor rest = *c; // a copy, so that the caller's cursor can stay in registers
    class = fxt_read_new_class(d, category_ref, name_ref, &rest);
    *c = rest;
    return class;
}

static inline uint32_t fxt_read_thread(struct fxt_decoder *d, unsigned ref, struct cursor *c) {
    if (likely(d->provider->threads[ref].id))
        return d->provider->threads[ref].id;
    struct cursor rest = *c;
    uint32_t thread = fxt_read_unlisted_thread(d, ref, &rest);
    *c = rest;
    return thread;
}

static inline int64_t fxt_read_time(struct fxt_decoder *d, struct cursor *c) {
    uint64_t ticks = cursor_le64(c);
    bool as_it_is = d->provider->rate == NS_PER_SECOND && ticks <= INT64_MAX;
    return d->last_time = likely(as_it_is) ? (int64_t)ticks : fxt_scale_time(d, ticks);
}

static inline uint32_t fxt_process(struct fxt_decoder *d, uint64_t pid) {
    return registry_process(d->request.registry, (int64_t)pid, d->recording.instance);
}
