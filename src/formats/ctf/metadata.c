// Gets the metadata's text, and keeps what the parsers make of it.
#include "formats/ctf/classes.h"

#include "base/cursor.h"
#include "base/text_file.h"

#define PACKET_MAGIC UINT32_C(0x75d11d57)
enum {
    CONTENT_BITS_AT = 24,
    TOTAL_BITS_AT = 28,
    SCHEMES_AT = 32, // of compression, encryption and checksum
    SCHEMES = 3,
    MAJOR_AT = 35,
    MINOR_AT = 36,
    V1_HEADER_SIZE = 37,
    V2_HEADER_SIZE = 44,
    FRAGMENT_START = 0x1e,
};

static bool is_in_packets(struct text bytes) {
    return bytes.size >= sizeof(uint32_t) &&
           (load_le32(bytes.at) == PACKET_MAGIC ||
            load_le32(bytes.at) == __builtin_bswap32(PACKET_MAGIC));
}

static uint32_t header_word(struct text packet, size_t at) {
    uint32_t word = load_le32(packet.at + at);
    return load_le32(packet.at) == PACKET_MAGIC ? word : __builtin_bswap32(word);
}

// Adds the packet's content to `text`, and gives its size. Gives 0 and a cause if it is damaged.
static size_t unpack_packet(struct text packet, struct buffer *text, const char **cause) {
    if (packet.size < V1_HEADER_SIZE || !is_in_packets(packet)) {
        *cause = "a packet of metadata has no whole header";
        return 0;
    }
    unsigned major = (uint8_t)packet.at[MAJOR_AT], minor = (uint8_t)packet.at[MINOR_AT];
    size_t header = major == 2 ? V2_HEADER_SIZE : V1_HEADER_SIZE;
    size_t content = header_word(packet, CONTENT_BITS_AT) / 8,
           total = header_word(packet, TOTAL_BITS_AT) / 8;
    if (!(major == 1 && minor == 8) && !(major == 2 && minor == 0))
        *cause = "the metadata is neither CTF 1.8 nor CTF 2";
    else if (memcmp(packet.at + SCHEMES_AT, (char[SCHEMES]){0}, SCHEMES) != 0)
        *cause = "the metadata is compressed, encrypted or has a checksum";
    else if (content < header || total < content || header_word(packet, TOTAL_BITS_AT) % 8)
        *cause = "a packet of metadata has wrong sizes";
    else if (content > packet.size)
        *cause = "the file ends inside a packet";
    if (*cause)
        return 0;
    buffer_add(text, packet.at + header, content - header);
    return MIN(total, packet.size);
}

static bool get_text(struct ctf_metadata *m, const char *path, struct error *err) {
    SCOPED(input_deinit) struct input in = {.archive = m->archive};
    if (!input_open(&in, path, err))
        return false;
    input_fill(&in, V1_HEADER_SIZE);
    if (!is_in_packets(input_window(&in)))
        return read_text_input(&in, &m->text, err);
    SCOPED(buffer_deinit) struct buffer file = {0};
    if (!read_small_input(&in, &file, err))
        return false;
    struct text bytes = buffer_text(&file);
    const char *cause = NULL;
    size_t at = 0;
    while (at < bytes.size && !cause)
        at += unpack_packet(text_skip(bytes, at), &m->text, &cause);
    return !cause || fail(err, "%s: byte %zu: %s", path, at, cause);
}

bool ctf_metadata_read(struct ctf_metadata *m, const char *path, struct error *err) {
    if (!get_text(m, path, err))
        return false;
    const char *text = buffer_string(&m->text);
    m->source = (struct named_text){path, buffer_text(&m->text)};
    if (m->text.count == 0)
        return fail(err, "%s: the metadata is empty", path);
    m->is_tsdl = text[strspn(text, " \t\r\n")] != FRAGMENT_START;
    return (m->is_tsdl ? ctf_parse_tsdl : ctf_parse_fragments)(m, err);
}

const struct ctf_setting *ctf_find_setting(const struct ctf_metadata *m, const char *name) {
    vec_each (setting, &m->environment)
        if (text_is(catalog_text(m->catalog, setting->name), name))
            return setting;
    return NULL;
}

struct ctf_type *ctf_new_type(struct ctf_metadata *m, enum ctf_kind kind, size_t place) {
    struct ctf_type *type = NEW(struct ctf_type);
    bool is_bytes = kind >= CTF_VARINT && kind <= CTF_BLOB;
    *type =
        (struct ctf_type){kind, place, .alignment = is_bytes ? 8 : 1, .base = 10, .unit_size = 1};
    return *vec_add(&m->types) = type;
}

// A variant or an optional is aligned only as the member that it turns out to have.
bool ctf_add_member(struct ctf_metadata *m, struct ctf_type *type, struct ctf_member member,
                    struct error *err) {
    *vec_add(&type->members) = member;
    if (!member.type)
        return false;
    type->depth = MAX(type->depth, member.type->depth + 1);
    if (type->kind == CTF_STRUCT || type->kind == CTF_ARRAY)
        type->alignment = MAX(type->alignment, member.type->alignment);
    return type->depth <= CTF_MAX_DEPTH ||
           fail_at(err, &m->source, member.place, "types nest more than %d deep", CTF_MAX_DEPTH);
}

static void free_type(struct ctf_type *type) {
    vec_each (label, &type->labels)
        vec_deinit(&label->ranges);
    vec_each (member, &type->members)
        vec_deinit(&member->ranges);
    vec_deinit(&type->labels);
    vec_deinit(&type->members);
    vec_deinit(&type->location.path);
    free(type);
}

uint32_t ctf_intern(struct ctf_metadata *m, struct text text) {
    uint32_t string = catalog_intern(m->catalog, text);
    if (m->catalog->live.is_swept)
        *vec_add(&m->strings) = string;
    return string;
}

void ctf_metadata_deinit(struct ctf_metadata *m) {
    vec_each (type, &m->types)
        free_type(*type);
    vec_deinit(&m->types);
    vec_deinit(&m->clocks);
    vec_deinit(&m->streams);
    vec_deinit(&m->events);
    vec_deinit(&m->environment);
    vec_deinit(&m->strings);
    buffer_deinit(&m->text);
}
