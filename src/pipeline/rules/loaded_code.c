// The events are those of lttng-ust(3) and lttng-ust-dl(3).
#include "pipeline/rules/loaded_code.h"

#include <inttypes.h>

#include "wire/functions.h"

#define UNLOAD_EVENT "lttng_ust_lib:unload"

enum { MOST_IMAGES = 4096 }; // of one process; then the oldest goes

struct image {
    struct mapping file;
    uint32_t mapping; // that in the catalog, once it is needed
    bool awaits_build_id;
    bool is_stale; // the state dump that is going on has not listed it so far
};

// If the events name no process, it is that of all in the source.
struct code_space {
    uint32_t process, source;
    VEC(struct image) images;
    struct map awaited; // classes, by address
};

enum code_news code_news_of(struct text name) {
    static const char *const PROVIDERS[] = {
        "lttng_ust_statedump:", "lttng_ust_lib:", "lttng_ust_dl:"};
    static const struct {
        const char *name;
        enum code_news news;
    } EVENTS[] = {
        {"start", NEWS_DUMP_START},  {"end", NEWS_DUMP_END},          {"bin_info", NEWS_LOAD},
        {"load", NEWS_LOAD},         {"dlopen", NEWS_LOAD},           {"dlmopen", NEWS_LOAD},
        {"build_id", NEWS_BUILD_ID}, {"debug_link", NEWS_DEBUG_LINK}, {"unload", NEWS_UNLOAD},
        {"dlclose", NEWS_CLOSE},
    };
    for (size_t provider = 0; provider < COUNT_OF(PROVIDERS); provider++) {
        if (!text_starts_with(name, PROVIDERS[provider]))
            continue;
        for (size_t i = 0; i < COUNT_OF(EVENTS); i++)
            if (text_is(text_skip(name, strlen(PROVIDERS[provider])), EVENTS[i].name))
                return EVENTS[i].news;
        return NEWS_OTHER;
    }
    return NEWS_NONE;
}

// Spaces.

static uint32_t source_of(const struct loaded_code *c, const struct event *raw) {
    return c->catalog->classes.at[raw->class].source;
}

static uint64_t owner_of(const struct loaded_code *c, const struct event *raw) {
    uint32_t process = c->catalog->threads.at[raw->thread].process;
    return pack_pair(process, process ? 0 : source_of(c, raw));
}

static struct code_space *space_of(struct loaded_code *c, const struct event *raw) {
    uint64_t owner = owner_of(c, raw);
    size_t number = map_get(&c->numbers, owner, 0);
    if (!number) {
        *vec_add(&c->spaces) = (struct code_space){owner >> 32, (uint32_t)owner};
        map_put(&c->numbers, owner, 0, number = c->spaces.count);
    }
    return &c->spaces.at[number - 1];
}

static bool is_shared(const struct loaded_code *c, const struct code_space *space) {
    return !space->process && !c->catalog->sources.at[space->source].has_pid;
}

#define remove_images_if(image, space, condition)                                                  \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        vec_each (image, &(space)->images)                                                         \
            if (!(condition))                                                                      \
                (space)->images.at[kept_++] = *(image);                                            \
        (space)->images.count = kept_;                                                             \
    } while (0)

// Fields.

static const struct detail *field_named(const struct catalog *catalog, const struct event *raw,
                                        const char *name) {
    event_each_arg (arg, raw)
        if (text_is(catalog_text(catalog, catalog->fields.at[arg->field].name), name))
            return arg;
    return NULL;
}

static bool is_integer(const struct catalog *catalog, const struct detail *detail) {
    return detail && catalog->fields.at[detail->field].type >= TYPE_INT &&
           catalog->fields.at[detail->field].type <= TYPE_BOOL;
}

static uint64_t number_in(const struct catalog *catalog, const struct event *raw, const char *name,
                          uint64_t otherwise) {
    const struct detail *number = field_named(catalog, raw, name);
    return is_integer(catalog, number) ? number->data->natural : otherwise;
}

// Of a text, a blob or an array of bytes.
static uint32_t string_in(struct catalog *catalog, const struct event *raw, const char *name) {
    const struct detail *value = field_named(catalog, raw, name);
    enum value_type type = value ? catalog->fields.at[value->field].type : TYPE_NULL;
    if (type != TYPE_ARRAY)
        return type == TYPE_STRING || type == TYPE_BYTES
                   ? catalog_intern(catalog, detail_text(value))
                   : 0;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    detail_each_child (byte, value)
        if (is_integer(catalog, byte))
            buffer_add_char(&bytes, (char)byte->data->natural);
    return catalog_intern(catalog, buffer_text(&bytes));
}

// News.

static bool is_same_load(const struct mapping *a, const struct mapping *b) {
    return a->name == b->name && a->start == b->start && a->end == b->end;
}

