// contents.h: the data of a single file, as members of a JSON object. web/embedded.js has the
// types.
//
// A small trace is there in full: each item is a cell, and each table has all its rows. Of a large
// one, the cells are those of the finest zoom that fits, and the tables have the row that stands
// for each cell, and the first spans that failed or never ended. The profiles and the threads'
// times of the whole trace are then there too, since the page could not work them out.
//
// Nor does the page find critical paths. It gets the stories of as many spans as fit, slowest
// first.
#pragma once

#include "view/viewer.h"

bool put_contents(struct buffer *out, struct viewer *viewer, bool *is_whole, struct error *err);
