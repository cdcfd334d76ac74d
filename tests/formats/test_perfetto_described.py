"""Perfetto's kernel events and typed arguments, which are decoded from descriptions."""

import gzip
import random
from pathlib import Path

import perfetto_builder as pb
from perfetto_builder import field, ftrace, kernel_event, packed
from support import PARTIAL, TRACE, WeftTest, environment, sweep

FIXTURES = Path(__file__).parents[1] / "fixtures/protobuf"
SHOP, ORDER = (FIXTURES / "shop.descriptors").read_bytes(), (FIXTURES / "order.bin").read_bytes()
ARGS = "select key, display_value from slice join args using (arg_set_id)"
FIELDS = """select name, key, display_value from ftrace_event left join args using (arg_set_id)
            order by ts, args.id"""
INT64, UINT64, STRING = 3, 4, 9
EXTENSIONS = 72

# As order.txt has them.
ORDER_ARGS = [(f"order.{key}", value) for key, value in {
    "a_double": "1.5", "a_float": "-0.25", "an_int64": "-5000000000", "a_uint64": "5000000000",
    "an_int32": "-7", "a_fixed64": "8", "a_fixed32": "4000000000", "a_bool": "true",
    "some_bytes": "01ff", "a_uint32": "4000000001", "an_sfixed32": "-9", "an_sfixed64": "-10",
    "an_sint64": "-11", "history[0]": "PAID", "history[1]": "REFUSED", "items[0].name": "tea",
    "items[0].changes[0]": "-1", "items[0].changes[1]": "300", "items[1].name": "",
    "weights[0]": "0.5", "weights[1]": "2", "source_location.file_name": "a.cc",
    "source_location.function_name": "Run", "source_location.line_number": "0",
    "parent.an_int32": "1"}.items()]
STATE = pb.packet(flags=pb.CLEARED, interned=pb.interned(
    names={1: "plain"}, locations=pb.location(iid=1, file="a.cc", function="Run")))


def extensions(number, data):
    return pb.packet(raw=field(EXTENSIONS, field(number, data)))


class TypedArguments(WeftTest):
    def test_every_type_by_a_descriptor_anywhere_in_the_trace(self):
        event = STATE + pb.instant(1, name_iid=1, raw=ORDER)
        far = pb.packet(raw=field(33, bytes(200_000)))
        for trace in (extensions(1, SHOP) + event, event + far + extensions(1, SHOP),
                      extensions(2, gzip.compress(SHOP)) + event):
            self.write(trace)
            self.assert_rows(ARGS, ORDER_ARGS)

    def test_the_users_descriptors_and_the_cache(self):
        self.write(STATE + pb.instant(1, "a", raw=ORDER))
        options = {"env": environment(WEFT_CACHE=str(self.folder / "cache"), WEFT_CACHE_AFTER="0s")}
        for name in ("order", "bulky"):
            self.write(SHOP.replace(b"\x05order", b"\x05" + name.encode()), "set")
            self.assert_rows(ARGS, [(name + key[5:], value) for key, value in ORDER_ARGS],
                             "--descriptors", "set", TRACE, **options)
        for wrong in (FIXTURES / "shop.proto", self.write(SHOP[:-9], "cut"), self.write(b"", "0")):
            self.assert_refused(["info", "--descriptors", wrong, TRACE], "not a set of protobuf")

    def test_chromes_fields_are_built_in(self):
        histogram_names = field(25, pb.texts({4: "Memory.Total"}))
        typed = (field(5, field(1, 1)) + field(28, field(4, 4) + field(3, 12))
                 + field(29, field(2, 3)) + field(39, field(1, 99)))
        self.write(STATE + pb.packet(interned=histogram_names) + pb.begin(1, name_iid=1, raw=typed))
        self.assert_rows(ARGS, [
            ("task.posted_from.file_name", "a.cc"), ("task.posted_from.function_name", "Run"),
            ("task.posted_from.line_number", "0"), ("chrome_histogram_sample.name", "Memory.Total"),
            ("chrome_histogram_sample.sample", "12"),
            ("chrome_latency_info.step", "STEP_SEND_INPUT_EVENT_UI"),
            ("chrome_application_state_info.application_state", "99")])

    def test_numbers_are_the_last_resort(self):
        inner = field(1, "a name") + field(2, -3) + field(3, b"\xff\xfe") + field(2, 4)
        self.write(pb.instant(1, "a", raw=field(2000, inner) + field(26, field(1, 7))))
        self.assert_rows(ARGS, [
            ("field_2000.field_1", "a name"), ("field_2000.field_2[0]", "-3"),
            ("field_2000.field_2[1]", "4"), ("field_2000.field_3", "fffe"),
            ("chrome_keyed_service.field_1", "7")])

    def test_an_annotation_that_names_its_type(self):
        typed = field(16, ".perfetto.protos.Order.Item") + field(14, field(1, "tea"))
        self.write(pb.instant(1, "a", annotations=pb.annotation(name="x", raw=typed))
                   + extensions(1, SHOP))
        self.assert_rows(ARGS, [("debug.x.name", "tea")])

    def test_the_order_of_fields_does_not_matter(self):
        events, expected = [], []
        for seed in sweep(40):
            rng = random.Random(seed)
            numbers = rng.choices([20, 20, 30, 94, 158], k=rng.randrange(1, 9))
            values = [(n, rng.choice([3, 8])) for n in numbers]
            message = b"".join(field(*v) for v in values)
            events.append(pb.instant(seed, "a", raw=field(1500, message)))
            for number in set(numbers):
                own = [str(value) for n, value in values if n == number]
                if number == 20:
                    expected += [(seed, f"order.history[{i}]", value.replace("3", "PAID"))
                                 for i, value in enumerate(own)]
                else:
                    expected += [(seed, f"order.field_{number}" + f"[{i}]" * (len(own) > 1), value)
                                 for i, value in enumerate(own)]
        self.write(extensions(1, SHOP) + b"".join(events))
        self.assert_rows(ARGS.replace("key", "ts, key"), expected)

    def test_limits_and_damage(self):
        deep = field(5, 1)
        for _ in range(200):
            deep = field(24, deep)
        self.write(extensions(1, SHOP) + pb.instant(1, "deep", raw=field(1500, deep)))
        self.assertEqual(self.rows("select count(*) from args"), [(0,)])
        self.assertIn("nested too deep", self.weft("print", TRACE).stderr)
        self.write(extensions(2, gzip.compress(SHOP)[:-20])
                   + pb.instant(1, "a", raw=field(26, field(1, "kept") + b"\x12\x09")))
        self.assert_rows(ARGS, [("chrome_keyed_service.name", "kept")], status=PARTIAL)

    def test_conversions_keep_them(self):
        self.write(extensions(1, SHOP) + STATE + pb.instant(1, "a", raw=ORDER))
        self.weft("convert", TRACE, "-o", "out.pftrace")
        self.assert_rows(ARGS, [(f"debug.{key}", value) for key, value in ORDER_ARGS],
                         "out.pftrace")


