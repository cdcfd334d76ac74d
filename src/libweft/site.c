#include "libweft/site.h"

#include <stdalign.h>

#include "libweft/call_stack.h"
#include "libweft/categories.h"
#include "libweft/encode.h"
#include "libweft/text.h"
#include "libweft/tracepoints.h"
#include "wire/functions.h"

enum { BUCKETS = 4096, ARENA_SIZE = 256 * KIB };

// All under LOCK_SITES. The list ends in a dummy, so that a site's link shows it to be listed.
static struct weft_internal_site list_end, *listed = &list_end;
static struct selection selected;
static struct site *buckets[BUCKETS];
static uint32_t copy_count;
static char *arena;
static size_t arena_left;

void *weft_site_memory(size_t size) {
    size = (size + alignof(struct site) - 1) / alignof(struct site) * alignof(struct site);
    if (size > arena_left) {
        arena = weft_map(ARENA_SIZE);
        arena_left = arena ? ARENA_SIZE : 0;
        if (!arena)
            return NULL;
    }
    arena_left -= size;
    return arena + arena_left;
}

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_site(const struct site *a, const struct site *b) {
    return a->line == b->line && same_text(a->name, b->name) &&
           same_text(a->category, b->category) && same_text(a->file, b->file);
}

static const char *keep_text(char **room, const char *text) {
    if (!text)
        return NULL;
    char *kept = *room;
    *room = stpcpy(kept, text) + 1;
    return kept;
}

static const struct site *intern(const struct site *wanted) {
    uint64_t hash = text_hash(wanted->file) + text_hash(wanted->name ? wanted->name : "");
    struct site **bucket = &buckets[scatter(hash + wanted->line) % BUCKETS];
    for (const struct site *site = *bucket; site; site = site->next_in_bucket)
        if (same_site(site, wanted))
            return site;
    struct site *site = weft_site_memory(sizeof *site + wanted->text_size);
    if (!site)
        return NULL;
    char *room = (char *)(site + 1);
    *site = *wanted;
    site->slot = copy_count++ % SITE_SLOTS;
    site->plain_begin = plain_head(FXT_BEGIN, category_index(site), name_index(site));
    site->category = keep_text(&room, wanted->category);
    site->name = keep_text(&room, wanted->name);
    site->file = keep_text(&room, wanted->file);
    site->next_in_bucket = *bucket;
    atomic_signal_fence(memory_order_release); // another thread may fork at any moment
    return *bucket = site;
}

static const struct site *copy_site(const struct weft_internal_site *origin,
                                    struct weft_internal_text given_category) {
    char category[NAME_SIZE], name[NAME_SIZE];
    bool category_fits =
        text_copy_most(category, sizeof category, given_category.at, given_category.most);
    bool name_fits = text_copy(name, sizeof name, origin->name);
    size_t file_size = strlen(origin->file) + 1, file_kept = MIN(file_size, NAME_SIZE);
    return intern(&(struct site){
        .line = origin->line,
        .category = category,
        .name = origin->name ? name : NULL,
        .file = origin->file + file_size - file_kept, // the end of a path says the most
        .text_size = strlen(category) + 1 + strlen(name) + 1 + file_kept,
        .cut = !category_fits || !name_fits,
        .is_function = strcmp(category, FUNCTION_CATEGORY) == 0 && origin->line == 0,
    });
}

static bool is_selected(const char *category) {
    const struct weft_backend *backend = &selected.backend;
    return selected.tracing && weft_categories_select(selected.list, category) &&
           (!backend->category_enabled || backend->category_enabled(backend->context, category));
}

static bool is_log(const struct weft_internal_site *site) {
    return site->kind == WEFT_TRACE_LOG;
}

// The kernel may change its own bits of the word at any moment.
static uint32_t watch(struct weft_internal_site *site) {
    site->is_watched = true;
    weft_tracepoints_watch(&site->state, is_log(site));
    uint32_t kept = site->is_outermost_in_coroutine ? WEFT_INTERNAL_MUTED : 0;
    __atomic_or_fetch(&site->state, kept, __ATOMIC_RELAXED);
    return __atomic_and_fetch(&site->state, ~OWN_STATE_BITS | kept, __ATOMIC_ACQ_REL);
}

static uint32_t state_if_unselected(const struct weft_internal_site *site) {
    bool is_muted =
        site->is_outermost_in_coroutine || (selected.tracing && site->kind == WEFT_TRACE_BEGIN);
    return is_muted ? WEFT_INTERNAL_MUTED : WEFT_INTERNAL_OFF;
}

static uint32_t update(struct weft_internal_site *site) {
    bool on = is_selected(site->category);
    if (on && !site->copy)
        site->copy = copy_site(site, weft_internal_text_of(site->category));
    on = on && site->copy;
    if (on && selected.needs_listener && !*site->unloaded)
        return watch(site);
    if (site->is_watched)
        weft_tracepoints_forget(&site->state, is_log(site));
    site->is_watched = false;
    on = on && (!selected.needs_listener || weft_tracepoints_are_heard(is_log(site)));
    uint32_t state = on ? WEFT_INTERNAL_ON : state_if_unselected(site);
    __atomic_store_n(&site->state, state, __ATOMIC_RELEASE);
    return state;
}

uint32_t weft_internal_register(struct weft_internal_site *site, struct weft_internal_text category,
                                const struct weft_internal_place *place) {
    if (weft_holds_lock(LOCK_SITES))
        return WEFT_INTERNAL_OFF;
    GUARD(LOCK_SITES);
    if (!site->category) { // the text may be a temporary
        if (!(site->copy = copy_site(site, category)))
            return WEFT_INTERNAL_OFF;
        site->category = site_of(site)->category;
    }
    site->is_outermost_in_coroutine =
        site->kind == WEFT_TRACE_BEGIN &&
        weft_is_coroutine((struct caller){CALL_DEPTH, place}, (uintptr_t)place) &&
        !place->is_in_scope;
    if (!site->next && !*site->unloaded) {
        site->next = listed;
        atomic_signal_fence(memory_order_release); // another thread may fork at any moment
        listed = site;
    }
    return update(site);
}

// Each source file of a module calls this. Its sites stay as they are, for the destructors and
// threads that are still running when the module is the program itself. But the kernel must let go
// of them, or it would later write to whatever has taken their place.
void weft_internal_unload(bool *unloaded) {
    GUARD(LOCK_SITES);
    if (*unloaded)
        return;
    *unloaded = true;
    for (struct weft_internal_site **link = &listed; *link != &list_end;) {
        struct weft_internal_site *site = *link;
        if (site->unloaded != unloaded) {
            link = &site->next;
            continue;
        }
        if (site->is_watched)
            update(site);
        *link = site->next;
    }
}

struct selection weft_sites_select(struct selection selection) {
    GUARD(LOCK_SITES);
    struct selection previous = selected;
    selected = selection;
    for (struct weft_internal_site *site = listed; site != &list_end; site = site->next)
        update(site);
    return previous;
}
