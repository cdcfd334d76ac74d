// A back end of one's own: it logs a line for each finished span, and no file is written.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <weft/trace.h>

static bool category_enabled(void *context, const char *category) {
    (void)context;
    return strcmp(category, "noise") != 0;
}

// One call to fprintf keeps the lines of different threads apart.
static void log_finished_span(void *stream, const struct weft_trace_event *event) {
    if (event->kind != WEFT_TRACE_END && event->kind != WEFT_TRACE_ASYNC_END)
        return;
    fprintf(stream,
            "[%s] %s root=%" PRIx64 " parent=%" PRIx64 " id=%" PRIx64 " result=%" PRId64
            " %.3f us (%s:%u)\n",
            event->category, event->name, event->ids.root, event->ids.parent, event->ids.current,
            event->result, (double)event->duration / 1e3, event->file, event->line);
}

static void decode_frame(int frame) {
    TRACE_SCOPED("video", "decode", frame);
    { TRACE_SCOPED("noise", "not logged"); }
    TRACE_SET_RESULT(frame == 9 ? -1 : 0);
}

int main(void) {
    const struct weft_backend backend = {
        .size = sizeof backend,
        .context = stdout,
        .category_enabled = category_enabled,
        .event = log_finished_span,
    };
    int error = weft_start(&(struct weft_options){
        .size = sizeof(struct weft_options),
        .backend = &backend,
    });
    if (error) {
        fprintf(stderr, "cannot start tracing: %s\n", strerror(error));
        return 1;
    }
    {
        TRACE_SCOPED("video", "play", 7);
        decode_frame(8);
        decode_frame(9);
    }
    weft_stop();
    return 0;
}
