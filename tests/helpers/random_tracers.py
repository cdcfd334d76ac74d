"""Random barectf configurations, values for their fields, and what babeltrace2 prints for those."""

import json

SCOPES = ("event-record-common-context-field-type",
          "specific-context-field-type", "payload-field-type")
WORDS = ("a", "idle", "café", "sensor-17/raw", "x" * 40)
NAMES = ("a", "b", "count", "p", "at", "end", "ctx", "int", "float", "i1", "x_y")


def config_text(trace_type, **top):
    """JSON is YAML too."""
    config = {"trace": {"type": trace_type} | top.pop("trace", {})} | top
    return f"--- !<tag:barectf.org,2020/3/config>\n{json.dumps(config, indent=1)}\n".encode()


def struct(**members):
    return {"class": "struct", "members": member_list(members)}


def member_list(members):
    return [{name: {"field-type": kind}} for name, kind in members.items()]


def members_of(members):
    return [(name, holder["field-type"]) for member in members for name, holder in member.items()]


def integer(size, alignment=8, signed=False):
    return {"class": "sint" if signed else "uint", "size": size, "alignment": alignment}


class Chooser:
    """babeltrace2 2.0.4 aborts on a dynamic array in a specific context, and prints an empty string
    as the one that its field had before. So only weft is given those."""

    def __init__(self, random, suits_babeltrace=False):
        self.random, self.suits_babeltrace = random, suits_babeltrace
        self.whole_bytes = random.random() < 0.3  # which the generator treats specially

    def alignment(self):
        return self.random.choice((1, 1, 1, 2, 4, 8, 8, 8, 16, 32, 64, 128))

    def unsigned(self, least=1):
        sizes = [size for size in (8, 16, 24, 32, 64) if size >= least]
        whole = self.whole_bytes or self.random.random() < 0.4
        size = self.random.choice(sizes) if whole else self.random.randint(least, 64)
        return integer(size, self.alignment())

    def leaf(self):
        kind = self.random.choice(("uint", "uint", "sint", "uenum", "real", "string"))
        if kind == "string":
            return {"class": kind}
        if kind == "real":
            return {"class": kind, "size": self.random.choice((32, 64)),
                    "alignment": self.alignment()}
        labels = {"mappings": {"none": [0], "one": [1]}} if kind == "uenum" else {}
        return self.unsigned() | {"class": kind} | labels

    def field(self, dynamic):
        kind = self.leaf()
        while self.random.random() < 0.2:
            kind = {"class": "static-array", "length": self.random.randint(0, 3),
                    "element-field-type": kind}
        if dynamic and self.random.random() < 0.2:
            kind = {"class": "dynamic-array", "element-field-type": kind}
        return kind

    def struct(self, most, dynamic=True):
        names = self.random.sample(NAMES, self.random.randint(1, most))
        return struct(**{name: self.field(dynamic) for name in names}) | {
            "minimum-alignment": self.random.choice((1, 1, 1, self.alignment()))}

    def stream(self):
        size = self.unsigned(16)
        events = {f"e{number}": {"payload-field-type": self.struct(6)} for number in range(5)}
        for event in self.random.sample(list(events.values()), 2):
            event["specific-context-field-type"] = self.struct(2, not self.suits_babeltrace)
        stream = {"$default-clock-type-name": "clk", "event-record-types": events, "$features": {
            "packet": {"total-size-field-type": size, "content-size-field-type": size,
                       "beginning-timestamp-field-type": self.unsigned(24),
                       "end-timestamp-field-type": self.unsigned(24),
                       "discarded-event-records-counter-snapshot-field-type": self.unsigned(16),
                       "sequence-number-field-type": self.unsigned(16)},
            "event-record": {"type-id-field-type": self.unsigned(3),
                             "timestamp-field-type": self.unsigned(24)}}}
        if self.random.random() < 0.5:
            stream["event-record-common-context-field-type"] = self.struct(2)
        if self.random.random() < 0.5:
            stream["packet-context-field-type-extra-members"] = self.struct(2)["members"]
        return stream

    def trace_type(self):
        order = self.random.choice(("le", "be"))
        return {"trace-byte-order": order, "uuid": self.random.choice(("auto", None)),
                "$features": {"data-stream-type-id-field-type": self.unsigned()},
                "clock-types": {"clk": {"$c-type": self.random.choice(("uint32_t", "uint64_t"))}},
                "data-stream-types": {name: self.stream() for name in "st"}}

    def value(self, kind):
        if "element-field-type" in kind:
            length = kind.get("length", self.random.randint(0, 4))
            return [self.value(kind["element-field-type"]) for _ in range(length)]
        if kind["class"] == "string":
            return self.random.choice(WORDS if self.suits_babeltrace else ("", *WORDS))
        if kind["class"] == "real":
            return self.random.randint(-999, 999) / 8
        bits = self.random.choice((self.random.getrandbits(kind["size"]), 2 ** kind["size"] - 1, 0))
        return bits - 2 ** (kind["size"] - 1) if kind["class"] == "sint" else bits

    def values(self, members):
        return [(name, kind, self.value(kind)) for name, kind in members_of(members)]


def c_type(kind):
    if "element-field-type" in kind:
        return c_type(kind["element-field-type"]) + " const *"
    if kind["class"] == "string":
        return "char const *"
    if kind["class"] == "real":
        return "float" if kind["size"] == 32 else "double"
    width = next(width for width in (8, 16, 32, 64) if width >= kind["size"])
    return f"{'' if kind['class'] == 'sint' else 'u'}int{width}_t"


def c_value(kind, value):
    if element := kind.get("element-field-type"):
        items = ", ".join(c_value(element, item) for item in value)
        return f"({c_type(element)} const []){{{items}}}" if value else "NULL"
    if kind["class"] == "string":
        return f'"{value}"'
    return repr(value) if kind["class"] == "real" else f"({c_type(kind)}){value % 2 ** 64}ull"


def c_arguments(values):
    return "".join((f", {len(value)}" if kind["class"] == "dynamic-array" else "")
                   + f", {c_value(kind, value)}" for _, kind, value in values)


def printed_value(kind, value):
    if element := kind.get("element-field-type"):
        items = [f" [{index}] = {printed_value(element, item)}" for index, item in enumerate(value)]
        return f"[{','.join(items)} ]"
    if kind["class"] == "uenum":
        label = {0: '"none"', 1: '"one"'}.get(value, "<unknown>")
        return f"( {label} : container = {value} )"
    return {"string": '"{}"', "real": "{:g}"}.get(kind["class"], "{}").format(value)


def printed(values):
    members = []
    for name, kind, value in values:
        if kind["class"] == "dynamic-array":
            members.append(f"_{name}_len = {len(value)}")
        members.append(f"{name} = {printed_value(kind, value)}")
    return f"{{ {', '.join(members)} }}"
