#include "formats/pprof/series.h"

#include "model/sampled_event.h"

struct column {
    struct text name, unit;
    bool is_taken;
};

struct unit {
    const char *spellings; // each between blanks
    enum stated_unit stated;
    int64_t scale;
};

// As pprof's internal/measurement knows them.
static struct unit unit_of(struct text spelling) {
    static const struct unit UNITS[] = {
        {"  count ", STATES_COUNT, 1},
        {" ns nanosecond nanoseconds ", STATES_NANOSECONDS, 1},
        {" us microsecond microseconds ", STATES_NANOSECONDS, 1000},
        {" ms millisecond milliseconds ", STATES_NANOSECONDS, 1000000},
        {" s sec second seconds ", STATES_NANOSECONDS, NS_PER_SECOND},
        {" b byte bytes ", STATES_BYTES, 1},
        {" kb kbyte kbytes kilobyte kilobytes ", STATES_BYTES, KIB},
        {" mb mbyte mbytes megabyte megabytes ", STATES_BYTES, MIB},
        {" gb gbyte gbytes gigabyte gigabytes ", STATES_BYTES, KIB * MIB},
    };
    SCOPED(free_string) char *word = format_string(" %.*s ", (int)spelling.size, spelling.at);
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (strcasestr(UNITS[i].spellings, word))
            return UNITS[i];
    return (struct unit){.scale = 1};
}

static unsigned column_named(const struct column *columns, size_t count, const char *name) {
    for (unsigned i = 0; i < count; i++)
        if (text_is(columns[i].name, name))
            return i;
    return NO_VALUE;
}

static void find_heap(struct column *columns, size_t count, series_list *all) {
    static const char *const NAMES[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                        "inuse_space"};
    unsigned found[COUNT_OF(NAMES)];
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if ((found[i] = column_named(columns, count, NAMES[i])) == NO_VALUE)
            return;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        columns[found[i]].is_taken = true;
    *vec_add(all) = (struct series){found[0], found[1], found[2], found[3],
                                    unit_of(columns[found[1]].unit).scale};
}

// Whether the first counts the samples whose weights the second sums.
static bool are_a_pair(const struct column *first, const struct column *second) {
    if (second->is_taken || unit_of(first->unit).stated != STATES_COUNT)
        return false;
    if (text_ends_with(first->name, "_samples")) // weft's own
        return text_equal(second->name,
                          (struct text){first->name.at, first->name.size - strlen("_samples")});
    if (text_ends_with(first->name, "_sample")) // perf_to_profile's
        return text_ends_with(second->name, "_event");
    return text_is(first->name, "samples") || unit_of(second->unit).stated != STATES_COUNT;
}

// A counter of Linux's keeps its name as it is. Types whose names were lost stay apart.
static uint32_t class_of(struct catalog *catalog, const struct column *column, unsigned place,
                         bool is_pair) {
    enum stated_unit unit = unit_of(column->unit).stated;
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_add_text(&name, column->name);
    if (!name.count)
        buffer_printf(&name, "type %u", place + 1);
    if (!unit)
        buffer_printf(&name, " (%.*s)/%s", (int)column->unit.size, column->unit.at,
                      stated_unit_name(STATES_COUNT));
    else if (!is_pair || unit != sampled_event_unit(column->name))
        buffer_printf(&name, "/%s", stated_unit_name(unit));
    return catalog_class(catalog,
                         (struct event_class){catalog_intern(catalog, buffer_text(&name))});
}

series_list pprof_find_series(const struct sample_types *types, struct pprof_tables *tables) {
    struct column columns[MAX_SAMPLE_TYPES];
    unsigned shown = types->count - 1;
    for (unsigned i = 0; i < types->count; i++) {
        columns[i] = (struct column){pprof_text(tables, types->at[i].name),
                                     pprof_text(tables, types->at[i].unit)};
        shown = types->default_name && types->at[i].name == types->default_name ? i : shown;
    }
    series_list all = {0};
    find_heap(columns, types->count, &all);
    for (unsigned i = 0; i < types->count; i++) {
        if (columns[i].is_taken)
            continue;
        bool is_pair = i + 1 < types->count && are_a_pair(&columns[i], &columns[i + 1]);
        unsigned count = unit_of(columns[i].unit).stated == STATES_COUNT ? i : NO_VALUE;
        i += is_pair;
        struct series series = {count,
                                i == count ? NO_VALUE : i,
                                NO_VALUE,
                                NO_VALUE,
                                unit_of(columns[i].unit).scale,
                                class_of(tables->catalog, &columns[i], i, is_pair)};
        *vec_add(&all) = series;
        if (shown == i || shown == count) {
            *vec_last(&all) = all.at[0];
            all.at[0] = series;
        }
    }
    return all;
}
