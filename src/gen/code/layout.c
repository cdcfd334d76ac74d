#include "gen/code/layout.h"

#include <inttypes.h>

enum { BYTE = 8, INDENT = 4 };
#define TOO_LARGE ((uint64_t)GEN_MAX_PACKET_BITS + 1)
#define TEXT(layout, ...) arena_printf(&(layout)->arena, __VA_ARGS__)

// A member, with the expressions for its value and, if it is a dynamic array, its length.
struct field {
    const struct gen_type *type;
    const char *value, *length;
    bool is_parameter;
};

// The alignment that is left after a step of `bits`.
static uint32_t alignment_after(uint32_t alignment, uint64_t bits) {
    return (alignment | bits) & -(alignment | bits);
}

static void add_line(struct buffer *out, unsigned indent, const char *line) {
    buffer_printf(out, "%*s%s\n", (int)(indent * INDENT), "", line);
}

static const char *sum(struct gen_layout *l, const char *base, uint64_t offset) {
    if (!base)
        return TEXT(l, "%" PRIu64, offset);
    return offset ? TEXT(l, "%s + %" PRIu64, base, offset) : base;
}

static void start_run(struct gen_layout *l, const char *from, uint32_t alignment, bool is_aligned) {
    l->run = (__typeof__(l->run)){from, alignment, .is_aligned = is_aligned};
}

static const char *run_start(struct gen_layout *l) {
    if (l->run.is_aligned)
        return l->run.from;
    return TEXT(l, "align_to(%s, %" PRIu32 ")", l->run.from, l->run.alignment);
}

static const char *position(struct gen_layout *l) {
    return sum(l, run_start(l), l->run.offset);
}

// A run gets a variable only when something is stored in it.
static void name_run(struct gen_layout *l) {
    if (l->run.is_named || !l->run.from)
        return;
    const char *name = TEXT(l, "at%u", ++l->runs);
    add_line(&l->variables, 1, TEXT(l, "uint32_t %s;", name));
    add_line(&l->measures, l->indent, TEXT(l, "%s = %s;", name, run_start(l)));
    l->run.from = name;
    l->run.is_named = l->run.is_aligned = true;
}

static void count_fixed(struct gen_layout *l, uint64_t bits) {
    l->most_fixed_bits = MIN(l->most_fixed_bits + bits, TOO_LARGE);
}

static void advance(struct gen_layout *l, uint64_t bits) {
    l->run.offset += bits;
    count_fixed(l, bits);
}

static void align(struct gen_layout *l, uint32_t alignment) {
    advance(l, gen_round_up(l->run.offset, MIN(alignment, l->run.alignment)) - l->run.offset);
    if (alignment <= l->run.alignment)
        return;
    // The offset is now a multiple of the run's own alignment, which the larger one takes in.
    start_run(l, sum(l, l->run.from, l->run.offset), alignment, false);
    count_fixed(l, alignment);
}

// Where a value goes: `bits` after `pointer`, which is also `address` if that is a whole byte.
struct target {
    const char *pointer, *bits, *address;
};

static struct target next_target(struct gen_layout *l) {
    name_run(l);
    if (l->run.alignment < BYTE)
        return (struct target){"ctx->buf", position(l)};
    if (!l->run.is_pointed_at)
        add_line(&l->stores, 1,
                 l->run.from ? TEXT(l, "p = ctx->buf + %s / 8;", l->run.from) : "p = ctx->buf;");
    l->run.is_pointed_at = l->uses_pointer = true;
    return (struct target){"p", sum(l, NULL, l->run.offset),
                           l->run.offset % BYTE ? NULL : sum(l, "p", l->run.offset / BYTE)};
}

// The value as an unsigned integer of `width` bits.
static const char *bits_of(struct gen_layout *l, struct field field, unsigned width) {
    const struct gen_type *type = gen_leaf(field.type);
    if (type->class == GEN_REAL) {
        const char *name = type->size == 32 ? "float" : "double";
        if (gen_is_packed_real_array(field.type))
            return TEXT(l, "%s_bits((%s)%s)", name, name, field.value);
        return TEXT(l, "%s_bits(%s)", name, field.value);
    }
    if (field.is_parameter && !type->is_signed)
        return field.value;
    return TEXT(l, "(uint%u_t)%s", width, field.value);
}

