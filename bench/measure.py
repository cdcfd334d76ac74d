"""Runs whole programs, and gives their time and peak memory."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]

os.environ["WEFT_CACHE"] = "off"  # or all rounds but the first would measure the cache


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size, mapped files included
    output: str  # its first part
    cpu_seconds: float = 0


def option_parser(description: str | None, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path, help="a CMake build folder")
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser


def run_once(command: Command) -> Cost:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise SystemExit(f"{command[0]} failed: {errors.read().decode(errors='replace')}")
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, output.read(4096).decode(),
                    usage.ru_utime + usage.ru_stime)


def quietly(*command: str | Path) -> Command:
    return ["sh", "-c", 'exec "$@" >/dev/null', "sh", *command]


def compare(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """Gives each command's median time. They take turns, so that noise hits all alike."""
    runs = [{name: run_once(command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Cost(statistics.median(run[name].seconds for run in runs),
                   max(run[name].megabytes for run in runs), runs[0][name].output)
        for name in commands
    }


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def report(what: str, ratio: float, most: float) -> None:
    print(f"  {ratio:.2f} x {what}; target at most {most}: {verdict(ratio <= most)}")
