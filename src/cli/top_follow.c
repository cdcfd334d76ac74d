#include "cli/top_follow.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/terminal.h"
#include "cli/screen.h"

enum { SHOWN_MESSAGES = 4, KEPT_MESSAGES = 20, LEAST_NAME_WIDTH = 12, HEADING_LINES = 2 };

struct top_job {
    struct reading *reading;
    struct live_top_options options;
    struct grid *grid;
    bool has_screen;
    int64_t start;
    struct top_snapshot shown;
};

// What was said while the screen was up, from the oldest. It is said again afterwards.
static struct {
    VEC(char *) lines;
    uint64_t dropped;
    bool is_new;
} said;

static void say_on_screen(struct following *following, const char *line) {
    (void)following;
    if (said.lines.count == KEPT_MESSAGES) {
        free(said.lines.at[0]);
        memmove(said.lines.at, said.lines.at + 1, --said.lines.count * sizeof *said.lines.at);
        said.dropped++;
    }
    *vec_add(&said.lines) = format_string("%s", line);
    said.is_new = true;
    if (!isatty(STDERR_FILENO))
        complain("%s", line);
}

static void leave_screen(void) {
    screen_leave();
    if (said.dropped && isatty(STDERR_FILENO))
        complain("%llu earlier messages are left out", (unsigned long long)said.dropped);
    vec_each (line, &said.lines) {
        if (isatty(STDERR_FILENO))
            complain("%s", *line);
        free(*line);
    }
    vec_deinit(&said.lines);
}

// The screen.

static void add_heading(const struct top_job *job, struct buffer *out) {
    int64_t seconds = (steady_time() - job->start) / NS_PER_SECOND;
    buffer_add_string(out, job->options.last ? "The last " : "Since the start");
    if (job->options.last)
        buffer_add_duration(out, job->options.last);
    buffer_printf(out, "; following for %d:%02d:%02d. Ctrl-C ends.\n\n", (int)(seconds / 3600),
                  (int)(seconds / 60 % 60), (int)(seconds % 60));
}

// A message ends with its cause, so a long one gets a second line, and loses its middle to that.
static void add_note(struct buffer *out, const char *note, size_t columns) {
    SCOPED(buffer_deinit) struct buffer safe = {0};
    escape_for_terminal(&safe, text_of(note));
    struct text first = terminal_prefix(buffer_text(&safe), columns),
                rest = text_skip(buffer_text(&safe), first.size);
    buffer_add_char(out, '\n');
    buffer_add_text(out, first);
    size_t width = terminal_width(rest);
    if (width > columns)
        rest = text_skip(rest, terminal_prefix(rest, width - columns).size);
    buffer_repeat(out, '\n', rest.size > 0);
    buffer_add_text(out, rest);
}

static size_t count_newlines(struct text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.at[i] == '\n';
    return count;
}

// The losses so far and the latest messages, each after a newline. They leave half of the screen.
static void add_notes(const struct diagnostics *diagnostics, struct screen_size size,
                      struct buffer *out) {
    SCOPED(message_list_deinit)
    message_list counts =
        diagnostics_summary(&(struct diagnostics){.tallies = diagnostics->tallies}, false);
    size_t most = size.lines / 4, losses = MIN(counts.count, most),
           messages = MIN(MIN(said.lines.count, SHOWN_MESSAGES), most - losses);
    for (size_t i = 0; i < losses; i++)
        add_note(out, counts.at[i].text, size.columns);
    for (size_t i = said.lines.count - messages; i < said.lines.count; i++)
        add_note(out, said.lines.at[i], size.columns);
}

static size_t widest_line(struct text lines) {
    size_t widest = 0;
    for (const char *end; (end = memchr(lines.at, '\n', lines.size));) {
        widest = MAX(widest, terminal_width((struct text){lines.at, end - lines.at}));
        lines = text_skip(lines, end + 1 - lines.at);
    }
    return widest;
}

