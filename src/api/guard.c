#include "api/guard.h"

static void guard_free(struct guard *guard) {
    crew_close(guard->crew);
    if (guard->locale)
        freelocale(guard->locale);
    free(guard);
}

void *guarded_new(size_t size) {
    struct guard *guard = calloc(1, size);
    if (!guard)
        return NULL;
    *guard = (struct guard){crew_open(), newlocale(LC_ALL_MASK, "C", NULL)};
    if (guard->crew && guard->locale)
        return guard;
    guard_free(guard);
    return NULL;
}

void guarded_free(void *guarded, void (*deinit)(void *guarded)) {
    guard_run(guarded, deinit, guarded, &(struct error){0});
    guard_free(guarded);
}

bool guard_run(struct guard *guard, void (*work)(void *context), void *context, struct error *err) {
    locale_t callers = uselocale(guard->locale);
    guard->is_broken = !crew_run(guard->crew, work, context);
    uselocale(callers);
    return !guard->is_broken || fail(err, OUT_OF_MEMORY);
}
