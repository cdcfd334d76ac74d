#include "formats/perfetto/kept_counts.h"

#include "base/protobuf_in.h"
#include "formats/perfetto/writer.h"
#include "model/profile_losses.h"

#define KEY_PREFIX "weft_"

static const struct diagnostic *const RECORDING_LOSSES[] = {&STILL_RUNNING, &EVENTS_DROPPED, NULL};

void kept_count_write(struct buffer *out, const struct diagnostic *diagnostic, int64_t count) {
    SCOPED(free_string) char *key = format_string(KEY_PREFIX "%s", diagnostic->name);
    size_t packet = start_packet(out, MAIN_SEQUENCE), bundle = pb_open(out, PACKET_CHROME_EVENTS);
    size_t entry = pb_open(out, CHROME_EVENTS_METADATA);
    pb_text(out, CHROME_METADATA_NAME, text_of(key));
    pb_varint(out, CHROME_METADATA_INT, count);
    pb_close(out, entry);
    pb_close(out, bundle);
    pb_close(out, packet);
}

static void write_growth(struct buffer *out, const struct diagnostic *const *kept,
                         const struct diagnostics *all, struct diagnostics *written) {
    for (; *kept; kept++) {
        uint64_t growth = diagnostics_count_of(all, *kept) - diagnostics_count_of(written, *kept);
        if (growth)
            kept_count_write(out, *kept, (int64_t)growth);
        diagnostics_count(written, *kept, growth);
    }
}

void kept_counts_write(struct buffer *out, const struct diagnostics *all,
                       struct diagnostics *written, bool is_embedded) {
    write_growth(out, PROFILE_LOSSES, all, written);
    if (!is_embedded)
        write_growth(out, RECORDING_LOSSES, all, written);
}

static const struct diagnostic *find_named(const struct diagnostic *const *kept, struct text name) {
    while (*kept && !text_is(name, (*kept)->name))
        kept++;
    return *kept;
}

bool kept_count_read(struct text bundle, struct diagnostics *sums, bool *is_malformed) {
    bool is_foreign = false;
    struct text entry = pb_find(bundle, PB_BYTES(CHROME_EVENTS_METADATA), &is_foreign).bytes;
    struct text key = pb_find(entry, PB_BYTES(CHROME_METADATA_NAME), &is_foreign).bytes;
    if (!text_starts_with(key, KEY_PREFIX))
        return false;
    struct text name = text_skip(key, strlen(KEY_PREFIX));
    const struct diagnostic *kept =
        find_named(PROFILE_LOSSES, name) ?: find_named(RECORDING_LOSSES, name);
    if (kept)
        diagnostics_count(sums, kept,
                          pb_find(entry, PB_VARINT(CHROME_METADATA_INT), is_malformed).value);
    return kept;
}
