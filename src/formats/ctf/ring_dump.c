#include "formats/ctf/ring_dump.h"

enum { VERSION = 1 };

uint32_t ring_word_at(struct ring_dump *dump, uint64_t offset) {
    uint32_t word = 0;
    if (input_seek(dump->in, dump->start + offset) && input_fill(dump->in, sizeof word))
        memcpy(&word, input_window(dump->in).at, sizeof word);
    else
        dump->is_short = true;
    return dump->is_swapped ? __builtin_bswap32(word) : word;
}

const char *ring_read_head(struct ring_dump *dump) {
    uint32_t *head = dump->head;
    dump->is_swapped = ring_word_at(dump, sizeof RING_MAGIC) != VERSION;
    for (size_t i = 0; i < HEAD_WORDS; i++)
        head[i] = ring_word_at(dump, sizeof RING_MAGIC + i * sizeof *head);
    if (dump->is_short)
        return "the file ends inside a ring's header";
    if (head[HEAD_VERSION] != VERSION)
        return "the ring has an unknown version";
    if (head[HEAD_NEWEST] >= head[HEAD_PACKET_COUNT] || head[HEAD_PACKET_SIZE] == 0 ||
        head[HEAD_SLOTS_OFFSET] + (uint64_t)head[HEAD_PACKET_COUNT] * SLOT_SIZE !=
            head[HEAD_PACKETS_OFFSET])
        return "the ring's header is damaged";
    return NULL;
}

static uint64_t pointer_at(struct ring_dump *dump, uint64_t offset, size_t size) {
    uint64_t first = ring_word_at(dump, offset);
    if (size == sizeof(uint32_t))
        return first;
    uint64_t second = ring_word_at(dump, offset + sizeof(uint32_t));
    bool is_big = dump->is_swapped == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    return is_big ? first << 32 | second : second << 32 | first;
}

// Before the tracer's `at` come two words, and before those `data` and `buf`, which point to the
// ring and to one of its packets. Only pointers of the right size fit that.
uint64_t ring_address(struct ring_dump *dump) {
    const uint32_t *head = dump->head;
    for (size_t size = sizeof(uint32_t); size <= sizeof(uint64_t); size *= 2) {
        size_t back = 2 * sizeof(uint32_t) + 2 * size;
        if (head[HEAD_AT_OFFSET] < back)
            break;
        uint64_t ring = pointer_at(dump, head[HEAD_AT_OFFSET] - back, size);
        uint64_t packet = pointer_at(dump, head[HEAD_AT_OFFSET] - back + size, size) - ring;
        if (packet >= head[HEAD_PACKETS_OFFSET] && packet < ring_size(dump) &&
            (packet - head[HEAD_PACKETS_OFFSET]) % head[HEAD_PACKET_SIZE] == 0)
            return ring;
    }
    return 0;
}
