#include "model/ids.h"
#include "model/names.h"
#include "model/sweep.h"
#include "pipeline/as_args.h"

struct arg_decoder {
    struct reader reader;
    struct reader *from;
    struct catalog *catalog;
    VEC(uint8_t) meanings; // by field
    bool is_needed;
    struct batch in;
    struct buffer text;
    struct map scopes; // by the scope that was read, and by name and thread
};

// The argument for each meaning, or NULL.
typedef const struct detail *encoded_args[ENCODED_KINDS];

// An argument of another type than weft writes is the user's own.
static bool fits(enum encoded what, enum value_type type) {
    bool is_integer = type == TYPE_INT || type == TYPE_UINT;
    switch (what) {
    case ENCODED_ID ... ENCODED_ROOT:
        return is_integer || type == TYPE_STRING;
    case ENCODED_RESULT:
    case ENCODED_LINE:
    case ENCODED_THREAD_TS ... ENCODED_THREAD_END:
        return is_integer;
    case ENCODED_UNFINISHED:
        return type == TYPE_BOOL || type == TYPE_UINT; // CTF 1.8 has no Booleans
    default:
        return type == TYPE_STRING;
    }
}

static void learn_new_fields(struct arg_decoder *u) {
    while (u->meanings.count < u->catalog->fields.count) {
        const struct field *field = &u->catalog->fields.at[u->meanings.count];
        struct text name = catalog_text(u->catalog, field->name);
        enum encoded meaning = ENCODED_NOTHING;
        for (enum encoded what = ENCODED_ID; what < ENCODED_KINDS && is_encoded_arg_name(name);
             what++)
            if (text_is(name, ENCODED_NAMES[what]) && fits(what, field->type))
                meaning = what;
        *vec_add(&u->meanings) = meaning;
        u->is_needed |= meaning;
    }
}

// No argument is the id 0.
static bool parse_id(struct arg_decoder *u, const struct detail *arg, struct trace_id *id) {
    if (!arg || u->catalog->fields.at[arg->field].type != TYPE_STRING) {
        *id = (struct trace_id){arg ? arg->data->natural : 0};
        return true;
    }
    u->text.count = 0;
    buffer_add_text(&u->text, detail_text(arg));
    return trace_id_parse(buffer_string(&u->text), id);
}

static uint32_t string_from(struct arg_decoder *u, const struct detail *arg) {
    return arg ? catalog_intern(u->catalog, detail_text(arg)) : 0;
}

static void restore_log(struct arg_decoder *u, struct event *event, encoded_args args) {
    struct event_class class = u->catalog->classes.at[event->class];
    class.name = args[ENCODED_NAME] ? class.name : 0;
    event->class = catalog_class(u->catalog, class);
    event->kind = EVENT_LOG;
    event->subtype = LEVEL_NONE;
    for (enum log_level level = 0; level < LOG_LEVELS && args[ENCODED_LEVEL]; level++)
        if (text_is(detail_text(args[ENCODED_LEVEL]), log_level_name(level)))
            event->subtype = level;
    if (event->flags & EVENT_KEYED) {
        event->flags &= ~EVENT_KEYED;
        event->track = event->thread = 0;
    }
}

static void restore_site(struct arg_decoder *u, struct event *event, encoded_args args) {
    struct event_class class = u->catalog->classes.at[event->class];
    class.file = string_from(u, args[ENCODED_FILE]);
    class.line = args[ENCODED_LINE] ? args[ENCODED_LINE]->data->natural : 0;
    event->class = catalog_class(u->catalog, class);
}

static void restore_name(struct arg_decoder *u, struct event *event, encoded_args args) {
    struct event_class class = u->catalog->classes.at[event->class];
    if (args[ENCODED_NAME])
        class.name = string_from(u, args[ENCODED_NAME]);
    if (args[ENCODED_CATEGORY])
        class.category = string_from(u, args[ENCODED_CATEGORY]);
    event->class = catalog_class(u->catalog, class);
}

static void restore_track(struct arg_decoder *u, struct event *event, encoded_args args) {
    struct text owner = args[ENCODED_OWNER] ? detail_text(args[ENCODED_OWNER]) : text_of("");
    struct track scope = {.kind = TRACK_KEYS,
                          .name = string_from(u, args[ENCODED_TRACK]),
                          .thread = text_is(owner, OWNER_THREAD) ? event->thread : 0,
                          .is_named = args[ENCODED_TRACK],
                          .source = u->catalog->tracks.at[event->track].source};
    if (text_is(owner, OWNER_NONE))
        event->thread = 0;
    uint64_t from = pack_pair(event->track, scope.is_named),
             to = pack_pair(scope.name, scope.thread);
    event->track = map_get(&u->scopes, from, to);
    if (event->track)
        return;
    map_put(&u->scopes, from, to, event->track = u->catalog->tracks.count);
    *vec_add(&u->catalog->tracks) = scope;
}

