#include "gen/files.h"

struct buffer *gen_add_file(gen_files *files, enum gen_folder folder,
                            const struct gen_tracer *tracer, const char *ending) {
    const char *start = folder == GEN_METADATA_FOLDER ? "" : tracer->file_prefix;
    *vec_add(files) = (struct gen_file){folder, format_string("%s%s", start, ending)};
    return &vec_last(files)->text;
}

void gen_files_deinit(gen_files *files) {
    vec_each (file, files) {
        free(file->name);
        buffer_deinit(&file->text);
    }
    vec_deinit(files);
}
