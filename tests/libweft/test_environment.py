"""WEFT_TRACE, WEFT_RING and WEFT_CATEGORIES, and files that cannot be written."""

import os
import shutil
import subprocess

from recordings import SCENARIO, TRACE, RecordingTest

FILLS = 3000  # as in resources.c


class Variables(RecordingTest):
    def test_nothing_is_recorded_by_default(self):
        self.record("everything", 0, trace=None)
        self.assertEqual(os.listdir(self.folder), [])

    def test_process_id_in_the_name(self):
        self.record("instant", "here", trace="a%%-%p.fxt")
        [name] = self.traces()
        [(pid,)] = self.rows("select pid from process where pid > 0", name)
        self.assertEqual(name, f"a%-{pid}.fxt")

    def test_categories(self):
        self.record("everything", 1, categories="d*,net,-net")
        self.assertEqual(self.counts(), {"query": 1})

    def test_a_new_run_replaces_the_last(self):
        self.record("fill", 1000)
        self.record("instant", "second")
        self.assertEqual((self.traces(), self.counts()), ([TRACE], {"second": 1}))

    def test_a_live_recording_is_not_replaced(self):
        self.start("wait").stdout.readline()
        self.record("instant", "second")
        self.assertEqual([self.counts(name) for name in self.traces()],
                         [{"second": 1}, {"wait": 1}])

    def test_wrong_settings_give_one_line_and_the_program_runs(self):
        os.mkfifo(self.folder / "pipe")
        cases = [({"ring": size}, f"WEFT_RING={size} is not a size")
                 for size in ("1K", "16X", "-1", "16MM", "99999999999999999999")]
        cases += [({"trace": "missing/a.fxt"}, "missing/a.fxt: No such file"),
                  ({"trace": "pipe"}, "pipe: Not a regular file")]
        for variables, message in cases:
            with self.subTest(**variables):
                [line] = self.record("fill", 1, **variables).stderr.splitlines()
                self.assertIn(message, line)
                self.assertEqual(self.traces(), [])


class Resources(RecordingTest):
    def check_recovery(self, result, reason):
        [line] = result.stderr.splitlines()
        self.assertRegex(line, f"^weft: dropping events from .*{reason}$")
        self.assert_rows("select name, parent_trace_id, depth, result from slice "
                         "where name != 'fill' order by ts",
                         [("main", 0, 0, 0), ("end is lost", 1, 1, None),
                          ("begin is lost", 1, 1, 0), ("recovered", 3, 2, 0)])
        self.assertEqual(self.counts()["fill"] + self.stats()["events_dropped"], FILLS + 2)

    def test_size_limit(self):
        self.check_recovery(self.record("size_limit"), "File too large")

    def test_size_limit_from_the_start(self):
        limited = ["sh", "-c", 'ulimit -f 256 && exec "$0" fill 1000', SCENARIO]
        self.execute(*limited)
        self.assertEqual(self.counts()["fill"] + self.stats()["events_dropped"], 1000)
        self.assertIn("File too large", self.execute(*limited, ring="16M").stderr)

    def on_small_disk(self, script, **variables):
        """Runs the script on a file system of 2 MiB, which only it sees, and keeps its trace."""
        (self.folder / "disk").mkdir()
        mount = ["unshare", "-Urm", "sh", "-ec"]
        prepare = "mount -t tmpfs -o size=2M tmpfs disk; cd disk"
        if not shutil.which("unshare") or subprocess.run(
                [*mount, prepare], cwd=self.folder, capture_output=True).returncode != 0:
            self.skipTest("cannot mount a file system in a user namespace")
        return self.execute(*mount, f"{prepare}; {script}; cp {TRACE} ..", SCENARIO, **variables)

    def test_full_disk(self):
        result = self.on_small_disk('head -c 1M /dev/zero > ballast; "$0" full_disk')
        self.check_recovery(result, "No space left on device")

    def test_ring_larger_than_the_disk_wraps_in_what_there_is(self):
        result = self.on_small_disk(f'"$0" everything {FILLS}', ring="16M")
        self.assertEqual((result.stderr, self.stats()), ("", {"rings_wrapped": 1}))
        self.assertIn(self.counts()["fill"], range(1500, 2048))
        self.assertIn("connection", self.counts())

    def test_ring_fills_without_its_descriptor(self):
        self.assertEqual(self.record("close_descriptors", "moved.fxt", ring="16M").stderr, "")
        self.assertEqual((self.counts("moved.fxt"), self.stats("moved.fxt")), ({"fill": FILLS}, {}))

    def test_closed_descriptor(self):
        self.assertEqual(self.record("close_descriptors").stderr, "")
        self.assertEqual((self.folder / "own.txt").read_bytes(), b"")
        self.assertEqual((self.counts(), self.stats()), ({"fill": FILLS}, {}))

    def test_closed_descriptor_of_a_file_that_has_moved(self):
        result = self.record("close_descriptors", "moved.fxt")
        self.assertEqual(result.stderr.count("dropping events"), 1)
        self.assertEqual((self.folder / "own.txt").read_bytes(), b"")
        self.assertEqual(
            self.counts("moved.fxt")["fill"] + self.stats("moved.fxt")["events_dropped"], FILLS)

    def test_the_trace_does_not_become_standard_output(self):
        self.record("close_standard_streams", TRACE, trace=None)
        self.assertEqual(self.counts(), {"fill": 1})
