"""Any spelling of an id is found by --id and in SQL."""

from otlp_builder import as_line, request, span
from support import TRACE, USAGE, WeftTest

ROOT = "4bf92f3577b34da6a3ce929d0e0e4736"
UUID = "4bf92f35-77b3-4da6-a3ce-929d0e0e4736"
CALLER, GET, DIGITS = "00f067aa0ba902b7", "b7ad6b7169203331", "1234567890123456"
SIGNED = int(GET, 16) - 2**64


def header(id):
    return f"00-{ROOT}-{id}-01"


class Ids(WeftTest):
    def setUp(self):
        super().setUp()
        root = int(ROOT, 16)
        self.write(as_line(request(a=[
            span("get", int(GET, 16), 0, 50, int(CALLER, 16), root),
            span("digits", int(DIGITS, 16), 5, 9, int(GET, 16), root),
            span("real", 0x12e4567890123456, 10, 20, int(GET, 16), root),
            span("decimal", 9876543210987654, 60, 70, trace=1007)])))

    def test_the_option(self):
        whole = ["get", "digits", "real"]
        for id, names in {
            ROOT: whole, ROOT.upper(): whole, UUID: whole, GET: whole, SIGNED: whole,
            f"0x{GET}": whole, CALLER: whole, CALLER.lstrip("0"): whole, header("f" * 16): whole,
            DIGITS: whole[:2], f"traceparent: {header(DIGITS)}": whole[:2],
            9876543210987654: ["decimal"], 1007: ["decimal"], f"{1007:032x}": ["decimal"],
        }.items():
            with self.subTest(id):
                lines = self.lines("tree", f"--id={id}", TRACE)
                self.assertEqual([line.split()[0] for line in lines], ["name", *names])
        for id in (ROOT, GET, header(CALLER)):
            self.assertRegex(self.lines("why", "--id", id, TRACE)[0], f"^get {GET} took")
        self.assert_refused(["tree", "--id", "e" * 16, TRACE], "no span has the id e{16}")
        self.weft("tree", "--id", "xyz", TRACE, status=USAGE)

    def test_people_see_hex_and_programs_numbers(self):
        self.assertEqual(self.lines("tree", TRACE)[1].split()[:4], ["get", ROOT, CALLER, GET])
        self.assertIn(f"trace_id = {GET}, parent_trace_id = {CALLER}, root_trace_id = {ROOT}",
                      self.lines("print", TRACE)[0])
        first = self.events()[0]
        self.assertEqual((first["trace_id"], first["root_trace_id"]), (SIGNED, UUID))
        self.assert_rows("select trace_id, root_trace_id, hex_id(trace_id), hex_id(root_trace_id),"
                         " hex_id(name) from slice where name = 'get'",
                         [(SIGNED, UUID, GET, ROOT, None)])

    def test_conditions(self):
        conditions = {
            f"trace_id = '{GET}'": "get", f"'{GET}'==s.trace_id": "get",
            f"trace_id = {SIGNED}": "get",
            f"\"TRACE_ID\" /* ' */ = '{header(DIGITS)}' -- '\n": "digits",
            "trace_id = '12e4567890123456' or name like 'de%'": "decimal real",
            "trace_id = '9876543210987654'": "decimal",
            f"parent_trace_id = '{CALLER}'": "get",
            f"root_trace_id = '{UUID}' and trace_id <> '{GET}'": "digits real",
            f"root_trace_id = '{header(GET)}'": "digits get real",
            f"root_trace_id != '{ROOT}'": "decimal",
            f"trace_id in ('{GET}', 9876543210987654, '{DIGITS}')": "decimal digits get",
            f"trace_id not in ('{GET}', '{DIGITS}')": "decimal real",
            f"hex_id(trace_id) like '{GET[:5]}%'": "get",
            f"name = 'trace_id = ''{GET}''' or trace_id = 'ab' || 'cd'": "",
            f"id = (select id from (select id, '{GET}' as trace_id from slice where name = 'real')"
            f" where trace_id = '{GET}')": "real",
        }
        tables = self.tables([f"select name from slice s where {condition} order by 1"
                              for condition in conditions])
        self.assertEqual({condition: " ".join(name for name, in rows)
                          for condition, rows in zip(conditions, tables)}, conditions)
