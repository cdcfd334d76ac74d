#include "symbols/running_kernel.h"

#include "symbols/elf_file.h"
#include "wire/build_id.h"

void running_kernel_build_id(struct buffer *out) {
    uint32_t notes[KIB];
    SCOPED(close_stream) FILE *file = open_regular_file("/sys/kernel/notes");
    size_t size = file ? fread(notes, 1, sizeof notes, file) : 0;
    struct build_id id = find_build_id(notes, size, sizeof *notes);
    buffer_add(out, id.bytes, id.size);
}

uint64_t running_kernel_text(void) {
    SCOPED(close_stream) FILE *file = open_regular_file("/proc/kallsyms");
    for (char line[KIB]; file && fgets(line, sizeof line, file);)
        if (text_ends_with(text_of(line), " _text\n"))
            return strtoull(line, NULL, 16);
    return 0;
}
