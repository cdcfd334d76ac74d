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

static void put_labels(struct buffer *out, const struct labels *labels) {
    put_open(out, "labels", '[');
    buffer_add_text(out, buffer_text(&labels->texts));
    put_close(out, ']');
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
    put_labels(out, &labels);
    put_close(out, '}');
    return count <= most;
}

// All zooms. Most cells are the same at many, and are written once, with the first and the last.

struct zoomed_cell {
    struct walk walk;
    uint32_t place; // of its first item in the lane
    unsigned first_zoom, last_zoom;
};

typedef VEC(struct zoomed_cell) zoomed_cells;

// `present` has the indexes of the cells of the zoom before, and gets those of this one.
static void add_zoom(zoomed_cells *cells, id_list *present, struct walk walk, unsigned zoom) {
    id_list before = *present;
    *present = (id_list){0};
    for (uint32_t place = 0, next = 0; walk_next(&walk); place += walk.cell.count) {
        while (next < before.count && cells->at[before.at[next]].place < place)
            next++;
        struct zoomed_cell *old = next < before.count ? &cells->at[before.at[next]] : NULL;
        bool is_old = old && old->place == place && old->walk.cell.count == walk.cell.count;
        *vec_add(present) = is_old ? before.at[next] : cells->count;
        if (is_old)
            old->last_zoom = zoom;
        else
            *vec_add(cells) = (struct zoomed_cell){walk, place, zoom, zoom};
    }
    vec_deinit(&before);
}

static int by_place(const void *a_, const void *b_, void *unused) {
    (void)unused;
    const struct zoomed_cell *a = a_, *b = b_;
    return COMPARE(a->place, b->place) ?: COMPARE(a->first_zoom, b->first_zoom);
}

static void put_all_zooms(struct buffer *out, struct buffer *zooms, struct labels *labels,
                          const struct timeline_index *index, const struct lane *lane,
                          unsigned finest) {
    zoomed_cells cells = {0};
    id_list present = {0};
    for (unsigned zoom = finest; zoom <= coarsest_zoom(index); zoom++)
        add_zoom(&cells, &present, walk_start(index, lane, zoom_window(index, zoom)), zoom);
    vec_sort(&cells, by_place, NULL);
    put_open(out, NULL, '[');
    put_open(zooms, NULL, '[');
    vec_each (cell, &cells) {
        put_cell(out, labels, &cell->walk);
        put_integer(zooms, NULL, cell->first_zoom == finest ? 0 : cell->first_zoom);
        put_integer(zooms, NULL, cell->last_zoom);
    }
    put_close(zooms, ']');
    put_close(out, ']');
    vec_deinit(&cells);
    vec_deinit(&present);
}

void answer_all_zooms(struct buffer *out, const struct timeline_index *index,
                      const struct thinning *thinning) {
    SCOPED(labels_deinit) struct labels labels = {0};
    SCOPED(buffer_deinit) struct buffer zooms = {0};
    put_open(out, NULL, '{');
    put_integer(out, "coarsestZoom", coarsest_zoom(index));
    put_open(out, "lanes", '[');
    vec_each (lane, &index->lanes)
        put_all_zooms(out, &zooms, &labels, index, lane, finest_zoom(thinning, lane));
    put_close(out, ']');
    put_open(out, "zooms", '[');
    buffer_add_text(out, buffer_text(&zooms));
    put_close(out, ']');
    put_labels(out, &labels);
    put_close(out, '}');
}
