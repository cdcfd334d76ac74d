#include "api/cells.h"

#include "base/escape.h"

struct any_value any_of(struct sql_value value) {
    switch (value.kind) {
    case VALUE_INTEGER:
        return (struct any_value){AS_INTEGER, value.integer};
    case VALUE_REAL:
        return (struct any_value){AS_REAL, (int64_t)bits_of_real(value.real)};
    case VALUE_TEXT:
        return (struct any_value){AS_TEXT, .text = value.text};
    default:
        return (struct any_value){0};
    }
}

bool is_utf8(struct text text) {
    uint32_t code;
    for (size_t at = 0, size; at < text.size; at += size)
        if (!(size = (uint8_t)text.at[at] < 0x80 ? 1 : utf8_decode(text_skip(text, at), &code)))
            return false;
    return true;
}

// ---- Choosing a type ----

enum { NUMBERS = 1 << AS_INTEGER | 1 << AS_REAL };

static bool is_exact_as_real(int64_t integer) {
    double real = (double)integer;
    return real < 0x1p63 && (int64_t)real == integer;
}

void census_add(struct census *census, struct any_value value) {
    census->kinds |= value.kind == AS_NULL ? 0 : 1u << value.kind;
    census->has_inexact |= value.kind == AS_INTEGER && !is_exact_as_real(value.word);
    census->has_raw |= value.kind == AS_TEXT && !is_utf8(value.text);
}

enum arrow_type census_type(const struct census *census) {
    unsigned kinds = census->kinds;
    if (census->has_raw || kinds & 1 << AS_BYTES)
        return AS_BYTES;
    if (kinds & 1 << AS_TEXT || (kinds == NUMBERS && census->has_inexact))
        return AS_TEXT;
    return kinds & 1 << AS_REAL ? AS_REAL : kinds ? AS_INTEGER : AS_NULL;
}

const char *census_remark(const struct census *census) {
    enum arrow_type type = census_type(census);
    if (census->has_raw)
        return "text that is not UTF-8, so Arrow gets it as bytes";
    if (type < AS_TEXT || census->kinds == 1u << type)
        return NULL;
    return type == AS_BYTES ? "blobs and other values, so Arrow gets it as bytes"
           : census->kinds == NUMBERS
               ? "reals, and integers that no real can hold, so Arrow gets it as text"
               : "both numbers and text, so Arrow gets it as text";
}

// ---- Cells ----

void cells_add(struct cells *cells, struct any_value value) {
    buffer_add_char(&cells->kinds, (char)value.kind);
    *add_words(&cells->words, 1) = value.kind < AS_TEXT ? value.word : (int64_t)value.text.size;
    buffer_add_text(&cells->bytes, value.text);
}

void cells_clear(struct cells *cells) {
    cells->kinds.count = cells->words.count = cells->bytes.count = 0;
}

void cells_deinit(struct cells *cells) {
    buffer_deinit(&cells->kinds);
    buffer_deinit(&cells->words);
    buffer_deinit(&cells->bytes);
}

static void save(const struct buffer *buffer, struct spool *spool) {
    spool_append(spool, &buffer->count, sizeof buffer->count);
    spool_append(spool, buffer->at, buffer->count);
}

void cells_save(const struct cells *cells, struct spool *spool) {
    save(&cells->kinds, spool);
    save(&cells->words, spool);
    save(&cells->bytes, spool);
}

static bool restore(struct buffer *buffer, const struct spool *spool, uint64_t *offset,
                    struct error *err) {
    size_t size;
    if (!spool_read_settled(spool, &size, sizeof size, *offset, err))
        return false;
    *offset += sizeof size + size;
    return spool_read_settled(spool, buffer_extend(buffer, size), size, *offset - size, err);
}

bool cells_restore(struct cells *cells, const struct spool *spool, uint64_t *offset,
                   struct error *err) {
    cells_clear(cells);
    return restore(&cells->kinds, spool, offset, err) &&
           restore(&cells->words, spool, offset, err) && restore(&cells->bytes, spool, offset, err);
}

// ---- As arrays ----

static void take_validity(struct array *array, const struct cells *cells) {
    bool *is_set = allocate_zeroed(array->rows);
    for (size_t row = 0; row < array->rows; row++)
        is_set[row] = cells->kinds.at[row] != AS_NULL;
    array_set_validity(array, is_set);
    free(is_set);
}

static void take_numbers(struct array *array, const struct cells *cells) {
    buffer_add_text(&array->words, buffer_text(&cells->words));
    int64_t *words = (int64_t *)array->words.at;
    for (size_t row = 0; array->type == AS_REAL && row < array->rows; row++)
        if (cells->kinds.at[row] == AS_INTEGER)
            words[row] = (int64_t)bits_of_real((double)words[row]);
}

static void take_texts(struct array *array, const struct cells *cells) {
    const int64_t *words = (const int64_t *)cells->words.at;
    const char *bytes = buffer_text(&cells->bytes).at;
    int64_t *offsets = add_words(&array->offsets, array->rows + 1);
    offsets[0] = 0;
    for (size_t row = 0; row < array->rows; row++) {
        char kind = cells->kinds.at[row];
        if (kind >= AS_TEXT) {
            buffer_add(&array->bytes, bytes, words[row]);
            bytes += words[row];
        } else if (kind == AS_INTEGER && array->type != AS_UNION) {
            buffer_add_int(&array->bytes, words[row]);
        } else if (kind == AS_REAL && array->type != AS_UNION) {
            buffer_add_real(&array->bytes, real_from_bits(words[row]));
        }
        offsets[row + 1] = (int64_t)array->bytes.count;
    }
}

struct array *cells_array(const struct cells *cells, enum arrow_type type) {
    struct array *array = array_new(type, cells->kinds.count);
    if (type == AS_UNION)
        buffer_add_text(&array->validity, buffer_text(&cells->kinds));
    else
        take_validity(array, cells);
    if (type == AS_INTEGER || type == AS_REAL || type == AS_UNION)
        take_numbers(array, cells);
    if (type >= AS_TEXT)
        take_texts(array, cells);
    return array;
}
