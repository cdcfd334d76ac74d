"""Compares the contents of a trace before and after conversion, given the losses it reported."""

import math
import re
from collections import Counter

PROFILES = ("samples", "own_samples", "heaps")
SIMILAR_STATES = {"R+": "R", "D": "S", "P": "S", "I": "S", "t": "T"}


def changed(contents, name, change):
    return contents | {name: [row._replace(**change(row)) for row in contents[name]]}


def without(name):
    return lambda contents, original: contents | {name: []}


def any_type(contents, original):
    odd = {(row.ts, row.name, row.key) for row in original["args"]
           if row.value_type in ("pointer", "koid", "blob", "unknown")
           or row.value_type == "real" and not math.isfinite(row.value or 0)}
    return changed(contents, "args", lambda row: {"value_type": None, "value": None}
                   if (row.ts, row.name, row.key) in odd else {})


def any_suffix(contents, original):
    return changed(contents, "counters", lambda row: {
        "name": re.sub(r"( value(_\d+)?|:value:\d+)*$", "", row.name or "")})


def similar_states(contents, original):
    return changed(contents, "sched",
                   lambda row: {"end_state": SIMILAR_STATES.get(row.end_state, row.end_state)})


def any_slash(contents, original):
    for name in PROFILES:
        contents = changed(contents, name, lambda row: {"stack": tuple(
            frame._replace(mapping=(frame.mapping or "").lstrip("/")) for frame in row.stack)})
    return contents


def any_direction(contents, original):
    return changed(contents, "flows", lambda row: dict(
        zip(row._fields, sum(sorted((row[:3], row[3:]), key=str), ()))) if row.ts == row.to_ts
        else {})


def any_punctuation(contents, original):
    return changed(contents, "args", lambda row: {"key": re.sub(r"[][._]+", "_", row.key + "_")})


def any_origin(contents, original):
    def times(row):
        return {name: ts for name, ts in row._asdict().items()
                if name.endswith("ts") and ts is not None}

    origin = min(ts for name in ("slices", "counters") for row in contents[name]
                 for ts in times(row).values())
    return {name: changed(contents, name, lambda row: {
        field: ts - origin for field, ts in times(row).items()})[name] for name in contents}


def old_numbers(contents, original):
    def low_bits(row):
        return {name: getattr(row, name) % 2**22 or None for name in ("pid", "tid")
                if getattr(row, name, None)}

    return {name: changed(contents, name, low_bits)[name] for name in contents}


def any_nesting(contents, original):
    unknown = dict.fromkeys(("depth", "parent_ts", "parent_dur", "parent_name"))
    return changed(contents, "slices", lambda row: unknown)


# What may differ, by the start of the loss's description.
ALLOWANCES = {
    "types of arguments": [any_type],
    "arguments of a type": [any_type],
    "names of arguments": [any_punctuation],
    "the origin of a trace": [any_origin],
    "pids and tids": [old_numbers],
    "nesting of async slices": [any_nesting, without("tracks")],
    "arrays whose key": [without("args")],
    "exact names of counters": [any_suffix],
    "exact names of mappings": [any_slash],
    "reasons for leaving a CPU": [similar_states],
    "directions of arrows": [any_direction],
    "context switches": [without("sched")],
    "samples": [without("samples"), without("own_samples")],
    "allocations and frees": [without("heaps")],
}
# The losses that are counted in rows, by table.
MISSING_ROWS = {"flows": "arrows that", "args": "arguments beyond"}


def losses_in(stderr):
    return {what: int(count.replace(",", ""))
            for what, count in re.findall(r"lost: (.*): ([\d,]+)$", stderr, re.MULTILINE)}


def count_of(losses, start):
    return sum(count for what, count in losses.items() if what.startswith(start))


def in_common_terms(contents):
    """Each format has its prefix for keys, JSON has one kind of integer, 0 is the pid of no
    process, and a thread that has no name shows only through its events."""
    def no_zeros(row):
        return {name: None for name in ("pid", "tid") if getattr(row, name, None) == 0}

    contents = changed(contents, "args", lambda row: {
        "key": re.sub(r"^((debug|args|source)\.)+", "", row.key),
        "value_type": "int" if row.value_type == "uint" else row.value_type})
    contents["threads"] = [row for row in contents["threads"] if row.name]
    return {name: changed(contents, name, no_zeros)[name] for name in contents}


def parent_arrows(contents):
    """In both directions, since an arrow starts at whichever slice is first."""
    pairs = [((row.parent_ts, row.parent_dur, row.parent_name), (row.ts, row.dur, row.name))
             for row in contents["identities"] if row.parent_ts is not None]
    return Counter(arrow for a, b in pairs for arrow in (a + b, b + a))


def differences(before, after, losses):
    """By table of `after`, the rows that are missing and those that are unexpected."""
    original = before = in_common_terms(before)
    after, names = in_common_terms(before | after), list(after)
    for start, allowances in ALLOWANCES.items():
        for allow in allowances if count_of(losses, start) else []:
            before, after = allow(before, original), allow(after, original)
    found = {}
    for name in names:
        expected, got = Counter(before[name]), Counter(after[name])
        missing, unexpected = expected - got, got - expected
        if name == "flows":
            unexpected -= parent_arrows(before)
        if missing.total() <= count_of(losses, MISSING_ROWS.get(name, ())):
            missing = Counter()
        if missing or unexpected:
            found[name] = (list(missing.elements()), list(unexpected.elements()))
    return found
