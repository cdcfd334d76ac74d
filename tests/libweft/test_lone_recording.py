"""`weft record` moves a lone recording into place if it needs no change, and converts any other."""

import os
import signal
import stat

from layout import LAYOUT, chunks_of
from recordings import SCENARIO, TRACE, RecordingTest

STREAM, GROWING = 0, 1
OUT = "out.fxt"
PLACE_TRACE = f'cp {TRACE} "${{WEFT_TRACE%/*}}/1.fxt"'
SPANS = 20000  # several chunks


class LoneRecording(RecordingTest):
    def run_recorded(self, *command, options=(), status=0):
        return self.weft("record", "-o", OUT, *options, "--", *command, status=status)

    def layout(self):
        return (self.folder / OUT).read_bytes()[LAYOUT]

    def test_is_moved_as_it_is(self):
        self.record("many_names", SPANS)
        self.assertEqual(self.run_recorded("sh", "-c", PLACE_TRACE).stderr, "")
        self.assertEqual((self.folder / OUT).read_bytes(), (self.folder / TRACE).read_bytes())
        self.assertEqual(sorted(os.listdir(self.folder)), [OUT, TRACE])

    def test_goes_where_a_link_leads_with_the_mode_of_a_new_file(self):
        older = self.folder / "older"
        older.touch()
        mode = older.stat().st_mode
        (self.folder / OUT).symlink_to(older)
        self.run_recorded("sh", "-c", 'umask 0; exec "$0" everything 1000', SCENARIO)
        self.assertEqual((self.layout(), older.stat().st_mode), (GROWING, mode))
        self.assertTrue(stat.S_ISLNK((self.folder / OUT).lstat().st_mode))

    def test_its_losses_are_told_as_by_a_conversion(self):
        moved = self.run_recorded(SCENARIO, "long_texts")
        self.assertEqual(self.layout(), GROWING)
        self.assertIn("cut to fit", moved.stderr)
        self.assertEqual(moved.stderr, self.weft("convert", OUT, "-o", "copy.fxt").stderr)

    def test_a_thread_that_is_named_early_needs_no_change(self):
        self.run_recorded(SCENARIO, "renamed_thread", 1000)
        self.assertEqual(self.layout(), GROWING)

    def test_these_are_converted(self):
        for command, options, status in [
            ([SCENARIO, "everything", 10], ["--ring", "1M"], 0),
            ([SCENARIO, "everything", 10, "kill"], [], -signal.SIGKILL),
            ([SCENARIO, "fork"], [], 0),
            ([SCENARIO, "size_limit"], [], 0),
            ([SCENARIO, "renamed_late", 1000], [], 0),
            ([os.environ["INSTRUMENTED"]], [], 0),
        ]:
            with self.subTest(command[1:], options=options):
                self.run_recorded(*command, options=options, status=status)
                self.assertEqual(self.layout(), STREAM)

    def test_a_compressed_output_is_written(self):
        self.weft("record", "-o", "out.fxt.gz", SCENARIO, "instant", "one")
        self.assertEqual((self.folder / "out.fxt.gz").read_bytes()[:2], b"\x1f\x8b")

    def test_one_that_a_child_still_writes_is_converted(self):
        os.mkfifo(self.folder / "input")
        with open(self.folder / "input", "r+b", buffering=0):  # the child ends when this closes
            self.run_recorded("sh", "-c", '{ "$0" wait <input 2>&- & } | read -r _', SCENARIO)
        self.assertEqual((self.layout(), self.counts(OUT)), (STREAM, {"wait": 1}))

    def test_chunks_that_other_readers_would_take_amiss(self):
        self.record("many_names", SPANS)
        data = (self.folder / TRACE).read_bytes()
        second = chunks_of(data)[1]
        for name, changed in {"doubled": data + data[second],
                              "zeros": data + bytes(len(data[second])),
                              "missing": data[:second.start] + data[second.stop:]}.items():
            with self.subTest(name):
                (self.folder / TRACE).write_bytes(changed)
                self.run_recorded("sh", "-c", PLACE_TRACE)
                self.assertEqual(self.layout(), STREAM)
