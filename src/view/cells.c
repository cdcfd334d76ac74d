// What lanes have in a window. Each lane is one flat array, with six numbers to a cell, or for a
// counter, seven. Times count from the start of the window.
#include "base/json_out.h"
#include "view/answers.h"

struct labels {
    struct map numbers; // by kind and label, from 1
    struct buffer texts, text;
};

static void labels_deinit(struct labels *labels) {
    map_deinit(&labels->numbers);
    buffer_deinit(&labels->texts);
    buffer_deinit(&labels->text);
}

static uint64_t label_number(struct labels *labels, const struct walk *walk) {
    uint64_t number = map_get(&labels->numbers, walk->kind, walk->cell.label);
    if (unlikely(!number)) {
        map_put(&labels->numbers, walk->kind, walk->cell.label, number = labels->numbers.count + 1);
        labels->text.count = 0;
        ITEM_CLASSES[walk->kind].format_label(&labels->text, walk->items->store, walk->cell.label);
        put_text(&labels->texts, NULL, buffer_text(&labels->text));
    }
    return number - 1;
}

static void put_cell(struct buffer *out, struct labels *labels, const struct walk *walk) {
    const struct cell *cell = &walk->cell;
    put_integer(out, NULL, subtract_clamped(cell->start, walk->window.from));
    put_integer(out, NULL, subtract_clamped(cell->end, walk->window.from));
    put_integer(out, NULL, cell->row);
    put_integer(out, NULL, cell->count);
    if (walk->kind == ITEM_COUNTER) {
        put_real(out, NULL, cell->low);
        put_real(out, NULL, cell->high);
        put_real(out, NULL, item_cell(walk->items, ITEM_COUNTER, walk_last_row(walk)).high);
    } else {
        put_integer(out, NULL, cell->flags);
        put_integer(out, NULL, (int64_t)label_number(labels, walk));
    }
}

bool answer_cells(struct buffer *out, const struct timeline_index *index,
                  const struct lane_request *request, size_t most) {
    SCOPED(labels_deinit) struct labels labels = {0};
    size_t count = 0;
    put_open(out, NULL, '{');
    put_open(out, "lanes", '[');
    vec_each (lane, &request->lanes) {
        put_open(out, NULL, '[');
        struct walk walk = walk_start(index, &index->lanes.at[*lane], request->window);
        while (walk_next(&walk) && count++ < most)
            put_cell(out, &labels, &walk);
        put_close(out, ']');
    }
    put_close(out, ']');
    put_open(out, "labels", '[');
    buffer_add_text(out, buffer_text(&labels.texts));
    put_close(out, ']');
    put_close(out, '}');
    return count <= most;
}
