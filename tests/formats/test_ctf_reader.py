"""CTF's metadata and streams. The expected texts follow babeltrace2's layout."""

import json
import shutil
import struct
import subprocess

from ctf_builder import BARE, TYPES, Classes, packet
from ctf_cases import CtfTest
from support import PARTIAL, TRACE, UNUSABLE

HEAD = TYPES + "trace { major = 1; minor = 8; byte_order = le; };\n"


def payload(members):
    return HEAD + f"event {{ name = e; fields := struct {{ {members} }}; }};"


def fragments(*members):
    classes = [{"name": name, "field-class": field} for name, field in members]
    return "".join("\x1e" + json.dumps(fragment, indent=1) for fragment in (
        {"type": "preamble", "version": 2}, {"type": "data-stream-class"},
        {"type": "event-record-class", "name": "e",
         "payload-field-class": {"type": "structure", "member-classes": classes}}))


class Fields(CtfTest):
    CASES = [
        ("integer { size = 3; } a; integer { size = 13; signed = true; } b;", b"\xfd\xff",
         "a = 5, b = -1"),
        ("integer { size = 4; byte_order = be; } a; integer { size = 64; align = 1; base = 16; "
         "byte_order = be; } b; integer { size = 4; base = 2; byte_order = be; } c;",
         bytes.fromhex("1fedcba98765432105"), "a = 1, b = 0xFEDCBA9876543210, c = 0b0101"),
        ("u8 a; integer { size = 16; align = 32; base = 8; } b;", b"\1...\x08\0", "a = 1, b = 010"),
        ("floating_point { exp_dig = 8; mant_dig = 24; } r;", struct.pack("<f", 1234567.0),
         "r = 1.23457e+06"),
        ("u8 _n; u8 a[_n][2];", b"\1\2\3", "n = 1, a = [ [0] = [ [0] = 2, [1] = 3 ] ]"),
        ("integer { size = 8; encoding = UTF8; } t[4]; string s;", b"a\0bcit's long enough\n\0",
         r't = "a", s = "it\'s long enough\n"'),
        ("enum : u8 { A, B = 5 ... 9, C = 9 } t; variant <t> { u8 A; string B; } v;", b"\6x\0",
         't = ( "B" : container = 6 ), v = { "x" }'),
        ("enum : u8 { B = 5 ... 9, C = 9 } t[2]; struct { } s;", b"\x09\0",
         't = [ [0] = ( "B", "C" : container = 9 ), [1] = ( <unknown> : container = 0 ) ], '
         's = { }'),
    ]

    def test_text(self):
        for members, data, text in self.CASES:
            with self.subTest(members):
                self.write_trace(payload(members), data)
                self.assertEqual(self.lines("print", TRACE), [f"e: {{ {text} }}"])

    def test_version_2(self):
        def integer(sign):
            return {"type": f"variable-length-{sign}-integer"}
        self.write_trace(fragments(
            ("n", integer("unsigned")), ("m", integer("signed")),
            ("s", {"type": "null-terminated-string", "encoding": "utf-16be"}),
            ("o", {"type": "optional", "selector-field-location": {"path": ["m"]},
                   "selector-field-ranges": [[-9, -1]], "field-class": {
                       "type": "static-length-blob", "length": 2}})),
            b"\xe5\x8e\x26\x7e" + "é🧵\0".encode("utf-16be") + b"\xaa\xbb" + b"\0\0\0\0")
        self.assertEqual(self.lines("print", TRACE),
                         ['e: { n = 624485, m = -2, s = "é🧵", o = { { aa bb } } }',
                          'e: { n = 0, m = 0, s = "", o = <none> }'])

    def test_keys_in_sql(self):
        classes = Classes()
        stream = packet(classes.event(5, "e", vtid=7, x=-1), cpu=3)
        self.write_trace(classes.metadata(), stream)
        self.assert_rows("select key, int_value from args",
                         [("packet.cpu_id", 3), ("context.vtid", 7), ("x", -1)])


