// What a sweep frees and keeps, and the limits that hold when it cannot free enough.
#include "model/sweep.h"

#include "check.h"

enum { MILLION = 1 << 20 };

static void init_followed(struct catalog *catalog) {
    catalog_init(catalog);
    catalog->live.is_bounded = catalog->live.is_swept = true;
    catalog_add_source(catalog, (struct source){0});
    catalog_add_source(catalog, (struct source){0});
}

static void sweep_now(struct catalog *catalog) {
    catalog->live.added_elsewhere = (size_t)4 * MILLION;
    catalog_sweep(catalog);
}

static uint32_t string(struct catalog *catalog, const char *text) {
    return catalog_intern(catalog, text_of(text));
}

// Its frame has two symbols, of which the outer has that name.
static uint32_t add_stack(struct catalog *c, const char *name, uint32_t source) {
    uint32_t mapping = catalog_add_mapping(c, (struct mapping){string(c, name)}, source);
    uint32_t frame = catalog_frame(c, mapping, 0x10, 0), first = c->symbols.count;
    catalog_add(&c->symbols, first, string(c, "inlined"));
    catalog_add(&c->symbols, first, string(c, name));
    c->frames.at[frame].symbols = first;
    c->frames.at[frame].symbol_count = 2;
    return catalog_callsite(c, 0, frame);
}

static void check_stack(const struct catalog *c, uint32_t stack, const char *name,
                        uint32_t source) {
    const struct frame *frame = &c->frames.at[c->callsites.at[stack].frame];
    CHECK_TEXT(catalog_text(c, c->mappings.at[frame->mapping].name).at, name);
    CHECK_TEXT(catalog_text(c, c->symbols.at[frame->symbols + 1].name).at, name);
    CHECK_EQUAL(c->symbols.at[frame->symbols + 1].set, frame->symbols);
    CHECK_EQUAL(catalog_stack_source(c, stack), source);
}

static void mark_held(void *stack, struct marks *marks) {
    mark_stack(marks, *(uint32_t *)stack);
}

static void test_ids_of_stacks_are_used_again(void) {
    SCOPED(catalog_deinit) struct catalog c = {0};
    init_followed(&c);
    uint32_t gone = add_stack(&c, "gone", 1), held = add_stack(&c, "held", 1);
    catalog_add_keeper(&c, (struct keeper){&held, mark_held});
    sweep_now(&c);
    CHECK_EQUAL(add_stack(&c, "new", 2), gone);
    check_stack(&c, gone, "new", 2);
    check_stack(&c, held, "held", 1);
    CHECK_EQUAL(c.mappings.count + c.frames.count + c.symbols.count, 3 + 3 + 5);
}

static void test_sweeps_go_on_after_a_keeper_of_all(void) {
    SCOPED(catalog_deinit) struct catalog c = {0};
    init_followed(&c);
    uint32_t first = add_stack(&c, "first", 1);
    sweep_now(&c);
    catalog_keep_all(&c, &first);
    uint32_t second = add_stack(&c, "second", 1);
    CHECK_EQUAL(second, first + 1);
    sweep_now(&c);
    check_stack(&c, second, "second", 1);
    catalog_remove_keeper(&c, &first);
    sweep_now(&c);
    CHECK_EQUAL(add_stack(&c, "third", 1), first);
}

static void test_limits(void) {
    SCOPED(catalog_deinit) struct catalog c = {0};
    init_followed(&c);
    uint32_t known = catalog_name(&c, text_of("known"));
    c.strings.size = 256 * MIB + 1;
    CHECK_EQUAL(catalog_name(&c, text_of("known")), known);
    CHECK_TEXT(catalog_text(&c, catalog_name(&c, text_of("new"))).at, OTHER_NAMES);

    for (uint64_t address = 0; address <= MILLION; address++)
        CHECK_EQUAL(catalog_frame(&c, 0, address, 0), address + 1);
    uint32_t lost = catalog_frame(&c, 0, UINT64_MAX, 0);
    CHECK_TEXT(catalog_text(&c, c.frames.at[lost].name).at, OTHER_NAMES);
    CHECK_EQUAL(catalog_frame(&c, 0, 0, 0), 1);

    for (uint32_t id = 1; id <= MILLION; id++)
        CHECK_EQUAL(catalog_add_mapping(&c, (struct mapping){0}, 1), id);
    CHECK_EQUAL(catalog_add_mapping(&c, (struct mapping){0}, 1), 0);
    CHECK_EQUAL(c.diagnostics.tallies.count, 3);
    sweep_now(&c);
    CHECK_EQUAL(catalog_add_mapping(&c, (struct mapping){0}, 1), 1);
}

int main(void) {
    test_ids_of_stacks_are_used_again();
    test_sweeps_go_on_after_a_keeper_of_all();
    test_limits();
}
