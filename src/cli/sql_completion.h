// sql_completion.h: what Tab does in the shell.
#pragma once

#include <histedit.h>
#include <sqlite3.h>

#include "base/base.h"

// Completes the word before the cursor as far as it is clear, or else shows the choices. `earlier`
// is the statement's lines before this one. Gives what a function of the editor gives.
unsigned char complete_name(EditLine *editor, sqlite3 *db, struct text earlier);
