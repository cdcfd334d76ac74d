#include "model/functions.h"

#include "base/demangle.h"

void function_format(struct buffer *out, const struct catalog *catalog, uint32_t id,
                     uint32_t depth) {
    const struct frame *frame = &catalog->frames.at[id];
    uint32_t string = frame_symbol(catalog, frame, depth).name;
    struct text name = catalog_text(catalog, string ? string : frame->name);
    if (is_mangled(name.at))
        demangle(out, name.at);
    else if (name.size)
        buffer_add_text(out, name);
    else
        address_format(out, catalog, frame->mapping, frame->rel_pc - frame->into_function);
}
