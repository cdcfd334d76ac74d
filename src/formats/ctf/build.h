// build.h: tells whether a stream is from the build of a tracer that its metadata describes.
//
// An event's id is its place among the names, so another build's metadata gives the wrong events
// and no error. The platforms of `weft gen` therefore put a CRC-32 of the metadata in what they
// write: in a ring's header, or in the padding of some packets.
#pragma once

#include "formats/ctf/stream.h"

void ctf_take_checksum(struct ctf_program *program);
// Fails only if both have a checksum, and those differ.
bool ctf_check_build(const struct ctf_file *file, struct error *err);
// Fails as that does, for a file whose metadata had this checksum.
bool ctf_refuse_build(const struct ctf_file *file, uint32_t written, struct error *err);

// For a stream that is followed. Its device may get other firmware at any time, so each stamp holds
// until the next. These two report a difference, and may starve the stream.

// At the start of its file, waits for a first stamp until that is overdue, and for all of a ring.
// False if the file is not to be read.
bool ctf_await_build(struct ctf_stream *s);
// Before a packet's first event. False if the packet is to be skipped.
bool ctf_packet_is_of_build(struct ctf_stream *s);
