// fields.h: the numbers of opentelemetry-proto, and the names of attributes that mean something.
#pragma once

#include "base/base.h"

// A request has groups of one resource, and those have groups of one scope. Both kinds have the
// same fields, for spans, logs and metrics alike.
enum {
    REQUEST_GROUPS = 1,
    // weft's own. A request for logs has them in field 1, so one for spans has no place for any.
    REQUEST_LOG_GROUPS = 30565,
    GROUP_HEAD = 1, // the resource or the scope
    GROUP_MEMBERS = 2,
    GROUP_SCHEMA_URL = 3,
    GROUP_OLD_MEMBERS = 1000, // instrumentation_library_spans, up to version 0.18
};

enum { RESOURCE_ATTRIBUTES = 1, RESOURCE_DROPPED_ATTRIBUTES = 2 };
enum { SCOPE_NAME = 1, SCOPE_VERSION = 2, SCOPE_ATTRIBUTES = 3, SCOPE_DROPPED_ATTRIBUTES = 4 };

enum {
    SPAN_TRACE_ID = 1,
    SPAN_SPAN_ID = 2,
    SPAN_TRACE_STATE = 3,
    SPAN_PARENT_SPAN_ID = 4,
    SPAN_NAME = 5,
    SPAN_KIND = 6,
    SPAN_START_TIME = 7,
    SPAN_END_TIME = 8,
    SPAN_ATTRIBUTES = 9,
    SPAN_DROPPED_ATTRIBUTES = 10,
    SPAN_EVENTS = 11,
    SPAN_DROPPED_EVENTS = 12,
    SPAN_LINKS = 13,
    SPAN_DROPPED_LINKS = 14,
    SPAN_STATUS = 15,
    SPAN_FIELDS,
};

enum {
    SPAN_EVENT_TIME = 1,
    SPAN_EVENT_NAME = 2,
    SPAN_EVENT_ATTRIBUTES = 3,
    SPAN_EVENT_DROPPED_ATTRIBUTES = 4,
    SPAN_EVENT_FIELDS,
};

enum {
    LINK_TRACE_ID = 1,
    LINK_SPAN_ID = 2,
    LINK_TRACE_STATE = 3,
    LINK_ATTRIBUTES = 4,
    LINK_DROPPED_ATTRIBUTES = 5,
    LINK_FIELDS,
};

enum { STATUS_MESSAGE = 2, STATUS_CODE = 3, STATUS_FIELDS };
enum { STATUS_UNSET, STATUS_OK, STATUS_ERROR };
enum { KIND_INTERNAL = 1 };

enum {
    RECORD_TIME = 1,
    RECORD_SEVERITY = 2,
    RECORD_SEVERITY_TEXT = 3,
    RECORD_BODY = 5,
    RECORD_ATTRIBUTES = 6,
    RECORD_DROPPED_ATTRIBUTES = 7,
    RECORD_TRACE_ID = 9,
    RECORD_SPAN_ID = 10,
    RECORD_OBSERVED_TIME = 11,
    RECORD_EVENT_NAME = 12,
    RECORD_FIELDS,
};

enum { SEVERITIES_PER_LEVEL = 4 }; // from 1: TRACE to TRACE4, and so on up to FATAL4
enum { METRIC_NAME = 1 };

enum { PAIR_KEY = 1, PAIR_VALUE = 2, LIST_VALUES = 1 };
enum { ANY_STRING = 1, ANY_BOOL, ANY_INT, ANY_DOUBLE, ANY_ARRAY, ANY_PAIRS, ANY_BYTES };

enum { TRACE_ID_SIZE = 16, SPAN_ID_SIZE = 8 };

#define MAX_PART_SIZE (64 * MIB) // of one span, log, resource or scope

// From the semantic conventions.
#define KEY_SERVICE_NAME "service.name"
#define KEY_SERVICE_INSTANCE "service.instance.id"
#define KEY_HOST_NAME "host.name"
#define KEY_PID "process.pid"
#define KEY_COMMAND_LINE "process.command_line"
#define KEY_TID "thread.id"
#define KEY_THREAD_NAME "thread.name"
#define KEY_FILE "code.file.path"
#define KEY_LINE "code.line.number"
#define KEY_OLD_FILE "code.filepath"
#define KEY_OLD_LINE "code.lineno"

// Fields that become arguments. All but the links are named as Jaeger shows them.
#define KEY_KIND "span.kind"
#define KEY_STATUS_CODE "otel.status_code"
#define KEY_STATUS_MESSAGE "otel.status_description"
#define KEY_TRACE_STATE "w3c.tracestate"
#define KEY_SCOPE_NAME "otel.scope.name"
#define KEY_SCOPE_VERSION "otel.scope.version"
#define KEY_DROPPED_ATTRIBUTES "otel.dropped_attributes_count"
#define KEY_DROPPED_EVENTS "otel.dropped_events_count"
#define KEY_DROPPED_LINKS "otel.dropped_links_count"
#define KEY_LINKS "otel.links"
#define KEY_LINK_TRACE_ID "trace_id"
#define KEY_LINK_SPAN_ID "span_id"

// What OTLP has no field for.
#define KEY_RESULT "weft_result"
#define KEY_UNFINISHED "weft_unfinished"
#define KEY_LEVEL "weft_level" // makes a span's event a log
#define KEY_NAME "weft_name"   // of such a log
#define KEY_TRACK_NAME "track.name"
