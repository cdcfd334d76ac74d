// build.h: tells whether a stream is from the build of a tracer that its metadata describes.
//
// An event's id is its place among the names, so another build's metadata gives the wrong events
// and no error. The platforms of `weft gen` therefore put a CRC-32 of the metadata in what they
// write: in a ring's header, or in the padding of some packets.
#pragma once

#include "formats/ctf/stream.h"

// Fails only if both have a checksum, and those differ.
bool ctf_check_build(const struct ctf_file *file, struct error *err);
