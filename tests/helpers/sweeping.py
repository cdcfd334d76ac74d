"""Brings on sweeps of the catalog while a trace is followed."""

import json

import perfetto_builder as pb
from following import Following, PipeFeed
from support import WeftTest, json_tables

ROUNDS = 4


def as_json(each):
    return json.dumps(each).encode()


def ballast(encode, number, mib=5):
    """Names that nothing shows or keeps, and that are long enough to bring on a sweep."""
    return b"".join(encode(f"{number} {n}".ljust(30000)) for n in range(35 * mib)) + encode("-")


def json_name(name):
    return b'{"ph":"M","name":"thread_name","pid":9,"tid":9,"args":{"name":"%s"}}' % name.encode()


def perfetto_name(name):
    return pb.track(9, name=name)


def in_rounds(pieces, encode, **options):
    """With a sweep before each round, unless `encode` is None."""
    step = len(pieces) // ROUNDS + 1
    return [(ballast(encode, start, **options) if encode else b"")
            + b"".join(pieces[start:start + step]) for start in range(0, len(pieces), step)]


def followed(test, head, rounds, *arguments):
    with Following(test, PipeFeed, *arguments) as run:
        run.send(head)
        for each in rounds:
            before = len(run.lines)
            run.send(each)
            run.wait_for_lines(before + 1)
        return run.finish()


class SweepTest(WeftTest):
    def check_print(self, head, pieces, encode, *options, **weights):
        """Gives the lines."""
        whole = self.lines("print", "--json", *options, self.write(head + b"".join(pieces)))
        rounds = in_rounds(pieces, encode, **weights)
        self.assert_same_rows(followed(self, head, rounds, "print", "--json", *options), whole)
        return whole

    def check_functions(self, head, pieces, encode):
        top = "top", "--json", "--functions"
        [whole] = json_tables(self.weft(*top, self.write(head + b"".join(pieces))).stdout)
        live = self.weft(*top, "--follow", "-", input=head + b"".join(in_rounds(pieces, encode)))
        self.assertGreater(len(whole), 5)
        self.assertEqual(json_tables(live.stdout)[-1], whole)
