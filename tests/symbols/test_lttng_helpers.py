"""The events of LTTng-UST's own helpers. Their fields and order are those of a session of 2.13."""

import re
import struct
import zlib

from ctf_builder import TYPES
from support import TRACE, UNUSABLE
from symbol_programs import INLINED, SymbolTest

TEXT = "integer { size = 8; align = 8; encoding = UTF8; }"
BUILD_ID = "u64 baddr; u64 _build_id_length; u8 build_id[_build_id_length];"
MESSAGE = f"u32 _msg_length; {TEXT} msg[_msg_length];"
PLACE = f"u32 line; string file; string func; {MESSAGE}"
LEVELS = {"EMERG": "fatal", "ALERT": "fatal", "CRIT": "fatal", "ERR": "error", "WARNING": "warning",
          "NOTICE": "info", "INFO": "info", "DEBUG_FUNCTION": "debug", "DEBUG": "debug"}
TRACELOGS = {f"tracelog:{prefix}{level}": ours for level, ours in LEVELS.items()
             for prefix in ("LTTNG_UST_TRACEPOINT_LOGLEVEL_", "TRACE_")}
EVENTS = {
    "statedump:start": "", "statedump:end": "",
    "statedump:bin_info": "u64 baddr; u64 memsz; string path; u8 is_pic; u8 has_build_id;",
    "statedump:build_id": BUILD_ID, "statedump:debug_link": "u64 baddr; u32 crc; string filename;",
    "dl:dlopen": "u64 baddr; u64 memsz; string path; u8 has_build_id;", "dl:build_id": BUILD_ID,
    "dl:dlclose": "u64 baddr;", "lib:unload": "u64 baddr;",
    "cyg_profile:func_entry": "u64 addr; u64 call_site;",
    "cyg_profile:func_exit": "u64 addr; u64 call_site;",
    "cyg_profile_fast:func_entry": "u64 addr;", "cyg_profile_fast:func_exit": "",
    "tracef:event": MESSAGE, "app:tick": "",
} | dict.fromkeys(TRACELOGS, PLACE)
APP, LIBRARY, FIXED, SIZE = 0x55b9b8de6000, 0x7fde29193000, 0x400000, 0x5000
CALLS = "select name from slice where name not glob 'lttng_ust_*' order by ts"


class Session:
    def __init__(self, has_pids=True, without=None):
        self.names = [name for name in EVENTS if name != without]
        self.has_pids, self.pid, self.events = has_pids, 1, []

    def metadata(self):
        pids = "integer { size = 32; align = 8; signed = true; } vpid; u32 vtid;" * self.has_pids
        return (TYPES + f"""
            trace {{ major = 1; minor = 8; byte_order = le; }};
            env {{ domain = "ust"; tracer_name = "lttng-ust"; }};
            stream {{ event.header := struct {{ u8 id; u64 timestamp; }};
                      event.context := struct {{ {pids or "u32 vtid;"} u64 ip; }}; }};""" + "".join(
            f'event {{ name = "lttng_ust_{name}"; id = {n};'
            f"fields := struct {{ {EVENTS[name]} }}; }};"
            for n, name in enumerate(self.names)).replace("lttng_ust_app", "app")).encode()

    def add(self, name, payload=b"", ip=0):
        self.events.append(struct.pack("<BQ", self.names.index(name), len(self.events) + 1) +
                           struct.pack("<I", self.pid) * (1 + self.has_pids) +
                           struct.pack("<Q", ip) + payload)

    def load(self, path, build_id, base, provider="statedump"):
        head = struct.pack("<QQ", base, SIZE) + bytes(path) + b"\0"
        if provider == "dl":
            self.add("dl:dlopen", head + bytes([bool(build_id)]))
        else:
            self.add("statedump:bin_info", head + bytes([base != FIXED, bool(build_id)]))
        if build_id:
            self.add(f"{provider}:build_id", struct.pack("<QQ", base, len(build_id)) + build_id)

    def dump(self, *load):
        self.add("statedump:start")
        self.load(*load)
        self.add("statedump:end")

    def drop(self, name, base):
        self.add(name, struct.pack("<Q", base))

    def call(self, address):
        for edge in "entry", "exit":
            self.add(f"cyg_profile:func_{edge}", struct.pack("<QQ", address, 0), address)


