// Each box is an <svg> of its own, which clips its label, and its place is in per cent. So the
// graph fits any window with no script. flame.js reads the boxes back from the document.
#include "reports/flame/svg.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "embedded/flame.css.h"
#include "embedded/flame.js.h"
#include "model/sampled_event.h"
#include "reports/flame/layout.h"

// In pixels.
enum { HEADER_HEIGHT = 64, ROW_HEIGHT = 19, FOOTER_HEIGHT = 80, MARGIN = 12 };
enum { SHADES = 8 }; // the classes s0 to s7 of flame.css
enum { MAX_NAME_SIZE = 400, FIRST_NONCHARACTER = 0xfffe, LAST_NONCHARACTER = 0xffff };
static const double LEAST_LABELLED_PERCENT = 1;

static const struct {
    const char *title, *palette;
} LOOKS[MEASURES] = {
    [MEASURE_CPU] = {"CPU samples", "cpu"},
    [MEASURE_ALLOCATED] = {"Bytes allocated", "memory"},
    [MEASURE_PEAK] = {"Bytes live at the peak", "memory"},
    [MEASURE_LEAKED] = {"Bytes never freed", "memory"},
    [MEASURE_SPANS] = {"Time in spans", "spans"},
    [MEASURE_ALLOCATIONS] = {"Allocations", "memory"},
    [MEASURE_BLOCKED] = {"Time blocked", "spans"},
    [MEASURE_WALL] = {"Wall time", "cpu"},
};

// What XML 1.0 has no place for becomes an escape, as on a terminal. So the text is one line.
static void add_text(struct buffer *out, struct text text) {
    for (size_t at = 0, size; at < text.size; at += size) {
        if (at >= MAX_NAME_SIZE)
            return buffer_add_string(out, "…");
        uint32_t code;
        size = utf8_decode(text_skip(text, at), &code);
        size += size == 0;
        if (code == '<' || code == '>' || code == '&')
            buffer_add_string(out, code == '<' ? "&lt;" : (code == '>' ? "&gt;" : "&amp;"));
        else if (code >= FIRST_NONCHARACTER && code <= LAST_NONCHARACTER)
            buffer_printf(out, "\\u%04" PRIx32, code);
        else
            escape_for_terminal(out, (struct text){text.at + at, size});
    }
}

static void add_bytes(struct buffer *out, int64_t bytes) {
    static const char PREFIXES[] = "KMGTPE";
    if (bytes < (int64_t)KIB)
        return buffer_printf(out, "%" PRId64 " B", bytes);
    double value = (double)bytes / KIB;
    const char *prefix = PREFIXES;
    for (; value >= KIB; prefix++)
        value /= KIB;
    buffer_printf(out, "%.1f %ciB", value, *prefix);
}

static void add_weight(struct buffer *out, const struct call_tree *tree, int64_t weight) {
    static const char *const COUNTED[] = {
        [UNIT_SAMPLES] = "sample", [UNIT_EVENTS] = "event", [UNIT_ALLOCATIONS] = "allocation"};
    enum weight_unit unit = tree->unit;
    if (call_tree_lacks_unit(tree))
        buffer_add_int(out, weight);
    else if (unit == UNIT_NANOSECONDS || unit == UNIT_BYTES)
        (unit == UNIT_BYTES ? add_bytes : buffer_add_duration)(out, weight);
    else
        buffer_printf(out, "%" PRId64 " %s%s", weight, COUNTED[unit], weight == 1 ? "" : "s");
}

static double percent_of(const struct call_tree *tree, int64_t weight) {
    return 100.0 * (double)weight / (double)tree->nodes.at->total;
}

static void add_name(struct buffer *out, const struct call_tree *tree, struct flame_box box) {
    if (box.merged)
        buffer_printf(out, "(%" PRIu32 " more, too %s to show)", box.merged,
                      box.depth > FLAME_MAX_DEPTH ? "deep" : "narrow");
    else
        add_text(out, box.node ? call_node_name(tree, box.node) : text_of("all"));
}

// The more of its width a box has gained or lost, the deeper its colour.
static void add_change_class(struct buffer *out, const struct call_node *node) {
    static const double STEPS[] = {0.025, 0.05, 0.15, 0.4};
    double share = 1 - 2 * (double)node->base_total / (double)node->total;
    size_t step = 0;
    while (step < COUNT_OF(STEPS) && fabs(share) >= STEPS[step])
        step++;
    buffer_printf(out, "%s%zu", !step ? "same" : share > 0 ? "more" : "less", step);
}

