// unwinder.h: finds the calls in a copy of a thread's registers and stack.
//
// That takes the program's own files, which a format's reader knows nothing of. So it is given an
// unwinder (symbols/unwind.h), and may use it on any thread.
#pragma once

#include "model/address_space.h"

struct read_request;

enum { MAX_REGISTERS = 32 };

// Registers are numbered as in the processor's DWARF. All are little-endian.
struct processor {
    uint8_t word_size, stack_pointer, frame_pointer;
    uint8_t address_bits; // those above may sign a return address
    // Of a frame record, which is the caller's frame pointer and the return address.
    bool has_record_at_bottom;
};

struct thread_copy {
    const struct processor *processor;
    uint64_t pc, registers[MAX_REGISTERS];
    struct text stack; // from the stack pointer up
};

struct unwound_frame {
    uint64_t address;
    bool is_return_address;
};

typedef VEC(struct unwound_frame) unwound_frames;
typedef VEC(uint64_t) return_addresses;

struct unwinder {
    // Adds the frames, innermost first. False if it could not get as far as the outermost.
    // `chain` has what the kernel found by the frame pointers, which go on beyond the copy.
    bool (*unwind)(struct unwinder *unwinder, const struct read_request *request,
                   const struct address_space *space, const struct thread_copy *thread,
                   const return_addresses *chain, unwound_frames *out);
    // Drops what it has learnt of mappings, whose ids are about to be used again.
    void (*forget)(struct unwinder *unwinder);
    void (*close)(struct unwinder *unwinder);
};

static inline void unwinder_close(struct unwinder **unwinder) {
    if (*unwinder)
        (*unwinder)->close(*unwinder);
    *unwinder = NULL;
}
