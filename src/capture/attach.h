// attach.h: records a process that is running already into a folder (parts.h), and lets it go on.
#pragma once

#include "capture/capture.h"

// Goes on until the duration is over, the process ends, or weft is interrupted. It lists the parts
// at the end. If it fails, nothing was recorded.
bool capture_attach(const struct capture *capture, struct parts *parts, const char *output,
                    struct error *err);
