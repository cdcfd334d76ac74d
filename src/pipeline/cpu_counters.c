#include "pipeline/cpu_counters.h"

struct namer {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    size_t tracks_seen;
};

static void name_track(struct catalog *catalog, struct track *track) {
    SCOPED(free_string)
    char *name =
        format_string("%s on CPU %d", catalog_text(catalog, track->name).at, (int)track->instance);
    track->name = catalog_intern(catalog, text_of(name));
    track->is_of_cpu = false;
}

static bool namer_read(struct reader *reader, struct batch *out, struct error *err) {
    struct namer *n = (struct namer *)reader;
    struct catalog *catalog = n->catalog;
    if (!reader_next(n->from, out, err))
        return false;
    if (catalog->live.is_swept) // so ids are used again
        n->tracks_seen = 0;
    for (; n->tracks_seen < catalog->tracks.count; n->tracks_seen++)
        if (track_is_cpu_counter(&catalog->tracks.at[n->tracks_seen]))
            name_track(catalog, &catalog->tracks.at[n->tracks_seen]);
    return true;
}

static void namer_close(struct reader *reader) {
    reader_close(&((struct namer *)reader)->from);
    free(reader);
}

struct reader *cpu_counters_open(struct reader *from, struct catalog *catalog) {
    struct namer *n = NEW(struct namer);
    *n = (struct namer){{namer_read, namer_close}, from, catalog};
    return &n->reader;
}
