// trace_coroutines.h: how a macro tells the library which C++20 coroutine it is in. Nothing here is
// for programs to use.
//
// A macro cannot name the variable of the scope around it: two scopes may share a block, and a
// lambda may not capture it. So each has a variable of its own, its place. A coroutine's places are
// in its frame, those of its outermost scopes first, and so the nearest open scope below a place is
// of the same coroutine, provided that the macro is in a scope at all. A typedef tells that.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

struct weft_internal_place {
    const void *frame_end;   // of the running function, on the stack
    const void *return_slot; // where that keeps its return address
    bool is_in_scope;        // of a macro of the same function
};

// Those sanitizers take variables off the stack in ways that the library cannot see through.
#if defined __cpp_impl_coroutine && !defined __SANITIZE_HWADDRESS__
#define WEFT_INTERNAL_HAS_PLACES
#ifdef __has_feature
#if __has_feature(safe_stack) || __has_feature(hwaddress_sanitizer)
#undef WEFT_INTERNAL_HAS_PLACES
#endif
#endif
#endif

#ifdef WEFT_INTERNAL_HAS_PLACES

// Sets a lambda apart from the function around it. The name's size would not: two may be equal, and
// in a generic lambda GCC does not know it. Long names are sampled, to keep compiling fast.
constexpr size_t weft_internal_hash_name(const char *name) {
    const size_t length = __builtin_strlen(name), step = length / 128 + 1;
    size_t hash = length;
    for (size_t i = 0; i < length; i += step)
        hash = (hash * 31 + static_cast<unsigned char>(name[i])) % 100000007;
    return hash + 2;
}
#define WEFT_INTERNAL_MARK_SIZE weft_internal_hash_name(__PRETTY_FUNCTION__)

// It may be declared again in one block.
typedef char weft_internal_scope_mark;
#define WEFT_INTERNAL_MARK_SCOPE                                                                   \
    ;                                                                                              \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
        __attribute__((unused)) typedef char weft_internal_scope_mark[WEFT_INTERNAL_MARK_SIZE];    \
    _Pragma("GCC diagnostic pop") static_assert(true)

// Not __builtin_frame_address with Clang, which would keep its value across a co_await.
#if !defined __aarch64__
#define WEFT_INTERNAL_RETURN_SLOT (static_cast<void **>(__builtin_dwarf_cfa()) - 1)
#elif defined __clang__
#define WEFT_INTERNAL_RETURN_SLOT (static_cast<void **>(__builtin_dwarf_cfa()) + 1)
#else
#define WEFT_INTERNAL_RETURN_SLOT (static_cast<void **>(__builtin_frame_address(0)) + 1)
#endif

WEFT_INTERNAL_INLINE const weft_internal_place *weft_internal_fill(weft_internal_place *place,
                                                                   const void *frame_end,
                                                                   const void *return_slot,
                                                                   bool is_in_scope) {
    *place = {frame_end, return_slot, is_in_scope};
    return place;
}

#define WEFT_INTERNAL_IS_IN_SCOPE __is_same(weft_internal_scope_mark, char[WEFT_INTERNAL_MARK_SIZE])
#define WEFT_INTERNAL_PLACE                                                                        \
    weft_internal_fill(weft_internal_at, __builtin_dwarf_cfa(), WEFT_INTERNAL_RETURN_SLOT,         \
                       WEFT_INTERNAL_IS_IN_SCOPE)

#ifdef __clang__
// A coroutine that is inlined in its caller cannot be told from it. Clang inlines nothing that may
// call a function which returns twice. Only in a coroutine's frame is the distance between two
// variables a constant, so other functions make no such call.
__attribute__((returns_twice, noinline, no_instrument_function)) inline void
weft_internal_forbid_inlining() {
    __asm__ volatile("");
}
#define WEFT_INTERNAL_KEEP_COROUTINE_APART(a, b)                                                   \
    if (__builtin_constant_p(reinterpret_cast<uintptr_t>(&(a)) -                                   \
                             reinterpret_cast<uintptr_t>(&(b))))                                   \
    weft_internal_forbid_inlining()
#endif

// GCC puts all variables in the frame. Clang does that if it cannot tell their lifetimes, as for
// one whose declaration is jumped over. GCC keeps the order of the source, while Clang puts the
// larger first and equal ones in any order. An async span may be around an outermost scope.
#ifdef __clang__
#define WEFT_INTERNAL_WITH_PLACE_OF(kind, ...)                                                     \
    __extension__({                                                                                \
        switch (0) {                                                                               \
            weft_internal_place weft_internal_at[WEFT_INTERNAL_IS_IN_SCOPE                         \
                                                     ? 1                                           \
                                                     : 2 + ((kind) == WEFT_TRACE_ASYNC_BEGIN)];    \
            char weft_internal_neighbour;                                                          \
        default:                                                                                   \
            WEFT_INTERNAL_KEEP_COROUTINE_APART(weft_internal_at, weft_internal_neighbour);         \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    })
#else
#define WEFT_INTERNAL_WITH_PLACE_OF(kind, ...)                                                     \
    __extension__({                                                                                \
        weft_internal_place weft_internal_at[1];                                                   \
        (void)(__VA_ARGS__);                                                                       \
    })
#endif

#else
#define WEFT_INTERNAL_MARK_SCOPE
#define WEFT_INTERNAL_PLACE WEFT_INTERNAL_NULL
#define WEFT_INTERNAL_WITH_PLACE_OF(kind, ...) ((void)(__VA_ARGS__))
#endif

#define WEFT_INTERNAL_WITH_PLACE(...) WEFT_INTERNAL_WITH_PLACE_OF(WEFT_TRACE_BEGIN, __VA_ARGS__)