class KernelEvents(WeftTest):
    def assert_fields(self, trace, *events):
        self.write(trace)
        self.assertEqual(self.rows(FIELDS), [(name, key, str(value)) for name, fields in events
                                             for key, value in fields.items()])

    def test_built_in_events_have_all_their_fields(self):
        symbols = pb.packet(flags=pb.CLEARED, interned=pb.interned(kernel_symbols={1: "vmstat"}))
        self.assert_fields(
            symbols + ftrace(0, kernel_event(1, 36, (1, -4), (2, "timer")),
                             kernel_event(2, 36, (2, "swapped"), (1, 7)), kernel_event(3, 36),
                             kernel_event(4, 329, (1, 2), (2, [7, 8])),
                             kernel_event(5, 58, (1, 9), (2, 1))),
            ("irq_handler_entry", dict(irq=-4, name="timer", handler=0)),
            ("irq_handler_entry", dict(irq=7, name="swapped", handler=0)),
            ("irq_handler_entry", dict(irq=0, name="", handler=0)),
            ("sys_enter", {"id": 2, "args[0]": 7, "args[1]": 8}),
            ("workqueue_execute_start", dict(work=9, function="vmstat")))

    def test_unknown_events_and_fields_go_by_their_numbers(self):
        self.assert_fields(
            ftrace(0, kernel_event(1, 13, (1, 2), (2, 0)), kernel_event(2, 13, (2, 0), (9, "new")),
                   kernel_event(3, 5000, (2, -1), (1, "x"), (3, [1, 2]))),
            ("cpu_idle", dict(state=2, cpu_id=0)),
            ("cpu_idle", dict(state=0, cpu_id=0, field_9="new")),
            ("ftrace_event_5000",
             {"field_1": "x", "field_2": -1, "field_3[0]": 1, "field_3[1]": 2}))

    def test_generic_events(self):
        def generic(ts, *fields):
            return kernel_event(ts, 327, (1, "mine"), *((2, field(1, name) + field(kind, value))
                                                        for name, kind, value in fields))
        self.assert_fields(
            ftrace(0, generic(1, ("a", 4, -1), ("b", 3, "x")), generic(2, ("b", 5, 3))),
            ("mine", dict(a=-1, b="x")), ("mine", dict(b=3)))

    def test_descriptors_in_bundles_may_come_late_and_change(self):
        def described(name, *fields):
            return field(11, field(1, 65536) + field(3, "sys")
                         + field(2, pb.described_message(name, *fields)))
        self.assert_fields(
            ftrace(0, kernel_event(1, 65536, (1, -2), (2, "x")))
            + ftrace(1, raw=described("first", (1, "n", INT64), (2, "s", STRING)))
            + ftrace(0, kernel_event(2, 65536, (1, 4)), raw=described("second", (1, "u", UINT64))),
            ("first", dict(n=-2, s="x")), ("second", dict(u=4)))
        self.assertEqual([event["name"] for event in self.events()], ["sys:first", "sys:second"])

    def test_compact_events(self):
        columns = pb.compact_sched(
            names=["a", "b"], deltas=packed([10, 10]), states=packed([0, 1]), tids=packed([7, 8]),
            priorities=packed([-1, 120]), name_indexes=packed([0, 1]), waking_deltas=packed([15]),
            waking_tids=packed([8]),
            raw=field(9, packed([2])) + field(10, packed([120])) + field(11, packed([1])))
        self.assert_fields(
            ftrace(3, compact=columns),
            ("sched_switch", dict(prev_state=0, next_comm="a", next_pid=7, next_prio=-1)),
            ("sched_waking", dict(comm="b", pid=8, prio=120, success=1, target_cpu=2)),
            ("sched_switch", dict(prev_comm="a", prev_pid=7, prev_prio=-1, prev_state=1,
                                  next_comm="b", next_pid=8, next_prio=120)))
        self.assert_rows("select ts, cpu, tid from ftrace_event left join thread using (utid)",
                         [(10, 3, None), (15, 3, 7), (20, 3, 7)])