static void store_number(struct gen_layout *l, unsigned indent, struct target to,
                         struct field field) {
    unsigned size = gen_leaf(field.type)->size;
    add_line(&l->stores, indent,
             to.address && size == gen_c_width(size)
                 ? TEXT(l, "put%u(%s, %s);", size, to.address, bits_of(l, field, size))
                 : TEXT(l, "put%s_bits(%s, %s, %u, %s);", size > 32 ? "_many" : "", to.pointer,
                        to.bits, size, bits_of(l, field, size > 32 ? 64 : 32)));
}

static void lay_out_string(struct gen_layout *l, struct field field) {
    const char *count = TEXT(l, "count%u", ++l->strings), *address = next_target(l).address;
    add_line(&l->variables, 1, TEXT(l, "size_t %s;", count));
    add_line(&l->string_sizes, l->indent, TEXT(l, "%s = strlen(%s) + 1;", count, field.value));
    add_line(&l->stores, 1, TEXT(l, "put_bytes(%s, %s, %s);", address, field.value, count));
    const char *past = l->has_varied ? "past_string" : "past_first_string";
    start_run(l, TEXT(l, "%s(%s, %s)", past, position(l), count), BYTE, true);
}

// Opens a loop for each level of the array, and makes the field's value that of an element. Gives
// the indentation of the body, which the caller must close.
static unsigned open_loops(struct gen_layout *l, struct buffer *out, unsigned indent,
                           struct field *field) {
    unsigned depth = 0;
    for (const struct gen_type *type = field->type; gen_is_array(type); type = type->element) {
        const char *i = TEXT(l, "i%u", ++depth);
        const char *length =
            type->class == GEN_DYNAMIC_ARRAY ? field->length : sum(l, NULL, type->length);
        if (depth > l->loop_depth)
            add_line(&l->variables, 1, TEXT(l, "uint32_t %s;", i));
        add_line(out, indent++,
                 TEXT(l, "for (%s = 0; %s < %s; %s++)%s", i, i, length, i,
                      gen_is_array(type->element) ? "" : " {"));
        field->value = TEXT(l, "%s[%s]", field->value, i);
    }
    l->loop_depth = MAX(l->loop_depth, depth);
    return indent;
}

// Stores the elements one after another at a cursor, `at`.
static void store_elements(struct gen_layout *l, struct field field, uint64_t stride) {
    bool is_whole_bytes = alignment_after(l->run.alignment, l->run.offset | stride) >= BYTE;
    name_run(l);
    add_line(&l->stores, 1, TEXT(l, "at = %s;", position(l)));
    l->uses_cursor = true;
    unsigned indent = open_loops(l, &l->stores, 1, &field);
    if (gen_leaf(field.type)->class == GEN_STRING) {
        add_line(&l->stores, indent, TEXT(l, "at = put_string(ctx->buf, at, %s);", field.value));
    } else {
        struct target to = {"ctx->buf", "at", is_whole_bytes ? "ctx->buf + at / 8" : NULL};
        store_number(l, indent, to, field);
        add_line(&l->stores, indent, TEXT(l, "at += %" PRIu64 ";", stride));
    }
    add_line(&l->stores, indent - 1, "}");
}

static void lay_out_strings(struct gen_layout *l, struct field field) {
    store_elements(l, field, 0);
    start_run(l, position(l), BYTE, true);
    name_run(l);
    unsigned indent = open_loops(l, &l->measures, l->indent, &field);
    add_line(
        &l->measures, indent,
        TEXT(l, "%s = past_string(%s, strlen(%s) + 1);", l->run.from, l->run.from, field.value));
    add_line(&l->measures, indent - 1, "}");
}

