#include "sql/end_tree.h"

static int64_t end_at(const struct end_tree *tree, uint64_t place) {
    uint32_t row = tree->rows.at[place];
    return add_clamped(column_get(tree->ts, row), column_get(tree->dur, row));
}

static size_t entries_above(size_t count) {
    return (count >> END_TREE_BITS) + 1;
}

bool end_tree_build(struct end_tree *tree, struct row_list rows, const struct column *ts,
                    const struct column *dur, struct error *err) {
    *tree = (struct end_tree){rows, ts, dur};
    size_t count = rows.end - rows.at;
    if (!scratch_init(&tree->memory, (2 * entries_above(count) + END_TREE_LEVELS) * sizeof(int64_t),
                      err))
        return false;
    int64_t *entries = tree->memory.at;
    for (int level = 0; level < END_TREE_LEVELS; level++) {
        for (size_t i = 0; i < entries_above(count); i++)
            entries[i] = INT64_MIN;
        for (size_t i = 0; i < count; i++) {
            int64_t end = level ? tree->levels[level - 1][i] : end_at(tree, i);
            entries[i >> END_TREE_BITS] = MAX(entries[i >> END_TREE_BITS], end);
        }
        tree->levels[level] = entries;
        entries += count = entries_above(count);
    }
    return true;
}

// The size of the largest aligned run around that place in which all rows end too early; or 0.
static uint64_t early_run(const struct end_tree *tree, uint64_t place, int64_t least_end) {
    int level = 0;
    while (level < END_TREE_LEVELS &&
           tree->levels[level][place >> END_TREE_BITS * (level + 1)] < least_end)
        level++;
    return level ? (uint64_t)1 << END_TREE_BITS * level : end_at(tree, place) < least_end;
}

void end_tree_trim_front(const struct end_tree *tree, struct row_list *part, int64_t least_end) {
    uint64_t at = part->at - tree->rows.at, end = part->end - tree->rows.at;
    for (uint64_t run; at < end && (run = early_run(tree, at, least_end));)
        at = (at | (run - 1)) + 1;
    part->at = tree->rows.at + MIN(at, end);
}

void end_tree_trim_back(const struct end_tree *tree, struct row_list *part, int64_t least_end) {
    uint64_t at = part->at - tree->rows.at, end = part->end - tree->rows.at;
    for (uint64_t run; at < end && (run = early_run(tree, end - 1, least_end));)
        end = (end - 1) & ~(run - 1);
    part->end = tree->rows.at + MAX(at, end);
}

void end_tree_deinit(struct end_tree *tree) {
    scratch_deinit(&tree->memory);
}
