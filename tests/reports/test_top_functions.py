"""`weft top` of functions."""

import random
from collections import Counter

from perf_builder import Perf
from profile_builder import Profile, span, spans
from support import TRACE, USAGE, WeftTest, json_tables
from symbol_programs import SymbolTest


class TopFunctions(WeftTest):
    def top(self, *options):
        [table] = json_tables(self.weft("top", "--json", *options, TRACE).stdout)
        return table

    def own_weights(self, measure):
        return {name: own for name, own, *_ in self.top("--of", measure) if own}

    def test_recursion_counts_once(self):
        self.write(Profile().thread("walk").sample(["main", "walk", "visit", "walk"], 5)
                   .sample(["main", ("walk", "visit")], 2).sample([]).bytes())
        self.assertEqual(self.lines("top", "--functions", "--csv", TRACE), [
            "function,self,self_percent,total,total_percent", "walk,5,62.5,7,87.5",
            "visit,2,25,7,87.5", "(no stack),1,12.5,1,12.5", "main,0,0,7,87.5"])

    def test_random_stacks(self):
        rng, profile, own, total = random.Random(3), Profile(), Counter(), Counter()
        for _ in range(1000):
            stack = rng.choices("abcdefgh", k=rng.randrange(1, 9))
            profile.sample(stack, tid=rng.randrange(2, 5))
            own[stack[-1]] += 1
            total.update(set(stack))
        self.write(profile.bytes())
        self.assert_same_rows(self.top("--functions"), [
            (name, own[name], own[name] / 10, total[name], total[name] / 10) for name in total])

    def test_random_heaps_each_have_their_own_peak(self):
        for seed in range(5):
            rng, profile = random.Random(seed), Profile()
            expected = {measure: Counter() for measure in ("allocated", "peak", "leaked")}
            for pid in (1, 2):
                allocated, live, peak = Counter(), Counter(), Counter()
                for ts in range(1, 30):
                    changed = rng.sample("abcdef", 3)
                    for name in changed:
                        size = 10 * rng.randrange(1, 20)
                        allocated[name] += size
                        live[name] = 10 * rng.randrange((live[name] + size) // 10 + 1)
                    profile.dump(ts, {(name,): (allocated[name], allocated[name] - live[name])
                                      for name in changed}, pid)
                    peak = max(peak, live.copy(), key=Counter.total)
                for measure, sizes in zip(expected.values(), (allocated, peak, live)):
                    measure += sizes
            self.write(profile.bytes())
            for measure, sizes in expected.items():
                self.assertEqual(self.own_weights(measure), sizes, (seed, measure))

    def test_plain_top_shows_what_the_trace_has(self):
        profile = Profile()
        for number in range(25):
            profile.sample([f"f{number}"], number + 1)
        self.write(profile.bytes())
        self.write(spans(span("handle", 0, 9)), "spans")
        self.assertEqual(self.top(), self.top("--functions"))
        self.assertEqual(len(self.lines("top", TRACE)), 26)
        self.assertEqual([row[0] for row in self.top("spans")], ["handle"])
        both = self.lines("top", "spans", TRACE)
        self.assertEqual([line.split(" ")[0] for line in both[:5]],
                         ["name", "handle", "", "function", "f24"])
        self.assertEqual(both[24:], ["and 5 more, which --functions shows"])

    def test_switches_are_not_passed_off_as_cpu_time(self):
        perf = Perf()
        perf.sample(perf.event("context-switches"), 1, chain=[8])
        notes = self.weft("top", "--of", "cpu", self.write(perf.file())).stderr
        self.assertIn("this counts context switches", notes)

    def test_what_the_trace_lacks(self):
        self.write(Profile().dump(1, {("f",): (10, 10)}).bytes())
        self.assert_refused(["top", "--of", "cpu", TRACE], "no samples")
        self.assert_refused(["top", "--of", "leaked", TRACE], "no allocations that were not freed")
        self.assertIn("--of takes", self.weft("top", "--of", "heap", TRACE, status=USAGE).stderr)


class Symbols(SymbolTest):
    def test_functions_have_their_names_with_and_without_the_option(self):
        program = self.build()
        self.write(self.perf_trace_of(program, [self.functions(program)["main"][0]]))
        for options in [], ["--functions"]:
            self.assertEqual(self.lines("top", "--csv", *options, TRACE)[1:], ["main,1,100,1,100"])
