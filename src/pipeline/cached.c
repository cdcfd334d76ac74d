#include "pipeline/cached.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "pipeline/lookahead.h"
#include "pipeline/pipeline.h"
#include "store/replay.h"

#define THIS_PROGRAM "/proc/self/exe"
#define LEAST_TO_SPOOL (4 * MIB) // a smaller input has a store that is cheap to copy

enum { SLOW_EVENT_NS = 40 }; // somewhat more than it takes to store and replay one

// ---- The key ----

static void add_word(struct buffer *key, const char *word) {
    buffer_add(key, word ?: "", strlen(word ?: "") + 1);
}

static void add_patterns(struct buffer *key, const pattern_list *patterns) {
    buffer_add(key, &patterns->count, sizeof patterns->count);
    vec_each (pattern, patterns)
        add_word(key, *pattern);
}

static void add_numbers(struct buffer *key, const number_list *numbers) {
    vec_each (number, numbers)
        buffer_printf(key, "%" PRId64 ",", *number);
    buffer_add_char(key, ';');
}

static void add_bound(struct buffer *key, struct time_bound bound) {
    buffer_printf(key, "%d %" PRId64 ";", bound.kind, bound.ns);
    if (!bound_is_by_wall_clock(bound) || bound.is_utc)
        return;
    tzset();
    buffer_printf(key, "%s %s %s %ld;", getenv("TZ") ?: "", tzname[0], tzname[1], timezone);
}

static void add_selection(struct buffer *key, const struct selection *s, bool ignores_names) {
    add_patterns(key, ignores_names ? &(pattern_list){0} : &s->names);
    add_patterns(key, ignores_names ? &(pattern_list){0} : &s->categories);
    add_numbers(key, &s->pids);
    add_numbers(key, &s->tids);
    add_bound(key, s->from);
    add_bound(key, s->until);
}

static void add_file(struct stamps *stamps, const struct listed_input *input, const char *path) {
    if (path && !archive_holds(input->input.archive, path))
        stamps_add_at_rest(stamps, path);
}

// Messages and tables name an input as the user did, so its spelling counts.
static void add_inputs(struct cache_key *key, const input_list *inputs) {
    buffer_add(&key->text, &inputs->count, sizeof inputs->count);
    vec_each (input, inputs) {
        add_word(&key->text, input->path);
        add_word(&key->text, input->metadata);
        buffer_printf(&key->text, "%d %u;", input->was_in_folder, input->run);
        add_file(&key->inputs, input, input->path);
        vec_each (further, &input->further)
            add_file(&key->inputs, input, *further);
        add_file(&key->inputs, input, input->metadata);
    }
}

// For a file that has been read already, when it had that stamp.
static void add_as_read(struct stamps *inputs, const char *path, const struct stamp *stamp) {
    stamps_add_at_rest(inputs, path);
    if (!inputs->are_unsure)
        inputs->are_unsure = !stamp_equal(stamp, &vec_last(&inputs->files)->stamp);
}

// The file at its path may be a newer build by now.
static void add_build(struct stamps *inputs, const struct load_cache *cache) {
    if (cache->library)
        return add_as_read(inputs, cache->library, &cache->library_stamp);
    SCOPED(close_descriptor) int running = open(THIS_PROGRAM, O_RDONLY | O_CLOEXEC);
    SCOPED(free_string) char *path = realpath(THIS_PROGRAM, NULL);
    struct stamp stamp = stamp_of(running, "");
    add_as_read(inputs, path ?: "", &stamp);
}

// False if nothing can be kept of these inputs.
static bool make_key(struct cache_key *key, struct pipeline *p, const struct consumer *wishes) {
    struct load_cache *cache = &p->cache;
    if (!cache->stores.folder || p->follow.following)
        return false;
    key->lookups = p->modules.lookups = &cache->symbol_files;
    add_build(&key->inputs, cache);
    stamps_add_all(&key->inputs, &cache->rule_files);
    vec_each (archive, &p->inputs.archives)
        add_as_read(&key->inputs, (*archive)->path, &(*archive)->stamp);
    add_inputs(key, &p->inputs.list);
    add_inputs(key, &p->inputs.streams);
    vec_each (file, &key->inputs.files)
        buffer_add(&key->text, &file->stamp, sizeof file->stamp);
    add_selection(&key->text, &p->selection, wishes->ignores_names);
    if (wishes->keeps_open_states && p->selection.from.kind != BOUND_NONE)
        buffer_add_string(&key->text, "with open states\n");
    modules_describe_search(&key->text);
    buffer_add_text(&key->text, buffer_text(&cache->options));
    return !key->inputs.are_unsure;
}

