"""Perfetto's logs, polled counters and other packets; thread times, states and stacks of spans."""

import struct

import perfetto_builder as pb
from perfetto_builder import field
from support import TRACE, WeftTest

LOGS = """select ts, tid, pid, level, tag, message from log left join thread using (utid)
          left join process using (upid)"""
THREAD_TIMES = "select name, thread_ts, thread_dur from slice"
STATE = 5


def fields(*pairs):
    return b"".join(field(*pair) for pair in pairs)


def single(number, value):
    return pb.varint(number << 3 | 5) + struct.pack("<f", value)


class Logs(WeftTest):
    def test_androids(self):
        text = fields((1, 3), (2, 10), (3, 11), (4, 1000), (5, 105), (6, "wm"), (7, 5), (8, "slow"))
        values = [fields((1, "n"), (2, -1)), field(1, "f") + single(3, 0.5),
                  fields((1, "s"), (4, "x"))]
        binary = fields((2, 10), (3, 10), (5, 107), (6, "am"), (9, values))
        self.write(pb.packet(android_log=fields((1, [text, binary]), (2, field(2, 3))))
                   + pb.snapshot((pb.BOOTTIME, 0), (pb.REALTIME, 100)))
        logs = [(5, 11, 10, "warning", "wm", "slow"),
                (7, 10, 10, "info", "am", 'n=-1 f=0.500000 s="x"')]
        self.assert_rows(LOGS, logs)
        self.assertEqual(self.events()[0]["args"], {"log_id": "LID_SYSTEM", "uid": 1000})
        self.assertEqual(self.stats(), {"perfetto_logs_unread": 3})
        self.assert_rows(LOGS, logs[:1], "--category", "wm", TRACE)
        for name in ("out.pftrace", "out.json"):
            self.weft("convert", TRACE, "-o", name)
            self.assert_rows(LOGS, logs, name)

    def test_journalds(self):
        entries = [fields((1, 7), (5, 2), (6, "sshd"), (7, "down"), (10, "ssh.service")),
                   fields((5, 7), (7, "kernel's")), field(20, 2)]
        self.write(b"".join(pb.packet(ts=ts, raw=field(132, e)) for ts, e in enumerate(entries)))
        self.assert_rows(LOGS, [(0, 7, 7, "fatal", "sshd", "down"),
                                (1, None, None, "debug", None, "kernel's")])
        self.assertEqual(self.events()[0]["args"], {"systemd_unit": "ssh.service"})


