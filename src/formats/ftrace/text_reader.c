// Workers decode the lines. What depends on the lines before, or needs the catalog, is done here.
#include "formats/ftrace/text_reader.h"

#include <inttypes.h>

#include "base/pieces.h"
#include "formats/ftrace/stack_sample.h"
#include "formats/ftrace/text_container.h"
#include "formats/ftrace/text_graph.h"
#include "formats/ftrace/text_piece.h"
#include "formats/ftrace/text_processes.h"
#include "model/kernel_events.h"
#include "model/sweep.h"

static const struct diagnostic OTHER_LINES = {
    "ftrace_other_lines", SEVERITY_SKIPPED,
    "lines that are no events, such as the later lines of a message", .is_noted = true};
static const struct diagnostic OTHER_BLOCKS = {
    "systrace_other_blocks", SEVERITY_SKIPPED,
    "blocks of a systrace page that are neither the kernel's text nor its processes"};
static const struct diagnostic TIMES_MADE_UP = {
    "ftrace_lines_without_times", SEVERITY_INFO,
    "lines of function_graph with no time, whose calls are laid end to end; record with the option "
    "funcgraph-abstime",
    .is_noted = true};

struct text_cpu {
    uint32_t idle, current; // threads; the second is for lines that name none
    bool is_seen, follows_gap;
    struct event last; // without its details
    uint64_t lost;     // since then
};

struct text_reader {
    struct reader reader;
    struct read_request request;
    struct text_container container;
    struct pieces pieces;
    struct text_piece live_piece;
    uint64_t lines; // before the piece in hand

    struct text_classes classes;
    uint32_t kernel_mapping;
    id_list threads; // by the tasks of the piece in hand
    VEC(struct text_cpu) cpus;
    VEC(struct graph_clock) clocks; // by thread
    uint64_t timeless_lines;
};

static struct diagnostics *diagnostics_of(const struct text_reader *r) {
    return &r->request.catalog->diagnostics;
}

// Layouts.

// For an event that was decoded before its piece knew the catalog's fields.
static NOINLINE void give_fields(struct text_reader *r, const struct text_layout *layout,
                                 struct event *event) {
    struct text_class class = text_classes_add(&r->classes, &r->request, layout->signature);
    event->class = class.id;
    event->details_size = class.first_field ? event->details_size : 0;
    event_each_detail (detail, event)
        ((struct detail *)detail)->field = class.first_field++;
}

static void teach_layouts(const struct text_reader *r, struct text_piece *piece) {
    vec_each (layout, &piece->layouts)
        if (!layout->class.id)
            layout->class = text_classes_find(&r->classes, layout->signature);
}

// Threads.

static uint32_t add_named_thread(struct text_reader *r, uint32_t process, int64_t tid,
                                 const char *name) {
    uint32_t thread = registry_new_thread(r->request.registry, process, tid);
    r->request.catalog->threads.at[thread].name = catalog_intern(r->request.catalog, text_of(name));
    return thread;
}

// The kernel has `<...>` for a name that it has forgotten, and systrace the tid in those brackets.
static bool is_name(struct text name) {
    return !text_starts_with(name, "<") || !text_ends_with(name, ">");
}

// The rules have seen it exit in an earlier piece. A few events may follow its last switch.
static bool is_gone(const struct text_reader *r, uint32_t thread) {
    if (likely(!r->request.catalog->threads.at[thread].has_exited))
        return false;
    vec_each (cpu, &r->cpus)
        if (cpu->last.thread == thread)
            return false;
    return true;
}

// The column has the name that the tid had last, so the scheduler's events know better.
static uint32_t find_thread(struct text_reader *r, const struct text_piece_task *entry) {
    struct catalog *catalog = r->request.catalog;
    struct thread_registry *registry = r->request.registry;
    const struct text_task *task = &entry->task;
    if (task->tid == 0) {
        struct text_cpu *cpu = vec_slot(&r->cpus, (size_t)entry->cpu);
        return cpu->idle =
                   cpu->idle ?: add_named_thread(r, registry_process(registry, 0, 0), 0, "swapper");
    }
    uint32_t id = registry_thread_by_tid(registry, task->tid);
    if (is_gone(r, id))
        id = registry_reuse_tid(registry, task->tid);
    if (task->pid && catalog_thread_pid(catalog, id) != task->pid)
        id = registry_thread(registry, registry_present_process(registry, task->pid), task->tid);
    struct thread *thread = &catalog->threads.at[id];
    if (!thread->name && is_name(task->name))
        thread->name = catalog_intern(catalog, task->name);
    struct process *process = &catalog->processes.at[thread->process];
    if (task->pid == task->tid && !process->name)
        process->name = thread->name;
    return id;
}

