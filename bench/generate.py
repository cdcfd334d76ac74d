"""Measures `weft gen` and its tracers beside barectf's. Takes the build folder."""

import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Command, compare, verdict

EVENTS = 100_000
MEMBERS = {
    "integers": "[a: uint32, b: uint32, c: uint16, d: uint64]",
    "bits": "[a: {field-type: {class: uint, size: 3}}, b: {field-type: {class: uint, size: 11}},"
            " c: {field-type: {class: sint, size: 20}}]",
    "string": "[a: uint32, b: string]",
}
CONFIG = """--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: le
    clock-types:
      clk: {$c-type: uint64_t}
    data-stream-types:
      s:
        $default-clock-type-name: clk
        event-record-types:
"""


def write_config(path: Path, events: int) -> None:
    kinds = zip(range(events), itertools.cycle(MEMBERS.items()))
    path.write_text(CONFIG + "".join(
        f"          {kind}{number}: {{payload-field-type: {{class: struct, members: {members}}}}}\n"
        for number, (kind, members) in kinds))


def output_of(command: Command, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT).stdout


def instructions(folder: Path, kind: str) -> float:
    """Of one event: its callbacks, libc's functions and its share of the packets are included."""
    said = output_of(["valgrind", "--tool=callgrind", "--toggle-collect=barectf_s_trace_*",
                      "./events", kind, str(EVENTS)], folder)
    return int(re.findall(r"Collected : (\d+)", said)[0]) / EVENTS


def code_size(folder: Path) -> float:
    output_of(["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-Os", "-c", "barectf.c"], folder)
    return int(output_of(["arm-none-eabi-size", "barectf.o"], folder).splitlines()[1].split()[3])


def report(what: str, ours: float, theirs: float, at_most: float) -> None:
    print(f"{what:34} weft {ours:8.1f}  barectf {theirs:8.1f}  ratio {ours / theirs:.3f}"
          f"  target {at_most}: {verdict(ours <= theirs * at_most)}")


def measure(weft: Path, scratch: Path, events: int) -> None:
    config, ours, theirs = scratch / "config.yaml", scratch / "weft", scratch / "barectf"
    write_config(config, events)
    commands: dict[str, Command] = {}
    for folder, program in (ours, str(weft)), (theirs, "barectf"):
        folder.mkdir(exist_ok=True)
        commands[folder.name] = [program, "gen", "-c", folder, "-H", folder, "-m", folder, config]
    costs = compare(commands, rounds=7)
    report(f"generating {events} events, ms", costs["weft"].seconds * 1e3,
           costs["barectf"].seconds * 1e3, 1 / 50)
    report(f"Cortex-M3, {events} events, bytes", code_size(ours), code_size(theirs), 1)
    if events != len(MEMBERS):
        return
    for folder in ours, theirs:
        driver = Path(__file__).resolve().parent / "gen/events.c"
        output_of(["gcc", "-O2", "-I.", driver, "barectf.c", "-o", "events"], folder)
    for kind in MEMBERS:
        report(f"instructions, {kind}", instructions(ours, kind), instructions(theirs, kind), 0.5)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for events in len(MEMBERS), 50:
            measure(Path(sys.argv[1]).resolve() / "weft", Path(scratch), events)


if __name__ == "__main__":
    main()
