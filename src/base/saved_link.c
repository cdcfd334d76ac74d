#include "base/saved_link.h"

#include <endian.h>
#include <unistd.h>

#include "base/file.h"

static const char MAGIC[24] = "\0\xff\nweft: end of a part\n\xff";

struct mark {
    char magic[sizeof MAGIC];
    uint64_t part_size; // little-endian
};

static void add_mark(struct buffer *out, uint64_t part_size) {
    buffer_add(out, MAGIC, sizeof MAGIC);
    buffer_add(out, &(uint64_t){htole64(part_size)}, sizeof part_size);
}

// The last mark goes out with the bytes, and the next bytes are written over it.
bool link_saver_add(struct link_saver *s, struct text bytes) {
    if (!s->has_parts && !s->is_lost) {
        s->part_size += bytes.size;
        return write_all(s->fd, bytes.at, bytes.size);
    }
    SCOPED(buffer_deinit) struct buffer out = {0};
    if (s->is_lost)
        add_mark(&out, s->part_size);
    buffer_add_text(&out, bytes);
    *s = (struct link_saver){s->fd, .has_parts = true, .owes_mark = lseek(s->fd, 0, SEEK_CUR) < 0,
                             .part_size = (s->is_lost ? 0 : s->part_size) + bytes.size};
    if (!s->owes_mark)
        add_mark(&out, s->part_size);
    return write_all(s->fd, out.at, out.count) &&
           (s->owes_mark || lseek(s->fd, -(off_t)sizeof(struct mark), SEEK_CUR) >= 0);
}

bool link_saver_finish(struct link_saver *s) {
    SCOPED(buffer_deinit) struct buffer out = {0};
    add_mark(&out, s->part_size);
    return !s->owes_mark || write_all(s->fd, out.at, out.count);
}

bool ends_with_part_mark(struct text bytes) {
    return bytes.size >= sizeof(struct mark) &&
           memcmp(bytes.at + bytes.size - sizeof(struct mark), MAGIC, sizeof MAGIC) == 0;
}

// Of a file whose start has been cut away, it gives what is left.
static bool find_part_before(const struct unpacked_archive *archive, const char *path, uint64_t end,
                             struct saved_part *part) {
    struct mark mark;
    if (end <= sizeof mark ||
        read_entry_at(archive, path, &mark, sizeof mark, end - sizeof mark) != sizeof mark ||
        memcmp(mark.magic, MAGIC, sizeof MAGIC) != 0)
        return false;
    part->size = MIN(le64toh(mark.part_size), end - sizeof mark);
    part->start = end - sizeof mark - part->size;
    return part->size;
}

static int by_start(const void *a, const void *b, void *unused) {
    (void)unused;
    return COMPARE(((const struct saved_part *)a)->start, ((const struct saved_part *)b)->start);
}

saved_parts find_saved_parts(const struct unpacked_archive *archive, const char *path,
                             uint64_t size) {
    saved_parts parts = {0};
    for (struct saved_part part; find_part_before(archive, path, size, &part); size = part.start)
        *vec_add(&parts) = part;
    if (parts.count && size) // a mark is damaged
        *vec_add(&parts) = (struct saved_part){0, size};
    vec_sort(&parts, by_start, NULL);
    return parts;
}