// An argument where weft would not have written it is the user's own, and stays.
static void leave_strays(struct arg_decoder *u, const struct event *event, encoded_args args,
                         struct span_ids *ids) {
    if (!args[ENCODED_PARENT] || event_ids(event) || !parse_id(u, args[ENCODED_ID], &ids->id) ||
        !parse_id(u, args[ENCODED_PARENT], &ids->parent) ||
        !parse_id(u, args[ENCODED_ROOT], &ids->root))
        args[ENCODED_ID] = args[ENCODED_PARENT] = args[ENCODED_ROOT] = NULL;
    if (!args[ENCODED_MESSAGE] || event->kind != EVENT_INSTANT)
        args[ENCODED_MESSAGE] = args[ENCODED_LEVEL] = NULL;
    if (!(event->flags & EVENT_KEYED))
        args[ENCODED_TRACK] = args[ENCODED_OWNER] = NULL;
    if (event->kind != EVENT_END)
        args[ENCODED_UNFINISHED] = args[ENCODED_AWAITED] = NULL;
    if (event->kind == EVENT_END || event->kind == EVENT_FLOW || event_thread_time(event))
        args[ENCODED_THREAD_TS] = NULL;
    if (event->kind != EVENT_END || event_thread_time(event))
        args[ENCODED_THREAD_END] = NULL;
    if (!args[ENCODED_THREAD_TS])
        args[ENCODED_THREAD_DUR] = NULL;
    if (event->kind == EVENT_FLOW)
        args[ENCODED_ID] = args[ENCODED_PARENT] = args[ENCODED_ROOT] = args[ENCODED_RESULT] = NULL;
    else
        args[ENCODED_CATEGORY] = NULL;
    if (event->kind != EVENT_FLOW && !args[ENCODED_MESSAGE])
        args[ENCODED_NAME] = NULL;
}

static void restore_head(struct arg_decoder *u, struct event *event, encoded_args args) {
    if (args[ENCODED_FILE] || args[ENCODED_LINE])
        restore_site(u, event, args);
    if (args[ENCODED_NAME] || args[ENCODED_CATEGORY])
        restore_name(u, event, args);
    if (args[ENCODED_MESSAGE])
        restore_log(u, event, args);
    else if (args[ENCODED_TRACK] || args[ENCODED_OWNER])
        restore_track(u, event, args);
    if (args[ENCODED_UNFINISHED])
        event->flags |= EVENT_UNFINISHED;
}

static void restore_thread_time(encoded_args args, struct batch *out) {
    const struct detail *ts = args[ENCODED_THREAD_TS] ?: args[ENCODED_THREAD_END],
                        *dur = args[ENCODED_THREAD_DUR];
    if (ts)
        batch_add_thread_time(
            out,
            (struct thread_cpu_time){ts->data->integer, dur ? dur->data->integer : NO_THREAD_TIME});
}

static void restore(struct arg_decoder *u, const struct event *event, encoded_args args,
                    struct batch *out) {
    struct span_ids ids;
    leave_strays(u, event, args, &ids);
    struct event *restored = batch_borrow(out, event);
    restored->details_size = 0;
    restore_head(u, restored, args);
    if (args[ENCODED_PARENT] || event_ids(event))
        batch_add_ids(out, event_ids(event) ?: &ids);
    restore_thread_time(args, out);
    event_each_detail (detail, event)
        if (detail->field != FIELD_IDS && (u->meanings.at[detail->field] == ENCODED_NOTHING ||
                                           !args[u->meanings.at[detail->field]]))
            batch_copy_detail(out, detail);
    if (args[ENCODED_RESULT])
        batch_set_result(out, args[ENCODED_RESULT]->data->integer);
    struct trace_id number;
    if (args[ENCODED_AWAITED] && parse_id(u, args[ENCODED_AWAITED], &number))
        batch_add_word(out, FIELD_AWAITED, number.low);
    if (restored->kind == EVENT_LOG)
        batch_add_text(out, FIELD_MESSAGE, detail_text(args[ENCODED_MESSAGE]));
}

static void decode_event(struct arg_decoder *u, const struct event *event, struct batch *out) {
    encoded_args args = {0};
    bool has_any = false;
    event_each_arg (arg, event) {
        args[u->meanings.at[arg->field]] = arg;
        has_any |= u->meanings.at[arg->field];
    }
    if (has_any && !u->catalog->classes.at[event->class].source &&
        (event->kind <= EVENT_COMPLETE || event->kind == EVENT_FLOW))
        restore(u, event, args, out);
    else
        batch_borrow(out, event);
}

static bool decoder_read(struct reader *reader, struct batch *out, struct error *err) {
    struct arg_decoder *u = (struct arg_decoder *)reader;
    if (!reader_next(u->from, out, err))
        return false;
    learn_new_fields(u);
    if (!u->is_needed)
        return true;
    batch_hand_over(out, &u->in);
    out->promises &= ~PROMISE_NO_LINKS;
    vec_each (event, &u->in.events)
        decode_event(u, event, out);
    return true;
}

static void mark(void *decoder, struct marks *marks) {
    const struct arg_decoder *u = decoder;
    for (uint32_t field = 0; field < u->meanings.count; field++)
        if (u->meanings.at[field])
            mark_field(marks, field);
    map_each (scope, &u->scopes) {
        mark_track(marks, scope->a >> 32);
        mark_track(marks, scope->value);
    }
}

static void decoder_close(struct reader *reader) {
    struct arg_decoder *u = (struct arg_decoder *)reader;
    catalog_remove_keeper(u->catalog, u);
    reader_close(&u->from);
    vec_deinit(&u->meanings);
    batch_deinit(&u->in);
    buffer_deinit(&u->text);
    map_deinit(&u->scopes);
    free(u);
}

struct reader *decode_from_args_open(struct reader *from, struct catalog *catalog) {
    struct arg_decoder *u = NEW(struct arg_decoder);
    *u = (struct arg_decoder){{decoder_read, decoder_close}, from, catalog};
    catalog_add_keeper(catalog, (struct keeper){u, mark});
    return &u->reader;
}
