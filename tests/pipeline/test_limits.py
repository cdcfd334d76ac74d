"""Input beyond docs/limits.md is refused under a cap on memory, and faults leave nothing behind."""

import os
import resource
import signal
import struct
import subprocess

import fxt_builder as fxt
import perfetto_builder as pb
from ctf_builder import BARE, TYPES
from fxt_samples import spans
from support import IS_SANITIZED, PARTIAL, TIMEOUT, TRACE, UNUSABLE, WeftTest

MIB = 1 << 20
EVENT = b'{"ph":"i","name":"kept","ts":1,"pid":1,"tid":1'


def zstd_bomb(head, byte, size):
    """A frame of one raw block and then of runs, as RFC 8878 has them. Each run takes 4 bytes."""
    def block(kind, length, content, is_last=False):
        return (length << 3 | kind << 1 | is_last).to_bytes(3, "little") + content

    return (struct.pack("<IBB", 0xfd2fb528, 0, 7 << 3) + block(0, len(head), head)
            + block(1, 128 << 10, byte) * (size // (128 << 10)) + block(0, 0, b"", True))


def cap_memory():
    """Not for a sanitizer, which reserves terabytes."""
    resource.setrlimit(resource.RLIMIT_DATA, (512 * MIB, 512 * MIB))


class Limits(WeftTest):
    def refused(self, content, pattern, *source, status=PARTIAL):
        self.write(content)
        result = self.weft("query", "--csv", "-q", "select name from slice", *(source or [TRACE]),
                           status=status, preexec_fn=None if IS_SANITIZED else cap_memory)
        self.assertRegex(result.stderr, pattern)
        return result.stdout.decode().split()[1:]

    def test_a_terabyte_in_a_few_megabytes(self):
        bomb = zstd_bomb(b"[" + EVENT + b"},", b" ", 1 << 40)
        self.assertEqual(self.refused(bomb, "trace: byte .* unpacks to over 1 GiB"), ["kept"])

    def test_a_text_that_never_ends(self):
        bomb = zstd_bomb(b"[" + EVENT + b"}," + EVENT + b',"cat":"', b"x", 200 * MIB)
        self.assertEqual(self.refused(bomb, "64 MiB"), ["kept"])

    def test_sizes_that_the_file_only_claims(self):
        huge_blob = fxt.words(15 | (2**32 - 1) << 4)
        self.assertEqual(self.refused(fxt.trace(fxt.instant(1, "kept"), huge_blob), "trace: byte"),
                         ["kept"])
        huge_packet = b"\x0a\xff\xff\xff\xff\x7f"
        self.assertEqual(self.refused(pb.instant(1, "kept") * 99 + huge_packet, "trace: byte")[0],
                         "kept")

    def test_nesting(self):
        deep = b"[" + EVENT + b',"args":' + b'{"a":[' * 10**6 + b"]}" * 10**6 + b"}]"
        self.assertEqual(self.refused(deep, "nested too deeply", "--strict", TRACE), ["kept"])
        event = "event { name = e; fields := " + "struct { " * 10**5 + "u8 a;" + "} a;" * 10**5
        self.write((TYPES + BARE + event).encode(), "metadata")
        self.refused(b"\0" * 9, "metadata:.* 100", "--metadata", "metadata", TRACE, status=UNUSABLE)

    def test_types_and_anchors_that_double_at_each_step(self):
        doubling = "".join(f"typealias struct {{ t{i} a; t{i} b; }} := t{i + 1};"
                           for i in range(60))
        event = "event { name = e; fields := struct { t60 all; }; };"
        self.write((TYPES + BARE + "typealias u8 := t0;" + doubling + event).encode(), "metadata")
        self.refused(b"\0" * 9, "fields", "--metadata", "metadata", TRACE, status=UNUSABLE)
        anchors = "- &a0 [x]\n" + "".join(f"- &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
        self.refused(spans(1), "rules.yaml:", "--rules", self.write(anchors.encode(), "rules.yaml"),
                     TRACE, status=UNUSABLE)


class Faults(WeftTest):
    COMMANDS = [["convert", "--to", name] for name in ("fxt", "perfetto", "json", "ctf", "parquet")]
    COMMANDS += [["flame"], ["view"], ["symbolize"]]

    def test_no_room_for_the_output(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))

        self.write(spans(5000))
        for command in self.COMMANDS:
            result = self.weft(*command, TRACE, "-o", "out.fxt", status=UNUSABLE, preexec_fn=limit)
            self.assertRegex(result.stderr, "out.fxt: cannot write: File too large")
            self.assertEqual(self.files(), [TRACE], command)

    def test_ctrl_c(self):
        """A write to a pipe returns only once weft has taken most of it."""
        scratch = self.folder / "scratch"
        scratch.mkdir()
        for command in self.COMMANDS:
            running = self.start(*command, "-", "-o", "out.fxt", stdin=subprocess.PIPE,
                                 env=self.process_options()["env"] | {"TMPDIR": str(scratch)},
                                 preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            running.stdin.write(spans(20000))
            running.stdin.flush()
            running.send_signal(signal.SIGINT)
            self.assertEqual(running.wait(TIMEOUT), -signal.SIGINT)
            self.assertEqual(list(self.folder.rglob("*")), [scratch], command)

    def test_an_input_that_shrinks(self):
        """Printing waits for room in a pipe, while the file is cut."""
        self.write(spans(400_000))
        self.weft("convert", TRACE, "--to", "ctf", "-o", "ctf")
        [stream] = [path for path in self.folder.glob("ctf/*") if path.name != "metadata"]
        running = self.start("print", "--jobs", 1, "ctf")
        running.stdout.read(1)
        os.truncate(stream, stream.stat().st_size // 2)
        _, errors = running.communicate(timeout=TIMEOUT)
        self.assertEqual(running.returncode, PARTIAL)
        self.assertRegex(errors.decode(), r": byte \d+: the file shrank")
