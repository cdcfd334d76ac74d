"""What an outside judge says of a file, also where that judge is not installed.

Each answer is kept under a hash of the question and of the file's content. So a test passes without
the judge only while weft writes the very bytes that were judged. `make judge` renews the answers.
"""

import gzip
import hashlib
import os
import subprocess
from pathlib import Path

from support import TIMEOUT

KEPT = Path(__file__).parents[1] / "fixtures/judged"
GZIP_MAGIC = b"\x1f\x8b"


def answer(program, arguments, path, is_repeatable=True):
    """`program` is None if it is not installed. A file that differs by run has no kept answer."""
    content = path.read_bytes()
    if content.startswith(GZIP_MAGIC):  # versions of zlib compress differently
        content = gzip.decompress(content)
    kept = KEPT / f"{hashlib.sha256(repr(arguments).encode() + content).hexdigest()[:16]}.gz"
    if not program:
        assert kept.exists(), "weft writes other bytes than were judged; run `make judge`"
        return gzip.decompress(kept.read_bytes()).decode()
    output = subprocess.run([program, *arguments, path], capture_output=True, check=True,
                            timeout=TIMEOUT).stdout
    if is_repeatable and os.environ.get("KEEP_ANSWERS"):
        KEPT.mkdir(exist_ok=True)
        kept.write_bytes(gzip.compress(output, mtime=0))
    return output.decode()
