// lookup.h: the catalog's ids for what a record spells out.

#pragma once

#include "formats/json/cache.h"
#include "formats/json/record.h"
#include "model/stream.h"

// A writer keeps to one order of arguments, so the one that followed last time is a good guess.
struct field_guess {
    text_head first, last; // of its name; they overlap if that is short
    uint64_t tag;          // the name's size, and the rest of the key
    uint32_t field;
};

// Zeroed but for its request, it is ready.
struct json_lookup {
    struct read_request request;
    struct cache classes, fields, owners, counters;
    VEC(struct field_guess) guesses; // by the field before
    uint32_t elements[VALUE_TYPES];  // the fields of values in arrays
    struct map invented; // while following: by the name that a pid or a tid is, its rank
    uint64_t invented_count;
};

// What is wanted, besides the process of a record.
enum json_scope {
    SCOPE_PROCESS, // no thread and no track
    SCOPE_THREAD,  // no track
    SCOPE_THREAD_SPANS,
    SCOPE_PROCESS_INSTANTS,
    SCOPE_GLOBAL_INSTANTS,
    SCOPE_PROCESS_KEYS,
    SCOPE_GLOBAL_KEYS,
};

static inline enum json_scope json_async_scope(const struct json_record *record) {
    return record->is_id_local ? SCOPE_PROCESS_KEYS : SCOPE_GLOBAL_KEYS;
}

COLD const struct cached *json_learn_class(struct json_lookup *l, struct text name,
                                           struct text category);
COLD const struct cached *json_learn_field(struct json_lookup *l, struct text name,
                                           enum value_type type, bool is_outermost);
COLD const struct cached *json_learn_owner(struct json_lookup *l, struct text pid, struct text tid,
                                           enum json_scope scope);

static ALWAYS_INLINE uint32_t json_class(struct json_lookup *l, const struct json_record *record) {
    struct text name = record_text(record, MEMBER_NAME), category = record_text(record, MEMBER_CAT);
    const struct cached *class = cache_find(&l->classes, name, category, 0);
    return (likely(class) ? class : json_learn_class(l, name, category))->id;
}

static ALWAYS_INLINE uint32_t json_field(struct json_lookup *l, struct text name,
                                         enum value_type type, bool is_outermost) {
    const struct cached *field =
        cache_find(&l->fields, name, JSON_NO_TEXT, pack_pair(is_outermost, type));
    return (likely(field) ? field : json_learn_field(l, name, type, is_outermost))->id;
}

// The same, for a member that comes after `*before`, which it then is itself.
static ALWAYS_INLINE uint32_t json_next_field(struct json_lookup *l, uint32_t *before,
                                              struct text name, enum value_type type,
                                              bool is_outermost) {
    size_t reach = MIN(name.size, JSON_TEXT_REACH);
    struct field_guess key = {head_of(name.at, reach), head_of(name.at + name.size - reach, reach),
                              pack_pair(name.size + 1, type << 1 | is_outermost)};
    struct field_guess *guess = vec_slot(&l->guesses, *before);
    text_head differences = (guess->first ^ key.first) | (guess->last ^ key.last);
    if (differences[0] | differences[1] | (guess->tag ^ key.tag) ||
        name.size > (size_t)2 * JSON_TEXT_REACH) {
        key.field = json_field(l, name, type, is_outermost);
        *guess = key;
    }
    return *before = guess->field;
}

static ALWAYS_INLINE uint32_t json_element_field(struct json_lookup *l, enum value_type type) {
    return l->elements[type] ?: (l->elements[type] = json_field(l, JSON_NO_TEXT, type, false));
}

// The result's `id` is the track.
static ALWAYS_INLINE struct cached json_owner_of(struct json_lookup *l, struct text pid,
                                                 struct text tid, enum json_scope scope) {
    const struct cached *owner = cache_find(&l->owners, pid, tid, scope);
    return *(likely(owner) ? owner : json_learn_owner(l, pid, tid, scope));
}

static ALWAYS_INLINE struct cached
json_owner(struct json_lookup *l, const struct json_record *record, enum json_scope scope) {
    return json_owner_of(l, record_text(record, MEMBER_PID), record_text(record, MEMBER_TID),
                         scope);
}

// The track of one of a counter record's series.
uint32_t json_counter_track(struct json_lookup *l, const struct json_record *record, uint32_t class,
                            uint32_t process, struct text series);
// The tid 0 means the main thread, unless the process has spans on both. Settles
// that for the threads from this entry of the catalog on.
void json_find_main_threads(struct json_lookup *l, uint32_t first_thread);
// Gives numbers to the pids and tids that are names, from these entries of the catalog on.
void json_number_named_ids(struct catalog *catalog, uint32_t first_process, uint32_t first_thread);
void json_lookup_forget(struct json_lookup *l, const struct marks *marks);
void json_lookup_deinit(struct json_lookup *l);
