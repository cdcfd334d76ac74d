// Describes each shown operation in the catalog, so that its values print as babeltrace2's do.
#include "formats/ctf/compiler.h"

static int by_name(const void *a, const void *b, void *catalog) {
    return strcmp(catalog_text(catalog, ((const struct label *)a)->name).at,
                  catalog_text(catalog, ((const struct label *)b)->name).at);
}

static uint64_t bits_in(const ctf_ranges *ranges) {
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        vec_each (range, ranges)
            mask |= (uint64_t)ctf_range_holds(*range, bit) << bit;
    return mask;
}

static void add_labels(struct catalog *catalog, const struct ctf_type *type) {
    size_t first = catalog->labels.count;
    vec_each (label, &type->labels) {
        if (type->kind == CTF_BIT_ARRAY)
            catalog_add(&catalog->labels, label->name, bits_in(&label->ranges));
        else
            vec_each (range, &label->ranges)
                catalog_add(&catalog->labels, label->name, range->low, range->high);
    }
    if (type->kind == CTF_BIT_ARRAY)
        qsort_r(catalog->labels.at + first, catalog->labels.count - first, sizeof(struct label),
                by_name, catalog);
}

static void set_labels(struct compiler *c, const struct ctf_type *type, struct field *field) {
    uint64_t run = map_get(&c->label_runs, (uintptr_t)type, 0);
    if (!run) {
        size_t first = c->catalog->labels.count;
        add_labels(c->catalog, type);
        map_put(&c->label_runs, (uintptr_t)type, 0,
                run = pack_pair(first, c->catalog->labels.count - first));
    }
    field->labels = run >> 32;
    field->label_count = (uint32_t)run;
}

static enum notation notation_of(const struct ctf_type *type) {
    if (type->kind == CTF_REAL || type->kind == CTF_BIT_ARRAY)
        return type->kind == CTF_REAL ? NOTATION_ROUNDED : NOTATION_FLAGS;
    return type->base == 16  ? NOTATION_HEX
           : type->base == 8 ? NOTATION_OCTAL
           : type->base == 2 ? NOTATION_BINARY
                             : NOTATION_PLAIN;
}

static uint32_t add_field(struct compiler *c, const struct ctf_type *type, struct field field) {
    static const uint8_t TYPES[] = {
        [CTF_INTEGER] = TYPE_UINT,  [CTF_BOOLEAN] = TYPE_BOOL, [CTF_BIT_ARRAY] = TYPE_UINT,
        [CTF_REAL] = TYPE_REAL,     [CTF_VARINT] = TYPE_UINT,  [CTF_STRING] = TYPE_STRING,
        [CTF_TEXT] = TYPE_STRING,   [CTF_BLOB] = TYPE_BYTES,   [CTF_ARRAY] = TYPE_ARRAY,
        [CTF_STRUCT] = TYPE_STRUCT, [CTF_VARIANT] = TYPE_NULL, [CTF_OPTIONAL] = TYPE_NULL,
    };
    field.type = type->is_signed && TYPES[type->kind] == TYPE_UINT ? TYPE_INT : TYPES[type->kind];
    field.notation = notation_of(type);
    field.bits = type->kind <= CTF_REAL ? type->length : 64;
    if (type->has_labels)
        set_labels(c, type, &field);
    *vec_add(&c->catalog->fields) = field;
    return c->catalog->fields.count - 1;
}

#define each_member(member, ops, index)                                                            \
    for (uint32_t member = (index) + 1; member < (index) + (ops)[index].size;                      \
         member += (ops)[member].size)

// A packet's own bookkeeping is left out, unless a field that is shown depends on it.
static bool is_shown(const struct compiler *c, uint32_t index) {
    const struct op *ops = c->program->ops.at;
    if (c->places.at[index].scope != CTF_PACKET_CONTEXT || ops[index].size == 1)
        return c->places.at[index].scope != CTF_PACKET_CONTEXT || !ops[index].roles ||
               ops[index].saves;
    each_member (member, ops, index)
        if (is_shown(c, member))
            return true;
    return false;
}

// An option stands in the place of its choice, under that one's name.
static void define(struct compiler *c, uint32_t index, struct field field) {
    struct op *ops = c->program->ops.at;
    const struct op *outer = &ops[c->places.at[index].parent];
    // An optional whose own optional is absent prints as absent.
    struct field own = field;
    if (ops[index].type->kind == CTF_OPTIONAL && outer->type->kind == CTF_OPTIONAL)
        own.braces = c->catalog->fields.at[outer->field].braces;
    ops[index].field = add_field(c, ops[index].type, own);
    bool is_choice = ops[index].code == OP_CHOICE;
    each_member (member, ops, index)
        if (is_shown(c, member))
            define(
                c, member,
                is_choice
                    ? (struct field){field.name, .scope = field.scope, .braces = field.braces + 1}
                    : (struct field){c->places.at[member].shown_name, .scope = field.scope});
}

bool define_fields(struct compiler *c, uint32_t scope) {
    static const uint8_t SCOPES[CTF_SCOPES] = {[CTF_PACKET_CONTEXT] = SCOPE_PACKET,
                                               [CTF_COMMON_CONTEXT] = SCOPE_COMMON,
                                               [CTF_SPECIFIC_CONTEXT] = SCOPE_SPECIFIC,
                                               [CTF_PAYLOAD] = SCOPE_PAYLOAD};
    struct op *ops = c->program->ops.at;
    if (!scope || !is_shown(c, scope) ||
        (ops[scope].size == 1 && c->places.at[scope].scope == CTF_PACKET_CONTEXT))
        return false;
    define(c, scope, (struct field){.scope = SCOPES[c->places.at[scope].scope]});
    ops[scope].field = 0; // its members stand for it
    return true;
}
