// All that the page needs before it can ask for cells.
#include "base/json_out.h"
#include "model/idle.h"
#include "model/names.h"
#include "model/sampled_event.h"
#include "view/answers.h"

enum { OVERVIEW_STEPS = 1024, MAX_ANCESTORS = 8 };

static void put_name(struct buffer *out, const char *key, const struct catalog *catalog,
                     uint32_t string) {
    put_text(out, key, catalog_text(catalog, string));
}

// These three arrays are by id, so they start with the entry for none.

static void put_sources(struct buffer *out, const struct catalog *catalog) {
    put_open(out, "sources", '[');
    vec_each (source, &catalog->sources) {
        put_open(out, NULL, '{');
        put_name(out, "name", catalog, source->label);
        put_string(out, "format", source->format);
        put_string(out, "relation", relation_basis_name(source->relation.basis));
        if (source->relation.has_error)
            put_integer(out, "error", source->relation.error);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_processes(struct buffer *out, const struct catalog *catalog) {
    put_open(out, "processes", '[');
    vec_each (process, &catalog->processes) {
        put_open(out, NULL, '{');
        put_name(out, "name", catalog, process->name);
        if (process->labels)
            put_name(out, "labels", catalog, process->labels);
        put_integer(out, "pid", process->pid);
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_threads(struct buffer *out, const struct catalog *catalog) {
    put_open(out, "threads", '[');
    vec_each (thread, &catalog->threads) {
        put_open(out, NULL, '{');
        put_name(out, "name", catalog, thread->name);
        put_integer(out, "tid", thread->tid);
        put_integer(out, "process", thread->process);
        put_integer(out, "source", thread->source);
        if (thread_is_idle(catalog, thread - catalog->threads.at))
            put_integer(out, "isIdleTask", true);
        put_close(out, '}');
    }
    put_close(out, ']');
}

// Tracks.

// Whose a lane is, as if it were a track of the catalog.
static struct track track_of(const struct catalog *catalog, const struct lane *lane) {
    uint32_t owner = lane->key.owner, detail = lane->key.detail;
    switch (lane->kind) {
    case ITEM_SPAN:
    case ITEM_COUNTER:
        return catalog->tracks.at[owner];
    case ITEM_CPU:
        return (struct track){.source = owner};
    case ITEM_HEAP:
        return (struct track){.name = detail, .process = owner};
    default:
        return (struct track){.name = detail, .thread = owner};
    }
}

static void put_track_name(struct buffer *out, const struct catalog *catalog,
                           const struct track *track) {
    if (!track_is_cpu_counter(track))
        return put_name(out, "name", catalog, track->name);
    SCOPED(free_string)
    char *name =
        format_string("%s on CPU %d", catalog_text(catalog, track->name).at, (int)track->instance);
    put_string(out, "name", name);
}

// From the nearest outward, as far as they are only groups, and not a thread or a process.
static void put_ancestors(struct buffer *out, const struct catalog *catalog, uint32_t id) {
    put_open(out, "ancestors", '[');
    for (unsigned i = 0; id && i < MAX_ANCESTORS; id = catalog->tracks.at[id].parent, i++)
        if (catalog->tracks.at[id].name && !catalog_is_threads_own(catalog, id))
            put_name(out, NULL, catalog, catalog->tracks.at[id].name);
    put_close(out, ']');
}

static void put_bounds(struct buffer *out, const struct timeline_index *index,
                       const struct lane *lane) {
    struct cell all = {0};
    for (struct walk walk = walk_start(index, lane, whole_window(index, 2)); walk_next(&walk);)
        cell_append(&all, &walk.cell);
    put_real(out, "low", all.low);
    put_real(out, "high", all.high);
}

// The page folds away the threads that hardly do anything.
static void put_importance(struct buffer *out, const struct timeline_index *index,
                           const struct lane *lanes, int64_t depth) {
    uint64_t running = 0, flags = 0;
    for (const struct lane *lane = lanes; lane < lanes + depth; lane++) {
        for (struct walk walk = walk_start(index, lane, whole_window(index, 2));
             walk_next(&walk);) {
            flags |= walk.cell.flags;
            running +=
                lane->kind == ITEM_STATE ? walk_activity_times(&walk).of[ACTIVITY_RUNNING] : 0;
        }
    }
    if (running)
        put_integer(out, "running", (int64_t)running);
    if (flags & CELL_FAILED)
        put_integer(out, "hasFailures", true);
}

static void put_sampled_event(struct buffer *out, struct text name) {
    SCOPED(buffer_deinit) struct buffer profile = {0};
    sampled_event_format(&profile, name);
    put_text(out, "profile", buffer_text(&profile));
    put_string(out, "unit", sampled_event_is_clock(name) ? "ns" : "events");
}

static void put_track(struct buffer *out, const struct timeline_index *index,
                      const struct lane *lane) {
    const struct catalog *catalog = index->items.store->catalog;
    struct track track = track_of(catalog, lane);
    const struct thread *thread = &catalog->threads.at[track.thread];
    uint32_t process = track.thread ? thread->process : track.process;
    int64_t depth = 1, events = lane->count;
    for (; lane + depth <= vec_last(&index->lanes) && !lane_starts_track(lane + depth); depth++)
        events += lane[depth].count;
    put_open(out, NULL, '{');
    put_string(out, "kind", ITEM_CLASSES[lane->kind].name);
    put_integer(out, "id", lane->kind == ITEM_CPU ? lane->key.detail : lane->key.owner);
    put_track_name(out, catalog, &track);
    put_integer(out, "thread", track.thread);
    put_integer(out, "process", process);
    put_integer(out, "source", track.source ?: thread->source ?: catalog->processes.at[process].source);
    put_integer(out, "lane", lane - index->lanes.at);
    put_integer(out, "depth", depth);
    put_integer(out, "events", events);
    if (!index->framing && lane->kind != ITEM_COUNTER)
        put_importance(out, index, lane, depth);
    if (track.parent)
        put_ancestors(out, catalog, track.parent);
    if (lane->kind == ITEM_SAMPLE)
        put_sampled_event(out, catalog_text(catalog, track.name));
    if (lane->kind == ITEM_COUNTER) {
        put_name(out, "unit", catalog, track.unit);
        put_bounds(out, index, lane);
    }
    put_close(out, '}');
}

// For each step of the whole trace, how many items start there, and their flags.
static void put_overview(struct buffer *out, const struct timeline_index *index) {
    struct window whole = whole_window(index, OVERVIEW_STEPS);
    int64_t counts[OVERVIEW_STEPS] = {0};
    uint32_t flags[OVERVIEW_STEPS] = {0};
    vec_each (lane, &index->lanes) {
        struct walk walk = walk_start(index, lane, whole);
        while (lane->kind != ITEM_STATE && walk_next(&walk)) {
            if (walk.cell.start < whole.from)
                continue;
            size_t step = ((uint64_t)walk.cell.start - whole.from) / whole.step;
            counts[step] += walk.cell.count;
            flags[step] |= walk.cell.flags & ~(walk.cell.flags & CELL_OPEN ? CELL_UNFINISHED : 0);
        }
    }
    put_open(out, "overview", '{');
    put_integer(out, "step", (int64_t)whole.step);
    put_open(out, "counts", '[');
    for (size_t i = 0; i < OVERVIEW_STEPS; i++)
        put_integer(out, NULL, counts[i]);
    put_close(out, ']');
    put_open(out, "flags", '[');
    for (size_t i = 0; i < OVERVIEW_STEPS; i++)
        put_integer(out, NULL, flags[i]);
    put_close(out, ']');
    put_close(out, '}');
}

// The diagnostics.

// A loss before the first event or after the last is shown at that end.
static int64_t shown_time(const struct items *items, int64_t ts) {
    return MIN(MAX(ts, items->range.start), items->range.end);
}

static void put_losses(struct buffer *out, const struct items *items) {
    put_open(out, "losses", '[');
    vec_each (lost, &items->store->catalog->diagnostics.lost_ranges) {
        put_open(out, NULL, '{');
        put_string(out, "description", lost->diagnostic->description);
        put_integer(out, "count", (int64_t)lost->count);
        put_integer(out, "source", lost->source);
        put_integer(out, "thread", lost->thread);
        put_integer(out, "start", shown_time(items, lost->start));
        put_integer(out, "end", shown_time(items, lost->end));
        put_close(out, '}');
    }
    put_close(out, ']');
}

static void put_note(struct buffer *out, enum severity severity, const char *text, uint64_t count) {
    put_open(out, NULL, '{');
    put_string(out, "severity", severity_name(severity));
    put_string(out, "text", text);
    put_integer(out, "count", (int64_t)count);
    put_close(out, '}');
}

static void put_notes(struct buffer *out, const struct diagnostics *diagnostics) {
    put_open(out, "notes", '[');
    vec_each (message, &diagnostics->messages)
        put_note(out, message->severity, message->text, 0);
    vec_each (tally, &diagnostics->tallies)
        put_note(out, tally->diagnostic->severity, tally->diagnostic->description, tally->count);
    put_close(out, ']');
}

static void put_framing(struct buffer *out, const struct framing *framing,
                        const struct store *store) {
    put_open(out, "live", '{');
    put_integer(out, "origin", framing->origin);
    put_integer(out, "letGo", (int64_t)framing->let_go);
    put_integer(out, "keptSince", framing->kept_since);
    if (framing->title)
        put_string(out, "title", framing->title);
    put_open(out, "open", '[');
    for (uint32_t row = 1; row <= store->tables[TABLE_SPANS].rows; row++)
        if (span_is_open(store, row))
            put_integer(out, NULL, row);
    put_close(out, ']');
    put_close(out, '}');
}

void answer_outline(struct buffer *out, const struct timeline_index *index) {
    const struct catalog *catalog = index->items.store->catalog;
    put_open(out, NULL, '{');
    put_integer(out, "start", index->items.range.start);
    put_integer(out, "end", index->items.range.end);
    put_sources(out, catalog);
    put_processes(out, catalog);
    put_threads(out, catalog);
    put_open(out, "tracks", '[');
    vec_each (lane, &index->lanes)
        if (lane_starts_track(lane))
            put_track(out, index, lane);
    put_close(out, ']');
    put_overview(out, index);
    put_losses(out, &index->items);
    put_notes(out, &catalog->diagnostics);
    if (index->framing)
        put_framing(out, index->framing, index->items.store);
    put_close(out, '}');
}
