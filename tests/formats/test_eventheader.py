"""Decodes EventHeader events. The expected values follow from LinuxTracepoints' eventheader.h."""

import json
import random
import struct
import unittest
import uuid

from eventheader_builder import (
    ACTIVITY, BINARY, BOOLEAN, BYTES, CONSTANT, ERRNO, FLOAT, HEX, IP, LATIN1, MARKED_UTF, METADATA,
    PORT, SIGNED, START, STRING8, STRING16, STRING32, STRUCT, TIME, UTF, UUID, VALUE8, VALUE16,
    VALUE32, VALUE64, VALUE128, VARIABLE, XML, ZSTRING8, ZSTRING16, ZSTRING32, Encoder, Sample,
    recording)
from support import PARTIAL, TRACE, WHOLE, WeftTest

E = Encoder()
GOOD = E.event("Good", E.plain("n", 1))


def values(e):
    """Rows of an encoding, a format, the bytes, and what they are in JSON."""
    utf16, utf32 = ("utf-16-le", "utf-32-le") if e.order == "<" else ("utf-16-be", "utf-32-be")
    return [
        (VALUE8, 0, b"\xff", 255),
        (VALUE16, SIGNED, e.pack("h", -300), -300),
        (VALUE64, 0, b"\xff" * 8, 2**64 - 1),
        (VALUE64, SIGNED, e.pack("q", -2**63), -2**63),
        (VALUE32, HEX, e.pack("I", 0xBEEF), "0xBEEF"),
        (VALUE32, ERRNO, e.pack("i", 133), "EHWPOISON(133)"),
        (VALUE32, ERRNO, e.pack("i", 41), "ERRNO(41)"),
        (VALUE32, ERRNO, e.pack("i", -2), "ERRNO(-2)"),
        (VALUE64, ERRNO, e.pack("q", 2), 2),
        (VALUE32, TIME, e.pack("i", -1), "1969-12-31T23:59:59"),
        (VALUE64, TIME, e.pack("q", 951782400), "2000-02-29T00:00:00"),
        (VALUE64, TIME, e.pack("q", 67767976233532799), "2147483647-12-31T23:59:59"),
        (VALUE64, TIME, e.pack("q", 67767976233532800), "TIME(67767976233532800)"),
        (VALUE8, BOOLEAN, b"\1", True),
        (VALUE16, BOOLEAN, b"\xff\xff", 65535),
        (VALUE32, BOOLEAN, b"\xff" * 4, -1),
        (VALUE32, FLOAT, e.pack("f", 0.1), 0.1),
        (VALUE32, FLOAT, e.pack("f", 2**-96), 1.2621775e-29),
        (VALUE32, FLOAT, e.pack("I", 1), 1e-45),
        (VALUE32, FLOAT, e.pack("I", 0xFFC00000), "-nan"),
        (VALUE64, FLOAT, e.pack("d", float("-inf")), "-inf"),
        (VALUE16, BYTES, b"\1\xab", "01 ab"),
        (VALUE8, LATIN1, b"\xe9", "é"),
        (VALUE8, UTF, b"A", 65),
        (VALUE16, UTF, e.pack("H", 0xD800), "\ufffd"),
        (VALUE32, UTF, "🧵".encode(utf32), "🧵"),
        (VALUE16, PORT, b"\x1f\x90", 8080),
        (VALUE32, IP, bytes([192, 0, 2, 1]), "192.0.2.1"),
        (VALUE128, IP, bytes(15) + b"\1", "::1"),
        (VALUE128, UUID, bytes(range(16)), str(uuid.UUID(bytes=bytes(range(16))))),
        (VALUE128, SIGNED, bytes(16), " ".join(["00"] * 16)),
        (VALUE8, 127, b"\7", 7),
        (ZSTRING8, 0, b"caf\xe9 \xc3\xa9\0", "café é"),
        (ZSTRING8, LATIN1, b"\xc3\xa9\0", "Ã©"),
        (ZSTRING16, LATIN1, "Ā\1🧵\0".encode(utf16), "Ā\1🧵"),
        (ZSTRING32, 0, e.pack("III", 0x110000, 65, 0), "\ufffdA"),
        (STRING16, 0, e.counted("a\0b".encode(utf16), 2), "a\0b"),
        (STRING32, SIGNED, e.counted(b""), ""),
        (STRING8, XML, e.counted("\ufeffhi".encode("utf-32-be")), "hi"),
        (STRING8, MARKED_UTF, e.counted("\ufeffhi".encode("utf-16-le") + b"!"), "hi\ufffd"),
        (STRING8, UTF, e.counted("\ufeffhi".encode()), "\ufeffhi"),
        (STRING8, SIGNED, e.counted(b""), None),
        (STRING8, SIGNED, e.counted(b"\xff"), -1),
        (STRING8, SIGNED, e.counted(b"abc"), "abc"),
        (BINARY, FLOAT, e.counted(e.pack("f", 0.1)), 0.1),
        (BINARY, UUID, e.counted(b"abc"), "61 62 63"),
        (BINARY, 0, e.counted(b""), ""),
    ]


