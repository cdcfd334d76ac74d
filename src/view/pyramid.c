#include "view/pyramid.h"

// Building: a counting sort of one kind's rows by lane.

enum { RECENT_LANES = 1024 };

struct builder {
    struct timeline_index *index;
    enum item_kind kind;
    const struct item_class *class;
    uint32_t row_count;
    size_t first_lane;
    struct index by_time; // of a kind that is not ordered
    struct map lanes;     // by key: one more than their numbers
    struct recent_lane {
        uint64_t key, number;
    } recent[RECENT_LANES]; // saves most rows a look at the map
};

static void builder_deinit(struct builder *b) {
    index_deinit(&b->by_time);
    map_deinit(&b->lanes);
}

static int64_t start_of(const void *builder, uint32_t row) {
    const struct builder *b = builder;
    return item_start(&b->index->items, b->kind, row);
}

static NOINLINE uint64_t find_or_add_lane(struct builder *b, struct lane_key key) {
    uint64_t number = map_get(&b->lanes, key.owner, key.detail);
    if (!number) {
        number = catalog_add(&b->index->lanes, b->kind, key) + 1;
        map_put(&b->lanes, key.owner, key.detail, number);
    }
    return number;
}

static void add_lanes(struct builder *b, const lane_list *lanes) {
    vec_each (lane, lanes)
        if (lane->kind == b->kind)
            find_or_add_lane(b, lane->key);
}

// NULL for a row that is not shown.
static inline struct lane *lane_of(struct builder *b, uint32_t row) {
    struct lane_key key;
    if (!b->class->lane_of(b->index->items.store, row, &key))
        return NULL;
    uint64_t packed = pack_pair(key.owner, key.detail);
    struct recent_lane *recent = &b->recent[(key.owner * 33 + key.detail) % RECENT_LANES];
    if (unlikely(recent->key != packed || !recent->number))
        *recent = (struct recent_lane){packed, find_or_add_lane(b, key)};
    return &b->index->lanes.at[recent->number - 1];
}

// Gives each lane its place in the list, and leaves it empty. Returns the list's length.
static uint32_t place_lanes(struct builder *b) {
    for (uint32_t row = 1; row <= b->row_count; row++) {
        struct lane *lane = lane_of(b, row);
        if (lane)
            lane->count++;
    }
    uint32_t place = 0;
    for (size_t i = b->first_lane; i < b->index->lanes.count; i++) {
        struct lane *lane = &b->index->lanes.at[i];
        lane->first = place;
        place += lane->count;
        lane->count = 0;
    }
    return place;
}

static size_t cells_of_level(uint32_t places, unsigned level) {
    return (places >> level * FAN_OUT_BITS) + (size_t)1;
}

static bool allocate(struct pyramid *pyramid, uint32_t places, struct error *err) {
    size_t cells = 0;
    for (unsigned level = 1; level < MAX_LEVELS; level++)
        cells += cells_of_level(places, level);
    if (!scratch_init(&pyramid->row_memory, cells_of_level(places, 0) * sizeof(uint32_t), err) ||
        !scratch_init(&pyramid->cell_memory, cells * sizeof(struct cell), err))
        return false;
    pyramid->rows = pyramid->row_memory.at;
    pyramid->levels[1] = pyramid->cell_memory.at;
    for (unsigned level = 2; level < MAX_LEVELS; level++)
        pyramid->levels[level] = pyramid->levels[level - 1] + cells_of_level(places, level - 1);
    return true;
}

// A cell that has parts of two lanes means nothing, and no walk takes it.
static void fill(struct builder *b, struct pyramid *pyramid, uint32_t places) {
    for (uint32_t i = 0; i < b->row_count; i++) {
        uint32_t row = b->class->is_ordered ? i + 1 : b->by_time.rows[i];
        struct lane *lane = lane_of(b, row);
        if (!lane)
            continue;
        uint32_t place = lane->first + lane->count++;
        struct cell item = item_cell(&b->index->items, b->kind, row);
        pyramid->rows[place] = row;
        cell_append(&pyramid->levels[1][place / FAN_OUT], &item);
    }
    for (unsigned level = 1; level + 1 < MAX_LEVELS; level++)
        for (size_t i = 0; i + 1 < cells_of_level(places, level); i++)
            cell_append(&pyramid->levels[level + 1][i / FAN_OUT], &pyramid->levels[level][i]);
}

