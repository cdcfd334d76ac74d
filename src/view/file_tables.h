// file_tables.h: what the SQLite in a single file is made from, as members of a JSON object.
#pragma once

#include "view/thinning.h"

// The rows of the tables, and what modules.sql defines. Gives whether no table lacks any rows.
bool put_database(struct buffer *out, struct store *store, const struct thinning *thinning,
                  bool *is_whole, struct error *err);
