// stack_frames.h: the table function that lists the functions of a stack, inlined ones included.
#pragma once

#include <sqlite3.h>

#include "model/catalog.h"

#define STACK_FRAMES_NAME "stack_frames"
#define STACK_FRAMES_COLUMNS "depth, name, source_file, line_number, mapping_name"

// Gives SQLite's result code.
int register_stack_frames(sqlite3 *db, struct catalog *catalog);
