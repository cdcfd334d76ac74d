// files.h: the files of a generated tracer, which are made in memory and then written together.
#pragma once

#include "base/buffer.h"
#include "gen/tracer.h"

enum gen_folder { GEN_CODE_FOLDER, GEN_HEADER_FOLDER, GEN_METADATA_FOLDER, GEN_FOLDER_COUNT };

struct gen_file {
    enum gen_folder folder;
    char *name;
    struct buffer text;
};

typedef VEC(struct gen_file) gen_files;

// Adds an empty file, named by the tracer's file prefix and `ending`. Its text may be filled until
// the next is added.
struct buffer *gen_add_file(gen_files *files, enum gen_folder folder,
                            const struct gen_tracer *tracer, const char *ending);
void gen_files_deinit(gen_files *files);
