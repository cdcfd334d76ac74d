#include "formats/otlp/request.h"

#include "base/protobuf_in.h"
#include "formats/lost_events.h"
#include "formats/otlp/schema.h"

static const struct diagnostic HIDDEN_LOGS = {
    "logs_only_for_weft", SEVERITY_INFO,
    "logs outside any span, which only weft finds among spans in protobuf; otlp-json has them for all",
    .is_noted = true};

#define MOST_GATHERED MIB

struct gathered {
    struct group_key key;
    struct buffer members;
};

// Each group of logs in the spool has its size before it.
typedef uint64_t group_size;

// Takes `message` for the fields of a group.
static void write_group(struct request *r, unsigned field, const struct member *members,
                        bool is_first) {
    struct buffer *out = &r->out->bytes;
    if (r->is_json) {
        buffer_add_string(out, is_first ? "" : ",");
        memset(buffer_room(&r->message, PB_PADDING), 0, PB_PADDING);
        protobuf_to_json(out, members, buffer_text(&r->message));
    } else {
        pb_text(out, field, buffer_text(&r->message));
    }
    output_drain(r->out);
}

static void write_span_group(struct request *r) {
    if (r->is_json && !r->span_groups)
        buffer_add_string(&r->out->bytes, "{\"resourceSpans\":[");
    write_group(r, REQUEST_GROUPS, OTLP_RESOURCE_SPANS, !r->span_groups++);
}

static void put_scope(struct request *r, const struct gathered *group) {
    const struct catalog *catalog = r->encoder.catalog;
    size_t members = pb_open(&r->message, GROUP_MEMBERS), scope = pb_open(&r->message, GROUP_HEAD);
    if (group->key.scope)
        otlp_put_string(&r->message, SCOPE_NAME, catalog_text(catalog, group->key.scope));
    if (group->key.version)
        otlp_put_string(&r->message, SCOPE_VERSION, catalog_text(catalog, group->key.version));
    pb_close(&r->message, scope);
    buffer_add_text(&r->message, buffer_text(&group->members));
    pb_close(&r->message, members);
}

static size_t open_resource(struct request *r) {
    r->message.count = 0;
    r->encoder.out = &r->message;
    return pb_open(&r->message, GROUP_HEAD);
}

static void write_gathered(struct request *r) {
    vec_each (group, &r->groups) {
        size_t resource = open_resource(r);
        otlp_put_process(&r->encoder, group->key.process);
        pb_close(&r->message, resource);
        put_scope(r, group);
        buffer_deinit(&group->members);
        if (group->key.is_for_logs) {
            spool_append(&r->logs, &(group_size){r->message.count}, sizeof(group_size));
            spool_append(&r->logs, r->message.at, r->message.count);
        } else {
            write_span_group(r);
        }
    }
    r->groups.count = r->size = 0;
    map_deinit(&r->group_numbers);
}

void request_add(struct request *r, struct group_key key, struct text member) {
    uint64_t a = pack_pair(key.process, key.is_for_logs), b = pack_pair(key.scope, key.version);
    size_t number = map_get(&r->group_numbers, a, b);
    if (!number) {
        *vec_add(&r->groups) = (struct gathered){key};
        map_put(&r->group_numbers, a, b, number = r->groups.count);
    }
    pb_text(&r->groups.at[number - 1].members, GROUP_MEMBERS, member);
    r->log_count += key.is_for_logs;
    if ((r->size += member.size) > MOST_GATHERED)
        write_gathered(r);
}

// A resource with no spans, which also shows what an empty file is.
static void write_losses(struct request *r) {
    struct otlp_encoder *e = &r->encoder;
    size_t resource = open_resource(r);
    otlp_put_text(e, RESOURCE_ATTRIBUTES, KEY_SERVICE_NAME, text_of("weft"));
    size_t without_losses = r->message.count;
    for (const struct diagnostic *const *kept = KEPT_EVERYWHERE; *kept; kept++) {
        uint64_t count = count_to_keep(&e->catalog->diagnostics, *kept, NULL);
        SCOPED(free_string) char *key = format_string(KEPT_COUNT_PREFIX "%s", (*kept)->name);
        if (count)
            otlp_put_integer(e, RESOURCE_ATTRIBUTES, key, (int64_t)count);
    }
    bool is_needed = r->message.count > without_losses || !(r->span_groups || r->log_count);
    pb_close(&r->message, resource);
    if (is_needed)
        write_span_group(r);
}

// With no spans, this is a request for logs.
static bool write_logs(struct request *r, bool has_spans, struct error *err) {
    if (has_spans && !r->is_json)
        diagnostics_count(&r->encoder.catalog->diagnostics, &HIDDEN_LOGS, r->log_count);
    if (r->is_json && r->log_count)
        buffer_printf(&r->out->bytes, "%s\"resourceLogs\":[", r->span_groups ? "]," : "{");
    group_size size;
    for (uint64_t at = 0; at < spool_size(&r->logs) && spool_ok(&r->logs, err);
         at += sizeof size + size) {
        spool_read(&r->logs, &size, sizeof size, at);
        r->message.count = 0;
        spool_read(&r->logs, buffer_extend(&r->message, size), size, at + sizeof size);
        write_group(r, has_spans ? REQUEST_LOG_GROUPS : REQUEST_GROUPS, OTLP_RESOURCE_LOGS,
                    at == 0);
    }
    return spool_ok(&r->logs, err);
}

bool request_finish(struct request *r, struct error *err) {
    write_gathered(r);
    bool has_spans = r->span_groups;
    write_losses(r);
    if (!write_logs(r, has_spans, err))
        return false;
    buffer_add_string(&r->out->bytes, r->is_json ? "]}\n" : "");
    return true;
}

void request_deinit(struct request *r) {
    vec_each (group, &r->groups)
        buffer_deinit(&group->members);
    vec_deinit(&r->groups);
    map_deinit(&r->group_numbers);
    buffer_deinit(&r->message);
    spool_deinit(&r->logs);
    otlp_encoder_deinit(&r->encoder);
}
