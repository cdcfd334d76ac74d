"""Writing FXT keeps the tables the same, and an output appears whole or not at all."""

import gzip
import resource
import subprocess

import fxt_builder as fxt
import recording_builder as recorded
from conversions import ConversionTest
from fxt_samples import EVERYTHING, spans
from random_traces import as_fxt, each_trace
from support import PARTIAL, TRACE, WeftTest

OUT = "out.fxt"


def record_sizes(data):
    at = 0
    while at < len(data):
        head = int.from_bytes(data[at:at + 8], "little")
        size = head >> 4 & (2**32 - 1 if head & 15 == 15 else 2**12 - 1)
        yield size
        at += 8 * size or len(data)


class RoundTrip(ConversionTest):
    def assert_kept(self, *source):
        """With no allowance for losses or for other formats' terms."""
        source = source or [TRACE]
        self.convert("fxt", OUT, *source)
        before, after = self.contents(*source), self.contents(OUT)
        for name in before.keys() - {"samples"}:
            self.assert_same_rows(after[name], before[name], name)
        self.assert_fit_for_perfetto(self.read(OUT))
        return before

    def assert_fit_for_perfetto(self, data):
        sizes = list(record_sizes(data))
        self.assertEqual(data[:8], fxt.MAGIC)
        self.assertEqual(8 * sum(sizes), len(data))
        self.assertTrue(1 <= min(sizes) and max(sizes) <= 4095)

    def test_every_kind_of_record(self):
        self.write(EVERYTHING)
        self.assertEqual([name for name, rows in self.assert_kept().items() if not rows],
                         ["own_samples", "heaps"])
        kinds = [sorted((e["kind"], e["name"]) for e in self.events(name)
                        if e["kind"] in ("blob", "object", "wakeup"))
                 for name in (TRACE, OUT)]
        self.assertEqual(*kinds)

    def test_random_traces(self):
        for label, events in each_trace(seeds=1):
            with self.subTest(label):
                self.write(as_fxt(events))
                self.assert_kept()

    def test_a_selection(self):
        self.write(EVERYTHING)
        self.assert_kept("--from=30", "--until=47", TRACE)

    def test_ids_results_and_logs(self):
        self.write(recorded.recording(
            recorded.span("a", 1, 9, 7, recorded.span("b", 2, 3, 2**64 - 1, result=-5),
                          recorded.log(4, "m", 7, recorded.ERROR), fxt.instant(5, "mark")),
            recorded.span("c", 5, None, 2**70, parent=2**90 + 1, root=2**127, on=(1, 3))))
        self.assert_kept()

    def test_a_recording_of_the_example(self):
        self.record_the_example()
        self.assert_kept()

    def test_more_strings_and_threads_than_fxt_has_indexes(self):
        self.write(fxt.trace(*(fxt.instant(n, f"name {n % 33_000}", on=(1, n % 300))
                               for n in range(34_000))))
        self.weft("convert", TRACE, "-o", OUT)
        self.assert_rows("""select count(*) from slice s join thread_track t on t.id = track_id
                            join thread using (utid)
                            where s.name = 'name ' || (ts % 33000) and tid = ts % 300""",
                         [(34_000,)], OUT)

    def test_what_does_not_fit_a_record_is_reported(self):
        self.write(fxt.trace(fxt.string(1, "x" * 30_000), fxt.large_blob("big", bytes(40_000)),
                             fxt.instant(1, "a", args={k: fxt.string_value(1) for k in "abc"})))
        self.assertIn("lost", self.weft("convert", "--strict", TRACE, "-o", OUT,
                                        status=PARTIAL).stderr)
        self.assert_fit_for_perfetto(self.read(OUT))
        self.assert_rows("select name from slice", [("a",)], OUT)

    def test_samples_go_into_blobs_of_perfetto_packets(self):
        self.write(fxt.trace(fxt.module(1, "/lib", b"\xaa"), fxt.mmap(1, 0x1000, 0x100, 0x40),
                             fxt.backtrace(7, [0x1010, 0x1020])))
        self.assertEqual(self.convert("fxt", OUT, TRACE), {})
        [sample] = self.contents(OUT)["samples"]
        self.assertEqual((sample.ts, sample.pid, sample.tid), (7, *fxt.THREAD))
        self.assertEqual([(frame.mapping, frame.build_id, frame.rel_pc) for frame in sample.stack],
                         [("/lib", "aa", 0x60), ("/lib", "aa", 0x50)])

    def test_several_traces_with_the_same_async_id(self):
        for name, start in (("a", 0), ("b", 2)):
            self.write(fxt.trace(fxt.event(fxt.ASYNC_BEGIN, start, name, 1),
                                 fxt.event(fxt.ASYNC_END, start + 5, name, 1)), name)
        self.assert_kept("a", "b")


