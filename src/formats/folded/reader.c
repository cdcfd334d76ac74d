#include "formats/folded/folded.h"
#include "formats/lookalikes.h"
#include "formats/recorded_frames.h"
#include "formats/text_profile.h"

static const struct diagnostic FRACTIONS = {"folded_fractions", SEVERITY_DATA_LOSS,
                                            "fractions of weights, which are rounded"};

struct folded_line {
    struct text stack;
    int64_t weight;
    bool is_rounded;
};

// False unless it ends in a blank and a number, which flamegraph.pl lets have a fraction.
static bool split_line(struct text text, struct folded_line *line) {
    size_t start = text.size;
    while (start && !is_blank(text.at[start - 1]))
        start--;
    struct text whole = text_skip(text, start), fraction = {0};
    const char *point = memchr(whole.at, '.', whole.size);
    if (unlikely(point)) {
        fraction = text_skip(whole, point + 1 - whole.at);
        whole.size = point - whole.at;
    }
    *line = (struct folded_line){without_last_blanks((struct text){text.at, start})};
    for (size_t i = 0; i < fraction.size; i++) {
        if (fraction.at[i] < '0' || fraction.at[i] > '9')
            return false;
        line->is_rounded |= fraction.at[i] != '0';
    }
    if (!start || !parse_digits(whole, &line->weight))
        return false;
    line->weight = add_clamped(line->weight, fraction.size && *fraction.at >= '5');
    return true;
}

// The probe.

// Prose and code have a blank or nothing after a semicolon.
static size_t count_calls(struct text stack) {
    size_t calls = 0;
    for (size_t i = 1; i + 1 < stack.size; i++)
        calls += stack.at[i] == FOLDED_SEPARATOR && !is_blank(stack.at[i + 1]) &&
                 stack.at[i + 1] != FOLDED_SEPARATOR && stack.at[i - 1] != FOLDED_SEPARATOR;
    return calls;
}

// As difffolded.pl writes them.
static bool has_two_weights(struct text stack) {
    struct folded_line inner;
    return split_line(stack, &inner) && count_calls(inner.stack);
}

// Java's stacks are often longer than the head. Code and data have signs that names seldom have.
static bool starts_long_stack(struct text text) {
    enum { LEAST_CALLS = 8 };
    size_t signs = 0;
    for (size_t i = 0; i < text.size; i++)
        signs += text.at[i] == '=' || text.at[i] == '"';
    return count_calls(text) >= LEAST_CALLS * (signs + 1);
}

// A row of a table starts with its number, and a line of a log with a time such as 10:00.
static bool starts_like_record(struct text stack) {
    const char *end = memchr(stack.at, FOLDED_SEPARATOR, stack.size);
    struct text root = {stack.at, end ? (size_t)(end - stack.at) : stack.size};
    int64_t number;
    for (size_t i = 0; i + strlen("10:00") <= root.size; i++)
        if (root.at[i + 2] == ':' && (i == 0 || strchr(" T[", root.at[i - 1])) &&
            parse_digits((struct text){root.at + i, 2}, &number) &&
            parse_digits((struct text){root.at + i + 3, 2}, &number))
            return true;
    return parse_digits(root, &number);
}

struct census {
    size_t weighed, faults;     // lines that end in a weight, and the others
    size_t stacks, differences; // among the first
    bool has_long_stack;        // as what is left after the last whole line
};

static struct census census_of(struct text head) {
    SCOPED(buffer_deinit) struct buffer room = {0};
    struct text rest = head_as_lines(head, &room), text;
    struct census c = {0};
    if (!seems_text(rest))
        return c;
    while (take_line(&rest, &text)) {
        struct folded_line line;
        if (is_comment(text = without_last_blanks(text)))
            continue;
        bool is_sound = split_line(text, &line);
        c.weighed += is_sound;
        c.faults += !is_sound;
        c.stacks += is_sound && count_calls(line.stack) && !starts_like_record(line.stack);
        c.differences += is_sound && has_two_weights(line.stack);
    }
    c.has_long_stack = starts_long_stack(rest);
    return c;
}

bool folded_probe(struct text head) {
    enum { STACKS_FOR_A_FAULT = 4, LINES_FOR_A_STACK = 8 };
    struct census c = census_of(head);
    if (!c.stacks)
        return !c.faults && c.has_long_stack;
    return c.faults * STACKS_FOR_A_FAULT <= c.stacks && c.weighed <= c.stacks * LINES_FOR_A_STACK &&
           c.differences < c.stacks;
}

