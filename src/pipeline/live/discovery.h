// discovery.h: finds the traces that appear at a path, or in and under a folder.
//
// A trace is known by its file, and not by its name. So a restart that replaces it gives a new one,
// and a rename does not. So does a run that starts anew in the same file.
#pragma once

#include "base/file_key.h"
#include "pipeline/inputs.h"

typedef VEC(struct found_trace {
    char *path, *metadata; // as follower_open takes them
    struct file_key key;
    uint64_t run;
}) found_list;

// Zeroed but for its first three members, it has found nothing.
struct discovery {
    const char *path, *metadata;
    struct following *following;
    struct map known;        // the runs of those that were there last time, by their keys
    struct map known_before; // the time before: a look can miss a file that is being renamed
    int64_t next_look;
    bool is_one_run; // it is a folder of `weft record`, with a profile of the other traces
};

// Lists those that are new. It looks only if it is time to, so that a large folder takes little of
// a CPU; and gives whether it has.
bool discover(struct discovery *discovery, found_list *found);
static inline bool is_still_there(const struct discovery *discovery, struct file_key key) {
    return map_get(&discovery->known, key.inode, key.origin);
}

// Has a trace be found again, which could not be read where it was found.
void discovery_forget(struct discovery *discovery, struct file_key key, uint64_t run);

void found_list_deinit(found_list *found);
void discovery_deinit(struct discovery *discovery);
