// reader.h: what the parts of the configuration's reader share.
//
// Inclusions are merged first. One walk then reads either dialect straight into the tracer, so that
// an error is in the words of the text, and resolves each field type as it meets it. The first
// failure holds: after it these functions give NULL or a default, and a NULL node lacks everything.
#pragma once

#include "base/map.h"
#include "base/suggestion.h"
#include "base/yaml_tree.h"
#include "gen/config/config.h"

typedef const struct yaml_node *node_ref;

struct config {
    const struct gen_config_request *request;
    struct gen_tracer *tracer;
    struct error *err;
    struct yaml_pool pool;
    bool is_v2, has_auto_uuid;
    unsigned depth;   // of inclusions or of field types
    struct map files; // device and inode: struct included_file
    node_ref aliases, log_levels, clocks;
    struct yaml_node *resolved_aliases, *function_names;
    node_ref subject; // the field type that is being read, which an error is traced through
};

#define CONFIG_V3_TAG "tag:barectf.org,2020/3/config"
#define CONFIG_BYTE_ORDERS "little-endian|little|le big-endian|big|be"
#define CONFIG_NEW(c, type, count) ARENA_NEW(&(c)->tracer->arena, type, count)

// What the file's dialect calls something.
static inline const char *word(const struct config *c, const char *in_v3, const char *in_v2) {
    return c->is_v2 ? in_v2 : in_v3;
}

// reader.c: errors, and values of the expected kind. `words` are separated by spaces.

// Adds the inclusions and aliases that led to the node. Always returns false.
COLD PRINTF_LIKE(3, 4) bool config_fail(struct config *c, node_ref node, const char *format, ...);
// `...` is a format and its arguments.
#define config_warn(c, node, ...) yaml_fail((c)->request->warning, (node)->place, __VA_ARGS__)
COLD void config_note_alias(struct config *c, node_ref use);
COLD void config_note_inclusions(struct config *c, const struct yaml_file *file);
// These two give "; did you mean ...?", or else nothing.
COLD const char *config_question(struct config *c, const struct suggestion *suggestion);
COLD const char *config_suggest_key(struct config *c, node_ref typed, node_ref mapping);

enum presence { REQUIRED, OPTIONAL, NULLABLE }; // only the last may be `null`, which gives NULL
struct bounds {
    int64_t least;
    uint64_t most;
};

// These two give the node, or NULL. A message calls it `what`.
node_ref config_expect(struct config *c, node_ref node, enum yaml_kind kind, const char *what);
node_ref config_expect_integer(struct config *c, node_ref node, struct bounds bounds,
                               const char *what);
// A property of any kind.
node_ref config_value(struct config *c, node_ref object, const char *key, enum presence presence);
node_ref config_get(struct config *c, node_ref object, const char *key, enum yaml_kind kind,
                    enum presence presence);
// A mapping of named objects, with at least one.
node_ref config_collection(struct config *c, node_ref object, const char *key);
// `null` means the default.
uint64_t config_number(struct config *c, node_ref object, const char *key, struct bounds bounds,
                       uint64_t otherwise);
// A boolean, which is false by default.
bool config_flag(struct config *c, node_ref object, const char *key, enum presence presence);
// The position of the node's text among the words, in which `|` joins synonyms. -1 if it is not.
int config_choice(struct config *c, node_ref node, const char *what, const char *words);
// Whichever of two spellings the object has, or else the first.
const char *config_either(struct config *c, node_ref object, const char *key, const char *other);
bool config_has_only(struct config *c, node_ref object, const char *what, const char *words);
// Where barectf ignores unknown properties, refuses only those that look like a slip.
bool config_has_no_slip(struct config *c, node_ref object, const char *what, const char *words);
bool config_is_among(const char *text, const char *words);
// An identifier that is none of TSDL's structural keywords.
bool config_check_name(struct config *c, node_ref name, const char *what);

// includes.c

// The one document of the file that the request names.
node_ref config_load(struct config *c);
// Merges all inclusions into version 3's `trace` or version 2's `metadata`.
node_ref config_include_all(struct config *c, node_ref object);
// The standard file that defines an alias, or NULL.
const char *config_standard_file_with(const struct config *c, const char *alias);

// merge.c

// Lays each mapping of the list over those before it, as `$include` and `$inherit` do.
node_ref config_merge(struct config *c, node_ref layers);

// aliases.c

void config_take_aliases(struct config *c, node_ref aliases);
// A field type with no alias or `$inherit` left in it, or a boolean. NULL for `null` too.
// What an alias gives is placed at its use, has its name as text, and the definition as `original`.
node_ref config_resolve(struct config *c, node_ref type);
// The same for a list of version 3's members, each of which becomes `name: {field-type: ...}`.
node_ref config_resolve_members(struct config *c, node_ref members);
COLD bool config_fail_on_alias(struct config *c, node_ref use, const char *what, node_ref aliases);

// types.c: these take resolved nodes.

// A member's type.
const struct gen_type *config_read_type(struct config *c, node_ref type);
bool config_is_structure(node_ref type);
// Where a structure that starts at `at` ends, if its strings and dynamic arrays are empty.
uint64_t config_least_end(uint64_t at, const struct gen_struct *structure);
// Checks a structure but for its members, and gives those.
node_ref config_read_structure_head(struct config *c, node_ref type, uint32_t *alignment);
void config_read_structure(struct config *c, node_ref type, struct gen_struct *structure);
// Adds to those that the structure has. `reserved` are the names of features, which version 2
// skips.
void config_read_members(struct config *c, node_ref members, const char *reserved,
                         struct gen_struct *structure);

// enumerations.c

void config_read_ranges(struct config *c, node_ref enumeration, struct gen_type *integer);

// features.c: the members of the two headers and of the packet context.

struct feature {
    const char *member, *property; // the first is also what version 2 calls it
    uint32_t default_size;
};
extern const struct feature FEATURES[GEN_EVENT_TIME + 1];

// From version 3's trace type or version 2's trace.
void config_read_packet_header(struct config *c, node_ref type, size_t stream_count);
// Sets the stream's clock, packet context and event header. It has its number of events.
void config_read_stream_features(struct config *c, node_ref object, struct gen_stream *stream);

// clocks.c

void config_take_clocks(struct config *c, node_ref clocks);
const struct gen_clock *config_use_clock(struct config *c, node_ref name);
// Once the streams are read, gives the tracer their clocks.
void config_list_clocks(struct config *c);
// NULL for a NULL node.
const uint8_t *config_read_uuid(struct config *c, node_ref text);

// streams.c

void config_read_streams(struct config *c, node_ref streams, node_ref default_name);

// dump.c

void config_dump(const struct gen_tracer *tracer, bool has_auto_uuid, struct buffer *out);
