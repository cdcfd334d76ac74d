#include "formats/folded/folded.h"

#include "analysis/call_tree.h"
#include "analysis/profile_sink.h"
#include "base/escape.h"

// The format has no escapes. A colon is what other tools put for the separator.
static void escape(struct buffer *out, struct text name) {
    escape_for_terminal(out, name);
    vec_each (c, out)
        if (*c == FOLDED_SEPARATOR)
            *c = ':';
}

// A node's own line and the lines of its callees do not sort together: `f2` comes between `f` and
// `f;g`. So each is a task of its own.
struct task {
    uint32_t node;
    bool is_callees;
    size_t prefix; // the size of the line before the node's name
};

typedef VEC(struct task) task_stack;

static int byte_at(struct text name, bool is_callees, size_t place) {
    return place < name.size ? (uint8_t)name.at[place] : (is_callees ? FOLDED_SEPARATOR : -1);
}

static int last_first(const void *a_, const void *b_, void *tree) {
    const struct task *a = a_, *b = b_;
    struct text first = call_node_name(tree, a->node), second = call_node_name(tree, b->node);
    size_t common = MIN(first.size, second.size);
    int order = memcmp(second.at, first.at, common);
    return order ? order
                 : byte_at(second, b->is_callees, common) - byte_at(first, a->is_callees, common);
}

static void push_children(task_stack *tasks, struct call_tree *tree, uint32_t parent,
                          size_t prefix) {
    const struct call_node *nodes = tree->nodes.at;
    size_t start = tasks->count;
    for (uint32_t id = nodes[parent].first_child; id; id = nodes[id].next_sibling) {
        if (nodes[id].self)
            *vec_add(tasks) = (struct task){id, false, prefix};
        if (nodes[id].first_child)
            *vec_add(tasks) = (struct task){id, true, prefix};
    }
    if (tasks->count > start)
        qsort_r(tasks->at + start, tasks->count - start, sizeof *tasks->at, last_first, tree);
}

static void write_lines(struct call_tree *tree, struct output *out) {
    SCOPED(buffer_deinit) struct buffer line = {0};
    task_stack tasks = {0};
    push_children(&tasks, tree, 0, 0);
    while (tasks.count) {
        struct task task = tasks.at[--tasks.count];
        line.count = task.prefix;
        buffer_add_text(&line, call_node_name(tree, task.node));
        if (task.is_callees) {
            buffer_add_char(&line, FOLDED_SEPARATOR);
            push_children(&tasks, tree, task.node, line.count);
            continue;
        }
        buffer_add_char(&line, ' ');
        buffer_add_int(&line, tree->nodes.at[task.node].self);
        buffer_add_char(&line, '\n');
        buffer_add_text(&out->bytes, buffer_text(&line));
        output_drain(out);
    }
    vec_deinit(&tasks);
}

static void write_profile(const struct profile *profile, struct output *out) {
    enum measure measure = profile_default_measure(profile);
    for (enum profile_part part = part_of(measure) + 1; part <= PART_SPANS; part++)
        profile_leave_out(profile, part);
    SCOPED(call_tree_deinit) struct call_tree tree = {.escape = escape};
    call_tree_add(&tree, profile, measure);
    call_tree_finish(&tree);
    write_lines(&tree, out);
}

struct sink *folded_writer_open(struct output *out, struct catalog *catalog) {
    return profile_sink_open(out, catalog, false, write_profile);
}
