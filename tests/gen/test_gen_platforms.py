"""The platforms of `weft gen`, its first configuration and its CMake function, on the host."""

import json
import random
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

from following import Following, TcpFeed
from support import PARTIAL, TIMEOUT, TRACE, UNUSABLE, WEFT, WHOLE, WeftTest

ROOT = Path(__file__).parents[2]
PLATFORMS = ["file", "ring", "sink"]
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
TAG = "--- !<tag:barectf.org,2020/3/config>\n"
PACKET_SIZE = 128


def integer(size, alignment=8):
    return {"class": "uint", "size": size, "alignment": alignment}


def stream(**properties):
    payload = {"class": "struct", "members": [{"n": {"field-type": integer(13, 1)}}]}
    return {"event-record-types": {"e": {"payload-field-type": payload}}} | properties


def config(**trace_type):
    return (TAG + json.dumps({"trace": {"type": trace_type}})).encode()


NATIVE = {"native-byte-order": f"{sys.byteorder}-endian"}
TIMED = {"$default-clock-type-name": "c"}
CLOCK = {"clock-types": {"c": {"$c-type": "uint64_t"}}}
USUAL = config(**NATIVE, **CLOCK, **{"data-stream-types": {"s": stream(**TIMED)}})
BARE = config(**NATIVE, **{
    "$features": {"magic-field-type": False, "data-stream-type-id-field-type": False},
    "data-stream-types": {"s": stream(**{"$features": {
        "packet": {"discarded-event-records-counter-snapshot-field-type": False},
        "event-record": {"type-id-field-type": False}}})}})


def odd(byte_order):
    return config(**{
        "trace-byte-order": byte_order, "uuid": "79e49040-21b5-42d4-a873-677261696e65",
        "$features": {"data-stream-type-id-field-type": integer(3, 1)},
        "clock-types": {"c": {"$c-type": "uint16_t"}, "b": {"$c-type": "long"}},
        "data-stream-types": {
            "file": stream(**{"$default-clock-type-name": "b"}), "int": stream(),
            "s": stream(**TIMED, **{
                "packet-context-field-type-extra-members": [{"core": {"field-type": integer(8)}}],
                "$features": {"packet": {"total-size-field-type": integer(11, 32),
                                         "content-size-field-type": integer(11, 1),
                                         "sequence-number-field-type": True}}})}})


# Does what its arguments say, with the stream `s` of any of those configurations.
DRIVER = r"""
#include <stdlib.h>
#include <string.h>
#include "t-platform-file.h"
#include "t-platform-ring.h"
#include "t-platform-sink.h"

static unsigned now, next;
static uint32_t depth;
#ifdef ODD
uint16_t t_c_clock(void) { return (uint16_t)++now; }
long t_b_clock(void) { abort(); }
void t_s_on_open_packet(struct t_s_ctx *ctx) { t_s_open_packet(ctx, 7); }
#else
uint64_t t_c_clock(void) { return ++now; }
#endif
uint32_t t_lock(void) { return depth++; }
void t_unlock(uint32_t state) { if (--depth != state) abort(); }

int main(int count, char **words) {
    const uint32_t size = (uint32_t)atoi(words[2]), packet = (uint32_t)atoi(words[3]);
    const char platform = words[1][0];
    void *memory = memset(malloc(size), 0xa5, size);
    FILE *out = platform == 'f' ? NULL : fopen(words[4], "wb");
    struct t_s_ctx *ctx = NULL;
    struct t_file file;
    struct t_sink sink;
    const uint8_t *bytes;
    int status = 0;
    for (int i = 5; i < count && !status; i++) {
        uint32_t number = (uint32_t)atoi(words[i] + 1), ready;
        switch (words[i][0]) {
        case 'b': /* boot, with the clock at this time */
            now = number;
            ctx = platform == 'f' ? t_s_file_open(&file, words[4], memory, packet)
                : platform == 'r' ? t_s_ring_start(memory, size, packet)
                                  : t_s_sink_start(&sink, memory, size, packet);
            status = ctx ? 0 : 10;
            break;
        case 'e': /* events */
            while (number--) T_LOCKED(t_s_trace_e(ctx, (uint16_t)next++));
            break;
        case 'd': t_enable_tracing(ctx, 0); break;
        case 'f':
            if (platform == 's') t_sink_flush(&sink); else status = t_file_flush(&file) ? 11 : 0;
            break;
        case 'i': t_sink_flush_if_idle(&sink); break;
        case 'c': status = t_file_close(&file) ? 11 : 0; break;
        case 's': /* send so many bytes, a few at a time */
            for (; number && (ready = t_sink_peek(&sink, &bytes)); number -= ready) {
                ready = ready > 5 ? 5 : ready;
                ready = ready > number ? number : ready;
                fwrite(bytes, 1, ready, out);
                t_sink_consume(&sink, ready);
            }
            break;
        case 'l': { /* load the RAM */
            FILE *in = fopen(words[i] + 1, "rb");
            status = fread(memory, size, 1, in) != 1;
            fclose(in);
            break;
        }
        case 'r': printf("%u\n", (unsigned)t_ring_resets(memory)); break;
        }
    }
    if (platform == 'r') fwrite(memory, 1, size, out);
    if (out) fclose(out);
    free(memory);
    return status;
}
"""
NOT_STARTED, NOT_WRITTEN, ALL = 10, 11, "s1000000"


