"""What Perfetto's track events carry: annotations, flows, logs, sites and legacy phases."""

import perfetto_builder as pb
from perfetto_builder import Fixed64, annotation, legacy, nested_value
from support import TRACE, WeftTest

ARGS = "select key, value_type, display_value from args"
ARROWS = """select a.name, b.name from flow
    join slice a on a.id = slice_out join slice b on b.id = slice_in"""
THREAD = pb.thread(1, 10, 11)


class Annotations(WeftTest):
    def assert_args(self, annotations, expected, **at):
        self.assert_rows(ARGS, expected, self.write(pb.instant(1, annotations=annotations, at=at)))

    def test_every_type(self):
        values = {"bool": 2, "uint": 2**64 - 1, "int": -5, "double": 0.25, "string": "é",
                  "pointer": 0x7f00, "string_iid": 1}
        self.assert_args(
            [annotation(name=kind, **{kind: value}) for kind, value in values.items()],
            [("debug.bool", "bool", "true"), ("debug.uint", "uint", str(2**64 - 1)),
             ("debug.int", "int", "-5"), ("debug.double", "real", "0.25"),
             ("debug.string", "string", "é"), ("debug.pointer", "pointer", "0x7f00"),
             ("debug.string_iid", "string", "kept")],
            interned=pb.interned(annotation_strings={1: "kept"}))

    def test_an_interned_name_can_have_any_type_at_any_depth(self):
        self.write(pb.packet(interned=pb.interned(annotation_names={1: "a.b[0]"})) + b"".join(
            pb.instant(1, annotations=annotation(name_iid=1, **value)) for value in
            [{"int": 1}, {"int": 2}, {"string": "s"}, {"entries": annotation(name_iid=1, int=3)}]))
        self.assert_rows(ARGS, [("debug.a_b_0_", "int", "1"), ("debug.a_b_0_", "int", "2"),
                                ("debug.a_b_0_", "string", "s"),
                                ("debug.a_b_0_.a_b_0_", "int", "3")])

    def test_three_forms_of_nesting(self):
        elements = [nested_value(int=1), nested_value(string="s")]
        self.assert_args(
            [annotation(name="new", entries=annotation(
                name="k", elements=[annotation(int=1), annotation(string="s")])),
             annotation(name="old", nested=nested_value(
                 type=1, keys="k", values=nested_value(type=2, elements=elements))),
             annotation(name="json", json=' {"k": [1, "\\u0073"]} ')],
            [row for form in ("new", "old", "json") for row in
             [(f"debug.{form}.k[0]", "int", "1"), (f"debug.{form}.k[1]", "string", "s")]])

    def test_json_that_is_one_value_or_is_not_json(self):
        texts = ["12", "1.5", "true", '{"a": ', "1 2", ""]
        self.assert_args([annotation(name=str(n), json=text) for n, text in enumerate(texts)],
                         [("debug.0", "int", "12"), ("debug.1", "real", "1.5"),
                          ("debug.2", "bool", "true"), ("debug.3", "string", '{"a": '),
                          ("debug.4", "string", "1 2"), ("debug.5", "string", "")])

    def test_arrays_of_one_name_go_on_numbering_within_a_slice(self):
        def array(number):
            return annotation(name="a", elements=annotation(int=number))

        self.write(pb.begin(1, annotations=[array(5), array(6)]) + pb.end(2, annotations=array(7))
                   + pb.instant(3, annotations=array(8)))
        self.assert_rows("select key, int_value from args", [
            ("debug.a[0]", 5), ("debug.a[1]", 6), ("debug.a[2]", 7), ("debug.a[0]", 8)])

    def test_nesting_is_bounded(self):
        new, old = annotation(int=1), nested_value(int=1)
        for _ in range(5000):
            new, old = annotation(elements=new), nested_value(type=2, elements=old)
        self.write(pb.instant(1, annotations=[new, annotation(nested=old),
                                              annotation(name="j", json="[" * 5000 + "]" * 5000),
                                              annotation(name="last", int=2)]))
        self.assert_rows("select key, value_type from args",
                         [("debug.j", "string"), ("debug.last", "int")])
        self.assertEqual(self.stats(), {"perfetto_arguments_cut": 2})

    def test_encoded_arguments_are_read_when_the_others_are_not(self):
        self.write(pb.packet(interned=pb.interned(annotation_names={1: "weft_result"}))
                   + pb.span(1, 2, "a", annotations=annotation(name_iid=1, int=7))
                   + pb.span(3, 4, "b", annotations=annotation(name="weft_result", int=8)))
        self.assert_rows("select name, result from slice", [("a", 7), ("b", 8)])


