// What lanes have in a window. Each lane is one flat array, with six numbers to a cell. A counter's
// has seven, and one that has activities ends with the time of each. Times count from the start of
// the window.
#include "base/json_out.h"
#include "view/answers.h"

struct labels {
    struct map numbers[ITEM_KINDS]; // by their keys, from 1
    uint64_t count;
    struct buffer texts, text;
};

static void labels_deinit(struct labels *labels) {
    for (size_t kind = 0; kind < ITEM_KINDS; kind++)
        map_deinit(&labels->numbers[kind]);
    buffer_deinit(&labels->texts);
    buffer_deinit(&labels->text);
}

static uint64_t label_number(struct labels *labels, const struct walk *walk) {
    const struct item_class *class = &ITEM_CLASSES[walk->kind];
    const struct store *store = walk->items->store;
    struct map *numbers = &labels->numbers[walk->kind];
    struct label_key key = class->label_key ? class->label_key(store, walk->cell.label)
                                            : (struct label_key){walk->cell.label};
    uint64_t number = map_get(numbers, key.first, key.second);
    if (unlikely(!number)) {
        map_put(numbers, key.first, key.second, number = ++labels->count);
        labels->text.count = 0;
        class->format_label(&labels->text, store, walk->cell.label);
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
    if (has_activities(walk->kind)) {
        struct activity_times times = walk_activity_times(walk);
        put_activity_times(out, &times);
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
