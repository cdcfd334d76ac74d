#include "symbols/same_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/clock.h"
#include "base/stamps.h"
#include "symbols/elf_file.h"
#include "symbols/kernel.h"

// An inode's number is used again, but with another generation if its file system keeps any.
static bool is_other_generation(const char *path, uint32_t recorded) {
    SCOPED(close_stream) FILE *file = recorded ? open_regular_file(path) : NULL;
    union {
        uint32_t value; // what the kernel writes
        long room;      // what the request's number says
    } generation = {.room = 0};
    return file && ioctl(fileno(file), FS_IOC_GETVERSION, &generation) == 0 &&
           generation.value != recorded;
}

// A trace in a pipe has no such time.
static int64_t last_written(const struct catalog *catalog, const struct source *source) {
    struct stamp trace = stamp_of(AT_FDCWD, catalog_text(catalog, source->name).at);
    return trace.failure ? INT64_MAX : trace.modified;
}

// A trace's own file says nothing once it is copied or piped, but perf's clocks count from the
// boot. Taking an earlier boot for this one only makes the bound later. The slack is for their
// drift.
static int64_t latest_time_of_day(int64_t since_boot) {
    enum { SLACK_SECONDS = 2, SLACK_SHARE = 1000 };
    int64_t boot = time_on(CLOCK_REALTIME) - time_on(CLOCK_MONOTONIC);
    return add_clamped(since_boot, boot + SLACK_SECONDS * NS_PER_SECOND + since_boot / SLACK_SHARE);
}

static bool is_same_for(const struct catalog *catalog, const struct mapping *mapping,
                        const struct source *source) {
    const char *path = catalog_text(catalog, mapping->name).at;
    const struct file_identity *recorded = &mapping->file;
    struct stamp file = stamp_of(AT_FDCWD, path);
    if (file.failure)
        return false;
    if (recorded->mapped_at > 0 && is_of_this_machine(catalog, source) &&
        file.modified > latest_time_of_day(recorded->mapped_at))
        return false;
    if (!recorded->inode)
        return is_of_this_machine(catalog, source) &&
               file.changed <= (source->wall_time ?: last_written(catalog, source));
    // Btrfs and overlayfs tell stat of another device than they tell perf. The time of change is of
    // no use here, since perf itself adds a link to the file.
    return file.inode == recorded->inode &&
           (file.device == makedev(recorded->major, recorded->minor) ||
            is_of_this_machine(catalog, source)) &&
           !is_other_generation(path, recorded->generation) &&
           file.modified <= last_written(catalog, source);
}

bool is_the_mapped_file(const struct catalog *catalog, const struct mapping *mapping,
                        uint32_t source) {
    if (source)
        return is_same_for(catalog, mapping, &catalog->sources.at[source]);
    for (uint32_t id = 1; id < catalog->sources.count; id++)
        if (catalog_has_source(catalog, id) &&
            !is_same_for(catalog, mapping, &catalog->sources.at[id]))
            return false;
    return true;
}
