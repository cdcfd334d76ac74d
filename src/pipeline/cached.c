#include "pipeline/cached.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "base/file.h"
#include "pipeline/pipeline.h"
#include "store/replay.h"

#define THIS_PROGRAM "/proc/self/exe"

// ---- The key ----

static void add_word(struct buffer *key, const char *word) {
    buffer_add(key, word ?: "", strlen(word ?: "") + 1);
}

static void add_patterns(struct buffer *key, const pattern_list *patterns) {
    buffer_add(key, &patterns->count, sizeof patterns->count);
    vec_each (pattern, patterns)
        add_word(key, *pattern);
}

// Messages and tables name an input as the user did, so its spelling counts.
static void add_inputs(struct cache_key *key, const input_list *inputs) {
    buffer_add(&key->text, &inputs->count, sizeof inputs->count);
    vec_each (input, inputs) {
        add_word(&key->text, input->path);
        add_word(&key->text, input->metadata);
        buffer_printf(&key->text, "%d %u;", input->was_in_folder, input->run);
        if (input->path)
            stamps_add_at_rest(&key->inputs, input->path);
        if (input->metadata)
            stamps_add_at_rest(&key->inputs, input->metadata);
    }
}

// The file at its path may be a newer build by now.
static void add_build(struct stamps *inputs) {
    SCOPED(close_descriptor) int running = open(THIS_PROGRAM, O_RDONLY | O_CLOEXEC);
    SCOPED(free_string) char *path = realpath(THIS_PROGRAM, NULL);
    struct stamp stamp = stamp_of(running, "");
    stamps_add_at_rest(inputs, path ?: "");
    if (!inputs->are_unsure)
        inputs->are_unsure = !stamp_equal(&stamp, &vec_last(&inputs->files)->stamp);
}

// False if nothing can be kept of these inputs.
static bool make_key(struct cache_key *key, struct pipeline *p, const struct consumer *wishes) {
    struct load_cache *cache = &p->cache;
    if (!cache->stores.folder)
        return false;
    key->lookups = p->modules.lookups = &cache->symbol_files;
    add_build(&key->inputs);
    stamps_add_all(&key->inputs, &cache->rule_files);
    add_inputs(key, &p->inputs.list);
    add_inputs(key, &p->inputs.streams);
    vec_each (file, &key->inputs.files)
        buffer_add(&key->text, &file->stamp, sizeof file->stamp);
    const struct selection *names = wishes->ignores_names ? &(struct selection){0} : &p->selection;
    add_patterns(&key->text, &names->names);
    add_patterns(&key->text, &names->categories);
    modules_describe_search(&key->text);
    buffer_add_text(&key->text, buffer_text(&cache->options));
    return !key->inputs.are_unsure;
}

static void key_deinit(struct cache_key *key) {
    buffer_deinit(&key->text);
    stamps_deinit(&key->inputs);
}

// ---- Variants ----

// A variant is a set of these. A store stands in for one with fewer, if they left no trace in the
// diagnostics: its qualities are the extras of which that is so.
enum extra { WITH_ARGS = 1 << 0, WITH_FRAME_SYMBOLS = 1 << 1, ALL_EXTRAS = (1 << 2) - 1 };

static unsigned variant_for(const struct consumer *wishes) {
    assert(wishes->symbols == SYMBOLS_BY_THE_END || wishes->symbols == SYMBOLS_OF_SPANS_ONLY);
    return (wishes->skip_args ? 0 : WITH_ARGS) |
           (wishes->symbols == SYMBOLS_BY_THE_END ? WITH_FRAME_SYMBOLS : 0);
}

// The extras with or without which a load would be the same, for one that has no use for them.
// Reading arguments can show losses and damage, and looking for symbols can add notes.
static unsigned indifferent_extras(const struct catalog *catalog, unsigned variant) {
    const struct diagnostics *d = &catalog->diagnostics;
    bool is_whole = !diagnostics_has(d, SEVERITY_DATA_LOSS) && !diagnostics_has(d, SEVERITY_ERROR);
    bool has_frames = catalog->frames.count > 1;
    return (variant & WITH_ARGS && is_whole ? WITH_ARGS : 0) |
           (!has_frames || (variant & WITH_FRAME_SYMBOLS && !d->messages.count) ? WITH_FRAME_SYMBOLS
                                                                                : 0);
}

