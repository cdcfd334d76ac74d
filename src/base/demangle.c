#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1 // or libiberty declares its own
#include <libiberty/demangle.h>

// To spare the stack, libiberty by default refuses more than 1,024 bytes, which templates exceed.
enum { MAX_MANGLED_SIZE = 8192 };

bool is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

// Not every dot starts such an ending: Go's names are full of them.
static bool is_clone_ending(const char *ending) {
    static const char *const WORDS[] = {"cold",     "part",       "isra", "constprop",
                                        "lto_priv", "localalias", "llvm", "__uniq"};
    struct text word = {ending + 1, strcspn(ending + 1, ".@")};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (text_is(word, WORDS[i]))
            return true;
    return false;
}

static size_t stem_size(const char *symbol) {
    size_t size = 0;
    while (symbol[size] && symbol[size] != '@' &&
           !(size && symbol[size] == '.' && is_clone_ending(symbol + size)))
        size++;
    return size;
}

// Rust's older names are valid in C++ too, so it goes first.
static char *decode(const char *stem) {
    int options = strlen(stem) <= MAX_MANGLED_SIZE ? DMGL_NO_RECURSE_LIMIT : DMGL_NO_OPTS;
    return rust_demangle(stem, DMGL_NO_OPTS) ?: cplus_demangle_v3(stem, options);
}

void demangle(struct buffer *out, const char *symbol) {
    SCOPED(free_string) char *stem = format_string("%.*s", (int)stem_size(symbol), symbol);
    SCOPED(free_string) char *decoded = is_mangled(stem) ? decode(stem) : NULL;
    buffer_add_string(out, decoded ?: stem);
    if (text_ends_with(text_of(symbol), PLT_MARK))
        buffer_add_string(out, PLT_MARK);
}