bool could_be_folded(struct text head) {
    struct census c = census_of(head);
    return c.weighed > c.differences && !c.faults;
}

// The reader.

struct folded_reader {
    struct text_profile profile;
    struct recorded_frames frames;
    struct buffer name; // of the frame that is being added
    // Lines are mostly sorted, so each starts with many of the frames of the one before.
    struct buffer last;
    VEC(struct step {
        size_t end; // of its frame in `last`
        uint32_t stack;
    })
    steps;
};

// py-spy writes `function (file.py:12)`. Takes off the line, and gives the file.
static struct text take_python_line(struct text *name, int64_t *line) {
    const char *colon = text_ends_with(*name, ")") ? memrchr(name->at, ':', name->size) : NULL;
    const char *open = colon ? memmem(name->at, colon - name->at, " (", strlen(" (")) : NULL;
    if (!open)
        return text_of("");
    struct text file = {open + strlen(" ("), colon - open - strlen(" (")};
    struct text digits = {colon + 1, name->at + name->size - colon - strlen(":)")};
    if (!(text_ends_with(file, ".py") || text_ends_with(file, ">")) || !parse_digits(digits, line))
        return text_of("");
    name->size = colon - name->at;
    return file;
}

static uint32_t add_frame(struct folded_reader *r, struct text text) {
    struct catalog *catalog = r->profile.request.catalog;
    int64_t line = 0;
    struct text file = take_python_line(&text, &line);
    r->name.count = 0;
    buffer_add_text(&r->name, text.size ? text : text_of("(unnamed)"));
    buffer_add_string(&r->name, file.size ? ")" : "");
    return recorded_frame(&r->frames, catalog,
                          (struct frame){.name = catalog_name(catalog, buffer_text(&r->name))},
                          catalog_name(catalog, file), file.size ? line : 0);
}

static size_t common_start(struct text a, struct text b) {
    size_t size = MIN(a.size, b.size), same = 0;
    while (same + sizeof(uint64_t) <= size && !memcmp(a.at + same, b.at + same, sizeof(uint64_t)))
        same += sizeof(uint64_t);
    while (same < size && a.at[same] == b.at[same])
        same++;
    return same;
}

static uint32_t stack_of(struct folded_reader *r, struct text text) {
    size_t same = common_start(text, buffer_text(&r->last));
    while (r->steps.count && vec_last(&r->steps)->end >= same)
        r->steps.count--;
    r->last.count = same;
    buffer_add_text(&r->last, text_skip(text, same));
    uint32_t stack = r->steps.count ? vec_last(&r->steps)->stack : 0;
    for (size_t start = r->steps.count ? vec_last(&r->steps)->end + 1 : 0; start < text.size;) {
        struct text name = text_skip(text, start);
        const char *end = memchr(name.at, FOLDED_SEPARATOR, name.size);
        name.size = end ? (size_t)(end - name.at) : name.size;
        uint32_t *frame = text_profile_frame(&r->profile, name);
        if (unlikely(!*frame))
            *frame = add_frame(r, name);
        stack = catalog_callsite(r->profile.request.catalog, stack, *frame);
        *vec_add(&r->steps) = (struct step){start + name.size, stack};
        start += name.size + 1;
    }
    return stack;
}

static const char *take_stack(struct text_profile *profile, struct text text, struct batch *out) {
    struct folded_line line;
    if (is_comment(text = without_last_blanks(text)))
        return NULL;
    if (!split_line(text, &line))
        return "the line does not end in a blank and a weight from 0 to 2^63 - 1";
    if (unlikely(line.is_rounded))
        diagnostics_count(&profile->request.catalog->diagnostics, &FRACTIONS, 1);
    if (line.weight)
        batch_start_sum(out, line.weight, 0)->stack =
            stack_of((struct folded_reader *)profile, line.stack);
    return NULL;
}

static void close_reader(struct reader *reader) {
    struct folded_reader *r = (struct folded_reader *)reader;
    text_profile_deinit(&r->profile);
    recorded_frames_deinit(&r->frames);
    buffer_deinit(&r->name);
    buffer_deinit(&r->last);
    vec_deinit(&r->steps);
    free(r);
}

struct reader *folded_reader_open(const struct read_request *request, struct error *err) {
    (void)err;
    struct folded_reader *r = NEW(struct folded_reader);
    r->profile = (struct text_profile){{.close = close_reader}, .take_line = take_stack};
    text_profile_init(&r->profile, request);
    return &r->profile.reader;
}
