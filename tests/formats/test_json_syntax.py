"""The forms in which JSON traces come, and what is left of one that is cut or damaged."""

import gzip
import json
import os
import random
import struct
from decimal import ROUND_HALF_UP, Decimal

from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, json_tables

WINDOW = 128 * 1024  # what one read adds to the input's window
MIB = 1 << 20
NAMES = ["first", "naïve 織 🧵", 'q"\\/\b\f\n\r\t]}']
EVENTS = [{"ph": "X", "name": name, "ts": ts, "dur": 1, "pid": 1, "tid": 2, "args": {"k": [ts]}}
          for ts, name in enumerate(NAMES)]
ARGS = "select key, value_type, coalesce(int_value, real_value, string_value) from args"


def instant(name, more=""):
    return f'{{"ph":"i","ts":1,"name":"{name}"{more}}}'


class Reading(WeftTest):
    def names(self, text, status=WHOLE):
        self.write(text if isinstance(text, bytes) else text.encode())
        result = self.weft("query", "--json", "-q", "select name from slice order by id", TRACE,
                           status=status)
        return [name for name, in json_tables(result.stdout)[0]], result.stderr


class Forms(Reading):
    def test_layouts_and_encodings(self):
        lines = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
        array = "[" + ",\n".join(lines)
        layouts = {
            "escaped": json.dumps(EVENTS),
            "compact": json.dumps(EVENTS, separators=(",", ":")),
            "spaced": "\n " + json.dumps(EVENTS, indent="\t", separators=(" , ", " :\n ")),
            "crlf": json.dumps(EVENTS, indent=2).replace("\n", "\r\n"),
            "object": json.dumps({"a": {"traceEvents": EVENTS, "b": "]}\\"}, "n": -1.5e3,
                                  "traceEvents": EVENTS, "z": None}),
            "no bracket": array,
            "no bracket, with a comma": array + ",\n",
            "stray commas": "[,{},," + ",,".join(line[:-1] + ", }" for line in lines) + ",]",
            "lines": "\n".join(lines) + "\n",
            "lines with commas": ",\n".join(lines) + ",\n",
            "joined": "\ufeff".join(f"[{line}]\n" for line in lines),
            "joined objects": "".join(f'{{"traceEvents":[{line}],}}' for line in lines),
            "escaped member names": array.replace('"ph"', '"p\\u0068"').replace('"X"', '"\\u0058"'),
        }
        for layout, text in layouts.items():
            for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
                for mark in ("", "\ufeff"):
                    with self.subTest(layout=layout, encoding=encoding, mark=mark):
                        self.assertEqual(self.names((mark + text).encode(encoding)), (NAMES, ""))

    def test_a_compressed_pipe_that_is_read_twice(self):
        data = gzip.compress(json.dumps(EVENTS[::-1] * 3000).encode("utf-16"))
        self.assert_rows("select name, count(*) from slice group by 1",
                         [(name, 3000) for name in NAMES], "-", input=data)

    def test_traces_with_no_events(self):
        for text in ("[", "[\n]\n", "[{}]", '{"traceEvents":[]}'):
            self.assertEqual(self.names(text), ([], ""))

    def test_an_object_that_was_never_closed_gets_a_note(self):
        for end in ("", ",", "]"):
            names, stderr = self.names('{"traceEvents":[' + instant("a") + end)
            self.assertEqual(names, ["a"])
            self.assertRegex(stderr, "note: trace: line 1, .*closing brace")

    def test_other_json_is_no_trace(self):
        packages = [{"name": "a", "id": 1}]
        for value in ([1, 2], packages, packages * 20000, {"name": "a"}, {"a": {"ph": "X"}}, {},
                      "ph", [["ph"]], {"log": "x" * 2 * WINDOW}):
            with self.subTest(str(value)[:30]):
                self.assert_refused(["info", self.write(json.dumps(value).encode())], "not a trace")

    def test_an_error_at_the_start_has_its_place(self):
        for text, column in (('{"traceEvents" [{"ph":"X"}]}', 16), ("[{'ph':'X'}]", 3),
                             ("{'traceEvents':[]}", 2), ('[{"nme" "a","ph":"X"}]', 9),
                             ('{"name":"a" "ph":"X"}', 13), ('{"ts":1}\n' + instant("a"), 1)):
            with self.subTest(text):
                result = self.weft("info", self.write(text.encode()), status=(PARTIAL, UNUSABLE))
                self.assertIn(f"line 1, column {column}:", result.stderr)

    def test_other_damaged_json_is_no_trace(self):
        for text in ("{'a':1}", '{"ph2" 7}', '[{"a" 1,"ph":7}]', '{"a":1}\n{"a":2}'):
            with self.subTest(text):
                self.assert_refused(["info", self.write(text.encode())], "not a trace")

    def test_perfetto_packets_whose_sizes_look_like_brackets(self):
        for size in b"[{":
            self.write(bytes([0x0a, size, 0x40, 1, 0xfa, 0x7f, size - 5]) + bytes(size - 5))
            self.assertNotIn(b"json", self.weft("info", TRACE, status=(WHOLE, UNUSABLE)).stdout)


