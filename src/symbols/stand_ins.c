#include "symbols/stand_ins.h"

#include <unistd.h>

#include "symbols/elf_file.h"

void stand_ins_add(stand_in_list *list, const char *recorded_path, struct text build_id, int fd) {
    struct stand_in *added = vec_add(list);
    *added = (struct stand_in){format_string("%s", recorded_path),
                               format_string("/proc/self/fd/%d", fd), .fd = fd};
    buffer_add_text(&added->build_id, build_id);
}

const char *stand_ins_find(const stand_in_list *list, const char *recorded_path,
                           struct text build_id) {
    if (list)
        vec_each (file, list)
            if (build_id.size ? build_id_matches(build_id, buffer_text(&file->build_id))
                              : strcmp(recorded_path, file->recorded_path) == 0)
                return file->path;
    return NULL;
}

void stand_ins_deinit(stand_in_list *list) {
    vec_each (file, list) {
        free(file->recorded_path);
        free(file->path);
        buffer_deinit(&file->build_id);
        close(file->fd);
    }
    vec_deinit(list);
}