class GenTest(WeftTest):
    def run_program(self, *command, status=0):
        result = subprocess.run(list(map(str, command)), timeout=TIMEOUT, text=True,
                                **self.process_options())
        self.assertEqual(result.returncode, status, f"{command}\n{result.stdout}{result.stderr}")
        return result.stdout

    def generate(self, *arguments):
        (self.folder / TRACE).mkdir(exist_ok=True)
        self.weft("gen", *(f"--platform={name}" for name in PLATFORMS), "-m", TRACE, *arguments)
        return sorted(path.name for path in self.folder.glob("*.c"))

    def compile(self, *arguments):
        self.run_program("cc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
                         "-o", "driver", *arguments)


class Platforms:
    """What holds for every configuration."""

    FLAGS, HAS_CLOCK, COUNTS_DISCARDS = [], True, True
    built = None

    def setUp(self):
        super().setUp()
        self.sources = self.generate("-p", "t_", self.write(self.CONFIG, "config.yaml"))
        if not self.built:
            self.build()
            type(self).built = self.read("driver")
        self.write(self.built, "driver")
        (self.folder / "driver").chmod(0o755)

    def build(self):
        self.compile(*self.FLAGS, *self.sources, self.write(DRIVER.encode(), "driver.c"))

    def drive(self, platform, *steps, size=1024, packet=PACKET_SIZE, path=f"{TRACE}/s", status=0):
        return self.run_program("./driver", platform, size, packet, path, *steps, status=status)

    def numbers(self, **options):
        events = self.events(**options)
        if self.HAS_CLOCK and not options:
            times = [event["ts"] for event in events]
            self.assertEqual(times, sorted(set(times)))
        return [event["args"]["n"] for event in events]

    def assert_both_read(self, expected):
        self.assertEqual(self.numbers(), list(expected))
        if not shutil.which("babeltrace2"):
            self.skipTest("there is no babeltrace2")
        judged = re.findall(r"\bn = (\d+)", self.run_program("babeltrace2", TRACE))
        self.assertEqual(list(map(int, judged)), list(expected))

    def test_the_code_is_clean_c89_and_cxx(self):
        platforms = [name for name in self.sources if "platform" in name]
        for compiler in filter(shutil.which, ("gcc", "clang")):
            for language in (["-std=c89"], ["-xc++", "-std=c++11"]):
                self.run_program(compiler, *language, *WARNINGS, "-fsyntax-only", *platforms)

    def test_a_file_has_every_event(self):
        self.drive("file", "b0", "e100", "f", "f", "e3", "d", "e1", "c", "e1")
        self.assert_both_read(range(103))

    def test_a_sink_has_every_event_if_it_is_drained(self):
        self.drive("sink", "b0", *["e7", "s30", "e2", ALL] * 30, "f", "e1", "d", "f", ALL)
        self.assert_both_read(range(271))

    def test_an_idle_sink_sends_what_it_has(self):
        self.drive("sink", "b0", "i", "e1", "i", ALL, "i", "e2", "i", ALL, "e1", ALL)
        self.assert_both_read(range(3))

    def test_a_busy_sink_lets_its_packets_fill(self):
        self.drive("sink", "b0", "e1", "f", *["e1", "i"] * 12, ALL, "i", ALL)  # it has room for 7
        self.assert_both_read(range(13))

    def test_a_full_sink_counts_what_it_discards(self):
        rng = random.Random(0)
        for _ in range(5):
            counts = [rng.randrange(100) for _ in range(20)] + [1000]
            steps = [step for count in counts
                     for step in (f"s{rng.randrange(200)}", rng.choice(["f", "s0"]), f"e{count}")]
            self.drive("sink", "b0", *steps, ALL, "f", ALL, size=400)
            numbers = self.numbers()
            self.assertEqual(numbers, sorted(set(numbers)))
            self.assertTrue(0 < len(numbers) < sum(counts))
            if self.COUNTS_DISCARDS:
                self.assertEqual(len(numbers) + self.stats()["events_dropped"], sum(counts))

    def test_a_ring_ends_with_the_newest_events(self):
        for count in [*range(0, 70, 3), 2000]:
            self.drive("ring", "b0", f"e{count}", size=2048)
            numbers = self.numbers()
            self.assertEqual(numbers, list(range(count))[count - len(numbers):])
            self.assertGreaterEqual(len(numbers), min(count, 30))
        self.assertLess(len(numbers), count)

    def test_a_ring_outlives_resets(self):
        resets = self.drive("ring", "b500", "r", "e9", "b0", "e2", *["b0"] * 40, "e9", "b9000",
                            "e1", "r", size=2048)
        self.assertEqual(resets.split(), ["0", "42"])
        self.assertEqual(self.numbers(), list(range(21)))
        self.assertEqual(self.stats()["ctf_ring_resets"], 42)

    def test_a_ring_is_found_in_a_dump_of_more_memory(self):
        """Among noise, a sink's queue, the magic as a constant, and a header on the stack."""
        self.drive("sink", "b0", "e9", "f", ALL, path="queue")
        self.drive("ring", "b0", "e900")
        ring, expected, rng = self.read(f"{TRACE}/s"), self.numbers(), random.Random(1)
        others = [b"weftring\0", ring[:40] + bytes(200), ring[:40] + rng.randbytes(200),
                  ring[:48] + rng.randbytes(900), self.read("queue"), rng.randbytes(3000)]
        for start in 4099, 2**16 - 3:  # the second is across two reads
            rng.shuffle(others)
            self.write(b"".join(others[:3]).ljust(start, b"\0") + ring + b"".join(others[3:]),
                       f"{TRACE}/s")
            self.assertEqual(self.numbers(), expected)

    def generate_another_build(self):
        self.generate("-p", "t_", self.write(self.CONFIG.replace(b'"e"', b'"f"'), "config.yaml"))

    def test_the_metadata_of_another_build_is_refused(self):
        for platform, *steps in ("file", "c"), ("ring",), ("sink", "f", ALL):
            self.drive(platform, "b0", "e3", *steps, path=platform)
        self.generate_another_build()
        for platform in PLATFORMS:
            self.assert_refused(["print", "--metadata", f"{TRACE}/metadata", platform],
                                f"{platform}: it is from another build")

    def test_sizes_that_cannot_work_are_refused(self):
        for platform in PLATFORMS:
            self.drive(platform, "b0", packet=4, status=NOT_STARTED)
        for platform in ("ring", "sink"):
            for size in (1, 2 * PACKET_SIZE):
                self.drive(platform, "b0", size=size, status=NOT_STARTED)
            self.drive(platform, "b0", packet=-1, status=NOT_STARTED)


