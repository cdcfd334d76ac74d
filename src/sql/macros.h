// macros.h: puts a macro's body in the place of each `name!(arguments)`.
#pragma once

#include "sql/draft.h"

// It leaves a macro's own definition as it is. Gives SQLite's result code.
int expand_macros(struct draft *draft);
