// Reads the root of a configuration, its options and the trace.
#include <errno.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "gen/config/reader.h"

// Version 2's rule, which -p follows too.
static void set_v2_prefix(struct config *c, const char *prefix) {
    struct text stem = text_of(prefix);
    c->tracer->prefix = arena_string(c->pool.arena, stem);
    while (text_ends_with(stem, "_"))
        stem.size--;
    c->tracer->file_prefix = arena_string(c->pool.arena, stem);
}

// It lands in a path, in `#include "..."` and in comments. "??" could start a trigraph.
static bool is_safe_file_prefix(const char *text) {
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("/\\\"'\x7f", *at))
            return false;
    return !strstr(text, "??");
}

static void read_v3_prefix(struct config *c, node_ref prefix) {
    if (!prefix)
        return;
    if (prefix->kind != YAML_MAPPING) {
        if (config_check_name(c, prefix, "the prefix")) {
            c->tracer->prefix = arena_printf(c->pool.arena, "%s_", prefix->text);
            c->tracer->file_prefix = prefix->text;
        }
        return;
    }
    config_has_only(c, prefix, "prefix", "identifier file-name");
    node_ref identifier = config_value(c, prefix, "identifier", REQUIRED);
    node_ref file_name = config_get(c, prefix, "file-name", YAML_TEXT, REQUIRED);
    if (!config_check_name(c, identifier, "the prefix"))
        return;
    if (!is_safe_file_prefix(file_name->text))
        config_fail(
            c, file_name,
            "`file-name` cannot hold a slash, a backslash, a quote, `??` or a control character");
    c->tracer->prefix = identifier->text;
    c->tracer->file_prefix = file_name->text;
}

static void read_options(struct config *c, node_ref root) {
    node_ref options = config_get(c, root, "options", YAML_MAPPING, OPTIONAL), header = options;
    set_v2_prefix(c, "barectf_");
    if (c->is_v2) {
        node_ref prefix = yaml_get(root, "prefix");
        if (config_check_name(c, prefix, "the prefix"))
            set_v2_prefix(c, prefix->text);
    } else {
        config_has_only(c, options, "options", "code-generation");
        node_ref code = config_get(c, options, "code-generation", YAML_MAPPING, OPTIONAL);
        config_has_only(c, code, "code-generation", "prefix header");
        read_v3_prefix(c, yaml_get(code, "prefix"));
        header = config_get(c, code, "header", YAML_MAPPING, OPTIONAL);
    }
    const char *prefix_key = word(c, "identifier-prefix-definition", "gen-prefix-def");
    const char *stream_key =
        word(c, "default-data-stream-type-name-definition", "gen-default-stream-def");
    config_has_only(c, header, word(c, "header", "options"),
                    arena_printf(c->pool.arena, "%s %s", prefix_key, stream_key));
    c->tracer->defines_prefix = config_flag(c, header, prefix_key, OPTIONAL);
    c->tracer->defines_default_stream = config_flag(c, header, stream_key, OPTIONAL);
    if (c->request->prefix)
        set_v2_prefix(c, c->request->prefix);
}

static void read_environment(struct config *c, node_ref environment) {
    struct gen_tracer *t = c->tracer;
    t->environment.at =
        CONFIG_NEW(c, struct gen_environment_entry, environment ? environment->count : 0);
    yaml_each (entry, environment) {
        node_ref value = entry->value;
        const char *name = entry->key->text, *text = value->text;
        config_check_name(c, entry->key, "a name in the environment");
        yaml_spend(&c->pool, value);
        if (value->kind != YAML_INTEGER)
            config_expect(c, value, YAML_TEXT, name);
        else if (config_expect_integer(c, value, (struct bounds){INT64_MIN, UINT64_MAX}, name))
            text = arena_printf(
                c->pool.arena, "%s%llu", value->is_negative ? "-" : "",
                (unsigned long long)(value->is_negative ? -value->number : value->number));
        t->environment.at[t->environment.count++] =
            (struct gen_environment_entry){name, text, value->kind == YAML_INTEGER};
    }
}

// Version 4 of RFC 9562.
static const uint8_t *random_uuid(struct config *c) {
    uint8_t *uuid = CONFIG_NEW(c, uint8_t, GEN_UUID_SIZE);
    if (getentropy(uuid, GEN_UUID_SIZE) != 0)
        fail(c->err, "cannot make a UUID: %s", strerror(errno));
    uuid[6] = (uuid[6] & 0x0f) | 0x40; // the version
    uuid[8] = (uuid[8] & 0x3f) | 0x80; // the variant
    return uuid;
}

