#include "view/sqlite_wasm.h"

#ifdef SQLITE_WASM_BINARY

// The assembler takes a megabyte much sooner than the compiler would.
#define INCLUDE_FILE(name, path)                                                                   \
    extern const char name##_start[], name##_end[];                                                \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" path "\"\n" #name "_end:\n"        \
            ".popsection")

INCLUDE_FILE(sqlite_script, SQLITE_WASM_SCRIPT);
INCLUDE_FILE(sqlite_binary, SQLITE_WASM_BINARY);

struct sqlite_wasm sqlite_wasm(void) {
    return (struct sqlite_wasm){{sqlite_script_start, sqlite_script_end - sqlite_script_start},
                                {sqlite_binary_start, sqlite_binary_end - sqlite_binary_start}};
}

#else

struct sqlite_wasm sqlite_wasm(void) {
    return (struct sqlite_wasm){0};
}

#endif
