#include "formats/fxt/encoder.h"

#include "formats/fxt/recording.h"

enum {
    MAX_REFS_IN_RECORD = FXT_MAX_ARGS + 4,
    MAX_STRING_SIZE = (FXT_MAX_WORDS - sizeof(struct meta_site) / FXT_WORD) * FXT_WORD,
    WORDS_IN_SHORT_ARG = 2,
    WORDS_AFTER_ARGS = 1,
};

static void write_word(struct fxt_encoder *e, uint64_t word) {
    store_le64(buffer_extend(&e->out->bytes, FXT_WORD), word);
}

static void write_padded(struct fxt_encoder *e, struct text text) {
    buffer_add_text(&e->out->bytes, text);
    buffer_repeat(&e->out->bytes, 0, -text.size % FXT_WORD);
}

static void write_meta_start(struct fxt_encoder *e, size_t words, uint64_t tag) {
    write_word(e, meta_head(words));
    write_word(e, META_NAME);
    write_word(e, tag);
}

// Cuts between characters.
static struct text cut_to(struct fxt_encoder *e, struct text text, size_t size) {
    if (text.size <= size)
        return text;
    diagnostics_count(&e->catalog->diagnostics, &TEXTS_TRUNCATED, 1);
    for (int i = 0; i < 3 && size > 0 && (text.at[size] & 0xc0) == 0x80; i++)
        size--;
    return (struct text){text.at, size};
}

static void write_string(struct fxt_encoder *e, unsigned index, struct text text) {
    text = cut_to(e, text, MAX_STRING_SIZE);
    write_word(e, fxt_head(FXT_STRING, 1 + fxt_words_for(text.size)) |
                      bits_put(FXT_STRING_INDEX, index) | bits_put(FXT_STRING_LENGTH, text.size));
    write_padded(e, text);
}

static unsigned define_string(struct fxt_encoder *e, uint32_t string) {
    write_string(e, e->next_string_ref, catalog_text(e->catalog, string));
    return e->next_string_ref++;
}

unsigned fxt_string_ref(struct fxt_encoder *e, uint32_t string) {
    uint16_t *ref = vec_slot(&e->string_refs, string);
    if (unlikely(!*ref && string))
        *ref = define_string(e, string);
    return *ref;
}

static unsigned define_site(struct fxt_encoder *e, const struct event_class *class) {
    unsigned index = define_string(e, class->name);
    struct text file = cut_to(e, catalog_text(e->catalog, class->file), MAX_STRING_SIZE);
    write_meta_start(e, sizeof(struct meta_site) / FXT_WORD + fxt_words_for(file.size),
                     META_SITE | bits_put(META_SITE_INDEX, index) |
                         bits_put(META_SITE_FILE_LENGTH, file.size));
    write_word(e, class->line);
    write_padded(e, file);
    return index;
}

unsigned fxt_name_ref(struct fxt_encoder *e, uint32_t class) {
    const struct event_class *entry = &e->catalog->classes.at[class];
    if (!entry->file && !entry->line)
        return fxt_string_ref(e, entry->name);
    uint16_t *ref = vec_slot(&e->site_refs, class);
    if (unlikely(!*ref))
        *ref = define_site(e, entry);
    return *ref;
}

// Makes what follows belong to this process and not to another with its pid, and gives that pid.
static int64_t select_process(struct fxt_encoder *e, uint32_t process) {
    int64_t pid = written_pid(e->catalog, process);
    uint32_t instance = process ? duplicate_rank(&e->instances, process, pid, 0) : 0;
    if (instance != e->instance) {
        e->instance = instance;
        write_meta_start(e, META_PREFIX_WORDS + 1,
                         META_INSTANCE | bits_put(META_INSTANCE_NUMBER, e->instance));
    }
    return pid;
}

unsigned fxt_thread_ref(struct fxt_encoder *e, uint32_t thread) {
    uint8_t *ref = vec_slot(&e->thread_refs, thread);
    if (likely(*ref && e->threads[*ref] == thread))
        return *ref;
    *ref = e->last_thread_ref = e->last_thread_ref % (FXT_THREAD_INDEXES - 1) + 1;
    e->threads[*ref] = thread;
    int64_t pid = select_process(e, e->catalog->threads.at[thread].process);
    write_word(e, fxt_head(FXT_THREAD, 3) | bits_put(FXT_THREAD_INDEX, *ref));
    write_word(e, pid);
    write_word(e, distinct_tid(&e->tids, e->catalog, thread));
    return *ref;
}