static void add_change(struct buffer *out, const struct call_tree *tree,
                       const struct call_node *node) {
    int64_t old = node->base_total, new = node->total - old;
    add_weight(out, tree, old);
    buffer_add_string(out, " → ");
    add_weight(out, tree, new);
    if (old && new)
        buffer_printf(out, ", %+.1f%%", 100.0 * (double)(new - old) / (double)old);
    else
        buffer_add_string(out, old ? ", gone" : ", new");
}

static void add_figures(struct buffer *out, const struct flame_graph *graph, struct flame_box box) {
    const struct call_node *node = &graph->tree->nodes.at[box.node];
    if (graph->is_difference && !box.merged)
        return add_change(out, graph->tree, node);
    add_weight(out, graph->tree, box.weight);
    buffer_printf(out, ", %.2f%%", percent_of(graph->tree, box.weight));
    if (!box.merged && !graph->is_inverted && node->self && node->self < box.weight) {
        buffer_add_string(out, "; self ");
        add_weight(out, graph->tree, node->self);
    }
}

// A function has the same shade wherever it is, and in every graph.
static void add_class(struct buffer *out, const struct flame_graph *graph, struct flame_box box) {
    const struct call_tree *tree = graph->tree;
    if (box.merged)
        buffer_add_string(out, "merged");
    else if (graph->is_difference)
        add_change_class(out, &tree->nodes.at[box.node]);
    else if (!box.node || tree->nodes.at[box.node].is_owner)
        buffer_add_string(out, "owner");
    else
        buffer_printf(out, "s%d", (int)(hash_text(call_node_name(tree, box.node)) % SHADES));
}

static void add_box(struct buffer *out, const struct flame_graph *graph, struct flame_box box) {
    const struct call_tree *tree = graph->tree;
    double width = percent_of(tree, box.weight);
    buffer_add_string(out, "<svg class=\"");
    add_class(out, graph, box);
    buffer_printf(out,
                  "\" x=\"%.3f%%\" y=\"%" PRIu32 "\" width=\"%.3f%%\" height=\"%d\""
                  " data-start=\"%" PRId64 "\" data-weight=\"%" PRId64 "\"><title>",
                  percent_of(tree, box.start), HEADER_HEIGHT + box.depth * ROW_HEIGHT, width,
                  ROW_HEIGHT, box.start, box.weight);
    add_name(out, tree, box);
    buffer_add_char(out, '\n');
    add_figures(out, graph, box);
    buffer_add_string(out, "</title><rect width=\"100%\" height=\"100%\"/><text x=\"4\" y=\"14\">");
    if (width >= LEAST_LABELLED_PERCENT)
        add_name(out, tree, box);
    buffer_add_string(out, "</text></svg>\n");
}

static void add_title(struct buffer *out, const struct flame_graph *graph) {
    struct text event = string_pool_get(&graph->tree->names, graph->tree->event);
    sampled_event_take_unit(&event);
    event.size = text_is(event, "samples") ? 0 : event.size;
    buffer_add_string(out, event.size                          ? "Samples of "
                           : call_tree_lacks_unit(graph->tree) ? "Stacks"
                                                               : LOOKS[graph->measure].title);
    add_text(out, event);
    buffer_add_string(out, graph->is_inverted ? ", inverted" : "");
    buffer_add_string(out, graph->is_difference ? ": red is more, blue is less" : "");
}

static void add_head(struct buffer *out, const struct flame_graph *graph, uint32_t rows) {
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"%s\" width=\"100%%\""
                  " height=\"%" PRIu32 "\">\n<title>",
                  LOOKS[graph->measure].palette, HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT);
    add_title(out, graph);
    buffer_printf(out, "</title>\n<style><![CDATA[\n%s]]></style>\n", FLAME_CSS);
    buffer_printf(out, "<text id=\"title\" x=\"%d\" y=\"28\">", MARGIN);
    add_title(out, graph);
    buffer_printf(out, "</text>\n<text id=\"subtitle\" x=\"%d\" y=\"50\">", MARGIN);
    if (graph->is_difference)
        add_change(out, graph->tree, graph->tree->nodes.at);
    else
        add_weight(out, graph->tree, graph->tree->nodes.at->total);
    buffer_add_string(out, " · ");
    add_text(out, graph->subtitle);
    buffer_add_string(out, "</text>\n");
}

void flame_draw(const struct flame_graph *graph, struct output *out) {
    flame_boxes boxes = {0};
    flame_lay_out(graph->tree, &boxes);
    add_head(&out->bytes, graph, vec_last(&boxes)->depth + 1);
    buffer_add_string(&out->bytes, "<g id=\"boxes\">\n");
    vec_each (box, &boxes) {
        add_box(&out->bytes, graph, *box);
        output_drain(out);
    }
    buffer_printf(&out->bytes, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", FLAME_JS);
    vec_deinit(&boxes);
}
