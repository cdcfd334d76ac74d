// The package's native part, through which it also finds libweft-read.
//
// A capsule may be destroyed while an exception is on its way or Python is shutting down, when a
// callback of ctypes cannot run. So this much is C.
#include <stdlib.h>
#include <weft/arrow.h>
#include <weft/read.h>

// Of Python's stable ABI, so that one build suits every version and needs none's headers.
void *PyCapsule_New(void *pointer, const char *name, void (*destroy)(void *capsule));
void *PyCapsule_GetPointer(void *capsule, const char *name);
void *PyErr_NoMemory(void);

void *weft_result_capsule(struct weft_result *result, enum weft_read_typing typing);

static const char NAME[] = "arrow_array_stream";

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream && stream->release)
        stream->release(stream);
    free(stream);
}

static void destroy(void *capsule) {
    free_stream(PyCapsule_GetPointer(capsule, NAME));
}

// The result has not failed.
void *weft_result_capsule(struct weft_result *result, enum weft_read_typing typing) {
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    void *capsule = stream && weft_result_stream(result, typing, stream) == 0
                        ? PyCapsule_New(stream, NAME, destroy)
                        : PyErr_NoMemory();
    if (!capsule)
        free_stream(stream);
    return capsule;
}