static bool build_kind(struct timeline_index *index, enum item_kind kind, struct error *err) {
    const struct item_class *class = &ITEM_CLASSES[kind];
    SCOPED(builder_deinit)
    struct builder b = {index, kind, class, index->items.store->tables[class->table].rows,
                        index->lanes.count};
    if (!class->is_ordered &&
        !index_build(&b.by_time, (struct index_order){start_of, .context = &b}, b.row_count, err))
        return false;
    if (index->framing && index->framing->lanes)
        add_lanes(&b, index->framing->lanes);
    uint32_t places = place_lanes(&b);
    struct pyramid *pyramid = &index->pyramids[kind];
    if (!allocate(pyramid, places, err))
        return false;
    fill(&b, pyramid, places);
    return !has_activities(kind) ||
           activity_totals_init(&pyramid->totals, &index->items, kind, pyramid->rows, places, err);
}

int compare_lanes(const void *a_, const void *b_) {
    const struct lane *a = a_, *b = b_;
    return COMPARE(a->kind, b->kind)
               ?: COMPARE(pack_pair(a->key.owner, a->key.detail),
                          pack_pair(b->key.owner, b->key.detail));
}

bool timeline_index_build(struct timeline_index *index, struct store *store,
                          const struct framing *framing, struct error *err) {
    index->framing = framing;
    items_init(&index->items, store, framing ? &framing->range : NULL);
    for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++)
        if (!build_kind(index, kind, err))
            return false;
    if (index->lanes.count)
        qsort(index->lanes.at, index->lanes.count, sizeof(struct lane), compare_lanes);
    return true;
}

void timeline_index_deinit(struct timeline_index *index) {
    for (size_t kind = 0; kind < ITEM_KINDS; kind++) {
        scratch_deinit(&index->pyramids[kind].row_memory);
        scratch_deinit(&index->pyramids[kind].cell_memory);
        activity_totals_deinit(&index->pyramids[kind].totals);
    }
    vec_deinit(&index->lanes);
    items_deinit(&index->items);
}

const struct lane *item_lane(const struct timeline_index *index, enum item_kind kind,
                             uint32_t row) {
    struct lane wanted = {kind};
    if (!row || !ITEM_CLASSES[kind].lane_of(index->items.store, row, &wanted.key))
        return NULL;
    return bsearch(&wanted, index->lanes.at, index->lanes.count, sizeof wanted, compare_lanes);
}

// Walking.

struct walk walk_start(const struct timeline_index *index, const struct lane *lane,
                       struct window window) {
    const struct items *items = &index->items;
    const struct pyramid *pyramid = &index->pyramids[lane->kind];
    struct row_list rows = {pyramid->rows + lane->first, pyramid->rows + lane->first + lane->count};
    rows.at = row_list_search(rows, row, item_start(items, lane->kind, row) < window.from);
    rows.end = row_list_search(rows, row, item_start(items, lane->kind, row) <= window.to);
    uint32_t inside = rows.at - pyramid->rows;
    return (struct walk){.items = items,
                         .pyramid = pyramid,
                         .kind = lane->kind,
                         .window = window,
                         .at = inside - (inside > lane->first),
                         .inside = inside,
                         .end = rows.end - pyramid->rows};
}

static bool is_narrow(const struct walk *walk, const struct cell *cell) {
    return (uint64_t)cell->end - cell->start < walk->window.step;
}

// The highest narrow cell that starts at the walk's place, or else the item there.
static struct cell read_piece(const struct walk *walk) {
    const struct cell *piece = NULL;
    for (unsigned level = 1; level < MAX_LEVELS && walk->at >= walk->inside; level++) {
        uint32_t size = UINT32_C(1) << level * FAN_OUT_BITS;
        const struct cell *cell = &walk->pyramid->levels[level][walk->at / size];
        if (walk->at % size || walk->end - walk->at < size || !is_narrow(walk, cell))
            break;
        piece = cell;
    }
    return piece ? *piece : item_cell(walk->items, walk->kind, walk->pyramid->rows[walk->at]);
}

static void take_piece(struct walk *walk) {
    cell_append(&walk->cell, &walk->ahead);
    walk->at += walk->ahead.count;
    walk->ahead = walk->at < walk->end ? read_piece(walk) : (struct cell){0};
}

bool walk_next(struct walk *walk) {
    if (walk->at >= walk->end)
        return false;
    if (walk->ahead.count == 0)
        walk->ahead = read_piece(walk);
    bool merges = walk->at >= walk->inside && is_narrow(walk, &walk->ahead);
    walk->cell.count = 0;
    take_piece(walk);
    if (merges) {
        uint64_t step = walk->window.step, start = walk->cell.start;
        uint64_t rest_of_step = step - (start - walk->window.from) % step;
        while (walk->ahead.count && walk->ahead.start - start < rest_of_step &&
               is_narrow(walk, &walk->ahead))
            take_piece(walk);
    }
    return true;
}
