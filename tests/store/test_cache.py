"""The cache changes no output, note or exit status, whatever has happened to it or to the input."""

import fcntl
import json
import mmap
import os
import random
import shutil
import stat
import subprocess

import fxt_builder as fxt
from ctf_builder import Classes, packet
from random_sources import each_source
from random_traces import SHAPES, as_fxt, random_events
from recording_builder import log
from perf_builder import SWITCH, Perf
from support import PARTIAL, TIMEOUT, TRACE, UNUSABLE, WHOLE, WeftTest, environment
from symbol_programs import SOURCE, SymbolTest

CACHE = "cache"
TABLES = ("slice", "counter", "flow", "log", "sched", "thread", "process", "track", "perf_sample",
          "heap_profile_allocation", "stack_profile_frame", "stack_profile_symbol", "args", "stats")
EVERYTHING = ["query", "--csv", "-q", ";".join(f"select * from {name}" for name in TABLES)]
NAMES = ["query", "--csv", "-q", "select name from slice"]
TOP, FLAME = ["top"], ["flame", "-o", "-"]
COMMANDS = [EVERYTHING, NAMES, TOP, FLAME, ["tree"], ["view", "-o", "-"],
            [*TOP, "--name", "[a-r]*"], [*FLAME, "--of", "spans", "--inverted"],
            [*FLAME, "--of", "peak"], [*TOP, "--failed"], [*NAMES, "--from", "+20ns"]]
MEMORY = "/dev/shm"
LONG_AGO = (1, 1)


def one_span(name):
    return fxt.trace(fxt.complete(1, 2, name, args={"n": 1}))


def many_spans(count):
    """Its times need all their bytes, so that a column outgrows what stays in memory."""
    record = bytearray(fxt.complete(0, 0, "span", args={"n": fxt.uint64(0)}))
    rng, records = random.Random(count), []
    for number in range(count):
        record[8:16] = fxt.words(number << 40)
        record[-16:] = fxt.words(rng.getrandbits(63), (number << 40) + rng.getrandbits(39))
        records.append(bytes(record))
    return fxt.trace(*records)


def long_logs(count):
    """A growing recording, which is in order, and so can be read with no temporary file."""
    def meta(*words):
        return fxt.blob("weft", fxt.words(*words))

    chunks = [meta(2, number) + fxt.thread(1, *fxt.THREAD) + meta(3, 1, number, 1) +
              log(number, "", 0, on=1) + log(number, "x" * 30000, 0, on=1)
              for number in range(1, count + 1)]
    header_size = 14 * 8
    return fxt.trace(meta(1 | 1 << 16 | 1 << 32, header_size, len(chunks[0]), 1, *[0] * 7), *chunks)