void fxt_start_record(struct fxt_encoder *e) {
    e->words = 1;
    e->args = 0;
    // Starting the table afresh between records means that no record loses a string that it uses.
    if (unlikely(e->next_string_ref > FXT_STRING_INDEXES - MAX_REFS_IN_RECORD)) {
        e->string_refs.count = e->site_refs.count = 0;
        e->next_string_ref = RESERVED_INDEXES;
    }
}

void fxt_end_record(struct fxt_encoder *e, uint64_t fields) {
    e->record[0] = htole64(fields | bits_put(FXT_WORDS, e->words));
    buffer_add(&e->out->bytes, e->record, e->words * FXT_WORD);
    output_drain(e->out);
}

size_t fxt_put_text(struct fxt_encoder *e, struct text text, size_t spare_words) {
    text = cut_to(e, text, (FXT_MAX_WORDS - e->words - spare_words) * FXT_WORD);
    if (text.size) {
        e->record[e->words + fxt_words_for(text.size) - 1] = 0;
        memcpy(&e->record[e->words], text.at, text.size);
        e->words += fxt_words_for(text.size);
    }
    return text.size;
}

// Puts a value that fits a word, and gives what it adds to its argument's head.
static uint64_t put_number(struct fxt_encoder *e, enum value_type type, uint64_t word) {
    static const uint8_t WIDE_TYPES[VALUE_TYPES] = {
        [TYPE_INT] = FXT_ARG_INT64, [TYPE_UINT] = FXT_ARG_UINT64,     [TYPE_REAL] = FXT_ARG_DOUBLE,
        [TYPE_KOID] = FXT_ARG_KOID, [TYPE_POINTER] = FXT_ARG_POINTER,
    };
    uint64_t in_head = bits_put(FXT_ARG_VALUE, (uint32_t)word);
    if (type == TYPE_BOOL)
        return FXT_ARG_BOOL | in_head;
    if (type == TYPE_INT && (int64_t)word == (int32_t)word)
        return FXT_ARG_INT32 | in_head;
    if (type == TYPE_UINT && word <= UINT32_MAX)
        return FXT_ARG_UINT32 | in_head;
    fxt_put_word(e, word);
    return WIDE_TYPES[type];
}

void fxt_put_arg(struct fxt_encoder *e, unsigned name_ref, enum value_type type,
                 struct text value) {
    size_t start = e->words++;
    size_t spare = (size_t)(FXT_MAX_ARGS - ++e->args) * WORDS_IN_SHORT_ARG + WORDS_AFTER_ARGS;
    uint64_t head = FXT_ARG_NULL, word;
    if (type == TYPE_STRING) {
        size_t size = fxt_put_text(e, value, spare);
        head = FXT_ARG_STRING | bits_put(FXT_ARG_STRING_REF, FXT_INLINE | size);
    } else if (type == TYPE_BYTES) {
        head = FXT_ARG_BLOB | bits_put(FXT_ARG_VALUE, fxt_put_text(e, value, spare));
    } else if (type != TYPE_NULL && type != TYPE_UNKNOWN) {
        memcpy(&word, value.at, sizeof word);
        head = put_number(e, type, word);
    }
    e->record[start] =
        htole64(head | bits_put(FXT_WORDS, e->words - start) | bits_put(FXT_ARG_NAME, name_ref));
}

static void write_file_meta(struct fxt_encoder *e, const struct diagnostics *counts,
                            const struct source *anchor) {
    write_meta_start(e, sizeof(struct meta_file) / FXT_WORD,
                     META_FILE | bits_put(META_FILE_VERSION, RECORDING_VERSION) |
                         bits_put(META_FILE_LAYOUT, LAYOUT_STREAM));
    struct meta_file meta = {
        .finished = htole64(1),
        .dropped = htole64(diagnostics_count_of(counts, &EVENTS_DROPPED)),
        .truncated = htole64(diagnostics_count_of(counts, &TEXTS_TRUNCATED)),
        .unplaced = htole64(diagnostics_count_of(counts, &UNPLACED)),
        .boottime = htole64(anchor->moment),
        .realtime = htole64(anchor->wall_time),
    };
    memcpy(meta.boot_id, anchor->boot_id, sizeof meta.boot_id);
    size_t start = offsetof(struct meta_file, first_chunk);
    buffer_add(&e->out->bytes, (const char *)&meta + start, sizeof meta - start);
}