class Values(Reading):
    def args_of(self, members):
        self.write(instant("a", f',"args":{{{members}}}').encode())
        return {key: (kind, value) for key, kind, value in self.rows(ARGS)}

    def test_types(self):
        cases = {
            "-9223372036854775808": ("int", -2**63), "9223372036854775807": ("int", 2**63 - 1),
            "9007199254740993": ("int", 2**53 + 1), "-0": ("int", 0), "007": ("int", 7),
            "9223372036854775808": ("uint", -2**63), "18446744073709551615": ("uint", -1),
            "18446744073709551616": ("real", 2.0**64), "-9223372036854775809": ("real", -2.0**63),
            "1.0": ("real", 1), "1E2": ("real", 100), "-.5": ("real", -0.5), "true": ("bool", 1),
            "false": ("bool", 0), "null": ("null", None), '"5"': ("string", "5"),
            '"raw\nline"': ("string", "raw\nline"), '"\\ud800x"': ("string", "\ufffdx"),
            '"\\ud800\\u0041"': ("string", "\ufffdA"), '""': ("string", ""),
        }
        got = self.args_of(",".join(f'"{n}":{text}' for n, text in enumerate(cases)))
        self.assertEqual(got, {f"args.{n}": value for n, value in enumerate(cases.values())})
        self.assertEqual(self.stats(), {"json_huge_integers": 2, "json_control_bytes": 1,
                                        "json_half_surrogate_pairs": 2})

    def test_what_python_writes_for_reals_that_are_not_finite(self):
        self.write(instant("a", ',"args":{"a":NaN,"b":Infinity,"c":-Infinity}').encode())
        self.assertEqual(self.events()[0]["args"], {"a": "nan", "b": "inf", "c": "-inf"})

    def test_a_backslash_that_escapes_nothing_is_kept(self):
        self.assertEqual(self.names(instant(r"C:\users\me\u12")), ([r"C:\users\me\u12"], ""))
        self.assertEqual(self.stats(), {"json_lone_backslashes": 3})

    def test_control_bytes_are_kept_and_counted(self):
        name = "".join(map(chr, range(1, 36))).replace('"', "")
        text = f'{{"x":"\n\x01",\n"traceEvents":[\n\t{instant(name)},\r\n{instant("b")}]}}'
        self.assertEqual(self.names(text), ([name, "b"], ""))
        self.assertEqual(self.stats(), {"json_control_bytes": 31, "json_other_members": 1})

    def test_reals_are_exact(self):
        rng = random.Random(1)
        texts = [f"{rng.randrange(10**rng.randrange(1, 19))}.{rng.randrange(10**9)}"[:-cut]
                 + "1" for cut in range(1, 7) for _ in range(300)]
        texts += [repr(struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))[0])
                  for _ in range(500)]
        self.assertEqual(self.args_of(f'"r":[{",".join(texts)}]'),
                         {f"args.r[{n}]": ("real", float(text)) for n, text in enumerate(texts)})

    def test_times_are_rounded_to_the_nanosecond(self):
        rng = random.Random(2)
        texts = ["0", "-1.5", "1e3", "15E-4", "0.0004999", "1e-99999999999", "0e99999999999",
                 "1695835542481129.001", "9223372036854775.807", "0" * 30 + "1"]
        for _ in range(1500):
            decimals = "".join(rng.choices("0123456789", k=rng.randrange(7)))
            texts.append(f"{rng.randrange(9 * 10**rng.randrange(16))}.{decimals}".rstrip("."))
        self.write("\n".join(f'{{"ph":"i","name":"{text}","ts":{quote}{text}{quote}}}'
                             for text in texts for quote in ("", '"')).encode())
        exact = [0 if "9999999999" in text and "e" in text else
                 int((Decimal(text) * 1000).to_integral_value(ROUND_HALF_UP)) for text in texts]
        self.assert_rows("select name, ts from slice", list(zip(texts, exact)) * 2)

    def test_trees(self):
        self.assertEqual(self.args_of('"a":[1,[],{"b":{}},{"c":[2,]}],"d":{}'),
                         {"args.a[0]": ("int", 1), "args.a[3].c[0]": ("int", 2)})

    def test_nesting_is_bounded(self):
        got = self.args_of('"deep":' + "[" * 200_000 + "]" * 200_000 + ',"fits":'
                           + "[" * 100 + "1" + "]" * 100)
        self.assertEqual(got, {"args.fits" + "[0]" * 100: ("int", 1)})
        self.assertEqual(self.stats(), {"json_values_left_out": 1})

    def test_names_that_differ_only_late(self):
        names = ["n" * size + last for size in range(40) for last in ("", "a", "b", "\0")]
        pairs = [(name, category) for name in names for category in ("", "c" * 17, "c" * 16 + "d")]
        self.write(json.dumps([{"ph": "i", "ts": 1, "name": name, "cat": category}
                               for name, category in pairs * 2]).encode())
        self.assertEqual([(event["name"], event.get("category", "")) for event in self.events()],
                         pairs * 2)

    def test_more_names_than_the_cache_holds(self):
        self.write("".join(instant(n % 70_000, f',"tid":{n % 500}')
                           for n in range(140_000)).encode())
        self.assert_rows("""select count(distinct s.name), sum(s.name % 500 = tid) from slice s
            join thread_track t on t.id = track_id join thread using (utid)""", [(70_000, 140_000)])


