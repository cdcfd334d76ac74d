// times.h: what a stream's tracer does so that the times in its trace do not wrap.
#pragma once

#include "gen/tracer.h"

// Whether the clock's C type may be narrower than a timestamp, so that the tracer counts its wraps.
bool gen_extends_clock(const struct gen_stream *stream);
// The C type of the stream's times; NULL if it has no clock.
const char *gen_time_type(const struct gen_stream *stream);
// The tracer closes the packet at an event that follows a silence of more than so many bits, which
// is half a lap of its timestamp. 0 if it does not.
unsigned gen_late_bits(const struct gen_stream *stream);