// A library is told of several times: by dlopen, by the loader, and by each state dump. What
// overlaps it in a shared space may be another process's, and so stays.
static void load(struct loaded_code *c, struct code_space *space, const struct event *raw,
                 uint64_t base) {
    struct catalog *catalog = c->catalog;
    struct image new = {{string_in(catalog, raw, "path"), .start = base,
                         .end = base + number_in(catalog, raw, "memsz", 0),
                         .load_bias = number_in(catalog, raw, "is_pic", true) ? 0 : base,
                         .is_whole_image = true},
                        .awaits_build_id = number_in(catalog, raw, "has_build_id", false)};
    vec_each (old, &space->images)
        if (is_same_load(&old->file, &new.file))
            new = *old;
    new.is_stale = false;
    bool replaces = !is_shared(c, space), is_full = space->images.count == MOST_IMAGES;
    remove_images_if(old, space,
                     is_same_load(&old->file, &new.file) || (is_full && old == space->images.at));
    size_t others = space->images.count;
    remove_images_if(old, space,
                     replaces && old->file.start < new.file.end &&new.file.start < old->file.end);
    if (space->images.count < others)
        map_deinit(&space->awaited);
    if (new.file.name)
        *vec_add(&space->images) = new;
}

static void describe(struct loaded_code *c, struct code_space *space, enum code_news news,
                     const struct event *raw, uint64_t base) {
    struct image *image = NULL;
    vec_each (other, &space->images)
        image = other->file.start == base ? other : image;
    if (!image)
        return;
    struct mapping before = image->file;
    if (news == NEWS_BUILD_ID) {
        image->file.build_id = string_in(c->catalog, raw, "build_id");
        image->awaits_build_id = false;
    } else {
        image->file.debug_link = string_in(c->catalog, raw, "filename");
        image->file.debug_link_crc = number_in(c->catalog, raw, "crc", 0);
    }
    if (memcmp(&before, &image->file, sizeof before) != 0)
        image->mapping = 0;
}

// The metadata has only the events that were enabled.
static bool sees_unloads(struct loaded_code *c, uint32_t source) {
    if (!map_get(&c->sees_unloads, source, 0)) {
        bool does = false;
        vec_each (class, &c->catalog->classes)
            does |= class->source == source &&
                    text_is(catalog_text(c->catalog, class->name), UNLOAD_EVENT);
        map_put(&c->sees_unloads, source, 0, 1 + does);
    }
    return map_get(&c->sees_unloads, source, 0) - 1;
}

static void take_news(struct loaded_code *c, struct code_space *space, enum code_news news,
                      const struct event *raw) {
    uint64_t base = number_in(c->catalog, raw, "baddr", 0);
    if (news == NEWS_LOAD) {
        load(c, space, raw, base);
    } else if (news == NEWS_BUILD_ID || news == NEWS_DEBUG_LINK) {
        describe(c, space, news, raw, base);
    } else if (news == NEWS_UNLOAD || (news == NEWS_CLOSE && !sees_unloads(c, source_of(c, raw)))) {
        remove_images_if(image, space, image->file.start == base);
        map_deinit(&space->awaited);
    } else if (news == NEWS_DUMP_START) {
        vec_each (image, &space->images)
            image->is_stale = !is_shared(c, space);
    } else if (news == NEWS_DUMP_END) { // the others were those of the program before an exec
        remove_images_if(image, space, image->is_stale);
        map_deinit(&space->awaited);
    }
}

// Addresses.

// NULL unless there is just one. The event that tells of an image comes before its build id.
static struct image *image_at(struct loaded_code *c, const struct event *raw, uint64_t address) {
    struct image *found = NULL;
    vec_each (image, &space_of(c, raw)->images) {
        if (address < image->file.start || address >= image->file.end)
            continue;
        if (found)
            return NULL;
        found = image;
    }
    struct text name = catalog_text(c->catalog, c->catalog->classes.at[raw->class].name);
    return found && found->awaits_build_id && code_news_of(name) == NEWS_LOAD ? NULL : found;
}

static uint64_t address_in_file(const struct image *image, uint64_t address) {
    return address - image->file.start + image->file.load_bias;
}

static uint32_t mapping_of(struct loaded_code *c, struct image *image, const struct event *raw) {
    return image->mapping =
               image->mapping ?: catalog_add_mapping(c->catalog, image->file, source_of(c, raw));
}