class NoFeatures(Platforms, GenTest):
    CONFIG, HAS_CLOCK, COUNTS_DISCARDS = BARE, False, False


class OddBigEndian(Platforms, GenTest):
    CONFIG, FLAGS = odd("big-endian"), ["-DODD"]


class OddLittleEndian(Platforms, GenTest):
    CONFIG, FLAGS = odd("little-endian"), ["-DODD"]

    def test_a_packet_must_fit_its_size_field(self):
        for platform in PLATFORMS:
            self.drive(platform, "b0", packet=2 ** 11 // 8, status=NOT_STARTED)
        self.drive("sink", "b0", "e40", "f", ALL, size=2048, packet=2 ** 11 // 8 - 1)
        self.assert_both_read(range(40))


class Usual(Platforms, GenTest):
    CONFIG = USUAL
    # The words of a ring's header, after its magic.
    VERSION, CHECKSUM, _, COUNT, SIZE, SLOTS, PACKETS, AT, NEWEST = range(8, 44, 4)

    def test_a_file_that_cannot_be_written_is_reported(self):
        self.drive("file", "b0", path="no/such/folder", status=NOT_STARTED)
        self.drive("file", "b0", "e1000", "c", path="/dev/full", status=NOT_WRITTEN)

    def test_a_sink_sends_no_padding(self):
        self.drive("sink", "b0", "f", *["e1", "f", "f", ALL] * 9)
        header, context, event, stamp = 4 + 8, 5 * 8, 8 + 8 + 2, 12
        self.assertEqual(len(self.read(f"{TRACE}/s")), 9 * (header + context + event) + 2 * stamp)

    def test_a_capture_that_starts_anywhere_is_checked(self):
        self.drive("sink", "b0", *["e3", "f", ALL] * 20)
        self.write(self.read(f"{TRACE}/s")[300:], f"{TRACE}/s")
        self.assertEqual(self.numbers(status=PARTIAL), list(range(9, 60)))
        self.generate_another_build()
        self.assert_refused(["print", TRACE], "another build")

    def test_a_device_that_gets_another_build_while_it_is_followed(self):
        def capture(count):
            self.drive("sink", "b0", *["e1", "f", ALL] * count, path="capture")
            return self.read("capture")

        old = capture(2)
        first_metadata = self.read(f"{TRACE}/metadata")
        self.generate_another_build()
        self.run_program("sed", "-i", "s/t_s_trace_f/t_s_trace_e/", "t.c", "t.h")
        self.build()
        new, second_metadata = capture(3), self.read(f"{TRACE}/metadata")
        with Following(self, TcpFeed, "print", "--json", "--metadata",
                       self.write(first_metadata, "metadata")) as run:
            run.send_in_pieces(old + new, 0)
            run.wait_for_error("another build")
            self.write(second_metadata, "metadata")
            run.send(new)
            run.wait_for_lines(5)
            run.finish(PARTIAL)
        names = [event["name"] for event in run.events()]
        self.assertEqual((names.count("e"), set(names)), (2, {"e", "f"}))

    def test_metadata_may_have_other_line_ends_or_be_edited_on_purpose(self):
        self.drive("ring", "b0", "e3")
        metadata = self.read(f"{TRACE}/metadata")
        for edited in (metadata.replace(b"\n", b"\r\n"),
                       metadata.replace(b"Made by weft gen; do not edit.", b"")):
            self.write(edited, f"{TRACE}/metadata")
            self.assertEqual(self.numbers(), [0, 1, 2])

    def dump(self):
        self.drive("ring", "b0", "e50")
        return bytearray(self.read(f"{TRACE}/s"))

    def test_a_ring_that_does_not_check_out_starts_afresh(self):
        whole = self.dump()
        for place in range(0, self.NEWEST + 4, 4):
            self.write(whole[:place] + b"\xee" * 4 + whole[place + 4:], "ram")
            self.assertEqual(self.drive("ring", "lram", "b0", "e2", "r"), "0\n")
            self.assertEqual(self.numbers(), [0, 1])

    def test_a_ring_of_another_configuration_starts_afresh(self):
        self.write(self.dump(), "ram")
        self.assertEqual(self.drive("ring", "lram", "b0", "r"), "1\n")
        self.generate("-p", "t_", self.write(USUAL.replace(b"13", b"14"), "config.yaml"))
        self.build()
        self.assertEqual(self.drive("ring", "lram", "b0", "r"), "0\n")

    def moved(self, ring, distance):
        """As if it were elsewhere in memory: the tracer's pointers to it and to a packet."""
        [at], ring = struct.unpack_from("I", ring, self.AT), bytearray(ring)
        place = at - 8 - struct.calcsize("PP")
        own, packet = struct.unpack_from("PP", ring, place)
        struct.pack_into("PP", ring, place, distance, distance + packet - own)
        return bytes(ring)

    def test_several_rings_and_copies_in_one_dump(self):
        rings = []
        for count, address in (3, 0x1000), (8, 0x1000), (2, 0x9000):
            self.drive("ring", "b0", f"e{count}")
            rings.append(self.moved(self.read(f"{TRACE}/s"), address))
        alien = bytearray(rings[0])
        alien[self.CHECKSUM] ^= 1
        metadata = "--metadata", f"{TRACE}/metadata"
        for dump in b"".join(rings) + alien, bytes(5) + alien + b"\1".join(reversed(rings)):
            result = self.weft("print", *metadata, "-", input=dump)
            self.assertEqual(sorted(map(int, re.findall(rb"n = (\d+)", result.stdout))),
                             sorted([*range(8), *range(2)]), result.stderr)
            self.assertRegex(result.stderr, f"byte {dump.index(rings[0])}: .* is a copy")
            self.assertRegex(result.stderr, f"byte {dump.index(alien)}: .* another build")
        self.assert_refused(["print", *metadata, self.write(bytes(99) + alien, "alien")],
                            "alien: it is from another build")

    def test_a_capture_that_has_a_ring_among_its_packets_stays_a_stream(self):
        self.drive("ring", "b0", path="ring")
        self.drive("sink", "b0", *["e5", ALL] * 30, "f", ALL, path="sent")
        self.write(self.read("sent") + self.read("ring"), f"{TRACE}/s")
        self.assertEqual(self.numbers(status=(WHOLE, PARTIAL))[:150], list(range(150)))

    def test_a_ring_from_a_cpu_of_the_other_byte_order(self):
        dump, expected = self.dump(), self.numbers()
        slots, packets, at = struct.unpack_from("3I", dump, self.SLOTS)
        for place in [*range(self.VERSION, self.NEWEST + 8, 4), at, *range(slots, packets, 4)]:
            dump[place:place + 4] = dump[place:place + 4][::-1]
        self.write(dump, f"{TRACE}/s")
        self.assertEqual(self.numbers(), expected)

    def test_damage_to_a_ring_costs_only_its_packet(self):
        whole, expected = self.dump(), self.numbers()
        count, _, _, packets = struct.unpack_from("4I", whole, self.COUNT)
        magic, first_event, events_in_a_packet = 0, 52, 4
        for place in (packets + slot * PACKET_SIZE + field
                      for slot in range(count) for field in (magic, first_event)):
            self.write(whole[:place] + b"\xee" + whole[place + 1:], f"{TRACE}/s")
            numbers = self.numbers(status=PARTIAL)
            self.assertEqual(numbers, [n for n in expected if n in numbers])
            self.assertIn(len(expected) - len(numbers), range(1, events_in_a_packet + 1))

    def test_a_ring_with_a_damaged_header_is_salvaged(self):
        dump, expected = self.dump(), self.numbers()
        dump[self.COUNT] ^= 1
        self.write(dump, f"{TRACE}/s")
        self.assertIn("header is damaged", self.weft("print", TRACE, status=PARTIAL).stderr)
        self.assertLessEqual(set(expected[:-4]), set(self.numbers(status=PARTIAL)))

    def test_no_damage_to_a_ring_is_fatal(self):
        whole, rng = self.dump(), random.Random(0)
        for _ in range(60):
            dump = bytearray(whole)
            dump[rng.randrange(300)] = rng.randrange(256)
            self.write(dump[:rng.choice([len(dump), rng.randrange(len(dump))])], f"{TRACE}/s")
            self.weft("print", TRACE, status=(WHOLE, PARTIAL, UNUSABLE))


CLOCK_PROGRAM = b"""
#include <stdlib.h>
#include "t-platform-file.h"
static uint64_t now;
TIME t_c_clock(void) { return (TIME)now; }
int main(int count, char **words) {
    static uint8_t buffer[256];
    struct t_file file;
    struct t_s_ctx *ctx = t_s_file_open(&file, "trace/s", buffer, sizeof buffer);
    for (int i = 1; i < count; i++) {
        now = strtoull(words[i], NULL, 10);
        t_s_trace_e(ctx, 0);
    }
    return t_file_close(&file);
}
"""


class Clocks(GenTest):
    def trace(self, c_type, event_bits, times):
        features = {"$features": {"event-record": {"timestamp-field-type": integer(event_bits)}}}
        self.generate("-p", "t_", self.write(config(**NATIVE, **{
            "clock-types": {"c": {"$c-type": c_type}},
            "data-stream-types": {"s": stream(**TIMED, **features)}}), "config.yaml"))
        self.run_program("cc", "-std=c89", *WARNINGS, "-fsyntax-only", "t.c")
        self.compile(f"-DTIME={c_type}", self.write(CLOCK_PROGRAM, "main.c"), "t.c",
                     "t-platform-file.c")
        self.run_program("./driver", *times)

    def test_the_tracer_counts_the_wraps_of_a_narrow_clock(self):
        if not shutil.which("babeltrace2"):
            self.skipTest("there is no babeltrace2")
        for c_type, bits, event_bits in (("uint32_t", 32, 64), ("int", 32, 32),
                                         ("uint16_t", 16, 64)):
            times = [n * (2**bits * 3 // 5) for n in range(40)]
            self.trace(c_type, event_bits, times)
            judged = self.run_program("babeltrace2", "--clock-cycles", TRACE)
            self.assertEqual(list(map(int, re.findall(r"(?m)^\[(\d+)", judged))), times)

    def test_a_counter_that_is_narrower_than_its_type_is_left_to_the_reader(self):
        times = [n * 10**6 for n in range(60)]
        self.trace("uint32_t", 64, [time % 2**24 for time in times])
        self.assertEqual([event["ts"] for event in self.events()], times)

    def test_a_silence_that_is_too_long_for_a_timestamp(self):
        rng, times = random.Random(0), [5]
        for _ in range(300):
            times.append(times[-1] + rng.choice([1, 1, 1, 2**32 - 1, 2**32, rng.randrange(2**40)]))
        self.trace("uint64_t", 32, times)
        self.assertEqual([event["ts"] for event in self.events()], times)


STARTER_PROGRAM = b"""
#include "tracer-platform-file.h"
static uint64_t now;
uint64_t tracer_cpu_clock(void) { return now; }
int main(void) {
    static uint8_t buffer[256];
    struct tracer_file file;
    struct tracer_main_ctx *ctx = tracer_main_file_open(&file, "trace/main", buffer, sizeof buffer);
    now = 1, tracer_trace_thread_switched_in(ctx, 4, "motor");
    now = 2, tracer_trace_span_begin(ctx, "step");
    now = 3, tracer_trace_isr_enter(ctx, 15);
    now = 5, tracer_trace_isr_exit(ctx);
    now = 6, tracer_trace_measurement(ctx, 1, -20);
    now = 9, tracer_trace_span_end(ctx, -5);
    return tracer_file_close(&file);
}
"""


class Starter(GenTest):
    def setUp(self):
        super().setUp()
        self.write(STARTER_PROGRAM, "main.c")
        self.weft("gen", "--init", "start.yaml")

    def test_the_built_in_rules_understand_it(self):
        self.generate("start.yaml")
        self.compile("main.c", "tracer.c", "tracer-platform-file.c")
        self.run_program("./driver")
        self.assert_rows(
            "select s.name, s.dur, s.result, coalesce(t.name, k.name) from slice s "
            "join track k on k.id = s.track_id left join thread_track tk on tk.id = k.id "
            "left join thread t using (utid)",
            [("step", 7000, -5, "motor"), ("isr 15", 2000, None, "Interrupts"),
             ("measurement", 0, None, "motor")])

    def test_cmake_builds_it_in_a_project_without_c(self):
        self.write(STARTER_PROGRAM, "main.cc")
        self.write(f"""
            cmake_minimum_required(VERSION 3.20)
            project(app LANGUAGES CXX)
            include("{ROOT}/cmake/WeftGen.cmake")
            weft_gen(tracer CONFIG start.yaml PLATFORMS file)
            add_executable(app main.cc)
            target_link_libraries(app PRIVATE tracer)
            """.encode(), "CMakeLists.txt")
        self.run_program("cmake", "-B", "my build", "-S", ".", f"-DWEFT_EXECUTABLE={WEFT}")
        self.run_program("cmake", "--build", "my build")

    def test_cmake_generates_again_when_an_included_file_changes(self):
        self.write(self.read("start.yaml").replace(b"stdmisc.yaml", b"stdmisc.yaml, more.yaml"),
                   "start.yaml")
        self.write(f"""
            cmake_minimum_required(VERSION 3.20)
            project(app LANGUAGES C)
            include("{ROOT}/cmake/WeftGen.cmake")
            weft_gen(tracer CONFIG start.yaml PLATFORMS file INCLUDE_DIRECTORIES "my parts")
            add_executable(app main.c)
            target_link_libraries(app PRIVATE tracer)
            """.encode(), "CMakeLists.txt")
        for generator, program in (("Unix Makefiles", "make"), ("Ninja", "ninja")):
            with self.subTest(generator):
                if not shutil.which(program):
                    self.skipTest(f"there is no {program}")
                self.write(b"$log-level-aliases: {A: 1}", "my parts/more.yaml")
                self.run_program("cmake", "-G", generator, "-B", program, "-S", ".",
                                 f"-DWEFT_EXECUTABLE={WEFT}")
                self.assertIn("Generating", self.run_program("cmake", "--build", program))
                self.assertNotIn("Generating", self.run_program("cmake", "--build", program))
                self.write(b"clock-types: {cpu: {precision: 77}}", "my parts/more.yaml")
                self.run_program("cmake", "--build", program)
                self.assertIn(b"precision = 77", self.read(f"{program}/tracer-generated/metadata"))
                self.assertNotIn("Generating", self.run_program("cmake", "--build", program))
