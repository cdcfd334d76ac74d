"""Following with ever new names, threads, processes and ids, which the catalog lets go of."""

import json
import random

import fxt_builder as fxt
from following import Following, PipeFeed
from json_cases import event
from support import WeftTest, json_tables

REQUESTS, ROUNDS = 12000, 4  # enough for several sweeps
KINDS = {"B": fxt.BEGIN, "E": fxt.END, "b": fxt.ASYNC_BEGIN, "e": fxt.ASYNC_END, "C": fxt.COUNTER}


def requests(seed):
    """A few stay open for long, and one thread is there throughout."""
    rng, due = random.Random(seed), {}
    for n in range(REQUESTS):
        ts, own = 10 * n, {"pid": 1000 + n // 2, "tid": 100000 + n}
        yield event("B", ts, f"request {n}", cat=f"c{n % 999}", args={f"key{n}": f"v{n}"}, **own)
        yield event("b", ts + 1, f"job {n}", cat="jobs", id=n, **own)
        yield event("C", ts + 2, f"gauge {n}", args={"level": n}, **own)
        yield from (event(ph, ts + at, "steady", args={"n": n}) for ph, at in (("B", 3), ("E", 4)))
        due.setdefault(min(n + rng.choice([0] * 30 + [rng.randrange(REQUESTS)]), REQUESTS - 1),
                       []).append((n, own))
        for begun, where in due.pop(n, []):
            yield event("e", ts + 5, f"job {begun}", cat="jobs", id=begun, **where)
            yield event("E", ts + 6, **where)


def as_json(each):
    return json.dumps(each).encode()


def as_fxt(each):
    own = [each.get("id", 0)] * (each["ph"] in "beC")
    return fxt.event(KINDS[each["ph"]], each["ts"], each["name"], *own, args=each.get("args", {}),
                     on=(each["pid"], each["tid"]), category=each.get("cat", ""))


class Sweeps(WeftTest):
    def check_print(self, head, encode, *options):
        pieces = list(map(encode, requests(1)))
        whole = self.lines("print", "--json", *options, self.write(head + b"".join(pieces)))
        with Following(self, PipeFeed, "print", "--json", *options) as run:
            run.send(head)
            step = len(pieces) // ROUNDS + 1
            for start in range(0, len(pieces), step):
                before = len(run.lines)
                run.send(b"".join(pieces[start:start + step]))
                run.wait_for_lines(before + 1)
            self.assert_same_rows(run.finish(), whole)

    def test_print_of_json(self):
        self.check_print(b"[", as_json)

    def test_print_of_fxt_with_a_filter(self):
        self.check_print(fxt.MAGIC, as_fxt, "--name", "*7")

    def top(self, content, *options):
        result = self.weft("top", "--follow", "--json", *options, "-", input=content)
        return json_tables(result.stdout)[-1], result.stderr

    def test_top_keeps_the_heavy_names_and_all_the_time(self):
        content = fxt.trace(*map(as_fxt, requests(2)))
        [whole] = json_tables(self.weft("top", "--json", self.write(content)).stdout)
        rows, said = self.top(content)
        self.assertLessEqual(len(rows), 4096)
        self.assertEqual([row for row in rows if row[0] != "(other)"][:500], whole[:500])
        for column in 1, 2, 3:
            self.assertEqual(sum(row[column] for row in rows), sum(row[column] for row in whole))
        self.assertIn("joined as (other)", said)

    def test_spans_that_never_end_are_given_up(self):
        count = 100000
        for kind, own in (fxt.BEGIN, 0), (fxt.ASYNC_BEGIN, 1):
            leaks = (fxt.event(kind, n, "leak", *[n] * own) for n in range(count))
            rows, said = self.top(fxt.trace(*leaks, fxt.begin(count, "a"), fxt.end(count + 3)))
            self.assertEqual([(row[0], row[1], row[2], row[-1]) for row in rows],
                             [("a", 1, 3, 0), ("leak", count, 0, count)])
            self.assertIn("lost: ends of old spans", said)