class Extras(WeftTest):
    def test_sites_and_logs(self):
        tables = pb.interned(locations=[pb.location(iid=1, file="a.c", function="f", line=3)],
                             log_bodies={1: "hello"})
        self.write(THREAD + pb.packet(interned=tables) + pb.begin(1, "a", 1, location_iid=1)
                   + pb.instant(2, "b", 1, location=pb.location(file="b.c", line=4),
                                log=pb.log_message(body_iid=1, priority=5))
                   + pb.end(3, uuid=1, log=pb.log_message(body_iid=1)))
        self.assert_rows("""select name, source_file, line_number,
                            extract_arg(arg_set_id, 'source.function_name') from slice""",
                         [("a", "a.c", 3, "f"), ("b", "b.c", 4, None)])
        self.assert_rows("""select log.ts, tid, level, message, slice.name from log
                            join thread using (utid) join slice on slice.id = slice_id""",
                         [(2, 11, "warning", "hello", "a"), (3, 11, "info", "hello", "a")])

    FLOWS = (pb.instant(1, "a", flows=Fixed64(5)) + pb.begin(2, "b") + pb.end(3, old_flows=5)
             + pb.instant(4, "c", terminating=Fixed64(5)) + pb.instant(5, "d", flows=Fixed64(5))
             + pb.instant(6, "e", old_terminating=[5, 6]))

    def test_a_terminating_id_frees_its_flow(self):
        self.assert_rows(ARROWS, [("a", "b"), ("b", "c"), ("d", "e")], self.write(self.FLOWS))

    def test_the_flows_of_two_files_stay_apart(self):
        self.assert_rows(ARROWS, [("a", "b"), ("b", "c"), ("d", "e")] * 2,
                         self.write(self.FLOWS), self.write(self.FLOWS, "other"))


class LegacyEvents(WeftTest):
    def assert_slices(self, *packets, expected):
        self.write(THREAD + b"".join(packets))
        self.assert_rows("""select slice.name, dur, depth, tid from slice
                            left join thread_track t on t.id = track_id
                            left join thread using (utid)""", expected)

    def test_on_threads(self):
        self.assert_slices(
            legacy("X", 2000, "x", duration_us=3), legacy("B", 1000, "b"), legacy("E", 9000),
            legacy("R", 3000, "mark"), legacy("I", 3100, "process", scope=2),
            legacy("i", 3200, "global", scope=1), legacy("I", 3300, "other", tid=12),
            legacy("X", 4000, "backward", duration_us=-1), legacy("O", 4000, "object"),
            expected=[("b", 8000, 0, 11), ("x", 3000, 1, 11), ("mark", 0, 2, 11),
                      ("process", 0, 0, None), ("global", 0, 0, None), ("other", 0, 0, 12),
                      ("object", 0, 0, None)])
        self.assertEqual(self.stats(), {"perfetto_unusable_legacy_events": 1})

    def test_async_keys(self):
        self.assert_slices(
            legacy("b", 1, "a", id=1), legacy("b", 2, "inner", global_id=1),
            legacy("b", 3, "category", "d", id=1), legacy("b", 4, "scope", id=1, id_scope="s"),
            legacy("b", 5, "local", local_id=1), legacy("n", 6, "mark", id=1),
            legacy("e", 7, "inner", id=1), legacy("e", 8, id=1),
            legacy("e", 9, local_id=1, pid=20),
            expected=[("a", 7, 0, None), ("inner", 5, 1, None), ("mark", 0, 2, None),
                      ("category", -1, 0, None), ("scope", -1, 0, None), ("local", -1, 0, None)])

    def test_old_async_events_are_keyed_by_name_and_id(self):
        self.assert_slices(
            legacy("S", 10, "a", id=1), legacy("T", 11, "a", "d", id=1), legacy("S", 20, "a", id=2),
            legacy("S", 21, "b", id=1), legacy("F", 35, "a", "d", id=1), legacy("F", 60, "a", id=2),
            expected=[("a", 25, 0, None), ("a", 0, 1, None), ("a", 40, 0, None),
                      ("b", -1, 0, None)])

    def test_flow_events(self):
        def around(ts, name, inside):
            return legacy("B", ts, name) + inside + legacy("E", ts + 5)

        self.write(THREAD + around(10, "a", legacy("s", 11, "f", id=1))
                   + around(20, "b", legacy("t", 21, "f", id=1))
                   + around(30, "c", legacy("f", 31, "f", id=1, enclosing=True))
                   + around(40, "d", legacy("f", 41, "f", id=1) + legacy("t", 42, "g", id=1))
                   + around(50, "e", b""))
        self.assert_rows(ARROWS, [("a", "b"), ("b", "c"), ("b", "e")])

    def test_bound_flows(self):
        self.write(THREAD + b"".join(
            pb.instant(ts, name, legacy=pb.legacy_event(bind_id=9, direction=direction))
            for ts, (name, direction) in enumerate(zip("abcd", (2, 3, 1, 1)))))
        self.assert_rows(ARROWS, [("a", "b"), ("b", "c"), ("b", "d")])

    def test_metadata(self):
        self.write(THREAD + b"".join(
            legacy("M", 0, f"{what}_name", annotations=annotation(name="name", string=what[0]))
            for what in ("thread", "process")))
        self.assert_rows("select thread.name, process.name from thread join process using (upid)",
                         [("t", "p")], TRACE)


