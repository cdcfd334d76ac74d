"""A sweep of the catalog in the middle of a trace changes nothing of what a reader gives."""

import json

import ftrace_samples as ftrace
import otlp_builder as otlp
import perfetto_builder as pb
from json_cases import event
from support import TRACE, json_tables
from sweeping import SweepTest, as_json, ballast, in_rounds, json_name, perfetto_name

CALLSTACK_IID, THREAD_TIME_US, ANDROID_LOG = 56, 17, 39
android_entry = pb.message_type(pid=2, tid=3, time=5, tag=6, message=8)


def ftrace_name(name):
    return ftrace.text(ftrace.marker(0, f"C|9|{name}|1", tid=9, pid=9))


def otlp_name(name):
    return otlp.as_line(otlp.request(ballast=[otlp.span(name, 1, 0, 1)]))


def script_name(name):
    return f"ballast 9/9 0.000001: 1 cycles:\n\t10 {name.replace(' ', '_')} (lib)\n\n".encode()


class Readers(SweepTest):
    def check_rush(self, head, pieces, encode, *options):
        """Nothing is waited for, so the sweeps come while events are on their way."""
        whole = self.lines("print", "--json", *options, self.write(head + b"".join(pieces)))
        self.assert_same_rows(self.lines("print", "--json", *options, "--follow", "-",
                                         input=head + b"".join(in_rounds(pieces, encode))), whole)
        return list(map(json.loads, whole))

    def test_json_names_a_thread_long_before_its_span(self):
        own = {"pid": 5, "tid": 7}
        names = b"".join(as_json(event("M", 0, f"{what}_name", args={"name": what}, **own))
                         for what in ("process", "thread"))
        content = b"[" + names + ballast(json_name, 0) + as_json(event("X", 9, "a", dur=1, **own))
        self.weft("catch", "--follow", "--slower-than", "0", "-o", "caught", "-", input=content)
        self.assert_rows("select p.name, t.name from thread t join process p using (upid) "
                         "where tid = 7", [("process", "thread")], "caught")

    def test_a_service_of_otlp_that_returns_has_its_pid(self):
        pieces = [otlp.as_line(otlp.request(**{name: [otlp.span("job", n, 10 * n, 10 * n + 5)]}))
                  for n, name in enumerate("abbbbba", 2)]
        whole = self.check_print(otlp_name("first"), pieces, otlp_name, "--name", "job")
        self.assertEqual(len({json.loads(line)["pid"] for line in whole}), 2)

    def test_perf_script(self):
        pieces = [f"app{n} 5/{n} 1.{n:06}: 1 cycles:\n\t{n:x} f{n} (lib{n % 3})\n"
                  "\t10 main (app)\n\n".encode() for n in range(10, 40)]
        whole = self.check_rush(b"", pieces, script_name, "--pid", "5")
        self.assertEqual(whole[-1]["stack"], "f39 < main")

    def test_perfettos_stacks_of_spans_logs_and_described_events(self):
        def piece(n):
            ts = 1000 * n
            stack = pb.interned(functions={n: f"f{n}"}, frames=pb.frame(iid=n, name=n),
                                callstacks=pb.callstack(iid=n, frames=n))
            entry = android_entry(pid=n, tid=n, time=ts + 1, tag=f"tag {n}", message="said")
            return (pb.packet(interned=stack)
                    + pb.begin(ts, f"job {n}", 2,
                               raw=pb.field(CALLSTACK_IID, n) + pb.field(THREAD_TIME_US, n))
                    + pb.packet(raw=pb.field(ANDROID_LOG, pb.field(1, entry)))
                    + pb.ftrace(0, pb.kernel_event(ts + 2, 5000 + n % 3, pb.field(1, n)))
                    + pb.end(ts + 3, uuid=2))

        head = pb.snapshot((6, 0), (1, 0), flags=1) + pb.thread(2, 5, 6, "main")
        whole = self.check_rush(head, list(map(piece, range(1, 30))), perfetto_name)
        self.assertEqual([each["stack"] for each in whole if each["kind"] == "begin"],
                         [f"f{n}" for n in range(1, 30)])

    def test_v8s_nodes_come_long_before_their_samples(self):
        def profile(name, ts, **data):
            return as_json(event("P", ts, name, id="0x1", args={"data": data}))

        nodes = [{"id": n, "callFrame": {"functionName": f"f{n}", "url": f"{n}.js"}}
                 | ({"parent": n // 2} if n > 1 else {}) for n in range(1, 20)]
        head = (b"[" + profile("Profile", 1, startTime=1)
                + profile("ProfileChunk", 1, cpuProfile={"nodes": nodes}))
        pieces = [profile("ProfileChunk", 1 + n, cpuProfile={"samples": [n]}, timeDeltas=[1])
                  for n in range(1, 20)]
        self.assertEqual(self.check_rush(head, pieces, json_name)[-1]["stack"],
                         "f19 < f9 < f4 < f2 < f1")

    def test_ftrace(self):
        """One span lasts through the sweeps, and ends in the last line."""
        def lines(n):
            own, us = {"tid": 100 + n, "pid": 100 + n}, 10 * n + 10
            return ftrace.text(
                ftrace.switch(us, 11, "S", 100 + n),
                ftrace.marker(us + 1, f"B|{100 + n}|r{n}", **own),
                ftrace.marker(us + 2, f"S|{100 + n}|job {n}|1", **own),
                ftrace.marker(us + 3, "E", **own),
                ftrace.switch(us + 4, 100 + n, "X", 11, pid=100 + n),
                ftrace.marker(us + 5, f"F|{100 + n // 2}|job {n // 2}|1") * (n % 2))

        head = ftrace.text(ftrace.marker(1, "B|10|long", tid=12))
        pieces = [*map(lines, range(40)), ftrace.text(ftrace.marker(999, "E", tid=12))]
        self.write(head + b"".join(pieces))
        [whole] = json_tables(self.weft("top", "--json", TRACE).stdout)
        live = self.weft("top", "--json", "--follow", "-",
                         input=head + b"".join(in_rounds(pieces, ftrace_name)))
        self.assert_same_rows([row[:3] for row in json_tables(live.stdout)[-1]],
                              [row[:3] for row in whole])
        self.assertEqual(whole[0][:3], ("long", 1, 998000))
