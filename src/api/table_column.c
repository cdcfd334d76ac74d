#include "api/table_column.h"

enum { SHORT_TEXT = 32 }; // copying this much is quicker than copying a varying size
#define MOST_TEXT_KEPT (4 * MIB)

// ---- The census ----

static struct cell count_value(void *census, struct sql_value value) {
    census_add(census, any_of(value));
    return (struct cell){0};
}

struct census table_column_census(const struct bound_column *origin, bool names_are_utf8) {
    enum sql_type type = origin->spec->type;
    struct census census = {0};
    if (type == SQL_TRACE_ID ||
        (is_text_type(type) && !(names_are_utf8 && is_name_column(origin->spec)))) {
        SCOPED(column_reader_close)
        struct column_reader *reader = column_reader_open(origin, count_value, &census);
        for (uint32_t row = 1, end = bound_rows(origin->table) + 1; row < end;
             row = page_end(row, end))
            column_read(reader, row, page_end(row, end));
    }
    enum arrow_type usual = is_text_type(type)       ? AS_TEXT
                            : type == SQL_OTHER_REAL ? AS_REAL
                                                     : AS_INTEGER;
    census.kinds = census.kinds ?: 1u << usual;
    return census;
}

// ---- Pages as arrays ----

static uint32_t code_of(struct table_column *c, struct text text) {
    uint32_t code = string_pool_intern(&c->codes, text);
    if (code >= c->places.count) {
        *vec_slot(&c->places, code) = (struct text_place){c->texts.count, text.size};
        buffer_add_text(&c->texts, text);
        buffer_room(&c->texts, SHORT_TEXT);
        c->longest = MAX(c->longest, text.size);
    }
    return code;
}

static struct cell make_cell(void *column, struct sql_value value) {
    struct any_value any = any_of(value);
    return (struct cell){any.kind == AS_TEXT ? code_of(column, any.text) : any.word,
                         any.kind != AS_NULL};
}

// Gives each row a word, which is 0 for a NULL.
static void spread(const struct column_page *page, int64_t *words) {
    if (page->count == page->rows)
        return (void)memcpy(words, page->values, page->rows * sizeof *words);
    for (size_t row = 0, next = 0, rows = page->rows; row < rows; row++) {
        bool is_set = page->is_set[row];
        words[row] = page->values[next] & -(int64_t)is_set;
        next += is_set;
    }
}

// Each code makes way for the end of its text. The code 0 has none.
static void spell(const struct table_column *c, int64_t *codes, size_t rows, struct buffer *out) {
    const struct text_place *places = c->places.at;
    const char *texts = c->texts.at;
    size_t total = c->longest <= SHORT_TEXT ? rows * c->longest : 0, end = 0;
    for (size_t row = 0; c->longest > SHORT_TEXT && row < rows; row++)
        total += places[codes[row]].size;
    char *bytes = buffer_room(out, total + SHORT_TEXT);
    for (size_t row = 0; row < rows; row++) {
        struct text_place place = places[codes[row]];
        if (likely(place.size <= SHORT_TEXT))
            memcpy(bytes + end, texts + place.start, SHORT_TEXT);
        else
            memcpy(bytes + end, texts + place.start, place.size);
        codes[row] = (int64_t)(end += place.size);
    }
    out->count = end;
}

static struct array *page_array(const struct table_column *c, const struct column_page *page) {
    struct array *array = array_new(c->type, page->rows);
    if (page->count < page->rows)
        array_set_validity(array, page->is_set);
    if (c->type < AS_TEXT) {
        spread(page, add_words(&array->words, page->rows));
        return array;
    }
    int64_t *offsets = add_words(&array->offsets, page->rows + 1);
    offsets[0] = 0;
    spread(page, offsets + 1);
    spell(c, offsets + 1, page->rows, &array->bytes);
    return array;
}

static bool is_one_value(const struct column_page *page) {
    return page->count == 0 ||
           (page->count == page->rows &&
            memcmp(page->values, page->values + 1, (page->count - 1) * sizeof *page->values) == 0);
}

// Most traces leave most columns empty or constant, and those are not written again and again.
static struct array *repeating_array(struct table_column *c, const struct column_page *page) {
    struct cell cell = {page->count ? page->values[0] : 0, page->count};
    if (!c->repeating || c->repeating->rows != page->rows || c->repeated.value != cell.value ||
        c->repeated.is_set != cell.is_set) {
        array_release(c->repeating);
        c->repeating = page_array(c, page);
        c->repeated = cell;
    }
    return array_share(c->repeating);
}

static struct array *read_each_cell(const struct table_column *c, uint32_t first, uint32_t end) {
    const struct bound_table *table = c->origin->table;
    SCOPED(cells_deinit) struct cells cells = {0};
    SCOPED(buffer_deinit) struct buffer scratch = {0};
    for (uint32_t row = first; row < end; row++) {
        scratch.count = 0;
        if (!table->spec->has_row || table->spec->has_row(table->store, row))
            cells_add(&cells, any_of(bound_value(c->origin, row, &scratch)));
    }
    return cells_array(&cells, c->type);
}

struct array *table_column_read(struct table_column *c, uint32_t first, uint32_t end) {
    if (c->is_mixed)
        return read_each_cell(c, first, end);
    if (c->texts.count > MOST_TEXT_KEPT)
        table_column_deinit(c);
    if (!c->reader) {
        c->reader = column_reader_open(c->origin, make_cell, c);
        code_of(c, text_of(""));
    }
    const struct column_page *page = column_read(c->reader, first, end);
    return is_one_value(page) ? repeating_array(c, page) : page_array(c, page);
}

void table_column_deinit(struct table_column *c) {
    column_reader_close(&c->reader);
    string_pool_deinit(&c->codes);
    buffer_deinit(&c->texts);
    vec_deinit(&c->places);
    array_release(c->repeating);
    *c = (struct table_column){c->origin, c->type, c->is_mixed};
}
