#include "formats/ctf/growing_metadata.h"

#include "model/sweep.h"

// A pipe can be read only once.
static bool has_changed(struct growing_metadata *m) {
    struct stat now = {0}, before = m->status;
    bool is_file = stat(m->path, &now) == 0 && S_ISREG(now.st_mode);
    m->status = now;
    return !m->was_read ||
           (is_file && (now.st_ino != before.st_ino || now.st_size != before.st_size ||
                        memcmp(&now.st_mtim, &before.st_mtim, sizeof now.st_mtim) != 0));
}

bool growing_metadata_look(struct growing_metadata *m) {
    if (!has_changed(m))
        return false;
    m->was_read = true;
    m->problem = (struct error){0};
    struct ctf_program *program =
        ctf_load_program(m->catalog, NULL, m->path, m->source, m->program, &m->problem);
    // What TSDL implies where it has no stream is not what the rest will say.
    if (program && !program->events.count && m->is_being_written) {
        fail(&m->problem, "%s: the metadata has no events", m->path);
        ctf_free_program(program);
    }
    if (m->problem.failed)
        return false;
    if (!m->program)
        ctf_describe_source(program);
    ctf_free_program(m->replaced);
    m->replaced = m->program;
    m->program = program;
    return true;
}

static void mark_program(const struct ctf_program *program, struct marks *marks) {
    if (program)
        vec_each (string, &program->metadata.strings)
            marks->strings[*string] = true;
}

void growing_metadata_mark(const struct growing_metadata *m, struct marks *marks) {
    mark_program(m->program, marks);
    mark_program(m->replaced, marks);
}

void growing_metadata_deinit(struct growing_metadata *m) {
    ctf_free_program(m->program);
    ctf_free_program(m->replaced);
}
