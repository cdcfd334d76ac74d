// The library that `weft record --cmdline` preloads, for programs that are profiled and are not
// linked with libweft. It replaces no function.
#include "libweft/cmdline.h"
#include "libweft/part_client.h"

__attribute__((constructor)) static void load(void) {
    weft_part_client_init();
    weft_cmdline_init();
}
