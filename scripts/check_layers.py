"""Checks that each folder of src/ includes only what the table in docs/architecture.md allows."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANUAL = "docs/architecture.md"
GENERATED = "embedded"


def allowed_uses() -> dict[str, list[str]]:
    rows = re.findall(r"(?m)^\| `src/([\w/-]+)/` \|.*\|(.*)\|$", (ROOT / MANUAL).read_text())
    return {folder: re.findall(r"`([\w/-]+)`", uses) for folder, uses in rows}


def layer_of(path: str) -> str:
    """Each format is a layer of its own, whether or not it has a row."""
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] == "formats" and len(parts) > 2 else parts[0]


def violations() -> Iterator[str]:
    layers = allowed_uses()
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        name = str(path.relative_to(ROOT / "src"))
        own = layer_of(name)
        uses = layers.get(own, layers["formats/NAME"] if own.startswith("formats/") else [])
        for included in re.findall(r'(?m)^#include "(.*)"', path.read_text()):
            other = layer_of(included)
            is_listed = other in uses or (other.startswith("formats/") and "formats/NAME" in uses)
            if not is_listed and other not in (own, GENERATED):
                yield f"src/{name} includes {included}, but {MANUAL} lets {own} use no {other}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
