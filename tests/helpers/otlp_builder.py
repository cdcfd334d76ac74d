"""Builds OTLP requests as JSON's objects, and encodes those with opentelemetry-proto's numbers."""

import base64
import json
import struct
from pathlib import Path

from perfetto_builder import Fixed64, field

SHOP = Path(__file__).resolve().parents[1] / "fixtures/otlp"
EPOCH = 1_700_000_000 * 10**9

ANY = {"stringValue": (1, str), "boolValue": (2, bool), "intValue": (3, int),
       "doubleValue": (4, float), "bytesValue": (7, base64.b64decode)}
PAIR = {"key": (1, str), "value": (2, ANY)}
ANY |= {"arrayValue": (5, {"values": (1, ANY)}), "kvlistValue": (6, {"values": (1, PAIR)})}
ID = bytes.fromhex
SPAN = {"traceId": (1, ID), "spanId": (2, ID), "parentSpanId": (4, ID), "name": (5, str),
        "startTimeUnixNano": (7, Fixed64), "endTimeUnixNano": (8, Fixed64), "attributes": (9, PAIR),
        "events": (11, {"timeUnixNano": (1, Fixed64), "name": (2, str)}),
        "links": (13, {"traceId": (1, ID), "spanId": (2, ID)}), "status": (15, {"code": (3, int)})}
REQUEST = {"resourceSpans": (1, {
    "resource": (1, {"attributes": (1, PAIR)}),
    "scopeSpans": (2, {"scope": (1, {"name": (1, str)}), "spans": (2, SPAN)})})}


def as_protobuf(message, schema=REQUEST):
    """In the order of the object's members."""
    def encode(value, kind):
        if isinstance(value, list):
            return [encode(each, kind) for each in value]
        return as_protobuf(value, kind) if isinstance(kind, dict) else kind(value)
    return b"".join(field(schema[name][0], encode(value, schema[name][1]))
                    for name, value in message.items())


def as_line(request):
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"


def with_size(content):
    """As the collector's file exporter frames protobuf."""
    return struct.pack(">I", len(content)) + content


ENCODINGS = {"json": as_line, "bare": as_protobuf,
             "prefixed": lambda request: with_size(as_protobuf(request))}


def pairs(attributes):
    kinds = {str: "stringValue", int: "intValue", bool: "boolValue", float: "doubleValue"}
    return [{"key": key, "value": value if isinstance(value, dict) else {kinds[type(value)]: value}}
            for key, value in attributes.items()]


def span(name, id, start, end, parent=0, trace=1 << 100, attributes=None, **more):
    return {"traceId": f"{trace:032x}", "spanId": f"{id:016x}",
            "parentSpanId": f"{parent:016x}" if parent else "", "name": name,
            "startTimeUnixNano": str(EPOCH + start), "endTimeUnixNano": str(EPOCH + end),
            "attributes": pairs(attributes or {}), **more}


def request(**services):
    """Takes each service's spans."""
    return {"resourceSpans": [{"resource": {"attributes": pairs({"service.name": name})},
                               "scopeSpans": [{"scope": {"name": "test"}, "spans": spans}]}
                              for name, spans in services.items()]}


def spans_in(request):
    return [each for resource in request["resourceSpans"]
            for scope in resource.get("scopeSpans", []) for each in scope["spans"]]
