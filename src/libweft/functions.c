// The hooks that -finstrument-functions calls, which make a span of each call.
//
// A function gets a call site at its first call. The site's name is its module and address, and its
// file is the module's path and build id, so that it can be named later, on any machine.
//
// A library may be unloaded, and another take its place. Nothing tells of that, so each call into a
// library checks that it is still the same one.
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "libweft/hot.h"
#include "libweft/skipped_calls.h"
#include "wire/build_id.h"
#include "wire/functions.h"

enum { BUCKET_BITS = 16, LONGEST_BUILD_ID = 32, LONGEST_BASE_NAME = 128 };

// The `id_offset` of a module that cannot be unloaded, and of one with no build id in its first
// page.
enum { STAYS = 0, NO_ID = 1, FIRST_PAGE = 4096 };

struct function {
    _Atomic uintptr_t address; // 0 while another function has it
    _Atomic uintptr_t module_mark;
    unsigned id_offset;
    struct function *next_in_bucket;
    struct weft_internal_site site;
    char texts[];
};

// They only grow, so they are read with no lock.
static _Atomic(struct function *) function_buckets[1 << BUCKET_BITS];

// ---- Whether a module is still the same ----

#ifdef DLFO_STRUCT_HAS_EH_DBASE

// This takes no lock. The loader uses a link_map's memory again, so its address would not do.
static uintptr_t module_mark(uintptr_t address, unsigned id_offset) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return 0;
    uintptr_t content;
    if (id_offset == NO_ID)
        content = text_hash(found.dlfo_link_map->l_name);
    else
        memcpy(&content, (const char *)found.dlfo_map_start + id_offset, sizeof content);
    return content ^ (uintptr_t)found.dlfo_map_start;
}

#else

static int read_unloads(struct dl_phdr_info *module, size_t size, void *unloads) {
    (void)size;
    *(uintptr_t *)unloads = module->dlpi_subs;
    return true;
}

// Before glibc 2.35, any unloading casts doubt on all modules.
static uintptr_t module_mark(uintptr_t address, unsigned id_offset) {
    (void)address, (void)id_offset;
    uintptr_t unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    return unloads;
}

#endif

static inline bool is_current(const struct function *function, uintptr_t address) {
    return LIKELY(function->id_offset == STAYS) ||
           module_mark(address, function->id_offset) ==
               atomic_load_explicit(&function->module_mark, memory_order_relaxed);
}

// ---- A function's first call ----

struct description {
    uintptr_t address, module_mark;
    unsigned id_offset;
    char name[NAME_SIZE], file[PATH_MAX + 2 * LONGEST_BUILD_ID + 1];
};