static NOINLINE uint32_t unnamed_thread(struct text_reader *r, int32_t number) {
    struct text_cpu *cpu = &r->cpus.at[number];
    if (!cpu->current) {
        SCOPED(free_string) char *name = format_string("unknown on CPU %d", number);
        cpu->current = add_named_thread(r, 0, UNKNOWN_TID - number, name);
    }
    return cpu->current;
}

// Losses.

static void count_loss(struct text_reader *r, struct text_cpu *cpu, int64_t until) {
    if (cpu->lost)
        diagnostics_count_range(diagnostics_of(r),
                                (struct lost_range){&EVENTS_DROPPED, r->request.source, 0,
                                                    cpu->is_seen ? cpu->last.ts : until, until,
                                                    cpu->lost, .has_cpu = true,
                                                    .cpu = (int32_t)(cpu - r->cpus.at)});
    cpu->lost = 0;
    cpu->follows_gap = false;
}

static void report_damage(struct text_reader *r, uint64_t line, const char *cause) {
    diagnostics_report(diagnostics_of(r), &DAMAGED_INPUT, "%s: line %" PRIu64 ": %s",
                       r->request.input->name, r->lines + line + 1, cause);
    vec_each (cpu, &r->cpus) // it may have been any event
        cpu->follows_gap |= cpu->is_seen;
}

static NOINLINE void take_note(struct text_reader *r, const struct text_piece *piece,
                               const struct event *note) {
    if (note->subtype >= NOTE_DAMAGE && piece->lacks_end && note->key + 1 == piece->lines)
        return report_damage(r, note->key, "the file ends inside a line");
    switch (note->subtype) {
    case NOTE_LOSS:
        vec_slot(&r->cpus, (size_t)note->cpu)->follows_gap = true;
        r->cpus.at[note->cpu].lost += note->key;
        return;
    case NOTE_OVERWRITES:
        return diagnostics_count(diagnostics_of(r), &RINGS_WRAPPED, 1);
    case NOTE_SWITCH:
        vec_slot(&r->cpus, (size_t)note->cpu)->current = r->threads.at[note->thread];
        return;
    case NOTE_DAMAGE:
        return report_damage(r, note->key,
                             "the columns of an event are broken; the line is skipped");
    default:
        return diagnostics_count(diagnostics_of(r), &OTHER_LINES, 1);
    }
}

// Times.

static NOINLINE void follow_graph(struct text_reader *r, struct event *event) {
    struct graph_clock *clock = vec_slot(&r->clocks, event->thread);
    r->timeless_lines += (event->flags & EVENT_TIMELESS) != 0;
    if (event->kind == EVENT_BEGIN)
        graph_clock_enter(clock, event, event->details->data->natural);
    else if (event->kind == EVENT_END)
        graph_clock_leave(clock, event, event->details->data->natural, event->dur);
    else
        graph_clock_pass(clock, event);
    event->kind = EVENT_INSTANT;
}

// Perfetto takes a page's seconds as a double and cuts off the product, which may lose 1 ns. A page
// is its format, so weft gives the same times.
static int64_t as_perfetto_has_it(int64_t ts) {
    double seconds = (double)ts / NS_PER_SECOND;
    return ts < INT64_C(1) << 53 ? (int64_t)(seconds * NS_PER_SECOND) : ts;
}

// Samples.

// It may be followed by an offset or an address.
static uint32_t frame_of(struct text_reader *r, struct text line) {
    size_t size = 0;
    while (size < line.size && line.at[size] != '+' && line.at[size] != ' ')
        size++;
    return stack_sample_frame(r->request.catalog, &r->kernel_mapping, 0,
                              (struct text){line.at, size});
}

// Makes the note a sample, if the stack is that of the CPU's last event.
static NOINLINE bool take_stack(struct text_reader *r, struct event *note) {
    struct catalog *catalog = r->request.catalog;
    const struct event *stack = note + 1;
    const struct text_cpu *cpu = vec_slot(&r->cpus, (size_t)stack->cpu);
    if (!cpu->is_seen || cpu->follows_gap || cpu->last.thread != r->threads.at[stack->thread] ||
        cpu->last.subtype != stack->subtype ||
        text_is(kernel_event_name(catalog, cpu->last.class), "kernel_stack"))
        return false;
    *note = stack_sample_of(catalog, &cpu->last);
    for (struct text rest = detail_text(stack->details); rest.size;) {
        const char *feed = memrchr(rest.at, '\n', rest.size);
        uint32_t frame = frame_of(r, feed ? text_skip(rest, feed + 1 - rest.at) : rest);
        note->stack = catalog_callsite(catalog, note->stack, frame);
        rest.size = feed ? feed - rest.at : 0;
    }
    return true;
}

// Pieces.

