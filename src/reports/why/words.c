// Puts situations and suspects into words.
#include "base/escape.h"
#include "formats/json_values.h"
#include "reports/why/answer.h"

static void add_name(struct buffer *out, const struct answer *answer, const char *before,
                     uint32_t name, const char *after) {
    if (!name)
        return;
    buffer_add_string(out, before);
    buffer_add_text(out, string_pool_get(answer->names, name));
    buffer_add_string(out, after);
}

static const char *state_words(enum thread_state state) {
    switch (state) {
    case STATE_RUNNING:
        return "running";
    case STATE_RUNNABLE:
        return "waiting for a CPU";
    case STATE_UNINTERRUPTIBLE:
        return "blocked uninterruptibly";
    case STATE_STOPPED:
    case STATE_TRACED:
        return "stopped";
    default:
        return state_is_blocked(state) ? "blocked" : "";
    }
}

static void add_state(struct buffer *out, const struct answer *answer,
                      const struct situation *situation) {
    buffer_add_string(out, state_words(situation->state));
    add_name(out, answer, "before ", situation->child, " begins");
    add_name(out, answer, " on ", situation->object, "");
    add_name(out, answer, " in ", situation->call, "");
    add_name(out, answer, " that thread \"", situation->rival, "\" has");
}

static void add_thread(struct buffer *out, const struct answer *answer, const char *before,
                       const struct situation *situation) {
    buffer_add_string(out, before);
    if (situation->thread == situation->process)
        return add_name(out, answer, " process \"", situation->process, "\"");
    add_name(out, answer, " thread \"", situation->thread, "\"");
    add_name(out, answer, " of ", situation->process, "");
}

void situation_format(struct buffer *out, const struct answer *answer,
                      const struct situation *situation) {
    switch ((enum situation_role)situation->role) {
    case OWN_SITUATION:
        return add_state(out, answer, situation);
    case AWAITED_THREAD:
        add_thread(out, answer, "for", situation);
        add_name(out, answer, " in ", situation->spans, "");
        buffer_add_string(out, *state_words(situation->state) ? ", " : "");
        return add_state(out, answer, situation);
    case ENDED_BY_THREAD:
        add_thread(out, answer, "until", situation);
        return buffer_add_string(out, " woke it");
    case ENDED_BY_INTERRUPT:
        return buffer_add_string(out, "until a timer or an interrupt");
    case RIVAL_ON_CPU:
        if (!situation->rival)
            buffer_add_string(out, "that another program has, or that is idle");
        return add_name(out, answer, "that thread \"", situation->rival, "\" has");
    case SAMPLED_CALL:
        buffer_add_string(out, "by the samples, ");
        if (!situation->call)
            buffer_add_string(out, "with no stack");
        return add_name(out, answer, "in ", situation->call, "");
    }
}

struct text suspect_key(const struct store *store, const struct suspect *suspect) {
    uint32_t key = store_get(store, TABLE_ARGS, ARG_KEY, suspect->arg);
    return catalog_text(store->catalog, store->arg_keys.at[key].name);
}

void suspect_value_format(struct buffer *out, const struct store *store,
                          const struct suspect *suspect) {
    enum value_type type = store_get(store, TABLE_ARGS, ARG_TYPE, suspect->arg);
    int64_t word = store_get(store, TABLE_ARGS, ARG_VALUE, suspect->arg);
    if (type == TYPE_STRING) {
        escape_json_string(out, store_text(store, word));
    } else if (type == TYPE_BYTES) {
        buffer_add_char(out, '"');
        buffer_add_hex(out, store_text(store, word), 0);
        buffer_add_char(out, '"');
    } else if (type >= TYPE_INT && type <= TYPE_REAL) {
        json_add_word(out, type, word);
    } else {
        buffer_add_string(out, "null");
    }
}