// Names give way to the numbers.
static void add_tables(struct top_snapshot *snapshot, struct screen_size room, struct buffer *out) {
    SCOPED(output_deinit) struct output tables = output_to_memory();
    for (size_t width = MAX(room.columns, LEAST_NAME_WIDTH), excess = 1; excess; width -= excess) {
        SCOPED(grid_deinit) struct grid grid = {&tables, GRID_TEXT, width};
        tables.bytes.count = 0;
        top_snapshot_write(snapshot, room.lines, &grid);
        excess = widest_line(buffer_text(&tables.bytes));
        excess = MIN(excess - MIN(excess, room.columns), width - LEAST_NAME_WIDTH);
    }
    buffer_add_text(out, buffer_text(&tables.bytes));
}

static void draw(struct top_job *job, const struct catalog *catalog) {
    struct screen_size room = screen_size();
    SCOPED(buffer_deinit) struct buffer picture = {0};
    SCOPED(buffer_deinit) struct buffer notes = {0};
    add_notes(&catalog->diagnostics, room, &notes);
    size_t note_lines = count_newlines(buffer_text(&notes));
    room.lines -= MIN(room.lines, HEADING_LINES + note_lines + (note_lines > 0));
    add_heading(job, &picture);
    add_tables(&job->shown, room, &picture);
    buffer_add_text(&picture, buffer_text(&notes));
    screen_draw(buffer_text(&picture), HEADING_LINES);
    said.is_new = false;
}

// The course of events.

static void take_snapshot(struct top_job *job, const struct live_top *top, bool is_last) {
    top_snapshot_deinit(&job->shown);
    job->shown = (struct top_snapshot){0};
    live_top_snapshot(top, &job->shown, is_last);
}

static bool write_snapshot(struct top_job *job, struct error *err) {
    top_snapshot_write(&job->shown, SIZE_MAX, job->grid);
    output_flush(job->grid->output);
    return output_ok(job->grid->output, err);
}

static bool show_periods(struct top_job *job, struct live_top *top, struct reader *events,
                         const struct catalog *catalog, struct error *err) {
    SCOPED(batch_deinit) struct batch batch = {0};
    int64_t due = add_clamped(job->start, job->options.period);
    while (reader_next(events, &batch, err) && !batch_is_end(&batch)) {
        live_top_add(top, &batch);
        int64_t now = steady_time();
        bool is_due = now >= due;
        if (is_due) {
            take_snapshot(job, top, false);
            live_top_end_period(top);
            due = add_clamped(due, job->options.period);
            due = due > now ? due : add_clamped(now, job->options.period);
        }
        if (job->has_screen && (is_due || said.is_new || screen_is_stale()))
            draw(job, catalog);
        else if (is_due && !write_snapshot(job, err))
            break;
    }
    return !err->failed;
}

static bool show(struct reader *events, struct catalog *catalog, void *job_, struct error *err) {
    struct top_job *job = job_;
    SCOPED(live_top_deinit) struct live_top top;
    live_top_init(&top, catalog, &job->reading->pipeline.selection, job->options);
    if (!show_periods(job, &top, events, catalog, err))
        return false;
    take_snapshot(job, &top, true);
    return true;
}

bool follow_top(struct reading *reading, struct live_top_options options, struct grid *grid) {
    struct top_job job = {reading,       options,
                          grid,          grid->style == GRID_TEXT && screen_is_there(),
                          steady_time(), {.of_functions = options.of_functions}};
    struct following *following = reading->pipeline.follow.following;
    void (*say)(struct following *, const char *) = following->say;
    if (job.has_screen) {
        following->say = say_on_screen;
        screen_enter();
    }
    bool ok =
        reading_run(reading, (struct consumer){show, &job, .skip_args = true, .ignores_names = true,
                                               .takes_late_events = true, .forgets = true,
                                               .symbols = SYMBOLS_WITH_EACH_BATCH});
    leave_screen();
    following->say = say;
    ok = ok && write_snapshot(&job, &reading->err);
    top_snapshot_deinit(&job.shown);
    return ok;
}