class PlainEvents(WeftTest):
    """Those with interned names, which workers parse in full and the reader takes in runs."""

    NAMES = pb.packet(interned=pb.interned(names={1: "a", 2**32 + 1: "wide"}, categories={1: "c"},
                                           annotation_names={1: "n", 2**32 + 1: "wide"}))

    def test_a_run_ends_where_the_track_or_the_sequence_changes(self):
        other = {"sequence": 2}
        self.write(self.NAMES + pb.thread(5, 1, 5) + pb.thread(6, 1, 6)
                   + pb.packet(thread=pb.thread_descriptor(pid=1, tid=7), **other,
                               interned=pb.interned(names={1: "b"}))
                   + b"".join(pb.instant(ts, uuid=uuid, name_iid=1)
                              for ts, uuid in enumerate([5, 5, 6, 5, None]))
                   + pb.instant(5, name_iid=1, at=other))
        self.assert_rows("""select ts, s.name, tid from slice s join thread_track t
                            on t.id = track_id join thread using (utid)""",
                         [(0, "a", 5), (1, "a", 5), (2, "a", 6), (3, "a", 5), (4, "a", 6),
                          (5, "b", 7)])

    def test_a_category_that_is_interned_anew(self):
        instants = [pb.instant(ts, name_iid=1, category_iids=1) for ts in range(2)]
        self.write(self.NAMES + pb.packet(interned=pb.interned(categories={1: "d"})).join(instants))
        self.assert_rows("select ts, category from slice", [(0, "c"), (1, "d")])

    def test_wide_iids_and_many_annotations(self):
        narrow = [pb.annotation(name_iid=1, int=number) for number in range(300)]
        self.write(self.NAMES + pb.instant(1, name_iid=1, annotations=narrow[7])
                   + pb.instant(2, name_iid=2**32 + 1)
                   + pb.instant(3, name_iid=1, annotations=pb.annotation(name_iid=2**32 + 1, int=8))
                   + pb.instant(4, name_iid=1, annotations=narrow))
        self.assertEqual([(event["name"], event.get("args")) for event in self.events()],
                         [("a", {"n": 7}), ("wide", None), ("a", {"wide": 8}), ("a", {"n": 299})])

    def test_encoded_arguments_count_where_the_others_are_skipped(self):
        for name in ({"name": "weft_result"}, {"name_iid": 2}):
            interned = pb.interned(annotation_names={2: "" if "name" in name else "weft_result"})
            self.write(self.NAMES + pb.packet(interned=interned) + pb.begin(1, name_iid=1)
                       + pb.end(2, annotations=pb.annotation(**name, int=5)))
            self.assert_rows("select result from slice", [(5,)])