// ---- Variants ----

// A variant is a set of these. A store stands in for one with fewer, if they left no trace in the
// diagnostics: its qualities are the extras of which that is so.
enum extra { WITH_ARGS = 1 << 0, WITH_FRAME_SYMBOLS = 1 << 1, ALL_EXTRAS = (1 << 2) - 1 };
enum { LACKS_INSTANTS = ALL_EXTRAS + 1 }; // a variant's flag, which only skip_instants accepts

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
static bool take_kept(struct pipeline *p, const struct cache_key *key,
                      const struct consumer *wishes, struct store *store) {
    unsigned wanted = variant_for(wishes);
    for (unsigned variant = ALL_EXTRAS + 1; variant-- > 0;)
        if (store_cache_get(&p->cache.stores, key, variant, variant ^ wanted, store, &p->catalog))
            return true;
    return wishes->skip_instants &&
           store_cache_get(&p->cache.stores, key, wanted | LACKS_INSTANTS, 0, store, &p->catalog);
}

static unsigned variant_loaded(const struct consumer *wishes, const struct catalog *catalog) {
    vec_each (source, &catalog->sources)
        if (source->lacks_instants)
            return variant_for(wishes) | LACKS_INSTANTS;
    return variant_for(wishes);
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

// A load on its way. One with no key is not kept.
struct load {
    struct pipeline *pipeline;
    const struct consumer *wishes;
    struct cache_key key;
    bool has_key;
    int64_t start;
    struct reader *events;
};

static struct reader *open_for_store(struct pipeline *p, struct consumer wishes) {
    wishes.wants_placeholders = true;
    return pipeline_open(p, &wishes);
}

// Takes the store from the cache, or else starts to read the events.
static void load_start(struct load *l, struct store *store) {
    struct pipeline *p = l->pipeline;
    l->has_key = make_key(&l->key, p, l->wishes);
    if (l->has_key && take_kept(p, &l->key, l->wishes, store))
        return;
    if (l->has_key)
        stamps_settle(&l->key.inputs);
    l->start = steady_time();
    l->events = open_for_store(p, *l->wishes);
}

static bool has_taken_long(const struct load *l) {
    return steady_time() - l->start >= l->pipeline->cache.min_time;
}

// A store that is made on the cache's file system need not be copied there.
static const char *folder_for_store(const struct load *l) {
    const struct store_cache *cache = &l->pipeline->cache.stores;
    uint64_t size = l->pipeline->inputs.total_size;
    if (!l->has_key || size < LEAST_TO_SPOOL || !store_cache_could_hold(cache, size))
        return NULL;
    struct stamp usual = stamp_of(AT_FDCWD, temporary_folder());
    bool is_apart = !usual.failure && usual.device != stamp_of(AT_FDCWD, cache->folder).device;
    return is_apart ? cache->folder : NULL;
}

static bool load_finish(struct load *l, struct store *store, struct error *err) {
    struct catalog *catalog = &l->pipeline->catalog;
    store->folder = folder_for_store(l);
    bool ok = l->wishes->skip_args ? store_load_without_args(store, l->events, catalog, err)
                                   : store_load(store, l->events, catalog, err);
    reader_close(&l->events);
    unsigned variant = variant_loaded(l->wishes, catalog);
    if (ok && l->has_key && has_taken_long(l) && !met_passing_failure(&catalog->diagnostics))
        store_cache_put(&l->pipeline->cache.stores, &l->key, variant,
                        indifferent_extras(catalog, variant), store);
    return ok;
}

static void load_deinit(struct load *l) {
    reader_close(&l->events);
    buffer_deinit(&l->key.text);
    stamps_deinit(&l->key.inputs);
    store_cache_sweep(&l->pipeline->cache.stores);
}

void cached_depend_on(struct load_cache *cache, const char *rule_file) {
    if (!cache->stores.folder)
        return;
    stamps_add_at_rest(&cache->rule_files, rule_file);
    stamps_settle(&cache->rule_files);
}

bool cached_load(struct pipeline *p, const struct consumer *wishes, struct store *store,
                 struct error *err) {
    SCOPED(load_deinit) struct load l = {p, wishes};
    load_start(&l, store);
    struct error failure = {0};
    if (!l.events || load_finish(&l, store, &failure))
        return true;
    if (!store->cells.folder)
        return fail_as(err, &failure);
    // It may be the cache's disk that is full.
    l.has_key = false;
    l.events = open_for_store(p, *wishes);
    return load_finish(&l, store, err);
}

bool cached_load_whole(struct pipeline *p, const struct consumer *wishes, struct store *store,
                       struct error *err) {
    struct selection selection = p->selection;
    p->selection = (struct selection){0};
    bool ok = cached_load(p, wishes, store, err);
    p->selection = selection;
    struct time_window window = ok ? store_window(store, &selection) : (struct time_window){0};
    return ok && time_window_ok(&window, err);
}

// For a consumer that could do without. Where events are quick to decode, as in a recording,
// storing them would slow the first run by more than it speeds up the second.
static bool is_store_worthwhile(const struct load *l, bool has_ended) {
    const struct inputs *inputs = &l->pipeline->inputs;
    bool is_slow = (uint64_t)(steady_time() - l->start) >= inputs->events_read * SLOW_EVENT_NS;
    return has_taken_long(l) &&
           (has_ended ||
            (is_slow && store_cache_could_hold(&l->pipeline->cache.stores, inputs->total_size)));
}

static bool is_filtered(const struct pipeline *p, const struct consumer *consumer) {
    return selection_has_times(&p->selection) || selection_has_threads(&p->selection) ||
           (selection_has_names(&p->selection) && !consumer->ignores_names);
}

static bool has_cpus(const struct catalog *catalog) {
    vec_each (track, &catalog->tracks)
        if (track->kind == TRACK_CPU)
            return true;
    return false;
}

// With `wants_states`, it may stop short of running the consumer if the trace has CPUs.
static bool run(struct pipeline *p, const struct consumer *consumer, bool wants_states,
                struct store *store, struct error *err) {
    SCOPED(load_deinit) struct load l = {p, consumer};
    load_start(&l, store);
    bool has_ended = false;
    if (l.events && (l.has_key || wants_states) &&
        !(l.events = lookahead_open(l.events, l.has_key ? LONG_LOOKAHEAD : 1, &has_ended, err)))
        return false;
    bool needs_store = wants_states && has_cpus(&p->catalog);
    if (needs_store && is_filtered(p, consumer))
        return true;
    // That there is no room for a store is no reason to fail.
    if (l.events && (needs_store || (l.has_key && is_store_worthwhile(&l, has_ended))) &&
        !load_finish(&l, store, &(struct error){0})) {
        store_deinit(store);
        l.events = pipeline_open(p, consumer);
    }
    if (wants_states && has_cpus(&p->catalog))
        return true;
    l.events = l.events ?: replay_open(store);
    return consumer->run(l.events, &p->catalog, consumer->context, err);
}

bool cached_run(struct pipeline *p, const struct consumer *consumer, struct error *err) {
    SCOPED(store_deinit) struct store store = {0};
    return run(p, consumer, false, &store, err);
}

// The first events nearly always tell, so the trace is read again only if it was filtered.
bool cached_run_or_load_states(struct pipeline *p, const struct consumer *consumer,
                               struct store *store, struct error *err) {
    if (!run(p, consumer, true, store, err))
        return false;
    bool needs_store = has_cpus(&p->catalog);
    if (needs_store && store->catalog && !is_filtered(p, consumer))
        return true;
    store_deinit(store);
    return !needs_store || cached_load_whole(p, consumer, store, err);
}

void load_cache_deinit(struct load_cache *cache) {
    store_cache_deinit(&cache->stores);
    buffer_deinit(&cache->options);
    stamps_deinit(&cache->rule_files);
    stamps_deinit(&cache->symbol_files);
}
