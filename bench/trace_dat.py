#!/usr/bin/env python3
"""Prints how fast weft prints a trace.dat, as a ratio to `trace-cmd report`.

The trace is the tests' recording of two processes, with its pages repeated at later times.
"""

import gzip
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from measure import compare, option_parser, quietly, verdict

RECORDING = Path(__file__).resolve().parents[1] / "tests/fixtures/relay-events.dat.gz"
CPUS, PAGE_SIZE, SECOND = 2, 4096, 10**9  # the recording is shorter than a second
TIMES_FASTER = 5


def convert(source: Path, target: Path, version: str, compression: str) -> None:
    subprocess.run(["trace-cmd", "convert", "--file-version", version, "--compression", compression,
                    "-i", source, "-o", target], check=True, capture_output=True)


def make_trace(folder: Path, megabytes: int) -> Path:
    """In version 6, whose tables of each CPU's offset and size are easy to find."""
    short, long = folder / "short.dat", folder / "v6.dat"
    short.write_bytes(gzip.decompress(RECORDING.read_bytes()))
    convert(short, long, "6", "none")
    content = long.read_bytes()
    places = {table.end() + 16 * cpu: struct.unpack_from("<QQ", content, table.end() + 16 * cpu)
              for table in re.finditer(b"flyrecord\0", content) for cpu in range(CPUS)}
    repeats = megabytes * 10**6 // sum(size for _, size in places.values()) + 1
    with long.open("r+b") as file:
        for place, (offset, size) in places.items():
            start = file.seek(0, 2)
            for repeat in range(repeats):
                for page in range(offset, offset + size, PAGE_SIZE):
                    [time] = struct.unpack_from("<Q", content, page)
                    file.write(struct.pack("<Q", time + repeat * SECOND)
                               + content[page + 8:page + PAGE_SIZE])
            file.seek(place)
            file.write(struct.pack("<QQ", start, size * repeats))
    return long


def main() -> None:
    parser = option_parser(__doc__, rounds=3)
    parser.add_argument("--megabytes", type=int, default=200)
    arguments = parser.parse_args()
    if not shutil.which("trace-cmd"):
        return print("trace.dat: skipped, as there is no trace-cmd")
    print(f"trace.dat: whole process, warm page cache, median of {arguments.rounds}")
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        plain, packed = make_trace(Path(folder), arguments.megabytes), Path(folder) / "v7.dat"
        convert(plain, packed, "7", "zstd")
        for name, path in ("version 6", plain), ("version 7 with zstd", packed):
            costs = compare({"weft": quietly(arguments.build / "weft", "print", path),
                             "peer": quietly("trace-cmd", "report", path)}, arguments.rounds)
            weft, peer = costs["weft"], costs["peer"]
            ratio = peer.seconds / weft.seconds
            print(f"print {arguments.megabytes} MB of events in {name}: {weft.seconds:.2f} s, "
                  f"{weft.megabytes:.0f} MB")
            print(f"  {ratio:.1f} x faster than trace-cmd report ({peer.seconds:.1f} s, "
                  f"{peer.megabytes:.0f} MB); target {TIMES_FASTER}: "
                  f"{verdict(ratio >= TIMES_FASTER)}")


if __name__ == "__main__":
    main()
