"""Holds a recording of steps.c against what its threads acknowledged."""

import struct

from recordings import RecordingTest

THREADS = 3
EVENTS_PER_STEP = 6
COUNTS = struct.Struct(f"{THREADS}Q")

# For each thread: the count, distinct count, first and last of its events' numbers. A ring has only
# the later part of a thread's oldest step, so that step is left out unless it is the first.
NUMBERED_EVENTS = f"""
    with
    part(name, place, is_end) as (values
        ('step', 0, 0), ('plain', 1, 0), ('plain', 2, 1), ('instant', 3, 0), ('step', 5, 1)),
    event(id, place) as materialized (
        select iif(name = 'step', trace_id, parent_trace_id), place
        from slice cross join part using (name) where dur >= 0 or not is_end
        union all select cast(message as integer), 4 from log),
    numbered(thread, step, number) as materialized (
        select (id >> 32) - 1, id & 0xffffffff, (id & 0xffffffff) * {EVENTS_PER_STEP} + place
        from event),
    oldest(thread, oldest) as materialized (select thread, min(step) from numbered group by thread)
    select thread, count(*), count(distinct number), min(number), max(number)
    from numbered join oldest using (thread) where step > oldest or not {{wraps}} group by thread
    union all
    select name, count(*), count(distinct trace_id), min(dur), max(dur)
    from slice where name like 'open%' group by name
    union all
    select 'losses', count(*), group_concat(name), 0, 0
    from stats where value > 0 and severity != 'info'"""


class StepsTest(RecordingTest):
    def new_acknowledgements(self, name="acknowledged"):
        (self.folder / name).write_bytes(bytes(COUNTS.size))
        return name

    def acknowledged(self, name="acknowledged"):
        return COUNTS.unpack((self.folder / name).read_bytes())

    def read_steps(self, trace, wraps):
        """Gives each thread's events as a range of numbers, once they are seen to be one, and
        the facts about the spans that stay open."""
        found = {key: facts
                 for key, *facts in self.rows(NUMBERED_EVENTS.format(wraps=int(wraps)), trace)}
        self.assertEqual(found.pop("losses")[:2], [0, None])
        ranges = []
        for thread in range(THREADS):
            count, distinct, first, last = found.pop(thread, (0, 0, 0, -1))
            self.assertEqual(distinct, count, "events are doubled")
            self.assertEqual(last - first + 1, count, "events are missing from the middle")
            ranges.append(range(first, last + 1))
        return ranges, found

    def check_at_rest(self, trace, acknowledged, wraps):
        """Each thread may have had one more event under way. Gives how many events there are."""
        ranges, open_spans = self.read_steps(trace, wraps)
        for events, count in zip(ranges, acknowledged):
            if not wraps:
                self.assertEqual(events.start, 0)
            if events or not wraps:  # other threads may have filled the ring since
                self.assertIn(events.stop, (count, count + 1))
        unfinished = [THREADS, THREADS, -1, -1]
        self.assertEqual(open_spans, {"open": unfinished, "open async": unfinished})
        return sum(map(len, ranges))
