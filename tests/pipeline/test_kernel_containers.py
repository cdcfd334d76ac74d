"""The same events of the kernel give the same tables, whichever container they came in."""

import struct

import perfetto_builder as pb
from dat_builder import Dat
from ftrace_samples import line, text
from perf_builder import Perf
from support import WeftTest

# Perfetto's number for it, its fields in the order of Perfetto's numbers, and the kernel's text.
KINDS = {
    "sched:sched_switch": (
        4, "prev_comm prev_pid prev_prio prev_state next_comm next_pid next_prio",
        "prev_comm={0} prev_pid={1} prev_prio={2} prev_state={letter} ==> "
        "next_comm={4} next_pid={5} next_prio={6}"),
    "sched:sched_waking": (20, "comm pid prio", "comm={} pid={} prio={} target_cpu=000"),
    "irq:irq_handler_entry": (36, "irq name", "irq={} name={}"),
    "irq:irq_handler_exit": (37, "irq ret", "irq={} ret=handled"),
    "irq:softirq_entry": (24, "vec", "vec={} [action=TIMER]"),
    "irq:softirq_exit": (25, "vec", "vec={} [action=TIMER]"),
    "irq_vectors:local_timer_entry": (559, "vector", "vector={}"),
    "irq_vectors:local_timer_exit": (560, "vector", "vector={}"),
    "raw_syscalls:sys_enter": (329, "id", "NR {} (0, 0, 0, 0, 0, 0)"),
    "raw_syscalls:sys_exit": (330, "id ret", "NR {} = {}"),
    "power:cpu_frequency": (11, "state cpu_id", "state={} cpu_id={}"),
    "power:cpu_idle": (13, "state cpu_id", "state={} cpu_id={}"),
    "workqueue:workqueue_execute_start": (58, "work", "work struct {:x}: function f"),
    "workqueue:workqueue_execute_end": (57, "work", "work struct {:x}: function f"),
    "ftrace:print": (3, "ip buf", "{1}"),
}
FULL_NAMES = {name.split(":")[1]: name for name in KINDS}
LETTERS = {0: "R", 1: "S", 2: "D", 0x100: "R+"}
HARDIRQ, TEXT_SIZE = 0x08, 16

# One a microsecond, from 1: the CPU, the tid, the name and the values.
EVENTS = [
    (0, 0, "sched_switch", "idle", 0, 120, 0, "app", 11, 110),
    (0, 11, "print", 0, "B|11|draw"),
    (0, 11, "sys_enter", 7),
    (0, 11, "sched_switch", "app", 11, 110, 2, "worker", 12, 120),
    (0, 12, "workqueue_execute_start", 5),
    (1, 0, "cpu_frequency", 300000, 1),
    (1, 0, "irq_handler_entry", 9, "acpi"),
    (1, 0, "sched_waking", "app", 11, 110),
    (1, 0, "irq_handler_exit", 9, 1),
    (1, 0, "cpu_idle", 2, 1),
    (1, 0, "sched_switch", "idle", 0, 120, 0, "app", 11, 110),
    (1, 11, "sys_exit", 7, -11),
    (0, 12, "local_timer_entry", 236),
    (0, 12, "local_timer_exit", 236),
    (0, 12, "softirq_entry", 1),
    (0, 12, "softirq_exit", 1),
    (0, 12, "workqueue_execute_end", 5),
    (1, 11, "print", 0, "C|11|n|4"),
    (1, 11, "print", 0, "E"),
    (1, 11, "sched_switch", "app", 11, 110, 0x100, "idle", 0, 120),
    (0, 12, "sched_switch", "worker", 12, 120, 1, "idle", 0, 120),
]

