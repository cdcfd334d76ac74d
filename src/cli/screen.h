// screen.h: the terminal's alternate screen, for a picture that is drawn again and again.
//
// It changes none of the terminal's modes, and leaves the screen for a signal that stops or ends
// the process.
#pragma once

#include "base/buffer.h"

struct screen_size {
    size_t lines, columns;
};

// Whether the standard output is a terminal that has one.
bool screen_is_there(void);
void screen_enter(void);
// It may be called again, and by a signal handler.
void screen_leave(void);

struct screen_size screen_size(void);
// Whether it has been resized or wiped since it was last drawn.
bool screen_is_stale(void);
// Shows as much of the lines as fits, and the one with that number in bold. They have no control
// characters.
void screen_draw(struct text lines, size_t bold_line);
