"""Fuzzes each parser for a while. What it finds is in BUILD/fuzz/TARGET, as crash-* and so on.

Seeds are the tests' own traces, and the small files of ../shared/corpus if that is there.
"""

import argparse
import gzip
import hashlib
import json
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import archive_builder
import dat_builder
import ftrace_samples
import fxt_samples
import perfetto_builder as pb
from ctf_builder import Classes, packet
from profile_builder import Profile, span, spans

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared/corpus"
PROFILES = ROOT / "tests/fixtures/profiles"
SEPARATOR = b"\n=next=\n"
LARGEST = 16384


def contents(pattern, folder=CORPUS):
    for path in sorted(folder.glob(pattern)):
        if path.is_file() and "expected" not in path.name and path.suffix != ".md":
            content = path.read_bytes()
            yield gzip.decompress(content) if path.suffix == ".gz" else content


def small_ctf():
    classes = Classes()
    events = (classes.event(1, "io_begin", name="read", vtid=3) + classes.event(2, "tick", n=4)
              + classes.event(3, "io_end", result=-1, vtid=3))
    return classes.metadata() + SEPARATOR + packet(events) + packet(events, 5, discarded=2)


def ctf_traces(version, largest_metadata, stream_size):
    for metadata in sorted(CORPUS.glob(f"ctf/{version}/**/metadata")):
        streams = set(filter(Path.is_file, metadata.parent.iterdir())) - {metadata}
        if metadata.stat().st_size <= largest_metadata:
            stream = max(map(Path.read_bytes, sorted(streams)), key=len, default=b"")
            yield metadata.read_bytes() + SEPARATOR + stream[:stream_size]


def self_described_events():
    header = rb"(?s)[\x04-\x07]\0\0\0\0\0.[\x01-\x05]..[\x01\x02][\0\x80]"
    for content in contents("eventheader/*.data"):
        for found in re.finditer(header, content):
            yield b"app_L4K1" + SEPARATOR + content[found.start():found.start() + 400]


def heap_part():
    """A mapping, a stack and a dump, as src/wire/heap.h has them."""
    def record(kind, *words):
        return struct.pack(f"<II{len(words)}Q", kind, len(words) + 1, *words)

    body = (record(2, 0x1000, 0x2000, 0, 0, 4 | 4 << 32, int.from_bytes(b"abcd/app", "little"))
            + record(3, 0, 7, 4096, 9, 0, 0, 0, 0, 0, 0, 0, 0x1010, 0x1020)
            + record(4, 5, 0, 4096, 9, 0, 0))
    return struct.pack("<8s10Q40s16s", b"weftheap", 1, 144 + len(body), 2, 1, 6, 0, 0, 0, 1, 2,
                       b"", b"app") + body


def archives():
    metadata, stream = small_ctf().split(SEPARATOR)
    files = {"t/a.json": spans(span("a", 1, 9)), "t/ctf/metadata": metadata, "t/ctf/0": stream}
    return [pack(files) for pack in archive_builder.KINDS.values()]


def trace_dats():
    for dat in dat_builder.all_kinds(), dat_builder.all_kinds(">", 4):
        dat.option(dat_builder.TIME_SHIFT, dat.pack("QIII6Q", 0, 1, 1, 2, 5, 50, 1, 9, 1, 1))
        yield from (dat.v6(), dat.v7(), dat.v7("zlib"))


def rule_files():
    manual = (ROOT / "docs/ctf.md").read_text()
    examples = [text.encode() for text in re.findall(r"(?s)```yaml\n(.*?)```", manual)]
    for rules in (*examples, *contents("**/rules.yaml", ROOT / "examples"),
                  b"- {begin: io_begin, end: io_end, key: $vtid}\n- {counter: tick, value: $n}\n"):
        yield rules + SEPARATOR + small_ctf()


def described_messages():
    """With the user's descriptors, and with none but the built-in ones and the trace's."""
    shop, order = (ROOT.joinpath("tests/fixtures/protobuf", name).read_bytes()
                   for name in ("shop.descriptors", "order.bin"))
    start = pb.thread(1, 2, 3) + pb.snapshot((pb.BOOTTIME, 0), (pb.REALTIME, 1))
    yield shop + SEPARATOR + start + pb.instant(1, "a", 1, raw=order + pb.field(5, pb.field(1, 1)))
    entry = pb.field(1, "a") + pb.field(2, 5) + pb.field(3, [1, 2]) + pb.field(5, 6)
    message = pb.described_message("e", (1, "s", 9), (3, "n", 3))
    events = (pb.kernel_event(n, n, (1, 2), (2, entry)) for n in (13, 327, 329, 65536))
    entries = b"".join(pb.field(n, entry) for n in range(1, 19))
    for packets in (
            pb.packet(raw=pb.field(72, pb.field(1, shop))) + pb.instant(1, "a", raw=order),
            pb.ftrace(0, *events, raw=pb.field(11, pb.field(1, 65536) + pb.field(2, message))),
            pb.event(5, 1, "a", 1, raw=pb.field(17, 1) + pb.field(55, pb.field(1, entry))),
            *(pb.packet(ts=1, raw=pb.field(kind, entries))
              for kind in (7, 9, 38, 39, 40, 47, 132, 2000))):
        yield SEPARATOR + start + packets


def pprof_profiles():
    return map(gzip.decompress, contents("*.pprof", PROFILES))


