// Reads clocks. All of them are checked, and the tracer gets those that its streams use.
#include "gen/config/reader.h"

const uint8_t *config_read_uuid(struct config *c, node_ref text) {
    if (!text)
        return NULL;
    uint8_t *uuid = CONFIG_NEW(c, uint8_t, GEN_UUID_SIZE);
    if (!parse_uuid(text->text, uuid) || strpbrk(text->text, "ABCDEF"))
        config_fail(
            c, text,
            "a UUID is in lower case, and has this form: 79e49040-21b5-42d4-a83b-646f78666b62");
    return uuid;
}

static const char *text_or(node_ref node, const char *otherwise) {
    return node ? node->text : otherwise;
}

static node_ref c_type_of(struct config *c, node_ref clock) {
    const char *key =
        c->is_v2 ? config_either(c, clock, "$return-ctype", "return-ctype") : "$c-type";
    return config_get(c, clock, key, YAML_TEXT, NULLABLE);
}

static void read_clock(struct config *c, node_ref name, node_ref node, struct gen_clock *clock) {
    const struct bounds natural = {0, UINT64_MAX};
    config_check_name(c, name, "a clock's name");
    config_has_only(
        c, node, word(c, "a clock type", "a clock"),
        word(c, "frequency precision offset origin-is-unix-epoch uuid description $c-type",
             "freq error-cycles offset absolute uuid description $return-ctype|return-ctype"));
    clock->name = name->text;
    clock->c_type = text_or(c_type_of(c, node), "uint32_t");
    node_ref description = config_get(c, node, "description", YAML_TEXT, NULLABLE);
    clock->description = text_or(description, NULL);
    clock->uuid = config_read_uuid(c, config_get(c, node, "uuid", YAML_TEXT, NULLABLE));
    // babeltrace takes a frequency of 2^64 - 1 to mean none.
    clock->frequency = config_number(c, node, word(c, "frequency", "freq"),
                                     (struct bounds){1, UINT64_MAX - 1}, NS_PER_SECOND);
    clock->precision = config_number(c, node, word(c, "precision", "error-cycles"), natural, 0);
    node_ref offset = config_get(c, node, "offset", YAML_MAPPING, NULLABLE);
    config_has_only(c, offset, "offset", "seconds cycles");
    clock->offset_seconds = config_number(c, offset, "seconds", (struct bounds){0, INT64_MAX}, 0);
    clock->offset_cycles = config_number(c, offset, "cycles", natural, 0);
    node_ref origin =
        config_get(c, node, word(c, "origin-is-unix-epoch", "absolute"), YAML_BOOLEAN, NULLABLE);
    clock->is_since_unix_epoch = !origin || origin->number;
}

void config_take_clocks(struct config *c, node_ref clocks) {
    c->clocks = clocks;
    yaml_each (entry, clocks)
        read_clock(c, entry->key, entry->value, &(struct gen_clock){0});
}

// As in "unsigned long".
static bool is_type_name(const char *text) {
    bool has_word = false;
    for (size_t size; *(text += strspn(text, " ")); text += size, has_word = true)
        if (!is_identifier((struct text){text, size = strcspn(text, " ")}))
            return false;
    return has_word;
}

const struct gen_clock *config_use_clock(struct config *c, node_ref name) {
    node_ref node = yaml_get(c->clocks, name->text), c_type = c_type_of(c, node);
    if (!node && !c->err->failed)
        config_fail(c, name, "there is no clock `%s` in `%s`%s", name->text,
                    word(c, "clock-types", "clocks"), config_suggest_key(c, name, c->clocks));
    if (c_type && yaml_spend(&c->pool, c_type) && !is_type_name(c_type->text))
        config_fail(c, c_type, "a clock's C type is one or more words, such as `unsigned long`");
    if (c->err->failed)
        return NULL;
    struct gen_clock *clock = CONFIG_NEW(c, struct gen_clock, 1);
    read_clock(c, name, node, clock);
    return clock;
}

static int compare_clocks(const void *a, const void *b) {
    return strcmp(((const struct gen_clock *)a)->name, ((const struct gen_clock *)b)->name);
}

void config_list_clocks(struct config *c) {
    struct gen_tracer *t = c->tracer;
    struct gen_clock *clocks = t->clocks.at = CONFIG_NEW(c, struct gen_clock, t->streams.count);
    size_t uses = 0;
    vec_each (stream, &t->streams)
        if (stream->clock)
            clocks[uses++] = *stream->clock;
    qsort(clocks, uses, sizeof *clocks, compare_clocks);
    for (size_t i = 0; i < uses; i++)
        if (i == 0 || compare_clocks(&clocks[i], vec_last(&t->clocks)) != 0)
            clocks[t->clocks.count++] = clocks[i];
    vec_each (stream, &t->streams)
        if (stream->clock)
            stream->clock =
                bsearch(stream->clock, clocks, t->clocks.count, sizeof *clocks, compare_clocks);
}
