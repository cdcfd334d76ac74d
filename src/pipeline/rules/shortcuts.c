#include "pipeline/rules/shortcuts.h"

enum { ABSENT = UINT16_MAX };
enum { AHEAD = 16 }; // events whose details are on their way from the CPU that decoded them

struct shortcut {
    uint64_t key;                                     // of the pair; 0 for an instant
    uint32_t class, category;                         // the first unless there is a `name`
    uint32_t details_mask;                            // for their size
    uint16_t tid, pid, cpu, thread_name, name, frame; // offsets in the details, or ABSENT
    uint8_t kind;
    bool is_known, applies;
};

// Learning.

// False unless the attribute is not given, or is just one field.
static bool locate(const struct plan *plan, enum attribute attribute, uint16_t *offset) {
    const binding *bound = &plan->own[attribute];
    *offset = ABSENT;
    vec_each (field, &plan->fields.all)
        if (bound->count == 1 && field->field == bound->at->field)
            *offset = MIN(field->offset, ABSENT);
    return bound->count == 0 || *offset != ABSENT;
}

static bool locate_text(const struct catalog *catalog, const struct plan *plan,
                        enum attribute attribute, uint16_t *offset) {
    return locate(plan, attribute, offset) &&
           (*offset == ABSENT ||
            catalog->fields.at[plan->own[attribute].at->field].type == TYPE_STRING);
}

static bool is_simple(const struct plan *plan) {
    static const enum attribute OTHERS[] = {ATTR_PROCESS_NAME, ATTR_TIME,   ATTR_KEY,    ATTR_TRACK,
                                            ATTR_ID,           ATTR_PARENT, ATTR_HANDLER};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (plan->own[OTHERS[i]].count)
            return false;
    if (plan->is_end && (plan->own[ATTR_RESULT].count || plan->own[ATTR_ERRNO].count))
        return false;
    return !plan->fields.offsets_vary && !plan->is_kernel && !plan->describes_itself &&
           !plan->effects.count && !plan->pid_namespace.count && !plan->ip.count && !plan->news &&
           (!plan->rule || plan->kind == RULE_SPAN || plan->kind == RULE_INSTANT);
}

void shortcuts_learn(struct shortcuts *s, uint32_t class, const struct plan *plan) {
    const struct catalog *catalog = s->owners->planner->catalog;
    struct shortcut *cut = vec_slot(&s->by_class, class);
    if (cut->is_known)
        return;
    bool is_nameless = plan->is_end || s->skip_names;
    *cut = (struct shortcut){.key = plan->kind == RULE_SPAN ? pair_key(plan->rule, plan->stem) : 0,
                             .class = is_nameless ? 0 : plan->class,
                             .category = catalog->classes.at[class].category,
                             .details_mask = plan->drops_args ? 0 : UINT32_MAX,
                             .name = ABSENT,
                             .kind = plan_span_kind(plan),
                             .is_known = true};
    cut->applies =
        is_simple(plan) && locate(plan, ATTR_TID, &cut->tid) && locate(plan, ATTR_PID, &cut->pid) &&
        (cut->tid != ABSENT || cut->pid == ABSENT) && locate(plan, ATTR_CPU, &cut->cpu) &&
        locate(plan, ATTR_FRAME, &cut->frame) &&
        locate_text(catalog, plan, ATTR_THREAD_NAME, &cut->thread_name) &&
        (is_nameless || !plan->own[ATTR_FUNCTION].count) &&
        (is_nameless || plan->class ||
         (!plan->own[ATTR_CATEGORY].count && locate_text(catalog, plan, ATTR_NAME, &cut->name)));
}

// Applying.

bool shortcuts_has(const struct shortcuts *s, uint32_t class) {
    return class < s->by_class.count && s->by_class.at[class].applies;
}

static inline const struct detail *detail_at(const struct event *event, uint16_t offset) {
    return (const struct detail *)((const char *)event->details + offset);
}

