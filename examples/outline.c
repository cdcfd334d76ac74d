// Prints a trace of any format as an outline of its spans, with <weft/read.h>.
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/read.h>

static void print_values(const struct weft_value *first);

static void print_value(const struct weft_value *value) {
    switch (weft_value_type(value)) {
    case WEFT_VALUE_INT:
    case WEFT_VALUE_BOOL:
        printf("%" PRId64, weft_value_integer(value));
        break;
    case WEFT_VALUE_UINT:
        printf("%" PRIu64, (uint64_t)weft_value_integer(value));
        break;
    case WEFT_VALUE_REAL:
        printf("%g", weft_value_real(value));
        break;
    case WEFT_VALUE_STRING:
        printf("\"%s\"", weft_value_text(value, NULL));
        break;
    case WEFT_VALUE_STRUCT:
    case WEFT_VALUE_ARRAY:
        printf("{");
        print_values(weft_value_members(value));
        printf(" }");
        break;
    default:
        printf("-");
    }
}

static void print_values(const struct weft_value *first) {
    for (const struct weft_value *value = first; value; value = weft_value_next(value)) {
        printf(" %s%s", weft_value_name(value), *weft_value_name(value) ? "=" : "");
        print_value(value);
    }
}

static void print_event(const struct weft_event *event) {
    static const char *const MARKS[] = {[WEFT_EVENT_BEGIN] = ">",
                                        [WEFT_EVENT_END] = "<",
                                        [WEFT_EVENT_NO_END] = "?",
                                        [WEFT_EVENT_INSTANT] = "."};
    enum weft_read_kind kind = weft_event_kind(event);
    if (kind > WEFT_EVENT_INSTANT)
        return;
    const struct weft_value *tid = weft_value_find(weft_event_properties(event), "tid");
    printf("%" PRId64 " [%" PRId64 "] %s %s", weft_event_time(event), weft_value_integer(tid),
           MARKS[kind], weft_event_name(event));
    print_values(weft_event_args(event));
    printf("\n");
}

int main(int argc, char **argv) {
    setlocale(LC_ALL, "");
    struct weft_reader *reader = weft_reader_open(argc > 1 ? argv[1] : "-", NULL);
    for (const struct weft_event *event; (event = weft_reader_next(reader));)
        print_event(event);
    const char *problem;
    for (size_t i = 0; (problem = weft_reader_problem(reader, i, NULL)); i++)
        fprintf(stderr, "%s\n", problem);
    const char *error = weft_reader_error(reader);
    if (error)
        fprintf(stderr, "%s\n", error);
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    weft_reader_close(reader);
    return status;
}
