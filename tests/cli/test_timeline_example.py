"""examples/timeline: a device with a drifting clock, a gateway and a worker."""

import subprocess
from pathlib import Path

from support import TIMEOUT, WEFT, WeftTest

RUN = Path(__file__).parents[2] / "examples/timeline/run"


class TimelineExample(WeftTest):
    def test_each_request_is_one_tree_in_causal_order(self):
        output = subprocess.run([RUN, Path(WEFT).parent, self.folder], check=True, text=True,
                                timeout=TIMEOUT, **self.process_options()).stdout
        self.assertRegex(output, r"report .*\n.*forward .*\n.*authenticate .*\n.*store .*\n"
                                 r".*validate .*\n.*-300000 millidegrees is too cold")
        self.assert_rows("""
            select parent.name, child.name, count(*), sum(child.ts < parent.ts)
            from slice child join slice parent on parent.id = child.parent_span
            where child.name in ('forward', 'store') group by 1, 2""",
                         [("report", "forward", 200, 0), ("forward", "store", 200, 0)],
                         "merged.fxt")
