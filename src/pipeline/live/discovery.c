#include "pipeline/live/discovery.h"

#include "base/clock.h"
#include "pipeline/live/follower.h"

enum { REST_FOR_EACH_NS = 300 }; // of CPU time that a look has taken
#define LONGEST_REST (2 * NS_PER_SECOND)

struct look {
    const struct discovery *discovery;
    struct map present;
    found_list *found;
};

static uint64_t known_run(const struct discovery *d, struct file_key key) {
    return map_get(&d->known, key.inode, key.origin)
               ?: map_get(&d->known_before, key.inode, key.origin);
}

// What `weft record` joins comes into the same folder, so its parts would show each event twice.
static bool skips_part(struct look *look, const char *path) {
    const struct discovery *d = look->discovery;
    const char *mark = strstr(path + MIN(strlen(d->path), strlen(path)), PARTS_MARK);
    const char *end = mark ? strchr(mark, '/') : NULL;
    if (!end || (size_t)(end - mark) != strlen(PARTS_MARK "XXXXXX"))
        return false;
    SCOPED(free_string) char *folder = format_string("%.*s", (int)(end - path), path);
    struct file_key key;
    if (!file_key_of(folder, &key) || map_get(&look->present, key.inode, key.origin))
        return true;
    map_put(&look->present, key.inode, key.origin, ONLY_RUN);
    if (!known_run(d, key))
        following_say(d->following,
                      "%.*s is shown once it has been recorded; to watch it, follow %s",
                      (int)(mark - path), path, folder);
    return true;
}

static void consider(struct look *look, const char *path, const char *metadata) {
    struct file_key key;
    if (!file_key_of(path, &key) || map_get(&look->present, key.inode, key.origin))
        return;
    uint64_t known = known_run(look->discovery, key);
    uint64_t run = metadata || known == ONLY_RUN ? ONLY_RUN : run_at(path) ?: known;
    map_put(&look->present, key.inode, key.origin, run);
    if (run != known)
        *vec_add(look->found) = (struct found_trace){
            format_string("%s", path), metadata ? format_string("%s", metadata) : NULL, key,
            metadata ? 0 : run};
}

// The streams of one folder are one trace.
static void consider_stream(struct look *look, const struct listed_input *stream) {
    const char *path = stream->path;
    if (!path)
        return;
    if (look->discovery->metadata && strcmp(path, look->discovery->path) == 0)
        return consider(look, path, stream->metadata);
    size_t size = basename(path) - path;
    SCOPED(free_string)
    char *folder = size ? format_string("%.*s", (int)MAX(size - 1, 1), path) : format_string(".");
    consider(look, folder, stream->metadata);
}

bool discover(struct discovery *d, found_list *found) {
    if (steady_time() < d->next_look)
        return false;
    int64_t start = time_on(CLOCK_THREAD_CPUTIME_ID);
    SCOPED(inputs_deinit) struct inputs listed = {.lists_whole_files = true};
    inputs_add(&listed, d->path, d->metadata, &(struct error){0}); // there may be none yet
    struct look look = {d, .found = found};
    d->is_one_run = listed.runs == 1 && listed.list.count && listed.list.at->run;
    vec_each (file, &listed.list)
        if (!skips_part(&look, file->path))
            consider(&look, file->path, NULL);
    vec_each (stream, &listed.streams)
        consider_stream(&look, stream);
    map_deinit(&d->known_before);
    d->known_before = d->known;
    d->known = look.present;
    int64_t cost = time_on(CLOCK_THREAD_CPUTIME_ID) - start;
    d->next_look = steady_time() + MIN(cost * REST_FOR_EACH_NS, LONGEST_REST);
    return true;
}

void discovery_forget(struct discovery *d, struct file_key key, uint64_t run) {
    if (map_get(&d->known, key.inode, key.origin) == run)
        map_put(&d->known, key.inode, key.origin, 0);
    map_put(&d->known_before, key.inode, key.origin, 0);
}

void found_list_deinit(found_list *found) {
    vec_each (trace, found) {
        free(trace->path);
        free(trace->metadata);
    }
    vec_deinit(found);
}

void discovery_deinit(struct discovery *d) {
    map_deinit(&d->known);
    map_deinit(&d->known_before);
}
