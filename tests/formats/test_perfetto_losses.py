"""What a Perfetto trace says that its recorder has lost."""

import perfetto_builder as pb
from perfetto_builder import packet
from support import PARTIAL, TRACE, WHOLE, WeftTest

START, END = 1, 2  # FtraceStats.Phase
FIRST = pb.snapshot((pb.BOOTTIME, 0), (pb.MONOTONIC_COARSE, 0))


def service(**fields):
    return packet(trace_stats=pb.trace_stats(**fields))


def buffers(*each):
    return service(buffers=[pb.buffer_stats(**fields) for fields in each])


def kernel(phase, **fields):
    return packet(ftrace_stats=pb.ftrace_stats(phase=phase, **fields))


def heap(pid=1, index=None, continued=None, **fields):
    return packet(profile=pb.profile_packet(dumps=pb.heap_dump(pid=pid, **fields), index=index,
                                            continued=continued))


def sample(**fields):
    return packet(ts=1, perf_sample=pb.perf_sample(pid=1, tid=1, **fields))


class Losses(WeftTest):
    def assert_loses(self, data, *counts):
        self.write(FIRST + data)
        self.assert_rows("select value from stats where severity = 'data_loss'",
                         [(count,) for count in counts])
        self.weft("info", "--strict", TRACE, status=PARTIAL if counts else WHOLE)

    def test_each_kind(self):
        cases = [
            *((service(**{name: 3}), 3) for name in (
                "chunks_discarded", "patches_discarded", "invalid_packets", "flushes_failed")),
            (service(final_flush=2), 1),
            *((buffers({name: 3}), 3) for name in (
                "discarded", "patches_failed", "abi_violations", "writer_losses")),
            *((kernel(END, cpus=pb.cpu_stats(**{name: 3})), 3) for name in (
                "overrun", "commit_overrun", "dropped")),
            (kernel(END, kprobes=pb.field(2, 3)), 3), (kernel(END, parse_errors=[4, 7]) * 2, 2),
            *((heap(**{name: 1}), 1) for name in (
                "rejected", "overran", "corrupted", "guardrail", "client_error")),
            (heap(stats=pb.field(1, 3)), 3), (heap(index=0) + heap(index=2), 1),
            (heap(continued=True), 1), (sample(skipped=3), 1), (sample(unwind_error=6), 1),
            (sample(producer_event=pb.field(1, 1)), 1)]
        for data, count in cases:
            with self.subTest(data):
                self.assert_loses(data, count)

    def test_a_conversion_keeps_them(self):
        self.write(FIRST + pb.instant(1, "a") + packet(dropped=1) + pb.ftrace(0, lost=True)
                   + buffers({"discarded": 3}) + heap(client_error=1) + sample(lost=7))
        losses = self.stats()
        self.assertEqual(sorted(losses.values()), [1, 1, 1, 3, 7])
        for form in ("perfetto", "fxt"):
            self.weft("convert", TRACE, "--to", form, "-o", form)
            self.assertEqual(self.stats(form), losses)

    def test_what_is_no_loss(self):
        self.assert_loses(
            service(final_flush=1) + buffers({"written": 9, "overwritten": 5})
            + heap(index=0, continued=True) + heap(index=1, disconnected=True, client_error=0)
            + sample(skipped=4) + sample(unwind_error=1))
        self.assertEqual(self.stats(), {"perfetto_chunks_overwritten": 5})

    def test_running_totals_count_once_for_each_buffer(self):
        self.assert_loses(buffers({"discarded": 2}, {"discarded": 10})
                          + buffers({"discarded": 3}, {"discarded": 10}), 13)

    def test_a_flag_counts_once_for_each_process(self):
        self.assert_loses(heap(1, overran=True) * 2 + heap(2, overran=True), 2)

    def test_the_kernels_totals_count_from_the_start_of_the_trace(self):
        def flush(*totals):
            return b"".join(kernel(phase, cpus=[pb.cpu_stats(cpu=cpu, overrun=total)
                                                for cpu, total in enumerate(values)])
                            for phase, values in ((START, (100, 7)), (END, totals)))

        self.assert_loses(flush(100, 7))
        self.assert_loses(flush(102, 7) + flush(105, 8), 6)
