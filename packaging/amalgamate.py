"""Writes libweft as weft.c and weft.h. Takes their folder, the version, and the source files."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PUBLIC = ROOT / "include/weft"
BANNER = ("// libweft {}, generated from its sources. It is under the Apache License 2.0.\n"
          "// Compile weft.c as GNU C11, and link with -pthread.\n")
PREAMBLE = """
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#ifndef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#endif
#if !defined _TIME_BITS && _FILE_OFFSET_BITS == 64
#define _TIME_BITS 64
#endif
#define WEFT_INTERNAL_LIBRARY
#include "weft.h"
#ifndef WEFT_DISABLE
// Some of what were headers is only for the readers.
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
"""


def expand(path: Path, folder: Path, seen: set[Path]) -> str:
    """Puts each header of weft's in the place of its first #include."""
    if path in seen:
        return ""
    seen.add(path)
    text = re.sub(r"(?m)^#(pragma once|include <weft/.*>)\n", "", path.read_text())
    return re.sub(r'(?m)^#include "(.*)"\n', lambda m: expand(folder / m[1], folder, seen), text)


def main(folder: str, version: str, *sources: str) -> None:
    seen: set[Path] = set()
    code = "\n".join(expand(Path(source), ROOT / "src", seen) for source in sources)
    banner = BANNER.format(version)
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "weft.h").write_text(banner + expand(PUBLIC / "trace.h", PUBLIC, seen))
    Path(folder, "weft.c").write_text(f"{banner}{PREAMBLE}{code}#endif\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
