#include "libweft-heap/part.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "libweft/clock.h"
#include "libweft/part_client.h"
#include "libweft/text.h"
#include "libweft/thread_mark.h"

enum { WORD = sizeof(uint64_t), LEAST_PIECE = 64 * KIB, USUAL_PIECE = 4 * MIB };

uint64_t process_status(enum status_field field) {
    enum { NAME_FIELD = 2 };
    char text[KIB / 2];
    weft_read_text("/proc/self/stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    for (unsigned passed = NAME_FIELD; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

// FOLDER/PID-START-IMAGE: the start tells an exec from a pid that is used again.
static bool name_part(struct part *part, const char *folder, unsigned image, bool is_pattern) {
    struct builder path = builder_on(part->scratch, sizeof part->scratch);
    for (const char *c = folder; *c; c++)
        builder_add_bytes(&path, *c == '%' ? "%%" : c, *c == '%' && is_pattern ? 2 : 1);
    const unsigned numbers[] = {getpid(), process_status(STATUS_START_TIME), image};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        builder_add(&path, i ? "-" : "/");
        builder_add_number(&path, numbers[i]);
    }
    builder_add(&path, HEAP_PART_ENDING);
    return !path.overflowed;
}

// Tells the part of an earlier image that its heap is gone, in case that image went around libc's
// exec. False if there is no such part.
static bool note_exec(const char *path, uint64_t now) {
    int fd = weft_open_part(path, O_RDWR);
    if (fd < 0)
        return false;
    uint64_t noted;
    const off_t place = offsetof(struct heap_header, exec_time);
    if (pread(fd, &noted, sizeof noted, place) == sizeof noted && !noted &&
        weft_file_size_limit() >= LEAST_PIECE && pwrite(fd, &now, sizeof now, place) < 0)
        WARN(path, ": ", weft_error_text(errno));
    close(fd);
    return true;
}

static int add_piece(struct part *part, size_t needed) {
    size_t size = MAX(needed, MIN(part->file.size, USUAL_PIECE));
    size = (size + LEAST_PIECE - 1) / LEAST_PIECE * LEAST_PIECE;
    uint64_t *piece;
    int error = weft_file_extend(&part->file, size, &piece);
    if (error)
        return error;
    if (part->at < part->end) {
        *(struct heap_record *)part->at =
            (struct heap_record){HEAP_FILLER, (part->end - part->at) / WORD};
        part_finish_record(part);
    }
    part->at = (char *)piece;
    part->end = part->at + size;
    return 0;
}

static void write_header(struct part *part, uint64_t now) {
    struct heap_header *header = part->header = (struct heap_header *)part->at;
    *header = (struct heap_header){.version = HEAP_VERSION,
                                   .size = sizeof *header,
                                   .pid = getpid(),
                                   .parent_pid = getppid(),
                                   .boottime = now,
                                   .realtime = weft_kernel_time(CLOCK_REALTIME)};
    weft_read_text("/proc/sys/kernel/random/boot_id", header->boot_id, sizeof header->boot_id);
    weft_read_text("/proc/self/comm", header->name, sizeof header->name);
    if (!header->name[0])
        prctl(PR_GET_NAME, header->name);
    atomic_thread_fence(memory_order_release);
    memcpy(header->magic, HEAP_MAGIC, sizeof header->magic);
    part->at += sizeof *header;
}

int part_create(struct part *part, const char *folder) {
    GUARD(LOCK_NONE);
    unsigned image = 1;
    uint64_t now = weft_kernel_time(CLOCK_BOOTTIME);
    while (name_part(part, folder, image, false) && note_exec(part->scratch, now))
        image++;
    if (!name_part(part, folder, image, true))
        return ENAMETOOLONG;
    int error = weft_file_create(&part->file, part->scratch, true);
    if (error)
        return error;
    error = add_piece(part, sizeof *part->header);
    if (error) {
        weft_file_discard(&part->file);
        return error;
    }
    weft_mark_thread(part->file.path);
    write_header(part, weft_kernel_time(CLOCK_BOOTTIME));
    return 0;
}

void *part_start_record(struct part *part, enum heap_record_type type, size_t size) {
    size_t words = (size + WORD - 1) / WORD;
    if (words * WORD > (size_t)(part->end - part->at)) {
        if (part->is_full)
            return NULL;
        GUARD(LOCK_NONE);
        part->is_full = add_piece(part, size) != 0;
        if (part->is_full)
            return NULL;
    }
    *(struct heap_record *)part->at = (struct heap_record){type, words};
    return part->at;
}

void part_finish_record(struct part *part) {
    size_t size = (size_t)((struct heap_record *)part->at)->words * WORD;
    part->at += size;
    __atomic_store_n(&part->header->size, part->header->size + size, __ATOMIC_RELEASE);
}
