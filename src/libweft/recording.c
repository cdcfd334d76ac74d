#include "libweft/recording.h"

#include <errno.h>
#include <unistd.h>

#include "libweft/faults.h"
#include "libweft/part_client.h"
#include "libweft/series.h"
#include "libweft/writer.h"
#include "wire/sizes.h"

static const uint64_t OPEN_DELAY = 1 * SECOND;

enum { CUT_ATTEMPTS = 8 }; // in a row, since the file may be truncated again at any moment

// Nobody reads it: a tally that has faulted has lost its time stamp.
static atomic_bool tally_is_lost;

int weft_recording_init(struct recording *recording, const char *pattern, uint64_t ring_size) {
    if (ring_size != 0 && (ring_size < SMALLEST_RING_SIZE || ring_size > PTRDIFF_MAX))
        return EINVAL;
    recording->plan.ring_size = ring_size;
    recording->plan.pid = (uint64_t)getpid();
    recording->plan.boottime = weft_kernel_time(CLOCK_BOOTTIME);
    recording->plan.realtime = weft_kernel_time(CLOCK_REALTIME);
    recording->async_salt = weft_random();
    recording->file.fd = -1;
    return weft_absolute_pattern(pattern, recording->pattern);
}

// ---- Losses ----

// A mapping keeps its open file alive, and with it the lock. So this one has an open file of its
// own, or the recording of a parent that has died would pass for live as long as any child does.
static void open_tally(struct recording *recording) {
    int fd = weft_file_open_again(&recording->file);
    struct mapping *mapping = weft_mapping_open(&tally_is_lost, fd >= 0 ? fd : recording->file.fd,
                                                0, RECORDING_START_SIZE);
    if (fd >= 0)
        close(fd);
    weft_mapping_close(recording->own.mapping, false);
    recording->own = (struct tally){mapping, recording->plan.boottime};
}

void weft_recording_inherit(struct recording *child, struct recording *parent) {
    struct tally *tally = parent->own.mapping ? &parent->own : &parent->inherited;
    child->inherited = *tally;
    tally->mapping = NULL;
}

// Null if a later run has replaced the file.
static struct meta_file *header_of_tally(struct tally tally) {
    struct meta_file *header =
        tally.mapping ? (struct meta_file *)(tally.mapping->start + 1) : NULL;
    return header && *shared_word(&header->boottime) == tally.boottime ? header : NULL;
}

bool weft_recording_count(struct recording *recording, struct volume *volume, uint64_t dropped,
                          uint64_t truncated) {
    struct meta_file *header = volume ? volume->header : header_of_tally(recording->inherited);
    if (!header)
        return false;
    *shared_word(&header->dropped) += dropped;
    *shared_word(&header->truncated) += truncated;
    *shared_word(&header->unplaced) += atomic_exchange(&weft_unplaced_events, 0);
    return true;
}

static const char *describe_error(int error) {
    return error == ENODEV         ? "Not a regular file"
           : error == FILE_WAS_CUT ? "The file is truncated or full"
           : error == RING_IS_HELD ? "The ring is too small for so many threads"
                                   : weft_error_text(error);
}

void weft_warn_unwritable(const char *path, int error) {
    WARN("cannot record to ", path, ": ", describe_error(error));
}

static bool is_first_warning(struct recording *recording) {
    return !atomic_exchange(&recording->has_warned, true);
}

bool weft_recording_do_without_file(struct recording *recording, int error) {
    int fd = weft_open_part_tally(recording->file.path);
    if (fd < 0)
        return false;
    recording->inherited.mapping = weft_mapping_open(&tally_is_lost, fd, 0, RECORDING_START_SIZE);
    close(fd);
    if (!recording->inherited.mapping)
        return false;
    recording->open_at = weft_kernel_time(CLOCK_BOOTTIME) + OPEN_DELAY;
    recording->has_warned = true;
    weft_warn_unwritable(recording->file.path, error);
    return true;
}

// ---- Volumes ----

static int start_volume(struct recording *recording) {
    struct volume *volume;
    int error = weft_volume_create(&recording->file, recording->plan, &volume);
    if (error)
        return error;
    recording->volume = volume;
    recording->has_idle_writers = recording->plan.cuts > 0;
    return 0;
}

int weft_recording_open(struct recording *recording, bool may_replace) {
    weft_faults_catch();
    GUARD(LOCK_FILE);
    int error = weft_file_create(&recording->file, recording->pattern, may_replace);
    if (error)
        return error;
    bool is_a_run = may_replace && !weft_is_part(); // and no descendant of one
    recording->plan.series =
        is_a_run ? weft_series_mark(recording->pattern, recording->file.path) : 0;
    error = start_volume(recording);
    if (error)
        weft_file_discard(&recording->file);
    else
        open_tally(recording);
    return error;
}

void weft_recording_join_series(struct recording *recording) {
    if (!recording->plan.series)
        return;
    recording->plan.series = weft_series_join(recording->pattern, recording->file.path);
    if (recording->volume)
        *shared_word(&recording->volume->header->series) = recording->plan.series;
}

