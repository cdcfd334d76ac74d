"""Nobody is charged with the time in which events were lost, in any format."""

import json
import random

import fxt_builder as fxt
import perfetto_builder as pb
from ctf_builder import Classes, packet
from ctf_cases import CtfTest
from perf_builder import SAMPLE, SWITCH, Perf
from random_machines import Run, as_ctf, as_ftrace, as_fxt, as_perf
from support import PARTIAL, TRACE, sweep

STAYS = "select ts, dur, tid from sched join thread using (utid)"
SPANS = "select ts, dur from slice"
DURATIONS = [f"select dur from {table}" for table in ("slice", "sched")]
SEEDS = sweep(6)


class MissingSwitches(CtfTest):
    """Perfetto's trace processor too leaves a row open when `prev_pid` is another's."""

    SWITCHES = [(10, 0, 1), (20, 2, 3), (30, 3, 1), (45, 1, 0)]  # the time, outgoing and incoming
    ROWS = [(10, -1, 1), (20, 10, 3), (30, 15, 1)]

    def check(self, *source):
        self.assert_rows(STAYS, self.ROWS, *source)
        self.assertEqual(self.stats(*source)["unfinished_stays"], 1)
        self.assert_rows(STAYS, self.ROWS[::2], "--tid=1", *source)
        for ending in ("pftrace", "fxt", "ctf"):
            self.weft("convert", *source, "-o", f"copy.{ending}")
            self.assert_rows(STAYS, self.ROWS, f"copy.{ending}")

    def test_ctf(self):
        classes = Classes()
        stream = packet(b"".join(classes.event(ts, "sched_switch", prev_tid=old, next_tid=new)
                                 for ts, old, new in self.SWITCHES))
        self.write_trace(classes.metadata(), stream)
        self.check(TRACE)

    def test_perf(self):
        perf = Perf()
        switch = perf.tracepoint("sched", "sched_switch", SWITCH)
        for ts, old, new in self.SWITCHES:
            perf.switch(switch, ts, old, new)
        self.check(self.write(perf.file()))

    def test_perfetto(self):
        self.check(self.write(pb.ftrace(0, *(pb.switch(ts, prev_tid=old, tid=new)
                                             for ts, old, new in self.SWITCHES))))

    def test_fxt(self):
        self.check(self.write(fxt.trace(*(
            fxt.switch(ts, 0, old, 0, new, incoming_weight=0 if new else fxt.IDLE_WEIGHT)
            for ts, old, new in reversed(self.SWITCHES)))))

    def test_zephyr_names_the_outgoing_thread(self):
        classes = Classes()
        stream = packet(classes.event(10, "thread_switched_in", thread_id=1)
                        + classes.event(20, "thread_switched_out", thread_id=2))
        self.write_trace(classes.metadata(), stream)
        self.assert_rows(STAYS, [(10, -1, 1)])


