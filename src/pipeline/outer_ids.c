#include "pipeline/outer_ids.h"

#include "wire/namespaces.h"

enum { OUTER_PID, OUTER_TID, OWN_PID, OWN_TID, CLOCK_AHEAD, NUMBERS };

// The kernel adds " (deleted)" to the name. A process that has made a time namespace for its
// children reads their offset from then on, so the first is the one to keep.
static void take_line(struct outer_ids *ids, char *line) {
    uint64_t numbers[NUMBERS];
    for (size_t i = 0; i < NUMBERS; i++)
        numbers[i] = strtoull(line, &line, 16);
    line += strspn(line, " ");
    uint32_t name = string_pool_intern(&ids->names, (struct text){line, strcspn(line, " ")});
    struct foreign_part *part = vec_slot(&ids->parts, name);
    if (part->ids.count == 0)
        part->clock_ahead = (int64_t)numbers[CLOCK_AHEAD];
    map_put(&part->ids, numbers[OUTER_PID], TO_OWN, numbers[OWN_PID]);
    map_put(&part->ids, numbers[OWN_PID], TO_OUTER, numbers[OUTER_PID]);
    map_put(&part->ids, numbers[OWN_TID], TO_OUTER, numbers[OUTER_TID]);
}

static void read_ids_beside(struct outer_ids *ids, const struct unpacked_archive *archive,
                            const char *part) {
    SCOPED(free_string)
    char *path = format_string("%.*s" OUTER_IDS_FILE, (int)(basename(part) - part), part);
    SCOPED(buffer_deinit) struct buffer file = {0};
    read_entry(archive, path, &file);
    for (char *line = buffer_string(&file), *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        take_line(ids, line);
    }
}

void outer_ids_open_part(struct outer_ids *ids, struct thread_registry *registry,
                         const struct unpacked_archive *archive, const char *path) {
    const struct source *source = &registry->catalog->sources.at[registry->source];
    if (!source->run)
        return;
    if (source->run != ids->run) {
        outer_ids_deinit(ids);
        ids->run = source->run;
        read_ids_beside(ids, archive, path);
    }
    const struct foreign_part *part =
        vec_slot(&ids->parts, string_pool_intern(&ids->names, text_of(basename(path))));
    registry->outer_ids = part->ids.count ? &part->ids : NULL;
    ids->clock_ahead = part->clock_ahead;
}

void outer_ids_move(const struct outer_ids *ids, struct batch *batch) {
    if (likely(ids->clock_ahead == 0))
        return;
    vec_each (event, &batch->events)
        event->ts = subtract_clamped(event->ts, ids->clock_ahead);
    batch->watermark = subtract_clamped(batch->watermark, ids->clock_ahead);
}

void outer_ids_close_part(struct outer_ids *ids, const struct thread_registry *registry) {
    if (ids->clock_ahead == 0)
        return;
    struct source *source = &registry->catalog->sources.at[registry->source];
    source->moment = subtract_clamped(source->moment, ids->clock_ahead);
    ids->clock_ahead = 0;
}

void outer_ids_deinit(struct outer_ids *ids) {
    vec_each (part, &ids->parts)
        map_deinit(&part->ids);
    vec_deinit(&ids->parts);
    string_pool_deinit(&ids->names);
    *ids = (struct outer_ids){0};
}
