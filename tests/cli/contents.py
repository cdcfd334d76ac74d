"""Queries for all that a trace holds, with no row ids, for comparing one trace with another."""


def described(alias):
    return f"{alias}.ts, {alias}.dur, {alias}.name"


THREAD = "left join thread using (utid) left join process using (upid)"
CONTENTS = {
    "slices": f"""
        select {described("s")}, s.category, s.depth, {described("p")}, pid, tid
        from slice s left join slice p on p.id = s.parent_id
        left join thread_track t on t.id = s.track_id {THREAD}""",
    "identities": f"""
        select {described("s")}, s.trace_id, s.parent_trace_id, s.root_trace_id, s.result,
               s.source_file, s.line_number, {described("p")}
        from slice s left join slice p on p.id = s.parent_span""",
    "args": f"""select {described("s")}, key, value_type, display_value
                from slice s join args using (arg_set_id)""",
    "threads": "select pid, process.name, tid, thread.name from thread join process using (upid)",
    "counters": "select name, ts, value from counter join counter_track t on t.id = track_id",
    "flows": f"""select {described("a")}, {described("b")} from flow
                 join slice a on a.id = slice_out join slice b on b.id = slice_in""",
    "sched": f"select ts, dur, cpu, pid, tid, priority, end_state from sched {THREAD}",
    "logs": f"""select log.ts, tid, level, message, {described("s")} from log {THREAD}
                left join slice s on s.id = slice_id""",
}
