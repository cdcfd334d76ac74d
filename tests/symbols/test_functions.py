"""What weft adds to SQL: percentile, extract_arg, and the relatives of a slice on its track."""

import random
import statistics

import fxt_builder as fxt
from random_traces import as_fxt, completes, random_events
from slice_model import slices_of
from support import TRACE, WeftTest


class Percentile(WeftTest):
    def test_against_python(self):
        rng = random.Random(1)
        groups = [[rng.choice([rng.uniform(-1e6, 1e6), rng.randrange(-3, 3)]) for _ in range(size)]
                  for size in (2, 3, 10, 101, 5000)]
        self.write(fxt.trace(*(fxt.counter(number, "c", {"v": value})
                               for number, group in enumerate(groups) for value in group)))
        permille = (0, 1, 250, 500, 990, 999, 1000)
        calls = ", ".join(f"percentile(value, {each / 10})" for each in permille)
        rows = self.rows(f"select {calls} from counter group by ts order by ts")
        for row, group in zip(rows, groups, strict=True):
            inner = statistics.quantiles(group, n=1000, method="inclusive")
            cuts = [min(group), *inner, max(group)]
            for got, each in zip(row, permille):
                self.assertAlmostEqual(got, cuts[each], delta=1e-6)

    def test_nulls_and_no_rows(self):
        self.write(fxt.trace())
        self.assert_rows("select percentile(column1, 50) from (values (null), (4))", [(4,)])
        self.assert_rows("select percentile(null, 50), (select percentile(dur, 50) from slice)",
                         [(None, None)])

    def test_wrong_arguments(self):
        self.write(fxt.trace())
        for call in ("1, 101", "1, -1", "1, null", "'text', 50", "1, column1"):
            sql = f"select percentile({call}) from (values (1), (2))"
            self.assert_refused(["query", "-q", sql, TRACE], "percentile")


class ExtractArg(WeftTest):
    def setUp(self):
        super().setUp()
        self.write(fxt.trace(fxt.instant(1, "a", args={"i": 1, "r": 2.0, "t": "3", "n": None}),
                             fxt.instant(2, "b", args={"next": 4}), fxt.instant(3, "c")))

    def test_types(self):
        self.assert_rows("""select column1, quote(extract_arg(arg_set_id, column1)) from slice,
                            (values ('i'), ('r'), ('t'), ('n'), ('next'), ('none'), (''), (null))
                            where name = 'a'""",
                         [("i", "1"), ("r", "2.0"), ("t", "'3'"),
                          *((key, "NULL") for key in ("n", "next", "none", "", None))])

    def test_no_such_set(self):
        self.assert_rows("""select distinct extract_arg(column1, 'i')
                            from (values (null), (-1), (1 << 32 | 1), (1e30), ('x'))""", [(None,)])

    def test_however_the_query_spells_it(self):
        """weft skips the arguments for a query that does not seem to read them."""
        for statements in (["select EXTRACT_ARG(Arg_Set_Id, 'next') from slice where ts = 2"],
                           ["select int_value from \"ARGS\" where key = 'next'"],
                           ["select 2 * count(arg_set_id) from slice"],
                           ["create view v as select * from slice",
                            "select 2 * count(*) from v where arg_set_id is not null"]):
            self.assertEqual(self.tables(statements), [[(4,)]])
        self.assertEqual(self.rows("select * from slice where ts = 2"),
                         self.tables(["select * from slice where ts = 2", "select * from args"])[0])


class Relatives(WeftTest):
    def test_against_the_model(self):
        events = random_events(completes, seed=1)
        self.write(as_fxt(events))
        pairs = []
        for each in slices_of(events):
            above = each
            while above := above.parent:
                pairs.append((above.event.serial, each.event.serial))
        serials = "select extract_arg(up.arg_set_id, 'n'), extract_arg(down.arg_set_id, 'n')"
        for kind in ("slice", "span"):  # with no ids, a span's cause is the slice around it
            self.assert_rows(f"{serials} from slice down, ancestor_{kind}(down.id) up", pairs)
            self.assert_rows(f"{serials} from slice up, descendant_{kind}(up.id) down", pairs)

    def test_no_such_slice(self):
        self.write(fxt.trace(fxt.begin(1, "a"), fxt.begin(2, "b")))
        for function in ("ancestor_slice", "descendant_slice"):
            self.assert_rows(f"select id from (values (null), (-1), (99), (1 << 32 | 1), ('x')),"
                             f" {function}(column1)", [])
            self.assert_refused(["query", "-q", f"select * from {function}", TRACE], "takes the id")
