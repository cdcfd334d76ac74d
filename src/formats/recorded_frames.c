#include "formats/recorded_frames.h"

uint32_t recorded_frame(struct recorded_frames *frames, struct catalog *catalog, struct frame frame,
                        uint32_t file, uint32_t line) {
    frame.mapping = frame.mapping ?: catalog_unknown_mapping(catalog);
    if (!file && !line)
        return catalog_frame(catalog, frame.mapping, frame.rel_pc, frame.name);
    uint64_t function = pack_pair(frame.mapping, frame.name);
    uint64_t place = map_get(&frames->places, function, frame.rel_pc);
    if (!place)
        map_put(&frames->places, function, frame.rel_pc, place = ++frames->last_place);
    uint32_t id = map_get(&frames->ids, place, pack_pair(file, line));
    if (id)
        return id;
    frame.symbols = catalog_add(&catalog->symbols, catalog->symbols.count, frame.name, file, line);
    frame.symbol_count = 1;
    frame.has_own_line = true;
    map_put(&frames->ids, place, pack_pair(file, line), id = catalog_add_frame(catalog, frame));
    return id;
}

void recorded_frames_forget(struct recorded_frames *frames, const struct marks *marks) {
    map_keep_marked(&frames->ids, marks->frames);
    SCOPED(map_deinit) struct map used = {0};
    map_each (frame, &frames->ids)
        map_put(&used, frame->a, 0, true);
    map_keep_if(place, &frames->places, map_get(&used, place->value, 0));
}

void recorded_frames_deinit(struct recorded_frames *frames) {
    map_deinit(&frames->places);
    map_deinit(&frames->ids);
}
