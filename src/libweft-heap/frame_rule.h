// frame_rule.h: how to get from a call site to its caller, boiled down from .eh_frame to one word.
//
// Nearly every frame's canonical address (CFA) is a constant away from the stack pointer or the
// frame pointer, and what it saved is a constant away from that. See DWARF 5, section 6.4.
#pragma once

#include <stdint.h>

enum frame_kind { FRAME_BY_SP = 1, FRAME_BY_FP, FRAME_OUTERMOST, FRAME_UNUSUAL };

union frame_rule {
    struct {
        int32_t kind : 8, cfa_offset : 24;
        int16_t return_offset;
        int16_t fp_offset; // 0 if the frame pointer is still the caller's
    };
    uint64_t word; // never 0
};

// It takes no lock and allocates nothing.
union frame_rule frame_rule_at(uintptr_t return_address);