// `count` is the number of values in a static array, or in each element of a dynamic one.
static void lay_out_numbers(struct gen_layout *l, struct field field, uint64_t count) {
    const struct gen_type *leaf = gen_leaf(field.type);
    uint64_t stride = gen_round_up(leaf->size, leaf->alignment), gap = stride - leaf->size;
    bool is_dynamic = field.type->class == GEN_DYNAMIC_ARRAY;
    if (field.type->element == leaf && leaf->size == BYTE && gap == 0 &&
        alignment_after(l->run.alignment, l->run.offset) >= BYTE)
        add_line(&l->stores, 1,
                 TEXT(l, "put_bytes(%s, %s, %s);", next_target(l).address, field.value,
                      is_dynamic ? TEXT(l, "(size_t)%s", field.length) : sum(l, NULL, count)));
    else
        store_elements(l, field, stride);
    if (!is_dynamic) {
        advance(l, count * stride - gap);
        return;
    }
    const char *end =
        TEXT(l, "past(%s, %s, %" PRIu64 ")", position(l), field.length, count * stride);
    if (gap) // none follows the last element
        end = TEXT(l, "%s - (%s != 0 ? %" PRIu64 "u : 0u)", end, field.length, gap);
    start_run(l, end, alignment_after(l->run.alignment, l->run.offset | count * stride | gap),
              true);
    count_fixed(l, count * stride);
}

static void lay_out_array(struct gen_layout *l, struct field field) {
    uint64_t count = 1;
    for (const struct gen_type *type = field.type; gen_is_array(type); type = type->element)
        if (type->class == GEN_STATIC_ARRAY)
            count = MIN(count * type->length, TOO_LARGE);
    if (count == 0)
        add_line(&l->stores, 1, TEXT(l, "(void)%s;", field.value));
    else if (gen_leaf(field.type)->class == GEN_STRING)
        lay_out_strings(l, field);
    else
        lay_out_numbers(l, field, count);
}

static void lay_out_field(struct gen_layout *l, struct field field) {
    const struct gen_type *type = field.type;
    align(l, type->alignment);
    if (!field.value) { // the packet's UUID, or a number
        advance(l, gen_is_array(type) ? (uint64_t)GEN_UUID_SIZE * BYTE : type->size);
    } else if (gen_is_array(type)) {
        lay_out_array(l, field);
    } else if (type->class == GEN_STRING) {
        lay_out_string(l, field);
    } else {
        store_number(l, 1, next_target(l), field);
        advance(l, type->size);
    }
    l->has_varied |= type->class == GEN_DYNAMIC_ARRAY || gen_leaf(type)->class == GEN_STRING;
}

void gen_lay_out(struct gen_layout *l, struct gen_scope scope, gen_value_of *value_of,
                 const void *context) {
    if (scope.structure->alignment)
        align(l, scope.structure->alignment);
    struct field field = {0};
    vec_each (member, &scope.structure->members) {
        field = (struct field){member->type, NULL, field.value, member->role == GEN_PARAMETER};
        if (field.is_parameter && !scope.prefix)
            return;
        if (field.is_parameter)
            field.value = TEXT(l, "%s%s", scope.prefix, member->name);
        else if (value_of)
            field.value = value_of(member, context);
        lay_out_field(l, field);
    }
}

struct gen_layout gen_layout_of_packet(unsigned indent) {
    return (struct gen_layout){.run = {NULL, GEN_MAX_ALIGNMENT, .is_aligned = true},
                               .indent = indent};
}

struct gen_layout gen_layout_of_event(unsigned indent, uint32_t alignment) {
    return (struct gen_layout){.run = {"ctx->at", alignment, .is_aligned = true}, .indent = indent};
}

void gen_measure_end(struct gen_layout *l) {
    add_line(&l->variables, 1, "uint32_t end;");
    add_line(&l->measures, l->indent, TEXT(l, "end = %s;", position(l)));
}

void gen_layout_finish(struct gen_layout *l) {
    if (l->uses_cursor)
        add_line(&l->variables, 1, "uint32_t at;");
    if (l->uses_pointer)
        add_line(&l->variables, 1, "uint8_t *p;");
    buffer_add_text(&l->string_sizes, buffer_text(&l->measures));
    buffer_deinit(&l->measures);
    l->measures = l->string_sizes;
    l->string_sizes = (struct buffer){0};
}

void gen_layout_deinit(struct gen_layout *l) {
    buffer_deinit(&l->variables);
    buffer_deinit(&l->measures);
    buffer_deinit(&l->stores);
    buffer_deinit(&l->string_sizes);
    arena_deinit(&l->arena);
}
