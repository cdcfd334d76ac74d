#include "model/names.h"
#include "stages/spelling.h"

struct unspeller {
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
typedef const struct detail *spelled_args[SPELLED_KINDS];

// An argument of another type than weft writes is the user's own.
static bool fits(enum spelled what, enum value_type type) {
    bool is_integer = type == TYPE_INT || type == TYPE_UINT;
    switch (what) {
    case SPELLED_ID ... SPELLED_ROOT:
        return is_integer || type == TYPE_STRING;
    case SPELLED_RESULT:
    case SPELLED_LINE:
        return is_integer;
    case SPELLED_UNFINISHED:
        return type == TYPE_BOOL;
    default:
        return type == TYPE_STRING;
    }
}

static void learn_new_fields(struct unspeller *u) {
    while (u->meanings.count < u->catalog->fields.count) {
        const struct field *field = &u->catalog->fields.at[u->meanings.count];
        struct text name = catalog_text(u->catalog, field->name);
        enum spelled meaning = SPELLED_NOTHING;
        for (enum spelled what = SPELLED_ID; what < SPELLED_KINDS && is_spelled_out_name(name);
             what++)
            if (text_is(name, SPELLED_NAMES[what]) && fits(what, field->type))
                meaning = what;
        *vec_add(&u->meanings) = meaning;
        u->is_needed |= meaning;
    }
}

// No argument is the id 0.
static bool parse_id(struct unspeller *u, const struct detail *arg, struct trace_id *id) {
    if (!arg || u->catalog->fields.at[arg->field].type != TYPE_STRING) {
        *id = (struct trace_id){arg ? arg->data->natural : 0};
        return true;
    }
    u->text.count = 0;
    buffer_add_text(&u->text, detail_text(arg));
    return trace_id_parse(buffer_string(&u->text), id);
}

static uint32_t string_from(struct unspeller *u, const struct detail *arg) {
    return arg ? catalog_intern(u->catalog, detail_text(arg)) : 0;
}

static void restore_log(struct unspeller *u, struct event *event, spelled_args args) {
    struct event_class class = u->catalog->classes.at[event->class];
    class.name = 0;
    event->class = catalog_class(u->catalog, class);
    event->kind = EVENT_LOG;
    event->subtype = LEVEL_NONE;
    for (enum log_level level = 0; level < LOG_LEVELS && args[SPELLED_LEVEL]; level++)
        if (text_is(detail_text(args[SPELLED_LEVEL]), log_level_name(level)))
            event->subtype = level;
    if (event->flags & EVENT_KEYED) {
        event->flags &= ~EVENT_KEYED;
        event->track = event->thread = 0;
    }
}

static void restore_site(struct unspeller *u, struct event *event, spelled_args args) {
    struct event_class class = u->catalog->classes.at[event->class];
    class.file = string_from(u, args[SPELLED_FILE]);
    class.line = args[SPELLED_LINE] ? args[SPELLED_LINE]->data->natural : 0;
    event->class = catalog_class(u->catalog, class);
}

static void restore_track(struct unspeller *u, struct event *event, spelled_args args) {
    struct text owner = args[SPELLED_OWNER] ? detail_text(args[SPELLED_OWNER]) : text_of("");
    struct track scope = {.kind = TRACK_KEYS,
                          .name = string_from(u, args[SPELLED_TRACK]),
                          .thread = text_is(owner, OWNER_THREAD) ? event->thread : 0,
                          .is_named = args[SPELLED_TRACK],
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
static void leave_strays(struct unspeller *u, const struct event *event, spelled_args args,
                         struct span_ids *ids) {
    if (!args[SPELLED_PARENT] || event_ids(event) || !parse_id(u, args[SPELLED_ID], &ids->id) ||
        !parse_id(u, args[SPELLED_PARENT], &ids->parent) ||
        !parse_id(u, args[SPELLED_ROOT], &ids->root))
        args[SPELLED_ID] = args[SPELLED_PARENT] = args[SPELLED_ROOT] = NULL;
    if (!args[SPELLED_MESSAGE] || event->kind != EVENT_INSTANT)
        args[SPELLED_MESSAGE] = args[SPELLED_LEVEL] = NULL;
    if (!(event->flags & EVENT_KEYED))
        args[SPELLED_TRACK] = args[SPELLED_OWNER] = NULL;
    if (event->kind != EVENT_END)
        args[SPELLED_UNFINISHED] = NULL;
}

static void restore_head(struct unspeller *u, struct event *event, spelled_args args) {
    if (args[SPELLED_FILE] || args[SPELLED_LINE])
        restore_site(u, event, args);
    if (args[SPELLED_MESSAGE])
        restore_log(u, event, args);
    else if (args[SPELLED_TRACK] || args[SPELLED_OWNER])
        restore_track(u, event, args);
    if (args[SPELLED_UNFINISHED])
        event->flags |= EVENT_UNFINISHED;
}

static void restore(struct unspeller *u, const struct event *event, spelled_args args,
                    struct batch *out) {
    struct span_ids ids;
    leave_strays(u, event, args, &ids);
    struct event *restored = batch_borrow(out, event);
    restored->details_size = 0;
    restore_head(u, restored, args);
    if (args[SPELLED_PARENT])
        batch_add_ids(out, &ids);
    event_each_detail (detail, event)
        if (u->meanings.at[detail->field] == SPELLED_NOTHING ||
            !args[u->meanings.at[detail->field]])
            batch_copy_detail(out, detail);
    if (args[SPELLED_RESULT])
        batch_set_result(out, args[SPELLED_RESULT]->data->integer);
    if (restored->kind == EVENT_LOG)
        batch_add_text(out, FIELD_MESSAGE, detail_text(args[SPELLED_MESSAGE]));
}

static void unspell(struct unspeller *u, const struct event *event, struct batch *out) {
    spelled_args args = {0};
    bool has_any = false;
    event_each_arg (arg, event) {
        args[u->meanings.at[arg->field]] = arg;
        has_any |= u->meanings.at[arg->field];
    }
    if (has_any && !u->catalog->classes.at[event->class].source && event->kind <= EVENT_COMPLETE)
        restore(u, event, args, out);
    else
        batch_borrow(out, event);
}

static bool unspell_read(struct reader *reader, struct batch *out, struct error *err) {
    struct unspeller *u = (struct unspeller *)reader;
    if (!reader_next(u->from, out, err))
        return false;
    learn_new_fields(u);
    if (!u->is_needed)
        return true;
    batch_hand_over(out, &u->in);
    vec_each (event, &u->in.events)
        unspell(u, event, out);
    return true;
}

static void unspell_close(struct reader *reader) {
    struct unspeller *u = (struct unspeller *)reader;
    reader_close(&u->from);
    vec_deinit(&u->meanings);
    batch_deinit(&u->in);
    buffer_deinit(&u->text);
    map_deinit(&u->scopes);
    free(u);
}

struct reader *unspell_open(struct reader *from, struct catalog *catalog) {
    struct unspeller *u = NEW(struct unspeller);
    *u = (struct unspeller){{unspell_read, unspell_close}, from, catalog};
    return &u->reader;
}
