// Reads the labels of an enumeration.
#include "gen/config/reader.h"

// As in barectf, a range may reach beyond the integer's size.
static struct bounds bounds_of(const struct gen_type *integer) {
    uint64_t most = UINT64_MAX >> integer->is_signed;
    return (struct bounds){integer->is_signed ? -(int64_t)most - 1 : 0, most};
}

static int compare_values(uint64_t a, uint64_t b, const struct gen_type *integer) {
    return integer->is_signed ? COMPARE((int64_t)a, (int64_t)b) : COMPARE(a, b);
}

// From `N` or `[LOW, HIGH]`.
static struct gen_range read_range(struct config *c, node_ref range,
                                   const struct gen_type *integer) {
    bool is_pair = range->kind == YAML_LIST && range->count == 2;
    if (!is_pair && range->kind == YAML_LIST)
        config_fail(c, range, "a range is [LOW, HIGH]");
    const char *what = "a value of this enumeration";
    node_ref low = is_pair ? range->entries[0].value : range;
    node_ref high = is_pair ? range->entries[1].value : range;
    if (!config_expect_integer(c, low, bounds_of(integer), what) ||
        !config_expect_integer(c, high, bounds_of(integer), what))
        return (struct gen_range){0};
    if (compare_values(low->number, high->number, integer) > 0)
        config_fail(c, range, "this range ends before it begins");
    return (struct gen_range){.low = low->number, .high = high->number};
}

// Gives version 3's form. A bare label takes the value after the one before it, as in C.
static node_ref mappings_of_v2_members(struct config *c, node_ref members,
                                       const struct gen_type *integer) {
    struct yaml_node *mappings = yaml_new(&c->pool, YAML_MAPPING, members->place);
    uint64_t last = 0;
    yaml_each (item, members) {
        node_ref label = item->value, range;
        if (label->kind == YAML_MAPPING) {
            config_has_only(c, item->value, "an enumeration's member", "label value");
            label = config_value(c, item->value, "label", REQUIRED);
            range = config_value(c, item->value, "value", REQUIRED);
        } else {
            struct yaml_node *value = yaml_new(&c->pool, YAML_INTEGER, label->place);
            value->number = mappings->count ? last + 1 : 0;
            value->is_negative = integer->is_signed && (int64_t)value->number < 0;
            value->is_huge = mappings->count && last == bounds_of(integer).most;
            range = value;
        }
        if (!config_expect(c, label, YAML_TEXT, "a label") || !yaml_spend(&c->pool, label))
            return NULL;
        last = read_range(c, range, integer).high;
        if (!yaml_get(mappings, label->text))
            yaml_put(&c->pool, mappings, label, yaml_new(&c->pool, YAML_LIST, label->place));
        yaml_append(&c->pool, (struct yaml_node *)yaml_get(mappings, label->text), range);
    }
    return mappings;
}

static int compare_ranges(const void *a, const void *b, void *integer) {
    const struct gen_range *first = a, *second = b;
    int order = compare_values(first->low, second->low, integer);
    return order ? order : compare_values(first->high, second->high, integer);
}

// A label's ranges are a set: merging may have given one twice.
static void add_label(struct config *c, const struct yaml_entry *mapping,
                      struct gen_type *integer) {
    struct gen_range *ranges = integer->ranges.at + integer->ranges.count;
    size_t count = 0;
    yaml_each (item, mapping->value) {
        ranges[count] = read_range(c, item->value, integer);
        ranges[count++].label = mapping->key->text;
    }
    qsort_r(ranges, count, sizeof *ranges, compare_ranges, integer);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_ranges(&ranges[i], vec_last(&integer->ranges), integer) != 0)
            integer->ranges.at[integer->ranges.count++] = ranges[i];
}

void config_read_ranges(struct config *c, node_ref enumeration, struct gen_type *integer) {
    node_ref mappings = c->is_v2 ? config_get(c, enumeration, "members", YAML_LIST, REQUIRED)
                                 : config_get(c, enumeration, "mappings", YAML_MAPPING, REQUIRED);
    if (mappings && !mappings->count)
        config_fail(c, mappings, "an enumeration needs at least one label");
    if (mappings && c->is_v2)
        mappings = mappings_of_v2_members(c, mappings, integer);
    size_t count = 0;
    yaml_each (mapping, mappings) {
        config_expect(c, mapping->key, YAML_TEXT, "a label");
        if (mapping->value->kind != YAML_LIST || !mapping->value->count)
            config_fail(c, mapping->value,
                        "a label takes a list of values and ranges, as in [1, [4, 7]]");
        for (size_t i = 0; i < mapping->value->count && yaml_spend(&c->pool, mapping->key); i++)
            count++;
    }
    if (c->err->failed)
        return;
    integer->ranges.at = CONFIG_NEW(c, struct gen_range, count);
    yaml_each (mapping, mappings)
        add_label(c, mapping, integer);
}