def json_samples():
    """A .cpuprofile, the same as trace events, and the samples that refer to `stackFrames`."""
    def node(number, name, **more):
        frame = {"functionName": name, "url": "a.js", "lineNumber": 1, "columnNumber": 2}
        return {"id": number, "callFrame": frame, "hitCount": 2, **more}

    def event(name, ts, **more):
        return {"ph": "P", "name": name, "ts": ts, "pid": 1, "tid": 2, "id": "0x1", **more}

    nodes = [node(1, "(root)", children=[2]), node(2, "f"), node(3, "", parent=2)]
    samples, deltas = {"nodes": nodes, "samples": [2, 3, 1]}, {"timeDeltas": [5, -1, 9]}
    frames = {"7": {"name": "f", "category": "app", "parent": "x"}, "x": {"name": "main"}}
    for value in (
            samples | {"startTime": 1, "endTime": 20} | deltas, {"nodes": nodes, "startTime": 1},
            [event("Profile", 1, args={"data": {"startTime": 1}}),
             event("ProfileChunk", 9, args={"data": {"cpuProfile": samples} | deltas})],
            {"traceEvents": [event("a", 1, sf=7, weight=5), event("a", 2, stack=["main", "g"]),
                             *(event("b", 3 + at, ph=phase) for at, phase in enumerate("STF"))],
             "samples": [{"cpu": 3, "tid": 2, "ts": 3, "name": "a", "sf": "7", "weight": 20}],
             "stackFrames": frames}):
        yield json.dumps(value).encode()
    yield from contents("work.cpuprofile.gz", PROFILES)


SEEDS = {
    "fxt": lambda: [fxt_samples.EVERYTHING, *contents("fxt/*"),
                    *contents("**/*.fxt", ROOT / "tests")],
    "perfetto": lambda: [Profile().sample(["a", ("b", "c")]).dump(1, {("a",): (9, 1)}).bytes(),
                         *contents("perfetto/*")],
    "descriptors": described_messages,
    "json": lambda: [spans(span("a", 1, 9, span("b", 2, 3))), *contents("json/*")],
    "perf": lambda: [*contents("perf/*.data*"), *contents("eventheader/*.data")],
    "pprof": pprof_profiles,
    "folded": lambda: [b"# a comment\nmain;parse;next 5\nmain;parse 2.5\nmain;draw line 1\n 3\n",
                       b"<module> (app.py:20);work (lib/a.py:3) 4\r\n", b"a/B.call_[j];" * 400],
    "perf_script": lambda: [*contents("*.txt.gz", PROFILES),
                            b"a 1/1 [000] K 1.000002: PERF_RECORD_LOST lost 9\n"
                            b"a 1 [000] 1.000003: kmem:kfree: ptr=0x2\n\t 10 f (/a)\n  a.c:7\n"],
    "cpuprofile": json_samples,
    "archive": archives,
    "trace_dat": trace_dats,
    "otlp": lambda: [framed for content in contents("fixtures/otlp/*.pb", ROOT / "tests")
                     for framed in (content, 2 * (struct.pack(">I", len(content)) + content))],
    "otlp-json": lambda: contents("fixtures/otlp/*.json", ROOT / "tests"),
    "ids": lambda: [b"select 1 /**/ where s.trace_id = 'f067aa0ba902b7' or '1' <> [root_trace_id]"
                    b" or trace_id not in"
                    b" ('00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 2)",
                    b"select 1 from a left join b on a.ts between b.ts and (b.ts + b.dur) where"
                    b" extract_arg(a.arg_set_id, 'k') = b.x - 1 and (a, b) in (select 1, 2)"],
    "heap": lambda: [heap_part()],
    "ftrace": lambda: [*ftrace_samples.ALL, *contents("system/*.html*")],
    "tsdl": lambda: [small_ctf(), *ctf_traces("1.8", LARGEST - 256, 200)],
    "ctf2": lambda: ctf_traces("2", LARGEST - 256, 200),
    "streams": lambda: [small_ctf(), *ctf_traces("*", 3000, 8192)],
    "eventheader": self_described_events,
    "rules": rule_files,
    "gen": lambda: [*contents("**/*.yaml", ROOT / "examples"), *contents("barectf/**/*.yaml")],
    "traceparent": lambda: [b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"],
}


def fuzz(build, target, seconds):
    folder = build / "fuzz" / target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    largest = 4 * LARGEST if target == "perf" else LARGEST
    for seed in SEEDS[target]():
        (folder / "corpus" / hashlib.sha1(seed[:largest]).hexdigest()).write_bytes(seed[:largest])
    if not any((folder / "corpus").iterdir()):
        print(f"{target}: there are no seeds without {CORPUS}, so it will not get far", flush=True)
    variables = {name: value for name, value in os.environ.items()
                 if not name.startswith(("WEFT_", "DEBUGINFOD_"))}
    with (folder / "log").open("w") as log:
        status = subprocess.call(
            [build / "tests/fuzzer", f"-max_total_time={seconds}", f"-max_len={largest}",
             "-timeout=30", "-rss_limit_mb=3000", "-print_final_stats=1", "corpus"],
            cwd=folder, env=variables | {"FUZZ_TARGET": target}, stdout=log, stderr=log)
    runs = re.findall(r"executed_units: (\d+)", (folder / "log").read_text("latin-1")) or ["no"]
    verdict = f"FAILED, see {folder}/log" if status else "no fault"
    slow = len(list(folder.glob("slow-unit-*")))
    print(f"{target}: {runs[-1]} runs, {verdict}, {slow} slow inputs", flush=True)
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", help=f"some of: {', '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_intermixed_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [pool.submit(fuzz, arguments.build.resolve(), target, arguments.seconds)
                for target in arguments.targets or SEEDS]
    sys.exit(any(run.result() for run in runs))


if __name__ == "__main__":
    main()
