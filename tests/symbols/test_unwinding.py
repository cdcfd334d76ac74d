"""Unwinds made-up stacks by call frame information that is assembled from DWARF 5, section 6.4."""

import random
import struct
from typing import NamedTuple

from perf_builder import CALLCHAIN, IP, KERNEL, KERNEL_MARK, REGISTERS, STACK, USER_MARK, Perf
from support import PARTIAL, WeftTest

BASE, STACK_START = 0x10000000, 0x7000_0000
LEAF, FRAMED, SIGNAL, START, BARE = (0x1000 + 0x100 * n for n in range(5))  # BARE has no rules


class Processor(NamedTuple):
    name: str
    machine: int
    word: int
    dwarf: tuple  # the numbers of the frame pointer, the stack pointer and the return address
    perf: tuple  # those of the frame pointer, the stack pointer and the instruction pointer


X86_64 = Processor("x86_64", 62, 8, (6, 7, 16), (6, 7, 8))
I386 = Processor("x86_64", 3, 4, (5, 4, 8), (6, 7, 8))
AARCH64 = Processor("aarch64", 183, 8, (29, 31, 30), (29, 31, 32))


def eh_frame(cpu):
    fp, sp, ra = cpu.dwarf
    address = "Q" if cpu.word == 8 else "I"

    def entry(body):
        body += bytes(-(len(body) + 4) % cpu.word)
        return struct.pack("<I", len(body)) + body

    def saved(register, words_below_cfa):
        return bytes([0x80 | register, words_below_cfa])

    def cfa(register, words):
        return bytes([0x0c, register, words * cpu.word])

    # The signal's frame has the interrupted stack pointer, and then its address.
    from_signal = bytes([0x0f, 3, 0x70 + sp, 0, 0x06, 0x10, ra, 2, 0x70 + sp, cpu.word])
    rules = {LEAF: cfa(sp, 2) + saved(ra, 1), FRAMED: cfa(fp, 2) + saved(ra, 1) + saved(fp, 2),
             SIGNAL: from_signal, START: cfa(sp, 1) + bytes([0x07, ra])}
    section = b""
    for start, instructions in rules.items():
        augmentation = b"zS\0" if start == SIGNAL else b"z\0"
        common = entry(bytes(4) + b"\1" + augmentation + bytes([1, 0x80 - cpu.word, ra, 0]))
        section += common + entry(struct.pack(f"<I2{address}", len(common) + 4, start, 0x100)
                                  + b"\0" + instructions)
    return section + bytes(4)


def elf(cpu):
    wide = cpu.word == 8
    header, segment, section = (("<16sHHIQQQIHHHHHH", "<IIQQQQQQ", "<IIQQQQIIQQ") if wide else
                                ("<16sHHIIIIIHHHHHH", "<8I", "<10I"))
    names, frames = b"\0.shstrtab\0.eh_frame\0.text\0", eh_frame(cpu)
    sections = [(0,) * 10, (1, 3, 0, 0, 0x200, len(names), 0, 0, 1, 0),
                (11, 1, 2, 0x400, 0x400, len(frames), 0, 0, 8, 0),
                (21, 1, 6, 0x1000, 0x1000, 0x1000, 0, 0, 16, 0)]
    load = (1, 5, 0, 0, 0, 8192, 8192, 4096) if wide else (1, 0, 0, 0, 8192, 8192, 5, 4096)
    sizes = [struct.calcsize(layout) for layout in (header, segment, section)]
    head = struct.pack(header, b"\x7fELF" + bytes([1 + wide, 1, 1]), 3, cpu.machine, 1, 0, sizes[0],
                       0x2000, 0, sizes[0], sizes[1], 1, sizes[2], len(sections), 1)
    image = ((head + struct.pack(segment, *load)).ljust(0x200, b"\0") + names).ljust(0x400, b"\0")
    return (image + frames).ljust(0x2000, b"\0") + b"".join(
        struct.pack(section, *fields) for fields in sections)


