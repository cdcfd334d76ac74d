// The forms of Open Screen's trace logging, with types of the same shapes as its own.
#include <chrono>
#include <sstream>
#include <string>
#if __cplusplus >= 201703L
#include <string_view>
#endif

#include "capture.h"

namespace screen {

enum class TraceCategory { kMdns, kQuic };

const char *ToString(TraceCategory category) {
    return category == TraceCategory::kMdns ? "mdns" : "quic";
}

struct Error {
    enum class Code : signed char { kAgain = -1, kNone, kTimeout = 7 };
    Code value;
    Code code() const {
        return value;
    }
};

struct FrameId {
    long number;
    long value() const {
        return number;
    }
};

std::ostream &operator<<(std::ostream &out, FrameId id) {
    return out << 'F' << id.number;
}

struct TraceIdHierarchy {
    uint64_t current, parent, root;
    bool HasCurrent() const {
        return current != UINT64_MAX;
    }
    bool HasParent() const {
        return parent != UINT64_MAX;
    }
    bool HasRoot() const {
        return root != UINT64_MAX;
    }
};

const char *const kStorage = "storage";
const char kDisk[] = "disk";

void categories_and_results() {
    constexpr TraceCategory category = TraceCategory::kQuic;
    constexpr const char *local = "local";
    capture_start("-disk");
    {
        TRACE_SCOPED(TraceCategory::kMdns, "browse");
        TRACE_SET_RESULT(Error{Error::Code::kTimeout});
    }
    { TRACE_ASYNC_START(category, "connect", 5); }
    TRACE_ASYNC_END(category, 5, Error::Code::kAgain);
    TRACE_INSTANT(kDisk, "off");
    TRACE_INSTANT(kStorage, "flush");
    TRACE_LOG(local, WEFT_LOG_INFO, "log");
    CHECK_TEXT(capture_take(WEFT_TRACE_BEGIN, "browse")->category, "mdns");
    CHECK_EQUAL(capture_take(WEFT_TRACE_END, "browse")->result, 7);
    CHECK_TEXT(capture_take(WEFT_TRACE_ASYNC_BEGIN, "connect")->category, "quic");
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_END, "connect")->result, -1);
    CHECK_TEXT(capture_take(WEFT_TRACE_INSTANT, "flush")->category, "storage");
    CHECK_TEXT(capture_take(WEFT_TRACE_LOG, "log")->category, "local");
}

void views() {
#if __cplusplus >= 201703L
    static constexpr std::string_view category = std::string_view("viewer").substr(0, 4);
    capture_start(nullptr);
    TRACE_INSTANT(category, std::string_view("flush all").substr(0, 5));
    TRACE_INSTANT(category, category);
    TRACE_INSTANT(category, std::string_view());
    TRACE_THREAD_NAME(category);
    CHECK_TEXT(capture_take(WEFT_TRACE_INSTANT, "flush")->category, "view");
    capture_take(WEFT_TRACE_INSTANT, "view");
    capture_take(WEFT_TRACE_INSTANT, "");
    capture_take(WEFT_TRACE_THREAD_NAME, "view");
#endif
}

template <class Id> void named_arguments(Id id) {
    capture_start(nullptr);
    TRACE_DEFAULT_SCOPED(TraceCategory::kQuic);
    TRACE_DEFAULT_SCOPED1(TraceCategory::kQuic, "frame", id, 3);
    TRACE_DEFAULT_SCOPED2(TraceCategory::kQuic, "a", 1, "b", std::to_string(2));
    TRACE_SCOPED1(TraceCategory::kQuic, "one", "a", "text");
    TRACE_SCOPED2(TraceCategory::kQuic, "two", "a", 1.5, "b", true, 9, 8, 7);
    TRACE_ASYNC_START1(TraceCategory::kQuic, "async", "a", 1);
    TRACE_ASYNC_START2(TraceCategory::kQuic, "async", "a", 1, "b", 2, TRACE_HIERARCHY);
    CHECK_EQUAL(capture_take(WEFT_TRACE_BEGIN, __PRETTY_FUNCTION__)->arg_count, 0);
    const weft_trace_event *event = capture_take(WEFT_TRACE_BEGIN, __PRETTY_FUNCTION__);
    CHECK_TEXT(event->args[0].value.string, "F12");
    CHECK_EQUAL(event->ids.current, 3);
    CHECK_TEXT(capture_take(WEFT_TRACE_BEGIN, __PRETTY_FUNCTION__)->args[1].value.string, "2");
    CHECK_TEXT(capture_take(WEFT_TRACE_BEGIN, "one")->args[0].value.string, "text");
    CHECK_IDS(capture_take(WEFT_TRACE_BEGIN, "two")->ids, 7, 8, 9);
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_BEGIN, "async")->arg_count, 1);
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_BEGIN, "async")->arg_count, 2);
}

void hierarchies() {
    capture_start(nullptr);
    const TraceIdHierarchy given = {12, 11, 10}, partly = {13, UINT64_MAX, UINT64_MAX};
    TRACE_SET_HIERARCHY(given);
    TRACE_SCOPED(TraceCategory::kQuic, "span", partly);
    const TraceIdHierarchy now = TRACE_HIERARCHY;
    CHECK(now.current == 13 && now.parent == 12 && now.root == 10);
}

void flows() {
    capture_start(nullptr);
    const uint64_t before = weft_now(), hour = UINT64_C(3600000000000);
    const auto now = std::chrono::steady_clock::now();
    TRACE_FLOW_DEFAULT_BEGIN(TraceCategory::kQuic, FrameId{4});
    TRACE_FLOW_END_WITH_TIME(TraceCategory::kQuic, "played", FrameId{4},
                             now + std::chrono::hours(1));
    CHECK_EQUAL(capture_take(WEFT_TRACE_FLOW_BEGIN, __PRETTY_FUNCTION__)->flow_id, 4);
    const uint64_t time = capture_take(WEFT_TRACE_FLOW_END, "played")->time;
    CHECK(time > before + hour - hour / 60 && time < weft_now() + hour + hour / 60);
}

} // namespace screen

int main() {
    screen::categories_and_results();
    screen::views();
    screen::named_arguments(screen::FrameId{12});
    screen::hierarchies();
    screen::flows();
}
