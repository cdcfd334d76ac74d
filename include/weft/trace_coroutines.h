// trace_coroutines.h: how a macro tells the library which C++20 coroutine it is in. Nothing here is
// for programs to use.
//
// A macro cannot name the variable of the scope around it: two scopes may share a block, and a
// lambda may not capture it. So each has a variable of its own, its place. A coroutine's places are
// in its frame, those of its outermost scopes first, and so the nearest open scope below a place is
// of the same coroutine, provided that the macro is in a scope at all. A mark tells that.
#ifndef WEFT_TRACE_H
#error "include <weft/trace.h> instead"
#endif

#ifdef __clang__
#define WEFT_INTERNAL_NOESCAPE __attribute__((noescape))
#else
#define WEFT_INTERNAL_NOESCAPE
#endif

struct weft_internal_place {
    const void *frame_end;   // of the running function, on the stack
    const void *return_slot; // where that keeps its return address
    bool is_in_scope;        // of a macro of the same function
};

// For a macro that is an expression, and so has no variable that lasts until its call.
struct weft_internal_place_copy {
    struct weft_internal_place place;
    uintptr_t address;
};

WEFT_INTERNAL_API void weft_internal_set_result(int64_t result,
                                                const struct weft_internal_place_copy *copy);

// The room is in the running function's frame on the stack.
WEFT_INTERNAL_API void weft_internal_lay_canary(WEFT_INTERNAL_NOESCAPE void *room, size_t size);

#define WEFT_INTERNAL_NOTHING(...)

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

// Gives that macro, or an empty one in code that comes before any <coroutine> and so is none.
#define WEFT_INTERNAL_IF_COROUTINES(macro)                                                         \
    WEFT_INTERNAL_CHOOSE(WEFT_INTERNAL_JOIN(WEFT_INTERNAL_NO, __cpp_lib_coroutine), macro, ~)
#define WEFT_INTERNAL_NO__cpp_lib_coroutine ~, WEFT_INTERNAL_NOTHING
#define WEFT_INTERNAL_CHOOSE(...) WEFT_INTERNAL_SECOND(__VA_ARGS__)
#define WEFT_INTERNAL_SECOND(first, second, ...) second

// The mark must be of a kind that may be declared again in one block.
#ifdef __clang__
// A function, as a second declarator of the scope's variable.
template <size_t> struct weft_internal_mark;
#define WEFT_INTERNAL_MARK_TYPE weft_internal_mark<WEFT_INTERNAL_MARK_SIZE> *
void weft_internal_scope_mark() __attribute__((overloadable));
#define WEFT_INTERNAL_MARK_SCOPE                                                                   \
    , weft_internal_scope_mark(WEFT_INTERNAL_MARK_TYPE) __attribute__((overloadable, unused))
#define WEFT_INTERNAL_IS_IN_SCOPE                                                                  \
    __is_same(decltype(weft_internal_scope_mark), uint64_t(WEFT_INTERNAL_MARK_TYPE))
#else
// GCC lets no lone function be declared in a coroutine, and no two overloads under extern "C". A
// class that the variable's type first names cannot be hidden in a lambda. That leaves a typedef: a
// declaration of its own, which does not fit everywhere, and so is left out where it can be.
typedef char weft_internal_scope_mark;
#define WEFT_INTERNAL_MARK_SCOPE WEFT_INTERNAL_IF_COROUTINES(WEFT_INTERNAL_TYPEDEF_MARK)()
#define WEFT_INTERNAL_TYPEDEF_MARK()                                                               \
    ;                                                                                              \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
        __attribute__((unused)) typedef char weft_internal_scope_mark[WEFT_INTERNAL_MARK_SIZE];    \
    _Pragma("GCC diagnostic pop") static_assert(true)
#define WEFT_INTERNAL_IS_IN_SCOPE __is_same(weft_internal_scope_mark, char[WEFT_INTERNAL_MARK_SIZE])
#endif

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

#define WEFT_INTERNAL_PLACE                                                                        \
    weft_internal_fill(weft_internal_at, __builtin_dwarf_cfa(), WEFT_INTERNAL_RETURN_SLOT,         \
                       WEFT_INTERNAL_IS_IN_SCOPE)

// What an optimizer knows at its very end, and so costs other functions nothing.
#ifndef __OPTIMIZE__
#define WEFT_INTERNAL_MAY_BE_COROUTINE true
#elif defined __clang__
// The size of a variable on the stack is known. The condition hides it until frames have been made.
WEFT_INTERNAL_INLINE size_t weft_internal_late_size(const weft_internal_place *place) {
    bool never = __builtin_constant_p(reinterpret_cast<uintptr_t>(place));
    return __builtin_object_size(never ? place->frame_end : place, 0);
}
#define WEFT_INTERNAL_MAY_BE_COROUTINE                                                             \
    (weft_internal_late_size(weft_internal_at) != sizeof weft_internal_at)
#else
// Two variables have a known order only as members of a frame.
#define WEFT_INTERNAL_MAY_BE_COROUTINE                                                             \
    __builtin_constant_p(reinterpret_cast<char *>(weft_internal_at) < &weft_internal_neighbour)
#endif