class Losses(CtfTest):
    def test_a_key_may_be_used_again_in_a_loss(self):
        classes = Classes()
        stream = packet(classes.event(10, "sent", n=1)) + packet(b"".join(
            classes.event(ts, name, n=1) for ts, name in ((50, "got"), (60, "sent"), (65, "got"))),
            50, discarded=2)
        self.write_trace(classes.metadata(), stream)
        rules = self.write(b"- {begin: sent, end: got, key: $n}", "r.yaml")
        self.assert_rows(SPANS, [(10, -1), (60, 5)], "--rules", rules, TRACE)

    def test_lttng_counts_a_loss_in_the_packet_before_it(self):
        """Its ring buffer's client writes `events_discarded` in `client_buffer_end`."""
        classes = Classes()
        packets = [([(1, "x_begin")], 0), ([(10, "x_end"), (20, "x_begin")], 2),
                   ([(90, "x_end")], 2)]
        stream = b"".join(packet(b"".join(classes.event(*event, vtid=1) for event in events),
                                 events[0][0], discarded=count) for events, count in packets)
        self.write_trace(classes.metadata() + b'env { tracer_name = "lttng-ust"; };', stream)
        self.assert_rows(SPANS, [(1, 9), (20, -1)])

    def test_a_stream_of_other_events_ends_nothing(self):
        classes = Classes()
        work = packet(classes.event(10, "thread_switched_in", thread_id=1)
                      + classes.event(20, "x_begin") + classes.event(60, "x_end")
                      + classes.event(70, "thread_switched_in", thread_id=2))
        logs = packet(classes.event(30, "log")) + packet(classes.event(50, "log"), 50, discarded=1)
        self.write_trace(classes.metadata(), work, logs)
        self.assert_rows(f"{SPANS} where name = 'x'", [(20, 40)])
        self.assert_rows(STAYS, [(10, 60, 1), (70, -1, 2)])

    def test_a_cpu_that_had_no_spans_before_its_loss(self):
        classes = Classes()
        left = packet(classes.event(10, "x_begin", vtid=1, vpid=1))
        lossy = packet(classes.event(5, "log", vtid=2, vpid=1), cpu=1) + packet(b"".join(
            classes.event(ts, name, vtid=1, vpid=1) for ts, name in
            ((50, "log"), (55, "x_end"), (60, "x_begin"), (65, "x_end"))), 50, discarded=2, cpu=1)
        self.write_trace(classes.metadata(), left, lossy)
        keyed = self.write(b"- {begin: x_begin, end: x_end, key: $context.vtid}", "r.yaml")
        for rules in (), ("--rules", keyed):
            self.assert_rows(f"{SPANS} where name like 'x%'", [(10, -1), (60, 5)], TRACE, *rules)

    def test_a_cpu_that_has_no_event_after_its_loss(self):
        classes = Classes()

        def events(*edges):
            return b"".join(classes.event(ts, f"x_{edge}", vtid=1) for ts, edge in edges)
        lossy = (packet(events((1, "begin"), (3, "end"), (10, "begin")))
                 + packet(b"", 40, discarded=2))
        self.write_trace(classes.metadata(), lossy,
                         packet(events((50, "end"), (60, "begin"), (65, "end")), cpu=1))
        self.assert_rows(SPANS, [(1, 2), (10, -1), (60, 5)])

    def test_a_thread_that_two_traces_of_a_host_share(self):
        """As LTTng's of a program and of the kernel do. Only the first has a loss."""
        host = b'env { hostname = "h"; };'
        keyed = self.write(b"- {begin: '*_begin', end: '*_end', key: $context.vtid}", "r.yaml")

        def write(name, *streams):
            classes = Classes()
            for cpu, packets in enumerate(streams):
                self.write(b"".join(
                    packet(b"".join(classes.event(*event, vtid=1, vpid=1) for event in events),
                           events[0][0], discarded=losses, cpu=cpu)
                    for losses, events in enumerate(packets)), f"{TRACE}/{name}/stream{cpu}")
            self.write(classes.metadata() + host, f"{TRACE}/{name}/metadata")

        write("kernel", [[(40, "sys_begin"), (45, "sys_end")]])
        for streams in ([[[(10, "x_begin")], [(50, "x_end")]]],
                        [[[(10, "x_begin")], [(50, "log")]], [[(30, "x_end")]]]):
            write("ust", *streams)
            for rules in (), ("--rules", keyed):
                self.assert_rows(f"{SPANS} where name != 'log'", [(10, -1), (40, 5)], TRACE, *rules)

    def test_compact_switches(self):
        def bundle(ts, tid):
            columns = {"deltas": ts, "states": 0, "tids": tid, "priorities": 0, "name_indexes": 0}
            return {"compact": pb.compact_sched(names=["a"], **{
                name: pb.packed([value]) for name, value in columns.items()})}
        for loss in (pb.ftrace(0, lost=True, **bundle(20, 2)),
                     pb.packet(ftrace=pb.bundle(cpu=0, **bundle(20, 2)), dropped=True)):
            self.write(pb.ftrace(0, **bundle(10, 1)) + loss + pb.ftrace(0, **bundle(25, 3)))
            self.assert_rows(STAYS, [(10, -1, 1), (20, 5, 2), (25, -1, 3)])

    def test_async_spans_of_atrace(self):
        for begin, end in (("S|1|x|7", "F|1|x|7"), ("G|1|lane|x|7", "H|1|lane|7")):
            self.write(pb.ftrace(0, pb.atrace(10, 1, begin))
                       + pb.ftrace(0, pb.atrace(50, 1, begin), pb.atrace(55, 1, end),
                                   pb.atrace(60, 1, end), lost=True))
            self.assert_rows(SPANS, [(10, -1), (50, 5)])

    def test_lost_packets_of_track_events(self):
        for name in ({"name": "x"}, {"name_iid": 1}):
            names = {"interned": pb.interned(names={1: "x"})}
            self.write(pb.thread(7, 1, 2) + pb.begin(10, uuid=7, at=names, **name)
                       + pb.end(50, uuid=7, at={"dropped": True})
                       + pb.begin(60, uuid=7, **name) + pb.end(65, uuid=7))
            self.assert_rows(SPANS, [(10, -1), (60, 5)])

    def test_a_full_buffer_is_only_its_providers(self):
        self.write(fxt.trace(
            fxt.provider(1, "a"), fxt.begin(10, "x", on=(1, 1)), fxt.provider(2, "b"),
            fxt.begin(20, "x", on=(2, 2)), fxt.buffer_full(1), fxt.end(30, on=(2, 2)),
            fxt.section(1), fxt.end(40, on=(1, 1))))
        self.assert_rows(SPANS, [(10, -1), (20, 10)])

    def test_lost_packets_end_the_spans_on_all_of_their_writers_tracks(self):
        self.write(pb.thread(7, 1, 2) + pb.thread(8, 1, 3) + pb.begin(10, uuid=8, name="x")
                   + pb.begin(50, uuid=7, name="y", at={"dropped": True}) + pb.end(55, uuid=7)
                   + pb.end(60, uuid=8))
        self.assert_rows(SPANS, [(10, -1), (50, 5)])

    def test_a_tracepoint_that_is_too_short(self):
        perf = Perf()
        enter, leave = (perf.tracepoint("app", name, []) for name in ("x_begin", "x_end"))
        for ts, event in enumerate([enter, leave, enter, enter, leave, leave], 1):
            perf.sample(event, ts)
        perf.records[4] = perf.record(SAMPLE, perf.records[4][8:-8])
        self.assert_rows(f"{SPANS} where dur != 0", [(1, 1), (3, -1), (4, -1)],
                         self.write(perf.file()), status=PARTIAL)

    def test_damage_between_packets_or_in_one(self):
        after = b"".join(pb.begin(ts, uuid=7, name="x") + pb.end(ts + 5, uuid=7)
                         for ts in range(50, 150, 10))
        for damage in b"\xff" * 9, pb.end(30, uuid=7)[:2].ljust(len(pb.end(30, uuid=7)), b"\xff"):
            self.write(pb.thread(7, 1, 2) + pb.span(1, 2, "x", 7) * 9
                       + pb.begin(10, uuid=7, name="x") + pb.begin(20, uuid=7, name="x")
                       + damage + pb.end(40, uuid=7) + after)
            self.assert_rows(f"{SPANS} where ts between 10 and 50", [(10, -1), (20, -1), (50, 5)],
                             status=PARTIAL)

    def test_a_full_buffer_ends_the_async_spans_that_its_process_begins_or_ends(self):
        def edge(kind, ts, key, pid):
            return fxt.event(kind, ts, "x", key, on=(pid, pid))
        begin, end = fxt.ASYNC_BEGIN, fxt.ASYNC_END
        self.write(fxt.trace(
            fxt.provider(1, "a"), edge(begin, 10, 1, 1), edge(begin, 11, 2, 1),
            edge(begin, 12, 3, 1), edge(begin, 13, 4, 1), fxt.instant(20, "i", on=(1, 1)),
            fxt.buffer_full(1), edge(end, 40, 1, 1), edge(begin, 41, 2, 1), edge(end, 45, 2, 1),
            edge(end, 46, 5, 1),
            fxt.provider(2, "b"), edge(begin, 1, 5, 2), edge(begin, 2, 6, 2), edge(end, 15, 3, 2),
            edge(end, 50, 4, 2), edge(end, 52, 6, 2)))
        self.weft("convert", TRACE, "-o", "copy.fxt")
        for trace in TRACE, "copy.fxt":
            self.assert_rows(f"{SPANS} where name = 'x' and depth = 0", [
                (10, -1), (11, -1), (41, 4), (12, 3), (13, -1), (1, -1), (2, 50)], trace)

    def test_an_end_that_is_too_short_for_its_thread(self):
        short = fxt.record(4, fxt.END << 16, fxt.words(30))
        self.write(fxt.trace(fxt.begin(10, "a"), fxt.begin(20, "b"), short, fxt.end(40),
                             fxt.begin(50, "c"), fxt.end(55)))
        self.assert_rows(SPANS, [(10, -1), (20, -1), (50, 5)], status=PARTIAL)

    def test_flow_events_that_pair_with_nothing_are_counted(self):
        steps = [(fxt.FLOW_BEGIN, 1), (fxt.FLOW_STEP, 1), (fxt.FLOW_END, 1),
                 (fxt.FLOW_BEGIN, 2), (fxt.FLOW_STEP, 2),
                 (fxt.FLOW_END, 3), (fxt.FLOW_STEP, 4), (fxt.FLOW_BEGIN, 5), (fxt.FLOW_BEGIN, 5)]
        self.write(fxt.trace(*(
            fxt.begin(10 * place, "x") + fxt.event(step, 10 * place + 1, "flow", number)
            + fxt.end(10 * place + 2) for place, (step, number) in enumerate(steps))))
        self.assertEqual(self.stats(), {"unpaired_flows": 4})


