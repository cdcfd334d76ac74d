"""The configuration language of `weft gen`. What a text means is as barectf 3.1.2 reads it."""

import random
import re
import uuid

from support import UNUSABLE, WHOLE, WeftTest

TAG = "--- !<tag:barectf.org,2020/3/config>\n"
STANDARD = "$include: [stdint.yaml, stdreal.yaml, stdmisc.yaml, lttng-ust-log-levels.yaml]"
ORDER = "native-byte-order: le"
DUMP = ("gen", "--check", "--dump-config")


def v3(members="a: uint8", *, root="", trace="", kind="", stream="", event="", streams=""):
    """One event. Each argument but the first is a line of the object that it names."""
    return f"""{TAG}{root}
trace:
  {trace}
  type:
    {STANDARD}
    {ORDER}
    {kind}
    data-stream-types:
      {streams}
      main:
        {stream}
        event-record-types:
          ev:
            {event}
            payload-field-type: {{class: struct, members: [{members}]}}
"""


def typed(field_type, **lines):
    return v3(f"a: {{field-type: {field_type}}}", **lines)


def v2(fields="a: uint8", *, metadata="", context="", stream=""):
    return f"""version: '2.2'
metadata:
  $include: [stdint.yaml, stdfloat.yaml, stdmisc.yaml]
  {metadata}
  trace: {{byte-order: be}}
  streams:
    main:
      {stream}
      packet-context-type:
        class: struct
        fields: {{{context} content_size: uint16, packet_size: uint32}}
      events:
        ev:
          payload-type: {{class: struct, fields: {{{fields}}}}}
"""


def aliases(entries):
    return "$field-type-aliases: {" + ", ".join(entries) + "}"


def integer(size, alignment, kind="uint", base="dec"):
    return (f"{{class: {kind}, size: {size}, alignment: {alignment}, "
            f"preferred-display-base: {base}}}")


