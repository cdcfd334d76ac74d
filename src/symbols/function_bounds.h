// function_bounds.h: where functions start and end, by .eh_frame, which stripping leaves in place.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/ranges.h"

// Adds a range for each FDE that can be read, and prepares the ranges.
void read_function_bounds(struct ranges *functions, const struct elf_file *program);
