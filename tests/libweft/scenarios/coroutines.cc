// C++20 coroutines that trace. Each span's argument "in" is the name of its parent, or "", and its
// argument "gives" is its result. A log's message is the name of its span.
#include <coroutine>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>
#include <weft/trace.h>

#include "check.h"

#define SPAN(category, name, parent, result)                                                       \
    TRACE_SCOPED(category, name, TRACE_ARG("in", parent), TRACE_ARG("gives", result))
#define LOG(name) TRACE_LOG("on", WEFT_LOG_INFO, "%s", std::string(name).c_str())

namespace {

template <class Start> struct task {
    struct promise_type {
        task get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        Start initial_suspend() {
            return {};
        }
        std::suspend_always final_suspend() noexcept {
            return {};
        }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};
using eager = task<std::suspend_never>;
using lazy = task<std::suspend_always>;

__attribute__((noinline)) void helper(const std::string &caller) {
    SPAN("on", "helper", caller, 0);
}

__attribute__((noinline)) void fail_with(int result) {
    TRACE_SET_RESULT(result);
}

template <class Task> Task request(int number) {
    const std::string name = "request " + std::to_string(number), step = name + " step";
    SPAN("on", name, "", number);
    helper(name);
    for (int round = 0; round < 3; round++) {
        SPAN("on", step, name, -number);
        co_await std::suspend_always{};
        LOG(step);
        TRACE_SET_RESULT(-number);
        {
            SPAN("off", "hidden", step, 1);
            co_await std::suspend_always{};
            TRACE_SET_RESULT(1);
        }
        TRACE_RESUMED();
        helper(step);
    }
    co_await std::suspend_always{};
    TRACE_RESUMED();
    LOG(name);
    fail_with(number);
}

using handles = std::vector<std::coroutine_handle<>>;

// Resumes them in a random order, and in between traces by itself.
void run_all(handles all, unsigned seed, bool moves) {
    for (std::mt19937 random(seed); !all.empty();) {
        size_t chosen = random() % all.size();
        if (moves && random() % 2)
            std::thread([&] { all[chosen].resume(); }).join();
        else
            all[chosen].resume();
        if (all[chosen].done()) {
            all[chosen].destroy();
            all.erase(all.begin() + static_cast<long>(chosen));
        }
        helper("");
    }
}

template <class Task> void requests(unsigned seed, bool moves) {
    handles all;
    for (int number = 1; number <= 20; number++)
        all.push_back(request<Task>(number).handle);
    run_all(all, seed, moves);
}

void lambdas_in_a_span(unsigned seed) {
    SPAN("on", "main", "", 0);
    auto siblings = [](int number) -> lazy {
        {
            SPAN("on", "first", "main", number);
            co_await std::suspend_always{};
            TRACE_SET_RESULT(number);
        }
        LOG("main");
        SPAN("on", "second", "main", number);
        co_await std::suspend_always{};
        TRACE_SET_RESULT(number);
    };
    handles all;
    for (int number = 1; number <= 20; number++)
        all.push_back(siblings(number).handle);
    for (std::mt19937 random(seed); !all.empty();) {
        auto chosen = all.begin() + static_cast<long>(random() % all.size());
        chosen->resume();
        if (chosen->done()) {
            chosen->destroy();
            all.erase(chosen);
        }
    }
}

} // namespace

struct same_length : eager {
    same_length(eager other) : eager(other) {}
};

// With GCC, its full name is as long as that of its first lambda.
same_length start_lambdas(handles *all) {
    SPAN("on", "outer", "", 0);
    auto plain = []() -> eager {
        SPAN("on", "plain", "outer", 1);
        co_await std::suspend_always{};
        TRACE_SET_RESULT(1);
    };
    auto generic = [](auto number) -> eager {
        SPAN("on", "generic", "outer", number);
        co_await std::suspend_always{};
        TRACE_SET_RESULT(number);
    };
    for (int number = 1; number <= 10; number++)
        all->insert(all->end(), {plain().handle, generic(number).handle});
    co_await std::suspend_always{};
}

namespace {

void nested_lambdas(unsigned seed) {
    handles all;
    std::coroutine_handle<> outer = start_lambdas(&all).handle;
    run_all(all, seed, false);
    run_all({outer}, seed, false);
}

lazy awaited(int number, weft_hierarchy caller = TRACE_HIERARCHY) {
    TRACE_SET_HIERARCHY(caller);
    SPAN("on", "awaited", "request " + std::to_string(number), number);
    TRACE_SET_RESULT(number);
    co_return;
}

struct transfer : std::suspend_always {
    std::coroutine_handle<> to;
    std::coroutine_handle<> await_suspend(std::coroutine_handle<>) {
        return to;
    }
};

lazy awaiting(int number) {
    SPAN("on", "request " + std::to_string(number), "", 0);
    transfer jump;
    jump.to = awaited(number).handle;
    co_await jump;
    jump.to.destroy();
}

// Clang does this unasked to a coroutine that is small or hot. GCC refuses.
#ifdef __clang__
__attribute__((always_inline))
#endif
inline lazy
generator() {
    SPAN("on", "generator", "main", 1);
    co_await std::suspend_always{};
    TRACE_SET_RESULT(1);
}

__attribute__((noinline)) void consume() noexcept {
    SPAN("on", "main", "", 0);
    std::coroutine_handle<> source = generator().handle;
    source.resume();
    {
        SPAN("on", "consumer", "main", 2);
        source.resume();
        TRACE_SET_RESULT(2);
    }
    source.destroy();
}

lazy waiting() {
    SPAN("on", "waiting", "", 0);
    co_await std::suspend_always{};
}

lazy untraced() {
    helper("");
    fail_with(1);
    co_return;
}

__attribute__((noinline)) void descend(int levels) {
    volatile int left = levels;
    if (left > 0) {
        descend(left - 1);
    } else {
        helper("");
        fail_with(1);
    }
    left = 0;
}

lazy deep_and_untraced() {
    descend(100);
    co_return;
}

__attribute__((noinline)) void take_turns(const handles &turns, bool announces) {
    for (std::coroutine_handle<> next : turns) {
        if (announces)
            TRACE_RESUMED();
        next.resume();
    }
}

void between_two_turns(std::coroutine_handle<> second, bool announces) {
    std::coroutine_handle<> first = waiting().handle;
    take_turns({first, second, first}, announces);
    first.destroy();
    second.destroy();
}

struct gives : std::suspend_always {
    int value;
    int await_resume() const {
        return value;
    }
};

template <class... Results> lazy folding(Results... results) {
    SPAN("on", "folding", "main", sizeof...(results));
    TRACE_SET_RESULT(co_await (gives{{}, 9}));
    (TRACE_SET_RESULT(results), ...);
}

#define FIVE_TIMES(...)                                                                            \
    __VA_ARGS__;                                                                                   \
    __VA_ARGS__;                                                                                   \
    __VA_ARGS__;                                                                                   \
    __VA_ARGS__;                                                                                   \
    __VA_ARGS__

// Clang keeps the order of a frame's variables only if there are 16 or fewer.
lazy wordy(int number) {
    const std::string name = "request " + std::to_string(number);
    SPAN("on", name, "", number);
    FIVE_TIMES(co_await std::suspend_always{};
               FIVE_TIMES(TRACE_LOG("on", WEFT_LOG_INFO, "%s", name.c_str())));
    TRACE_SET_RESULT(number);
}

// It does not say that it was resumed, so what it calls may have no parent, but no wrong one.
lazy silent(int number) {
    const std::string name = "request " + std::to_string(number);
    SPAN("on", name, "", 0);
    for (int round = 0; round < 3; round++) {
        co_await std::suspend_always{};
        LOG(name);
        helper(name);
    }
}

lazy unheard() {
    SPAN("on", "unheard", "", 0);
    co_await std::suspend_always{};
    fail_with(1);
}

// Tracing starts while these are in their outermost scopes.
lazy connection(int number) {
    SPAN("on", "connection", "", 0);
    co_await std::suspend_always{};
    for (int round = 0; round < 3; round++) {
        const std::string name = "request " + std::to_string(number);
        SPAN("on", name, "", number);
        co_await std::suspend_always{};
        LOG(name);
        TRACE_SET_RESULT(number);
    }
}

void start_late(unsigned seed) {
    handles all;
    for (int number = 1; number <= 20; number++) {
        all.push_back(connection(number).handle);
        all.back().resume();
    }
    weft_options options = {};
    options.size = sizeof options;
    options.path = "trace.fxt";
    CHECK_EQUAL(weft_start(&options), 0);
    run_all(all, seed, false);
}

lazy forward(const char *header) {
    SPAN("on", "serve", "", 0);
    weft_hierarchy ids;
    weft_from_traceparent(header, &ids);
    TRACE_SET_HIERARCHY(ids);
    co_await std::suspend_always{};
    TRACE_RESUMED();
    char onward[WEFT_TRACEPARENT_SIZE];
    weft_to_traceparent(TRACE_HIERARCHY, onward);
    CHECK_TEXT(onward, header);
}

lazy cancelled() {
    SPAN("on", "cancelled", "", 0);
    TRACE_FLOW_BEGIN("on", "flow", 1);
    co_await std::suspend_always{};
    abort();
}

void cancel_one_and_crash() {
    std::coroutine_handle<> first = cancelled().handle, second = cancelled().handle;
    first.resume();
    second.resume();
    first.destroy();
    second.resume();
}

} // namespace

int main(int count, char **args) {
    CHECK_EQUAL(count, 3);
    const std::string scenario = args[1];
    const auto seed = static_cast<unsigned>(atoi(args[2]));
    if (scenario == "eager" || scenario == "moving") {
        requests<eager>(seed, scenario == "moving");
    } else if (scenario == "lazy") {
        requests<lazy>(seed, false);
    } else if (scenario == "lambdas") {
        lambdas_in_a_span(seed);
    } else if (scenario == "nested_lambdas") {
        nested_lambdas(seed);
    } else if (scenario == "awaiting") {
        run_all({awaiting(1).handle, awaiting(2).handle}, seed, false);
    } else if (scenario == "generator") {
        consume();
    } else if (scenario == "announcing") {
        between_two_turns(untraced().handle, true);
    } else if (scenario == "untraced") {
        between_two_turns(untraced().handle, false);
    } else if (scenario == "deep") {
        between_two_turns(deep_and_untraced().handle, false);
    } else if (scenario == "folding") {
        SPAN("on", "main", "", 0);
        handles all{folding(7, 8, 3).handle, folding(7, 2).handle, folding(1).handle};
        for (int turn = 0; turn < 6; turn++)
            all[turn % all.size()].resume();
    } else if (scenario == "wordy") {
        run_all({wordy(1).handle, wordy(2).handle, wordy(3).handle}, seed, false);
    } else if (scenario == "late") {
        start_late(seed);
    } else if (scenario == "silent") {
        run_all({silent(1).handle, silent(2).handle, silent(3).handle}, seed, false);
    } else if (scenario == "unheard") {
        run_all({unheard().handle}, seed, false);
    } else if (scenario == "forward") {
        run_all({forward("00-1f2e3d4c5b6a79880102030405060708-1122334455667788-00").handle,
                 forward("00-2f2e3d4c5b6a79880102030405060708-2122334455667788-03").handle},
                seed, true);
    } else {
        cancel_one_and_crash();
    }
}
