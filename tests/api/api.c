// What examples/outline.c leaves out of <weft/read.h>: tracks, options, severities, an early close.
#include <unistd.h>
#include <weft/read.h>

#include "check.h"

static void write_file(const char *name, const char *text) {
    FILE *file = fopen(name, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static const struct weft_event *expect(struct weft_reader *reader, enum weft_read_kind kind,
                                       const char *name) {
    const struct weft_event *event = weft_reader_next(reader);
    CHECK(event);
    CHECK_EQUAL(weft_event_kind(event), kind);
    CHECK_TEXT(weft_event_name(event), name);
    return event;
}

static const struct weft_value *property(const struct weft_event *event, const char *name) {
    return weft_value_find(weft_event_properties(event), name);
}

static void test_crossing_spans_pair_on_their_own_tracks(void) {
    write_file("trace", "[{\"ph\":\"X\",\"name\":\"a\",\"ts\":1,\"dur\":2,\"pid\":1,\"tid\":1},"
                        "{\"ph\":\"X\",\"name\":\"b\",\"ts\":2,\"dur\":2,\"pid\":1,\"tid\":2}]");
    struct weft_reader *reader = weft_reader_open("trace", NULL);
    uint32_t first = weft_event_track(expect(reader, WEFT_EVENT_BEGIN, "a"));
    const struct weft_event *event = expect(reader, WEFT_EVENT_BEGIN, "b");
    uint32_t second = weft_event_track(event);
    CHECK(first && second && first != second);
    CHECK_EQUAL(weft_value_integer(property(event, "dur")), 2000);
    event = expect(reader, WEFT_EVENT_END, "a");
    CHECK_EQUAL(weft_event_track(event), first);
    CHECK(!property(event, "dur"));
    CHECK_EQUAL(weft_event_track(expect(reader, WEFT_EVENT_END, "b")), second);
    CHECK(!weft_reader_next(reader) && !weft_reader_problem(reader, 0, NULL));
    weft_reader_close(reader);
}

static void test_damage_and_an_early_close(void) {
    write_file("trace", "[{\"ph\":\"B\",\"name\":\"a\",\"ts\":1,\"pid\":1,\"tid\":1},{\"ph\":");
    struct weft_reader *reader = weft_reader_open("trace", NULL);
    expect(reader, WEFT_EVENT_BEGIN, "a");
    enum weft_read_severity severity = 0;
    CHECK(strstr(weft_reader_problem(reader, 0, &severity) ?: "", "ends inside an event"));
    CHECK_EQUAL(severity, WEFT_PROBLEM_DAMAGE);
    weft_reader_close(reader);
}

static void test_metadata_and_rules(void) {
    write_file("classes", "/* CTF 1.8 */ typealias integer { size = 8; align = 8; } := u8;"
                          "trace { major = 1; minor = 8; byte_order = le; };"
                          "stream { event.header := struct { u8 id; u8 timestamp; }; };"
                          "event { name = on; id = 1; }; event { name = off; id = 2; };");
    write_file("rules", "- {begin: \"on\", end: \"off\", name: lit}\n");
    write_file("trace", "\1\3\2\7");
    struct weft_reader_options options = {sizeof options, .rules = "rules", .metadata = "classes"};
    struct weft_reader *reader = weft_reader_open("trace", &options);
    CHECK_EQUAL(weft_event_time(expect(reader, WEFT_EVENT_BEGIN, "lit")), 3);
    CHECK_EQUAL(weft_event_time(expect(reader, WEFT_EVENT_END, "lit")), 7);
    weft_reader_close(reader);
}

static void check_refused(const struct weft_reader_options *options, const char *cause) {
    struct weft_reader *reader = weft_reader_open("trace", options);
    CHECK(!weft_reader_next(reader) && strstr(weft_reader_error(reader) ?: "", cause));
    weft_reader_close(reader);
}

static void test_options_that_cannot_be_used(void) {
    struct {
        struct weft_reader_options known;
        const char *later;
    } newer = {{sizeof newer}, "set"};
    check_refused(&newer.known, "this release");
    check_refused(&(struct weft_reader_options){0}, "no size");
    check_refused(&(struct weft_reader_options){sizeof newer.known, .symbols = "gone"}, "gone");
}

int main(void) {
    char folder[] = "read-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    test_crossing_spans_pair_on_their_own_tracks();
    test_damage_and_an_early_close();
    test_metadata_and_rules();
    test_options_that_cannot_be_used();
    CHECK(unlink("trace") == 0 && unlink("classes") == 0 && unlink("rules") == 0);
    CHECK(chdir("..") == 0 && rmdir(folder) == 0);
    return 0;
}
