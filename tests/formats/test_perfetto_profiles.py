"""Perfetto's stacks, samples, heap dumps and symbols."""

import perfetto_builder as pb
from perfetto_builder import callstack, frame, heap_sample, mapping, packet
from support import TRACE, WeftTest

STACKS = """with recursive stack(id, path) as (select null, '' union all
    select site.id, path || '/' || frame.name from stack
    join stack_profile_callsite site on site.parent_id is stack.id
    join stack_profile_frame frame on frame.id = frame_id) """
HEAP = STACKS + """select ts, path, count, size from heap_profile_allocation
    join stack on stack.id = callsite_id"""
SYMBOLS = """select frame.name, symbol.id - symbol.symbol_set_id, symbol.name, source_file,
    line_number from stack_profile_frame frame join stack_profile_symbol symbol
    using (symbol_set_id)"""
# What refers to an entry comes before it.
TABLES = pb.interned(
    callstacks=[callstack(iid=1, frames=[1]), callstack(iid=2, frames=[1, 2])],
    frames=[frame(iid=1, name=1, mapping=1, rel_pc=16), frame(iid=2, name=2, mapping=1, rel_pc=32)],
    mappings=[mapping(iid=1, build_id=1, path=[1, 2], start=1, end=2, exact_offset=3,
                      start_offset=4, load_bias=5)],
    functions={1: "main", 2: "work"}, build_ids={1: b"\x00\xff"}, paths={1: "/usr", 2: "app"})
START = packet(flags=pb.CLEARED, interned=TABLES)
CLOCKS = pb.snapshot((pb.BOOTTIME, 100), (pb.MONOTONIC, 0), (pb.MONOTONIC_COARSE, 0))


def sample(ts, stack, **fields):
    return packet(ts=ts, perf_sample=pb.perf_sample(pid=10, tid=11, stack=stack, **fields))


def dump(time, *samples, heap=None, interval=None, **fields):
    dumps = pb.heap_dump(pid=10, time=time, heap=heap, samples=list(samples),
                         original_interval=interval)
    return packet(profile=pb.profile_packet(dumps=dumps, **fields))


def totals(stack, allocations, frees=0):
    """Of blocks of 8 bytes."""
    return heap_sample(stack=stack, allocations=allocations, allocated=8 * allocations,
                       frees=frees, freed=8 * frees)


class Samples(WeftTest):
    def test_perf_samples(self):
        self.write(START + sample(1, 2, cpu=3, mode=2) + sample(2, None, cpu=0, mode=1)
                   + sample(3, None, lost=4) + sample(4, None, producer_event=b"")
                   + START + sample(5, 1, cpu=0))
        self.assert_rows(STACKS + """select ts, tid, cpu, cpu_mode, path from perf_sample
                         join thread using (utid) join stack on stack.id is callsite_id""",
                         [(1, 11, 3, "user", "/main/work"), (2, 11, 0, "kernel", ""),
                          (5, 11, 0, "unknown", "/main")])
        self.assert_rows("""select name, build_id, start, end, exact_offset, start_offset, load_bias
                            from stack_profile_mapping""", [("/usr/app", "00ff", 1, 2, 3, 4, 5)])
        self.assertEqual(self.stats(), {"perfetto_perf_records_lost": 4,
                                        "perfetto_profiler_notices": 1})

    def test_streaming_samples_add_up_across_packets(self):
        self.write(CLOCKS + START
                   + packet(thread=pb.thread_descriptor(pid=10, tid=11, reference_us=5))
                   + packet(streaming=pb.streaming_profile(stacks=[1, 2], deltas_us=[1, 2]))
                   + packet(streaming=pb.streaming_profile(stacks=[1], deltas_us=[3])))
        self.assert_rows(STACKS + """select ts, tid, path from cpu_profile_stack_sample
                         join thread using (utid) join stack on stack.id = callsite_id""",
                         [(6100, 11, "/main"), (8100, 11, "/main/work"), (11100, 11, "/main")])

    def test_a_frame_that_is_not_defined_keeps_its_place(self):
        tables = pb.interned(callstacks=[callstack(iid=3, frames=[9, 2])])
        self.write(START + packet(interned=tables) + sample(1, 3))
        self.assert_rows(STACKS + """select path from perf_sample
                         join stack on stack.id = callsite_id""", [("//work",)])
        self.assertEqual(self.stats(), {"perfetto_unknown_ids": 1})