EXPECTED = {
    """select ts / 1000, dur / 1000, slice.name, coalesce(tid, track.name), nullif(result, 0)
       from slice join track on track.id = track_id left join thread_track t on t.id = track_id
       left join thread using (utid) where dur > 0""": [
        (2, 17, "draw", 11, None), (3, 9, "syscall 7", 11, -11),
        (5, 12, "workqueue_execute", 12, None), (7, 2, "irq 9 acpi", "Interrupts on CPU 1", None),
        (13, 1, "irq local_timer", "Interrupts on CPU 0", None),
        (15, 1, "softirq 1", "Interrupts on CPU 0", None)],
    """select ts / 1000, dur / 1000, cpu, tid, priority, end_state
       from sched join thread using (utid)""": [
        (1, 3, 0, 11, 110, "D"), (4, 17, 0, 12, 120, "S"), (11, 9, 1, 11, 110, "R+")],
    "select ts / 1000, dur / 1000, state from thread_state where irq_context": [(8, 3, "R")],
    """select ts / 1000, t.name, cpu, value from counter join counter_track t on t.id = track_id
       left join cpu_counter_track c on c.id = track_id""": [
        (6, "cpufreq", 1, 300000), (10, "cpuidle", 1, 2), (18, "n", None, 4)],
    "select ts / 1000, cpu, tid, e.name from ftrace_event e join thread using (utid)": [
        (us, *event[:3]) for us, event in enumerate(EVENTS, 1)],
}


def each_event():
    for us, (cpu, tid, name, *values) in enumerate(EVENTS, 1):
        yield us, cpu, tid, HARDIRQ if name == "sched_waking" else 0, FULL_NAMES[name], values


def declared(name):
    fields, offset = [], 8
    example = next(values for *_, each, values in each_event() if each == name)
    for field, value in zip(KINDS[name][1].split(), example):
        is_text = isinstance(value, str)
        fields.append((f"char {field}[{TEXT_SIZE}]", offset, TEXT_SIZE, 0) if is_text
                      else (f"long {field}", offset, 8, 1))
        offset += fields[-1][2]
    return fields


def packed(values):
    return b"".join(value.encode().ljust(TEXT_SIZE, b"\0") if isinstance(value, str)
                    else struct.pack("<q", value) for value in values)


def as_text():
    def body(name, values):
        letter = LETTERS[values[3]] if name == "sched:sched_switch" else None
        shown = "tracing_mark_write" if name == "ftrace:print" else name.split(":")[1]
        return f"{shown}: {KINDS[name][2].format(*values, letter=letter)}"
    return text(*(line(us, body(name, values), tid, cpu, flags="d.h2." if flags else "d..2.",
                       form="plain") for us, cpu, tid, flags, name, values in each_event()))


def as_dat():
    dat = Dat()
    ids = {name: dat.event(name, declared(name)) for name in KINDS}
    for us, cpu, tid, flags, name, values in each_event():
        dat.ring(cpu).add(us * 1000, ids[name], tid, packed(values), flags)
    return dat


def as_perf():
    perf = Perf()
    ids = {name: perf.tracepoint(*name.split(":"), declared(name)) for name in KINDS}
    for us, cpu, tid, flags, name, values in each_event():
        perf.sample(ids[name], us * 1000, tid, cpu=cpu, fields=packed(values), flags=flags)
    return perf.file()


def as_perfetto():
    def event(us, tid, flags, name, values):
        fields = b"".join(pb.field(n, value) for n, value in enumerate(values, 1))
        return pb.ftrace_event(ts=us * 1000, tid=tid, flags=flags,
                               raw=pb.field(KINDS[name][0], fields))
    return pb.kernel("6.1") + b"".join(
        pb.ftrace(n, *(event(us, *rest) for us, cpu, *rest in each_event() if cpu == n))
        for n in (0, 1))


class Containers(WeftTest):
    def test_all_give_the_same_tables(self):
        for kind, content in {"text": as_text(), "trace.dat 6": as_dat().v6(),
                              "trace.dat 7": as_dat().v7("zlib"), "perf.data": as_perf(),
                              "Perfetto": as_perfetto()}.items():
            for query, rows in zip(EXPECTED, self.tables(list(EXPECTED), self.write(content))):
                with self.subTest(kind):
                    self.assert_same_rows(rows, EXPECTED[query], query)
