// Finds and reads files, and merges each `$include`. A file is read and expanded only once.
#include <sys/stat.h>

#include "base/text_file.h"
#include "embedded/v2-lttng-ust-log-levels.yaml.h"
#include "embedded/v2-stdfloat.yaml.h"
#include "embedded/v2-stdint.yaml.h"
#include "embedded/v2-stdmisc.yaml.h"
#include "embedded/v2-trace-basic.yaml.h"
#include "embedded/v3-freertos.yaml.h"
#include "embedded/v3-lttng-ust-log-levels.yaml.h"
#include "embedded/v3-stdint.yaml.h"
#include "embedded/v3-stdmisc.yaml.h"
#include "embedded/v3-stdreal.yaml.h"
#include "gen/config/reader.h"

static const struct standard_file {
    const char *name, *in_v3, *in_v2;
} STANDARD_FILES[] = {
    {"stdint.yaml", V3_STDINT, V2_STDINT},
    {"stdreal.yaml", V3_STDREAL, NULL},
    {"stdfloat.yaml", NULL, V2_STDFLOAT},
    {"stdmisc.yaml", V3_STDMISC, V2_STDMISC},
    {"lttng-ust-log-levels.yaml", V3_LTTNG_UST_LOG_LEVELS, V2_LTTNG_UST_LOG_LEVELS},
    {"trace-basic.yaml", NULL, V2_TRACE_BASIC},
    {"freertos.yaml", V3_FREERTOS, NULL},
};
#define STANDARD_DEVICE UINT64_MAX

// The objects that may have `$include`, by which others they hold.
enum level { LEAF, V3_STREAM, V3_TYPE, V3_TRACE, V2_STREAM, V2_METADATA, LEVELS };
enum { MAX_CHILDREN = 3 };

static const struct child {
    const char *key;
    enum level level;
    bool is_by_name; // a mapping of such objects
} CHILDREN[LEVELS][MAX_CHILDREN + 1] = {
    [V3_TRACE] = {{"type", V3_TYPE}},
    [V3_TYPE] = {{"clock-types", LEAF, true}, {"data-stream-types", V3_STREAM, true}},
    [V3_STREAM] = {{"event-record-types", LEAF, true}},
    [V2_METADATA] = {{"trace", LEAF}, {"clocks", LEAF, true}, {"streams", V2_STREAM, true}},
    [V2_STREAM] = {{"events", LEAF, true}},
};

struct included_file {
    node_ref root, expanded[LEVELS];
    bool is_open;
};

static const char *standard_text(const struct config *c, size_t index) {
    return word(c, STANDARD_FILES[index].in_v3, STANDARD_FILES[index].in_v2);
}

const char *config_standard_file_with(const struct config *c, const char *alias) {
    const char *line = arena_printf(c->pool.arena, "\n  %s:", alias);
    for (size_t i = 0; i < COUNT_OF(STANDARD_FILES); i++)
        if (standard_text(c, i) && strstr(standard_text(c, i), line))
            return STANDARD_FILES[i].name;
    return NULL;
}

static node_ref parse(struct config *c, struct named_text source, node_ref included_by) {
    struct yaml_file *file = CONFIG_NEW(c, struct yaml_file, 1);
    *file = (struct yaml_file){source, included_by};
    node_ref documents = yaml_read(&c->pool, file);
    if (!documents)
        config_note_inclusions(c, file);
    else if (documents->count > 1)
        config_fail(c, documents->entries[1].value, "a file may hold only one YAML document");
    else
        return documents->count ? documents->entries->value
                                : yaml_new(&c->pool, YAML_NULL, documents->place);
    return NULL;
}

static node_ref load(struct config *c, const char *path, node_ref included_by) {
    SCOPED(buffer_deinit) struct buffer text = {0};
    struct error problem = {0};
    if (!read_text_file(path, &text, &problem)) {
        if (included_by)
            config_fail(c, included_by, "%s", problem.message);
        else
            fail_as(c->err, &problem);
        return NULL;
    }
    *vec_add(&c->tracer->sources) = path = arena_string(c->pool.arena, text_of(path));
    struct text kept = {arena_string(c->pool.arena, buffer_text(&text)), text.count};
    return parse(c, (struct named_text){path, kept}, included_by);
}

node_ref config_load(struct config *c) {
    return load(c, c->request->path, NULL);
}

static struct included_file *file_with_id(struct config *c, uint64_t device, uint64_t inode) {
    struct included_file *file = (void *)(uintptr_t)map_get(&c->files, device, inode);
    if (!file) {
        file = CONFIG_NEW(c, struct included_file, 1);
        map_put(&c->files, device, inode, (uintptr_t)file);
    }
    return file;
}

