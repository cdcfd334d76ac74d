#include "store/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "store/cache_entry.h"

#define ENTRY_ENDING ".weft-store" // nothing else in the folder is touched

enum {
    MOST_ENTRIES = 64,  // each sweep looks at all of them
    SHARE_OF_SPACE = 4, // the cache takes at most this part of what would be free without it
};

static int open_entry(const char *path) {
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// Where there are no locks, the worst that two writers can do is to spoil the entry.
static bool lock_entry(int entry) {
    return entry >= 0 && (flock(entry, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
}

static char *entry_path(const struct store_cache *cache, const struct cache_key *key,
                        unsigned variant) {
    return format_string("%s/%016" PRIx64 "-%u" ENTRY_ENDING, cache->folder,
                         hash_text(buffer_text(&key->text)), variant);
}

static uint64_t size_limit(const struct store_cache *cache, uint64_t used) {
    struct statvfs system;
    if (statvfs(cache->folder, &system) != 0)
        return 0;
    uint64_t share = ((uint64_t)system.f_bavail * system.f_frsize + used) / SHARE_OF_SPACE;
    return MIN(cache->max_size, share);
}

// ---- Getting ----

bool store_cache_get(struct store_cache *cache, const struct cache_key *key, unsigned variant,
                     unsigned qualities, struct store *store, struct catalog *catalog) {
    SCOPED(free_string) char *path = entry_path(cache, key, variant);
    SCOPED(close_descriptor) int entry = open_entry(path);
    SCOPED(manifest_deinit) struct manifest manifest = {0};
    if (entry < 0 || !entry_read_manifest(entry, &manifest) ||
        !text_equal(buffer_text(&manifest.key), buffer_text(&key->text)) ||
        qualities & ~manifest.qualities || !stamps_hold(&manifest.lookups, AT_FDCWD) ||
        !entry_restore(entry, &manifest, store, catalog, &cache->constants))
        return false;
    futimens(entry, NULL); // when it was last used
    return true;
}

// ---- Putting ----

static void make_private_folders(const char *path) {
    SCOPED(free_string) char *prefix = format_string("%s/", path);
    for (char *slash = prefix; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(prefix, S_IRWXU);
    }
}

bool store_cache_could_hold(const struct store_cache *cache, uint64_t size) {
    make_private_folders(cache->folder);
    return access(cache->folder, W_OK) == 0 && size <= size_limit(cache, 0);
}

static uint64_t image_size(const struct image *image) {
    uint64_t size = 0;
    for (size_t part = 0; part < IMAGE_PARTS; part++)
        size += image->files[part].bytes.size;
    return size;
}

void store_cache_put(struct store_cache *cache, const struct cache_key *key, unsigned variant,
                     unsigned qualities, struct store *store) {
    SCOPED(free_string) char *here = getcwd(NULL, 0);
    if (!here || !stamps_hold(&key->inputs, AT_FDCWD) || !stamps_hold(key->lookups, AT_FDCWD))
        return;
    SCOPED(image_deinit) struct image image = {0};
    image_init(&image, store);
    if (!store_cache_could_hold(cache, image_size(&image)))
        return;
    SCOPED(free_string) char *path = entry_path(cache, key, variant);
    mkdir(path, S_IRWXU);
    SCOPED(close_descriptor) int entry = open_entry(path);
    struct manifest borrowed = {here, key->text, qualities, key->inputs, *key->lookups};
    if (lock_entry(entry) && !entry_write(entry, &borrowed, &image))
        remove_flat_folder(path);
}

// ---- Sweeping ----

struct listed_entry {
    char *path;
    uint64_t size;
    int64_t last_use;
};

typedef VEC(struct listed_entry) entry_list;

static bool inputs_are_unchanged(const struct manifest *manifest) {
    SCOPED(close_descriptor)
    int start = open(manifest->working_folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return stamps_hold(&manifest->inputs, start);
}

static bool is_of_use(int entry, struct listed_entry *listed) {
    SCOPED(manifest_deinit) struct manifest manifest = {0};
    if (!entry_read_manifest(entry, &manifest) || !inputs_are_unchanged(&manifest))
        return false;
    listed->size = manifest_image_size(&manifest);
    listed->last_use = stamp_of(entry, "").modified;
    return true;
}

// An entry that is locked is being written. With no lock and no manifest, its writer was killed.
static void list_or_drop(entry_list *list, const char *path) {
    SCOPED(close_descriptor) int entry = open_entry(path);
    struct listed_entry listed = {0};
    bool is_kept = is_of_use(entry, &listed);
    if (!is_kept && lock_entry(entry) && !(is_kept = is_of_use(entry, &listed)))
        remove_flat_folder(path);
    if (is_kept)
        *vec_add(list) =
            (struct listed_entry){format_string("%s", path), listed.size, listed.last_use};
}

static void evict(const char *path) {
    SCOPED(close_descriptor) int entry = open_entry(path);
    if (lock_entry(entry))
        remove_flat_folder(path);
}

static int oldest_first(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(((const struct listed_entry *)a)->last_use,
                   ((const struct listed_entry *)b)->last_use);
}

// For a folder that was there before, and serves nothing else. A sticky one is everybody's.
static void make_private(int folder) {
    struct stat status;
    if (fstat(folder, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & S_ISVTX) &&
        status.st_mode & (S_IRWXG | S_IRWXO))
        fchmod(folder, S_IRWXU);
}

static void list_entries(const struct store_cache *cache, entry_list *list) {
    DIR *names = opendir(cache->folder);
    if (!names)
        return;
    bool has_other_files = false;
    for (const struct dirent *name; (name = readdir(names));) {
        SCOPED(free_string) char *path = join_path(cache->folder, name->d_name);
        if (text_ends_with(text_of(path), ENTRY_ENDING))
            list_or_drop(list, path);
        else
            has_other_files |= strcmp(name->d_name, ".") != 0 && strcmp(name->d_name, "..") != 0;
    }
    if (list->count && !has_other_files)
        make_private(dirfd(names));
    closedir(names);
}

void store_cache_sweep(const struct store_cache *cache) {
    if (!cache->folder)
        return;
    entry_list list = {0};
    list_entries(cache, &list);
    vec_sort(&list, oldest_first, NULL);
    uint64_t used = 0, count = list.count;
    vec_each (entry, &list)
        used += entry->size;
    uint64_t limit = size_limit(cache, used);
    vec_each (entry, &list) {
        if (used > limit || count > MOST_ENTRIES) {
            evict(entry->path);
            used -= entry->size;
            count--;
        }
        free(entry->path);
    }
    vec_deinit(&list);
}

void store_cache_deinit(struct store_cache *cache) {
    free(cache->folder);
    arena_deinit(&cache->constants);
    *cache = (struct store_cache){0};
}