static bool has_address(const struct dl_phdr_info *module, uintptr_t address) {
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

// The program stays, and so does the module that has these tables. musl unloads nothing.
static bool can_be_unloaded(const struct dl_phdr_info *module) {
#ifdef __GLIBC__
    return *module->dlpi_name && !has_address(module, (uintptr_t)function_buckets);
#else
    (void)module;
    return false;
#endif
}

// Whatever module takes this one's place can be read that far.
static unsigned id_offset_in(const struct dl_phdr_info *module, struct build_id id) {
    const ElfW(Phdr) *first = module->dlpi_phdr;
    while (first->p_type != PT_LOAD)
        first++;
    uintptr_t offset = (uintptr_t)id.bytes - module->dlpi_addr - (first->p_vaddr & -FIRST_PAGE);
    return id.size >= sizeof(uintptr_t) && offset <= FIRST_PAGE - sizeof(uintptr_t) ? offset
                                                                                    : NO_ID;
}

static void describe(struct description *d, const struct dl_phdr_info *module) {
    const char *loaded_as = *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
    if (!realpath(loaded_as, d->file))
        text_copy(d->file, PATH_MAX, module->dlpi_name);
    text_copy(d->name, LONGEST_BASE_NAME, basename(d->file));
    uint64_t offset = d->address - module->dlpi_addr;
    char *at = stpcpy(strchr(d->name, '\0'), "+0x");
    *text_put_hex(at, offset, (67 - __builtin_clzll(offset | 1)) / 4) = '\0';

    struct build_id id = loaded_build_id(module);
    at = stpcpy(strchr(d->file, '\0'), "@");
    for (size_t i = 0; i < id.size && id.size <= LONGEST_BUILD_ID; i++)
        at = text_put_hex(at, id.bytes[i], 2);
    *at = '\0';
    d->id_offset = can_be_unloaded(module) ? id_offset_in(module, id) : STAYS;
}

static int describe_if_inside(struct dl_phdr_info *module, size_t size, void *description) {
    (void)size;
    bool is_inside = has_address(module, ((struct description *)description)->address);
    if (is_inside)
        describe(description, module);
    return is_inside;
}

static inline _Atomic(struct function *) *function_bucket(uintptr_t address) {
    return &function_buckets[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static inline struct function *find(uintptr_t address) {
    struct function *function =
        atomic_load_explicit(function_bucket(address), memory_order_acquire);
    while (function && atomic_load_explicit(&function->address, memory_order_relaxed) != address)
        function = function->next_in_bucket;
    return function;
}

// Takes the address from the function that had it. One that had it before may get it back, so that
// loading libraries in turn costs no more memory.
static struct function *reclaim(const struct description *d) {
    struct function *same = NULL;
    for (struct function *old = *function_bucket(d->address); old; old = old->next_in_bucket) {
        if (old->address && old->address != d->address)
            continue;
        if (!same && old->id_offset == d->id_offset && strcmp(old->site.name, d->name) == 0 &&
            strcmp(old->site.file, d->file) == 0)
            same = old;
        else
            old->address = 0;
    }
    if (same) {
        same->module_mark = d->module_mark;
        same->address = d->address;
    }
    return same;
}

static struct function *add_function(const struct description *d) {
    static bool is_unloaded; // never, since the sites are the library's own
    GUARD(LOCK_SITES);
    struct function *function = reclaim(d);
    if (function ||
        !(function = weft_site_memory(sizeof *function + strlen(d->name) + strlen(d->file) + 2)))
        return function;
    char *file = stpcpy(function->texts, d->name) + 1;
    memcpy(file, d->file, strlen(d->file) + 1);
    function->address = d->address;
    function->module_mark = d->module_mark;
    function->id_offset = d->id_offset;
    function->site = (struct weft_internal_site){.state = WEFT_INTERNAL_NEW,
                                                 .category = FUNCTION_CATEGORY,
                                                 .name = function->texts,
                                                 .file = file,
                                                 .unloaded = &is_unloaded,
                                                 .kind = WEFT_TRACE_BEGIN};
    function->next_in_bucket = *function_bucket(d->address);
    *function_bucket(d->address) = function;
    return function;
}

// The loader's lock is taken apart from libweft's, since a library's constructor takes them in the
// other order. What is called from here may be the program's own, and so instrumented: its malloc.
static COLD struct function *learn(uintptr_t address) {
    static THREAD_LOCAL bool is_learning;
    if (is_learning || weft_holds_lock(LOCK_SITES))
        return NULL;
    GUARD(LOCK_NONE);
    is_learning = true;
    struct description description = {address};
    bool is_found = dl_iterate_phdr(describe_if_inside, &description);
    if (description.id_offset != STAYS)
        description.module_mark = module_mark(address, description.id_offset);
    is_learning = false;
    return is_found ? add_function(&description) : NULL;
}

// ---- The hooks ----

WEFT_INTERNAL_API void __cyg_profile_func_enter(void *address, void *call_site);
WEFT_INTERNAL_API void __cyg_profile_func_exit(void *address, void *call_site);

// Use it in a hook.
#define THIS_CALL(address, call_site)                                                              \
    ((struct call){.return_mark = return_mark_of(call_site),                                       \
                   .depth = CALL_DEPTH,                                                            \
                   .function = (uintptr_t)(address),                                               \
                   .pc = (uintptr_t)__builtin_return_address(0)})

static ALWAYS_INLINE void begin_call(const struct function *function, struct call *call) {
    struct writer *writer = weft_first_writer;
    if (LIKELY(writer)) {
        weft_call_locate(writer, call);
        if (may_be_skipped(writer->stack.top, call))
            weft_end_skipped_calls(&writer->stack, call);
    }
    call->token = begin_plain(&function->site, (struct caller){call->depth});
    if (!(writer = try_enter(call->depth)))
        return;
    if (!LIKELY(call->return_slot)) // the thread's first event has only now explored its stack
        weft_call_locate(writer, call);
    if (LIKELY(call->return_slot && writer->stack.top->plain_token == call->token))
        writer->stack.top->call = *call;
    writer_mark_idle(writer);
}

HOT void __cyg_profile_func_enter(void *address, void *call_site) {
    struct call call = THIS_CALL(address, call_site);
    // A busy thread is in a back end's callback, which must not be traced, or in a signal handler.
    if (!is_tracing() || (weft_first_writer && writer_is_busy(weft_first_writer)))
        return;
    struct function *function = find((uintptr_t)address);
    if (!LIKELY(function && is_current(function, (uintptr_t)address)))
        function = learn((uintptr_t)address);
    if (function &&
        WEFT_INTERNAL_STATE(&function->site, FUNCTION_CATEGORY, NULL) >= WEFT_INTERNAL_ON)
        begin_call(function, &call);
}

static NOINLINE void end_by_site(const struct writer *writer, uintptr_t address, uintptr_t depth) {
    const struct function *function = find(address);
    const struct site *site = function ? site_of(&function->site) : NULL;
    if (!site)
        return;
    const struct frame *top = writer->stack.top;
    if (top->site == site && top->plain_token && range_has(writer->plain_depths, depth))
        end_plain(top->plain_token, depth);
    else
        weft_end_innermost(site, depth);
}

// This also ends the spans of calls that a longjmp or an exception left with no word.
HOT void __cyg_profile_func_exit(void *address, void *call_site) {
    const struct writer *writer = weft_first_writer;
    if (!writer || writer_is_busy(writer))
        return;
    const struct frame *frame = range_has(writer->plain_depths, CALL_DEPTH)
                                    ? frame_of_exit(&writer->stack, &THIS_CALL(address, call_site))
                                    : NULL;
    if (LIKELY(frame))
        end_plain(frame->plain_token, CALL_DEPTH);
    else
        end_by_site(writer, (uintptr_t)address, CALL_DEPTH);
}

// The program may not include the header, which does this too.
__attribute__((constructor(101))) static void load(void) {
    weft_internal_load_1();
}