static void read_order_and_uuid(struct config *c, node_ref type) {
    const char *key =
        c->is_v2 ? "byte-order" : config_either(c, type, "native-byte-order", "trace-byte-order");
    c->tracer->is_big_endian =
        config_choice(c, config_value(c, type, key, REQUIRED), key, CONFIG_BYTE_ORDERS) == 1;
    c->tracer->is_native_order = strcmp(key, "native-byte-order") == 0;
    node_ref uuid = config_get(c, type, "uuid", YAML_TEXT, NULLABLE);
    c->has_auto_uuid = uuid && strcmp(uuid->text, "auto") == 0;
    c->tracer->uuid = c->has_auto_uuid ? random_uuid(c) : config_read_uuid(c, uuid);
}

static void take_log_levels(struct config *c, node_ref object) {
    const char *key =
        c->is_v2 ? config_either(c, object, "$log-levels", "log-levels") : "$log-level-aliases";
    c->log_levels = config_get(c, object, key, YAML_MAPPING, NULLABLE);
    yaml_each (level, c->log_levels)
        if (config_expect(c, level->key, YAML_TEXT, "a log level's name"))
            config_number(c, c->log_levels, level->key->text, (struct bounds){0, UINT64_MAX}, 0);
}

// `outer` is version 3's trace or version 2's metadata, and `inner` the trace type or the trace in
// it. Version 3 moved most properties from the one to the other.
static void read_trace(struct config *c, node_ref outer) {
    if (c->is_v2)
        config_has_only(
            c, outer, "metadata",
            "trace streams clocks env type-aliases $log-levels|log-levels $default-stream $include");
    else
        config_has_no_slip(c, outer, "trace", "type environment $include");
    node_ref inner = config_value(c, outer, word(c, "type", "trace"), REQUIRED);
    config_has_only(c, inner, word(c, "a trace type", "trace"),
                    word(c,
                         "native-byte-order trace-byte-order uuid clock-types data-stream-types "
                         "$features $field-type-aliases $log-level-aliases $include",
                         "byte-order uuid packet-header-type $include"));
    node_ref holder = c->is_v2 ? outer : inner;
    read_environment(c,
                     config_get(c, outer, word(c, "environment", "env"), YAML_MAPPING, NULLABLE));
    read_order_and_uuid(c, inner);
    config_take_aliases(c, config_get(c, holder, word(c, "$field-type-aliases", "type-aliases"),
                                      YAML_MAPPING, c->is_v2 ? OPTIONAL : NULLABLE));
    take_log_levels(c, holder);
    config_take_clocks(c, yaml_get(holder, word(c, "clock-types", "clocks")));
    node_ref streams = config_collection(c, holder, word(c, "data-stream-types", "streams"));
    if (!streams)
        return;
    config_read_packet_header(c, inner, streams->count);
    config_read_streams(c, streams, config_get(c, holder, "$default-stream", YAML_TEXT, NULLABLE));
}

static void read_root(struct config *c, node_ref root) {
    if (!config_expect(c, root, YAML_MAPPING, "a configuration"))
        return;
    c->is_v2 = !root->tag;
    if (c->is_v2 ? !yaml_get(root, "version") : strcmp(root->tag, CONFIG_V3_TAG) != 0)
        config_fail(c, root,
                    "a configuration starts with `--- !<" CONFIG_V3_TAG
                    ">`, or else has `version: '2.2'`");
    if (c->is_v2)
        config_choice(c, yaml_get(root, "version"), "version", "2.2 2.1 2.0");
    config_has_only(c, root, "a configuration",
                    word(c, "trace options", "version metadata prefix options"));
    read_options(c, root);
    read_trace(
        c, config_include_all(c, config_value(c, root, word(c, "trace", "metadata"), REQUIRED)));
}

static bool check_request(const struct gen_config_request *request, struct error *err) {
    if (request->prefix && !is_identifier(text_of(request->prefix)))
        return fail(err, "the prefix must be a C identifier, and `%s` is not", request->prefix);
    for (size_t i = 0; i < request->include_folder_count; i++) {
        struct stat status;
        if (stat(request->include_folders[i], &status) != 0 || !S_ISDIR(status.st_mode))
            return fail(err, "%s: there is no such folder to include from",
                        request->include_folders[i]);
    }
    return true;
}

bool gen_read_config(const struct gen_config_request *request, struct gen_tracer *tracer,
                     struct error *err) {
    if (!check_request(request, err))
        return false;
    struct config c = {request, tracer, err, {&tracer->arena, err}};
    read_root(&c, config_load(&c));
    map_deinit(&c.files);
    node_ref repeated = c.pool.repeated_key;
    if (repeated)
        config_warn(&c, repeated, "`%s` is given twice, and the first is ignored", repeated->text);
    if (!err->failed && request->effective)
        config_dump(tracer, c.has_auto_uuid, request->effective);
    return !err->failed;
}
