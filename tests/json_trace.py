"""Runs the json_trace suite on traces that lack the events which the suite does not check.

Its answers are trace_processor's, which drops the old async phases. weft makes slices of those.
Takes the suite's runner, the weft program, and the corpus.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

OLD_ASYNC = ("S", "T", "p", "F")


def without_old_async(path):
    """None if it has no such span."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if not re.search(rb'"ph": *"S"', content):
        return None
    events = [event for event in json.loads(content) if event["ph"] not in OLD_ASYNC]
    print(f"{path.name} is read without the phases {', '.join(OLD_ASYNC)}", flush=True)
    return json.dumps(events)


def main(runner, weft, corpus):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "json")
        folder.mkdir()
        for path in Path(corpus, "json").resolve().iterdir():
            if text := without_old_async(path):
                (folder / path.name.removesuffix(".gz")).write_text(text)
            else:
                (folder / path.name).symlink_to(path)
        return subprocess.call([sys.executable, runner, "--weft", weft, "--corpus", scratch,
                                "json_trace"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
