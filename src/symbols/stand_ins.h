// stand_ins.h: open files that stand in for paths at which weft would not find them, as those of a
// container. Each has a path under /proc for as long as the list lasts. A zeroed list is empty.
#pragma once

#include "base/buffer.h"

typedef VEC(struct stand_in {
    char *recorded_path, *path;
    struct buffer build_id;
    int fd;
}) stand_in_list;

// Takes over the descriptor. `build_id` is the file's own, and may be empty.
void stand_ins_add(stand_in_list *list, const char *recorded_path, struct text build_id, int fd);
// The path of the file that a trace means, or NULL. The list may be NULL.
const char *stand_ins_find(const stand_in_list *list, const char *recorded_path,
                           struct text build_id);
void stand_ins_deinit(stand_in_list *list);
