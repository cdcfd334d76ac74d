// The macros in C++: all that C has, and then exceptions, templates, lambdas and std::string.
#include "macros.c" // NOLINT(bugprone-suspicious-include)

#include <stdexcept>
#include <string>

enum class status { ok, refused };

inline void refuse() {
    TRACE_SCOPED("t", "refuse");
    TRACE_SET_RESULT(status::refused);
    throw std::runtime_error("refused");
}

template <class Value> void measure(Value value) {
    TRACE_SCOPED("t", "measure", TRACE_ARG("value", value));
}

struct widget {
    std::string name = "widget";
    void draw() const {
        TRACE_SCOPED("t", name);
    }
};

static void exceptions_end_spans() {
    capture_start(nullptr);
    try {
        refuse();
    } catch (const std::runtime_error &) {
        TRACE_INSTANT("t", "caught");
    }
    capture_take(WEFT_TRACE_BEGIN, "refuse");
    CHECK_EQUAL(capture_take(WEFT_TRACE_END, "refuse")->result, 1);
    CHECK_EQUAL(capture_take(WEFT_TRACE_INSTANT, "caught")->ids.current, 0);
}

static void templates_lambdas_and_temporaries() {
    const std::string half(40, 'x');
    capture_start(nullptr);
    measure(1);
    measure(half);
    [&] { TRACE_INSTANT("t", half + half, TRACE_ARG("text", half + "!")); }();
    widget().draw();
    measure(status::refused);

    CHECK_EQUAL(capture_take(WEFT_TRACE_BEGIN, "measure")->args[0].type, WEFT_ARG_INT);
    capture_take(WEFT_TRACE_END, "measure");
    CHECK_EQUAL(capture_take(WEFT_TRACE_BEGIN, "measure")->args[0].type, WEFT_ARG_STRING);
    capture_take(WEFT_TRACE_END, "measure");
    CHECK(capture_take(WEFT_TRACE_INSTANT, (half + half).c_str())->args[0].value.string ==
          half + "!");
    capture_take(WEFT_TRACE_BEGIN, "widget");
    capture_take(WEFT_TRACE_END, "widget");
    CHECK_EQUAL(capture_take(WEFT_TRACE_BEGIN, "measure")->args[0].value.integer, 1);
}

struct node_id {
    uint64_t root;
    operator uint64_t() const {
        return root + 1;
    }
};

static void async_start_is_one_statement(bool is_wanted) {
    capture_start(nullptr);
    if (is_wanted)
        TRACE_ASYNC_START("t", "wanted", node_id{6});
    else
        TRACE_INSTANT("t", "unwanted");
    CHECK_EQUAL(capture_take(WEFT_TRACE_ASYNC_BEGIN, "wanted")->ids.current, 7);
}

int main() {
    async_start_is_one_statement(true);
    test_macros();
    exceptions_end_spans();
    templates_lambdas_and_temporaries();
}