static bool is_file(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

// An empty folder is the working one.
static struct included_file *find_in(struct config *c, const char *folder, node_ref name) {
    folder = *name->text == '/' ? "" : !*folder && strcmp(name->text, "-") == 0 ? "." : folder;
    bool needs_slash = *folder && !text_ends_with(text_of(folder), "/");
    SCOPED(free_string)
    char *path = format_string("%s%s%s", folder, needs_slash ? "/" : "", name->text);
    struct stat status;
    if (!is_file(path, &status))
        return NULL;
    struct included_file *file = file_with_id(c, status.st_dev, status.st_ino);
    if (!file->root)
        file->root = load(c, path, name);
    return file;
}

static struct included_file *find_standard(struct config *c, node_ref name) {
    for (size_t i = 0; i < COUNT_OF(STANDARD_FILES); i++) {
        if (!standard_text(c, i) || strcmp(name->text, STANDARD_FILES[i].name) != 0)
            continue;
        struct included_file *file = file_with_id(c, STANDARD_DEVICE, i);
        struct named_text source = {arena_printf(c->pool.arena, "<%s>", name->text),
                                    text_of(standard_text(c, i))};
        if (!file->root)
            file->root = parse(c, source, name);
        return file;
    }
    return NULL;
}

static void fail_to_find(struct config *c, node_ref name) {
    const char *includer = name->place.file->source.name, *slash = strrchr(includer, '/');
    const char *folder =
        arena_printf(c->pool.arena, "%.*s", slash ? (int)(slash - includer) : 0, includer);
    struct stat status;
    if (slash && is_file(arena_printf(c->pool.arena, "%s/%s", folder, name->text), &status))
        config_fail(c, name,
                    "cannot find `%s`: this file's own folder is not searched, so add -I %s",
                    name->text, folder);
    struct suggestion suggestion = {name->text};
    for (size_t i = 0; i < COUNT_OF(STANDARD_FILES); i++)
        if (standard_text(c, i))
            suggestion_offer(&suggestion, text_of(STANDARD_FILES[i].name));
    config_fail(c, name,
                "cannot find `%s` in a -I folder, the working folder or the standard files%s",
                name->text, config_question(c, &suggestion));
}

static struct included_file *find(struct config *c, node_ref name) {
    struct included_file *file = NULL;
    for (size_t i = 0; i < c->request->include_folder_count && !file; i++)
        file = find_in(c, c->request->include_folders[i], name);
    if (!file && !(file = find_in(c, "", name)) && !(file = find_standard(c, name)) &&
        !c->request->ignores_missing_includes)
        fail_to_find(c, name);
    return file;
}

static node_ref expand(struct config *c, node_ref object, const char *what, enum level level);

static void include(struct config *c, node_ref name, enum level level, struct yaml_node *layers) {
    if (!config_expect(c, name, YAML_TEXT, "a file's name") || !yaml_spend(&c->pool, name))
        return;
    struct included_file *file = find(c, name);
    if (!file || !file->root || file->root->kind == YAML_NULL)
        return;
    if (file->is_open) {
        config_fail(c, name, "`%s` would include itself", name->text);
    } else if (file->root->tag) {
        config_fail(c, file->root, "an included file is part of an object, and takes no tag");
    } else if (c->depth == YAML_MAX_DEPTH) {
        config_fail(c, name, "inclusions are nested more than %d deep", YAML_MAX_DEPTH);
    } else if (!file->expanded[level]) {
        file->is_open = true;
        c->depth++;
        file->expanded[level] = expand(c, file->root, "an included file", level);
        c->depth--;
        file->is_open = false;
    }
    if (file->expanded[level])
        yaml_append(&c->pool, layers, file->expanded[level]);
}

static node_ref expand_child(struct config *c, const struct yaml_entry *entry, enum level level) {
    const struct child *child = CHILDREN[level];
    while (child->key && strcmp(child->key, entry->key->text) != 0)
        child++;
    if (!child->key)
        return entry->value;
    if (!child->is_by_name)
        return expand(c, entry->value, child->key, child->level);
    if (!config_expect(c, entry->value, YAML_MAPPING, child->key))
        return NULL;
    struct yaml_node *objects = yaml_new(&c->pool, YAML_MAPPING, entry->value->place);
    yaml_each (named, entry->value) {
        node_ref object = expand(c, named->value, named->key->text, child->level);
        if (!object)
            return NULL;
        yaml_put(&c->pool, objects, named->key, object);
    }
    return objects;
}

static node_ref expand(struct config *c, node_ref object, const char *what, enum level level) {
    if (!config_expect(c, object, YAML_MAPPING, what) || !yaml_spend(&c->pool, object))
        return NULL;
    node_ref names = yaml_get(object, "$include");
    if (!names && level == LEAF)
        return object;
    struct yaml_node *own = yaml_new(&c->pool, YAML_MAPPING, object->place);
    yaml_each (entry, object) {
        node_ref value = expand_child(c, entry, level);
        if (value && strcmp(entry->key->text, "$include") != 0)
            yaml_put(&c->pool, own, entry->key, value);
    }
    struct yaml_node *layers = yaml_new(&c->pool, YAML_LIST, object->place);
    if (names && names->kind != YAML_LIST)
        include(c, names, level, layers);
    else if (names && !names->count)
        config_fail(c, names, "`$include` needs at least one file");
    else
        yaml_each (name, names)
            include(c, name->value, level, layers);
    yaml_append(&c->pool, layers, own);
    return config_merge(c, layers);
}

node_ref config_include_all(struct config *c, node_ref object) {
    return expand(c, object, word(c, "trace", "metadata"), c->is_v2 ? V2_METADATA : V3_TRACE);
}
