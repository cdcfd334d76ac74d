// The functions and source lines of frames, which a symbolizer has added to a trace.
#include "formats/perfetto/decoder.h"
#include "model/sweep.h"

static const struct diagnostic SYMBOLS_UNUSED = {
    "perfetto_unused_symbols", SEVERITY_INFO,
    "addresses with symbols that are in no stack of the trace"};

// The symbols from `first` to the end of the catalog's are one run.
static void add_symbol(struct perfetto_decoder *d, uint32_t first, uint32_t name, uint32_t file,
                       uint32_t line) {
    catalog_add(&d->catalog->symbols, first, name, file, line);
}

static void decode_address(struct perfetto_decoder *d, uint32_t module, struct text message) {
    uint32_t first = d->catalog->symbols.count;
    struct pb_repeated lines = pb_repeated(message, PB_BYTES(ADDRESS_LINES), &d->is_malformed);
    for (struct text line; pb_next_bytes(&lines, &line);) {
        INDEX_FIELDS(d, fields, line, LINE_NUMBER);
        uint32_t name = catalog_intern(d->catalog, fields[LINE_FUNCTION].bytes);
        add_symbol(d, first, name, catalog_intern(d->catalog, fields[LINE_FILE].bytes),
                   fields[LINE_NUMBER].value);
    }
    uint64_t address = pb_find(message, PB_VARINT(ADDRESS_VALUE), &d->is_malformed).value;
    if (d->catalog->symbols.count > first)
        map_put(&d->symbol_runs, module, address,
                pack_pair(first, d->catalog->symbols.count - first));
}

void perfetto_decode_module_symbols(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, MODULE_BUILD_ID);
    uint32_t path = catalog_intern(d->catalog, fields[MODULE_PATH].bytes);
    uint32_t build_id = catalog_intern(d->catalog, fields[MODULE_BUILD_ID].bytes);
    uint32_t module = map_get(&d->modules, path, build_id);
    if (!module)
        map_put(&d->modules, path, build_id, module = d->modules.count + 1);
    struct pb_repeated addresses =
        pb_repeated(message, PB_BYTES(MODULE_ADDRESS_SYMBOLS), &d->is_malformed);
    for (struct text address; pb_next_bytes(&addresses, &address);)
        decode_address(d, module, address);
}

// Symbols with no build id are for any build of their path.
static uint64_t find_run(const struct perfetto_decoder *d, const struct mapping *mapping,
                         uint64_t address) {
    uint64_t run =
        map_get(&d->symbol_runs, map_get(&d->modules, mapping->name, mapping->build_id), address);
    return run ? run : map_get(&d->symbol_runs, map_get(&d->modules, mapping->name, 0), address);
}

static void set_symbols(struct perfetto_decoder *d, uint32_t id, uint64_t run) {
    struct frame *frame = &d->catalog->frames.at[id];
    frame->symbols = run >> 32;
    frame->symbol_count = (uint32_t)run;
    frame->has_own_line = false;
}

// The frames of earlier inputs are among those looked at, so symbols can be in a file of their own.
void perfetto_attach_symbols(struct perfetto_decoder *d) {
    SCOPED(map_deinit) struct map used = {0};
    for (size_t id = 1; d->symbol_runs.count && id < d->catalog->frames.count; id++) {
        const struct frame *frame = &d->catalog->frames.at[id];
        uint64_t run = find_run(d, &d->catalog->mappings.at[frame->mapping], frame->rel_pc);
        if (!run)
            continue;
        set_symbols(d, id, run);
        map_put(&used, run, 0, true);
    }
    diagnostics_count(&d->catalog->diagnostics, &SYMBOLS_UNUSED,
                      d->unused_symbols + d->symbol_runs.count - used.count);
}

// 0 if the message has no symbols.
static uint64_t read_frame_symbols(struct perfetto_decoder *d, struct text message) {
    uint32_t first = d->catalog->symbols.count;
    struct pb_repeated functions =
        pb_repeated(message, PB_VARINT(FRAME_SYMBOLS_FUNCTION_IDS), &d->is_malformed);
    struct pb_repeated files =
        pb_repeated(message, PB_VARINT(FRAME_SYMBOLS_FILE_IDS), &d->is_malformed);
    struct pb_repeated lines =
        pb_repeated(message, PB_VARINT(FRAME_SYMBOLS_LINES), &d->is_malformed);
    for (uint64_t function; pb_next_number(&functions, &function);) {
        uint64_t file = 0, line = 0;
        pb_next_number(&files, &file);
        pb_next_number(&lines, &line);
        uint32_t name = perfetto_interned_string(d, IID_FUNCTION_NAMES, function);
        add_symbol(d, first, name, perfetto_interned_string(d, IID_SOURCE_PATHS, file), line);
    }
    uint32_t count = d->catalog->symbols.count - first;
    return count ? pack_pair(first, count) : 0;
}

void perfetto_decode_frame_symbols(struct perfetto_decoder *d, struct text message) {
    struct sequence *sequence = d->sequence;
    uint64_t iid = pb_find(message, PB_VARINT(FRAME_SYMBOLS_FRAME_IID), &d->is_malformed).value;
    uint32_t frame = interned_find(&sequence->interned, IID_FRAMES, iid)
                         ? perfetto_frame(d, NULL, iid)
                         : map_get(&sequence->own_frames, iid, 0);
    uint64_t run = read_frame_symbols(d, message);
    if (run && frame) {
        set_symbols(d, frame, run);
        *vec_add(&sequence->named_frames) = frame;
    } else if (run) {
        map_put(&sequence->early_symbols, iid, 0, run);
        d->unused_symbols++;
    }
}

void perfetto_note_own_frame(struct perfetto_decoder *d, uint64_t iid, uint32_t frame) {
    struct sequence *sequence = d->sequence;
    map_put(&sequence->own_frames, iid, 0, frame);
    uint64_t run = map_get(&sequence->early_symbols, iid, 0);
    if (!run)
        return;
    set_symbols(d, frame, run);
    map_put(&sequence->early_symbols, iid, 0, 0);
    d->unused_symbols--;
}

// Sweeps.

static void mark_runs(const struct map *runs, struct marks *marks) {
    map_each (run, runs)
        mark_symbols(marks, run->value >> 32, (uint32_t)run->value);
}

void perfetto_mark_symbols(struct perfetto_decoder *d, struct marks *marks) {
    enum { MOST_RUNS = 1 << 20 };
    if (d->symbol_runs.count + d->modules.count > MOST_RUNS) {
        d->unused_symbols += d->symbol_runs.count;
        map_deinit(&d->symbol_runs);
        map_deinit(&d->modules);
    }
    mark_runs(&d->symbol_runs, marks);
    map_each (module, &d->modules)
        marks->strings[module->a] = marks->strings[module->b] = true;
    vec_each (each, &d->sequences) {
        const struct sequence *sequence = *each;
        mark_runs(&sequence->early_symbols, marks);
        map_each (frame, &sequence->own_frames)
            mark_frame(marks, frame->value);
        vec_each (frame, &sequence->named_frames)
            mark_frame(marks, *frame);
    }
}

static void move_runs(struct map *runs, const struct marks *marks) {
    struct map moved = {0};
    map_each (run, runs)
        map_put(&moved, run->a, run->b, pack_pair(marks->symbols[run->value >> 32], run->value));
    map_deinit(runs);
    *runs = moved;
}

void perfetto_move_symbols(struct perfetto_decoder *d, const struct marks *marks) {
    move_runs(&d->symbol_runs, marks);
    vec_each (sequence, &d->sequences)
        move_runs(&(*sequence)->early_symbols, marks);
}
