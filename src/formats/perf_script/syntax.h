// syntax.h: the parts of a line of `perf script`, as tools/perf/builtin-script.c prints them.
//
//     [COMM] [[PID/]TID] [[CPU]] [MISC] [TIME:] [PERIOD] [EVENT:] [a tracepoint's text, or a frame]
//     <tab>ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)]
//
// On a sample's own line, the address of its data may come before the frame, and more fields after.
#pragma once

#include "model/event.h"

struct script_head {
    struct text comm, event, rest; // the last has the blanks before it
    int64_t pid, tid;              // the first is -1 if it is not known
    int64_t ts, period;
    int32_t cpu;
    enum cpu_mode mode;
    bool has_task, has_time;
};

struct script_frame {
    uint64_t address;
    struct text symbol, module; // empty if they are not known
    bool is_aligned;            // as perf prints an address, and other text would hardly be
};

// These take a line with no blanks at its end, and give whether it is of that kind.
bool parse_script_head(struct text line, struct script_head *head);
bool parse_script_frame(struct text line, struct script_frame *frame);
