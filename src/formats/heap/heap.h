// heap.h: reads the parts that the heap profiler writes (wire/heap.h).
#pragma once

#include "model/stream.h"

extern const struct format HEAP_FORMAT;