def nested(depth):
    return E.event("Deep", *[E.field("s", STRUCT, form=1)] * depth, E.plain("leaf", 1))


def elaborate(e):
    return e.event(
        "All;a=b;;c", e.field("rows;of=x", STRUCT | VARIABLE, e.pack("H", 1), 2, tag=5),
        e.field("cells", VALUE8, b"ab", count=2), e.plain("name", "r"),
        *(e.field("v", encoding, data, form) for encoding, form, data, _ in values(e)[::3]),
        opcode=START, activity=1 << 100, related=2)


class Decoding(WeftTest):
    def record(self, *events, **place):
        self.write(recording(Sample(ts, event, **place) for ts, event in enumerate(events, 1)))

    def decode(self, *events, **place):
        self.record(*events, **place)
        return self.events()

    def assert_same_json(self, got, expected):
        """As text, so that order counts and true is not 1."""
        self.assertEqual(json.dumps(got), json.dumps(expected))

    def test_values_alone_and_in_arrays(self):
        for e in Encoder("<"), Encoder(">"):
            rows = values(e)
            events = self.decode(*(
                e.event("E", e.field("one", encoding, data, form),
                        e.field("two", encoding, data * 2, form, count=2),
                        e.field("any", encoding | VARIABLE, e.pack("H", 3) + data * 3, form))
                for encoding, form, data, _ in rows))
            self.assertEqual(len(events), len(rows))
            for event, (*case, value) in zip(events, rows):
                with self.subTest(order=e.order, case=case):
                    self.assert_same_json(event["args"],
                                          {"one": value, "two": [value] * 2, "any": [value] * 3})

    def test_floats_read_back_in_the_fewest_digits(self):
        rng = random.Random(1)
        patterns = [rng.randrange(0x7F000000) for _ in range(500)]
        field = E.field("f", VALUE32, E.pack("500I", *patterns), FLOAT, count=500)
        [event] = self.decode(E.event("E", field))
        for bits, shown in zip(patterns, event["args"]["f"], strict=True):
            [exact] = struct.unpack("<f", E.pack("I", bits))
            tries = (float(f"{exact:.{digits}g}") for digits in range(1, 10))
            self.assertEqual(shown, next(t for t in tries if E.pack("f", t) == E.pack("I", bits)))

    def test_header_in_both_orders(self):
        for e in Encoder("<"), Encoder(">"):
            ids = (1).to_bytes(16, "big") + b"\xab" * 16
            chain = [(77, b"skip"), (METADATA, b"Ev;k=a;;b;;;empty=;bare;k=2\0"), (ACTIVITY, ids),
                     (0x7FFF, b"")]
            [event] = self.decode(e.chain(chain, b"padding", opcode=9, level=26, id=0x1234,
                                          version=7, tag=0xAB),
                                  tracepoint="My_L1K2_L1aKf0Gteam7")
            self.assertEqual(event, {
                "ts": 1, "name": "My_L1K2:Ev", "kind": "instant", "category": "My_L1K2", "pid": 10,
                "tid": 10, "cpu": 0, "level": 26, "keyword": "0xF0", "opcode": 9, "id": 0x1234,
                "version": 7, "tag": "0xAB", "options": "Gteam7",
                "activity": str(uuid.UUID(int=1)),
                "related_activity": str(uuid.UUID(bytes=b"\xab" * 16)),
                "attributes": {"k": "a;b;", "empty": "", "bare": "", "k#2": "2"}})

    def test_one_block_of_metadata_under_several_tracepoints_and_orders(self):
        chain = [(METADATA, b"E\0" + E.field("v", VALUE8, count=0x100).definition)]
        self.write(recording([Sample(1, E.chain(chain, bytes(256)), tracepoint="A_L4K0"),
                              Sample(2, E.chain(chain, bytes(256)), tracepoint="odd_name"),
                              Sample(3, Encoder(">").chain(chain, bytes(256)),
                                     tracepoint="A_L4K0")]))
        self.assertEqual([(event["name"], len(event["args"]["v"])) for event in self.events()],
                         [("A:E", 256), ("odd_name:E", 256), ("A:E", 1)])

    def test_structs_and_what_is_said_of_their_fields(self):
        def event(count):
            return E.event("E", E.field("rows;of=points", STRUCT | VARIABLE, E.pack("H", count), 2),
                           E.field("x;unit=m", VALUE8, tag=0x60),
                           E.field("x", VALUE8, bytes(range(2 * count)), count=1),
                           E.plain("after", 9))
        full, empty = self.decode(event(2), event(0))
        self.assertEqual(full["args"],
                         {"rows": [{"x": 0, "x#2": [1]}, {"x": 2, "x#2": [3]}], "after": 9})
        self.assertEqual(full["field_attributes"],
                         {"rows": {"of": "points"}, "rows.x": {"unit": "m"}})
        self.assertEqual(full["field_tags"], {"rows.x": "0x60"})
        self.assertEqual(empty["args"], {"rows": [], "after": 9})
        self.assertEqual(empty["field_attributes"], {"rows": {"of": "points"}})
        self.assertNotIn("field_tags", empty)

    def test_the_metadata_may_end_inside_a_struct(self):
        [event] = self.decode(E.event("E", E.field("s", STRUCT, form=5), E.plain("x", 1)))
        self.assertEqual(event["args"], {"s": {"x": 1}})

    def test_numbered_names_stay_apart_from_given_ones(self):
        [event] = self.decode(E.event("E", *(E.plain(name, i)
                                             for i, name in enumerate(["n", "n#2", "n", "n"]))))
        self.assert_same_json(event["args"], {"n": 0, "n#2": 1, "n#3": 2, "n#4": 3})

    def test_text_has_notations_and_tables_have_numbers(self):
        self.record(E.event("E;a=b", E.field("h", VALUE8, b"\xff", HEX),
                            E.field("e", VALUE32, E.pack("i", 2), ERRNO),
                            E.field("f", VALUE32, E.pack("f", 0.1), FLOAT)))
        self.assertEqual(self.lines("print", "--clock-seconds", "--no-delta", TRACE), [
            '[0.000000001] Shop:E: { kind = "instant", category = "Shop", pid = 10, tid = 10, '
            'cpu = 0 }, { level = 4, keyword = 0x1, attributes = { a = "b" } }, '
            '{ h = 0xFF, e = ENOENT(2), f = 0.1 }'])
        expected = [("h", 255), ("e", 2), ("f", 13421773 / 2**27), ("eventheader.level", 4),
                    ("eventheader.keyword", 1), ("eventheader.attributes.a", "b")]
        query = """select replace(key, 'args.', ''), coalesce(int_value, real_value, string_value)
                   from args"""
        self.assert_rows(query, expected)
        self.weft("convert", TRACE, "-o", "out.json")
        self.assert_rows(query, expected, "out.json")

    def test_a_broken_event_spoils_only_itself(self):
        name = (METADATA, b"E\0")
        for cause, event in [
            ("kind 0", E.chain([(0, b""), name])),
            ("there twice", E.chain([name, name])),
            ("not 16 or 32", E.chain([(ACTIVITY, bytes(17)), name])),
            ("no metadata", E.chain([])),
            ("unknown flags", E.chain([name], flags=0x80)),
            ("inside its header", E.chain([(METADATA, bytes(100))])[:-50]),
            ("name has no end", E.chain([(METADATA, b"E")])),
            ("inside a field", E.chain([(METADATA, b"E\0x\0")])),
            ("inside a field or a struct", E.event("E", E.field("s", STRUCT, form=2))),
            ("unknown encoding", E.event("E", E.field("x", 14))),
            ("struct has no fields", E.event("E", E.field("s", STRUCT))),
            ("no elements", E.event("E", E.field("x", VALUE8, count=0))),
            ("both constant and variable",
             E.event("E", E.field("x", VALUE8 | VARIABLE | CONSTANT, count=1))),
            ("more than 32 deep", nested(33)),
            ("before its last field", E.event("E", E.field("x", STRING8, E.pack("H", 99)))),
            ("before its last field",
             E.event("E", *[E.field("s", STRUCT, form=1, count=65535)] * 20,
                     E.field("x", VALUE8, bytes(9)))),
            ("too many values", E.event("E", E.field("n" * 9000, VALUE8, bytes(9000), count=9000))),
            ("paths of the fields", E.event("E", E.field("n" * 30000, STRUCT, form=6), *(
                [E.field("s", STRUCT, form=127)] + [E.field("", VALUE8)] * 127) * 6)),
        ]:
            with self.subTest(cause):
                self.record(GOOD, event, GOOD)
                result = self.weft("print", "--json", TRACE, status=PARTIAL)
                self.assertEqual([json.loads(line)["args"] for line in result.stdout.splitlines()],
                                 [{"n": 1}] * 2)
                self.assertIn(cause, result.stderr)

    def test_the_deepest_event_converts(self):
        self.record(nested(32))
        for output in "out.json", "out.pftrace", "out.fxt":
            self.weft("convert", TRACE, "-o", output)
            self.assert_rows(f"select int_value from args where key like '%{'s.' * 32}leaf'",
                             [(1,)], output)

    def test_cuts_and_mutations(self):
        rng, events = random.Random(6), []
        for whole in elaborate(Encoder("<")), elaborate(Encoder(">")):
            events += [whole[:size] for size in range(8, len(whole))]
            for _ in range(1500):
                changed = bytearray(whole)
                for _ in range(rng.randint(1, 3)):
                    byte = rng.choice([0, 1, 0x3B, 0xFF, rng.randrange(256)])
                    changed[rng.randrange(len(whole))] = byte
                events.append(bytes(changed))
        self.record(*(event for damaged in events for event in (damaged, GOOD)))
        printed = self.events(status=PARTIAL)
        self.assertEqual([event["args"] for event in printed if event["ts"] % 2 == 0],
                         [{"n": 1}] * len(events))
        self.assertEqual(len(printed) + self.stats(status=PARTIAL)["damaged_input"],
                         2 * len(events))
        self.weft("print", TRACE, status=PARTIAL)
        self.weft("tree", TRACE, status=PARTIAL)
        for output in "out.fxt", "out.pftrace", "out.json", "out.ctf":
            self.weft("convert", TRACE, "-o", output, status=PARTIAL)
            self.weft("info", output, status=WHOLE)


if __name__ == "__main__":
    unittest.main()
