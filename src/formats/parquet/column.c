#include "formats/parquet/column.h"

#include <zstd.h>

#include "base/escape.h"
#include "formats/parquet/encodings.h"
#include "formats/parquet/thrift.h"

enum { ZSTD_LEVEL = 1, LONGEST_BOUND = 256 };

enum parquet_encoding parquet_column_encoding(const struct parquet_column *column) {
    return column->type == PARQUET_INTEGER ? ENCODING_DELTA_BINARY_PACKED
           : column->type == PARQUET_TEXT  ? ENCODING_RLE_DICTIONARY
                                           : ENCODING_PLAIN;
}

int64_t parquet_column_code(struct parquet_column *column, struct text text) {
    column->has_empty_text |= text.size == 0;
    return string_pool_intern(&column->texts, text);
}

static size_t code_count(const struct parquet_column *column) {
    return MAX(column->texts.texts.count, 1);
}

// Pages.

static void compress_page(struct parquet_column *column) {
    column->packer = column->packer ?: ZSTD_createCCtx();
    if (!column->packer)
        out_of_memory();
    size_t room = ZSTD_compressBound(column->page.count);
    column->packed.count = 0;
    size_t size = ZSTD_compressCCtx(column->packer, buffer_room(&column->packed, room), room,
                                    column->page.at, column->page.count, ZSTD_LEVEL);
    if (ZSTD_isError(size)) // with that much room, nothing else can go wrong
        out_of_memory();
    column->packed.count = size;
}

static void finish_page(struct parquet_column *column, enum page_type type, size_t count,
                        enum parquet_encoding encoding) {
    compress_page(column);
    struct buffer *out = type == PAGE_OF_DATA ? &column->data_pages : &column->dictionary_page;
    size_t start = out->count;
    struct thrift header = {out};
    thrift_i32(&header, PAGE_TYPE, type);
    thrift_i32(&header, PAGE_SIZE_UNPACKED, (int64_t)column->page.count);
    thrift_i32(&header, PAGE_SIZE_PACKED, (int64_t)column->packed.count);
    struct thrift values =
        thrift_struct(&header, type == PAGE_OF_DATA ? PAGE_DATA : PAGE_DICTIONARY);
    thrift_i32(&values, VALUES_COUNT, (int64_t)count);
    thrift_i32(&values, VALUES_ENCODING, encoding);
    if (type == PAGE_OF_DATA) {
        thrift_i32(&values, VALUES_DEFINITION_ENCODING, ENCODING_RLE);
        thrift_i32(&values, VALUES_REPETITION_ENCODING, ENCODING_RLE);
    }
    thrift_end(&values);
    thrift_end(&header);
    column->unpacked_size += out->count - start + column->page.count;
    buffer_add_text(out, buffer_text(&column->packed));
    column->page.count = 0;
}

static size_t open_sized(struct buffer *out) {
    buffer_extend(out, sizeof(uint32_t));
    return out->count;
}

static void close_sized(struct buffer *out, size_t start) {
    uint32_t size = htole32(out->count - start);
    memcpy(out->at + start - sizeof size, &size, sizeof size);
}

static void add_definition_levels(struct buffer *out, const struct parquet_page *page) {
    size_t start = open_sized(out);
    if (page->count == 0 || page->count == page->rows)
        encode_run(out, page->count > 0, page->rows, 1);
    else
        encode_hybrid_flags(out, page->is_set, page->rows);
    close_sized(out, start);
}

static VECTORIZED void widen_bounds(struct parquet_column *column,
                                    const struct parquet_page *page) {
    bool is_first = column->rows == column->nulls, is_real = column->type == PARQUET_REAL;
    int64_t least = is_first ? INT64_MAX : column->least;
    int64_t greatest = is_first ? INT64_MIN : column->greatest;
    for (size_t i = 0; i < page->count; i++) {
        int64_t value = is_real ? sortable_bits(page->values[i]) : page->values[i];
        least = MIN(least, value);
        greatest = MAX(greatest, value);
    }
    column->least = least;
    column->greatest = greatest;
}

static void add_values(struct parquet_column *column, const struct parquet_page *page) {
    if (column->type == PARQUET_TEXT) {
        unsigned width = MAX(bits_to_hold(code_count(column) - 1), 1);
        buffer_add_char(&column->page, (char)width);
        return encode_hybrid(&column->page, page->values, page->count, width);
    }
    widen_bounds(column, page);
    (column->type == PARQUET_REAL ? encode_plain : encode_deltas)(&column->page, page->values,
                                                                  page->count);
}

void parquet_column_add(struct parquet_column *column, const struct parquet_page *page) {
    add_definition_levels(&column->page, page);
    if (page->count)
        add_values(column, page);
    finish_page(column, PAGE_OF_DATA, page->rows,
                page->count ? parquet_column_encoding(column) : ENCODING_PLAIN);
    column->rows += page->rows;
    column->nulls += page->rows - page->count;
}

// The end of a row group.

static void set_bound(struct buffer *bound, struct text text) {
    bound->count = 0;
    buffer_add_text(bound, text);
}

static void include_text(struct parquet_column *column, struct text text) {
    if (!column->has_bounds || text_compare(text, buffer_text(&column->min)) < 0)
        set_bound(&column->min, text);
    if (!column->has_bounds || text_compare(text, buffer_text(&column->max)) > 0)
        set_bound(&column->max, text);
    column->has_bounds = true;
}

static void finish_dictionary(struct parquet_column *column) {
    struct buffer *page = &column->page;
    for (size_t code = 0; code < code_count(column); code++) {
        size_t start = open_sized(page);
        escape_as_utf8(page, string_pool_get(&column->texts, code));
        close_sized(page, start);
        if (code || column->has_empty_text)
            include_text(column, text_skip(buffer_text(page), start));
    }
    finish_page(column, PAGE_OF_DICTIONARY, code_count(column), ENCODING_PLAIN);
    column->has_bounds = MAX(column->min.count, column->max.count) <= LONGEST_BOUND;
}

// The format wants a bound of zero to take in both zeros.
static int64_t real_bound(int64_t sortable, double zero) {
    double real = real_from_bits(sortable_bits(sortable));
    return (int64_t)bits_of_real(real == 0 ? zero : real);
}

void parquet_column_finish(struct parquet_column *column) {
    if (column->rows == column->nulls)
        return;
    if (column->type == PARQUET_TEXT)
        return finish_dictionary(column);
    bool is_real = column->type == PARQUET_REAL;
    encode_plain(&column->min,
                 &(int64_t){is_real ? real_bound(column->least, -0.0) : column->least}, 1);
    encode_plain(&column->max,
                 &(int64_t){is_real ? real_bound(column->greatest, 0.0) : column->greatest}, 1);
    column->has_bounds = true;
}

void parquet_column_clear(struct parquet_column *column) {
    column->dictionary_page.count = column->data_pages.count = 0;
    column->min.count = column->max.count = 0;
    column->rows = column->nulls = column->unpacked_size = 0;
    column->has_bounds = column->has_empty_text = false;
    string_pool_deinit(&column->texts);
}

void parquet_column_deinit(struct parquet_column *column) {
    free(column->name);
    buffer_deinit(&column->dictionary_page);
    buffer_deinit(&column->data_pages);
    buffer_deinit(&column->min);
    buffer_deinit(&column->max);
    buffer_deinit(&column->page);
    buffer_deinit(&column->packed);
    string_pool_deinit(&column->texts);
    ZSTD_freeCCtx(column->packer);
}
