"""Traces and queries whose columns are hard to give one type."""

import json
import math
import random

import ftrace_samples
import fxt_builder as fxt
import fxt_samples
import profile_builder

UUID = "01234567-89ab-cdef-0123-456789abcdef"
LONGER_THAN_A_BATCH = 17_000


def with_ids():
    def event(phase, ts, **args):
        return {"ph": phase, "name": "request", "ts": ts, "pid": 1, "tid": 1, "args": args}

    return json.dumps([event("B", 1, weft_id=UUID, weft_parent=0, weft_root=UUID),
                       event("B", 2, weft_id=-7, weft_parent=UUID, weft_root=UUID),
                       event("E", 3, weft_result=5), event("E", 4, weft_result=0)]).encode()


def awkward(seed, texts=("", "é\N{SNOWMAN}", "x" * 33, "a\0b"), run=LONGER_THAN_A_BATCH):
    """Runs of one value, of several, and of none."""
    rng = random.Random(seed)
    values = [0, -2**63, 2**63 - 1, -1.5, math.inf, None, *texts]
    events = [fxt.instant(i, "same", args={"any": 1}) for i in range(run)]
    events += [fxt.instant(len(events) + i, rng.choice(texts), args={"any": rng.choice(values)})
               for i in range(500)]
    return fxt.trace(*events)


def small_traces():
    profile = (profile_builder.Profile().thread("main").sample(["main", ("outer", "inner")], 3)
               .dump(5, {("main", "grow"): (100, 30)}))
    return {"everything": fxt_samples.EVERYTHING, "profile": profile.bytes(), "ids": with_ids(),
            "kernel": ftrace_samples.EVENTS, "empty": fxt.trace()}


def column_of(first, last, count=LONGER_THAN_A_BATCH):
    """Many of one value, and then another."""
    return (f"with recursive n(i) as (values (0) union all select i + 1 from n where i < {count})"
            f" select iif(i < {count}, {first}, {last}) as x from n")
