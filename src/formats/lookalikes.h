// lookalikes.h: what a file seems to be that is in no format of weft's.
#pragma once

#include "base/base.h"

// These give such as "a PNG image", perhaps with advice, or NULL.
const char *lookalike_of(struct text head);
// Only other tools' JSON, of which a head alone may pass for Chrome's.
const char *json_lookalike_of(struct text head);

// Whether the head has nothing that only a binary file would.
bool seems_text(struct text head);
