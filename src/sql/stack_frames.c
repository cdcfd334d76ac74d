// The table function that lists the functions of a stack, inlined ones included.
#include "model/functions.h"
#include "sql/list_function.h"

enum { COLUMN_DEPTH, COLUMN_NAME, COLUMN_FILE, COLUMN_LINE, COLUMN_MAPPING };

struct function_row {
    uint32_t depth, frame;
    uint32_t inlined; // the depth among the functions of its frame
};

static bool list_functions(struct store *store, void **kept, int64_t id, struct buffer *rows,
                           struct error *err) {
    (void)kept, (void)err;
    const struct catalog *catalog = store->catalog;
    struct function_row row = {0};
    for (uint32_t callsite = (uint64_t)id < catalog->callsites.count ? id : 0; callsite;
         callsite = catalog->callsites.at[callsite].parent) {
        row.frame = catalog->callsites.at[callsite].frame;
        uint32_t count = frame_function_count(&catalog->frames.at[row.frame]);
        for (row.inlined = 0; row.inlined < count; row.inlined++, row.depth++)
            buffer_add(rows, &row, sizeof row);
    }
    return true;
}

static struct sql_value function_value(const struct store *store, const void *row_, int column,
                                       struct buffer *scratch) {
    const struct catalog *catalog = store->catalog;
    const struct function_row *row = row_;
    const struct frame *frame = &catalog->frames.at[row->frame];
    struct symbol symbol = frame_symbol(catalog, frame, row->inlined);
    switch (column) {
    case COLUMN_NAME:
        function_format(scratch, catalog, row->frame, row->inlined);
        return sql_text(buffer_text(scratch));
    case COLUMN_FILE:
        return sql_label(catalog_text(catalog, symbol.file).at);
    case COLUMN_MAPPING:
        return sql_label(catalog_text(catalog, catalog->mappings.at[frame->mapping].name).at);
    case COLUMN_LINE:
        return sql_reference(symbol.line);
    default:
        return sql_integer(row->depth);
    }
}

const struct list_function STACK_FRAMES = {
    .name = "stack_frames",
    .argument = "callsite_id",
    .usage = "the function takes the id of a callsite",
    .columns = "depth INTEGER, name TEXT, source_file TEXT, line_number INTEGER, mapping_name TEXT",
    .row_size = sizeof(struct function_row),
    .list = list_functions,
    .value = function_value,
};
