"""Holds a recording of steps.c against what its threads acknowledged."""

import struct

from layout import HORIZON, word
from recordings import RecordingTest

# As in steps.c. The last lane is a relay of threads that soon exit.
BUSY_THREADS, LANES = 3, 8
RELAY = LANES - 1
EVENTS_PER_STEP = 6
COUNTS = struct.Struct(f"{LANES}Q")

# For each lane: the count, distinct count and first of its events' numbers, and the last. A ring
# has only the later part of a thread's oldest step, so the three leave that out. It holds nothing
# for threads that have exited, so of the relay only the steps after the horizon count.
NUMBERED_EVENTS = f"""
    with
    part(name, place, is_end) as (values
        ('step', 0, 0), ('plain', 1, 0), ('plain', 2, 1), ('instant', 3, 0), ('step', 5, 1)),
    event(id, place, ts) as materialized (
        select iif(name = 'step', trace_id, parent_trace_id), place, ts
        from slice cross join part using (name) where dur >= 0 or not is_end
        union all select cast(message as integer), 4, ts from log),
    numbered(lane, step, number) as materialized (
        select (id >> 32) - 1, id & 0xffffffff, (id & 0xffffffff) * {EVENTS_PER_STEP} + place
        from event where (id >> 32) - 1 != {RELAY} or id >= (
            select min(id) from event where id >> 32 > {RELAY} and place = 0 and ts > {{horizon}})),
    oldest(lane, oldest) as materialized (select lane, min(step) from numbered group by lane),
    whole(lane, number, sure) as (
        select lane, number, iif(step > oldest or not {{wraps}}, number, null)
        from numbered join oldest using (lane))
    select lane, count(sure), count(distinct sure), ifnull(min(sure), max(number) + 1), max(number)
    from whole group by lane
    union all
    select name, count(*), count(distinct trace_id), min(dur), max(dur)
    from slice where name like 'open%' group by name
    union all
    select name, value, 0, 0, 0 from stats where value > 0 and severity != 'info'"""


class StepsTest(RecordingTest):
    def new_acknowledgements(self, name="acknowledged"):
        (self.folder / name).write_bytes(bytes(COUNTS.size))
        return name

    def acknowledged(self, name="acknowledged"):
        return COUNTS.unpack((self.folder / name).read_bytes())

    def horizon(self, trace):
        with open(self.folder / trace, "rb") as file:
            return word(file.read(HORIZON + 8), HORIZON)

    def read_steps(self, trace, wraps):
        """Gives each lane's events as a range of numbers, once they are seen to be one, and
        the facts about the spans that stay open and about losses."""
        sql = NUMBERED_EVENTS.format(wraps=int(wraps), horizon=self.horizon(trace))
        found = {key: facts for key, *facts in self.rows(sql, trace)}
        ranges = []
        for lane in range(LANES):
            count, distinct, first, last = found.pop(lane, (0, 0, 0, -1))
            self.assertEqual(distinct, count, "events are doubled")
            self.assertEqual(last - first + 1, count, "events are missing from the middle")
            ranges.append(range(first, last + 1))
        return ranges, found

    def check_at_rest(self, trace, acknowledged, wraps, threads):
        """Each thread may have had one more event under way. Gives how many events there are."""
        ranges, others = self.read_steps(trace, wraps)
        for lane, (events, count) in enumerate(zip(ranges, acknowledged)):
            if not wraps:
                self.assertEqual(events.start, 0)
            if events.stop or lane != RELAY or not wraps:
                self.assertIn(events.stop, (count, count + 1), f"lane {lane} lacks its newest")
        unfinished = [threads, threads, -1, -1]
        self.assertEqual(others, {"open": unfinished, "open async": unfinished})
        return sum(map(len, ranges))
