#include "formats/ftrace/dat_ring.h"

#define READ_SIZE (64 * KIB)
#define ALL_READS (16 * MIB) // of all the buffers together, unless their pages are larger

// A page's `commit` has these above the size of its data. The count follows the data.
#define MISSED_EVENTS (UINT32_C(1) << 31)
#define MISSED_COUNT_STORED (UINT32_C(1) << 30)

// An entry's first word has its type and its time. Other types are a record's size in words.
enum { TYPE_BITS = 5, DELTA_BITS = 27, WORD = sizeof(uint32_t) };
enum { LONG_RECORD = 0, PADDING = 29, TIME_EXTEND = 30, TIME_STAMP = 31 };

#define STAMP_LAP (UINT64_C(1) << (DELTA_BITS + 32)) // a TIME_STAMP lacks the bits from here up

void dat_ring_open(struct dat_ring *ring, struct dat_file *file) {
    ring->next_block = ring->buffer.offset;
    if (!ring->buffer.is_compressed)
        return;
    struct tracing_cursor c = dat_read(file, ring->next_block, WORD, &ring->block);
    ring->blocks_left = tracing_number(&c, WORD);
    ring->next_block += WORD;
}

// Blocks.

// Bad data can come out before the decoder finds that it is bad. Only a cut leaves it sound.
static void unpack_block(struct dat_ring *ring, struct dat_file *file, uint64_t end) {
    ring->blocks_left--;
    if (dat_unpack(file, &ring->next_block, end, &ring->block))
        return;
    ring->follows_gap = true;
    if (ring->next_block < file->size)
        ring->block.count = 0;
}

static bool load_block(struct dat_ring *ring, struct dat_file *file) {
    uint64_t end = ring->buffer.offset + ring->buffer.size;
    size_t page_size = ring->buffer.page_size;
    if (ring->next_block >= end)
        return false;
    ring->offset = ring->next_block;
    if (!ring->buffer.is_compressed) {
        size_t share = MIN(READ_SIZE, ALL_READS / file->buffers.count);
        size_t size = MIN(MAX(share / page_size, 1) * page_size, end - ring->offset);
        dat_read(file, ring->offset, size, &ring->block);
        ring->next_block += size;
    } else if (ring->blocks_left) {
        unpack_block(ring, file, end);
    } else {
        if (end - ring->offset > WORD)
            dat_damage(file, ring->offset, "CPU %d has more blocks than it says", ring->buffer.cpu);
        ring->blocks_left = UINT32_MAX;
        return end - ring->offset > WORD;
    }
    file->request.input->position =
        MIN(file->request.input->position + ring->next_block - ring->offset,
            MAX(file->request.input->size, file->request.input->position));
    ring->pages = cursor_over(buffer_text(&ring->block));
    return true;
}

// Pages.

static COLD void abandon_page(struct dat_ring *ring, struct dat_file *file, const char *cause) {
    dat_damage(file, ring->offset, "the rest of a page of CPU %d is skipped: %s", ring->buffer.cpu,
               cause);
    ring->entries.at = ring->entries.end;
    ring->follows_gap = true;
}

static NOINLINE bool load_page(struct dat_ring *ring, struct dat_file *file) {
    while (!cursor_left(&ring->pages)) {
        ring->pages = ring->entries = (struct cursor){0};
        if (!load_block(ring, file))
            return false;
    }
    struct kernel_abi abi = file->tracing.abi;
    if (!ring->buffer.is_compressed)
        ring->offset = ring->next_block - cursor_left(&ring->pages);
    size_t page_size = MIN(ring->buffer.page_size, cursor_left(&ring->pages));
    struct tracing_cursor page = {cursor_over(cursor_take(&ring->pages, page_size)),
                                  abi.is_big_endian};
    ring->stamp = tracing_number(&page, sizeof(uint64_t));
    uint32_t commit = tracing_number(&page, abi.long_size);
    size_t size = commit & ~(MISSED_EVENTS | MISSED_COUNT_STORED);
    ring->entries = cursor_over(cursor_take(&page.bytes, MIN(size, cursor_left(&page.bytes))));
    if (size > ring->buffer.page_size - sizeof(uint64_t) - abi.long_size) {
        abandon_page(ring, file, "it says that it has more bytes than a page holds");
    } else if (commit & MISSED_EVENTS) {
        ring->follows_gap = true;
        ring->missed +=
            (commit & MISSED_COUNT_STORED ? tracing_number(&page, abi.long_size) : 0) ?: 1;
    }
    return true;
}

