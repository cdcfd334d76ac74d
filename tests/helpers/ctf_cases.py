"""The base of tests that write a trace of CTF."""

from support import TRACE, WeftTest


class CtfTest(WeftTest):
    def write_trace(self, metadata, *streams):
        self.write(metadata if isinstance(metadata, bytes) else metadata.encode(),
                   f"{TRACE}/metadata")
        for number, stream in enumerate(streams):
            self.write(stream, f"{TRACE}/stream{number}")
