// The kernel's tracepoints, each decoded by its format: the text that tracefs has for it, with
// lines such as "field:char comm[16]; offset:8; size:16; signed:1;".
#include <ctype.h>

#include "formats/perf/decoder.h"

// A field that is not in place holds `size << 16 | offset`.
enum placement { IN_PLACE, FROM_RECORD_START, FROM_FIELD_END };

struct tracepoint_field {
    uint32_t field, element; // the second if it is an array of integers
    uint32_t offset, size, integer_size;
    enum value_type type;
    enum placement placement;
    bool is_signed;
};

struct tracepoint {
    uint32_t class;
    VEC(struct tracepoint_field) fields;
    bool is_eventheader;
    uint32_t eventheader, eventheader_offset;
};

// Formats.

static struct text trimmed(struct text text) {
    while (text.size && isspace((unsigned char)text.at[0]))
        text = text_skip(text, 1);
    while (text.size && isspace((unsigned char)text.at[text.size - 1]))
        text.size--;
    return text;
}

// What follows `key`, up to the end of its line or a semicolon.
static struct text value_after(struct text text, const char *key) {
    const char *found = memmem(text.at, text.size, key, strlen(key));
    if (!found)
        return text_of("");
    struct text value = {found + strlen(key), 0};
    while (value.at + value.size < text.at + text.size && !strchr(";\n", value.at[value.size]))
        value.size++;
    return trimmed(value);
}

// Of the digits at its start.
static uint32_t number_of(struct text text) {
    uint32_t number = 0;
    for (size_t i = 0; i < text.size && isdigit((unsigned char)text.at[i]); i++)
        number = MIN(number * UINT64_C(10) + (text.at[i] - '0'), INT32_MAX);
    return number;
}

static bool has_word(struct text text, const char *word) {
    return memmem(text.at, text.size, word, strlen(word));
}

// The format gives the size of a whole array, so for one of no stated length only its type tells.
static uint32_t size_of_type(struct text type, unsigned long_size) {
    if (has_word(type, "64") || has_word(type, "long long"))
        return sizeof(uint64_t);
    if (has_word(type, "long") || has_word(type, "*"))
        return long_size;
    if (has_word(type, "16") || has_word(type, "short"))
        return sizeof(uint16_t);
    return has_word(type, "32") || has_word(type, "int ") || has_word(type, "int[")
               ? sizeof(uint32_t)
               : 1;
}

static bool is_integer_size(uint32_t size) {
    return size && size <= sizeof(uint64_t) && (size & (size - 1)) == 0;
}

