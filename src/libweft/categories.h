// categories.h: lists such as "net,db*,-db.pool".
//
// Patterns are parted by commas, and `*` stands for any text. A category is selected if no pattern
// with a `-` matches it, and either another pattern does or there is no other pattern.
#pragma once

#include <stdbool.h>

// A null list selects everything.
bool weft_categories_select(const char *list, const char *category);
