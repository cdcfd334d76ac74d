// text_line.h: the columns that come before an event in ftrace's text, and the lines that are no
// events. A line lacks its end (text_scan.h), and the texts that are found are borrowed from it.
#pragma once

#include "base/base.h"

enum { UNKNOWN_TID = -1, NO_DURATION = -1 };

struct text_task {
    struct text name;
    int32_t tid, pid; // the second is 0 if it is not known
};

struct text_line {
    struct text_task task;
    int32_t cpu;
    unsigned raw_flags;
    bool has_time;
    int64_t ts;
    struct text body; // all the rest
};

// `comm-tid (pid) [cpu] flags seconds: body`, or the latency format's `comm-tid cpuflags 12us:
// body`.
bool text_line_parse(struct text line, struct text_line *parts);
// function_graph's `seconds | cpu) comm-tid | flags | body`, in which the body starts with the
// duration. Only the CPU is always there.
bool graph_line_parse(struct text line, struct text_line *parts);
// For the body `comm-tid => comm-tid` of such a line. Gives the second task.
bool graph_switch_parse(struct text body, struct text_task *next);

// What the body of such a line says, or the payload of trace-cmd's funcgraph_entry or _exit.
struct graph_step {
    enum { GRAPH_NOTHING, GRAPH_ENTRY, GRAPH_LEAF, GRAPH_EXIT, GRAPH_COMMENT } kind;
    struct text text; // the function's name, if it is given; or the comment
    int64_t depth, duration;
    bool has_result;
    uint64_t result;
};

bool graph_step_parse(struct text body, struct graph_step *step);

struct text_loss {
    int32_t cpu;
    uint64_t count; // 0 if the events were overwritten by later ones
};

bool loss_line_parse(struct text line, struct text_loss *loss);
// Whether it is of a header, or is one of the remarks that the tools put around the events.
bool is_remark(struct text line);
// Whether a line that does not parse has the marks of an event's, and so is damaged.
bool looks_like_event(struct text line);