static inline int64_t integer_at(const struct event *event, uint16_t offset, int64_t otherwise) {
    return offset == ABSENT ? otherwise : detail_at(event, offset)->data->integer;
}

// 0 unless it is the last of its stream, under the same name.
static inline uint32_t same_thread(const struct owners *owners, const struct catalog *catalog,
                                   const struct shortcut *cut, const struct event *raw) {
    if (raw->track >= owners->streams.count)
        return 0;
    const struct stream_state *last = &owners->streams.at[raw->track];
    if (last->tid != detail_at(raw, cut->tid)->data->integer ||
        last->pid != integer_at(raw, cut->pid, NO_PID))
        return 0;
    if (cut->thread_name != ABSENT &&
        !text_equal(detail_text(detail_at(raw, cut->thread_name)),
                    catalog_text(catalog, catalog->threads.at[last->thread].name)))
        return 0;
    return last->thread;
}

static inline uint32_t implied_thread(struct owners *owners, struct event raw, int32_t cpu) {
    raw.cpu = cpu;
    return owners_implied_thread(owners, &raw);
}

static NOINLINE uint32_t class_named(struct shortcuts *s, struct text text, uint32_t category) {
    struct catalog *catalog = s->owners->planner->catalog;
    uint32_t name = catalog_name(catalog, text), *class = vec_slot(&s->classes_by_name, name);
    if (!*class || catalog->classes.at[*class].category != category)
        *class = catalog_class(catalog, (struct event_class){name, category});
    return *class;
}

NOINLINE size_t shortcuts_apply(struct shortcuts *s, const struct event *events, size_t count,
                                struct batch *out) {
    const struct catalog *catalog = s->owners->planner->catalog;
    if (s->owners->cpus_in_handlers)
        return 0;
    vec_reserve(&out->events, out->events.count + count);
    struct event *made = out->events.at + out->events.count;
    const struct event *raw = events;
    for (; raw < events + count && shortcuts_has(s, raw->class); raw++, made++) {
        const struct shortcut *cut = &s->by_class.at[raw->class];
        if (raw->kind != EVENT_INSTANT || raw->flags & EVENT_FOLLOWS_GAP)
            break;
        __builtin_prefetch(events[MIN((size_t)(raw - events) + AHEAD, count - 1)].details);
        int64_t named_cpu = integer_at(raw, cut->cpu, NO_CPU);
        int32_t cpu = named_cpu >= 0 && named_cpu < MAX_CPUS ? (int32_t)named_cpu : raw->cpu;
        uint32_t thread = likely(cut->tid != ABSENT) ? same_thread(s->owners, catalog, cut, raw)
                                                     : implied_thread(s->owners, *raw, cpu),
                 track = catalog->threads.at[thread].track;
        uint64_t key = cut->frame == ABSENT
                           ? cut->key
                           : frame_key(cut->key, detail_at(raw, cut->frame)->data->natural);
        if (!thread || !track ||
            (key && !pairs_try_nesting(s->pairs, track, key, cut->kind == EVENT_END, raw->track)))
            break;
        s->owners->streams.at[raw->track].last_ts = raw->ts;
        *made = (struct event){
            raw->ts,
            .key = key,
            .details = raw->details,
            .details_size = raw->details_size & cut->details_mask,
            .class = cut->name == ABSENT
                         ? cut->class
                         : class_named(s, detail_text(detail_at(raw, cut->name)), cut->category),
            .track = track,
            .thread = thread,
            .cpu = cpu,
            .kind = cut->kind,
            .flags = raw->flags};
    }
    out->events.count += raw - events;
    return raw - events;
}

void shortcuts_forget(struct shortcuts *s) {
    vec_deinit(&s->classes_by_name);
}

void shortcuts_deinit(struct shortcuts *s) {
    vec_deinit(&s->by_class);
    vec_deinit(&s->classes_by_name);
}