class Windows(Reading):
    def test_each_byte_at_the_end_of_a_window(self):
        event = ('{"ph":"X","ts":12.5e1,"dur":1234.567,"name":"\\ud83e\\uddf5\\n🧵","pid":123,'
                 '"args":{"t":true,"n":-1.5e+2,"l":[null,45]}}')
        tail = f'"o":{{"\\"]":["\\\\",1]}},"n":123 ,"traceEvents" : [{event},\r\n{event}],"z":1}}'
        for encoding, unit in ("utf-8", 1), ("utf-16-le", 2):
            count = len(tail.encode(encoding)) // unit
            for shift in range(count):
                head = '{"pad":"",'
                padded = head.replace('""', '"' + "x" * (WINDOW // unit - len(head) - shift) + '"')
                self.write((padded + tail).encode(encoding), f"{encoding}/{shift}")
            self.assert_rows(
                """select ts, dur, name, key, ifnull(int_value, real_value) as value, count(*)
                   from slice join args using (arg_set_id) where value group by 1, 2, 3, 4, 5""",
                [(125_000, 1_234_567, "🧵\n🧵", key, value, 2 * count)
                 for key, value in [("args.t", 1), ("args.n", -150), ("args.l[1]", 45)]], encoding)

    def test_an_event_of_many_windows(self):
        self.write(json.dumps([EVENTS[0] | {"args": {"s": "é\n" * MIB}}, EVENTS[1]]).encode())
        self.assert_rows("select length(extract_arg(arg_set_id, 'args.s')) from slice",
                         [(2 * MIB,), (None,)])

    def test_a_huge_event_is_skipped(self):
        text = instant("a") + instant("huge", f',"args":{{"s":"{"x" * 65 * MIB}"}}') + instant("b")
        names, stderr = self.names(text)
        self.assertEqual(names, ["a", "b"])
        self.assertRegex(stderr, "lost: events of more than 64 MiB.*: 1")

    def peak_memory(self, megabytes):
        with open(self.folder / TRACE, "w") as file:
            file.write('{"text":"')
            file.writelines("x\\n " * (MIB // 4) for _ in range(megabytes))
            file.write('","deep":')
            file.writelines(bracket * MIB for bracket in "[]" for _ in range(megabytes // 8))
            file.write(f',"traceEvents":[{instant("found")}]}}')
        process = self.start("print", TRACE)
        self.assertIn(b"found", process.stdout.read())
        return os.wait4(process.pid, 0)[2].ru_maxrss * 1024

    def test_huge_members_are_passed_over_in_bounded_memory(self):
        small = self.peak_memory(8)
        self.assertLess(self.peak_memory(200) - small, 16 * MIB)


class Damage(Reading):
    def test_a_syntax_error_has_a_place_and_keeps_the_other_events(self):
        cases = {  # the error is at the bar
            '{"ph" |"i"}': "a colon", '{"ph":"i" |"ts":1}': "a comma", "{|ph:1}": "a name",
            '{"é🧵":|tru}': "a value", '{"ts":|1.2.3}': "a value", '{"ts":|}': "a value",
            '{"a":[1|}}': "a comma or ']'",
            "|7": "an event", '{"ph":"i"|\0': "0x00", '{"args":{"a":|1e}}': "a value",
        }
        for bad, cause in cases.items():
            for encoding in ("utf-8-sig", "utf-16"):
                with self.subTest(bad=bad, encoding=encoding):
                    text = f'[\r\n{instant("a")},\r\n{bad.replace("|", "")},{instant("b")}]'
                    names, stderr = self.names(text.encode(encoding), PARTIAL)
                    self.assertEqual(names, ["a", "b"])
                    self.assertRegex(stderr, rf"\Aweft: trace: line 3, column {bad.index('|') + 1}"
                                             rf": expected .*{cause}.*\n\Z")

    def test_each_layout_goes_on_after_a_bad_event(self):
        decoys = f',"args":{{"one":{instant("decoy")},"more":[{instant("decoy")}]}}'
        for bad in (instant('open("a.txt")'), instant('5" disk', decoys), instant("cut")[:-4],
                    instant("x", decoys.replace('"one"', "one")), instant("cut")[:-6],
                    '{"ph":"i","args":{', "a line of a log"):
            events = [instant("a"), bad, instant("b"), instant("c")]
            lines = ",\n".join(events)
            for text in (f"[{lines}]", "\n".join(events), f'{{"traceEvents":[{lines}],"z":1}}'):
                with self.subTest(text):
                    names, stderr = self.names(text, PARTIAL)
                    self.assertEqual(names, ["a", "b", "c"])
                    self.assertRegex(stderr, r"\Aweft: trace: line [2-4], .*\n\Z")

    def test_a_file_that_is_joined_to_a_cut_one(self):
        for form in ("[%s]", '{"v":1,"traceEvents":[%s]}'):
            first, second = (form % ",".join(map(instant, names)) for names in ("ax", "bc"))
            cut = first[:first.index('"x"') + 2]
            self.assertEqual(self.names(cut + second, PARTIAL)[0], ["a", "b", "c"])

    def test_an_event_that_is_cut_inside_a_list(self):
        lines = [instant("a"), '{"ph":"i","args":{"list":[1', instant("b"), instant("c")]
        names, stderr = self.names("[" + ",\n".join(lines) + "]", PARTIAL)
        self.assertEqual(names, ["a", "b", "c"])
        self.assertIn("line 2, column 1: an event has no end", stderr)

    def test_many_bad_events_in_a_long_file(self):
        rng = random.Random(4)
        names = [rng.choices((str(n), 'a"b'), (999, 1))[0] for n in range(60_000)]
        self.write(("[" + ",".join(map(instant, names)) + "]").encode())
        for jobs in (1, 3):
            self.assert_rows("select name from slice", [(n,) for n in names if n.isdigit()],
                             TRACE, f"--jobs={jobs}", status=PARTIAL)

    def test_the_search_for_an_event_takes_linear_time(self):
        text = f'[{instant("a")},?' + '{"a":' * MIB + "?" + "}" * MIB + "?," + instant("b")
        self.assertEqual(self.names(text, PARTIAL)[0], ["a", "b"])

    def test_places_far_into_a_file(self):
        event, count = instant("é") + ",", 40_000
        for text, place in [("[" + (event + "\n") * count + " ?", f"line {count + 1}, column 2"),
                            ("[\n" + event * count + "?",
                             f"line 2, column {len(event) * count + 1}")]:
            names, stderr = self.names(text, PARTIAL)
            self.assertEqual(len(names), count)
            self.assertIn(place + ":", stderr)

    def test_errors_before_the_first_event(self):
        for text in ('[{"name":"a" "ph":"i"}]', '{"a":1,\'b\':2,"traceEvents":[]}',
                     '{"traceEvents":{}}', '{"a":[?,"traceEvents":[]}'):
            self.assertRegex(self.names(text, PARTIAL)[1], r"line 1, column \d+: ")

    def test_an_error_beside_the_events_does_not_hide_them(self):
        names, stderr = self.names(f'{{"a":[1 2],"traceEvents":[{instant("a")}],"z":}}', PARTIAL)
        self.assertEqual(names, ["a"])
        self.assertRegex(stderr, r"column 9: expected a comma.*\n.*column 61: expected a value")

    def test_a_bad_event_spoils_only_itself(self):
        cases = {'{"ts":1}': "no ph", '{"ph":"B"}': "no ts", '{"ph":"B","ts":"soon"}': "ts is not",
                 '{"ph":"i","ts":9223372036854776}': "ts is not",
                 '{"ph":"E","ts":NaN}': "ts is not", '{"ph":"X","ts":1,"dur":true}': "dur is not",
                 '{"ph":"X","ts":1,"dur":-2}': "ends before"}
        for bad, cause in cases.items():
            with self.subTest(bad):
                names, stderr = self.names(f'[{instant("a")},\n {bad},{instant("b")}]', PARTIAL)
                self.assertEqual(names, ["a", "b"])
                self.assertRegex(stderr, f"line 2, column 2: .*{cause}")

    def test_cut_at_every_length(self):
        events = [json.dumps(event) for event in EVENTS]
        text = "[" + ",".join(events) + "]"
        ends = [text.index(event) + len(event) for event in events]
        for size in range(len('[{"ph":'), len(text)):
            with self.subTest(size=size):
                is_whole = size in ends or size - 1 in ends
                names, stderr = self.names(text[:size], WHOLE if is_whole else PARTIAL)
                self.assertEqual(names, [name for name, end in zip(NAMES, ends) if end <= size])
                self.assertRegex(stderr, r"\A\Z" if is_whole else "ends inside an event")

    def test_mutations(self):
        rng = random.Random(3)
        events = [{"ph": phase, "ts": rng.randrange(6), "dur": 2.5, "name": rng.choice(NAMES),
                   "pid": rng.choice([1, "p"]), "id2": {"local": "0x1"}, "bind_id": 1,
                   "flow_out": True, "args": {"name": "n", "v": [1e3, {"weft_id": -1}], "w": 1}}
                  for phase in "BXbbnieeEstfCMP"]
        self.write(instant("the sound file").encode(), "all/sound")
        for number in range(2000):
            text = json.dumps(rng.choice([events, {"a": events[0], "traceEvents": events}]))
            data = bytearray(text.encode(rng.choice(["utf-8", "utf-8", "utf-16"])))
            for _ in range(rng.randint(1, 4)):
                at = rng.randrange(len(data))
                data[at] = rng.choice([data[at] ^ 1 << rng.randrange(8), *b'"\\{}[],:9e-\0'])
            self.write(data[:rng.choice([None, rng.randrange(len(data))])], f"all/{number}")
        for command in (["info"], ["print"], ["top"], ["convert", "-o", "out.json"]):
            with self.subTest(command):
                self.weft(*command, "all", status=PARTIAL)
        self.assert_rows("select dur from slice where name = 'the sound file'", [(0,)],
                         "out.json")