class Streams(CtfTest):
    def write_two_streams(self):
        classes = Classes()
        streams = [b"".join(packet(classes.event(time, "e", n=time), start=time, cpu=cpu, size=64)
                            for time in range(cpu, 10**10, 10**9 + 7)) for cpu in (0, 1)]
        self.write_trace(classes.metadata(), *streams)

    def test_they_are_merged_by_time(self):
        self.write_two_streams()
        self.assertEqual([(event["ts"], event["cpu"]) for event in self.events()],
                         sorted((time, cpu) for cpu in (0, 1)
                                for time in range(cpu, 10**10, 10**9 + 7)))

    def test_clock_options_as_in_babeltrace(self):
        if not shutil.which("babeltrace2"):
            self.skipTest("babeltrace2 is not installed")
        self.write_two_streams()
        for options in ([], ["--clock-gmt", "--clock-date"], ["--clock-seconds", "--no-delta"],
                        ["--clock-cycles"]):
            expected = subprocess.check_output(["babeltrace2", *options, TRACE], cwd=self.folder)
            self.assertEqual(self.weft("print", *options, TRACE).stdout, expected, options)

    def test_a_short_clock_wraps(self):
        classes = Classes(BARE)
        stream = b"".join(classes.event(time, "e") for time in (2**32 - 1, 3, 2**31, 2))
        self.write_trace(classes.metadata(), stream)
        self.assertEqual([event["ts"] for event in self.events()],
                         [2**32 - 1, 2**32 + 3, 2**32 + 2**31, 2**33 + 2])

    def test_discarded_events_are_a_loss_and_no_damage(self):
        classes = Classes()
        stream = b"".join(packet(classes.event(1, "e"), discarded=total) for total in (0, 4, 9))
        self.write_trace(classes.metadata(), stream)
        self.assertEqual(self.stats(), {"events_dropped": 9})
        self.weft("info", "--strict", TRACE, status=PARTIAL)

    def test_a_clock_that_steps_back_is_reported(self):
        classes = Classes()
        stream = packet(classes.event(9, "e") + classes.event(4, "e"))
        self.write_trace(classes.metadata(), stream)
        self.assertIn("byte 37: the clock steps back by 5 ns", self.weft("print", TRACE).stderr)

    def test_a_lone_stream(self):
        classes = Classes()
        stream = packet(classes.event(1, "e") * 20_000)
        self.write(classes.metadata(), "described")
        for source, options in ((self.write(stream, "capture"), {}), ("-", {"input": stream})):
            self.assert_rows("select count(*) from slice", [(20_000,)], "--metadata", "described",
                             source, **options)
        self.assert_refused(["info", "capture"], "--metadata")
        self.write(stream, "captures/one")
        self.assert_rows("select count(*) from slice", [(20_000,)], "--metadata", "described",
                         "captures")

    def test_snapshots_that_overlap_are_read_once(self):
        classes = Classes()
        packets = [packet(classes.event(time, "e"), start=time) for time in range(5)]
        metadata = classes.metadata().replace(b"u32 magic;", b"u32 magic; u8 stream_instance_id;")
        longer = [data[:4] + b"\7" + 2 * struct.pack("<I", 8 * len(data) + 8) + data[12:]
                  for data in packets]
        self.write_trace(metadata, b"".join(longer[:3]), b"".join(longer[1:]))
        self.assertEqual([event["ts"] for event in self.events()], list(range(5)))


class Metadata(CtfTest):
    def refusal(self, metadata):
        self.write_trace(metadata, b"\0")
        return self.weft("print", TRACE, status=UNUSABLE).stderr.splitlines()

    def test_an_error_shows_its_place(self):
        self.assertEqual(self.refusal(HEAD + "event {\n\tfields := struct { u9 x; };\n};"),
                         ["weft: trace/metadata:8:21: there is no type `u9`",
                          "   fields := struct { u9 x; };", " " * 22 + "^"])

    def test_an_error_in_version_2(self):
        lines = self.refusal(fragments(("x", {"type": "static-length-blob", "length": -1})))
        self.assertRegex(lines[0], r'metadata:\d+:\d+: "length" cannot be negative')
        self.assertEqual(lines[1][lines[2].index("^"):], "-1")

    def test_places_in_version_2(self):
        sound = fragments(("x", {"type": "null-terminated-string", "encoding": "utf-8"}))
        for old, new, cause in (('"utf-8"', '|"utf\\u002d9"', '"utf-9" is not a value'),
                                ('"utf-8"', "|[]", "expected a string"),
                                ('"utf-8"', '"utf-8" |"a"', "expected a comma"),
                                (": 2", f": |{2**64}", "an integer of 64 bits")):
            lines = self.refusal(sound.replace(old, new.replace("|", "")))
            self.assertIn(cause, lines[0])
            self.assertEqual(lines[1][lines[2].index("^"):], new.split("|")[1])

    def test_deep_types_and_wide_integers_in_version_2(self):
        field = {"type": "fixed-length-unsigned-integer", "length": 64,
                 "byte-order": "little-endian", "mappings": {"top": [[2**64 - 1, 2**64 - 1]]}}
        for _ in range(90):
            field = {"type": "structure", "member-classes": [{"name": "m", "field-class": field}]}
        self.write_trace(fragments(("x", field)), b"\xff" * 8)
        self.assertIn(f'"top" : container = {2**64 - 1}', self.lines("print", TRACE)[0])

    def test_limits(self):
        doubling = "".join(f"struct s{n + 1} {{ struct s{n} a, b; }};" for n in range(60))
        for metadata, cause in (
                (payload("struct {" * 10**5), "nest more than 100 deep"),
                (payload("u8 a" + "[1]" * 10**5 + ";"), "nest more than 100 deep"),
                ("\x1e" + "[" * 10**5, "less nesting"),
                (payload("struct s0 { };" + doubling + "struct s60 x;"), "fields in all")):
            self.assertIn(cause, self.refusal(metadata)[0])

    def test_an_array_of_nothing_cannot_be_endless(self):
        self.write_trace(payload("u64 n; struct { } a[n][n];"), struct.pack("<Q", 10**6))
        self.assertIn("too long", self.weft("print", TRACE, status=PARTIAL).stderr)

    def test_as_editors_save_it(self):
        text = payload("u8 a; // a comment\n u8 b;")
        for saved in (text.replace("\n", "\r\n").encode(), text.replace("\n", "\r").encode(),
                      text.encode("utf-8-sig"), text.encode("utf-16")):
            self.write_trace(saved, b"\1\2")
            self.assertEqual(self.lines("print", TRACE), ["e: { a = 1, b = 2 }"])