class Unwinding(WeftTest):
    def stacks(self, cpu, samples, name=None):
        """A sample is its address, its frame pointer, its stack's words and a call chain."""
        perf = Perf(architecture=name or cpu.name)
        event = perf.event(parts=IP | CALLCHAIN | REGISTERS | STACK,
                           registers=sum(1 << number for number in cpu.perf))
        app = self.folder / self.write(elf(cpu), "app")
        perf.mmap_of_inode(1, 1, BASE, 0x2000, 0, app, app.stat().st_dev, app.stat().st_ino)
        for ts, (address, frame_pointer, words, chain) in enumerate(samples, 2):
            stack = struct.pack(f"<{len(words)}{'Q' if cpu.word == 8 else 'I'}", *words)
            user = (cpu.word // 4, (frame_pointer, STACK_START, BASE + address), stack)
            perf.sample(event, ts, chain=chain, user=user,
                        **({"misc": KERNEL} if KERNEL_MARK in chain else {}))
        self.write(perf.file())
        return [[int(frame.rpartition("0x")[2], 16)
                 for frame in event.get("stack", "").split(" < ") if frame]
                for event in self.events()]

    def test_each_processor(self):
        for cpu in (X86_64, I386, AARCH64):
            with self.subTest(cpu):
                at = [STACK_START + n * cpu.word for n in range(12)]
                words = [0, BASE + FRAMED + 5, 0, at[5], BASE + BARE + 6, 0, BASE + START + 7]
                self.assertEqual(self.stacks(cpu, [(LEAF + 4, at[3], words, ())]),
                                 [[LEAF + 4, FRAMED + 5, BARE + 6, START + 7]])
                self.assertNotIn("stacks_cut_short", self.stats())

    def test_a_call_at_the_very_end_of_a_function_goes_by_that_function(self):
        words = [0, BASE + LEAF + 0x100, 0, BASE + START + 1]
        self.assertEqual(self.stacks(X86_64, [(LEAF, 0, words, ())]),
                         [[LEAF, LEAF + 0x100, START + 1]])

    def test_a_signal_may_interrupt_the_first_instruction(self):
        words = [0, BASE + SIGNAL + 1, STACK_START + 32, BASE + LEAF, 0, BASE + START + 1]
        self.assertEqual(self.stacks(X86_64, [(LEAF + 9, 0, words, ())]),
                         [[LEAF + 9, SIGNAL + 1, LEAF, START + 1]])

    def test_a_signed_return_address(self):
        words = [0, 0x3a << 48 | BASE + START + 4]
        self.assertEqual(self.stacks(AARCH64, [(LEAF, 0, words, ())]), [[LEAF, START + 4]])

    def test_the_kernels_frames_are_inside_the_users(self):
        kernel = 0xffffffff81000010
        sample = (LEAF, 0, [0, BASE + START + 1], (KERNEL_MARK, kernel))
        self.assertEqual(self.stacks(X86_64, [sample]), [[kernel, LEAF, START + 1]])

    def test_a_stack_that_ends_early_or_loops_keeps_its_inner_frames(self):
        cut = (LEAF, 0, [0, BASE + LEAF + 1, 0], ())
        looping = (FRAMED, STACK_START, [STACK_START, BASE + FRAMED + 1], ())
        self.assertEqual(self.stacks(X86_64, [cut, looping]),
                         [[LEAF, LEAF + 1], [FRAMED, FRAMED + 1]])
        self.assertEqual(self.stats()["stacks_cut_short"], 2)

    def beyond_the_copy(self, cpu, callers, frame_pointer=STACK_START + 16):
        """The copy has a leaf with no frame record, and one record, which points far outside."""
        words = [0, BASE + FRAMED + 1] + [0] * (16 // cpu.word - 2)
        words += [STACK_START + 0x20000, BASE + FRAMED + 2]
        chain = [USER_MARK] + [BASE + each for each in (LEAF, FRAMED + 2, *callers)]
        [stack] = self.stacks(cpu, [(LEAF, frame_pointer, words, chain)])
        return stack

    def test_the_kernels_chain_goes_on_above_a_large_frame(self):
        callers = [FRAMED + 3, BARE + 4, START + 5]
        for cpu in (X86_64, I386, AARCH64):
            with self.subTest(cpu):
                self.assertEqual(self.beyond_the_copy(cpu, callers),
                                 [LEAF, FRAMED + 1, FRAMED + 2, *callers])
                self.assertNotIn("stacks_cut_short", self.stats())

    def test_the_chain_is_not_followed_past_a_function_with_no_record(self):
        """It would leave out that function's caller."""
        self.assertEqual(self.beyond_the_copy(X86_64, [LEAF + 3, FRAMED + 4, START + 5]),
                         [LEAF, FRAMED + 1, FRAMED + 2, LEAF + 3])
        self.assertEqual(self.stats()["stacks_cut_short"], 1)
        self.weft("info", "--strict", "trace", status=PARTIAL)

    def test_a_chain_that_ends_in_the_copy_adds_nothing(self):
        words = [0, BASE + FRAMED + 1, STACK_START + 0x20000, BASE + FRAMED + 2]
        chain = [USER_MARK, BASE + LEAF, BASE + FRAMED + 2]
        self.assertEqual(self.stacks(X86_64, [(LEAF, STACK_START + 16, words, chain)]),
                         [[LEAF, FRAMED + 1, FRAMED + 2]])
        self.assertEqual(self.stats()["stacks_cut_short"], 1)

    def test_another_processor_is_reported(self):
        self.stacks(X86_64, [(LEAF, 0, [0, BASE + START + 1], ())], name="s390x")
        self.assertEqual(self.stats()["stacks_not_unwound"], 1)

    def test_random_stacks_give_only_addresses_of_code(self):
        dice = random.Random(7)

        def word():
            return dice.choice([BASE + dice.randrange(LEAF, BARE + 0x100), dice.getrandbits(32),
                                STACK_START + 8 * dice.randrange(-2, 40)])

        samples = [(dice.randrange(LEAF, BARE + 0x100), word(), [word() for _ in range(32)], ())
                   for _ in range(500)]
        for stack, sample in zip(self.stacks(X86_64, samples), samples, strict=True):
            self.assertEqual(stack[0], sample[0])
            self.assertLessEqual(max(stack), 0x2000)