class Counters(WeftTest):
    def assert_counters(self, trace, expected):
        self.write(trace)
        got = [(e["ts"], e["name"], e.get("pid"), e["value"]) for e in self.events()]
        self.assert_same_rows(got, expected)
        self.assertEqual(self.stats(), {})

    def test_of_processes(self):
        processes = [fields((1, 10), (3, 2), (10, -900), (21, 5)), fields((1, 20), (3, 4), (20, 1))]
        self.assert_counters(pb.packet(ts=9, raw=field(9, fields((1, processes), (2, 99)))), [
            (9, "mem.rss", 10, 2048), (9, "oom_score_adj", 10, -900), (9, "runtime.user_ns", 10, 5),
            (9, "mem.rss", 20, 4096), (9, "mem.smaps.pss.smem", 20, 1024)])

    def test_of_the_system(self):
        def disk(sectors, ms):
            return 13, fields((1, "sda"), (2, sectors), (3, ms))

        stats = fields(
            (1, fields((1, 9), (2, 3))), (2, fields((1, 49), (2, 8))), (4, 70),
            (6, fields((1, 5), (2, 6))), (10, fields((1, "bus"), (2, 300))),
            (12, fields((1, "0"), (2, "DMA"), (3, [4, 2]))), (14, fields((1, 5), (2, 11))),
            (15, fields((2, 41), (3, "soc"))),
            (16, fields((1, 2), (2, fields((1, "C1"), (2, 12))))),
            (17, 2), (18, fields((1, "dentry"), (2, 2), (3, 3))), disk(100, 10))
        idle_disk = {f"diskstat.[sda].{name}": 0 for name in (
            "write_amount", "write_throughput", "discard_amount", "discard_throughput",
            "flush_amount", "flush_time")}
        expected = {
            1: {"Active(anon)": 3072, "pgfault": 8, "num_forks": 70, "num_irq (id: 5)": 6,
                "bus Frequency": 300, "mem.buddyinfo[0][DMA][16 kB]": 4, "psi.mem.some": 11,
                "mem.buddyinfo[0][DMA][32 kB]": 2, "soc": 41, "cpuidle2.C1": 12, "gpufreq": 2000,
                "mem.slab.dentry": 6 * 16384},
            2: {"diskstat.[sda].read_amount": 2, "diskstat.[sda].read_throughput": 4, **idle_disk}}
        self.assert_counters(
            pb.packet(system_info=field(6, 16384)) + pb.packet(ts=1, raw=field(7, stats))
            + pb.packet(ts=2, raw=field(7, fields(disk(4196, 510)))),
            [(ts, name, None, value) for ts in expected for name, value in expected[ts].items()])

    def test_of_cpus(self):
        stats = fields((3, fields((1, 1), (5, 9))), (11, [300, 500]))
        self.write(pb.packet(ts=1, raw=field(7, stats)))
        self.assert_rows("""select name, cpu, value from counter join cpu_counter_track t
                            on t.id = track_id where value""",
                         [("cpufreq", 0, 300), ("cpufreq", 1, 500), ("cpu.times.idle_ns", 1, 9)])
        self.assertEqual([(event["cpu"], event["value"]) for event in self.events()
                          if event["name"] == "cpufreq"], [(0, 300), (1, 500)])
        self.weft("convert", TRACE, "-o", "out.pftrace")
        self.assert_rows("""select name, value from counter join counter_track t on t.id = track_id
                            where value""", [("cpufreq on CPU 0", 300), ("cpufreq on CPU 1", 500),
                                             ("cpu.times.idle_ns on CPU 1", 9)], "out.pftrace")

    def test_of_power(self):
        battery = single(2, 80) + fields((3, -500_000), (7, 4_000_000))
        rails = fields((1, fields((1, 3), (2, "GPU"))), (2, fields((1, 3), (2, 2), (3, 77))))
        content = pb.packet(ts=1, raw=field(38, battery)) + pb.packet(raw=field(40, rails))
        self.assert_counters(content, [
            (1, "batt.capacity_pct", None, 80), (1, "batt.current_ua", None, -500_000),
            (1, "batt.voltage_uv", None, 4_000_000), (1, "batt.power_mw", None, 2000),
            (2_000_000, "power.GPU_uws", None, 77)])


class OtherPackets(WeftTest):
    def test_they_are_passed_on(self):
        self.write(pb.thread(1, 1, 1) + pb.packet(ts=5, raw=field(71, fields((2, 10), (3, 4096))))
                   + pb.packet(ts=6, raw=field(65, field(1, 2)))
                   + pb.packet(ts=7, raw=field(7000, field(2, "x")))
                   + pb.packet(raw=field(47, field(1, field(1, "com.app")))))
        self.assert_rows("""select ts, name, key, display_value
                            from slice join args using (arg_set_id)""", [
            (5, "gpu_mem_total_event", "pid", "10"), (5, "gpu_mem_total_event", "size", "4096"),
            (6, "vulkan_api_event", "field_1", "2"), (7, "packet_7000", "field_2", "x")])
        [untimed] = [event for event in self.events() if event["kind"] == "blob"]
        self.assertEqual((untimed["name"], untimed["args"]),
                         ("packages_list", {"packages": [{"name": "com.app"}]}))
        self.assertEqual(self.stats(), {})


