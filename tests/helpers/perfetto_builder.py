"""Builds Perfetto traces field by field, with the numbers of protos/perfetto/trace/."""

import struct
import zlib

REALTIME, MONOTONIC, MONOTONIC_COARSE, MONOTONIC_RAW, BOOTTIME, PRIVATE = 1, 3, 4, 5, 6, 64
CLEARED, NEEDS_STATE = 1, 2
BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4


class Fixed64(int):
    pass


def varint(number):
    number, groups = number % 2**64, []
    while number >= 0x80:
        groups.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes([*groups, number])


def packed(numbers):
    return b"".join(map(varint, numbers))


def field(number, value):
    """The value's type decides the wire type. A list is a repeated field, and None is no field."""
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(field(number, each) for each in value)
    if isinstance(value, (float, Fixed64)):
        return varint(number << 3 | 1) + struct.pack("<d" if type(value) is float else "<Q", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def message_type(**numbers):
    """A function from fields, in the order given, to bytes. `raw` is added as it is."""
    def build(raw=b"", **values):
        return b"".join(field(numbers[name], value) for name, value in values.items()) + raw
    return build


packet_body = message_type(
    ftrace=1, process_tree=2, snapshot=6, ts=8, sequence=10, event=11, interned=12, flags=13,
    ftrace_stats=34, trace_stats=35, profile=37, cleared=41, dropped=42, process=43, thread=44,
    android_log=39, system_info=45, zlib=50, streaming=54, frame_symbols=55, clock=58, defaults=59,
    track=60, module_symbols=61, perf_sample=66, producer=79, machine=98, remote_sync=107, zstd=133)
packet_defaults = message_type(event=11, samples=12, clock=58)
sample_defaults = message_type(timebase=1)
timebase = message_type(period=1, frequency=2, counter=4)
clock = message_type(id=1, time=2, incremental=3, unit=4)
clock_snapshot = message_type(clocks=1, primary=2)
synced_clocks = message_type(client=2, host=3)
track_descriptor = message_type(uuid=1, name=2, process=3, thread=4, parent=5, counter=8,
                                separate=9, static_name=10, atrace_name=13)
process_descriptor = message_type(pid=1, cmdline=2, name=6, labels=8)
thread_descriptor = message_type(pid=1, tid=2, name=5, reference_us=6)
counter_descriptor = message_type(type=1, unit=3, multiplier=4, incremental=5, unit_name=6)
track_event = message_type(
    delta_us=1, category_iids=3, annotations=4, legacy=6, type=9, name_iid=10, uuid=11,
    extra_values=12, absolute_us=16, log=21, categories=22, name=23, value=30, extra_uuids=31,
    location=33, location_iid=34, old_flows=36, old_terminating=42, real=44, extra_real_uuids=45,
    extra_reals=46, flows=47, terminating=48)
legacy_event = message_type(
    name_iid=1, phase=2, duration_us=3, id=6, id_scope=7, bind_id=8, local_id=10, global_id=11,
    enclosing=12, direction=13, scope=14, pid=18, tid=19)
log_message = message_type(location_iid=1, body_iid=2, priority=3)
location = message_type(iid=1, file=2, function=3, line=4)
annotation = message_type(name_iid=1, bool=2, uint=3, int=4, double=5, string=6, pointer=7,
                          nested=8, json=9, name=10, entries=11, elements=12, string_iid=17)
nested_value = message_type(type=1, keys=2, values=3, elements=4, int=5, double=6, bool=7, string=8)
interned_data = message_type(
    categories=1, names=2, annotation_names=3, locations=4, functions=5, frames=6, callstacks=7,
    build_ids=16, paths=17, source_paths=18, mappings=19, log_bodies=20, frame_symbols=21,
    kernel_symbols=26, annotation_strings=29)
mapping = message_type(iid=1, build_id=2, start_offset=3, start=4, end=5, load_bias=6, path=7,
                       exact_offset=8)
frame = message_type(iid=1, name=2, mapping=3, rel_pc=4, file=5, line=6)
callstack = message_type(iid=1, frames=2)
perf_sample = message_type(
    cpu=1, pid=2, tid=3, stack=4, mode=5, count=6, unwind_error=16, lost=17, skipped=18,
    producer_event=19)
streaming_profile = message_type(stacks=1, deltas_us=2)
profile_packet = message_type(
    strings=1, frames=2, callstacks=3, mappings=4, dumps=5, continued=6, index=7)
heap_dump = message_type(
    pid=1, samples=2, rejected=4, stats=5, disconnected=6, overran=7, corrupted=8, time=9,
    guardrail=10, heap=11, original_interval=13, client_error=14)
heap_sample = message_type(stack=1, allocated=2, freed=3, allocations=5, frees=6, max=8,
                           max_count=9)
module_symbols = message_type(path=1, build_id=2, addresses=3)
address_symbols = message_type(address=1, lines=2)
line = message_type(function=1, file=2, number=3)
frame_symbols = message_type(frame=1, functions=2, files=3, lines=4)
process_tree = message_type(processes=1, threads=2)
tree_process = message_type(pid=1, ppid=2, cmdline=3, inner=6)
tree_thread = message_type(tid=1, name=2, tgid=3, inner=4)
bundle = message_type(cpu=1, events=2, lost=3, compact=4, clock=5, ftrace_time=6, boot_time=7,
                      errors=8)
ftrace_event = message_type(ts=1, tid=2, print=3, switch=4, flags=5, idle=13, wakeup=17, blocked=18,
                            waking=20, wakeup_new=114, new_task=235, generic=327)
sched_waking = message_type(name=1, tid=2, target_cpu=5)
blocked_reason = message_type(tid=1, caller=2, io_wait=3)
sched_switch = message_type(prev_name=1, prev_tid=2, state=4, name=5, tid=6, priority=7)
trace_stats = message_type(buffers=1, chunks_discarded=8, patches_discarded=9, invalid_packets=10,
                           flushes_failed=14, final_flush=15)
buffer_stats = message_type(written=2, overwritten=3, patches_failed=6, abi_violations=9,
                            discarded=18, writer_losses=19)
ftrace_stats = message_type(phase=1, cpus=2, parse_errors=9, kprobes=10)
cpu_stats = message_type(cpu=1, overrun=3, commit_overrun=4, dropped=8)
compact_sched = message_type(deltas=1, states=2, tids=3, priorities=4, names=5, name_indexes=6,
                             waking_deltas=7, waking_tids=8, waking_flags=12)


def packet(sequence=1, **fields):
    return field(1, packet_body(**fields, sequence=sequence))


def texts(by_iid):
    return [field(1, iid) + field(2, text) for iid, text in by_iid.items()]


def interned(**tables):
    """A dictionary stands for a table of texts."""
    return interned_data(**{name: texts(table) if isinstance(table, dict) else table
                            for name, table in tables.items()})


def snapshot(*clocks, primary=None, **fields):
    """Each clock is its message, or its id and time."""
    entries = [each if isinstance(each, bytes) else clock(id=each[0], time=each[1])
               for each in clocks]
    return packet(snapshot=clock_snapshot(clocks=entries, primary=primary), **fields)


def track(uuid, **fields):
    return packet(track=track_descriptor(uuid=uuid, **fields))


def process(uuid, pid, name=None):
    return track(uuid, process=process_descriptor(pid=pid, name=name))


def thread(uuid, pid, tid, name=None, **fields):
    return track(uuid, thread=thread_descriptor(pid=pid, tid=tid, name=name), **fields)


def event(kind, ts, name=None, uuid=None, at={}, **fields):
    """`at` has the packet's other fields."""
    return packet(ts=ts, event=track_event(type=kind, name=name, uuid=uuid, **fields), **at)


def instant(ts, name=None, uuid=None, **fields):
    return event(INSTANT, ts, name, uuid, **fields)


def begin(ts, name=None, uuid=None, **fields):
    return event(BEGIN, ts, name, uuid, **fields)


def end(ts, name=None, uuid=None, **fields):
    return event(END, ts, name, uuid, **fields)


def span(start, stop, name, uuid=None, **fields):
    return begin(start, name, uuid, **fields) + end(stop, uuid=uuid)


def legacy(phase, ts, name=None, category="c", annotations=None, **fields):
    return event(None, ts, name, categories=category, annotations=annotations,
                 legacy=legacy_event(phase=ord(phase), **fields))


def ftrace(cpu, *events, **fields):
    return packet(ftrace=bundle(cpu=cpu, events=list(events), **fields))


def atrace(ts, tid, text):
    return ftrace_event(ts=ts, tid=tid, print=field(2, text))


def switch(ts, **fields):
    return ftrace_event(ts=ts, switch=sched_switch(**fields))


def waking(ts, tid, waker=0, flags=None, kind="waking", **fields):
    return ftrace_event(ts=ts, tid=waker, flags=flags, **{kind: sched_waking(tid=tid, **fields)})


def kernel(release):
    return packet(system_info=field(1, field(3, release)))


def deflated(data):
    return packet(sequence=None, zlib=zlib.compress(data))


def zstd_frame(*blocks):
    """RFC 8878, with a window of 128 KiB. A block is its bytes, or a byte and its count."""
    data = struct.pack("<IBB", 0xfd2fb528, 0, 7 << 3)
    for number, block in enumerate(blocks, 1):
        kind, content, size = (0, block, len(block)) if isinstance(block, bytes) else (1, *block)
        data += (size << 3 | kind << 1 | (number == len(blocks))).to_bytes(3, "little") + content
    return data


def described_message(name, *fields):
    """A DescriptorProto. Each field is its number, its name and its FieldDescriptorProto.Type."""
    return field(1, name) + field(2, [field(1, name) + field(3, number) + field(5, kind)
                                      for number, name, kind in fields])


def kernel_event(ts, number, *fields, tid=5):
    """Each field is its number and its value."""
    return ftrace_event(ts=ts, tid=tid, raw=field(number, b"".join(field(*f) for f in fields)))
