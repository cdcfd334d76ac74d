// private_catalog.h: lets a decoder share nothing, and maps its ids into the real catalog.
//
// A decoder that works on a piece of a file (base/pieces.h) gets a catalog of its own, which
// travels with the piece. The reader's thread publishes each piece's new definitions in file order,
// so the real ids are those that one decoder would have given, however many there are.
//
// It holds strings, plain classes and fields, processes, their threads, the threads' own tracks,
// those of registry_track, and diagnostics. A reader decodes any other piece by itself.
#pragma once

#include "model/stream.h"

// A zeroed one is ready for private_catalog_lend.
struct private_catalog {
    struct catalog catalog;
    struct thread_registry registry;
    bool has_named_ids; // see named_id

    id_list strings, classes, fields, processes, threads,
        tracks; // the real id of each, once published
    bool is_translated;
};

// A request like the reader's, but with this catalog and no input that may be read.
struct read_request private_catalog_lend(struct private_catalog *own,
                                         const struct read_request *request);
// On the decoder's thread, after each piece. It gives the events real ids, if all are known by now.
void private_catalog_hand_in(struct private_catalog *own, struct batch *events);
// On the reader's thread, in file order. After this the events have real ids.
void private_catalog_publish(struct private_catalog *own, const struct read_request *request,
                             struct batch *events);
// Whether it is time to start afresh, so that memory does not grow with the number of jobs. Do so
// too after a piece that is not published.
bool private_catalog_is_large(const struct private_catalog *own);
void private_catalog_deinit(struct private_catalog *own);
