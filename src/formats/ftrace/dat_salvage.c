// Finds the CPUs' buffers in a section whose table has been cut off. trace-cmd writes them in the
// order of the CPUs, and starts each on a page of the file.
#include "formats/ftrace/dat_file.h"

enum { WORD = sizeof(uint32_t) };

static uint64_t number_at(struct dat_file *file, uint64_t offset, size_t size) {
    struct tracing_cursor c = dat_read(file, offset, size, &file->packed);
    return tracing_number(&c, size);
}

// A count, and that many blocks that start with their two sizes.
static uint64_t end_of_blocks(struct dat_file *file, uint64_t offset, uint64_t end) {
    uint64_t left = number_at(file, offset, WORD);
    for (offset += WORD; left && offset < end; left--)
        offset += 2 * WORD + number_at(file, offset, WORD);
    return MIN(offset, end);
}

// Where the pages' times go back, the next CPU's begin.
static uint64_t end_of_pages(struct dat_file *file, uint64_t offset, uint64_t end) {
    for (uint64_t last = 0; offset + sizeof last <= end; offset += file->tracing.page_size) {
        uint64_t stamp = number_at(file, offset, sizeof stamp);
        if (stamp < last)
            return offset;
        last = stamp;
    }
    return end;
}

void dat_find_buffers(struct dat_file *file, struct dat_buffer like, uint64_t end) {
    uint64_t page_size = like.page_size;
    while (file->buffers.count < MAX_CPUS) {
        like.offset += (page_size - like.offset % page_size) % page_size;
        if (like.offset + WORD >= end)
            return;
        uint64_t next = (like.is_compressed ? end_of_blocks : end_of_pages)(file, like.offset, end);
        like.size = next - like.offset - like.is_compressed * WORD;
        if (like.size)
            *vec_add(&file->buffers) = like;
        like.offset = next;
        like.cpu += like.size > 0;
    }
}
