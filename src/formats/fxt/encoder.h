// encoder.h: builds FXT records, and defines the strings and threads that they refer to.
//
// A record is put together apart from the output, so the definitions that it turns out to need go
// out before it.
#pragma once

#include "base/cursor.h"
#include "model/distinct_ids.h"
#include "model/stream.h"
#include "wire/recording.h"

struct fxt_encoder {
    struct output *out;
    struct catalog *catalog;

    uint64_t record[FXT_MAX_WORDS]; // little-endian; the head is filled in last
    size_t words;
    unsigned args;

    VEC(uint16_t) string_refs, site_refs; // by string and by class
    unsigned next_string_ref;
    VEC(uint8_t) thread_refs; // by thread
    uint32_t threads[FXT_THREAD_INDEXES];
    unsigned last_thread_ref;
    VEC(bool) is_scheduled; // by thread

    struct distinct_ids instances, tids, cpus; // the first of processes
    uint32_t instance;
};

// Writes the start of the file.
void fxt_encoder_init(struct fxt_encoder *e, struct output *out, struct catalog *catalog);
// Writes the names of processes and threads, which are final only now, and the recorders' counts.
// If it is known by now. The end has it too, but a reader that merges files then needs two passes.
void fxt_write_wall_clock(struct fxt_encoder *e);
void fxt_encoder_finish(struct fxt_encoder *e);
void fxt_encoder_deinit(struct fxt_encoder *e);

// Refs hold until the next fxt_start_record.
unsigned fxt_string_ref(struct fxt_encoder *e, uint32_t string);
// The class's name, as an index that also stands for its call site.
unsigned fxt_name_ref(struct fxt_encoder *e, uint32_t class);
unsigned fxt_thread_ref(struct fxt_encoder *e, uint32_t thread);

void fxt_start_record(struct fxt_encoder *e);
// `fields` is the head without its size.
void fxt_end_record(struct fxt_encoder *e, uint64_t fields);

static inline void fxt_put_word(struct fxt_encoder *e, uint64_t word) {
    e->record[e->words++] = htole64(word);
}

// Cuts the text, and counts that, unless it leaves `spare_words` free. Returns the size put.
size_t fxt_put_text(struct fxt_encoder *e, struct text text, size_t spare_words);
// A word-sized value is a host's word in `value`. The record has room for FXT_MAX_ARGS of them.
void fxt_put_arg(struct fxt_encoder *e, unsigned name_ref, enum value_type type, struct text value);

static inline void fxt_put_word_arg(struct fxt_encoder *e, unsigned name_ref, enum value_type type,
                                    uint64_t word) {
    fxt_put_arg(e, name_ref, type, (struct text){(const char *)&word, sizeof word});
}
