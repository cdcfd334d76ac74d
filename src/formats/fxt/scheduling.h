// scheduling.h: the arguments of FXT's scheduling records, and their writer.
#pragma once

#include "formats/fxt/encoder.h"

// Fuchsia's.
#define INCOMING_WEIGHT_ARG "incoming_weight"
#define OUTGOING_WEIGHT_ARG "outgoing_weight"
#define WEIGHT_ARG "weight"
#define WAKER_ARG "waker"

// What weft adds: the letters of a state that FXT has no number for, and a wakeup's flags.
#define STATE_ARG "weft.state"
#define FLAGS_ARG "weft.flags"
enum { FXT_IN_INTERRUPT = 1 << 0, FXT_IS_COMPLETION = 1 << 1, FXT_ON_NO_CPU = 1 << 2 };
_Static_assert((int)FXT_IN_INTERRUPT == WAKEUP_IN_INTERRUPT &&
                   (int)FXT_IS_COMPLETION == WAKEUP_IS_COMPLETION,
               "the model's flags are written as they are");

enum { FXT_NO_CPU = UINT16_MAX }; // of a wait

void fxt_write_switch(struct fxt_encoder *e, const struct event *event);
// The wakeup's own arguments go between these two.
void fxt_start_wakeup(struct fxt_encoder *e, const struct event *event);
void fxt_end_wakeup(struct fxt_encoder *e, const struct event *event);
void fxt_write_wait(struct fxt_encoder *e, const struct event *event);