class Spans(WeftTest):
    def assert_rows_last(self, sql, expected, *outputs):
        self.assert_rows(sql, expected)
        for name in outputs:
            self.weft("convert", TRACE, "-o", name)
            self.assert_rows(sql, expected, name)

    def test_thread_time_from_a_counter(self):
        clock = pb.counter_descriptor(type=1, multiplier=1000, incremental=True)
        self.write(pb.thread(1, 1, 2) + pb.track(2, parent=1, counter=clock) + pb.track(3)
                   + pb.packet(flags=pb.CLEARED, interned=pb.interned(names={1: "outer"}),
                               defaults=pb.packet_defaults(
                                   event=pb.track_event(uuid=1, extra_uuids=2)))
                   + pb.begin(10, name_iid=1, extra_values=5)
                   + pb.instant(11, "mark", extra_values=1)
                   + pb.begin(12, "inner", extra_values=1) + pb.end(13, extra_values=0)
                   + pb.span(14, 15, "unclocked") + pb.instant(16, "shared", 3, extra_values=0)
                   + pb.end(20, extra_values=2) + pb.begin(30, "open", extra_values=1))
        self.assert_rows_last(THREAD_TIMES, [
            ("outer", 5000, 4000), ("mark", 6000, 0), ("inner", 7000, 0), ("unclocked", None, None),
            ("shared", None, None), ("open", 10000, None)], "o.pftrace", "o.json", "o.fxt")
        self.assert_rows("select count(*) from args", [(0,)], "o.json")
        self.assert_rows(THREAD_TIMES, [("outer", 5000, 4000)], "--from", 17, "--until", 18, TRACE)

    def test_thread_time_in_the_older_form(self):
        complete = pb.legacy_event(phase=ord("X"), duration_us=9, raw=field(4, 4))
        self.write(pb.packet(thread=pb.thread_descriptor(pid=1, tid=2, raw=field(7, 100)))
                   + pb.begin(1, "a", raw=field(2, 1)) + pb.end(2, raw=field(2, 2))
                   + pb.event(None, 3, "x", legacy=complete, raw=field(17, 200)))
        self.assert_rows_last(THREAD_TIMES, [("a", 101000, 2000), ("x", 200000, 4000)], "o.json")
        self.assert_rows("select value from counter", [(101000,), (103000,), (200000,)])

    def test_states_from_two_writers(self):
        self.write(pb.track(1, name="radio", raw=field(18, b"")) + pb.event(STATE, 20, "busy", 1)
                   + pb.event(STATE, 30, None, 1) + pb.event(STATE, 40, "off", 1)
                   + pb.event(STATE, 10, "idle", 1, at={"sequence": 2}))
        self.assert_rows_last("select ts, dur, name, depth from slice", [
            (10, 10, "idle", 0), (20, 10, "busy", 0), (40, -1, "off", 0)], "o.pftrace")
        self.assertEqual(self.stats(), {"unfinished_spans": 1})
        self.assertEqual([e["kind"] for e in self.events()], ["begin", "end"] * 2 + ["begin"])

    def test_call_stacks(self):
        inline = field(1, [field(1, "main"), fields((1, "load"), (2, "a.py"), (3, 7))])
        tables = pb.interned(functions={1: "leave"}, frames=pb.frame(iid=1, name=1),
                             callstacks=pb.callstack(iid=1, frames=1))
        self.write(pb.packet(flags=pb.CLEARED, interned=tables) + pb.span(0, 1, "none")
                   + pb.begin(2, "a", raw=field(55, inline)) + pb.end(3, raw=field(56, 1)))
        self.assert_rows_last("""
            select slice.name, c.id = end_callsite_id, c.depth, f.name, s.line_number from slice
            join stack_profile_callsite c on c.id in (begin_callsite_id, end_callsite_id)
            join stack_profile_frame f on f.id = frame_id
            left join stack_profile_symbol s using (symbol_set_id)""",
                              [("a", 0, 1, "load", 7), ("a", 1, 0, "leave", None)], "o.pftrace")
        self.assertEqual([e.get("stack") for e in self.events()],
                         [None, None, "load < main", "leave"])
        self.assertIn("call stacks of spans", self.weft("convert", TRACE, "-o", "o.json").stderr)