// What is missing before a buffer's first event was overwritten before the trace's start.
static NOINLINE void count_missed(struct dat_ring *ring, struct dat_file *file, int64_t until) {
    struct diagnostics *diagnostics = &file->request.catalog->diagnostics;
    struct lost_range lost = {&RINGS_WRAPPED, file->request.source,       0,
                              INT64_MIN,      subtract_clamped(until, 1), 1};
    if (ring->has_begun)
        lost = (struct lost_range){&EVENTS_DROPPED, file->request.source, 0, MIN(ring->ts, until),
                                   until,           ring->missed};
    lost.has_cpu = true;
    lost.cpu = (int32_t)ring->buffer.cpu;
    diagnostics_count_range(diagnostics, lost);
    ring->counted_losses += ring->missed;
    ring->missed = 0;
}

// Entries.

// The bits that it lacks are those of the time before, or of the next lap.
static uint64_t whole_stamp(uint64_t stamp, uint64_t before) {
    uint64_t high = before & ~(STAMP_LAP - 1);
    return (high | stamp) + (high && (high | stamp) + STAMP_LAP / 2 < before ? STAMP_LAP : 0);
}

// False if it is no record. A discarded record is padding, and its time still counts.
static ALWAYS_INLINE bool take_entry(struct dat_ring *ring, bool is_big_endian) {
    struct cursor *c = &ring->entries;
    uint32_t head = cursor_unsigned(c, WORD, is_big_endian);
    uint32_t type = is_big_endian ? head >> DELTA_BITS : head & ((1 << TYPE_BITS) - 1);
    uint64_t delta = is_big_endian ? head & ((1 << DELTA_BITS) - 1) : head >> TYPE_BITS;
    uint64_t size = type * WORD;
    if (unlikely(type == PADDING && delta == 0)) {
        c->at = c->end;
        return false;
    }
    if (unlikely(type >= TIME_EXTEND)) {
        delta += cursor_unsigned(c, WORD, is_big_endian) << DELTA_BITS;
        ring->stamp = type == TIME_STAMP ? whole_stamp(delta, ring->stamp) : ring->stamp + delta;
        return false;
    }
    if (type == LONG_RECORD || type == PADDING) // the size includes its own word
        size = (cursor_unsigned(c, WORD, is_big_endian) + WORD - 1) / WORD * WORD - WORD;
    ring->stamp += delta;
    ring->record = cursor_take(c, size);
    return type != PADDING;
}

bool dat_ring_next(struct dat_ring *ring, struct dat_file *file) {
    for (;;) {
        if (unlikely(!cursor_left(&ring->entries))) {
            if (load_page(ring, file))
                continue;
            if (ring->missed)
                count_missed(ring, file, ring->ts);
            return false;
        }
        bool is_record = take_entry(ring, file->tracing.abi.is_big_endian);
        if (unlikely(ring->entries.overrun))
            abandon_page(ring, file, "an entry goes on past its data");
        else if (unlikely(is_record && ring->record.size < COMMON_SIZE))
            abandon_page(ring, file, "a record is too short to be an event");
        else if (is_record)
            break;
    }
    int64_t ts = dat_clock_time(&file->clock, ring->stamp, ring->buffer.cpu);
    if (unlikely(ring->missed))
        count_missed(ring, file, ts);
    ring->ts = ts;
    ring->has_begun = true;
    return true;
}

void dat_ring_deinit(struct dat_ring *ring) {
    buffer_deinit(&ring->block);
}