// A store with arguments is tried first, so that one without is no longer used, and is evicted.
static bool take_kept(struct pipeline *p, const struct cache_key *key, unsigned wanted,
                      struct store *store) {
    for (unsigned variant = ALL_EXTRAS + 1; variant-- > 0;)
        if (store_cache_get(&p->cache.stores, key, variant, variant ^ wanted, store, &p->catalog))
            return true;
    return false;
}

// ---- Loading ----

// Readers report what the system refused as damage, but another try may go better.
static bool met_passing_failure(const struct diagnostics *diagnostics) {
    static const int PASSING[] = {EIO,    EMFILE, ENFILE, ENOMEM,   ENOSPC,
                                  EDQUOT, EFBIG,  ESTALE, ENOTCONN, ETIMEDOUT};
    vec_each (message, &diagnostics->messages)
        for (size_t i = 0; i < COUNT_OF(PASSING); i++)
            if (strstr(message->text, strerror(PASSING[i])))
                return true;
    return false;
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static bool load(struct pipeline *p, const struct consumer *wishes, struct store *store,
                 struct error *err) {
    SCOPED(reader_close) struct reader *events = pipeline_open(p, wishes);
    return (wishes->skip_args ? store_load_without_args : store_load)(store, events, &p->catalog,
                                                                      err);
}

static bool load_and_keep(struct pipeline *p, const struct consumer *wishes, struct cache_key *key,
                          struct store *store, struct error *err) {
    stamps_settle(&key->inputs);
    int64_t start = now();
    if (!load(p, wishes, store, err))
        return false;
    unsigned variant = variant_for(wishes);
    if (now() - start >= p->cache.min_time && !met_passing_failure(&p->catalog.diagnostics))
        store_cache_put(&p->cache.stores, key, variant, indifferent_extras(&p->catalog, variant),
                        store);
    return true;
}

void cached_depend_on(struct load_cache *cache, const char *rule_file) {
    if (!cache->stores.folder)
        return;
    stamps_add_at_rest(&cache->rule_files, rule_file);
    stamps_settle(&cache->rule_files);
}

bool cached_load(struct pipeline *p, const struct consumer *wishes, struct store *store,
                 struct error *err) {
    SCOPED(key_deinit) struct cache_key key = {0};
    bool ok = make_key(&key, p, wishes) ? take_kept(p, &key, variant_for(wishes), store) ||
                                              load_and_keep(p, wishes, &key, store, err)
                                        : load(p, wishes, store, err);
    store_cache_sweep(&p->cache.stores);
    return ok;
}

// The consumer could do with no store. So none is made that is unlikely to be kept, and it is no
// failure if there is no room for one.
static bool find_store(struct pipeline *p, const struct consumer *consumer, struct store *store) {
    SCOPED(key_deinit) struct cache_key key = {0};
    return make_key(&key, p, consumer) &&
           (take_kept(p, &key, variant_for(consumer), store) ||
            (store_cache_could_hold(&p->cache.stores, p->inputs.total_size) &&
             load_and_keep(p, consumer, &key, store, &(struct error){0})));
}

bool cached_run(struct pipeline *p, const struct consumer *consumer, struct error *err) {
    SCOPED(store_deinit) struct store store = {0};
    bool has_store = find_store(p, consumer, &store);
    store_cache_sweep(&p->cache.stores);
    if (!has_store) {
        store_deinit(&store);
        return pipeline_run(p, consumer, err);
    }
    SCOPED(reader_close) struct reader *events = replay_open(&store);
    return consumer->run(events, &p->catalog, consumer->context, err);
}

void load_cache_deinit(struct load_cache *cache) {
    store_cache_deinit(&cache->stores);
    buffer_deinit(&cache->options);
    stamps_deinit(&cache->rule_files);
    stamps_deinit(&cache->symbol_files);
}
