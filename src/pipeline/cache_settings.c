#include "pipeline/cache_settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "model/selection.h"
#include "wire/sizes.h"

#define DEFAULT_SIZE (UINT64_C(10) << 30)
#define DEFAULT_MIN_TIME (NS_PER_SECOND / 20)

// NULL if it is empty.
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// Under sudo, it may be the caller's, and they could not remove what was put there.
static bool is_own_folder(const char *path) {
    struct stat status;
    return path[0] == '/' && (stat(path, &status) != 0 || status.st_uid == geteuid());
}

// As the XDG Base Directory Specification has it. NULL if the cache is off.
static char *choose_folder(void) {
    const char *chosen = variable("WEFT_CACHE"), *caches = variable("XDG_CACHE_HOME"),
               *home = variable("HOME");
    if (chosen)
        return strcmp(chosen, "off") == 0 ? NULL : format_string("%s", chosen);
    if (caches && caches[0] == '/')
        return is_own_folder(caches) ? join_path(caches, "weft") : NULL;
    return home && is_own_folder(home) ? join_path(home, ".cache/weft") : NULL;
}

static void take_bounds(struct load_cache *cache, word_list *notes) {
    const char *size = variable("WEFT_CACHE_SIZE"), *time = variable("WEFT_CACHE_AFTER");
    uint64_t bytes = 0;
    int64_t ns = 0;
    bool has_size = size && parse_size(size, &bytes), has_time = time && parse_duration(time, &ns);
    if (size && !has_size)
        *vec_add(notes) =
            format_string("note: WEFT_CACHE_SIZE=%s is ignored: it takes a size such as 2G", size);
    if (time && !has_time)
        *vec_add(notes) = format_string(
            "note: WEFT_CACHE_AFTER=%s is ignored: it takes a time such as 500ms", time);
    cache->stores.max_size = has_size ? bytes : DEFAULT_SIZE;
    cache->min_time = has_time ? ns : DEFAULT_MIN_TIME;
}

// So an option is in the key unless it is known not to belong there. The pipeline adds the
// filters where they shape the store.
static bool belongs_in_key(const struct cli_option *option) {
    static const char *const OTHERS[] = {"from", "until", "name", "category",
                                         "pid",  "tid",   "jobs", "strict"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (strcmp(option->name, OTHERS[i]) == 0)
            return false;
    return true;
}

static void add_value(struct buffer *key, const struct cli_option *option, const char *value) {
    buffer_printf(key, "%s=%s", option->name, value);
    buffer_add_char(key, '\0');
}

static void add_option(struct buffer *key, const struct cli_option *option) {
    if (option->flag && *option->flag)
        add_value(key, option, "");
    if (option->text && *option->text)
        add_value(key, option, *option->text);
    if (option->list)
        vec_each (value, option->list)
            add_value(key, option, *value);
}

void take_cache_settings(const struct cli_option *shared, struct load_cache *cache,
                         word_list *notes) {
    cache->stores.folder = choose_folder();
    if (!cache->stores.folder)
        return;
    take_bounds(cache, notes);
    for (const struct cli_option *option = shared; option->name; option++)
        if (belongs_in_key(option))
            add_option(&cache->options, option);
}
