#include "formats/parquet/parquet.h"

#include "formats/parquet/thrift.h"

// Readers go by the writer's name and version to work around its faults, so both must be there.
#define CREATED_BY "weft version " WEFT_VERSION " (build release)"

const struct format PARQUET_FORMAT = {
    .name = "parquet",
    .endings = (const char *const[]){".parquet", NULL},
    .features = HOLDS_TABLES | HOLDS_SCHEDULING | HOLDS_PROFILES,
};

static void write_bytes(struct parquet_file *file, struct text bytes) {
    buffer_add_text(&file->out->bytes, bytes);
    output_drain(file->out);
    file->size += bytes.size;
}

static void start_file(struct parquet_file *file) {
    if (file->size == 0)
        write_bytes(file, text_of(PARQUET_MAGIC));
}

static void describe_statistics(struct thrift statistics, const struct parquet_column *column) {
    thrift_i64(&statistics, STATISTICS_NULLS, (int64_t)column->nulls);
    if (column->has_bounds) {
        thrift_binary(&statistics, STATISTICS_MAX, buffer_text(&column->max));
        thrift_binary(&statistics, STATISTICS_MIN, buffer_text(&column->min));
    }
    thrift_end(&statistics);
}

static void describe_encodings(struct thrift *metadata, const struct parquet_column *column) {
    enum parquet_encoding own =
        column->rows == column->nulls ? ENCODING_PLAIN : parquet_column_encoding(column);
    thrift_list(metadata, METADATA_ENCODINGS, THRIFT_I32, own == ENCODING_PLAIN ? 2 : 3);
    add_zigzag(metadata->out, ENCODING_PLAIN);
    add_zigzag(metadata->out, ENCODING_RLE);
    if (own != ENCODING_PLAIN)
        add_zigzag(metadata->out, own);
}

static void describe_chunk(struct buffer *out, const struct parquet_column *column,
                           int64_t offset) {
    int64_t dictionary_size = (int64_t)column->dictionary_page.count;
    struct thrift chunk = {out};
    thrift_i64(&chunk, CHUNK_FILE_OFFSET, 0); // required, and no longer used
    struct thrift metadata = thrift_struct(&chunk, CHUNK_METADATA);
    thrift_i32(&metadata, METADATA_TYPE, column->type);
    describe_encodings(&metadata, column);
    thrift_list(&metadata, METADATA_PATH, THRIFT_BINARY, 1);
    add_binary(out, text_of(column->name));
    thrift_i32(&metadata, METADATA_CODEC, CODEC_ZSTD);
    thrift_i64(&metadata, METADATA_VALUES, (int64_t)column->rows);
    thrift_i64(&metadata, METADATA_SIZE_UNPACKED, (int64_t)column->unpacked_size);
    thrift_i64(&metadata, METADATA_SIZE_PACKED,
               dictionary_size + (int64_t)column->data_pages.count);
    thrift_i64(&metadata, METADATA_DATA_OFFSET, offset + dictionary_size);
    if (dictionary_size)
        thrift_i64(&metadata, METADATA_DICTIONARY_OFFSET, offset);
    describe_statistics(thrift_struct(&metadata, METADATA_STATISTICS), column);
    thrift_end(&metadata);
    thrift_end(&chunk);
}

void parquet_write_group(struct parquet_file *file) {
    uint64_t rows = file->columns.at->rows, unpacked_size = 0;
    struct thrift group = {&file->groups};
    start_file(file);
    thrift_list(&group, GROUP_CHUNKS, THRIFT_STRUCT, file->columns.count);
    vec_each (column, &file->columns) {
        describe_chunk(group.out, column, (int64_t)file->size);
        write_bytes(file, buffer_text(&column->dictionary_page));
        write_bytes(file, buffer_text(&column->data_pages));
        unpacked_size += column->unpacked_size;
        parquet_column_clear(column);
    }
    thrift_i64(&group, GROUP_SIZE_UNPACKED, (int64_t)unpacked_size);
    thrift_i64(&group, GROUP_ROWS, (int64_t)rows);
    thrift_end(&group);
    file->rows += rows;
    file->group_count++;
}

static void describe_column(struct buffer *out, const struct parquet_column *column) {
    struct thrift element = {out};
    thrift_i32(&element, ELEMENT_TYPE, column->type);
    thrift_i32(&element, ELEMENT_REPETITION, REPETITION_OPTIONAL);
    thrift_binary(&element, ELEMENT_NAME, text_of(column->name));
    if (column->type == PARQUET_TEXT) {
        thrift_i32(&element, ELEMENT_CONVERTED_TYPE, CONVERTED_UTF8);
        struct thrift logical = thrift_struct(&element, ELEMENT_LOGICAL_TYPE);
        thrift_choose(&logical, LOGICAL_STRING);
    }
    thrift_end(&element);
}

static void describe_schema(struct thrift *footer, const struct parquet_file *file) {
    thrift_list(footer, FOOTER_SCHEMA, THRIFT_STRUCT, 1 + file->columns.count);
    struct thrift root = {footer->out};
    thrift_binary(&root, ELEMENT_NAME, text_of("schema"));
    thrift_i32(&root, ELEMENT_CHILDREN, (int64_t)file->columns.count);
    thrift_end(&root);
    vec_each (column, &file->columns)
        describe_column(footer->out, column);
}

void parquet_write_footer(struct parquet_file *file) {
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    struct thrift footer = {&bytes};
    thrift_i32(&footer, FOOTER_VERSION, 1);
    describe_schema(&footer, file);
    thrift_i64(&footer, FOOTER_ROWS, (int64_t)file->rows);
    thrift_list(&footer, FOOTER_GROUPS, THRIFT_STRUCT, file->group_count);
    buffer_add_text(&bytes, buffer_text(&file->groups));
    thrift_binary(&footer, FOOTER_CREATED_BY, text_of(CREATED_BY));
    thrift_list(&footer, FOOTER_COLUMN_ORDERS, THRIFT_STRUCT, file->columns.count);
    for (size_t i = 0; i < file->columns.count; i++)
        thrift_choose(&(struct thrift){&bytes}, ORDER_BY_TYPE);
    thrift_end(&footer);
    buffer_add(&bytes, &(uint32_t){htole32(bytes.count)}, sizeof(uint32_t));
    buffer_add_string(&bytes, PARQUET_MAGIC);
    start_file(file);
    write_bytes(file, buffer_text(&bytes));
}

void parquet_file_deinit(struct parquet_file *file) {
    vec_each (column, &file->columns)
        parquet_column_deinit(column);
    vec_deinit(&file->columns);
    buffer_deinit(&file->groups);
}
