// TSDL's named and compound types, and the scopes of their names.
#include "formats/ctf/tsdl.h"

size_t tsdl_open_scope(struct tsdl *p) {
    size_t outer = p->scope_start;
    p->scope_start = p->names.count;
    if (++p->depth > CTF_MAX_DEPTH)
        tsdl_fail(p, p->token.place, "types nest more than %d deep", CTF_MAX_DEPTH);
    return outer;
}

void tsdl_close_scope(struct tsdl *p, size_t outer) {
    for (; p->names.count > p->scope_start; p->names.count--) {
        const struct tsdl_name *entry = vec_last(&p->names);
        map_put(&p->visible, entry->space, entry->name, entry->hidden);
    }
    p->scope_start = outer;
    p->depth--;
}

static void define(struct tsdl *p, enum name_space space, uint32_t name, struct ctf_type *type,
                   size_t place) {
    uint32_t hidden = map_get(&p->visible, space, name);
    if (hidden > p->scope_start)
        tsdl_fail(p, place, "`%s` is defined twice", tsdl_string(p, name));
    *vec_add(&p->names) = (struct tsdl_name){space, name, hidden, type};
    map_put(&p->visible, space, name, p->names.count);
}

static struct ctf_type *look_up(struct tsdl *p, enum name_space space, uint32_t name,
                                size_t place) {
    static const char *const SPACES[] = {"type", "struct", "variant", "enum"};
    uint32_t number = map_get(&p->visible, space, name);
    if (!number)
        tsdl_fail(p, place, "there is no %s `%s`", SPACES[space], tsdl_string(p, name));
    return number ? p->names.at[number - 1].type : NULL;
}

static bool is_among(struct text word, const char *const *words) {
    while (*words && !text_is(word, *words))
        words++;
    return *words;
}

static bool is_keyword(struct text word) {
    static const char *const KEYWORDS[] = {"align",     "callsite", "clock",          "enum",
                                           "env",       "event",    "floating_point", "integer",
                                           "stream",    "string",   "struct",         "trace",
                                           "typealias", "typedef",  "variant",        NULL};
    return is_among(word, KEYWORDS);
}

// These may make up a type's name, several at a time, but may not name a field.
static bool is_c_type_word(struct text word) {
    static const char *const WORDS[] = {"char",  "const",    "double",     "float",    "int",
                                        "long",  "short",    "signed",     "unsigned", "void",
                                        "_Bool", "_Complex", "_Imaginary", NULL};
    return is_among(word, WORDS);
}

static struct token plain_name(struct tsdl *p) {
    if (p->token.kind != TOKEN_WORD || is_keyword(p->token.text) || is_c_type_word(p->token.text))
        tsdl_unexpected(p, "a name that is no keyword");
    return tsdl_advance(p);
}

// Such as `uint8_t`, `unsigned long` or `char *`.
static uint32_t alias_name(struct tsdl *p) {
    SCOPED(buffer_deinit) struct buffer name = {0};
    bool has_base = false;
    while (is_c_type_word(p->token.text) || tsdl_is(p, "*") || !has_base) {
        bool is_part = is_c_type_word(p->token.text) || (has_base && tsdl_is(p, "*"));
        has_base |= !tsdl_is(p, "const");
        buffer_repeat(&name, ' ', name.count > 0);
        buffer_add_text(&name, (is_part ? tsdl_advance(p) : plain_name(p)).text);
    }
    return ctf_intern(p->metadata, buffer_text(&name));
}

static void set_location(struct tsdl *p, struct ctf_type *type, struct tsdl_value value) {
    static const char *const ORIGINS[CTF_SCOPES] = {
        "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
        "stream.event.context.", "event.context.",         "event.fields."};
    if (value.kind != TOKEN_WORD)
        return tsdl_fail(p, value.place, "expected the name of a field");
    const char *path = tsdl_string(p, value.string);
    enum ctf_scope origin = 0;
    while (origin < CTF_SCOPES && !text_starts_with(text_of(path), ORIGINS[origin]))
        origin++;
    type->location.origin = origin;
    for (path += origin < CTF_SCOPES ? strlen(ORIGINS[origin]) : 0; *path; path += *path == '.') {
        struct text name = {path, strcspn(path, ".")};
        *vec_add(&type->location.path) = ctf_intern(p->metadata, name);
        path += name.size;
    }
}

static bool is_text(const struct ctf_type *element) {
    return element->kind == CTF_INTEGER && element->is_character && element->length == 8 &&
           element->alignment == 8;
}

// `a[2][3]` is 2 arrays of 3.
static struct ctf_type *with_dimensions(struct tsdl *p, struct ctf_type *element) {
    if (!tsdl_accept(p, "["))
        return element;
    size_t outer = tsdl_open_scope(p);
    struct tsdl_value length = tsdl_value(p);
    tsdl_expect(p, "]");
    element = with_dimensions(p, element);
    tsdl_close_scope(p, outer);
    if (!element)
        return NULL;
    struct ctf_type *array =
        ctf_new_type(p->metadata, is_text(element) ? CTF_TEXT : CTF_ARRAY, length.place);
    if (length.kind == TOKEN_NUMBER)
        array->length = tsdl_natural(p, length);
    else
        set_location(p, array, length);
    if (array->kind == CTF_ARRAY)
        ctf_add_member(p->metadata, array,
                       (struct ctf_member){.type = element, .place = length.place}, p->err);
    return array;
}

