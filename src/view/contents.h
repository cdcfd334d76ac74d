// contents.h: the data of a single file, as members of a JSON object. web/embedded.js has the
// types.
//
// A small trace is there in full, and a large one is thinned (thinning.h). A summary also has the
// profiles and the threads' times of the whole trace, since the page could not work them out.
//
// Nor does the page find critical paths. It gets the stories of as many spans as fit, slowest
// first.
#pragma once

#include "view/viewer.h"

bool put_contents(struct buffer *out, struct viewer *viewer, bool *is_whole, struct error *err);