class CacheTest(WeftTest):
    def settings(self, **variables):
        return environment(**{"WEFT_CACHE": str(self.folder / CACHE), "WEFT_CACHE_AFTER": "0",
                              "HOME": str(self.folder), "DEBUGINFOD_URLS": ""} | variables)

    def outcome(self, command, *source, **variables):
        result = self.weft(*command, *(source or [TRACE]), status=(WHOLE, UNUSABLE, PARTIAL),
                           env=self.settings(**variables))
        return result.stdout, result.stderr, result.returncode

    def entries(self):
        return sorted((self.folder / CACHE).glob("*.weft-store"))

    def files_kept(self):
        return {path: path.stat().st_ctime_ns for entry in self.entries()
                for path in entry.iterdir()}

    def check(self, command, *source, hit=None, **variables):
        """Compares a run with one that has no cache. A hit marks an entry, and writes nothing."""
        for entry in self.entries():
            os.utime(entry, LONG_AGO)
        before = self.files_kept()
        got = self.outcome(command, *source, **variables)
        self.assertEqual(got, self.outcome(command, *source, **variables | {"WEFT_CACHE": "off"}),
                         command)
        is_marked = any(entry.stat().st_mtime > LONG_AGO[1] for entry in self.entries())
        if hit is not None:
            self.assertEqual(is_marked and self.files_kept() == before, hit, command)
        return got

    def check_renewed(self, command, *source, **variables):
        got = self.check(command, *source, hit=False, **variables)
        self.check(command, *source, hit=True, **variables)
        return got

    def change_in_place(self, name, content):
        path = self.folder / name
        before = path.stat()
        self.assertEqual(len(content), before.st_size)
        with open(path, "r+b") as file:
            file.write(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def flip(self, name, rng):
        content = bytearray(self.read(name))
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        self.change_in_place(name, content)


class SameAnswers(CacheTest):
    def damage(self, rng):
        for entry in self.entries():
            path = rng.choice([path for path in sorted(entry.iterdir()) if path.stat().st_size])
            rng.choice([lambda: self.flip(path, rng), lambda: self.flip(path, rng), path.unlink,
                        lambda: os.truncate(path, rng.randrange(path.stat().st_size)),
                        lambda: path.write_bytes(bytes(path.stat().st_size))])()

    def test_cold_warm_damaged_off_and_changed(self):
        sources = [*each_source(1),
                   *((shape.__name__, as_fxt(random_events(shape, 1))) for shape in SHAPES)]
        for label, content in sources:
            with self.subTest(label):
                rng = random.Random(label)
                self.write(content)
                commands = rng.sample(COMMANDS, len(COMMANDS))
                off = [self.outcome(command, WEFT_CACHE="off") for command in commands]
                self.assertEqual([self.outcome(command) for command in commands], off)
                self.check(rng.choice([EVERYTHING, NAMES, TOP]), hit=True)
                self.damage(rng)
                self.assertEqual([self.outcome(command) for command in commands[::-1]], off[::-1])
                self.flip(TRACE, rng)
                self.check(commands[0], hit=False)

    def test_damage_to_any_file_of_a_large_store(self):
        self.write(many_spans(200_000))
        sums = ["query", "-q", "select sum(ts % 997), sum(dur % 997), sum(extract_arg(arg_set_id, "
                "'n') % 997) from slice"]
        self.check(TOP, WEFT_CACHE_AFTER="1h")
        expected, rng = self.check_renewed(sums), random.Random(1)
        [entry] = self.entries()
        self.assertGreater((entry / "cells").stat().st_size, 4 << 20)
        for name in ("cells", "blocks", "catalog", "manifest"):
            self.flip(entry / name, rng)
            before = self.files_kept()
            self.assertEqual(self.outcome(sums), expected)
            self.assertNotEqual(self.files_kept(), before)

    def test_a_fuller_store_serves_all(self):
        self.write(one_span("a"))
        self.check(NAMES, hit=False)
        self.check(EVERYTHING, hit=False)
        shutil.rmtree(self.folder / CACHE)
        self.check(EVERYTHING, hit=False)
        for command in COMMANDS[:-1]:
            self.check(command, hit=True)
        self.check([*NAMES, "--jobs", "3", "--strict"], hit=True)

    def test_but_not_with_notes_on_its_arguments(self):
        self.write(json.dumps([{"ph": "i", "name": "a", "ts": 1, "args": {"n": 2**70}}]).encode())
        self.assertIn("lost", self.check_renewed([*EVERYTHING, "--strict"])[1])
        self.check([*NAMES, "--strict"], hit=False)

    def test_the_store_of_sched_lacks_instants_and_serves_no_other(self):
        """Thread 1 runs for 30 of every 100 ns. The trace's last event is an instant."""
        perf = Perf()
        switch = perf.tracepoint("sched", "sched_switch", SWITCH)
        runtime = perf.tracepoint("sched", "sched_stat_runtime", [("u64 runtime", 8, 8, 0)])
        for ts in range(100, 100_100, 100):
            perf.switch(switch, ts, 0, 1)
            perf.switch(switch, ts + 30, 1, 0)
            perf.sample(runtime, ts + 50, pid=0, fields=bytes(8))
            perf.end_round()
        self.write(perf.file())
        sched = ["sched", "--json", "--from=-130ns"]
        self.assertEqual(json.loads(self.check_renewed(sched)[0])[0]["running"], 10 + 30)
        self.assertEqual(self.check(NAMES, hit=False)[0].count(b"sched_stat_runtime"), 1000)
        self.check(sched, hit=True)

    def test_damage_to_the_input_is_told_again(self):
        self.write(one_span("a") + one_span("b")[8:-8])
        self.assertEqual(self.check_renewed(TOP)[2], PARTIAL)

    def test_a_base_is_kept_too(self):
        self.write(one_span("a"))
        self.check_renewed([*FLAME, "--base", self.write(one_span("b"), "base")])
        self.assertEqual(len(self.entries()), 2)


class Key(CacheTest):
    def test_an_input_that_is_changed_in_place(self):
        self.write(one_span("a"))
        for name in "bcdefg":
            self.change_in_place(TRACE, one_span(name))
            self.assertIn(f"\n{name}".encode(), self.outcome(NAMES)[0])
        self.assertEqual(len(self.entries()), 1)

    def test_options_and_the_name_of_the_input(self):
        self.write(as_fxt(random_events(SHAPES[1], 0)))
        self.write(one_span("a"), "other")
        for options in ([TRACE], [f"./{TRACE}"], [TRACE, "other"], ["other", TRACE],
                        [TRACE, "other", "--offset", "other=1s"], [TRACE, "--name", "read"],
                        [TRACE, "--category", "read"], [TRACE, "--pid", "1"], [TRACE, "--tid", "1"],
                        [TRACE, "--from", "900"], [TRACE, "--until", "900"]):
            self.check_renewed(EVERYTHING, *options)

    def test_the_files_of_a_folder(self):
        self.write(one_span("a"), "run/1")
        self.check_renewed(NAMES, "run")
        self.write(b"no trace", "run/deep/2")
        self.check_renewed(NAMES, "run")
        (self.folder / "run/1").rename(self.folder / "run/3")
        self.check_renewed(NAMES, "run")

    def test_metadata_and_rules(self):
        classes = Classes()
        self.write(packet(classes.event(10, "up") + classes.event(20, "down")), "ctf/stream")
        metadata = self.write(classes.metadata(), "ctf/metadata")
        rules = self.write(b"- {begin: up, end: down, name: one}\n", "rules")
        self.assertIn(b"one", self.check_renewed(NAMES, "ctf", "--rules", rules)[0])
        self.change_in_place(rules, self.read(rules).replace(b"one", b"two"))
        self.assertIn(b"two", self.check_renewed(NAMES, "ctf", "--rules", rules)[0])
        self.change_in_place(metadata, self.read(metadata).replace(b"down", b"dawn"))
        self.assertIn(b"dawn", self.check_renewed(NAMES, "ctf", "--rules", rules)[0])

    def test_another_build(self):
        self.write(one_span("a"))
        self.check(NAMES)
        copy = shutil.copy(os.environ["WEFT"], self.folder)
        self.weft(*NAMES, TRACE, env=self.settings(), executable=copy)
        self.assertEqual(len(self.entries()), 2)

    def test_a_pipe_is_not_kept(self):
        for name in ("-", "/dev/stdin"):
            self.weft(*TOP, name, input=one_span("a"), env=self.settings())
        self.assertEqual(self.entries(), [])

    def test_a_file_that_has_a_writer_is_not_kept(self):
        path = self.folder / self.write(one_span("a"))
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.check(NAMES)
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            for name in "bc":  # the second changes none of the file's times
                mapped[:] = one_span(name)
                self.check(NAMES)
        self.assertEqual(self.entries(), [])

    def test_a_further_file_of_a_folder_is_an_input_too(self):
        perf = Perf()
        event = perf.event()
        self.write(perf.file(is_finished=False), TRACE + "/data")
        for count in 1, 2:
            perf.sample(event, count)
            self.write(b"".join(perf.records), TRACE + "/data.0")
            output, *_ = self.check_renewed(["query", "-q", "select count(*) from perf_sample"])
            self.assertEqual(int(output.split()[-1]), count)

    def test_a_quick_load_is_not_kept(self):
        self.write(one_span("a"))
        self.check(NAMES, WEFT_CACHE_AFTER="1h")
        self.assertEqual(self.entries(), [])


class Symbols(CacheTest, SymbolTest):
    FUNCTIONS = ["top", "--functions"]

    def record(self, **how):
        program = self.build()
        self.write(self.perf_trace_of(program, self.functions(program)["outer"], **how))
        return program

    def test_a_program_that_is_built_again_or_removed(self):
        program = self.record(build_id=b"")
        self.assertIn(b"outer", self.check_renewed(self.FUNCTIONS)[0])
        self.build(source=SOURCE.replace("outer", "other"))
        self.assertIn("may be another build", self.check_renewed(self.FUNCTIONS)[1])
        program.unlink()
        self.assertIn("no symbols", self.check_renewed(self.FUNCTIONS)[1])
        self.assertNotIn("symbols", self.check(["tree"], hit=False)[1])

    def test_a_debug_file_that_turns_up(self):
        program = self.record(path="/gone/app")
        name = self.build_id(program).hex()
        self.write(b"", "symbols/deep/other")
        for place in ("symbols/deep/any", f".debug/.build-id/{name[:2]}/{name[2:]}/elf"):
            command = [*self.FUNCTIONS, "--symbols", "symbols"]
            self.assertIn("no symbols", self.check_renewed(command)[1])
            self.write(program.read_bytes(), place)
            self.assertIn(b"outer", self.check_renewed(command)[0])
            (self.folder / place).unlink()
        self.write(program.read_bytes(), f"home/{place}")
        self.assertIn("no symbols", self.check_renewed(command)[1])
        self.assertIn(b"outer", self.check_renewed(command, HOME=str(self.folder / "home"))[0])

    def test_what_a_server_lacks_is_asked_for_again(self):
        self.record(path="/gone/app")
        self.check(self.FUNCTIONS, DEBUGINFOD_URLS=f"file://{self.folder}/server",
                   DEBUGINFOD_CACHE_PATH=str(self.folder / "fetched"))
        self.assertEqual(self.entries(), [])


class Folder(CacheTest):
    def keep(self, name, **variables):
        """Gives the new entry."""
        before = self.entries()
        self.outcome(NAMES, self.write(one_span(name), name), **variables)
        [entry] = set(self.entries()) - set(before)
        return entry

    def test_is_private_and_where_the_variables_say(self):
        self.write(one_span("a"))
        (self.folder / "x/y/weft").mkdir(0o755, parents=True)
        for caches, folder in (("", ".cache/weft"), (str(self.folder / "x/y"), "x/y/weft")):
            self.outcome(NAMES, WEFT_CACHE="", XDG_CACHE_HOME=caches)
            [entry] = (self.folder / folder).iterdir()
            self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in (entry, entry.parent)},
                             {0o700})
            self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in entry.iterdir()},
                             {0o600})

    def test_off_leaves_nothing(self):
        self.outcome(NAMES, self.write(one_span("a")), WEFT_CACHE="off", XDG_CACHE_HOME="")
        self.assertEqual(self.files(), [TRACE])

    def test_is_no_reason_to_fail(self):
        self.write(one_span("a"))
        for command in (NAMES, TOP):
            self.check(command, WEFT_CACHE=f"{TRACE}/cache")
            self.check(command, WEFT_CACHE_SIZE="100")
        self.assertEqual(self.entries(), [])

    def test_top_needs_no_room_for_a_store(self):
        self.write(long_logs(200))
        self.assertEqual(self.check(NAMES, TMPDIR="missing")[2], UNUSABLE)
        self.assertEqual(self.check(TOP, TMPDIR="missing")[2], WHOLE)

    def test_on_another_file_system(self):
        if not os.path.isdir(MEMORY) or os.stat(MEMORY).st_dev == self.folder.stat().st_dev:
            self.skipTest(f"{MEMORY} is no file system of its own")
        self.write(long_logs(200))
        self.check_renewed(["query", "-q", "select max(message) from log"], TMPDIR=MEMORY)

    def test_a_deleted_trace_takes_its_store_along(self):
        self.keep("a")
        other, mine = self.keep("b"), self.write(b"", f"{CACHE}/mine")
        (self.folder / CACHE).chmod(0o755)
        (self.folder / "a").unlink()
        self.weft(*NAMES, self.folder / "b", cwd="/", env=self.settings(WEFT_CACHE_AFTER="1h"))
        self.assertEqual(self.entries(), [other])
        self.assertEqual((self.read(mine), stat.S_IMODE(other.parent.stat().st_mode)), (b"", 0o755))

    def test_the_least_recently_used_goes_first(self):
        first, second = self.keep("a"), self.keep("b")
        size = sum(path.stat().st_size for path in first.iterdir() if path.name != "manifest")
        self.check(NAMES, "a", hit=True)
        third = self.keep("c", WEFT_CACHE_SIZE=str(size * 5 // 2))
        self.assertEqual(self.entries(), sorted([first, third]))
        self.assertFalse(second.exists())

    def test_what_a_killed_writer_left_is_removed(self):
        entry = self.keep("a")
        (entry / "manifest").unlink()
        writer = os.open(entry, os.O_RDONLY)
        fcntl.flock(writer, fcntl.LOCK_EX)
        self.check(NAMES, "a", hit=False)
        self.assertEqual(self.entries(), [entry])
        os.close(writer)
        self.assertEqual([self.keep("b")], self.entries())

    def test_many_at_once(self):
        self.write(as_fxt(random_events(SHAPES[2], 0)))
        expected = self.outcome(EVERYTHING, WEFT_CACHE="off")[0]
        for size in ("1G", "1G", "1", "1G"):
            running = [self.start(*EVERYTHING, TRACE, stderr=subprocess.STDOUT,
                                  env=self.settings(WEFT_CACHE_SIZE=size if n % 2 else "1G"))
                       for n in range(6)]
            self.assertEqual({each.communicate(timeout=TIMEOUT)[0] for each in running}, {expected})
        self.outcome(EVERYTHING)
        self.check(EVERYTHING, hit=True)