def message(text):
    return struct.pack("<I", len(text)) + text


class HelperTest(SymbolTest):
    built = {}

    def file(self, name, *flags):
        """Its path, its build id and its function, which has its name unless it is an `app`."""
        if name not in self.built:
            source = {} if "app" in name else {"source": f"int {name}(void) {{ return 1; }}"}
            program = self.build(*flags, name=name, **source)
            self.built[name] = (program.read_bytes(), self.build_id(program),
                                self.functions(program)[name if source else "outer"])
        return self.folder / self.write(self.built[name][0], name), *self.built[name][1:]

    def app(self):
        return self.file("app", "-fPIE", "-pie")

    def library(self, name):
        return self.file(name, "-shared", "-fPIC")

    def save(self, session):
        self.write(session.metadata(), f"{TRACE}/metadata")
        self.write(b"".join(session.events), f"{TRACE}/stream")

    def calls(self, session, *options):
        self.save(session)
        return [name for name, in self.rows(CALLS, TRACE, *options)]


class Functions(HelperTest):
    def three_processes(self):
        session = Session()
        for session.pid, base, (*file, function) in (
                (1, APP, self.app()), (2, APP, self.library("alpha")),
                (3, FIXED, self.file("fixed_app", "-fno-pie", "-no-pie"))):
            session.dump(*file, base)
            session.call(function.start + base * (base != FIXED))
        session.pid = 1
        session.call(APP + self.app()[2].start)
        *file, function = self.library("beta")
        session.load(*file, LIBRARY, "dl")
        session.call(LIBRARY + function.start)
        return session

    def test_each_process_has_its_own_addresses(self):
        self.assertEqual(self.calls(self.three_processes()),
                         ["outer", "alpha", "outer", "outer", "beta"])
        self.assert_rows("select distinct line_number from slice where name = 'outer'", [(10,)])

    def test_debug_info_is_babeltraces(self):
        self.need("babeltrace2")
        self.save(self.three_processes())
        judged = self.tool("babeltrace2", "--debug-info", TRACE).replace('+0", src', '", src')
        ours = self.lines("print", "--debug-info", TRACE)
        self.assertIn('func = "beta", src = "app.c:1"', ours[-1])
        for line, wanted in zip(ours, judged.splitlines(), strict=True):
            if 'src = ""' in wanted:  # it misses some lines
                line = re.sub(r'src = "[^"]*"', 'src = ""', line)
            self.assertEqual(line, wanted)

    def test_a_library_in_the_place_of_another(self):
        """A library's constructors run before the news of it, and its destructors after dlclose."""
        for without in None, "lib:unload":
            session = Session(without=without)
            for name in "alpha", "beta":
                *file, function = self.library(name)
                session.call(LIBRARY + function.start)
                session.load(*file, LIBRARY, "dl")
                session.call(LIBRARY + function.start)
                if without:
                    session.call(LIBRARY + function.start)
                session.drop("dl:dlclose", LIBRARY)
                if not without:
                    session.call(LIBRARY + function.start)
                    session.drop("lib:unload", LIBRARY)
            session.call(LIBRARY + function.start)
            self.assertEqual(self.calls(session),
                             ["alpha"] * 3 + ["beta"] * 3 + [str(LIBRARY + function.start)])

    def test_an_exec_and_the_fast_helper(self):
        session, (*app, outer), (*library, alpha) = Session(), self.app(), self.library("alpha")
        session.dump(*library, LIBRARY)
        session.call(LIBRARY + alpha.start)
        session.dump(*app, APP)
        session.call(LIBRARY + alpha.start)
        session.add("cyg_profile_fast:func_entry", struct.pack("<Q", APP + outer.start))
        session.add("cyg_profile_fast:func_exit")
        self.assertEqual(self.calls(session), ["alpha", str(LIBRARY + alpha.start), "outer"])

    def test_with_no_pids_an_address_that_two_files_have_gets_no_name(self):
        session, (*file, alpha) = Session(has_pids=False), self.library("alpha")
        session.dump(*file, LIBRARY)
        session.call(LIBRARY + alpha.start)
        session.dump(*self.library("beta")[:2], LIBRARY)
        session.call(LIBRARY + alpha.start)
        self.assertEqual(self.calls(session), ["alpha", str(LIBRARY + alpha.start)])

    def test_a_file_is_found_by_its_build_id_also_after_a_conversion(self):
        session, (path, build_id, outer) = Session(), self.app()
        session.dump(path, build_id, APP)
        session.call(APP + outer.start)
        (self.folder / "kept").mkdir()
        path.rename(self.folder / "kept/other")
        self.library("alpha")[0].rename(path)
        self.assertEqual(self.calls(session), [f"app+{outer.start:#x}"])
        self.assertIn("is another build", self.weft("convert", TRACE, "-o", "out.fxt").stderr)
        for trace in TRACE, "out.fxt":
            self.assert_rows(CALLS, [("outer",)], trace, "--symbols", "kept")

    def test_with_no_build_id_the_debug_link_decides(self):
        path, _, outer = self.file("bare_app", "-fPIE", "-pie", "-Wl,--build-id=none")
        self.split(path, "bare.debug")
        crc = zlib.crc32(self.read("bare.debug"))
        for recorded, name in (crc, "outer"), (crc ^ 1, f"bare_app+{outer.start:#x}"):
            session = Session()
            session.load(path, b"", APP)
            session.add("statedump:debug_link", struct.pack("<QI", APP, recorded) + b"bare.debug\0")
            session.call(APP + outer.start)
            self.assertEqual(self.calls(session), [name])

    def test_an_ip_is_the_place_of_the_call_before_it(self):
        self.need("addr2line")
        session, (*file, outer) = Session(), self.app()
        places = self.tool("addr2line", "-e", "app", *map(hex, outer)).splitlines()
        ip = APP + 1 + max(address for address, place in zip(outer, places) if "app.c:3" in place)
        session.dump(*file, APP)
        session.add("app:tick", ip=ip)
        session.add("tracef:event", message(b"hi"), ip)
        self.save(session)
        self.assert_rows("""
            select s.name, s.line_number from slice
            join stack_profile_callsite c on c.id = begin_callsite_id
            join stack_profile_frame f on f.id = frame_id
            join stack_profile_symbol s using (symbol_set_id)""",
                         [(name, line) for name, _, line in INLINED])
        self.assert_rows("select level, message, origin, line from log",
                         [("debug", "hi", "inner", 3)])


class Logs(HelperTest):
    def test_levels_and_places_also_after_a_conversion(self):
        session = Session()
        for line, name in enumerate(TRACELOGS, 1):
            session.add(name, struct.pack("<I", line) + b"a.c\0work\0" + message(b"91% full"))
        self.save(session)
        for trace in TRACE, "out.fxt", "out.json", "out.pftrace", "out.ctf":
            if trace != TRACE:
                self.weft("convert", TRACE, "-o", trace)
            self.assert_rows("select level, message, origin, file, line from log",
                             [(level, "91% full", "work", "a.c", line)
                              for line, level in enumerate(TRACELOGS.values(), 1)], trace)

    def test_a_rules_level_must_be_one(self):
        self.save(Session())
        rules = self.write(b"- {log: a, message: $b, level: loud}", "rules.yaml")
        self.assertRegex(self.weft("top", TRACE, "--rules", rules, status=UNUSABLE).stderr,
                         "rules.yaml:1:32: .*one of verbose")
