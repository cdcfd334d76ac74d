// FXT's profiler records: modules, their mappings, and backtraces, which become samples.
#include "formats/fxt/decoder.h"
#include "model/sweep.h"

static void decode_module(struct fxt_decoder *d, uint64_t head, uint32_t process,
                          struct cursor *c) {
    struct text name = fxt_read_bytes(c, bits_get(FXT_MODULE_NAME_LENGTH, head));
    struct text build_id = fxt_read_bytes(c, bits_get(FXT_MODULE_BUILD_ID_LENGTH, head));
    map_put(&d->modules, process, bits_get(FXT_MODULE_ID, head),
            pack_pair(catalog_intern(d->catalog, name), catalog_intern(d->catalog, build_id)));
}

static bool hides(const struct mapping *later, const struct mapping *earlier) {
    return later->start <= earlier->start && later->end >= earlier->end;
}

static void decode_mmap(struct fxt_decoder *d, uint64_t head, uint32_t process, struct cursor *c) {
    uint64_t module = map_get(&d->modules, process, bits_get(FXT_MODULE_ID, head));
    struct mapping mapping = {.name = module >> 32, .build_id = (uint32_t)module};
    mapping.start = cursor_le64(c);
    mapping.end = mapping.start + cursor_le64(c);
    mapping.load_bias = cursor_le64(c); // the module's own address for `start`
    if (c->overrun)
        return;
    struct mapping_list *list = vec_slot(&d->mappings, process);
    vec_keep_if(old, &list->ids, !hides(&mapping, &d->catalog->mappings.at[*old]));
    uint32_t id = catalog_add_mapping(d->catalog, mapping, d->request.source);
    if (id)
        *vec_add(&list->ids) = id;
}

static uint32_t frame_at(struct fxt_decoder *d, uint32_t process, uint64_t address) {
    const struct mapping_list *list = vec_slot(&d->mappings, process);
    for (size_t i = list->ids.count; i > 0; i--) { // a new mapping hides an old one
        uint32_t id = list->ids.at[i - 1];
        const struct mapping *mapping = &d->catalog->mappings.at[id];
        if (address >= mapping->start && address < mapping->end)
            return catalog_frame(d->catalog, id, address - mapping->start + mapping->load_bias, 0);
    }
    return catalog_frame(d->catalog, catalog_unknown_mapping(d->catalog), address, 0);
}

// The innermost frame comes first.
static uint32_t read_stack(struct fxt_decoder *d, uint64_t head, uint32_t process,
                           struct cursor *c) {
    struct text frames = cursor_take(c, bits_get(FXT_BACKTRACE_FRAMES, head) * FXT_WORD);
    uint32_t stack = 0;
    for (size_t end = frames.size; end > 0; end -= FXT_WORD) {
        uint32_t frame = frame_at(d, process, load_le64(frames.at + end - FXT_WORD));
        stack = catalog_callsite(d->catalog, stack, frame);
    }
    return stack;
}

void fxt_decode_profiler(struct fxt_decoder *d, uint64_t head, struct cursor *c) {
    unsigned kind = bits_get(FXT_PROFILER_KIND, head);
    if (kind > FXT_BACKTRACE)
        return diagnostics_count(&d->catalog->diagnostics, &FXT_UNKNOWN_RECORDS, 1);
    int64_t ts = fxt_read_time(d, c);
    uint32_t thread = fxt_read_thread(d, bits_get(FXT_PROFILER_THREAD, head), c);
    uint32_t process = d->catalog->threads.at[thread].process;
    if (kind == FXT_MODULE)
        return decode_module(d, head, process, c);
    if (kind == FXT_MMAP)
        return decode_mmap(d, head, process, c);
    struct event *sample = batch_start(d->out, EVENT_SAMPLE, ts);
    sample->thread = thread;
    sample->stack = read_stack(d, head, process, c);
}
