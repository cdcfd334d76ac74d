// dialect.h: the statements that PerfettoSQL adds to SQLite's (docs/perfettosql.md).
#pragma once

#include "sql/draft.h"

// Prepares any statement. One that it has carried out itself leaves `statement` empty.
int dialect_prepare(struct draft *draft, struct statement *statement);