def as_on_windows(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


class ConfigTest(WeftTest):
    def put(self, text, name="c.yaml"):
        return self.write(text if isinstance(text, bytes) else text.encode(), name)

    def dump(self, text, *options):
        return self.weft(*DUMP, *options, self.put(text)).stdout.decode()

    def members(self, text, *options):
        return re.findall(r"- (\w+): \{field-type: (.*)\}$", self.dump(text, *options), re.M)

    def error(self, text, *options, name="c.yaml"):
        result = self.weft(*DUMP, *options, self.put(text, name), status=UNUSABLE)
        self.assertEqual(result.stdout, b"")
        return result.stderr

    def assert_errors(self, cases):
        """In each text, § stands before the place of the error."""
        for text, cause in cases:
            with self.subTest(cause):
                before = text[:text.index("§")].split("\n")
                first = self.error(text.replace("§", "")).splitlines()[0]
                self.assertIn(f"weft: c.yaml:{len(before)}:{len(before[-1]) + 1}: ", first)
                self.assertIn(cause, first)


class Meaning(ConfigTest):
    def test_standard_aliases_and_default_alignments(self):
        text = v3("a: word, b: byte-packed-int64, c: bit-packed-double, d: str,"
                  "e: {field-type: {class: uint, size: 24}},"
                  "f: {field-type: {class: sint, size: 7, preferred-display-base: hexadecimal}}")
        self.assertEqual(self.members(text), [
            ("a", integer(16, 16)), ("b", integer(64, 8, "sint")),
            ("c", "{class: real, size: 64, alignment: 1}"),
            ("d", "{class: string}"), ("e", integer(24, 8)), ("f", integer(7, 1, "sint", "hex"))])

    def test_scalars_are_those_of_yaml_1_1(self):
        text = v3(trace="environment: {x: %s}")
        for written, meant in {"0x1F": "31", "017": "15", "-0b101": "-5", "1_000": "1000",
                               "1:30": "90", "08": '"08"', "1e9": '"1e9"', "'017'": '"017"',
                               "!!str yes": '"yes"', "1.2.3": '"1.2.3"', "yEs": "yEs",
                               "18446744073709551615": "18446744073709551615",
                               "-9223372036854775808": "-9223372036854775808"}.items():
            self.assertIn(f"\n    x: {meant}\n", self.dump(text % written))
        self.assert_errors([(text % f"§{written}", cause) for written, cause in [
            ("Off", "not a boolean; put it in quotes"), ("1.5", "not a real"),
            ("2020-01-31", "or a date"),
            ("~", "not null"), ("18446744073709551616", "must be from"),
            ("-9223372036854775809", "must be from"),
            (r'"a\0b"', "NUL"), ("!!binary AA==", "tag")]])

    def test_merge_keys_yield_to_the_mapping_and_to_earlier_ones(self):
        self.assertEqual(self.members(v3(
            "a: {field-type: &a {class: uint, size: 8}},"
            "b: {field-type: &b {class: sint, size: 9, alignment: 4}},"
            "c: {field-type: {size: 16, <<: [*a, *b]}}"))[2], ("c", integer(16, 4)))

    def test_inheritance_merges_members_by_name_and_appends_ranges(self):
        text = v3(kind=aliases([
            "e: {class: uenum, size: 8, mappings: {A: [1]}}", "unused: {$inherit: nothing}",
            "s: {class: struct, members: [x: uint64, y: e, z: str]}"]),
            event="specific-context-field-type: {$inherit: s, members: [w: byte, x: {field-type: "
                  "{$inherit: int8, alignment: null}},"
                  "y: {field-type: {class: uenum, mappings: {A: [1, [3, 4]]}}}]}")
        self.assertEqual(self.members(text)[:4], [
            ("x", integer(8, 8, "sint")),
            ("y", integer(8, 8, "uenum")[:-1] + ", mappings: {A: [1, [3, 4]]}}"),
            ("z", "{class: string}"), ("w", integer(8, 8))])

    def test_inclusions_merge_in_order_under_the_object(self):
        self.put("log-level: 1\npayload-field-type: {class: struct, members: [p: byte, a: str]}",
                 "one.yaml")
        self.put("$include: one.yaml\nlog-level: ERR\npayload-field-type: {members: [q: byte]}",
                 "two.yaml")
        self.put("# nothing", "empty.yaml")
        text = v3(event="$include: [one.yaml, two.yaml, empty.yaml]")
        self.assertEqual(self.members(text), [(name, integer(8, 8)) for name in "paq"])
        self.assertIn("log-level: 3\n", self.dump(text))
        self.weft("gen", "--depfile", "d", "c.yaml")
        self.assertEqual(re.findall(r"\w+\.yaml\b(?!:)", self.read("d").decode()),
                         ["c.yaml", "one.yaml", "two.yaml", "empty.yaml"])

    def test_search_order(self):
        for size, folder in (1, "."), (2, "x"), (3, "y"):
            self.put(aliases([f"uint8: {{class: uint, size: {size}}}"]), f"{folder}/stdint.yaml")
        for size, options in (1, []), (2, ["-I", "x", "-I", "y"]), (3, ["-I", "y/", "-I", "x"]):
            self.assertEqual(self.members(v3(), *options), [("a", integer(size, 1))])
        self.assertEqual(self.dump(v3(event="$include: no.yaml"), "--ignore-include-not-found"),
                         self.dump(v3()))

    def test_features_follow_the_clock_and_the_uuid(self):
        def off(text):
            return re.findall(r"([\w-]+)-field-type: false", self.dump(text))
        self.assertEqual(off(v3()),
                         ["uuid", "beginning-timestamp", "end-timestamp", "sequence-number",
                          "timestamp"])
        self.assertEqual(off(v3(kind="uuid: auto\n    clock-types: {c: {}}",
                                stream="$default-clock-type-name: c")),
                         ["sequence-number"])

    def test_an_automatic_uuid_is_random(self):
        found = set()
        for _ in range(2):
            self.weft("gen", self.put(v3(kind="uuid: auto")))
            found.add(uuid.UUID(re.search(r'uuid = "(.*)"', self.read("metadata").decode())[1]))
        self.assertEqual([each.version for each in found], [4, 4])

    def test_prefixes(self):
        chosen = v3(root="options: {code-generation: {prefix: x}}")
        for text, options, identifier, file_name in [
                (v3(), [], "barectf_", "barectf"), (chosen, [], "x_", "x"),
                (v2() + "prefix: y__", [], "y__", "y"),
                (v2() + "prefix: y_", ["-p", "z"], "z", "z")]:
            self.assertRegex(self.dump(text, *options),
                             rf"identifier: {identifier}\s+file-name: {file_name}\n")
        self.assertIn("must be a C identifier", self.error(v3(), "-p", "../x"))

    def test_version_2_is_its_version_3_counterpart(self):
        stamp = "{$inherit: uint64, property-mappings: [{type: clock, name: c, property: value}]}"
        old = v2("a: {class: enum, value-type: int8, "
                 "members: [A, {label: B, value: [-3, -2]}, C, A]}, b: float,"
                 "c: {class: array, length: dynamic, element-type: string}",
                 metadata="clocks: {c: {freq: 5, error-cycles: 2, absolute: no, "
                          "return-ctype: unsigned long}}",
                 context="cpu: byte, packet_seq_num: byte,",
                 stream="event-header-type: "
                        f"{{class: struct, fields: {{timestamp: {stamp}, id: byte}}}}")
        new = v3("a: {field-type: {class: senum, size: 8, "
                 "mappings: {A: [0], B: [[-3, -2]], C: [-1]}}}, b: float,"
                 "c: {field-type: {class: dynamic-array, element-field-type: str}}",
                 kind="""$features: {magic-field-type: no, data-stream-type-id-field-type: no}
    clock-types:
      c: {frequency: 5, precision: 2, origin-is-unix-epoch: no, $c-type: unsigned long}""",
                 stream="""$default-clock-type-name: c
        packet-context-field-type-extra-members: [cpu: byte]
        $features:
          event-record: {type-id-field-type: byte, timestamp-field-type: uint64}
          packet: {total-size-field-type: uint32, content-size-field-type: uint16,
            beginning-timestamp-field-type: no, end-timestamp-field-type: no,
            discarded-event-records-counter-snapshot-field-type: no}""")
        self.assertEqual(self.dump(old), self.dump(new.replace(ORDER, "trace-byte-order: be")))

    def test_a_dump_gives_the_same_files(self):
        text = v3(r"""'on': {field-type: {class: dynamic-array, element-field-type: {
                      class: senum, size: 64, mappings: {
                      "\"\\\n\N\u2028é": [[-9223372036854775808, 5]], 'no': [1], '': [2]}}}}""",
                  trace="environment: {'yes': '1', n: 1, long: x}", event="log-level: INFO",
                  kind="clock-types: {c: {description: 'a: #b', offset: {cycles: 3}}}",
                  stream="$default-clock-type-name: c",
                  streams="'null': {$is-default: on, event-record-types: {e: {}}}")
        results = []
        for config in text, self.dump(text):
            self.weft("gen", self.put(config))
            results.append([self.read(name) for name in ("metadata", "barectf.c", "barectf.h")])
        self.assertEqual(*results)

    def test_files_as_editors_save_them(self):
        text = v3(trace="environment: {x: é}")
        for saved in as_on_windows(text), text.replace("\n", "\r"), text.encode("utf-16"):
            self.assertEqual(self.dump(saved), self.dump(text))
        wrong = text.replace("a: uint8", "a: unit8")
        self.assertEqual(self.error(as_on_windows(wrong)), self.error(wrong))


class Errors(ConfigTest):
    def test_the_way_to_an_error(self):
        self.put("$include: inner.yaml", "outer.yaml")
        self.put("$field-type-aliases:\n  narrow: {class: uint, size: 99}\n"
                 "  hex: {$inherit: narrow}", "inner.yaml")
        self.assertEqual(self.error(v3("a: hex").replace(STANDARD, "$include: outer.yaml")), """\
weft: inner.yaml:2:31: `size` must be from 1 to 64
    narrow: {class: uint, size: 99}
                                ^
  outer.yaml:1:11: `inner.yaml` is included here
  c.yaml:6:15: `outer.yaml` is included here
  inner.yaml:3:19: the alias `narrow` is used here
  c.yaml:16:62: the alias `hex` is used here
""")

    def test_an_alias_that_is_not_at_fault_is_not_named(self):
        self.assertNotIn("alias", self.error(typed("{$inherit: uint8, size: 99}")))

    def test_suggestions(self):
        self.assert_errors([(text, f"did you mean `{word}`?") for text, word in [
            (v3(event="§log-levl: 1"), "log-level"), (v3("a: §unit16"), "uint16"),
            (typed("{class: §sturct}"), "struct"), (typed("{§clas: uint}"), "class"),
            (typed("{class: uint, size: 8, §align: 8}"), "alignment"),
            (v3("a: {§field_type: byte}"), "field-type"),
            (v3(event="log-level: §warning"), "WARNING"),
            (v3(trace="§enviroment: {}"), "environment"),
            (v3(kind="clock-types: {cycles: {}}", stream="$default-clock-type-name: §cycle"),
             "cycles"),
            (v3(event="$include: §stdint.yml"), "stdint.yaml"),
            (v2("a: {class: int, size: 8, §singed: true}"), "signed"),
            (v2(metadata="$default-stream: §mian"), "main")]])

    def test_hints_about_inclusions(self):
        self.put("{}", "conf/beside.yaml")
        self.assertIn("add -I conf\n",
                      self.error(v3(event="$include: beside.yaml"), name="conf/c.yaml"))
        self.assertIn("`$include: [stdint.yaml]`", self.error(v3().replace(STANDARD, "")))

    def test_slips_in_the_yaml(self):
        self.assert_errors([
            (TAG + "a:\n  b: 1\n  §c\n  # a comment\n\n  d: 2", "could not find expected ':'"),
            (TAG + "a:\n  b: 1\n   c§: 2", "line this up"),
            (TAG + "a:\n    b: 1\n  §c: 2", "check the indentation"),
            (TAG + "trace:§\noptions: {}", "write {} if it has none"),
            (typed("{class: struct, members: §{a: byte}}"), "start each item with `- `")])

    def test_an_include_folder_must_exist(self):
        self.assertIn("nowhere: there is no such folder", self.error(v3(), "-I", "nowhere"))

    def warning(self, text):
        return self.weft("gen", "--check", self.put(text)).stderr

    def test_a_key_that_is_given_twice_draws_a_warning(self):
        self.put("log-level: 1\nlog-level: 2", "twice.yaml")
        self.assertEqual(self.warning(v3(event="<<: {log-level: 1, payload-field-type: ~}")), "")
        self.assertIn("c.yaml:17:11: `ev` is given twice", self.warning(v3() + " " * 10 + "ev: {}"))
        self.assertIn("twice.yaml:2:1: `log-level` is given twice",
                      self.warning(v3(event="$include: twice.yaml")))

    def test_an_event_that_no_packet_can_hold_draws_a_warning(self):
        # 10 bits count 127 bytes. The header takes 12, the context 11 and the event's id 8.
        size = "{class: uint, size: 10}"
        sizes = (f"$features: {{packet: {{total-size-field-type: {size}, "
                 f"content-size-field-type: {size}}}}}")
        array = "{class: static-array, length: %d, element-field-type: byte}"
        self.assertEqual(self.warning(typed(array % 96, stream=sizes)), "")
        self.assertIn("c.yaml:14:11: `ev` will always be discarded: it needs a packet of 128 bytes",
                      self.warning(typed(array % 97, stream=sizes)))

    def test_what_barectf_refuses(self):
        self.assert_errors([
            ("§" + v3()[len(TAG):].lstrip(), "starts with `--- !<tag:"), ("§", "must be a mapping"),
            (v3() + "---\n§a: 1", "only one YAML document"),
            (TAG + "trace:\n§\ttype: 1", "indent with spaces"),
            (TAG + "a: 1\n§b:\u00a02\nc: 3", "no-break space"),
            (v3(kind="trace-byte-order: §le"), "not both"), (v3("§event: byte"), "keyword"),
            (v3("a: byte, §a: byte"), "already a member"),
            (typed("§{class: struct}"), "cannot be inside another"),
            (typed("{class: uint, size: 8, alignment: §3}"), "power of two"),
            (typed("§{class: uint}"), "`size` is missing"),
            (typed("{class: uenum, size: 8, mappings: {§ON: [1]}}"), "put it in quotes"),
            (v3(kind="$features: {magic-field-type: §uint8}"), "32 bits"),
            (v3(kind="uuid: §1B706833-B56C-4960-B5F7-E43651FF01FB"), "lower case"),
            (v3(stream="packet-context-field-type-extra-members: [§packet_seq_num: byte]"),
             "reserved"),
            (v3(kind="$features: {data-stream-type-id-field-type: §no}",
                streams="b: {event-record-types: {e: {}}}"),
             "to tell 2 data stream types apart"),
            (v2("a: {class: int, size: 8, align: §3}"), "`align` must be a power of two"),
            (v2("a: {class: float, size: §{exp: 8, mant: 53}}"), "mant: 24"),
            (v2("a: {class: enum, value-type: §float, members: [A]}"),
             "`value-type` must be an integer"),
            (v2(metadata="clocks: {c: {freq: §0}}"), "`freq` must be from 1"),
            (v2(context="events_discarded: §int8,"),
             "`events_discarded` must be an unsigned integer"),
            (v2(context="timestamp_begin: §uint64,"), "needs `property-mappings`")])

    def test_what_would_not_compile_or_could_not_be_read(self):
        dynamic = "{field-type: {class: dynamic-array, element-field-type: byte}}"
        prefix = "options: {code-generation: {prefix: {identifier: a, file-name: §%s}}}"
        self.assert_errors([
            (v3(f"x: {dynamic}, §__x_len: byte"), "would both"),
            (v3("a: byte, §_a: byte"), "would both"),
            (v3("§a-b: byte"), "C identifier"),
            (v3(streams="a: {event-record-types: {b_trace_c: {}}}\n"
                        "      a_trace_b: {event-record-types: {§c: {}}}"),
             "barectf_a_trace_b_trace_c"),
            (v3(kind="clock-types: {c: {$c-type: §'int; int'}}",
                stream="$default-clock-type-name: c"), "C type"),
            (v3(stream="$features: {event-record: {timestamp-field-type: §yes}}"),
             "$default-clock-type-name"),
            (v3(kind="$features: {uuid-field-type: §yes}"), "needs a `uuid`"),
            (typed("{class: uenum, size: 8, mappings: {A: [§-1]}}"), "a value of this enumeration"),
            (typed("{class: uenum, size: 8, mappings: {A: [§[2, 1]]}}"), "ends before"),
            (v2("a: {class: enum, value-type: int64, "
                "members: [{label: A, value: 0x7fffffffffffffff}, §B]}"), "from -9"),
            (typed("{class: uint, size: 8, alignment: §0x4000000}"), "to 16777216"),
            (typed("{class: static-array, length: §0x1000001, element-field-type: uint64}"),
             "larger than any packet, which has 128 MiB"),
            (v3("a: half, b: half", kind=aliases([
                "half: {class: static-array, length: 0x4000000, element-field-type: byte}"
            ])).replace("ev:", "§ev:"), "`ev` can never fit"),
            *((v3(root=prefix % name), "`file-name` cannot")
              for name in ("a/b", "'a\"'", r"a\b", r'"a\n"', "'a??='"))])


class Limits(ConfigTest):
    def test_cycles(self):
        self.assert_errors([
            (v3("a: x", kind=aliases(["x: y", "y: §x"])), "by way of itself"),
            (v3("a: x", kind=aliases(["x: {$inherit: §x}"])), "by way of itself"),
            (v3("a: x", kind=aliases(["x: {class: dynamic-array, element-field-type: §x}"])),
             "by way of itself"),
            (typed("&t {class: dynamic-array, element-field-type: §*t}"), "would hold itself")])
        self.put("$include: b.yaml", "a.yaml")
        self.put("$include: ./a.yaml", "b.yaml")
        self.assertIn("b.yaml:1:11: `./a.yaml` would include itself",
                      self.error(v3(event="$include: a.yaml")))

    def test_depth(self):
        steps = range(300)
        for n in steps:
            self.put(f"$include: {n + 1}.yaml", f"{n}.yaml")
        chain = aliases(["t0: byte", *(f"t{n + 1}: t{n}" for n in steps)])
        for text in [TAG + "[" * 100_000, v3("a: t300", kind=chain), v3(event="$include: 0.yaml"),
                     v3(", ".join(f"m{n}: t{n}" for n in steps), kind=chain),
                     TAG + "- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in steps)]:
            self.assertIn("more than 200 deep", self.error(text))
        array = "{class: static-array, length: 1, element-field-type: "
        self.dump(typed(array * 32 + "byte" + "}" * 32))
        self.assertIn("more than 32 deep", self.error(typed(array * 33 + "byte" + "}" * 33)))

    def test_bombs(self):
        steps = range(40)
        for n in steps:
            self.put(f"$include: [{n + 1}.yaml, {n + 1}.yaml]", f"{n}.yaml")
        self.put("packet-context-field-type-extra-members: [x: byte]", "40.yaml")
        anchors = ["t0: &t0 {class: str}"]
        ranges = ["t0: {class: uenum, size: 8}"]
        for n in steps:
            anchors += [f"t{n + 1}: &t{n + 1} {{class: struct, members: "
                        f"[a: {{field-type: *t{n}}}, b: {{field-type: *t{n}}}]}}"]
            ranges += [f"t{n + 1}: {{$inherit: t{n}, mappings: {{{'L' * 900}: {[1] * 500}}}}}"]
        context = ", ".join(f"m{n}: byte" for n in range(2001))
        events = ", ".join(f"e{n}: {{}}" for n in range(2001))
        shared = (f"big: {{event-record-types: {{{events}}}, "
                  f"event-record-common-context-field-type: {{class: struct, "
                  f"members: [{context}]}}}}")
        for text in [v3(stream="$include: 0.yaml"), v3(kind=aliases(anchors)), v3(streams=shared),
                     v3(", ".join(f"m{n}: t40" for n in range(99)), kind=aliases(ranges))]:
            self.assertIn("more than 4000000 values", self.error(text))

    def test_thousands_of_events(self):
        events = ", ".join(f"e{n}: {{payload-field-type: t{n}}}" for n in range(3000))
        types = aliases(f"t{n}: {{class: struct, members: [m{n}: byte]}}" for n in range(3000))
        text = v3(kind=types, streams=f"big: {{event-record-types: {{{events}}}}}")
        names = [name for name, _ in self.members(text)]
        self.assertEqual(names, [*sorted(f"m{n}" for n in range(3000)), "a"])

    def test_a_changed_word_gives_a_located_error_or_a_stable_dump(self):
        chance = random.Random(1)
        samples = [v2("a: {class: enum, value-type: int8, "
                      "members: [A, {label: B, value: [1, 2]}]}, b: float"),
                   typed("{class: static-array, length: 2, "
                         "element-field-type: {$inherit: e, size: 9}}",
                         kind=aliases(["e: {class: uenum, size: 8, mappings: {A: [1, [2, 3]]}}"]))]
        for _ in range(150):
            pieces = re.split(r"([\w$.-]+)", chance.choice(samples))
            words = pieces[1::2] + ["~", "[]", "{}", "no"] * 5
            pieces[chance.randrange(1, len(pieces), 2)] = chance.choice(words)
            text = "".join(pieces)
            result = self.weft(*DUMP, self.put(text), status=(WHOLE, UNUSABLE))
            if result.returncode == WHOLE:
                self.assertEqual(self.dump(result.stdout).encode(), result.stdout, text)
            else:
                self.assertRegex(result.stderr, r"\Aweft: \S+:\d+:\d+: .*\n.*\n +\^\n", text)
