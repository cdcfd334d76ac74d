"""The options that all reading commands share."""

import random
from fnmatch import fnmatchcase

import fxt_builder as fxt
from fxt_samples import spans
from random_traces import as_fxt, category_of, each_trace
from slice_model import slices_of
from support import TRACE, WeftTest

SLICES = "select extract_arg(arg_set_id, 'n'), ts, dur from slice"
CHOICES = {"name": ["read", "rea*", "?ock", "[lw]*", "none"], "category": ["io", "s*"],
           "pid": [1, 2, 3], "tid": [1, 2, 5, 8]}


def random_selection(rng, model):
    """Bounds fall on or next to the start or end of a slice."""
    edges = (max(0, each.event.ts + rng.choice([0, each.dur]) + rng.randint(-1, 1))
             for each in rng.sample(model, 2))
    last = max(each.event.ts for each in model)
    selection = {option: [min(edge, last)] for option, edge in zip(("from", "until"), sorted(edges))
                 if rng.random() < 0.7}
    return selection | {option: rng.sample(values, rng.randint(1, 2))
                        for option, values in CHOICES.items() if rng.random() < 0.25}


def is_selected(each, selection):
    event = each.event
    tests = {"from": lambda ts: each.stop[0] >= ts, "until": lambda ts: event.ts <= ts,
             "name": lambda glob: fnmatchcase(event.name, glob),
             "category": lambda glob: fnmatchcase(category_of(event.name), glob),
             "pid": lambda pid: event.thread[0] == pid, "tid": lambda tid: event.thread[1] == tid}
    return all(any(map(tests[option], values)) for option, values in selection.items())


class Filters(WeftTest):
    def test_random_selections_keep_spans_whole(self):
        rng = random.Random(1)
        for label, events in each_trace(seeds=1):
            self.write(as_fxt(events))
            model = slices_of(events)
            for selection in (random_selection(rng, model) for _ in range(6)):
                options = [f"--{name}={value}" for name in selection for value in selection[name]]
                with self.subTest(label, options=options):
                    self.assert_rows(SLICES, [(s.event.serial, s.event.ts, s.dur) for s in model
                                              if is_selected(s, selection)], *options, TRACE)

    def assert_starts(self, options, expected):
        self.assert_rows("select ts from slice", [(ts,) for ts in expected], *options, TRACE)

    def test_relative_times_and_units(self):
        self.write(spans(5, start=1000))  # from 1000 to 1045
        self.assert_starts(["--from", "+16"], [1020, 1030, 1040])
        self.assert_starts(["--until", "+0.01us"], [1000, 1010])
        self.assert_starts(["--from", "-10ns"], [1030, 1040])
        self.assert_starts(["--from", "+6", "--until", "-16"], [1010, 1020])
        self.assert_starts(["--from", "1.026us", "--until", "0.00000103s"], [1030])
        self.assert_starts(["--from", "1h"], [])

    def test_the_end_of_a_trace_may_be_that_of_a_complete_event(self):
        self.write(fxt.trace(fxt.complete(0, 100, "long"), fxt.instant(50, "a")))
        self.assert_starts(["--from", "-10"], [0])

    def test_lists_of_numbers(self):
        self.write(fxt.trace(*(fxt.instant(n, "a", on=(n, 10 + n)) for n in range(4))))
        self.assert_starts(["--pid", "0,3"], [0, 3])
        self.assert_starts(["--tid", "11,12", "--pid", "2"], [2])

    def test_an_async_span_goes_by_the_process_of_its_begin(self):
        self.write(fxt.trace(*(fxt.event(fxt.ASYNC_BEGIN, n, "a", 7, on=(n, n)) for n in (1, 2))))
        self.assert_starts(["--pid", "2"], [2])

    def test_a_name_with_brackets_matches_itself(self):
        self.write(fxt.trace(fxt.instant(1, "at[0]"), fxt.instant(2, "other")))
        self.assert_starts(["--name", "at[0]"], [1])

    def test_logs_go_with_their_span(self):
        self.write(fxt.trace(*(fxt.begin(ts, name) + fxt.log(ts + 1, name) + fxt.end(ts + 2)
                               for ts, name in ((0, "a"), (5, "b")))))
        self.assert_rows("select message from log", [("b",)], "--name", "b", TRACE)

    def test_counters(self):
        self.write(fxt.trace(*(fxt.counter(ts, name, {"v": ts}, on=(ts % 2, 1))
                               for ts, name in enumerate("aabbaa"))))
        for options, times in ((["--from=2", "--until=4"], [2, 3, 4]), (["--name=b"], [2, 3]),
                               (["--pid=1"], [1, 3, 5])):
            self.assert_rows("select ts from counter", [(ts,) for ts in times], *options, TRACE)

    def test_a_stay_on_a_cpu_is_kept_whole(self):
        self.write(fxt.trace(*(fxt.switch(10 * n, 0, n, 3, n + 1) for n in range(5))))
        stays = "select ts, dur, tid from sched join thread using (utid)"
        self.assert_rows(stays, [(10, 10, 2), (20, 10, 3)], "--from=15", "--until=25", TRACE)
        self.assert_rows(stays, [(20, 10, 3)], "--tid=3", TRACE)
        self.assert_rows(stays, [(40, -1, 5)], "--from=41", TRACE)

    def test_print_shows_only_the_events_in_range(self):
        self.write(spans(4))
        self.assertEqual([event["ts"] for event in self.events("--from=12", "--until=22", TRACE)],
                         [15, 20])
