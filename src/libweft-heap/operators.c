// C++'s operators new and delete. The C++ library's call malloc and free, so they are only jumped
// to. Any other's are recorded here, and what they ask of malloc is not recorded again.
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

#include "libweft-heap/calls.h"
#include "libweft-heap/leftovers.h"
#include "libweft-heap/unwind.h"
#include "libweft/text.h"

// As the Itanium C++ ABI spells them, for one object and for an array.
#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"
#define BOTH(X, kind, name, one, array, rest)                                                      \
    X(kind, name, one rest) X(kind, name##_array, array rest)
#define NEW(X, name, rest) BOTH(X, recorded_new, name, "_Znwm", "_Znam", rest)
#define DELETE(X, name, rest) BOTH(X, recorded_delete, name, "_ZdlPv", "_ZdaPv", rest)
// clang-format off
#define EACH_OPERATOR(X)                                                                           \
    NEW(X, new_plain, "")                                                                          \
    NEW(X, new_nothrow, NOTHROW)                                                                   \
    NEW(X, new_aligned, ALIGNED)                                                                   \
    NEW(X, new_aligned_nothrow, ALIGNED NOTHROW)                                                   \
    DELETE(X, delete_plain, "")                                                                    \
    DELETE(X, delete_nothrow, NOTHROW)                                                             \
    DELETE(X, delete_aligned, ALIGNED)                                                             \
    DELETE(X, delete_aligned_nothrow, ALIGNED NOTHROW)                                             \
    DELETE(X, delete_sized, "m")                                                                   \
    DELETE(X, delete_sized_aligned, "m" ALIGNED)
// clang-format on

#define NUMBER(kind, name, symbol) NUMBER_OF_##name,
enum operator_number { EACH_OPERATOR(NUMBER) OPERATORS };
#define SYMBOL(kind, name, symbol) symbol,
static const char *const SYMBOLS[OPERATORS] = {EACH_OPERATOR(SYMBOL)};

static void *_Atomic next_operators[OPERATORS];
static next_function *_Atomic unrecorded_operators[OPERATORS]; // those of the C++ library

// ---- Linking ----

struct module_search {
    size_t to_pass;
    char path[PATH_MAX];
};

static int take_path(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    struct module_search *search = data;
    if (search->to_pass--)
        return false;
    text_copy(search->path, sizeof search->path, module->dlpi_name);
    return true;
}

// RTLD_NEXT does not reach what dlopen has loaded privately, such as the C++ library under a C
// program's plugin. The module that has the symbol stays loaded from now on.
static NOINLINE void *find_in_any_module(const char *symbol) {
    struct module_search search;
    for (size_t passed = 0; search.to_pass = passed, dl_iterate_phdr(take_path, &search);
         passed++) {
        void *module = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        void *found = module ? dlsym(module, symbol) : NULL;
        if (found && !is_profilers_code((uintptr_t)found))
            return found;
        if (module)
            dlclose(module);
    }
    return NULL;
}

static bool is_of_cxx_library(void *function) {
    Dl_info module;
    return dladdr(function, &module) &&
           (strstr(module.dli_fname, "/libstdc++.so") || strstr(module.dli_fname, "/libc++"));
}

static void link_operator(enum operator_number number) {
    void *found = dlsym(RTLD_NEXT, SYMBOLS[number]) ?: find_in_any_module(SYMBOLS[number]);
    if (!found)
        return;
    if (is_of_cxx_library(found))
        unrecorded_operators[number] = (next_function *)found;
    next_operators[number] = found;
}

// All are linked at the first call of any. That takes the loader's lock, which a thread should not
// wait for later: a constructor that dlopen runs may be waiting for that thread.
static COLD void *link_operators(enum operator_number wanted) {
    GUARD(LOCK_NONE);
    bool was_inside = is_inside;
    is_inside = true;
    for (enum operator_number number = 0; number < OPERATORS; number++)
        if (!next_operators[number])
            link_operator(number);
    leftovers_note_cxx_library(find_in_any_module(CXX_FREERES));
    dlerror(); // it is not the program's to see
    is_inside = was_inside;
    if (!next_operators[wanted]) {
        WARN("undefined symbol: ", SYMBOLS[wanted]);
        abort();
    }
    return next_operators[wanted];
}

static inline void *next_operator(enum operator_number number) {
    return atomic_load_explicit(&next_operators[number], memory_order_acquire)
               ?: link_operators(number);
}

// ---- Recording ----

static IN_ONE_FRAME void *recorded_new(uintptr_t size, uintptr_t b, uintptr_t c,
                                       enum operator_number number) {
    void *function = next_operator(number);
    if (unrecorded_operators[number])
        return pass_on(size, b, c, function);
    const struct call call = begin_call(NULL, size, !sampling_skips(size));
    uint64_t countdown = bytes_to_sample; // which its calls of malloc must not run down again
    void *block = pass_on(size, b, c, function);
    bytes_to_sample = countdown;
    return end_call(&call, block, size);
}

static IN_ONE_FRAME void *recorded_delete(uintptr_t block, uintptr_t b, uintptr_t c,
                                          enum operator_number number) {
    void *function = next_operator(number);
    if (block && !sampling_ignores((void *)block))
        record_free((void *)block);
    return pass_on(block, b, c, function);
}

// ---- Exports ----

#define EXPORT(kind, name, symbol)                                                                 \
    EXPORTED next_function name __asm__(symbol);                                                   \
    EXPORTED void *name(uintptr_t a, uintptr_t b, uintptr_t c) {                                   \
        next_function *unrecorded =                                                                \
            atomic_load_explicit(&unrecorded_operators[NUMBER_OF_##name], memory_order_acquire);   \
        return unrecorded ? unrecorded(a, b, c) : kind(a, b, c, NUMBER_OF_##name);                 \
    }
EACH_OPERATOR(EXPORT)