class Heaps(WeftTest):
    def test_totals_become_changes_for_each_heap(self):
        self.write(START + dump(1, totals(1, 3, 1)) + dump(2, totals(1, 3, 2), totals(2, 1))
                   + dump(3, totals(1, 5), heap="other") + CLOCKS)
        self.assert_rows(HEAP, [(101, "/main", 3, 24), (101, "/main", -1, -8),
                                (102, "/main", -1, -8), (102, "/main/work", 1, 8),
                                (103, "/main", 5, 40)])
        self.assert_rows("select distinct heap_name from heap_profile_allocation",
                         [("unknown",), ("other",)])

    def test_own_tables_come_first_and_do_not_leak(self):
        own = {"strings": pb.texts({2: "own"}), "callstacks": callstack(iid=1, frames=[1, 2]),
               "frames": frame(iid=2, name=2, mapping=1)}
        self.write(CLOCKS + START + dump(1, totals(1, 2), continued=True)
                   + dump(1, totals(2, 1), **own) + dump(2, totals(1, 3), totals(2, 1)))
        self.assert_rows(HEAP, [(101, "/main/own", 2, 16), (101, "/main/work", 1, 8),
                                (102, "/main", 3, 24)])

    def test_a_dump_that_is_never_finished_is_kept(self):
        self.write(CLOCKS + START + dump(1, totals(1, 2), continued=True))
        self.assert_rows(HEAP, [(101, "/main", 2, 16)])

    def test_a_peak_has_a_count_only_from_writers_that_give_their_interval(self):
        peak = heap_sample(stack=1, allocated=1, max=64, max_count=4)
        self.write(CLOCKS + START + dump(1, peak) + dump(2, peak, heap="new", interval=1))
        self.assert_rows(HEAP, [(101, "/main", 0, 64), (102, "/main", 4, 64)])


def module(build_id, address=32):
    lines = [pb.line(function="inlined", file="a.h", number=1),
             pb.line(function="real", file="a.c", number=2)]
    return packet(sequence=None, module_symbols=pb.module_symbols(
        path="/usr/app", build_id=build_id,
        addresses=pb.address_symbols(address=address, lines=lines)))


class Symbols(WeftTest):
    LINES = [("work", 0, "inlined", "a.h", 1), ("work", 1, "real", "a.c", 2)]

    def test_module_symbols_match_path_build_and_address(self):
        self.write(START + sample(1, 2) + module(b"\x00\xff") + module(b"other", 16)
                   + module(b"\x00\xff", 17))
        self.assert_rows(SYMBOLS, self.LINES)
        self.assertEqual(self.stats(), {"perfetto_unused_symbols": 2})

    def test_module_symbols_before_the_samples_or_in_another_file(self):
        self.assert_rows(SYMBOLS, self.LINES, self.write(module(None) + START + sample(1, 2)))
        self.write(START + sample(1, 2))
        self.assert_rows(SYMBOLS, self.LINES, TRACE, self.write(module(b"\x00\xff"), "symbols"))

    def test_frame_symbols_as_a_packet_and_as_interned_data(self):
        symbols = pb.frame_symbols(frame=2, functions=[8, 9], files=[1, 2], lines=[1, 2])
        texts = {"functions": {8: "inlined", 9: "real"}, "source_paths": {1: "a.h", 2: "a.c"}}
        for last in (packet(frame_symbols=symbols, interned=pb.interned(**texts)),
                     packet(interned=pb.interned(frame_symbols=[symbols], **texts))):
            self.assert_rows(SYMBOLS, self.LINES, self.write(START + sample(1, 2) + last))


class FrameLines(WeftTest):
    def test_frames_that_differ_only_in_their_own_line(self):
        places = [(1, 10), (1, 99), (2, 10), (None, None)]
        self.write(packet(flags=pb.CLEARED, interned=pb.interned(
            functions={1: "parse"}, source_paths={1: "a.py", 2: "b.py"},
            frames=[frame(iid=iid, name=1, file=file, line=line)
                    for iid, (file, line) in enumerate(places, 1)],
            callstacks=[callstack(iid=iid, frames=iid) for iid in range(1, 5)]))
            + b"".join(sample(iid, iid) for iid in range(1, 5)))
        for form in ("perfetto", "fxt"):
            self.weft("convert", TRACE, "--to", form, "-o", form)
        for source in (TRACE, "perfetto", "fxt"):
            self.assert_rows("""select ts, f.name, f.source_file, f.line_number
                                from perf_sample s, stack_frames(s.callsite_id) f""",
                             [(1, "parse", "a.py", 10), (2, "parse", "a.py", 99),
                              (3, "parse", "b.py", 10), (4, "parse", None, None)], source)

    def test_symbols_for_a_profile_packets_own_frames(self):
        tables = {"frames": frame(iid=1, rel_pc=16), "callstacks": callstack(iid=1, frames=1)}
        symbols = packet(interned=pb.interned(functions={9: "grab"}, source_paths={9: "a.c"}),
                         frame_symbols=pb.frame_symbols(frame=1, functions=9, files=9, lines=12))
        for data in (dump(1, totals(1, 1), **tables) + symbols,
                     dump(1, continued=True, **tables) + symbols + dump(1, totals(1, 1))):
            self.write(CLOCKS + data)
            self.assert_rows("""select f.name, f.source_file, f.line_number from
                                heap_profile_allocation h, stack_frames(h.callsite_id) f""",
                             [("grab", "a.c", 12)])
            self.assertEqual(self.stats(), {})
