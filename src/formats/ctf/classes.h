// classes.h: what a trace's metadata says, whether that was TSDL or CTF 2's JSON.
//
// The words are CTF 2's. A type may be used in many places, so what depends on the place (the field
// that gives a length, or in TSDL what a name means) is worked out by the compiler (program.h).
// Strings are the catalog's, and each `place` is an offset in the metadata's text.
#pragma once

#include "base/buffer.h"
#include "base/located.h"
#include "model/catalog.h"

// Well above real use. They keep a small file from asking for unbounded work.
enum { CTF_MAX_DEPTH = 100, CTF_MAX_FIELDS = 1 << 21 };

enum ctf_kind {
    CTF_INTEGER, // also an enumeration, if it has labels
    CTF_BOOLEAN,
    CTF_BIT_ARRAY, // also a bit map, if it has labels
    CTF_REAL,
    CTF_VARINT,
    CTF_STRING, // ends with a null
    CTF_TEXT,   // this and the next two have `length` or `location`
    CTF_BLOB,
    CTF_ARRAY,
    CTF_STRUCT,
    CTF_VARIANT,
    CTF_OPTIONAL, // has one member
};

enum ctf_scope {
    CTF_PACKET_HEADER,
    CTF_PACKET_CONTEXT,
    CTF_EVENT_HEADER,
    CTF_COMMON_CONTEXT,
    CTF_SPECIFIC_CONTEXT,
    CTF_PAYLOAD,
    CTF_SCOPES,
    CTF_RELATIVE = CTF_SCOPES,
};

enum ctf_role {
    ROLE_MAGIC,
    ROLE_UUID,
    ROLE_STREAM_CLASS,
    ROLE_STREAM,
    ROLE_TOTAL_BITS,
    ROLE_CONTENT_BITS,
    ROLE_CLOCK,
    ROLE_END_CLOCK,
    ROLE_DISCARDED,
    ROLE_SEQUENCE,
    ROLE_EVENT_CLASS,
    CTF_ROLES,
};

static inline bool ctf_has_role(unsigned roles, enum ctf_role role) {
    return roles >> role & 1;
}

enum ctf_order { ORDER_NATIVE, ORDER_LITTLE, ORDER_BIG };
enum { CTF_UUID_SIZE = 16, STEP_OUT = UINT32_MAX };

// Holds the values from `low` up to `high`, whether they are signed or not.
struct ctf_range {
    uint64_t low, high;
};

static inline bool ctf_range_holds(struct ctf_range range, uint64_t value) {
    return value - range.low <= range.high - range.low;
}

typedef VEC(struct ctf_range) ctf_ranges;

struct ctf_label {
    uint32_t name;
    ctf_ranges ranges;
};

struct ctf_member {
    uint32_t name, shown_name;
    struct ctf_type *type;
    ctf_ranges ranges; // that select it; in TSDL its name does
    size_t place;
};

struct ctf_location {
    enum ctf_scope origin;
    VEC(uint32_t) path; // names, or STEP_OUT
};

struct ctf_type {
    enum ctf_kind kind;
    size_t place;
    unsigned depth;
    uint64_t alignment, length; // in bits; and in bits, bytes or elements
    enum ctf_order order;       // also of the code units of a string
    bool is_signed, is_reversed, is_character, has_labels;
    unsigned base, unit_size, roles; // a bit for each role
    uint32_t clock;                  // its name
    VEC(struct ctf_label) labels;
    VEC(struct ctf_member) members; // of an array, its element
    struct ctf_location location;
};

struct ctf_clock {
    uint32_t name;
    uint64_t frequency;
    int64_t offset_seconds, offset_cycles;
};

// Of a stream or of an event.
struct ctf_class {
    size_t place;
    uint64_t id, stream_id;
    bool has_id, has_stream_id;
    uint32_t name, clock;
    struct ctf_type *scopes[CTF_SCOPES];
};

struct ctf_setting {
    uint32_t name, text;
    bool is_number;
    int64_t number;
};

// Zeroed but for its catalog, it is ready.
struct ctf_metadata {
    struct catalog *catalog;
    struct unpacked_archive *archive; // that its file may be in
    struct named_text source;
    struct buffer text;
    bool is_tsdl, has_uuid;
    uint8_t uuid[CTF_UUID_SIZE];
    enum ctf_order order;
    struct ctf_type *packet_header;
    VEC(struct ctf_clock) clocks;
    VEC(struct ctf_class) streams, events;
    VEC(struct ctf_setting) environment;
    VEC(struct ctf_type *) types;
    id_list strings; // all that it may refer to, if the catalog is swept
};

// Reads either kind, plain or in packets. `path` outlives the metadata.
bool ctf_metadata_read(struct ctf_metadata *metadata, const char *path, struct error *err);
const struct ctf_setting *ctf_find_setting(const struct ctf_metadata *metadata, const char *name);
void ctf_metadata_deinit(struct ctf_metadata *metadata);

// For the two parsers.

bool ctf_parse_tsdl(struct ctf_metadata *metadata, struct error *err);
bool ctf_parse_fragments(struct ctf_metadata *metadata, struct error *err);

uint32_t ctf_intern(struct ctf_metadata *metadata, struct text text);
struct ctf_type *ctf_new_type(struct ctf_metadata *metadata, enum ctf_kind kind, size_t place);
// Fails if that nests too deep, or if the member has no type because of an earlier error.
bool ctf_add_member(struct ctf_metadata *metadata, struct ctf_type *type, struct ctf_member member,
                    struct error *err);