static bool has_leases(const struct volume *volume) {
    for (struct writer *writer = NULL; (writer = weft_writers_next(writer));)
        if (writer->segment.lease.volume == volume)
            return true;
    return false;
}

static void free_unused_volumes(struct recording *recording) {
    for (struct volume **link = &recording->lost, *volume; (volume = *link);) {
        if (has_leases(volume)) {
            link = &volume->older;
        } else {
            *link = volume->older;
            weft_volume_free(volume, false);
        }
    }
}

// What is left of a recording stays as it is, and the next volume then gets a file beside it.
static void give_up_volume(struct recording *recording) {
    struct volume *volume = atomic_exchange(&recording->volume, NULL);
    weft_volume_end(volume);
    weft_mappings_detach(&volume->is_over);
    weft_segments_interrupt();
    volume->older = recording->lost;
    recording->lost = volume;
    bool is_reused = weft_file_start_again(&recording->file);
    if (recording->plan.cuts++ == 0)
        WARN(recording->file.path,
             is_reused ? " was truncated; recording starts again there"
                       : " was cut short or cannot be written; recording goes on in a new file");
    if (!is_reused)
        weft_file_close(&recording->file);
}

static int open_again(struct recording *recording) {
    if (recording->file.fd < 0)
        return weft_recording_open(recording, false);
    int error = start_volume(recording);
    if (error && !weft_file_start_again(&recording->file))
        weft_file_close(&recording->file);
    return error;
}

// Under LOCK_FILE. Replaces a volume that is lost, and makes the first of a forked child.
static void ensure_volume(struct recording *recording) {
    if (recording->is_closed || (recording->volume && weft_volume_is_whole(recording->volume)))
        return;
    if (recording->volume)
        give_up_volume(recording);
    uint64_t now = weft_kernel_time(CLOCK_BOOTTIME);
    if (now < recording->open_at)
        return;
    int error = FILE_WAS_CUT;
    for (int attempt = 0; error == FILE_WAS_CUT && attempt < CUT_ATTEMPTS; attempt++)
        error = open_again(recording);
    if (error)
        recording->open_at = now + OPEN_DELAY;
    if (error && is_first_warning(recording))
        weft_warn_unwritable(recording->file.path, error);
}

static COLD bool join_slowly(struct recording *recording, struct lease *lease,
                             struct chunk *chunk) {
    GUARD(LOCK_FILE);
    *chunk = (struct chunk){0};
    if (recording->is_closed)
        return false;
    ensure_volume(recording);
    weft_mapping_close(lease->window, false);
    lease_reset(lease, recording->volume);
    free_unused_volumes(recording);
    return lease->volume != NULL;
}

bool weft_recording_join(struct recording *recording, struct lease *lease, struct chunk *chunk) {
    struct volume *volume = lease->volume;
    if (!volume) {
        lease->volume = volume = recording->volume;
        if (recording->volume != volume) // it may have been freed before the lease showed
            lease->volume = volume = NULL;
    }
    return (volume && weft_volume_is_whole(volume)) || join_slowly(recording, lease, chunk);
}

bool weft_recording_next_chunk(struct recording *recording, struct lease *lease,
                               struct chunk_request request, struct chunk *chunk) {
    int error = FILE_WAS_CUT;
    for (int attempt = 0; error == FILE_WAS_CUT && attempt < CUT_ATTEMPTS; attempt++) {
        if (!weft_recording_join(recording, lease, chunk))
            return false;
        error = weft_volume_next_chunk(lease->volume, lease, request, chunk);
    }
    if (error && is_first_warning(recording))
        WARN("dropping events from ", recording->file.path, ": ", describe_error(error));
    return !error;
}

void weft_recording_update_name(struct recording *recording) {
    weft_faults_catch();
    GUARD(LOCK_FILE);
    if (recording->volume)
        weft_volume_write_name(recording->volume);
}

// ---- Closing ----

void weft_recording_check(struct recording *recording) {
    GUARD(LOCK_FILE);
    if (recording->volume || recording->inherited.mapping)
        weft_faults_catch();
    if (recording->volume) {
        if (weft_file_check(&recording->file) == FILE_WAS_CUT)
            recording->volume->is_over = true;
        ensure_volume(recording);
    }
}

void weft_recording_finish(struct recording *recording) {
    GUARD(LOCK_FILE);
    weft_recording_check(recording);
    weft_recording_count(recording, recording->volume, atomic_exchange(&weft_lost_events, 0), 0);
    if (recording->volume)
        weft_volume_finish(recording->volume);
    recording->is_closed = true;
}

void weft_recording_deinit(struct recording *recording, bool in_use) {
    GUARD(LOCK_FILE);
    recording->is_closed = true;
    struct volume *volume = atomic_exchange(&recording->volume, NULL);
    if (volume) {
        volume->is_over = true;
        weft_volume_free(volume, in_use);
    }
    while ((volume = recording->lost)) {
        recording->lost = volume->older;
        weft_volume_free(volume, in_use);
    }
    weft_file_close(&recording->file);
    weft_mapping_close(recording->own.mapping, in_use);
    weft_mapping_close(recording->inherited.mapping, in_use);
    recording->own.mapping = recording->inherited.mapping = NULL;
}
