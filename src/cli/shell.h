// shell.h: SQL typed at a terminal, with line editing and history.
#pragma once

#include <sqlite3.h>

#include "base/grid.h"

void run_shell(sqlite3 *db, struct grid *out);
