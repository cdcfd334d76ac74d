// progress.h: a line on stderr, if that is a terminal, while reading lasts more than a second.
#pragma once

#include "base/base.h"

// `total` is 0 if it is unknown.
void progress_show(uint64_t done, uint64_t total);
void progress_clear(void);