static uint32_t make_class(struct loaded_code *c, const struct event *raw, uint64_t address) {
    struct catalog *catalog = c->catalog;
    struct image *image = image_at(c, raw, address);
    if (!image)
        return 0;
    if (!image->file.build_id) // the symbolizer looks there for its debug link
        mapping_of(c, image, raw);
    const char *path = catalog_text(catalog, image->file.name).at;
    SCOPED(free_string)
    char *name = format_string("%s+0x%" PRIx64, basename(path), address_in_file(image, address));
    SCOPED(buffer_deinit) struct buffer site = {0};
    buffer_printf(&site, "%s@", path);
    buffer_add_hex(&site, catalog_text(catalog, image->file.build_id), 0);
    return catalog_class(catalog,
                         (struct event_class){catalog_name(catalog, text_of(name)),
                                              catalog_intern(catalog, text_of(FUNCTION_CATEGORY)),
                                              catalog_intern(catalog, buffer_text(&site))});
}

uint32_t loaded_code_class(struct loaded_code *c, const struct event *raw, uint64_t address,
                           bool is_call) {
    uint64_t owner = owner_of(c, raw);
    uint32_t class = map_get(&c->functions, address - is_call, owner);
    if (unlikely(!class))
        map_put(&c->functions, address - is_call, owner,
                class = make_class(c, raw, address - is_call));
    return class;
}

// While following, a class is used as soon as it is made.
uint32_t loaded_code_await(struct loaded_code *c, const struct event *raw, uint64_t address,
                           uint32_t fallback) {
    struct code_space *space = space_of(c, raw);
    if (c->catalog->live.is_bounded || is_shared(c, space))
        return fallback;
    uint32_t class = map_get(&space->awaited, address, 0)
                         ?: catalog_put(c->catalog, classes, c->catalog->classes.at[fallback]);
    map_put(&space->awaited, address, 0, class);
    map_put(&c->functions, address, owner_of(c, raw), class);
    c->awaits_any = true;
    return class;
}

static void name_awaited(struct loaded_code *c, const struct code_space *space,
                         const struct event *raw) {
    map_each (awaited, &space->awaited) {
        uint32_t class = make_class(c, raw, awaited->a);
        if (class)
            c->catalog->classes.at[awaited->value] = c->catalog->classes.at[class];
    }
}

void loaded_code_take(struct loaded_code *c, enum code_news news, const struct event *raw) {
    struct code_space *space = space_of(c, raw);
    take_news(c, space, news, raw);
    if (news == NEWS_LOAD || news == NEWS_BUILD_ID || news == NEWS_DEBUG_LINK)
        name_awaited(c, space, raw);
    map_deinit(&c->functions);
    map_deinit(&c->stacks);
}

void loaded_code_gap(struct loaded_code *c) {
    if (!c->awaits_any)
        return;
    vec_each (space, &c->spaces)
        map_deinit(&space->awaited);
    map_deinit(&c->functions);
    c->awaits_any = false;
}

static uint32_t make_stack(struct loaded_code *c, const struct event *raw, uint64_t address,
                           bool is_call) {
    struct image *image = image_at(c, raw, address - is_call);
    uint32_t mapping = image ? mapping_of(c, image, raw) : 0;
    if (!mapping)
        return 0;
    uint64_t rel_pc = address_in_file(image, address);
    return catalog_callsite(c->catalog, 0,
                            is_call ? catalog_return_frame(c->catalog, mapping, rel_pc)
                                    : catalog_frame(c->catalog, mapping, rel_pc, 0));
}

uint32_t loaded_code_stack(struct loaded_code *c, const struct event *raw, uint64_t address,
                           bool is_call) {
    uint64_t owner = owner_of(c, raw), key = address << 1 | is_call;
    uint32_t stack = map_get(&c->stacks, key, owner);
    if (unlikely(!stack))
        map_put(&c->stacks, key, owner, stack = make_stack(c, raw, address, is_call));
    return stack;
}

// Sweeps. A space is kept for no longer than its process is.

void loaded_code_mark(const struct loaded_code *c, struct marks *marks) {
    vec_each (space, &c->spaces)
        vec_each (image, &space->images) {
            marks->strings[image->file.name] = marks->strings[image->file.build_id] = true;
            marks->strings[image->file.debug_link] = true;
            mark_mapping(marks, image->mapping);
        }
}

static void forget_lookups(struct loaded_code *c) {
    map_deinit(&c->numbers);
    map_deinit(&c->functions);
    map_deinit(&c->stacks);
    map_deinit(&c->sees_unloads);
}

void loaded_code_forget(struct loaded_code *c, const struct marks *marks) {
    forget_lookups(c);
    size_t kept = 0;
    vec_each (space, &c->spaces) {
        if (space->process ? !marks->processes[space->process] : !marks->sources[space->source]) {
            vec_deinit(&space->images);
            continue;
        }
        c->spaces.at[kept++] = *space;
        map_put(&c->numbers, pack_pair(space->process, space->source), 0, kept);
    }
    c->spaces.count = kept;
}

void loaded_code_deinit(struct loaded_code *c) {
    forget_lookups(c);
    loaded_code_gap(c);
    vec_each (space, &c->spaces)
        vec_deinit(&space->images);
    vec_deinit(&c->spaces);
}
