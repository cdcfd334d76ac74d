"""Which files symbols are taken from, and which never."""

import ctypes.util
import lzma
import os
import random
import shutil
import time

from perf_builder import Perf
from support import TRACE, environment
from symbol_programs import INLINED, SOURCE, SymbolTest

OTHER_SOURCE = SOURCE.replace("outer", "wrong")


class Search(SymbolTest):
    def record(self, *flags, **how):
        program = self.build(*flags)
        self.id = self.build_id(program).hex()
        self.write(self.perf_trace_of(program, self.functions(program)["outer"], **how))
        return program

    def notes(self, *options):
        return self.weft("print", TRACE, *options).stderr.splitlines()

    def test_a_debug_file_of_any_name_under_any_folder(self):
        self.split(self.record(path="/gone/app"), "second/.deep/down/anything")
        self.write(b"\x7fELF, and no more", "first/app")
        self.assert_inlined(TRACE, "--symbols", "first", "--symbols", "second")
        self.assert_inlined(TRACE, "--symbols", "second/.deep/down/anything")
        self.assertEqual(self.notes("--symbols", "second"), [])
        self.assert_refused(["print", TRACE, "--symbols", "third"], "third: No such file")

    def test_mini_debug_info(self):
        """Made as GDB's manual says: it has only what .dynsym lacks."""
        program = self.build("-Wl,--export-dynamic-symbol=main")
        functions = self.functions(program)
        self.write(self.perf_trace_of(program, [functions["outer"][0], functions["main"][0]]))
        self.tool("objcopy", "--only-keep-debug", program, "mini")
        self.tool("objcopy", "-S", "--keep-symbol=outer", "mini")
        self.tool("strip", program, "-o", "stripped")
        whole = lzma.compress((self.folder / "mini").read_bytes())
        for section, names in [(whole, {1: "outer", 2: "main"}), (whole[:-20], {2: "main"}),
                               (lzma.compress(b""), {2: "main"}),
                               (lzma.compress(b"no ELF"), {2: "main"})]:
            self.write(section, "mini.xz")
            self.tool("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "stripped", program)
            self.assertEqual(self.names(), names)
            self.assertEqual(len(self.notes()), 1 not in names)

    def test_build_ids_that_perf_pads_or_cuts(self):
        for size in 8, 16, 32:
            program = self.build(f"-Wl,--build-id=0x{'5a' * size}")
            self.write(self.perf_trace_of(program, self.functions(program)["outer"],
                                          build_id=(b"\x5a" * size)[:20]))
            self.assert_inlined()

    def test_another_build_is_never_used(self):
        program = self.record()
        self.build(source=OTHER_SOURCE)
        self.write(program.read_bytes(), f"kept/.build-id/{self.id[:2]}/{self.id[2:]}.debug")
        self.write(program.read_bytes(), f".debug/.build-id/{self.id[:2]}/{self.id[2:]}/elf")
        self.assertEqual(self.stacks(TRACE, "--symbols", "kept"), {})
        self.assertEqual(self.notes("--symbols", "kept"), [
            f"weft: note: no symbols for {program.name} (build id {self.id}; {program} is another"
            " build); give the folder of the unstripped build as --symbols"])

    def test_only_with_no_build_id_does_the_name_count(self):
        program = self.record(path="/gone/app", build_id=b"")
        self.split(program, "kept/other-name")
        self.assertEqual(self.stacks(TRACE, "--symbols", "kept"), {})
        shutil.copy(program, self.folder / "kept")
        self.assert_inlined(TRACE, "--symbols", "kept")

    def test_with_no_build_id_the_path_counts_only_for_the_same_inode(self):
        program = self.record(build_id=b"")
        self.assert_inlined()
        status = program.stat()
        for other in {"inode": status.st_ino + 1}, {"device": status.st_dev + 1}, {"inode": 0}:
            self.write(self.perf_trace_of(program, self.functions(program)["outer"], build_id=b"",
                                          **other))
            self.assertEqual(self.stacks(), {}, other)
            [note] = self.notes()
            self.assertIn("at its path may be another build); give", note)
            self.assert_inlined(TRACE, "--symbols", program)

    def test_with_no_build_id_a_file_that_was_written_later_is_not_used(self):
        program = self.record(build_id=b"")
        program.write_bytes(self.build(name="other", source=OTHER_SOURCE).read_bytes())
        self.assertEqual(self.stacks(), {})

    def test_a_copy_of_the_trace_does_not_vouch_for_a_file_that_was_overwritten(self):
        program, here, perf = self.build(), os.uname(), Perf()
        offset, address, size = self.code_segment(program)
        status, now = program.stat(), time.monotonic_ns()
        perf.mmap_of_inode(now, 1, address, size, offset, program, status.st_dev, status.st_ino)
        perf.sample(perf.event(), now + 1, chain=[self.functions(program)["outer"].start])
        features = {3: perf.sized("I", here.nodename.encode()),
                    4: perf.sized("I", here.release.encode())}
        perf.features = lambda: features
        self.write(perf.file())
        self.assertEqual(list(self.names().values()), ["outer"])
        next_year = time.time() + 365 * 24 * 3600
        os.utime(program, (next_year, next_year))
        os.utime(self.folder / TRACE, (next_year + 1, next_year + 1))
        self.assertEqual(self.names(), {})

    def test_with_only_a_path_the_trace_must_be_of_this_machine(self):
        program, here = self.build(), os.uname()
        offset, address, size = self.code_segment(program)

        def record(host, release):
            perf = Perf()
            perf.mmap(0, 1, address, size, offset, program)
            perf.sample(perf.event(), 1, chain=[self.functions(program)["outer"].start])
            features = {3: perf.sized("I", host.encode()), 4: perf.sized("I", release.encode())}
            perf.features = lambda: features
            self.write(perf.file())
            return self.names()

        self.assertEqual(record("elsewhere", here.release), {})
        self.assertEqual(record(here.nodename, "2.6.32"), {})
        self.assertEqual(record(here.nodename, here.release), {1: "outer"})
        self.build(source=OTHER_SOURCE)
        self.assertEqual(self.names(), {})

    def test_a_note_is_only_for_what_stays_nameless(self):
        self.tool("strip", self.record())
        [note] = self.notes()
        self.assertRegex(note, r"\(stripped\); give the folder")
        for command in "info", "tree":
            self.assertNotIn("symbols", self.weft(command, TRACE).stderr)

    def test_many_modules_make_one_note_with_each_cure(self):
        perf = Perf()
        event = perf.event("cycles")
        paths = ["/usr/lib/libgone.so", "//anon", *(f"/home/gone/{name}" for name in "abc")]
        for i, path in enumerate(paths, 1):
            perf.mmap(1, 1, i << 20, 1 << 12, 0, path)
            perf.sample(event, 1 + i, 1, 1, chain=[(i << 20) + 8])
        self.write(perf.file())
        [note] = self.notes()
        self.assertRegex(note, "no symbols for libgone.so, .* and 2 more; give the folder .*;"
                               " install the -dbgsym .* DEBUGINFOD_URLS; .*--perf-basic-prof$")

    def test_debug_links(self):
        for flags in [], ["-Wl,--build-id=none"]:
            program = self.build(*flags)
            addresses = self.functions(program)["outer"]
            self.split(program, "app.debug")
            self.tool("objcopy", "--add-gnu-debuglink=app.debug", program)
            self.write(self.perf_trace_of(program, addresses))
            self.assert_inlined()
            self.build(*flags, name="app.debug", source=OTHER_SOURCE)
            self.assertEqual(self.stacks(), {})

    def test_perfs_cache(self):
        program = self.record(path="/gone/app")
        self.write(program.read_bytes(), f".debug/.build-id/{self.id[:2]}/{self.id[2:]}/elf")
        self.assert_inlined()

    def test_what_dwz_has_shared(self):
        self.need("dwz")
        self.record("-gdwarf-4")
        self.build("-gdwarf-4", "-no-pie", name="twin")
        self.tool("dwz", "-m", "shared", "app", "twin")
        self.assert_inlined()
        (self.folder / "shared").rename(self.folder / "moved")
        os.mkfifo(self.folder / "shared")
        self.assert_inlined(TRACE, "--symbols", "moved")
        self.assertEqual(self.stacks()[1], [("outer", "", 0)])

    def test_debuginfod(self):
        if not ctypes.util.find_library("debuginfod"):
            self.skipTest("libdebuginfod is not installed")
        program = self.record()
        self.split(program, f"server/buildid/{self.id}/debuginfo")
        self.assertEqual(self.stacks(), {})
        self.assert_inlined(env=environment(DEBUGINFOD_URLS=f"file://{self.folder}/server",
                                            DEBUGINFOD_CACHE_PATH=str(self.folder / "cache")))

    def test_only_regular_files_are_opened(self):
        (self.folder / "kept").mkdir()
        os.mkfifo(self.folder / "kept/fifo")
        for path in self.folder / "kept/fifo", self.folder / "kept":
            self.record(path=path, build_id=b"")
            self.assertEqual(len(self.notes("--symbols", "kept")), 1)

    def test_a_damaged_program_does_no_harm(self):
        whole, chance, intact = self.record().read_bytes(), random.Random(1), 0
        places = [at for at, byte in enumerate(whole) if byte]
        for _ in range(40):
            damaged = bytearray(whole)
            for at in chance.sample(places, 8):
                damaged[at] = chance.choice([0, 1, 0x7f, 0xff])
            self.write(damaged[:chance.choice([None, None, None, chance.choice(places)])], "app")
            intact += INLINED in self.stacks().values()
        self.assertTrue(0 < intact < 40, intact)
