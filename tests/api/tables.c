// The tables of <weft/read.h> under the sanitizers, which cannot be loaded into Python: layouts,
// lifetimes, threads and cancelling.
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>
#include <weft/arrow.h>
#include <weft/read.h>

#include "check.h"

enum { SPANS = 17000 }; // more than a batch

static char path[] = "tables-XXXXXX";
static const char *const PATHS[] = {path, NULL};

// Every third has no name, and the names are of all lengths up to 40.
static int name_size(int64_t span) {
    return span % 3 ? (int)(span % 40) + 1 : 0;
}

static void write_trace(void) {
    FILE *file = fdopen(mkstemp(path), "w");
    CHECK(file);
    for (int i = 0; i < SPANS; i++)
        fprintf(file, "%c{\"ph\":\"X\",\"name\":\"%.*d\",\"ts\":%d,\"dur\":1,\"pid\":1,\"tid\":1}",
                i ? ',' : '[', name_size(i), 0, 2 * i);
    CHECK(fputc(']', file) && fclose(file) == 0);
}

static bool is_set(const struct ArrowArray *array, int64_t row) {
    const uint8_t *bits = array->buffers[0];
    return !bits || bits[row / 8] >> row % 8 & 1;
}

static void *check_times_and_names(void *opened) {
    struct ArrowArrayStream *stream = opened;
    struct ArrowSchema schema;
    CHECK_EQUAL(stream->get_schema(stream, &schema), 0);
    CHECK_TEXT(schema.children[0]->format, "l");
    CHECK_TEXT(schema.children[1]->format, "U");
    schema.release(&schema);
    int64_t span = 0;
    for (struct ArrowArray batch; stream->get_next(stream, &batch) == 0 && batch.release;) {
        struct ArrowArray names = *batch.children[1]; // a child may be moved out
        batch.children[1]->release = NULL;
        for (int64_t row = 0; row < batch.length; row++)
            CHECK_EQUAL(((const int64_t *)batch.children[0]->buffers[1])[row], 2000 * (span + row));
        batch.release(&batch);
        const int64_t *ends = names.buffers[1];
        for (int64_t row = 0; row < names.length; row++, span++) {
            CHECK_EQUAL(is_set(&names, row), name_size(span) > 0);
            CHECK_EQUAL(ends[row + 1] - ends[row], name_size(span));
        }
        names.release(&names);
    }
    CHECK_EQUAL(span, SPANS);
    stream->release(stream);
    return NULL;
}

static void test_streams_outlive_their_trace_on_other_threads(void) {
    static const char *const QUERIES[] = {"select ts, name from slice",
                                          "select ts, name from slice where ts >= 0"};
    struct weft_trace *trace = weft_trace_open(PATHS, (const char *[]){"jobs=2", NULL}, NULL);
    struct ArrowArrayStream streams[4];
    pthread_t threads[4];
    for (int i = 0; i < 4; i += 2) {
        struct weft_result *result = weft_trace_query(trace, QUERIES[i / 2], NULL);
        CHECK(!weft_result_error(result) && !weft_result_remark(result, 0));
        for (int j = i; j < i + 2; j++) {
            CHECK_EQUAL(weft_result_stream(result, WEFT_TYPE_EACH_COLUMN, &streams[j]), 0);
            CHECK_EQUAL(pthread_create(&threads[j], NULL, check_times_and_names, &streams[j]), 0);
        }
        weft_result_close(result);
    }
    weft_trace_close(trace);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void check_failure(struct weft_result *result, const char *error) {
    struct ArrowArrayStream stream;
    CHECK_TEXT(weft_result_error(result), error);
    CHECK(weft_result_stream(result, WEFT_TYPE_EACH_COLUMN, &stream) != 0 && !stream.release);
    weft_result_close(result);
}

static void test_cancelling(void) {
    const int cancel = 1;
    struct weft_trace *trace = weft_trace_open(PATHS, NULL, &cancel);
    CHECK_TEXT(weft_trace_error(trace), "cancelled");
    check_failure(weft_trace_query(trace, "select 1", NULL), "cancelled");
    weft_trace_close(trace);

    trace = weft_trace_open(PATHS, (const char *[]){"name=0", NULL}, NULL);
    check_failure(weft_trace_query(trace, "select 1", &cancel), "cancelled");
    check_failure(weft_trace_table(trace, "slice", &cancel), "cancelled");
    weft_trace_close(trace);
}

static void test_null_is_a_lack_of_memory(void) {
    CHECK_TEXT(weft_trace_error(NULL), "out of memory");
    check_failure(weft_trace_query(NULL, "select 1", NULL), "out of memory");
    weft_trace_close(NULL);
}

int main(void) {
    write_trace();
    test_streams_outlive_their_trace_on_other_threads();
    test_cancelling();
    test_null_is_a_lack_of_memory();
    return unlink(path);
}
