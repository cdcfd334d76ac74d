"""On a terminal: colour, a trace's control bytes, and the SQL shell."""

import re
import signal

import fxt_builder as fxt
import recording_builder as recorded
from fxt_samples import spans
from support import PARTIAL, TRACE, UNUSABLE, WHOLE, WeftTest, environment
from terminal import Terminal

EVIL = b"<\x1b]0;title\x07\r\x08\x7f\xc2\x9b\x9b>"
CONTROL = re.compile(r"[\0-\t\v-\x1f\x7f-\x9f]")
PROMPT = b"weft> "


class Output(WeftTest):
    def shown(self, *arguments, status=WHOLE, **variables):
        got, output = Terminal(self, *arguments, env=environment(**variables)).finish()
        self.assertEqual(got, status, output)
        # Progress shows only on a slow machine, and always before the results.
        return output.rpartition(b"\r\x1b[K")[2].decode()

    def test_control_bytes_never_arrive_raw(self):
        self.write(recorded.recording(
            fxt.process_name(1, EVIL), fxt.thread_name(1, 2, EVIL),
            recorded.span(EVIL, 1, 9, 7, recorded.log(2, EVIL, 7), fxt.counter(3, EVIL, {EVIL: 1}),
                          fxt.instant(4, "a", category=EVIL, args={EVIL: fxt.string_value(EVIL)}))))
        query = ["query", "-q", "select * from slice; select * from args; select * from log"]
        for command in (["info"], ["info", "--json"], ["print"], ["print", "--json"], ["top"],
                        ["top", "--csv"], ["tree"], ["why"], query, [*query, "--csv"], [*query,
                                                                                        "--excel"],
                        [*query, "--json"]):
            with self.subTest(command):
                text = self.shown(*command, TRACE, NO_COLOR="1").replace("\r\n", "\n")
                self.assertIn("title", text)
                self.assertNotRegex(text, CONTROL)

    def test_nor_do_those_of_a_message(self):
        name = self.write(fxt.trace() + b"cut", "\x1b[2Jname")
        for arguments, status in ((["info", name], PARTIAL), (["info", name + "?"], UNUSABLE)):
            text = self.shown(*arguments, status=status, NO_COLOR="1")
            self.assertIn("[2Jname", text)
            self.assertNotRegex(text, CONTROL)

    def test_nor_a_converted_trace(self):
        self.write(fxt.trace(fxt.instant(1, EVIL)))
        _, output = Terminal(self, "convert", TRACE, "--to=fxt", "-o", "-").finish()
        self.assertNotIn(EVIL, output)

    def test_colour_follows_the_terminal_and_no_color(self):
        self.write(recorded.recording(recorded.span("failed", 1, 2, 7, result=1)))
        self.assertRegex(self.shown("tree", TRACE), r"\x1b\[31m.*failed")
        self.assertRegex(self.shown("tree", TRACE, NO_COLOR=""), r"\x1b\[31m.*failed")
        self.assertNotIn("\x1b", self.shown("tree", TRACE, NO_COLOR="1"))
        self.assertNotIn(b"\x1b", self.weft("tree", TRACE).stdout)


class Shell(WeftTest):
    def setUp(self):
        super().setUp()
        self.shell = Terminal(self, "query", self.write(spans(3)),
                              env=environment(HOME=str(self.folder), NO_COLOR="1"))
        self.shell.expect(PROMPT)

    def enter(self, keys, prompt=PROMPT):
        self.shell.type(keys + b"\n")
        return self.shell.expect(prompt)

    def test_a_statement_of_several_lines(self):
        self.enter(b"select 1000 + count(*), ';'", prompt=b"... ")
        self.assertIn(b"1003", self.enter(b"from slice;"))
        self.shell.type(b".quit\n")
        self.assertEqual(self.shell.finish()[0], WHOLE)

    def test_goes_on_after_an_error(self):
        self.assertIn(b"no such column: none", self.enter(b"select none;"))
        self.assertIn(b"42", self.enter(b"select 6 * 7;"))
        self.shell.type(b"\x04")
        self.assertEqual(self.shell.finish()[0], WHOLE)

    def test_editing_and_history(self):
        up, left = b"\x1b[A", b"\x1b[D"
        self.assertIn(b"42", self.enter(b"select 6 * 7;"))
        self.assertIn(b"4200", self.enter(up + left + b"00"))

    def test_tables(self):
        self.assertRegex(self.enter(b".tables"), rb"slice: id, ts, dur")
        self.enter(b"create view mine as select ts from slice;")
        listed = self.enter(b".schema m[ia]*")
        self.assertRegex(listed, rb"mine: ts INTEGER\s+machine: id INTEGER")
        self.assertNotIn(b"slice", listed)

    def test_tab_completes(self):
        for typed, completed in ((b"sele", b"ct"), (b" 1000 + count(*) from thread_or", b"_slice"),
                                 (b" s where s.process_n", b"ame"),
                                 (b" is null or track_", b"track_name")):
            self.shell.type(typed + b"\t")
            self.shell.expect(completed)
        self.shell.expect(PROMPT)  # after the choices
        self.assertIn(b"1003", self.enter(b"id;"))

    def test_a_pasted_tab_stays(self):
        self.assertIn(b"3003", self.enter(b"select 3000 + count(*) from slice as s\twhere 1;"))

    def test_an_interrupt_stops_only_the_query(self):
        self.enter(b"with recursive n(i) as (values (1) union all select i + 1 from n)"
                   b" select upper('endless') from n;", prompt=b"ENDLESS")
        self.shell.process.send_signal(signal.SIGINT)
        self.shell.expect(b"interrupted")
        self.shell.expect(PROMPT)
        self.assertIn(b"42", self.enter(b"select 6 * 7;"))