void fxt_encoder_init(struct fxt_encoder *e, struct output *out, struct catalog *catalog) {
    *e = (struct fxt_encoder){.out = out, .catalog = catalog, .next_string_ref = RESERVED_INDEXES};
    write_word(e, FXT_MAGIC);
    write_file_meta(e, &(struct diagnostics){0}, &(struct source){0});
    write_word(e, fxt_head(FXT_INITIALIZATION, 2));
    write_word(e, NS_PER_SECOND);
    for (unsigned index = 1; index < RESERVED_NAMED; index++)
        write_string(e, index, text_of(reserved_arg_name(index)));
}

static void write_object(struct fxt_encoder *e, enum fxt_kernel_object kind, int64_t id,
                         uint32_t name, uint32_t process) {
    int64_t pid = select_process(e, process);
    fxt_start_record(e);
    fxt_put_word(e, id);
    size_t size = fxt_put_text(e, catalog_text(e->catalog, name), WORDS_IN_SHORT_ARG);
    if (kind == FXT_OBJECT_THREAD && process)
        fxt_put_word_arg(e, fxt_string_ref(e, catalog_intern(e->catalog, text_of("process"))),
                         TYPE_KOID, pid);
    uint32_t cmdline = e->catalog->processes.at[process].cmdline;
    if (kind == FXT_OBJECT_PROCESS && cmdline)
        fxt_put_arg(e, fxt_string_ref(e, catalog_intern(e->catalog, text_of("cmdline"))),
                    TYPE_STRING, catalog_text(e->catalog, cmdline));
    fxt_end_record(e, FXT_KERNEL_OBJECT | bits_put(FXT_OBJECT_KIND, kind) |
                          bits_put(FXT_OBJECT_NAME, FXT_INLINE | size) |
                          bits_put(FXT_OBJECT_ARGS, e->args));
}

// 0 unless that of every ring is known.
static uint64_t latest_horizon(const struct diagnostics *diagnostics) {
    int64_t latest = 0;
    uint64_t known = 0;
    vec_each (range, &diagnostics->lost_ranges) {
        if (range->diagnostic != &RINGS_WRAPPED)
            continue;
        latest = MAX(latest, range->end);
        known += range->count;
    }
    return known == diagnostics_count_of(diagnostics, &RINGS_WRAPPED) ? latest : 0;
}

static void write_origins(struct fxt_encoder *e) {
    const struct diagnostic *const counted[] = {&ENDS_EARLY,  &RINGS_WRAPPED, &GAPS,
                                                &LOST_BEGINS, &STILL_RUNNING, &LOST_OPEN_SPANS};
    write_meta_start(e, sizeof(struct meta_origins) / FXT_WORD, META_ORIGINS);
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        write_word(e, diagnostics_count_of(&e->catalog->diagnostics, counted[i]));
    write_word(e, latest_horizon(&e->catalog->diagnostics));
}

void fxt_write_wall_clock(struct fxt_encoder *e) {
    const struct source *anchor = catalog_wall_clock_source(e->catalog);
    if (anchor)
        write_file_meta(e, &(struct diagnostics){0}, anchor);
}

void fxt_encoder_finish(struct fxt_encoder *e) {
    static const struct diagnostic LABELS_LOST = {"fxt_process_labels", SEVERITY_DATA_LOSS,
                                                  "labels of processes, which FXT cannot hold"};
    const struct catalog *catalog = e->catalog;
    for (uint32_t id = 1; id < catalog->processes.count; id++) {
        const struct process *process = &catalog->processes.at[id];
        diagnostics_count(&e->catalog->diagnostics, &LABELS_LOST, process->labels != 0);
        if (process->name || process->cmdline)
            write_object(e, FXT_OBJECT_PROCESS, written_pid(catalog, id), process->name, id);
    }
    for (uint32_t id = 1; id < catalog->threads.count; id++) {
        const struct thread *thread = &catalog->threads.at[id];
        // Without this record, Perfetto has no process for a thread that is only in switches.
        if (thread->name || (thread->process && *vec_slot(&e->is_scheduled, id)))
            write_object(e, FXT_OBJECT_THREAD, distinct_tid(&e->tids, e->catalog, id), thread->name,
                         thread->process);
    }
    write_origins(e);
    write_file_meta(e, &catalog->diagnostics,
                    catalog_wall_clock_source(catalog) ?: catalog->sources.at);
}

void fxt_encoder_deinit(struct fxt_encoder *e) {
    vec_deinit(&e->string_refs);
    vec_deinit(&e->site_refs);
    vec_deinit(&e->thread_refs);
    vec_deinit(&e->is_scheduled);
    distinct_ids_deinit(&e->instances);
    distinct_ids_deinit(&e->tids);
    distinct_ids_deinit(&e->cpus);
}
