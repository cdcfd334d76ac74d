#include "formats/perfetto/kept_counts.h"

#include "base/protobuf_in.h"
#include "formats/lost_events.h"
#include "formats/perfetto/losses.h"
#include "formats/perfetto/writer.h"
#include "model/profile_losses.h"

void kept_count_write(struct buffer *out, const struct diagnostic *diagnostic, int64_t count) {
    SCOPED(free_string) char *key = format_string(KEPT_COUNT_PREFIX "%s", diagnostic->name);
    size_t packet = start_packet(out, MAIN_SEQUENCE), bundle = pb_open(out, PACKET_CHROME_EVENTS);
    size_t entry = pb_open(out, CHROME_EVENTS_METADATA);
    pb_text(out, CHROME_METADATA_NAME, text_of(key));
    pb_varint(out, CHROME_METADATA_INT, count);
    pb_close(out, entry);
    pb_close(out, bundle);
    pb_close(out, packet);
}

// Goes through the diagnostics that are kept, from the index 0 up to a NULL.
static const struct diagnostic *kept_at(size_t index, bool is_embedded) {
    for (const struct diagnostic *const *kept = PROFILE_LOSSES; *kept; kept++)
        if (index-- == 0)
            return *kept;
    for (const struct diagnostic *const *kept = KEPT_EVERYWHERE; *kept && !is_embedded; kept++)
        if (index-- == 0)
            return *kept;
    return perfetto_recorder_loss(index);
}

bool kept_counts_include(const struct diagnostic *diagnostic) {
    for (size_t i = 0;; i++) {
        const struct diagnostic *kept = kept_at(i, false);
        if (!kept || kept == diagnostic)
            return kept;
    }
}

void kept_counts_write(struct buffer *out, const struct diagnostics *all,
                       struct diagnostics *written, bool is_embedded) {
    const struct diagnostic *kept;
    for (size_t i = 0; (kept = kept_at(i, is_embedded)); i++) {
        uint64_t growth =
            count_to_keep(all, kept, kept_counts_include) - diagnostics_count_of(written, kept);
        if (growth)
            kept_count_write(out, kept, (int64_t)growth);
        diagnostics_count(written, kept, growth);
    }
}

static const struct diagnostic *find_named(struct text name) {
    for (size_t i = 0;; i++) {
        const struct diagnostic *kept = kept_at(i, false);
        if (!kept || text_is(name, kept->name))
            return kept;
    }
}

bool kept_count_read(struct text bundle, struct diagnostics *sums, bool *is_malformed) {
    bool is_foreign = false;
    struct text entry = pb_find(bundle, PB_BYTES(CHROME_EVENTS_METADATA), &is_foreign).bytes;
    struct text key = pb_find(entry, PB_BYTES(CHROME_METADATA_NAME), &is_foreign).bytes;
    if (!text_starts_with(key, KEPT_COUNT_PREFIX))
        return false;
    struct text name = text_skip(key, strlen(KEPT_COUNT_PREFIX));
    const struct diagnostic *kept = find_named(name);
    if (kept)
        diagnostics_count(sums, kept,
                          pb_find(entry, PB_VARINT(CHROME_METADATA_INT), is_malformed).value);
    return kept;
}
