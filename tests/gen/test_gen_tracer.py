"""Generated tracers, compiled with sanitizers and run."""

import os
import random
import shutil
import struct as packing
import subprocess
import sys
import unittest

from random_tracers import (SCOPES, Chooser, c_arguments, config_text, integer, member_list,
                            printed, struct)
from support import TIMEOUT, UNUSABLE, USAGE, WeftTest, environment

SEEDS = range(*map(int, os.environ.get("GEN_SEEDS", "0 8").split()))
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
PRINT_OPTIONS = ["--clock-cycles", "--no-delta"]

# Each buffer has an odd address, holds stale bytes, and ends where the sanitizer sees it.
PLATFORM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "barectf.h"

static unsigned now;
static CLOCK_TYPE read_clock(void *data) { return now; }
static int never(void *data) { return 0; }

#define STREAM(S, SIZE, ...)                                                                       \
    static struct barectf_##S##_ctx S;                                                             \
    static void open_##S(void *file) { barectf_##S##_open_packet(__VA_ARGS__); }                   \
    static void close_##S(void *file) {                                                            \
        if (!barectf_packet_is_open(&S))                                                           \
            return;                                                                                \
        barectf_##S##_close_packet(&S);                                                            \
        fwrite(barectf_packet_buf(&S), 1, barectf_packet_buf_size(&S), file);                      \
        fflush(file);                                                                              \
    }                                                                                              \
    static void start_##S(void) {                                                                  \
        struct barectf_platform_callbacks callbacks = {read_clock, never, open_##S, close_##S};    \
        uint8_t *buffer = memset(malloc(SIZE + 1), 0xa5, SIZE + 1);                                \
        barectf_init(&S, buffer + 1, SIZE, callbacks, fopen("trace/" #S, "w"));                    \
    }
#define FINISH(S) close_##S(S.parent.data)
/* Prints the time of each event that is discarded. */
#define TRACE(S, E, ...)                                                                           \
    do {                                                                                           \
        uint32_t before = barectf_discarded_event_records_count(&S);                               \
        now++;                                                                                     \
        barectf_##S##_trace_##E(__VA_ARGS__);                                                      \
        if (barectf_discarded_event_records_count(&S) != before)                                   \
            printf("%u\n", now);                                                                   \
    } while (0)
"""


def one_stream(events, order="le", **stream):
    return {"trace-byte-order": order, "clock-types": {"clk": {}}, "data-stream-types": {"s": {
        "$default-clock-type-name": "clk",
        "event-record-types": {name: {"payload-field-type": payload}
                               for name, payload in events.items()}} | stream}}


class TracerTest(WeftTest):
    def generate(self, trace_type, *options, **top):
        shutil.rmtree(self.folder / "trace", ignore_errors=True)
        (self.folder / "trace").mkdir()
        self.weft("gen", "-m", "trace", *options,
                  self.write(config_text(trace_type, **top), "config.yaml"))

    def tool(self, *command, succeeds=True):
        result = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8",
                                env=environment(ASAN_OPTIONS="detect_leaks=0"), timeout=TIMEOUT)
        self.assertEqual(result.returncode == 0, succeeds, f"{command}: {result.stderr[:3000]}")
        return result

    def build(self, streams, body, *flags, clock_type="uint32_t"):
        self.write(f"{PLATFORM}{streams}\nint main(void) {{\n{body}\n}}\n".encode(), "main.c")
        self.tool("cc", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
                  "-Werror=incompatible-pointer-types", f"-DCLOCK_TYPE={clock_type}", *flags,
                  "main.c", "barectf.c", "-o", "main")

    def discarded(self, *arguments, **options):
        """Builds and runs a program, and gives the times of the events that it discarded."""
        self.build(*arguments, **options)
        return list(map(int, self.tool("./main").stdout.split()))

    def printed(self):
        return self.lines("print", *PRINT_OPTIONS, "trace")


class RandomTracers(TracerTest):
    def run_random_tracer(self, seed, suits_babeltrace):
        """Gives the lines that the trace should print as."""
        choose = Chooser(random.Random(seed), suits_babeltrace)
        trace_type = choose.trace_type()
        self.generate(trace_type)
        streams = trace_type["data-stream-types"]
        extras = {name: choose.values(stream.get("packet-context-field-type-extra-members", []))
                  for name, stream in streams.items()}
        calls, lines = [], {}
        for now in range(1, 81):
            name, stream = choose.random.choice(list(streams.items()))
            event_name, event = choose.random.choice(list(stream["event-record-types"].items()))
            structs = map((stream | event).get, SCOPES)
            scopes = [choose.values(scope["members"]) for scope in structs if scope]
            calls.append(f"TRACE({name}, {event_name}, &{name}{c_arguments(sum(scopes, []))});")
            lines[now] = f"[{now:020}] {event_name}: " + ", ".join(
                printed(values) for values in [extras[name], *scopes] if values)
        discarded = self.discarded(
            "\n".join(f"STREAM({name}, {choose.random.randint(250, 500)},"
                      f" &{name}{c_arguments(values)})"
                      for name, values in extras.items()),
            "\n".join(["start_s(); start_t();", *calls, "FINISH(s); FINISH(t);"]),
            "-DBARECTF_REAL_ARRAYS", f"-O{int(seed % 3 == 0)}",
            clock_type=trace_type["clock-types"]["clk"]["$c-type"])
        self.assertLess(len(discarded), len(lines) * 3 / 4)
        return [line for now, line in lines.items() if now not in discarded]

    def test_weft_and_babeltrace_read_the_values_back(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                babeltrace_can_read = seed % 4 != 3
                expected = self.run_random_tracer(seed, babeltrace_can_read)
                self.assertEqual(self.printed(), expected)
                if babeltrace_can_read:
                    printed_lines = self.tool("babeltrace2", *PRINT_OPTIONS, "trace").stdout
                    self.assertEqual(printed_lines.splitlines(), expected)

    def check_warnings(self, compiler):
        for seed in SEEDS[:3]:
            self.generate(Chooser(random.Random(seed)).trace_type())
            level = ("-O0", "-Os", "-O2")[seed % 3]
            self.tool(compiler, *STRICT, "-std=c89", level, "-c", "barectf.c")
            self.tool(compiler, *STRICT, "-xc++", "-std=c++11", "-fsyntax-only", "barectf.c")

    def test_gcc_has_no_warning(self):
        self.check_warnings("gcc")

    @unittest.skipUnless(shutil.which("clang"), "there is no clang")
    def test_clang_has_no_warning(self):
        self.check_warnings("clang")

    @unittest.skipUnless(shutil.which("clang"), "there is no clang")
    def test_a_16_bit_core_has_no_warning(self):
        self.write(b"#include <stddef.h>\nvoid *memcpy(void *, const void *, size_t), "
                   b"*memset(void *, int, size_t);\nsize_t strlen(const char *);\n"
                   b"int memcmp(const void *, const void *, size_t);\n", "libc/string.h")
        array = {"class": "dynamic-array", "element-field-type": integer(8)}
        self.generate(one_stream({"e": struct(x={"class": "string"}, y=array, z=integer(37, 1))}),
                      "--platform=ring", "--platform=sink")
        self.tool("clang", "--target=msp430", "-ffreestanding", "-Ilibc", "-fsyntax-only", *STRICT,
                  *self.folder.glob("*.c"))


class Bytes(TracerTest):
    PACKET_START = 52  # bytes of the default header and context

    def test_bits_go_where_ctf_puts_them_and_padding_is_left_alone(self):
        # CTF 1.8, 4.1.5: bits fill a byte from its low end in a little-endian trace, and from its
        # high end in a big-endian one. The buffer held 0xa5, or 1010 0101.
        payload = struct(a=integer(3, 1), b=integer(11, 1), c=integer(16, 16))
        for order, expected in (("le", "1e 89 34 12"), ("be", "c4 8d 12 34")):
            for flags in [], ["-U__BYTE_ORDER__"]:
                self.generate(one_stream({"e": payload}, order))
                self.discarded("STREAM(s, 80, &s)",
                               "start_s(); TRACE(s, e, &s, 0xfe, 0xf923, 0x1234); FINISH(s);",
                               *flags)
                self.assertEqual(self.read("trace/s")[self.PACKET_START + 16:].hex(" "),
                                 expected + " a5" * 8)

    def test_arrays_of_unaligned_reals_take_whole_numbers_as_in_barectf(self):
        reals = {"class": "static-array", "length": 1,
                 "element-field-type": {"class": "real", "size": 32}}
        self.generate(one_stream({"e": struct(x=reals, y={"class": "real", "size": 64})}))
        self.discarded("STREAM(s, 80, &s)",
                       "start_s(); TRACE(s, e, &s, (const uint64_t[]){7}, 0.1); FINISH(s);")
        self.assertEqual(self.read("trace/s")[self.PACKET_START + 16:], packing.pack("<fd", 7, 0.1))


class Guards(TracerTest):
    def test_an_event_is_measured_again_in_a_new_packet(self):
        # After `small`, `padded` takes 27 bytes; at the start of a packet it would take 29, of 28.
        small = struct(x=integer(16))
        padded = struct(x=integer(8)) | {"minimum-alignment": 128}
        self.generate(one_stream({"small": small, "padded": padded}))
        self.assertEqual(self.discarded("STREAM(s, 80, &s)", """start_s();
            TRACE(s, small, &s, 1); TRACE(s, padded, &s, 2); TRACE(s, small, &s, 3);
            FINISH(s);"""), [2])
        self.assertEqual([event["args"]["x"] for event in self.events()], [1, 3])

    def test_a_length_that_would_wrap_the_position_is_discarded(self):
        array = {"class": "dynamic-array", "element-field-type": integer(64)}
        self.generate(one_stream({"e": struct(x=array, y=array)}))
        lengths = [(2 ** 26, 0), (2 ** 25, 2 ** 25), (2 ** 32 - 1, 2 ** 32 - 1), (0, 0)]
        calls = "".join(f"TRACE(s, e, &s, {x}u, NULL, {y}u, NULL);" for x, y in lengths)
        self.assertEqual(self.discarded("STREAM(s, 99, &s)", f"start_s(); {calls}"), [1, 2, 3])

    def test_strings_that_would_wrap_the_position_are_discarded(self):
        string = {"class": "string"}
        self.generate(one_stream({"e": struct(a=string, b=string, c=string, d=string)}))
        self.assertEqual(self.discarded("STREAM(s, 99, &s)", """start_s();
            char *text = memset(calloc(1 << 27, 1), 'x', (1 << 27) - 1); /* 2^30 bits */
            TRACE(s, e, &s, text, text, text, text); TRACE(s, e, &s, "", "", "", "");"""), [1])

    def test_a_buffer_too_small_for_the_packets_context_is_not_written(self):
        extra = {"packet-context-field-type-extra-members": member_list({"x": {"class": "string"}})}
        self.generate(one_stream({"e": struct(x=integer(8))}, **extra))
        self.assertEqual(self.discarded(f'STREAM(s, 80, &s, "{"x" * 28}")', """start_s();
            TRACE(s, e, &s, 1); barectf_s_open_packet(&s, "");
            barectf_packet_set_buf(&s, malloc(8), 8);
            barectf_s_close_packet(&s); TRACE(s, e, &s, 2);"""), [1, 2])

    def test_a_buffer_too_large_for_packet_size_is_caught(self):
        sizes = {"total-size-field-type": integer(10), "content-size-field-type": integer(10)}
        self.generate(one_stream({"e": struct(x=integer(8))}, **{"$features": {"packet": sizes}}))
        body = "start_s(); TRACE(s, e, &s, 1);"
        self.assertEqual(self.discarded("STREAM(s, 127, &s)", body), [])
        self.assertEqual(self.discarded("STREAM(s, 128, &s)", body, "-DNDEBUG"), [1])
        self.build("STREAM(s, 128, &s)", body)
        self.assertIn("packet_size <= 1023", self.tool("./main", succeeds=False).stderr)

    def test_a_wrong_native_byte_order_does_not_compile(self):
        trace_type = one_stream({"e": struct(x=integer(8))})
        del trace_type["trace-byte-order"]
        wrong = "be" if sys.byteorder == "little" else "le"
        self.generate(trace_type | {"native-byte-order": wrong})
        said = self.tool("cc", "-c", "barectf.c", succeeds=False).stderr
        self.assertIn("native-byte-order", said)


class Files(TracerTest):
    SIMPLE = one_stream({"e": struct(x=integer(8))})
    NAMES = ("barectf.c", "barectf.h", "barectf-bitfield.h", "trace/metadata")

    def test_text_stays_text_in_the_metadata(self):
        text = 'a"; }; /* \\ \n\t\x01f é'
        labels = {"class": "uenum", "size": 8, "mappings": {text: [1]}}
        self.generate(one_stream({"e": struct(x=labels)}),
                      trace={"environment": {"hostname": text}})
        self.discarded("STREAM(s, 80, &s)", "start_s(); TRACE(s, e, &s, 1); FINISH(s);")
        details = self.tool("babeltrace2", "trace", "-c", "sink.text.details").stdout
        self.assertIn(f"hostname: {text}\n", details)
        self.assertIn(f" {text}: [1]\n", details)

    def test_a_labels_range_may_reach_beyond_its_integer(self):
        labels = {"class": "uenum", "size": 8, "mappings": {"any": [[1, 2 ** 32]]}}
        self.generate(one_stream({"e": struct(x=labels)}))
        self.discarded("STREAM(s, 80, &s)", "start_s(); TRACE(s, e, &s, 9); FINISH(s);")
        self.assertRegex(self.printed()[0], r'x = \( "any" : container = 9 \)')

    def test_the_same_input_gives_the_same_files(self):
        self.generate(self.SIMPLE)
        first = list(map(self.read, self.NAMES))
        self.generate(self.SIMPLE)
        self.assertEqual(list(map(self.read, self.NAMES)), first)

    def test_nothing_is_written_on_a_check_or_a_failure(self):
        huge = {"class": "dynamic-array", "element-field-type": {
            "class": "static-array", "length": 2 ** 27, "element-field-type": integer(8)}}
        self.write(config_text(self.SIMPLE), "good.yaml")
        self.write(config_text(self.SIMPLE), "metadata")
        self.write(config_text(one_stream({"e": struct(x=huge)})), "huge.yaml")
        before = self.files()
        self.weft("gen", "--check", "good.yaml")
        self.assert_refused(["gen", "-m", "missing", "good.yaml"], "missing/metadata: cannot write")
        self.assert_refused(["gen", "metadata"], "part of the configuration")
        self.assert_refused(["gen", "huge.yaml"], "`e` can never fit")
        self.assert_refused(["gen", "--depfile=./barectf.c", "good.yaml"], "generated files")
        self.weft("gen", "--init", "good.yaml", status=UNUSABLE)
        self.weft("gen", "--init", "--platform=ring", "-", status=USAGE)
        self.assertEqual(self.files(), before)

    def test_a_depfile_does_not_name_standard_input(self):
        rule = self.weft("gen", "--depfile=-", "-", input=config_text(self.SIMPLE)).stdout
        self.assertEqual(rule, b"barectf.c barectf.h barectf-bitfield.h metadata:\n")

    def test_make_regenerates_when_an_included_file_changes(self):
        self.write(b"uuid: auto\n", "my parts #1/$more.yaml")
        self.generate(self.SIMPLE | {"$include": ["$more.yaml"]}, "-I", "my parts #1",
                      "--depfile=d")
        self.write(b"include d\nbarectf.c: ; @echo stale\n", "Makefile")
        self.assertEqual(self.tool("make", "-s", "barectf.c").stdout, "")
        os.utime(self.folder / "my parts #1/$more.yaml", (2 ** 32, 2 ** 32))
        self.assertEqual(self.tool("make", "-s", "barectf.c").stdout, "stale\n")