// A declaration is a type and a name, with brackets after either if it is an array.
static struct text declared_name(struct text declaration) {
    const char *end = declaration.at + declaration.size;
    if (text_ends_with(declaration, "]"))
        end = memchr(declaration.at, '[', declaration.size) ?: end;
    const char *start = end;
    while (start > declaration.at && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    return (struct text){start, end - start};
}

static struct tracepoint_field parse_field(struct text line, struct text declaration,
                                           struct text name, unsigned long_size) {
    struct text type = {declaration.at, name.at - declaration.at};
    struct tracepoint_field field = {
        .offset = number_of(value_after(line, "offset:")),
        .size = number_of(value_after(line, "size:")),
        .is_signed = number_of(value_after(line, "signed:")),
        .placement = text_starts_with(type, "__data_loc")  ? FROM_RECORD_START
                     : text_starts_with(type, "__rel_loc") ? FROM_FIELD_END
                                                           : IN_PLACE,
    };
    bool is_array = field.placement || has_word(declaration, "[") || field.size == 0;
    uint32_t length = field.placement ? 0 : number_of(value_after(declaration, "["));
    field.integer_size = !is_array ? field.size
                         : length  ? field.size / length
                                   : size_of_type(type, long_size);
    if (is_array && has_word(type, "char") && !has_word(type, "unsigned") &&
        field.integer_size == 1)
        field.type = TYPE_STRING;
    else if (!is_integer_size(field.integer_size))
        field.type = TYPE_BYTES;
    else
        field.type = is_array ? TYPE_ARRAY : field.is_signed ? TYPE_INT : TYPE_UINT;
    return field;
}

// Ends at the first field of an EventHeader tracepoint.
static void parse_fields(struct perf_decoder *d, struct tracepoint *tracepoint,
                         struct text format) {
    while (format.size && !text_starts_with(format, "print fmt:")) {
        const char *end = memchr(format.at, '\n', format.size);
        struct text line = {format.at, end ? (size_t)(end + 1 - format.at) : format.size};
        format = text_skip(format, line.size);
        struct text declaration = value_after(line, "field:"), name = declared_name(declaration);
        if (name.size == 0 || text_starts_with(name, "common_"))
            continue;
        struct tracepoint_field field = parse_field(line, declaration, name, d->long_size);
        if (tracepoint->fields.count == 0 && text_is(name, EVENTHEADER_FIRST_FIELD)) {
            tracepoint->is_eventheader = true;
            tracepoint->eventheader_offset = field.offset;
            return;
        }
        field.field =
            catalog_field(d->catalog, (struct field){catalog_intern(d->catalog, name), field.type});
        if (field.type == TYPE_ARRAY)
            field.element = catalog_field(
                d->catalog, (struct field){0, field.is_signed ? TYPE_INT : TYPE_UINT});
        *vec_add(&tracepoint->fields) = field;
    }
}

static uint32_t add_raw_class(struct perf_decoder *d, uint32_t name) {
    return catalog_add(&d->catalog->classes, .name = name, .source = d->request.source,
                       .scopes = 1 << SCOPE_PAYLOAD);
}

static void add_tracepoint(struct perf_decoder *d, struct text system, struct text format) {
    struct text name = value_after(format, "name:");
    struct tracepoint tracepoint = {0};
    parse_fields(d, &tracepoint, format);
    if (tracepoint.is_eventheader) {
        d->eventheader = d->eventheader ?: eventheader_open(&d->request);
        tracepoint.eventheader = eventheader_add_tracepoint(d->eventheader, name);
    } else {
        SCOPED(free_string)
        char *full =
            format_string("%.*s:%.*s", (int)system.size, system.at, (int)name.size, name.at);
        tracepoint.class = add_raw_class(d, catalog_intern(d->catalog, text_of(full)));
    }
    *vec_add(&d->tracepoints) = tracepoint;
    map_put(&d->tracepoint_by_id, number_of(value_after(format, "\nID:")), 0, d->tracepoints.count);
}

static struct text take_name(struct perf_cursor *c) {
    struct text name = perf_unpadded((struct text){c->bytes.at, cursor_left(&c->bytes)});
    perf_take(c, name.size + 1);
    return name;
}

static void add_system(struct perf_decoder *d, struct perf_cursor *c, struct text system) {
    for (uint32_t left = perf_u32(c); left > 0; left--) {
        struct text format = perf_take(c, perf_u64(c));
        if (c->bytes.overrun)
            return;
        add_tracepoint(d, system, format);
    }
}

bool perf_read_tracing_data(struct perf_decoder *d, struct text bytes) {
    if (!text_starts_with(bytes, PERF_TRACING_MAGIC))
        return false;
    struct perf_cursor c = perf_cursor_over(d, text_skip(bytes, strlen(PERF_TRACING_MAGIC)));
    take_name(&c);    // a version
    perf_take(&c, 1); // the byte order again
    d->long_size = cursor_unsigned(&c.bytes, 1, false);
    perf_u32(&c); // the size of a page, which the next two describe
    for (int i = 0; i < 2; i++) {
        take_name(&c);
        perf_take(&c, perf_u64(&c));
    }
    add_system(d, &c, text_of("ftrace"));
    for (uint32_t left = perf_u32(&c); left > 0 && !c.bytes.overrun; left--)
        add_system(d, &c, take_name(&c));
    return !c.bytes.overrun;
}

static const struct tracepoint *tracepoint_of(const struct perf_decoder *d,
                                              const struct perf_attr *attr) {
    uint64_t number = map_get(&d->tracepoint_by_id, attr->config, 0);
    return number ? &d->tracepoints.at[number - 1] : NULL;
}

uint32_t perf_tracepoint_name(const struct perf_decoder *d, const struct perf_attr *attr) {
    const struct tracepoint *tracepoint = tracepoint_of(d, attr);
    return tracepoint ? d->catalog->classes.at[tracepoint->class].name : 0;
}

struct perf_field perf_tracepoint_field(const struct perf_decoder *d, const struct perf_attr *attr,
                                        const char *name) {
    vec_each (field, &tracepoint_of(d, attr)->fields)
        if ((field->type == TYPE_INT || field->type == TYPE_UINT) &&
            text_is(catalog_text(d->catalog, d->catalog->fields.at[field->field].name), name))
            return (struct perf_field){field->offset, field->size};
    return (struct perf_field){0};
}

// Records.

static uint64_t integer_at(const struct perf_decoder *d, const struct tracepoint_field *field,
                           const char *at) {
    unsigned unused = 64 - 8 * field->integer_size;
    uint64_t value = load_unsigned(at, field->integer_size, d->is_big_endian);
    return field->is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
}

static bool find_bytes(const struct perf_decoder *d, const struct tracepoint_field *field,
                       struct text raw, struct text *bytes) {
    struct perf_cursor c = perf_cursor_over(d, raw);
    perf_take(&c, field->offset);
    if (field->placement) {
        uint32_t place = perf_u32(&c);
        if (field->placement == FROM_RECORD_START)
            c.bytes.at = raw.at;
        perf_take(&c, place & UINT16_MAX);
        *bytes = perf_take(&c, place >> 16);
    } else {
        *bytes = field->size ? perf_take(&c, field->size) : perf_take_rest(&c);
    }
    return !c.bytes.overrun;
}

static void add_field(const struct perf_decoder *d, const struct tracepoint_field *field,
                      struct text bytes, struct batch *out) {
    if (field->type == TYPE_ARRAY) {
        size_t array = batch_open_tree(out, field->field);
        for (; bytes.size >= field->integer_size; bytes = text_skip(bytes, field->integer_size))
            batch_add_word(out, field->element, integer_at(d, field, bytes.at));
        batch_close_tree(out, array);
    } else if (field->type == TYPE_INT || field->type == TYPE_UINT) {
        batch_add_word(out, field->field, integer_at(d, field, bytes.at));
    } else {
        batch_add_text(out, field->field,
                       field->type == TYPE_STRING ? perf_unpadded(bytes) : bytes);
    }
}

static NOINLINE void keep_undecoded(struct perf_decoder *d, struct perf_attr *attr, struct text raw,
                                    struct batch *out) {
    static const struct diagnostic NO_FORMAT = {
        "perf_unknown_tracepoints", SEVERITY_DATA_LOSS,
        "the fields of tracepoints whose format or data the file lacks", .takes_events = true};
    diagnostics_count(&d->catalog->diagnostics, &NO_FORMAT, 1);
    attr->raw_class = attr->raw_class ?: add_raw_class(d, perf_attr_name(d, attr));
    vec_last(&out->events)->class = attr->raw_class;
    struct field data = {catalog_intern(d->catalog, text_of("data")), TYPE_BYTES};
    d->undecoded_field = catalog_field(d->catalog, data);
    batch_add_text(out, d->undecoded_field, raw);
}

const char *perf_decode_tracepoint(struct perf_decoder *d, struct perf_attr *attr, struct text raw,
                                   struct batch *out) {
    enum { MAX_DETAILS = 1 << 20 }; // fields may overlap, so a format can multiply a record
    const struct tracepoint *tracepoint = tracepoint_of(d, attr);
    if (unlikely(!tracepoint || !(attr->sample_type & PERF_SAMPLE_RAW))) {
        keep_undecoded(d, attr, raw, out);
        return NULL;
    }
    if (tracepoint->is_eventheader)
        return eventheader_decode(d->eventheader, tracepoint->eventheader,
                                  text_skip(raw, MIN(tracepoint->eventheader_offset, raw.size)),
                                  out);
    vec_last(&out->events)->class = attr->described_class = tracepoint->class;
    vec_each (field, &tracepoint->fields) {
        struct text bytes;
        if (!find_bytes(d, field, raw, &bytes))
            return "a field of the tracepoint lies outside its record";
        add_field(d, field, bytes, out);
        if (vec_last(&out->events)->details_size > MAX_DETAILS)
            return "the tracepoint's fields take more than 1 MiB";
    }
    return NULL;
}

void perf_tracepoints_mark(const struct perf_decoder *d, struct marks *marks) {
    mark_field(marks, d->undecoded_field);
    vec_each (tracepoint, &d->tracepoints) {
        vec_each (field, &tracepoint->fields) {
            mark_field(marks, field->field);
            mark_field(marks, field->element);
        }
    }
}

void perf_tracepoints_deinit(struct perf_decoder *d) {
    vec_each (tracepoint, &d->tracepoints)
        vec_deinit(&tracepoint->fields);
    vec_deinit(&d->tracepoints);
    map_deinit(&d->tracepoint_by_id);
    if (d->eventheader)
        eventheader_close(d->eventheader);
}
