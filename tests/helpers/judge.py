"""Reads a trace with Perfetto's trace_processor, whose path may be in TRACE_PROCESSOR."""

import math
import os
import re
from collections import Counter

from comparing import changed, differences
from contents import TABLES, contents_from, table
from kept_answers import answer

TRACE_PROCESSOR = os.environ.get("TRACE_PROCESSOR")
WEFTS_OWN = ("identities", "logs", "tracks", "threads")
JUDGED = {name: each for name, each in TABLES.items() if name not in WEFTS_OWN} | {
    "faults": table("stats where value > 0 and severity != 'info'", "name value")}
ADDED_KEYS = re.compile(r"(debug\.|args\.)?weft[._]|source\.(file_name|line_number)$"
                        r"|source_location_iid$|legacy_event\.passthrough_utid$")


def encoded(column):
    """Its CSV does not escape texts, and rounds reals."""
    return (f"' ' || substr(typeof({column}), 1, 1) || "
            f"hex(iif(typeof({column}) = 'real', quote({column}), {column}))")


def decoded(cell):
    convert = {"n": lambda text: None, "i": int, "r": float, "t": str}[cell[0]]
    return convert(bytes.fromhex(cell[1:]).decode(errors="replace"))


def judge(path, is_repeatable=True):
    """Gives the contents, and the statistics that report errors or lost data."""
    query = " union all ".join(
        f"select '{name}' || {' || '.join(map(encoded, each.columns.values()))} as line "
        f"from {each.source}" for name, each in JUDGED.items())
    output = answer(TRACE_PROCESSOR, ["-Q", query], path, is_repeatable)
    answers = {name: [] for name in JUDGED}
    for line in filter(None, output.splitlines()[1:]):
        name, *cells = line.strip('"').split(" ")
        answers[name].append(tuple(map(decoded, cells)))
    faults = answers.pop("faults")
    return contents_from(answers), faults


def blurred(row):
    """It misreads the last bit of many reals in JSON, and its texts end at a zero byte."""
    if isinstance(row.value, str):
        return {"value": row.value.partition("\0")[0]}
    is_real = isinstance(row.value, float) and math.isfinite(row.value)
    return {"value": float(f"{row.value:.12g}")} if is_real else {}


def is_shown(arg):
    """It has no nulls, but from FXT has the word."""
    return arg.value not in (None, "null") and not ADDED_KEYS.match(arg.key)


def in_its_terms(contents, before, judged):
    """It does not act on what weft encodes as args, has its own words for no name, and gives the
    nulls of an array no index."""
    def slices_with(key):
        return {(row.ts, row.name) for row in judged["args"] if re.search(f"weft.{key}$", row.key)}

    def plain(row):
        fields = {name: None for name, value in row._asdict().items() if value in ("", "[No name]")}
        for start in (name[:-4] for name in row._fields if name.endswith("name")):
            if (getattr(row, start + "ts", None), getattr(row, start + "name")) in unfinished:
                fields[start + "dur"] = None
        return fields

    unfinished, owned = slices_with("unfinished"), slices_with("owner")
    contents = contents | {"args": list(filter(is_shown, contents["args"])),
                           "sched": [row for row in contents["sched"] if row.tid]}
    contents = changed(contents, "slices", lambda row: {"pid": None, "tid": None}
                       if (row.ts, row.name) in owned else {})
    for name in {"slices", "args", "flows", "identities"} & set(contents):
        contents = changed(contents, name, plain)
    with_nulls = {row.ts for row in before["args"] if row.value is None and row.key.endswith("]")}
    contents = changed(contents, "args", lambda row: {"key": re.sub(r"\[\d+]", "[]", row.key)}
                       if row.ts in with_nulls else {})
    contents = changed(contents, "counters", lambda row: {"value": float(row.value)})
    return changed(changed(contents, "args", blurred), "counters", blurred)


def disagreements(before, judged, losses):
    """Like `differences`. A log may show as an instant, and FXT's rarer types as others."""
    found = differences(*(in_its_terms(each, before, judged) for each in (before, judged)),
                        losses | {"types of arguments": 1})
    missing, unexpected = found.pop("slices", ([], []))
    logs = Counter((row.ts, 0, "log") for row in before["logs"])
    if missing or Counter((row.ts, row.dur, row.name) for row in unexpected) - logs:
        found["slices"] = (missing, unexpected)
    return found
