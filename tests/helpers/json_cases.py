"""The base of tests that write a trace of JSON."""

import json

from support import TRACE, WeftTest

ARROWS = """select a.name, b.name from flow join slice a on a.id = slice_out
            join slice b on b.id = slice_in"""


def event(ph, ts, name="", **members):
    return {"ph": ph, "ts": ts, "name": name, "pid": 1, "tid": 2} | members


class JsonTest(WeftTest):
    def save(self, events, name=TRACE):
        return self.write(json.dumps(events).encode(), name)

    def check(self, events, sql, expected):
        self.assert_rows(sql, expected, self.save(events))