static void take_event(struct text_reader *r, const struct text_layout *layout,
                       struct event *event) {
    struct text_cpu *cpu = vec_slot(&r->cpus, (size_t)event->cpu);
    event->thread = r->threads.at[event->thread] ?: unnamed_thread(r, event->cpu);
    if (r->container.wrapping == WRAPPED_IN_HTML)
        event->ts = as_perfetto_has_it(event->ts);
    if (unlikely(event->kind != EVENT_INSTANT || event->flags))
        follow_graph(r, event);
    event->key = event->ts;
    event->class = layout->class.id;
    if (unlikely(!event->class))
        give_fields(r, layout, event);
    if (unlikely(cpu->follows_gap)) {
        event->flags |= EVENT_FOLLOWS_GAP;
        count_loss(r, cpu, event->ts);
    }
    cpu->is_seen = true;
    cpu->last = *event;
}

static void take_piece(struct text_reader *r, struct text_piece *piece, struct batch *out) {
    r->threads.count = 0;
    vec_each (task, &piece->tasks) {
        uint32_t thread = task == piece->tasks.at ? 0 : find_thread(r, task);
        *vec_add(&r->threads) = thread;
    }
    size_t kept = 0;
    vec_each (event, &piece->batch.events) {
        bool is_kept = event->class;
        if (likely(is_kept))
            take_event(r, &piece->layouts.at[event->class], event);
        else if (event->subtype == NOTE_STACK)
            is_kept = take_stack(r, event);
        else
            take_note(r, piece, event);
        if (is_kept)
            piece->batch.events.at[kept++] = *event;
    }
    piece->batch.events.count = kept;
    teach_layouts(r, piece);
    r->lines += piece->lines;
    batch_swap(out, &piece->batch);
    out->goes_on = true;
}

static bool cut_piece(void *reader, void *piece) {
    struct text_container *container = &((struct text_reader *)reader)->container;
    struct text_piece *cut = piece;
    if (container->has_ended)
        return false;
    text_container_take(container, &cut->text);
    cut->lacks_end = container->lacks_end;
    return true;
}

static void decode_piece(void *piece) {
    text_piece_decode(piece);
}

static void piece_deinit(void *piece) {
    text_piece_deinit(piece);
}

// A live input is not decoded ahead, which would have to wait for it.
static struct text_piece *next_piece(struct text_reader *r) {
    if (!input_is_live(r->request.input))
        return pieces_next(&r->pieces);
    if (!cut_piece(r, &r->live_piece))
        return NULL;
    decode_piece(&r->live_piece);
    return &r->live_piece;
}

static void finish(struct text_reader *r) {
    vec_each (cpu, &r->cpus)
        count_loss(r, cpu, cpu->last.ts);
    take_process_dump(r->request.registry, buffer_text(&r->container.processes));
    diagnostics_count(diagnostics_of(r), &OTHER_BLOCKS, r->container.other_blocks);
    diagnostics_count(diagnostics_of(r), &TIMES_MADE_UP, r->timeless_lines);
    r->container.other_blocks = r->timeless_lines = 0;
}

static bool text_read(struct reader *reader, struct batch *out, struct error *err) {
    (void)err;
    struct text_reader *r = (struct text_reader *)reader;
    struct text_piece *next = next_piece(r);
    if (!next) {
        finish(r);
        return true;
    }
    take_piece(r, next, out);
    if (!input_is_ready(r->request.input, 1))
        batch_catch_up(out);
    return true;
}

static void mark(void *reader, struct marks *marks) {
    const struct text_reader *r = reader;
    registry_mark_latest(r->request.registry, marks);
    vec_each (cpu, &r->cpus) {
        mark_thread(marks, cpu->idle);
        mark_thread(marks, cpu->current);
        mark_thread(marks, cpu->last.thread);
    }
    mark_mapping(marks, r->kernel_mapping);
}

static void forget(void *reader, const struct marks *marks) {
    struct text_reader *r = reader;
    vec_each (clock, &r->clocks) {
        if (marks->threads[clock - r->clocks.at])
            continue;
        vec_deinit(&clock->starts);
        *clock = (struct graph_clock){0};
    }
}

static void text_close(struct reader *reader) {
    struct text_reader *r = (struct text_reader *)reader;
    catalog_remove_keeper(r->request.catalog, r);
    pieces_deinit(&r->pieces);
    piece_deinit(&r->live_piece);
    text_container_deinit(&r->container);
    text_classes_deinit(&r->classes);
    vec_deinit(&r->threads);
    vec_deinit(&r->cpus);
    vec_each (clock, &r->clocks)
        vec_deinit(&clock->starts);
    vec_deinit(&r->clocks);
    free(r);
}

struct reader *text_reader_open(const struct read_request *request, struct error *err) {
    static const struct piece_steps STEPS = {sizeof(struct text_piece), cut_piece, decode_piece,
                                             piece_deinit};
    (void)err;
    struct text_reader *r = NEW(struct text_reader);
    r->reader = (struct reader){text_read, text_close};
    r->request = *request;
    r->pieces = (struct pieces){&STEPS, r};
    text_container_init(&r->container, request->input);
    catalog_add_keeper(request->catalog, (struct keeper){r, mark, forget});
    return &r->reader;
}
