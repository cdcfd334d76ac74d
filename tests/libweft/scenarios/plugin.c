// A library that traces. It is built both with and without a libweft of its own.
#include <weft/trace.h>

void plugin_run(int id);

void plugin_run(int id) {
    TRACE_SCOPED("plugin", "run");
    TRACE_ASYNC_START("plugin", "outlives", id);
}

__attribute__((destructor)) static void unload(void) {
    TRACE_INSTANT("plugin", "unload");
}
