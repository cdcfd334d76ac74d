// Writes a trace of an awkward shape as FXT: make_shape SHAPE COUNT >FILE
#include <stdio.h>

#include "base/map.h"
#include "wire/recording.h"

enum { PID = 1, TID = 2, STEP = 10, CHAIN_THREADS = 8, MAX_EVENT_WORDS = 32 };

struct argument {
    const char *name; // NULL for a reserved one
    enum reserved_arg reserved;
    uint64_t value;
};

struct event {
    enum fxt_event kind;
    uint64_t ts, last_word; // the end, or the id, of the kinds that have one
    const char *name;
    uint64_t process, thread; // count from PID and TID
    struct argument args[2];
};

static uint64_t inline_ref(const char *text) {
    return FXT_INLINE | strlen(text);
}

static uint64_t *add_text(uint64_t *at, const char *text) {
    memcpy(at, text, strlen(text));
    return at + fxt_words_for(strlen(text));
}

static uint64_t *add_argument(uint64_t *head, const struct argument *arg) {
    uint64_t *at = add_text(head + 1, arg->name ?: "");
    *at++ = arg->value;
    *head = fxt_head(FXT_ARG_UINT64, at - head) |
            bits_put(FXT_ARG_NAME, arg->name ? inline_ref(arg->name) : arg->reserved);
    return at;
}

static void put(struct event e) {
    const char *name = e.name ?: "span";
    uint64_t words[MAX_EVENT_WORDS] = {0, e.ts, PID + e.process, TID + e.thread};
    uint64_t *at = add_text(words + 4, name), args = 0;
    while (args < COUNT_OF(e.args) && (e.args[args].name || e.args[args].reserved))
        at = add_argument(at, &e.args[args++]);
    if (e.kind == FXT_COUNTER || e.kind >= FXT_COMPLETE)
        *at++ = e.last_word;
    words[0] = fxt_head(FXT_EVENT, at - words) | bits_put(FXT_EVENT_KIND, e.kind) |
               bits_put(FXT_EVENT_ARGS, args) | bits_put(FXT_EVENT_NAME, inline_ref(name));
    fwrite(words, FXT_WORD, at - words, stdout);
}

// The ith of a row of short spans.
static void put_span(uint64_t i, struct event e) {
    e.kind = FXT_BEGIN, e.ts = i * STEP;
    put(e);
    put((struct event){FXT_END, e.ts + STEP / 2, 0, e.name, e.process, e.thread});
}

static const char *numbered(uint64_t i) {
    static char name[sizeof "name_18446744073709551615"];
    snprintf(name, sizeof name, "name_%llu", (unsigned long long)i);
    return name;
}

// Each shape writes the ith of its `count` parts.
static uint64_t count;

static void plain(uint64_t i) {
    put_span(i, (struct event){0});
}

static void names(uint64_t i) {
    put_span(i, (struct event){.name = numbered(i)});
}

static void keys(uint64_t i) {
    put_span(i, (struct event){.args = {{numbered(i), .value = i}}});
}

static void threads(uint64_t i) {
    put_span(i, (struct event){.thread = i});
}

static void processes(uint64_t i) {
    put_span(i, (struct event){.process = i, .thread = i});
}

static void counters(uint64_t i) {
    put_span(i, (struct event){0});
    put((struct event){FXT_COUNTER, i * STEP, .name = numbered(i), .args = {{"n", .value = i}}});
}

static void deep(uint64_t i) {
    put((struct event){FXT_BEGIN, i});
    for (uint64_t j = 0; i + 1 == count && j < count; j++)
        put((struct event){FXT_END, count + j});
}

static void async(uint64_t i) {
    put((struct event){FXT_ASYNC_BEGIN, i, i});
    for (uint64_t j = 0; i + 1 == count && j < count; j++)
        put((struct event){FXT_ASYNC_END, count + j, j});
}

static void overlapping(uint64_t i) {
    put((struct event){FXT_COMPLETE, i, count + i});
}

static void reversed(uint64_t i) {
    put((struct event){FXT_END, (count - i) * STEP + STEP / 2});
    put((struct event){FXT_BEGIN, (count - i) * STEP});
}

static void simultaneous(uint64_t i) {
    put((struct event){FXT_COMPLETE, STEP, STEP + 1 + hash_word(i) % count});
}

// A span's parent is the one before it, on another thread.
static void chain(uint64_t i) {
    put_span(i, (struct event){.thread = i % CHAIN_THREADS,
                               .args = {{NULL, RESERVED_ID, i + 1}, {NULL, RESERVED_PARENT, i}}});
}

// The metadata record makes it a recording, in which spans can have ids.
static void put_header(void) {
    struct meta_file meta = {meta_head(sizeof meta / FXT_WORD), META_NAME,
                             META_FILE | bits_put(META_FILE_VERSION, RECORDING_VERSION),
                             .finished = true};
    fwrite(&(uint64_t){FXT_MAGIC}, FXT_WORD, 1, stdout);
    fwrite(&meta, sizeof meta, 1, stdout);
}

#define SHAPE(function)                                                                            \
    { #function, function }
static const struct {
    const char *name;
    void (*put_part)(uint64_t i);
} SHAPES[] = {
    SHAPE(plain),       SHAPE(names),    SHAPE(keys),         SHAPE(threads),
    SHAPE(processes),   SHAPE(counters), SHAPE(deep),         SHAPE(async),
    SHAPE(overlapping), SHAPE(reversed), SHAPE(simultaneous), SHAPE(chain),
};

int main(int argc, char **argv) {
    for (size_t shape = 0; argc == 3 && shape < COUNT_OF(SHAPES); shape++) {
        if (strcmp(argv[1], SHAPES[shape].name) != 0)
            continue;
        count = strtoull(argv[2], NULL, 10);
        put_header();
        for (uint64_t i = 0; i < count; i++)
            SHAPES[shape].put_part(i);
        return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    fputs("usage: make_shape SHAPE COUNT >FILE\n", stderr);
    return EXIT_FAILURE;
}