class RandomRuns(CtfTest):
    def check_sums(self, *source):
        """A CPU's time fits in the trace's, and self time adds up to the outermost spans' time."""
        cpus, [(length,)], [(outermost,)] = self.tables([
            "select sum(dur) from sched where dur > 0 group by cpu",
            "select max(ts + dur) - min(ts) from (select ts, dur from sched where dur > 0)",
            # An unfinished span has no time, so what is in it counts as outermost.
            """select sum(s.dur) from slice s left join slice p on p.id = s.parent_id
               where s.dur > 0 and coalesce(p.dur, -1) < 0"""], *source)
        self.assertLessEqual(max(cpus)[0], length)
        top = json.loads(self.weft("top", "--json", *source).stdout)
        self.assertEqual(sum(row["self"] for row in top), outermost)

    def check_durations(self, run, *source):
        """What has a duration has its true one. Only a loss takes that away, and not from most."""
        is_whole = not any(event.follows_gap for event in run.events)
        tables = self.tables([f"{SPANS} where dur > 0", "select ts, dur from sched where dur > 0"],
                             *source)
        for rows, truth in zip(tables, (run.spans, run.stays)):
            self.assert_same_rows(rows, [(ts, truth.get(ts)) for ts, _ in rows], source)
            self.assertGreaterEqual(len(rows), len(truth) if is_whole else len(truth) / 3)

    def check(self, run, *source):
        self.check_durations(run, *source)
        self.check_sums(*source)

    def runs(self, cpus, **options):
        for seed in SEEDS:
            yield Run(random.Random(seed), cpus, 0.01 if seed else 0, **options)

    def test_ctf_with_threads_that_move(self):
        for run in self.runs(3):
            self.write_trace(*as_ctf(run))
            self.check(run, TRACE)

    def test_spans_that_overlap(self):
        for run in self.runs(3):
            cpu = run.events[-1].cpu
            for kind, name in (("begin", "a"), ("begin", "b"), ("end", "a"), ("end", "b")):
                run.add(cpu, kind, 99, name)
            first, second, *ends = (event.ts for event in run.events[-4:])
            run.spans |= {first: ends[0] - first, second: ends[1] - second}
            self.write_trace(*as_ctf(run))
            self.check_durations(run, TRACE)

    def test_spans_with_keys(self):
        rules = self.write(b"- {begin: '*_enter', end: '*_exit', key: $context.vtid}", "r.yaml")
        for run in self.runs(3):
            self.write_trace(*as_ctf(run))
            self.check_durations(run, "--rules", rules, TRACE)

    def test_perf(self):
        for run in self.runs(3):
            self.check(run, self.write(as_perf(run)))

    def test_ftrace(self):
        for run in self.runs(3):
            self.check(run, self.write(as_ftrace(run)))

    def test_fxt(self):
        for run in self.runs(1):
            self.check(run, self.write(as_fxt(run)))

    def test_firmware_whose_clock_wraps_and_restarts(self):
        for run in self.runs(1, step=10 ** 7, has_handlers=True):
            self.assertGreater(run.ts, 2 ** 33)
            self.write_trace(*as_ctf(run, is_linux=False, clock_bits=32))
            self.check(run, TRACE)
            once = self.tables(DURATIONS)
            self.write_trace(*as_ctf(run, is_linux=False, clock_bits=32, boots=3))
            for rows, of_one_boot in zip(self.tables(DURATIONS), once):
                self.assert_same_rows(rows, of_one_boot * 3)
            self.check_sums(TRACE)

    def test_firmware_and_its_conversions(self):
        for run in self.runs(1, has_handlers=True):
            self.write_trace(*as_ctf(run, is_linux=False))
            self.check(run, TRACE)
            for ending in ("pftrace", "fxt", "ctf"):
                self.weft("convert", TRACE, "-o", f"copy.{ending}")
                self.check(run, f"copy.{ending}")
