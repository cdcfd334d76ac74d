// writer.h: writes CTF 1.8, which every reader of CTF takes, as one stream in order of time.
#pragma once

#include "model/stream.h"

#define CTF_STREAM_NAME "stream"
#define CTF_METADATA_NAME "metadata"

struct sink *ctf_writer_open(struct output *out, struct catalog *catalog);
