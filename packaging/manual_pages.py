"""Writes weft.1, and a page for each command, from their --help. Takes the program and a folder."""

import re
import subprocess
import sys
from pathlib import Path

EXIT_STATUSES = {
    "0": "Everything was read.",
    "1": "Nothing was usable, or the output could not be written.",
    "2": "Wrong usage.",
    "3": "A trace was read only in part. The output holds all that could be read.",
    "4": "weft diff --fail-above found a regression.",
}
VARIABLES = {
    "TMPDIR": "The folder for working data; /var/tmp by default.",
    "WEFT_CACHE": "The folder in which slow loads are kept, or off; ~/.cache/weft by default.",
    "WEFT_CACHE_SIZE": "The most that the cache takes; 10G by default.",
    "WEFT_CACHE_AFTER": "How long a load must take to be kept; 50ms by default.",
    "DEBUGINFOD_URLS": "Servers to ask for debug files. Without it, none is asked.",
    "NO_COLOR": "Turns colour off.",
}
GUIDES = "The guides start at share/doc/weft/README.md, under the prefix that weft is in."
ITEM = re.compile(r"  ((?:-\w, )?--[\w-]+(?:\[=\w+\]| [A-Z][\w.,=\[\]]*)?|\w+) +(.*)")


def escaped(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def items(pairs: dict[str, str]) -> list[str]:
    return [f".TP\n\\fB{escaped(term)}\\fR\n{escaped(text)}" for term, text in pairs.items()]


def section(paragraph: str) -> list[str]:
    heading, *lines = paragraph.splitlines()
    if heading == "Example:":
        return [".SH EXAMPLE", ".EX", *(escaped(line.strip()) for line in lines), ".EE"]
    if not heading.endswith(":"):
        return [".PP", *map(escaped, paragraph.splitlines())]
    pairs = {found[1]: found[2] for found in map(ITEM.fullmatch, lines) if found}
    if len(pairs) != len(lines):
        raise SystemExit(f"cannot take these lines apart: {lines}")
    return [f".SH {heading[:-1].upper()}", *items(pairs)]


def page(name: str, version: str, help_text: str, others: list[str]) -> str:
    usage, description, *rest = help_text.strip().split("\n\n")
    summary = description.splitlines()[0].rstrip(".")
    lines = [f'.TH {name.upper()} 1 "" "{version}"',
             ".SH NAME", f"{name} \\- {summary[0].lower()}{summary[1:]}",
             ".SH SYNOPSIS", escaped(usage.removeprefix("Usage: ")),
             ".SH DESCRIPTION", *map(escaped, description.splitlines()),
             *(line for paragraph in rest for line in section(paragraph))]
    if name == "weft":
        lines += [".SH EXIT STATUS", *items(EXIT_STATUSES),
                  ".SH ENVIRONMENT", *items(VARIABLES), ".SH FILES", escaped(GUIDES)]
    return "\n".join([*lines, ".SH SEE ALSO", ".ad l\n.nh", escaped(", ".join(others)), ""])


def main(program: str, folder: str) -> None:
    def output(*words: str) -> str:
        return subprocess.check_output([program, *words], text=True)

    version, overview = output("--version").strip(), output("--help")
    commands = re.findall(r"(?m)^  (\w+)  +\w", overview)
    Path(folder).mkdir(exist_ok=True)
    for command in commands:
        Path(folder, f"weft-{command}.1").write_text(
            page(f"weft-{command}", version, output(command, "--help"), ["weft(1)"]))
    others = [*(f"weft-{command}(1)" for command in commands), "libweft(3)", "libweft-read(3)"]
    Path(folder, "weft.1").write_text(page("weft", version, overview, others))


if __name__ == "__main__":
    main(*sys.argv[1:])
