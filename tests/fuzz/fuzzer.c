// libFuzzer's entry. FUZZ_TARGET names the parser.
#include "targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static fuzz_target *target;
    target = target ?: fuzz_target_named(getenv("FUZZ_TARGET"));
    target((struct text){(const char *)data, size});
    return 0;
}
