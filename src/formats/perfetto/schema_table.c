// The built-in descriptions, in schemas/. An entry goes on in the lines that are indented.
//
//     message NAME FIELD...
//     enum NAME [NUMBER=]VALUE...
//     event NUMBER SYSTEM:NAME FIELD...      a field of FtraceEvent, and its message
//
// A field is [NUMBER=]NAME[:TYPE][*], with a star if it is repeated. A number that is left out is
// the next. The type is a scalar of protobuf's, by default uint64; a message or an enumeration of
// Perfetto's package; @ and what an iid stands for; or - for a field that is no argument.
#include <ctype.h>

#include "embedded/kernel_events.txt.h"
#include "embedded/packets.txt.h"
#include "embedded/track_events.txt.h"
#include "formats/perfetto/schema.h"

static const struct named_kind {
    const char *name;
    enum field_kind kind;
    enum interned_table table;
    const char *type;
} KINDS[] = {
    {"", KIND_UINT64},
    {"int32", KIND_INT32},
    {"int64", KIND_INT64},
    {"string", KIND_STRING},
    {"fixed64", KIND_FIXED64},
    {"bytes", KIND_BYTES},
    {"bool", KIND_BOOL},
    {"double", KIND_DOUBLE},
    {"-", KIND_OMITTED},
    {"@symbol", KIND_INTERNED_TEXT, IID_KERNEL_SYMBOLS},
    {"@histogram_name", KIND_INTERNED_TEXT, IID_HISTOGRAM_NAMES},
    {"@correlation_id", KIND_INTERNED_TEXT, IID_CORRELATION_IDS},
    {"@location", KIND_INTERNED_MESSAGE, IID_LOCATIONS, "SourceLocation"},
};

struct table {
    struct schema *schema;
    const char *at;
    struct buffer name;
};

// Empty at the end of the entry.
static struct text next_word(struct table *t) {
    t->at += text_starts_with((struct text){t->at, 2}, "\n ");
    t->at += strspn(t->at, " ");
    struct text word = {t->at, strcspn(t->at, " \n")};
    t->at += word.size;
    return word;
}

// Takes all that is before the separator, or else all.
static struct text take_until(struct text *word, char separator) {
    const char *found = memchr(word->at, separator, word->size);
    struct text taken = {word->at, found ? (size_t)(found - word->at) : word->size};
    *word = text_skip(*word, taken.size + (found != NULL));
    return taken;
}

static struct schema_type *type_of(struct table *t, struct text name) {
    t->name.count = 0;
    buffer_add_string(&t->name, PERFETTO_PACKAGE);
    buffer_add_text(&t->name, name);
    return schema_type_named(t->schema, buffer_text(&t->name));
}

// That of sched_switch is SchedSwitchFtraceEvent.
static struct schema_type *type_of_event(struct table *t, struct text event) {
    t->name.count = 0;
    buffer_add_string(&t->name, PERFETTO_PACKAGE);
    while (event.size) {
        struct text word = take_until(&event, '_');
        buffer_add_char(&t->name, (char)toupper(*word.at));
        buffer_add_text(&t->name, text_skip(word, 1));
    }
    buffer_add_string(&t->name, "FtraceEvent");
    return schema_type_named(t->schema, buffer_text(&t->name));
}

// An enumeration comes before its uses.
static void set_kind(struct table *t, struct schema_field *field, struct text name) {
    for (const struct named_kind *known = KINDS; known < KINDS + COUNT_OF(KINDS); known++) {
        if (text_is(name, known->name)) {
            field->kind = known->kind;
            field->table = known->table;
            field->type = known->type ? type_of(t, text_of(known->type)) : NULL;
            return;
        }
    }
    field->type = type_of(t, name);
    field->kind = field->type->is_enum ? KIND_ENUM : KIND_MESSAGE;
}

static void add_fields(struct table *t, struct schema_type *type) {
    uint32_t number = !type->is_enum;
    for (struct text word; (word = next_word(t)).size; number++) {
        if (isdigit(*word.at))
            number = strtoul(take_until(&word, '=').at, NULL, 10);
        struct schema_field field = {number, .is_repeated = text_ends_with(word, "*")};
        word.size -= field.is_repeated;
        field.name = take_until(&word, ':');
        set_kind(t, &field, word);
        schema_add_field(t->schema, type, field);
    }
}

static void add_enum(struct table *t) {
    struct schema_type *type = type_of(t, next_word(t));
    type->is_enum = true;
    add_fields(t, type);
}

static void add_event(struct table *t) {
    struct schema_field event = {strtoul(next_word(t).at, NULL, 10), KIND_MESSAGE};
    struct text name = event.name = next_word(t);
    take_until(&name, ':');
    event.type = type_of_event(t, name);
    schema_add_field(t->schema, type_of(t, text_of("FtraceEvent")), event);
    add_fields(t, event.type);
}

static void add_table(struct schema *schema, const char *text) {
    struct table t = {schema, text};
    for (; *t.at; t.at = strchr(t.at, '\n') + 1) {
        struct text keyword = next_word(&t);
        if (text_is(keyword, "enum"))
            add_enum(&t);
        else if (text_is(keyword, "message"))
            add_fields(&t, type_of(&t, next_word(&t)));
        else if (text_is(keyword, "event"))
            add_event(&t);
    }
    buffer_deinit(&t.name);
}

void schema_add_builtin(struct schema *schema) {
    add_table(schema, KERNEL_EVENTS_SCHEMA);
    add_table(schema, PACKETS_SCHEMA);
    add_table(schema, TRACK_EVENTS_SCHEMA);
}
