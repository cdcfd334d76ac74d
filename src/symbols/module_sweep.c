// What the modules keep through a sweep of the catalog (model/sweep.h). A module that is mapped
// stays open, since its file may have been replaced by now. All else can be found again.
#include "model/sweep.h"
#include "symbols/module.h"

enum { KEPT_UNMAPPED = 256, MOST_LOOKUPS = 1 << 18 };

struct mapped {
    struct map modules; // by the cache's strings for the path and the build id
    struct map files;   // by the path, and hash_of_file
};

static struct mapped list_mapped(const struct module_cache *cache, const struct marks *marks) {
    const struct catalog *catalog = marks->catalog;
    struct mapped mapped = {0};
    vec_each (mapping, &catalog->mappings) {
        if (!marks->mappings[mapping - catalog->mappings.at])
            continue;
        uint32_t path = string_pool_find(&cache->strings, catalog_text(catalog, mapping->name));
        uint32_t id = string_pool_find(&cache->strings, catalog_text(catalog, mapping->build_id));
        map_put(&mapped.modules, pack_pair(path, id), 0, true);
        map_put(&mapped.files, path, hash_of_file(mapping), true);
    }
    return mapped;
}

static bool close_unmapped(struct module_cache *cache, const struct map *mapped) {
    use_list uses = {0};
    map_each (entry, &cache->by_identity)
        if (!map_get(mapped, entry->a, 0))
            *vec_add(&uses) = module_at(entry->value)->last_use;
    int64_t oldest = oldest_kept_use(&uses, KEPT_UNMAPPED);
    struct map kept = {0};
    cache->modules.count = 0;
    map_each (entry, &cache->by_identity) {
        struct module *module = module_at(entry->value);
        if (module->last_use < oldest && !map_get(mapped, entry->a, 0)) {
            module_free(module);
            continue;
        }
        map_put(&kept, entry->a, entry->b, entry->value);
        *vec_add(&cache->modules) = module;
    }
    bool has_closed_any = kept.count < cache->by_identity.count;
    map_deinit(&cache->by_identity);
    cache->by_identity = kept;
    return has_closed_any;
}

static void forget_lookups(struct module_cache *cache) {
    map_deinit(&cache->runs);
    map_deinit(&cache->names);
    cache->symbols.count = 1;
    bool *is_kept = allocate_zeroed(cache->strings.texts.count + 1);
    map_each (entry, &cache->by_identity)
        is_kept[entry->a >> 32] = is_kept[(uint32_t)entry->a] = true;
    map_each (entry, &cache->doubts)
        is_kept[entry->a >> 32] = is_kept[(uint32_t)entry->a] = true;
    string_pool_keep(&cache->strings, is_kept);
    free(is_kept);
    map_each (entry, &cache->by_identity) {
        module_at(entry->value)->path = string_pool_get(&cache->strings, entry->a >> 32);
        module_at(entry->value)->build_id = string_pool_get(&cache->strings, (uint32_t)entry->a);
    }
}

void modules_forget(struct modules *modules, const struct marks *marks) {
    struct module_cache *cache = modules->cache;
    if (!cache)
        return;
    struct mapped mapped = list_mapped(cache, marks);
    map_keep_if(doubt, &cache->doubts, map_get(&mapped.files, doubt->a >> 32, doubt->b));
    // Lookups are found by the addresses of modules, and of what their files hold.
    if (close_unmapped(cache, &mapped.modules) ||
        cache->runs.count + cache->strings.ids.count > MOST_LOOKUPS)
        forget_lookups(cache);
    map_deinit(&mapped.modules);
    map_deinit(&mapped.files);
}
