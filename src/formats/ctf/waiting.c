#include "formats/ctf/stream.h"

bool ctf_starve(const struct ctf_stream *s) {
    s->waiting->is_starved = true;
    return false;
}

bool ctf_is_starved(const struct ctf_stream *s) {
    return s->waiting && s->waiting->is_starved;
}

bool ctf_gather(struct ctf_stream *s, size_t size) {
    if (s->waiting && !input_is_ready(s->file->input, size))
        return false;
    input_fill(s->file->input, size);
    return true;
}

bool ctf_fill(struct ctf_stream *s, size_t size) {
    return ctf_gather(s, size) ? input_window(s->file->input).size >= size : ctf_starve(s);
}

// A damaged size may point far ahead, so the bytes on the way are not kept.
bool ctf_seek(struct ctf_stream *s, uint64_t offset) {
    struct input *in = s->file->input;
    while (s->waiting && offset > input_reach(in)) {
        input_consume(in, input_window(in).size);
        if (!ctf_fill(s, 1))
            return false;
    }
    return input_seek(in, offset);
}

bool ctf_is_quiet(const struct ctf_stream *s) {
    return s->waiting && s->waiting->quiet_at == input_reach(s->file->input);
}

bool ctf_awaits_metadata(struct ctf_stream *s, uint64_t offset) {
    if (!s->waiting || ctf_is_starved(s) || s->waiting->unknowable_at == offset)
        return false;
    s->waiting->unknown_at = offset;
    s->waiting->unknown = s->cause;
    return !ctf_starve(s);
}
