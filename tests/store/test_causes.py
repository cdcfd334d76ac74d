"""Span ids: parent_span, log.slice_id, the relatives of a span, and `weft tree`."""

import random
import uuid

import fxt_builder as fxt
from recording_builder import ERROR, log, recording, span
from support import TRACE, USAGE, WeftTest

MAIN, WORKER, REMOTE, FAR = (1, 1), (1, 2), (2, 2), (3, 3)
CAUSES = "select s.name, p.name from slice s join slice p on p.id = s.parent_span"
WIDE = 0x0123456789abcdef_fedcba9876543210


class ParentSpan(WeftTest):
    def assert_causes(self, records, expected):
        self.write(recording(*records))
        self.assert_rows(CAUSES, expected)

    def test_nesting_implies_parent_and_root(self):
        self.write(recording(span("a", 1, 9, 7, span("b", 2, 8, 8, span("c", 3, 4, 9)))))
        self.assert_rows("select trace_id, root_trace_id, parent_trace_id from slice",
                         [(7, 7, 0), (8, 7, 7), (9, 7, 8)])

    def test_results(self):
        self.write(recording(span("good", 1, 2, 1), span("bad", 3, 4, 2, result=-5),
                             span("open", 5, None, 3)))
        self.write(fxt.trace(fxt.complete(1, 2, "plain", on=FAR)), "plain")
        self.assert_rows("select name, trace_id, result from slice",
                         [("good", 1, 0), ("bad", 2, -5), ("open", 3, None), ("plain", None, None)],
                         TRACE, "plain")

    def test_a_cause_is_not_the_slice_around(self):
        self.assert_causes([span("request", 1, 2, 7, on=MAIN),
                            span("loop", 0, 9, 1, span("job", 3, 4, 8, parent=7, on=WORKER),
                                 span("orphan", 5, 6, 9, parent=99, on=WORKER), on=WORKER)],
                           [("job", "request")])

    def test_a_reused_id_is_the_last_to_have_begun(self):
        self.assert_causes([span("first", 0, 1, 7), span("second", 20, 21, 7),
                            span("a", 19, 30, 1, parent=7, on=MAIN),
                            span("b", 40, 41, 2, parent=7, on=MAIN)],
                           [("a", "first"), ("b", "second")])

    def test_a_span_that_is_still_open_comes_before_later_ones(self):
        middle = span("middle", 1, 50, 7, span("x", 2, 3, 7, on=MAIN), on=MAIN)
        self.assert_causes([span("long", 0, 99, 7, middle, span("y", 60, 61, 7, on=MAIN), on=MAIN),
                            span("a", 10, 11, 1, parent=7, on=WORKER),
                            span("b", 70, 71, 2, parent=7, on=WORKER)],
                           [("a", "middle"), ("b", "long"), ("middle", "long"), ("x", "middle"),
                            ("y", "long")])

    def test_a_name_keeps_the_logs_of_its_spans_wherever_they_were_written(self):
        self.write(recording(span("loop", 0, 9, 1, log(3, "of request", 7, on=WORKER),
                                  log(4, "of loop", 1, on=WORKER), on=WORKER),
                             span("request", 1, 8, 7, on=MAIN)))
        for name in ("request", "loop"):
            self.assert_rows("select message from log", [(f"of {name}",)], TRACE, "--name", name)

    def test_the_own_process_comes_first(self):
        self.assert_causes([span("own", 0, 1, 7, on=MAIN), span("near", 90, 200, 7, on=REMOTE),
                            span("a", 100, 101, 1, parent=7, on=WORKER)], [("a", "own")])

    def test_the_nearest_in_other_processes_and_files(self):
        self.write(recording(span("early", 0, 10, 7, on=REMOTE)), "early")
        self.write(recording(span("late", 100, 110, 7, on=FAR)), "late")
        self.write(recording(span("a", 20, 21, 1, parent=7), span("b", 90, 91, 2, parent=7)))
        self.assert_rows(CAUSES, [("a", "early"), ("b", "late")], TRACE, "early", "late")

    def test_a_tie_is_counted_and_not_guessed(self):
        self.assert_causes([span("x", 0, 50, 7, on=REMOTE), span("y", 10, 40, 7, on=FAR),
                            span("a", 20, 21, 1, parent=7)], [])
        self.assertEqual(self.stats(), {"ambiguous_parents": 1})

    def test_all_128_bits_count(self):
        self.assert_causes([span("wide", 0, 1, WIDE), span("low", 2, 3, WIDE % 2**64),
                            span("a", 4, 5, 1, parent=WIDE)], [("a", "wide")])
        self.assert_rows(f"select name from slice where trace_id = '{uuid.UUID(int=WIDE)}'",
                         [("wide",)])

    def test_a_span_is_not_its_own_parent(self):
        self.assert_causes([span("a", 0, 1, 7, parent=7), span("b", 2, 3, 7, parent=7)],
                           [("b", "a")])

    def test_a_cycle_is_cut_at_its_earliest_span(self):
        self.assert_causes([span("a", 0, 1, 1, parent=3), span("b", 2, 3, 2, parent=1),
                            span("c", 4, 5, 3, parent=2)], [("b", "a"), ("c", "b")])
        self.assertEqual(self.stats(), {"parent_cycles": 1})

    def test_any_parents_give_a_tree_with_each_span_once(self):
        rng = random.Random(1)
        self.write(recording(*(span(f"s{n}", 2 * n, 2 * n + 1, rng.randrange(1, 400),
                                    parent=rng.randrange(400), on=rng.choice([MAIN, REMOTE, FAR]))
                               for n in range(500))))
        names = [word for line in self.lines("tree", TRACE) for word in line.split()
                 if word[0] == "s"]
        self.assertCountEqual(names, [f"s{n}" for n in range(500)])

    def test_relatives_and_logs_in_a_random_forest(self):
        rng, records, above = random.Random(2), [], {0: []}
        for number in range(1, 1500):
            parent = rng.randrange(number) if rng.random() < 0.9 else 0
            above[number] = above[parent] + [parent] * bool(parent)
            here, there = (rng.choice([MAIN, WORKER, REMOTE]) for _ in "ab")
            records += [span("s", 3 * number, 3 * number + 1, number, parent=parent, on=here),
                        log(3 * number + 2, str(parent), parent, on=there)]
        self.write(recording(*records))
        pairs = [(up, down) for down, ups in above.items() for up in ups]
        ids = "select up.trace_id, down.trace_id"
        self.assert_rows(f"{ids} from slice down, ancestor_span(down.id) up", pairs)
        self.assert_rows(f"{ids} from slice up, descendant_span(up.id) down", pairs)
        self.assert_rows("""select count(*) from log left join slice on slice.id = slice_id
                            where ifnull(trace_id, 0) = cast(message as integer)""", [(1499,)])

    def test_log_levels(self):
        levels = [None, "verbose", "debug", "info", "warning", "error", "fatal"]
        self.write(recording(*(log(level, "m", 0, level) for level in range(7))))
        self.assert_rows("select ts, level from log", enumerate(levels))


