"""What perf's recording of the scenario "requests" holds: the same as the scenario's own file."""

import re

from recordings import SCENARIO, TRACE, RecordingTest

SPAN = re.compile(r"( *)(\S.*?) {2,}(\w+) +(\w+) +(\w+) +[\d.]+ \w+ +(-?\d+) .*")
SPANS = 1 + 12 * 4 + 2 * 4


class ServedTest(RecordingTest):
    def tree(self, trace):
        """The lines of `weft tree`, with each id as the number of the line that first has it."""
        numbers, lines = {"0": 0}, []
        for number, line in enumerate(self.weft("tree", trace).stdout.splitlines()[1:], 1):
            if span := SPAN.fullmatch(line):
                indent, name, *ids, result = span.groups()
                line = (indent + name, *(numbers.setdefault(id, number) for id in ids), result)
            lines.append(line)
        return lines

    def check_requests(self, trace):
        self.weft("record", "-o", TRACE, "--", SCENARIO, "requests")  # joins the child's file
        expected = self.tree(TRACE)
        self.assertEqual(sum(isinstance(line, tuple) for line in expected), SPANS)
        self.assertEqual(self.tree(trace), expected)
        names = """select category, name, depth from slice where trace_id is not null
                   order by 1, 2, 3"""
        self.assert_rows(names, self.rows(names), trace)
        # Each query sleeps, so its thread is switched in before it ends.
        self.assert_rows("""
            select count(*) from slice query join thread_track on thread_track.id = track_id
            where query.name = 'query;plain' and exists (
                select * from sched where sched.utid = thread_track.utid
                and sched.ts between query.ts and query.ts + query.dur)""", [(12,)], trace)