bool tsdl_accept_definition(struct tsdl *p) {
    if (tsdl_accept(p, "typealias")) {
        struct ctf_type *type = with_dimensions(p, tsdl_type(p));
        tsdl_expect(p, ":=");
        size_t place = p->token.place;
        define(p, SPACE_ALIAS, alias_name(p), type, place);
    } else if (tsdl_accept(p, "typedef")) {
        struct ctf_type *type = tsdl_type(p);
        do {
            struct token name = plain_name(p);
            define(p, SPACE_ALIAS, name.string, with_dimensions(p, type), name.place);
        } while (tsdl_accept(p, ","));
    } else {
        return false;
    }
    tsdl_expect(p, ";");
    return true;
}

static void take_declaration(struct tsdl *p, struct ctf_type *compound, struct map *names) {
    struct ctf_type *type = tsdl_type(p);
    while (!tsdl_accept(p, ";") && !p->err->failed) {
        struct token name = plain_name(p);
        if (map_get(names, name.string, 0))
            tsdl_fail(p, name.place, "there are two members `%s`", tsdl_string(p, name.string));
        map_put(names, name.string, 0, true);
        struct text shown = text_skip(name.text, text_starts_with(name.text, "_"));
        struct ctf_member member = {name.string, ctf_intern(p->metadata, shown),
                                    with_dimensions(p, type), .place = name.place};
        if (ctf_add_member(p->metadata, compound, member, p->err) && !tsdl_is(p, ";") &&
            !tsdl_accept(p, ","))
            tsdl_unexpected(p, "`;`");
    }
}

static void take_members(struct tsdl *p, struct ctf_type *compound) {
    SCOPED(map_deinit) struct map names = {0};
    size_t outer = tsdl_open_scope(p);
    for (tsdl_expect(p, "{"); tsdl_block_goes_on(p);)
        if (!tsdl_accept_definition(p))
            take_declaration(p, compound, &names);
    tsdl_close_scope(p, outer);
}

static struct token optional_name(struct tsdl *p) {
    return p->token.kind == TOKEN_WORD ? plain_name(p) : (struct token){.place = p->token.place};
}

static struct ctf_type *take_struct(struct tsdl *p) {
    struct token name = optional_name(p);
    if (name.string && !tsdl_is(p, "{"))
        return look_up(p, SPACE_STRUCT, name.string, name.place);
    struct ctf_type *type = ctf_new_type(p->metadata, CTF_STRUCT, name.place);
    take_members(p, type);
    if (tsdl_accept(p, "align")) {
        tsdl_expect(p, "(");
        uint64_t alignment = tsdl_alignment(p, tsdl_value(p));
        type->alignment = MAX(type->alignment, alignment);
        tsdl_expect(p, ")");
    }
    if (name.string)
        define(p, SPACE_STRUCT, name.string, type, name.place);
    return type;
}

static struct ctf_type *take_variant(struct tsdl *p) {
    struct token name = optional_name(p);
    struct ctf_type *type = ctf_new_type(p->metadata, CTF_VARIANT, name.place);
    if (tsdl_accept(p, "<")) {
        type->place = p->token.place;
        set_location(p, type, tsdl_value(p));
        tsdl_expect(p, ">");
    }
    if (!name.string || tsdl_is(p, "{")) {
        take_members(p, type);
        if (name.string)
            define(p, SPACE_VARIANT, name.string, type, name.place);
        return type;
    }
    struct ctf_type *named = look_up(p, SPACE_VARIANT, name.string, name.place);
    if (!named || type->location.path.count == 0)
        return named;
    vec_each (member, &named->members)
        ctf_add_member(p->metadata, type, *member, p->err);
    return type;
}

static struct ctf_type *take_enum(struct tsdl *p) {
    struct token name = optional_name(p);
    if (name.string && !tsdl_is(p, "{") && !tsdl_is(p, ":"))
        return look_up(p, SPACE_ENUM, name.string, name.place);
    size_t outer = tsdl_open_scope(p);
    const struct ctf_type *container =
        tsdl_accept(p, ":")
            ? tsdl_type(p)
            : look_up(p, SPACE_ALIAS, ctf_intern(p->metadata, text_of("int")), name.place);
    tsdl_close_scope(p, outer);
    if (!container || container->kind != CTF_INTEGER || container->has_labels) {
        tsdl_fail(p, name.place, "an enumeration's container must be an integer");
        return NULL;
    }
    struct ctf_type *type = ctf_new_type(p->metadata, CTF_INTEGER, name.place);
    *type = *container;
    type->is_character = false;
    tsdl_enumerators(p, type);
    if (name.string)
        define(p, SPACE_ENUM, name.string, type, name.place);
    return type;
}

struct ctf_type *tsdl_type(struct tsdl *p) {
    size_t place = p->token.place;
    struct ctf_type *type = NULL;
    if (tsdl_is(p, "integer") || tsdl_is(p, "floating_point") || tsdl_is(p, "string"))
        type = tsdl_scalar(p);
    else if (tsdl_accept(p, "struct"))
        type = take_struct(p);
    else if (tsdl_accept(p, "variant"))
        type = take_variant(p);
    else if (tsdl_accept(p, "enum"))
        type = take_enum(p);
    else if (p->token.kind == TOKEN_WORD)
        type = look_up(p, SPACE_ALIAS, alias_name(p), place);
    else
        tsdl_unexpected(p, "a type");
    return p->err->failed ? NULL : type;
}
