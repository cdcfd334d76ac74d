// container_files.h: takes hold of the programs, libraries and JIT maps that the sampled processes
// see and weft does not, as in another mount namespace or after chroot, while /proc leads to them.
#pragma once

#include "base/map.h"
#include "capture/ring_record.h"
#include "symbols/stand_ins.h"

// Zeroed but for `held`, it is ready.
struct container_files {
    stand_in_list *held;
    struct map parents;    // pids, by pid
    struct map found;      // files that need no more looking for, by hashes of path and identity
    struct buffer waiting; // this round's records of mappings
};

void container_files_take(struct container_files *files, const struct ring_record *record);
// Looks for the round's files. By then, their processes' parents are known.
void container_files_end_round(struct container_files *files);
void container_files_deinit(struct container_files *files);