class Tree(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(recording(
            fxt.thread_name(*WORKER, "worker"),
            span("request", 0, 100, 7, span("parse", 10, 15, 8, on=MAIN), on=MAIN),
            span("other", 200, None, 20, root=WIDE, on=MAIN),
            span("job", 20, 60, 9, span("query", 30, 40, 10, on=WORKER),
                 log(50, "gave up", 9, ERROR, on=WORKER), parent=7, root=7, result=110, on=WORKER)))

    def outline(self, *options):
        """Each line with its indent, and single spaces between its cells."""
        return [line[:len(line) - len(line.lstrip())] + " ".join(line.split())
                for line in self.lines("tree", *options, TRACE)]

    LINES = ["name root parent id duration result thread",
             "request 7 0 7 100 ns 0 1",
             "  parse 7 7 8 5 ns 0 1",
             "  job 7 7 9 40 ns 110 2 worker",
             "    query 7 9 10 10 ns 0 2 worker",
             "    [error] gave up",
             f"other {WIDE:032x} 0 20 unfinished - 1"]

    def assert_shows(self, options, numbers):
        self.assertEqual(self.outline(*options), [self.LINES[number] for number in numbers])

    def test_results_and_logs_stand_under_their_spans(self):
        self.assert_shows([], range(7))

    def test_an_id_shows_the_way_down_and_all_below(self):
        self.assert_shows(["--id", "7"], range(6))
        self.assert_shows(["--id", "9"], [0, 1, 3, 4, 5])
        self.assert_shows(["--id", "10"], [0, 1, 3, 4])
        self.assert_shows(["--id", f"{WIDE:032x}"], [0, 6])
        self.assert_shows(["--id", uuid.UUID(int=WIDE)], [0, 6])

    def test_wrong_ids(self):
        self.assert_refused(["tree", "--id", "99", TRACE], "no span has the id 99")
        self.assert_refused(["tree", "--id", "seven", TRACE], "seven", status=USAGE)

    def test_a_long_chain_needs_no_deep_stack_or_wide_lines(self):
        self.write(fxt.trace(fxt.begin(1, "a") * 100_000))
        lines = self.lines("tree", TRACE)
        self.assertEqual(len(lines), 1 + 100_000)
        self.assertLess(max(map(len, lines)), 200)


class IdZero(WeftTest):
    def test_a_span_keeps_its_place_and_id_when_converted(self):
        self.write(recording(span("main", 1, 9, 7, span("packet", 2, 3, 0))))
        self.weft("convert", TRACE, "-o", "out.fxt")
        for trace in (TRACE, "out.fxt"):
            self.assert_rows("select name, trace_id, parent_trace_id from slice",
                             [("main", 7, 0), ("packet", 0, 7)], trace)
            self.assertEqual(len(self.lines("tree", "--id", "0", trace)), 3)
