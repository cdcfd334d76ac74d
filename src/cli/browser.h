// browser.h: opens an address that has a secret in the user's browser.
//
// Every user can read a command line. So the browser is given a private file, which leads it on.
#pragma once

#include "base/error.h"

// A zeroed one has opened nothing.
struct browser {
    char *path;
};

// Whether somebody sits at a desktop, and has started this from a terminal.
bool browser_is_at_hand(void);
// The address has nothing that HTML would need escaped.
bool browser_open(struct browser *browser, const char *address, struct error *err);
// Removes the file.
void browser_deinit(struct browser *browser);
