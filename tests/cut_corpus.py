#!/usr/bin/env python3
"""Cuts traces at seeded lengths, and fails if weft crashes or hangs on any of the pieces."""

import argparse
import gzip
import random
import subprocess
import tempfile
from pathlib import Path

from support import PARTIAL, UNUSABLE, WEFT, WHOLE, environment

FORMATS = ("fxt", "perfetto", "json")
COMMANDS = [["query", "-q", "select count(*) from slice join args using (arg_set_id)"],
            *(["convert", "--to", form, "-o", "out"] for form in FORMATS)]
HANG = 60  # seconds


def pieces(path, cuts, longest, rng):
    """A compressed file is cut both as it is and unpacked."""
    data = path.read_bytes()
    for content in [data, gzip.decompress(data)] if path.suffix == ".gz" else [data]:
        lengths = range(min(len(content), longest))
        for length in rng.sample(lengths, min(cuts, len(lengths))):
            yield content[:length]


def fault(command, folder):
    try:
        result = subprocess.run([WEFT, *command, "piece"], cwd=folder, env=environment(),
                                capture_output=True, timeout=HANG)
    except subprocess.TimeoutExpired:
        return "hangs"
    if result.returncode not in (WHOLE, UNUSABLE, PARTIAL):
        return f"ends with {result.returncode}: {result.stderr.decode(errors='replace')}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="has a folder for each format")
    parser.add_argument("--cuts", type=int, default=2, help="for each file")
    parser.add_argument("--longest", type=int, default=1 << 20, help="piece, in bytes")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    paths = [path for form in FORMATS for path in sorted((options.corpus / form).iterdir())
             if ".expected." not in path.name and path.suffix != ".md"]
    rng, runs, faults = random.Random(options.seed), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            for piece in pieces(path, options.cuts, options.longest, rng):
                Path(folder, "piece").write_bytes(piece)
                command, runs = rng.choice(COMMANDS), runs + 1
                if found := fault(command, folder):
                    print(f"{path} cut at {len(piece)}: {command} {found}", flush=True)
                    faults += 1
    print(f"{runs} pieces of {len(paths)} files, {faults} faults")
    return 1 if faults or not runs else 0


if __name__ == "__main__":
    raise SystemExit(main())
