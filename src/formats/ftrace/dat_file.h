// dat_file.h: all of a trace.dat but its events, as trace-cmd.dat.v6(5) and .v7(5) describe it.
//
// Each CPU of each instance has a stretch of the file to itself, so merging them by time needs
// random access. What is not a plain file is therefore first copied to a spool.
#pragma once

#include "formats/ftrace/dat_clock.h"
#include "model/stream.h"

// Where the pages of one CPU's ring buffer are.
struct dat_buffer {
    uint64_t offset, size;
    uint32_t page_size, instance;
    int32_t cpu;
    bool is_compressed;
};

struct dat_file {
    struct read_request request;
    uint64_t size;
    struct tracing_data tracing;
    struct kernel_names names;
    struct dat_clock clock;
    VEC(struct dat_buffer) buffers; // none is empty, and no two overlap
    uint32_t instances;
    uint64_t stated_losses; // by the kernel's statistics

    // The rest is private.
    struct spool copy;
    VEC(char *) kept; // what the texts above borrow
    enum compression compression;
    struct codec *codec;
    struct buffer packed;
    uint64_t unpacked_size, metadata_size;
    uint32_t cpus;
    struct map sections_found; // in version 7, by offset
    struct text clock_list;
    bool has_clocks; // in version 6, after each table of buffers
};

// It is zeroed but for the request.
bool dat_open(struct dat_file *file, struct error *err);
void dat_deinit(struct dat_file *file);

// dat_salvage.c

// Adds the buffers from that one's offset up to `end`, and numbers their CPUs from its own.
void dat_find_buffers(struct dat_file *file, struct dat_buffer like, uint64_t end);

// dat_bytes.c

COLD PRINTF_LIKE(3, 4) void dat_damage(struct dat_file *file, uint64_t offset, const char *format,
                                       ...);
bool dat_open_bytes(struct dat_file *file, struct error *err);
// Replaces the content of `into` with those bytes, or as many as there are.
struct tracing_cursor dat_read(struct dat_file *file, uint64_t offset, size_t size,
                               struct buffer *into);
// The same for a compressed block, which starts with its two sizes. It moves `offset` past the
// block, or to `end` if that cannot be told. If it is damaged, it gives false, and what it could.
bool dat_unpack(struct dat_file *file, uint64_t *offset, uint64_t end, struct buffer *into);
