// The system's logs: Android's and journald's. A tag becomes the log's category.
#include "formats/perfetto/typed_args.h"

// `pid` and `tid` may be 0.
static void start_log(struct perfetto_decoder *d, int64_t ts, struct task_ids ids, struct text tag,
                      enum log_level level) {
    struct event *log = batch_start(d->out, EVENT_LOG, ts);
    log->subtype = level;
    log->class =
        catalog_class(d->catalog, (struct event_class){.category = catalog_name(d->catalog, tag)});
    if (ids.pid || ids.tid) {
        log->thread = perfetto_thread(d, ids.pid, ids.tid ?: ids.pid);
        log->track = catalog_thread_track(d->catalog, log->thread);
    }
}

// Android.

static void add_log_value(struct perfetto_decoder *d, struct text message) {
    INDEX_FIELDS(d, fields, message, LOG_VALUE_STRING);
    struct buffer *text = &d->scratch;
    buffer_add_string(text, text->count ? " " : "");
    buffer_add_text(text, fields[LOG_VALUE_NAME].bytes);
    buffer_add_string(text, fields[LOG_VALUE_NAME].tag ? "=" : "");
    if (fields[LOG_VALUE_INT].tag) {
        buffer_add_int(text, (int64_t)fields[LOG_VALUE_INT].value);
    } else if (fields[LOG_VALUE_FLOAT].tag) {
        buffer_printf(text, "%f", real_from_float_bits(fields[LOG_VALUE_FLOAT].value));
    } else {
        buffer_add_char(text, '"');
        buffer_add_text(text, fields[LOG_VALUE_STRING].bytes);
        buffer_add_char(text, '"');
    }
}

// An entry of the binary log has values in place of a message.
static struct text android_message(struct perfetto_decoder *d, struct text entry,
                                   struct text message) {
    d->scratch.count = 0;
    buffer_add_text(&d->scratch, message);
    struct pb_repeated values = pb_repeated(entry, PB_BYTES(ANDROID_LOG_VALUES), &d->is_malformed);
    for (struct text value; pb_next_bytes(&values, &value);)
        add_log_value(d, value);
    return buffer_text(&d->scratch);
}

static void decode_android_entry(struct perfetto_decoder *d, struct text entry) {
    const uint64_t modelled = FIELD_BIT(ANDROID_LOG_PID) | FIELD_BIT(ANDROID_LOG_TID) |
                              FIELD_BIT(ANDROID_LOG_TIME) | FIELD_BIT(ANDROID_LOG_TAG) |
                              FIELD_BIT(ANDROID_LOG_PRIORITY) | FIELD_BIT(ANDROID_LOG_MESSAGE) |
                              FIELD_BIT(ANDROID_LOG_VALUES);
    INDEX_FIELDS(d, fields, entry, ANDROID_LOG_MESSAGE);
    struct packet_time time = {(int64_t)fields[ANDROID_LOG_TIME].value,
                               clocks_find(&d->clocks, d->sequence->id, PB_CLOCK_REALTIME),
                               fields[ANDROID_LOG_TIME].tag};
    int64_t ts;
    if (!perfetto_convert_time(d, time, &ts))
        return;
    perfetto_hold_place(d, ts, NO_CPU);
    struct task_ids ids = {(int32_t)fields[ANDROID_LOG_PID].value,
                           (int32_t)fields[ANDROID_LOG_TID].value};
    start_log(d, ts, ids, fields[ANDROID_LOG_TAG].bytes,
              level_of_priority(fields[ANDROID_LOG_PRIORITY].value));
    batch_add_text(d->out, FIELD_MESSAGE,
                   android_message(d, entry, fields[ANDROID_LOG_MESSAGE].bytes));
    if (!d->request.skip_args)
        perfetto_add_message(d, perfetto_type(d, "AndroidLogPacket.LogEvent"), entry, modelled, 0);
}

static void count_failures(struct perfetto_decoder *d, uint64_t total) {
    static const struct diagnostic UNREAD = {"perfetto_logs_unread", SEVERITY_DATA_LOSS,
                                             "entries of logs that the recorder could not parse"};
    perfetto_count_total(d, &UNREAD, (uint32_t)d->sequence->id, total);
}

void perfetto_decode_android_logs(struct perfetto_decoder *d, struct text message) {
    struct pb_field field;
    for (struct pb_in in = pb_over(message, &d->is_malformed); pb_next(&in, &field);) {
        if (field.tag == PB_BYTES(ANDROID_LOG_EVENTS))
            decode_android_entry(d, field.bytes);
        else if (field.tag == PB_BYTES(ANDROID_LOG_STATS))
            count_failures(
                d, pb_find(field.bytes, PB_VARINT(LOG_STATS_FAILED), &d->is_malformed).value);
    }
}

// journald.

static enum log_level level_of_syslog(struct pb_field priority) {
    static const uint8_t LEVELS[] = {LEVEL_FATAL,   LEVEL_FATAL, LEVEL_FATAL, LEVEL_ERROR,
                                     LEVEL_WARNING, LEVEL_INFO,  LEVEL_INFO,  LEVEL_DEBUG};
    return priority.tag && priority.value < COUNT_OF(LEVELS) ? LEVELS[priority.value] : LEVEL_INFO;
}

void perfetto_decode_journal_entry(struct perfetto_decoder *d, struct text entry,
                                   struct packet_time time) {
    const uint64_t modelled = FIELD_BIT(JOURNAL_PID) | FIELD_BIT(JOURNAL_TID) |
                              FIELD_BIT(JOURNAL_PRIORITY) | FIELD_BIT(JOURNAL_TAG) |
                              FIELD_BIT(JOURNAL_MESSAGE);
    INDEX_FIELDS(d, fields, entry, JOURNAL_FAILED);
    if (fields[JOURNAL_TOTAL].tag || fields[JOURNAL_FAILED].tag)
        return count_failures(d, fields[JOURNAL_FAILED].value);
    int64_t ts;
    if (!perfetto_trace_time(d, time, &ts))
        return;
    struct task_ids ids = {(int64_t)fields[JOURNAL_PID].value, (int64_t)fields[JOURNAL_TID].value};
    start_log(d, ts, ids, fields[JOURNAL_TAG].bytes, level_of_syslog(fields[JOURNAL_PRIORITY]));
    batch_add_text(d->out, FIELD_MESSAGE, fields[JOURNAL_MESSAGE].bytes);
    if (!d->request.skip_args)
        perfetto_add_message(d, perfetto_type(d, "SystemdJournaldEvent"), entry, modelled, 0);
}
