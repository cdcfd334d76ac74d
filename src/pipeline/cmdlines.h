// cmdlines.h: gives processes the command lines that they left beside their parts (wire/cmdline.h).
#pragma once

#include "base/archive.h"
#include "model/thread_registry.h"

// Call it once the part at `path` has been read with this registry.
void attach_cmdlines(const struct thread_registry *registry, const struct unpacked_archive *archive,
                     const char *path);
