#include "base/file_key.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/map.h"

bool file_key_of(const char *path, struct file_key *key) {
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status) != 0)
        return false;
    uint64_t birth = status.stx_mask & STATX_BTIME
                         ? pack_pair(status.stx_btime.tv_sec, status.stx_btime.tv_nsec)
                         : 0;
    *key = (struct file_key){
        status.stx_ino, hash_word(pack_pair(status.stx_dev_major, status.stx_dev_minor)) ^ birth};
    return true;
}
