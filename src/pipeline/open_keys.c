#include "pipeline/open_keys.h"

enum { ANY_NAME = 0 };

// Never ANY_NAME, even if the name is empty.
static uint32_t name_of(const struct open_keys *keys, const struct event *event) {
    return keys->catalog->classes.at[event->class].name + 1;
}

static uint32_t innermost(const struct open_keys *keys, const struct event *event, uint32_t name) {
    return map_get(&keys->innermost, pack_pair(event->track, name), event->key);
}

static void set_innermost(struct open_keys *keys, const struct event *event, uint32_t name,
                          uint32_t id) {
    map_put(&keys->innermost, pack_pair(event->track, name), event->key, id);
}

struct open_begin *open_keys_innermost(const struct open_keys *keys, const struct event *event) {
    uint32_t id = innermost(keys, event, ANY_NAME);
    return id ? &keys->begins.at[id] : NULL;
}

struct open_begin *open_keys_push(struct open_keys *keys, const struct event *begin) {
    uint32_t id = keys->first_free ? keys->first_free : MAX(keys->begins.count, 1);
    struct open_begin *added = vec_slot(&keys->begins, id);
    keys->first_free = added->outer;
    added->outer = innermost(keys, begin, ANY_NAME);
    if (added->outer)
        keys->begins.at[added->outer].inner = id;
    set_innermost(keys, begin, ANY_NAME, id);
    if (begin->flags & EVENT_ENDS_BY_NAME) {
        added->name = name_of(keys, begin);
        added->outer_of_name = innermost(keys, begin, added->name);
        set_innermost(keys, begin, added->name, id);
    }
    return added;
}

static void make_orphan(struct open_begin *begin, uint32_t outer, int64_t now) {
    begin->outer = outer;
    begin->orphan_since = begin->is_orphan ? begin->orphan_since : now;
    begin->is_orphan = true;
}

bool open_keys_close(struct open_keys *keys, const struct event *end, struct open_begin *closed) {
    bool is_by_name = end->flags & EVENT_ENDS_BY_NAME;
    uint32_t id = innermost(keys, end, is_by_name ? name_of(keys, end) : ANY_NAME);
    if (!id)
        return false;
    *closed = keys->begins.at[id];
    if (closed->inner)
        make_orphan(&keys->begins.at[closed->inner], closed->outer, end->ts);
    else
        set_innermost(keys, end, ANY_NAME, closed->outer);
    if (closed->outer)
        keys->begins.at[closed->outer].inner = closed->inner;
    if (closed->name)
        set_innermost(keys, end, closed->name, closed->outer_of_name);
    keys->begins.at[id] = (struct open_begin){.outer = keys->first_free};
    keys->first_free = id;
    return true;
}

open_key_list open_keys_list(const struct open_keys *keys) {
    open_key_list list = {0};
    map_each (entry, &keys->innermost)
        if ((uint32_t)entry->a == ANY_NAME)
            *vec_add(&list) = (struct open_key){
                entry->a >> 32, keys->begins.at[entry->value].async_track, entry->b};
    return list;
}

void open_keys_deinit(struct open_keys *keys) {
    vec_deinit(&keys->begins);
    map_deinit(&keys->innermost);
}
