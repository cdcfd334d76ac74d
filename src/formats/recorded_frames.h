// recorded_frames.h: frames whose profiler gives their file and line. An interpreter's frames
// differ in those, where native ones differ in their addresses. A zeroed set is empty.
#pragma once

#include "model/sweep.h"

struct recorded_frames {
    struct map places, ids;
    uint64_t last_place;
};

// Of `frame` it takes the mapping, the name and the address. Gives the id of an equal one, if there
// is one.
uint32_t recorded_frame(struct recorded_frames *frames, struct catalog *catalog, struct frame frame,
                        uint32_t file, uint32_t line);
void recorded_frames_forget(struct recorded_frames *frames, const struct marks *marks);
void recorded_frames_deinit(struct recorded_frames *frames);
