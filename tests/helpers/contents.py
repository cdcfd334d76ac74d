"""All that a trace holds, with no row ids, for comparing one trace with another."""

from collections import namedtuple
from typing import NamedTuple


class Table(NamedTuple):
    source: str
    columns: dict  # the SQL of each, by name

    def query(self):
        return f"select {', '.join(self.columns.values())} from {self.source}"


def table(source, plain="", **named):
    return Table(source, {name: name for name in plain.split()} | named)


def described(alias, prefix=""):
    return {prefix + column: f"{alias}.{column}" for column in ("ts", "dur", "name")}


THREAD = "left join thread using (utid) left join process using (upid)"
TABLES = {
    "slices": table(f"""slice s left join slice p on p.id = s.parent_id
                        left join thread_track t on t.id = s.track_id {THREAD}""",
                    "pid tid", **described("s"), category="s.category", depth="s.depth",
                    **described("p", "parent_")),
    "tracks": table("""slice s join track t on t.id = s.track_id
                       left join process_track p on p.id = t.id left join process using (upid)""",
                    "pid", **described("s"), track="t.name"),
    "identities": table("slice s left join slice p on p.id = s.parent_span", **described("s"),
                        id="s.trace_id", parent="s.parent_trace_id", root="s.root_trace_id",
                        result="s.result", file="s.source_file", line="s.line_number",
                        **described("p", "parent_")),
    "args": table("slice s join args using (arg_set_id)", "key value_type", **described("s"),
                  value="coalesce(int_value, real_value, string_value)"),
    "threads": table("thread left join process using (upid)", "pid tid", process="process.name",
                     name="thread.name"),
    "counters": table("counter join counter_track t on t.id = track_id", "name ts value"),
    "flows": table("flow join slice a on a.id = slice_out join slice b on b.id = slice_in",
                   **described("a"), **described("b", "to_")),
    "sched": table(f"sched {THREAD}", "ts dur cpu pid tid priority end_state"),
    "logs": table(f"log {THREAD} left join slice s on s.id = slice_id", "tid level message",
                  ts="log.ts", **described("s", "span_")),
    "samples": table(f"perf_sample {THREAD}", "ts pid tid cpu cpu_mode", stack="callsite_id"),
    "own_samples": table(f"cpu_profile_stack_sample {THREAD}", "ts pid tid", stack="callsite_id"),
    "heaps": table("heap_profile_allocation left join process using (upid)",
                   "ts pid heap_name count size", stack="callsite_id"),
    # These two only spell out the stacks of those above.
    "callsites": table("""stack_profile_callsite c join stack_profile_frame f on f.id = frame_id
                          left join stack_profile_mapping m on m.id = mapping""",
                       "parent_id symbol_set_id rel_pc build_id start end exact_offset "
                       "start_offset load_bias", id="c.id", name="f.name", mapping="m.name"),
    "symbols": table("stack_profile_symbol", "id symbol_set_id name source_file line_number"),
}
ROWS = {name: namedtuple(name, each.columns) for name, each in TABLES.items()}


def stacks_of(callsites, symbols):
    """By callsite, its frames from the root. A frame is a callsite with symbols and no ids."""
    lines, stacks = {}, {None: ()}
    for symbol in sorted(symbols):
        lines[symbol.symbol_set_id] = (*lines.get(symbol.symbol_set_id, ()), symbol[2:])
    for site in sorted(callsites, key=lambda site: site.id):
        frame = site._replace(id=None, parent_id=None, name=site.name or None,
                              symbol_set_id=lines.get(site.symbol_set_id))
        stacks[site.id] = (*stacks[site.parent_id], frame)
    return stacks


def contents_from(answers):
    """Takes the rows of each table by its name."""
    contents = {name: list(map(ROWS[name]._make, rows)) for name, rows in answers.items()}
    stacks = stacks_of(contents.pop("callsites"), contents.pop("symbols"))
    for name in ("samples", "own_samples", "heaps"):
        contents[name] = [row._replace(stack=stacks[row.stack]) for row in contents[name]]
    return contents