class Outputs(WeftTest):
    COUNT = "select count(*) from slice"

    def setUp(self):
        super().setUp()
        self.write(spans(3000))

    def test_to_a_pipe(self):
        data = self.weft("convert", TRACE, "--to", "fxt", "-o", "-").stdout
        self.assert_rows(self.COUNT, [(3000,)], "-", input=data)

    def test_compressed_by_the_ending(self):
        for name in (OUT, "out.fxt.gz", "out.fxt.zst"):
            self.weft("convert", TRACE, "-o", name)
        self.assertEqual(gzip.decompress(self.read("out.fxt.gz")), self.read(OUT))
        self.assertEqual(self.read("out.fxt.zst")[:4], b"\x28\xb5\x2f\xfd")
        self.assert_rows(self.COUNT, [(3000,)], "out.fxt.zst")

    def test_starting_over_leaves_nothing_of_the_first_try(self):
        self.write(spans(20_000, start=10) + fxt.instant(0, "out of order"))
        for name in (OUT, "out.fxt.gz", "out.fxt.zst"):
            self.weft("convert", TRACE, "-o", name)
            self.assert_rows(self.COUNT, [(20_001,)], name)

    def test_a_damaged_input_gives_a_sound_output(self):
        self.weft("convert", self.write(spans(3) + b"cut"), "-o", OUT, status=PARTIAL)
        self.assert_rows(self.COUNT, [(3,)], OUT)

    def test_never_replaces_an_input(self):
        original = self.read(TRACE)
        (self.folder / "soft").symlink_to(TRACE)
        (self.folder / "hard").hardlink_to(self.folder / TRACE)
        for source, target in ((TRACE, TRACE), (TRACE, "./trace"), (TRACE, "soft"), ("soft", TRACE),
                               (TRACE, "hard"), (".", TRACE), ("-", TRACE)):
            with open(self.folder / TRACE, "rb") as file:
                self.assert_refused(["convert", source, "--to=fxt", "-o", target],
                                    "replace an input", stdin=file)
        with open(self.folder / TRACE, "ab") as file:
            self.assert_refused(["print", TRACE], "replace an input", stdout=file)
        self.assertEqual(self.read(TRACE), original)

    def test_a_failed_write_keeps_the_old_file(self):
        self.write(b"old", OUT)
        self.assert_refused(
            ["convert", TRACE, "-o", OUT], "out.fxt: .*File too large",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertEqual((self.files(), self.read(OUT)), ([OUT, TRACE], b"old"))

    def test_a_kill_leaves_no_output(self):
        process = self.start("convert", "-", "-o", OUT, stdin=subprocess.PIPE)
        process.stdin.write(spans(40_000))  # far more than a pipe holds, so weft is at work
        process.stdin.flush()
        process.kill()
        process.wait()
        self.assertNotIn(OUT, self.files())

    def test_no_such_folder(self):
        self.assert_refused(["convert", TRACE, "-o", "no/out.fxt"], "no/out.fxt: .*No such file")

    def test_a_full_standard_output(self):
        for command in (["info"], ["print"], ["top"], ["tree"], ["query", "-q", self.COUNT]):
            with open("/dev/full", "wb") as full:
                self.assert_refused([*command, TRACE], "No space left", stdout=full)

    def test_a_reader_that_leaves_early_causes_no_message(self):
        process = self.start("print", TRACE)
        self.assertIn(b"span", process.stdout.readline())
        process.stdout.close()
        self.assertEqual(process.stderr.read(), b"")


class NotModelled(WeftTest):
    def test_it_is_a_loss_only_in_a_conversion(self):
        self.write(b'[{"ph": "i", "ts": 1, "name": "a", "cname": "good"}]')
        self.assertNotIn("lost", self.weft("top", "--strict", TRACE).stderr)
        self.assertRegex(self.weft("convert", "--strict", TRACE, "-o", OUT, status=PARTIAL).stderr,
                         "lost: .*: 1")