// A coroutine's variables are not on the stack, but this one is. While the coroutine runs, its
// calls stay below it (libweft/claims.h). An optimizer may lend its lower part to other variables.
#ifdef __OPTIMIZE__
#define WEFT_INTERNAL_CANARY_ROOM 1280
#else
#define WEFT_INTERNAL_CANARY_ROOM 512
#endif

WEFT_INTERNAL_INLINE void weft_internal_make_canary() {
    uint64_t room[WEFT_INTERNAL_CANARY_ROOM / sizeof(uint64_t)];
    weft_internal_lay_canary(room, sizeof room);
}

#define WEFT_INTERNAL_CANARY_IF(claims) WEFT_INTERNAL_IF_COROUTINES(WEFT_INTERNAL_CANARY)(claims)
#define WEFT_INTERNAL_CANARY(claims)                                                               \
    , (claims) && WEFT_INTERNAL_MAY_BE_COROUTINE ? weft_internal_make_canary() : void()

#ifdef __clang__
// A coroutine that is inlined in its caller cannot be told from it. Clang inlines nothing that may
// call a function which returns twice. Outside a coroutine's frame the distance between two
// variables is no constant, so in the end other functions make no such call.
__attribute__((returns_twice, noinline, no_instrument_function)) inline void
weft_internal_forbid_inlining() {
    __asm__ volatile("");
}

// It sorts a frame by alignment first, and on x86 gives an array this much anyway.
#define WEFT_INTERNAL_PLACE_ALIGNMENT 16
#endif

// GCC puts all variables in the frame. Clang does that if it cannot tell their lifetimes, as for
// one whose declaration is jumped over. GCC keeps the order of the source, while Clang puts the
// larger first and equal ones in any order. An async span may be around an outermost scope.
#ifdef __clang__
#define WEFT_INTERNAL_WITH_PLACE_OF(kind, ...)                                                     \
    __extension__({                                                                                \
        switch (0) {                                                                               \
            alignas(WEFT_INTERNAL_PLACE_ALIGNMENT) weft_internal_place weft_internal_at            \
                [WEFT_INTERNAL_IS_IN_SCOPE ? 1 : 2 + ((kind) == WEFT_TRACE_ASYNC_BEGIN)];          \
            char weft_internal_neighbour;                                                          \
        default:                                                                                   \
            if (__builtin_constant_p(reinterpret_cast<uintptr_t>(weft_internal_at) -               \
                                     reinterpret_cast<uintptr_t>(&weft_internal_neighbour)))       \
                weft_internal_forbid_inlining();                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    })
#else
#define WEFT_INTERNAL_WITH_PLACE_OF(kind, ...)                                                     \
    __extension__({                                                                                \
        weft_internal_place weft_internal_at[1];                                                   \
        __attribute__((unused)) char weft_internal_neighbour;                                      \
        (void)(__VA_ARGS__);                                                                       \
    })
#endif

// TRACE_SET_RESULT may be in a fold, where GCC takes no pack inside a statement, and Clang no
// variable at all. But Clang does not tell the lifetime of a parameter such as this one either.
#ifdef __clang__
struct alignas(WEFT_INTERNAL_PLACE_ALIGNMENT) weft_internal_spot {
    weft_internal_place room; // a smaller one could fill a gap below the outermost scope's
    WEFT_INTERNAL_INLINE weft_internal_spot() {}
    WEFT_INTERNAL_INLINE ~weft_internal_spot() {}
    WEFT_INTERNAL_INLINE uintptr_t address() const {
        return reinterpret_cast<uintptr_t>(this);
    }
};
WEFT_INTERNAL_INLINE uintptr_t weft_internal_address_of(weft_internal_spot spot) {
    return spot.address();
}
#define WEFT_INTERNAL_PLACE_ADDRESS weft_internal_address_of({})
#else
#define WEFT_INTERNAL_PLACE_ADDRESS                                                                \
    __extension__({                                                                                \
        char weft_internal_spot;                                                                   \
        reinterpret_cast<uintptr_t>(&weft_internal_spot);                                          \
    })
#endif

// An object is evaluated before the arguments of its call, which a co_await would make stale.
struct weft_internal_result {
    int64_t value;
    WEFT_INTERNAL_INLINE void set(const weft_internal_place_copy &copy) const {
        weft_internal_set_result(value, &copy);
    }
};
#define WEFT_INTERNAL_GIVE_RESULT(value)                                                           \
    weft_internal_result{value}.set(                                                               \
        {{__builtin_dwarf_cfa(), WEFT_INTERNAL_RETURN_SLOT, WEFT_INTERNAL_IS_IN_SCOPE},            \
         WEFT_INTERNAL_PLACE_ADDRESS})

#else
#define WEFT_INTERNAL_MARK_SCOPE
#define WEFT_INTERNAL_PLACE WEFT_INTERNAL_NULL
#define WEFT_INTERNAL_CANARY_IF WEFT_INTERNAL_NOTHING
#define WEFT_INTERNAL_WITH_PLACE_OF(kind, ...) ((void)(__VA_ARGS__))
#define WEFT_INTERNAL_GIVE_RESULT(value) weft_internal_set_result(value, WEFT_INTERNAL_NULL)
#endif

#define WEFT_INTERNAL_WITH_PLACE(...) WEFT_INTERNAL_WITH_PLACE_OF(WEFT_TRACE_BEGIN, __VA_ARGS__)
